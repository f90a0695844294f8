//! Rows that the engine makes up, fitted to their columns.

use std::sync::Arc;

use crate::error::Result;
use crate::format::Layout;
use crate::sql::ResultSet;
use crate::sql::query::StaticResult;
use crate::sql::script::Execution;
use crate::storage::Spool;
use crate::value::{FieldType, Value};

/// Beyond this, rows go to a temporary file.
const MEMORY_BYTES: usize = 256 << 10;

pub type Rows = Vec<Vec<Value>>;

/// An empty text is NULL.
pub fn text(text: &str) -> Value {
    if text.is_empty() { Value::Null } else { Value::Text(text.to_owned()) }
}

pub fn number(number: impl TryInto<i64>) -> Value {
    number.try_into().map_or(Value::Null, Value::Integer)
}

/// A moment in microseconds since 1970, in local time.
pub fn local_time(utc_us: i64, offset_s: i32) -> Value {
    Value::timestamp_at(utc_us.saturating_add(i64::from(offset_s) * 1_000_000))
}

pub struct Sheet(pub StaticResult);

impl Sheet {
    pub fn new(execution: &Execution, columns: &str) -> Result<Self> {
        let spool = Spool::in_folder(execution.host.os().clone(), execution.host.folder().to_owned());
        Ok(Self(StaticResult::new(layout(execution, columns)?, spool.with_memory_limit(MEMORY_BYTES))))
    }

    pub fn push(&mut self, mut row: Vec<Value>) -> Result<()> {
        fit(self.0.layout(), &mut row);
        self.0.push(&row)
    }
}

pub fn layout(execution: &Execution, columns: &str) -> Result<Arc<Layout>> {
    Layout::parse(columns, execution.host.settings().ansi).map(Arc::new)
}

/// The output of a procedure.
pub fn output(execution: &Execution, columns: &str, mut rows: Rows) -> Result<Option<ResultSet>> {
    let layout = layout(execution, columns)?;
    rows.iter_mut().for_each(|row| fit(&layout, row));
    Ok(Some(ResultSet { layout, rows }))
}

/// One odd name must not hide a whole listing, so a text is cut to its column, and gets `?` for what the code page
/// lacks. Columns beyond the row's end are NULL.
fn fit(layout: &Layout, row: &mut Vec<Value>) {
    row.resize(layout.fields.len(), Value::Null);
    let width = |character: char| layout.code_page.encode(character.encode_utf8(&mut [0; 4])).ok().map(|it| it.len());
    for (field, value) in layout.fields.iter().zip(row) {
        match value {
            Value::Text(text) if field.kind.has_code_page() => {
                let mut room = if field.kind.is_memo() { usize::MAX } else { field.declared_length() };
                if text.is_ascii() {
                    text.truncate(room);
                    continue;
                }
                let fitted = text.chars().map_while(|character| {
                    let width = width(character);
                    room = room.checked_sub(width.unwrap_or(1))?;
                    Some(width.map_or('?', |_| character))
                });
                *text = fitted.collect();
            }
            Value::Integer(number) if field.kind == FieldType::ShortInt && number.abs() > i16::MAX.into() => {
                *value = Value::Null;
            }
            _ => {}
        }
    }
}
