//! The target's end of a subscription.
//!
//! 1. A batch is received whole before any lock is taken.
//! 2. Its rows and its position are one commit, which fails if the stored position is not the expected one.
//! 3. When a row cannot be applied, the source transactions before its own are committed, and no more.

mod columns;
mod finder;
mod table;

use std::time::Duration;

use table::TargetTable;

use super::capture::ROW_LIMIT_BYTES;
use super::ledger::{Applied, Fault, Position, Slot};
use super::queue::Action;
use super::site::{Advance, Site};
use super::stream::{Culprit, Hello, Item, PLAN_LIMIT, Plan, Reply, Request, RowItem, Welcome, malformed};
use crate::codes::{AE_ALLOCATION_FAILED, AE_ILLEGAL_COMMAND_DURING_TRANS, AE_LOCK_FAILED, DEUCE_INTERNAL};
use crate::error::{Error, Result};
use crate::fail;
use crate::format::Unpacker;
use crate::storage::{Durability, Spool};

/// For one transaction of the source, as it travels.
const BATCH_LIMIT_BYTES: u64 = 16 << 30;
/// A row's memos, and its two images.
const ITEM_LIMIT_BYTES: usize = ROW_LIMIT_BYTES + (1 << 20);
/// For the plans of one stream together.
const PLANNED_FIELD_LIMIT: usize = 1 << 20;
/// The sites that one change may pass.
const PATH_LIMIT: usize = 255;
const IDLE_TIME: Duration = Duration::from_millis(500);
/// Users hold most locks for a moment, so a batch waits this often, with no locks of its own, before it stops.
const LOCK_PAUSES_MS: [u64; 5] = [2, 5, 10, 25, 60];
const ESCALATION_THRESHOLD: usize = 256;

pub struct Receiver {
    site: Site,
    /// Absent before a greeting, and after a stop.
    stream: Option<Stream>,
    /// The items of the batch that is arriving.
    spool: Spool,
}

struct Stream {
    subscription: u64,
    source: u64,
    slot: Slot,
    applied: Applied,
    plans: Vec<(Plan, Option<TargetTable>)>,
    planned_fields: usize,
}

/// Why a run of items was not committed.
struct Setback {
    error: Error,
    culprit: Option<Culprit>,
    /// The end of the last whole transaction before the failure, in the spool and in the history.
    boundary: Option<(u64, Position)>,
    /// The plan whose table could not be opened.
    unopened: Option<usize>,
}

impl From<Error> for Setback {
    fn from(error: Error) -> Self {
        Self { error, culprit: None, boundary: None, unopened: None }
    }
}

impl Receiver {
    /// The caller has logged the sender in.
    pub fn new(mut site: Site) -> Self {
        site.database.escalation_threshold = ESCALATION_THRESHOLD;
        Self { spool: Spool::new(site.store()), site, stream: None }
    }

    pub fn handle(&mut self, request: Request) -> Option<Reply> {
        let outcome = match (request, &mut self.stream) {
            (Request::Ping, _) => return Some(Reply::Alive),
            (Request::Hello(hello), _) => {
                return Some(self.greet(&hello).unwrap_or_else(|error| Reply::Refused(Fault::of(&error))));
            }
            (_, None) => return None,
            (Request::Discard, _) => {
                self.spool.clear();
                return None;
            }
            (Request::Plan(plan), Some(stream)) => {
                stream.learn(plan).map(|()| None).map_err(|error| Box::new(error.into()))
            }
            (Request::Items(items, reached), Some(stream)) => {
                stream.take(&mut self.site, &mut self.spool, &items, reached)
            }
        };
        self.close_idle_tables();
        outcome.unwrap_or_else(|setback| {
            let applied = self.end_stream().unwrap_or_default();
            Some(Reply::Stopped { applied, fault: Fault::of(&setback.error), culprit: setback.culprit })
        })
    }

    /// Closes all tables, so that others can have them exclusively.
    pub fn rest(&mut self) {
        self.close_tables_unused_for(Duration::ZERO);
    }

    pub fn close_idle_tables(&mut self) {
        self.close_tables_unused_for(IDLE_TIME);
    }

    fn close_tables_unused_for(&mut self, time: Duration) {
        let now = self.site.os().elapsed();
        for (_, table) in self.stream.iter_mut().flat_map(|stream| &mut stream.plans) {
            if let Some(idle) = table.take_if(|table| now - table.used_at >= time) {
                idle.close(&mut self.site);
            }
        }
    }

