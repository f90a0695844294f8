//! Closing tables, finding them, and what a host can ask about one.

use super::client::{Connection, Kind, Table, file_exists, with_each_or, with_owner, with_table};
use super::constants::*;
use super::guard::guard;
use super::pointers::{Buffer, Length, answer, answer_flag, answer_handle, answer_path, answer_text, path_text};
use super::types::AdsHandle;
use crate::codes::{AE_ILLEGAL_COMMAND_DURING_TRANS, AE_NOT_FOUND};
use crate::error::{Error, Result};
use crate::fail;
use crate::session::Tables;

/// The whole of an export that returns one fact about a table.
unsafe fn fact<T>(table: AdsHandle, out: *mut T, read: impl FnOnce(&Table) -> T) -> u32 {
    unsafe { answer(out, || with_table(table, |open| Ok(read(open.table)))) }
}

fn all_tables() -> Result<Vec<AdsHandle>> {
    Ok(with_each_or(0, |connection| Ok(connection.table_handles()))?.concat())
}

#[unsafe(no_mangle)]
pub extern "system" fn AdsCloseTable(table: AdsHandle) -> u32 {
    guard(|| with_owner(table, Kind::Table, |connection| connection.close_table(table)))
}

#[unsafe(no_mangle)]
pub extern "system" fn AdsCloseAllTables() -> u32 {
    let close = |connection: &mut Connection| {
        if connection.session.transaction_depth() > 0 && !connection.table_handles().is_empty() {
            fail!(AE_ILLEGAL_COMMAND_DURING_TRANS, "the tables of {} are in a transaction", connection.options.path);
        }
        connection.close_all_tables()
    };
    guard(|| with_each_or(0, close).map(drop))
}

#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsGetAllTables(tables: *mut AdsHandle, count: *mut u16) -> u32 {
    guard(|| unsafe { Buffer::new(tables, count) }?.put(&all_tables()?))
}

#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsGetNumOpenTables(count: *mut u16) -> u32 {
    unsafe { answer(count, || Ok(u16::saturate(all_tables()?.len()))) }
}

#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsGetTableHandle(name: *const u8, table: *mut AdsHandle) -> u32 {
    unsafe { AdsGetTableHandle25(0, name, table) }
}

#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsGetTableHandle25(
    connection: AdsHandle,
    name: *const u8,
    table: *mut AdsHandle,
) -> u32 {
    unsafe {
        answer_handle(table, || {
            let name = path_text(name)?;
            let found = with_each_or(connection, |connection| Ok(connection.find_table(&name)))?;
            found.into_iter().flatten().next().ok_or_else(|| Error::new(AE_NOT_FOUND, format!("{name} is not open")))
        })
    }
}

/// Partial: it looks for a file or an open table, not for a name in the dictionary.
#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsCheckExistence(connection: AdsHandle, name: *const u8, exists: *mut u16) -> u32 {
    unsafe { answer_flag(exists, || file_exists(connection, &path_text(name)?)) }
}

#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsGetTableConnection(table: AdsHandle, connection: *mut AdsHandle) -> u32 {
    let owner = |owner: &mut Connection| owner.table(table, Kind::Table).map(drop).map(|()| owner.handle());
    unsafe { answer_handle(connection, || with_owner(table, Kind::Table, owner)) }
}

#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsGetTableAlias(table: AdsHandle, buffer: *mut u8, length: *mut u16) -> u32 {
    unsafe { answer_text(buffer, length, || with_table(table, |open| Ok(open.table.alias().to_owned()))) }
}

#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsGetTableFilename(
    table: AdsHandle,
    option: u16,
    buffer: *mut u8,
    length: *mut u16,
) -> u32 {
    unsafe { answer_path(buffer, length, || with_table(table, |open| open.table.file_name(option))) }
}

#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsGetTableType(table: AdsHandle, table_type: *mut u16) -> u32 {
    unsafe { fact(table, table_type, Table::table_type) }
}

#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsGetTableCharType(table: AdsHandle, char_type: *mut u16) -> u32 {
    unsafe {
        fact(table, char_type, |it| if it.stored().is_some_and(|it| it.options.oem) { ADS_OEM } else { ADS_ANSI })
    }
}

/// Empty, as for every table opened as ANSI or OEM.
#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsGetTableCollation(table: AdsHandle, buffer: *mut u8, length: *mut u16) -> u32 {
    unsafe { answer_text(buffer, length, || with_table(table, |open| Ok(open.table.options.collation.clone()))) }
}

#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsGetTableLockType(table: AdsHandle, lock_type: *mut u16) -> u32 {
    unsafe { fact(table, lock_type, |table| table.options.lock_type) }
}

#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsGetTableRights(table: AdsHandle, rights: *mut u16) -> u32 {
    unsafe { fact(table, rights, |table| table.options.rights.max(ADS_CHECKRIGHTS)) }
}

#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsGetTableOpenOptions(table: AdsHandle, options: *mut u32) -> u32 {
    unsafe { fact(table, options, Table::open_flags) }
}

#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsGetMemoBlockSize(table: AdsHandle, size: *mut u16) -> u32 {
    unsafe { fact(table, size, |table| table.stored().map_or(0, |info| u16::saturate(info.memo_block_size as usize))) }
}

#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsGetTableMemoSize(table: AdsHandle, size: *mut u16) -> u32 {
    unsafe { AdsGetMemoBlockSize(table, size) }
}

#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsGetRecordLength(table: AdsHandle, length: *mut u32) -> u32 {
    unsafe { fact(table, length, |table| table.layout.record_length as u32) }
}

#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsGetNumFields(table: AdsHandle, count: *mut u16) -> u32 {
    unsafe { fact(table, count, |table| u16::saturate(table.layout.fields.len())) }
}

/// An encrypted table does not open.
#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsIsTableEncrypted(table: AdsHandle, is_encrypted: *mut u16) -> u32 {
    unsafe { fact(table, is_encrypted, |_| ADS_FALSE) }
}

/// It concerns only a connection to a server.
#[unsafe(no_mangle)]
pub extern "system" fn AdsCacheRecords(table: AdsHandle, count: u16) -> u32 {
    guard(|| {
        with_table(table, |open| {
            open.cache_records(count);
            Ok(())
        })
    })
}
