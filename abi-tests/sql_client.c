/* Statements and their cursors, used as Delphi's TAdsQuery and ADO.NET use them. */
#include "support.h"

static ADSHANDLE shop, statement;

static void fill(ADSHANDLE connection) {
    shop = connection;
    OK(AdsCreateSQLStatement(shop, &statement));
    SQL(shop,
        "CREATE TABLE parts (id AutoInc, code Char(6), name Char(12), stock Integer, note Memo, stamp RowVersion);"
        "CREATE UNIQUE INDEX by_code ON parts (code);"
        "INSERT INTO parts (code, name, stock, note) VALUES ('N1', 'nut', 40, 'six sides'), ('B1', 'bolt', 5, NULL),"
        "  ('W1', 'washer', 70, 'flat'), ('A1', 'axle', 0, 'long'), ('G1', 'gear', 12, 'toothed')");
}

static void start(void) { fill(make_site("shop")); }

static ADSHANDLE open_cursor(const char *sql, int is_live) {
    ADSHANDLE cursor = 0;
    UNSIGNED8 peeked = 2;
    OK(AdsExecuteSQLDirect(statement, U8(sql), &cursor));
    OK(AdsSqlPeekStatement(cursor, &peeked));
    CHECK_NUMBER(is_live, peeked);
    return cursor;
}

/* The values of a column from the top of `order`, each followed by a space. */
static const char *listed(ADSHANDLE cursor, ADSHANDLE order, const char *column) {
    const char *list = "";
    for (OK(AdsGotoTop(order)); !at_eof(cursor); OK(AdsSkip(order, 1)))
        list = format("%s%s ", list, get_text(cursor, column));
    return list;
}

static UNSIGNED32 count_shown(ADSHANDLE cursor) {
    UNSIGNED32 count = 0;
    OK(AdsGetRecordCount(cursor, ADS_RESPECTFILTERS, &count));
    return count;
}

static int seeks(ADSHANDLE index, const char *key) {
    UNSIGNED16 found = 0;
    OK(AdsSeek(index, U8(key), (UNSIGNED16)strlen(key), ADS_STRINGKEY, ADS_HARDSEEK, &found));
    return found;
}

static UNSIGNED32 create_index(ADSHANDLE cursor, const char *key, ADSHANDLE *index) {
    return AdsCreateIndex61(cursor, U8("sorted"), U8("sorted"), U8(key), NULL, NULL, ADS_COMPOUND, 0, index);
}

static void scrolls(const char *hint, int is_live) {
    ADSHANDLE cursor = open_cursor(
        format("SELECT %s note, name AS title, stock FROM parts WHERE stock > 0 ORDER BY name", hint), is_live);
    UNSIGNED16 kind = 0, at_bof = 0;
    OK(AdsGetHandleType(cursor, &kind));
    CHECK_NUMBER(ADS_CURSOR, kind);
    CHECK_TEXT("bolt", get_text(cursor, "title"));
    CHECK(is_null(cursor, "note"));
    OK(AdsSkip(cursor, 2));
    CHECK_TEXT("six sides", get_text(cursor, "note"));

    UNSIGNED8 bookmark[64];
    UNSIGNED32 length = sizeof bookmark;
    OK(AdsGetBookmark60(cursor, bookmark, &length));
    OK(AdsSkip(cursor, -9));
    OK(AdsAtBOF(cursor, &at_bof));
    CHECK(at_bof);
    OK(AdsGotoBottom(cursor));
    OK(AdsSkip(cursor, 1));
    CHECK(at_eof(cursor));
    OK(AdsSkip(cursor, -1));
    CHECK_TEXT("flat", get_text(cursor, "note"));
    OK(AdsGotoBookmark60(cursor, bookmark));
    CHECK_TEXT("nut", get_text(cursor, "title"));

    OK(AdsSetFilter(cursor, U8("title <> 'gear'")));
    OK(AdsSetAOF(cursor, U8("stock < 50"), ADS_RESOLVE_DYNAMIC));
    CHECK_TEXT("bolt nut ", listed(cursor, cursor, "title"));
    CHECK_NUMBER(2, count_shown(cursor));
    CHECK_NUMBER(4, count_records(cursor));
    OK(AdsClearAOF(cursor));
    OK(AdsClearFilter(cursor));
    CHECK_TEXT("bolt gear nut washer ", listed(cursor, cursor, "title"));

    make_folder("out");
    OK(AdsCopyTable(cursor, ADS_RESPECTFILTERS, U8(full_path("out/copy.adt"))));
    ADSHANDLE copy = open_table(connect_folder("out"), "copy");
    CHECK_TEXT(" toothed six sides flat ", listed(copy, copy, "note"));

    ADSHANDLE owner = 0;
    OK(AdsGetSQLStatementHandle(cursor, &owner));
    CHECK_NUMBER(statement, owner);
    FAILS(AE_CURSOR_NOT_CLOSED, AdsExecuteSQL(statement, &owner));
    CHECK(AdsDeleteTable(cursor) != AE_SUCCESS && AdsZapTable(cursor) != AE_SUCCESS);
    SQL(shop, "UPDATE parts SET stock = 1 WHERE name = 'axle'");
    CHECK_NUMBER(is_live ? 5 : 4, count_records(cursor));
    OK(AdsRefreshView(&cursor));
    CHECK_TEXT("axle", get_text(cursor, "title"));
}

