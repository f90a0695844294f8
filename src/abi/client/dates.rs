//! Dates and times as the host writes and reads them.

use crate::abi::constants::ADS_MAX_DATEMASK;
use crate::codes::*;
use crate::error::{Error, Result};
use crate::fail;
use crate::value::{Value, date};

const HOUR_MS: u32 = 3_600_000;
const YEAR_DIGITS: usize = 4;
const LAST_EPOCH: u16 = 9900;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Part {
    Year,
    Month,
    Day,
}

fn part_of(letter: u8) -> Option<Part> {
    match letter.to_ascii_uppercase() {
        b'C' | b'Y' => Some(Part::Year),
        b'M' => Some(Part::Month),
        b'D' => Some(Part::Day),
        _ => None,
    }
}

/// A picture such as `DD.MM.YYYY`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct DateFormat {
    letters: [u8; ADS_MAX_DATEMASK],
    length: usize,
}

impl DateFormat {
    pub const UNPUNCTUATED: Self = Self::unchecked(b"CCYYMMDD");

    const fn unchecked(picture: &[u8]) -> Self {
        let mut letters = [0; ADS_MAX_DATEMASK];
        letters.split_at_mut(picture.len()).0.copy_from_slice(picture);
        Self { letters, length: picture.len() }
    }

    pub fn new(picture: &[u8]) -> Result<Self> {
        let format = (picture.len() <= ADS_MAX_DATEMASK).then(|| Self::unchecked(picture));
        let has_one = |format: &Self, part| {
            let mut runs = format.runs().filter(|(found, _)| *found == Some(part));
            runs.next().is_some_and(|(_, letters)| letters.len() >= 2) && runs.next().is_none()
        };
        match format.filter(|format| [Part::Year, Part::Month, Part::Day].iter().all(|&part| has_one(format, part))) {
            Some(format) => Ok(format),
            None => fail!(
                AE_INVALID_DATEFORMAT,
                "the date format {:?} must have DD, MM and YY or YYYY, in at most {ADS_MAX_DATEMASK} characters",
                String::from_utf8_lossy(picture)
            ),
        }
    }

    pub fn picture(&self) -> &[u8] {
        &self.letters[..self.length]
    }

    /// The parts and the separators, each with its letters.
    fn runs(&self) -> impl Iterator<Item = (Option<Part>, &[u8])> {
        self.picture().chunk_by(|&a, &b| part_of(a) == part_of(b)).map(|letters| (part_of(letters[0]), letters))
    }

    pub fn text(&self, day: i32) -> Vec<u8> {
        let mut text = Vec::new();
        self.write(day, &mut text);
        text
    }

    /// A day outside the calendar, as NULL's 0 is, has spaces for its digits.
    pub(super) fn write(&self, day: i32, out: &mut Vec<u8>) {
        let date = date::from_julian(day);
        for (part, letters) in self.runs() {
            match (part, date) {
                (None, _) => out.extend_from_slice(letters),
                (_, None) => out.resize(out.len() + letters.len(), b' '),
                (Some(Part::Year), Some((year, _, _))) => write_digits(year as u32, letters.len(), out),
                (Some(Part::Month), Some((_, month, _))) => write_digits(month, letters.len(), out),
                (Some(Part::Day), Some((_, _, day))) => write_digits(day, letters.len(), out),
            }
        }
    }
}

/// The last `count` digits.
fn write_digits(mut number: u32, count: usize, out: &mut Vec<u8>) {
    out.resize(out.len() + count, b'0');
    for digit in out.iter_mut().rev().take(count) {
        *digit += (number % 10) as u8;
        number /= 10;
    }
}

/// As `01:45:30 PM`.
pub fn write_time(ms: u32, out: &mut Vec<u8>) {
    let hour = ms / HOUR_MS;
    for (number, separator) in [((hour + 11) % 12 + 1, b':'), (ms / 60_000 % 60, b':'), (ms / 1000 % 60, b' ')] {
        write_digits(number, 2, out);
        out.push(separator);
    }
    out.extend_from_slice(if hour < 12 { b"AM" } else { b"PM" });
}

/// Takes spaces and then up to `limit` digits off the front. Returns their value and count.
fn take_digits(text: &mut &str, limit: usize) -> (u32, usize) {
    let start = text.trim_start();
    let (digits, rest) = start.split_at(start.bytes().take(limit).take_while(u8::is_ascii_digit).count());
    *text = rest;
    (digits.parse().unwrap_or(0), digits.len())
}

