/* Renaming the objects of a dictionary, and moving, freeing and auto-creating the files of its tables. */
#include "support_properties.h"
#include "support_replication.h"

#define RENAME(type, old, new) AdsDDRenameObject(head, U8(old), U8(new), ADS_DD_##type##_OBJECT, 0)

static void set_up(void) {
    head = make_site("head");
    SQL(head,
        "CREATE TABLE orders (id INTEGER PRIMARY KEY, region CHAR(4) DEFAULT 'west', notes MEMO);"
        "CREATE INDEX by_region ON orders (region) IN FILE extra; CREATE TABLE audit (id INTEGER);"
        "INSERT INTO orders (id, notes) VALUES (1, 'first')");
}

static UNSIGNED32 move(UNSIGNED16 type, const char *name, const char *folder, const char *files, const char *parent) {
    return AdsDDMoveObjectFile(head, type, U8(name), U8(folder), U8(files), U8(parent), 0);
}

static void renaming_a_table(void) {
    set_up();
    SQL(head, "CREATE TRIGGER log ON orders AFTER INSERT BEGIN INSERT INTO audit SELECT id FROM __new; END");
    ADSHANDLE other = connect_site("head"), table = open_table(other, "orders");
    FAILS(AE_TABLE_NOT_EXCLUSIVE, RENAME(TABLE, "orders", "sales"));
    OK(AdsCloseTable(table));
    FAILS(AE_INVALID_OBJECT_NAME, RENAME(TABLE, "orders", "AUDIT"));
    FAILS(AE_INVALID_OBJECT_NAME, RENAME(TABLE, "orders", ""));
    FAILS(AE_DD_REQUEST_NOT_COMPLETED, RENAME(TABLE, "orders", "../sales"));
    FAILS(AE_INVALID_OBJECT_TYPE, RENAME(FIELD, "id", "number"));
    Bytes stray = {U8("not ours"), 8};
    write_file("head/sales.adm", stray);
    FAILS(AE_DD_REQUEST_NOT_COMPLETED, RENAME(TABLE, "orders", "sales"));
    CHECK(same_bytes(stray, read_file("head/sales.adm")) && remove("head/sales.adm") == 0);

    OK(RENAME(TABLE, "orders", "sales"));
    CHECK(file_exists("head/sales.adi") && file_exists("head/extra.adi"));
    CHECK(!file_exists("head/orders.adt") && !file_exists("head/orders.adm") && !file_exists("head/orders.adi"));
    SQL(other, "INSERT INTO sales (id) VALUES (2)");
    SQL_FAILS(7057, try_sql(other, "INSERT INTO sales (id) VALUES (2)"));
    CHECK_TEXT("1|west|first 2|west|NULL", rows_at("head", "sales"));
    CHECK_TEXT("2", rows_at("head", "audit"));
    CHECK_TEXT("sales::log ", found(ADS_DD_QUALIFIED_TRIGGER_OBJ, NULL));
    CHECK_TEXT("sales.adi extra.adi ", found(ADS_DD_INDEX_FILE_OBJECT, "sales"));

    SQL(head,
        "CREATE TABLE orders (id INTEGER, region CHAR(4)); INSERT INTO orders (id) VALUES (3);"
        "EXECUTE PROCEDURE sp_RenameDDObject('sales', 'kept', 1, 1)");
    CHECK_TEXT("3|NULL", rows_at("head", "orders"));
    CHECK_TEXT("sales.adt", GET_TEXT(AdsDDGetTableProperty, U8("kept"), ADS_DD_TABLE_RELATIVE_PATH));
    OK(RENAME(TABLE, "audit", "Audit"));
    CHECK_TEXT("kept Audit orders ", found(ADS_DD_TABLE_OBJECT, NULL));
    CHECK_SOUND("head");
}

