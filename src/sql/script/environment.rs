//! What a query sees of the script in which it runs.

use std::path::Path;
use std::sync::Arc;

use super::routines::Use;
use super::{Actor, Execution, Output, source_name};
use crate::dictionary::{Rights, Securable, TableAccess, kind};
use crate::error::Result;
use crate::os::Os;
use crate::sql::codes::{BAD_CURSOR_COLUMN, CURSOR_WITHOUT_ROW, NO_FIXED_OUTPUT};
use crate::sql::query::{Environment, Source};
use crate::sql::syntax::{Name, QualifiedName};
use crate::sql::types::SqlType;
use crate::sql::{ResultSet, functions};
use crate::storage::{CursorId, Database, Settings};
use crate::value::Value;

impl Execution<'_> {
    fn error_variable(&self, name: &Name) -> Option<(Value, SqlType)> {
        let exception = self.frame.caught.as_ref().map(|caught| &caught.0);
        if name.is("__errcode") {
            return Some((exception.map_or(Value::Null, |it| Value::Integer(it.code)), SqlType::INTEGER));
        }
        let text = match name.is("__errtext") {
            true => exception.map(|exception| &exception.text),
            false if name.is("__errclass") => exception.map(|exception| &exception.class),
            false => return None,
        };
        Some(super::facts::text(text.map(String::as_str)))
    }

    /// `__old` and `__new` are also cursors, which are on their row.
    fn cursor_column(&self, cursor: &Name, column: &Name) -> Result<Option<(Value, SqlType)>> {
        if let Some(declared) = self.frame.cursors.iter().find(|own| cursor.is(&own.name)) {
            return declared.column(column).map(Some);
        }
        let position = self.frame.table_position(cursor).filter(|_| cursor.is("__old") || cursor.is("__new"));
        let Some(ResultSet { layout, rows }) = position.map(|it| &*self.frame.tables[it].content) else {
            return Ok(None);
        };
        let unknown = || column.at.error(BAD_CURSOR_COLUMN, format!("{cursor} has no column {column}"));
        let field = layout.find(&column.text).ok_or_else(unknown)?;
        let row = rows.first().ok_or_else(|| column.at.error(CURSOR_WITHOUT_ROW, format!("{cursor} has no row")))?;
        Ok(Some((row[field].clone(), SqlType::of_field(&layout.fields[field], layout.code_page))))
    }
}

impl Environment for Execution<'_> {
    fn open_source(&mut self, name: &QualifiedName) -> Result<Source> {
        if let Some(rows) = crate::sql::system::open(self, name)? {
            return Ok(Source::System(Arc::new(rows)));
        }
        let text = source_name(name)?;
        if let Some(position) = self.frame.table_position(&name.name).filter(|_| name.qualifier.is_none()) {
            return Ok(Source::Rows(self.frame.tables[position].content.clone()));
        }
        match self.view(&text)? {
            Some(view) => {
                self.require_use(Securable::Object(kind::VIEW, &text), Rights::SELECT).map(|()| Source::View(view))
            }
            None => self.open_cursor(&text, self.options.read_only).map(Source::Table),
        }
    }

    fn access(&mut self, cursor: CursorId) -> Result<Option<Arc<TableAccess>>> {
        if self.host.restriction()?.is_none() && self.host.linked(cursor).is_none() {
            return Ok(None);
        }
        let table = self.opened(cursor)?.clone();
        self.access_to(&table)
    }

    fn enter_view(&mut self, name: &str) -> Result<Actor> {
        self.act_as_definer(kind::VIEW, name)
    }

    fn leave_view(&mut self, outer: Actor) {
        self.host.state_mut().actor = outer;
    }

    fn close_table(&mut self, cursor: CursorId) -> Result<()> {
        self.close(cursor);
        Ok(())
    }

    #[inline]
    fn storage(&mut self, cursor: CursorId) -> Result<(&mut Database, CursorId)> {
        self.host.locate(cursor).map(|at| (at.database, at.id))
    }

    fn call_procedure(&mut self, name: &QualifiedName, arguments: &[Value]) -> Result<Arc<ResultSet>> {
        let arguments = arguments.iter().map(|value| (value.clone(), SqlType::of_value(value))).collect();
        match self.call(name, arguments, Use::Rows)? {
            Some(Output::Rows(result)) => Ok(Arc::new(result)),
            _ => Err(name.at().error(NO_FIXED_OUTPUT, format!("{name} has no output parameters"))),
        }
    }

    /// Only SHOW PLAN and a verification run without values.
    fn parameter(&mut self, index: usize) -> Result<Value> {
        Ok(self.parameters.get(index).cloned().unwrap_or(Value::Null))
    }

    fn variable(&mut self, name: &QualifiedName) -> Result<Option<(Value, SqlType)>> {
        if let Some(cursor) = &name.qualifier {
            return self.cursor_column(cursor, &name.name);
        }
        let declared = self.frame.variables.iter().find(|variable| name.name.is(&variable.name));
        Ok(declared.map(|it| (it.value.clone(), it.sql_type())).or_else(|| self.error_variable(&name.name)))
    }

    fn system_variable(&mut self, name: &QualifiedName) -> Result<(Value, SqlType)> {
        self.read_system_variable(name)
    }

    fn function_type(&mut self, name: &QualifiedName) -> Result<Option<SqlType>> {
        let name = name.to_string();
        let Some(function) = self.function(&name)? else { return Ok(None) };
        self.require_callable(&name)?;
        Ok(Some(function.result(self.code_page())?.declared))
    }

    fn call_function(&mut self, name: &QualifiedName, arguments: Vec<Value>) -> Result<Value> {
        self.run_function(name, arguments)
    }

    fn check_cancel(&mut self) -> Result<()> {
        self.require_time()
    }

    fn functions(&self) -> &dyn functions::Environment {
        self
    }

    fn os(&self) -> &Arc<dyn Os> {
        self.host.os()
    }

    fn settings(&self) -> &Settings {
        self.host.settings()
    }

    fn folder(&self) -> &Path {
        self.host.folder()
    }
}
