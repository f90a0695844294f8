//! Named moments in a transaction. Each belongs to one level of nesting, and ends with it.

use super::Session;
use crate::codes::{AE_ALLOCATION_FAILED, AE_INVALID_OPTION, DEUCE_NO_SUCH_SAVEPOINT};
use crate::dictionary::same_name;
use crate::error::Result;
use crate::fail;
use crate::storage::Savepoint;

const SAVEPOINT_LIMIT: usize = 10_000;
const NAME_LIMIT: usize = 200;

pub(super) struct NamedSavepoint {
    name: String,
    pub depth: u32,
    /// In the one home that the transaction had written to, if any.
    written: Option<(usize, Savepoint)>,
}

impl Session {
    fn find_savepoint(&self, name: &str) -> Option<usize> {
        self.savepoints.iter().position(|it| it.depth == self.depth && same_name(&it.name, name))
    }

    pub(super) fn mark_savepoint(&mut self, name: &str) -> Result<()> {
        self.require_transaction()?;
        if !(1..=NAME_LIMIT).contains(&name.chars().count()) {
            fail!(AE_INVALID_OPTION, "the name of a savepoint has 1 to {NAME_LIMIT} characters");
        }
        if let Some(position) = self.find_savepoint(name) {
            self.savepoints.remove(position);
        }
        if self.savepoints.len() == SAVEPOINT_LIMIT {
            fail!(AE_ALLOCATION_FAILED, "a transaction may have {SAVEPOINT_LIMIT} savepoints");
        }
        let written = self.homes().find(|(_, database, _)| database.change_count() > 0);
        let written = written.map(|(home, database, _)| (home, database.savepoint()));
        self.savepoints.push(NamedSavepoint { name: name.to_owned(), depth: self.depth, written });
        Ok(())
    }

    pub(super) fn return_to_savepoint(&mut self, name: &str) -> Result<()> {
        self.require_transaction()?;
        let Some(position) = self.find_savepoint(name) else {
            fail!(DEUCE_NO_SUCH_SAVEPOINT, "this level of the transaction has no savepoint \"{name}\"");
        };
        self.savepoints.truncate(position + 1);
        let mut written = self.savepoints[position].written.clone();
        for (home, database, _) in self.homes() {
            database.roll_back_to(&written.take_if(|(own, _)| *own == home).unwrap_or_default().1);
        }
        Ok(())
    }
}
