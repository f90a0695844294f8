//! The keys among which a comparison with a constant can hold.

use super::{KeyMaker, Segment};
use crate::expr::datum::without_trailing_spaces;
use crate::expr::formula::value_of;
use crate::expr::key_form::{Fold, Form};
use crate::expr::operators::{Comparison, Extent, TextRules};
use crate::expr::tree::{Kind, Node, Operation};
use crate::value::Value;

/// Below this many units of its last decimal, two numbers are equal as doubles only if their digits are.
const EXACT_IN_A_DOUBLE: f64 = 1e15;

/// The keys from those that start with `low` to those that start with `high`. An empty end is open.
#[derive(Clone, Default, PartialEq)]
pub struct KeyRange {
    pub low: Vec<u8>,
    pub high: Vec<u8>,
}

impl KeyRange {
    pub fn is_open(&self) -> bool {
        self.low.is_empty() && self.high.is_empty()
    }

    #[inline]
    pub fn starts_after(&self, key: &[u8]) -> bool {
        !self.low.is_empty() && key < self.low.as_slice()
    }

    #[inline]
    pub fn ends_before(&self, key: &[u8]) -> bool {
        !self.high.is_empty() && key[..key.len().min(self.high.len())] > *self.high
    }

    pub fn contains(&self, key: &[u8]) -> bool {
        !self.starts_after(key) && !self.ends_before(key)
    }

    pub fn narrow_to(&mut self, other: Self) {
        if other.ends_before(&self.high) || other.high.starts_with(&self.high) {
            self.high = other.high;
        }
        if other.low > self.low {
            self.low = other.low;
        }
    }
}

/// A field whose value a key holds, in full.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct KeyField {
    pub field: usize,
    /// Of a text, in bytes.
    pub width: usize,
    /// `UPPER` or `LOWER` has changed the case of A to Z.
    pub is_upper: Option<bool>,
}

impl KeyMaker {
    /// The fields with which every key starts, and whether they are one joined text instead of a segment each.
    pub fn leading_fields(&self) -> (Vec<KeyField>, bool) {
        let field_in = |node: &Node, form: Form| {
            let (node, is_upper) = match (node.called(), &node.operands[..]) {
                (Some(name @ ("UPPER" | "LOWER")), [operand]) => (operand, Some(name == "UPPER")),
                _ => (node, None),
            };
            let is_upper = if form == Form::Text(Fold::Upper) { Some(true) } else { is_upper };
            Some(KeyField { field: node.field()?, width: node.shape.width, is_upper })
        };
        let (mut fields, mut room) = (Vec::new(), self.key_length);
        match &self.segments[..] {
            // One NULL would make the whole of a joined text NULL, whatever its first part is.
            [Segment { node, form: form @ Form::Text(_), .. }]
                if node.called() == Some("+") && self.layout.format.is_dbf() && !self.is_nullable =>
            {
                let mut parts = Vec::new();
                super::leading::collect_parts(node, &mut parts);
                for part in parts.into_iter().take_while(|part| !part.shape.varies) {
                    let Some(field) = field_in(part, *form).filter(|field| field.width <= room) else { break };
                    room -= field.width;
                    fields.push(field);
                }
                (fields, true)
            }
            segments => {
                let whole = |it: &Segment| field_in(&it.node, it.form).filter(|field| field.width <= it.length);
                (segments.iter().map_while(whole).collect(), false)
            }
        }
    }

