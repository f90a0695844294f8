//! The target's half of a snapshot, verification or repair of one table.

use rustc_hash::FxHashSet;

use super::batch::{Stream, Work};
use super::table::TargetTable;
use crate::codes::{AE_INVALID_OBJECT_NAME, DEUCE_CANNOT_CREATE};
use crate::dictionary::same_name;
use crate::error::Result;
use crate::fail;
use crate::os::paths::resolve;
use crate::replication::Site;
use crate::replication::lineage::Lineage;
use crate::replication::queue::{Next, Reader};
use crate::replication::records::{Applied, Extras, Progress, State};
use crate::replication::stream::{
    DifferenceKind, Findings, Plan, Question, Reply, RowItem, Structure, WORD_LIMIT, malformed,
};
use crate::replication::survey::{CHILD_BITS, DEPTH_LIMIT, Pass, RowHasher, Survey, children};
use crate::storage::{Move, NewFiles, OpenOptions, OrderDefinition};

pub struct Inquiry {
    pub plan: u16,
    pub findings: Findings,
    hasher: RowHasher,
    survey: Survey,
    structure: Option<Structure>,
    deletes_extras: bool,
    /// Reads this site's own changes that the source may not have yet, if it sends any there.
    outgoing: Option<Reader>,
    /// The rows that those changes touch. They differ for a reason, and are left alone.
    unsettled: FxHashSet<u64>,
}

impl Inquiry {
    fn is_unsettled(&mut self, site: &mut Site, table: &TargetTable, source: u64, id: u64) -> Result<bool> {
        let Some(reader) = &mut self.outgoing else { return Ok(false) };
        let head = site.head()?;
        loop {
            match reader.next(&head)? {
                Next::Row(row, shape) if same_name(row.table, &table.plan.table) && !row.has_passed(source) => {
                    let images = [row.before, row.after].into_iter().filter(|image| !image.is_empty());
                    let comparable = images.filter(|_| shape.layout.fields == table.columns.target.fields);
                    self.unsettled.extend(comparable.map(|image| self.hasher.id(image)));
                }
                Next::End | Next::Gap => return Ok(self.unsettled.contains(&id)),
                _ => {}
            }
        }
    }
}

fn create_table(site: &mut Site, plan: &Plan, structure: &Structure) -> Result<()> {
    let name = &plan.table;
    if !name.chars().all(|letter| letter.is_alphanumeric() || "_- ".contains(letter)) {
        fail!(
            AE_INVALID_OBJECT_NAME,
            "no file can be named after table \"{name}\"; create the table at the target first"
        );
    }
    let path = resolve(&**site.os(), site.store().folder(), &format!("{name}.adt"));
    let files = NewFiles::of_layout(&plan.layout, 1, structure.memo_block_size)?;
    // An attempt that was cut short may have left this very file.
    if site.os().stat(&path).is_ok() && !files.is_at(&**site.os(), &path) {
        fail!(
            DEUCE_CANNOT_CREATE,
            "{} is in the way of table \"{name}\"; add it to the target's dictionary, or move it",
            path.display()
        );
    }
    site.create_table(name, &path, &files, structure.oem)
}

fn create_orders(site: &mut Site, table: &str, structure: &Structure) -> Result<()> {
    let cursor = site.open_table(table, OpenOptions::default())?;
    let mut create = || {
        let present = site.database.orders(cursor)?;
        let is_missing =
            |wanted: &&OrderDefinition| present.iter().all(|own| !same_name(&own.definition.tag, &wanted.tag));
        let mut missing = structure.orders.iter().filter(is_missing);
        let is_new_key = |key: &&String| missing.clone().any(|order| same_name(&order.tag, key));
        let primary_key = structure.primary_key.as_ref().filter(is_new_key);
        missing.try_for_each(|order| site.database.create_order(cursor, None, order, 0, &mut site.keeper).map(drop))?;
        match primary_key {
            Some(tag) if site.dictionary()?.require_table(table)?.primary_key.is_none() => {
                site.change(|all| all.set_primary_key(table, tag))
            }
            _ => Ok(()),
        }
    };
    create().and(site.database.close(cursor))
}

impl Stream {
    pub fn answer(&mut self, site: &mut Site, question: Question) -> Result<Option<Reply>> {
        let inquiry = match (question, &mut self.inquiry) {
            (Question::Begin { plan, seed, structure, extras }, _) => {
                return self.begin(site, plan, seed, structure, extras).map(Some);
            }
            (_, None) => return Err(malformed("question")),
            (Question::Survey(pass), Some(inquiry)) => {
                return self.plans.table(site, inquiry.plan)?.survey(site, inquiry, pass).map(|()| None);
            }
            (Question::Digests { depth, prefixes }, Some(Inquiry { survey, .. })) => {
                if depth > DEPTH_LIMIT - CHILD_BITS || prefixes.len() > WORD_LIMIT >> CHILD_BITS {
                    return Err(malformed("question"));
                }
                let digests =
                    prefixes.into_iter().flat_map(children).map(|child| survey.digest(depth + CHILD_BITS, child));
                return Ok(Some(Reply::Words(digests.collect())));
            }
            (Question::Rows(buckets), Some(Inquiry { survey, .. })) => {
                let entries =
                    buckets.into_iter().flat_map(|(depth, prefix)| survey.bucket(depth.min(DEPTH_LIMIT), prefix));
                let words: Vec<_> = entries.flat_map(|entry| [entry.id, entry.sum]).take(WORD_LIMIT + 1).collect();
                return if words.len() > WORD_LIMIT {
                    Err(malformed("question"))
                } else {
                    Ok(Some(Reply::Words(words)))
                };
            }
            (Question::End, inquiry) => inquiry.take().ok_or_else(|| malformed("question"))?,
        };
        // Only now that the rows agree can a unique index be built over them.
        if let Some(structure) = &inquiry.structure {
            create_orders(site, &self.plans.plan(inquiry.plan)?.table, structure)?;
        }
        Ok(Some(Reply::Findings(inquiry.findings)))
    }

