//! A comparison's use of the stream, which goes on meanwhile.

use std::sync::Arc;
use std::time::Duration;

use super::Activity;
use crate::error::Result;
use crate::replication::catalog::{Article, Catalog, Subscription};
use crate::replication::ledger::Head;
use crate::replication::records::Extras;
use crate::replication::send::link::{Link, Phase, Stop};
use crate::replication::send::source::SourceTable;
use crate::replication::send::{Round, Sender, WAIT};
use crate::replication::stream::{Question, Turn, malformed};
use crate::replication::{Reply, Request};
use crate::storage::OpenOptions;

/// Records read while writers wait, and between two looks at the stream.
pub const CHUNK_ROWS: usize = 4096;

pub struct Job<'a> {
    pub sender: &'a mut Sender,
    pub link: &'a mut Link,
    pub round: Round<'a>,
    /// Absent when nothing is to be changed.
    pub mends: Option<Extras>,
    pub table: &'a str,
    /// The stage, with how far it is of how much.
    pub stage: (&'static str, u64, u64),
}

/// What a comparison depends on. A change to it starts the comparison again.
pub fn terms(catalog: &Catalog, id: u64) -> Option<(Subscription, Vec<&Article>)> {
    let own = catalog.subscriptions.iter().find(|own| own.id == id)?;
    let is_enabled = catalog.publication(&own.publication)?.enabled;
    let articles = catalog.articles_of(&own.publication).filter(|article| is_enabled && article.enabled).collect();
    Some((Subscription { last_lsn: 0, ..own.clone() }, articles))
}

impl Job<'_> {
    /// The end of the history. The work is put aside if it no longer goes by the catalog.
    pub fn head(&mut self) -> Result<Head, Stop> {
        let head = self.sender.site.head()?;
        self.check_terms().map(|()| head)
    }

    pub fn check_terms(&mut self) -> Result<(), Stop> {
        let (catalog, id) = (self.sender.site.catalog()?, self.sender.id);
        let is_same = Arc::ptr_eq(&catalog, self.round.catalog) || terms(&catalog, id) == terms(self.round.catalog, id);
        if is_same { Ok(()) } else { Err(Stop::Interrupted) }
    }

    pub fn with_source<T>(
        &mut self,
        article: &Article,
        work: impl FnOnce(&mut Self, &mut SourceTable) -> Result<T, Stop>,
    ) -> Result<T, Stop> {
        let options = OpenOptions { read_only: true, ..OpenOptions::default() };
        let cursor = self.sender.site.open_table(&article.source_table, options).map_err(Stop::Unreadable)?;
        let source = SourceTable::over(&mut self.sender.site, cursor, article, self.round.subscription);
        let result = source.map_err(Stop::Unreadable).and_then(|mut source| work(self, &mut source));
        self.sender.site.database.close(cursor)?;
        result
    }

    fn listen(&mut self, wait: Duration) -> Result<(), Stop> {
        self.sender.listen(self.link, self.round, wait)?;
        if !self.link.is_apart {
            self.sender.save_if_due()?;
        }
        let (stage, done, total) = self.stage;
        let goes_on = (self.sender.observer)(&Activity { table: self.table, stage, done, total });
        if goes_on && !self.sender.must_give_way()? { Ok(()) } else { Err(Stop::Interrupted) }
    }

    /// Sends what the window allows of the queue up to `head`, and returns whether that is all.
    pub fn pump(&mut self, head: Head, may_wait: bool) -> Result<bool, Stop> {
        let can_send = self.link.has_room() && !matches!(self.link.phase, Phase::Ending(_));
        let is_caught_up = can_send && self.sender.feed(self.link, Round { head, ..self.round }, false)?;
        self.listen(if may_wait && !can_send { WAIT } else { Duration::ZERO })?;
        Ok(is_caught_up)
    }

    /// Afterwards the stream ends exactly at `head`.
    pub fn catch_up(&mut self, head: Head) -> Result<(), Stop> {
        while !self.pump(head, true)? {}
        Ok(())
    }

    pub fn send_batch(&mut self, items: Vec<u8>) -> Result<(), Stop> {
        if self.link.is_apart {
            self.link.send(Request::Turn(Turn::Stay))?;
        }
        self.link.feed()?.insert(items, self.sender.site.os().now_us())?;
        self.link.send_ready(false)
    }

    pub fn turn(&mut self, turn: Turn) -> Result<(), Stop> {
        self.link.send(Request::Turn(turn))?;
        self.send_batch(Vec::new())?;
        while self.link.unconfirmed > 0 {
            self.listen(WAIT)?;
        }
        Ok(())
    }

    pub fn ask(&mut self, question: Question) -> Result<Reply, Stop> {
        self.link.send(Request::Question(question))?;
        loop {
            self.listen(WAIT)?;
            if let Some(answer) = self.link.answer.take() {
                return Ok(answer);
            }
        }
    }

    pub fn ask_words(&mut self, question: Question) -> Result<Vec<u64>, Stop> {
        if let Reply::Words(words) = self.ask(question)? { Ok(words) } else { Err(malformed("answer").into()) }
    }

    /// Returns the number by which the target now knows the table's plan.
    pub fn send_plan(&mut self, source: &SourceTable) -> Result<u16, Stop> {
        let plan = self.link.feed()?.number_of(&source.projection.plan);
        self.link.send_ready(false).map(|()| plan)
    }

    pub fn has_moved(&mut self, id: u64) -> Result<bool, Stop> {
        Ok(self.link.feed()?.watch.as_ref().is_some_and(|watch| watch.moved.contains(&id)))
    }
}
