//! Staging a table's live records and their memos, one record at a time, in a layout that may be new.

use super::Rework;
use super::staged_file::StagedFile;
use super::staging::Staging;
use crate::codes::{AE_COLUMN_CANNOT_BE_NULL, AE_RECORD_ENCRYPTED};
use crate::error::Result;
use crate::fail;
use crate::format::adm::MemoRef;
use crate::format::{Alteration, Counters, Header, MemoFile, Sink, Source, adt, dbf};
use crate::os::{DiskFile, paths};
use crate::storage::clock::{now, today};
use crate::storage::direct_file::DirectFile;
use crate::storage::numbering::{AutoIncRange, auto_inc_field, counter_after, last_taken};
use crate::storage::store::Store;
use crate::storage::table::Table;
use crate::value::{Field, FieldType, Value};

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
        work: &Rework,
    ) -> Result<DiskFile> {
        let (os, layout) = (store.os(), &alteration.new);
        let source = &mut DirectFile::new(store.disk(self.data)?)?;
        let old = match (work, self.header.counters(source)?) {
            // As in Visual FoxPro, the numbering goes on.
            (Rework::Zap, old) if layout.format.is_dbf() => Counters { slots: 0, ..old },
            (Rework::Zap, _) => Counters::default(),
            (_, old) => old,
        };
        let mut table = staging.replace(&self.path)?;
        if *layout == self.layout {
            table.write(0, source.bytes(0, self.header.first_record as usize)?)?;
        } else if layout.format.is_dbf() {
            table.write(0, &dbf::create(layout, self.header.memo_format, 1)?)?;
            dbf::inherit(&mut table, source)?;
        } else {
            table.write(0, &adt::create(layout)?)?;
            adt::write_binding(&mut table, self.header.binding.as_ref())?;
        }
        let header = Header::read(&mut table, layout.code_page, Some(layout.format))?;
        let was_counted =
            |field: usize| alteration.origins[field].is_some_and(|it| Some(it) == auto_inc_field(&self.layout));
        let mut converter = Converter {
            alteration,
            old_memo: self.memo.map(|(file, memo)| Ok((DirectFile::new(store.disk(file)?)?, memo))).transpose()?,
            new_memo: self.stage_memo_file(store, staging, &header, memo_block_size)?,
            range: self.auto_inc_range,
            last_auto_inc: match auto_inc_field(layout).is_some_and(was_counted) {
                true => last_taken(&old),
                false => alteration.first_auto_inc.saturating_sub(1).into(),
            },
            last_row_version: old.last_row_version,
            now: now(&**os),
        };
        let (blank, mut record, mut slots) = (layout.blank_record(), Vec::new(), 0);
        for number in 1..=old.slots {
            let before = source.bytes(self.header.slot_offset(number), self.layout.record_length)?;
            let is_deleted = self.layout.is_deleted(before);
            if is_deleted && (layout.format.is_adt() || matches!(work, Rework::Pack { .. })) {
                continue;
            }
            record.clone_from(&blank);
            layout.set_deleted(&mut record, is_deleted);
            converter.convert(before, &mut record).map_err(|error| error.within(format_args!("record {number}")))?;
            let end = table.size()?;
            table.write(end, &record)?;
            slots += 1;
        }
        let Converter { last_auto_inc, last_row_version, new_memo, .. } = converter;
        let next_auto_inc = match auto_inc_field(layout) {
            Some(_) if last_auto_inc == last_taken(&old) => old.next_auto_inc.max(1),
            Some(_) => counter_after(layout, last_auto_inc),
            None => 0,
        };
        header
            .write_counters(&mut table, &Counters { slots, next_auto_inc, last_row_version, ..Counters::default() })?;
        if layout.format.is_dbf() {
            dbf::write_date(&mut table, today(&**os))?;
        }
        new_memo.map(|(file, _)| file.finish()).transpose()?;
        table.finish()
    }

    fn stage_memo_file(
        &self,
        store: &Store,
        staging: &mut Staging,
        Header { layout, memo_format, .. }: &Header,
        block_size: u32,
    ) -> Result<Option<(StagedFile, MemoFile)>> {
        let path = paths::sibling(&**store.os(), &self.path, self.header.memo_format.extension());
        let kept = self.memo.filter(|_| block_size == 0);
        let header = kept.map_or_else(|| memo_format.create(block_size), |(_, memo)| memo.emptied())?;
        if !layout.fields.iter().any(|field| field.kind.is_memo()) {
            let may_spill = layout.fields.iter().any(|field| field.kind == FieldType::ObsoleteVarChar);
            if self.memo.is_some() && !may_spill {
                staging.remove(&path);
            }
            return Ok(None);
        }
        let mut file = staging.replace(&path)?;
        file.write(0, &header)?;
        let memo = MemoFile::open(&mut file, *memo_format)?;
        Ok(Some((file, memo)))
    }
}

impl Converter<'_> {
    fn convert(&mut self, before: &[u8], record: &mut [u8]) -> Result<()> {
        if self.alteration.old.is_encrypted(before) {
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
            let reference =
                if old.is_null(before, from) { MemoRef::default() } else { old.memo_ref(&before[source.range()]) };
            if let (true, Some((sink, new_memo))) = (source.kind == target.kind, &mut self.new_memo) {
                new.put_memo_ref(new_memo.copy(sink, target, (file, *memo), reference)?, &mut record[target.range()]);
                new.mark_null(record, to, old.is_marked_null(before, from));
                return Ok(());
            }
            old.memo_value(from, &memo.read(file, reference)?)?
        } else if source.is_stored_like(target) {
            if source.kind == FieldType::ObsoleteVarChar && self.new_memo.is_some() {
                // This refuses a value that continues in the memo file, which is being replaced.
                old.get(before, from)?;
            }
            target.copy_from(source, before, record);
            return Ok(());
        } else {
            old.get(before, from)?
        };
        if target.kind.is_memo() {
            new.mark_null(record, to, old.is_marked_null(before, from));
            return self.store_memo(&new.memo_bytes(to, &value)?, target, record);
        }
        if old.is_marked_null(before, from) && target.dbf.null_bit.is_none() {
            fail!(AE_COLUMN_CANNOT_BE_NULL, "field {} is NULL, which it could no longer be", source.name);
        }
        // Blank text is no number or date, and says as much as NULL.
        let is_blank = matches!(&value, Value::Text(text) if text.is_empty());
        new.set(record, to, &value)
            .or_else(|error| if is_blank { new.set(record, to, &Value::Null) } else { Err(error) })?;
        new.mark_null(record, to, old.is_marked_null(before, from));
        Ok(())
    }

    fn store_memo(&mut self, content: &[u8], field: &Field, record: &mut [u8]) -> Result<()> {
        let Some((file, memo)) = &mut self.new_memo else { return Ok(()) };
        let stored = memo.store(file, MemoRef::default(), field, content)?;
        self.alteration.new.put_memo_ref(stored, &mut record[field.range()]);
        Ok(())
    }
}
