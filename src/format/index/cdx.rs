//! FoxPro's compact indexes. A CDX is a tree of tag names, and a header and a tree for each tag. An IDX is one tag.

use super::{Format, Tag, TagSpec, name_from_file};
use crate::codes::{
    AE_INVALID_EXPRESSION, AE_INVALID_INDEX_ORDER_NAME, AE_INVALID_INDEX_TYPE, AE_INVALID_KEY_LENGTH, AE_TOO_MANY_TAGS,
};
use crate::error::Result;
use crate::fail;
use crate::format::adi::{FULL_TEXT, latin1, until_nul};
use crate::format::btree::{COMPACT_PAGE_SIZE, HEADER_LENGTH, Tree, Walker, damaged};
use crate::format::integers::{put, u16_at};
use crate::format::{Sink, Source};

pub const COUNTER_AT: u64 = 8;

const NAME_LIMIT: usize = 10;
const KEY_LIMIT: usize = 240;
const TAG_LIMIT: usize = 256;

const KEY_LENGTH_AT: usize = 0x00C;
const OPTIONS_AT: usize = 0x00E;
const SIGNATURE_AT: usize = 0x00F;
const HARBOUR_PAGE_SIZE_AT: usize = 0x012;
const HARBOUR_MARK_AT: usize = 0x014;
const COLLATION_AT: usize = 0x1EE;
const DESCENDING_AT: usize = 0x1F6;
const CONDITION_START_AT: usize = 0x1F8;
const CONDITION_LENGTH_AT: usize = 0x1FA;
const EXPRESSION_LENGTH_AT: usize = 0x1FE;
const TEXT_AT: usize = 0x200;
/// Harbour's flag, among the bytes in which Visual FoxPro names a collation.
const IGNORES_CASE: [u8; 8] = [0, 0, 0, 0, 0, 1, 0, 0];

const SKIPS_DUPLICATES: u8 = 0x01;
// These two mean the first in a Visual FoxPro table, and the second in any other.
const NULLABLE_OR_PARTIAL: u8 = 0x02;
const CANDIDATE_OR_CUSTOM: u8 = 0x04;
const CONDITIONAL: u8 = 0x08;
const FULL_TEXT_OPTION: u8 = 0x10;
const COMPACT: u8 = 0x20;
const COMPOUND: u8 = 0x40;
const DIRECTORY: u8 = 0x80;

const USUAL_SIGNATURE: u8 = 0x01;
const BITMAP_SIGNATURE: u8 = 0x05;
const LARGE_FILE_SIGNATURE: u8 = 0x21;

fn directory() -> Tree {
    Tree::compact(0, NAME_LIMIT, b' ')
}

pub fn read(source: &mut impl Source, is_vfp: bool) -> Result<(Format, Vec<Tag>)> {
    let header = directory().with_bytes(source, 0, HEADER_LENGTH, |bytes| Ok(bytes.to_vec()))?;
    let name = source.name();
    if header[OPTIONS_AT] & COMPACT == 0 {
        fail!(AE_INVALID_INDEX_TYPE, "{name} is neither a CDX nor a compact IDX; create its index again");
    }
    if matches!(&header[HARBOUR_MARK_AT..][..4], b"RCHB" | b"BHCR")
        && (header[SIGNATURE_AT] == LARGE_FILE_SIGNATURE
            || usize::from(u16_at(&header, HARBOUR_PAGE_SIZE_AT)) != COMPACT_PAGE_SIZE)
    {
        fail!(AE_INVALID_INDEX_TYPE, "{name} has Harbour's own large pages or pointers; create its index again");
    }
    if header[OPTIONS_AT] & COMPOUND == 0 {
        let tag = read_tag(name_from_file(&name), &header, 0, is_vfp).map_err(|flaw| damaged(source, 0, flaw))?;
        return Ok((Format::Idx, vec![tag]));
    }
    if usize::from(u16_at(&header, KEY_LENGTH_AT)) != NAME_LIMIT {
        return Err(damaged(source, 0, "it is not the header of a CDX file"));
    }
    let mut entries = read_directory(source)?;
    entries.sort_by_key(|(_, offset)| *offset);
    if let Some(pair) = entries.windows(2).find(|pair| pair[0].1 == pair[1].1) {
        return Err(damaged(source, pair[0].1, "it is the header of two tags"));
    }
    let tags = entries.into_iter().map(|(key, offset)| {
        let name = latin1(until_nul(&key)).trim_end_matches(' ').to_owned();
        directory().with_bytes(source, offset, HEADER_LENGTH, |header| match offset {
            0 => Err("it is not the header of a tag"),
            _ => read_tag(name, header, offset, is_vfp),
        })
    });
    Ok((Format::Cdx, tags.collect::<Result<_>>()?))
}

