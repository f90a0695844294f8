//! Clipper's NTX: a header, and one B-tree whose branches hold real entries.
//!
//! 1. Keys ascend, or descend in a descending index. Pages of the latter are mirrored as they are read and written,
//!    so all else sees an ascending tree.
//! 2. Other programs leave equal keys in the order of their arrival. A walk sorts them by record number.
//! 3. Any child may be absent, and the root moves.

mod node;
mod update;
mod walk;

pub use walk::Walker;

use super::{Tag, TagSpec, name_from_file};
use crate::codes::{AE_INVALID_EXPRESSION, AE_INVALID_INDEX_TYPE, AE_INVALID_KEY_LENGTH, DEUCE_DAMAGED_NTX};
use crate::error::{Error, Result};
use crate::fail;
use crate::format::adi::{latin1, stored_name, until_nul};
use crate::format::integers::{put, u16_at, u32_at};
use crate::format::{Sink, Source};
use node::{ITEM_OVERHEAD, Node};

pub const PAGE_SIZE: usize = 1024;
pub const COUNTER_AT: u64 = 2;

pub const NAME_LIMIT: usize = 10;
const KEY_LIMIT: usize = 256;
/// Of the expression, and of the condition.
const TEXT_LIMIT: usize = 256;

const ROOT_AT: usize = 0x004;
const FREE_LIST_AT: usize = 0x008;
const ITEM_SIZE_AT: usize = 0x00C;
const KEY_LENGTH_AT: usize = 0x00E;
const DECIMALS_AT: usize = 0x010;
const CAPACITY_AT: usize = 0x012;
const HALF_CAPACITY_AT: usize = 0x014;
const EXPRESSION_AT: usize = 0x016;
const SKIPS_DUPLICATES_AT: usize = 0x116;
const DESCENDING_AT: usize = 0x118;
const CONDITION_AT: usize = 0x11A;
const NAME_AT: usize = 0x21A;
const CUSTOM_AT: usize = 0x226;

const SIGNATURE: u16 = 0x0006;
const SUMMER_87_SIGNATURE: u16 = 0x0003;
const CONDITIONAL: u16 = 0x0001;
const PARTIAL: u16 = 0x0008;
const OTHER_LOCKS: u16 = 0x0010;
const CUSTOM: u16 = 0x0020;
const SORTED_BY_RECORD: u16 = 0x0100;
/// Harbour's page numbers for offsets, and its files of many tags.
const OTHER_LAYOUTS: u16 = 0x8200;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Tree {
    pub key_length: usize,
    /// The most entries of a page.
    capacity: usize,
    is_descending: bool,
    is_in_byte_order: bool,
}

#[cold]
fn damaged(source: &impl Source, page: u32, flaw: &str) -> Error {
    Error::new(DEUCE_DAMAGED_NTX, format!("{} is damaged at byte {page}: {flaw}; reindex the table", source.name()))
}

/// A page has its count, and an offset and an item for each entry and for the last child.
fn room_for(key_length: usize) -> usize {
    (PAGE_SIZE - 2) / (key_length + ITEM_OVERHEAD + 2) - 1
}

pub fn read(source: &mut impl Source) -> Result<Tag> {
    if source.size()? < PAGE_SIZE as u64 {
        return Err(damaged(source, 0, "it is too short for the header of an NTX"));
    }
    let header = source.bytes(0, PAGE_SIZE)?.to_vec();
    let number = |at| usize::from(u16_at(&header, at));
    let (signature, key_length, capacity) = (u16_at(&header, 0), number(KEY_LENGTH_AT), number(CAPACITY_AT));
    if signature & OTHER_LAYOUTS != 0 {
        fail!(AE_INVALID_INDEX_TYPE, "{} is not an NTX in Clipper's layout; create its index again", source.name());
    }
    let text = |at: usize| until_nul(&header[at..][..TEXT_LIMIT]).trim_ascii().to_vec();
    let is_sound = (signature & SIGNATURE == SIGNATURE || signature == SUMMER_87_SIGNATURE)
        && (1..=KEY_LIMIT).contains(&key_length)
        && number(ITEM_SIZE_AT) == key_length + ITEM_OVERHEAD
        && (2..=room_for(key_length)).contains(&capacity)
        && !text(EXPRESSION_AT).is_empty();
    if !is_sound {
        return Err(damaged(source, 0, "it is not the header of an NTX"));
    }
    // The oldest headers end before the later options.
    let is_set = |at: usize| signature != SUMMER_87_SIGNATURE && header[at] != 0;
    let name = stored_name(&latin1(until_nul(&header[NAME_AT..][..NAME_LIMIT])));
    let is_named = is_set(NAME_AT) && name.starts_with(|first: char| first > ' ');
    let spec = TagSpec {
        name: if is_named { name } else { name_from_file(&source.name()) },
        is_named,
        partial: signature & PARTIAL != 0,
        expression: text(EXPRESSION_AT),
        condition: if signature & CONDITIONAL != 0 && is_set(CONDITION_AT) { text(CONDITION_AT) } else { Vec::new() },
        key_length,
        skips_duplicates: header[SKIPS_DUPLICATES_AT] != 0,
        decimals: u16_at(&header, DECIMALS_AT),
        descending: is_set(DESCENDING_AT),
        custom: signature & CUSTOM != 0 || is_set(CUSTOM_AT),
        ..TagSpec::default()
    };
    let unsupported = match signature & !(SIGNATURE | CONDITIONAL | PARTIAL | CUSTOM) {
        0 => None,
        SORTED_BY_RECORD if !spec.descending => None,
        OTHER_LOCKS => Some("it asks for the locks of NTXLOCK2, which Deuce does not take".to_owned()),
        options => Some(format!("it has the unknown options {options:#x}")),
    };
    let tree = Tree { key_length, capacity, is_descending: spec.descending, is_in_byte_order: true };
    Ok(Tag { spec, tree: tree.into(), unsupported, walkable: true })
}

