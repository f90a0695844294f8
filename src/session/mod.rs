//! One connection's operations, as a typed interface with no pointers in it.

pub mod config;
mod interface;

pub use interface::*;
