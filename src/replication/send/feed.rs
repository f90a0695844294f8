//! Cutting the queue into the requests of one stream.

use std::collections::VecDeque;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::projection::Projection;
use super::source::Watch;
use crate::dictionary::same_name;
use crate::error::Result;
use crate::replication::catalog::{Catalog, OnConflict, Subscription};
use crate::replication::ledger::{Head, Position};
use crate::replication::lineage::Lineage;
use crate::replication::queue::{Action, Next, Reader, Row, Shape};
use crate::replication::routing::{RowFilter, article_for, may_travel, wants_former_memos};
use crate::replication::stream::{Commit, Item, PLAN_LIMIT, Plan, Request, RowItem};
use crate::replication::structure::{Addressee, Notice};

/// A batch ends with the first transaction that brings it to this size.
pub const BATCH_BYTES: usize = 512 << 10;
/// A longer transaction travels in parts of this size.
const PART_BYTES: usize = 1 << 20;
/// Entries read in one call, so that a long run of other subscriptions' rows does not delay a stop.
const READ_LIMIT: usize = 100_000;

/// Why a feed stopped reading.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pause {
    /// There is more.
    Full,
    End,
    Gap,
}

pub struct Feed {
    /// Absent in a stream that only compares.
    reader: Option<Reader>,
    batch: Batch,
    /// Learns which rows of one target table change.
    pub watch: Option<Watch>,
}

/// What becomes of one route's rows.
struct Lane {
    article: u64,
    plan: u16,
    projection: Projection,
    filter: RowFilter,
    /// The target gets the same change to the same table, which another path may bring too.
    keeps_origin: bool,
    sends_former_memos: bool,
}

