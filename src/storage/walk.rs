//! Stepping through an order: the committed tree, merged with the transaction's own keys.

use super::order::Order;
use super::overlay::{Overlay, neighbour};
use super::store::Pages;
use crate::error::Result;
use crate::expr::KeyRange;
use crate::format::btree::Walker;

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
}

impl Walk {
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
        let (walker, place) = (&mut self.walker, &mut self.place);
        let mut in_tree = match (self.on_place.take() == Some(generation), forward) {
            (true, true) => tree.next(source, walker)?,
            (true, false) => tree.previous(source, walker)?,
            (false, true) => tree.seek(source, walker, &place.key, place.number.saturating_add(1))?,
            (false, false) if tree.seek(source, walker, &place.key, place.number)? => tree.previous(source, walker)?,
            (false, false) => tree.last(source, walker)?,
        };
        if let Some(keys) = overlay.keys(order.id) {
            let own = neighbour(keys, &place.key, place.number, forward);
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
