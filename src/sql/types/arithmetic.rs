//! The operators that compute: arithmetic, bits, days and the joining of texts.

use super::codes::{
    SQL_DIVISION_BY_ZERO, SQL_NUMERIC_OVERFLOW, SQL_OUT_OF_RANGE, SQL_RESULT_OUT_OF_RANGE, SQL_TEXT_TOO_LONG,
    SQL_WRONG_OPERAND,
};
use super::number::{decimal_of, double_of, whole_of};
use super::{Class, PRECISION_LIMIT, SqlType, VALUE_LIMIT};
use crate::error::{Error, Result};
use crate::fail;
use crate::value::date::{FIRST_DAY, LAST_DAY};
use crate::value::{FieldType, Value};

/// Of a quotient whose precision would pass the limit.
const WIDE_QUOTIENT_DECIMALS: usize = 20;
/// Digits of an exact number that a bit operator takes.
const BIT_OPERAND_DIGITS: usize = 18;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum BinaryOperator {
    Add,
    Subtract,
    Multiply,
    Divide,
    Modulo,
    BitAnd,
    BitOr,
    BitXor,
    ShiftLeft,
    ShiftRight,
}

impl BinaryOperator {
    pub fn sign(self) -> &'static str {
        ["+", "-", "*", "/", "%", "&", "|", "^", "<<", ">>"][self as usize]
    }

    fn is_bitwise(self) -> bool {
        !matches!(self, Self::Add | Self::Subtract | Self::Multiply | Self::Divide | Self::Modulo)
    }
}

/// An operator on operands of two types.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Arithmetic {
    pub result: SqlType,
    operator: BinaryOperator,
    left: SqlType,
    right: SqlType,
}

impl Arithmetic {
    pub fn new(operator: BinaryOperator, left: &SqlType, right: &SqlType) -> Result<Self> {
        let known = |own: &SqlType, other: &SqlType| match (own.class(), other.class()) {
            (Class::Null, Class::Null | Class::Date) => SqlType::INTEGER,
            (Class::Null, _) => other.plain(),
            _ => own.plain(),
        };
        let (one, other) = (known(left, right), known(right, left));
        let result = match operator.is_bitwise() {
            true => bitwise_result(operator, one, other),
            false => arithmetic_result(operator, one, other)?,
        };
        match result {
            Some(result) => Ok(Self { result, operator, left: one, right: other }),
            None => fail!(SQL_WRONG_OPERAND, "the operator {} does not take {left} and {right}", operator.sign()),
        }
    }

    pub fn apply(&self, left: &Value, right: &Value) -> Result<Value> {
        if matches!(left, Value::Null) || matches!(right, Value::Null) {
            return Ok(Value::Null);
        }
        if matches!(self.operator, BinaryOperator::Divide | BinaryOperator::Modulo) && double_of(right)? == 0.0 {
            fail!(SQL_DIVISION_BY_ZERO, "{left} is divided by zero");
        }
        let (found, code) = match self.result.class() {
            _ if self.operator.is_bitwise() => (self.on_bits(left, right)?, SQL_RESULT_OUT_OF_RANGE),
            Class::Text => return self.join(left, right),
            Class::Double => (self.on_doubles(double_of(left)?, double_of(right)?), SQL_NUMERIC_OVERFLOW),
            Class::Decimal => (self.on_decimals(left, right)?, SQL_NUMERIC_OVERFLOW),
            Class::Date => (self.on_days(left, right)?, SQL_OUT_OF_RANGE),
            _ => (self.result.holding_whole(self.on_wholes(left, right)?), SQL_RESULT_OUT_OF_RANGE),
        };
        let sign = self.operator.sign();
        found.ok_or_else(|| Error::new(code, format!("{left} {sign} {right} is outside the range of {}", self.result)))
    }

    /// A date counts as its day number.
    fn on_wholes(&self, left: &Value, right: &Value) -> Result<i128> {
        let whole = |value: &Value| if let Value::Date(day) = value { Ok((*day).into()) } else { whole_of(value) };
        let (left, right) = (i128::from(whole(left)?), i128::from(whole(right)?));
        Ok(match self.operator {
            BinaryOperator::Add => left + right,
            BinaryOperator::Subtract => left - right,
            BinaryOperator::Multiply => left * right,
            BinaryOperator::Divide => left.checked_div(right).unwrap_or(i128::MAX),
            _ => left.checked_rem(right).unwrap_or(i128::MAX),
        })
    }

