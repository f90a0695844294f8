//! Expressions that give values.

use std::sync::Arc;

use super::Binder;
use crate::codes::DEUCE_SQL_PARAMETER_MISSING;
use crate::error::{Error, Result};
use crate::sql::query::bound::{Bound, Conversion, Typed};
use crate::sql::query::sources::InputName;
use crate::sql::syntax::Comparison as Comparing;
use crate::sql::syntax::{
    BinaryOperator, Case, Expression, ExpressionKind, LiteralType, Name, TypeName, UnaryOperator,
};
use crate::sql::types::{self, Arithmetic, Class, SqlType, Unary};
use crate::value::Value;

pub(super) fn is_parameter(expression: &Expression) -> bool {
    matches!(expression.kind, ExpressionKind::Parameter(_))
}

impl Binder<'_, '_> {
    fn constant(&mut self, value: Value) -> Result<(Bound, SqlType)> {
        let of = SqlType::of_literal(&value, self.machine.environment()?.settings().ansi);
        Ok((Bound::Constant(value), of))
    }

    pub(super) fn expression(&mut self, expression: &Expression) -> Result<Typed> {
        self.typed(|binder| match binder.group_key(expression)? {
            Some(key) => Ok(key),
            None => binder.operation(expression),
        })
    }

    /// Each arm is a call of its own, which keeps this frame of the recursion small.
    fn operation(&mut self, expression: &Expression) -> Result<(Bound, SqlType)> {
        match &expression.kind {
            ExpressionKind::Literal(value) => self.constant(value.clone()),
            ExpressionKind::TypedLiteral(kind, text) => self.typed_literal(*kind, text, expression),
            ExpressionKind::Parameter(index) => self.given(InputName::Parameter(*index)),
            ExpressionKind::SystemVariable(name) => self.given(InputName::SystemVariable((**name).clone())),
            ExpressionKind::Column(name) => self.name(name),
            ExpressionKind::Unary(operator, operand) => self.unary(*operator, operand),
            ExpressionKind::Chain { first, rest } => self.chain(first, rest),
            ExpressionKind::Subquery(query) => self.value_query(query),
            ExpressionKind::Case(case) => self.case(case),
            ExpressionKind::Cast(operand, target) => self.cast(operand, target),
            ExpressionKind::Collate(operand, name) => self.collate(operand, name),
            ExpressionKind::Call(call) => self.call(call),
            ExpressionKind::Aggregate(aggregate) => self.aggregate(aggregate, expression.at),
            _ => self.predicate(expression).map(|bound| (bound, SqlType::LOGICAL)),
        }
    }

    fn given(&mut self, name: InputName) -> Result<(Bound, SqlType)> {
        self.input(name)?.ok_or_else(|| Error::new(DEUCE_SQL_PARAMETER_MISSING, "a parameter has no value"))
    }

    /// The program's date format may differ at the next execution, so each reads the text again.
    fn typed_literal(&mut self, kind: LiteralType, text: &str, whole: &Expression) -> Result<(Bound, SqlType)> {
        let to = match kind {
            LiteralType::Date => SqlType::DATE,
            LiteralType::Time => SqlType::TIME,
            LiteralType::Timestamp => SqlType::TIMESTAMP,
            LiteralType::Guid => SqlType::GUID,
        };
        let (operand, from) = self.constant(Value::Text(text.to_owned()))?;
        let bound = Bound::Convert(Arc::new(Conversion { operand, from, to, is_cast: false }));
        self.machine.value(&bound).map_err(|error| whole.at.mark(error))?;
        Ok((bound, to))
    }

    fn unary(&mut self, operator: UnaryOperator, operand: &Expression) -> Result<(Bound, SqlType)> {
        let typed = self.expression(operand)?;
        let unary = Unary::new(operator, &typed.of).map_err(|error| operand.at.mark(error))?;
        Ok((Bound::Unary(Arc::new((unary, typed.bound))), unary.result))
    }

    fn chain(&mut self, first: &Expression, rest: &[(BinaryOperator, Expression)]) -> Result<(Bound, SqlType)> {
        let (mut head, rest) = match self.leading_group_key(first, rest)? {
            Some((key, length)) => (key, &rest[length..]),
            None => (self.expression(first)?, rest),
        };
        let (mut of, mut steps) = (head.of, Vec::new());
        for (operator, operand) in rest {
            let (operator, mut right) = (*operator, self.expression(operand)?);
            if Arithmetic::new(operator, &of, &right.of).is_err() {
                if is_parameter(operand) {
                    right = self.adapted(right, of);
                } else if is_parameter(first) && steps.is_empty() {
                    head = self.adapted(head, right.of);
                    of = head.of;
                }
            }
            let arithmetic = Arithmetic::new(operator, &of, &right.of).map_err(|error| operand.at.mark(error))?;
            of = arithmetic.result;
            steps.push((arithmetic, right.bound));
        }
        Ok((Bound::Chain(Arc::new((head.bound, steps))), of))
    }

