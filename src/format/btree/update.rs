//! Adding and removing entries.
//!
//! A change descends with the entries that belong under each page. A page that splits, empties or gets
//! another last entry answers with the branch entries that replace its own in its parent.

use std::iter::from_fn;
use std::mem::take;
use std::ops::Range;

use super::branch::{self, Branch, ENTRY_OVERHEAD, POINTER_LENGTH};
use super::leaf::{self, Leaf, Slot, Widths};
use super::leaf_edit::{Compressor, Edit, LeafBuilder, MISSING, PRESENT};
use super::order::{RECORD_LENGTH, ascends_strictly, compare, partition_point, push_flat, split_flat};
use super::page::{COUNT_AT, Flaw, Head, NO_PAGE, Place, TOO_DEEP, write_u16};
use super::space::{Run, Space};
use super::{Entries, LEVEL_LIMIT, Tree, damaged};
use crate::codes::{DEUCE_INDEX_TOO_DEEP, DEUCE_INTERNAL};
use crate::error::Result;
use crate::fail;
use crate::format::Sink;

/// Beyond this many new entries, building a leaf anew is quicker than editing it for each.
const EDITS_PER_LEAF: usize = 8;

const TWO_PLACES: Flaw = "it has two places in the tree";

impl Tree {
    /// An entry that is already there is a damaged index.
    pub fn insert(&self, sink: &mut impl Sink, key: &[u8], record: u32) -> Result<()> {
        self.change_one(sink, Action::Add, key, record)
    }

    /// A missing entry is a damaged index.
    pub fn remove(&self, sink: &mut impl Sink, key: &[u8], record: u32) -> Result<()> {
        self.change_one(sink, Action::Remove, key, record)
    }

    /// Rewrites each leaf once. Entries beyond the last one fill their pages, as in a bulk load.
    pub fn insert_all(&self, sink: &mut impl Sink, sorted: &Entries) -> Result<()> {
        for length in sorted.key_lengths() {
            self.check_key_length(sink, length)?;
        }
        if sorted.is_empty() {
            return Ok(());
        }
        if !ascends_strictly(sorted.flat(), self.key_length + RECORD_LENGTH) {
            fail!(DEUCE_INTERNAL, "the keys to be added to {} are out of order or repeated", sink.name());
        }
        Update::new(self, sink, Action::Add).run(sorted.flat())
    }

    fn change_one(&self, sink: &mut impl Sink, action: Action, key: &[u8], record: u32) -> Result<()> {
        self.check_key_length(sink, key.len())?;
        let mut entry = Vec::with_capacity(key.len() + RECORD_LENGTH);
        push_flat(&mut entry, key, record);
        Update::new(self, sink, action).run(&entry)
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Action {
    Add,
    Remove,
}

/// How the entries of an overflowing page are dealt out.
#[derive(Clone, Copy)]
enum Fill {
    Full,
    /// With an odd entry, the side on which the page grew gets the room.
    Even {
        grew_at_start: bool,
    },
}

/// The child that takes the first `taken_bytes` of a batch.
struct Descent {
    index: usize,
    child: u32,
    taken_bytes: usize,
}

struct Update<'sink, S> {
    tree: Tree,
    space: Space<'sink, S>,
    action: Action,
    /// The leaf in hand, and then room for a key.
    buffer: Vec<u8>,
    unpacked: Vec<u8>,
    levels: usize,
    /// The last leaf overflowed with entries beyond the end of the tree.
    has_appended: bool,
}

impl<'sink, S: Sink> Update<'sink, S> {
    fn new(tree: &Tree, sink: &'sink mut S, action: Action) -> Self {
        let (space, buffer) = (Space::new(*tree, sink), Vec::with_capacity(tree.page_size + tree.key_length));
        Self { tree: *tree, space, action, buffer, unpacked: Vec::new(), levels: 0, has_appended: false }
    }

    fn flat_stride(&self) -> usize {
        self.tree.key_length + RECORD_LENGTH
    }

    fn branch_stride(&self) -> usize {
        self.tree.key_length + ENTRY_OVERHEAD
    }

