//! The last error, and the texts of error codes.

use super::constants::ADS_MAX_ERROR_LEN;
use super::guard::{guard, guard_keeping_error, last_error};
use super::pointers::{Buffer, Out, text_or_empty};
use crate::codes::AE_SUCCESS;
use crate::error::Error;

const CODE_NAMES: &[(u32, &str)] = include!(concat!(env!("OUT_DIR"), "/code_names.rs"));

fn meaning(code: u32) -> &'static str {
    CODE_NAMES.iter().find(|(known, _)| *known == code).map_or("unknown error", |(_, words)| words)
}

/// Cut so that the buffer which the vendor recommends always holds it.
pub(super) fn error_text(code: u32, message: &str) -> String {
    // A SQL error comes with its own prefix, whose spacing clients search for.
    let prefix = format!("Error {code}:");
    let whole = if message.starts_with(&prefix) { message.to_owned() } else { format!("{prefix}  {message}") };
    whole.chars().take(ADS_MAX_ERROR_LEN - 1).collect()
}

#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsGetLastError(code: *mut u32, buffer: *mut u8, length: *mut u16) -> u32 {
    guard_keeping_error(|| unsafe {
        let error = last_error();
        Out::new(code)?.set(error.as_ref().map_or(AE_SUCCESS, |error| error.code))?;
        Buffer::new(buffer, length)?
            .put_text(&error.map_or(String::new(), |error| error_text(error.code, &error.message)))
    })
}

/// Partial: the texts are short, and not the vendor's.
#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsGetErrorString(code: u32, buffer: *mut u8, length: *mut u16) -> u32 {
    guard(|| unsafe { Buffer::new(buffer, length)?.put_text(&error_text(code, meaning(code))) })
}

#[unsafe(no_mangle)]
pub extern "system" fn AdsClearLastError() -> u32 {
    guard(|| Ok(()))
}

/// Returns `code`, so that a wrapper library can fail with it.
#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsSetLastError(code: u32, details: *const u8) -> u32 {
    guard(|| {
        let details = unsafe { text_or_empty(details) };
        Err(Error::new(code, if details.is_empty() { meaning(code) } else { &details }))
    })
}
