//! Holding a table's indexes against the keys of its records, and writing anew those that differ.

use std::collections::BTreeSet;
use std::ops::ControlFlow;
use std::path::PathBuf;
use std::sync::Arc;

use crate::codes::{DEUCE_CANNOT_CREATE, DEUCE_DAMAGED_INDEX, DEUCE_NO_SUCH_FILE};
use crate::error::{Error, Result};
use crate::format::btree::Entries;
use crate::format::index::{Format, IndexFile, TagSpec};
use crate::format::{Header, Source, TableFormat};
use crate::os::{Access, DiskFile, Os, paths, remove_if_present, sync_folder_of};
use crate::storage::audit::{Survey, check_tree};
use crate::storage::direct_file::DirectFile;
use crate::storage::mirror::read_pieces;
use crate::storage::order::CompiledTag;

pub struct Index {
    pub disk: DiskFile,
    format: Format,
    page_size: usize,
    pub tags: Vec<CompiledTag>,
}

pub fn read_indexes(os: &dyn Os, header: &Header, paths: &[PathBuf]) -> Result<Vec<Index>> {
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

pub fn highest_indexed(indexes: &[Index], room: u64) -> Result<u32> {
    let mut highest = 0;
    for (index, tag) in indexes.iter().flat_map(|index| index.tags.iter().map(move |tag| (index, tag))) {
        visit_keys(index, tag, |_, number| highest = highest.max(if u64::from(number) <= room { number } else { 0 }))?;
    }
    Ok(highest)
}

/// A key that no record gives may be all that shows that the table is older than its index, or was changed.
pub fn has_stray_key(index: &Index, wanted: &[Option<Entries>]) -> Result<bool> {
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
pub fn tag_in_other_order(
    index: &Index,
    wanted: &[Option<Entries>],
    allows_other_letters: bool,
) -> Result<Option<String>> {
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
pub fn add_keys_of_unreadable(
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
pub fn rebuild_index(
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
