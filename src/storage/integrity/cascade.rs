//! What a parent's write does to its children. The transaction's log is the list of work, so nothing recurses.

use std::time::Duration;

use super::{Action, Bond};
use crate::codes::{AE_INVALID_RECORD_NUMBER, AE_LOCK_FAILED, AE_RI_CASCADE, DEUCE_CASCADE_BLOCKED};
use crate::error::{Error, Result};
use crate::fail;
use crate::storage::changes::{Change, Changes};
use crate::storage::database::Database;
use crate::storage::{CursorId, Overseer, Row};
use crate::value::Value;

/// Generations of rows that one write may reach.
const CASCADE_DEPTH_LIMIT: usize = 4096;
/// Most locks are held for a moment, so a cascade waits this often for a child.
const LOCK_PAUSES_MS: [u64; 7] = [1, 2, 5, 10, 25, 60, 150];

impl Database {
    /// For the write with the index `first`, which is the transaction's last.
    pub(super) fn cascade_and_check(&mut self, first: usize, overseer: &mut dyn Overseer) -> Result<()> {
        let (mut generation, mut change) = (first..self.log.len(), Change::default());
        for _ in 0..=CASCADE_DEPTH_LIMIT {
            for index in generation.clone() {
                Changes { log: &self.log, tables: &self.tables, is_explicit: true }.read(index, &mut change)?;
                let bonds = overseer.referee().map_or(Ok(None), |referee| self.bonds_of(change.table, referee))?;
                for bond in bonds.iter().flat_map(|all| all.iter()).filter(|bond| bond.cascades_from(change.table)) {
                    self.cascade(bond, &change, overseer).map_err(|error| failure(bond, error))?;
                }
            }
            generation = generation.end..self.log.len();
            if generation.is_empty() {
                return self.check_writes((first, first + 1), overseer)?.map_or(Ok(()), |found| Err(found.error));
            }
        }
        fail!(AE_RI_CASCADE, "a cascade may reach {CASCADE_DEPTH_LIMIT} generations of rows, and this one goes further")
    }

    fn cascade(&mut self, bond: &Bond, change: &Change, overseer: &mut dyn Overseer) -> Result<()> {
        let (Bond { parent, child, .. }, Change { before, after, .. }) = (bond, change);
        if bond.action_on(change) == Action::Restrict || !parent.differs(before, after) {
            return Ok(());
        }
        let mut lookup = self.lookup();
        // Another spelling can give the same key. Only a rule of OpenADS can have a second parent with it.
        let is_kept =
            parent.has_key_in(after) && lookup.key(parent, parent, before)? == lookup.key(parent, parent, after)?;
        if is_kept || (!parent.is_unique && lookup.has(parent, parent, before)?) {
            return Ok(());
        }
        let children = lookup.holders(child, parent, before, usize::MAX)?;
        if children.is_empty() {
            return Ok(());
        }
        let (id, mut row) = (self.add_cursor(child.table, false)?, Row::default());
        let followed = children.into_iter().try_for_each(|number| {
            row.number = number;
            self.with_own_locks(id, number, &mut |database| database.follow(id, &mut row, bond, change, overseer))
        });
        followed.and(self.close(id))
    }

    /// Lets the cursor use what this connection's others have locked, unless they are editing the record. `work`
    /// returns whether the record's slot is free afterwards.
    fn with_own_locks(
        &mut self,
        id: CursorId,
        number: u32,
        work: &mut dyn FnMut(&mut Self) -> Result<bool>,
    ) -> Result<()> {
        let place = self.parts(id)?.cursor.table;
        if self.cursors.iter().flatten().any(|cursor| cursor.table == place && cursor.edit.number() == Some(number)) {
            fail!(AE_LOCK_FAILED, "record {number} of {} has changes that are not written", self.path(id)?.display());
        }
        let locks = &mut self.parts(id)?.table.locks;
        let (hold, owner) = (locks.holds.remove(&number), locks.table_owner.take());
        let is_free = work(self);
        self.abandon_edit(id)?;
        let locks = &mut self.parts(id)?.table.locks;
        locks.table_owner = owner;
        locks.holds.extend(hold.filter(|_| is_free != Ok(true)).map(|hold| (number, hold)));
        is_free.map(drop)
    }

    /// False if another user has deleted the record.
    fn lock_child(&mut self, id: CursorId, row: &mut Row) -> Result<bool> {
        let mut pauses = LOCK_PAUSES_MS.into_iter();
        loop {
            match self.edit(id, row) {
                Err(error) if error.code == AE_INVALID_RECORD_NUMBER => return Ok(false),
                Err(error) if let (AE_LOCK_FAILED, Some(pause)) = (error.code, pauses.next()) => {
                    self.store.os().sleep(Duration::from_millis(pause))
                }
                locked => return locked.map(|()| true),
            }
        }
    }

    /// Applies the rule to one child, and returns whether that frees its slot.
    fn follow(
        &mut self,
        id: CursorId,
        row: &mut Row,
        bond: &Bond,
        change: &Change,
        overseer: &mut dyn Overseer,
    ) -> Result<bool> {
        let (Bond { parent, child, .. }, layout) = (bond, &bond.child.layout);
        // Until it is locked, another user can give it to another parent.
        if !self.lock_child(id, row)?
            || layout.is_deleted(&row.record)
            || !child.has_key_in(&row.record)
            || self.lookup().key(child, child, &row.record)? != self.lookup().key(child, parent, &change.before)?
        {
            return Ok(false);
        }
        match bond.action_on(change) {
            Action::Cascade if !change.after.is_empty() => child.take_key(&mut row.record, parent, &change.after)?,
            Action::Cascade if layout.format.is_adt() => return self.free_record(id, row, overseer).map(|()| true),
            Action::Cascade => layout.set_deleted(&mut row.record, true),
            action => {
                for &field in &child.fields {
                    let (parts, referee) =
                        (self.parts(id)?, overseer.referee().filter(|_| action == Action::SetDefault));
                    let default = referee.map(|it| it.default_of(parts.store, &parts.table.path, layout, field));
                    layout.set(&mut row.record, field, &default.unwrap_or(Ok(Value::Null))?)?;
                }
            }
        }
        self.write_record(id, row, &[], overseer).map(|()| false)
    }
}

fn failure(bond: &Bond, error: Error) -> Error {
    let code = match error.code {
        _ if error.is_from_system => return error,
        AE_LOCK_FAILED => DEUCE_CASCADE_BLOCKED,
        _ => AE_RI_CASCADE,
    };
    bond.refusal(code, format_args!("table \"{}\" cannot follow (error {}: {error})", bond.relation.child, error.code))
}
