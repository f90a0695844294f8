//! Reads a script of `EXECUTE PROCEDURE` statements.

use std::borrow::Cow;

use super::lexer::{Escape, Kind, Lexer, Symbol, Token};
use crate::codes::{
    AE_NOT_IMPLEMENTED, DEUCE_SQL_BAD_ESCAPE, DEUCE_SQL_ENDS_EARLY, DEUCE_SQL_EXTRA_TOKEN, DEUCE_SQL_TOKEN_EXPECTED,
    DEUCE_SQL_TOO_LONG,
};
use crate::error::{Error, Result};
use crate::value::Value;

/// The C interface counts parameters in 16 bits.
pub const PARAMETER_LIMIT: usize = u16::MAX as usize;
pub const ARGUMENT_LIMIT: usize = 1024;

/// Words that begin the statements of Advantage SQL and of its scripts.
const OTHER_STATEMENTS: [&str; 30] = [
    "ALTER",
    "BEGIN",
    "CACHE",
    "CLOSE",
    "COMMIT",
    "CONTINUE",
    "CREATE",
    "DEBUG",
    "DECLARE",
    "DELETE",
    "DROP",
    "FETCH",
    "GRANT",
    "IF",
    "INSERT",
    "LEAVE",
    "MERGE",
    "OPEN",
    "RAISE",
    "RETURN",
    "REVOKE",
    "ROLLBACK",
    "SAVEPOINT",
    "SELECT",
    "SET",
    "SHOW",
    "TRUNCATE",
    "TRY",
    "UPDATE",
    "WHILE",
];

#[derive(Clone, Debug, PartialEq)]
pub struct Script {
    pub calls: Vec<Call>,
    /// One for each marker, from left to right: its name, unless it is a `?`.
    pub parameters: Vec<Option<String>>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Call {
    pub procedure: String,
    pub arguments: Vec<Argument>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Argument {
    Literal(Value),
    /// An index into [`Script::parameters`].
    Parameter(usize),
}

/// The whole text is read before any of it runs, so a script with a syntax error changes nothing.
pub fn parse(text: &str) -> Result<Script> {
    let mut lexer = Lexer::new(text)?;
    let mut parser = Parser { token: lexer.next_token()?, lexer, parameters: Vec::new() };
    let mut calls = Vec::new();
    loop {
        while parser.take(Symbol::Semicolon)? {}
        if parser.token.kind == Kind::End && !calls.is_empty() {
            return Ok(Script { calls, parameters: parser.parameters });
        }
        calls.push(parser.statement()?);
        if !matches!(parser.token.kind, Kind::End | Kind::Symbol(Symbol::Semicolon)) {
            return Err(parser.error(DEUCE_SQL_EXTRA_TOKEN, "expected ; or the end of the text"));
        }
    }
}

struct Parser<'t> {
    lexer: Lexer<'t>,
    /// The next one to be used.
    token: Token<'t>,
    parameters: Vec<Option<String>>,
}

impl Parser<'_> {
    fn advance(&mut self) -> Result<()> {
        self.token = self.lexer.next_token()?;
        Ok(())
    }

    fn take(&mut self, symbol: Symbol) -> Result<bool> {
        let is_there = self.token.kind == Kind::Symbol(symbol);
        if is_there {
            self.advance()?;
        }
        Ok(is_there)
    }

    fn error(&self, code: u32, text: impl Into<String>) -> Error {
        self.token.at.error(code, text)
    }

    fn expected(&self, what: &str) -> Error {
        let code = if self.token.kind == Kind::End { DEUCE_SQL_ENDS_EARLY } else { DEUCE_SQL_TOKEN_EXPECTED };
        self.error(code, format!("expected {what}"))
    }

    fn unbuilt_statement(&self, what: &str) -> Error {
        self.error(AE_NOT_IMPLEMENTED, format!("{what} is not implemented: Deuce runs only EXECUTE PROCEDURE so far"))
    }

