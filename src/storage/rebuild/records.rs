//! Freeing the slots that hold no record, and mending the references of records to their memos.

use super::BeforeLoss;
use crate::codes::AE_RECORD_ENCRYPTED;
use crate::error::{Error, Result};
use crate::format::adm::MemoRef;
use crate::format::adt::{self, PREFIX_LENGTH};
use crate::format::{Counters, Header, MemoFile, Sink, Source};
use crate::os::DiskFile;
use crate::storage::audit::Survey;
use crate::storage::direct_file::DirectFile;

const SECTOR_BYTES: u64 = 512;

fn set_deleted(file: &mut DirectFile, header: &Header, number: u32, next: u32) -> Result<()> {
    if header.dbf.is_some() {
        return file.write(header.slot_offset(number), &header.layout.placeholder());
    }
    let mut prefix = [0; PREFIX_LENGTH];
    adt::mark_deleted(&mut prefix, next);
    file.write(header.slot_offset(number), &prefix)
}

/// A slot of zeros is where the file grew but the record never reached the disk.
pub fn drop_unwritten(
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
pub fn drop_unreadable(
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

pub fn relink(file: &mut DirectFile, header: &Header, deleted: &[u32], counters: &mut Counters) -> Result<()> {
    (counters.free_head, counters.free_count) = (0, deleted.len() as u32);
    for &number in deleted.iter().rev() {
        set_deleted(file, header, number, counters.free_head)?;
        counters.free_head = number;
    }
    Ok(())
}

/// Gives each memo that shares its space a copy of its own, and clears those that are not in the file.
pub fn rebuild_memos(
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
