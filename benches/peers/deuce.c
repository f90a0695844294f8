/* The workload on an ACE library. The place is a folder or a server's address, and the variant `adt` or `cdx`. */
#include <ace.h>
#include <ctype.h>
#include <stdio.h>
#include <string.h>

#include "workload.h"

#define U8(text) ((UNSIGNED8 *)(text))
#define OK(call) check(call, #call)

enum { ID = 1, NAME, CITY, AMOUNT, SINCE, NOTES };

static ADSHANDLE connection, table, by_id, by_name, point_query, group_query;
static UNSIGNED16 table_type;

static void check(UNSIGNED32 code, const char *call) {
    if (code == AE_SUCCESS) return;
    UNSIGNED8 text[ADS_MAX_ERROR_LEN];
    UNSIGNED16 length = sizeof text;
    AdsGetLastError(&code, text, &length);
    fprintf(stderr, "%s\n", (char *)text);
    require(0, call);
}

void engine_connect(const char *place, const char *variant) {
    table_type = strcmp(variant, "adt") == 0 ? ADS_ADT : ADS_CDX;
    OK(AdsConnect60(U8(place), ADS_LOCAL_SERVER | ADS_REMOTE_SERVER, NULL, NULL, ADS_DEFAULT, &connection));
}

void engine_disconnect(void) { OK(AdsDisconnect(connection)); }

void create_table(const char *name) {
    int is_adt = table_type == ADS_ADT;
    char fields[200];
    snprintf(fields, sizeof fields,
             "ID,%s;NAME,Character,30;CITY,Character,20;AMOUNT,%s,12,2;SINCE,Date;NOTE,Character,19",
             is_adt ? "Integer" : "Numeric,10,0", is_adt ? "Double" : "Numeric");
    OK(AdsCreateTable(connection, U8(name), NULL, table_type, ADS_ANSI, ADS_PROPRIETARY_LOCKING, ADS_IGNORERIGHTS, 0,
                      U8(fields), &table));
    close_table();
}

void open_table(const char *name, int is_exclusive) {
    OK(AdsOpenTable(connection, U8(name), NULL, table_type, ADS_ANSI, ADS_PROPRIETARY_LOCKING, ADS_IGNORERIGHTS,
                    is_exclusive ? ADS_EXCLUSIVE : ADS_SHARED, &table));
    if (is_exclusive) return;
    OK(AdsGetIndexHandle(table, U8("ID"), &by_id));
    OK(AdsGetIndexHandle(table, U8("NAME"), &by_name));
}

void close_table(void) { OK(AdsCloseTable(table)); }

void create_indexes(void) {
    OK(AdsCreateIndex61(table, NULL, U8("ID"), U8("ID"), NULL, NULL, ADS_COMPOUND, 0, &by_id));
    OK(AdsCreateIndex61(table, NULL, U8("NAME"), U8("UPPER(NAME)"), NULL, NULL, ADS_COMPOUND, 0, &by_name));
}

int64_t count_rows(void) {
    UNSIGNED32 count = 0;
    OK(AdsGetRecordCount(table, ADS_IGNOREFILTERS, &count));
    return count;
}

void begin(void) { OK(AdsBeginTransaction(connection)); }

void commit(void) { OK(AdsCommitTransaction(connection)); }

void append_row(const Row *row) {
    OK(AdsAppendRecord(table));
    OK(AdsSetLong(table, ADSFIELD(ID), row->id));
    OK(AdsSetString(table, ADSFIELD(NAME), U8(row->name), NAME_LENGTH));
    OK(AdsSetString(table, ADSFIELD(CITY), U8(row->city), strlen(row->city)));
    OK(AdsSetDouble(table, ADSFIELD(AMOUNT), row->cents / 100.0));
    OK(AdsSetJulian(table, ADSFIELD(SINCE), row->julian));
    OK(AdsSetString(table, ADSFIELD(NOTES), U8(NOTE), strlen(NOTE)));
    OK(AdsWriteRecord(table));
}

static int is_at_end(ADSHANDLE cursor) {
    UNSIGNED16 is_at_end = 0;
    OK(AdsAtEOF(cursor, &is_at_end));
    return is_at_end;
}

