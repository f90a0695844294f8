//! Unwritten exports for tables, records, fields, locks and encryption.

missing! {
    AdsCopyTableStructure81(table: AdsHandle, file: *mut u8, options: u32);
    AdsCopyTableTop(object: AdsHandle, dest_table: AdsHandle, number_top_records: u32);
    AdsCopyTableTop100(object: AdsHandle, dest_table: AdsHandle, number_top_records: u32, offset: u32);
    AdsCreateMemTable(connection: AdsHandle, name: *mut u8, table_type: u16, char_type: u16, fields: *mut u8, size: u32, table: *mut AdsHandle);
    AdsCreateMemTable90(connection: AdsHandle, name: *mut u8, table_type: u16, char_type: u16, fields: *mut u8, size: u32, collation: *mut u8, table: *mut AdsHandle);
    AdsLockRecordImplicitly(table: AdsHandle, record: u32);
    AdsSetTableCharType(table: AdsHandle, char_type: u16);
}