static void renaming_with_a_backlog(void) {
    Head pair = make_pair(ITEM_FIELDS);
    head = pair.connection;
    insert_items(pair.items, 1, 2);
    OK(AdsCloseTable(pair.items));
    OK(RENAME(TABLE, "items", "goods"));
    OK(RENAME(PUBLICATION, "stock", "all"));
    OK(RENAME(SUBSCRIPTION, "branch", "north"));
    SQL(head, "INSERT INTO goods VALUES (3, 'c'); DELETE FROM goods WHERE id = 1");
    CHECK_NUMBER(4, status_number("head", "north", "pending"));
    DRAIN(pair);
    CHECK_ITEMS("branch", "2|item 2 3|c");
    CHECK_TEXT("goods ", found(ADS_DD_ARTICLE_OBJECT, "all"));
    CHECK_TEXT("all", GET_TEXT(AdsDDGetSubscriptionProperty, U8("north"), ADS_DD_SUBSCR_PUBLICATION_NAME));

    /* A target that lacks the name stops, and loses nothing. */
    ADSHANDLE branch = connect_site("branch");
    OK(AdsDDRenameObject(branch, U8("items"), U8("goods"), ADS_DD_TABLE_OBJECT, 0));
    SQL(head, "INSERT INTO goods VALUES (4, 'd')");
    DRAIN_FAILS(pair);
    SQL(head, "EXECUTE PROCEDURE sp_ModifyArticleProperty('all', 'goods', 'TARGET', 'goods')");
    DRAIN(pair);
    CHECK_TEXT("2|item 2 3|c 4|d", rows_at("branch", "goods"));
    CHECK_SOUND("head");
}

static void renaming_the_rest(void) {
    set_up();
    SQL(head,
        "CREATE VIEW west AS SELECT id FROM orders; CREATE PACKAGE sums;"
        "CREATE FUNCTION sums.one() RETURNS INTEGER BEGIN RETURN 1; END;"
        "CREATE PROCEDURE five(n INTEGER OUTPUT) BEGIN INSERT INTO __output VALUES (5); END;"
        "CREATE TRIGGER log ON orders AFTER DELETE BEGIN INSERT INTO audit VALUES (0); END");
    OK(AdsDDCreateUser(head, NULL, U8("clerk"), U8("secret"), NULL));
    FAILS(AE_INVALID_OBJECT_NAME, RENAME(VIEW, "west", "orders"));
    FAILS(AE_INVALID_OBJECT_NAME, RENAME(PROCEDURE, "five", "sp_CreateUser"));
    FAILS(AE_INVALID_OBJECT_NAME, RENAME(TRIGGER, "orders::log", "audit::log"));
    FAILS(AE_INVALID_OBJECT_NAME, RENAME(USER, "clerk", "DB:Admin"));
    FAILS(AE_ILLEGAL_USER_OPERATION, RENAME(USER, "adssys", "boss"));
    OK(RENAME(VIEW, "west", "east"));
    OK(RENAME(FUNCTION, ":sums::one", "unit"));
    OK(RENAME(PACKAGE, "sums", "tools"));
    OK(RENAME(PROCEDURE, "five", "hand"));
    OK(RENAME(TRIGGER, "orders::log", "orders::note"));
    OK(RENAME(USER, "clerk", "chief"));
    make_shop("branch", ITEM_FIELDS);
    OK(AdsDDCreateUser(connect_site("branch"), NULL, U8("guest"), U8("secret"), NULL));
    OK(AdsDDCreateLink(head, U8("north"), U8("../branch/shop.add"), U8("guest"), U8("secret"), ADS_LINK_GLOBAL));
    OK(RENAME(LINK, "north", "south"));
    CHECK_TEXT("0", value_of("SELECT COUNT(*) FROM south.items"));
    CHECK_TEXT("2", value_of("SELECT id + tools.unit() FROM east"));
    CHECK_TEXT("5", value_of("EXECUTE PROCEDURE hand()"));
    CHECK_TEXT("note ", found(ADS_DD_TRIGGER_OBJECT, "orders"));
    OK(AdsConnect60(U8(dictionary_of("head")), ADS_LOCAL_SERVER, U8("chief"), U8("secret"), ADS_DEFAULT, &head));
}

