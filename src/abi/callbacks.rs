//! The host's function that hears how far long work has come, and may cancel it. Each thread has its own.

use std::cell::Cell;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use super::client::Connection;
use super::guard::guard;
use super::host;
use super::pointers::null_pointer;
use super::types::{ADS_CALLBACK, ADS_CALLBACK_101, ADS_PLAIN_CALLBACK, ADS_PROGRESS_CALLBACK};
use crate::error::Result;
use crate::storage::Progress;

/// Between calls, apart from the first and the last.
const PAUSE: Duration = Duration::from_millis(500);

#[derive(Clone, Copy)]
enum Callback {
    /// The obsolete kind, which hears only of indexes.
    Progress(unsafe extern "system" fn(u16) -> u32),
    /// Obsolete too, and hears only of SQL.
    Abort(unsafe extern "system" fn() -> u32),
    Narrow(unsafe extern "system" fn(u16, u32) -> u32, u32),
    Wide(unsafe extern "system" fn(u16, i64) -> u32, i64),
}

thread_local! {
    static REGISTERED: Cell<Option<Callback>> = const { Cell::new(None) };
    static FOR_SQL: Cell<Option<Callback>> = const { Cell::new(None) };
    static IS_RUNNING: Cell<bool> = const { Cell::new(false) };
}

impl Callback {
    /// Whether the work may go on.
    fn call(self, percent: u16) -> bool {
        IS_RUNNING.set(true);
        // SAFETY: the host registered a function of this type, and has not cleared it.
        let answer = unsafe {
            match self {
                Self::Progress(function) => function(percent),
                Self::Abort(function) => function(),
                Self::Narrow(function, id) => function(percent, id),
                Self::Wide(function, id) => function(percent, id),
            }
        };
        IS_RUNNING.set(false);
        answer == 0
    }

    fn is_obsolete(&self) -> bool {
        matches!(self, Self::Progress(_))
    }
}

/// Whether this thread is inside the host's callback, and so in the middle of another call.
pub(super) fn is_running() -> bool {
    IS_RUNNING.get()
}

fn progress(callback: Option<Callback>) -> Progress {
    let Some(callback) = callback else { return Progress::default() };
    let (os, mut due) = (host::os(), Duration::ZERO);
    Progress::new(move |percent| {
        if percent < 100 && os.elapsed() < due {
            return true;
        }
        let goes_on = callback.call(percent);
        due = os.elapsed() + PAUSE;
        goes_on
    })
}

/// Does work that builds indexes, and tells this thread's callback of it.
pub(super) fn indexing<T>(connection: &mut Connection, work: impl FnOnce(&mut Connection) -> Result<T>) -> Result<T> {
    let progress = progress(REGISTERED.get());
    connection.session.watch(&progress);
    let outcome = work(connection);
    connection.session.watch(&Progress::default());
    outcome.inspect(|_| progress.finish())
}

pub(super) fn copy_progress() -> Progress {
    progress(REGISTERED.get().filter(|callback| !callback.is_obsolete()))
}

/// A statement that ends within the first pause makes no call, as with the vendor.
pub(super) fn query_progress(is_cancelled: Arc<AtomicBool>) -> Progress {
    let callback = REGISTERED.get().filter(|callback| !callback.is_obsolete()).or(FOR_SQL.get());
    let os = host::os();
    let mut due = os.elapsed() + PAUSE;
    Progress::new(move |percent| {
        if let Some(callback) = callback.filter(|_| os.elapsed() >= due) {
            is_cancelled.fetch_or(!callback.call(percent), Ordering::Relaxed);
            due = os.elapsed() + PAUSE;
        }
        !is_cancelled.load(Ordering::Relaxed)
    })
}

/// The obsolete kind never replaces the other.
fn register(callback: Option<Callback>) -> u32 {
    guard(|| {
        let callback = callback.ok_or_else(null_pointer)?;
        if !callback.is_obsolete() {
            FOR_SQL.set(None);
        }
        if !callback.is_obsolete() || REGISTERED.get().is_none_or(|earlier| earlier.is_obsolete()) {
            REGISTERED.set(Some(callback));
        }
        Ok(())
    })
}

fn clear(is_obsolete: bool) -> u32 {
    guard(|| {
        REGISTERED.set(REGISTERED.get().filter(|callback| callback.is_obsolete() != is_obsolete));
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsRegisterCallbackFunction(callback: ADS_CALLBACK, callback_id: u32) -> u32 {
    register(callback.map(|function| Callback::Narrow(function, callback_id)))
}

#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsRegisterCallbackFunction101(callback: ADS_CALLBACK_101, callback_id: i64) -> u32 {
    register(callback.map(|function| Callback::Wide(function, callback_id)))
}

#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsRegisterProgressCallback(callback: ADS_PROGRESS_CALLBACK) -> u32 {
    register(callback.map(Callback::Progress))
}

#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsRegisterSQLAbortFunc(callback: ADS_PLAIN_CALLBACK) -> u32 {
    guard(|| callback.map(|function| FOR_SQL.set(Some(Callback::Abort(function)))).ok_or_else(null_pointer))
}

#[unsafe(no_mangle)]
pub extern "system" fn AdsClearSQLAbortFunc() -> u32 {
    guard(|| {
        FOR_SQL.set(None);
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub extern "system" fn AdsClearCallbackFunction() -> u32 {
    clear(false)
}

#[unsafe(no_mangle)]
pub extern "system" fn AdsClearProgressCallback() -> u32 {
    clear(true)
}
