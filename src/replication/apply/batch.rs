//! Committing a batch: its rows, and all that goes with them.

use std::ops::Range;
use std::time::Duration;

use super::inquiry::Inquiry;
use super::resolve::Arbiter;
use super::structure::Errand;
use super::table::TargetTable;
use crate::codes::{AE_ALLOCATION_FAILED, AE_ILLEGAL_COMMAND_DURING_TRANS, AE_LOCK_FAILED, AE_RESTRUCTURE_FAILED};
use crate::dictionary::same_name;
use crate::error::{Error, Result};
use crate::fail;
use crate::format::Unpacker;
use crate::replication::capture::ROW_LIMIT_BYTES;
use crate::replication::catalog::Mode;
use crate::replication::conflicts::row_json;
use crate::replication::ledger::{Position, Slot};
use crate::replication::records::Applied;
use crate::replication::site::{Delivery, Site};
use crate::replication::stream::{
    Commit, Culprit, Findings, Hello, Item, PLAN_LIMIT, Plan, Reply, RowItem, Turn, identity_text, malformed,
};
use crate::storage::{Durability, Enforcement, Overseer, Spool};

/// For one transaction of the source, as it travels.
const BATCH_LIMIT_BYTES: u64 = 16 << 30;
/// A row's memos, and its two images.
const ITEM_LIMIT_BYTES: usize = ROW_LIMIT_BYTES + (1 << 20);
/// For the plans of one stream together.
const PLANNED_FIELD_LIMIT: usize = 1 << 20;
/// The sites that one change may pass.
const PATH_LIMIT: usize = 255;
/// Users hold most locks for a moment, so a batch waits this often, with no locks of its own, before it stops.
const LOCK_PAUSES_MS: [u64; 5] = [2, 5, 10, 25, 60];

pub struct Stream {
    pub hello: Hello,
    pub slot: Slot,
    pub applied: Applied,
    /// For the next batch.
    pub turn: Option<Turn>,
    pub inquiry: Option<Inquiry>,
    pub plans: Plans,
    pub has_other_sources: bool,
}

/// Each with its table, while that is open.
#[derive(Default)]
pub struct Plans {
    all: Vec<(Plan, Option<TargetTable>)>,
    field_count: usize,
}

/// One transaction of the applier.
pub struct Work<'a> {
    pub site: &'a mut Site,
    pub subscription: &'a str,
    pub has_other_sources: bool,
    pub delivery: Delivery,
    pub arbiter: &'a mut dyn Arbiter,
    pub inquiry: Option<&'a mut Inquiry>,
    pub findings: Findings,
}

/// Why a run of items was not committed.
pub struct Setback {
    pub error: Error,
    pub culprit: Option<Culprit>,
    /// The end of the last whole transaction before the failure, in the spool and in the history.
    boundary: Option<(u64, Position)>,
    /// The plan whose table could not be opened.
    unopened: Option<u16>,
    /// What would let the culprit pass.
    errand: Option<Errand>,
}

impl From<Error> for Box<Setback> {
    fn from(error: Error) -> Self {
        Box::new(Setback { error, culprit: None, boundary: None, unopened: None, errand: None })
    }
}

impl Plans {
    pub fn plan(&self, number: u16) -> Result<&Plan> {
        self.all.get(usize::from(number)).map(|(plan, _)| plan).ok_or_else(|| malformed("plan number"))
    }

    pub fn table(&mut self, site: &mut Site, number: u16) -> Result<&mut TargetTable> {
        match self.all.get_mut(usize::from(number)).ok_or_else(|| malformed("plan number"))? {
            (_, Some(table)) => Ok(table),
            (plan, none) => Ok(none.insert(TargetTable::open(site, plan)?)),
        }
    }

