//! What the subscription's user may do at the target. The position is the engine's, so rights on the rows are enough.

use std::sync::Arc;

use super::table::TargetTable;
use crate::codes::DEUCE_NOT_PERMITTED;
use crate::dictionary::{Rights, Securable, TableAccess, kind};
use crate::error::Result;
use crate::fail;
use crate::replication::Site;
use crate::replication::queue::Action;

impl Site {
    pub(super) fn require_of_sender(&mut self, on: Securable, right: Rights) -> Result<()> {
        let sender = self.sender.clone();
        self.restriction(&sender)?.map_or(Ok(()), |authority| authority.require(on, right))
    }

    /// Even an empty batch moves a position, and opening a table may give it an index. Without `table`, any will do.
    pub(super) fn require_any_of_sender(&mut self, table: Option<&str>) -> Result<()> {
        let (sender, view) = (self.sender.clone(), self.view()?);
        let Some(authority) = self.restriction(&sender)? else { return Ok(()) };
        let may_use = |table: &str| authority.may_see(Securable::table(table));
        match table {
            Some(table) if !may_use(table) => {
                fail!(DEUCE_NOT_PERMITTED, "{} has no right on table \"{table}\" at the target", authority.who())
            }
            None if !view.tables.iter().any(|table| may_use(&table.entry.name))
                && !authority.permits(Securable::New(kind::TABLE), Rights::CREATE) =>
            {
                fail!(DEUCE_NOT_PERMITTED, "{} has no right on any table at the target", authority.who())
            }
            _ => Ok(()),
        }
    }
}

impl TargetTable {
    pub fn access(&mut self, site: &mut Site) -> Result<Option<Arc<TableAccess>>> {
        let sender = site.sender.clone();
        site.renew_access(&sender, self.cursor, &mut self.known_access)
    }

    /// For a change as it arrives. What it then writes is checked as well, since a policy may make another of it.
    pub fn require_for(&mut self, site: &mut Site, action: Action) -> Result<()> {
        let Some(access) = self.access(site)? else { return Ok(()) };
        match action {
            Action::Insert => return access.require(Rights::INSERT),
            Action::Update => access.require(Rights::UPDATE)?,
            Action::Delete | Action::Zap => access.require(Rights::DELETE)?,
            _ => return self.require_comparable(site),
        }
        access.require_on(Rights::SELECT, self.finder.identity().iter().copied())
    }

    /// A comparison tells the source what every replicated column holds.
    pub fn require_comparable(&mut self, site: &mut Site) -> Result<()> {
        self.access(site)?.map_or(Ok(()), |access| access.require_on(Rights::SELECT, self.columns.targets()))
    }

    /// For the row that is about to be written.
    pub fn require_write(&mut self, site: &mut Site) -> Result<()> {
        let Some(access) = self.access(site)? else { return Ok(()) };
        let stored = if self.row.is_new { None } else { site.database.stored_record(self.cursor, self.row.number)? };
        match stored.filter(|stored| !self.columns.target.is_deleted(stored)) {
            Some(stored) => access.require_write(Rights::UPDATE, &stored, &self.row.record, &self.memos),
            None => access.require_on(Rights::INSERT, self.columns.targets()),
        }
    }
}
