/* A file that is damaged or encrypted is refused by name, and no file changes. */
#include "support_replication.h"

enum { FIRST_RECORD = 400 + 3 * 200, MEMO_IN_RECORD = 5 + 4 + 20, INDEX_PAGE = 512 };
enum { DAMAGED_TABLE = 7016, DAMAGED_INDEX = 7017, DAMAGED_MEMO = 7072 };

static const char *const TABLE_FILES[] = {"items.adt", "items.adm", "items.adi"};

static void make_free_table(void) {
    make_folder("data");
    ADSHANDLE folder = connect_folder("data"), table = make_table(folder, "items.adt", ITEM_FIELDS "note,Memo;");
    insert_row(table, "1|a|one");
    insert_row(table, "2|b|two");
    OK(AdsCloseTable(table));
    make_index(folder, "items.adt", "id", "id", ADS_UNIQUE);
    OK(AdsDisconnect(folder));
}

static void overwrite(const char *path, size_t offset, int byte, size_t count) {
    Bytes file = read_file(path);
    CHECK(offset + count <= file.length);
    memset(file.data + offset, byte, count);
    write_file(path, file);
}

static void shorten(const char *path, size_t length) { write_file(path, (Bytes){read_file(path).data, length}); }

/* Opens the table, reads its first memo and changes its first key, up to the first error. */
static UNSIGNED32 use_table(ADSHANDLE folder) {
    ADSHANDLE table = 0;
    UNSIGNED8 note[16];
    UNSIGNED32 length = sizeof note, code = try_open_table(folder, "items.adt", ADS_SHARED, &table);
    if (!code) code = AdsGotoRecord(table, 1);
    if (!code) code = AdsGetString(table, U8("note"), note, &length, ADS_NONE);
    if (!code) code = AdsSetLong(table, U8("id"), 3);
    return code ? code : AdsWriteRecord(table);
}

static void check_refused(UNSIGNED32 code, const char *file, const char *cause) {
    Bytes before[COUNT(TABLE_FILES)];
    for (size_t i = 0; i < COUNT(before); i++) before[i] = read_file(format("data/%s", TABLE_FILES[i]));
    ADSHANDLE folder = connect_folder("data");
    FAILS(code, use_table(folder));
    CHECK_CONTAINS(last_error(), file);
    CHECK_CONTAINS(last_error(), cause);
    AdsDisconnect(folder); /* may report the refused write once more */
    CHECK_NUMBER(1, DEUCE("check", full_path("data/items.adt")).status);
    for (size_t i = 0; i < COUNT(before); i++)
        CHECK(same_bytes(before[i], read_file(format("data/%s", TABLE_FILES[i]))));
}

static void a_sound_table_is_accepted(void) {
    make_free_table();
    OK(use_table(connect_folder("data")));
    output_of(DEUCE("check", full_path("data/items.adt")));
}

static void a_table_without_its_signature(void) {
    make_free_table();
    overwrite("data/items.adt", 0, 'x', 9);
    check_refused(DAMAGED_TABLE, "items.adt", "");
}

static void a_table_cut_off_in_its_fields(void) {
    make_free_table();
    shorten("data/items.adt", 500);
    check_refused(DAMAGED_TABLE, "items.adt", "");
}

static void a_table_cut_off_in_its_records(void) {
    make_free_table();
    shorten("data/items.adt", FIRST_RECORD + 10);
    check_refused(DAMAGED_TABLE, "items.adt", "");
}

static void a_table_whose_record_length_is_wrong(void) {
    make_free_table();
    overwrite("data/items.adt", 0x24, 7, 1);
    check_refused(DAMAGED_TABLE, "items.adt", "");
}

static void an_encrypted_table(void) {
    make_free_table();
    overwrite("data/items.adt", 0x58, 0x15, 1);
    check_refused(AE_TABLE_ENCRYPTED, "items.adt", "encrypted");
}

static void an_encrypted_record(void) {
    make_free_table();
    overwrite("data/items.adt", FIRST_RECORD, 0x06, 1);
    check_refused(AE_RECORD_ENCRYPTED, "items.adt", "encrypted");
}

static void a_memo_that_lies_outside_its_file(void) {
    make_free_table();
    overwrite("data/items.adt", FIRST_RECORD + MEMO_IN_RECORD, 0x7F, 4);
    check_refused(DAMAGED_MEMO, "items.adm", "");
}

static void a_memo_file_without_a_block_size(void) {
    make_free_table();
    overwrite("data/items.adm", 6, 0, 2);
    check_refused(DAMAGED_MEMO, "items.adm", "");
}

static void an_index_without_a_header(void) {
    make_free_table();
    overwrite("data/items.adi", 0, 0xFF, 32);
    check_refused(DAMAGED_INDEX, "items.adi", "");
}

static void an_index_with_a_damaged_leaf(void) {
    make_free_table();
    overwrite("data/items.adi", read_file("data/items.adi").length - INDEX_PAGE, 0xEE, INDEX_PAGE);
    check_refused(DAMAGED_INDEX, "items.adi", "");
}

static void an_encrypted_index(void) {
    make_free_table();
    overwrite("data/items.adi", 0x0E, 0x70, 1);
    overwrite("data/items.adi", 0x19, 0x02, 1);
    check_refused(AE_TABLE_ENCRYPTED, "items.adi", "encrypted");
}

static void check_finds_an_index_that_disagrees_with_its_table(void) {
    make_free_table();
    overwrite("data/items.adt", FIRST_RECORD + 5, 9, 1);
    check_refused(DAMAGED_INDEX, "items.adi", "");
}

static void a_damaged_dictionary(void) {
    make_shop("head", ITEM_FIELDS);
    overwrite("head/shop.add", 0, 0xFF, 64);
    Bytes before = read_file("head/shop.add");
    ADSHANDLE connection = 0;
    FAILS(AE_INVALID_DICTIONARY_FILE,
          AdsConnect60(U8(dictionary_of("head")), ADS_LOCAL_SERVER, NULL, NULL, ADS_DEFAULT, &connection));
    CHECK_CONTAINS(last_error(), "shop.add");
    CHECK(same_bytes(before, read_file("head/shop.add")));
}

RUN_CASES(CASE(a_sound_table_is_accepted), CASE(a_table_without_its_signature), CASE(a_table_cut_off_in_its_fields),
          CASE(a_table_cut_off_in_its_records), CASE(a_table_whose_record_length_is_wrong), CASE(an_encrypted_table),
          CASE(an_encrypted_record), CASE(a_memo_that_lies_outside_its_file), CASE(a_memo_file_without_a_block_size),
          CASE(an_index_without_a_header), CASE(an_index_with_a_damaged_leaf), CASE(an_encrypted_index),
          CASE(check_finds_an_index_that_disagrees_with_its_table), CASE(a_damaged_dictionary))
