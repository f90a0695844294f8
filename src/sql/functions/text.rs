//! Functions that measure, cut and change text. Lengths and positions are in UTF-16 units, and positions count from 1.

use super::call::Wants::{Keyword, Text, Unpadded, Whole};
use super::{Argument, Call, Definition, Gives, gives};
use crate::error::Result;
use crate::fail;
use crate::sql::types::codes::{SQL_TEXT_TOO_LONG, SQL_WRONG_ARGUMENT};
use crate::sql::types::{Arithmetic, BinaryOperator, PARAMETER_LENGTH, SqlType, VALUE_LIMIT, length_of, split};
use crate::value::Value;

pub static ALL: &[Definition] = &[
    Definition::new("LEN", &[Text], gives::INTEGER, |call| size(length_of(call.text(0)))),
    Definition::new("LENGTH", &[Unpadded], gives::INTEGER, |call| size(length_of(call.text(0).trim_end_matches(' ')))),
    Definition::new("CHAR_LENGTH CHARACTER_LENGTH", &[Text, Keyword], MEASURED, measure).requiring(1),
    Definition::new("OCTET_LENGTH", &[Text], gives::INTEGER, |call| size(octets(call))),
    Definition::new("BIT_LENGTH", &[Text], gives::INTEGER, |call| size(octets(call) * 8)),
    Definition::new("UPPER UCASE", &[Unpadded], SAME, |call| recase(call, char::to_uppercase)),
    Definition::new("LOWER LCASE", &[Unpadded], SAME, |call| recase(call, char::to_lowercase)),
    Definition::new("REVERSE", &[Text], SAME, |call| Ok(Value::Text(call.text(0).chars().rev().collect()))),
    Definition::new("LTRIM", &[Text], SHORTER, |call| text(call.text(0).trim_start_matches(' '))),
    Definition::new("RTRIM", &[Unpadded], SHORTER, |call| text(call.text(0).trim_end_matches(' '))),
    Definition::new("ALLTRIM", &[Unpadded], SHORTER, |call| text(call.text(0).trim_matches(' '))),
    Definition::new("TRIM", &[Text, Keyword, Text], SHORTER, trim).requiring(1),
    Definition::new("LEFT", &[Text, Whole], PART, |call| text(split(call.text(0), call.count(1)).0)),
    Definition::new("RIGHT", &[Text, Whole], END, right),
    Definition::new("SUBSTRING", &[Text, Whole, Whole], MIDDLE, substring).requiring(2),
    Definition::new("CONCAT", &[Text, Text], JOINED, |call| join(&[call.text(0), call.text(1)])),
    Definition::new("INSERT", &[Text, Whole, Whole, Text], INSERTED, insert),
    Definition::new("SPACE", &[Whole], SPACES, |call| repeat(" ", call.whole(0))),
    Definition::new("REPEAT", &[Text, Whole], REPEATED, |call| repeat(call.text(0), call.whole(1))),
];

const SAME: Gives = |arguments| Ok(arguments[0].of);
const SHORTER: Gives = |arguments| Ok(arguments[0].of.varying());
const PART: Gives = |arguments| Ok(part(arguments[0].of, arguments.get(1)));
/// A negative count asks for the whole text.
const END: Gives = |arguments| Ok(part(arguments[0].of, arguments.get(1).filter(|count| count.count() != Some(0))));
const MIDDLE: Gives = |arguments| Ok(part(arguments[0].of, arguments.get(2)));
const JOINED: Gives = |pair| Ok(Arithmetic::new(BinaryOperator::Add, &known(pair[0].of), &known(pair[1].of))?.result);

const MEASURED: Gives = |arguments| match arguments.get(1).map(Argument::keyword).as_deref() {
    None | Some("CHARACTERS" | "OCTETS" | "CODE_POINTS") => Ok(SqlType::INTEGER),
    Some(_) => fail!(SQL_WRONG_ARGUMENT, "the unit is CHARACTERS, OCTETS or CODE_POINTS"),
};

const INSERTED: Gives = |arguments| {
    let (whole, new) = (arguments[0].of, arguments[3].of);
    Ok(whole.joined(new, whole.longest() + new.longest()).varying())
};

const SPACES: Gives = |count| Ok(repeated(SqlType::character(1), &count[0]));
const REPEATED: Gives = |arguments| Ok(repeated(arguments[0].of, &arguments[1]));

