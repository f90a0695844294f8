//! Optimised filters: a filter, and the indexes that spare it most records.
//!
//! 1. A dynamic one shows exactly the records that pass. Its candidates only say which need not be read.
//! 2. Candidates come from committed keys, so they hold until those change, and never for the transaction's rows.
//! 3. They are found again only once reading without them has cost as much, so a loop of writes stays linear.

use roaring::RoaringBitmap;

use super::database::{Database, Parts};
use super::order::Order;
use super::overlay::Overlay;
use super::table::Table;
use super::view::View;
use super::walk::Walk;
use super::{AofChange, AofKind, AofReport, Condition, CursorId, Customization, OrderId};
use crate::codes::{AE_INVALID_RECORD_NUMBER, AE_NO_FILTER};
use crate::error::{Error, Result};
use crate::expr::{Filter, KeyMaker, Optimization, Search};
use crate::fail;
use crate::format::TableFormat;
use crate::format::index::{Stamp, stamp_of};

/// So few records are sooner read than ruled out by a further index.
const FEW_RECORDS: u64 = 16;
/// Keys that are walked in the time that one record is read and judged.
const KEYS_PER_RECORD: u64 = 4;
/// Records that are read before another look for an index that helps.
const UNAIDED_RECORDS: u64 = 4096;

pub struct Aof {
    filter: Filter,
    kind: AofKind,
    pub is_active: bool,
    /// Set once the filter alone no longer decides.
    members: Option<RoaringBitmap>,
    /// Of a keyset: the records that this cursor wrote, on which the filter decides again.
    written: RoaringBitmap,
    /// A record that was added by hand must still pass the filter.
    checks_members: bool,
    shortlister: Shortlister,
}

#[derive(Default)]
pub(super) struct Shortlister {
    candidates: Option<Candidates>,
    /// Records that may yet be read in vain before the candidates are found again.
    patience: u64,
}

struct Candidates {
    records: RoaringBitmap,
    generation: u64,
    /// Of each index that was read, if the table is one whose generation never lasts.
    stamps: Option<Vec<(OrderId, Stamp)>>,
}

impl Candidates {
    fn still_hold(&mut self, view: &mut View) -> bool {
        let is_same = self.generation == view.generation
            || self.stamps.as_ref().is_some_and(|stamps| {
                stamps.iter().all(|(id, stamp)| {
                    view.table.order(*id).and_then(|order| stamp_of(&mut view.pages.file(order.file))) == Ok(*stamp)
                })
            });
        self.generation = view.generation;
        is_same
    }
}

impl Shortlister {
    #[inline]
    pub fn note_verdict(&mut self, is_in: bool) {
        self.patience = self.patience.saturating_sub(u64::from(!is_in));
    }

    /// `plan` is given the orders that may be searched, and what makes their keys.
    pub fn refresh(&mut self, view: &mut View, plan: impl FnOnce(&[&Order], &[&KeyMaker]) -> Search) -> Result<()> {
        self.candidates.take_if(|candidates| !candidates.still_hold(view));
        if self.candidates.is_none() && self.patience == 0 {
            let (orders, makers) = complete_orders(view.table);
            let search = plan(&orders, &makers);
            let mut finder = Finder { stamps: view.is_exposed.then(Vec::new), view, orders, key_count: 0 };
            let found = finder.find(&search)?;
            self.patience =
                if found.is_some() { FEW_RECORDS + finder.key_count / KEYS_PER_RECORD } else { UNAIDED_RECORDS };
            let stamps = finder.stamps;
            self.candidates = found.map(|records| Candidates { records, generation: view.generation, stamps });
        }
        Ok(())
    }

    pub fn shortlist(&self) -> Shortlist<'_> {
        self.candidates.as_ref().map_or(Shortlist::All, |candidates| Shortlist::Committed(&candidates.records))
    }
}

/// The records that are worth reading.
pub enum Shortlist<'s> {
    All,
    /// These, and the rows of the open transaction.
    Committed(&'s RoaringBitmap),
}

impl Aof {
    #[inline]
    pub fn admits(&mut self, number: u32, record: &[u8]) -> Result<bool> {
        let is_in = match &self.members {
            Some(members) if !self.written.contains(number) => {
                members.contains(number) && (!self.checks_members || self.filter.passes_at(Some(number), record)?)
            }
            _ => self.filter.passes_at(Some(number), record)?,
        };
        self.shortlister.note_verdict(is_in);
        Ok(is_in)
    }

