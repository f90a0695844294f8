//! A table's filters, and the expressions that a program evaluates or searches by.

use super::connection::{Connection, Kind};
use super::preferences;
use super::table::{OpenTable, Source};
use crate::abi::host;
use crate::codes::{AE_INVALID_CONTINUE, AE_INVALID_EXPRESSION, AE_NO_FILTER, AE_NOT_IMPLEMENTED};
use crate::error::{Error, Result};
use crate::expr::{Dialect, Formula, Optimization, Surroundings};
use crate::fail;
use crate::session::Views;
use crate::storage::{AofChange, AofKind, AofReport, Condition, CursorId, Move};
use crate::value::{FieldType, Value};

#[derive(Default)]
pub(super) struct Filters {
    plain: Option<Condition>,
    optimized: Option<(Condition, AofKind)>,
    /// Of the latest `AdsLocate`, with its step.
    search: Option<(Formula, i32)>,
    /// Overrides the connection's setting.
    is_exact: Option<bool>,
}

impl Filters {
    pub fn for_clone(&self) -> Self {
        Self { plain: self.plain.clone(), optimized: self.optimized.clone(), search: None, is_exact: self.is_exact }
    }
}

impl OpenTable<'_> {
    pub(super) fn adopt_filters(&mut self, filters: Filters) -> Result<()> {
        self.table.filters = filters;
        self.apply_filter(self.table.filters.plain.clone()).and_then(|()| self.renew_aof())
    }

    pub fn is_exact(&self) -> bool {
        self.table.filters.is_exact.or(self.options.is_exact).unwrap_or_else(|| preferences::get().is_exact)
    }

    /// For the filters that are set from now on.
    pub fn set_exact(&mut self, is_exact: bool) {
        self.table.filters.is_exact = Some(is_exact);
    }

    fn dialect(&mut self) -> Dialect {
        let dates = self.dates.current(self.options);
        let date_format = Some(String::from_utf8_lossy(dates.format.picture()).into_owned());
        Dialect {
            is_exact: self.is_exact(),
            date_format,
            epoch: dates.epoch,
            surroundings: Some(Surroundings(host::os())),
            knows_record_number: true,
        }
    }

    pub(super) fn condition(&mut self, text: &str) -> Condition {
        Condition { text: text.to_owned(), dialect: self.dialect() }
    }

    fn lacks(&self, what: &str) -> Error {
        Error::new(AE_NO_FILTER, format!("{} has no {what}", self.table.description()))
    }

    pub fn filter_text(&self) -> Result<&str> {
        self.table.filters.plain.as_ref().map(|it| &*it.text).ok_or_else(|| self.lacks("filter"))
    }

    /// `None` clears it. A failure leaves the filter that was there.
    pub fn set_filter(&mut self, text: Option<&str>) -> Result<()> {
        if text.is_none() {
            self.filter_text()?;
        }
        let condition = text.map(|text| self.condition(text));
        self.apply_filter(condition)
    }

    fn apply_filter(&mut self, condition: Option<Condition>) -> Result<()> {
        let table = &mut *self.table;
        match &mut table.source {
            Source::Stored(info) => self.session.set_filter(info.cursor, condition.as_ref())?,
            Source::Result(result) => {
                result.filter = condition.as_ref().map(|it| it.compile(&table.layout).map(Box::new)).transpose()?
            }
        }
        table.filters.plain = condition;
        Ok(())
    }

    fn aof(&self) -> Result<&(Condition, AofKind)> {
        self.table.filters.optimized.as_ref().ok_or_else(|| self.lacks("optimised filter"))
    }

    pub fn aof_text(&self) -> Result<&str> {
        Ok(&self.aof()?.0.text)
    }

    /// As [`OpenTable::set_filter`].
    pub fn set_aof(&mut self, aof: Option<(&str, AofKind)>) -> Result<()> {
        if aof.is_none() {
            self.aof()?;
        }
        let aof = aof.map(|(text, kind)| (self.condition(text), kind));
        let table = &mut *self.table;
        match &mut table.source {
            Source::Stored(info) => self.session.set_aof(info.cursor, aof.as_ref().map(|(it, kind)| (it, *kind)))?,
            Source::Result(result) => {
                result.aof = aof.as_ref().map(|(it, _)| it.compile(&table.layout).map(Box::new)).transpose()?
            }
        }
        table.filters.optimized = aof;
        Ok(())
    }

    pub fn refresh_aof(&mut self) -> Result<()> {
        let (condition, kind) = self.aof()?.clone();
        self.set_aof(Some((&condition.text, kind)))
    }

    /// After the records were given other numbers.
    pub(super) fn renew_aof(&mut self) -> Result<()> {
        if self.table.filters.optimized.is_some() { self.refresh_aof() } else { Ok(()) }
    }

    fn cursor_with_aof(&self) -> Result<CursorId> {
        self.aof()?;
        let cursor = self.table.stored().map(|info| info.cursor);
        cursor.ok_or_else(|| Error::new(AE_NOT_IMPLEMENTED, "a cursor's optimised filter has no list of records"))
    }

    pub fn change_aof(&mut self, change: AofChange) -> Result<()> {
        self.session.change_aof(self.cursor_with_aof()?, change)
    }

    /// 0 is the current record.
    pub fn is_in_aof(&mut self, number: u32) -> Result<bool> {
        let cursor = self.cursor_with_aof()?;
        self.session.is_in_aof(cursor, if number == 0 { self.table.row.number } else { number })
    }

    /// Of the filter that is set, unless another is given.
    pub fn explain_aof(&mut self, text: Option<&str>) -> Result<AofReport> {
        let condition = match text {
            Some(text) => self.condition(text),
            None => self.aof()?.0.clone(),
        };
        match self.table.stored() {
            Some(info) => self.session.explain_aof(info.cursor, &condition),
            None => condition
                .compile(&self.table.layout)
                .map(|_| AofReport { level: Optimization::None, rest: condition.text }),
        }
    }

    pub fn formula(&mut self, text: &str) -> Result<Formula> {
        Formula::compile(&self.dialect(), text, &self.table.layout)
    }

    fn formula_giving(&mut self, text: &str, types: &[FieldType]) -> Result<Formula> {
        let formula = self.formula(text)?;
        if !formula.result_type().is_some_and(|kind| types.contains(&kind)) {
            fail!(AE_INVALID_EXPRESSION, "the result of `{text}` is not of the type {}", types[0].name());
        }
        Ok(formula)
    }

    /// On the current record. The result must be of one of `types`, and has a value for each segment.
    pub fn evaluate(&mut self, text: &str, types: &[FieldType]) -> Result<Vec<Value>> {
        self.formula_giving(text, types)?.values(self.table.row.number, self.table.record()?)
    }

    pub fn locate(&mut self, text: &str, forward: bool) -> Result<bool> {
        let formula = self.formula_giving(text, &[FieldType::Logical])?;
        self.table.filters.search = Some((formula, if forward { 1 } else { -1 }));
        self.search(Some(if forward { Move::Top } else { Move::Bottom }))
    }

    /// Goes on with the latest search, from `start` or else from the record after the current one.
    pub fn search(&mut self, mut start: Option<Move>) -> Result<bool> {
        let Some(step) = self.table.filters.search.as_ref().map(|(_, step)| *step) else {
            fail!(AE_INVALID_CONTINUE, "{} has not been searched with AdsLocate", self.table.description());
        };
        loop {
            self.go(None, start.take().unwrap_or(Move::Skip(step)))?;
            let (Some((formula, _)), true) = (&self.table.filters.search, self.table.has_record()) else { break };
            if formula.values(self.table.row.number, &self.table.row.record)? == [Value::Logical(true)] {
                break;
            }
        }
        self.table.row.found = self.table.has_record();
        Ok(self.table.row.found)
    }
}

impl Connection {
    /// For all its tables, and at once for their plain filters. `None` leaves it to the setting of the process.
    pub fn set_exact(&mut self, is_exact: Option<bool>) -> Result<()> {
        self.options.is_exact = is_exact;
        self.table_handles().into_iter().try_for_each(|handle| {
            let mut open = self.table(handle, Kind::Table)?;
            open.table.filters.is_exact = None;
            let mut condition = open.table.filters.plain.clone();
            condition.iter_mut().for_each(|condition| condition.dialect.is_exact = open.is_exact());
            if condition.is_some() { open.apply_filter(condition) } else { Ok(()) }
        })
    }
}
