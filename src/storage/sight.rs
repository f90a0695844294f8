//! What a cursor sees of its table: its filters, and its scope and direction in each order.

use std::sync::Arc;

use super::aof::Aof;
use super::database::{Database, Parts};
use super::order::Order;
use super::positions::Milestones;
use super::selection::Selection;
use super::{Condition, CursorId, OrderId, Respect, Row, ScopeEnd, SeekKey};
use crate::error::Result;
use crate::expr::{Filter, KeyRange};
use crate::format::{Layout, dbf};

static OPEN: KeyRange = KeyRange { low: Vec::new(), high: Vec::new() };

struct OrderSight {
    id: OrderId,
    is_reversed: bool,
    top: Option<Vec<u8>>,
    bottom: Option<Vec<u8>>,
    /// What the two ends come to, in stored order.
    range: KeyRange,
}

impl OrderSight {
    fn renew_range(&mut self, order: &Order, selection: Option<&Selection>) {
        let (top, bottom) = (self.top.clone().unwrap_or_default(), self.bottom.clone().unwrap_or_default());
        self.range = match order.compiled.definition.descending != self.is_reversed {
            true => KeyRange { low: bottom, high: top },
            false => KeyRange { low: top, high: bottom },
        };
        if let Some(selected) = selection.and_then(|selection| selection.range_in(self.id)) {
            self.range.narrow_to(selected.clone());
        }
    }
}

#[derive(Default)]
pub struct Sight {
    /// Only ever set for a DBF.
    pub hides_deleted: bool,
    filter: Option<Filter>,
    pub aof: Option<Aof>,
    orders: Vec<OrderSight>,
    pub milestones: Option<Milestones>,
    /// Of a live cursor.
    pub(super) selection: Option<Box<Selection>>,
}

impl Sight {
    #[inline]
    fn of(&self, id: OrderId) -> Option<&OrderSight> {
        self.orders.iter().find(|order| order.id == id)
    }

    #[inline]
    pub fn range(&self, id: OrderId) -> &KeyRange {
        match (self.of(id), &self.selection) {
            (Some(order), _) => &order.range,
            (None, Some(selection)) => selection.range_in(id).unwrap_or(&OPEN),
            (None, None) => &OPEN,
        }
    }

    #[inline]
    pub fn is_descending(&self, order: &Order) -> bool {
        order.compiled.definition.descending != self.is_reversed(order.id)
    }

    #[inline]
    pub fn is_reversed(&self, id: OrderId) -> bool {
        self.of(id).is_some_and(|order| order.is_reversed)
    }

    #[inline]
    pub fn active_aof(&mut self) -> Option<&mut Aof> {
        self.aof.as_mut().filter(|aof| aof.is_active)
    }

    #[inline]
    pub fn has_conditions(&self) -> bool {
        self.filter.is_some() || self.aof.is_some() || self.selection.is_some()
    }

    pub fn hides_records(&mut self) -> bool {
        self.hides_deleted || self.selection.is_some() || self.filter.is_some() || self.active_aof().is_some()
    }

    #[inline]
    pub fn admits(&mut self, number: u32, record: &[u8]) -> Result<bool> {
        if self.hides_deleted && dbf::is_deleted(record) {
            return Ok(false);
        }
        if let Some(selection) = &mut self.selection
            && !selection.admits(number, record)?
        {
            return Ok(false);
        }
        if let Some(aof) = self.active_aof()
            && !aof.admits(number, record)?
        {
            return Ok(false);
        }
        self.filter.as_ref().map_or(Ok(true), |filter| filter.passes_at(Some(number), record))
    }

    fn change(&mut self, order: &Order, edit: impl FnOnce(&mut OrderSight)) {
        let id = order.id;
        let mut own = match self.orders.iter().position(|own| own.id == id) {
            Some(position) => self.orders.swap_remove(position),
            None => OrderSight { id, is_reversed: false, top: None, bottom: None, range: KeyRange::default() },
        };
        edit(&mut own);
        own.renew_range(order, self.selection.as_deref());
        self.orders.push(own);
        self.milestones = None;
    }

    /// After the selection has changed.
    pub(super) fn renew_ranges(&mut self, orders: &[Order]) {
        for own in &mut self.orders {
            if let Some(order) = orders.iter().find(|order| order.id == own.id) {
                own.renew_range(order, self.selection.as_deref());
            }
        }
    }

    /// Comes before a record is written.
    pub fn check_write(&mut self, number: u32, record: &[u8]) -> Result<()> {
        self.selection.as_mut().map_or(Ok(()), |selection| selection.check_write(number, record))
    }

    pub fn note_write(&mut self, number: u32) {
        self.aof.iter_mut().for_each(|aof| aof.note_write(number));
        self.selection.iter_mut().for_each(|selection| selection.note_write(number));
    }

