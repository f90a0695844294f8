//! Reading the fields of the current record.

use std::hint::black_box;

use super::client::{OpenTable, PlainNumber, TextForm, look_at_table, with_table};
use super::constants::{ADS_NONE, ADS_RTRIM};
use super::float_state::DefaultFloatState;
use super::guard::{guard, short_cut};
use super::pointers::{Buffer, FieldName, Length, answer, put_plainly, set_plainly};
use super::types::{AdsHandle, WideChar};
use crate::error::Result;

/// The whole of an export that returns one value of a field.
#[inline(always)]
pub(super) unsafe fn get<T>(
    table: AdsHandle,
    field: *const u8,
    out: *mut T,
    read: impl FnOnce(&mut OpenTable, FieldName) -> Result<T>,
) -> u32 {
    unsafe { answer(out, || with_table(table, |open| read(open, FieldName::new(field)?))) }
}

#[inline(always)]
unsafe fn get_narrow<L: Length>(
    table: AdsHandle,
    field: *const u8,
    form: TextForm,
    options: u16,
    buffer: *mut u8,
    length: *mut L,
) -> u32 {
    guard(|| {
        let (field, buffer) = unsafe { (FieldName::new(field), Buffer::new(buffer, length)?) };
        let put = |bytes: &[u8], is_binary| match is_binary && bytes.len() >= buffer.capacity() {
            true => buffer.put(bytes),
            false => buffer.put_terminated(bytes),
        };
        with_table(table, |open| open.narrow_text(field?, form, options, put))
    })
}

/// For the two forms that take any text.
#[inline(always)]
unsafe fn get_text(
    table: AdsHandle,
    field: *const u8,
    form: TextForm,
    options: u16,
    buffer: *mut u8,
    length: *mut u32,
) -> u32 {
    let plain = || {
        look_at_table(table, |table, connection| {
            let options = if connection.trims_trailing_spaces { options | ADS_RTRIM } else { options };
            unsafe { put_plainly(buffer, length, table.plain_text(FieldName::unless_null(field)?, options)?) }
        })
    };
    short_cut(plain, move || unsafe { get_narrow(table, field, form, options, buffer, length) })
}

#[inline(always)]
fn bits_of(number: PlainNumber) -> u64 {
    match number {
        PlainNumber::DoubleBits(bits) => bits,
        PlainNumber::Digits(digits, scale) => {
            let _float_state = DefaultFloatState::enter();
            // `black_box` keeps the arithmetic between the two changes of state.
            black_box((black_box(digits) as f64 / black_box(10_i64.pow(scale)) as f64).to_bits())
        }
    }
}

unsafe fn get_wide(
    table: AdsHandle,
    field: *const u8,
    form: TextForm,
    options: u16,
    buffer: *mut WideChar,
    length: *mut u32,
) -> u32 {
    guard(|| {
        let (field, buffer) = unsafe { (FieldName::new(field), Buffer::new(buffer, length)?) };
        with_table(table, |open| open.wide_text(field?, form, options, |units| buffer.put_terminated(units)))
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsGetString(
    table: AdsHandle,
    field: *const u8,
    buffer: *mut u8,
    length: *mut u32,
    options: u16,
) -> u32 {
    unsafe { get_text(table, field, TextForm::String, options, buffer, length) }
}

#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsGetStringW(
    table: AdsHandle,
    field: *const u8,
    buffer: *mut WideChar,
    length: *mut u32,
    options: u16,
) -> u32 {
    unsafe { get_wide(table, field, TextForm::String, options, buffer, length) }
}

/// Partial: no `ADS_GET_FORMAT_ANSI` or `ADS_GET_FORMAT_WEB` for dates and times.
#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsGetField(
    table: AdsHandle,
    field: *const u8,
    buffer: *mut u8,
    length: *mut u32,
    options: u16,
) -> u32 {
    unsafe { get_text(table, field, TextForm::Field, options, buffer, length) }
}

/// Partial: as `AdsGetField`.
#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsGetFieldW(
    table: AdsHandle,
    field: *const u8,
    buffer: *mut WideChar,
    length: *mut u32,
    options: u16,
) -> u32 {
    unsafe { get_wide(table, field, TextForm::Field, options, buffer, length) }
}

