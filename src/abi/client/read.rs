//! Fields of the current record, converted as the vendor's getters convert them.
//!
//! A field of the wrong type is refused before a missing record is, and NULL reads as zero or blanks.

use std::fmt::Display;
use std::io::Write;
use std::str::FromStr;

use base64::Engine;
use base64::engine::GeneralPurpose;
use base64::engine::general_purpose::{STANDARD, URL_SAFE_NO_PAD};
use rust_decimal::prelude::ToPrimitive;
use rust_decimal::{Decimal, RoundingStrategy};

use super::dates::{DateFormat, write_time};
use super::table::{OpenTable, Table};
use super::text::{Alphabet, Content, Scratch, emptied};
use crate::abi::constants::*;
use crate::abi::pointers::FieldName;
use crate::codes::{AE_INVALID_FIELD_TYPE, AE_NOT_IMPLEMENTED, AE_VALUE_OVERFLOW};
use crate::error::{Error, Result};
use crate::fail;
use crate::format::TableFormat;
use crate::value::FieldType::{self, *};
use crate::value::{Field, Value};

const MONEY_SCALE: u32 = 4;

/// Which getter asks for text. Each takes other types, and `AdsGetString` writes dates its own way.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum TextForm {
    String,
    Field,
    Date,
    Time,
}

pub(super) fn is_number(kind: FieldType) -> bool {
    matches!(kind, Numeric | ShortInt | Integer | LongInt | AutoInc | RowVersion | Double | CurDouble | Money)
}

pub(super) fn is_text(kind: FieldType) -> bool {
    matches!(kind, Character | CiCharacter | VarChar | ObsoleteVarChar | Memo | NChar | NVarChar | NMemo)
}

pub(super) fn is_binary(kind: FieldType) -> bool {
    matches!(kind, Raw | VarBinary | Binary | Image)
}

/// What `AdsGetBinary` and `AdsSetBinary` take.
pub(super) fn is_blob(kind: FieldType) -> bool {
    matches!(kind, Binary | Image | Memo)
}

pub(super) fn has_date(kind: FieldType) -> bool {
    matches!(kind, Date | Timestamp | ModTime)
}

pub(super) fn has_time(kind: FieldType) -> bool {
    matches!(kind, Time | Timestamp | ModTime)
}

#[cold]
pub(super) fn wrong_type(field: &Field) -> Error {
    Error::new(
        AE_INVALID_FIELD_TYPE,
        format!("field {} is {}, which this call does not take", field.name, field.kind.name()),
    )
}

/// The nearest double. Dividing gives it for every amount of up to 15 digits.
#[inline]
pub(super) fn to_double(number: &Value) -> f64 {
    match number {
        Value::Double(number) => *number,
        Value::Integer(number) => *number as f64,
        Value::Decimal(number) => number.mantissa() as f64 / 10_i128.pow(number.scale()) as f64,
        _ => 0.0,
    }
}

impl Table {
    /// The position of a field that has a type which `fits`, in a record that exists.
    #[inline]
    fn readable(&self, name: FieldName, fits: impl Fn(FieldType) -> bool) -> Result<usize> {
        let position = self.position(name)?;
        let field = &self.layout.fields[position];
        if !fits(field.kind) {
            return Err(wrong_type(field));
        }
        self.record().map(|_| position)
    }

    #[inline]
    fn value(&self, position: usize) -> Result<Value> {
        let field = &self.layout.fields[position];
        if field.kind == Numeric
            && field.dbf.null_bit.is_none()
            && let Ok(text) = str::from_utf8(&self.row.record[field.range()])
            && let Ok(number) = Decimal::from_str(text.trim_ascii())
        {
            return Ok(Value::Decimal(number));
        }
        self.layout.get(&self.row.record, position)
    }

    #[inline]
    pub fn double(&self, name: FieldName) -> Result<f64> {
        Ok(to_double(&self.value(self.readable(name, is_number)?)?))
    }

