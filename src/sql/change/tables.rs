//! CREATE TABLE and DROP TABLE, and what other definitions of tables share with them.

use std::sync::Arc;

use super::columns::column_field;
use super::indexes::key_definition;
use crate::codes::{AE_INVALID_CONSTRAINT, AE_NOT_IMPLEMENTED};
use crate::dictionary::{Dictionary, FieldRule, FieldRules, Rights, Securable};
use crate::error::{Error, Result};
use crate::fail;
use crate::format::{Layout, TableFormat};
use crate::sql::codes::{BAD_TABLE_OPTION, NOT_IN_TRIGGER, TABLE_EXISTS};
use crate::sql::script::{Execution, table_name};
use crate::sql::syntax::{ColumnDefinition, CreateTable, PrimaryKey};
use crate::sql::{NewTable, Removal, TableInfo};
use crate::storage::{OpenOptions, OrderDefinition};
use crate::value::FieldType;

pub fn is_temporary(name: &str) -> bool {
    name.starts_with('#')
}

/// The name of a table in a dictionary, from that of its file.
fn stem_of(name: &str) -> &str {
    let file = name.rsplit(['/', '\\']).next().unwrap_or(name);
    file.rsplit_once('.').map_or(file, |(stem, _)| stem)
}

pub fn rule_of(column: &ColumnDefinition, format: TableFormat) -> FieldRule {
    let given = &column.constraints;
    // An empty text is a value too, and is stored as the expression for one.
    let stored =
        |text: &Option<String>| text.as_deref().map_or("", |text| if text.is_empty() { "''" } else { text }).to_owned();
    FieldRule {
        // In a DBF, a bare NOT NULL only leaves the field without room for NULL.
        is_required: given.is_not_null || (column.is_nullable == Some(false) && format.is_adt()),
        default: stored(&given.default),
        minimum: stored(&given.minimum),
        maximum: stored(&given.maximum),
        message: given.error_message.clone().unwrap_or_default(),
    }
}

pub fn rules_need_dictionary(column: &str) -> Error {
    let text = format!("column \"{column}\" cannot have a default or constraint: only a dictionary's table keeps one");
    Error::new(AE_INVALID_CONSTRAINT, text)
}

pub fn primary_key_definition(key: &PrimaryKey, table: &str, layout: &Layout) -> Result<OrderDefinition> {
    if matches!(layout.format, TableFormat::Cdx | TableFormat::Ntx) {
        fail!(BAD_TABLE_OPTION, "a primary key needs an ADT or a Visual FoxPro table");
    }
    let usual = || {
        let letters =
            stem_of(table).chars().filter(|it| *it != '#').map(|it| if it.is_alphanumeric() { it } else { '_' });
        "pk_".chars().chain(letters).take(if layout.format.is_dbf() { 10 } else { 128 }).collect()
    };
    let tag = key.index.as_ref().map_or_else(usual, |name| name.text.clone());
    Ok(OrderDefinition { tag, unique: true, ..key_definition(&key.columns, layout)? })
}

