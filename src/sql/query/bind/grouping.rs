//! GROUP BY and aggregates. After them a query may read only its keys and its totals.

use std::sync::Arc;

use super::names::ScopeColumn;
use super::select::{Wanted, ordinal};
use super::{Binder, project};
use crate::error::Result;
use crate::sql::functions;
use crate::sql::query::bound::{Bound, RelationId, Slot, Typed};
use crate::sql::query::codes::{MISPLACED_AGGREGATE, NESTED_AGGREGATE};
use crate::sql::query::plan::{AggregateCall, Group, Node, SortKey};
use crate::sql::query::planner::{Region, Relation, Wish};
use crate::sql::syntax::{Aggregate, AggregateFunction, BinaryOperator, Expression, ExpressionKind, Position, Top};
use crate::sql::types::{Comparison, SqlType};
use crate::value::Value;

#[derive(Default)]
pub struct Grouping {
    /// Stands for the groups in what an expression reads.
    relation: RelationId,
    columns: Vec<ScopeColumn>,
    /// The keys that are more than a column.
    expressions: Vec<(Expression, Slot, SqlType)>,
    computed: Vec<(Slot, Bound)>,
    keys: Vec<(Slot, Comparison)>,
    aggregates: Vec<AggregateCall>,
}

impl Grouping {
    pub fn has_column(&self, column: &ScopeColumn) -> bool {
        self.columns.iter().any(|own| own.is(column))
    }

    fn only_total(&self) -> Option<&AggregateCall> {
        self.aggregates.first().filter(|_| self.keys.is_empty() && self.aggregates.len() == 1)
    }

    fn into_node(self, input: Node) -> Node {
        let Self { computed, keys, aggregates, .. } = self;
        let carried = keys.iter().map(|(slot, _)| *slot).collect();
        Node::Group(Box::new(Group { input: project(input, computed, None), keys, carried, aggregates }))
    }
}

/// Those of its subqueries do not count.
pub(super) fn has_aggregate(expression: &Expression) -> bool {
    matches!(expression.kind, ExpressionKind::Aggregate(_)) || expression.operands().into_iter().any(has_aggregate)
}

/// Whether the two are the same apart from their operands.
fn is_same_operation(one: &Expression, other: &Expression) -> bool {
    use ExpressionKind::*;
    match (&one.kind, &other.kind) {
        (Unary(one, _), Unary(other, _)) => one == other,
        (Chain { rest, .. }, Chain { rest: other, .. }) => rest.iter().map(|it| it.0).eq(other.iter().map(|it| it.0)),
        (And(_), And(_)) | (Or(_), Or(_)) | (Not(_), Not(_)) => true,
        (Compare { operator, .. }, Compare { operator: other, .. }) => operator == other,
        (IsNull { is_negated, .. }, IsNull { is_negated: other, .. })
        | (Like { is_negated, .. }, Like { is_negated: other, .. })
        | (Between { is_negated, .. }, Between { is_negated: other, .. })
        | (InList { is_negated, .. }, InList { is_negated: other, .. }) => is_negated == other,
        (Case(one), Case(other)) => {
            (one.operand.is_some(), one.branches.len()) == (other.operand.is_some(), other.branches.len())
        }
        (Cast(_, one), Cast(_, other)) => one == other,
        (Collate(_, one), Collate(_, other)) => one == other,
        (Call(one), Call(other)) => one.name == other.name,
        _ => one == other,
    }
}

impl Binder<'_, '_> {
    /// A lone COUNT(*) may be in the table's header, and a lone MIN or MAX at one end of an index.
    pub(super) fn plan_groups(&mut self, grouping: Grouping, region: Region) -> Result<Node> {
        let total = grouping.only_total();
        let counts_rows = |call: &&AggregateCall| {
            call.name == "COUNT"
                && call.distinct.is_none()
                && matches!(call.argument, Bound::Constant(Value::Logical(_)))
        };
        if let Some(node) = total.filter(counts_rows).and_then(|call| self.planner().count(&region, call.slot)) {
            return Ok(node);
        }
        let end = total.filter(|call| matches!(call.name, "MIN" | "MAX")).map(|call| SortKey {
            value: call.argument.clone(),
            rules: Comparison::within(&call.function.result),
            is_descending: call.name == "MAX",
        });
        let planned = self.planner().plan(region, Wish { keys: end.as_slice(), wants_few: true })?;
        let Some(SortKey { value, .. }) = end.filter(|_| planned.is_ordered) else {
            return Ok(grouping.into_node(planned.node));
        };
        let known = Node::Filter(Box::new((planned.node, vec![Bound::Not(Arc::new(Bound::IsNull(Arc::new(value))))])));
        Ok(grouping.into_node(Node::Top(Box::new((known, Top::Rows { count: 1, start_at: 1 }, Vec::new())))))
    }

    /// A column is the same with its table's name and without.
    fn is_same(&self, one: &Expression, other: &Expression) -> bool {
        if let (ExpressionKind::Column(one), ExpressionKind::Column(other)) = (&one.kind, &other.kind) {
            return match (self.find_column(one), self.find_column(other)) {
                (Ok(Some((_, one))), Ok(Some((_, other)))) => one.is(&other),
                _ => one == other,
            };
        }
        is_same_operation(one, other) && {
            let (operands, others) = (one.operands(), other.operands());
            operands.len() == others.len() && operands.iter().zip(others).all(|(one, other)| self.is_same(one, other))
        }
    }

