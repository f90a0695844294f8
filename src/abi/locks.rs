//! Record and table locks. Record number 0 means the current record.

use super::client::with_table;
use super::guard::guard;
use super::pointers::{Buffer, Length, answer, answer_flag};
use super::types::AdsHandle;

#[unsafe(no_mangle)]
pub extern "system" fn AdsLockRecord(table: AdsHandle, number: u32) -> u32 {
    guard(|| with_table(table, |open| open.lock_record(number)))
}

#[unsafe(no_mangle)]
pub extern "system" fn AdsUnlockRecord(table: AdsHandle, number: u32) -> u32 {
    guard(|| with_table(table, |open| open.unlock_record(number)))
}

#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsIsRecordLocked(table: AdsHandle, number: u32, is_locked: *mut u16) -> u32 {
    unsafe { answer_flag(is_locked, || with_table(table, |open| open.is_record_locked(number))) }
}

#[unsafe(no_mangle)]
pub extern "system" fn AdsLockTable(table: AdsHandle) -> u32 {
    guard(|| with_table(table, |open| open.lock_table()))
}

#[unsafe(no_mangle)]
pub extern "system" fn AdsUnlockTable(table: AdsHandle) -> u32 {
    guard(|| with_table(table, |open| open.unlock_table()))
}

#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsIsTableLocked(table: AdsHandle, is_locked: *mut u16) -> u32 {
    unsafe { answer_flag(is_locked, || with_table(table, |open| open.is_table_locked())) }
}

#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsGetNumLocks(table: AdsHandle, count: *mut u16) -> u32 {
    unsafe { answer(count, || with_table(table, |open| Ok(u16::saturate(open.locked_records()?.len())))) }
}

#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsGetAllLocks(table: AdsHandle, numbers: *mut u32, count: *mut u16) -> u32 {
    guard(|| with_table(table, |open| unsafe { Buffer::new(numbers, count) }?.put(&open.locked_records()?)))
}
