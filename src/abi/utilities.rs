//! The unpublished utilities that the vendor's ODBC driver calls. The manual has no page for any of them.

use super::client::{Kind, file_name_part, with_owner};
use super::constants::{ADS_ANSI, ADS_FULLPATHNAME, ADS_OEM};
use super::guard::guard;
use super::host;
use super::pointers::{Buffer, Out, bytes, terminated, text_with_paths, wide_text};
use super::types::{AdsHandle, WideChar};
use crate::codes::{AE_INVALID_OPTION, AE_NOT_IMPLEMENTED, AE_UNSUPPORTED_COLLATION};
use crate::error::{Error, Result};
use crate::fail;
use crate::value::CodePage;

const UTF_8: u32 = 65001;
/// The operations that only tune the vendor's client: large reads, batched inserts, retried connects, and the kind of
/// thread that keeps a connection alive.
const TUNING: [u32; 4] = [1, 2, 27, 30];

/// `None` for UTF-8. 0 is the ANSI code page.
fn code_page(number: u32) -> Result<Option<CodePage>> {
    match number {
        0 => Ok(Some(host::ansi())),
        UTF_8 => Ok(None),
        _ => {
            let page = u16::try_from(number).ok().and_then(CodePage::from_number);
            page.map(Some).ok_or_else(|| Error::new(AE_INVALID_OPTION, format!("code page {number} is not supported")))
        }
    }
}

/// As indexes order text: by its bytes, with the shorter one padded with spaces.
fn compare(one: &[u8], other: &[u8], characters: u16, collation: u32, ignores_case: bool) -> Result<i16> {
    let page = match characters {
        ADS_ANSI if collation == 0 => host::ansi(),
        ADS_OEM if collation == 0 => host::settings()?.oem,
        _ => fail!(AE_UNSUPPORTED_COLLATION, "text is compared as ANSI or OEM, without a collation"),
    };
    let at = |text: &[u8], index| {
        text.get(index).map_or(b' ', |&it| if ignores_case { page.recased(it, false).to_ascii_lowercase() } else { it })
    };
    let mut orders = (0..one.len().max(other.len())).map(|index| at(one, index).cmp(&at(other, index)));
    Ok(orders.find(|order| order.is_ne()).map_or(0, |order| order as i16))
}

unsafe fn compare_given(
    texts: [(*const u8, u32); 2],
    characters: u16,
    collation: u32,
    ignores_case: bool,
    order: *mut i16,
) -> u32 {
    guard(|| unsafe {
        let [one, other] = texts.map(|(start, length)| bytes(start, length as usize));
        let (one, other) = (one?, other?);
        Out::new(order)?.set(compare(one, other, characters, collation, ignores_case)?)
    })
}

fn set_property(object: AdsHandle, operation: u32) -> Result<()> {
    if object != 0 {
        with_owner(object, Kind::Any, |_| Ok(()))?;
    }
    if !TUNING.contains(&operation) {
        fail!(AE_NOT_IMPLEMENTED, "operation {operation} of AdsSetProperty is not implemented");
    }
    Ok(())
}

/// Partial: its parts are not documented, so it takes those of `AdsGetTableFilename`.
#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsExtractPathPart(part: u16, path: *const u8, buffer: *mut u8, length: *mut u16) -> u32 {
    guard(|| unsafe {
        let path = text_with_paths(path)?;
        let name = if part == ADS_FULLPATHNAME { &path } else { path.rsplit(['/', '\\']).next().unwrap_or_default() };
        Buffer::new(buffer, length)?.put_path(&file_name_part(name.as_ref(), part)?)
    })
}

/// Partial: as ANSI or OEM only.
#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsMemCompare90(
    _connection: AdsHandle,
    one: *const u8,
    one_length: u32,
    other: *const u8,
    other_length: u32,
    characters: u16,
    collation: u32,
    order: *mut i16,
) -> u32 {
    unsafe { compare_given([(one, one_length), (other, other_length)], characters, collation, false, order) }
}

/// Partial: as ANSI or OEM only.
#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsMemICompare90(
    _connection: AdsHandle,
    one: *const u8,
    one_length: u32,
    other: *const u8,
    other_length: u32,
    characters: u16,
    collation: u32,
    order: *mut i16,
) -> u32 {
    unsafe { compare_given([(one, one_length), (other, other_length)], characters, collation, true, order) }
}

/// With a negative count, the text ends at its NUL.
#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsConvertUnicodeToCodePage(
    _connection: AdsHandle,
    page: u32,
    text: *const WideChar,
    units: i32,
    buffer: *mut u8,
    length: *mut u32,
) -> u32 {
    guard(|| unsafe {
        let (buffer, text) = (Buffer::new(buffer, length)?, wide_text(text, units.try_into().ok())?);
        match code_page(page)? {
            Some(page) => buffer.put_terminated(&page.encode(&text)?),
            None => buffer.put_terminated(text.as_bytes()),
        }
    })
}

/// With a negative count, the text ends at its NUL.
#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsConvertCodePageToUnicode(
    _connection: AdsHandle,
    page: u32,
    text: *const u8,
    count: i32,
    buffer: *mut WideChar,
    length: *mut u32,
) -> u32 {
    guard(|| unsafe {
        let buffer = Buffer::new(buffer, length)?;
        let given = usize::try_from(count).map_or_else(|_| terminated(text), |count| bytes(text, count))?;
        let decoded = code_page(page)?.map_or_else(|| String::from_utf8_lossy(given), |page| page.decode(given));
        buffer.put_terminated(&decoded.encode_utf16().collect::<Vec<_>>())
    })
}

/// Partial: operations 1, 2, 27 and 30 only tune the vendor's client, and are accepted with no effect. The others give 5042.
#[unsafe(no_mangle)]
pub extern "system" fn AdsSetProperty(object: AdsHandle, operation: u32, _value: u32) -> u32 {
    guard(|| set_property(object, operation))
}

/// Partial: as `AdsSetProperty`.
#[unsafe(no_mangle)]
pub extern "system" fn AdsSetProperty90(object: AdsHandle, operation: u32, _value: u64) -> u32 {
    guard(|| set_property(object, operation))
}
