//! Unwritten exports for SQL statements.

missing! {
    AdsCachePrepareSQL(connection: AdsHandle, sql: *mut u8, statement: *mut AdsHandle);
    AdsCachePrepareSQLW(connection: AdsHandle, sql: *mut WideChar, statement: *mut AdsHandle);
    AdsClearCachePool(connection_string: *mut u8);
    AdsClearSQLAbortFunc();
    AdsGetBaseFieldName(table: AdsHandle, field: u16, name: *mut u8, buffer_length: *mut u16);
    AdsGetBaseFieldNum(cursor: AdsHandle, column_name: *mut u8, base_field_number: *mut u16);
    AdsGetPreparedFields(statement: AdsHandle, buffer: *mut u8, buffer_length: *mut u32, options: u32);
    AdsGetROWIDPrefix(table: AdsHandle, row_id_prefix: *mut u8, buffer_length: u16);
    AdsGetSQLStatement(statement: AdsHandle, sql: *mut u8, length: *mut u16);
    AdsGetSQLStatementHandle(cursor: AdsHandle, statement: *mut AdsHandle);
    AdsGetSQLStmtParams(statement: *mut u8);
    AdsPrepareSQLNow(statement: AdsHandle, sql: *mut u8, field_info: *mut u8, field_info_length: *mut u16);
    AdsPrepareSQLNowW(statement: AdsHandle, sql: *mut WideChar, field_info: *mut u8, field_info_length: *mut u16);
    AdsRefreshView(cursor: *mut AdsHandle);
    AdsRegisterSQLAbortFunc(callback: ADS_PLAIN_CALLBACK);
    AdsRemoveSQLComments(statement: *mut u8);
    AdsSetBaseTableAccess(table: AdsHandle, access_base: u16);
    AdsSetSQLTimeout(object: AdsHandle, timeout: u32);
    AdsSqlPeekStatement(sql: AdsHandle, is_live: *mut u8);
    AdsStmtSetOptimization(statement: AdsHandle, option: u16);
    AdsStmtSetTableCollation(statement: AdsHandle, collation: *mut u8);
    AdsVerifySQL(statement: AdsHandle, sql: *mut u8);
    AdsVerifySQLW(statement: AdsHandle, sql: *mut WideChar);
}
