/* What a zap, a pack and a reindex of a published table do to its targets. */
#include "support_structure.h"

static Head rework(Head head, const char *call) {
    OK(AdsCloseTable(head.items));
    SQL(head.connection, "EXECUTE PROCEDURE %s", call);
    return (Head){head.connection, open_table(head.connection, "items")};
}

static Head zap(Head head) { return rework(head, "sp_ZapTable('items')"); }

static void a_zap_arrives_once_and_in_order_while_users_have_the_table(void) {
    Head head = make_pair(ITEM_FIELDS);
    ADSHANDLE branch = connect_site("branch"), items = open_table(branch, "items");
    insert_items(head.items, 1, 300);
    head = zap(head);
    insert_row(head.items, "1|after");
    CHECK_PENDING(302);
    CHECK_CONTAINS(output_of(DEUCE("queue", dictionary_of("head"))), "301  zap  items");
    DRAIN(head);
    CHECK_TEXT("1|after", rows_in(items));
    insert_row(items, "2|its own");
    DRAIN(head);
    CHECK_TEXT("1|after 2|its own", rows_in(items));
    CHECK_NUMBER(300, status_number("head", "branch", "deletes"));

    go_to_row(items, "2");
    OK(AdsLockRecord(items, 0));
    head = zap(head);
    DRAIN_FAILS(head);
    CHECK_ITEMS("branch", "1|after 2|its own");
    OK(AdsUnlockRecord(items, 0));
    DRAIN(head);
    CHECK_ITEMS("branch", "");
    CHECK_SOUND("head");
    CHECK_SOUND("branch");
}

static void pack_and_reindex_queue_nothing_and_spare_the_backlog(void) {
    Head head = make_pair(ITEM_FIELDS "note,Memo");
    insert_row(head.items, "1|a|first");
    insert_row(head.items, "2|b|second");
    insert_row(head.items, "3|c|third");
    delete_row(head.items, "1");
    head = rework(rework(head, "sp_PackTable('items', 16)"), "sp_Reindex('items', 1024)");
    CHECK_PENDING(4);
    update_row(head.items, "2", "note", "changed");
    DRAIN(head);
    delete_row(head.items, "2");
    output_of(DEUCE("sql", dictionary_of("branch"), "-c", "EXECUTE PROCEDURE sp_PackTable('items')"));
    CHECK_ITEMS("branch", "2|b|changed 3|c|third");
    DRAIN(head);
    CHECK_ITEMS("branch", "3|c|third");
    CHECK_SOUND("branch");
}

static void set_article(Head head, const char *property, const char *value) {
    SQL(head.connection, "EXECUTE PROCEDURE sp_ModifyArticleProperty('stock', 'items', '%s', '%s')", property, value);
}

static void a_zap_spares_the_rows_outside_its_filter(void) {
    Head head = make_pair(ITEM_FIELDS);
    set_article(head, "FILTER", "id < 10");
    insert_row(open_table(connect_site("branch"), "items"), "20|its own");
    insert_row(head.items, "1|sent");
    head = zap(head);
    set_article(head, "FILTER", "");
    DRAIN(head);
    CHECK_ITEMS("branch", "20|its own");

    set_article(head, "FILTER", "name = \"x\"");
    set_article(head, "EXCLUDE_COLUMNS", "name");
    head = zap(head);
    DRAIN_FAILS(head);
    CHECK_CONTAINS(last_error(), "its filter cannot find its rows");
    set_subscription(head, "ON_ZAP", "IGNORE");
    DRAIN(head);
    CHECK_ITEMS("branch", "20|its own");
}

