//! The control file: the words and locks through which the connections to one store coordinate.
//!
//! Nothing in it has to survive a restart of the system.

use std::sync::atomic::Ordering::{Acquire, SeqCst};
use std::time::Duration;

use crate::error::{Error, Result};
use crate::format::fingerprint;
use crate::os::{DiskFile, SharedWords, Sharing};

/// "DEUCECT" and the format version.
const MAGIC: u64 = u64::from_le_bytes(*b"DEUCECT\x02");
/// The layout is the same, but programs that count no takeovers may be attached.
const FIRST_MAGIC: u64 = u64::from_le_bytes(*b"DEUCECT\x01");
const FIRST_SLOT_WORD: usize = 64;
const SLOT_WORDS: usize = 8;
pub const SLOT_COUNT: usize = 4096;
const WORD_COUNT: usize = FIRST_SLOT_WORD + SLOT_COUNT * SLOT_WORDS;
/// A name lies within this many slots of its home.
const SLOT_REACH: usize = 64;
/// Beyond any data, because Windows does not let others read a locked byte.
const FIRST_LOCK: u64 = 1 << 62;
/// A holder of the sync lock that dies wakes nobody, so after this long a waiter asks the system for the lock.
const TURN_TIME: Duration = Duration::from_millis(20);

#[derive(Clone, Copy)]
pub struct Word(usize);

impl Word {
    const MAGIC: Self = Self(0);
    /// Stands for this run of the system and this copy of the file.
    pub const STAMP: Self = Self(1);
    pub const SHARE_MODE: Self = Self(2);
    /// These three repeat the journal's header.
    pub const SALT: Self = Self(3);
    pub const BASE: Self = Self(4);
    pub const LOSS: Self = Self(5);
    /// A sync of a table failed, so only the journal can be trusted to hold its commits.
    pub const KEEP_JOURNAL: Self = Self(6);
    /// A sync of the journal failed or was cut short, so what it covered must be written again.
    pub const REWRITE: Self = Self(7);
    /// Journal positions: `BASE <= APPLIED <= END`.
    pub const END: Self = Self(8);
    pub const APPLIED: Self = Self(9);
    pub const DURABLE: Self = Self(10);
    /// What the holder of the commit lock is in the middle of.
    pub const ACTIVITY: Self = Self(11);
    /// Random, and new whenever the store is attached to while nobody has it.
    pub const RUN: Self = Self(12);
    /// Files are being synced, or their sync failed or was cut short.
    pub const SYNCING: Self = Self(14);
    /// How many changes around the journal were begun and not finished. It lasts until the system restarts.
    pub const BYPASSES: Self = Self(15);
    /// Moves when the queue or the dictionary does.
    pub const SIGNAL: Self = Self(16);
    /// Rises when the sync lock is released. Odd while someone waits for that.
    const SYNC_TURN: Self = Self(18);
    /// Moves when a table that rests can no longer be trusted.
    pub const TAKEOVERS: Self = Self(19);
}

/// The words of one open unit.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Slot(usize);

impl Slot {
    fn word(self, index: usize) -> Word {
        Word(FIRST_SLOT_WORD + self.0 * SLOT_WORDS + index)
    }

    pub fn name(self) -> Word {
        self.word(0)
    }

    /// Odd while the unit's files are being written in place.
    pub fn changes(self) -> Word {
        self.word(1)
    }

    /// Stands for the dirty mark that the journal holds.
    pub fn marked(self) -> Word {
        self.word(2)
    }

    /// Stands for the main file as it was last closed.
    pub fn closed(self) -> Word {
        self.word(3)
    }

    pub fn note(self, note: Note) -> Word {
        self.word(note as usize)
    }
}

/// What the openers of one table share besides its files. Each is 0 for the first opener.
#[derive(Clone, Copy)]
pub enum Note {
    /// Moves when an index file or a tag comes or goes.
    Shape = 4,
    /// The last values handed out, committed or not.
    AutoInc = 5,
    RowVersion = 6,
    /// Someone may hold a lock on a slot that has no record. The bits above the lowest name one that is being tried.
    SlotsHeld = 7,
}

impl Note {
    pub const ALL: [Self; 4] = [Self::Shape, Self::AutoInc, Self::RowVersion, Self::SlotsHeld];
}

