//! Deciding what a change does to the target's row.
//!
//! | The target's row | Insert | Update or delete |
//! | --- | --- | --- |
//! | is absent | applies | stops, unless `UPDATE_MERGE` inserts it or `KEEP_TARGET` lets it be |
//! | is as the source had it | | applies |
//! | is otherwise | stops, unless `INSERT_MERGE` overwrites it or `KEEP_TARGET` lets it be | is a conflict |
//!
//! During a snapshot or repair any row may be missing or stale, so nothing stops.

use super::batch::Work;
use super::table::TargetTable;
use crate::codes::{DEUCE_DUPLICATE_KEY, DEUCE_REPLICATION_FAILED, DEUCE_WRONG_ROW_COUNT};
use crate::dictionary::{Event, Timing, Trigger};
use crate::error::{Error, Result};
use crate::fail;
use crate::replication::Site;
use crate::replication::catalog::OnConflict;
use crate::replication::lineage::Lineage;
use crate::replication::queue::Action;
use crate::replication::stream::{RowItem, malformed};
use crate::storage::CursorId;
use crate::value::Value;

/// An update or delete of a row that the target has changed too. Its rows have a value for each field of the target.
pub struct Conflict<'a> {
    pub trigger: &'a Trigger,
    /// The applier's own, which stays open.
    pub cursor: CursorId,
    pub number: u32,
    pub target: Vec<Value>,
    /// The source's row after its update. What did not travel is as in `target`.
    pub incoming: Option<Vec<Value>>,
}

/// Runs CONFLICT triggers. Under every policy but `LATEST_WINS` they come before the policy.
pub trait Arbiter: Send {
    /// Takes the place of the change. It is called inside the applier's transaction, which has the row locked, and
    /// must not wait for a lock.
    fn resolve(&mut self, site: &mut Site, conflict: Conflict) -> Result<()>;
}

#[derive(Clone, Copy)]
enum Verdict {
    Apply,
    KeepTarget,
    Stop,
}

#[cold]
pub fn wrong_count(item: &RowItem, count: u32) -> Error {
    let (found, advice) =
        if count == 0 { ("no row", "") } else { ("several rows", "; if they belong there, widen IDENTITY") };
    Error::new(DEUCE_WRONG_ROW_COUNT, format!("the {} finds {found} at the target{advice}", item.action.name()))
}

/// For a write that is not the change that came, and so must not pass for it at the next site.
pub fn reworked(item: &RowItem) -> Lineage {
    Lineage { origin: None, is_tombstone: false, ..item.lineage }
}

impl TargetTable {
    /// After a failure the transaction must be rolled back.
    pub fn apply(&mut self, work: &mut Work, item: &RowItem) -> Result<()> {
        let length_if = |is_present: bool| if is_present { self.columns.source.record_length } else { 0 };
        let has_before = matches!(item.action, Action::Update | Action::Delete);
        if item.before.len() != length_if(has_before) || item.after.len() != length_if(item.action != Action::Delete) {
            return Err(malformed("row"));
        }
        self.require_for(work.site, item.action)?;
        if let Some(origin) = item.lineage.origin
            && !work.delivery.arrivals.admit(&work.site.keeper.register, &mut work.site.database.store, origin)?
        {
            return Ok(());
        }
        match (item.action, item.lineage.version) {
            (Action::Open, _) if work.site.database.defers_key_checks => self.copy_in_haste(work, item),
            (Action::Open, _) => self.copy(work, item),
            (_, Some(version)) if self.key_of.is_some() => self.apply_if_latest(work, item, version),
            // A version that was not compared says nothing of the row that results.
            (_, _) => {
                let item = &RowItem {
                    lineage: Lineage {
                        origin: item.lineage.origin,
                        is_repair: item.lineage.is_repair,
                        ..Lineage::default()
                    },
                    ..*item
                };
                if has_before { self.apply_to_row(work, item) } else { self.apply_insert(work, item) }
            }
        }
    }

    /// What a repair elsewhere wrote is no news to a site that has other paths, and may be older than its own row.
    fn keeps_target(&self, work: &Work, item: &RowItem) -> bool {
        self.plan.on_conflict == OnConflict::KeepTarget || (item.lineage.is_repair && work.has_other_sources)
    }