static void a_zap_stops_at_a_table_that_others_may_feed(void) {
    Head head = make_pair(ITEM_FIELDS);
    make_shop("other", ITEM_FIELDS);
    ADSHANDLE other = pass_on("other", "branch");
    insert_row(open_table(other, "items"), "20|other");
    SQL(other, DRAIN_STATEMENT);
    insert_row(head.items, "1|head");
    head = zap(head);
    DRAIN_FAILS(head);
    CHECK_STATE("blocked");
    CHECK_CONTAINS(status_text("head", "branch", "last_error"), "ON_ZAP");
    CHECK_ITEMS("branch", "1|head 20|other");
    SQL_FAILS(AE_INVALID_PROPERTY,
              try_sql(head.connection, "EXECUTE PROCEDURE sp_ModifySubscriptionProperty('branch', 'ON_ZAP', 'yes')"));
    set_subscription(head, "ON_ZAP", "delete");
    DRAIN(head);
    CHECK_ITEMS("branch", "");
}

static void a_zap_travels_round_a_ring_and_does_not_return(void) {
    Head head = make_pair(ITEM_FIELDS);
    make_shop("far", ITEM_FIELDS);
    ADSHANDLE branch = pass_on("branch", "far"), distant = pass_on("far", "head");
    insert_items(head.items, 1, 3);
    head = zap(head);
    insert_row(head.items, "2|after");
    for (int round = 0; round < 2; round++) {
        DRAIN(head);
        SQL(branch, DRAIN_STATEMENT);
        SQL(distant, DRAIN_STATEMENT);
    }
    CHECK_ITEMS("far", "2|after");
    CHECK_ITEMS("head", "2|after");
    CHECK_NUMBER(5, status_number("head", NULL, "lsn"));
}

/* "far" hears of it from "head" and through "branch", in either order. */
static void a_zap_that_arrives_by_two_paths_spares_the_rows_after_it(void) {
    Head head = make_pair(ITEM_FIELDS);
    make_shop("far", ITEM_FIELDS);
    subscribe(head.connection, "far", dictionary_of("far"));
    ADSHANDLE branch = pass_on("branch", "far");
    const char *set = "EXECUTE PROCEDURE sp_ModifySubscriptionProperty('far',";
    SQL(head.connection, "%s 'ON_ZAP', 'DELETE')", set);
    SQL(branch, "%s 'ON_ZAP', 'DELETE')", set);
    insert_items(head.items, 1, 2);
    for (int is_direct_first = 0; is_direct_first < 2; is_direct_first++) {
        DRAIN(head);
        head = zap(head);
        insert_row(head.items, format("1|load %d", is_direct_first));
        SQL(head.connection, "%s 'PAUSED', '%d')", set, !is_direct_first);
        DRAIN(head);
        SQL(branch, DRAIN_STATEMENT);
        SQL(head.connection, "%s 'PAUSED', 'off')", set);
        DRAIN(head);
        CHECK_ITEMS("far", format("1|load %d", is_direct_first));
    }

    set_article(head, "FILTER", "id < 10");
    head = zap(head);
    insert_row(head.items, "1|filtered");
    DRAIN(head);
    FAILS(7200, try_sql(branch, DRAIN_STATEMENT));
    CHECK_CONTAINS(last_error(), "another path");
    CHECK_ITEMS("far", "1|filtered");
}

static void a_zap_is_passed_on_within_both_filters(void) {
    Head head = make_pair(ITEM_FIELDS);
    make_shop("far", ITEM_FIELDS);
    ADSHANDLE branch = pass_on("branch", "far");
    set_article(head, "FILTER", "id < 10");
    set_article((Head){branch, 0}, "FILTER", "id > 1 or id = 0");
    insert_row(open_table(connect_site("far"), "items"), "1|far");
    insert_row(open_table(branch, "items"), "20|branch");
    insert_row(head.items, "5|head");
    head = zap(head);
    DRAIN(head);
    SQL(branch, DRAIN_STATEMENT);
    CHECK_ITEMS("far", "1|far 20|branch");
    CHECK_SOUND("branch");
}

