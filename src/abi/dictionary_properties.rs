//! Properties of dictionary objects: their numbers, and the rules for the buffers that hold them.

use std::ffi::c_void;

use super::client::with_connection;
use super::constants::*;
use super::dictionary::with_editor;
use super::guard::guard;
use super::host;
use super::pointers::{Buffer, bytes, path_text, text, text_or_empty, wide_text};
use super::types::AdsHandle;
use crate::codes::{
    AE_INVALID_CONNECTION_HANDLE, AE_INVALID_DICTIONARY_HANDLE, AE_INVALID_PROPERTY_ID, AE_INVALID_PROPERTY_LENGTH,
    AE_NOT_IMPLEMENTED, AE_PROPERTY_NOT_SET,
};
use crate::dictionary::{Given, Property, PropertyValue, check_text};
use crate::error::{Error, Result};
use crate::fail;
use crate::sql::definition::{Subject, get_property, set_property};

fn property(id: u16) -> Result<Property> {
    Ok(match id {
        ADS_DD_COMMENT => Property::Comment,
        ADS_DD_USER_DEFINED_PROP => Property::UserDefined,
        ADS_DD_ADMIN_PASSWORD => Property::AdministratorPassword,
        ADS_DD_LOG_IN_REQUIRED => Property::LoginRequired,
        ADS_DD_TABLE_PRIMARY_KEY => Property::PrimaryKey,
        ADS_DD_TABLE_TYPE => Property::TableType,
        ADS_DD_TABLE_PATH => Property::Path,
        ADS_DD_TABLE_RELATIVE_PATH => Property::RelativePath,
        ADS_DD_TABLE_FIELD_COUNT => Property::FieldCount,
        ADS_DD_TABLE_CHAR_TYPE => Property::CharacterType,
        ADS_DD_USER_PASSWORD | ADS_DD_SUBSCR_PASSWORD => Property::Password,
        ADS_DD_PUBLICATION_OPTIONS | ADS_DD_SUBSCR_OPTIONS => Property::Options,
        ADS_DD_ARTICLE_FILTER | ADS_DD_ARTICLE_FILTER_W => Property::Filter,
        ADS_DD_ARTICLE_ID_COLUMNS => Property::Identity,
        ADS_DD_ARTICLE_INCLUDE_COLUMNS => Property::IncludeColumns,
        ADS_DD_ARTICLE_EXCLUDE_COLUMNS => Property::ExcludeColumns,
        ADS_DD_ARTICLE_INSERT_MERGE => Property::InsertMerge,
        ADS_DD_ARTICLE_UPDATE_MERGE => Property::UpdateMerge,
        ADS_DD_SUBSCR_PUBLICATION_NAME => Property::Publication,
        ADS_DD_SUBSCR_TARGET => Property::Target,
        ADS_DD_SUBSCR_USERNAME => Property::User,
        ADS_DD_SUBSCR_FORWARD => Property::Forward,
        ADS_DD_SUBSCR_ENABLED => Property::Enabled,
        ADS_DD_SUBSCR_PAUSED => Property::Paused,
        ADS_DD_SUBSCR_QUEUE_NAME => Property::Queue,
        ADS_DD_SUBSCR_QUEUE_NAME_RELATIVE => Property::RelativeQueue,
        ADS_DD_SUBSCR_COMM_TCP_IP => Property::Tcp,
        ADS_DD_SUBSCR_COMM_TCP_IP_V6 => Property::Tcp6,
        ADS_DD_SUBSCR_COMM_UDP_IP => Property::Udp,
        ADS_DD_SUBSCR_COMM_IPX => Property::Ipx,
        ADS_DD_SUBSCR_COMM_TLS => Property::Tls,
        ADS_DD_SUBSCR_CONNECTION_STR => Property::ConnectionString,
        _ if is_the_vendors(id) => fail!(AE_NOT_IMPLEMENTED, "property {id} is not implemented"),
        _ => fail!(AE_INVALID_PROPERTY_ID, "{id} is not the number of a property"),
    })
}

fn is_the_vendors(id: u16) -> bool {
    let ranges = [
        ADS_DD_COMMENT..=ADS_DD_OPTIONS,
        ADS_DD_DEFAULT_TABLE_PATH..=ADS_DD_DATABASE_TRIGGER_TYPES,
        ADS_DD_TABLE_VALIDATION_EXPR..=ADS_DD_TABLE_CONCURRENCY_ENABLED,
        ADS_DD_USER_PASSWORD..=ADS_DD_REQUIRE_OLD_PASSWORD,
        ADS_DD_ARTICLE_FILTER..=ADS_DD_ARTICLE_FILTER_W,
        ADS_DD_SUBSCR_PUBLICATION_NAME..=ADS_DD_SUBSCR_CONNECTION_STR,
    ];
    ranges.iter().any(|range| range.contains(&id))
}

/// How the text of a property is encoded.
enum Encoding {
    Ansi,
    Path,
    Wide,
}

