//! The result of a query, complete, for a script or a change to read once.

use rustc_hash::FxHashSet;

use super::Column;
use super::codes::RESULT_TOO_LARGE;
use super::spill::{Reader, Tape, codec};
use crate::error::{Error, Result};
use crate::format::{Layout, TableFormat};
use crate::value::{CodePage, Value};

pub struct Rows {
    columns: Vec<Column>,
    tape: Tape,
    reader: Reader,
}

impl Rows {
    pub(super) fn new(columns: Vec<Column>, tape: Tape) -> Self {
        Self { columns, reader: Reader::new(0..tape.size()), tape }
    }

    pub fn columns(&self) -> &[Column] {
        &self.columns
    }

    pub fn next_row(&mut self) -> Result<Option<Vec<Value>>> {
        if !self.reader.advance(&self.tape)? {
            return Ok(None);
        }
        let mut payload = self.reader.payload();
        self.columns.iter().map(|_| codec::read_value(&mut payload)).collect::<Result<_>>().map(Some)
    }

    /// Of an ADT that can hold the rows.
    pub fn layout(&self, code_page: CodePage) -> Result<Layout> {
        layout_of(&self.columns, code_page)
    }
}

pub(super) fn layout_of(columns: &[Column], code_page: CodePage) -> Result<Layout> {
    let mut kinds = FxHashSet::default();
    // A table has one counter of each kind.
    let fields = columns.iter().map(|Column { name, sql_type }| {
        (if kinds.insert(sql_type.kind) { *sql_type } else { sql_type.plain() }).to_field(name)
    });
    Layout::of(fields.collect(), code_page, TableFormat::Adt)
        .map_err(|error| Error::new(RESULT_TOO_LARGE, format!("the result does not fit a cursor: {error}")))
}
