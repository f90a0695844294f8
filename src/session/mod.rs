//! One connection's operations, as a typed interface with no pointers in it.

mod interface;

pub use interface::*;
