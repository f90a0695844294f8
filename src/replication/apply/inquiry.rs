//! The target's half of a snapshot, verification or repair of one table.

use std::path::PathBuf;

use rustc_hash::FxHashSet;

use super::batch::{Stream, Work};
use super::finder::maker_of;
use super::table::TargetTable;
use crate::codes::{AE_INVALID_OBJECT_NAME, DEUCE_CANNOT_CREATE, DEUCE_DUPLICATES_BLOCK_INDEX};
use crate::dictionary::{Rights, Securable, kind, same_name};
use crate::error::Result;
use crate::expr::KeyMaker;
use crate::fail;
use crate::format::{Layout, TableFormat};
use crate::os::paths::{folder_of, resolve};
use crate::replication::Site;
use crate::replication::conflicts::{abridge, row_json};
use crate::replication::lineage::Lineage;
use crate::replication::queue::{Action, Next, Reader};
use crate::replication::records::{Extras, Progress, State};
use crate::replication::stream::{
    DifferenceKind, FOUND_LIMIT, Findings, Found, Plan, Question, Reply, RowItem, Structure, malformed,
};
use crate::replication::survey::{Pass, RowHasher, Survey};
use crate::storage::{CursorId, Move, NewFiles, OpenOptions, OrderDefinition, OrderId, OrderInfo, SeekKey, SeekMode};

pub struct Inquiry {
    pub plan: u16,
    pub findings: Findings,
    pub hasher: RowHasher,
    /// The table was empty, and is being given every row. It would refuse one that it has.
    pub is_filling: bool,
    survey: Survey,
    structure: Option<Structure>,
    deletes_extras: bool,
    /// Reads this site's own changes that the source may not have yet, if it sends any there.
    outgoing: Option<Reader>,
    /// The rows that those changes touch. They differ for a reason, and are left alone.
    unsettled: FxHashSet<u64>,
    /// One of them is a zap, which touches every row.
    is_zapped: bool,
    /// Those changes are being delivered. Otherwise their rows are reported.
    is_flowing: bool,
    /// Unique indexes that the source has too. A row that holds the key of one of the source's is stale.
    constraints: Vec<(OrderId, KeyMaker)>,
    /// Rows that only the target has, and that must stay.
    kept_extras: FxHashSet<u64>,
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
                    self.is_zapped |= row.action() == Action::Zap;
                    self.unsettled.extend(comparable.map(|image| self.hasher.id(image)));
                }
                Next::End | Next::Gap => return Ok(self.is_zapped || self.unsettled.contains(&id)),
                _ => {}
            }
        }
    }
}

pub fn create_table(site: &mut Site, plan: &Plan, structure: &Structure) -> Result<()> {
    let name = &plan.table;
    site.require_of_sender(Securable::New(kind::TABLE), Rights::CREATE)?;
    if !is_file_name(name) {
        fail!(
            AE_INVALID_OBJECT_NAME,
            "no file can be named after table \"{name}\"; create the table at the target first"
        );
    }
    let layout = Layout::of(plan.layout.fields.clone(), plan.layout.code_page, plan.layout.format)?;
    let path = resolve(&**site.os(), site.store().folder(), &format!("{name}.{}", layout.format.table_extension()));
    let settings = site.store().settings();
    let keeps_bytes = layout.code_page == if structure.oem { settings.oem } else { settings.ansi };
    let mark = structure.code_page_mark.filter(|_| keeps_bytes);
    let files = NewFiles::of_layout(&layout, 1, structure.memo_block_size)?.with_code_page_mark(mark);
    // An attempt that was cut short may have left this very file.
    if site.os().stat(&path).is_ok() && !files.is_at(&**site.os(), &path) {
        fail!(
            DEUCE_CANNOT_CREATE,
            "{} is in the way of table \"{name}\"; add it to the target's dictionary, or move it",
            path.display()
        );
    }
    site.create_table(name, &path, &files, structure.oem)?;
    let sender = site.sender.clone();
    if site.restriction(&sender)?.is_none() { Ok(()) } else { site.hand_table_to(&sender, name) }
}

