//! The built library, loaded as a host program loads it. The signatures are the vendor's, not taken from our code.

use std::sync::LazyLock;

use libloading::Library;

pub type Handle = usize;
type Text = *const u8;

macro_rules! exports {
    ($($name:ident($($parameter:ty),*);)*) => {
        #[allow(non_snake_case)]
        pub struct Exports {
            $(pub $name: unsafe extern "system" fn($($parameter),*) -> u32,)*
            _library: Library,
        }

        #[allow(unsafe_code)]
        pub static EXPORTS: LazyLock<Exports> = LazyLock::new(|| unsafe {
            let library = Library::new(super::library_path()).unwrap();
            Exports { $($name: *library.get(stringify!($name)).unwrap(),)* _library: library }
        });
    };
}

exports! {
    AdsAppendRecord(Handle);
    AdsAtBOF(Handle, *mut u16);
    AdsAtEOF(Handle, *mut u16);
    AdsBeginTransaction(Handle);
    AdsCacheRecords(Handle, u16);
    AdsCancelUpdate(Handle);
    AdsCloseSQLStatement(Handle);
    AdsCloseTable(Handle);
    AdsCommitTransaction(Handle);
    AdsConnect60(Text, u16, Text, Text, u32, *mut Handle);
    AdsCreateIndex61(Handle, Text, Text, Text, Text, Text, u32, u32, *mut Handle);
    AdsCreateSQLStatement(Handle, *mut Handle);
    AdsCreateTable(Handle, Text, Text, u16, u16, u16, u16, u16, Text, *mut Handle);
    AdsDDAddTable(Handle, Text, Text, u16, u16, Text, Text);
    AdsDDCreate(Text, u16, Text, *mut Handle);
    AdsDDRemoveTable(Handle, Text, u16);
    AdsDDRenameObject(Handle, Text, Text, u16, u32);
    AdsDeleteFile(Handle, Text);
    AdsDeleteRecord(Handle);
    AdsDisconnect(Handle);
    AdsExecuteSQL(Handle, *mut Handle);
    AdsExecuteSQLDirect(Handle, Text, *mut Handle);
    AdsExecuteSQLDirectW(Handle, *const u16, *mut Handle);
    AdsGetAllIndexes(Handle, *mut Handle, *mut u16);
    AdsGetBinary(Handle, Text, u32, *mut u8, *mut u32);
    AdsGetBinaryLength(Handle, Text, *mut u32);
    AdsGetDataLength(Handle, Text, u32, *mut u32);
    AdsGetDouble(Handle, Text, *mut f64);
    AdsGetFieldDecimals(Handle, Text, *mut u16);
    AdsGetFieldLength(Handle, Text, *mut u32);
    AdsGetFieldName(Handle, u16, *mut u8, *mut u16);
    AdsGetFieldRaw(Handle, Text, *mut u8, *mut u32);
    AdsGetFieldType(Handle, Text, *mut u16);
    AdsGetFieldW(Handle, Text, *mut u16, *mut u32, u16);
    AdsGetIndexCondition(Handle, *mut u8, *mut u16);
    AdsGetIndexExpr(Handle, *mut u8, *mut u16);
    AdsGetIndexName(Handle, *mut u8, *mut u16);
    AdsGetJulian(Handle, Text, *mut i32);
    AdsGetKeyLength(Handle, *mut u16);
    AdsGetLastAutoinc(Handle, *mut u32);
    AdsGetLastError(*mut u32, *mut u8, *mut u16);
    AdsGetLogical(Handle, Text, *mut u16);
    AdsGetLong(Handle, Text, *mut i32);
    AdsGetMemoLength(Handle, Text, *mut u32);
    AdsGetMilliseconds(Handle, Text, *mut i32);
    AdsGetMoney(Handle, Text, *mut i64);
    AdsGetNumFields(Handle, *mut u16);
    AdsGetRecordCount(Handle, u16, *mut u32);
    AdsGetRecordNum(Handle, u16, *mut u32);
    AdsGetString(Handle, Text, *mut u8, *mut u32, u16);
    AdsGotoBottom(Handle);
    AdsGotoRecord(Handle, u32);
    AdsGotoTop(Handle);
    AdsIsEmpty(Handle, Text, *mut u16);
    AdsIsIndexDescending(Handle, *mut u16);
    AdsIsIndexUnique(Handle, *mut u16);
    AdsIsNull(Handle, Text, *mut u16);
    AdsIsNullable(Handle, Text, *mut u16);
    AdsIsRecordDeleted(Handle, *mut u16);
    AdsLockRecord(Handle, u32);
    AdsOpenIndex(Handle, Text, *mut Handle, *mut u16);
    AdsOpenTable(Handle, Text, Text, u16, u16, u16, u16, u32, *mut Handle);
    AdsPrepareSQLW(Handle, *const u16);
    AdsRollbackTransaction(Handle);
    AdsSeek(Handle, Text, u16, u16, u16, *mut u16);
    AdsSetBinary(Handle, Text, u16, u32, u32, Text, u32);
    AdsSetDouble(Handle, Text, f64);
    AdsSetEmpty(Handle, Text);
    AdsSetField(Handle, Text, Text, u32);
    AdsSetFilter(Handle, Text);
    AdsSetJulian(Handle, Text, i32);
    AdsSetLogical(Handle, Text, u16);
    AdsSetLong(Handle, Text, i32);
    AdsSetLongLong(Handle, Text, i64);
    AdsSetMilliseconds(Handle, Text, i32);
    AdsSetMoney(Handle, Text, i64);
    AdsSetNull(Handle, Text);
    AdsSetSQLTimeout(Handle, u32);
    AdsSetString(Handle, Text, Text, u32);
    AdsSetStringW(Handle, Text, *const u16, u32);
    AdsSkip(Handle, i32);
    AdsSqlPeekStatement(Handle, *mut u8);
    AdsStmtConstrainUpdates(Handle, u16);
    AdsStmtSetTableType(Handle, u16);
    AdsUnlockRecord(Handle, u32);
    AdsWriteRecord(Handle);
}
