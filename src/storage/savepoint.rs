//! Taking back the later writes of the open transaction. Their locks stay until it ends.

use super::CursorId;
use super::database::{Database, Edit};
use super::overlay::Overlay;
use super::table::Table;

/// A moment in a transaction. The default is its start.
#[derive(Clone, Default)]
pub struct Savepoint {
    change_count: usize,
    /// By the table's place, for those that had been written. Such a table stays open, and so keeps its place.
    tables: Vec<(usize, TableMark)>,
}

#[derive(Clone, Copy)]
struct TableMark {
    displaced_count: usize,
    superseded_count: usize,
    count_change: i64,
}

impl Table {
    fn undo_to(&mut self, mark: Option<TableMark>) {
        let overlay = &mut self.overlay;
        let undone = match (mark, &mut overlay.displaced) {
            (Some(mark), Some(displaced)) => displaced.split_off(mark.displaced_count),
            _ => overlay.rows.keys().map(|number| (*number, None)).collect(),
        };
        for (number, earlier) in undone.into_iter().rev() {
            if let Some(earlier) = earlier {
                self.overlay.rows.insert(number, earlier);
            } else if self.overlay.rows.remove(&number).is_some_and(|row| row.stored_crc.is_none()) {
                self.locks.holds.remove(&number);
                self.return_slot(number);
            }
        }
        let Some(mark) = mark else { return self.overlay = Overlay::default() };
        self.overlay.superseded.truncate(mark.superseded_count);
        self.overlay.count_change = mark.count_change;
        self.overlay.forget_keys();
    }
}

impl Database {
    pub fn savepoint(&mut self) -> Savepoint {
        let marks = self.tables.iter_mut().enumerate().filter_map(|(place, table)| {
            let overlay = Some(&mut table.as_mut()?.overlay).filter(|overlay| !overlay.rows.is_empty())?;
            let (displaced_count, superseded_count) =
                (overlay.displaced.get_or_insert_default().len(), overlay.superseded.len());
            Some((place, TableMark { displaced_count, superseded_count, count_change: overlay.count_change }))
        });
        Savepoint { tables: marks.collect(), change_count: self.log.len() }
    }

    /// Open edits go too. Later savepoints must not be used afterwards.
    pub fn roll_back_to(&mut self, savepoint: &Savepoint) {
        for index in 0..self.cursors.len() {
            if self.cursors[index].as_ref().is_some_and(|cursor| cursor.edit != Edit::None) {
                let _ = self.abandon_edit(CursorId(index as u32));
            }
        }
        self.undo_to(savepoint);
    }

    /// Leaves open edits alone, so none may be of a record that was written since.
    pub fn undo_to(&mut self, savepoint: &Savepoint) {
        if self.log.len() == savepoint.change_count {
            return;
        }
        self.cursors.iter_mut().flatten().for_each(|cursor| (cursor.walked, cursor.walk.on_place) = (None, None));
        for (place, table) in self.tables.iter_mut().enumerate() {
            let mark = savepoint.tables.iter().find(|(own, _)| *own == place).map(|(_, mark)| *mark);
            table.iter_mut().for_each(|table| table.undo_to(mark));
        }
        self.log.truncate(savepoint.change_count);
        self.close_unused();
    }
}
