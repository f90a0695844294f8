//! Functions of numbers, and between numbers and text.

use super::text::change;
use super::{Function, NUMBER, Prepare, TEXT, check_text_length, gives, text_of_length};
use crate::codes::DEUCE_KEY_ARGUMENT_COUNT;
use crate::error::Result;
use crate::expr::TEXT_LIMIT;
use crate::expr::datum::Datum;
use crate::expr::operators::{common_kind, finite};
use crate::expr::tree::{Builder, Kind, Node, Shape};
use crate::fail;
use crate::value::FieldType;

/// `STR` rounds the double as it is, so 1.555 gives 1.55. `ROUND` takes it for the decimal it stands for: 1.56.
const PRINTED_DIGITS: i32 = 17;
const TRUSTED_DIGITS: i32 = 15;
/// No double has a digit further from the point.
const DECIMALS_LIMIT: i32 = 400;
const USUAL_LENGTH: usize = 10;
/// `DESCEND` of a date counts the days up to this one, as in Clipper.
const DESCENDING_DAY: i64 = 5_231_808;

const ORDERED: &[Kind] = &[Kind::Number, Kind::Date];

pub static ALL: &[Function] = &[
    Function::new("ABS", &[NUMBER], gives::NUMBER, |number| finite(number[0].number().abs())),
    Function::new("CEILING", &[NUMBER], gives::NUMBER, |number| finite(number[0].number().ceil())),
    Function::new("FLOOR", &[NUMBER], gives::NUMBER, |number| finite(number[0].number().floor())),
    Function::new("SIGN", &[NUMBER], gives::NUMBER, sign),
    Function::new("ROUND", &[NUMBER, NUMBER], gives::NUMBER, round),
    Function::new("MAX", &[ORDERED, ORDERED], EITHER, |pair| pick(pair, pair[1].number() > pair[0].number())),
    Function::new("MIN", &[ORDERED, ORDERED], EITHER, |pair| pick(pair, pair[1].number() < pair[0].number())),
    Function::new("STR", &[NUMBER, NUMBER, NUMBER], PRINTED, |arguments| print(arguments, b' ')).requiring(1),
    Function::new("STRZERO", &[NUMBER, NUMBER, NUMBER], PRINTED, |arguments| print(arguments, b'0')).requiring(1),
    Function::new("VAL", &[TEXT], gives::NUMBER, leading_number),
    Function::new("DESCEND", &[&[Kind::Text, Kind::Number, Kind::Date, Kind::Logical]], DESCENDING, descend),
];

const EITHER: Prepare = |_, pair| Ok(Shape::of(common_kind(pair, "compare")?));

const DESCENDING: Prepare =
    |_, value| Ok(if value[0].shape.kind == Kind::Date { Shape::of(Kind::Number) } else { value[0].shape });

const PRINTED: Prepare = |builder, arguments| {
    if let [number] = arguments.as_slice() {
        let (length, decimals) = natural_format(builder, number)?;
        arguments.extend([Node::whole(length as i64), Node::whole(decimals.into())]);
    }
    Ok(text_of_length(arguments[1].constant().map(printed_length)))
};

/// The length and decimals of `STR(number)`.
fn natural_format(builder: &Builder, number: &Node) -> Result<(usize, u16)> {
    let field = number.field().map(|index| &builder.layout.fields[index]);
    Ok(match (field.map(|field| (field.kind, field.size, field.decimals)), number.called(), number.constant()) {
        (Some((FieldType::Numeric, size, decimals)), ..) => (size, decimals),
        (Some((FieldType::ShortInt, ..)), ..) => (6, 0),
        (Some((FieldType::Integer | FieldType::AutoInc, ..)), ..) if builder.layout.format.is_dbf() => {
            (USUAL_LENGTH, 0)
        }
        (Some((FieldType::Integer | FieldType::AutoInc, ..)), ..) => (11, 0),
        (Some((FieldType::LongInt | FieldType::RowVersion, ..)), ..) => (20, 0),
        (Some((FieldType::Money, ..)), ..) => (21, 4),
        (Some((_, _, decimals @ 1..)), ..) => ((21 + usize::from(decimals)).min(32), decimals),
        (_, Some("MONTH" | "DAY"), _) => (3, 0),
        (_, Some("YEAR"), _) => (5, 0),
        (.., Some(Datum::Whole(-999_999_999..=999_999_999))) => (USUAL_LENGTH, 0),
        _ => fail!(DEUCE_KEY_ARGUMENT_COUNT, "this number has no usual length as text: give STR() a length"),
    })
}

fn printed_length(length: &Datum) -> usize {
    if length.count() == 0 { USUAL_LENGTH } else { length.count() }
}