    pub fn note_write(&mut self, number: u32) {
        if let (AofKind::Keyset, Some(members)) = (self.kind, &mut self.members) {
            members.insert(number);
            self.written.insert(number);
        }
    }

    pub(super) fn shortlist(&mut self, view: &mut View) -> Result<Shortlist<'_>> {
        if let Some(members) = &self.members {
            return Ok(Shortlist::Committed(members));
        }
        self.shortlister.refresh(view, |_, makers| self.filter.plan(makers).search)?;
        Ok(self.shortlister.shortlist())
    }

    /// The records that it shows now.
    fn list(&mut self, view: &mut View, record: &mut Vec<u8>) -> Result<RoaringBitmap> {
        let (mut members, mut number) = (RoaringBitmap::new(), 0);
        loop {
            number = self
                .shortlist(view)?
                .next_to(number, true, &view.table.overlay)
                .unwrap_or_else(|| view.next_slot(number, true));
            if number == 0 {
                return Ok(members);
            }
            if view.read(number, record)? && self.admits(number, record)? {
                members.insert(number);
            }
        }
    }
}

impl Shortlist<'_> {
    #[inline]
    pub fn has(&self, number: u32, overlay: &Overlay) -> bool {
        match self {
            Self::All => true,
            Self::Committed(listed) => listed.contains(number) || overlay.rows.contains_key(&number),
        }
    }

    /// The listed record next to `number`, or 0. `None` without a list.
    #[inline]
    pub fn next_to(&self, number: u32, forward: bool, overlay: &Overlay) -> Option<u32> {
        let Self::Committed(listed) = self else { return None };
        let next = if forward {
            let rest = number.saturating_add(1)..;
            let own = overlay.rows.range(rest.clone()).next().map(|(number, _)| *number);
            listed.range(rest).next().into_iter().chain(own).min()
        } else {
            let own = overlay.rows.range(..number).next_back().map(|(number, _)| *number);
            listed.range(..number).next_back().max(own)
        };
        Some(next.unwrap_or(0))
    }
}

/// The orders that have a key for every record, and what makes their keys.
fn complete_orders(table: &Table) -> (Vec<&Order>, Vec<&KeyMaker>) {
    let is_complete = |order: &&Order| {
        let compiled = &order.compiled;
        // An NTX is often left closed while its table is written, and the vendor does not trust it either.
        table.layout.format != TableFormat::Ntx && compiled.tag.walkable && compiled.tag.spec.holds_every_record()
    };
    let orders = table.orders.iter().filter(is_complete);
    orders.filter_map(|order| Some((order, &order.compiled.rule.as_ref().ok()?.maker))).unzip()
}

struct Finder<'f, 'v> {
    view: &'f mut View<'v>,
    orders: Vec<&'v Order>,
    key_count: u64,
    stamps: Option<Vec<(OrderId, Stamp)>>,
}

impl Finder<'_, '_> {
    /// `None` stands for every record.
    fn find(&mut self, search: &Search) -> Result<Option<RoaringBitmap>> {
        let mut found = RoaringBitmap::new();
        match search {
            Search::Everything => return Ok(None),
            Search::Keys(index, range) => {
                let (order, mut walk, committed) = (self.orders[*index], Walk::default(), Overlay::default());
                if let Some(stamps) = self.stamps.as_mut().filter(|stamps| stamps.iter().all(|(id, _)| *id != order.id))
                {
                    stamps.push((order.id, stamp_of(&mut self.view.pages.file(order.file))?));
                }
                walk.place.set_beside(&range.low, order.compiled.tag.tree.key_length, true);
                while walk.step(self.view.pages, self.view.generation, order, &committed, true)?
                    && !range.ends_before(&walk.place.key)
                {
                    found.insert(walk.place.number);
                    self.key_count += 1;
                }
            }
            Search::Union(searches) => {
                for search in searches {
                    let Some(part) = self.find(search)? else { return Ok(None) };
                    found |= part;
                }
            }
            Search::Common(searches) => return self.find_common(searches),
        }
        Ok(Some(found))
    }

