//! Expressions and conditions, which are one kind of tree.

use super::{Name, OrderTerm, Position, QualifiedName, Query, TypeName};
pub use crate::sql::types::{BinaryOperator, UnaryOperator};
use crate::value::Value;

#[derive(Clone, Debug, PartialEq)]
pub struct Expression {
    pub kind: ExpressionKind,
    pub at: Position,
}

/// Parentheses and `{fn …}` leave no trace.
#[derive(Clone, Debug, PartialEq)]
pub enum ExpressionKind {
    /// Null, Logical, Integer, Decimal, Double, Text or Bytes. A sign before a number is part of it.
    Literal(Value),
    /// `{d '…'}`, `DATE'…'` and the like. The text is not checked, since a date may be in the client's format.
    TypedLiteral(LiteralType, String),
    /// An index into [`super::Script::parameters`].
    Parameter(usize),
    /// A column, a variable, a cursor's column, `ROWID` or `__errcode`: the scope decides.
    Column(Box<QualifiedName>),
    /// `::conn.Name` has the qualifier `conn`.
    SystemVariable(Box<QualifiedName>),
    Unary(UnaryOperator, Box<Expression>),
    /// Operators of one precedence, applied from left to right. `rest` is not empty.
    Chain {
        first: Box<Expression>,
        rest: Vec<(BinaryOperator, Expression)>,
    },
    /// Two or more, none of which is an `And` itself.
    And(Vec<Expression>),
    /// Two or more, none of which is an `Or` itself.
    Or(Vec<Expression>),
    Not(Box<Expression>),
    Compare {
        left: Box<Expression>,
        operator: Comparison,
        right: Box<Expression>,
    },
    /// `= ANY (SELECT …)` or `> ALL (SELECT …)`.
    Quantified {
        left: Box<Expression>,
        operator: Comparison,
        quantifier: Quantifier,
        query: Box<Query>,
    },
    IsNull {
        operand: Box<Expression>,
        is_negated: bool,
    },
    Like {
        operand: Box<Expression>,
        pattern: Box<Expression>,
        escape: Option<Box<Expression>>,
        is_negated: bool,
    },
    Between {
        operand: Box<Expression>,
        low: Box<Expression>,
        high: Box<Expression>,
        is_negated: bool,
    },
    InList {
        operand: Box<Expression>,
        list: Vec<Expression>,
        is_negated: bool,
    },
    InQuery {
        operand: Box<Expression>,
        query: Box<Query>,
        is_negated: bool,
    },
    Exists(Box<Query>),
    /// A query that stands for one value.
    Subquery(Box<Query>),
    Case(Box<Case>),
    /// CAST and CONVERT.
    Cast(Box<Expression>, Box<TypeName>),
    Collate(Box<Expression>, Name),
    Call(Box<FunctionCall>),
    Aggregate(Box<Aggregate>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LiteralType {
    Date,
    Time,
    Timestamp,
    Guid,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Comparison {
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Quantifier {
    Any,
    All,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Case {
    /// With it, each WHEN has a value to compare. Without it, each has a condition.
    pub operand: Option<Expression>,
    /// WHEN and THEN.
    pub branches: Vec<(Expression, Expression)>,
    pub otherwise: Option<Expression>,
}

/// A scalar function, built in or the user's. Special spellings become plain arguments, and a keyword among them
/// becomes a text literal in capitals:
///
/// | Written | Arguments |
/// | --- | --- |
/// | `USER`, `CURRENT_DATE`, `CURRENT_TIME`, `CURRENT_TIMESTAMP`, `CURRENT_TIMESTAMP_UTC` | none |
/// | `POSITION(a IN b)` | `a, b` |
/// | `SUBSTRING(a FROM b FOR c)` | `a, b, c` |
/// | `EXTRACT(year FROM a)` | `'YEAR', a` |
/// | `TIMESTAMPADD(sql_tsi_day, a, b)`, `TIMESTAMPDIFF` | `'SQL_TSI_DAY', a, b` |
/// | `LASTAUTOINC(statement)`, `LASTROWID`, `LASTROWVERSION`, `NEWIDSTRING(d)` | `'STATEMENT'`, `'D'` |
/// | `CHAR_LENGTH(a USING octets)` | `a, 'OCTETS'` |
/// | `TRIM(a)` | `a` |
/// | `TRIM(LEADING b FROM a)` | `a, 'LEADING', b`; the defaults are `'BOTH'` and `' '` |
/// | `CONTAINS(*, a)`, `SCORE(t.*, a)` | `'*', a` |
#[derive(Clone, Debug, PartialEq)]
pub struct FunctionCall {
    pub name: QualifiedName,
    pub arguments: Vec<Expression>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AggregateFunction {
    Average,
    Count,
    GroupConcat,
    Maximum,
    Minimum,
    Sum,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Aggregate {
    pub function: AggregateFunction,
    /// `COUNT(*)` has none.
    pub argument: Option<Expression>,
    pub is_distinct: bool,
    /// This and the rest belong to GROUP_CONCAT.
    pub order_by: Vec<OrderTerm>,
    pub separator: Option<String>,
    pub max_length: Option<u32>,
}

impl Expression {
    /// The expressions directly inside this one, from left to right. Those of a subquery are not among them.
    pub fn operands(&self) -> Vec<&Self> {
        use ExpressionKind::*;
        match &self.kind {
            Literal(_) | TypedLiteral(..) | Parameter(_) | Column(_) | SystemVariable(_) | Exists(_) | Subquery(_) => {
                Vec::new()
            }
            Unary(_, operand)
            | Not(operand)
            | Cast(operand, _)
            | Collate(operand, _)
            | IsNull { operand, .. }
            | InQuery { operand, .. }
            | Quantified { left: operand, .. } => vec![operand],
            Chain { first, rest } => [&**first].into_iter().chain(rest.iter().map(|(_, operand)| operand)).collect(),
            And(operands) | Or(operands) => operands.iter().collect(),
            Compare { left, right, .. } => vec![left, right],
            Like { operand, pattern, escape, .. } => {
                [&**operand, pattern].into_iter().chain(escape.as_deref()).collect()
            }
            Between { operand, low, high, .. } => vec![operand, low, high],
            InList { operand, list, .. } => [&**operand].into_iter().chain(list).collect(),
            Case(case) => {
                let branches = case.branches.iter().flat_map(|(when, then)| [when, then]);
                case.operand.iter().chain(branches).chain(&case.otherwise).collect()
            }
            Call(call) => call.arguments.iter().collect(),
            Aggregate(aggregate) => {
                aggregate.argument.iter().chain(aggregate.order_by.iter().map(|term| &term.expression)).collect()
            }
        }
    }

    /// The query that stands directly in this expression.
    pub fn query(&self) -> Option<&Query> {
        use ExpressionKind::*;
        match &self.kind {
            Exists(query) | Subquery(query) | InQuery { query, .. } | Quantified { query, .. } => Some(query),
            _ => None,
        }
    }
}
