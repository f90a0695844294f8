//! Runs a tree on the bytes of one record. Logic has three values: NULL is "unknown".

use std::cmp::Ordering;

use super::datum::{Datum, without_trailing_spaces};
use super::functions::{Function, OPERAND_LIMIT};
use super::operators::{Comparison, Extent, TextRules};
use super::tree::{Node, Operation};
use crate::error::Result;
use crate::format::Layout;

#[derive(Clone, Copy)]
pub struct Row<'r> {
    pub layout: &'r Layout,
    pub record: &'r [u8],
    /// For `RECNO()`.
    pub number: Option<u32>,
}

impl<'r> Row<'r> {
    pub fn evaluate(self, node: &'r Node) -> Result<Datum<'r>> {
        let operands = node.operands.as_slice();
        Ok(match &node.operation {
            Operation::Constant(datum) => datum.borrowed(),
            Operation::Field(index) => Datum::of_field(self.layout, self.record, *index)?,
            Operation::Ambient(ambient) => ambient.evaluate(self)?,
            Operation::Widen => match self.evaluate(&operands[0])? {
                Datum::Null => Datum::Null,
                text => Datum::owned(self.layout.code_page.decode(text.bytes()).into_owned()),
            },
            Operation::Collate(order) => match self.evaluate(&operands[0])? {
                Datum::Null => Datum::Null,
                text => Datum::owned(order.key(&String::from_utf8_lossy(text.bytes()), node.shape.width)),
            },
            Operation::Not => self.truth(&operands[0])?.map_or(Datum::Null, |truth| Datum::Logical(!truth)),
            Operation::All => settle(false, operands.iter().map(|operand| self.truth(operand)))?,
            Operation::Any => settle(true, operands.iter().map(|operand| self.truth(operand)))?,
            Operation::IsNull => Datum::Logical(self.evaluate(&operands[0])?.is_null()),
            Operation::Compare(comparison, rules) => {
                let left = self.evaluate(&operands[0])?;
                let holds = |right| Ok(compare(*comparison, *rules, &left, &self.evaluate(right)?));
                settle(true, operands[1..].iter().map(holds))?
            }
            Operation::Choose => match self.truth(&operands[0])? {
                Some(truth) => self.evaluate(&operands[if truth { 1 } else { 2 }])?,
                None => Datum::Null,
            },
            Operation::FirstPresent => (operands.iter().map(|operand| self.evaluate(operand)))
                .find(|result| !matches!(result, Ok(Datum::Null)))
                .unwrap_or(Ok(Datum::Null))?,
            Operation::Call(function) => self.call(function, operands)?,
        })
    }

    pub fn truth(self, node: &'r Node) -> Result<Option<bool>> {
        Ok(self.evaluate(node)?.truth())
    }

    fn call(self, function: &Function, operands: &'r [Node]) -> Result<Datum<'r>> {
        let mut arguments = [const { Datum::Null }; OPERAND_LIMIT];
        for (argument, operand) in arguments.iter_mut().zip(operands) {
            *argument = self.evaluate(operand)?;
            if argument.is_null() {
                return Ok(Datum::Null);
            }
        }
        (function.run)(&mut arguments[..operands.len()])
    }
}

/// `decisive` as soon as a truth is that; else NULL if one is unknown; else its opposite.
fn settle<'a>(decisive: bool, truths: impl Iterator<Item = Result<Option<bool>>>) -> Result<Datum<'a>> {
    let mut outcome = Datum::Logical(!decisive);
    for truth in truths {
        match truth? {
            Some(truth) if truth == decisive => return Ok(Datum::Logical(decisive)),
            Some(_) => {}
            None => outcome = Datum::Null,
        }
    }
    Ok(outcome)
}

fn compare(comparison: Comparison, rules: TextRules, left: &Datum, right: &Datum) -> Option<bool> {
    let order = match (left, right) {
        (Datum::Null, _) | (_, Datum::Null) => return None,
        (Datum::Bytes(part), Datum::Bytes(text)) if comparison == Comparison::Within => {
            return Some(part.is_empty() || occurrences(part, text, rules.ignores_case).next().is_some());
        }
        (Datum::Bytes(left), Datum::Bytes(right)) => order_texts(left, right, rules),
        (Datum::Logical(left), Datum::Logical(right)) => left.cmp(right),
        (Datum::Whole(left), Datum::Whole(right)) => left.cmp(right),
        (Datum::Whole(_) | Datum::Number(_), _) => left.number().partial_cmp(&right.number())?,
        _ => (left.day(), left.time_ms()).cmp(&(right.day(), right.time_ms())),
    };
    Some(match comparison {
        Comparison::Equal | Comparison::Identical | Comparison::Within => order.is_eq(),
        Comparison::NotEqual => order.is_ne(),
        Comparison::Less => order.is_lt(),
        Comparison::AtMost => order.is_le(),
        Comparison::Greater => order.is_gt(),
        Comparison::AtLeast => order.is_ge(),
    })
}

fn order_texts(left: &[u8], right: &[u8], rules: TextRules) -> Ordering {
    let (left, right) = match rules.extent {
        Extent::Prefix => (&left[..left.len().min(right.len())], right),
        Extent::WithoutTrailingSpaces => (without_trailing_spaces(left), without_trailing_spaces(right)),
        Extent::Whole => (left, right),
    };
    if rules.ignores_case {
        left.iter().map(u8::to_ascii_lowercase).cmp(right.iter().map(u8::to_ascii_lowercase))
    } else {
        left.cmp(right)
    }
}

/// The offsets of `part` in `text`. An empty part has none.
pub fn occurrences(part: &[u8], text: &[u8], ignores_case: bool) -> impl DoubleEndedIterator<Item = usize> {
    let is_part = move |window: &[u8]| if ignores_case { window.eq_ignore_ascii_case(part) } else { window == part };
    text.windows(part.len().max(1)).enumerate().filter(move |(_, window)| is_part(window)).map(|(offset, _)| offset)
}
