/* Short forms of the calls that rewrite a table. */
#ifndef SUPPORT_STRUCTURE_H
#define SUPPORT_STRUCTURE_H

#include "support_replication.h"

static inline UNSIGNED32 restructure(ADSHANDLE connection, const char *add, const char *delete, const char *change) {
    return AdsRestructureTable(connection, U8("items"), NULL, ADS_ADT, ADS_ANSI, ADS_PROPRIETARY_LOCKING,
                               ADS_IGNORERIGHTS, U8(add), U8(delete), U8(change));
}

static inline ADSHANDLE seize_items(ADSHANDLE connection) {
    ADSHANDLE table = 0;
    OK(try_open_table(connection, "items", ADS_EXCLUSIVE, &table));
    return table;
}

/* The names of the fields of `items`, with spaces between. */
static inline const char *fields_of(ADSHANDLE connection) {
    ADSHANDLE table = open_table(connection, "items");
    UNSIGNED16 count = 0;
    const char *names = "";
    OK(AdsGetNumFields(table, &count));
    for (UNSIGNED16 number = 1; number <= count; number++) {
        UNSIGNED8 name[ADS_MAX_FIELD_NAME + 1];
        UNSIGNED16 length = sizeof name;
        OK(AdsGetFieldName(table, number, name, &length));
        names = format(number == 1 ? "%s%s" : "%s %s", names, (const char *)name);
    }
    OK(AdsCloseTable(table));
    return names;
}

static inline int has_staged_files(const char *folder) {
    for (const char **name = names_in(folder); *name; name++)
        if (strstr(*name, ".rework")) return 1;
    return 0;
}

static inline int is_sealed(const char *table) {
    char start[8] = "";
    FILE *file = fopen(table, "rb");
    CHECK(file && fread(start, 1, sizeof start, file) == sizeof start && fclose(file) == 0);
    return memcmp(start, "Reworked", sizeof start) == 0;
}

/* Publishes a site's `items` to another, under a subscription named after that, and returns the connection. */
static inline ADSHANDLE pass_on(const char *site, const char *target) {
    ADSHANDLE connection = connect_site(site);
    SQL(connection, "EXECUTE PROCEDURE sp_CreatePublication('stock')");
    publish(connection, "items", "id");
    subscribe(connection, target, dictionary_of(target));
    return connection;
}

#endif
