//! Creating, opening, closing, finding and describing indexes.

use super::callbacks::indexing;
use super::client::{Kind, NewIndex, OpenTable, file_name_part, with_index, with_owner};
use super::constants::ADS_DESCENDING;
use super::guard::guard;
use super::pointers::*;
use super::types::AdsHandle;
use crate::codes::{AE_INDEX_EXPR_NOT_FOUND, AE_INVALID_INDEX_ORDER, AE_INVALID_INDEX_ORDER_NAME};
use crate::error::{Error, Result};
use crate::storage::OrderInfo;

fn about<T>(index: AdsHandle, read: impl FnOnce(&OrderInfo) -> T) -> Result<T> {
    with_index(index, |_, info| Ok(read(info)))
}

/// Full-text indexes have calls of their own.
fn handles_of(table: AdsHandle) -> Result<Vec<AdsHandle>> {
    let indexes = with_owner(table, Kind::Table, |connection| connection.indexes(table))?;
    Ok(indexes.into_iter().filter(|(_, info)| !info.is_full_text).map(|(handle, _)| handle).collect())
}

fn find(table: AdsHandle, code: u32, what: &str, is_wanted: impl Fn(&OrderInfo) -> bool) -> Result<AdsHandle> {
    let found = with_owner(table, Kind::Table, |connection| connection.find_index(table, is_wanted))?;
    found.ok_or_else(|| Error::new(code, format!("the table has no open index {what}")))
}

/// Partial: as `AdsCreateIndex90`.
#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsCreateIndex(
    table: AdsHandle,
    file: *const u8,
    tag: *const u8,
    expression: *const u8,
    condition: *const u8,
    while_condition: *const u8,
    options: u32,
    index: *mut AdsHandle,
) -> u32 {
    unsafe { AdsCreateIndex61(table, file, tag, expression, condition, while_condition, options, 0, index) }
}

/// Partial: as `AdsCreateIndex90`.
#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsCreateIndex61(
    table: AdsHandle,
    file: *const u8,
    tag: *const u8,
    expression: *const u8,
    condition: *const u8,
    while_condition: *const u8,
    options: u32,
    page_size: u32,
    index: *mut AdsHandle,
) -> u32 {
    let collation = std::ptr::null();
    unsafe {
        AdsCreateIndex90(table, file, tag, expression, condition, while_condition, options, page_size, collation, index)
    }
}

/// Partial: no binary index, and none on an editable cursor. A subindex or while condition needs ADS_CDX or ADS_NTX.
#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsCreateIndex90(
    table: AdsHandle,
    file: *const u8,
    tag: *const u8,
    expression: *const u8,
    condition: *const u8,
    while_condition: *const u8,
    options: u32,
    page_size: u32,
    collation: *const u8,
    index: *mut AdsHandle,
) -> u32 {
    unsafe {
        answer_handle(index, || {
            let [tag, condition, while_condition, collation] =
                &[tag, condition, while_condition, collation].map(|text| text_or_empty(text));
            let (file, expression) = (&path_text(file).unwrap_or_default(), &text(expression)?);
            let new = NewIndex { file, tag, expression, condition, while_condition, options, page_size, collation };
            with_owner(table, Kind::Any, |connection| indexing(connection, |it| it.create_index(table, &new)))
        })
    }
}

#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsOpenIndex(
    table: AdsHandle,
    file: *const u8,
    indexes: *mut AdsHandle,
    count: *mut u16,
) -> u32 {
    guard(|| {
        let (file, buffer) = unsafe { (path_text(file)?, Buffer::new(indexes, count)?) };
        let (handles, warning) = with_owner(table, Kind::Table, |connection| connection.open_index_file(table, &file))?;
        buffer.put(&handles).and(warning)
    })
}

#[unsafe(no_mangle)]
pub extern "system" fn AdsCloseIndex(index: AdsHandle) -> u32 {
    guard(|| with_owner(index, Kind::Index, |connection| connection.close_index_file(index)))
}

#[unsafe(no_mangle)]
pub extern "system" fn AdsCloseAllIndexes(table: AdsHandle) -> u32 {
    guard(|| with_owner(table, Kind::Table, |connection| connection.close_all_indexes(table)))
}

#[unsafe(no_mangle)]
pub extern "system" fn AdsDeleteIndex(index: AdsHandle) -> u32 {
    guard(|| with_owner(index, Kind::Index, |connection| connection.delete_index(index)))
}

#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsGetAllIndexes(table: AdsHandle, indexes: *mut AdsHandle, count: *mut u16) -> u32 {
    guard(|| unsafe { Buffer::new(indexes, count) }?.put(&handles_of(table)?))
}