    fn on_days(&self, left: &Value, right: &Value) -> Result<Option<Value>> {
        let day = i32::try_from(self.on_wholes(left, right)?).ok();
        Ok(day.filter(|day| (FIRST_DAY..=LAST_DAY).contains(day)).map(Value::Date))
    }

    fn on_doubles(&self, left: f64, right: f64) -> Option<Value> {
        let number = match self.operator {
            BinaryOperator::Add => left + right,
            BinaryOperator::Subtract => left - right,
            BinaryOperator::Multiply => left * right,
            BinaryOperator::Divide => left / right,
            _ => left % right,
        };
        number.is_finite().then_some(Value::Double(number + 0.0))
    }

    fn on_decimals(&self, left: &Value, right: &Value) -> Result<Option<Value>> {
        let (left, right) = (decimal_of(left)?, decimal_of(right)?);
        let number = match self.operator {
            BinaryOperator::Add => left.checked_add(right),
            BinaryOperator::Subtract => left.checked_sub(right),
            BinaryOperator::Multiply => left.checked_mul(right),
            BinaryOperator::Divide => left.checked_div(right),
            _ => left.checked_rem(right),
        };
        Ok(number.and_then(|number| self.result.holding(number)))
    }

    fn on_bits(&self, left: &Value, right: &Value) -> Result<Option<Value>> {
        let size = self.result.kind.fixed_size().unwrap_or(8);
        let bits = |value: &Value| match value {
            Value::Bytes(bytes) => Ok(bytes.iter().fold(0, |sum, byte| sum << 8 | i64::from(*byte))),
            _ => whole_bits(value),
        };
        let (left, right) = (bits(left)?, bits(right)?);
        let places = u32::try_from(right).unwrap_or(u32::MAX);
        let number = match self.operator {
            BinaryOperator::BitAnd => left & right,
            BinaryOperator::BitOr => left | right,
            BinaryOperator::BitXor => left ^ right,
            BinaryOperator::ShiftLeft => left.unbounded_shl(places),
            _ => left.unbounded_shr(places),
        };
        if self.result.class() == Class::Logical {
            return Ok(Some(Value::Logical(number & 1 == 1)));
        }
        let spare = 64 - 8 * size;
        Ok(Some(Value::Integer(number << spare >> spare)))
    }

    fn join(&self, left: &Value, right: &Value) -> Result<Value> {
        let (mut left, mut right) = (left.clone(), right.clone());
        self.left.pad(&mut left);
        self.right.pad(&mut right);
        let (Value::Text(left), Value::Text(right)) = (left, right) else {
            fail!(SQL_WRONG_OPERAND, "only texts can be joined");
        };
        if left.len() + right.len() > VALUE_LIMIT {
            fail!(SQL_TEXT_TOO_LONG, "a joined text would be longer than {VALUE_LIMIT} bytes");
        }
        Ok(Value::Text(left + &right))
    }
}

fn arithmetic_result(operator: BinaryOperator, left: SqlType, right: SqlType) -> Result<Option<SqlType>> {
    use {BinaryOperator::*, Class::*};
    let is_either = |kind| left.kind == kind || right.kind == kind;
    Ok(Some(match (left.class(), operator, right.class()) {
        (Text, Add, Text) => left.joined(right, left.longest() + right.longest()),
        (Date, Add | Subtract, days) | (days, Add, Date) if days.is_number() => SqlType::DATE,
        (Date, Subtract, Date) => SqlType::INTEGER,
        (one, _, other) if !one.is_number() || !other.is_number() => return Ok(None),
        (Double, ..) | (.., Double) => SqlType::DOUBLE,
        (Integer, _, Integer) if is_either(FieldType::LongInt) => SqlType::LONG_INTEGER,
        (Integer, _, Integer) => SqlType::INTEGER,
        _ if is_either(FieldType::Money) => SqlType::MONEY,
        _ => exact_result(operator, left, right)?,
    }))
}