/// Writes the header and an empty root into an empty file.
pub fn plant(sink: &mut impl Sink, spec: TagSpec) -> Result<Tag> {
    let key_length = spec.key_length;
    if !(1..=KEY_LIMIT).contains(&key_length) {
        fail!(AE_INVALID_KEY_LENGTH, "its key has {key_length} bytes, and an NTX allows {KEY_LIMIT}");
    }
    let is_unfit = |text: &[u8]| text.len() >= TEXT_LIMIT || text.contains(&0);
    if spec.expression.is_empty() || is_unfit(&spec.expression) || is_unfit(&spec.condition) {
        fail!(AE_INVALID_EXPRESSION, "an NTX takes an expression and a condition of up to {} bytes", TEXT_LIMIT - 1);
    }
    let capacity = room_for(key_length) & !1;
    let is_conditional = spec.descending || spec.partial || !spec.condition.is_empty();
    let options = [(is_conditional, CONDITIONAL), (spec.partial, PARTIAL), (spec.custom, CUSTOM)];
    let signature = options.iter().filter(|(is_set, _)| *is_set).fold(SIGNATURE, |all, (_, bit)| all | bit);
    let mut header = vec![0; PAGE_SIZE];
    for (at, number) in [
        (0, usize::from(signature)),
        (COUNTER_AT as usize, 1),
        (ROOT_AT, PAGE_SIZE),
        (ITEM_SIZE_AT, key_length + ITEM_OVERHEAD),
        (KEY_LENGTH_AT, key_length),
        (DECIMALS_AT, spec.decimals.into()),
        (CAPACITY_AT, capacity),
        (HALF_CAPACITY_AT, capacity / 2),
        (SKIPS_DUPLICATES_AT, spec.skips_duplicates.into()),
        (DESCENDING_AT, spec.descending.into()),
        (CUSTOM_AT, spec.custom.into()),
    ] {
        put(&mut header, at, &(number as u16).to_le_bytes());
    }
    put(&mut header, EXPRESSION_AT, &spec.expression);
    put(&mut header, CONDITION_AT, &spec.condition);
    if spec.is_named {
        let name = spec.name.chars().take(NAME_LIMIT).map(|letter| u8::try_from(letter).unwrap_or(b'_'));
        put(&mut header, NAME_AT, &name.collect::<Vec<_>>());
    }
    sink.write(0, &header)?;
    let tree = Tree { key_length, capacity, is_descending: spec.descending, is_in_byte_order: true };
    Node::empty(&tree).write(&tree, sink, PAGE_SIZE as u32)?;
    Ok(Tag { spec, tree: tree.into(), unsupported: None, walkable: true })
}

impl Tree {
    pub fn in_foreign_order(self) -> Self {
        Self { is_in_byte_order: false, ..self }
    }

    fn check_key_length(&self, source: &impl Source, length: usize) -> Result<()> {
        if length != self.key_length {
            fail!(AE_INVALID_KEY_LENGTH, "a key of {length} bytes does not suit {}", source.name());
        }
        Ok(())
    }
}

/// The page that the header names at `at`.
fn named_page(source: &mut impl Source, at: usize) -> Result<u32> {
    Ok(u32_at(source.bytes(at as u64, 4)?, 0))
}
