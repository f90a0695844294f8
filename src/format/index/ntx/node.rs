//! A page of an NTX: a count, the offsets of its items, and the items. An item is a child, a record and a key.

use super::{PAGE_SIZE, Tree, damaged};
use crate::error::Result;
use crate::format::btree::{LEVEL_LIMIT, RECORD_LENGTH, partition_point, push_flat, split_flat};
use crate::format::integers::{put, u16_at, u32_at};
use crate::format::{Sink, Source};

pub const ITEM_OVERHEAD: usize = 8;

/// Stands for an absent child.
pub const NO_PAGE: u32 = 0;

/// The content of a page, ascending. It may overflow until it is written.
pub struct Node {
    /// Each is a key and its big-endian record number.
    flat: Vec<u8>,
    stride: usize,
    /// One more than there are entries. Each lies before the entry of its index.
    pub children: Vec<u32>,
}

/// Bounds the pages that one operation reads, since a damaged tree can lead to the same ones without end.
pub struct Budget(u64);

impl Budget {
    pub fn new(source: &mut impl Source) -> Result<Self> {
        Ok(Self(3 * (source.size()? / PAGE_SIZE as u64)))
    }

    pub fn read(&mut self, tree: &Tree, source: &mut impl Source, page: u32, depth: usize) -> Result<Node> {
        if self.0 == 0 || depth == LEVEL_LIMIT {
            return Err(damaged(source, page, "the tree leads to its pages more than once"));
        }
        self.0 -= 1;
        Node::read(tree, source, page)
    }
}

fn page_at(source: &mut impl Source, page: u32) -> Result<&[u8]> {
    let offset = u64::from(page);
    if page == NO_PAGE || !offset.is_multiple_of(PAGE_SIZE as u64) || offset + PAGE_SIZE as u64 > source.size()? {
        return Err(damaged(source, page, "no page starts there"));
    }
    source.bytes(offset, PAGE_SIZE)
}

/// The first `length` bytes of an item.
fn item(page: &[u8], index: usize, length: usize) -> Option<&[u8]> {
    page.get(usize::from(u16_at(page, 2 + 2 * index))..)?.get(..length)
}

/// A free page names the next as its first child. Clipper leaves the rest of it as it was.
pub fn next_free_page(source: &mut impl Source, page: u32) -> Result<u32> {
    let next = item(page_at(source, page)?, 0, 4).map(|item| u32_at(item, 0));
    next.ok_or_else(|| damaged(source, page, "it is on the free list, and names no successor"))
}

impl Node {
    pub fn empty(tree: &Tree) -> Self {
        Self { flat: Vec::new(), stride: tree.key_length + RECORD_LENGTH, children: vec![NO_PAGE] }
    }

    fn read(tree: &Tree, source: &mut impl Source, page: u32) -> Result<Self> {
        Self::unpack(tree, page_at(source, page)?).ok_or_else(|| damaged(source, page, "its items do not fit in it"))
    }

    fn unpack(tree: &Tree, page: &[u8]) -> Option<Self> {
        let count = Some(usize::from(u16_at(page, 0))).filter(|count| *count <= tree.capacity)?;
        let stride = tree.key_length + RECORD_LENGTH;
        let mut node = Self { flat: Vec::with_capacity((count + 1) * stride), stride, children: Vec::new() };
        for index in 0..count {
            let item = item(page, tree.mirrored(index, count), ITEM_OVERHEAD + tree.key_length)?;
            push_flat(&mut node.flat, &item[ITEM_OVERHEAD..], u32_at(item, 4));
        }
        let child = |index| item(page, tree.mirrored(index, count + 1), 4).map(|item| u32_at(item, 0));
        node.children = (0..=count).map(child).collect::<Option<_>>()?;
        Some(node)
    }

    pub fn write(&self, tree: &Tree, sink: &mut impl Sink, page: u32) -> Result<()> {
        let (mut bytes, count) = ([0; PAGE_SIZE], self.len());
        put(&mut bytes, 0, &(count as u16).to_le_bytes());
        for index in 0..=tree.capacity {
            let at = 2 * (tree.capacity + 2) + index * (ITEM_OVERHEAD + tree.key_length);
            put(&mut bytes, 2 + 2 * index, &(at as u16).to_le_bytes());
            if index <= count {
                put(&mut bytes, at, &self.children[tree.mirrored(index, count + 1)].to_le_bytes());
            }
            if index < count {
                let (key, record) = self.entry(tree.mirrored(index, count));
                put(&mut bytes, at + 4, &record.to_le_bytes());
                put(&mut bytes, at + ITEM_OVERHEAD, key);
            }
        }
        sink.write(page.into(), &bytes)
    }

    pub fn len(&self) -> usize {
        self.children.len() - 1
    }

    pub fn flat_entry(&self, index: usize) -> &[u8] {
        &self.flat[index * self.stride..][..self.stride]
    }

    pub fn entry(&self, index: usize) -> (&[u8], u32) {
        split_flat(self.flat_entry(index))
    }

    /// How many entries are `is_before`.
    pub fn count_before(&self, is_before: impl Fn((&[u8], u32)) -> bool) -> usize {
        partition_point(self.len(), |index| is_before(self.entry(index)))
    }

    /// Puts an entry, and the child after it, behind the child at `index`.
    pub fn insert(&mut self, index: usize, entry: &[u8], child: u32) {
        self.flat.splice(index * self.stride..index * self.stride, entry.iter().copied());
        self.children.insert(index + 1, child);
    }

    pub fn replace(&mut self, index: usize, entry: &[u8]) {
        put(&mut self.flat, index * self.stride, entry);
    }

    /// Takes out an entry, and the child after it.
    pub fn remove(&mut self, index: usize) -> (Vec<u8>, u32) {
        (self.flat.drain(index * self.stride..(index + 1) * self.stride).collect(), self.children.remove(index + 1))
    }

    /// Keeps the lower half, and gives the middle entry and the upper half.
    pub fn split(&mut self) -> (Vec<u8>, Self) {
        let middle = self.len() / 2;
        let flat = self.flat.split_off((middle + 1) * self.stride);
        let upper = Self { flat, stride: self.stride, children: self.children.split_off(middle + 1) };
        (self.flat.split_off(middle * self.stride), upper)
    }

    pub fn join(&mut self, middle: &[u8], upper: Self) {
        self.flat.extend(middle.iter().chain(&upper.flat));
        self.children.extend(upper.children);
    }
}

impl Tree {
    fn mirrored(&self, index: usize, count: usize) -> usize {
        if self.is_descending { count - 1 - index } else { index }
    }
}
