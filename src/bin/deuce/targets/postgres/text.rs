//! Values as PostgreSQL reads and writes them in text. Unlike its binary forms, these cannot be taken for another type.

use std::borrow::Cow;
use std::io::Write;

use ace::replication::sink::{ColumnType, Row};
use ace::value::{Value, date};

use crate::targets::database::from_text;

/// PostgreSQL's text cannot hold NUL, so this stands for it.
const NUL_SYMBOL: char = '\u{2400}';
/// Comes before either symbol where the source has that itself.
const ESCAPE_SYMBOL: char = '\u{241b}';

fn without_nul(text: &str) -> Cow<'_, str> {
    if !text.contains(['\0', NUL_SYMBOL, ESCAPE_SYMBOL]) {
        return text.into();
    }
    let stored = |letter| match letter {
        '\0' => [None, Some(NUL_SYMBOL)],
        NUL_SYMBOL | ESCAPE_SYMBOL => [Some(ESCAPE_SYMBOL), Some(letter)],
        _ => [None, Some(letter)],
    };
    text.chars().flat_map(stored).flatten().collect()
}

fn with_nul(stored: &str) -> String {
    if !stored.contains([NUL_SYMBOL, ESCAPE_SYMBOL]) {
        return stored.into();
    }
    let mut letters = stored.chars();
    let next = || match letters.next()? {
        NUL_SYMBOL => Some('\0'),
        ESCAPE_SYMBOL => letters.next().or(Some(ESCAPE_SYMBOL)),
        letter => Some(letter),
    };
    std::iter::from_fn(next).collect()
}

/// A backslash goes before each byte of `special`, in COPY and in an array alike.
fn put_value(out: &mut Vec<u8>, value: &Value, kind: ColumnType, special: &[u8]) {
    match value {
        Value::Text(text) => {
            // JSON spells NUL itself.
            let text = if kind == ColumnType::Json { text.into() } else { without_nul(text) };
            for &byte in text.as_bytes() {
                if special.contains(&byte) {
                    out.push(b'\\');
                }
                out.push(byte);
            }
        }
        Value::Bytes(bytes) => {
            out.extend_from_slice(br"\\x");
            let start = out.len();
            out.resize(start + 2 * bytes.len(), 0);
            // That fails only for room of another length.
            let _ = hex::encode_to_slice(bytes, &mut out[start..]);
        }
        Value::Integer(number) => drop(write!(out, "{number}")),
        // The shortest text that reads back exactly, or `inf` or `NaN`.
        Value::Double(number) => drop(write!(out, "{number:e}")),
        // PostgreSQL takes Julian day numbers, those before the year 1 included.
        Value::Date(day) => drop(write!(out, "J{day}")),
        Value::Timestamp { day, ms } => {
            drop(write!(out, "J{day} {}", Value::Time(*ms).to_text().unwrap_or_default()));
        }
        _ => out.extend_from_slice(value.to_text().unwrap_or_default().as_bytes()),
    }
}

/// One row for COPY.
pub fn put_line(out: &mut Vec<u8>, row: &Row, kinds: &[ColumnType]) {
    for (column, (value, &kind)) in row.iter().zip(kinds).enumerate() {
        match value {
            Value::Null => out.extend_from_slice(br"\N"),
            _ => put_value(out, value, kind, b"\\\t\n\r"),
        }
        out.push(if column + 1 == row.len() { b'\n' } else { b'\t' });
    }
}

pub fn put_array<'v>(out: &mut Vec<u8>, values: impl Iterator<Item = &'v Value>, kind: ColumnType) {
    out.push(b'{');
    for (index, value) in values.enumerate() {
        if index > 0 {
            out.push(b',');
        }
        if *value == Value::Null {
            out.extend_from_slice(b"NULL");
        } else {
            out.push(b'"');
            put_value(out, value, kind, b"\\\"");
            out.push(b'"');
        }
    }
    out.push(b'}');
}

pub fn read_value(kind: ColumnType, text: Option<&str>) -> Value {
    match (kind, text) {
        (_, None) => Value::Null,
        (ColumnType::Text, Some(text)) => Value::Text(with_nul(text)),
        (ColumnType::Bytes, Some(text)) if let Some(Ok(bytes)) = text.strip_prefix(r"\x").map(hex::decode) => {
            Value::Bytes(bytes)
        }
        (_, Some(text)) if let Some(early) = text.strip_suffix(" BC").and_then(before_year_one) => early,
        (_, Some(text)) => from_text(kind, text),
    }
}

/// A date or timestamp whose year counts backwards from 1 BC.
fn before_year_one(text: &str) -> Option<Value> {
    // The calendar repeats every 400 years.
    const CYCLES: i32 = 12;
    let (year, rest) = text.split_once('-')?;
    let later = Value::Text(format!("{:04}-{rest}", 1 - i32::from(year.parse::<u16>().ok()?) + CYCLES * 400));
    let (day, ms) = later.to_timestamp().ok()?;
    let day = Some(day - CYCLES * 146_097).filter(|day| (1..date::FIRST_DAY).contains(day))?;
    Some(if rest.contains(' ') { Value::Timestamp { day, ms } } else { Value::Date(day) })
}
