//! Unwritten exports for tables, records, fields, locks and encryption.

missing! {
    AdsAccessVfpSystemField(table: AdsHandle, field_name: *mut u8, record_buffer: *mut u8, options: u32, is_empty: *mut u16);
    AdsConvertTable(object: AdsHandle, filter_option: u16, file: *mut u8, table_type: u16);
    AdsCopyTable(object: AdsHandle, filter_option: u16, file: *mut u8);
    AdsCopyTableContents(object_from: AdsHandle, table_to: AdsHandle, filter_option: u16);
    AdsCopyTableStructure(table: AdsHandle, file: *mut u8);
    AdsCopyTableStructure81(table: AdsHandle, file: *mut u8, options: u32);
    AdsCopyTableTop(object: AdsHandle, dest_table: AdsHandle, number_top_records: u32);
    AdsCopyTableTop100(object: AdsHandle, dest_table: AdsHandle, number_top_records: u32, offset: u32);
    AdsCreateMemTable(connection: AdsHandle, name: *mut u8, table_type: u16, char_type: u16, fields: *mut u8, size: u32, table: *mut AdsHandle);
    AdsCreateMemTable90(connection: AdsHandle, name: *mut u8, table_type: u16, char_type: u16, fields: *mut u8, size: u32, collation: *mut u8, table: *mut AdsHandle);
    AdsLockRecordImplicitly(table: AdsHandle, record: u32);
    AdsSetTableCharType(table: AdsHandle, char_type: u16);
}
