/* The deliveries that delivery.rs counts. The target is a path, so both ends are in this process. */
#include "counted.h"
#include "support_replication.h"

enum { ROWS = 8000 };
#define FIELDS "id,Integer;name,Character,20;note,Character,1000;"

static void fill(Head head) {
    OK(AdsBeginTransaction(head.connection));
    for (int id = 1; id <= ROWS; id++) {
        insert_row(head.items, format("%d|item %d|note", id, id));
        if (id % 100 == 0) OK(AdsCommitTransaction(head.connection));
        if (id % 100 == 0 && id < ROWS) OK(AdsBeginTransaction(head.connection));
    }
}

static Head make_sites(void) {
    make_shop("branch", FIELDS);
    ADSHANDLE branch = connect_site("branch");
    make_index(branch, "items", "ID", "id", ADS_UNIQUE);
    OK(AdsDisconnect(branch));
    return make_head(FIELDS);
}

static void count(Head head, const char *procedure) {
    start_counting();
    SQL(head.connection, "EXECUTE PROCEDURE %s", procedure);
    stop_counting("row", ROWS);
    CHECK_NUMBER(ROWS, count_records(open_table(connect_site("branch"), "items")));
}

static void drain(void) {
    Head head = make_sites();
    subscribe(head.connection, "branch", dictionary_of("branch"));
    fill(head);
    count(head, "sp_ProcessReplicationQueues()");
}

static void snapshot(void) {
    Head head = make_sites();
    fill(head);
    subscribe(head.connection, "branch", dictionary_of("branch"));
    count(head, "sp_SnapshotSubscription('branch')");
}

RUN_CASES(CASE(drain), CASE(snapshot))
