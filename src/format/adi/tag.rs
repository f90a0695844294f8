//! A tag's header and name.

use crate::codes::{
    AE_INVALID_EXPRESSION, AE_INVALID_INDEX_ORDER_NAME, AE_INVALID_KEY_LENGTH, AE_KEY_EXCEEDS_PAGE_SIZE,
};
use crate::error::Result;
use crate::fail;
use crate::format::btree::{HEADER_LENGTH, Tree, longest_key};
use crate::format::integers::{put, u16_at, u32_at};

pub const FULL_TEXT: &str = "it is a full-text tag";
pub const NAME_LIMIT: usize = 128;
/// Of the expression and the condition together, each with its NUL.
const TEXT_LIMIT: usize = HEADER_LENGTH - TEXT_AT;

pub(super) const KEY_LENGTH_AT: usize = 0x00C;
pub(super) const OPTIONS_AT: usize = 0x00E;
pub(super) const PAD_AT: usize = 0x00F;
const HEADER_LENGTH_AT: usize = 0x010;
const FLAGS_AT: usize = 0x018;
const DYNAMIC_COLLATION_AT: usize = 0x034;
const LOCALE_AT: usize = 0x05C;
const UNICODE_VERSION_AT: usize = 0x074;
const DESCENDING_AT: usize = 0x1F6;
const CONDITION_LENGTH_AT: usize = 0x1FA;
const EXPRESSION_LENGTH_AT: usize = 0x1FE;
const TEXT_AT: usize = 0x200;

const UNIQUE: u8 = 0x01;
const CUSTOM: u8 = 0x04;
const CONDITIONAL: u8 = 0x08;
pub(super) const HAS_FLAGS: u8 = 0x10;
const ALWAYS_SET: u8 = 0x60;
const KNOWN_OPTIONS: u8 = UNIQUE | CUSTOM | CONDITIONAL | HAS_FLAGS | ALWAYS_SET;