    fn apply_insert(&mut self, work: &mut Work, item: &RowItem) -> Result<()> {
        let (is_seeding, keeps) = (work.delivery.to.is_seeding, self.keeps_target(work, item));
        let merges = is_seeding || self.plan.insert_merge;
        if self.finder.is_unique && !merges && !keeps {
            return self.insert(work, item, item.lineage);
        }
        match self.find(work, item.after, if merges { 2 } else { 1 })? {
            0 => return self.insert(work, item, item.lineage),
            _ if keeps && !merges => return self.log(work, "conflict", "kept_target", Some(item), true),
            _ if !merges => fail!(DEUCE_DUPLICATE_KEY, "the insert finds a row with this identity at the target"),
            1 => {}
            _ if is_seeding => drop(self.thin_out(work, 1, Lineage::default())?),
            count => return Err(wrong_count(item, count)),
        }
        self.lock(work)?;
        if !self.is_as_after(work, item)? {
            self.log(work, if is_seeding { "repair" } else { "conflict" }, "overwritten", Some(item), true)?;
        }
        self.overwrite(work, item, reworked(item))
    }

    fn apply_to_row(&mut self, work: &mut Work, item: &RowItem) -> Result<()> {
        let (is_seeding, is_update) = (work.delivery.to.is_seeding, item.action == Action::Update);
        match self.find(work, item.before, 2)? {
            // The snapshot has yet to come to the row, and will bring it as it is then.
            0 if is_seeding => return Ok(()),
            0 if self.plan.is_delete_only => return Ok(()),
            0 if is_update && self.plan.update_merge => {
                return self.apply_insert(work, &RowItem { before: &[], lineage: reworked(item), ..*item });
            }
            0 if self.keeps_target(work, item) => {
                return self.log(work, "conflict", "kept_target", Some(item), false);
            }
            1 => {}
            _ if is_seeding => drop(self.thin_out(work, 1, Lineage::default())?),
            count => return Err(wrong_count(item, count)),
        }
        if is_seeding && is_update {
            self.make_way(work, item)?;
        }
        self.lock(work)?;
        if !self.is_as_before(work, item)? {
            if !is_seeding && self.leave_to_trigger(work, item)? {
                return Ok(());
            }
            let reason = if is_seeding { "repair" } else { "conflict" };
            match if is_seeding { Verdict::Apply } else { self.judge(work, item) } {
                Verdict::Apply => {
                    self.log(work, reason, if is_update { "overwritten" } else { "deleted" }, Some(item), true)?
                }
                Verdict::KeepTarget => {
                    self.log(work, reason, "kept_target", Some(item), true)?;
                    return self.leave(work);
                }
                Verdict::Stop => fail!(
                    DEUCE_REPLICATION_FAILED,
                    "conflict: the target's row is not what the source had before this {}",
                    item.action.name()
                ),
            }
        }
        if is_update { self.patch(work, item, item.lineage) } else { self.delete(work, item.path, item.lineage) }
    }

    /// Removes a stale row that has the identity which an update gives, and finds the updated row again.
    fn make_way(&mut self, work: &mut Work, item: &RowItem) -> Result<()> {
        self.columns.carry_identity(item.after, &mut self.sought)?;
        if !self.finder.is_same(&self.sought, &self.row.record) {
            self.thin_out(work, 0, Lineage::default())?;
            self.find(work, item.before, 1)?;
        }
        Ok(())
    }

    /// False if the table has no CONFLICT trigger for the change.
    fn leave_to_trigger(&mut self, work: &mut Work, item: &RowItem) -> Result<bool> {
        let event = if item.action == Action::Update { Event::Update } else { Event::Delete };
        let triggers = work.site.write_rules(self.cursor)?.triggers.unwrap_or_default();
        let Some(trigger) = triggers.iter().find(|it| it.timing == Timing::Conflict && it.event == event) else {
            return Ok(false);
        };
        let database = &mut work.site.database;
        let target = database.values(self.cursor, &self.row, &[], true)?;
        let mut incoming = None;
        if event == Event::Update {
            let (mut row, mut memos) = (self.row.clone(), Vec::new());
            self.columns.carry_sent(item.after, item.memos, &mut row.record, &mut memos)?;
            incoming = Some(database.values(self.cursor, &row, &memos, true)?);
        }
        self.log(work, "conflict", "trigger", Some(item), true)?;
        self.leave(work)?;
        Self::attribute(work, item.path, reworked(item));
        let conflict = Conflict { trigger, cursor: self.cursor, number: self.row.number, target, incoming };
        work.arbiter.resolve(work.site, conflict).map(|()| true)
    }

    fn judge(&self, work: &Work, item: &RowItem) -> Verdict {
        match self.plan.on_conflict {
            _ if self.keeps_target(work, item) => Verdict::KeepTarget,
            OnConflict::Stop => Verdict::Stop,
            // A change that was queued before the policy was set has no version.
            _ => Verdict::Apply,
        }
    }
}
