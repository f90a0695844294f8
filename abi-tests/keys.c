/* Scopes, raw keys, bookmarks and relative positions. view_model.c holds the moves under them against a model. */
#include "support_views.h"

static ADSHANDLE connection, table;
static UNSIGNED8 key[64];
static UNSIGNED16 length;

static void start(void) { table = make_people(connection = connect_folder(".")); }
static UNSIGNED16 *room(void) { return length = sizeof key, &length; }
#define CHECK_KEY(expected) CHECK(length == sizeof(expected) - 1 && memcmp(key, expected, length) == 0)

static void set_scope(ADSHANDLE index, UNSIGNED16 end, const char *text) {
    OK(AdsSetScope(index, end, U8(text), (UNSIGNED16)strlen(text), ADS_STRINGKEY));
}

static void a_scope_is_a_key_of_one_index(void) {
    start();
    ADSHANDLE name = order_of(table, "name"), born = order_of(table, "born");
    FAILS(AE_NO_SCOPE, AdsGetScope(name, ADS_TOP, key, room()));
    CHECK_NUMBER(0, length);
    FAILS(AE_INVALID_OPTION, AdsSetScope(name, 3, U8("B"), 1, ADS_STRINGKEY));
    FAILS(AE_INVALID_INDEX_HANDLE, AdsSetScope(table, ADS_TOP, U8("B"), 1, ADS_STRINGKEY));
    set_scope(name, ADS_TOP, "B");
    set_scope(name, ADS_BOTTOM, "Baker and more");
    set_scope(born, ADS_BOTTOM, "01/02/1990");
    CHECK_TEXT("534", ids_seen(table, name));
    CHECK_TEXT("12", ids_seen(table, born));
    CHECK_TEXT("12345", ids_seen(table, table));
    ADSHANDLE again = open_table(connection, "people");
    CHECK_TEXT("25341", ids_seen(again, order_of(again, "name")));
    OK(AdsGetScope(name, ADS_TOP, key, room()));
    CHECK_KEY("B");
    OK(AdsGetScope(born, ADS_BOTTOM, key, room()));
    CHECK_KEY("\xC1\x42\xAD\x0B\0\0\0\0");
    OK(AdsClearAllScopes(table));
    CHECK(count_seen(name) == 5 && count_seen(born) == 5);
}

/* Where a skip back from each of eight records lands, with 0 for BOF. */
static const char *skips_back(ADSHANDLE index) {
    const char *ids = "";
    for (UNSIGNED32 number = 1; number <= 8; number++) {
        OK(AdsGotoRecord(table, number));
        OK(AdsSkip(index, -1));
        ids = format("%s%d", ids, asked(AdsAtBOF, table) ? 0 : (int)get_number(table, "id"));
    }
    return ids;
}

static void a_skip_back_from_far_down_gives_bof_in_a_dbf(void) {
    connection = connect_folder(".");
    for (UNSIGNED16 type = ADS_NTX; type <= ADS_VFP; type++) {
        ADSHANDLE all = 0, some = 0;
        OK(AdsCreateTable(connection, U8(format("t%d", type)), NULL, type, ADS_ANSI, ADS_PROPRIETARY_LOCKING,
                          ADS_IGNORERIGHTS, 0, U8("id,Numeric,2,0"), &table));
        for (int id = 1; id <= 8; id++) {
            OK(AdsAppendRecord(table));
            OK(AdsSetLong(table, U8("id"), id));
        }
        OK(AdsCreateIndex(table, U8(format("all%d", type)), NULL, U8("id"), NULL, NULL, 0, &all));
        OK(AdsCreateIndex(table, U8(format("some%d", type)), NULL, U8("id"), U8("id=2 .OR. id=5"), NULL, 0, &some));
        CHECK_TEXT(type == ADS_ADT ? "00222555" : "00222000", skips_back(some));
        set_scope(all, ADS_TOP, "4");
        set_scope(all, ADS_BOTTOM, "5");
        CHECK_TEXT(type == ADS_ADT ? "00004555" : "00004500", skips_back(all));
    }
}

