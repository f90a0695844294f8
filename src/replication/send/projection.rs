//! An article's rows as they travel: without the columns that it leaves out.

use std::sync::Arc;

use crate::error::Result;
use crate::format::Layout;
use crate::replication::catalog::{Article, OnConflict, Subscription};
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
            // Without the other columns, and the writes to them, there is no conflict to judge.
            on_conflict: if article.events.is_all() { subscription.on_conflict } else { OnConflict::Overwrite },
            insert_merge: article.insert_merge,
            update_merge: article.update_merge,
            logs_data: subscription.logs_failed_data(),
            later: Vec::new(),
            is_delete_only: !article.events.is_all(),
        };
        Self { plan, full: full.clone(), kept }
    }

    pub fn is_whole(&self) -> bool {
        self.kept.is_none() && !self.plan.is_delete_only
    }

    /// Shows `work` the row with the columns that travel.
    #[inline]
    pub fn with<T>(&self, row: RowItem, work: impl FnOnce(RowItem) -> Result<T>) -> Result<T> {
        let Some(kept) = &self.kept else { return work(row) };
        let project = |image| self.full.project(image, kept, &self.plan.layout);
        let (mut memos, mut former) = (Vec::new(), Vec::new());
        for (all, sent) in [(row.memos, &mut memos), (row.former_memos, &mut former)] {
            for memo in memos_in(all).flatten() {
                kept.binary_search(&memo.field).map_or(Ok(()), |field| put_memo(Memo { field, ..memo }, sent))?;
            }
        }
        work(RowItem {
            before: &project(row.before),
            after: &project(row.after),
            memos: &memos,
            former_memos: &former,
            ..row
        })
    }

    pub fn put(&self, row: RowItem, out: &mut Vec<u8>) -> Result<()> {
        self.with(row, |row| Item::Row(row).put(out))
    }
}