/// Programs open an NTX by its file, after which its tag is usually named.
fn vacant_ntx_path(site: &mut Site, cursor: CursorId, tag: &str) -> Result<Option<PathBuf>> {
    let os = site.os().clone();
    let path = resolve(&*os, folder_of(site.database.path(cursor)?), &format!("{}.ntx", tag.to_lowercase()));
    Ok((is_file_name(tag) && os.stat(&path).is_err()).then_some(path))
}

fn is_file_name(name: &str) -> bool {
    name.chars().all(|letter| letter.is_alphanumeric() || "_- ".contains(letter))
}

/// The deleted records of a DBF keep their keys, and a target has other ones than its source. So a unique tag leaves
/// them out if the source's does, or if they are in its way.
fn create_order(site: &mut Site, cursor: CursorId, order: &OrderDefinition, source: &Layout) -> Result<()> {
    let format = site.database.facts(cursor)?.layout.format;
    let keeps_deleted = order.unique && format.is_dbf();
    let path = if format == TableFormat::Ntx { vacant_ntx_path(site, cursor, &order.tag)? } else { None };
    let mut create = |order: &OrderDefinition| {
        site.database.create_order(cursor, path.clone(), order, 0, &mut site.keeper).map(drop)
    };
    if !keeps_deleted || source.format.is_dbf() {
        match create(order) {
            Err(error) if keeps_deleted && error.code == DEUCE_DUPLICATES_BLOCK_INDEX => {}
            outcome => return outcome,
        }
    }
    let condition = match order.condition.trim() {
        "" => "!DELETED()".into(),
        own => format!("!DELETED() .AND. ({own})"),
    };
    create(&OrderDefinition { condition, ..order.clone() })
}

pub fn create_orders(site: &mut Site, plan: &Plan, structure: &Structure) -> Result<()> {
    let table = &plan.table;
    let cursor = site.open_table(table, OpenOptions::default())?;
    let mut create = || {
        let present = site.database.orders(cursor)?;
        let layout = site.database.facts(cursor)?.layout;
        let is_missing = |wanted: &&OrderDefinition| {
            wanted.suits(&layout) && present.iter().all(|own| !same_name(&own.definition.tag, &wanted.tag))
        };
        let mut missing = structure.orders.iter().filter(is_missing);
        // The rows do not depend on these, and the user needs rights on the rows alone.
        if let (Some(_), Err(refusal)) =
            (missing.clone().next(), site.require_of_sender(Securable::table(table), Rights::ALTER))
        {
            let cause = refusal.found_in_content()?;
            site.log().record("repl_indexes_not_created", serde_json::json!({ "table": table, "cause": cause }));
            return Ok(());
        }
        let is_new_key = |key: &&String| missing.clone().any(|order| same_name(&order.tag, key));
        let primary_key = structure.primary_key.as_ref().filter(is_new_key);
        missing.try_for_each(|order| create_order(site, cursor, order, &plan.layout))?;
        match primary_key {
            Some(tag) if site.dictionary()?.require_table(table)?.primary_key.is_none() => {
                site.change(|all| all.set_primary_key(table, tag))
            }
            _ => Ok(()),
        }
    };
    create().and(site.database.close(cursor))
}

pub fn provide_table(site: &mut Site, plan: &Plan, mut structure: Structure) -> Result<()> {
    if site.dictionary()?.table(&plan.table).is_some() {
        return Ok(());
    }
    create_table(site, plan, &structure)?;
    // The backlog may be older than a unique index, so those wait for `End`.
    structure.keep_only_identity_unique(plan);
    create_orders(site, plan, &structure)
}

