//! Unwritten exports for the remaining areas.

missing! {
    AdsAreTriggersEnabled(connection: AdsHandle, table_id: i32, update_type: u8, enabled: *mut u32);
    AdsCloseCachedTrigStatements(connection: AdsHandle, table_id: i32);
    AdsConvertKeyToDouble(key: *mut u8, value: *mut f64);
    AdsConvertMillisecondsToString(m_seconds: u32, time: *mut u8, length: *mut u16);
    AdsConvertStringToMilliseconds(time: *mut u8, length: u16, m_seconds: *mut u32);
    AdsCreateCriticalSection(object: AdsHandle, options: u32);
    AdsDBFDateToString(dbf_date: *mut u8, formatted_date: *mut u8);
    AdsDDCreateASA(connection: AdsHandle, dictionary_path: *mut u8, encrypt: u16, description: *mut u8, password: *mut u8);
    AdsGetTableWAN(table: AdsHandle, wan: *mut u16);
    AdsMemCompare(connection: AdsHandle, str1: *mut u8, str1_length: u32, str2: *mut u8, str2_length: u32, char_set: u16, result: *mut i16);
    AdsMemICompare(connection: AdsHandle, str1: *mut u8, str1_length: u32, str2: *mut u8, str2_length: u32, char_set: u16, result: *mut i16);
    AdsMemLwr(connection: AdsHandle, str: *mut u8, str_length: u16, char_set: u16);
    AdsMemLwr90(connection: AdsHandle, str: *mut u8, str_length: u16, char_set: u16, collation_id: u32);
    AdsPerformRI(table: AdsHandle, record_number: u32, record_buffer: *mut u8);
    AdsRegisterUDF(object: AdsHandle, kind: u16, udf: ADS_PLAIN_CALLBACK);
    AdsReleaseObject(object: AdsHandle);
    AdsSetInternalError(err_code: u32, file: *mut u8, line: u32);
    AdsSetupRI(connection: AdsHandle, table_id: i32, open: u8, server_wan: u32);
    AdsVerifyRI(connection: AdsHandle, exclusive: u16);
    AdsWaitForObject(object: AdsHandle, options: u32);
}
