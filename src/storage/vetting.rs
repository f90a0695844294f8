//! Finding out whether the tag of a DBF holds the keys that Deuce would make, in Deuce's order.
//!
//! Such a file names neither its collation nor the program that wrote it, so only its keys can tell. Opening looks at
//! the first of them. Before the first write, the order of all text keys is checked.

use std::ops::ControlFlow;

use super::order::{CompiledTag, KeyRule};
use super::store::{FileId, Pages};
use super::table::Table;
use crate::codes::{AE_CORRUPT_INDEX, AE_INDEX_COLLATION_MISMATCH, DEUCE_DAMAGED_INDEX};
use crate::error::{Error, Result};
use crate::fail;
use crate::format::Source;
use crate::format::index::{Tree, Walker};

/// So many keys have their order checked when a tag opens.
const GLANCED_KEYS: usize = 4096;
/// So many are compared with their records: at each end, and among those with national letters.
const COMPARED_KEYS: usize = 32;

#[derive(Default)]
struct Scan {
    count: usize,
    is_out_of_order: bool,
    samples: Vec<(Vec<u8>, u32)>,
    national_samples: Vec<(Vec<u8>, u32)>,
}

impl Scan {
    fn of(source: &mut impl Source, compiled: &CompiledTag, is_text: bool, limit: usize) -> Result<Self> {
        let (tree, text_start) = (compiled.tag.tree, usize::from(compiled.tag.spec.nullable));
        let (mut scan, mut last) = (Self::default(), (Vec::new(), 0));
        tree.visit(source, |key, number| {
            let last_number = if tree.shuffles_duplicates() { 0 } else { last.1 };
            scan.is_out_of_order = (key, number) <= (&last.0[..], last_number);
            if scan.count < COMPARED_KEYS {
                scan.samples.push((key.to_vec(), number));
            }
            if is_text && scan.national_samples.len() < COMPARED_KEYS && !key[text_start..].is_ascii() {
                scan.national_samples.push((key.to_vec(), number));
            }
            key.clone_into(&mut last.0);
            (last.1, scan.count) = (number, scan.count + 1);
            if scan.is_out_of_order || scan.count == limit { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        })?;
        Ok(scan)
    }

    fn add_last_keys(&mut self, source: &mut impl Source, tree: &Tree) -> Result<()> {
        let mut walker = Walker::default();
        let mut is_on_entry = tree.last(source, &mut walker)?;
        while is_on_entry && self.samples.len() < 2 * COMPARED_KEYS {
            self.samples.push((walker.key().to_vec(), walker.record()));
            is_on_entry = tree.previous(source, &mut walker)?;
        }
        Ok(())
    }
}

impl Table {
    /// Leaves a tag that is not as Deuce would make it fit for walking only.
    pub(super) fn glance_at(&self, pages: &mut Pages, file: FileId, compiled: &mut CompiledTag) -> Result<()> {
        let verdict = self.vet(pages, file, compiled, GLANCED_KEYS);
        compiled.accept(verdict)
    }

    /// xBase programs put up with a file that was closed during appends. Replication would not find those rows.
    pub(super) fn look_for_last_record(
        &self,
        pages: &mut Pages,
        file: FileId,
        compiled: &mut CompiledTag,
    ) -> Result<()> {
        let (tag, mut record, mut key) = (&compiled.tag, Vec::new(), Vec::new());
        let (Ok(rule), true) = (&compiled.rule, tag.spec.holds_every_record()) else { return Ok(()) };
        let mut look = || {
            let last = self.counters(pages)?.slots;
            let has_key =
                last > 0 && self.read_slot(pages, last, &mut record)? && rule.key(last, &record, &mut key) == Ok(true);
            let source = &mut pages.file(file);
            if has_key && !tag.tree.contains(source, &key, last)? {
                fail!(AE_CORRUPT_INDEX, "tag {} of {} lacks record {last}", tag.spec.name, source.name());
            }
            Ok(compiled.is_vetted)
        };
        let verdict = look();
        compiled.accept(verdict)
    }

    /// Comes before any key is written.
    pub(super) fn vet_in_full(&mut self, pages: &mut Pages) -> Result<()> {
        for index in 0..self.orders.len() {
            let order = &self.orders[index];
            if !order.compiled.is_vetted {
                let verdict = self.vet(pages, order.file, &order.compiled, usize::MAX);
                self.orders[index].compiled.accept(verdict)?;
                self.refuse_for_tags();
            }
        }
        Ok(())
    }

    /// Whether the tag needs no further look.
    fn vet(&self, pages: &mut Pages, file: FileId, compiled: &CompiledTag, limit: usize) -> Result<bool> {
        if !compiled.tag.walkable {
            return Ok(true);
        }
        let source = &mut pages.file(file);
        let (name, is_text) = (source.name(), compiled.rule.as_ref().map_or(true, |rule| rule.maker.pad() != 0));
        let fault =
            |code, cause: &str| Err(Error::new(code, format!("tag {} of {name} {cause}", compiled.tag.spec.name)));
        let mut scan = Scan::of(source, compiled, is_text, limit)?;
        match (scan.is_out_of_order, is_text) {
            (true, true) => return fault(AE_INDEX_COLLATION_MISMATCH, "is ordered by a collation that Deuce lacks"),
            (true, false) => return fault(DEUCE_DAMAGED_INDEX, "has keys that are out of order"),
            _ => {}
        }
        if let (Ok(rule), true) = (&compiled.rule, compiled.is_maintained()) {
            scan.add_last_keys(source, &compiled.tag.tree)?;
            if !self.gives_keys(pages, rule, &scan.national_samples)? {
                return fault(AE_INDEX_COLLATION_MISMATCH, "has other keys for national letters than Deuce makes");
            }
            if !self.gives_keys(pages, rule, &scan.samples)? {
                return fault(
                    AE_CORRUPT_INDEX,
                    &format!("is out of date, or was not made for {}", self.path.display()),
                );
            }
        }
        Ok(!is_text || scan.count < limit)
    }

    fn gives_keys(&self, pages: &mut Pages, rule: &KeyRule, entries: &[(Vec<u8>, u32)]) -> Result<bool> {
        // Records that were read before the index was locked may be older than its keys.
        pages.get(self.data)?.cache.forget();
        let (slots, mut record, mut made) = (self.counters(pages)?.slots, Vec::new(), Vec::new());
        for (key, number) in entries {
            let is_given = (1..=slots).contains(number)
                && self.read_slot(pages, *number, &mut record)?
                && (self.layout.is_placeholder(&record)
                    || (rule.key(*number, &record, &mut made) == Ok(true) && made == *key));
            if !is_given && !self.is_in_flux(pages, *number)? {
                return Ok(false);
            }
        }
        Ok(true)
    }
}

impl CompiledTag {
    fn accept(&mut self, verdict: Result<bool>) -> Result<()> {
        match verdict {
            Ok(is_vetted) => self.is_vetted = is_vetted,
            Err(error) if error.is_from_system => return Err(error),
            Err(error) => {
                if error.code != AE_CORRUPT_INDEX {
                    self.tag.tree = self.tag.tree.in_foreign_order();
                }
                if self.rule.is_ok() {
                    self.rule = Err(error);
                }
                self.is_vetted = true;
            }
        }
        Ok(())
    }
}
