//! Named moments in a transaction. Each belongs to one level of nesting, and ends with it.

use super::Session;
use super::host::mark_of;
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
    marks: Vec<(usize, Savepoint)>,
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
        let marks = self.marks();
        self.savepoints.push(NamedSavepoint { name: name.to_owned(), depth: self.depth, marks });
        Ok(())
    }

    pub(super) fn return_to_savepoint(&mut self, name: &str) -> Result<()> {
        self.require_transaction()?;
        let Some(position) = self.find_savepoint(name) else {
            fail!(DEUCE_NO_SUCH_SAVEPOINT, "this level of the transaction has no savepoint \"{name}\"");
        };
        self.savepoints.truncate(position + 1);
        let marks = self.savepoints[position].marks.clone();
        self.homes().for_each(|(home, database, _)| database.roll_back_to(&mark_of(&marks, home)));
        self.rollback_count += 1;
        Ok(())
    }
}