const FULL_TEXT_FLAG: u32 = 0x100;
const BITMAP_FLAG: u32 = 0x800;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct TagSpec {
    /// The file does not state a code page, so each stored byte is the character of that number.
    pub name: String,
    /// As stored, with `F1` for the first field.
    pub expression: Vec<u8>,
    /// Likewise, and empty if there is none.
    pub condition: Vec<u8>,
    pub key_length: usize,
    pub pad: u8,
    /// A duplicate key is refused.
    pub unique: bool,
    /// A duplicate key is left out, which is what xBase calls unique.
    pub skips_duplicates: bool,
    /// Visual FoxPro: each key starts with a byte that tells NULL from a value.
    pub nullable: bool,
    /// It was built from some of the records only.
    pub partial: bool,
    /// NTX: the header holds the name, which is otherwise the file's.
    pub is_named: bool,
    /// NTX: of a numeric key.
    pub decimals: u16,
    pub descending: bool,
    pub custom: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Tag {
    pub spec: TagSpec,
    pub tree: Tree,
    pub header_page: u32,
    /// Why Deuce cannot seek in the tag or maintain it, as in "it is a full-text tag".
    pub unsupported: Option<String>,
    /// Its tree lists records in order. If not, every call on the tree fails.
    pub walkable: bool,
}

impl TagSpec {
    pub fn holds_every_record(&self) -> bool {
        self.condition.is_empty() && !self.custom && !self.may_lack_records()
    }

    /// Even some that pass its condition.
    pub fn may_lack_records(&self) -> bool {
        self.skips_duplicates || self.partial
    }

    pub(super) fn name_key(&self) -> Result<Vec<u8>> {
        let Ok(mut key) = self.name.chars().map(u8::try_from).collect::<Result<Vec<u8>, _>>() else {
            fail!(AE_INVALID_INDEX_ORDER_NAME, "a tag's name has only Latin-1 characters");
        };
        if !(1..=NAME_LIMIT).contains(&key.len()) {
            fail!(AE_INVALID_INDEX_ORDER_NAME, "a tag's name has 1 to {NAME_LIMIT} characters");
        }
        key.resize(NAME_LIMIT, b' ');
        Ok(key)
    }

    /// Returns the tag's key in the directory.
    pub(super) fn validate(&self, page_size: usize) -> Result<Vec<u8>> {
        let (length, limit) = (self.key_length, longest_key(page_size, 2));
        if self.name.contains(['\0', ';', ',']) {
            fail!(AE_INVALID_INDEX_ORDER_NAME, "a tag's name has no NUL, semicolon or comma");
        }
        if length == 0 {
            fail!(AE_INVALID_KEY_LENGTH, "its key is empty");
        }
        if length > limit {
            fail!(AE_KEY_EXCEEDS_PAGE_SIZE, "its key has {length} bytes, and pages of {page_size} allow {limit}");
        }
        if self.expression.is_empty() || self.expression.contains(&0) || self.condition.contains(&0) {
            fail!(AE_INVALID_EXPRESSION, "its expression is empty, or it or the condition holds a NUL");
        }
        if self.expression.len() + self.condition.len() + 2 > TEXT_LIMIT {
            fail!(AE_INVALID_EXPRESSION, "its expression and condition exceed {} bytes together", TEXT_LIMIT - 2);
        }
        self.name_key()
    }

    /// The header of a valid tag, without its root.
    pub(super) fn header(&self) -> Vec<u8> {
        let mut header = vec![0; HEADER_LENGTH];
        for (at, number) in [
            (KEY_LENGTH_AT, self.key_length),
            (HEADER_LENGTH_AT, HEADER_LENGTH),
            (DESCENDING_AT, usize::from(self.descending)),
            (CONDITION_LENGTH_AT, self.condition.len() + 1),
            (EXPRESSION_LENGTH_AT, self.expression.len() + 1),
        ] {
            put(&mut header, at, &(number as u16).to_le_bytes());
        }
        let options = [(self.unique, UNIQUE), (self.custom, CUSTOM), (!self.condition.is_empty(), CONDITIONAL)];
        header[OPTIONS_AT] = options.iter().filter(|(is_set, _)| *is_set).fold(ALWAYS_SET, |all, (_, bit)| all | bit);
        header[PAD_AT] = self.pad;
        let text = [&self.expression[..], &self.condition[..]].join(&0);
        header[TEXT_AT..][..text.len()].copy_from_slice(&text);
        header
    }
}

impl Tag {
    pub(super) fn read(
        name_key: &[u8],
        header: &[u8],
        header_page: u32,
        page_size: usize,
    ) -> Result<Self, &'static str> {
        let options = header[OPTIONS_AT];
        let name = latin1(name_key).trim_end_matches(' ').to_owned();
        if header_page == 0 || options & ALWAYS_SET != ALWAYS_SET || name.is_empty() {
            return Err("it is not the header of a tag");
        }
        let texts = header[TEXT_AT..].split_at_checked(u16_at(header, EXPRESSION_LENGTH_AT).into());
        let Some((expression, Some(condition))) =
            texts.map(|(expression, rest)| (expression, rest.get(..u16_at(header, CONDITION_LENGTH_AT).into())))
        else {
            return Err("its expression and condition do not fit in it");
        };
        let spec = TagSpec {
            name,
            expression: until_nul(expression).to_vec(),
            condition: until_nul(condition).to_vec(),
            key_length: u16_at(header, KEY_LENGTH_AT).into(),
            pad: header[PAD_AT],
            unique: options & UNIQUE != 0,
            descending: u16_at(header, DESCENDING_AT) != 0,
            custom: options & CUSTOM != 0,
            ..TagSpec::default()
        };
        let other_kind = other_kind(header);
        let walkable = other_kind.is_none();
        if walkable && !(1..=longest_key(page_size, 2)).contains(&spec.key_length) {
            return Err("its key length does not suit the page size");
        }
        let tree = Tree::of_tag(page_size, header_page, if walkable { spec.key_length } else { 0 }, spec.pad);
        Ok(Self { spec, tree, header_page, unsupported: other_kind.or_else(|| unknown_keys(header)), walkable })
    }
}

/// Names a tag whose pages are not those of an ordinary tree.
fn other_kind(header: &[u8]) -> Option<String> {
    match if header[OPTIONS_AT] & HAS_FLAGS == 0 { 0 } else { u32_at(header, FLAGS_AT) } {
        0 => None,
        flags if flags & FULL_TEXT_FLAG != 0 => Some(FULL_TEXT.into()),
        flags if flags & BITMAP_FLAG != 0 => Some("it is a bitmap tag".into()),
        flags => Some(format!("it has the unknown flags {flags:#x}")),
    }
}

/// Says why the keys of an ordinary tree cannot be made from records.
fn unknown_keys(header: &[u8]) -> Option<String> {
    let collation = until_nul(&header[DYNAMIC_COLLATION_AT..LOCALE_AT]);
    if header[LOCALE_AT] != 0 || u32_at(header, UNICODE_VERSION_AT) != 0 {
        Some("its keys are Unicode sort keys".into())
    } else if !collation.is_empty() {
        Some(format!("it uses the dynamic collation {}", latin1(collation)))
    } else if header[OPTIONS_AT] & !KNOWN_OPTIONS != 0 {
        Some(format!("it has the unknown options {:#x}", header[OPTIONS_AT] & !KNOWN_OPTIONS))
    } else {
        None
    }
}

pub(in crate::format) fn until_nul(bytes: &[u8]) -> &[u8] {
    bytes.split(|&byte| byte == 0).next().unwrap_or_default()
}

pub(in crate::format) fn latin1(bytes: &[u8]) -> String {
    bytes.iter().copied().map(char::from).collect()
}
