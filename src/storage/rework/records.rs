//! Staging a table's live records and their memos, one record at a time, in a layout that may be new.

use super::staged_file::StagedFile;
use super::staging::Staging;
use crate::codes::AE_RECORD_ENCRYPTED;
use crate::error::Result;
use crate::fail;
use crate::format::adm::{self, MemoFile, MemoRef, NEW_BLOCK_SIZE_LIMIT};
use crate::format::adt::{self, Counters};
use crate::format::{Alteration, Layout, Sink, Source};
use crate::os::{DiskFile, paths};
use crate::storage::direct_file::DirectFile;
use crate::storage::numbering::{AutoIncRange, auto_inc_field, counter_after, last_taken};
use crate::storage::store::Store;
use crate::storage::table::Table;
use crate::value::{FieldType, Value};

struct Converter<'a> {
    alteration: &'a Alteration,
    old_memo: Option<(DirectFile<'a>, MemoFile)>,
    new_memo: Option<(StagedFile, MemoFile)>,
    range: AutoIncRange,
    last_auto_inc: u64,
    last_row_version: u64,
    now: Value,
}

impl Table {
    /// Returns the staged table.
    pub(super) fn stage_records(
        &self,
        store: &Store,
        staging: &mut Staging,
        alteration: &Alteration,
        memo_block_size: u32,
        is_zap: bool,
    ) -> Result<DiskFile> {
        let (os, layout) = (store.os(), &alteration.new);
        let source = &mut DirectFile::new(store.disk(self.data)?)?;
        let old = if is_zap { Counters::default() } else { Counters::read(source)? };
        let mut table = staging.replace(&self.path)?;
        if *layout == self.layout {
            table.write(0, source.bytes(0, self.header.first_record as usize)?)?;
        } else {
            table.write(0, &adt::create(layout)?)?;
            adt::write_binding(&mut table, self.header.binding.as_ref())?;
        }
        let was_counted =
            |field: usize| alteration.origins[field].is_some_and(|it| Some(it) == auto_inc_field(&self.layout));
        let mut converter = Converter {
            alteration,
            old_memo: self.memo.map(|(file, memo)| Ok((DirectFile::new(store.disk(file)?)?, memo))).transpose()?,
            new_memo: self.stage_memo_file(store, staging, layout, memo_block_size)?,
            range: self.auto_inc_range,
            last_auto_inc: match auto_inc_field(layout).is_some_and(was_counted) {
                true => last_taken(&old),
                false => alteration.first_auto_inc.saturating_sub(1).into(),
            },
            last_row_version: old.last_row_version,
            now: Value::timestamp_at(os.now_us() + i64::from(os.utc_offset_s()) * 1_000_000),
        };
        let (blank, mut record, mut slots) = (layout.blank_record(), Vec::new(), 0);
        for number in 1..=old.slots {
            let before = source.bytes(self.header.slot_offset(number), self.layout.record_length)?;
            if adt::is_deleted(before) {
                continue;
            }
            record.clone_from(&blank);
            converter.convert(before, &mut record).map_err(|error| error.within(format_args!("record {number}")))?;
            let end = table.size()?;
            table.write(end, &record)?;
            slots += 1;
        }
        let Converter { last_auto_inc, last_row_version, new_memo, .. } = converter;
        let next_auto_inc = auto_inc_field(layout).map_or(0, |_| counter_after(last_auto_inc));
        Counters { slots, free_head: 0, free_count: 0, next_auto_inc, last_row_version }.write(&mut table)?;
        new_memo.map(|(file, _)| file.finish()).transpose()?;
        table.finish()
    }

    fn stage_memo_file(
        &self,
        store: &Store,
        staging: &mut Staging,
        layout: &Layout,
        block_size: u32,
    ) -> Result<Option<(StagedFile, MemoFile)>> {
        let path = paths::sibling(&**store.os(), &self.path, "adm");
        let kept_size = self.memo.map_or(0, |(_, memo)| memo.block_size.min(NEW_BLOCK_SIZE_LIMIT));
        let header = adm::create(if block_size == 0 { kept_size } else { block_size })?;
        if !layout.fields.iter().any(|field| field.kind.is_memo()) {
            let may_spill = layout.fields.iter().any(|field| field.kind == FieldType::ObsoleteVarChar);
            if self.memo.is_some() && !may_spill {
                staging.remove(&path);
            }
            return Ok(None);
        }
        let mut file = staging.replace(&path)?;
        file.write(0, &header)?;
        let memo = MemoFile::open(&mut file)?;
        Ok(Some((file, memo)))
    }
}

impl Converter<'_> {
    fn convert(&mut self, before: &[u8], record: &mut [u8]) -> Result<()> {
        if adt::is_encrypted(before) {
            fail!(AE_RECORD_ENCRYPTED, "it is encrypted");
        }
        let Alteration { new, origins, .. } = self.alteration;
        for (to, (field, origin)) in new.fields.iter().zip(origins).enumerate() {
            match (*origin, field.kind) {
                (Some(from), _) => self.carry(before, from, record, to)?,
                (None, FieldType::AutoInc) => {
                    let value = self.range.check(self.range.after(self.last_auto_inc), "the table")?;
                    new.set(record, to, &Value::Integer(value as i64))?;
                }
                (None, FieldType::RowVersion) => {
                    new.set(record, to, &Value::Integer(self.last_row_version.saturating_add(1) as i64))?
                }
                (None, FieldType::ModTime) => new.set(record, to, &self.now)?,
                (None, _) => {}
            }
            match field.kind {
                FieldType::AutoInc if let Value::Integer(value) = new.get(record, to)? => {
                    self.last_auto_inc = self.last_auto_inc.max(self.range.own(value as u64))
                }
                FieldType::RowVersion if let Value::Integer(value) = new.get(record, to)? => {
                    self.last_row_version = self.last_row_version.max(value as u64)
                }
                _ => {}
            }
        }
        Ok(())
    }

    /// Fails unless the new field holds the value exactly.
    fn carry(&mut self, before: &[u8], from: usize, record: &mut [u8], to: usize) -> Result<()> {
        let Alteration { old, new, .. } = self.alteration;
        let (source, target) = (&old.fields[from], &new.fields[to]);
        let value = if let (true, Some((file, memo))) = (source.kind.is_memo(), &mut self.old_memo) {
            let content = memo.read(file, MemoRef::read(&before[source.range()]))?;
            if source.kind == target.kind {
                return self.store_memo(&content, &mut record[target.range()]);
            }
            old.memo_value(from, &content)?
        } else if (source.kind, source.size, source.decimals) == (target.kind, target.size, target.decimals) {
            if source.kind == FieldType::ObsoleteVarChar && self.new_memo.is_some() {
                // This refuses a value that continues in the memo file, which is being replaced.
                old.get(before, from)?;
            }
            record[target.range()].copy_from_slice(&before[source.range()]);
            return Ok(());
        } else {
            old.get(before, from)?
        };
        if target.kind.is_memo() {
            return self.store_memo(&new.memo_bytes(to, &value)?, &mut record[target.range()]);
        }
        // Blank text is no number or date, and says as much as NULL.
        let is_blank = matches!(&value, Value::Text(text) if text.is_empty());
        new.set(record, to, &value)
            .or_else(|error| if is_blank { new.set(record, to, &Value::Null) } else { Err(error) })
    }

    fn store_memo(&mut self, content: &[u8], field: &mut [u8]) -> Result<()> {
        let Some((file, memo)) = &mut self.new_memo else { return Ok(()) };
        memo.store(file, MemoRef::default(), content).map(|stored| stored.write(field))
    }
}