#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsGetDate(table: AdsHandle, field: *const u8, buffer: *mut u8, length: *mut u16) -> u32 {
    unsafe { get_narrow(table, field, TextForm::Date, ADS_NONE, buffer, length) }
}

#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsGetTime(table: AdsHandle, field: *const u8, buffer: *mut u8, length: *mut u16) -> u32 {
    unsafe { get_narrow(table, field, TextForm::Time, ADS_NONE, buffer, length) }
}

#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsGetFieldRaw(
    table: AdsHandle,
    field: *const u8,
    buffer: *mut u8,
    length: *mut u32,
) -> u32 {
    guard(|| with_table(table, |open| unsafe { Buffer::new(buffer, length)?.put(open.raw(FieldName::new(field)?)?) }))
}

#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsGetShort(table: AdsHandle, field: *const u8, value: *mut i16) -> u32 {
    unsafe { get(table, field, value, |open, field| open.table.integer(field, |number| number as i16)) }
}

#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsGetLong(table: AdsHandle, field: *const u8, value: *mut i32) -> u32 {
    short_cut(
        || unsafe { set_plainly(value, look_at_table(table, |it, _| it.plain_long(FieldName::unless_null(field)?))?) },
        move || unsafe { get(table, field, value, |open, field| open.table.integer(field, |number| number as i32)) },
    )
}

#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsGetLongLong(table: AdsHandle, field: *const u8, value: *mut i64) -> u32 {
    unsafe { get(table, field, value, |open, field| open.table.integer(field, |number| number)) }
}

#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsGetDouble(table: AdsHandle, field: *const u8, value: *mut f64) -> u32 {
    let plain = || look_at_table(table, |it, _| it.plain_double(unsafe { FieldName::unless_null(field) }?));
    short_cut(
        || unsafe { set_plainly(value.cast(), bits_of(plain()?)) },
        move || unsafe { get(table, field, value, |open, field| open.table.double(field)) },
    )
}

#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsGetMoney(table: AdsHandle, field: *const u8, value: *mut i64) -> u32 {
    unsafe { get(table, field, value, |open, field| open.table.money(field)) }
}

#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsGetLogical(table: AdsHandle, field: *const u8, value: *mut u16) -> u32 {
    unsafe { get(table, field, value, |open, field| open.table.logical(field).map(u16::from)) }
}

#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsGetJulian(table: AdsHandle, field: *const u8, day: *mut i32) -> u32 {
    unsafe { get(table, field, day, |open, field| open.table.julian(field)) }
}

#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsGetMilliseconds(table: AdsHandle, field: *const u8, ms: *mut i32) -> u32 {
    unsafe { get(table, field, ms, |open, field| open.table.milliseconds(field).map(u32::cast_signed)) }
}

#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsIsNull(table: AdsHandle, field: *const u8, is_null: *mut u16) -> u32 {
    unsafe { get(table, field, is_null, |open, field| open.table.is_null(field).map(u16::from)) }
}

/// In an ADT, empty means NULL. In a DBF it means blank too.
#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsIsEmpty(table: AdsHandle, field: *const u8, is_empty: *mut u16) -> u32 {
    unsafe { get(table, field, is_empty, |open, field| open.table.is_empty(field).map(u16::from)) }
}

#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsGetMemoLength(table: AdsHandle, field: *const u8, length: *mut u32) -> u32 {
    unsafe { get(table, field, length, |open, field| open.memo_length(field)) }
}

#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsGetMemoDataType(table: AdsHandle, field: *const u8, kind: *mut u16) -> u32 {
    unsafe { get(table, field, kind, |open, field| open.table.memo_type(field)) }
}

/// Partial: only for text, binary and memo fields is it the length of what a getter returns.
#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsGetDataLength(
    table: AdsHandle,
    field: *const u8,
    options: u32,
    length: *mut u32,
) -> u32 {
    unsafe { get(table, field, length, |open, field| open.data_length(field, options)) }
}
