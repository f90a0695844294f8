//! What a program sets on a statement, for its next executions.

use super::client::{Kind, Statement, TableOptions, with_owner};
use super::constants::*;
use super::guard::guard;
use super::pointers::text_or_empty;
use super::sql::with_statement;
use super::types::AdsHandle;
use crate::codes::{AE_INVALID_CONSTRAIN_TYPE, AE_INVALID_OPTION, AE_INVALID_READONLY_OPTION};
use crate::fail;

/// A setting that is refused leaves the earlier one.
fn set_for_tables(statement: AdsHandle, set: impl FnOnce(&mut TableOptions)) -> u32 {
    guard(|| {
        with_statement(statement, |statement| {
            let mut options = statement.tables.clone();
            set(&mut options);
            options.checked().map(|_| statement.tables = options)
        })
    })
}

fn set_choice(statement: AdsHandle, value: u16, last: u16, code: u32, set: impl FnOnce(&mut Statement)) -> u32 {
    guard(|| {
        with_statement(statement, |statement| {
            if value > last {
                fail!(code, "{value} is not among the values of this setting, which end at {last}");
            }
            set(statement);
            Ok(())
        })
    })
}

#[unsafe(no_mangle)]
pub extern "system" fn AdsStmtSetTableType(statement: AdsHandle, table_type: u16) -> u32 {
    set_for_tables(statement, |tables| tables.table_type = table_type)
}

/// Partial: ANSI and OEM.
#[unsafe(no_mangle)]
pub extern "system" fn AdsStmtSetTableCharType(statement: AdsHandle, character_type: u16) -> u32 {
    set_for_tables(statement, |tables| tables.char_type = character_type)
}

/// Partial: only the collations that a table opens with.
#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsStmtSetTableCollation(statement: AdsHandle, collation: *const u8) -> u32 {
    set_for_tables(statement, |tables| match unsafe { text_or_empty(collation) }.trim().to_lowercase().as_str() {
        "ansi" => (tables.char_type, tables.collation) = (ADS_ANSI, String::new()),
        "oem" => (tables.char_type, tables.collation) = (ADS_OEM, String::new()),
        other => tables.collation = other.to_owned(),
    })
}

/// Partial: checked and reported, but locks are the same for both.
#[unsafe(no_mangle)]
pub extern "system" fn AdsStmtSetTableLockType(statement: AdsHandle, lock_type: u16) -> u32 {
    set_for_tables(statement, |tables| tables.lock_type = lock_type)
}

/// Partial: checked and reported, but the system's rights on files always hold.
#[unsafe(no_mangle)]
pub extern "system" fn AdsStmtSetTableRights(statement: AdsHandle, rights: u16) -> u32 {
    set_for_tables(statement, |tables| tables.rights = rights)
}

#[unsafe(no_mangle)]
pub extern "system" fn AdsStmtSetTableReadOnly(statement: AdsHandle, read_only: u16) -> u32 {
    set_choice(statement, read_only, ADS_CURSOR_READWRITE, AE_INVALID_READONLY_OPTION, |statement| {
        statement.tables.flags = if read_only == ADS_CURSOR_READONLY { ADS_READONLY } else { 0 };
    })
}

#[unsafe(no_mangle)]
pub extern "system" fn AdsStmtConstrainUpdates(statement: AdsHandle, constrain: u16) -> u32 {
    set_choice(statement, constrain, ADS_NO_CONSTRAIN, AE_INVALID_CONSTRAIN_TYPE, |statement| {
        statement.constrains_updates = constrain == ADS_CONSTRAIN;
    })
}

/// A live cursor always has whole records, as with the vendor's local server.
#[unsafe(no_mangle)]
pub extern "system" fn AdsStmtReadAllColumns(statement: AdsHandle, columns: u16) -> u32 {
    set_choice(statement, columns, ADS_READ_SELECT_COLUMNS, AE_INVALID_OPTION, |_| {})
}

/// Partial: accepted, but the planner takes no hints.
#[unsafe(no_mangle)]
pub extern "system" fn AdsStmtSetOptimization(statement: AdsHandle, _option: u16) -> u32 {
    guard(|| with_statement(statement, |_| Ok(())))
}

/// Partial: it limits an execution, and not the moves through a live cursor.
#[unsafe(no_mangle)]
pub extern "system" fn AdsSetSQLTimeout(object: AdsHandle, timeout: u32) -> u32 {
    guard(|| {
        with_owner(object, Kind::Any, |connection| {
            match object == connection.handle() {
                true => connection.options.sql_timeout_seconds = timeout,
                false => connection.statement(object).map_err(|_| Kind::Any.refusal(object))?.timeout_seconds = timeout,
            }
            Ok(())
        })
    })
}
