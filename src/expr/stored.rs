//! An ADI names fields by position, as `F1` and `F2`. Programs see real names, and the indexes of a DBF store those.

use super::lexer::{Names, Token, tokens};
use super::parser::unknown_field;
use super::quote;
use crate::codes::AE_INVALID_EXPRESSION;
use crate::error::Result;
use crate::fail;
use crate::format::{Alteration, Layout};

/// Replaces each field, with its alias if it has one, and leaves all else as it is written.
pub fn to_stored(text: &str, layout: &Layout) -> Result<Vec<u8>> {
    if text.contains('\0') {
        fail!(AE_INVALID_EXPRESSION, "an expression cannot hold a NUL character: write CHR(0)");
    }
    let stored = rewrite(text, layout, Names::Real, |token, _| match token {
        Token::Field(_) if layout.format.is_dbf() => Ok(None),
        Token::Field(index) => Ok(Some(format!("F{}", index + 1))),
        // Left as it is, an unknown `F2` would come to mean the second field.
        Token::UnknownWord(name) => Err(unknown_field(name)),
        _ => Ok(None),
    })?;
    Ok(layout.code_page.encode(&stored)?.into_owned())
}

/// The result means what `stored` means. It has bare names, unless only brackets keep them apart.
pub fn from_stored(stored: &[u8], layout: &Layout) -> Result<String> {
    let stored = layout.code_page.decode(stored);
    if layout.format.is_dbf() {
        return Ok(stored.into_owned());
    }
    let meaning = tokens(&stored, layout, Names::Positions)?;
    for (open, close) in [("", ""), ("[", "]")] {
        let text = rewrite(&stored, layout, Names::Positions, |token, source| match token {
            Token::Field(index) => Ok(Some(format!("{open}{}{close}", layout.fields[index].name))),
            Token::Text(text) if source.starts_with('[') && layout.find(text).is_some() => {
                Ok(Some(format!("\"{text}\"")))
            }
            Token::UnknownWord(name) => Err(unknown_field(name)),
            _ => Ok(None),
        })?;
        let is_faithful = tokens(&text, layout, Names::Real)
            .is_ok_and(|read| read.iter().map(|(token, _)| token).eq(meaning.iter().map(|(token, _)| token)));
        if is_faithful {
            return Ok(text);
        }
    }
    fail!(AE_INVALID_EXPRESSION, "{} would mean something else with this table's field names", quote(&stored))
}

/// The stored expression that means the same after the alteration.
pub fn altered(stored: &[u8], alteration: &Alteration) -> Result<Vec<u8>> {
    let old = &*alteration.old;
    let names = if old.format.is_dbf() { Names::Real } else { Names::Positions };
    let text = rewrite(&old.code_page.decode(stored), old, names, |token, _| match token {
        Token::Field(index) => match alteration.successor(index) {
            Some(new) if names == Names::Real => {
                let name = &alteration.new.fields[new].name;
                Ok((*name != old.fields[index].name).then(|| name.clone()))
            }
            Some(index) => Ok(Some(format!("F{}", index + 1))),
            None => fail!(AE_INVALID_EXPRESSION, "it needs the column {}", old.fields[index].name),
        },
        _ => Ok(None),
    })?;
    Ok(old.code_page.encode(&text)?.into_owned())
}

/// The fields that `text` names, and whether all of its words are known.
pub fn fields_in(text: &str, layout: &Layout) -> Result<(Vec<usize>, bool)> {
    let tokens = tokens(text, layout, Names::Real)?;
    let fields =
        tokens.iter().filter_map(|(token, _)| if let Token::Field(field) = token { Some(*field) } else { None });
    Ok((fields.collect(), !tokens.iter().any(|(token, _)| matches!(token, Token::UnknownWord(_)))))
}

/// `text`, with the replacement that `replace` gives for a token and its source.
fn rewrite(
    text: &str,
    layout: &Layout,
    names: Names,
    replace: impl Fn(Token, &str) -> Result<Option<String>>,
) -> Result<String> {
    let mut result = String::new();
    let mut copied = 0;
    for (token, place) in tokens(text, layout, names)? {
        if let Some(replacement) = replace(token, &text[place.clone()])? {
            // `NOT[a]AND[b]` must not become one word.
            let gap = |is_touching: bool| if is_touching && !replacement.starts_with(['[', '"']) { " " } else { "" };
            result.push_str(&text[copied..place.start]);
            result.push_str(gap(result.ends_with(char::is_alphanumeric)));
            result.push_str(&replacement);
            result.push_str(gap(text[place.end..].starts_with(char::is_alphanumeric)));
            copied = place.end;
        }
    }
    result.push_str(&text[copied..]);
    Ok(result)
}
