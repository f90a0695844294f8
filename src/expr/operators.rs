//! Which types each operator takes, and what the arithmetic ones compute.

use super::datum::{Datum, without_trailing_spaces};
use super::functions::{Function, Prepare, check_text_length, gives};
use super::tree::{Builder, Case, Kind, Node, Operation, Shape};
use crate::codes::{
    AE_UNICODE_COLLATION, DEUCE_KEY_DIVISION_BY_ZERO, DEUCE_KEY_INVALID_DAY, DEUCE_KEY_INVALID_VALUE,
    DEUCE_KEY_WRONG_OPERAND,
};
use crate::error::Result;
use crate::fail;
use crate::value::{FieldType, Value};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Operator {
    Or,
    And,
    Compare(Comparison),
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
    Power,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Comparison {
    Equal,
    /// `==`, for which the whole of both texts counts.
    Identical,
    NotEqual,
    Less,
    AtMost,
    Greater,
    AtLeast,
    /// `$`
    Within,
}

#[derive(Clone, Copy)]
pub struct TextRules {
    pub extent: Extent,
    pub ignores_case: bool,
}

/// How much of two texts is compared.
#[derive(Clone, Copy)]
pub enum Extent {
    /// The left one only as far as the right one reaches.
    Prefix,
    WithoutTrailingSpaces,
    Whole,
}

pub const NOT_PRECEDENCE: u8 = 3;
/// Above `^`: the vendor makes 4 of `-2^2`.
pub const SIGN_PRECEDENCE: u8 = 8;

impl Operator {
    pub fn precedence(self) -> u8 {
        match self {
            Self::Or => 1,
            Self::And => 2,
            Self::Compare(_) => 4,
            Self::Add | Self::Subtract => 5,
            Self::Multiply | Self::Divide | Self::Remainder => 6,
            Self::Power => 7,
        }
    }
}

const NUMBERS: &[&[Kind]] = &[&[Kind::Number], &[Kind::Number]];
const TEXTS: &[&[Kind]] = &[&[Kind::Text], &[Kind::Text]];
const DATE_AND_DAYS: &[&[Kind]] = &[&[Kind::Date], &[Kind::Number]];
const DATES: &[&[Kind]] = &[&[Kind::Date], &[Kind::Date]];

static ADD: Function = Function::new("+", NUMBERS, gives::NUMBER, |pair| finite(pair[0].number() + pair[1].number()));
static SUBTRACT: Function = Function::new("-", NUMBERS, gives::NUMBER, subtract);
static MULTIPLY: Function =
    Function::new("*", NUMBERS, gives::NUMBER, |pair| finite(pair[0].number() * pair[1].number()));
static DIVIDE: Function = Function::new("/", NUMBERS, gives::NUMBER, |pair| finite(pair[0].number() / divisor(pair)?));
static REMAINDER: Function =
    Function::new("%", NUMBERS, gives::NUMBER, |pair| finite(pair[0].number() % divisor(pair)?));
static POWER: Function =
    Function::new("^", NUMBERS, gives::NUMBER, |pair| finite(pair[0].number().powf(pair[1].number())));
static DAYS_BETWEEN: Function = Function::new("-", DATES, gives::NUMBER, subtract);
static DAYS_LATER: Function = Function::new("+", DATE_AND_DAYS, gives::DATE, |pair| shift(&pair[0], pair[1].whole()));
static DAYS_EARLIER: Function =
    Function::new("-", DATE_AND_DAYS, gives::DATE, |pair| shift(&pair[0], pair[1].whole().saturating_neg()));
static JOIN: Function = Function::new("+", TEXTS, JOINED, |pair| join(pair, pair[0].bytes().len()));
static JOIN_CLOSELY: Function =
    Function::new("-", TEXTS, JOINED, |pair| join(pair, without_trailing_spaces(pair[0].bytes()).len()));

impl Builder<'_> {
    pub fn binary(&self, operator: Operator, left: Node, right: Node) -> Result<Node> {
        use Kind::{Date, Number, Text};
        use Operator::*;
        let function = match (operator, left.shape.kind, right.shape.kind) {
            (And | Or, ..) => return self.connect(operator, left, right),
            (Compare(comparison), ..) => return self.compare(comparison, left, right),
            (Add, Number, Date) => return self.call(&DAYS_LATER, vec![right, left]),
            (Add, Date, _) => &DAYS_LATER,
            (Add, Text, _) => &JOIN,
            (Add, ..) => &ADD,
            (Subtract, Date, Date) => &DAYS_BETWEEN,
            (Subtract, Date, _) => &DAYS_EARLIER,
            (Subtract, Text, _) => &JOIN_CLOSELY,
            (Subtract, ..) => &SUBTRACT,
            (Multiply, ..) => &MULTIPLY,
            (Divide, ..) => &DIVIDE,
            (Remainder, ..) => &REMAINDER,
            (Power, ..) => &POWER,
        };
        self.call(function, vec![left, right])
    }

    pub fn signed(&self, sign: Operator, operand: Node) -> Result<Node> {
        let factor = if sign == Operator::Subtract { -1 } else { 1 };
        match operand.constant() {
            Some(&Datum::Whole(whole)) => Ok(Node::whole(whole.saturating_mul(factor))),
            _ if operand.shape.kind == Kind::Number => self.call(&MULTIPLY, vec![Node::whole(factor), operand]),
            _ => fail!(DEUCE_KEY_WRONG_OPERAND, "a sign needs a number, not {}", operand.shape.kind),
        }
    }

    pub fn not(&self, operand: Node) -> Result<Node> {
        check_logical("NOT", &operand)?;
        self.node(Operation::Not, vec![operand], Shape::of(Kind::Logical))
    }

    pub fn is_null(&self, operand: Node) -> Result<Node> {
        self.node(Operation::IsNull, vec![operand], Shape::of(Kind::Logical))
    }

    fn connect(&self, operator: Operator, mut left: Node, right: Node) -> Result<Node> {
        let (name, operation) =
            if operator == Operator::And { ("AND", Operation::All) } else { ("OR", Operation::Any) };
        check_logical(name, &left)?;
        check_logical(name, &right)?;
        if let (Operation::All, Operation::All) | (Operation::Any, Operation::Any) = (&operation, &left.operation) {
            left.extend(right)?;
            return Ok(left);
        }
        self.node(operation, vec![left, right], Shape::of(Kind::Logical))
    }

    fn compare(&self, comparison: Comparison, left: Node, right: Node) -> Result<Node> {
        // Against the literal NULL, `=` and `<>` ask whether the value is NULL.
        let tested = match (comparison, left.shape.kind, right.shape.kind) {
            (Comparison::Equal | Comparison::Identical | Comparison::NotEqual, _, Kind::Null) => left,
            (Comparison::Equal | Comparison::Identical | Comparison::NotEqual, Kind::Null, _) => right,
            _ => return self.compare_with_any(comparison, vec![left, right]),
        };
        let is_null = self.is_null(tested)?;
        if comparison == Comparison::NotEqual { self.not(is_null) } else { Ok(is_null) }
    }

    /// Compares the first of `operands` with each of the others.
    pub fn compare_with_any(&self, comparison: Comparison, operands: Vec<Node>) -> Result<Node> {
        use Comparison::*;
        let operands = self.reconcile(operands)?;
        let kind = common_kind(&operands, "compare")?;
        let is_text = matches!(kind, Kind::Text | Kind::Unicode);
        if comparison == Within && !is_text {
            fail!(DEUCE_KEY_WRONG_OPERAND, "$ needs text, not {kind}");
        }
        if kind == Kind::Unicode && matches!(comparison, Less | AtMost | Greater | AtLeast) {
            fail!(AE_UNICODE_COLLATION, "ordering Unicode text needs the vendor's collation; =, <> and $ work");
        }
        let extent = match comparison {
            _ if !is_text => Extent::Whole,
            Identical => Extent::Whole,
            _ if self.dialect.is_exact => Extent::WithoutTrailingSpaces,
            _ => Extent::Prefix,
        };
        let rules = TextRules { extent, ignores_case: Case::common(&operands)?.is_ignored };
        self.node(Operation::Compare(comparison, rules), operands, Shape::of(Kind::Logical))
    }

    /// Converts the operands that can be compared with another type.
    fn reconcile(&self, operands: Vec<Node>) -> Result<Vec<Node>> {
        let has = |kind| operands.iter().any(|operand| operand.shape.kind == kind);
        let (has_unicode, has_logical, has_time) = (has(Kind::Unicode), has(Kind::Logical), has(Kind::Time));
        let guid = operands.iter().filter_map(Node::field).find(|&at| self.layout.fields[at].kind == FieldType::Guid);
        let convert = |operand: Node| match (operand.shape.kind, operand.constant(), guid) {
            (Kind::Text, ..) if has_unicode => {
                let shape = Shape { kind: Kind::Unicode, ..operand.shape };
                self.node(Operation::Widen, vec![operand], shape)
            }
            (Kind::Text, Some(text), Some(field)) => {
                let mut record = self.layout.blank_record();
                self.layout.set(&mut record, field, &Value::Text(self.layout.code_page.decode(text.bytes()).into()))?;
                Ok(Node::literal(Datum::owned(&record[self.layout.fields[field].range()]), Kind::Binary))
            }
            (Kind::Number, Some(&Datum::Whole(whole @ (0 | 1))), _) if has_logical => Ok(Node::logical(whole == 1)),
            (Kind::Timestamp, ..) if has_time => self.call(&TIME_OF_DAY, vec![operand]),
            _ => Ok(operand),
        };
        operands.into_iter().map(convert).collect()
    }
}

