/* Users and their connections, for the programs that test rights. */
#ifndef SUPPORT_RIGHTS_H
#define SUPPORT_RIGHTS_H

#include "support_dbf.h"

#define CALL(connection, ...) SQL(connection, "EXECUTE PROCEDURE " __VA_ARGS__)

static inline UNSIGNED32 try_connect_as(const char *site, const char *user, const char *password,
                                        ADSHANDLE *connection) {
    return AdsConnect60(U8(dictionary_of(site)), ADS_LOCAL_SERVER, U8(user), U8(password), ADS_DEFAULT, connection);
}

static inline ADSHANDLE connect_as(const char *site, const char *user) {
    ADSHANDLE connection = 0;
    OK(try_connect_as(site, user, "", &connection));
    return connection;
}

/* With a blank password. */
static inline void add_user(ADSHANDLE administrator, const char *name) {
    OK(AdsDDCreateUser(administrator, NULL, U8(name), NULL, NULL));
}

/* The user `visitor` with the password `key`, for a link to the site. */
static inline void add_visitor(const char *site) {
    ADSHANDLE administrator = connect_site(site);
    OK(AdsDDCreateUser(administrator, NULL, U8("visitor"), U8("key"), NULL));
    OK(AdsDisconnect(administrator));
}

static inline void set_database_flag(ADSHANDLE administrator, UNSIGNED16 property, UNSIGNED16 flag) {
    OK(AdsDDSetDatabaseProperty(administrator, property, &flag, sizeof flag));
}

static inline void verify_rights(ADSHANDLE administrator) {
    set_database_flag(administrator, ADS_DD_VERIFY_ACCESS_RIGHTS, 1);
}

/* The rows of a query, written as support_replication.h describes. */
static inline const char *rows_of(ADSHANDLE connection, const char *text) {
    ADSHANDLE cursor = query(connection, text);
    const char *rows = rows_in(cursor);
    OK(AdsCloseTable(cursor));
    return rows;
}

static inline UNSIGNED32 try_set(ADSHANDLE table, const char *field, const char *text) {
    return AdsSetField(table, U8(field), U8(text), (UNSIGNED32)strlen(text));
}

#endif
