/* Long backlogs, whose batches are joined, and inserts whose keys only the commit checks. */
#include "support_replication.h"

#define WIDE_FIELDS "id,Integer;name,Character,4000;"
enum { ROWS = 1500 };

static Head make_pair_with_unique_branch(const char *fields) {
    Head head = make_pair(fields);
    ADSHANDLE branch = connect_site("branch");
    make_index(branch, "items", "ID", "id", ADS_UNIQUE);
    OK(AdsDisconnect(branch));
    return head;
}

static void a_duplicate_deep_in_a_backlog_stops_at_its_own_transaction(void) {
    Head head = make_pair_with_unique_branch(WIDE_FIELDS);
    ADSHANDLE copy = open_table(connect_site("branch"), "items");
    insert_row(copy, "1205|local");
    for (int first = 1; first <= ROWS; first += 10) {
        OK(AdsBeginTransaction(head.connection));
        insert_items(head.items, first, first + 9);
        OK(AdsCommitTransaction(head.connection));
    }
    DRAIN_FAILS(head);
    CHECK_CONTAINS(status_text("head", "branch", "last_error"), "id = 1205");
    CHECK_NUMBER(1200 + 1, count_records(copy));

    delete_row(copy, "1205");
    DRAIN(head);
    CHECK_NUMBER(ROWS, count_records(copy));
    output_of(STEER("verify"));
    CHECK_SOUND("branch");
}

static void a_duplicate_stops_although_the_backlog_deletes_it_again(void) {
    Head head = make_pair_with_unique_branch(ITEM_FIELDS);
    insert_row(open_table(connect_site("branch"), "items"), "2|local");
    insert_items(head.items, 1, 3);
    delete_row(head.items, "2");
    DRAIN_FAILS(head);
    CHECK_ITEMS("branch", "1|item 1 2|local");
}

static void a_snapshot_into_an_empty_table_refuses_rows_that_share_an_identity(void) {
    Head head = make_pair_with_unique_branch(ITEM_FIELDS);
    SQL(head.connection, "EXECUTE PROCEDURE sp_DropSubscription('branch')");
    insert_items(head.items, 1, 9);
    insert_row(head.items, "7|twin");
    subscribe(head.connection, "branch", dictionary_of("branch"));
    CHECK_CONTAINS(STEER("snapshot").errors, "id = 7");
    CHECK_STATE("seeding");
    CHECK_SOUND("branch");
}

RUN_CASES(CASE(a_duplicate_deep_in_a_backlog_stops_at_its_own_transaction),
          CASE(a_duplicate_stops_although_the_backlog_deletes_it_again),
          CASE(a_snapshot_into_an_empty_table_refuses_rows_that_share_an_identity))
