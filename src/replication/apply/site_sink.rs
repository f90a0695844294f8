//! A dictionary as a sink, for the modes other than `MIRROR`. It lasts for one request, and then closes its tables.
//!
//! Rows are written as any applier writes them: with the sender's rights, and in one commit with the position.

use std::sync::Arc;

use super::batch::{Work, delivery_for};
use super::finder::Finder;
use super::inquiry::create_table;
use super::planned::Seat;
use super::resolve::Arbiter;
use super::table::TargetTable;
use crate::codes::{AE_INVALID_FIELDNAME, DEUCE_INTERNAL, DEUCE_WRONG_ROW_COUNT};
use crate::dictionary::{Rights, Securable, same_name};
use crate::error::{Error, Result};
use crate::fail;
use crate::format::{Alteration, Layout, TableFormat};
use crate::replication::Site;
use crate::replication::catalog::OnConflict;
use crate::replication::lineage::Lineage;
use crate::replication::queue::{Action, Memo, put_memo};
use crate::replication::records::Applied;
use crate::replication::sink::{
    Change, Column, Condition, Record, Role, Row, Sink, StoredColumn, Table, Visitor, Write,
};
use crate::replication::site::Cause;
use crate::replication::stream::{Plan, RowItem, Structure};
use crate::replication::structure::type_of;
use crate::storage::{Enforcement, Move, OpenOptions, Rework};
use crate::value::{CodePage, DbfTraits, Field, FieldType, Value};

const MEMO_BLOCK_BYTES: u32 = 8;

pub struct SiteSink<'a> {
    work: Work<'a>,
    /// The tables that a snapshot fills.
    filled: Vec<String>,
    open: Vec<Open>,
}

struct Open {
    table: Table,
    target: TargetTable,
    /// For a table whose lookup is not its key.
    lookup: Option<Finder>,
    /// The target's field for each column.
    fields: Vec<usize>,
}

/// As an ADT has it. The numbers and times that a site makes for itself are plain ones in a history.
fn field_for(column: &Column, role: Role) -> Result<Field> {
    let Some(field) = &column.field else { fail!(DEUCE_INTERNAL, "column \"{}\" has no type", column.name) };
    let (kind, size) = match field.kind {
        FieldType::AutoInc | FieldType::RowVersion if role != Role::Current => (FieldType::LongInt, 8),
        FieldType::ModTime if role != Role::Current => (FieldType::Timestamp, field.size),
        FieldType::ObsoleteVarChar => (FieldType::VarChar, field.size),
        kind => (kind, field.size),
    };
    Ok(Field { name: column.name.clone(), kind, size, ..field.clone() })
}

/// For text in a code page that the target's tables do not have.
fn in_unicode(field: Field) -> Field {
    let (kind, size) = match field.kind {
        FieldType::Character | FieldType::CiCharacter => (FieldType::NChar, 2 * field.size),
        FieldType::VarChar => (FieldType::NVarChar, 2 * field.declared_length() + 2),
        FieldType::Memo => (FieldType::NMemo, FieldType::NMemo.fixed_size().unwrap_or_default()),
        _ => return field,
    };
    Field { kind, size, dbf: DbfTraits::default(), ..field }
}

fn type_name(field: &Field) -> String {
    let plain = field_for(&Column { name: "any".into(), ..Column::of(field) }, Role::History);
    let in_adt = plain.and_then(|field| Layout::of(vec![field], CodePage::WESTERN, TableFormat::Adt));
    in_adt.map_or_else(|_| type_of(field), |layout| type_of(&layout.fields[0]))
}

/// As if the table's columns were those of a source.
fn plan_for(table: &Table, fields: Vec<Field>, code_page: CodePage) -> Result<Plan> {
    Ok(Plan {
        layout: Arc::new(Layout::of(fields, code_page, TableFormat::Adt)?),
        table: table.name.clone(),
        identity: table.key.iter().map(|column| table.columns[*column].name.clone()).collect(),
        on_conflict: OnConflict::Overwrite,
        insert_merge: false,
        update_merge: false,
        logs_data: false,
        later: Vec::new(),
        is_delete_only: false,
    })
}

fn fields_of(table: &Table) -> Result<Vec<Field>> {
    table.columns.iter().map(|column| field_for(column, table.role)).collect()
}