static void an_index_turns_round_for_one_handle(void) {
    start();
    ADSHANDLE down = order_of(table, "down");
    OK(AdsSetIndexDirection(down, 1));
    CHECK(!asked(AdsIsIndexDescending, down));
    CHECK_TEXT("12345", ids_seen(table, down));
    CHECK(asked(AdsIsIndexDescending, order_of(open_table(connection, "people"), "down")));
    OK(AdsSetIndexDirection(down, 0));
    CHECK_TEXT("54321", ids_seen(table, down));
}

static int has_key(ADSHANDLE index, const char *text) {
    UNSIGNED16 found = 99;
    OK(AdsLookupKey(index, U8(text), (UNSIGNED16)strlen(text), ADS_STRINGKEY, &found));
    return found;
}

static void a_lookup_wants_the_whole_key_and_does_not_move(void) {
    start();
    ADSHANDLE name = order_of(table, "name");
    set_scope(name, ADS_TOP, "C");
    OK(AdsSetFilter(table, U8(".F.")));
    CHECK(has_key(name, "Baker") && has_key(name, "Ba") && !has_key(name, "Bak") && !has_key(name, ""));
    CHECK(has_key(order_of(table, "id"), "3") && !has_key(order_of(table, "id"), "9"));
    CHECK_NUMBER(1, get_number(table, "id"));
}

static void keys_come_from_records(void) {
    start();
    ADSHANDLE id = order_of(table, "id");
    OK(AdsExtractKey(id, key, room()));
    CHECK_KEY("\xBF\xF0\0\0\0\0\0\0");
    length = 7;
    FAILS(AE_INSUFFICIENT_BUFFER, AdsExtractKey(id, key, &length));
    OK(AdsExtractKey(id, key, &length));

    UNSIGNED8 image[100];
    UNSIGNED32 size = sizeof image;
    OK(AdsSetLong(table, U8("id"), 7));
    OK(AdsGetRecord(table, image, &size));
    OK(AdsCancelUpdate(table));
    OK(AdsBuildKeyFromRecord(id, image, size, key, room()));
    CHECK_KEY("\xC0\x1C\0\0\0\0\0\0");
    OK(AdsSetRecord(id, image, size));
    OK(AdsBuildRawKey(id, key, room()));
    CHECK_KEY("\xC0\x1C\0\0\0\0\0\0");
    CHECK_NUMBER(1, get_number(table, "id"));
    FAILS(AE_INVALID_RECORD_LENGTH, AdsBuildKeyFromRecord(id, image, size - 1, key, room()));

    memcpy(key, "a\xFF", length = 2);
    OK(AdsStepIndexKey(id, key, length, 1));
    CHECK_KEY("b\0");
    OK(AdsStepIndexKey(id, key, length, -1));
    CHECK_KEY("a\xFF");
    OK(AdsStepIndexKey(id, key + 1, 1, 1));
    CHECK_KEY("a\xFF");
    FAILS(AE_INVALID_OPTION, AdsStepIndexKey(id, key, length, 0));
}

static void a_raw_key_ends_with_the_last_field_set(void) {
    start();
    ADSHANDLE both = order_of(table, "both"), joined = order_of(table, "joined");
    OK(AdsInitRawKey(both));
    OK(AdsSetLong(both, U8("id"), 5));
    OK(AdsBuildRawKey(both, key, room()));
    CHECK_KEY("");
    set_text(both, "city", "Ro");
    OK(AdsBuildRawKey(both, key, room()));
    CHECK_KEY("ro");
    OK(AdsBuildRawKey100(both, key, room(), ADS_GET_PARTIAL_FULL_KEY_LENGTH));
    CHECK_KEY("ro    ");
    OK(AdsBuildRawKey100(both, key, room(), ADS_GET_FULL_KEY_LENGTH));
    CHECK_KEY("ro    \0\0\0");
    OK(AdsInitRawKey(both));
    OK(AdsSetDouble(both, U8("amount"), 3.75));
    OK(AdsBuildRawKey(both, key, room()));
    CHECK_KEY("\0\0\0\0\0\0\x80\x03\x75");
    set_text(both, "city", "rome");
    OK(AdsBuildRawKey(both, key, room()));
    OK(AdsSeek(both, key, length, ADS_RAWKEY, ADS_HARDSEEK, &(UNSIGNED16){0}));
    CHECK_NUMBER(3, get_number(table, "id"));

    OK(AdsInitRawKey(joined));
    set_text(joined, "name", "bak");
    OK(AdsBuildRawKey(joined, key, room()));
    CHECK_KEY("BAK");
    set_text(joined, "born", "01/04/1990");
    OK(AdsBuildRawKey(joined, key, room()));
    CHECK_KEY("BAK   19900104");
    FAILS(AE_NO_PENDING_UPDATE, AdsCancelUpdate(table));
    CHECK_TEXT("Baker", get_text(table, "name"));
}

