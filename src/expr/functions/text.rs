//! Functions that cut, pad and search text. Positions count from 1.

use std::borrow::Cow;
use std::ops::Range;

use super::{Function, NUMBER, Prepare, TEXT, check_text_length, constant_count, gives, text_of_length};
use crate::error::Result;
use crate::expr::datum::{Datum, without_trailing_spaces};
use crate::expr::evaluate::occurrences;
use crate::expr::tree::{Builder, Case, Kind, Node, Shape};
use crate::format::TableFormat;

const ANY_TEXT: &[Kind] = &[Kind::Text, Kind::Unicode];
const PADDING: &[&[Kind]] = &[&[Kind::Text, Kind::Number, Kind::Date], NUMBER, TEXT];

pub static ALL: &[Function] = &[
    Function::new("UPPER", &[TEXT], UPPER, |text| recase(text, <[u8]>::make_ascii_uppercase)),
    Function::new("LOWER", &[TEXT], LOWER, |text| recase(text, <[u8]>::make_ascii_lowercase)),
    Function::new("REVERSE", &[TEXT], SAME, |text| change(&mut text[0], <[u8]>::reverse)),
    Function::new("TRIM", &[ANY_TEXT], SHORTER, |text| trim(&mut text[0], false, true)),
    Function::new("RTRIM", &[ANY_TEXT], SHORTER, |text| trim(&mut text[0], false, true)),
    Function::new("LTRIM", &[ANY_TEXT], SHORTER, |text| trim(&mut text[0], true, false)),
    Function::new("ALLTRIM", &[ANY_TEXT], SHORTER, |text| trim(&mut text[0], true, true)),
    Function::new("LEFT", &[TEXT, NUMBER], LEFT, |arguments| cut(arguments, left)),
    Function::new("RIGHT", &[TEXT, NUMBER], RIGHT, |arguments| cut(arguments, right)),
    Function::new("SUBSTR", &[TEXT, NUMBER, NUMBER], MIDDLE, |arguments| cut(arguments, middle)).requiring(2),
    Function::new("PAD", PADDING, PADDED, |arguments| pad(arguments, |_| 0)).requiring(2),
    Function::new("PADR", PADDING, PADDED, |arguments| pad(arguments, |_| 0)).requiring(2),
    Function::new("PADL", PADDING, PADDED, |arguments| pad(arguments, |room| room)).requiring(2),
    Function::new("PADC", PADDING, PADDED, |arguments| pad(arguments, |room| room / 2)).requiring(2),
    Function::new("SPACE", &[NUMBER], SPACES, |count| repeat(b" ", &count[0])),
    Function::new("REPEAT", &[TEXT, NUMBER], REPEATED, |arguments| repeat(arguments[0].bytes(), &arguments[1])),
    Function::new("LEN", &[TEXT], gives::NUMBER, |text| size(text[0].bytes().len())),
    Function::new("LENGTH", &[TEXT], gives::NUMBER, |text| size(without_trailing_spaces(text[0].bytes()).len())),
    Function::new("AT", &[TEXT, TEXT, NUMBER], SEARCH, first_position).requiring(2),
    Function::new("RAT", &[TEXT, TEXT], SEARCH, last_position),
];

const SAME: Prepare = |_, arguments| Ok(arguments[0].shape);
const UPPER: Prepare = |builder, arguments| Ok(with_national_letters(builder, arguments, true));
const LOWER: Prepare = |builder, arguments| Ok(with_national_letters(builder, arguments, false));
const SHORTER: Prepare = |_, arguments| Ok(arguments[0].shape.varying());
const LEFT: Prepare = |_, arguments| Ok(part_shape(arguments, left));
const RIGHT: Prepare = |_, arguments| Ok(part_shape(arguments, right));
const MIDDLE: Prepare = |_, arguments| Ok(part_shape(arguments, middle));
const SPACES: Prepare = |_, arguments| Ok(text_of_length(constant_count(&arguments[0])));

const REPEATED: Prepare = |_, arguments| {
    let once = arguments[0].shape;
    let shape = text_of_length(constant_count(&arguments[1]).map(|count| count.saturating_mul(once.width)));
    Ok(Shape { varies: shape.varies || once.varies, case: once.case, ..shape })
};

const PADDED: Prepare = |builder, arguments| {
    match arguments[0].shape.kind {
        Kind::Date => builder.wrap_first("DTOC", arguments)?,
        Kind::Number => {
            builder.wrap_first("STR", arguments)?;
            builder.wrap_first("LTRIM", arguments)?;
        }
        _ => {}
    }
    Ok(Shape { case: arguments[0].shape.case, ..text_of_length(constant_count(&arguments[1])) })
};

/// Makes the operands: part, text, whether to ignore case, and perhaps a start.
const SEARCH: Prepare = |_, arguments| {
    let ignores_case = Case::common(&*arguments)?.is_ignored;
    arguments.insert(2, Node::logical(ignores_case));
    Ok(Shape::of(Kind::Number))
};

