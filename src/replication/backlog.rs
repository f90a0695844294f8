//! The rows that one subscription is waiting for, one by one.

use std::sync::Arc;

use super::Site;
use super::catalog::{Article, Catalog, Subscription};
use super::ledger::{Head, Position};
use super::queue::{Next, Reader, Row, Segments, Shape, memos_in};
use super::records::Progress;
use super::routing::articles_for;
use crate::codes::AE_NOT_FOUND;
use crate::error::{Error, Result};
use crate::format::Layout;
use crate::value::Value;

pub struct Waiting<'a> {
    pub lsn: u64,
    /// 0 for an auto-commit row.
    pub transaction: u64,
    pub time_us: i64,
    pub table: &'a str,
    /// 0 if there is none.
    pub record_number: u32,
    /// 1 insert, 2 update, 3 delete, 6 zap, 7 restructure.
    pub action: u8,
    /// Why the subscription is stopped, and this row's identity, if it is this row that waits for a remedy.
    pub failure: Option<(Error, String)>,
    /// Where its transaction begins, and the LSN at which it ends.
    pub(super) start: Position,
    pub(super) end_lsn: u64,
}

/// What one waiting row would do at the target. Columns are given by their place in `layout`.
pub struct EntryDetails {
    pub layout: Arc<Layout>,
    pub source_table: String,
    pub target_table: String,
    pub identity_columns: Vec<usize>,
    /// The identity before an update or delete.
    pub identity: Vec<(usize, Value)>,
    /// The row after an insert or update, without the memos that the queue did not need.
    pub values: Vec<(usize, Value)>,
}

pub(super) struct Backlog<'a> {
    segments: Segments,
    head: Head,
    catalog: &'a Catalog,
    subscription: &'a Subscription,
    progress: &'a Progress,
}

/// Returns whether it wants more.
pub(super) type Visit<'v> = &'v mut dyn FnMut(Waiting, &Row, &Shape, &Article) -> Result<bool>;

impl<'a> Backlog<'a> {
    pub fn new(
        site: &Site,
        head: Head,
        catalog: &'a Catalog,
        subscription: &'a Subscription,
        progress: &'a Progress,
    ) -> Self {
        Self { segments: site.segments().clone(), head, catalog, subscription, progress }
    }

    /// It ends at a gap, as delivery does. Returns false if the queue does not hold the confirmed position.
    pub fn walk(&self, visit: Visit) -> Result<bool> {
        let (head, Progress { confirmed, target_site, last_error, .. }) = (&self.head, self.progress);
        // A row's time comes with its commit, so a second reader runs ahead, and no transaction is held in memory.
        let open = || Reader::at(&self.segments, head, *confirmed);
        let (Some(mut reader), Some(mut ahead)) = (open()?, open()?) else { return Ok(false) };
        let (mut fault, mut time_us) = (last_error.as_ref(), 0);
        loop {
            let start = reader.position();
            let (row, shape) = match reader.next(head)? {
                Next::Row(row, shape) => (row, shape),
                Next::Commit(_) | Next::Abort => continue,
                Next::End | Next::Gap => return Ok(true),
            };
            let Some(article) = articles_for(self.catalog, self.subscription, *target_site, &row, shape).next() else {
                continue;
            };
            while ahead.position().lsn < row.lsn {
                match ahead.next(head)? {
                    Next::Commit(stamp) => time_us = stamp.time_us,
                    Next::End | Next::Gap => return Ok(true),
                    Next::Row(..) | Next::Abort => {}
                }
            }
            // A fault that names no row holds up the first.
            let failure = fault.take_if(|fault| fault.lsn().is_none_or(|lsn| lsn == row.lsn));
            let waiting = Waiting {
                lsn: row.lsn,
                transaction: row.transaction,
                time_us,
                table: row.table,
                record_number: row.number,
                action: row.action() as u8,
                failure: failure.map(|fault| (fault.to_error(), identity_of(&row))),
                start,
                end_lsn: ahead.position().lsn,
            };
            if !visit(waiting, &row, shape, article)? {
                return Ok(true);
            }
        }
    }

