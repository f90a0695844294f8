//! Reading an NTX. A walker holds a batch of entries that ends where the key changes, and sorts it.

use std::ops::{Bound, ControlFlow};

use rustc_hash::FxHashSet;

use super::node::{Budget, NO_PAGE, next_free_page};
use super::{FREE_LIST_AT, ROOT_AT, Tree, damaged, named_page};
use crate::error::Result;
use crate::format::Source;
use crate::format::btree::{Entries, partition_point};

/// A seek wants few entries, and a walk many.
const FIRST_BATCH: usize = 2;
const LATER_BATCH: usize = 256;

type Visitor<'call> = &'call mut dyn FnMut(&[u8], u32) -> ControlFlow<()>;

#[derive(Clone, Debug, Default)]
pub struct Walker {
    batch: Entries,
    index: usize,
    /// Set once it has run off an end: true for the last.
    is_beyond: Option<bool>,
}

impl Walker {
    #[inline]
    pub fn entry(&self) -> (&[u8], u32) {
        if self.index < self.batch.len() { self.batch.get(self.index) } else { (&[], 0) }
    }
}

/// One pass over the keys from a bound on.
struct Scan<'call> {
    tree: &'call Tree,
    from: Bound<&'call [u8]>,
    is_forward: bool,
    budget: Budget,
    each: Visitor<'call>,
    pages: Option<&'call mut FxHashSet<u32>>,
}

impl Scan<'_> {
    fn visit(&mut self, source: &mut impl Source, page: u32, depth: usize) -> Result<ControlFlow<()>> {
        if self.pages.as_mut().is_some_and(|pages| !pages.insert(page)) {
            return Err(damaged(source, page, "it has two places in the tree"));
        }
        let node = self.budget.read(self.tree, source, page, depth)?;
        let mut gap = match (self.from, self.is_forward) {
            (Bound::Unbounded, true) => 0,
            (Bound::Unbounded, false) => node.len(),
            (Bound::Included(from), true) | (Bound::Excluded(from), false) => node.count_before(|(key, _)| key < from),
            (Bound::Excluded(from), true) | (Bound::Included(from), false) => node.count_before(|(key, _)| key <= from),
        };
        loop {
            if node.children[gap] != NO_PAGE && self.visit(source, node.children[gap], depth + 1)?.is_break() {
                return Ok(ControlFlow::Break(()));
            }
            if gap == if self.is_forward { node.len() } else { 0 } {
                return Ok(ControlFlow::Continue(()));
            }
            let (index, next) = if self.is_forward { (gap, gap + 1) } else { (gap - 1, gap - 1) };
            let (key, record) = node.entry(index);
            if (self.each)(key, record).is_break() {
                return Ok(ControlFlow::Break(()));
            }
            (gap, self.from) = (next, Bound::Unbounded);
        }
    }
}

impl Tree {
    fn scan<'call>(
        &'call self,
        source: &mut impl Source,
        (from, is_forward): (Bound<&'call [u8]>, bool),
        pages: Option<&'call mut FxHashSet<u32>>,
        each: Visitor<'call>,
    ) -> Result<()> {
        let (budget, root) = (Budget::new(source)?, named_page(source, ROOT_AT)?);
        Scan { tree: self, from, is_forward, budget, each, pages }.visit(source, root, 0).map(drop)
    }

    pub fn visit(&self, source: &mut impl Source, each: Visitor) -> Result<()> {
        self.scan(source, (Bound::Unbounded, true), None, each)
    }

