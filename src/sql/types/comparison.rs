//! Comparing values, and the keys by which they are sorted, grouped and hashed.

use std::borrow::Cow;
use std::cmp::Ordering;

use rust_decimal::Decimal;

use super::codes::{SQL_BAD_ASSIGNMENT, SQL_WRONG_OPERAND};
use super::number::{decimal_of, double_of};
use super::{Class, Collation, Formats, SqlType};
use crate::error::{Error, Result};
use crate::fail;
use crate::value::{FieldType, Value};

/// How values of two types are compared.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Comparison {
    /// Both sides are compared as values of this class.
    pub class: Class,
    pub collation: Collation,
    /// Binary data of a fixed width is padded with zeros.
    ignores_zeros: bool,
}

impl Comparison {
    pub fn between(left: &SqlType, right: &SqlType) -> Result<Self> {
        use Class::*;
        let class = match (left.class(), right.class()) {
            (one, other) if one == other => one,
            (Null, class) | (class, Null) => class,
            (Logical | Integer, Logical | Integer) => Integer,
            (Logical | Integer | Decimal, Logical | Integer | Decimal) => Decimal,
            (Logical | Integer | Decimal | Double, Logical | Integer | Decimal | Double) => Double,
            (Date | Timestamp | Text, Date | Timestamp | Text) => Timestamp,
            (Time, Text) | (Text, Time) => Time,
            (Guid, Text | Bytes) | (Text | Bytes, Guid) => Guid,
            _ => fail!(SQL_WRONG_OPERAND, "{left} cannot be compared with {right}"),
        };
        let collation = if class == Text { left.collation_with(right)? } else { Collation::DEFAULT };
        Ok(Self { class, collation, ignores_zeros: left.kind == FieldType::Raw || right.kind == FieldType::Raw })
    }

    /// For values of one type, as in ORDER BY, GROUP BY and DISTINCT.
    pub fn within(column: &SqlType) -> Self {
        Self { class: column.class(), collation: column.collation, ignores_zeros: column.kind == FieldType::Raw }
    }

    /// `None` if either is NULL. It fails on a text that should be a date, a time or a GUID and is none.
    #[inline]
    pub fn compare(&self, left: &Value, right: &Value, formats: &Formats) -> Result<Option<Ordering>> {
        Ok(Some(match (left, right) {
            (Value::Null, _) | (_, Value::Null) => return Ok(None),
            _ if let Some(order) = self.plain_order(left, right) => order,
            _ => self.order(&*self.coerced(left, formats)?, &*self.coerced(right, formats)?),
        }))
    }

    /// Of the commonest pairs of numbers. `None` for any others.
    #[inline(always)]
    pub fn plain_order(&self, left: &Value, right: &Value) -> Option<Ordering> {
        use Value::*;
        Some(match (self.class, left, right) {
            (_, Integer(left), Integer(right)) => left.cmp(right),
            (_, Double(left), Double(right)) => ordered_bits(*left).cmp(&ordered_bits(*right)),
            (Class::Double, Double(left), Integer(right)) => ordered_bits(*left).cmp(&ordered_bits(*right as f64)),
            (Class::Decimal, Decimal(left), Decimal(right)) => left.cmp(right),
            (Class::Decimal, Decimal(left), Integer(right)) => {
                left.mantissa().cmp(&(i128::from(*right) * i128::from(10_i64.checked_pow(left.scale())?)))
            }
            _ => return None,
        })
    }

