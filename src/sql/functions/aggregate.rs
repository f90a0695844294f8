//! Functions of all the rows of a group. NULL is ignored; DISTINCT and ORDER BY are up to the caller.

use std::cmp::Ordering;

use rust_decimal::Decimal;

use crate::error::{Error, Result};
use crate::fail;
use crate::sql::types::codes::{SQL_DATA_TRUNCATED, SQL_NUMERIC_OVERFLOW, SQL_RESULT_OUT_OF_RANGE, SQL_WRONG_ARGUMENT};
use crate::sql::types::number::{decimal_of, double_of};
use crate::sql::types::{Class, Comparison, SqlType, length_of};
use crate::value::{FieldType, Value};

/// What SUM adds to the precision of a Numeric.
const SUM_DIGITS: usize = 10;
const USUAL_CONCAT_LENGTH: usize = 1_024;
const CONCAT_LIMIT: usize = 32_000;

#[derive(Clone, Debug, PartialEq)]
enum Method {
    Count,
    Sum,
    Average,
    /// Keeps a value that compares so with the one that it has.
    Extreme(Ordering, Comparison),
    Join(String),
}

/// An aggregate function of an argument of one type.
#[derive(Clone, Debug, PartialEq)]
pub struct Aggregate {
    pub result: SqlType,
    method: Method,
}

/// What an aggregate has seen of one group.
#[derive(Clone, Debug)]
pub struct Accumulator {
    count: i64,
    value: Value,
}

impl Aggregate {
    /// `None` if no aggregate has this name.
    pub fn bind(name: &str, argument: &SqlType) -> Result<Option<Self>> {
        let (name, of) = (name.to_ascii_uppercase(), argument.plain());
        let (method, result) = match (&*name, of.class()) {
            ("COUNT", _) => (Method::Count, SqlType::INTEGER),
            ("MIN", _) => (Method::Extreme(Ordering::Less, Comparison::within(&of)), of),
            ("MAX", _) => (Method::Extreme(Ordering::Greater, Comparison::within(&of)), of),
            ("GROUP_CONCAT", _) => return Self::group_concat(argument, None, None).map(Some),
            ("SUM" | "AVG", class) if !class.is_number() && class != Class::Null => {
                fail!(SQL_WRONG_ARGUMENT, "the argument of {name}() must be a number, not {of}")
            }
            ("AVG", _) => (Method::Average, of),
            ("SUM", _) => match of.kind {
                FieldType::Numeric => (Method::Sum, SqlType::numeric(of.length + SUM_DIGITS, of.decimals)),
                FieldType::ShortInt | FieldType::Integer => (Method::Sum, SqlType::INTEGER),
                FieldType::LongInt => (Method::Sum, SqlType::LONG_INTEGER),
                _ => (Method::Sum, of),
            },
            _ => return Ok(None),
        };
        Ok(Some(Self { result, method }))
    }

    pub fn group_concat(argument: &SqlType, separator: Option<&str>, max_length: Option<usize>) -> Result<Self> {
        if !matches!(argument.class(), Class::Text | Class::Null) {
            fail!(SQL_WRONG_ARGUMENT, "the argument of GROUP_CONCAT() must be a text, not {argument}");
        }
        let length @ 1..=CONCAT_LIMIT = max_length.unwrap_or(USUAL_CONCAT_LENGTH) else {
            fail!(SQL_WRONG_ARGUMENT, "the MAX_LENGTH of GROUP_CONCAT() is 1 to {CONCAT_LIMIT}");
        };
        let result = argument.varying().with_length(length);
        Ok(Self { result, method: Method::Join(separator.unwrap_or(",").to_owned()) })
    }

    pub fn start(&self) -> Accumulator {
        Accumulator { count: 0, value: Value::Null }
    }

    #[inline]
    pub fn add(&self, group: &mut Accumulator, value: &Value) -> Result<()> {
        if matches!(value, Value::Null) {
            return Ok(());
        }
        group.count += 1;
        match (&self.method, &mut group.value, value) {
            (Method::Count, ..) => {}
            (Method::Sum | Method::Average, Value::Double(sum), Value::Double(more)) => *sum += more,
            (Method::Sum | Method::Average, Value::Decimal(sum), Value::Decimal(more)) => {
                *sum = sum.checked_add(*more).ok_or_else(|| self.overflow())?;
            }
            _ => return self.combine(group, value),
        }
        Ok(())
    }

    fn combine(&self, group: &mut Accumulator, value: &Value) -> Result<()> {
        match (&self.method, &mut group.value, value) {
            (_, first @ Value::Null, _) => *first = value.clone(),
            (Method::Extreme(better, comparison), best, _) => {
                if comparison.order(value, best) == *better {
                    best.clone_from(value);
                }
            }
            (Method::Join(separator), Value::Text(text), Value::Text(more)) => text.extend([&**separator, more]),
            (_, Value::Double(sum), _) => *sum += double_of(value)?,
            (_, Value::Integer(sum), Value::Integer(more)) if sum.checked_add(*more).is_some() => *sum += more,
            (_, sum, _) => {
                let total = decimal_of(sum)?.checked_add(decimal_of(value)?);
                *sum = Value::Decimal(total.ok_or_else(|| self.overflow())?);
            }
        }
        if let (Method::Join(_), Value::Text(text), room) = (&self.method, &group.value, self.result.length)
            && text.len() > room
            && length_of(text) > room
        {
            fail!(SQL_DATA_TRUNCATED, "GROUP_CONCAT() gives more than {room} characters: raise its MAX_LENGTH");
        }
        Ok(())
    }

    /// Of no values, COUNT is 0 and the others are NULL.
    pub fn finish(&self, group: Accumulator) -> Result<Value> {
        let divisor = if self.method == Method::Average { group.count } else { 1 };
        let found = match (&self.method, group.value) {
            (Method::Count, _) => self.result.holding_whole(group.count.into()),
            (Method::Extreme(..) | Method::Join(_), value) | (_, value @ Value::Null) => Some(value),
            (_, Value::Double(sum)) => sum.is_finite().then(|| Value::Double(sum / divisor as f64)),
            (_, Value::Integer(sum)) if self.result.class() == Class::Integer => {
                self.result.holding_whole((sum / divisor).into())
            }
            (_, sum) => {
                let quotient = decimal_of(&sum)? / Decimal::from(divisor);
                self.result.holding(if self.result.class() == Class::Integer { quotient.trunc() } else { quotient })
            }
        };
        found.ok_or_else(|| self.overflow())
    }

    fn overflow(&self) -> Error {
        let code = if self.result.class() == Class::Integer { SQL_RESULT_OUT_OF_RANGE } else { SQL_NUMERIC_OVERFLOW };
        Error::new(code, format!("a total is outside the range of {}: cast its values to a wider type", self.result))
    }
}
