//! Index keys, from a record or from the values of a seek.

mod leading;
mod ranges;
mod xbase;

use std::sync::Arc;

pub use leading::{GivenField, Reach};
pub use ranges::{KeyField, KeyRange};

use super::datum::{Datum, check_length, stored_integer, without_trailing_spaces};
use super::evaluate::Row;
use super::key_form::{Fold, Form, write_integer};
use super::parser::parse;
use super::tree::{Kind, Node, Operation};
use super::{Dialect, KEY_LIMIT, quote};
use crate::codes::{
    AE_INVALID_DATA_TYPE, AE_INVALID_KEY_LENGTH, AE_UNICODE_COLLATION, AE_VALUE_OVERFLOW, DEUCE_KEY_UNKNOWN_FUNCTION,
    DEUCE_KEY_WRONG_FIELD_TYPE, DEUCE_KEY_WRONG_OPERAND,
};
use crate::error::{Error, Result};
use crate::fail;
use crate::format::Layout;
use crate::value::{FieldType, NationalOrder, Value};

/// The manual leaves some of their results open, and a key must be the vendor's to the byte.
const FOR_FILTERS_ONLY: &[&str] = &["CONTAINS", "DIFFERENCE", "TRANSFORM", "WEEK"];
/// Functions whose result has the type of an argument, perhaps with that type's form of key.
const KEEPING_THE_TYPE: &[&str] = &["ABS", "DESCEND", "MAX", "MIN", "ROUND"];

pub struct KeyMaker {
    text: String,
    layout: Arc<Layout>,
    segments: Vec<Segment>,
    key_length: usize,
    /// A byte before the only segment tells NULL from a value.
    is_nullable: bool,
}

struct Segment {
    node: Node,
    form: Form,
    length: usize,
}

impl KeyMaker {
    pub fn compile(text: &str, layout: &Arc<Layout>) -> Result<Self> {
        let segments = parse(text, layout, &Dialect::of_index(layout))
            .and_then(|nodes| nodes.into_iter().map(|node| Segment::new(node, layout)).collect::<Result<Vec<_>>>())
            .map_err(|error| in_key(error, text))?;
        let key_length = segments.iter().fold(0, |sum: usize, segment| sum.saturating_add(segment.length));
        if segments.iter().any(|segment| segment.length == 0) || key_length > KEY_LIMIT {
            fail!(AE_INVALID_KEY_LENGTH, "key {} must have a known length, of 1 to {KEY_LIMIT} bytes", quote(text));
        }
        let maker = Self { text: text.into(), layout: layout.clone(), segments, key_length, is_nullable: false };
        if layout.format.is_dbf() { maker.for_dbf().map_err(|error| in_key(error, text)) } else { Ok(maker) }
    }

    /// For an existing tag. A text like `TRIM(name)` has no one length, so a key with one such segment takes
    /// the tag's, and cuts what is longer. Any other difference is refused.
    pub fn with_length(mut self, key_length: usize) -> Result<Self> {
        if key_length == self.key_length {
            return Ok(self);
        }
        let mut flexible = self.segments.iter_mut().filter(|segment| segment.is_flexible());
        if let (Some(segment), None) = (flexible.next(), flexible.next())
            && let others = self.key_length - segment.length
            && (others + 1..=KEY_LIMIT).contains(&key_length)
        {
            segment.length = key_length - others;
            return Ok(Self { key_length, ..self });
        }
        let (text, computed) = (quote(&self.text), self.key_length);
        fail!(AE_INVALID_KEY_LENGTH, "key {text} has {computed} bytes, but the index holds keys of {key_length}")
    }

    pub fn key_length(&self) -> usize {
        self.key_length
    }

    /// The byte that index pages leave off the end of a key.
    pub fn pad(&self) -> u8 {
        if self.segments.iter().all(|segment| matches!(segment.form, Form::Text(_))) { b' ' } else { 0 }
    }

