//! Staging a table's index files, one tag at a time, from the definitions in the old ones.

use super::staging::Staging;
use crate::codes::{AE_INVALID_INDEX_TYPE, AE_RECORD_ENCRYPTED, AE_RESTRUCTURE_FAILED, DEUCE_DUPLICATES_BLOCK_INDEX};
use crate::error::{Error, Result};
use crate::format::adi;
use crate::format::btree::Entries;
use crate::format::index::{IndexFile, TagSpec};
use crate::format::{Alteration, Header, Source};
use crate::storage::direct_file::DirectFile;
use crate::storage::order::{CompiledTag, KeyRule};
use crate::storage::store::{FileId, Store};
use crate::storage::table::Table;
use crate::storage::{OrderDefinition, Progress};
use crate::{expr, fail};

pub struct PlannedTag {
    file: FileId,
    spec: TagSpec,
    /// A custom tag has none, and is left empty.
    rule: Option<KeyRule>,
    has_new_length: bool,
}

fn plan(old: &CompiledTag, file: FileId, alteration: &Alteration, is_restructure: bool) -> Result<PlannedTag> {
    let mut spec = TagSpec { partial: false, ..old.tag.spec.clone() };
    if let Some(cause) = &old.tag.unsupported {
        return Err(Error::new(AE_INVALID_INDEX_TYPE, cause));
    }
    if spec.custom && is_restructure {
        fail!(AE_RESTRUCTURE_FAILED, "it is custom, so its keys cannot be made again; delete it first");
    }
    if spec.custom {
        return Ok(PlannedTag { file, spec, rule: None, has_new_length: false });
    }
    let mut definition = old.definition.clone();
    if is_restructure {
        let OrderDefinition { expression, condition, .. } = &mut definition;
        for (stored, text) in [(&mut spec.expression, expression), (&mut spec.condition, condition)] {
            if !stored.is_empty() {
                *stored = expr::altered(stored, alteration)?;
                *text = expr::from_stored(stored, &alteration.new)?;
            }
        }
    }
    let (before, rule) =
        (KeyRule::compile(&old.definition, &alteration.old)?, KeyRule::compile(&definition, &alteration.new)?);
    let form = |rule: &KeyRule| {
        let mut form = TagSpec::default();
        rule.maker.describe(&mut form);
        form
    };
    let has_new_length = form(&rule) != form(&before);
    if has_new_length {
        rule.maker.describe(&mut spec);
    }
    if alteration.new.format.is_dbf() {
        spec.pad = rule.maker.pad();
    }
    Ok(PlannedTag { file, rule: Some(rule.fitted_to(&spec)?), spec, has_new_length })
}

fn sorted_entries(
    records: &mut DirectFile,
    header: &Header,
    rule: &KeyRule,
    spec: &TagSpec,
    progress: &Progress,
) -> Result<Entries> {
    let (mut entries, mut key) = (Entries::new(rule.maker.key_length()), Vec::new());
    let slots = header.counters(records)?.slots;
    for number in 1..=slots {
        progress.index_record(number, slots)?;
        let record = records.bytes(header.slot_offset(number), header.layout.record_length)?;
        if header.layout.is_vacant(record) {
            continue;
        }
        if header.layout.is_encrypted(record) {
            fail!(AE_RECORD_ENCRYPTED, "record {number} is encrypted");
        }
        if rule.key(number, record, &mut key).map_err(|error| error.within(format_args!("record {number}")))? {
            entries.push(&key, number);
        }
    }
    entries.sort();
    if spec.skips_duplicates {
        entries.drop_duplicates();
    }
    if spec.unique
        && let Some(index) = entries.first_duplicate()
    {
        fail!(DEUCE_DUPLICATES_BLOCK_INDEX, "it is unique, and record {} shares its key", entries.get(index).1);
    }
    Ok(entries)
}

impl Table {
    /// Comes before the records are staged, so that a tag that is in the way costs no time.
    pub(super) fn plan_tags(&self, alteration: &Alteration, is_restructure: bool) -> Result<Vec<PlannedTag>> {
        let plans = self.orders.iter().map(|order| {
            plan(&order.compiled, order.file, alteration, is_restructure)
                .map_err(|error| error.within(format_args!("tag {}", order.compiled.definition.tag)))
        });
        plans.collect()
    }

    pub(super) fn stage_indexes(
        &self,
        store: &Store,
        staging: &mut Staging,
        records: &mut DirectFile,
        tags: &[PlannedTag],
        page_size: usize,
        progress: &Progress,
    ) -> Result<()> {
        let header = Header::read(records, self.layout.code_page, Some(self.layout.format))?;
        for index in &self.indexes {
            let tags = || tags.iter().filter(|tag| tag.file == index.file);
            let old = IndexFile::read(&mut DirectFile::new(store.disk(index.file)?)?, self.layout.format)?;
            let needs = tags().filter(|tag| tag.has_new_length).map(|tag| adi::page_size_for(tag.spec.key_length));
            let page_size = if page_size == 0 { needs.fold(old.page_size, usize::max) } else { page_size };
            let mut sink = staging.replace(&index.path)?;
            let mut file = IndexFile::create(&mut sink, old.format, page_size)?;
            for PlannedTag { spec, rule, .. } in tags() {
                let tree = file.add_tag(&mut sink, spec.clone())?.tree;
                if let Some(rule) = rule {
                    let entries = sorted_entries(records, &header, rule, spec, progress);
                    tree.insert_all(&mut sink, &entries.map_err(|it| it.within(format_args!("tag {}", spec.name)))?)?;
                }
            }
            sink.finish()?;
        }
        Ok(())
    }
}
