//! The version of each row of the tables under `LATEST_WINS`. That of a deleted row stays, as its tombstone.

use std::collections::BTreeMap;

use super::{ANY_RECORD, Body, KEY_BYTES, Register};
use crate::codes::{AE_INVALID_REPLICATION_IDENT, AE_LOCK_FAILED};
use crate::error::{Error, Result};
use crate::fail;
use crate::format::Layout;
use crate::format::btree::{Tree, Walker};
use crate::replication::lineage::Version;
use crate::replication::site::Listed;
use crate::replication::survey::identity_hash;
use crate::storage::store::{Draft, Store};

pub type RowKey = u128;

/// How to name the rows of a table that has versions. It is `None` for any other.
pub fn row_key(table: &Listed, layout: &Layout) -> Result<Option<impl Fn(&[u8]) -> RowKey + use<>>> {
    let unknown = |name| {
        Error::new(AE_INVALID_REPLICATION_IDENT, format!("table \"{}\" has no column \"{name}\"", table.entry.name))
    };
    let mut columns: Vec<_> =
        table.versioned_by.iter().map(|name| layout.find(name).ok_or_else(|| unknown(name))).collect::<Result<_>>()?;
    columns.sort_by_key(|column| layout.fields[*column].name.to_lowercase());
    let (layout, seed) = (layout.clone(), table.entry.object_id.into());
    Ok((!columns.is_empty()).then_some(move |record: &[u8]| identity_hash(&layout, record, &columns, seed)))
}

fn entry(key: RowKey, version: Version) -> [u8; KEY_BYTES] {
    let halves = [key, u128::from(version.clock) << 64 | u128::from(version.site)].map(u128::to_be_bytes);
    std::array::from_fn(|index| halves.as_flattened()[index])
}

fn look_up(body: &mut Body, tree: Tree, key: RowKey) -> Result<Version> {
    let mut walker = Walker::default();
    let is_on_entry = tree.seek(body, &mut walker, &entry(key, Version::default()), 0)?;
    let halves = is_on_entry.then(|| [0, 1].map(|half| u128::from_be_bytes(walker.key().as_chunks().0[half])));
    Ok(halves
        .filter(|[found, _]| *found == key)
        .map_or_else(Version::default, |[_, rest]| Version { clock: (rest >> 64) as u64, site: rest as u64 }))
}

fn replace(body: &mut Body, tree: Tree, key: RowKey, old: Version, new: Version) -> Result<()> {
    if old != Version::default() {
        tree.remove(body, &entry(key, old), ANY_RECORD)?;
    }
    tree.insert(body, &entry(key, new), ANY_RECORD)
}

impl Register {
    pub fn version_of(&self, store: &mut Store, key: RowKey) -> Result<Version> {
        self.read(store, |body, trees| look_up(body, trees.versions, key))
    }

    /// Gives a row that is written here a version after `clock` and after its last one. Returns both versions.
    pub fn renew(&mut self, draft: &mut Draft, keys: &[RowKey], clock: u64, site: u64) -> Result<(Version, Version)> {
        let (mut body, trees) = self.edit(draft)?;
        let old: Vec<_> = keys.iter().map(|key| look_up(&mut body, trees.versions, *key)).collect::<Result<_>>()?;
        let new =
            Version { clock: old.iter().map(|old| old.clock).fold(clock.max(Version::UNWRITTEN), u64::max) + 1, site };
        keys.iter().zip(&old).try_for_each(|(key, old)| replace(&mut body, trees.versions, *key, *old, new))?;
        Ok((old.first().copied().unwrap_or_default(), new))
    }
}

/// The versions that an applier's transaction brings, each with the stored one by which it was decided.
#[derive(Default)]
pub struct Versions(BTreeMap<RowKey, (Version, Version)>);

impl Versions {
    pub fn get(&self, register: &Register, store: &mut Store, key: RowKey) -> Result<Version> {
        self.0.get(&key).map_or_else(|| register.version_of(store, key), |(_, new)| Ok(*new))
    }

    /// `old` is what [`Versions::get`] gave before the row was looked for.
    pub fn set(&mut self, key: RowKey, old: Version, new: Version) {
        self.0.entry(key).or_insert((old, new)).1 = new;
    }

    /// Returns the latest clock among them.
    pub fn commit(&self, register: &mut Register, draft: &mut Draft) -> Result<u64> {
        let mut clock = 0;
        for (&key, &(old, new)) in &self.0 {
            let (mut body, trees) = register.edit(draft)?;
            if look_up(&mut body, trees.versions, key)? != old {
                fail!(AE_LOCK_FAILED, "another user has just written the same row");
            }
            replace(&mut body, trees.versions, key, old, new)?;
            clock = clock.max(new.clock);
        }
        Ok(clock)
    }
}
