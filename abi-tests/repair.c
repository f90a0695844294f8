/* Snapshot, verification and repair, and each kind of restore that they must mend. */
#include "support_replication.h"

#define MEMO_FIELDS ITEM_FIELDS "note,Memo;"
#define CHECK_EQUAL() (CHECK_ITEMS("branch", rows_at("head", "items")), output_of(STEER("verify")))

static void write_at_branch(const char *id, const char *field, const char *value) {
    ADSHANDLE branch = connect_site("branch"), items = open_table(branch, "items");
    if (field)
        update_row(items, id, field, value);
    else if (value)
        insert_row(items, value);
    else
        delete_row(items, id);
    OK(AdsDisconnect(branch));
}

static void a_snapshot_creates_the_table_and_its_indexes(void) {
    OK(AdsDisconnect(make_site("branch")));
    Head head = make_head(MEMO_FIELDS);
    OK(AdsCloseTable(head.items));
    make_index(head.connection, "items", "by_id", "id", ADS_UNIQUE);
    make_index(head.connection, "items", "by_name", "UPPER(name)", 0);
    head.items = open_table(head.connection, "items");
    insert_row(head.items, "1|a|first");
    insert_row(head.items, "2|b|gone");
    insert_row(head.items, "3|c|NULL");
    delete_row(head.items, "2");
    subscribe(head.connection, "branch", dictionary_of("branch"));
    ADSHANDLE report = query(head.connection, "EXECUTE PROCEDURE sp_SnapshotSubscription('branch')");
    CHECK_NUMBER(2, get_number(report, "missing"));
    CHECK_NUMBER(0, get_number(report, "remaining"));
    CHECK_STATE("active");
    CHECK_ITEMS("branch", "1|a|first 3|c|NULL");

    ADSHANDLE items = open_table(connect_site("branch"), "items"), index = 0;
    UNSIGNED16 count = 0;
    OK(AdsGetNumIndexes(items, &count));
    CHECK_NUMBER(2, count);
    OK(AdsGetIndexHandle(items, U8("by_name"), &index));
    update_row(head.items, "3", "note", "later");
    DRAIN(head);
    CHECK_EQUAL();
    CHECK_SOUND("branch");
}

static void a_snapshot_creates_the_table_that_its_backlog_needs(void) {
    OK(AdsDisconnect(make_site("branch")));
    Head head = make_head(MEMO_FIELDS);
    insert_row(head.items, "1|a|first");
    insert_row(head.items, "2|b|gone");
    insert_row(head.items, "3|c|same");
    subscribe(head.connection, "branch", dictionary_of("branch"));
    update_row(head.items, "1", "note", "later");
    delete_row(head.items, "2");
    insert_row(head.items, "4|d|new");
    CHECK_NUMBER(
        0, get_number(query(head.connection, "EXECUTE PROCEDURE sp_SnapshotSubscription('branch')"), "remaining"));
    CHECK_STATE("active");
    CHECK_ITEMS("branch", "1|a|later 3|c|same 4|d|new");
}

static void a_new_subscription_may_ask_for_a_snapshot_which_the_daemon_makes(void) {
    make_shop("branch", ITEM_FIELDS);
    write_at_branch(NULL, NULL, "1|stale");
    write_at_branch(NULL, NULL, "9|local");
    Head head = make_head(ITEM_FIELDS);
    insert_items(head.items, 1, 2);
    subscribe(head.connection, "branch", format("%s?snapshot=true", dictionary_of("branch")));
    CHECK_STATE("seeding");
    OK(DeuceStartDaemon(NULL));
    EVENTUALLY(strcmp(status_text("head", "branch", "state"), "active") == 0);
    CHECK_ITEMS("branch", "1|item 1 2|item 2 9|local");
    CHECK_CONTAINS(conflicts_of("branch"), "stale");

    /* The daemon lends the subscription to a command, and takes it back. */
    output_of(STEER("snapshot", "--delete"));
    insert_items(head.items, 3, 3);
    ITEMS_BECOME("branch", "1|item 1 2|item 2 3|item 3");
    OK(DeuceStopDaemon());
}

