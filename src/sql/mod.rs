//! SQL text, and the built-in procedures that it calls.

mod arguments;
pub mod change;
mod comparison;
pub mod definition;
pub mod functions;
pub mod lexer;
mod options;
mod parser;
mod procedures;
pub mod query;
mod replication;
pub mod script;
mod structure;
pub mod syntax;
#[cfg(test)]
mod tests;
pub mod types;

use std::sync::Arc;

pub use options::StatementOptions;
pub use parser::{Argument, Call, Script, parse};
pub use procedures::{Context, Host, dispatch_sp_builtin};

use crate::codes::{
    DEUCE_SQL_BAD_CONVERSION, DEUCE_SQL_BAD_ESCAPE, DEUCE_SQL_ENDS_EARLY, DEUCE_SQL_FAILED, DEUCE_SQL_PARAMETER_MISSING,
};
use crate::error::{Error, Result};
use crate::fail;
use crate::format::Layout;
use crate::value::Value;

#[derive(Clone, Debug, PartialEq)]
pub struct ResultSet {
    pub layout: Arc<Layout>,
    /// Each has a value for every field of the layout.
    pub rows: Vec<Vec<Value>>,
}

impl Script {
    /// Stops at the first failure; the calls before it stand. The result is the last one that a call gave.
    pub fn run(&self, host: &mut dyn Host, parameters: &[Value]) -> Result<Option<ResultSet>> {
        if let Some(name) = self.parameters.get(parameters.len()) {
            let name = name.as_ref().map(|name| format!(" (:{name})")).unwrap_or_default();
            fail!(DEUCE_SQL_PARAMETER_MISSING, "parameter {}{name} has no value", parameters.len() + 1);
        }
        let mut result = None;
        for (index, call) in self.calls.iter().enumerate() {
            let arguments = call.arguments.iter().map(|argument| match argument {
                Argument::Literal(value) => value,
                Argument::Parameter(number) => &parameters[*number],
            });
            result = match dispatch_sp_builtin(host, &call.procedure, &arguments.collect::<Vec<_>>()) {
                Err(error) if self.calls.len() > 1 => return Err(error.within(format_args!("statement {}", index + 1))),
                other => other?.or(result),
            };
        }
        Ok(result)
    }
}

/// An error as SQL reports it: 7200, with the real code in the text, where clients search for it.
pub fn as_sql_error(error: Error) -> Error {
    let state = match error.code {
        DEUCE_SQL_FAILED => return error,
        DEUCE_SQL_ENDS_EARLY..=DEUCE_SQL_BAD_ESCAPE => "42000",
        DEUCE_SQL_BAD_CONVERSION => "07006",
        DEUCE_SQL_PARAMETER_MISSING => "07001",
        _ => "HY000",
    };
    let Error { code, message, .. } = error;
    Error::new(DEUCE_SQL_FAILED, format!("AQE Error:  State = {state};   NativeError = {code};  [Deuce] {message}"))
}
