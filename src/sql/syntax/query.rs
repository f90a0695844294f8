//! SELECT.

use super::{Expression, Name, Position, QualifiedName};

#[derive(Clone, Debug, PartialEq)]
pub struct Query {
    pub first: QueryTerm,
    /// Applied from left to right.
    pub unions: Vec<Union>,
    /// Orders the whole result. Without unions, it comes before the TOP of `first`.
    pub order_by: Vec<OrderTerm>,
    /// `SELECT … INTO`. Only a query that is a statement of its own has it.
    pub into: Option<QualifiedName>,
    /// `{static}` asks for a static cursor.
    pub is_static: bool,
    pub at: Position,
}

#[derive(Clone, Debug, PartialEq)]
pub enum QueryTerm {
    Select(Box<Select>),
    /// A query in parentheses.
    Nested(Box<Query>),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Union {
    pub is_all: bool,
    pub term: QueryTerm,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Select {
    pub top: Option<Top>,
    pub is_distinct: bool,
    pub items: Vec<SelectItem>,
    /// What commas separate. Empty when there is no FROM, which means one row, as of `system.iota`.
    pub from: Vec<JoinedTables>,
    pub filter: Option<Expression>,
    /// An integer literal is the number of a result column, here and in ORDER BY.
    pub group_by: Vec<Expression>,
    pub having: Option<Expression>,
    pub at: Position,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Top {
    /// `start_at` counts from 1.
    Rows { count: u64, start_at: u64 },
    /// At most 100.
    Percent(u8),
}

#[derive(Clone, Debug, PartialEq)]
pub enum SelectItem {
    /// `*`.
    All(Position),
    /// `table.*`.
    AllOf(Name),
    Expression {
        expression: Expression,
        alias: Option<Name>,
    },
}

#[derive(Clone, Debug, PartialEq)]
pub struct OrderTerm {
    pub expression: Expression,
    pub is_descending: bool,
}

/// A table and those that are joined to it, from left to right. `{oj …}` leaves no trace.
#[derive(Clone, Debug, PartialEq)]
pub struct JoinedTables {
    pub first: TableReference,
    pub joins: Vec<Join>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Join {
    pub kind: JoinKind,
    pub table: TableReference,
    /// CROSS JOIN is an inner join without one.
    pub on: Option<Expression>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum JoinKind {
    Inner,
    Left,
    Right,
    Full,
}

#[derive(Clone, Debug, PartialEq)]
pub struct TableReference {
    pub source: TableSource,
    pub alias: Option<Name>,
    pub at: Position,
}

#[derive(Clone, Debug, PartialEq)]
pub enum TableSource {
    /// A table, view, file, system table or pseudo-table.
    Named(QualifiedName),
    Query(Box<Query>),
    Procedure(ProcedureCall),
    /// Joins on the right side of a join, which bind first. It has no alias.
    Joined(Box<JoinedTables>),
}

/// `EXECUTE PROCEDURE name(…)` or `{call name(…)}`.
#[derive(Clone, Debug, PartialEq)]
pub struct ProcedureCall {
    pub name: QualifiedName,
    pub arguments: Vec<Expression>,
}
