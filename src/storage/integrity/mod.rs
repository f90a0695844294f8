//! Referential integrity. It lies beneath every writer, so no way to a table leads around it.
//!
//! 1. A key *dangles* when a child has it and no parent does. Only the keys that a write takes from a parent, or gives
//!    to a child, are looked at.
//! 2. A program's write is followed at once by its cascades, in its own transaction, and then checked.
//! 3. Every commit is checked again under the commit lock, against all earlier commits. That alone keeps two
//!    transactions from each removing what the other relies on; no parent is ever locked for a child.
//! 4. A rule is made while nobody else has its tables open, so no transaction that began without it can commit.

mod bond;
mod cascade;
mod check;
mod relation;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use bond::Bond;
pub(super) use check::first_violation;
pub use relation::{Action, Relation};

use super::database::{Database, Edit};
use super::store::Store;
use super::table::Table;
use super::{CursorId, OrderDefinition, Overseer, Row};
use crate::codes::AE_RI_RULE_EXISTS;
use crate::error::Result;
use crate::fail;
use crate::format::Layout;
use crate::value::Value;

/// A rule, with the files of its tables.
#[derive(Clone)]
pub struct Reference {
    pub relation: Relation,
    pub parent: PathBuf,
    pub child: PathBuf,
}

/// Whoever knows the rules between tables.
pub trait Referee {
    /// Those in which the table has a part. The list stays the same `Arc` while they do not change.
    fn references(&mut self, store: &mut Store, table: &Path) -> Result<Option<Arc<[Reference]>>>;
    fn open_related(&mut self, database: &mut Database, table: &Path) -> Result<CursorId>;
    fn default_of(&mut self, store: &mut Store, table: &Path, layout: &Arc<Layout>, field: usize) -> Result<Value>;
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Enforcement {
    /// Each write cascades, and is checked.
    #[default]
    Immediate,
    /// Nothing cascades. The writer asks for a check where its rows should agree, and the commit makes one.
    Deferred,
    /// Nothing cascades, and nothing is checked.
    Suspended,
}

/// A table's rules as its connection has compiled them. They keep the related tables open.
pub(super) struct Bonds {
    references: Arc<[Reference]>,
    all: Arc<[Bond]>,
}

impl Table {
    /// The places of the tables that it keeps open.
    pub(super) fn relatives<'t>(&'t self, tables: &'t [Option<Table>]) -> impl Iterator<Item = usize> + 't {
        let sides = self.bonds.iter().flat_map(|bonds| bonds.all.iter()).flat_map(|bond| [&bond.parent, &bond.child]);
        sides.filter(|side| side.is_open(tables)).map(|side| side.table)
    }

    /// Refuses to drop a tag that a rule needs, or to give it another definition.
    pub(super) fn require_unrelated_tag(
        &self,
        store: &mut Store,
        overseer: &mut dyn Overseer,
        tag: &str,
        new: Option<&OrderDefinition>,
    ) -> Result<()> {
        let Some(referee) = overseer.referee() else { return Ok(()) };
        let references = referee.references(store, &self.path)?.unwrap_or_default();
        let is_it = |path: &Path, own: &str| path == self.path && own.eq_ignore_ascii_case(tag);
        let needs_it =
            |it: &&Reference| is_it(&it.parent, &it.relation.parent_tag) || is_it(&it.child, &it.relation.child_tag);
        let (Some(reference), Some(order)) = (references.iter().find(needs_it), self.order_named(tag)) else {
            return Ok(());
        };
        let essence = |it: &OrderDefinition| {
            let bare = |text: &str| text.split_whitespace().collect::<String>().to_uppercase();
            (bare(&it.expression), bare(&it.condition), it.unique, it.skips_duplicates, it.custom)
        };
        if new.map(essence) != Some(essence(&order.compiled.definition)) {
            let (name, path) = (&reference.relation.name, self.path.display());
            fail!(AE_RI_RULE_EXISTS, "the integrity rule \"{name}\" needs tag {tag} of {path}; drop the rule first");
        }
        Ok(())
    }
}

impl Database {
    /// Closes a table that is open only for the rules of others. Their next write opens it again.
    pub(super) fn release_relative(&mut self, path: &Path) {
        // Binding a related table comes here too, and must not undo the bonds that a commit is collecting.
        if self.is_open(path) {
            self.tables.iter_mut().flatten().for_each(|table| table.bonds = None);
            self.close_unused();
        }
    }

