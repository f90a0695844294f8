//! Unwritten exports for tables, records, fields, locks and encryption.

missing! {
    AdsAccessVfpSystemField(table: AdsHandle, field_name: *mut u8, record_buffer: *mut u8, options: u32, is_empty: *mut u16);
    AdsClearRecordBuffer(table: AdsHandle, buffer: *mut u8, length: u32);
    AdsCloneTable(table: AdsHandle, clone: *mut AdsHandle);
    AdsConvertTable(object: AdsHandle, filter_option: u16, file: *mut u8, table_type: u16);
    AdsCopyTable(object: AdsHandle, filter_option: u16, file: *mut u8);
    AdsCopyTableContents(object_from: AdsHandle, table_to: AdsHandle, filter_option: u16);
    AdsCopyTableStructure(table: AdsHandle, file: *mut u8);
    AdsCopyTableStructure81(table: AdsHandle, file: *mut u8, options: u32);
    AdsCopyTableTop(object: AdsHandle, dest_table: AdsHandle, number_top_records: u32);
    AdsCopyTableTop100(object: AdsHandle, dest_table: AdsHandle, number_top_records: u32, offset: u32);
    AdsCreateMemTable(connection: AdsHandle, name: *mut u8, table_type: u16, char_type: u16, fields: *mut u8, size: u32, table: *mut AdsHandle);
    AdsCreateMemTable90(connection: AdsHandle, name: *mut u8, table_type: u16, char_type: u16, fields: *mut u8, size: u32, collation: *mut u8, table: *mut AdsHandle);
    AdsDecryptRecord(table: AdsHandle);
    AdsDecryptTable(table: AdsHandle);
    AdsDeleteFile(connection: AdsHandle, file_name: *mut u8);
    AdsDeleteTable(table: AdsHandle);
    AdsDisableEncryption(table: AdsHandle);
    AdsEnableEncryption(table: AdsHandle, password: *mut u8);
    AdsEncryptRecord(table: AdsHandle);
    AdsEncryptTable(table: AdsHandle);
    AdsFindClose(connection: AdsHandle, handle: AdsHandle);
    AdsFindFirstTable(connection: AdsHandle, file_mask: *mut u8, first_file: *mut u8, file_length: *mut u16, handle: *mut AdsHandle);
    AdsFindFirstTable62(connection: AdsHandle, file_mask: *mut u8, first_dictionary: *mut u8, dictionary_length: *mut u16, first_file: *mut u8, file_length: *mut u16, handle: *mut AdsHandle);
    AdsFindNextTable(connection: AdsHandle, handle: AdsHandle, file_name: *mut u8, file_length: *mut u16);
    AdsFindNextTable62(connection: AdsHandle, handle: AdsHandle, dictionary_name: *mut u8, dictionary_length: *mut u16, file_name: *mut u8, file_length: *mut u16);
    AdsGetLastTableUpdate(table: AdsHandle, date: *mut u8, date_length: *mut u16);
    AdsGetNullRecord(table: AdsHandle, buffer: *mut u8, length: u32);
    AdsGetRecordCRC(table: AdsHandle, crc: *mut u32, options: u32);
    AdsImageToClipboard(table: AdsHandle, field_name: *mut u8);
    AdsIsEncryptionEnabled(table: AdsHandle, enabled: *mut u16);
    AdsIsRecordEncrypted(table: AdsHandle, encrypted: *mut u16);
    AdsLockRecordImplicitly(table: AdsHandle, record: u32);
    AdsRecallAllRecords(table: AdsHandle);
    AdsRecallRecord(table: AdsHandle);
    AdsSetStringFromCodePage(object: AdsHandle, code_page: u32, field_name: *mut u8, buffer: *mut u8, length: u32);
    AdsSetTableCharType(table: AdsHandle, char_type: u16);
    AdsStmtClearTablePasswords(statement: AdsHandle);
    AdsStmtDisableEncryption(statement: AdsHandle);
    AdsStmtEnableEncryption(statement: AdsHandle, password: *mut u8);
    AdsStmtSetTablePassword(statement: AdsHandle, table_name: *mut u8, password: *mut u8);
    AdsVerifyPassword(table: AdsHandle, enabled: *mut u16);
}
