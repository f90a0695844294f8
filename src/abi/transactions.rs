//! Transactions. Connection 0 means every open connection.

use super::client::{Connection, with_connection, with_each_or, with_table};
use super::driver::handle_behind;
use super::guard::guard;
use super::pointers::{answer, answer_flag, text, text_or_empty};
use super::types::AdsHandle;
use crate::codes::{AE_NO_CONNECTION, AE_NOT_IMPLEMENTED, AE_TRANS_OUT_OF_SEQUENCE};
use crate::error::Result;
use crate::fail;
use crate::session::Tables;

fn end(connection: AdsHandle, how: impl FnMut(&mut Connection) -> Result<bool>) -> Result<()> {
    if !with_each_or(connection, how)?.contains(&true) {
        fail!(AE_TRANS_OUT_OF_SEQUENCE, "no transaction is open");
    }
    Ok(())
}

/// A Python driver passes its `a_ads_connection` for the handle.
#[unsafe(no_mangle)]
pub extern "system" fn AdsBeginTransaction(connection: AdsHandle) -> u32 {
    guard(|| match with_each_or(handle_behind(connection), Connection::begin)?.len() {
        0 => fail!(AE_NO_CONNECTION, "there is no connection to begin a transaction on"),
        _ => Ok(()),
    })
}

#[unsafe(no_mangle)]
pub extern "system" fn AdsCommitTransaction(connection: AdsHandle) -> u32 {
    guard(|| end(connection, Connection::commit))
}

#[unsafe(no_mangle)]
pub extern "system" fn AdsRollbackTransaction(connection: AdsHandle) -> u32 {
    guard(|| end(connection, Connection::rollback))
}

#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsCreateSavepoint(connection: AdsHandle, savepoint: *const u8, _options: u32) -> u32 {
    guard(|| with_connection(connection, |connection| connection.create_savepoint(&unsafe { text(savepoint) }?)))
}

#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsRollbackTransaction80(
    connection: AdsHandle,
    savepoint: *const u8,
    _options: u32,
) -> u32 {
    guard(|| match &*unsafe { text_or_empty(savepoint) } {
        "" => end(connection, Connection::rollback),
        name => end(connection, |connection| connection.roll_back_to(name)),
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsInTransaction(connection: AdsHandle, is_open: *mut u16) -> u32 {
    let any =
        || Ok(with_each_or(connection, |connection| Ok(connection.session.transaction_depth() > 0))?.contains(&true));
    unsafe { answer_flag(is_open, any) }
}

#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsGetTransactionCount(connection: AdsHandle, depth: *mut u32) -> u32 {
    unsafe { answer(depth, || with_connection(connection, |connection| Ok(connection.session.transaction_depth()))) }
}

/// Works on the folders and dictionaries of every open connection, whichever server is named.
#[unsafe(no_mangle)]
pub extern "system" fn AdsFailedTransactionRecovery(_server: *const u8) -> u32 {
    guard(|| with_each_or(0, |connection| connection.session.recover()).map(drop))
}

/// Partial: every table takes part in transactions, so asking otherwise gives 5042.
#[unsafe(no_mangle)]
pub extern "system" fn AdsSetTableTransactionFree(table: AdsHandle, is_free: u16) -> u32 {
    guard(|| {
        with_table(table, |_| match is_free {
            0 => Ok(()),
            _ => fail!(AE_NOT_IMPLEMENTED, "no table is free of transactions; write to it through a second connection"),
        })
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsIsTableTransactionFree(table: AdsHandle, is_free: *mut u16) -> u32 {
    unsafe { answer_flag(is_free, || with_table(table, |_| Ok(false))) }
}
