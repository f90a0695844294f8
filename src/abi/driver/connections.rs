//! A driver's connections, and its errors. A pointer to a connection is looked up, and never followed.

use std::ptr::null;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use parking_lot::Mutex;

use super::{status, value_or};
use crate::abi::client::{self, CONNECTION_LIMIT, ConnectString, Connection, with_connection};
use crate::abi::errors::error_text;
use crate::abi::guard::{guard, guard_keeping_error, last_error};
use crate::abi::pointers::{Buffer, set_optional, text_with_paths};
use crate::abi::types::AdsHandle;
use crate::codes::*;
use crate::error::{Error, Result};
use crate::fail;

const INTERFACE_VERSION: u32 = 1;
/// The vendor's release whose interface this is.
const CLIENT_VERSION: &str = "12.0.0.0";

/// The driver sees only the handle.
#[repr(C)]
pub struct DriverConnection {
    handle: AtomicUsize,
    /// The connection's own flag, which can be reached while a statement has the connection locked.
    is_cancelled: Mutex<Arc<AtomicBool>>,
}

static CONNECTIONS: Mutex<Vec<Arc<DriverConnection>>> = Mutex::new(Vec::new());

fn find(address: usize) -> Result<Arc<DriverConnection>> {
    let found = CONNECTIONS.lock().iter().find(|known| Arc::as_ptr(known).addr() == address).cloned();
    found.ok_or_else(|| Error::new(AE_INVALID_CONNECTION_HANDLE, "the pointer is not one from ads_new_connection"))
}

pub(super) fn handle_of(connection: *const DriverConnection) -> Result<AdsHandle> {
    match find(connection.addr())?.handle.load(Ordering::Acquire) {
        0 => fail!(AE_NO_CONNECTION, "the connection is not open"),
        handle => Ok(handle),
    }
}

/// The handle of a driver's open connection, if `value` is the address of one. Otherwise `value`.
pub fn handle_behind(value: AdsHandle) -> AdsHandle {
    handle_of(std::ptr::without_provenance(value)).unwrap_or(value)
}

impl DriverConnection {
    fn attach(&self, handle: AdsHandle) -> Result<()> {
        *self.is_cancelled.lock() = with_connection(handle, |connection| Ok(connection.is_cancelled.clone()))?;
        self.handle.store(handle, Ordering::Release);
        Ok(())
    }

    fn register(handle: Option<AdsHandle>) -> Result<*const Self> {
        let connection = Arc::new(Self { handle: AtomicUsize::new(0), is_cancelled: Mutex::default() });
        handle.map(|handle| connection.attach(handle)).transpose()?;
        let mut connections = CONNECTIONS.lock();
        if connections.len() == CONNECTION_LIMIT {
            fail!(DEUCE_TOO_MANY_CONNECTIONS, "the process already has {CONNECTION_LIMIT} connections of a driver");
        }
        connections.push(connection.clone());
        Ok(Arc::as_ptr(&connection))
    }
}

/// As much as fits, with a NUL.
unsafe fn put_text(buffer: *mut u8, mut size: u32, text: &str) -> Result<()> {
    unsafe { Buffer::new(buffer, &raw mut size) }?.put_text(text)
}

#[unsafe(no_mangle)]
pub unsafe extern "system" fn ads_init(_program: *const u8, version: u32, version_available: *mut u32) -> u32 {
    status(|| {
        unsafe { set_optional(version_available, INTERFACE_VERSION) };
        if version > INTERFACE_VERSION {
            fail!(AE_INVALID_OPTION, "the drivers' interface has version {INTERFACE_VERSION}, not {version}");
        }
        Ok(())
    })
}

/// Connections that are still open stay so, since another driver in the process may own them.
#[unsafe(no_mangle)]
pub extern "system" fn ads_fini() -> u32 {
    status(|| Ok(()))
}

#[unsafe(no_mangle)]
pub unsafe extern "system" fn ads_client_version(buffer: *mut u8, size: u32) -> u32 {
    status(|| unsafe { put_text(buffer, size, CLIENT_VERSION) })
}

