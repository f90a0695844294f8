//! The dictionary's error log, in the columns of the vendor's `ads_err.adt`.

use std::collections::VecDeque;

use serde_json::Value as Json;

use super::sheet::{Sheet, local_time, number, output, text};
use super::signatures::output_of;
use crate::codes::DEUCE_REPLICATION_FAILED;
use crate::dictionary::Given;
use crate::error::Result;
use crate::sql::ResultSet;
use crate::sql::arguments::Arguments;
use crate::sql::script::Execution;
use crate::value::Value;

pub const NAME: &str = "ads_err";
const PROCEDURE: &str = "sp_mgGetErrorLog";
const DEFAULT_COUNT: u32 = 25;
/// The output of a procedure is in memory.
const COUNT_LIMIT: u32 = 10_000;
/// The class of the server's own errors, which stands for an event without a code.
const SERVER_CLASS: u64 = 7000;

fn each_row(execution: &mut Execution, each: &mut dyn FnMut(Vec<Value>) -> Result<()>) -> Result<()> {
    let (offset_s, mut count) = (execution.host.os().utc_offset_s(), 0u32);
    let mut editor = execution.editor()?;
    editor.authorize()?;
    editor.site.log().each_line(&mut |line| {
        let Ok(entry @ Json::Object(_)) = serde_json::from_slice(line) else { return Ok(()) };
        let (word, code) = (|key: &str| entry[key].as_str(), entry["code"].as_u64().filter(|code| *code < 1 << 31));
        let class = match word("event").is_some_and(|event| event.starts_with("repl_")) {
            true => DEUCE_REPLICATION_FAILED.into(),
            false => code.map_or(SERVER_CLASS, |code| code / 1000 * 1000),
        };
        let time = word("time").and_then(|time| time.parse::<jiff::Timestamp>().ok());
        count += 1;
        let mut row = vec![
            number(count),
            time.map_or(Value::Null, |time| local_time(time.as_microsecond(), offset_s)),
            Value::Null,
            number(class),
            number(code.unwrap_or(0)),
        ];
        row.resize(9, Value::Null);
        row.extend([word("file").or(word("table")).unwrap_or_default(), env!("CARGO_PKG_VERSION")].map(text));
        row.resize(14, Value::Null);
        row.push(text(&String::from_utf8_lossy(line)));
        each(row)
    })
}

pub fn table(execution: &mut Execution) -> Result<Sheet> {
    let mut sheet = Sheet::new(execution, output_of(PROCEDURE))?;
    each_row(execution, &mut |row| sheet.push(row)).map(|()| sheet)
}

/// A second count is that of the vendor's second log, which Deuce does not have.
pub fn newest_errors(execution: &mut Execution, arguments: Arguments) -> Result<Option<ResultSet>> {
    let wanted = if arguments.count() == 0 { DEFAULT_COUNT } else { arguments.at(0).number()?.min(COUNT_LIMIT) };
    let mut rows = VecDeque::new();
    each_row(execution, &mut |row| {
        rows.push_back(row);
        rows.drain(..rows.len().saturating_sub(wanted as usize));
        Ok(())
    })?;
    output(execution, output_of(PROCEDURE), rows.into())
}
