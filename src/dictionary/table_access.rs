//! What a user may do with the rows of one table, in a dictionary that verifies rights.

use std::sync::Arc;

use super::{Authority, PermissionLevel, Rights, Securable};
use crate::codes::{
    AE_COLUMN_PERMISSION_DENIED, AE_MAX_CONSTRAINT_VIOLATION, AE_MIN_CONSTRAINT_VIOLATION, AE_RI_CASCADE,
    AE_RI_RESTRICT, DEUCE_DUPLICATE_KEY, DEUCE_NO_PARENT, DEUCE_NO_READ_RIGHT, DEUCE_NOT_PERMITTED,
};
use crate::error::{Error, Result};
use crate::format::Layout;
use crate::storage::MemoEdit;
use crate::value::FieldType;

/// Their texts quote the values of a record.
const QUOTING_CODES: [u32; 6] = [
    DEUCE_DUPLICATE_KEY,
    AE_MIN_CONSTRAINT_VIOLATION,
    AE_MAX_CONSTRAINT_VIOLATION,
    AE_RI_RESTRICT,
    AE_RI_CASCADE,
    DEUCE_NO_PARENT,
];

#[derive(Clone, PartialEq)]
pub struct TableAccess {
    pub level: PermissionLevel,
    layout: Arc<Layout>,
    /// For messages: who asks, and for which table or view.
    who: String,
    what: String,
    /// Those on the rows, and those on at least one column.
    rights: Rights,
    /// By the position of the field.
    columns: Vec<Rights>,
    hidden: Vec<usize>,
    /// What the hidden fields read as. Empty if there are none.
    blank: Vec<u8>,
}

impl TableAccess {
    pub fn new(authority: &Authority, table: &str, level: PermissionLevel, layout: Arc<Layout>) -> Self {
        let on = Securable::table(table);
        let (rights, is_uniform) = (authority.allowed(on), !authority.has_column_grants(table));
        let of_column = |name| if is_uniform { rights } else { authority.allowed(Securable::Column(table, name)) };
        let columns = layout.fields.iter().map(|field| of_column(&field.name)).collect();
        let (who, what) = (authority.who(), on.to_string());
        Self { level, layout, who, what, rights, columns, hidden: Vec::new(), blank: Vec::new() }.summed_up()
    }

    /// What is left of a definer's access for a user of the definer's view, which shows `fields`.
    pub fn through_view(mut self, user: &Authority, view: Securable, fields: &[usize]) -> Self {
        let allowed = user.allowed(view);
        for (field, rights) in self.columns.iter_mut().enumerate() {
            *rights = if fields.contains(&field) { *rights & allowed } else { Rights::NONE };
        }
        let (who, what) = (user.who(), view.to_string());
        Self { level: PermissionLevel::Blanked, who, what, rights: self.rights & allowed, ..self }.summed_up()
    }

    fn summed_up(mut self) -> Self {
        self.rights =
            self.columns.iter().fold(self.rights & Rights::DELETE, |sum, own| sum | (*own & Rights::ON_COLUMNS));
        self.hidden = (0..self.columns.len()).filter(|field| self.is_hidden(*field)).collect();
        if !self.hidden.is_empty() {
            self.blank = self.layout.blank_record();
            self.hidden.iter().for_each(|field| self.layout.mark_null(&mut self.blank, *field, true));
        }
        self
    }

    pub fn layout(&self) -> &Layout {
        &self.layout
    }

    pub fn rights(&self) -> Rights {
        self.rights
    }

    pub fn of_field(&self, field: usize) -> Rights {
        self.columns.get(field).map_or(Rights::NONE, |rights| *rights & Rights::ON_COLUMNS)
    }

    pub fn is_hidden(&self, field: usize) -> bool {
        !self.of_field(field).has(Rights::SELECT)
    }

    #[inline]
    pub fn hides_columns(&self) -> bool {
        !self.hidden.is_empty()
    }

    /// Whether a filter, a seek or a WHERE clause may use the field.
    pub fn is_searchable(&self, field: usize) -> bool {
        !self.is_hidden(field) || self.level == PermissionLevel::Searchable
    }

