//! The FROM clause. A view or derived table that only picks rows and columns is merged into the query around it, so
//! that its tables' indexes serve that query too.

use std::sync::Arc;

use super::Binder;
use super::names::{Scope, ScopeColumn, ScopeTable};
use super::select::{is_plain, unique_names};
use crate::dictionary::{Rights, TableAccess};
use crate::error::Result;
use crate::format::Layout;
use crate::sql::query::Column;
use crate::sql::query::View;
use crate::sql::query::bound::{Bound, Slot};
use crate::sql::query::codes::{DUPLICATE_ALIAS, STACK_EXCEEDED, UNUSABLE_VIEW};
use crate::sql::query::plan::{Node, Origin, Output};
use crate::sql::query::planner::{Computing, Item, ItemInput, Region, Relation, RelationColumn, TableFacts, tags_of};
use crate::sql::query::row_id::ROW_ID_LENGTH;
use crate::sql::query::run::Machine;
use crate::sql::query::sources::{Shape, SourceUse};
use crate::sql::syntax::{
    Join, JoinKind, JoinedTables, Name, ProcedureCall, QualifiedName, Query, QueryTerm, Select, TableReference,
    TableSource,
};
use crate::sql::types::{Authority, Collation, SqlType};
use crate::storage::OrderInfo;

/// The tables and views of one statement.
const SOURCE_LIMIT: usize = 1024;

/// A table's rows, and its names as yet without its alias.
type Table = (Region, ScopeTable);

/// A table also goes by the stem of its file, and a temporary one by its name without the `#`.
pub(super) fn names_of(table: &Name) -> Vec<String> {
    let file = table.text.rsplit(['/', '\\']).next().unwrap_or_default();
    let stem = file.rsplit_once('.').map_or(file, |(stem, _)| stem);
    vec![table.text.clone(), stem.trim_start_matches('#').to_owned()]
}

impl Binder<'_, '_> {
    fn scope(&mut self) -> &mut Scope {
        if self.scopes.is_empty() {
            self.scopes.push(Scope::default());
        }
        let depth = self.scopes.len() - 1;
        &mut self.scopes[depth]
    }

    /// Adds the tables to the innermost scope.
    pub(super) fn from(&mut self, list: &[JoinedTables]) -> Result<Region> {
        let mut region = Region::default();
        for tables in list {
            let is_flat = tables.joins.iter().all(|join| matches!(join.kind, JoinKind::Inner | JoinKind::Left));
            region.add(self.joined(tables, is_flat)?);
        }
        Ok(region)
    }

    fn joined(&mut self, tables: &JoinedTables, sees_earlier: bool) -> Result<Region> {
        let Scope { tables: earlier, first_visible, .. } = self.scope();
        let (start, outer_start) = (earlier.len(), *first_visible);
        *first_visible = if sees_earlier { outer_start } else { start };
        let mut region = self.table(&tables.first)?;
        for join in &tables.joins {
            region = self.join(region, start, join)?;
        }
        self.scope().first_visible = outer_start;
        Ok(region)
    }

    /// The tables of `left` start at this position of the scope.
    pub(super) fn join(&mut self, mut left: Region, start: usize, join: &Join) -> Result<Region> {
        let middle = self.scope().tables.len();
        let mut right = self.table(&join.table)?;
        let (on, end) = (self.terms(join.on.as_ref())?, self.scope().tables.len());
        let (region, optional) = match join.kind {
            JoinKind::Inner => {
                right.terms.extend(on);
                left.add(right);
                (left, 0..0)
            }
            JoinKind::Left => {
                left.items.push(Item { on: Some(on), ..right.into_item() });
                (left, middle..end)
            }
            JoinKind::Right => {
                right.items.push(Item { on: Some(on), ..left.into_item() });
                (right, start..middle)
            }
            JoinKind::Full => {
                let relations = [left.relations(), right.relations()].concat();
                let input = ItemInput::FullJoin(Box::new((left.into_item(), right.into_item(), on)));
                (Region::of(Item { input, relations, on: None }), start..end)
            }
        };
        let columns = self.scope().tables[optional].iter_mut().flat_map(|table| &mut table.columns);
        columns.for_each(|column| column.is_optional = true);
        Ok(region)
    }