/// The literal NULL as a text.
fn known(of: SqlType) -> SqlType {
    if of == SqlType::NULL { SqlType::character(1) } else { of }
}

fn part(whole: SqlType, count: Option<&Argument>) -> SqlType {
    match count.and_then(Argument::count) {
        Some(count) => whole.with_length(count.min(whole.longest())),
        None => whole.varying(),
    }
}

fn repeated(once: SqlType, count: &Argument) -> SqlType {
    match count.count() {
        Some(count) => once.with_length(once.longest().saturating_mul(count)),
        None => once.varying().with_length(once.longest().max(PARAMETER_LENGTH)),
    }
}

pub fn size(size: usize) -> Result<Value> {
    Ok(Value::Integer(size as i64))
}

fn text(text: &str) -> Result<Value> {
    Ok(Value::Text(text.to_owned()))
}

pub fn check_length(length: usize) -> Result<()> {
    if length > VALUE_LIMIT {
        fail!(SQL_TEXT_TOO_LONG, "the result would be longer than {VALUE_LIMIT} bytes");
    }
    Ok(())
}

fn join(parts: &[&str]) -> Result<Value> {
    check_length(parts.iter().map(|part| part.len()).sum())?;
    Ok(Value::Text(parts.concat()))
}

fn octets(call: &Call) -> usize {
    length_of(call.text(0)) * if call.of(0).is_unicode() { 2 } else { 1 }
}

fn measure(call: &mut Call) -> Result<Value> {
    size(match &*call.text(1).to_ascii_uppercase() {
        "OCTETS" => octets(call),
        "CODE_POINTS" => call.text(0).chars().count(),
        _ => length_of(call.text(0)),
    })
}

/// A letter stays as it is if its other case is several letters, or one that its code page lacks.
fn recase<Letters: ExactSizeIterator<Item = char>>(call: &Call, other_case: fn(char) -> Letters) -> Result<Value> {
    let (of, code_page) = (call.of(0), call.of(0).code_page(call.environment.formats()));
    let fits = |letter: &char| of.is_unicode() || code_page.encode(letter.encode_utf8(&mut [0; 4])).is_ok();
    let changed = call.text(0).chars().map(|letter| {
        let mut letters = other_case(letter);
        letters.next().filter(|it| letters.len() == 0 && (it.is_ascii() || fits(it))).unwrap_or(letter)
    });
    Ok(Value::Text(changed.collect()))
}

fn trim(call: &mut Call) -> Result<Value> {
    let (mut rest, side) = (call.text(0), call.text(1));
    let unwanted = if call.values.len() > 2 { call.text(2) } else { " " };
    if !side.eq_ignore_ascii_case("TRAILING") {
        rest = rest.trim_start_matches(unwanted);
    }
    if !side.eq_ignore_ascii_case("LEADING") {
        rest = rest.trim_end_matches(unwanted);
    }
    text(rest)
}

fn right(call: &mut Call) -> Result<Value> {
    let count = if call.whole(1) < Some(0) { usize::MAX } else { call.count(1) };
    text(split(call.text(0), length_of(call.text(0)).saturating_sub(count)).1)
}

/// The text before and from the position that the second argument gives.
fn split_at_start<'c>(call: &'c Call) -> Result<(&'c str, &'c str)> {
    match call.count(1).checked_sub(1) {
        Some(before) => Ok(split(call.text(0), before)),
        None => fail!(SQL_WRONG_ARGUMENT, "the start is {}, and positions count from 1", call.values[1]),
    }
}

fn substring(call: &mut Call) -> Result<Value> {
    let count = if call.values.len() > 2 { call.count(2) } else { usize::MAX };
    text(split(split_at_start(call)?.1, count).0)
}

fn insert(call: &mut Call) -> Result<Value> {
    let (before, rest) = split_at_start(call)?;
    join(&[before, call.text(3), split(rest, call.count(2)).1])
}

fn repeat(once: &str, count: Option<i64>) -> Result<Value> {
    let Some(count @ 0..) = count else { fail!(SQL_WRONG_ARGUMENT, "the count is negative") };
    let count = usize::try_from(count).unwrap_or(usize::MAX);
    check_length(once.len().saturating_mul(count))?;
    Ok(Value::Text(once.repeat(count)))
}