static void writes_that_cross_a_zap_converge_when_the_latest_wins(void) {
    Head head = make_pair(ITEM_FIELDS);
    ADSHANDLE branch = pass_on("branch", "head");
    set_subscription(head, "ON_CONFLICT", "LATEST_WINS");
    SQL(branch, "EXECUTE PROCEDURE sp_ModifySubscriptionProperty('head', 'ON_CONFLICT', 'LATEST_WINS')");
    ADSHANDLE items = open_table(branch, "items");
    insert_items(head.items, 1, 4);
    DRAIN(head);
    update_row(items, "1", "name", "before");
    insert_row(items, "5|before");
    sleep_ms(50);
    head = zap(head);
    sleep_ms(50);
    insert_row(head.items, "3|again");
    update_row(items, "2", "name", "after");
    for (int round = 0; round < 2; round++) {
        SQL(branch, DRAIN_STATEMENT);
        DRAIN(head);
    }
    CHECK_ITEMS("head", "2|after 3|again");
    CHECK_ITEMS("branch", "2|after 3|again");
}

static void a_repair_does_not_undo_a_zap_that_is_on_its_way(void) {
    Head head = make_pair(ITEM_FIELDS);
    ADSHANDLE branch = pass_on("branch", "head");
    insert_items(head.items, 1, 3);
    DRAIN(head);
    SQL(branch, DRAIN_STATEMENT);
    SQL(branch, "EXECUTE PROCEDURE sp_ZapTable('items')");
    output_of(DEUCE("verify", dictionary_of("head"), "branch", "--repair"));
    SQL(branch, DRAIN_STATEMENT);
    CHECK_ITEMS("head", "");
    CHECK_ITEMS("branch", "");
}

static void a_snapshot_passes_a_zap_and_a_change_of_columns_in_its_backlog(void) {
    make_shop("branch", ITEM_FIELDS);
    Head head = make_head(ITEM_FIELDS);
    insert_row(head.items, "1|never sent");
    subscribe(head.connection, "branch", dictionary_of("branch"));
    set_subscription(head, "REPLICATE_SCHEMA", "on");
    insert_row(head.items, "2|zapped");
    head = zap(head);
    insert_row(head.items, "3|kept");
    OK(AdsCloseTable(head.items));
    OK(restructure(head.connection, "more,Integer", "", "id,code,Integer"));
    output_of(DEUCE("snapshot", dictionary_of("head"), "branch"));
    CHECK_ITEMS("branch", "3|kept|NULL");
    output_of(DEUCE("verify", dictionary_of("head"), "branch"));
}

static void a_zap_that_cannot_be_queued_does_not_happen(void) {
    Head head = make_pair(ITEM_FIELDS);
    insert_row(head.items, "1|kept");
    close_head(head);
    CHECK(remove("head/shop.replq") == 0);
    make_folder("head/shop.replq");
    write_file("head/shop.replq/in the way", (Bytes){U8("x"), 1});
    ADSHANDLE items = seize_items(connect_site("head"));
    CHECK(AdsZapTable(items) != AE_SUCCESS);
    CHECK_CONTAINS(last_error(), "cannot be queued");
    CHECK_TEXT("1|kept", rows_in(items));
    CHECK(!has_staged_files("head"));
}

RUN_CASES(CASE(a_zap_arrives_once_and_in_order_while_users_have_the_table),
          CASE(pack_and_reindex_queue_nothing_and_spare_the_backlog), CASE(a_zap_spares_the_rows_outside_its_filter),
          CASE(a_zap_stops_at_a_table_that_others_may_feed), CASE(a_zap_travels_round_a_ring_and_does_not_return),
          CASE(a_zap_that_arrives_by_two_paths_spares_the_rows_after_it), CASE(a_zap_is_passed_on_within_both_filters),
          CASE(writes_that_cross_a_zap_converge_when_the_latest_wins),
          CASE(a_repair_does_not_undo_a_zap_that_is_on_its_way),
          CASE(a_snapshot_passes_a_zap_and_a_change_of_columns_in_its_backlog),
          CASE(a_zap_that_cannot_be_queued_does_not_happen))
