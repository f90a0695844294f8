//! Statements that change rows and definitions, and the triggers that changes fire.

mod alter;
pub(super) mod columns;
mod conflicts;
mod constraints;
mod destination;
mod fail_table;
mod indexes;
mod insert;
mod matching;
mod objects;
pub(super) mod procedures;
mod record_writes;
mod tables;
mod triggers;

pub use conflicts::ConflictTriggers;
pub use constraints::Existing;
pub use record_writes::{Operation, write_record};

use super::script::Execution;
use super::syntax::{StatementKind, TransactionStatement};
use crate::error::Result;

impl Execution<'_> {
    /// INSERT, UPDATE, DELETE or MERGE.
    pub(super) fn change(&mut self, statement: &StatementKind) -> Result<()> {
        if self.host.state().begins_transactions && self.unit_depth == 0 && self.host.program_depth() == 0 {
            self.host.administration()?.control_transaction(&TransactionStatement::Begin)?;
            self.host.state_mut().begins_transactions = true;
        }
        let count = match statement {
            StatementKind::Insert(insert) => self.insert(insert)?,
            other => self.change_matches(other)?,
        };
        self.count_rows(count);
        Ok(())
    }

    fn count_rows(&mut self, count: u32) {
        self.frame.rows_affected = Some(count);
        self.update_count += u64::from(count);
    }

    /// All of the work's writes stand, or none.
    fn atomically<T>(&mut self, work: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let unit = self.host.begin_unit();
        self.unit_depth += 1;
        let outcome = work(self);
        self.unit_depth -= 1;
        if outcome.is_err() {
            self.host.undo_unit(&unit);
        }
        let ended = self.host.end_unit(unit);
        outcome.and_then(|value| ended.map(|()| value))
    }
}
