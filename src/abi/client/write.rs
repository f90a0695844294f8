//! What the host's setters give, converted as the vendor converts it, for a field or a parameter.

use std::borrow::Cow;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use super::connection::{Connection, Kind, Object};
use super::dates::{Dates, parse_time};
use super::read::{has_date, has_time, is_binary, is_blob, is_number, is_text, to_double, wrong_type};
use super::table::{OpenTable, Table};
use crate::abi::host;
use crate::abi::pointers::FieldName;
use crate::abi::types::AdsHandle;
use crate::codes::*;
use crate::error::{Error, Result};
use crate::fail;
use crate::format::TableFormat;
use crate::format::adm::MEMO_LIMIT;
use crate::storage::MemoEdit;
use crate::value::FieldType::{self, *};
use crate::value::{Field, Value, date};

#[derive(Clone, Copy)]
pub enum Text<'a> {
    Ansi(&'a [u8]),
    Unicode(&'a str),
}

impl<'a> Text<'a> {
    pub(super) fn decoded(self) -> Cow<'a, str> {
        match self {
            Self::Ansi(bytes) => host::ansi().decode(bytes),
            Self::Unicode(text) => Cow::Borrowed(text),
        }
    }

    /// For text that is parsed. Programs often count the NUL in its length.
    fn parsed<T>(self, parse: impl FnOnce(&str) -> Result<T>) -> Result<T> {
        parse(self.decoded().split('\0').next().unwrap_or_default())
    }
}

/// Part of a binary value.
#[derive(Clone, Copy)]
pub struct Piece<'a> {
    pub total_length: usize,
    pub offset: usize,
    pub bytes: &'a [u8],
}

impl Piece<'_> {
    /// A piece at offset 0 starts the value afresh. On failure `content` is unchanged.
    pub(super) fn place_in(&self, content: &mut Vec<u8>) -> Result<()> {
        let Self { total_length, offset, bytes } = *self;
        check_memo_length(total_length)?;
        if offset > total_length || bytes.len() > total_length - offset {
            fail!(
                AE_INVALID_BINARY_OFFSET,
                "{} bytes at {offset} pass the end of a value of {total_length}",
                bytes.len()
            );
        }
        if content.try_reserve_exact(total_length.saturating_sub(content.len())).is_err() {
            fail!(AE_ALLOCATION_FAILED, "there is no memory for a value of {total_length} bytes");
        }
        if offset == 0 {
            content.clear();
        }
        content.resize(total_length, 0);
        content[offset..][..bytes.len()].copy_from_slice(bytes);
        Ok(())
    }
}

fn check_memo_length(length: usize) -> Result<()> {
    if length > MEMO_LIMIT {
        fail!(AE_DATA_TOO_LONG, "a value of {length} bytes is over the limit of {MEMO_LIMIT}");
    }
    Ok(())
}

