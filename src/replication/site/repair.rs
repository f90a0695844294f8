//! Repairing a dictionary's tables, so that no subscription carries on past a row that the repair gave up.

use std::path::Path;

use serde_json::json;

use super::Site;
use super::files::Listed;
use crate::error::Result;
use crate::os::random_id;
use crate::replication::Position;
use crate::replication::records::Applied;
use crate::storage::{Description, OpenOptions, Repair};

impl Site {
    /// Sound tables, and files that are not this dictionary's, are left alone.
    pub fn repair(&mut self) -> Result<Vec<Repair>> {
        let (os, settings) = (self.os().clone(), self.store().settings().clone());
        let (mut repairs, range) = (Vec::new(), self.view()?.auto_inc_range()?);
        for Listed { entry, path, index_files, .. } in &self.view()?.tables {
            let is_ours = self.bound_id(path).is_ok_and(|id| id.is_none_or(|id| id == entry.object_id));
            if is_ours
                && !self
                    .database
                    .check_table(path, entry.options(OpenOptions::default()), index_files, range)
                    .is_empty()
            {
                let (code_page, seized) = (if entry.oem { settings.oem } else { settings.ansi }, self.seize(path));
                let description = &Description::for_repair(code_page, entry.format, range);
                let repair = Repair::of(&*os, path, seized, description, index_files, &mut || self.mark_loss_in(path));
                repair.record_in(self.log());
                repairs.push(repair);
            }
        }
        Ok(repairs)
    }

    /// Sources see an epoch that they do not know, and targets meet a gap: a history that goes past the queue.
    fn mark_loss_in(&mut self, table: &Path) -> Result<()> {
        let epoch = random_id(&**self.os())?;
        self.edit_ledger(0, |am, head| {
            let records = head.all::<Applied>(am)?;
            records.into_iter().try_for_each(|(slot, id, applied)| slot.write(am, id, &Applied { epoch, ..applied }))
        })?;
        if self.view()?.table_at(table).is_some_and(|table| table.is_published) {
            let nonce = random_id(&**self.os())?;
            let lsn = self.edit_ledger(0, |_, head| {
                head.latest = Position { lsn: head.latest.lsn + 1, nonce };
                Ok(head.tail.lsn)
            })?;
            let cause = format!("a repair gave up data of {}; delivery stops at this LSN", table.display());
            self.log().record("repl_gap", json!({ "lsn": lsn, "cause": cause }));
        }
        Ok(())
    }
}