    fn run(mut self, batch: &[u8]) -> Result<()> {
        let root = self.tree.root(self.space.sink)?;
        let mut children = Vec::new();
        self.change(root, 0, batch, &mut children)?;
        while !children.is_empty() {
            self.levels += 1;
            if self.levels > LEVEL_LIMIT {
                let name = self.space.sink.name();
                fail!(DEUCE_INDEX_TOO_DEEP, "a tag of {name} exceeds {LEVEL_LIMIT} levels; reindex with larger pages");
            }
            let fill = if self.has_appended { Fill::Full } else { Fill::Even { grew_at_start: false } };
            self.write_branches(Run::replacing(root, Place::ROOT), &take(&mut children), fill, &mut children)?;
        }
        Ok(())
    }

    /// True if the page's entry in its parent gives way to those added to `replacement`, which may be none.
    fn change(&mut self, page: u32, depth: usize, mut batch: &[u8], replacement: &mut Vec<u8>) -> Result<bool> {
        let (tree, stride) = (self.tree, self.branch_stride());
        // The branch's new entries, as far as its old ones before `copied`.
        let (mut rebuilt, mut copied, mut first_changed) = (Vec::new(), 0, None);
        let mut visited = None;
        loop {
            let (head, descent) = self.look(page, depth, batch)?;
            let Some(Descent { index, child, taken_bytes }) = descent else {
                if visited.is_some() {
                    return Err(damaged(self.space.sink, page, TWO_PLACES));
                }
                self.levels = self.levels.max(depth + 1);
                return self.change_leaf(page, head, batch, replacement);
            };
            if visited.replace(index).is_some_and(|before| index <= before) {
                return Err(damaged(self.space.sink, page, TWO_PLACES));
            }
            let is_changed = self.change(child, depth + 1, &batch[..taken_bytes], replacement)?;
            batch = &batch[taken_bytes..];
            let entry_at = branch::ENTRIES_AT + index * stride;
            if is_changed && first_changed.is_none() && replacement.len() == stride {
                // Only the child's last entry may differ, so the rest of the page stays.
                let is_new =
                    tree.with_page(self.space.sink, page, |bytes| Ok(bytes[entry_at..][..stride] != replacement[..]))?;
                if is_new {
                    self.space.write(page, entry_at, replacement)?;
                }
                if is_new && index + 1 == head.count && !head.place.is_root {
                    replacement[stride - POINTER_LENGTH..].copy_from_slice(&page.to_be_bytes());
                    return Ok(true);
                }
                replacement.clear();
            } else if is_changed {
                self.copy_children(page, copied..index, &mut rebuilt)?;
                rebuilt.append(replacement);
                copied = index + 1;
                first_changed.get_or_insert(index);
            }
            if batch.is_empty() {
                let Some(first_changed) = first_changed else { return Ok(false) };
                self.copy_children(page, copied..head.count, &mut rebuilt)?;
                let is_append = self.has_appended && first_changed + 1 == head.count;
                let fill =
                    if is_append { Fill::Full } else { Fill::Even { grew_at_start: first_changed < head.count / 2 } };
                if rebuilt.is_empty() {
                    self.space.release(page, head.place)?;
                } else {
                    self.write_branches(Run::replacing(page, head.place), &rebuilt, fill, replacement)?;
                }
                return Ok(true);
            }
        }
    }

    /// Chooses a child of a branch, or takes a leaf in hand.
    fn look(&mut self, page: u32, depth: usize, batch: &[u8]) -> Result<(Head, Option<Descent>)> {
        let (tree, stride, buffer) = (self.tree, self.flat_stride(), &mut self.buffer);
        tree.with_page(self.space.sink, page, |bytes| {
            if depth == LEVEL_LIMIT {
                return Err(TOO_DEEP);
            }
            let head = Head::read(bytes, depth == 0)?;
            if head.is_leaf {
                buffer.clear();
                buffer.extend_from_slice(bytes);
                buffer.resize(bytes.len() + tree.key_length, 0);
                return Ok((head, None));
            }
            let branch = Branch::read(&tree, bytes, head)?;
            let (first, rest) = batch.split_at(stride);
            let index = branch.find(split_flat(first));
            let taken_bytes = if rest.is_empty() || index + 1 == branch.count {
                batch.len()
            } else {
                let belongs = |entry| compare(&rest[entry * stride..][..stride], branch.bound(index)).is_le();
                stride * (1 + partition_point(rest.len() / stride, belongs))
            };
            Ok((head, Some(Descent { index, child: branch.child(index), taken_bytes })))
        })
    }

