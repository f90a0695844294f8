//! SQL on a connection. Every failure is 7200, with the real code in its text.

use super::Session;
use crate::error::Result;
use crate::sql::{self, Context, ResultSet, as_sql_error};
use crate::value::Value;

/// Checks the syntax, and gives each marker from left to right: its name, unless it is a `?`.
pub fn parameter_names(text: &str) -> Result<Vec<Option<String>>> {
    sql::parse(text).map(|script| script.parameters).map_err(as_sql_error)
}

impl Session {
    /// `parameters` has a value for each marker, from left to right.
    pub fn execute(&mut self, text: &str, parameters: &[Value]) -> Result<Option<ResultSet>> {
        let mut run = || {
            let script = sql::parse(text)?;
            let (connector, code_page) = (self.connector().clone(), self.settings().ansi);
            script.run(&mut Context { editor: self.editor()?, connector, code_page }, parameters)
        };
        run().map_err(as_sql_error)
    }
}
