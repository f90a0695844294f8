//! The conflict log and the error log, a page at a time.

use std::path::Path;

use ace::replication::{abridge, conflict_log};
use serde_json::{Value as Json, json};

use super::call::Call;
use super::log_files::read_back;
use super::reply::Answer;

/// A page ends after so much of the log, however few entries it has.
const PAGE_LIMIT_BYTES: u64 = 16 << 20;

/// Each entry holds whole rows of one table.
pub fn conflicts(call: &mut Call) -> Answer {
    let may_read = |table: &str| call.authority.require_whole_rows(table).is_ok();
    page(call, &conflict_log(call.site.path()), |entry| entry["table"].as_str().is_some_and(may_read))
}

pub fn errors(call: &mut Call) -> Answer {
    call.editor().authorize()?;
    page(call, call.site.log().path(), |_| true)
}

fn page(call: &Call, log: &Path, is_shown: impl Fn(&Json) -> bool) -> Answer {
    let (size, before) = (call.input.page_size()?, call.input.parameter("before")?);
    let (mut entries, mut bytes) = (Vec::new(), 0);
    let next = read_back(&**call.site.os(), log, before, &mut |length, line| {
        if entries.len() == size || bytes >= PAGE_LIMIT_BYTES {
            return false;
        }
        bytes += length;
        match line.map(serde_json::from_slice::<Json>) {
            Some(Ok(entry)) if entry.is_object() && is_shown(&entry) => entries.push(abridge(entry)),
            None if !call.authority.is_restricted() => entries.push(json!({ "omitted_bytes": length })),
            // A crash may have torn a line.
            _ => {}
        }
        true
    })?;
    Ok(json!({ "entries": entries, "next": next.map(|place| place.to_string()) }))
}
