//! Unwritten exports for indexes, movement, filters and expressions.

missing! {
    AdsAddToAOF(table: AdsHandle, filter: *mut u8, operation: u16, which_aof: u16);
    AdsClearCursorAOF(table: AdsHandle);
    AdsEvalExpr(table: AdsHandle, p_code: *mut u8, result: *mut u8, length: *mut u16);
    AdsFreeExpr(table: AdsHandle, p_code: *mut u8);
    AdsGetCursorAOF(cursor: AdsHandle, filter: *mut u8, filter_length: *mut u16);
    AdsGetFTSScore(index: AdsHandle, record: u32, key: *mut u8, key_length: u16, data_type: u16, seek_type: u16, score: *mut u32);
    AdsGetKeyFilter(table: AdsHandle, values_table: *mut u8, options: u32, filter: *mut u8, length: *mut u32);
    AdsMergeAOF(table: AdsHandle);
    AdsReadRecordNumbers(object: AdsHandle, record_number: u32, direction: u8, records: *mut u32, array_length: *mut u32, hit_eof: *mut u16);
    AdsReadRecords(object: AdsHandle, record_number: u32, direction: u8);
    AdsSetBOFFlag(table: AdsHandle, bof: u16);
    AdsSetCursorAOF(table: AdsHandle, filter: *mut u8, resolve: u16);
}
