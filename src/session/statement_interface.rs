//! What a connection can do with SQL statements. Every failure is 7200, with the real code in its text.

use super::ResultCursor;
use crate::error::Result;
pub use crate::sql::StatementOptions;
use crate::value::Value;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct PreparedId(pub u32);

#[derive(Clone, Debug)]
pub struct Prepared {
    pub id: PreparedId,
    /// One for each marker, from left to right: its name, unless it is a `?`.
    pub parameters: Vec<Option<String>>,
}

#[derive(Clone, Debug, Default)]
pub struct Outcome {
    /// The result of the script's last query. The caller closes it.
    pub cursor: Option<ResultCursor>,
    /// `None` unless the last statement was one that changes rows.
    pub rows_affected: Option<u32>,
    /// The last AutoInc value that this execution gave out.
    pub last_auto_inc: Option<u32>,
}

pub trait Statements {
    /// Checks the syntax. Names are looked up by the first execution.
    fn prepare(&mut self, text: &str) -> Result<Prepared>;
    /// `parameters` has a value for each marker, from left to right.
    fn execute_prepared(&mut self, id: PreparedId, parameters: &[Value], options: &StatementOptions)
    -> Result<Outcome>;
    /// Its cursor stays open.
    fn close_prepared(&mut self, id: PreparedId);
    /// Checks the syntax and the names, and changes nothing.
    fn verify(&mut self, text: &str, options: &StatementOptions) -> Result<()>;
    /// The last AutoInc value that a statement of this connection gave out, or 0.
    fn last_auto_inc(&mut self) -> u32;
    /// Moves with each rollback, whole or to a savepoint. Open edits have then been dropped.
    fn rollback_count(&self) -> u64;
    /// Those of [`StatementOptions`], for the triggers that later record writes fire.
    fn set_trigger_options(&mut self, date_format: &[u8], epoch: u16, shows_deleted: bool);
}