fn exact_result(operator: BinaryOperator, left: SqlType, right: SqlType) -> Result<SqlType> {
    let (left_whole, right_whole) = (left.whole_digits(), right.whole_digits());
    let (left_scale, right_scale) = (usize::from(left.decimals), usize::from(right.decimals));
    let (whole, scale) = match operator {
        BinaryOperator::Multiply => (left_whole + right_whole, left_scale + right_scale),
        BinaryOperator::Divide if left.length + right.length + right_scale > PRECISION_LIMIT => {
            (PRECISION_LIMIT, WIDE_QUOTIENT_DECIMALS)
        }
        BinaryOperator::Divide => (left_whole + right_scale, left_scale + right.length),
        _ => (left_whole.max(right_whole) + 1, left_scale.max(right_scale)),
    };
    if scale > PRECISION_LIMIT {
        fail!(SQL_RESULT_OUT_OF_RANGE, "{left} * {right} has over {PRECISION_LIMIT} decimals: cast one to SQL_DOUBLE");
    }
    Ok(SqlType::numeric(whole + scale, scale as u16))
}

fn bitwise_result(operator: BinaryOperator, left: SqlType, right: SqlType) -> Option<SqlType> {
    let takes_bytes = !matches!(operator, BinaryOperator::ShiftLeft | BinaryOperator::ShiftRight);
    match (left.class(), right.class()) {
        (Class::Bytes, _) if takes_bytes => bit_type(right),
        (_, Class::Bytes) if takes_bytes => bit_type(left),
        _ => Some(std::cmp::max_by_key(bit_type(left)?, bit_type(right)?, |it| it.length)),
    }
}

/// The least integer type that holds the operand's values.
fn bit_type(operand: SqlType) -> Option<SqlType> {
    Some(SqlType::of(match (operand.class(), operand.length) {
        (Class::Logical | Class::Integer, _) => operand.plain().kind,
        (Class::Null, _) => FieldType::Integer,
        (class, _) if class != Class::Decimal || operand.decimals > 0 => return None,
        (_, ..5) => FieldType::ShortInt,
        (_, 5..10) => FieldType::Integer,
        _ => FieldType::LongInt,
    }))
}

fn whole_bits(value: &Value) -> Result<i64> {
    match value {
        Value::Decimal(number) if number.abs() >= 10u64.pow(BIT_OPERAND_DIGITS as u32).into() => {
            fail!(SQL_NUMERIC_OVERFLOW, "a bit operator takes {BIT_OPERAND_DIGITS} digits, and {value} has more")
        }
        _ => whole_of(value),
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum UnaryOperator {
    Plus,
    Minus,
    BitNot,
}

/// An operator on one operand of a type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Unary {
    pub result: SqlType,
    operator: UnaryOperator,
}

impl Unary {
    pub fn new(operator: UnaryOperator, operand: &SqlType) -> Result<Self> {
        let result = match operator {
            UnaryOperator::BitNot => bit_type(*operand),
            _ => (operand.class().is_number() || operand.class() == Class::Null).then(|| operand.plain()),
        };
        match result {
            Some(result) => Ok(Self { result, operator }),
            None => fail!(SQL_WRONG_OPERAND, "the sign {} does not take {operand}", ["+", "-", "~"][operator as usize]),
        }
    }

    pub fn apply(&self, value: &Value) -> Result<Value> {
        let found = match (self.operator, value) {
            (UnaryOperator::Plus, _) | (_, Value::Null) => Some(value.clone()),
            (UnaryOperator::BitNot, Value::Logical(truth)) => Some(Value::Logical(!truth)),
            (UnaryOperator::BitNot, _) => Some(Value::Integer(!whole_bits(value)?)),
            (_, Value::Double(number)) => Some(Value::Double(0.0 - number)),
            (_, Value::Integer(number)) => self.result.holding_whole(-i128::from(*number)),
            _ => self.result.holding(-decimal_of(value)?),
        };
        found.ok_or_else(|| Error::new(SQL_RESULT_OUT_OF_RANGE, format!("minus {value} is not a {}", self.result)))
    }
}
