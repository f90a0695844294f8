//! Gives the texts of a key a national order, by writing `COLLATE()` around them.
//!
//! The order thus travels with the expression, through a reindex, a restructure and a snapshot, and an engine that
//! does not know it refuses the tag.

use super::lexer::{Names, Token, tokens};
use super::parser::parse;
use super::tree::Kind;
use super::{Dialect, quote};
use crate::codes::AE_INVALID_COLLATION;
use crate::error::Result;
use crate::fail;
use crate::format::Layout;
use crate::value::NationalOrder;

/// The vendor's default for an English installation.
const USUAL_LOCALE: &str = "en_US";

/// `collation` has the vendor's form: a name for 8-bit text, then a colon and one for Unicode text. Either may be empty.
/// What is no valid key comes back as it is, for the compiler to refuse.
pub fn collated(key: &str, layout: &Layout, collation: &str) -> Result<String> {
    let (narrow, wide) = collation.split_once(':').unwrap_or((collation, ""));
    let narrow = national(narrow)?;
    let wide = national(wide)?.or(narrow).unwrap_or(USUAL_LOCALE);
    let Ok(segments) = parse(key, layout, &Dialect::of_index(layout)) else { return Ok(key.into()) };
    let ends = tokens(key, layout, Names::Real)?.into_iter().filter(|(token, _)| *token == Token::Semicolon);
    let (mut result, mut start) = (String::new(), 0);
    for (segment, end) in segments.iter().zip(ends.map(|(_, place)| place.start).chain([key.len()])) {
        let text = &key[start..end];
        match (segment.shape.kind, narrow) {
            (Kind::Text | Kind::Unicode, Some(_)) if layout.format.is_dbf() => {
                fail!(AE_INVALID_COLLATION, "only the index of an ADT can have a national order")
            }
            (Kind::Text, Some(name)) => result += &format!("COLLATE({},'{name}')", text.trim()),
            (Kind::Unicode, _) if layout.format.is_adt() => result += &format!("COLLATE({},'{wide}')", text.trim()),
            _ => result += text,
        }
        start = key.len().min(end + 1);
        result += &key[end..start];
    }
    Ok(result + &key[start..])
}

/// `None` for byte order.
fn national(name: &str) -> Result<Option<&str>> {
    let (name, capitals) = (name.trim(), name.trim().to_ascii_uppercase());
    if matches!(&*capitals, "" | "ANSI" | "OEM") || capitals.starts_with("MACHINE_VFP_") {
        return Ok(None);
    }
    let is_plain = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
    if !is_plain || NationalOrder::named(name).is_none() {
        fail!(AE_INVALID_COLLATION, "{} is not a collation; try a locale such as de_DE or de_DE_ADS_CI", quote(name));
    }
    Ok(Some(name))
}