    fn write_rows(&mut self, work: &mut Work, spool: &Spool, range: Range<u64>) -> Result<(), Box<Setback>> {
        let (mut at, mut bytes, mut boundary) = (range.start, Vec::new(), None);
        let now = work.site.os().elapsed();
        // For each item of the source's transaction: the index of its first write, and its place in the spool.
        let mut starts = Vec::new();
        while at < range.end {
            if starts.is_empty() || work.site.keeper.referee().is_some() {
                starts.push((work.site.database.change_count(), at));
            }
            let row = match read_item(spool, &mut at, range.end, &mut bytes)? {
                Item::Row(row) => row,
                Item::Commit(Commit { position, .. }) => {
                    let Site { database, keeper, .. } = &mut *work.site;
                    if let Some(found) = database.check_integrity(starts[0].0, keeper).transpose() {
                        let change = found.as_ref().map_or(starts[0].0, |found| found.change);
                        let mut start = starts.iter().rfind(|(first, _)| *first <= change).unwrap_or(&starts[0]).1;
                        let culprit = match read_item(spool, &mut start, range.end, &mut bytes)? {
                            Item::Row(row) => self.plan(row.plan).ok().map(|plan| culprit(plan, &row)),
                            _ => None,
                        };
                        let error = found.map_or_else(|error| error, |found| found.error);
                        return Err(Box::new(Setback { error, culprit, boundary, unopened: None, errand: None }));
                    }
                    starts.clear();
                    boundary = Some((at, position));
                    continue;
                }
                Item::Probe { id, sum } => {
                    let plan = work.inquiry.as_ref().ok_or_else(|| malformed("probe"))?.plan;
                    self.table(work.site, plan)?.probe(work, id, sum)?;
                    continue;
                }
            };
            if row.action.is_structural() {
                let (error, errand) = match check_path(row.path).and_then(|()| self.apply_structure(work, &row, now)) {
                    Ok(None) => continue,
                    Ok(errand) => {
                        (Error::new(AE_RESTRUCTURE_FAILED, "the target's table is not yet restructured"), errand)
                    }
                    Err(error) => (error, None),
                };
                let culprit = self.plan(row.plan).ok().map(|plan| culprit(plan, &row));
                return Err(Box::new(Setback { error, culprit, boundary, unopened: Some(row.plan), errand }));
            }
            let (error, unopened) = match self.table(work.site, row.plan) {
                Err(error) => (error, Some(row.plan)),
                Ok(table) => {
                    table.used_at = now;
                    let Err(error) = check_path(row.path).and_then(|()| table.apply(work, &row)) else { continue };
                    (error, None)
                }
            };
            let culprit = self.plan(row.plan).ok().map(|plan| culprit(plan, &row));
            return Err(Box::new(Setback { error, culprit, boundary, unopened, errand: None }));
        }
        if at != boundary.map_or(range.start, |(end, _)| end) {
            return Err(malformed("batch, which ends inside a transaction").into());
        }
        Ok(())
    }
}

impl Stream {
    pub fn new(hello: Hello, slot: Slot, applied: Applied) -> Self {
        Self { hello, slot, applied, turn: None, inquiry: None, plans: Plans::default(), has_other_sources: false }
    }

    pub fn learn(&mut self, plan: Plan) -> Result<()> {
        admit_plan(&plan, self.plans.all.len(), &mut self.plans.field_count)?;
        self.plans.all.push((plan, None));
        Ok(())
    }

    /// A table that is being compared stays open, so that its records keep their numbers.
    pub fn close_tables(&mut self, site: &mut Site, unused_for: Duration) {
        let (now, compared) = (site.os().elapsed(), self.inquiry.as_ref().map(|inquiry| usize::from(inquiry.plan)));
        for (_, (_, table)) in self.plans.all.iter_mut().enumerate().filter(|(number, _)| Some(*number) != compared) {
            if let Some(idle) = table.take_if(|table| now - table.used_at >= unused_for) {
                idle.close(site);
            }
        }
    }

    pub fn take(
        &mut self,
        site: &mut Site,
        spool: &mut Spool,
        items: &[u8],
        reached: Option<Position>,
        arbiter: &mut dyn Arbiter,
    ) -> Result<Option<Reply>, Box<Setback>> {
        keep_items(spool, items)?;
        let Some(reached) = reached else { return Ok(None) };
        if !self.commit_in_haste(site, spool, reached, arbiter)? {
            self.commit_with_care(site, spool, reached, arbiter)?;
        }
        spool.clear();
        self.turn = None;
        Ok(Some(Reply::Confirmed(self.applied)))
    }

    /// After a failure, the transactions before the one at fault are committed.
    fn commit_with_care(
        &mut self,
        site: &mut Site,
        spool: &Spool,
        reached: Position,
        arbiter: &mut dyn Arbiter,
    ) -> Result<(), Box<Setback>> {
        let (mut start, mut pauses, mut errands_run) = (0, LOCK_PAUSES_MS.into_iter(), Vec::new());
        loop {
            let token = site.head()?.register_token;
            let Err(setback) = self.commit_run(site, spool, start..spool.size(), reached, arbiter) else { break };
            // Another applier may have brought the same change meanwhile, which a second look would show.
            let is_contested = setback.error.code == AE_LOCK_FAILED || site.head()?.register_token != token;
            if let Some((end, position)) = setback.boundary {
                self.commit_run(site, spool, start..end, position, arbiter)?;
                (start, pauses) = (end, LOCK_PAUSES_MS.into_iter());
            }
            if let Some(errand) = setback.errand.as_ref().filter(|errand| !errands_run.contains(&errand.item)) {
                errands_run.push(errand.item);
                self.close_tables(site, Duration::ZERO);
                match errand.run(site) {
                    Ok(()) => continue,
                    Err(error) => return Err(Box::new(Setback { error, ..*setback })),
                }
            }
            match (setback.error.code, setback.unopened) {
                // An identity index cannot be made in a transaction that has written to its table.
                (AE_ILLEGAL_COMMAND_DURING_TRANS, Some(plan)) => drop(self.plans.table(site, plan)?),
                _ if let (true, Some(pause)) = (is_contested, pauses.next()) => {
                    site.os().sleep(Duration::from_millis(pause))
                }
                _ => return Err(setback),
            }
        }
        Ok(())
    }

