//! Operators, by precedence. The functions that recurse are short, so that their frames are small.

use super::Parser;
use crate::error::Result;
use crate::sql::lexer::{Escape, Kind, Symbol};
use crate::sql::syntax::{BinaryOperator, Comparison, Expression, ExpressionKind, Quantifier, UnaryOperator};
use crate::value::Value;

/// From the loosest to the tightest.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Precedence {
    Lowest,
    Or,
    And,
    Not,
    Comparison,
    Bitwise,
    Sum,
    Product,
    Sign,
    Collate,
}

#[derive(Clone, Copy)]
enum Infix {
    Or,
    And,
    Compare(Comparison),
    /// IS, LIKE, BETWEEN or IN.
    Predicate,
    Binary(BinaryOperator),
    Collate,
}

impl Infix {
    fn precedence(self) -> Precedence {
        use BinaryOperator::*;
        match self {
            Self::Or => Precedence::Or,
            Self::And => Precedence::And,
            Self::Compare(_) | Self::Predicate => Precedence::Comparison,
            Self::Binary(BitAnd | BitOr | BitXor | ShiftLeft | ShiftRight) => Precedence::Bitwise,
            Self::Binary(Add | Subtract) => Precedence::Sum,
            Self::Binary(Multiply | Divide | Modulo) => Precedence::Product,
            Self::Collate => Precedence::Collate,
        }
    }

    /// Whether it only adds an operand to the list that `left` is.
    fn continues(self, left: &ExpressionKind) -> bool {
        match (self, left) {
            (Self::Or, ExpressionKind::Or(_)) | (Self::And, ExpressionKind::And(_)) => true,
            (Self::Binary(_), ExpressionKind::Chain { rest, .. }) => {
                rest.first().is_some_and(|(operator, _)| Self::Binary(*operator).precedence() == self.precedence())
            }
            _ => false,
        }
    }

    /// Applies AND, OR or a binary operator.
    fn join(self, mut left: Expression, right: Expression) -> ExpressionKind {
        use ExpressionKind::{And, Chain, Or};
        if let Self::Binary(operator) = self {
            let continues = self.continues(&left.kind);
            return match &mut left.kind {
                Chain { rest, .. } if continues => {
                    rest.push((operator, right));
                    left.kind
                }
                _ => Chain { first: Box::new(left), rest: vec![(operator, right)] },
            };
        }
        let operands_of = |side: Expression| match (self, side.kind) {
            (Self::Or, Or(operands)) | (Self::And, And(operands)) => operands,
            (_, kind) => vec![Expression { kind, at: side.at }],
        };
        let mut operands = operands_of(left);
        operands.extend(operands_of(right));
        if matches!(self, Self::Or) { Or(operands) } else { And(operands) }
    }
}