    fn copy_children(&mut self, page: u32, range: Range<usize>, out: &mut Vec<u8>) -> Result<()> {
        let stride = self.branch_stride();
        self.tree.with_page(self.space.sink, page, |bytes| {
            out.extend_from_slice(&bytes[branch::ENTRIES_AT..][range.start * stride..range.end * stride]);
            Ok(())
        })
    }

    fn write_branches(&mut self, mut run: Run, mut entries: &[u8], fill: Fill, children: &mut Vec<u8>) -> Result<()> {
        let stride = self.branch_stride();
        let capacity = (self.tree.page_size - branch::ENTRIES_AT) / stride;
        while !entries.is_empty() {
            let remaining = entries.len() / stride;
            let count = match fill {
                Fill::Full => remaining.min(capacity),
                Fill::Even { grew_at_start: true } => remaining / remaining.div_ceil(capacity),
                Fill::Even { grew_at_start: false } => remaining.div_ceil(remaining.div_ceil(capacity)),
            };
            let (taken, rest) = entries.split_at(count * stride);
            self.buffer.clear();
            self.buffer.resize(self.tree.page_size, 0);
            write_u16(&mut self.buffer, COUNT_AT, count);
            self.buffer[branch::ENTRIES_AT..][..taken.len()].copy_from_slice(taken);
            let bound = &taken[taken.len() - stride..taken.len() - POINTER_LENGTH];
            self.space.extend(&mut run, &mut self.buffer, bound, rest.is_empty(), children)?;
            entries = rest;
        }
        Ok(())
    }

    fn change_leaf(&mut self, page: u32, head: Head, mut batch: &[u8], replacement: &mut Vec<u8>) -> Result<bool> {
        let edited = self.edit_leaf(head, &mut batch);
        let (leaf, last, changed_bytes) = edited.map_err(|flaw| damaged(self.space.sink, page, flaw))?;
        if !batch.is_empty() {
            self.rebuild_leaf(page, leaf, batch, replacement)?;
            return Ok(true);
        }
        let (bytes, key) = self.buffer.split_at(self.tree.page_size);
        self.space.write(page, 0, &bytes[..changed_bytes])?;
        let Some(record) = last.filter(|_| !head.place.is_root) else { return Ok(false) };
        push_flat(replacement, key, record);
        replacement.extend_from_slice(&page.to_be_bytes());
        Ok(true)
    }

    /// Applies as much of `batch` as can be done in place. If that gives the leaf another last entry,
    /// returns its record number and leaves its key behind the page. It also returns how far the changes reach.
    fn edit_leaf(&mut self, head: Head, batch: &mut &[u8]) -> Result<(Leaf, Option<u32>, usize), Flaw> {
        let stride = self.flat_stride();
        let (bytes, key) = self.buffer.split_at_mut(self.tree.page_size);
        let mut leaf = Leaf::read(&self.tree, bytes, head)?;
        let (mut last, mut changed_bytes) = (None, 0);
        while (1..=EDITS_PER_LEAF * stride).contains(&batch.len()) {
            let (entry, rest) = batch.split_at(stride);
            let edit = match self.action {
                Action::Add => leaf.insert(bytes, entry, key)?,
                Action::Remove => leaf.remove(bytes, entry, key)?,
            };
            let Edit::Done { changed_last, unchanged_from } = edit else { break };
            changed_bytes = changed_bytes.max(unchanged_from);
            *batch = rest;
            if changed_last && self.action == Action::Add {
                let (added, record) = split_flat(entry);
                key.copy_from_slice(added);
                last = Some(record);
            } else if changed_last && let Some(position) = leaf.last(bytes, None)? {
                leaf.recover_key(bytes, position, 0, key)?;
                last = Some(position.slot.record);
            }
        }
        Ok((leaf, last, changed_bytes))
    }

