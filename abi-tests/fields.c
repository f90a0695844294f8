/* Every field type through its getters and setters: values, NULL, conversions, buffers and date formats. */
#include "support.h"

enum { NOV_8_2017 = 2458066, AFTERNOON_MS = 49530250 /* 13:45:30.250 */ };

static const char ALL_TYPES[] =
    "char,Character,10;ci,CICharacter,10;var,VarChar,10;nchar,NChar,5;nvar,NVarChar,5;memo,Memo;nmemo,NMemo;"
    "blob,Binary;image,Image;raw,Raw,4;varbin,VarBinary,4;guid,GUID;flag,Logical;num,Numeric,10,2;short,ShortInt;"
    "int,Integer;long,LongInt;real,Double,3;cur,CurDouble,2;money,Money;date,Date;time,Time;stamp,TimeStamp;"
    "auto,AutoInc;version,RowVersion;changed,ModTime";
enum { NULLABLE_COUNT = 23, FIELD_COUNT = 26 };

static ADSHANDLE connection, table;

static void start(void) {
    connection = connect_folder(".");
    table = make_table(connection, "all", ALL_TYPES);
    OK(AdsAppendRecord(table));
}

/* What is read after this has been through the files. */
static void reopen(void) {
    OK(AdsCloseTable(table));
    table = open_table(connection, "all");
}

#define GETTER(type, name, function)            \
    static type name(const char *field) {       \
        type value = 99;                        \
        OK(function(table, U8(field), &value)); \
        return value;                           \
    }
GETTER(SIGNED16, short_of, AdsGetShort)
GETTER(SIGNED64, long_long_of, AdsGetLongLong)
GETTER(SIGNED64, money_of, AdsGetMoney)
GETTER(DOUBLE, double_of, AdsGetDouble)
GETTER(UNSIGNED16, logical_of, AdsGetLogical)
GETTER(SIGNED32, julian_of, AdsGetJulian)
GETTER(SIGNED32, ms_of, AdsGetMilliseconds)
GETTER(UNSIGNED32, memo_length_of, AdsGetMemoLength)
GETTER(UNSIGNED16, type_of, AdsGetFieldType)
GETTER(UNSIGNED32, length_of, AdsGetFieldLength)
GETTER(UNSIGNED32, offset_of, AdsGetFieldOffset)

typedef UNSIGNED32(ENTRYPOINT *TextGetter)(ADSHANDLE, UNSIGNED8 *, UNSIGNED8 *, UNSIGNED32 *, UNSIGNED16);

static const char *text_by(TextGetter get, const char *field, UNSIGNED16 options) {
    UNSIGNED32 length = 100;
    char *text = allocate(length);
    OK(get(table, U8(field), U8(text), &length, options));
    CHECK_NUMBER(strlen(text), length);
    return text;
}
#define STRING_OF(field) text_by(AdsGetString, field, ADS_NONE)
#define FIELD_OF(field) text_by(AdsGetField, field, ADS_NONE)
#define SET(function, field, text) function(table, U8(field), U8(text), strlen(text))

