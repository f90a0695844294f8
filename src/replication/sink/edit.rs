//! What is to happen to one row, in values and no longer in the source's bytes.

use std::sync::Arc;

use super::Row;
use super::tables::{Lane, Shape};
use super::values::size_of_row;
use crate::error::{Error, Result};
use crate::replication::catalog::{Mode, OnConflict};
use crate::replication::queue::Action;
use crate::replication::stream::RowItem;

pub enum Deed {
    Insert(Row),
    /// With the memo columns that keep their content.
    Update(Row, Vec<usize>),
    Delete,
    /// The row as a snapshot or repair found it.
    Copy(Row),
    /// The sum of the source's row, or 0 if it has none.
    Probe {
        id: u64,
        sum: u64,
    },
    /// The shape's fills.
    Refill,
}

/// When an edit happens.
#[derive(Clone, Copy)]
pub struct Moment {
    /// Of its item in the spool.
    pub at: u64,
    pub time_us: i64,
    /// The lowest `_version` that it may give.
    pub version: i64,
    /// The table has all changes up to this mark once it has the edit, and any other of the same change.
    pub mark: u64,
    /// It is a row write of the source, which another edit with the same mark may be part of.
    pub is_change: bool,
}

pub struct Edit {
    pub shape: Arc<Shape>,
    pub moment: Moment,
    /// Of the row before the edit, or of the one that it brings.
    pub identity: Row,
    pub deed: Deed,
    /// The row may be absent where it is needed.
    pub may_be_absent: bool,
    /// The row may be present where it is new, as well as absent.
    pub merges: bool,
    /// The row as the source had it, without memos, where that is known and of use.
    pub before: Option<Row>,
    /// The target's row must be that one, under `ON_CONFLICT = STOP`.
    pub checks: bool,
}

/// Why a transaction was not committed.
pub struct Setback {
    pub error: Error,
    /// Of the item at fault in the spool, if it is known.
    pub at: Option<u64>,
}

impl From<Error> for Setback {
    fn from(error: Error) -> Self {
        Self { error, at: None }
    }
}

impl Setback {
    pub fn at(at: u64) -> impl Fn(Error) -> Self {
        move |error| Self { error, at: Some(at) }
    }
}

impl Edit {
    pub fn new(shape: &Arc<Shape>, moment: Moment, identity: Row, deed: Deed) -> Self {
        Self {
            shape: shape.clone(),
            moment,
            identity,
            deed,
            may_be_absent: true,
            merges: true,
            before: None,
            checks: false,
        }
    }

    /// For an insert, update, delete or copy. During a snapshot any row may be missing or stale.
    pub fn of(
        lane: &Lane,
        shape: &Arc<Shape>,
        item: &RowItem,
        moment: Moment,
        (mode, is_seeding): (Mode, bool),
    ) -> Result<Self> {
        let (plan, layout) = (&lane.plan, &*lane.plan.layout);
        let identity = shape.read_identity(layout, if item.before.is_empty() { item.after } else { item.before })?;
        let (deed, may_merge) = match item.action {
            Action::Delete => (Deed::Delete, plan.is_delete_only),
            action => match (action, shape.read(layout, item.after, item.memos)?) {
                (Action::Open, (row, lacking)) if lacking.is_empty() => (Deed::Copy(row), true),
                (Action::Insert, (row, lacking)) if lacking.is_empty() => {
                    (Deed::Insert(row), plan.insert_merge || mode == Mode::Coalesce)
                }
                (Action::Update, (row, lacking)) => (Deed::Update(row, lacking), plan.update_merge),
                _ => return Err(crate::replication::stream::malformed("row, which lacks a memo")),
            },
        };
        let checks = plan.on_conflict == OnConflict::Stop && !is_seeding && !item.before.is_empty();
        let merges = may_merge || is_seeding;
        let may_be_absent = merges || mode != Mode::Mirror;
        let mut edit = Self { may_be_absent, merges, checks, ..Self::new(shape, moment, identity, deed) };
        // It tells a row from one that an insert has put in its place, and fills a history's marker.
        let uses_before = plan.insert_merge || mode != Mode::Mirror;
        if checks || (uses_before && (item.action == Action::Delete || edit.new_identity().is_some())) {
            // A row that no sink can hold may still be deleted from one that lacks it.
            let before = shape.read(layout, item.before, &[]).map(|(row, _)| row);
            edit.before = if checks { Some(before?) } else { before.ok() };
        }
        Ok(edit)
    }

    /// The identity that an update gives, if that is another.
    pub fn new_identity(&self) -> Option<Row> {
        let Deed::Update(row, _) = &self.deed else { return None };
        let is_same = self.shape.identity.iter().zip(&self.identity).all(|(column, old)| row[*column] == *old);
        (!is_same).then(|| self.shape.identity_in(row))
    }

    /// Otherwise it is enough to know whether the target has the row.
    pub fn reads_row(&self) -> bool {
        match &self.deed {
            Deed::Insert(_) | Deed::Delete => self.checks,
            Deed::Update(_, lacking) => self.checks || !lacking.is_empty(),
            Deed::Copy(_) | Deed::Probe { .. } | Deed::Refill => true,
        }
    }

    pub fn size(&self) -> usize {
        let row = match &self.deed {
            Deed::Insert(row) | Deed::Update(row, _) | Deed::Copy(row) => size_of_row(row),
            _ => 0,
        };
        size_of::<Self>() + size_of_row(&self.identity) + row + self.before.as_deref().map_or(0, size_of_row)
    }
}