    /// Money is rounded and other fractions are dropped. A value that `T` cannot hold is an error, except
    /// that one from a 32-bit field is cut by `wrap`: that is how a host reads a large AutoInc.
    #[inline]
    pub fn integer<T: TryFrom<i64>>(&self, name: FieldName, wrap: impl Fn(i64) -> T) -> Result<T> {
        let position = self.readable(name, is_number)?;
        let whole = match (self.value(position)?, self.layout.fields[position].kind) {
            (Value::Integer(number), Integer | AutoInc) => return Ok(wrap(number)),
            (Value::Integer(number), _) => Some(number),
            (Value::Double(number), _) => number.to_i64(),
            (Value::Decimal(amount), Money) => rounded(amount, 0).to_i64(),
            (Value::Decimal(number), _) => number.trunc().to_i64(),
            _ => Some(0),
        };
        whole.and_then(|whole| T::try_from(whole).ok()).ok_or_else(|| self.overflow(position))
    }

    /// In ten-thousandths.
    pub fn money(&self, name: FieldName) -> Result<i64> {
        let position = self.readable(name, is_number)?;
        let unit = 10_i64.pow(MONEY_SCALE);
        let amount = match self.value(position)? {
            Value::Integer(number) => number.checked_mul(unit),
            Value::Double(number) => (number * unit as f64).round().to_i64(),
            Value::Decimal(number) => rounded(number, MONEY_SCALE).checked_mul(unit.into()).and_then(|it| it.to_i64()),
            _ => Some(0),
        };
        amount.ok_or_else(|| self.overflow(position))
    }

    #[cold]
    fn overflow(&self, position: usize) -> Error {
        let name = &self.layout.fields[position].name;
        Error::new(AE_VALUE_OVERFLOW, format!("the value of field {name} does not fit the type asked for"))
    }

    pub fn logical(&self, name: FieldName) -> Result<bool> {
        Ok(self.value(self.readable(name, |kind| kind == Logical)?)? == Value::Logical(true))
    }

    pub fn julian(&self, name: FieldName) -> Result<i32> {
        Ok(day_and_ms(&self.value(self.readable(name, has_date)?)?).0)
    }

    pub fn milliseconds(&self, name: FieldName) -> Result<u32> {
        Ok(day_and_ms(&self.value(self.readable(name, has_time)?)?).1)
    }

    /// Only Visual FoxPro tells NULL from empty.
    pub fn is_null(&self, name: FieldName) -> Result<bool> {
        match self.layout.format {
            TableFormat::Vfp => Ok(self.layout.is_marked_null(&self.row.record, self.readable(name, |_| true)?)),
            _ => self.is_empty(name),
        }
    }

    pub fn is_empty(&self, name: FieldName) -> Result<bool> {
        let position = self.readable(name, |_| true)?;
        Ok(self
            .pending_memo(position)
            .map_or_else(|| self.layout.is_empty(&self.row.record, position), <[u8]>::is_empty))
    }

    pub fn memo_type(&self, name: FieldName) -> Result<u16> {
        Ok(self.layout.fields[self.readable(name, FieldType::is_memo)?].kind.code())
    }

    #[inline]
    pub(super) fn alphabet_of(&self, position: usize) -> &Alphabet {
        if self.layout.fields[position].dbf.is_untranslated { Alphabet::ansi() } else { self.alphabet }
    }

    /// For a memo, once it is loaded.
    #[inline]
    fn stored_bytes(&self, position: usize) -> Result<&[u8]> {
        match self.layout.fields[position].kind {
            kind if kind.is_memo() => return Ok(self.loaded_memo(position)),
            // The record may hold only the start of the value, which this refuses.
            ObsoleteVarChar => drop(self.layout.get(&self.row.record, position)?),
            _ => {}
        }
        Ok(self.layout.stored_text(&self.row.record, position))
    }

