//! The table that a statement changes, and the changes to one of its rows.

use std::sync::Arc;
use std::time::Duration;

use super::record_writes::Operation;
use crate::codes::{
    AE_INVALID_RECORD_NUMBER, AE_INVALID_TABLETYPE, AE_LOCK_FAILED, AE_NOT_IMPLEMENTED, AE_RI_CASCADE,
    AE_VALUE_OVERFLOW,
};
use crate::dictionary::{Rights, TableAccess};
use crate::error::{Error, Result};
use crate::fail;
use crate::format::Layout;
use crate::os::random_id;
use crate::replication::WriteRules;
use crate::sql::codes::{COLUMN_LISTED_TWICE, UNKNOWN_COLUMN};
use crate::sql::script::{Execution, source_name};
use crate::sql::syntax::{Name, QualifiedName};
use crate::sql::types::codes::SQL_OUT_OF_RANGE;
use crate::sql::types::{SqlType, convert};
use crate::sql::{Located, TableInfo};
use crate::storage::{MemoEdit, Row};
use crate::value::{FieldType, Value};

/// For one record. Two statements that wait for each other end when the first of them gives up.
const LOCK_PATIENCE: Duration = Duration::from_secs(2);
const LONGEST_PAUSE_US: u64 = 8_000;

pub struct Destination {
    pub layout: Arc<Layout>,
    pub place: Place,
    /// The record that is being changed.
    pub row: Row,
    memos: Vec<MemoEdit>,
    pub rules: WriteRules,
    /// `None` if all of it may be written.
    access: Option<Arc<TableAccess>>,
    /// The rows of a pseudo-table as they were, each with its index.
    replaced: Vec<(usize, Vec<Value>)>,
}

pub enum Place {
    Stored(TableInfo),
    /// By its position in the frame.
    Pseudo(usize),
}

/// A value with its type, or `None` for DEFAULT.
pub type Given = Option<(Value, SqlType)>;

impl Destination {
    pub fn fields<'n>(&self, names: impl IntoIterator<Item = &'n Name>) -> Result<Vec<usize>> {
        let mut fields = Vec::new();
        for name in names {
            match self.layout.find(&name.text) {
                None => return Err(name.at.error(UNKNOWN_COLUMN, format!("the table has no column {name}"))),
                Some(field) if fields.contains(&field) => {
                    return Err(name.at.error(COLUMN_LISTED_TWICE, format!("column {name} is given twice")));
                }
                Some(field) => fields.push(field),
            }
        }
        Ok(fields)
    }

    pub fn require(&self, right: Rights, fields: &[usize]) -> Result<()> {
        self.access.as_ref().map_or(Ok(()), |access| access.require_on(right, fields.iter().copied()))
    }

    pub fn require_marks(&self) -> Result<()> {
        if !self.layout.format.is_dbf() || matches!(self.place, Place::Pseudo(_)) {
            fail!(AE_INVALID_TABLETYPE, "WITH DELETE and WITH RECALL need a DBF table");
        }
        Ok(())
    }

    /// The table fills its automatic fields itself, though a new row may bring its AutoInc value.
    fn put(&mut self, field: usize, value: &Value) -> Result<()> {
        let (layout, record) = (&*self.layout, &mut self.row.record);
        match layout.fields[field].kind {
            FieldType::RowVersion | FieldType::ModTime => {}
            FieldType::AutoInc if self.row.is_new && *value == Value::Null => {}
            kind if kind.is_memo() => {
                self.memos.push(MemoEdit { field, content: layout.memo_bytes(field, value)? });
                layout.mark_null(record, field, *value == Value::Null);
            }
            _ => layout.set_rounded(record, field, value)?,
        }
        Ok(())
    }
}

