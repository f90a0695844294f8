//! Making a table's free list, counters, memo file and indexes agree with its records again.
//!
//! Only what disagrees is written, so a sound table is left byte for byte as it is. Nobody else may
//! have the table open, and the journal must have nothing more to replay into it.

mod indexes;
mod mark;
mod records;

use std::path::{Path, PathBuf};

use indexes::{
    add_keys_of_unreadable, has_stray_key, highest_indexed, read_indexes, rebuild_index, tag_in_other_order,
};
pub use mark::{Description, after_power_cut};
use records::{drop_unreadable, drop_unwritten, rebuild_memos, relink};

use super::audit::Survey;
use super::direct_file::DirectFile;
use super::numbering::counter_after;
use super::order::CompiledTag;
use crate::error::Result;
use crate::format::{Header, Source};
use crate::os::{Access, DiskFile, Os, paths};

/// Is called before each write that loses a record or a memo, or hides that one was changed, and can stop it.
pub type BeforeLoss<'a> = &'a mut dyn FnMut() -> Result<()>;

/// Returns what was repaired. Index files that do not exist are left out.
pub fn rebuild(
    os: &dyn Os,
    path: &Path,
    description: &Description,
    index_files: &[PathBuf],
    before_loss: BeforeLoss,
) -> Result<Vec<String>> {
    let disk = DiskFile::open(os, path, Access::Write)?;
    let file = &mut DirectFile::new(&disk)?;
    let header = Header::read(file, description.code_page, description.format)?;
    let indexes = read_indexes(os, &header, index_files)?;
    let maintained = || indexes.iter().flat_map(|index| &index.tags).filter(|tag| tag.is_maintained());
    let rules = maintained().map(CompiledTag::rule).collect::<Result<Vec<_>>>()?;

    let mut repairs = Vec::new();
    let mut counters = header.counters(file)?;
    let room = file.size()?.saturating_sub(header.first_record) / header.layout.record_length as u64;
    if u64::from(counters.slots) > room {
        repairs.push(format!("the header counted {} slots, and the file has {room}", counters.slots));
        before_loss()?;
        counters.slots = room as u32;
    }
    // Programs that pack a DBF need not shorten it.
    if description.is_repair && u64::from(counters.slots) < room && header.dbf.is_none() {
        before_loss()?;
        // What no index knows may be left from a commit that failed.
        let slots = highest_indexed(&indexes, room)?.max(counters.slots);
        repairs
            .push(format!("the header counted {} slots of the file's {room}, and now counts {slots}", counters.slots));
        counters.slots = slots;
    }
    drop_unwritten(file, &header, counters.slots, &mut repairs, before_loss)?;
    let mut survey = Survey::of(file, &header, Some(counters.slots), &rules)?;
    let keeps_unreadable = header.dbf.is_some() && !description.is_repair;
    if drop_unreadable(file, &header, &mut survey, keeps_unreadable, &mut repairs, before_loss)? && header.dbf.is_some()
    {
        // The placeholders have keys.
        survey = Survey::of(file, &header, Some(counters.slots), &rules)?;
    }
    add_keys_of_unreadable(file, &header, &indexes, &mut survey)?;
    // Damage can delete a record, or bring one back.
    if survey.deleted.len() != counters.free_count as usize {
        before_loss()?;
    }
    if let Err(error) = survey.check_free_list(file, &header, &counters) {
        repairs.push(error.found_in_content()?);
        relink(file, &header, &survey.deleted, &mut counters)?;
    }
    let last_auto_inc = description.auto_inc_range.highest_in(file, &header, counters.slots)?;
    if last_auto_inc != 0 && last_auto_inc >= counters.next_auto_inc.into() {
        counters.next_auto_inc = counter_after(&header.layout, last_auto_inc);
    }
    counters.last_row_version = counters.last_row_version.max(survey.last_row_version);
    if counters != header.counters(file)? || header.dbf.as_ref().is_some_and(|facts| facts.counts_by_size) {
        header.write_counters(file, &counters)?;
    }
    if header.layout.fields.iter().any(|field| field.kind.is_memo()) {
        let memo = DiskFile::open(os, &paths::sibling(os, path, header.memo_format.extension()), Access::Write)?;
        rebuild_memos(file, &header, &memo, &mut survey, &mut repairs, before_loss)?;
    }
    disk.sync()?;

    let mut entries = survey.entries.into_iter();
    for index in indexes {
        let wanted: Vec<_> =
            index.tags.iter().map(|tag| tag.is_maintained().then(|| entries.next()).flatten()).collect();
        if let Some(tag) = tag_in_other_order(&index, &wanted, description.is_repair)? {
            let path = index.disk.path().display();
            repairs.push(format!("{path} was left as it is, because tag {tag} has a collation that Deuce lacks"));
            index.disk.sync()?;
            continue;
        }
        if description.is_repair && has_stray_key(&index, &wanted)? {
            before_loss()?;
        }
        rebuild_index(os, index, &wanted, description.is_repair, &mut repairs)?;
    }
    Ok(repairs)
}
