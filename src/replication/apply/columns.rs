//! Carrying values from the source's columns to the target's, matched by name and converted by type.

use std::sync::Arc;

use crate::codes::AE_INVALID_FIELDNAME;
use crate::error::{Error, Result};
use crate::format::Layout;
use crate::replication::queue::memos_in;
use crate::replication::stream::malformed;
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
    /// For each field of the source. The target makes its own RowVersion and ModTime.
    by_source: Vec<Option<Column>>,
    /// Those whose value is in the source's record.
    inline: Vec<Column>,
}

fn is_local(field: &Field) -> bool {
    matches!(field.kind, FieldType::RowVersion | FieldType::ModTime)
}

fn has_code_page(kind: FieldType) -> bool {
    matches!(kind, FieldType::Character | FieldType::CiCharacter | FieldType::VarChar | FieldType::Memo)
}

impl Columns {
    pub fn new(source: &Arc<Layout>, target: &Arc<Layout>) -> Result<Self> {
        let pair = |(from, field): (usize, &Field)| match target.find(&field.name) {
            None if is_local(field) => Ok(None),
            None => Err(Error::new(AE_INVALID_FIELDNAME, format!("the target has no column \"{}\"", field.name))),
            Some(to) => {
                let other = &target.fields[to];
                let is_same_size = field.kind.is_memo() || (field.size, field.decimals) == (other.size, other.decimals);
                // An obsolete VarChar may point into the source's memo file.
                let is_alike = field.kind == other.kind
                    && field.kind != FieldType::ObsoleteVarChar
                    && is_same_size
                    && (source.code_page == target.code_page || !has_code_page(field.kind));
                Ok((!is_local(other)).then_some(Column { from, to, is_alike }))
            }
        };
        let by_source: Vec<_> = source.fields.iter().enumerate().map(pair).collect::<Result<_>>()?;
        let inline =
            by_source.iter().flatten().filter(|column| !source.fields[column.from].kind.is_memo()).copied().collect();
        Ok(Self { source: source.clone(), target: target.clone(), by_source, inline })
    }

    /// A column that both records hold in themselves.
    pub fn inline_named(&self, name: &str) -> Option<Column> {
        let column = self.by_source[self.source.find(name)?]?;
        let is_memo = self.source.fields[column.from].kind.is_memo() || self.target.fields[column.to].kind.is_memo();
        (!is_memo).then_some(column)
    }

    #[inline]
    pub fn carry(&self, column: Column, image: &[u8], record: &mut [u8], memos: &mut Vec<MemoEdit>) -> Result<()> {
        if column.is_alike {
            record[self.target.fields[column.to].range()]
                .copy_from_slice(&image[self.source.fields[column.from].range()]);
            return Ok(());
        }
        self.put(column, &self.source.get(image, column.from)?, record, memos)
    }

    fn put(&self, column: Column, value: &Value, record: &mut [u8], memos: &mut Vec<MemoEdit>) -> Result<()> {
        if !self.target.fields[column.to].kind.is_memo() {
            return self.target.set(record, column.to, value);
        }
        memos.push(MemoEdit { field: column.to, content: self.target.memo_bytes(column.to, value)? });
        Ok(())
    }

    /// Gives the record all that differs between the images. An insert has no image `before`.
    pub fn carry_row(
        &self,
        before: &[u8],
        after: &[u8],
        sent_memos: &[u8],
        record: &mut [u8],
        memos: &mut Vec<MemoEdit>,
    ) -> Result<()> {
        memos.clear();
        for &column in &self.inline {
            let range = self.source.fields[column.from].range();
            if before.is_empty() || before[range.clone()] != after[range] {
                self.carry(column, after, record, memos)?;
            }
        }
        for memo in memos_in(sent_memos) {
            let is_memo = |field: usize| self.source.fields.get(field).is_some_and(|field| field.kind.is_memo());
            let memo = memo.filter(|memo| is_memo(memo.field)).ok_or_else(|| malformed("memo"))?;
            match self.by_source[memo.field].filter(|_| memo.is_changed || before.is_empty()) {
                Some(column) if column.is_alike => {
                    let mut content = Vec::new();
                    make_room(&mut content, memo.content.len())?;
                    content.extend_from_slice(memo.content);
                    memos.push(MemoEdit { field: column.to, content });
                }
                Some(column) => self.put(column, &self.source.memo_value(column.from, memo.content)?, record, memos)?,
                None => {}
            }
        }
        Ok(())
    }
}
