//! Functions that code a value as bytes or letters.

use base64::prelude::{BASE64_STANDARD, Engine};

use super::{Function, NUMBER, Prepare, TEXT, check_text_length, gives};
use crate::codes::DEUCE_KEY_INVALID_VALUE;
use crate::error::Result;
use crate::expr::datum::Datum;
use crate::expr::tree::{Kind, Shape};
use crate::fail;

/// For A to Z. A vowel (0) parts two equal digits, and H and W (-) do not.
const SOUNDEX_DIGITS: &[u8; 26] = b"0123012-02245501262301-202";

pub static ALL: &[Function] = &[
    Function::new("CHR", &[NUMBER], gives::text::<1>(), |number| low_bytes(&number[0], 1)),
    Function::new("I2BIN", &[NUMBER], gives::text::<2>(), |number| low_bytes(&number[0], 2)),
    Function::new("L2BIN", &[NUMBER], gives::text::<4>(), |number| low_bytes(&number[0], 4)),
    Function::new("HEX2CHAR", &[&[Kind::Binary]], TO_HEX, |data| text(hex::encode_upper(data[0].bytes()))),
    Function::new("CHAR2HEX", &[TEXT], FROM_HEX, from_hex),
    Function::new("BASE64ENCODE", &[&[Kind::Binary, Kind::Text]], TO_BASE64, |data| {
        text(BASE64_STANDARD.encode(data[0].bytes()))
    }),
    Function::new("BASE64DECODE", &[TEXT], FROM_BASE64, from_base64),
    Function::new("SOUNDEX", &[TEXT], gives::text::<4>(), |text| Ok(Datum::owned(soundex(text[0].bytes())))),
    Function::new("DIFFERENCE", &[TEXT, TEXT], gives::NUMBER, likeness),
];

const TO_HEX: Prepare = |_, data| Ok(coded(data[0].shape, data[0].shape.width.saturating_mul(2)));
const TO_BASE64: Prepare = |_, data| Ok(coded(data[0].shape, data[0].shape.width.div_ceil(3).saturating_mul(4)));
const FROM_HEX: Prepare = |_, text| Ok(decoded(text[0].shape.width.div_ceil(2)));
const FROM_BASE64: Prepare = |_, text| Ok(decoded(text[0].shape.width / 4 * 3));

fn coded(data: Shape, width: usize) -> Shape {
    Shape { varies: data.varies, ..Shape::text(width) }
}

fn decoded(width: usize) -> Shape {
    Shape { width, ..Shape::of(Kind::Binary) }.varying()
}

fn text<'a>(text: String) -> Result<Datum<'a>> {
    check_text_length(text.len())?;
    Ok(Datum::owned(text))
}

fn low_bytes<'a>(number: &Datum, count: usize) -> Result<Datum<'a>> {
    Ok(Datum::owned(&number.whole().to_le_bytes()[..count]))
}

fn from_hex<'a>(text: &mut [Datum<'a>]) -> Result<Datum<'a>> {
    let mut digits = text[0].take_bytes().into_owned();
    digits.retain(|&byte| byte != b' ');
    digits.resize(digits.len().next_multiple_of(2), b'0');
    match hex::decode(digits) {
        Ok(bytes) => Ok(Datum::owned(bytes)),
        Err(_) => fail!(DEUCE_KEY_INVALID_VALUE, "the argument of CHAR2HEX() is not hexadecimal"),
    }
}

fn from_base64<'a>(text: &mut [Datum<'a>]) -> Result<Datum<'a>> {
    match BASE64_STANDARD.decode(text[0].bytes().trim_ascii()) {
        Ok(bytes) => Ok(Datum::owned(bytes)),
        Err(_) => fail!(DEUCE_KEY_INVALID_VALUE, "the argument of BASE64DECODE() is not Base64"),
    }
}

fn soundex(text: &[u8]) -> [u8; 4] {
    let mut code = *b"0000";
    let mut letters = text.iter().filter(|byte| byte.is_ascii_alphabetic()).map(u8::to_ascii_uppercase);
    let Some(first) = letters.next() else { return code };
    let digit_of = |letter: u8| SOUNDEX_DIGITS[usize::from(letter - b'A')];
    let mut previous = digit_of(first);
    let digits = (letters.map(digit_of).filter(|&digit| digit != b'-'))
        .filter(|&digit| std::mem::replace(&mut previous, digit) != digit && digit != b'0');
    for (place, character) in code.iter_mut().zip(std::iter::once(first).chain(digits)) {
        *place = character;
    }
    code
}

/// One for the same first letter, and one for each digit in the longest run that both Soundex codes have.
fn likeness<'a>(pair: &mut [Datum<'a>]) -> Result<Datum<'a>> {
    let (left, right) = (soundex(pair[0].bytes()), soundex(pair[1].bytes()));
    let is_shared = |&run: &usize| left[1..].windows(run).any(|one| right[1..].windows(run).any(|other| one == other));
    Ok(Datum::Whole(i64::from(left[0] == right[0]) + (1..=3).rfind(is_shared).unwrap_or(0) as i64))
}
