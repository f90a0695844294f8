//! Column types, and the bytes of their values.
//!
//! No date type of ClickHouse reaches from 4714 BC to 9999, so dates and times are ISO 8601 text of a fixed width.

use std::io::{self, Read, Write};

use ace::codes::{AE_INVALID_FIELD_TYPE, AE_PRECISION_LOST, AE_VALUE_OVERFLOW};
use ace::error::{Error, Result};
use ace::fail;
use ace::replication::sink::{Column, ColumnType};
use ace::value::{Value, date};
use jiff::SignedDuration;
use jiff::civil::{Date, Time};
use rust_decimal::Decimal;

const UNIX_EPOCH: Date = Date::constant(1970, 1, 1);
/// The widths of dates leave room for a minus sign.
const PLAIN_TYPES: [(ColumnType, &str, usize); 10] = [
    (ColumnType::Logical, "UInt8", 1),
    (ColumnType::SmallInt, "Int16", 2),
    (ColumnType::Integer, "Int32", 4),
    (ColumnType::BigInt, "Int64", 8),
    (ColumnType::Double, "Float64", 8),
    (ColumnType::Text, "String", 0),
    (ColumnType::Date, "FixedString(11)", 11),
    (ColumnType::Time, "FixedString(12)", 12),
    (ColumnType::Timestamp, "FixedString(24)", 24),
    (ColumnType::Guid, "UUID", 16),
];
/// An old server knows only these precisions.
const DECIMAL_WIDTHS: [(u8, usize); 3] = [(9, 4), (18, 8), (38, 16)];
/// Where each byte of a `UUID`, which is two little-endian halves, lies in a GUID of Windows.
const GUID_ORDER: [usize; 16] = [6, 7, 4, 5, 0, 1, 2, 3, 15, 14, 13, 12, 11, 10, 9, 8];

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Type {
    kind: ColumnType,
    pub is_nullable: bool,
    /// In bytes; 0 for a `String`.
    width: usize,
}

impl Type {
    pub const FLAG: Self = Self { kind: ColumnType::Logical, is_nullable: false, width: 1 };
    /// Also reads and writes the bits of a `UInt64`.
    pub const NUMBER: Self = Self { kind: ColumnType::BigInt, is_nullable: false, width: 8 };
    pub const TEXT: Self = Self { kind: ColumnType::Text, is_nullable: false, width: 0 };
    pub const BYTES: Self = Self { kind: ColumnType::Bytes, is_nullable: false, width: 0 };

    pub fn of(column: &Column) -> Self {
        Self::new(column.kind, !column.is_required)
    }

    fn new(kind: ColumnType, is_nullable: bool) -> Self {
        let ColumnType::Decimal { precision, scale } = kind else {
            let width = PLAIN_TYPES.iter().find(|it| it.0 == kind).map_or(0, |it| it.2);
            return Self { kind, is_nullable, width };
        };
        let (precision, width) = DECIMAL_WIDTHS.into_iter().find(|it| it.0 >= precision).unwrap_or(DECIMAL_WIDTHS[2]);
        Self { kind: ColumnType::Decimal { precision, scale }, is_nullable, width }
    }

    /// `None` for a type that we never give to a column.
    pub fn parse(name: &str) -> Option<Self> {
        let inner = name.strip_prefix("Nullable(").and_then(|rest| rest.strip_suffix(')'));
        let bare = inner.unwrap_or(name);
        let kind = PLAIN_TYPES.iter().find(|it| it.1 == bare).map(|it| it.0).or_else(|| {
            let (precision, scale) = bare.strip_prefix("Decimal(")?.strip_suffix(')')?.split_once(", ")?;
            Some(ColumnType::Decimal { precision: precision.parse().ok()?, scale: scale.parse().ok()? })
        })?;
        Some(Self::new(kind, inner.is_some())).filter(|it| it.name() == name)
    }

    pub fn name(self) -> String {
        if self.is_nullable { format!("Nullable({})", self.bare_name()) } else { self.bare_name() }
    }

    fn bare_name(self) -> String {
        match self.kind {
            ColumnType::Decimal { precision, scale } => format!("Decimal({precision}, {scale})"),
            kind => PLAIN_TYPES.iter().find(|it| it.0 == kind).map_or("String", |it| it.1).to_owned(),
        }
    }

