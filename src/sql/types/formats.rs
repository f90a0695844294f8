//! Dates and times as SQL text writes them.

use super::codes::SQL_BAD_ASSIGNMENT;
use crate::error::{Error, Result};
use crate::value::date::to_julian;
use crate::value::{CodePage, Value};

/// How a program writes dates and text. `YYYY-MM-DD` is understood whatever it says.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Formats {
    /// Like `MM/DD/CCYY`.
    pub date_format: String,
    /// The first of the hundred years that two digits can mean.
    pub epoch: u16,
    /// Of the text that comes from no table.
    pub code_page: CodePage,
}

impl Default for Formats {
    fn default() -> Self {
        Self { date_format: "MM/DD/CCYY".into(), epoch: 1900, code_page: CodePage::WESTERN }
    }
}

impl Formats {
    /// The date format in `Y`, `M`, `D` and separators.
    pub fn date_pattern(&self) -> String {
        self.date_format.to_ascii_uppercase().replace('C', "Y")
    }

    /// A Julian day. A time after the date is dropped.
    pub fn date(&self, text: &str) -> Result<i32> {
        self.moment(text.trim()).map(|(day, _)| day).ok_or_else(|| self.is_not("a date", text))
    }

    /// Milliseconds since midnight. A date before the time is dropped.
    pub fn time(&self, text: &str) -> Result<u32> {
        let found = time(text.trim()).or_else(|| self.moment(text.trim()).map(|(_, ms)| ms));
        found.ok_or_else(|| {
            Error::new(SQL_BAD_ASSIGNMENT, format!("{} is not a time: write HH:MM:SS", Value::Text(text.into())))
        })
    }

    pub fn timestamp(&self, text: &str) -> Result<Value> {
        let found = self.moment(text.trim()).map(|(day, ms)| Value::Timestamp { day, ms });
        found.ok_or_else(|| self.is_not("a timestamp", text))
    }

    fn moment(&self, text: &str) -> Option<(i32, u32)> {
        if let Some(day) = self.day(text) {
            return Some((day, 0));
        }
        let (date, rest) = text.split_at(text[..text.find(':')?].rfind([' ', 'T'])?);
        Some((self.day(date.trim_end())?, time(&rest[1..])?))
    }

    fn day(&self, text: &str) -> Option<i32> {
        let is_ansi = text.as_bytes().get(4) == Some(&b'-');
        let in_program_format = || self.day_in(&self.date_pattern(), text);
        is_ansi.then(|| self.day_in("YYYY-MM-DD", text)).flatten().or_else(in_program_format)
    }

    fn day_in(&self, format: &str, mut text: &str) -> Option<i32> {
        let is_packed = format.bytes().all(|letter| b"YMD".contains(&letter));
        let (mut year, mut month, mut day) = (0, 0, 0);
        for letters in format.as_bytes().chunk_by(u8::eq) {
            if !b"YMD".contains(&letters[0]) {
                text = text.strip_prefix(|it: char| it.is_ascii_punctuation() || it == ' ')?;
                continue;
            }
            let run = text.bytes().take_while(u8::is_ascii_digit).count();
            let (digits, rest) = text.split_at(if is_packed { run.min(letters.len()) } else { run });
            let (number, epoch) = (digits.parse::<u16>().ok()?, i32::from(self.epoch));
            match letters[0] {
                b'Y' if digits.len() <= 2 => year = epoch + (i32::from(number) - epoch).rem_euclid(100),
                b'Y' => year = number.into(),
                b'M' => month = number.into(),
                _ => day = number.into(),
            }
            text = rest;
        }
        to_julian(year, month, day).filter(|_| text.is_empty())
    }

    fn is_not(&self, wanted: &str, text: &str) -> Error {
        let (text, format) = (Value::Text(text.into()), &self.date_format);
        Error::new(
            SQL_BAD_ASSIGNMENT,
            format!("{text} is not {wanted}: write a day that exists, as YYYY-MM-DD or {format}"),
        )
    }
}

/// `H:MM[:SS[.fff]] [am|pm]`. Digits beyond the millisecond are dropped.
fn time(text: &str) -> Option<u32> {
    let text = text.to_ascii_lowercase();
    let (clock, half) = text.split_at(text.find(['a', 'p']).unwrap_or(text.len()));
    let (clock, fraction) = clock.trim_end().split_once('.').unwrap_or((clock.trim_end(), "0"));
    let number = |digits: &str| digits.parse::<u32>().ok().filter(|_| !digits.starts_with('+'));
    let (hour, minute, second) = match clock.split(':').map(number).collect::<Option<Vec<_>>>()?[..] {
        [hour, minute] => (hour, minute, 0),
        [hour, minute, second] => (hour, minute, second),
        _ => return None,
    };
    let hour = match (half, hour) {
        ("", ..24) => hour,
        ("am", ..=12) => hour % 12,
        ("pm", ..=12) => hour % 12 + 12,
        _ => return None,
    };
    let is_fraction = fraction.bytes().all(|digit| digit.is_ascii_digit());
    let ms = number(&format!("{fraction:0<3.3}")).filter(|_| is_fraction)?;
    (minute < 60 && second < 60).then(|| ((hour * 60 + minute) * 60 + second) * 1000 + ms)
}
