//! Expressions that are true, false or unknown, and subqueries.

use std::sync::Arc;

use super::Binder;
use super::expression::is_parameter;
use super::rights::Purpose;
use crate::codes::DEUCE_INTERNAL;
use crate::error::Result;
use crate::sql::query::bound::{Bound, Compare, InList, LikeTest, Reads, Subquery, Typed, Usage, negated};
use crate::sql::query::codes::SUBQUERY_HAS_COLUMNS;
use crate::sql::query::plan::Output;
use crate::sql::syntax::{Comparison as Operator, Expression, ExpressionKind, Quantifier, Query};
use crate::sql::types::codes::SQL_WRONG_OPERAND;
use crate::sql::types::{Class, Comparison, Like, SqlType};
use crate::value::Value;

/// A list with more literals than these is hashed.
const SHORT_LIST: usize = 8;

fn negate_if(is_negated: bool, bound: Bound) -> Bound {
    if is_negated { Bound::Not(Arc::new(bound)) } else { bound }
}

/// An operand, with what it was made from.
type Side<'e> = (Typed, &'e Expression);

impl Binder<'_, '_> {
    pub(super) fn condition(&mut self, expression: &Expression) -> Result<Typed> {
        let typed = self.expression(expression)?;
        match typed.of.class() {
            Class::Logical | Class::Null => Ok(typed),
            _ if is_parameter(expression) => Ok(self.converted(typed, SqlType::LOGICAL)),
            _ => Err(expression.at.error(SQL_WRONG_OPERAND, format!("a condition is needed here, not {}", typed.of))),
        }
    }

    /// The conditions that AND joins, each on its own.
    pub(super) fn terms(&mut self, expression: Option<&Expression>) -> Result<Vec<Typed>> {
        let operands = match expression {
            Some(Expression { kind: ExpressionKind::And(operands), .. }) => &operands[..],
            other => other.map_or(&[][..], std::slice::from_ref),
        };
        self.for_purpose(Purpose::Condition, |binder| {
            operands.iter().map(|operand| binder.condition(operand)).collect()
        })
    }

    pub(super) fn predicate(&mut self, expression: &Expression) -> Result<Bound> {
        use ExpressionKind::*;
        let (bound, is_negated) = match &expression.kind {
            And(operands) => (self.conditions(operands).map(Bound::And), false),
            Or(operands) => (self.conditions(operands).map(Bound::Or), false),
            Not(operand) => (self.condition(operand).map(|typed| typed.bound), true),
            Compare { left, operator, right } => (self.comparison(left, *operator, right), false),
            IsNull { operand, is_negated } => {
                (self.expression(operand).map(|typed| Bound::IsNull(Arc::new(typed.bound))), *is_negated)
            }
            Like { operand, pattern, escape, is_negated } => {
                (self.like(operand, pattern, escape.as_deref()), *is_negated)
            }
            Between { operand, low, high, is_negated } => (self.between(operand, low, high), *is_negated),
            InList { operand, list, is_negated } => (self.in_list(operand, list), *is_negated),
            InQuery { operand, query, is_negated } => (self.any(operand, Operator::Equal, query), *is_negated),
            Quantified { left, operator, quantifier: Quantifier::Any, query } => {
                (self.any(left, *operator, query), false)
            }
            Quantified { left, operator, query, .. } => (self.any(left, negated(*operator), query), true),
            Exists(query) => (self.exists(query), false),
            _ => (Err(expression.at.error(DEUCE_INTERNAL, "a value was taken for a condition")), false),
        };
        bound.map(|bound| negate_if(is_negated, bound))
    }

    fn conditions(&mut self, operands: &[Expression]) -> Result<Arc<[Bound]>> {
        let mut conditions = Vec::new();
        for operand in operands {
            conditions.push(self.condition(operand)?.bound);
        }
        Ok(conditions.into())
    }

    fn comparison(&mut self, left: &Expression, operator: Operator, right: &Expression) -> Result<Bound> {
        let typed = self.expression(left)?;
        self.compare_with((typed, left), operator, right)
    }

    pub(super) fn compare_with(&mut self, left: Side, operator: Operator, right: &Expression) -> Result<Bound> {
        let typed = self.expression(right)?;
        self.compare(left, operator, (typed, right))
    }

    fn compare(&mut self, left: Side, operator: Operator, right: Side) -> Result<Bound> {
        let at = right.1.at;
        let right = self.comparable(right, left.0.of);
        let left = self.comparable(left, right.of);
        let rules = Comparison::between(&left.of, &right.of).map_err(|error| at.mark(error))?;
        let (left, right) = (self.coerced(left, rules), self.coerced(right, rules));
        Ok(Bound::Compare(Arc::new(Compare { left, operator, right, rules })))
    }

    fn comparable(&mut self, (typed, expression): Side, other: SqlType) -> Typed {
        let clashes = is_parameter(expression) && Comparison::between(&typed.of, &other).is_err();
        if clashes { self.adapted(typed, other) } else { typed }
    }

    /// A constant is given the form in which it is compared, so that no row has to do that.
    fn coerced(&mut self, typed: Typed, rules: Comparison) -> Typed {
        if typed.of.class() == rules.class || !typed.reads.is_constant() {
            return typed;
        }
        self.hoisted(Typed { bound: Bound::Coerce(Arc::new((rules, typed.bound))), ..typed })
    }

