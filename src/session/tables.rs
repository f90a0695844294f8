//! A local connection's work on tables, each call handed to the table's home.

use super::links::split_linked;
use super::local::Located;
use super::{NewTable, Session, TableInfo, Tables};
use crate::codes::AE_TRANS_OUT_OF_SEQUENCE;
use crate::dictionary::Rights;
use crate::error::Result;
use crate::fail;
use crate::format::{Alteration, FieldLists};
use crate::storage::{
    CursorId, Edit, MemoEdit, Move, NewOrder, OpenOptions, OrderDefinition, OrderId, OrderInfo, Rework, Row, SeekKey,
    SeekMode,
};

const NESTING_LIMIT: u32 = u16::MAX as u32;

impl Session {
    fn build_order(&mut self, cursor: CursorId, file: &str, mut new: NewOrder) -> Result<OrderId> {
        self.require_if_verified(cursor, Rights::ALTER)?;
        if !file.trim().is_empty() {
            let path = self.index_path(cursor, file, Some(!new.definition.tag.is_empty()))?;
            self.require_index_file(cursor, &path)?;
            new.path = Some(path);
        }
        let Located { database, overseer, id } = self.locate(cursor)?;
        let (order, path) = (database.build_order(id, &new, overseer)?, database.path(id)?.to_owned());
        self.site.iter_mut().try_for_each(|site| site.record_structure(&path)).map(|()| order)
    }
}

impl Tables for Session {
    fn open_table(&mut self, name: &str, options: OpenOptions) -> Result<TableInfo> {
        let table = self.open(name, options).inspect_err(|_| self.leave_idle_folders())?;
        self.require_direct_access(&table).inspect_err(|_| drop(self.close_table(table.cursor))).map(|()| table)
    }

    fn create_table(&mut self, table: &NewTable) -> Result<TableInfo> {
        self.create(table).inspect_err(|_| self.leave_idle_folders())
    }

    fn close_table(&mut self, cursor: CursorId) -> Result<()> {
        self.guards.remove(&cursor);
        self.link_of(cursor).and_then(|(link, id)| link.guards.remove(&id));
        let closed = self.locate(cursor).and_then(|at| at.database.close(at.id));
        self.leave_idle_folders();
        closed
    }

    fn show_deleted(&mut self, cursor: CursorId, shows_deleted: bool) -> Result<()> {
        self.locate(cursor).and_then(|at| at.database.show_deleted(at.id, shows_deleted))
    }

    fn count(&mut self, cursor: CursorId, order: Option<OrderId>) -> Result<u32> {
        self.readable(cursor, order).and_then(|at| at.database.count(at.id, order))
    }

    fn last_number(&mut self, cursor: CursorId) -> Result<u32> {
        self.readable(cursor, None).and_then(|at| at.database.last_number(at.id))
    }

    fn next_auto_inc(&mut self, cursor: CursorId) -> Result<u32> {
        self.readable(cursor, None).and_then(|at| at.database.next_auto_inc(at.id))
    }

    fn last_update(&mut self, cursor: CursorId) -> Result<i32> {
        self.readable(cursor, None).and_then(|at| at.database.last_update(at.id))
    }

    fn flush(&mut self, cursor: CursorId) -> Result<()> {
        self.locate(cursor)?.database.flush()
    }

    fn rework(&mut self, cursor: CursorId, work: &Rework) -> Result<u32> {
        self.rework_open(cursor, work)
    }

    fn restructure(&mut self, name: &str, how: OpenOptions, lists: &FieldLists, memo_block_size: u32) -> Result<()> {
        self.rework_named(name, how, |table| {
            Ok(Rework::Restructure { alteration: Alteration::parse(&table.layout, lists)?, memo_block_size })
        })
    }

    #[inline]
    fn go(&mut self, cursor: CursorId, order: Option<OrderId>, to: Move, row: &mut Row) -> Result<()> {
        self.navigate(cursor, order, row, |at, row| at.database.go(at.id, order, to, row))
    }

    fn seek(&mut self, cursor: CursorId, order: OrderId, key: SeekKey, mode: SeekMode, row: &mut Row) -> Result<()> {
        self.navigate(cursor, Some(order), row, |at, row| at.database.seek(at.id, order, key, mode, row))
    }

    fn read_memo(&mut self, cursor: CursorId, field: usize, row: &Row) -> Result<Vec<u8>> {
        if self.require_readable(cursor, None)?.is_some_and(|access| access.is_hidden(field)) {
            return Ok(Vec::new());
        }
        self.require_in_view(cursor, if row.is_new { 0 } else { row.number })?;
        self.locate(cursor).and_then(|at| at.database.read_memo(at.id, field, row))
    }

    fn append(&mut self, cursor: CursorId, row: &mut Row) -> Result<()> {
        self.begin_append(cursor, row, true)
    }

    fn append_unnumbered(&mut self, cursor: CursorId, row: &mut Row) -> Result<()> {
        self.begin_append(cursor, row, false)
    }

    fn reserve(&mut self, cursor: CursorId, row: &mut Row) -> Result<()> {
        self.locate(cursor).and_then(|at| at.database.reserve(at.id, row))
    }

    fn edit(&mut self, cursor: CursorId, row: &mut Row) -> Result<()> {
        self.begin_edit(cursor, row)
    }

    fn write(&mut self, cursor: CursorId, row: &mut Row, memos: &[MemoEdit]) -> Result<()> {
        if self.is_guarded(cursor)? {
            self.write_guarded(cursor, row, memos)
        } else {
            self.write_edit(cursor, row, memos)
        }
    }

