//! The vendor's native SQL codes for faults of types and values.

pub const SQL_DATA_TRUNCATED: u32 = 2102;
pub const SQL_OUT_OF_RANGE: u32 = 2111;
pub const SQL_BAD_ASSIGNMENT: u32 = 2112;
pub const SQL_WRONG_OPERAND: u32 = 2124;
pub const SQL_UNKNOWN_TYPE: u32 = 2135;
pub const SQL_TYPE_ARGUMENTS: u32 = 2136;
pub const SQL_DIVISION_BY_ZERO: u32 = 2153;
pub const SQL_TEXT_TOO_LONG: u32 = 2155;
pub const SQL_UNKNOWN_FUNCTION: u32 = 2158;
pub const SQL_WRONG_ARGUMENT: u32 = 2159;
pub const SQL_COLLATIONS_CLASH: u32 = 2213;
pub const SQL_BAD_COLLATE: u32 = 2214;
pub const SQL_RESULT_OUT_OF_RANGE: u32 = 2231;
pub const SQL_NUMERIC_OVERFLOW: u32 = 2232;