    fn end_stream(&mut self) -> Option<Applied> {
        self.rest();
        self.spool.clear();
        self.stream.take().map(|stream| stream.applied)
    }

    fn greet(&mut self, hello: &Hello) -> Result<Reply> {
        self.end_stream();
        let (site, id) = (&mut self.site, hello.subscription);
        if site.store().is_claimed(hello.claim)? {
            return Ok(Reply::Mirror);
        }
        let (head, is_known) = site.read_ledger(|am, head| Ok((head, head.find::<Applied>(am, id)?.is_some())))?;
        if head.site == hello.site && hello.is_moved && !head.is_moved {
            return Ok(Reply::Original);
        }
        if head.site == hello.site || (head.is_moved && !is_known && hello.other_targets.contains(&head.site)) {
            site.take_new_id(head.site, id)?;
        }
        // Under the lock, which also waits for a commit that an earlier connection left behind.
        let (head, slot, applied) = site.edit_ledger(usize::from(!is_known), |am, head| {
            head.is_moved = false;
            if let Some((slot, applied)) = head.find::<Applied>(am, id)? {
                return Ok((*head, slot, applied));
            }
            let free = head.free_slots(am)?.first().copied();
            let slot = free.ok_or_else(|| Error::new(DEUCE_INTERNAL, "there is no room for a position"))?;
            slot.write(am, id, &Applied::default()).map(|()| (*head, slot, Applied::default()))
        })?;
        site.store().make_durable()?;
        self.stream =
            Some(Stream { subscription: id, source: hello.site, slot, applied, plans: Vec::new(), planned_fields: 0 });
        Ok(Reply::Welcome(Welcome {
            site: head.site,
            applied,
            fork: (head.fork_site == hello.site).then_some(head.fork),
        }))
    }
}

impl Stream {
    fn learn(&mut self, plan: Plan) -> Result<()> {
        self.planned_fields += plan.layout.fields.len() + plan.identity.len();
        if self.plans.len() >= PLAN_LIMIT || self.planned_fields > PLANNED_FIELD_LIMIT {
            fail!(
                AE_ALLOCATION_FAILED,
                "a stream may describe {PLAN_LIMIT} tables, with {PLANNED_FIELD_LIMIT} columns in all"
            );
        }
        plan.layout.validate()?;
        self.plans.push((plan, None));
        Ok(())
    }

    fn take(
        &mut self,
        site: &mut Site,
        spool: &mut Spool,
        items: &[u8],
        reached: Option<Position>,
    ) -> Result<Option<Reply>, Box<Setback>> {
        if spool.keep(items).map_err(Setback::from)? > BATCH_LIMIT_BYTES {
            let text = format!("a transaction may have at most {} GB", BATCH_LIMIT_BYTES >> 30);
            return Err(Box::new(Error::new(AE_ALLOCATION_FAILED, text).into()));
        }
        let Some(reached) = reached else { return Ok(None) };
        let (mut start, mut pauses) = (0, LOCK_PAUSES_MS.into_iter());
        while let Err(setback) = self.commit_run(site, spool, start..spool.size(), reached) {
            if let Some((end, position)) = setback.boundary {
                self.commit_run(site, spool, start..end, position)?;
                start = end;
            }
            match (setback.error.code, setback.unopened) {
                // An identity index cannot be made in a transaction that has written to its table.
                (AE_ILLEGAL_COMMAND_DURING_TRANS, Some(plan)) => drop(self.table(site, plan).map_err(Setback::from)?),
                (AE_LOCK_FAILED, _) if let Some(pause) = pauses.next() => site.os().sleep(Duration::from_millis(pause)),
                _ => return Err(setback),
            }
        }
        spool.clear();
        Ok(Some(Reply::Confirmed(self.applied)))
    }