    /// Appends a value, which is converted if that loses nothing. NULL gives the blank that stands in its place.
    pub fn put(self, value: &Value, out: &mut Vec<u8>) -> Result<()> {
        let start = out.len();
        match self.kind {
            _ if matches!(value, Value::Null) => out.resize(start + self.width.max(1), 0),
            ColumnType::Logical => out.push(value.to_logical()?.into()),
            ColumnType::SmallInt | ColumnType::Integer | ColumnType::BigInt => {
                let (number, bound) = (value.to_integer()?, 1 << (8 * self.width - 1));
                if !(-bound..bound).contains(&number) {
                    return Err(self.overflow(value));
                }
                out.extend(&number.to_le_bytes()[..self.width]);
            }
            ColumnType::Double => out.extend(value.to_double()?.to_le_bytes()),
            ColumnType::Decimal { precision, scale } => {
                let number = value.to_decimal()?.normalize();
                let Some(missing) = u32::from(scale).checked_sub(number.scale()) else {
                    fail!(AE_PRECISION_LOST, "{value} has more than {scale} decimals");
                };
                let units = number.mantissa().checked_mul(10i128.pow(missing));
                let units = units.filter(|units| units.abs() < 10i128.pow(precision.into()));
                out.extend(&units.ok_or_else(|| self.overflow(value))?.to_le_bytes()[..self.width]);
            }
            ColumnType::Text | ColumnType::Json | ColumnType::Bytes => match (value, value.to_text()) {
                (Value::Bytes(bytes), _) => put_string(bytes, out),
                (_, Some(text)) => put_string(text.as_bytes(), out),
                _ => fail!(AE_INVALID_FIELD_TYPE, "{value} has no text"),
            },
            ColumnType::Date => put_date(value.to_date()?, out),
            ColumnType::Time => put_time(value.to_time()?, out),
            ColumnType::Timestamp => {
                let (day, ms) = value.to_timestamp()?;
                put_date(day, out);
                out.push(b' ');
                put_time(ms, out);
            }
            ColumnType::Guid => {
                let guid = value.to_guid()?;
                out.extend(GUID_ORDER.map(|at| guid[at]));
            }
        }
        out.resize(out.len().max(start + self.width), 0);
        Ok(())
    }

    /// Appends bytes that are equal for equal values. Numbers keep their order, so that rising ones stay together.
    pub fn put_key(self, value: &Value, out: &mut Vec<u8>) -> Result<()> {
        out.push(u8::from(*value != Value::Null));
        let start = out.len();
        match value {
            Value::Null => return Ok(()),
            Value::Double(number) if number.is_nan() => self.put(&Value::Double(f64::NAN), out)?,
            // This makes -0 into 0.
            Value::Double(number) => self.put(&Value::Double(number + 0.0), out)?,
            _ => self.put(value, out)?,
        }
        if self.width > 0 && !matches!(self.kind, ColumnType::Date | ColumnType::Time | ColumnType::Timestamp) {
            out[start..].reverse();
        }
        Ok(())
    }

    /// An expression for the value.
    pub fn literal(self, value: &Value) -> Result<String> {
        let mut bytes = Vec::new();
        self.put(value, &mut bytes)?;
        Ok(match self.kind {
            ColumnType::Date | ColumnType::Time | ColumnType::Timestamp => {
                format!("toFixedString(unhex('{}'), {})", hex::encode(bytes), self.width)
            }
            ColumnType::Logical => bytes[0].to_string(),
            _ => match (value, value.to_text()) {
                (Value::Bytes(bytes), _) => format!("unhex('{}')", hex::encode(bytes)),
                (_, text) => format!("CAST({} AS {})", quote_text(&text.unwrap_or_default()), self.bare_name()),
            },
        })
    }

    /// From the format RowBinary. What a user has stored and we could not have comes as text or bytes.
    pub fn read(self, input: &mut impl Read) -> io::Result<Value> {
        if self.is_nullable && read_byte(input)? != 0 {
            return Ok(Value::Null);
        }
        if self.width == 0 {
            let bytes = read_string(input)?;
            return Ok(if self.kind == ColumnType::Bytes { Value::Bytes(bytes) } else { text_or_bytes(bytes) });
        }
        let mut buffer = [0; 24];
        let bytes = &mut buffer[..self.width];
        input.read_exact(bytes)?;
        let signed = || {
            let (last, rest) = (bytes[self.width - 1], &bytes[..self.width - 1]);
            rest.iter().rfold(i128::from(last as i8), |number, &byte| number << 8 | i128::from(byte))
        };
        let text = || str::from_utf8(bytes).ok().map(|text| text.trim_end_matches('\0'));
        let value = match self.kind {
            ColumnType::Logical => (bytes[0] < 2).then_some(Value::Logical(bytes[0] == 1)),
            ColumnType::Double => Some(Value::Double(f64::from_bits(signed() as u64))),
            ColumnType::Decimal { scale, .. } => decimal(signed(), scale.into()).map(Value::Decimal),
            ColumnType::Date => text().and_then(parse_date).map(Value::Date),
            ColumnType::Time => text().and_then(parse_time).map(Value::Time),
            ColumnType::Timestamp => text().and_then(|text| {
                let (day, time) = text.split_once(' ')?;
                Some(Value::Timestamp { day: parse_date(day)?, ms: parse_time(time)? })
            }),
            ColumnType::Guid => {
                let mut guid = [0; 16];
                GUID_ORDER.iter().zip(&*bytes).for_each(|(&at, &byte)| guid[at] = byte);
                Some(Value::Guid(guid))
            }
            _ => Some(Value::Integer(signed() as i64)),
        };
        Ok(value.unwrap_or_else(|| text_or_bytes(bytes.to_vec())))
    }

