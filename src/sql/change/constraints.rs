//! Giving a table a new rule, and what becomes of the rows that break it.

use std::sync::Arc;

use crate::codes::{
    AE_CONSTRAINT_VALIDATION_ERROR, AE_ILLEGAL_COMMAND_DURING_TRANS, AE_INVALID_OBJECT_ID, AE_INVALID_OBJECT_NAME,
    AE_INVALID_OPTION, AE_RI_FAILED,
};
use crate::dictionary::{Action, Dictionary, FieldRules, Relation, Rights, Securable, same_name};
use crate::error::{Error, Result};
use crate::fail;
use crate::format::{Layout, TableFormat};
use crate::sql::script::Execution;
use crate::sql::{Located, TableInfo};
use crate::storage::{CursorId, OpenOptions, Row};

/// What becomes of the rows that break a new rule.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Existing<'f> {
    Keep,
    Refuse,
    Delete,
    /// They leave for this table. An empty name is the vendor's usual one.
    Move {
        file: &'f str,
        appends: bool,
    },
}

impl<'f> Existing<'f> {
    /// In the order of the vendor's numbers.
    pub const NAMES: [&'static str; 5] = ["NO_VALIDATE", "NO_SAVE", "WRITE_FAIL", "APPEND_FAIL", "RETURN_ERROR"];

    pub fn from_number(number: u16, file: &'f str) -> Result<Self> {
        Ok(match number {
            0 => Self::Keep,
            1 => Self::Delete,
            2 | 3 => Self::Move { file: file.trim(), appends: number == 3 },
            4 => Self::Refuse,
            _ => fail!(AE_INVALID_OPTION, "{number} is not a way to validate records"),
        })
    }
}

/// The records that break a rule, and why the first does.
#[derive(Default)]
struct Offenders {
    numbers: Vec<u32>,
    first: Option<Error>,
}

impl Offenders {
    fn add(&mut self, number: u32, error: Error) {
        self.numbers.push(number);
        self.first.get_or_insert_with(|| error.within(format_args!("record {number}")));
    }
}

type Edit<'e> = &'e dyn Fn(&mut Dictionary, &Arc<Layout>) -> Result<()>;
type Compiler<'c> = &'c dyn Fn(&Arc<Layout>) -> Result<FieldRules>;

impl Execution<'_> {
    /// For a user who may alter the table, whatever other rights that user has on it.
    fn with_own_table<T>(
        &mut self,
        name: &str,
        exclusive: bool,
        work: &mut dyn FnMut(&mut Self, &TableInfo) -> Result<T>,
    ) -> Result<T> {
        self.require_no_unit("")?;
        let mut editor = self.editor()?;
        let entry = editor.site.dictionary()?.require_table(name)?;
        editor.require(Securable::table(name), Rights::ALTER)?;
        let options = entry.options(OpenOptions { exclusive, ..OpenOptions::default() });
        let id = editor.site.open_table(name, options)?;
        let (database, overseer) = editor.site.tables();
        let is_written = exclusive && !database.locked_records(id)?.is_empty();
        let outcome =
            TableInfo::of(id, Located { database, overseer, id }, entry.name, options, true).and_then(|table| {
                if is_written {
                    fail!(AE_ILLEGAL_COMMAND_DURING_TRANS, "the open transaction has written to table \"{name}\"");
                }
                work(self, &table)
            });
        let closed = self.located(id).and_then(|at| at.database.close(id));
        outcome.and_then(|value| closed.map(|()| value))
    }

