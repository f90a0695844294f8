//! The vendor's published constants. Compiled programs hold these numbers, so none may change.

mod collations;
mod dictionary;
mod general;

pub use collations::*;
pub use dictionary::*;
pub use general::*;
