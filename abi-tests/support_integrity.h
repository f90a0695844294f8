/* Offices with their clerks, and the clerks' tasks: three tables for integrity rules. */
#ifndef SUPPORT_INTEGRITY_H
#define SUPPORT_INTEGRITY_H

#include "support_replication.h"

enum { CASCADE = ADS_DD_RI_CASCADE, RESTRICT = ADS_DD_RI_RESTRICT, NO_PARENT = 7076, CHILD_IS_LOCKED = 7118 };

#define CHECK_ROWS(table, expected) CHECK_TEXT(expected, rows_at("head", table))

/* The child's tag is always `up`, and the rule is named after the child. */
static inline UNSIGNED32 relate(ADSHANDLE connection, const char *parent, const char *child, int update, int removal) {
    return AdsDDCreateRefIntegrity(connection, U8(child), NULL, U8(parent), NULL, U8(child), U8("up"),
                                   (UNSIGNED16)update, (UNSIGNED16)removal);
}

static inline ADSHANDLE make_empty_firm(const char *site) {
    ADSHANDLE connection = make_site(site);
    SQL(connection,
        "CREATE TABLE offices (id INTEGER CONSTRAINT pk PRIMARY KEY, name CHAR(10));"
        "CREATE TABLE clerks (id INTEGER PRIMARY KEY, office INTEGER DEFAULT '2');"
        "CREATE TABLE tasks (id INTEGER PRIMARY KEY, clerk INTEGER, note MEMO);"
        "CREATE INDEX up ON clerks (office); CREATE INDEX up ON tasks (clerk)");
    return connection;
}

#define OFFICES "1|north 2|south"
#define CLERKS "10|1 11|1 20|2"
#define TASKS "100|10|file 110|11|call 200|20|post"

static inline void fill_firm(ADSHANDLE connection) {
    SQL(connection,
        "INSERT INTO offices VALUES (1, 'north'), (2, 'south'); INSERT INTO clerks VALUES (10, 1), (11, 1), (20, 2);"
        "INSERT INTO tasks VALUES (100, 10, 'file'), (110, 11, 'call'), (200, 20, 'post')");
}

/* The site "head", where each rule does the same on an update and a delete. */
static inline ADSHANDLE make_firm(int for_clerks, int for_tasks) {
    ADSHANDLE connection = make_empty_firm("head");
    fill_firm(connection);
    OK(relate(connection, "offices", "clerks", for_clerks, for_clerks));
    OK(relate(connection, "clerks", "tasks", for_tasks, for_tasks));
    return connection;
}

#define CHECK_UNCHANGED() (CHECK_ROWS("offices", OFFICES), CHECK_ROWS("clerks", CLERKS), CHECK_ROWS("tasks", TASKS))

#endif
