/* Indexes in the order of a language. Text here is in code page 1252. */
#include "support_views.h"

#define A_RING "\xC5"
#define O_UMLAUT "\xD6"
#define E_ACUTE "\xE9"

static ADSHANDLE connection, table;

static void add(const char *name) {
    SIGNED32 id = (SIGNED32)count_records(table) + 1;
    OK(AdsAppendRecord(table));
    OK(AdsSetLong(table, U8("id"), id));
    if (name) set_text(table, "name", name), set_text(table, "wide", name);
    OK(AdsWriteRecord(table));
}

static void start(void) {
    static const char *const NAMES[] = {"Zorn", O_UMLAUT "berg", "olin", A_RING "sa", "Chur", "Olin", "Dahl", NULL};
    connection = connect_folder(".");
    OK(AdsCloseTable(make_table(connection, "people", "id,Integer;name,Character,8;wide,NChar,8")));
    OK(try_open_table(connection, "people", ADS_EXCLUSIVE, &table));
    for (size_t at = 0; at < COUNT(NAMES); at++) add(NAMES[at]);
}

static UNSIGNED32 try_index(const char *key, const char *collation, UNSIGNED32 options, ADSHANDLE *index) {
    return AdsCreateIndex90(table, NULL, U8("sorted"), U8(key), NULL, NULL, ADS_COMPOUND | options, 0, U8(collation),
                            index);
}

static ADSHANDLE index_by(const char *key, const char *collation) {
    ADSHANDLE index = 0;
    OK(try_index(key, collation, 0, &index));
    return index;
}

/* The id that a seek finds, or 0. */
static int sought(ADSHANDLE index, const char *text) {
    UNSIGNED16 is_found = 0;
    OK(AdsSeek(index, U8(text), (UNSIGNED16)strlen(text), ADS_STRINGKEY, ADS_HARDSEEK, &is_found));
    return is_found ? (int)get_number(table, "id") : 0;
}

static void each_language_has_its_order(void) {
    start();
    CHECK_TEXT("85761342", ids_seen(table, index_by("name", "MACHINE_VFP_BIN_1252")));
    CHECK_TEXT("84572361", ids_seen(table, index_by("name", "de_DE")));
    CHECK_TEXT("85736142", ids_seen(table, index_by("name", "sv_SE")));
    CHECK_TEXT("85736142", ids_seen(table, index_by("name", "swefin_vfp_ci_as_1252")));
    CHECK_TEXT("84752361", ids_seen(table, index_by("name", "cs_CZ")));
    CHECK_TEXT("84572361", ids_seen(table, index_by("wide", "")));
    CHECK_TEXT("85736142", ids_seen(table, index_by("wide", ":sv_SE")));
    CHECK_TEXT("85763142", ids_seen(table, index_by("name;-id", "sv_SE_ADS_CI")));
}

static void a_short_text_is_sought_by_its_base_letters(void) {
    start();
    ADSHANDLE index = index_by("name", "de_DE");
    CHECK_NUMBER(2, sought(index, "ob"));
    CHECK_NUMBER(3, sought(index, "OLIN"));
    CHECK_NUMBER(6, sought(index, "Olin    "));
    CHECK_NUMBER(0, sought(index, "Oberg "));
    for (UNSIGNED16 end = ADS_TOP; end <= ADS_BOTTOM; end++) OK(AdsSetScope(index, end, U8("o"), 1, ADS_STRINGKEY));
    CHECK_TEXT("236", ids_seen(table, index));

    UNSIGNED8 key[64];
    UNSIGNED16 length = sizeof key, is_found = 0;
    OK(AdsInitRawKey(index));
    OK(AdsSetString(index, U8("name"), U8("Ol"), 2));
    OK(AdsBuildRawKey(index, key, &length));
    OK(AdsSeek(index, key, length, ADS_RAWKEY, ADS_HARDSEEK, &is_found));
    CHECK(is_found && get_number(table, "id") == 3);
}

static void the_order_outlasts_writes_and_a_reindex(void) {
    start();
    index_by("name", "sv_SE");
    OK(AdsReindex(table));
    OK(AdsCloseTable(table));
    table = open_table(connection, "people");
    add("eek");
    CHECK_TEXT("857936142", ids_seen(table, order_of(table, "sorted")));
    /* A filter compares bytes, so the index must not narrow it. */
    OK(AdsSetAOF(table, U8("name > 'Z'"), ADS_RESOLVE_IMMEDIATE));
    CHECK_TEXT("2349", ids_seen(table, table));
    OK(AdsDisconnect(connection));
    output_of(DEUCE("check", "."));
}

static void a_unique_index_goes_by_the_order(void) {
    start();
    ADSHANDLE index = 0;
    FAILS(7059, try_index("name", "en_US_ADS_CI", ADS_UNIQUE, &index));
    OK(try_index("name", "en_US", ADS_UNIQUE, &index));
}

/* Indexes on users' disks hold these bytes. */
static void a_name_always_gives_the_same_keys(void) {
    start();
    add(A_RING E_ACUTE "z 1");
    ADSHANDLE index = index_by("name", "sv_SE");
    UNSIGNED8 key[64];
    UNSIGNED16 length = sizeof key;
    OK(AdsGotoRecord(table, 9));
    OK(AdsExtractKey(index, key, &length));
    const char *digits = "";
    for (int at = 0; at < length; at++) digits = format("%s%02X", digits, key[at]);
    CHECK_TEXT("5E7F02335D04140144880701C609000000000000000000000000000000000000", digits);
}

static void what_has_no_order_is_refused(void) {
    start();
    ADSHANDLE index = 0;
    FAILS(AE_INVALID_COLLATION, try_index("name", "KLINGON_VFP_CI_AS_1252", 0, &index));
    CHECK_CONTAINS(last_error(), "KLINGON");
    FAILS(AE_NOT_IMPLEMENTED, AdsSetCollation(connection, U8("GERMAN_VFP_CI_AS_1252")));
    OK(AdsSetCollation(connection, U8("machine_vfp_bin_1252")));
    FAILS(AE_INVALID_COLLATION, try_index("name", "de')+('", 0, &index));
    OK(AdsCreateTable(connection, U8("old"), NULL, ADS_CDX, ADS_ANSI, ADS_PROPRIETARY_LOCKING, ADS_IGNORERIGHTS, 0,
                      U8("name,Character,8"), &table));
    FAILS(AE_INVALID_COLLATION, try_index("name", "de_DE", 0, &index));
}

RUN_CASES(CASE(each_language_has_its_order), CASE(a_short_text_is_sought_by_its_base_letters),
          CASE(the_order_outlasts_writes_and_a_reindex), CASE(a_unique_index_goes_by_the_order),
          CASE(a_name_always_gives_the_same_keys), CASE(what_has_no_order_is_refused))