static void a_snapshot_that_stopped_goes_on_with_what_is_missing(void) {
    make_shop("branch", "id,Integer;name,Character,9;");
    Head head = make_head(ITEM_FIELDS);
    OK(AdsBeginTransaction(head.connection));
    insert_items(head.items, 1, 5000);
    OK(AdsCommitTransaction(head.connection));
    update_row(head.items, "4999", "name", "far too long");
    subscribe(head.connection, "branch", dictionary_of("branch"));
    Run run = STEER("snapshot");
    CHECK_NUMBER(1, run.status);
    CHECK_CONTAINS(run.errors, "4999");
    CHECK_STATE("seeding");
    long long copied = status_number("head", "branch", "inserts");
    CHECK(copied > 0 && copied < 5000);

    update_row(head.items, "4999", "name", "short");
    delete_row(head.items, "1");
    DRAIN(head);
    CHECK_STATE("active");
    CHECK_NUMBER(5000, status_number("head", "branch", "inserts"));
    CHECK_EQUAL();
}

static void a_snapshot_refuses_rows_that_share_an_identity(void) {
    make_shop("branch", ITEM_FIELDS);
    Head head = make_head(ITEM_FIELDS);
    insert_row(head.items, "7|twin");
    insert_row(head.items, "7|twin");
    subscribe(head.connection, "branch", dictionary_of("branch"));
    CHECK_CONTAINS(STEER("snapshot").errors, "id = 7");
    CHECK_STATE("seeding");
}

static Head pair_with_differences(void) {
    Head head = make_pair(MEMO_FIELDS);
    for (int id = 1; id <= 300; id++) insert_row(head.items, format("%d|item|memo %d", id, id));
    DRAIN(head);
    CHECK_EQUAL();
    write_at_branch("10", "note", "memo 1O");
    write_at_branch("20", NULL, NULL);
    write_at_branch(NULL, NULL, "30|twin|NULL");
    write_at_branch(NULL, NULL, "999|extra|precious");
    return head;
}

static void verify_lists_each_difference_and_changes_nothing(void) {
    Head head = pair_with_differences();
    const char *before = rows_at("branch", "items");
    Run run = STEER("verify");
    CHECK_NUMBER(1, run.status);
    const char *lines[] = {"id = 10: different", "id = 20: missing", "id = 30: different",
                           "id = 999: only at the target"};
    for (size_t i = 0; i < COUNT(lines); i++) CHECK_CONTAINS(run.output, lines[i]);
    CHECK_CONTAINS(STEER("verify", "--json").output, "\"remaining\":4");
    CHECK_NUMBER(4, count_records(query(head.connection, "EXECUTE PROCEDURE sp_VerifySubscription('branch', FALSE)")));
    CHECK_ITEMS("branch", before);
    CHECK_STATE("active");
}

static void repair_sends_only_what_differs_and_keeps_what_it_replaces(void) {
    Head head = pair_with_differences();
    output_of(STEER("verify", "--repair"));
    CHECK_EQUAL();
    CHECK_NUMBER(301, status_number("head", "branch", "inserts"));
    CHECK(status_number("head", "branch", "updates") <= 2);
    CHECK_CONTAINS(conflicts_of("branch"), "memo 1O");
    CHECK_CONTAINS(conflicts_of("branch"), "precious");
    CHECK_CONTAINS(conflicts_of("branch"), "twin");
    delete_row(head.items, "30");
    DRAIN(head);
    CHECK_EQUAL();
    CHECK_SOUND("branch");
}

static void a_blocked_subscription_is_verified_and_repaired(void) {
    Head head = pair_with_differences();
    update_row(head.items, "20", "name", "changed");
    insert_row(head.items, "301|behind|NULL");
    DRAIN_FAILS(head);
    Run run = STEER("verify");
    CHECK_CONTAINS(run.output, "id = 301: missing");
    CHECK_CONTAINS(run.output, "still queued");
    CHECK_STATE("blocked");
    SQL(head.connection, "EXECUTE PROCEDURE sp_VerifySubscription('branch', TRUE)");
    CHECK_STATE("active");
    CHECK_EQUAL();
}

static void on_a_target_that_others_feed_repair_deletes_only_when_told(void) {
    Head head = make_pair(ITEM_FIELDS);
    make_shop("depot", ITEM_FIELDS);
    ADSHANDLE depot = connect_site("depot");
    SQL(depot, "EXECUTE PROCEDURE sp_CreatePublication('stock')");
    publish(depot, "items", "id");
    subscribe(depot, "branch", dictionary_of("branch"));
    insert_row(open_table(depot, "items"), "9|from the depot");
    OK(try_sql(depot, DRAIN_STATEMENT));
    insert_row(head.items, "1|a");
    CHECK_NUMBER(1, STEER("verify", "--repair").status);
    CHECK_ITEMS("branch", "1|a 9|from the depot");
    output_of(STEER("verify", "--repair", "--delete"));
    CHECK_EQUAL();
}

