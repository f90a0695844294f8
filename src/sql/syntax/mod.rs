//! The grammar of Advantage SQL, and the trees that it gives.
//!
//! 1. A tree is at most [`DEPTH_LIMIT`] levels deep, so code may recurse over it on a small stack.
//! 2. What can be long is a list and not a nest: operators of one precedence, AND, OR, joins, unions and ELSEIF.
//!    Code that makes its own tree from these keeps them flat too.
//! 3. Trees are equal when they say the same, wherever they stand and whatever the letter case of their names.

mod change;
mod definition;
mod expression;
mod name;
mod query;
mod statement;

pub use change::*;
pub use definition::*;
pub use expression::*;
pub use name::*;
pub use query::*;
pub use statement::*;

/// Each expression and each block of statements is one level, and each query is [`QUERY_DEPTH`] levels.
pub const DEPTH_LIMIT: usize = 64;
pub const QUERY_DEPTH: usize = 3;
/// The tables of one FROM clause.
pub const TABLE_LIMIT: usize = 64;
