/* Integrity rules at both ends of a subscription. */
#include "support_integrity.h"

/* Its rules would cascade, if a target's did. */
static ADSHANDLE make_branch(void) {
    ADSHANDLE branch = make_empty_firm("branch");
    OK(relate(branch, "offices", "clerks", CASCADE, CASCADE));
    OK(relate(branch, "clerks", "tasks", CASCADE, CASCADE));
    return branch;
}

/* The children come first, which is the order in which a snapshot copies them. */
static Head replicate(ADSHANDLE connection) {
    SQL(connection, "EXECUTE PROCEDURE sp_CreatePublication('stock')");
    publish(connection, "tasks", "id");
    publish(connection, "clerks", "id");
    publish(connection, "offices", "id");
    subscribe(connection, "branch", dictionary_of("branch"));
    return (Head){connection, 0};
}

static void cascades_travel_as_rows(void) {
    fill_firm(make_branch());
    Head head = replicate(make_firm(CASCADE, CASCADE));
    update_row(open_table(head.connection, "offices"), "2", "id", "3");
    SQL(head.connection, "DELETE FROM offices WHERE id = 1");
    CHECK_PENDING(7);
    DRAIN(head);
    CHECK_TEXT("20|3", rows_at("branch", "clerks"));
    CHECK_TEXT("200|20|post", rows_at("branch", "tasks"));
    output_of(STEER("verify"));
    CHECK_SOUND("branch");
}

static void a_target_checks_at_the_end_of_each_source_transaction(void) {
    ADSHANDLE branch = make_branch();
    Head head = replicate(make_empty_firm("head"));
    SQL(head.connection,
        "BEGIN TRAN; INSERT INTO clerks VALUES (10, 1); INSERT INTO offices VALUES (1, 'north'); COMMIT");
    /* These two would agree at the end of the batch. */
    SQL(head.connection, "INSERT INTO clerks VALUES (20, 2); INSERT INTO offices VALUES (2, 'south')");
    DRAIN_FAILS(head);
    CHECK_STATE("blocked");
    CHECK_CONTAINS(status_text("head", "branch", "last_error"), "has the key 2");
    CHECK_CONTAINS(log_of("head"), "id = 20");
    CHECK_TEXT("10|1", rows_at("branch", "clerks"));
    output_of(STEER("skip"));
    DRAIN(head);

    SQL(branch, "INSERT INTO clerks VALUES (29, 2)");
    SQL(head.connection, "DELETE FROM offices WHERE id = 2");
    DRAIN_FAILS(head);
    CHECK_CONTAINS(status_text("head", "branch", "last_error"), "still need the key 2");
    CHECK_TEXT("10|1 29|2", rows_at("branch", "clerks"));
    SQL(branch, "DELETE FROM clerks WHERE id = 29");
    DRAIN(head);
    CHECK_TEXT("1|north", rows_at("branch", "offices"));
    CHECK_SOUND("branch");
}

static void a_snapshot_and_a_repair_fill_related_tables(void) {
    ADSHANDLE branch = make_branch();
    replicate(make_firm(CASCADE, CASCADE));
    output_of(STEER("snapshot"));
    CHECK_TEXT(TASKS, rows_at("branch", "tasks"));
    SQL(branch, "DELETE FROM offices WHERE id = 1; UPDATE offices SET id = 8");
    output_of(STEER("verify", "--repair"));
    CHECK_TEXT(OFFICES, rows_at("branch", "offices"));
    CHECK_TEXT(CLERKS, rows_at("branch", "clerks"));
    CHECK_TEXT(TASKS, rows_at("branch", "tasks"));
    CHECK_SOUND("branch");
}

static void a_snapshot_that_leaves_orphans_does_not_finish(void) {
    make_branch();
    Head head = replicate(make_empty_firm("head"));
    SQL(head.connection, "EXECUTE PROCEDURE sp_DropSubscription('branch')");
    fill_firm(head.connection);
    SQL(head.connection, "DELETE FROM offices WHERE id = 1");
    subscribe(head.connection, "branch", dictionary_of("branch"));
    Run snapshot = STEER("snapshot"), check = DEUCE("check", dictionary_of("branch"));
    CHECK_NUMBER(1, snapshot.status);
    CHECK_CONTAINS(snapshot.errors, "2 rows of \"clerks\" lack a parent");
    CHECK_NUMBER(1, check.status);
    CHECK_CONTAINS(check.output, "2 rows lack a parent");
    SQL(head.connection, "INSERT INTO offices VALUES (1, 'north')");
    output_of(STEER("snapshot"));
    CHECK_SOUND("branch");
}

RUN_CASES(CASE(cascades_travel_as_rows), CASE(a_target_checks_at_the_end_of_each_source_transaction),
          CASE(a_snapshot_and_a_repair_fill_related_tables), CASE(a_snapshot_that_leaves_orphans_does_not_finish))
