//! `TRANSFORM`: a value laid into a picture like `@R 999-9999`, which is flags, a space and a template.

use super::number::fixed_point;
use super::{Function, Prepare, TEXT};
use crate::codes::DEUCE_KEY_WRONG_OPERAND;
use crate::error::Result;
use crate::expr::TEXT_LIMIT;
use crate::expr::datum::Datum;
use crate::expr::tree::{Kind, Shape};
use crate::fail;

const FLAGS: &[u8] = b"BCDRXZ(!";
const TEXT_PLACES: &[u8] = b"ANX9#!";
const DIGIT_PLACES: &[u8] = b"9#$*";

pub static ALL: &[Function] =
    &[Function::new("TRANSFORM", &[&[Kind::Text, Kind::Number, Kind::Logical, Kind::Date], TEXT], PICTURED, transform)];

const PICTURED: Prepare = |builder, arguments| {
    let Some(picture) = arguments[1].constant().map(Picture::new) else {
        fail!(DEUCE_KEY_WRONG_OPERAND, "the picture of TRANSFORM() must be a constant");
    };
    if let Some(flag) = picture.flags.iter().find(|flag| !FLAGS.contains(&flag.to_ascii_uppercase())) {
        fail!(DEUCE_KEY_WRONG_OPERAND, "TRANSFORM() does not support @{}", flag.escape_ascii());
    }
    match arguments[0].shape.kind {
        Kind::Number if picture.template.is_empty() => {
            fail!(DEUCE_KEY_WRONG_OPERAND, "TRANSFORM() needs a template like 999.99 for a number")
        }
        Kind::Date => builder.wrap_first("DTOC", arguments)?,
        _ => {}
    }
    Ok(Shape::text(TEXT_LIMIT).varying())
};

struct Picture<'p> {
    flags: &'p [u8],
    template: &'p [u8],
}

fn transform<'a>(arguments: &mut [Datum<'a>]) -> Result<Datum<'a>> {
    let picture = Picture::new(&arguments[1]);
    Ok(Datum::owned(match &arguments[0] {
        Datum::Bytes(text) => picture.text(text),
        Datum::Logical(truth) => vec![if picture.template == b"Y" { b"NY" } else { b"FT" }[usize::from(*truth)]],
        number => picture.number(number.number()),
    }))
}

impl<'p> Picture<'p> {
    fn new(picture: &'p Datum) -> Self {
        let Some(flagged) = picture.bytes().strip_prefix(b"@") else {
            return Self { flags: &[], template: picture.bytes() };
        };
        let mut parts = flagged.splitn(2, |&byte| byte == b' ');
        Self { flags: parts.next().unwrap_or_default(), template: parts.next().unwrap_or_default() }
    }

    fn has(&self, flag: u8) -> bool {
        self.flags.iter().any(|other| other.eq_ignore_ascii_case(&flag))
    }

    fn text(&self, text: &[u8]) -> Vec<u8> {
        let mut source = text.iter().copied();
        let inserts = self.has(b'R');
        let lay = |&place: &u8| match place {
            b'!' => source.next().map(|byte| byte.to_ascii_uppercase()),
            _ if TEXT_PLACES.contains(&place.to_ascii_uppercase()) => source.next(),
            _ if inserts => Some(place),
            _ => source.next().map(|_| place),
        };
        let mut result =
            if self.template.is_empty() { text.into() } else { Vec::from_iter(self.template.iter().map_while(lay)) };
        if self.has(b'!') {
            result.make_ascii_uppercase();
        }
        result
    }

    fn number(&self, number: f64) -> Vec<u8> {
        let is_place = |place: &u8| DIGIT_PLACES.contains(place);
        if number == 0.0 && self.has(b'Z') {
            return vec![b' '; self.template.len()];
        }
        let mut result = self
            .lay_digits(number)
            .unwrap_or_else(|| self.template.iter().map(|place| if is_place(place) { b'*' } else { *place }).collect());
        if number < 0.0 && self.has(b'(') {
            match result.first_mut() {
                Some(first @ b' ') => *first = b'(',
                _ => result.insert(0, b'('),
            }
            result.push(b')');
        }
        if self.has(b'B') {
            let spaces = result.iter().take_while(|&&byte| byte == b' ').count();
            result.rotate_left(spaces);
        }
        if number < 0.0 && self.has(b'X') {
            result.extend(b" DB");
        } else if number > 0.0 && self.has(b'C') {
            result.extend(b" CR");
        }
        result
    }

    /// Fills the template from the right. `None` if the number does not fit.
    fn lay_digits(&self, number: f64) -> Option<Vec<u8>> {
        let after_point = self.template.iter().skip_while(|&&place| place != b'.');
        let (is_negative, digits) =
            fixed_point(number, after_point.filter(|place| DIGIT_PLACES.contains(place)).count())?;
        let shows_sign = is_negative && !self.has(b'X') && !self.has(b'(');
        let mut source = digits.bytes().rev().filter(u8::is_ascii_digit).chain(shows_sign.then_some(b'-')).peekable();
        let mut result = self.template.to_vec();
        for place in result.iter_mut().rev() {
            match *place {
                b'9' | b'#' => *place = source.next().unwrap_or(b' '),
                b'$' | b'*' => *place = source.next().unwrap_or(*place),
                b',' => *place = source.next_if_eq(&b'-').unwrap_or(if source.peek().is_some() { b',' } else { b' ' }),
                _ => {}
            }
        }
        source.next().is_none().then_some(result)
    }
}