    /// Commits the items of whole transactions, or nothing.
    pub fn commit_run(
        &mut self,
        site: &mut Site,
        spool: &Spool,
        range: Range<u64>,
        reached: Position,
        arbiter: &mut dyn Arbiter,
    ) -> Result<(), Box<Setback>> {
        let to = self.applied.after(self.turn, reached, Mode::Mirror);
        let delivery = delivery_for(site, (self.slot, self.hello.subscription), self.applied, to);
        // A snapshot or repair fills one table after the other, so the rules can only hold at its end.
        let (was_seeding, is_seeding) = (delivery.from.is_seeding, delivery.to.is_seeding);
        site.database.enforcement =
            if was_seeding || is_seeding { Enforcement::Suspended } else { Enforcement::Deferred };
        site.database.begin();
        let (subscription, inquiry) = (&*self.hello.name, self.inquiry.as_mut());
        let mut work = Work {
            site,
            subscription,
            has_other_sources: self.has_other_sources,
            delivery,
            arbiter,
            inquiry,
            findings: Findings::default(),
        };
        let mut written = self.plans.write_rows(&mut work, spool, range);
        let Work { delivery, findings, .. } = work;
        if written.is_ok() && was_seeding && !is_seeding {
            let is_filled = |table: &str| self.plans.all.iter().any(|(plan, _)| same_name(&plan.table, table));
            written = site.require_no_orphans(&is_filled).map_err(Into::into);
        }
        if written.is_err() {
            site.database.rollback();
            return written;
        }
        #[cfg(debug_assertions)]
        if site.os().omits(crate::os::Safeguard::AtomicPosition) {
            site.database.commit(Some(Durability::Full), &mut site.keeper)?;
            site.database.begin();
        }
        let to = delivery.to;
        site.commit_delivery(delivery)?;
        self.applied = to;
        if let Some(inquiry) = &mut self.inquiry {
            inquiry.findings.absorb(findings);
        }
        Ok(())
    }
}

pub fn delivery_for(site: &Site, (slot, subscription): (Slot, u64), from: Applied, to: Applied) -> Delivery {
    let (arrivals, versions, arrived) = Default::default();
    Delivery { slot, subscription, from, to, arrivals, versions, arrived, conflicts: Spool::new(site.store()) }
}

impl Site {
    pub(super) fn commit_delivery(&mut self, delivery: Delivery) -> Result<()> {
        self.keeper.delivery = Some(delivery);
        let committed = self.database.commit(Some(Durability::Full), &mut self.keeper);
        self.keeper.delivery = None;
        committed
    }
}

/// For a stream that has `count` plans, with `field_count` columns in all.
pub fn admit_plan(plan: &Plan, count: usize, field_count: &mut usize) -> Result<()> {
    *field_count += plan.layout.fields.len() + plan.identity.len();
    if count >= PLAN_LIMIT || *field_count > PLANNED_FIELD_LIMIT {
        fail!(
            AE_ALLOCATION_FAILED,
            "a stream may describe {PLAN_LIMIT} tables, with {PLANNED_FIELD_LIMIT} columns in all"
        );
    }
    plan.layout.validate()
}

pub fn keep_items(spool: &mut Spool, items: &[u8]) -> Result<()> {
    if spool.keep(items)? > BATCH_LIMIT_BYTES {
        fail!(AE_ALLOCATION_FAILED, "a transaction may have at most {} GB", BATCH_LIMIT_BYTES >> 30);
    }
    Ok(())
}

fn check_path(path: &[u8]) -> Result<()> {
    if path.len() >= PATH_LIMIT * 8 || !path.len().is_multiple_of(8) {
        fail!(AE_ALLOCATION_FAILED, "a change may pass at most {PATH_LIMIT} sites");
    }
    Ok(())
}

pub fn read_item<'b>(spool: &Spool, at: &mut u64, end: u64, bytes: &'b mut Vec<u8>) -> Result<Item<'b>> {
    spool.fetch(*at, (end - *at).min(4) as usize, bytes)?;
    let is_possible = |length: &u32| *at + 4 + u64::from(*length) <= end && *length as usize <= ITEM_LIMIT_BYTES;
    let length = Unpacker(bytes).u32().filter(is_possible).ok_or_else(|| malformed("batch"))?;
    spool.fetch(*at + 4, length as usize, bytes)?;
    *at += 4 + u64::from(length);
    Item::read(bytes).ok_or_else(|| malformed("item"))
}

#[cold]
pub fn culprit(plan: &Plan, row: &RowItem) -> Culprit {
    let layout = &plan.layout;
    let first_of = |images: [_; 2]| images.into_iter().find(|image: &&[u8]| image.len() == layout.record_length);
    let identity = |image| identity_text(layout, image, plan.identity.iter().filter_map(|name| layout.find(name)));
    let values = first_of([row.after, row.before]).filter(|_| plan.logs_data);
    Culprit {
        lsn: row.lsn,
        table: plan.table.clone(),
        identity: first_of([row.before, row.after]).map(identity).unwrap_or_default(),
        row: values.and_then(|image| row_json(layout, image, |_| Ok(None)).ok()),
    }
}
