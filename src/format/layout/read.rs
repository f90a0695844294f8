//! From the bytes of a record to values.

use rust_decimal::Decimal;

use super::{COUNT_LENGTH, Layout, MONEY_DECIMALS, NULL_COUNT, NULL_DOUBLE, naming, xbase};
use crate::codes::{AE_INVALID_FIELD_TYPE, AE_NOT_IMPLEMENTED, AE_UNICODE_CONVERSION, DEUCE_DAMAGED_TABLE};
use crate::error::{Error, Result};
use crate::fail;
use crate::format::adm::MemoRef;
use crate::format::integers::array_at;
use crate::value::{Field, FieldType, Value};

/// The block number with which an obsolete VarChar points to the rest of its value.
const SPILL_LINK_LENGTH: usize = 4;

impl Layout {
    /// Whether the field has no value, as a blank number or date of a DBF has none. One that does not exist is NULL.
    pub fn is_null(&self, record: &[u8], field: usize) -> bool {
        self.fields.get(field).is_none_or(|field| match self.format.is_dbf() {
            true => self.lacks_value_in_dbf(record, field),
            false => is_null(field.kind, &record[field.range()]),
        })
    }

    /// Not for memos, whose value the record does not hold.
    pub fn get(&self, record: &[u8], field: usize) -> Result<Value> {
        let field = self.field(field)?;
        let bytes = &record[field.range()];
        if let Some((digits, scale)) = field.plain_number(record) {
            return Ok(Value::Decimal(Decimal::new(digits, scale)));
        }
        let value = match self.format.is_dbf() {
            true => self.decode_in_dbf(record, field),
            false if !field.kind.is_memo() && is_null(field.kind, bytes) => Ok(Value::Null),
            false => self.decode_value(field, bytes),
        };
        value.map_err(|error| naming(field, error))
    }

    /// The bytes of a text or raw field, without its count; fixed-width text keeps its padding. Of an
    /// obsolete VarChar that continues in the memo file this is only the start, and `get` refuses it.
    pub fn stored_text<'r>(&self, record: &'r [u8], field: usize) -> &'r [u8] {
        let Some(field) = self.fields.get(field) else { return &[] };
        let bytes = &record[field.range()];
        let unit_length = match field.kind {
            FieldType::VarChar | FieldType::VarBinary | FieldType::NVarChar
                if xbase::is_set(record, field.dbf.null_bit) =>
            {
                return &[];
            }
            _ if field.dbf.length_bit.is_some() => return xbase::variable_content(record, field),
            FieldType::VarChar | FieldType::VarBinary | FieldType::ObsoleteVarChar => 1,
            FieldType::NVarChar => 2,
            _ => return bytes,
        };
        let (room, count) = split_count(bytes);
        match room.get(..usize::from(count) * unit_length) {
            Some(text) => text,
            None if field.kind == FieldType::ObsoleteVarChar => &room[..room.len().saturating_sub(SPILL_LINK_LENGTH)],
            None if count == NULL_COUNT => &[],
            None => room,
        }
    }

    /// The value of a memo field, from its bytes in the memo file.
    pub fn memo_value(&self, field: usize, stored: &[u8]) -> Result<Value> {
        let field = self.field(field)?;
        match field.kind {
            kind if !kind.is_memo() => Err(not_a_memo(field)),
            _ if stored.is_empty() => Ok(Value::Null),
            FieldType::Memo => Ok(self.text(stored)),
            FieldType::NMemo => utf16_text(stored).map(Value::Text).map_err(|error| naming(field, error)),
            _ => Ok(Value::Bytes(stored.to_vec())),
        }
    }

    pub(super) fn decode_value(&self, field: &Field, bytes: &[u8]) -> Result<Value> {
        Ok(match field.kind {
            FieldType::Logical => Value::Logical(b"TtYy1".contains(&bytes[0])),
            FieldType::Numeric => Value::Decimal(self.text(bytes).to_decimal()?),
            FieldType::ShortInt => Value::Integer(i16::from_le_bytes(array_at(bytes, 0)).into()),
            FieldType::Integer => Value::Integer(i32::from_le_bytes(array_at(bytes, 0)).into()),
            FieldType::LongInt => Value::Integer(i64::from_le_bytes(array_at(bytes, 0))),
            FieldType::AutoInc => Value::Integer(u32::from_le_bytes(array_at(bytes, 0)).into()),
            FieldType::RowVersion => {
                let version = u64::from_le_bytes(array_at(bytes, 0));
                i64::try_from(version).map_or_else(|_| Value::Decimal(version.into()), Value::Integer)
            }
            FieldType::Money => {
                Value::Decimal(Decimal::new(i64::from_le_bytes(array_at(bytes, 0)), MONEY_DECIMALS.into()))
            }
            FieldType::Double | FieldType::CurDouble => Value::Double(f64::from_le_bytes(array_at(bytes, 0))),
            FieldType::Date => Value::Date(i32::from_le_bytes(array_at(bytes, 0))),
            FieldType::Time => Value::Time(u32::from_le_bytes(array_at(bytes, 0))),
            FieldType::Timestamp | FieldType::ModTime => Value::Timestamp {
                day: i32::from_le_bytes(array_at(bytes, 0)),
                ms: u32::from_le_bytes(array_at(bytes, 4)),
            },
            FieldType::Guid => Value::Guid(array_at(bytes, 0)),
            FieldType::Raw => Value::Bytes(bytes.to_vec()),
            FieldType::VarBinary => Value::Bytes(counted(bytes, 1)?.to_vec()),
            FieldType::Character | FieldType::CiCharacter => {
                self.text(&bytes[..bytes.iter().rposition(|&byte| byte != b' ').map_or(0, |last| last + 1)])
            }
            FieldType::VarChar => self.text(counted(bytes, 1)?),
            FieldType::NChar => {
                let mut text = utf16_text(bytes)?;
                text.truncate(text.trim_end_matches(' ').len());
                Value::Text(text)
            }
            FieldType::NVarChar => Value::Text(utf16_text(counted(bytes, 2)?)?),
            FieldType::ObsoleteVarChar => match counted(bytes, 1) {
                Ok(inline) => self.text(inline),
                Err(_) => fail!(AE_NOT_IMPLEMENTED, "a value that continues in the memo file cannot be read"),
            },
            FieldType::Memo | FieldType::Binary | FieldType::Image | FieldType::NMemo => {
                fail!(AE_INVALID_FIELD_TYPE, "its value is in the memo file, not in the record")
            }
        })
    }

    pub(super) fn text(&self, bytes: &[u8]) -> Value {
        Value::Text(self.code_page.decode(bytes).into_owned())
    }
}

