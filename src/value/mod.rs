//! Field types, values, NULL, code pages, collations and dates.

mod code_page;
mod convert;
pub mod date;
mod field;
mod national_order;
#[cfg(test)]
mod tests;
mod text;
mod text_file;

pub use code_page::CodePage;
pub use field::{DbfTraits, Field, FieldType};
pub use national_order::NationalOrder;
use rust_decimal::Decimal;
pub use text::quoted_text;
pub use text_file::decode_text;

/// The content of one field, apart from any table format or code page.
#[derive(Clone, Debug, PartialEq)]
pub enum Value {
    Null,
    Logical(bool),
    Integer(i64),
    Double(f64),
    /// Numeric and Money.
    Decimal(Decimal),
    /// Fixed-width text comes without its trailing spaces.
    Text(String),
    Bytes(Vec<u8>),
    /// A Julian day number.
    Date(i32),
    /// Milliseconds since midnight.
    Time(u32),
    Timestamp {
        day: i32,
        ms: u32,
    },
    /// In the Windows order: the first three groups are little-endian.
    Guid([u8; 16]),
}

impl Value {
    /// The timestamp of a moment given in microseconds since 1970, local time.
    pub fn timestamp_at(local_us: i64) -> Self {
        let (ms, day_ms) = (local_us.div_euclid(1000), i64::from(date::DAY_MS));
        Self::Timestamp { day: date::UNIX_EPOCH_DAY + ms.div_euclid(day_ms) as i32, ms: ms.rem_euclid(day_ms) as u32 }
    }
}
