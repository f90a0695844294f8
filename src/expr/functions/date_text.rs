//! Between text and dates or times. Text that is no date gives the empty date.

use super::date::{clock, time_ms};
use super::{DATE, Function, NUMBER, Prepare, TEXT, gives};
use crate::codes::{DEUCE_KEY_UNKNOWN_FUNCTION, DEUCE_KEY_WRONG_OPERAND};
use crate::error::Result;
use crate::expr::datum::Datum;
use crate::expr::tree::{Builder, Kind, Node, Shape};
use crate::fail;
use crate::value::date::{from_julian, to_julian};

const SORTABLE: &str = "YYYYMMDD";
/// The only function of `SYS` that the vendor has: the Julian day.
const SYS_JULIAN_DAY: i64 = 11;

pub static ALL: &[Function] = &[
    Function::new("DTOS", &[DATE], gives::text::<8>(), |date| Ok(Datum::owned(print(&date[0], SORTABLE.as_bytes())))),
    Function::new("DTOC", &[DATE, NUMBER], PRINTED, |pair| Ok(Datum::owned(print(&pair[0], pair[1].bytes()))))
        .requiring(1),
    Function::new("TTOC", &[&[Kind::Timestamp], NUMBER], PRINTED_STAMP, print_timestamp),
    Function::new("SYS", &[NUMBER, DATE], JULIAN, |pair| Ok(Datum::owned(pair[1].day().to_string()))),
    Function::new("STOD", &[TEXT], gives::DATE, |text| Ok(Datum::Date(sortable_day(text[0].bytes()).unwrap_or(0)))),
    Function::new("STOTS", &[TEXT], gives::TIMESTAMP, |text| timestamp(text[0].bytes(), sortable_day)),
    Function::new("CTOT", &[TEXT], gives::TIME, |text| Ok(Datum::Time(time(text[0].bytes())))),
    Function::new(
        "CTOD",
        &[TEXT],
        |builder, arguments| add_settings(builder, "CTOD", arguments, Kind::Date),
        |arguments| Ok(Datum::Date(formatted_day(arguments[0].bytes(), &arguments[1..]).unwrap_or(0))),
    ),
    Function::new(
        "CTOTS",
        &[TEXT],
        |builder, arguments| add_settings(builder, "CTOTS", arguments, Kind::Timestamp),
        |arguments| timestamp(arguments[0].bytes(), |date| formatted_day(date, &arguments[1..])),
    ),
];

/// Makes the operands: date, format.
const PRINTED: Prepare = |builder, arguments| {
    let format = match arguments.get(1).map(|style| style.constant().map(Datum::whole)) {
        Some(Some(1)) => builder.text(SORTABLE),
        Some(_) => fail!(DEUCE_KEY_WRONG_OPERAND, "the second argument of DTOC() can only be 1"),
        None => date_format(builder, "DTOC")?,
    };
    let shape = Shape::text(format.shape.width);
    arguments.truncate(1);
    arguments.push(format);
    Ok(shape)
};

const PRINTED_STAMP: Prepare = |_, arguments| match arguments[1].constant().map(Datum::whole) {
    Some(1) => Ok(Shape::text(14)),
    Some(2) => Ok(Shape::text(6)),
    Some(3) => Ok(Shape::text(19)),
    _ => fail!(DEUCE_KEY_WRONG_OPERAND, "the second argument of TTOC() must be 1, 2 or 3"),
};

const JULIAN: Prepare = |_, arguments| match arguments[0].constant().map(Datum::whole) {
    Some(SYS_JULIAN_DAY) => Ok(Shape::text(7).varying()),
    _ => fail!(DEUCE_KEY_WRONG_OPERAND, "the first argument of SYS() can only be {SYS_JULIAN_DAY}"),
};

/// The program's date format, as a text of `Y`, `M`, `D` and separators.
fn date_format(builder: &Builder, function: &str) -> Result<Node> {
    match &builder.dialect.date_format {
        Some(format) => Ok(builder.text(&format.to_ascii_uppercase().replace('C', "Y"))),
        None => fail!(
            DEUCE_KEY_UNKNOWN_FUNCTION,
            "{function}() is refused, because it depends on a program's date format: use STOD(), STOTS() or DTOS()"
        ),
    }
}

