/* The workload on SQLite in WAL mode, with prepared statements and a cache of 64 MiB. The variant is its `synchronous`.
 * The rowid stands for the record number, so both indexes are secondary ones, as tags are. */
#include <sqlite3.h>
#include <stdio.h>

#include "workload.h"

#define SELECT_ROW "SELECT id, name, amount FROM cust "

enum { INSERT, RENAME, COUNT, SCAN, SCAN_BY_NAME, BY_ID, BY_NAME, GROUPS, STATEMENTS };

static const char *const texts[STATEMENTS] = {
    [INSERT] = "INSERT INTO cust VALUES (?, ?, ?, ?, ?, ?)",
    [RENAME] = "UPDATE cust SET name = ? WHERE id = ?",
    [COUNT] = "SELECT COUNT(*) FROM cust",
    [SCAN] = SELECT_ROW,
    [SCAN_BY_NAME] = SELECT_ROW "ORDER BY UPPER(name)",
    [BY_ID] = SELECT_ROW "WHERE id = ?",
    [BY_NAME] = SELECT_ROW "WHERE UPPER(name) = UPPER(?)",
    [GROUPS] = "SELECT city, COUNT(*), SUM(amount) FROM cust WHERE amount > 5000 GROUP BY city",
};

static const char *folder, *synchronous;
static sqlite3 *database;
static sqlite3_stmt *statements[STATEMENTS];

static void check(int code) {
    if (code != SQLITE_OK) require(0, sqlite3_errmsg(database));
}

static void run(const char *sql) { check(sqlite3_exec(database, sql, NULL, NULL, NULL)); }

static sqlite3_stmt *prepared(int which) {
    if (!statements[which]) check(sqlite3_prepare_v2(database, texts[which], -1, &statements[which], NULL));
    return statements[which];
}

void engine_connect(const char *place, const char *variant) { folder = place, synchronous = variant; }

/* Each table is a database of its own, which `close_table` has closed. */
void engine_disconnect(void) {}

void open_table(const char *table, int is_exclusive) {
    char text[1024];
    snprintf(text, sizeof text, "%s/%s.db", folder, table);
    check(sqlite3_open(text, &database));
    check(sqlite3_busy_timeout(database, 60000));
    snprintf(text, sizeof text, "PRAGMA locking_mode = %s; PRAGMA synchronous = %s; PRAGMA cache_size = -65536",
             is_exclusive ? "EXCLUSIVE" : "NORMAL", synchronous);
    run(text);
}

void close_table(void) {
    for (int which = 0; which < STATEMENTS; which++) {
        check(sqlite3_finalize(statements[which]));
        statements[which] = NULL;
    }
    check(sqlite3_close(database));
}

void create_table(const char *table) {
    open_table(table, 0);
    run("PRAGMA journal_mode = WAL");
    run("CREATE TABLE cust (id INTEGER, name TEXT, city TEXT, amount REAL, since INTEGER, note TEXT)");
    close_table();
}

void create_indexes(void) { run("CREATE INDEX by_id ON cust (id); CREATE INDEX by_name ON cust (UPPER(name))"); }

int64_t count_rows(void) {
    sqlite3_stmt *query = prepared(COUNT);
    int64_t count = sqlite3_step(query) == SQLITE_ROW ? sqlite3_column_int64(query, 0) : NOT_FOUND;
    check(sqlite3_reset(query));
    return count;
}

void begin(void) { run("BEGIN"); }

void commit(void) { run("COMMIT"); }

/* A reset repeats the error of the step before it. */
static void change(sqlite3_stmt *statement) {
    sqlite3_step(statement);
    check(sqlite3_reset(statement));
}

void append_row(const Row *row) {
    sqlite3_stmt *insert = prepared(INSERT);
    sqlite3_bind_int(insert, 1, row->id);
    sqlite3_bind_text(insert, 2, row->name, NAME_LENGTH, SQLITE_STATIC);
    sqlite3_bind_text(insert, 3, row->city, -1, SQLITE_STATIC);
    sqlite3_bind_double(insert, 4, row->cents / 100.0);
    sqlite3_bind_int(insert, 5, row->julian);
    sqlite3_bind_text(insert, 6, NOTE, -1, SQLITE_STATIC);
    change(insert);
}

void rename_row(const Row *row) {
    sqlite3_stmt *update = prepared(RENAME);
    sqlite3_bind_text(update, 1, row->renamed, NAME_LENGTH, SQLITE_STATIC);
    sqlite3_bind_int(update, 2, row->id);
    change(update);
}

static int64_t read_row(sqlite3_stmt *query) {
    return digest(sqlite3_column_int(query, 0), sqlite3_column_text(query, 1), sqlite3_column_double(query, 2));
}

Pass scan_rows(int is_by_name) {
    sqlite3_stmt *query = prepared(is_by_name ? SCAN_BY_NAME : SCAN);
    Pass pass = {0};
    for (; sqlite3_step(query) == SQLITE_ROW; pass.rows++) pass.checksum = fold(pass.checksum, read_row(query));
    check(sqlite3_reset(query));
    return pass;
}

static int64_t first_row(sqlite3_stmt *query) {
    int64_t found = sqlite3_step(query) == SQLITE_ROW ? read_row(query) : NOT_FOUND;
    check(sqlite3_reset(query));
    return found;
}

int64_t seek_id(int32_t id) {
    sqlite3_bind_int(prepared(BY_ID), 1, id);
    return first_row(prepared(BY_ID));
}

int64_t seek_name(const char *name) {
    sqlite3_bind_text(prepared(BY_NAME), 1, name, NAME_LENGTH, SQLITE_STATIC);
    return first_row(prepared(BY_NAME));
}

int64_t query_id(int32_t id) { return seek_id(id); }

int64_t query_groups(void) {
    sqlite3_stmt *query = prepared(GROUPS);
    int64_t sum = 0;
    while (sqlite3_step(query) == SQLITE_ROW)
        sum +=
            group_digest(sqlite3_column_text(query, 0), sqlite3_column_int(query, 1), sqlite3_column_double(query, 2));
    check(sqlite3_reset(query));
    return sum;
}
