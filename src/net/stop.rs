//! Asking threads to end, with nothing but an atomic and the system's sleep.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use crate::os::Os;

/// No wait lasts longer than this without a look at the flag.
pub const WAIT_SLICE: Duration = Duration::from_millis(100);

#[derive(Clone, Default)]
pub struct Stop(Arc<AtomicBool>);

impl Stop {
    pub fn request(&self) {
        self.0.store(true, Ordering::Release);
    }

    pub fn is_requested(&self) -> bool {
        self.0.load(Ordering::Acquire)
    }

    /// Ends early on a request.
    pub fn sleep(&self, os: &dyn Os, time: Duration) {
        let deadline = os.elapsed() + time;
        while let Some(left) = deadline.checked_sub(os.elapsed()).filter(|left| !left.is_zero() && !self.is_requested())
        {
            os.sleep(left.min(WAIT_SLICE));
        }
    }
}
