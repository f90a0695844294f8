//! Waiting changes for people to read, with the columns and the action that would reach the target.

use serde::Serialize;
use serde_json::Value as Json;

use super::projection::Projection;
use crate::error::{Error, Result};
use crate::replication::backlog::Backlog;
use crate::replication::catalog::{Article, Subscription};
use crate::replication::conflicts::{abridge, row_json};
use crate::replication::queue::{Action, Row, Shape, memos_in};
use crate::replication::records::State;
use crate::replication::stream::{Plan, RowItem};
use crate::replication::{Site, Waiting};

/// Rows are objects of texts, and null where the change has none.
#[derive(Serialize)]
pub struct QueuedChange {
    pub lsn: u64,
    pub transaction: u64,
    pub time: String,
    pub operation: &'static str,
    pub table: String,
    pub target_table: String,
    pub columns: Vec<String>,
    pub identity: Json,
    pub before: Json,
    pub after: Json,
    #[serde(skip)]
    pub(super) plan: Plan,
    /// A record for each identity that it touches.
    #[serde(skip)]
    pub(super) sought: Vec<Vec<u8>>,
}

/// The transaction at which a subscription is blocked.
pub struct Blocker {
    /// Where it ends.
    pub lsn: u64,
    pub row_count: u64,
    pub error: Error,
    /// The one that failed, or the first if the error names none.
    pub change: QueuedChange,
}

impl QueuedChange {
    fn of(waiting: &Waiting, row: &Row, shape: &Shape, article: &Article, subscription: &Subscription) -> Result<Self> {
        let route = shape.routes.iter().zip(row.actions).find(|(route, _)| route.article == article.id);
        let routed = route.and_then(|(_, action)| Action::from_byte(*action));
        let action = routed.filter(|own| *own != Action::Open && !row.action().is_structural()).unwrap_or(row.action());
        let article = route.map_or_else(|| article.clone(), |(route, _)| article.as_captured(route));
        let (article, later) = article.as_of(row.lsn, &shape.layout);
        let mut projection = Projection::new(&shape.layout, &article, subscription);
        projection.plan.later = later;
        let plan = &projection.plan;
        let show = |image: &[u8], memos: &[u8]| {
            let content = |field| memos_in(memos).flatten().find(|memo| memo.field == field).map(|memo| memo.content);
            let read = || row_json(&plan.layout, image, |field| Ok(content(field).map(<[u8]>::to_vec)));
            if image.is_empty() { Ok(Json::Null) } else { read() }
        };
        let mut item = RowItem::of(row, action, 0);
        if action.is_structural() {
            item.memos = &[];
        }
        projection.with(item, |item| {
            let (before, after) = (show(item.before, item.former_memos)?, show(item.after, item.memos)?);
            let names =
                || plan.identity.iter().filter_map(|name| Some(&plan.layout.fields[plan.layout.find(name)?].name));
            let images = [(item.before, &before), (item.after, &after)].into_iter().filter(|(_, row)| !row.is_null());
            let mut sought: Vec<(_, Json)> =
                images.map(|(image, row)| (image, names().map(|name| (name, row[name].clone())).collect())).collect();
            sought.dedup_by(|one, other| one.1 == other.1);
            Ok(Self {
                lsn: row.lsn,
                transaction: row.transaction,
                time: jiff::Timestamp::from_microsecond(waiting.time_us).unwrap_or_default().to_string(),
                operation: action.name(),
                table: row.table.to_owned(),
                target_table: plan.table.clone(),
                columns: plan.layout.fields.iter().map(|field| field.name.clone()).collect(),
                identity: sought.first().map_or(Json::Object(Default::default()), |(_, own)| abridge(own.clone())),
                sought: sought.iter().map(|(image, _)| image.to_vec()).collect(),
                before: abridge(before),
                after: abridge(after),
                plan: plan.clone(),
            })
        })
    }

    /// A zap and a restructure are not.
    pub fn is_about_a_row(&self) -> bool {
        !self.sought.is_empty()
    }
}

impl Site {
    /// The first `limit` that follow the LSN `after`.
    pub fn queued_changes(&mut self, name: &str, after: u64, limit: usize) -> Result<Vec<QueuedChange>> {
        let ((head, progress), catalog) = (self.progress_of(name)?, self.catalog()?);
        let (subscription, mut changes) = (catalog.require_subscription(name)?, Vec::new());
        Backlog::new(self, head, &catalog, subscription, &progress).walk(&mut |waiting, row, shape, article| {
            if row.lsn > after {
                changes.push(QueuedChange::of(&waiting, row, shape, article, subscription)?);
            }
            Ok(changes.len() < limit)
        })?;
        Ok(changes)
    }

    /// `None` unless the subscription is blocked at a transaction.
    pub fn blocker(&mut self, name: &str) -> Result<Option<Blocker>> {
        let ((head, progress), catalog) = (self.progress_of(name)?, self.catalog()?);
        let subscription = catalog.require_subscription(name)?;
        let (State::Blocked, Some(fault)) = (progress.state, &progress.last_error) else { return Ok(None) };
        let (mut end_lsn, mut row_count, mut change) = (0, 0, None);
        Backlog::new(self, head, &catalog, subscription, &progress).walk(&mut |waiting, row, shape, article| {
            if waiting.end_lsn != end_lsn {
                if change.is_some() {
                    return Ok(false);
                }
                (end_lsn, row_count) = (waiting.end_lsn, 0);
            }
            row_count += 1;
            if change.is_none() && fault.lsn().is_none_or(|lsn| lsn <= row.lsn) {
                change = Some(QueuedChange::of(&waiting, row, shape, article, subscription)?);
            }
            Ok(row.lsn < end_lsn)
        })?;
        Ok(change.map(|change| Blocker { lsn: end_lsn, row_count, error: fault.to_error(), change }))
    }
}
