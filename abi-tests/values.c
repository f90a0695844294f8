/* Values travel, and rows are found by their identity. */
#include "support_replication.h"

static Head make_unlike_pair(const char *head_fields, const char *branch_fields) {
    make_shop("branch", branch_fields);
    Head head = make_head(head_fields);
    subscribe(head.connection, "branch", dictionary_of("branch"));
    return head;
}

static ADSHANDLE branch_items(void) { return open_table(connect_site("branch"), "items"); }

static void a_changed_identity_finds_the_row_by_the_old_one(void) {
    Head head = make_pair(ITEM_FIELDS);
    insert_row(branch_items(), "9|local");
    insert_row(head.items, "1|apple");
    insert_row(head.items, "2|pear");
    DRAIN(head);
    OK(AdsBeginTransaction(head.connection));
    update_row(head.items, "1", "id", "3");
    update_row(head.items, "2", "id", "1");
    update_row(head.items, "3", "id", "2");
    OK(AdsCommitTransaction(head.connection));
    update_row(head.items, "1", "name", "plum");
    DRAIN(head);
    CHECK_ITEMS("branch", "1|plum 2|apple 9|local");
    CHECK_SOUND("branch");
}

static void an_identity_may_have_several_columns_and_nulls(void) {
    Head head = make_pair("note,Character,8;id,Integer;name,Character,8;");
    SQL(head.connection, "EXECUTE PROCEDURE sp_ModifyArticleProperty('stock', 'items', 'IDENTITY', 'ID;Name')");
    const char *rows[] = {"a|1|x", "b|1|y", "c|1|NULL", "d|NULL|x", "e|1|X", "f|0|x"};
    for (size_t i = 0; i < COUNT(rows); i++) insert_row(head.items, rows[i]);
    DRAIN(head);
    update_row(head.items, "c", "note", "cc");
    update_row(head.items, "e", "note", "ee");
    delete_row(head.items, "d");
    delete_row(head.items, "a");
    DRAIN(head);
    CHECK_ITEMS("branch", "b|1|y cc|1|NULL ee|1|X f|0|x");
}

#define ALL_TYPES                                                                                                 \
    "id,Integer;a,Character,8;b,CIChar,8;c,VarChar,8;d,NChar,8;e,NVarChar,8;f,Memo;g,NMemo;h,Logical;i,ShortInt;" \
    "j,LongInt;k,Double,2;l,CurDouble,2;m,Money;n,Numeric,8,2;o,Date;p,Time;q,TimeStamp;"
#define ALL_VALUES                                                                       \
    "|caf\xE9|Ci|var|wide|nvar|memo|nmemo|T|-7|9007199254740993|1.25|2.50|19.99|-12.34|" \
    "02/29/2024|13:14:15|02/29/2024 13:14:15"

static int count_nulls(ADSHANDLE table, const char *id) {
    go_to_row(table, id);
    int count = 0;
    for (int name = 'a'; name <= 'q'; name++) count += is_null(table, format("%c", name));
    return count;
}

static void every_type_arrives_as_a_value_and_as_null(void) {
    Head head = make_pair(ALL_TYPES);
    insert_row(head.items, "1" ALL_VALUES);
    insert_row(head.items, "2" ALL_VALUES);
    insert_row(head.items, "3");
    DRAIN(head);
    go_to_row(head.items, "2");
    for (int name = 'a'; name <= 'q'; name++) OK(AdsSetNull(head.items, U8(format("%c", name))));
    OK(AdsWriteRecord(head.items));
    DRAIN(head);

    ADSHANDLE items = branch_items();
    CHECK_NUMBER(17, count_nulls(items, "3"));
    CHECK_NUMBER(17, count_nulls(items, "2"));
    CHECK_NUMBER(0, count_nulls(items, "1"));
    CHECK_TEXT("caf\xE9", get_text(items, "a"));
    CHECK_TEXT("9007199254740993", get_text(items, "j"));
    CHECK_ITEMS("branch", rows_at("head", "items"));
}

