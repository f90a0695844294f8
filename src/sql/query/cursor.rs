//! The cursor that a query gives its program: live where it can be, and otherwise static.

use std::sync::Arc;

use super::plan::{Access, Live, Plan, Probe};
use super::rows::layout_of;
use super::run::{Machine, State};
use super::sources::OpenSource;
use super::{CachedPlan, Environment, Request, StaticResult, execute};
use crate::error::Result;
use crate::format::Layout;
use crate::os::Os;
use crate::sql::functions::{self, Fact, Random};
use crate::sql::syntax::Query;
use crate::sql::types::{Class, Formats};
use crate::storage::{CursorId, NewSelection, Selector, Sequence, TagRange};
use crate::value::Value;

#[derive(Clone, Copy, Debug, Default)]
pub struct CursorOptions {
    /// The cursor may be live, if it reads its table through at most this many views.
    pub live_view_limit: Option<usize>,
    /// A write through a live cursor must leave its record within the WHERE clause.
    pub constrains_updates: bool,
}

#[allow(clippy::large_enum_variant, reason = "it is taken apart as soon as it is returned")]
pub enum Opened {
    Static(StaticResult),
    /// The table stays open, for the caller to close.
    Live {
        cursor: CursorId,
        /// The query's columns, each at its offset in the table's records.
        layout: Arc<Layout>,
        /// For each column, its position in the table.
        fields: Vec<usize>,
        /// The outermost one through which it reads the table.
        view: Option<String>,
    },
}

pub fn open_cursor(
    environment: &mut dyn Environment,
    cache: &CachedPlan,
    query: &Query,
    options: CursorOptions,
) -> Result<Opened> {
    execute(environment, cache, Request::Query(query), |machine, plan| {
        if let Some(live) = plan.root.live.as_deref()
            && let views = &plan.sources[live.source].views
            && options.live_view_limit.is_some_and(|limit| views.len() <= limit)
            && let Some(cursor) = select(machine, plan, live, options.constrains_updates)?
        {
            machine.state.sources[live.source] = OpenSource::Nothing;
            return Ok(Opened::Live {
                cursor,
                layout: live.layout.clone(),
                fields: live.fields.clone(),
                view: views.first().cloned(),
            });
        }
        populate(machine, plan).map(Opened::Static)
    })
}

fn populate(machine: &mut Machine, plan: &Plan) -> Result<StaticResult> {
    let (root, ansi) = (&plan.root, machine.environment()?.settings().ansi);
    // Text that comes only from OEM tables stays in their code page, which has characters that ANSI lacks.
    let texts = root.columns.iter().map(|it| it.sql_type).filter(|it| it.class() == Class::Text && !it.is_unicode());
    let code_page = texts.map(|it| it.collation.code_page.unwrap_or(ansi)).reduce(|a, b| if a == b { a } else { ansi });
    let layout = Arc::new(layout_of(&root.columns, code_page.unwrap_or(ansi))?);
    let (mut result, mut values) = (StaticResult::new(layout, machine.workspace()?.result_file()), Vec::new());
    machine.run(&root.node, &mut |machine| {
        values.clear();
        values.extend(root.slots.iter().map(|slot| machine.state.slots[*slot].clone()));
        result.push(&values).map(|()| true)
    })?;
    Ok(result)
}

fn ranges_of(machine: &mut Machine, probes: &[Probe]) -> Result<Vec<TagRange>> {
    let mut ranges = Vec::new();
    for probe in probes {
        let range_of = |keys| TagRange { order: probe.tag.id, expression: probe.tag.expression.clone(), keys };
        ranges.extend(machine.ranges(probe)?.into_iter().map(range_of));
    }
    Ok(ranges)
}

/// `None` if the cursor is better static after all.
fn select(machine: &mut Machine, plan: &Arc<Plan>, live: &Live, is_constrained: bool) -> Result<Option<CursorId>> {
    let OpenSource::Table { cursor, layout } = machine.state.sources[live.source].clone() else { return Ok(None) };
    let unordered = if live.order.is_empty() { Sequence::Natural } else { Sequence::Sorted };
    let (ranges, sequence) = match &live.access {
        Access::All => (None, unordered),
        Access::Keys(probes) => (Some(ranges_of(machine, probes)?), unordered),
        Access::Ordered { probe, is_ascending } => match ranges_of(machine, std::slice::from_ref(probe))?.pop() {
            Some(range) => (None, Sequence::Tag { range, is_ascending: *is_ascending }),
            None => (Some(Vec::new()), Sequence::Natural),
        },
        Access::Number(_) | Access::RowId(_) => return Ok(None),
    };
    let mut state = State::default();
    (state.slots, state.is_known) = (machine.state.slots.clone(), machine.state.is_known.clone());
    let formats = machine.functions().formats().clone();
    let environment = machine.environment()?;
    let surroundings = Surroundings { os: environment.os().clone(), formats, random: Random::default() };
    let selector = Box::new(LiveSelector { plan: plan.clone(), layout, state, surroundings });
    let rules = NewSelection { selector, ranges, sequence, is_constrained, layout: live.filter_layout.clone() };
    let limit_bytes = environment.settings().sql_memory_bytes;
    let (database, id) = environment.storage(cursor)?;
    Ok(database.select(id, rules, limit_bytes)?.then_some(cursor))
}

/// All that the functions in a live cursor's conditions ask for.
struct Surroundings {
    os: Arc<dyn Os>,
    formats: Formats,
    random: Random,
}

impl functions::Environment for Surroundings {
    fn os(&self) -> &dyn Os {
        &*self.os
    }

    fn formats(&self) -> &Formats {
        &self.formats
    }

    fn fact(&self, fact: Fact) -> Result<Value> {
        crate::fail!(crate::codes::DEUCE_INTERNAL, "a live cursor does not know the connection's {fact:?}")
    }

    fn random(&self) -> &Random {
        &self.random
    }
}

struct LiveSelector {
    plan: Arc<Plan>,
    layout: Arc<Layout>,
    state: State,
    surroundings: Surroundings,
}

impl LiveSelector {
    fn on_record<T: Default>(
        &mut self,
        record: (u32, &[u8]),
        work: impl FnOnce(&mut Machine, &Live) -> Result<T>,
    ) -> Result<T> {
        let Some(live) = &self.plan.root.live else { return Ok(T::default()) };
        let mut machine = Machine::for_cursor(&mut self.state, &self.surroundings);
        let outcome = machine.load_from(&live.columns, &self.layout, record).and_then(|()| work(&mut machine, live));
        outcome.map_err(crate::sql::as_sql_error)
    }
}

impl Selector for LiveSelector {
    fn admits(&mut self, number: u32, record: &[u8]) -> Result<bool> {
        self.on_record((number, record), |machine, live| machine.all_hold(&live.conditions))
    }

    fn sort_key(&mut self, number: u32, record: &[u8], key: &mut Vec<u8>) -> Result<()> {
        self.on_record((number, record), |machine, live| machine.write_sort_key(&live.order, key))
    }
}
