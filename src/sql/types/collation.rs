//! The order of texts. It is that of index keys: by the bytes of the code page, with a case for A to Z alone, and
//! as if spaces without end followed each text.

use std::cmp::Ordering;

use super::codes::{SQL_BAD_COLLATE, SQL_COLLATIONS_CLASH};
use super::{Class, SqlType};
use crate::error::Result;
use crate::fail;
use crate::value::CodePage;

const SPACE: u32 = b' ' as u32;

/// Whose collation wins where two meet, from the weakest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Authority {
    Literal,
    /// A column of a system table.
    System,
    Column,
    /// A COLLATE clause.
    Explicit,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Collation {
    pub ignores_case: bool,
    pub authority: Authority,
    /// Without one, characters are in the order of Unicode.
    pub code_page: Option<CodePage>,
}

impl Collation {
    pub const DEFAULT: Self = Self { ignores_case: false, authority: Authority::Literal, code_page: None };

    /// The one under which two texts are compared.
    pub fn common(self, other: Self) -> Result<Self> {
        let is_tied = self.authority == other.authority && self.authority > Authority::Literal;
        if is_tied && self.ignores_case != other.ignores_case {
            fail!(SQL_COLLATIONS_CLASH, "one text ignores case and the other does not: choose with COLLATE");
        }
        Ok(self.blended(other))
    }

    /// That of a text made of two. Where they clash, case counts.
    pub fn blended(self, other: Self) -> Self {
        let stronger = if other.authority > self.authority { other } else { self };
        let is_tied = self.authority == other.authority;
        Self {
            ignores_case: if is_tied { self.ignores_case && other.ignores_case } else { stronger.ignores_case },
            authority: stronger.authority,
            code_page: stronger.code_page.or(self.code_page).or(other.code_page),
        }
    }

    pub fn folded(&self, character: char) -> char {
        if self.ignores_case { character.to_ascii_lowercase() } else { character }
    }

    fn weight(&self, character: char) -> u32 {
        match self.code_page {
            Some(code_page) if !character.is_ascii() => match code_page.encode(character.encode_utf8(&mut [0; 4])) {
                Ok(bytes) => bytes[0].into(),
                Err(_) => 0x100 + u32::from(character),
            },
            _ => self.folded(character).into(),
        }
    }

    pub fn compare(&self, left: &str, right: &str) -> Ordering {
        let same = left.bytes().zip(right.bytes()).take_while(|(one, other)| one == other).count();
        let start = left.floor_char_boundary(same);
        let (mut left, mut right) = (left[start..].chars(), right[start..].chars());
        loop {
            let (one, other) = match (left.next(), right.next()) {
                (None, None) => return Ordering::Equal,
                (one, other) => (one.unwrap_or(' '), other.unwrap_or(' ')),
            };
            match self.weight(one).cmp(&self.weight(other)) {
                Ordering::Equal => {}
                order => return order,
            }
        }
    }

    /// A space is followed by how the rest of the text compares with spaces, and the end is such a space too.
    pub(super) fn write_key(&self, text: &str, key: &mut Vec<u8>) {
        // Most texts have no byte below a space, and none beyond ASCII.
        if text.bytes().all(|byte| (b' '..0x80).contains(&byte)) {
            let start = key.len();
            for byte in text.trim_ascii_end().bytes() {
                key.push(byte);
                if byte == b' ' {
                    key.push(2);
                }
            }
            if self.ignores_case {
                key[start..].make_ascii_lowercase();
            }
            return key.extend([b' ', 1]);
        }
        let mut spaces = 0;
        for character in text.chars() {
            let weight = self.weight(character);
            if weight == SPACE {
                spaces += 1;
                continue;
            }
            for _ in 0..std::mem::take(&mut spaces) {
                key.extend([b' ', if weight < SPACE { 0 } else { 2 }]);
            }
            match weight.to_be_bytes() {
                [0, 0, 0, low @ ..0x80] => key.push(low),
                [_, high, middle, low] => key.extend([0x80 | high, middle, low]),
            }
        }
        key.extend([b' ', 1]);
    }
}

impl SqlType {
    /// Under which it is compared with `other`. Unicode text keeps its order beside that of a code page.
    pub fn collation_with(&self, other: &Self) -> Result<Collation> {
        let common = self.collation.common(other.collation)?;
        Ok(Collation { code_page: common.code_page.filter(|_| !self.is_unicode() && !other.is_unicode()), ..common })
    }

    /// The type of `value COLLATE name`.
    pub fn collated(self, name: &str) -> Result<Self> {
        if !matches!(self.class(), Class::Text | Class::Null) {
            fail!(SQL_BAD_COLLATE, "COLLATE needs a text, not {self}");
        }
        let ignores_case = name.eq_ignore_ascii_case("ads_default_ci");
        if !ignores_case && !name.eq_ignore_ascii_case("ads_default_cs") {
            fail!(SQL_COLLATIONS_CLASH, "there is no collation {name}: use ads_default_cs or ads_default_ci");
        }
        Ok(Self { collation: Collation { ignores_case, authority: Authority::Explicit, ..self.collation }, ..self })
    }
}