    fn statement(&mut self) -> Result<Call> {
        if self.token.kind == Kind::Escape(Escape::Call) {
            self.advance()?;
            let call = self.call(true)?;
            return match self.take(Symbol::CloseBrace)? {
                true => Ok(call),
                false => Err(self.error(DEUCE_SQL_BAD_ESCAPE, "expected }")),
            };
        }
        if !self.token.kind.is_keyword("EXECUTE") {
            return Err(match OTHER_STATEMENTS.iter().find(|keyword| self.token.kind.is_keyword(keyword)) {
                Some(keyword) => self.unbuilt_statement(keyword),
                None if self.token.kind == Kind::End => self.expected("a statement"),
                None => self.unbuilt_statement("this statement"),
            });
        }
        self.advance()?;
        if self.token.kind.is_keyword("IMMEDIATE") {
            return Err(self.unbuilt_statement("EXECUTE IMMEDIATE"));
        }
        if !self.token.kind.is_keyword("PROCEDURE") {
            return Err(self.expected("PROCEDURE"));
        }
        self.advance()?;
        self.call(false)
    }

    fn call(&mut self, is_list_optional: bool) -> Result<Call> {
        let procedure = match &self.token.kind {
            Kind::Word(name) => (*name).to_owned(),
            Kind::QuotedName(name) => name.to_string(),
            _ => return Err(self.expected("the name of a procedure")),
        };
        self.advance()?;
        let arguments = match self.take(Symbol::Open)? {
            true => self.arguments()?,
            false if is_list_optional => Vec::new(),
            false => return Err(self.expected("(")),
        };
        Ok(Call { procedure, arguments })
    }

    fn arguments(&mut self) -> Result<Vec<Argument>> {
        let mut arguments = Vec::new();
        while !self.take(Symbol::Close)? {
            if !arguments.is_empty() && !self.take(Symbol::Comma)? {
                return Err(match self.token.kind {
                    Kind::Symbol(symbol) if symbol != Symbol::Semicolon => self.unbuilt_argument(),
                    _ => self.expected(", or )"),
                });
            }
            if arguments.len() == ARGUMENT_LIMIT {
                return Err(self.error(DEUCE_SQL_TOO_LONG, format!("a call may have {ARGUMENT_LIMIT} arguments")));
            }
            arguments.push(self.argument()?);
            self.advance()?;
        }
        Ok(arguments)
    }

    /// Leaves its last token current.
    fn argument(&mut self) -> Result<Argument> {
        let is_negative = self.take(Symbol::Minus)?;
        let is_signed = is_negative || self.take(Symbol::Plus)?;
        Ok(Argument::Literal(match &self.token.kind {
            Kind::Number(Value::Integer(number)) if is_negative => Value::Integer(-number),
            Kind::Number(Value::Decimal(number)) if is_negative => Value::Decimal(-*number),
            Kind::Number(Value::Double(number)) if is_negative => Value::Double(-number),
            Kind::Number(number) => number.clone(),
            _ if is_signed => return Err(self.expected("a number")),
            Kind::Text(text) => Value::Text(text.to_string()),
            Kind::Bytes(bytes) => Value::Bytes(bytes.clone()),
            word if word.is_keyword("NULL") => Value::Null,
            word if word.is_keyword("TRUE") => Value::Logical(true),
            word if word.is_keyword("FALSE") => Value::Logical(false),
            Kind::Parameter(name) => return self.parameter(name.clone().map(Cow::into_owned)),
            Kind::QuotedName(_) => return Err(self.expected("a value; a string takes single quotes")),
            Kind::Word(_) | Kind::Escape(_) | Kind::Symbol(Symbol::Open | Symbol::DoubleColon | Symbol::Tilde) => {
                return Err(self.unbuilt_argument());
            }
            Kind::Symbol(_) | Kind::End => return Err(self.expected("a value")),
        }))
    }

    fn parameter(&mut self, name: Option<String>) -> Result<Argument> {
        if self.parameters.len() == PARAMETER_LIMIT {
            return Err(self.error(DEUCE_SQL_TOO_LONG, format!("a script may have {PARAMETER_LIMIT} parameters")));
        }
        self.parameters.push(name);
        Ok(Argument::Parameter(self.parameters.len() - 1))
    }

    fn unbuilt_argument(&self) -> Error {
        let text = "expressions are not implemented: an argument is a string in single quotes, a number, \
                    TRUE, FALSE, NULL or a parameter";
        self.error(AE_NOT_IMPLEMENTED, text)
    }
}
