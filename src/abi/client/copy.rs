//! Copying records to another table, which may be new, of another format, or on another connection.
//!
//! Batches are read and written in turn, so that no two connections are locked at once. Each is one commit.

use std::path::PathBuf;
use std::sync::Arc;

use super::connection::{Connection, Kind};
use super::handles::{with_order, with_owner, with_table};
use super::table::{OpenTable, Source, TableOptions};
use crate::abi::types::AdsHandle;
use crate::codes::*;
use crate::error::Result;
use crate::fail;
use crate::format::adm::NEW_BLOCK_SIZE_LIMIT;
use crate::format::{Layout, TableFormat};
use crate::session::{NewTable, Tables, Views};
use crate::storage::{Move, OrderId, Progress, Respect};
use crate::value::{FieldType, Value};

const BATCH_ROWS: usize = 2000;
const BATCH_BYTES: usize = 4 << 20;

pub(super) struct Copied {
    number: u32,
    record: Vec<u8>,
    /// By field, and empty for those that are not memos.
    memos: Vec<Vec<u8>>,
}

/// The records to copy, as they were listed at the start.
struct Selection {
    object: AdsHandle,
    layout: Arc<Layout>,
    path: Option<PathBuf>,
    numbers: Vec<u32>,
}

/// For each field of the target, the source's field that fills it.
type Origins = Vec<Option<usize>>;

impl Selection {
    /// Without `respect` it has no records.
    fn of(object: AdsHandle, respect: Option<Respect>) -> Result<Self> {
        with_order(object, |open, order| {
            let numbers = respect.map(|respect| open.numbers_seen(order, respect)).transpose()?.unwrap_or_default();
            let path = open.table.stored().map(|info| info.path.clone());
            Ok(Self { object, layout: open.table.layout.clone(), path, numbers })
        })
    }

    fn copy_to(&self, target: AdsHandle, origins: &Origins, progress: &Progress) -> Result<()> {
        let (mut rest, total) = (&self.numbers[..], self.numbers.len());
        while !rest.is_empty() {
            if !progress.goes_on((total - rest.len()) as u32, total as u32) {
                fail!(DEUCE_COPY_CANCELLED, "the program's callback cancelled the copy");
            }
            let batch = with_order(self.object, |open, _| open.read_batch(&mut rest))?;
            with_table(target, |open| open.write_batch(&self.layout, &batch, origins))?;
        }
        progress.finish();
        Ok(())
    }
}

/// Appends to an open table, filling the fields of the same name. What was copied before a failure stays.
pub fn copy_contents(object: AdsHandle, target: AdsHandle, respect: Respect, progress: &Progress) -> Result<()> {
    let selection = Selection::of(object, Some(respect))?;
    let origins = with_table(target, |open| {
        open.require_no_transaction()?;
        open.table.require_editable()?;
        if open.table.stored().map(|info| &info.path) == selection.path.as_ref() {
            fail!(AE_SAME_TABLE, "{} cannot be copied onto itself", open.table.description());
        }
        open.write()?;
        let fields = open.table.layout.fields.iter();
        Ok(fields.map(|field| selection.layout.find(&field.name).filter(|_| !field.kind.is_automatic())).collect())
    })?;
    selection.copy_to(target, &origins, progress)
}

/// Makes a free table like the source, or of `format`. Without `respect` it stays empty. A failure removes it.
pub fn copy_table(
    object: AdsHandle,
    file: &str,
    format: Option<TableFormat>,
    respect: Option<Respect>,
    progress: &Progress,
) -> Result<()> {
    let selection = Selection::of(object, respect)?;
    let target = with_owner(object, Kind::Any, |owner| owner.create_like(object, file, format, respect.is_some()))?;
    let copied = selection.copy_to(target, &(0..selection.layout.fields.len()).map(Some).collect(), progress);
    let end = if copied.is_ok() { Connection::close_table } else { Connection::delete_table };
    copied.and(with_owner(target, Kind::Table, |owner| end(owner, target)))
}

impl Connection {
    fn create_like(
        &mut self,
        object: AdsHandle,
        file: &str,
        format: Option<TableFormat>,
        keeps_counter: bool,
    ) -> Result<AdsHandle> {
        let (file, settings) = (self.table_name(file)?.into_owned(), self.session.settings().clone());
        let stem = self.resolve(&file)?.with_extension("");
        let open = self.table(self.index(object).map_or(object, |index| index.table), Kind::Any)?;
        let (old, info) = (open.table.layout.clone(), open.table.stored().cloned());
        let new_format = format.unwrap_or(old.format);
        let is_same_family = new_format.is_dbf() == old.format.is_dbf();
        let mut new = NewTable { file, format: new_format, free: true, ..NewTable::default() };
        let mut first_auto_inc = 1;
        if let Some(info) = info {
            if is_same_family && info.path.with_extension("").as_os_str().eq_ignore_ascii_case(stem) {
                let (file, path) = (&new.file, info.path.display());
                fail!(AE_SAME_TABLE, "{file} would replace {path}, or its memo and index files; choose another name");
            }
            new.text_from = Some(info.cursor);
            new.oem = info.options.oem && (is_same_family || new_format.is_dbf());
            if old.format.is_adt() && is_same_family {
                new.memo_block_size = info.memo_block_size.min(NEW_BLOCK_SIZE_LIMIT);
            }
            if keeps_counter {
                first_auto_inc = open.session.next_auto_inc(info.cursor)?.max(1);
            }
        }
        let code_page = if new.oem { settings.oem } else { settings.ansi };
        let layout = match format {
            Some(format) => old.converted(format, code_page)?,
            None => Layout::of(old.fields.clone(), code_page, old.format)?,
        };
        let info = self.session.create_table(&NewTable { layout: Some((layout, first_auto_inc)), ..new })?;
        self.adopt_table(info, TableOptions::default())
    }
}