impl Open {
    fn new(site: &mut Site, table: &Table) -> Result<Self> {
        let target = TargetTable::open(site, &plan_for(table, fields_of(table)?, table.code_page)?)?;
        let layout = target.columns.target.clone();
        let place = |column: &Column| {
            let missing = || Error::new(AE_INVALID_FIELDNAME, format!("the target has no column \"{}\"", column.name));
            layout.find(&column.name).ok_or_else(missing)
        };
        let mut complete = || {
            let fields: Vec<_> = table.columns.iter().map(place).collect::<Result<_>>()?;
            let sought =
                (table.lookup != table.key).then(|| table.lookup.iter().map(|column| fields[*column]).collect());
            Ok((sought.map(|sought| Finder::new(site, target.cursor, &layout, sought)).transpose()?, fields))
        };
        match complete() {
            Ok((lookup, fields)) => Ok(Self { table: table.clone(), target, lookup, fields }),
            Err(error) => {
                target.close(site);
                Err(error)
            }
        }
    }

    fn require_select(&mut self, site: &mut Site, columns: impl Iterator<Item = usize>) -> Result<()> {
        let access = self.target.access(site)?;
        access.map_or(Ok(()), |access| access.require_on(Rights::SELECT, columns.map(|column| self.fields[column])))
    }

    /// Of the row that was found. One that the column's type cannot hold stays as it is, and so matches nothing.
    fn value(&self, site: &mut Site, column: usize) -> Result<Value> {
        let (TargetTable { cursor, row, columns, .. }, field) = (&self.target, self.fields[column]);
        if columns.target.fields[field].kind.is_memo() {
            return columns.target.memo_value(field, &site.database.read_memo(*cursor, field, row)?);
        }
        let read = || columns.target.get(&row.record, field);
        self.table.columns[column].conform(read()?).or_else(|_| read())
    }

    fn values(&self, site: &mut Site, columns: &[usize]) -> Result<Row> {
        columns.iter().map(|column| self.value(site, *column)).collect()
    }

    /// Calls `each` at every row that meets the conditions.
    fn walk(
        &mut self,
        work: &mut Work,
        conditions: &[Condition],
        each: &mut dyn FnMut(&mut Self, &mut Work) -> Result<()>,
    ) -> Result<()> {
        let tested = conditions.iter().map(|(Condition::Equal(column, _) | Condition::Below(column, _))| *column);
        self.require_select(work.site, tested)?;
        work.site.database.go(self.target.cursor, None, Move::Top, &mut self.target.row)?;
        while self.target.row.number != 0 {
            let mut meets = true;
            for condition in conditions {
                meets &= match condition {
                    Condition::Equal(column, value) => self.value(work.site, *column)? == *value,
                    Condition::Below(column, value) => match self.value(work.site, *column)? {
                        Value::Null => false,
                        own => own.to_timestamp()? < value.to_timestamp()?,
                    },
                };
            }
            if meets {
                each(self, work)?;
            }
            work.site.database.go(self.target.cursor, None, Move::Skip(1), &mut self.target.row)?;
        }
        Ok(())
    }

    /// Makes an image and its memos of some columns' values.
    fn encode<'v>(
        &self,
        values: impl Iterator<Item = (usize, &'v Value)>,
        image: &mut [u8],
        memos: &mut Vec<u8>,
    ) -> Result<()> {
        let layout = &self.target.columns.source;
        memos.clear();
        for (field, value) in values {
            if layout.fields[field].kind.is_memo() {
                put_memo(Memo { field, replaces: None, content: &layout.memo_bytes(field, value)? }, memos)?;
            } else {
                layout.set(image, field, value)?;
            }
        }
        Ok(())
    }

    fn lock(&mut self, work: &mut Work, image: &[u8]) -> Result<()> {
        match self.target.find(work, image, 2)? {
            1 => self.target.lock(work),
            count => fail!(DEUCE_WRONG_ROW_COUNT, "table \"{}\" has {count} rows for this change", self.table.name),
        }
    }
}

impl<'a> SiteSink<'a> {
    pub fn new(site: &'a mut Site, arbiter: &'a mut dyn Arbiter, seat: &Seat, filled: Vec<String>) -> Self {
        let applied = Applied { source: seat.source, ..Applied::default() };
        let delivery = delivery_for(site, (seat.slot, seat.subscription), applied, applied);
        let findings = Default::default();
        let work =
            Work { site, subscription: "", has_other_sources: false, delivery, arbiter, inquiry: None, findings };
        Self { work, filled, open: Vec::new() }
    }

