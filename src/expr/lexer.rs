//! Cuts source text into tokens, and finds the fields that it names.
//!
//! Only an open string is an error here, so that an expression we cannot compile can still be shown.

use std::ops::Range;

use super::SOURCE_LIMIT;
use super::operators::{Comparison, Operator};
use crate::codes::{DEUCE_KEY_LITERAL_TOO_LONG, DEUCE_KEY_OPEN_STRING, DEUCE_KEY_UNKNOWN_NAME};
use crate::error::Result;
use crate::fail;
use crate::format::{Layout, dbf};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Token<'t> {
    Field(usize),
    /// A word before an opening parenthesis.
    Function(&'t str),
    Number(&'t str),
    Text(&'t str),
    Logical(bool),
    Null,
    Not,
    Operator(Operator),
    Open,
    Close,
    Comma,
    Semicolon,
    UnknownWord(&'t str),
    UnknownSign(char),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Names {
    Real,
    /// `F1`, `F2` and so on, as in an index file.
    Positions,
}

const fn comparison(comparison: Comparison) -> Token<'static> {
    Token::Operator(Operator::Compare(comparison))
}

/// A sign comes before any that it starts with.
const SIGNS: &[(&str, Token)] = &[
    (".AND.", Token::Operator(Operator::And)),
    (".OR.", Token::Operator(Operator::Or)),
    (".NOT.", Token::Not),
    (".T.", Token::Logical(true)),
    (".Y.", Token::Logical(true)),
    (".F.", Token::Logical(false)),
    (".N.", Token::Logical(false)),
    ("==", comparison(Comparison::Identical)),
    ("!=", comparison(Comparison::NotEqual)),
    ("<>", comparison(Comparison::NotEqual)),
    ("<=", comparison(Comparison::AtMost)),
    (">=", comparison(Comparison::AtLeast)),
    ("#", comparison(Comparison::NotEqual)),
    ("=", comparison(Comparison::Equal)),
    ("<", comparison(Comparison::Less)),
    (">", comparison(Comparison::Greater)),
    ("$", comparison(Comparison::Within)),
    ("**", Token::Operator(Operator::Power)),
    ("^", Token::Operator(Operator::Power)),
    ("*", Token::Operator(Operator::Multiply)),
    ("/", Token::Operator(Operator::Divide)),
    ("%", Token::Operator(Operator::Remainder)),
    ("+", Token::Operator(Operator::Add)),
    ("-", Token::Operator(Operator::Subtract)),
    ("!", Token::Not),
    ("(", Token::Open),
    (")", Token::Close),
    (",", Token::Comma),
    (";", Token::Semicolon),
];

const KEYWORDS: &[(&str, Token)] = &[
    ("AND", Token::Operator(Operator::And)),
    ("OR", Token::Operator(Operator::Or)),
    ("NOT", Token::Not),
    ("TRUE", Token::Logical(true)),
    ("FALSE", Token::Logical(false)),
    ("NULL", Token::Null),
];

/// Each token with its place in `text`. A field's place includes its alias or brackets.
pub fn tokens<'t>(text: &'t str, layout: &Layout, names: Names) -> Result<Vec<(Token<'t>, Range<usize>)>> {
    if text.len() > SOURCE_LIMIT {
        fail!(DEUCE_KEY_LITERAL_TOO_LONG, "the expression has {} bytes, and the limit is {SOURCE_LIMIT}", text.len());
    }
    let is_phrase = |name: &str| names == Names::Real && !is_word(name) && name.contains(char::is_alphabetic);
    let phrases = (0..layout.fields.len()).filter(|&index| is_phrase(&layout.fields[index].name)).collect();
    let lexer = Lexer { layout, names, phrases };
    let mut tokens: Vec<(Token, Range<usize>)> = Vec::new();
    let mut rest = text.trim_start();
    while !rest.is_empty() {
        let (token, length) = lexer.token(rest, tokens.last().map(|(token, _)| *token))?;
        let start = text.len() - rest.len();
        tokens.push((token, start..start + length));
        rest = rest[length..].trim_start();
    }
    Ok(tokens)
}

struct Lexer<'l> {
    layout: &'l Layout,
    names: Names,
    /// Fields with names like `First Name`, which the vendor accepts without quotes.
    phrases: Vec<usize>,
}

impl Lexer<'_> {
    fn token<'t>(&self, rest: &'t str, previous: Option<Token>) -> Result<(Token<'t>, usize)> {
        use Token::*;
        let wants_operand = matches!(previous, None | Some(Not | Operator(_) | Open | Comma | Semicolon));
        if wants_operand && let Some((index, length)) = self.field(rest) {
            return Ok((Field(index), length));
        }
        if let Some(found) = sign(rest) {
            return Ok(found);
        }
        if let length @ 1.. = number_length(rest) {
            return Ok((Number(&rest[..length]), length));
        }
        if let word = leading_word(rest)
            && !word.is_empty()
        {
            let token = match KEYWORDS.iter().find(|(keyword, _)| keyword.eq_ignore_ascii_case(word)) {
                Some(&(_, token)) => token,
                None if is_call(&rest[word.len()..]) => Function(word),
                None => UnknownWord(word),
            };
            return Ok((token, word.len()));
        }
        match rest.chars().next().unwrap_or_default() {
            '[' => self.bracketed(rest, previous),
            quote @ ('\'' | '"') => enclosed(rest, quote).map(|text| (Text(text), text.len() + 2)),
            other => Ok((UnknownSign(other), other.len_utf8())),
        }
    }

    /// A field at the start of `rest`, perhaps after `alias->` or `alias.`.
    fn field(&self, rest: &str) -> Option<(usize, usize)> {
        let after_alias = &rest[leading_word(rest).len()..];
        if after_alias.len() < rest.len()
            && let Some(name) = after_alias.trim_start().strip_prefix("->").or_else(|| {
                // `a.AND.b` has no alias.
                after_alias.strip_prefix('.').filter(|_| sign(after_alias).is_none())
            })
            && let Some((index, length)) = self.bare_field(name.trim_start())
            && self.bare_field(rest).is_none_or(|(_, length)| length <= rest.len() - after_alias.len())
        {
            return Some((index, rest.len() - name.trim_start().len() + length));
        }
        self.bare_field(rest)
    }

    fn bare_field(&self, rest: &str) -> Option<(usize, usize)> {
        let phrase = (self.phrases.iter())
            .map(|&index| (index, self.layout.fields[index].name.as_str()))
            .filter(|(_, name)| strip_any_case(rest, name).is_some_and(|after| !after.starts_with(is_word_part)))
            .map(|(index, name)| (index, name.len()))
            .max_by_key(|&(_, length)| length);
        let (index, length) = phrase.or_else(|| {
            let word = leading_word(rest);
            let index = match self.names {
                // xBase heeds only the start of a name, and a Visual FoxPro database puts long ones in its tags.
                Names::Real if self.layout.format.is_dbf() => {
                    self.layout.find(word).or_else(|| self.layout.find(word.get(..dbf::NAME_LIMIT)?))?
                }
                Names::Real => self.layout.find(word)?,
                Names::Positions => word.strip_prefix(['F', 'f'])?.parse::<usize>().ok()?.checked_sub(1)?,
            };
            (!word.is_empty() && index < self.layout.fields.len()).then_some((index, word.len()))
        })?;
        (!is_call(&rest[length..])).then_some((index, length))
    }

    /// Brackets quote a string in xBase and a name in SQL. They give the field where there is one of that name,
    /// but are refused where an xBase program could well mean the string.
    fn bracketed<'t>(&self, rest: &'t str, previous: Option<Token>) -> Result<(Token<'t>, usize)> {
        let inside = enclosed(rest, ']')?;
        let length = inside.len() + 2;
        let Some(index) = self.layout.find(inside).filter(|_| self.names == Names::Real) else {
            return Ok((Token::Text(inside), length));
        };
        let is_compared = matches!(previous, Some(Token::Operator(Operator::Compare(_))));
        if is_word(inside) && (is_compared || rest[length..].trim_start().starts_with('$')) {
            fail!(
                DEUCE_KEY_UNKNOWN_NAME,
                "[{inside}] is ambiguous: write {inside} for the field, '{inside}' for the text"
            );
        }
        Ok((Token::Field(index), length))
    }
}

