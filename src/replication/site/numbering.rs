//! The range within which a site numbers its own rows.

use std::path::Path;

use super::Site;
use super::files::View;
use crate::codes::AE_CONCURRENT_PROBLEM;
use crate::dictionary::Dictionary;
use crate::error::Result;
use crate::fail;
use crate::storage::{AutoIncRange, CursorId, Database, OpenOptions, auto_inc_field};

const EXCLUSIVE: OpenOptions = OpenOptions { exclusive: true, read_only: false, oem: false, format: None };

impl View {
    pub fn auto_inc_range(&self) -> Result<AutoIncRange> {
        AutoIncRange::parse(&self.dictionary.auto_inc_range())
    }
}

impl Site {
    /// Needs each table with an AutoInc column to itself, and reads it once.
    pub fn set_auto_inc_range(&mut self, range: AutoIncRange) -> Result<()> {
        let mut cursors = Vec::new();
        let outcome = self.move_to_range(range, &mut cursors);
        cursors.into_iter().fold(outcome, |outcome, cursor| outcome.and(self.database.close(cursor)))
    }

    fn move_to_range(&mut self, range: AutoIncRange, cursors: &mut Vec<CursorId>) -> Result<()> {
        let tables = self.dictionary()?.tables();
        for table in &tables {
            if auto_inc_field(&self.describe_table(&table.name)?.0).is_some() {
                let opened = self.open_table(&table.name, EXCLUSIVE);
                cursors
                    .push(opened.map_err(|error| error.within("every table with an AutoInc column must be closed"))?);
            }
        }
        let keeper = &mut self.keeper;
        self.database.seat_counters(cursors, range, |draft| {
            let mut dictionary = Dictionary::clone(&keeper.files.view(draft)?.dictionary);
            if dictionary.tables() != tables {
                fail!(AE_CONCURRENT_PROBLEM, "the dictionary's tables changed meanwhile; try again");
            }
            dictionary.set_auto_inc_range(&if range == AutoIncRange::WHOLE {
                String::new()
            } else {
                range.to_string()
            });
            keeper.files.rewrite(draft, &keeper.segments, dictionary, 0)
        })
    }

    /// For an engine that knows no ranges.
    pub(in crate::replication) fn count_past_rows_of_all_tables(&mut self) -> Result<()> {
        for table in &self.view()?.tables {
            if self.os().stat(&table.path).is_ok() && self.bound_id(&table.path).is_ok() {
                self.count_past_all_rows(&table.entry.name)?;
            }
        }
        Ok(())
    }

    /// A table that leaves the dictionary leaves its range, and must count past the values of other sites.
    pub(super) fn count_past_all_rows(&mut self, name: &str) -> Result<()> {
        if self.view()?.auto_inc_range()? == AutoIncRange::WHOLE {
            return Ok(());
        }
        let cursor = self.open_table(name, EXCLUSIVE)?;
        seat_and_close(&mut self.database, cursor)
    }
}

/// Likewise for a table that was freed without its dictionary, so that nobody knows whether it had a range.
pub(super) fn count_past_free_rows(database: &mut Database, table: &Path) -> Result<()> {
    // One that Deuce cannot write is still free for other programs.
    match database.open(table, EXCLUSIVE) {
        Ok(cursor) if database.facts(cursor)?.is_read_only => database.close(cursor),
        Ok(cursor) => seat_and_close(database, cursor),
        Err(error) => error.found_in_content().map(drop),
    }
}

fn seat_and_close(database: &mut Database, cursor: CursorId) -> Result<()> {
    let seated = database.facts(cursor).and_then(|facts| match auto_inc_field(&facts.layout) {
        Some(_) => database.seat_counters(&[cursor], AutoIncRange::WHOLE, |_| Ok(())),
        None => Ok(()),
    });
    seated.and(database.close(cursor))
}
