//! From a syntax tree to a plan: names become slots, and every operator is checked against its types.
//!
//! Binding opens the tables and reads the variables, so it leaves an execution ready to run.

mod calls;
mod conditions;
mod expression;
mod from;
mod grouping;
mod live;
mod matches;
mod names;
mod rights;
mod select;

use std::sync::Arc;

pub use matches::target_table;
use names::Scope;
use rights::Purpose;

use super::bound::{Bound, Reads, RelationId, Slot, Subquery, Typed};
use super::codes::STACK_EXCEEDED;
use super::plan::{Node, Output, Plan, project};
use super::planner::{Planner, Relation};
use super::run::Machine;
use super::sources::{Input, SourceUse};
use super::{Column, Request};
use crate::error::Result;
use crate::fail;
use crate::sql::syntax::{Expression, QualifiedName};
use crate::sql::types::SqlType;

/// Of a statement, with its views and aliases written out.
const EXPRESSION_LIMIT: usize = 1_000_000;

struct Binder<'b, 'm> {
    machine: &'b mut Machine<'m>,
    inputs: Vec<Input>,
    sources: Vec<SourceUse>,
    subqueries: Vec<Arc<Subquery>>,
    relations: Vec<Relation>,
    /// The innermost is last.
    scopes: Vec<Scope>,
    /// Of what is being bound.
    reads: Reads,
    /// Those whose queries are being bound, the outermost first. A view sees no variables.
    views: Vec<String>,
    purpose: Purpose,
    /// The table that UPDATE, DELETE or MERGE changes, until it is met. It needs no right to be read.
    target: Option<QualifiedName>,
    /// Something was met that keeps the cursor from being live.
    needs_static: bool,
    expression_count: usize,
}

pub fn plan(machine: &mut Machine, request: Request) -> Result<Plan> {
    let mut binder = Binder {
        machine,
        inputs: Vec::new(),
        sources: Vec::new(),
        subqueries: Vec::new(),
        relations: Vec::new(),
        scopes: Vec::new(),
        reads: Reads::default(),
        views: Vec::new(),
        purpose: Purpose::Result,
        target: None,
        needs_static: false,
        expression_count: 0,
    };
    let root = match request {
        Request::Query(query) => binder.query(query)?,
        Request::Expressions(expressions) => binder.expressions(expressions)?,
        Request::Matches(request) => binder.matches(request)?,
    };
    let Binder { machine, inputs, sources, subqueries, .. } = binder;
    let (slot_count, cache_count) = (machine.state.slots.len(), machine.state.cache_count());
    Ok(Plan { inputs, sources, slot_count, cache_count, root, subqueries })
}

impl Output {
    fn new(node: Node, columns: Vec<Column>, slots: Vec<Slot>) -> Self {
        Self { node, columns, slots, live: None, matching: None }
    }
}

impl<'m> Binder<'_, 'm> {
    fn add_slot(&mut self) -> Slot {
        self.machine.state.add_slot()
    }

    fn add_relation(&mut self, relation: Relation) -> RelationId {
        self.relations.push(relation);
        self.relations.len() - 1
    }

    fn planner(&mut self) -> Planner<'_, 'm> {
        Planner { relations: &self.relations, machine: self.machine }
    }

    /// Does `work`, and tells what that read.
    fn tracking<T>(&mut self, work: impl FnOnce(&mut Self) -> Result<T>) -> Result<(T, Reads)> {
        let outer = std::mem::take(&mut self.reads);
        let outcome = work(self)?;
        let own = std::mem::replace(&mut self.reads, outer);
        self.reads.add(&own);
        Ok((outcome, own))
    }

    fn typed(&mut self, work: impl FnOnce(&mut Self) -> Result<(Bound, SqlType)>) -> Result<Typed> {
        self.expression_count += 1;
        if self.expression_count > EXPRESSION_LIMIT {
            fail!(STACK_EXCEEDED, "with its views and aliases, the statement has over {EXPRESSION_LIMIT} expressions");
        }
        self.machine.check_stack_in_expression()?;
        let ((bound, of), reads) = self.tracking(work)?;
        Ok(self.hoisted(Typed { bound, of, reads }))
    }

    /// What is the same for every row is evaluated once.
    fn hoisted(&mut self, typed: Typed) -> Typed {
        let is_computed = matches!(
            typed.bound,
            Bound::Unary(_)
                | Bound::Chain(_)
                | Bound::Convert(_)
                | Bound::Coerce(_)
                | Bound::Scalar(_)
                | Bound::Subquery(_)
        );
        match is_computed && typed.reads.is_constant() {
            true => Typed { bound: Bound::Once(self.add_slot(), Arc::new(typed.bound)), ..typed },
            false => typed,
        }
    }

    fn expressions(&mut self, expressions: &[&Expression]) -> Result<Output> {
        let (mut columns, mut values) = (Vec::new(), Vec::new());
        for expression in expressions {
            let Typed { bound, of, .. } = self.expression(expression)?;
            columns.push(Column { name: String::new(), sql_type: of });
            values.push((self.add_slot(), bound));
        }
        let slots = values.iter().map(|(slot, _)| *slot).collect();
        Ok(Output::new(project(Node::Joins(Vec::new()), values, None), columns, slots))
    }
}
