/* What enters the queue, and in which order it reaches the target. */
#include "support_replication.h"

static void insert_update_and_delete_arrive(void) {
    Head head = make_pair(ITEM_FIELDS);
    CHECK_STATE("provisioned");
    insert_row(head.items, "1|apple");
    insert_row(head.items, "2|pear");
    CHECK_PENDING(2);
    CHECK_ITEMS("branch", "");
    DRAIN(head);
    CHECK_ITEMS("branch", "1|apple 2|pear");
    CHECK_STATE("active");

    update_row(head.items, "2", "name", "plum");
    DRAIN(head);
    CHECK_ITEMS("branch", "1|apple 2|plum");

    delete_row(head.items, "1");
    DRAIN(head);
    DRAIN(head);
    CHECK_ITEMS("branch", "2|plum");
    CHECK_PENDING(0);
    CHECK_NUMBER(2, status_number("head", "branch", "inserts"));
    CHECK_NUMBER(1, status_number("head", "branch", "updates"));
    CHECK_NUMBER(1, status_number("head", "branch", "deletes"));
    CHECK_NUMBER(0, status_number("head", NULL, "repl_enqueue_failures"));
    CHECK_SOUND("head");
    CHECK_SOUND("branch");
}

static void writes_implied_by_a_move_or_a_close_arrive(void) {
    Head head = make_pair(ITEM_FIELDS);
    begin_row(head.items, "1|by append");
    begin_row(head.items, "2|by move");
    OK(AdsGotoTop(head.items));
    begin_row(head.items, "3|cancelled");
    OK(AdsCancelUpdate(head.items));
    begin_row(head.items, "4|by close");
    OK(AdsCloseTable(head.items));
    DRAIN(head);
    CHECK_ITEMS("branch", "1|by append 2|by move 4|by close");
}

static void a_transaction_arrives_whole_or_not_at_all(void) {
    Head head = make_pair(ITEM_FIELDS);
    ADSHANDLE branch = connect_site("branch");
    ADSHANDLE orders = make_table(head.connection, "orders", ITEM_FIELDS);
    ADSHANDLE branch_orders = make_table(branch, "orders", ITEM_FIELDS);
    publish(head.connection, "orders", "id");
    insert_row(branch_orders, "8|in the way");

    insert_row(head.items, "1|before");
    OK(AdsBeginTransaction(head.connection));
    insert_row(head.items, "2|inside");
    update_row(head.items, "1", "name", "changed");
    insert_row(orders, "7|first");
    insert_row(orders, "8|last");
    OK(AdsCommitTransaction(head.connection));
    DRAIN_FAILS(head);
    CHECK_ITEMS("branch", "1|before");
    CHECK_TEXT("8|in the way", rows_at("branch", "orders"));

    delete_row(branch_orders, "8");
    DRAIN(head);
    CHECK_ITEMS("branch", "1|changed 2|inside");
    CHECK_TEXT("7|first 8|last", rows_at("branch", "orders"));
    CHECK_SOUND("branch");
}

static void a_rollback_queues_nothing(void) {
    Head head = make_pair(ITEM_FIELDS);
    insert_items(head.items, 1, 2);
    Bytes queue = read_file("head/shop.replq");
    OK(AdsBeginTransaction(head.connection));
    insert_row(head.items, "3|never");
    update_row(head.items, "1", "name", "never");
    delete_row(head.items, "2");
    CHECK_PENDING(2);
    OK(AdsRollbackTransaction(head.connection));
    CHECK(same_bytes(queue, read_file("head/shop.replq")));
    DRAIN(head);
    CHECK_ITEMS("head", "1|item 1 2|item 2");
    CHECK_ITEMS("branch", "1|item 1 2|item 2");
}

static void an_unpublished_table_queues_nothing(void) {
    Head head = make_pair(ITEM_FIELDS);
    ADSHANDLE notes = make_table(head.connection, "notes", ITEM_FIELDS);
    insert_items(head.items, 1, 1);
    Bytes queue = read_file("head/shop.replq");
    insert_items(notes, 1, 2);
    update_row(notes, "1", "name", "private");
    OK(AdsBeginTransaction(head.connection));
    delete_row(notes, "2");
    OK(AdsCommitTransaction(head.connection));
    CHECK(same_bytes(queue, read_file("head/shop.replq")));

    OK(AdsBeginTransaction(head.connection));
    insert_items(notes, 3, 3);
    insert_items(head.items, 2, 2);
    OK(AdsCommitTransaction(head.connection));
    DRAIN(head);
    CHECK_ITEMS("branch", "1|item 1 2|item 2");
}

static void a_disabled_article_or_publication_queues_nothing(void) {
    Head head = make_pair(ITEM_FIELDS);
    SQL(head.connection, "EXECUTE PROCEDURE sp_ModifyArticleProperty('stock', 'items', 'ENABLED', 'no')");
    insert_items(head.items, 1, 1);
    SQL(head.connection, "EXECUTE PROCEDURE sp_ModifyArticleProperty('stock', 'items', 'ENABLED', 'yes')");
    insert_items(head.items, 2, 2);
    SQL(head.connection, "EXECUTE PROCEDURE sp_ModifyPublicationProperty('stock', 'ENABLED', 'off')");
    insert_items(head.items, 3, 3);
    SQL(head.connection, "EXECUTE PROCEDURE sp_ModifyPublicationProperty('stock', 'ENABLED', 'on')");
    insert_items(head.items, 4, 4);
    DRAIN(head);
    CHECK_ITEMS("branch", "2|item 2 4|item 4");
}

