//! What the library keeps for its host: handles, current records, pending edits and formats.
//!
//! The exports turn pointers into plain values and call this module, which has no pointers in it.

#![forbid(unsafe_code)]

mod connect;
mod connect_string;
mod connection;
mod copy;
mod cursor;
mod dates;
mod edit;
mod execute;
mod files;
mod filters;
mod handles;
mod indexes;
mod keys;
mod name_hints;
mod open;
mod plain;
mod positions;
pub mod preferences;
mod read;
mod record_image;
mod relations;
mod result_set;
mod rights;
mod roster;
mod statement;
mod structure;
mod table;
#[cfg(test)]
mod tests;
mod text;
mod transactions;
mod write;

pub use connect::{
    connect, connect_by_string, connection_for, create_by_string, create_dictionary, file_exists, find_connection,
    server_type_at,
};
pub use connect_string::ConnectString;
pub use connection::{ConnectOptions, Connection, Find, Kind};
pub use copy::{copy_contents, copy_table};
pub use dates::{DateFormat, Dates, write_time};
pub use handles::{
    CONNECTION_LIMIT, HANDLE_LIMIT, disconnect, look_at_table, with_connection, with_each, with_each_or, with_index,
    with_order, with_owner, with_table,
};
pub use indexes::NewIndex;
pub use plain::PlainNumber;
pub use positions::{BOOKMARK_HEAD, Bookmark};
pub use preferences::dates_of;
pub use read::TextForm;
pub use statement::{Cell, Parameter, Statement};
pub use table::{OpenTable, Table, TableOptions, file_name_part};
pub use write::{Input, Piece, Text};