impl OpenTable<'_> {
    fn require_no_transaction(&self) -> Result<()> {
        if self.session.transaction_depth() > 0 {
            fail!(AE_ILLEGAL_COMMAND_DURING_TRANS, "records cannot be copied inside a transaction");
        }
        Ok(())
    }

    fn numbers_seen(&mut self, order: Option<OrderId>, respect: Respect) -> Result<Vec<u32>> {
        self.require_no_transaction()?;
        self.write()?;
        self.numbers_in(order, respect)
    }

    pub(super) fn numbers_in(&mut self, order: Option<OrderId>, respect: Respect) -> Result<Vec<u32>> {
        match &self.table.source {
            Source::Stored(info) => self.session.numbers_seen(info.cursor, order, respect),
            Source::Result(result) => result.numbers(self.session, respect == Respect::Filters),
        }
    }

    /// Takes records off the front of `numbers`. The table stays on its own record.
    pub(super) fn read_batch(&mut self, numbers: &mut &[u32]) -> Result<Vec<Copied>> {
        self.write()?;
        let (row, move_count) = (self.table.row.clone(), self.table.move_count);
        let mut read = || {
            let (mut batch, mut size) = (Vec::new(), 0);
            while batch.len() < BATCH_ROWS
                && size < BATCH_BYTES
                && let Some(&number) = numbers.split_off_first()
            {
                if let Some(copied) = self.read_whole(number)? {
                    size += copied.record.len() + copied.memos.iter().map(Vec::len).sum::<usize>();
                    batch.push(copied);
                }
            }
            Ok(batch)
        };
        let batch = read();
        (self.table.row, self.table.move_count, self.table.cached_memo) = (row, move_count, None);
        batch
    }

    /// `None` for a record that is hidden as deleted, or gone by now.
    fn read_whole(&mut self, number: u32) -> Result<Option<Copied>> {
        match self.go(None, Move::Record(number)) {
            Err(error) if error.code == AE_INVALID_RECORD_NUMBER => return Ok(None),
            outcome => outcome?,
        }
        if !self.table.has_record() || (self.is_deleted()? && !self.table.shows_deleted) {
            return Ok(None);
        }
        let mut memos = vec![Vec::new(); self.table.layout.fields.len()];
        for (position, memo) in memos.iter_mut().enumerate() {
            if self.table.layout.fields[position].kind.is_memo() {
                self.load_memo(position)?;
                self.table.loaded_memo(position).clone_into(memo);
            }
        }
        Ok(Some(Copied { number, record: self.table.row.record.clone(), memos }))
    }

    pub(super) fn write_batch(&mut self, old: &Layout, batch: &[Copied], origins: &Origins) -> Result<()> {
        self.require_no_transaction()?;
        self.session.begin()?;
        // An ADT has no place for a deleted record.
        let is_dbf = self.table.layout.format.is_dbf();
        let written = batch.iter().filter(|copied| is_dbf || !old.is_deleted(&copied.record)).try_for_each(|copied| {
            self.append_copy(old, copied, origins)
                .map_err(|error| error.within(format_args!("record {}", copied.number)))
        });
        let cancelled = if self.table.is_editing { self.cancel() } else { Ok(()) };
        let committed = self.session.commit();
        written.and(cancelled).and(committed).and(self.forget_and_read_again())
    }

    fn append_copy(&mut self, old: &Layout, copied: &Copied, origins: &Origins) -> Result<()> {
        let table = &mut *self.table;
        self.session.append_unnumbered(table.cursor()?, &mut table.row)?;
        (table.is_editing, table.move_count) = (true, table.move_count + 1);
        let new = table.layout.clone();
        for (to, from) in origins.iter().enumerate().filter_map(|(to, from)| Some((to, (*from)?))) {
            let (source, target) = (&old.fields[from], &new.fields[to]);
            let is_same_text = old.code_page == new.code_page || source.dbf.is_untranslated;
            let keeps_bytes = source.kind == target.kind && (is_same_text || !source.kind.has_code_page());
            let value = || match source.kind.is_memo() {
                true => old.memo_value(from, &copied.memos[from]),
                false => old.get(&copied.record, from),
            };
            if target.kind.is_memo() {
                let is_whole = keeps_bytes && source.kind.is_memo();
                table.set_memo(to, if is_whole { copied.memos[from].clone() } else { new.memo_bytes(to, &value()?)? });
                let is_null = old.is_null(&copied.record, from) && old.format.is_adt();
                new.mark_null(&mut table.row.record, to, is_null || old.is_marked_null(&copied.record, from));
            } else if keeps_bytes && source.is_stored_like(target) && source.kind != FieldType::ObsoleteVarChar {
                target.copy_from(source, &copied.record, &mut table.row.record);
            } else {
                carry(&new, &mut table.row.record, to, &value()?)?;
            }
        }
        new.set_deleted(&mut table.row.record, old.is_deleted(&copied.record));
        self.write()
    }
}

/// A double is rounded to the decimals of a field that has them. Any other value must fit as it is.
fn carry(layout: &Layout, record: &mut [u8], field: usize, value: &Value) -> Result<()> {
    match value {
        Value::Double(_) if matches!(layout.fields[field].kind, FieldType::Numeric | FieldType::Money) => {
            layout.set_rounded(record, field, value)
        }
        // Blank text is no number or date, and says as much as NULL.
        Value::Text(text) if text.is_empty() => {
            layout.set(record, field, value).or_else(|_| layout.set(record, field, &Value::Null))
        }
        _ => layout.set(record, field, value),
    }
}
