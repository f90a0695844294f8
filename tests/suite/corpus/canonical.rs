//! Fields and values in the form of the corpus's `.expected.json` files.

use encoding_rs::WINDOWS_1252;
use jiff::ToSpan;
use jiff::civil::{Time, date};
use ring::digest::{SHA256, digest};
use serde_json::{Value, json};

use crate::support::library::{Cell, Field, Kind, without_padding};

const JULIAN_DAY_OF_1970: i32 = 2_440_588;
/// A longer memo is given by its digest.
const INLINE_LIMIT_BYTES: usize = 200;

pub fn field(field: &Field) -> Value {
    json!({"name": field.name, "type": format!("{:?}", field.kind), "length": field.length, "decimals": field.decimals})
}

fn day(julian: i32) -> String {
    (date(1970, 1, 1) + (julian - JULIAN_DAY_OF_1970).days()).to_string()
}

fn time(time_ms: i32) -> String {
    format!("{:.3}", Time::midnight() + time_ms.milliseconds())
}

pub fn value(kind: Kind, cell: &Cell) -> Value {
    let is_memo = matches!(kind, Kind::Memo | Kind::Binary | Kind::Image);
    match cell {
        Cell::Null => Value::Null,
        Cell::Logical(value) => json!(value),
        Cell::Integer(value) => json!(value),
        Cell::Double(value) => json!(value),
        Cell::Money(value) => json!(rust_decimal::Decimal::new(*value, 4).to_string()),
        Cell::Numeric(value) => json!(value.to_string()),
        Cell::Date(julian) => json!(day(*julian)),
        Cell::Time(time_ms) => json!(time(*time_ms)),
        Cell::TimeStamp(julian, time_ms) => json!(format!("{}T{}", day(*julian), time(*time_ms))),
        Cell::Text(bytes) | Cell::Bytes(bytes) if is_memo && bytes.len() > INLINE_LIMIT_BYTES => {
            json!({"len": bytes.len(), "sha256": hex::encode(digest(&SHA256, bytes))})
        }
        Cell::Text(text) => json!(WINDOWS_1252.decode_without_bom_handling(without_padding(text)).0),
        Cell::Bytes(bytes) => json!({"hex": hex::encode(bytes)}),
    }
}