static void bookmarks_have_the_vendors_lengths(void) {
    start();
    ADSHANDLE down = order_of(table, "down");
    UNSIGNED8 first[20], past[20];
    UNSIGNED32 size = 0;
    OK(AdsGetBookmarkLength(table, &size));
    CHECK_NUMBER(8, size);
    FAILS(AE_INSUFFICIENT_BUFFER, AdsGetBookmark60(down, first, &size));
    CHECK_NUMBER(20, size);
    OK(AdsGetBookmark60(down, first, &size));
    OK(AdsSkip(down, 1));
    OK(AdsGetBookmark60(down, past, &size));
    SIGNED32 order = 0;
    OK(AdsCompareBookmarks(first, past, &order));
    CHECK_NUMBER(ADS_CMP_LESS, order);
    FAILS(AE_INVALID_BOOKMARK, AdsGotoBookmark60(table, past));
    FAILS(AE_INVALID_BOOKMARK, AdsGotoBookmark(table, 0));
    OK(AdsGotoBookmark60(down, first));
    OK(AdsDeleteRecord(table));
    FAILS(AE_INVALID_RECORD_NUMBER, AdsGotoBookmark60(table, first));
    memset(past, 0xFF, sizeof past);
    FAILS(AE_INVALID_BOOKMARK, AdsCompareBookmarks(first, past, &order));
}

static void a_position_in_a_large_order_is_close(void) {
    enum { ROWS = 5000, TOLERANCE = ROWS / 250 };
    table = make_table(connection = connect_folder("."), "many", "id,Integer");
    OK(AdsBeginTransaction(connection));
    for (int id = 0; id < ROWS; id++) {
        OK(AdsAppendRecord(table));
        OK(AdsSetLong(table, U8("id"), id));
    }
    OK(AdsCommitTransaction(connection));
    OK(AdsCloseTable(table));
    make_index(connection, "many", "down", "id", ADS_DESCENDING);
    table = open_table(connection, "many");
    ADSHANDLE down = order_of(table, "down");
    FAILS(AE_INVALID_VALUE, AdsSetRelKeyPos(down, 1.5));
    for (int tenths = 0; tenths <= 10; tenths++) {
        double position = -1;
        OK(AdsSetRelKeyPos(down, tenths / 10.0));
        CHECK(labs(get_number(table, "id") - ROWS * (10L - tenths) / 10) < TOLERANCE);
        OK(AdsGetRelKeyPos(down, &position));
        CHECK(abs((int)(position * ROWS) - ROWS * tenths / 10) < (tenths % 10 ? TOLERANCE : 1));
        if (tenths == 5) OK(AdsDeleteRecord(table));
    }
}

RUN_CASES(CASE(a_scope_is_a_key_of_one_index), CASE(an_index_turns_round_for_one_handle),
          CASE(a_lookup_wants_the_whole_key_and_does_not_move), CASE(keys_come_from_records),
          CASE(a_raw_key_ends_with_the_last_field_set), CASE(bookmarks_have_the_vendors_lengths),
          CASE(a_position_in_a_large_order_is_close), CASE(a_skip_back_from_far_down_gives_bof_in_a_dbf))
