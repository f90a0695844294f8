//! Values as text.

use std::borrow::Cow;
use std::fmt::{self, Display, Formatter};

use super::{Value, date};

/// How much of a text or binary value a message shows.
const SHOWN_LIMIT: usize = 200;

impl Value {
    /// The whole value without quotes; dates and times as in ISO 8601. NULL, bytes and days beyond
    /// the calendar have no text.
    pub fn to_text(&self) -> Option<Cow<'_, str>> {
        Some(Cow::Owned(match self {
            Self::Null | Self::Bytes(_) => return None,
            Self::Text(text) => return Some(Cow::Borrowed(text)),
            Self::Logical(flag) => return Some(Cow::Borrowed(if *flag { "T" } else { "F" })),
            Self::Integer(number) => number.to_string(),
            Self::Double(number) => number.to_string(),
            Self::Decimal(number) => number.to_string(),
            Self::Date(day) => date_text(*day)?,
            Self::Time(ms) => time_text(*ms),
            Self::Timestamp { day, ms } => format!("{} {}", date_text(*day)?, time_text(*ms)),
            Self::Guid(bytes) => guid_text(*bytes),
        }))
    }
}

/// A text as it stands in SQL, whatever is in it.
pub fn quoted_text(text: &str) -> String {
    format!("'{}'", text.replace('\'', "''"))
}

/// Like a SQL literal, for messages. A long value is cut short, with `...` after it.
impl Display for Value {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        let ellipsis = |is_cut| if is_cut { "..." } else { "" };
        match self {
            Self::Null => out.write_str("NULL"),
            Self::Logical(flag) => out.write_str(if *flag { "TRUE" } else { "FALSE" }),
            Self::Integer(number) => write!(out, "{number}"),
            Self::Double(number) => write!(out, "{number:?}"),
            Self::Decimal(number) => write!(out, "{number}"),
            Self::Text(text) => {
                let shown = &text[..text.floor_char_boundary(SHOWN_LIMIT)];
                write!(out, "{}{}", quoted_text(shown), ellipsis(shown.len() < text.len()))
            }
            Self::Bytes(bytes) => {
                let shown = &bytes[..bytes.len().min(SHOWN_LIMIT)];
                write!(out, "x'{}'{}", hex::encode(shown), ellipsis(shown.len() < bytes.len()))
            }
            Self::Date(day) | Self::Timestamp { day, .. } => match self.to_text() {
                Some(text) => write!(out, "'{text}'"),
                None => write!(out, "Julian day {day}"),
            },
            Self::Time(ms) => write!(out, "'{}'", time_text(*ms)),
            Self::Guid(bytes) => write!(out, "'{}'", guid_text(*bytes)),
        }
    }
}

fn date_text(day: i32) -> Option<String> {
    date::from_julian(day).map(|(year, month, day)| format!("{year:04}-{month:02}-{day:02}"))
}

fn time_text(ms: u32) -> String {
    format!("{:02}:{:02}:{:02}.{:03}", ms / 3_600_000, ms / 60_000 % 60, ms / 1000 % 60, ms % 1000)
}

fn guid_text(stored: [u8; 16]) -> String {
    let digits = hex::encode(swap_guid_order(stored));
    [&digits[..8], &digits[8..12], &digits[12..16], &digits[16..20], &digits[20..]].join("-")
}

/// Between the stored order and the written one, either way.
fn swap_guid_order(mut bytes: [u8; 16]) -> [u8; 16] {
    for group in [0..4, 4..6, 6..8] {
        bytes[group].reverse();
    }
    bytes
}

pub(super) fn parse_guid(text: &str) -> Option<[u8; 16]> {
    let text = text.strip_prefix('{').and_then(|rest| rest.strip_suffix('}')).unwrap_or(text);
    let mut bytes = [0; 16];
    hex::decode_to_slice(text.replace('-', ""), &mut bytes).ok()?;
    Some(swap_guid_order(bytes))
}

/// `YYYY-MM-DD`, with or without a time after a space or `T`.
pub(super) fn parse_timestamp(text: &str) -> Option<(i32, u32)> {
    let (day, time) = text.split_once([' ', 'T']).unwrap_or((text, "00:00"));
    let [year, month, day] = day.split('-').collect::<Vec<_>>()[..] else { return None };
    Some((date::to_julian(digits(year, 4)? as i32, digits(month, 2)?, digits(day, 2)?)?, parse_time(time)?))
}

/// `HH:MM`, `HH:MM:SS` or `HH:MM:SS.fff`.
pub(super) fn parse_time(text: &str) -> Option<u32> {
    let (hour, rest) = text.split_once(':')?;
    let (minute, rest) = rest.split_once(':').unwrap_or((rest, "00"));
    let (second, fraction) = rest.split_once('.').unwrap_or((rest, ""));
    let (hour, minute, second) = (digits(hour, 2)?, digits(minute, 2)?, digits(second, 2)?);
    let ms = digits(&format!("{:0<3}", fraction.trim_end_matches('0')), 3)?;
    (hour < 24 && minute < 60 && second < 60).then_some(((hour * 60 + minute) * 60 + second) * 1000 + ms)
}

fn digits(text: &str, count: usize) -> Option<u32> {
    text.parse().ok().filter(|_| text.len() == count && !text.starts_with('+'))
}
