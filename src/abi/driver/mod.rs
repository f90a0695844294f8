//! The `ads_*` exports, which the Python and PHP drivers use. include/dbcapi.h declares them.
//!
//! A status of 0 is a failure, whose cause is the thread's last error. Columns and parameters count from 0.

mod connections;
mod results;
mod statements;
mod types;

pub(super) use connections::handle_behind;

use super::guard::guard;
use crate::error::Result;

/// The value of an export's work, or after a failure `failed`.
fn value_or<T>(failed: T, work: impl FnOnce() -> Result<T>) -> T {
    let mut value = failed;
    guard(|| work().map(|given| value = given));
    value
}

fn status(work: impl FnOnce() -> Result<()>) -> u32 {
    value_or(0, || work().map(|()| 1))
}

/// A count, or -1 after a failure.
fn count(work: impl FnOnce() -> Result<u32>) -> u32 {
    value_or(u32::MAX, work)
}
