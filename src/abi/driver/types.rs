//! The structures and numbers of dbcapi.h. Unlike those of ace.h, they are not packed.

use std::ptr::null_mut;

use crate::value::FieldType;

pub const DIRECTION_INPUT: i32 = 1;

/// The form of a value in a buffer. The last four are text.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum DataType {
    Binary = 1,
    String,
    Double,
    Signed64,
    Unsigned64,
    Signed32,
    Unsigned32,
    Signed16,
    Unsigned16,
    Signed8,
    Unsigned8,
    WideString,
    Decimal,
    Date,
    Time,
    Timestamp,
}

impl DataType {
    pub fn from_code(code: i32) -> Option<Self> {
        use DataType::*;
        let numbers = [Double, Signed64, Unsigned64, Signed32, Unsigned32, Signed16, Unsigned16, Signed8, Unsigned8];
        let others = [Binary, String, WideString, Decimal, Date, Time, Timestamp];
        numbers.into_iter().chain(others).find(|known| *known as i32 == code)
    }

    pub fn fixed_size(self) -> Option<usize> {
        match self {
            Self::Double | Self::Signed64 | Self::Unsigned64 => Some(8),
            Self::Signed32 | Self::Unsigned32 => Some(4),
            Self::Signed16 | Self::Unsigned16 => Some(2),
            Self::Signed8 | Self::Unsigned8 => Some(1),
            _ => None,
        }
    }
}

/// What a column is in the database.
#[derive(Clone, Copy)]
pub enum NativeType {
    Date = 384,
    Time = 388,
    Timestamp = 392,
    VarChar = 448,
    FixedChar = 452,
    LongVarChar = 456,
    Double = 480,
    Decimal = 484,
    Integer = 496,
    SmallInteger = 500,
    Binary = 524,
    LongBinary = 528,
    BigInteger = 608,
    UnsignedInteger = 612,
    Bit = 624,
    WideFixedChar = 632,
    WideVarChar = 636,
    WideLongVarChar = 640,
}

pub fn types_of(kind: FieldType) -> (DataType, NativeType) {
    use FieldType::*;
    match kind {
        Logical => (DataType::Unsigned8, NativeType::Bit),
        ShortInt => (DataType::Signed16, NativeType::SmallInteger),
        Integer => (DataType::Signed32, NativeType::Integer),
        AutoInc => (DataType::Unsigned32, NativeType::UnsignedInteger),
        LongInt | RowVersion => (DataType::Signed64, NativeType::BigInteger),
        Double | CurDouble => (DataType::Double, NativeType::Double),
        Numeric | Money => (DataType::Decimal, NativeType::Decimal),
        Date => (DataType::Date, NativeType::Date),
        Time => (DataType::Time, NativeType::Time),
        Timestamp | ModTime => (DataType::Timestamp, NativeType::Timestamp),
        Character | CiCharacter | Guid => (DataType::String, NativeType::FixedChar),
        VarChar | ObsoleteVarChar => (DataType::String, NativeType::VarChar),
        Memo => (DataType::String, NativeType::LongVarChar),
        NChar => (DataType::WideString, NativeType::WideFixedChar),
        NVarChar => (DataType::WideString, NativeType::WideVarChar),
        NMemo => (DataType::WideString, NativeType::WideLongVarChar),
        Raw | VarBinary => (DataType::Binary, NativeType::Binary),
        Binary | Image => (DataType::Binary, NativeType::LongBinary),
    }
}

#[derive(Clone, Copy)]
#[repr(C)]
pub struct DataValue {
    pub buffer: *mut u8,
    /// 32 bits and their padding. Some drivers read them together, but only the low half is ever read here.
    pub buffer_size: usize,
    pub length: *mut u32,
    pub data_type: i32,
    pub is_null: *mut u32,
}

impl DataValue {
    pub const UNSET: Self =
        Self { buffer: null_mut(), buffer_size: 0, length: null_mut(), data_type: 0, is_null: null_mut() };
}

#[derive(Clone, Copy)]
#[repr(C)]
pub struct BoundParameter {
    pub direction: i32,
    pub value: DataValue,
    pub name: *const u8,
}

#[repr(C)]
pub struct ParameterInfo {
    pub name: *const u8,
    pub direction: i32,
    pub input_value: DataValue,
    pub output_value: DataValue,
}

#[repr(C)]
pub struct ColumnInfo {
    pub name: *const u8,
    pub data_type: i32,
    pub native_type: i32,
    pub precision: u16,
    pub scale: u16,
    pub max_size: u32,
    pub is_nullable: u32,
}

#[repr(C)]
pub struct DataInfo {
    pub data_type: i32,
    pub is_null: u32,
    pub data_size: u32,
}
