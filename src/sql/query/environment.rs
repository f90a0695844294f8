//! All that a query needs from the script, procedure or trigger in which it runs.

use std::path::Path;
use std::sync::Arc;

use super::StaticResult;
use crate::dictionary::TableAccess;
use crate::error::Result;
use crate::os::Os;
use crate::sql::script::Actor;
use crate::sql::syntax::{Name, QualifiedName, Query};
use crate::sql::types::SqlType;
use crate::sql::{ResultSet, functions};
use crate::storage::{CursorId, Database, Settings};
use crate::value::Value;

/// What a name in FROM stands for.
pub enum Source {
    /// Newly opened, and closed by whoever asked for it. It shows a DBF's deleted records if the statement does.
    Table(CursorId),
    View(Arc<View>),
    /// A pseudo-table, or the output of a procedure.
    Rows(Arc<ResultSet>),
    /// A table that the engine makes up. Its fixed-width texts are names, and so ignore case.
    System(Arc<StaticResult>),
}

#[derive(Debug, PartialEq)]
pub struct View {
    pub query: Query,
    /// Empty if its columns are named as the query's are.
    pub columns: Vec<Name>,
}

pub trait Environment {
    /// Each execution asks again for each of its tables. `system.iota` is never asked for.
    fn open_source(&mut self, name: &QualifiedName) -> Result<Source>;
    /// What the statement may do with a table that it has opened. `None` if everything.
    fn access(&mut self, cursor: CursorId) -> Result<Option<Arc<TableAccess>>>;
    /// Until `leave_view`, names are looked up with the rights of the view's definer.
    fn enter_view(&mut self, name: &str) -> Result<Actor>;
    fn leave_view(&mut self, outer: Actor);
    fn close_table(&mut self, cursor: CursorId) -> Result<()>;
    /// The home of an open table, and the cursor's id there. It is called for each row.
    fn storage(&mut self, cursor: CursorId) -> Result<(&mut Database, CursorId)>;
    /// For a procedure in FROM. It is called once in an execution, before the first row is read.
    fn call_procedure(&mut self, name: &QualifiedName, arguments: &[Value]) -> Result<Arc<ResultSet>>;

    /// This and the variables are read once, as an execution starts.
    fn parameter(&mut self, index: usize) -> Result<Value>;
    /// A variable or a cursor's column, with its declared type. `None` if there is no such thing.
    fn variable(&mut self, name: &QualifiedName) -> Result<Option<(Value, SqlType)>>;
    fn system_variable(&mut self, name: &QualifiedName) -> Result<(Value, SqlType)>;

    /// The result type of a user's function. `None` if there is no such function.
    /// It fails if the function may not be called.
    fn function_type(&mut self, name: &QualifiedName) -> Result<Option<SqlType>>;
    fn call_function(&mut self, name: &QualifiedName, arguments: Vec<Value>) -> Result<Value>;

    /// Fails once the statement is cancelled or out of time. It is called every few hundred rows.
    fn check_cancel(&mut self) -> Result<()>;
    /// What the built-in functions ask of the connection, and its date format.
    fn functions(&self) -> &dyn functions::Environment;
    fn os(&self) -> &Arc<dyn Os>;
    fn settings(&self) -> &Settings;
    /// Where rows go that do not fit in memory.
    fn folder(&self) -> &Path;
}
