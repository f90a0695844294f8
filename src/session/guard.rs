//! A user's rights on the cursors that a program holds, in a dictionary that verifies them.
//!
//! 1. Every call on such a cursor asks again, so a change of rights counts from the next one.
//! 2. No row leaves with a value in a column that the user may not read. Below the session, rows are always whole.
//! 3. Nothing in a row that comes back is trusted: whether it is new, its number and its hidden values are taken from
//!    the table.
//! 4. A live cursor on a view is a cursor on the view's table. It shows only the view's columns and rows.

use std::sync::Arc;

use super::Session;
use super::links::is_linked;
use super::local::{Located, is_in_dictionary};
use crate::codes::{AE_INVALID_RECORD_LENGTH, DEUCE_NOT_PERMITTED};
use crate::dictionary::{Rights, Securable, TableAccess, kind};
use crate::error::{Error, Result};
use crate::fail;
use crate::replication::KnownAccess;
use crate::storage::{Condition, CursorId, Edit, OrderId, Row};

/// Of one cursor.
#[derive(Default)]
pub(super) struct Guard {
    known: Option<KnownAccess>,
    /// The view through which it reaches its table, and the fields that it shows.
    view: Option<(String, Vec<usize>)>,
    /// The orders that the known access may search.
    open_orders: Vec<OrderId>,
    /// The last row that was handed out, as it was before `concealed_by` blanked some of it.
    pub(super) whole: Row,
    pub(super) concealed_by: Option<Arc<TableAccess>>,
}

impl Session {
    /// Whether a call on the cursor needs more than its table's home.
    #[inline]
    pub(super) fn is_guarded(&mut self, cursor: CursorId) -> Result<bool> {
        match &mut self.site {
            Some(site) if is_in_dictionary(cursor) => Ok((site.verifies_rights()?
                && site.restriction(&self.user)?.is_some())
                || (!self.guards.is_empty() && self.guards.contains_key(&cursor))),
            _ => Ok(is_linked(cursor)),
        }
    }

    /// The link's user has the rights on the table, and the connection's own those on a view of it.
    #[cold]
    fn linked_access(&mut self, cursor: CursorId) -> Result<Option<Arc<TableAccess>>> {
        let view = self.guards.get(&cursor).and_then(|guard| guard.view.clone());
        let own = self.site.as_mut().map(|site| site.restriction(&self.user)).transpose()?.flatten().cloned();
        let Some((link, id)) = self.link_of(cursor) else { return Ok(None) };
        let access = match (view, own) {
            (Some((view, fields)), Some(own)) => {
                let authority = link.site()?.dictionary()?.authority(link.user());
                let whole = link.site()?.access_of(&authority, id)?;
                Some(Arc::new(whole.through_view(&own, Securable::Object(kind::VIEW, &view), &fields)))
            }
            _ => link.access(id)?,
        };
        self.guards.entry(cursor).or_default().open_orders.clear();
        Ok(access)
    }

    /// `None` if the user may read and write everything.
    pub(super) fn access(&mut self, cursor: CursorId) -> Result<Option<Arc<TableAccess>>> {
        if is_linked(cursor) {
            return self.linked_access(cursor);
        }
        let Some(site) = self.site.as_mut().filter(|_| is_in_dictionary(cursor)) else { return Ok(None) };
        let Some(authority) = site.restriction(&self.user)? else { return Ok(None) };
        let guard = self.guards.get(&cursor);
        if let Some(known) = guard.and_then(|it| it.known.as_ref()).filter(|it| Arc::ptr_eq(&it.authority, authority)) {
            return Ok(Some(known.access.clone()));
        }
        let authority = authority.clone();
        let access = Arc::new(match guard.and_then(|guard| guard.view.as_ref()) {
            Some((view, fields)) => {
                let definer = site.definer(kind::VIEW, view)?.unwrap_or_default();
                let definer = site.dictionary()?.authority(&definer);
                site.access_of(&definer, cursor)?.through_view(&authority, Securable::Object(kind::VIEW, view), fields)
            }
            None => site.access_of(&authority, cursor)?,
        });
        let guard = self.guards.entry(cursor).or_default();
        (guard.known, guard.open_orders) = (Some(KnownAccess { authority, access: access.clone() }), Vec::new());
        Ok(Some(access))
    }

