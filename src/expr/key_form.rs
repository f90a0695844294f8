//! The bytes of one segment of a key, which compare as the values do. NULL is all zeros in every form.

use super::datum::Datum;
use crate::value::{Field, FieldType, date};

#[derive(Clone, Copy, PartialEq)]
pub enum Form {
    Text(Fold),
    Binary,
    Logical,
    Double,
    /// The day, as a double.
    Date,
    Time,
    Timestamp,
    /// A whole number, in 32 bits.
    Short,
    /// A timestamp, as a double that counts days.
    Days,
    /// `CCYYMMDD`.
    DateText,
    /// Clipper's: the number as text, filled with zeros. The digits of a negative one are mirrored to below `0`.
    Digits {
        length: usize,
        decimals: u16,
    },
    /// The number times 10^`decimals`, in 64 bits.
    Integer {
        decimals: u16,
    },
    /// A sign, then the number times 10^`decimals` in `digits` nibbles.
    Packed {
        digits: usize,
        decimals: u16,
    },
}

#[derive(Clone, Copy, PartialEq)]
pub enum Fold {
    None,
    Lower,
    Upper,
}

const SIGN_BIT: u64 = 1 << 63;

impl Form {
    /// The form of a numeric field that does not take the double form.
    pub fn exact(field: &Field) -> Option<Self> {
        match field.kind {
            FieldType::LongInt | FieldType::RowVersion => Some(Self::Integer { decimals: 0 }),
            FieldType::Money => Some(Self::Integer { decimals: 4 }),
            FieldType::Numeric => {
                let digits = field.size.saturating_sub(if field.decimals > 0 { 2 } else { 1 });
                Some(Self::Packed { digits, decimals: field.decimals })
            }
            _ => None,
        }
    }

    /// `None` for text and binary data, whose length is their own.
    pub fn length(self) -> Option<usize> {
        match self {
            Self::Text(_) | Self::Binary => None,
            Self::Logical => Some(1),
            Self::Time | Self::Short => Some(4),
            Self::Days | Self::DateText => Some(8),
            Self::Digits { length, .. } => Some(length),
            Self::Double | Self::Date | Self::Timestamp | Self::Integer { .. } => Some(8),
            Self::Packed { digits, .. } => Some((digits + 1).div_ceil(2)),
        }
    }

    /// Fills `out`, which is zeroed and has the segment's length. False if a number does not fit.
    #[must_use]
    pub fn write(self, datum: &Datum, out: &mut [u8]) -> bool {
        match self {
            _ if datum.is_null() => {}
            Self::Text(_) | Self::Binary => {
                let length = datum.bytes().len().min(out.len());
                out[..length].copy_from_slice(&datum.bytes()[..length]);
                if let Self::Text(fold) = self {
                    out[length..].fill(b' ');
                    match fold {
                        Fold::None => {}
                        Fold::Lower => out.make_ascii_lowercase(),
                        Fold::Upper => out.make_ascii_uppercase(),
                    }
                }
            }
            Self::Logical => out.fill(if datum.truth() == Some(true) { b'T' } else { b'F' }),
            Self::Double | Self::Date => {
                // Adding zero turns -0 into 0.
                let bits = (datum.number() + 0.0).to_bits();
                out.copy_from_slice(&if bits & SIGN_BIT == 0 { bits | SIGN_BIT } else { !bits }.to_be_bytes());
            }
            Self::Days => {
                let days = f64::from(datum.day()) + f64::from(datum.time_ms()) / f64::from(date::DAY_MS);
                return Self::Double.write(&Datum::Number(days), out);
            }
            Self::DateText => match date::from_julian(datum.day()).filter(|(year, ..)| (0..=9999).contains(year)) {
                Some((year, month, day)) => out.copy_from_slice(format!("{year:04}{month:02}{day:02}").as_bytes()),
                None => out.fill(b' '),
            },
            Self::Time => out.copy_from_slice(&datum.time_ms().wrapping_add(1).to_be_bytes()),
            Self::Timestamp => {
                out[..4].copy_from_slice(&datum.day().to_be_bytes());
                return Self::Time.write(datum, &mut out[4..]);
            }
            Self::Integer { .. } | Self::Packed { .. } | Self::Short | Self::Digits { .. } => {
                return self.write_digits(datum.number().to_string().as_bytes(), out);
            }
        }
        true
    }

