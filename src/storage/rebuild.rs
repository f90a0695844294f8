//! Making a table's free list, counters, memo file and indexes agree with its records again.
//!
//! Only what disagrees is written, so a sound table is left byte for byte as it is. Nobody else may
//! have the table open, and the journal must have nothing more to replay into it.

use std::collections::BTreeSet;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::json;

use super::audit::{Survey, check_tree};
use super::create::companions_of;
use super::direct_file::DirectFile;
use super::mirror::read_pieces;
use super::numbering::{AutoIncRange, counter_after};
use super::order::CompiledTag;
use super::store::{Store, rewrite};
use super::table::Table;
use crate::codes::{
    AE_RECORD_ENCRYPTED, DEUCE_CANNOT_CREATE, DEUCE_DAMAGED_INDEX, DEUCE_NO_SUCH_FILE, DEUCE_RECOVERY_FAILED,
};
use crate::error::{Error, Result};
use crate::format::adm::MemoRef;
use crate::format::adt::{self, PREFIX_LENGTH};
use crate::format::btree::Entries;
use crate::format::index::{Format, IndexFile, TagSpec};
use crate::format::{Counters, Header, MemoFile, Sink, Source, TableFormat, fingerprint};
use crate::os::{Access, DiskFile, Os, paths, remove_if_present, sync_folder_of};
use crate::value::CodePage;

const SECTOR_BYTES: u64 = 512;

/// What a dirty mark says of its table.
#[derive(Serialize, Deserialize)]
pub struct Description {
    code_page: CodePage,
    /// Absent for an ADT, and when the file decides.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    format: Option<TableFormat>,
    index_files: Vec<String>,
    #[serde(default)]
    auto_inc_range: AutoIncRange,
    /// An operator asked, and the files have been copied. Never so in a mark.
    #[serde(skip)]
    is_repair: bool,
}

impl Description {
    pub fn for_repair(code_page: CodePage, format: Option<TableFormat>, auto_inc_range: AutoIncRange) -> Self {
        Self { code_page, format, index_files: Vec::new(), auto_inc_range, is_repair: true }
    }

    pub fn of(table: &Table, store: &Store) -> Self {
        Self {
            code_page: table.layout.code_page,
            format: Some(table.layout.format).filter(|format| format.is_dbf()),
            index_files: table.indexes.iter().map(|index| store.name_of(&index.path)).collect(),
            auto_inc_range: table.auto_inc_range,
            is_repair: false,
        }
    }

    pub fn encode(&self) -> Vec<u8> {
        serde_json::to_vec(self).unwrap_or_default()
    }

    pub fn kind(&self) -> u64 {
        fingerprint(&self.encode())
    }
}

/// Rebuilds a table that was marked dirty. A unit that is no table has an empty description.
/// What an earlier attempt repaired looks sound, but may not be on the disk.
pub fn after_power_cut(store: &Store, path: &Path, description: &[u8], is_retry: bool) -> Result<()> {
    if description.is_empty() {
        return Ok(());
    }
    let description: Description = serde_json::from_slice(description)
        .map_err(|cause| Error::new(DEUCE_RECOVERY_FAILED, format!("the journal has a malformed mark: {cause}")))?;
    let mut index_files: Vec<_> = description.index_files.iter().map(|name| store.path_of(name)).collect();
    let format = description.format.unwrap_or_default();
    let own_index = paths::sibling(&**store.os(), path, format.own_index_extension());
    let companions = companions_of(&**store.os(), path, format).into_iter().filter(|file| *file != own_index);
    let own_files: Vec<_> = [path.to_owned()].into_iter().chain(companions).collect();
    index_files.push(own_index);
    for path in own_files.iter().chain(&index_files).filter(|path| is_retry && store.os().stat(path).is_ok()) {
        let file = DiskFile::open(&**store.os(), path, Access::Write)?;
        rewrite(&file, 0..file.size()?)?;
        file.sync()?;
        sync_folder_of(&**store.os(), path)?;
    }
    match rebuild(&**store.os(), path, &description, &index_files, &mut || Ok(())) {
        Ok(repairs) if repairs.is_empty() => {}
        Ok(repairs) => store.log().record("table_rebuilt", json!({ "file": path, "repairs": repairs })),
        Err(error) if error.code == DEUCE_NO_SUCH_FILE => {}
        // A disk that fails now may work later, and the mark must last until then.
        Err(error) if error.is_from_system => return Err(error),
        // What cannot be understood here is also refused when it is opened.
        Err(error) => store.log().record("table_not_rebuilt", json!({ "file": path, "cause": error.message })),
    }
    Ok(())
}

struct Index {
    disk: DiskFile,
    format: Format,
    page_size: usize,
    tags: Vec<CompiledTag>,
}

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