    /// The type of each segment's field, or the type that would hold its computed value.
    pub fn segments(&self) -> Vec<FieldType> {
        let field_type = |segment: &Segment| match (segment.field(), segment.form) {
            (Some(index), _) => self.layout.fields[index].kind,
            (_, Form::Text(Fold::Lower)) => FieldType::CiCharacter,
            (_, Form::Text(_)) => FieldType::Character,
            _ if segment.order().is_some() => FieldType::NChar,
            (_, Form::Binary) => FieldType::Raw,
            (_, Form::Logical) => FieldType::Logical,
            (_, Form::Double | Form::Integer { .. } | Form::Short | Form::Digits { .. }) => FieldType::Double,
            (_, Form::Packed { .. }) => FieldType::Numeric,
            (_, Form::Date | Form::DateText) => FieldType::Date,
            (_, Form::Time) => FieldType::Time,
            (_, Form::Timestamp | Form::Days) => FieldType::Timestamp,
        };
        self.segments.iter().map(field_type).collect()
    }

    /// Whether the key can depend on a collation.
    pub fn has_text(&self) -> bool {
        self.segments.iter().any(|segment| segment.node.find(&|node| node.shape.kind == Kind::Text).is_some())
    }

    /// The fields, when every segment is a bare one.
    pub fn plain_fields(&self) -> Option<Vec<usize>> {
        self.segments.iter().map(Segment::field).collect()
    }

    /// Each field that the key uses, once, with the offset of the segment or of the joined text that has it.
    pub fn field_offsets(&self) -> Vec<(usize, usize)> {
        fn collect(node: &Node, offset: usize, found: &mut Vec<(usize, usize)>) {
            if let Some(field) = node.field().filter(|field| found.iter().all(|(other, _)| other != field)) {
                found.push((field, offset));
            }
            let is_joined = node.called() == Some("+");
            node.operands.iter().fold(offset, |offset, operand| {
                collect(operand, offset, found);
                offset + if is_joined { operand.shape.width } else { 0 }
            });
        }
        let (mut found, mut offset) = (Vec::new(), usize::from(self.is_nullable));
        for segment in &self.segments {
            collect(&segment.node, offset, &mut found);
            offset += segment.length;
        }
        found
    }

    /// Replaces `out` with exactly `key_length` bytes.
    pub fn key(&self, record: &[u8], out: &mut Vec<u8>) -> Result<()> {
        self.key_at(None, record, out)
    }

    /// `number` is what `RECNO()` gives.
    pub fn key_at(&self, number: Option<u32>, record: &[u8], out: &mut Vec<u8>) -> Result<()> {
        check_length(&self.layout, record)?;
        out.clear();
        out.resize(self.key_length, 0);
        let row = Row { layout: &self.layout, record, number };
        self.mark_presence(row, out).map_err(|error| in_key(error, &self.text))?;
        let mut start = usize::from(self.is_nullable);
        for segment in &self.segments {
            let place = &mut out[start..start + segment.length];
            segment.write(row, place).map_err(|error| in_key(error, &self.text))?;
            start += segment.length;
        }
        Ok(())
    }

    /// Replaces `out` with the leading bytes of a key, from one value for each leading segment. Text in the last
    /// value is not padded. A value is what the segment computes: `UPPER(name)` is sought in capitals.
    pub fn seek_prefix(&self, values: &[Value], out: &mut Vec<u8>) -> Result<()> {
        if values.len() > self.segments.len() {
            let (text, count) = (quote(&self.text), self.segments.len());
            fail!(AE_INVALID_KEY_LENGTH, "key {text} has {count} segments, but {} values are given", values.len());
        }
        out.clear();
        let mut end = 0;
        for (segment, value) in self.segments.iter().zip(values) {
            let value = self.begin_sought(value, out);
            let start = out.len();
            out.resize(start + segment.length, 0);
            let written = segment.write_sought(&self.layout, value, &mut out[start..]);
            end = start + written.map_err(|error| in_key(error, &self.text))?;
        }
        out.truncate(end);
        Ok(())
    }
}

