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
//!
//! A table whose header gives it to another store is not touched: a copy of a journal still names the
//! original's tables in other folders.

use std::collections::BTreeMap;

use serde_json::json;

use super::control::Word;
use super::history::FileHistory;
use super::journal::{BLOCK, ChunkReader, Header, PROMISED, Step};
use super::pages::COMMIT_LIMIT_BYTES;
use super::{Loss, POLL_TIME, Store, doubt};
use crate::codes::{AE_ALLOCATION_FAILED, DEUCE_NO_SUCH_FILE, DEUCE_OPEN_MODE_CONFLICT};
use crate::error::Result;
use crate::fail;
use crate::os::paths::{folder_of, has_extension, resolve};
use crate::os::{DiskFile, random_id, sync_folder_of};
use crate::storage::database::FREE_STEM;
use crate::storage::table::lock_open;
use crate::storage::{read_binding, rebuild};

/// A dying process gives up its locks one by one.
const LOCK_TRIES: usize = 20;

#[derive(Default)]
struct UnitHistory {
    /// The descriptions in its marks.
    marks: Vec<Vec<u8>>,
    captured: bool,
    promised: bool,
    is_foreign: bool,
    /// `None` for a file that is gone.
    files: BTreeMap<String, Option<FileHistory>>,
}

impl UnitHistory {
    fn was_changed_by_others(&self) -> bool {
        self.files.values().flatten().any(|file| file.is_short || (self.marks.is_empty() && file.has_unknown()))
    }

    /// Nobody was promised the commits to a dirty unit, and not replaying them cannot harm a replaced file.
    /// But if a commit was cut short and nothing is lost, it was only a process that died, and the commit must be whole.
    fn needs_replay(&self, is_cut_short: bool) -> bool {
        let is_intact = || !self.files.values().flatten().any(FileHistory::has_unknown);
        self.marks.is_empty() || self.promised || self.captured || (is_cut_short && is_intact())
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
            control.set(Word::REWRITE, 1)?;
            return header.write_and_sync(journal).map(|()| header);
        };
        if journal.size()? <= BLOCK as u64 {
            // Whoever wrote the first header may have failed to sync it.
            if control.has(Word::REWRITE)? && control.get(Word::REWRITE)? != 0 {
                header.write_and_sync(journal)?;
            }
            return Ok(header);
        }
        let end = ChunkReader::open_ended(journal, header, header.base)?.find_end(journal)?;
        let is_warm = is_warm && control.get(Word::SALT)? == header.salt && control.get(Word::KEEP_JOURNAL)? == 0;
        // A journal that ends early was put back from a copy, of which the control file knows nothing.
        let is_warm = is_warm && control.get(Word::END)? <= end;
        let is_current = control.is_valid()? && control.get(Word::SALT)? == header.salt;
        let mut doubt = if control.has(Word::SYNCING)? { control.get(Word::SYNCING)? } else { 0 };
        let is_cut_short = is_current && control.get(Word::APPLIED)? < end;
        let from = if is_warm { control.get(Word::APPLIED)?.clamp(header.base, end) } else { header.base };
        // Replay holds every written block in memory, and running out of it would end the host.
        if cfg!(target_pointer_width = "32") && end - from > COMMIT_LIMIT_BYTES {
            let (path, limit_mb) = (journal.path().display(), COMMIT_LIMIT_BYTES >> 20);
            fail!(
                AE_ALLOCATION_FAILED,
                "{path} has over {limit_mb} MB to recover; open its folder once with a 64-bit program"
            );
        }
        let mut units = self.read_history(ChunkReader::new(header, from, end), is_warm)?;
        // After a warm start the only openers are readers of this store, and replay is no more than a commit to them.
        let exposed = units.iter().filter(|(_, unit)| !is_warm && !unit.is_foreign);
        let _held = exposed.map(|(name, _)| self.keep_others_out(name)).collect::<Result<Vec<_>>>()?;
        // Should this recovery be cut short, the next must not trust what it has half done.
        control.set(Word::STAMP, 0)?;
        // All of it, since a sync that failed may also have covered applied commits, and none counts behind a hole.
        self.rewrite_journal_of(&header, header.base..end)?;
        journal.sync()?;