impl Lane {
    /// Whether another lane does `wanted` with the row at the same table, so that the two make one update. That keeps
    /// the target's own columns, and under `LATEST_WINS` an insert would lose to the delete of its own version.
    fn has_partner(&self, wanted: Action, lanes: &[Option<Lane>], row: &Row) -> Result<bool> {
        if row.action() != Action::Update {
            return Ok(false);
        }
        let own = &self.projection.plan;
        for (other, action) in lanes.iter().zip(row.actions) {
            let (Some(other), Some(action)) = (other, Action::from_byte(*action)) else { continue };
            let its = &other.projection.plan;
            let has_versions = [own, its].iter().all(|plan| plan.on_conflict == OnConflict::LatestWins);
            let is_alike = other.plan == self.plan || (has_versions && same_name(&own.table, &its.table));
            if is_alike && other.filter.settle(action, row)? == Some(wanted) {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

struct Batch {
    target_site: u64,
    /// A batch ends at this size.
    limit_bytes: usize,
    items: Vec<u8>,
    /// How many of the items' bytes are whole transactions, and where they end in the history.
    whole_bytes: usize,
    reached: Position,
    /// Where the last batch ended.
    sent: Position,
    /// Parts of the open transaction have been sent.
    is_split: bool,
    /// Of the row last read.
    transaction: u64,
    user: String,
    plans: Vec<Plan>,
    /// For each shape, a lane for each route that concerns us. They hold for `catalog`.
    lanes: FxHashMap<u64, Vec<Option<Lane>>>,
    catalog: Arc<Catalog>,
    ready: VecDeque<Request>,
}

impl Feed {
    /// `sent` is the target's position. It is behind the reader's after a leap.
    pub fn new(reader: Option<Reader>, sent: Position, target_site: u64) -> Self {
        let batch = Batch {
            target_site,
            limit_bytes: BATCH_BYTES,
            items: Vec::new(),
            whole_bytes: 0,
            reached: reader.as_ref().map_or(sent, Reader::position),
            sent,
            is_split: false,
            transaction: 0,
            user: String::new(),
            plans: Vec::new(),
            lanes: FxHashMap::default(),
            catalog: Arc::default(),
            ready: VecDeque::new(),
        };
        Self { reader, batch, watch: None }
    }

    pub fn one_transaction_a_batch(mut self) -> Self {
        self.batch.limit_bytes = 1;
        self
    }

    /// Reads until there is something to send, or nothing more to read. After an error the transactions before
    /// it can still be flushed.
    pub fn read(&mut self, head: &Head, catalog: &Arc<Catalog>, subscription: &Subscription) -> Result<Pause> {
        let (batch, Some(reader)) = (&mut self.batch, &mut self.reader) else { return Ok(Pause::End) };
        for _ in 0..READ_LIMIT {
            // One transaction goes by one catalog.
            if !Arc::ptr_eq(catalog, &batch.catalog) && !batch.is_in_transaction() {
                batch.catalog = catalog.clone();
                batch.lanes.clear();
            }
            match reader.next(head)? {
                Next::Row(row, shape) => batch.add_row(&row, shape, subscription, &mut self.watch)?,
                Next::Commit(stamp) => batch.commit(reader.position(), stamp.time_us)?,
                Next::Abort => batch.abort(),
                Next::End => return Ok(Pause::End),
                Next::Gap => return Ok(Pause::Gap),
            }
            if matches!(batch.ready.back(), Some(Request::Items(..))) {
                break;
            }
        }
        Ok(Pause::Full)
    }

    /// Ends the batch at the last whole transaction. One that would only move the position waits, unless
    /// `even_if_empty`.
    pub fn flush(&mut self, even_if_empty: bool) {
        let batch = &mut self.batch;
        if batch.whole_bytes > 0 || (even_if_empty && batch.reached != batch.sent && !batch.is_split) {
            batch.send_whole();
        }
    }

    /// Adds a batch of the caller's own items, after all that was read. The feed has been flushed at its end.
    pub fn insert(&mut self, mut items: Vec<u8>, time_us: i64) -> Result<()> {
        let batch = &mut self.batch;
        if items.len() >= PART_BYTES {
            batch.send_parts(&std::mem::take(&mut items));
        }
        Item::Commit(Commit { position: batch.reached, time_us, ..Commit::default() }).put(&mut items)?;
        (batch.whole_bytes, batch.items) = (items.len(), items);
        batch.send_whole();
        Ok(())
    }

    /// The plan's number, after it has been put among the requests if it is new.
    pub fn number_of(&mut self, plan: &Plan) -> u16 {
        self.batch.number_of(plan)
    }

    pub fn take_requests(&mut self) -> VecDeque<Request> {
        std::mem::take(&mut self.batch.ready)
    }

    /// A new greeting starts the numbering of plans afresh.
    pub fn is_worn(&self) -> bool {
        self.batch.plans.len() > PLAN_LIMIT / 2 && !self.batch.is_split
    }
}

impl Batch {
    fn is_in_transaction(&self) -> bool {
        self.is_split || self.items.len() > self.whole_bytes
    }

    fn number_of(&mut self, plan: &Plan) -> u16 {
        self.plans.iter().position(|known| known == plan).unwrap_or_else(|| {
            self.ready.push_back(Request::Plan(plan.clone()));
            self.plans.push(plan.clone());
            self.plans.len() - 1
        }) as u16
    }

    fn lay_lanes(&mut self, lsn: u64, shape: &Shape, subscription: &Subscription) -> Vec<Option<Lane>> {
        let catalog = self.catalog.clone();
        let lanes = shape.routes.iter().map(|route| {
            let (article, later) =
                &article_for(&catalog, subscription, route)?.as_captured(route).as_of(lsn, &shape.layout);
            let mut projection = Projection::new(&shape.layout, article, subscription);
            projection.plan.later.clone_from(later);
            Some(Lane {
                article: article.id,
                plan: self.number_of(&projection.plan),
                filter: RowFilter::new(article, &shape.layout),
                keeps_origin: projection.is_whole() && same_name(&article.source_table, &article.target_table),
                sends_former_memos: wants_former_memos(subscription),
                projection,
            })
        });
        lanes.collect()
    }

    fn add_row(
        &mut self,
        row: &Row,
        shape: &Shape,
        subscription: &Subscription,
        watch: &mut Option<Watch>,
    ) -> Result<()> {
        let travels = may_travel(row, subscription, self.target_site);
        if row.action() == Action::Alter {
            // A plan tells of the restructures that are still to come.
            self.lanes.clear();
        }
        if subscription.has_removed(row.lsn) || (!travels && (watch.is_none() || row.action().is_structural())) {
            return Ok(());
        }
        self.transaction = row.transaction;
        if self.user != row.user {
            row.user.clone_into(&mut self.user);
        }
        if !self.lanes.contains_key(&row.shape) {
            let lanes = self.lay_lanes(row.lsn, shape, subscription);
            self.lanes.insert(row.shape, lanes);
        }
        if row.action().is_structural() {
            return self.add_structural(row, shape, subscription);
        }
        // Deletes go first, since a row may pass from one article to another that fills the same table.
        let lanes = &self.lanes[&row.shape];
        let routes = lanes.iter().zip(row.actions);
        let turns = [true, false].into_iter().flat_map(|deletes| routes.clone().map(move |route| (deletes, route)));
        for (deletes, (lane, action)) in turns {
            let (Some(lane), Some(action)) = (lane, Action::from_byte(*action)) else { continue };
            let action = lane.filter.settle(action, row)?.filter(|action| (*action == Action::Delete) == deletes);
            let Some(action) = action else { continue };
            if let Some(watch) = watch {
                watch.see(lane.article, &lane.projection, RowItem::of(row, action, lane.plan), travels)?;
            }
            let action = match action {
                _ if !travels => continue,
                Action::Delete if lane.has_partner(Action::Insert, lanes, row)? => continue,
                Action::Insert if lane.has_partner(Action::Delete, lanes, row)? => Action::Update,
                _ => action,
            };
            let mut item = RowItem::of(row, action, lane.plan);
            item.lineage.origin = row.lineage.origin.filter(|_| lane.keeps_origin && action == row.action());
            if !lane.sends_former_memos {
                item.former_memos = &[];
            }
            lane.projection.put(item, &mut self.items)?;
        }
        if self.items.len() >= PART_BYTES && self.whole_bytes > 0 {
            self.send_whole();
        }
        if self.items.len() >= PART_BYTES {
            let items = std::mem::take(&mut self.items);
            self.send_parts(&items);
        }
        Ok(())
    }

    fn add_structural(&mut self, row: &Row, shape: &Shape, subscription: &Subscription) -> Result<()> {
        let (catalog, Row { lsn, path, .. }) = (&*self.catalog, *row);
        for (route, lane) in self.lanes[&row.shape].iter().enumerate() {
            let Some((lane, article)) = lane.as_ref().zip(article_for(catalog, subscription, &shape.routes[route]))
            else {
                continue;
            };
            let to = Addressee { catalog, subscription, article: &article.as_captured(&shape.routes[route]), route };
            if let Some(memos) = &Notice::translate(row.memos, lsn, &shape.layout, to)? {
                let lineage = Lineage { origin: row.lineage.origin.filter(|_| lane.keeps_origin), ..row.lineage };
                let item = RowItem {
                    action: row.action(),
                    plan: lane.plan,
                    lsn,
                    before: &[],
                    after: &[],
                    path,
                    lineage,
                    memos,
                    former_memos: &[],
                };
                Item::Row(item).put(&mut self.items)?;
            }
        }
        Ok(())
    }

    fn commit(&mut self, position: Position, time_us: i64) -> Result<()> {
        if self.is_in_transaction() {
            Item::Commit(Commit { position, time_us, transaction: self.transaction, user: &self.user })
                .put(&mut self.items)?;
        }
        (self.whole_bytes, self.reached) = (self.items.len(), position);
        if self.is_split || self.whole_bytes >= self.limit_bytes {
            self.send_whole();
        }
        Ok(())
    }

    fn abort(&mut self) {
        self.items.truncate(self.whole_bytes);
        if std::mem::take(&mut self.is_split) {
            self.ready.push_back(Request::Discard);
        }
    }

    fn send_parts(&mut self, items: &[u8]) {
        self.ready.extend(items.chunks(PART_BYTES).map(|part| Request::Items(part.to_vec(), None)));
        self.is_split = true;
    }

    fn send_whole(&mut self) {
        let rest = self.items.split_off(self.whole_bytes);
        self.ready.push_back(Request::Items(std::mem::replace(&mut self.items, rest), Some(self.reached)));
        (self.whole_bytes, self.sent, self.is_split) = (0, self.reached, false);
    }
}
