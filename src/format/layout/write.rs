//! From values to the bytes of a record. Each function checks everything before it changes a byte.

use std::borrow::Cow;

use rust_decimal::Decimal;

use super::read::not_a_memo;
use super::{COUNT_LENGTH, Layout, MONEY_DECIMALS, NULL_COUNT, NULL_DOUBLE, naming, xbase};
use crate::codes::{
    AE_COLUMN_CANNOT_BE_NULL, AE_DATA_TOO_LONG, AE_DATA_TRUNCATED, AE_INVALID_FIELD_TYPE, AE_INVALID_VALUE,
    AE_NOT_IMPLEMENTED, AE_PRECISION_LOST, AE_VALUE_OVERFLOW,
};
use crate::error::{Error, Result};
use crate::fail;
use crate::value::{Field, FieldType, Value};

const UTF16_SPACE: &[u8] = b" \0";

impl Layout {
    /// A live record with every field NULL, or in a DBF blank, and any AutoInc or RowVersion 0.
    pub fn blank_record(&self) -> Vec<u8> {
        let mut record = vec![0; self.record_length];
        self.set_deleted(&mut record, false);
        for field in &self.fields {
            match self.format.is_dbf() {
                true => xbase::write_blank(&mut record, field),
                false => write_null(field.kind, &mut record[field.range()]),
            }
        }
        record
    }

    /// Converts between types when nothing is lost. A value that does not fit exactly is an error, and
    /// changes nothing. A memo field takes only NULL, which clears its reference.
    pub fn set(&self, record: &mut [u8], field: usize, value: &Value) -> Result<()> {
        let field = self.field(field)?;
        let encoded = match self.format.is_dbf() {
            true => self.encode_in_dbf(record, field, value),
            false => self.encode(field, &mut record[field.range()], value),
        };
        encoded.map_err(|error| naming(field, error))
    }

    /// Like `set`, but a number for a Numeric, Money or integer field is first rounded to the field's
    /// decimals, half away from zero, and one for a Double field to the nearest double.
    pub fn set_rounded(&self, record: &mut [u8], field: usize, value: &Value) -> Result<()> {
        let target = self.field(field)?;
        let decimals = match target.kind {
            _ if !matches!(value, Value::Double(_) | Value::Decimal(_) | Value::Text(_)) => None,
            FieldType::Double | FieldType::CurDouble if !matches!(value, Value::Double(_)) => {
                let nearest = value.to_nearest_double().map(Value::Double);
                return self.set(record, field, nearest.as_ref().unwrap_or(value));
            }
            FieldType::Numeric => Some(target.decimals),
            FieldType::Money => Some(MONEY_DECIMALS),
            FieldType::ShortInt | FieldType::Integer | FieldType::LongInt => Some(0),
            FieldType::AutoInc | FieldType::RowVersion => Some(0),
            _ => None,
        };
        let Some(decimals) = decimals else { return self.set(record, field, value) };
        let rounded = value.to_rounded(decimals.into()).map_err(|error| naming(target, error))?;
        self.set(record, field, &Value::Decimal(rounded))
    }

    /// What the memo file stores for a value. The format cannot tell an empty value from NULL.
    pub fn memo_bytes(&self, field: usize, value: &Value) -> Result<Vec<u8>> {
        let field = self.field(field)?;
        let bytes = match field.kind {
            kind if !kind.is_memo() => return Err(not_a_memo(field)),
            _ if matches!(value, Value::Null) => Ok(Vec::new()),
            FieldType::Memo => self.text_bytes(value).map(Cow::into_owned),
            FieldType::NMemo => utf16_bytes(value),
            _ => self.binary_bytes(value).map(Cow::into_owned),
        };
        bytes.map_err(|error| naming(field, error))
    }

