//! The work of one transaction at a sink: items become edits and log rows, which are stored many at a time.

use std::collections::VecDeque;
use std::sync::Arc;

use super::edit::{Deed, Edit, Moment, Setback};
use super::inquiry::Inquiry;
use super::log::Log;
use super::net::{Net, Outcome};
use super::record::has_other_sources;
use super::tables::{Lane, Shape};
use super::values::{pack, size_of_row, unpack};
use super::{Row, Sink, Write};
use crate::codes::DEUCE_REPLICATION_FAILED;
use crate::dictionary::same_name;
use crate::error::{Error, Result};
use crate::fail;
use crate::format::{Packer, Unpacker};
use crate::replication::catalog::{Article, Mode};
use crate::replication::queue::Action;
use crate::replication::records::Applied;
use crate::replication::routing::RowFilter;
use crate::replication::stream::{Commit, DifferenceKind, RowItem, malformed};
use crate::replication::structure::{Zap, with_names};
use crate::storage::Spool;

/// For the edits and log rows that wait, and again for the rows that are fetched or copied for them.
const HELD_BYTES: usize = 16 << 20;
pub const EDIT_LIMIT: usize = 50_000;

/// A table that the transaction has come to.
pub struct Visited {
    shape: Arc<Shape>,
    /// The mark up to which it had all changes before.
    mark: u64,
    passes_on: bool,
}

pub struct Run<'a> {
    pub sink: &'a mut dyn Sink,
    pub mode: Mode,
    pub log: &'a Log,
    pub applied: &'a mut Applied,
    /// For a skipped transaction, the LSN at which it is replayed.
    pub replayed_at: Option<u64>,
    /// Its folder takes what does not fit in memory.
    pub spool: &'a Spool,
    /// So many edits are settled at once. It falls where their rows are large.
    pub stride: &'a mut usize,
    /// 1 finds the row that a sink refuses.
    pub edit_limit: usize,
    pub outcome: Outcome,
    pub held: Held,
}

#[derive(Default)]
pub struct Held {
    edits: VecDeque<Edit>,
    log: Vec<Row>,
    /// The place in the spool of the first of the log's rows.
    log_at: u64,
    bytes: usize,
    last_lsn: u64,
    visited: Vec<Visited>,
}

