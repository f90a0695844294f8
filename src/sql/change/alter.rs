//! ALTER TABLE. All that can be refused is tried on the table's rows before the first change.

use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::columns::column_field;
use super::tables::{primary_key_definition, rule_of, rules_need_dictionary};
use crate::codes::{
    AE_ILLEGAL_COMMAND_DURING_TRANS, AE_INDEX_EXISTS, AE_INVALID_CONSTRAINT, AE_NOT_IMPLEMENTED,
    DEUCE_DUPLICATES_BLOCK_INDEX,
};
use crate::dictionary::{FieldRule, FieldRules, same_name};
use crate::error::Result;
use crate::expr::KeyMaker;
use crate::fail;
use crate::format::{Alteration, Layout};
use crate::sql::codes::{BAD_COLUMN_POSITION, UNKNOWN_COLUMN};
use crate::sql::script::{Execution, table_name};
use crate::sql::syntax::{AlterAction, AlterTable, ColumnDefinition, ConstraintKind, Name, PrimaryKey};
use crate::sql::{Located, TableInfo};
use crate::storage::{MemoEdit, OrderDefinition, Rework, Row};
use crate::value::{Field, FieldType, Value};

struct Column {
    field: Field,
    origin: Option<usize>,
    rule: FieldRule,
    is_rule_changed: bool,
}

/// The table as the statement wants it.
#[derive(Default)]
struct Wanted<'s> {
    columns: Vec<Column>,
    first_auto_inc: u32,
    memo_block_size: u32,
    drops_key: bool,
    new_key: Option<&'s PrimaryKey>,
}

impl<'s> Wanted<'s> {
    fn position(&self, name: &Name) -> Result<usize> {
        let found = self.columns.iter().position(|column| name.is(&column.field.name));
        found.ok_or_else(|| name.at.error(UNKNOWN_COLUMN, format!("the table has no column {name}")))
    }

    fn define(&mut self, column: &ColumnDefinition, old: &Layout) -> Result<Column> {
        let (field, first_auto_inc) = column_field(column, old.code_page, old.format)?;
        if field.kind == FieldType::AutoInc {
            self.first_auto_inc = first_auto_inc;
        }
        let rule = rule_of(column, old.format);
        Ok(Column { field, origin: None, is_rule_changed: rule != FieldRule::default(), rule })
    }

    fn place(&mut self, column: Column, position: Option<u32>, usual: usize) -> Result<()> {
        let Some(index) = position.map_or(Some(usual), |position| (position as usize).checked_sub(1)) else {
            fail!(BAD_COLUMN_POSITION, "the positions of columns count from 1");
        };
        self.columns.insert(index.min(self.columns.len()), column);
        Ok(())
    }

    fn apply(&mut self, action: &'s AlterAction, old: &Layout) -> Result<()> {
        match action {
            AlterAction::AddColumn { column, position } => {
                let column = self.define(column, old)?;
                self.place(column, *position, self.columns.len())?;
            }
            // Only DROP takes a constraint away.
            AlterAction::AlterColumn { original, column, position } => {
                let (index, mut new) = (self.position(original)?, self.define(column, old)?);
                let Column { origin, rule: kept, is_rule_changed, .. } = self.columns.remove(index);
                let rule = &mut new.rule;
                rule.is_required |= kept.is_required;
                for (text, kept) in [
                    (&mut rule.default, kept.default),
                    (&mut rule.minimum, kept.minimum),
                    (&mut rule.maximum, kept.maximum),
                    (&mut rule.message, kept.message),
                ] {
                    if text.is_empty() {
                        *text = kept;
                    }
                }
                let is_rule_changed = is_rule_changed || new.rule != FieldRule::default();
                self.place(Column { origin, is_rule_changed, ..new }, *position, index)?;
            }
            AlterAction::DropColumn(name) => drop(self.columns.remove(self.position(name)?)),
            AlterAction::DropConstraint { column, constraint } => {
                let index = self.position(column)?;
                let Column { rule, is_rule_changed, .. } = &mut self.columns[index];
                *is_rule_changed = true;
                match constraint {
                    ConstraintKind::NotNull => rule.is_required = false,
                    ConstraintKind::Default => rule.default.clear(),
                    ConstraintKind::Minimum => rule.minimum.clear(),
                    ConstraintKind::Maximum => rule.maximum.clear(),
                    ConstraintKind::ErrorMessage => rule.message.clear(),
                }
            }
            AlterAction::AddPrimaryKey(key) => self.new_key = Some(key),
            AlterAction::DropPrimaryKey => (self.drops_key, self.new_key) = (true, None),
            AlterAction::MemoBlockSize(size) => self.memo_block_size = *size,
            AlterAction::IgnoreTransactions(false) => {}
            AlterAction::IgnoreTransactions(true) => {
                fail!(AE_NOT_IMPLEMENTED, "tables that ignore transactions are not implemented")
            }
        }
        Ok(())
    }
}