    /// Commits the items of whole transactions, or nothing.
    fn commit_run(
        &mut self,
        site: &mut Site,
        spool: &Spool,
        range: std::ops::Range<u64>,
        reached: Position,
    ) -> Result<(), Box<Setback>> {
        let mut to = Applied { position: Some(reached), ..self.applied };
        site.keeper.capture.paths.clear();
        site.database.begin();
        if let Err(setback) = self.write_rows(site, spool, range, &mut to) {
            site.database.rollback();
            return Err(setback);
        }
        let advance = Advance { slot: self.slot, subscription: self.subscription, from: self.applied, to };
        #[cfg(debug_assertions)]
        if site.os().omits(crate::os::Safeguard::AtomicPosition) {
            site.database.commit(Some(Durability::Full), &mut site.keeper).map_err(Setback::from)?;
        }
        let committed = if site.database.change_count() == 0 {
            site.database.rollback();
            site.edit_ledger(0, |am, _| advance.write(am))
        } else {
            site.keeper.advance = Some(advance);
            site.database.commit(Some(Durability::Full), &mut site.keeper)
        };
        site.keeper.advance = None;
        committed.map_err(Setback::from)?;
        self.applied = to;
        Ok(())
    }

    fn write_rows(
        &mut self,
        site: &mut Site,
        spool: &Spool,
        range: std::ops::Range<u64>,
        to: &mut Applied,
    ) -> Result<(), Box<Setback>> {
        let (mut at, mut bytes, mut boundary) = (range.start, Vec::new(), None);
        let now = site.os().elapsed();
        while at < range.end {
            let row = match read_item(spool, &mut at, range.end, &mut bytes).map_err(Setback::from)? {
                Item::Row(row) => row,
                Item::Commit(position) => {
                    boundary = Some((at, position));
                    continue;
                }
            };
            let plan = usize::from(row.plan);
            let noted = self.note_path(site, row.path);
            let (error, unopened) = match noted.and_then(|()| self.table(site, plan)) {
                Err(error) => (error, Some(plan)),
                Ok(table) => match table.apply(site, &row, now) {
                    Err(error) => (error, None),
                    Ok(()) => {
                        *match row.action {
                            Action::Insert => &mut to.counts.inserts,
                            Action::Update => &mut to.counts.updates,
                            Action::Delete => &mut to.counts.deletes,
                        } += 1;
                        continue;
                    }
                },
            };
            let culprit = self.plans.get(plan).map(|(plan, _)| culprit(plan, &row));
            return Err(Box::new(Setback { error, culprit, boundary, unopened }));
        }
        if at != boundary.map_or(range.start, |(end, _)| end) {
            return Err(Box::new(malformed("batch, which ends inside a transaction").into()));
        }
        Ok(())
    }

    /// Tells capture which sites the next rows have passed, so that they are not sent back to any of them.
    fn note_path(&self, site: &mut Site, path: &[u8]) -> Result<()> {
        if path.len() >= PATH_LIMIT * 8 || !path.len().is_multiple_of(8) {
            fail!(AE_ALLOCATION_FAILED, "a change may pass at most {PATH_LIMIT} sites");
        }
        let paths = &mut site.keeper.capture.paths;
        if paths.last().is_none_or(|last| last[..last.len() - 8] != *path) {
            paths.push([path, &self.source.to_le_bytes()].concat());
            site.database.set_note(paths.len() as u32);
        }
        Ok(())
    }

    fn table(&mut self, site: &mut Site, plan: usize) -> Result<&mut TargetTable> {
        match self.plans.get_mut(plan).ok_or_else(|| malformed("row"))? {
            (_, Some(table)) => Ok(table),
            (plan, none) => Ok(none.insert(TargetTable::open(site, plan)?)),
        }
    }
}

fn read_item<'b>(spool: &Spool, at: &mut u64, end: u64, bytes: &'b mut Vec<u8>) -> Result<Item<'b>> {
    spool.fetch(*at, (end - *at).min(4) as usize, bytes)?;
    let is_possible = |length: &u32| *at + 4 + u64::from(*length) <= end && *length as usize <= ITEM_LIMIT_BYTES;
    let length = Unpacker(bytes).u32().filter(is_possible).ok_or_else(|| malformed("batch"))?;
    spool.fetch(*at + 4, length as usize, bytes)?;
    *at += 4 + u64::from(length);
    Item::read(bytes).ok_or_else(|| malformed("item"))
}

#[cold]
fn culprit(plan: &Plan, row: &RowItem) -> Culprit {
    let image = if row.action == Action::Insert { row.after } else { row.before };
    let show = |name: &String| {
        let field = plan.layout.find(name).filter(|_| image.len() == plan.layout.record_length)?;
        Some(format!("{name} = {}", plan.layout.get(image, field).ok()?))
    };
    Culprit {
        lsn: row.lsn,
        table: plan.table.clone(),
        identity: plan.identity.iter().filter_map(show).collect::<Vec<_>>().join(", "),
    }
}
