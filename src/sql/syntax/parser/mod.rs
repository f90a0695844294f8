//! Reads SQL by recursive descent. No error quotes the text, since a statement may hold a password.

mod change;
mod expression;
mod operand;
mod permissions;
mod query;
mod routine;
mod statement;
mod table;
mod tokens;

pub use tokens::RESERVED;

use super::codes::PARAMETER_MISPLACED;
use super::{DEPTH_LIMIT, PARENTHESES_LIMIT, ParameterDefinition, Query, Script, Statement};
use crate::codes::{DEUCE_SQL_EXTRA_TOKEN, DEUCE_SQL_TOO_LONG};
use crate::error::Result;
use crate::sql::lexer::{Kind, Lexer, Symbol, Token};

/// The whole text is read before any of it runs, so a script with a syntax error changes nothing.
pub fn parse(text: &str) -> Result<Script> {
    Parser::read_all(text, |parser| {
        parser.takes_parameters = true;
        let shows_plan = parser.take_phrase("SHOW PLAN FOR")?;
        let statements = parser.statements()?;
        if statements.is_empty() {
            return Err(parser.expected("a statement"));
        }
        Ok(Script { statements, parameters: std::mem::take(&mut parser.parameters), shows_plan })
    })
}

/// The stored text of a procedure, function or trigger. It may be empty.
pub fn parse_body(text: &str) -> Result<Vec<Statement>> {
    Parser::read_all(text, Parser::statements)
}

/// The stored text of a view.
pub fn parse_query(text: &str) -> Result<Query> {
    Parser::read_all(text, |parser| {
        let query = parser.query()?;
        parser.take(Symbol::Semicolon).map(|_| *query)
    })
}

/// A list such as `id INTEGER, name CHAR(20)`, which may be empty.
pub fn parse_parameter_definitions(text: &str) -> Result<Vec<ParameterDefinition>> {
    Parser::read_all(text, |parser| match parser.token.kind {
        Kind::End => Ok(Vec::new()),
        _ => parser.list(Parser::parameter_definition),
    })
}

struct Parser<'t> {
    text: &'t str,
    lexer: Lexer<'t>,
    /// The next one to be used.
    token: Token<'t>,
    /// Where the last token that was used ends.
    previous_end: usize,
    token_count: usize,
    parameters: Vec<Option<String>>,
    takes_parameters: bool,
    /// The levels of the tree above what is being read.
    depth: usize,
    /// The lowest level that the expression being read has reached.
    deepest: usize,
    open_parentheses: usize,
    /// The tables of the FROM clause being read.
    table_count: usize,
    is_in_loop: bool,
    is_in_catch: bool,
}

impl<'t> Parser<'t> {
    fn read_all<T>(text: &'t str, read: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let mut lexer = Lexer::new(text)?;
        let mut parser = Self {
            text,
            token: lexer.next_token()?,
            lexer,
            previous_end: 0,
            token_count: 0,
            parameters: Vec::new(),
            takes_parameters: false,
            depth: 0,
            deepest: 0,
            open_parentheses: 0,
            table_count: 0,
            is_in_loop: false,
            is_in_catch: false,
        };
        let tree = read(&mut parser)?;
        match parser.token.kind {
            Kind::End => Ok(tree),
            _ => Err(parser.error(DEUCE_SQL_EXTRA_TOKEN, "expected the end of the text")),
        }
    }

    /// Reads something that hangs `levels` lower in the tree.
    fn below<T>(&mut self, levels: usize, read: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.depth += levels;
        self.reach(self.depth)?;
        let tree = read(self);
        self.depth -= levels;
        tree
    }

    fn reach(&mut self, level: usize) -> Result<()> {
        self.deepest = self.deepest.max(level);
        if level <= DEPTH_LIMIT {
            return Ok(());
        }
        Err(self.error(DEUCE_SQL_TOO_LONG, format!("the statement is nested more than {DEPTH_LIMIT} levels deep")))
    }

    /// Reads something in parentheses or braces that make no node of their own.
    fn grouped<T>(&mut self, read: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.open_parentheses == PARENTHESES_LIMIT {
            let text = format!("parentheses are nested more than {PARENTHESES_LIMIT} levels deep");
            return Err(self.error(DEUCE_SQL_TOO_LONG, text));
        }
        self.open_parentheses += 1;
        let tree = read(self);
        self.open_parentheses -= 1;
        tree
    }

    /// Reads what the dictionary will keep as text, and so stands apart from the script around it.
    fn stored<T>(&mut self, read: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let outer = (self.takes_parameters, self.is_in_loop, self.is_in_catch);
        (self.takes_parameters, self.is_in_loop, self.is_in_catch) = (false, false, false);
        let tree = read(self);
        (self.takes_parameters, self.is_in_loop, self.is_in_catch) = outer;
        tree
    }

    fn add_parameter(&mut self, name: Option<String>) -> Result<usize> {
        if !self.takes_parameters {
            return Err(self.error(PARAMETER_MISPLACED, "a definition that is stored cannot have a parameter marker"));
        }
        self.require_at_most(self.parameters.len() + 1, super::PARAMETER_LIMIT, "parameters in a script")?;
        self.parameters.push(name);
        Ok(self.parameters.len() - 1)
    }

    fn require_at_most(&self, count: usize, limit: usize, what: &str) -> Result<()> {
        match count <= limit {
            true => Ok(()),
            false => Err(self.error(DEUCE_SQL_TOO_LONG, format!("there may be {limit} {what}"))),
        }
    }
}
