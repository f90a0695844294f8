/* The interface of Deuce for the Python and PHP drivers. A status of 0 is a failure, and indexes count from 0. */
#ifndef DBCAPI_H
#define DBCAPI_H

#ifndef ENTRYPOINT
#include "ace.h"
#endif

#ifdef __cplusplus
extern "C" {
#endif

enum {
    A_INVALID_TYPE,
    A_BINARY,
    A_STRING,
    A_DOUBLE,
    A_VAL64,
    A_UVAL64,
    A_VAL32,
    A_UVAL32,
    A_VAL16,
    A_UVAL16,
    A_VAL8,
    A_UVAL8,
    A_NCHAR,
    A_DECIMAL,
    A_DATE,
    A_TIME,
    A_TIMESTAMP
};

enum {
    DT_NOTYPE = 0,
    DT_DATE = 384,
    DT_TIME = 388,
    DT_TIMESTAMP = 392,
    DT_VARCHAR = 448,
    DT_FIXCHAR = 452,
    DT_LONGVARCHAR = 456,
    DT_STRING = 460,
    DT_DOUBLE = 480,
    DT_FLOAT = 482,
    DT_DECIMAL = 484,
    DT_INT = 496,
    DT_SMALLINT = 500,
    DT_BINARY = 524,
    DT_LONGBINARY = 528,
    DT_TINYINT = 604,
    DT_BIGINT = 608,
    DT_UNSINT = 612,
    DT_UNSSMALLINT = 616,
    DT_UNSBIGINT = 620,
    DT_BIT = 624,
    DT_NSTRING = 628,
    DT_NFIXCHAR = 632,
    DT_NVARCHAR = 636,
    DT_LONGNVARCHAR = 640
};

enum { DD_INVALID, DD_INPUT, DD_OUTPUT, DD_INPUT_OUTPUT };

typedef struct a_ads_connection {
    ADSHANDLE hConnect;
} a_ads_connection;

typedef struct a_ads_data_value {
    UNSIGNED8 *buffer;
    UNSIGNED32 buffer_size;
    UNSIGNED32 *length;
    SIGNED32 type;
    UNSIGNED32 *is_null;
} a_ads_data_value;

typedef struct a_ads_bind_param {
    SIGNED32 direction;
    a_ads_data_value value;
    UNSIGNED8 *name;
} a_ads_bind_param;

typedef struct a_ads_column_info {
    UNSIGNED8 *name;
    SIGNED32 type;
    SIGNED32 native_type;
    UNSIGNED16 precision;
    UNSIGNED16 scale;
    UNSIGNED32 max_size;
    UNSIGNED32 nullable;
} a_ads_column_info;

typedef struct a_ads_bind_param_info {
    UNSIGNED8 *name;
    SIGNED32 direction;
    a_ads_data_value input_value;
    a_ads_data_value output_value;
} a_ads_bind_param_info;

typedef struct a_ads_data_info {
    SIGNED32 type;
    UNSIGNED32 is_null;
    UNSIGNED32 data_size;
} a_ads_data_info;

UNSIGNED32 ENTRYPOINT ads_init(UNSIGNED8 *program, UNSIGNED32 version, UNSIGNED32 *version_available);
UNSIGNED32 ENTRYPOINT ads_fini(void);
UNSIGNED32 ENTRYPOINT ads_client_version(UNSIGNED8 *buffer, UNSIGNED32 size);

a_ads_connection *ENTRYPOINT ads_new_connection(void);
a_ads_connection *ENTRYPOINT ads_make_connection(VOID *handle);
UNSIGNED32 ENTRYPOINT ads_free_connection(a_ads_connection *connection);
UNSIGNED32 ENTRYPOINT ads_connect(a_ads_connection *connection, UNSIGNED8 *connection_string);
UNSIGNED32 ENTRYPOINT ads_disconnect(a_ads_connection *connection);
UNSIGNED32 ENTRYPOINT ads_commit(a_ads_connection *connection);
UNSIGNED32 ENTRYPOINT ads_rollback(a_ads_connection *connection);
VOID ENTRYPOINT ads_cancel(a_ads_connection *connection);

UNSIGNED32 ENTRYPOINT ads_error(a_ads_connection *connection, UNSIGNED8 *buffer, UNSIGNED32 size);
UNSIGNED32 ENTRYPOINT ads_sqlstate(a_ads_connection *connection, UNSIGNED8 *buffer, UNSIGNED32 size);
VOID ENTRYPOINT ads_clear_error(a_ads_connection *connection);

ADSHANDLE ENTRYPOINT ads_prepare(a_ads_connection *connection, UNSIGNED8 *sql, UNSIGNED8 is_unicode);
ADSHANDLE ENTRYPOINT ads_execute_direct(a_ads_connection *connection, UNSIGNED8 *sql);
UNSIGNED32 ENTRYPOINT ads_execute_immediate(a_ads_connection *connection, UNSIGNED8 *sql);
UNSIGNED32 ENTRYPOINT ads_execute(ADSHANDLE statement);
UNSIGNED32 ENTRYPOINT ads_reset(ADSHANDLE statement);
UNSIGNED32 ENTRYPOINT ads_free_stmt(ADSHANDLE statement);
UNSIGNED32 ENTRYPOINT ads_affected_rows(ADSHANDLE statement);

UNSIGNED32 ENTRYPOINT ads_num_params(ADSHANDLE statement);
UNSIGNED32 ENTRYPOINT ads_describe_bind_param(ADSHANDLE statement, UNSIGNED32 index, a_ads_bind_param *parameter);
UNSIGNED32 ENTRYPOINT ads_bind_param(ADSHANDLE statement, UNSIGNED32 index, a_ads_bind_param *parameter);
UNSIGNED32 ENTRYPOINT ads_get_bind_param_info(ADSHANDLE statement, UNSIGNED32 index, a_ads_bind_param_info *info);
UNSIGNED32 ENTRYPOINT ads_send_param_data(ADSHANDLE statement, UNSIGNED32 index, UNSIGNED8 *buffer, UNSIGNED32 size);

UNSIGNED32 ENTRYPOINT ads_num_cols(ADSHANDLE statement);
UNSIGNED32 ENTRYPOINT ads_num_rows(ADSHANDLE statement);
UNSIGNED32 ENTRYPOINT ads_fetch_next(ADSHANDLE statement);
UNSIGNED32 ENTRYPOINT ads_fetch_absolute(ADSHANDLE statement, UNSIGNED32 row);
UNSIGNED32 ENTRYPOINT ads_get_next_result(ADSHANDLE statement);
UNSIGNED32 ENTRYPOINT ads_get_column_info(ADSHANDLE statement, UNSIGNED32 index, a_ads_column_info *info);
UNSIGNED32 ENTRYPOINT ads_get_column(ADSHANDLE statement, UNSIGNED32 index, a_ads_data_value *value);
UNSIGNED32 ENTRYPOINT ads_get_data_info(ADSHANDLE statement, UNSIGNED32 index, a_ads_data_info *info);
UNSIGNED32 ENTRYPOINT ads_get_data(ADSHANDLE statement, UNSIGNED32 index, UNSIGNED32 offset, VOID *buffer,
                                   UNSIGNED32 size);

#ifdef __cplusplus
}
#endif

#endif