    fn find_common(&mut self, searches: &[Search]) -> Result<Option<RoaringBitmap>> {
        let mut searches: Vec<_> = searches.iter().collect();
        searches.sort_by_key(|search| !matches!(search, Search::Keys(_, range) if range.low == range.high));
        let mut common: Option<RoaringBitmap> = None;
        for search in searches {
            common = match (common, self.find(search)?) {
                (Some(common), Some(part)) => Some(common & part),
                (common, part) => common.or(part),
            };
            if common.as_ref().is_some_and(|common| common.len() <= FEW_RECORDS) {
                break;
            }
        }
        Ok(common)
    }
}

impl Parts<'_> {
    fn aof(&mut self) -> Result<&mut Aof> {
        let path = self.table.path.display();
        let aof = self.cursor.sight.aof.as_mut();
        aof.ok_or_else(|| Error::new(AE_NO_FILTER, format!("{path} has no optimised filter")))
    }

    fn customize(&mut self, numbers: &[u32], how: Customization, last: u32) -> Result<()> {
        if let Some(number) = numbers.iter().find(|number| !(1..=last).contains(number)) {
            fail!(AE_INVALID_RECORD_NUMBER, "{} has no record {number}", self.table.path.display());
        }
        self.table.refresh(self.store)?;
        let listed = self.view(|view, cursor, record| {
            let unsettled = cursor.sight.aof.as_mut().filter(|aof| aof.kind != AofKind::Fixed);
            unsettled.map(|aof| aof.list(view, record)).transpose()
        })?;
        let makers = complete_orders(self.table).1;
        let Some(aof) = &mut self.cursor.sight.aof else { return Ok(()) };
        if listed.is_some() {
            aof.checks_members = aof.kind == AofKind::Lazy && aof.filter.plan(&makers).level != Optimization::Full;
            (aof.kind, aof.members, aof.written) = (AofKind::Fixed, listed, RoaringBitmap::new());
        }
        let members = aof.members.get_or_insert_default();
        for &number in numbers {
            match how {
                Customization::Toggle if members.remove(number) => {}
                Customization::Add | Customization::Toggle => _ = members.insert(number),
                Customization::Remove => _ = members.remove(number),
            }
        }
        Ok(())
    }
}

impl Database {
    /// A failure leaves the filter that was there.
    pub fn set_aof(&mut self, id: CursorId, aof: Option<(&Condition, AofKind)>) -> Result<()> {
        let mut parts = self.parts(id)?;
        let Some((condition, kind)) = aof else {
            parts.cursor.sight.aof = None;
            return Ok(());
        };
        let mut aof = Aof {
            filter: condition.compile(parts.filter_layout())?,
            kind,
            is_active: true,
            members: None,
            written: RoaringBitmap::new(),
            checks_members: false,
            shortlister: Shortlister::default(),
        };
        if matches!(kind, AofKind::Keyset | AofKind::Fixed) {
            parts.table.refresh(parts.store)?;
            aof.members = Some(parts.view(|view, _, record| aof.list(view, record))?);
        }
        parts.cursor.sight.aof = Some(aof);
        Ok(())
    }

    pub fn change_aof(&mut self, id: CursorId, change: AofChange) -> Result<()> {
        self.parts(id)?.aof()?;
        match change {
            AofChange::Activate(is_active) => self.parts(id)?.aof().map(|aof| aof.is_active = is_active),
            AofChange::Customize(numbers, how) => {
                let last = self.last_number(id)?;
                self.parts(id)?.customize(numbers, how, last)
            }
        }
    }

    pub fn is_in_aof(&mut self, id: CursorId, number: u32) -> Result<bool> {
        let mut parts = self.parts(id)?;
        parts.aof()?;
        parts.view(|view, cursor, record| match &mut cursor.sight.aof {
            Some(aof) if view.read(number, record)? => aof.admits(number, record),
            _ => Ok(false),
        })
    }

    /// How far the open indexes would serve a filter.
    pub fn explain_aof(&mut self, id: CursorId, condition: &Condition) -> Result<AofReport> {
        let parts = self.parts(id)?;
        parts.table.refresh(parts.store)?;
        let (filter, makers) = (condition.compile(parts.filter_layout())?, complete_orders(parts.table).1);
        Ok(AofReport { level: filter.plan(&makers).level, rest: filter.unoptimized_text(&condition.dialect, &makers) })
    }
}
