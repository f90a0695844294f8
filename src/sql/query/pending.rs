//! The entry points of queries, which are refused.

use std::path::Path;
use std::sync::Arc;

use super::{Environment, StaticResult};
use crate::codes::AE_NOT_IMPLEMENTED;
use crate::error::{Error, Result};
use crate::format::Layout;
use crate::sql::ResultSet;
use crate::sql::syntax::{Expression, JoinedTables, QualifiedName, Query, TableReference, Target};
use crate::sql::types::SqlType;
use crate::storage::{CursorId, Row};
use crate::value::{CodePage, Value};

fn refused<T>() -> Result<T> {
    Err(Error::new(AE_NOT_IMPLEMENTED, "queries and expressions are not implemented yet"))
}
#[derive(Default)]
pub struct CachedPlan;
pub struct Column {
    pub name: String,
    pub sql_type: SqlType,
}
pub struct Rows;
impl Rows {
    pub fn columns(&self) -> &[Column] {
        &[]
    }
    pub fn next_row(&mut self) -> Result<Option<Vec<Value>>> {
        refused()
    }
    pub fn layout(&self, _: CodePage) -> Result<Layout> {
        refused()
    }
}
pub struct CursorOptions {
    pub allows_live: bool,
    pub constrains_updates: bool,
}
pub enum Opened {
    Static(StaticResult),
    Live { cursor: CursorId, layout: Arc<Layout>, fields: Vec<usize> },
}
#[derive(Clone, Copy)]
pub enum MatchScope<'a> {
    Filter { from: &'a [JoinedTables], filter: Option<&'a Expression> },
    Merge { using: Option<&'a TableReference>, on: &'a Expression },
}
pub struct MatchRequest<'a> {
    pub target: &'a Target,
    pub scope: MatchScope<'a>,
    pub matched: &'a [&'a Expression],
    pub unmatched: &'a [&'a Expression],
}
pub struct Matches;
impl Matches {
    pub fn next_number(&mut self) -> Result<Option<u32>> {
        refused()
    }
    pub fn values(&mut self, _: &mut dyn Environment, _: Option<&Row>) -> Result<Option<Vec<Value>>> {
        refused()
    }
}
pub enum Request<'a> {
    Query(&'a Query),
    Expressions(&'a [&'a Expression]),
    Matches(&'a MatchRequest<'a>),
}
pub struct PlanStep;
#[derive(Default)]
pub struct PlanTable(());
impl PlanTable {
    pub fn add(&mut self, _: &str, _: &str, _: u32, _: Vec<PlanStep>) {}
    pub fn finish(self, _: CodePage) -> Result<ResultSet> {
        refused()
    }
}
pub fn evaluate(_: &mut dyn Environment, _: &CachedPlan, _: &[&Expression]) -> Result<Vec<(Value, SqlType)>> {
    refused()
}
pub fn collect(_: &mut dyn Environment, _: &CachedPlan, _: &Query) -> Result<Rows> {
    refused()
}
pub fn open_cursor(_: &mut dyn Environment, _: &CachedPlan, _: &Query, _: CursorOptions) -> Result<Opened> {
    refused()
}
pub fn explain(_: &mut dyn Environment, _: Request) -> Result<Vec<PlanStep>> {
    refused()
}
pub fn with_matches<E: Environment, T>(
    _: &mut E,
    _: &CachedPlan,
    _: &MatchRequest,
    _: impl FnOnce(&mut E, &mut Matches) -> Result<T>,
) -> Result<T> {
    refused()
}
pub fn target_table<'a>(target: &'a Target, _: &'a [JoinedTables]) -> &'a QualifiedName {
    &target.name
}
pub fn row_id(table: &Path, number: u32) -> String {
    format!("{}:{number}", table.display())
}
#[inline(never)]
pub fn stack_position() -> usize {
    let marker = 0u8;
    std::ptr::from_ref(std::hint::black_box(&marker)).addr()
}
