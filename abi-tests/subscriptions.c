/* Positions, stops, pauses and filters, under both sets of rules. */
#include "support_replication.h"

static void two_subscriptions_stand_at_different_positions(void) {
    Head head = make_pair(ITEM_FIELDS);
    make_shop("depot", ITEM_FIELDS);
    insert_items(head.items, 1, 1);
    subscribe(head.connection, "depot", dictionary_of("depot"));
    insert_items(head.items, 2, 2);
    CHECK_PENDING(2);
    CHECK_NUMBER(1, status_number("head", "depot", "pending"));
    DRAIN(head);

    set_subscription(head, "PAUSED", "true");
    insert_items(head.items, 3, 4);
    DRAIN(head);
    CHECK_ITEMS("branch", "1|item 1 2|item 2");
    CHECK_ITEMS("depot", "2|item 2 3|item 3 4|item 4");
    CHECK_PENDING(2);
    CHECK_NUMBER(0, status_number("head", "depot", "pending"));
    CHECK(status_number("head", "branch", "last_lsn") < status_number("head", "depot", "last_lsn"));

    set_subscription(head, "PAUSED", "false");
    DRAIN(head);
    CHECK_ITEMS("branch", "1|item 1 2|item 2 3|item 3 4|item 4");
    CHECK_ITEMS("depot", "2|item 2 3|item 3 4|item 4");
    CHECK_NUMBER(status_number("head", "depot", "last_lsn"), status_number("head", "branch", "last_lsn"));
}

static void a_subscription_gets_its_own_publication_only(void) {
    Head head = make_pair(ITEM_FIELDS);
    ADSHANDLE orders = make_table(head.connection, "orders", ITEM_FIELDS);
    SQL(head.connection, "EXECUTE PROCEDURE sp_CreatePublication('sales')");
    SQL(head.connection, "EXECUTE PROCEDURE sp_CreateArticle('sales', 'orders', 'orders', 'id')");
    insert_items(head.items, 1, 1);
    DRAIN(head);
    long long position = status_number("head", "branch", "last_lsn");
    insert_items(orders, 2, 3);
    DRAIN(head);
    CHECK_ITEMS("branch", "1|item 1");
    CHECK(status_number("head", "branch", "last_lsn") > position);
}

static void a_clash_blocks_one_subscription_and_then_resumes(void) {
    Head head = make_pair(ITEM_FIELDS);
    make_shop("depot", ITEM_FIELDS);
    subscribe(head.connection, "depot", dictionary_of("depot"));
    ADSHANDLE items = open_table(connect_site("branch"), "items");
    insert_row(items, "4712|local");
    insert_items(head.items, 4711, 4713);
    for (int attempt = 0; attempt < 2; attempt++) {
        DRAIN_FAILS(head);
        CHECK_ITEMS("branch", "4711|item 4711 4712|local");
        CHECK_STATE("blocked");
        CHECK_PENDING(2);
    }
    CHECK_ITEMS("depot", rows_at("head", "items"));
    CHECK_TEXT("active", status_text("head", "depot", "state"));
    CHECK_CONTAINS(status_text("head", "branch", "last_error"), "4712");
    const char *parts[] = {"repl_apply_error", "branch", "lsn", "items", "4712"};
    for (size_t i = 0; i < COUNT(parts); i++) CHECK_CONTAINS(log_of("head"), parts[i]);

    delete_row(items, "4712");
    DRAIN(head);
    CHECK_ITEMS("branch", rows_at("head", "items"));
    CHECK_STATE("active");
    CHECK_NUMBER(3, status_number("head", "branch", "inserts"));
    CHECK_SOUND("branch");
}

static void a_change_that_finds_no_row_or_several_blocks(void) {
    Head head = make_pair(ITEM_FIELDS);
    insert_items(head.items, 1, 2);
    DRAIN(head);
    ADSHANDLE items = open_table(connect_site("branch"), "items");

    delete_row(items, "1");
    update_row(head.items, "1", "name", "changed");
    DRAIN_FAILS(head);
    CHECK_CONTAINS(status_text("head", "branch", "last_error"), "7137");
    CHECK_ITEMS("branch", "2|item 2");
    insert_row(items, "1|put back");
    DRAIN(head);

    insert_row(items, "2|twin");
    delete_row(head.items, "2");
    DRAIN_FAILS(head);
    CHECK_CONTAINS(status_text("head", "branch", "last_error"), "7137");
    CHECK_ITEMS("branch", "1|changed 2|item 2 2|twin");
    delete_row(items, "2");
    DRAIN(head);
    CHECK_ITEMS("branch", "1|changed");
}

