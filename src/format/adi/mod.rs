//! ADI index files: a header, a directory of tags, and a header and a tree for each tag.

mod tag;

#[cfg(test)]
mod tests;

pub use tag::{FULL_TEXT, NAME_LIMIT, Tag, TagSpec};
pub(super) use tag::{latin1, until_nul};

use super::btree::{HEADER_LENGTH, Tree, Walker, damaged, longest_key};
use super::{Sink, Source};
use crate::codes::{
    AE_INVALID_INDEX_ORDER_NAME, AE_INVALID_OPTION, AE_TABLE_ENCRYPTED, AE_TOO_MANY_TAGS, AE_UNRECOGNIZED_VERSION,
    DEUCE_INTERNAL,
};
use crate::error::Result;
use crate::fail;
use crate::format::integers::{put, u16_at, u32_at};
use tag::{HAS_FLAGS, KEY_LENGTH_AT, OPTIONS_AT, PAD_AT};

pub const SMALLEST_PAGE_SIZE: usize = 512;
pub const LARGEST_PAGE_SIZE: usize = 8192;
pub const TAG_LIMIT: usize = 256;

const LEVEL_AT: usize = 0x008;
const PAGE_SIZE_AT: usize = 0x012;
const COLLATION_AT: usize = 0x014;

/// The CRC-32 of weights that leave each byte as it is.
const BYTE_ORDER_CRC: u32 = 0x2905_8C73;

// A file states the highest format level that applies to it.
const BASE_LEVEL: u32 = 1;
const LARGE_PAGE_LEVEL: u32 = 2;
const LONG_KEY_LEVEL: u32 = 4;
const ENCRYPTED_LEVEL: u32 = 5;
const HIGHEST_LEVEL: u32 = 7;
const SHORT_KEY_LIMIT: usize = 240;

/// The order of text keys.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Collation {
    ByteOrder,
    /// Old files do not say.
    Unstated,
    /// The CRC-32 of its weights.
    Foreign(u32),
}

#[derive(Clone, Debug)]
pub struct IndexFile {
    pub page_size: usize,
    pub collation: Collation,
    /// In the order of their creation.
    pub tags: Vec<Tag>,
}

/// The smallest power of two at which a branch holds three keys, or else the largest page size.
pub fn page_size_for(key_length: usize) -> usize {
    let mut page_size = SMALLEST_PAGE_SIZE;
    while page_size < LARGEST_PAGE_SIZE && key_length > longest_key(page_size, 3) {
        page_size *= 2;
    }
    page_size
}

fn directory(page_size: usize) -> Tree {
    Tree::of_directory(page_size, NAME_LIMIT, b' ')
}

impl IndexFile {
    pub fn read(source: &mut impl Source) -> Result<Self> {
        let header = directory(SMALLEST_PAGE_SIZE).with_bytes(source, 0, HEADER_LENGTH, |bytes| Ok(bytes.to_vec()))?;
        if usize::from(u16_at(&header, KEY_LENGTH_AT)) != NAME_LIMIT || header[PAD_AT] != b' ' {
            return Err(damaged(source, 0, "it is not the header of an ADI file"));
        }
        let level = u32_at(&header, LEVEL_AT);
        if header[OPTIONS_AT] & HAS_FLAGS != 0 || level == ENCRYPTED_LEVEL {
            fail!(AE_TABLE_ENCRYPTED, "{} is encrypted, and Deuce does not read encrypted files", source.name());
        }
        if level > HIGHEST_LEVEL {
            fail!(AE_UNRECOGNIZED_VERSION, "{} has the unknown format level {level}", source.name());
        }
        let page_size = match usize::from(u16_at(&header, PAGE_SIZE_AT)) {
            0 => SMALLEST_PAGE_SIZE,
            size @ SMALLEST_PAGE_SIZE..=LARGEST_PAGE_SIZE => size,
            size => return Err(damaged(source, 0, &format!("it gives a page size of {size}"))),
        };
        let collation = match u32_at(&header, COLLATION_AT) {
            0 => Collation::Unstated,
            BYTE_ORDER_CRC => Collation::ByteOrder,
            crc => Collation::Foreign(crc),
        };
        Ok(Self { page_size, collation, tags: read_tags(source, page_size)? })
    }

