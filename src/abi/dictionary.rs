//! Making a dictionary, and adding and removing its tables.

use std::ptr::null;

use super::client::{ConnectOptions, ConnectString, create_by_string, create_dictionary, disconnect, with_connection};
use super::guard::guard;
use super::pointers::{answer_handle, path_text, set_optional, text, text_or_empty, text_with_paths};
use super::types::AdsHandle;
use crate::codes::AE_NOT_IMPLEMENTED;
use crate::error::Result;
use crate::fail;
use crate::session::{Dictionaries, DictionaryCall, ObjectCall, Reply};
use crate::sql::definition::FreeTable;

pub(super) fn call(handle: AdsHandle, call: impl Into<DictionaryCall>) -> Result<Reply> {
    send(handle, call.into())
}

/// For a call that returns nothing.
pub(super) fn command(handle: AdsHandle, call: impl Into<DictionaryCall>) -> Result<()> {
    send(handle, call.into()).map(drop)
}

#[inline(never)]
fn send(handle: AdsHandle, call: DictionaryCall) -> Result<Reply> {
    with_connection(handle, |connection| connection.session.dictionary_call(call))
}

/// Partial: no encryption.
#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsDDCreate(
    path: *const u8,
    encrypt: u16,
    description: *const u8,
    dictionary: *mut AdsHandle,
) -> u32 {
    unsafe {
        answer_handle(dictionary, || {
            let options = ConnectOptions { path: path_text(path)?.into_owned(), ..ConnectOptions::default() };
            create_dictionary(options, encrypt != 0, &text_or_empty(description), "")
        })
    }
}

/// `Password` becomes the administrator's.
///
/// Partial: no encryption, and otherwise as `AdsConnect101`.
#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsDDCreate101(
    connect_string: *const u8,
    options_table: *mut AdsHandle,
    dictionary: *mut AdsHandle,
) -> u32 {
    unsafe {
        answer_handle(dictionary, || {
            set_optional(options_table, 0);
            let parsed = ConnectString::parse(&text_with_paths(connect_string)?)?;
            let (connection, cursor) = create_by_string(&parsed, !options_table.is_null())?;
            set_optional(options_table, cursor);
            Ok(connection)
        })
    }
}

#[unsafe(no_mangle)]
pub extern "system" fn AdsDDClose(dictionary: AdsHandle) -> u32 {
    guard(|| command(dictionary, ObjectCall::RequireDictionary).and_then(|()| disconnect(dictionary)))
}

/// Partial: as `AdsDDAddTable90`.
#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsDDAddTable(
    dictionary: AdsHandle,
    name: *const u8,
    path: *const u8,
    table_type: u16,
    char_type: u16,
    index_files: *const u8,
    comment: *const u8,
) -> u32 {
    unsafe { AdsDDAddTable90(dictionary, name, path, table_type, char_type, index_files, comment, null()) }
}

/// Partial: as ANSI or OEM only.
#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsDDAddTable90(
    dictionary: AdsHandle,
    name: *const u8,
    path: *const u8,
    table_type: u16,
    char_type: u16,
    index_files: *const u8,
    comment: *const u8,
    collation: *const u8,
) -> u32 {
    guard(|| unsafe {
        let table = FreeTable {
            name: text_or_empty(name).into(),
            path: path_text(path)?.into(),
            table_type: table_type.into(),
            character_type: char_type.into(),
            index_files: path_text(index_files).unwrap_or_default().into(),
            comment: text_or_empty(comment).into(),
        };
        match &*text_or_empty(collation) {
            "" => command(dictionary, ObjectCall::AddTable(table)),
            other => fail!(AE_NOT_IMPLEMENTED, "the collation {other} is not supported"),
        }
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsDDRemoveTable(dictionary: AdsHandle, name: *const u8, delete_files: u16) -> u32 {
    guard(|| {
        command(
            dictionary,
            ObjectCall::RemoveTable { name: unsafe { text(name) }?.into(), deletes_files: delete_files != 0 },
        )
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsDDAddIndexFile(
    dictionary: AdsHandle,
    table: *const u8,
    path: *const u8,
    comment: *const u8,
) -> u32 {
    guard(|| {
        let (table, file, comment) =
            unsafe { (text(table)?.into(), path_text(path)?.into(), text_or_empty(comment).into()) };
        command(dictionary, ObjectCall::AddIndexFile { table, file, comment })
    })
}
