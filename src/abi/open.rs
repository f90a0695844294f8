//! Opening and creating tables. Connection 0 means one that suits, found or made.

use std::ptr::null;

use super::client::{TableOptions, connection_for, with_connection};
use super::constants::ADS_DATABASE_TABLE;
use super::pointers::{answer_handle, path_text, text, text_or_empty};
use super::types::AdsHandle;
use crate::error::Result;
use crate::session::NewTable;

fn create(connection: AdsHandle, new: NewTable, options: TableOptions) -> Result<AdsHandle> {
    let (connection, file) = connection_for(connection, &new.file, false)?;
    with_connection(connection, |connection| connection.create_table(NewTable { file, ..new }, options))
}

unsafe fn new_table(name: *const u8, fields: *const u8, memo_block_size: u16) -> Result<NewTable> {
    let (file, fields) = unsafe { (path_text(name)?.into_owned(), text(fields)?.into_owned()) };
    Ok(NewTable { file, fields, memo_block_size: memo_block_size.into(), ..NewTable::default() })
}

/// Partial: as `AdsOpenTable90`.
#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsOpenTable(
    connection: AdsHandle,
    name: *const u8,
    alias: *const u8,
    table_type: u16,
    char_type: u16,
    lock_type: u16,
    rights: u16,
    flags: u32,
    table: *mut AdsHandle,
) -> u32 {
    unsafe { AdsOpenTable90(connection, name, alias, table_type, char_type, lock_type, rights, flags, null(), table) }
}

/// Partial: as ANSI or OEM only.
#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsOpenTable90(
    connection: AdsHandle,
    name: *const u8,
    alias: *const u8,
    table_type: u16,
    char_type: u16,
    lock_type: u16,
    rights: u16,
    flags: u32,
    collation: *const u8,
    table: *mut AdsHandle,
) -> u32 {
    unsafe {
        answer_handle(table, || {
            let (alias, collation) = (text_or_empty(alias).into_owned(), text_or_empty(collation).into_owned());
            let options = TableOptions { alias, table_type, char_type, lock_type, rights, flags, collation };
            let (connection, name) = connection_for(connection, &path_text(name)?, table_type == ADS_DATABASE_TABLE)?;
            with_connection(connection, |connection| connection.open_table(&name, options))
        })
    }
}

/// Partial: as `AdsOpenTable90`.
#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsOpenTable101(connection: AdsHandle, name: *const u8, table: *mut AdsHandle) -> u32 {
    unsafe {
        answer_handle(table, || {
            with_connection(connection, |it| it.open_table(&path_text(name)?, it.options.tables.clone()))
        })
    }
}

/// Partial: as `AdsCreateTable90`.
#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsCreateTable(
    connection: AdsHandle,
    name: *const u8,
    alias: *const u8,
    table_type: u16,
    char_type: u16,
    lock_type: u16,
    rights: u16,
    memo_block_size: u16,
    fields: *const u8,
    table: *mut AdsHandle,
) -> u32 {
    unsafe {
        answer_handle(table, || {
            let alias = text_or_empty(alias).into_owned();
            let options = TableOptions { alias, table_type, char_type, lock_type, rights, ..TableOptions::default() };
            create(connection, new_table(name, fields, memo_block_size)?, options)
        })
    }
}

/// Partial: as `AdsCreateTable90`.
#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsCreateTable71(
    connection: AdsHandle,
    name: *const u8,
    object_name: *const u8,
    table_type: u16,
    char_type: u16,
    lock_type: u16,
    rights: u16,
    memo_block_size: u16,
    fields: *const u8,
    flags: u32,
    table: *mut AdsHandle,
) -> u32 {
    unsafe {
        AdsCreateTable90(
            connection,
            name,
            object_name,
            table_type,
            char_type,
            lock_type,
            rights,
            memo_block_size,
            fields,
            flags,
            null(),
            table,
        )
    }
}

/// Partial: as ANSI or OEM only.
#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsCreateTable90(
    connection: AdsHandle,
    name: *const u8,
    object_name: *const u8,
    table_type: u16,
    char_type: u16,
    lock_type: u16,
    rights: u16,
    memo_block_size: u16,
    fields: *const u8,
    flags: u32,
    collation: *const u8,
    table: *mut AdsHandle,
) -> u32 {
    unsafe {
        answer_handle(table, || {
            let object_name = Some(text_or_empty(object_name).into_owned()).filter(|name| !name.is_empty());
            let (alias, collation) = (String::new(), text_or_empty(collation).into_owned());
            let options = TableOptions { alias, table_type, char_type, lock_type, rights, flags, collation };
            create(connection, NewTable { object_name, ..new_table(name, fields, memo_block_size)? }, options)
        })
    }
}
