//! The two calls that reach the user's desktop: a message box, and the clipboard.

use super::client::with_table;
use super::errors::error_text;
use super::guard::{guard, guard_keeping_error, last_error};
use super::pointers::{FieldName, text_or_empty};
use super::types::AdsHandle;
use crate::codes::AE_INVALID_DATA;
use crate::fail;

/// What a BMP file has before the bitmap itself, and the least that the bitmap's own header has.
const FILE_HEADER_LENGTH: usize = 14;
const BITMAP_HEADER_LENGTH: usize = 12;

/// A message box on Windows, and elsewhere a line on standard error. Nothing after a call that succeeded.
#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsShowError(title: *const u8) -> u32 {
    guard_keeping_error(|| {
        let title = unsafe { text_or_empty(title) };
        let title = if title.is_empty() { "Deuce" } else { &title };
        last_error().map_or(Ok(()), |error| system::show(title, &error_text(error.code, &error.message)))
    })
}

/// Partial: only on Windows.
#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsImageToClipboard(table: AdsHandle, field: *const u8) -> u32 {
    guard(|| {
        let image = with_table(table, |open| Ok(open.binary(unsafe { FieldName::new(field) }?)?.to_vec()))?;
        if !image.starts_with(b"BM") || image.len() < FILE_HEADER_LENGTH + BITMAP_HEADER_LENGTH {
            fail!(AE_INVALID_DATA, "the field does not hold a BMP image");
        }
        system::copy_bitmap(&image[FILE_HEADER_LENGTH..])
    })
}

#[cfg(not(windows))]
mod system {
    use std::io::Write;

    use crate::codes::AE_NOT_IMPLEMENTED;
    use crate::error::Result;
    use crate::fail;

    pub fn show(title: &str, text: &str) -> Result<()> {
        // There is nowhere else to say that this failed.
        let _ = writeln!(std::io::stderr(), "{title}: {text}");
        Ok(())
    }

    pub fn copy_bitmap(_: &[u8]) -> Result<()> {
        fail!(AE_NOT_IMPLEMENTED, "only Windows has this clipboard; use AdsBinaryToFile")
    }
}

/// `user32.dll` is loaded on demand, so that services and console programs do not pay for it.
#[cfg(windows)]
mod system {
    use std::ffi::{CStr, c_void};
    use std::{io, mem, ptr};

    use windows_sys::Win32::Foundation::GlobalFree;
    use windows_sys::Win32::System::LibraryLoader::{GetProcAddress, LOAD_LIBRARY_SEARCH_SYSTEM32, LoadLibraryExA};
    use windows_sys::Win32::System::Memory::{GMEM_MOVEABLE, GlobalAlloc, GlobalLock, GlobalUnlock};

    use crate::codes::DEUCE_CANNOT_WRITE;
    use crate::error::{Error, Result};

    type Handle = *mut c_void;
    const ERROR_ICON: u32 = 0x10;
    const BITMAP_FORMAT: u32 = 8;

    fn failure(action: &str) -> Error {
        Error::new(DEUCE_CANNOT_WRITE, format!("cannot {action}: {}", io::Error::last_os_error()))
    }

    /// `F` must be the type of the function.
    unsafe fn user32<F>(name: &CStr) -> Result<F> {
        unsafe {
            let library = LoadLibraryExA(c"user32.dll".as_ptr().cast(), ptr::null_mut(), LOAD_LIBRARY_SEARCH_SYSTEM32);
            let function = if library.is_null() { None } else { GetProcAddress(library, name.as_ptr().cast()) };
            function.map(|function| mem::transmute_copy(&function)).ok_or_else(|| failure("load user32.dll"))
        }
    }

    pub fn show(title: &str, text: &str) -> Result<()> {
        let [title, text] = [title, text].map(|it| it.encode_utf16().chain([0]).collect::<Vec<_>>());
        // SAFETY: this is the function's type, and both texts end with a NUL.
        unsafe {
            let show = user32::<unsafe extern "system" fn(Handle, *const u16, *const u16, u32) -> i32>(c"MessageBoxW")?;
            show(ptr::null_mut(), text.as_ptr(), title.as_ptr(), ERROR_ICON);
        }
        Ok(())
    }

    pub fn copy_bitmap(bitmap: &[u8]) -> Result<()> {
        // SAFETY: these are the functions' types. The memory has the bitmap's size, and is ours until the
        // clipboard takes it.
        unsafe {
            let open = user32::<unsafe extern "system" fn(Handle) -> i32>(c"OpenClipboard")?;
            let empty = user32::<unsafe extern "system" fn() -> i32>(c"EmptyClipboard")?;
            let set = user32::<unsafe extern "system" fn(u32, Handle) -> Handle>(c"SetClipboardData")?;
            let close = user32::<unsafe extern "system" fn() -> i32>(c"CloseClipboard")?;
            let memory = GlobalAlloc(GMEM_MOVEABLE, bitmap.len());
            if memory.is_null() {
                return Err(failure("get memory for the image"));
            }
            ptr::copy_nonoverlapping(bitmap.as_ptr(), GlobalLock(memory).cast(), bitmap.len());
            GlobalUnlock(memory);
            let is_taken = open(ptr::null_mut()) != 0 && empty() != 0 && !set(BITMAP_FORMAT, memory).is_null();
            let outcome = if is_taken { Ok(()) } else { Err(failure("put the image on the clipboard")) };
            close();
            if !is_taken {
                GlobalFree(memory);
            }
            outcome
        }
    }
}
