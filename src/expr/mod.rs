//! xBase expressions for index keys and filters, compiled once.
//!
//! Text goes through `lexer` and `parser` to a typed `tree`, which `evaluate` runs on record bytes. Text stays in
//! the table's code page and compares in byte order, and only A to Z have a case. A key depends on the record
//! alone. Only a program's own expression may use the clock and the record number.

mod collation;
mod datum;
mod evaluate;
mod filter;
mod formula;
mod functions;
mod key;
mod key_form;
mod lexer;
mod operators;
mod parser;
mod routine;
mod stored;
mod tree;

#[cfg(test)]
mod tests;

pub use collation::collated;
pub use filter::{Dialect, Filter, Optimization, Search};
pub use formula::Formula;
pub use functions::ambient::{Surroundings, guid_format, guid_text, new_guid};
pub use key::{GivenField, KeyField, KeyMaker, KeyRange, Reach};
pub use routine::Routine;
pub use stored::{altered, fields_in, from_stored, to_stored};

/// Bytes of source text.
const SOURCE_LIMIT: usize = 65_535;
/// Levels of parentheses, calls and operators. A run of `AND` or of `OR` is one level.
const DEPTH_LIMIT: usize = 128;
/// Bytes of a computed text.
const TEXT_LIMIT: usize = 65_535;
/// Bytes of a key: two must fit in the largest index page.
const KEY_LIMIT: usize = 4_082;
/// Characters of source text that an error repeats.
const QUOTE_LIMIT: usize = 120;

/// The start of `text`, for a message.
fn quote(text: &str) -> String {
    match text.char_indices().nth(QUOTE_LIMIT) {
        Some((end, _)) => format!("`{}...`", &text[..end]),
        None => format!("`{text}`"),
    }
}
