//! Unwritten exports for SQL statements.

missing! {
    AdsGetPreparedFields(statement: AdsHandle, buffer: *mut u8, buffer_length: *mut u32, options: u32);
}
