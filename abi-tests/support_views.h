/* A small table with orders, and short ways to ask about it, for the programs on scopes, filters and relations. */
#ifndef SUPPORT_VIEWS_H
#define SUPPORT_VIEWS_H

#include "support.h"

static inline ADSHANDLE order_of(ADSHANDLE table, const char *tag) {
    ADSHANDLE index = 0;
    OK(AdsGetIndexHandle(table, U8(tag), &index));
    return index;
}

static inline void add_person(ADSHANDLE table, int id, const char *name, const char *city) {
    OK(AdsAppendRecord(table));
    OK(AdsSetLong(table, U8("id"), id));
    OK(AdsSetDouble(table, U8("amount"), id * 1.25));
    set_text(table, "name", name);
    set_text(table, "city", city);
    set_text(table, "born", format("01/%02d/1990", id));
    OK(AdsWriteRecord(table));
}

/* Each record's id is its number. The orders are id, name, down (id, descending), born, both and joined. */
static inline ADSHANDLE make_people(ADSHANDLE connection) {
    ADSHANDLE table =
        make_table(connection, "people", "id,Integer;name,Character,6;city,CICharacter,6;amount,Numeric,7,2;born,Date");
    add_person(table, 1, "Cole", "Rome");
    add_person(table, 2, "Adams", "Oslo");
    add_person(table, 3, "Baker", "ROME");
    add_person(table, 4, "Baker", "Bern");
    add_person(table, 5, "Ba", "Oslo");
    OK(AdsCloseTable(table));
    make_index(connection, "people", "id", "id", 0);
    make_index(connection, "people", "name", "name", 0);
    make_index(connection, "people", "down", "id", ADS_DESCENDING);
    make_index(connection, "people", "born", "born", 0);
    make_index(connection, "people", "both", "city;amount", 0);
    make_index(connection, "people", "joined", "UPPER(name)+DTOS(born)", 0);
    return open_table(connection, "people");
}

static inline const char *ids_seen(ADSHANDLE table, ADSHANDLE order) {
    const char *ids = "";
    OK(AdsGotoTop(order));
    while (!at_eof(table)) {
        ids = format("%s%d", ids, (int)get_number(table, "id"));
        OK(AdsSkip(order, 1));
    }
    return ids;
}

static inline int asked(UNSIGNED32(ENTRYPOINT *ask)(ADSHANDLE, UNSIGNED16 *), ADSHANDLE handle) {
    UNSIGNED16 answer = 99;
    OK(ask(handle, &answer));
    return answer;
}

static inline UNSIGNED32 count_seen(ADSHANDLE object) {
    UNSIGNED32 count = 0;
    OK(AdsGetRecordCount(object, ADS_RESPECTFILTERS, &count));
    return count;
}

#endif
