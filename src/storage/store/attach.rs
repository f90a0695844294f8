//! Joining and leaving a store. The first to join recovers it, and the last to leave tidies it.

use std::path::Path;
use std::sync::Arc;

use super::control::{Control, Lock, Word};
use super::journal::{BLOCK, ChunkBuilder, ChunkReader, Header};
use super::{Pages, Store};
use crate::codes::{DEUCE_ACCESS_REFUSED, DEUCE_OPEN_MODE_CONFLICT, DEUCE_RECOVERY_FAILED};
use crate::error::Result;
use crate::fail;
use crate::os::paths::{folder_of, with_suffix};
use crate::os::{Access, DiskFile, Os, Sharing};
use crate::storage::{ErrorLog, Settings};

impl Store {
    /// `stem` is a canonical path, to which the store's own files add their extensions.
    pub fn attach(os: Arc<dyn Os>, settings: Arc<Settings>, stem: &Path) -> Result<Self> {
        let (control_path, journal_path) = (with_suffix(stem, ".control"), with_suffix(stem, ".journal"));
        let mut store = Self {
            discretion: Default::default(),
            stem: stem.to_owned(),
            folder: folder_of(stem).to_owned(),
            log: ErrorLog::new(os.clone(), with_suffix(stem, ".errors.log"), settings.error_log_bytes),
            control: None,
            journal: None,
            journal_size: 0,
            builder: ChunkBuilder::default(),
            span: Default::default(),
            tally: Default::default(),
            pages: Pages::new(settings.cache_bytes),
            units: Vec::new(),
            exposed: Vec::new(),
            own_commit: None,
            is_locked: false,
            is_drafting: false,
            waiting_since: None,
            os,
            settings,
        };
        let open = |path: &Path, access| DiskFile::open(&*store.os, path, access);
        match open(&control_path, Access::Create)
            .and_then(|control| Ok((control, open(&journal_path, Access::Create)?)))
        {
            Ok((control, journal)) => {
                (store.control, store.journal) = (Some(Control::new(control)), Some(journal));
                if let Err(error) = store.join() {
                    // Closing the files releases the locks, and keeps `drop` from tidying what is not recovered.
                    (store.control, store.journal) = (None, None);
                    return Err(error);
                }
            }
            Err(error) if error.code == DEUCE_ACCESS_REFUSED => {
                let (control, journal) =
                    (open(&control_path, Access::Read).ok(), open(&journal_path, Access::Read).ok());
                store.join_read_only(control.map(Control::new), journal)?;
            }
            Err(error) => return Err(error),
        }
        Ok(store)
    }

    /// Differs after a restart of the system, and for a copy of the control file.
    fn stamp(&self, control: &Control) -> Result<Option<u64>> {
        let identity = control.file().stat()?.identity;
        Ok(self.os.boot_id().map(|boot| (boot ^ identity.rotate_left(17)).max(1)))
    }

    fn join(&mut self) -> Result<()> {
        let control = self.control()?;
        control.lock(Lock::Gate, Sharing::Exclusive)?;
        let is_valid = control.is_valid()?;
        let wanted = self.settings.share_mode.or(self.os.is_on_network(&self.folder).then_some(true));
        let mut share_mode = is_valid && control.get(Word::SHARE_MODE)? != 0;
        if control.is_free(Lock::Presence)? {
            let stamp = self.stamp(control)?;
            // A file server can restart while its clients run on, so share mode assumes that it did.
            let is_warm = is_valid && !share_mode && Some(control.get(Word::STAMP)?) == stamp;
            let may_be_same_run = is_valid && [0, stamp.unwrap_or(0)].contains(&control.get(Word::STAMP)?);
            let bypasses = if may_be_same_run { control.get(Word::BYPASSES)? } else { 0 };
            let header = self.recover(is_warm)?;
            share_mode = wanted.unwrap_or(share_mode);
            let control = self.control()?;
            control.reset(share_mode, bypasses)?;
            self.publish_header(&header)?;
            control.set(Word::END, header.base)?;
            control.set(Word::APPLIED, header.base)?;
            control.set(Word::RUN, crate::os::random_id(&*self.os)?)?;
            control.set(Word::STAMP, stamp.unwrap_or(0))?;
        } else if !is_valid {
            fail!(
                DEUCE_RECOVERY_FAILED,
                "{} is damaged; close every program that uses the folder",
                control.file().path().display()
            );
        } else if wanted == Some(true) && !share_mode {
            fail!(
                DEUCE_OPEN_MODE_CONFLICT,
                "{} is in use in mapped mode, which a program on another machine cannot join; \
                 set share_mode = yes in ads.ini for the programs that have it open, and restart them",
                self.folder.display()
            );
        }
        if let (false, Some(control)) = (share_mode, &mut self.control) {
            control.map()?;
        }
        let control = self.control()?;
        control.lock(Lock::Presence, Sharing::Shared)?;
        while share_mode && !control.try_lock(Lock::Writer(crate::os::random_id(&*self.os)? as u32))? {}
        control.unlock(Lock::Gate);
        Ok(())
    }

    fn join_read_only(&mut self, control: Option<Control>, journal: Option<DiskFile>) -> Result<()> {
        let mut is_looked_after = false;
        if let Some(control) = control
            && control.is_valid()?
        {
            is_looked_after = match control.get(Word::SHARE_MODE)? {
                0 => Some(control.get(Word::STAMP)?) == self.stamp(&control)?,
                _ => control.has_writer()?,
            };
            self.control = Some(control);
        }
        if let (false, Some(journal)) = (is_looked_after, journal)
            && let Some(header) = Header::read(&journal)?
            && ChunkReader::open_ended(&journal, header, header.base)?.next(&journal)?.is_some()
        {
            return Err(self.needs_a_writer());
        }
        Ok(())
    }

    fn leave(&mut self) -> Result<()> {
        let control = self.control()?;
        control.lock(Lock::Gate, Sharing::Exclusive)?;
        control.unlock(Lock::Presence);
        if control.is_free(Lock::Presence)? {
            self.lock()?.checkpoint()?;
            let journal = self.journal()?;
            if journal.size()? > BLOCK as u64 {
                journal.set_size(BLOCK as u64)?;
            }
        }
        Ok(())
    }
}

impl Drop for Store {
    fn drop(&mut self) {
        // Whatever is left undone here, the next to attach does.
        if self.is_writable() && !std::thread::panicking() {
            let _ = self.leave();
        }
    }
}
