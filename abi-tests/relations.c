/* Children that follow their parents. The same table is opened for each part. */
#include "support_views.h"

static ADSHANDLE connection, parent, child, by_name;

static void start(void) {
    parent = make_people(connection = connect_folder("."));
    child = open_table(connection, "people");
    by_name = order_of(child, "name");
}

static int id_in(ADSHANDLE table) { return at_eof(table) ? 0 : get_number(table, "id"); }

static int child_of(int record) {
    OK(AdsGotoRecord(parent, record));
    return id_in(child);
}

static void a_child_follows_each_move_and_is_free_between(void) {
    start();
    OK(AdsSetRelation(parent, by_name, U8("name")));
    CHECK(id_in(child) == 1 && asked(AdsIsFound, child));
    CHECK_NUMBER(3, child_of(4));
    OK(AdsSkip(by_name, 2));
    OK(AdsSkip(parent, 0));
    OK(AdsRefreshRecord(parent));
    CHECK_NUMBER(1, child_of(4));
    OK(AdsGotoRecord(parent, 2));
    CHECK_NUMBER(3, child_of(4));
    OK(AdsSkip(parent, 1));
    OK(AdsSkip(by_name, 1));
    CHECK_NUMBER(3, id_in(child));
    OK(AdsSkip(parent, 1));
    CHECK(at_eof(child) && !asked(AdsIsFound, child) && !asked(AdsAtBOF, child));

    OK(AdsSetRelation(parent, order_of(child, "id"), U8("id * 2")));
    CHECK(child_of(2) == 4 && child_of(3) == 0);
    OK(AdsSetRelation(parent, order_of(child, "both"), U8("city;amount")));
    CHECK(child_of(1) == 1 && child_of(3) == 3);
    OK(AdsSetRelation(parent, order_of(child, "id"), U8("name")));
    CHECK_NUMBER(0, child_of(1));
    OK(AdsClearRelation(parent));
    OK(AdsGotoTop(child));
    CHECK_NUMBER(1, child_of(5));
}

static void a_scoped_child_shows_only_its_rows(void) {
    start();
    OK(AdsSetScopedRelation(parent, by_name, U8("name")));
    OK(AdsGotoRecord(parent, 5));
    CHECK_TEXT("5", ids_seen(child, by_name));
    OK(AdsGotoEOF(parent));
    CHECK_TEXT("", ids_seen(child, by_name));
    OK(AdsGotoRecord(parent, 3));
    CHECK_NUMBER(2, count_seen(by_name));
    CHECK_TEXT("12345", ids_seen(child, child));
    OK(AdsClearRelation(parent));
    OK(AdsGotoTop(parent));
    CHECK_TEXT("34", ids_seen(child, by_name));
}

static void a_chain_follows_and_a_cycle_is_refused(void) {
    start();
    ADSHANDLE grandchild = open_table(connection, "people");
    OK(AdsSetRelation(child, order_of(grandchild, "id"), U8("id + 1")));
    OK(AdsSetRelation(parent, order_of(child, "id"), U8("id + 1")));
    OK(AdsGotoRecord(parent, 2));
    CHECK_NUMBER(4, id_in(grandchild));
    OK(AdsGotoRecord(parent, 5));
    CHECK_NUMBER(0, id_in(grandchild));
    FAILS(AE_CYCLIC_RELATION, AdsSetRelation(grandchild, order_of(parent, "id"), U8("id")));
    FAILS(AE_CYCLIC_RELATION, AdsSetRelation(parent, order_of(parent, "id"), U8("id")));
    FAILS(AE_INVALID_INDEX_HANDLE, AdsSetRelation(parent, child, U8("id")));
    FAILS(3511, AdsSetRelation(parent, by_name, U8("nosuch")));
    FAILS(AE_NOT_IMPLEMENTED, AdsSetRelation(open_table(connect_folder("."), "people"), by_name, U8("name")));
    OK(AdsGotoTop(parent));
    OK(AdsCloseTable(child));
    OK(AdsGotoBottom(grandchild));
    OK(AdsSkip(parent, 1));
    CHECK_NUMBER(5, id_in(grandchild));
}

static void a_childs_edit_stays_with_its_record(void) {
    start();
    OK(AdsSetRelation(parent, order_of(child, "id"), U8("id")));
    set_text(child, "city", "One");
    OK(AdsSkip(parent, 1));
    set_text(child, "city", "Two");
    OK(AdsSkip(parent, 1));
    OK(AdsCancelUpdate(child));
    OK(AdsBeginTransaction(connection));
    set_text(child, "city", "Three");
    OK(AdsSkip(parent, 1));
    OK(AdsRollbackTransaction(connection));
    const char *cities = "";
    for (int record = 1; record <= 3; record++) {
        CHECK_NUMBER(record, child_of(record));
        cities = format("%s%s ", cities, get_text(child, "city"));
    }
    CHECK_TEXT("One Oslo ROME ", cities);
}

static void relations_are_limited(void) {
    enum { LIMIT = 256 };
    start();
    ADSHANDLE last = parent;
    for (int count = 0; count < LIMIT; count++) {
        ADSHANDLE next = open_table(connection, "people");
        OK(AdsSetRelation(last, order_of(next, "id"), U8("id")));
        last = next;
    }
    FAILS(AE_INVALID_RELATION, AdsSetRelation(last, by_name, U8("name")));
    OK(AdsGotoRecord(parent, 4));
    CHECK_NUMBER(4, id_in(last));
}

RUN_CASES(CASE(a_child_follows_each_move_and_is_free_between), CASE(a_scoped_child_shows_only_its_rows),
          CASE(a_chain_follows_and_a_cycle_is_refused), CASE(a_childs_edit_stays_with_its_record),
          CASE(relations_are_limited))
