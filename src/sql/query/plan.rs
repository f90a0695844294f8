//! How a statement is run. A plan holds no open table, so it can wait for its next execution at no cost to others.

use std::sync::Arc;

use super::Column;
use super::bound::{Bound, Compare, LikeTest, Slot, Subquery, Typed};
use super::sources::{Input, SourceUse};
use crate::expr::{KeyField, KeyMaker};
use crate::format::Layout;
use crate::sql::functions::Aggregate;
use crate::sql::syntax::{JoinKind, Top};
use crate::sql::types::Comparison;
use crate::storage::OrderId;

pub struct Plan {
    /// What the plan was made for. An execution that finds them otherwise plans again.
    pub inputs: Vec<Input>,
    pub sources: Vec<SourceUse>,
    pub slot_count: usize,
    /// Of the hash tables and summaries that an execution keeps.
    pub cache_count: usize,
    pub root: Output,
    pub subqueries: Vec<Arc<Subquery>>,
}

/// A query, at any depth.
pub struct Output {
    pub node: Node,
    pub columns: Vec<Column>,
    /// Where each row leaves its columns.
    pub slots: Vec<Slot>,
    pub live: Option<Box<Live>>,
    pub matching: Option<Box<Matching>>,
}

/// A query that can be a view of its table.
pub struct Live {
    pub source: usize,
    /// For each result column, its position in the table.
    pub fields: Vec<usize>,
    pub layout: Arc<Layout>,
    /// The table's, with the query's aliases.
    pub filter_layout: Arc<Layout>,
    pub columns: Vec<ScanColumn>,
    pub conditions: Vec<Bound>,
    pub order: Vec<SortKey>,
    pub access: Access,
}

/// What UPDATE, DELETE and MERGE need beyond the rows.
pub struct Matching {
    pub source: usize,
    pub number: Slot,
    pub columns: Vec<ScanColumn>,
    /// Those that must still hold for a record that changed before it was locked.
    pub conditions: Vec<Bound>,
    pub matched: Vec<Bound>,
    pub unmatched: Vec<Bound>,
}

/// A source of rows. It leaves each in its slots.
pub enum Node {
    Scan(Box<Scan>),
    /// One row, with the number of records in an ADT.
    Count(Box<Scan>, Slot),
    /// From left to right, starting with one empty row.
    Joins(Vec<JoinStep>),
    Filter(Box<(Node, Vec<Bound>)>),
    Project(Box<Project>),
    Group(Box<Group>),
    Sort(Box<Sort>),
    /// The slots are those that a percentage must keep.
    Top(Box<(Node, Top, Vec<Slot>)>),
    Union(Vec<Node>),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Origin {
    Field(usize),
    /// A field that the user may not read. It is always NULL.
    Hidden(usize),
    Number,
    RowId,
    IsDeleted,
}

pub type ScanColumn = (Origin, Slot);

pub struct Scan {
    pub source: usize,
    /// The table with its alias, for SHOW PLAN.
    pub name: String,
    pub access: Access,
    /// The columns that the conditions read.
    pub early: Vec<ScanColumn>,
    pub conditions: Vec<Bound>,
    /// Decoded only for the rows that pass.
    pub late: Vec<ScanColumn>,
}

/// Which records are read. That only narrows the search: the conditions still decide on each.
#[derive(Clone)]
pub enum Access {
    All,
    Number(Typed),
    RowId(Typed),
    /// What any of these finds, in the order of the records.
    Keys(Vec<Probe>),
    /// It has no list, and so one range.
    Ordered {
        probe: Probe,
        is_ascending: bool,
    },
}

/// An index that has a key for every record.
pub struct Tag {
    pub id: OrderId,
    pub name: String,
    pub expression: Arc<str>,
    pub maker: KeyMaker,
    pub layout: Arc<Layout>,
    pub fields: Vec<KeyField>,
    /// The fields are one text, and not a segment each.
    pub is_joined: bool,
    /// No two records have all of `fields` alike.
    pub is_unique: bool,
}

#[derive(Clone)]
pub struct Probe {
    pub tag: Arc<Tag>,
    /// For the leading fields.
    pub equal: Vec<Sought>,
    /// For the field after those.
    pub next: Extent,
}

#[derive(Clone)]
pub enum Sought {
    Null,
    Value(Comparison, Typed),
    /// The value of the field in another letter case. Only its ASCII start is certain to be in the key.
    Recased(Typed),
}

#[derive(Clone)]
pub enum Extent {
    Any,
    /// Both ends are taken in.
    Range(Option<Sought>, Option<Sought>),
    OneOf(Vec<Sought>),
    StartOf(Arc<LikeTest>),
}

pub struct JoinStep {
    /// Never `Right`.
    pub kind: JoinKind,
    pub input: Node,
    /// The slots that the input fills.
    pub slots: Vec<Slot>,
    /// Equalities whose `right` reads the input alone.
    pub keys: Vec<Compare>,
    /// The rest of what makes two rows partners.
    pub conditions: Vec<Bound>,
    /// What the joined row must pass, with a partner or without.
    pub filters: Vec<Bound>,
    /// How a scan finds the partners of one row by an index.
    pub lookup: Option<Access>,
    /// Where an execution keeps the input, hashed. Without it, the input is read anew for each row.
    pub hash: Option<usize>,
    /// The input reads a row of an outer query.
    pub is_correlated: bool,
}

pub struct Project {
    pub input: Node,
    pub values: Vec<(Slot, Bound)>,
    pub row_number: Option<Slot>,
}

pub fn project(input: Node, values: Vec<(Slot, Bound)>, row_number: Option<Slot>) -> Node {
    if values.is_empty() && row_number.is_none() {
        return input;
    }
    Node::Project(Box::new(Project { input, values, row_number }))
}

/// Gives its groups in the order of their keys. DISTINCT is one without aggregates.
pub struct Group {
    pub input: Node,
    pub keys: Vec<(Slot, Comparison)>,
    /// What a group keeps of its first row.
    pub carried: Vec<Slot>,
    pub aggregates: Vec<AggregateCall>,
}

pub struct AggregateCall {
    pub function: Aggregate,
    pub name: &'static str,
    pub argument: Bound,
    pub distinct: Option<Comparison>,
    pub order: Vec<SortKey>,
    pub slot: Slot,
}

#[derive(Clone)]
pub struct SortKey {
    pub value: Bound,
    pub rules: Comparison,
    pub is_descending: bool,
}

pub struct Sort {
    pub input: Node,
    pub keys: Vec<SortKey>,
    pub carried: Vec<Slot>,
    /// No more rows than these are wanted.
    pub limit: Option<usize>,
}
