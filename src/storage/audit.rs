//! Holding a table against its free list, memo file and indexes.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::Serialize;

use super::database::{Database, Parts};
use super::order::{CompiledTag, KeyRule};
use super::store::Pages;
use super::table::Table;
use super::{AutoIncRange, CursorId, OpenOptions, OrderInfo, Progress, Settings, read_binding};
use crate::codes::{AE_RECORD_ENCRYPTED, DEUCE_CANNOT_READ, DEUCE_DAMAGED_INDEX, DEUCE_DAMAGED_TABLE};
use crate::error::{Error, Result};
use crate::fail;
use crate::format::adm::MemoRef;
use crate::format::adt::{self, PREFIX_LENGTH};
use crate::format::btree::Entries;
use crate::format::{Counters, Header, Source};
use crate::os::{Os, paths};
use crate::value::{FieldType, Value};

/// Findings of one kind beyond this are left out.
const FINDING_LIMIT: usize = 20;
/// How the finding for such a record ends.
pub const ENCRYPTED_RECORD: &str = "it is encrypted";

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Finding {
    pub file: PathBuf,
    pub problem: String,
}

impl Finding {
    pub fn new(file: &Path, problem: impl ToString) -> Self {
        Self { file: file.to_owned(), problem: problem.to_string() }
    }
}

impl std::fmt::Display for Finding {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(out, "{}: {}", self.file.display(), self.problem)
    }
}

/// All that the other parts of a table derive from its records.
#[derive(Default)]
pub struct Survey {
    /// Sorted, for each rule.
    pub entries: Vec<Entries>,
    pub deleted: Vec<u32>,
    pub memos: Vec<(MemoRef, u32)>,
    pub last_row_version: u64,
    /// Live records for which some key cannot be made. They are in no other list.
    pub unreadable: Vec<(u32, Error)>,
}

impl Survey {
    /// `slots` overrides the count in the header.
    pub fn of(file: &mut impl Source, header: &Header, slots: Option<u32>, rules: &[&KeyRule]) -> Result<Self> {
        Self::watched(file, header, slots, rules, &Progress::default())
    }

    pub fn watched(
        file: &mut impl Source,
        header: &Header,
        slots: Option<u32>,
        rules: &[&KeyRule],
        progress: &Progress,
    ) -> Result<Self> {
        let layout = &header.layout;
        let slots = slots.map_or_else(|| header.counters(file).map(|counters| counters.slots), Ok)?;
        let mut survey = Self {
            entries: rules.iter().map(|rule| Entries::new(rule.maker.key_length())).collect(),
            ..Self::default()
        };
        let is_derived = |kind: FieldType| kind.is_memo() || kind == FieldType::RowVersion;
        let fields: Vec<_> = layout.fields.iter().enumerate().filter(|(_, field)| is_derived(field.kind)).collect();
        let mut keys = vec![(false, Vec::new()); rules.len()];
        for number in 1..=slots {
            progress.index_record(number, slots)?;
            let record = file.bytes(header.slot_offset(number), layout.record_length)?;
            if layout.is_vacant(record) {
                survey.deleted.push(number);
                continue;
            }
            let made = match layout.is_encrypted(record) {
                true => Err(Error::new(AE_RECORD_ENCRYPTED, ENCRYPTED_RECORD)),
                false => rules
                    .iter()
                    .zip(&mut keys)
                    .try_for_each(|(rule, (has, key))| rule.key(number, record, key).map(|made| *has = made)),
            };
            if let Err(error) = made {
                survey.unreadable.push((number, error));
                continue;
            }
            for (entries, (_, key)) in survey.entries.iter_mut().zip(&keys).filter(|(_, (has, _))| *has) {
                entries.push(key, number);
            }
            for &(index, field) in &fields {
                if field.kind.is_memo() {
                    let reference = layout.memo_ref(&record[field.range()]);
                    survey.memos.extend((!reference.is_null()).then_some((reference, number)));
                } else if let Ok(Value::Integer(value)) = layout.get(record, index) {
                    survey.last_row_version = survey.last_row_version.max(value as u64);
                }
            }
        }
        survey.entries.iter_mut().for_each(Entries::sort);
        Ok(survey)
    }