fn read_indexes(os: &dyn Os, header: &Header, paths: &[PathBuf]) -> Result<Vec<Index>> {
    let layout = Arc::new(header.layout.clone());
    let mut indexes: Vec<Index> = Vec::new();
    for path in paths {
        let disk = match DiskFile::open(os, path, Access::Write) {
            Err(error) if error.code == DEUCE_NO_SUCH_FILE => continue,
            _ if indexes.iter().any(|index| index.disk.path() == path) => continue,
            // A table is never written as one with NTX files while it has a structural index.
            _ if layout.format == TableFormat::Ntx && paths::has_extension(path, "cdx") => continue,
            disk => disk?,
        };
        let file = IndexFile::read(&mut DirectFile::new(&disk)?, layout.format)?;
        let name = path.display().to_string();
        let tags = file.tags.into_iter().map(|tag| CompiledTag::new(tag, file.collation, &layout, &name)).collect();
        indexes.push(Index { disk, format: file.format, page_size: file.page_size, tags });
    }
    Ok(indexes)
}

/// Visits as many of a tag's keys as can be read.
fn visit_keys(index: &Index, tag: &CompiledTag, mut visit: impl FnMut(&[u8], u32)) -> Result<()> {
    let walked = tag.tag.tree.verify(&mut DirectFile::new(&index.disk)?, &mut |key, number| {
        visit(key, number);
        Ok(())
    });
    walked.or_else(|error| error.found_in_content().map(drop))
}

fn highest_indexed(indexes: &[Index], room: u64) -> Result<u32> {
    let mut highest = 0;
    for (index, tag) in indexes.iter().flat_map(|index| index.tags.iter().map(move |tag| (index, tag))) {
        visit_keys(index, tag, |_, number| highest = highest.max(if u64::from(number) <= room { number } else { 0 }))?;
    }
    Ok(highest)
}

/// A key that no record gives may be all that shows that the table is older than its index, or was changed.
fn has_stray_key(index: &Index, wanted: &[Option<Entries>]) -> Result<bool> {
    let mut is_found = false;
    for (tag, entries) in index.tags.iter().zip(wanted).filter_map(|(tag, entries)| Some((tag, entries.as_ref()?))) {
        let mut entries = entries.iter();
        visit_keys(index, tag, |key, number| is_found |= !entries.any(|entry| entry == (key, number)))?;
    }
    Ok(is_found)
}

/// Shows the keys as they lie. False if not all could be read.
fn visit_in_any_order(index: &Index, tag: &CompiledTag, mut visit: impl FnMut(&[u8], u32)) -> Result<bool> {
    let walked = tag.tag.tree.visit(&mut DirectFile::new(&index.disk)?, |key, number| {
        visit(key, number);
        ControlFlow::Continue(())
    });
    walked.map(|()| true).or_else(|error| error.found_in_content().map(|_| false))
}

/// A text tag of a DBF that has the right records is sound for the program that ordered it, and ours would not be.
/// After a power cut, another national letter is more likely a lost write than another `UPPER`.
fn tag_in_other_order(index: &Index, wanted: &[Option<Entries>], allows_other_letters: bool) -> Result<Option<String>> {
    for (tag, entries) in index.tags.iter().zip(wanted).filter_map(|(tag, entries)| Some((tag, entries.as_ref()?))) {
        if index.format == Format::Adi || tag.rule()?.maker.pad() == 0 {
            continue;
        }
        let mut expected: Vec<_> = entries.iter().map(|(key, number)| (number, Some(key))).collect();
        expected.sort_unstable_by_key(|(number, _)| *number);
        let (mut is_right, mut is_other, mut last) = (true, false, Vec::new());
        let is_alike = |(own, found): (&u8, &u8)| own == found || (allows_other_letters && !own.is_ascii());
        let is_whole = visit_in_any_order(index, tag, |key, number| {
            let own = expected.binary_search_by_key(&number, |it| it.0).ok().and_then(|at| expected[at].1.take());
            is_right &= own.is_some_and(|own| own.iter().zip(key).all(is_alike));
            is_other |= key < &last[..] || own != Some(key);
            key.clone_into(&mut last);
        })?;
        let has_all = tag.tag.spec.may_lack_records() || expected.iter().all(|(_, key)| key.is_none());
        if is_whole && is_right && has_all && is_other {
            return Ok(Some(tag.definition.tag.clone()));
        }
    }
    Ok(None)
}

