/* A mistake by the host gives the vendor's code and a text that names the cause, and changes no file. */
#include "support.h"

static ADSHANDLE connection, table, by_name;
static Bytes table_before, memo_before, index_before;

static UNSIGNED8 text[ADS_MAX_ERROR_LEN];
static UNSIGNED16 flag, short_length = sizeof text;
static UNSIGNED32 number, length = sizeof text;
static SIGNED32 value;
static ADSHANDLE handle;

static void start(void) {
    connection = connect_folder(".");
    table = make_table(connection, "t", "id,Integer;name,Character,5;born,Date;note,Memo;blob,Binary;v,RowVersion");
    OK(AdsAppendRecord(table));
    set_text(table, "name", "Ann");
    set_text(table, "note", "hello");
    OK(AdsCloseTable(table));
    make_index(connection, "t", "name", "name", 0);
    table_before = read_file("t.adt"), memo_before = read_file("t.adm"), index_before = read_file("t.adi");
    table = open_table(connection, "t");
    OK(AdsGetIndexHandle(table, U8("name"), &by_name));
}

static void check_unchanged(void) {
    OK(AdsApplicationExit());
    CHECK(same_bytes(table_before, read_file("t.adt")));
    CHECK(same_bytes(memo_before, read_file("t.adm")));
    CHECK(same_bytes(index_before, read_file("t.adi")));
}

static void null_pointers(void) {
    start();
    FAILS(AE_INVALID_POINTER, AdsConnect(NULL, &handle));
    FAILS(AE_INVALID_POINTER, AdsConnect(U8("."), NULL));
    FAILS(AE_INVALID_POINTER, try_open_table(connection, NULL, 0, &handle));
    FAILS(AE_INVALID_POINTER, AdsCreateTable(connection, U8("t"), NULL, ADS_ADT, 1, 1, 1, 0, U8("a,Integer"), NULL));
    FAILS(AE_INVALID_POINTER, AdsCreateTable(connection, U8("t"), NULL, ADS_ADT, 1, 1, 1, 0, NULL, &handle));
    FAILS(AE_INVALID_POINTER, AdsGetLong(table, U8("id"), NULL));
    FAILS(AE_INVALID_POINTER, AdsGetLong(table, NULL, &value));
    FAILS(AE_INVALID_POINTER, AdsGetString(table, U8("name"), NULL, &length, 0));
    FAILS(AE_INVALID_POINTER, AdsGetString(table, U8("name"), text, NULL, 0));
    FAILS(AE_INVALID_POINTER, AdsSetString(table, U8("name"), NULL, 3));
    FAILS(AE_INVALID_POINTER, AdsSetStringW(table, U8("name"), NULL, 3));
    FAILS(AE_INVALID_POINTER, AdsSetBinary(table, U8("blob"), ADS_BINARY, 3, 0, NULL, 3));
    FAILS(AE_INVALID_POINTER, AdsSeek(by_name, NULL, 1, ADS_STRINGKEY, ADS_HARDSEEK, &flag));
    FAILS(AE_INVALID_POINTER, AdsSeek(by_name, U8("Z"), 1, ADS_STRINGKEY, ADS_HARDSEEK, NULL));
    CHECK(!at_eof(table));
    FAILS(AE_INVALID_POINTER, AdsAtEOF(table, NULL));
    UNSIGNED32 major = 0, minor = 9;
    OK(AdsGetVersion(&major, &minor, text, NULL, &short_length));
    CHECK(major == 12 && minor == 0);
    check_unchanged();
}

static void check_refused_everywhere(ADSHANDLE wrong) {
    FAILS(AE_INVALID_HANDLE, AdsSkip(wrong, 1));
    FAILS(AE_INVALID_HANDLE, AdsGetHandleType(wrong, &flag));
    FAILS(AE_INVALID_HANDLE, AdsSetLong(wrong, U8("id"), 1));
    FAILS(AE_INVALID_TABLE_HANDLE, AdsGetLong(wrong, U8("id"), &value));
    FAILS(AE_INVALID_TABLE_HANDLE, AdsCloseTable(wrong));
    FAILS(AE_INVALID_INDEX_HANDLE, AdsSeek(wrong, U8("A"), 1, ADS_STRINGKEY, ADS_HARDSEEK, &flag));
    FAILS(AE_INVALID_CONNECTION_HANDLE, AdsGetConnectionType(wrong, &flag));
}

