//! Unwritten exports for indexes, movement, filters and expressions.

missing! {
    AdsAddCustomKey(index: AdsHandle);
    AdsAddToAOF(table: AdsHandle, filter: *mut u8, operation: u16, which_aof: u16);
    AdsClearCursorAOF(table: AdsHandle);
    AdsCreateFTSIndex(table: AdsHandle, file_name: *mut u8, tag: *mut u8, field: *mut u8, page_size: u32, min_word_length: u32, max_word_length: u32, use_default_delim: u16, delimiters: *mut c_void, use_default_noise: u16, noise_words: *mut c_void, use_default_drop: u16, drop_chars: *mut c_void, use_default_conditionals: u16, conditional_chars: *mut c_void, collation: *mut u8, reserved1: *mut u8, options: u32);
    AdsDeleteCustomKey(index: AdsHandle);
    AdsEvalExpr(table: AdsHandle, p_code: *mut u8, result: *mut u8, length: *mut u16);
    AdsFreeExpr(table: AdsHandle, p_code: *mut u8);
    AdsGetCursorAOF(cursor: AdsHandle, filter: *mut u8, filter_length: *mut u16);
    AdsGetFTSIndexInfo(index: AdsHandle, output: *mut u8, buffer_length: *mut u32, field: *mut *mut u8, min_word_length: *mut u32, max_word_length: *mut u32, delimiters: *mut *mut u8, noise_words: *mut *mut u8, drop_chars: *mut *mut u8, conditional_chars: *mut *mut u8, reserved1: *mut *mut u8, reserved2: *mut *mut u8, options: *mut u32);
    AdsGetFTSIndexInfoW(index: AdsHandle, output: *mut WideChar, buffer_length: *mut u32, field: *mut *mut WideChar, min_word_length: *mut u32, max_word_length: *mut u32, delimiters: *mut *mut WideChar, noise_words: *mut *mut WideChar, drop_chars: *mut *mut WideChar, conditional_chars: *mut *mut WideChar, reserved1: *mut *mut WideChar, reserved2: *mut *mut WideChar, options: *mut u32);
    AdsGetFTSIndexes(table: AdsHandle, index: *mut AdsHandle, array_length: *mut u16);
    AdsGetFTSScore(index: AdsHandle, record: u32, key: *mut u8, key_length: u16, data_type: u16, seek_type: u16, score: *mut u32);
    AdsGetIndexCollation(index: AdsHandle, collation: *mut u8, length: *mut u16);
    AdsGetKeyColumn(cursor: AdsHandle, key_column: *mut u8, length: *mut u16);
    AdsGetKeyFilter(table: AdsHandle, values_table: *mut u8, options: u32, filter: *mut u8, length: *mut u32);
    AdsGetNumSegments(tag: AdsHandle, segments: *mut u16);
    AdsGetSegmentFieldNumbers(tag: AdsHandle, number_segments: *mut u16, seg_field_numbers: *mut u16);
    AdsGetSegmentFieldname(tag: AdsHandle, segment_number: u16, fieldname: *mut u8, fldname_length: *mut u16);
    AdsGetSegmentOffset(tag: AdsHandle, segment_number: u16, offset: *mut u16);
    AdsIsIndexFTS(index: AdsHandle, fts: *mut u16);
    AdsIsIndexNullable(index: AdsHandle, nullable: *mut u16);
    AdsIsIndexPrimaryKey(index: AdsHandle, primary_key: *mut u16);
    AdsIsIndexUserDefined(index: AdsHandle, user_defined: *mut u16);
    AdsIsSegmentDescending(tag: AdsHandle, segment_number: u16, descending: *mut u16);
    AdsMergeAOF(table: AdsHandle);
    AdsReadRecordNumbers(object: AdsHandle, record_number: u32, direction: u8, records: *mut u32, array_length: *mut u32, hit_eof: *mut u16);
    AdsReadRecords(object: AdsHandle, record_number: u32, direction: u8);
    AdsReindexFTS(object: AdsHandle, page_size: u32);
    AdsSetBOFFlag(table: AdsHandle, bof: u16);
    AdsSetCursorAOF(table: AdsHandle, filter: *mut u8, resolve: u16);
}
