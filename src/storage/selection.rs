//! The rows and the order of a live cursor, beneath whatever filters and scopes its program sets.
//!
//! 1. The selector alone decides which records are shown. Key ranges only say which need not be read.
//! 2. An entry of a sorted selection counts only while its record still has that key, so stale ones do no harm.
//! 3. A sorted selection takes in its cursor's own writes at once, and those of others at a move to either end.

use std::collections::BTreeSet;
use std::ops::Bound;
use std::sync::Arc;

use super::aof::{Shortlist, Shortlister};
use super::database::{Database, Parts};
use super::order::Order;
use super::sight::Sight;
use super::view::View;
use super::{CursorId, OrderId, Row};
use crate::error::{Error, Result};
use crate::expr::{KeyRange, Search};
use crate::format::Layout;

const LEAVES_CONSTRAINED_CURSOR: u32 = 7065;
/// What an entry of a sorted selection costs besides its bytes.
const ENTRY_OVERHEAD_BYTES: usize = 48;

/// A query's WHERE and ORDER BY.
pub trait Selector: Send {
    fn admits(&mut self, number: u32, record: &[u8]) -> Result<bool>;
    /// Appends bytes that sort as the records should. No such key is the start of another.
    fn sort_key(&mut self, number: u32, record: &[u8], key: &mut Vec<u8>) -> Result<()>;
}

/// Some keys of a tag that holds every record.
#[derive(Clone)]
pub struct TagRange {
    pub order: OrderId,
    /// A tag that is made again keeps its id.
    pub expression: Arc<str>,
    pub keys: KeyRange,
}

impl TagRange {
    fn is_of(&self, order: &Order) -> bool {
        let compiled = &order.compiled;
        order.id == self.order
            && compiled.definition.expression == *self.expression
            && compiled.tag.spec.holds_every_record()
    }
}

pub enum Sequence {
    Natural,
    /// Its range holds every selected record.
    Tag {
        range: TagRange,
        is_ascending: bool,
    },
    /// By the selector's keys.
    Sorted,
}

pub struct NewSelection {
    pub selector: Box<dyn Selector>,
    /// Between them they hold every selected record.
    pub ranges: Option<Vec<TagRange>>,
    pub sequence: Sequence,
    /// A write must leave its record selected.
    pub is_constrained: bool,
    /// The table's, with the names that the program's filters use.
    pub layout: Arc<Layout>,
}

pub(super) struct Selection {
    pub rules: NewSelection,
    shortlister: Shortlister,
    /// Sort keys, each followed by its big-endian record number.
    entries: BTreeSet<Box<[u8]>>,
    /// The table's generation and the transaction's writes when they were made.
    sorted_at: Option<(u64, usize)>,
    /// Records that the cursor has written since.
    written: Vec<u32>,
}

impl Selection {
    #[inline]
    pub fn admits(&mut self, number: u32, record: &[u8]) -> Result<bool> {
        let is_in = self.rules.selector.admits(number, record)?;
        self.shortlister.note_verdict(is_in);
        Ok(is_in)
    }

    pub fn check_write(&mut self, number: u32, record: &[u8]) -> Result<()> {
        if self.rules.is_constrained && !self.rules.selector.admits(number, record)? {
            let text = "the record would not meet the WHERE clause, and the statement constrains its updates";
            return Err(Error::new(LEAVES_CONSTRAINED_CURSOR, text));
        }
        Ok(())
    }

    pub fn note_write(&mut self, number: u32) {
        if self.is_sorted() {
            self.written.push(number);
        }
    }

    pub fn is_sorted(&self) -> bool {
        matches!(self.rules.sequence, Sequence::Sorted)
    }

    pub fn range_in(&self, order: OrderId) -> Option<&KeyRange> {
        match &self.rules.sequence {
            Sequence::Tag { range, .. } if range.order == order => Some(&range.keys),
            _ => None,
        }
    }

    /// Brings the candidates up to date, and returns whether there are any to go by.
    pub fn narrow(&mut self, view: &mut View) -> Result<bool> {
        let Some(ranges) = &self.rules.ranges else { return Ok(false) };
        self.shortlister.refresh(view, |orders, _| {
            let search_of = |range: &TagRange| match orders.iter().position(|order| range.is_of(order)) {
                Some(position) => Search::Keys(position, range.keys.clone()),
                None => Search::Everything,
            };
            Search::Union(ranges.iter().map(search_of).collect())
        })?;
        Ok(matches!(self.shortlist(), Shortlist::Committed(_)))
    }