impl Stream {
    pub fn answer(&mut self, site: &mut Site, question: Question) -> Result<Option<Reply>> {
        let inquiry = match (question, &mut self.inquiry) {
            (Question::Provide { plan, structure }, _) => {
                return provide_table(site, self.plans.plan(plan)?, structure).map(|()| None);
            }
            (Question::Begin { plan, seed, structure, extras, is_fed }, _) => {
                return self.begin(site, plan, seed, structure, (extras, is_fed)).map(Some);
            }
            (Question::Find { plan, image }, _) => {
                return self.plans.table(site, plan)?.show(site, &image).map(|found| Some(Reply::Found(found)));
            }
            (_, None) => return Err(malformed("question")),
            (Question::Survey(pass), Some(inquiry)) => {
                return self.plans.table(site, inquiry.plan)?.survey(site, inquiry, pass).map(|()| None);
            }
            (Question::Digests { depth, prefixes }, Some(own)) => return own.survey.digests(depth, prefixes).map(Some),
            (Question::Rows(buckets), Some(own)) => return own.survey.rows(buckets).map(Some),
            (Question::End, inquiry) => inquiry.take().ok_or_else(|| malformed("question"))?,
        };
        // Only now that the rows agree can a unique index be built over them.
        if let Some(structure) = &inquiry.structure {
            create_orders(site, self.plans.plan(inquiry.plan)?, structure)?;
        }
        Ok(Some(Reply::Findings(inquiry.findings)))
    }

    fn begin(
        &mut self,
        site: &mut Site,
        number: u16,
        seed: u64,
        structure: Option<Structure>,
        (extras, is_fed): (Extras, bool),
    ) -> Result<Reply> {
        let (table, source) = (self.plans.table(site, number)?, self.applied.source);
        table.require_comparable(site)?;
        let (head, mut outgoing) = site.read_ledger(|am, head| Ok((head, head.all::<Progress>(am)?)))?;
        outgoing.retain(|(.., own)| own.target_site == source);
        let view = site.view()?;
        let listed = view.table(&table.plan.table)?;
        let writes_to_others = listed.is_published && (is_fed || !outgoing.is_empty());
        let is_alone = !self.has_other_sources && !writes_to_others && listed.versioned_by.is_empty();
        outgoing.retain(|(.., own)| ![State::NeedsResync, State::Seeding].contains(&own.state));
        let is_running =
            |id: u64| view.catalog.subscriptions.iter().any(|own| own.id == id && own.require_running().is_ok());
        let is_flowing = outgoing.iter().all(|(_, id, own)| is_running(*id) && own.last_error.is_none());
        let unconfirmed = outgoing
            .iter()
            .map(|(.., own)| own.confirmed)
            .min_by_key(|at| at.lsn)
            .filter(|_| is_flowing || structure.is_some());
        let is_shared_constraint = |order: &OrderInfo| {
            let is_same = |own: &OrderDefinition| {
                OrderDefinition { tag: order.definition.tag.clone(), ..own.clone() } == order.definition
            };
            order.definition.unique
                && table.key_of.is_none()
                && structure.iter().flat_map(|own| &own.orders).any(is_same)
        };
        let orders = site.database.orders(table.cursor)?.into_iter().filter(is_shared_constraint);
        let constraints = orders.filter_map(|order| Some((order.id, maker_of(&order, &table.columns.target)?)));
        let constraints =
            constraints.filter(|(_, maker)| maker.plain_fields().as_deref() != Some(table.finder.identity())).collect();
        let rows = site.database.count(table.cursor, None)?;
        let is_one_way = table.key_of.is_none() && unconfirmed.is_none();
        self.inquiry = Some(Inquiry {
            plan: number,
            findings: Findings::default(),
            hasher: RowHasher::new(&table.columns, seed),
            is_filling: rows == 0 && structure.is_some() && table.finder.is_unique && is_one_way,
            survey: Survey::default(),
            deletes_extras: structure.is_some()
                && (extras == Extras::Delete || (extras == Extras::DeleteIfAlone && is_alone)),
            structure,
            outgoing: unconfirmed.map_or(Ok(None), |position| Reader::at(site.segments(), &head, position))?,
            unsettled: FxHashSet::default(),
            is_zapped: false,
            is_flowing,
            constraints,
            kept_extras: FxHashSet::default(),
        });
        Ok(Reply::Table {
            layout: table.columns.target.clone(),
            rows,
            has_other_writers: !is_alone,
            hashes_values: false,
        })
    }
}