    /// The rules of the table in this place, whose other tables are open afterwards.
    fn bonds_of(&mut self, place: usize, referee: &mut dyn Referee) -> Result<Option<Arc<[Bond]>>> {
        let Some(table) = &self.tables[place] else { return Ok(None) };
        let references = referee.references(&mut self.store, &table.path)?;
        if let (Some(references), Some(known)) = (&references, &table.bonds)
            && Arc::ptr_eq(references, &known.references)
            && known.all.iter().all(|bond| bond.parent.is_open(&self.tables) && bond.child.is_open(&self.tables))
        {
            return Ok(Some(known.all.clone()));
        }
        let mut opened = Vec::new();
        let mut compile = |reference: &Reference| {
            let mut place_of = |path: &Path| -> Result<usize> {
                if let Some(place) = self.place_of(path) {
                    return Ok(place);
                }
                let cursor = referee.open_related(self, path)?;
                opened.push(cursor);
                Ok(self.parts(cursor)?.cursor.table)
            };
            let places = place_of(&reference.parent).and_then(|parent| Ok((parent, place_of(&reference.child)?)));
            let bond = places.and_then(|places| self.bond(&reference.relation, places));
            bond.map_err(|error| error.within(format_args!("the integrity rule \"{}\"", reference.relation.name)))
        };
        let compiled: Result<Option<Arc<[Bond]>>> =
            references.as_ref().map(|all| all.iter().map(&mut compile).collect()).transpose();
        if let Some(table) = &mut self.tables[place] {
            let all = compiled.as_ref().ok().cloned().flatten();
            table.bonds = references.zip(all).map(|(references, all)| Bonds { references, all });
        }
        opened.into_iter().try_for_each(|cursor| self.close(cursor)).and(compiled)
    }

    /// Makes ready for [`first_violation`], which may not open a table. False if there is nothing to check.
    pub(super) fn prepare_bonds(&mut self, overseer: &mut dyn Overseer) -> Result<bool> {
        let Some(referee) = overseer.referee().filter(|_| self.enforcement != Enforcement::Suspended) else {
            return Ok(false);
        };
        let mut has_any = false;
        for place in 0..self.tables.len() {
            if self.tables[place].as_ref().is_some_and(|table| !table.overlay.rows.is_empty()) {
                has_any |= self.bonds_of(place, referee)?.is_some();
            }
        }
        Ok(has_any)
    }

    /// Runs the `work` of writing the cursor's open edit. After a failure that edit is still open.
    #[inline]
    pub(super) fn with_integrity(
        &mut self,
        id: CursorId,
        row: &mut Row,
        overseer: &mut dyn Overseer,
        work: &dyn Fn(&mut Self, &mut Row, &mut dyn Overseer) -> Result<()>,
    ) -> Result<()> {
        let (place, edit) = self.parts(id).map(|parts| (parts.cursor.table, parts.cursor.edit))?;
        let referee = overseer.referee().filter(|_| self.enforcement == Enforcement::Immediate && edit != Edit::None);
        let Some(bonds) = referee.map_or(Ok(None), |referee| self.bonds_of(place, referee))? else {
            return work(self, row, overseer);
        };
        let may_cascade = matches!(edit, Edit::Update(_)) && bonds.iter().any(|bond| bond.cascades_from(place));
        // Without a transaction, the commit's own check comes soon enough.
        if self.in_transaction || may_cascade {
            self.enforce(id, row, overseer, work)
        } else {
            work(self, row, overseer)
        }
    }

    fn enforce(
        &mut self,
        id: CursorId,
        row: &mut Row,
        overseer: &mut dyn Overseer,
        work: &dyn Fn(&mut Self, &mut Row, &mut dyn Overseer) -> Result<()>,
    ) -> Result<()> {
        self.reserve(id, row)?;
        let (mark, savepoint, first) = (self.mark_edit(id)?, self.savepoint(), self.log.len());
        let is_whole_transaction = !std::mem::replace(&mut self.in_transaction, true);
        let mut written = row.clone();
        let mut outcome = work(self, &mut written, overseer).and_then(|()| self.cascade_and_check(first, overseer));
        let has_cascaded = self.log.len() > first + 1;
        if outcome.is_err() {
            self.undo_to(&savepoint);
        }
        // The commit can fail too, and the edit must then still have its lock.
        if let Some(mark) = mark.filter(|_| outcome.is_err() || is_whole_transaction) {
            outcome = outcome.and(self.resume_edit(id, mark));
        }
        if is_whole_transaction {
            outcome = outcome.and(self.commit_implicit(overseer));
        }
        outcome?;
        *row = written;
        if is_whole_transaction || has_cascaded {
            // The write stands even if this read fails.
            let _ = self.reread(id, row);
        }
        self.end_edit(id)
    }
}