static void every_type_keeps_its_text(void) {
    static const char *const values[][3] = {
        {"char", " abc", " abc      "},
        {"ci", "MiXeD", "MiXeD     "},
        {"var", "a b ", "a b "},
        {"nchar", "\xe4\x80", "\xe4\x80   "},
        {"nvar", "\xfc", "\xfc"},
        {"memo", "line\r\n", "line\r\n"},
        {"nmemo", "gr\xfc\xdf", "gr\xfc\xdf"},
        {"blob", "\x01\xff", "\x01\xff"},
        {"image", "BM", "BM"},
        {"raw", "\xde\xad\xbe\xef", "\xde\xad\xbe\xef"},
        {"varbin", "\x01\x02", "\x01\x02"},
        {"guid", "{01020304-0506-0708-090A-0B0C0D0E0F10}", "01020304-0506-0708-090a-0b0c0d0e0f10"},
        {"flag", "y", "T"},
        {"num", "12345.674", "  12345.67"},
        {"short", "-2", "-2"},
        {"int", " 123456789 ", "123456789"},
        {"long", "9007199254740993", "9007199254740993"},
        {"real", "35e-1", "3.500"},
        {"cur", "0.25", "0.25"},
        {"money", "-0.333", "-.3330"},
        {"date", "11/8/2017", "11/08/2017"},
        {"time", "13:45:30.25", "01:45:30 PM"},
        {"stamp", "11/8/2017 1:45:30.250 pm", "11/08/2017 01:45:30 PM"},
    };
    start();
    for (size_t i = 0; i < COUNT(values); i++) set_text(table, values[i][0], values[i][1]);
    for (int pass = 0; pass < 2; pass++, reopen()) {
        for (size_t i = 0; i < COUNT(values); i++) {
            CHECK_TEXT(values[i][2], FIELD_OF(values[i][0]));
            CHECK_TEXT(values[i][2], FIELD_OF((char *)ADSFIELD(i + 1)));
            CHECK(!is_null(table, values[i][0]));
        }
    }
    CHECK_NUMBER(NOV_8_2017, julian_of("STAMP"));
    CHECK_NUMBER(AFTERNOON_MS, ms_of("stamp"));
    CHECK_NUMBER(AFTERNOON_MS, ms_of("time"));
    CHECK_NUMBER(1, logical_of("flag"));
    CHECK_TEXT("20171108", STRING_OF("date"));
    CHECK_TEXT("3q2+7w==", STRING_OF("raw"));
    CHECK_TEXT("{01020304-0506-0708-090a-0b0c0d0e0f10}", text_by(AdsGetField, "guid", ADS_GET_GUID_REGISTRY));
    CHECK_TEXT("0102030405060708090a0b0c0d0e0f10", text_by(AdsGetField, "guid", ADS_GET_GUID_NUMBERS));

    for (int i = 1; i <= NULLABLE_COUNT; i++) OK((i % 2 ? AdsSetNull : AdsSetEmpty)(table, ADSFIELD(i)));
    for (int pass = 0; pass < 2; pass++, reopen())
        for (int i = 1; i <= NULLABLE_COUNT; i++) CHECK(is_null(table, (char *)ADSFIELD(i)));
}

static void null_reads_as_zero_or_blanks(void) {
    start();
    reopen();
    for (int i = 1; i <= FIELD_COUNT; i++) CHECK_NUMBER(i <= NULLABLE_COUNT, is_null(table, (char *)ADSFIELD(i)));
    const char *const numbers[] = {"num", "short", "int", "long", "real", "cur", "money"};
    for (size_t i = 0; i < COUNT(numbers); i++)
        CHECK(!get_number(table, numbers[i]) && !double_of(numbers[i]) && !money_of(numbers[i]));
    CHECK(!logical_of("flag") && !julian_of("date") && !ms_of("time") && !memo_length_of("memo"));
    CHECK_TEXT("          ", STRING_OF("char"));
    CHECK_TEXT("          ", STRING_OF("num"));
    CHECK_TEXT(" ", STRING_OF("flag"));
    CHECK_TEXT("        ", STRING_OF("date"));
    CHECK_TEXT("  /  /    ", FIELD_OF("date"));
    CHECK_TEXT("", STRING_OF("var"));
    CHECK_TEXT("", STRING_OF("memo"));

    OK(SET(AdsSetString, "char", ""));
    OK(SET(AdsSetString, "var", ""));
    OK(AdsSetLong(table, U8("int"), 0));
    OK(AdsSetLogical(table, U8("flag"), 0));
    reopen();
    CHECK(!is_null(table, "char") && !is_null(table, "var") && !is_null(table, "int") && !is_null(table, "flag"));
    set_text(table, "int", " ");
    CHECK(is_null(table, "int"));
}

static void numbers_convert_as_the_vendors_do(void) {
    SIGNED32 value;
    start();
    OK(AdsSetDouble(table, U8("num"), 12345.675));
    OK(AdsSetDouble(table, U8("real"), 3.9));
    OK(AdsSetDouble(table, U8("int"), 2.5));
    OK(AdsSetMoney(table, U8("money"), 199500));
    OK(AdsSetMoney(table, U8("cur"), 22500));
    OK(AdsSetLongLong(table, U8("long"), 1234567890123));
    OK(AdsSetShort(table, U8("short"), -2));
    FAILS(AE_DATA_TOO_LONG, AdsSetLong(table, U8("short"), 40000));
    FAILS(AE_DATA_TOO_LONG, AdsSetDouble(table, U8("num"), 1e9));
    FAILS(AE_DATA_TOO_LONG, AdsSetDouble(table, U8("int"), 1e300));
    reopen();
    CHECK(double_of("num") == 12345.68 && double_of("money") == 19.95 && double_of("cur") == 2.25);
    CHECK_NUMBER(12345, get_number(table, "num"));
    CHECK_NUMBER(123456800, money_of("num"));
    CHECK_NUMBER(3, short_of("real"));
    CHECK_NUMBER(3, get_number(table, "int"));
    CHECK_NUMBER(20, get_number(table, "money"));
    CHECK_NUMBER(-20000, money_of("short"));
    CHECK_NUMBER(1234567890123, long_long_of("long"));
    FAILS(AE_VALUE_OVERFLOW, AdsGetLong(table, U8("long"), &value));
}