    /// Moves to the nearest entry of the next batch. In a foreign order, one batch holds the whole tree.
    fn load(
        &self,
        source: &mut impl Source,
        walker: &mut Walker,
        (from, is_forward): (Bound<&[u8]>, bool),
        least: usize,
    ) -> Result<bool> {
        let (mut batch, mut is_in_order) = (Entries::new(self.key_length), true);
        if self.is_in_byte_order {
            self.scan(source, (from, is_forward), None, &mut |key, record| {
                let last = batch.len().checked_sub(1).map_or(from, |last| Bound::Included(batch.get(last).0));
                let order = match last {
                    Bound::Unbounded => None,
                    Bound::Included(last) | Bound::Excluded(last) => Some(last.cmp(key)),
                };
                let is_same = order.is_some_and(|order| order.is_eq());
                is_in_order = match is_same {
                    true => matches!(last, Bound::Included(_)),
                    false => order.is_none_or(|order| order.is_lt() == is_forward),
                };
                if !is_in_order || (batch.len() >= least && !is_same) {
                    return ControlFlow::Break(());
                }
                batch.push(key, record);
                ControlFlow::Continue(())
            })?;
            batch.sort();
            is_in_order &= batch.iter().is_sorted_by(|left, right| left < right);
        } else if from == Bound::Unbounded {
            self.visit(source, &mut |key, record| {
                batch.push(key, record);
                ControlFlow::Continue(())
            })?;
        }
        if !is_in_order {
            return Err(damaged(source, 0, "its keys are out of order, or repeated"));
        }
        let index = if is_forward { 0 } else { batch.len().saturating_sub(1) };
        *walker = Walker { index, is_beyond: batch.is_empty().then_some(is_forward), batch };
        Ok(walker.is_beyond.is_none())
    }

    pub fn first(&self, source: &mut impl Source, walker: &mut Walker) -> Result<bool> {
        self.load(source, walker, (Bound::Unbounded, true), FIRST_BATCH)
    }

    pub fn last(&self, source: &mut impl Source, walker: &mut Walker) -> Result<bool> {
        self.load(source, walker, (Bound::Unbounded, false), FIRST_BATCH)
    }

    pub fn seek(&self, source: &mut impl Source, walker: &mut Walker, key: &[u8], record: u32) -> Result<bool> {
        self.check_key_length(source, key.len())?;
        if !self.load(source, walker, (Bound::Included(key), true), FIRST_BATCH)? {
            return Ok(false);
        }
        let below = partition_point(walker.batch.len(), |index| walker.batch.get(index) < (key, record));
        walker.index = below.saturating_sub(1);
        if below == 0 { Ok(true) } else { self.next(source, walker) }
    }

    pub fn next(&self, source: &mut impl Source, walker: &mut Walker) -> Result<bool> {
        self.step(source, walker, true)
    }

    pub fn previous(&self, source: &mut impl Source, walker: &mut Walker) -> Result<bool> {
        self.step(source, walker, false)
    }

    fn step(&self, source: &mut impl Source, walker: &mut Walker, is_forward: bool) -> Result<bool> {
        let index = if is_forward { walker.index + 1 } else { walker.index.wrapping_sub(1) };
        match walker.is_beyond {
            Some(end) if end == is_forward => Ok(false),
            Some(_) => self.load(source, walker, (Bound::Unbounded, is_forward), FIRST_BATCH),
            None if index < walker.batch.len() => {
                walker.index = index;
                Ok(true)
            }
            None => {
                let key = walker.entry().0.to_vec();
                self.load(source, walker, (Bound::Excluded(&key), is_forward), LATER_BATCH)
            }
        }
    }

    pub fn count(&self, source: &mut impl Source) -> Result<u32> {
        let mut count = 0_u32;
        self.visit(source, &mut |_, _| {
            count = count.saturating_add(1);
            ControlFlow::Continue(())
        })?;
        Ok(count)
    }

    pub fn verify(&self, source: &mut impl Source, each: &mut dyn FnMut(&[u8], u32) -> Result<()>) -> Result<()> {
        let (mut pages, mut count) = (FxHashSet::default(), 0_u64);
        self.scan(source, (Bound::Unbounded, true), Some(&mut pages), &mut |_, _| {
            count += 1;
            ControlFlow::Continue(())
        })?;
        let mut free = named_page(source, FREE_LIST_AT)?;
        while free != NO_PAGE {
            if !pages.insert(free) {
                return Err(damaged(source, free, "it is on the free list twice, or in use"));
            }
            free = next_free_page(source, free)?;
        }
        let mut walker = Walker::default();
        let mut is_on_entry = self.first(source, &mut walker)?;
        while is_on_entry {
            count = count.wrapping_sub(1);
            each(walker.entry().0, walker.entry().1)?;
            is_on_entry = self.next(source, &mut walker)?;
        }
        if count == 0 { Ok(()) } else { Err(damaged(source, 0, "some of its keys cannot be found")) }
    }
}
