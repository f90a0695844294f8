//! The vendor's native codes for faults that only the parser finds.

pub const SCRIPT_ENDS_EARLY: u32 = 2216;
pub const STATEMENT_MISPLACED: u32 = 2219;
pub const PARAMETER_MISPLACED: u32 = 2234;