static void the_table_keeps_its_own_fields(void) {
    UNSIGNED32 last = 0;
    start();
    FAILS(AE_INVALID_FIELD_TYPE, AdsSetLong(table, U8("auto"), 7));
    OK(AdsAppendRecord(table));
    OK(AdsGetLastAutoinc(table, &last));
    CHECK_NUMBER(2, last);
    reopen();
    CHECK_NUMBER(1, get_number(table, "auto"));
    SIGNED64 version = long_long_of("version");
    OK(AdsSetLong(table, U8("version"), 0));
    OK(AdsSetJulian(table, U8("changed"), 2415021));
    OK(AdsWriteRecord(table));
    CHECK(long_long_of("version") > version && julian_of("changed") > NOV_8_2017);
}

static void text_is_trimmed_cut_and_converted(void) {
    WCHAR omega[] = {0x3A9, 0xD83D, 0xDE00}, wide[8];
    UNSIGNED32 length = COUNT(wide);
    UNSIGNED8 narrow[16];
    start();
    OK(SET(AdsSetString, "char", "  a b"));
    CHECK_TEXT("a b     ", text_by(AdsGetString, "char", ADS_LTRIM));
    CHECK_TEXT("  a b", text_by(AdsGetString, "char", ADS_RTRIM));
    CHECK_TEXT("a b", text_by(AdsGetString, "char", ADS_TRIM));
    OK(SET(AdsSetString, "char", "0123456789     "));
    FAILS(AE_DATA_TRUNCATED, SET(AdsSetString, "char", "abcdefghijk"));
    FAILS(AE_DATA_TRUNCATED, SET(AdsSetString, "nchar", "abcdef"));
    FAILS(AE_UNICODE_CONVERSION, AdsSetStringW(table, U8("char"), omega, 1));
    OK(AdsSetStringW(table, U8("nvar"), omega, 3));
    OK(AdsSetFieldW(table, U8("nmemo"), omega, 3));
    OK(SET(AdsSetString, "var", "\x80"));
    OK(SET(AdsSetString, "blob", "AP8Q"));
    reopen();
    CHECK_TEXT("abcdefghij", STRING_OF("char"));
    CHECK_TEXT("abcde", STRING_OF("nchar"));
    CHECK(same_bytes((Bytes){U8("\0\xff\x10"), 3}, get_binary(table, "blob")));
    CHECK_NUMBER(3, memo_length_of("nmemo"));
    OK(AdsGetStringW(table, U8("nvar"), wide, &length, ADS_NONE));
    CHECK(length == 3 && !memcmp(wide, omega, sizeof omega) && !wide[3]);
    OK(AdsGetFieldW(table, U8("var"), wide, &length, ADS_NONE));
    CHECK(length == 1 && wide[0] == 0x20AC);
    CHECK_TEXT("\xce\xa9\xf0\x9f\x98\x80", text_by(AdsGetString, "nmemo", ADS_GET_UTF8));
    CHECK_TEXT("??", text_by(AdsGetString, "nvar", ADS_DONT_CHECK_CONV_ERR));
    length = sizeof narrow;
    FAILS(AE_UNICODE_CONVERSION, AdsGetString(table, U8("nvar"), narrow, &length, ADS_NONE));
}

static void an_oem_table_is_converted(void) {
    UNSIGNED8 stored[4];
    UNSIGNED32 length = sizeof stored;
    OK(AdsCreateTable(connect_folder("."), U8("dos"), NULL, ADS_ADT, ADS_OEM, 1, 1, 0, U8("name,Char,2"), &table));
    OK(AdsAppendRecord(table));
    set_text(table, "name", "\xe4");
    CHECK_TEXT("\xe4 ", FIELD_OF("name"));
    OK(AdsGetFieldRaw(table, U8("name"), stored, &length));
    CHECK(length == 2 && stored[0] == 0x84);
}

