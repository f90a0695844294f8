//! Triggers on tables, and the switches that turn them off.

use serde_json::json;

use super::{Dictionary, Object, check_name, check_text, kind, same_name};
use crate::codes::{AE_INVALID_OBJECT_NAME, AE_TRIG_CREATION_FAILED};
use crate::error::Result;
use crate::fail;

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

/// Where a trigger's code is. Only a script can be run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Container {
    Library = 1,
    Com = 2,
    Script = 3,
}

impl Event {
    pub fn from_number(number: u32) -> Option<Self> {
        [Self::Insert, Self::Update, Self::Delete].into_iter().find(|it| *it as u32 == number)
    }
}

impl Timing {
    pub fn from_number(number: u32) -> Option<Self> {
        [Self::Before, Self::InsteadOf, Self::After, Self::Conflict].into_iter().find(|it| *it as u32 == number)
    }
}

impl Container {
    pub fn from_number(number: u32) -> Option<Self> {
        [Self::Library, Self::Com, Self::Script].into_iter().find(|it| *it as u32 == number)
    }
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
    pub container: Container,
    /// Or else the name of the library or COM object.
    pub script: String,
}

impl Trigger {
    pub const WANTS_VALUES: u32 = 1;
    pub const WANTS_MEMOS: u32 = 2;
    pub const NO_TRANSACTION: u32 = 4;

    /// `None` for one whose meaning is not sure.
    pub(super) fn read(object: &Object) -> Option<Self> {
        let number = |key| object.text(key).parse::<u32>().ok();
        let container = object.container_type();
        if container != Container::Script && number("container_type") != Some(container as u32) {
            return None;
        }
        Some(Self {
            name: object.text("name"),
            table: object.text("table"),
            event: Event::from_number(number("event")?)?,
            timing: Timing::from_number(number("timing")?)?,
            priority: number("priority").unwrap_or(1),
            options: number("options").unwrap_or(Self::WANTS_VALUES | Self::WANTS_MEMOS),
            container,
            script: object.trigger_container(),
        })
    }

    /// The vendor's `ADS_BEFORE_INSERT_TRIG` and so on.
    pub fn type_bit(&self) -> u32 {
        match (self.timing, self.event as u32 - 1) {
            (Timing::Conflict, event) => 0x100 << event,
            (timing, event) => (timing as u32) << (3 * event),
        }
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

impl Object {
    /// OpenADS does not say which kind of container a trigger has, nor always keep a script under one key.
    fn unlabelled_script(&self) -> Option<String> {
        let is_script = |text: &String| {
            let text = text.trim().to_lowercase();
            text.contains(char::is_whitespace) && !LIBRARY_EXTENSIONS.iter().any(|end| text.ends_with(end))
        };
        let texts = [self.text("container"), self.text("procedure")];
        texts.into_iter().find(is_script).filter(|_| self.text("container_type").is_empty())
    }

    /// Of a trigger.
    pub fn container_type(&self) -> Container {
        let stated = self.text("container_type").parse().ok().and_then(Container::from_number);
        stated.or_else(|| self.unlabelled_script().map(|_| Container::Script)).unwrap_or(Container::Library)
    }

    /// The script, or the name of the library or COM object.
    pub fn trigger_container(&self) -> String {
        self.unlabelled_script().unwrap_or_else(|| self.text("container"))
    }

    pub fn is_enabled_trigger(&self) -> bool {
        is_enabled(self)
    }
}

impl Dictionary {
    fn triggers_on<'d>(&'d self, table: &'d str) -> impl Iterator<Item = &'d Object> {
        self.objects_of(kind::TRIGGER).filter(move |trigger| same_name(&trigger.text("table"), table))
    }

    /// Those that fire, in their order.
    pub fn active_triggers(&self, table: &str) -> Vec<Trigger> {
        let mut triggers: Vec<_> =
            self.triggers_on(table).filter(|it| is_enabled(it)).filter_map(Trigger::read).collect();
        if triggers.is_empty() || self.are_triggers_disabled("") || self.are_triggers_disabled(table) {
            return Vec::new();
        }
        triggers.sort_by_key(|trigger| trigger.priority);
        triggers
    }

    /// The switch of one table, or with an empty name the database's.
    pub fn are_triggers_disabled(&self, table: &str) -> bool {
        match table {
            "" => !self.property(DISABLED).is_empty(),
            _ => self.find(kind::TABLE, table).is_some_and(|table| table.data.contains_key(DISABLED)),
        }
    }

    /// `function` is the one in a library. Without a `comment`, a trigger that is replaced keeps its own.
    pub fn put_trigger(
        &mut self,
        trigger: &Trigger,
        function: &str,
        comment: Option<&str>,
        replaces: bool,
    ) -> Result<()> {
        let table = self.require(kind::TABLE, &trigger.table)?.name.clone();
        check_name(kind::TRIGGER, &trigger.name)?;
        check_text("script", &trigger.script)?;
        self.triggers_on(&table).filter_map(Trigger::read).try_for_each(|other| trigger.check_beside(&other))?;
        let name = format!("{table}::{}", trigger.name);
        let is_on = self.find(kind::TRIGGER, &name).is_none_or(is_enabled);
        let mut data = json!({
            "fmt": 1, "type": "Trigger", "name": trigger.name, "table": table, "event": trigger.event as u32,
            "timing": trigger.timing as u32, "priority": trigger.priority, "options": trigger.options,
            "enabled": is_on, "container_type": (trigger.container as u32).to_string(),
            "container": trigger.script, "procedure": function,
        });
        if let Some(comment) = comment {
            data["comment"] = comment.into();
        }
        self.put(kind::TRIGGER, &name, data, replaces)
    }

    /// An empty `table` is any, unless the name is `table::trigger`.
    pub fn trigger_named(&self, table: &str, name: &str) -> Result<&Object> {
        if let Some(trigger) = self.find(kind::TRIGGER, name).filter(|_| table.is_empty()) {
            return Ok(trigger);
        }
        let is_it = |trigger: &&Object| {
            same_name(&trigger.text("name"), name) && (table.is_empty() || same_name(&trigger.text("table"), table))
        };
        match self.objects_of(kind::TRIGGER).filter(is_it).collect::<Vec<_>>()[..] {
            [] => Err(super::missing(kind::TRIGGER, name)),
            [trigger] => Ok(trigger),
            _ => fail!(AE_INVALID_OBJECT_NAME, "several tables have a trigger named \"{name}\"; name the table too"),
        }
    }

    /// Without a `parent`, `name` is a table. Without a `name` too, the switch is the database's.
    pub fn enable_triggers(&mut self, name: &str, parent: &str, is_on: bool) -> Result<()> {
        let mark = if is_on { "" } else { "1" };
        if name.is_empty() {
            self.set_property(DISABLED, mark);
        } else if parent.is_empty() {
            self.require_mut(kind::TABLE, name)?.set_text(DISABLED, mark);
        } else {
            let trigger = self.trigger_named(parent, name)?.name.clone();
            self.require_mut(kind::TRIGGER, &trigger)?.data.insert("enabled".to_owned(), is_on.into());
        }
        Ok(())
    }
}
