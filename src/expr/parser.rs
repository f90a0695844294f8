//! Arranges tokens by the precedence of their operators.

use std::ops::Range;

use super::datum::Datum;
use super::lexer::{self, Names, Token};
use super::operators::{NOT_PRECEDENCE, Operator, SIGN_PRECEDENCE};
use super::tree::{Builder, Kind, Node, check_depth};
use super::{Dialect, functions, quote};
use crate::codes::{
    AE_INVALID_EXPRESSION, DEUCE_KEY_INCOMPLETE, DEUCE_KEY_LITERAL_TOO_LONG, DEUCE_KEY_OPEN_PARENTHESIS,
    DEUCE_KEY_UNKNOWN_FUNCTION, DEUCE_KEY_UNKNOWN_NAME, DEUCE_KEY_UNKNOWN_OPERATOR,
};
use crate::error::{Error, Result};
use crate::fail;
use crate::format::Layout;

/// One tree for each part between semicolons; at least one.
pub fn parse(text: &str, layout: &Layout, dialect: &Dialect) -> Result<Vec<Node>> {
    let tokens = lexer::tokens(text, layout, Names::Real)?;
    if tokens.is_empty() {
        fail!(AE_INVALID_EXPRESSION, "the expression is empty");
    }
    let mut parser = Parser { text, tokens: &tokens, builder: Builder { layout, dialect } };
    let segments = parser.list(Token::Semicolon, 1)?;
    match parser.peek() {
        None => Ok(segments),
        Some(Token::Close) => fail!(DEUCE_KEY_INCOMPLETE, "a closing parenthesis has no opening one"),
        Some(_) => Err(parser.unexpected(DEUCE_KEY_UNKNOWN_OPERATOR, "an operator")),
    }
}

struct Parser<'p> {
    text: &'p str,
    /// Those not yet taken.
    tokens: &'p [(Token<'p>, Range<usize>)],
    builder: Builder<'p>,
}

impl<'p> Parser<'p> {
    fn peek(&self) -> Option<Token<'p>> {
        self.tokens.first().map(|(token, _)| *token)
    }

    fn advance(&mut self) {
        self.tokens.split_off_first();
    }

    fn take(&mut self, token: Token) -> bool {
        let is_next = self.peek() == Some(token);
        if is_next {
            self.advance();
        }
        is_next
    }

    #[cold]
    fn unexpected(&self, code: u32, wanted: &str) -> Error {
        let Some((token, place)) = self.tokens.first() else {
            return Error::new(code, format!("the expression ends where {wanted} should follow"));
        };
        let advice = match token {
            Token::UnknownWord(word) if word.eq_ignore_ascii_case("IS") => ": write `= NULL` or `<> NULL`",
            Token::UnknownWord(word) if word.eq_ignore_ascii_case("IN") => ": write INLIST(value, first, second)",
            _ => "",
        };
        Error::new(code, format!("expected {wanted} at {}{advice}", quote(&self.text[place.start..])))
    }

    fn list(&mut self, separator: Token, depth: usize) -> Result<Vec<Node>> {
        let mut nodes = Vec::new();
        loop {
            nodes.push(self.expression(0, depth)?);
            if !self.take(separator) {
                return Ok(nodes);
            }
        }
    }

    /// Takes operators that bind more tightly than `floor`. All group from the left, `^` too.
    fn expression(&mut self, floor: u8, depth: usize) -> Result<Node> {
        check_depth(depth)?;
        let mut left = self.operand(depth)?;
        while let Some(Token::Operator(operator)) = self.peek()
            && operator.precedence() > floor
        {
            self.advance();
            let right = self.expression(operator.precedence(), depth + 1)?;
            left = self.builder.binary(operator, left, right)?;
        }
        Ok(left)
    }

    fn operand(&mut self, depth: usize) -> Result<Node> {
        match self.peek() {
            Some(Token::Not) => {
                self.advance();
                let operand = self.expression(NOT_PRECEDENCE, depth + 1)?;
                self.builder.not(operand)
            }
            Some(Token::Operator(sign @ (Operator::Add | Operator::Subtract))) => {
                self.advance();
                let operand = self.expression(SIGN_PRECEDENCE, depth + 1)?;
                self.builder.signed(sign, operand)
            }
            Some(Token::Open) => {
                self.open()?;
                let inner = self.expression(0, depth + 1)?;
                self.close()?;
                Ok(inner)
            }
            Some(Token::Function(name)) => {
                let function = functions::find(name)?;
                self.advance();
                self.open()?;
                if name.eq_ignore_ascii_case("CONTAINS") && self.peek() == Some(Token::Operator(Operator::Multiply)) {
                    fail!(DEUCE_KEY_UNKNOWN_FUNCTION, "CONTAINS(*, ...) needs full-text indexes; name a field instead");
                }
                let is_bare = self.peek() == Some(Token::Close);
                let arguments = if is_bare { Vec::new() } else { self.list(Token::Comma, depth + 1)? };
                self.close()?;
                self.builder.call(function, arguments)
            }
            _ => self.leaf(),
        }
    }

    fn leaf(&mut self) -> Result<Node> {
        let node = match self.peek() {
            Some(Token::Field(index)) => self.builder.field(index)?,
            Some(Token::Text(text)) => self.builder.text(text),
            Some(Token::Logical(truth)) => Node::logical(truth),
            Some(Token::Null) => Node::literal(Datum::Null, Kind::Null),
            Some(Token::Number(digits)) => match (digits.parse(), digits.parse::<f64>()) {
                (Ok(whole), _) => Node::whole(whole),
                (_, Ok(number)) if number.is_finite() => Node::literal(Datum::Number(number), Kind::Number),
                _ => fail!(DEUCE_KEY_LITERAL_TOO_LONG, "the number {} is too large", quote(digits)),
            },
            Some(Token::UnknownWord(name)) => return Err(unknown_field(name)),
            _ => return Err(self.unexpected(DEUCE_KEY_UNKNOWN_NAME, "a field or a value")),
        };
        self.advance();
        Ok(node)
    }

    fn open(&mut self) -> Result<()> {
        self.advance();
        if self.tokens.is_empty() { self.close() } else { Ok(()) }
    }

    fn close(&mut self) -> Result<()> {
        if self.take(Token::Close) {
            return Ok(());
        }
        let code = if self.tokens.is_empty() { DEUCE_KEY_OPEN_PARENTHESIS } else { DEUCE_KEY_UNKNOWN_OPERATOR };
        Err(self.unexpected(code, "a closing parenthesis"))
    }
}

#[cold]
pub fn unknown_field(name: &str) -> Error {
    Error::new(DEUCE_KEY_UNKNOWN_NAME, format!("the table has no field {}", quote(name)))
}