static void a_static_cursor_scrolls(void) { start(), scrolls("{static}", 0); }
static void a_live_cursor_scrolls(void) { start(), scrolls("", 1); }

static void a_live_cursor_edits_its_table(void) {
    start();
    ADSHANDLE cursor = open_cursor("SELECT note AS remark, stock, code AS label FROM parts WHERE stock > 10", 1);
    set_text(cursor, "remark", "changed");
    set_text(cursor, "stock", "41");
    CHECK_TEXT("changed", get_text(cursor, "remark"));
    OK(AdsAppendRecord(cursor));
    set_text(cursor, "label", "C1");
    set_text(cursor, "stock", "99");
    set_text(cursor, "remark", "new");
    OK(AdsWriteRecord(cursor));
    UNSIGNED32 last = 0;
    OK(AdsGetLastAutoinc(cursor, &last));
    CHECK_NUMBER(6, last);

    ADSHANDLE by_code = 0, made = 0;
    OK(AdsGetIndexHandle(cursor, U8("by_code"), &by_code));
    CHECK_TEXT("C1 G1 N1 W1 ", listed(cursor, by_code, "label"));
    CHECK(!seeks(by_code, "B1") && seeks(by_code, "W1"));
    OK(AdsDeleteRecord(cursor));
    FAILS(AE_IS_CURSOR_HANDLE, AdsDeleteIndex(by_code));
    FAILS(AE_NOT_IMPLEMENTED, create_index(cursor, "stock", &made));

    UNSIGNED8 name[32];
    UNSIGNED16 length = sizeof name, number = 0;
    OK(AdsGetKeyColumn(cursor, name, &length));
    CHECK_TEXT("label", name);
    OK(AdsGetBaseFieldNum(cursor, U8("remark"), &number));
    CHECK_NUMBER(5, number);
    length = sizeof name;
    OK(AdsGetBaseFieldName(cursor, 3, name, &length));
    CHECK_TEXT("code", name);
    OK(AdsGotoTop(cursor));
    OK(AdsGetROWIDPrefix(cursor, name, sizeof name));
    CHECK_TEXT(get_text(query(shop, "SELECT LEFT(ROWID, 12) prefix FROM parts"), "prefix"), name);
    OK(AdsSetBaseTableAccess(cursor, 1));
    CHECK_TEXT("nut", get_text(cursor, "name"));
    OK(AdsSetBaseTableAccess(cursor, 0));
    FAILS(AE_INVALID_FIELDNAME, AdsSetEmpty(cursor, U8("name")));
    OK(AdsCloseTable(cursor));

    ADSHANDLE parts = open_table(shop, "parts");
    CHECK_TEXT("nut bolt axle gear  ", listed(parts, parts, "name"));
    CHECK_TEXT("changed  long toothed new ", listed(parts, parts, "note"));
    OK(AdsStmtConstrainUpdates(statement, ADS_CONSTRAIN));
    cursor = open_cursor("SELECT stock FROM parts WHERE stock > 10", 1);
    set_text(cursor, "stock", "3");
    CHECK(AdsWriteRecord(cursor) != AE_SUCCESS);
    OK(AdsCancelUpdate(cursor));
    CHECK_TEXT("41 5 0 12 99 ", listed(parts, parts, "stock"));
    output_of(DEUCE("check", dictionary_of("shop")));
}