/// Visual FoxPro gives a case to every letter of the code page. A second operand lists what becomes of the upper half.
fn with_national_letters(builder: &Builder, arguments: &mut Vec<Node>, is_upper: bool) -> Shape {
    if builder.layout.format == TableFormat::Vfp {
        let table = (0x80..=0xFF).map(|byte| builder.layout.code_page.recased(byte, is_upper));
        arguments.push(Node::literal(Datum::owned(table.collect::<Vec<_>>()), Kind::Binary));
    }
    arguments[0].shape
}

fn recase<'a>(arguments: &mut [Datum<'a>], edit: fn(&mut [u8])) -> Result<Datum<'a>> {
    let mut text = arguments[0].take_bytes().into_owned();
    edit(&mut text);
    if let Some(table) = arguments.get(1) {
        text.iter_mut()
            .filter(|byte| !byte.is_ascii())
            .for_each(|byte| *byte = table.bytes()[usize::from(*byte - 0x80)]);
    }
    Ok(Datum::owned(text))
}

/// Finds a part of a text from its length and the arguments after it.
type Part = fn(usize, &[Datum]) -> Range<usize>;

fn left(length: usize, count: &[Datum]) -> Range<usize> {
    0..count[0].count().min(length)
}

fn right(length: usize, count: &[Datum]) -> Range<usize> {
    if count[0].whole() < 0 { 0..length } else { length.saturating_sub(count[0].count())..length }
}

fn middle(length: usize, bounds: &[Datum]) -> Range<usize> {
    let start = match bounds[0].whole() {
        from_end @ ..0 => length.saturating_sub(Datum::Whole(from_end.saturating_neg()).count()),
        _ => bounds[0].count().saturating_sub(1).min(length),
    };
    start..bounds.get(1).map_or(length, |count| start.saturating_add(count.count()).min(length))
}

fn part_shape(arguments: &[Node], part: Part) -> Shape {
    let whole = arguments[0].shape;
    match arguments[1..].iter().map(|bound| bound.constant().cloned()).collect::<Option<Vec<_>>>() {
        Some(bounds) => Shape { width: part(whole.width, &bounds).len(), ..whole },
        None => {
            let count = arguments.get(2).and_then(constant_count).unwrap_or(whole.width);
            Shape { width: count.min(whole.width), ..whole.varying() }
        }
    }
}

fn cut<'a>(arguments: &mut [Datum<'a>], part: Part) -> Result<Datum<'a>> {
    let range = part(arguments[0].bytes().len(), &arguments[1..]);
    Ok(slice(&mut arguments[0], range))
}

fn trim<'a>(text: &mut Datum<'a>, trims_start: bool, trims_end: bool) -> Result<Datum<'a>> {
    let kept = if trims_end { without_trailing_spaces(text.bytes()) } else { text.bytes() };
    let range = kept.iter().take_while(|&&byte| trims_start && byte == b' ').count()..kept.len();
    Ok(slice(text, range))
}

/// A part of a borrowed text is still borrowed.
fn slice<'a>(text: &mut Datum<'a>, range: Range<usize>) -> Datum<'a> {
    match text.take_bytes() {
        Cow::Borrowed(bytes) => Datum::Bytes(bytes[range].into()),
        Cow::Owned(mut bytes) => {
            bytes.truncate(range.end);
            bytes.drain(..range.start);
            Datum::owned(bytes)
        }
    }
}

pub fn change<'a>(text: &mut Datum<'a>, edit: fn(&mut [u8])) -> Result<Datum<'a>> {
    let mut bytes = text.take_bytes();
    edit(bytes.to_mut());
    Ok(Datum::Bytes(bytes))
}

/// `before` says how much of the spare room goes in front.
fn pad<'a>(arguments: &[Datum], before: fn(usize) -> usize) -> Result<Datum<'a>> {
    let length = check_text_length(arguments[1].count())?;
    let text = &arguments[0].bytes()[..arguments[0].bytes().len().min(length)];
    let fill = arguments.get(2).and_then(|fill| fill.bytes().first().copied()).unwrap_or(b' ');
    let mut padded = vec![fill; length];
    padded[before(length - text.len())..][..text.len()].copy_from_slice(text);
    Ok(Datum::owned(padded))
}

fn repeat<'a>(text: &[u8], count: &Datum) -> Result<Datum<'a>> {
    let length = check_text_length(text.len().saturating_mul(count.count()))?;
    Ok(Datum::owned(text.iter().copied().cycle().take(length).collect::<Vec<_>>()))
}

fn size<'a>(size: usize) -> Result<Datum<'a>> {
    Ok(Datum::Whole(size as i64))
}

fn positions(arguments: &[Datum]) -> impl DoubleEndedIterator<Item = usize> {
    occurrences(arguments[0].bytes(), arguments[1].bytes(), arguments[2].truth() == Some(true)).map(|offset| offset + 1)
}

fn first_position<'a>(arguments: &mut [Datum<'a>]) -> Result<Datum<'a>> {
    let start = arguments.get(3).map_or(1, Datum::count);
    size(positions(arguments).find(|&position| position >= start).unwrap_or(0))
}

fn last_position<'a>(arguments: &mut [Datum<'a>]) -> Result<Datum<'a>> {
    size(positions(arguments).next_back().unwrap_or(0))
}
