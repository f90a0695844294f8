//! What a comparison tells of its progress, and of what it found.

use serde::Serialize;

use crate::replication::stream::Difference;

/// What a comparison is doing. `done` and `total` count records.
pub struct Activity<'a> {
    pub table: &'a str,
    pub stage: &'static str,
    pub done: u64,
    pub total: u64,
}

/// Returns false to have the work put aside.
pub type Observer = Box<dyn FnMut(&Activity) -> bool + Send>;

#[derive(Clone, Debug, Default, Serialize)]
pub struct Report {
    pub tables: Vec<TableReport>,
    /// The stream was stopped, so the differences include what is still queued.
    pub includes_backlog: bool,
    /// Why a snapshot or repair has not superseded the skipped transactions, if there are any.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub skipped_stay_because: Option<&'static str>,
}

#[derive(Clone, Debug, Serialize)]
pub struct TableReport {
    /// At the target.
    pub table: String,
    /// At the source.
    pub rows: u64,
    pub missing: u64,
    pub different: u64,
    pub extra: u64,
    /// Those of them that were not repaired.
    pub remaining: u64,
    /// The target has writers of its own or other sources, whose changes may not have reached the source yet.
    pub has_other_writers: bool,
    /// The first of them.
    pub differences: Vec<Difference>,
}

impl Report {
    pub fn remaining(&self) -> u64 {
        self.tables.iter().map(|table| table.remaining).sum()
    }
}
