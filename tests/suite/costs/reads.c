/* The reads that reads.rs counts. */
#include "counted.h"

enum { REPEATS = 200, ROWS = 2000, GROUPS = 5 };

static ADSHANDLE connection, table, by_id;
static UNSIGNED16 table_type;

static void known_costs(void) {
    start_counting();
    for (int i = 0; i < REPEATS; i++) {
        CHECK(getppid() > 0 && getppid() > 0);
        free(allocate(1));
    }
    stop_counting("own", REPEATS);

    start_counting();
    FAILS(AE_INVALID_HANDLE, AdsSkip(1, 1));
    stop_counting("library", 1);
}

static ADSHANDLE prepare(const char *text) {
    ADSHANDLE statement = 0;
    OK(AdsCreateSQLStatement(connection, &statement));
    OK(AdsStmtSetTableType(statement, table_type));
    OK(AdsPrepareSQL(statement, U8(text)));
    return statement;
}

static void read_row(ADSHANDLE from, int id) {
    SIGNED32 found = 0;
    UNSIGNED8 name[32];
    UNSIGNED32 length = sizeof name;
    OK(AdsGetLong(from, U8("id"), &found));
    OK(AdsGetString(from, U8("name"), name, &length, ADS_TRIM));
    CHECK(found == id && name[0] == 'a' + id % GROUPS);
}

static int pick(int step) { return step * 769 % ROWS + 1; }

static void scan_in(ADSHANDLE order) {
    OK(AdsGotoTop(order));
    for (int id = 1; id <= REPEATS; id++) {
        read_row(table, id);
        OK(AdsSkip(order, 1));
    }
}

static void scan(void) { scan_in(table); }
static void index_scan(void) { scan_in(by_id); }

static void seek(void) {
    for (int step = 0; step < REPEATS; step++) {
        double key = pick(step);
        UNSIGNED16 found = 0;
        OK(AdsSeek(by_id, U8(&key), sizeof key, ADS_DOUBLEKEY, ADS_HARDSEEK, &found));
        read_row(table, pick(step));
    }
}

static void point_query(void) {
    static ADSHANDLE statement;
    if (!statement) statement = prepare("SELECT id, name FROM items WHERE id = :id");
    for (int step = 0; step < REPEATS; step++) {
        ADSHANDLE cursor = 0;
        OK(AdsSetLong(statement, U8("id"), pick(step)));
        OK(AdsExecuteSQL(statement, &cursor));
        read_row(cursor, pick(step));
        OK(AdsCloseTable(cursor));
    }
}

static void group_by(void) {
    ADSHANDLE cursor = 0;
    OK(AdsExecuteSQL(prepare("SELECT name, COUNT(*), SUM(id) FROM items WHERE id > 0 GROUP BY name"), &cursor));
    CHECK_NUMBER(GROUPS, count_records(cursor));
    OK(AdsCloseTable(cursor));
}

/* The first run fills the caches. */
static void count(const char *name, void (*run)(void), int operations) {
    run();
    start_counting();
    run();
    stop_counting(name, operations);
}

static void make_rows(UNSIGNED16 type, int note_length) {
    ADSHANDLE none = 0;
    connection = connect_folder("."), table_type = type;
    const char *number = type == ADS_ADT ? "INTEGER" : "NUMERIC(8,0)";
    OK(AdsExecuteSQL(prepare(format("CREATE TABLE items (id %s, name CHAR(10), note CHAR(%d))", number, note_length)),
                     &none));
    OK(AdsOpenTable(connection, U8("items"), NULL, type, ADS_ANSI, 0, 0, ADS_EXCLUSIVE, &table));
    OK(AdsBeginTransaction(connection));
    for (int id = 1; id <= ROWS; id++) {
        OK(AdsAppendRecord(table));
        OK(AdsSetLong(table, U8("id"), id));
        set_text(table, "name", format("%c", 'a' + id % GROUPS));
    }
    OK(AdsCommitTransaction(connection));
    OK(AdsCreateIndex61(table, U8(""), U8("id"), U8("id"), U8(""), U8(""), ADS_COMPOUND, 0, &by_id));
    OK(AdsCloseTable(table));
}

static void open_rows(void) {
    OK(AdsOpenTable(connection, U8("items"), NULL, table_type, ADS_ANSI, 0, 0, ADS_SHARED, &table));
    OK(AdsGetIndexHandle(table, U8("id"), &by_id));
}

static void larger_than_the_cache(void) {
    make_rows(ADS_ADT, 4000);
    open_rows();
    start_counting();
    seek();
    stop_counting("seek", REPEATS);
}

static void read_table(UNSIGNED16 type) {
    make_rows(type, 1);
    int is_exposed = type == ADS_CDX && !getenv("DEUCE_FOREIGN_WRITERS");
    if (!is_exposed) count("query_of_closed_table", point_query, REPEATS);
    open_rows();
    count("scan", scan, REPEATS);
    count("index_scan", index_scan, REPEATS);
    count("seek", seek, REPEATS);
    if (!is_exposed) count("query_of_open_table", point_query, REPEATS);
    if (!is_exposed) count("group_by", group_by, ROWS);
}

static void adt(void) { read_table(ADS_ADT); }
static void cdx(void) { read_table(ADS_CDX); }

RUN_CASES(CASE(known_costs), CASE(adt), CASE(cdx), CASE(larger_than_the_cache))
