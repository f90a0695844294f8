//! Stepping through an order: the committed tree, merged with the transaction's own keys.

use super::OrderId;
use super::order::Order;
use super::overlay::{KeySet, Overlay, entry, neighbour};
use super::store::Pages;
use crate::error::Result;
use crate::expr::KeyRange;
use crate::format::Source;
use crate::format::index::{Format, Stamp, Walker, stamp_of};

/// A place between or on the entries of an order, which stays meaningful whatever is written.
#[derive(Clone, Default)]
pub struct Place {
    pub key: Vec<u8>,
    pub number: u32,
}

impl Place {
    /// Before all entries that start with `prefix`, or after them.
    pub fn set_beside(&mut self, prefix: &[u8], key_length: usize, before: bool) {
        self.set(prefix, if before { 0 } else { u32::MAX });
        self.key.resize(key_length, if before { 0 } else { 0xFF });
    }

    /// Before all entries of the range, or after them.
    pub fn set_at_end_of(&mut self, range: &KeyRange, key_length: usize, before: bool) {
        self.set_beside(if before { &range.low } else { &range.high }, key_length, before);
    }

    #[inline]
    pub fn set(&mut self, key: &[u8], number: u32) {
        self.key.clear();
        self.key.extend_from_slice(key);
        self.number = number;
    }
}

#[derive(Default)]
pub struct Walk {
    pub place: Place,
    walker: Walker,
    /// The generation of the table in which the walker is on the place, which spares a search.
    pub on_place: Option<u64>,
    /// Of the file that the walker read, if that is one with a change counter.
    stamp: Option<(OrderId, Stamp)>,
}

impl Walk {
    /// A table that other programs may write has a new generation at each look, and only the counter spares a search.
    #[inline]
    fn is_current(&mut self, source: &mut impl Source, generation: u64, order: &Order) -> Result<bool> {
        let on_place = self.on_place.take();
        if on_place == Some(generation) || order.format == Format::Adi {
            return Ok(on_place == Some(generation));
        }
        let stamp = Some((order.id, stamp_of(source)?));
        let is_unchanged = std::mem::replace(&mut self.stamp, stamp) == stamp && on_place.is_some();
        Ok(is_unchanged && (self.walker.key(), self.walker.record()) == (&self.place.key[..], self.place.number))
    }

    /// A guess at the record that the next step reaches.
    #[inline]
    pub fn next_record(&self, forward: bool) -> Option<u32> {
        self.walker.next_record(forward)
    }

    /// Moves to the next entry in stored order, or the one before. False if there is none.
    #[inline]
    pub fn step(
        &mut self,
        pages: &mut Pages,
        generation: u64,
        order: &Order,
        overlay: &Overlay,
        forward: bool,
    ) -> Result<bool> {
        let (tree, source) = (order.compiled.tag.tree, &mut pages.file(order.file));
        let is_current = self.is_current(source, generation, order)?;
        let (walker, place) = (&mut self.walker, &mut self.place);
        let mut in_tree = match (is_current, forward) {
            (true, true) => tree.next(source, walker)?,
            (true, false) => tree.previous(source, walker)?,
            (false, true) => tree.seek(source, walker, &place.key, place.number.saturating_add(1))?,
            (false, false) if tree.seek(source, walker, &place.key, place.number)? => tree.previous(source, walker)?,
            (false, false) => tree.last(source, walker)?,
        };
        if let Some(keys) = overlay.keys(order.id) {
            let mut own = neighbour(keys, &place.key, place.number, forward);
            while let Some(entry) = own.filter(|_| order.compiled.definition.skips_duplicates)
                && is_skipped(source, order, overlay, keys, entry)?
            {
                own = neighbour(keys, entry.0, entry.1, forward);
            }
            loop {
                if let Some(own) = own
                    && (!in_tree || (own < (walker.key(), walker.record())) == forward)
                {
                    place.set(own.0, own.1);
                    return Ok(true);
                }
                if !in_tree || !overlay.rows.contains_key(&walker.record()) {
                    break;
                }
                in_tree = if forward { tree.next(source, walker)? } else { tree.previous(source, walker)? };
            }
        }
        if in_tree {
            place.set(walker.key(), walker.record());
            self.on_place = Some(generation);
        }
        Ok(in_tree)
    }
}

/// Whether the commit will leave a key of the transaction out, because another record has it.
fn is_skipped(
    source: &mut impl Source,
    order: &Order,
    overlay: &Overlay,
    keys: &KeySet,
    (key, number): (&[u8], u32),
) -> Result<bool> {
    let keeps_it = |holder: &u32| !overlay.rows.contains_key(holder) || keys.contains(&entry(key, *holder));
    Ok(match order.compiled.tag.tree.holder_of(source, key)?.filter(keeps_it) {
        Some(holder) => holder != number,
        None => neighbour(keys, key, number, false).is_some_and(|(before, _)| before == key),
    })
}