/// Each tag's name, and where its header lies. Harbour orders even these names by its collation.
fn read_directory(source: &mut impl Source) -> Result<Vec<(Vec<u8>, u32)>> {
    let (directory, mut walker, mut entries) = (directory().in_foreign_order(), Walker::default(), Vec::new());
    let mut is_on_entry = directory.first(source, &mut walker)?;
    while is_on_entry {
        if entries.len() == TAG_LIMIT {
            return Err(damaged(source, 0, &format!("its directory lists more than {TAG_LIMIT} tags")));
        }
        entries.push((walker.key().to_vec(), walker.record()));
        is_on_entry = directory.next(source, &mut walker)?;
    }
    Ok(entries)
}

fn read_tag(name: String, header: &[u8], offset: u32, is_vfp: bool) -> Result<Tag, &'static str> {
    let options = header[OPTIONS_AT];
    let expression = until_nul(&header[TEXT_AT..]);
    if options & COMPACT == 0 || name.is_empty() || expression.is_empty() {
        return Err("it is not the header of a tag");
    }
    let condition_start = usize::from(u16_at(header, EXPRESSION_LENGTH_AT)).max(expression.len() + 1);
    let has_condition = options & CONDITIONAL != 0 || u16_at(header, CONDITION_LENGTH_AT) > 1;
    let condition = header.get(TEXT_AT + condition_start..).filter(|_| has_condition).map_or(&[][..], until_nul);
    let spec = TagSpec {
        name,
        expression: expression.trim_ascii().to_vec(),
        condition: condition.trim_ascii().to_vec(),
        key_length: u16_at(header, KEY_LENGTH_AT).into(),
        pad: b' ',
        unique: is_vfp && options & CANDIDATE_OR_CUSTOM != 0,
        skips_duplicates: options & SKIPS_DUPLICATES != 0,
        nullable: is_vfp && options & NULLABLE_OR_PARTIAL != 0,
        partial: !is_vfp && options & NULLABLE_OR_PARTIAL != 0,
        descending: u16_at(header, DESCENDING_AT) != 0,
        custom: !is_vfp && options & CANDIDATE_OR_CUSTOM != 0,
        ..TagSpec::default()
    };
    let other_kind = match header[SIGNATURE_AT] {
        _ if options & FULL_TEXT_OPTION != 0 => Some(FULL_TEXT.to_owned()),
        BITMAP_SIGNATURE => Some("it is a bitmap tag".to_owned()),
        _ => None,
    };
    let walkable = other_kind.is_none();
    if walkable && !(1..=KEY_LIMIT).contains(&spec.key_length) {
        return Err("its key length is impossible");
    }
    let unknown_keys = match &header[COLLATION_AT..DESCENDING_AT] {
        flags if flags == IGNORES_CASE => Some("its keys ignore letter case in Harbour's way".to_owned()),
        name if matches!(until_nul(name).trim_ascii(), b"" | b"MACHINE") => None,
        name => Some(format!("it uses Visual FoxPro's collation {}", latin1(until_nul(name)))),
    };
    let tree = Tree::compact(offset, if walkable { spec.key_length } else { 0 }, spec.pad).into();
    Ok(Tag { spec, tree, unsupported: other_kind.or(unknown_keys), walkable })
}

