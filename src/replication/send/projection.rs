//! An article's rows as they travel: without the columns that it leaves out.

use std::sync::Arc;

use crate::error::Result;
use crate::format::Layout;
use crate::replication::catalog::{Article, Subscription};
use crate::replication::queue::{Memo, memos_in, put_memo};
use crate::replication::stream::{Item, Plan, RowItem};

pub struct Projection {
    pub plan: Plan,
    full: Arc<Layout>,
    /// For each column that travels, its place in the table. Absent when all do.
    kept: Option<Vec<usize>>,
}

impl Projection {
    pub fn new(full: &Arc<Layout>, article: &Article, subscription: &Subscription) -> Self {
        let kept: Vec<_> =
            (0..full.fields.len()).filter(|field| article.sends_column(&full.fields[*field].name)).collect();
        let kept = (kept.len() < full.fields.len()).then_some(kept);
        let plan = Plan {
            layout: kept.as_ref().map_or_else(|| full.clone(), |kept| full.select(kept).into()),
            table: article.target_table.clone(),
            identity: article.sent_identity(),
            on_conflict: subscription.on_conflict,
            insert_merge: article.insert_merge,
            update_merge: article.update_merge,
            logs_data: subscription.logs_failed_data(),
            later: Vec::new(),
        };
        Self { plan, full: full.clone(), kept }
    }

    pub fn is_whole(&self) -> bool {
        self.kept.is_none()
    }

    /// Shows `work` the row with the columns that travel.
    #[inline]
    pub fn with<T>(&self, row: RowItem, work: impl FnOnce(RowItem) -> Result<T>) -> Result<T> {
        let Some(kept) = &self.kept else { return work(row) };
        let project = |image: &[u8]| -> Vec<u8> {
            let Some(prefix) = image.get(..self.full.prefix_length()) else { return Vec::new() };
            let mut record = prefix.to_vec();
            record.resize(self.plan.layout.record_length, 0);
            for (field, from) in self.plan.layout.fields.iter().zip(kept) {
                field.copy_from(&self.full.fields[*from], image, &mut record);
            }
            record
        };
        let mut memos = Vec::new();
        for memo in memos_in(row.memos).flatten() {
            kept.binary_search(&memo.field).map_or(Ok(()), |field| put_memo(Memo { field, ..memo }, &mut memos))?;
        }
        work(RowItem { before: &project(row.before), after: &project(row.after), memos: &memos, ..row })
    }

    pub fn put(&self, row: RowItem, out: &mut Vec<u8>) -> Result<()> {
        self.with(row, |row| Item::Row(row).put(out))
    }
}