    /// Text that is stored as text. `None` for the other types, and for a NULL that reads as spaces.
    #[inline]
    fn stored_content(&self, position: usize, form: TextForm) -> Result<Option<Content<'_>>> {
        let kind = self.layout.fields[position].kind;
        let bytes = self.stored_bytes(position)?;
        Ok(match kind {
            Character | CiCharacter | NChar | Numeric if self.layout.is_null(&self.row.record, position) => None,
            NChar | NVarChar | NMemo => Some(Content::Wide(bytes.as_chunks().0)),
            _ if is_text(kind) || kind == Numeric => Some(Content::Narrow(bytes, self.alphabet_of(position))),
            _ if is_binary(kind) && form == TextForm::Field => Some(Content::Binary(bytes)),
            _ => None,
        })
    }

    fn format(
        &self,
        position: usize,
        form: TextForm,
        dates: DateFormat,
        options: u16,
        out: &mut Vec<u8>,
    ) -> Result<()> {
        let field = &self.layout.fields[position];
        if is_binary(field.kind) {
            write_base64(&STANDARD, self.stored_bytes(position)?, out);
            return Ok(());
        }
        if options & ADS_GET_FORMAT_ANSI != 0 && (has_date(field.kind) || has_time(field.kind)) {
            fail!(AE_NOT_IMPLEMENTED, "ADS_GET_FORMAT_ANSI and ADS_GET_FORMAT_WEB are not supported");
        }
        let value = self.value(position)?;
        let (day, ms) = day_and_ms(&value);
        match (field.kind, value) {
            (Date, _) if form == TextForm::String => DateFormat::UNPUNCTUATED.write(day, out),
            (Timestamp | ModTime, _) if matches!(form, TextForm::String | TextForm::Field) => {
                dates.write(day, out);
                out.push(b' ');
                write_time(ms, out);
            }
            (Date | Timestamp | ModTime, _) if form != TextForm::Time => dates.write(day, out),
            (Time | Timestamp | ModTime, _) => write_time(ms, out),
            (_, Value::Guid(bytes)) => write_guid(bytes, options, out),
            (_, Value::Logical(flag)) => out.push(if flag { b'T' } else { b'F' }),
            (_, Value::Integer(number)) => write_plainly(number, out),
            (_, Value::Decimal(number)) => {
                write_plainly(number, out);
                // The vendor writes no zero before the point of an amount.
                let sign_length = usize::from(out.starts_with(b"-"));
                if out[sign_length..].starts_with(b"0.") {
                    out.remove(sign_length);
                }
            }
            (_, Value::Double(number)) => write_plainly(format_args!("{number:.*}", field.decimals.into()), out),
            (Character | CiCharacter | NChar | Numeric | Logical, _) => out.resize(field.declared_length(), b' '),
            _ => {}
        }
        Ok(())
    }
}

fn write_plainly(number: impl Display, out: &mut Vec<u8>) {
    // Writing to a vector cannot fail.
    let _ = write!(out, "{number}");
}

fn rounded(number: Decimal, decimals: u32) -> Decimal {
    number.round_dp_with_strategy(decimals, RoundingStrategy::MidpointAwayFromZero)
}

fn day_and_ms(value: &Value) -> (i32, u32) {
    match *value {
        Value::Date(day) => (day, 0),
        Value::Time(ms) => (0, ms),
        Value::Timestamp { day, ms } => (day, ms),
        _ => (0, 0),
    }
}

fn write_base64(engine: &GeneralPurpose, bytes: &[u8], out: &mut Vec<u8>) {
    out.resize(bytes.len().div_ceil(3) * 4, 0);
    let length = engine.encode_slice(bytes, out).unwrap_or(0);
    out.truncate(length);
}

fn write_guid(stored: [u8; 16], options: u16, out: &mut Vec<u8>) {
    /// Which stored byte is written at each place, in the five groups.
    const GROUPS: [&[usize]; 5] = [&[3, 2, 1, 0], &[5, 4], &[7, 6], &[8, 9], &[10, 11, 12, 13, 14, 15]];
    if options & (ADS_GET_GUID_MIME | ADS_GET_GUID_FILE) != 0 {
        return write_base64(if options & ADS_GET_GUID_MIME != 0 { &STANDARD } else { &URL_SAFE_NO_PAD }, &stored, out);
    }
    let has_braces = options & ADS_GET_GUID_REGISTRY != 0;
    out.extend(has_braces.then_some(b'{'));
    for (number, group) in GROUPS.iter().enumerate() {
        out.extend((number > 0 && options & ADS_GET_GUID_NUMBERS == 0).then_some(b'-'));
        let halves = group.iter().flat_map(|&place| [stored[place] >> 4, stored[place] & 0xF]);
        out.extend(halves.map(|half| b"0123456789abcdef"[usize::from(half)]));
    }
    out.extend(has_braces.then_some(b'}'));
}