    fn begin(
        &mut self,
        site: &mut Site,
        number: u16,
        seed: u64,
        structure: Option<Structure>,
        extras: Extras,
    ) -> Result<Reply> {
        let (plan, source) = (self.plans.plan(number)?, self.applied.source);
        if let Some(structure) = &structure
            && site.dictionary()?.table(&plan.table).is_none()
        {
            create_table(site, plan, structure)?;
            create_orders(site, &plan.table, structure)?;
        }
        let table = self.plans.table(site, number)?;
        let (head, incoming, outgoing) =
            site.read_ledger(|am, head| Ok((head, head.all::<Applied>(am)?, head.all::<Progress>(am)?)))?;
        let is_alone = incoming.iter().all(|(.., other)| other.source == source);
        let returns =
            |own: &Progress| own.target_site == source && ![State::NeedsResync, State::Seeding].contains(&own.state);
        let unconfirmed =
            outgoing.into_iter().map(|(.., own)| own).filter(returns).map(|own| own.confirmed).min_by_key(|at| at.lsn);
        self.inquiry = Some(Inquiry {
            plan: number,
            findings: Findings::default(),
            hasher: RowHasher::new(&table.columns, seed),
            survey: Survey::default(),
            deletes_extras: structure.is_some()
                && (extras == Extras::Delete || (extras == Extras::DeleteIfAlone && is_alone)),
            structure,
            outgoing: unconfirmed.map_or(Ok(None), |position| Reader::at(site.segments(), &head, position))?,
            unsettled: FxHashSet::default(),
        });
        Ok(Reply::Table { layout: table.columns.target.clone(), rows: site.database.count(table.cursor, None)? })
    }
}

impl TargetTable {
    fn survey(&mut self, site: &mut Site, inquiry: &mut Inquiry, pass: Pass) -> Result<()> {
        let database = &mut site.database;
        inquiry.survey = Survey::default();
        database.go(self.cursor, None, Move::Top, &mut self.row)?;
        while self.row.number != 0 {
            let id = inquiry.hasher.id(&self.row.record);
            if pass.takes(id) {
                let sum =
                    inquiry.hasher.sum(&self.row.record, |field| database.read_memo(self.cursor, field, &self.row))?;
                inquiry.survey.add(id, sum, self.row.number)?;
            }
            database.go(self.cursor, None, Move::Skip(1), &mut self.row)?;
        }
        inquiry.survey.finish();
        Ok(())
    }

    /// The stream has come exactly as far as the source had when it made the probe.
    pub fn probe(&mut self, work: &mut Work, id: u64, sum: u64) -> Result<()> {
        let inquiry = work.inquiry.as_mut().ok_or_else(|| malformed("probe"))?;
        let (database, entry) = (&mut work.site.database, inquiry.survey.find(id));
        let is_live = entry.map_or(Ok(false), |entry| database.fetch(self.cursor, entry.number, &mut self.row))?;
        let kind = match entry.filter(|_| is_live && inquiry.hasher.id(&self.row.record) == id) {
            None if sum == 0 => return Ok(()),
            None => DifferenceKind::Missing,
            Some(_) if sum == 0 => DifferenceKind::Extra,
            Some(entry) => {
                match inquiry.hasher.sum(&self.row.record, |field| database.read_memo(self.cursor, field, &self.row))? {
                    own if own == sum && !entry.is_doubled => return Ok(()),
                    _ => DifferenceKind::Different,
                }
            }
        };
        if inquiry.is_unsettled(work.site, self, work.delivery.to.source, id)? {
            return Ok(());
        }
        let deletes = kind == DifferenceKind::Extra && inquiry.deletes_extras;
        if kind == DifferenceKind::Missing {
            // Only the source can name the row.
            work.findings.add(id, kind, false, String::new);
            return Ok(());
        }
        self.sought.clone_from(&self.row.record);
        work.findings.add(id, kind, deletes, || self.sought_text());
        if deletes {
            self.thin_out(work, 0, Lineage::default())?;
        }
        Ok(())
    }

    /// Makes the target's row the source's.
    pub fn copy(&mut self, work: &mut Work, item: &RowItem) -> Result<()> {
        let held = self.held(work, item.after)?;
        if held.count == 1 && self.is_as_after(work, item)? {
            return Ok(());
        }
        let inquiry = work.inquiry.as_mut().filter(|own| own.structure.is_some()).ok_or_else(|| malformed("copy"))?;
        let id = inquiry.hasher.id(&self.sought);
        if inquiry.is_unsettled(work.site, self, work.delivery.to.source, id)? {
            return Ok(());
        }
        let version = item.lineage.version.filter(|_| self.key_of.is_some());
        if let Some(version) = version {
            if version < held.version && !version.is_like(held.version) {
                work.findings.add(id, DifferenceKind::NewerAtTarget, false, || self.sought_text());
                return Ok(());
            }
            work.delivery.versions.set(held.key, held.version, version);
        }
        let lineage = Lineage { version, replaces: held.version, ..Lineage::default() };
        let kind = if held.count == 0 { DifferenceKind::Missing } else { DifferenceKind::Different };
        work.findings.add(id, kind, true, || self.sought_text());
        if held.count == 0 || self.thin_out(work, 1, lineage)? == 0 {
            return self.insert(work, item, lineage);
        }
        self.lock(work)?;
        self.log(work, "repair", "overwritten", Some(item), true)?;
        self.overwrite(work, item, lineage)
    }
}
