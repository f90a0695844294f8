//! Expressions of any type that a program has evaluated on a record.

use std::sync::Arc;

use super::datum::{Datum, check_length};
use super::evaluate::Row;
use super::parser::parse;
use super::tree::{Kind, Node};
use super::{Dialect, quote};
use crate::error::{Error, Result};
use crate::format::Layout;
use crate::value::{FieldType, Value};

/// The vendor numbers each fault of such an expression this much above the same fault of a key.
const CODE_OFFSET: u32 = 500;

pub struct Formula {
    text: String,
    layout: Arc<Layout>,
    segments: Vec<Node>,
}

impl Formula {
    pub fn compile(dialect: &Dialect, text: &str, layout: &Arc<Layout>) -> Result<Self> {
        let segments = parse(text, layout, dialect).map_err(|error| in_formula(error, text))?;
        Ok(Self { text: text.into(), layout: layout.clone(), segments })
    }

    /// The type of field that would hold the result: Raw for several segments, and `None` for the literal NULL.
    pub fn result_type(&self) -> Option<FieldType> {
        let [node] = &self.segments[..] else { return Some(FieldType::Raw) };
        Some(match node.shape.kind {
            Kind::Null => return None,
            Kind::Logical => FieldType::Logical,
            Kind::Number => FieldType::Double,
            Kind::Text | Kind::Unicode => FieldType::Character,
            Kind::Binary => FieldType::Raw,
            Kind::Date => FieldType::Date,
            Kind::Time => FieldType::Time,
            Kind::Timestamp => FieldType::Timestamp,
        })
    }

    /// One for each segment.
    pub fn values(&self, number: u32, record: &[u8]) -> Result<Vec<Value>> {
        check_length(&self.layout, record)?;
        let row = Row { layout: &self.layout, record, number: Some(number) };
        let value = |node| Ok(value_of(&row.evaluate(node)?, node, &self.layout));
        self.segments.iter().map(value).collect::<Result<_>>().map_err(|error| in_formula(error, &self.text))
    }

    /// As [`Formula::values`], but a bare text field has its full width, so that it matches no longer text.
    pub fn key_values(&self, number: u32, record: &[u8]) -> Result<Vec<Value>> {
        let mut values = self.values(number, record)?;
        for (value, node) in values.iter_mut().zip(&self.segments) {
            if let (Value::Text(text), Some(_)) = (value, node.field()) {
                text.extend(std::iter::repeat_n(' ', node.shape.width.saturating_sub(text.chars().count())));
            }
        }
        Ok(values)
    }
}

pub(super) fn value_of(datum: &Datum, node: &Node, layout: &Layout) -> Value {
    match (datum, node.shape.kind) {
        (Datum::Bytes(bytes), Kind::Text) => Value::Text(layout.code_page.decode(bytes).into_owned()),
        (Datum::Bytes(bytes), Kind::Unicode) => Value::Text(String::from_utf8_lossy(bytes).into_owned()),
        _ => datum.to_value(),
    }
}

#[cold]
fn in_formula(mut error: Error, text: &str) -> Error {
    if matches!(error.code, 3000..3100 | 4000..4100) {
        error.code += CODE_OFFSET;
    }
    error.within(format_args!("expression {}", quote(text)))
}
