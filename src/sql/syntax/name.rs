//! Names, and places in the text.

use std::fmt;

use crate::error::Error;

/// Where something begins in the text. Both numbers count from 1; the default stands for no place.
#[derive(Clone, Copy, Debug, Default, Eq)]
pub struct Position {
    pub line: u32,
    pub column: u32,
}

/// All positions are equal, so that an expression in GROUP BY equals the same one in the select list.
impl PartialEq for Position {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl fmt::Display for Position {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "line {}, column {}", self.line, self.column)
    }
}

impl Position {
    pub fn error(self, code: u32, text: impl Into<String>) -> Error {
        self.mark(Error::new(code, text))
    }

    /// Puts this place in front of the error's text.
    pub fn mark(self, error: Error) -> Error {
        if self.line == 0 { error } else { error.within(self) }
    }
}

#[derive(Clone, Debug, Eq)]
pub struct Name {
    /// As written, less its quotes. A variable keeps its `@`, and a temporary table its `#`.
    pub text: String,
    pub is_quoted: bool,
    pub at: Position,
}

impl Name {
    /// One that comes from no text.
    pub fn new(text: impl Into<String>) -> Self {
        Self { text: text.into(), is_quoted: true, at: Position::default() }
    }

    /// Compares without regard to letter case, which quotes do not change.
    pub fn is(&self, other: &str) -> bool {
        let folded = |text| str::chars(text).flat_map(char::to_lowercase);
        self.text.eq_ignore_ascii_case(other) || (!other.is_ascii() && folded(&self.text).eq(folded(other)))
    }
}

impl PartialEq for Name {
    fn eq(&self, other: &Self) -> bool {
        self.is(&other.text)
    }
}

impl fmt::Display for Name {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&self.text)
    }
}

/// `name` or `qualifier.name`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct QualifiedName {
    /// For a table, `system` or a link. For a function, its package. For a column, a table, alias or cursor. For an
    /// index or trigger, its table.
    pub qualifier: Option<Name>,
    pub name: Name,
}

impl QualifiedName {
    pub fn at(&self) -> Position {
        self.qualifier.as_ref().unwrap_or(&self.name).at
    }
}

impl From<Name> for QualifiedName {
    fn from(name: Name) -> Self {
        Self { qualifier: None, name }
    }
}

impl fmt::Display for QualifiedName {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match &self.qualifier {
            Some(qualifier) => write!(formatter, "{qualifier}.{}", self.name),
            None => self.name.fmt(formatter),
        }
    }
}

/// A type as written, such as `CHAR(20)` or `SQL_NUMERIC(8,2)`. The parser does not check the name.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TypeName {
    pub name: Name,
    pub size: Option<u32>,
    pub decimals: Option<u32>,
}