    fn cancel(&mut self, cursor: CursorId, row: &mut Row) -> Result<()> {
        // It must work even for a user who has lost every right, and then shows no column.
        let access = self.access(cursor)?;
        self.with_row(cursor, access, row, |session, row| {
            session.locate(cursor).and_then(|at| at.database.cancel(at.id, row))
        })
    }

    fn delete(&mut self, cursor: CursorId, row: &mut Row) -> Result<()> {
        self.delete_guarded(cursor, row)
    }

    fn lock_record(&mut self, cursor: CursorId, number: u32, row: &mut Row) -> Result<()> {
        let lock = |at: Located, row: &mut Row| at.database.lock_record(at.id, number, row);
        // A row that is being edited is not read again, and keeps what its user has put in hidden fields.
        if self.is_guarded(cursor)? && self.true_edit(cursor, row)? != Edit::None {
            return lock(self.readable(cursor, None)?, row);
        }
        self.navigate(cursor, None, row, lock)
    }

    fn unlock_record(&mut self, cursor: CursorId, number: u32) -> Result<()> {
        self.locate(cursor).and_then(|at| at.database.unlock_record(at.id, number))
    }

    fn lock_table(&mut self, cursor: CursorId) -> Result<()> {
        self.readable(cursor, None).and_then(|at| at.database.lock_table(at.id))
    }

    fn unlock_table(&mut self, cursor: CursorId) -> Result<()> {
        self.locate(cursor).and_then(|at| at.database.unlock_table(at.id))
    }

    fn is_table_locked(&mut self, cursor: CursorId) -> Result<bool> {
        self.locate(cursor).and_then(|at| at.database.is_table_locked(at.id))
    }

    fn locked_records(&mut self, cursor: CursorId) -> Result<Vec<u32>> {
        self.locate(cursor).and_then(|at| at.database.locked_records(at.id))
    }

    fn orders(&mut self, cursor: CursorId) -> Result<Vec<OrderInfo>> {
        self.locate(cursor).and_then(|at| at.database.orders(at.id))
    }

    fn primary_key(&mut self, table: &str) -> Result<Option<String>> {
        match (self.site()?.dictionary()?.require_table(table), split_linked(table)) {
            (Err(_), Some((link, table))) => self.use_link(link)?.1.primary_key(table),
            (entry, _) => Ok(entry?.primary_key),
        }
    }

    fn create_order(
        &mut self,
        cursor: CursorId,
        file: &str,
        definition: &OrderDefinition,
        page_size: usize,
    ) -> Result<OrderId> {
        self.build_order(cursor, file, NewOrder { path: None, definition, page_size, records: None })
    }

    fn create_partial_order(
        &mut self,
        cursor: CursorId,
        file: &str,
        definition: &OrderDefinition,
        records: &[u32],
    ) -> Result<OrderId> {
        self.build_order(cursor, file, NewOrder { path: None, definition, page_size: 0, records: Some(records) })
    }

    fn set_custom_key(&mut self, cursor: CursorId, order: OrderId, number: u32, is_wanted: bool) -> Result<()> {
        self.require_if_verified(cursor, Rights::UPDATE)?;
        self.readable(cursor, Some(order)).and_then(|at| at.database.set_custom_key(at.id, order, number, is_wanted))
    }

    fn delete_order(&mut self, cursor: CursorId, order: OrderId) -> Result<()> {
        self.require_if_verified(cursor, Rights::ALTER)?;
        let Located { database, id, overseer } = self.locate(cursor)?;
        let (path, known) = (database.path(id)?.to_owned(), database.orders(id)?.into_iter().find(|it| it.id == order));
        database.delete_order(id, order, overseer)?;
        let Some((site, known)) = self.site.as_mut().zip(known) else { return Ok(()) };
        site.follow_deleted_index(&path, &known.definition.tag)
    }

    fn open_index_file(&mut self, cursor: CursorId, file: &str) -> Result<Vec<OrderId>> {
        let path = self.index_path(cursor, file, None)?;
        self.require_index_file(cursor, &path)?;
        self.locate(cursor).and_then(|at| at.database.open_index_file(at.id, path))
    }

    fn close_index_file(&mut self, cursor: CursorId, order: OrderId) -> Result<()> {
        self.locate(cursor).and_then(|at| at.database.close_index_file(at.id, order))
    }

    fn begin(&mut self) -> Result<()> {
        if self.depth == NESTING_LIMIT {
            fail!(AE_TRANS_OUT_OF_SEQUENCE, "transactions nest at most {NESTING_LIMIT} deep");
        }
        self.homes().for_each(|(_, database, _)| database.begin());
        self.depth += 1;
        self.sql.begins_transactions = false;
        Ok(())
    }

    fn commit(&mut self) -> Result<()> {
        self.require_transaction()?;
        self.depth -= 1;
        self.savepoints.retain(|savepoint| savepoint.depth <= self.depth);
        if self.depth > 0 {
            return Ok(());
        }
        self.commit_homes(false)
    }

    fn rollback(&mut self) -> Result<()> {
        self.require_transaction()?;
        self.depth = 0;
        self.rollback_count += 1;
        self.savepoints.clear();
        self.homes().for_each(|(_, database, _)| database.rollback());
        self.leave_idle_folders();
        Ok(())
    }

    fn create_savepoint(&mut self, name: &str) -> Result<()> {
        self.mark_savepoint(name)
    }

    fn roll_back_to(&mut self, savepoint: &str) -> Result<()> {
        self.return_to_savepoint(savepoint)
    }

    fn recover(&mut self) -> Result<()> {
        self.homes().try_for_each(|(_, database, _)| database.flush())
    }

    fn transaction_depth(&self) -> u32 {
        self.depth
    }
}
