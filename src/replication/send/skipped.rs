//! Transactions that a user chose to skip. Each is kept in a file of its own until it is replayed or discarded.
//!
//! `<stem>.skipped.<subscription id>.<LSN>` holds a signature, a version, a key's id, a salt and then pieces, each after
//! its length and CRC: a description in JSON, and the requests that would have delivered the transaction.
//! A later snapshot or repair adds `.superseded` to the name.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::json;

use super::feed::{Feed, Pause};
use super::{Report, Round, Sender};
use crate::codes::{
    AE_CONCURRENT_PROBLEM, DEUCE_CANNOT_CREATE, DEUCE_CANNOT_READ, DEUCE_NO_SUCH_FILE, DEUCE_REPLICATION_FAILED,
    DEUCE_REPLICATION_INCONSISTENT,
};
use crate::error::{Error, Result};
use crate::fail;
use crate::format::{Packer, Unpacker};
use crate::os::paths::with_suffix;
use crate::os::{Access, DiskFile, Os, random_id, remove_if_present, sync_folder_of};
use crate::replication::catalog::{Mode, Subscription};
use crate::replication::queue::{Cipher, Key, KeyId, Reader, SEAL_BYTES};
use crate::replication::records::{Fault, Leap, State};
use crate::replication::{Position, Request, Site};

const SIGNATURE: &[u8; 12] = b"DeuceSkipped";
const VERSION: u32 = 1;
const START_BYTES: u64 = 32;
/// Ends the name of a file until the dictionary says that its transaction is skipped.
const READY: &str = ".new";
/// A name cannot come apart from its file, as a mark in the ledger would in a restore.
const SUPERSEDED: &str = ".superseded";
const PIECE_LIMIT_BYTES: usize = (8 << 20) + SEAL_BYTES;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Skipped {
    pub subscription: String,
    /// Of its last row.
    #[serde(skip_deserializing)]
    pub lsn: u64,
    pub time: String,
    pub cause: String,
    /// Those that were published then. It may hold their rows, and its cause may quote one.
    #[serde(default, skip_serializing)]
    pub tables: Vec<String>,
    /// A later snapshot or repair has found the target equal to the source's rows, which are newer than these.
    #[serde(skip_deserializing)]
    pub is_superseded: bool,
}

impl Skipped {
    pub fn require_replayable(&self) -> Result<()> {
        if self.is_superseded {
            fail!(
                DEUCE_REPLICATION_FAILED,
                "a later snapshot or repair has superseded it, so a replay would write old values over newer ones; \
                 verify the target, and discard it"
            );
        }
        Ok(())
    }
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
        (true, ..) => Err(Error::from_later_release(path)),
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

