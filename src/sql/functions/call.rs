//! The arguments of one call, in the forms that its function wants.

use std::fmt;

use super::{Environment, Scalar};
use crate::codes::DEUCE_INTERNAL;
use crate::error::Result;
use crate::fail;
use crate::sql::types::codes::SQL_WRONG_ARGUMENT;
use crate::sql::types::number::{double_of, whole_of};
use crate::sql::types::{Class, PARAMETER_LENGTH, SqlType};
use crate::value::{FieldType, Value};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Wants {
    Any,
    Keyword,
    Logical,
    /// With its padding.
    Text,
    /// A text whose padding would change nothing.
    Unpadded,
    /// Binary data, or a text with its padding.
    Data,
    Number,
    /// A number, as the nearest double.
    Double,
    /// A number, without its fraction.
    Whole,
    /// A date, a timestamp or the text of one, as a timestamp.
    Moment,
    /// Also a time, as a timestamp without a day.
    Clock,
}

impl Wants {
    pub fn accepts(self, class: Class) -> bool {
        match self {
            Self::Any => true,
            Self::Logical => matches!(class, Class::Logical | Class::Integer),
            Self::Keyword | Self::Text | Self::Unpadded => class == Class::Text,
            Self::Data => matches!(class, Class::Text | Class::Bytes | Class::Guid),
            Self::Number | Self::Double | Self::Whole => class.is_number(),
            Self::Moment => matches!(class, Class::Date | Class::Timestamp | Class::Text),
            Self::Clock => class == Class::Time || Self::Moment.accepts(class),
        }
    }

    pub fn parameter_type(self) -> Option<SqlType> {
        Some(match self {
            Self::Any | Self::Keyword => return None,
            Self::Logical => SqlType::LOGICAL,
            Self::Text | Self::Unpadded => SqlType::varchar(PARAMETER_LENGTH),
            Self::Data => SqlType::sized(FieldType::VarBinary, PARAMETER_LENGTH),
            Self::Number | Self::Double => SqlType::DOUBLE,
            Self::Whole => SqlType::INTEGER,
            Self::Moment | Self::Clock => SqlType::TIMESTAMP,
        })
    }
}

impl fmt::Display for Wants {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(match self {
            Self::Any => "a value",
            Self::Keyword => "a keyword",
            Self::Logical => "a condition",
            Self::Text | Self::Unpadded => "a text",
            Self::Data => "binary data or a text",
            Self::Number | Self::Double | Self::Whole => "a number",
            Self::Moment => "a date or a timestamp",
            Self::Clock => "a time or a timestamp",
        })
    }
}

pub struct Call<'c> {
    pub scalar: &'c Scalar,
    pub values: &'c mut [Value],
    pub environment: &'c dyn Environment,
}

impl Call<'_> {
    pub fn run(&mut self) -> Result<Value> {
        let definition = self.scalar.definition;
        if !definition.takes_null && self.values.iter().any(|value| matches!(value, Value::Null)) {
            return Ok(Value::Null);
        }
        for (index, (value, of)) in self.values.iter_mut().zip(&self.scalar.types).enumerate() {
            let formats = self.environment.formats();
            *value = match (definition.wants(index), &*value) {
                (Wants::Text | Wants::Data, Value::Text(_)) => {
                    of.pad(value);
                    continue;
                }
                (Wants::Text | Wants::Unpadded, other) if !matches!(other, Value::Text(_)) => {
                    fail!(SQL_WRONG_ARGUMENT, "{other} is not a text")
                }
                (Wants::Double, _) => Value::Double(double_of(value)?),
                (Wants::Whole, _) => Value::Integer(whole_of(value)?),
                (Wants::Moment | Wants::Clock, Value::Date(day)) => Value::Timestamp { day: *day, ms: 0 },
                (Wants::Clock, Value::Time(ms)) => Value::Timestamp { day: 0, ms: *ms },
                (Wants::Moment, Value::Text(text)) => formats.timestamp(text)?,
                (Wants::Clock, Value::Text(text)) => match formats.timestamp(text) {
                    Ok(moment) => moment,
                    Err(_) => Value::Timestamp { day: 0, ms: formats.time(text)? },
                },
                _ => continue,
            };
        }
        (definition.run)(self)
    }

    pub fn of(&self, index: usize) -> &SqlType {
        &self.scalar.types[index]
    }

    pub fn take(&mut self, index: usize) -> Value {
        std::mem::replace(&mut self.values[index], Value::Null)
    }

    /// Empty for an argument that was left out.
    pub fn text(&self, index: usize) -> &str {
        if let Some(Value::Text(text)) = self.values.get(index) { text } else { "" }
    }

    pub fn whole(&self, index: usize) -> Option<i64> {
        if let Some(Value::Integer(number)) = self.values.get(index) { Some(*number) } else { None }
    }

    /// The number as a length: a negative one is 0.
    pub fn count(&self, index: usize) -> usize {
        usize::try_from(self.whole(index).unwrap_or(0).max(0)).unwrap_or(usize::MAX)
    }

    pub fn double(&self, index: usize) -> f64 {
        if let Value::Double(number) = self.values[index] { number } else { f64::NAN }
    }

    /// The result of the expression language's function on these operands. Its empty date is NULL.
    pub fn as_expression_on(&self, operands: &[Value]) -> Result<Value> {
        let Some(routine) = self.scalar.routine else { fail!(DEUCE_INTERNAL, "expressions have no such function") };
        Ok(match routine.run(operands)? {
            Value::Bytes(bytes) if self.scalar.result.class() == Class::Text => {
                Value::Text(String::from_utf8_lossy(&bytes).into_owned())
            }
            Value::Date(0) | Value::Timestamp { day: 0, .. } => Value::Null,
            value => value,
        })
    }
}

pub fn as_expression(call: &mut Call) -> Result<Value> {
    call.as_expression_on(call.values)
}
