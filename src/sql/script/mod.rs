//! Running scripts, procedures and functions.
//!
//! 1. Each statement that changes rows is one unit, with all that its triggers and functions do.
//! 2. A script is no unit: it stops at the first failure, and the statements before it stand.
//! 3. An execution closes every cursor that it opened, apart from the one that it returns.

mod acting;
mod control;
mod cursors;
mod environment;
mod facts;
mod frame;
mod plan;
mod program;
mod routines;
mod stored;
mod tables;

use std::time::Duration;

pub(super) use acting::Actor;
pub(super) use frame::{Firing, Frame};
pub use program::Program;
use program::Programs;
pub(super) use routines::Signature;
pub use stored::check_stored;
use tables::Pin;
pub use tables::release_tables;
pub(super) use tables::{source_name, table_name};

use super::codes::{CANCELLED, TOO_DEEP};
use super::functions::Random;
use super::query::{StaticResult, stack_position};
use super::types::Formats;
use super::{Host, ResultSet, StatementOptions, TableInfo};
use crate::codes::DEUCE_SQL_PARAMETER_MISSING;
use crate::error::{Error, Result};
use crate::fail;
use crate::format::Layout;
use crate::storage::Progress;
use crate::value::{CodePage, Value};

/// Procedures, functions, triggers and EXECUTE IMMEDIATE inside one another.
const DEPTH_LIMIT: usize = 64;
/// No further level begins once this much is in use, which leaves the deepest statement room on a 1 MB stack.
const STACK_LIMIT_BYTES: usize = 384 << 10;
const NAMED_PLACES_BYTES: usize = 300;
/// The program's callback is asked at most this often.
const PROGRESS_INTERVAL: Duration = Duration::from_millis(50);

/// What SQL keeps from one execution to the next.
#[derive(Default)]
pub struct ConnectionState {
    pub last_auto_inc: Option<u32>,
    /// SET TRANSACTION AUTOCOMMIT_OFF.
    pub begins_transactions: bool,
    pub progress: Progress,
    /// For the triggers that record writes fire.
    pub record_options: StatementOptions,
    pub(super) actor: Actor,
    pub(super) skips_triggers: bool,
    pub(super) application_id: String,
    /// The table and number of the last row that was inserted.
    pub(super) last_row: Option<(std::path::PathBuf, u32)>,
    pub(super) last_row_version: Option<i64>,
    /// The calls of `sp_GetReplicationEntryDetails`, after which their tables are named.
    pub(super) detail_count: u64,
    random: Random,
    programs: Programs,
    pins: Vec<Pin>,
}

/// The result of a query or procedure.
pub enum Output {
    Rows(ResultSet),
    Static(Box<StaticResult>),
    /// `view` is the outermost one through which it reads its table.
    Live {
        table: Box<TableInfo>,
        layout: std::sync::Arc<Layout>,
        fields: Vec<usize>,
        view: Option<String>,
    },
}

#[derive(Default)]
pub struct Finished {
    pub output: Option<Output>,
    pub rows_affected: Option<u32>,
    pub last_auto_inc: Option<u32>,
}

/// What RAISE was given.
#[derive(Clone)]
struct Exception {
    class: String,
    code: i64,
    text: String,
}

/// One call of a program: a script, or a record write that fires triggers.
pub struct Execution<'e> {
    pub(super) host: &'e mut dyn Host,
    pub(super) options: &'e StatementOptions,
    pub(super) formats: Formats,
    pub(super) frame: Frame,
    /// The triggers that are running, the outermost first.
    pub(super) firing: Vec<Firing>,
    pub(super) unit_depth: u32,
    pub(super) update_count: u64,
    /// The last number that a trigger put in `__error`. Outer triggers pass it on.
    pub(super) reported_code: Option<u32>,
    /// Of the error that is on its way to a CATCH.
    raised: Option<Exception>,
    parameters: &'e [Value],
    open: Vec<TableInfo>,
    /// The connection gets it back, however the execution ends.
    outer_actor: Actor,
    depth: usize,
    stack_start: usize,
    started: Duration,
    asked: Duration,
}

impl<'e> Execution<'e> {
    pub fn new(host: &'e mut dyn Host, options: &'e StatementOptions) -> Self {
        let (started, mut formats) = (host.os().elapsed(), Formats::default());
        formats.code_page = host.settings().ansi;
        if !options.date_format.is_empty() {
            formats.date_format.clone_from(&options.date_format);
        }
        if options.epoch != 0 {
            formats.epoch = options.epoch;
        }
        Self {
            outer_actor: host.state().actor.clone(),
            host,
            options,
            formats,
            frame: Frame::default(),
            firing: Vec::new(),
            unit_depth: 0,
            update_count: 0,
            reported_code: None,
            raised: None,
            parameters: &[],
            open: Vec::new(),
            depth: 0,
            stack_start: stack_position(),
            started,
            asked: started,
        }
    }

