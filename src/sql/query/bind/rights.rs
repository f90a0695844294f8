//! The columns that a statement's user may not read. Such a column is bound as one that is always NULL, so no plan
//! reads it, and no index is chosen for it.

use super::Binder;
use super::names::ScopeColumn;
use crate::dictionary::{PermissionLevel, Rights};
use crate::error::Result;
use crate::sql::query::plan::Origin;

/// What the expression that is being bound is for.
#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    Result,
    /// WHERE, ON and HAVING.
    Condition,
    /// The new values of UPDATE and MERGE. A hidden column that read as NULL would here wipe out data.
    Assignment,
}

impl Binder<'_, '_> {
    pub(super) fn for_purpose<T>(&mut self, purpose: Purpose, work: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let outer = std::mem::replace(&mut self.purpose, purpose);
        let outcome = work(self);
        self.purpose = outer;
        outcome
    }

    /// The column to read in place of this one.
    pub(super) fn permitted(&self, column: &ScopeColumn) -> Result<ScopeColumn> {
        let relation = &self.relations[column.relation];
        let access = relation.table.as_ref().and_then(|table| table.access.as_ref());
        let (Origin::Hidden(field), Some(access)) = (relation.columns[column.index].origin, access) else {
            return Ok(column.clone());
        };
        let real = relation.columns.iter().position(|column| column.origin == Origin::Field(field));
        match (self.purpose, real) {
            (Purpose::Result, _) if access.level != PermissionLevel::SqlOnly => Ok(column.clone()),
            (Purpose::Condition, Some(index)) => Ok(ScopeColumn { index, ..column.clone() }),
            _ => Err(access.column_refusal(Rights::SELECT, field)),
        }
    }
}
