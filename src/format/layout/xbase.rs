//! Where the fields of a DBF differ from those of an ADT.
//!
//! No value of a DBF means NULL. A field is *blank* until it is set, and a blank number, date, logical, GUID or memo
//! has no value. Visual FoxPro adds a true NULL, as a bit elsewhere in the record.

use super::write::{without_padding, write_integer, write_numeric, write_padded};
use super::{COUNT_LENGTH, Layout};
use crate::codes::{AE_INVALID_DATE, AE_INVALID_FIELDDEF};
use crate::error::Result;
use crate::fail;
use crate::format::dbf::SHORT_DATE_SIZE;
use crate::format::dbf::memo::{LONG_REFERENCE_LENGTH, SHORT_REFERENCE_LENGTH};
use crate::format::{TableFormat, dbf};
use crate::value::{DbfTraits, Field, FieldType, Value, date};

const DATE_SIZE: usize = 8;
pub(super) const VARIABLE_LIMIT: usize = 254;

#[inline]
pub(super) fn is_set(record: &[u8], bit: Option<u32>) -> bool {
    bit.is_some_and(|bit| record[bit as usize / 8] & (1 << (bit % 8)) != 0)
}

pub(super) fn put_bit(record: &mut [u8], bit: Option<u32>, is_set: bool) {
    if let Some(bit) = bit {
        let byte = &mut record[bit as usize / 8];
        *byte = *byte & !(1 << (bit % 8)) | u8::from(is_set) << (bit % 8);
    }
}

/// `None` for a blank date, and as in xBase for one that is not in the calendar.
fn read_date(bytes: &[u8]) -> Option<i32> {
    if let &[high, middle, low] = bytes {
        let packed = u32::from_be_bytes([0, high, middle, low]);
        return date::to_julian((packed >> 9) as i32, (packed >> 5) & 0xF, packed & 0x1F);
    }
    let digit = |number: u32, byte: &u8| byte.is_ascii_digit().then(|| number * 10 + u32::from(byte - b'0'));
    let number = bytes.iter().try_fold(0, digit)?;
    date::to_julian((number / 10_000) as i32, number / 100 % 100, number % 100)
}

fn write_date(slot: &mut [u8], value: &Value) -> Result<()> {
    let Some((year, month, day)) = date::from_julian(value.to_date()?) else {
        fail!(AE_INVALID_DATE, "{value} is before the year 1");
    };
    match slot.len() {
        SHORT_DATE_SIZE => slot.copy_from_slice(&((year as u32) << 9 | month << 5 | day).to_be_bytes()[1..]),
        _ => {
            let mut digits = year as u32 * 10_000 + month * 100 + day;
            for byte in slot.iter_mut().rev() {
                (*byte, digits) = (b'0' + (digits % 10) as u8, digits / 10);
            }
        }
    }
    Ok(())
}

pub(super) fn write_blank(record: &mut [u8], field: &Field) {
    let slot = &mut record[field.range()];
    let is_text = match field.kind {
        FieldType::Character | FieldType::Numeric | FieldType::Logical | FieldType::VarChar => true,
        FieldType::Date => slot.len() == DATE_SIZE,
        kind => kind.is_memo() && slot.len() == LONG_REFERENCE_LENGTH,
    };
    slot.fill(if is_text { b' ' } else { 0 });
    if field.kind == FieldType::NChar {
        slot.iter_mut().step_by(2).for_each(|byte| *byte = b' ');
    }
    if field.dbf.length_bit.is_some() {
        slot[field.size - 1] = 0;
    }
    put_bit(record, field.dbf.length_bit, true);
}

/// A short value has its length in the field's last byte.
pub(super) fn variable_content<'r>(record: &'r [u8], field: &Field) -> &'r [u8] {
    let bytes = &record[field.range()];
    match bytes.split_last().filter(|_| is_set(record, field.dbf.length_bit)) {
        Some((length, room)) => room.get(..usize::from(*length)).unwrap_or(room),
        None => bytes,
    }
}

