/*
 * A head office replicates a table to a branch, through an outage of the branch.
 *
 * This program is the head office and hosts its daemon; the branch is a `deuce serve` that it starts.
 * After `cargo build --release`, in an empty folder, with R as the path of the checkout:
 *
 *   cc $R/examples/replicate.c -I$R/include -L$R/target/release -lace -o replicate
 *   LD_LIBRARY_PATH=$R/target/release ./replicate $R/target/release/deuce 127.0.0.1:6262
 */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "ace.h"

#define U8(text) ((UNSIGNED8 *)(text))

static pid_t branch_server;

static void start_branch(const char *deuce, const char *address) {
    branch_server = fork();
    if (branch_server != 0) return;
    execl(deuce, deuce, "serve", "--data", "branch", "--listen", address, (char *)NULL);
    _exit(127);
}

static void stop_branch(void) {
    if (branch_server > 0 && kill(branch_server, SIGTERM) == 0) waitpid(branch_server, NULL, 0);
    branch_server = 0;
}

_Noreturn static void fail(const char *why) {
    fprintf(stderr, "%s\n", why);
    stop_branch();
    exit(1);
}

static void ok(UNSIGNED32 code) {
    if (code == AE_SUCCESS) return;
    char text[600] = "";
    UNSIGNED16 length = sizeof text;
    AdsGetLastError(&code, U8(text), &length);
    fail(text);
}

static void execute(ADSHANDLE connection, const char *sql) {
    ADSHANDLE statement, cursor;
    ok(AdsCreateSQLStatement(connection, &statement));
    ok(AdsExecuteSQLDirect(statement, U8(sql), &cursor));
    ok(AdsCloseSQLStatement(statement));
}

/* Makes a dictionary with one table, and returns that table, shared. */
static ADSHANDLE make_site(const char *folder, const char *dictionary, ADSHANDLE *connection) {
    ADSHANDLE table;
    if (mkdir(folder, 0777) != 0) fail("run this in an empty folder");
    ok(AdsDDCreate(U8(dictionary), 0, NULL, connection));
    ok(AdsCreateTable(*connection, U8("orders"), NULL, ADS_ADT, ADS_ANSI, ADS_PROPRIETARY_LOCKING, ADS_IGNORERIGHTS, 0,
                      U8("id,AutoInc;quantity,Integer;"), &table));
    ok(AdsCloseTable(table));
    ok(AdsOpenTable(*connection, U8("orders"), NULL, ADS_ADT, ADS_ANSI, ADS_PROPRIETARY_LOCKING, ADS_IGNORERIGHTS,
                    ADS_SHARED, &table));
    return table;
}

/* Ordinary ACE calls: nothing here knows about replication. */
static void write_orders(ADSHANDLE table, int count) {
    for (int quantity = 1; quantity <= count; quantity++) {
        ok(AdsAppendRecord(table));
        ok(AdsSetLong(table, U8("quantity"), quantity));
        ok(AdsWriteRecord(table));
    }
}

/* A sum over the rows that does not depend on their order. */
static long long checksum(ADSHANDLE table) {
    long long sum = 0;
    UNSIGNED16 at_end;
    for (ok(AdsGotoTop(table)); ok(AdsAtEOF(table, &at_end)), !at_end; ok(AdsSkip(table, 1))) {
        SIGNED32 id, quantity;
        ok(AdsGetLong(table, U8("id"), &id));
        ok(AdsGetLong(table, U8("quantity"), &quantity));
        sum += (long long)id * quantity;
    }
    return sum;
}

static void show(const char *moment, ADSHANDLE head, ADSHANDLE branch) {
    UNSIGNED32 at_head, at_branch;
    ok(AdsGetRecordCount(head, ADS_IGNOREFILTERS, &at_head));
    ok(AdsGetRecordCount(branch, ADS_IGNOREFILTERS, &at_branch));
    printf("%s: %u rows at the head office, %u at the branch\n", moment, at_head, at_branch);
}

static void wait_until_equal(ADSHANDLE head, ADSHANDLE branch) {
    for (int tenths = 0; checksum(head) != checksum(branch); tenths++) {
        if (tenths == 600) fail("the branch did not catch up in a minute");
        usleep(100000);
    }
}

int main(int argc, char **argv) {
    if (argc != 3) fail("usage: replicate PATH_OF_DEUCE 127.0.0.1:FREE_PORT");
    ADSHANDLE head, branch;
    ADSHANDLE orders = make_site("head", "head/shop.add", &head);
    ADSHANDLE copy = make_site("branch", "branch/shop.add", &branch);

    char subscribe[256];
    snprintf(subscribe, sizeof subscribe,
             "EXECUTE PROCEDURE sp_CreateSubscription('branch', 'sales', 'tcp://%s/shop.add')", argv[2]);
    execute(head, "EXECUTE PROCEDURE sp_CreatePublication('sales')");
    execute(head, "EXECUTE PROCEDURE sp_CreateArticle('sales', 'orders', 'orders', 'id')");
    execute(head, subscribe);
    start_branch(argv[1], argv[2]);
    ok(DeuceStartDaemon(NULL));

    write_orders(orders, 100);
    wait_until_equal(orders, copy);
    show("running", orders, copy);

    stop_branch();
    write_orders(orders, 50);
    show("branch stopped", orders, copy);

    start_branch(argv[1], argv[2]);
    wait_until_equal(orders, copy);
    show("branch restarted", orders, copy);

    ok(DeuceStopDaemon());
    stop_branch();
    ok(AdsDisconnect(head));
    ok(AdsDisconnect(branch));
    return 0;
}
