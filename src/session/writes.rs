//! A program's changes to single records, with the defaults and triggers that its dictionary has for them.

use super::Session;
use super::local::is_in_dictionary;
use crate::dictionary::Trigger;
use crate::error::Result;
use crate::replication::WriteRules;
use crate::sql::Located;
use crate::sql::change::{Operation, write_record};
use crate::storage::{CursorId, MemoEdit, OpenOptions, Row};

impl Session {
    #[inline]
    fn write_rules(&mut self, cursor: CursorId) -> Result<WriteRules> {
        match &mut self.site {
            Some(site) if is_in_dictionary(cursor) => site.write_rules(cursor),
            _ => Ok(WriteRules::default()),
        }
    }

    pub(super) fn append_record(&mut self, cursor: CursorId, row: &mut Row, is_numbered: bool) -> Result<()> {
        if let Some((link, cursor)) = self.link_to_write(cursor)? {
            return link.append_record(cursor, row, is_numbered);
        }
        let rules = self.write_rules(cursor)?.fields;
        let Located { database, id, .. } = self.locate_to_write(cursor)?;
        if is_numbered { database.append(id, row) } else { database.begin_record(id, row) }?;
        let filled = rules.map_or(Ok(()), |rules| rules.fill(&mut row.record, self.user()));
        filled.inspect_err(|_| drop(self.locate(cursor).and_then(|at| at.database.cancel(at.id, row))))
    }

    pub(super) fn write_edit(&mut self, cursor: CursorId, row: &mut Row, memos: &[MemoEdit]) -> Result<()> {
        if let Some((link, cursor)) = self.link_to_write(cursor)? {
            return link.write_edit(cursor, row, memos);
        }
        let (WriteRules { fields, triggers }, mut with_defaults) = (self.write_rules(cursor)?, Vec::new());
        if let Some(rules) = fields.filter(|_| row.is_new) {
            with_defaults = rules.default_memos(&row.record, memos, self.user())?;
        }
        if !with_defaults.is_empty() {
            with_defaults.extend_from_slice(memos);
        }
        let memos = if with_defaults.is_empty() { memos } else { &with_defaults };
        let Located { database, overseer, id } = self.locate_to_write(cursor)?;
        match triggers {
            Some(triggers) if database.mark_edit(id)?.is_some() => {
                self.fire(cursor, &triggers, row, memos, Operation::Write)
            }
            _ => database.write(id, row, memos, overseer),
        }
    }

    pub(super) fn delete_record(&mut self, cursor: CursorId, row: &mut Row) -> Result<()> {
        if let Some((link, cursor)) = self.link_to_write(cursor)? {
            return link.delete_record(cursor, row);
        }
        let triggers = self.write_rules(cursor)?.triggers.filter(|_| !row.is_new);
        let Located { database, overseer, id } = self.locate_to_write(cursor)?;
        let Some(triggers) = triggers else { return database.delete(id, row, overseer) };
        database.end_edit(id)?;
        database.edit(id, row)?;
        let deleted = self.fire(cursor, &triggers, row, &[], Operation::Delete);
        deleted.and(self.locate(cursor).and_then(|at| at.database.end_edit(at.id)))
    }

    #[cold]
    fn fire(
        &mut self,
        cursor: CursorId,
        triggers: &[Trigger],
        row: &mut Row,
        memos: &[MemoEdit],
        operation: Operation,
    ) -> Result<()> {
        let name = triggers.first().map(|trigger| trigger.table.clone()).unwrap_or_default();
        let table = self.describe(cursor, name, OpenOptions::default())?;
        write_record(self, (&table, triggers), row, memos, operation)
    }
}
