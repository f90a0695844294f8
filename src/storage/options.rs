//! The plain data that callers and tables exchange.

use std::path::PathBuf;

use crate::format::TableFormat;
use crate::format::index::TagSpec;
use crate::value::{FieldType, Value};

/// One opening of a table, with its own position and locks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct CursorId(pub u32);

/// A tag of an open table. It keeps its number while it stays open, and the number is not reused.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct OrderId(pub u32);

#[derive(Clone, Copy, Debug, Default)]
pub struct OpenOptions {
    pub exclusive: bool,
    pub read_only: bool,
    /// Text is stored in the OEM code page.
    pub oem: bool,
    /// When unset, the file decides.
    pub format: Option<TableFormat>,
}

/// The record under a cursor. The caller owns it, and each move refills it.
#[derive(Clone, Debug, Default)]
pub struct Row {
    /// 0 when there is no current record, or when an appended one has no slot yet.
    pub number: u32,
    /// In the table's own layout. All NULL when there is no current record.
    pub record: Vec<u8>,
    pub at_bof: bool,
    pub at_eof: bool,
    pub found: bool,
    /// Appended, and not yet written.
    pub is_new: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Move {
    Top,
    Bottom,
    /// 0 reads the current record again.
    Skip(i32),
    /// Like `Skip`, but each step passes all records that have the key it starts from.
    SkipKeys(i32),
    /// 0 leaves the cursor unpositioned, at BOF and EOF.
    Record(u32),
    Bof,
    Eof,
}

#[derive(Clone, Copy, Debug)]
pub enum SeekKey<'a> {
    /// The leading bytes of a key, as the index stores it.
    Raw(&'a [u8]),
    /// Values for the leading segments. Text in the last of them matches as a prefix.
    Values(&'a [Value]),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SeekMode {
    /// The first match, else EOF.
    Hard,
    /// The first match, else the next key.
    Soft,
    /// The last match, else EOF.
    Last,
    /// The first key after all matches.
    After,
}

/// New content for a memo field, in the bytes to store. Empty means NULL.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct MemoEdit {
    pub field: usize,
    pub content: Vec<u8>,
}

/// A tag, with real field names in its expressions.
#[derive(Clone, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct OrderDefinition {
    pub tag: String,
    pub expression: String,
    /// Empty for none.
    pub condition: String,
    /// A duplicate key is refused.
    pub unique: bool,
    /// A duplicate key is left out, which is what the indexes of a DBF call unique.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub skips_duplicates: bool,
    pub descending: bool,
    pub custom: bool,
}

#[derive(Clone, Debug)]
pub struct OrderInfo {
    pub id: OrderId,
    pub definition: OrderDefinition,
    pub path: PathBuf,
    pub page_size: usize,
    pub key_length: usize,
    /// The type of each segment of the key. Empty when the expression cannot be compiled.
    pub segments: Vec<FieldType>,
    /// As its file has it.
    pub spec: TagSpec,
    pub is_compound: bool,
    pub is_full_text: bool,
}
