//! What a plan takes from outside, and whether that is still as it was planned for.

use std::sync::Arc;

use super::bound::{Bound, Slot};
use super::run::Machine;
use super::{Environment, Source, StaticResult, View, row_id};
use crate::dictionary::TableAccess;
use crate::error::Result;
use crate::format::Layout;
use crate::sql::ResultSet;
use crate::sql::syntax::QualifiedName;
use crate::sql::types::SqlType;
use crate::storage::{CursorId, OrderInfo};
use crate::value::Value;

#[derive(Clone, PartialEq)]
pub enum InputName {
    Parameter(usize),
    Variable(QualifiedName),
    SystemVariable(QualifiedName),
}

impl InputName {
    pub fn read(&self, environment: &mut dyn Environment) -> Result<Option<(Value, SqlType)>> {
        match self {
            // The type is a wide one, so that one plan serves values of many sizes.
            Self::Parameter(index) => environment.parameter(*index).map(|value| {
                let of = SqlType::of_literal(&value, environment.settings().ansi).for_parameter();
                Some((value, of))
            }),
            Self::Variable(name) => environment.variable(name).map_err(|error| name.at().mark(error)),
            Self::SystemVariable(name) => {
                environment.system_variable(name).map(Some).map_err(|error| name.at().mark(error))
            }
        }
    }
}

pub enum Input {
    Value {
        name: InputName,
        of: SqlType,
        slot: Slot,
    },
    /// `view` is the innermost one that calls it.
    Function {
        name: QualifiedName,
        of: SqlType,
        view: Option<String>,
    },
}

impl Input {
    /// False if its type has changed.
    pub fn load(&self, machine: &mut Machine) -> Result<bool> {
        match self {
            Self::Function { name, of, view } => {
                machine.within(view.as_deref(), |machine| Ok(machine.environment()?.function_type(name)? == Some(*of)))
            }
            Self::Value { name, of, slot } => {
                let found = name.read(machine.environment()?)?.filter(|(_, now)| now == of);
                Ok(found.map(|(value, _)| machine.state.slots[*slot] = value).is_some())
            }
        }
    }
}

#[derive(Clone)]
pub enum Shape {
    Table { layout: Arc<Layout>, orders: Vec<OrderInfo>, access: Option<Arc<TableAccess>> },
    View(Arc<View>),
    Rows(Arc<Layout>),
    System(Arc<Layout>),
}

pub struct SourceUse {
    pub name: QualifiedName,
    /// Of a procedure.
    pub arguments: Option<Vec<Bound>>,
    pub shape: Shape,
    /// Those within which it is named, the outermost first.
    pub views: Vec<String>,
}

/// A source during one execution.
#[derive(Clone)]
pub enum OpenSource {
    Table {
        cursor: CursorId,
        layout: Arc<Layout>,
    },
    Rows(Arc<ResultSet>),
    System(Arc<StaticResult>),
    /// A view, whose tables are sources of their own, or a table that a live cursor has taken over.
    Nothing,
}