    /// A right on one column will do.
    #[inline]
    pub fn require(&self, right: Rights) -> Result<()> {
        if self.rights.has(right) { Ok(()) } else { Err(self.refusal(right)) }
    }

    #[cold]
    fn refusal(&self, right: Rights) -> Error {
        let code = if right == Rights::SELECT { DEUCE_NO_READ_RIGHT } else { DEUCE_NOT_PERMITTED };
        Error::new(code, format!("{} lacks the right {right} on {}", self.who, self.what))
    }

    /// As SQL reports it. The record interface has another code.
    #[cold]
    pub fn column_refusal(&self, right: Rights, field: usize) -> Error {
        let (Self { who, what, .. }, name) = (self, &self.layout.fields[field].name);
        Error::new(AE_COLUMN_PERMISSION_DENIED, format!("{who} lacks the right {right} on column \"{name}\" of {what}"))
    }

    /// On the table, and on each of `fields`.
    pub fn require_on(&self, right: Rights, mut fields: impl Iterator<Item = usize>) -> Result<()> {
        self.require(right)?;
        fields
            .find(|field| !self.of_field(*field).has(right))
            .map_or(Ok(()), |field| Err(self.column_refusal(right, field)))
    }

    /// For a write that makes `after` of `before`. `right` is `INSERT` or `UPDATE`.
    pub fn require_write(&self, right: Rights, before: &[u8], after: &[u8], memos: &[MemoEdit]) -> Result<()> {
        let layout = &*self.layout;
        let is_changed = |field: &usize| match layout.fields[*field].kind {
            FieldType::RowVersion | FieldType::ModTime => false,
            kind if kind.is_memo() => {
                memos.iter().any(|memo| memo.field == *field)
                    || layout.is_marked_null(before, *field) != layout.is_marked_null(after, *field)
            }
            _ => !layout.is_same_in(before, after, *field),
        };
        let mut changed = (0..layout.fields.len()).filter(is_changed).peekable();
        if right == Rights::UPDATE && layout.format.is_dbf() && layout.is_deleted(before) != layout.is_deleted(after) {
            self.require(Rights::DELETE)?;
            if changed.peek().is_none() {
                return Ok(());
            }
        }
        self.require_on(right, changed).map_err(|error| Error { code: DEUCE_NOT_PERMITTED, ..error })
    }

    /// Blanks the hidden fields of a record. What has another length never came from the table.
    pub fn conceal(&self, record: &mut [u8]) {
        let is_whole = record.len() == self.layout.record_length;
        let fields = self.hidden.iter().filter(|_| is_whole).map(|field| &self.layout.fields[*field]);
        fields.for_each(|field| field.copy_from(field, &self.blank, record));
    }

    /// Gives the hidden fields that are still blank their values in `whole`.
    pub fn restore(&self, record: &mut [u8], whole: &[u8]) {
        for &position in &self.hidden {
            if self.layout.is_same_in(record, &self.blank, position) {
                let field = &self.layout.fields[position];
                field.copy_from(field, whole, record);
            }
        }
    }

    /// The failure of a write, without the hidden values that its text may quote.
    #[cold]
    pub fn discreet(access: Option<&Self>, error: Error) -> Error {
        Self::without_values(access.filter(|it| it.hides_columns()), error)
    }

    /// Likewise without any value, since a cascade may have reached other tables.
    #[cold]
    pub fn without_values(access: Option<&Self>, error: Error) -> Error {
        let Some(Self { what, who, .. }) = access.filter(|_| QUOTING_CODES.contains(&error.code)) else { return error };
        let cause = match error.code {
            DEUCE_DUPLICATE_KEY => "would repeat a unique key",
            AE_MIN_CONSTRAINT_VIOLATION | AE_MAX_CONSTRAINT_VIOLATION => "is out of range",
            _ => "would violate an integrity rule",
        };
        Error { message: format!("a value for {what} {cause}; the values are withheld from {who}"), ..error }
    }
}