    pub fn find<T>(&self, lsn: u64, mut read: impl FnMut(Waiting, &Row, &Shape, &Article) -> Result<T>) -> Result<T> {
        let mut found = None;
        self.walk(&mut |waiting, row, shape, article| {
            if row.lsn == lsn {
                found = Some(read(waiting, row, shape, article)?);
            }
            Ok(row.lsn < lsn)
        })?;
        let name = &self.subscription.name;
        found.ok_or_else(|| Error::new(AE_NOT_FOUND, format!("subscription \"{name}\" has no waiting entry {lsn}")))
    }
}

fn identity_of(row: &Row) -> String {
    let pairs: Vec<_> = row.identity().map(|(name, value)| format!("{name} = {}", value.unwrap_or("NULL"))).collect();
    pairs.join(", ")
}

fn details_of(row: &Row, shape: &Shape, article: &Article) -> Result<EntryDetails> {
    let layout = &shape.layout;
    let (article, _) = article.as_of(row.lsn, layout);
    let identity_columns: Vec<_> = article.sent_identity().iter().filter_map(|name| layout.find(name)).collect();
    let (mut identity, mut values) = (Vec::new(), Vec::new());
    for &column in identity_columns.iter().filter(|_| !row.before.is_empty()) {
        identity.push((column, layout.get(row.before, column)?));
    }
    let sent = layout.fields.iter().enumerate().filter(|(_, field)| article.sends_column(&field.name));
    for (column, field) in sent.filter(|_| !row.after.is_empty()) {
        if !field.kind.is_memo() {
            values.push((column, layout.get(row.after, column)?));
        } else if let Some(memo) = memos_in(row.memos).flatten().find(|memo| memo.field == column) {
            values.push((column, layout.memo_value(column, memo.content)?));
        } else if layout.is_null(row.after, column) {
            values.push((column, Value::Null));
        }
    }
    let Article { source_table, target_table, .. } = article;
    Ok(EntryDetails { layout: layout.clone(), source_table, target_table, identity_columns, identity, values })
}

impl Site {
    pub(super) fn progress_of(&mut self, name: &str) -> Result<(Head, Progress)> {
        let id = self.catalog()?.require_subscription(name)?.id;
        self.read_ledger(|am, head| {
            let unstarted = || Progress { confirmed: head.latest, ..Progress::default() };
            Ok((head, head.find::<Progress>(am, id)?.map_or_else(unstarted, |(_, own)| own)))
        })
    }

    /// The end of the history.
    pub fn last_lsn(&mut self) -> Result<u64> {
        Ok(self.head()?.latest.lsn)
    }

    /// Goes through a subscription's pending rows in order, as far as `last_lsn`.
    pub fn each_waiting(
        &mut self,
        name: &str,
        last_lsn: u64,
        each: &mut dyn FnMut(Waiting) -> Result<()>,
    ) -> Result<()> {
        let mut passed = None;
        loop {
            let ((head, progress), catalog) = (self.progress_of(name)?, self.catalog()?);
            let backlog = Backlog::new(self, head, &catalog, catalog.require_subscription(name)?, &progress);
            let is_read = backlog.walk(&mut |waiting, _, _, _| {
                if waiting.lsn > last_lsn { Ok(false) } else { each(waiting).map(|()| true) }
            })?;
            // A sender may have moved on, and pruned the place at which it stood.
            if is_read || passed.replace(progress.confirmed) == Some(progress.confirmed) {
                return Ok(());
            }
        }
    }

    pub fn entry_details(&mut self, name: &str, lsn: u64) -> Result<EntryDetails> {
        let ((head, progress), catalog) = (self.progress_of(name)?, self.catalog()?);
        let backlog =
            Backlog::new(self, head, &catalog, catalog.require_subscription(name)?.require_paused()?, &progress);
        backlog.find(lsn, |_, row, shape, article| details_of(row, shape, article))
    }
}
