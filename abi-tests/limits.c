/* The library's limits in docs/limits.md: beyond each, a call is refused with its cause, and nothing else is harmed. */
#include "support_replication.h"

enum { MEMO_LIMIT = 256 << 20, DEPTH_LIMIT = 128, HANDLE_LIMIT = 65536, CONNECTION_LIMIT = 4096 };

static void memo_size(void) {
    ADSHANDLE table = make_table(connect_folder("."), "items", "id,Integer;picture,Binary;");
    begin_row(table, "1|*");
    FAILS(AE_DATA_TOO_LONG, AdsSetBinary(table, U8("picture"), ADS_BINARY, MEMO_LIMIT + 1, 0, U8("a"), 1));
    CHECK_CONTAINS(last_error(), "over the limit of 268435456");
    OK(AdsWriteRecord(table));
    CHECK(is_null(table, "picture"));
}

static UNSIGNED32 try_nested_filter(Head head, int depth) {
    const char *filter = "id > 0";
    for (int level = 0; level < depth; level++) filter = format("(%s)", filter);
    return try_sql(head.connection,
                   format("EXECUTE PROCEDURE sp_ModifyArticleProperty('stock', 'items', 'FILTER', '%s')", filter));
}

static void expression_depth(void) {
    Head head = make_head(ITEM_FIELDS);
    OK(try_nested_filter(head, DEPTH_LIMIT - 2));
    SQL_FAILS(3119, try_nested_filter(head, DEPTH_LIMIT + 1));
    CHECK_CONTAINS(last_error(), "128");
}

static void handles(void) {
    ADSHANDLE connection = connect_folder("."), statement = 0, refused = 0;
    for (int count = 1; count < HANDLE_LIMIT; count++) OK(AdsCreateSQLStatement(connection, &statement));
    FAILS(AE_ALLOCATION_FAILED, AdsCreateSQLStatement(connection, &refused));
    CHECK_CONTAINS(last_error(), "65536 open handles");
    OK(AdsCloseSQLStatement(statement));
    OK(AdsCreateSQLStatement(connection, &statement));
}

static void connections(void) {
    ADSHANDLE connection = 0, refused = 0;
    /* In several folders, since Wine searches all of a file's locks for each new one. */
    for (int count = 0; count < CONNECTION_LIMIT; count++) {
        const char *folder = format("folder%d", count / 128);
        if (count % 128 == 0) make_folder(folder);
        connection = connect_folder(folder);
    }
    FAILS(7033, AdsConnect60(U8(full_path(".")), ADS_LOCAL_SERVER, NULL, NULL, ADS_DEFAULT, &refused));
    CHECK_CONTAINS(last_error(), "4096 connections");
    OK(AdsDisconnect(connection));
    connect_folder(".");
}

RUN_CASES(CASE(memo_size), CASE(expression_depth), CASE(handles), CASE(connections))
