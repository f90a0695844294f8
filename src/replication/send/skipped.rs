//! Transactions that a user chose to skip. Each is kept in a file of its own until it is replayed or discarded.
//!
//! `<stem>.skipped.<subscription id>.<LSN>` holds a signature, a version, a key's id, a salt and then pieces, each after
//! its length and CRC: a description in JSON, and the requests that would have delivered the transaction.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::json;

use super::feed::{Feed, Pause};
use super::{Round, Sender};
use crate::codes::{AE_UNRECOGNIZED_VERSION, DEUCE_CANNOT_CREATE, DEUCE_CANNOT_READ, DEUCE_REPLICATION_INCONSISTENT};
use crate::error::{Error, Result};
use crate::fail;
use crate::format::{Packer, Unpacker};
use crate::os::paths::with_suffix;
use crate::os::{Access, DiskFile, Os, random_id, remove_if_present, sync_folder_of};
use crate::replication::queue::{Cipher, Key, KeyId, Reader, SEAL_BYTES};
use crate::replication::records::{Fault, Leap, State};
use crate::replication::{Position, Request, Site};

const SIGNATURE: &[u8; 12] = b"DeuceSkipped";
const VERSION: u32 = 1;
const START_BYTES: u64 = 32;
const PIECE_LIMIT_BYTES: usize = (8 << 20) + SEAL_BYTES;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Skipped {
    pub subscription: String,
    /// Of its last row.
    #[serde(skip_deserializing)]
    pub lsn: u64,
    pub time: String,
    pub cause: String,
}

/// The pieces of a file, in order.
pub struct Pieces {
    file: DiskFile,
    offset: u64,
    cipher: Option<Cipher>,
}

/// The key's id and the salt.
fn read_start(file: &DiskFile) -> Result<(KeyId, u64)> {
    let (mut start, path) = ([0; START_BYTES as usize], file.path().display());
    file.read_exact_at(0, &mut start)?;
    let mut fields = Unpacker(&start);
    match (fields.take(SIGNATURE.len()) == Some(SIGNATURE), fields.u32(), fields.u64(), fields.u64()) {
        (true, Some(VERSION), Some(key), Some(salt)) => Ok((KeyId(key), salt)),
        (true, ..) => fail!(AE_UNRECOGNIZED_VERSION, "{path} was written by a later release of Deuce"),
        _ => fail!(DEUCE_REPLICATION_INCONSISTENT, "{path} is damaged at byte 0"),
    }
}

impl Pieces {
    fn new(os: &dyn Os, file: DiskFile, key: Option<Key>, salt: u64) -> Result<Self> {
        let cipher = key.map(|key| Cipher::new(os, &key, "skipped", salt)).transpose()?;
        Ok(Self { file, offset: START_BYTES, cipher })
    }

    fn create(site: &mut Site, path: &Path) -> Result<Self> {
        let (key, os) = (site.key_for_writing()?, &**site.os());
        let (id, salt) = (key.as_ref().map_or(KeyId::NONE, |key| key.id), random_id(os)?);
        let file = DiskFile::open(os, path, Access::Create)?;
        file.write_at(0, &[&SIGNATURE[..], &VERSION.to_le_bytes(), &id.0.to_le_bytes(), &salt.to_le_bytes()].concat())?;
        Self::new(os, file, key, salt)
    }

    pub fn open(site: &Site, path: &Path) -> Result<(Skipped, Self)> {
        let (os, keys) = (&**site.os(), &site.store().settings().queue_keys);
        let file = DiskFile::open(os, path, Access::Read)?;
        let (id, salt) = read_start(&file)?;
        let key = Key::find(os, keys, id).map_err(|error| error.within(path.display()))?;
        let mut pieces = Self::new(os, file, key, salt)?;
        Ok((serde_json::from_slice(&pieces.next()?).map_err(|_| pieces.damage())?, pieces))
    }

    fn damage(&self) -> Error {
        Error::new(
            DEUCE_REPLICATION_INCONSISTENT,
            format!("{} is damaged at byte {}", self.file.path().display(), self.offset),
        )
    }

