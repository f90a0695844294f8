/* An index file that was made for another table, or has fallen behind its own, is never maintained. */
#include "support_replication.h"

static UNSIGNED32 open_index(ADSHANDLE table, const char *file) {
    ADSHANDLE handles[4];
    UNSIGNED16 count = COUNT(handles);
    return AdsOpenIndex(table, U8(file), handles, &count);
}

static void create_tag(ADSHANDLE table, const char *file) {
    ADSHANDLE index;
    OK(AdsCreateIndex(table, U8(file), U8("ID"), U8("id"), U8("id <> 7"), NULL, ADS_COMPOUND | ADS_DESCENDING, &index));
}

/* The free table NAME, with the index file by_NAME.adi. */
static void make_indexed(ADSHANDLE folder, const char *name, int first, int last) {
    ADSHANDLE table = make_table(folder, name, ITEM_FIELDS);
    insert_items(table, first, last);
    create_tag(table, format("by_%s.adi", name));
    OK(AdsCloseTable(table));
}

static const char *const WRONG_FILES[] = {"by_others.adi", "by_fewer.adi", "by_more.adi", "by_none.adi"};

static ADSHANDLE make_tables(void) {
    OK(AdsDisconnect(make_site("head")));
    ADSHANDLE folder = connect_folder("head");
    make_indexed(folder, "items", 1, 100);
    make_indexed(folder, "others", 101, 200);
    make_indexed(folder, "fewer", 1, 99);
    make_indexed(folder, "more", 1, 101);
    make_indexed(folder, "none", 1, 0);
    return folder;
}

static void a_wrong_file_does_not_open(void) {
    ADSHANDLE items = open_table(make_tables(), "items");
    for (size_t i = 0; i < COUNT(WRONG_FILES); i++) {
        FAILS(AE_CORRUPT_INDEX, open_index(items, WRONG_FILES[i]));
        CHECK_CONTAINS(last_error(), WRONG_FILES[i]);
    }
    OK(open_index(items, "by_items.adi"));
    insert_items(items, 101, 101);
}

static void an_exclusive_opener_writes_only_after_rebuilding_it(void) {
    ADSHANDLE items;
    OK(try_open_table(make_tables(), "items", ADS_EXCLUSIVE, &items));
    OK(open_index(items, "by_fewer.adi"));
    FAILS(AE_CORRUPT_INDEX, AdsAppendRecord(items));
    create_tag(items, "by_fewer.adi");
    insert_items(items, 101, 101);
}

static void a_wrong_file_is_not_listed(void) {
    OK(AdsDisconnect(make_tables()));
    ADSHANDLE head = connect_site("head");
    for (size_t i = 0; i < COUNT(WRONG_FILES); i++)
        FAILS(AE_CORRUPT_INDEX,
              AdsDDAddTable(head, U8("items"), U8("items.adt"), ADS_ADT, ADS_ANSI, U8(WRONG_FILES[i]), U8("")));
    OK(AdsDDAddTable(head, U8("items"), U8("items.adt"), ADS_ADT, ADS_ANSI, U8("by_items.adi"), U8("")));
    for (size_t i = 0; i < COUNT(WRONG_FILES); i++)
        FAILS(AE_CORRUPT_INDEX, AdsDDAddIndexFile(head, U8("items"), U8(WRONG_FILES[i]), NULL));
    ADSHANDLE items = open_table(head, "items");
    insert_items(items, 101, 101);
    OK(AdsCloseTable(items));
    CHECK_SOUND("head");

    write_file("head/by_items.adi", read_file("head/by_others.adi"));
    FAILS(AE_CORRUPT_INDEX, AdsAppendRecord(open_table(head, "items")));
    CHECK_CONTAINS(last_error(), "by_items.adi");
}

RUN_CASES(CASE(a_wrong_file_does_not_open), CASE(an_exclusive_opener_writes_only_after_rebuilding_it),
          CASE(a_wrong_file_is_not_listed))