static void interleaved_transactions_arrive_in_commit_order(void) {
    Head head = make_pair(ITEM_FIELDS), second = open_head(), third = open_head(), observer = open_head();
    OK(AdsBeginTransaction(head.connection));
    OK(AdsBeginTransaction(second.connection));
    OK(AdsBeginTransaction(third.connection));
    for (int i = 1; i <= 2; i++) {
        insert_row(head.items, format("1%d|first", i));
        insert_row(second.items, format("2%d|second", i));
        insert_row(third.items, format("3%d|third", i));
    }
    OK(AdsCommitTransaction(second.connection));
    DRAIN(observer);
    CHECK_ITEMS("branch", "21|second 22|second");

    /* This change depends on a transaction that began later and committed earlier. */
    update_row(head.items, "21", "name", "first");
    OK(AdsRollbackTransaction(third.connection));
    OK(AdsCommitTransaction(head.connection));
    DRAIN(observer);
    CHECK_ITEMS("branch", "11|first 12|first 21|first 22|second");
}

static void writes_to_one_row_are_replayed_in_order(void) {
    Head head = make_pair(ITEM_FIELDS);
    OK(AdsBeginTransaction(head.connection));
    insert_row(head.items, "1|a");
    update_row(head.items, "1", "name", "b");
    delete_row(head.items, "1");
    insert_row(head.items, "1|c");
    update_row(head.items, "1", "name", "d");
    OK(AdsCommitTransaction(head.connection));
    DRAIN(head);
    CHECK_ITEMS("branch", "1|d");
    CHECK_NUMBER(2, status_number("head", "branch", "inserts"));
    CHECK_NUMBER(2, status_number("head", "branch", "updates"));
    CHECK_NUMBER(1, status_number("head", "branch", "deletes"));
}

static void publishing_reaches_a_table_open_in_another_process(void) {
    make_shop("head", ITEM_FIELDS);
    make_shop("branch", ITEM_FIELDS);
    Head head = open_head();
    insert_row(head.items, "1|too early");
    const char *statements[] = {
        "sp_CreatePublication('stock')",
        "sp_CreateArticle('stock', 'items', 'items', 'id')",
        format("sp_CreateSubscription('branch', 'stock', '%s')", dictionary_of("branch")),
    };
    for (size_t i = 0; i < COUNT(statements); i++)
        output_of(DEUCE("sql", dictionary_of("head"), "-c", format("EXECUTE PROCEDURE %s", statements[i])));
    insert_row(head.items, "2|published");
    DRAIN(head);
    CHECK_ITEMS("branch", "2|published");

    output_of(DEUCE("sql", dictionary_of("head"), "-c", "EXECUTE PROCEDURE sp_DropArticle('stock', 'items')"));
    insert_row(head.items, "3|too late");
    DRAIN(head);
    CHECK_ITEMS("branch", "2|published");
}

static void a_bound_table_is_refused_on_a_free_connection(void) {
    Head head = make_pair(ITEM_FIELDS);
    insert_items(head.items, 1, 1);
    ADSHANDLE folder = connect_folder("head"), table = 0;
    FAILS(AE_CANNOT_OPEN_DATABASE_TABLE, try_open_table(folder, "items.adt", ADS_SHARED, &table));
    CHECK_CONTAINS(last_error(), "items");
    close_head(head);
    Bytes before = read_file("head/items.adt");
    FAILS(AE_CANNOT_OPEN_DATABASE_TABLE, try_open_table(folder, "items.adt", ADS_EXCLUSIVE, &table));
    CHECK(same_bytes(before, read_file("head/items.adt")));

    ADSHANDLE connection = connect_site("head");
    SQL(connection, "EXECUTE PROCEDURE sp_DropArticle('stock', 'items')");
    OK(AdsDDRemoveTable(connection, U8("items"), 0));
    CHECK_TEXT("1|item 1", rows_in(open_table(folder, "items.adt")));
}

static void a_free_connection_has_no_dd(void) {
    static const char *const calls[] = {
        "sp_CreatePublication('stock')",
        "sp_DropPublication('stock')",
        "sp_CreateArticle('stock', 'items', 'items', 'id')",
        "sp_DropArticle('stock', 'items')",
        "sp_CreateSubscription('branch', 'stock', 'branch.add')",
        "sp_DropSubscription('branch')",
        "sp_ModifyPublicationProperty('stock', 'COMMENT', 'a')",
        "sp_ModifyArticleProperty('stock', 'items', 'ENABLED', 'no')",
        "sp_ModifySubscriptionProperty('branch', 'ENABLED', 'no')",
        "sp_DeleteReplicationEntry('PUBLICATION', 'stock')",
        "sp_GetReplicationEntryDetails()",
        "sp_ProcessReplicationQueues()",
        "sp_TestReplicationConnection('branch.add')",
    };
    make_folder("free");
    ADSHANDLE folder = connect_folder("free");
    for (size_t i = 0; i < COUNT(calls); i++) {
        SQL_FAILS(5125, try_sql(folder, format("EXECUTE PROCEDURE %s", calls[i])));
        CHECK_CONTAINS(last_error(), "no DD");
    }
    FAILS(5125, AdsDDCreatePublication(folder, U8("stock"), NULL, ADS_DEFAULT));
    CHECK_CONTAINS(last_error(), "no DD");
}

RUN_CASES(CASE(insert_update_and_delete_arrive), CASE(writes_implied_by_a_move_or_a_close_arrive),
          CASE(a_transaction_arrives_whole_or_not_at_all), CASE(a_rollback_queues_nothing),
          CASE(an_unpublished_table_queues_nothing), CASE(a_disabled_article_or_publication_queues_nothing),
          CASE(interleaved_transactions_arrive_in_commit_order), CASE(writes_to_one_row_are_replayed_in_order),
          CASE(publishing_reaches_a_table_open_in_another_process), CASE(a_bound_table_is_refused_on_a_free_connection),
          CASE(a_free_connection_has_no_dd))
