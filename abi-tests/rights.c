/*
 * Each right against each path. For every path, a user who has all rights but one that it needs is refused and changes
 * nothing, and a user who has only those that it needs gets through.
 */
#include "support_rights.h"

#define FIELDS "id,Integer;name,Character,20;note,Memo;"
#define RUN "EXECUTE PROCEDURE "
#define PAUSE(flag) RUN "sp_ModifySubscriptionProperty('branch', 'PAUSED', '" flag "'); "
#define LAST_ENTRY "(SELECT MAX(EntryID) FROM __branch)"
#define READ "SELECT ON items"

/* `needs` are parted by commas. A path is a statement, or else a function of the user's connection. */
typedef struct {
    const char *needs;
    const char *statement;
    UNSIGNED32 (*run)(ADSHANDLE);
} Path;

/* One right on one object each, so that it can be taken away alone. */
static const char *const OBJECTS[][2] = {
    {"items", "SELECT INSERT UPDATE DELETE ALTER DROP"},
    {"notes", "SELECT INSERT UPDATE DELETE ALTER DROP"},
    {"spare", "SELECT INSERT UPDATE DELETE ALTER DROP"},
    {"cheap", "SELECT INSERT UPDATE DELETE ALTER DROP"},
    {"tally", "EXECUTE ALTER DROP"},
    {"twice", "EXECUTE ALTER DROP"},
    {"tools", "EXECUTE ALTER DROP"},
    {"archive", "ACCESS ALTER DROP"},
    {"stock", "ALTER DROP"},
    {"branch", "ALTER DROP"},
    {"bob", "ALTER DROP"},
    {"office", "ALTER DROP"},
};
static const char *const DATABASE_RIGHTS[] = {
    "ALTER DATABASE", "CREATE TABLE",      "CREATE VIEW", "CREATE PROCEDURE",   "CREATE FUNCTION",     "CREATE PACKAGE",
    "CREATE USER",    "CREATE USER GROUP", "CREATE LINK", "CREATE PUBLICATION", "CREATE SUBSCRIPTION",
};

/* ---- Paths through the record interface. Each returns its first failure, and leaves the table closed. ---- */

static ADSHANDLE table;
static const char *refusal;

#define STEP(call)                     \
    do {                               \
        UNSIGNED32 code = (call);      \
        if (code) return finish(code); \
    } while (0)
#define OPEN(name, options) STEP(try_open_as(user, name, ADS_DEFAULT, options, &table))

static UNSIGNED32 finish(UNSIGNED32 code) {
    refusal = last_error();
    if (table) {
        if (code) AdsCancelUpdate(table);
        OK(AdsCloseTable(table));
    }
    table = 0;
    return code;
}

static UNSIGNED32 read_in(ADSHANDLE user, const char *name) {
    OPEN(name, ADS_READONLY);
    STEP(AdsGotoTop(table));
    CHECK_NUMBER(1, get_number(table, "id"));
    return finish(0);
}

static UNSIGNED32 append_to(ADSHANDLE user, const char *name, const char *id) {
    OPEN(name, ADS_SHARED);
    STEP(AdsAppendRecord(table));
    STEP(try_set(table, "id", id));
    return finish(AdsWriteRecord(table));
}

static UNSIGNED32 change_in(ADSHANDLE user, const char *name, const char *field) {
    OPEN(name, ADS_SHARED);
    STEP(AdsGotoTop(table));
    STEP(try_set(table, field, format("set in %s", name)));
    return finish(AdsWriteRecord(table));
}

static UNSIGNED32 delete_in(ADSHANDLE user, const char *name) {
    OPEN(name, ADS_SHARED);
    STEP(AdsGotoBottom(table));
    STEP(AdsDeleteRecord(table));
    return finish(AdsWriteRecord(table));
}

