//! One stream at a sink, from its greeting to its stop.

use std::sync::Arc;
use std::time::Duration;

use super::Sink;
use super::edit::Setback;
use super::inquiry::Inquiry;
use super::log::Log;
use super::record::Record;
use super::run::EDIT_LIMIT;
use super::tables::{Lane, Shape};
use crate::codes::{AE_INVALID_REPLICATION_IDENT, AE_TABLE_NOT_FOUND};
use crate::error::Result;
use crate::fail;
use crate::os::{Os, random_id};
use crate::replication::Position;
use crate::replication::apply::{admit_plan, culprit, keep_items, read_item};
use crate::replication::catalog::Mode;
use crate::replication::records::{Applied, Fault};
use crate::replication::stream::{Hello, Item, Plan, Reply, Request, Turn, malformed};
use crate::storage::Spool;

pub struct Planner {
    pub(super) os: Arc<dyn Os>,
    pub(super) hello: Hello,
    pub record: Record,
    pub(super) log: Log,
    pub(super) has_log: bool,
    pub(super) lanes: Vec<Lane>,
    planned_fields: usize,
    /// The items that have come, and where in the history their batches end.
    pub(super) spool: Spool,
    pub(super) reached: Option<Position>,
    /// For the next batch.
    pub(super) turn: Option<Turn>,
    pub(super) inquiry: Option<Inquiry>,
    pub(super) has_checked_log: bool,
    pub(super) stride: usize,
    /// A transaction at the sink ends with the source's transaction that brings it to so many rows.
    pub row_limit: usize,
    pub(super) trimmed_at: Duration,
}

impl Planner {
    pub fn greet(os: Arc<dyn Os>, sink: &mut dyn Sink, hello: Hello, spool: Spool) -> Result<Self> {
        let log = Log::new(hello.subscription, hello.site);
        let has_log = hello.mode.writes_log() && log.exists(sink)?;
        let mut settle = || {
            let known = sink.begin(hello.subscription)?.as_deref().map(Record::parse).transpose()?;
            let mut record =
                known.clone().map_or_else(|| random_id(&*os).map(|site| Record::new(site, Applied::default())), Ok)?;
            let Applied { source, tally, .. } = &mut record.applied;
            *source = hello.site;
            if tally.mark_base == 0 {
                tally.renew_marks(os.now_us());
            }
            // A teardown leaves the log, whose numbers must not be given again.
            if hello.mode.writes_log() && tally.logged.is_none() {
                tally.log_start = if has_log { log.sequences(sink)?.max().unwrap_or_default() } else { 0 };
                tally.logged = Some(tally.log_start);
            }
            if known.as_ref() == Some(&record) { sink.rollback() } else { sink.commit(&record.to_text()) }
                .map(|()| record)
        };
        let record = settle().inspect_err(|_| drop(sink.rollback()))?;
        let mut planner = Self {
            trimmed_at: os.elapsed(),
            os,
            hello,
            record,
            log,
            has_log,
            lanes: Vec::new(),
            planned_fields: 0,
            spool,
            reached: None,
            turn: None,
            inquiry: None,
            has_checked_log: false,
            stride: EDIT_LIMIT,
            row_limit: usize::MAX,
        };
        planner.trim(sink, 0..0).map(|()| planner)
    }

    pub fn mode(&self) -> Mode {
        self.hello.mode
    }

    pub fn plans(&self) -> impl Iterator<Item = &Plan> {
        self.lanes.iter().map(|lane| &lane.plan)
    }

    /// Of the batches that have come, and are not yet stored.
    pub fn waiting_bytes(&self) -> u64 {
        self.spool.size()
    }

    /// Whether the batches that have come must be stored before another may join them.
    pub fn has_turn(&self) -> bool {
        self.turn.is_some()
    }

