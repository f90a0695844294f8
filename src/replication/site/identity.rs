//! Noticing that a dictionary was copied or lost writes, and giving a copy an id of its own.

use std::path::Path;

use serde_json::json;

use super::Site;
use crate::error::Result;
use crate::format::{MemoryFile, fingerprint};
use crate::os::paths::sibling;
use crate::os::{Access, DiskFile, Os, random_id};
use crate::replication::changes::release_bookmarks;
use crate::replication::ledger::{HEAD_OFFSET, Head, Position};
use crate::replication::queue::{Next, Reader, Segments};
use crate::replication::records::{INHERITED, Progress, Whereabouts};
use crate::storage::store::{FileView, Loss};

/// A longer path is not recorded, since it might not fit.
const PATH_LIMIT_BYTES: usize = 300;

impl Site {
    /// Both happen only while nobody has the dictionary open, so each opener looks once.
    pub(super) fn notice_what_happened(&mut self) -> Result<()> {
        let (home, loss) = (self.keeper.files.home(self.store())?, self.store().loss()?);
        let read = |am: &mut FileView, head: Head| Ok(Some((head, head.find::<Whereabouts>(am, 0)?)));
        let Some((head, recorded)) = self.read_ledger(read)? else { return Ok(()) };
        let has_lost = |head: &Head| loss != 0 && loss != head.loss_seen;
        let here = Whereabouts {
            path: Some(self.path.to_string_lossy())
                .filter(|path| path.len() <= PATH_LIMIT_BYTES)
                .unwrap_or_default()
                .into(),
        };
        let is_at_home = head.home == home && recorded.as_ref().is_some_and(|(_, recorded)| *recorded == here);
        if !self.keeper.files.is_writable(self.store()) || (is_at_home && !has_lost(&head)) {
            return Ok(());
        }
        let (segments, nonce) = (self.segments().clone(), random_id(&**self.os())?);
        let marked = self.edit_ledger(usize::from(recorded.is_none()), |am, head| {
            let recorded = head.find::<Whereabouts>(am, 0)?;
            if head.home != home && head.home != 0 {
                (head.fork, head.fork_site, head.is_moved) = (head.latest, head.site, true);
                // A dictionary that was moved or restored has left nothing behind. One that was copied has.
                if recorded
                    .as_ref()
                    .is_some_and(|(_, old)| holds_original(segments.os(), old.path.as_ref(), head, home))
                {
                    stop_inherited(am, head, |_| true)?;
                }
            }
            if let Some(slot) = recorded.map(|(slot, _)| slot).or(head.free_slots(am)?.first().copied()) {
                slot.write(am, 0, &here)?;
            }
            head.home = home;
            if !has_lost(head) {
                return Ok(None);
            }
            cut_to_whole_commits(&segments, head);
            head.failures += u64::from(Loss::since(head.loss_seen, loss) == Loss::SideFile);
            (head.latest, head.loss_seen) = (Position { lsn: head.latest.lsn + 1, nonce }, loss);
            Ok(Some(head.tail.lsn))
        });
        match marked {
            Ok(Some(lsn)) => {
                let cause = "recovery found that writes may be missing from the queue; delivery stops at this LSN";
                self.log().record("repl_gap", json!({ "lsn": lsn, "cause": cause }));
                Ok(())
            }
            // A move that cannot be recorded need not keep readers out.
            Err(error) if has_lost(&head) => Err(error),
            _ => Ok(()),
        }
    }

    /// Whether this is a copy, and the subscription its original's.
    pub fn has_inherited(&mut self, subscription: &str) -> Result<bool> {
        self.progress_of(subscription).map(|(_, progress)| progress.belongs_to_original())
    }

    /// For a copy that has met its original. The new id follows from the old one and the subscription, so that
    /// a backup of the copy arrives at the same.
    pub(in crate::replication) fn take_new_id(&mut self, old_id: u64, subscription: u64) -> Result<()> {
        let is_renewed = self.edit_ledger(0, |am, head| {
            if head.site != old_id {
                return Ok(false);
            }
            // A clone of the whole disk has its original's home, and then nothing tells what it inherited.
            stop_inherited(am, head, |progress| progress.home != head.home || !head.is_moved)?;
            head.site = fingerprint([old_id, subscription].map(u64::to_le_bytes).as_flattened());
            (head.is_moved, head.revision) = (false, head.revision + 1);
            Ok(true)
        })?;
        if is_renewed {
            self.log().record("repl_site_renewed", json!({ "cause": "the dictionary is a copy of another site" }));
        }
        Ok(())
    }
}

/// Whether the dictionary at `path` is the one that was copied, or another that was restored in its place.
fn holds_original(os: &dyn Os, path: &Path, head: &Head, own_home: u64) -> bool {
    let site_there = || {
        let mut am = MemoryFile { name: String::new(), content: vec![0; 2 * HEAD_OFFSET] };
        DiskFile::open(os, &sibling(os, path, "am"), Access::Read).ok()?.read_at(0, &mut am.content).ok()?;
        Some(Head::read(&mut am).ok()??.site)
    };
    // Without its lock, a read can meet a write.
    let is_same_site = || (0..3).find_map(|_| site_there()) == Some(head.site);
    os.stat(path)
        .map(|stat| stat.identity.max(1))
        .is_ok_and(|home| home == head.home || (home != own_home && is_same_site()))
}

fn stop_inherited(am: &mut FileView, head: &Head, is_inherited: impl Fn(&Progress) -> bool) -> Result<()> {
    for (slot, id, mut progress) in head.all::<Progress>(am)?.into_iter().filter(|(.., own)| is_inherited(own)) {
        progress.stop_for_resync(INHERITED);
        slot.write(am, id, &progress)?;
    }
    release_bookmarks(am, head, |_| true).map(drop)
}

/// After a power cut, the head may count bytes that never reached the disk.
fn cut_to_whole_commits(segments: &Segments, head: &mut Head) {
    let counted = *head;
    let mut read = || -> Result<()> {
        let Some(mut reader) = Reader::at_segment(segments, &counted, counted.segment.lsn)? else { return Ok(()) };
        loop {
            (head.tail, head.end) = (reader.position(), reader.offset());
            loop {
                match reader.skim(&counted)? {
                    Ok(Next::Commit(_)) => break,
                    Ok(Next::End | Next::Gap) => return Ok(()),
                    _ => {}
                }
            }
        }
    };
    // A queue that cannot be read keeps nobody out. What it holds may be whole, and is judged when it can be.
    if read().is_err_and(|error| error.is_from_system) {
        *head = counted;
    }
}
