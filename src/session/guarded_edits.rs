//! Appending, changing and deleting records, within a user's rights. `guard.rs` has the invariants.

use super::Session;
use super::guard::require_length;
use super::local::Located;
use crate::dictionary::{Rights, TableAccess};
use crate::error::Result;
use crate::storage::{CursorId, Edit, MemoEdit, Row};

impl Session {
    pub(super) fn begin_append(&mut self, cursor: CursorId, row: &mut Row, is_numbered: bool) -> Result<()> {
        if !self.is_guarded(cursor)? {
            return self.append_record(cursor, row, is_numbered);
        }
        let access = self.require_readable(cursor, None)?;
        access.iter().try_for_each(|access| access.require(Rights::INSERT))?;
        self.with_row(cursor, access, row, |session, row| session.append_record(cursor, row, is_numbered))
    }

    pub(super) fn begin_edit(&mut self, cursor: CursorId, row: &mut Row) -> Result<()> {
        let edit = |session: &mut Self, row: &mut Row| {
            session.locate_to_write(cursor).and_then(|at| at.database.edit(at.id, row))
        };
        if !self.is_guarded(cursor)? || self.true_edit(cursor, row)? != Edit::None {
            return edit(self, row);
        }
        let access = self.require_readable(cursor, None)?;
        // In a DBF the deletion mark is set by an edit.
        let mut checked = access.iter().filter(|it| !it.layout().format.is_dbf() || !it.rights().has(Rights::DELETE));
        checked.try_for_each(|access| access.require(Rights::UPDATE))?;
        self.require_in_view(cursor, row.number)?;
        self.with_row(cursor, access, row, |session, row| {
            edit(session, row)?;
            // Another user may have moved it out of the view before it was locked.
            let is_in_view = session.require_in_view(cursor, row.number);
            is_in_view.inspect_err(|_| drop(session.locate(cursor).and_then(|at| at.database.cancel(at.id, row))))
        })
    }

    pub(super) fn delete_guarded(&mut self, cursor: CursorId, row: &mut Row) -> Result<()> {
        if !self.is_guarded(cursor)? {
            return self.delete_record(cursor, row);
        }
        let access = self.require_readable(cursor, None)?;
        // To delete a record that is not yet written only drops it.
        if !matches!(self.true_edit(cursor, row)?, Edit::Append { .. }) {
            access.iter().try_for_each(|access| access.require(Rights::DELETE))?;
            self.require_in_view(cursor, row.number)?;
        }
        let deleted = self.with_row(cursor, access.clone(), row, |session, row| session.delete_record(cursor, row));
        deleted.map_err(|error| TableAccess::discreet(access.as_deref(), error))
    }

    /// The open edit, with the row's number and kind as the table has them.
    pub(super) fn true_edit(&mut self, cursor: CursorId, row: &mut Row) -> Result<Edit> {
        let edit = self.locate(cursor).and_then(|at| at.database.open_edit(at.id))?;
        row.is_new = matches!(edit, Edit::Append { .. });
        if edit != Edit::None {
            row.number = edit.number().unwrap_or(0);
        }
        Ok(edit)
    }

    /// After a failure the caller's row is as it was, since the edit is still open.
    pub(super) fn write_guarded(&mut self, cursor: CursorId, row: &mut Row, memos: &[MemoEdit]) -> Result<()> {
        let (access, edit) = (self.present_access(cursor)?, self.true_edit(cursor, row)?);
        let Located { database, id, .. } = self.locate(cursor)?;
        let layout = database.facts(id)?.layout;
        let (right, stored) = match edit {
            Edit::None => return Ok(()),
            Edit::Update(number) => (Rights::UPDATE, database.stored_record(id, number)?),
            Edit::Append { .. } => (Rights::INSERT, None),
        };
        // The blanks in the row are those of the access under which it was handed out, whatever the user has now.
        let handed = self.guards.get(&cursor).and_then(|guard| Some((guard.concealed_by.as_ref()?, &guard.whole)));
        let before = stored.or_else(|| handed.map(|(_, whole)| whole.record.clone()));
        let (before, mut whole) = (before.unwrap_or_else(|| layout.blank_record()), row.clone());
        if let Some((then, _)) = handed {
            require_length(then, row)?;
            then.restore(&mut whole.record, &before);
        }
        if let Some(access) = &access {
            require_length(access, row)?;
            access.require_write(right, &before, &whole.record, memos)?;
        }
        if let Err(error) = self.write_edit(cursor, &mut whole, memos) {
            row.number = whole.number;
            return Err(TableAccess::discreet(access.as_deref(), error));
        }
        *row = whole;
        self.hand_out(cursor, access, row);
        Ok(())
    }
}