    pub fn shortlist(&self) -> Shortlist<'_> {
        self.shortlister.shortlist()
    }

    fn entry_of(&mut self, number: u32, record: &[u8]) -> Result<Box<[u8]>> {
        let mut entry = Vec::new();
        self.rules.selector.sort_key(number, record, &mut entry)?;
        entry.extend(number.to_be_bytes());
        Ok(entry.into())
    }

    /// Unless the table is as it was. False if the entries would take more than `limit_bytes`.
    fn sort(&mut self, view: &mut View, limit_bytes: usize, record: &mut Vec<u8>) -> Result<bool> {
        let now = (view.generation, view.log.len());
        if self.sorted_at == Some(now) && now.1 == 0 {
            return Ok(true);
        }
        let (mut entries, mut number, mut size_bytes) = (Vec::new(), 0, 0usize);
        loop {
            self.narrow(view)?;
            let listed = self.shortlist().next_to(number, true, &view.table.overlay);
            number = listed.unwrap_or_else(|| view.next_slot(number, true));
            if number == 0 {
                break;
            }
            if view.read(number, record)? && self.admits(number, record)? {
                let entry = self.entry_of(number, record)?;
                size_bytes = size_bytes.saturating_add(entry.len() + ENTRY_OVERHEAD_BYTES);
                if size_bytes > limit_bytes {
                    return Ok(false);
                }
                entries.push(entry);
            }
        }
        (self.entries, self.sorted_at) = (entries.into_iter().collect(), Some(now));
        self.written.clear();
        Ok(true)
    }

    fn next_entry(&self, place: Option<&[u8]>, forward: bool) -> Option<Box<[u8]>> {
        let bound = place.map_or(Bound::Unbounded, Bound::Excluded);
        match forward {
            true => self.entries.range::<[u8], _>((bound, Bound::Unbounded)).next().cloned(),
            false => self.entries.range::<[u8], _>((Bound::Unbounded, bound)).next_back().cloned(),
        }
    }
}

/// An entry of a sorted selection. `None` is beyond the end behind a move.
pub(super) type SortedPlace = Option<Box<[u8]>>;

impl View<'_> {
    /// The visible record of the next entry of a sorted selection, or 0.
    pub(super) fn step_in_sorted(
        &mut self,
        sight: &mut Sight,
        place: &mut SortedPlace,
        forward: bool,
        record: &mut Vec<u8>,
    ) -> Result<u32> {
        if let (None, Some(selection)) = (&place, &mut sight.selection) {
            selection.sort(self, usize::MAX, record)?;
        }
        while let Some(selection) = &mut sight.selection {
            let Some(entry) = selection.next_entry(place.as_deref(), forward) else { break };
            let number = entry.last_chunk().copied().map_or(0, u32::from_be_bytes);
            let entry = place.insert(entry);
            if !self.read(number, record)? {
                continue;
            }
            let current = selection.entry_of(number, record)?;
            if current != *entry {
                selection.entries.insert(current);
            } else if sight.admits(number, record)? {
                return Ok(number);
            }
        }
        Ok(0)
    }
}

impl Parts<'_> {
    /// The tag that a move without an order follows, and whether it does so in stored order.
    pub(super) fn selected_tag(&mut self) -> Result<Option<(OrderId, bool)>> {
        let Some(selection) = &mut self.cursor.sight.selection else { return Ok(None) };
        self.table.refresh(self.store)?;
        let Sequence::Tag { range, is_ascending } = &selection.rules.sequence else { return Ok(None) };
        if self.table.orders.iter().any(|order| range.is_of(order)) {
            return Ok(Some((range.order, *is_ascending)));
        }
        selection.rules.sequence = Sequence::Sorted;
        self.cursor.sight.renew_ranges(&self.table.orders);
        Ok(None)
    }

    pub(super) fn skip_sorted(&mut self, from: Option<&Row>, onward: bool, count: u32) -> Result<u32> {
        self.view(|view, cursor, record| {
            let Some(selection) = &mut cursor.sight.selection else { return Ok(0) };
            if selection.sorted_at.is_none() {
                selection.sort(view, usize::MAX, record)?;
            }
            for number in selection.written.clone() {
                if view.read(number, record)? {
                    let entry = selection.entry_of(number, record)?;
                    selection.entries.insert(entry);
                }
            }
            let mut place = from.map(|row| selection.entry_of(row.number, &row.record)).transpose()?;
            super::navigate::repeat(count, 0, |_| view.step_in_sorted(&mut cursor.sight, &mut place, onward, record))
        })
        .inspect(|_| self.cursor.sight.selection.iter_mut().for_each(|selection| selection.written.clear()))
    }
}

impl Database {
    /// Makes a live cursor of one that is newly opened. False, with nothing changed, if sorting its rows would take
    /// more than `limit_bytes`.
    pub fn select(&mut self, id: CursorId, rules: NewSelection, limit_bytes: usize) -> Result<bool> {
        let mut parts = self.parts(id)?;
        let (entries, written) = Default::default();
        let mut selection = Selection { rules, shortlister: Shortlister::default(), entries, sorted_at: None, written };
        if selection.is_sorted() && !parts.view(|view, _, record| selection.sort(view, limit_bytes, record))? {
            return Ok(false);
        }
        parts.cursor.sight.selection = Some(Box::new(selection));
        parts.cursor.sight.renew_ranges(&parts.table.orders);
        Ok(true)
    }
}