impl Execution<'_> {
    pub(super) fn with_destination<T>(
        &mut self,
        name: &QualifiedName,
        work: impl FnOnce(&mut Self, &mut Destination) -> Result<T>,
    ) -> Result<T> {
        let mut destination = self.destination(name)?;
        let outcome = work(self, &mut destination);
        if let Place::Stored(table) = &destination.place {
            self.close(table.cursor);
        }
        outcome.map_err(|error| match destination.access.as_deref() {
            // Storage withholds what the connection's user may not read, and another's code could catch the rest.
            access if error.code == AE_RI_CASCADE && self.host.acting_user() != self.host.user() => {
                TableAccess::without_values(access, error)
            }
            access => TableAccess::discreet(access, error),
        })
    }

    /// Makes the work one unit. Its cursor has no open edit afterwards.
    pub(super) fn changing<T>(
        &mut self,
        destination: &mut Destination,
        work: impl FnOnce(&mut Self, &mut Destination) -> Result<T>,
    ) -> Result<T> {
        let before = match destination.place {
            Place::Pseudo(position) => Some((position, self.frame.tables[position].content.rows.len())),
            Place::Stored(_) => None,
        };
        let outcome = self.atomically(|execution| {
            let outcome = work(execution, destination);
            execution.leave_row(destination).and(outcome)
        });
        if let (Err(_), Some((position, count))) = (&outcome, before) {
            let rows = self.frame.tables[position].rows();
            destination.replaced.drain(..).for_each(|(index, row)| rows[index] = row);
            rows.truncate(count);
        }
        outcome
    }

    fn destination(&mut self, name: &QualifiedName) -> Result<Box<Destination>> {
        crate::sql::system::refuse_change(self, name)?;
        let (text, mut rules) = (source_name(name)?, WriteRules::default());
        let (layout, place) = match self.frame.table_position(&name.name).filter(|_| name.qualifier.is_none()) {
            Some(position) => (self.frame.tables[position].content.layout.clone(), Place::Pseudo(position)),
            None if self.view(&text)?.is_some() => {
                let text = format!("{name} is a view, and changing rows through one is not implemented");
                return Err(name.at().error(AE_NOT_IMPLEMENTED, text));
            }
            None => {
                let table = self.open(&text, false).map_err(|error| name.at().mark(error))?;
                rules = self.rules_of(&table)?;
                (table.layout.clone(), Place::Stored(table))
            }
        };
        let access = if let Place::Stored(table) = &place { self.access_to(table)? } else { None };
        Ok(Box::new(Destination {
            access,
            layout,
            place,
            row: Row::default(),
            memos: Vec::new(),
            rules,
            replaced: Vec::new(),
        }))
    }

    fn rules_of(&mut self, table: &TableInfo) -> Result<WriteRules> {
        if let Some(rules) = self.in_link(table, |linked, table| linked.rules_of(table)) {
            return rules;
        }
        let site = self.host.dictionary_site().filter(|_| table.in_dictionary);
        site.map_or(Ok(WriteRules::default()), |site| site.write_rules(table.cursor))
    }

    fn fitted(&self, destination: &Destination, field: usize, given: Given) -> Result<Value> {
        let (layout, record) = (&*destination.layout, &destination.row.record);
        let Some((value, from)) = given else {
            let rules = destination.rules.fields.as_ref();
            return rules.map_or(Ok(Value::Null), |rules| rules.default_of(field, record, self.host.user()));
        };
        let field = &layout.fields[field];
        let to = SqlType::of_field(field, layout.code_page);
        convert(value, &from, &to, &self.formats).map_err(|error| {
            let code = if error.code == SQL_OUT_OF_RANGE { AE_VALUE_OVERFLOW } else { error.code };
            Error { code, ..error.within(format_args!("column {}", field.name)) }
        })
    }

    fn set_fields(&self, destination: &mut Destination, fields: &[usize], values: Vec<Given>) -> Result<()> {
        destination.memos.clear();
        for (&field, given) in fields.iter().zip(values) {
            let value = self.fitted(destination, field, given)?;
            destination.put(field, &value)?;
        }
        Ok(())
    }

    /// `index` counts from 0, and is the number of rows for a new one.
    fn set_pseudo_row(
        &mut self,
        (destination, position): (&mut Destination, usize),
        index: usize,
        fields: &[usize],
        values: Vec<Given>,
    ) -> Result<()> {
        let known = self.frame.tables[position].content.rows.get(index).cloned();
        let mut row = known.unwrap_or_else(|| vec![Value::Null; destination.layout.fields.len()]);
        for (&field, given) in fields.iter().zip(values) {
            row[field] = self.fitted(destination, field, given)?;
        }
        let table = &mut self.frame.tables[position];
        table.make_room(&row)?;
        match table.rows().get_mut(index) {
            Some(known) => destination.replaced.push((index, std::mem::replace(known, row))),
            None => table.rows().push(row),
        }
        Ok(())
    }

    pub(super) fn insert_row(
        &mut self,
        destination: &mut Destination,
        fields: &[usize],
        values: Vec<Given>,
        is_deleted: bool,
    ) -> Result<()> {
        let cursor = match destination.place {
            Place::Stored(ref table) => table.cursor,
            Place::Pseudo(position) => {
                let count = self.frame.tables[position].content.rows.len();
                return self.set_pseudo_row((destination, position), count, fields, values);
            }
        };
        let Located { database, id, .. } = self.host.locate_to_write(cursor)?;
        database.begin_record(id, &mut destination.row)?;
        let rules = destination.rules.fields.clone();
        rules.iter().try_for_each(|rules| rules.fill(&mut destination.row.record, self.host.user()))?;
        self.set_fields(destination, fields, values)?;
        if let Some(rules) = rules {
            let defaults = rules.default_memos(&destination.row.record, &destination.memos, self.host.user())?;
            destination.memos.extend(defaults);
        }
        if is_deleted {
            destination.layout.set_deleted(&mut destination.row.record, true);
        }
        if destination.rules.triggers.is_some() {
            self.host.locate(cursor).and_then(|at| at.database.give_auto_inc(at.id, &mut destination.row))?;
        }
        self.store_row(destination, Operation::Write)
    }

    /// For the row that is locked. `is_deleted` changes the mark of a DBF's record.
    pub(super) fn update_row(
        &mut self,
        destination: &mut Destination,
        fields: &[usize],
        values: Vec<Given>,
        is_deleted: Option<bool>,
    ) -> Result<()> {
        if let Place::Pseudo(position) = destination.place {
            let index = destination.row.number as usize - 1;
            return self.set_pseudo_row((destination, position), index, fields, values);
        }
        self.set_fields(destination, fields, values)?;
        if let Some(is_deleted) = is_deleted {
            destination.layout.set_deleted(&mut destination.row.record, is_deleted);
        }
        self.store_row(destination, Operation::Write)
    }

    pub(super) fn store_row(&mut self, destination: &mut Destination, operation: Operation) -> Result<()> {
        let Destination { place: Place::Stored(table), row, memos, rules, .. } = destination else { return Ok(()) };
        let memos = if operation == Operation::Write { &memos[..] } else { &[] };
        self.perform(table, rules.triggers.as_deref().unwrap_or_default(), row, memos, operation)
    }

    /// Locks a record and reads it again. False if it has been deleted.
    pub(super) fn lock_row(&mut self, destination: &mut Destination, number: u32) -> Result<bool> {
        let row = &mut destination.row;
        (row.number, row.is_new) = (number, false);
        let Place::Stored(table) = &destination.place else { return Ok(true) };
        let (mut deadline, mut pause_us) = (None, 100);
        loop {
            let Located { database, id, .. } = self.host.locate_to_write(table.cursor)?;
            let error = match database.edit(id, row) {
                Ok(()) if self.options.shows_deleted || !table.layout.is_deleted(&row.record) => return Ok(true),
                Ok(()) => return database.cancel(id, row).map(|()| false),
                Err(error) if error.code == AE_INVALID_RECORD_NUMBER => return Ok(false),
                Err(error) if error.code != AE_LOCK_FAILED || database.is_held_beside(id, number)? => {
                    return Err(error);
                }
                Err(error) => error,
            };
            let os = self.host.os();
            let jitter_us = random_id(&**os)? % pause_us;
            let deadline = *deadline.get_or_insert(os.elapsed() + LOCK_PATIENCE + Duration::from_millis(jitter_us * 2));
            if os.elapsed() >= deadline || !self.host.is_program() {
                return Err(error);
            }
            os.sleep(Duration::from_micros(pause_us / 2 + jitter_us));
            pause_us = (pause_us * 2).min(LONGEST_PAUSE_US);
            self.require_time()?;
        }
    }

    /// For a row that was locked and needs no change. The transaction keeps the lock.
    pub(super) fn leave_row(&mut self, destination: &Destination) -> Result<()> {
        let Place::Stored(table) = &destination.place else { return Ok(()) };
        self.host.locate(table.cursor).and_then(|at| at.database.end_edit(at.id))
    }
}
