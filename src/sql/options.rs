//! What a program has set on a statement.

use crate::format::TableFormat;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct StatementOptions {
    /// Of the free tables that it opens, and of all that it creates. When unset, ADT.
    pub format: Option<TableFormat>,
    /// Their text is in the OEM code page.
    pub oem: bool,
    /// Its cursor cannot be edited.
    pub read_only: bool,
    /// An edit through a live cursor must leave the row within the WHERE clause.
    pub constrains_updates: bool,
    /// The deleted records of a DBF count as rows.
    pub shows_deleted: bool,
    /// No cursor is live.
    pub is_always_static: bool,
    /// The caller wants no cursor.
    pub discards_result: bool,
    /// 0 for no limit.
    pub timeout_seconds: u32,
    /// The client's, such as `MM/DD/CCYY`, for dates that are given as text. Empty for that default.
    pub date_format: String,
    /// The first of the hundred years that two digits can mean. 0 for 1900.
    pub epoch: u16,
    /// Of the earlier executions on the same statement handle.
    pub last_auto_inc: Option<u32>,
}
