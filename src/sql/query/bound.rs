//! Expressions whose names and types are settled.
//!
//! An execution has one array of values. Each column that a statement uses, at any depth, has its own *slot* there,
//! so a correlated subquery reads the outer row like any other.

use std::collections::BTreeSet;
use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::plan::Node;
use crate::sql::functions::Scalar;
use crate::sql::syntax::{Comparison as Operator, QualifiedName};
use crate::sql::types::{Arithmetic, Comparison, Like, Pattern, SqlType, Unary};
use crate::value::Value;

pub type Slot = usize;
/// A table in FROM, or the groups of a query. Those of a subquery have higher numbers than those around it.
pub type RelationId = usize;

/// What the value of an expression depends on, within one execution.
#[derive(Clone, Default)]
pub struct Reads {
    pub columns: BTreeSet<(RelationId, Slot)>,
    /// It may differ each time that it is evaluated.
    pub is_volatile: bool,
}

impl Reads {
    pub fn add(&mut self, other: &Self) {
        self.columns.extend(&other.columns);
        self.is_volatile |= other.is_volatile;
    }

    pub fn is_constant(&self) -> bool {
        self.columns.is_empty() && !self.is_volatile
    }

    pub fn relations(&self) -> impl Iterator<Item = RelationId> {
        self.columns.iter().map(|(relation, _)| *relation)
    }

    pub fn has_any_of(&self, relations: &[RelationId]) -> bool {
        self.relations().any(|relation| relations.contains(&relation))
    }

    /// Whether it reads these relations and nothing else.
    pub fn is_only_of(&self, relations: &[RelationId]) -> bool {
        !self.is_volatile && !self.columns.is_empty() && self.relations().all(|it| relations.contains(&it))
    }
}

#[derive(Clone)]
pub struct Typed {
    pub bound: Bound,
    pub of: SqlType,
    pub reads: Reads,
}

/// Larger variants are shared, since the planner copies the values that it seeks in an index.
#[derive(Clone)]
pub enum Bound {
    Constant(Value),
    Slot(Slot),
    /// Evaluated when first needed, and kept in the slot for the rest of the execution.
    Once(Slot, Arc<Bound>),
    /// Puts the first in the slot, for the second to read.
    Let(Slot, Arc<(Bound, Bound)>),
    Unary(Arc<(Unary, Bound)>),
    Chain(Arc<(Bound, Vec<(Arithmetic, Bound)>)>),
    And(Arc<[Bound]>),
    Or(Arc<[Bound]>),
    Not(Arc<Bound>),
    IsNull(Arc<Bound>),
    Compare(Arc<Compare>),
    InList(Arc<InList>),
    Like(Arc<LikeTest>),
    /// Conditions with their results, and the result if none holds.
    Case(Arc<(Vec<(Bound, Bound)>, Bound)>),
    Coalesce(Arc<[Bound]>),
    Convert(Arc<Conversion>),
    /// Gives a value the form in which it is compared.
    Coerce(Arc<(Comparison, Bound)>),
    Scalar(Arc<ScalarCall>),
    UserFunction(Arc<(QualifiedName, Vec<Bound>)>),
    Subquery(Arc<Subquery>),
}

pub struct Compare {
    pub left: Typed,
    pub operator: Operator,
    pub right: Typed,
    pub rules: Comparison,
}

pub struct InList {
    pub operand: Bound,
    pub items: Vec<(Comparison, Typed)>,
    /// The keys of the items, if all are literals that are compared alike, and none is NULL.
    pub keys: Option<(Comparison, FxHashSet<Vec<u8>>)>,
}

pub struct LikeTest {
    pub like: Like,
    pub operand: Bound,
    pub pattern: Typed,
    pub escape: Option<Typed>,
    /// Of a literal.
    pub compiled: Option<Pattern>,
}

pub struct Conversion {
    pub operand: Bound,
    pub from: SqlType,
    pub to: SqlType,
    pub is_cast: bool,
}

pub struct ScalarCall {
    pub function: Scalar,
    pub arguments: Vec<Bound>,
    /// True for UPPER and false for LOWER, which an index may serve.
    pub is_upper: Option<bool>,
}

pub struct Subquery {
    pub node: Node,
    /// Where each row leaves its value.
    pub slot: Slot,
    pub usage: Usage,
    pub is_correlated: bool,
}

pub enum Usage {
    Exists,
    Value,
    /// Whether the comparison holds for any row. `summary` is where an execution keeps the rows, unless correlated.
    Any {
        left: Bound,
        operator: Operator,
        rules: Comparison,
        summary: usize,
    },
}

/// The operator that says the same with its sides exchanged.
pub fn mirrored(operator: Operator) -> Operator {
    match operator {
        Operator::Less => Operator::Greater,
        Operator::LessOrEqual => Operator::GreaterOrEqual,
        Operator::Greater => Operator::Less,
        Operator::GreaterOrEqual => Operator::LessOrEqual,
        symmetric => symmetric,
    }
}

pub fn negated(operator: Operator) -> Operator {
    match operator {
        Operator::Equal => Operator::NotEqual,
        Operator::NotEqual => Operator::Equal,
        Operator::Less => Operator::GreaterOrEqual,
        Operator::LessOrEqual => Operator::Greater,
        Operator::Greater => Operator::LessOrEqual,
        Operator::GreaterOrEqual => Operator::Less,
    }
}
