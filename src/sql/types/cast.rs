//! From one type to another: unasked, as in an assignment, or by CAST and CONVERT.

use super::codes::{SQL_BAD_ASSIGNMENT, SQL_DATA_TRUNCATED, SQL_OUT_OF_RANGE, SQL_TYPE_ARGUMENTS, SQL_UNKNOWN_TYPE};
use super::number::{decimal_of, double_of, whole_of};
use super::{Class, Formats, PARAMETER_LENGTH, PRECISION_LIMIT, SqlType, length_of, split};
use crate::codes::DEUCE_SQL_BAD_CONVERSION;
use crate::error::{Error, Result};
use crate::fail;
use crate::value::{FieldType, Value};

/// Of SQL_NUMERIC without a precision, for what is not an exact number already.
const USUAL_NUMERIC: (usize, u16) = (15, 4);
const LENGTH_LIMIT: usize = 65_000;
const DOUBLE_DIGITS: usize = 15;

const TARGETS: [(&str, FieldType); 25] = [
    ("BINARY", FieldType::Raw),
    ("VARBINARY", FieldType::VarBinary),
    ("LONGVARBINARY", FieldType::Binary),
    ("BIT", FieldType::Logical),
    ("CHAR", FieldType::Character),
    ("VARCHAR", FieldType::VarChar),
    ("LONGVARCHAR", FieldType::Memo),
    ("WCHAR", FieldType::NChar),
    ("WVARCHAR", FieldType::NVarChar),
    ("WLONGVARCHAR", FieldType::NMemo),
    ("DATE", FieldType::Date),
    ("TIME", FieldType::Time),
    ("TIMESTAMP", FieldType::Timestamp),
    ("NUMERIC", FieldType::Numeric),
    ("DECIMAL", FieldType::Numeric),
    ("DOUBLE", FieldType::Double),
    ("FLOAT", FieldType::Double),
    ("REAL", FieldType::Double),
    ("TINYINT", FieldType::ShortInt),
    ("SMALLINT", FieldType::ShortInt),
    ("INTEGER", FieldType::Integer),
    ("BIGINT", FieldType::LongInt),
    ("LONGINT", FieldType::LongInt),
    ("MONEY", FieldType::Money),
    ("GUID", FieldType::Guid),
];

impl SqlType {
    /// The type of `CAST(value AS name(precision, scale))`, for a value of this type. `name` is like `SQL_CHAR`.
    pub fn cast_to(&self, name: &str, precision: Option<usize>, scale: Option<usize>) -> Result<Self> {
        let upper = name.to_ascii_uppercase();
        let wanted = upper.strip_prefix("SQL_").unwrap_or(&upper);
        match TARGETS.iter().find(|(name, _)| *name == wanted) {
            Some((_, kind)) => self.cast_to_kind(*kind, precision, scale),
            None => fail!(SQL_UNKNOWN_TYPE, "{name} is not a type to convert to, as SQL_CHAR or SQL_INTEGER are"),
        }
    }

    pub fn cast_to_kind(&self, kind: FieldType, precision: Option<usize>, scale: Option<usize>) -> Result<Self> {
        let has_length = kind.fixed_size().is_none();
        let mut target = match (kind, precision, scale) {
            (FieldType::Numeric, None, None) => match self.class() {
                Class::Logical | Class::Decimal => Self::numeric(self.length, self.decimals),
                Class::Integer => Self::numeric(Self::of(self.kind).length, 0),
                _ => Self::numeric(USUAL_NUMERIC.0, USUAL_NUMERIC.1),
            },
            (FieldType::Numeric, Some(digits @ 1..=PRECISION_LIMIT), _) if scale.unwrap_or(0) <= digits => {
                Self::numeric(digits, scale.unwrap_or(0) as u16)
            }
            (FieldType::Numeric, ..) => {
                fail!(SQL_TYPE_ARGUMENTS, "SQL_NUMERIC has 1 to {PRECISION_LIMIT} digits, and no more decimals")
            }
            (_, None, None) if !has_length => Self::of(kind),
            (_, None, None) => Self::of(kind).with_length(self.converted_length(Self::of(kind).class())),
            (_, Some(length @ 1..=LENGTH_LIMIT), None) if has_length => Self::of(kind).with_length(length),
            _ if has_length => fail!(SQL_TYPE_ARGUMENTS, "{} takes one length, 1 to {LENGTH_LIMIT}", kind.name()),
            _ => fail!(SQL_TYPE_ARGUMENTS, "{} takes no precision", kind.name()),
        };
        if target.class() == Class::Text {
            target.collation = self.collation;
            target.cuts_text = precision.is_some();
            target.is_padded = precision.is_some() && target.varying().kind != target.kind;
        }
        if !self.can_be_cast_to(&target) {
            fail!(DEUCE_SQL_BAD_CONVERSION, "{self} cannot be converted to {target}");
        }
        Ok(target)
    }