impl OpenTable<'_> {
    /// Like [`Table::readable`], and a memo is fetched.
    #[inline]
    fn loaded(&mut self, name: FieldName, fits: impl Fn(FieldType) -> bool) -> Result<usize> {
        let position = self.table.readable(name, fits)?;
        if self.table.layout.fields[position].kind.is_memo() {
            self.load_memo(position)?;
        }
        Ok(position)
    }

    /// Hands the field's text to `take`, with the options that apply and the buffers to convert it in.
    #[inline]
    fn with_content<T>(
        &mut self,
        name: FieldName,
        form: TextForm,
        options: u16,
        take: impl FnOnce(Content, u16, &mut Vec<u8>, &mut Vec<u16>) -> Result<T>,
    ) -> Result<T> {
        let position = self.loaded(name, |kind| match form {
            TextForm::String => is_text(kind) || is_binary(kind) || matches!(kind, Numeric | Date | Logical | ModTime),
            TextForm::Field => true,
            TextForm::Date => has_date(kind),
            TextForm::Time => has_time(kind),
        })?;
        let is_padded = matches!(self.table.layout.fields[position].kind, Character | CiCharacter | NChar);
        let options = if self.options.trims_trailing_spaces && is_padded { options | ADS_RTRIM } else { options };
        let Scratch { formatted, narrow, wide } = &mut *self.scratch;
        let content = match self.table.stored_content(position, form)? {
            Some(content) => content,
            None => {
                let dates = self.dates.current(self.options).format;
                self.table.format(position, form, dates, options, emptied(formatted))?;
                Content::Narrow(formatted, Alphabet::ansi())
            }
        };
        take(content, options, narrow, wide)
    }

    /// `take` is also told whether the bytes are binary data, which needs no NUL after it.
    #[inline]
    pub fn narrow_text(
        &mut self,
        name: FieldName,
        form: TextForm,
        options: u16,
        take: impl FnOnce(&[u8], bool) -> Result<()>,
    ) -> Result<()> {
        self.with_content(name, form, options, |content, options, narrow, _| {
            take(content.narrow(options, narrow)?, matches!(content, Content::Binary(_)))
        })
    }

    pub fn wide_text(
        &mut self,
        name: FieldName,
        form: TextForm,
        options: u16,
        take: impl FnOnce(&[u16]) -> Result<()>,
    ) -> Result<()> {
        self.with_content(name, form, options, |content, options, _, wide| take(content.wide(options, wide)))
    }

    /// As the record or the memo file holds it.
    pub fn raw(&mut self, name: FieldName) -> Result<&[u8]> {
        let position = self.loaded(name, |_| true)?;
        self.table.stored_bytes(position)
    }

    pub fn binary(&mut self, name: FieldName) -> Result<&[u8]> {
        let position = self.loaded(name, is_blob)?;
        self.table.stored_bytes(position)
    }

    /// In characters.
    pub fn memo_length(&mut self, name: FieldName) -> Result<u32> {
        self.table.readable(name, FieldType::is_memo)?;
        self.data_length(name, ADS_CODEUNIT_LENGTH)
    }

    /// Of the value, in code units unless the options ask for bytes.
    pub fn data_length(&mut self, name: FieldName, options: u32) -> Result<u32> {
        let is_wide = matches!(self.table.field(name)?.kind, NChar | NVarChar | NMemo);
        Ok((self.raw(name)?.len() / if is_wide && options == ADS_CODEUNIT_LENGTH { 2 } else { 1 }) as u32)
    }
}
