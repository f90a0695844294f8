//! Counting what a cursor sees, and placing its record among that.

use super::database::{Cursor, Database, Parts};
use super::order::Order;
use super::sight::Sight;
use super::view::View;
use super::walk::{Place, Walk};
use super::{CursorId, Move, OrderId, Respect, Row};
use crate::codes::AE_ALLOCATION_FAILED;
use crate::error::Result;
use crate::fail;

/// An order with more keys is sampled, and a place in it estimated.
const MILESTONE_LIMIT: usize = 1024;
/// A sample serves this many estimates after the table has changed,
const STALE_USE_LIMIT: u32 = 1024;
/// unless the table has grown or shrunk by this part of the sampled keys.
const DRIFT_DIVISOR: u32 = 16;

/// Evenly spaced entries of an order's scope, with its first and its last. A scroll bar asks at every move.
pub struct Milestones {
    order: OrderId,
    places: Vec<Place>,
    key_count: u32,
    /// What the table was like: its generation, its slots, and the transaction's writes.
    generation: u64,
    slots: u32,
    write_count: usize,
    stale_uses: u32,
}

impl Milestones {
    fn take(view: &mut View, order: &Order, sight: &Sight) -> Result<Self> {
        let (mut places, mut last, mut stride, mut key_count) = (Vec::new(), Place::default(), 1, 0u32);
        view.visit_keys(order, sight, true, |place| {
            if key_count.is_multiple_of(stride) && places.len() == MILESTONE_LIMIT {
                places = std::mem::take(&mut places).into_iter().step_by(2).collect();
                stride *= 2;
            }
            if key_count.is_multiple_of(stride) {
                places.push(place.clone());
            }
            last.set(&place.key, place.number);
            key_count += 1;
            true
        })?;
        if let Some(place) = places.last_mut() {
            *place = last;
        }
        let (generation, slots, write_count) = (view.generation, view.slots, view.log.len());
        Ok(Self { order: order.id, places, key_count, generation, slots, write_count, stale_uses: 0 })
    }

    fn serves(&mut self, view: &View, order: OrderId) -> bool {
        let is_fresh = self.generation == view.generation && self.write_count == 0 && view.log.len() == 0;
        self.stale_uses += u32::from(!is_fresh);
        let drift = view.slots.abs_diff(self.slots) as usize + view.log.len().abs_diff(self.write_count);
        let is_close = self.key_count as usize > MILESTONE_LIMIT
            && self.stale_uses <= STALE_USE_LIMIT
            && drift < (self.key_count / DRIFT_DIVISOR) as usize;
        self.order == order && (is_fresh || is_close)
    }

    /// Turns a fraction in stored order into one in the cursor's direction, and back.
    fn seen(fraction: f64, is_descending: bool) -> f64 {
        if is_descending { 1.0 - fraction } else { fraction }
    }
}

impl View<'_> {
    /// Shows the entries of the scope to `visit`, until that answers false.
    fn visit_keys(
        &mut self,
        order: &Order,
        sight: &Sight,
        forward: bool,
        mut visit: impl FnMut(&Place) -> bool,
    ) -> Result<()> {
        let (range, mut walk) = (sight.range(order.id), Walk::default());
        walk.place.set_at_end_of(range, order.compiled.tag.tree.key_length, forward);
        while walk.step(self.pages, self.generation, order, &self.table.overlay, forward)?
            && range.contains(&walk.place.key)
            && visit(&walk.place)
        {}
        Ok(())
    }

    /// Counts from the top, to the end or to the record that `is_last`. Returns also whether that was met.
    fn tally(
        &mut self,
        (order, forward): (Option<&Order>, bool),
        sight: &mut Sight,
        respect: Respect,
        mut is_last: impl FnMut(u32) -> bool,
        record: &mut Vec<u8>,
    ) -> Result<(u32, bool)> {
        let sight = if respect == Respect::Nothing { &mut Sight::default() } else { sight };
        let (mut count, mut number, mut walk) = (0, 0, Walk::default());
        if let Some(order) = order {
            if respect != Respect::Filters || !sight.hides_records() {
                let mut is_met = false;
                self.visit_keys(order, sight, forward, |place| {
                    (count, is_met) = (count + 1, is_last(place.number));
                    !is_met
                })?;
                return Ok((count, is_met));
            }
            walk.place.set_at_end_of(sight.range(order.id), order.compiled.tag.tree.key_length, forward);
        }
        let (is_sorted, mut place) = (sight.selection.as_ref().is_some_and(|selection| selection.is_sorted()), None);
        loop {
            number = match order {
                Some(order) => self.step_in_order(sight, order, &mut walk, forward, &[], record)?,
                None if is_sorted => self.step_in_sorted(sight, &mut place, true, record)?,
                None => self.step_in_file(sight, number, true, record)?,
            };
            if number == 0 || is_last(number) {
                return Ok((count + u32::from(number != 0), number != 0));
            }
            count += 1;
        }
    }
}