    /// The room that a value needs as text or as binary data.
    fn converted_length(&self, target: Class) -> usize {
        match (self.class(), target) {
            _ if self.kind.is_memo() => PARAMETER_LENGTH,
            (Class::Text, Class::Bytes) if self.is_unicode() => self.length * 2,
            (Class::Text | Class::Bytes | Class::Null | Class::Logical, _) | (Class::Guid, Class::Bytes) => self.length,
            (_, Class::Bytes) => self.kind.fixed_size().unwrap_or(self.length),
            (Class::Integer, _) => Self::of(self.kind).length + 1,
            (Class::Decimal, _) => self.length + 2 + usize::from(self.whole_digits() == 0),
            (Class::Double, _) => 22,
            (Class::Date, _) => 10,
            (Class::Time, _) => 12,
            (Class::Timestamp, _) => 23,
            (Class::Guid, _) => 36,
        }
    }

    fn can_be_cast_to(&self, target: &Self) -> bool {
        use Class::*;
        self.can_be_assigned_to(target)
            || matches!((self.class(), target.class()), (Text, _) | (_, Text) | (Integer, Bytes) | (Bytes, Integer))
    }

    /// Whether a column or variable of the type `target` takes values of this type without a CAST.
    pub fn can_be_assigned_to(&self, target: &Self) -> bool {
        use Class::*;
        self.class() == target.class()
            || matches!(
                (self.class(), target.class()),
                (Null, _)
                    | (Logical | Integer | Decimal | Double, Logical | Integer | Decimal | Double)
                    | (Text, Date | Time | Timestamp | Guid | Bytes)
                    | (Date, Timestamp)
                    | (Timestamp, Date | Time)
                    | (Bytes, Guid)
                    | (Guid, Bytes | Text)
            )
    }
}

/// CAST and CONVERT. Unlike [`convert`], they cut a text to a length that they name, and the fraction off a new integer.
pub fn cast(value: Value, from: &SqlType, to: &SqlType, formats: &Formats) -> Result<Value> {
    let value = match (&value, to.class()) {
        (Value::Double(_) | Value::Decimal(_) | Value::Text(_), Class::Integer) => Value::Integer(whole_of(&value)?),
        (Value::Double(_) | Value::Decimal(_) | Value::Integer(_), Class::Logical) => {
            Value::Logical(double_of(&value)? != 0.0)
        }
        (Value::Text(text), Class::Text) if to.cuts_text => Value::Text(split(text, to.longest()).0.to_owned()),
        _ => value,
    };
    convert(value, from, to, formats)
}

