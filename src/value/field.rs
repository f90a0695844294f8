//! What a column is, and where it lies in a record.

use serde::{Deserialize, Serialize};

/// The numbers are the vendor's, in files and in the C interface alike.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[repr(u16)]
pub enum FieldType {
    Logical = 1,
    Numeric = 2,
    Date = 3,
    Character = 4,
    Memo = 5,
    Binary = 6,
    Image = 7,
    ObsoleteVarChar = 8,
    Double = 10,
    Integer = 11,
    ShortInt = 12,
    Time = 13,
    Timestamp = 14,
    AutoInc = 15,
    Raw = 16,
    CurDouble = 17,
    Money = 18,
    LongInt = 19,
    CiCharacter = 20,
    RowVersion = 21,
    ModTime = 22,
    VarChar = 23,
    VarBinary = 24,
    NChar = 26,
    NVarChar = 27,
    NMemo = 28,
    Guid = 29,
}

impl FieldType {
    /// Whether the record holds a reference, and the memo file the value.
    pub fn is_memo(self) -> bool {
        matches!(self, Self::Memo | Self::Binary | Self::Image | Self::NMemo)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Field {
    pub name: String,
    pub kind: FieldType,
    pub offset: usize,
    /// Bytes in the record.
    pub size: usize,
    pub decimals: u16,
}

impl Field {
    pub fn range(&self) -> std::ops::Range<usize> {
        self.offset..self.offset + self.size
    }
}
