//! Cutting the queue into the requests of one stream.

use std::collections::VecDeque;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::route::{article_for, may_travel};
use crate::error::Result;
use crate::replication::catalog::{Catalog, Subscription};
use crate::replication::ledger::{Head, Position};
use crate::replication::queue::{Action, Next, Reader, Row, Shape};
use crate::replication::stream::{Item, PLAN_LIMIT, Plan, Request, RowItem};

/// A batch ends with the first transaction that brings it to this size.
const BATCH_BYTES: usize = 512 << 10;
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
    reader: Reader,
    batch: Batch,
}

struct Batch {
    target_site: u64,
    items: Vec<u8>,
    /// How many of the items' bytes are whole transactions, and where they end in the history.
    whole_bytes: usize,
    reached: Position,
    /// Where the last batch ended.
    sent: Position,
    /// Parts of the open transaction have been sent.
    is_split: bool,
    plans: Vec<Plan>,
    /// For each shape, the plan of each route. They hold for `catalog`.
    routes: FxHashMap<u64, Vec<Option<u16>>>,
    catalog: Arc<Catalog>,
    ready: VecDeque<Request>,
}

impl Feed {
    pub fn new(reader: Reader, target_site: u64) -> Self {
        let batch = Batch {
            target_site,
            items: Vec::new(),
            whole_bytes: 0,
            reached: reader.position(),
            sent: reader.position(),
            is_split: false,
            plans: Vec::new(),
            routes: FxHashMap::default(),
            catalog: Arc::default(),
            ready: VecDeque::new(),
        };
        Self { reader, batch }
    }

    /// Reads until there is something to send, or nothing more to read. After an error the transactions before
    /// it can still be flushed.
    pub fn read(&mut self, head: &Head, catalog: &Arc<Catalog>, subscription: &Subscription) -> Result<Pause> {
        let batch = &mut self.batch;
        // One transaction goes by one catalog.
        if !Arc::ptr_eq(catalog, &batch.catalog) && !batch.is_in_transaction() {
            batch.catalog = catalog.clone();
            batch.routes.clear();
        }
        for _ in 0..READ_LIMIT {
            match self.reader.next(head)? {
                Next::Row(row, shape) => batch.add_row(&row, shape, subscription)?,
                Next::Commit(_) => batch.commit(self.reader.position())?,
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

    /// Ends the batch at the last whole transaction. One that would only move the position waits, unless `even_if_empty`.
    pub fn flush(&mut self, even_if_empty: bool) {
        let batch = &mut self.batch;
        if batch.whole_bytes > 0 || (even_if_empty && batch.reached != batch.sent && !batch.is_split) {
            batch.send_whole();
        }
    }

    pub fn take_request(&mut self) -> Option<Request> {
        self.batch.ready.pop_front()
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

    fn plan_routes(&mut self, shape: &Shape, subscription: &Subscription) -> Vec<Option<u16>> {
        let catalog = self.catalog.clone();
        let articles = shape.routes.iter().map(|route| article_for(&catalog, subscription, route));
        let plans = articles.map(|article| {
            let article = article?;
            let plan = Plan {
                layout: shape.layout.clone(),
                table: article.target_table.clone(),
                identity: article.identity.clone(),
            };
            let number = self.plans.iter().position(|known| *known == plan).unwrap_or_else(|| {
                self.ready.push_back(Request::Plan(plan.clone()));
                self.plans.push(plan);
                self.plans.len() - 1
            });
            Some(number as u16)
        });
        plans.collect()
    }

    fn add_row(&mut self, row: &Row, shape: &Shape, subscription: &Subscription) -> Result<()> {
        if !may_travel(row, subscription, self.target_site) {
            return Ok(());
        }
        if !self.routes.contains_key(&row.shape) {
            let plans = self.plan_routes(shape, subscription);
            self.routes.insert(row.shape, plans);
        }
        for (plan, action) in self.routes[&row.shape].iter().zip(row.actions) {
            let (Some(plan), Some(action)) = (*plan, Action::from_byte(*action)) else { continue };
            let before = if action == Action::Insert { &[] } else { row.before };
            let (after, memos) = if action == Action::Delete { (&[][..], &[][..]) } else { (row.after, row.memos) };
            Item::Row(RowItem { action, plan, lsn: row.lsn, before, after, path: row.path, memos })
                .put(&mut self.items)?;
        }
        if self.items.len() >= PART_BYTES && self.whole_bytes > 0 {
            self.send_whole();
        }
        if self.items.len() >= PART_BYTES {
            let items = std::mem::take(&mut self.items);
            self.ready.extend(items.chunks(PART_BYTES).map(|part| Request::Items(part.to_vec(), None)));
            self.is_split = true;
        }
        Ok(())
    }

    fn commit(&mut self, position: Position) -> Result<()> {
        if self.is_in_transaction() {
            Item::Commit(position).put(&mut self.items)?;
        }
        (self.whole_bytes, self.reached) = (self.items.len(), position);
        if self.is_split || self.whole_bytes >= BATCH_BYTES {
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

    fn send_whole(&mut self) {
        let rest = self.items.split_off(self.whole_bytes);
        self.ready.push_back(Request::Items(std::mem::replace(&mut self.items, rest), Some(self.reached)));
        (self.whole_bytes, self.sent, self.is_split) = (0, self.reached, false);
    }
}