/// Makes a value of the type `to`, whatever its own form. A number is rounded to the decimals of `to`. One beyond its
/// range is an error, and so is a text that would lose more than trailing spaces.
pub fn convert(mut value: Value, from: &SqlType, to: &SqlType, formats: &Formats) -> Result<Value> {
    let refusal = |value: &Value| Error::new(DEUCE_SQL_BAD_CONVERSION, format!("{value} cannot be converted to {to}"));
    let unfit = |error: Error| Error::new(SQL_BAD_ASSIGNMENT, error.message);
    if !to.is_padded {
        from.pad(&mut value);
    }
    Ok(match (to.class(), value) {
        (Class::Null, value) | (_, value @ Value::Null) => value,
        (Class::Text, Value::Text(text)) => fitted_text(text, to)?,
        (Class::Text, value) => fitted_text(text_of(&value, to, formats).ok_or_else(|| refusal(&value))?, to)?,
        (Class::Bytes, value) => fitted_bytes(bytes_of(value, from, formats)?, to)?,
        (Class::Logical, value) => Value::Logical(value.to_logical().map_err(unfit)?),
        (Class::Double, value) => Value::Double(double_of(&value)?),
        (Class::Integer | Class::Decimal, value) => {
            let found = match &value {
                Value::Integer(number) if to.class() == Class::Integer => to.holding_whole((*number).into()),
                Value::Bytes(bytes) if bytes.len() <= 8 && to.class() == Class::Integer => {
                    let spare = 64 - 8 * to.kind.fixed_size().unwrap_or(8).max(bytes.len());
                    let number = bytes.iter().fold(0, |sum, byte| sum << 8 | i64::from(*byte));
                    to.holding_whole((number << spare >> spare).into())
                }
                _ => to.holding(decimal_of(&value)?),
            };
            found.ok_or_else(|| Error::new(SQL_OUT_OF_RANGE, format!("{value} is outside the range of {to}")))?
        }
        (Class::Guid, value) => Value::Guid(value.to_guid().map_err(unfit)?),
        (Class::Date | Class::Time | Class::Timestamp, Value::Text(text)) if text.trim().is_empty() => Value::Null,
        (Class::Date, Value::Date(day) | Value::Timestamp { day, .. }) => Value::Date(day),
        (Class::Date, Value::Text(text)) => Value::Date(formats.date(&text)?),
        (Class::Time, Value::Time(ms) | Value::Timestamp { ms, .. }) => Value::Time(ms),
        (Class::Time, Value::Text(text)) => Value::Time(formats.time(&text)?),
        (Class::Timestamp, value @ Value::Timestamp { .. }) => value,
        (Class::Timestamp, Value::Date(day)) => Value::Timestamp { day, ms: 0 },
        (Class::Timestamp, Value::Text(text)) => formats.timestamp(&text)?,
        (_, value) => return Err(refusal(&value)),
    })
}

fn fitted_text(mut text: String, to: &SqlType) -> Result<Value> {
    let (kept, room) = (text.trim_end_matches(' '), to.longest());
    let length = length_of(kept);
    if length > room {
        fail!(SQL_DATA_TRUNCATED, "{} has {length} characters, and does not fit {to}", Value::Text(text));
    }
    text.truncate(if to.is_padded { kept.len() } else { kept.len() + (room - length) }.min(text.len()));
    Ok(Value::Text(text))
}

fn fitted_bytes(bytes: Vec<u8>, to: &SqlType) -> Result<Value> {
    if bytes.len() > to.longest() {
        fail!(SQL_DATA_TRUNCATED, "{} bytes do not fit {to}", bytes.len());
    }
    Ok(Value::Bytes(bytes))
}

fn text_of(value: &Value, to: &SqlType, formats: &Formats) -> Option<String> {
    Some(match value {
        Value::Logical(truth) => u8::from(*truth).to_string(),
        Value::Double(number) => double_text(*number),
        Value::Bytes(bytes) if to.is_unicode() => {
            let units = bytes.as_chunks().0.iter().copied().map(u16::from_le_bytes);
            char::decode_utf16(units).collect::<Result<_, _>>().ok()?
        }
        Value::Bytes(bytes) => to.code_page(formats).decode(bytes).into_owned(),
        Value::Date(0) | Value::Timestamp { day: 0, .. } => String::new(),
        Value::Time(ms) | Value::Timestamp { ms, .. } if ms % 1000 == 0 => {
            value.to_text()?.strip_suffix(".000")?.to_owned()
        }
        _ => value.to_text()?.into_owned(),
    })
}

/// Fifteen digits, as C's `%.15g` prints them.
fn double_text(number: f64) -> String {
    let scientific = format!("{number:.*e}", DOUBLE_DIGITS - 1);
    let Some((digits, Ok(exponent))) = scientific.split_once('e').map(|(digits, rest)| (digits, rest.parse::<i32>()))
    else {
        return scientific;
    };
    match exponent {
        -4..15 => scientific.parse::<f64>().unwrap_or(number).to_string(),
        _ => format!("{}e{exponent:+03}", digits.trim_end_matches('0').trim_end_matches('.')),
    }
}

/// The bytes that a table would store for a text. An integer's come with the highest first.
pub fn bytes_of(value: Value, from: &SqlType, formats: &Formats) -> Result<Vec<u8>> {
    Ok(match value {
        Value::Bytes(bytes) => bytes,
        Value::Guid(bytes) => bytes.to_vec(),
        Value::Text(text) if from.is_unicode() => text.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        Value::Text(text) => from.code_page(formats).encode(&text)?.into_owned(),
        Value::Integer(number) => number.to_be_bytes()[8 - from.kind.fixed_size().unwrap_or(8).min(8)..].to_vec(),
        _ => fail!(DEUCE_SQL_BAD_CONVERSION, "{value} cannot be converted to binary data"),
    })
}
