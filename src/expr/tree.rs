//! The compiled form of an expression: a tree whose every node has a type.

use std::fmt::{self, Display};

use super::datum::Datum;
use super::evaluate::Row;
use super::functions::Function;
use super::functions::ambient::Ambient;
use super::operators::{Comparison, TextRules};
use super::{DEPTH_LIMIT, Dialect};
use crate::codes::{DEUCE_KEY_COLLATIONS_CLASH, DEUCE_KEY_TOO_DEEP, DEUCE_KEY_WRONG_FIELD_TYPE};
use crate::error::Result;
use crate::fail;
use crate::format::Layout;
use crate::value::{FieldType, NationalOrder};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    /// Of the literal `NULL`, which goes with any other.
    Null,
    Logical,
    Number,
    Text,
    Unicode,
    Binary,
    Date,
    Time,
    Timestamp,
}

impl Display for Kind {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(match self {
            Self::Null => "NULL",
            Self::Logical => "a logical",
            Self::Number => "a number",
            Self::Text => "text",
            Self::Unicode => "Unicode text",
            Self::Binary => "binary data",
            Self::Date => "a date",
            Self::Time => "a time",
            Self::Timestamp => "a timestamp",
        })
    }
}

/// Whether a text ignores letter case, and on whose word.
#[derive(Clone, Copy, Default)]
pub struct Case {
    pub is_ignored: bool,
    pub source: CaseSource,
}

/// The later prevails over the earlier.
#[derive(Clone, Copy, Default, PartialEq, PartialOrd)]
pub enum CaseSource {
    #[default]
    Literal,
    Field,
    Collate,
}

impl Case {
    /// The rule for texts that are compared or joined.
    pub fn common<'n>(nodes: impl IntoIterator<Item = &'n Node>) -> Result<Self> {
        nodes.into_iter().map(|node| node.shape.case).try_fold(Self::default(), |common, case| {
            if case.source == common.source && case.is_ignored != common.is_ignored {
                fail!(DEUCE_KEY_COLLATIONS_CLASH, "one text ignores case and another does not: choose with COLLATE()");
            }
            Ok(if case.source > common.source { case } else { common })
        })
    }
}

/// What is known of a value before there is a record.
#[derive(Clone, Copy)]
pub struct Shape {
    pub kind: Kind,
    /// The most bytes that a text or binary value can have.
    pub width: usize,
    /// Whether it can also have fewer.
    pub varies: bool,
    pub case: Case,
}

impl Shape {
    pub fn of(kind: Kind) -> Self {
        Self { kind, width: 0, varies: false, case: Case::default() }
    }

    pub fn text(width: usize) -> Self {
        Self { width, ..Self::of(Kind::Text) }
    }

    pub fn varying(self) -> Self {
        Self { varies: true, ..self }
    }
}

pub enum Operation {
    Constant(Datum<'static>),
    Field(usize),
    Ambient(Ambient),
    /// Text as Unicode.
    Widen,
    /// The sort key of Unicode text.
    Collate(Box<NationalOrder>),
    Not,
    All,
    Any,
    IsNull,
    /// Of the first operand with each other one; true if any holds.
    Compare(Comparison, TextRules),
    Choose,
    FirstPresent,
    /// NULL if any operand is.
    Call(&'static Function),
}

pub struct Node {
    pub operation: Operation,
    pub operands: Vec<Node>,
    pub shape: Shape,
    depth: usize,
}

impl Node {
    pub fn literal(datum: Datum<'static>, kind: Kind) -> Self {
        let shape = Shape { width: datum.bytes().len(), ..Shape::of(kind) };
        Self::leaf(Operation::Constant(datum), shape)
    }

    pub fn whole(whole: i64) -> Self {
        Self::literal(Datum::Whole(whole), Kind::Number)
    }

    pub fn logical(truth: bool) -> Self {
        Self::literal(Datum::Logical(truth), Kind::Logical)
    }

    pub fn leaf(operation: Operation, shape: Shape) -> Self {
        Self { operation, operands: Vec::new(), shape, depth: 1 }
    }

    pub fn constant(&self) -> Option<&Datum<'static>> {
        if let Operation::Constant(datum) = &self.operation { Some(datum) } else { None }
    }

    pub fn field(&self) -> Option<usize> {
        if let Operation::Field(index) = self.operation { Some(index) } else { None }
    }

    /// The name of the function or arithmetic operator at this node.
    pub fn called(&self) -> Option<&'static str> {
        if let Operation::Call(function) = self.operation { Some(function.name) } else { None }
    }