impl Machine<'_> {
    /// Does `work` with the rights that hold inside a view, or else with the statement's own.
    pub fn within<T>(&mut self, view: Option<&str>, work: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let Some(view) = view else { return work(self) };
        let outer = self.environment()?.enter_view(view)?;
        let outcome = work(self);
        self.environment()?.leave_view(outer);
        outcome
    }

    /// Adds it to the sources of this execution, which closes it.
    fn add_source(&mut self, name: &QualifiedName, arguments: Option<&[Bound]>) -> Result<Source> {
        let source = match arguments {
            Some(arguments) => self.call_procedure(name, arguments).map(Source::Rows),
            None => self.environment()?.open_source(name),
        };
        let source = source.map_err(|error| name.at().mark(error))?;
        let open = match &source {
            Source::View(_) => OpenSource::Nothing,
            Source::Rows(rows) => OpenSource::Rows(rows.clone()),
            Source::System(rows) => OpenSource::System(rows.clone()),
            &Source::Table(cursor) => {
                let layout = self.layout_of(cursor);
                let layout = layout.inspect_err(|_| drop(self.environment().and_then(|it| it.close_table(cursor))))?;
                OpenSource::Table { cursor, layout }
            }
        };
        self.state.sources.push(open);
        Ok(source)
    }

    fn layout_of(&mut self, cursor: CursorId) -> Result<Arc<Layout>> {
        self.environment()?.storage(cursor).and_then(|(database, id)| database.layout(id).cloned())
    }

    /// For planning.
    pub fn open_source(&mut self, name: &QualifiedName, arguments: Option<&[Bound]>) -> Result<Shape> {
        Ok(match self.add_source(name, arguments)? {
            Source::View(view) => Shape::View(view),
            Source::Rows(rows) => Shape::Rows(rows.layout.clone()),
            Source::System(rows) => Shape::System(rows.layout().clone()),
            Source::Table(cursor) => {
                let (layout, environment) = (self.layout_of(cursor)?, self.environment()?);
                let orders = environment.storage(cursor).and_then(|(database, id)| database.orders(id))?;
                Shape::Table { layout, orders, access: environment.access(cursor)? }
            }
        })
    }

    /// For a plan that exists. False if the source is not as it was planned for.
    pub fn reopen_source(&mut self, planned: &SourceUse) -> Result<bool> {
        Ok(match (self.add_source(&planned.name, planned.arguments.as_deref())?, &planned.shape) {
            (Source::View(view), Shape::View(known)) => view == *known,
            (Source::Rows(rows), Shape::Rows(layout)) => rows.layout == *layout,
            (Source::System(rows), Shape::System(layout)) => rows.layout() == layout,
            (Source::Table(cursor), Shape::Table { layout, orders, access }) => {
                let (database, id) = self.environment()?.storage(cursor)?;
                database.layout(id)? == layout
                    && database.has_orders(id, orders)?
                    && self.environment()?.access(cursor)? == *access
            }
            _ => false,
        })
    }

    fn call_procedure(&mut self, name: &QualifiedName, arguments: &[Bound]) -> Result<Arc<ResultSet>> {
        let earlier = &mut self.state.unused_calls;
        let rows = match earlier.iter().position(|(other, _)| other == name) {
            Some(position) => earlier.remove(position).1,
            None => {
                let arguments = self.values(arguments)?;
                self.environment()?.call_procedure(name, &arguments)?
            }
        };
        self.state.calls.push((name.clone(), rows.clone()));
        Ok(rows)
    }

    /// About how many rows it has.
    pub fn size_of(&mut self, source: usize) -> Result<u64> {
        Ok(match self.state.sources[source].clone() {
            OpenSource::Table { cursor, .. } => {
                let (database, id) = self.environment()?.storage(cursor)?;
                database.last_number(id)?.into()
            }
            OpenSource::Rows(rows) => rows.rows.len() as u64,
            OpenSource::System(rows) => rows.count().into(),
            OpenSource::Nothing => 0,
        })
    }

    pub fn row_id(&mut self, cursor: CursorId, number: u32) -> Result<String> {
        if self.state.row_id_start.as_ref().is_none_or(|(known, _)| *known != cursor) {
            let (database, id) = self.environment()?.storage(cursor)?;
            self.state.row_id_start = Some((cursor, row_id::table_part(database.path(id)?)));
        }
        Ok(row_id::row_id_in(self.state.row_id_start.as_ref().map_or("", |(_, start)| start), number))
    }

    /// Closes all, and reports the first failure.
    pub fn close_sources(&mut self) -> Result<()> {
        let mut outcome = Ok(());
        for source in std::mem::take(&mut self.state.sources) {
            if let OpenSource::Table { cursor, .. } = source {
                outcome = outcome.and(self.environment()?.close_table(cursor));
            }
        }
        outcome
    }
}
