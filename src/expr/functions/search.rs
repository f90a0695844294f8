//! `CONTAINS`: a full-text condition, tried on the words of a text without an index.
//!
//! Words are split and stripped by the vendor's default rules, and compared in any case. No word counts as noise.

use std::iter::Peekable;
use std::vec;

use super::{Function, Prepare};
use crate::codes::DEUCE_KEY_INVALID_VALUE;
use crate::error::Result;
use crate::expr::datum::Datum;
use crate::expr::tree::{Kind, Node, Operation, Shape, check_depth};
use crate::fail;

const ANY_TEXT: &[Kind] = &[Kind::Text, Kind::Unicode];
const DROPPED: [char; 3] = ['"', '\'', '`'];
const DROPPED_AT_THE_ENDS: &str = ",.?!;:@#$%^&()-_";
/// In words.
const USUAL_NEARNESS: usize = 8;

pub static ALL: &[Function] = &[Function::new("CONTAINS", &[ANY_TEXT, ANY_TEXT], AS_UNICODE, |pair| {
    let words = words(&String::from_utf8_lossy(pair[0].bytes()));
    Ok(Datum::Logical(Condition::parse(&pair[1])?.places(&words).is_some()))
})];

const AS_UNICODE: Prepare = |builder, arguments| {
    let widen = |node: Node| match node.shape.kind {
        Kind::Text => builder.node(Operation::Widen, vec![node], Shape::of(Kind::Unicode)),
        _ => Ok(node),
    };
    *arguments = arguments.drain(..).map(widen).collect::<Result<_>>()?;
    arguments[1].constant().filter(|it| !it.is_null()).map(Condition::parse).transpose()?;
    Ok(Shape::of(Kind::Logical))
};

fn is_delimiter(letter: char) -> bool {
    matches!(letter, ' ' | '\x08'..='\r')
}

fn words(text: &str) -> Vec<String> {
    let stripped = text.split(is_delimiter).map(|word| {
        word.replace(DROPPED, "").trim_matches(|letter| DROPPED_AT_THE_ENDS.contains(letter)).to_lowercase()
    });
    stripped.filter(|word| !word.is_empty()).collect()
}

#[derive(PartialEq)]
enum Token {
    Open,
    Close,
    /// In lower case.
    Word(String),
    Phrase(String),
}

fn tokens(text: &str) -> Result<Vec<Token>> {
    let (mut tokens, mut rest) = (Vec::new(), text.trim_start_matches(is_delimiter));
    while let Some(first) = rest.chars().next() {
        let length = match first {
            '(' | ')' => 1,
            '"' => match rest[1..].find('"') {
                Some(end) => end + 2,
                None => fail!(DEUCE_KEY_INVALID_VALUE, "a quote in the condition of CONTAINS() is not closed"),
            },
            _ => rest.find(|letter| is_delimiter(letter) || "()\"".contains(letter)).unwrap_or(rest.len()),
        };
        tokens.push(match first {
            '(' => Token::Open,
            ')' => Token::Close,
            '"' => Token::Phrase(rest[..length].to_owned()),
            _ => Token::Word(rest[..length].to_lowercase()),
        });
        rest = rest[length..].trim_start_matches(is_delimiter);
    }
    Ok(tokens)
}

enum Condition {
    Word { text: String, may_be_preceded: bool, may_be_followed: bool },
    Phrase(Vec<String>),
    Not(Box<Condition>),
    All(Vec<Condition>),
    Any(Vec<Condition>),
    Near(Box<[Condition; 2]>, usize),
}

impl Condition {
    fn parse(text: &Datum) -> Result<Self> {
        let mut parser = Parser(tokens(&String::from_utf8_lossy(text.bytes()))?.into_iter().peekable());
        let condition = parser.any(1)?;
        if parser.0.peek().is_some() {
            fail!(DEUCE_KEY_INVALID_VALUE, "a parenthesis in the condition of CONTAINS() was not opened");
        }
        Ok(condition)
    }

