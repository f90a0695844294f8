//! Numbers in their three forms, and the ranges of their types.

use rust_decimal::{Decimal, RoundingStrategy};

use super::codes::{SQL_BAD_ASSIGNMENT, SQL_OUT_OF_RANGE};
use super::{Class, SqlType};
use crate::error::{Error, Result};
use crate::fail;
use crate::value::{FieldType, Value};

/// A double holds the powers of ten up to this one exactly.
const EXACT_POWER_LIMIT: u32 = 22;

/// The nearest double.
pub fn double_of(value: &Value) -> Result<f64> {
    match value {
        Value::Double(number) => Ok(*number),
        Value::Integer(number) => Ok(*number as f64),
        Value::Logical(truth) => Ok(u8::from(*truth).into()),
        Value::Decimal(number) if number.mantissa().abs() < 1 << 53 && number.scale() <= EXACT_POWER_LIMIT => {
            Ok(number.mantissa() as f64 / 10u128.pow(number.scale()) as f64)
        }
        Value::Decimal(_) | Value::Text(_) => value.to_nearest_double().ok_or_else(|| not_a_number(value)),
        _ => Err(not_a_number(value)),
    }
}

/// Digits beyond the 28th decimal are rounded away.
pub fn decimal_of(value: &Value) -> Result<Decimal> {
    match value {
        Value::Decimal(number) => Ok(*number),
        Value::Integer(number) => Ok((*number).into()),
        Value::Text(_) => value.to_decimal().or_else(|_| decimal_of(&Value::Double(double_of(value)?))),
        Value::Double(_) | Value::Logical(_) => {
            value.to_rounded(Decimal::MAX_SCALE).map_err(|error| Error::new(SQL_OUT_OF_RANGE, error.message))
        }
        _ => Err(not_a_number(value)),
    }
}

/// The number without its fraction.
pub fn whole_of(value: &Value) -> Result<i64> {
    if let Value::Integer(number) = value {
        return Ok(*number);
    }
    match decimal_of(value)?.trunc().normalize().mantissa().try_into() {
        Ok(number) => Ok(number),
        Err(_) => fail!(SQL_OUT_OF_RANGE, "{value} is outside the range of an integer"),
    }
}

fn not_a_number(value: &Value) -> Error {
    Error::new(SQL_BAD_ASSIGNMENT, format!("{value} is not a number"))
}

impl SqlType {
    /// The number as a value of this integer type, if it is in range. The least of each size means NULL in a table.
    pub fn holding_whole(&self, number: i128) -> Option<Value> {
        let range = match self.kind {
            FieldType::ShortInt => -i128::from(i16::MAX)..=i16::MAX.into(),
            FieldType::Integer => -i128::from(i32::MAX)..=i32::MAX.into(),
            FieldType::AutoInc => 0..=u32::MAX.into(),
            _ => -i128::from(i64::MAX)..=i64::MAX.into(),
        };
        range.contains(&number).then_some(Value::Integer(number as i64))
    }

    /// The number as a value of this exact type, rounded to its decimals, if it is in range.
    pub fn holding(&self, number: Decimal) -> Option<Value> {
        let decimals = u32::from(self.decimals).min(Decimal::MAX_SCALE);
        let mut number = number.round_dp_with_strategy(decimals, RoundingStrategy::MidpointAwayFromZero);
        if self.class() == Class::Integer {
            return self.holding_whole(number.mantissa());
        }
        number.rescale(decimals);
        number.set_sign_negative(number.mantissa() < 0);
        let size = number.mantissa().unsigned_abs();
        let fits = match self.kind {
            FieldType::Money => number.scale() == decimals && size <= i64::MAX as u128,
            _ => 10u128.checked_pow(self.whole_digits() as u32 + number.scale()).is_none_or(|limit| size < limit),
        };
        fits.then_some(Value::Decimal(number))
    }
}
