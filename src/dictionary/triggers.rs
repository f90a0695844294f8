//! Triggers on tables, and the switches that turn them off.

use serde_json::json;

use super::{Dictionary, Object, check_name, check_text, kind, same_name};
use crate::codes::{AE_INVALID_OBJECT_NAME, AE_TRIG_CREATION_FAILED};
use crate::error::Result;
use crate::fail;

/// The vendor's `ADS_TRIG_SCRIPT`.
const SCRIPT_CONTAINER: &str = "3";
const LIBRARY_EXTENSIONS: [&str; 3] = [".dll", ".so", ".aep"];
/// A key of a table, and a property of the database.
const DISABLED: &str = "deuce_triggers_disabled";

/// The numbers are the vendor's, here and in [`Timing`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Event {
    Insert = 1,
    Update = 2,
    Delete = 3,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Timing {
    Before = 1,
    InsteadOf = 2,
    After = 4,
    Conflict = 8,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Trigger {
    pub name: String,
    pub table: String,
    pub event: Event,
    pub timing: Timing,
    /// The lowest fires first.
    pub priority: u32,
    /// The vendor's `ADS_TRIGOPTIONS_*`.
    pub options: u32,
    pub script: String,
}

impl Trigger {
    pub const WANTS_VALUES: u32 = 1;
    pub const WANTS_MEMOS: u32 = 2;
    pub const NO_TRANSACTION: u32 = 4;

    /// `None` for one that cannot be run, such as a function in a library.
    pub(super) fn read(object: &Object) -> Option<Self> {
        let number = |key| object.text(key).parse::<u32>().ok();
        let (event, timing) = (number("event")?, number("timing")?);
        let is_script = |text: &String| {
            let text = text.trim().to_lowercase();
            text.contains(char::is_whitespace) && !LIBRARY_EXTENSIONS.iter().any(|end| text.ends_with(end))
        };
        let script = match object.text("container_type").as_str() {
            SCRIPT_CONTAINER => object.text("container"),
            // OpenADS does not say which kind it is.
            "" => [object.text("container"), object.text("procedure")].into_iter().find(is_script)?,
            _ => return None,
        };
        let timings = [Timing::Before, Timing::InsteadOf, Timing::After, Timing::Conflict];
        Some(Self {
            name: object.text("name"),
            table: object.text("table"),
            event: [Event::Insert, Event::Update, Event::Delete].into_iter().find(|it| *it as u32 == event)?,
            timing: timings.into_iter().find(|it| *it as u32 == timing)?,
            priority: number("priority").unwrap_or(1),
            options: number("options").unwrap_or(Self::WANTS_VALUES | Self::WANTS_MEMOS),
            script,
        })
    }

    fn check_beside(&self, other: &Self) -> Result<()> {
        use Timing::*;
        let clashes = matches!(
            (self.timing, other.timing),
            (InsteadOf, InsteadOf | Before) | (Before, InsteadOf) | (Conflict, Conflict)
        );
        if clashes && self.event == other.event && !same_name(&self.name, &other.name) {
            fail!(
                AE_TRIG_CREATION_FAILED,
                "trigger \"{}\" is in the way: an event has at most one INSTEAD OF and one CONFLICT trigger, and \
                 never both INSTEAD OF and BEFORE",
                other.name
            );
        }
        Ok(())
    }
}

pub(super) fn is_enabled(trigger: &Object) -> bool {
    trigger.text("enabled") != "false"
}

impl Dictionary {
    fn triggers_on<'d>(&'d self, table: &'d str) -> impl Iterator<Item = &'d Object> {
        self.objects_of(kind::TRIGGER).filter(move |trigger| same_name(&trigger.text("table"), table))
    }

    /// Those that fire, in their order.
    pub fn active_triggers(&self, table: &str) -> Vec<Trigger> {
        let mut triggers: Vec<_> =
            self.triggers_on(table).filter(|it| is_enabled(it)).filter_map(Trigger::read).collect();
        let is_table_off = || self.find(kind::TABLE, table).is_some_and(|table| table.data.contains_key(DISABLED));
        if triggers.is_empty() || !self.property(DISABLED).is_empty() || is_table_off() {
            return Vec::new();
        }
        triggers.sort_by_key(|trigger| trigger.priority);
        triggers
    }

    pub fn put_trigger(&mut self, trigger: &Trigger, replaces: bool) -> Result<()> {
        let table = self.require(kind::TABLE, &trigger.table)?.name.clone();
        check_name(kind::TRIGGER, &trigger.name)?;
        check_text("script", &trigger.script)?;
        self.triggers_on(&table).filter_map(Trigger::read).try_for_each(|other| trigger.check_beside(&other))?;
        let name = format!("{table}::{}", trigger.name);
        let is_on = self.find(kind::TRIGGER, &name).is_none_or(is_enabled);
        let data = json!({
            "fmt": 1, "type": "Trigger", "name": trigger.name, "table": table, "event": trigger.event as u32,
            "timing": trigger.timing as u32, "priority": trigger.priority, "options": trigger.options,
            "enabled": is_on, "container_type": SCRIPT_CONTAINER, "container": trigger.script, "procedure": "",
        });
        self.put(kind::TRIGGER, &name, data, replaces)
    }

    /// The name of its object. An empty `table` is any.
    fn trigger_named(&self, table: &str, name: &str) -> Result<String> {
        let is_it = |trigger: &&Object| {
            same_name(&trigger.text("name"), name) && (table.is_empty() || same_name(&trigger.text("table"), table))
        };
        match self.objects_of(kind::TRIGGER).filter(is_it).collect::<Vec<_>>()[..] {
            [] => Err(super::missing(kind::TRIGGER, name)),
            [trigger] => Ok(trigger.name.clone()),
            _ => fail!(AE_INVALID_OBJECT_NAME, "several tables have a trigger named \"{name}\"; name the table too"),
        }
    }

    pub fn drop_trigger(&mut self, table: &str, name: &str) -> Result<()> {
        self.drop_object(kind::TRIGGER, &self.trigger_named(table, name)?)
    }

    /// Without a `parent`, `name` is a table. Without a `name` too, the switch is the database's.
    pub fn enable_triggers(&mut self, name: &str, parent: &str, is_on: bool) -> Result<()> {
        let mark = if is_on { "" } else { "1" };
        if name.is_empty() {
            self.set_property(DISABLED, mark);
        } else if parent.is_empty() {
            self.require_mut(kind::TABLE, name)?.set_text(DISABLED, mark);
        } else {
            let trigger = self.trigger_named(parent, name)?;
            self.require_mut(kind::TRIGGER, &trigger)?.data.insert("enabled".to_owned(), is_on.into());
        }
        Ok(())
    }
}