    /// The positions of the words that make it hold, or `None` if it does not.
    fn places(&self, words: &[String]) -> Option<Vec<usize>> {
        let found = |places: Vec<usize>| (!places.is_empty()).then_some(places);
        let wherever =
            |test: &dyn Fn(&[String]) -> bool| found((0..words.len()).filter(|&at| test(&words[at..])).collect());
        match self {
            Self::Word { text, may_be_preceded, may_be_followed } => {
                wherever(&|rest| match (may_be_preceded, may_be_followed) {
                    (false, false) => rest[0] == *text,
                    (false, true) => rest[0].starts_with(text),
                    (true, false) => rest[0].ends_with(text),
                    (true, true) => rest[0].contains(text),
                })
            }
            Self::Phrase(phrase) => wherever(&|rest| !phrase.is_empty() && rest.starts_with(phrase)),
            Self::Not(inner) => inner.places(words).is_none().then(Vec::new),
            Self::All(parts) => parts.iter().map(|part| part.places(words)).collect::<Option<Vec<_>>>().map(merged),
            Self::Any(parts) => {
                let places: Vec<_> = parts.iter().filter_map(|part| part.places(words)).collect();
                (!places.is_empty()).then(|| merged(places))
            }
            Self::Near(pair, distance) => {
                let (mut left, right) = (pair[0].places(words)?, pair[1].places(words)?);
                left.retain(|&at| {
                    let nearest = right.get(right.partition_point(|other| *other < at.saturating_sub(*distance)));
                    nearest.is_some_and(|other| other.abs_diff(at) <= *distance)
                });
                found(left)
            }
        }
    }
}

fn merged(lists: Vec<Vec<usize>>) -> Vec<usize> {
    let mut places = lists.concat();
    places.sort_unstable();
    places.dedup();
    places
}

/// From the loosest to the tightest: OR, AND (which may be left out), NOT, NEAR.
struct Parser(Peekable<vec::IntoIter<Token>>);

impl Parser {
    fn take(&mut self, word: &str) -> bool {
        self.0.next_if(|token| matches!(token, Token::Word(own) if own == word)).is_some()
    }

    fn any(&mut self, depth: usize) -> Result<Condition> {
        let (mut choices, mut parts) = (Vec::new(), Vec::new());
        loop {
            let is_negated = self.take("not");
            let part = self.near(depth)?;
            parts.push(if is_negated { Condition::Not(part.into()) } else { part });
            let is_last = self.0.peek().is_none_or(|token| *token == Token::Close);
            if is_last || self.take("or") {
                choices.push(Condition::All(std::mem::take(&mut parts)));
            } else {
                self.take("and");
            }
            if is_last {
                return Ok(Condition::Any(choices));
            }
        }
    }

    fn near(&mut self, depth: usize) -> Result<Condition> {
        check_depth(depth)?;
        let left = self.term(depth)?;
        if !self.take("near") {
            return Ok(left);
        }
        let mut distance = Some(USUAL_NEARNESS);
        if self.0.next_if_eq(&Token::Open).is_some() {
            if let Some(Token::Word(digits)) = self.0.next_if(|token| matches!(token, Token::Word(_))) {
                distance = digits.parse().ok();
            }
            distance = self.0.next_if_eq(&Token::Close).and(distance);
        }
        let Some(distance) = distance else {
            fail!(DEUCE_KEY_INVALID_VALUE, "in the condition of CONTAINS(), NEAR( takes a number of words and )");
        };
        Ok(Condition::Near([left, self.near(depth + 1)?].into(), distance))
    }

    fn term(&mut self, depth: usize) -> Result<Condition> {
        match self.0.next() {
            Some(Token::Phrase(text)) => Ok(Condition::Phrase(words(&text))),
            Some(Token::Word(word)) if !["and", "or", "not", "near"].contains(&&*word) => Ok(Condition::Word {
                text: words(word.trim_matches('*')).concat(),
                may_be_preceded: word.starts_with('*'),
                may_be_followed: word.ends_with('*'),
            }),
            Some(Token::Open) => match (self.any(depth + 1)?, self.0.next()) {
                (inner, Some(Token::Close)) => Ok(inner),
                _ => fail!(DEUCE_KEY_INVALID_VALUE, "a parenthesis in the condition of CONTAINS() is not closed"),
            },
            _ => fail!(DEUCE_KEY_INVALID_VALUE, "a word is missing in the condition of CONTAINS()"),
        }
    }
}
