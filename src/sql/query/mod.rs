//! Queries: binding, planning and running them.
//!
//! `bind` turns a syntax tree into a `plan`, with `planner` to choose indexes and joins; `run` executes it, and `spill`
//! keeps what does not fit in memory.
//!
//! 1. An index only narrows a search. Every condition is still tested on each row that is read.
//! 2. A plan holds no table open. Each execution opens its own, and plans again if they are not as they were.
//! 3. Whatever an execution opens it closes, also when it fails, apart from the table of a live cursor.

mod bind;
mod bound;
mod codes;
mod cursor;
mod environment;
mod explain;
mod matches;
mod plan;
mod planner;
mod row_id;
mod rows;
mod run;
mod sources;
mod spill;
mod static_result;

use std::sync::Arc;

pub use bind::target_table;
pub use cursor::{CursorOptions, Opened, open_cursor};
pub use environment::{Environment, Source, View};
pub use explain::{PlanStep, PlanTable};
pub use matches::{MatchRequest, MatchScope, Matches, with_matches};
use parking_lot::Mutex;
use plan::Plan;
pub use row_id::row_id;
pub use rows::Rows;
use run::{Machine, State};
pub use static_result::StaticResult;

use super::syntax::{Expression, Query};
use super::types::SqlType;
use crate::error::Result;
use crate::value::Value;

#[derive(Clone, Debug, PartialEq)]
pub struct Column {
    pub name: String,
    pub sql_type: SqlType,
}

#[derive(Clone, Copy)]
pub enum Request<'r> {
    Query(&'r Query),
    /// They have no table of their own.
    Expressions(&'r [&'r Expression]),
    Matches(&'r MatchRequest<'r>),
}

/// The plan of one request, from one execution to the next.
#[derive(Default)]
pub struct CachedPlan(Mutex<Option<Arc<Plan>>>);

impl CachedPlan {
    /// Leaves the machine with the plan's tables open and its inputs read.
    fn start(&self, machine: &mut Machine, request: Request) -> Result<Arc<Plan>> {
        let cached = self.0.lock().clone();
        if let Some(plan) = cached {
            if plan.resume(machine)? {
                return Ok(plan);
            }
            machine.close_sources()?;
            let calls = std::mem::take(machine.state).calls;
            machine.state.unused_calls = calls;
        }
        let plan = Arc::new(bind::plan(machine, request)?);
        *self.0.lock() = Some(plan.clone());
        Ok(plan)
    }
}

impl Plan {
    /// False at the first thing that is not as it was planned for.
    fn resume(&self, machine: &mut Machine) -> Result<bool> {
        machine.state.make_room(self.slot_count, self.cache_count);
        for input in &self.inputs {
            if !input.load(machine)? {
                return Ok(false);
            }
        }
        for source in &self.sources {
            if !machine.within(source.views.last().map(String::as_str), |machine| machine.reopen_source(source))? {
                return Ok(false);
            }
        }
        Ok(true)
    }
}

/// An address on the stack. The difference of two tells how much of it is used between them.
#[inline(never)]
pub fn stack_position() -> usize {
    let local = 0u8;
    std::ptr::from_ref(std::hint::black_box(&local)).addr()
}

fn execute<T>(
    environment: &mut dyn Environment,
    cache: &CachedPlan,
    request: Request,
    work: impl FnOnce(&mut Machine, &Arc<Plan>) -> Result<T>,
) -> Result<T> {
    let mut state = State::default();
    let mut machine = Machine::new(&mut state, environment);
    let outcome = cache.start(&mut machine, request).and_then(|plan| work(&mut machine, &plan));
    let closed = machine.close_sources();
    outcome.and_then(|outcome| closed.map(|()| outcome))
}

/// For expressions of variables, parameters and subqueries.
pub fn evaluate(
    environment: &mut dyn Environment,
    cache: &CachedPlan,
    expressions: &[&Expression],
) -> Result<Vec<(Value, SqlType)>> {
    execute(environment, cache, Request::Expressions(expressions), |machine, plan| {
        machine.run(&plan.root.node, &mut |_| Ok(false))?;
        let take = |(slot, column): (&usize, &Column)| {
            (std::mem::replace(&mut machine.state.slots[*slot], Value::Null), column.sql_type)
        };
        Ok(plan.root.slots.iter().zip(&plan.root.columns).map(take).collect())
    })
}

/// Runs the query to its end. INTO is left to the caller.
pub fn collect(environment: &mut dyn Environment, cache: &CachedPlan, query: &Query) -> Result<Rows> {
    execute(environment, cache, Request::Query(query), |machine, plan| {
        let (tape, _) = machine.record(&plan.root.node, &plan.root.slots)?;
        Ok(Rows::new(plan.root.columns.clone(), tape))
    })
}

/// Those of the result, for which no row is read.
pub fn columns(environment: &mut dyn Environment, query: &Query) -> Result<Vec<Column>> {
    execute(environment, &CachedPlan::default(), Request::Query(query), |_, plan| Ok(plan.root.columns.clone()))
}

/// Checks the names and types, and reads no row.
pub fn explain(environment: &mut dyn Environment, request: Request) -> Result<Vec<PlanStep>> {
    execute(environment, &CachedPlan::default(), request, |_, plan| Ok(explain::steps_of(plan)))
}
