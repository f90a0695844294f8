//! The settings of the whole process, and a connection's own date format.

use std::sync::atomic::Ordering;

use super::client::{DateFormat, Dates, dates_of, preferences, with_connection};
use super::constants::{ADS_AIS_SERVER, ADS_LOCAL_SERVER, ADS_REMOTE_SERVER};
use super::guard::{guard, guard_keeping_error};
use super::pointers::{Buffer, answer, answer_flag, answer_path, path_text, terminated};
use super::types::AdsHandle;
use crate::codes::{AE_INVALID_DECIMALS, AE_INVALID_OPTION};
use crate::fail;

const DECIMALS_LIMIT: u16 = 18;

#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsSetDateFormat(format: *const u8) -> u32 {
    unsafe { AdsSetDateFormat60(0, format) }
}

#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsSetDateFormat60(connection: AdsHandle, format: *const u8) -> u32 {
    guard(|| {
        let format = DateFormat::new(unsafe { terminated(format) }?)?;
        if connection == 0 {
            return preferences::change(|all| all.dates.format = format);
        }
        with_connection(connection, |connection| Ok(connection.options.date_format.replace(format))).map(drop)
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsGetDateFormat(buffer: *mut u8, length: *mut u16) -> u32 {
    guard_keeping_error(|| {
        unsafe { Buffer::new(buffer, length) }?.put_terminated(preferences::get().dates.format.picture())
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsGetDateFormat60(connection: AdsHandle, buffer: *mut u8, length: *mut u16) -> u32 {
    guard(|| {
        let dates = dates_of(connection)?;
        unsafe { Buffer::new(buffer, length) }?.put_terminated(dates.format.picture())
    })
}

#[unsafe(no_mangle)]
pub extern "system" fn AdsSetEpoch(year: u16) -> u32 {
    guard(|| Dates::checked_epoch(year).and_then(|year| preferences::change(|all| all.dates.epoch = year)))
}

#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsGetEpoch(year: *mut u16) -> u32 {
    unsafe { answer(year, || Ok(preferences::get().dates.epoch)) }
}

/// Partial: the setting is kept, but expressions do not use it.
#[unsafe(no_mangle)]
pub extern "system" fn AdsSetDecimals(decimals: u16) -> u32 {
    guard(|| match decimals {
        0..=DECIMALS_LIMIT => preferences::change(|all| all.decimals = decimals),
        _ => fail!(AE_INVALID_DECIMALS, "{decimals} decimals are more than {DECIMALS_LIMIT}"),
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsGetDecimals(decimals: *mut u16) -> u32 {
    unsafe { answer(decimals, || Ok(preferences::get().decimals)) }
}

/// It concerns only DBF tables: an ADT never shows a deleted record.
#[unsafe(no_mangle)]
pub extern "system" fn AdsShowDeleted(shows: u16) -> u32 {
    guard(|| {
        preferences::SHOWS_DELETED.store(shows != 0, Ordering::Relaxed);
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsGetDeleted(shows: *mut u16) -> u32 {
    unsafe { answer_flag(shows, || Ok(preferences::SHOWS_DELETED.load(Ordering::Relaxed))) }
}

#[unsafe(no_mangle)]
pub extern "system" fn AdsSetServerType(server_types: u16) -> u32 {
    guard(|| {
        if server_types == 0 || server_types & !(ADS_LOCAL_SERVER | ADS_REMOTE_SERVER | ADS_AIS_SERVER) != 0 {
            fail!(AE_INVALID_OPTION, "{server_types} is not a set of server types");
        }
        preferences::change(|all| all.server_types = server_types)
    })
}

/// Partial: it applies to tables, not to index files.
#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsSetDefault(folder: *const u8) -> u32 {
    guard(|| {
        let folder = unsafe { path_text(folder) }.unwrap_or_default();
        preferences::change(|all| all.default_folder = folder.into_owned())
    })
}

#[unsafe(no_mangle)]
pub extern "system" fn AdsClearDefault() -> u32 {
    guard(|| preferences::change(|all| all.default_folder.clear()))
}

#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsGetDefault(buffer: *mut u8, length: *mut u16) -> u32 {
    unsafe { answer_path(buffer, length, || Ok(preferences::get().default_folder)) }
}

/// Partial: accepted, but a closed table is always closed.
#[unsafe(no_mangle)]
pub extern "system" fn AdsCacheOpenTables(_count: u16) -> u32 {
    guard(|| Ok(()))
}

/// Partial: accepted, but a closed cursor is always closed.
#[unsafe(no_mangle)]
pub extern "system" fn AdsCacheOpenCursors(_count: u16) -> u32 {
    guard(|| Ok(()))
}

/// There never are any.
#[unsafe(no_mangle)]
pub extern "system" fn AdsCloseCachedTables(connection: AdsHandle) -> u32 {
    guard(|| with_connection(connection, |_| Ok(())))
}
