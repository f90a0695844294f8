//! One connection's operations, as a typed interface with no pointers in it.

mod calls;
pub mod config;
mod files;
mod guard;
mod guarded_edits;
mod host;
mod interface;
mod links;
mod local;
mod results;
mod savepoints;
mod served;
mod statement;
mod statement_interface;
mod structure;
mod tables;
mod temporary;
mod upkeep_rights;
mod views;
mod writes;

pub use calls::*;
pub use interface::*;
pub use local::Session;
pub use results::{LiveCursor, ResultCursor, ResultId, Results, StaticCursor};
pub use served::{Client, Roster, TableUsage, Usage};
pub use statement_interface::*;
pub use views::Views;
