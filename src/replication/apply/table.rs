//! An article's table at the target, and the single things that can be done to its rows.

use std::time::Duration;

use serde_json::json;

use super::batch::Work;
use super::finder::Finder;
use crate::codes::{AE_INVALID_REPLICATION_IDENT, AE_LOCK_FAILED};
use crate::dictionary::{TableAccess, same_name};
use crate::error::{Error, Result};
use crate::fail;
use crate::replication::catalog::OnConflict;
use crate::replication::columns::Columns;
use crate::replication::conflicts::{FORMAT, row_json};
use crate::replication::lineage::Lineage;
use crate::replication::queue::{Action, memos_in};
use crate::replication::register::{RowKey, row_key};
use crate::replication::stream::{Plan, RowItem, identity_text};
use crate::replication::{KnownAccess, Site};
use crate::storage::{CursorId, MemoEdit, OpenOptions, Row};

pub type KeyOf = Box<dyn Fn(&[u8]) -> RowKey + Send>;

pub struct TargetTable {
    pub used_at: Duration,
    pub plan: Plan,
    pub cursor: CursorId,
    pub columns: Columns,
    pub finder: Finder,
    /// Under `LATEST_WINS`.
    pub key_of: Option<KeyOf>,
    /// A record of the target that holds the identity to find.
    pub sought: Vec<u8>,
    /// The row that was found.
    pub row: Row,
    scratch: Vec<u8>,
    pub(super) memos: Vec<MemoEdit>,
    pub(super) known_access: Option<KnownAccess>,
}

/// From now on every write to the table gets a version, whoever makes it.
fn provide_versions(site: &mut Site, plan: &Plan) -> Result<()> {
    let view = site.view()?;
    let table = view.table(&plan.table)?;
    let covers = |all: &[String], some: &[String]| some.iter().all(|name| all.iter().any(|own| same_name(own, name)));
    let own = &table.versioned_by;
    let is_same = covers(own, &plan.identity) && covers(&plan.identity, own);
    if !own.is_empty() && !is_same {
        fail!(
            AE_INVALID_REPLICATION_IDENT,
            "LATEST_WINS needs one identity at all sites, and the target's is {}",
            own.join(";")
        );
    }
    if table.entry.versioned_by.is_empty() {
        site.change(|dictionary| dictionary.set_versioned_by(&plan.table, &plan.identity))?;
    }
    Ok(())
}

impl TargetTable {
    pub fn open(site: &mut Site, plan: &Plan) -> Result<Self> {
        let cursor = site.open_table(&plan.table, OpenOptions::default()).map_err(|error| {
            match site.dictionary().is_ok_and(|own| own.table(&plan.table).is_none()) {
                true => Error::new(
                    error.code,
                    format!("the target has no table named \"{}\"; `deuce snapshot` creates it", plan.table),
                ),
                false => error,
            }
        })?;
        Self::over(site, cursor, plan).inspect_err(|_| drop(site.database.close(cursor)))
    }

    fn over(site: &mut Site, cursor: CursorId, plan: &Plan) -> Result<Self> {
        site.require_any_of_sender(Some(&plan.table))?;
        let layout = site.database.facts(cursor)?.layout;
        let columns = Columns::new(plan, &layout)?;
        let mut key_of = None;
        if plan.on_conflict == OnConflict::LatestWins {
            provide_versions(site, plan)?;
            key_of = row_key(site.view()?.table(&plan.table)?, &layout)?.map(|key_of| Box::new(key_of) as KeyOf);
        }
        Ok(Self {
            finder: Finder::new(site, cursor, &layout, columns.identity.iter().map(|column| column.to).collect())?,
            used_at: site.os().elapsed(),
            plan: plan.clone(),
            cursor,
            columns,
            key_of,
            sought: layout.blank_record(),
            row: Row::default(),
            scratch: layout.blank_record(),
            memos: Vec::new(),
            known_access: None,
        })
    }

    /// Closing a table that is open cannot fail.
    pub fn close(self, site: &mut Site) {
        let _ = site.database.close(self.cursor);
    }