    /// `None` unless the key starts with `subject`, and orders it as the comparison does.
    pub(in crate::expr) fn range_of(
        &self,
        subject: &Node,
        comparison: Comparison,
        rules: TextRules,
        constant: &Node,
    ) -> Option<KeyRange> {
        use Comparison::*;
        let (segment, datum) = (self.segments.first()?, constant.constant()?);
        // One NULL would make the whole of a joined text NULL, whatever its first part is.
        let width = segment.width_of(subject, self.layout.format.is_dbf() && !self.is_nullable)?;
        let is_equality = matches!(comparison, Equal | Identical);
        let value = match segment.form {
            _ if datum.is_null() || comparison == Within => return None,
            Form::Text(fold) if constant.shape.kind == Kind::Text && rules.ignores_case == (fold == Fold::Lower) => {
                // A key is padded with spaces, which would put it behind a longer text with a lower byte there.
                if !is_equality && datum.bytes().iter().any(|byte| *byte < b' ') {
                    return None;
                }
                let mut text = match rules.extent {
                    Extent::Prefix => datum.bytes().to_vec(),
                    _ if is_equality => [datum.bytes(), &vec![b' '; width]].concat(),
                    _ => without_trailing_spaces(datum.bytes()).to_vec(),
                };
                text.truncate(width);
                Value::Bytes(text)
            }
            Form::Integer { decimals } | Form::Packed { decimals, .. }
                if datum.number().abs().max(1.0) * 10f64.powi(decimals.into()) >= EXACT_IN_A_DOUBLE =>
            {
                return None;
            }
            Form::Logical | Form::Double | Form::Date | Form::DateText | Form::Time | Form::Timestamp => {
                value_of(datum, constant, &self.layout)
            }
            // These round a constant, so they serve only one that they hold as it is.
            Form::Short | Form::Digits { .. } if datum.number().fract() == 0.0 && subject.field().is_some() => {
                value_of(datum, constant, &self.layout)
            }
            Form::Integer { .. } | Form::Packed { .. } => value_of(datum, constant, &self.layout),
            _ => return None,
        };
        let key = self.prefix_for(value)?;
        Some(KeyRange {
            low: if matches!(comparison, Less | AtMost | NotEqual) { Vec::new() } else { key.clone() },
            high: if matches!(comparison, Greater | AtLeast | NotEqual) { Vec::new() } else { key },
        })
    }

    /// As [`KeyMaker::range_of`], for whether `subject` is NULL.
    pub(in crate::expr) fn range_of_null(&self, subject: &Node, is_null: bool) -> Option<KeyRange> {
        let has_null = self.layout.format.is_adt() || self.is_nullable;
        self.segments.first().filter(|segment| has_null && segment.width_of(subject, false).is_some())?;
        let key = if is_null { self.prefix_for(Value::Null)? } else { Vec::new() };
        Some(KeyRange { low: key.clone(), high: key })
    }

    fn prefix_for(&self, value: Value) -> Option<Vec<u8>> {
        let mut key = Vec::new();
        self.seek_prefix(&[value], &mut key).ok().map(|()| key)
    }
}

impl Segment {
    /// The bytes at the start of the segment that hold `subject`, which `may_be_part` of a joined text.
    fn width_of(&self, subject: &Node, may_be_part: bool) -> Option<usize> {
        let subject = match (self.form, &subject.operands[..]) {
            (Form::Text(Fold::Upper), [folded]) if subject.called() == Some("UPPER") => folded,
            (Form::Text(Fold::Upper), _) => return None,
            _ => subject,
        };
        if is_same(subject, &self.node) {
            return Some(self.length);
        }
        let is_joined = |node: &Node| may_be_part && node.called() == Some("+") && node.shape.kind == Kind::Text;
        let mut starts = std::iter::successors(Some(&self.node), |node| is_joined(node).then(|| &node.operands[0]));
        starts.find(|part| !part.shape.varies && is_same(subject, part)).map(|part| part.shape.width.min(self.length))
    }
}

/// False for whatever the settings of a program could make differ.
fn is_same(left: &Node, right: &Node) -> bool {
    let is_same_operation = match (&left.operation, &right.operation) {
        (Operation::Constant(left), Operation::Constant(right)) => left == right,
        (Operation::Field(left), Operation::Field(right)) => left == right,
        (Operation::Call(left), Operation::Call(right)) => std::ptr::eq(*left, *right),
        _ => false,
    };
    is_same_operation
        && left.operands.len() == right.operands.len()
        && left.operands.iter().zip(&right.operands).all(|(left, right)| is_same(left, right))
}
