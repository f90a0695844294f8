//! Telling whoever waits how far long work has come.

use std::sync::Arc;

use parking_lot::Mutex;

use crate::codes::DEUCE_INDEX_CANCELLED;
use crate::error::Result;
use crate::fail;

/// Records between two looks at the listener.
const STRIDE: u32 = 256;

type Listener = dyn FnMut(u16) -> bool + Send;

/// The default tells nobody.
#[derive(Clone, Default)]
pub struct Progress(Option<Arc<Mutex<Listener>>>);

impl Progress {
    /// `listener` is given a percentage, and answers whether the work may go on.
    pub fn new(listener: impl FnMut(u16) -> bool + Send + 'static) -> Self {
        Self(Some(Arc::new(Mutex::new(listener))))
    }

    /// False if the work is to stop. 100 percent are left for [`Progress::finish`].
    pub fn goes_on(&self, done: u32, total: u32) -> bool {
        let percent = || (u64::from(done) * 100 / u64::from(total.max(1))).min(99) as u16;
        self.0.as_ref().is_none_or(|listener| listener.lock()(percent()))
    }

    /// Comes before each record, counted from 1, whose keys are made.
    #[inline]
    pub fn index_record(&self, number: u32, total: u32) -> Result<()> {
        if number % STRIDE == 1 && !self.goes_on(number - 1, total) {
            fail!(DEUCE_INDEX_CANCELLED, "the program's callback cancelled the work, and nothing is changed");
        }
        Ok(())
    }

    /// It is too late to cancel.
    pub fn finish(&self) {
        if let Some(listener) = &self.0 {
            listener.lock()(100);
        }
    }
}
