//! Takes keywords, symbols, names and lists from the text.

use super::Parser;
use crate::codes::{DEUCE_SQL_BAD_ESCAPE, DEUCE_SQL_BAD_NUMBER, DEUCE_SQL_ENDS_EARLY, DEUCE_SQL_TOKEN_EXPECTED};
use crate::error::{Error, Result};
use crate::sql::lexer::{Kind, Symbol};
use crate::sql::syntax::{Name, QualifiedName, TOKEN_LIMIT, TypeName};
use crate::value::Value;

/// The vendor's list, in order. Such a word is a name only in quotes or after a dot.
#[rustfmt::skip]
pub const RESERVED: [&str; 93] = [
    "ADD", "ALL", "ALTER", "AND", "ANY", "AS", "ASC", "AT", "AVG", "BEGIN", "BETWEEN", "BY", "CASE", "CAST", "CLOSE",
    "COLUMN", "COMMIT", "CONSTRAINT", "CONVERT", "COUNT", "CREATE", "CURSOR", "DECLARE", "DEFAULT", "DELETE", "DESC",
    "DISTINCT", "DROP", "ELSE", "END", "ESCAPE", "EXECUTE", "EXISTS", "FALSE", "FETCH", "FROM", "FULL", "FUNCTION",
    "GRANT", "GROUP", "HAVING", "IN", "INDEX", "INNER", "INSERT", "INTO", "IS", "JOIN", "KEY", "LEFT", "LIKE",
    "MATCHED", "MAX", "MERGE", "MIN", "NOT", "NULL", "OF", "ON", "OPEN", "OR", "ORDER", "OUTER", "OUTPUT", "PRIMARY",
    "PROCEDURE", "RETURN", "RETURNS", "REVOKE", "RIGHT", "ROLLBACK", "SAVEPOINT", "SELECT", "SET", "SQL", "SUM",
    "TABLE", "THEN", "TO", "TRANSACTION", "TRIGGER", "TRUE", "UNION", "UNIQUE", "UPDATE", "USER", "USING", "VALUES",
    "VARCHAR", "VIEW", "WHEN", "WHERE", "WORK",
];

pub(super) fn is_reserved(word: &str) -> bool {
    let capitals = || word.bytes().map(|byte| byte.to_ascii_uppercase());
    RESERVED.binary_search_by(|reserved| reserved.bytes().cmp(capitals())).is_ok()
}

impl<'t> Parser<'t> {
    pub(super) fn advance(&mut self) -> Result<()> {
        self.token_count += 1;
        self.require_at_most(self.token_count, TOKEN_LIMIT, "words and signs in a script")?;
        self.previous_end = self.token.end;
        self.token = self.lexer.next_token()?;
        Ok(())
    }

