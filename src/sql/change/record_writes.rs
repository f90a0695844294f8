//! A program's write of one record, in a table that has triggers.

use crate::dictionary::{Event, Timing, Trigger};
use crate::error::Result;
use crate::sql::script::Execution;
use crate::sql::{Host, Located, TableInfo};
use crate::storage::{EditMark, MemoEdit, Row};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operation {
    Write,
    Delete,
}

/// The record is being appended or edited. After a failure nothing is stored, and the edit is still open. After a
/// success `row` is what the triggers made of the record.
pub fn write_record(
    host: &mut dyn Host,
    (table, triggers): (&TableInfo, &[Trigger]),
    row: &mut Row,
    memos: &[MemoEdit],
    operation: Operation,
) -> Result<()> {
    let options = host.state().record_options.clone();
    let mut execution = Execution::new(host, &options);
    let is_replaced =
        row.is_new && triggers.iter().any(|it| it.event == Event::Insert && it.timing == Timing::InsteadOf);
    if is_replaced {
        execution.host.state_mut().last_row = None;
    }
    let unit = execution.host.begin_unit();
    execution.unit_depth += 1;
    let mut written = Row::default();
    let (mark, mut outcome) = match execution.mark_edit(table, row, !is_replaced) {
        Ok(mark) => {
            written.clone_from(row);
            (mark, execution.perform(table, triggers, &mut written, memos, operation))
        }
        Err(error) => (None, Err(error)),
    };
    drop(execution);
    if outcome.is_err() {
        host.undo_unit(&unit);
    }
    // The commit can fail too, and the edit must then still have its lock.
    if let Some(mark) = mark.filter(|_| outcome.is_err() || operation == Operation::Write) {
        outcome = outcome.and(host.locate(table.cursor).and_then(|at| at.database.resume_edit(at.id, mark)));
    }
    outcome.and(host.end_unit(unit))?;

    if written.is_new {
        let inserted = host.state_mut().last_row.as_ref().filter(|(own, _)| *own == table.path);
        written.number = inserted.map_or(0, |(_, number)| *number);
    }
    *row = written;
    (row.at_bof, row.at_eof) = (row.number == 0, row.number == 0);
    let Located { database, id, .. } = host.locate(table.cursor)?;
    database.end_edit(id)?;
    // The write stands even if this read fails.
    let _ = database.cancel(id, row);
    Ok(())
}

impl Execution<'_> {
    fn mark_edit(&mut self, table: &TableInfo, row: &mut Row, needs_slot: bool) -> Result<Option<EditMark>> {
        let Located { database, id, .. } = self.host.locate_to_write(table.cursor)?;
        if needs_slot {
            database.reserve(id, row)?;
        }
        database.mark_edit(id)
    }
}
