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
    pub const ALL: [Self; 27] = [
        Self::Logical,
        Self::Numeric,
        Self::Date,
        Self::Character,
        Self::Memo,
        Self::Binary,
        Self::Image,
        Self::ObsoleteVarChar,
        Self::Double,
        Self::Integer,
        Self::ShortInt,
        Self::Time,
        Self::Timestamp,
        Self::AutoInc,
        Self::Raw,
        Self::CurDouble,
        Self::Money,
        Self::LongInt,
        Self::CiCharacter,
        Self::RowVersion,
        Self::ModTime,
        Self::VarChar,
        Self::VarBinary,
        Self::NChar,
        Self::NVarChar,
        Self::NMemo,
        Self::Guid,
    ];

    pub fn from_code(code: u16) -> Option<Self> {
        Self::ALL.into_iter().find(|kind| kind.code() == code)
    }

    pub fn code(self) -> u16 {
        self as u16
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Logical => "Logical",
            Self::Numeric => "Numeric",
            Self::Date => "Date",
            Self::Character => "Character",
            Self::Memo => "Memo",
            Self::Binary => "Binary",
            Self::Image => "Image",
            Self::ObsoleteVarChar => "ObsoleteVarChar",
            Self::Double => "Double",
            Self::Integer => "Integer",
            Self::ShortInt => "ShortInt",
            Self::Time => "Time",
            Self::Timestamp => "TimeStamp",
            Self::AutoInc => "AutoInc",
            Self::Raw => "Raw",
            Self::CurDouble => "CurDouble",
            Self::Money => "Money",
            Self::LongInt => "LongInt",
            Self::CiCharacter => "CICharacter",
            Self::RowVersion => "RowVersion",
            Self::ModTime => "ModTime",
            Self::VarChar => "VarChar",
            Self::VarBinary => "VarBinary",
            Self::NChar => "NChar",
            Self::NVarChar => "NVarChar",
            Self::NMemo => "NMemo",
            Self::Guid => "GUID",
        }
    }

    /// Bytes in the record, unless the definition chooses them. A memo's are those of a plain reference.
    pub fn fixed_size(self) -> Option<usize> {
        match self {
            Self::Logical => Some(1),
            Self::ShortInt => Some(2),
            Self::Date | Self::Time | Self::Integer | Self::AutoInc => Some(4),
            Self::Double | Self::CurDouble | Self::Money | Self::LongInt => Some(8),
            Self::Timestamp | Self::ModTime | Self::RowVersion => Some(8),
            Self::Memo | Self::Binary | Self::Image | Self::NMemo => Some(9),
            Self::Guid => Some(16),
            Self::Character | Self::CiCharacter | Self::NChar | Self::Numeric | Self::Raw => None,
            Self::VarChar | Self::VarBinary | Self::NVarChar | Self::ObsoleteVarChar => None,
        }
    }

    /// Whether the engine gives the field its value.
    pub fn is_automatic(self) -> bool {
        matches!(self, Self::AutoInc | Self::RowVersion | Self::ModTime)
    }

    /// Whether its text is in the table's code page.
    pub fn has_code_page(self) -> bool {
        matches!(self, Self::Character | Self::CiCharacter | Self::VarChar | Self::Memo)
    }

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
    #[serde(default, skip_serializing_if = "DbfTraits::is_absent")]
    pub dbf: DbfTraits,
}

/// What only the field of a DBF has. Bits are counted from the lowest of the record's first byte.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct DbfTraits {
    /// The type byte of its descriptor, which tells apart what other programs do: General from Blob, for one.
    pub letter: u8,
    pub null_bit: Option<u32>,
    /// Set while a value of variable length is shorter than its field.
    pub length_bit: Option<u32>,
    /// Its text is never converted between ANSI and OEM.
    pub is_untranslated: bool,
    /// From one AutoInc value to the next. 0 counts as 1.
    pub step: u8,
}

impl DbfTraits {
    pub fn is_absent(&self) -> bool {
        self.letter == 0
    }
}

impl Field {
    /// The length as a definition gives it: without a count, and in UTF-16 units for Unicode text.
    pub fn declared_length(&self) -> usize {
        match self.kind {
            FieldType::VarChar | FieldType::VarBinary if self.dbf.is_absent() => self.size.saturating_sub(2),
            FieldType::NChar => self.size / 2,
            FieldType::NVarChar => self.size.saturating_sub(2) / 2,
            _ => self.size,
        }
    }

    pub fn range(&self) -> std::ops::Range<usize> {
        self.offset..self.offset + self.size
    }
}
