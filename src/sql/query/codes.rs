//! The vendor's numbers for the faults of a query.

pub const STACK_EXCEEDED: u32 = 2013;
pub const BAD_ROW_ID: u32 = 2014;
pub const UNKNOWN_COLUMN: u32 = 2121;
pub const UNKNOWN_TABLE: u32 = 2122;
pub const ORDINAL_BEYOND_COLUMNS: u32 = 2126;
pub const DUPLICATE_ALIAS: u32 = 2132;
pub const AMBIGUOUS_COLUMN: u32 = 2137;
pub const MISPLACED_AGGREGATE: u32 = 2149;
pub const STAR_WITH_GROUP_BY: u32 = 2150;
pub const SUBQUERY_HAS_COLUMNS: u32 = 2166;
pub const SUBQUERY_HAS_ROWS: u32 = 2167;
pub const UNION_COUNTS_DIFFER: u32 = 2189;
pub const UNION_TYPES_DIFFER: u32 = 2190;
pub const SORT_COLUMN_NOT_SELECTED: u32 = 2195;
pub const COLUMN_NOT_GROUPED: u32 = 2196;
pub const NOT_FOR_A_VIEW: u32 = 2197;
pub const AMBIGUOUS_TABLE: u32 = 2209;
pub const NESTED_AGGREGATE: u32 = 2212;
pub const UNUSABLE_VIEW: u32 = 2228;
pub const AMBIGUOUS_VARIABLE: u32 = 2229;
pub const RESULT_TOO_LARGE: u32 = 7202;
pub const TOO_MANY_COLUMNS: u32 = 7204;