static void stale_and_invented_handles(void) {
    start();
    ADSHANDLE closed = table, gone = connect_folder("."), orphan = open_table(gone, "t");
    OK(AdsCloseTable(table));
    OK(AdsDisconnect(gone));
    /* Enough for the places of the old handles to be used again. */
    for (int i = 0; i < 1500; i++) OK(AdsCloseTable(open_table(connection, "t")));
    for (int i = 0; i < 1100; i++) OK(AdsGetIndexHandle(table = open_table(connection, "t"), U8("name"), &handle));
    ADSHANDLE wrong[] = {0, 1, 12345, (ADSHANDLE)-1, closed, by_name, gone, orphan, table + 0x10000};
    for (size_t i = 0; i < COUNT(wrong); i++) check_refused_everywhere(wrong[i]);
    FAILS(AE_INVALID_CONNECTION_HANDLE, AdsDisconnect(gone));
    FAILS(AE_INVALID_CONNECTION_HANDLE, try_open_table(gone, "t", 0, &handle));
    CHECK(handle == 0);
    check_unchanged();
}

static void handles_of_the_wrong_kind(void) {
    start();
    FAILS(AE_INVALID_HANDLE, AdsGotoTop(connection));
    FAILS(AE_INVALID_TABLE_HANDLE, AdsAppendRecord(connection));
    FAILS(AE_INVALID_TABLE_HANDLE, AdsCloseTable(by_name));
    FAILS(AE_INVALID_TABLE_HANDLE, AdsGetTableConnection(connection, &handle));
    FAILS(AE_INVALID_INDEX_HANDLE, AdsDeleteIndex(table));
    FAILS(AE_INVALID_CONNECTION_HANDLE, AdsBeginTransaction(table));
    FAILS(AE_INVALID_CONNECTION_HANDLE, AdsDisconnect(table));
    CHECK_TEXT("Ann", get_text(table, "name"));
    check_unchanged();
}

static void wrong_fields_and_values(void) {
    start();
    FAILS(AE_INVALID_FIELDNAME, AdsGetLong(table, U8("nothing"), &value));
    CHECK_CONTAINS(last_error(), "nothing");
    FAILS(AE_INVALID_FIELDNUMBER, AdsGetLong(table, ADSFIELD(7), &value));
    FAILS(AE_INVALID_FIELDNUMBER, AdsGetFieldName(table, 0, text, &short_length));
    FAILS(AE_INVALID_FIELD_TYPE, AdsGetLong(table, U8("name"), &value));
    CHECK_CONTAINS(last_error(), "name");
    FAILS(AE_INVALID_FIELD_TYPE, AdsGetString(table, U8("id"), text, &length, 0));
    FAILS(AE_INVALID_FIELD_TYPE, AdsGetJulian(table, U8("id"), &value));
    FAILS(AE_INVALID_FIELD_TYPE, AdsGetMemoLength(table, U8("name"), &number));
    FAILS(AE_INVALID_FIELD_TYPE, AdsGetBinaryLength(table, U8("id"), &number));
    FAILS(AE_INVALID_FIELD_TYPE, AdsSetLong(table, U8("name"), 1));
    FAILS(AE_INVALID_FIELD_TYPE, AdsSetString(table, U8("id"), U8("1"), 1));
    FAILS(AE_INVALID_FIELD_TYPE, AdsSetLogical(table, U8("born"), 1));
    FAILS(AE_INVALID_DATA, AdsSetField(table, U8("id"), U8("ten"), 3));
    FAILS(AE_INVALID_DATA, AdsSetString(table, U8("blob"), U8("!"), 1));
    FAILS(AE_INVALID_DATE, AdsSetJulian(table, U8("born"), -5));
    FAILS(AE_DATA_TOO_LONG, AdsSetLongLong(table, U8("id"), 1LL << 40));
    FAILS(AE_DATA_TOO_LONG, AdsSetBinary(table, U8("blob"), ADS_BINARY, 0xFFFFFFFF, 0, text, 1));
    FAILS(AE_INVALID_BINARY_OFFSET, AdsSetBinary(table, U8("blob"), ADS_BINARY, 1, 0xFFFFFFFF, text, 2));
    FAILS(AE_INVALID_BINARY_OFFSET, AdsGetBinary(table, U8("blob"), 1, text, &length));
    OK(AdsGetNumLocks(table, &flag));
    CHECK_NUMBER(0, flag);

    FAILS(AE_INVALID_DATA_TYPE, AdsSeek(by_name, text, 8, ADS_DOUBLEKEY, ADS_HARDSEEK, &flag));
    FAILS(AE_INVALID_KEY_LENGTH, AdsSeek(by_name, text, 4, ADS_DOUBLEKEY, ADS_HARDSEEK, &flag));
    FAILS(AE_INVALID_OPTION, AdsSeek(by_name, text, 1, ADS_STRINGKEY, 0, &flag));
    OK(AdsSkip(table, 1));
    FAILS(AE_NO_CURRENT_RECORD, AdsGetLong(table, U8("id"), &value));
    FAILS(AE_NO_CURRENT_RECORD, AdsSetLong(table, U8("id"), 1));
    FAILS(AE_NO_CURRENT_RECORD, AdsDeleteRecord(table));
    FAILS(AE_NO_CURRENT_RECORD, AdsGetRecord(table, text, &length));
    check_unchanged();
}