    /// Keeps the items of a batch for [`Self::store`]. Nothing else may come between the two but more whole batches and
    /// plans. An error is the reply that ends the stream.
    pub fn handle(&mut self, sink: &mut dyn Sink, request: Request) -> Result<Option<Reply>, Box<Reply>> {
        let outcome = match request {
            Request::Hello(_) => Err(malformed("greeting")),
            Request::Ping => self.trim_if_due(sink).map(|()| Some(Reply::Alive)),
            Request::Plan(plan) => self.learn(sink, plan).map(|()| None),
            Request::Question(question) => self.answer(sink, question),
            Request::Items(items, reached) => {
                self.reached = reached;
                keep_items(&mut self.spool, &items).map(|()| None)
            }
            Request::Turn(turn) => {
                self.turn = Some(turn);
                Ok(None)
            }
            Request::Discard => {
                self.spool.clear();
                Ok(None)
            }
        };
        outcome.map_err(|error| self.stop(error.into()))
    }

    pub(super) fn stop(&self, Setback { error, at }: Setback) -> Box<Reply> {
        let mut bytes = Vec::new();
        let culprit =
            at.and_then(|mut at| match read_item(&self.spool, &mut at, self.spool.size(), &mut bytes).ok()? {
                Item::Row(row) => Some(culprit(&self.lanes.get(usize::from(row.plan))?.plan, &row)),
                _ => None,
            });
        Box::new(Reply::Stopped { applied: self.record.applied, fault: Fault::of(&error), culprit })
    }

    fn learn(&mut self, sink: &mut dyn Sink, plan: Plan) -> Result<()> {
        admit_plan(&plan, self.lanes.len(), &mut self.planned_fields)?;
        self.lanes.push(Lane::new(plan, self.hello.mode)?);
        self.trim(sink, self.lanes.len() - 1..self.lanes.len())
    }

    pub(super) fn provide_log(&mut self, sink: &mut dyn Sink) -> Result<()> {
        if self.hello.mode.writes_log() && !self.has_log {
            self.log.provide(sink)?;
            self.has_log = true;
        }
        Ok(())
    }

    pub(super) fn lane(&self, plan: u16) -> Result<&Lane> {
        self.lanes.get(usize::from(plan)).ok_or_else(|| malformed("plan number"))
    }

    /// A table that is made again would lack its rows, and look current.
    pub(super) fn require_not_dropped(&self, sink: &mut dyn Sink, plan: u16) -> Result<()> {
        let name = self.lane(plan)?.table_name(self.hello.mode);
        if self.record.tables.contains(&name) && sink.describe(&name)?.is_none() {
            fail!(AE_TABLE_NOT_FOUND, "the target no longer has table \"{name}\"; `deuce snapshot` makes it again");
        }
        Ok(())
    }

    /// `None` in `LOG_ONLY`. Plans that fill a table alike share a shape, so that their edits are netted together.
    pub(super) fn shape_of(&mut self, sink: &mut dyn Sink, plan: u16, may_add: bool) -> Result<Option<Arc<Shape>>> {
        let (mode, lane) = (self.hello.mode, self.lane(plan)?);
        if lane.shape.is_some() || mode == Mode::LogOnly {
            return Ok(lane.shape.clone());
        }
        self.require_not_dropped(sink, plan)?;
        let has_other_identity = |other: &Lane| {
            other.shape.is_some() && other.plan.table == lane.plan.table && other.plan.identity != lane.plan.identity
        };
        // Such a sink finds rows by one key, which it makes anew for each identity.
        if !sink.has_transactions() && self.lanes.iter().any(has_other_identity) {
            fail!(
                AE_INVALID_REPLICATION_IDENT,
                "table \"{}\" is being filled under another identity; its articles need the same at this target",
                lane.plan.table
            );
        }
        let shape = lane.open(sink, mode, may_add)?;
        self.record.tables.insert(shape.table.name.clone());
        let known = self.lanes.iter().filter_map(|other| other.shape.as_ref()).find(|other| ***other == shape);
        let shape = known.cloned().unwrap_or_else(|| shape.into());
        Ok(Some(self.lanes[usize::from(plan)].shape.insert(shape).clone()))
    }
}
