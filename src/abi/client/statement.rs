//! A SQL statement, and the values bound to its parameters.

use super::dates::Dates;
use super::table::TableOptions;
use super::write::{Input, Piece};
use crate::abi::host;
use crate::abi::pointers::FieldName;
use crate::abi::types::AdsHandle;
use crate::codes::{AE_CURSOR_NOT_CLOSED, AE_INVALID_SQL_PARAM_NAME, AE_INVALID_SQL_PARAM_NUMBER, AE_NOT_PREPARED};
use crate::error::Result;
use crate::fail;
use crate::session::PreparedId;
use crate::value::Value;

#[derive(Default)]
pub struct Statement {
    /// What it was last given to prepare.
    pub text: String,
    /// One for each marker, from left to right.
    pub parameters: Vec<Parameter>,
    /// `None` unless the last execution was one that changes rows.
    pub rows_affected: Option<u32>,
    /// The last AutoInc value that any of its executions gave out.
    pub last_auto_inc: Option<u32>,
    /// For the tables that it opens and creates.
    pub tables: TableOptions,
    pub constrains_updates: bool,
    /// 0 leaves it to the connection.
    pub timeout_seconds: u32,
    pub driver: DriverState,
    pub(super) prepared: Option<PreparedId>,
    pub(super) cursor: Option<AdsHandle>,
}

/// What the `ads_*` functions keep, since they hand out pointers into it.
#[derive(Default)]
pub struct DriverState {
    /// Until the first fetch the cursor counts as standing before its first row.
    pub has_fetched: bool,
    /// By column.
    pub cells: Vec<Cell>,
    /// Of the columns and of the parameters, each with its NUL.
    pub column_names: Vec<Vec<u8>>,
    pub parameter_names: Vec<Vec<u8>>,
}

/// The numbers are 64 bits wide, because some drivers read that many.
#[derive(Default)]
pub struct Cell {
    /// With a NUL after them, which `length` does not count. Empty until the current row's value is read.
    pub bytes: Vec<u8>,
    pub length: u64,
    pub is_null: u64,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Parameter {
    /// `None` for a `?`.
    pub name: Option<String>,
    /// `None` until it is bound.
    pub value: Option<Value>,
}

impl Statement {
    pub fn require_prepared(&self) -> Result<()> {
        if self.prepared.is_none() {
            fail!(AE_NOT_PREPARED, "the statement is not prepared");
        }
        Ok(())
    }

    pub fn require_no_cursor(&self) -> Result<()> {
        if self.cursor.is_some() {
            fail!(AE_CURSOR_NOT_CLOSED, "the statement's cursor is still open; close it with AdsCloseTable");
        }
        Ok(())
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
        self.require_prepared()?;
        match name {
            FieldName::Number(number) => match self.parameters.get_mut(number.wrapping_sub(1)) {
                Some(parameter) => Ok(vec![parameter]),
                None => fail!(AE_INVALID_SQL_PARAM_NUMBER, "the statement has no parameter {number}"),
            },
            FieldName::Name(bytes) => {
                let wanted = host::ansi().decode(bytes);
                let is_wanted = |name: &String| match name.is_ascii() && wanted.is_ascii() {
                    true => name.eq_ignore_ascii_case(&wanted),
                    false => name.to_lowercase() == wanted.to_lowercase(),
                };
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