/// Where Deuce can make no key for a record that stays, it keeps the one that another program made.
fn add_keys_of_unreadable(
    file: &mut DirectFile,
    header: &Header,
    indexes: &[Index],
    survey: &mut Survey,
) -> Result<()> {
    if survey.unreadable.is_empty() {
        return Ok(());
    }
    let tags = indexes.iter().flat_map(|index| index.tags.iter().map(move |tag| (index, tag)));
    for ((index, tag), entries) in tags.filter(|(_, tag)| tag.is_maintained()).zip(&mut survey.entries) {
        let (mut keyless, mut key) = (BTreeSet::new(), Vec::new());
        for &(number, _) in &survey.unreadable {
            let record = file.bytes(header.slot_offset(number), header.layout.record_length)?;
            match tag.rule()?.key(number, record, &mut key) {
                Ok(true) => entries.push(&key, number),
                Ok(false) => {}
                Err(_) => drop(keyless.insert(number)),
            }
        }
        visit_in_any_order(index, tag, |key, number| {
            if keyless.remove(&number) {
                entries.push(key, number);
            }
        })?;
        entries.sort();
    }
    Ok(())
}

fn set_deleted(file: &mut DirectFile, header: &Header, number: u32, next: u32) -> Result<()> {
    if header.dbf.is_some() {
        return file.write(header.slot_offset(number), &header.layout.placeholder());
    }
    let mut prefix = [0; PREFIX_LENGTH];
    adt::mark_deleted(&mut prefix, next);
    file.write(header.slot_offset(number), &prefix)
}

/// A slot of zeros is where the file grew but the record never reached the disk.
fn drop_unwritten(
    file: &mut DirectFile,
    header: &Header,
    slots: u32,
    repairs: &mut Vec<String>,
    before_loss: BeforeLoss,
) -> Result<()> {
    let mut count = 0;
    for number in 1..=slots {
        if file.bytes(header.slot_offset(number), header.layout.record_length)?.iter().all(|byte| *byte == 0) {
            before_loss()?;
            set_deleted(file, header, number, 0)?;
            count += 1;
        }
    }
    repairs.extend((count > 0).then(|| format!("{count} slots held only zeros, and were freed")));
    Ok(())
}

/// Deletes the records that have no key. Their bytes are kept in the list of repairs. False if there is none.
/// Other programs take values that Deuce cannot read, so `keeps_whole` spares all that reached the disk in full.
fn drop_unreadable(
    file: &mut DirectFile,
    header: &Header,
    survey: &mut Survey,
    keeps_whole: bool,
    repairs: &mut Vec<String>,
    before_loss: BeforeLoss,
) -> Result<bool> {
    if let Some((number, error)) = survey.unreadable.iter().find(|(_, error)| error.code == AE_RECORD_ENCRYPTED) {
        return Err(error.clone().within(format_args!("record {number}")));
    }
    let mut has_any = false;
    for (number, error) in std::mem::take(&mut survey.unreadable) {
        let offset = header.slot_offset(number);
        let record = file.bytes(offset, header.layout.record_length)?;
        if keeps_whole && !has_unwritten_sector(record, offset) {
            repairs.push(format!("record {number} was left as it is, although {error}"));
            survey.unreadable.push((number, error));
            continue;
        }
        has_any = true;
        let bytes = hex::encode(record);
        repairs.push(format!("record {number} was deleted, because {error}; it held {bytes}"));
        before_loss()?;
        set_deleted(file, header, number, 0)?;
        survey.deleted.push(number);
    }
    survey.deleted.sort_unstable();
    Ok(has_any)
}

fn has_unwritten_sector(record: &[u8], offset: u64) -> bool {
    let (first, rest) = record.split_at(record.len().min((SECTOR_BYTES - offset % SECTOR_BYTES) as usize));
    rest.chunks(SECTOR_BYTES as usize).chain([first]).any(|part| part.iter().all(|byte| *byte == 0))
}

fn relink(file: &mut DirectFile, header: &Header, deleted: &[u32], counters: &mut Counters) -> Result<()> {
    (counters.free_head, counters.free_count) = (0, deleted.len() as u32);
    for &number in deleted.iter().rev() {
        set_deleted(file, header, number, counters.free_head)?;
        counters.free_head = number;
    }
    Ok(())
}