        let mut loss = units.values().any(|unit| unit.captured).then_some(Loss::Writes);
        let mut is_dictionary_left = false;
        for (name, unit) in &mut units {
            let files = unit.files.values().flatten();
            let cause = match (unit.is_foreign, unit.was_changed_by_others()) {
                (true, _) => "it no longer belongs to this journal, so it is left as it is",
                (_, true) => "another program changed it after the journal was written, so it is left as it is",
                _ => {
                    files.filter(|_| unit.needs_replay(is_cut_short)).try_for_each(FileHistory::replay)?;
                    continue;
                }
            };
            loss = Some(Loss::Writes);
            is_dictionary_left |= self.is_own_dictionary(name);
            self.log.record("recovery_skipped_file", json!({ "file": name, "cause": cause }));
        }
        units.values_mut().for_each(|unit| unit.files.clear());
        // Side files have no guards. They go with the dictionary, which counts their bytes.
        if !is_dictionary_left {
            loss = loss.max(self.replay_side_files(ChunkReader::new(header, from, end))?);
        }
        let written = self.written_files(ChunkReader::open_ended(journal, header, header.base)?)?;
        if doubt != 0 {
            let is_ours = |unit: &str| units.get(unit).is_none_or(|it| !it.is_foreign);
            loss = loss.max(self.rewrite_commits(ChunkReader::new(header, header.base, end), is_ours)?);
        }
        let is_retry = doubt & doubt::REBUILD != 0;
        doubt |= doubt::COMMITS | if units.values().all(|unit| unit.marks.is_empty()) { 0 } else { doubt::REBUILD };
        control.set(Word::SYNCING, doubt)?;
        for (name, _) in written.of_units.iter().filter(|(_, unit)| units.get(*unit).is_none_or(|it| !it.is_foreign)) {
            self.open_if_present(name)?.map_or(Ok(()), |file| file.sync())?;
        }
        loss = loss.max(self.sync_side_files(&written.side));
        for (name, unit) in units.iter_mut().filter(|(_, unit)| !unit.is_foreign) {
            unit.marks.sort();
            unit.marks.dedup();
            unit.marks
                .iter()
                .try_for_each(|mark| rebuild::after_power_cut(self, &self.path_of(name), mark, is_retry))?;
        }
        let next = self.next_header(&header, end, loss)?;
        next.write_and_sync(journal)?;
        journal.set_size(BLOCK as u64)?;
        Ok(next)
    }

    fn is_own_dictionary(&self, unit: &str) -> bool {
        let path = self.path_of(unit);
        has_extension(&path, "add") && path.with_extension("") == self.stem
    }

    /// A dictionary that no longer exists has no claim against another, which may be the same one, moved.
    fn is_foreign(&self, unit: &str) -> Result<bool> {
        if self.is_own_dictionary(unit) {
            return Ok(false);
        }
        let (path, is_for_free_tables) = (self.path_of(unit), self.stem.ends_with(FREE_STEM));
        match read_binding(&*self.os, &path) {
            Ok(None) => Ok(!is_for_free_tables),
            Ok(Some(binding)) => {
                // An owner beyond a server's data roots must not pass for one that is gone.
                let os = &**self.os.unconfined().unwrap_or(&self.os);
                let owner = resolve(os, folder_of(&path), &binding.dictionary);
                Ok(is_for_free_tables || (owner.with_extension("") != self.stem && os.stat(&owner).is_ok()))
            }
            Err(error) if error.code == DEUCE_NO_SUCH_FILE => Ok(false),
            Err(error) => error.found_in_content().map(|_| false),
        }
    }

    /// Leaving the table out instead would lose commits that were promised.
    fn keep_others_out(&self, unit: &str) -> Result<Option<DiskFile>> {
        let Some(file) = self.open_if_present(unit)? else { return Ok(None) };
        let mut tries_left = LOCK_TRIES;
        while let Err(error) = lock_open(self, &file, true) {
            tries_left -= 1;
            if error.code != DEUCE_OPEN_MODE_CONFLICT || tries_left == 0 {
                return Err(error.within("recovery must wait until the table is closed"));
            }
            self.os.sleep(POLL_TIME);
        }
        Ok(Some(file))
    }

    fn read_history(&self, mut reader: ChunkReader, is_warm: bool) -> Result<BTreeMap<String, UnitHistory>> {
        let mut units: BTreeMap<String, UnitHistory> = BTreeMap::new();
        while let Some(chunk) = reader.next(self.journal()?)? {
            let mut file: Option<&mut FileHistory> = None;
            for step in chunk.steps() {
                match step? {
                    Step::Mark { .. } if is_warm => {}
                    Step::Mark { unit, captured, description } => {
                        file = None;
                        let unit = self.history_of(&mut units, unit)?;
                        unit.captured |= captured;
                        unit.marks.push(description.to_vec());
                    }
                    Step::File { unit: None, .. } => file = None,
                    Step::File { unit: Some(unit), name } => {
                        let unit = self.history_of(&mut units, unit)?;
                        unit.promised |= chunk.flags & PROMISED != 0;
                        if !unit.is_foreign && !unit.files.contains_key(name) {
                            let history = self.open_if_present(name)?.map(FileHistory::new).transpose()?;
                            unit.files.insert(name.to_owned(), history);
                        }
                        file = unit.files.get_mut(name).and_then(Option::as_mut);
                    }
                    Step::Write(write) => file.as_mut().map_or(Ok(()), |file| file.add(&write))?,
                }
            }
        }
        Ok(units)
    }

    fn history_of<'u>(&self, units: &'u mut BTreeMap<String, UnitHistory>, unit: &str) -> Result<&'u mut UnitHistory> {
        let is_foreign = !units.contains_key(unit) && self.is_foreign(unit)?;
        Ok(units.entry(unit.to_owned()).or_insert_with(|| UnitHistory { is_foreign, ..UnitHistory::default() }))
    }
}
