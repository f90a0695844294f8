/* Sites, tables and SQL, through the library. */
#include "support.h"

enum { ERROR_LIMIT = 4096, FIELD_LIMIT = 4096 };

/* Closing a failed statement clears the library's last error, so try_sql keeps it here. */
static _Thread_local const char *statement_error = "";

const char *last_error(void) {
    UNSIGNED8 text[ERROR_LIMIT] = "";
    UNSIGNED16 length = sizeof text;
    UNSIGNED32 code = 0;
    AdsGetLastError(&code, text, &length);
    return code ? format("%s", (const char *)text) : statement_error;
}

const char *dictionary_of(const char *site) { return full_path(format("%s/shop.add", site)); }

ADSHANDLE make_site(const char *site) {
    ADSHANDLE connection = 0;
    make_folder(site);
    OK(AdsDDCreate(U8(dictionary_of(site)), 0, U8(site), &connection));
    return connection;
}

ADSHANDLE connect_site(const char *site) {
    ADSHANDLE connection = 0;
    OK(AdsConnect60(U8(dictionary_of(site)), ADS_LOCAL_SERVER, U8("adssys"), U8(""), ADS_DEFAULT, &connection));
    return connection;
}

ADSHANDLE connect_folder(const char *folder) {
    ADSHANDLE connection = 0;
    OK(AdsConnect60(U8(full_path(folder)), ADS_LOCAL_SERVER, NULL, NULL, ADS_DEFAULT, &connection));
    return connection;
}

ADSHANDLE make_table(ADSHANDLE connection, const char *name, const char *fields) {
    ADSHANDLE table = 0;
    OK(AdsCreateTable(connection, U8(name), NULL, ADS_ADT, ADS_ANSI, ADS_PROPRIETARY_LOCKING, ADS_IGNORERIGHTS, 0,
                      U8(fields), &table));
    OK(AdsCloseTable(table));
    return open_table(connection, name);
}

UNSIGNED32 try_open_table(ADSHANDLE connection, const char *name, UNSIGNED32 options, ADSHANDLE *table) {
    return AdsOpenTable(connection, U8(name), NULL, ADS_ADT, ADS_ANSI, ADS_PROPRIETARY_LOCKING, ADS_IGNORERIGHTS,
                        options, table);
}

ADSHANDLE open_table(ADSHANDLE connection, const char *name) {
    ADSHANDLE table = 0;
    OK(try_open_table(connection, name, ADS_SHARED, &table));
    return table;
}

void make_index(ADSHANDLE connection, const char *table, const char *tag, const char *key, UNSIGNED32 options) {
    ADSHANDLE exclusive = 0, index = 0;
    OK(try_open_table(connection, table, ADS_EXCLUSIVE, &exclusive));
    OK(AdsCreateIndex61(exclusive, U8(""), U8(tag), U8(key), U8(""), U8(""), ADS_COMPOUND | options, 0, &index));
    OK(AdsCloseTable(exclusive));
}

void set_text(ADSHANDLE table, const char *field, const char *text) {
    OK(AdsSetField(table, U8(field), U8(text), (UNSIGNED32)strlen(text)));
}

const char *get_text(ADSHANDLE table, const char *field) {
    UNSIGNED8 text[FIELD_LIMIT] = "";
    UNSIGNED32 length = sizeof text;
    OK(AdsGetField(table, U8(field), text, &length, ADS_TRIM));
    return format("%.*s", (int)length, (const char *)text);
}

SIGNED32 get_number(ADSHANDLE table, const char *field) {
    SIGNED32 value = 0;
    OK(AdsGetLong(table, U8(field), &value));
    return value;
}

Bytes get_binary(ADSHANDLE table, const char *field) {
    UNSIGNED32 length = 0;
    OK(AdsGetBinaryLength(table, U8(field), &length));
    unsigned char *data = allocate((size_t)length + 1);
    if (length) OK(AdsGetBinary(table, U8(field), 0, data, &length));
    return (Bytes){data, length};
}

int is_null(ADSHANDLE table, const char *field) {
    UNSIGNED16 null = 0;
    OK(AdsIsNull(table, U8(field), &null));
    return null != 0;
}

int at_eof(ADSHANDLE table) {
    UNSIGNED16 eof = 0;
    OK(AdsAtEOF(table, &eof));
    return eof != 0;
}

UNSIGNED32 count_records(ADSHANDLE table) {
    UNSIGNED32 count = 0;
    OK(AdsGetRecordCount(table, ADS_IGNOREFILTERS, &count));
    return count;
}

UNSIGNED32 try_sql(ADSHANDLE connection, const char *text) {
    ADSHANDLE statement = 0, cursor = 0;
    OK(AdsCreateSQLStatement(connection, &statement));
    UNSIGNED32 code = AdsExecuteSQLDirect(statement, U8(text), &cursor);
    statement_error = code ? last_error() : "";
    if (!code && cursor) OK(AdsCloseTable(cursor));
    OK(AdsCloseSQLStatement(statement));
    return code;
}

ADSHANDLE query(ADSHANDLE connection, const char *text) {
    ADSHANDLE statement = 0, cursor = 0;
    OK(AdsCreateSQLStatement(connection, &statement));
    OK(AdsExecuteSQLDirect(statement, U8(text), &cursor));
    CHECK(cursor != 0);
    return cursor;
}
