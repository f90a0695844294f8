//! The entries of a tag of any format, ascending by key and then by record number.

use std::ops::ControlFlow;

use super::ntx;
use crate::codes::AE_INDEX_COLLATION_MISMATCH;
use crate::error::Result;
use crate::fail;
use crate::format::btree::{self, Entries};
use crate::format::{Sink, Source};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Tree {
    pub key_length: usize,
    shape: Shape,
    is_in_byte_order: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Shape {
    Linked(btree::Tree),
    Ntx(ntx::Tree),
}

/// A place in a tree. It is valid while the file is unchanged, which the caller knows.
#[derive(Clone, Debug, Default)]
pub struct Walker {
    linked: btree::Walker,
    ntx: ntx::Walker,
    is_in_ntx: bool,
}

impl Walker {
    /// Meaningful after a move that answered true.
    #[inline]
    pub fn key(&self) -> &[u8] {
        if self.is_in_ntx { self.ntx.entry().0 } else { self.linked.key() }
    }

    #[inline]
    pub fn record(&self) -> u32 {
        if self.is_in_ntx { self.ntx.entry().1 } else { self.linked.record() }
    }

    /// As [`btree::Walker::next_record`].
    #[inline]
    pub fn next_record(&self, is_forward: bool) -> Option<u32> {
        if self.is_in_ntx { None } else { self.linked.next_record(is_forward) }
    }
}

impl From<btree::Tree> for Tree {
    fn from(tree: btree::Tree) -> Self {
        Self { key_length: tree.key_length, shape: Shape::Linked(tree), is_in_byte_order: true }
    }
}

impl From<ntx::Tree> for Tree {
    fn from(tree: ntx::Tree) -> Self {
        Self { key_length: tree.key_length, shape: Shape::Ntx(tree), is_in_byte_order: true }
    }
}

/// Calls the method of the same name on the tree within, with its own kind of walker if one is given.
macro_rules! within {
    ($tree:ident.$method:ident($source:ident, walker $walker:ident $(, $rest:ident)*)) => {{
        $walker.is_in_ntx = matches!($tree.shape, Shape::Ntx(_));
        match &$tree.shape {
            Shape::Linked(tree) => tree.$method($source, &mut $walker.linked $(, $rest)*),
            Shape::Ntx(tree) => tree.$method($source, &mut $walker.ntx $(, $rest)*),
        }
    }};
    ($tree:ident.$method:ident($($argument:ident),*)) => {
        match &$tree.shape {
            Shape::Linked(tree) => tree.$method($($argument),*),
            Shape::Ntx(tree) => tree.$method($($argument),*),
        }
    };
}

/// All moves answer whether the walker is on an entry.
impl Tree {
    /// Gives a CDX or IDX the byte that its leaves leave off the end of a key.
    pub fn with_pad(self, pad: u8) -> Self {
        match self.shape {
            Shape::Linked(tree) => Self { shape: Shape::Linked(tree.with_pad(pad)), ..self },
            Shape::Ntx(_) => self,
        }
    }

    /// For a tree that may not ascend by its bytes. It can be stepped through, and an entry found again by
    /// stepping up to it.
    pub fn in_foreign_order(self) -> Self {
        let shape = match self.shape {
            Shape::Linked(tree) => Shape::Linked(tree.in_foreign_order()),
            Shape::Ntx(tree) => Shape::Ntx(tree.in_foreign_order()),
        };
        Self { shape, is_in_byte_order: false, ..self }
    }

    pub(super) fn header_page(&self) -> Option<u32> {
        if let Shape::Linked(tree) = self.shape { Some(tree.header_page()) } else { None }
    }

    pub fn first(&self, source: &mut impl Source, walker: &mut Walker) -> Result<bool> {
        within!(self.first(source, walker walker))
    }

    pub fn last(&self, source: &mut impl Source, walker: &mut Walker) -> Result<bool> {
        within!(self.last(source, walker walker))
    }

    #[inline]
    pub fn next(&self, source: &mut impl Source, walker: &mut Walker) -> Result<bool> {
        within!(self.next(source, walker walker))
    }

    #[inline]
    pub fn previous(&self, source: &mut impl Source, walker: &mut Walker) -> Result<bool> {
        within!(self.previous(source, walker walker))
    }

    /// Moves to the first entry that is not below `(key, record)`. The key has its full length.
    #[inline]
    pub fn seek(&self, source: &mut impl Source, walker: &mut Walker, key: &[u8], record: u32) -> Result<bool> {
        if !self.is_in_byte_order {
            return self.step_up_to(source, walker, key, record);
        }
        within!(self.seek(source, walker walker, key, record))
    }

    /// Only the two ends, an entry, and the place just after an entry can be found without knowing the order.
    #[cold]
    fn step_up_to(&self, source: &mut impl Source, walker: &mut Walker, key: &[u8], record: u32) -> Result<bool> {
        if record == u32::MAX && key.iter().all(|byte| *byte == 0xFF) {
            return Ok(self.last(source, walker)? && self.next(source, walker)?);
        }
        let mut is_on_entry = self.first(source, walker)?;
        if record <= 1 && key.iter().all(|byte| *byte == 0) {
            return Ok(is_on_entry);
        }
        let mut before = None;
        while is_on_entry {
            match record.checked_sub(walker.record()).filter(|_| walker.key() == key) {
                Some(0) => return Ok(true),
                Some(1) => before = Some(walker.clone()),
                _ => {}
            }
            is_on_entry = self.next(source, walker)?;
        }
        let Some(before) = before else {
            let name = source.name();
            fail!(AE_INDEX_COLLATION_MISMATCH, "a tag of {name} cannot be searched, as Deuce does not know its order");
        };
        *walker = before;
        self.next(source, walker)
    }

    /// Shows the entries as they lie, whatever their order, until `each` breaks off.
    pub fn visit(&self, source: &mut impl Source, mut each: impl FnMut(&[u8], u32) -> ControlFlow<()>) -> Result<()> {
        match self.in_foreign_order().shape {
            Shape::Ntx(tree) => tree.visit(source, &mut each),
            Shape::Linked(tree) => {
                let mut walker = btree::Walker::default();
                let mut is_on_entry = tree.first(source, &mut walker)?;
                while is_on_entry && each(walker.key(), walker.record()).is_continue() {
                    is_on_entry = tree.next(source, &mut walker)?;
                }
                Ok(())
            }
        }
    }

    /// Whether equal keys may lie in any order of their records.
    pub fn shuffles_duplicates(&self) -> bool {
        matches!(self.shape, Shape::Ntx(_))
    }

    pub fn count(&self, source: &mut impl Source) -> Result<u32> {
        within!(self.count(source))
    }

    /// Checks the tree's structure, and shows each entry to `each`, in order.
    pub fn verify(&self, source: &mut impl Source, each: &mut dyn FnMut(&[u8], u32) -> Result<()>) -> Result<()> {
        within!(self.verify(source, each))
    }

    pub fn contains(&self, source: &mut impl Source, key: &[u8], record: u32) -> Result<bool> {
        if let Shape::Ntx(tree) = &self.shape {
            return tree.contains(source, key, record);
        }
        let mut walker = Walker::default();
        Ok(self.seek(source, &mut walker, key, record)? && (walker.key(), walker.record()) == (key, record))
    }

    /// The first record that has the key.
    pub fn holder_of(&self, source: &mut impl Source, key: &[u8]) -> Result<Option<u32>> {
        let mut walker = Walker::default();
        Ok((self.seek(source, &mut walker, key, 0)? && walker.key() == key).then(|| walker.record()))
    }

    /// The entry must not be there yet.
    pub fn insert(&self, sink: &mut impl Sink, key: &[u8], record: u32) -> Result<()> {
        within!(self.insert(sink, key, record))
    }

    pub fn insert_all(&self, sink: &mut impl Sink, sorted: &Entries) -> Result<()> {
        within!(self.insert_all(sink, sorted))
    }

    /// A missing entry is a damaged index.
    pub fn remove(&self, sink: &mut impl Sink, key: &[u8], record: u32) -> Result<()> {
        within!(self.remove(sink, key, record))
    }
}
