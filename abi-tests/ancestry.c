/* Backups, copies and pruning: a position names a history, not only a number. */
#include "support_replication.h"

enum { SEGMENT_BYTES = 16 << 10, MANY_ROWS = 3000 };

/* The head is backed up after row 1, delivers rows 2 and 3, and is restored. */
static Head restored_source(void) {
    Head head = make_pair(ITEM_FIELDS);
    insert_row(head.items, "1|a");
    DRAIN(head);
    close_head(head);
    copy_folder("head", "backup");
    head = open_head();
    insert_row(head.items, "2|b");
    insert_row(head.items, "3|c");
    DRAIN(head);
    close_head(head);
    restore_site("head", "backup");
    return open_head();
}

static void check_stopped(Head head, const char *branch_rows) {
    for (int attempt = 0; attempt < 2; attempt++) {
        DRAIN_FAILS(head);
        CHECK_STATE("needs_resync");
        CHECK_ITEMS("branch", branch_rows);
        insert_row(head.items, format("900%d|later", attempt));
    }
}

static void a_restored_source_is_stopped(void) { check_stopped(restored_source(), "1|a 2|b 3|c"); }

static void a_restored_source_at_the_old_position_is_stopped(void) {
    Head head = restored_source();
    insert_row(head.items, "4|d");
    insert_row(head.items, "5|e");
    check_stopped(head, "1|a 2|b 3|c");
}

static void a_restored_source_past_the_old_position_is_stopped(void) {
    Head head = restored_source();
    insert_items(head.items, 10, 30);
    check_stopped(head, "1|a 2|b 3|c");
}

static void a_clone_of_the_source_cannot_add_its_own_history(void) {
    Head head = make_pair(ITEM_FIELDS);
    insert_row(head.items, "1|a");
    DRAIN(head);
    close_head(head);
    copy_folder("head", "clone");
    head = open_head();
    insert_row(head.items, "2|b");
    DRAIN(head);

    ADSHANDLE clone = connect_site("clone");
    insert_items(open_table(clone, "items"), 10, 13);
    FAILS(7200, try_sql(clone, DRAIN_STATEMENT));
    CHECK_TEXT("needs_resync", status_text("clone", "branch", "state"));
    insert_row(head.items, "3|c");
    DRAIN(head);
    CHECK_ITEMS("branch", "1|a 2|b 3|c");
}

static void a_restored_target_catches_up(void) {
    Head head = make_pair(ITEM_FIELDS);
    insert_items(head.items, 1, 2);
    DRAIN(head);
    copy_folder("branch", "backup");
    update_row(head.items, "1", "name", "changed");
    delete_row(head.items, "2");
    insert_items(head.items, 3, 3);
    DRAIN(head);

    restore_site("branch", "backup");
    CHECK_ITEMS("branch", "1|item 1 2|item 2");
    insert_items(head.items, 4, 4);
    DRAIN(head);
    CHECK_ITEMS("branch", "1|changed 3|item 3 4|item 4");
    CHECK_STATE("active");
    CHECK_SOUND("branch");
}

static void a_target_restored_to_before_first_contact_catches_up(void) {
    Head head = make_pair(ITEM_FIELDS);
    copy_folder("branch", "backup");
    insert_items(head.items, 1, 2);
    DRAIN(head);
    restore_site("branch", "backup");
    DRAIN(head);
    CHECK_ITEMS("branch", "1|item 1 2|item 2");
}

static void check_copied_target(int subscribe_first) {
    Head head = make_head(ITEM_FIELDS);
    make_shop("depot", ITEM_FIELDS);
    subscribe(head.connection, "depot", dictionary_of("depot"));
    insert_row(head.items, "1|a");
    DRAIN(head);
    if (subscribe_first) subscribe(head.connection, "branch", dictionary_of("branch"));
    close_head(head);
    copy_folder("head", "branch");

    head = open_head();
    if (!subscribe_first) subscribe(head.connection, "branch", dictionary_of("branch"));
    update_row(head.items, "1", "name", "b");
    insert_row(head.items, "2|c");
    DRAIN(head);
    CHECK_ITEMS("branch", "1|b 2|c");
    CHECK_STATE("active");

    ADSHANDLE branch = connect_site("branch");
    insert_row(open_table(branch, "items"), "7|local");
    FAILS(7200, try_sql(branch, DRAIN_STATEMENT));
    CHECK_TEXT("needs_resync", status_text("branch", "depot", "state"));
    insert_row(head.items, "3|d");
    DRAIN(head);
    CHECK_ITEMS("depot", "1|b 2|c 3|d");
    CHECK_ITEMS("branch", "1|b 2|c 3|d 7|local");
    CHECK_SOUND("branch");
}

