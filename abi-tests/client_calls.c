/* The small calls that client libraries make around their real work. */
#include "support_replication.h"

static UNSIGNED8 text[200];
static UNSIGNED16 length, flag;

static UNSIGNED16 *room(void) {
    length = sizeof text;
    return &length;
}

static void encryption_can_be_asked_about_and_cleared_but_not_enabled(void) {
    ADSHANDLE connection = connect_folder("."), items = make_table(connection, "items", ITEM_FIELDS), statement = 0;
    OK(AdsCreateSQLStatement(connection, &statement));
    FAILS(AE_NOT_IMPLEMENTED, AdsEnableEncryption(items, U8("secret")));
    CHECK_CONTAINS(last_error(), "does not encrypt");
    FAILS(AE_NOT_IMPLEMENTED, AdsStmtSetTablePassword(statement, U8("items"), U8("secret")));
    FAILS(AE_TABLE_NOT_ENCRYPTED, AdsDecryptTable(items));
    flag = 1;
    OK(AdsIsEncryptionEnabled(items, &flag));
    CHECK_NUMBER(0, flag);
    OK(AdsDisableEncryption(items));
    OK(AdsStmtClearTablePasswords(statement));
    OK(AdsStmtDisableEncryption(statement));
    FAILS(AE_INVALID_TABLE_HANDLE, AdsDisableEncryption(statement));
    FAILS(AE_INVALID_SQLSTATEMENT_HANDLE, AdsStmtClearTablePasswords(items));
}

static void auto_inc_can_be_set_while_it_is_not_enforced(void) {
    ADSHANDLE connection = connect_folder("."), items = make_table(connection, "items", "id,AutoInc;name,Character,4");
    OK(AdsDisableAutoIncEnforcement(connection));
    insert_row(items, "100|a");
    OK(AdsEnableAutoIncEnforcement(connection));
    FAILS(AE_INVALID_FIELD_TYPE, AdsSetLong(items, U8("id"), 5));
    insert_row(items, "*|b");
    CHECK_TEXT("100|a 101|b", rows_in(items));
    FAILS(AE_INVALID_DICTIONARY_HANDLE, AdsDisableRI(connection));
}

static void dates_convert_and_the_clock_is_told(void) {
    ADSHANDLE connection = connect_folder(".");
    DOUBLE julian = 1;
    OK(AdsConvertStringToJulian(U8("        "), 8, &julian));
    CHECK_NUMBER(0, julian);
    OK(AdsConvertStringToJulian(U8("20000101"), 8, &julian));
    CHECK_NUMBER(2451545, julian);
    OK(AdsSetDateFormat60(connection, U8("DD.MM.CCYY")));
    OK(AdsConvertDateToJulian(connection, U8("29.02.2000"), 10, &julian));
    OK(AdsConvertJulianToString(julian, text, room()));
    CHECK_TEXT("20000229", text);
    FAILS(AE_INVALID_DAY, AdsConvertStringToJulian(U8("19000229"), 8, &julian));
    FAILS(AE_INVALID_DATE, AdsConvertJulianToString(1e8, text, room()));

    ADSHANDLE stamps = make_table(connection, "stamps", "at,ModTime");
    insert_row(stamps, "*");
    SIGNED32 written_day = 0, written_ms = 0, ms = 0;
    OK(AdsGetJulian(stamps, U8("at"), &written_day));
    OK(AdsGetMilliseconds(stamps, U8("at"), &written_ms));
    UNSIGNED8 clock[12];
    UNSIGNED16 clock_length = sizeof clock;
    OK(AdsGetServerTime(connection, text, room(), &ms, clock, &clock_length));
    OK(AdsConvertDateToJulian(connection, text, length, &julian));
    double later_ms = (julian - written_day) * 86400000 + ms - written_ms;
    CHECK(later_ms >= 0 && later_ms < PATIENCE_MS && clock[10] == 'M');
    OK(AdsGetLastTableUpdate(stamps, text, room()));
    OK(AdsConvertDateToJulian(connection, text, length, &julian));
    CHECK(julian >= written_day - (written_ms < PATIENCE_MS) && julian <= written_day + (ms < written_ms));
}

static UNSIGNED32 crc_at(ADSHANDLE table, UNSIGNED32 number) {
    UNSIGNED32 crc = 0;
    OK(AdsGotoRecord(table, number));
    OK(AdsGetRecordCRC(table, &crc, ADS_DEFAULT));
    return crc;
}

static void records_have_a_checksum_and_a_blank_image(void) {
    ADSHANDLE items = make_table(connect_folder("."), "items", ITEM_FIELDS "note,Memo;more,Memo");
    const char *rows[] = {"1|a|xy|NULL", "1|a|xy|NULL", "1|a|xz|NULL", "1|b|xy|NULL", "1|a|x|y"};
    for (size_t row = 0; row < COUNT(rows); row++) insert_row(items, rows[row]);
    for (UNSIGNED32 number = 2; number <= COUNT(rows); number++)
        CHECK_NUMBER(number == 2, crc_at(items, 1) == crc_at(items, number));

    UNSIGNED8 blank[sizeof text];
    UNSIGNED32 size = sizeof text;
    OK(AdsAppendRecord(items));
    OK(AdsGetRecord(items, text, &size));
    FAILS(AE_INVALID_RECORD_LENGTH, AdsClearRecordBuffer(items, blank, size - 1));
    OK(AdsGetNullRecord(items, blank, size));
    CHECK(memcmp(blank, text, size) == 0);
}

