//! The functions of the expression language, in a file for each kind.

pub mod ambient;
mod choice;
mod date;
mod date_text;
mod encoding;
mod number;
mod picture;
mod search;
mod text;

use super::datum::Datum;
use super::tree::{Builder, Kind, Node, Operation, Shape};
use super::{TEXT_LIMIT, quote};
use crate::codes::{
    DEUCE_KEY_ARGUMENT_COUNT, DEUCE_KEY_RESULT_TOO_LONG, DEUCE_KEY_UNKNOWN_FUNCTION, DEUCE_KEY_WRONG_OPERAND,
};
use crate::error::Result;
use crate::fail;

/// The most operands that a function runs on: those of `CREATETIMESTAMP`.
pub const OPERAND_LIMIT: usize = 7;

const TEXT: &[Kind] = &[Kind::Text];
const NUMBER: &[Kind] = &[Kind::Number];
const DATE: &[Kind] = &[Kind::Date];

/// Gives the shape of the result. It may add operands, to pass on what is known only at compile time.
pub type Prepare = fn(&Builder, &mut Vec<Node>) -> Result<Shape>;
/// Never meets a NULL, and may take its arguments apart.
type Run = for<'a> fn(&mut [Datum<'a>]) -> Result<Datum<'a>>;

/// A function that is NULL when any argument is.
pub struct Function {
    pub name: &'static str,
    /// The types that each argument may have.
    parameters: &'static [&'static [Kind]],
    required: usize,
    prepare: Prepare,
    pub run: Run,
}

impl Function {
    pub const fn new(name: &'static str, parameters: &'static [&'static [Kind]], prepare: Prepare, run: Run) -> Self {
        Self { name, parameters, required: parameters.len(), prepare, run }
    }

    /// Makes all but the first `required` arguments optional.
    const fn requiring(self, required: usize) -> Self {
        Self { required, ..self }
    }
}

#[derive(Clone, Copy)]
pub enum Callee {
    Strict(&'static Function),
    /// One that looks at NULLs, or leaves arguments unevaluated.
    Special(&'static choice::Special),
}

impl From<&'static Function> for Callee {
    fn from(function: &'static Function) -> Self {
        Self::Strict(function)
    }
}

pub fn find(name: &str) -> Result<Callee> {
    let is_named = |other: &str| other.eq_ignore_ascii_case(name);
    let tables = [text::ALL, number::ALL, date::ALL, date_text::ALL, encoding::ALL, picture::ALL, search::ALL];
    if let Some(function) = tables.into_iter().flatten().find(|function| is_named(function.name)) {
        return Ok(Callee::Strict(function));
    }
    if let Some(special) = choice::ALL.iter().chain(ambient::ALL).find(|special| is_named(special.name)) {
        return Ok(Callee::Special(special));
    }
    fail!(DEUCE_KEY_UNKNOWN_FUNCTION, "the function {} is not supported", quote(name))
}

impl Builder<'_> {
    pub fn call(&self, callee: impl Into<Callee>, mut arguments: Vec<Node>) -> Result<Node> {
        let function = match callee.into() {
            Callee::Strict(function) => function,
            Callee::Special(special) => {
                check_count(special.name, special.least, special.most, arguments.len())?;
                return (special.build)(self, arguments);
            }
        };
        check_count(function.name, function.required, function.parameters.len(), arguments.len())?;
        for (index, (argument, accepted)) in arguments.iter().zip(function.parameters).enumerate() {
            let (name, kind, position) = (function.name, argument.shape.kind, index + 1);
            if kind != Kind::Null && !accepted.contains(&kind) {
                fail!(DEUCE_KEY_WRONG_OPERAND, "operand {position} of {name} must be {}, not {kind}", accepted[0]);
            }
        }
        let shape = (function.prepare)(self, &mut arguments)?;
        self.node(Operation::Call(function), arguments, shape)
    }

    /// Replaces the first argument with the named function of it.
    fn wrap_first(&self, name: &str, arguments: &mut Vec<Node>) -> Result<()> {
        let wrapped = self.call(find(name)?, vec![arguments.remove(0)])?;
        arguments.insert(0, wrapped);
        Ok(())
    }
}

fn check_count(name: &str, least: usize, most: usize, given: usize) -> Result<()> {
    if given < least {
        fail!(DEUCE_KEY_ARGUMENT_COUNT, "{name}() has {given} arguments, and needs {least}");
    }
    if given > most {
        fail!(DEUCE_KEY_ARGUMENT_COUNT, "{name}() has {given} arguments, and takes at most {most}");
    }
    Ok(())
}

pub fn check_text_length(length: usize) -> Result<usize> {
    if length > TEXT_LIMIT {
        fail!(DEUCE_KEY_RESULT_TOO_LONG, "a computed text would be longer than {TEXT_LIMIT} bytes");
    }
    Ok(length)
}

/// Text of `length` bytes, or of any length if that is not a constant.
fn text_of_length(length: Option<usize>) -> Shape {
    length.map_or(Shape::text(TEXT_LIMIT).varying(), Shape::text)
}

fn constant_count(argument: &Node) -> Option<usize> {
    argument.constant().map(Datum::count)
}

/// Shapes that do not depend on the arguments.
pub mod gives {
    use super::{Kind, Prepare, Shape};

    pub const NUMBER: Prepare = |_, _| Ok(Shape::of(Kind::Number));
    pub const DATE: Prepare = |_, _| Ok(Shape::of(Kind::Date));
    pub const TIME: Prepare = |_, _| Ok(Shape::of(Kind::Time));
    pub const TIMESTAMP: Prepare = |_, _| Ok(Shape::of(Kind::Timestamp));

    pub const fn text<const WIDTH: usize>() -> Prepare {
        |_, _| Ok(Shape::text(WIDTH))
    }
}
