//! The vendor's numbers for the faults of a query.

pub const RESULT_TOO_LARGE: u32 = 7202;
