//! Open tables, orders, cursors, locks, transactions, the journal and recovery.

mod options;
mod settings;

pub use options::*;
pub use settings::{Durability, QueueFailure, Settings};
