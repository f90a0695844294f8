//! A SQL statement, and the values bound to its parameters.

use super::dates::Dates;
use super::write::{Input, Piece};
use crate::abi::host;
use crate::abi::pointers::FieldName;
use crate::abi::types::AdsHandle;
use crate::codes::{AE_INVALID_SQL_PARAM_NAME, AE_INVALID_SQL_PARAM_NUMBER, AE_NOT_PREPARED};
use crate::error::Result;
use crate::fail;
use crate::value::Value;

#[derive(Default)]
pub struct Statement {
    /// `None` until it is prepared.
    pub text: Option<String>,
    /// One for each marker, from left to right.
    pub parameters: Vec<Parameter>,
    /// `None` unless the last execution was one that changes rows.
    pub rows_affected: Option<u32>,
    pub(super) cursor: Option<AdsHandle>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Parameter {
    /// `None` for a `?`.
    pub name: Option<String>,
    /// `None` until it is bound.
    pub value: Option<Value>,
}

impl Statement {
    /// Takes the text and its markers, and forgets what was bound before.
    pub fn prepare(&mut self, text: String, markers: impl IntoIterator<Item = Option<String>>) {
        self.text = Some(text);
        self.parameters = markers.into_iter().map(|name| Parameter { name, value: None }).collect();
    }

    /// The open result of its last execution.
    pub fn cursor(&self) -> Option<AdsHandle> {
        self.cursor
    }

    pub(super) fn bind(&mut self, name: FieldName, input: Input, dates: Dates) -> Result<()> {
        for parameter in self.named(name)? {
            parameter.value = Some(match (&input, parameter.value.take()) {
                (Input::Binary(piece), Some(Value::Bytes(earlier))) => joined(piece, earlier)?,
                _ => input.to_parameter(dates)?,
            });
        }
        Ok(())
    }

    /// A name may stand at several markers.
    fn named(&mut self, name: FieldName) -> Result<Vec<&mut Parameter>> {
        if self.text.is_none() {
            fail!(AE_NOT_PREPARED, "the statement is not prepared");
        }
        match name {
            FieldName::Number(number) => match self.parameters.get_mut(number.wrapping_sub(1)) {
                Some(parameter) => Ok(vec![parameter]),
                None => fail!(AE_INVALID_SQL_PARAM_NUMBER, "the statement has no parameter {number}"),
            },
            FieldName::Name(bytes) => {
                let wanted = host::ansi().decode(bytes);
                let is_wanted = |name: &String| name.to_lowercase() == wanted.to_lowercase();
                let found: Vec<_> = self.parameters.iter_mut().filter(|it| it.name.iter().any(is_wanted)).collect();
                if found.is_empty() {
                    fail!(AE_INVALID_SQL_PARAM_NAME, "the statement has no parameter named {wanted}");
                }
                Ok(found)
            }
        }
    }
}

fn joined(piece: &Piece, mut earlier: Vec<u8>) -> Result<Value> {
    piece.place_in(&mut earlier)?;
    Ok(Value::Bytes(earlier))
}
