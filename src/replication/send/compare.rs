//! Snapshot, verification and repair: one comparison of each table, made while the stream goes on.
//!
//! 1. The target hashes its rows at one point of the stream, and the source its own from that point on.
//! 2. Buckets whose hashes differ are narrowed down to rows. Some of those differ only by a write in between.
//! 3. So the source reads them again, a few at a time while it keeps writers out, and puts them in the stream at
//!    the LSN of that instant. There the target has applied exactly the same writes, and what differs is real.
//!
//! An empty table is first given every row in the same way. Nothing records how far a snapshot came: after an
//! interruption, the comparison finds what is still missing.

use std::time::Duration;

use serde::Serialize;
use serde_json::json;

use super::feed::BATCH_BYTES;
use super::link::{Link, Phase, Stop};
use super::source::{SourceHasher, SourceTable, Watch, version_to_send};
use super::{Round, Sender, WAIT};
use crate::codes::AE_INVALID_REPLICATION_IDENT;
use crate::dictionary::same_name;
use crate::error::{Error, Result};
use crate::os::random_id;
use crate::replication::catalog::{Article, Catalog, Subscription};
use crate::replication::ledger::Head;
use crate::replication::lineage::Lineage;
use crate::replication::records::{Applied, Extras, Seed, State};
use crate::replication::stream::{Difference, DifferenceKind, Findings, Item, Question, Turn, WORD_LIMIT, malformed};
use crate::replication::survey::{CHILD_BITS, DEPTH_LIMIT, Entry, PASS_ROWS, Pass, Survey, children, count_in};
use crate::replication::{Reply, Request};
use crate::storage::OpenOptions;

/// Records read while writers wait, and between two looks at the stream.
const CHUNK_ROWS: usize = 4096;
/// The target lists a bucket's rows once it has no more than this, or this many if the source has none.
const LEAF_ROWS: (usize, usize) = (2, 4096);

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

/// The rows that may differ: those that the source has, and the identities that only the target has.
#[derive(Default)]
struct Suspects {
    own: Vec<Entry>,
    foreign: Vec<u64>,
}

struct Job<'a> {
    sender: &'a mut Sender,
    link: &'a mut Link,
    round: Round<'a>,
    /// Absent when nothing is to be changed.
    mends: Option<Extras>,
    table: &'a str,
    /// The stage, with how far it is of how much.
    stage: (&'static str, u64, u64),
}

/// What a comparison depends on. A change to it starts the comparison again.
fn terms(catalog: &Catalog, id: u64) -> Option<(Subscription, Vec<&Article>)> {
    let own = catalog.subscriptions.iter().find(|own| own.id == id)?;
    let is_enabled = catalog.publication(&own.publication)?.enabled;
    let articles = catalog.articles_of(&own.publication).filter(|article| is_enabled && article.enabled).collect();
    Some((Subscription { last_lsn: 0, ..own.clone() }, articles))
}