fn print<'a>(arguments: &[Datum], fill: u8) -> Result<Datum<'a>> {
    let length = check_text_length(printed_length(&arguments[1]))?;
    let decimals = arguments.get(2).map_or(0, Datum::count);
    let printed = fixed_point(arguments[0].number(), decimals.min(length));
    let Some((is_negative, digits)) = printed.filter(|(sign, digits)| usize::from(*sign) + digits.len() <= length)
    else {
        return Ok(Datum::owned(vec![b'*'; length]));
    };
    let mut text = vec![fill; length - digits.len()];
    if is_negative {
        let position = if fill == b'0' { 0 } else { text.len() - 1 };
        text[position] = b'-';
    }
    text.extend(digits.bytes());
    Ok(Datum::owned(text))
}

/// Whether `number` is negative once rounded, and its digits with `decimals` of them after a point.
pub fn fixed_point(number: f64, decimals: usize) -> Option<(bool, String)> {
    let places = decimals.min(TEXT_LIMIT) as i32;
    let (mantissa, exponent) = round_digits(number, PRINTED_DIGITS, places)?;
    let zeros = if mantissa == 0 { 0 } else { (exponent + places) as usize };
    let mut digits = mantissa.to_string() + &"0".repeat(zeros);
    if decimals > 0 {
        digits.insert_str(0, &"0".repeat((decimals + 1).saturating_sub(digits.len())));
        digits.insert(digits.len() - decimals, '.');
    }
    Some((number < 0.0 && mantissa != 0, digits))
}

/// The size of `number` as a mantissa and a power of ten: first cut to `significant` digits, then rounded to
/// `decimals` places with halves going up. `None` if it is not finite.
fn round_digits(number: f64, significant: i32, decimals: i32) -> Option<(u64, i32)> {
    let scientific = format!("{:.*e}", significant as usize - 1, number.abs());
    let (digits, exponent) = scientific.split_once('e')?;
    let mantissa: u64 = digits.replace('.', "").parse().ok()?;
    let exponent = exponent.parse::<i32>().ok()? - (significant - 1);
    let Ok(dropped) = u32::try_from(-decimals - exponent) else { return Some((mantissa, exponent)) };
    Some((10u64.checked_pow(dropped).map_or(0, |unit| (mantissa + unit / 2) / unit), -decimals))
}

fn round<'a>(arguments: &mut [Datum<'a>]) -> Result<Datum<'a>> {
    let number = arguments[0].number();
    let decimals = arguments[1].whole().clamp((-DECIMALS_LIMIT).into(), DECIMALS_LIMIT.into()) as i32;
    let scaled = number * 10f64.powi(decimals);
    if scaled.abs() >= 10f64.powi(TRUSTED_DIGITS) {
        // The place to round at lies beyond the digits that can be trusted.
        return finite(if decimals == 0 { number.round() } else { number });
    }
    let rounded = round_digits(number, TRUSTED_DIGITS, decimals)
        .and_then(|(mantissa, exponent)| format!("{mantissa}e{exponent}").parse::<f64>().ok());
    finite(rounded.map_or(number, |size| size.copysign(number)))
}

fn sign<'a>(number: &mut [Datum<'a>]) -> Result<Datum<'a>> {
    let number = number[0].number();
    Ok(Datum::Whole(i64::from(number > 0.0) - i64::from(number < 0.0)))
}

fn pick<'a>(pair: &[Datum<'a>], is_second: bool) -> Result<Datum<'a>> {
    Ok(pair[usize::from(is_second)].clone())
}

fn leading_number<'a>(text: &mut [Datum<'a>]) -> Result<Datum<'a>> {
    let text = text[0].bytes().trim_ascii_start();
    let digits_end = |start: usize| start + text[start..].iter().take_while(|byte| byte.is_ascii_digit()).count();
    let mut end = digits_end(matches!(text.first(), Some(b'+' | b'-')).into());
    if text.get(end) == Some(&b'.') {
        end = digits_end(end + 1);
    }
    finite(str::from_utf8(&text[..end]).ok().and_then(|number| number.parse().ok()).unwrap_or(0.0))
}

fn descend<'a>(value: &mut [Datum<'a>]) -> Result<Datum<'a>> {
    match value[0] {
        Datum::Bytes(_) => change(&mut value[0], |text| text.iter_mut().for_each(|byte| *byte = byte.wrapping_neg())),
        Datum::Logical(truth) => Ok(Datum::Logical(!truth)),
        Datum::Date(day) => Ok(Datum::Whole(DESCENDING_DAY - i64::from(day))),
        _ => finite(-value[0].number()),
    }
}