    pub fn run(mut self, program: &Program, parameters: &'e [Value]) -> Result<Finished> {
        if let (Some(name), false) = (program.parameters.get(parameters.len()), program.shows_plan) {
            let name = name.as_ref().map(|name| format!(" (:{name})")).unwrap_or_default();
            fail!(DEUCE_SQL_PARAMETER_MISSING, "parameter {}{name} has no value", parameters.len() + 1);
        }
        (self.parameters, self.frame) = (parameters, Frame::of(program));
        self.frame.wants_output = !self.options.discards_result;
        if program.shows_plan {
            return Ok(Finished { output: Some(Output::Rows(self.show_plan(program)?)), ..Finished::default() });
        }
        self.run_program(program)?;
        let Frame { output, rows_affected, last_auto_inc, .. } = std::mem::take(&mut self.frame);
        if let Some(Output::Live { table, .. }) = &output {
            self.open.retain(|own| own.cursor != table.cursor);
        }
        Ok(Finished { output, rows_affected, last_auto_inc })
    }

    /// Runs `work` on the table in the linked dictionary that has it. `None` for any other table.
    pub(super) fn in_link<T>(
        &mut self,
        table: &TableInfo,
        work: impl FnOnce(&mut Execution, &TableInfo) -> Result<T>,
    ) -> Option<Result<T>> {
        let (host, cursor) = self.host.linked(table.cursor)?;
        let mut inner = Box::new(Execution::new(host, self.options));
        (inner.depth, inner.unit_depth) = (self.depth, self.unit_depth);
        (inner.stack_start, inner.started) = (self.stack_start, self.started);
        let outcome = work(&mut inner, &TableInfo { cursor, ..table.clone() });
        let numbered = inner.frame.last_auto_inc;
        drop(inner);
        if numbered.is_some() {
            (self.frame.last_auto_inc, self.host.state_mut().last_auto_inc) = (numbered, numbered);
        }
        Some(outcome)
    }

    /// Runs a stored body in `frame`, and returns what it made of that.
    pub(super) fn run_nested(&mut self, program: &Program, frame: Frame) -> Result<Box<Frame>> {
        let (frame, outcome) = self.run_in_frame(program, frame);
        outcome.map(|()| frame)
    }

    fn run_in_frame(&mut self, program: &Program, frame: Frame) -> (Box<Frame>, Result<()>) {
        let mut frame = Box::new(frame);
        if self.depth == DEPTH_LIMIT || self.stack_start.abs_diff(stack_position()) > STACK_LIMIT_BYTES {
            let text = format!("procedures, functions and triggers are nested too deeply, at {} levels", self.depth);
            return (frame, Err(Error::new(TOO_DEEP, text)));
        }
        std::mem::swap(&mut self.frame, &mut frame);
        self.depth += 1;
        let outcome = self.run_program(program);
        self.depth -= 1;
        if outcome.is_err() {
            self.set_output(None);
        }
        std::mem::swap(&mut self.frame, &mut frame);
        (frame, outcome)
    }

    /// Of the text in what it creates.
    pub(super) fn code_page(&self) -> CodePage {
        let settings = self.host.settings();
        if self.options.oem { settings.oem } else { settings.ansi }
    }

    pub(super) fn set_output(&mut self, output: Option<Output>) {
        if let Some(Output::Live { table, .. }) = std::mem::replace(&mut self.frame.output, output) {
            self.close(table.cursor);
        }
    }

    pub(super) fn require_time(&mut self) -> Result<()> {
        let (now, limit) = (self.host.os().elapsed(), self.options.timeout_seconds);
        if limit != 0 && now - self.started >= Duration::from_secs(limit.into()) {
            fail!(CANCELLED, "the statement was cancelled, because it took more than its {limit} seconds");
        }
        if now - self.asked >= PROGRESS_INTERVAL {
            self.asked = now;
            if !self.host.state_mut().progress.goes_on(0, 1) {
                fail!(CANCELLED, "the program's callback cancelled the statement");
            }
        }
        Ok(())
    }
}

impl Drop for Execution<'_> {
    fn drop(&mut self) {
        for table in std::mem::take(&mut self.open) {
            let _ = self.host.close_cursor(table.cursor);
        }
        release_tables(self.host);
        self.host.state_mut().actor = self.outer_actor.take();
    }
}

/// Of places that are nested deeply only the inner ones are named, so that the cause fits a program's buffer.
fn within(place: impl std::fmt::Display, error: Error) -> Error {
    if error.message.len() > NAMED_PLACES_BYTES { error } else { error.within(place) }
}