/// In the order in which they may be taken.
#[derive(Clone, Copy)]
pub enum Lock {
    /// Held to attach or detach.
    Gate,
    /// Shared by all who are attached.
    Presence,
    Commit,
    Sync,
    /// Stands in for atomic instructions in share mode.
    Counter,
    /// Shared by all who have the unit open.
    Slot(Slot),
    Claim(u64),
    /// In share mode each writer holds one at random, since a reader can test only for an exclusive lock.
    Writer(u32),
}

impl Lock {
    fn offset(self) -> u64 {
        // Every second byte, so that no system merges two of them.
        FIRST_LOCK
            + 2 * match self {
                Self::Gate => 0,
                Self::Presence => 1,
                Self::Commit => 2,
                Self::Sync => 3,
                Self::Counter => 4,
                Self::Slot(slot) => 16 + slot.0 as u64,
                Self::Claim(id) => (1 << 20) + (id >> 8),
                Self::Writer(number) => (1 << 57) + u64::from(number),
            }
    }
}

pub struct Control {
    file: DiskFile,
    /// Absent in share mode, where each word is read from the file.
    mapping: Option<Box<dyn SharedWords>>,
}

impl Control {
    pub fn new(file: DiskFile) -> Self {
        Self { file, mapping: None }
    }

    pub fn file(&self) -> &DiskFile {
        &self.file
    }

    pub fn has(&self, word: Word) -> Result<bool> {
        Ok(self.file.size()? >= (word.0 as u64 + 1) * 8)
    }

    /// Whether the file is whole and ours. One from a later release is refused.
    pub fn is_valid(&self) -> Result<bool> {
        if self.file.size()? < WORD_COUNT as u64 * 8 {
            return Ok(false);
        }
        let magic = self.get(Word::MAGIC)?;
        if magic << 8 == MAGIC << 8 && magic > MAGIC {
            return Err(Error::from_later_release(self.file.path().display()));
        }
        Ok(magic == MAGIC || magic == FIRST_MAGIC)
    }

    /// Whether all who are attached, or can come, move [`Word::TAKEOVERS`].
    pub fn counts_takeovers(&self) -> bool {
        self.mapped([Word::MAGIC]) == Some([MAGIC])
    }

    /// Really writes every word, since a full disk would otherwise fault the host through the mapping.
    pub fn reset(&self, share_mode: bool, bypasses: u64) -> Result<()> {
        let mut bytes = vec![0; WORD_COUNT * 8];
        bytes[..8].copy_from_slice(&MAGIC.to_le_bytes());
        bytes[Word::SHARE_MODE.0 * 8] = share_mode.into();
        bytes[Word::BYPASSES.0 * 8..][..8].copy_from_slice(&bypasses.to_le_bytes());
        self.file.write_at(0, &bytes)
    }

    pub fn map(&mut self) -> Result<()> {
        self.mapping = Some(self.file.map(WORD_COUNT)?);
        Ok(())
    }

    pub fn is_mapped(&self) -> bool {
        self.mapping.is_some()
    }

    #[inline]
    pub fn get(&self, word: Word) -> Result<u64> {
        match &self.mapping {
            Some(mapping) => Ok(mapping.words()[word.0].load(Acquire)),
            None => self.read(word),
        }
    }

    /// `None` in share mode.
    #[inline]
    pub fn mapped<const COUNT: usize>(&self, wanted: [Word; COUNT]) -> Option<[u64; COUNT]> {
        let words = self.mapping.as_ref()?.words();
        Some(wanted.map(|word| words[word.0].load(Acquire)))
    }

    fn read(&self, word: Word) -> Result<u64> {
        let mut bytes = [0; 8];
        self.file.read_exact_at(word.0 as u64 * 8, &mut bytes)?;
        Ok(u64::from_le_bytes(bytes))
    }

    pub fn set(&self, word: Word, value: u64) -> Result<()> {
        match &self.mapping {
            Some(mapping) => {
                mapping.words()[word.0].store(value, SeqCst);
                Ok(())
            }
            None => self.file.write_at(word.0 as u64 * 8, &value.to_le_bytes()),
        }
    }

    /// Changes a word atomically, and returns its new value.
    pub fn update(&self, word: Word, change: impl Fn(u64) -> u64) -> Result<u64> {
        if let Some(mapping) = &self.mapping {
            let old = mapping.words()[word.0].fetch_update(SeqCst, SeqCst, |old| Some(change(old)));
            return Ok(change(old.unwrap_or_else(|old| old)));
        }
        self.holding(Lock::Counter, || {
            let new = change(self.get(word)?);
            self.set(word, new).map(|()| new)
        })
    }

