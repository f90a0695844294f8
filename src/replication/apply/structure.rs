//! A zap or an alteration of the source's table, at the target.
//!
//! A zap deletes rows in the applier's transaction, so users keep the table open, and is passed on as a zap.
//! An alteration is made between two transactions; the second then finds nothing to do, and moves the position.

use std::time::Duration;

use serde_json::json;

use super::batch::{Plans, Work};
use super::table::TargetTable;
use crate::codes::{AE_RESTRUCTURE_FAILED, DEUCE_REPLICATION_FAILED};
use crate::dictionary::{Rights, Securable};
use crate::error::Result;
use crate::replication::Site;
use crate::replication::capture::{ArrivedZap, Tombstone};
use crate::replication::catalog::Article;
use crate::replication::lineage::{Lineage, Version};
use crate::replication::queue::Action;
use crate::replication::records::Applied;
use crate::replication::routing::RowFilter;
use crate::replication::site::Cause;
use crate::replication::stream::{RowItem, malformed};
use crate::replication::structure::{Alter, Needs, Place, Zap, locate, with_names};
use crate::storage::{Move, OpenOptions, Rework};
use crate::{expr, fail};

/// An alteration that must be made before its item can pass.
pub struct Errand {
    /// The item's LSN and plan.
    pub item: (u64, u16),
    table: String,
    needs: Needs,
    cause: Cause,
}

impl Errand {
    /// The applier has no transaction open, and no table.
    pub fn run(&self, site: &mut Site) -> Result<()> {
        let work = Rework::Restructure { alteration: self.needs.alteration.clone(), memo_block_size: 0 };
        let mut restructure = || {
            let cursor = site.open_table(&self.table, OpenOptions { exclusive: true, ..OpenOptions::default() })?;
            site.rework_for(cursor, &work, &self.cause).and(site.database.close(cursor))
        };
        restructure()
            .map_err(|error| error.within(format_args!("the target cannot {}", self.needs.steps.join(", "))))?;
        site.log().record(
            "repl_table_altered",
            json!({ "table": self.table, "lsn": self.item.0, "steps": self.needs.steps }),
        );
        Ok(())
    }
}

impl Plans {
    pub fn apply_structure(&mut self, work: &mut Work, item: &RowItem, now: Duration) -> Result<Option<Errand>> {
        let zap = (item.action == Action::Zap).then(|| serde_json::from_slice::<Zap>(item.memos));
        let zap = zap.transpose().map_err(|_| malformed("zap"))?;
        // Another path may bring the same zap for other rows.
        if let Some(origin) = item.lineage.origin.filter(|_| zap.as_ref().is_none_or(|zap| zap.filter.is_empty()))
            && !work.delivery.arrivals.admit(&work.site.keeper.register, &mut work.site.database.store, origin)?
        {
            return Ok(None);
        }
        if let Some(zap) = zap {
            let table = self.table(work.site, item.plan)?;
            table.used_at = now;
            table.require_for(work.site, Action::Zap)?;
            return table.zap(work, item, &zap).map(|()| None);
        }
        let plan = self.plan(item.plan)?;
        let alter: Alter = serde_json::from_slice(item.memos).map_err(|_| malformed("alteration"))?;
        let Some(needs) = Needs::of(plan, &alter, &work.site.describe_table(&plan.table)?.0)? else { return Ok(None) };
        if !alter.is_carried {
            fail!(
                AE_RESTRUCTURE_FAILED,
                "the source's table was restructured; at the target, {}, or turn REPLICATE_SCHEMA on",
                needs.steps.join(", ")
            );
        }
        work.site.require_of_sender(Securable::table(&plan.table), Rights::ALTER)?;
        let cause =
            Cause { path: [item.path, &work.delivery.to.source.to_le_bytes()].concat(), origin: item.lineage.origin };
        Ok(Some(Errand { item: (item.lsn, item.plan), table: plan.table.clone(), needs, cause }))
    }
}