static void a_copy_of_the_source_becomes_a_target(void) { check_copied_target(0); }
static void a_copy_that_inherits_its_own_subscription_becomes_a_target(void) { check_copied_target(1); }

static void a_clone_that_writes_first_cannot_take_the_target(void) {
    Head head = make_pair(ITEM_FIELDS);
    insert_row(head.items, "1|a");
    DRAIN(head);
    close_head(head);
    copy_folder("head", "clone");
    ADSHANDLE clone = connect_site("clone");
    insert_row(open_table(clone, "items"), "9|test");
    FAILS(7200, try_sql(clone, DRAIN_STATEMENT));
    CHECK_TEXT("needs_resync", status_text("clone", "branch", "state"));

    head = open_head();
    insert_row(head.items, "2|b");
    DRAIN(head);
    CHECK_ITEMS("branch", "1|a 2|b");
}

static void a_source_that_was_moved_goes_on(void) {
    Head head = make_pair(ITEM_FIELDS);
    insert_row(head.items, "1|a");
    close_head(head);
    copy_folder("head", "moved");
    remove_folder("head");
    ADSHANDLE moved = connect_site("moved");
    insert_row(open_table(moved, "items"), "2|b");
    OK(try_sql(moved, DRAIN_STATEMENT));
    CHECK_ITEMS("branch", "1|a 2|b");
}

static void a_target_that_is_copied_again_starts_at_the_new_copy(void) {
    Head head = make_head(ITEM_FIELDS);
    subscribe(head.connection, "branch", dictionary_of("branch"));
    close_head(head);
    copy_folder("head", "branch");
    head = open_head();
    insert_row(head.items, "1|a");
    update_row(head.items, "1", "id", "2");
    DRAIN(head);
    close_head(head);
    restore_site("branch", "head");

    head = open_head();
    insert_row(head.items, "3|c");
    DRAIN(head);
    CHECK_ITEMS("branch", "2|a 3|c");
}

static void a_new_target_that_is_an_older_copy_gets_what_it_lacks(void) {
    Head head = make_pair(ITEM_FIELDS);
    insert_row(head.items, "1|a");
    close_head(head);
    copy_folder("head", "spare");
    head = open_head();
    insert_row(head.items, "2|b");
    DRAIN(head);
    set_subscription(head, "TARGET", dictionary_of("spare"));
    insert_row(head.items, "3|c");
    DRAIN(head);
    CHECK_ITEMS("spare", "1|a 2|b 3|c");
}

static void a_target_restored_without_its_register_gets_every_change(void) {
    Head head = make_pair(ITEM_FIELDS);
    insert_row(head.items, "1|a");
    DRAIN(head);
    copy_folder("branch", "backup");
    insert_row(head.items, "2|b");
    DRAIN(head);
    write_file("backup/shop.register", read_file("branch/shop.register"));
    restore_site("branch", "backup");
    DRAIN(head);
    CHECK_ITEMS("branch", "1|a 2|b");
    CHECK_CONTAINS(log_of("branch"), "repl_register_reset");
}

static void use_small_segments(const char *retention_hours) {
    set_variable("DEUCE_RETENTION_HOURS", retention_hours);
    set_variable("DEUCE_QUEUE_SEGMENT_KB", format("%d", SEGMENT_BYTES >> 10));
}

static size_t queue_bytes(void) {
    size_t total = 0;
    for (const char **name = names_in("head"); *name; name++)
        if (strstr(*name, ".replq")) total += read_file(format("head/%s", *name)).length;
    return total;
}

/* A frame's header alone has 28 bytes. */
#define CHECK_NOT_PRUNED() CHECK(queue_bytes() > (size_t)MANY_ROWS * 28)
#define CHECK_PRUNED() CHECK(queue_bytes() < (size_t)3 * SEGMENT_BYTES)

