//! The bytes of tables, memo files and indexes.

pub mod adi;
pub mod adm;
pub mod adt;
pub mod btree;
mod bytes;
pub mod index;
mod integers;
mod layout;
mod packing;

pub use bytes::{MemoryFile, Sink, Source};
pub use layout::{Alteration, FieldLists, Layout};
pub use packing::{Packer, Unpacker, fingerprint};
