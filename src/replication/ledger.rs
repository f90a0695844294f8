//! What replication must remember: a head block and fixed records, in space set aside in the `.am`.
//!
//! They are there so that whatever copies or restores a dictionary takes them along, and so that they change in
//! the same commits as rows do. Changing them invalidates no catalog. `docs/formats.md` has the layout.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::queue::KeyId;
use crate::codes::{AE_DATABASE_REQUIRES_NEW_CLIENT, DEUCE_REPLICATION_INCONSISTENT};
use crate::error::{Error, Result};
use crate::fail;
use crate::format::{Packer, Sink, Source, Unpacker};

pub const HEAD_OFFSET: usize = 512;
const FIRST_RECORD: usize = 1024;
const RECORD_BYTES: usize = 2048;
const PREFIX_BYTES: usize = 16;
/// Subscriptions from this dictionary and to it, together.
pub const RECORD_LIMIT: u32 = 4096;
const MAGIC: &[u8; 12] = b"DeuceLedger\0";
const VERSION: u32 = 1;
const HEAD_WORDS: usize = 20;
const HEAD_BYTES: usize = MAGIC.len() + 8 + HEAD_WORDS * 8;

/// A point in one history: the end of a commit, and the random number that this commit alone has.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Position {
    pub lsn: u64,
    pub nonce: u64,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Head {
    /// The number of records.
    pub capacity: u32,
    pub site: u64,
    /// The end of the site's history.
    pub latest: Position,
    /// The end of the queue. It trails `latest` when changes could not be queued.
    pub tail: Position,
    /// Where the current segment starts, and how many of its bytes count; 0 before there is one.
    pub segment: Position,
    pub end: u64,
    pub failures: u64,
    /// The journal's loss token, as last acted on.
    pub loss_seen: u64,
    /// The identity of the `.add`. Another one shows that the dictionary was copied, moved or restored.
    pub home: u64,
    /// The history, and whose it was, when `home` last changed.
    pub fork: Position,
    pub fork_site: u64,
    /// Rises when a subscription's record is changed by anyone but its sender.
    pub revision: u64,
    /// The hybrid logical clock: no row here has a later version.
    pub clock: u64,
    /// Repeated in the register, which is void without it.
    pub register_token: u64,
    /// What new entries of the queue are encrypted with.
    pub key: KeyId,
    /// `home` changed, and no peer has accepted this site's id since.
    pub is_moved: bool,
    /// The latest captured commit may not be on the disk yet.
    pub is_unsynced: bool,
}

#[cold]
fn damaged(source: &impl Source, what: &str) -> Error {
    Error::new(
        DEUCE_REPLICATION_INCONSISTENT,
        format!("{} is damaged: {what} of replication is unreadable", source.name()),
    )
}

impl Head {
    /// `None` in a dictionary that Deuce has not written.
    pub fn read(source: &mut impl Source) -> Result<Option<Self>> {
        if source.size()? < FIRST_RECORD as u64 {
            return Ok(None);
        }
        let bytes = source.bytes(HEAD_OFFSET as u64, HEAD_BYTES + 4)?;
        let mut fields = Unpacker(bytes);
        if fields.take(MAGIC.len()) != Some(MAGIC) {
            return Ok(None);
        }
        if fields.u32() > Some(VERSION) {
            fail!(AE_DATABASE_REQUIRES_NEW_CLIENT, "{} was written by a later release of Deuce", source.name());
        }
        let head = Self::unpack(&mut fields).filter(|head| head.capacity <= RECORD_LIMIT && head.latest.lsn < 1 << 62);
        match head.filter(|_| fields.u32() == Some(crc32c::crc32c(&bytes[..HEAD_BYTES]))) {
            None => Err(damaged(source, "the state")),
            head => Ok(head),
        }
    }

    pub fn require(source: &mut impl Source) -> Result<Self> {
        Self::read(source)?.ok_or_else(|| damaged(source, "the state"))
    }

    fn unpack(fields: &mut Unpacker) -> Option<Self> {
        let position = |fields: &mut Unpacker| Some(Position { lsn: fields.u64()?, nonce: fields.u64()? });
        let head = Self {
            capacity: fields.u32()?,
            site: fields.u64()?,
            latest: position(fields)?,
            tail: position(fields)?,
            segment: position(fields)?,
            fork: position(fields)?,
            end: fields.u64()?,
            failures: fields.u64()?,
            loss_seen: fields.u64()?,
            home: fields.u64()?,
            fork_site: fields.u64()?,
            revision: fields.u64()?,
            clock: fields.u64()?,
            register_token: fields.u64()?,
            key: KeyId(fields.u64()?),
            is_moved: fields.u64()? != 0,
            is_unsynced: fields.u64()? != 0,
        };
        Some(head)
    }