    /// Lends `work` the sight of a live cursor without what `respect` leaves aside. Its selection always counts.
    pub(super) fn limited_to<T>(&mut self, respect: Respect, work: impl FnOnce(&mut Self) -> T) -> T {
        if respect == Respect::Filters {
            return work(self);
        }
        let filters = (self.filter.take(), self.aof.take());
        let scopes = (respect == Respect::Nothing).then(|| std::mem::take(&mut self.orders));
        let outcome = work(self);
        (self.filter, self.aof) = filters;
        self.orders.extend(scopes.into_iter().flatten());
        outcome
    }
}

impl Parts<'_> {
    /// With the names that a live cursor gives to fields.
    pub(super) fn filter_layout(&self) -> &Arc<Layout> {
        self.cursor.sight.selection.as_ref().map_or(&self.table.layout, |selection| &selection.rules.layout)
    }

    /// What is longer than the key is cut off.
    pub(super) fn key_prefix(&self, id: OrderId, key: SeekKey) -> Result<Vec<u8>> {
        let (compiled, mut prefix) = (&self.table.order(id)?.compiled, Vec::new());
        match key {
            SeekKey::Values(values) => compiled.rule()?.maker.seek_prefix(values, &mut prefix)?,
            SeekKey::Raw(bytes) => prefix.extend(bytes.iter().take(compiled.tag.tree.key_length)),
        }
        Ok(prefix)
    }

    fn change_sight(&mut self, id: OrderId, edit: impl FnOnce(&mut OrderSight)) -> Result<()> {
        let orders = &self.table.orders;
        self.cursor.sight.orders.retain(|own| orders.iter().any(|order| order.id == own.id));
        self.cursor.sight.change(self.table.order(id)?, edit);
        Ok(())
    }
}

impl Database {
    /// A cursor starts without the deleted records of a DBF.
    pub fn show_deleted(&mut self, id: CursorId, shows_deleted: bool) -> Result<()> {
        let parts = self.parts(id)?;
        parts.cursor.sight.hides_deleted = !shows_deleted && parts.table.layout.format.is_dbf();
        Ok(())
    }

    pub fn set_filter(&mut self, id: CursorId, condition: Option<&Condition>) -> Result<()> {
        let parts = self.parts(id)?;
        parts.cursor.sight.filter = condition.map(|it| it.compile(parts.filter_layout())).transpose()?;
        Ok(())
    }

    pub fn set_scope(&mut self, id: CursorId, order: OrderId, end: ScopeEnd, key: Option<SeekKey>) -> Result<()> {
        let mut parts = self.parts(id)?;
        let key = key.map(|key| parts.key_prefix(order, key)).transpose()?;
        parts.change_sight(order, |own| match end {
            ScopeEnd::Top => own.top = key,
            ScopeEnd::Bottom => own.bottom = key,
        })
    }

    /// Sets both ends of a scope and the direction, whichever way the tag was made.
    pub fn confine(&mut self, id: CursorId, order: OrderId, keys: KeyRange, is_ascending: bool) -> Result<()> {
        let mut parts = self.parts(id)?;
        let is_reversed = parts.table.order(order)?.compiled.definition.descending == is_ascending;
        let (top, bottom) = if is_ascending { (keys.low, keys.high) } else { (keys.high, keys.low) };
        parts.change_sight(order, |own| (own.top, own.bottom, own.is_reversed) = (Some(top), Some(bottom), is_reversed))
    }

    pub fn scope(&mut self, id: CursorId, order: OrderId, end: ScopeEnd) -> Result<Option<Vec<u8>>> {
        let own = self.parts(id)?.cursor.sight.of(order);
        Ok(own.and_then(|own| if end == ScopeEnd::Top { own.top.clone() } else { own.bottom.clone() }))
    }

    pub fn reverse_order(&mut self, id: CursorId, order: OrderId, is_reversed: bool) -> Result<()> {
        self.parts(id)?.change_sight(order, |own| own.is_reversed = is_reversed)
    }

    /// Judges the row as the caller holds it, written or not.
    pub fn is_visible(&mut self, id: CursorId, order: Option<OrderId>, row: &Row) -> Result<bool> {
        let mut parts = self.parts(id)?;
        let is_live = row.is_new || parts.view(|view, _, record| view.read(row.number, record))?;
        if !is_live || !parts.cursor.sight.admits(row.number, &row.record)? {
            return Ok(false);
        }
        let Some(order) = order else { return Ok(true) };
        let (compiled, mut key) = (&parts.table.order(order)?.compiled, Vec::new());
        match &compiled.rule {
            Ok(rule) if compiled.is_maintained() && !compiled.tag.spec.may_lack_records() => {
                Ok(rule.key(row.number, &row.record, &mut key)? && parts.cursor.sight.range(order).contains(&key))
            }
            _ => Ok(self.position(id, Some(order), super::Respect::Scopes, row.number)?.is_some()),
        }
    }
}