#[unsafe(no_mangle)]
pub extern "system" fn ads_new_connection() -> *const DriverConnection {
    value_or(null(), || DriverConnection::register(None))
}

/// The argument is the handle of an open connection.
#[unsafe(no_mangle)]
pub extern "system" fn ads_make_connection(handle: AdsHandle) -> *const DriverConnection {
    value_or(null(), || DriverConnection::register(Some(handle)))
}

/// It does not disconnect.
#[unsafe(no_mangle)]
pub extern "system" fn ads_free_connection(connection: *const DriverConnection) -> u32 {
    status(|| find(connection.addr()).map(|found| CONNECTIONS.lock().retain(|known| !Arc::ptr_eq(known, &found))))
}

#[unsafe(no_mangle)]
pub unsafe extern "system" fn ads_connect(connection: *const DriverConnection, connection_string: *const u8) -> u32 {
    status(|| {
        let found = find(connection.addr())?;
        if handle_of(connection).is_ok() {
            fail!(AE_INVALID_CONNECTION_HANDLE, "the connection is open already");
        }
        let text = ConnectString::parse(&unsafe { text_with_paths(connection_string) }?)?;
        found.attach(client::connect_by_string(&text, false)?.0)
    })
}

/// One that is not open is left so, without an error.
#[unsafe(no_mangle)]
pub extern "system" fn ads_disconnect(connection: *const DriverConnection) -> u32 {
    status(|| match find(connection.addr())?.handle.swap(0, Ordering::AcqRel) {
        0 => Ok(()),
        handle => client::disconnect(handle),
    })
}

fn end_transaction(connection: *const DriverConnection, end: fn(&mut Connection) -> Result<bool>) -> u32 {
    status(|| match with_connection(handle_of(connection)?, end)? {
        true => Ok(()),
        false => fail!(AE_TRANS_OUT_OF_SEQUENCE, "no transaction is open"),
    })
}

#[unsafe(no_mangle)]
pub extern "system" fn ads_commit(connection: *const DriverConnection) -> u32 {
    end_transaction(connection, Connection::commit)
}

#[unsafe(no_mangle)]
pub extern "system" fn ads_rollback(connection: *const DriverConnection) -> u32 {
    end_transaction(connection, Connection::rollback)
}

/// Another thread calls it, to stop the statement that is running.
#[unsafe(no_mangle)]
pub extern "system" fn ads_cancel(connection: *const DriverConnection) {
    guard(|| find(connection.addr()).map(|found| found.is_cancelled.lock().store(true, Ordering::Relaxed)));
}

/// Partial: it is the last error of the thread, whatever the connection.
#[unsafe(no_mangle)]
pub unsafe extern "system" fn ads_error(_connection: *const DriverConnection, buffer: *mut u8, size: u32) -> u32 {
    let mut code = AE_SUCCESS;
    guard_keeping_error(|| {
        let error = last_error();
        code = error.as_ref().map_or(AE_SUCCESS, |error| error.code);
        unsafe { put_text(buffer, size, &error.map_or_else(String::new, |error| error_text(code, &error.message))) }
    });
    code
}

/// Gives the size that the state needs, with its NUL.
#[unsafe(no_mangle)]
pub unsafe extern "system" fn ads_sqlstate(_connection: *const DriverConnection, buffer: *mut u8, size: u32) -> u32 {
    const SUCCESS: &str = "00000";
    guard_keeping_error(|| {
        let error = last_error();
        let given = |error: &Error| Some(error.message.split_once("State = ")?.1.split_once(';')?.0.to_owned());
        let state = error.map_or(SUCCESS.to_owned(), |error| given(&error).unwrap_or("HY000".to_owned()));
        unsafe { put_text(buffer, size, &state) }
    });
    SUCCESS.len() as u32 + 1
}

#[unsafe(no_mangle)]
pub extern "system" fn ads_clear_error(_connection: *const DriverConnection) {
    guard(|| Ok(()));
}