    pub fn write(&self, sink: &mut impl Sink) -> Result<()> {
        let mut bytes = Vec::with_capacity(HEAD_BYTES + 4);
        bytes.put(MAGIC);
        bytes.put_u32(VERSION);
        bytes.put_u32(self.capacity);
        bytes.put_u64(self.site);
        for position in [self.latest, self.tail, self.segment, self.fork] {
            bytes.put_u64(position.lsn);
            bytes.put_u64(position.nonce);
        }
        let flags = [self.is_moved, self.is_unsynced].map(u64::from);
        let words = [
            self.end,
            self.failures,
            self.loss_seen,
            self.home,
            self.fork_site,
            self.revision,
            self.clock,
            self.register_token,
            self.key.0,
        ];
        words.into_iter().chain(flags).for_each(|word| bytes.put_u64(word));
        bytes.put_u32(crc32c::crc32c(&bytes));
        sink.write(HEAD_OFFSET as u64, &bytes)
    }

    /// Where the dictionary's own data may start.
    pub fn reserved_bytes(&self) -> usize {
        Slot(self.capacity).offset() as usize
    }

    pub fn slots(&self) -> impl Iterator<Item = Slot> + use<> {
        (0..self.capacity).map(Slot)
    }

    /// The slots of one kind of record, with their subscriptions' ids.
    pub fn list<R: Record>(&self, source: &mut impl Source) -> Result<Vec<(Slot, u64)>> {
        let prefixes =
            self.slots().map(|slot| slot.prefix(source).map(|(kind, id)| (kind == R::KIND).then_some((slot, id))));
        prefixes.filter_map(Result::transpose).collect()
    }

    pub fn find<R: Record>(&self, source: &mut impl Source, id: u64) -> Result<Option<(Slot, R)>> {
        for slot in self.slots() {
            if slot.prefix(source)? == (R::KIND, id) {
                return Ok(slot.read(source, id)?.map(|record| (slot, record)));
            }
        }
        Ok(None)
    }

    pub fn all<R: Record>(&self, source: &mut impl Source) -> Result<Vec<(Slot, u64, R)>> {
        let listed = self.list::<R>(source)?.into_iter();
        listed.filter_map(|(slot, id)| slot.read(source, id).map(|own| Some((slot, id, own?))).transpose()).collect()
    }

    pub fn free_slots(&self, source: &mut impl Source) -> Result<Vec<Slot>> {
        self.slots()
            .filter_map(|slot| slot.prefix(source).map(|(kind, _)| (kind == 0).then_some(slot)).transpose())
            .collect()
    }
}

/// What is kept for one subscription, at one of its ends.
pub trait Record: Serialize + DeserializeOwned {
    const KIND: u8;
}

/// The place of a record, which never moves.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Slot(u32);

impl Slot {
    fn offset(self) -> u64 {
        FIRST_RECORD as u64 + u64::from(self.0) * RECORD_BYTES as u64
    }

    fn prefix(self, source: &mut impl Source) -> Result<(u8, u64)> {
        let bytes = source.bytes(self.offset(), PREFIX_BYTES)?;
        Ok((bytes[4], Unpacker(&bytes[8..]).u64().unwrap_or_default()))
    }

    /// `None` if the slot holds something else.
    pub fn read<R: Record>(self, source: &mut impl Source, id: u64) -> Result<Option<R>> {
        if self.prefix(source)? != (R::KIND, id) {
            return Ok(None);
        }
        let bytes = source.bytes(self.offset(), RECORD_BYTES)?;
        let mut fields = Unpacker(bytes);
        let (crc, _, length) = (fields.u32(), fields.u16(), fields.u16().unwrap_or_default());
        let checked =
            bytes.get(4..PREFIX_BYTES + usize::from(length)).filter(|checked| Some(crc32c::crc32c(checked)) == crc);
        match checked.and_then(|checked| serde_json::from_slice(&checked[PREFIX_BYTES - 4..]).ok()) {
            None => Err(damaged(source, "a position")),
            record => Ok(record),
        }
    }

    pub fn write<R: Record>(self, sink: &mut impl Sink, id: u64, record: &R) -> Result<()> {
        let json = serde_json::to_vec(record).unwrap_or_default();
        if json.is_empty() || json.len() > RECORD_BYTES - PREFIX_BYTES {
            fail!(DEUCE_REPLICATION_INCONSISTENT, "the state of a subscription does not fit its record");
        }
        let mut bytes = vec![0, 0, 0, 0, R::KIND, 0];
        bytes.put_u16(json.len() as u16);
        bytes.put_u64(id);
        bytes.put(&json);
        let crc = crc32c::crc32c(&bytes[4..]);
        bytes[..4].copy_from_slice(&crc.to_le_bytes());
        sink.write(self.offset(), &bytes)
    }

    pub fn clear(self, sink: &mut impl Sink) -> Result<()> {
        sink.write(self.offset(), &[0; RECORD_BYTES])
    }
}