/// Without its root.
fn header(spec: &TagSpec, options: u8) -> Vec<u8> {
    let mut header = vec![0; HEADER_LENGTH];
    for (at, number) in [
        (KEY_LENGTH_AT, spec.key_length),
        (DESCENDING_AT, usize::from(spec.descending)),
        (CONDITION_START_AT, spec.expression.len() + 1),
        (CONDITION_LENGTH_AT, spec.condition.len() + 1),
        (EXPRESSION_LENGTH_AT, spec.expression.len() + 1),
    ] {
        put(&mut header, at, &(number as u16).to_le_bytes());
    }
    let chosen = [
        (spec.skips_duplicates, SKIPS_DUPLICATES),
        (spec.nullable || spec.partial, NULLABLE_OR_PARTIAL),
        (spec.unique || spec.custom, CANDIDATE_OR_CUSTOM),
        (!spec.condition.is_empty(), CONDITIONAL),
    ];
    header[OPTIONS_AT] = chosen.iter().filter(|(is_set, _)| *is_set).fold(options, |all, (_, bit)| all | bit);
    header[SIGNATURE_AT] = USUAL_SIGNATURE;
    put(&mut header, TEXT_AT, &[&spec.expression[..], &spec.condition[..]].join(&0));
    header
}

pub fn create(sink: &mut impl Sink) -> Result<()> {
    let spec = TagSpec { key_length: NAME_LIMIT, ..TagSpec::default() };
    directory().plant(sink, header(&spec, COMPACT | COMPOUND | DIRECTORY))
}

/// Writes a tag's header and empty root at `offset`, which is 0 for an IDX.
pub fn plant(sink: &mut impl Sink, spec: TagSpec, offset: u32) -> Result<Tag> {
    if !(1..=KEY_LIMIT).contains(&spec.key_length) {
        fail!(AE_INVALID_KEY_LENGTH, "its key has {} bytes, and a CDX or IDX allows {KEY_LIMIT}", spec.key_length);
    }
    if spec.expression.is_empty() || spec.expression.contains(&0) || spec.condition.contains(&0) {
        fail!(AE_INVALID_EXPRESSION, "its expression is empty, or it or the condition holds a NUL");
    }
    let text_limit = HEADER_LENGTH - TEXT_AT - 2;
    if spec.expression.len() + spec.condition.len() > text_limit {
        fail!(AE_INVALID_EXPRESSION, "its expression and condition exceed {text_limit} bytes together");
    }
    let tree = Tree::compact(offset, spec.key_length, spec.pad);
    tree.plant(sink, header(&spec, if offset == 0 { COMPACT } else { COMPACT | COMPOUND }))?;
    Ok(Tag { spec, tree: tree.into(), unsupported: None, walkable: true })
}

pub fn add_tag(sink: &mut impl Sink, spec: TagSpec, tag_count: usize) -> Result<Tag> {
    let is_allowed = |byte: u8| byte.is_ascii_alphanumeric() || byte == b'_';
    if !(1..=NAME_LIMIT).contains(&spec.name.len()) || !spec.name.bytes().all(is_allowed) {
        fail!(
            AE_INVALID_INDEX_ORDER_NAME,
            "in a CDX a tag's name has 1 to {NAME_LIMIT} letters, digits or underscores"
        );
    }
    if tag_count >= TAG_LIMIT {
        fail!(AE_TOO_MANY_TAGS, "an index file holds at most {TAG_LIMIT} tags");
    }
    let (key, size) = (format!("{:NAME_LIMIT$}", spec.name), sink.size()?);
    let offset = directory().page_from(sink, size)?;
    let tag = plant(sink, spec, offset)?;
    directory().insert(sink, key.as_bytes(), offset).map(|()| tag)
}

pub fn drop_tag(sink: &mut impl Sink, tag: &Tag) -> Result<()> {
    let entry = read_directory(sink)?.into_iter().find(|(_, offset)| Some(*offset) == tag.tree.header_page());
    entry.map_or(Ok(()), |(key, offset)| directory().remove(sink, &key, offset))
}