    /// The value of the key that this expression is, if it is one.
    pub(super) fn group_key(&mut self, expression: &Expression) -> Result<Option<(Bound, SqlType)>> {
        let Some(grouping) = self.scopes.last().and_then(|scope| scope.grouping.as_ref()) else { return Ok(None) };
        let Some((_, slot, of)) = grouping.expressions.iter().find(|(key, ..)| self.is_same(key, expression)) else {
            return Ok(None);
        };
        self.reads.columns.insert((grouping.relation, *slot));
        Ok(Some((Bound::Slot(*slot), *of)))
    }

    /// The longest key with which a chain starts, as `a + b + 1` does with `a + b`, and how much of `rest` it covers.
    pub(super) fn leading_group_key(
        &mut self,
        first: &Expression,
        rest: &[(BinaryOperator, Expression)],
    ) -> Result<Option<(Typed, usize)>> {
        let keys = self.scopes.last().and_then(|scope| scope.grouping.as_ref()).into_iter();
        let leading = keys.flat_map(|grouping| &grouping.expressions).filter_map(|(key, ..)| {
            let ExpressionKind::Chain { first: own_first, rest: own } = &key.kind else { return None };
            let is_alike = own.iter().zip(rest).all(|(one, other)| one.0 == other.0 && self.is_same(&one.1, &other.1));
            (own.len() < rest.len() && is_alike && self.is_same(own_first, first)).then_some((key, own.len()))
        });
        let longest = leading.max_by_key(|(_, length)| *length).map(|(key, length)| (key.clone(), length));
        longest.map(|(key, length)| Ok((self.expression(&key)?, length))).transpose()
    }

    /// A key may be the number or the alias of a result column. An alias wins over a column of its name.
    pub(super) fn grouping(&mut self, keys: &[Expression], wanted: &[Wanted]) -> Result<Grouping> {
        let mut grouping = Grouping { relation: self.add_relation(Relation::default()), ..Grouping::default() };
        for key in keys {
            let named = match &key.kind {
                ExpressionKind::Column(name) if name.qualifier.is_none() => wanted
                    .iter()
                    .position(|it| matches!(it, Wanted::Expression(_, Some(alias)) if **alias == name.name)),
                _ => ordinal(key, wanted.len())?,
            };
            let own = Wanted::Expression(key, None);
            let key = named.map_or(&own, |position| &wanted[position]);
            let Typed { bound, of, .. } = self.wanted(key)?;
            let slot = match (self.as_column(key)?, key) {
                (Some((_, column)), _) => {
                    grouping.columns.push(column.clone());
                    self.slot_of(&column)
                }
                (None, key) => {
                    let slot = self.add_slot();
                    grouping.computed.push((slot, bound));
                    if let Wanted::Expression(expression, _) = key
                        && !matches!(expression.kind, ExpressionKind::Literal(_))
                    {
                        grouping.expressions.push(((*expression).clone(), slot, of));
                    }
                    slot
                }
            };
            grouping.keys.push((slot, Comparison::within(&of)));
        }
        Ok(grouping)
    }

    pub(super) fn aggregate(&mut self, aggregate: &Aggregate, at: Position) -> Result<(Bound, SqlType)> {
        let depth = self.scopes.len().saturating_sub(1);
        let mut grouping = match self.scopes.last_mut().map(|scope| (scope.is_in_aggregate, scope.grouping.take())) {
            Some((true, _)) => return Err(at.error(NESTED_AGGREGATE, "an aggregate cannot be inside another")),
            Some((false, Some(grouping))) => Box::new(grouping),
            _ => {
                return Err(
                    at.error(MISPLACED_AGGREGATE, "an aggregate belongs in the select list, HAVING or ORDER BY")
                );
            }
        };
        self.scopes[depth].is_in_aggregate = true;
        let call = self.aggregate_call(aggregate, at)?;
        let found = (Bound::Slot(call.slot), call.function.result);
        self.reads.columns.insert((grouping.relation, call.slot));
        grouping.aggregates.push(call);
        (self.scopes[depth].is_in_aggregate, self.scopes[depth].grouping) = (false, Some(*grouping));
        Ok(found)
    }

    fn aggregate_call(&mut self, aggregate: &Aggregate, at: Position) -> Result<AggregateCall> {
        let (argument, of) = match &aggregate.argument {
            Some(argument) => self.expression(argument).map(|typed| (typed.bound, typed.of))?,
            None => (Bound::Constant(Value::Logical(true)), SqlType::LOGICAL),
        };
        let mut order = Vec::new();
        for term in &aggregate.order_by {
            let Typed { bound, of, .. } = self.expression(&term.expression)?;
            order.push(SortKey { value: bound, rules: Comparison::within(&of), is_descending: term.is_descending });
        }
        let name = match aggregate.function {
            AggregateFunction::Average => "AVG",
            AggregateFunction::Count => "COUNT",
            AggregateFunction::GroupConcat => "GROUP_CONCAT",
            AggregateFunction::Maximum => "MAX",
            AggregateFunction::Minimum => "MIN",
            AggregateFunction::Sum => "SUM",
        };
        let (separator, max_length) = (aggregate.separator.as_deref(), aggregate.max_length.map(|it| it as usize));
        let function = match aggregate.function {
            AggregateFunction::GroupConcat => functions::Aggregate::group_concat(&of, separator, max_length).map(Some),
            _ => functions::Aggregate::bind(name, &of),
        };
        let Some(function) = function.map_err(|error| at.mark(error))? else {
            return Err(at.error(MISPLACED_AGGREGATE, format!("{name} is not an aggregate")));
        };
        let distinct = aggregate.is_distinct.then(|| Comparison::within(&of));
        Ok(AggregateCall { function, name, argument, distinct, order, slot: self.add_slot() })
    }
}
