/* DBF tables, for the programs that test them. */
#ifndef SUPPORT_DBF_H
#define SUPPORT_DBF_H

#include "support_replication.h"

static inline UNSIGNED32 try_open_as(ADSHANDLE connection, const char *name, UNSIGNED16 type, UNSIGNED32 options,
                                     ADSHANDLE *table) {
    return AdsOpenTable(connection, U8(name), NULL, type, ADS_ANSI, ADS_COMPATIBLE_LOCKING, ADS_IGNORERIGHTS, options,
                        table);
}

static inline ADSHANDLE open_as(ADSHANDLE connection, const char *name, UNSIGNED16 type, UNSIGNED32 options) {
    ADSHANDLE table = 0;
    OK(try_open_as(connection, name, type, options, &table));
    return table;
}

static inline UNSIGNED32 try_create_items(ADSHANDLE connection, UNSIGNED16 type, const char *fields) {
    ADSHANDLE table = 0;
    UNSIGNED32 code = AdsCreateTable(connection, U8("items"), NULL, type, ADS_ANSI, ADS_COMPATIBLE_LOCKING,
                                     ADS_IGNORERIGHTS, 0, U8(fields), &table);
    return code ? code : AdsCloseTable(table);
}

/* Returns the new table `items`, opened shared. */
static inline ADSHANDLE make_items(ADSHANDLE connection, UNSIGNED16 type, const char *fields) {
    OK(try_create_items(connection, type, fields));
    return open_as(connection, "items", type, ADS_SHARED);
}

static inline UNSIGNED32 number_of_record(ADSHANDLE table) {
    UNSIGNED32 number = 0;
    OK(AdsGetRecordNum(table, ADS_IGNOREFILTERS, &number));
    return number;
}

/* The records that are not deleted. Afterwards the deleted ones are shown. */
static inline const char *live_rows_in(ADSHANDLE table) {
    OK(AdsShowDeleted(0));
    const char *rows = rows_in(table);
    OK(AdsShowDeleted(1));
    return rows;
}

static inline void recall_record(ADSHANDLE table, UNSIGNED32 number) {
    OK(AdsGotoRecord(table, number));
    OK(AdsRecallRecord(table));
    OK(AdsWriteRecord(table));
}

static inline size_t first_record_in(Bytes file) { return file.data[8] | (size_t)file.data[9] << 8; }

#endif