    /// Counts the rows with the identity of one of the source's images, up to `limit`. The first becomes the row.
    pub fn find(&mut self, work: &mut Work, image: &[u8], limit: u32) -> Result<u32> {
        self.columns.carry_identity(image, &mut self.sought)?;
        self.find_again(work, limit)
    }

    pub fn find_again(&mut self, work: &mut Work, limit: u32) -> Result<u32> {
        self.finder.find(&mut work.site.database, self.cursor, &self.sought, limit, &mut self.row)
    }

    /// Locks the row, and reads it again.
    pub fn lock(&mut self, work: &mut Work) -> Result<()> {
        let locked = work.site.database.edit(self.cursor, &mut self.row);
        let is_gone = locked.as_ref().is_err_and(|error| error.code == crate::codes::AE_INVALID_RECORD_NUMBER);
        let record = &self.row.record;
        let is_changed = || self.columns.target.is_deleted(record) || !self.finder.is_same(&self.sought, record);
        if is_gone || (locked.is_ok() && is_changed()) {
            fail!(AE_LOCK_FAILED, "another user changed the row before it could be locked");
        }
        locked
    }

    pub fn leave(&mut self, work: &mut Work) -> Result<()> {
        work.site.database.cancel(self.cursor, &mut self.row)
    }

    /// Tells capture where the next write comes from, so that it is not sent back to a site that it has passed.
    pub fn attribute(work: &mut Work, path: &[u8], lineage: Lineage) {
        let (database, delivery) = (&mut work.site.database, &mut work.delivery);
        let lineage =
            Lineage { is_repair: lineage.is_repair || (delivery.to.is_seeding && lineage.origin.is_none()), ..lineage };
        database.set_note(delivery.arrived.note(database.change_count(), path, delivery.to.source, lineage));
    }

    fn write(&mut self, work: &mut Work, path: &[u8], lineage: Lineage) -> Result<()> {
        Self::attribute(work, path, lineage);
        let written = self
            .require_write(work.site)
            .and_then(|()| work.site.database.write(self.cursor, &mut self.row, &self.memos, &mut work.site.keeper));
        self.memos.clear();
        // The cause goes back to the source.
        written.map_err(|error| TableAccess::discreet(self.access(work.site).ok().flatten().as_deref(), error))
    }

    /// Begins to recall the deleted record of a DBF that has the image's identity. False if there is none.
    fn begin_recall(&mut self, work: &mut Work, image: &[u8]) -> Result<bool> {
        let (database, layout) = (&mut work.site.database, &self.columns.target);
        self.columns.carry_identity(image, &mut self.sought)?;
        if !self.finder.find_deleted(database, self.cursor, &self.sought, &mut self.row)? {
            return Ok(false);
        }
        database.edit(self.cursor, &mut self.row)?;
        if !layout.is_deleted(&self.row.record) || !self.finder.is_same(&self.sought, &self.row.record) {
            fail!(AE_LOCK_FAILED, "another user changed the row before it could be locked");
        }
        layout.set_deleted(&mut self.row.record, false);
        Ok(true)
    }

    /// A recall arrives as an insert. In a DBF it becomes a recall again, since a deleted record keeps its unique keys.
    pub fn insert(&mut self, work: &mut Work, item: &RowItem, lineage: Lineage) -> Result<()> {
        let mut rules = None;
        if self.columns.target.format.is_adt() || !self.begin_recall(work, item.after)? {
            work.site.database.begin_record(self.cursor, &mut self.row)?;
            rules = work.site.write_rules(self.cursor)?.fields;
        }
        // Defaults last only in the columns that the source lacks.
        rules.iter().try_for_each(|rules| rules.fill(&mut self.row.record, ""))?;
        self.columns.carry_whole(item.after, item.memos, &mut self.row.record, &mut self.memos)?;
        if let Some(rules) = rules {
            let defaults = rules.default_memos(&self.row.record, &self.memos, "")?.into_iter();
            self.memos.extend(defaults.filter(|memo| self.columns.targets().all(|column| column != memo.field)));
        }
        work.delivery.to.counts.inserts += 1;
        self.write(work, item.path, lineage)
    }

