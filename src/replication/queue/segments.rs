//! The files of a queue: the current segment, `<stem>.replq`, and sealed ones named by the LSN at which they start.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde_json::json;

use super::cipher::Cipher;
use super::frame::{HEADER_BYTES, Header, Kind};
use super::keys::{Key, KeyId};
use crate::codes::{
    AE_UNRECOGNIZED_VERSION, DEUCE_CANNOT_CREATE, DEUCE_CANNOT_READ, DEUCE_NO_SUCH_FILE, DEUCE_REPLICATION_INCONSISTENT,
};
use crate::error::{Error, Result};
use crate::format::{Packer, Unpacker};
use crate::os::paths::{folder_of, with_suffix};
use crate::os::{Access, DiskFile, Os, random_id, remove_if_present, sync_folder_of};
use crate::replication::ledger::{Head, Position};
use crate::storage::{ErrorLog, QueueKeys, Settings};

const VERSION: u32 = 1;
/// The frame that starts each segment: version, site, key and nonce.
pub const FIRST_FRAME_BYTES: u64 = HEADER_BYTES as u64 + 28;
const NAME_DIGITS: usize = 16;

#[derive(Clone)]
pub struct Segments {
    os: Arc<dyn Os>,
    current: PathBuf,
    keys: QueueKeys,
}

pub struct SegmentFile {
    pub file: DiskFile,
    pub start: Position,
    pub key: KeyId,
}

impl SegmentFile {
    pub fn cipher(&self, os: &dyn Os, key: Option<&Key>) -> Result<Option<Cipher>> {
        key.map(|key| Cipher::new(os, key, "segment", self.start.nonce)).transpose()
    }
}

#[cold]
pub fn damaged(path: &Path, offset: u64) -> Error {
    Error::new(DEUCE_REPLICATION_INCONSISTENT, format!("the queue {} is damaged at byte {offset}", path.display()))
}

impl Segments {
    pub fn new(os: Arc<dyn Os>, stem: &Path, keys: QueueKeys) -> Self {
        Self { os, current: with_suffix(stem, ".replq"), keys }
    }

    pub fn os(&self) -> &dyn Os {
        &*self.os
    }

    pub fn current(&self) -> &Path {
        &self.current
    }

    /// `None` for an id that stands for no encryption.
    pub fn key(&self, id: KeyId) -> Result<Option<Key>> {
        Key::find(&*self.os, &self.keys, id).map_err(|error| error.within(self.current.display()))
    }

    fn sealed(&self, lsn: u64) -> PathBuf {
        with_suffix(&self.current, &format!(".{lsn:0NAME_DIGITS$x}"))
    }

    /// The LSNs in the names of the sealed segments, ascending.
    pub fn list_sealed(&self) -> Result<Vec<u64>> {
        let folder = folder_of(&self.current);
        let names = self.os.list(folder).map_err(|cause| Error::file(DEUCE_CANNOT_READ, "list", folder, &cause))?;
        let prefix = format!("{}.", self.current.file_name().unwrap_or_default().to_string_lossy());
        let lsn_in = |name: &std::ffi::OsString| {
            let digits = name.to_string_lossy().strip_prefix(&prefix)?.to_owned();
            u64::from_str_radix(&digits, 16).ok().filter(|_| digits.len() == NAME_DIGITS)
        };
        let mut lsns: Vec<_> = names.iter().filter_map(lsn_in).collect();
        lsns.sort_unstable();
        Ok(lsns)
    }

    /// Where each segment of this history starts, and its size, in order.
    pub fn sizes(&self, head: &Head) -> Result<Vec<(u64, u64)>> {
        let starts = self.list_sealed()?.into_iter().filter(|lsn| *lsn < head.segment.lsn);
        let sealed = starts.filter_map(|lsn| Some((lsn, self.os.stat(&self.sealed(lsn)).ok()?.size)));
        Ok(sealed.chain([(head.segment.lsn, head.end)]).collect())
    }

    /// Of the segments that can be opened.
    pub fn key_ids(&self, head: &Head) -> Result<Vec<KeyId>> {
        Ok(self.sizes(head)?.into_iter().filter_map(|(lsn, _)| Some(self.open(lsn, head).ok()??.key)).collect())
    }

    /// `None` if there is no such file.
    fn open_path(&self, path: &Path, access: Access) -> Result<Option<SegmentFile>> {
        let file = match DiskFile::open(&*self.os, path, access) {
            Err(error) if error.code == DEUCE_NO_SUCH_FILE => return Ok(None),
            file => file?,
        };
        let mut frame = [0; FIRST_FRAME_BYTES as usize];
        if file.read_at(0, &mut frame)? == 0 {
            return Ok(None);
        }
        let mut fields = Unpacker(&frame[HEADER_BYTES..]);
        match (Header::read(&frame), fields.u32(), fields.u64(), fields.u64(), fields.u64()) {
            (Some(Header { kind: Kind::Segment, lsn, .. }), Some(VERSION), _, Some(key), Some(nonce)) => {
                Ok(Some(SegmentFile { file, start: Position { lsn, nonce }, key: KeyId(key) }))
            }
            (Some(Header { kind: Kind::Segment, .. }), ..) => Err(Error::from_later_release(path.display())),
            _ => Err(damaged(path, 0)),
        }
    }

