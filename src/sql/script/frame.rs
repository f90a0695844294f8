//! The variables, cursors and pseudo-tables of one script or call.

use std::sync::Arc;

use super::cursors::Cursor;
use super::program::{Plans, Program};
use super::{Exception, Output};
use crate::codes::AE_MEMTABLE_SIZE_EXCEEDED;
use crate::dictionary::{Event, Timing};
use crate::error::{Error, Result};
use crate::fail;
use crate::format::Layout;
use crate::sql::ResultSet;
use crate::sql::change::columns::{field_of, is_string};
use crate::sql::codes::{ASSIGNMENT_FAILED, ASSIGNMENT_OUT_OF_RANGE, BAD_DECLARATION, UNKNOWN_VARIABLE};
use crate::sql::syntax::{Name, TypeName};
use crate::sql::types::codes::SQL_OUT_OF_RANGE;
use crate::sql::types::{Class, Formats, PARAMETER_LENGTH, SqlType, convert, length_of};
use crate::value::{CodePage, Value};

/// For all that is ever put in one pseudo-table.
const PSEUDO_TABLE_LIMIT_BYTES: usize = if cfg!(target_pointer_width = "64") { 256 << 20 } else { 64 << 20 };

#[derive(Default)]
pub struct Frame {
    pub plans: Plans,
    pub(super) variables: Vec<Variable>,
    pub(super) cursors: Vec<Cursor>,
    pub tables: Vec<PseudoTable>,
    /// The last exception, which `__errcode` and the like describe, and its error.
    pub(super) caught: Option<Box<(Exception, Error)>>,
    /// Of a function.
    pub(super) result: Option<Variable>,
    pub wants_output: bool,
    /// Its caller has further statements.
    pub(super) is_followed: bool,
    pub(super) output: Option<Output>,
    pub rows_affected: Option<u32>,
    pub last_auto_inc: Option<u32>,
}

#[derive(Clone)]
pub struct Variable {
    pub name: String,
    pub declared: SqlType,
    /// A STRING is as long as its value.
    is_string: bool,
    pub value: Value,
}

/// `__new`, `__old`, `__error`, `__input` or `__output`.
pub struct PseudoTable {
    pub name: &'static str,
    pub content: Arc<ResultSet>,
    stored_bytes: usize,
}

/// A trigger that is running.
pub struct Firing {
    pub name: String,
    pub table: String,
    pub event: Event,
    pub timing: Timing,
    pub number: u32,
    pub row_id: Option<String>,
}

impl Variable {
    pub fn new(name: &str, data_type: &TypeName, code_page: CodePage) -> Result<Self> {
        let field = field_of(name, data_type, code_page)?;
        if field.kind.is_automatic() {
            return Err(data_type.name.at.error(BAD_DECLARATION, format!("{name} cannot be {}", data_type.name)));
        }
        let mut declared = SqlType::of_field(&field, code_page);
        if !declared.collation.ignores_case {
            // It is compared as the column beside it is.
            declared.collation = declared.for_parameter().collation;
        }
        Ok(Self { name: name.to_owned(), declared, is_string: is_string(data_type), value: Value::Null })
    }

    /// A STRING's grows in steps, since a query is planned again for each type.
    pub fn sql_type(&self) -> SqlType {
        match &self.value {
            _ if !self.is_string => self.declared,
            Value::Text(text) => self.declared.with_length(length_of(text).next_power_of_two().max(PARAMETER_LENGTH)),
            _ => self.declared.with_length(PARAMETER_LENGTH),
        }
    }

    /// Text that is too long is cut.
    pub fn assign(&mut self, mut value: Value, from: &SqlType, formats: &Formats) -> Result<()> {
        let mut from = *from;
        if !from.can_be_assigned_to(&self.declared) {
            fail!(ASSIGNMENT_FAILED, "{} is {}, and cannot take {from} without a CAST", self.name, self.declared);
        }
        if self.declared.class() == Class::Text {
            from.pad(&mut value);
            from.is_padded = false;
            if let Value::Text(text) = &mut value {
                let mut room = self.declared.longest();
                let beyond = text
                    .char_indices()
                    .find(|(_, it)| room.checked_sub(it.len_utf16()).map(|left| room = left).is_none());
                text.truncate(beyond.filter(|_| !self.declared.kind.is_memo()).map_or(text.len(), |(at, _)| at));
            }
        }
        self.value = convert(value, &from, &self.declared, formats).map_err(|error| {
            let code = if error.code == SQL_OUT_OF_RANGE { ASSIGNMENT_OUT_OF_RANGE } else { ASSIGNMENT_FAILED };
            Error { code, ..error.within(&self.name) }
        })?;
        Ok(())
    }
}

impl PseudoTable {
    /// Comes before a row is stored.
    pub fn make_room(&mut self, row: &[Value]) -> Result<()> {
        let beside = |value: &Value| match value {
            Value::Text(text) => text.len(),
            Value::Bytes(bytes) => bytes.len(),
            _ => 0,
        };
        self.stored_bytes += size_of::<Vec<Value>>() + size_of_val(row) + row.iter().map(beside).sum::<usize>();
        if self.stored_bytes > PSEUDO_TABLE_LIMIT_BYTES {
            let limit = PSEUDO_TABLE_LIMIT_BYTES >> 20;
            fail!(AE_MEMTABLE_SIZE_EXCEEDED, "{} holds at most {limit} MB; use CURSOR VARYING OUTPUT", self.name);
        }
        Ok(())
    }

    pub fn rows(&mut self) -> &mut Vec<Vec<Value>> {
        &mut Arc::make_mut(&mut self.content).rows
    }
}

impl Frame {
    pub fn of(program: &Program) -> Self {
        Self { plans: program.plans.clone(), ..Self::default() }
    }

    pub fn add_table(&mut self, name: &'static str, layout: &Arc<Layout>, rows: Vec<Vec<Value>>) {
        let content = Arc::new(ResultSet { layout: layout.clone(), rows });
        self.tables.push(PseudoTable { name, content, stored_bytes: 0 });
    }

    pub fn table_position(&self, name: &Name) -> Option<usize> {
        self.tables.iter().position(|table| name.is(table.name))
    }

    pub fn take_table(&mut self, name: &str) -> Option<ResultSet> {
        let position = self.tables.iter().position(|table| table.name == name)?;
        Some(Arc::unwrap_or_clone(self.tables.swap_remove(position).content))
    }

    pub(super) fn require_new(&self, name: &Name) -> Result<()> {
        let mut names = self.variables.iter().map(|it| &it.name).chain(self.cursors.iter().map(|it| &it.name));
        match names.any(|own| name.is(own)) {
            true => Err(name.at.error(BAD_DECLARATION, format!("{name} is declared twice"))),
            false => Ok(()),
        }
    }

    pub(super) fn variable(&mut self, name: &Name) -> Result<&mut Variable> {
        let found = self.variables.iter_mut().find(|variable| name.is(&variable.name));
        found.ok_or_else(|| name.at.error(UNKNOWN_VARIABLE, format!("there is no variable {name}")))
    }
}