static void unlike_tables_filters_and_column_lists_are_no_differences(void) {
    make_shop("branch", "local,Character,4;Name,NChar,20;id,LongInt;");
    Head head = make_head(MEMO_FIELDS "version,RowVersion;");
    SQL(head.connection, "EXECUTE PROCEDURE sp_ModifyArticleProperty('stock', 'items', 'FILTER', 'id > 1')");
    SQL(head.connection, "EXECUTE PROCEDURE sp_ModifyArticleProperty('stock', 'items', 'EXCLUDE_COLUMNS', 'note')");
    insert_row(head.items, "1|outside|x");
    insert_row(head.items, "2|caf\xE9|private");
    subscribe(head.connection, "branch", dictionary_of("branch"));
    output_of(STEER("snapshot"));
    write_at_branch("NULL", "local", "mine");
    output_of(STEER("verify"));
    CHECK_ITEMS("branch", "mine|caf\xE9|2");
}

/* Each side is backed up after row 1, and row 2 is delivered. */
static Head backed_up_pair(void) {
    Head head = make_pair(ITEM_FIELDS);
    insert_row(head.items, "1|a");
    DRAIN(head);
    close_head(head);
    copy_folder("head", "head-backup");
    copy_folder("branch", "branch-backup");
    head = open_head();
    insert_row(head.items, "2|b");
    update_row(head.items, "1", "name", "changed");
    DRAIN(head);
    return head;
}

static Head restore_head(Head head) {
    close_head(head);
    restore_site("head", "head-backup");
    return open_head();
}

static void check_mended_by(Head head, const char *command, const char *option) {
    DRAIN_FAILS(head);
    CHECK_STATE("needs_resync");
    output_of(STEER(command, option));
    CHECK_STATE("active");
    insert_row(head.items, "2000|afterwards");
    DRAIN(head);
    CHECK_EQUAL();
}

static void a_source_restored_and_written_past_the_old_position_is_repaired(void) {
    Head head = restore_head(backed_up_pair());
    insert_items(head.items, 10, 20);
    CHECK_NUMBER(1, STEER("verify").status);
    check_mended_by(head, "verify", "--repair");
    CHECK_CONTAINS(conflicts_of("branch"), "changed");
}

static void both_restored_to_one_time_go_on(void) {
    Head head = restore_head(backed_up_pair());
    restore_site("branch", "branch-backup");
    insert_items(head.items, 2, 4);
    DRAIN(head);
    CHECK_EQUAL();
}

static void both_restored_with_the_target_ahead_are_repaired(void) {
    Head head = backed_up_pair();
    copy_folder("branch", "later-backup");
    head = restore_head(head);
    restore_site("branch", "later-backup");
    insert_items(head.items, 3, 9);
    check_mended_by(head, "verify", "--repair");
}

static void a_target_replaced_by_an_empty_dictionary_is_given_a_snapshot(void) {
    Head head = backed_up_pair();
    remove_folder("branch");
    OK(AdsDisconnect(make_site("branch")));
    check_mended_by(head, "snapshot", NULL);
}

static void a_target_restored_to_before_a_repair_is_stopped(void) {
    Head head = backed_up_pair();
    write_at_branch("2", NULL, NULL);
    copy_folder("branch", "before-repair");
    output_of(STEER("verify", "--repair"));
    restore_site("branch", "before-repair");
    check_mended_by(head, "verify", "--repair");
}

static void a_deleted_queue_is_repaired(void) {
    Head head = backed_up_pair();
    delete_row(head.items, "2");
    close_head(head);
    CHECK(remove("head/shop.replq") == 0);
    check_mended_by(open_head(), "verify", "--repair");
}

static void a_damaged_queue_is_repaired(void) {
    Head head = backed_up_pair();
    insert_items(head.items, 3, 9);
    close_head(head);
    Bytes queue = read_file("head/shop.replq");
    queue.data[queue.length - 300] ^= 1;
    write_file("head/shop.replq", queue);
    head = open_head();
    DRAIN_FAILS(head);
    CHECK_STATE("blocked");
    output_of(STEER("verify", "--repair"));
    delete_row(head.items, "9");
    DRAIN(head);
    CHECK_EQUAL();
}