static UNSIGNED32 read_table(ADSHANDLE user) { return read_in(user, "items"); }
static UNSIGNED32 read_by_file(ADSHANDLE user) { return read_in(user, "items.adt"); }
static UNSIGNED32 read_view(ADSHANDLE user) { return read_in(user, "cheap"); }
static UNSIGNED32 append_record(ADSHANDLE user) { return append_to(user, "items", "40"); }
static UNSIGNED32 append_to_view(ADSHANDLE user) { return append_to(user, "cheap", "4"); }
static UNSIGNED32 change_field(ADSHANDLE user) { return change_in(user, "items", "name"); }
static UNSIGNED32 change_memo(ADSHANDLE user) { return change_in(user, "items", "note"); }
static UNSIGNED32 change_view(ADSHANDLE user) { return change_in(user, "cheap", "name"); }
static UNSIGNED32 change_dbf(ADSHANDLE user) { return change_in(user, "notes", "name"); }
static UNSIGNED32 delete_record(ADSHANDLE user) { return delete_in(user, "items"); }
static UNSIGNED32 delete_in_view(ADSHANDLE user) { return delete_in(user, "cheap"); }
static UNSIGNED32 mark_in_dbf(ADSHANDLE user) { return delete_in(user, "notes"); }

static UNSIGNED32 recall_in_dbf(ADSHANDLE user) {
    OPEN("notes", ADS_SHARED);
    STEP(AdsGotoRecord(table, 2));
    STEP(AdsRecallRecord(table));
    return finish(AdsWriteRecord(table));
}

static UNSIGNED32 set_raw_record(ADSHANDLE user) {
    UNSIGNED8 image[200];
    UNSIGNED32 length = sizeof image, offset = 0;
    OPEN("items", ADS_SHARED);
    STEP(AdsGotoTop(table));
    OK(AdsGetRecord(table, image, &length));
    OK(AdsGetFieldOffset(table, U8("name"), &offset));
    image[offset] = '#';
    STEP(AdsSetRecord(table, image, length));
    return finish(AdsWriteRecord(table));
}

static UNSIGNED32 change_live_cursor(ADSHANDLE user) {
    ADSHANDLE statement = 0;
    OK(AdsCreateSQLStatement(user, &statement));
    STEP(AdsExecuteSQLDirect(statement, U8("SELECT name FROM items WHERE id = 1"), &table));
    STEP(try_set(table, "name", "live"));
    return finish(AdsWriteRecord(table));
}

static UNSIGNED32 copy_table(ADSHANDLE user) {
    OPEN("items", ADS_SHARED);
    return finish(AdsCopyTable(table, ADS_IGNOREFILTERS, U8("copy.adt")));
}

static UNSIGNED32 create_index(ADSHANDLE user) {
    ADSHANDLE index = 0;
    OPEN("items", ADS_EXCLUSIVE);
    return finish(AdsCreateIndex61(table, U8(""), U8("by_name"), U8("name"), U8(""), U8(""), ADS_COMPOUND, 0, &index));
}

static UNSIGNED32 delete_index(ADSHANDLE user) {
    ADSHANDLE index = 0;
    OPEN("items", ADS_EXCLUSIVE);
    OK(AdsGetIndexHandle(table, U8("by_name"), &index));
    return finish(AdsDeleteIndex(index));
}

static UNSIGNED32 rework(ADSHANDLE user, UNSIGNED32(ENTRYPOINT *work)(ADSHANDLE)) {
    OPEN("spare", ADS_EXCLUSIVE);
    return finish(work(table));
}

static UNSIGNED32 pack(ADSHANDLE user) { return rework(user, AdsPackTable); }
static UNSIGNED32 reindex(ADSHANDLE user) { return rework(user, AdsReindex); }
static UNSIGNED32 zap(ADSHANDLE user) { return rework(user, AdsZapTable); }