    fn next(&mut self) -> Result<Vec<u8>> {
        let mut prefix = [0; 8];
        self.file.read_exact_at(self.offset, &mut prefix)?;
        let mut fields = Unpacker(&prefix);
        let length = fields.u32().map(|length| length as usize).filter(|length| *length <= PIECE_LIMIT_BYTES);
        let mut piece = vec![0; length.ok_or_else(|| self.damage())?];
        self.file.read_exact_at(self.offset + 8, &mut piece)?;
        if fields.u32() != Some(crc32c::crc32c(&piece)) {
            return Err(self.damage());
        }
        let end = self.offset + 8 + piece.len() as u64;
        if let Some(cipher) = &self.cipher {
            cipher.open(&self.offset.to_le_bytes(), &mut piece).ok_or_else(|| self.damage())?;
        }
        self.offset = end;
        Ok(piece)
    }

    /// The last one ends a batch.
    pub fn request(&mut self) -> Result<Request> {
        Request::decode(&self.next()?)
    }

    fn put(&mut self, mut piece: Vec<u8>) -> Result<()> {
        if let Some(cipher) = &mut self.cipher {
            cipher.seal(&self.offset.to_le_bytes(), &mut piece)?;
        }
        let mut bytes = Vec::with_capacity(8 + piece.len());
        bytes.put_u32(piece.len() as u32);
        bytes.put_u32(crc32c::crc32c(&piece));
        bytes.put(&piece);
        self.file.write_at(self.offset, &bytes)?;
        self.offset += bytes.len() as u64;
        Ok(())
    }
}

impl Site {
    fn skipped_prefix(&self) -> PathBuf {
        self.path().with_extension("skipped.")
    }

    pub(super) fn skipped_path(&self, subscription: u64, lsn: u64) -> PathBuf {
        with_suffix(&self.skipped_prefix(), &format!("{subscription:016x}.{lsn}"))
    }

    /// Those of one subscription, oldest first.
    pub fn skipped(&mut self, name: &str) -> Result<Vec<Skipped>> {
        let id = self.catalog()?.require_subscription(name)?.id;
        let (folder, first) = (self.store().folder(), self.skipped_path(id, 0));
        let first = first.file_name().unwrap_or_default().to_string_lossy();
        let names = self.os().list(folder).map_err(|cause| Error::file(DEUCE_CANNOT_READ, "list", folder, &cause))?;
        let lsn_in =
            |name: &std::ffi::OsString| name.to_str()?.strip_prefix(&first[..first.len() - 1])?.parse::<u64>().ok();
        let mut lsns: Vec<_> = names.iter().filter_map(lsn_in).collect();
        lsns.sort_unstable();
        lsns.into_iter()
            .map(|lsn| Pieces::open(self, &self.skipped_path(id, lsn)).map(|(skipped, _)| Skipped { lsn, ..skipped }))
            .collect()
    }

    /// Of the files that can be opened.
    pub(in crate::replication) fn skipped_key_ids(&self) -> Result<Vec<KeyId>> {
        let (os, folder, prefix) = (&**self.os(), self.store().folder(), self.skipped_prefix());
        let names = os.list(folder).map_err(|cause| Error::file(DEUCE_CANNOT_READ, "list", folder, &cause))?;
        let prefix = prefix.file_name().unwrap_or_default().to_string_lossy();
        let own = names.iter().filter(|name| name.to_string_lossy().starts_with(&*prefix));
        let start_of = |name| read_start(&DiskFile::open(os, &folder.join(name), Access::Read)?);
        Ok(own.filter_map(|name| Some(start_of(name).ok()?.0)).collect())
    }

    /// Gives a skipped transaction up for good.
    pub fn discard_skipped(&mut self, name: &str, lsn: u64) -> Result<()> {
        let path = self.catalog()?.require_subscription(name).map(|own| self.skipped_path(own.id, lsn))?;
        Pieces::open(self, &path)?;
        self.forget_skipped(&path)?;
        self.log().record("repl_skipped_discarded", json!({ "subscription": name, "lsn": lsn }));
        Ok(())
    }

