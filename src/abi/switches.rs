//! What a host can turn on and off for a connection or a table, and the settings that the vendor has retired.

use super::client::{Connection, Kind, TableOptions, preferences, with_connection, with_owner};
use super::constants::{ADS_CODE_PAGE, ADS_IGNORE_RIGHTS_CHECKING, ADS_RESPECT_RIGHTS_CHECKING};
use super::dictionary::command;
use super::guard::guard;
use super::host;
use super::pointers::{answer, answer_path, answer_text, text_or_empty, text_with_paths};
use super::types::AdsHandle;
use crate::codes::{AE_INVALID_OPTION, AE_INVALID_PROPERTY_ID, AE_OBSOLETE_FUNCTION};
use crate::fail;
use crate::session::ConstraintCall;

fn switch(connection: AdsHandle, set: impl FnOnce(&mut Connection)) -> u32 {
    guard(|| {
        with_connection(connection, |connection| {
            set(connection);
            Ok(())
        })
    })
}

fn obsolete(advice: &str) -> u32 {
    guard(|| fail!(AE_OBSOLETE_FUNCTION, "the function is obsolete: {advice}"))
}

/// As the vendor's, it counts only under `ADS_RESPECT_RIGHTS_CHECKING`, for tables opened with `ADS_CHECKRIGHTS`.
///
/// Partial: it applies to tables, not to index files.
#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsSetSearchPath(folders: *const u8) -> u32 {
    guard(|| {
        let folders = unsafe { text_with_paths(folders) }.unwrap_or_default();
        preferences::change(|all| all.search_path = folders.into_owned())
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsGetSearchPath(buffer: *mut u8, length: *mut u16) -> u32 {
    unsafe { answer_path(buffer, length, || Ok(preferences::get().search_path)) }
}

/// The system checks the rights to files in either case.
#[unsafe(no_mangle)]
pub extern "system" fn AdsSetRightsChecking(options: u32) -> u32 {
    guard(|| match options {
        ADS_RESPECT_RIGHTS_CHECKING | ADS_IGNORE_RIGHTS_CHECKING => {
            preferences::change(|all| all.respects_rights = options == ADS_RESPECT_RIGHTS_CHECKING)
        }
        _ => fail!(AE_INVALID_OPTION, "{options} is not a way of checking rights"),
    })
}

#[unsafe(no_mangle)]
pub extern "system" fn AdsDisableLocalConnections() -> u32 {
    guard(|| preferences::change(|all| all.allows_local_server = false))
}

#[unsafe(no_mangle)]
pub extern "system" fn AdsDisableAutoIncEnforcement(connection: AdsHandle) -> u32 {
    switch(connection, |connection| connection.options.takes_auto_inc = true)
}

#[unsafe(no_mangle)]
pub extern "system" fn AdsEnableAutoIncEnforcement(connection: AdsHandle) -> u32 {
    switch(connection, |connection| connection.options.takes_auto_inc = false)
}

/// Partial: accepted, but a duplicate in a unique index still gives 7057.
#[unsafe(no_mangle)]
pub extern "system" fn AdsDisableUniqueEnforcement(connection: AdsHandle) -> u32 {
    AdsEnableUniqueEnforcement(connection)
}

#[unsafe(no_mangle)]
pub extern "system" fn AdsEnableUniqueEnforcement(connection: AdsHandle) -> u32 {
    switch(connection, |_| {})
}

/// For this connection. Where rights are verified, only an administrator may.
#[unsafe(no_mangle)]
pub extern "system" fn AdsDisableRI(connection: AdsHandle) -> u32 {
    guard(|| command(connection, ConstraintCall::EnforceRelations(false)))
}

#[unsafe(no_mangle)]
pub extern "system" fn AdsEnableRI(connection: AdsHandle) -> u32 {
    guard(|| command(connection, ConstraintCall::EnforceRelations(true)))
}

/// Partial: takes the collations that `AdsOpenTable90` takes.
#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsSetCollation(connection: AdsHandle, collation: *const u8) -> u32 {
    guard(|| {
        let collation = unsafe { text_or_empty(collation) }.into_owned();
        TableOptions { collation: collation.clone(), ..TableOptions::default() }.checked()?;
        with_connection(connection, |it| Ok(std::mem::replace(&mut it.options.tables.collation, collation))).map(drop)
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsGetCollation(connection: AdsHandle, buffer: *mut u8, length: *mut u16) -> u32 {
    unsafe { answer_text(buffer, length, || with_connection(connection, |it| Ok(it.options.tables.collation.clone()))) }
}

/// The only property is the code page of 8-bit text, which is ANSI for every handle.
#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsGetIntProperty(object: AdsHandle, property: u32, value: *mut u32) -> u32 {
    let read = |_: &mut Connection| match property {
        ADS_CODE_PAGE => Ok(host::ansi().number().into()),
        _ => fail!(AE_INVALID_PROPERTY_ID, "{property} is not a property with a number"),
    };
    unsafe { answer(value, || with_owner(object, Kind::Any, read)) }
}

/// Refused: 5120, as by the vendor.
#[unsafe(no_mangle)]
pub extern "system" fn AdsNullTerminateStrings(_terminates: u16) -> u32 {
    obsolete("text always ends with a NUL")
}

/// Refused: 5120. The vendor's is obsolete too.
#[unsafe(no_mangle)]
pub extern "system" fn AdsSetCollationLang(_language: *const u8) -> u32 {
    obsolete("use AdsSetCollation")
}

/// Refused: as `AdsSetCollationLang`.
#[unsafe(no_mangle)]
pub extern "system" fn AdsGetCollationLang(_buffer: *mut u8, _length: *mut u16) -> u32 {
    obsolete("use AdsGetCollation")
}
