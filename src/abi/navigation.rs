//! Moving, seeking and counting.

use super::client::{Connection, Kind, with_index, with_order, with_owner, with_table};
use super::constants::*;
use super::guard::guard;
use super::pointers::{answer, answer_flag, short_bytes};
use super::types::AdsHandle;
use crate::codes::{AE_INVALID_BOOKMARK, AE_INVALID_FILTER_OPTION, AE_INVALID_OPTION};
use crate::error::Result;
use crate::fail;
use crate::storage::{Move, SeekMode};

fn go(object: AdsHandle, to: Move) -> u32 {
    guard(|| with_order(object, |open, order| open.go(order, to)))
}

unsafe fn seek(index: AdsHandle, key: *const u8, length: u16, key_type: u16, mode: SeekMode) -> Result<bool> {
    with_index(index, |open, info| open.seek(info, unsafe { short_bytes(key, length) }?, key_type, mode))
}

/// No filter or scope can be set, so every valid option gives the same answer.
fn check_filter_option(option: u16) -> Result<()> {
    if option > ADS_RESPECTSCOPES | ADS_REFRESHCOUNT {
        fail!(AE_INVALID_FILTER_OPTION, "{option} is not a filter option");
    }
    Ok(())
}

#[unsafe(no_mangle)]
pub extern "system" fn AdsGotoTop(object: AdsHandle) -> u32 {
    go(object, Move::Top)
}

#[unsafe(no_mangle)]
pub extern "system" fn AdsGotoBottom(object: AdsHandle) -> u32 {
    go(object, Move::Bottom)
}

#[unsafe(no_mangle)]
pub extern "system" fn AdsSkip(object: AdsHandle, count: i32) -> u32 {
    go(object, Move::Skip(count))
}

#[unsafe(no_mangle)]
pub extern "system" fn AdsGotoRecord(table: AdsHandle, number: u32) -> u32 {
    go(table, Move::Record(number))
}

#[unsafe(no_mangle)]
pub extern "system" fn AdsGotoBOF(table: AdsHandle) -> u32 {
    go(table, Move::Bof)
}

#[unsafe(no_mangle)]
pub extern "system" fn AdsGotoEOF(table: AdsHandle) -> u32 {
    go(table, Move::Eof)
}

#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsAtBOF(table: AdsHandle, at_bof: *mut u16) -> u32 {
    unsafe { answer_flag(at_bof, || with_table(table, |open| Ok(open.table.row.at_bof))) }
}

#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsAtEOF(table: AdsHandle, at_eof: *mut u16) -> u32 {
    unsafe { answer_flag(at_eof, || with_table(table, |open| Ok(open.table.row.at_eof))) }
}

#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsSeek(
    index: AdsHandle,
    key: *const u8,
    length: u16,
    key_type: u16,
    seek_type: u16,
    found: *mut u16,
) -> u32 {
    let mode = || match seek_type {
        ADS_HARDSEEK => Ok(SeekMode::Hard),
        ADS_SOFTSEEK => Ok(SeekMode::Soft),
        ADS_SEEKGT => Ok(SeekMode::After),
        _ => fail!(AE_INVALID_OPTION, "{seek_type} is not a type of seek"),
    };
    unsafe { answer_flag(found, || seek(index, key, length, key_type, mode()?)) }
}

#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsSeekLast(
    index: AdsHandle,
    key: *const u8,
    length: u16,
    key_type: u16,
    found: *mut u16,
) -> u32 {
    unsafe { answer_flag(found, || seek(index, key, length, key_type, SeekMode::Last)) }
}

#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsIsFound(object: AdsHandle, found: *mut u16) -> u32 {
    unsafe { answer_flag(found, || with_order(object, |open, _| Ok(open.table.row.found))) }
}

/// Partial: `ADS_RESPECTFILTERS` also gives the physical number.
#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsGetRecordNum(table: AdsHandle, filter_option: u16, number: *mut u32) -> u32 {
    let current = || check_filter_option(filter_option).and_then(|()| with_table(table, |open| open.record_number()));
    unsafe { answer(number, current) }
}

#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsGetBookmark(table: AdsHandle, bookmark: *mut AdsHandle) -> u32 {
    unsafe { answer(bookmark, || with_table(table, |open| Ok(open.record_number()? as AdsHandle))) }
}

#[unsafe(no_mangle)]
pub extern "system" fn AdsGotoBookmark(table: AdsHandle, bookmark: AdsHandle) -> u32 {
    match u32::try_from(bookmark) {
        Ok(number) => go(table, Move::Record(number)),
        Err(_) => guard(|| fail!(AE_INVALID_BOOKMARK, "{bookmark} is not a bookmark")),
    }
}

/// Of a statement: the rows it changed, or 0xFFFFFFFF if it is not of a kind that changes rows.
#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsGetRecordCount(object: AdsHandle, filter_option: u16, count: *mut u32) -> u32 {
    let affected = |connection: &mut Connection| Ok(connection.statement(object).ok().map(|it| it.rows_affected));
    unsafe {
        answer(count, || {
            match check_filter_option(filter_option).and_then(|()| with_owner(object, Kind::Any, affected))? {
                Some(rows) => Ok(rows.unwrap_or(u32::MAX)),
                None => with_order(object, |open, order| open.count(order)),
            }
        })
    }
}

#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsGetKeyCount(index: AdsHandle, filter_option: u16, count: *mut u32) -> u32 {
    let keys =
        || check_filter_option(filter_option).and_then(|()| with_index(index, |open, it| open.count(Some(it.id))));
    unsafe { answer(count, keys) }
}
