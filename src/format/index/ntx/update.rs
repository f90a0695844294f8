//! Adding and removing the entries of an NTX. Pages are kept half full, as Clipper expects them to be.

use super::node::{Budget, NO_PAGE, Node, next_free_page};
use super::{FREE_LIST_AT, PAGE_SIZE, ROOT_AT, Tree, damaged, named_page};
use crate::codes::DEUCE_CANNOT_WRITE;
use crate::error::Result;
use crate::fail;
use crate::format::btree::{Entries, RECORD_LENGTH};
use crate::format::{Sink, Source};

/// A page on the way from the root, and the child or entry that the way takes there.
struct Step {
    page: u32,
    node: Node,
    index: usize,
}

impl Tree {
    /// The way to the gap in which an entry belongs, or to the entry itself if it lies on that way.
    fn way_to(&self, source: &mut impl Source, target: (&[u8], u32)) -> Result<(Vec<Step>, bool)> {
        self.check_key_length(source, target.0.len())?;
        let (mut way, mut budget) = (Vec::new(), Budget::new(source)?);
        let mut page = named_page(source, ROOT_AT)?;
        loop {
            let node = budget.read(self, source, page, way.len())?;
            let index = node.count_before(|entry| entry < target);
            let (is_found, child) = (index < node.len() && node.entry(index) == target, node.children[index]);
            way.push(Step { page, node, index });
            if is_found || child == NO_PAGE {
                return Ok((way, is_found));
            }
            page = child;
        }
    }

    /// The way to an entry, wherever it lies among those with its key.
    fn find(&self, source: &mut impl Source, target: (&[u8], u32)) -> Result<Option<Vec<Step>>> {
        let (mut way, is_found) = self.way_to(source, target)?;
        if is_found {
            return Ok(Some(way));
        }
        let (root, mut budget) = (way[0].page, Budget::new(source)?);
        way.clear();
        Ok(self.search(source, &mut budget, root, target, &mut way)?.then_some(way))
    }

    fn search(
        &self,
        source: &mut impl Source,
        budget: &mut Budget,
        page: u32,
        target: (&[u8], u32),
        way: &mut Vec<Step>,
    ) -> Result<bool> {
        let (node, depth) = (budget.read(self, source, page, way.len())?, way.len());
        let (start, end) =
            (node.count_before(|(key, _)| key < target.0), node.count_before(|(key, _)| key <= target.0));
        let found = (start..end).find(|index| node.entry(*index) == target);
        way.push(Step { page, node, index: found.unwrap_or(start) });
        if found.is_some() {
            return Ok(true);
        }
        for index in start..=end {
            way[depth].index = index;
            let child = way[depth].node.children[index];
            if child != NO_PAGE && self.search(source, budget, child, target, way)? {
                return Ok(true);
            }
        }
        way.pop();
        Ok(false)
    }

    pub fn contains(&self, source: &mut impl Source, key: &[u8], record: u32) -> Result<bool> {
        Ok(self.find(source, (key, record))?.is_some())
    }

    pub fn insert(&self, sink: &mut impl Sink, key: &[u8], record: u32) -> Result<()> {
        let (way, is_found) = self.way_to(sink, (key, record))?;
        let root = way[0].page;
        if is_found {
            return Err(damaged(sink, root, "it already holds a key that is being added"));
        }
        let (mut entry, mut child) = ([key, &record.to_be_bytes()].concat(), NO_PAGE);
        for Step { page, mut node, index } in way.into_iter().rev() {
            node.insert(index, &entry, child);
            if node.len() <= self.capacity {
                return node.write(self, sink, page);
            }
            let (middle, upper) = node.split();
            node.write(self, sink, page)?;
            (entry, child) = (middle, self.write_new(sink, &upper)?);
        }
        let mut node = Node::empty(self);
        node.children[0] = root;
        node.insert(0, &entry, child);
        let root = self.write_new(sink, &node)?;
        sink.write(ROOT_AT as u64, &root.to_le_bytes())
    }

    pub fn insert_all(&self, sink: &mut impl Sink, sorted: &Entries) -> Result<()> {
        for length in sorted.key_lengths() {
            self.check_key_length(sink, length)?;
        }
        let root = named_page(sink, ROOT_AT)?;
        if Budget::new(sink)?.read(self, sink, root, 0)?.children != [NO_PAGE] {
            return sorted.iter().try_for_each(|(key, record)| self.insert(sink, key, record));
        }
        self.build(sink, root, sorted.flat(), &[])
    }