impl TargetTable {
    /// The source's filter, in the names of those of the target's columns that the source fills.
    fn filter_of(&self, zap: &Zap) -> Result<(String, RowFilter)> {
        let (source, target) = (&self.plan.layout, &self.columns.target);
        let places = locate(source, &self.plan.later, target).0;
        let name_of =
            |at| places.iter().position(|place| *place == Place::At(at)).map(|from| &*source.fields[from].name);
        let compile = || {
            let text = expr::from_stored(&expr::to_stored(&zap.filter, &with_names(target, name_of))?, target)?;
            let filter = RowFilter::new(&Article { filter: text.clone(), ..Article::default() }, target);
            filter.check().map(|()| (text, filter))
        };
        let advice = "delete them by hand, and set ON_ZAP to IGNORE";
        let place = format_args!("the source's table was zapped, and its filter cannot find its rows here ({advice})");
        compile().map_err(|error| error.within(place))
    }

    /// Why no row may be deleted, if so. `arrived` is the first change of the zap's origin, from the zap on, that is here.
    fn objection(&self, work: &mut Work, zap: &Zap, arrived: Option<u64>) -> Result<Option<&'static str>> {
        let (source, incoming) = (work.delivery.to.source, work.site.read_ledger(|am, head| head.all::<Applied>(am))?);
        let has_others = incoming.iter().any(|(.., other)| other.source != source && other.position.is_some());
        Ok(if (has_others || zap.is_shared) && !zap.deletes_if_shared {
            Some(
                "other sources or articles may feed the target's; set ON_ZAP to DELETE to remove every row within the \
                 filter all the same, or to IGNORE to keep them",
            )
        } else {
            (has_others && arrived.is_some() && self.key_of.is_none())
                .then_some("later changes have arrived by another path; set ON_ZAP to IGNORE, and repair")
        })
    }

    fn zap(&mut self, work: &mut Work, item: &RowItem, zap: &Zap) -> Result<()> {
        let (site, origin) = (&mut *work.site, item.lineage.origin);
        let look_up = |origin| site.keeper.register.first_arrival_from(&mut site.database.store, origin);
        let arrived = origin.map_or(Ok(None), look_up)?;
        if arrived.is_some() && arrived == origin.map(|origin| origin.lsn) {
            return Ok(());
        }
        let ((text, filter), objection) = (self.filter_of(zap)?, self.objection(work, zap, arrived)?);
        let first = work.site.database.change_count();
        work.site.database.go(self.cursor, None, Move::Top, &mut self.row)?;
        while self.row.number != 0 {
            if filter.passes(&self.row.record)? {
                if let Some(objection) = objection {
                    fail!(DEUCE_REPLICATION_FAILED, "the source's table was zapped, and {objection}");
                }
                self.sought.clone_from(&self.row.record);
                self.lock(work)?;
                if filter.passes(&self.row.record)? { self.remove_zapped(work, item)? } else { self.leave(work)? }
            }
            work.site.database.go(self.cursor, None, Move::Skip(1), &mut self.row)?;
        }
        // Deletes with versions may arrive in any order, and are passed on as they are.
        let view = work.site.view()?;
        let table = view.table(&self.plan.table)?;
        if table.is_published && table.versioned_by.is_empty() {
            work.delivery.arrived.zaps.push(ArrivedZap {
                table: table.path.clone(),
                layout: self.columns.target.clone(),
                deletes: first..work.site.database.change_count(),
                filter: text,
                path: [item.path, &work.delivery.to.source.to_le_bytes()].concat(),
                origin,
            });
        }
        Ok(())
    }

    /// Under `LATEST_WINS` the zap is a delete of each row, with the one version of the zap.
    fn remove_zapped(&mut self, work: &mut Work, item: &RowItem) -> Result<()> {
        let (Some(key_of), Some(version)) = (&self.key_of, item.lineage.version) else {
            return self.delete(work, item.path, Lineage::default());
        };
        let key = key_of(&self.row.record);
        let held = work.delivery.versions.get(&work.site.keeper.register, &mut work.site.database.store, key)?;
        if held > version {
            return self.leave(work);
        }
        work.delivery.versions.set(key, held, version);
        let lineage = Lineage { version: Some(version), replaces: held, ..Lineage::default() };
        // A write that crossed the zap would bring the row back at the zap's origin.
        if held.site != version.site && held.clock > Version::UNWRITTEN {
            work.delivery.arrived.tombstones.push(Tombstone {
                table: work.site.database.path(self.cursor)?.to_owned(),
                layout: self.columns.target.clone(),
                before: self.row.record.clone(),
                path: Vec::new(),
                lineage: Lineage { is_tombstone: true, ..lineage },
            });
        }
        self.delete(work, item.path, lineage)
    }
}