static UNSIGNED32 restructure(ADSHANDLE user) {
    return finish(AdsRestructureTable(user, U8("spare"), NULL, ADS_ADT, ADS_ANSI, ADS_PROPRIETARY_LOCKING,
                                      ADS_IGNORERIGHTS, U8("added,Integer;"), U8(""), U8("")));
}

static UNSIGNED32 create_table(ADSHANDLE user) {
    return finish(AdsCreateTable(user, U8("made"), NULL, ADS_ADT, ADS_ANSI, ADS_PROPRIETARY_LOCKING, ADS_IGNORERIGHTS,
                                 0, U8(FIELDS), &table));
}

/* ---- Paths through the dictionary's functions ---- */

static UNSIGNED32 set_database(ADSHANDLE user) {
    return finish(AdsDDSetDatabaseProperty(user, ADS_DD_LOGINS_DISABLED_ERRSTR, "later", 6));
}

static UNSIGNED32 set_level(ADSHANDLE user) {
    UNSIGNED16 level = ADS_DD_TABLE_PERMISSION_LEVEL_2;
    return finish(AdsDDSetTableProperty(user, U8("spare"), ADS_DD_TABLE_PERMISSION_LEVEL, &level, 2, 0, NULL));
}

static UNSIGNED32 get_target(ADSHANDLE user) {
    char target[1000];
    UNSIGNED16 length = sizeof target;
    return finish(AdsDDGetSubscriptionProperty(user, U8("branch"), ADS_DD_SUBSCR_TARGET, target, &length));
}

static UNSIGNED32 get_view_text(ADSHANDLE user) {
    char text[1000];
    UNSIGNED16 length = sizeof text;
    return finish(AdsDDGetViewProperty(user, U8("cheap"), ADS_DD_VIEW_STMT, text, &length));
}

static UNSIGNED32 get_permissions(ADSHANDLE user) {
    UNSIGNED32 bits = 0;
    return finish(AdsDDGetPermissions(user, U8("bob"), ADS_DD_TABLE_OBJECT, U8("items"), NULL, 1, &bits));
}

static UNSIGNED32 add_view(ADSHANDLE user) {
    return finish(AdsDDAddView(user, U8("added_view"), U8(""), U8("SELECT * FROM system.iota")));
}

static UNSIGNED32 add_free_table(ADSHANDLE user) {
    return finish(AdsDDAddTable(user, U8("added"), U8("copy.adt"), ADS_ADT, ADS_ANSI, U8(""), U8("")));
}

static UNSIGNED32 free_table(ADSHANDLE user) { return finish(AdsDDRemoveTable(user, U8("notes"), 0)); }