    /// A parameter takes the type of what it stands beside, whichever call gave it its value.
    pub(super) fn adapted(&mut self, parameter: Typed, beside: SqlType) -> Typed {
        let to = match beside.class() {
            // The field's own precision would round a value that lies between two of its own.
            Class::Decimal => SqlType::numeric(types::PRECISION_LIMIT, beside.decimals.saturating_add(4)),
            Class::Integer if beside.kind == crate::value::FieldType::ShortInt => SqlType::INTEGER,
            _ => beside.for_parameter(),
        };
        self.converted(parameter, to)
    }

    pub(super) fn converted(&mut self, typed: Typed, to: SqlType) -> Typed {
        if typed.of == to || typed.of.class() == Class::Null {
            return Typed { of: to, ..typed };
        }
        let conversion = Conversion { operand: typed.bound, from: typed.of, to, is_cast: false };
        self.hoisted(Typed { bound: Bound::Convert(Arc::new(conversion)), of: to, reads: typed.reads })
    }

    fn cast(&mut self, operand: &Expression, target: &TypeName) -> Result<(Bound, SqlType)> {
        self.needs_static = true;
        let Typed { bound, of, .. } = self.expression(operand)?;
        let [size, decimals] = [target.size, target.decimals].map(|it| it.map(|it| it as usize));
        let to = of.cast_to(&target.name.text, size, decimals).map_err(|error| target.name.at.mark(error))?;
        Ok((Bound::Convert(Arc::new(Conversion { operand: bound, from: of, to, is_cast: true })), to))
    }

    fn collate(&mut self, operand: &Expression, name: &Name) -> Result<(Bound, SqlType)> {
        let typed = self.expression(operand)?;
        Ok((typed.bound, typed.of.collated(&name.text).map_err(|error| name.at.mark(error))?))
    }

    /// Gives the results one type.
    pub(super) fn unified(&mut self, results: &[&Expression]) -> Result<(Vec<Bound>, SqlType)> {
        let (mut of, mut all) = (SqlType::NULL, Vec::new());
        for result in results {
            let typed = self.expression(result)?;
            of = of.unify(typed.of).map_err(|error| result.at.mark(error))?;
            all.push(typed);
        }
        Ok((all.into_iter().map(|typed| self.converted(typed, of).bound).collect(), of))
    }

    /// `results` has one for each condition, and perhaps one for when none holds.
    pub(super) fn choice(&mut self, conditions: Vec<Bound>, results: &[&Expression]) -> Result<(Bound, SqlType)> {
        let (mut results, of) = self.unified(results)?;
        let otherwise = results.split_off(conditions.len()).pop().unwrap_or(Bound::Constant(Value::Null));
        Ok((Bound::Case(Arc::new((conditions.into_iter().zip(results).collect(), otherwise))), of))
    }

    fn case(&mut self, case: &Case) -> Result<(Bound, SqlType)> {
        let operand = case.operand.as_ref().map(|operand| self.shared(operand)).transpose()?;
        let mut conditions = Vec::new();
        for (when, _) in &case.branches {
            conditions.push(match (&operand, &case.operand) {
                (Some(shared), Some(operand)) => {
                    self.compare_with((shared.read.clone(), operand), Comparing::Equal, when)?
                }
                _ => self.condition(when)?.bound,
            });
        }
        let results: Vec<_> = case.branches.iter().map(|(_, then)| then).chain(&case.otherwise).collect();
        let (choice, of) = self.choice(conditions, &results)?;
        Ok((operand.into_iter().fold(choice, |body, shared| shared.around(body)), of))
    }

    pub(super) fn shared(&mut self, expression: &Expression) -> Result<Shared> {
        let typed = self.expression(expression)?;
        if matches!(typed.bound, Bound::Constant(_) | Bound::Slot(_) | Bound::Once(..)) || typed.reads.is_constant() {
            return Ok(Shared { read: typed, evaluation: None });
        }
        let slot = self.add_slot();
        Ok(Shared { evaluation: Some((slot, typed.bound)), read: Typed { bound: Bound::Slot(slot), ..typed } })
    }
}

/// An operand that is evaluated once, and read several times.
pub(super) struct Shared {
    pub read: Typed,
    evaluation: Option<(usize, Bound)>,
}

impl Shared {
    pub fn around(self, body: Bound) -> Bound {
        match self.evaluation {
            Some((slot, value)) => Bound::Let(slot, Arc::new((value, body))),
            None => body,
        }
    }
}
