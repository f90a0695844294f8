//! The net effect of the open transaction on one table, which only its own reads see.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Bound;

use super::OrderId;
use super::changes::ChangeLog;
use super::order::Order;
use super::store::Pages;
use super::table::Table;
use crate::error::Result;
use crate::format::Unpacker;

/// Stands for the record of an auto-commit append, until its commit finds it a slot.
pub const UNPLACED: u32 = 0;

#[derive(Clone, Copy)]
pub struct Written {
    /// Where the log keeps its latest image. `None` once it is deleted.
    pub image: Option<u64>,
    /// Of the committed record that it replaces. `None` for a new one.
    pub stored_crc: Option<u32>,
}

/// Each is a key followed by its big-endian record number, so that they sort as in the tree.
pub type KeySet = BTreeSet<Box<[u8]>>;

#[derive(Default)]
pub struct Overlay {
    pub rows: BTreeMap<u32, Written>,
    /// The keys of the live rows, for the orders that were needed so far.
    keys: Vec<(OrderId, KeySet)>,
    /// The images that later writes of the transaction replaced, each with its record's number.
    pub superseded: Vec<(u32, u64)>,
    /// What each write replaced in `rows`, from the first savepoint on.
    pub displaced: Option<Vec<(u32, Option<Written>)>>,
    pub count_change: i64,
    pub last_auto_inc: u64,
    pub last_row_version: u64,
}

pub fn entry(key: &[u8], number: u32) -> Box<[u8]> {
    [key, &number.to_be_bytes()].concat().into()
}

/// The entry next to (`key`, `number`), which is left out.
pub fn neighbour<'a>(keys: &'a KeySet, key: &[u8], number: u32, forward: bool) -> Option<(&'a [u8], u32)> {
    if keys.is_empty() {
        return None;
    }
    let from = entry(key, number);
    let found = match forward {
        true => keys.range::<[u8], _>((Bound::Excluded(&*from), Bound::Unbounded)).next(),
        false => keys.range::<[u8], _>((Bound::Unbounded, Bound::Excluded(&*from))).next_back(),
    };
    let mut fields = Unpacker(found?);
    Some((fields.take(key.len())?, u32::from_be_bytes(fields.array()?)))
}

impl Overlay {
    pub fn forget_keys(&mut self) {
        self.keys.clear();
    }

    pub fn keys(&self, order: OrderId) -> Option<&KeySet> {
        self.keys.iter().find(|(id, _)| *id == order).map(|(_, keys)| keys)
    }

    pub fn move_key(&mut self, order: OrderId, number: u32, old: Option<&[u8]>, new: Option<&[u8]>) {
        if let Some((_, keys)) = self.keys.iter_mut().find(|(id, _)| *id == order) {
            old.map(|old| keys.remove(&entry(old, number)));
            keys.extend(new.map(|new| entry(new, number)));
        }
    }
}

impl Table {
    /// Makes sure that the overlay has its keys for an order.
    pub fn prepare_keys(&mut self, id: OrderId, log: &ChangeLog) -> Result<()> {
        let Order { compiled, .. } = self.order(id)?;
        if self.overlay.keys(id).is_some() || !compiled.is_maintained() {
            return Ok(());
        }
        let (mut keys, mut record, mut key) = (KeySet::new(), Vec::new(), Vec::new());
        for (number, written) in &self.overlay.rows {
            if let Some(at) = written.image {
                log.fetch(at, self.layout.record_length, &mut record)?;
                if compiled.rule()?.key(*number, &record, &mut key)? {
                    keys.insert(entry(&key, *number));
                }
            }
        }
        self.overlay.keys.push((id, keys));
        Ok(())
    }

    /// Copies the record as this connection sees it, and returns whether it is live.
    #[inline]
    pub fn read_record(
        &self,
        pages: &mut Pages,
        log: &ChangeLog,
        slots: u32,
        number: u32,
        record: &mut Vec<u8>,
    ) -> Result<bool> {
        match self.overlay.rows.get(&number) {
            Some(Written { image: Some(at), .. }) => log.fetch(*at, self.layout.record_length, record).map(|()| true),
            None if (1..=slots).contains(&number) => self.read_slot(pages, number, record),
            _ => Ok(false),
        }
    }
}
