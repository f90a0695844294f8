//! The bytes of tables, memo files and indexes.

mod bytes;
mod layout;

pub use bytes::{MemoryFile, Sink, Source};
pub use layout::Layout;