    /// The value in the form in which it is compared. A constant needs this only once.
    pub fn coerced<'v>(&self, value: &'v Value, formats: &Formats) -> Result<Cow<'v, Value>> {
        Ok(Cow::Owned(match (self.class, value) {
            (Class::Integer, Value::Logical(truth)) => Value::Integer((*truth).into()),
            (Class::Decimal, Value::Logical(_) | Value::Integer(_)) => Value::Decimal(decimal_of(value)?),
            (Class::Double, Value::Logical(_) | Value::Integer(_) | Value::Decimal(_)) => {
                Value::Double(double_of(value)?)
            }
            (Class::Date, Value::Text(text)) => Value::Date(formats.date(text)?),
            (Class::Timestamp, Value::Date(day)) => Value::Timestamp { day: *day, ms: 0 },
            (Class::Timestamp, Value::Text(text)) => formats.timestamp(text)?,
            (Class::Time, Value::Text(text)) => Value::Time(formats.time(text)?),
            (Class::Guid, Value::Text(_) | Value::Bytes(_)) => {
                Value::Guid(value.to_guid().map_err(|error| Error::new(SQL_BAD_ASSIGNMENT, error.message))?)
            }
            _ => return Ok(Cow::Borrowed(value)),
        }))
    }

    /// A total order, with NULL first, of values of one type or of those that [`Self::coerced`] gave.
    pub fn order(&self, left: &Value, right: &Value) -> Ordering {
        use Value::*;
        match (left, right) {
            (Integer(left), Integer(right)) => left.cmp(right),
            (Text(left), Text(right)) => self.collation.compare(left, right),
            (Double(left), Double(right)) => ordered_bits(*left).cmp(&ordered_bits(*right)),
            (Decimal(left), Decimal(right)) => left.cmp(right),
            (Date(left), Date(right)) => left.cmp(right),
            (Timestamp { day, ms }, Timestamp { day: other_day, ms: other_ms }) => {
                (day, ms).cmp(&(other_day, other_ms))
            }
            _ => {
                let (mut left_key, mut right_key) = (Vec::new(), Vec::new());
                self.write_key(left, &mut left_key);
                self.write_key(right, &mut right_key);
                left_key.cmp(&right_key)
            }
        }
    }

    /// Appends bytes that compare as [`Self::order`] does, and so are the same for equal values. No key is the start
    /// of another: those of several columns can be joined, and one with its bits inverted descends.
    pub fn write_key(&self, value: &Value, key: &mut Vec<u8>) {
        key.push((!matches!(value, Value::Null)).into());
        match value {
            Value::Null => {}
            Value::Integer(number) if self.class == Class::Decimal => write_decimal((*number).into(), key),
            Value::Integer(number) => key.extend((number ^ i64::MIN).to_be_bytes()),
            Value::Logical(truth) => key.push((*truth).into()),
            Value::Double(number) => key.extend(ordered_bits(*number).to_be_bytes()),
            // A RowVersion beyond the range of a signed integer.
            Value::Decimal(number) if self.class == Class::Integer => {
                key.extend([0xFF; 8]);
                write_decimal(*number, key);
            }
            Value::Decimal(number) => write_decimal(*number, key),
            Value::Text(text) => self.collation.write_key(text, key),
            Value::Bytes(bytes) => {
                let padding = bytes.iter().rev().take_while(|byte| self.ignores_zeros && **byte == 0).count();
                for &byte in &bytes[..bytes.len() - padding] {
                    key.push(byte);
                    key.extend((byte == 0).then_some(1));
                }
                key.extend([0, 0]);
            }
            Value::Date(day) => key.extend((day ^ i32::MIN).to_be_bytes()),
            Value::Time(ms) => key.extend(ms.to_be_bytes()),
            Value::Timestamp { day, ms } => {
                key.extend([(day ^ i32::MIN).to_be_bytes(), ms.to_be_bytes()].as_flattened())
            }
            Value::Guid(bytes) => key.extend(bytes),
        }
    }
}

/// Adding 0 makes the two zeros one.
fn ordered_bits(number: f64) -> u64 {
    let bits = (number + 0.0).to_bits();
    if bits >> 63 == 1 { !bits } else { bits | 1 << 63 }
}

/// The floor in 13 bytes, and the rest in 12.
fn write_decimal(number: Decimal, key: &mut Vec<u8>) {
    let unit = 10i128.pow(number.scale());
    let floor = number.mantissa().div_euclid(unit) + (1 << 100);
    let rest = number.mantissa().rem_euclid(unit) * 10i128.pow(Decimal::MAX_SCALE - number.scale());
    key.extend(&floor.to_be_bytes()[3..]);
    key.extend(&rest.to_be_bytes()[4..]);
}
