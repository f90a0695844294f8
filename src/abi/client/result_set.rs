//! Moves through a static cursor, whose rows the session keeps. Only the current one is here.

use crate::error::Result;
use crate::expr::Filter;
use crate::format::Layout;
use crate::net::AnySession;
use crate::session::{ResultId, Results, StaticCursor};
use crate::storage::{Move, Row};

pub(super) struct ResultSet {
    pub id: ResultId,
    pub count: u32,
    pub filter: Option<Box<Filter>>,
    pub aof: Option<Box<Filter>>,
}

impl ResultSet {
    pub fn new(cursor: &StaticCursor) -> Self {
        Self { id: cursor.id, count: cursor.count, filter: None, aof: None }
    }

    fn is_filtered(&self) -> bool {
        self.filter.is_some() || self.aof.is_some()
    }

    pub fn shows(&self, number: u32, record: &[u8]) -> Result<bool> {
        self.filter
            .iter()
            .chain(&self.aof)
            .try_fold(true, |is_shown, filter| Ok(is_shown && filter.passes_at(Some(number), record)?))
    }

    /// Those of `numbers` that the filters let through.
    fn shown(&self, session: &mut AnySession, numbers: impl Iterator<Item = u32>) -> impl Iterator<Item = Result<u32>> {
        let mut record = Vec::new();
        let mut is_shown = move |number| {
            session.read_result(self.id, number, &mut record)?;
            self.shows(number, &record)
        };
        numbers.filter_map(move |number| is_shown(number).map(|is_shown| is_shown.then_some(number)).transpose())
    }

    pub fn numbers(&self, session: &mut AnySession, only_shown: bool) -> Result<Vec<u32>> {
        match only_shown && self.is_filtered() {
            true => self.shown(session, 1..=self.count).collect(),
            false => Ok((1..=self.count).collect()),
        }
    }

    /// Among the first `limit` rows.
    pub fn count_shown(&self, session: &mut AnySession, limit: u32) -> Result<u32> {
        match self.is_filtered() {
            true => self.shown(session, 1..=limit.min(self.count)).map(|number| number.map(|_| 1)).sum(),
            false => Ok(limit.min(self.count)),
        }
    }

    /// The row that lies `steps` shown rows from `start`. Past an end, a number that no row has.
    fn step(&self, session: &mut AnySession, start: u32, steps: i32) -> Result<u32> {
        if !self.is_filtered() {
            return Ok(start.saturating_add_signed(steps));
        }
        let (mut later, mut earlier) = (start + 1..=self.count, (1..start).rev());
        let numbers: &mut dyn Iterator<Item = u32> = if steps > 0 { &mut later } else { &mut earlier };
        let (mut shown, mut number) = (self.shown(session, numbers), 0);
        for _ in 0..steps.unsigned_abs() {
            let Some(next) = shown.next() else { return Ok(0) };
            number = next?;
        }
        Ok(number)
    }

    pub fn go(&self, session: &mut AnySession, layout: &Layout, to: Move, row: &mut Row) -> Result<()> {
        let past = self.count + 1;
        let current = if row.at_eof && !row.at_bof { past } else { row.number };
        let (number, ends) = match to {
            Move::Skip(0) | Move::SkipKeys(0) => return Ok(()),
            Move::Top => (self.step(session, 0, 1)?, (true, true)),
            Move::Bottom => (self.step(session, past, -1)?, (true, true)),
            Move::Skip(steps) | Move::SkipKeys(steps) => (self.step(session, current, steps)?, (steps < 0, steps > 0)),
            Move::Record(number) => (number, (true, true)),
            Move::Bof => (0, (true, false)),
            Move::Eof => (0, (false, true)),
        };
        row.found = false;
        let read = (1..past).contains(&number).then(|| session.read_result(self.id, number, &mut row.record));
        match read {
            Some(Ok(())) => (row.number, row.at_bof, row.at_eof) = (number, false, false),
            // A failed read may have left part of a record.
            _ => (row.number, (row.at_bof, row.at_eof), row.record) = (0, ends, layout.blank_record()),
        }
        read.unwrap_or(Ok(()))
    }
}