static int has_bit(ADSHANDLE table, const char *field, UNSIGNED32 operation) {
    OK(AdsAccessVfpSystemField(table, U8(field), text, operation, &flag));
    return flag;
}

static void the_hidden_bits_of_an_image_are_read_and_set(void) {
    enum { GET_NULL = 1, SET_NULL, SET_FULL, GET_FULL };
    ADSHANDLE table = 0;
    UNSIGNED32 size = 0, offset = 0;
    OK(AdsCreateTable(connect_folder("."), U8("bits"), NULL, ADS_VFP, ADS_ANSI, ADS_PROPRIETARY_LOCKING,
                      ADS_IGNORERIGHTS, 0, U8("n,Integer,NULL;v,VarCharFox,2,NULL;c,Character,1"), &table));
    OK(AdsGetRecordLength(table, &size));
    OK(AdsGetNullRecord(table, text, size));
    CHECK(has_bit(table, "v", GET_NULL) && !has_bit(table, "c", GET_NULL));
    CHECK(!has_bit(table, "v", GET_FULL) && has_bit(table, "c", GET_FULL));
    OK(AdsGetFieldOffset(table, U8("v"), &offset));
    text[offset] = text[offset + 1] = 'x';
    flag = 0;
    OK(AdsAccessVfpSystemField(table, U8("v"), text, SET_NULL, &flag));
    flag = 1;
    OK(AdsAccessVfpSystemField(table, U8("v"), text, SET_FULL, &flag));
    FAILS(AE_INVALID_PROPERTY_ID, AdsAccessVfpSystemField(table, U8("v"), text, 5, &flag));
    OK(AdsAppendRecord(table));
    OK(AdsSetRecord(table, text, size));
    OK(AdsWriteRecord(table));
    CHECK(is_null(table, "n"));
    CHECK_TEXT("xx", get_text(table, "v"));
    OK(AdsCloseTable(table));

    Bytes file = read_file("bits.dbf");
    file.data[1] = 7;
    file.data[2] = file.data[3] = 11;
    write_file("bits.dbf", file);
    OK(AdsOpenTable(0, U8("bits"), NULL, ADS_VFP, ADS_ANSI, ADS_PROPRIETARY_LOCKING, ADS_IGNORERIGHTS, 0, &table));
    OK(AdsGetLastTableUpdate(table, text, room()));
    CHECK_TEXT("11/11/2007", text);
}

static void text_comes_from_any_code_page(void) {
    ADSHANDLE connection = connect_folder("."), items = make_table(connection, "items", "name,NChar,2");
    WCHAR wide[3];
    UNSIGNED32 size = COUNT(wide);
    OK(AdsAppendRecord(items));
    OK(AdsSetStringFromCodePage(items, 866, U8("name"), U8("\x86"), 1));
    OK(AdsGetStringW(items, U8("name"), wide, &size, ADS_TRIM));
    CHECK_NUMBER(0x416, wide[0]);
    FAILS(AE_UNICODE_CONVERSION, AdsSetStringFromCodePage(items, 65001, U8("name"), U8("\x86"), 1));
    FAILS(AE_UNICODE_CONVERSION, AdsSetStringFromCodePage(items, 932, U8("name"), U8("a"), 1));
    OK(AdsGetIntProperty(connection, ADS_CODE_PAGE, &size));
    CHECK_NUMBER(1252, size);
}

/* Clipper programs repeat INDEX ON with the same tag. */
static void a_tag_that_is_made_again_has_no_scope_and_its_own_direction(void) {
    ADSHANDLE connection = connect_folder("."), items = make_table(connection, "items", ITEM_FIELDS), index = 0;
    insert_items(items, 1, 3);
    for (int round = 0; round < 2; round++) {
        OK(AdsCreateIndex61(items, U8(""), U8("name"), U8("name"), NULL, NULL, ADS_COMPOUND, 0, &index));
        OK(AdsGotoTop(index));
        CHECK_NUMBER(1, get_number(items, "id"));
        OK(AdsSetScope(index, ADS_TOP, U8("item 2"), 6, ADS_STRINGKEY));
        OK(AdsSetIndexDirection(index, 1));
    }
}

static void a_reset_rolls_back_and_closes_everything(void) {
    ADSHANDLE connection = connect_folder("."), items = make_table(connection, "items", ITEM_FIELDS), statement = 0;
    OK(AdsCreateSQLStatement(connection, &statement));
    OK(AdsBeginTransaction(connection));
    insert_row(items, "1|a");
    OK(AdsFailedTransactionRecovery(NULL));
    OK(AdsResetConnection(connection));
    FAILS(AE_INVALID_TABLE_HANDLE, AdsCloseTable(items));
    FAILS(AE_INVALID_SQLSTATEMENT_HANDLE, AdsCloseSQLStatement(statement));
    OK(try_open_table(connection, "items", ADS_EXCLUSIVE, &items));
    CHECK_TEXT("", rows_in(items));
}

RUN_CASES(CASE(encryption_can_be_asked_about_and_cleared_but_not_enabled),

          CASE(auto_inc_can_be_set_while_it_is_not_enforced), CASE(dates_convert_and_the_clock_is_told),
          CASE(records_have_a_checksum_and_a_blank_image), CASE(text_comes_from_any_code_page),
          CASE(the_hidden_bits_of_an_image_are_read_and_set),
          CASE(a_tag_that_is_made_again_has_no_scope_and_its_own_direction),
          CASE(a_reset_rolls_back_and_closes_everything))
