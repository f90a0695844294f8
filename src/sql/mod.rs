//! SQL text, and the built-in procedures that it calls.

pub mod lexer;
mod parser;
#[cfg(test)]
mod tests;

pub use parser::{Argument, Call, Script, parse};