/* They run in this order, and each finds what those before it left. */
static const Path PATHS[] = {
    {READ, NULL, read_table},
    {READ, NULL, read_by_file},
    {READ, NULL, copy_table},
    {READ ",INSERT ON items", NULL, append_record},
    {READ ",UPDATE ON items", NULL, change_field},
    {READ ",UPDATE ON items", NULL, change_memo},
    {READ ",UPDATE ON items", NULL, set_raw_record},
    {READ ",UPDATE ON items", NULL, change_live_cursor},
    {READ ",DELETE ON items", NULL, delete_record},
    {READ ",ALTER ON items", NULL, create_index},
    {READ ",ALTER ON items", NULL, delete_index},
    {"SELECT ON notes,UPDATE ON notes", NULL, change_dbf},
    {"SELECT ON notes,DELETE ON notes", NULL, mark_in_dbf},
    {"SELECT ON notes,DELETE ON notes", NULL, recall_in_dbf},
    {"SELECT ON cheap", NULL, read_view},
    {"SELECT ON cheap,INSERT ON cheap", NULL, append_to_view},
    {"SELECT ON cheap,UPDATE ON cheap", NULL, change_view},
    {"SELECT ON cheap,DELETE ON cheap", NULL, delete_in_view},
    {"SELECT ON spare,ALTER ON spare", NULL, pack},
    {"SELECT ON spare,ALTER ON spare", NULL, reindex},
    {"SELECT ON spare,DELETE ON spare", NULL, zap},
    {"ALTER ON spare", NULL, restructure},
    {"CREATE TABLE", NULL, create_table},
    {"CREATE TABLE", NULL, add_free_table},
    {"CREATE VIEW", NULL, add_view},
    {"ALTER DATABASE", NULL, set_database},
    {"ALTER ON spare", NULL, set_level},
    {"ALTER ON branch", NULL, get_target},
    {"ALTER ON cheap", NULL, get_view_text},
    {"ALTER ON bob", NULL, get_permissions},

    {READ, "SELECT * FROM items"},
    {READ, "SELECT COUNT(*) FROM \"items.adt\""},
    {READ, "SELECT 1 FROM system.iota WHERE EXISTS (SELECT 1 FROM items)"},
    {READ, "SELECT * FROM (SELECT id FROM items UNION SELECT 1 FROM system.iota) u"},
    {READ, "SELECT * INTO #kept FROM items"},
    {READ, "DECLARE c CURSOR AS SELECT * FROM items; OPEN c; CLOSE c;"},
    {READ, "DECLARE n INTEGER; n = (SELECT MAX(id) FROM items);"},
    {READ, "EXECUTE IMMEDIATE 'SELECT * FROM items'"},
    {READ, "SHOW PLAN FOR SELECT * FROM items"},
    {READ ",SELECT ON spare", "SELECT * FROM spare s LEFT JOIN items i ON i.id = s.id"},
    {READ, RUN "sp_GetRecordCRC('items', 1)"},
    {"SELECT ON cheap", "SELECT name FROM cheap ORDER BY name"},
    {"INSERT ON items", "INSERT INTO items (id) VALUES (50)"},
    {READ ",INSERT ON spare", "INSERT INTO spare (id) SELECT id FROM items"},
    {"UPDATE ON spare", "UPDATE spare SET name = 'all'"},
    {READ ",UPDATE ON items", "UPDATE items SET name = 'one' WHERE id = 1"},
    {READ ",UPDATE ON spare", "UPDATE spare SET name = (SELECT MAX(name) FROM items)"},
    {READ ",DELETE ON items", "DELETE FROM items WHERE id = 50"},
    {"DELETE ON notes", "DELETE FROM notes"},
    {READ ",SELECT ON spare,INSERT ON spare,UPDATE ON spare",
     "MERGE spare s USING items i ON s.id = i.id WHEN MATCHED THEN UPDATE SET name = i.name "
     "WHEN NOT MATCHED THEN INSERT (id) VALUES (i.id)"},
    {"DELETE ON spare", "DELETE FROM spare"},
    {"EXECUTE ON tally", RUN "tally()"},
    {"EXECUTE ON tally", "SELECT * FROM (" RUN "tally()) t"},
    {"EXECUTE ON twice", "SELECT twice(2) FROM system.iota"},
    {"EXECUTE ON tools", "SELECT tools.one() FROM system.iota"},

    {"CREATE TABLE", "CREATE TABLE own (id INTEGER PRIMARY KEY DEFAULT '1') IN DATABASE"},
    {"ALTER ON spare", "ALTER TABLE spare ADD COLUMN more INTEGER DEFAULT '3'"},
    {"ALTER ON spare", "CREATE INDEX by_id ON spare (id)"},
    {"ALTER ON spare", "DROP INDEX spare.by_id"},
    {"ALTER ON spare", RUN "sp_CreateIndex90('spare', '', 'by_id', 'id', '', 2, 512, '')"},
    {"ALTER ON spare", RUN "sp_ModifyTableProperty('spare', 'COMMENT', 'new', 'NO_VALIDATE', '')"},
    {"ALTER ON spare", RUN "sp_ModifyFieldProperty('spare', 'id', 'FIELD_MIN_VALUE', '0', 'NO_VALIDATE', '')"},
    {"ALTER ON spare", RUN "sp_PackTable('spare')"},
    {"ALTER ON spare", RUN "sp_Reindex('spare', 0)"},
    {"DELETE ON spare", RUN "sp_ZapTable('spare')"},
    {"ALTER ON spare,CREATE PROCEDURE", "CREATE TRIGGER idle ON spare AFTER INSERT BEGIN RETURN; END"},
    {"ALTER ON spare", RUN "sp_DisableTriggers('idle', 'spare', TRUE, 0)"},
    {"ALTER ON spare", "DROP TRIGGER spare.idle"},
    {"CREATE VIEW," READ, "CREATE VIEW own_view AS SELECT * FROM items"},
    {"CREATE PROCEDURE", "CREATE PROCEDURE own_procedure() BEGIN RETURN; END"},
    {"CREATE FUNCTION", "CREATE FUNCTION own_function() RETURNS INTEGER BEGIN RETURN 1; END"},
    {"CREATE PACKAGE", "CREATE PACKAGE own_package"},
    {"ALTER ON tally", "ALTER PROCEDURE tally() BEGIN RETURN; END"},
    {"ALTER ON twice", "ALTER FUNCTION twice(x INTEGER) RETURNS INTEGER BEGIN RETURN x; END"},
    {"ALTER ON tools", "ALTER FUNCTION tools.one() RETURNS INTEGER BEGIN RETURN 2; END"},
    {"ALTER DATABASE", RUN "sp_ModifyDatabase('COMMENT', 'new')"},

    {"ACCESS ON archive", "SELECT * FROM archive.items"},
    {"CREATE LINK", RUN "sp_CreateLink('own_link', '../branch/shop.add', TRUE, FALSE, FALSE, 'visitor', 'key')"},
    {"ALTER ON archive", RUN "sp_ModifyLink('archive', '../branch/shop.add', FALSE, FALSE, 'visitor', 'key')"},
    {"DROP ON archive", RUN "sp_DropLink('archive', TRUE)"},

    {"CREATE USER", RUN "sp_CreateUser('carol', '', '')"},
    {"CREATE USER GROUP", RUN "sp_CreateGroup('store', '')"},
    {"ALTER ON bob", RUN "sp_ModifyUserProperty('bob', 'USER_PASSWORD', '')"},
    {"ALTER ON bob", RUN "sp_ModifyUserProperty('bob', 'LOGINS_DISABLED', 'TRUE')"},
    {"ALTER ON office", RUN "sp_ModifyGroupProperty('office', 'COMMENT', 'new')"},
    {"ALTER ON office", RUN "sp_AddUserToGroup('bob', 'office')"},
    {"ALTER ON office", RUN "sp_RemoveUserFromGroup('bob', 'office')"},

    {"CREATE PUBLICATION", RUN "sp_CreatePublication('own_publication')"},
    {"ALTER ON stock", RUN "sp_ModifyPublicationProperty('stock', 'COMMENT', 'new')"},
    {"ALTER ON stock,SELECT ON spare", RUN "sp_CreateArticle('stock', 'spare', 'spare', 'id')"},
    {"ALTER ON stock", RUN "sp_DropArticle('stock', 'spare')"},
    {"ALTER ON stock," READ, RUN "sp_ModifyArticleProperty('stock', 'items', 'FILTER', 'id > 0')"},
    {"ALTER ON branch", PAUSE("TRUE")},
    {"ALTER ON branch," READ, "SELECT * FROM __branch"},
    {"ALTER ON branch," READ, RUN "sp_GetReplicationEntryDetails('branch', 1, FALSE, FALSE)"},
    {"ALTER ON branch", RUN "sp_DeleteReplicationEntry('branch', 1)"},
    {"ALTER ON branch", PAUSE("FALSE")},
    {"ALTER ON branch", RUN "sp_TestReplicationConnection('branch')"},
    {"ALTER ON branch," READ, RUN "sp_SnapshotSubscription('branch')"},
    {"ALTER ON branch," READ, RUN "sp_VerifySubscription('branch')"},
    {"ALTER ON branch", RUN "sp_ProcessReplicationQueues()"},
    {"ALTER ON branch," READ, RUN "sp_ModifySubscriptionProperty('branch', 'TARGET', 'tcp://localhost:1/other.add')"},
    {"DROP ON branch", RUN "sp_DropSubscription('branch')"},
    {"CREATE SUBSCRIPTION," READ, RUN "sp_CreateSubscription('own_subscription', 'stock', 'tcp://localhost:1/a.add')"},
    {"DROP ON own_subscription", RUN "sp_DropSubscription('own_subscription')"},
    {"DROP ON stock", RUN "sp_DropPublication('stock')"},

    {"DROP ON bob", RUN "sp_DropUser('bob')"},
    {"DROP ON office", RUN "sp_DropGroup('office')"},
    {"DROP ON cheap", "DROP VIEW cheap"},
    {"DROP ON tally", "DROP PROCEDURE tally"},
    {"DROP ON twice", "DROP FUNCTION twice"},
    {"DROP ON tools", "DROP PACKAGE tools"},
    {"DROP ON spare", "DROP TABLE spare"},
    {"DROP ON notes,SELECT ON notes", NULL, free_table},
};