    /// Like `access`, but it fails once the cursor's link is closed to the user. A view's link is its definer's affair.
    pub(super) fn present_access(&mut self, cursor: CursorId) -> Result<Option<Arc<TableAccess>>> {
        if is_linked(cursor) && !self.is_view(cursor) {
            self.require_link_access(cursor)?;
        }
        self.access(cursor)
    }

    /// For a live cursor that was just opened.
    pub(super) fn guard_view(&mut self, cursor: CursorId, view: String, fields: &[usize]) -> Result<()> {
        if self.is_guarded(cursor)? {
            self.guards.insert(cursor, Guard { view: Some((view, fields.to_vec())), ..Guard::default() });
        }
        Ok(())
    }

    /// Every call that tells anything of the rows comes through here.
    pub(super) fn require_readable(
        &mut self,
        cursor: CursorId,
        order: Option<OrderId>,
    ) -> Result<Option<Arc<TableAccess>>> {
        let Some(access) = self.present_access(cursor)? else { return Ok(None) };
        access.require(Rights::SELECT)?;
        if let Some(order) = order.filter(|_| access.hides_columns())
            && !self.guards.get(&cursor).is_some_and(|guard| guard.open_orders.contains(&order))
        {
            let fields = self.locate(cursor).and_then(|at| at.database.fields_of_order(at.id, order))?;
            refuse_any(&access, fields.into_iter().filter(|field| !access.is_searchable(*field)))?;
            self.guards.entry(cursor).or_default().open_orders.push(order);
        }
        Ok(Some(access))
    }

