//! SQL on a connection. Every failure is 7200, with the real code in its text.

use super::Session;
use crate::error::Result;
use crate::sql::{self, Context, Host, ResultSet, as_sql_error};
use crate::storage::Rework;
use crate::value::Value;

/// Checks the syntax, and gives each marker from left to right: its name, unless it is a `?`.
pub fn parameter_names(text: &str) -> Result<Vec<Option<String>>> {
    sql::parse(text).map(|script| script.parameters).map_err(as_sql_error)
}

impl Session {
    /// `parameters` has a value for each marker, from left to right.
    pub fn execute(&mut self, text: &str, parameters: &[Value]) -> Result<Option<ResultSet>> {
        sql::parse(text).and_then(|script| script.run(self, parameters)).map_err(as_sql_error)
    }
}

impl Host for Session {
    fn context(&mut self) -> Result<Context<'_>> {
        let (connector, code_page) = (self.connector().clone(), self.settings().ansi);
        Ok(Context { editor: self.editor()?, connector, code_page })
    }

    fn rework_table(&mut self, table: &str, work: Rework) -> Result<()> {
        self.rework_named(table, Default::default(), |_| Ok(work))
    }
}