static void a_unique_key_of_the_target_blocks_at_its_transaction(void) {
    Head head = make_pair(ITEM_FIELDS);
    make_index(connect_site("branch"), "items", "name", "name", ADS_UNIQUE);
    insert_row(head.items, "1|apple");
    insert_row(head.items, "2|pear");
    insert_row(head.items, "3|apple");
    insert_row(head.items, "4|plum");
    DRAIN_FAILS(head);
    CHECK_ITEMS("branch", "1|apple 2|pear");
    CHECK_STATE("blocked");
    CHECK_SOUND("branch");
}

static Head make_vendor_pair(const char *filter) {
    make_shop("head", ITEM_FIELDS);
    make_shop("branch", ITEM_FIELDS);
    Head head = open_head();
    SQL(head.connection, "EXECUTE PROCEDURE sp_CreatePublication('stock', NULL, 0)");
    SQL(head.connection, "EXECUTE PROCEDURE sp_CreateArticle('stock', 'items', 'id', %s, 0)", filter);
    SQL(head.connection,
        "EXECUTE PROCEDURE sp_CreateSubscription('branch', 'stock', '%s', 'adssys', '', 'queue.adt', FALSE, NULL, 0)",
        dictionary_of("branch"));
    return head;
}

/* Row 2 waits when the subscription is held, row 3 is written while it is, and row 4 afterwards. */
static const char *rows_after_holding(Head head, const char *state) {
    int pausing = strcmp(state, "paused") == 0;
    insert_row(head.items, "1|a");
    DRAIN(head);
    insert_row(head.items, "2|b");
    set_subscription(head, pausing ? "PAUSED" : "ENABLED", pausing ? "true" : "false");
    insert_row(head.items, "3|c");
    close_head(head);

    head = open_head();
    DRAIN(head);
    CHECK_STATE(state);
    CHECK_ITEMS("branch", "1|a");
    set_subscription(head, pausing ? "PAUSED" : "ENABLED", pausing ? "false" : "true");
    CHECK_STATE("active");
    insert_row(head.items, "4|d");
    DRAIN(head);
    CHECK_PENDING(0);
    return rows_at("branch", "items");
}

static void a_pause_keeps_changes(void) {
    CHECK_TEXT("1|a 2|b 3|c 4|d", rows_after_holding(make_pair(ITEM_FIELDS), "paused"));
}

static void a_pause_keeps_changes_under_vendor_rules(void) {
    CHECK_TEXT("1|a 2|b 3|c 4|d", rows_after_holding(make_vendor_pair("NULL"), "paused"));
}

static void disabling_keeps_changes(void) {
    CHECK_TEXT("1|a 2|b 3|c 4|d", rows_after_holding(make_pair(ITEM_FIELDS), "disabled"));
}

static void disabling_loses_changes_under_vendor_rules(void) {
    CHECK_TEXT("1|a 2|b 4|d", rows_after_holding(make_vendor_pair("NULL"), "disabled"));
}

static void the_rules_are_a_property(void) {
    Head head = make_vendor_pair("NULL");
    set_subscription(head, "RULES", "DEUCE");
    CHECK_TEXT("1|a 2|b 3|c 4|d", rows_after_holding(head, "disabled"));
}

static const char *rows_after_crossing(Head head) {
    const char *rows[] = {"1|north", "2|north", "3|south", "4|south", "5|NULL", "6|north", "7|south"};
    for (size_t i = 0; i < COUNT(rows); i++) insert_row(head.items, rows[i]);
    DRAIN(head);
    CHECK_ITEMS("branch", "1|north 2|north 6|north");
    update_row(head.items, "1", "id", "11");
    update_row(head.items, "2", "name", "south");
    update_row(head.items, "3", "name", "north");
    update_row(head.items, "4", "id", "14");
    delete_row(head.items, "6");
    delete_row(head.items, "7");
    DRAIN(head);
    CHECK_PENDING(0);
    return rows_at("branch", "items");
}

static void a_row_that_crosses_the_filter_is_inserted_or_deleted(void) {
    Head head = make_pair(ITEM_FIELDS);
    SQL(head.connection, "EXECUTE PROCEDURE sp_ModifyArticleProperty('stock', 'items', 'FILTER', 'name = ''north''')");
    CHECK_TEXT("3|north 11|north", rows_after_crossing(head));
}