impl Execution<'_> {
    /// A definition is no part of any transaction, so it could not fail with the row that led to it.
    pub(in crate::sql) fn require_no_unit(&self, table: &str) -> Result<()> {
        if self.unit_depth > 0 && !is_temporary(table) {
            fail!(
                NOT_IN_TRIGGER,
                "a trigger, or a function in a statement that changes rows, can define only temporary tables, and call no system procedure that defines anything"
            );
        }
        Ok(())
    }

    /// For a user who may alter the table.
    pub(super) fn edit_table(&mut self, table: &str, edit: impl FnOnce(&mut Dictionary) -> Result<()>) -> Result<()> {
        self.require_no_unit("")?;
        self.editor()?.change_with(Securable::table(table), Rights::ALTER, edit)
    }

    pub(super) fn require_new_table(&mut self, name: &str, format: TableFormat) -> Result<()> {
        self.require_no_unit(name)?;
        if self.host.administration()?.has_table(name, format)? || self.view(name)?.is_some() {
            fail!(TABLE_EXISTS, "{name} exists already; drop it first");
        }
        Ok(())
    }

    pub(super) fn remove_table(&mut self, name: &str, removal: Removal) -> Result<()> {
        self.require_no_unit(name)?;
        let how = self.open_options();
        self.host.administration()?.drop_table(name, how, removal)
    }

    /// Opens a table to change its definition, which in a dictionary takes the right ALTER.
    pub(super) fn with_table<T>(
        &mut self,
        name: &str,
        exclusive: bool,
        work: impl FnOnce(&mut Self, &TableInfo) -> Result<T>,
    ) -> Result<T> {
        self.require_no_unit(name)?;
        let table = self.host.open_cursor(name, OpenOptions { exclusive, ..self.open_options() })?;
        let authorize = |execution: &mut Self| match execution.host.linked(table.cursor) {
            Some(_) => fail!(AE_NOT_IMPLEMENTED, "{name}: through a link, only rows can be read and changed"),
            None => execution.editor()?.require(Securable::table(&table.name), Rights::ALTER),
        };
        let outcome = if table.in_dictionary { authorize(self) } else { Ok(()) }.and_then(|()| work(self, &table));
        let closed = self.host.close_cursor(table.cursor);
        outcome.and_then(|value| closed.map(|()| value))
    }

    pub(super) fn create_table(&mut self, table: &CreateTable) -> Result<()> {
        let (name, format) = (table_name(&table.table)?, self.options.format.unwrap_or_default());
        if table.ignores_transactions {
            fail!(AE_NOT_IMPLEMENTED, "tables that ignore transactions are not implemented");
        }
        self.require_new_table(&name, format)?;
        let (mut fields, mut first_auto_inc, mut rules) = (Vec::new(), 1, Vec::new());
        for column in &table.columns {
            let (field, first) = column_field(column, self.code_page(), format)?;
            if field.kind == FieldType::AutoInc {
                first_auto_inc = first;
            }
            rules.extend(Some((field.name.clone(), rule_of(column, format))).filter(|it| it.1 != FieldRule::default()));
            fields.push(field);
        }
        let layout = Arc::new(Layout::of(fields, self.code_page(), format)?);
        let key = table.primary_key.as_ref().map(|key| primary_key_definition(key, &name, &layout)).transpose()?;
        let is_bound = self.joins_dictionary(&name, table.is_in_database)?;
        if let (false, Some((column, _))) = (is_bound, rules.first()) {
            return Err(rules_need_dictionary(column));
        }
        FieldRules::compile(&rules, &layout, self.host.os())?;
        let created = self.host.administration()?.add_table(&NewTable {
            file: name.clone(),
            layout: Some((Layout::clone(&layout), first_auto_inc)),
            oem: self.options.oem,
            format,
            memo_block_size: table.memo_block_size.unwrap_or(0),
            free: !is_bound,
            never_replaces: true,
            ..NewTable::default()
        })?;
        let completed = self.complete_table(&created, key.as_ref(), &rules);
        self.host.close_cursor(created.cursor)?;
        completed.inspect_err(|_| drop(self.remove_table(&name, Removal::Discard)))
    }

    /// Unless the statement says, the administrator's tables do.
    fn joins_dictionary(&mut self, name: &str, asked: Option<bool>) -> Result<bool> {
        match asked {
            Some(true) if is_temporary(name) => fail!(BAD_TABLE_OPTION, "a temporary table cannot be IN DATABASE"),
            Some(true) => self.host.administration()?.context().map(|_| true),
            None if !is_temporary(name) && self.host.dictionary_site().is_some() => {
                Ok(self.host.administration()?.context()?.editor.authorize().is_ok())
            }
            _ => Ok(false),
        }
    }

    /// Gives a table that is open exclusively its primary key and its rules.
    fn complete_table(
        &mut self,
        table: &TableInfo,
        key: Option<&OrderDefinition>,
        rules: &[(String, FieldRule)],
    ) -> Result<()> {
        if let Some(key) = key {
            self.host.administration()?.add_order(table.cursor, "", key, 0)?;
        }
        if !table.in_dictionary || (key.is_none() && rules.is_empty()) {
            return Ok(());
        }
        self.edit_table(&table.name, |dictionary| {
            rules.iter().try_for_each(|(field, rule)| dictionary.set_field_rule(&table.name, field, rule))?;
            key.map_or(Ok(()), |key| dictionary.set_primary_key(&table.name, &key.tag))
        })
    }
}
