//! Conversions between types. Each gives the same value in another form, or an error, unless it says that it rounds.

use rust_decimal::{Decimal, RoundingStrategy};

use super::{Value, date, text};
use crate::codes::{AE_INVALID_DATA, AE_INVALID_DATE, AE_INVALID_FIELD_TYPE, AE_PRECISION_LOST, AE_VALUE_OVERFLOW};
use crate::error::{Error, Result};
use crate::fail;

/// A double holds every whole number up to this one.
const DOUBLE_WHOLE_LIMIT: u64 = 1 << 53;

impl Value {
    pub fn to_logical(&self) -> Result<bool> {
        let found = match self {
            Self::Logical(flag) => Some(*flag),
            Self::Text(text) => match text.trim().to_ascii_uppercase().as_str() {
                "T" | "Y" | "1" | "TRUE" => Some(true),
                "F" | "N" | "0" | "FALSE" => Some(false),
                _ => None,
            },
            _ => self.to_integer().ok().filter(|number| matches!(number, 0 | 1)).map(|number| number == 1),
        };
        found.ok_or_else(|| self.is_not("true or false"))
    }

    /// Wide enough for signed and unsigned fields alike.
    pub fn to_integer(&self) -> Result<i128> {
        if let Self::Integer(number) = self {
            return Ok((*number).into());
        }
        let number = self.to_decimal()?.normalize();
        if number.scale() > 0 {
            fail!(AE_PRECISION_LOST, "{self} is not a whole number");
        }
        Ok(number.mantissa())
    }

    /// A double with a fraction counts as the shortest decimal that reads back to it.
    pub fn to_decimal(&self) -> Result<Decimal> {
        match self {
            Self::Decimal(number) => Ok(*number),
            Self::Integer(number) => Ok((*number).into()),
            Self::Logical(flag) => Ok(u8::from(*flag).into()),
            Self::Double(number) if number.fract() == 0.0 && number.abs() < u64::MAX as f64 => {
                Ok(Decimal::from_i128_with_scale(*number as i128, 0))
            }
            Self::Double(number) if let Some(decimal) = short_decimal(*number) => Ok(decimal),
            Self::Double(number) if number.is_finite() => self.parse_decimal(&number.to_string()),
            Self::Double(_) => fail!(AE_VALUE_OVERFLOW, "{self} is not a finite number"),
            Self::Text(text) => self.parse_decimal(text.trim()),
            _ => Err(self.is_not("a number")),
        }
    }

    /// Rounds half away from zero.
    pub fn to_rounded(&self, decimals: u32) -> Result<Decimal> {
        let number = match (self.to_decimal(), self) {
            (Err(error), Self::Double(number)) if error.code == AE_PRECISION_LOST => {
                self.parse_decimal(&format!("{number:.*}", Decimal::MAX_SCALE as usize))?
            }
            (outcome, _) => outcome?,
        };
        Ok(number.round_dp_with_strategy(decimals, RoundingStrategy::MidpointAwayFromZero))
    }

    pub fn to_double(&self) -> Result<f64> {
        match self {
            Self::Double(number) => Ok(*number),
            Self::Integer(number) if number.unsigned_abs() <= DOUBLE_WHOLE_LIMIT => Ok(*number as f64),
            // The text of a double can have more digits than a decimal holds.
            Self::Text(text)
                if let Some(number) = self.to_nearest_double().filter(|it| it.to_string() == text.trim()) =>
            {
                Ok(number)
            }
            _ => {
                let exact = self.to_decimal()?;
                match exact.to_string().parse() {
                    Ok(number) if Self::Double(number).to_decimal() == Ok(exact) => Ok(number),
                    _ => fail!(AE_PRECISION_LOST, "{self} has more digits than a double holds"),
                }
            }
        }
    }

    /// For a number, or its text with or without an exponent. Digits may be lost.
    pub fn to_nearest_double(&self) -> Option<f64> {
        self.to_text()?.trim().parse().ok().filter(|number: &f64| number.is_finite())
    }

    pub fn to_date(&self) -> Result<i32> {
        match self.to_timestamp()? {
            (day, 0) => Ok(day),
            _ => fail!(AE_PRECISION_LOST, "{self} has a time of day"),
        }
    }

    pub fn to_time(&self) -> Result<u32> {
        match self {
            Self::Time(ms) if *ms < date::DAY_MS => Ok(*ms),
            Self::Time(_) => fail!(AE_VALUE_OVERFLOW, "{self} is not within a day"),
            Self::Text(text) => text::parse_time(text.trim()).ok_or_else(|| self.is_not("a time, HH:MM:SS")),
            _ => Err(self.is_not("a time")),
        }
    }

    /// Day and milliseconds. Days before the year 1 pass, because tables can hold them.
    pub fn to_timestamp(&self) -> Result<(i32, u32)> {
        let (day, ms) = match self {
            Self::Timestamp { day, ms } => (*day, *ms),
            Self::Date(day) => (*day, 0),
            Self::Text(text) => text::parse_timestamp(text.trim()).ok_or_else(|| self.is_not("a date, YYYY-MM-DD"))?,
            _ => return Err(self.is_not("a date")),
        };
        if !(1..=date::LAST_DAY).contains(&day) || ms >= date::DAY_MS {
            fail!(AE_INVALID_DATE, "{self} is outside the calendar");
        }
        Ok((day, ms))
    }

    pub fn to_guid(&self) -> Result<[u8; 16]> {
        let found = match self {
            Self::Guid(bytes) => Some(*bytes),
            Self::Bytes(bytes) => bytes.as_slice().try_into().ok(),
            Self::Text(text) => text::parse_guid(text.trim()),
            _ => None,
        };
        found.ok_or_else(|| self.is_not("a GUID"))
    }

    /// Plain digits, with an optional sign and point.
    fn parse_decimal(&self, text: &str) -> Result<Decimal> {
        let unsigned = text.strip_prefix(['-', '+']).unwrap_or(text);
        let (whole, fraction) = unsigned.split_once('.').unwrap_or((unsigned, ""));
        if whole.len() + fraction.len() == 0 || !whole.bytes().chain(fraction.bytes()).all(|it| it.is_ascii_digit()) {
            return Err(self.is_not("a number"));
        }
        let with_fraction = |fraction: &str| {
            let mut digits = whole.bytes().chain(fraction.bytes());
            let size = digits.try_fold(0i128, |sum, digit| sum.checked_mul(10)?.checked_add((digit - b'0').into()))?;
            let mantissa = if text.starts_with('-') { -size } else { size };
            Decimal::try_from_i128_with_scale(mantissa, fraction.len().try_into().ok()?).ok()
        };
        match with_fraction(fraction).or_else(|| with_fraction(fraction.trim_end_matches('0'))) {
            Some(number) => Ok(number),
            None if with_fraction("").is_none() => fail!(AE_VALUE_OVERFLOW, "{self} has more than 28 digits"),
            None => fail!(AE_PRECISION_LOST, "{self} has more than 28 digits"),
        }
    }

    fn is_not(&self, wanted: &str) -> Error {
        let code = if matches!(self, Self::Text(_)) { AE_INVALID_DATA } else { AE_INVALID_FIELD_TYPE };
        Error::new(code, format!("{self} is not {wanted}"))
    }
}

/// What the number prints as, if that has few decimals. No two decimals of 15 digits give the same double.
fn short_decimal(number: f64) -> Option<Decimal> {
    (1..=4).find_map(|scale| {
        let power = f64::from(10_u32.pow(scale));
        let units = (number * power).round();
        (units.abs() < 1e15 && units / power == number).then(|| Decimal::new(units as i64, scale))
    })
}