static TIME_OF_DAY: Function =
    Function::new("time of day", &[&[Kind::Timestamp]], gives::TIME, |stamp| Ok(Datum::Time(stamp[0].time_ms())));

/// The one type of all `operands`. `action` completes "cannot …".
pub fn common_kind(operands: &[Node], action: &str) -> Result<Kind> {
    let mut kinds = operands.iter().map(|operand| operand.shape.kind).filter(|&kind| kind != Kind::Null);
    let first = kinds.next().unwrap_or(Kind::Null);
    if let Some(other) = kinds.find(|&kind| kind != first) {
        let advice = match (first, other) {
            (Kind::Date, Kind::Text) => ": write a date as STOD('20241231')",
            (Kind::Timestamp, Kind::Text) => ": write a timestamp as STOTS('20241231 23:59:00')",
            _ => "",
        };
        fail!(DEUCE_KEY_WRONG_OPERAND, "cannot {action} {first} with {other}{advice}");
    }
    Ok(first)
}

pub fn check_logical(user: &str, operand: &Node) -> Result<()> {
    if !matches!(operand.shape.kind, Kind::Logical | Kind::Null) {
        fail!(DEUCE_KEY_WRONG_OPERAND, "{user} needs a logical, not {}", operand.shape.kind);
    }
    Ok(())
}

