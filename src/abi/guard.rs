//! The one way in from the host. Nothing unwinds, prints or traps past it, and it keeps the last error.

use std::any::Any;
use std::cell::{Cell, RefCell};
use std::hint::black_box;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Once;
use std::thread;

use super::callbacks;
use super::float_state::DefaultFloatState;
use crate::codes::{AE_SUCCESS, DEUCE_CALL_IN_PROGRESS, DEUCE_INTERNAL};
use crate::error::{Error, Result};

/// The names of the library's own threads start with this, and their panics are not printed either.
pub const THREAD_NAME_PREFIX: &str = "deuce";

/// What every call touches. It has no destructor, so reaching it is cheap and works while a thread ends.
struct Calls {
    is_inside: Cell<bool>,
    last_code: Cell<u32>,
}

thread_local! {
    static CALLS: Calls = const { Calls { is_inside: Cell::new(false), last_code: Cell::new(AE_SUCCESS) } };
    static LAST_MESSAGE: RefCell<String> = const { RefCell::new(String::new()) };
}

/// Runs an export's work, and makes its outcome the thread's last error.
#[inline(always)]
pub fn guard(work: impl FnOnce() -> Result<()>) -> u32 {
    run(true, work)
}

/// Tries a short cut that only reads, and uses no floating point. Unless that gives an answer, the export goes the
/// `ordinary` way, which also reports any fault.
#[inline(always)]
pub fn short_cut(attempt: impl FnOnce() -> Option<()>, ordinary: impl FnOnce() -> u32) -> u32 {
    #[inline(never)]
    fn apart(ordinary: impl FnOnce() -> u32) -> u32 {
        ordinary()
    }

    // The host has a handle only from an earlier call, which has settled in.
    let calls = CALLS.with(std::ptr::from_ref);
    // SAFETY: it has no destructor, so it lasts as long as this thread. Looking it up again costs a call in a library.
    let calls = unsafe { &*calls };
    if !calls.is_inside.replace(true) {
        let outcome = panic::catch_unwind(AssertUnwindSafe(attempt));
        calls.is_inside.set(false);
        if let Ok(Some(())) = outcome {
            calls.last_code.set(AE_SUCCESS);
            return AE_SUCCESS;
        }
    }
    apart(ordinary)
}

/// For the few exports that leave the last error as it is.
pub fn guard_keeping_error(work: impl FnOnce() -> Result<()>) -> u32 {
    run(false, work)
}

/// For an export that succeeds and yet leaves a last error, which `work` returns.
pub fn succeed_leaving(work: impl FnOnce() -> Result<Option<Error>>) -> u32 {
    let mut has_succeeded = false;
    let code = guard(|| {
        let remark = work()?;
        has_succeeded = true;
        remark.map_or(Ok(()), Err)
    });
    if has_succeeded { AE_SUCCESS } else { code }
}

/// The outcome of this thread's latest call.
pub fn last_error() -> Option<Error> {
    let code = CALLS.with(|calls| calls.last_code.get());
    let message = || LAST_MESSAGE.try_with(|message| message.borrow().clone()).unwrap_or_default();
    (code != AE_SUCCESS).then(|| Error::new(code, message()))
}

#[inline(always)]
fn run(sets_last_error: bool, work: impl FnOnce() -> Result<()>) -> u32 {
    static FIRST_CALL: Once = Once::new();
    let _float_state = DefaultFloatState::enter();
    FIRST_CALL.call_once(settle_in);
    let was_inside = CALLS.with(|calls| calls.is_inside.replace(true));
    if was_inside && callbacks::is_running() {
        // The outer call holds locks that this one might wait for.
        return DEUCE_CALL_IN_PROGRESS;
    }
    // `black_box` keeps arithmetic on the arguments from moving above the change of state.
    let work = black_box(work);
    let coded = || work().map_or_else(|error| failed(error, sets_last_error), |()| AE_SUCCESS);
    let code = panic::catch_unwind(AssertUnwindSafe(coded))
        .unwrap_or_else(|payload| failed(panic_error(payload), sets_last_error));
    CALLS.with(|calls| {
        calls.is_inside.set(was_inside);
        if sets_last_error {
            calls.last_code.set(code);
        }
    });
    code
}

#[cold]
fn failed(error: Error, keeps_message: bool) -> u32 {
    if keeps_message {
        // A thread that is ending has no place for the text, but still gets the code.
        let _ = LAST_MESSAGE.try_with(|message| message.replace(error.message));
    }
    error.code
}

#[cold]
fn panic_error(payload: Box<dyn Any + Send>) -> Error {
    let text = payload.downcast_ref::<String>().map(String::as_str).or_else(|| payload.downcast_ref().copied());
    Error::new(DEUCE_INTERNAL, format!("a fault in Deuce stopped the call: {}", text.unwrap_or("no details")))
}

/// Done at the first call, because a DLL may do nothing while it is being loaded.
#[cold]
fn settle_in() {
    // A Rust program that links this crate shares the hook, and its own panics stay its business.
    if !thread::panicking() {
        let earlier = panic::take_hook();
        panic::set_hook(Box::new(move |details| {
            let is_ours = CALLS.with(|calls| calls.is_inside.get())
                || thread::current().name().is_some_and(|name| name.starts_with(THREAD_NAME_PREFIX));
            if !is_ours {
                earlier(details);
            }
        }));
    }
    #[cfg(windows)]
    pin_library();
}

/// Unloading would pull the code from under a daemon thread, and break sockets after a reload.
#[cfg(windows)]
fn pin_library() {
    use windows_sys::Win32::System::LibraryLoader::{
        GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS, GET_MODULE_HANDLE_EX_FLAG_PIN, GetModuleHandleExW,
    };

    let flags = GET_MODULE_HANDLE_EX_FLAG_PIN | GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS;
    let mut module = std::ptr::null_mut();
    // SAFETY: the address lies in this module, and `module` is ours to write.
    unsafe { GetModuleHandleExW(flags, pin_library as *const u16, &mut module) };
}

#[test]
fn a_panic_becomes_the_last_error_until_the_next_call() {
    assert_eq!(guard(|| panic!("out of {}", black_box("range"))), DEUCE_INTERNAL);
    assert_eq!(guard_keeping_error(|| Ok(())), 0);
    assert!(last_error().is_some_and(|error| error.message.ends_with("out of range")));
    assert_eq!(thread::spawn(last_error).join().unwrap(), None);
    assert_eq!(guard(|| Ok(())), 0);
    assert_eq!(last_error(), None);
}
