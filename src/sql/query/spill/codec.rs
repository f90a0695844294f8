//! Values as bytes, for as long as one execution lasts.

use rust_decimal::Decimal;

use crate::codes::DEUCE_INTERNAL;
use crate::error::{Error, Result};
use crate::format::Unpacker;
use crate::sql::query::bound::Slot;
use crate::value::Value;

pub fn write_value(value: &Value, out: &mut Vec<u8>) {
    let mut put = |tag: u8, parts: &[&[u8]]| {
        out.push(tag);
        parts.iter().for_each(|part| out.extend_from_slice(part));
    };
    match value {
        Value::Null => put(0, &[]),
        Value::Logical(truth) => put(1, &[&[u8::from(*truth)]]),
        Value::Integer(number) => put(2, &[&number.to_le_bytes()]),
        Value::Double(number) => put(3, &[&number.to_le_bytes()]),
        Value::Decimal(number) => put(4, &[&number.serialize()]),
        Value::Text(text) => put(5, &[&text.len().to_le_bytes(), text.as_bytes()]),
        Value::Bytes(bytes) => put(6, &[&bytes.len().to_le_bytes(), bytes]),
        Value::Date(day) => put(7, &[&day.to_le_bytes()]),
        Value::Time(ms) => put(8, &[&ms.to_le_bytes()]),
        Value::Timestamp { day, ms } => put(9, &[&day.to_le_bytes(), &ms.to_le_bytes()]),
        Value::Guid(bytes) => put(10, &[bytes]),
    }
}

/// Takes one value off the front.
pub fn read_value(bytes: &mut &[u8]) -> Result<Value> {
    let mut fields = Unpacker(bytes);
    let value = unpack(&mut fields).ok_or_else(damaged)?;
    *bytes = fields.0;
    Ok(value)
}

fn unpack(fields: &mut Unpacker) -> Option<Value> {
    Some(match fields.array()? {
        [0] => Value::Null,
        [1] => Value::Logical(fields.array()? == [1]),
        [2] => Value::Integer(i64::from_le_bytes(fields.array()?)),
        [3] => Value::Double(f64::from_le_bytes(fields.array()?)),
        [4] => Value::Decimal(Decimal::deserialize(fields.array()?)),
        [tag @ (5 | 6)] => {
            let length = usize::from_le_bytes(fields.array()?);
            let content = fields.take(length)?.to_vec();
            if tag == 5 { Value::Text(String::from_utf8(content).ok()?) } else { Value::Bytes(content) }
        }
        [7] => Value::Date(i32::from_le_bytes(fields.array()?)),
        [8] => Value::Time(u32::from_le_bytes(fields.array()?)),
        [9] => Value::Timestamp { day: i32::from_le_bytes(fields.array()?), ms: u32::from_le_bytes(fields.array()?) },
        [10] => Value::Guid(fields.array()?),
        _ => return None,
    })
}

pub fn write_slots(values: &[Value], slots: &[Slot], out: &mut Vec<u8>) {
    slots.iter().for_each(|slot| write_value(&values[*slot], out));
}

pub fn read_slots(bytes: &mut &[u8], slots: &[Slot], values: &mut [Value]) -> Result<()> {
    slots.iter().try_for_each(|slot| read_value(bytes).map(|value| values[*slot] = value))
}

#[cold]
pub(super) fn damaged() -> Error {
    Error::new(DEUCE_INTERNAL, "a temporary file of the query does not hold what was written to it")
}
