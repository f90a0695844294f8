//! Functions of numbers. Those that round or drop a sign keep the type of their argument.

use rust_decimal::{Decimal, RoundingStrategy};

use super::call::Wants::{Double, Number, Whole};
use super::{Call, Definition, Gives, gives};
use crate::error::{Error, Result};
use crate::fail;
use crate::sql::types::codes::{SQL_NUMERIC_OVERFLOW, SQL_WRONG_ARGUMENT};
use crate::sql::types::number::{decimal_of, double_of};
use crate::sql::types::{Arithmetic, BinaryOperator, Class, SqlType};
use crate::value::{FieldType, Value};

pub static ALL: &[Definition] = &[
    Definition::new("ABS", &[Number], SAME, |call| each_form(call, f64::abs, |number| number.abs())),
    Definition::new("CEILING", &[Number], ROUNDED, |call| each_form(call, f64::ceil, |number| number.ceil())),
    Definition::new("FLOOR", &[Number], ROUNDED, |call| each_form(call, f64::floor, |number| number.floor())),
    Definition::new("ROUND", &[Number, Whole], ROUNDED, round),
    Definition::new("TRUNCATE", &[Number, Whole], SAME, truncate),
    Definition::new("SIGN", &[Double], gives::INTEGER, super::call::as_expression),
    Definition::new("MOD", &[Number, Number], REMAINDER, |call| {
        Arithmetic::new(BinaryOperator::Modulo, call.of(0), call.of(1))?.apply(&call.values[0], &call.values[1])
    }),
    Definition::new("PI", &[], gives::DOUBLE, |_| Ok(Value::Double(std::f64::consts::PI))),
    Definition::new("POWER", &[Double, Double], gives::DOUBLE, |call| real(call, |it| it.powf(call.double(1)))),
    Definition::new("ATAN2", &[Double, Double], gives::DOUBLE, |call| real(call, |it| it.atan2(call.double(1)))),
    Definition::new("SQRT", &[Double], gives::DOUBLE, |call| real(call, f64::sqrt)),
    Definition::new("EXP", &[Double], gives::DOUBLE, |call| real(call, f64::exp)),
    Definition::new("LOG", &[Double], gives::DOUBLE, |call| real(call, f64::ln)),
    Definition::new("LOG10", &[Double], gives::DOUBLE, |call| real(call, f64::log10)),
    Definition::new("SIN", &[Double], gives::DOUBLE, |call| real(call, f64::sin)),
    Definition::new("COS", &[Double], gives::DOUBLE, |call| real(call, f64::cos)),
    Definition::new("TAN", &[Double], gives::DOUBLE, |call| real(call, f64::tan)),
    Definition::new("COT", &[Double], gives::DOUBLE, |call| real(call, |angle| angle.tan().recip())),
    Definition::new("ASIN", &[Double], gives::DOUBLE, |call| real(call, f64::asin)),
    Definition::new("ACOS", &[Double], gives::DOUBLE, |call| real(call, f64::acos)),
    Definition::new("ATAN", &[Double], gives::DOUBLE, |call| real(call, f64::atan)),
    Definition::new("DEGREES", &[Double], gives::DOUBLE, |call| real(call, f64::to_degrees)),
    Definition::new("RADIANS", &[Double], gives::DOUBLE, |call| real(call, f64::to_radians)),
];

const SAME: Gives = |arguments| Ok(arguments[0].of.plain());
const REMAINDER: Gives = |pair| Ok(Arithmetic::new(BinaryOperator::Modulo, &pair[0].of, &pair[1].of)?.result);

/// A Numeric has a digit more, for 9.9 to become 10.0.
const ROUNDED: Gives = |arguments| {
    let of = arguments[0].of.plain();
    Ok(match of.class() {
        Class::Decimal if of.kind == FieldType::Numeric => SqlType::numeric(of.length + 1, of.decimals),
        Class::Integer => SqlType::of(of.kind),
        _ => of,
    })
};

fn real(call: &Call, function: impl Fn(f64) -> f64) -> Result<Value> {
    let number = function(call.double(0));
    if !number.is_finite() {
        fail!(SQL_WRONG_ARGUMENT, "it has no finite result for {}", call.values[0]);
    }
    Ok(Value::Double(number))
}

fn each_form(call: &Call, on_double: fn(f64) -> f64, on_exact: fn(Decimal) -> Decimal) -> Result<Value> {
    match &call.values[0] {
        Value::Double(number) => Ok(Value::Double(on_double(*number) + 0.0)),
        value => exact(call, Some(on_exact(decimal_of(value)?))),
    }
}

fn exact(call: &Call, number: Option<Decimal>) -> Result<Value> {
    let result = call.scalar.result;
    let found = match result.class() {
        Class::Double => number.map(|number| double_of(&Value::Decimal(number)).map(Value::Double)).transpose()?,
        _ => number.and_then(|number| result.holding(number)),
    };
    found.ok_or_else(|| Error::new(SQL_NUMERIC_OVERFLOW, format!("the result is outside the range of {result}")))
}

/// Negative places lie before the point.
fn to_places(number: Decimal, places: i64, strategy: RoundingStrategy) -> Option<Decimal> {
    let limit = i64::from(Decimal::MAX_SCALE);
    if places >= 0 {
        return Some(number.round_dp_with_strategy(places.min(limit) as u32, strategy));
    }
    if places < -limit {
        return Some(Decimal::ZERO);
    }
    let unit = Decimal::from_i128_with_scale(10i128.pow(places.unsigned_abs() as u32), 0);
    number.trunc().checked_div(unit)?.round_dp_with_strategy(0, strategy).checked_mul(unit)
}

fn round(call: &mut Call) -> Result<Value> {
    if let Value::Double(_) = call.values[0] {
        return call.as_expression_on(call.values);
    }
    let (number, places) = (decimal_of(&call.values[0])?, call.whole(1).unwrap_or(0));
    exact(call, to_places(number, places, RoundingStrategy::MidpointAwayFromZero))
}

/// A double counts as the decimal that it stands for, so that 0.29 stays 0.29.
fn truncate(call: &mut Call) -> Result<Value> {
    let places = call.whole(1).unwrap_or(0);
    match (decimal_of(&call.values[0]), &call.values[0]) {
        (Err(_), Value::Double(number)) => {
            let unit = 10f64.powi(places.saturating_neg().clamp(0, f64::MAX_10_EXP.into()) as i32);
            Ok(Value::Double((number / unit).trunc() * unit))
        }
        (number, _) => exact(call, to_places(number?, places, RoundingStrategy::ToZero)),
    }
}