static int64_t read_row(ADSHANDLE cursor, UNSIGNED8 *amount_field) {
    SIGNED32 id = 0;
    UNSIGNED8 name[64];
    UNSIGNED32 length = sizeof name;
    double amount = 0;
    OK(AdsGetLong(cursor, ADSFIELD(ID), &id));
    OK(AdsGetString(cursor, ADSFIELD(NAME), name, &length, ADS_NONE));
    OK(AdsGetDouble(cursor, amount_field, &amount));
    return digest(id, name, amount);
}

Pass scan_rows(int is_by_name) {
    ADSHANDLE order = is_by_name ? by_name : table;
    Pass pass = {0};
    for (OK(AdsGotoTop(order)); !is_at_end(table); OK(AdsSkip(order, 1)), pass.rows++)
        pass.checksum = fold(pass.checksum, read_row(table, ADSFIELD(AMOUNT)));
    return pass;
}

static int finds(ADSHANDLE order, void *key, UNSIGNED16 length, UNSIGNED16 key_type) {
    UNSIGNED16 is_found = 0;
    OK(AdsSeek(order, key, length, key_type, ADS_HARDSEEK, &is_found));
    return is_found;
}

static int finds_id(double id) { return finds(by_id, &id, sizeof id, ADS_DOUBLEKEY); }

int64_t seek_id(int32_t id) { return finds_id(id) ? read_row(table, ADSFIELD(AMOUNT)) : NOT_FOUND; }

int64_t seek_name(const char *name) {
    char key[NAME_LENGTH];
    for (int i = 0; i < NAME_LENGTH; i++) key[i] = (char)toupper(name[i]);
    return finds(by_name, key, sizeof key, ADS_STRINGKEY) ? read_row(table, ADSFIELD(AMOUNT)) : NOT_FOUND;
}

void rename_row(const Row *row) {
    require(finds_id(row->id), "the row to rename is found");
    OK(AdsLockRecord(table, 0));
    OK(AdsSetString(table, ADSFIELD(NAME), U8(row->renamed), NAME_LENGTH));
    OK(AdsWriteRecord(table));
    OK(AdsUnlockRecord(table, 0));
}

static void prepare_once(ADSHANDLE *statement, const char *sql) {
    if (*statement) return;
    OK(AdsCreateSQLStatement(connection, statement));
    OK(AdsStmtSetTableType(*statement, table_type));
    OK(AdsPrepareSQL(*statement, U8(sql)));
}

static ADSHANDLE execute(ADSHANDLE statement) {
    ADSHANDLE cursor = 0;
    OK(AdsExecuteSQL(statement, &cursor));
    OK(AdsGotoTop(cursor));
    return cursor;
}

int64_t query_id(int32_t id) {
    prepare_once(&point_query, "SELECT ID, NAME, AMOUNT FROM cust WHERE ID = :id");
    OK(AdsSetLong(point_query, U8("id"), id));
    ADSHANDLE cursor = execute(point_query);
    int64_t found = is_at_end(cursor) ? NOT_FOUND : read_row(cursor, ADSFIELD(3));
    OK(AdsCloseTable(cursor));
    return found;
}

int64_t query_groups(void) {
    prepare_once(&group_query, "SELECT CITY, COUNT(*), SUM(AMOUNT) FROM cust WHERE AMOUNT > 5000 GROUP BY CITY");
    ADSHANDLE cursor = execute(group_query);
    int64_t sum = 0;
    for (; !is_at_end(cursor); OK(AdsSkip(cursor, 1))) {
        UNSIGNED8 city[64];
        UNSIGNED32 length = sizeof city;
        SIGNED32 count = 0;
        double amount = 0;
        OK(AdsGetString(cursor, ADSFIELD(1), city, &length, ADS_NONE));
        OK(AdsGetLong(cursor, ADSFIELD(2), &count));
        OK(AdsGetDouble(cursor, ADSFIELD(3), &amount));
        sum += group_digest(city, count, amount);
    }
    OK(AdsCloseTable(cursor));
    return sum;
}