static void renaming_rules_and_rights(void) {
    set_up();
    SQL(head,
        "CREATE INDEX by_order ON audit (id);"
        "EXECUTE PROCEDURE sp_CreateReferentialIntegrity('owns', 'orders', 'audit', 'by_order', 1, 1, NULL, '', '');"
        "EXECUTE PROCEDURE sp_CreateUser('clerk', '', ''); EXECUTE PROCEDURE sp_CreateGroup('staff', '');"
        "EXECUTE PROCEDURE sp_AddUserToGroup('clerk', 'staff'); GRANT SELECT, DELETE ON orders TO staff;"
        "INSERT INTO audit VALUES (1); EXECUTE PROCEDURE sp_ModifyDatabase('VERIFY_ACCESS_RIGHTS', 'True')");
    OK(RENAME(TABLE, "orders", "sales"));
    OK(RENAME(TABLE, "audit", "lines"));
    OK(RENAME(RELATION, "owns", "has"));
    OK(RENAME(USER_GROUP, "staff", "crew"));
    OK(RENAME(USER, "clerk", "chief"));
    CHECK(AdsDDDeleteIndex(head, U8("lines"), U8("by_order")) != AE_SUCCESS);
    CHECK(AdsDDRemoveIndexFile(head, U8("lines"), U8("lines.adi"), 1) != AE_SUCCESS);
    CHECK_CONTAINS(last_error(), "\"has\"");
    ADSHANDLE chief;
    OK(AdsConnect60(U8(dictionary_of("head")), ADS_LOCAL_SERVER, U8("chief"), NULL, ADS_DEFAULT, &chief));
    SQL(chief, "DELETE FROM sales");
    CHECK_TEXT("0", value_of("SELECT COUNT(*) FROM lines"));
}

static void moving(void) {
    ADSHANDLE table;
    set_up();
    make_folder("head/data");
    make_folder("head/keys");
    FAILS(AE_INVALID_PATH, move(ADS_DD_TABLE_OBJECT, "orders", "nowhere", NULL, NULL));
    FAILS(AE_INVALID_OBJECT_NAME, move(ADS_DD_TABLE_OBJECT, "orders", "data", "none.adi", NULL));
    FAILS(AE_DD_REQUEST_NOT_COMPLETED, move(ADS_DD_INDEX_FILE_OBJECT, "orders.adi", "keys", NULL, "orders"));
    OK(move(ADS_DD_TABLE_OBJECT, "orders", "data", "extra.adi;", NULL));
    CHECK(file_exists("head/data/orders.adi") && file_exists("head/data/extra.adi") && !file_exists("head/orders.adm"));
    SQL(head,
        "EXECUTE PROCEDURE sp_MoveDDObjectFile(3, 'extra.adi', 'keys', NULL, 'orders', 0);"
        "INSERT INTO orders (id, notes) VALUES (2, 'second')");
    CHECK(file_exists("head/keys/extra.adi") && !file_exists("head/data/extra.adi"));
    CHECK_TEXT("1|west|first 2|west|second", rows_at("head", "orders"));
    CHECK_TEXT("orders.adi extra.adi ", found(ADS_DD_INDEX_FILE_OBJECT, "orders"));
    FAILS(AE_CANNOT_OPEN_DATABASE_TABLE, try_open_table(connect_folder("head/data"), "orders", ADS_DEFAULT, &table));

    OK(AdsCreateTable(head, U8("old"), NULL, ADS_CDX, ADS_ANSI, 0, 0, 0, U8("id,N,3,0;notes,Memo"), &table));
    insert_row(table, "7|kept");
    OK(AdsCloseTable(table));
    make_index(head, "old", "id", "id", ADS_COMPOUND);
    OK(RENAME(TABLE, "old", "older"));
    OK(move(ADS_DD_TABLE_OBJECT, "older", "data", NULL, NULL));
    CHECK(file_exists("head/data/older.dbf.bound") && !file_exists("head/old.dbf.bound"));
    CHECK_TEXT("7|kept", rows_at("head", "older"));
    OK(AdsDDRemoveIndexFile(head, U8("older"), U8("older.cdx"), 1));
    SQL(head, "INSERT INTO older VALUES (8, NULL)");
    CHECK_SOUND("head");
}