static void the_old_row_decides_under_vendor_rules(void) {
    CHECK_TEXT("2|south 11|north", rows_after_crossing(make_vendor_pair("'name = [north]'")));
}

static void a_row_that_enters_the_filter_brings_its_unchanged_memo(void) {
    Head head = make_pair(ITEM_FIELDS "note,Memo;");
    SQL(head.connection, "EXECUTE PROCEDURE sp_ModifyArticleProperty('stock', 'items', 'FILTER', 'id > 5')");
    insert_row(head.items, "1|apple|written outside");
    update_row(head.items, "1", "id", "6");
    DRAIN(head);
    CHECK_ITEMS("branch", "6|apple|written outside");
}

static void a_filter_that_fails_blocks_only_its_own_subscription_until_it_is_changed(void) {
    Head head = make_pair(ITEM_FIELDS);
    make_shop("depot", ITEM_FIELDS);
    SQL(head.connection, "EXECUTE PROCEDURE sp_CreatePublication('all')");
    SQL(head.connection, "EXECUTE PROCEDURE sp_CreateArticle('all', 'items', 'items', 'id')");
    SQL(head.connection, "EXECUTE PROCEDURE sp_CreateSubscription('depot', 'all', '%s')", dictionary_of("depot"));
    SQL(head.connection, "EXECUTE PROCEDURE sp_ModifyArticleProperty('stock', 'items', 'FILTER', '100 / id > 1')");
    insert_row(head.items, "1|a");
    insert_row(head.items, "0|zero");
    insert_row(head.items, "2|b");
    DRAIN_FAILS(head);
    CHECK_CONTAINS(status_text("head", "branch", "last_error"), "FILTER");
    CHECK_ITEMS("branch", "1|a");
    CHECK_ITEMS("depot", "0|zero 1|a 2|b");
    CHECK_NUMBER(0, status_number("head", NULL, "repl_enqueue_failures"));

    SQL(head.connection, "EXECUTE PROCEDURE sp_ModifyArticleProperty('stock', 'items', 'FILTER', 'id < 100')");
    DRAIN(head);
    CHECK_ITEMS("branch", "0|zero 1|a 2|b");
}

static void dropping_a_backlog_is_logged(void) {
    Head head = make_pair(ITEM_FIELDS);
    insert_items(head.items, 1, 137);
    SQL(head.connection, "EXECUTE PROCEDURE sp_DropSubscription('branch')");
    CHECK_CONTAINS(log_of("head"), "137");
    subscribe(head.connection, "branch", dictionary_of("branch"));
    insert_row(head.items, "200|new");
    DRAIN(head);
    CHECK_ITEMS("branch", "200|new");
}

static void dropping_a_backlog_is_refused_under_vendor_rules(void) {
    Head head = make_vendor_pair("NULL");
    insert_items(head.items, 1, 1);
    SQL_FAILS(AE_SUBSCRIPTION_QUEUE_NOT_EMPTY,
              try_sql(head.connection, "EXECUTE PROCEDURE sp_DropSubscription('branch')"));
    DRAIN(head);
    CHECK_ITEMS("branch", "1|item 1");
    SQL(head.connection, "EXECUTE PROCEDURE sp_DropSubscription('branch')");
}

RUN_CASES(CASE(two_subscriptions_stand_at_different_positions), CASE(a_subscription_gets_its_own_publication_only),
          CASE(a_clash_blocks_one_subscription_and_then_resumes), CASE(a_change_that_finds_no_row_or_several_blocks),
          CASE(a_unique_key_of_the_target_blocks_at_its_transaction), CASE(a_pause_keeps_changes),
          CASE(a_pause_keeps_changes_under_vendor_rules), CASE(disabling_keeps_changes),
          CASE(disabling_loses_changes_under_vendor_rules), CASE(the_rules_are_a_property),
          CASE(a_row_that_crosses_the_filter_is_inserted_or_deleted), CASE(the_old_row_decides_under_vendor_rules),
          CASE(a_row_that_enters_the_filter_brings_its_unchanged_memo), CASE(dropping_a_backlog_is_logged),
          CASE(a_filter_that_fails_blocks_only_its_own_subscription_until_it_is_changed),
          CASE(dropping_a_backlog_is_refused_under_vendor_rules))