/// What is left to do once the files have their new shape.
struct Remainder {
    rules: Vec<(String, FieldRule)>,
    compiled: FieldRules,
    /// New columns that cannot be NULL, whose default the existing rows get.
    filled: Vec<usize>,
    key: Option<OrderDefinition>,
    drops_key: bool,
}

impl Execution<'_> {
    fn stored_rules(&mut self, table: &TableInfo) -> Result<Vec<(String, FieldRule)>> {
        let site = self.host.dictionary_site().filter(|_| table.in_dictionary);
        site.map_or(Ok(Vec::new()), |site| Ok(site.dictionary()?.field_rules(&table.name)))
    }

    pub(super) fn alter_table(&mut self, alter: &AlterTable) -> Result<()> {
        let name = table_name(&alter.table)?;
        if self.host.program_depth() > 0 || self.unit_depth > 0 {
            fail!(AE_ILLEGAL_COMMAND_DURING_TRANS, "{name} cannot be altered inside a transaction");
        }
        let remainder = self.with_table(&name, true, |execution, table| {
            let (work, remainder) = execution.plan_alteration(table, &alter.actions)?;
            let Some(work) = work else { return execution.finish_alteration(table, &remainder).map(|()| None) };
            execution.host.administration()?.rework_cursor(table.cursor, &work)?;
            let is_done = remainder.rules.is_empty() && remainder.key.is_none() && !remainder.drops_key;
            Ok((!is_done).then_some(remainder))
        })?;
        let Some(remainder) = remainder else { return Ok(()) };
        let finished = self.with_table(&name, true, |execution, table| execution.finish_alteration(table, &remainder));
        finished.map_err(|error| error.within("the columns are changed, but not their constraints"))
    }

    fn plan_alteration(&mut self, table: &TableInfo, actions: &[AlterAction]) -> Result<(Option<Rework>, Remainder)> {
        let (old, stored) = (&table.layout, self.stored_rules(table)?);
        let columns = old.fields.iter().enumerate().map(|(index, field)| {
            let rule = stored.iter().find(|(name, _)| same_name(name, &field.name)).map(|(_, rule)| rule.clone());
            Column { field: field.clone(), origin: Some(index), rule: rule.unwrap_or_default(), is_rule_changed: false }
        });
        let mut wanted = Wanted { columns: columns.collect(), first_auto_inc: 1, ..Wanted::default() };
        actions.iter().try_for_each(|action| wanted.apply(action, old))?;
        let Wanted { columns, first_auto_inc, memo_block_size, drops_key, new_key } = wanted;

        let shape = columns.iter().map(|column| (column.field.clone(), column.origin));
        let alteration = Alteration { first_auto_inc, ..Alteration::to(old, shape)? };
        let changed = columns.iter().filter(|column| column.is_rule_changed);
        let rules: Vec<_> = changed.map(|column| (column.field.name.clone(), column.rule.clone())).collect();
        if let (false, Some((column, _))) = (table.in_dictionary, rules.first()) {
            return Err(rules_need_dictionary(column));
        }
        if let Some(site) = self.host.dictionary_site().filter(|_| drops_key && table.in_dictionary) {
            site.dictionary()?.require_unrelated_key(&table.name)?;
        }
        let key = new_key.map(|key| primary_key_definition(key, &table.name, &alteration.new)).transpose()?;
        if let Some(key) = &key {
            if !drops_key && self.primary_key(table)?.is_some() {
                fail!(AE_INVALID_CONSTRAINT, "{} has a primary key already; drop it first", table.name);
            }
            if self.order_named(table, &key.tag)?.is_some() {
                fail!(AE_INDEX_EXISTS, "{} has an index named {} already", table.name, key.tag);
            }
        }
        let is_filled = |it: &Column| it.origin.is_none() && it.rule.is_required && !it.rule.default.is_empty();
        let filled = (0..columns.len()).filter(|index| is_filled(&columns[*index])).collect();
        let mut compiled = FieldRules::compile(&rules, &alteration.new, self.host.os())?;
        compiled.is_discreet = self.host.locate(table.cursor)?.database.store.discretion.covers(&table.path);
        let remainder = Remainder { rules, compiled, filled, key, drops_key };
        let is_reshaped = alteration != Alteration { first_auto_inc, ..Alteration::none(old) };
        if !remainder.rules.is_empty() || (is_reshaped && remainder.key.is_some()) {
            self.try_on_rows(table, &alteration, &remainder)?;
        }
        let work = Rework::Restructure { alteration, memo_block_size };
        Ok(((is_reshaped || memo_block_size != 0).then_some(work), remainder))
    }

    /// Deleted records are left out.
    fn for_each_row(
        &mut self,
        table: &TableInfo,
        mut work: impl FnMut(&mut Self, &mut Row) -> Result<()>,
    ) -> Result<()> {
        let (last, mut row) =
            (self.host.locate(table.cursor).and_then(|at| at.database.last_number(at.id))?, Row::default());
        for number in 1..=last {
            self.require_time()?;
            if self.host.locate(table.cursor).and_then(|at| at.database.fetch(at.id, number, &mut row))? {
                work(self, &mut row)
                    .map_err(|error| error.within(format_args!("record {number} of {}", table.name)))?;
            }
        }
        Ok(())
    }

    fn try_on_rows(&mut self, table: &TableInfo, alteration: &Alteration, remainder: &Remainder) -> Result<()> {
        let (Alteration { old, new, origins, .. }, compiled) = (alteration, &remainder.compiled);
        let maker = remainder.key.as_ref().map(|key| KeyMaker::compile(&key.expression, new)).transpose()?;
        let (mut keys, mut key) = (FxHashSet::default(), Vec::new());
        let reads_memos = remainder
            .rules
            .iter()
            .filter_map(|(name, _)| origins[new.find(name)?])
            .any(|it| old.fields[it].kind.is_memo());
        self.for_each_row(table, |execution, row| {
            let values =
                execution.host.locate(table.cursor).and_then(|at| at.database.values(at.id, row, &[], reads_memos))?;
            let mut record = new.blank_record();
            for (field, origin) in origins.iter().enumerate() {
                let value = match origin {
                    Some(origin) => values[*origin].clone(),
                    None if new.fields[field].kind == FieldType::AutoInc => Value::Integer(row.number.into()),
                    None if remainder.filled.contains(&field) => {
                        compiled.default_of(field, &record, execution.host.user())?
                    }
                    None => Value::Null,
                };
                put_for_trial(new, &mut record, field, &value);
            }
            compiled.check(&record)?;
            let Some(maker) = &maker else { return Ok(()) };
            maker.key_at(Some(row.number), &record, &mut key)?;
            if !keys.insert(key.clone()) {
                fail!(DEUCE_DUPLICATES_BLOCK_INDEX, "its primary key would be that of an earlier record");
            }
            Ok(())
        })
    }

    fn finish_alteration(&mut self, table: &TableInfo, remainder: &Remainder) -> Result<()> {
        if !remainder.filled.is_empty() {
            self.atomically(|execution| {
                execution.for_each_row(table, |execution, row| execution.fill(table, remainder, row))
            })?;
        }
        if let Some(key) = &remainder.key {
            self.add_order(table, "", key, 0)?;
        }
        if !table.in_dictionary {
            return Ok(());
        }
        self.edit_table(&table.name, |dictionary| {
            remainder.rules.iter().try_for_each(|(field, rule)| dictionary.set_field_rule(&table.name, field, rule))?;
            match &remainder.key {
                Some(key) => dictionary.set_primary_key(&table.name, &key.tag),
                None if remainder.drops_key => dictionary.set_primary_key(&table.name, ""),
                None => Ok(()),
            }
        })
    }

    /// The write is captured like any other, and fires no trigger.
    fn fill(&mut self, table: &TableInfo, remainder: &Remainder, row: &mut Row) -> Result<()> {
        let (layout, mut memos) = (&table.layout, Vec::new());
        self.host.locate_to_write(table.cursor).and_then(|at| at.database.edit(at.id, row))?;
        for &field in &remainder.filled {
            let value = remainder.compiled.default_of(field, &row.record, self.host.user())?;
            match layout.fields[field].kind.is_memo() {
                true => memos.push(MemoEdit { field, content: layout.memo_bytes(field, &value)? }),
                false => layout.set(&mut row.record, field, &value)?,
            }
        }
        let Located { database, overseer, id } = self.host.locate(table.cursor)?;
        database.write(id, row, &memos, overseer)
    }
}

/// A value that does not fit is left for the restructure to report. A memo gets a reference that is only not NULL.
fn put_for_trial(layout: &Arc<Layout>, record: &mut [u8], field: usize, value: &Value) {
    if layout.fields[field].kind.is_memo() && *value != Value::Null {
        let reference = crate::format::adm::MemoRef { block: 1, stored_length: 1, length: 1 };
        layout.put_memo_ref(reference, &mut record[layout.fields[field].range()]);
        layout.mark_null(record, field, false);
    } else {
        let _ = layout.set_rounded(record, field, value);
    }
}