    pub fn check_free_list(&self, file: &mut impl Source, header: &Header, counters: &Counters) -> Result<()> {
        let (mut next, mut length) = (counters.free_head, 0);
        while next != 0 {
            if length == self.deleted.len() || self.deleted.binary_search(&next).is_err() {
                fail!(
                    DEUCE_DAMAGED_TABLE,
                    "the free list leads to slot {next}, which is live, missing or listed twice"
                );
            }
            next = adt::free_link(file.bytes(header.slot_offset(next), PREFIX_LENGTH)?);
            length += 1;
        }
        let (deleted, counted) = (self.deleted.len(), counters.free_count as usize);
        if length != deleted || counted != deleted {
            fail!(
                DEUCE_DAMAGED_TABLE,
                "{deleted} slots are deleted, the free list has {length}, and the header counts {counted}"
            );
        }
        Ok(())
    }
}

/// Fails unless the tag's tree is sound and holds exactly `expected`, or some of those if it is of a kind that may.
pub fn check_tree(file: &mut impl Source, compiled: &CompiledTag, expected: &Entries) -> Result<()> {
    let tag = &compiled.definition.tag;
    let lacks = |number: u32| Error::new(DEUCE_DAMAGED_INDEX, format!("tag {tag} lacks the key of record {number}"));
    let (mut expected, may_lack) = (expected.iter(), compiled.tag.spec.may_lack_records());
    compiled.tag.tree.verify(file, &mut |key, number| match expected.find(|it| !may_lack || *it >= (key, number)) {
        Some(wanted) if wanted == (key, number) => Ok(()),
        Some(wanted) if wanted < (key, number) => Err(lacks(wanted.1)),
        _ => fail!(DEUCE_DAMAGED_INDEX, "tag {tag} has a key that record {number} does not give"),
    })?;
    expected.next().filter(|_| !may_lack).map_or(Ok(()), |(_, number)| Err(lacks(number)))
}

impl Table {
    fn audit(&self, pages: &mut Pages) -> Result<Vec<Finding>> {
        let mut findings = Vec::new();
        let mut checked = Vec::new();
        for order in self.orders.iter().filter(|order| order.compiled.is_maintained()) {
            match &order.compiled.rule {
                Ok(rule) => checked.push((order, rule)),
                Err(error) => {
                    findings.push(Finding::new(&order.path, format_args!("cannot be checked or written: {error}")))
                }
            }
        }
        let rules: Vec<_> = checked.iter().map(|(_, rule)| *rule).collect();
        let counters = self.counters(pages)?;
        let mut survey = Survey::of(&mut pages.file(self.data), &self.header, None, &rules)?;
        let mut report = |file: &Path, problem: String| findings.push(Finding::new(file, problem));
        for (number, error) in survey.unreadable.iter().take(FINDING_LIMIT) {
            report(&self.path, format!("record {number}: {error}"));
        }
        if let Err(error) = survey.check_free_list(&mut pages.file(self.data), &self.header, &counters) {
            report(&self.path, error.message);
        }
        let last_auto_inc = self.auto_inc_range.highest_in(&mut pages.file(self.data), &self.header, counters.slots)?;
        let is_behind =
            last_auto_inc != 0 && last_auto_inc.min(u64::from(u32::MAX - 1)) >= counters.next_auto_inc.into();
        if is_behind || survey.last_row_version > counters.last_row_version {
            report(
                &self.path,
                "a record has an AutoInc or RowVersion value that the header would hand out again".into(),
            );
        }
        if let Some((file, memo)) = self.memo {
            let path = pages.disk(file)?.path().to_owned();
            for (number, problem) in
                memo.check(&mut pages.file(file), &mut survey.memos)?.into_iter().take(FINDING_LIMIT)
            {
                report(&path, if number == 0 { problem } else { format!("record {number}: {problem}") });
            }
        }
        for ((order, _), entries) in checked.iter().zip(&survey.entries) {
            if let Err(error) = check_tree(&mut pages.file(order.file), &order.compiled, entries) {
                report(&order.path, error.message);
            }
            if let (true, Some(index)) = (order.compiled.definition.unique, entries.first_duplicate()) {
                let (tag, number) = (&order.compiled.definition.tag, entries.get(index).1);
                report(&order.path, format!("record {number} shares its key in the unique tag {tag}"));
            }
        }
        Ok(findings)
    }
}