    /// The first node, this one included, that passes `test`.
    pub fn find(&self, test: &impl Fn(&Node) -> bool) -> Option<&Node> {
        if test(self) { Some(self) } else { self.operands.iter().find_map(|operand| operand.find(test)) }
    }

    /// Lengthens a run of `AND` or `OR`.
    pub fn extend(&mut self, operand: Node) -> Result<()> {
        self.depth = self.depth.max(operand.depth + 1);
        self.operands.push(operand);
        check_depth(self.depth)
    }
}

pub fn check_depth(depth: usize) -> Result<()> {
    if depth > DEPTH_LIMIT {
        fail!(DEUCE_KEY_TOO_DEEP, "the expression is nested more than {DEPTH_LIMIT} levels deep");
    }
    Ok(())
}

/// Makes nodes for one table.
pub struct Builder<'b> {
    pub layout: &'b Layout,
    pub dialect: &'b Dialect,
}

impl Builder<'_> {
    /// Without a field among the operands, the result is worked out now.
    pub fn node(&self, operation: Operation, operands: Vec<Node>, shape: Shape) -> Result<Node> {
        let depth = 1 + operands.iter().map(|operand| operand.depth).max().unwrap_or(0);
        check_depth(depth)?;
        let node = Node { operation, operands, shape, depth };
        if node.operands.iter().any(|operand| operand.constant().is_none()) {
            return Ok(node);
        }
        let datum = Row { layout: self.layout, record: &[], number: None }.evaluate(&node)?.into_owned();
        let shape = if datum.is_null() { shape } else { Shape { width: datum.bytes().len(), varies: false, ..shape } };
        Ok(Node::leaf(Operation::Constant(datum), shape))
    }

    /// A literal that the code page lacks can still be compared with a Unicode field.
    pub fn text(&self, text: &str) -> Node {
        match self.layout.code_page.encode(text) {
            Ok(bytes) => Node::literal(Datum::owned(bytes), Kind::Text),
            Err(_) => Node::literal(Datum::owned(text), Kind::Unicode),
        }
    }

    pub fn field(&self, index: usize) -> Result<Node> {
        use FieldType::*;
        let field = &self.layout.fields[index];
        let kind = match field.kind {
            Logical => Kind::Logical,
            Numeric | Double | Integer | ShortInt | AutoInc | CurDouble | Money | LongInt | RowVersion => Kind::Number,
            Character | CiCharacter | VarChar => Kind::Text,
            NChar | NVarChar => Kind::Unicode,
            Raw | VarBinary | Guid => Kind::Binary,
            Date => Kind::Date,
            Time => Kind::Time,
            Timestamp | ModTime => Kind::Timestamp,
            Memo | Binary | Image | NMemo | ObsoleteVarChar => fail!(
                DEUCE_KEY_WRONG_FIELD_TYPE,
                "{} is a {} field, whose value lies outside the record",
                field.name,
                field.kind.name()
            ),
        };
        let mut shape = Shape::of(kind);
        if matches!(kind, Kind::Text | Kind::Unicode | Kind::Binary) {
            shape.width = field.declared_length();
            shape.varies = matches!(field.kind, VarChar | NVarChar | VarBinary);
        }
        if kind == Kind::Text {
            shape.case = Case { is_ignored: field.kind == CiCharacter, source: CaseSource::Field };
        }
        Ok(Node::leaf(Operation::Field(index), shape))
    }
}
