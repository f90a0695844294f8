//! Carrying values from the source's columns to the target's, matched by name and converted by type.

use std::sync::Arc;

use super::queue::{Memo, memos_in};
use super::stream::{Plan, malformed};
use super::structure::{Place, locate};
use super::survey::put_column;
use crate::codes::{AE_INVALID_FIELDNAME, AE_INVALID_REPLICATION_IDENT, DEUCE_WRONG_ROW_COUNT};
use crate::error::{Error, Result};
use crate::fail;
use crate::format::{Layout, TableFormat};
use crate::storage::{MemoEdit, make_room};
use crate::value::{Field, FieldType, Value};

#[derive(Clone, Copy)]
pub struct Column {
    pub from: usize,
    pub to: usize,
    /// The bytes mean the same on both sides.
    is_alike: bool,
}

pub struct Columns {
    pub source: Arc<Layout>,
    pub target: Arc<Layout>,
    pub identity: Vec<Column>,
    /// For each field of the source. The target makes its own RowVersion and ModTime.
    by_source: Vec<Option<Column>>,
    /// Those whose value is in the source's record, and those whose value is in its memo file.
    inline: Vec<Column>,
    memos: Vec<Column>,
}

fn is_local(field: &Field) -> bool {
    matches!(field.kind, FieldType::RowVersion | FieldType::ModTime)
}

impl Columns {
    pub fn new(plan: &Plan, target: &Arc<Layout>) -> Result<Self> {
        let source = &plan.layout;
        let places = locate(source, &plan.later, target).0;
        let pair = |(from, field): (usize, &Field)| match places[from] {
            Place::Gone => Ok(None),
            Place::Missing if is_local(field) => Ok(None),
            Place::Missing => {
                Err(Error::new(AE_INVALID_FIELDNAME, format!("the target has no column \"{}\"", field.name)))
            }
            Place::At(to) => {
                let other = &target.fields[to];
                let is_same_size = field.kind.is_memo() || field.is_stored_like(other);
                let is_translated =
                    field.kind.has_code_page() && !(field.dbf.is_untranslated && other.dbf.is_untranslated);
                // An obsolete VarChar may point into the source's memo file.
                let is_alike = field.kind == other.kind
                    && field.kind != FieldType::ObsoleteVarChar
                    && is_same_size
                    && (source.code_page == target.code_page || !is_translated);
                Ok((!is_local(other)).then_some(Column { from, to, is_alike }))
            }
        };
        let by_source: Vec<_> = source.fields.iter().enumerate().map(pair).collect::<Result<_>>()?;
        let (memos, inline): (Vec<Column>, _) =
            by_source.iter().flatten().partition(|own| source.fields[own.from].kind.is_memo());
        let identifying = |name: &String| {
            let column = inline.iter().find(|column| Some(column.from) == source.find(name));
            column.filter(|column| !target.fields[column.to].kind.is_memo()).copied().ok_or_else(|| {
                Error::new(
                    AE_INVALID_REPLICATION_IDENT,
                    format!("column \"{name}\" cannot identify rows at the target"),
                )
            })
        };
        let identity: Vec<_> = plan.identity.iter().map(identifying).collect::<Result<_>>()?;
        if identity.is_empty() {
            fail!(AE_INVALID_REPLICATION_IDENT, "the article has no identity columns");
        }
        Ok(Self { source: source.clone(), target: target.clone(), identity, by_source, inline, memos })
    }

    /// The target's columns that are replicated.
    pub fn targets(&self) -> impl Iterator<Item = usize> {
        self.by_source.iter().flatten().map(|column| column.to)
    }

    #[inline]
    fn carry(&self, column: Column, image: &[u8], record: &mut [u8], memos: &mut Vec<MemoEdit>) -> Result<()> {
        if column.is_alike {
            self.target.fields[column.to].copy_from(&self.source.fields[column.from], image, record);
            return Ok(());
        }
        self.put(column, &self.source.get(image, column.from)?, record, memos)?;
        self.carry_null(column, image, record);
        Ok(())
    }

    /// Where the target tells NULL from blank, a blank field of a DBF stays blank.
    fn carry_null(&self, column: Column, image: &[u8], record: &mut [u8]) {
        let is_null = match self.source.format {
            TableFormat::Adt => self.source.is_null(image, column.from),
            _ => self.source.is_marked_null(image, column.from),
        };
        self.target.mark_null(record, column.to, is_null);
    }

    fn put(&self, column: Column, value: &Value, record: &mut [u8], memos: &mut Vec<MemoEdit>) -> Result<()> {
        if !self.target.fields[column.to].kind.is_memo() {
            return self.target.set(record, column.to, value);
        }
        memos.push(MemoEdit { field: column.to, content: self.target.memo_bytes(column.to, value)? });
        Ok(())
    }

    pub fn carry_identity(&self, image: &[u8], record: &mut [u8]) -> Result<()> {
        self.identity.iter().try_for_each(|column| self.carry(*column, image, record, &mut Vec::new()))
    }

