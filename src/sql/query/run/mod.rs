//! Running a plan. Each node pushes its rows to a consumer, which can stop it.

mod evaluate;
mod group;
mod join;
mod keys;
mod order;
mod scan;
mod subquery;

use std::sync::Arc;

use super::bound::Slot;
use super::codes::STACK_EXCEEDED;
use super::plan::{Node, Project};
use super::sources::OpenSource;
use super::spill::Workspace;
use super::{Environment, stack_position};
use crate::codes::DEUCE_INTERNAL;
use crate::error::Result;
use crate::fail;
use crate::sql::syntax::QualifiedName;
use crate::sql::{ResultSet, functions};
use crate::storage::CursorId;
use crate::value::Value;

/// Rows between two looks for a cancel.
const CANCEL_STRIDE: u32 = 256;
/// The stack that one query may use for its joins, subqueries and views, before the expression in hand.
const STACK_LIMIT_BYTES: usize = 256 << 10;
/// And with that expression.
const WHOLE_STACK_LIMIT_BYTES: usize = 400 << 10;

/// Takes the row that is in the slots, and answers whether it wants more.
pub type Emit<'e> = &'e mut dyn FnMut(&mut Machine) -> Result<bool>;

/// Of one execution.
#[derive(Default)]
pub struct State {
    pub slots: Vec<Value>,
    /// For the slots of values that are evaluated once.
    pub is_known: Vec<bool>,
    pub sources: Vec<OpenSource>,
    /// The procedures that were called for FROM, so that planning again need not call them again.
    pub calls: Vec<(QualifiedName, Arc<ResultSet>)>,
    pub unused_calls: Vec<(QualifiedName, Arc<ResultSet>)>,
    pub row_id_start: Option<(CursorId, String)>,
    caches: Vec<Cache>,
    workspace: Option<Arc<Workspace>>,
    ticks: u32,
}

#[derive(Clone, Default)]
struct Cache {
    hashed: Option<Arc<super::spill::KeyedRows>>,
    /// How often the input was read instead.
    direct_reads: u64,
    summary: Option<Arc<subquery::Summary>>,
}

impl State {
    pub fn make_room(&mut self, slot_count: usize, cache_count: usize) {
        self.slots.resize(slot_count, Value::Null);
        self.is_known.resize(slot_count, false);
        self.caches.resize(cache_count, Cache::default());
    }

    pub fn add_slot(&mut self) -> Slot {
        self.make_room(self.slots.len() + 1, self.caches.len());
        self.slots.len() - 1
    }

    pub fn add_cache(&mut self) -> usize {
        self.caches.push(Cache::default());
        self.caches.len() - 1
    }

    pub fn cache_count(&self) -> usize {
        self.caches.len()
    }
}

enum Host<'h> {
    Statement(&'h mut dyn Environment),
    /// A live cursor outlasts its statement, and reaches nothing but its record.
    Cursor(&'h dyn functions::Environment),
}

pub struct Machine<'m> {
    pub state: &'m mut State,
    host: Host<'m>,
    stack_start: usize,
}

impl<'m> Machine<'m> {
    pub fn new(state: &'m mut State, environment: &'m mut dyn Environment) -> Self {
        Self { state, host: Host::Statement(environment), stack_start: stack_position() }
    }

    pub fn for_cursor(state: &'m mut State, functions: &'m dyn functions::Environment) -> Self {
        Self { state, host: Host::Cursor(functions), stack_start: stack_position() }
    }

    #[inline]
    pub fn environment(&mut self) -> Result<&mut dyn Environment> {
        match &mut self.host {
            Host::Statement(environment) => Ok(&mut **environment),
            Host::Cursor(_) => fail!(DEUCE_INTERNAL, "the condition of a live cursor needs more than its record"),
        }
    }

    #[inline]
    pub fn functions(&self) -> &dyn functions::Environment {
        match &self.host {
            Host::Statement(environment) => environment.functions(),
            Host::Cursor(functions) => *functions,
        }
    }

    pub fn workspace(&mut self) -> Result<Arc<Workspace>> {
        if let Some(workspace) = &self.state.workspace {
            return Ok(workspace.clone());
        }
        let workspace = Workspace::new(self.environment()?);
        Ok(self.state.workspace.insert(workspace).clone())
    }

    /// Comes before each row that is read.
    #[inline]
    fn tick(&mut self) -> Result<()> {
        self.state.ticks = self.state.ticks.wrapping_add(1);
        if self.state.ticks.is_multiple_of(CANCEL_STRIDE) { self.environment()?.check_cancel() } else { Ok(()) }
    }

    pub fn check_stack(&self) -> Result<()> {
        self.check_stack_against(STACK_LIMIT_BYTES)
    }

    pub fn check_stack_in_expression(&self) -> Result<()> {
        self.check_stack_against(WHOLE_STACK_LIMIT_BYTES)
    }

    fn check_stack_against(&self, limit_bytes: usize) -> Result<()> {
        if self.stack_start.abs_diff(stack_position()) > limit_bytes {
            let limit_kb = limit_bytes >> 10;
            fail!(STACK_EXCEEDED, "the joins, subqueries and views nest too deeply for {limit_kb} KB of stack");
        }
        Ok(())
    }

    /// False if `emit` stopped it.
    pub fn run(&mut self, node: &Node, emit: Emit) -> Result<bool> {
        self.check_stack()?;
        match node {
            Node::Scan(scan) => self.scan(scan, &scan.access, emit),
            Node::Count(scan, slot) => self.count(scan, *slot, emit),
            Node::Joins(steps) => self.join(steps, emit),
            Node::Filter(filter) => {
                self.run(&filter.0, &mut |machine| if machine.all_hold(&filter.1)? { emit(machine) } else { Ok(true) })
            }
            Node::Project(project) => self.project(project, emit),
            Node::Group(group) => self.group(group, emit),
            Node::Sort(sort) => self.sort(sort, emit),
            Node::Top(top) => self.top(&top.0, top.1, &top.2, emit),
            Node::Union(terms) => terms.iter().try_fold(true, |goes_on, term| Ok(goes_on && self.run(term, emit)?)),
        }
    }

    fn project(&mut self, project: &Project, emit: Emit) -> Result<bool> {
        let mut number = 0;
        let mut count_row = |machine: &mut Machine| {
            number += 1;
            project.row_number.iter().for_each(|slot| machine.state.slots[*slot] = Value::Integer(number));
        };
        count_row(self);
        self.run(&project.input, &mut |machine| {
            for (slot, value) in &project.values {
                machine.state.slots[*slot] = machine.value(value)?;
            }
            emit(machine).inspect(|_| count_row(machine))
        })
    }
}
