//! GROUP BY, aggregates and DISTINCT.
//!
//! 1. Groups are hashed while memory lasts. The rows of any further group are sorted, and summed up at the end.
//! 2. The values for an aggregate with DISTINCT or ORDER BY are always sorted, by group first.
//! 3. Groups come out in the order of their keys, as the vendor's do, whose engine sorts to group.

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Emit, Machine};
use crate::error::Result;
use crate::sql::functions::Accumulator;
use crate::sql::query::plan::{AggregateCall, Group};
use crate::sql::query::spill::{Allowance, Sorted, Sorter, codec};

/// A group's place in the hash, and the headers of its allocations.
const GROUP_OVERHEAD_BYTES: usize = 160;

struct Totals {
    carried: Box<[u8]>,
    /// One for each aggregate.
    accumulators: Vec<Accumulator>,
}

struct Grouping<'g> {
    group: &'g Group,
    allowance: Allowance,
    hashed: FxHashMap<Box<[u8]>, Totals>,
    /// Once there is one, no group is added to the hash.
    overflow: Option<Sorter>,
    /// One for each aggregate that needs its values sorted.
    sorters: Vec<Option<Sorter>>,
    key: Vec<u8>,
    payload: Vec<u8>,
}

impl AggregateCall {
    fn needs_sorting(&self) -> bool {
        self.distinct.is_some() || !self.order.is_empty()
    }
}

impl Group {
    fn totals(&self, carried: &[u8]) -> Totals {
        Totals { carried: carried.into(), accumulators: self.aggregates.iter().map(|it| it.function.start()).collect() }
    }

    fn streamed<'g>(
        &'g self,
        totals: &'g mut Totals,
    ) -> impl Iterator<Item = (&'g AggregateCall, &'g mut Accumulator)> {
        self.aggregates.iter().zip(&mut totals.accumulators).filter(|(call, _)| !call.needs_sorting())
    }
}

