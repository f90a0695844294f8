//! The built-in procedures. Each area lists its own.

mod backup;
mod catalog;
mod constraints;
mod links;
mod management;
mod measures;
mod objects;
mod replication;
mod rights;

use std::sync::Arc;

use super::ResultSet;
use super::arguments::{Arguments, PropertyNames};
use super::properties::{self, Change, Subject};
use super::script::Execution;
use crate::codes::{AE_INVALID_OBJECT_NAME, AE_NOT_IMPLEMENTED, AE_STORED_PROCEDURE_FAILED};
use crate::error::Result;
use crate::fail;
use crate::replication::Connector;
use crate::replication::catalog::Editor;
use crate::storage::Rework;
use crate::value::{CodePage, Value};

/// What a procedure acts on.
pub struct Context<'s> {
    pub editor: Editor<'s>,
    pub connector: Arc<dyn Connector>,
    /// Of 8-bit text in results.
    pub code_page: CodePage,
}

enum Body {
    /// The first argument names the table.
    OnTable(fn(Arguments) -> Result<Rework>),
    /// It needs no dictionary, unless it says so itself.
    Statement(fn(&mut Execution, Arguments) -> Result<Option<ResultSet>>),
    /// A command that needs the connection too.
    Setter(fn(&mut Execution, Arguments) -> Result<()>),
    Command(fn(&mut Context, Arguments) -> Result<()>),
    Query(fn(&mut Context, Arguments) -> Result<Option<ResultSet>>),
}

use Body::{Command, OnTable, Query, Setter, Statement};

/// Name, the numbers of arguments that its forms take, and body.
type Procedure = (&'static str, &'static [usize], Body);

fn all() -> impl Iterator<Item = &'static Procedure> {
    let areas = [
        replication::PROCEDURES,
        objects::PROCEDURES,
        rights::PROCEDURES,
        constraints::PROCEDURES,
        links::PROCEDURES,
        catalog::PROCEDURES,
        management::PROCEDURES,
        backup::PROCEDURES,
        measures::PROCEDURES,
    ];
    areas.into_iter().flatten()
}

/// The name of each, with the numbers of arguments that its forms take.
pub fn builtin_procedures() -> impl Iterator<Item = (&'static str, &'static [usize])> {
    all().map(|(name, counts, _)| (*name, *counts))
}

fn find(name: &str) -> Result<&'static Procedure> {
    match all().find(|(known, ..)| known.eq_ignore_ascii_case(name)) {
        Some(procedure) => Ok(procedure),
        None if name.to_ascii_lowercase().starts_with("sp_") => {
            fail!(AE_NOT_IMPLEMENTED, "{name} is not among the system procedures that Deuce implements")
        }
        None => fail!(AE_INVALID_OBJECT_NAME, "there is no procedure named \"{name}\""),
    }
}

pub(super) fn require_builtin(name: &str) -> Result<()> {
    find(name).map(drop)
}

#[inline(never)]
pub fn dispatch_sp_builtin(execution: &mut Execution, name: &str, arguments: &[&Value]) -> Result<Option<ResultSet>> {
    let (name, counts, body) = find(name)?;
    if !matches!(body, Statement(_)) {
        execution.require_no_unit("")?;
    }
    if matches!(body, Setter(_) | Command(_) | Query(_)) {
        // A missing dictionary is reported before wrong arguments.
        execution.host.administration()?.context()?;
    }
    if !counts.contains(&arguments.len()) {
        let counts: Vec<_> = counts.iter().map(usize::to_string).collect();
        fail!(AE_STORED_PROCEDURE_FAILED, "{name} takes {} arguments, not {}", counts.join(" or "), arguments.len());
    }
    let arguments = Arguments(arguments);
    let result = match body {
        OnTable(choose) => {
            let (how, host) = (execution.open_options(), execution.host.administration()?);
            choose(arguments).and_then(|work| host.rework_table(arguments.name(0)?, how, work)).map(|()| None)
        }
        Statement(run) => run(execution, arguments),
        Setter(run) => run(execution, arguments).map(|()| None),
        Command(run) => run(&mut execution.host.administration()?.context()?, arguments).map(|()| None),
        Query(run) => run(&mut execution.host.administration()?.context()?, arguments),
    };
    result.map_err(|error| error.within(name))
}

/// Sets the property that argument `index` names, to the argument after it.
fn modify(
    execution: &mut Execution,
    subject: Subject,
    names: &PropertyNames,
    arguments: Arguments,
    index: usize,
) -> Result<()> {
    let property = arguments.property(index, names)?;
    properties::set(execution, &subject, property, &Change::to(&arguments.at(index + 1)))
}
