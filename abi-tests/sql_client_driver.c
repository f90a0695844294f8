/* The ads_* functions, used as the Python and PHP drivers use them. */
#include "support.h"

#ifndef REFERENCE_HEADER
#include "../include/dbcapi.h"
#endif

#define WORKS(call) ((call) ? (void)0 : FAIL("%s failed: %s", #call, last_error()))

static a_ads_connection *connect_driver(void) {
    UNSIGNED32 version = 0;
    CHECK(!ads_init(U8("test"), 2, &version));
    WORKS(ads_init(U8("test"), version, &version));
    make_folder("data");
    a_ads_connection *connection = ads_new_connection();
    CHECK(!ads_connect(connection, U8("DataSource=nowhere")));
    CHECK_NUMBER(AE_INVALID_PATH, ads_error(connection, NULL, 0));
    WORKS(ads_connect(connection, U8(format("DataSource=%s;ServerType=local", full_path("data")))));
    return connection;
}

/* The buffer is spoiled afterwards, since one driver frees it before the execution. */
static void bind_value(ADSHANDLE statement, UNSIGNED32 index, SIGNED32 type, const void *content, UNSIGNED32 length) {
    a_ads_bind_param parameter;
    UNSIGNED32 null = content == NULL;
    UNSIGNED8 buffer[64];
    WORKS(ads_describe_bind_param(statement, index, &parameter));
    CHECK(parameter.direction == DD_INPUT && parameter.value.type == A_INVALID_TYPE);
    if (content) memcpy(buffer, content, length);
    parameter.value = (a_ads_data_value){buffer, length, &length, type, &null};
    WORKS(ads_bind_param(statement, index, &parameter));
    memset(buffer, 0xEE, sizeof buffer);
}

static void check_column(ADSHANDLE statement, UNSIGNED32 index, SIGNED32 type, const void *expected, size_t length) {
    a_ads_data_value value;
    WORKS(ads_get_column(statement, index, &value));
    CHECK_NUMBER(type, value.type);
    CHECK_NUMBER(expected == NULL, *value.is_null);
    CHECK_NUMBER(length, *(uint64_t *)value.length);
    if (expected && memcmp(expected, value.buffer, length) != 0) FAIL("column %u is %s", (unsigned)index, value.buffer);
}

static void values_go_in_and_come_back(void) {
    a_ads_connection *connection = connect_driver();
    WORKS(ads_execute_immediate(connection, U8("CREATE TABLE kinds (small Short, large LongInt, ratio Double, "
                                               "price Numeric(8,2), city NVarChar(9), name VarChar(9), day Date, "
                                               "photo Blob, flag Logical, nothing Integer)")));
    ADSHANDLE insert = ads_prepare(connection, U8("INSERT INTO kinds VALUES (?,?,?,?,?,:name,?,?,?,?)"), 0);
    CHECK_NUMBER(10, ads_num_params(insert));
    const int16_t small = -3;
    const int64_t large = 1LL << 40;
    const double ratio = 0.25;
    const WCHAR city[] = {0xFEFF, 0x6771, 0x4E00, 0};
    bind_value(insert, 0, A_VAL16, &small, 2);
    bind_value(insert, 1, A_VAL64, &large, 8);
    bind_value(insert, 2, A_DOUBLE, &ratio, 8);
    bind_value(insert, 3, A_DECIMAL, "12.50", 5);
    bind_value(insert, 4, A_NCHAR, city, 8);
    bind_value(insert, 5, A_STRING, "O'", 2);
    WORKS(ads_send_param_data(insert, 5, U8("Hara"), 4));
    bind_value(insert, 6, A_STRING, "2024-02-29", 10);
    bind_value(insert, 7, A_BINARY, "\0\1", 2);
    WORKS(ads_send_param_data(insert, 7, U8("\2\3\4"), 3));
    bind_value(insert, 8, A_UVAL8, "\1", 1);
    bind_value(insert, 9, A_VAL32, NULL, 0);
    a_ads_bind_param_info about;
    WORKS(ads_get_bind_param_info(insert, 5, &about));
    CHECK_TEXT("name", about.name);
    CHECK(!ads_get_bind_param_info(insert, 10, &about));
    WORKS(ads_execute(insert));
    CHECK_NUMBER(1, ads_affected_rows(insert));
    CHECK_NUMBER(0, ads_num_cols(insert));
    WORKS(ads_reset(insert));
    CHECK(!ads_execute(insert));

    ADSHANDLE select = ads_prepare(connection, U8(u"\uFEFFSELECT * FROM kinds"), 1);
    WORKS(ads_execute(select));
    CHECK_NUMBER(10, ads_num_cols(select));
    a_ads_column_info column;
    WORKS(ads_get_column_info(select, 4, &column));
    CHECK_TEXT("city", column.name);
    CHECK(column.native_type == DT_NVARCHAR && column.max_size == 18 && column.nullable);
    WORKS(ads_fetch_next(select));
    check_column(select, 0, A_VAL16, &small, 2);
    check_column(select, 1, A_VAL64, &large, 8);
    check_column(select, 2, A_DOUBLE, &ratio, 8);
    check_column(select, 3, A_DECIMAL, "12.50", 5);
    check_column(select, 4, A_NCHAR, city + 1, 4);
    check_column(select, 5, A_STRING, "O'Hara", 6);
    check_column(select, 6, A_DATE, "02/29/2024", 10);
    check_column(select, 7, A_BINARY, "\0\1\2\3\4", 5);
    check_column(select, 8, A_UVAL8, "\1", 1);
    check_column(select, 9, A_VAL32, NULL, 0);
    a_ads_data_info data;
    char piece[9] = "";
    WORKS(ads_get_data_info(select, 7, &data));
    CHECK_NUMBER(5, data.data_size);
    CHECK_NUMBER(2, ads_get_data(select, 7, 3, piece, sizeof piece));
    CHECK_TEXT("\3\4", piece);
    CHECK_NUMBER(0, ads_get_data(select, 7, 6, piece, sizeof piece));
    CHECK(!ads_get_column_info(select, 10, &column) && !ads_fetch_next(select) && !ads_get_next_result(select));
    WORKS(ads_free_stmt(select));
    CHECK(!ads_free_stmt(select));
}

