//! Finding entries, and stepping between them.

use std::mem::{replace, swap};

use super::branch::Branch;
use super::leaf::{Leaf, Position};
use super::order::compare_entries;
use super::page::{BROKEN_LINK, Flaw, Head, NO_PAGE, OUT_OF_ORDER, TOO_DEEP};
use super::{LEVEL_LIMIT, Tree, damaged};
use crate::error::Result;
use crate::format::Source;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
enum State {
    /// New, or after an error.
    #[default]
    Nowhere,
    BeforeFirst,
    OnEntry,
    AfterLast,
}

/// A place in a tree, with a copy of its leaf. It is valid while the file is unchanged, which the caller
/// knows. One that has run off an end steps back onto the entry at that end.
#[derive(Clone, Debug, Default)]
pub struct Walker {
    state: State,
    page: u32,
    bytes: Vec<u8>,
    leaf: Leaf,
    position: Position,
    key: Vec<u8>,
    /// Holds a second key while two are compared.
    other_key: Vec<u8>,
}

impl Walker {
    /// Meaningful after a move that answered true.
    #[inline]
    pub fn key(&self) -> &[u8] {
        &self.key
    }

    #[inline]
    pub fn record(&self) -> u32 {
        self.position.slot.record
    }

    /// That of the neighbouring entry, if it lies in the same leaf.
    #[inline]
    pub fn next_record(&self, is_forward: bool) -> Option<u32> {
        let next = match is_forward {
            _ if self.state != State::OnEntry => return None,
            true => self.leaf.after(&self.bytes, Some(self.position)),
            false => self.leaf.before(&self.bytes, self.position),
        };
        next.ok()?.map(|position| position.slot.record)
    }

    #[inline]
    fn load(&mut self, tree: &Tree, page: u32, bytes: &[u8], head: Head) -> Result<(), Flaw> {
        self.page = page;
        self.bytes.clear();
        self.bytes.extend_from_slice(bytes);
        self.key.resize(tree.key_length, 0);
        self.other_key.resize(tree.key_length, 0);
        self.leaf = Leaf::read(tree, &self.bytes, head)?;
        Ok(())
    }

    /// Moves to the entry after `from`, whose key is in hand, or to the first of the leaf.
    #[inline]
    fn step_after(&mut self, from: Option<Position>) -> Result<bool, Flaw> {
        let Some(position) = self.leaf.after(&self.bytes, from)? else { return Ok(false) };
        self.leaf.finish_key(&self.bytes, position, &mut self.key);
        self.position = position;
        Ok(true)
    }

    #[inline]
    fn step_back(&mut self) -> Result<bool, Flaw> {
        let Some(position) = self.leaf.before(&self.bytes, self.position)? else { return Ok(false) };
        self.leaf.recover_key(&self.bytes, position, self.position.slot.shared, &mut self.key)?;
        self.position = position;
        Ok(true)
    }

    fn move_to_last(&mut self) -> Result<bool, Flaw> {
        let Some(position) = self.leaf.last(&self.bytes, None)? else { return Ok(false) };
        self.leaf.recover_key(&self.bytes, position, 0, &mut self.key)?;
        self.position = position;
        Ok(true)
    }

    #[inline]
    fn move_to_target(&mut self, key: &[u8], record: u32) -> Result<bool, Flaw> {
        let Some((position, _)) = self.leaf.search(&self.bytes, key, record)?.found else { return Ok(false) };
        self.key.copy_from_slice(key);
        self.leaf.finish_key(&self.bytes, position, &mut self.key);
        self.position = position;
        Ok(true)
    }

    /// On a leaf's last entry. With the order between leaves, this makes a walk in a circle impossible.
    fn check_ends(&mut self) -> Result<(), Flaw> {
        let Some(first) = self.leaf.after(&self.bytes, None)? else { return Ok(()) };
        self.leaf.finish_key(&self.bytes, first, &mut self.other_key);
        let order = compare_entries((&self.other_key, first.slot.record), (&self.key, self.record()));
        if order.is_le() { Ok(()) } else { Err(OUT_OF_ORDER) }
    }

    /// Moves from one end of a leaf to the facing end of its neighbour.
    fn enter(&mut self, tree: &Tree, page: u32, bytes: &[u8], is_forward: bool) -> Result<bool, Flaw> {
        let head = Head::read(bytes, false)?;
        if self.page != if is_forward { head.place.left } else { head.place.right } {
            return Err(BROKEN_LINK);
        }
        let record = self.record();
        swap(&mut self.key, &mut self.other_key);
        self.load(tree, page, bytes, head)?;
        if is_forward { self.step_after(None) } else { self.move_to_last() }?;
        if !tree.is_in_byte_order {
            return Ok(true);
        }
        let order = compare_entries((&self.other_key, record), (&self.key, self.record()));
        if order.is_eq() || order.is_lt() != is_forward {
            return Err(OUT_OF_ORDER);
        }
        if !is_forward {
            self.check_ends()?;
        }
        Ok(true)
    }

    /// Takes the outcome of a move. `off` is where the walker stands if it met no entry.
    #[inline]
    fn settle(&mut self, is_on_entry: bool, off: State) -> bool {
        self.state = if is_on_entry { State::OnEntry } else { off };
        is_on_entry
    }

    #[inline]
    fn blame<T>(&self, source: &impl Source, outcome: Result<T, Flaw>) -> Result<T> {
        outcome.map_err(|flaw| damaged(source, self.page, flaw))
    }
}