impl Segment {
    fn new(mut node: Node, layout: &Layout) -> Result<Self> {
        check_certain(&node, layout)?;
        let form = match node.shape.kind {
            Kind::Text if node.shape.case.is_ignored => Form::Text(Fold::Lower),
            // Folding in the key itself saves a copy of the text.
            Kind::Text if node.called() == Some("UPPER") && node.operands.len() == 1 => {
                node = node.operands.swap_remove(0);
                Form::Text(Fold::Upper)
            }
            Kind::Text => Form::Text(Fold::None),
            _ if layout.format.is_dbf() => xbase::form(&node, layout)?,
            Kind::Binary => Form::Binary,
            Kind::Logical => Form::Logical,
            Kind::Number => number_form(&node, layout)?,
            Kind::Date => Form::Date,
            Kind::Time => Form::Time,
            Kind::Timestamp => Form::Timestamp,
            Kind::Unicode => fail!(AE_UNICODE_COLLATION, "a key of Unicode text needs COLLATE() and a locale"),
            Kind::Null => fail!(DEUCE_KEY_WRONG_OPERAND, "a segment that is always NULL has no type"),
        };
        Ok(Self { length: form.length().unwrap_or(node.shape.width), node, form })
    }

    /// The field, if the segment is nothing more.
    fn field(&self) -> Option<usize> {
        self.node.field().filter(|_| self.form != Form::Text(Fold::Upper))
    }

    fn order(&self) -> Option<&NationalOrder> {
        if let Operation::Collate(order) = &self.node.operation { Some(order) } else { None }
    }

    fn is_flexible(&self) -> bool {
        matches!(self.form, Form::Text(_)) && self.node.shape.varies && self.node.field().is_none()
    }

    /// `out` is zeroed.
    fn write(&self, row: Row, out: &mut [u8]) -> Result<()> {
        let fits = match (self.form, self.node.field()) {
            // These hold more digits than a double, so their keys come from the stored bytes.
            (Form::Integer { .. } | Form::Packed { .. }, Some(index)) => {
                let stored = &row.record[row.layout.fields[index].range()];
                match self.form {
                    _ if row.layout.is_null(row.record, index) => true,
                    Form::Integer { .. } => {
                        write_integer(stored_integer(stored), out);
                        true
                    }
                    _ => self.form.write_digits(stored, out),
                }
            }
            _ => self.form.write(&row.evaluate(&self.node)?, out),
        };
        if !fits {
            fail!(AE_VALUE_OVERFLOW, "a number is malformed, or has more digits than its key");
        }
        Ok(())
    }

    /// `out` is zeroed. Gives the length without the padding of a text.
    fn write_sought(&self, layout: &Layout, value: &Value, out: &mut [u8]) -> Result<usize> {
        let datum = match (self.form, value) {
            (_, Value::Null) => Datum::Null,
            (_, Value::Text(text)) if let Some(order) = self.order() => {
                let key = order.key(text, out.len());
                out[..key.len()].copy_from_slice(&key);
                let is_whole = text.ends_with(' ') || text.chars().count() >= self.node.operands[0].shape.width;
                return Ok(if is_whole { out.len() } else { NationalOrder::base_length(&key) });
            }
            (Form::Text(_), Value::Text(text)) => return self.write_sought_bytes(&layout.code_page.encode(text)?, out),
            (Form::Text(_) | Form::Binary, Value::Bytes(bytes)) => return self.write_sought_bytes(bytes, out),
            (Form::Binary, Value::Guid(bytes)) => return self.write_sought_bytes(bytes, out),
            (Form::Double, Value::Integer(whole)) => Datum::Whole(*whole),
            (Form::Double, Value::Double(number)) => Datum::Number(*number),
            (Form::Double | Form::Integer { .. } | Form::Packed { .. } | Form::Short | Form::Digits { .. }, _)
                if let Some(digits) = digits(value) =>
            {
                self.write_sought_number(&digits, out);
                return Ok(out.len());
            }
            (Form::Logical, Value::Logical(truth)) => Datum::Logical(*truth),
            (Form::Date | Form::DateText, Value::Date(day)) => Datum::Date(*day),
            (Form::Time, Value::Time(ms)) => Datum::Time(*ms),
            (Form::Timestamp | Form::Days, Value::Date(day)) => Datum::Timestamp(*day, 0),
            (Form::Timestamp | Form::Days, Value::Timestamp { day, ms }) => Datum::Timestamp(*day, *ms),
            _ => {
                // Whatever else the field can be set to, it can be sought by.
                let Some(index) = self.field() else {
                    fail!(AE_INVALID_DATA_TYPE, "cannot seek {value} in a segment that is {}", self.node.shape.kind);
                };
                let mut record = layout.blank_record();
                layout.set(&mut record, index, value)?;
                self.write(Row { layout, record: &record, number: None }, out)?;
                return Ok(out.len());
            }
        };
        let fits = self.form.write(&datum, out);
        debug_assert!(fits, "only the exact forms overflow");
        Ok(out.len())
    }