    pub(super) fn table(&mut self, reference: &TableReference) -> Result<Region> {
        self.machine.check_stack()?;
        if let TableSource::Joined(tables) = &reference.source {
            return self.joined(tables, false);
        }
        // What is inside it sees the queries around this one, but not the tables beside it.
        let own = self.scopes.pop();
        let (region, mut table) = match &reference.source {
            TableSource::Query(query) => {
                self.needs_static = true;
                self.derived(query)?
            }
            TableSource::Procedure(call) => self.procedure(call, reference)?,
            TableSource::Named(name) => self.named(name, None, reference)?,
            TableSource::Joined(_) => (Region::default(), ScopeTable { names: vec![], columns: vec![], base: None }),
        };
        self.scopes.extend(own);
        table.names = match (&reference.alias, &reference.source) {
            (Some(alias), _) => vec![alias.text.clone()],
            (None, TableSource::Named(name) | TableSource::Procedure(ProcedureCall { name, .. })) => {
                names_of(&name.name)
            }
            _ => Vec::new(),
        };
        let tables = &mut self.scope().tables;
        if let Some(name) = table.names.first().map(Name::new)
            && tables.iter().any(|other| other.names.first().is_some_and(|other| name.is(other)))
        {
            return Err(reference
                .at
                .error(DUPLICATE_ALIAS, format!("two tables are called {name}; give one an alias")));
        }
        tables.push(table);
        Ok(region)
    }

    /// Its arguments can read no table, since it is called before any row is.
    fn procedure(&mut self, call: &ProcedureCall, reference: &TableReference) -> Result<Table> {
        let scopes = std::mem::take(&mut self.scopes);
        let arguments = call.arguments.iter().map(|argument| self.expression(argument).map(|typed| typed.bound));
        let arguments = arguments.collect::<Result<_>>()?;
        self.scopes = scopes;
        self.named(&call.name, Some(arguments), reference)
    }

    fn named(&mut self, name: &QualifiedName, arguments: Option<Vec<Bound>>, whole: &TableReference) -> Result<Table> {
        if arguments.is_none() && name.name.is("iota") && name.qualifier.as_ref().is_some_and(|it| it.is("system")) {
            let columns = vec![Column { name: "iota".into(), sql_type: SqlType::LOGICAL }];
            let output = Output::new(Node::Joins(Vec::new()), columns, vec![self.add_slot()]);
            return Ok(self.of_output(output, false));
        }
        if self.sources.len() == SOURCE_LIMIT {
            let text = format!("with its views, the statement reads over {SOURCE_LIMIT} tables");
            return Err(name.at().error(STACK_EXCEEDED, text));
        }
        let (source, views) = (self.sources.len(), self.views.clone());
        let open = |machine: &mut Machine| machine.open_source(name, arguments.as_deref());
        let shape = self.machine.within(views.last().map(String::as_str), open)?;
        let is_target = views.is_empty() && self.target.take_if(|target| target == name).is_some();
        self.sources.push(SourceUse { name: name.clone(), arguments, shape: shape.clone(), views });
        let label = whole.alias.as_ref().map_or_else(|| name.to_string(), |alias| format!("{name} {alias}"));
        match shape {
            Shape::View(view) => self.view(name, &view).map_err(|error| match error.code {
                STACK_EXCEEDED => error,
                _ => name.at().mark(error.within(format_args!("view {name}"))),
            }),
            Shape::Table { layout, orders, access } => {
                let mut checked = access.iter().filter(|_| !is_target);
                checked.try_for_each(|access| access.require(Rights::SELECT)).map_err(|error| name.at().mark(error))?;
                self.of_layout(source, label, layout, Some(&orders), access)
            }
            Shape::Rows(layout) => self.of_layout(source, label, layout, None, None),
            Shape::System(layout) => {
                let table = self.of_layout(source, label, layout, None, None)?;
                let columns = self.relations.last_mut().into_iter().flat_map(|it| &mut it.columns);
                for RelationColumn { of, .. } in columns.filter(|column| column.of.is_padded) {
                    of.collation = Collation { ignores_case: true, authority: Authority::System, ..of.collation };
                }
                Ok(table)
            }
        }
    }

    /// Only a stored table has orders.
    fn of_layout(
        &mut self,
        source: usize,
        name: String,
        layout: Arc<Layout>,
        orders: Option<&[OrderInfo]>,
        access: Option<Arc<TableAccess>>,
    ) -> Result<Table> {
        let types = layout.fields.iter().map(|field| SqlType::of_field(field, layout.code_page));
        let is_hidden = |field| access.as_ref().is_some_and(|access| access.is_hidden(field));
        let origin_of = |field| if is_hidden(field) { Origin::Hidden(field) } else { Origin::Field(field) };
        let fields = types.clone().enumerate().map(|(field, of)| (origin_of(field), of));
        // No name leads to these. A condition gets them in place of the hidden ones.
        let is_searched = |field| is_hidden(field) && access.as_ref().is_some_and(|it| it.is_searchable(field));
        let searched = types.enumerate().filter(|(field, _)| is_searched(*field));
        let fields = fields.chain(searched.map(|(field, of)| (Origin::Field(field), of)));
        let others = [(Origin::Number, SqlType::INTEGER), (Origin::IsDeleted, SqlType::LOGICAL)];
        let row_id = orders.map(|_| (Origin::RowId, SqlType::character(ROW_ID_LENGTH)));
        let columns = fields.chain(others).chain(row_id).map(|(origin, of)| RelationColumn { origin, of, slot: None });
        let columns = columns.collect();
        let (tags, size) = (tags_of(&layout, orders.unwrap_or_default()), self.machine.size_of(source)?);
        let table =
            TableFacts { access, source, name, layout: layout.clone(), is_stored: orders.is_some(), tags, size };
        let relation = self.add_relation(Relation { columns, table: Some(table) });
        let columns = scope_columns(relation, layout.fields.iter().map(|field| field.name.clone()));
        let item = Item { input: ItemInput::Table(relation), relations: vec![relation], on: None };
        Ok((Region::of(item), ScopeTable { names: Vec::new(), columns, base: Some(relation) }))
    }