    pub(super) fn forget_skipped(&self, path: &Path) -> Result<()> {
        remove_if_present(&**self.os(), path)?;
        sync_folder_of(&**self.os(), path)
    }
}

impl Sender {
    /// Under this name until the record says that the transaction is skipped. Till then it may yet be delivered.
    fn unfinished_path(&self) -> PathBuf {
        with_suffix(&self.site.skipped_path(self.id, 0), ".new")
    }

    /// Writes the first transaction after `from` to a file that [`Sender::finish_skip`] will name, and returns its end.
    pub(super) fn keep_transaction(
        &mut self,
        round: Round,
        from: Position,
        cause: String,
    ) -> Result<(Skipped, Position)> {
        let lost = || Error::new(DEUCE_REPLICATION_INCONSISTENT, "the queue holds no transaction to skip");
        let reader = Reader::at(self.site.segments(), &round.head, from)?.ok_or_else(lost)?;
        let mut feed = Feed::new(Some(reader), from, self.progress.target_site).one_transaction_a_batch();
        let time = jiff::Timestamp::from_microsecond(self.site.os().now_us()).unwrap_or_default().to_string();
        let skipped = Skipped { subscription: round.subscription.name.clone(), lsn: 0, time, cause };

        self.finish_skip()?;
        let unfinished = self.unfinished_path();
        let mut pieces = Pieces::create(&mut self.site, &unfinished)?;
        pieces.put(json!(skipped).to_string().into_bytes())?;
        let to = 'reading: loop {
            let pause = feed.read(&round.head, round.catalog, round.subscription)?;
            for request in feed.take_requests() {
                let mut bytes = Vec::new();
                request.encode(&mut bytes);
                pieces.put(bytes)?;
                if let Request::Items(_, Some(to)) = request {
                    break 'reading to;
                }
            }
            if pause != Pause::Full {
                return Err(lost());
            }
        };
        pieces.file.sync()?;
        self.rename(pieces.file.path(), &self.ready_path(to.lsn))?;
        Ok((Skipped { lsn: to.lsn, ..skipped }, to))
    }

    pub(super) fn ready_path(&self, lsn: u64) -> PathBuf {
        with_suffix(&self.site.skipped_path(self.id, lsn), ".new")
    }

    /// Keeps the first transaction after the confirmed position, and has the stream go on after it.
    pub(super) fn skip_transaction(&mut self, round: Round, fault: &Fault) -> Result<Skipped> {
        let (from, error) = (self.progress.confirmed, fault.to_error());
        let (skipped, to) = self.keep_transaction(round, from, format!("error {}: {error}", error.code))?;

        // The target may not have heard of the last leap yet.
        let stands_at = self.link.as_ref().and_then(|link| link.applied.position);
        let earlier = self.progress.leap.filter(|leap| leap.to == from && stands_at.is_none_or(|at| at == leap.from));
        (self.progress.leap, self.progress.confirmed) =
            (Some(Leap { from: earlier.map_or(from, |leap| leap.from), to }), to);
        (self.progress.state, self.progress.last_error) = (State::Active, None);
        self.save()?;
        self.finish_skip()?;
        self.site.log().record("repl_skipped", json!(skipped));
        Ok(skipped)
    }

    /// Completes a skip that the record has, and removes what is left of one that it has not.
    pub(super) fn finish_skip(&mut self) -> Result<()> {
        let removed = self.unsettled_removals()?.into_iter().map(|own| own.last);
        for lsn in removed.chain(self.saved.leap.map(|leap| leap.to.lsn)) {
            if self.site.os().stat(&self.ready_path(lsn)).is_ok() {
                self.rename(&self.ready_path(lsn), &self.site.skipped_path(self.id, lsn))?;
            }
        }
        remove_if_present(&**self.site.os(), &self.unfinished_path())
    }

    fn rename(&self, from: &Path, to: &Path) -> Result<()> {
        self.site.os().rename(from, to).map_err(|cause| Error::file(DEUCE_CANNOT_CREATE, "rename", from, &cause))?;
        sync_folder_of(&**self.site.os(), to)
    }
}
