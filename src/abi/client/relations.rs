//! Relations: a child table follows the moves of its parent.
//!
//! 1. A child moves when it is next used, so a parent that is only scanned costs its children nothing.
//! 2. Relations form no cycle, and a table has at most one to each child.

use super::connection::{Connection, Kind};
use super::keys::Key;
use super::read::is_text;
use super::table::OpenTable;
use super::write::Text;
use crate::abi::types::AdsHandle;
use crate::codes::{
    AE_CYCLIC_RELATION, AE_INVALID_DATA, AE_INVALID_DATA_TYPE, AE_INVALID_RELATION, AE_NOT_IMPLEMENTED,
};
use crate::error::Result;
use crate::expr::Formula;
use crate::fail;
use crate::storage::{Move, OrderInfo, SeekKey, SeekMode};
use crate::value::Value;

/// On one connection. It bounds the length of a chain, and so the depth of the stack.
pub const RELATION_LIMIT: usize = 256;

pub(super) struct Relation {
    parent: AdsHandle,
    child: AdsHandle,
    index: AdsHandle,
    key: Formula,
    is_scoped: bool,
    /// The parent's count of moves when the child last followed it.
    followed: Option<u64>,
}

impl Connection {
    pub fn relate(&mut self, parent: AdsHandle, index: AdsHandle, expression: &str, is_scoped: bool) -> Result<()> {
        let key = self.table(parent, Kind::Table)?.formula(expression)?;
        if !self.holds(index) {
            fail!(AE_NOT_IMPLEMENTED, "a relation between tables of different connections is not supported");
        }
        let child = self.index(index).ok_or_else(|| Kind::Index.refusal(index))?.table;
        if self.lineage(parent).contains(&child) {
            fail!(AE_CYCLIC_RELATION, "the relation would make a table follow itself");
        }
        self.relations.retain(|relation| (relation.parent, relation.child) != (parent, child));
        if self.relations.len() >= RELATION_LIMIT {
            fail!(AE_INVALID_RELATION, "a connection may have {RELATION_LIMIT} relations");
        }
        self.relations.push(Relation { parent, child, index, key, is_scoped, followed: None });
        Ok(())
    }

    /// Its children first catch up with it, and keep their scopes.
    pub fn clear_relations(&mut self, parent: AdsHandle) -> Result<()> {
        self.table(parent, Kind::Table)?;
        let children = self.relations.iter().filter(|it| it.parent == parent).map(|it| it.child);
        let followed = children.collect::<Vec<_>>().into_iter().try_for_each(|child| self.follow(child));
        self.relations.retain(|relation| relation.parent != parent);
        followed
    }

    /// For a table or an index that is closed.
    pub(super) fn forget_relations(&mut self, handle: AdsHandle) {
        self.relations.retain(|relation| ![relation.parent, relation.child, relation.index].contains(&handle));
    }

    /// The table and all that it follows, each after its own parents.
    fn lineage(&self, table: AdsHandle) -> Vec<AdsHandle> {
        let mut tables = Vec::new();
        self.collect_lineage(table, &mut tables);
        tables
    }

    fn collect_lineage(&self, table: AdsHandle, tables: &mut Vec<AdsHandle>) {
        if !tables.contains(&table) {
            let parents = self.relations.iter().filter(|relation| relation.child == table);
            parents.for_each(|relation| self.collect_lineage(relation.parent, tables));
            tables.push(table);
        }
    }

    /// Comes before a call on a table or an index. A move that fails is reported once, and not tried again.
    #[inline]
    pub(super) fn follow(&mut self, handle: AdsHandle) -> Result<()> {
        if self.relations.is_empty() { Ok(()) } else { self.follow_parents(handle) }
    }

    #[inline(never)]
    fn follow_parents(&mut self, handle: AdsHandle) -> Result<()> {
        let table = self.index(handle).map_or(handle, |index| index.table);
        if self.relations.iter().all(|relation| relation.child != table) {
            return Ok(());
        }
        for child in self.lineage(table) {
            for position in 0..self.relations.len() {
                if self.relations[position].child == child {
                    self.catch_up(position)?;
                }
            }
        }
        Ok(())
    }

    fn catch_up(&mut self, position: usize) -> Result<()> {
        let Relation { parent, index, is_scoped, followed, .. } = self.relations[position];
        let parent = self.table(parent, Kind::Table)?.table;
        if followed == Some(parent.move_count) {
            return Ok(());
        }
        let (move_count, number, record) =
            (parent.move_count, parent.row.number, parent.record().ok().map(<[u8]>::to_vec));
        self.relations[position].followed = Some(move_count);
        let values = record.map(|record| self.relations[position].key.key_values(number, &record)).transpose()?;
        let (mut child, info) = self.table_of_index(index)?;
        let outcome = values.map(|values| child.go_to_children(&info, values, is_scoped));
        match outcome {
            // A key of another type than the index has matches nothing.
            Some(Err(error)) if matches!(error.code, AE_INVALID_DATA_TYPE | AE_INVALID_DATA) => {
                child.go_to_no_child(&info, is_scoped)
            }
            None => child.go_to_no_child(&info, is_scoped),
            Some(outcome) => outcome,
        }
    }
}

impl OpenTable<'_> {
    fn go_to_children(&mut self, info: &OrderInfo, values: Vec<Value>, is_scoped: bool) -> Result<()> {
        let key = match (&values[..], info.segments.first()) {
            ([Value::Text(text)], Some(&kind)) if is_text(kind) => self.text_key(info, Text::Unicode(text), 0)?,
            _ => Key::Values(values),
        };
        if is_scoped {
            self.set_scopes(info.id, Some(key.sought()), Some(key.sought()))?;
        }
        self.seek_key(info.id, key.sought(), SeekMode::Hard).map(drop)
    }

    fn go_to_no_child(&mut self, info: &OrderInfo, is_scoped: bool) -> Result<()> {
        if is_scoped {
            // Ends that have passed each other leave no key between them.
            let (top, bottom) = if info.definition.descending { ([0], [0xFF]) } else { ([0xFF], [0]) };
            self.set_scopes(info.id, Some(SeekKey::Raw(&top)), Some(SeekKey::Raw(&bottom)))?;
        }
        self.go(None, Move::Eof)
    }
}
