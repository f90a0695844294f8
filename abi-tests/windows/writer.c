/*
 * One of two programs that write to one dictionary at once.
 *
 *   writer make               makes the sites "head" and "branch"
 *   writer idle               does nothing until it is killed
 *   writer subscribe TARGET
 *   writer write FIRST COUNT  hosts the daemon, inserts COUNT rows, and counts each in row 0 under its lock;
 *                             it ends once the folder "delivered" appears
 */
#include "support_replication.h"

static void count_in_first_row(ADSHANDLE items) {
    EVENTUALLY(AdsLockRecord(items, 1) == AE_SUCCESS);
    OK(AdsGotoRecord(items, 1));
    set_text(items, "name", format("%ld", strtol(get_text(items, "name"), NULL, 10) + 1));
    OK(AdsWriteRecord(items));
    OK(AdsUnlockRecord(items, 1));
}

static void write_rows(int first, int count) {
    Head head = open_head();
    OK(DeuceStartDaemon(NULL));
    /* Neither goes on before it has seen the other's first row, so they do overlap. */
    insert_items(head.items, first, first);
    EVENTUALLY(count_records(head.items) >= 3);
    for (int id = first; id < first + count; id++) {
        if (id > first) insert_items(head.items, id, id);
        count_in_first_row(head.items);
    }
    EVENTUALLY(is_folder("delivered"));
    OK(DeuceStopDaemon());
    close_head(head);
}

int main(int argc, char **argv) {
    if (argc == 2 && strcmp(argv[1], "make") == 0) {
        make_shop("branch", ITEM_FIELDS);
        close_head(make_head(ITEM_FIELDS));
    } else if (argc == 2 && strcmp(argv[1], "idle") == 0) {
        Sleep(INFINITE);
    } else if (argc == 3 && strcmp(argv[1], "subscribe") == 0) {
        Head head = open_head();
        subscribe(head.connection, "branch", argv[2]);
        insert_row(head.items, "0|0");
        close_head(head);
    } else {
        CHECK(argc == 4 && strcmp(argv[1], "write") == 0);
        write_rows((int)strtol(argv[2], NULL, 10), (int)strtol(argv[3], NULL, 10));
    }
    return 0;
}