    /// Gives the locked row every value of the source's.
    pub fn overwrite(&mut self, work: &mut Work, item: &RowItem, lineage: Lineage) -> Result<()> {
        self.columns.carry_whole(item.after, item.memos, &mut self.row.record, &mut self.memos)?;
        work.delivery.to.counts.updates += 1;
        self.write(work, item.path, lineage)
    }

    /// Gives the locked row the values that an update changed.
    pub fn patch(&mut self, work: &mut Work, item: &RowItem, lineage: Lineage) -> Result<()> {
        self.columns.carry_changes(item.before, item.after, item.memos, &mut self.row.record, &mut self.memos)?;
        work.delivery.to.counts.updates += 1;
        self.write(work, item.path, lineage)
    }

    pub fn delete(&mut self, work: &mut Work, path: &[u8], lineage: Lineage) -> Result<()> {
        self.require_for(work.site, Action::Delete)?;
        Self::attribute(work, path, lineage);
        work.delivery.to.counts.deletes += 1;
        work.site.database.delete(self.cursor, &mut self.row, &mut work.site.keeper)
    }

    /// Whether the row is what the source had before the change.
    pub fn is_as_before(&mut self, work: &mut Work, item: &RowItem) -> Result<bool> {
        let memo = |field| work.site.database.read_memo(self.cursor, field, &self.row);
        self.columns.is_as_before((item.before, item.memos), &self.row.record, &mut self.scratch, memo)
    }

    /// Whether the row is what the source has after the change.
    pub fn is_as_after(&mut self, work: &mut Work, item: &RowItem) -> Result<bool> {
        self.scratch.clone_from(&self.row.record);
        self.columns.carry_whole(item.after, item.memos, &mut self.scratch, &mut self.memos)?;
        let mut is_same =
            self.columns.targets().all(|column| self.columns.is_same_value(column, &self.scratch, &self.row.record));
        for memo in self.memos.drain(..) {
            is_same = is_same && work.site.database.read_memo(self.cursor, memo.field, &self.row)? == memo.content;
        }
        Ok(is_same)
    }

    pub fn sought_text(&self) -> String {
        identity_text(&self.columns.target, &self.sought, self.finder.identity().iter().copied())
    }

    /// Adds a line to the conflict log, with the source's change if there is one, and the row if it was found.
    pub fn log(
        &mut self,
        work: &mut Work,
        reason: &str,
        outcome: &str,
        item: Option<&RowItem>,
        has_row: bool,
    ) -> Result<()> {
        let source = |image: &[u8], memos| {
            let memo = |field| {
                Ok(memos_in(memos).flatten().find(|memo| memo.field == field).map(|memo| memo.content.to_vec()))
            };
            (!image.is_empty()).then(|| row_json(&self.columns.source, image, memo)).transpose()
        };
        let time = jiff::Timestamp::from_microsecond(work.site.os().now_us()).unwrap_or_default();
        let memo = |field| work.site.database.read_memo(self.cursor, field, &self.row).map(Some);
        let line = json!({
            "format": FORMAT,
            "time": time.to_string(),
            "subscription": work.subscription,
            "table": self.plan.table,
            "identity": self.sought_text(),
            "reason": reason,
            "outcome": outcome,
            "lsn": item.map(|item| item.lsn),
            "action": item.map(|item| item.action.name()),
            "source_before": item.map_or(Ok(None), |item| source(item.before, &[]))?,
            "source": item.map_or(Ok(None), |item| source(item.after, item.memos))?,
            "target": has_row.then(|| row_json(&self.columns.target, &self.row.record, memo)).transpose()?,
        });
        work.delivery.conflicts.keep(format!("{line}\n").as_bytes()).map(drop)
    }

    /// Deletes rows with the identity that was sought, until at most `kept` are left. Returns how many are.
    pub fn thin_out(&mut self, work: &mut Work, kept: u32, lineage: Lineage) -> Result<u32> {
        loop {
            let count = self.find_again(work, kept + 1)?;
            if count <= kept {
                return Ok(count);
            }
            self.lock(work)?;
            self.log(work, "repair", "deleted", None, true)?;
            self.delete(work, &[], lineage)?;
        }
    }
}
