//! One connection's operations, as a typed interface with no pointers in it.

pub mod config;
mod dictionary;
mod files;
mod host;
mod interface;
mod local;
mod results;
mod savepoints;
mod statement;
mod statement_interface;
mod structure;
mod tables;
mod temporary;
mod views;
mod writes;

pub use dictionary::Listing;
pub use interface::*;
pub use local::Session;
pub use results::{LiveCursor, ResultCursor, ResultId, Results, StaticCursor};
pub use statement_interface::*;
pub use views::Views;