static void rows_transactions_and_errors(void) {
    a_ads_connection *connection = connect_driver();
    WORKS(ads_execute_immediate(connection, U8("CREATE TABLE t (c Char(1)); INSERT INTO t VALUES ('a'),('b'),('c')")));
    CHECK(!ads_commit(connection));
    CHECK_NUMBER(AE_TRANS_OUT_OF_SEQUENCE, ads_error(connection, NULL, 0));
    OK(AdsBeginTransaction((ADSHANDLE)(uintptr_t)connection));
    CHECK_NUMBER(3, ads_affected_rows(ads_execute_direct(connection, U8("DELETE FROM t"))));
    WORKS(ads_rollback(connection));

    ADSHANDLE select = ads_execute_direct(ads_make_connection((void *)(uintptr_t)connection->hConnect),
                                          U8("SELECT c FROM t ORDER BY c DESC"));
    CHECK_NUMBER(3, ads_num_rows(select));
    WORKS(ads_fetch_absolute(select, 2));
    check_column(select, 0, A_STRING, "b", 1);
    WORKS(ads_fetch_absolute(select, (UNSIGNED32)-1));
    check_column(select, 0, A_STRING, "a", 1);
    CHECK(!ads_fetch_absolute(select, 4) && !ads_fetch_absolute(select, 0));
    WORKS(ads_fetch_next(select));
    check_column(select, 0, A_STRING, "c", 1);

    UNSIGNED8 text[ADS_MAX_ERROR_LEN];
    CHECK(!ads_prepare(connection, U8("SELECT FROM"), 0));
    CHECK_NUMBER(6, ads_sqlstate(connection, text, sizeof text));
    CHECK_TEXT("42000", text);
    CHECK_NUMBER(7200, ads_error(connection, text, sizeof text));
    CHECK_CONTAINS(text, "NativeError = 2115;");
    ads_clear_error(connection);
    CHECK_NUMBER(0, ads_error(connection, text, sizeof text));
    WORKS(ads_disconnect(connection) && ads_disconnect(connection));
    CHECK(!ads_fetch_next(select));
    WORKS(ads_free_connection(connection));
    CHECK(!ads_commit(connection) && !ads_free_connection(connection) && !ads_disconnect(NULL));
}

static _Atomic int has_ended;

static void cancel_until_it_ends(void *connection) {
    for (; !has_ended; sleep_ms(POLL_MS)) ads_cancel(connection);
}

static void another_thread_cancels(void) {
    a_ads_connection *connection = connect_driver();
    intptr_t thread = start_thread(cancel_until_it_ends, connection);
    CHECK(!ads_execute_immediate(connection, U8("DECLARE n Integer; WHILE TRUE DO n = 1; END WHILE;")));
    CHECK_CONTAINS(last_error(), "NativeError = 7209;");
    has_ended = 1;
    join_thread(thread);
    WORKS(ads_execute_immediate(connection, U8("DECLARE n Integer; n = 0; WHILE n < 999 DO n = n + 1; END WHILE;")));
}

RUN_CASES(CASE(values_go_in_and_come_back), CASE(rows_transactions_and_errors), CASE(another_thread_cancels))