    fn open(site: &Site, path: &Path) -> Result<(Skipped, Self)> {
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

    fn ready_path(&self, subscription: u64, lsn: u64) -> PathBuf {
        with_suffix(&self.skipped_path(subscription, lsn), READY)
    }

    /// The file of a transaction, and whether that is superseded. One that was skipped again since is not.
    pub(super) fn kept_file(&self, subscription: u64, lsn: u64) -> (PathBuf, bool) {
        let path = self.skipped_path(subscription, lsn);
        let superseded = with_suffix(&path, SUPERSEDED);
        let is_superseded = self.os().stat(&path).is_err() && self.os().stat(&superseded).is_ok();
        (if is_superseded { superseded } else { path }, is_superseded)
    }

    pub(super) fn open_skipped(&self, subscription: u64, lsn: u64) -> Result<(Skipped, Pieces)> {
        let (path, is_superseded) = self.kept_file(subscription, lsn);
        Pieces::open(self, &path).map(|(skipped, pieces)| (Skipped { lsn, is_superseded, ..skipped }, pieces))
    }

    pub(in crate::replication) fn names_in_folder(&self) -> Result<Vec<OsString>> {
        let folder = self.store().folder();
        self.os().list(folder).map_err(|cause| Error::file(DEUCE_CANNOT_READ, "list", folder, &cause))
    }

    /// The LSNs of a subscription's files whose names end in `suffix`.
    fn lsns_among(&self, names: &[OsString], id: u64, suffix: &str) -> BTreeSet<u64> {
        let first = self.skipped_path(id, 0);
        let first = first.file_name().unwrap_or_default().to_string_lossy();
        let lsn_in = |name: &OsString| {
            name.to_str()?.strip_prefix(&first[..first.len() - 1])?.strip_suffix(suffix)?.parse::<u64>().ok()
        };
        names.iter().filter_map(lsn_in).collect()
    }

    fn kept_lsns(&self, id: u64, suffix: &str) -> Result<BTreeSet<u64>> {
        Ok(self.lsns_among(&self.names_in_folder()?, id, suffix))
    }

    /// Gives a file that is ready its name, unless another process has just done so.
    fn name_ready(&self, id: u64, lsn: u64) -> Result<()> {
        let (os, from) = (&**self.os(), self.ready_path(id, lsn));
        rename(os, &from, &self.skipped_path(id, lsn))
            .or_else(|error| if error.code == DEUCE_NO_SUCH_FILE { Ok(()) } else { Err(error) })
    }

    /// Those of one subscription, oldest first.
    pub fn skipped(&mut self, name: &str) -> Result<Vec<Skipped>> {
        let catalog = self.catalog()?;
        let own @ &Subscription { id, .. } = catalog.require_subscription(name)?;
        // A paused subscription has no greeting that would finish a removal whose process died.
        let mut removed = self.kept_lsns(id, READY)?.into_iter().filter(|lsn| own.has_removed(*lsn));
        removed.try_for_each(|lsn| self.name_ready(id, lsn))?;
        let names = self.names_in_folder()?;
        let [open, superseded] = ["", SUPERSEDED].map(|suffix| self.lsns_among(&names, id, suffix));
        open.union(&superseded).map(|lsn| self.open_skipped(id, *lsn).map(|(skipped, _)| skipped)).collect()
    }

    /// Of those that can be replayed, and of those that are superseded. It opens none of them.
    pub(in crate::replication) fn skipped_counts(&self, names: &[OsString], id: u64) -> (usize, usize) {
        let [open, superseded] = ["", SUPERSEDED].map(|suffix| self.lsns_among(names, id, suffix));
        (open.len(), superseded.difference(&open).count())
    }

    /// Of the files that can be opened.
    pub(in crate::replication) fn skipped_key_ids(&self) -> Result<Vec<KeyId>> {
        let (os, folder, prefix) = (&**self.os(), self.store().folder(), self.skipped_prefix());
        let names = self.names_in_folder()?;
        let prefix = prefix.file_name().unwrap_or_default().to_string_lossy();
        let own = names.iter().filter(|name| name.to_string_lossy().starts_with(&*prefix));
        let start_of = |name| read_start(&DiskFile::open(os, &folder.join(name), Access::Read)?);
        Ok(own.filter_map(|name| Some(start_of(name).ok()?.0)).collect())
    }

    /// Gives a skipped transaction up for good.
    pub fn discard_skipped(&mut self, name: &str, lsn: u64) -> Result<()> {
        let (path, _) = self.catalog()?.require_subscription(name).map(|own| self.kept_file(own.id, lsn))?;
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

/// Why a comparison does not show that the target has all that was skipped.
fn doubt_about(Round { catalog, subscription, .. }: Round, report: &Report) -> Option<&'static str> {
    if subscription.mode == Mode::LogOnly {
        Some("only a replay puts them in the log")
    } else if report.tables.len() < catalog.articles_of(&subscription.publication).count() {
        Some("a disabled article was not compared")
    } else {
        (report.remaining() > 0).then_some("rows still differ")
    }
}

impl Sender {
    /// Under this name until the record says that the transaction is skipped. Till then it may yet be delivered.
    fn unfinished_path(&self) -> PathBuf {
        self.ready_path(0)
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
        let tables = round.catalog.tables_of(&round.subscription.publication);
        let skipped =
            Skipped { subscription: round.subscription.name.clone(), time, cause, tables, ..Skipped::default() };
        let mut description = json!(skipped);
        description["tables"] = json!(skipped.tables);

        self.finish_skip()?;
        let unfinished = self.unfinished_path();
        let mut pieces = Pieces::create(&mut self.site, &unfinished)?;
        pieces.put(description.to_string().into_bytes())?;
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
        rename(&**self.site.os(), pieces.file.path(), &self.ready_path(to.lsn))?;
        Ok((Skipped { lsn: to.lsn, ..skipped }, to))
    }

    pub(super) fn ready_path(&self, lsn: u64) -> PathBuf {
        self.site.ready_path(self.id, lsn)
    }

    /// Keeps the first transaction after the confirmed position, and has the stream go on after it.
    /// It must end at `expected`, if that is given.
    pub(super) fn skip_transaction(&mut self, round: Round, fault: &Fault, expected: Option<u64>) -> Result<Skipped> {
        let (from, error) = (self.progress.confirmed, fault.to_error());
        let (skipped, to) = self.keep_transaction(round, from, format!("error {}: {error}", error.code))?;
        if let Some(lsn) = expected.filter(|lsn| *lsn != to.lsn) {
            self.finish_skip()?;
            fail!(AE_CONCURRENT_PROBLEM, "nothing was skipped: it is blocked at LSN {}, and not at {lsn}", to.lsn);
        }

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

    /// For when the target's rows have been held against the source's, as of a point after all that is kept.
    pub(super) fn supersede_skipped(&self, round: Round, report: &mut Report) -> Result<()> {
        let (kept, name) = (self.site.kept_lsns(self.id, "")?, &round.subscription.name);
        report.skipped_stay_because = doubt_about(round, report).filter(|_| !kept.is_empty());
        if report.skipped_stay_because.is_some() {
            return Ok(());
        }
        for lsn in kept {
            let path = self.site.skipped_path(self.id, lsn);
            match rename(&**self.site.os(), &path, &with_suffix(&path, SUPERSEDED)) {
                // It was discarded meanwhile.
                Err(error) if error.code == DEUCE_NO_SUCH_FILE => continue,
                renamed => renamed?,
            }
            self.site.log().record("repl_skipped_superseded", json!({ "subscription": name, "lsn": lsn }));
        }
        Ok(())
    }

    /// Completes a skip that the record has, and removes what is left of one that it has not.
    pub(super) fn finish_skip(&mut self) -> Result<()> {
        let removed = self.unsettled_removals()?;
        for lsn in self.site.kept_lsns(self.id, READY)? {
            let ends_here = |leap: Option<Leap>| leap.is_some_and(|leap| leap.to.lsn == lsn);
            if ends_here(self.saved.leap) || removed.iter().any(|own| own.last == lsn) {
                self.site.name_ready(self.id, lsn)?;
            } else if !ends_here(self.progress.leap) {
                // The leap of a save that failed may stand all the same.
                remove_if_present(&**self.site.os(), &self.ready_path(lsn))?;
            }
        }
        Ok(())
    }
}

fn rename(os: &dyn Os, from: &Path, to: &Path) -> Result<()> {
    os.rename(from, to).map_err(|cause| Error::file(DEUCE_CANNOT_CREATE, "rename", from, &cause))?;
    sync_folder_of(os, to)
}
