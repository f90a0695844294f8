//! Properties of dictionary objects: the rules for the buffers that hold them.

use std::ffi::c_void;

use super::constants::ADS_DD_TABLE_FIELD_COUNT;
use super::dictionary::{call, command};
use super::dictionary_numbers::{Encoding, encoding, property};
use super::guard::guard;
use super::host;
use super::pointers::{Buffer, bytes, path_text, text, wide_text};
use super::types::AdsHandle;
use crate::codes::{AE_INVALID_CONNECTION_HANDLE, AE_INVALID_DICTIONARY_HANDLE, AE_PROPERTY_NOT_SET};
use crate::dictionary::PropertyValue;
use crate::error::{Error, Result};
use crate::fail;
use crate::session::{PropertyCall, RawValue, Reply, wrong_size};
use crate::sql::properties::{Change, Subject};

/// A null pointer is an empty value, whatever the length. Text ends at its length or at a NUL, whichever comes first.
pub(super) unsafe fn host_value(id: u16, value: *const c_void, length: u16) -> Result<RawValue> {
    let bytes = unsafe { bytes(value.cast(), if value.is_null() { 0 } else { length.into() }) }?;
    // Three NULs end wide text also after an odd number of bytes.
    let terminated = [bytes, &[0; 3]].concat();
    // SAFETY: the copy is terminated, and is not used after this statement.
    let text = unsafe {
        match encoding(id) {
            Encoding::Ansi => Some(text(terminated.as_ptr())?.into_owned()),
            Encoding::Path => Some(path_text(terminated.as_ptr())?.into_owned()),
            Encoding::Wide => wide_text(terminated.as_ptr().cast(), None).ok(),
        }
    };
    Ok(RawValue { bytes: bytes.to_vec(), text })
}

pub(super) unsafe fn set(
    handle: AdsHandle,
    subject: Subject,
    id: u16,
    value: *const c_void,
    length: u16,
) -> Result<()> {
    unsafe { set_rule(handle, subject, id, host_value(id, value, length)?, Change::RETURN_ERROR, std::ptr::null()) }
}

unsafe fn set_rule(
    handle: AdsHandle,
    subject: Subject,
    id: u16,
    value: RawValue,
    validation: u16,
    fail_table: *const u8,
) -> Result<()> {
    let fail_table = unsafe { path_text(fail_table) }.unwrap_or_default().into();
    command(handle, PropertyCall::Set { subject, property: property(id)?, value, validation, fail_table })
}

/// Unlike other lengths, that of a text counts its NUL. A number needs a buffer of exactly its size.
pub(super) unsafe fn get(
    handle: AdsHandle,
    subject: Subject,
    id: u16,
    value: *mut c_void,
    length: *mut u16,
) -> Result<()> {
    let buffer = unsafe { Buffer::new(value.cast::<u8>(), length) }?;
    let read = call(handle, PropertyCall::Get(subject, property(id)?)).and_then(Reply::property);
    let put_number = |number: &[u8]| match buffer.capacity() {
        // The original takes a larger buffer for this one alone.
        capacity if capacity == number.len() || id == ADS_DD_TABLE_FIELD_COUNT => buffer.put(number),
        capacity => buffer.set_length(number.len()).and(Err(wrong_size(number.len(), capacity))),
    };
    match read {
        // The original answers so for these calls alone.
        Err(error) if error.code == AE_INVALID_DICTIONARY_HANDLE => {
            Err(Error { code: AE_INVALID_CONNECTION_HANDLE, ..error })
        }
        Err(error) => Err(error),
        Ok(PropertyValue::Flag(flag)) => put_number(&u16::from(flag).to_ne_bytes()),
        Ok(PropertyValue::Short(number)) => put_number(&number.to_ne_bytes()),
        Ok(PropertyValue::Long(number)) => put_number(&number.to_ne_bytes()),
        Ok(PropertyValue::Bytes(bytes)) if !bytes.is_empty() => buffer.put(&bytes),
        Ok(PropertyValue::Text(text)) if !text.is_empty() => {
            let terminated = text + "\0";
            match encoding(id) {
                Encoding::Wide => buffer.put(&terminated.encode_utf16().flat_map(u16::to_ne_bytes).collect::<Vec<_>>()),
                Encoding::Path if cfg!(unix) => buffer.put(terminated.as_bytes()),
                Encoding::Path | Encoding::Ansi => buffer.put(&host::ansi().encode(&terminated)?),
            }
        }
        Ok(_) => {
            buffer.set_length(0)?;
            fail!(AE_PROPERTY_NOT_SET, "property {id} is not set")
        }
    }
}

#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsDDGetDatabaseProperty(
    dictionary: AdsHandle,
    id: u16,
    value: *mut c_void,
    length: *mut u16,
) -> u32 {
    guard(|| unsafe { get(dictionary, Subject::Database, id, value, length) })
}

/// Partial: encryption, full-text defaults and queries through a root dictionary cannot be turned on.
#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsDDSetDatabaseProperty(
    dictionary: AdsHandle,
    id: u16,
    value: *const c_void,
    length: u16,
) -> u32 {
    guard(|| unsafe { set(dictionary, Subject::Database, id, value, length) })
}

#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsDDGetTableProperty(
    dictionary: AdsHandle,
    table: *const u8,
    id: u16,
    value: *mut c_void,
    length: *mut u16,
) -> u32 {
    guard(|| unsafe { get(dictionary, Subject::Table(text(table)?.into()), id, value, length) })
}

/// Partial: encryption, freedom from transactions and the web properties cannot be turned on.
#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsDDSetTableProperty(
    dictionary: AdsHandle,
    table: *const u8,
    id: u16,
    value: *const c_void,
    length: u16,
    validation: u16,
    fail_table: *const u8,
) -> u32 {
    guard(|| unsafe {
        set_rule(
            dictionary,
            Subject::Table(text(table)?.into()),
            id,
            host_value(id, value, length)?,
            validation,
            fail_table,
        )
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsDDGetFieldProperty(
    dictionary: AdsHandle,
    table: *const u8,
    field: *const u8,
    id: u16,
    value: *mut c_void,
    length: *mut u16,
) -> u32 {
    guard(|| unsafe {
        let field = Subject::Field { table: text(table)?.into(), name: text(field)?.into() };
        get(dictionary, field, id, value, length)
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsDDSetFieldProperty(
    dictionary: AdsHandle,
    table: *const u8,
    field: *const u8,
    id: u16,
    value: *const c_void,
    length: u16,
    validation: u16,
    fail_table: *const u8,
) -> u32 {
    guard(|| unsafe {
        let field = Subject::Field { table: text(table)?.into(), name: text(field)?.into() };
        set_rule(dictionary, field, id, host_value(id, value, length)?, validation, fail_table)
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsDDGetRefIntegrityProperty(
    dictionary: AdsHandle,
    name: *const u8,
    id: u16,
    value: *mut u8,
    length: *mut u16,
) -> u32 {
    guard(|| unsafe { get(dictionary, Subject::Relation(text(name)?.into()), id, value.cast(), length) })
}

#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsDDGetLinkProperty(
    dictionary: AdsHandle,
    name: *const u8,
    id: u16,
    value: *mut c_void,
    length: *mut u16,
) -> u32 {
    guard(|| unsafe { get(dictionary, Subject::Link(text(name)?.into()), id, value, length) })
}