impl Database {
    /// The tags that leave a table read-only, each with its cause. It looks as closely as a first write does.
    pub fn unmaintainable_tags(&mut self, id: CursorId) -> Result<Vec<(OrderInfo, Error)>> {
        let Parts { store, table, .. } = self.parts(id)?;
        store.read_locked(table.unit, |pages, _| table.vet_in_full(pages))?;
        let maintained = table.orders.iter().filter(|order| order.compiled.is_maintained());
        Ok(maintained.filter_map(|order| Some((order.info(), order.compiled.rule().err()?))).collect())
    }

    /// Opens a table for reading and audits it. Writers wait meanwhile.
    pub fn check_table(
        &mut self,
        path: &Path,
        options: OpenOptions,
        index_files: &[PathBuf],
        range: AutoIncRange,
    ) -> Vec<Finding> {
        let mut check = || {
            let id = self.open(path, OpenOptions { read_only: true, exclusive: false, ..options })?;
            let findings = self.open_listed_indexes(id, index_files).and_then(|()| {
                self.number_within(id, range)?;
                let Parts { store, table, .. } = self.parts(id)?;
                store.read_locked(table.unit, |pages, _| table.audit(pages))
            });
            self.close(id).and(findings)
        };
        check().unwrap_or_else(|error| vec![Finding::new(path, error)])
    }
}

/// The table at `path`, or those in the folder at `path`.
pub fn tables_at(os: &dyn Os, path: &Path) -> Result<Vec<PathBuf>> {
    let failed = |cause| Error::file(DEUCE_CANNOT_READ, "read", path, &cause);
    let path = os.canonical(path).map_err(failed)?;
    if !os.stat(&path).map_err(failed)?.is_folder {
        return Ok(vec![path]);
    }
    let mut tables: Vec<_> = os.list(&path).map_err(failed)?.into_iter().map(|name| path.join(name)).collect();
    tables.retain(|table| ["adt", "dbf"].into_iter().any(|extension| paths::has_extension(table, extension)));
    tables.sort();
    Ok(tables)
}

/// Checks a free table, or those of a folder. A table of a dictionary must be checked through it.
pub fn check_free(os: Arc<dyn Os>, settings: Arc<Settings>, path: &Path) -> Result<Vec<Finding>> {
    let tables = tables_at(&*os, path)?;
    let Some(first) = tables.first() else { return Ok(Vec::new()) };
    let mut database = Database::for_folder(os.clone(), settings, paths::folder_of(first))?;
    let check = |table: &PathBuf| match read_binding(&*os, table) {
        Ok(Some(binding)) => {
            let add = paths::resolve(&*os, paths::folder_of(table), &binding.dictionary);
            let advice = if os.stat(&add).is_ok() { "check its dictionary" } else { "its dictionary is missing" };
            vec![Finding::new(table, format_args!("not checked: {advice}, {}", add.display()))]
        }
        _ => database.check_table(table, OpenOptions::default(), &[], AutoIncRange::WHOLE),
    };
    Ok(tables.iter().flat_map(check).collect())
}
