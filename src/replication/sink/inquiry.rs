//! A sink's half of a snapshot, verification or repair of one table. Rows are hashed by their values.

use super::record::{has_other_sources, look};
use super::tables::{OPEN_END, Shape};
use super::values::{id_of, pack, sum_of, unpack};
use super::{Planner, Row, Sink};
use crate::codes::AE_TABLE_NOT_FOUND;
use crate::error::Result;
use crate::fail;
use crate::replication::catalog::Mode;
use crate::replication::conflicts::{abridge, value_json};
use crate::replication::records::Extras;
use crate::replication::stream::{FOUND_LIMIT, Findings, Found, Question, Reply, malformed};
use crate::replication::survey::{Pass, Survey};
use crate::storage::Spool;

/// The terms of a comparison.
#[derive(Clone, Copy)]
pub struct Judge {
    pub seed: u64,
    pub deletes_extras: bool,
}

pub struct Inquiry {
    pub plan: u16,
    pub judge: Judge,
    pub mends: bool,
    pub findings: Findings,
    pub survey: Survey,
    /// For each number in the survey.
    pub identities: Identities,
}

/// The identities of a table's rows, which need not fit in memory.
pub struct Identities {
    spool: Spool,
    ends: Vec<u64>,
}

impl Identities {
    pub fn new(spool: Spool) -> Self {
        Self { spool, ends: Vec::new() }
    }

    pub fn get(&self, number: usize) -> Result<Row> {
        let (start, mut bytes) = (number.checked_sub(1).map_or(0, |before| self.ends[before]), Vec::new());
        self.spool.fetch(start, (self.ends[number] - start) as usize, &mut bytes).map(|()| unpack(&bytes))
    }

    fn push(&mut self, packed: &[u8]) -> Result<u32> {
        self.spool.keep(packed)?;
        self.ends.push(self.spool.size());
        Ok(self.ends.len() as u32 - 1)
    }
}

impl Inquiry {
    pub fn survey(&mut self, sink: &mut dyn Sink, shape: &Shape, pass: Pass) -> Result<()> {
        (self.survey, self.identities) = (Survey::default(), Identities::new(self.identities.spool.another()));
        let (columns, seed, mut packed) = ((0..shape.fields.len()).collect::<Vec<_>>(), self.judge.seed, Vec::new());
        sink.scan(&shape.table, &columns, &shape.live(), &mut |row| {
            packed.clear();
            pack(shape.identity.iter().map(|column| &row[*column]), &mut packed);
            match id_of(&packed, seed) {
                id if pass.takes(id) => {
                    self.survey.add(id, sum_of(&shape.table.columns, &row, seed), self.identities.push(&packed)?)
                }
                _ => Ok(()),
            }
        })?;
        self.survey.finish();
        Ok(())
    }
}

impl Planner {
    pub(super) fn answer(&mut self, sink: &mut dyn Sink, question: Question) -> Result<Option<Reply>> {
        let (mode, subscription) = (self.hello.mode, self.hello.subscription);
        match (question, &mut self.inquiry) {
            // The backlog may be older than the plan, so a table that is there stays as it is.
            (Question::Provide { plan, .. }, _) => {
                self.provide_log(sink)?;
                let lane = self.lane(plan)?;
                if mode != Mode::LogOnly && sink.describe(&lane.table_name(mode))?.is_none() {
                    lane.open(sink, mode, false)?;
                }
                Ok(None)
            }
            (Question::Begin { plan, seed, structure, extras, is_fed }, _) => {
                self.begin(sink, plan, seed, structure.map(|_| extras), is_fed).map(Some)
            }
            (Question::Survey(pass), Some(Inquiry { plan, .. })) => {
                let plan = *plan;
                let shape = self.shape_of(sink, plan, false)?;
                let (shape, inquiry) = shape.zip(self.inquiry.as_mut()).ok_or_else(|| malformed("question"))?;
                look(sink, subscription, |sink| inquiry.survey(sink, &shape, pass)).map(|()| None)
            }
            (Question::Digests { depth, prefixes }, Some(inquiry)) => inquiry.survey.digests(depth, prefixes).map(Some),
            (Question::Rows(buckets), Some(inquiry)) => inquiry.survey.rows(buckets).map(Some),
            (Question::End, inquiry) => {
                let Inquiry { mut findings, mends, .. } = inquiry.take().ok_or_else(|| malformed("question"))?;
                if mode == Mode::LogOnly && !mends && !std::mem::replace(&mut self.has_checked_log, true) {
                    let read = |sink: &mut dyn Sink| self.log.sequences(sink);
                    let found = if self.has_log { look(sink, subscription, read)? } else { Default::default() };
                    findings.absorb(self.log.gaps(&found, &self.record.applied.tally));
                }
                Ok(Some(Reply::Findings(findings)))
            }
            (Question::Find { plan, image }, _) => self.show(sink, plan, &image).map(|found| Some(Reply::Found(found))),
            _ => Err(malformed("question")),
        }
    }

    /// It creates and alters nothing. Of a history it shows the open version.
    fn show(&self, sink: &mut dyn Sink, plan: u16, image: &[u8]) -> Result<Found> {
        let (mode, lane) = (self.hello.mode, self.lane(plan)?);
        lane.plan.require_image(image)?;
        if mode == Mode::LogOnly {
            fail!(AE_TABLE_NOT_FOUND, "a target in LOG_ONLY keeps no rows");
        }
        let name = lane.table_name(mode);
        let Some(stored) = sink.describe(&name)? else { fail!(AE_TABLE_NOT_FOUND, "it has no table \"{name}\"") };
        let shape = lane.shape_in(mode, Some(&stored))?;
        let mut sought = shape.read_identity(&lane.plan.layout, image)?;
        sought.extend((mode == Mode::History).then_some(OPEN_END));
        let (places, columns): (Vec<_>, Vec<_>) =
            shape.table.columns.iter().map(|own| own.name.clone()).enumerate().unzip();
        let mut rows = Vec::new();
        look(sink, self.hello.subscription, |sink| {
            sink.fetch(&shape.table, &places, &[sought], &mut |row| {
                if rows.len() < FOUND_LIMIT {
                    rows.push(abridge(columns.iter().zip(row.iter().map(value_json)).collect()));
                }
                Ok(())
            })
        })?;
        Ok(Found { columns, rows })
    }

    /// With `extras`, the table is mended too.
    fn begin(
        &mut self,
        sink: &mut dyn Sink,
        plan: u16,
        seed: u64,
        extras: Option<Extras>,
        is_fed: bool,
    ) -> Result<Reply> {
        let (mut rows, mut has_other_writers) = (0u32, false);
        if let Some(shape) = self.shape_of(sink, plan, extras.is_some())? {
            look(sink, self.hello.subscription, |sink| {
                has_other_writers =
                    has_other_sources(sink, self.hello.site)? || (is_fed && sink.passes_on(&shape.table)?);
                sink.scan(&shape.table, &shape.identity[..1], &shape.live(), &mut |_| {
                    rows = rows.saturating_add(1);
                    Ok(())
                })
            })?;
        }
        let deletes_extras =
            extras == Some(Extras::Delete) || (extras == Some(Extras::DeleteIfAlone) && !has_other_writers);
        self.inquiry = Some(Inquiry {
            plan,
            judge: Judge { seed, deletes_extras },
            mends: extras.is_some(),
            findings: Findings::default(),
            survey: Survey::default(),
            identities: Identities::new(self.spool.another()),
        });
        Ok(Reply::Table { layout: self.lane(plan)?.plan.layout.clone(), rows, has_other_writers, hashes_values: true })
    }
}
