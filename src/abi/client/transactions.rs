//! Transactions, as they touch the records that the client holds.

use super::connection::{Connection, Kind};
use crate::error::Result;
use crate::session::Tables;

impl Connection {
    /// Writes every pending edit, and stops at one that fails.
    pub fn write_all(&mut self) -> Result<()> {
        self.table_handles().into_iter().try_for_each(|handle| self.table(handle, Kind::Table)?.write())
    }

    /// Edits made before it are written first, so that a rollback does not take them along.
    pub fn begin(&mut self) -> Result<()> {
        self.write_all()?;
        self.session.begin()
    }

    /// False when there is no transaction. An edit that cannot be written leaves the transaction open.
    pub fn commit(&mut self) -> Result<bool> {
        if self.session.transaction_depth() == 0 {
            return Ok(false);
        }
        self.write_all()?;
        let committed = self.session.commit();
        if committed.is_err() && self.session.transaction_depth() == 0 {
            return committed.and(self.read_all_again()).map(|()| true);
        }
        committed.map(|()| true)
    }

    /// False when there is no transaction.
    pub fn rollback(&mut self) -> Result<bool> {
        if self.session.transaction_depth() == 0 {
            return Ok(false);
        }
        let rolled_back = self.session.rollback();
        rolled_back.and(self.read_all_again()).map(|()| true)
    }

    /// Edits made before it are written first, so that they are kept.
    pub fn create_savepoint(&mut self, name: &str) -> Result<()> {
        if self.session.transaction_depth() > 0 {
            self.write_all()?;
        }
        self.session.create_savepoint(name)
    }

    /// False when there is no transaction.
    pub fn roll_back_to(&mut self, savepoint: &str) -> Result<bool> {
        if self.session.transaction_depth() == 0 {
            return Ok(false);
        }
        self.session.roll_back_to(savepoint)?;
        self.read_all_again().map(|()| true)
    }

    pub(super) fn read_all_again(&mut self) -> Result<()> {
        let tables = self.table_handles().into_iter();
        let outcomes: Vec<_> = tables.map(|handle| self.table(handle, Kind::Table)?.forget_and_read_again()).collect();
        outcomes.into_iter().collect()
    }
}