    pub(super) fn encode(&self, field: &Field, slot: &mut [u8], value: &Value) -> Result<()> {
        if matches!(value, Value::Null) {
            if matches!(field.kind, FieldType::AutoInc | FieldType::RowVersion) {
                fail!(AE_COLUMN_CANNOT_BE_NULL, "it cannot be NULL");
            }
            write_null(field.kind, slot);
            return Ok(());
        }
        match field.kind {
            FieldType::Logical => slot[0] = if value.to_logical()? { b'T' } else { b'F' },
            FieldType::Numeric => write_numeric(slot, value, field.decimals, true)?,
            FieldType::ShortInt | FieldType::Integer | FieldType::LongInt => {
                write_signed(slot, value.to_integer()?, value)?;
            }
            FieldType::AutoInc | FieldType::RowVersion => {
                let number = value.to_integer()?;
                write_integer(slot, number, (0..1 << (slot.len() * 8)).contains(&number), value)?;
            }
            FieldType::Money => {
                let amount = with_decimals_up_to(value, MONEY_DECIMALS)?;
                write_signed(slot, amount.mantissa() * 10i128.pow(u32::from(MONEY_DECIMALS) - amount.scale()), value)?;
            }
            FieldType::Double | FieldType::CurDouble => match value.to_double()?.to_le_bytes() {
                NULL_DOUBLE => return Err(means_null(value)),
                bytes => slot.copy_from_slice(&bytes),
            },
            FieldType::Date => slot.copy_from_slice(&value.to_date()?.to_le_bytes()),
            FieldType::Time => slot.copy_from_slice(&value.to_time()?.to_le_bytes()),
            FieldType::Timestamp | FieldType::ModTime => {
                let (day, ms) = value.to_timestamp()?;
                slot.copy_from_slice([day.to_le_bytes(), ms.to_le_bytes()].as_flattened());
            }
            FieldType::Guid => write_raw(slot, &value.to_guid()?, value)?,
            FieldType::Raw => write_raw(slot, &self.binary_bytes(value)?, value)?,
            FieldType::Character | FieldType::CiCharacter => {
                let bytes = self.text_bytes(value)?;
                let text = without_padding(&bytes, b" ");
                if text.len() == slot.len() && text.iter().all(|&byte| byte == 0) {
                    return Err(means_null(value));
                }
                write_padded(slot, text, b" ")?;
            }
            FieldType::NChar => {
                let bytes = utf16_bytes(value)?;
                if bytes.starts_with(&[0, 0]) {
                    return Err(means_null(value));
                }
                write_padded(slot, without_padding(&bytes, UTF16_SPACE), UTF16_SPACE)?;
            }
            FieldType::VarChar => write_counted(slot, &self.text_bytes(value)?, &[0])?,
            FieldType::VarBinary => write_counted(slot, &self.binary_bytes(value)?, &[0])?,
            FieldType::NVarChar => write_counted(slot, &utf16_bytes(value)?, UTF16_SPACE)?,
            FieldType::ObsoleteVarChar => write_counted(slot, &self.text_bytes(value)?, b" ").map_err(|error| {
                Error::new(AE_NOT_IMPLEMENTED, format!("{error}, and it cannot be continued in the memo file"))
            })?,
            FieldType::Memo | FieldType::Binary | FieldType::Image | FieldType::NMemo => {
                fail!(AE_INVALID_FIELD_TYPE, "its value belongs in the memo file, not in the record")
            }
        }
        Ok(())
    }

    /// Bytes count as text that is already in the table's code page.
    pub(super) fn text_bytes<'v>(&self, value: &'v Value) -> Result<Cow<'v, [u8]>> {
        match value {
            Value::Text(text) => self.code_page.encode(text),
            Value::Bytes(bytes) => Ok(Cow::Borrowed(bytes)),
            _ => Ok(Cow::Owned(text_of(value)?.into_owned().into_bytes())),
        }
    }

    pub(super) fn binary_bytes<'v>(&self, value: &'v Value) -> Result<Cow<'v, [u8]>> {
        match value {
            Value::Text(_) | Value::Bytes(_) => self.text_bytes(value),
            Value::Guid(bytes) => Ok(Cow::Borrowed(bytes)),
            _ => fail!(AE_INVALID_FIELD_TYPE, "{value} is not binary data"),
        }
    }
}

fn text_of(value: &Value) -> Result<Cow<'_, str>> {
    value.to_text().ok_or_else(|| Error::new(AE_INVALID_FIELD_TYPE, format!("{value} is not text")))
}

fn utf16_bytes(value: &Value) -> Result<Vec<u8>> {
    let text = text_of(value)?;
    Ok(match text.is_ascii() {
        true => text.bytes().map(|byte| [byte, 0]).collect::<Vec<_>>().into_flattened(),
        false => text.encode_utf16().flat_map(u16::to_le_bytes).collect(),
    })
}

fn means_null(value: &Value) -> Error {
    Error::new(AE_INVALID_VALUE, format!("{value} cannot be stored, because its bytes mean NULL"))
}

