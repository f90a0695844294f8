//! Moving, seeking and counting.

use super::client::{Connection, Kind, look_at_table, with_index, with_order, with_owner, with_table};
use super::constants::*;
use super::guard::{guard, short_cut};
use super::pointers::{Out, answer, answer_flag, set_plainly, short_bytes};
use super::types::AdsHandle;
use crate::codes::{AE_INVALID_FILTER_OPTION, AE_INVALID_OPTION};
use crate::error::Result;
use crate::fail;
use crate::storage::{Move, Respect, Row, SeekMode};

fn go(object: AdsHandle, to: Move) -> u32 {
    guard(|| with_order(object, |open, order| open.go(order, to)))
}

unsafe fn seek(index: AdsHandle, key: *const u8, length: u16, key_type: u16, mode: SeekMode) -> Result<bool> {
    with_index(index, |open, info| open.seek(info, unsafe { short_bytes(key, length) }?, key_type, mode))
}

#[inline(always)]
unsafe fn answer_of_row(table: AdsHandle, out: *mut u16, flag: impl Fn(&Row) -> bool + Copy) -> u32 {
    short_cut(
        || unsafe { set_plainly(out, look_at_table(table, |table, _| Some(flag(&table.row).into()))?) },
        move || unsafe { answer_flag(out, || with_table(table, |open| Ok(flag(&open.table.row)))) },
    )
}

/// Counts are always fresh.
pub(super) fn respect(filter_option: u16) -> Result<Respect> {
    match filter_option & !ADS_REFRESHCOUNT {
        ADS_DEFAULT | ADS_IGNOREFILTERS => Ok(Respect::Nothing),
        ADS_RESPECTSCOPES => Ok(Respect::Scopes),
        ADS_RESPECTFILTERS => Ok(Respect::Filters),
        _ => fail!(AE_INVALID_FILTER_OPTION, "{filter_option} is not a filter option"),
    }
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
pub extern "system" fn AdsSkipUnique(index: AdsHandle, count: i32) -> u32 {
    guard(|| with_index(index, |open, info| open.go(Some(info.id), Move::SkipKeys(count))))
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
    unsafe { answer_of_row(table, at_bof, |row| row.at_bof) }
}

#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsAtEOF(table: AdsHandle, at_eof: *mut u16) -> u32 {
    unsafe { answer_of_row(table, at_eof, |row| row.at_eof) }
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

#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsGetRecordNum(table: AdsHandle, filter_option: u16, number: *mut u32) -> u32 {
    let current = || match respect(filter_option)? {
        Respect::Filters => with_table(table, |open| open.position(None, Respect::Filters)),
        _ => with_table(table, |open| open.record_number()),
    };
    unsafe { answer(number, current) }
}

/// A record that is not counted gives 0 and error 5041.
#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsGetKeyNum(index: AdsHandle, filter_option: u16, number: *mut u32) -> u32 {
    guard(|| {
        let (number, respect) = (unsafe { Out::cleared(number) }?, respect(filter_option)?);
        number.set(with_index(index, |open, info| open.position(Some(info.id), respect))?)
    })
}

/// Of a statement: the rows it changed, or 0xFFFFFFFF if it is not of a kind that changes rows.
#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsGetRecordCount(object: AdsHandle, filter_option: u16, count: *mut u32) -> u32 {
    let affected = |connection: &mut Connection| Ok(connection.statement(object).ok().map(|it| it.rows_affected));
    unsafe {
        answer(count, || {
            let respect = respect(filter_option)?;
            match with_owner(object, Kind::Any, affected)? {
                Some(rows) => Ok(rows.unwrap_or(u32::MAX)),
                None => with_order(object, |open, order| open.count_seen(order, respect)),
            }
        })
    }
}

#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsGetKeyCount(index: AdsHandle, filter_option: u16, count: *mut u32) -> u32 {
    let keys = || with_index(index, |open, info| open.count_seen(Some(info.id), respect(filter_option)?));
    unsafe { answer(count, keys) }
}