    fn opened(&mut self, table: &Table) -> Result<(&mut Open, &mut Work<'a>)> {
        let known = self.open.iter().position(|open| open.table == *table);
        if known.is_none() {
            self.open.push(Open::new(self.work.site, table)?);
        }
        let index = known.unwrap_or(self.open.len() - 1);
        Ok((&mut self.open[index], &mut self.work))
    }

    fn close_tables(&mut self) {
        self.open.drain(..).for_each(|open| open.target.close(self.work.site));
    }
}

impl Drop for SiteSink<'_> {
    fn drop(&mut self) {
        self.close_tables();
    }
}

impl Sink for SiteSink<'_> {
    fn ping(&mut self) -> Result<()> {
        self.work.site.check_in_place()
    }

    fn begin(&mut self, subscription: u64) -> Result<Option<String>> {
        let (site, slot) = (&mut *self.work.site, self.work.delivery.slot);
        let (head, stored) = site.read_ledger(|am, head| Ok((head, slot.read::<Applied>(am, subscription)?)))?;
        let applied = stored.unwrap_or_default();
        self.work.delivery = delivery_for(site, (slot, subscription), applied, applied);
        // A snapshot or repair fills one table after the other, so the rules can only hold at its end.
        site.database.enforcement = if applied.is_seeding { Enforcement::Suspended } else { Enforcement::Deferred };
        site.database.begin();
        Ok(stored.map(|applied| Record::new(head.site, applied).to_text()))
    }

    fn records(&mut self) -> Result<Vec<String>> {
        let (head, all) = self.work.site.read_ledger(|am, head| Ok((head, head.all::<Applied>(am)?)))?;
        Ok(all.into_iter().map(|(.., applied)| Record::new(head.site, applied).to_text()).collect())
    }

    fn commit(&mut self, record: &str) -> Result<()> {
        let (Work { site, delivery, .. }, to) = (&mut self.work, Record::parse(record)?.applied);
        if let Some(violation) = site.database.check_integrity(0, &mut site.keeper)? {
            return Err(violation.error);
        }
        if delivery.from.is_seeding && !to.is_seeding {
            site.require_no_orphans(&|table| self.filled.iter().any(|own| same_name(own, table)))?;
        }
        let next = delivery_for(site, (delivery.slot, delivery.subscription), to, to);
        delivery.to = to;
        site.commit_delivery(std::mem::replace(delivery, next))
    }

    fn rollback(&mut self) -> Result<()> {
        self.work.site.database.rollback();
        Ok(())
    }

    fn describe(&mut self, table: &str) -> Result<Option<Vec<StoredColumn>>> {
        let site = &mut *self.work.site;
        if site.dictionary()?.table(table).is_none() {
            return Ok(None);
        }
        site.require_any_of_sender(Some(table))?;
        let show = |field: &Field| StoredColumn { name: field.name.clone(), type_name: type_name(field) };
        Ok(Some(site.describe_table(table)?.0.fields.iter().map(show).collect()))
    }

    fn type_name(&self, column: &Column) -> String {
        column.field.as_ref().map(type_name).unwrap_or_default()
    }

    fn create(&mut self, table: &Table) -> Result<()> {
        let (site, mut fields) = (&mut *self.work.site, fields_of(table)?);
        let settings = site.store().settings().clone();
        let oem = table.code_page != settings.ansi && table.code_page == settings.oem;
        if table.role != Role::Log && table.code_page != settings.ansi && !oem {
            fields = fields.into_iter().map(in_unicode).collect();
        }
        let plan = plan_for(table, fields, if oem { settings.oem } else { settings.ansi })?;
        let (memo_block_size, orders) = (MEMO_BLOCK_BYTES, Vec::new());
        create_table(site, &plan, &Structure { oem, memo_block_size, code_page_mark: None, orders, primary_key: None })
    }

    fn alter(&mut self, table: &Table, changes: &[Change]) -> Result<()> {
        self.close_tables();
        let site = &mut *self.work.site;
        site.require_of_sender(Securable::table(&table.name), Rights::ALTER)?;
        let old = site.describe_table(&table.name)?.0;
        let mut columns: Vec<_> = old.fields.iter().cloned().zip((0..).map(Some)).collect();
        let new = |column| {
            field_for(column, table.role)
                .map(|field| if old.code_page == table.code_page { field } else { in_unicode(field) })
        };
        for change in changes {
            let named = |name: &str| columns.iter().position(|(field, _)| same_name(&field.name, name));
            match change {
                Change::Add(column) => columns.push((new(column)?, None)),
                Change::Drop(name) if let Some(at) = named(name) => drop(columns.remove(at)),
                Change::Rename { from, to } if let Some(at) = named(from) => columns[at].0.name.clone_from(to),
                Change::Retype(column) if let Some(at) = named(&column.name) => columns[at].0 = new(column)?,
                _ => fail!(AE_INVALID_FIELDNAME, "table \"{}\" was restructured meanwhile", table.name),
            }
        }
        let work = Rework::Restructure { alteration: Alteration::to(&old, columns)?, memo_block_size: 0 };
        let cause = Cause { path: self.work.delivery.to.source.to_le_bytes().to_vec(), origin: None };
        let cursor = site.open_table(&table.name, OpenOptions { exclusive: true, ..OpenOptions::default() })?;
        site.rework_for(cursor, &work, &cause).and(site.database.close(cursor))
    }

    fn prepare(&mut self, table: &Table) -> Result<()> {
        self.opened(table).map(drop)
    }

    fn passes_on(&mut self, table: &Table) -> Result<bool> {
        Ok(table.role == Role::Current && self.work.site.view()?.table(&table.name)?.is_published)
    }

    fn fetch(&mut self, table: &Table, columns: &[usize], sought: &[Row], visit: Visitor) -> Result<()> {
        let (open, work) = self.opened(table)?;
        open.require_select(work.site, columns.iter().chain(&table.lookup).copied())?;
        let layout = open.target.columns.target.clone();
        let mut record = layout.blank_record();
        for values in sought {
            table
                .lookup
                .iter()
                .zip(values)
                .try_for_each(|(column, value)| layout.set(&mut record, open.fields[*column], value))?;
            let TargetTable { finder, cursor, row, .. } = &mut open.target;
            for _ in
                0..open.lookup.as_mut().unwrap_or(finder).find(&mut work.site.database, *cursor, &record, 2, row)?
            {
                visit(open.values(work.site, columns)?)?;
            }
        }
        Ok(())
    }

    fn scan(&mut self, table: &Table, columns: &[usize], conditions: &[Condition], visit: Visitor) -> Result<()> {
        let (open, work) = self.opened(table)?;
        open.require_select(work.site, columns.iter().copied())?;
        open.walk(work, conditions, &mut |open, work| visit(open.values(work.site, columns)?))
    }

    fn write(&mut self, table: &Table, write: &Write) -> Result<()> {
        let (open, work) = self.opened(table)?;
        let (mut image, mut memos, lineage) =
            (open.target.columns.source.blank_record(), Vec::new(), Lineage::default());
        for key in &write.deletes {
            open.encode(table.key.iter().copied().zip(key), &mut image, &mut memos)?;
            open.lock(work, &image)?;
            open.target.delete(work, &[], lineage)?;
        }
        for (rows, action) in [(&write.updates, Action::Update), (&write.inserts, Action::Insert)] {
            for row in rows {
                open.encode(row.iter().enumerate(), &mut image, &mut memos)?;
                let (after, memos) = (&*image, &*memos);
                let item = RowItem {
                    action,
                    plan: 0,
                    lsn: 0,
                    before: &[],
                    after,
                    path: &[],
                    lineage,
                    memos,
                    former_memos: &[],
                };
                open.target.require_for(work.site, action)?;
                if action == Action::Insert {
                    open.target.insert(work, &item, lineage)?;
                } else {
                    open.lock(work, after)?;
                    open.target.overwrite(work, &item, lineage)?;
                }
            }
        }
        Ok(())
    }

    fn purge(&mut self, table: &Table, conditions: &[Condition]) -> Result<()> {
        let (open, work) = self.opened(table)?;
        open.walk(work, conditions, &mut |Open { target, .. }, work| {
            target.sought.clone_from(&target.row.record);
            target.lock(work).and_then(|()| target.delete(work, &[], Lineage::default()))
        })
    }

    fn teardown(&mut self, _: u64) -> Result<()> {
        fail!(crate::codes::AE_NOT_IMPLEMENTED, "a dictionary keeps the position of a subscription in its own files")
    }
}
