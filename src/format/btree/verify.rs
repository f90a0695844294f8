//! Checking a whole tree.

use super::branch::Branch;
use super::leaf::Leaf;
use super::order::{RECORD_LENGTH, split_flat};
use super::page::{BROKEN_LINK, Flaw, Head, NO_PAGE, OUT_OF_ORDER, TOO_DEEP};
use super::{LEVEL_LIMIT, Tree, damaged};
use crate::error::Result;
use crate::format::Source;

type Visitor<'call> = &'call mut dyn FnMut(&[u8], u32) -> Result<()>;

impl Tree {
    /// Checks order, links, branch keys and the free list, and shows each entry to `each`, in order.
    pub fn verify(&self, source: &mut impl Source, each: &mut dyn FnMut(&[u8], u32) -> Result<()>) -> Result<()> {
        let root = self.root(source)?;
        let mut check = Check { tree: self, each, levels: Vec::new(), last_entry: Vec::new(), unpacked: Vec::new() };
        check.visit(source, root, 0)?;
        if let Some((page, _)) = check.levels.iter().find(|(_, head)| head.place.right != NO_PAGE) {
            return Err(damaged(source, *page, BROKEN_LINK));
        }
        let mut free = self.first_free_page(source)?;
        for _ in 0..=source.size()? / self.page_size as u64 {
            if free == 0 {
                return Ok(());
            }
            free = self.next_free_page(source, free)?;
        }
        Err(damaged(source, free, "the free list runs in a circle"))
    }
}

struct Check<'call> {
    tree: &'call Tree,
    each: Visitor<'call>,
    /// The latest page of each level. As every page must name it, none is visited twice in a level.
    levels: Vec<(u32, Head)>,
    last_entry: Vec<u8>,
    unpacked: Vec<u8>,
}

impl Check<'_> {
    fn visit(&mut self, source: &mut impl Source, page: u32, depth: usize) -> Result<()> {
        let tree = self.tree;
        let (bytes, head) =
            tree.with_page(source, page, |bytes| Ok((bytes.to_vec(), self.admit(page, bytes, depth)?)))?;
        if head.is_leaf {
            self.check_leaf(&bytes, head).map_err(|flaw| damaged(source, page, flaw))?;
            let mut entries = self.unpacked.chunks_exact(tree.key_length + RECORD_LENGTH).map(split_flat);
            return entries.try_for_each(|(key, record)| (self.each)(key, record));
        }
        let branch = Branch::read(tree, &bytes, head).map_err(|flaw| damaged(source, page, flaw))?;
        for index in 0..branch.count {
            self.visit(source, branch.child(index), depth + 1)?;
            if branch.bound(index) != self.last_entry {
                return Err(damaged(source, page, "it does not hold the last key of a child"));
            }
        }
        Ok(())
    }

    fn admit(&mut self, page: u32, bytes: &[u8], depth: usize) -> Result<Head, Flaw> {
        if depth == LEVEL_LIMIT {
            return Err(TOO_DEEP);
        }
        let head = Head::read(bytes, depth == 0)?;
        match self.levels.get_mut(depth) {
            None if head.place.left == NO_PAGE => self.levels.push((page, head)),
            Some((_, before)) if before.is_leaf != head.is_leaf => return Err("its level mixes leaves and branches"),
            Some(latest) if (latest.0, latest.1.place.right) == (head.place.left, page) => *latest = (page, head),
            _ => return Err(BROKEN_LINK),
        }
        Ok(head)
    }

    fn check_leaf(&mut self, bytes: &[u8], head: Head) -> Result<(), Flaw> {
        Leaf::read(self.tree, bytes, head)?.unpack(bytes, &mut self.unpacked)?;
        let stride = self.tree.key_length + RECORD_LENGTH;
        let Some(last) = self.unpacked.rchunks_exact(stride).next() else { return Ok(()) };
        if self.unpacked[..stride] <= self.last_entry[..] {
            return Err(OUT_OF_ORDER);
        }
        last.clone_into(&mut self.last_entry);
        Ok(())
    }
}