    fn between(&mut self, operand: &Expression, low: &Expression, high: &Expression) -> Result<Bound> {
        let shared = self.shared(operand)?;
        let low = self.compare_with((shared.read.clone(), operand), Operator::GreaterOrEqual, low)?;
        let high = self.compare_with((shared.read.clone(), operand), Operator::LessOrEqual, high)?;
        Ok(shared.around(Bound::And([low, high].into())))
    }

    fn in_list(&mut self, operand: &Expression, list: &[Expression]) -> Result<Bound> {
        let (mut subject, mut items) = (self.expression(operand)?, Vec::new());
        for item in list {
            let typed = self.expression(item)?;
            let typed = self.comparable((typed, item), subject.of);
            if items.is_empty() {
                subject = self.comparable((subject, operand), typed.of);
            }
            items.push((Comparison::between(&subject.of, &typed.of).map_err(|error| item.at.mark(error))?, typed));
        }
        let keys = items.first().filter(|_| items.len() > SHORT_LIST).and_then(|(rules, _)| {
            let key_of = |(own, item): &(Comparison, Typed)| match &item.bound {
                // A text that stands for a date depends on the program's format.
                Bound::Constant(value) if own == rules && (item.of.class() == own.class || own.class.is_number()) => {
                    let (value, mut key) = (own.coerced(value, self.machine.functions().formats()).ok()?, Vec::new());
                    own.write_key(&value, &mut key);
                    (*value != Value::Null).then_some(key)
                }
                _ => None,
            };
            Some((*rules, items.iter().map(key_of).collect::<Option<_>>()?))
        });
        if keys.is_none() {
            items = items.into_iter().map(|(rules, item)| (rules, self.coerced(item, rules))).collect();
        }
        Ok(Bound::InList(Arc::new(InList { operand: subject.bound, items, keys })))
    }

    fn like(&mut self, operand: &Expression, pattern: &Expression, escape: Option<&Expression>) -> Result<Bound> {
        self.needs_static = true;
        let at = pattern.at;
        let (operand, pattern) = (self.expression(operand)?, self.expression(pattern)?);
        let escape = escape.map(|escape| self.expression(escape)).transpose()?;
        let like = Like::new(&operand.of, &pattern.of).map_err(|error| at.mark(error))?;
        let compiled = match (&pattern.bound, escape.as_ref().map(|escape| &escape.bound)) {
            (Bound::Constant(pattern), None) => like.compile(pattern, None),
            (Bound::Constant(pattern), Some(Bound::Constant(escape))) => like.compile(pattern, Some(escape)),
            _ => Ok(None),
        };
        let compiled = compiled.map_err(|error| at.mark(error))?;
        Ok(Bound::Like(Arc::new(LikeTest { like, operand: operand.bound, pattern, escape, compiled })))
    }

    /// Also tells whether it reads a row of a query around it. That is all that its reads leave behind.
    pub(super) fn inner<T>(&mut self, work: impl FnOnce(&mut Self) -> Result<T>) -> Result<(T, bool)> {
        self.needs_static = true;
        let (first_own, outer) = (self.relations.len(), std::mem::take(&mut self.reads));
        let outcome = work(self)?;
        let Reads { mut columns, is_volatile } = std::mem::replace(&mut self.reads, outer);
        columns.retain(|(relation, _)| *relation < first_own);
        let is_correlated = !columns.is_empty();
        self.reads.add(&Reads { columns, is_volatile: is_volatile && is_correlated });
        Ok((outcome, is_correlated))
    }

    fn subquery(&mut self, (output, is_correlated): (Output, bool), usage: Usage) -> Bound {
        let slot = output.slots.first().copied().unwrap_or_default();
        let subquery = Arc::new(Subquery { node: output.node, slot, usage, is_correlated });
        self.subqueries.push(subquery.clone());
        Bound::Subquery(subquery)
    }

    fn one_column(&mut self, query: &Query) -> Result<((Output, bool), SqlType)> {
        let inner = self.inner(|binder| binder.query(query))?;
        match &inner.0.columns[..] {
            [column] => {
                let of = column.sql_type.plain();
                Ok((inner, of))
            }
            columns => {
                let text = format!("this subquery must have one column, and has {}", columns.len());
                Err(query.at.error(SUBQUERY_HAS_COLUMNS, text))
            }
        }
    }

    fn exists(&mut self, query: &Query) -> Result<Bound> {
        let inner = self.inner(|binder| binder.query(query))?;
        Ok(self.subquery(inner, Usage::Exists))
    }

    pub(super) fn value_query(&mut self, query: &Query) -> Result<(Bound, SqlType)> {
        let (inner, of) = self.one_column(query)?;
        Ok((self.subquery(inner, Usage::Value), of))
    }

    fn any(&mut self, left: &Expression, operator: Operator, query: &Query) -> Result<Bound> {
        let typed = self.expression(left)?;
        let (inner, of) = self.one_column(query)?;
        let typed = self.comparable((typed, left), of);
        let rules = Comparison::between(&typed.of, &of).map_err(|error| query.at.mark(error))?;
        let summary = self.machine.state.add_cache();
        Ok(self.subquery(inner, Usage::Any { left: typed.bound, operator, rules, summary }))
    }
}
