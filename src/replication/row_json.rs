//! A row's values as a JSON object that loses nothing. `docs/changes.md` has the form of each type.

use std::fmt::Write;
use std::sync::Arc;

use super::queue::{Memo, memos_in};
use super::stream::RowItem;
use crate::error::Result;
use crate::format::Layout;
use crate::value::Value;

pub struct RowJson {
    layout: Arc<Layout>,
    /// Each column's name, quoted and with its colon.
    keys: Vec<String>,
    shown: Vec<usize>,
    placeholder: Option<&'static str>,
}

impl RowJson {
    /// A memo whose content did not travel is left out.
    pub fn new(layout: &Arc<Layout>) -> Self {
        let keys = layout.fields.iter().map(|field| format!("{}:", serde_json::Value::from(&*field.name))).collect();
        Self { layout: layout.clone(), keys, shown: (0..layout.fields.len()).collect(), placeholder: None }
    }

    /// Such a memo is shown as this text instead.
    pub fn with_placeholder(self, text: &'static str) -> Self {
        Self { placeholder: Some(text), ..self }
    }

    /// Chooses the columns of the next images.
    pub fn show_only(&mut self, columns: impl Iterator<Item = usize>) {
        self.shown.clear();
        self.shown.extend(columns);
    }

    /// An absent image is `null`.
    pub fn put_before(&self, row: &RowItem, out: &mut String) {
        let unchanged = |field| find(row.memos, field).filter(|memo| memo.replaces.is_none());
        let memo = |field| find(row.former_memos, field).or_else(|| unchanged(field));
        self.put(row.before, &self.shown, memo, out);
    }

    pub fn put_after(&self, row: &RowItem, out: &mut String) {
        self.put(row.after, &self.shown, |field| find(row.memos, field), out);
    }

    /// For columns that the record holds itself, such as an identity.
    pub fn put_columns(&self, record: &[u8], columns: &[usize], out: &mut String) {
        self.put(record, columns, |_| None, out);
    }

    fn put<'m>(&self, record: &[u8], columns: &[usize], memo: impl Fn(usize) -> Option<Memo<'m>>, out: &mut String) {
        if record.len() != self.layout.record_length {
            return out.push_str("null");
        }
        out.push('{');
        let start = out.len();
        for &column in columns {
            let found = column_value(&self.layout, record, column, || Some(memo(column)?.content));
            let found = found.or_else(|| Some((Ok(Value::Text(self.placeholder?.to_owned())), &[])));
            let Some((value, stored)) = found else { continue };
            if out.len() > start {
                out.push(',');
            }
            out.push_str(&self.keys[column]);
            if value.ok().and_then(|value| put_value(&value, out)).is_none() {
                let _ = write!(out, "{{\"stored\":\"{}\"}}", hex::encode(stored));
            }
        }
        out.push('}');
    }
}

fn find(memos: &[u8], field: usize) -> Option<Memo<'_>> {
    memos_in(memos).flatten().find(|memo| memo.field == field)
}

/// A column's value, and the bytes that it was read from. `None` for a memo that `memo` does not give.
pub fn column_value<'a>(
    layout: &Layout,
    record: &'a [u8],
    column: usize,
    memo: impl FnOnce() -> Option<&'a [u8]>,
) -> Option<(Result<Value>, &'a [u8])> {
    let field = &layout.fields[column];
    if !field.kind.is_memo() {
        Some((layout.get(record, column), &record[field.range()]))
    } else if layout.is_null(record, column) {
        Some((Ok(Value::Null), &[]))
    } else {
        memo().map(|content| (layout.memo_value(column, content), content))
    }
}

/// `None`, with nothing written, for a date beyond the calendar.
fn put_value(value: &Value, out: &mut String) -> Option<()> {
    match value {
        Value::Null => out.push_str("null"),
        Value::Logical(flag) => write!(out, "{flag}").ok()?,
        Value::Integer(number) => write!(out, "{number}").ok()?,
        Value::Double(number) if number.is_finite() => write!(out, "{number:?}").ok()?,
        Value::Bytes(bytes) => put_text(&hex::encode(bytes), out),
        // A decimal is text, since most readers would make a double of a number.
        _ => put_text(&value.to_text()?, out),
    }
    Some(())
}

pub fn put_text(text: &str, out: &mut String) {
    if text.bytes().any(|byte| byte < b' ' || byte == b'"' || byte == b'\\') {
        out.push_str(&serde_json::to_string(text).unwrap_or_default());
    } else {
        out.extend(["\"", text, "\""]);
    }
}