    fn of_output(&mut self, Output { node, columns, slots, .. }: Output, is_correlated: bool) -> Table {
        let column_of = |(index, (column, slot)): (usize, (&Column, Slot))| RelationColumn {
            origin: Origin::Field(index),
            of: column.sql_type,
            slot: Some(slot),
        };
        let own = columns.iter().zip(slots).enumerate().map(column_of).collect();
        let relation = self.add_relation(Relation { columns: own, table: None });
        let item = Item { input: ItemInput::Derived { node, is_correlated }, relations: vec![relation], on: None };
        let columns = scope_columns(relation, columns.into_iter().map(|column| column.name));
        (Region::of(item), ScopeTable { names: Vec::new(), columns, base: None })
    }

    fn view(&mut self, name: &QualifiedName, view: &View) -> Result<Table> {
        let scopes = std::mem::take(&mut self.scopes);
        self.views.push(name.to_string());
        let (region, mut table) = self.derived(&view.query)?;
        self.views.pop();
        self.scopes = scopes;
        let (named, given) = (view.columns.len(), table.columns.len());
        if named != 0 && named != given {
            crate::fail!(UNUSABLE_VIEW, "it names {named} columns, and its query gives {given}");
        }
        table.columns.iter_mut().zip(&view.columns).for_each(|(column, name)| column.name.clone_from(&name.text));
        Ok((region, table))
    }

    fn derived(&mut self, query: &Query) -> Result<Table> {
        let needs_static = self.needs_static || query.is_static;
        match &query.first {
            QueryTerm::Select(select) if query.unions.is_empty() && query.order_by.is_empty() && is_plain(select) => {
                let (picked, is_correlated) = self.inner(|binder| {
                    binder.needs_static = needs_static;
                    binder.pick(select)
                })?;
                Ok(picked.into_table(is_correlated))
            }
            _ => {
                let (output, is_correlated) = self.inner(|binder| binder.query(query))?;
                Ok(self.of_output(output, is_correlated))
            }
        }
    }

    /// Binds a query that neither groups nor limits its rows, and leaves its planning to the query around it.
    fn pick(&mut self, select: &Select) -> Result<Picked> {
        let (region, wanted) = self.open_select(select)?;
        let (relation, mut columns, mut computed) = (self.add_relation(Relation::default()), Vec::new(), Vec::new());
        for (item, name) in wanted.iter().zip(unique_names(self.result_names(&wanted)?)) {
            if let Some((_, column)) = self.as_column(item)?.filter(|(depth, _)| depth + 1 == self.scopes.len()) {
                columns.push(ScopeColumn { name, ..column });
                continue;
            }
            let (typed, slot, index) = (self.wanted(item)?, self.add_slot(), computed.len());
            let column = RelationColumn { origin: Origin::Field(index), of: typed.of, slot: Some(slot) };
            self.relations[relation].columns.push(column);
            columns.push(ScopeColumn { name, relation, index, is_optional: false });
            computed.push((slot, typed.bound));
        }
        let row_number = self.scopes.pop().and_then(|scope| scope.row_number);
        Ok(Picked { columns, computing: Computing { region, relation, computed, row_number, is_correlated: false } })
    }
}

struct Picked {
    columns: Vec<ScopeColumn>,
    computing: Computing,
}

impl Picked {
    fn into_table(self, is_correlated: bool) -> Table {
        let Self { columns, computing } = self;
        let table = ScopeTable { names: Vec::new(), columns, base: None };
        if computing.computed.is_empty() && computing.takes_conditions() {
            return (computing.region, table);
        }
        let relations = [computing.region.relations(), vec![computing.relation]].concat();
        let input = ItemInput::Computing(Box::new(Computing { is_correlated, ..computing }));
        (Region::of(Item { input, relations, on: None }), table)
    }
}

fn scope_columns(relation: usize, names: impl Iterator<Item = String>) -> Vec<ScopeColumn> {
    names.enumerate().map(|(index, name)| ScopeColumn { name, relation, index, is_optional: false }).collect()
}
