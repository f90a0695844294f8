//! Snapshot, verification and repair: one comparison of each table, made while the stream goes on.
//!
//! 1. The target hashes its rows at one point of the stream, and the source its own from that point on.
//! 2. Buckets whose hashes differ are narrowed down to rows. Some of those differ only by a write in between.
//! 3. So the source reads them again, a few at a time while it keeps writers out, and puts them in the stream at
//!    the LSN of that instant. There the target has applied exactly the same writes, and what differs is real.
//!
//! An empty table is first given every row in the same way. Nothing records how far a snapshot came: after an
//! interruption, the comparison finds what is still missing.

mod job;
mod report;
mod rows;
mod search;
mod siblings;
mod table;

use job::{Job, terms};
pub use report::{Activity, Observer, Report, TableReport};
use serde_json::json;

use super::link::{Link, Stop};
use super::source::SourceTable;
use super::{Round, Sender};
use crate::error::Result;
use crate::replication::Request;
use crate::replication::catalog::Article;
use crate::replication::records::{Seed, State};
use crate::replication::stream::{Question, Turn};

impl Sender {
    pub(super) fn seed(&mut self, link: &mut Link, round: Round) -> Result<(), Stop> {
        let Some(seed @ Seed { epoch, extras, .. }) = self.progress.seed else { return Ok(()) };
        let abandons_rows =
            seed.drops_backlog && !seed.is_spent(&link.applied) && link.applied.tally.written_to.is_some();
        let mut job = Job { sender: self, link, round, mends: Some(extras), table: "", stage: ("catching up", 0, 0) };
        job.turn(if abandons_rows { Turn::Reseed(epoch) } else { Turn::Seed(epoch) })?;
        job.sender
            .progress
            .seed
            .iter_mut()
            .for_each(|own| *own = Seed { drops_backlog: false, has_begun: true, ..seed });
        let mut report = job.run()?;
        // Before the end is recorded, so that no crash leaves a finished repair beside a replay that would undo it.
        job.sender.supersede_skipped(round, &mut report)?;
        job.turn(Turn::Seeded)?;
        let progress = &mut self.progress;
        (progress.state, progress.epoch, progress.seed, progress.last_error) = (State::Seeded, epoch, None, None);
        progress.replayed = link.applied.replayed;
        self.save()?;
        let counts = |own: &TableReport| json!({ "table": own.table, "missing": own.missing, "different": own.different, "extra": own.extra, "remaining": own.remaining });
        let tables: Vec<_> = report.tables.iter().map(counts).collect();
        self.site.log().record("repl_seeded", json!({ "subscription": round.subscription.name, "tables": tables }));
        self.report = Some(report);
        Ok(())
    }

    pub(super) fn compare(&mut self, link: &mut Link, round: Round) -> Result<Report, Stop> {
        Job { sender: self, link, round, mends: None, table: "", stage: ("catching up", 0, 0) }.run()
    }
}

impl Job<'_> {
    fn run(&mut self) -> Result<Report, Stop> {
        // First of all, since the backlog may have rows for any of them.
        if self.mends.is_some() {
            self.for_each_table(Self::provide)?;
        }
        let tables = self.for_each_table(Self::compare)?;
        Ok(Report { tables, includes_backlog: self.link.is_apart, skipped_stay_because: None })
    }

    fn for_each_table<T>(
        &mut self,
        work: impl Fn(&mut Self, &Article, &mut SourceTable) -> Result<T, Stop>,
    ) -> Result<Vec<T>, Stop> {
        let mut results = Vec::new();
        for article in terms(self.round.catalog, self.sender.id).map(|(_, articles)| articles).unwrap_or_default() {
            self.table = &article.target_table;
            results.push(self.with_source(article, |job, source| work(job, article, source))?);
        }
        Ok(results)
    }

    fn provide(&mut self, article: &Article, source: &mut SourceTable) -> Result<(), Stop> {
        if !article.events.is_all() {
            return Ok(());
        }
        let (plan, structure) =
            (self.send_plan(source)?, source.structure(&mut self.sender.site, &article.source_table)?);
        Ok(self.link.send(Request::Question(Question::Provide { plan, structure }))?)
    }
}
