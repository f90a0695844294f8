//! Scopes, and keys as an index stores them.

use super::client::{Kind, with_index, with_owner, with_table};
use super::constants::*;
use super::guard::guard;
use super::pointers::{Buffer, answer_flag, bytes, overwrite, short_bytes};
use super::types::AdsHandle;
use crate::codes::AE_INVALID_OPTION;
use crate::error::Result;
use crate::expr::Reach;
use crate::fail;
use crate::storage::ScopeEnd;

fn scope_end(option: u16) -> Result<ScopeEnd> {
    match option {
        ADS_TOP => Ok(ScopeEnd::Top),
        ADS_BOTTOM => Ok(ScopeEnd::Bottom),
        _ => fail!(AE_INVALID_OPTION, "{option} is not an end of a scope"),
    }
}

/// A key needs no room for a NUL, but gets one where there is. A failure makes the length 0.
unsafe fn answer_key(buffer: *mut u8, length: *mut u16, work: impl FnOnce() -> Result<Vec<u8>>) -> u32 {
    guard(|| {
        let buffer = unsafe { Buffer::new(buffer, length) }?;
        match work() {
            Ok(key) if key.len() < buffer.capacity() => buffer.put_terminated(&key),
            Ok(key) => buffer.put(&key),
            Err(error) => buffer.set_length(0).and(Err(error)),
        }
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsSetScope(
    index: AdsHandle,
    end: u16,
    key: *const u8,
    length: u16,
    key_type: u16,
) -> u32 {
    guard(|| {
        with_index(index, |open, info| {
            open.set_scope(info, scope_end(end)?, unsafe { short_bytes(key, length) }?, key_type)
        })
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsGetScope(index: AdsHandle, end: u16, key: *mut u8, length: *mut u16) -> u32 {
    unsafe { answer_key(key, length, || with_index(index, |open, info| open.scope(info, scope_end(end)?))) }
}

#[unsafe(no_mangle)]
pub extern "system" fn AdsClearScope(index: AdsHandle, end: u16) -> u32 {
    guard(|| with_index(index, |open, info| open.clear_scope(info, scope_end(end)?)))
}

#[unsafe(no_mangle)]
pub extern "system" fn AdsClearAllScopes(table: AdsHandle) -> u32 {
    guard(|| with_table(table, |open| open.clear_all_scopes()))
}

#[unsafe(no_mangle)]
pub extern "system" fn AdsSetIndexDirection(index: AdsHandle, flips: u16) -> u32 {
    guard(|| with_owner(index, Kind::Index, |connection| connection.set_direction(index, flips != 0)))
}

#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsLookupKey(
    index: AdsHandle,
    key: *const u8,
    length: u16,
    key_type: u16,
    found: *mut u16,
) -> u32 {
    unsafe {
        answer_flag(found, || with_index(index, |open, info| open.has_key(info, short_bytes(key, length)?, key_type)))
    }
}

#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsExtractKey(index: AdsHandle, key: *mut u8, length: *mut u16) -> u32 {
    unsafe { answer_key(key, length, || with_index(index, |open, info| open.key(info.id))) }
}

#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsBuildKeyFromRecord(
    index: AdsHandle,
    image: *const u8,
    image_length: u32,
    key: *mut u8,
    length: *mut u16,
) -> u32 {
    let build =
        || with_index(index, |open, it| open.key_of_image(it.id, unsafe { bytes(image, image_length as usize) }?));
    unsafe { answer_key(key, length, build) }
}

#[unsafe(no_mangle)]
pub extern "system" fn AdsInitRawKey(index: AdsHandle) -> u32 {
    guard(|| {
        with_index(index, |open, info| {
            open.start_key(info.id);
            Ok(())
        })
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsBuildRawKey(index: AdsHandle, key: *mut u8, length: *mut u16) -> u32 {
    unsafe { AdsBuildRawKey100(index, key, length, ADS_GET_DEFAULT_KEY_LENGTH) }
}

#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsBuildRawKey100(index: AdsHandle, key: *mut u8, length: *mut u16, options: u32) -> u32 {
    let reach = || match options {
        ADS_GET_DEFAULT_KEY_LENGTH | ADS_GET_PRIMARY_WEIGHT_LENGTH => Ok(Reach::Given),
        ADS_GET_PARTIAL_FULL_KEY_LENGTH => Ok(Reach::Field),
        ADS_GET_FULL_KEY_LENGTH => Ok(Reach::Whole),
        _ => fail!(AE_INVALID_OPTION, "{options} is not an option for the length of a key"),
    };
    unsafe { answer_key(key, length, || with_index(index, |open, info| open.built_key(info.id, reach()?))) }
}

/// Adds 1 or -1 to the key as to one big-endian number, unless that would overflow.
#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsStepIndexKey(index: AdsHandle, key: *mut u8, length: u16, direction: i16) -> u32 {
    guard(|| {
        with_index(index, |_, _| Ok(()))?;
        let limit = match direction {
            1 => u8::MAX,
            -1 => 0,
            _ => fail!(AE_INVALID_OPTION, "a key steps by 1 or -1, not by {direction}"),
        };
        let mut stepped = unsafe { bytes(key, length.into()) }?.to_vec();
        if let Some(last) = stepped.iter().rposition(|byte| *byte != limit) {
            stepped[last..].iter_mut().for_each(|byte| *byte = byte.wrapping_add_signed(direction as i8));
        }
        unsafe { overwrite(key, &stepped) }
    })
}