    /// Like `write`, for an exact form and a number in decimal notation.
    #[must_use]
    pub fn write_digits(self, number: &[u8], out: &mut [u8]) -> bool {
        match self {
            Self::Integer { decimals } => scaled(number, decimals)
                .and_then(|units| i64::try_from(units).ok())
                .filter(|&units| units != i64::MIN)
                .map(|units| write_integer(units, out))
                .is_some(),
            Self::Short => scaled(number, 0)
                .and_then(|units| i32::try_from(units).ok())
                .map(|units| out.copy_from_slice(&(units ^ i32::MIN).to_be_bytes()))
                .is_some(),
            Self::Digits { decimals, .. } => {
                scaled(number, decimals).is_some_and(|units| write_text(units, decimals, out))
            }
            Self::Packed { digits, decimals } => {
                scaled(number, decimals).is_some_and(|units| write_packed(units, digits, out))
            }
            _ => false,
        }
    }
}

pub fn write_integer(units: i64, out: &mut [u8]) {
    out.copy_from_slice(&(units.cast_unsigned() ^ SIGN_BIT).to_be_bytes());
}

/// A negative number needs a place for its sign, though it is not written.
fn write_text(units: i128, decimals: u16, out: &mut [u8]) -> bool {
    let point = out.len().checked_sub(usize::from(decimals) + 1).filter(|_| decimals > 0);
    let mut rest = units.unsigned_abs();
    for (position, byte) in out.iter_mut().enumerate().rev() {
        if point == Some(position) {
            *byte = b'.';
            continue;
        }
        let digit = (rest % 10) as u8;
        *byte = if units < 0 { b',' - digit } else { b'0' + digit };
        rest /= 10;
    }
    rest == 0 && (units >= 0 || out[0] == b',')
}

fn write_packed(units: i128, digits: usize, out: &mut [u8]) -> bool {
    let mut put =
        |position: usize, nibble: u8| out[position / 2] |= nibble << if position.is_multiple_of(2) { 4 } else { 0 };
    let mut rest = units.unsigned_abs();
    put(0, if units < 0 { 4 } else { 8 });
    for position in (1..=digits).rev() {
        let digit = (rest % 10) as u8;
        put(position, if units < 0 { 9 - digit } else { digit });
        rest /= 10;
    }
    if digits.is_multiple_of(2) {
        put(digits + 1, 0xF);
    }
    rest == 0
}

/// `number` times 10^`decimals`, with halves rounded away from zero. `None` if it is no number, or too large.
fn scaled(number: &[u8], decimals: u16) -> Option<i128> {
    let (sign, unsigned) = match number.trim_ascii() {
        [b'-', rest @ ..] => (-1, rest),
        [b'+', rest @ ..] | rest => (1, rest),
    };
    let mut parts = unsigned.splitn(2, |&byte| byte == b'.');
    let (whole, fraction) = (parts.next()?, parts.next().unwrap_or_default());
    if whole.len() + fraction.len() == 0 || !whole.iter().chain(fraction).all(u8::is_ascii_digit) {
        return None;
    }
    let kept = whole.iter().chain(fraction.iter().chain(std::iter::repeat(&b'0')).take(decimals.into()));
    let units =
        kept.copied().try_fold(0i128, |units, digit| units.checked_mul(10)?.checked_add((digit - b'0').into()))?;
    let rounds_up = fraction.get(usize::from(decimals)).is_some_and(|&digit| digit >= b'5');
    Some(sign * units.checked_add(rounds_up.into())?)
}
