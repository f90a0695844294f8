//! Committing the batches that have come to a sink.
//!
//! 1. A batch is received whole before a transaction begins, and a transaction holds whole ones of the source.
//! 2. It starts from the record that the last one left, or fails. So of two appliers only one moves the position.
//! 3. When a row cannot be stored, the source's transactions before its own are committed, and no more.
//! 4. Columns change between two transactions, once all that came before is committed.
//! 5. Where rows last without a commit, the record first says how far they may reach.

use std::ops::Range;
use std::sync::Arc;

use super::edit::Setback;
use super::net::Outcome;
use super::run::{EDIT_LIMIT, Held, Run};
use super::{Planner, Sink};
use crate::error::Result;
use crate::replication::Position;
use crate::replication::apply::read_item;
use crate::replication::catalog::Mode;
use crate::replication::queue::Action;
use crate::replication::records::Applied;
use crate::replication::stream::{Commit, Findings, Item, Reply, Turn, malformed};

/// A transaction that a sink refuses is tried again row by row, up to this size, to find the row.
const SEARCH_LIMIT_BYTES: u64 = 256 << 10;

/// One of the source.
struct Transaction {
    items: Range<u64>,
    rows: usize,
    position: Position,
    time_us: i64,
    id: u64,
    user: Arc<str>,
    /// The places in the spool of its restructures, and of the rows with a plan that no earlier one had.
    openings: Vec<u64>,
    alters: bool,
}

impl Planner {
    /// Stores the batches that have come.
    pub fn store(&mut self, sink: &mut dyn Sink) -> Result<Reply, Box<Reply>> {
        self.store_all(sink).map_err(|setback| self.stop(setback))?;
        self.spool.clear();
        self.turn = None;
        self.trim_if_due(sink).map_err(|error| self.stop(error.into()))?;
        Ok(Reply::Confirmed(self.record.applied))
    }

    fn store_all(&mut self, sink: &mut dyn Sink) -> Result<(), Setback> {
        let reached = self.reached.take().ok_or_else(|| malformed("batch"))?;
        let all = self.transactions()?;
        let (mut start, mut rows) = (0, 0);
        for (index, transaction) in all.iter().enumerate() {
            // A turn belongs to its whole batch.
            if rows >= self.row_limit && self.turn.is_none() {
                self.commit(sink, &all[start..index], all[index - 1].position)?;
                (start, rows) = (index, 0);
            }
            rows += transaction.rows;
            let opened = if transaction.alters { Ok(()) } else { self.open_tables(sink, transaction) };
            if (opened.is_err() || transaction.alters) && start < index {
                self.commit(sink, &all[start..index], all[index - 1].position)?;
            }
            opened?;
            if transaction.alters {
                self.open_tables(sink, transaction)?;
                self.commit(sink, &all[index..=index], transaction.position)?;
                self.lanes.iter_mut().for_each(|lane| lane.shape = None);
                (start, rows) = (index + 1, 0);
            }
        }
        self.commit(sink, &all[start..], reached)
    }

    fn transactions(&self) -> Result<Vec<Transaction>> {
        let (mut all, mut at, mut bytes, end) = (Vec::<Transaction>::new(), 0, Vec::new(), self.spool.size());
        let (mut start, mut openings, mut alters, mut is_seen) = (0, Vec::new(), false, vec![false; self.lanes.len()]);
        let mut rows = 0;
        while at < end {
            let place = at;
            match read_item(&self.spool, &mut at, end, &mut bytes)? {
                Item::Row(row) => {
                    let is_seen = is_seen.get_mut(usize::from(row.plan)).ok_or_else(|| malformed("plan number"))?;
                    alters |= row.action == Action::Alter;
                    rows += 1;
                    if !std::mem::replace(is_seen, true) || row.action == Action::Alter {
                        openings.push(place);
                    }
                }
                Item::Probe { .. } => {}
                Item::Commit(Commit { position, time_us, transaction: id, user }) => {
                    let known = all.last().map(|last| &last.user).filter(|known| ***known == *user);
                    let (user, openings) =
                        (known.map_or_else(|| user.into(), Arc::clone), std::mem::take(&mut openings));
                    all.push(Transaction { items: start..at, rows, position, time_us, id, user, openings, alters });
                    if std::mem::take(&mut alters) {
                        is_seen.fill(false);
                    }
                    (start, rows) = (at, 0);
                }
            }
        }
        if start == end { Ok(all) } else { Err(malformed("batch, which ends inside a transaction")) }
    }

    fn open_tables(&mut self, sink: &mut dyn Sink, transaction: &Transaction) -> Result<(), Setback> {
        let (mode, mut bytes) = (self.hello.mode, Vec::new());
        for &at in &transaction.openings {
            let Item::Row(row) = read_item(&self.spool, &mut { at }, self.spool.size(), &mut bytes)? else { continue };
            let mut open = || {
                self.provide_log(sink)?;
                if row.action == Action::Alter && mode != Mode::LogOnly {
                    self.require_not_dropped(sink, row.plan)?;
                    let lane = &mut self.lanes[usize::from(row.plan)];
                    let alter = serde_json::from_slice(row.memos).map_err(|_| malformed("alteration"))?;
                    lane.shape =
                        Some(lane.alter(sink, (mode, self.record.applied.is_seeding), &alter, row.lsn)?.into());
                }
                self.shape_of(sink, row.plan, self.record.applied.is_seeding || mode == Mode::History).map(drop)
            };
            open().map_err(Setback::at(at))?;
        }
        Ok(())
    }

