//! The vendor's encryption, which Deuce lacks. What only asks about it, or clears a password, works.

use super::client::{Kind, with_owner, with_table};
use super::guard::guard;
use super::pointers::answer_flag;
use super::types::AdsHandle;
use crate::codes::{AE_ENCRYPTION_NOT_ENABLED, AE_NOT_IMPLEMENTED, AE_TABLE_NOT_ENCRYPTED};
use crate::error::Result;
use crate::fail;

fn refusal() -> Result<()> {
    fail!(
        AE_NOT_IMPLEMENTED,
        "Deuce does not encrypt or decrypt tables; decrypt them with the vendor's engine, run the program without a \
         table password, and let the system encrypt the disk"
    )
}

fn on_table(table: AdsHandle, work: fn() -> Result<()>) -> u32 {
    guard(|| with_table(table, |_| work()))
}

fn on_statement(statement: AdsHandle, work: fn() -> Result<()>) -> u32 {
    guard(|| with_owner(statement, Kind::Statement, |owner| owner.statement(statement).and_then(|_| work())))
}

#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsIsEncryptionEnabled(table: AdsHandle, is_enabled: *mut u16) -> u32 {
    unsafe { answer_flag(is_enabled, || with_table(table, |_| Ok(false))) }
}

#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsVerifyPassword(table: AdsHandle, is_enabled: *mut u16) -> u32 {
    unsafe { AdsIsEncryptionEnabled(table, is_enabled) }
}

/// A move to an encrypted record fails, so the current one never is.
#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsIsRecordEncrypted(table: AdsHandle, is_encrypted: *mut u16) -> u32 {
    unsafe { AdsIsEncryptionEnabled(table, is_encrypted) }
}

#[unsafe(no_mangle)]
pub extern "system" fn AdsDisableEncryption(table: AdsHandle) -> u32 {
    on_table(table, || Ok(()))
}

#[unsafe(no_mangle)]
pub extern "system" fn AdsStmtDisableEncryption(statement: AdsHandle) -> u32 {
    on_statement(statement, || Ok(()))
}

#[unsafe(no_mangle)]
pub extern "system" fn AdsStmtClearTablePasswords(statement: AdsHandle) -> u32 {
    on_statement(statement, || Ok(()))
}

/// Refused: 5096, since encryption cannot be enabled.
#[unsafe(no_mangle)]
pub extern "system" fn AdsDecryptRecord(table: AdsHandle) -> u32 {
    on_table(table, || fail!(AE_ENCRYPTION_NOT_ENABLED, "encryption is not enabled, and the record is not encrypted"))
}

/// Refused: 5163, since an encrypted table does not open.
#[unsafe(no_mangle)]
pub extern "system" fn AdsDecryptTable(table: AdsHandle) -> u32 {
    on_table(table, || fail!(AE_TABLE_NOT_ENCRYPTED, "the table is not encrypted"))
}

/// Refused: 5042. Deuce does not encrypt tables.
#[unsafe(no_mangle)]
pub extern "system" fn AdsEnableEncryption(table: AdsHandle, _password: *const u8) -> u32 {
    on_table(table, refusal)
}

/// Refused: as `AdsEnableEncryption`.
#[unsafe(no_mangle)]
pub extern "system" fn AdsEncryptRecord(table: AdsHandle) -> u32 {
    on_table(table, refusal)
}

/// Refused: as `AdsEnableEncryption`.
#[unsafe(no_mangle)]
pub extern "system" fn AdsEncryptTable(table: AdsHandle) -> u32 {
    on_table(table, refusal)
}

/// Refused: as `AdsEnableEncryption`.
#[unsafe(no_mangle)]
pub extern "system" fn AdsStmtEnableEncryption(statement: AdsHandle, _password: *const u8) -> u32 {
    on_statement(statement, refusal)
}

/// Refused: as `AdsEnableEncryption`.
#[unsafe(no_mangle)]
pub extern "system" fn AdsStmtSetTablePassword(statement: AdsHandle, _table: *const u8, _password: *const u8) -> u32 {
    on_statement(statement, refusal)
}