static void a_short_buffer_is_told_the_size_that_would_do(void) {
    UNSIGNED8 text[12];
    start();
    set_text(table, "char", "abcdefghij");
    for (UNSIGNED32 capacity = 0; capacity <= 11; capacity++) {
        UNSIGNED32 length = capacity;
        memset(text, '#', sizeof text);
        FAILS(capacity < 11 ? AE_INSUFFICIENT_BUFFER : 0, AdsGetString(table, U8("char"), text, &length, ADS_NONE));
        CHECK_NUMBER(capacity < 11 ? 11 : 10, length);
        CHECK(text[capacity] == '#' && (!capacity || strlen((char *)text) == capacity - 1));
    }
    /* A 16-bit length must not be written as 32 bits. */
    UNSIGNED16 lengths[2] = {3, 0x5555};
    FAILS(AE_INSUFFICIENT_BUFFER, AdsGetDate(table, U8("date"), text, lengths));
    CHECK(lengths[0] == 11 && lengths[1] == 0x5555);
    WCHAR wide[4] = {1, 1, 1, 1};
    UNSIGNED32 length = 3;
    FAILS(AE_INSUFFICIENT_BUFFER, AdsGetStringW(table, U8("char"), wide, &length, ADS_NONE));
    CHECK(length == 11 && wide[2] == 0 && wide[3] == 1);
    length = 4;
    OK(AdsGetField(table, U8("raw"), text, &length, ADS_NONE));
}

static void dates_follow_the_format_and_the_epoch(void) {
    UNSIGNED8 text[16];
    UNSIGNED16 length = sizeof text;
    start();
    OK(AdsGetDateFormat(text, &length));
    CHECK_TEXT("MM/DD/YYYY", text);
    OK(SET(AdsSetDate, "date", "11/08/17"));
    CHECK_TEXT("19171108", STRING_OF("date"));
    OK(AdsSetEpoch(1950));
    OK(AdsSetDateFormat(U8("DD.MM.YY")));
    OK(SET(AdsSetDate, "date", "8.11.17"));
    CHECK_NUMBER(NOV_8_2017, julian_of("date"));
    CHECK_TEXT("08.11.17", FIELD_OF("date"));
    FAILS(AE_INVALID_MONTH, SET(AdsSetDate, "date", "8.13.17"));
    FAILS(AE_INVALID_DAY, SET(AdsSetDate, "date", "31.11.17"));
    FAILS(AE_INVALID_DATEFORMAT, AdsSetDateFormat(U8("DD.MM")));

    OK(AdsSetDateFormat60(connection, U8("CCYY-MM-DD")));
    CHECK_TEXT("2017-11-08", FIELD_OF("date"));
    OK(AdsWriteRecord(table));
    CHECK_TEXT("08.11.17", get_text(open_table(connect_folder("."), "all"), "date"));

    /* Each half of a timestamp leaves the other alone, whichever comes first. */
    OK(AdsSetMilliseconds(table, U8("stamp"), AFTERNOON_MS));
    OK(AdsSetJulian(table, U8("stamp"), NOV_8_2017));
    CHECK_TEXT("2017-11-08 01:45:30 PM", FIELD_OF("stamp"));
    OK(SET(AdsSetTime, "stamp", "12:05 am"));
    CHECK_TEXT("2017-11-08 12:05:00 AM", FIELD_OF("stamp"));
    OK(SET(AdsSetTimeStamp, "stamp", "2001-02-03 16:55"));
    length = sizeof text;
    OK(AdsGetTime(table, U8("stamp"), text, &length));
    CHECK_TEXT("04:55:00 PM", text);
    OK(AdsSetJulian(table, U8("date"), 0));
    CHECK(is_null(table, "date"));
}