impl Run<'_> {
    fn is_full(&self) -> bool {
        self.held.bytes >= HELD_BYTES || self.held.edits.len().max(self.held.log.len()) >= self.edit_limit
    }

    /// For what is no change of the source at its own LSN. It comes after all changes up to `lsn`.
    fn after(&self, lsn: u64, at: u64, commit: &Commit) -> Moment {
        let tally = &self.applied.tally;
        Moment { at, time_us: commit.time_us, version: tally.version(lsn) + 2, mark: tally.mark(lsn), is_change: false }
    }

    pub fn take_row(&mut self, lane: &Lane, item: &RowItem, at: u64, commit: &Commit) -> Result<(), Setback> {
        let length_if = |is_present: bool| if is_present { lane.plan.layout.record_length } else { 0 };
        let has_before = matches!(item.action, Action::Update | Action::Delete);
        let has_after = matches!(item.action, Action::Insert | Action::Update | Action::Open);
        if item.before.len() != length_if(has_before) || item.after.len() != length_if(has_after) {
            return Err(Setback::at(at)(malformed("row")));
        }
        let is_copy = item.action == Action::Open;
        if self.is_full() && (is_copy || item.lsn != self.held.last_lsn) {
            self.flush()?;
        }
        self.held.last_lsn = item.lsn;
        let counts = &mut self.applied.counts;
        match item.action {
            Action::Insert => counts.inserts += 1,
            Action::Open if self.mode == Mode::LogOnly => counts.inserts += 1,
            Action::Update => counts.updates += 1,
            Action::Delete => counts.deletes += 1,
            _ => {}
        }
        if let Some(shape) = &lane.shape {
            self.plan_row(lane, shape, item, at, commit)?;
        }
        if self.mode == Mode::LogOnly || (self.mode == Mode::History && !is_copy) {
            let sequence = self.applied.tally.logged.get_or_insert_default();
            *sequence += 1;
            let row = self.log.row(*sequence, lane, item, commit).map_err(Setback::at(at))?;
            self.held.bytes += size_of_row(&row);
            self.held.log_at = if self.held.log.is_empty() { at } else { self.held.log_at };
            self.held.log.push(row);
        }
        Ok(())
    }

    fn plan_row(
        &mut self,
        lane: &Lane,
        shape: &Arc<Shape>,
        item: &RowItem,
        at: u64,
        commit: &Commit,
    ) -> Result<(), Setback> {
        let (tally, lsn) = (self.applied.tally, item.lsn);
        let comes_after = self.replayed_at.or((item.action == Action::Open).then_some(lsn));
        let change = comes_after.is_none().then(|| tally.mark(lsn));
        let Visited { mark: stored_mark, passes_on, .. } = *self.visit(shape, change)?;
        let moment = match comes_after {
            Some(lsn) => self.after(lsn, at, commit),
            None if tally.mark(lsn) <= stored_mark => return Ok(()),
            // One for a whole table takes many writes, and is done again unless a later change shows that it ended.
            None => {
                let is_change = !item.action.is_structural();
                let mark = tally.mark(lsn.saturating_sub((!is_change).into()));
                Moment { at, time_us: commit.time_us, version: tally.version(lsn), mark, is_change }
            }
        };
        if passes_on && !item.path.is_empty() {
            let text = "this change has passed other sites, and COALESCE would forget which before the target publishes it; \
                        use MIRROR, or turn FORWARD off";
            return Err(Setback::at(at)(Error::new(DEUCE_REPLICATION_FAILED, text)));
        }
        match item.action {
            Action::Alter if shape.fills.is_empty() => Ok(()),
            Action::Alter | Action::Zap => self.edit_all(lane, shape, item, moment),
            _ => {
                let edit = Edit::of(lane, shape, item, moment, (self.mode, self.outcome.is_seeding));
                self.hold(edit.map_err(Setback::at(at))?);
                Ok(())
            }
        }
    }

    pub fn take_probe(
        &mut self,
        (inquiry, shape): (&Inquiry, &Arc<Shape>),
        (id, sum): (u64, u64),
        at: u64,
        commit: &Commit,
    ) -> Result<(), Setback> {
        let Some(entry) = inquiry.survey.find(id) else {
            if sum != 0 {
                // Only the source can name the row.
                self.outcome.findings.add(id, DifferenceKind::Missing, false, String::new);
            }
            return Ok(());
        };
        self.visit(shape, None)?;
        let (moment, identity) =
            (self.after(commit.position.lsn, at, commit), inquiry.identities.get(entry.number as usize)?);
        self.hold(Edit::new(shape, moment, identity, Deed::Probe { id, sum }));
        if self.is_full() { self.flush() } else { Ok(()) }
    }

    fn hold(&mut self, edit: Edit) {
        self.held.bytes += edit.size();
        self.held.edits.push_back(edit);
    }

    /// `change` is the mark of the source's change that comes to the table, if one does.
    fn visit(&mut self, shape: &Arc<Shape>, change: Option<u64>) -> Result<&Visited, Setback> {
        let is_same_table =
            |own: &Visited| Arc::ptr_eq(&own.shape, shape) || same_name(&own.shape.table.name, &shape.table.name);
        let known = self.held.visited.iter().position(|own| Arc::ptr_eq(&own.shape, shape));
        let index = match known.or_else(|| self.held.visited.iter().position(is_same_table)) {
            Some(index) => index,
            None => {
                let (mark, passes_on) = (self.sink.last_mark(&shape.table)?, self.sink.passes_on(&shape.table)?);
                self.held.visited.push(Visited { shape: shape.clone(), mark, passes_on });
                self.held.visited.len() - 1
            }
        };
        // Edits are netted by shape, so those of another one for the same table go first.
        if !Arc::ptr_eq(&self.held.visited[index].shape, shape) {
            self.flush_for(shape, change.filter(|_| !self.sink.has_transactions()))?;
            self.held.visited[index].shape = shape.clone();
        }
        Ok(&self.held.visited[index])
    }

    /// Stores all but the edits of `change`. A write with its mark would make a retry pass over the rest of it.
    fn flush_for(&mut self, shape: &Shape, change: Option<u64>) -> Result<(), Setback> {
        let edits = &mut self.held.edits;
        let is_part = |edit: &&Edit| edit.moment.is_change && Some(edit.moment.mark) == change;
        let begun = edits.split_off(edits.len() - edits.iter().rev().take_while(is_part).count());
        if let Some(edit) = begun.iter().find(|edit| same_name(&edit.shape.table.name, &shape.table.name)) {
            let text = "two articles bring this change to the table with different columns or identities, which a \
                        target without transactions cannot store as one; make them alike, or give one another TARGET";
            return Err(Setback::at(edit.moment.at)(Error::new(DEUCE_REPLICATION_FAILED, text)));
        }
        self.flush()?;
        begun.into_iter().for_each(|edit| self.hold(edit));
        Ok(())
    }

    /// A zap deletes each row within its filter, and a restructure refills each.
    fn edit_all(&mut self, lane: &Lane, shape: &Arc<Shape>, item: &RowItem, moment: Moment) -> Result<(), Setback> {
        self.flush()?;
        let identities = self.rows_for(lane, shape, item).map_err(Setback::at(moment.at))?;
        let (mut at, mut bytes) = (0, Vec::new());
        while at < identities.size() {
            identities.fetch(at, 4, &mut bytes)?;
            let length = Unpacker(&bytes).u32().unwrap_or_default();
            identities.fetch(at + 4, length as usize, &mut bytes)?;
            at += 4 + u64::from(length);
            self.applied.counts.deletes += u64::from(item.action == Action::Zap);
            let deed = if item.action == Action::Zap { Deed::Delete } else { Deed::Refill };
            self.hold(Edit::new(shape, moment, unpack(&bytes), deed));
            if self.is_full() {
                self.flush()?;
            }
        }
        Ok(())
    }

    /// The identities of the rows that a zap or restructure concerns, each after its length.
    fn rows_for(&mut self, lane: &Lane, shape: &Shape, item: &RowItem) -> Result<Spool> {
        let (mut columns, mut filter, mut is_refused) = (shape.identity.clone(), None, false);
        let layout = &lane.plan.layout;
        if item.action == Action::Zap {
            let zap: Zap = serde_json::from_slice(item.memos).map_err(|_| malformed("zap"))?;
            if zap.is_ignored {
                return Ok(self.spool.another());
            }
            is_refused =
                !zap.deletes_if_shared && (zap.is_shared || has_other_sources(self.sink, self.applied.source)?);
            if !zap.filter.trim().is_empty() {
                let inline: Vec<_> = (0..shape.fields.len()).filter(|at| !shape.table.columns[*at].is_memo()).collect();
                let is_read = |field: &usize| inline.iter().any(|at| shape.fields[*at] == *field);
                let read = with_names(layout, |field| is_read(&field).then(|| &*layout.fields[field].name));
                let compiled =
                    filter.insert(RowFilter::new(&Article { filter: zap.filter, ..Article::default() }, &read));
                compiled.check().map_err(|error| {
                    error.within("the source's table was zapped, and its filter cannot find its rows here (delete them by hand, and set ON_ZAP to IGNORE)")
                })?;
                columns.extend(inline);
            }
        }
        let (mut identities, mut record, mut packed) = (self.spool.another(), layout.blank_record(), Vec::new());
        self.sink.scan(&shape.table, &columns, &shape.live(), &mut |row| {
            let (identity, values) = row.split_at(shape.identity.len());
            for (value, column) in values.iter().zip(&columns[identity.len()..]) {
                layout.set(&mut record, shape.fields[*column], value)?;
            }
            if !filter.as_ref().map_or(Ok(true), |filter| filter.passes(&record))? {
                return Ok(());
            }
            if is_refused {
                fail!(
                    DEUCE_REPLICATION_FAILED,
                    "the source's table was zapped, and other sources or articles may feed the target's; set ON_ZAP to \
                     DELETE to remove every row within the filter all the same, or to IGNORE to keep them"
                );
            }
            packed.clear();
            packed.put_u32(0);
            pack(identity, &mut packed);
            let length = packed.len() as u32 - 4;
            packed[..4].copy_from_slice(&length.to_le_bytes());
            identities.keep(&packed).map(drop)
        })?;
        Ok(identities)
    }

    /// Stores all that is held. The log comes last, so that it never tells of a change that was refused.
    pub fn flush(&mut self) -> Result<(), Setback> {
        while !self.held.edits.is_empty() {
            self.settle()?;
        }
        let inserts = std::mem::take(&mut self.held.log);
        self.held.bytes = 0;
        if inserts.is_empty() {
            return Ok(());
        }
        let at = (inserts.len() == 1).then_some(self.held.log_at);
        let write = Write { inserts, mark: self.applied.tally.mark(self.held.last_lsn), ..Write::default() };
        self.sink.write(&self.log.table, &write).map_err(|error| Setback { error: error.within("the log"), at })
    }

    /// Stores some of the first edits, unless their rows turn out too large to hold.
    fn settle(&mut self) -> Result<(), Setback> {
        let edits = &mut self.held.edits;
        let is_one_change =
            |one: Moment, next: &Edit| one.is_change && next.moment.is_change && one.mark == next.moment.mark;
        let mut count = edits.len().min(*self.stride);
        while edits.get(count).is_some_and(|next| is_one_change(edits[count - 1].moment, next)) {
            count += 1;
        }
        let (mut nets, mut places) = (Vec::<Net>::new(), Vec::with_capacity(count));
        for edit in edits.range(..count) {
            let net = nets.iter().position(|net| Arc::ptr_eq(&net.shape, &edit.shape)).unwrap_or_else(|| {
                nets.push(Net::new(&edit.shape));
                nets.len() - 1
            });
            places.push((net, nets[net].enrol(edit)));
        }
        let only = (edits[0].moment.at == edits[count - 1].moment.at).then_some(edits[0].moment.at);
        let (mut fetched, limit) = (0, if *self.stride > 1 { HELD_BYTES } else { usize::MAX });
        nets.iter_mut()
            .try_for_each(|net| net.fetch(self.sink, &mut fetched, limit))
            .map_err(|error| Setback { error, at: only })?;
        // The aim is half the limit, so that uneven rows seldom pass it.
        let fitting =
            (count as u64 * (HELD_BYTES as u64 / 2) / fetched.max(1) as u64).clamp(1, EDIT_LIMIT as u64) as usize;
        if fetched > limit {
            *self.stride = fitting.min(*self.stride / 2);
            return Ok(());
        }
        *self.stride = fitting.max(*self.stride).min(*self.stride * 2);
        for (net, slots) in places {
            let Some(edit) = edits.pop_front() else { break };
            let moment = edit.moment;
            nets[net].apply(edit, slots, &mut self.outcome).map_err(Setback::at(moment.at))?;
            if nets[net].copied_bytes > HELD_BYTES && !edits.front().is_some_and(|next| is_one_change(moment, next)) {
                break;
            }
        }
        nets.into_iter().try_for_each(|net| net.store(self.sink)).map_err(|error| Setback { error, at: only })
    }
}
