//! Where a table stands among the records that it shows, and bookmarks.

use std::cmp::Ordering;

use super::table::{OpenTable, Source};
use crate::abi::types::AdsHandle;
use crate::codes::{AE_INVALID_BOOKMARK, AE_INVALID_VALUE, AE_NOT_FOUND};
use crate::error::{Error, Result};
use crate::fail;
use crate::session::{Tables, Views};
use crate::storage::{Move, OrderId, OrderInfo, Respect};

/// A record's number and the length of its key, which is 0 without an order.
pub const BOOKMARK_HEAD: usize = 8;
/// Between the head and the key: the order's handle, which has 31 bits, and this one.
const DESCENDING_BIT: u32 = 1 << 31;
const ORDER_LENGTH: usize = 4;

/// It has the vendor's layout, although programs treat it as opaque.
pub struct Bookmark<'b>(pub &'b [u8]);

impl Bookmark<'_> {
    pub fn length_for(key_length: usize) -> usize {
        if key_length == 0 { BOOKMARK_HEAD } else { BOOKMARK_HEAD + ORDER_LENGTH + key_length }
    }

    fn word(&self, position: usize) -> u32 {
        self.0.as_chunks().0.get(position).copied().map_or(0, u32::from_le_bytes)
    }

    pub fn number(&self) -> u32 {
        self.word(0)
    }

    pub fn key_length(&self) -> usize {
        self.word(1) as usize
    }

    /// In their order if both are of the same one, and otherwise by record number.
    pub fn compare(&self, other: &Self) -> Result<Ordering> {
        let by_number = self.number().cmp(&other.number());
        if self.key_length() == 0 || other.key_length() == 0 || self.word(2) != other.word(2) {
            return Ok(by_number);
        }
        if self.key_length() != other.key_length() {
            fail!(AE_INVALID_BOOKMARK, "two bookmarks of one order have keys of different lengths");
        }
        let stored = self.0[BOOKMARK_HEAD..].cmp(&other.0[BOOKMARK_HEAD..]).then(by_number);
        Ok(if self.word(2) & DESCENDING_BIT == 0 { stored } else { stored.reverse() })
    }
}

impl OpenTable<'_> {
    /// In the table, a record that is being appended counts if it would be visible.
    pub fn count_seen(&mut self, order: Option<OrderId>, respect: Respect) -> Result<u32> {
        let row = &self.table.row;
        match &self.table.source {
            _ if respect == Respect::Nothing || respect == Respect::Scopes && order.is_none() => self.count(order),
            Source::Stored(info) => {
                let is_added = row.is_new && order.is_none() && self.session.is_visible(info.cursor, None, row)?;
                Ok(self.session.count_seen(info.cursor, order, respect)? + u32::from(is_added))
            }
            Source::Result(result) => result.count_shown(self.session, u32::MAX),
        }
    }

    /// From 1. It is 0 at BOF, and one more than the count at EOF or on a record that is being appended.
    pub fn position(&mut self, order: Option<OrderId>, respect: Respect) -> Result<u32> {
        let row = &self.table.row;
        let is_past = row.is_new || row.number == 0;
        let position = match &self.table.source {
            _ if row.at_bof => Some(0),
            Source::Stored(info) if is_past => Some(self.session.count_seen(info.cursor, order, respect)? + 1),
            Source::Stored(info) => self.session.position(info.cursor, order, respect, row.number)?,
            Source::Result(result) if is_past => Some(result.count_shown(self.session, u32::MAX)? + 1),
            Source::Result(result) => {
                result.shows(row.number, &row.record)?.then_some(result.count_shown(self.session, row.number)?)
            }
        };
        position.ok_or_else(|| Error::new(AE_NOT_FOUND, format!("record {} is not among those counted", row.number)))
    }

    pub fn is_visible(&mut self, order: Option<OrderId>) -> Result<bool> {
        let record = self.table.record()?;
        match &self.table.source {
            Source::Stored(info) => self.session.is_visible(info.cursor, order, &self.table.row),
            Source::Result(result) => result.shows(self.table.row.number, record),
        }
    }

    pub fn relative_position(&mut self, order: OrderId) -> Result<f64> {
        match self.table.has_record() {
            true => self.session.relative_position(self.table.cursor()?, order, &self.table.row),
            false => Ok(if self.table.row.at_bof { 0.0 } else { 1.0 }),
        }
    }

    pub fn go_to_fraction(&mut self, order: OrderId, fraction: f64) -> Result<()> {
        if !(0.0..=1.0).contains(&fraction) {
            fail!(AE_INVALID_VALUE, "the relative position {fraction} is not between 0 and 1");
        }
        self.leave_record()?;
        self.session.go_to_fraction(self.table.cursor()?, order, fraction, &mut self.table.row)
    }

    pub fn bookmark(&mut self, index: Option<(AdsHandle, &OrderInfo)>) -> Result<Vec<u8>> {
        let number = self.record_number()?.to_le_bytes();
        let Some((handle, info)) = index else { return Ok([number, [0; 4]].concat()) };
        let (row, is_descending) = (&self.table.row, info.definition.descending);
        let key = match self.table.has_record() {
            true => self.key(info.id)?,
            false => vec![if row.at_bof == is_descending { 0xFF } else { 0 }; info.key_length],
        };
        let order = handle as u32 | if is_descending { DESCENDING_BIT } else { 0 };
        Ok([&number[..], &(key.len() as u32).to_le_bytes(), &order.to_le_bytes(), &key].concat())
    }

    pub fn go_to_bookmark(&mut self, number: AdsHandle) -> Result<()> {
        self.write()?;
        let last = match &self.table.source {
            Source::Stored(info) => self.session.last_number(info.cursor)?,
            Source::Result(result) => result.count,
        };
        match u32::try_from(number) {
            Ok(number) if (1..=last).contains(&number) => self.go(None, Move::Record(number)),
            _ => fail!(AE_INVALID_BOOKMARK, "the bookmark is not on a record of {}", self.table.description()),
        }
    }
}