static void what_cannot_be_opened(void) {
    start();
    FAILS(7041, try_open_table(connection, "absent", 0, &handle));
    CHECK_CONTAINS(last_error(), "absent");
    write_file("junk.adt", (Bytes){allocate(1000), 1000});
    CHECK(try_open_table(connection, "junk", 0, &handle) != AE_SUCCESS);
    CHECK_CONTAINS(last_error(), "junk.adt");
    FAILS(AE_INVALID_OPTION, try_open_table(connection, "t", ADS_SHARED | ADS_EXCLUSIVE, &handle));
    FAILS(7041, AdsOpenTable(connection, U8("t"), NULL, ADS_CDX, 1, 1, 1, 0, &handle));
    FAILS(AE_INVALID_FIELDDEF, AdsCreateTable(connection, U8("t"), NULL, ADS_VFP, 1, 1, 1, 0, U8("a,Time"), &handle));
    FAILS(AE_INVALID_TABLETYPE, AdsOpenTable(connection, U8("t"), NULL, 77, 1, 1, 1, 0, &handle));
    FAILS(AE_INVALID_FIELDDEF, AdsCreateTable(connection, U8("u"), NULL, ADS_ADT, 1, 1, 1, 0, U8("a,Blah"), &handle));
    FAILS(6420, AdsConnect(U8(format("//127.0.0.1:%d/data", reserve_server().port)), &handle));
    FAILS(AE_INVALID_OPTION, AdsConnect101(U8("Data Source=.;Colour=red"), NULL, &handle));
    CHECK(AdsConnect(U8(full_path("absent")), &handle) != AE_SUCCESS);
    CHECK_CONTAINS(last_error(), "absent");
    check_unchanged();
}

static void expect_no_error(void *unused) {
    (void)unused;
    CHECK_TEXT("", last_error());
}

static void the_last_error_is_the_threads_own_until_its_next_call(void) {
    FAILS(AE_NOT_IMPLEMENTED, AdsSetupRI(0, 0, 0, 0));
    join_thread(start_thread(expect_no_error, NULL));
    OK(AdsGetDateFormat(text, &short_length));
    short_length = 5;
    FAILS(AE_INSUFFICIENT_BUFFER, AdsGetLastError(&number, text, &short_length));
    OK(AdsGetLastError(&number, text, &short_length));
    CHECK_NUMBER(AE_NOT_IMPLEMENTED, number);
    CHECK_TEXT("Error 5042:  AdsSetupRI is not implemented", text);
    OK(AdsGetErrorString(AE_LOCK_FAILED, text, &short_length));
    CHECK_TEXT("Error 5035:  lock failed", text);
    CHECK_TEXT("", last_error());

    start();
    FAILS(AE_INVALID_FIELDNAME, AdsGetLong(table, U8(format("%05000d", 1)), &value));
    short_length = ADS_MAX_ERROR_LEN;
    OK(AdsGetLastError(&number, text, &short_length));
}

RUN_CASES(CASE(null_pointers), CASE(stale_and_invented_handles), CASE(handles_of_the_wrong_kind),
          CASE(wrong_fields_and_values), CASE(what_cannot_be_opened),
          CASE(the_last_error_is_the_threads_own_until_its_next_call))
