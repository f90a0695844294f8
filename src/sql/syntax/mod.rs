//! The grammar of Advantage SQL, and the trees that it gives.
//!
//! 1. A tree is at most [`DEPTH_LIMIT`] levels deep, so code may recurse over it on a small stack.
//! 2. What can be long is a list and not a nest: operators of one precedence, AND, OR, joins, unions and ELSEIF.
//!    Code that makes its own tree from these keeps them flat too.
//! 3. Trees are equal when they say the same, wherever they stand and whatever the letter case of their names.

mod change;
pub mod codes;
mod definition;
mod expression;
mod name;
mod parser;
mod query;
mod statement;

pub use change::*;
pub use definition::*;
pub use expression::*;
pub use name::*;
pub use parser::{RESERVED, parse, parse_body, parse_parameter_definitions, parse_query};
pub use query::*;
pub use statement::*;

/// Each expression and each block of statements is one level, and each query is [`QUERY_DEPTH`] levels.
pub const DEPTH_LIMIT: usize = 64;
pub const QUERY_DEPTH: usize = 3;
/// The tables of one FROM clause.
pub const TABLE_LIMIT: usize = 64;
/// Parentheses that are open at once. They cost the parser stack, but add nothing to the tree.
pub const PARENTHESES_LIMIT: usize = 64;
/// It bounds the memory of a tree.
pub const TOKEN_LIMIT: usize = 2_000_000;
/// The C interface counts parameters in 16 bits.
pub const PARAMETER_LIMIT: usize = u16::MAX as usize;
pub const ARGUMENT_LIMIT: usize = 1024;
