//! A value during evaluation. Unlike a [`Value`], it borrows its text from the record.

use std::borrow::Cow;

use crate::codes::{AE_INVALID_RECORD_LENGTH, DEUCE_DAMAGED_TABLE};
use crate::error::Result;
use crate::fail;
use crate::format::Layout;
use crate::value::{FieldType, Value};

/// The compiler checks types, so an accessor never meets another type than its own, and need not fail.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Datum<'a> {
    #[default]
    Null,
    Logical(bool),
    /// Apart from `Number` so that 64-bit integers compare exactly. Arithmetic is in doubles, as the vendor's is.
    Whole(i64),
    Number(f64),
    /// Binary data, text in the table's code page, or Unicode text in UTF-8.
    Bytes(Cow<'a, [u8]>),
    /// A Julian day. 0 is the empty date, which is not NULL.
    Date(i32),
    Time(u32),
    Timestamp(i32, u32),
}

impl<'a> Datum<'a> {
    pub fn owned(bytes: impl Into<Vec<u8>>) -> Self {
        Self::Bytes(Cow::Owned(bytes.into()))
    }

    pub fn of_field(layout: &Layout, record: &'a [u8], index: usize) -> Result<Self> {
        use FieldType::*;
        if layout.is_null(record, index) {
            let is_blank = layout.format.is_dbf() && !layout.is_marked_null(record, index);
            return Ok(layout.fields.get(index).filter(|_| is_blank).map_or(Self::Null, |it| Self::blank(it.kind)));
        }
        let field = &layout.fields[index];
        let stored = &record[field.range()];
        Ok(match field.kind {
            Character | CiCharacter | VarChar | Raw | VarBinary => {
                Self::Bytes(layout.stored_text(record, index).into())
            }
            Guid => Self::Bytes(stored.into()),
            NChar | NVarChar => {
                let (units, _) = layout.stored_text(record, index).as_chunks();
                let units = units.iter().copied().map(u16::from_le_bytes);
                let text = char::decode_utf16(units).map(|unit| unit.unwrap_or(char::REPLACEMENT_CHARACTER));
                Self::owned(text.collect::<String>())
            }
            Numeric => match str::from_utf8(stored.trim_ascii()).map(str::parse::<f64>) {
                Ok(Ok(number)) if number.is_finite() => Self::Number(number),
                _ => fail!(DEUCE_DAMAGED_TABLE, "field {} does not hold a number", field.name),
            },
            Money => Self::Number(stored_integer(stored) as f64 / 10_000.0),
            LongInt | RowVersion => Self::Whole(stored_integer(stored)),
            _ => Self::of_scalar(&layout.get(record, index)?).unwrap_or_default(),
        })
    }

    /// What xBase makes of a blank field.
    fn blank(kind: FieldType) -> Self {
        match kind {
            FieldType::Numeric => Self::Number(0.0),
            FieldType::Logical => Self::Logical(false),
            FieldType::Date => Self::Date(0),
            FieldType::Timestamp => Self::Timestamp(0, 0),
            FieldType::Guid => Self::owned([0; 16]),
            _ => Self::Null,
        }
    }

    /// `None` for text, bytes and decimals, whose form depends on where they go.
    pub fn of_scalar(value: &Value) -> Option<Self> {
        Some(match *value {
            Value::Null => Self::Null,
            Value::Logical(truth) => Self::Logical(truth),
            Value::Integer(whole) => Self::Whole(whole),
            Value::Double(number) => Self::Number(number),
            Value::Date(day) => Self::Date(day),
            Value::Time(ms) => Self::Time(ms),
            Value::Timestamp { day, ms } => Self::Timestamp(day, ms),
            _ => return None,
        })
    }

    /// Text comes as its bytes.
    pub fn to_value(&self) -> Value {
        match *self {
            Self::Null => Value::Null,
            Self::Logical(truth) => Value::Logical(truth),
            Self::Whole(whole) => Value::Integer(whole),
            Self::Number(number) => Value::Double(number),
            Self::Bytes(ref bytes) => Value::Bytes(bytes.to_vec()),
            Self::Date(day) => Value::Date(day),
            Self::Time(ms) => Value::Time(ms),
            Self::Timestamp(day, ms) => Value::Timestamp { day, ms },
        }
    }

    pub fn borrowed(&self) -> Datum<'_> {
        match self {
            Self::Bytes(bytes) => Datum::Bytes(Cow::Borrowed(bytes)),
            other => other.clone(),
        }
    }

    pub fn into_owned(self) -> Datum<'static> {
        match self {
            Self::Null => Datum::Null,
            Self::Logical(truth) => Datum::Logical(truth),
            Self::Whole(whole) => Datum::Whole(whole),
            Self::Number(number) => Datum::Number(number),
            Self::Bytes(bytes) => Datum::owned(bytes),
            Self::Date(day) => Datum::Date(day),
            Self::Time(ms) => Datum::Time(ms),
            Self::Timestamp(day, ms) => Datum::Timestamp(day, ms),
        }
    }

    pub fn is_null(&self) -> bool {
        matches!(self, Self::Null)
    }

    /// `None` for NULL.
    pub fn truth(&self) -> Option<bool> {
        if let Self::Logical(truth) = *self { Some(truth) } else { None }
    }

    pub fn number(&self) -> f64 {
        match *self {
            Self::Whole(whole) => whole as f64,
            Self::Number(number) => number,
            Self::Date(day) => day.into(),
            _ => 0.0,
        }
    }

    /// The number without its fraction.
    pub fn whole(&self) -> i64 {
        if let Self::Whole(whole) = *self { whole } else { self.number() as i64 }
    }

    /// The number as a length: a negative one is 0.
    pub fn count(&self) -> usize {
        usize::try_from(self.whole().max(0)).unwrap_or(usize::MAX)
    }

    pub fn bytes(&self) -> &[u8] {
        if let Self::Bytes(bytes) = self { bytes } else { &[] }
    }

    pub fn take_bytes(&mut self) -> Cow<'a, [u8]> {
        if let Self::Bytes(bytes) = std::mem::take(self) { bytes } else { Cow::Borrowed(&[]) }
    }

    pub fn day(&self) -> i32 {
        if let Self::Date(day) | Self::Timestamp(day, _) = *self { day } else { 0 }
    }

    pub fn time_ms(&self) -> u32 {
        if let Self::Time(ms) | Self::Timestamp(_, ms) = *self { ms } else { 0 }
    }
}

/// The bytes of a LongInt, Money or RowVersion field.
pub fn stored_integer(stored: &[u8]) -> i64 {
    stored.first_chunk().copied().map_or(0, i64::from_le_bytes)
}

/// Field accessors index the record, so a short one stops here.
pub fn check_length(layout: &Layout, record: &[u8]) -> Result<()> {
    if record.len() < layout.record_length {
        fail!(AE_INVALID_RECORD_LENGTH, "the record has {} bytes of {}", record.len(), layout.record_length);
    }
    Ok(())
}

pub fn without_trailing_spaces(text: &[u8]) -> &[u8] {
    &text[..text.iter().rposition(|&byte| byte != b' ').map_or(0, |last| last + 1)]
}