pub(super) fn not_a_memo(field: &Field) -> Error {
    naming(field, Error::new(AE_INVALID_FIELD_TYPE, "it is not a memo field"))
}

fn is_null(kind: FieldType, bytes: &[u8]) -> bool {
    match kind {
        FieldType::AutoInc | FieldType::RowVersion => false,
        FieldType::Logical => bytes == b" ",
        // Other programs leave an unset number blank, as in a DBF.
        FieldType::Numeric => bytes.iter().all(|byte| matches!(byte, 0 | b' ')),
        FieldType::ShortInt => bytes == i16::MIN.to_le_bytes(),
        FieldType::Integer => bytes == i32::MIN.to_le_bytes(),
        FieldType::LongInt | FieldType::Money => bytes == i64::MIN.to_le_bytes(),
        FieldType::Double | FieldType::CurDouble => bytes == NULL_DOUBLE,
        FieldType::Time => bytes == [0xFF; 4],
        FieldType::Date | FieldType::Timestamp | FieldType::ModTime => bytes.starts_with(&[0; 4]),
        FieldType::NChar => bytes.starts_with(&[0; 2]),
        FieldType::VarChar | FieldType::VarBinary | FieldType::NVarChar => split_count(bytes).1 == NULL_COUNT,
        FieldType::Memo | FieldType::Binary | FieldType::Image | FieldType::NMemo => MemoRef::read(bytes).is_null(),
        FieldType::Character
        | FieldType::CiCharacter
        | FieldType::ObsoleteVarChar
        | FieldType::Raw
        | FieldType::Guid => bytes.iter().all(|&byte| byte == 0),
    }
}

fn split_count(bytes: &[u8]) -> (&[u8], u16) {
    let (room, count) = bytes.split_at(bytes.len() - COUNT_LENGTH);
    (room, u16::from_le_bytes(array_at(count, 0)))
}

fn counted(bytes: &[u8], unit_length: usize) -> Result<&[u8]> {
    let (room, count) = split_count(bytes);
    match room.get(..usize::from(count) * unit_length) {
        Some(content) => Ok(content),
        None => fail!(DEUCE_DAMAGED_TABLE, "its stored length, {count}, is more than it can hold"),
    }
}

fn utf16_text(bytes: &[u8]) -> Result<String> {
    let (units, odd_byte) = bytes.as_chunks();
    match char::decode_utf16(units.iter().copied().map(u16::from_le_bytes)).collect() {
        Ok(text) if odd_byte.is_empty() => Ok(text),
        _ => fail!(AE_UNICODE_CONVERSION, "its content is not valid UTF-16"),
    }
}