pub fn finite<'a>(number: f64) -> Result<Datum<'a>> {
    if !number.is_finite() {
        fail!(DEUCE_KEY_INVALID_VALUE, "a result is too large, or not a number");
    }
    Ok(Datum::Number(number))
}

fn subtract<'a>(pair: &mut [Datum<'a>]) -> Result<Datum<'a>> {
    finite(pair[0].number() - pair[1].number())
}

fn divisor(pair: &[Datum]) -> Result<f64> {
    if pair[1].number() == 0.0 {
        fail!(DEUCE_KEY_DIVISION_BY_ZERO, "division by zero");
    }
    Ok(pair[1].number())
}

fn shift<'a>(date: &Datum, days: i64) -> Result<Datum<'a>> {
    match i32::try_from(days.saturating_add(date.day().into())) {
        Ok(day) => Ok(Datum::Date(day)),
        Err(_) => fail!(DEUCE_KEY_INVALID_DAY, "a date cannot move by {days} days"),
    }
}

const JOINED: Prepare = |_, pair| {
    let (left, right) = (pair[0].shape, pair[1].shape);
    let shape = Shape::text(left.width.saturating_add(right.width));
    Ok(Shape { varies: left.varies || right.varies, case: Case::common(&*pair)?, ..shape })
};

/// The second text, put into the first at `position`.
fn join<'a>(pair: &[Datum], position: usize) -> Result<Datum<'a>> {
    check_text_length(pair[0].bytes().len() + pair[1].bytes().len())?;
    let (before, after) = pair[0].bytes().split_at(position);
    Ok(Datum::owned([before, pair[1].bytes(), after].concat()))
}