/// `H`, `H:MM`, `H:MM:SS` or `H:MM:SS.fff`, with or without AM or PM. Blank is `None`.
pub(super) fn parse_time(text: &str) -> Result<Option<u32>> {
    if text.trim().is_empty() {
        return Ok(None);
    }
    let mut rest = text;
    let (hour, hour_digits) = take_digits(&mut rest, 2);
    let mut after = |separator: char, limit| match rest.strip_prefix(separator) {
        Some(tail) => {
            rest = tail;
            take_digits(&mut rest, limit)
        }
        None => (0, 0),
    };
    let ((minute, _), (second, _), (fraction, fraction_digits)) = (after(':', 2), after(':', 2), after('.', 9));
    let hour = match rest.trim().to_ascii_lowercase().as_str() {
        "a" | "am" if hour == 12 => Some(0),
        "p" | "pm" if hour < 12 => Some(hour + 12),
        "" | "a" | "am" | "p" | "pm" => Some(hour),
        _ => None,
    };
    let ms = (u64::from(fraction) * 1000 / 10_u64.pow(fraction_digits as u32)) as u32;
    match hour.filter(|&hour| hour_digits > 0 && hour < 24 && minute < 60 && second < 60) {
        Some(hour) => Ok(Some(hour * HOUR_MS + (minute * 60 + second) * 1000 + ms)),
        None => fail!(AE_INVALID_VALUE, "{text:?} is not a time of day"),
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Dates {
    pub format: DateFormat,
    /// The first of the hundred years that two digits can mean.
    pub epoch: u16,
}

impl Dates {
    pub const DEFAULT: Self = Self { format: DateFormat::unchecked(b"MM/DD/YYYY"), epoch: 1900 };

    pub fn checked_epoch(year: u16) -> Result<u16> {
        if year > LAST_EPOCH {
            fail!(AE_INVALID_CENTURY, "the epoch {year} is after {LAST_EPOCH}");
        }
        Ok(year)
    }

    /// These settings, or ISO 8601's if `text` starts like one of its dates. Parameters take both.
    pub(super) fn or_iso_for(self, text: &str) -> Self {
        let is_iso = text.trim_start().split_once('-').is_some_and(|(year, _)| year.len() == YEAR_DIGITS);
        if is_iso { Self { format: DateFormat::unchecked(b"CCYY-MM-DD"), ..self } } else { self }
    }

    /// Like the vendor's, it takes any separator and ignores what follows the date. Blank is `None`.
    pub fn parse_date(&self, text: &str) -> Result<Option<i32>> {
        Ok(self.split_date(text)?.0)
    }

    /// A date with or without a time. A blank date is NULL.
    pub(super) fn parse_timestamp(&self, text: &str) -> Result<Value> {
        let (day, rest) = self.split_date(text).map_err(|error| Error::new(AE_INVALID_DATE, error.message.as_str()))?;
        let ms = parse_time(rest.strip_prefix(|letter: char| !letter.is_ascii_digit()).unwrap_or(rest))?;
        Ok(day.map_or(Value::Null, |day| Value::Timestamp { day, ms: ms.unwrap_or(0) }))
    }

    fn split_date<'t>(&self, text: &'t str) -> Result<(Option<i32>, &'t str)> {
        // This is how a NULL date reads: spaces and separators, and in a timestamp midnight after them.
        if !text.trim_end_matches("12:00:00 AM").contains(char::is_alphanumeric) {
            return Ok((None, ""));
        }
        let ([mut year, mut month, mut day], mut rest) = ([(0, 0); 3], text);
        let mut runs = self.format.runs().peekable();
        while let Some((part, letters)) = runs.next() {
            let touches_next = runs.peek().is_some_and(|(next, _)| next.is_some());
            match part {
                Some(Part::Year) => {
                    year = take_digits(&mut rest, if touches_next { letters.len().min(9) } else { YEAR_DIGITS });
                }
                Some(Part::Month) => month = take_digits(&mut rest, letters.len()),
                Some(Part::Day) => day = take_digits(&mut rest, letters.len()),
                None => {
                    for _ in letters {
                        rest = rest.trim_start();
                        rest = rest.strip_prefix(|letter: char| !letter.is_ascii_digit()).unwrap_or(rest);
                    }
                }
            }
        }
        if (year, month.0, day.0) == ((0, YEAR_DIGITS), 0, 0) {
            return Ok((None, rest));
        }
        let epoch = u32::from(self.epoch);
        let year = if year.1 <= 2 { epoch + (year.0 + 100 - epoch % 100) % 100 } else { year.0 };
        let (code, fault) = match date::to_julian(year as i32, month.0, day.0) {
            Some(day) => return Ok((Some(day), rest)),
            None if !(1..=12).contains(&month.0) => (AE_INVALID_MONTH, "month"),
            None if date::to_julian(year as i32, 1, 1).is_some() => (AE_INVALID_DAY, "day"),
            None => (AE_INVALID_DATE, "year"),
        };
        fail!(code, "{text:?} has no valid {fault} in the format {}", String::from_utf8_lossy(self.format.picture()))
    }
}