    pub(super) fn located(&mut self, id: CursorId) -> Result<Located<'_>> {
        let (database, overseer) = self.editor()?.site.tables();
        Ok(Located { database, overseer, id })
    }

    /// Makes the `edit`. `trial` compiles the part that is new, if the table's rows are to be held against it.
    pub(in crate::sql) fn change_rules(
        &mut self,
        name: &str,
        edit: Edit,
        trial: Option<(Compiler, Existing)>,
    ) -> Result<()> {
        let trial = trial.filter(|(_, existing)| *existing != Existing::Keep);
        self.with_own_table(name, trial.is_some(), &mut |execution, table| {
            let mut edited = Dictionary::clone(&*execution.editor()?.site.dictionary()?);
            edit(&mut edited, &table.layout)?;
            if let Some((compile, existing)) = trial {
                let mut rules = compile(&table.layout)?;
                rules.is_discreet = execution.located(table.cursor)?.database.store.discretion.covers(&table.path);
                let offenders = execution.find_offenders(table, &rules)?;
                let existing = if edited.is_parent(name) { Existing::Refuse } else { existing };
                execution.remove_offenders(table, offenders, existing, AE_CONSTRAINT_VALIDATION_ERROR)?;
            }
            execution.editor()?.change_with(Securable::table(name), Rights::ALTER, |it| edit(it, &table.layout))
        })
    }

    fn find_offenders(&mut self, table: &TableInfo, rules: &FieldRules) -> Result<Offenders> {
        let (mut offenders, mut row, id) = (Offenders::default(), Row::default(), table.cursor);
        for number in 1..=self.located(id)?.database.last_number(id)? {
            self.require_time()?;
            if self.located(id)?.database.fetch(id, number, &mut row)?
                && let Some(error) =
                    rules.violation(&row.record).map_err(|it| it.within(format_args!("record {number}")))?
            {
                offenders.add(number, error);
            }
        }
        Ok(offenders)
    }

    /// The rows are safe in the fail table before any is deleted, so a crash can only leave them in both.
    fn remove_offenders(
        &mut self,
        table: &TableInfo,
        offenders: Offenders,
        existing: Existing,
        code: u32,
    ) -> Result<()> {
        let (Offenders { numbers, first }, name) = (offenders, &table.name);
        match (existing, first) {
            (Existing::Refuse, Some(first)) => {
                let place = format_args!("the rule is not set, since {} rows of \"{name}\" break it", numbers.len());
                return Err(Error { code, ..first.within(place) });
            }
            (_, Some(_)) if self.host.program_depth() > 0 => {
                fail!(AE_ILLEGAL_COMMAND_DURING_TRANS, "rows of \"{name}\" cannot be set aside inside a transaction")
            }
            (Existing::Move { file, appends }, _) => {
                let saved = self.save_rows(table, &numbers, file, appends);
                saved.map_err(|error| error.within("the rule is not set, for want of a fail table"))?
            }
            _ => {}
        }
        if numbers.is_empty() {
            return Ok(());
        }
        self.atomically(|execution| {
            let (Located { database, overseer, id }, mut row) = (execution.located(table.cursor)?, Row::default());
            numbers.iter().try_for_each(|number| {
                database.fetch(id, *number, &mut row)?;
                database.delete(id, &mut row, overseer)
            })
        })
    }

    /// An empty `parent_tag` is the primary key. With an empty `fail_table`, a child without a parent is an error.
    pub fn create_relation(&mut self, relation: &Relation, fail_table: &str) -> Result<()> {
        let dictionary = self.editor()?.site.dictionary()?;
        [relation.on_update, relation.on_delete].iter().try_for_each(|it| Action::from_number(*it as u32).map(drop))?;
        let Relation { parent, child, .. } = relation;
        let moves = !fail_table.trim().is_empty() && !dictionary.is_parent(child) && !same_name(parent, child);
        let existing =
            if moves { Existing::Move { file: fail_table.trim(), appends: false } } else { Existing::Refuse };
        self.with_own_table(parent, true, &mut |execution, parent| {
            if same_name(&parent.name, child) {
                return execution.relate(relation, (parent, parent), existing);
            }
            execution.with_own_table(child, true, &mut |it, child| it.relate(relation, (parent, child), existing))
        })
    }

    fn relate(
        &mut self,
        given: &Relation,
        (parent, child): (&TableInfo, &TableInfo),
        existing: Existing,
    ) -> Result<()> {
        let mut trial = Dictionary::clone(&*self.editor()?.site.dictionary()?);
        let Located { database, .. } = self.located(parent.cursor)?;
        let mut tag_of = |table: &TableInfo, tag: &str| {
            let found = database.orders(table.cursor)?.into_iter().find(|it| same_name(&it.definition.tag, tag.trim()));
            let missing = || Error::new(AE_INVALID_OBJECT_NAME, format!("table \"{}\" has no tag {tag}", table.name));
            found.map(|order| order.definition).ok_or_else(missing)
        };
        let child_tag = tag_of(child, &given.child_tag)?.tag;
        let Some(key) = trial.require_table(&parent.name)?.primary_key else {
            fail!(AE_INVALID_OBJECT_ID, "table \"{}\" has no primary key, so it cannot be a parent", parent.name);
        };
        let (key, asked) = (tag_of(parent, &key)?, given.parent_tag.trim());
        if !asked.is_empty() && !same_name(asked, &key.tag) {
            fail!(AE_RI_FAILED, "the primary key of table \"{}\" is {}, not {asked}", parent.name, key.tag);
        }
        if !key.unique || matches!(child.layout.format, TableFormat::Cdx | TableFormat::Ntx) {
            fail!(AE_RI_FAILED, "an integrity rule needs ADT or Visual FoxPro tables, and a unique primary key");
        }
        let (parent_name, child_name) = (parent.name.clone(), child.name.clone());
        let relation =
            Relation { parent: parent_name, child: child_name, parent_tag: key.tag, child_tag, ..given.clone() };
        trial.add_relation(&relation)?;
        let mut offenders = Offenders::default();
        database.find_orphans(&relation, (parent.cursor, child.cursor), &mut |number, error| {
            offenders.add(number, error);
            Ok(())
        })?;
        self.remove_offenders(child, offenders, existing, AE_RI_FAILED)?;
        self.editor()?.change_with(Securable::table(&child.name), Rights::ALTER, |it| it.add_relation(&relation))
    }

    pub fn drop_relation(&mut self, name: &str) -> Result<()> {
        let editor = self.editor()?;
        let user = editor.user.clone();
        editor.site.change(|dictionary| {
            let Relation { parent, child, .. } = dictionary.relation(name)?;
            [parent, child]
                .iter()
                .try_for_each(|it| dictionary.require_right(&user, Securable::table(it), Rights::ALTER))?;
            dictionary.remove_relation(name)
        })
    }
}