static void freeing(void) {
    set_up();
    FAILS(AE_FREETABLEFAILED, AdsDDFreeTable(U8(full_path("head/orders.adt")), NULL));
    FAILS(AE_FREETABLEFAILED, AdsDDFreeTable(U8(full_path("head/none.adt")), NULL));
    OK(AdsDisconnect(head));
    CHECK(remove("head/shop.add") == 0);
    OK(AdsDDFreeTable(U8(full_path("head/orders.adt")), NULL));
    CHECK_TEXT("1|west|first", rows_in(open_table(connect_folder("head"), "orders")));
}

static void freeing_counts_past_the_rows_of_other_sites(void) {
    head = make_site("head");
    SQL(head,
        "CREATE TABLE bills (id AUTOINC, amount INTEGER); EXECUTE PROCEDURE sp_ModifyDatabase('AUTOINC_RANGE', '1-9');"
        "INSERT INTO bills (amount) VALUES (1); INSERT INTO bills VALUES (10, 2);"
        "EXECUTE PROCEDURE sp_BackupDatabase('../copy', NULL)");
    FAILS(AE_FREETABLEFAILED, AdsDDFreeTable(U8(full_path("copy/bills.adt")), NULL));
    CHECK_CONTAINS(last_error(), "backup");
    OK(AdsDisconnect(head));
    CHECK(remove("head/shop.add") == 0);
    OK(AdsDDFreeTable(U8(full_path("head/bills.adt")), NULL));
    ADSHANDLE folder = connect_folder("head");
    SQL(folder, "INSERT INTO bills (amount) VALUES (3)");
    CHECK_TEXT("1|1 10|2 11|3", rows_in(open_table(folder, "bills")));
}

static void auto_creation(void) {
    ADSHANDLE table;
    set_up();
    SQL(head,
        "EXECUTE PROCEDURE sp_ModifyTableProperty('orders', 'TABLE_AUTO_CREATE', 'True', NULL, NULL);"
        "EXECUTE PROCEDURE sp_ModifyTableProperty('orders', 'TABLE_MEMO_BLOCK_SIZE', '64', NULL, NULL);"
        "ALTER TABLE orders ADD COLUMN due DATE; CREATE INDEX by_due ON orders (due DESC);"
        "CREATE INDEX gone ON orders (region); DROP INDEX orders.gone");
    OK(AdsDisconnect(head));
    CHECK(remove("head/orders.adi") == 0 && remove("head/extra.adi") == 0);
    head = connect_site("head");
    CHECK_TEXT("PK_ORDERS BY_DUE BY_REGION ", found(ADS_DD_INDEX_OBJECT, "orders"));
    SQL_FAILS(7057, try_sql(head, "INSERT INTO orders (id) VALUES (1)"));
    CHECK_SOUND("head");

    /* The table may only have been moved away, so its memos are not replaced. */
    OK(AdsDisconnect(head));
    CHECK(remove("head/orders.adt") == 0 && remove("head/audit.adt") == 0);
    head = connect_site("head");
    FAILS(AE_DD_REQUEST_NOT_COMPLETED, try_open_table(head, "orders", ADS_DEFAULT, &table));
    CHECK(try_open_table(head, "audit", ADS_DEFAULT, &table) != AE_SUCCESS && remove("head/orders.adm") == 0);
    OK(AdsDDRemoveTable(head, U8("audit"), 0));
    SQL(head, "INSERT INTO orders (id, notes) VALUES (2, 'new')");
    CHECK_TEXT("2|west|new|NULL", rows_at("head", "orders"));
    CHECK_TEXT("PK_ORDERS BY_DUE BY_REGION ", found(ADS_DD_INDEX_OBJECT, "orders"));
    CHECK_CONTAINS(log_of("head"), "auto_created");
    CHECK_SOUND("head");
    OK(AdsGetMemoBlockSize(table = open_table(head, "orders"), &length));
    CHECK_NUMBER(64, length);
    OK(AdsCloseTable(table));

    OK(AdsCreateTable(head, U8("old"), NULL, ADS_CDX, ADS_ANSI, 0, 0, 0, U8("id,N,3,0"), &table));
    OK(AdsCloseTable(table));
    OK(AdsDDSetTableProperty(head, U8("old"), ADS_DD_TABLE_AUTO_CREATE, FLAG_VALUE(1), 0, NULL));
    make_index(head, "old", "id", "id", ADS_COMPOUND);
    CHECK(remove("head/old.dbf") == 0 && remove("head/old.dbf.bound") == 0);
    CHECK_TEXT("ID ", found(ADS_DD_INDEX_OBJECT, "old"));
    CHECK(file_exists("head/old.dbf.bound"));

    /* An empty table would differ from its replicas without a trace. */
    SQL(head, "EXECUTE PROCEDURE sp_CreatePublication('stock')");
    publish(head, "orders", "id");
    OK(AdsDisconnect(head));
    CHECK(remove("head/orders.adt") == 0 && remove("head/orders.adm") == 0);
    FAILS(AE_DD_REQUEST_NOT_COMPLETED, try_open_table(connect_site("head"), "orders", ADS_DEFAULT, &table));
    CHECK_CONTAINS(last_error(), "replicated");
}

