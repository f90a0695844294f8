//! SQL on a connection. Every failure is 7200, with the real code in its text.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::{LiveCursor, Outcome, Prepared, PreparedId, ResultCursor, Results, Session, StatementOptions, Statements};
use crate::codes::AE_NOT_PREPARED;
use crate::error::{Error, Result};
use crate::sql::script::{Execution, Finished, Output, Program};
use crate::sql::{ResultSet, as_sql_error};
use crate::value::Value;

#[derive(Default)]
pub(super) struct PreparedPrograms {
    programs: FxHashMap<PreparedId, Arc<Program>>,
    last_id: u32,
}

impl Session {
    /// For results that fit in memory. `parameters` has a value for each marker, from left to right.
    pub fn execute(&mut self, text: &str, parameters: &[Value]) -> Result<Option<ResultSet>> {
        let options = StatementOptions { is_always_static: true, ..StatementOptions::default() };
        let mut run = || match Execution::new(self, &options).run(&Program::parse(text)?, parameters)?.output {
            Some(Output::Rows(result)) => Ok(Some(result)),
            Some(Output::Static(result)) => {
                let rows = (1..=result.count()).map(|number| result.values(number)).collect::<Result<_>>()?;
                Ok(Some(ResultSet { layout: result.layout().clone(), rows }))
            }
            _ => Ok(None),
        };
        run().map_err(as_sql_error)
    }

    fn cursor_of(&mut self, output: Output) -> Result<ResultCursor> {
        let result = match output {
            Output::Live { table, layout, fields, view } => {
                view.map_or(Ok(()), |view| self.guard_view(table.cursor, view, &fields))?;
                return Ok(ResultCursor::Live(LiveCursor { table: *table, layout, fields }));
            }
            Output::Static(result) => *result,
            Output::Rows(ResultSet { layout, rows }) => {
                return self.keep_rows(&layout, &rows).map(ResultCursor::Static);
            }
        };
        Ok(ResultCursor::Static(self.keep_result(result)))
    }
}

impl Statements for Session {
    fn prepare(&mut self, text: &str) -> Result<Prepared> {
        let (program, prepared) = (Program::parse(text).map_err(as_sql_error)?, &mut self.prepared);
        let mut id = PreparedId(prepared.last_id.wrapping_add(1));
        while prepared.programs.contains_key(&id) {
            id.0 = id.0.wrapping_add(1);
        }
        let parameters = program.parameters.clone();
        prepared.last_id = id.0;
        prepared.programs.insert(id, Arc::new(program));
        Ok(Prepared { id, parameters })
    }

    fn execute_prepared(
        &mut self,
        id: PreparedId,
        parameters: &[Value],
        options: &StatementOptions,
    ) -> Result<Outcome> {
        let program = self.prepared.programs.get(&id).cloned();
        let program = program.ok_or_else(|| Error::new(AE_NOT_PREPARED, "the statement is not prepared"))?;
        let finished = Execution::new(self, options).run(&program, parameters);
        let Finished { output, rows_affected, last_auto_inc } = finished.map_err(as_sql_error)?;
        let cursor = output.map(|output| self.cursor_of(output)).transpose().map_err(as_sql_error)?;
        Ok(Outcome { cursor, rows_affected, last_auto_inc })
    }

    fn close_prepared(&mut self, id: PreparedId) {
        self.prepared.programs.remove(&id);
    }

    fn verify(&mut self, text: &str, options: &StatementOptions) -> Result<()> {
        Program::parse(text).and_then(|program| Execution::new(self, options).verify(&program)).map_err(as_sql_error)
    }

    fn last_auto_inc(&mut self) -> u32 {
        self.sql.last_auto_inc.unwrap_or(0)
    }

    #[inline]
    fn set_trigger_options(&mut self, date_format: &[u8], epoch: u16, shows_deleted: bool) {
        let options = &mut self.sql.record_options;
        if options.date_format.as_bytes() != date_format {
            options.date_format = String::from_utf8_lossy(date_format).into_owned();
        }
        (options.epoch, options.shows_deleted) = (epoch, shows_deleted);
    }

    fn rollback_count(&self) -> u64 {
        self.rollback_count
    }
}
