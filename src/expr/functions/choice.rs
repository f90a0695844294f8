//! Functions that choose among their arguments or test them, and so may be given a NULL.

use super::Function;
use crate::codes::{DEUCE_KEY_UNKNOWN_COLLATION, DEUCE_KEY_WRONG_OPERAND};
use crate::error::Result;
use crate::expr::datum::Datum;
use crate::expr::operators::{Comparison, check_logical, common_kind};
use crate::expr::tree::{Builder, Case, CaseSource, Kind, Node, Operation, Shape};
use crate::fail;
use crate::value::NationalOrder;

pub struct Special {
    pub name: &'static str,
    pub least: usize,
    pub most: usize,
    pub build: fn(&Builder, Vec<Node>) -> Result<Node>,
}

pub static ALL: &[Special] = &[
    Special { name: "IF", least: 3, most: 3, build: choose },
    Special { name: "IIF", least: 3, most: 3, build: choose },
    Special { name: "COALESCE", least: 1, most: usize::MAX, build: coalesce },
    Special { name: "INLIST", least: 2, most: usize::MAX, build: in_list },
    Special { name: "ISNULL", least: 1, most: 1, build: is_null },
    Special { name: "EMPTY", least: 1, most: 1, build: is_empty },
    Special { name: "COLLATE", least: 2, most: 2, build: collate },
];

fn choose(builder: &Builder, arguments: Vec<Node>) -> Result<Node> {
    check_logical("IIF()", &arguments[0])?;
    let shape = any_of(&arguments[1..])?;
    builder.node(Operation::Choose, arguments, shape)
}

fn coalesce(builder: &Builder, arguments: Vec<Node>) -> Result<Node> {
    let shape = any_of(&arguments)?;
    builder.node(Operation::FirstPresent, arguments, shape)
}

fn in_list(builder: &Builder, arguments: Vec<Node>) -> Result<Node> {
    builder.compare_with_any(Comparison::Equal, arguments)
}

fn is_null(builder: &Builder, mut arguments: Vec<Node>) -> Result<Node> {
    builder.is_null(arguments.remove(0))
}

/// In an ADT only NULL is empty: spaces and zero are not. In a DBF it is the other way round.
fn is_empty(builder: &Builder, arguments: Vec<Node>) -> Result<Node> {
    if builder.layout.format.is_adt() {
        return is_null(builder, arguments);
    }
    let is_blank = builder.node(Operation::Call(&IS_BLANK), arguments, Shape::of(Kind::Logical))?;
    coalesce(builder, vec![is_blank, Node::logical(false)])
}

static IS_BLANK: Function = Function::new(
    "EMPTY",
    &[],
    |_, _| Ok(Shape::of(Kind::Logical)),
    |value| {
        Ok(Datum::Logical(match &value[0] {
            Datum::Bytes(text) => text.iter().all(|byte| b" \t\r\n".contains(byte)),
            Datum::Logical(truth) => !truth,
            other => other.number() == 0.0 && other.day() == 0 && other.time_ms() == 0,
        }))
    },
);

fn collate(builder: &Builder, mut arguments: Vec<Node>) -> Result<Node> {
    let is_ignored = match arguments.pop().as_ref().and_then(Node::constant).map(|name| name.bytes()) {
        Some(name) if name.eq_ignore_ascii_case(b"ads_default_ci") => true,
        Some(name) if name.eq_ignore_ascii_case(b"ads_default_cs") => false,
        Some(name) if let Some(order) = NationalOrder::named(&String::from_utf8_lossy(name)) => {
            return sort_key(builder, arguments.remove(0), order);
        }
        _ => fail!(DEUCE_KEY_UNKNOWN_COLLATION, "COLLATE() takes 'ads_default_cs', 'ads_default_ci' or a locale"),
    };
    let shape = Shape { case: Case { is_ignored, source: CaseSource::Collate }, ..arguments[0].shape };
    if shape.kind != Kind::Text {
        fail!(DEUCE_KEY_WRONG_OPERAND, "COLLATE() needs text, not {}", shape.kind);
    }
    // A node of its own, so that a collated field does not pass for the bare field.
    builder.node(Operation::FirstPresent, arguments, shape)
}

fn sort_key(builder: &Builder, text: Node, order: NationalOrder) -> Result<Node> {
    let shape = Shape { kind: Kind::Unicode, case: Case::default(), ..text.shape };
    let text = match text.shape.kind {
        Kind::Text => builder.node(Operation::Widen, vec![text], shape)?,
        Kind::Unicode => text,
        other => fail!(DEUCE_KEY_WRONG_OPERAND, "COLLATE() needs text, not {other}"),
    };
    let shape = Shape { width: NationalOrder::key_length(shape.width), varies: true, ..Shape::of(Kind::Binary) };
    builder.node(Operation::Collate(Box::new(order)), vec![text], shape)
}

/// The shape of a value that is one of `choices`.
fn any_of(choices: &[Node]) -> Result<Shape> {
    let shapes = || choices.iter().map(|choice| choice.shape).filter(|shape| shape.kind != Kind::Null);
    let width = shapes().map(|shape| shape.width).max().unwrap_or(0);
    let varies = shapes().any(|shape| shape.varies || shape.width != width);
    Ok(Shape { kind: common_kind(choices, "mix")?, width, varies, case: Case::common(choices)? })
}