    /// Deals the entries of one level out to the fewest pages, and builds the next from those between them.
    /// The lowest level has no `children`.
    fn build(&self, sink: &mut impl Sink, root: u32, flat: &[u8], children: &[u32]) -> Result<()> {
        let stride = self.key_length + RECORD_LENGTH;
        let (mut entries, mut children) = (flat.chunks_exact(stride), children.iter().copied());
        let page_count = (entries.len() + 1).div_ceil(self.capacity + 1);
        let (mut between, mut pages) = (Vec::new(), Vec::new());
        for remaining in (1..=page_count).rev() {
            let mut node = Node::empty(self);
            node.children[0] = children.next().unwrap_or(NO_PAGE);
            let share = (entries.len() + 1 - remaining).div_ceil(remaining);
            for (index, entry) in entries.by_ref().take(share).enumerate() {
                node.insert(index, entry, children.next().unwrap_or(NO_PAGE));
            }
            if page_count == 1 {
                return node.write(self, sink, root);
            }
            pages.push(self.write_new(sink, &node)?);
            between.extend_from_slice(entries.next().unwrap_or_default());
        }
        self.build(sink, root, &between, &pages)
    }

    pub fn remove(&self, sink: &mut impl Sink, key: &[u8], record: u32) -> Result<()> {
        let Some(mut way) = self.find(sink, (key, record))? else {
            return Err(damaged(sink, 0, "it lacks a key that is being removed"));
        };
        let (holder, mut budget) = (way.len() - 1, Budget::new(sink)?);
        // An entry with a child before it gives way to the last entry under that child.
        let mut below = way[holder].node.children[way[holder].index];
        while below != NO_PAGE {
            let (page, node) = (below, budget.read(self, sink, below, way.len())?);
            below = node.children[node.len()];
            let Some(index) = node.len().checked_sub(usize::from(below == NO_PAGE)) else {
                return Err(damaged(sink, page, "it has no entries"));
            };
            way.push(Step { page, node, index });
        }
        let Some(Step { mut page, mut node, index }) = way.pop() else { return Ok(()) };
        let (entry, after) = node.remove(index);
        if after != NO_PAGE {
            node.children[index] = after;
        }
        if let Some(holder) = way.get_mut(holder) {
            holder.node.replace(holder.index, &entry);
            holder.node.write(self, sink, holder.page)?;
        }
        while node.len() < self.capacity / 2
            && let Some(mut parent) = way.pop()
        {
            self.refill(sink, &mut budget, &mut parent, page, node)?;
            (page, node) = (parent.page, parent.node);
        }
        match node.children[..] {
            [child] if way.is_empty() && child != NO_PAGE => {
                sink.write(ROOT_AT as u64, &child.to_le_bytes())?;
                self.release(sink, page)
            }
            _ => node.write(self, sink, page),
        }
    }

    /// Writes a page that is under half full, joined or evened out with a neighbour.
    fn refill(
        &self,
        sink: &mut impl Sink,
        budget: &mut Budget,
        parent: &mut Step,
        page: u32,
        node: Node,
    ) -> Result<()> {
        let (own, children) = (parent.index, &parent.node.children);
        let is_present = |index: &usize| children.get(*index).is_some_and(|child| *child != NO_PAGE);
        let Some(other) = [own + 1, own.wrapping_sub(1)].into_iter().find(is_present) else {
            if node.len() > 0 {
                return node.write(self, sink, page);
            }
            parent.node.children[own] = node.children[0];
            return self.release(sink, page);
        };
        let (neighbour, index) = (budget.read(self, sink, children[other], 0)?, own.min(other));
        let (lower_page, upper_page) = (children[index], children[index + 1]);
        let (mut lower, upper) = if own < other { (node, neighbour) } else { (neighbour, node) };
        lower.join(parent.node.flat_entry(index), upper);
        if lower.len() <= self.capacity {
            parent.node.remove(index);
            self.release(sink, upper_page)?;
        } else {
            let (middle, upper) = lower.split();
            parent.node.replace(index, &middle);
            upper.write(self, sink, upper_page)?;
        }
        lower.write(self, sink, lower_page)
    }

    fn write_new(&self, sink: &mut impl Sink, node: &Node) -> Result<u32> {
        let mut page = named_page(sink, FREE_LIST_AT)?;
        if page != NO_PAGE {
            let next = next_free_page(sink, page)?;
            sink.write(FREE_LIST_AT as u64, &next.to_le_bytes())?;
        } else if let Ok(end) = u32::try_from(sink.size()?.next_multiple_of(PAGE_SIZE as u64)) {
            page = end;
        } else {
            fail!(DEUCE_CANNOT_WRITE, "{} has as many pages as an index file can hold", sink.name());
        }
        node.write(self, sink, page).map(|()| page)
    }

    fn release(&self, sink: &mut impl Sink, page: u32) -> Result<()> {
        let mut node = Node::empty(self);
        node.children[0] = named_page(sink, FREE_LIST_AT)?;
        node.write(self, sink, page)?;
        sink.write(FREE_LIST_AT as u64, &page.to_le_bytes())
    }
}
