//! Making, changing and dropping triggers, and turning them on and off.

use serde::{Deserialize, Serialize};

use super::check_script;
use crate::codes::{AE_INVALID_OPTION, AE_NOT_IMPLEMENTED, AE_TRIG_CREATION_FAILED};
use crate::dictionary::{Container, Event, Object, Rights, Securable, Timing, Trigger, kind};
use crate::error::Result;
use crate::fail;
use crate::sql::script::Execution;

/// As `AdsDDCreateTrigger` takes it, in the vendor's numbers.
#[derive(Serialize, Deserialize)]
pub struct NewTrigger {
    pub name: String,
    /// Empty for a trigger on the database.
    pub table: String,
    pub timing: u32,
    pub event: u32,
    pub container_type: u32,
    /// The script, or the name of a library or COM object.
    pub container: String,
    pub function: String,
    pub priority: u32,
    /// `None` keeps that of a trigger which is replaced.
    pub comment: Option<String>,
    pub options: u32,
}

impl NewTrigger {
    /// What would create a stored trigger as it is.
    pub(in crate::sql) fn of(object: &Object) -> Self {
        let number = |key, usual| object.text(key).parse().unwrap_or(usual);
        let container_type = object.container_type();
        Self {
            name: object.text("name"),
            table: object.text("table"),
            timing: number("timing", 0),
            event: number("event", 0),
            container_type: container_type as u32,
            container: object.trigger_container(),
            function: if container_type == Container::Script { String::new() } else { object.text("procedure") },
            priority: number("priority", 1),
            comment: Some(object.text("comment")),
            options: number("options", Trigger::WANTS_VALUES | Trigger::WANTS_MEMOS),
        }
    }

    fn checked(&self) -> Result<Trigger> {
        if self.table.is_empty() {
            fail!(AE_NOT_IMPLEMENTED, "triggers on the database are not implemented");
        }
        let Some(event) = Event::from_number(self.event) else {
            fail!(AE_INVALID_OPTION, "the event is {}; a table has 1 (insert), 2 (update) and 3 (delete)", self.event);
        };
        let Some(timing) = Timing::from_number(self.timing) else {
            fail!(AE_INVALID_OPTION, "the type is {}, not 1 (before), 2 (instead of), 4 (after) or 8", self.timing);
        };
        let Some(container) = Container::from_number(self.container_type) else {
            fail!(AE_INVALID_OPTION, "the container is {}, not 1 (DLL), 2 (COM) or 3 (script)", self.container_type);
        };
        if self.options & !(Trigger::WANTS_VALUES | Trigger::WANTS_MEMOS | Trigger::NO_TRANSACTION) != 0 {
            fail!(AE_INVALID_OPTION, "{:#x} are not the options of a trigger", self.options);
        }
        if (timing, event) == (Timing::Conflict, Event::Insert) {
            fail!(AE_TRIG_CREATION_FAILED, "a CONFLICT trigger is for UPDATE or DELETE");
        }
        if container != Container::Script && self.container.trim().is_empty() {
            fail!(AE_TRIG_CREATION_FAILED, "a trigger that is no script needs a library");
        }
        // Memos come only with the other values.
        let values = if self.options & Trigger::WANTS_MEMOS != 0 { Trigger::WANTS_VALUES } else { 0 };
        Ok(Trigger {
            name: self.name.clone(),
            table: self.table.clone(),
            event,
            timing,
            priority: self.priority,
            options: self.options | values,
            container,
            script: self.container.clone(),
        })
    }
}

impl Execution<'_> {
    pub fn put_trigger(&mut self, new: &NewTrigger, replaces: bool) -> Result<()> {
        let dictionary = self.editor()?.site.dictionary()?;
        let trigger = new.checked()?;
        if dictionary.find(kind::VIEW, &new.table).is_some() {
            fail!(AE_NOT_IMPLEMENTED, "triggers on views are not implemented");
        }
        dictionary.require(kind::TABLE, &new.table)?;
        // A tool that changes one property at a time may set the kind of container before the script.
        let old = dictionary.trigger_named(&new.table, &new.name).ok().filter(|_| replaces);
        if trigger.container == Container::Script && old.is_none_or(|old| old.trigger_container() != new.container) {
            check_script(&new.container)?;
        }
        self.editor()?.require(Securable::New(kind::PROCEDURE), Rights::CREATE)?;
        let function = if trigger.container == Container::Script { "" } else { &new.function };
        self.edit_with(Securable::table(&new.table), Rights::ALTER, &|dictionary| {
            dictionary.put_trigger(&trigger, function, new.comment.as_deref(), replaces)
        })
    }

    /// An empty `table` is any, unless the name is `table::trigger`.
    pub fn drop_trigger(&mut self, table: &str, name: &str) -> Result<()> {
        let trigger = self.editor()?.site.dictionary()?.trigger_named(table, name)?.clone();
        self.edit_with(Securable::table(&trigger.text("table")), Rights::ALTER, &|dictionary| {
            dictionary.drop_object(kind::TRIGGER, &trigger.name)
        })
    }

    /// A trigger of the table `parent`, or a table's. Without a `name`, the dictionary's or this connection's.
    pub fn switch_triggers(&mut self, name: &str, parent: &str, is_for_all: bool, is_on: bool) -> Result<()> {
        if name.is_empty() && !is_for_all {
            self.editor()?.authorize()?;
            self.host.state_mut().skips_triggers = !is_on;
            return Ok(());
        }
        let on = match (name, parent) {
            ("", _) => Securable::Database,
            (table, "") | (_, table) => Securable::table(table),
        };
        self.edit_with(on, Rights::ALTER, &|dictionary| dictionary.enable_triggers(name, parent, is_on))
    }
}