/* ---- The walk ---- */

/* The parts of a list, which end with NULL. */
static const char **parts_of(const char *list, const char *separator) {
    const char **parts = allocate((strlen(list) + 1) * sizeof *parts);
    for (size_t count = 0; *list; count++) {
        size_t length = strcspn(list, separator);
        parts[count] = format("%.*s", (int)length, list);
        list += length + (list[length] != 0);
    }
    return parts;
}

static void grant_all(ADSHANDLE administrator, const char *user, size_t object_count) {
    for (size_t object = 0; object < object_count; object++)
        for (const char **right = parts_of(OBJECTS[object][1], " "); *right; right++)
            SQL(administrator, "GRANT %s ON %s TO %s", *right, OBJECTS[object][0], user);
    for (size_t right = 0; right < COUNT(DATABASE_RIGHTS); right++)
        SQL(administrator, "GRANT %s TO %s", DATABASE_RIGHTS[right], user);
}

static UNSIGNED32 take(const Path *path, ADSHANDLE user) {
    if (path->run) return path->run(user);
    UNSIGNED32 code = try_sql(user, path->statement);
    refusal = last_error();
    return code;
}

static void check_refused(UNSIGNED32 code, size_t path, const char *need) {
    const char *right = parts_of(need, " ")[0];
    if (!code) FAIL("path %u lets a user through without %s", (unsigned)path, need);
    if (!strstr(refusal, format("lacks the right %s", right)))
        FAIL("path %u without %s fails for another cause: %s", (unsigned)path, need, refusal);
}

