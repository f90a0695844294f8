//! The changes that have been applied here, as stretches of each origin's LSNs.

use rustc_hash::FxHashMap;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::{ANY_RECORD, Body, KEY_BYTES, Register};
use crate::codes::AE_LOCK_FAILED;
use crate::error::Result;
use crate::fail;
use crate::format::btree::{Tree, Walker};
use crate::format::{Sink, Source};
use crate::replication::lineage::Origin;
use crate::storage::store::{Draft, Store};

/// A change is remembered until this many later ones of its site have been made. A path that lags further finds
/// its changes applied as clashes.
const HORIZON: u64 = 4_000_000;

#[derive(Clone, Copy, PartialEq, Eq)]
struct Stretch {
    site: u64,
    run: u64,
    last: u64,
    first: u64,
}

impl Stretch {
    fn key(&self) -> [u8; KEY_BYTES] {
        let words = [self.site, self.run, self.last, self.first].map(u64::to_be_bytes);
        std::array::from_fn(|index| words.as_flattened()[index])
    }

    fn of(key: &[u8]) -> Self {
        let word = |index: usize| u64::from_be_bytes(key.as_chunks().0[index]);
        Self { site: word(0), run: word(1), last: word(2), first: word(3) }
    }
}

/// The site's first stretch that is not before the origin's run and LSN.
fn stretch_from(body: &mut impl Source, tree: Tree, Origin { site, run, lsn }: Origin) -> Result<Option<Stretch>> {
    let mut walker = Walker::default();
    let is_on_entry = tree.seek(body, &mut walker, &Stretch { site, run, last: lsn, first: 0 }.key(), 0)?;
    Ok(is_on_entry.then(|| Stretch::of(walker.key())).filter(|found| found.site == site))
}

/// The stretch of the origin's run that holds its LSN, or else that run's next.
fn search(body: &mut impl Source, tree: Tree, origin: Origin) -> Result<Option<Stretch>> {
    Ok(stretch_from(body, tree, origin)?.filter(|found| found.run == origin.run))
}

/// Looks at the oldest stretch of the new one's run, and of some other runs. Runs have random numbers, so the more old
/// ones there are, the more go for each that is added.
fn forget_old(body: &mut impl Sink, tree: Tree, new: Stretch) -> Result<()> {
    let drawn = |draw: u64| xxh3_64_with_seed(&new.key(), draw);
    for run in [new.run, new.run, drawn(0), drawn(1), drawn(2)] {
        let oldest = stretch_from(body, tree, Origin { site: new.site, run, lsn: 0 })?;
        if let Some(old) = oldest.filter(|oldest| oldest.last < new.last - HORIZON) {
            tree.remove(body, &old.key(), ANY_RECORD)?;
        }
    }
    Ok(())
}

/// What one origin's stored stretches say of the LSNs in `first..=last`.
#[derive(Clone, Copy)]
struct Known {
    first: u64,
    last: u64,
    has_arrived: bool,
}

/// One transaction's dealings with the register.
#[derive(Default)]
pub struct Arrivals {
    new: Vec<Stretch>,
    /// By site and run, with the place of the latest new stretch.
    origins: FxHashMap<(u64, u64), (Known, Option<usize>)>,
}

impl Register {
    /// The first LSN of the origin's run, from its own on, that has arrived.
    pub fn first_arrival_from(&self, store: &mut Store, origin: Origin) -> Result<Option<u64>> {
        let found = self.read(store, |body, trees| search(body, trees.arrivals, origin))?;
        Ok(found.map(|found| found.first.max(origin.lsn)))
    }
}

impl Arrivals {
    /// Notes the change as applied. False if it was already.
    pub fn admit(&mut self, register: &Register, store: &mut Store, origin: Origin) -> Result<bool> {
        let Origin { site, run, lsn } = origin;
        let (known, latest) =
            self.origins.entry((site, run)).or_insert((Known { first: 1, last: 0, has_arrived: false }, None));
        if !(known.first..=known.last).contains(&lsn) {
            *known = match register.read(store, |body, trees| search(body, trees.arrivals, origin))? {
                Some(Stretch { first, last, .. }) if first <= lsn => Known { first, last, has_arrived: true },
                next => Known { first: lsn, last: next.map_or(u64::MAX, |next| next.first - 1), has_arrived: false },
            };
        }
        match latest.map(|index| &mut self.new[index]) {
            _ if known.has_arrived => return Ok(false),
            Some(stretch) if (stretch.first..=stretch.last).contains(&lsn) => return Ok(false),
            Some(stretch) if stretch.last + 1 == lsn => stretch.last = lsn,
            _ => {
                *latest = Some(self.new.len());
                self.new.push(Stretch { site, last: lsn, first: lsn, run });
            }
        }
        Ok(true)
    }

    pub fn is_empty(&self) -> bool {
        self.new.is_empty()
    }

    pub fn commit(&self, register: &mut Register, draft: &mut Draft) -> Result<()> {
        if self.is_empty() {
            return Ok(());
        }
        let (mut body, trees) = register.edit(draft)?;
        let (body, tree) = (&mut body, trees.arrivals);
        for &(mut new) in &self.new {
            let Stretch { site, run, .. } = new;
            let find = |body: &mut Body, lsn| search(body, tree, Origin { site, run, lsn });
            let after = find(body, new.first)?;
            if after.is_some_and(|after| after.first <= new.last) {
                fail!(AE_LOCK_FAILED, "the same change has just arrived by another path");
            }
            let before = find(body, new.first.saturating_sub(1))?.filter(|before| before.last + 1 == new.first);
            for joined in before.into_iter().chain(after.filter(|after| after.first == new.last + 1)) {
                tree.remove(body, &joined.key(), ANY_RECORD)?;
                (new.first, new.last) = (new.first.min(joined.first), new.last.max(joined.last));
            }
            tree.insert(body, &new.key(), ANY_RECORD)?;
            if new.last > HORIZON {
                forget_old(body, tree, new)?;
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::format::MemoryFile;
    use crate::format::adi::{IndexFile, TagSpec};

    #[test]
    fn the_stretches_within_the_horizon_stay_and_older_runs_do_not_pile_up() {
        const RECENT: usize = 500;
        let (file, mut random) = (&mut MemoryFile::default(), fastrand::Rng::with_seed(1));
        let spec =
            TagSpec { name: "T".into(), expression: b"F1".to_vec(), key_length: KEY_BYTES, ..TagSpec::default() };
        let tree = IndexFile::create(file, 4096).unwrap().add_tag(file, spec).unwrap().tree;
        let (mut added, mut run) = (Vec::new(), 0);
        for lsn in (1..).step_by(HORIZON as usize / RECENT).take(40 * RECENT) {
            run = if random.u8(..50) == 0 { random.u64(..) } else { run };
            let new = Stretch { site: 7, run, last: lsn, first: lsn };
            tree.insert(file, &new.key(), ANY_RECORD).unwrap();
            if lsn > HORIZON {
                forget_old(file, tree, new).unwrap();
            }
            added.push(new);
        }
        for &recent in added.iter().rev().take(RECENT) {
            assert!(search(file, tree, Origin { site: 7, run: recent.run, lsn: recent.last }).unwrap() == Some(recent));
        }
        let count = tree.count(file).unwrap() as usize;
        assert!(count < 4 * RECENT, "{count}");
    }
}
