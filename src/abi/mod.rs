//! The `Ads*` exports: pointers, buffers, handles and error codes.
//!
//! An export decodes its arguments, makes one call and encodes the result, all inside [`guard::guard`].
//! build.rs reads the exports from this folder for the header and for docs/compatibility.md, where one
//! whose comment ends in a paragraph that starts `Partial:` or `Refused:` is listed with that text.
//!
//! # Safety
//!
//! Every unsafe function here has the contract of the C interface: a pointer is null, or valid for the
//! length that comes with it, or for text without a length up to a NUL.

// The contract above holds for all of them, and the vendor chose the parameters.
#![allow(clippy::missing_safety_doc, clippy::too_many_arguments)]

mod binary;
mod bookmarks;
mod callbacks;
pub mod caller;
pub mod client;
mod connect;
mod connections;
pub mod constants;
mod constraints;
mod conversions;
mod copy;
mod cursors;
mod daemon;
mod desktop;
mod dictionary;
mod dictionary_numbers;
mod dictionary_objects;
mod dictionary_properties;
mod dictionary_routines;
mod dictionary_searches;
mod driver;
mod encryption;
mod errors;
mod expressions;
mod fields;
mod files;
mod filters;
mod float_state;
mod getters;
pub mod guard;
pub mod host;
mod index_details;
mod indexes;
mod keys;
mod links;
mod locks;
mod management;
mod missing;
mod navigation;
mod open;
pub mod pointers;
mod records;
mod relations;
mod replication;
mod reports;
mod rights;
mod setters;
mod settings;
mod sql;
mod statement_settings;
mod structure;
mod switches;
mod tables;
mod transactions;
pub mod types;
mod utilities;

pub use binary::*;
pub use bookmarks::*;
pub use callbacks::*;
pub use connect::*;
pub use connections::*;
pub use conversions::*;
pub use copy::*;
pub use cursors::*;
pub use daemon::*;
pub use desktop::*;
pub use dictionary::*;
pub use dictionary_properties::*;
pub use dictionary_searches::*;
pub use encryption::*;
pub use errors::*;
pub use expressions::*;
pub use fields::*;
pub use files::*;
pub use filters::*;
pub use getters::*;
pub use indexes::*;
pub use keys::*;
pub use locks::*;
pub use navigation::*;
pub use open::*;
pub use records::*;
pub use relations::*;
pub use replication::*;
pub use rights::*;
pub use setters::*;
pub use settings::*;
pub use sql::*;
pub use statement_settings::*;
pub use structure::*;
pub use switches::*;
pub use tables::*;
pub use transactions::*;