    /// Gives the record those of the image's values that it holds itself, and that fit.
    pub fn carry_what_fits(&self, image: &[u8], record: &mut [u8]) {
        self.inline.iter().for_each(|column| drop(self.carry(*column, image, record, &mut Vec::new())));
    }

    /// The memos that came with a row, each with its column.
    fn sent<'m>(&self, memos: &'m [u8]) -> impl Iterator<Item = Result<(Column, Memo<'m>)>> {
        memos_in(memos).filter_map(|memo| {
            let is_memo = |field: usize| self.source.fields.get(field).is_some_and(|field| field.kind.is_memo());
            match memo.filter(|memo| is_memo(memo.field)) {
                Some(memo) => Some(Ok((self.by_source[memo.field]?, memo))),
                None => Some(Err(malformed("memo"))),
            }
        })
    }

    fn carry_memo(&self, column: Column, sent: &[u8], record: &mut [u8], memos: &mut Vec<MemoEdit>) -> Result<()> {
        if !column.is_alike {
            return self.put(column, &self.source.memo_value(column.from, sent)?, record, memos);
        }
        let mut content = Vec::new();
        make_room(&mut content, sent.len())?;
        content.extend_from_slice(sent);
        memos.push(MemoEdit { field: column.to, content });
        Ok(())
    }

    /// Gives the record all that an update changed.
    pub fn carry_changes(
        &self,
        before: &[u8],
        after: &[u8],
        sent: &[u8],
        record: &mut [u8],
        memos: &mut Vec<MemoEdit>,
    ) -> Result<()> {
        memos.clear();
        for &column in &self.inline {
            if !self.source.is_same_in(before, after, column.from) {
                self.carry(column, after, record, memos)?;
            }
        }
        self.sent(sent).try_for_each(|sent| match sent? {
            (column, memo) if memo.replaces.is_some() => {
                self.carry_memo(column, memo.content, record, memos).map(|()| self.carry_null(column, after, record))
            }
            _ => Ok(()),
        })
    }

    /// Gives the record every value of a row that came with it.
    pub fn carry_sent(&self, after: &[u8], sent: &[u8], record: &mut [u8], memos: &mut Vec<MemoEdit>) -> Result<()> {
        self.inline.iter().try_for_each(|column| self.carry(*column, after, record, memos))?;
        self.sent(sent)
            .try_for_each(|sent| sent.and_then(|(to, memo)| self.carry_memo(to, memo.content, record, memos)))
    }

    /// Gives the record every value of a row. Each of its memos that is not NULL must have come with it.
    pub fn carry_whole(&self, after: &[u8], sent: &[u8], record: &mut [u8], memos: &mut Vec<MemoEdit>) -> Result<()> {
        memos.clear();
        self.inline.iter().try_for_each(|column| self.carry(*column, after, record, memos))?;
        for &column in &self.memos {
            match self
                .sent(sent)
                .find(|sent| !sent.as_ref().is_ok_and(|(own, _)| own.from != column.from))
                .transpose()?
            {
                Some((_, memo)) => self.carry_memo(column, memo.content, record, memos)?,
                None if !self.source.is_null(after, column.from) => {
                    let name = &self.source.fields[column.from].name;
                    fail!(
                        DEUCE_WRONG_ROW_COUNT,
                        "the target lacks the row, and this change was queued without its memo \"{name}\""
                    );
                }
                None if self.target.is_null(record, column.to) => {}
                None => self.put(column, &Value::Null, record, memos)?,
            }
            self.carry_null(column, after, record);
        }
        Ok(())
    }

    pub fn is_same_value(&self, column: usize, one: &[u8], other: &[u8]) -> bool {
        let canonical = |record| {
            let mut bytes = Vec::new();
            put_column(&self.target, record, column, &mut bytes);
            bytes
        };
        self.target.is_same_in(one, other, column) || canonical(one) == canonical(other)
    }

    /// Whether the target's record is what the source had before a change. Of the memos, only those that the change
    /// replaced can be told. `scratch` is any record of the target.
    pub fn is_as_before(
        &self,
        (before, sent): (&[u8], &[u8]),
        record: &[u8],
        scratch: &mut [u8],
        mut memo: impl FnMut(usize) -> Result<Vec<u8>>,
    ) -> Result<bool> {
        let mut edits = Vec::new();
        for &column in &self.inline {
            let is_same = match (self.carry(column, before, scratch, &mut edits), edits.pop()) {
                (Err(_), _) => false,
                (_, Some(edit)) => edit.content == memo(column.to)?,
                _ => self.is_same_value(column.to, scratch, record),
            };
            if !is_same {
                return Ok(false);
            }
        }
        for sent in self.sent(sent) {
            if let (Column { to, is_alike: true, .. }, Memo { replaces: Some(crc), .. }) = sent?
                && crc32c::crc32c(&memo(to)?) != crc
            {
                return Ok(false);
            }
        }
        Ok(true)
    }
}