impl Parser<'_> {
    /// An expression one level below what holds it.
    pub(super) fn expression(&mut self) -> Result<Expression> {
        self.operand_above(Precedence::Lowest)
    }

    /// As [`Self::expression`], with only the operators that bind more tightly than `floor`.
    pub(super) fn operand_above(&mut self, floor: Precedence) -> Result<Expression> {
        self.below(1, |parser| parser.operators_above(floor))
    }

    pub(super) fn operators_above(&mut self, floor: Precedence) -> Result<Expression> {
        let outer_deepest = std::mem::replace(&mut self.deepest, self.depth);
        let mut left = self.prefixed()?;
        while let Some(infix) = self.infix().filter(|infix| infix.precedence() > floor) {
            left = self.apply(infix, left)?;
        }
        self.deepest = self.deepest.max(outer_deepest);
        Ok(left)
    }

    fn infix(&self) -> Option<Infix> {
        const PREDICATES: [&str; 7] = ["IS", "LIKE", "BETWEEN", "IN", "NOT LIKE", "NOT BETWEEN", "NOT IN"];
        Some(match self.token.kind {
            Kind::Symbol(Symbol::Plus) => Infix::Binary(BinaryOperator::Add),
            Kind::Symbol(Symbol::Minus) => Infix::Binary(BinaryOperator::Subtract),
            Kind::Symbol(Symbol::Star) => Infix::Binary(BinaryOperator::Multiply),
            Kind::Symbol(Symbol::Slash) => Infix::Binary(BinaryOperator::Divide),
            Kind::Symbol(Symbol::Percent) => Infix::Binary(BinaryOperator::Modulo),
            Kind::Symbol(Symbol::Ampersand) => Infix::Binary(BinaryOperator::BitAnd),
            Kind::Symbol(Symbol::Bar) => Infix::Binary(BinaryOperator::BitOr),
            Kind::Symbol(Symbol::Caret) => Infix::Binary(BinaryOperator::BitXor),
            Kind::Symbol(Symbol::ShiftLeft) => Infix::Binary(BinaryOperator::ShiftLeft),
            Kind::Symbol(Symbol::ShiftRight) => Infix::Binary(BinaryOperator::ShiftRight),
            Kind::Symbol(Symbol::Equal) => Infix::Compare(Comparison::Equal),
            Kind::Symbol(Symbol::NotEqual) => Infix::Compare(Comparison::NotEqual),
            Kind::Symbol(Symbol::Less) => Infix::Compare(Comparison::Less),
            Kind::Symbol(Symbol::LessOrEqual) => Infix::Compare(Comparison::LessOrEqual),
            Kind::Symbol(Symbol::Greater) => Infix::Compare(Comparison::Greater),
            Kind::Symbol(Symbol::GreaterOrEqual) => Infix::Compare(Comparison::GreaterOrEqual),
            Kind::Word(_) if self.is_at_phrase("OR") => Infix::Or,
            Kind::Word(_) if self.is_at_phrase("AND") => Infix::And,
            Kind::Word(_) if self.is_at_phrase("COLLATE") => Infix::Collate,
            Kind::Word(_) if PREDICATES.iter().any(|phrase| self.is_at_phrase(phrase)) => Infix::Predicate,
            _ => return None,
        })
    }

    fn apply(&mut self, infix: Infix, left: Expression) -> Result<Expression> {
        if !infix.continues(&left.kind) {
            // A new node goes on top of all that was read.
            self.reach(self.deepest + 1)?;
        }
        let at = left.at;
        let kind = match infix {
            Infix::Predicate => self.predicate(Box::new(left)),
            Infix::Compare(operator) => self.comparison(Box::new(left), operator),
            Infix::Collate => self.collation(Box::new(left)),
            _ => self
                .advance()
                .and_then(|()| self.operand_above(infix.precedence()))
                .map(|right| infix.join(left, right)),
        };
        kind.map(|kind| Expression { kind, at })
    }

    fn collation(&mut self, operand: Box<Expression>) -> Result<ExpressionKind> {
        self.advance()?;
        Ok(ExpressionKind::Collate(operand, self.name_or_string()?))
    }

    fn compared(&mut self) -> Result<Box<Expression>> {
        self.operand_above(Precedence::Comparison).map(Box::new)
    }

    fn comparison(&mut self, left: Box<Expression>, operator: Comparison) -> Result<ExpressionKind> {
        self.advance()?;
        let is_some = self.is_at_phrase("SOME") && self.peek() == Kind::Symbol(Symbol::Open);
        let quantifier = match is_some {
            true => self.advance().map(|()| Some(Quantifier::Any))?,
            false => self.choose(&[("ANY", Quantifier::Any), ("ALL", Quantifier::All)])?,
        };
        Ok(match quantifier {
            Some(quantifier) => ExpressionKind::Quantified { left, operator, quantifier, query: self.subquery()? },
            None => ExpressionKind::Compare { left, operator, right: self.compared()? },
        })
    }

    fn predicate(&mut self, operand: Box<Expression>) -> Result<ExpressionKind> {
        let is_null_test = self.take_phrase("IS")?;
        let is_negated = self.take_phrase("NOT")?;
        if is_null_test {
            self.require_phrase("NULL").map(|()| ExpressionKind::IsNull { operand, is_negated })
        } else if self.take_phrase("LIKE")? {
            self.like(operand, is_negated)
        } else if self.take_phrase("BETWEEN")? {
            let low = self.compared()?;
            self.require_phrase("AND")?;
            self.compared().map(|high| ExpressionKind::Between { operand, low, high, is_negated })
        } else {
            self.membership(operand, is_negated)
        }
    }

    fn like(&mut self, operand: Box<Expression>, is_negated: bool) -> Result<ExpressionKind> {
        let pattern = self.compared()?;
        let escape = if self.token.kind == Kind::Escape(Escape::LikeEscape) {
            self.advance()?;
            let escape = self.compared()?;
            self.require(Symbol::CloseBrace).map(|()| Some(escape))?
        } else {
            self.after("ESCAPE", Self::compared)?
        };
        Ok(ExpressionKind::Like { operand, pattern, escape, is_negated })
    }

    fn membership(&mut self, operand: Box<Expression>, is_negated: bool) -> Result<ExpressionKind> {
        self.require_phrase("IN")?;
        if self.is_at_subquery() {
            return self.subquery().map(|query| ExpressionKind::InQuery { operand, query, is_negated });
        }
        self.list_in_parentheses(Self::expression).map(|list| ExpressionKind::InList { operand, list, is_negated })
    }

    fn prefixed(&mut self) -> Result<Expression> {
        match self.token.kind {
            Kind::Symbol(Symbol::Plus) => self.unary(Some(UnaryOperator::Plus)),
            Kind::Symbol(Symbol::Minus) => self.unary(Some(UnaryOperator::Minus)),
            Kind::Symbol(Symbol::Tilde) => self.unary(Some(UnaryOperator::BitNot)),
            _ if self.is_at_phrase("NOT") => self.unary(None),
            _ => self.operand(),
        }
    }

    /// Without an operator it is NOT.
    fn unary(&mut self, operator: Option<UnaryOperator>) -> Result<Expression> {
        use ExpressionKind::{Literal, Not, Unary};
        let at = self.token.at;
        self.advance()?;
        let is_number = matches!(self.token.kind, Kind::Number(_));
        let operand = self.operand_above(if operator.is_some() { Precedence::Sign } else { Precedence::Not })?;
        let kind = match (operator, &operand.kind) {
            (None, _) => Not(Box::new(operand)),
            (Some(UnaryOperator::Plus), Literal(_)) if is_number => operand.kind,
            (Some(UnaryOperator::Minus), Literal(number)) if is_number => Literal(negated(number)),
            (Some(operator), _) => Unary(operator, Box::new(operand)),
        };
        Ok(Expression { kind, at })
    }
}

fn negated(number: &Value) -> Value {
    match *number {
        Value::Integer(number) => Value::Integer(-number),
        Value::Decimal(number) if !number.is_zero() => Value::Decimal(-number),
        Value::Double(number) => Value::Double(-number),
        ref zero => zero.clone(),
    }
}
