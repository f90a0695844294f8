//! Setting a field of the current record, or binding a parameter of a statement.

use std::borrow::Cow;

use rust_decimal::Decimal;

use super::client::{Input, Kind, Text, with_owner};
use super::guard::guard;
use super::pointers::{FieldName, bytes, short_bytes, wide_text};
use super::types::{AdsHandle, WideChar};
use crate::codes::AE_UNICODE_CONVERSION;
use crate::error::Result;
use crate::fail;
use crate::value::{CodePage, Value};

const UTF_8_PAGE: u32 = 65_001;

fn decoded(code_page: u32, text: &[u8]) -> Result<Cow<'_, str>> {
    match (code_page.try_into().ok().and_then(CodePage::from_number), str::from_utf8(text)) {
        (Some(page), _) => Ok(page.decode(text)),
        (None, Ok(text)) if code_page == UTF_8_PAGE => Ok(text.into()),
        (None, Err(cause)) if code_page == UTF_8_PAGE => fail!(AE_UNICODE_CONVERSION, "the text is not UTF-8: {cause}"),
        (None, _) => fail!(AE_UNICODE_CONVERSION, "code page {code_page} is not supported"),
    }
}

pub(super) unsafe fn set(object: AdsHandle, field: *const u8, input: Input) -> Result<()> {
    with_owner(object, Kind::Any, |connection| connection.set(object, unsafe { FieldName::new(field) }?, input))
}

#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsSetString(object: AdsHandle, field: *const u8, text: *const u8, length: u32) -> u32 {
    guard(|| unsafe { set(object, field, Input::String(Text::Ansi(bytes(text, length as usize)?))) })
}

#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsSetStringW(
    object: AdsHandle,
    field: *const u8,
    text: *const WideChar,
    length: u32,
) -> u32 {
    guard(|| unsafe { set(object, field, Input::String(Text::Unicode(&wide_text(text, Some(length as usize))?))) })
}

/// Partial: UTF-8, and the code pages that tables may have.
#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsSetStringFromCodePage(
    object: AdsHandle,
    code_page: u32,
    field: *const u8,
    text: *const u8,
    length: u32,
) -> u32 {
    guard(|| unsafe {
        set(object, field, Input::String(Text::Unicode(&decoded(code_page, bytes(text, length as usize)?)?)))
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsSetField(object: AdsHandle, field: *const u8, text: *const u8, length: u32) -> u32 {
    guard(|| unsafe { set(object, field, Input::Field(Text::Ansi(bytes(text, length as usize)?))) })
}

#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsSetFieldW(
    object: AdsHandle,
    field: *const u8,
    text: *const WideChar,
    length: u32,
) -> u32 {
    guard(|| unsafe { set(object, field, Input::Field(Text::Unicode(&wide_text(text, Some(length as usize))?))) })
}

#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsSetFieldRaw(
    object: AdsHandle,
    field: *const u8,
    stored: *const u8,
    length: u32,
) -> u32 {
    guard(|| unsafe { set(object, field, Input::Raw(bytes(stored, length as usize)?)) })
}

#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsSetShort(object: AdsHandle, field: *const u8, value: i16) -> u32 {
    unsafe { AdsSetLongLong(object, field, value.into()) }
}

#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsSetLong(object: AdsHandle, field: *const u8, value: i32) -> u32 {
    unsafe { AdsSetLongLong(object, field, value.into()) }
}

#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsSetLongLong(object: AdsHandle, field: *const u8, value: i64) -> u32 {
    guard(|| unsafe { set(object, field, Input::Number(Value::Integer(value))) })
}

#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsSetDouble(object: AdsHandle, field: *const u8, value: f64) -> u32 {
    guard(|| unsafe { set(object, field, Input::Number(Value::Double(value))) })
}

#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsSetMoney(object: AdsHandle, field: *const u8, ten_thousandths: i64) -> u32 {
    guard(|| unsafe { set(object, field, Input::Number(Value::Decimal(Decimal::new(ten_thousandths, 4)))) })
}

#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsSetLogical(object: AdsHandle, field: *const u8, value: u16) -> u32 {
    guard(|| unsafe { set(object, field, Input::Logical(value != 0)) })
}

#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsSetDate(object: AdsHandle, field: *const u8, text: *const u8, length: u16) -> u32 {
    guard(|| unsafe { set(object, field, Input::Date(Text::Ansi(short_bytes(text, length)?))) })
}

#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsSetJulian(object: AdsHandle, field: *const u8, day: i32) -> u32 {
    guard(|| unsafe { set(object, field, Input::Julian(day)) })
}

#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsSetTime(object: AdsHandle, field: *const u8, text: *const u8, length: u16) -> u32 {
    guard(|| unsafe { set(object, field, Input::Time(Text::Ansi(short_bytes(text, length)?))) })
}

#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsSetMilliseconds(object: AdsHandle, field: *const u8, ms: i32) -> u32 {
    guard(|| unsafe { set(object, field, Input::Milliseconds(ms)) })
}

#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsSetTimeStamp(
    object: AdsHandle,
    field: *const u8,
    text: *const u8,
    length: u32,
) -> u32 {
    guard(|| unsafe { set(object, field, Input::Timestamp(Text::Ansi(bytes(text, length as usize)?))) })
}

#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsSetTimeStampRaw(
    object: AdsHandle,
    field: *const u8,
    stored: *const u8,
    length: u32,
) -> u32 {
    guard(|| unsafe { set(object, field, Input::RawTimestamp(bytes(stored, length as usize)?)) })
}

#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsSetNull(object: AdsHandle, field: *const u8) -> u32 {
    guard(|| unsafe { set(object, field, Input::Null) })
}

/// In an ADT, empty means NULL. In a DBF it means blank.
#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsSetEmpty(object: AdsHandle, field: *const u8) -> u32 {
    guard(|| unsafe { set(object, field, Input::Empty) })
}