    /// Writes an index without tags into an empty file.
    pub fn create(sink: &mut impl Sink, page_size: usize) -> Result<Self> {
        if !(SMALLEST_PAGE_SIZE..=LARGEST_PAGE_SIZE).contains(&page_size) {
            let (name, least, most) = (sink.name(), SMALLEST_PAGE_SIZE, LARGEST_PAGE_SIZE);
            fail!(AE_INVALID_OPTION, "{name} cannot have pages of {page_size} bytes, only of {least} to {most}");
        }
        if sink.size()? != 0 {
            fail!(DEUCE_INTERNAL, "{} cannot become a new index file, as it is not empty", sink.name());
        }
        let mut header = TagSpec { key_length: NAME_LIMIT, pad: b' ', ..TagSpec::default() }.header();
        let level = if page_size > SMALLEST_PAGE_SIZE { LARGE_PAGE_LEVEL } else { BASE_LEVEL };
        put(&mut header, LEVEL_AT, &level.to_le_bytes());
        put(&mut header, PAGE_SIZE_AT, &(page_size as u16).to_le_bytes());
        put(&mut header, COLLATION_AT, &BYTE_ORDER_CRC.to_le_bytes());
        directory(page_size).plant(sink, header)?;
        Ok(Self { page_size, collation: Collation::ByteOrder, tags: Vec::new() })
    }

    /// Adds a tag without keys. Its name is stored in upper case.
    pub fn add_tag(&mut self, sink: &mut impl Sink, mut spec: TagSpec) -> Result<Tag> {
        spec.name = stored_name(&spec.name);
        let place = format!("tag {} of {}", spec.name, sink.name());
        let name_key = spec.validate(self.page_size).map_err(|error| error.within(&place))?;
        if self.tags.iter().any(|tag| tag.spec.name == spec.name) {
            fail!(AE_INVALID_INDEX_ORDER_NAME, "{place} already exists");
        }
        if self.tags.len() >= TAG_LIMIT {
            fail!(AE_TOO_MANY_TAGS, "{place}: an index file holds at most {TAG_LIMIT} tags");
        }
        let directory = directory(self.page_size);
        let size = sink.size()?;
        let header_page = directory.page_from(sink, size)?;
        let tree = Tree::of_tag(self.page_size, header_page, spec.key_length, spec.pad);
        tree.plant(sink, spec.header())?;
        directory.insert(sink, &name_key, header_page)?;
        let level = directory.with_bytes(sink, 0, HEADER_LENGTH, |header| Ok(u32_at(header, LEVEL_AT)))?;
        if spec.key_length > SHORT_KEY_LIMIT && level < LONG_KEY_LEVEL {
            sink.write(LEVEL_AT as u64, &LONG_KEY_LEVEL.to_le_bytes())?;
        }
        let tag = Tag { spec, tree, header_page, unsupported: None, walkable: true };
        self.tags.push(tag.clone());
        Ok(tag)
    }

    /// Removes a tag from the directory. Its pages stay in the file, unused.
    pub fn drop_tag(&mut self, sink: &mut impl Sink, name: &str) -> Result<()> {
        let name = stored_name(name);
        let Some(index) = self.tags.iter().position(|tag| stored_name(&tag.spec.name) == name) else {
            fail!(AE_INVALID_INDEX_ORDER_NAME, "{} has no tag {name}", sink.name());
        };
        let tag = &self.tags[index];
        directory(self.page_size).remove(sink, &tag.spec.name_key()?, tag.header_page)?;
        self.tags.remove(index);
        Ok(())
    }
}

pub(super) fn stored_name(name: &str) -> String {
    name.trim_end_matches(' ').to_ascii_uppercase()
}

fn read_tags(source: &mut impl Source, page_size: usize) -> Result<Vec<Tag>> {
    let (directory, mut walker, mut tags) = (directory(page_size), Walker::default(), Vec::new());
    let mut is_on_entry = directory.first(source, &mut walker)?;
    while is_on_entry {
        if tags.len() == TAG_LIMIT {
            return Err(damaged(source, 0, &format!("its directory lists more than {TAG_LIMIT} tags")));
        }
        let page = walker.record();
        let read = |header: &[u8]| Tag::read(walker.key(), header, page, page_size);
        tags.push(directory.with_bytes(source, page, HEADER_LENGTH, read)?);
        is_on_entry = directory.next(source, &mut walker)?;
    }
    tags.sort_by_key(|tag| tag.header_page);
    if let Some(pair) = tags.windows(2).find(|pair| pair[0].header_page == pair[1].header_page) {
        return Err(damaged(source, pair[0].header_page, "it is the header of two tags"));
    }
    Ok(tags)
}
