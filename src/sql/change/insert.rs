//! INSERT and SELECT INTO.

use super::destination::{Destination, Given};
use crate::codes::AE_INVALID_FIELDDEF;
use crate::dictionary::Rights;
use crate::error::Result;
use crate::fail;
use crate::format::{TableFormat, dbf};
use crate::sql::codes::WRONG_VALUE_COUNT;
use crate::sql::query::{self, CachedPlan, PlanStep, Request, Rows};
use crate::sql::script::{Execution, table_name};
use crate::sql::syntax::{Expression, ExpressionKind, Insert, NewRows, QualifiedName, Query, QueryTerm, RowSource};
use crate::sql::types::SqlType;
use crate::sql::{NewTable, Removal};
use crate::value::Value;

fn require_count(fields: &[usize], count: usize) -> Result<()> {
    if count != fields.len() {
        fail!(WRONG_VALUE_COUNT, "the number of values is {count}, and that of columns {}", fields.len());
    }
    Ok(())
}

/// Puts `values` in the places of the list that are not DEFAULT.
pub fn placed<'e>(
    list: impl IntoIterator<Item = &'e Option<Expression>>,
    values: &mut impl Iterator<Item = (Value, SqlType)>,
) -> Vec<Given> {
    list.into_iter().map(|item| item.as_ref().and_then(|_| values.next())).collect()
}

impl Destination {
    /// The fields that `rows` gives values to.
    pub fn fields_for(&self, rows: &NewRows) -> Result<Vec<usize>> {
        if rows.is_deleted {
            self.require_marks()?;
        }
        let fields = match rows.source {
            RowSource::DefaultValues => Vec::new(),
            _ if rows.columns.is_empty() => (0..self.layout.fields.len()).collect(),
            _ => self.fields(&rows.columns)?,
        };
        if let RowSource::Values(lists) = &rows.source {
            lists.iter().try_for_each(|list| require_count(&fields, list.len()))?;
        }
        self.require(Rights::INSERT, &fields).map(|()| fields)
    }
}

