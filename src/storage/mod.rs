//! Open tables, orders, cursors, locks, transactions, the journal and recovery.

mod audit;
mod changes;
mod commit;
mod create;
mod database;
mod direct_file;
mod edit;
mod error_log;
mod indexing;
mod locking;
mod locks;
pub mod mirror;
mod navigate;
mod numbering;
mod options;
mod order;
mod overlay;
mod progress;
mod rebuild;
mod repair;
mod rework;
mod savepoint;
mod settings;
mod slots;
mod spool;
pub mod store;
mod table;
#[cfg(test)]
mod tests;
mod walk;

pub use audit::{Finding, check_free, tables_at};
pub use changes::{Change, Changes};
pub use commit::{Overseer, Unwatched};
pub use create::{NewFiles, Seized};
pub use database::{Database, TableFacts};
pub use error_log::ErrorLog;
pub use numbering::{AutoIncRange, auto_inc_field};
pub use options::*;
pub use progress::Progress;
pub use repair::{Repair, repair_free};
pub use rework::Rework;
pub use savepoint::Savepoint;
pub use settings::{Durability, QueueFailure, QueueKeys, Settings};
pub use spool::{Spool, make_room};
pub use table::{open_existing, read_binding};