/// Gives each memo that shares its space a copy of its own, and clears those that are not in the file.
fn rebuild_memos(
    table: &mut DirectFile,
    header: &Header,
    disk: &DiskFile,
    survey: &mut Survey,
    repairs: &mut Vec<String>,
    before_loss: BeforeLoss,
) -> Result<()> {
    let file = &mut DirectFile::new(disk)?;
    let memo = MemoFile::open(file, header.memo_format)?;
    let faults = memo.check(file, &mut survey.memos)?;
    let Some((_, first)) = faults.first() else { return Ok(()) };
    // A memo that shares its space may hold another's content.
    if faults.iter().any(|(number, _)| *number != 0) {
        before_loss()?;
    }
    repairs.push(format!("the memo file's free space was given up, because {first}"));
    let size = file.size()?;
    memo.forget_free_space(file)?;
    let mut numbers: Vec<u32> = memo.check(file, &mut survey.memos)?.into_iter().map(|(number, _)| number).collect();
    numbers.retain(|number| *number != 0);
    numbers.sort_unstable();
    numbers.dedup();
    let mut moved = Vec::new();
    for number in numbers {
        for field in header.layout.fields.iter().filter(|field| field.kind.is_memo()) {
            let offset = header.slot_offset(number) + field.offset as u64;
            let old = header.layout.memo_ref(table.bytes(offset, field.size)?);
            let was_inside = u64::from(old.block) * u64::from(memo.block_size()) + u64::from(old.stored_length) <= size;
            let content = match was_inside.then(|| memo.read(file, old)) {
                _ if old.is_null() => continue,
                Some(Ok(content)) => content,
                lost => {
                    lost.map(|read| read.map_or_else(Error::found_in_content, |_| Ok(String::new()))).transpose()?;
                    repairs.push(format!(
                        "the memo {} of record {number} was not in the file, and is now NULL",
                        field.name
                    ));
                    before_loss()?;
                    Vec::new()
                }
            };
            let mut bytes = vec![0; field.size];
            header.layout.put_memo_ref(memo.store(file, MemoRef::default(), field, &content)?, &mut bytes);
            moved.push((offset, bytes));
        }
    }
    disk.sync()?;
    moved.iter().try_for_each(|(offset, bytes)| table.write(*offset, bytes))
}

/// Fails unless the tag has one entry for each distinct key.
fn check_first_keys(file: &mut DirectFile, tag: &CompiledTag, entries: &Entries) -> Result<()> {
    check_tree(file, tag, entries)?;
    let mut distinct = entries.clone();
    distinct.drop_duplicates();
    if tag.tag.tree.count(file)? as usize != distinct.len() {
        return Err(Error::new(DEUCE_DAMAGED_INDEX, format!("tag {} lacks some keys", tag.definition.tag)));
    }
    Ok(())
}

/// `wanted` has the entries of each tag but the custom ones, which keep what can be read of theirs.
fn rebuild_index(
    os: &dyn Os,
    index: Index,
    wanted: &[Option<Entries>],
    in_place: bool,
    repairs: &mut Vec<String>,
) -> Result<()> {
    let old = &mut DirectFile::new(&index.disk)?;
    let mut checks = index.tags.iter().zip(wanted).map(|(tag, entries)| match entries {
        // A power cut may have taken any key, and nothing shows it in a tag that need not have them all.
        Some(entries) if tag.tag.spec.skips_duplicates && !in_place => check_first_keys(old, tag, entries),
        Some(entries) => check_tree(old, tag, entries),
        None if tag.rule.is_ok() => tag.tag.tree.verify(old, &mut |_, _| Ok(())),
        None => Ok(()),
    });
    let Some(error) = checks.find_map(Result::err) else { return index.disk.sync() };
    let path = index.disk.path().to_owned();
    repairs.push(format!("{} was rebuilt, because {}", path.display(), error.found_in_content()?));

    let draft = DiskFile::open(os, &paths::with_suffix(&path, ".new"), Access::Create)?;
    draft.set_size(0)?;
    let new = &mut DirectFile::new(&draft)?;
    let mut file = IndexFile::create(new, index.format, index.page_size)?;
    for (compiled, entries) in index.tags.iter().zip(wanted) {
        let mut kept = Entries::new(compiled.tag.tree.key_length);
        if entries.is_none() {
            let walked = compiled.tag.tree.verify(old, &mut |key, number| {
                kept.push(key, number);
                Ok(())
            });
            repairs.extend(walked.err().map(Error::found_in_content).transpose()?);
        }
        if let (Some(entries), true) = (entries, compiled.definition.skips_duplicates) {
            kept.clone_from(entries);
            kept.drop_duplicates();
        }
        let entries = entries.as_ref().filter(|_| !compiled.definition.skips_duplicates).unwrap_or(&kept);
        if compiled.definition.unique && entries.first_duplicate().is_some() {
            repairs.push(format!("the unique tag {} has duplicate keys", compiled.definition.tag));
        }
        file.add_tag(new, TagSpec { partial: false, ..compiled.tag.spec.clone() })?.tree.insert_all(new, entries)?;
    }
    draft.sync()?;
    let draft_path = draft.path().to_owned();
    if in_place {
        // It keeps the file's owner and permissions, but needs a copy to go back to after a crash.
        read_pieces(&draft, draft.size()?, |offset, piece| index.disk.write_at(offset, piece))?;
        index.disk.set_size(draft.size()?)?;
        index.disk.sync()?;
        drop(draft);
        return remove_if_present(os, &draft_path);
    }
    drop((draft, index));
    os.rename(&draft_path, &path).map_err(|cause| Error::file(DEUCE_CANNOT_CREATE, "replace", &path, &cause))?;
    sync_folder_of(os, &path)
}
