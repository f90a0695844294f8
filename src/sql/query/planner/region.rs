//! A FROM clause as it is bound, before its tables have an order.

use std::sync::Arc;

use crate::dictionary::TableAccess;
use crate::format::Layout;
use crate::sql::query::bound::{Bound, RelationId, Slot, Typed};
use crate::sql::query::plan::{Node, Origin, ScanColumn, Tag};
use crate::sql::types::SqlType;

/// What the columns of a query come from.
#[derive(Default)]
pub struct Relation {
    pub columns: Vec<RelationColumn>,
    /// `None` for a derived table.
    pub table: Option<TableFacts>,
}

pub struct RelationColumn {
    pub origin: Origin,
    pub of: SqlType,
    /// Only a column that is used has one.
    pub slot: Option<Slot>,
}

pub struct TableFacts {
    /// `None` if all of it may be read.
    pub access: Option<Arc<TableAccess>>,
    pub source: usize,
    pub name: String,
    pub layout: Arc<Layout>,
    /// It is a file, and not rows in memory.
    pub is_stored: bool,
    pub tags: Vec<Arc<Tag>>,
    pub size: u64,
}

impl Relation {
    pub fn used_columns(&self) -> Vec<ScanColumn> {
        self.columns.iter().filter_map(|column| Some((column.origin, column.slot?))).collect()
    }

    pub fn origin_of(&self, bound: &Bound) -> Option<Origin> {
        let Bound::Slot(slot) = bound else { return None };
        self.columns.iter().find(|column| column.slot == Some(*slot)).map(|column| column.origin)
    }
}

/// Tables that may be joined in any order in which each left join comes after the tables that its ON reads.
#[derive(Default)]
pub struct Region {
    pub items: Vec<Item>,
    /// Of WHERE, and of inner joins.
    pub terms: Vec<Typed>,
}

pub struct Item {
    pub input: ItemInput,
    pub relations: Vec<RelationId>,
    /// Only a left join has it.
    pub on: Option<Vec<Typed>>,
}

pub enum ItemInput {
    Table(RelationId),
    Derived { node: Node, is_correlated: bool },
    Nested(Region),
    Computing(Box<Computing>),
    FullJoin(Box<(Item, Item, Vec<Typed>)>),
}

/// A view or derived table that adds columns to the rows of its tables.
pub struct Computing {
    pub region: Region,
    /// Of the added columns.
    pub relation: RelationId,
    pub computed: Vec<(Slot, Bound)>,
    pub row_number: Option<Slot>,
    pub is_correlated: bool,
}

impl Computing {
    /// Whether a condition from outside may be tested among its own.
    pub fn takes_conditions(&self) -> bool {
        self.row_number.is_none() && self.region.terms.iter().all(|term| !term.reads.is_volatile)
    }
}

impl Region {
    /// A left join whose rows without a partner fail a term anyway is an inner one, which may come at any place.
    pub(super) fn simplify(&mut self) {
        for item in self.items.iter_mut().rev() {
            let is_own = |side: &Typed| matches!(side.bound, Bound::Slot(_)) && side.reads.is_only_of(&item.relations);
            let needs_partner =
                |term: &Typed| matches!(&term.bound, Bound::Compare(it) if is_own(&it.left) || is_own(&it.right));
            if item.on.is_some() && self.terms.iter().any(needs_partner) {
                self.terms.extend(item.on.take().into_iter().flatten());
            }
        }
    }

    pub fn of(item: Item) -> Self {
        Self { items: vec![item], terms: Vec::new() }
    }

    pub fn relations(&self) -> Vec<RelationId> {
        self.items.iter().flat_map(|item| &item.relations).copied().collect()
    }

    pub fn add(&mut self, other: Self) {
        self.items.extend(other.items);
        self.terms.extend(other.terms);
    }

    /// As one operand of an outer join.
    pub fn into_item(mut self) -> Item {
        let is_single = self.items.len() == 1 && self.terms.is_empty();
        let single = self.items.pop_if(|item| is_single && item.on.is_none());
        single.unwrap_or_else(|| Item { relations: self.relations(), input: ItemInput::Nested(self), on: None })
    }
}

impl ItemInput {
    /// Whether it reads any relation but these.
    pub(super) fn reads_beyond(&self, own: &[RelationId]) -> bool {
        let is_outer = |term: &Typed| term.reads.relations().any(|relation| !own.contains(&relation));
        let is_item_outer = |item: &Item| item.on.iter().flatten().any(is_outer) || item.input.reads_beyond(own);
        match self {
            Self::Table(_) => false,
            Self::Derived { is_correlated, .. } => *is_correlated,
            Self::Computing(computing) => computing.is_correlated,
            Self::Nested(region) => region.terms.iter().any(is_outer) || region.items.iter().any(is_item_outer),
            Self::FullJoin(join) => join.2.iter().any(is_outer) || is_item_outer(&join.0) || is_item_outer(&join.1),
        }
    }
}
