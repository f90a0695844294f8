//! Making a dictionary, and adding and removing its tables and users.

use std::ptr::null;

use super::client::{ConnectOptions, ConnectString, create_by_string, create_dictionary, disconnect, with_connection};
use super::guard::guard;
use super::pointers::{answer_handle, path_text, set_optional, text, text_or_empty, text_with_paths};
use super::types::AdsHandle;
use crate::codes::AE_NOT_IMPLEMENTED;
use crate::error::Result;
use crate::fail;
use crate::replication::catalog::Editor;
use crate::sql::definition::{self, FreeTable};

pub(super) fn with_editor<T>(handle: AdsHandle, work: impl FnOnce(&mut Editor) -> Result<T>) -> Result<T> {
    with_connection(handle, |connection| work(&mut connection.session.editor()?))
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
    guard(|| with_editor(dictionary, |_| Ok(())).and_then(|()| disconnect(dictionary)))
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
            name: &text_or_empty(name),
            path: &path_text(path)?,
            table_type: table_type.into(),
            character_type: char_type.into(),
            index_files: &path_text(index_files).unwrap_or_default(),
            comment: &text_or_empty(comment),
        };
        with_editor(dictionary, |editor| match &*text_or_empty(collation) {
            "" => definition::add_table(editor, table),
            other => fail!(AE_NOT_IMPLEMENTED, "the collation {other} is not supported"),
        })
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsDDRemoveTable(dictionary: AdsHandle, name: *const u8, delete_files: u16) -> u32 {
    guard(|| {
        let name = unsafe { text(name) }?;
        with_editor(dictionary, |editor| {
            editor.authorize().and_then(|()| editor.site.remove_table(&name, delete_files != 0))
        })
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
        let (table, path, comment) = unsafe { (text(table)?, path_text(path)?, text_or_empty(comment)) };
        with_connection(dictionary, |connection| connection.session.add_index_file(&table, &path, &comment))
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsDDCreateUser(
    dictionary: AdsHandle,
    group: *const u8,
    name: *const u8,
    password: *const u8,
    comment: *const u8,
) -> u32 {
    guard(|| unsafe {
        let (group, name) = (text_or_empty(group), text(name)?);
        let (password, comment) = (text_or_empty(password), text_or_empty(comment));
        with_editor(dictionary, |editor| definition::create_user(editor, &group, &name, &password, &comment))
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsDDDeleteUser(dictionary: AdsHandle, name: *const u8) -> u32 {
    guard(|| {
        let name = unsafe { text(name) }?;
        with_editor(dictionary, |editor| editor.change(|dictionary| dictionary.delete_user(&name)))
    })
}