pub(super) fn has_possible_size(field: &Field) -> Option<bool> {
    match field.kind {
        FieldType::Date => Some([SHORT_DATE_SIZE, DATE_SIZE].contains(&field.size)),
        FieldType::VarChar | FieldType::VarBinary => Some(field.dbf.length_bit.is_some() && field.size > 0),
        kind if kind.is_memo() => Some([SHORT_REFERENCE_LENGTH, LONG_REFERENCE_LENGTH].contains(&field.size)),
        _ => None,
    }
}

/// A field of any table, as a table of `format` would have it. Its offset and the places of its bits are still to come.
pub(super) fn adapted(field: Field, format: TableFormat) -> Result<Field> {
    let is_variable = matches!(field.kind, FieldType::VarChar | FieldType::VarBinary);
    if format.is_adt() {
        let size = match field.kind.fixed_size() {
            _ if field.dbf.is_absent() => field.size,
            Some(size) => size,
            // An ADT keeps a position for the sign.
            None if field.kind == FieldType::Numeric => (field.size + 1).min(super::NUMERIC_LIMIT),
            None => field.size + if is_variable { COUNT_LENGTH } else { 0 },
        };
        return Ok(Field { size, dbf: DbfTraits::default(), ..field });
    }
    let Some(letter) = dbf::letter_for(format, &field) else {
        let (name, kind) = (&field.name, field.kind.name());
        match dbf::letter_for(TableFormat::Vfp, &field) {
            Some(_) => {
                fail!(AE_INVALID_FIELDDEF, "field {name} is {kind}, which needs an ADT or a Visual FoxPro table")
            }
            None => fail!(AE_INVALID_FIELDDEF, "field {name} is {kind}, which a DBF cannot hold"),
        }
    };
    let is_new = field.dbf.is_absent();
    if is_new && !dbf::is_field_name(&field.name) {
        let (name, limit) = (&field.name, dbf::NAME_LIMIT);
        fail!(AE_INVALID_FIELDDEF, "the name {name:?} must be up to {limit} letters, digits and underscores in a DBF");
    }
    let is_vfp = format == TableFormat::Vfp;
    let size = match field.kind {
        FieldType::Date if letter == b'D' => DATE_SIZE,
        kind if kind.is_memo() && is_vfp => SHORT_REFERENCE_LENGTH,
        kind if kind.is_memo() => LONG_REFERENCE_LENGTH,
        _ if is_variable => field.declared_length(),
        _ => field.size,
    };
    if is_variable && is_new && size > VARIABLE_LIMIT {
        fail!(AE_INVALID_FIELDDEF, "field {} can have a length of at most {VARIABLE_LIMIT} in a DBF", field.name);
    }
    let dbf = if is_vfp { DbfTraits { letter, ..field.dbf } } else { DbfTraits { letter, ..DbfTraits::default() } };
    Ok(Field { name: field.name.to_ascii_uppercase(), size, dbf, ..field })
}

impl Layout {
    /// Hands out the bits of the fields from a byte of the record on, and returns how many bytes they take.
    pub(in crate::format) fn assign_bits(&mut self, first_byte: usize) -> usize {
        let (first, mut count) = (first_byte as u32 * 8, 0);
        let mut take = || {
            count += 1;
            first + count - 1
        };
        for Field { kind, dbf, .. } in self.fields.iter_mut().filter(|field| !field.dbf.is_absent()) {
            dbf.length_bit = matches!(kind, FieldType::VarChar | FieldType::VarBinary).then(&mut take);
            dbf.null_bit = dbf.null_bit.map(|_| take());
        }
        count.div_ceil(8) as usize
    }

    /// Whether Visual FoxPro's bit says NULL.
    #[inline]
    pub fn is_marked_null(&self, record: &[u8], field: usize) -> bool {
        self.fields.get(field).is_some_and(|field| is_set(record, field.dbf.null_bit))
    }

    /// Changes only the bit, and nothing if the field has none.
    pub fn mark_null(&self, record: &mut [u8], field: usize, is_null: bool) {
        put_bit(record, self.fields.get(field).and_then(|field| field.dbf.null_bit), is_null);
    }

    /// Whether Visual FoxPro's bit says that a value of variable length is shorter than its field.
    pub fn is_marked_short(&self, record: &[u8], field: usize) -> bool {
        self.fields.get(field).is_some_and(|field| is_set(record, field.dbf.length_bit))
    }

