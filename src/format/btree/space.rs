//! Taking, linking and releasing pages during one change of a tree.

use rustc_hash::FxHashSet;

use super::branch::push_child;
use super::page::{BROKEN_LINK, Head, LEFT_AT, NO_PAGE, Place, RIGHT_AT, next_free_page, write_place};
use super::{FREE_LIST_AT, HEADER_LENGTH, Kind, Tree, damaged};
use crate::error::Result;
use crate::format::integers::{put, u32_at};
use crate::format::{Sink, Source};

pub struct Space<'sink, S> {
    pub tree: Tree,
    pub sink: &'sink mut S,
    /// The end of the last new page, which may not be written yet.
    end: u64,
    /// A page looks free until it is written, so a free list with a loop could give it twice.
    reused: FxHashSet<u32>,
}

/// The pages that take the place of one page, from left to right.
pub struct Run {
    replaced: u32,
    place: Place,
    /// The page written last, and the one that it names as its right neighbour.
    written: Option<(u32, u32)>,
}

impl Run {
    pub fn replacing(page: u32, place: Place) -> Self {
        Self { replaced: page, place, written: None }
    }
}

impl<'sink, S: Sink> Space<'sink, S> {
    pub fn new(tree: Tree, sink: &'sink mut S) -> Self {
        Self { tree, sink, end: 0, reused: FxHashSet::default() }
    }

    pub fn write(&mut self, page: u32, at: usize, bytes: &[u8]) -> Result<()> {
        self.sink.write(self.tree.offset_of(page) + at as u64, bytes)
    }

    fn take_page(&mut self) -> Result<u32> {
        let tree = self.tree;
        if tree.kind == Kind::Compact
            && let Some(page) = self.take_from_file()?
        {
            return Ok(page);
        }
        let free = tree.first_free_page(self.sink)?;
        if free == 0 {
            let end = self.end.max(self.sink.size()?);
            let page = tree.page_from(self.sink, end)?;
            self.end = tree.offset_of(page) + tree.page_size as u64;
            return Ok(page);
        }
        let next = tree.next_free_page(self.sink, free)?;
        if !self.reused.insert(free) {
            return Err(damaged(self.sink, free, "the free list returns to it"));
        }
        self.write(tree.header_page, FREE_LIST_AT, &next.to_le_bytes())?;
        Ok(free)
    }

    /// Writers of CDX files differ about free lists, so only a page that is plainly free is taken: zeros behind its link.
    fn take_from_file(&mut self) -> Result<Option<u32>> {
        let (page_size, size) = (self.tree.page_size, self.sink.size()?);
        let is_page = |pointer: u32| {
            (pointer as usize).is_multiple_of(page_size)
                && pointer as usize >= HEADER_LENGTH
                && u64::from(pointer) + page_size as u64 <= size
        };
        let free = u32_at(self.sink.bytes(FREE_LIST_AT as u64, 4)?, 0);
        if !is_page(free) {
            return Ok(None);
        }
        let bytes = self.sink.bytes(free.into(), page_size)?;
        let next = u32_at(bytes, 0);
        let is_free = bytes[4..].iter().all(|byte| *byte == 0) && (matches!(next, 0 | NO_PAGE) || is_page(next));
        if !is_free || !self.reused.insert(free) {
            return Ok(None);
        }
        self.write(0, FREE_LIST_AT, &next.to_le_bytes()).map(|()| Some(free))
    }

    /// Takes an emptied page out of its level, and puts it on the free list.
    pub fn release(&mut self, page: u32, place: Place) -> Result<()> {
        if place.is_root {
            return self.write(page, 0, &self.tree.empty_root());
        }
        self.relink(place.left, RIGHT_AT, page, place.right)?;
        self.relink(place.right, LEFT_AT, page, place.left)?;
        let mut bytes = vec![0; self.tree.page_size];
        if self.tree.kind == Kind::Compact {
            put(&mut bytes, 0, self.sink.bytes(FREE_LIST_AT as u64, 4)?);
            self.write(page, 0, &bytes)?;
            return self.write(0, FREE_LIST_AT, &page.to_le_bytes());
        }
        put(&mut bytes, LEFT_AT, &self.tree.first_free_page(self.sink)?.to_le_bytes());
        self.write(page, 0, &bytes)?;
        if self.tree.kind == Kind::AdiDirectory {
            return Ok(());
        }
        self.write(self.tree.header_page, FREE_LIST_AT, &page.to_le_bytes())
    }

    fn relink(&mut self, neighbour: u32, link_at: usize, old: u32, new: u32) -> Result<()> {
        if neighbour == NO_PAGE {
            return Ok(());
        }
        self.tree.with_page(self.sink, neighbour, |bytes| {
            let Place { left, right, .. } = Head::read(bytes, false)?.place;
            if old == if link_at == LEFT_AT { left } else { right } { Ok(()) } else { Err(BROKEN_LINK) }
        })?;
        self.write(neighbour, link_at, &new.to_le_bytes())
    }

    /// Writes the next page of a run, whose last entry is `bound`, and adds it to `children`.
    /// A root that stays one page is nobody's child; one that does not leaves its page to a new root.
    pub fn extend(
        &mut self,
        run: &mut Run,
        bytes: &mut [u8],
        bound: &[u8],
        is_last: bool,
        children: &mut Vec<u8>,
    ) -> Result<()> {
        let (left, page) = match run.written {
            Some(written) => written,
            None if run.place.is_root && is_last => {
                write_place(bytes, Place::ROOT);
                return self.write(run.replaced, 0, bytes);
            }
            None if run.place.is_root => (NO_PAGE, self.take_page()?),
            None => (run.place.left, run.replaced),
        };
        let right = if is_last { run.place.right } else { self.take_page()? };
        write_place(bytes, Place { is_root: false, left, right });
        self.write(page, 0, bytes)?;
        push_child(children, bound, page);
        run.written = Some((page, right));
        if is_last && page != run.replaced {
            self.relink(right, LEFT_AT, run.replaced, page)?;
        }
        Ok(())
    }
}

impl Tree {
    pub(super) fn next_free_page(&self, source: &mut impl Source, page: u32) -> Result<u32> {
        // The second half of the file's header is zeros, like a free page.
        if self.offset_of(page) < HEADER_LENGTH as u64 {
            return Err(damaged(source, page, "it is a header and on the free list"));
        }
        self.with_page(source, page, next_free_page)
    }
}