    fn rebuild_leaf(&mut self, page: u32, leaf: Leaf, batch: &[u8], replacement: &mut Vec<u8>) -> Result<()> {
        let (stride, place) = (self.flat_stride(), leaf.head.place);
        let mut old = take(&mut self.unpacked);
        let unpacked = leaf.unpack(&self.buffer[..self.tree.page_size], &mut old);
        unpacked.map_err(|flaw| damaged(self.space.sink, page, flaw))?;
        let mut added = batch;
        if self.action == Action::Remove {
            let Some(index) = old.chunks_exact(stride).position(|entry| entry == batch) else {
                return Err(damaged(self.space.sink, page, MISSING));
            };
            old.drain(index * stride..(index + 1) * stride);
            added = &[];
        }
        let is_beyond = |first: &[u8]| old.rchunks_exact(stride).next().is_none_or(|last| last < first);
        if old.is_empty() && added.is_empty() {
            self.space.release(page, place)?;
        } else if place.right == NO_PAGE && added.get(..stride).is_some_and(is_beyond) {
            self.has_appended = true;
            let entries = old.chunks_exact(stride).chain(added.chunks_exact(stride));
            self.write_leaves(Run::replacing(page, place), entries, (0, usize::MAX), replacement)?;
        } else {
            let share = self.even_share(merge(&old, added, stride));
            let share = share.map_err(|flaw| damaged(self.space.sink, page, flaw))?;
            self.write_leaves(Run::replacing(page, place), merge(&old, added, stride), share, replacement)?;
        }
        self.unpacked = old;
        Ok(())
    }

    /// The bytes of one packed entry, and those that each of the fewest pages gets.
    fn even_share<'entries>(&self, entries: impl Iterator<Item = &'entries [u8]>) -> Result<(usize, usize), Flaw> {
        let mut compressor = Compressor::default();
        let (mut count, mut text_bytes, mut largest_record) = (0, 0, 0);
        let mut previous: Option<Slot> = None;
        for entry in entries {
            let slot = compressor.slot(entry, self.tree.pad);
            let is_repeat =
                |before: Slot| (before.record, before.length, 0) == (slot.record, slot.length, slot.text_length());
            if previous.replace(slot).is_some_and(is_repeat) {
                return Err(PRESENT);
            }
            count += 1;
            text_bytes += slot.text_length();
            largest_record = largest_record.max(slot.record);
        }
        let entry_bytes = Widths::for_record(&self.tree, largest_record).entry_bytes;
        let total_bytes = count * entry_bytes + text_bytes;
        Ok((entry_bytes, total_bytes.div_ceil(total_bytes.div_ceil(self.tree.page_size - leaf::ENTRIES_AT))))
    }

    /// Closes a page when it is full or has had its share.
    fn write_leaves<'entries>(
        &mut self,
        mut run: Run,
        entries: impl Iterator<Item = &'entries [u8]>,
        (entry_bytes, share_bytes): (usize, usize),
        children: &mut Vec<u8>,
    ) -> Result<()> {
        let (mut builder, mut compressor) = (LeafBuilder::new(&self.tree), Compressor::default());
        let (mut bound, mut used_bytes) = (&[][..], 0);
        for entry in entries {
            let slot = compressor.slot(entry, self.tree.pad);
            if used_bytes >= share_bytes || !builder.push(slot, entry) {
                self.space.extend(&mut run, builder.finish(), bound, false, children)?;
                builder.push(Slot { shared: 0, ..slot }, entry);
                used_bytes = 0;
            }
            used_bytes += entry_bytes + slot.text_length();
            bound = entry;
        }
        self.space.extend(&mut run, builder.finish(), bound, true, children)
    }
}

/// The flat entries of two ascending lists, in order.
fn merge<'entries>(
    mut left: &'entries [u8],
    mut right: &'entries [u8],
    stride: usize,
) -> impl Iterator<Item = &'entries [u8]> {
    from_fn(move || {
        let is_left = right.is_empty() || (!left.is_empty() && compare(&left[..stride], &right[..stride]).is_le());
        if is_left { left.split_off(..stride) } else { right.split_off(..stride) }
    })
}