impl Sender {
    pub(super) fn seed(&mut self, link: &mut Link, round: Round) -> Result<(), Stop> {
        let Some(seed @ Seed { epoch, extras, .. }) = self.progress.seed else { return Ok(()) };
        let mut job = Job { sender: self, link, round, mends: Some(extras), table: "", stage: ("catching up", 0, 0) };
        job.turn(Turn::Seed(epoch))?;
        job.sender
            .progress
            .seed
            .iter_mut()
            .for_each(|own| *own = Seed { drops_backlog: false, has_begun: true, ..seed });
        let report = job.run()?;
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

impl<'a> Job<'a> {
    fn run(&mut self) -> Result<Report, Stop> {
        // First of all, since the backlog may have rows for any of them.
        if self.mends.is_some() {
            self.for_each_table(Self::provide)?;
        }
        let tables = self.for_each_table(Self::compare)?;
        Ok(Report { tables, includes_backlog: self.link.is_apart })
    }

    fn for_each_table<T>(
        &mut self,
        work: impl Fn(&mut Self, &Article, &mut SourceTable) -> Result<T, Stop>,
    ) -> Result<Vec<T>, Stop> {
        let mut results = Vec::new();
        for article in terms(self.round.catalog, self.sender.id).map(|(_, articles)| articles).unwrap_or_default() {
            let options = OpenOptions { read_only: true, ..OpenOptions::default() };
            let cursor = self.sender.site.open_table(&article.source_table, options).map_err(Stop::Unreadable)?;
            self.table = &article.target_table;
            let source = SourceTable::over(&mut self.sender.site, cursor, article, self.round.subscription);
            let result = source.map_err(Stop::Unreadable).and_then(|mut source| work(self, article, &mut source));
            self.sender.site.database.close(cursor)?;
            results.push(result?);
        }
        Ok(results)
    }

    /// The end of the history. The work is put aside if it no longer goes by the catalog.
    fn head(&mut self) -> Result<Head, Stop> {
        let head = self.sender.site.head()?;
        self.check_terms().map(|()| head)
    }

    fn check_terms(&mut self) -> Result<(), Stop> {
        let (catalog, id) = (self.sender.site.catalog()?, self.sender.id);
        let is_same = std::sync::Arc::ptr_eq(&catalog, self.round.catalog)
            || terms(&catalog, id) == terms(self.round.catalog, id);
        if is_same { Ok(()) } else { Err(Stop::Interrupted) }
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
    fn pump(&mut self, head: Head, may_wait: bool) -> Result<bool, Stop> {
        let can_send = self.link.has_room() && !matches!(self.link.phase, Phase::Ending(_));
        let is_caught_up = can_send && self.sender.feed(self.link, Round { head, ..self.round }, false)?;
        self.listen(if may_wait && !can_send { WAIT } else { Duration::ZERO })?;
        Ok(is_caught_up)
    }

    /// Afterwards the stream ends exactly at `head`.
    fn catch_up(&mut self, head: Head) -> Result<(), Stop> {
        while !self.pump(head, true)? {}
        Ok(())
    }

    fn send_batch(&mut self, items: Vec<u8>) -> Result<(), Stop> {
        if self.link.is_apart {
            self.link.send(Request::Turn(Turn::Stay))?;
        }
        self.link.feed()?.insert(items)?;
        self.link.send_ready()
    }

    fn turn(&mut self, turn: Turn) -> Result<(), Stop> {
        self.link.send(Request::Turn(turn))?;
        self.send_batch(Vec::new())?;
        while self.link.unconfirmed > 0 {
            self.listen(WAIT)?;
        }
        Ok(())
    }

    fn ask(&mut self, question: Question) -> Result<Reply, Stop> {
        self.link.send(Request::Question(question))?;
        loop {
            self.listen(WAIT)?;
            if let Some(answer) = self.link.answer.take() {
                return Ok(answer);
            }
        }
    }

    fn ask_words(&mut self, question: Question) -> Result<Vec<u64>, Stop> {
        if let Reply::Words(words) = self.ask(question)? { Ok(words) } else { Err(malformed("answer").into()) }
    }

    /// Rows that only the target has may be those of another article of ours.
    fn extras_for(&self, article: &Article) -> Extras {
        let Round { catalog, subscription, .. } = self.round;
        let neighbours = catalog.subscriptions.iter().filter(|other| other.target_uri == subscription.target_uri);
        let mut articles = neighbours.flat_map(|other| catalog.articles_of(&other.publication));
        let is_shared =
            articles.any(|other| other.id != article.id && same_name(&other.target_table, &article.target_table));
        self.mends.filter(|extras| !is_shared || *extras == Extras::Delete).unwrap_or_default()
    }

    /// Returns the number by which the target now knows the table's plan.
    fn send_plan(&mut self, source: &SourceTable) -> Result<u16, Stop> {
        let plan = self.link.feed()?.number_of(&source.projection.plan);
        self.link.send_ready().map(|()| plan)
    }

    fn provide(&mut self, article: &Article, source: &mut SourceTable) -> Result<(), Stop> {
        let (plan, structure) =
            (self.send_plan(source)?, source.structure(&mut self.sender.site, &article.source_table)?);
        Ok(self.link.send(Request::Question(Question::Provide { plan, structure }))?)
    }

    /// Opens the target's table. Returns the hashes' seed, the plan and the reply.
    fn begin(&mut self, article: &Article, source: &mut SourceTable) -> Result<(u64, u16, Reply), Stop> {
        let (seed, plan) = (random_id(&**self.sender.site.os())?, self.send_plan(source)?);
        let structure =
            self.mends.map(|_| source.structure(&mut self.sender.site, &article.source_table)).transpose()?;
        let is_fed = !self.sender.site.read_ledger(|am, head| head.list::<Applied>(am))?.is_empty();
        let reply = self.ask(Question::Begin { plan, seed, structure, extras: self.extras_for(article), is_fed })?;
        Ok((seed, plan, reply))
    }

    fn compare(&mut self, article: &Article, source: &mut SourceTable) -> Result<TableReport, Stop> {
        let head = self.head()?;
        self.catch_up(head)?;
        let (seed, plan, Reply::Table { layout, rows, has_other_writers }) = self.begin(article, source)? else {
            return Err(malformed("answer").into());
        };
        let last = source.last_number(&mut self.sender.site.database)?;
        let sent = source.projection.plan.clone();
        let new_hasher = || SourceHasher::new(&sent, &layout, seed);
        let (mut hasher, mut own, mut named, mut row_count) = (new_hasher()?, Findings::default(), Vec::new(), 0);
        if self.mends.is_some() && rows == 0 {
            self.stage = ("copying", 0, last.into());
            self.send_rows(source, plan, &mut hasher, 1..=last)?;
        }
        let count = rows.max(last).div_ceil(PASS_ROWS).max(1);
        for pass in (0..count).map(|index| Pass { index, count }) {
            let head = self.head()?;
            self.catch_up(head)?;
            self.link.feed()?.watch = Some(Watch::new(article.id, new_hasher()?));
            self.link.send(Request::Question(Question::Survey(pass)))?;
            let survey = self.scan(source, &mut hasher, pass)?;
            row_count += survey.entries().len() as u64;
            let mut suspects = self.narrow_down(&survey)?;
            drop(survey);
            self.set_aside_ambiguous(source, &mut suspects, &mut own)?;
            self.send_foreign(&suspects.foreign)?;
            suspects.own.sort_unstable_by_key(|entry| entry.number);
            self.stage = (if self.mends.is_some() { "repairing" } else { "confirming" }, 0, suspects.own.len() as u64);
            self.send_rows(source, plan, &mut hasher, suspects.own.iter().map(|entry| entry.number))?;
            named.extend(suspects.own.iter().filter(|_| self.mends.is_none()).map(|entry| (entry.id, entry.number)));
            self.link.feed()?.watch = None;
        }
        let Reply::Findings(mut findings) = self.ask(Question::End)? else { return Err(malformed("answer").into()) };
        named.sort_unstable();
        for (id, difference) in findings.listed.iter_mut().filter(|(_, difference)| difference.identity.is_empty()) {
            if let Ok(index) = named.binary_search_by_key(id, |(id, _)| *id)
                && source.read(&mut self.sender.site.database, named[index].1)?
            {
                difference.identity = source.identity_text();
            }
        }
        findings.absorb(own);
        let Findings { missing, different, extra, remaining, listed } = findings;
        let differences = listed.into_iter().map(|(_, difference)| difference).collect();
        Ok(TableReport {
            table: article.target_table.clone(),
            rows: row_count,
            missing,
            different,
            extra,
            remaining,
            has_other_writers,
            differences,
        })
    }

    fn scan(&mut self, source: &mut SourceTable, hasher: &mut SourceHasher, pass: Pass) -> Result<Survey, Stop> {
        let (mut survey, last) = (Survey::default(), source.last_number(&mut self.sender.site.database)?);
        for number in 1..=last {
            if source.read(&mut self.sender.site.database, number).map_err(Stop::Unreadable)?
                && let (id, sum) = source.hashes(hasher)?
                && pass.takes(id)
            {
                survey.add(id, sum, number)?;
            }
            if (number as usize).is_multiple_of(CHUNK_ROWS) {
                self.stage = (
                    "comparing",
                    u64::from(pass.index) * u64::from(last) + u64::from(number),
                    u64::from(pass.count) * u64::from(last),
                );
                let head = self.head()?;
                self.pump(head, false)?;
            }
        }
        survey.finish();
        Ok(survey)
    }

    fn narrow_down(&mut self, survey: &Survey) -> Result<Suspects, Stop> {
        let (mut suspects, mut leaves, mut open) = (Suspects::default(), Vec::new(), vec![0]);
        for depth in (0..DEPTH_LIMIT).step_by(CHILD_BITS as usize) {
            let below = depth + CHILD_BITS;
            for prefixes in std::mem::take(&mut open).chunks(WORD_LIMIT >> CHILD_BITS) {
                let digests = self.ask_words(Question::Digests { depth, prefixes: prefixes.to_vec() })?;
                if digests.len() != prefixes.len() << CHILD_BITS {
                    return Err(malformed("answer").into());
                }
                for (child, digest) in prefixes.iter().copied().flat_map(children).zip(digests) {
                    let own = survey.bucket(below, child);
                    match count_in(digest) {
                        _ if digest == survey.digest(below, child) && own.iter().all(|entry| !entry.is_doubled) => {}
                        0 => suspects.own.extend(own),
                        count
                            if count <= LEAF_ROWS.0
                                || (own.is_empty() && count <= LEAF_ROWS.1)
                                || below == DEPTH_LIMIT =>
                        {
                            leaves.push((below, child, count));
                        }
                        _ => open.push(child),
                    }
                }
            }
        }
        let mut rest = &leaves[..];
        while !rest.is_empty() {
            let mut words = 0;
            let fitting = rest.iter().take_while(|(.., count)| (words += 2 * count, words <= WORD_LIMIT).1).count();
            let asked = rest.split_off(..fitting.max(1)).unwrap_or_default();
            let mut theirs = self
                .ask_words(Question::Rows(asked.iter().map(|(depth, prefix, _)| (*depth, *prefix)).collect()))?
                .as_chunks()
                .0
                .to_vec();
            theirs.sort_unstable();
            let own = asked.iter().flat_map(|(depth, prefix, _)| survey.bucket(*depth, *prefix));
            suspects
                .own
                .extend(own.filter(|entry| entry.is_doubled || theirs.binary_search(&[entry.id, entry.sum]).is_err()));
            suspects.foreign.extend(theirs.iter().map(|[id, _]| *id).filter(|id| survey.find(*id).is_none()));
        }
        Ok(suspects)
    }

    fn has_moved(&mut self, id: u64) -> Result<bool, Stop> {
        Ok(self.link.feed()?.watch.as_ref().is_some_and(|watch| watch.moved.contains(&id)))
    }

    /// Rows that share an identity cannot be told apart at the target, so a copy would lose some.
    fn set_aside_ambiguous(
        &mut self,
        source: &mut SourceTable,
        suspects: &mut Suspects,
        findings: &mut Findings,
    ) -> Result<(), Stop> {
        let head = self.head()?;
        self.catch_up(head)?;
        let mut clear = Vec::new();
        for entry in std::mem::take(&mut suspects.own) {
            // The scan may also have met one row twice, because it moved.
            if !entry.is_doubled
                || self.has_moved(entry.id)?
                || !source.read(&mut self.sender.site.database, entry.number)?
            {
                clear.push(entry);
            } else if self.mends.is_some() {
                let text = format!(
                    "several rows of the source for table \"{}\" have the identity {}",
                    self.table,
                    source.identity_text()
                );
                return Err(Stop::Unreadable(Error::new(AE_INVALID_REPLICATION_IDENT, text)));
            } else {
                findings.add(entry.id, DifferenceKind::Ambiguous, false, || source.identity_text());
            }
        }
        suspects.own = clear;
        Ok(())
    }

    /// These go first, so that a row which must go is not in the way of a unique index.
    fn send_foreign(&mut self, ids: &[u64]) -> Result<(), Stop> {
        for ids in ids.chunks(CHUNK_ROWS) {
            let (head, mut items) = (self.head()?, Vec::new());
            self.catch_up(head)?;
            for &id in ids {
                if !self.has_moved(id)? {
                    Item::Probe { id, sum: 0 }.put(&mut items)?;
                }
            }
            self.send_batch(items)?;
        }
        Ok(())
    }

    /// Puts the records in the stream as they are now: whole when mending, and otherwise as probes.
    fn send_rows(
        &mut self,
        source: &mut SourceTable,
        plan: u16,
        hasher: &mut SourceHasher,
        numbers: impl Iterator<Item = u32>,
    ) -> Result<(), Stop> {
        let (mut numbers, mends) = (numbers.peekable(), self.mends.is_some());
        while numbers.peek().is_some() {
            let (mut items, mut probes, mut count) = (Vec::new(), Vec::new(), 0);
            let (site, keeper) = (&mut self.sender.site.database, &self.sender.site.keeper);
            let frozen = site.frozen(|database| {
                let head = keeper.files.read(&mut database.store, |_, head| Ok(head))?;
                let mut bytes = 0;
                while count < CHUNK_ROWS
                    && bytes < BATCH_BYTES
                    && let Some(number) = numbers.next()
                {
                    count += 1;
                    if !source.read(database, number)? {
                        continue;
                    }
                    bytes += source.size();
                    if !mends {
                        probes.push(source.hashes(hasher)?);
                        continue;
                    }
                    let stored =
                        source.key().map(|key| keeper.register.version_of(&mut database.store, key)).transpose()?;
                    let lineage = Lineage {
                        version: stored.map(|stored| version_to_send(stored, head.site)),
                        ..Lineage::default()
                    };
                    source.projection.put(source.item(plan, head.latest.lsn, lineage), &mut items)?;
                }
                Ok(head)
            });
            let head = frozen.map_err(Stop::Unreadable)?;
            self.check_terms()?;
            self.catch_up(head)?;
            for (id, sum) in probes {
                if !self.has_moved(id)? {
                    Item::Probe { id, sum }.put(&mut items)?;
                }
            }
            self.send_batch(items)?;
            self.stage.1 += count as u64;
        }
        Ok(())
    }
}
