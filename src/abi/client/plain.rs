//! The commonest reads of the current record, with no conversion that can fail.
//!
//! Each gives `None` unless its answer is certain to be that of `read.rs`, which then has the last word.

use super::table::Table;
use super::text::trimmed;
use crate::abi::constants::ADS_TRIM;
use crate::abi::pointers::FieldName;
use crate::value::Field;

/// A number as it is stored. Making a double of digits needs the default floating-point state.
pub enum PlainNumber {
    DoubleBits(u64),
    Digits(i64, u32),
}

impl Table {
    #[inline(always)]
    fn plain_field(&self, name: FieldName) -> Option<&Field> {
        self.layout.fields.get(self.exact_position(name)?).filter(|_| self.has_record())
    }

    #[inline(always)]
    pub fn plain_long(&self, name: FieldName) -> Option<i32> {
        let (field, record) = (self.plain_field(name)?, &self.row.record);
        field.plain_integer(record).or_else(|| match field.plain_number(record)? {
            (digits, 0) => digits.try_into().ok(),
            _ => None,
        })
    }

    #[inline(always)]
    pub fn plain_double(&self, name: FieldName) -> Option<PlainNumber> {
        let (field, record) = (self.plain_field(name)?, &self.row.record);
        match field.plain_double_bits(record) {
            Some(bits) => Some(PlainNumber::DoubleBits(bits)),
            None => field.plain_number(record).map(|(digits, scale)| PlainNumber::Digits(digits, scale)),
        }
    }

    #[inline(always)]
    pub fn plain_text(&self, name: FieldName, options: u16) -> Option<&[u8]> {
        let field = self.plain_field(name).filter(|_| self.alphabet.is_ansi && options & !ADS_TRIM == 0)?;
        field.plain_text(&self.row.record).map(|text| trimmed(text, b' ', options))
    }
}