static void null_empty_and_unchanged_stay_distinct(void) {
    Head head = make_pair("id,Integer;name,Character,8;count,Integer;note,Memo;");
    begin_row(head.items, "1|*|0|kept");
    OK(AdsSetString(head.items, U8("name"), U8(" "), 1));
    insert_row(head.items, "2|NULL|NULL|cleared");
    insert_row(head.items, "3|x|3|NULL");
    DRAIN(head);
    CHECK_ITEMS("branch", "1||0|kept 2|NULL|NULL|cleared 3|x|3|NULL");
    update_row(head.items, "1", "count", "NULL");
    update_row(head.items, "2", "note", "NULL");
    update_row(head.items, "3", "note", "new");
    DRAIN(head);
    CHECK_ITEMS("branch", "1||NULL|kept 2|NULL|NULL|NULL 3|x|3|new");
}

static Bytes noise(size_t length, uint32_t seed, int as_text) {
    Bytes content = {allocate(length + 1), length};
    for (size_t i = 0; i < length; i++) {
        seed = seed * 1664525 + 1013904223;
        content.data[i] = as_text ? 'a' + (seed >> 24) % 26 : seed >> 24;
    }
    return content;
}

static void set_memos(ADSHANDLE table, Bytes text, Bytes picture) {
    OK(AdsSetString(table, U8("note"), text.data, text.length));
    OK(AdsSetBinary(table, U8("picture"), ADS_BINARY, picture.length, 0, picture.data, picture.length));
    OK(AdsWriteRecord(table));
}

static void check_memos(ADSHANDLE table, const char *id, Bytes text, Bytes picture) {
    go_to_row(table, id);
    UNSIGNED32 length = text.length + 1;
    unsigned char *found = allocate(length);
    OK(AdsGetString(table, U8("note"), found, &length, ADS_NONE));
    CHECK(same_bytes(text, (Bytes){found, length}));
    CHECK(same_bytes(picture, get_binary(table, "picture")));
}

static void a_memo_of_10_mb_arrives_over_the_network(void) {
    const char *fields = ITEM_FIELDS "note,Memo;picture,Binary;";
    make_shop("branch", fields);
    Server server = reserve_server();
    start_server(&server, "branch", NULL);
    Head head = make_head(fields);
    subscribe(head.connection, "branch", address_of(&server));

    Bytes text = noise((size_t)10 << 20, 1, 1), picture = noise(((size_t)10 << 20) + 1, 2, 0);
    begin_row(head.items, "1|large");
    set_memos(head.items, text, picture);
    update_row(head.items, "1", "name", "renamed");
    DRAIN(head);
    ADSHANDLE items = branch_items();
    check_memos(items, "1", text, picture);
    CHECK_TEXT("renamed", get_text(items, "name"));

    text = noise(70000, 3, 1);
    picture = noise(1, 4, 0);
    set_memos(head.items, text, picture);
    DRAIN(head);
    check_memos(items, "1", text, picture);
    stop_server(&server);
    CHECK_SOUND("head");
    CHECK_SOUND("branch");
}

static void each_write_carries_the_memo_of_its_time(void) {
    Head head = make_pair("id,Integer;note,Memo;");
    insert_row(head.items, "1|first");
    insert_row(head.items, "2|blocked");
    update_row(head.items, "1", "note", "later");
    insert_row(branch_items(), "2|local");
    DRAIN_FAILS(head);
    CHECK_ITEMS("branch", "1|first 2|local");
}

