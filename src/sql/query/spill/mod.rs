//! Rows that are kept for later: in memory within the query's budget, and in temporary files beyond it.

pub mod codec;
mod keyed;
mod sorter;
mod tape;

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

pub use keyed::KeyedRows;
pub use sorter::{Sorted, Sorter};
pub use tape::{Reader, Tape};

use super::Environment;
use crate::storage::Spool;

/// One holder may take this part of the budget at most,
const LARGEST_SHARE: usize = 2;
/// and this part whatever the others hold, so that it makes headway.
const LEAST_SHARE: usize = 64;

/// The memory and the folder of one execution.
pub struct Workspace {
    pattern: Spool,
    budget_bytes: usize,
    used_bytes: AtomicUsize,
}

impl Workspace {
    pub fn new(environment: &dyn Environment) -> Arc<Self> {
        Arc::new(Self {
            pattern: Spool::in_folder(environment.os().clone(), environment.folder().to_owned()),
            budget_bytes: environment.settings().sql_memory_bytes,
            used_bytes: AtomicUsize::new(0),
        })
    }

    /// For what is spilled already, and needs only a buffer.
    pub fn spill_file(&self) -> Spool {
        self.pattern.another().with_memory_limit(self.budget_bytes / LEAST_SHARE / 4)
    }

    /// For what outlives the sorts and hashes, and is outside their budget.
    pub fn result_file(&self) -> Spool {
        self.pattern.another().with_memory_limit(self.budget_bytes / 4)
    }
}

/// A share of the budget, given back when it is dropped.
pub struct Allowance {
    workspace: Arc<Workspace>,
    held_bytes: usize,
}

impl Allowance {
    pub fn new(workspace: Arc<Workspace>) -> Self {
        Self { workspace, held_bytes: 0 }
    }

    /// A holder of nothing always gets what it asks for.
    pub fn grow(&mut self, bytes: usize) -> bool {
        let Workspace { budget_bytes, used_bytes, .. } = &*self.workspace;
        let wanted = self.held_bytes.saturating_add(bytes);
        let is_left = used_bytes.load(Ordering::Relaxed).saturating_add(bytes) <= *budget_bytes;
        let is_granted = self.held_bytes == 0
            || wanted <= budget_bytes / LEAST_SHARE
            || (is_left && wanted <= budget_bytes / LARGEST_SHARE);
        if is_granted {
            used_bytes.fetch_add(bytes, Ordering::Relaxed);
            self.held_bytes = wanted;
        }
        is_granted
    }

    pub fn release(&mut self) {
        self.workspace.used_bytes.fetch_sub(std::mem::take(&mut self.held_bytes), Ordering::Relaxed);
    }
}

impl Drop for Allowance {
    fn drop(&mut self) {
        self.release();
    }
}