    fn write_sought_bytes(&self, bytes: &[u8], out: &mut [u8]) -> Result<usize> {
        let is_text = self.form != Form::Binary;
        let length = if is_text { without_trailing_spaces(bytes).len() } else { bytes.len() };
        let form = if self.form == Form::Text(Fold::Upper) { Form::Text(Fold::None) } else { self.form };
        if length > out.len() || !form.write(&Datum::Bytes(bytes.into()), out) {
            fail!(AE_INVALID_KEY_LENGTH, "a value of {length} bytes is sought in a segment of {}", out.len());
        }
        Ok(if is_text { bytes.len().min(out.len()) } else { out.len() })
    }

    /// A number beyond the segment's range lies after every key, or before every key but NULL's.
    fn write_sought_number(&self, digits: &str, out: &mut [u8]) {
        let fits = match self.form {
            Form::Double => digits.parse().is_ok_and(|number| self.form.write(&Datum::Number(number), out)),
            _ => self.form.write_digits(digits.as_bytes(), out),
        };
        if !fits && digits.starts_with('-') {
            out.fill(0);
            out[out.len() - 1] = 1;
        } else if !fits {
            out.fill(0xFF);
        }
    }
}

/// A number in decimal notation.
fn digits(value: &Value) -> Option<String> {
    match value {
        Value::Integer(whole) => Some(whole.to_string()),
        Value::Double(number) if !number.is_nan() => Some(number.to_string()),
        Value::Decimal(decimal) => Some(decimal.to_string()),
        Value::Text(text) => text.trim().parse::<rust_decimal::Decimal>().ok().map(|decimal| decimal.to_string()),
        _ => None,
    }
}

/// Refuses what the vendor may key otherwise than we would.
fn check_certain(node: &Node, layout: &Layout) -> Result<()> {
    let is_open = |node: &Node| node.called().is_some_and(|name| FOR_FILTERS_ONLY.contains(&name));
    if let Some(name) = node.find(&is_open).and_then(Node::called) {
        fail!(DEUCE_KEY_UNKNOWN_FUNCTION, "{name}() works in filters, but not in keys");
    }
    let is_changed = |node: &Node| node.shape.case.is_ignored && matches!(node.called(), Some("UPPER" | "DESCEND"));
    if let Some(name) = node.find(&is_changed).and_then(Node::called) {
        fail!(DEUCE_KEY_WRONG_OPERAND, "the vendor's key for {name}() of text that ignores case is not known");
    }
    if let Some(field) = node.field().map(|index| &layout.fields[index])
        && field.kind == FieldType::VarBinary
    {
        fail!(DEUCE_KEY_WRONG_FIELD_TYPE, "the vendor's key for a VarBinary field like {} is not known", field.name);
    }
    Ok(())
}

fn number_form(node: &Node, layout: &Layout) -> Result<Form> {
    let exact = |node: &Node| node.field().and_then(|index| Form::exact(&layout.fields[index]));
    if let Some(form) = exact(node) {
        return Ok(form);
    }
    if node.called() == Some("ROUND")
        && let Some(form @ Form::Packed { .. }) = exact(&node.operands[0])
    {
        return Ok(form);
    }
    if let Some(field) = exact_field_behind(node, layout).map(|index| &layout.fields[index]) {
        let (name, kind) = (&field.name, field.kind.name());
        fail!(DEUCE_KEY_WRONG_OPERAND, "the vendor's key for this use of a {kind} field is not known: use {name}+0");
    }
    Ok(Form::Double)
}

/// A field with an exact form of key whose type `node` may keep.
fn exact_field_behind(node: &Node, layout: &Layout) -> Option<usize> {
    match node.operation {
        Operation::Field(index) => Form::exact(&layout.fields[index]).map(|_| index),
        Operation::Call(function) if !KEEPING_THE_TYPE.contains(&function.name) => None,
        _ => (node.operands.iter().filter(|operand| operand.shape.kind == Kind::Number))
            .find_map(|operand| exact_field_behind(operand, layout)),
    }
}

#[cold]
fn in_key(error: Error, text: &str) -> Error {
    error.within(format_args!("key {}", quote(text)))
}