/* What a refused user must leave as it is. */
static const char *state_of(ADSHANDLE administrator, const char *site) {
    const char *state = "";
    for (const char **name = parts_of("items notes spare", " "); *name; name++) {
        ADSHANDLE own = 0;
        if (try_open_as(administrator, *name, ADS_DEFAULT, ADS_SHARED, &own)) continue;
        state = format("%s %s", state, live_rows_in(own));
        OK(AdsCloseTable(own));
    }
    Bytes objects = read_file(dictionary_of(site));
    uint32_t sum = 0;
    for (size_t at = 0; at < objects.length; at++) sum = sum * 31 + objects.data[at];
    return format("%s %u", state, (unsigned)sum);
}

static ADSHANDLE make_objects(void) {
    Head head = make_pair(FIELDS);
    ADSHANDLE administrator = head.connection, notes = 0;
    insert_items(head.items, 1, 3);
    OK(AdsCloseTable(head.items));
    OK(AdsCreateTable(administrator, U8("notes"), NULL, ADS_CDX, ADS_ANSI, ADS_COMPATIBLE_LOCKING, ADS_IGNORERIGHTS, 0,
                      U8("id,Numeric,5,0;name,Character,20;"), &notes));
    insert_items(notes, 1, 2);
    OK(AdsCloseTable(notes));
    SQL(administrator,
        "CREATE TABLE spare (id INTEGER, name CHAR(20)); INSERT INTO spare VALUES (1, 'a');"
        "CREATE VIEW cheap AS SELECT id, name FROM items WHERE id < 10;"
        "CREATE PROCEDURE tally(n INTEGER OUTPUT) BEGIN INSERT INTO __output SELECT COUNT(*) FROM items; END;"
        "CREATE FUNCTION twice(x INTEGER) RETURNS INTEGER BEGIN RETURN x * (SELECT MIN(id) FROM items); END;"
        "CREATE PACKAGE tools; CREATE FUNCTION tools.one() RETURNS INTEGER BEGIN RETURN 1; END;");
    OK(AdsDDCreateUserGroup(administrator, U8("office"), NULL));
    add_user(administrator, "bob");
    add_visitor("branch");
    CALL(administrator, "sp_CreateLink('archive', '../branch/shop.add', TRUE, FALSE, FALSE, 'visitor', 'key')");
    return administrator;
}

