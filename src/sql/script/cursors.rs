//! A script's cursors. Each has all its rows once it is open, so the script may change their tables.

use std::sync::Arc;

use super::routines::Use;
use super::{Execution, Output};
use crate::error::Result;
use crate::sql::codes::{
    BAD_CURSOR_COLUMN, CURSOR_CLOSED, CURSOR_OPEN, CURSOR_WITHOUT_ROW, NO_FIXED_OUTPUT, SCRIPT_FAILED, UNKNOWN_VARIABLE,
};
use crate::sql::query::{self, CachedPlan};
use crate::sql::syntax::{CursorSource, Name};
use crate::sql::types::SqlType;
use crate::value::Value;

pub struct Cursor {
    pub name: String,
    source: Option<(Arc<CursorSource>, Arc<CachedPlan>)>,
    open: Option<Box<OpenCursor>>,
}

struct OpenCursor {
    columns: Vec<(String, SqlType)>,
    rest: Rest,
    row: Option<Vec<Value>>,
}

enum Rest {
    Query(Box<query::Rows>),
    Procedure(std::vec::IntoIter<Vec<Value>>),
}

impl Cursor {
    pub fn column(&self, name: &Name) -> Result<(Value, SqlType)> {
        let own = &self.name;
        let open =
            self.open.as_ref().ok_or_else(|| name.at.error(CURSOR_CLOSED, format!("cursor {own} is not open")))?;
        let Some(position) = open.columns.iter().position(|(column, _)| name.is(column)) else {
            return Err(name.at.error(BAD_CURSOR_COLUMN, format!("cursor {own} has no column {name}")));
        };
        let Some(row) = &open.row else {
            return Err(name.at.error(CURSOR_WITHOUT_ROW, format!("cursor {own} is not on a row; FETCH one")));
        };
        Ok((row[position].clone(), open.columns[position].1))
    }
}

impl Execution<'_> {
    fn cursor(&mut self, name: &Name) -> Result<&mut Cursor> {
        let found = self.frame.cursors.iter_mut().find(|cursor| name.is(&cursor.name));
        found.ok_or_else(|| name.at.error(UNKNOWN_VARIABLE, format!("no cursor {name} is declared")))
    }

    fn keep_source(&mut self, source: &CursorSource) -> (Arc<CursorSource>, Arc<CachedPlan>) {
        (Arc::new(source.clone()), self.frame.plans.of(source))
    }

    pub(super) fn declare_cursor(&mut self, name: &Name, source: Option<&CursorSource>) -> Result<()> {
        self.frame.require_new(name)?;
        let source = source.map(|source| self.keep_source(source));
        self.frame.cursors.push(Cursor { name: name.text.clone(), source, open: None });
        Ok(())
    }

    pub(super) fn open_script_cursor(&mut self, name: &Name, source: Option<&CursorSource>) -> Result<()> {
        let given = source.map(|source| self.keep_source(source));
        let cursor = self.cursor(name)?;
        if cursor.open.is_some() {
            return Err(name.at.error(CURSOR_OPEN, format!("cursor {name} is open already")));
        }
        cursor.source = given.or(cursor.source.take());
        let Some((source, plan)) = cursor.source.clone() else {
            return Err(name.at.error(SCRIPT_FAILED, format!("cursor {name} has no query; give it one with AS")));
        };
        let (columns, rest) = match &*source {
            CursorSource::Query(query) => {
                let rows = query::collect(self, &plan, query)?;
                (
                    rows.columns().iter().map(|column| (column.name.clone(), column.sql_type)).collect(),
                    Rest::Query(Box::new(rows)),
                )
            }
            CursorSource::Procedure(call) => {
                let arguments = query::evaluate(self, &plan, &call.arguments.iter().collect::<Vec<_>>())?;
                let Some(Output::Rows(result)) = self.call(&call.name, arguments, Use::Rows)? else {
                    return Err(name.at.error(NO_FIXED_OUTPUT, format!("{} has no output parameters", call.name)));
                };
                let (fields, code_page) = (result.layout.fields.iter(), result.layout.code_page);
                let columns = fields.map(|field| (field.name.clone(), SqlType::of_field(field, code_page)));
                (columns.collect(), Rest::Procedure(result.rows.into_iter()))
            }
        };
        self.cursor(name)?.open = Some(Box::new(OpenCursor { columns, rest, row: None }));
        Ok(())
    }

    fn require_open(&mut self, name: &Name) -> Result<&mut OpenCursor> {
        let open = self.cursor(name)?.open.as_deref_mut();
        open.ok_or_else(|| name.at.error(CURSOR_CLOSED, format!("cursor {name} is not open")))
    }

    /// False after the last row.
    pub(super) fn fetch(&mut self, name: &Name) -> Result<bool> {
        let open = self.require_open(name)?;
        open.row = match &mut open.rest {
            Rest::Query(rows) => rows.next_row()?,
            Rest::Procedure(rows) => rows.next(),
        };
        Ok(open.row.is_some())
    }

    pub(super) fn close_script_cursor(&mut self, name: &Name) -> Result<()> {
        self.require_open(name)?;
        self.cursor(name).map(|cursor| cursor.open = None)
    }
}