fn write_null(kind: FieldType, slot: &mut [u8]) {
    slot.fill(0);
    let size = slot.len();
    match kind {
        FieldType::Logical => slot.fill(b' '),
        FieldType::Time => slot.fill(0xFF),
        FieldType::ShortInt | FieldType::Integer | FieldType::LongInt | FieldType::Money => slot[size - 1] = 0x80,
        FieldType::Double | FieldType::CurDouble => slot.copy_from_slice(&NULL_DOUBLE),
        FieldType::VarChar | FieldType::VarBinary | FieldType::NVarChar => {
            slot[size - COUNT_LENGTH..].copy_from_slice(&NULL_COUNT.to_le_bytes());
        }
        _ => {}
    }
}

/// The range is symmetrical, because the least number means NULL.
fn write_signed(slot: &mut [u8], number: i128, value: &Value) -> Result<()> {
    write_integer(slot, number, number.abs() < 1 << (slot.len() * 8 - 1), value)
}

pub(super) fn write_integer(slot: &mut [u8], number: i128, is_in_range: bool, value: &Value) -> Result<()> {
    if !is_in_range {
        fail!(AE_VALUE_OVERFLOW, "{value} is out of range");
    }
    slot.copy_from_slice(&number.to_le_bytes()[..slot.len()]);
    Ok(())
}

fn with_decimals_up_to(value: &Value, decimals: u16) -> Result<Decimal> {
    let number = value.to_decimal()?.normalize();
    if number.scale() > decimals.into() {
        fail!(AE_PRECISION_LOST, "{value} has more than {decimals} decimals");
    }
    Ok(number)
}

/// In an ADT one position belongs to the sign, even of a positive number.
pub(super) fn write_numeric(slot: &mut [u8], value: &Value, decimals: u16, reserves_sign: bool) -> Result<()> {
    let number = with_decimals_up_to(value, decimals)?;
    let (width, decimals, scale) = (slot.len(), usize::from(decimals), number.scale() as usize);
    let (mut digits, sign) = (number.mantissa().unsigned_abs(), usize::from(number.mantissa() < 0));
    let whole = digits.checked_ilog10().map_or(0, |power| power as usize + 1).saturating_sub(scale);
    let (whole, fraction) = if decimals == 0 { (whole.max(1), 0) } else { (whole, decimals + 1) };
    if whole + fraction + sign.max(reserves_sign.into()) > width {
        let sign = if reserves_sign { "a sign and " } else { "" };
        fail!(AE_DATA_TOO_LONG, "{value} does not fit {width} positions with {sign}{decimals} decimals");
    }
    // A zero stands before the point if there is room.
    let whole = whole.max(usize::from(sign + fraction < width));
    for (place, byte) in slot.iter_mut().rev().enumerate() {
        *byte = match place {
            _ if place < decimals - scale => b'0',
            _ if place + 1 == fraction => b'.',
            _ if place < whole + fraction => {
                let digit = (digits % 10) as u8;
                digits /= 10;
                b'0' + digit
            }
            _ if place < whole + fraction + sign => b'-',
            _ => b' ',
        };
    }
    Ok(())
}

fn write_raw(slot: &mut [u8], content: &[u8], value: &Value) -> Result<()> {
    if content.iter().all(|&byte| byte == 0) {
        return Err(means_null(value));
    }
    write_padded(slot, content, &[0])
}

pub(super) fn without_padding<'b>(bytes: &'b [u8], pad: &[u8]) -> &'b [u8] {
    let padding = bytes.rchunks(pad.len()).take_while(|unit| *unit == pad).count();
    &bytes[..bytes.len() - padding * pad.len()]
}

/// `pad` is one unit of the content: a byte, or two for UTF-16.
pub(super) fn write_padded(slot: &mut [u8], content: &[u8], pad: &[u8]) -> Result<()> {
    if content.len() > slot.len() {
        let (length, room) = (content.len() / pad.len(), slot.len() / pad.len());
        fail!(AE_DATA_TRUNCATED, "a value of length {length} does not fit its length of {room}");
    }
    let (used, rest) = slot.split_at_mut(content.len());
    used.copy_from_slice(content);
    match pad {
        [byte] => rest.fill(*byte),
        _ => rest.as_chunks_mut().0.fill([pad[0], pad[1]]),
    }
    Ok(())
}

fn write_counted(slot: &mut [u8], content: &[u8], pad: &[u8]) -> Result<()> {
    let (room, count) = slot.split_at_mut(slot.len() - COUNT_LENGTH);
    write_padded(room, content, pad)?;
    count.copy_from_slice(&((content.len() / pad.len()) as u16).to_le_bytes());
    Ok(())
}
