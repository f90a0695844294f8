//! Statements that change rows.

use super::{Expression, JoinedTables, Name, QualifiedName, Query, TableReference};

#[derive(Clone, Debug, PartialEq)]
pub struct Insert {
    pub table: QualifiedName,
    pub rows: NewRows,
}

/// What follows the table in INSERT, and the word INSERT in MERGE.
#[derive(Clone, Debug, PartialEq)]
pub struct NewRows {
    /// WITH DELETE.
    pub is_deleted: bool,
    /// Empty for all of them.
    pub columns: Vec<Name>,
    pub source: RowSource,
}

#[derive(Clone, Debug, PartialEq)]
pub enum RowSource {
    /// One list for each row. `None` is DEFAULT.
    Values(Vec<Vec<Option<Expression>>>),
    DefaultValues,
    Query(Box<Query>),
}

/// The table that a statement changes. In UPDATE with FROM, `name` may be an alias from that clause.
#[derive(Clone, Debug, PartialEq)]
pub struct Target {
    pub name: QualifiedName,
    pub alias: Option<Name>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Update {
    pub target: Target,
    pub set: SetClause,
    pub from: Vec<JoinedTables>,
    pub filter: Option<Expression>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct SetClause {
    /// True for WITH DELETE, and false for WITH RECALL.
    pub is_deleted: Option<bool>,
    pub assignments: Vec<Assignment>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Assignment {
    pub column: QualifiedName,
    /// `None` is DEFAULT.
    pub value: Option<Expression>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Delete {
    pub target: Target,
    pub filter: Option<Expression>,
}

/// It has at least one of the two actions.
#[derive(Clone, Debug, PartialEq)]
pub struct Merge {
    pub target: Target,
    pub using: Option<TableReference>,
    pub on: Expression,
    pub when_matched: Option<SetClause>,
    pub when_not_matched: Option<NewRows>,
}