static void takes_an_index(const char *hint, int is_live) {
    OK(AdsStmtSetTableReadOnly(statement, ADS_CURSOR_READONLY));
    ADSHANDLE index = 0, cursor = open_cursor(
                             format("SELECT %s id, note, name title, stamp FROM parts WHERE id > 1", hint), is_live);
    FAILS(AE_TABLE_READONLY, AdsSetEmpty(cursor, U8("title")));
    const char *stamps = listed(cursor, cursor, "stamp");
    OK(AdsGotoTop(cursor));
    OK(AdsSkip(cursor, 1));
    OK(AdsSetFilter(cursor, U8("id <> 4")));
    OK(AdsBeginTransaction(shop));
    UNSIGNED32 offset = 0, length = 100;
    UNSIGNED8 record[100];
    OK(AdsGetFieldOffset(cursor, U8("title"), &offset));
    OK(create_index(cursor, "UPPER(title)", &index));
    OK(AdsGetRecord(cursor, record, &length));
    CHECK(!memcmp(record + offset, "washer ", 7));
    CHECK_TEXT("washer", get_text(cursor, "title"));
    OK(AdsRollbackTransaction(shop));
    CHECK_TEXT("2 5 3 ", listed(cursor, index, "id"));
    OK(AdsClearFilter(cursor));
    CHECK_TEXT(stamps, listed(cursor, cursor, "stamp"));
    CHECK(seeks(index, "GEAR"));
    CHECK_TEXT("toothed", get_text(cursor, "note"));
    OK(AdsSetScope(index, ADS_TOP, U8("B"), 1, ADS_STRINGKEY));
    CHECK_TEXT("bolt gear washer ", listed(cursor, index, "title"));
    UNSIGNED16 type = 0, count = 0;
    OK(AdsGetFieldType(cursor, U8("stamp"), &type));
    CHECK_NUMBER(ADS_ROWVERSION, type);
    FAILS(AE_TABLE_READONLY, AdsAppendRecord(cursor));
    OK(AdsGotoTop(cursor));
    FAILS(AE_TABLE_READONLY, AdsDeleteRecord(cursor));
    OK(AdsCloseTable(cursor));
    OK(AdsGetNumIndexes(open_table(shop, "parts"), &count));
    CHECK_NUMBER(1, count);
    for (const char **name = names_in("shop"); *name; name++)
        CHECK(!strstr(*name, "sorted") && !strstr(*name, "cursor"));
}

static void a_static_cursor_takes_an_index(void) { start(), takes_an_index("{static}", 0); }
static void a_read_only_live_cursor_takes_an_index(void) { start(), takes_an_index("", 1); }

static void a_cursor_on_a_dbf_takes_an_index(void) {
    make_folder("free");
    OK(AdsCreateSQLStatement(connect_folder("free"), &statement));
    FAILS(AE_NOT_IMPLEMENTED, AdsStmtSetTableCollation(statement, U8("CZECH_VFP_CI_AS_1250")));
    OK(AdsStmtSetTableCollation(statement, U8("")));
    OK(AdsStmtSetTableType(statement, ADS_CDX));
    OK(AdsExecuteSQLDirect(statement,
                           U8("CREATE TABLE old (id Numeric(4,0), note Memo, name Char(5));"
                              "INSERT INTO old VALUES (1, 'one', 'z'), (2, 'two', 'y'), (3, 'three', 'x')"),
                           NULL));
    CHECK(read_file("free/old.dbf").length > 0);
    OK(AdsStmtSetTableReadOnly(statement, ADS_CURSOR_READONLY));
    ADSHANDLE index = 0, cursor = open_cursor("SELECT name, note FROM old WHERE id < 3", 1);
    OK(create_index(cursor, "name", &index));
    CHECK_TEXT("two one ", listed(cursor, index, "note"));
}

static void views_and_temporary_tables_open_as_tables(void) {
    start();
    SQL(shop,
        "CREATE VIEW [low \"stock\"] AS SELECT name FROM parts WHERE stock < 10; SELECT code INTO #codes FROM parts");
    ADSHANDLE view = open_table(shop, "LOW \"stock\""), codes = 0, clone = 0;
    CHECK_TEXT("bolt axle ", listed(view, view, "name"));
    OK(AdsCloseTable(view));
    OK(try_open_table(shop, "codes", ADS_TEMP_TABLE, &codes));
    set_text(codes, "code", "Z9");
    OK(AdsCloneTable(codes, &clone));
    CHECK_TEXT("Z9 B1 W1 A1 G1 ", listed(clone, clone, "code"));
    OK(AdsCloseTable(clone));
    OK(AdsDeleteTable(codes));
    CHECK(try_open_table(shop, "#codes", 0, &codes) != AE_SUCCESS);
    OK(AdsAppendRecord(codes = make_table(shop, "#codes", "code,Character,2")));
    OK(AdsWriteRecord(codes));
    CHECK_NUMBER(1, count_records(query(shop, "SELECT * FROM #codes")));
}