fn encoding(id: u16) -> Encoding {
    match id {
        ADS_DD_ARTICLE_FILTER_W => Encoding::Wide,
        ADS_DD_TABLE_PATH | ADS_DD_TABLE_RELATIVE_PATH | ADS_DD_SUBSCR_TARGET => Encoding::Path,
        _ => Encoding::Ansi,
    }
}

/// A value in the host's memory. Text ends at its length or at a NUL, whichever comes first.
struct HostValue<'a> {
    id: u16,
    bytes: &'a [u8],
}

impl HostValue<'_> {
    fn exactly<const SIZE: usize>(&self) -> Result<[u8; SIZE]> {
        self.bytes.try_into().map_err(|_| wrong_size(self.id, SIZE, self.bytes.len()))
    }
}

fn wrong_size(id: u16, size: usize, given: usize) -> Error {
    Error::new(AE_INVALID_PROPERTY_LENGTH, format!("property {id} is a number of {size} bytes, not {given}"))
}

impl Given for HostValue<'_> {
    fn text(&self) -> Result<String> {
        // Three NULs end wide text also after an odd number of bytes.
        let terminated = [self.bytes, &[0; 3]].concat();
        // SAFETY: the copy is terminated, and is not used after this statement.
        let decoded = unsafe {
            match encoding(self.id) {
                Encoding::Ansi => text(terminated.as_ptr())?.into_owned(),
                Encoding::Path => path_text(terminated.as_ptr())?.into_owned(),
                Encoding::Wide => wide_text(terminated.as_ptr().cast(), None)?,
            }
        };
        check_text("property", &decoded).map(|()| decoded)
    }

    fn bytes(&self) -> Result<Vec<u8>> {
        Ok(self.bytes.to_vec())
    }

    fn flag(&self) -> Result<bool> {
        Ok(self.exactly()? != [0, 0])
    }

    fn number(&self) -> Result<u32> {
        self.exactly().map(u32::from_ne_bytes)
    }
}

/// A null pointer is an empty value, whatever the length.
unsafe fn host_value<'a>(id: u16, value: *const c_void, length: u16) -> Result<HostValue<'a>> {
    Ok(HostValue { id, bytes: unsafe { bytes(value.cast(), if value.is_null() { 0 } else { length.into() }) }? })
}

pub(super) unsafe fn set(
    handle: AdsHandle,
    subject: Subject,
    id: u16,
    value: *const c_void,
    length: u16,
) -> Result<()> {
    let value = unsafe { host_value(id, value, length) }?;
    with_editor(handle, |editor| set_property(editor, subject, property(id)?, &value))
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
    let read = with_editor(handle, |editor| get_property(editor, subject, property(id)?));
    let put_number = |number: &[u8]| match buffer.capacity() {
        capacity if capacity == number.len() => buffer.put(number),
        capacity => Err(wrong_size(id, number.len(), capacity)),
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

/// Partial: the comment, and whether a login is required.
#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsDDGetDatabaseProperty(
    dictionary: AdsHandle,
    id: u16,
    value: *mut c_void,
    length: *mut u16,
) -> u32 {
    guard(|| unsafe { get(dictionary, Subject::Database, id, value, length) })
}

/// Partial: the comment, the administrator's password, and whether a login is required.
#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsDDSetDatabaseProperty(
    dictionary: AdsHandle,
    id: u16,
    value: *const c_void,
    length: u16,
) -> u32 {
    guard(|| unsafe { set(dictionary, Subject::Database, id, value, length) })
}

/// Partial: the comment, primary key, paths, table type, character type and field count.
#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsDDGetTableProperty(
    dictionary: AdsHandle,
    table: *const u8,
    id: u16,
    value: *mut c_void,
    length: *mut u16,
) -> u32 {
    guard(|| unsafe { get(dictionary, Subject::Table(&text(table)?), id, value, length) })
}

/// Partial: the comment and the primary key.
#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsDDSetTableProperty(
    dictionary: AdsHandle,
    table: *const u8,
    id: u16,
    value: *const c_void,
    length: u16,
    _validation: u16,
    _fail_table: *const u8,
) -> u32 {
    guard(|| unsafe { set(dictionary, Subject::Table(&text(table)?), id, value, length) })
}

/// Partial: the comment.
#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsDDGetUserProperty(
    dictionary: AdsHandle,
    user: *const u8,
    id: u16,
    value: *mut c_void,
    length: *mut u16,
) -> u32 {
    guard(|| unsafe { get(dictionary, Subject::User(&text(user)?), id, value, length) })
}

/// For `ADS_DD_CURRENT_USER_PASSWORD`, `user` holds the old password.
///
/// Partial: the comment and the password.
#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsDDSetUserProperty(
    dictionary: AdsHandle,
    user: *const u8,
    id: u16,
    value: *const c_void,
    length: u16,
) -> u32 {
    guard(|| unsafe {
        if id != ADS_DD_CURRENT_USER_PASSWORD {
            return set(dictionary, Subject::User(&text(user)?), id, value, length);
        }
        let (old, new) = (text_or_empty(user), host_value(id, value, length)?.text()?);
        with_connection(dictionary, |connection| connection.session.change_own_password(&old, &new))
    })
}
