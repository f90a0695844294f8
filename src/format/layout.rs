//! The shape of a table's records.

use serde::{Deserialize, Serialize};

use crate::value::{CodePage, Field};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Layout {
    pub fields: Vec<Field>,
    pub record_length: usize,
    /// Of the 8-bit text in records and memos.
    pub code_page: CodePage,
}
