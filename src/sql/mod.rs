//! Advantage SQL: its syntax, queries, changes and scripts, and the built-in procedures.

pub mod accounts;
mod arguments;
pub mod change;
pub mod codes;
mod comparison;
pub mod definition;
pub mod functions;
mod host;
pub mod lexer;
pub mod management;
pub mod objects;
mod options;
pub mod permissions;
mod procedures;
pub mod properties;
pub mod query;
pub mod script;
mod structure;
pub mod syntax;
mod system;
#[cfg(test)]
mod tests;
pub mod types;

use std::sync::Arc;

pub use host::{Administration, Host, LinkChange, Located, NewTable, Removal, TableInfo, Unit};
pub use options::StatementOptions;
pub use procedures::{Context, builtin_procedures, dispatch_sp_builtin};
pub use syntax::parse;
pub use system::{ERROR_LOG, QUEUE_PREFIX};

use crate::codes::{
    DEUCE_SQL_BAD_CONVERSION, DEUCE_SQL_BAD_ESCAPE, DEUCE_SQL_ENDS_EARLY, DEUCE_SQL_FAILED, DEUCE_SQL_PARAMETER_MISSING,
};
use crate::error::Error;
use crate::format::Layout;
use crate::value::Value;

#[derive(Clone, Debug, PartialEq)]
pub struct ResultSet {
    pub layout: Arc<Layout>,
    /// Each has a value for every field of the layout.
    pub rows: Vec<Vec<Value>>,
}

/// An error as SQL reports it: 7200, with the real code in the text, where clients search for it.
pub fn as_sql_error(error: Error) -> Error {
    let state = match error.code {
        DEUCE_SQL_FAILED => return error,
        DEUCE_SQL_ENDS_EARLY..=DEUCE_SQL_BAD_ESCAPE => "42000",
        codes::TABLE_EXISTS => "S0001",
        codes::UNKNOWN_COLUMN => "S0000",
        codes::WRONG_VALUE_COUNT => "21S01",
        codes::CANCELLED => "HY008",
        types::codes::SQL_DATA_TRUNCATED => "22001",
        types::codes::SQL_OUT_OF_RANGE => "22003",
        types::codes::SQL_BAD_ASSIGNMENT => "22005",
        types::codes::SQL_DIVISION_BY_ZERO => "22012",
        DEUCE_SQL_BAD_CONVERSION => "07006",
        DEUCE_SQL_PARAMETER_MISSING => "07001",
        _ => "HY000",
    };
    let Error { code, message, .. } = error;
    Error::new(DEUCE_SQL_FAILED, format!("AQE Error:  State = {state};   NativeError = {code};  [Deuce] {message}"))
}
