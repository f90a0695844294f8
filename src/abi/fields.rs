//! What a host can ask about a field.

use super::client::with_table;
use super::constants::{ADS_BYTE_LENGTH, ADS_BYTE_LENGTH_IN_BUFFER, ADS_CODEUNIT_LENGTH, ADS_COMPACTDATE};
use super::pointers::{FieldName, answer, answer_text};
use super::types::AdsHandle;
use crate::codes::AE_INVALID_OPTION;
use crate::error::Result;
use crate::fail;
use crate::format::dbf::SHORT_DATE_SIZE;
use crate::value::{Field, FieldType};

/// The whole of an export that returns one fact about a field.
unsafe fn fact<T>(table: AdsHandle, field: *const u8, out: *mut T, read: impl FnOnce(&Field) -> Result<T>) -> u32 {
    unsafe { answer(out, || with_table(table, |open| read(open.table.field(FieldName::new(field)?)?))) }
}

fn length_of(field: &Field, options: u32) -> Result<u32> {
    let unit_length = if matches!(field.kind, FieldType::NChar | FieldType::NVarChar) { 2 } else { 1 };
    Ok(match options {
        ADS_CODEUNIT_LENGTH => field.declared_length(),
        ADS_BYTE_LENGTH => field.declared_length() * unit_length,
        ADS_BYTE_LENGTH_IN_BUFFER => field.size,
        _ => fail!(AE_INVALID_OPTION, "{options} is not a way to measure a field"),
    } as u32)
}

#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsGetFieldName(table: AdsHandle, number: u16, buffer: *mut u8, length: *mut u16) -> u32 {
    let name = || with_table(table, |open| Ok(open.table.field(FieldName::Number(number.into()))?.name.clone()));
    unsafe { answer_text(buffer, length, name) }
}

#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsGetFieldNum(table: AdsHandle, field: *const u8, number: *mut u16) -> u32 {
    unsafe { answer(number, || with_table(table, |open| Ok(open.table.position(FieldName::new(field)?)? as u16 + 1))) }
}

#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsGetFieldType(table: AdsHandle, field: *const u8, kind: *mut u16) -> u32 {
    unsafe {
        fact(table, field, kind, |field| {
            Ok(if field.kind == FieldType::Date && field.size == SHORT_DATE_SIZE {
                ADS_COMPACTDATE
            } else {
                field.kind.code()
            })
        })
    }
}

#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsGetFieldLength(table: AdsHandle, field: *const u8, length: *mut u32) -> u32 {
    unsafe { AdsGetFieldLength100(table, field, ADS_CODEUNIT_LENGTH, length) }
}

#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsGetFieldLength100(
    table: AdsHandle,
    field: *const u8,
    options: u32,
    length: *mut u32,
) -> u32 {
    unsafe { fact(table, field, length, |field| length_of(field, options)) }
}

#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsGetFieldDecimals(table: AdsHandle, field: *const u8, decimals: *mut u16) -> u32 {
    unsafe { fact(table, field, decimals, |field| Ok(field.decimals)) }
}

#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsGetFieldOffset(table: AdsHandle, field: *const u8, offset: *mut u32) -> u32 {
    unsafe { fact(table, field, offset, |field| Ok(field.offset as u32)) }
}

#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsIsNullable(table: AdsHandle, field: *const u8, is_nullable: *mut u16) -> u32 {
    let may_be_null = |field: &Field| match field.dbf.is_absent() {
        true => Ok((!matches!(field.kind, FieldType::AutoInc | FieldType::RowVersion)).into()),
        false => Ok(field.dbf.null_bit.is_some().into()),
    };
    unsafe { fact(table, field, is_nullable, may_be_null) }
}

/// This is Visual FoxPro's mark on text that is not to be converted.
#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsIsFieldBinary(table: AdsHandle, field: *const u8, is_binary: *mut u16) -> u32 {
    unsafe { fact(table, field, is_binary, |field| Ok(field.dbf.is_untranslated.into())) }
}
