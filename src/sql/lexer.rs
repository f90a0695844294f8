//! Splits Advantage SQL into tokens.
//!
//! No error quotes the text, since a statement may hold a password. Errors give a position instead.

use std::borrow::Cow;

use rust_decimal::Decimal;

use super::syntax::Position;
use crate::codes::{
    DEUCE_SQL_BAD_ESCAPE, DEUCE_SQL_BAD_NUMBER, DEUCE_SQL_ENDS_EARLY, DEUCE_SQL_TOKEN_EXPECTED, DEUCE_SQL_TOO_LONG,
};
use crate::error::{Error, Result};
use crate::fail;
use crate::value::Value;

pub const TEXT_LIMIT_BYTES: usize = 16 << 20;
/// The vendor's limit, for everything but string and binary literals.
pub const TOKEN_LIMIT_BYTES: usize = 1024;

const BYTE_ORDER_MARK: char = '\u{FEFF}';
/// DOS editors end a file with it.
const END_OF_FILE_MARK: char = '\u{1A}';

#[derive(Clone, Debug, PartialEq)]
pub struct Token<'t> {
    pub kind: Kind<'t>,
    /// In bytes from the start of the text.
    pub start: usize,
    pub end: usize,
    pub at: Position,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Kind<'t> {
    /// A keyword or a bare name. Those of variables and temporary tables keep their `@` or `#`.
    Word(&'t str),
    /// A name in double quotes or brackets, which is never a keyword.
    QuotedName(Cow<'t, str>),
    Text(Cow<'t, str>),
    Bytes(Vec<u8>),
    /// An `Integer`, `Decimal` or `Double`. A sign is a token of its own.
    Number(Value),
    /// `:name`, or `?`, which has no name.
    Parameter(Option<Cow<'t, str>>),
    /// The brace and keyword that open an ODBC escape. [`Symbol::CloseBrace`] ends it.
    Escape(Escape),
    Symbol(Symbol),
    End,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Escape {
    Date,
    Time,
    Timestamp,
    Guid,
    Function,
    OuterJoin,
    LikeEscape,
    Call,
    /// The vendor's hint that asks for a static cursor.
    Static,
}

const ESCAPES: [(&str, Escape); 9] = [
    ("d", Escape::Date),
    ("t", Escape::Time),
    ("ts", Escape::Timestamp),
    ("guid", Escape::Guid),
    ("fn", Escape::Function),
    ("oj", Escape::OuterJoin),
    ("escape", Escape::LikeEscape),
    ("call", Escape::Call),
    ("static", Escape::Static),
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Symbol {
    Open,
    Close,
    CloseBrace,
    Comma,
    Semicolon,
    Dot,
    /// Comes before a system variable.
    DoubleColon,
    Plus,
    Minus,
    Star,
    Slash,
    Percent,
    Ampersand,
    Bar,
    Caret,
    Tilde,
    ShiftLeft,
    ShiftRight,
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
}

/// Longer spellings come before their prefixes.
const SYMBOLS: [(&str, Symbol); 25] = [
    ("(", Symbol::Open),
    (")", Symbol::Close),
    (",", Symbol::Comma),
    (";", Symbol::Semicolon),
    (".", Symbol::Dot),
    ("=", Symbol::Equal),
    ("<>", Symbol::NotEqual),
    ("!=", Symbol::NotEqual),
    ("<=", Symbol::LessOrEqual),
    (">=", Symbol::GreaterOrEqual),
    ("<<", Symbol::ShiftLeft),
    (">>", Symbol::ShiftRight),
    ("<", Symbol::Less),
    (">", Symbol::Greater),
    ("+", Symbol::Plus),
    ("-", Symbol::Minus),
    ("*", Symbol::Star),
    ("/", Symbol::Slash),
    ("%", Symbol::Percent),
    ("&", Symbol::Ampersand),
    ("|", Symbol::Bar),
    ("^", Symbol::Caret),
    ("~", Symbol::Tilde),
    ("}", Symbol::CloseBrace),
    ("::", Symbol::DoubleColon),
];

impl Symbol {
    pub fn spelling(self) -> &'static str {
        SYMBOLS.iter().find(|(_, symbol)| *symbol == self).map_or("", |(spelling, _)| spelling)
    }
}

impl Kind<'_> {
    pub fn is_keyword(&self, keyword: &str) -> bool {
        matches!(self, Self::Word(word) if word.eq_ignore_ascii_case(keyword))
    }
}

/// A copy goes on from the same place, which gives a parser any look-ahead.
#[derive(Clone)]
pub struct Lexer<'t> {
    text: &'t str,
    at: usize,
    /// The last offset whose position was asked for, so that lines are counted only once.
    counted: (usize, Position),
}

impl<'t> Lexer<'t> {
    pub fn new(text: &'t str) -> Result<Self> {
        if text.len() > TEXT_LIMIT_BYTES {
            fail!(DEUCE_SQL_TOO_LONG, "the SQL text has {} bytes; the limit is {TEXT_LIMIT_BYTES}", text.len());
        }
        Ok(Self { text: text.trim_end_matches(END_OF_FILE_MARK), at: 0, counted: (0, Position { line: 1, column: 1 }) })
    }

    /// After the last token it gives [`Kind::End`], again and again.
    pub fn next_token(&mut self) -> Result<Token<'t>> {
        let skipped = self.skip_blanks();
        let (start, at) = (self.at, self.position());
        let kind = skipped.and_then(|()| self.read_kind()).map_err(|error| at.mark(error))?;
        if self.at - start > TOKEN_LIMIT_BYTES && !matches!(kind, Kind::Text(_) | Kind::Bytes(_) | Kind::Escape(_)) {
            fail!(DEUCE_SQL_TOO_LONG, "{at}: a name or number may have {TOKEN_LIMIT_BYTES} bytes");
        }
        Ok(Token { kind, start, end: self.at, at })
    }

    fn position(&mut self) -> Position {
        let (from, mut position) = self.counted;
        for (offset, character) in self.text[from..self.at].char_indices() {
            match character {
                '\n' if self.text[..from + offset].ends_with('\r') => {}
                '\r' | '\n' => position = Position { line: position.line + 1, column: 1 },
                BYTE_ORDER_MARK => {}
                _ => position.column += 1,
            }
        }
        self.counted = (self.at, position);
        position
    }

    fn rest(&self) -> &'t str {
        &self.text[self.at..]
    }

    fn take(&mut self, prefix: &str) -> bool {
        let is_there = self.rest().starts_with(prefix);
        self.at += if is_there { prefix.len() } else { 0 };
        is_there
    }

    fn take_while(&mut self, wanted: impl Fn(char) -> bool) -> &'t str {
        let rest = self.rest();
        let length = rest.find(|c| !wanted(c)).unwrap_or(rest.len());
        self.at += length;
        &rest[..length]
    }

    /// Scripts that were joined from several files have byte order marks in the middle, too.
    fn skip_blanks(&mut self) -> Result<()> {
        loop {
            self.take_while(|c| c.is_whitespace() || c == BYTE_ORDER_MARK);
            if self.take("--") || self.take("//") {
                self.take_while(|c| c != '\n' && c != '\r');
            } else if let Some(comment) = self.rest().strip_prefix("/*") {
                let Some(length) = comment.find("*/") else {
                    fail!(DEUCE_SQL_ENDS_EARLY, "the comment has no closing */")
                };
                self.at += length + "/**/".len();
            } else {
                return Ok(());
            }
        }
    }

    fn read_kind(&mut self) -> Result<Kind<'t>> {
        let mut ahead = self.rest().chars();
        let Some(first) = ahead.next() else { return Ok(Kind::End) };
        Ok(match (first, ahead.next()) {
            ('\'', _) => Kind::Text(self.quoted(1, "'")?),
            ('n' | 'N', Some('\'')) => Kind::Text(self.quoted(2, "'")?),
            ('x' | 'X', Some('\'')) => Kind::Bytes(hexadecimal(&self.quoted(2, "'")?)?),
            ('"', _) => Kind::QuotedName(self.quoted(1, "\"")?),
            ('[', _) => Kind::QuotedName(self.quoted(1, "]")?),
            ('0'..='9', _) | ('.', Some('0'..='9')) => Kind::Number(self.number()?),
            (':', Some('"')) => Kind::Parameter(Some(self.quoted(2, "\"")?)),
            (':', Some('[')) => Kind::Parameter(Some(self.quoted(2, "]")?)),
            (':', Some(second)) if is_name_part(second) => {
                self.at += 1;
                Kind::Parameter(Some(self.take_while(is_name_part).into()))
            }
            _ if self.take("?") => Kind::Parameter(None),
            _ if self.take("{") => Kind::Escape(self.escape()?),
            _ if is_word_part(first) => Kind::Word(self.take_while(is_word_part)),
            _ => match SYMBOLS.iter().find(|(spelling, _)| self.take(spelling)) {
                Some((_, symbol)) => Kind::Symbol(*symbol),
                None => fail!(DEUCE_SQL_TOKEN_EXPECTED, "this character has no meaning in SQL"),
            },
        })
    }

    /// The text up to `close`, which stands for itself when it is doubled.
    fn quoted(&mut self, opening_length: usize, close: &str) -> Result<Cow<'t, str>> {
        self.at += opening_length;
        let start = self.at;
        loop {
            let Some(length) = self.rest().find(close) else {
                fail!(DEUCE_SQL_ENDS_EARLY, "the closing {close} is missing")
            };
            self.at += length + close.len();
            if !self.take(close) {
                let inner = &self.text[start..self.at - close.len()];
                return Ok(if inner.contains(close) {
                    inner.replace(&close.repeat(2), close).into()
                } else {
                    inner.into()
                });
            }
        }
    }

    /// An exponent makes a number approximate, and so do more digits than a decimal holds.
    fn number(&mut self) -> Result<Value> {
        let start = self.at;
        self.take_while(|c| c.is_ascii_digit());
        if self.take(".") {
            self.take_while(|c| c.is_ascii_digit());
        }
        let is_approximate = self.take("e") || self.take("E");
        if is_approximate {
            let _ = self.take("+") || self.take("-");
            self.take_while(|c| c.is_ascii_digit());
        }
        let digits = &self.text[start..self.at];
        let exact =
            || digits.parse().map(Value::Integer).or_else(|_| Decimal::from_str_exact(digits).map(Value::Decimal));
        let approximate = || digits.parse().ok().filter(|number: &f64| number.is_finite()).map(Value::Double);
        let value = (!is_approximate && digits.len() <= TOKEN_LIMIT_BYTES).then(exact).and_then(Result::ok);
        let stands_alone = !self.rest().starts_with(|c| is_word_part(c) || c == '.');
        let value = value.or_else(approximate).filter(|_| stands_alone);
        value.ok_or_else(|| Error::new(DEUCE_SQL_BAD_NUMBER, "the number is malformed or too large"))
    }

    fn escape(&mut self) -> Result<Escape> {
        self.skip_blanks()?;
        let word = self.take_while(is_name_part);
        let known = ESCAPES.iter().find(|(keyword, _)| keyword.eq_ignore_ascii_case(word));
        known.map(|(_, escape)| *escape).ok_or_else(|| {
            let keywords = ESCAPES.map(|(keyword, _)| keyword).join(", ");
            Error::new(DEUCE_SQL_BAD_ESCAPE, format!("after {{ must come one of {keywords}"))
        })
    }
}

/// A name as it stands in SQL, whatever is in it.
pub fn quoted_name(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}

fn is_name_part(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

fn is_word_part(c: char) -> bool {
    is_name_part(c) || c == '@' || c == '#'
}

fn hexadecimal(digits: &str) -> Result<Vec<u8>> {
    hex::decode(digits.replace(char::is_whitespace, ""))
        .map_err(|_| Error::new(DEUCE_SQL_BAD_NUMBER, "a binary literal needs pairs of hexadecimal digits"))
}
