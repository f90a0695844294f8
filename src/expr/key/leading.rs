//! The start of a key, from a record in which a program has set only some fields.

use super::{KeyMaker, Segment, in_key};
use crate::error::Result;
use crate::expr::datum::{Datum, check_length};
use crate::expr::evaluate::Row;
use crate::expr::key_form::Form;
use crate::expr::tree::{Kind, Node};
use crate::value::NationalOrder;

/// A field that was set, with the characters that it was given if that was text.
#[derive(Clone, Copy, Debug)]
pub struct GivenField {
    pub field: usize,
    pub text_length: Option<usize>,
}

/// How far a key reaches.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Reach {
    /// To the end of what the last of the fields was given.
    Given,
    /// To the end of that field.
    Field,
    Whole,
}

impl KeyMaker {
    pub fn leading_key(&self, record: &[u8], given: &[GivenField], reach: Reach) -> Result<Vec<u8>> {
        check_length(&self.layout, record)?;
        let row = Row { layout: &self.layout, record, number: None };
        let (mut key, mut start, mut end) = (vec![0; self.key_length], usize::from(self.is_nullable), 0);
        if self.is_nullable {
            let is_given = |field: &usize| given.iter().any(|it| it.field == *field);
            let is_null =
                self.fields().iter().filter(|it| is_given(it)).any(|it| self.layout.is_marked_null(record, *it));
            if is_null {
                return Ok(key);
            }
            key[0] = super::xbase::NOT_NULL;
        }
        for segment in &self.segments {
            let out = &mut key[start..start + segment.length];
            if let Some(length) = segment.write_given(row, given, reach, out).map_err(|it| in_key(it, &self.text))? {
                end = start + length;
            }
            start += segment.length;
        }
        key.truncate(if reach == Reach::Whole { start } else { end });
        Ok(key)
    }

    /// The fields of the key, from left to right.
    pub fn fields(&self) -> Vec<usize> {
        let mut fields = Vec::new();
        self.segments.iter().for_each(|segment| collect_fields(&segment.node, &mut fields));
        fields
    }
}

impl Segment {
    /// Returns how much of the segment the given fields decide, unless it has none of them.
    fn write_given(&self, row: Row, given: &[GivenField], reach: Reach, out: &mut [u8]) -> Result<Option<usize>> {
        let given_in =
            |node: &Node| given.iter().find(|it| node.find(&|node| node.field() == Some(it.field)).is_some());
        if let (Some(_), Some(last)) = (self.order(), given_in(&self.node)) {
            self.write(row, out)?;
            let is_part =
                reach == Reach::Given && last.text_length.is_some_and(|it| it < self.node.operands[0].shape.width);
            return Ok(Some(if is_part { NationalOrder::base_length(out) } else { self.length }));
        }
        let mut parts = Vec::new();
        collect_parts(&self.node, &mut parts);
        let is_text = matches!(self.form, Form::Text(_));
        if !is_text || given_in(&self.node).is_none() || parts.len() == 1 && row.evaluate(&self.node)?.is_null() {
            return self.write(row, out).map(|()| given_in(&self.node).map(|_| self.length));
        }
        // Part by part, since one NULL would make the whole of a joined text NULL.
        let (mut text, mut end) = (Vec::new(), 0);
        for part in parts {
            let (start, datum) = (text.len(), row.evaluate(part)?);
            text.extend(if datum.is_null() { vec![b' '; part.shape.width] } else { datum.bytes().to_vec() });
            if let Some(GivenField { text_length, .. }) = given_in(part) {
                let length = text_length.filter(|_| reach == Reach::Given && keeps_positions(part) && !datum.is_null());
                end = start + length.unwrap_or(usize::MAX).min(part.shape.width);
            }
        }
        let fits = self.form.write(&Datum::owned(text), out);
        debug_assert!(fits, "text is cut to fit");
        Ok(Some(end.min(self.length)))
    }
}

/// The texts that `+` joins.
pub(super) fn collect_parts<'n>(node: &'n Node, parts: &mut Vec<&'n Node>) {
    match node.called() {
        Some("+") if node.shape.kind == Kind::Text => node.operands.iter().for_each(|it| collect_parts(it, parts)),
        _ => parts.push(node),
    }
}

fn collect_fields(node: &Node, fields: &mut Vec<usize>) {
    fields.extend(node.field());
    node.operands.iter().for_each(|operand| collect_fields(operand, fields));
}

/// Whether each character comes from the one at its position in a field.
fn keeps_positions(node: &Node) -> bool {
    match node.called() {
        Some("UPPER" | "LOWER" | "LEFT" | "PADR" | "DESCEND") => keeps_positions(&node.operands[0]),
        _ => node.field().is_some(),
    }
}