/* Runs `undo` for each right in the list `old`, and `change` for each in `wanted`, unless the two are the same. */
static const char *exchange(ADSHANDLE administrator, const char *old, const char *wanted, const char *undo,
                            const char *change) {
    if (strcmp(old, wanted) == 0) return wanted;
    for (const char **right = parts_of(old, ","); *right; right++) SQL(administrator, undo, *right);
    for (const char **right = parts_of(wanted, ","); *right; right++) SQL(administrator, change, *right);
    return wanted;
}

static void no_path_lets_a_user_through(void) {
    ADSHANDLE administrator = make_objects();
    add_user(administrator, "most");
    add_user(administrator, "only");
    grant_all(administrator, "most", COUNT(OBJECTS));
    verify_rights(administrator);
    /* Both stay connected, so each change of rights must reach an open connection. */
    ADSHANDLE most = connect_as("head", "most"), only = connect_as("head", "only");
    const char *lacking = "", *held = "";
    for (size_t number = 0; number < COUNT(PATHS); number++) {
        const Path *path = &PATHS[number];
        for (const char **need = parts_of(path->needs, ","); *need; need++) {
            lacking = exchange(administrator, lacking, *need, "GRANT %s TO most", "REVOKE %s FROM most");
            const char *before = state_of(administrator, "head");
            check_refused(take(path, most), number, *need);
            CHECK_TEXT(before, state_of(administrator, "head"));
        }
        held = exchange(administrator, held, path->needs, "REVOKE %s FROM only", "GRANT %s TO only");
        if (take(path, only)) FAIL("path %u refuses %s: %s", (unsigned)number, path->needs, refusal);
        /* What was dropped took its rights along. */
        if (strncmp(path->needs, "DROP", 4) == 0) lacking = held = "";
    }
}

/* ---- At a replication target. A change at the source, and what makes the target take it. ---- */

typedef struct {
    const char *needs;
    const char *change;
    const char *delivery;
} Delivery;

#define COMPARE RUN "sp_VerifySubscription('branch')"