static void a_prepared_statement_runs_many_times(void) {
    start();
    const char *text = "INSERT INTO parts (code, name, stock) VALUES (:code, :code, ?)";
    OK(AdsPrepareSQL(statement, U8(text)));
    for (int round = 1; round <= 3; round++) {
        UNSIGNED32 last = 0;
        set_text(statement, "CODE", format("X'%d", round));
        if (round < 3) OK(AdsSetLong(statement, ADSFIELD(3), 100 + round));
        OK(AdsExecuteSQL(statement, NULL));
        CHECK_NUMBER(1, count_records(statement));
        OK(AdsGetLastAutoinc(statement, &last));
        CHECK_NUMBER(5 + round, last);
    }
    CHECK(AdsExecuteSQL(statement, NULL) == 7200);
    CHECK_NUMBER(0xFFFFFFFF, count_records(statement));
    UNSIGNED8 kept[100];
    UNSIGNED16 length = sizeof kept;
    OK(AdsGetSQLStatement(statement, kept, &length));
    CHECK_TEXT(text, kept);

    OK(AdsVerifySQL(statement, U8("DELETE FROM parts")));
    SQL_FAILS(2121, AdsVerifySQL(statement, U8("SELECT nothing FROM parts")));
    ADSHANDLE cached = 0, cursor = 0;
    OK(AdsCachePrepareSQL(shop, U8("SELECT name FROM parts WHERE stock = :stock"), &cached));
    OK(AdsSetLong(cached, U8("stock"), 102));
    OK(AdsExecuteSQL(cached, &cursor));
    CHECK_TEXT("X'2 X'3 ", listed(cursor, cursor, "name"));
    SQL_FAILS(2115, AdsCachePrepareSQL(shop, U8("SELECT FROM"), &cached));
    CHECK_NUMBER(0, cached);

    char commented[] = "a /* :b */ ':c\xE9--' -- :d\n:e";
    OK(AdsGetSQLStmtParams(U8(commented)));
    CHECK_TEXT("a          ':c\xE9--'      \n:e", commented);
}

static void transaction_statements_reach_the_open_tables(void) {
    start();
    ADSHANDLE parts = open_table(shop, "parts");
    SQL(shop, "BEGIN TRANSACTION");
    set_text(parts, "stock", "1");
    SQL(shop, "SELECT * FROM system.iota");
    OK(AdsCancelUpdate(parts));
    set_text(parts, "stock", "2");
    SQL(shop, "COMMIT");
    SQL(shop, "BEGIN TRANSACTION");
    CHECK_NUMBER(2, get_number(parts, "stock"));
    set_text(parts, "stock", "3");
    OK(AdsWriteRecord(parts));
    SQL(shop, "ROLLBACK");
    CHECK_NUMBER(2, get_number(parts, "stock"));
}

static void a_trigger_reads_dates_alike_for_every_writer(void) {
    start();
    OK(AdsSetDateFormat(U8("DD/MM/YYYY")));
    SQL(shop,
        "CREATE TABLE dues (due DATE); CREATE TABLE events (id INTEGER);"
        "CREATE TRIGGER come ON events AFTER INSERT BEGIN INSERT INTO dues VALUES ('02/03/2020'); END;"
        "INSERT INTO events VALUES (1)");
    ADSHANDLE events = open_table(shop, "events");
    OK(AdsAppendRecord(events));
    OK(AdsWriteRecord(events));
    CHECK_NUMBER(2, count_records(query(shop, "SELECT MONTH(due) FROM dues WHERE MONTH(due) = 3")));
}

static const char ENDLESS[] = "DECLARE n Integer; WHILE TRUE DO n = 1; END WHILE;";
static int call_count;

static UNSIGNED32 WINAPI aborts(void) { return (UNSIGNED32)++call_count; }
static UNSIGNED32 WINAPI cancels(UNSIGNED16 percent, UNSIGNED32 id) {
    return percent <= 100 && (call_count += (int)id);
}

static void a_statement_can_be_stopped(void) {
    start();
    OK(AdsRegisterSQLAbortFunc(aborts));
    SQL(shop, "SELECT * FROM parts");
    SQL_FAILS(7209, AdsExecuteSQLDirect(statement, U8(ENDLESS), NULL));
    CHECK_NUMBER(1, call_count);
    OK(AdsRegisterCallbackFunction(cancels, 10));
    SQL_FAILS(7209, AdsExecuteSQL(statement, NULL));
    CHECK_NUMBER(11, call_count);
    OK(AdsClearCallbackFunction());
    OK(AdsSetSQLTimeout(shop, 1000));
    OK(AdsSetSQLTimeout(statement, 1));
    SQL_FAILS(7209, AdsExecuteSQL(statement, NULL));
    CHECK_NUMBER(11, call_count);
    CHECK_NUMBER(5, count_records(query(shop, "SELECT * FROM parts")));
}

RUN_CASES(CASE(a_static_cursor_scrolls), CASE(a_live_cursor_scrolls), CASE(a_live_cursor_edits_its_table),
          CASE(a_static_cursor_takes_an_index), CASE(a_read_only_live_cursor_takes_an_index),
          CASE(a_cursor_on_a_dbf_takes_an_index), CASE(views_and_temporary_tables_open_as_tables),
          CASE(a_prepared_statement_runs_many_times), CASE(transaction_statements_reach_the_open_tables),
          CASE(a_trigger_reads_dates_alike_for_every_writer), CASE(a_statement_can_be_stopped))
