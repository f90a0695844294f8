//! Applying the rows of one article to its table.

use std::time::Duration;

use super::columns::{Column, Columns};
use super::finder::Finder;
use crate::codes::{AE_INVALID_REPLICATION_IDENT, AE_LOCK_FAILED, DEUCE_DUPLICATE_KEY, DEUCE_WRONG_ROW_COUNT};
use crate::error::{Error, Result};
use crate::fail;
use crate::replication::Site;
use crate::replication::queue::Action;
use crate::replication::stream::{Plan, RowItem, malformed};
use crate::storage::{CursorId, MemoEdit, OpenOptions, Row};

pub struct TargetTable {
    pub used_at: Duration,
    cursor: CursorId,
    columns: Columns,
    identity: Vec<Column>,
    finder: Finder,
    /// A record of the target that holds nothing but the identity to find.
    sought: Vec<u8>,
    row: Row,
    memos: Vec<MemoEdit>,
}

impl TargetTable {
    pub fn open(site: &mut Site, plan: &Plan) -> Result<Self> {
        let cursor = site.open_table(&plan.table, OpenOptions::default())?;
        Self::over(site, cursor, plan).inspect_err(|_| drop(site.database.close(cursor)))
    }

    fn over(site: &mut Site, cursor: CursorId, plan: &Plan) -> Result<Self> {
        let layout = site.database.facts(cursor)?.layout;
        let columns = Columns::new(&plan.layout, &layout)?;
        let unfit = |name| {
            Error::new(AE_INVALID_REPLICATION_IDENT, format!("column \"{name}\" cannot identify rows at the target"))
        };
        let identity: Vec<_> = plan
            .identity
            .iter()
            .map(|name| columns.inline_named(name).ok_or_else(|| unfit(name)))
            .collect::<Result<_>>()?;
        if identity.is_empty() {
            fail!(AE_INVALID_REPLICATION_IDENT, "the article has no identity columns");
        }
        let finder = Finder::new(site, cursor, &layout, identity.iter().map(|column| column.to).collect())?;
        let (used_at, sought) = (site.os().elapsed(), layout.blank_record());
        Ok(Self { used_at, cursor, columns, identity, finder, sought, row: Row::default(), memos: Vec::new() })
    }

    /// Closing a table that is open cannot fail.
    pub fn close(self, site: &mut Site) {
        let _ = site.database.close(self.cursor);
    }

    /// After a failure the transaction must be rolled back.
    pub fn apply(&mut self, site: &mut Site, item: &RowItem, now: Duration) -> Result<()> {
        self.used_at = now;
        let length_if = |is_present: bool| if is_present { self.columns.source.record_length } else { 0 };
        if item.before.len() != length_if(item.action != Action::Insert)
            || item.after.len() != length_if(item.action != Action::Delete)
        {
            return Err(malformed("row"));
        }
        let (database, cursor) = (&mut site.database, self.cursor);
        let image = if item.action == Action::Insert { item.after } else { item.before };
        self.identity
            .iter()
            .try_for_each(|column| self.columns.carry(*column, image, &mut self.sought, &mut self.memos))?;
        if item.action == Action::Insert {
            if !self.finder.is_unique && self.finder.find(database, cursor, &self.sought, 1, &mut self.row)? > 0 {
                fail!(DEUCE_DUPLICATE_KEY, "the insert finds a row with this identity at the target");
            }
            database.begin_record(cursor, &mut self.row)?;
        } else {
            match self.finder.find(database, cursor, &self.sought, 2, &mut self.row)? {
                0 => fail!(DEUCE_WRONG_ROW_COUNT, "the {} finds no row at the target", item.action.name()),
                1 => database.edit(cursor, &mut self.row)?,
                _ => fail!(DEUCE_WRONG_ROW_COUNT, "the {} finds several rows at the target", item.action.name()),
            }
            if !self.finder.is_same(&self.sought, &self.row.record) {
                fail!(AE_LOCK_FAILED, "another user changed the row's identity before it could be locked");
            }
        }
        if item.action == Action::Delete {
            return database.delete(cursor, &mut self.row, &mut site.keeper);
        }
        self.columns.carry_row(item.before, item.after, item.memos, &mut self.row.record, &mut self.memos)?;
        let written = database.write(cursor, &mut self.row, &self.memos, &mut site.keeper);
        self.memos.clear();
        written
    }
}
