//! What a host can ask about a connection or a handle, and the ends of connections.

use std::ffi::c_void;

use super::client::{Connection, Kind, dates_of, disconnect, with_connection, with_owner, write_time};
use super::constants::*;
use super::guard::guard;
use super::pointers::{Buffer, Out, answer, answer_flag, answer_path, answer_text, encode_lossy, set_optional};
use super::types::AdsHandle;
use crate::codes::AE_NOT_IMPLEMENTED;
use crate::fail;
use crate::value::Value;

/// The release whose interface this is.
const VENDOR_VERSION: (u32, u32) = (12, 0);

#[unsafe(no_mangle)]
pub extern "system" fn AdsDisconnect(connection: AdsHandle) -> u32 {
    guard(|| disconnect(connection))
}

#[unsafe(no_mangle)]
pub extern "system" fn AdsApplicationExit() -> u32 {
    guard(|| disconnect(0))
}

#[unsafe(no_mangle)]
pub extern "system" fn AdsResetConnection(connection: AdsHandle) -> u32 {
    guard(|| with_connection(connection, Connection::reset))
}

/// No connection is pooled, so there never are any.
#[unsafe(no_mangle)]
pub extern "system" fn AdsReapUnusedConnections() -> u32 {
    guard(|| Ok(()))
}

/// The local time of the server, or of this machine without one.
#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsGetServerTime(
    connection: AdsHandle,
    date_buffer: *mut u8,
    date_length: *mut u16,
    time_ms: *mut i32,
    time_buffer: *mut u8,
    time_length: *mut u16,
) -> u32 {
    guard(|| unsafe {
        let (date, time) = (Buffer::new(date_buffer, date_length)?, Buffer::new(time_buffer, time_length)?);
        let (format, mut text) = (dates_of(connection)?.format, Vec::new());
        let now_us = match connection {
            0 => super::host::os().local_us(),
            _ => with_owner(connection, Kind::Connection, |owner| owner.session.local_time_us())?,
        };
        let (day, ms) = Value::timestamp_at(now_us).to_timestamp()?;
        write_time(ms, &mut text);
        Out::new(time_ms)?.set(ms.cast_signed())?;
        date.put_terminated(&format.text(day)).and(time.put_terminated(&text))
    })
}

/// A thread owns nothing but its last error and its callback.
#[unsafe(no_mangle)]
pub extern "system" fn AdsThreadExit() -> u32 {
    guard(|| Ok(()))
}

#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsGetVersion(
    major: *mut u32,
    minor: *mut u32,
    letter: *mut u8,
    description: *mut u8,
    length: *mut u16,
) -> u32 {
    guard(|| unsafe {
        Out::new(major)?.set(VENDOR_VERSION.0)?;
        Out::new(minor)?.set(VENDOR_VERSION.1)?;
        set_optional(letter, b' ');
        match Buffer::new(description, length) {
            Ok(buffer) if buffer.capacity() > 0 => buffer.put_text(concat!("Deuce ", env!("CARGO_PKG_VERSION"))),
            _ => Ok(()),
        }
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsGetConnectionType(connection: AdsHandle, server_type: *mut u16) -> u32 {
    unsafe { answer(server_type, || with_connection(connection, |connection| Ok(connection.options.server_type))) }
}

#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsGetConnectionPath(connection: AdsHandle, buffer: *mut u8, length: *mut u16) -> u32 {
    unsafe { answer_path(buffer, length, || with_connection(connection, |it| Ok(it.options.path.clone()))) }
}

/// The host of an address or a UNC path, the letter of a drive, or else nothing.
#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsGetServerName(connection: AdsHandle, buffer: *mut u8, length: *mut u16) -> u32 {
    let server = |path: &str| match path.replace('\\', "/") {
        path if path.starts_with("//") || path.contains("://") => path.split('/').nth(2).unwrap_or_default().to_owned(),
        path => path.get(..2).filter(|drive| drive.ends_with(':')).unwrap_or_default().to_owned(),
    };
    unsafe { answer_text(buffer, length, || with_connection(connection, |it| Ok(server(&it.options.path)))) }
}

/// Partial: only the user name and the protocol.
#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsGetConnectionProperty(
    connection: AdsHandle,
    property: u16,
    buffer: *mut c_void,
    length: *mut u32,
) -> u32 {
    guard(|| {
        let buffer = unsafe { Buffer::new(buffer.cast::<u8>(), length) }?;
        with_connection(connection, |connection| match property {
            ADS_CONNECTIONPROP_USERNAME => {
                buffer.put(&[&encode_lossy(super::host::ansi(), &connection.options.user), &[0][..]].concat())
            }
            ADS_CONNECTIONPROP_PROTOCOL => buffer.put(&0_u32.to_ne_bytes()),
            _ => fail!(AE_NOT_IMPLEMENTED, "connection property {property} is not supported"),
        })
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsIsConnectionAlive(connection: AdsHandle, is_alive: *mut u16) -> u32 {
    unsafe { answer_flag(is_alive, || with_connection(connection, |it| Ok(it.session.local_time_us().is_ok()))) }
}

#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsGetHandleType(object: AdsHandle, kind: *mut u16) -> u32 {
    unsafe { answer(kind, || with_owner(object, Kind::Any, |connection| connection.handle_type(object))) }
}

#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsGetHandleLong(object: AdsHandle, value: *mut u32) -> u32 {
    unsafe { answer(value, || with_owner(object, Kind::Any, |connection| Ok(*connection.host_value(object)))) }
}

#[unsafe(no_mangle)]
pub extern "system" fn AdsSetHandleLong(object: AdsHandle, value: u32) -> u32 {
    guard(|| {
        with_owner(object, Kind::Any, |connection| {
            *connection.host_value(object) = value;
            Ok(())
        })
    })
}