    /// Commits as many of the transactions as can be. A sink does not say which row it refuses, so they are halved.
    fn commit(&mut self, sink: &mut dyn Sink, all: &[Transaction], reached: Position) -> Result<(), Setback> {
        let Err(mut setback) = self.attempt(sink, all, reached, EDIT_LIMIT) else { return Ok(()) };
        if all.is_empty() || sink.ping().is_err() {
            return Err(setback);
        }
        let at_fault = setback.at.map(|at| all.partition_point(|transaction| transaction.items.end <= at));
        match (at_fault, all) {
            (Some(0), _) => {}
            (Some(count), _) => self.commit(sink, &all[..count], all[count - 1].position)?,
            // This may even succeed, where a unique index of the target minds the order of the rows.
            (None, [only]) if sink.has_transactions() && only.items.end - only.items.start <= SEARCH_LIMIT_BYTES => {
                return self.attempt(sink, all, reached, 1);
            }
            (None, [only]) => {
                let error = setback.error.within("at this or a later row of its transaction");
                setback = Setback { error, at: Some(only.items.start) };
            }
            (None, _) => {
                let (first, second) = all.split_at(all.len() / 2);
                self.commit(sink, first, first[first.len() - 1].position)?;
                return self.commit(sink, second, reached);
            }
        }
        Err(setback)
    }

    fn attempt(
        &mut self,
        sink: &mut dyn Sink,
        all: &[Transaction],
        reached: Position,
        edit_limit: usize,
    ) -> Result<(), Setback> {
        let Self { os, hello, record, log, lanes, spool, turn, inquiry, stride, .. } = self;
        let Applied { position, tally, .. } = record.applied;
        let is_further = Some(reached.lsn) > tally.written_to.or(position).map(|known| known.lsn);
        if !sink.has_transactions() && turn.is_none() && !all.is_empty() && is_further {
            record.transact(sink, hello.subscription, |_, applied| {
                applied.tally.written_to = Some(reached);
                Ok::<_, Setback>(())
            })?;
        }
        let findings = record.transact(sink, hello.subscription, |sink, applied| -> Result<Findings, Setback> {
            let from = *applied;
            *applied = from.after(*turn, reached, hello.mode);
            let Applied { position, tally, .. } = applied;
            if let Some(Turn::Seed(_) | Turn::Reseed(_)) = turn {
                let abandoned = match tally.written_to {
                    Some(_) => tally.written_to.take_if(|_| matches!(turn, Some(Turn::Reseed(_)))),
                    None => from.position.filter(|from| *from != reached),
                };
                abandoned.inspect(|from| tally.jump(*from, reached, os.now_us()));
                tally.log_start = tally.logged.unwrap_or_default();
            }
            tally.written_to.take_if(|written_to| position.is_some_and(|own| own.lsn >= written_to.lsn));
            let judge = inquiry.as_ref().map(|inquiry| inquiry.judge);
            let outcome = Outcome {
                is_seeding: applied.is_seeding,
                judge,
                findings: Findings::default(),
                counts: Default::default(),
            };
            let replayed_at = matches!(turn, Some(Turn::Replay(_))).then(|| from.position.unwrap_or_default().lsn);
            let (mode, held, mut bytes) = (hello.mode, Held::default(), Vec::new());
            let mut run = Run { sink, mode, log, applied, replayed_at, spool, stride, edit_limit, outcome, held };
            for Transaction { items, position, time_us, id, user, .. } in all {
                let (commit, mut next) =
                    (Commit { position: *position, time_us: *time_us, transaction: *id, user }, items.start);
                while next < items.end {
                    let at = next;
                    match read_item(spool, &mut next, items.end, &mut bytes)? {
                        Item::Row(row) => run.take_row(&lanes[usize::from(row.plan)], &row, at, &commit)?,
                        Item::Probe { id, sum } => {
                            let asked = inquiry
                                .as_ref()
                                .and_then(|own| Some((own, lanes[usize::from(own.plan)].shape.as_ref()?)));
                            run.take_probe(asked.ok_or_else(|| malformed("probe"))?, (id, sum), at, &commit)?;
                        }
                        Item::Commit(_) => {}
                    }
                }
            }
            run.flush()?;
            let (Outcome { findings, counts, .. }, total) = (run.outcome, &mut applied.counts);
            total.inserts += counts.inserts;
            total.updates += counts.updates;
            total.deletes += counts.deletes;
            Ok(findings)
        })?;
        if let Some(inquiry) = inquiry {
            inquiry.findings.absorb(findings);
        }
        Ok(())
    }
}