impl TargetTable {
    /// Only the columns that are replicated.
    fn show(&mut self, site: &mut Site, image: &[u8]) -> Result<Found> {
        self.require_comparable(site)?;
        self.plan.require_image(image)?;
        self.columns.carry_identity(image, &mut self.sought)?;
        let (database, layout, mut rows) = (&mut site.database, &self.columns.target, Vec::new());
        let columns: Vec<_> = self.columns.targets().map(|column| layout.fields[column].name.clone()).collect();
        while rows.len() < FOUND_LIMIT
            && let Some(row) = self.finder.nth(database, self.cursor, &self.sought, rows.len() as u32)?
        {
            let mut whole =
                row_json(layout, &row.record, |field| database.read_memo(self.cursor, field, row).map(Some))?;
            rows.push(abridge(columns.iter().map(|name| (name, whole[name].take())).collect()));
        }
        Ok(Found { columns, rows })
    }

    fn survey(&mut self, site: &mut Site, inquiry: &mut Inquiry, pass: Pass) -> Result<()> {
        self.require_comparable(site)?;
        let database = &mut site.database;
        (inquiry.survey, inquiry.is_filling) = (Survey::default(), false);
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
        self.require_comparable(work.site)?;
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
        let is_unsettled = inquiry.is_unsettled(work.site, self, work.delivery.to.source, id)?;
        if is_unsettled && inquiry.is_flowing {
            return Ok(());
        }
        let deletes = kind == DifferenceKind::Extra && inquiry.deletes_extras && !is_unsettled;
        if kind == DifferenceKind::Extra && !deletes && !inquiry.constraints.is_empty() {
            inquiry.kept_extras.insert(id);
        }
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

    /// Removes the rows that hold a unique key of the one that is coming. They differ too, so they come again.
    fn displace_stale_rows(&mut self, work: &mut Work, item: &RowItem, id: u64) -> Result<()> {
        for index in 0..work.inquiry.as_ref().map_or(0, |inquiry| inquiry.constraints.len()) {
            let Some(inquiry) = &mut work.inquiry else { break };
            let ((order, maker), mut key, mut coming) = (&inquiry.constraints[index], Vec::new(), self.sought.clone());
            self.columns.carry_what_fits(item.after, &mut coming);
            maker.key(&coming, &mut key)?;
            work.site.database.seek(self.cursor, *order, SeekKey::Raw(&key), SeekMode::Hard, &mut self.row)?;
            let holder = self.row.found.then(|| inquiry.hasher.id(&self.row.record));
            if let Some(holder) = holder.filter(|holder| *holder != id && !inquiry.kept_extras.contains(holder))
                && !inquiry.is_unsettled(work.site, self, work.delivery.to.source, holder)?
            {
                let wanted = std::mem::replace(&mut self.sought, self.row.record.clone());
                self.thin_out(work, 0, Lineage::default())?;
                self.sought = wanted;
            }
        }
        Ok(())
    }

    /// Makes the target's row the source's.
    pub fn copy(&mut self, work: &mut Work, item: &RowItem) -> Result<()> {
        let held = self.held(work, item.after)?;
        let version = item.lineage.version.filter(|_| self.key_of.is_some());
        let is_older = version.is_some_and(|version| version < held.version && !version.is_like(held.version));
        version
            .filter(|_| !is_older)
            .into_iter()
            .for_each(|version| work.delivery.versions.set(held.key, held.version, version));
        if held.count == 1 && self.is_as_after(work, item)? {
            return Ok(());
        }
        let inquiry = work.inquiry.as_mut().filter(|own| own.structure.is_some()).ok_or_else(|| malformed("copy"))?;
        let id = inquiry.hasher.id(&self.sought);
        let is_unsettled = inquiry.is_unsettled(work.site, self, work.delivery.to.source, id)?;
        // Versions tell who wins. Without them, a change that is on its way to the source must not be undone here.
        if is_older || (is_unsettled && version.is_none()) {
            if !is_unsettled || !inquiry.is_flowing {
                work.findings.add(id, DifferenceKind::NewerAtTarget, false, || self.sought_text());
                if is_older && held.count == 0 {
                    self.repeat_delete(work, item.after, held.version)?;
                }
            }
            return Ok(());
        }
        self.displace_stale_rows(work, item, id)?;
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
