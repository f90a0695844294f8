//! What a name means: a column of this query or of one around it, an alias, or a variable.

use super::Binder;
use super::grouping::Grouping;
use crate::error::Result;
use crate::sql::query::bound::{Bound, RelationId, Slot};
use crate::sql::query::codes::{
    AMBIGUOUS_COLUMN, AMBIGUOUS_VARIABLE, COLUMN_NOT_GROUPED, UNKNOWN_COLUMN, UNKNOWN_TABLE,
};
use crate::sql::query::plan::Origin;
use crate::sql::query::sources::{Input, InputName};
use crate::sql::syntax::{Expression, Name, QualifiedName};
use crate::sql::types::SqlType;

pub const ROW_ID: &str = "ROWID";

/// The names of one SELECT.
#[derive(Default)]
pub struct Scope {
    pub tables: Vec<ScopeTable>,
    /// An ON clause may not see the tables before this one.
    pub first_visible: usize,
    /// Of the select list, in the clauses that may use them.
    pub aliases: Vec<(Name, Expression)>,
    /// While the clauses after GROUP BY are bound.
    pub grouping: Option<Grouping>,
    pub is_in_aggregate: bool,
    pub row_number: Option<Slot>,
}

pub struct ScopeTable {
    /// Any of them qualifies its columns.
    pub names: Vec<String>,
    pub columns: Vec<ScopeColumn>,
    /// Of a table that is named itself, and so has record numbers.
    pub base: Option<RelationId>,
}

#[derive(Clone)]
pub struct ScopeColumn {
    pub name: String,
    pub relation: RelationId,
    pub index: usize,
    /// An outer join may leave it without a row.
    pub is_optional: bool,
}

impl ScopeColumn {
    pub fn is(&self, other: &Self) -> bool {
        (self.relation, self.index) == (other.relation, other.index)
    }
}

impl ScopeTable {
    pub fn is_named(&self, name: &Name) -> bool {
        self.names.iter().any(|own| name.is(own))
    }
}

/// A column, and the position of its scope.
pub type Found = (usize, ScopeColumn);

impl Binder<'_, '_> {
    /// One that is not a field.
    pub(super) fn pseudo_column(&self, table: &ScopeTable, origin: Origin) -> Option<ScopeColumn> {
        let relation = table.base?;
        let index = self.relations[relation].columns.iter().position(|column| column.origin == origin)?;
        Some(ScopeColumn { name: ROW_ID.into(), relation, index, is_optional: false })
    }

    fn column_in(&self, scope: &Scope, wanted: &QualifiedName) -> Result<Option<ScopeColumn>> {
        let QualifiedName { qualifier, name } = wanted;
        let visible = scope.tables[scope.first_visible..].iter();
        let tables = visible.filter(|table| qualifier.as_ref().is_none_or(|it| table.is_named(it)));
        let own = |table: &ScopeTable| table.columns.iter().find(|column| name.is(&column.name)).cloned();
        let mut found: Vec<_> = tables.clone().filter_map(own).collect();
        if found.is_empty() && name.is(ROW_ID) {
            found.extend(tables.filter_map(|table| self.pseudo_column(table, Origin::RowId)));
        }
        if found.len() > 1 {
            return Err(wanted.at().error(AMBIGUOUS_COLUMN, format!("more than one table has a column {wanted}")));
        }
        Ok(found.pop())
    }

    pub(super) fn find_column(&self, name: &QualifiedName) -> Result<Option<Found>> {
        for (depth, scope) in self.scopes.iter().enumerate().rev() {
            if let Some(column) = self.column_in(scope, name)? {
                return Ok(Some((depth, column)));
            }
        }
        Ok(None)
    }

    /// Gives the column a slot, so that it is decoded.
    pub(super) fn slot_of(&mut self, column: &ScopeColumn) -> Slot {
        let own = &mut self.relations[column.relation].columns[column.index];
        *own.slot.get_or_insert_with(|| self.machine.state.add_slot())
    }

    pub(super) fn read_column(&mut self, (depth, column): &Found) -> Result<(Bound, SqlType)> {
        let column = &self.permitted(column)?;
        if self.scopes[*depth].grouping.as_ref().is_some_and(|grouping| !grouping.has_column(column)) {
            let name = &column.name;
            crate::fail!(COLUMN_NOT_GROUPED, "column {name} is neither in GROUP BY nor inside an aggregate");
        }
        let (slot, of) = (self.slot_of(column), self.relations[column.relation].columns[column.index].of);
        self.reads.columns.insert((column.relation, slot));
        Ok((Bound::Slot(slot), if column.is_optional { of.plain() } else { of }))
    }

    pub(super) fn name(&mut self, name: &QualifiedName) -> Result<(Bound, SqlType)> {
        let found = self.find_column(name)?;
        let is_own = found.as_ref().is_some_and(|(depth, _)| depth + 1 == self.scopes.len());
        if !is_own && let Some(aliased) = self.alias(name)? {
            return Ok(aliased);
        }
        let Some(found) = found else {
            let variable = if self.views.is_empty() { self.input(InputName::Variable(name.clone()))? } else { None };
            return variable.ok_or_else(|| name.at().error(UNKNOWN_COLUMN, format!("there is no column {name}")));
        };
        self.refuse_variable(name)?;
        self.read_column(&found).map_err(|error| name.at().mark(error))
    }

    /// Of a column's name.
    pub(super) fn refuse_variable(&mut self, name: &QualifiedName) -> Result<()> {
        if name.qualifier.is_none() && self.views.is_empty() && self.machine.environment()?.variable(name)?.is_some() {
            let text = format!("{name} is both a column and a variable; write the column with its table");
            return Err(name.at().error(AMBIGUOUS_VARIABLE, text));
        }
        Ok(())
    }

    fn alias(&mut self, name: &QualifiedName) -> Result<Option<(Bound, SqlType)>> {
        let Some(scope) = self.scopes.last_mut().filter(|_| name.qualifier.is_none()) else { return Ok(None) };
        let Some(position) = scope.aliases.iter().position(|(alias, _)| *alias == name.name) else { return Ok(None) };
        let aliases = std::mem::take(&mut scope.aliases);
        let typed = self.expression(&aliases[position].1)?;
        self.scopes.last_mut().into_iter().zip([aliases]).for_each(|(scope, aliases)| scope.aliases = aliases);
        Ok(Some((typed.bound, typed.of)))
    }

    /// A value that the statement is given.
    pub(super) fn input(&mut self, name: InputName) -> Result<Option<(Bound, SqlType)>> {
        let known = self.inputs.iter().filter(|_| !matches!(name, InputName::Parameter(_))).find_map(|it| match it {
            Input::Value { name: other, of, slot } if *other == name => Some((Bound::Slot(*slot), *of)),
            _ => None,
        });
        if known.is_some() {
            return Ok(known);
        }
        let Some((value, of)) = name.read(self.machine.environment()?)? else { return Ok(None) };
        let slot = self.add_slot();
        self.machine.state.slots[slot] = value;
        self.inputs.push(Input::Value { name, of, slot });
        Ok(Some((Bound::Slot(slot), of)))
    }

    /// The innermost table of this name, and the position of its scope.
    pub(super) fn find_table(&self, name: &Name) -> Result<(usize, &ScopeTable)> {
        let mut scopes = self.scopes.iter().enumerate().rev();
        let found = scopes.find_map(|(depth, scope)| Some((depth, scope.tables.iter().find(|it| it.is_named(name))?)));
        found.ok_or_else(|| name.at.error(UNKNOWN_TABLE, format!("the FROM clause has no table {name}")))
    }
}