static void binary_values_travel_in_pieces_and_files(void) {
    enum { TOTAL = 100000, PIECE = 30000 };
    Bytes content = {allocate(TOTAL), TOTAL}, copy = {allocate(TOTAL), TOTAL};
    for (size_t i = 0; i < TOTAL; i++) content.data[i] = (unsigned char)(i * i / 7);
    start();
    for (UNSIGNED32 at = 0; at < TOTAL; at += PIECE)
        OK(AdsSetBinary(table, U8("blob"), ADS_BINARY, TOTAL, at, content.data + at,
                        TOTAL - at < PIECE ? TOTAL - at : PIECE));
    FAILS(AE_INVALID_BINARY_OFFSET, AdsSetBinary(table, U8("blob"), ADS_BINARY, TOTAL, TOTAL, content.data, 1));
    reopen();
    for (UNSIGNED32 at = 0, length = PIECE; at < TOTAL; at += length)
        OK(AdsGetBinary(table, U8("blob"), at, copy.data + at, &length));
    CHECK(same_bytes(content, copy));

    write_file("out.bin", (Bytes){allocate((size_t)2 * TOTAL), (size_t)2 * TOTAL});
    OK(AdsBinaryToFile(table, U8("blob"), U8("out.bin")));
    OK(AdsFileToBinary(table, U8("image"), ADS_IMAGE, U8("out.bin")));
    FAILS(AE_BINARY_FILE_ERROR, AdsFileToBinary(table, U8("image"), ADS_IMAGE, U8("absent.bin")));
    reopen();
    CHECK(same_bytes(content, get_binary(table, "image")));
    UNSIGNED16 type = 0;
    OK(AdsGetMemoDataType(table, U8("image"), &type));
    CHECK_NUMBER(ADS_IMAGE, type);
}

static void a_memo_follows_its_record(void) {
    start();
    set_text(table, "memo", "first");
    OK(AdsAppendRecord(table));
    CHECK_TEXT("", STRING_OF("memo"));
    set_text(table, "memo", "second");
    OK(AdsGotoTop(table));
    CHECK_TEXT("first", STRING_OF("memo"));
    set_text(table, "memo", "dropped");
    CHECK_NUMBER(7, memo_length_of("memo"));
    OK(AdsCancelUpdate(table));
    CHECK_TEXT("first", STRING_OF("memo"));
    OK(AdsSkip(table, 1));
    CHECK_TEXT("second", STRING_OF("memo"));

    OK(AdsBeginTransaction(connection));
    OK(AdsAppendRecord(table));
    set_text(table, "memo", "third");
    OK(AdsWriteRecord(table));
    CHECK(!is_null(table, "memo"));
    CHECK_TEXT("third", STRING_OF("memo"));
    OK(AdsCommitTransaction(connection));
    CHECK_TEXT("", STRING_OF("nmemo"));
    CHECK_TEXT("third", STRING_OF("memo"));
}

static void fields_describe_the_record_image(void) {
    UNSIGNED8 record[512], name[8];
    UNSIGNED16 count = 0, name_length = sizeof name;
    UNSIGNED32 length = sizeof record, record_length = 0;
    SIGNED32 stored;
    start();
    OK(AdsGetNumFields(table, &count));
    CHECK_NUMBER(FIELD_COUNT, count);
    OK(AdsGetFieldName(table, 4, name, &name_length));
    CHECK_TEXT("nchar", name);
    CHECK(type_of("nchar") == ADS_NCHAR && length_of("nchar") == 5 && length_of("var") == 10 && offset_of("char") == 5);
    OK(AdsSetLong(table, U8("int"), 77));
    OK(AdsGetRecord(table, record, &length));
    OK(AdsGetRecordLength(table, &record_length));
    CHECK_NUMBER(record_length, length);
    memcpy(&stored, record + offset_of("int"), sizeof stored);
    CHECK_NUMBER(77, stored);

    OK(AdsAppendRecord(table));
    FAILS(AE_INVALID_RECORD_LENGTH, AdsSetRecord(table, record, length - 1));
    OK(AdsSetRecord(table, record, length));
    CHECK(get_number(table, "int") == 77 && get_number(table, "auto") == 2);
    stored = NOV_8_2017;
    OK(AdsSetFieldRaw(table, U8("date"), U8(&stored), sizeof stored));
    CHECK_TEXT("20171108", STRING_OF("date"));
}

RUN_CASES(CASE(every_type_keeps_its_text), CASE(null_reads_as_zero_or_blanks), CASE(numbers_convert_as_the_vendors_do),
          CASE(the_table_keeps_its_own_fields), CASE(text_is_trimmed_cut_and_converted),
          CASE(an_oem_table_is_converted), CASE(a_short_buffer_is_told_the_size_that_would_do),
          CASE(dates_follow_the_format_and_the_epoch), CASE(binary_values_travel_in_pieces_and_files),
          CASE(a_memo_follows_its_record), CASE(fields_describe_the_record_image))
