/* The writes that writes.rs counts. */
#include "counted.h"

enum { ROWS = 3000, REPEATS = 100, LARGE_ROWS = 1000 };

static ADSHANDLE connection, table, by_id;
static int last_id;

static void set_name(int number) {
    char name[16];
    snprintf(name, sizeof name, "%08x", (unsigned)number * 2654435761U);
    set_text(table, "name", name);
}

static void append(int rows) {
    for (int i = 0; i < rows; i++) {
        OK(AdsAppendRecord(table));
        OK(AdsSetLong(table, U8("id"), ++last_id));
        set_name(last_id);
        OK(AdsWriteRecord(table));
    }
}

static void append_in_transaction(int rows) {
    OK(AdsBeginTransaction(connection));
    append(rows);
    OK(AdsCommitTransaction(connection));
}

static void update(int rows) {
    for (int step = 0; step < rows; step++) {
        OK(AdsGotoRecord(table, (UNSIGNED32)(step * 769 % ROWS + 1)));
        set_name(++last_id);
        OK(AdsWriteRecord(table));
    }
}

/* The first run fills the caches. */
static void count(const char *name, void (*run)(int), int operations) {
    run(operations);
    start_counting();
    run(operations);
    stop_counting(name, operations);
}

static void open_items(UNSIGNED16 type, UNSIGNED32 sharing) {
    OK(AdsOpenTable(connection, U8("items"), NULL, type, ADS_ANSI, 0, 0, sharing, &table));
}

static void fill_table(UNSIGNED16 type) {
    ADSHANDLE statement = 0, none = 0;
    OK(AdsCreateSQLStatement(connection, &statement));
    OK(AdsStmtSetTableType(statement, type));
    OK(AdsExecuteSQLDirect(statement, U8("CREATE TABLE items (id NUMERIC(8,0), name CHAR(30))"), &none));
    open_items(type, ADS_EXCLUSIVE);
    append_in_transaction(ROWS);
    OK(AdsCreateIndex61(table, U8(""), U8("id"), U8("id"), U8(""), U8(""), ADS_COMPOUND, 0, &by_id));
    OK(AdsCreateIndex61(table, U8(""), U8("name"), U8("UPPER(name)"), U8(""), U8(""), ADS_COMPOUND, 0, &none));
    OK(AdsCloseTable(table));
}

static void write_free_table(UNSIGNED16 type) {
    connection = connect_folder(".");
    fill_table(type);
    open_items(type, ADS_SHARED);
    count("large_transaction", append_in_transaction, LARGE_ROWS);
    count("append", append, REPEATS);
    count("update", update, REPEATS);
    start_counting();
    OK(AdsFlushFileBuffers(table));
    stop_counting("checkpoint", 1);
}

static void adt(void) { write_free_table(ADS_ADT); }
static void cdx(void) { write_free_table(ADS_CDX); }

static void published(void) {
    connection = make_site("source");
    fill_table(ADS_ADT);
    open_items(ADS_DEFAULT, ADS_SHARED);
    count("before", append, REPEATS);
    SQL(connection, "EXECUTE PROCEDURE sp_CreatePublication('all')");
    SQL(connection, "EXECUTE PROCEDURE sp_CreateArticle('all', 'items', 'items', 'id')");
    count("after", append, REPEATS);
}

RUN_CASES(CASE(adt), CASE(cdx), CASE(published))
