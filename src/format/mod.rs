//! The bytes of tables, memo files and indexes.

pub mod adi;
pub mod adm;
pub mod adt;
pub mod btree;
mod bytes;
pub mod dbf;
pub mod index;
mod integers;
mod layout;
mod memo;
mod packing;
mod table;

pub use bytes::{MemoryFile, Sink, Source};
pub use layout::{Alteration, FieldLists, Layout};
pub use memo::{MemoFile, MemoFormat};
pub use packing::{Packer, Unpacker, fingerprint};
pub use table::{Binding, Counters, Header, SEAL_LENGTH, TableFormat};
