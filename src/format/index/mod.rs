//! Index files of every format, behind one interface.

mod cdx;
mod ntx;
#[cfg(test)]
mod tests;
mod tree;

pub use ntx::NAME_LIMIT as NTX_NAME_LIMIT;
pub use tree::{Tree, Walker};

use super::adi::{self, FULL_TEXT, stored_name};
pub use super::adi::{Collation, TagSpec};
use super::btree::COMPACT_PAGE_SIZE;
use super::integers::{array_at, u16_at};
use super::{Sink, Source, TableFormat};
use crate::codes::{AE_INVALID_INDEX_ORDER_NAME, DEUCE_NOT_COMPOUND};
use crate::error::Result;
use crate::fail;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Adi,
    Cdx,
    Idx,
    Ntx,
}

impl Format {
    /// The format of a table's file that holds many tags, where there is one, or of one that holds a single tag.
    pub fn of(table: TableFormat, is_compound: bool) -> Self {
        match table {
            TableFormat::Adt => Self::Adi,
            TableFormat::Ntx => Self::Ntx,
            TableFormat::Cdx | TableFormat::Vfp if is_compound => Self::Cdx,
            TableFormat::Cdx | TableFormat::Vfp => Self::Idx,
        }
    }

    pub fn extension(self) -> &'static str {
        match self {
            Self::Adi => "adi",
            Self::Cdx => "cdx",
            Self::Idx => "idx",
            Self::Ntx => "ntx",
        }
    }

    pub fn is_compound(self) -> bool {
        matches!(self, Self::Adi | Self::Cdx)
    }

    /// Moves the counter by which other programs know that their cached pages are stale.
    pub fn announce_change(self, sink: &mut impl Sink) -> Result<()> {
        match self {
            Self::Adi => Ok(()),
            Self::Cdx | Self::Idx => {
                let count = u32::from_be_bytes(array_at(sink.bytes(cdx::COUNTER_AT, 4)?, 0));
                sink.write(cdx::COUNTER_AT, &count.wrapping_add(1).to_be_bytes())
            }
            Self::Ntx => {
                let count = u16_at(sink.bytes(ntx::COUNTER_AT, 2)?, 0);
                sink.write(ntx::COUNTER_AT, &count.wrapping_add(1).to_le_bytes())
            }
        }
    }
}

/// The start of a CDX, IDX or NTX, which differs after any program has changed the file.
pub type Stamp = [u8; 12];

pub fn stamp_of(source: &mut impl Source) -> Result<Stamp> {
    Ok(array_at(source.bytes(0, size_of::<Stamp>())?, 0))
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Tag {
    pub spec: TagSpec,
    pub tree: Tree,
    /// Why Deuce cannot seek in the tag or maintain it.
    pub unsupported: Option<String>,
    /// Its tree lists records in order. If not, every call on the tree fails.
    pub walkable: bool,
}

impl Tag {
    pub fn is_full_text(&self) -> bool {
        self.unsupported.as_deref() == Some(FULL_TEXT)
    }
}

impl From<adi::Tag> for Tag {
    fn from(tag: adi::Tag) -> Self {
        Self { spec: tag.spec, tree: tag.tree.into(), unsupported: tag.unsupported, walkable: tag.walkable }
    }
}

#[derive(Clone, Debug)]
pub struct IndexFile {
    pub format: Format,
    pub page_size: usize,
    pub collation: Collation,
    /// In the order of their creation.
    pub tags: Vec<Tag>,
}

impl IndexFile {
    /// A CDX or IDX does not store the pad byte of its keys, so its trees need [`Tree::with_pad`].
    pub fn read(source: &mut impl Source, table: TableFormat) -> Result<Self> {
        let (format, tags) = match table {
            TableFormat::Adt => return adi::IndexFile::read(source).map(Self::from),
            TableFormat::Cdx | TableFormat::Vfp => cdx::read(source, table == TableFormat::Vfp)?,
            TableFormat::Ntx => (Format::Ntx, vec![ntx::read(source)?]),
        };
        Ok(Self::of_xbase(format, tags))
    }

    /// Starts an index in an empty file. One for a single tag stays empty until it has that. Only an ADI has a
    /// choice of `page_size`.
    pub fn create(sink: &mut impl Sink, format: Format, page_size: usize) -> Result<Self> {
        match format {
            Format::Adi => return adi::IndexFile::create(sink, page_size).map(Self::from),
            Format::Cdx => cdx::create(sink)?,
            Format::Idx | Format::Ntx => {}
        }
        Ok(Self::of_xbase(format, Vec::new()))
    }

    fn of_xbase(format: Format, tags: Vec<Tag>) -> Self {
        let page_size = if format == Format::Ntx { ntx::PAGE_SIZE } else { COMPACT_PAGE_SIZE };
        Self { format, page_size, collation: Collation::Unstated, tags }
    }

    /// Adds a tag without keys. Its name is stored in upper case.
    pub fn add_tag(&mut self, sink: &mut impl Sink, mut spec: TagSpec) -> Result<Tag> {
        spec.name = stored_name(&spec.name);
        let place = format!("tag {} of {}", spec.name, sink.name());
        let tag = match self.format {
            Format::Adi => Ok(adi::IndexFile::read(sink)?.add_tag(sink, spec)?.into()),
            _ if self.tags.iter().any(|tag| tag.spec.name == spec.name) => {
                fail!(AE_INVALID_INDEX_ORDER_NAME, "{place} already exists")
            }
            Format::Cdx => cdx::add_tag(sink, spec, self.tags.len()),
            _ if sink.size()? != 0 => return self.not_compound(sink),
            Format::Idx => cdx::plant(sink, spec, 0),
            Format::Ntx => ntx::plant(sink, spec),
        };
        let tag = tag.map_err(|error| error.within(place))?;
        self.tags.push(tag.clone());
        Ok(tag)
    }

    /// Removes a tag from the directory. Its pages stay in the file, unused.
    pub fn drop_tag(&mut self, sink: &mut impl Sink, name: &str) -> Result<()> {
        let name = stored_name(name);
        let Some(index) = self.tags.iter().position(|tag| stored_name(&tag.spec.name) == name) else {
            fail!(AE_INVALID_INDEX_ORDER_NAME, "{} has no tag {name}", sink.name());
        };
        match self.format {
            Format::Adi => adi::IndexFile::read(sink)?.drop_tag(sink, &name)?,
            Format::Cdx => cdx::drop_tag(sink, &self.tags[index])?,
            Format::Idx | Format::Ntx => return self.not_compound(sink),
        }
        self.tags.remove(index);
        Ok(())
    }

    fn not_compound<T>(&self, source: &impl Source) -> Result<T> {
        fail!(DEUCE_NOT_COMPOUND, "{} is not a compound index file, so it holds exactly one tag", source.name())
    }
}

impl From<adi::IndexFile> for IndexFile {
    fn from(file: adi::IndexFile) -> Self {
        let tags = file.tags.into_iter().map(Tag::from).collect();
        Self { format: Format::Adi, page_size: file.page_size, collation: file.collation, tags }
    }
}

/// The tag of an IDX or NTX is named after its file.
pub fn name_from_file(path: &str) -> String {
    let name = path.rsplit(['/', '\\']).next().unwrap_or_default();
    stored_name(name.rsplit_once('.').map_or(name, |(stem, _)| stem))
}