static void the_queue_is_pruned_up_to_the_slowest_subscription(void) {
    use_small_segments("0");
    Head head = make_pair(ITEM_FIELDS);
    make_shop("depot", ITEM_FIELDS);
    subscribe(head.connection, "depot", dictionary_of("depot"));
    set_subscription(head, "PAUSED", "true");
    insert_items(head.items, 1, MANY_ROWS);
    DRAIN(head);
    CHECK_NOT_PRUNED();
    CHECK_PENDING(MANY_ROWS);

    set_subscription(head, "PAUSED", "false");
    DRAIN(head);
    CHECK_PRUNED();
    close_head(head);

    head = open_head();
    delete_row(head.items, "1");
    DRAIN(head);
    CHECK_ITEMS("branch", rows_at("head", "items"));
    CHECK_ITEMS("depot", rows_at("head", "items"));
    CHECK_SOUND("head");
}

static void writers_prune_when_there_is_no_subscription(void) {
    use_small_segments("0");
    Head head = make_head(ITEM_FIELDS);
    insert_items(head.items, 1, MANY_ROWS);
    CHECK_PRUNED();
    CHECK_SOUND("head");
}

static void an_idle_subscription_does_not_hold_the_queue_and_outlives_pruning(void) {
    use_small_segments("0");
    Head head = make_pair(ITEM_FIELDS);
    SQL(head.connection, "EXECUTE PROCEDURE sp_ModifyArticleProperty('stock', 'items', 'FILTER', 'id < 0')");
    SQL(head.connection, "EXECUTE PROCEDURE sp_CreatePublication('all')");
    SQL(head.connection, "EXECUTE PROCEDURE sp_CreateArticle('all', 'everything', 'items', 'id')");
    insert_row(head.items, "-2|before");
    DRAIN(head);
    insert_items(head.items, 1, MANY_ROWS);
    DRAIN(head);
    CHECK_PRUNED();
    insert_row(head.items, "-1|after");
    DRAIN(head);
    CHECK_ITEMS("branch", "-2|before -1|after");
}

static void a_subscription_disabled_under_vendor_rules_does_not_hold_the_queue(void) {
    use_small_segments("0");
    Head head = make_pair(ITEM_FIELDS);
    set_subscription(head, "RULES", "VENDOR");
    insert_row(head.items, "-2|before");
    DRAIN(head);
    set_subscription(head, "ENABLED", "false");
    insert_items(head.items, 1, MANY_ROWS);
    DRAIN(head);
    CHECK_PRUNED();
    set_subscription(head, "ENABLED", "true");
    insert_row(head.items, "-1|after");
    DRAIN(head);
    CHECK_ITEMS("branch", "-2|before -1|after");
}

/* The branch is backed up after row 1, receives many more, and is restored. */
static Head target_restored_far_back(const char *retention_hours) {
    use_small_segments(retention_hours);
    Head head = make_pair(ITEM_FIELDS);
    insert_row(head.items, "1|a");
    DRAIN(head);
    copy_folder("branch", "backup");
    insert_items(head.items, 2, MANY_ROWS);
    DRAIN(head);
    restore_site("branch", "backup");
    return head;
}

static void a_target_restored_within_the_retention_catches_up(void) {
    Head head = target_restored_far_back("24");
    CHECK_NOT_PRUNED();
    DRAIN(head);
    CHECK_ITEMS("branch", rows_at("head", "items"));
}

static void a_target_restored_beyond_the_queue_is_stopped(void) { check_stopped(target_restored_far_back("0"), "1|a"); }

RUN_CASES(CASE(a_restored_source_is_stopped), CASE(a_restored_source_at_the_old_position_is_stopped),
          CASE(a_restored_source_past_the_old_position_is_stopped),
          CASE(a_clone_of_the_source_cannot_add_its_own_history), CASE(a_restored_target_catches_up),
          CASE(a_clone_that_writes_first_cannot_take_the_target), CASE(a_source_that_was_moved_goes_on),
          CASE(a_target_that_is_copied_again_starts_at_the_new_copy),
          CASE(a_new_target_that_is_an_older_copy_gets_what_it_lacks),
          CASE(a_target_restored_without_its_register_gets_every_change),
          CASE(a_subscription_disabled_under_vendor_rules_does_not_hold_the_queue),
          CASE(a_target_restored_to_before_first_contact_catches_up), CASE(a_copy_of_the_source_becomes_a_target),
          CASE(a_copy_that_inherits_its_own_subscription_becomes_a_target),
          CASE(the_queue_is_pruned_up_to_the_slowest_subscription), CASE(writers_prune_when_there_is_no_subscription),
          CASE(an_idle_subscription_does_not_hold_the_queue_and_outlives_pruning),
          CASE(a_target_restored_within_the_retention_catches_up), CASE(a_target_restored_beyond_the_queue_is_stopped))
