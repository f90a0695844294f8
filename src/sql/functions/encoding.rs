//! Functions that write a value as characters, or read it from them.

use base64::prelude::{BASE64_STANDARD, Engine};

use super::call::Wants::{Data, Double, Text, Unpadded, Whole};
use super::call::as_expression;
use super::text::check_length;
use super::{Call, Definition, Gives, gives};
use crate::error::Result;
use crate::fail;
use crate::sql::types::codes::SQL_WRONG_ARGUMENT;
use crate::sql::types::{PARAMETER_LENGTH, SqlType, bytes_of};
use crate::value::{FieldType, Value};

/// Of `STR` with the length 0.
const USUAL_LENGTH: usize = 10;

pub static ALL: &[Definition] = &[
    Definition::new("ASCII", &[Text], gives::INTEGER, code),
    Definition::new("CHAR", &[Whole], gives::character::<1>(), character),
    Definition::new("STR", &[Double, Whole, Whole], PRINTED, as_expression),
    Definition::new("STRZERO", &[Double, Whole, Whole], PRINTED, as_expression),
    Definition::new("VAL", &[Unpadded], gives::DOUBLE, as_expression),
    Definition::new("SOUNDEX", &[Unpadded], gives::character::<4>(), as_expression),
    Definition::new("DIFFERENCE", &[Unpadded, Unpadded], gives::INTEGER, as_expression),
    Definition::new("HEX2CHAR", &[Data], TO_HEX, |call| encode(call, hex::encode_upper)),
    Definition::new("CHAR2HEX", &[Unpadded], FROM_HEX, as_expression),
    Definition::new("BASE64ENCODE", &[Data], TO_BASE64, |call| encode(call, |bytes| BASE64_STANDARD.encode(bytes))),
    Definition::new("BASE64DECODE", &[Unpadded], FROM_BASE64, as_expression),
];

const PRINTED: Gives = |arguments| {
    Ok(match arguments[1].count() {
        Some(0) => SqlType::character(USUAL_LENGTH),
        Some(length) => SqlType::character(0).with_length(length),
        None => SqlType::varchar(PARAMETER_LENGTH),
    })
};

const TO_HEX: Gives = |data| Ok(SqlType::varchar(0).with_length(size(&data[0].of) * 2));
const TO_BASE64: Gives = |data| Ok(SqlType::varchar(0).with_length(size(&data[0].of).div_ceil(3) * 4));
const FROM_HEX: Gives = |text| Ok(SqlType::of(FieldType::VarBinary).with_length(text[0].of.longest().div_ceil(2)));
const FROM_BASE64: Gives = |text| Ok(SqlType::of(FieldType::VarBinary).with_length(text[0].of.longest() / 4 * 3));

fn size(data: &SqlType) -> usize {
    data.longest() * if data.is_unicode() { 2 } else { 1 }
}

fn encode(call: &mut Call, coding: fn(Vec<u8>) -> String) -> Result<Value> {
    let text = coding(bytes_of(call.take(0), call.of(0), call.environment.formats())?);
    check_length(text.len())?;
    Ok(Value::Text(text))
}

/// The byte in the text's code page, or else the code point.
fn code(call: &mut Call) -> Result<Value> {
    let Some(first) = call.text(0).chars().next() else { return Ok(Value::Integer(0)) };
    let byte =
        call.of(0).code_page(call.environment.formats()).encode(first.encode_utf8(&mut [0; 4])).map(|bytes| bytes[0]);
    Ok(Value::Integer(byte.map_or(u32::from(first).into(), i64::from)))
}

fn character(call: &mut Call) -> Result<Value> {
    match call.whole(0).map(u8::try_from) {
        Some(Ok(byte)) => Ok(Value::Text(call.environment.formats().code_page.decode(&[byte]).into_owned())),
        _ => fail!(SQL_WRONG_ARGUMENT, "{} is not a code of 0 to 255", call.values[0]),
    }
}
