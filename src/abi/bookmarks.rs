//! Bookmarks, and the position of a record among those of an order.

use super::client::{BOOKMARK_HEAD, Bookmark, with_index, with_order, with_table};
use super::constants::ADS_MAX_KEY_LENGTH;
use super::guard::guard;
use super::pointers::{Buffer, answer, bytes};
use super::types::AdsHandle;
use crate::codes::{AE_INSUFFICIENT_BUFFER, AE_INVALID_BOOKMARK};
use crate::error::Result;
use crate::fail;

/// A bookmark comes without a length, so its own head must give that.
unsafe fn bookmark_at<'b>(start: *const u8) -> Result<Bookmark<'b>> {
    let key_length = Bookmark(unsafe { bytes(start, BOOKMARK_HEAD) }?).key_length();
    if key_length > ADS_MAX_KEY_LENGTH {
        fail!(AE_INVALID_BOOKMARK, "no bookmark has a key of {key_length} bytes");
    }
    unsafe { bytes(start, Bookmark::length_for(key_length)) }.map(Bookmark)
}

fn is_index(object: AdsHandle) -> Result<bool> {
    with_order(object, |_, order| Ok(order.is_some()))
}

#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsGetBookmark(table: AdsHandle, bookmark: *mut AdsHandle) -> u32 {
    unsafe { answer(bookmark, || with_table(table, |open| Ok(open.record_number()? as AdsHandle))) }
}

#[unsafe(no_mangle)]
pub extern "system" fn AdsGotoBookmark(table: AdsHandle, bookmark: AdsHandle) -> u32 {
    guard(|| with_table(table, |open| open.go_to_bookmark(bookmark)))
}

#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsGetBookmarkLength(object: AdsHandle, length: *mut u32) -> u32 {
    let key_length = || if is_index(object)? { with_index(object, |_, info| Ok(info.key_length)) } else { Ok(0) };
    unsafe { answer(length, || Ok(Bookmark::length_for(key_length()?) as u32)) }
}

#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsGetBookmark60(object: AdsHandle, bookmark: *mut u8, length: *mut u32) -> u32 {
    guard(|| {
        let buffer = unsafe { Buffer::new(bookmark, length) }?;
        let made = match is_index(object)? {
            true => with_index(object, |open, info| open.bookmark(Some((object, info)))),
            false => with_table(object, |open| open.bookmark(None)),
        }?;
        // Part of one would pass for a whole one.
        if made.len() > buffer.capacity() {
            buffer.set_length(made.len())?;
            fail!(AE_INSUFFICIENT_BUFFER, "the bookmark has {} bytes", made.len());
        }
        buffer.put(&made)
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsGotoBookmark60(object: AdsHandle, bookmark: *const u8) -> u32 {
    let number = || unsafe { bytes(bookmark, BOOKMARK_HEAD) }.map(|head| Bookmark(head).number() as AdsHandle);
    guard(|| with_order(object, |open, _| open.go_to_bookmark(number()?)))
}

#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsCompareBookmarks(first: *const u8, second: *const u8, result: *mut i32) -> u32 {
    unsafe { answer(result, || Ok(bookmark_at(first)?.compare(&bookmark_at(second)?)? as i32)) }
}

#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsGetRelKeyPos(index: AdsHandle, position: *mut f64) -> u32 {
    unsafe { answer(position, || with_index(index, |open, info| open.relative_position(info.id))) }
}

#[unsafe(no_mangle)]
pub extern "system" fn AdsSetRelKeyPos(index: AdsHandle, position: f64) -> u32 {
    guard(|| with_index(index, |open, info| open.go_to_fraction(info.id, position)))
}