/// One variant for each family of setters.
pub enum Input<'a> {
    Null,
    /// NULL, except where a Visual FoxPro table tells the two apart.
    Empty,
    Logical(bool),
    Number(Value),
    Julian(i32),
    Milliseconds(i32),
    Date(Text<'a>),
    Time(Text<'a>),
    Timestamp(Text<'a>),
    /// `AdsSetString`: text, or base64 for a binary field.
    String(Text<'a>),
    /// `AdsSetField`: any type as text, and binary data as it is.
    Field(Text<'a>),
    /// Bytes as the table stores them.
    Raw(&'a [u8]),
    RawTimestamp(&'a [u8]),
    Binary(Piece<'a>),
}

fn date_value(day: Option<i32>) -> Result<Value> {
    match day {
        None | Some(0) => Ok(Value::Null),
        Some(day) => Value::Date(day).to_date().map(Value::Date),
    }
}

fn time_value(ms: i32) -> Result<Value> {
    match u32::try_from(ms) {
        Ok(ms) if ms < date::DAY_MS => Ok(Value::Time(ms)),
        _ => fail!(AE_INVALID_VALUE, "{ms} milliseconds is not a time of day"),
    }
}

/// The value that text stands for in a field or key of a type that is not text.
pub(super) fn parse_as(kind: FieldType, text: Text, dates: Dates) -> Result<Value> {
    text.parsed(|text| match kind {
        Date => date_value(dates.parse_date(text)?),
        Time => Ok(parse_time(text)?.map_or(Value::Null, Value::Time)),
        Timestamp | ModTime => dates.parse_timestamp(text),
        _ if text.trim().is_empty() => Ok(Value::Null),
        Logical => Value::Text(text.into()).to_logical().map(Value::Logical),
        Guid => Value::Text(text.into()).to_guid().map(|it| if it == [0; 16] { Value::Null } else { Value::Guid(it) }),
        _ => {
            let double = text.trim().parse().ok().filter(|number: &f64| number.is_finite()).map(Value::Double);
            let exact = Value::Text(text.into()).to_decimal().map(Value::Decimal);
            match double {
                Some(double) if exact.is_err() || matches!(kind, Double | CurDouble) => Ok(double),
                _ => exact,
            }
        }
    })
}

impl Input<'_> {
    /// The value as it stands, with no field to give it a type.
    pub(super) fn to_parameter(&self, dates: Dates) -> Result<Value> {
        match *self {
            Self::Null | Self::Empty => Ok(Value::Null),
            Self::Logical(flag) => Ok(Value::Logical(flag)),
            Self::Number(ref number) => Ok(number.clone()),
            Self::Julian(day) => date_value(Some(day)),
            Self::Milliseconds(ms) => time_value(ms),
            Self::Date(text) => parse_as(Date, text, dates.or_iso_for(&text.decoded())),
            Self::Time(text) => parse_as(Time, text, dates),
            Self::Timestamp(text) => parse_as(Timestamp, text, dates.or_iso_for(&text.decoded())),
            Self::String(text) | Self::Field(text) => Ok(Value::Text(text.decoded().into_owned())),
            Self::Raw(bytes) => Ok(Value::Bytes(bytes.to_vec())),
            Self::RawTimestamp(bytes) => match bytes.as_chunks() {
                ([[0, 0, 0, 0], _], []) => Ok(Value::Null),
                (&[day, ms], []) => Ok(Value::Timestamp { day: i32::from_le_bytes(day), ms: u32::from_le_bytes(ms) }),
                _ => fail!(AE_INVALID_VALUE, "a raw timestamp has 8 bytes, not {}", bytes.len()),
            },
            Self::Binary(piece) => {
                let mut content = Vec::new();
                piece.place_in(&mut content).map(|()| Value::Bytes(content))
            }
        }
    }

    fn fits(&self, kind: FieldType) -> bool {
        match self {
            Self::Null | Self::Empty | Self::Field(_) | Self::Raw(_) => true,
            Self::Logical(_) => kind == Logical,
            Self::Number(_) => is_number(kind),
            Self::Julian(_) | Self::Date(_) => has_date(kind),
            Self::Milliseconds(_) | Self::Time(_) => has_time(kind),
            Self::Timestamp(_) | Self::RawTimestamp(_) => matches!(kind, Timestamp | ModTime),
            Self::String(_) => is_text(kind) || is_binary(kind) || kind == Logical,
            Self::Binary(_) => is_blob(kind),
        }
    }
}

impl Table {
    fn value_for(&self, position: usize, input: &Input, dates: Dates) -> Result<Value> {
        let kind = self.layout.fields[position].kind;
        let is_wide = matches!(kind, NChar | NVarChar | NMemo);
        let value = match *input {
            Input::Number(ref number) if matches!(kind, Double | CurDouble) => Value::Double(to_double(number)),
            Input::Date(text) => parse_as(Date, text, dates)?,
            Input::Timestamp(text) => parse_as(Timestamp, text, dates)?,
            Input::String(text) if is_binary(kind) => match STANDARD.decode(text.decoded().trim()) {
                Ok(bytes) => Value::Bytes(bytes),
                Err(cause) => fail!(AE_INVALID_DATA, "the text for a binary field is not base64: {cause}"),
            },
            Input::String(Text::Ansi(bytes)) | Input::Field(Text::Ansi(bytes))
                if is_binary(kind) || is_text(kind) && !is_wide && self.alphabet_of(position).is_ansi =>
            {
                Value::Bytes(bytes.to_vec())
            }
            Input::String(text) | Input::Field(text) if !is_text(kind) && !is_binary(kind) => {
                parse_as(kind, text, dates)?
            }
            Input::Raw(bytes) if kind == NMemo => self.layout.memo_value(position, bytes)?,
            Input::Raw(bytes) if is_wide || !is_text(kind) && !is_binary(kind) => self.decode_raw(position, bytes)?,
            _ => input.to_parameter(dates)?,
        };
        // Zeros are how a Raw field stores NULL.
        let is_null = kind == Raw && matches!(&value, Value::Bytes(bytes) if bytes.iter().all(|&byte| byte == 0));
        Ok(if is_null { Value::Null } else { value })
    }

    fn decode_raw(&self, position: usize, bytes: &[u8]) -> Result<Value> {
        let field = &self.layout.fields[position];
        if matches!(field.kind, NChar | NVarChar) && bytes.len().is_multiple_of(2) {
            let units = bytes.as_chunks().0.iter().copied().map(u16::from_le_bytes);
            let text = char::decode_utf16(units).collect::<Result<_, _>>();
            return text.map(Value::Text).map_err(|cause| Error::new(AE_UNICODE_CONVERSION, cause.to_string()));
        }
        if bytes.len() != field.size {
            fail!(AE_INVALID_VALUE, "field {} stores {} bytes, not {}", field.name, field.size, bytes.len());
        }
        let mut record = self.layout.blank_record();
        record[field.range()].copy_from_slice(bytes);
        self.layout.get(&record, position)
    }

    pub(super) fn set_memo(&mut self, position: usize, content: Vec<u8>) {
        self.layout.mark_null(&mut self.row.record, position, false);
        let field = self.base_position(position);
        self.pending_memos.retain(|memo| memo.field != field);
        self.pending_memos.push(MemoEdit { field, content });
    }

    /// `Ok(Some(_))` is the warning that text was cut to fit, and stored.
    fn store(&mut self, position: usize, value: Value) -> Result<Option<Error>> {
        let (layout, record) = (&self.layout, &mut self.row.record);
        let field = &layout.fields[position];
        let is_half = matches!((field.kind, &value), (Timestamp, Value::Date(_) | Value::Time(_)));
        if is_half && record[field.range()].iter().all(|byte| *byte == b' ') {
            record[field.range()].fill(0);
        }
        match (field.kind, value) {
            (kind, value) if kind.is_memo() => {
                let content = match value {
                    Value::Bytes(bytes) => bytes,
                    _ => layout.memo_bytes(position, &value)?,
                };
                check_memo_length(content.len())?;
                self.set_memo(position, content);
            }
            // Either half of a timestamp may be set first, and leaves the other alone.
            (Timestamp | ModTime, Value::Date(day)) => record[field.range()][..4].copy_from_slice(&day.to_le_bytes()),
            (Timestamp | ModTime, Value::Time(ms)) => record[field.range()][4..].copy_from_slice(&ms.to_le_bytes()),
            (kind, value) => match layout.set_rounded(record, position, &value) {
                Err(error) if error.code == AE_DATA_TRUNCATED && is_text(kind) => {
                    return layout.set(record, position, &cut_to_fit(value, field)).map(|()| Some(error));
                }
                Err(error) if matches!(error.code, AE_VALUE_OVERFLOW | AE_DATA_TRUNCATED) => {
                    return Err(Error { code: AE_DATA_TOO_LONG, ..error });
                }
                outcome => outcome?,
            },
        }
        Ok(None)
    }
}

fn cut_to_fit(value: Value, field: &Field) -> Value {
    let mut room = field.declared_length();
    match value {
        Value::Bytes(bytes) => Value::Bytes(bytes.into_iter().take(room).collect()),
        Value::Text(text) => {
            let fits = |letter: &char| room.checked_sub(letter.len_utf16()).map(|left| room = left).is_some();
            Value::Text(text.chars().take_while(fits).collect())
        }
        other => other,
    }
}

impl OpenTable<'_> {
    fn set(&mut self, name: FieldName, input: Input) -> Result<()> {
        let position = self.table.position(name)?;
        let field = &self.table.layout.fields[position];
        if !input.fits(field.kind) {
            return Err(wrong_type(field));
        }
        if field.kind == AutoInc && !self.options.takes_auto_inc {
            fail!(AE_INVALID_FIELD_TYPE, "field {} is AutoInc, which only the table sets", field.name);
        }
        let is_null = matches!(input, Input::Null);
        if is_null && self.table.layout.format == TableFormat::Vfp && field.dbf.null_bit.is_none() {
            fail!(AE_NOT_VFP_NULLABLE_FIELD, "field {} cannot be NULL; AdsSetEmpty makes it blank", field.name);
        }
        if let Input::Binary(piece) = input {
            return self.change(|open| open.set_piece(position, piece));
        }
        let value = match (self.table.value_for(position, &input, self.dates.current(self.options))?, input) {
            // A blank time does not take the date of a timestamp with it.
            (Value::Null, Input::Time(_)) if field.kind != Time => Value::Time(0),
            (value, _) => value,
        };
        let warning = self.change(|open| open.table.store(position, value))?;
        self.table.layout.mark_null(&mut self.table.row.record, position, is_null);
        warning.map_or(Ok(()), Err)
    }

    /// Sets a field of another record than the current one. `Ok(Some(_))` is as for [`Table::store`].
    pub(super) fn set_in(&mut self, record: &mut Vec<u8>, position: usize, input: Input) -> Result<Option<Error>> {
        let field = &self.table.layout.fields[position];
        if !input.fits(field.kind) || field.kind.is_memo() {
            return Err(wrong_type(field));
        }
        let value = self.table.value_for(position, &input, self.dates.current(self.options))?;
        std::mem::swap(record, &mut self.table.row.record);
        let stored = self.table.store(position, value);
        std::mem::swap(record, &mut self.table.row.record);
        self.table.layout.mark_null(record, position, matches!(input, Input::Null));
        stored
    }

    fn set_piece(&mut self, position: usize, piece: Piece) -> Result<()> {
        let field = self.table.base_position(position);
        if let Some(memo) = self.table.pending_memos.iter_mut().find(|memo| memo.field == field) {
            piece.place_in(&mut memo.content)?;
            self.table.layout.mark_null(&mut self.table.row.record, position, false);
            return Ok(());
        }
        let mut content = Vec::new();
        if piece.offset > 0 {
            self.load_memo(position)?;
            content = self.table.loaded_memo(position).to_vec();
        }
        piece.place_in(&mut content)?;
        self.table.set_memo(position, content);
        Ok(())
    }
}

impl Connection {
    /// Sets a field of a table or of a raw key, or binds a parameter of a statement.
    pub fn set(&mut self, handle: AdsHandle, name: FieldName, input: Input) -> Result<()> {
        match self.object(handle) {
            Some(Object::Statement(_)) => {
                let dates = self.dates();
                self.statement(handle)?.bind(name, input, dates)
            }
            Some(Object::Index(_)) => {
                let (mut open, info) = self.table_of_index(handle)?;
                open.set_key_field(info.id, name, input)
            }
            _ => {
                self.follow(handle)?;
                self.table(handle, Kind::Any)?.set(name, input)
            }
        }
    }
}