fn sign(rest: &str) -> Option<(Token<'static>, usize)> {
    SIGNS.iter().find(|(sign, _)| strip_any_case(rest, sign).is_some()).map(|&(sign, token)| (token, sign.len()))
}

fn strip_any_case<'t>(text: &'t str, prefix: &str) -> Option<&'t str> {
    let (start, rest) = text.split_at_checked(prefix.len())?;
    start.eq_ignore_ascii_case(prefix).then_some(rest)
}

/// What lies between the first character and `closing`. xBase has no escapes.
fn enclosed(rest: &str, closing: char) -> Result<&str> {
    match rest[1..].split_once(closing) {
        Some((inside, _)) => Ok(inside),
        None => fail!(DEUCE_KEY_OPEN_STRING, "a string has no closing {closing}"),
    }
}

fn number_length(rest: &str) -> usize {
    let digits = |text: &str| text.bytes().take_while(u8::is_ascii_digit).count();
    let whole = digits(rest);
    // The point in `1.AND.` belongs to the operator.
    match rest[whole..].strip_prefix('.').filter(|_| sign(&rest[whole..]).is_none()).map(digits) {
        Some(fraction) if whole + fraction > 0 => whole + 1 + fraction,
        _ => whole,
    }
}

fn is_word_part(character: char) -> bool {
    character.is_alphanumeric() || character == '_'
}

/// Empty if `text` does not start with a word.
fn leading_word(text: &str) -> &str {
    if text.starts_with(|first: char| first.is_ascii_digit()) {
        return "";
    }
    &text[..text.find(|character| !is_word_part(character)).unwrap_or(text.len())]
}

fn is_word(name: &str) -> bool {
    leading_word(name).len() == name.len()
}

fn is_call(after_word: &str) -> bool {
    after_word.trim_start().starts_with('(')
}
