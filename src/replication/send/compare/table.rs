//! The comparison of one table, by what its target holds.
//!
//! | The target has | What is sought |
//! | --- | --- |
//! | The rows, or a history of them | Every row that differs |
//! | Rows that another brings, under `DELETE_ONLY` | Only those that it should have lost |
//! | A log alone | Gaps in the log, which the target finds by itself |

use super::job::Job;
use super::report::TableReport;
use super::search::Suspects;
use super::siblings::Siblings;
use crate::error::Result;
use crate::os::random_id;
use crate::replication::catalog::{Article, Mode};
use crate::replication::records::{Applied, Extras};
use crate::replication::send::link::Stop;
use crate::replication::send::source::{Hashing, SourceHasher, SourceTable, Watch};
use crate::replication::stream::{Findings, Question, malformed};
use crate::replication::survey::{PASS_ROWS, Pass, Survey};
use crate::replication::{Reply, Request};

/// A table that the target has opened.
struct Comparison<'s> {
    article: &'s Article,
    siblings: Siblings<'s>,
    source: &'s mut SourceTable,
    /// The number by which the target knows the table's plan.
    plan: u16,
    hashing: Hashing,
    hasher: SourceHasher,
    target_rows: u32,
    has_other_writers: bool,
    source_rows: u64,
    /// What only the source can find.
    findings: Findings,
    /// The id and record number of each row that was probed, since the target cannot name one that it lacks.
    probed: Vec<(u64, u32)>,
}

impl<'a> Job<'a> {
    pub fn compare(&mut self, article: &Article, source: &mut SourceTable) -> Result<TableReport, Stop> {
        let mut table = self.begin(article, source)?;
        let last = table.source.last_number(&mut self.sender.site.database)?;
        let is_delete_only = table.source.projection.plan.is_delete_only;
        if self.mends.is_some() && table.target_rows == 0 && !is_delete_only {
            self.stage = ("copying", 0, last.into());
            self.send_rows(table.source, table.plan, &mut table.hasher, 1..=last)?;
        }
        match self.round.subscription.mode {
            Mode::LogOnly => self.count_rows(&mut table, last)?,
            _ if is_delete_only => self.in_passes(&mut table, last, Self::seek_missed_deletes)?,
            _ => self.in_passes(&mut table, last, Self::seek_differences)?,
        }
        self.conclude(table)
    }

    /// Rows that only the target has may be those of another article of ours.
    fn extras_for(&self, article: &Article) -> Extras {
        let is_shared = self.round.catalog.shares_target(self.round.subscription, article);
        self.mends.filter(|extras| !is_shared || *extras == Extras::Delete).unwrap_or_default()
    }

    fn begin<'s>(&mut self, article: &'s Article, source: &'s mut SourceTable) -> Result<Comparison<'s>, Stop>
    where
        'a: 's,
    {
        let siblings = self.siblings_of(article, &source.projection.plan)?;
        let extras = if siblings.has_unlike { Extras::Keep } else { self.extras_for(article) };
        let head = self.head()?;
        self.catch_up(head)?;
        let (seed, plan) = (random_id(&**self.sender.site.os())?, self.send_plan(source)?);
        let mut structure =
            self.mends.map(|_| source.structure(&mut self.sender.site, &article.source_table)).transpose()?;
        if let Some(structure) = structure.as_mut().filter(|_| siblings.has_other_table) {
            // The target would delete a sibling's row that holds one of these keys, as a stale one.
            structure.keep_only_identity_unique(&source.projection.plan);
        }
        let is_fed = !self.sender.site.read_ledger(|am, head| head.list::<Applied>(am))?.is_empty();
        let question = Question::Begin { plan, seed, structure, extras, is_fed };
        let Reply::Table { layout, rows, has_other_writers, hashes_values } = self.ask(question)? else {
            return Err(malformed("answer").into());
        };
        let hashing = Hashing { layout, seed, hashes_values };
        Ok(Comparison {
            article,
            siblings,
            hasher: hashing.hasher(source)?,
            source,
            plan,
            hashing,
            target_rows: rows,
            has_other_writers,
            source_rows: 0,
            findings: Findings::default(),
            probed: Vec::new(),
        })
    }