static const Delivery DELIVERIES[] = {
    {"INSERT ON items", "INSERT INTO items VALUES (1, 'a', 'memo'), (2, 'b', NULL), (3, 'c', NULL)", DRAIN_STATEMENT},
    {"UPDATE ON items,SELECT (id) ON items", "UPDATE items SET name = 'x' WHERE id = 1", DRAIN_STATEMENT},
    {"UPDATE (note) ON items,SELECT (id) ON items", "UPDATE items SET note = 'y' WHERE id = 1", DRAIN_STATEMENT},
    {"DELETE ON items,SELECT (id) ON items", "DELETE FROM items WHERE id = 2", DRAIN_STATEMENT},
    {READ, NULL, COMPARE},
    {"DELETE ON items,SELECT (id) ON items", RUN "sp_ZapTable('items')", DRAIN_STATEMENT},
    {"ALTER ON items", "ALTER TABLE items ADD COLUMN more INTEGER", DRAIN_STATEMENT},
    {READ ",INSERT ON items",
     PAUSE("TRUE") "INSERT INTO items (id) VALUES (7); " RUN "sp_DeleteReplicationEntry('branch', " LAST_ENTRY
                   "); " PAUSE("FALSE"),
     RUN "sp_SnapshotSubscription('branch')"},
};

static void walk_deliveries(const char *target) {
    Head head = open_head();
    ADSHANDLE branch = connect_site("branch");
    OK(AdsCloseTable(head.items));
    subscribe(head.connection, "branch", target);
    set_subscription(head, "REPLICATE_SCHEMA", "TRUE");
    /* It may pass over a conflict, but never over a refusal. */
    set_subscription(head, "OPTIONS", format("%d", ADS_SUBSCR_IGNORE_FAILED_REP));
    add_user(branch, "most");
    add_user(branch, "only");
    grant_all(branch, "most", 1);
    verify_rights(branch);
    for (size_t number = 0; number < COUNT(DELIVERIES); number++) {
        const Delivery *own = &DELIVERIES[number];
        const char **needs = parts_of(own->needs, ","), *before = rows_at("branch", "items");
        if (own->change) SQL(head.connection, "%s", own->change);
        set_subscription(head, "USER", "most");
        for (const char **need = needs; *need; need++) {
            SQL(branch, "REVOKE %s FROM most", *need);
            check_refused(take(&(Path){"", own->delivery}, head.connection), number, *need);
            CHECK_ITEMS("branch", before);
            if (strcmp(own->delivery, DRAIN_STATEMENT) == 0) CHECK_STATE("blocked");
            SQL(branch, "GRANT %s TO most; GRANT %s TO only", *need, *need);
        }
        set_subscription(head, "USER", "only");
        SQL(head.connection, "%s", own->delivery);
        CHECK_ITEMS("branch", rows_at("head", "items"));
        SQL(branch, "REVOKE ALL ON items FROM only");
    }
    SQL(head.connection, "INSERT INTO items (id) VALUES (8)");
    DRAIN_FAILS(head);
    CHECK_CONTAINS(last_error(), "no right on any table");

    /* A snapshot creates a table only for a user who may, and who then has every right on it. */
    SQL(branch, "GRANT ALL ON items TO only");
    SQL(head.connection, "CREATE TABLE spare (id INTEGER); INSERT INTO spare VALUES (5)");
    publish(head.connection, "spare", "id");
    FAILS(7200, try_sql(head.connection, RUN "sp_SnapshotSubscription('branch')"));
    CHECK_CONTAINS(last_error(), "lacks the right CREATE");
    SQL(branch, "GRANT CREATE TABLE TO only");
    CALL(head.connection, "sp_SnapshotSubscription('branch')");
    CHECK_TEXT("5", rows_at("branch", "spare"));
}

static void no_delivery_lets_a_user_through(void) {
    make_shop("branch", FIELDS);
    close_head(make_head(FIELDS));
    walk_deliveries(dictionary_of("branch"));
}

static void nor_does_one_over_the_network(void) {
    make_shop("branch", FIELDS);
    close_head(make_head(FIELDS));
    Server server = reserve_server();
    start_server(&server, "branch", NULL);
    walk_deliveries(address_of(&server));
    stop_server(&server);
}

RUN_CASES(CASE(no_path_lets_a_user_through), CASE(no_delivery_lets_a_user_through), CASE(nor_does_one_over_the_network))