    /// False if there is no way to wait but to sleep.
    pub fn wait(&self, word: Word, seen: u64, timeout: Duration) -> bool {
        self.mapping.as_ref().map(|mapping| mapping.wait(word.0, seen, timeout)).is_some()
    }

    pub fn wake(&self, word: Word) {
        if let Some(mapping) = &self.mapping {
            mapping.wake(word.0);
        }
    }

    pub fn lock(&self, lock: Lock, sharing: Sharing) -> Result<()> {
        self.file.lock(lock.offset(), 1, sharing)
    }

    pub fn try_lock(&self, lock: Lock) -> Result<bool> {
        self.file.try_lock(lock.offset(), 1, Sharing::Exclusive)
    }

    /// Whether no other connection holds the lock. The caller keeps it so by holding an earlier one.
    pub fn is_free(&self, lock: Lock) -> Result<bool> {
        let is_free = self.try_lock(lock)?;
        if is_free {
            self.unlock(lock);
        }
        Ok(is_free)
    }

    /// Whether any writer is attached in share mode. It works on a file that is open only for reading.
    pub fn has_writer(&self) -> Result<bool> {
        let (offset, length) = (Lock::Writer(0).offset(), 2 << u32::BITS);
        let is_free = self.file.try_lock(offset, length, Sharing::Shared)?;
        if is_free {
            self.file.unlock(offset, length);
        }
        Ok(!is_free)
    }

    pub fn unlock(&self, lock: Lock) {
        self.file.unlock(lock.offset(), 1);
        if let (Lock::Sync, Some(mapping)) = (lock, self.prompt_mapping()) {
            let turn =
                mapping.words()[Word::SYNC_TURN.0].fetch_update(SeqCst, SeqCst, |turn| (turn | 1).checked_add(1));
            if turn.is_ok_and(|turn| turn & 1 != 0) {
                mapping.wake(Word::SYNC_TURN.0);
            }
        }
    }

    fn prompt_mapping(&self) -> Option<&dyn SharedWords> {
        self.mapping.as_deref().filter(|mapping| mapping.wakes_promptly())
    }

    /// Runs `sync` under the sync lock, unless another makes the journal durable up to `position` first.
    ///
    /// Waiters do not queue for the lock, where one whose commit is durable could be left behind the next sync.
    pub fn holding_sync_until(&self, position: u64, sync: impl FnOnce() -> Result<()>) -> Result<()> {
        while let Some(mapping) = self.prompt_mapping() {
            let seen = self.get(Word::SYNC_TURN)? | 1;
            if self.get(Word::DURABLE)? >= position {
                return Ok(());
            }
            if self.try_lock(Lock::Sync)? {
                let result = sync();
                self.unlock(Lock::Sync);
                return result;
            }
            if self.update(Word::SYNC_TURN, |turn| turn | 1)? == seen {
                mapping.wait(Word::SYNC_TURN.0, seen, TURN_TIME);
                if self.get(Word::SYNC_TURN)? == seen {
                    break;
                }
            }
        }
        if self.get(Word::DURABLE)? >= position { Ok(()) } else { self.holding(Lock::Sync, sync) }
    }

    pub fn holding<T>(&self, lock: Lock, work: impl FnOnce() -> Result<T>) -> Result<T> {
        self.lock(lock, Sharing::Exclusive)?;
        let result = work();
        self.unlock(lock);
        result
    }

    pub fn slots_for(name: u64) -> impl Iterator<Item = Slot> {
        (0..SLOT_REACH).map(move |step| Slot(((name % SLOT_COUNT as u64) as usize + step) % SLOT_COUNT))
    }

    /// The slot with this name, or else the first that was never used, with whether it has the name.
    pub fn find_slot(&self, name: u64) -> Result<Option<(Slot, bool)>> {
        for slot in Self::slots_for(name) {
            match self.get(slot.name())? {
                0 => return Ok(Some((slot, false))),
                other if other == name => return Ok(Some((slot, true))),
                _ => {}
            }
        }
        Ok(None)
    }

    pub fn slot_of(&self, unit: &str) -> Result<Option<Slot>> {
        Ok(self.find_slot(fingerprint(unit.as_bytes()))?.filter(|found| found.1).map(|found| found.0))
    }
}