static void auto_creation_of_related_tables(void) {
    head = make_site("head");
    SQL(head,
        "CREATE TABLE offices (id INTEGER PRIMARY KEY); CREATE TABLE clerks (office INTEGER);"
        "CREATE INDEX up ON clerks (office);"
        "EXECUTE PROCEDURE sp_CreateReferentialIntegrity('has', 'offices', 'clerks', 'up', 1, 1, NULL, '', '');"
        "EXECUTE PROCEDURE sp_ModifyTableProperty('offices', 'TABLE_AUTO_CREATE', 'True', NULL, NULL);"
        "EXECUTE PROCEDURE sp_ModifyTableProperty('clerks', 'TABLE_AUTO_CREATE', 'True', NULL, NULL)");
    OK(AdsDisconnect(head));
    CHECK(remove("head/offices.adt") == 0 && remove("head/clerks.adt") == 0);
    head = connect_site("head");
    SQL(head, "INSERT INTO offices VALUES (1); INSERT INTO clerks VALUES (1)");
    OK(AdsDisconnect(head));

    /* An empty parent would make an orphan of every child. */
    ADSHANDLE table;
    CHECK(remove("head/offices.adt") == 0);
    FAILS(AE_DD_REQUEST_NOT_COMPLETED, try_open_table(connect_site("head"), "offices", ADS_DEFAULT, &table));
    CHECK_CONTAINS(last_error(), "\"clerks\"");
    CHECK_TEXT("1", rows_at("head", "clerks"));
    CHECK(!file_exists("head/offices.adt"));
}

static void insert_on_own_connection(void *id) {
    ADSHANDLE connection = connect_site("head");
    SQL(connection, "INSERT INTO orders (id) VALUES (%s)", (char *)id);
    OK(AdsDisconnect(connection));
}

static void auto_creation_by_several_at_once(void) {
    set_up();
    SQL(head, "EXECUTE PROCEDURE sp_ModifyTableProperty('orders', 'TABLE_AUTO_CREATE', 'True', NULL, NULL)");
    OK(AdsDisconnect(head));
    CHECK(remove("head/orders.adt") == 0 && remove("head/orders.adm") == 0);
    char *ids[] = {"1", "2", "3", "4"};
    intptr_t threads[COUNT(ids)];
    for (size_t at = 0; at < COUNT(ids); at++) threads[at] = start_thread(insert_on_own_connection, ids[at]);
    for (size_t at = 0; at < COUNT(ids); at++) join_thread(threads[at]);
    CHECK_TEXT("1|west|NULL 2|west|NULL 3|west|NULL 4|west|NULL", rows_at("head", "orders"));
    CHECK_SOUND("head");
}

RUN_CASES(CASE(renaming_a_table), CASE(renaming_with_a_backlog), CASE(renaming_the_rest),
          CASE(renaming_rules_and_rights), CASE(moving), CASE(freeing),
          CASE(freeing_counts_past_the_rows_of_other_sites), CASE(auto_creation), CASE(auto_creation_of_related_tables),
          CASE(auto_creation_by_several_at_once))