static void a_repair_passes_unique_keys_that_have_changed_hands(void) {
    Head head = make_pair(ITEM_FIELDS);
    OK(AdsCloseTable(head.items));
    make_index(head.connection, "items", "name", "name", ADS_UNIQUE);
    head.items = open_table(head.connection, "items");
    insert_row(head.items, "1|x");
    insert_row(head.items, "2|y");
    output_of(STEER("snapshot"));
    update_row(head.items, "2", "name", "z");
    update_row(head.items, "1", "name", "y");
    close_head(head);
    CHECK(remove("head/shop.replq") == 0);
    check_mended_by(open_head(), "verify", "--repair");
}

static void a_source_restored_to_before_its_snapshot_does_not_make_it_again(void) {
    make_shop("branch", ITEM_FIELDS);
    Head head = make_head(ITEM_FIELDS);
    insert_row(head.items, "1|old");
    subscribe(head.connection, "branch", format("%s?snapshot=true", dictionary_of("branch")));
    close_head(head);
    copy_folder("head", "head-backup");
    head = open_head();
    DRAIN(head);
    update_row(head.items, "1", "name", "new");
    DRAIN(head);
    DRAIN_FAILS(head = restore_head(head));
    CHECK_STATE("needs_resync");
    CHECK_ITEMS("branch", "1|new");
}

static void a_source_restored_to_the_middle_of_a_repair_does_not_make_it_again(void) {
    Head head = restore_head(backed_up_pair());
    ADSHANDLE branch = connect_site("branch"), held = open_table(branch, "items");
    go_to_row(held, "1");
    OK(AdsLockRecord(held, 0));
    CHECK_NUMBER(1, STEER("verify", "--repair").status);
    CHECK_STATE("seeding");
    OK(AdsDisconnect(branch));
    close_head(head);
    remove_folder("head-backup");
    copy_folder("head", "head-backup");
    head = open_head();
    DRAIN(head);
    update_row(head.items, "1", "name", "new");
    DRAIN(head);
    DRAIN_FAILS(head = restore_head(head));
    CHECK_STATE("needs_resync");
    CHECK_ITEMS("branch", "1|new");
}

static void a_snapshot_passes_a_backlog_that_is_older_than_a_unique_index(void) {
    OK(AdsDisconnect(make_site("branch")));
    Head head = make_head(ITEM_FIELDS);
    subscribe(head.connection, "branch", dictionary_of("branch"));
    insert_row(head.items, "1|same");
    insert_row(head.items, "2|same");
    update_row(head.items, "2", "name", "other");
    OK(AdsCloseTable(head.items));
    make_index(head.connection, "items", "by_name", "name", ADS_UNIQUE);
    output_of(STEER("snapshot"));
    CHECK_ITEMS("branch", "1|same 2|other");
    ADSHANDLE index = 0;
    OK(AdsGetIndexHandle(open_table(connect_site("branch"), "items"), U8("by_name"), &index));
}

RUN_CASES(CASE(a_source_restored_to_the_middle_of_a_repair_does_not_make_it_again),
          CASE(a_snapshot_passes_a_backlog_that_is_older_than_a_unique_index),
          CASE(a_repair_passes_unique_keys_that_have_changed_hands),
          CASE(a_source_restored_to_before_its_snapshot_does_not_make_it_again),
          CASE(a_snapshot_creates_the_table_and_its_indexes), CASE(a_snapshot_creates_the_table_that_its_backlog_needs),
          CASE(a_new_subscription_may_ask_for_a_snapshot_which_the_daemon_makes),
          CASE(a_snapshot_that_stopped_goes_on_with_what_is_missing),
          CASE(a_snapshot_refuses_rows_that_share_an_identity), CASE(verify_lists_each_difference_and_changes_nothing),
          CASE(repair_sends_only_what_differs_and_keeps_what_it_replaces),
          CASE(a_blocked_subscription_is_verified_and_repaired),
          CASE(on_a_target_that_others_feed_repair_deletes_only_when_told),
          CASE(unlike_tables_filters_and_column_lists_are_no_differences),
          CASE(a_source_restored_and_written_past_the_old_position_is_repaired), CASE(both_restored_to_one_time_go_on),
          CASE(both_restored_with_the_target_ahead_are_repaired),
          CASE(a_target_replaced_by_an_empty_dictionary_is_given_a_snapshot),
          CASE(a_target_restored_to_before_a_repair_is_stopped), CASE(a_deleted_queue_is_repaired),
          CASE(a_damaged_queue_is_repaired))
