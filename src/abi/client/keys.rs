//! Keys as programs give them: in seeks and scopes, and built field by field.

use std::sync::Arc;

use super::connection::{Connection, Kind};
use super::read::{is_binary, is_number, is_text};
use super::table::OpenTable;
use super::write::{Input, Text, parse_as};
use crate::abi::constants::*;
use crate::abi::pointers::FieldName;
use crate::abi::types::AdsHandle;
use crate::codes::*;
use crate::error::{Error, Result};
use crate::expr::{GivenField, Reach};
use crate::fail;
use crate::net::AnySession;
use crate::session::{Tables, Views};
use crate::storage::{OrderId, OrderInfo, Row, ScopeEnd, SeekKey, SeekMode};
use crate::value::{FieldType, Value, date};

pub(super) enum Key {
    Raw(Vec<u8>),
    Values(Vec<Value>),
}

impl Key {
    pub fn sought(&self) -> SeekKey<'_> {
        match self {
            Self::Raw(bytes) => SeekKey::Raw(bytes),
            Self::Values(values) => SeekKey::Values(values),
        }
    }
}

/// The fields that were set through an index's handle since `AdsInitRawKey`.
pub(super) struct KeyDraft {
    order: OrderId,
    record: Vec<u8>,
    given: Vec<GivenField>,
}

impl OpenTable<'_> {
    /// Whether the key was found. `key_type` is the vendor's number for what `key` holds.
    pub fn seek(&mut self, info: &OrderInfo, key: &[u8], key_type: u16, mode: SeekMode) -> Result<bool> {
        if key_type == ADS_DOUBLEKEY {
            return self.seek_key(info.id, SeekKey::Values(&[double_key(info, key)?]), mode);
        }
        let converted = self.converted_key(info, key, key_type, 0)?;
        self.seek_key(info.id, converted.as_ref().map_or(SeekKey::Raw(key), Key::sought), mode)
    }

    pub(super) fn seek_key(&mut self, order: OrderId, key: SeekKey, mode: SeekMode) -> Result<bool> {
        self.leave_record()?;
        let table = &mut *self.table;
        self.session.seek(table.cursor()?, order, key, mode, &mut table.row)?;
        Ok(table.row.found)
    }

    /// Whether the order has the whole key.
    pub fn has_key(&mut self, info: &OrderInfo, key: &[u8], key_type: u16) -> Result<bool> {
        let converted = self.converted_key(info, key, key_type, info.key_length)?;
        self.session.has_key(self.table.cursor()?, info.id, converted.as_ref().map_or(SeekKey::Raw(key), Key::sought))
    }

    pub fn set_scope(&mut self, info: &OrderInfo, end: ScopeEnd, key: &[u8], key_type: u16) -> Result<()> {
        let converted = self.converted_key(info, key, key_type, 0)?;
        let key = converted.as_ref().map_or(SeekKey::Raw(key), Key::sought);
        self.session.set_scope(self.table.cursor()?, info.id, end, Some(key))
    }

    pub fn scope(&mut self, info: &OrderInfo, end: ScopeEnd) -> Result<Vec<u8>> {
        let (tag, name) = (&info.definition.tag, if end == ScopeEnd::Top { "top" } else { "bottom" });
        let scope = self.session.scope(self.table.cursor()?, info.id, end)?;
        scope.ok_or_else(|| Error::new(AE_NO_SCOPE, format!("index {tag} has no {name} scope")))
    }

    pub fn clear_scope(&mut self, info: &OrderInfo, end: ScopeEnd) -> Result<()> {
        self.scope(info, end)?;
        self.session.set_scope(self.table.cursor()?, info.id, end, None)
    }

    pub(super) fn set_scopes(&mut self, order: OrderId, top: Option<SeekKey>, bottom: Option<SeekKey>) -> Result<()> {
        self.session.set_scope(self.table.cursor()?, order, ScopeEnd::Top, top)?;
        self.session.set_scope(self.table.cursor()?, order, ScopeEnd::Bottom, bottom)
    }

    pub fn clear_all_scopes(&mut self) -> Result<()> {
        let orders = self.table.stored().map_or(Ok(Vec::new()), |info| self.session.orders(info.cursor))?;
        orders.iter().try_for_each(|order| self.set_scopes(order.id, None, None))
    }

    /// Of the current record, or without one of a blank record.
    pub fn key(&mut self, order: OrderId) -> Result<Vec<u8>> {
        self.session.key_of(self.table.cursor()?, order, &self.table.row)
    }

    fn checked_image(&self, image: &[u8]) -> Result<Vec<u8>> {
        let length = self.table.layout.record_length;
        if image.len() != length {
            fail!(AE_INVALID_RECORD_LENGTH, "a record has {length} bytes, not {}", image.len());
        }
        Ok(image.to_vec())
    }

    pub fn key_of_image(&mut self, order: OrderId, image: &[u8]) -> Result<Vec<u8>> {
        self.session.key_of(self.table.cursor()?, order, &Row { record: self.checked_image(image)?, ..Row::default() })
    }

    /// Gives a raw key every field.
    pub fn set_key_record(&mut self, order: OrderId, image: &[u8]) -> Result<()> {
        let record = self.checked_image(image)?;
        let given =
            (0..self.table.base_layout().fields.len()).map(|field| GivenField { field, text_length: None }).collect();
        self.start_key(order);
        self.table.key_drafts.push(KeyDraft { order, record, given });
        Ok(())
    }

    pub fn start_key(&mut self, order: OrderId) {
        self.table.key_drafts.retain(|draft| draft.order != order);
    }

    fn take_draft(&mut self, order: OrderId) -> KeyDraft {
        let known = self.table.key_drafts.iter().position(|draft| draft.order == order);
        match known {
            Some(position) => self.table.key_drafts.swap_remove(position),
            None => KeyDraft { order, record: self.table.base_layout().blank_record(), given: Vec::new() },
        }
    }

    pub(super) fn set_key_field(&mut self, order: OrderId, name: FieldName, input: Input) -> Result<()> {
        let field = self.table.position(name)?;
        let text_length = match input {
            Input::String(text) | Input::Field(text) => Some(text.decoded().chars().count()),
            Input::Raw(bytes) => Some(bytes.len()),
            _ => None,
        };
        let mut draft = self.take_draft(order);
        let stored = self.set_in(&mut draft.record, field, input);
        if stored.is_ok() {
            let field = self.table.base_position(field);
            draft.given.retain(|given| given.field != field);
            draft.given.push(GivenField { field, text_length });
        }
        self.table.key_drafts.push(draft);
        stored?.map_or(Ok(()), Err)
    }

    pub fn built_key(&mut self, order: OrderId, reach: Reach) -> Result<Vec<u8>> {
        let (cursor, draft) = (self.table.cursor()?, self.take_draft(order));
        let key = self.session.leading_key(cursor, order, &draft.record, &draft.given, reach);
        self.table.key_drafts.push(draft);
        key
    }

    /// `None` if `key` is a raw key already. Text is padded to `width`.
    fn converted_key(&mut self, info: &OrderInfo, key: &[u8], key_type: u16, width: usize) -> Result<Option<Key>> {
        Ok(Some(match key_type {
            ADS_RAWKEY => return Ok(None),
            ADS_STRINGKEY | ADS_WSTRINGKEY if key.is_empty() && width == 0 => return Ok(None),
            ADS_STRINGKEY => self.text_key(info, Text::Ansi(key), width)?,
            ADS_WSTRINGKEY => {
                let units: Vec<_> = key.as_chunks().0.iter().copied().map(u16::from_le_bytes).collect();
                self.text_key(info, Text::Unicode(&String::from_utf16_lossy(&units)), width)?
            }
            ADS_DOUBLEKEY => Key::Values(vec![double_key(info, key)?]),
            other => fail!(AE_INVALID_DATA_TYPE, "{other} is not a type of key"),
        }))
    }

    /// What is longer than the key is cut off, as in xBase.
    pub(super) fn text_key(&mut self, info: &OrderInfo, text: Text, width: usize) -> Result<Key> {
        let fitted = || format!("{:width$.most$}", text.decoded(), most = info.key_length);
        Ok(match (&info.segments[..], text) {
            (&[kind, ..], Text::Ansi(bytes)) if is_binary(kind) => Key::Raw(bytes.to_vec()),
            // The text may run on from one segment into the next.
            ([FieldType::Character, _, ..], _) => Key::Raw(self.table.layout.code_page.encode(&fitted())?.into_owned()),
            (&[kind, ..], _) if !is_text(kind) && !is_binary(kind) => {
                Key::Values(vec![parse_as(kind, text, self.dates.current(self.options))?])
            }
            _ => Key::Values(vec![Value::Text(fitted())]),
        })
    }
}