impl Execution<'_> {
    pub(super) fn insert(&mut self, insert: &Insert) -> Result<u32> {
        self.with_destination(&insert.table, |execution, destination| {
            // One write is whole by itself, and needs no slot in advance.
            if destination.rules.triggers.is_none() && execution.is_one_write(&insert.rows)? {
                return execution.insert_rows(destination, &insert.rows);
            }
            execution.changing(destination, |execution, destination| execution.insert_rows(destination, &insert.rows))
        })
    }

    fn is_one_write(&mut self, rows: &NewRows) -> Result<bool> {
        let mut unseen: Vec<_> = match &rows.source {
            RowSource::Values(lists) if lists.len() == 1 => lists[0].iter().flatten().collect(),
            source => return Ok(*source == RowSource::DefaultValues),
        };
        while let Some(expression) = unseen.pop() {
            let may_write = match &expression.kind {
                ExpressionKind::Call(call) => self.function(&call.name.to_string())?.is_some(),
                _ => expression.query().is_some(),
            };
            if may_write {
                return Ok(false);
            }
            unseen.extend(expression.operands());
        }
        Ok(true)
    }

    pub(super) fn insert_rows(&mut self, destination: &mut Destination, rows: &NewRows) -> Result<u32> {
        let fields = destination.fields_for(rows)?;
        match &rows.source {
            RowSource::DefaultValues => self.insert_row(destination, &fields, Vec::new(), rows.is_deleted).map(|()| 1),
            RowSource::Query(query) => {
                let plan = self.frame.plans.of(&**query);
                let found = query::collect(self, &plan, query)?;
                self.insert_found(destination, &fields, found, rows.is_deleted)
            }
            RowSource::Values(lists) => {
                // No subquery may see the rows of its own statement.
                let mut evaluated = Vec::with_capacity(lists.len());
                for list in lists {
                    let values = self.evaluate(list, &list.iter().flatten().collect::<Vec<_>>())?;
                    evaluated.push(placed(list, &mut values.into_iter()));
                }
                for values in evaluated {
                    self.insert_row(destination, &fields, values, rows.is_deleted)?;
                }
                Ok(lists.len() as u32)
            }
        }
    }

    fn insert_found(
        &mut self,
        destination: &mut Destination,
        fields: &[usize],
        mut found: Rows,
        is_deleted: bool,
    ) -> Result<u32> {
        let types: Vec<_> = found.columns().iter().map(|column| column.sql_type).collect();
        require_count(fields, types.len())?;
        let mut count = 0;
        while let Some(values) = found.next_row()? {
            self.require_time()?;
            let values = values.into_iter().zip(types.iter().copied()).map(Some).collect();
            self.insert_row(destination, fields, values, is_deleted)?;
            count += 1;
        }
        Ok(count)
    }

    pub(super) fn explain_insert(&mut self, insert: &Insert) -> Result<Vec<PlanStep>> {
        self.with_destination(&insert.table, |_, destination| destination.fields_for(&insert.rows))?;
        match &insert.rows.source {
            RowSource::DefaultValues => Ok(Vec::new()),
            RowSource::Query(query) => query::explain(self, Request::Query(query)),
            RowSource::Values(lists) => {
                query::explain(self, Request::Expressions(&lists.iter().flatten().flatten().collect::<Vec<_>>()))
            }
        }
    }

    /// The new table is a free one, also in a dictionary, and the statement's cursor is on it.
    pub(in crate::sql) fn select_into(&mut self, query: &Query, is_last: bool) -> Result<()> {
        let Some(into) = &query.into else { return Ok(()) };
        let (name, format) = (table_name(into)?, self.options.format.unwrap_or_default());
        self.require_new_table(&name, format)?;
        let plan = self.frame.plans.of(query);
        let found = query::collect(self, &plan, query)?;
        // The query may have taken long.
        self.require_new_table(&name, format)?;
        let layout = found.layout(self.code_page())?;
        if let Some(field) = layout.fields.iter().find(|field| format.is_dbf() && !dbf::is_field_name(&field.name)) {
            let (name, limit) = (&field.name, dbf::NAME_LIMIT);
            fail!(
                AE_INVALID_FIELDDEF,
                "the name {name:?} must be up to {limit} letters, digits and underscores in a DBF"
            );
        }
        let layout = if format == TableFormat::Adt { layout } else { layout.converted(format, layout.code_page)? };
        let fields: Vec<_> = (0..layout.fields.len()).collect();
        let (layout, oem) = (Some((layout, 1)), self.options.oem);
        let table = NewTable {
            file: name.clone(),
            layout,
            oem,
            format,
            free: true,
            never_replaces: true,
            ..NewTable::default()
        };
        let created = self.host.administration()?.add_table(&table)?;
        self.host.close_cursor(created.cursor)?;
        let fill = |execution: &mut Self, destination: &mut Destination| {
            execution.insert_found(destination, &fields, found, false)
        };
        let count = self.atomically(|execution| execution.with_destination(into, fill));
        let count = count.inspect_err(|_| drop(self.remove_table(&name, Removal::Discard)))?;
        self.count_rows(count);
        if is_last && self.frame.wants_output {
            self.open_output(&CachedPlan::default(), &all_of(into), true)
        } else {
            Ok(())
        }
    }
}

/// `SELECT * FROM table`.
fn all_of(table: &QualifiedName) -> Query {
    use crate::sql::syntax::{JoinedTables, Select, SelectItem, TableReference, TableSource};
    let at = table.at();
    let first = TableReference { source: TableSource::Named(table.clone()), alias: None, at };
    let select = Select {
        top: None,
        is_distinct: false,
        items: vec![SelectItem::All(at)],
        from: vec![JoinedTables { first, joins: Vec::new() }],
        filter: None,
        group_by: Vec::new(),
        having: None,
        at,
    };
    let first = QueryTerm::Select(Box::new(select));
    Query { first, unions: Vec::new(), order_by: Vec::new(), into: None, is_static: false, at }
}
