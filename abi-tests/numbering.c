/* Each site numbers its own rows within its AUTOINC_RANGE. */
#include "support_structure.h"

#define FIELDS "id,AutoInc;name,Character,20"

static UNSIGNED32 try_range(ADSHANDLE connection, const char *range) {
    return try_sql(connection, format("EXECUTE PROCEDURE sp_ModifyDatabase('AUTOINC_RANGE', '%s')", range));
}

static void set_range(const char *site, const char *range) {
    ADSHANDLE connection = connect_site(site);
    OK(try_range(connection, range));
    OK(AdsDisconnect(connection));
}

/* Through a new connection, so that only the files can remember the counter. */
static void add_at(const char *site, const char *row) {
    ADSHANDLE connection = connect_site(site);
    insert_row(open_table(connection, "items"), row);
    OK(AdsDisconnect(connection));
}

static void drain_at(const char *site) { output_of(DEUCE("sql", dictionary_of(site), "-c", DRAIN_STATEMENT)); }

/* "head" has 1-99 and "branch" 100-199, and each sends to the other. */
static void make_two_way_pair(void) {
    close_head(make_pair(FIELDS));
    ADSHANDLE branch = connect_site("branch");
    SQL(branch, "EXECUTE PROCEDURE sp_CreatePublication('stock')");
    publish(branch, "items", "id");
    subscribe(branch, "head", dictionary_of("head"));
    OK(AdsDisconnect(branch));
    set_range("head", "1-99");
    set_range("branch", " 100 - 199 ");
    for (int round = 0; round < 2; round++) {
        add_at("head", "*|head");
        add_at("branch", "*|branch");
        drain_at("head");
        drain_at("branch");
    }
}

static void rows_from_other_ranges_do_not_move_the_sequence(void) {
    make_two_way_pair();
    CHECK_ITEMS("head", "1|head 2|head 100|branch 101|branch");
    CHECK_ITEMS("branch", "1|head 2|head 100|branch 101|branch");
    CHECK_SOUND("head");
    CHECK_SOUND("branch");
    output_of(DEUCE("sql", dictionary_of("head"), "-c", "EXECUTE PROCEDURE sp_PackTable('items')"));
    add_at("head", "*|packed");
    CHECK_ITEMS("head", "1|head 2|head 3|packed 100|branch 101|branch");
}

static void a_copy_numbers_within_the_range_that_it_is_given(void) {
    make_two_way_pair();
    copy_folder("branch", "lower");
    set_range("lower", "1-99");
    add_at("lower", "*|new");
    CHECK_ITEMS("lower", "1|head 2|head 3|new 100|branch 101|branch");
    CHECK_SOUND("lower");
    copy_folder("head", "third");
    set_range("third", "200-299");
    add_at("third", "*|new");
    CHECK_ITEMS("third", "1|head 2|head 100|branch 101|branch 200|new");
    set_range("head", "");
    add_at("head", "*|new");
    CHECK_ITEMS("head", "1|head 2|head 100|branch 101|branch 102|new");
    CHECK_SOUND("head");
}

/* A copy of a folder that is in use is recovered as after a power cut, and its dirty table is rebuilt. */
static void recovery_keeps_the_sequence(void) {
    close_head(make_pair(FIELDS));
    set_range("head", "20-29");
    set_range("branch", "10-19");
    add_at("head", "*|foreign");
    drain_at("head");
    insert_row(open_table(connect_site("branch"), "items"), "*|own");
    copy_folder("branch", "remains");
    add_at("remains", "*|next");
    CHECK_ITEMS("remains", "10|own 11|next 20|foreign");
    CHECK_SOUND("remains");
}

static void an_exhausted_range_is_an_error_until_another_is_set(void) {
    make_shop("head", FIELDS);
    set_range("head", "5-6");
    add_at("head", "*|a");
    add_at("head", "*|b");
    Head head = open_head();
    delete_row(head.items, "6");
    FAILS(AE_VALUE_OVERFLOW, AdsAppendRecord(head.items));
    CHECK_CONTAINS(last_error(), "AUTOINC_RANGE, 5-6");
    SQL_FAILS(7028, try_range(head.connection, "5-9"));
    OK(AdsCloseTable(head.items));
    const char *wrong[] = {"7", "0-5", "9-8", "1-4294967295", "a-b", "-1-5"};
    for (size_t i = 0; i < COUNT(wrong); i++) SQL_FAILS(AE_INVALID_PROPERTY, try_range(head.connection, wrong[i]));
    OK(try_range(head.connection, "5-9"));
    add_at("head", "*|c");
    CHECK_ITEMS("head", "5|a 7|c");
    SQL(head.connection, "EXECUTE PROCEDURE sp_ZapTable('items')");
    add_at("head", "*|d");
    CHECK_ITEMS("head", "5|d");
}

static void a_table_that_joins_or_leaves_gives_no_number_twice(void) {
    ADSHANDLE site = make_site("head"), folder = connect_folder("head"),
              items = make_table(folder, "items", ITEM_FIELDS);
    insert_row(items, "12|ours");
    insert_row(items, "500|foreign");
    OK(AdsCloseTable(items));
    OK(restructure(folder, "", "", "id,id,AutoInc"));
    OK(try_range(site, "10-19"));
    SQL(site, "EXECUTE PROCEDURE sp_AddTableToDatabase('items', 'items.adt', 3, 1, NULL, NULL)");
    add_at("head", "*|bound");
    CHECK_SOUND("head");
    OK(AdsDDRemoveTable(site, U8("items"), 0));
    insert_row(items = open_table(folder, "items"), "*|free");
    CHECK_TEXT("12|ours 13|bound 500|foreign 501|free", rows_in(items));
}

RUN_CASES(CASE(rows_from_other_ranges_do_not_move_the_sequence), CASE(a_copy_numbers_within_the_range_that_it_is_given),
          CASE(recovery_keeps_the_sequence), CASE(an_exhausted_range_is_an_error_until_another_is_set),
          CASE(a_table_that_joins_or_leaves_gives_no_number_twice))
