//! ORDER BY and TOP.

use super::{Emit, Machine};
use crate::error::Result;
use crate::sql::query::bound::Slot;
use crate::sql::query::plan::{Node, Sort};
use crate::sql::query::spill::{Reader, Sorter, Tape, codec};
use crate::sql::syntax::Top;

impl Machine<'_> {
    pub(super) fn sort(&mut self, sort: &Sort, emit: Emit) -> Result<bool> {
        let (mut sorter, mut key, mut payload) = (Box::new(Sorter::new(self.workspace()?, sort.limit)), vec![], vec![]);
        self.run(&sort.input, &mut |machine| {
            key.clear();
            payload.clear();
            machine.write_sort_key(&sort.keys, &mut key)?;
            codec::write_slots(&machine.state.slots, &sort.carried, &mut payload);
            sorter.push(&key, &payload).map(|()| true)
        })?;
        let mut sorted = Box::new(sorter.finish()?);
        while let Some((_, mut payload)) = sorted.current() {
            self.tick()?;
            codec::read_slots(&mut payload, &sort.carried, &mut self.state.slots)?;
            if !emit(self)? {
                return Ok(false);
            }
            sorted.advance()?;
        }
        Ok(true)
    }

    pub(super) fn top(&mut self, input: &Node, top: Top, carried: &[Slot], emit: Emit) -> Result<bool> {
        let (mut wanted, mut skipped) = match top {
            Top::Percent(percent) => return self.top_percent(input, percent, carried, emit),
            Top::Rows { count: 0, .. } => return Ok(true),
            Top::Rows { count, start_at } => (count, start_at.saturating_sub(1)),
        };
        let mut goes_on = true;
        self.run(input, &mut |machine| {
            if skipped > 0 {
                skipped -= 1;
                return Ok(true);
            }
            (goes_on, wanted) = (emit(machine)?, wanted - 1);
            Ok(goes_on && wanted > 0)
        })?;
        Ok(goes_on)
    }

    /// A part of a row counts as one.
    fn top_percent(&mut self, input: &Node, percent: u8, carried: &[Slot], emit: Emit) -> Result<bool> {
        let (tape, count) = self.record(input, carried)?;
        let mut reader = Reader::new(0..tape.size());
        for _ in 0..(count * u64::from(percent)).div_ceil(100).min(count) {
            self.tick()?;
            reader.advance(&tape)?;
            codec::read_slots(&mut reader.payload(), carried, &mut self.state.slots)?;
            if !emit(self)? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Keeps these slots of each row, and counts the rows.
    pub fn record(&mut self, node: &Node, slots: &[Slot]) -> Result<(Tape, u64)> {
        let (mut tape, mut count, mut payload) = (Tape::new(self.workspace()?.result_file()), 0, Vec::new());
        self.run(node, &mut |machine| {
            payload.clear();
            codec::write_slots(&machine.state.slots, slots, &mut payload);
            count += 1;
            tape.push(&[], &payload).map(|()| true)
        })?;
        Ok((tape, count))
    }
}