impl Parts<'_> {
    pub(super) fn tally(&mut self, order: Option<OrderId>, respect: Respect, until: u32) -> Result<(u32, bool)> {
        self.tally_with(order, respect, &mut (), |(), number| number == until)
    }

    /// `state` starts afresh whenever the count does.
    fn tally_with<S: Default>(
        &mut self,
        order: Option<OrderId>,
        respect: Respect,
        state: &mut S,
        is_last: impl Fn(&mut S, u32) -> bool,
    ) -> Result<(u32, bool)> {
        let selected = if order.is_none() { self.selected_tag()? } else { None };
        let respect = if order.is_none() && respect == Respect::Scopes { Respect::Nothing } else { respect };
        let order = order.or(selected.map(|(order, _)| order));
        match order {
            Some(order) => self.prepare(order)?,
            None => self.table.refresh(self.store)?,
        }
        self.view(|view, Cursor { sight, .. }, record| {
            let order = order.map(|id| view.table.order(id)).transpose()?;
            *state = S::default();
            let forward = selected.map_or(order.is_none_or(|order| !sight.is_descending(order)), |(_, it)| it);
            let mut tally = |sight: &mut Sight, respect| {
                view.tally((order, forward), sight, respect, |number| is_last(state, number), record)
            };
            match sight.selection {
                Some(_) => sight.limited_to(respect, |sight| tally(sight, Respect::Filters)),
                None => tally(sight, respect),
            }
        })
    }

    /// Works on the milestones, and on whether the cursor sees them in reverse.
    fn with_milestones<T>(&mut self, id: OrderId, work: impl Fn(&[Place], bool) -> T) -> Result<T> {
        self.prepare(id)?;
        let mut kept = self.cursor.sight.milestones.take();
        let (fresh, is_descending) = self.view(|view, Cursor { sight, .. }, _| {
            let order = view.table.order(id)?;
            let is_served = kept.as_mut().is_some_and(|kept| kept.serves(view, id));
            let fresh = (!is_served).then(|| Milestones::take(view, order, sight)).transpose()?;
            Ok((fresh, sight.is_descending(order)))
        })?;
        self.cursor.sight.milestones = fresh.or(kept);
        Ok(work(self.cursor.sight.milestones.as_ref().map_or(&[], |it| &it.places), is_descending))
    }
}

impl Database {
    /// As [`Database::count`], without what the cursor does not see.
    pub fn count_seen(&mut self, id: CursorId, order: Option<OrderId>, respect: Respect) -> Result<u32> {
        let mut parts = self.parts(id)?;
        let is_scoped = respect != Respect::Nothing && order.is_some_and(|it| !parts.cursor.sight.range(it).is_open());
        if is_scoped || respect == Respect::Filters && parts.cursor.sight.hides_records() {
            return parts.tally(order, respect, 0).map(|(count, _)| count);
        }
        self.count(id, order)
    }

    /// Those that [`Database::count_seen`] counts, from the top.
    pub fn numbers_seen(&mut self, id: CursorId, order: Option<OrderId>, respect: Respect) -> Result<Vec<u32>> {
        let mut numbers = Vec::new();
        let is_out_of_memory =
            |numbers: &mut Vec<u32>, number| numbers.try_reserve(1).map(|()| numbers.push(number)).is_err();
        if self.parts(id)?.tally_with(order, respect, &mut numbers, is_out_of_memory)?.1 {
            fail!(AE_ALLOCATION_FAILED, "there is no memory to list more than {} records", numbers.len());
        }
        Ok(numbers)
    }

    /// Which of the counted records this is, from 1.
    pub fn position(
        &mut self,
        id: CursorId,
        order: Option<OrderId>,
        respect: Respect,
        number: u32,
    ) -> Result<Option<u32>> {
        let is_plain = order.is_none() && !self.parts(id)?.cursor.sight.hides_records();
        if is_plain && self.count(id, None)? == self.last_number(id)? {
            return Ok((number <= self.last_number(id)?).then_some(number));
        }
        self.parts(id)?.tally(order, respect, number).map(|(count, is_met)| is_met.then_some(count))
    }

    /// How far into its scope the row lies, from 0 at the top to 1 at the bottom.
    pub fn relative_position(&mut self, id: CursorId, order: OrderId, row: &Row) -> Result<f64> {
        let mut parts = self.parts(id)?;
        parts.prepare(order)?;
        parts.start_at(order, row)?;
        let own = parts.cursor.origin.clone();
        parts.with_milestones(order, |places, is_descending| {
            let before = places.partition_point(|place| (&place.key, place.number) < (&own.key, own.number));
            match places.len() {
                0 | 1 => 0.0,
                count => Milestones::seen(before.min(count - 1) as f64 / (count - 1) as f64, is_descending),
            }
        })
    }

    /// Goes to the first visible record from there on, or else to the last before.
    pub fn go_to_fraction(&mut self, id: CursorId, order: OrderId, fraction: f64, row: &mut Row) -> Result<()> {
        if fraction <= 0.0 || fraction >= 1.0 {
            return self.go(id, Some(order), if fraction <= 0.0 { Move::Top } else { Move::Bottom }, row);
        }
        self.drop_edit(id, row)?;
        let mut parts = self.parts(id)?;
        let (place, forward) = parts.with_milestones(order, |places, is_descending| {
            let position = Milestones::seen(fraction, is_descending) * places.len().saturating_sub(1) as f64;
            (places.get(position.round() as usize).cloned(), !is_descending)
        })?;
        if let Some(Place { key, number }) = place {
            parts.cursor.origin.set(&key, if forward { number.saturating_sub(1) } else { number.saturating_add(1) });
            (parts.cursor.walked, parts.cursor.walk.on_place) = (None, None);
            if let number @ 1.. = parts.walk(order, forward, 1, &[])? {
                parts.arrive(row, number, (false, false));
                return Ok(());
            }
        }
        self.go(id, Some(order), Move::Bottom, row)
    }
}