    /// The segment that starts at `lsn`, under either of its names.
    pub fn open(&self, lsn: u64, head: &Head) -> Result<Option<SegmentFile>> {
        let is_current = lsn == head.segment.lsn;
        let is_it = |found: &SegmentFile| if is_current { found.start == head.segment } else { found.start.lsn == lsn };
        // In this order, because a segment may be sealed in between.
        if is_current && let Some(found) = self.open_path(&self.current, Access::Read)?.filter(is_it) {
            return Ok(Some(found));
        }
        Ok(self.open_path(&self.sealed(lsn), Access::Read)?.filter(is_it))
    }

    /// The file at `path`, if it is the head's segment and holds all that the head counts.
    pub fn open_to_append(&self, path: &Path, head: &Head) -> Result<Option<SegmentFile>> {
        let found = match self.open_path(path, Access::Write) {
            Ok(Some(found)) if found.start == head.segment && head.end >= FIRST_FRAME_BYTES => found,
            Err(error) if error.is_from_system || error.code == AE_UNRECOGNIZED_VERSION => return Err(error),
            _ => return Ok(None),
        };
        let mut nonce = [0; 8];
        let is_whole =
            found.file.read_at(head.end - 8, &mut nonce)? == nonce.len() && nonce == head.tail.nonce.to_le_bytes();
        Ok(is_whole.then_some(found))
    }

    /// Seals the head's segment, and starts one at the end of the history. The journal must name no queue file.
    /// Until the head is committed, a second call finds what the first left, and ends in the same state.
    pub fn rotate(&self, head: &mut Head, log: &ErrorLog) -> Result<()> {
        let sealed = self.sealed(head.segment.lsn);
        let mut old = self.open_to_append(&self.current, head)?;
        if old.is_none() {
            old = self.open_to_append(&sealed, head)?;
        }
        let old = old.map(|old| old.file);
        let old_path = old.as_ref().map(|old| old.path().to_owned());
        let has_rows = head.tail != head.segment;
        match old {
            Some(old) => {
                old.set_size(head.end)?;
                old.sync()?;
            }
            None if has_rows => {
                log.record("repl_queue_missing", json!({ "file": self.current, "lsn": head.segment.lsn }))
            }
            None => {}
        }
        // These belong to a history that a restore has left behind.
        let strays = self.list_sealed()?.into_iter().filter(|lsn| *lsn >= head.segment.lsn).map(|lsn| self.sealed(lsn));
        for stray in strays.chain([self.current.clone()]).filter(|path| Some(path) != old_path.as_ref()) {
            self.set_aside(&stray, log)?;
        }
        if has_rows && old_path.as_ref() == Some(&self.current) {
            self.rename(&self.current, &sealed)?;
        }
        sync_folder_of(&*self.os, &self.current)?;

        let mut payload = Vec::new();
        payload.put_u32(VERSION);
        payload.put_u64(head.site);
        payload.put_u64(head.key.in_file().0);
        payload.put_u64(head.latest.nonce);
        let mut frame = Vec::new();
        Header { kind: Kind::Segment, flags: 0, lsn: head.latest.lsn, transaction: 0 }.put(&payload, &mut frame);
        crate::os::replace_file(&*self.os, &self.current, Access::Create, &frame)?;
        (head.segment, head.tail, head.end) = (head.latest, head.latest, FIRST_FRAME_BYTES);
        Ok(())
    }

    fn rename(&self, from: &Path, to: &Path) -> Result<()> {
        self.os.rename(from, to).map_err(|cause| Error::file(DEUCE_CANNOT_CREATE, "rename", from, &cause))
    }

    /// Keeps a file that is not ours to delete, under a name that no reader looks for.
    fn set_aside(&self, path: &Path, log: &ErrorLog) -> Result<()> {
        match self.os.stat(path) {
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(()),
            Err(cause) => Err(Error::file(DEUCE_CANNOT_READ, "examine", path, &cause)),
            Ok(stat) if !stat.is_folder && stat.size <= FIRST_FRAME_BYTES => remove_if_present(&*self.os, path),
            Ok(_) => {
                let aside = with_suffix(&self.current, &format!(".aside-{:08x}", random_id(&*self.os)? as u32));
                self.rename(path, &aside)?;
                let cause = "it does not hold the history that the dictionary records";
                log.record("repl_queue_set_aside", json!({ "file": path, "now": aside, "cause": cause }));
                Ok(())
            }
        }
    }

    /// Removes the segments that end at or before `delivered_lsn`, apart from those that the settings retain.
    pub fn prune(&self, head: &Head, delivered_lsn: u64, settings: &Settings) -> Result<()> {
        let mut starts = self.list_sealed()?;
        starts.retain(|lsn| *lsn < head.segment.lsn);
        starts.push(head.segment.lsn);
        let delivered: Vec<_> =
            starts.windows(2).filter(|pair| pair[1] <= delivered_lsn).map(|pair| self.sealed(pair[0])).collect();
        let oldest_us = self.os.now_us().saturating_sub(settings.retention.as_micros().try_into().unwrap_or(i64::MAX));
        let mut kept_bytes = 0;
        let is_retained = |path: &&PathBuf| {
            self.os.stat(path).is_ok_and(|stat| {
                kept_bytes += stat.size;
                !settings.retention.is_zero() && stat.modified_us > oldest_us && kept_bytes <= settings.retention_bytes
            })
        };
        let retained = delivered.iter().rev().take_while(is_retained).count();
        delivered[..delivered.len() - retained].iter().try_for_each(|path| remove_if_present(&*self.os, path))
    }
}
