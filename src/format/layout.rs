//! The shape of a table's records.

mod alteration;
mod conversion;
mod definition;
mod plain;
mod read;
#[cfg(test)]
mod tests;
mod write;
mod xbase;

pub use alteration::{Alteration, FieldLists};
use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};

use super::adm::COMPRESSED_REFERENCE_LENGTH;
use super::adt::NAME_LIMIT;
use super::{TableFormat, adt, dbf};
use crate::codes::{AE_INVALID_FIELDDEF, AE_INVALID_FIELDNUMBER};
use crate::error::{Error, Result};
use crate::fail;
use crate::value::{CodePage, Field, FieldType};

/// With the prefix.
const RECORD_LIMIT: usize = 65_535;
const NUMERIC_LIMIT: usize = 32;
const MONEY_DECIMALS: u16 = 4;
/// The count that ends a field of variable length.
const COUNT_LENGTH: usize = 2;
const NULL_COUNT: u16 = 0xFFFF;
const NULL_DOUBLE: [u8; 8] = [0x20, 0, 0, 0, 0, 0, 0, 0x80];

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Layout {
    pub fields: Vec<Field>,
    pub record_length: usize,
    /// Of the 8-bit text in records and memos.
    pub code_page: CodePage,
    #[serde(default, skip_serializing_if = "TableFormat::is_adt")]
    pub format: TableFormat,
}

impl Layout {
    /// After this, no accessor can panic on a record of `record_length` bytes.
    pub fn validate(&self) -> Result<()> {
        if CodePage::from_number(self.code_page.number()).is_none() {
            fail!(AE_INVALID_FIELDDEF, "code page {} is not supported", self.code_page.number());
        }
        if self.fields.is_empty() {
            fail!(AE_INVALID_FIELDDEF, "a table needs at least one field");
        }
        let mut names = FxHashSet::default();
        let (mut end, is_dbf) = (self.prefix_length(), self.format.is_dbf());
        for field in &self.fields {
            let name = &field.name;
            if !(1..=NAME_LIMIT).contains(&name.chars().count()) || name.contains('\0') {
                fail!(AE_INVALID_FIELDDEF, "the field name {name:?} must have 1 to {NAME_LIMIT} characters, none NUL");
            }
            if !names.insert(name.to_ascii_lowercase()) {
                fail!(AE_INVALID_FIELDDEF, "two fields are named {name}");
            }
            // A hidden field may lie between two others of a DBF.
            if is_dbf && (end..RECORD_LIMIT).contains(&field.offset) {
                end = field.offset;
            }
            if field.offset != end {
                fail!(AE_INVALID_FIELDDEF, "field {name} starts at byte {} instead of {end}", field.offset);
            }
            if field.size > RECORD_LIMIT - end {
                fail!(AE_INVALID_FIELDDEF, "field {name} makes the record longer than {RECORD_LIMIT} bytes");
            }
            if !has_possible_size(field) {
                let (kind, size, decimals) = (field.kind.name(), field.size, field.decimals);
                fail!(AE_INVALID_FIELDDEF, "field {name} cannot be {kind} with {size} bytes and {decimals} decimals");
            }
            let is_outside = |bit: u32| !(1..self.record_length).contains(&(bit as usize / 8));
            let mut bits = field.dbf.null_bit.into_iter().chain(field.dbf.length_bit);
            if field.dbf.is_absent() == is_dbf || bits.any(|bit| !is_dbf || is_outside(bit)) {
                fail!(AE_INVALID_FIELDDEF, "field {name} is not one of this table's format");
            }
            end += field.size;
        }
        if end != self.record_length && !(is_dbf && (end..=RECORD_LIMIT).contains(&self.record_length)) {
            fail!(AE_INVALID_FIELDDEF, "the fields end at byte {end} of a record of {}", self.record_length);
        }
        Ok(())
    }

    /// Bytes before the first field.
    pub fn prefix_length(&self) -> usize {
        if self.format.is_dbf() { dbf::PREFIX_LENGTH } else { adt::PREFIX_LENGTH }
    }

    /// The record as `selected` holds it, which is the selection of these fields. An absent record stays so.
    pub fn project(&self, record: &[u8], fields: &[usize], selected: &Self) -> Vec<u8> {
        let Some(prefix) = record.get(..self.prefix_length()).filter(|_| !record.is_empty()) else { return Vec::new() };
        let mut projected = prefix.to_vec();
        projected.resize(selected.record_length, 0);
        for (field, from) in selected.fields.iter().zip(fields) {
            field.copy_from(&self.fields[*from], record, &mut projected);
        }
        projected
    }

    /// Whether a field is stored alike in two records. Equal values can be stored differently.
    #[inline]
    pub fn is_same_in(&self, one: &[u8], other: &[u8], field: usize) -> bool {
        let field = &self.fields[field];
        let is_same_bit = |bit| xbase::is_set(one, bit) == xbase::is_set(other, bit);
        one[field.range()] == other[field.range()]
            && is_same_bit(field.dbf.null_bit)
            && is_same_bit(field.dbf.length_bit)
    }

    /// The position of a field, named in any letter case.
    pub fn find(&self, name: &str) -> Option<usize> {
        let found = self.fields.iter().position(|field| field.name.eq_ignore_ascii_case(name));
        if found.is_some() || name.is_ascii() {
            return found;
        }
        self.fields.iter().position(|field| folded(&field.name).eq(folded(name)))
    }

    fn field(&self, position: usize) -> Result<&Field> {
        match self.fields.get(position) {
            Some(field) => Ok(field),
            None => fail!(AE_INVALID_FIELDNUMBER, "there is no field {}", position.saturating_add(1)),
        }
    }
}

impl Field {
    /// Whether the same bytes mean the same in both fields, given one code page.
    pub fn is_stored_like(&self, other: &Self) -> bool {
        let form = |it: &Self| (it.kind, it.size, it.decimals, it.dbf.is_absent(), it.dbf.null_bit.is_some());
        form(self) == form(other)
    }

    /// Gives this field of `record` what a field that is stored like it holds in `image`.
    #[inline]
    pub fn copy_from(&self, source: &Self, image: &[u8], record: &mut [u8]) {
        record[self.range()].copy_from_slice(&image[source.range()]);
        xbase::put_bit(record, self.dbf.null_bit, xbase::is_set(image, source.dbf.null_bit));
        xbase::put_bit(record, self.dbf.length_bit, xbase::is_set(image, source.dbf.length_bit));
    }
}

fn folded(name: &str) -> impl Iterator<Item = char> {
    name.chars().flat_map(char::to_uppercase)
}

fn has_possible_size(field: &Field) -> bool {
    let size = field.size;
    match field.kind {
        _ if !field.dbf.is_absent()
            && let Some(is_possible) = xbase::has_possible_size(field) =>
        {
            is_possible
        }
        kind if kind.is_memo() && size == COMPRESSED_REFERENCE_LENGTH => true,
        FieldType::Numeric => (1..=NUMERIC_LIMIT).contains(&size) && usize::from(field.decimals) < size,
        FieldType::VarChar | FieldType::VarBinary | FieldType::ObsoleteVarChar => size > COUNT_LENGTH,
        FieldType::NChar => size > 0 && size.is_multiple_of(2),
        FieldType::NVarChar => size > COUNT_LENGTH && size.is_multiple_of(2),
        kind => kind.fixed_size().map_or(size > 0, |fixed| size == fixed),
    }
}

#[cold]
fn naming(field: &Field, error: Error) -> Error {
    error.within(format_args!("field {} ({})", field.name, field.kind.name()))
}
