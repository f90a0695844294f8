/*
 * One step of the bench, on the site "head":  step open|insert|update|drain ROWS
 *
 * It prints "done" and then waits to be killed, so that it can be measured and leaves its journal behind.
 */
#include "support.h"

/* Names are scattered, so that one index grows at its end and the other everywhere. */
static void fill(ADSHANDLE table, int id, unsigned round) {
    char name[32];
    int length = sprintf(name, "%08x %d", ((unsigned)id + round) * 2654435761U, id);
    OK(AdsSetLong(table, U8("id"), id));
    OK(AdsSetString(table, U8("name"), U8(name), length));
    OK(AdsSetDouble(table, U8("amount"), id + round));
    OK(AdsWriteRecord(table));
}

int main(int argc, char **argv) {
    CHECK(argc == 3);
    int rows = (int)strtol(argv[2], NULL, 10), is_insert = !strcmp(argv[1], "insert");
    ADSHANDLE connection = connect_site("head"), table = open_table(connection, "customers");
    if (is_insert || !strcmp(argv[1], "update")) {
        OK(AdsBeginTransaction(connection));
        for (int id = 1; id <= rows; id++) {
            OK(is_insert ? AdsAppendRecord(table) : AdsGotoRecord(table, id));
            fill(table, id, is_insert ? 0 : 7);
        }
        OK(AdsCommitTransaction(connection));
    } else if (!strcmp(argv[1], "drain")) {
        SQL(connection, "EXECUTE PROCEDURE sp_ProcessReplicationQueues()");
    }
    CHECK_NUMBER(rows, count_records(table));
    puts("done");
    fflush(stdout);
    for (;;) sleep_ms(PATIENCE_MS);
}