    /// The token after the current one. A faulty one is reported when it is reached.
    pub(super) fn peek(&self) -> Kind<'t> {
        self.ahead().next().unwrap_or(Kind::End)
    }

    pub(super) fn ahead(&self) -> impl Iterator<Item = Kind<'t>> + use<'t> {
        let mut lexer = self.lexer.clone();
        std::iter::from_fn(move || lexer.next_token().ok().map(|token| token.kind))
    }

    pub(super) fn error(&self, code: u32, text: impl Into<String>) -> Error {
        self.token.at.error(code, text)
    }

    pub(super) fn refusal(&self, text: &str) -> Error {
        self.error(DEUCE_SQL_TOKEN_EXPECTED, text)
    }

    pub(super) fn expected(&self, what: &str) -> Error {
        let code = if self.token.kind == Kind::End { DEUCE_SQL_ENDS_EARLY } else { DEUCE_SQL_TOKEN_EXPECTED };
        self.error(code, format!("expected {what}"))
    }

    /// As [`Self::expected`], where a name would have done.
    pub(super) fn expected_name(&self, what: &str) -> Error {
        match self.token.kind {
            Kind::Word(word) if is_reserved(word) => {
                self.expected(&format!("{what}; a reserved word is a name only in \"\" or []"))
            }
            _ => self.expected(what),
        }
    }

    pub(super) fn is_at(&self, symbol: Symbol) -> bool {
        matches!(self.token.kind, Kind::Symbol(found) if found == symbol)
    }

    pub(super) fn take(&mut self, symbol: Symbol) -> Result<bool> {
        if self.is_at(symbol) { self.advance().map(|()| true) } else { Ok(false) }
    }

    pub(super) fn require(&mut self, symbol: Symbol) -> Result<()> {
        match self.is_at(symbol) {
            true => self.advance(),
            false if symbol == Symbol::CloseBrace => Err(self.error(DEUCE_SQL_BAD_ESCAPE, "expected }")),
            false => Err(self.expected(symbol.spelling())),
        }
    }

    /// A phrase is one or more keywords with a space between them.
    pub(super) fn is_at_phrase(&self, phrase: &str) -> bool {
        let Some((first, rest)) = phrase.split_once(' ') else { return self.token.kind.is_keyword(phrase) };
        let mut ahead = self.ahead();
        self.token.kind.is_keyword(first)
            && rest.split(' ').all(|keyword| ahead.next().is_some_and(|kind| kind.is_keyword(keyword)))
    }

    pub(super) fn take_phrase(&mut self, phrase: &str) -> Result<bool> {
        if !self.is_at_phrase(phrase) {
            return Ok(false);
        }
        phrase.split(' ').try_for_each(|_| self.advance()).map(|()| true)
    }

    pub(super) fn require_phrase(&mut self, phrase: &str) -> Result<()> {
        phrase.split(' ').try_for_each(|keyword| match self.token.kind.is_keyword(keyword) {
            true => self.advance(),
            false => Err(self.expected(keyword)),
        })
    }

    /// Takes the first of the phrases that is there, and gives its meaning.
    pub(super) fn choose<T: Copy>(&mut self, choices: &[(&str, T)]) -> Result<Option<T>> {
        match choices.iter().find(|(phrase, _)| self.is_at_phrase(phrase)) {
            Some((phrase, meaning)) => self.require_phrase(phrase).map(|()| Some(*meaning)),
            None => Ok(None),
        }
    }

    pub(super) fn require_choice<T: Copy>(&mut self, choices: &[(&str, T)]) -> Result<T> {
        self.choose(choices)?.ok_or_else(|| {
            let phrases: Vec<_> = choices.iter().map(|(phrase, _)| *phrase).collect();
            self.expected(&format!("one of {}", phrases.join(", ")))
        })
    }

    /// Reads what follows a phrase, if the phrase is there.
    pub(super) fn after<T>(&mut self, phrase: &str, read: impl FnOnce(&mut Self) -> Result<T>) -> Result<Option<T>> {
        if self.take_phrase(phrase)? { read(self).map(Some) } else { Ok(None) }
    }

    /// One or more, with commas between them.
    pub(super) fn list<T>(&mut self, mut read: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut items = Vec::new();
        loop {
            items.push(read(self)?);
            if !self.take(Symbol::Comma)? {
                return Ok(items);
            }
        }
    }

    pub(super) fn list_in_parentheses<T>(&mut self, read: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        self.require(Symbol::Open)?;
        let items = self.list(read)?;
        self.close_list().map(|()| items)
    }

    /// As [`Self::list_in_parentheses`], but it may be empty.
    pub(super) fn signature<T>(&mut self, read: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        self.require(Symbol::Open)?;
        let items = if self.is_at(Symbol::Close) { Vec::new() } else { self.list(read)? };
        self.close_list().map(|()| items)
    }

    pub(super) fn close_list(&mut self) -> Result<()> {
        if self.is_at(Symbol::Close) { self.advance() } else { Err(self.expected(", or )")) }
    }

    pub(super) fn is_at_name(&self) -> bool {
        match self.token.kind {
            Kind::Word(word) => !is_reserved(word),
            Kind::QuotedName(_) => true,
            _ => false,
        }
    }

    pub(super) fn name(&mut self) -> Result<Name> {
        if self.is_at_name() { self.any_name() } else { Err(self.expected_name("a name")) }
    }

    /// A name where no keyword could stand, so that it may be a reserved word.
    pub(super) fn any_name(&mut self) -> Result<Name> {
        let (text, is_quoted) = match &self.token.kind {
            Kind::Word(word) => ((*word).to_owned(), false),
            Kind::QuotedName(name) if !name.is_empty() => (name.to_string(), true),
            _ => return Err(self.expected("a name")),
        };
        let at = self.token.at;
        self.advance().map(|()| Name { text, is_quoted, at })
    }

    pub(super) fn qualified_name(&mut self) -> Result<QualifiedName> {
        let first = self.name()?;
        self.qualified_name_from(first)
    }

    pub(super) fn qualified_name_from(&mut self, first: Name) -> Result<QualifiedName> {
        Ok(match self.take(Symbol::Dot)? {
            true => QualifiedName { qualifier: Some(first), name: self.any_name()? },
            false => first.into(),
        })
    }

    /// For a file or a collation, which the vendor writes in both ways.
    pub(super) fn name_or_string(&mut self) -> Result<Name> {
        let at = self.token.at;
        match self.token.kind {
            Kind::Text(_) => Ok(Name { text: self.string()?, is_quoted: true, at }),
            _ => self.name(),
        }
    }

    pub(super) fn string(&mut self) -> Result<String> {
        let Kind::Text(text) = &self.token.kind else { return Err(self.expected("a string in single quotes")) };
        let text = text.to_string();
        self.advance().map(|()| text)
    }

    pub(super) fn whole_number<T: TryFrom<i64>>(&mut self) -> Result<T> {
        let number = match self.token.kind {
            Kind::Number(Value::Integer(number)) => T::try_from(number).ok(),
            Kind::Number(_) => None,
            _ => return Err(self.expected("a whole number")),
        };
        let number = number.ok_or_else(|| self.error(DEUCE_SQL_BAD_NUMBER, "the number is too large or not whole"))?;
        self.advance().map(|()| number)
    }

    pub(super) fn type_name(&mut self) -> Result<TypeName> {
        if !self.is_at_name() && !self.is_at_phrase("VARCHAR") {
            return Err(self.expected("a data type"));
        }
        let mut type_name = TypeName { name: self.any_name()?, size: None, decimals: None };
        if self.take(Symbol::Open)? {
            type_name.size = Some(self.whole_number()?);
            if self.take(Symbol::Comma)? {
                type_name.decimals = Some(self.whole_number()?);
            }
            self.require(Symbol::Close)?;
        }
        Ok(type_name)
    }

    /// The text from an offset to the end of the last token that was used.
    pub(super) fn text_since(&self, start: usize) -> String {
        self.text[start..self.previous_end].to_owned()
    }
}