#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsGetNumIndexes(table: AdsHandle, count: *mut u16) -> u32 {
    unsafe { answer(count, || Ok(u16::saturate(handles_of(table)?.len()))) }
}

#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsGetIndexHandle(table: AdsHandle, tag: *const u8, index: *mut AdsHandle) -> u32 {
    unsafe {
        answer_handle(index, || {
            let tag = text(tag)?.trim().to_uppercase();
            find(table, AE_INVALID_INDEX_ORDER_NAME, &tag, |info| info.definition.tag.to_uppercase() == tag)
        })
    }
}

#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsGetIndexHandleByOrder(table: AdsHandle, number: u16, index: *mut AdsHandle) -> u32 {
    let missing = || Error::new(AE_INVALID_INDEX_ORDER, format!("the table has no open index number {number}"));
    let position = usize::from(number).wrapping_sub(1);
    unsafe { answer_handle(index, || handles_of(table)?.get(position).copied().ok_or_else(missing)) }
}

#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsGetIndexHandleByExpr(
    table: AdsHandle,
    expression: *const u8,
    direction: u32,
    index: *mut AdsHandle,
) -> u32 {
    let plain = |expression: &str| expression.replace(' ', "").to_uppercase();
    unsafe {
        answer_handle(index, || {
            let (expression, descending) = (text(expression)?, direction & ADS_DESCENDING != 0);
            find(table, AE_INDEX_EXPR_NOT_FOUND, &format!("on {expression}"), |info| {
                plain(&info.definition.expression) == plain(&expression) && info.definition.descending == descending
            })
        })
    }
}

#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsGetIndexOrderByHandle(index: AdsHandle, number: *mut u16) -> u32 {
    unsafe { answer(number, || with_owner(index, Kind::Index, |connection| connection.index_number(index))) }
}

#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsGetIndexName(index: AdsHandle, buffer: *mut u8, length: *mut u16) -> u32 {
    unsafe { answer_text(buffer, length, || about(index, |info| info.definition.tag.clone())) }
}

#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsGetIndexExpr(index: AdsHandle, buffer: *mut u8, length: *mut u16) -> u32 {
    unsafe { answer_text(buffer, length, || about(index, |info| info.definition.expression.clone())) }
}

#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsGetIndexCondition(index: AdsHandle, buffer: *mut u8, length: *mut u16) -> u32 {
    unsafe { answer_text(buffer, length, || about(index, |info| info.definition.condition.clone())) }
}

#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsGetIndexFilename(
    index: AdsHandle,
    option: u16,
    buffer: *mut u8,
    length: *mut u16,
) -> u32 {
    unsafe { answer_path(buffer, length, || about(index, |info| file_name_part(&info.path, option))?) }
}

#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsGetIndexPageSize(index: AdsHandle, size: *mut u32) -> u32 {
    unsafe { answer(size, || about(index, |info| info.page_size as u32)) }
}

#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsGetIndexFlags(index: AdsHandle, flags: *mut u32) -> u32 {
    let of = |open: &mut OpenTable, info: &OrderInfo| Ok(info.option_bits(open.table.layout.format));
    unsafe { answer(flags, || with_index(index, of)) }
}

#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsGetKeyLength(index: AdsHandle, length: *mut u16) -> u32 {
    unsafe { answer(length, || about(index, |info| u16::saturate(info.key_length))) }
}

#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsGetKeyType(index: AdsHandle, kind: *mut u16) -> u32 {
    unsafe { answer(kind, || about(index, OrderInfo::key_type)) }
}

#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsIsIndexUnique(index: AdsHandle, is_unique: *mut u16) -> u32 {
    unsafe {
        answer_flag(is_unique, || about(index, |info| info.definition.unique || info.definition.skips_duplicates))
    }
}

/// In an ADT, a candidate index is a unique one.
#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsIsIndexCandidate(index: AdsHandle, is_candidate: *mut u16) -> u32 {
    unsafe { answer_flag(is_candidate, || about(index, |info| info.definition.unique)) }
}

#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsIsIndexDescending(index: AdsHandle, is_descending: *mut u16) -> u32 {
    unsafe { answer_flag(is_descending, || about(index, |info| info.definition.descending)) }
}

#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsIsIndexCustom(index: AdsHandle, is_custom: *mut u16) -> u32 {
    unsafe { answer_flag(is_custom, || about(index, |info| info.definition.custom)) }
}

#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsIsIndexCompound(index: AdsHandle, is_compound: *mut u16) -> u32 {
    unsafe { answer_flag(is_compound, || about(index, |info| info.is_compound)) }
}
