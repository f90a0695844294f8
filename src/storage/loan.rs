//! Letting a trigger use what the cursor that fired it holds. It happens inside a transaction, which keeps the locks
//! against other connections.

use super::CursorId;
use super::database::{Database, Edit};
use super::locks::Hold;
use crate::error::Result;

/// What a cursor gets back with [`Database::reclaim`].
#[must_use]
pub struct Loan {
    holds: Vec<(u32, Hold)>,
    owns_table: bool,
    is_exclusive: bool,
}

/// An open edit, to be taken up again if the work around its write fails.
#[derive(Clone, Copy)]
pub struct EditMark {
    edit: Edit,
    hold: Option<Hold>,
}

impl Database {
    /// Opens the table and its locked records to this connection's other cursors, apart from the record `kept`.
    pub fn lend(&mut self, id: CursorId, kept: Option<u32>) -> Result<Loan> {
        let table = self.parts(id)?.table;
        let is_lent = |number: &u32, hold: &mut Hold| hold.cursor == id && Some(*number) != kept;
        Ok(Loan {
            holds: table.locks.holds.extract_if(.., is_lent).collect(),
            owns_table: table.locks.table_owner.take_if(|owner| *owner == id).is_some(),
            is_exclusive: std::mem::take(&mut table.is_exclusive),
        })
    }

    pub fn reclaim(&mut self, id: CursorId, loan: Loan) -> Result<()> {
        let table = self.parts(id)?.table;
        table.locks.holds.extend(loan.holds);
        table.locks.table_owner = table.locks.table_owner.or(loan.owns_table.then_some(id));
        table.is_exclusive = loan.is_exclusive;
        Ok(())
    }

    /// `None` without an open edit.
    pub fn mark_edit(&mut self, id: CursorId) -> Result<Option<EditMark>> {
        let parts = self.parts(id)?;
        let edit = parts.cursor.edit;
        let hold = edit.number().and_then(|number| parts.table.locks.holds.get(&number).copied());
        Ok((edit != Edit::None).then_some(EditMark { edit, hold }))
    }

    /// It comes before the transaction ends, which would give the record's lock away.
    pub fn resume_edit(&mut self, id: CursorId, mark: EditMark) -> Result<()> {
        let parts = self.parts(id)?;
        parts.cursor.edit = mark.edit;
        if let Some(number) = mark.edit.number() {
            parts.table.locks.holds.extend(mark.hold.map(|hold| (number, hold)));
            parts.table.withhold_slot(number);
        }
        Ok(())
    }

    /// Ends an edit as its write does, without writing.
    pub fn end_edit(&mut self, id: CursorId) -> Result<()> {
        let cursor = self.parts(id)?.cursor;
        if let (table, Some(number)) = (cursor.table, std::mem::replace(&mut cursor.edit, Edit::None).number()) {
            self.let_go(table, number, false);
        }
        Ok(())
    }
}