    fn overflow(self, value: &Value) -> Error {
        Error::new(AE_VALUE_OVERFLOW, format!("{value} does not fit {}", self.bare_name()))
    }
}

pub fn quote_name(name: &str) -> String {
    quote(name, '`')
}

pub fn quote_text(text: &str) -> String {
    quote(text, '\'')
}

fn quote(text: &str, mark: char) -> String {
    let escaped = text.replace('\\', "\\\\").replace(mark, &format!("\\{mark}")).replace('\0', "\\0");
    format!("{mark}{escaped}{mark}")
}

pub fn put_length(mut length: usize, out: &mut Vec<u8>) {
    while length >= 0x80 {
        out.push(length as u8 | 0x80);
        length >>= 7;
    }
    out.push(length as u8);
}

pub fn put_string(bytes: &[u8], out: &mut Vec<u8>) {
    put_length(bytes.len(), out);
    out.extend_from_slice(bytes);
}

fn read_byte(input: &mut impl Read) -> io::Result<u8> {
    let mut byte = [0];
    input.read_exact(&mut byte).map(|()| byte[0])
}

/// Memory grows only with the bytes that really come.
fn read_string(input: &mut impl Read) -> io::Result<Vec<u8>> {
    let mut length = 0;
    for shift in (0..64).step_by(7) {
        let byte = read_byte(input)?;
        length |= u64::from(byte & 0x7F) << shift;
        if byte < 0x80 {
            break;
        }
    }
    let mut bytes = Vec::with_capacity(length.min(1 << 16) as usize);
    let is_whole = input.take(length).read_to_end(&mut bytes)? as u64 == length;
    if is_whole { Ok(bytes) } else { Err(io::ErrorKind::UnexpectedEof.into()) }
}

fn text_or_bytes(bytes: Vec<u8>) -> Value {
    String::from_utf8(bytes).map_or_else(|error| Value::Bytes(error.into_bytes()), Value::Text)
}

/// Trailing zeros may make more digits than a `Decimal` holds.
fn decimal(units: i128, scale: u32) -> Option<Decimal> {
    let shorter = || (scale > 0 && units % 10 == 0).then(|| decimal(units / 10, scale - 1))?;
    Decimal::try_from_i128_with_scale(units, scale).ok().or_else(shorter)
}

/// The year 0 is 1 BC.
fn put_date(day: i32, out: &mut Vec<u8>) {
    let date = UNIX_EPOCH.saturating_add(SignedDuration::from_hours(i64::from(day - date::UNIX_EPOCH_DAY) * 24));
    let sign = if date.year() < 0 { "-" } else { "" };
    let _ = write!(out, "{sign}{:04}-{:02}-{:02}", date.year().abs(), date.month(), date.day());
}

fn put_time(ms: u32, out: &mut Vec<u8>) {
    let _ = write!(out, "{:02}:{:02}:{:02}.{:03}", ms / 3_600_000, ms / 60_000 % 60, ms / 1000 % 60, ms % 1000);
}

fn parse_date(text: &str) -> Option<i32> {
    let mut parts = text.rsplitn(3, '-');
    let (day, month, year) = (parts.next()?, parts.next()?, parts.next()?);
    let date = Date::new(year.parse().ok()?, month.parse().ok()?, day.parse().ok()?).ok()?;
    Some(date::UNIX_EPOCH_DAY + (date.duration_since(UNIX_EPOCH).as_hours() / 24) as i32)
}

fn parse_time(text: &str) -> Option<u32> {
    Some(text.parse::<Time>().ok()?.duration_since(Time::midnight()).as_millis() as u32)
}
