//! Joins, as nested loops in which each row finds its partners by an index or a hash.
//!
//! A step starts with the index, and builds its hash only once the lookups have cost about as much. So the choice
//! needs no estimate, and a plan stays good when its tables grow.

use std::sync::Arc;

use roaring::RoaringTreemap;

use super::{Cache, Emit, Machine};
use crate::error::Result;
use crate::sql::query::plan::{JoinStep, Node};
use crate::sql::query::spill::{KeyedRows, Sorter, codec};
use crate::sql::syntax::JoinKind;
use crate::value::Value;

/// Rows that are hashed in the time of one lookup.
const ROWS_PER_LOOKUP: u64 = 8;

/// What a step keeps from one row to the next.
#[derive(Default)]
struct Progress {
    key: Vec<u8>,
    /// Of a full join: the rows of the input that have had a partner.
    joined: RoaringTreemap,
}

impl Machine<'_> {
    pub(super) fn join(&mut self, steps: &[JoinStep], emit: Emit) -> Result<bool> {
        for cache in steps.iter().filter(|step| step.is_correlated).filter_map(|step| step.hash) {
            self.state.caches[cache] = Cache::default();
        }
        let mut progress: Vec<_> = steps.iter().map(|_| Progress::default()).collect();
        let mut goes_on = self.extend_row(steps, &mut progress, emit)?;
        for position in (0..steps.len()).filter(|position| steps[*position].kind == JoinKind::Full) {
            goes_on = goes_on && self.add_unjoined(steps, position, &mut progress, emit)?;
        }
        Ok(goes_on)
    }

    /// Joins the row that the earlier steps have made with the inputs of these.
    fn extend_row(&mut self, steps: &[JoinStep], progress: &mut [Progress], emit: Emit) -> Result<bool> {
        let (Some((step, later)), Some((own, progress))) = (steps.split_first(), progress.split_first_mut()) else {
            return emit(self);
        };
        self.check_stack()?;
        let mut has_partner = false;
        let mut pass_on = |machine: &mut Machine| match machine.all_hold(&step.filters)? {
            true => machine.extend_row(later, progress, emit),
            false => Ok(true),
        };
        let goes_on = self.partners(step, own, &mut |machine| {
            has_partner = true;
            pass_on(machine)
        })?;
        if has_partner || step.kind == JoinKind::Inner {
            return Ok(goes_on);
        }
        self.clear(step);
        pass_on(self)
    }

    fn clear(&mut self, step: &JoinStep) {
        step.slots.iter().for_each(|slot| self.state.slots[*slot] = Value::Null);
    }

    fn partners(&mut self, step: &JoinStep, own: &mut Progress, emit: Emit) -> Result<bool> {
        let Some(rows) = self.hash_if_due(step)? else { return self.partners_by_reading(step, emit) };
        own.key.clear();
        for test in &step.keys {
            if !self.write_key(&test.rules, &test.left.bound, &mut own.key)? {
                return Ok(true);
            }
        }
        rows.find(&own.key, &mut |entry, mut payload| {
            self.tick()?;
            codec::read_slots(&mut payload, &step.slots, &mut self.state.slots)?;
            if !self.all_hold(&step.conditions)? {
                return Ok(true);
            }
            own.joined.extend((step.kind == JoinKind::Full).then_some(entry));
            emit(self)
        })
    }

    fn partners_by_reading(&mut self, step: &JoinStep, emit: Emit) -> Result<bool> {
        let mut judge = |machine: &mut Machine| {
            for test in &step.keys {
                if machine.compare(test)? != Some(true) {
                    return Ok(true);
                }
            }
            if machine.all_hold(&step.conditions)? { emit(machine) } else { Ok(true) }
        };
        match (&step.input, &step.lookup) {
            (Node::Scan(scan), Some(access)) => self.scan(scan, access, &mut judge),
            (input, _) => self.run(input, &mut judge),
        }
    }

    fn hash_if_due(&mut self, step: &JoinStep) -> Result<Option<Arc<KeyedRows>>> {
        let Some(cache) = step.hash else { return Ok(None) };
        let Cache { hashed, direct_reads, .. } = &mut self.state.caches[cache];
        if hashed.is_some() {
            return Ok(hashed.clone());
        }
        *direct_reads += 1;
        let count = *direct_reads;
        let is_due = match &step.input {
            Node::Scan(_) if step.kind != JoinKind::Full && count == 1 => false,
            Node::Scan(scan) if step.lookup.is_some() => count * ROWS_PER_LOOKUP > self.size_of(scan.source)?,
            _ => true,
        };
        is_due.then(|| self.hash(step, cache)).transpose()
    }

    fn hash(&mut self, step: &JoinStep, cache: usize) -> Result<Arc<KeyedRows>> {
        let (mut entries, mut key, mut payload) = (Sorter::new(self.workspace()?, None), Vec::new(), Vec::new());
        self.run(&step.input, &mut |machine| {
            key.clear();
            payload.clear();
            for test in &step.keys {
                if !machine.write_key(&test.rules, &test.right.bound, &mut key)? && step.kind != JoinKind::Full {
                    return Ok(true);
                }
            }
            codec::write_slots(&machine.state.slots, &step.slots, &mut payload);
            entries.push(&key, &payload).map(|()| true)
        })?;
        Ok(self.state.caches[cache].hashed.insert(Arc::new(KeyedRows::new(entries)?)).clone())
    }

    /// The rows of a full join's input that no row was a partner of.
    fn add_unjoined(
        &mut self,
        steps: &[JoinStep],
        position: usize,
        progress: &mut [Progress],
        emit: Emit,
    ) -> Result<bool> {
        let (step, (earlier, later)) = (&steps[position], progress.split_at_mut(position + 1));
        let Some(rows) = self.hash_if_due(step)? else { return Ok(true) };
        steps[..position].iter().for_each(|step| self.clear(step));
        rows.visit_all(&mut |entry, mut payload| {
            self.tick()?;
            if earlier[position].joined.contains(entry) {
                return Ok(true);
            }
            codec::read_slots(&mut payload, &step.slots, &mut self.state.slots)?;
            if self.all_hold(&step.filters)? { self.extend_row(&steps[position + 1..], later, emit) } else { Ok(true) }
        })
    }
}
