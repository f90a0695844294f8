//! Finding the keys that dangle: those that a transaction touched, or all of a table's.

use super::bond::{Bond, Lookup};
use super::{Action, Enforcement, Relation};
use crate::codes::{AE_RI_CASCADE, AE_RI_RESTRICT, DEUCE_NO_PARENT};
use crate::error::{Error, Result};
use crate::storage::changes::{Change, ChangeLog, Changes};
use crate::storage::database::Database;
use crate::storage::store::Store;
use crate::storage::table::Table;
use crate::storage::{CursorId, Overseer, Row};

pub struct Violation {
    /// The index of the write among the transaction's.
    pub change: usize,
    pub error: Error,
}

impl Bond {
    pub(super) fn refusal(&self, code: u32, cause: std::fmt::Arguments) -> Error {
        let Relation { name, no_parent_message, cascade_message, .. } = &self.relation;
        let advice = if code == DEUCE_NO_PARENT { no_parent_message } else { cascade_message };
        let colon = if advice.is_empty() { "" } else { ": " };
        Error::new(code, format!("the integrity rule \"{name}\" is violated, as {cause}{colon}{advice}"))
    }

    fn lacks_parent(&self, code: u32, child: &[u8]) -> Error {
        let (Relation { parent, child: table, .. }, key) = (&self.relation, self.child.key_text(child));
        self.refusal(code, format_args!("no row of \"{parent}\" has the key {key} of a row of \"{table}\""))
    }

    fn has_children(&self, change: &Change, enforcement: Enforcement) -> Error {
        let (Relation { parent, child, .. }, key) = (&self.relation, self.parent.key_text(&change.before));
        let cascades = self.action_on(change) != Action::Restrict && enforcement == Enforcement::Immediate;
        let code = if cascades { AE_RI_CASCADE } else { AE_RI_RESTRICT };
        self.refusal(code, format_args!("rows of \"{child}\" still need the key {key} of \"{parent}\""))
    }

    pub(super) fn action_on(&self, change: &Change) -> Action {
        if change.after.is_empty() { self.relation.on_delete } else { self.relation.on_update }
    }
}

impl Lookup<'_> {
    /// Of the writes from `first` on. Those from `first_cascaded` on are the work of rules.
    fn first_violation(
        &mut self,
        (first, first_cascaded): (usize, usize),
        enforcement: Enforcement,
    ) -> Result<Option<Violation>> {
        let mut change = Change::default();
        for index in first..self.log.len() {
            let changes = Changes { log: self.log, tables: self.tables, is_explicit: true };
            let place = changes.table_of(index);
            let Some(bonds) = self.tables[place].as_ref().and_then(|table| table.bonds.as_ref()) else { continue };
            changes.read(index, &mut change)?;
            let Change { before, after, .. } = &change;
            for bond @ Bond { parent, child, .. } in bonds.all.clone().iter() {
                let error = if parent.table == place
                    && parent.differs(before, after)
                    && self.dangles(bond, parent, before)?
                {
                    bond.has_children(&change, enforcement)
                } else if child.table == place && child.differs(after, before) && self.dangles(bond, child, after)? {
                    bond.lacks_parent(if index < first_cascaded { DEUCE_NO_PARENT } else { AE_RI_CASCADE }, after)
                } else {
                    continue;
                };
                return Ok(Some(Violation { change: index, error }));
            }
        }
        Ok(None)
    }
}

/// For a commit whose keys are drafted, after [`Database::prepare_bonds`].
pub fn first_violation(
    store: &mut Store,
    tables: &mut [Option<Table>],
    log: &ChangeLog,
    enforcement: Enforcement,
) -> Result<Option<Violation>> {
    Lookup { store, tables, log, is_drafted: true }.first_violation((0, usize::MAX), enforcement)
}

impl Database {
    /// Checks the open transaction's writes from the one with the index `first` on, by what it now sees.
    pub fn check_integrity(&mut self, first: usize, overseer: &mut dyn Overseer) -> Result<Option<Violation>> {
        self.check_writes((first, usize::MAX), overseer)
    }

    pub(super) fn check_writes(
        &mut self,
        firsts: (usize, usize),
        overseer: &mut dyn Overseer,
    ) -> Result<Option<Violation>> {
        let enforcement = self.enforcement;
        if self.prepare_bonds(overseer)? { self.lookup().first_violation(firsts, enforcement) } else { Ok(None) }
    }

    /// Refuses tags that do not suit the rule, which need not be in force yet. It reads no record.
    pub fn require_bond(&mut self, relation: &Relation, (parent, child): (CursorId, CursorId)) -> Result<()> {
        let places = (self.parts(parent)?.cursor.table, self.parts(child)?.cursor.table);
        self.bond(relation, places).map(drop)
    }

    /// Tells `found` of each record of the child that has no parent, with the error that its write would get. The rule
    /// need not be in force yet; tags that do not suit it are an error.
    pub fn find_orphans(
        &mut self,
        relation: &Relation,
        (parent, child): (CursorId, CursorId),
        found: &mut dyn FnMut(u32, Error) -> Result<()>,
    ) -> Result<()> {
        let places = (self.parts(parent)?.cursor.table, self.parts(child)?.cursor.table);
        let (bond, mut row) = (self.bond(relation, places)?, Row::default());
        for number in 1..=self.last_number(child)? {
            if self.fetch(child, number, &mut row)?
                && bond.child.has_key_in(&row.record)
                && self.lookup().dangles(&bond, &bond.child, &row.record)?
            {
                found(number, bond.lacks_parent(DEUCE_NO_PARENT, &row.record))?;
            }
        }
        Ok(())
    }
}