/// All moves are in stored order, and answer whether the walker is on an entry.
impl Tree {
    pub fn first(&self, source: &mut impl Source, walker: &mut Walker) -> Result<bool> {
        self.descend(source, walker, |_| 0)?;
        let outcome = if walker.leaf.head.place.left == NO_PAGE { walker.step_after(None) } else { Err(BROKEN_LINK) };
        Ok(walker.settle(walker.blame(source, outcome)?, State::AfterLast))
    }

    pub fn last(&self, source: &mut impl Source, walker: &mut Walker) -> Result<bool> {
        self.descend(source, walker, |branch| branch.count - 1)?;
        let outcome = if walker.leaf.head.place.right == NO_PAGE { walker.move_to_last() } else { Err(BROKEN_LINK) };
        Ok(walker.settle(walker.blame(source, outcome)?, State::BeforeFirst))
    }

    /// Moves to the first entry that is not below `(key, record)`. The key has its full length.
    pub fn seek(&self, source: &mut impl Source, walker: &mut Walker, key: &[u8], record: u32) -> Result<bool> {
        walker.state = State::Nowhere;
        self.check_key_length(source, key.len())?;
        self.descend(source, walker, |branch| branch.find((key, record)))?;
        let outcome = walker.move_to_target(key, record);
        let is_on_entry = walker.blame(source, outcome)? || self.seek_in_neighbour(source, walker, (key, record))?;
        Ok(walker.settle(is_on_entry, State::AfterLast))
    }

    /// The target lies beyond the leaf. Short of the tree's end, that means that another writer has left a
    /// removed key in a branch, and the answer starts the next leaf.
    fn seek_in_neighbour(&self, source: &mut impl Source, walker: &mut Walker, target: (&[u8], u32)) -> Result<bool> {
        if walker.leaf.head.place.right == NO_PAGE {
            return Ok(false);
        }
        let outcome = walker.move_to_last();
        walker.blame(source, outcome)?;
        self.cross(source, walker, true)?;
        if compare_entries((walker.key(), walker.record()), target).is_lt() {
            return Err(damaged(source, walker.page, "its keys are below those that its parent gives it"));
        }
        Ok(true)
    }

    #[inline]
    pub fn next(&self, source: &mut impl Source, walker: &mut Walker) -> Result<bool> {
        match walker.state {
            State::OnEntry => walker.state = State::Nowhere,
            State::BeforeFirst => return self.first(source, walker),
            State::AfterLast | State::Nowhere => return Ok(false),
        }
        let outcome = walker.step_after(Some(walker.position));
        let is_on_entry = walker.blame(source, outcome)? || self.cross(source, walker, true)?;
        Ok(walker.settle(is_on_entry, State::AfterLast))
    }

    #[inline]
    pub fn previous(&self, source: &mut impl Source, walker: &mut Walker) -> Result<bool> {
        match walker.state {
            State::OnEntry => walker.state = State::Nowhere,
            State::AfterLast => return self.last(source, walker),
            State::BeforeFirst | State::Nowhere => return Ok(false),
        }
        let outcome = walker.step_back();
        let is_on_entry = walker.blame(source, outcome)? || self.cross(source, walker, false)?;
        Ok(walker.settle(is_on_entry, State::BeforeFirst))
    }

    pub fn count(&self, source: &mut impl Source) -> Result<u32> {
        let mut walker = Walker::default();
        self.first(source, &mut walker)?;
        let (mut page, mut head) = (walker.page, walker.leaf.head);
        let mut count = head.count as u32;
        // Each leaf names the one before it and the first names none, so none is met twice.
        while head.place.right != NO_PAGE {
            let left = replace(&mut page, head.place.right);
            (head, count) = self.with_page(source, page, |bytes| {
                let head = Leaf::read(self, bytes, Head::read(bytes, false)?)?.head;
                if head.place.left != left {
                    return Err(BROKEN_LINK);
                }
                Ok((
                    head,
                    count.checked_add(head.count as u32).ok_or("its tag has more keys than a table has records")?,
                ))
            })?;
        }
        Ok(count)
    }

    /// Loads the leaf that `choose` leads to.
    #[inline]
    fn descend(&self, source: &mut impl Source, walker: &mut Walker, choose: impl Fn(&Branch) -> usize) -> Result<()> {
        walker.state = State::Nowhere;
        let mut page = self.root(source)?;
        for depth in 0..LEVEL_LIMIT {
            let child = self.with_page(source, page, |bytes| {
                let head = Head::read(bytes, depth == 0)?;
                if head.is_leaf {
                    return walker.load(self, page, bytes, head).map(|()| None);
                }
                let branch = Branch::read(self, bytes, head)?;
                Ok(Some(branch.child(choose(&branch))))
            })?;
            let Some(child) = child else { return Ok(()) };
            page = child;
        }
        Err(damaged(source, page, TOO_DEEP))
    }

    #[inline(never)]
    fn cross(&self, source: &mut impl Source, walker: &mut Walker, is_forward: bool) -> Result<bool> {
        let place = walker.leaf.head.place;
        let page = if is_forward { place.right } else { place.left };
        if page == NO_PAGE {
            return Ok(false);
        }
        if is_forward && self.is_in_byte_order {
            let outcome = walker.check_ends();
            walker.blame(source, outcome)?;
        }
        self.with_page(source, page, |bytes| walker.enter(self, page, bytes, is_forward))
    }
}
