//! Rewriting a whole table: zap, pack, reindex and restructure.

use std::ptr::null;

use super::callbacks::indexing;
use super::client::{Kind, TableOptions, connection_for, with_connection, with_owner};
use super::constants::ADS_DATABASE_TABLE;
use super::guard::guard;
use super::pointers::{path_text, text_or_empty};
use super::types::AdsHandle;
use crate::codes::AE_INVALID_OPTION;
use crate::error::Result;
use crate::fail;
use crate::format::FieldLists;
use crate::storage::Rework;

fn rework(table: AdsHandle, work: Rework) -> Result<()> {
    with_owner(table, Kind::Table, |connection| indexing(connection, |it| it.rework(table, &work)))
}

fn check_reserved(options: u32) -> Result<()> {
    if options != 0 {
        fail!(AE_INVALID_OPTION, "the options are reserved and must be 0, not {options:#x}");
    }
    Ok(())
}

#[unsafe(no_mangle)]
pub extern "system" fn AdsZapTable(table: AdsHandle) -> u32 {
    guard(|| rework(table, Rework::Zap))
}

#[unsafe(no_mangle)]
pub extern "system" fn AdsPackTable(table: AdsHandle) -> u32 {
    AdsPackTable120(table, 0, 0)
}

#[unsafe(no_mangle)]
pub extern "system" fn AdsPackTable120(table: AdsHandle, memo_block_size: u32, options: u32) -> u32 {
    guard(|| check_reserved(options).and_then(|()| rework(table, Rework::Pack { memo_block_size })))
}

/// Partial: DBF only.
#[unsafe(no_mangle)]
pub extern "system" fn AdsRecallAllRecords(table: AdsHandle) -> u32 {
    guard(|| with_owner(table, Kind::Table, |connection| connection.recall_all(table)))
}

/// Partial: as `AdsReindex61`.
#[unsafe(no_mangle)]
pub extern "system" fn AdsReindex(table: AdsHandle) -> u32 {
    AdsReindex61(table, 0)
}

/// Partial: a full-text tag is refused.
#[unsafe(no_mangle)]
pub extern "system" fn AdsReindex61(table: AdsHandle, page_size: u32) -> u32 {
    guard(|| rework(table, Rework::Reindex { page_size: page_size as usize }))
}

/// Partial: as `AdsRestructureTable120`.
#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsRestructureTable(
    connection: AdsHandle,
    name: *const u8,
    password: *const u8,
    table_type: u16,
    char_type: u16,
    lock_type: u16,
    rights: u16,
    add: *const u8,
    delete: *const u8,
    change: *const u8,
) -> u32 {
    unsafe {
        AdsRestructureTable90(
            connection,
            name,
            password,
            table_type,
            char_type,
            lock_type,
            rights,
            add,
            delete,
            change,
            null(),
        )
    }
}

/// Partial: as `AdsRestructureTable120`.
#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsRestructureTable90(
    connection: AdsHandle,
    name: *const u8,
    password: *const u8,
    table_type: u16,
    char_type: u16,
    lock_type: u16,
    rights: u16,
    add: *const u8,
    delete: *const u8,
    change: *const u8,
    collation: *const u8,
) -> u32 {
    unsafe {
        AdsRestructureTable120(
            connection, name, password, table_type, char_type, lock_type, rights, add, delete, change, collation, 0, 0,
        )
    }
}

/// Partial: as ANSI or OEM only. A value that would be cut is refused, and the old files are not kept.
#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsRestructureTable120(
    connection: AdsHandle,
    name: *const u8,
    _password: *const u8,
    table_type: u16,
    char_type: u16,
    lock_type: u16,
    rights: u16,
    add: *const u8,
    delete: *const u8,
    change: *const u8,
    collation: *const u8,
    memo_block_size: u32,
    options: u32,
) -> u32 {
    guard(|| {
        check_reserved(options)?;
        let [add, delete, change, collation] =
            [add, delete, change, collation].map(|text| unsafe { text_or_empty(text) }.into_owned());
        let options = TableOptions { table_type, char_type, lock_type, rights, collation, ..TableOptions::default() };
        let (connection, name) =
            connection_for(connection, &unsafe { path_text(name) }?, table_type == ADS_DATABASE_TABLE)?;
        let lists = FieldLists { add, delete, change };
        with_connection(connection, |connection| connection.restructure(&name, &options, &lists, memo_block_size))
    })
}
