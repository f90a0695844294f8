//! Finding the records that UPDATE, DELETE and MERGE act on, with their new values.
//!
//! All are found before the first is changed, so a statement never sees its own writes. Only a record that another
//! user changed before it was locked is evaluated again.

use std::sync::Arc;

use super::plan::{Matching, Plan};
use super::run::{Machine, State};
use super::sources::OpenSource;
use super::spill::{Reader, Tape, codec};
use super::{CachedPlan, Environment, Request};
use crate::codes::DEUCE_INTERNAL;
use crate::error::{Error, Result};
use crate::sql::syntax::{Expression, JoinedTables, TableReference, Target};
use crate::storage::Row;
use crate::value::Value;

pub struct MatchRequest<'r> {
    pub target: &'r Target,
    pub scope: MatchScope<'r>,
    /// Evaluated for each record that matches.
    pub matched: &'r [&'r Expression],
    /// Evaluated for each source row of a MERGE that has no partner.
    pub unmatched: &'r [&'r Expression],
}

#[derive(Clone, Copy)]
pub enum MatchScope<'r> {
    Filter { from: &'r [JoinedTables], filter: Option<&'r Expression> },
    Merge { using: Option<&'r TableReference>, on: &'r Expression },
}

pub struct Matches<'s> {
    plan: Arc<Plan>,
    state: &'s mut State,
    tape: Tape,
    reader: Reader,
    values: Vec<Value>,
}

fn matching_of(plan: &Plan) -> Result<&Matching> {
    plan.root.matching.as_deref().ok_or_else(|| Error::new(DEUCE_INTERNAL, "the plan is not one of a change"))
}

impl Matching {
    fn number(&self, state: &State) -> u32 {
        if let Value::Integer(number) = state.slots[self.number] { number as u32 } else { 0 }
    }
}

impl<'s> Matches<'s> {
    fn find(
        environment: &mut dyn Environment,
        state: &'s mut State,
        cache: &CachedPlan,
        request: &MatchRequest,
    ) -> Result<Self> {
        let mut machine = Machine::new(state, environment);
        let plan = cache.start(&mut machine, Request::Matches(request))?;
        let (matching, mut payload) = (matching_of(&plan)?, Vec::new());
        let mut tape = Tape::new(machine.workspace()?.result_file());
        machine.run(&plan.root.node, &mut |machine| {
            payload.clear();
            codec::write_slots(&machine.state.slots, &plan.root.slots, &mut payload);
            let wanted = if matching.number(machine.state) == 0 { &matching.unmatched } else { &matching.matched };
            machine.values(wanted)?.iter().for_each(|value| codec::write_value(value, &mut payload));
            tape.push(&[], &payload).map(|()| true)
        })?;
        Ok(Self { plan, state, reader: Reader::new(0..tape.size()), tape, values: Vec::new() })
    }

    /// The number of the next record, once for each of its partners. 0 stands for a source row without a record.
    pub fn next_number(&mut self) -> Result<Option<u32>> {
        if !self.reader.advance(&self.tape)? {
            return Ok(None);
        }
        let mut payload = self.reader.payload();
        codec::read_slots(&mut payload, &self.plan.root.slots, &mut self.state.slots)?;
        self.values.clear();
        while !payload.is_empty() {
            self.values.push(codec::read_value(&mut payload)?);
        }
        Ok(Some(matching_of(&self.plan)?.number(self.state)))
    }

    /// The values for that record. `None` if `locked`, which is the record as it is now, no longer matches.
    pub fn values(&mut self, environment: &mut dyn Environment, locked: Option<&Row>) -> Result<Option<Vec<Value>>> {
        let (matching, mut machine) = (matching_of(&self.plan)?, Machine::new(self.state, environment));
        if let (Some(row), OpenSource::Table { cursor, layout }) =
            (locked, machine.state.sources[matching.source].clone())
        {
            let earlier: Vec<_> = matching.columns.iter().map(|(_, slot)| machine.state.slots[*slot].clone()).collect();
            machine.load(&matching.columns, cursor, &layout, row)?;
            if !matching.columns.iter().map(|(_, slot)| &machine.state.slots[*slot]).eq(&earlier) {
                return machine.all_hold(&matching.conditions)?.then(|| machine.values(&matching.matched)).transpose();
            }
        }
        Ok(Some(self.values.clone()))
    }
}

/// The tables stay open while `work` runs.
pub fn with_matches<E: Environment, T>(
    environment: &mut E,
    cache: &CachedPlan,
    request: &MatchRequest,
    work: impl FnOnce(&mut E, &mut Matches) -> Result<T>,
) -> Result<T> {
    let mut state = Box::<State>::default();
    let outcome = Matches::find(environment, &mut state, cache, request).and_then(|mut it| work(environment, &mut it));
    let closed = Machine::new(&mut state, environment).close_sources();
    outcome.and_then(|outcome| closed.map(|()| outcome))
}
