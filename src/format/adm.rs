//! The memo file.

mod reference;

pub use reference::{COMPRESSED_REFERENCE_LENGTH, MemoRef};