    pub(super) fn readable(&mut self, cursor: CursorId, order: Option<OrderId>) -> Result<Located<'_>> {
        self.require_readable(cursor, order)?;
        self.locate(cursor)
    }

    pub(super) fn filterable(&mut self, cursor: CursorId, condition: Option<&Condition>) -> Result<Located<'_>> {
        if let (Some(access), Some(condition)) = (self.require_readable(cursor, None)?, condition) {
            let fields = self.locate(cursor).and_then(|at| at.database.fields_of_filter(at.id, &condition.text))?;
            refuse_any(&access, fields.into_iter().filter(|field| !access.is_searchable(*field)))?;
        }
        self.locate(cursor)
    }

    /// A key is the values of its columns, at any permission level.
    pub(super) fn require_plain_key(&mut self, cursor: CursorId, order: OrderId) -> Result<()> {
        let Some(access) = self.require_readable(cursor, None)?.filter(|it| it.hides_columns()) else { return Ok(()) };
        let fields = self.locate(cursor).and_then(|at| at.database.fields_of_order(at.id, order))?;
        refuse_any(&access, fields.into_iter().filter(|field| access.is_hidden(*field)))
    }

    pub(super) fn is_view(&self, cursor: CursorId) -> bool {
        self.guards.get(&cursor).is_some_and(|guard| guard.view.is_some())
    }

    /// For a record that the caller names by its number.
    pub(super) fn require_in_view(&mut self, cursor: CursorId, number: u32) -> Result<()> {
        if number != 0 && self.is_view(cursor) {
            let Located { database, id, .. } = self.locate(cursor)?;
            if let Some(record) = database.stored_record(id, number)?
                && !database.is_selected(id, number, &record)?
            {
                fail!(DEUCE_NOT_PERMITTED, "record {number} is not among the rows of the view");
            }
        }
        Ok(())
    }

    /// Gives a row that comes back its hidden values, by which an order or a filter places it.
    pub(super) fn make_whole(&mut self, cursor: CursorId, row: &mut Row) -> Result<()> {
        let Some(Guard { whole, concealed_by: Some(access), .. }) = self.guards.get(&cursor) else { return Ok(()) };
        require_length(access, row)?;
        if whole.number == row.number {
            access.restore(&mut row.record, &whole.record);
            return Ok(());
        }
        let access = access.clone();
        let stored = self.locate(cursor).and_then(|at| at.database.stored_record(at.id, row.number))?;
        stored.inspect(|stored| access.restore(&mut row.record, stored));
        Ok(())
    }

    pub(super) fn hand_out(&mut self, cursor: CursorId, access: Option<Arc<TableAccess>>, row: &mut Row) {
        let Some(access) = access else {
            self.guards.remove(&cursor);
            return;
        };
        let guard = self.guards.entry(cursor).or_default();
        guard.concealed_by = None;
        if row.record.len() == access.layout().record_length && (access.hides_columns() || row.is_new) {
            guard.whole.number = row.number;
            guard.whole.record.clone_from(&row.record);
            access.conceal(&mut row.record);
            guard.concealed_by = Some(access);
        }
    }

    /// For a call that may fill `row` from the table. It does so even when it fails.
    pub(super) fn with_row(
        &mut self,
        cursor: CursorId,
        access: Option<Arc<TableAccess>>,
        row: &mut Row,
        work: impl FnOnce(&mut Self, &mut Row) -> Result<()>,
    ) -> Result<()> {
        // A caller who has no row yet has nothing to restore.
        if !row.record.is_empty() {
            self.make_whole(cursor, row)?;
        }
        let outcome = work(self, row);
        // The row is then still the caller's, and must not pass for one that was handed out.
        if outcome.is_err() && self.locate(cursor).and_then(|at| at.database.open_edit(at.id)) != Ok(Edit::None) {
            let earlier = self.guards.get(&cursor).and_then(|guard| guard.concealed_by.as_ref());
            earlier.into_iter().chain(&access).for_each(|access| access.conceal(&mut row.record));
            return outcome;
        }
        if let Some(access) = access.as_ref().filter(|_| self.is_view(cursor) && row.number != 0 && !row.is_new) {
            let is_selected =
                self.locate(cursor).and_then(|at| at.database.is_selected(at.id, row.number, &row.record));
            if is_selected != Ok(true) {
                *row = Row { record: access.layout().blank_record(), at_bof: true, at_eof: true, ..Row::default() };
            }
        }
        self.hand_out(cursor, access, row);
        outcome
    }

    /// A move or a seek.
    #[inline]
    pub(super) fn navigate(
        &mut self,
        cursor: CursorId,
        order: Option<OrderId>,
        row: &mut Row,
        work: impl Fn(Located, &mut Row) -> Result<()>,
    ) -> Result<()> {
        if self.is_guarded(cursor)? {
            self.navigate_guarded(cursor, order, row, &work)
        } else {
            work(self.locate(cursor)?, row)
        }
    }

    /// Kept apart, so that the unguarded move stays small.
    #[inline(never)]
    fn navigate_guarded(
        &mut self,
        cursor: CursorId,
        order: Option<OrderId>,
        row: &mut Row,
        work: &dyn Fn(Located, &mut Row) -> Result<()>,
    ) -> Result<()> {
        let access = self.require_readable(cursor, order)?;
        self.with_row(cursor, access, row, |session, row| work(session.locate(cursor)?, row))
    }
}

pub(super) fn require_length(access: &TableAccess, row: &Row) -> Result<()> {
    let length = access.layout().record_length;
    if row.record.len() != length {
        fail!(AE_INVALID_RECORD_LENGTH, "a record has {length} bytes, not {}", row.record.len());
    }
    Ok(())
}

fn refuse_any(access: &TableAccess, mut hidden: impl Iterator<Item = usize>) -> Result<()> {
    let refusal = |field| Err(Error { code: DEUCE_NOT_PERMITTED, ..access.column_refusal(Rights::SELECT, field) });
    hidden.next().map_or(Ok(()), refusal)
}
