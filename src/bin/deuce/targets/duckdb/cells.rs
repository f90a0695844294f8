//! Values as DuckDB takes and gives them.

use std::io;

use ace::os::duckdb::{Appender, Cell};
use ace::replication::sink::{ColumnType, Row};
use ace::value::Value;
use ace::value::date::{DAY_MS, LAST_DAY, UNIX_EPOCH_DAY};

use crate::targets::database::from_text;

/// These go both ways as text, which DuckDB converts exactly.
pub fn travels_as_text(kind: ColumnType) -> bool {
    matches!(kind, ColumnType::Decimal { .. } | ColumnType::Guid)
}

pub fn append<'r>(mut appender: Appender, rows: impl Iterator<Item = &'r Row>) -> io::Result<()> {
    for row in rows {
        for value in row {
            let text;
            appender.put(match *value {
                Value::Null => Cell::Null,
                Value::Logical(flag) => Cell::Logical(flag),
                Value::Integer(number) => Cell::Integer(number),
                Value::Double(number) => Cell::Double(number),
                Value::Bytes(ref bytes) => Cell::Bytes(bytes),
                Value::Date(day) => Cell::Date(day.saturating_sub(UNIX_EPOCH_DAY)),
                Value::Time(ms) => Cell::Time(i64::from(ms) * 1000),
                Value::Timestamp { day, ms } => {
                    let days = i64::from(day) - i64::from(UNIX_EPOCH_DAY);
                    Cell::Timestamp((days * i64::from(DAY_MS) + i64::from(ms)).saturating_mul(1000))
                }
                Value::Text(_) | Value::Decimal(_) | Value::Guid(_) => {
                    text = value.to_text().unwrap_or_default();
                    Cell::Text(&text)
                }
            })?;
        }
        appender.end_row()?;
    }
    appender.finish()
}

/// As in [`from_text`], what lies beyond our range becomes text.
pub fn value_of(kind: ColumnType, cell: Cell) -> Value {
    let days = 1 - UNIX_EPOCH_DAY..=LAST_DAY - UNIX_EPOCH_DAY;
    let is_whole_ms = |us: i64| us % 1000 == 0;
    let day_of = |us: i64| us.div_euclid(i64::from(DAY_MS) * 1000) as i32;
    match cell {
        Cell::Null => Value::Null,
        Cell::Logical(flag) => Value::Logical(flag),
        Cell::Integer(number) => Value::Integer(number),
        Cell::Double(number) => Value::Double(number),
        Cell::Text(text) => from_text(kind, text),
        Cell::Bytes(bytes) => Value::Bytes(bytes.into()),
        Cell::Date(day) if days.contains(&day) => Value::Date(day + UNIX_EPOCH_DAY),
        Cell::Time(us) if is_whole_ms(us) && day_of(us) == 0 => Value::Time((us / 1000) as u32),
        Cell::Timestamp(us) if is_whole_ms(us) && days.contains(&day_of(us)) => Value::timestamp_at(us),
        Cell::Date(_) | Cell::Time(_) | Cell::Timestamp(_) => Value::Text(format!("{cell:?}")),
    }
}

/// The length of the longest text or blob.
pub fn longest_value<'r>(rows: impl Iterator<Item = &'r Row>) -> u64 {
    let length = |value: &Value| match value {
        Value::Text(text) => text.len(),
        Value::Bytes(bytes) => bytes.len(),
        _ => 0,
    };
    rows.flatten().map(length).max().unwrap_or(0) as u64
}