    /// As [`Layout::mark_null`].
    pub fn mark_short(&self, record: &mut [u8], field: usize, is_short: bool) {
        put_bit(record, self.fields.get(field).and_then(|field| field.dbf.length_bit), is_short);
    }

    /// Whether the field is NULL, or in a DBF blank.
    pub fn is_empty(&self, record: &[u8], field: usize) -> bool {
        let is_blank = || {
            let (text, kind) = (self.stored_text(record, field), self.fields[field].kind);
            match kind {
                FieldType::Character => without_padding(text, b" ").is_empty(),
                FieldType::NChar => without_padding(text, b" \0").is_empty(),
                FieldType::VarChar | FieldType::VarBinary | FieldType::NVarChar => text.is_empty(),
                _ => text.iter().all(|byte| *byte == 0),
            }
        };
        self.is_null(record, field) || (self.format.is_dbf() && is_blank())
    }

    #[inline]
    pub(super) fn lacks_value_in_dbf(&self, record: &[u8], field: &Field) -> bool {
        let bytes = &record[field.range()];
        is_set(record, field.dbf.null_bit)
            || match field.kind {
                // Asterisks stand for a number that did not fit.
                FieldType::Numeric => bytes.iter().all(|byte| b" \0*.-".contains(byte)),
                FieldType::Logical => b" ?\0".contains(&bytes[0]),
                FieldType::Date => read_date(bytes).is_none(),
                FieldType::Timestamp => bytes.starts_with(&[0; 4]) || bytes.starts_with(b"    "),
                FieldType::Guid => bytes.iter().all(|byte| *byte == 0),
                kind => kind.is_memo() && self.memo_ref(bytes).is_null(),
            }
    }

    pub(super) fn decode_in_dbf(&self, record: &[u8], field: &Field) -> Result<Value> {
        let bytes = &record[field.range()];
        match field.kind {
            kind if !kind.is_memo() && self.lacks_value_in_dbf(record, field) => Ok(Value::Null),
            FieldType::Date => Ok(read_date(bytes).map_or(Value::Null, Value::Date)),
            FieldType::VarChar => Ok(self.text(variable_content(record, field))),
            FieldType::VarBinary => Ok(Value::Bytes(variable_content(record, field).to_vec())),
            FieldType::Numeric => {
                // FoxPro turns to an exponent when the digits do not fit.
                let text = self.text(without_padding(bytes, b"\0"));
                let rescue =
                    |error| text.to_nearest_double().ok_or(error).and_then(|it| Value::Double(it).to_decimal());
                let has_exponent = bytes.iter().any(|byte| byte.eq_ignore_ascii_case(&b'E'));
                text.to_decimal()
                    .or_else(|error| if has_exponent { rescue(error) } else { Err(error) })
                    .map(Value::Decimal)
            }
            _ => self.decode_value(field, bytes),
        }
    }

    /// A field that cannot be NULL becomes blank instead.
    pub(super) fn encode_in_dbf(&self, record: &mut [u8], field: &Field, value: &Value) -> Result<()> {
        let slot = &mut record[field.range()];
        match (field.kind, value) {
            (FieldType::AutoInc, _) => self.encode(field, slot, value)?,
            (_, Value::Null) => write_blank(record, field),
            (FieldType::Date, _) => write_date(slot, value)?,
            (FieldType::Numeric, _) => write_numeric(slot, value, field.decimals, false)?,
            (FieldType::Integer, _) => {
                let number = value.to_integer()?;
                write_integer(slot, number, i32::try_from(number).is_ok(), value)?;
            }
            (FieldType::Character, _) => write_padded(slot, without_padding(&self.text_bytes(value)?, b" "), b" ")?,
            (FieldType::VarChar | FieldType::VarBinary, _) => {
                let is_text = field.kind == FieldType::VarChar;
                let content = if is_text { self.text_bytes(value) } else { self.binary_bytes(value) }?;
                write_padded(slot, &content, if is_text { b" " } else { b"\0" })?;
                let is_short = content.len() < field.size;
                if is_short {
                    slot[field.size - 1] = content.len() as u8;
                }
                put_bit(record, field.dbf.length_bit, is_short);
            }
            _ => self.encode(field, slot, value)?,
        }
        put_bit(record, field.dbf.null_bit, matches!(value, Value::Null));
        Ok(())
    }
}
