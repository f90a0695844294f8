//! Making a dictionary, and adding, renaming, moving and removing its tables and index files.

use std::path::Path;
use std::ptr::null;

use super::client::{
    ConnectOptions, ConnectString, connect, create_by_string, create_dictionary, disconnect, with_connection,
};
use super::guard::guard;
use super::host;
use super::pointers::{answer_handle, path_text, set_optional, text, text_or_empty, text_with_paths};
use super::types::AdsHandle;
use crate::codes::AE_NOT_IMPLEMENTED;
use crate::dictionary::ADMINISTRATOR;
use crate::error::Result;
use crate::fail;
use crate::os::paths::resolve;
use crate::replication::free_table;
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

#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsDDRemoveIndexFile(
    dictionary: AdsHandle,
    table: *const u8,
    file: *const u8,
    delete_file: u16,
) -> u32 {
    guard(|| unsafe {
        let (table, file) = (text(table)?.into(), text_with_paths(file)?.into());
        command(dictionary, ObjectCall::RemoveIndexFile { table, file, deletes: delete_file != 0 })
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsDDDeleteIndex(dictionary: AdsHandle, table: *const u8, name: *const u8) -> u32 {
    guard(|| unsafe {
        command(dictionary, ObjectCall::DeleteIndex { table: text(table)?.into(), name: text(name)?.into() })
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsDDRenameObject(
    dictionary: AdsHandle,
    name: *const u8,
    new_name: *const u8,
    object_type: u16,
    options: u32,
) -> u32 {
    guard(|| unsafe {
        let (old, new) = (text(name)?.into(), text(new_name)?.into());
        command(dictionary, ObjectCall::Rename { object_type: object_type.into(), old, new, options })
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsDDMoveObjectFile(
    dictionary: AdsHandle,
    object_type: u16,
    name: *const u8,
    folder: *const u8,
    index_files: *const u8,
    parent: *const u8,
    options: u32,
) -> u32 {
    guard(|| unsafe {
        let moved = ObjectCall::Move {
            object_type: object_type.into(),
            name: text(name)?.into(),
            parent: text_or_empty(parent).into(),
            folder: path_text(folder)?.into(),
            index_files: text_with_paths(index_files).unwrap_or_default().into(),
            options,
        };
        command(dictionary, moved)
    })
}

/// As the vendor's, it works on the file itself and through no server.
///
/// Partial: refused while the table's dictionary exists and lists it.
#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsDDFreeTable(path: *const u8, _password: *const u8) -> u32 {
    guard(|| unsafe {
        let os = host::os();
        let path = resolve(&*os, Path::new("."), &path_text(path)?);
        free_table(os, host::settings()?, &path)
    })
}

/// Connects as the administrator.
#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsDDOpen(path: *const u8, password: *const u8, dictionary: *mut AdsHandle) -> u32 {
    unsafe {
        answer_handle(dictionary, || {
            let (path, user) = (path_text(path)?.into(), ADMINISTRATOR.into());
            let handle =
                connect(ConnectOptions { path, user, ..ConnectOptions::default() }, Some(&text_or_empty(password)))?;
            command(handle, ObjectCall::RequireDictionary).inspect_err(|_| drop(disconnect(handle))).map(|()| handle)
        })
    }
}