static void columns_are_matched_by_name_and_converted(void) {
    Head head =
        make_unlike_pair("id,Integer;name,Character,20;count,ShortInt;note,Character,30;label,Memo;",
                         "COUNT,LongInt;local,Character,4;Label,VarChar,10;note,Memo;Name,NChar,8;id,ShortInt;");
    insert_row(head.items, "1|caf\xE9|5|a note|a label");
    insert_row(head.items, "2|12345678|NULL|NULL|NULL");
    insert_row(head.items, "3|gone|7|x|y");
    DRAIN(head);
    update_row(branch_items(), "5", "local", "mine");
    update_row(head.items, "1", "count", "6");
    delete_row(head.items, "3");
    DRAIN(head);
    CHECK_ITEMS("branch", "NULL|NULL|NULL|NULL|12345678|2 6|mine|a label|a note|caf\xE9|1");
    CHECK_SOUND("branch");
}

static void check_misfit(const char *head_type, const char *branch_type, const char *fits, const char *too_much) {
    Head head =
        make_unlike_pair(format("id,Integer;amount,%s;", head_type), format("id,Integer;amount,%s;", branch_type));
    insert_row(head.items, format("1|%s", fits));
    insert_row(head.items, format("2|%s", too_much));
    insert_row(head.items, format("3|%s", fits));
    DRAIN_FAILS(head);
    CHECK_ITEMS("branch", format("1|%s", fits));
    CHECK_STATE("blocked");
    CHECK_CONTAINS(status_text("head", "branch", "last_error"), "amount");
}

static void long_text_is_not_cut(void) { check_misfit("Character,20", "Character,5", "12345", "123456"); }
static void a_large_number_is_not_wrapped(void) { check_misfit("Integer", "ShortInt", "32767", "65537"); }
static void a_fraction_is_not_rounded(void) { check_misfit("Double,2", "Integer", "2", "2.5"); }

static void auto_inc_is_copied_and_raises_the_counter(void) {
    Head head = make_head("id,AutoInc;name,Character,20;");
    for (int i = 0; i < 4; i++) insert_row(head.items, "*|early");
    make_shop("branch", "id,AutoInc;name,Character,20;");
    subscribe(head.connection, "branch", dictionary_of("branch"));
    insert_row(head.items, "*|apple");
    insert_row(head.items, "*|pear");
    update_row(head.items, "5", "name", "plum");
    DRAIN(head);
    insert_row(branch_items(), "*|local");
    CHECK_ITEMS("branch", "5|plum 6|pear 7|local");
}

static void the_target_makes_its_own_row_versions(void) {
    Head head = make_pair(ITEM_FIELDS "version,RowVersion;");
    ADSHANDLE items = branch_items();
    insert_items(items, 11, 13);
    insert_items(head.items, 1, 1);
    DRAIN(head);
    CHECK_ITEMS("head", "1|item 1|1");
    CHECK_ITEMS("branch", "1|item 1|4 11|item 11|1 12|item 12|2 13|item 13|3");
}

static void an_article_may_name_another_target_table(void) {
    Head head = make_pair(ITEM_FIELDS);
    make_table(connect_site("branch"), "archive", ITEM_FIELDS);
    SQL(head.connection, "EXECUTE PROCEDURE sp_CreateArticle('stock', 'copy', 'items', 'archive', 'id', 'id > 1')");
    insert_items(head.items, 1, 2);
    CHECK_PENDING(2);
    DRAIN(head);
    CHECK_ITEMS("branch", "1|item 1 2|item 2");
    CHECK_TEXT("2|item 2", rows_at("branch", "archive"));
}

RUN_CASES(CASE(a_changed_identity_finds_the_row_by_the_old_one), CASE(an_identity_may_have_several_columns_and_nulls),
          CASE(every_type_arrives_as_a_value_and_as_null), CASE(null_empty_and_unchanged_stay_distinct),
          CASE(a_memo_of_10_mb_arrives_over_the_network), CASE(each_write_carries_the_memo_of_its_time),
          CASE(columns_are_matched_by_name_and_converted), CASE(long_text_is_not_cut),
          CASE(a_large_number_is_not_wrapped), CASE(a_fraction_is_not_rounded),
          CASE(auto_inc_is_copied_and_raises_the_counter), CASE(the_target_makes_its_own_row_versions),
          CASE(an_article_may_name_another_target_table))
