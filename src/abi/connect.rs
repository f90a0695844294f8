//! Making and finding connections.

use super::client::{ConnectOptions, ConnectString, connect, connect_by_string, find_connection, server_type_at};
use super::constants::ADS_TLS_CONNECTION;
use super::guard::guard;
use super::pointers::{Out, answer_handle, path_text, set_optional, text, text_or_empty, text_with_paths};
use super::types::AdsHandle;
use crate::replication::catalog::Trust;

#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsConnect(path: *const u8, connection: *mut AdsHandle) -> u32 {
    unsafe { AdsConnect26(path, 0, connection) }
}

#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsConnect26(path: *const u8, server_types: u16, connection: *mut AdsHandle) -> u32 {
    unsafe { AdsConnect60(path, server_types, std::ptr::null(), std::ptr::null(), 0, connection) }
}

/// The path and `ads.ini` decide whether a server is used, whatever the server type. Of the options only
/// `ADS_TLS_CONNECTION` counts; the rest concern the vendor's network and licences.
#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsConnect60(
    path: *const u8,
    server_types: u16,
    user: *const u8,
    password: *const u8,
    options: u32,
    connection: *mut AdsHandle,
) -> u32 {
    unsafe {
        answer_handle(connection, || {
            let (path, user) = (path_text(path)?.into_owned(), text_or_empty(user).into_owned());
            let tls = (options & ADS_TLS_CONNECTION != 0).then_some(Trust::SystemRoots);
            let options = ConnectOptions { path, user, tls, server_type: server_types, ..ConnectOptions::default() };
            connect(options, text(password).ok().as_deref())
        })
    }
}

/// Partial: options for pooling, encryption, ciphers, timeouts and decimals have no effect.
/// The table of options has a text column for each key, and no passwords.
#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsConnect101(
    connect_string: *const u8,
    options_table: *mut AdsHandle,
    connection: *mut AdsHandle,
) -> u32 {
    unsafe {
        answer_handle(connection, || {
            set_optional(options_table, 0);
            let parsed = ConnectString::parse(&text_with_paths(connect_string)?)?;
            let (connection, cursor) = connect_by_string(&parsed, !options_table.is_null())?;
            set_optional(options_table, cursor);
            Ok(connection)
        })
    }
}

#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsFindConnection(path: *const u8, connection: *mut AdsHandle) -> u32 {
    unsafe { answer_handle(connection, || find_connection(&path_text(path)?, false)) }
}

#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsFindConnection25(path: *const u8, connection: *mut AdsHandle) -> u32 {
    unsafe { answer_handle(connection, || find_connection(&path_text(path)?, true)) }
}

#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsIsServerLoaded(path: *const u8, server_type: *mut u16) -> u32 {
    guard(|| unsafe { Out::cleared(server_type)?.set(server_type_at(&path_text(path)?)?) })
}