fn add_settings(builder: &Builder, function: &str, arguments: &mut Vec<Node>, result: Kind) -> Result<Shape> {
    arguments.extend([date_format(builder, function)?, Node::whole(builder.dialect.epoch.into())]);
    Ok(Shape::of(result))
}

/// The empty date has spaces for digits.
fn print(date: &Datum, format: &[u8]) -> Vec<u8> {
    let mut parts = from_julian(date.day()).map(|(year, month, day)| [year.unsigned_abs(), month, day]);
    let mut text = format.to_vec();
    for byte in text.iter_mut().rev() {
        let Some(index) = b"YMD".iter().position(|letter| letter == byte) else { continue };
        *byte = parts.as_mut().map_or(b' ', |parts| {
            let digit = (parts[index] % 10) as u8;
            parts[index] /= 10;
            b'0' + digit
        });
    }
    text
}

fn print_timestamp<'a>(arguments: &mut [Datum<'a>]) -> Result<Datum<'a>> {
    let [hour, minute, second, _] = clock(&arguments[0]);
    let (date_format, separator) = match arguments[1].whole() {
        1 => (SORTABLE, ""),
        2 => ("", ""),
        _ => ("YYYY-MM-DDT", ":"),
    };
    let mut text = print(&arguments[0], date_format.as_bytes());
    text.extend(format!("{hour:02}{separator}{minute:02}{separator}{second:02}").bytes());
    Ok(Datum::owned(text))
}

fn number(digits: &[u8]) -> Option<u32> {
    digits.iter().try_fold(0u32, |sum, &digit| sum.checked_mul(10)?.checked_add(char::from(digit).to_digit(10)?))
}

fn digit_runs(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    text.split(|byte| !byte.is_ascii_digit()).filter(|run| !run.is_empty())
}

fn sortable_day(text: &[u8]) -> Option<i32> {
    let digits = number(text.get(..8)?)?;
    to_julian((digits / 10_000).cast_signed(), digits / 100 % 100, digits % 100)
}

/// `settings` are the format and the epoch.
fn formatted_day(text: &[u8], settings: &[Datum]) -> Option<i32> {
    let (mut year, mut month, mut day) = (0, 0, 0);
    let mut rest = text;
    for letters in settings[0].bytes().chunk_by(u8::eq).filter(|letters| b"YMD".contains(&letters[0])) {
        rest = &rest[rest.iter().position(u8::is_ascii_digit)?..];
        // A year may have its century even where the format has none, if something sets it apart.
        let run = digit_runs(rest).next()?.len();
        let length =
            if letters[0] == b'Y' && run == 4 && !is_packed(&settings[0]) { 4 } else { run.min(letters.len()) };
        let value = number(rest.split_off(..length)?)?;
        match letters[0] {
            b'Y' if length <= 2 => {
                year = settings[1].whole() + (i64::from(value) - settings[1].whole()).rem_euclid(100)
            }
            b'Y' => year = value.into(),
            b'M' => month = value,
            _ => day = value,
        }
    }
    to_julian(year.try_into().ok()?, month, day)
}

/// Whether a date format has no separators.
fn is_packed(format: &Datum) -> bool {
    format.bytes().iter().all(|letter| b"YMD".contains(letter))
}

/// Up to four numbers between any separators. As the vendor has it, `.7` is 7 milliseconds and `25:00` is a time.
fn time(text: &[u8]) -> u32 {
    let mut parts = [0; 4];
    for (part, run) in parts.iter_mut().zip(digit_runs(text)) {
        *part = number(run).unwrap_or(u32::MAX).min(u16::MAX.into());
    }
    let has = |mark: &[u8]| text.windows(2).any(|pair| pair.eq_ignore_ascii_case(mark));
    match parts[0] {
        12 if has(b"am") => parts[0] = 0,
        1..12 if has(b"pm") => parts[0] += 12,
        _ => {}
    }
    time_ms(parts)
}

fn timestamp<'a>(text: &[u8], day: impl Fn(&[u8]) -> Option<i32>) -> Result<Datum<'a>> {
    let (date, rest) = text.split_at(text.iter().position(|&byte| byte == b' ').unwrap_or(text.len()));
    Ok(Datum::Timestamp(day(date).unwrap_or(0), time(rest)))
}
