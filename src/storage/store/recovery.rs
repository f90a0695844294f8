//! What the first connection does with the journal that the last ones left.
//!
//! | Since they left | Replayed | Then |
//! | --- | --- | --- |
//! | the system ran on | commits that were not applied | |
//! | it restarted, or the folder was copied | all since the checkpoint | dirty tables are rebuilt |
//!
//! A block is replayed only if it holds something that the journal knows it held. Anything else was put
//! there by another program, and then its whole unit is left alone. In a dirty unit it may instead come
//! from a commit that never reached the journal, and then only that block is left.

use std::collections::BTreeMap;

use serde_json::json;

use super::Store;
use super::control::Word;
use super::journal::{BLOCK, ChunkReader, Header, PROMISED, Step, Write};
use crate::error::Result;
use crate::format::Unpacker;
use crate::os::{DiskFile, random_id, sync_folder_of};
use crate::storage::rebuild;

#[derive(Default)]
struct UnitHistory {
    /// The descriptions in its marks.
    marks: Vec<Vec<u8>>,
    captured: bool,
    promised: bool,
    files: BTreeMap<String, FileHistory>,
}

struct FileHistory {
    /// Absent if the file is gone.
    disk: Option<DiskFile>,
    /// The blocks that the file had before these commits, as they are to be.
    blocks: BTreeMap<u64, Block>,
    /// From this offset on, the commits made the file's content, and it cannot be checked.
    grown_from: u64,
    is_short: bool,
}

struct Block {
    bytes: Box<[u8; BLOCK]>,
    found_crc: u32,
    is_known: bool,
}

impl FileHistory {
    fn add(&mut self, write: &Write) -> Result<()> {
        let Some(disk) = &self.disk else { return Ok(()) };
        let mut guards = Unpacker(write.guards);
        let mut start = write.offset / BLOCK as u64 * BLOCK as u64;
        while start < write.end().min(self.grown_from) {
            let Some((old_crc, new_crc)) = guards.u32().zip(guards.u32()) else {
                self.grown_from = start;
                self.is_short |= disk.size()? < start;
                break;
            };
            let block = match self.blocks.entry(start) {
                std::collections::btree_map::Entry::Occupied(entry) => entry.into_mut(),
                std::collections::btree_map::Entry::Vacant(entry) => {
                    let mut bytes = Box::new([0; BLOCK]);
                    self.is_short |= disk.read_at(start, &mut bytes[..])? < BLOCK;
                    entry.insert(Block { found_crc: crc32c::crc32c(&bytes[..]), bytes, is_known: false })
                }
            };
            block.is_known |= block.found_crc == old_crc || block.found_crc == new_crc;
            let (from, to) = (write.offset.max(start), write.end().min(start + BLOCK as u64));
            block.bytes[(from - start) as usize..(to - start) as usize]
                .copy_from_slice(&write.bytes[(from - write.offset) as usize..(to - write.offset) as usize]);
            start += BLOCK as u64;
        }
        Ok(())
    }
}

impl UnitHistory {
    fn was_changed_by_others(&self) -> bool {
        let has_unknown = |file: &FileHistory| file.blocks.values().any(|block| !block.is_known);
        self.files.values().any(|file| file.is_short || (self.marks.is_empty() && has_unknown(file)))
    }

    /// Nobody was promised the commits to a dirty unit, and not replaying them cannot harm a replaced file.
    fn needs_replay(&self) -> bool {
        self.marks.is_empty() || self.promised || self.captured
    }
}

