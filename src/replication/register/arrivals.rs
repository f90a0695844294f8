//! The changes that have been applied here, as stretches of each origin's LSNs.

use rustc_hash::FxHashMap;

use super::{ANY_RECORD, Body, KEY_BYTES, Register};
use crate::codes::AE_LOCK_FAILED;
use crate::error::Result;
use crate::fail;
use crate::format::btree::{Tree, Walker};
use crate::replication::lineage::Origin;
use crate::storage::store::{Draft, Store};

/// A change is remembered until this many later ones of its site have been made. A path that lags further finds
/// its changes applied as clashes.
const HORIZON: u64 = 4_000_000;
/// Stretches of other runs overlap only after a restore, so a search passes few of them.
const SEARCH_LIMIT: usize = 64;

#[derive(Clone, Copy, PartialEq, Eq)]
struct Stretch {
    site: u64,
    last: u64,
    first: u64,
    run: u64,
}

impl Stretch {
    fn key(&self) -> [u8; KEY_BYTES] {
        let words = [self.site, self.last, self.first, self.run].map(u64::to_be_bytes);
        std::array::from_fn(|index| words.as_flattened()[index])
    }

    fn of(key: &[u8]) -> Self {
        let word = |index: usize| u64::from_be_bytes(key.as_chunks().0[index]);
        Self { site: word(0), last: word(1), first: word(2), run: word(3) }
    }
}

/// The stretch of the origin's run that holds its LSN, or else the next one of any run.
fn search(body: &mut Body, tree: Tree, Origin { site, run, lsn }: Origin) -> Result<Option<Stretch>> {
    let mut walker = Walker::default();
    let mut is_on_entry = tree.seek(body, &mut walker, &Stretch { site, last: lsn, first: 0, run: 0 }.key(), 0)?;
    for _ in 0..SEARCH_LIMIT {
        match is_on_entry.then(|| Stretch::of(walker.key())).filter(|found| found.site == site) {
            Some(found) if found.run != run && found.first <= lsn => is_on_entry = tree.next(body, &mut walker)?,
            found => return Ok(found),
        }
    }
    Ok(None)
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
        Ok(found.filter(|found| found.run == origin.run).map(|found| found.first.max(origin.lsn)))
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
            let find = |body: &mut Body, lsn| {
                Ok::<_, crate::error::Error>(
                    search(body, tree, Origin { site, run, lsn })?.filter(|own| own.run == run),
                )
            };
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
            // Two for each one added, so that the old ones cannot pile up.
            for _ in 0..2 * usize::from(new.last > HORIZON) {
                let mut walker = Walker::default();
                tree.seek(body, &mut walker, &Stretch { site, last: 0, first: 0, run: 0 }.key(), 0)?;
                let oldest = Stretch::of(walker.key());
                if oldest.last + HORIZON < new.last {
                    tree.remove(body, &oldest.key(), ANY_RECORD)?;
                }
            }
        }
        Ok(())
    }
}
