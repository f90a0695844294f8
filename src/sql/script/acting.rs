//! Whose rights a statement has. Inside a view, procedure, function or trigger they are its definer's.

use std::sync::Arc;

use super::Execution;
use crate::dictionary::{Rights, Securable, TableAccess, kind};
use crate::error::Result;
use crate::sql::TableInfo;
use crate::sql::objects::guardian;

/// The definer whose code is running. `None` at the top, and wherever rights are not verified.
pub type Actor = Option<Arc<str>>;

impl Execution<'_> {
    /// Returns the actor to go back to.
    pub(in crate::sql) fn act_as_definer(&mut self, kind: &'static str, name: &str) -> Result<Actor> {
        let definer = self.host.dictionary_site().map_or(Ok(None), |site| site.definer(kind, name))?;
        let actor = &mut self.host.state_mut().actor;
        let inner = definer.or_else(|| actor.clone());
        Ok(std::mem::replace(actor, inner))
    }

    pub(in crate::sql) fn as_definer<T>(
        &mut self,
        (kind, name): (&'static str, &str),
        work: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        let outer = self.act_as_definer(kind, name)?;
        let outcome = work(self);
        self.host.state_mut().actor = outer;
        outcome
    }

    /// For the rights that a dictionary checks only if it verifies them.
    pub(in crate::sql) fn require_use(&mut self, on: Securable, right: Rights) -> Result<()> {
        self.host.restriction()?.map_or(Ok(()), |authority| authority.require(on, right))
    }

    pub(in crate::sql) fn require_callable(&mut self, function: &str) -> Result<()> {
        self.require_use(guardian(kind::FUNCTION, function), Rights::EXECUTE)
    }

    /// `None` if all of it may be read and written.
    pub(in crate::sql) fn access_to(&mut self, table: &TableInfo) -> Result<Option<Arc<TableAccess>>> {
        if let Some(access) = self.in_link(table, |linked, table| linked.access_to(table)) {
            return access;
        }
        let Some(authority) = self.host.restriction()?.filter(|_| table.in_dictionary) else { return Ok(None) };
        self.host.dictionary_site().map(|site| site.access_of(&authority, table.cursor).map(Arc::new)).transpose()
    }

    /// Through how many views a cursor may be live. The program then holds a cursor on the table itself, so the
    /// session must be able to tell from the program's own rights what to let through. `None` if it cannot.
    pub(super) fn live_view_limit(&mut self) -> Result<Option<usize>> {
        let (user, is_nested) = (self.host.user().to_owned(), self.host.state().actor.is_some());
        let Some(site) = self.host.dictionary_site() else { return Ok(Some(usize::MAX)) };
        Ok(if site.restriction(&user)?.is_none() { Some(usize::MAX) } else { (!is_nested).then_some(1) })
    }
}
