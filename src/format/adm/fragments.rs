//! Generation 0: a list of free runs in the header, in block order.

use std::ops::Range;

use super::Space;
use crate::error::Result;
use crate::format::integers::{u16_at, u32_at};
use crate::format::{Sink, Source};

const COUNT_OFFSET: u64 = 0x008;
const LIST_OFFSET: u64 = 0x010;
const ENTRY_LENGTH: usize = 8;
const FRAGMENT_LIMIT: usize = 126;

/// The free runs. One impossible entry discredits them all.
pub(super) fn read(source: &mut impl Source, space: &Space) -> Result<Vec<Range<u32>>> {
    let count = read_count(source)?;
    if count > FRAGMENT_LIMIT {
        return Ok(Vec::new());
    }
    let entries = source.bytes(LIST_OFFSET, count * ENTRY_LENGTH)?.chunks(ENTRY_LENGTH);
    let runs =
        entries.map(|entry| space.run(u32_at(entry, 4), u32_at(entry, 0)).filter(|run| run.end <= space.covered));
    let mut runs = runs.collect::<Option<Vec<_>>>().unwrap_or_default();
    runs.sort_unstable_by_key(|run| run.start);
    if runs.windows(2).any(|pair| pair[0].end > pair[1].start) {
        runs.clear();
    }
    Ok(runs)
}

pub(super) fn reallocate(
    sink: &mut impl Sink,
    space: &mut Space,
    old_run: Option<(u32, u32)>,
    blocks: u32,
) -> Result<u32> {
    let before = read(sink, space)?;
    let mut runs = before.clone();
    if let Some(freed) = old_run.and_then(|(block, blocks)| space.run(block, blocks)) {
        free(&mut runs, freed);
    }
    let block = if blocks == 0 { 0 } else { allocate(&mut runs, space, blocks) };
    // A full list gives up its smallest run, which leaks the least.
    if runs.len() > FRAGMENT_LIMIT
        && let Some(smallest) = (0..runs.len()).min_by_key(|&at| runs[at].len())
    {
        runs.remove(smallest);
    }
    // A discredited list is emptied too, or it could come to look sound as the file grows.
    if runs.len() != read_count(sink)? {
        sink.write(COUNT_OFFSET, &(runs.len() as u16).to_le_bytes())?;
    }
    if runs != before && !runs.is_empty() {
        let words = runs.iter().flat_map(|run| [run.end - run.start, run.start]);
        sink.write(LIST_OFFSET, &words.flat_map(u32::to_le_bytes).collect::<Vec<_>>())?;
    }
    Ok(block)
}

pub(super) fn forget(sink: &mut impl Sink) -> Result<()> {
    sink.write(COUNT_OFFSET, &[0; 2])
}

fn read_count(source: &mut impl Source) -> Result<usize> {
    Ok(u16_at(source.bytes(COUNT_OFFSET, 2)?, 0).into())
}

/// The file's last value becomes a fragment like any other, since the file cannot shrink.
fn free(runs: &mut Vec<Range<u32>>, freed: Range<u32>) {
    let at = runs.partition_point(|run| run.end <= freed.start);
    if runs.get(at).is_some_and(|next| next.start < freed.end) {
        // A value was lying in free space, so the list is wrong.
        runs.clear();
        return;
    }
    runs.insert(at, freed);
    runs.dedup_by(|next, run| {
        let touches = run.end == next.start;
        if touches {
            run.end = next.end;
        }
        touches
    });
}

fn allocate(runs: &mut Vec<Range<u32>>, space: &mut Space, blocks: u32) -> u32 {
    if let Some(at) = runs.iter().position(|run| run.end - run.start >= blocks) {
        let block = runs[at].start;
        runs[at].start += blocks;
        if runs[at].is_empty() {
            runs.remove(at);
        }
        return block;
    }
    if let Some(last) = runs.pop_if(|last| last.end == space.end) {
        space.end = last.start;
    }
    space.grow(blocks)
}