impl Store {
    /// Returns the header of the emptied journal.
    pub(super) fn recover(&mut self, is_warm: bool) -> Result<Header> {
        let (control, journal) = (self.control()?, self.journal()?);
        let Some(header) = Header::read(journal)? else {
            let header = Header { salt: random_id(&*self.os)?, base: 0, loss: 0 };
            // The folder first, so that a journal with a header is known to be in it for good.
            sync_folder_of(&*self.os, journal.path())?;
            return header.write_and_sync(journal).map(|()| header);
        };
        if journal.size()? <= BLOCK as u64 {
            return Ok(header);
        }
        let end = ChunkReader::open_ended(journal, header, header.base)?.find_end(journal)?;
        let is_warm = is_warm && control.get(Word::SALT)? == header.salt && control.get(Word::KEEP_JOURNAL)? == 0;
        let from = if is_warm { control.get(Word::APPLIED)?.clamp(header.base, end) } else { header.base };
        // Should this recovery be cut short, the next must not trust what it has half done.
        control.set(Word::STAMP, 0)?;
        self.rewrite_journal_of(&header, from..end)?;
        journal.sync()?;

        let mut units = self.read_history(header, from, end, is_warm)?;
        let mut may_have_lost = units.values().any(|unit| unit.captured);
        let mut dirty = Vec::new();
        units.retain(|name, unit| {
            dirty.extend(unit.marks.iter().map(|mark| (name.clone(), mark.clone())));
            let is_changed = unit.was_changed_by_others();
            if is_changed {
                may_have_lost = true;
                let cause = "another program changed it after the journal was written, so it is left as it is";
                self.log.record("recovery_skipped_file", json!({ "file": name, "cause": cause }));
            }
            !is_changed && unit.needs_replay()
        });
        self.replay(header, from, end, &units)?;
        drop(units);
        for file in self.written_files(ChunkReader::open_ended(journal, header, header.base)?)? {
            file.sync()?;
        }
        dirty.sort();
        dirty.dedup();
        for (name, description) in dirty {
            rebuild::after_power_cut(self, &self.path_of(&name), &description)?;
        }
        let loss = if may_have_lost { random_id(&*self.os)? } else { header.loss };
        let next = Header { salt: random_id(&*self.os)?, base: end, loss };
        next.write_and_sync(journal)?;
        journal.set_size(BLOCK as u64)?;
        Ok(next)
    }

    fn read_history(
        &self,
        header: Header,
        from: u64,
        end: u64,
        is_warm: bool,
    ) -> Result<BTreeMap<String, UnitHistory>> {
        let journal = self.journal()?;
        let mut units: BTreeMap<String, UnitHistory> = BTreeMap::new();
        let mut reader = ChunkReader::new(header, from, end);
        while let Some(chunk) = reader.next(journal)? {
            let mut file = None;
            for step in chunk.steps() {
                match step? {
                    Step::Mark { .. } if is_warm => {}
                    Step::Mark { unit, captured, description } => {
                        file = None;
                        let unit = units.entry(unit.to_owned()).or_default();
                        unit.captured |= captured;
                        unit.marks.push(description.to_vec());
                    }
                    Step::File { unit, name } => {
                        let is_side = unit.is_none();
                        let unit = units.entry(unit.unwrap_or_default().to_owned()).or_default();
                        unit.promised |= chunk.flags & PROMISED != 0;
                        if !unit.files.contains_key(name) {
                            let (disk, grown_from) = (self.open_if_present(name)?, if is_side { 0 } else { u64::MAX });
                            unit.files.insert(
                                name.to_owned(),
                                FileHistory { disk, blocks: BTreeMap::new(), grown_from, is_short: false },
                            );
                        }
                        file = unit.files.get_mut(name);
                    }
                    Step::Write(write) => file.as_mut().map_or(Ok(()), |file| file.add(&write))?,
                }
            }
        }
        Ok(units)
    }

    fn replay(&self, header: Header, from: u64, end: u64, units: &BTreeMap<String, UnitHistory>) -> Result<()> {
        let journal = self.journal()?;
        let mut reader = ChunkReader::new(header, from, end);
        while let Some(chunk) = reader.next(journal)? {
            let mut file: Option<&FileHistory> = None;
            for step in chunk.steps() {
                match (step?, file) {
                    (Step::File { unit, name }, _) => {
                        file = units.get(unit.unwrap_or_default()).and_then(|unit| unit.files.get(name))
                    }
                    (Step::Write(write), Some(FileHistory { disk: Some(disk), grown_from, .. }))
                        if write.end() > *grown_from =>
                    {
                        let start = write.offset.max(*grown_from);
                        // A write beyond the end would leave a hole in a file that is not the one it was made for.
                        if start <= disk.size()? {
                            disk.write_at(start, &write.bytes[(start - write.offset) as usize..])?;
                        }
                    }
                    _ => {}
                }
            }
        }
        // Each block is written once, so that a crash here leaves it in a state that is still known.
        for file in units.values().flat_map(|unit| unit.files.values()) {
            for (offset, block) in file.blocks.iter().filter(|(_, block)| block.is_known) {
                file.disk.as_ref().map_or(Ok(()), |disk| disk.write_at(*offset, &block.bytes[..]))?;
            }
        }
        Ok(())
    }
}