    fn count_rows(&mut self, table: &mut Comparison, last: u32) -> Result<(), Stop> {
        for number in 1..=last {
            let exists = table.source.read(&mut self.sender.site.database, number).map_err(Stop::Unreadable)?;
            table.source_rows += u64::from(exists);
        }
        Ok(())
    }

    /// Has the target survey one share of the rows after another, and does `work` for each.
    fn in_passes(
        &mut self,
        table: &mut Comparison,
        last: u32,
        work: fn(&mut Self, &mut Comparison, Pass) -> Result<(), Stop>,
    ) -> Result<(), Stop> {
        let count = table.target_rows.max(last).div_ceil(PASS_ROWS).max(1);
        for pass in (0..count).map(|index| Pass { index, count }) {
            let head = self.head()?;
            self.catch_up(head)?;
            let mut watch = Watch::default();
            watch.add(table.article.id, table.hashing.hasher(table.source)?);
            self.watch_siblings(&table.siblings, &table.hashing, &mut watch)?;
            self.link.feed()?.watch = Some(watch);
            self.link.send(Request::Question(Question::Survey(pass)))?;
            work(self, table, pass)?;
            self.link.feed()?.watch = None;
        }
        Ok(())
    }

    fn find_suspects(&mut self, table: &mut Comparison, pass: Pass) -> Result<Suspects, Stop> {
        let mut survey = Survey::default();
        self.scan(table.source, &mut table.hasher, pass, &mut |id, sum, number| survey.add(id, sum, number))?;
        survey.finish();
        table.source_rows += survey.entries().len() as u64;
        let mut suspects = self.narrow_down(&survey)?;
        self.spare_siblings_rows(&table.siblings, &table.hashing, pass, &mut suspects.foreign)?;
        Ok(suspects)
    }

    fn seek_differences(&mut self, table: &mut Comparison, pass: Pass) -> Result<(), Stop> {
        let mut suspects = self.find_suspects(table, pass)?;
        self.set_aside_ambiguous(table.article, table.source, &mut suspects, &mut table.findings)?;
        let Suspects { mut own, foreign } = suspects;
        self.send_foreign(&foreign)?;
        own.sort_unstable_by_key(|entry| entry.number);
        self.stage = (if self.mends.is_some() { "repairing" } else { "confirming" }, 0, own.len() as u64);
        self.send_rows(table.source, table.plan, &mut table.hasher, own.iter().map(|entry| entry.number))?;
        if self.mends.is_none() {
            table.probed.extend(own.iter().map(|entry| (entry.id, entry.number)));
        }
        Ok(())
    }

    fn seek_missed_deletes(&mut self, table: &mut Comparison, pass: Pass) -> Result<(), Stop> {
        // No queue tells of a row that is inserted and loaded meanwhile, so the target's survey must end first.
        self.ask_words(Question::Digests { depth: 0, prefixes: vec![0] })?;
        let foreign = self.find_suspects(table, pass)?.foreign;
        self.send_foreign(&foreign)
    }

    fn conclude(&mut self, table: Comparison) -> Result<TableReport, Stop> {
        let Comparison { source, has_other_writers, source_rows, findings: own, mut probed, .. } = table;
        let Reply::Findings(mut findings) = self.ask(Question::End)? else { return Err(malformed("answer").into()) };
        probed.sort_unstable();
        for (id, difference) in findings.listed.iter_mut().filter(|(_, difference)| difference.identity.is_empty()) {
            if let Ok(index) = probed.binary_search_by_key(id, |(id, _)| *id)
                && source.read(&mut self.sender.site.database, probed[index].1)?
            {
                difference.identity = source.identity_text();
            }
        }
        findings.absorb(own);
        let Findings { missing, different, extra, remaining, listed } = findings;
        Ok(TableReport {
            table: self.table.to_owned(),
            rows: source_rows,
            missing,
            different,
            extra,
            remaining,
            has_other_writers,
            differences: listed.into_iter().map(|(_, difference)| difference).collect(),
        })
    }
}
