//! Functions that look at NULL, or choose one of their arguments.

use super::call::Wants::{Any, Logical};
use super::{Argument, Call, Definition, gives};
use crate::error::Result;
use crate::sql::types::{SqlType, convert};
use crate::value::Value;

pub static ALL: &[Definition] = &[
    Definition { most: usize::MAX, ..Definition::new("COALESCE", &[Any], unified, first_present).taking_null() },
    Definition::new("IFNULL ISNULL", &[Any, Any], unified, first_present).taking_null(),
    Definition::new("IIF", &[Logical, Any, Any], |arguments| unified(&arguments[1..]), by_condition).taking_null(),
    Definition::new("EMPTY", &[Any], gives::LOGICAL, |call| Ok(Value::Logical(call.of(0).is_empty(&call.values[0]))))
        .taking_null(),
];

fn unified(arguments: &[Argument]) -> Result<SqlType> {
    arguments.iter().try_fold(SqlType::NULL, |common, argument| common.unify(argument.of))
}

fn chosen(call: &mut Call, index: usize) -> Result<Value> {
    convert(call.take(index), call.of(index), &call.scalar.result, call.environment.formats())
}

fn first_present(call: &mut Call) -> Result<Value> {
    chosen(call, call.values.iter().position(|value| *value != Value::Null).unwrap_or(0))
}

fn by_condition(call: &mut Call) -> Result<Value> {
    chosen(call, if call.values[0].to_logical() == Ok(true) { 1 } else { 2 })
}