impl Connection {
    /// Turns the index round, or else gives it back its own direction.
    pub fn set_direction(&mut self, handle: AdsHandle, flips: bool) -> Result<()> {
        let (open, info) = self.table_of_index(handle)?;
        let cursor = open.table.cursor()?;
        let direction = |session: &mut AnySession, is_reversed| -> Result<Arc<OrderInfo>> {
            session.reverse_order(cursor, info.id, is_reversed)?;
            let order = session.orders(cursor)?.into_iter().find(|order| order.id == info.id);
            order.map(Arc::new).ok_or_else(|| Kind::Index.refusal(handle))
        };
        let own = direction(open.session, false)?;
        let is_reversed = flips && own.definition.descending == info.definition.descending;
        let now = if is_reversed { direction(open.session, true)? } else { own };
        self.describe_index(handle, now);
        Ok(())
    }
}

fn double_key(info: &OrderInfo, key: &[u8]) -> Result<Value> {
    let Ok(number) = key.try_into().map(f64::from_ne_bytes) else {
        fail!(AE_INVALID_KEY_LENGTH, "a double key has 8 bytes, not {}", key.len());
    };
    Ok(match info.segments.first() {
        Some(FieldType::Date | FieldType::Timestamp | FieldType::ModTime) if number == 0.0 => Value::Null,
        Some(FieldType::Date) => Value::Date(number as i32),
        Some(FieldType::Time) => Value::Time(number as u32),
        Some(FieldType::Timestamp | FieldType::ModTime) => {
            let ms = (number.fract() * f64::from(date::DAY_MS)).round() as u32;
            Value::Timestamp { day: number as i32, ms: ms.min(date::DAY_MS - 1) }
        }
        Some(FieldType::Logical) => Value::Logical(number != 0.0),
        Some(&kind) if !is_number(kind) => {
            fail!(AE_INVALID_DATA_TYPE, "index {} has {} keys, not numbers", info.definition.tag, kind.name())
        }
        _ => Value::Double(number),
    })
}
