//! The LIKE operator.

use super::codes::SQL_WRONG_OPERAND;
use super::{Class, Collation, SqlType, length_of};
use crate::codes::DEUCE_SQL_BAD_ESCAPE;
use crate::error::Result;
use crate::fail;
use crate::value::Value;

/// LIKE on operands of two types.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Like {
    pub collation: Collation,
    /// Of the text, if it is padded.
    width: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Piece {
    Exact(char),
    AnyOne,
    AnyRun,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Pattern {
    like: Like,
    pieces: Vec<Piece>,
}

impl Like {
    pub fn new(text: &SqlType, pattern: &SqlType) -> Result<Self> {
        if let Some(other) = [text, pattern].into_iter().find(|it| !matches!(it.class(), Class::Text | Class::Null)) {
            fail!(SQL_WRONG_OPERAND, "LIKE needs texts, not {other}");
        }
        let width = if text.is_padded { text.length } else { 0 };
        Ok(Self { collation: text.collation.common(pattern.collation)?, width })
    }

    /// `None` if the pattern or the escape is NULL. A constant one needs this only once.
    pub fn compile(&self, pattern: &Value, escape: Option<&Value>) -> Result<Option<Pattern>> {
        let escape = match escape {
            None => None,
            Some(Value::Null) => return Ok(None),
            Some(Value::Text(text)) if text.len() == 1 && text != "%" && text != "_" => text.chars().next(),
            Some(other) => fail!(DEUCE_SQL_BAD_ESCAPE, "ESCAPE takes one ASCII character, not % or _; it got {other}"),
        };
        let Value::Text(pattern) = pattern else { return Ok(None) };
        let (mut pieces, mut rest) = (Vec::new(), pattern.chars());
        while let Some(character) = rest.next() {
            pieces.push(match character {
                _ if Some(character) == escape => Piece::Exact(self.collation.folded(rest.next().unwrap_or(character))),
                '%' => Piece::AnyRun,
                '_' => Piece::AnyOne,
                _ => Piece::Exact(self.collation.folded(character)),
            });
        }
        Ok(Some(Pattern { like: *self, pieces }))
    }
}

impl Pattern {
    /// What every matching text starts with, in lower case if case is ignored. It narrows the search of an index.
    pub fn prefix(&self) -> String {
        self.pieces.iter().map_while(|piece| if let Piece::Exact(it) = piece { Some(*it) } else { None }).collect()
    }

    /// `None` for NULL. Trailing spaces of the text, and its padding, match spaces of the pattern and are otherwise
    /// ignored.
    pub fn matches(&self, value: &Value) -> Option<bool> {
        let Value::Text(whole) = value else { return None };
        let text = whole.trim_end_matches(' ');
        let spaces = whole.len() - text.len() + self.like.width.saturating_sub(length_of(whole));
        let (mut rest, mut next) = (text.chars(), 0);
        // After a mismatch the latest `%` takes one more character. An earlier one could gain nothing by that.
        let mut retry = None;
        loop {
            let is_match = match (self.pieces.get(next), rest.clone().next()) {
                (Some(Piece::AnyRun), _) => {
                    next += 1;
                    retry = Some((rest.clone(), next));
                    continue;
                }
                (_, None) if self.ends_within(next, spaces) => return Some(true),
                (None, _) | (_, None) => false,
                (Some(Piece::AnyOne), _) => true,
                (Some(Piece::Exact(wanted)), Some(found)) => *wanted == self.like.collation.folded(found),
            };
            if is_match {
                rest.next();
                next += 1;
                continue;
            }
            let Some((start, piece)) = &mut retry else { return Some(false) };
            if start.next().is_none() {
                return Some(false);
            }
            (rest, next) = (start.clone(), *piece);
        }
    }

    /// Whether the pieces from `next` on ask for no more than so many spaces.
    fn ends_within(&self, next: usize, spaces: usize) -> bool {
        let mut wanted = self.pieces[next..].iter().filter(|piece| **piece != Piece::AnyRun).enumerate();
        wanted.all(|(index, piece)| index < spaces && *piece == Piece::Exact(' '))
    }
}