impl Machine<'_> {
    pub(super) fn group(&mut self, group: &Group, emit: Emit) -> Result<bool> {
        let mut grouping = self.start_grouping(group)?;
        self.run(&group.input, &mut |machine| machine.add_row(&mut grouping).map(|()| true))?;
        let Grouping { hashed, overflow, sorters, allowance: _allowance, .. } = *grouping;
        let mut hashed: Vec<_> = hashed.into_iter().collect();
        hashed.sort_unstable_by(|(one, _), (other, _)| other.cmp(one));
        let finish = |sorter: Option<Sorter>| sorter.map(|sorter| sorter.finish().map(Box::new)).transpose();
        let mut overflow = finish(overflow)?;
        let mut sorted = sorters.into_iter().map(finish).collect::<Result<Vec<_>>>()?;
        loop {
            self.tick()?;
            let is_next = |rows: &&mut Box<Sorted>| {
                rows.current().is_some_and(|(key, _)| hashed.last().is_none_or(|(other, _)| key < &**other))
            };
            let next = match overflow.as_mut().filter(is_next) {
                Some(rows) => self.sum_up(group, rows)?,
                None => hashed.pop(),
            };
            let Some((key, totals)) = next else { return Ok(true) };
            self.finish_group(group, &key, totals, &mut sorted)?;
            if !emit(self)? {
                return Ok(false);
            }
        }
    }

    fn start_grouping<'g>(&mut self, group: &'g Group) -> Result<Box<Grouping<'g>>> {
        let workspace = self.workspace()?;
        let sorter_for = |call: &AggregateCall| call.needs_sorting().then(|| Sorter::new(workspace.clone(), None));
        Ok(Box::new(Grouping {
            group,
            sorters: group.aggregates.iter().map(sorter_for).collect(),
            allowance: Allowance::new(workspace),
            // Without keys there is one group, even of no rows.
            hashed: group.keys.is_empty().then(|| (Box::default(), group.totals(&[]))).into_iter().collect(),
            overflow: None,
            key: Vec::new(),
            payload: Vec::new(),
        }))
    }

    fn add_row(&mut self, grouping: &mut Grouping) -> Result<()> {
        let Grouping { group, allowance, hashed, overflow, sorters, key, payload } = grouping;
        key.clear();
        group.keys.iter().for_each(|(slot, rules)| rules.write_key(&self.state.slots[*slot], key));
        for (call, sorter) in group.aggregates.iter().zip(sorters) {
            sorter.iter_mut().try_for_each(|sorter| self.set_aside(call, key, sorter))?;
        }
        if let Some(totals) = hashed.get_mut(&key[..]) {
            return self.accumulate(group, totals);
        }
        payload.clear();
        codec::write_slots(&self.state.slots, &group.carried, payload);
        let size_bytes = key.len() + payload.len() + group.aggregates.len() * size_of::<Accumulator>();
        if overflow.is_none() && allowance.grow(size_bytes + GROUP_OVERHEAD_BYTES) {
            return self.accumulate(group, hashed.entry(key[..].into()).or_insert(group.totals(payload)));
        }
        for call in group.aggregates.iter().filter(|call| !call.needs_sorting()) {
            codec::write_value(&self.value(&call.argument)?, payload);
        }
        let workspace = self.workspace()?;
        overflow.get_or_insert_with(|| Sorter::new(workspace, None)).push(key, payload)
    }

    #[inline]
    fn accumulate(&mut self, group: &Group, totals: &mut Totals) -> Result<()> {
        for (call, accumulator) in group.streamed(totals) {
            match self.at_hand(&call.argument) {
                Some(value) => call.function.add(accumulator, value)?,
                None => call.function.add(accumulator, &self.value(&call.argument)?)?,
            }
        }
        Ok(())
    }

    fn set_aside(&mut self, call: &AggregateCall, group_key: &[u8], sorter: &mut Sorter) -> Result<()> {
        let (value, mut key, mut payload) = (self.value(&call.argument)?, group_key.to_vec(), Vec::new());
        self.write_sort_key(&call.order, &mut key)?;
        call.distinct.iter().filter(|_| call.order.is_empty()).for_each(|rules| rules.write_key(&value, &mut key));
        codec::write_value(&value, &mut payload);
        sorter.push(&key, &payload)
    }

    /// Takes the rows of the next group.
    fn sum_up(&mut self, group: &Group, rows: &mut Sorted) -> Result<Option<(Box<[u8]>, Totals)>> {
        let mut found: Option<(Box<[u8]>, Totals)> = None;
        while let Some((key, payload)) = rows.current()
            && found.as_ref().is_none_or(|(own, _)| **own == *key)
        {
            self.tick()?;
            let (_, totals) = found.get_or_insert_with(|| (key.into(), group.totals(payload)));
            let mut rest = payload;
            codec::read_slots(&mut rest, &group.carried, &mut self.state.slots)?;
            for (call, accumulator) in group.streamed(totals) {
                call.function.add(accumulator, &codec::read_value(&mut rest)?)?;
            }
            rows.advance()?;
        }
        Ok(found)
    }

    fn finish_group(
        &mut self,
        group: &Group,
        key: &[u8],
        totals: Totals,
        sorted: &mut [Option<Box<Sorted>>],
    ) -> Result<()> {
        codec::read_slots(&mut &*totals.carried, &group.carried, &mut self.state.slots)?;
        for ((call, mut accumulator), values) in group.aggregates.iter().zip(totals.accumulators).zip(sorted) {
            if let Some(values) = values {
                self.add_sorted(call, key, values, &mut accumulator)?;
            }
            self.state.slots[call.slot] = call.function.finish(accumulator)?;
        }
        Ok(())
    }

    fn add_sorted(
        &mut self,
        call: &AggregateCall,
        group_key: &[u8],
        values: &mut Sorted,
        accumulator: &mut Accumulator,
    ) -> Result<()> {
        let mut seen = FxHashSet::default();
        while let Some((_, mut payload)) = values.current().filter(|(key, _)| key.starts_with(group_key)) {
            self.tick()?;
            let (value, mut key) = (codec::read_value(&mut payload)?, Vec::new());
            call.distinct.iter().for_each(|rules| rules.write_key(&value, &mut key));
            if call.distinct.is_none() || !seen.contains(&key) {
                // Without an order of their own, equal values are neighbours.
                if call.order.is_empty() {
                    seen.clear();
                }
                seen.insert(key);
                call.function.add(accumulator, &value)?;
            }
            values.advance()?;
        }
        Ok(())
    }
}
