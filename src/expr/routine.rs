//! A function of the expression language, run on plain values for SQL.

use super::datum::Datum;
use super::functions::{self, Callee, Function, OPERAND_LIMIT};
use crate::error::Result;
use crate::value::Value;

#[derive(Clone, Copy)]
pub struct Routine(&'static Function);

impl Routine {
    pub fn find(name: &str) -> Option<Self> {
        match functions::find(name) {
            Ok(Callee::Strict(function)) => Some(Self(function)),
            _ => None,
        }
    }

    /// `operands` are those that the function runs on, with any that its preparation adds. None is NULL or a decimal.
    /// Text goes in as UTF-8 and comes out as bytes, so this suits the functions that look only at ASCII.
    pub fn run(&self, operands: &[Value]) -> Result<Value> {
        let mut data = [const { Datum::Null }; OPERAND_LIMIT];
        for (datum, operand) in data.iter_mut().zip(operands) {
            *datum = match operand {
                Value::Text(text) => Datum::Bytes(text.as_bytes().into()),
                Value::Bytes(bytes) => Datum::Bytes(bytes.into()),
                scalar => Datum::of_scalar(scalar).unwrap_or_default(),
            };
        }
        Ok((self.0.run)(&mut data[..operands.len().min(OPERAND_LIMIT)])?.to_value())
    }
}
