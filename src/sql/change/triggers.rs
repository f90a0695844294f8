//! One write with the triggers that it fires. The caller's unit holds them together.

use std::sync::Arc;

use super::record_writes::Operation;
use crate::codes::AE_TRIGGER_FAILED;
use crate::dictionary::{Event, Timing, Trigger, kind, same_name};
use crate::error::{Error, Result};
use crate::format::Layout;
use crate::sql::query::row_id;
use crate::sql::script::{Execution, Firing, Frame};
use crate::sql::{Located, TableInfo};
use crate::storage::{MemoEdit, Row};
use crate::value::{FieldType, Value};

/// What `__old` and `__new` hold.
pub struct Images {
    pub layout: Arc<Layout>,
    pub number: u32,
    pub row_id: Option<String>,
    pub old: Option<Vec<Value>>,
    pub new: Option<Vec<Value>>,
}

impl Execution<'_> {
    /// The row is being appended or edited. `triggers` are all of its table's.
    pub(super) fn perform(
        &mut self,
        table: &TableInfo,
        triggers: &[Trigger],
        row: &mut Row,
        memos: &[MemoEdit],
        operation: Operation,
    ) -> Result<()> {
        // A linked table's triggers run in their own dictionary, as the link's user.
        if !triggers.is_empty() && self.host.linked(table.cursor).is_some() {
            self.host.locate_to_write(table.cursor)?;
            let performed = self.in_link(table, |linked, table| linked.perform(table, triggers, row, memos, operation));
            return performed.unwrap_or(Ok(()));
        }
        if triggers.is_empty() || self.host.state_mut().skips_triggers || !self.host.is_program() {
            return self.store(table, row, memos, operation);
        }
        let (event, stored) = self.event_of(table, row, operation)?;
        let own: Vec<_> = triggers.iter().filter(|trigger| trigger.event == event).collect();
        let timed = |timing| own.iter().copied().filter(move |trigger| trigger.timing == timing);
        let due = |timing| timed(timing).filter(|trigger| !self.is_within(trigger)).collect::<Vec<_>>();
        let (before, instead) = (timed(Timing::Before).collect::<Vec<_>>(), due(Timing::InsteadOf));
        let after = if timed(Timing::InsteadOf).next().is_some() { Vec::new() } else { due(Timing::After) };
        let options =
            before.iter().chain(&instead).chain(&after).map(|trigger| trigger.options).reduce(|all, own| all | own);
        let Some(options) = options else { return self.store(table, row, memos, operation) };

        let Located { database, id, .. } = self.host.locate(table.cursor)?;
        let mut read = |row: &Row, memos| database.values(id, row, memos, options & Trigger::WANTS_MEMOS != 0);
        let old = stored.map(|stored| read(&stored, &[])).transpose()?;
        let new = (event != Event::Delete).then(|| read(row, memos)).transpose()?;
        let mut images = Images { layout: table.layout.clone(), number: 0, row_id: None, old, new };
        self.fire_all(table, &before, &mut images, row.number, Some(row.number))?;
        if !instead.is_empty() {
            self.fire_all(table, &instead, &mut images, row.number, None)?;
            return self.host.locate(table.cursor).and_then(|at| at.database.end_edit(at.id));
        }
        self.store(table, row, memos, operation)?;
        if let Some(new) = &mut images.new {
            let automatic = table.layout.fields.iter().enumerate().filter(|(_, field)| field.kind.is_automatic());
            for (field, _) in automatic {
                new[field] = table.layout.get(&row.record, field)?;
            }
        }
        self.fire_all(table, &after, &mut images, row.number, None)
    }

    /// With the record as it is stored. In a DBF, setting the mark is a delete.
    fn event_of(&mut self, table: &TableInfo, row: &Row, operation: Operation) -> Result<(Event, Option<Row>)> {
        if row.is_new {
            return Ok((Event::Insert, None));
        }
        let (Located { database, id, .. }, mut stored) = (self.host.locate(table.cursor)?, Row::default());
        database.fetch(id, row.number, &mut stored)?;
        let is_deleted = operation == Operation::Delete || table.layout.is_deleted(&row.record);
        let event = if is_deleted && !table.layout.is_deleted(&stored.record) { Event::Delete } else { Event::Update };
        Ok((event, Some(stored)))
    }

    /// Whether the write comes from this trigger's work on its own table.
    fn is_within(&self, trigger: &Trigger) -> bool {
        let mut on_table = self.firing.iter().rev().take_while(|firing| same_name(&firing.table, &trigger.table));
        on_table.any(|firing| firing.name == trigger.name)
    }

    fn store(&mut self, table: &TableInfo, row: &mut Row, memos: &[MemoEdit], operation: Operation) -> Result<()> {
        let (Located { database, overseer, id }, is_new) = (self.host.locate_to_write(table.cursor)?, row.is_new);
        if operation == Operation::Delete {
            return database.delete(id, row, overseer);
        }
        database.write(id, row, memos, overseer)?;
        let state = self.host.state_mut();
        for (position, field) in table.layout.fields.iter().enumerate() {
            let number = || table.layout.get(&row.record, position)?.to_integer();
            match field.kind {
                FieldType::AutoInc if is_new => {
                    state.last_auto_inc = Some(number()? as u32);
                    self.frame.last_auto_inc = state.last_auto_inc;
                }
                FieldType::RowVersion => state.last_row_version = Some(number()? as i64),
                _ => {}
            }
        }
        if is_new {
            match &mut state.last_row {
                Some((known, number)) if known.as_os_str() == table.path.as_os_str() => *number = row.number,
                other => *other = Some((table.path.clone(), row.number)),
            }
        }
        Ok(())
    }

    /// The triggers may use all that the cursor holds, apart from the record `kept`.
    fn fire_all(
        &mut self,
        table: &TableInfo,
        triggers: &[&Trigger],
        images: &mut Images,
        number: u32,
        kept: Option<u32>,
    ) -> Result<()> {
        if triggers.is_empty() {
            return Ok(());
        }
        (images.number, images.row_id) = (number, (number != 0).then(|| row_id(&table.path, number)));
        let loan = self.host.locate(table.cursor).and_then(|at| at.database.lend(at.id, kept))?;
        let outcome = triggers.iter().try_for_each(|trigger| self.fire(trigger, images));
        outcome.and(self.host.locate(table.cursor).and_then(|at| at.database.reclaim(at.id, loan)))
    }

    pub(super) fn fire(&mut self, trigger: &Trigger, images: &Images) -> Result<()> {
        let Trigger { name, table, event, timing, .. } = trigger;
        let (number, row_id) = (images.number, images.row_id.clone());
        self.firing.push(Firing {
            name: name.clone(),
            table: table.clone(),
            event: *event,
            timing: *timing,
            number,
            row_id,
        });
        let outcome = self.as_definer((kind::TRIGGER, &format!("{table}::{name}")), |execution| {
            execution.run_trigger(trigger, images)
        });
        self.firing.pop();
        let place = format!("trigger \"{name}\" of table \"{table}\"");
        match outcome {
            Ok(None) => Ok(()),
            Ok(Some(reported)) => {
                self.reported_code = Some(reported.code);
                Err(reported.within(place))
            }
            // The innermost trigger has said all there is to say.
            Err(error)
                if self.is_fatal(&error)
                    || error.code == AE_TRIGGER_FAILED
                    || self.reported_code == Some(error.code) =>
            {
                Err(error)
            }
            Err(error) => {
                let message = format!("{place} failed with error {}: {}", error.code, error.message);
                Err(Error { code: AE_TRIGGER_FAILED, message, ..error })
            }
        }
    }

    /// Returns the error that it put in `__error`.
    fn run_trigger(&mut self, trigger: &Trigger, images: &Images) -> Result<Option<Error>> {
        let program = self.trigger_program(trigger)?;
        let mut frame = Frame::of(&program);
        for (name, image) in [("__old", &images.old), ("__new", &images.new)] {
            if let (Some(image), true) = (image, trigger.options & Trigger::WANTS_VALUES != 0) {
                frame.add_table(name, &images.layout, vec![image.clone()]);
            }
        }
        frame.add_table("__error", &Layout::parse("errno,Integer;message,Memo", self.code_page())?.into(), Vec::new());
        let errors = self.run_nested(&program, frame)?.take_table("__error").map(|table| table.rows);
        Ok(errors.unwrap_or_default().first().map(|row| {
            let code = row[0].to_integer().ok().filter(|code| *code != 0).map_or(AE_TRIGGER_FAILED, |code| code as u32);
            Error::new(code, row[1].to_text().as_deref().unwrap_or("it refused the change"))
        }))
    }
}
