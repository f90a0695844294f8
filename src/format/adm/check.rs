//! Holds a memo file against the references of its table.

use std::ops::Range;

use super::classes::Classes;
use super::{Generation, MemoFile, MemoRef, Space, fragments, slabs};
use crate::error::Result;
use crate::format::Source;

impl MemoFile {
    /// Finds values that lie outside the file, or overlap each other or free space. `live` pairs each
    /// reference with its record number, and so does the result with each fault. A fault of the header
    /// has record 0. Leaked space is no fault.
    pub fn check(&self, source: &mut impl Source, live: &mut [(MemoRef, u32)]) -> Result<Vec<(u32, String)>> {
        let space = Space::read(*self, source)?;
        let mut faults = Vec::new();
        if !space.has_plausible_end() {
            faults.push((0, format!("the header counts {} blocks, and the file has {}", space.end, space.covered)));
        }
        let free_runs = self.free_runs(source, &space)?;
        let mut free_runs = free_runs.iter().peekable();
        live.sort_unstable_by_key(|&(memo, record)| (memo.block, record));
        // Of the values so far, the one that reaches furthest.
        let (mut reach, mut reaching_record) = (0, 0);
        for &(memo, record) in live.iter().filter(|(memo, _)| !memo.is_null()) {
            let MemoRef { block, stored_length, .. } = memo;
            let mut report = |fault: &str| {
                faults.push((record, format!("the memo of {stored_length} bytes at block {block} {fault}")))
            };
            if !self.holds(memo, space.size) {
                report("lies outside the file's data");
                continue;
            }
            let end = block.saturating_add(self.blocks(stored_length));
            if block < reach {
                report(&format!("overlaps a memo of record {reaching_record}"));
            }
            if end > reach {
                (reach, reaching_record) = (end, record);
            }
            while free_runs.next_if(|run| run.end <= block).is_some() {}
            if free_runs.peek().is_some_and(|run| run.start < end) {
                report("overlaps free space");
            }
        }
        Ok(faults)
    }

    /// In block order.
    fn free_runs(&self, source: &mut impl Source, space: &Space) -> Result<Vec<Range<u32>>> {
        let mut runs = fragments::read(source, space)?;
        if self.generation != Generation::Fragments {
            runs.extend(Classes::read(source)?.free_runs(source, space)?);
        }
        if self.generation == Generation::Slabs {
            runs.extend(slabs::free_runs(source, space)?);
        }
        runs.sort_unstable_by_key(|run| run.start);
        Ok(runs)
    }
}
