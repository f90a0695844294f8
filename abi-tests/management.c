/* The management calls and procedures: who is connected, what is open and locked, and ending a connection. */
#include "support_replication.h"

enum { ROOM = 8, NO_SUCH_CONNECTION = 7050 };

static UNSIGNED16 count, size;
static ADS_MGMT_USER_INFO users[ROOM];
static ADS_MGMT_TABLE_INFO tables[ROOM];

/* The last three arguments of a call that fills an array. */
#define INTO(array) array, (count = COUNT(array), &count), (size = sizeof((array)[0]), &size)
#define INTO_ONE(report) &(report), (size = sizeof(report), &size)

static ADSHANDLE connect_as(const char *address, const char *user, const char *password) {
    ADSHANDLE connection;
    OK(AdsConnect60(U8(address), ADS_LOCAL_SERVER | ADS_REMOTE_SERVER, U8(user), U8(password), 0, &connection));
    return connection;
}

/* The site "head", with three items, the table `secrets`, and the user anna. */
static void make_head_office(void) {
    ADSHANDLE connection = make_site("head"), items = make_table(connection, "items", ITEM_FIELDS);
    insert_items(items, 1, 3);
    OK(AdsCloseTable(items));
    make_index(connection, "items", "id", "id", ADS_COMPOUND);
    OK(AdsCloseTable(make_table(connection, "secrets", ITEM_FIELDS)));
    SQL(connection, "EXECUTE PROCEDURE sp_CreateUser('anna', 'word', '')");
    SQL(connection, "GRANT SELECT, UPDATE ON items TO anna");
    OK(AdsDisconnect(connection));
}

static const char *answer(ADSHANDLE connection, const char *columns, const char *call) {
    ADSHANDLE cursor = query(connection, format("SELECT %s FROM (EXECUTE PROCEDURE %s) answer", columns, call));
    const char *rows = rows_in(cursor);
    OK(AdsCloseTable(cursor));
    return rows;
}

static UNSIGNED16 lock_on(ADSHANDLE manager, UNSIGNED32 record) {
    UNSIGNED16 kind;
    OK(AdsMgGetLockOwner(manager, U8(full_path("head/items.adt")), record, INTO_ONE(users[0]), &kind));
    return kind;
}

static void connections_tables_and_locks_are_listed(void) {
    make_head_office();
    ADSHANDLE manager, anna = connect_as(dictionary_of("head"), "anna", "word"), admin = connect_site("head");
    ADSHANDLE items = open_table(anna, "items"), secrets = open_table(admin, "secrets");
    UNSIGNED8 *items_path = U8(full_path("head/items.adt"));
    open_table(admin, "items");
    SQL(anna, "EXECUTE PROCEDURE sp_SetApplicationID('till')");
    OK(AdsLockRecord(items, 3));
    OK(AdsLockRecord(items, 1));
    OK(AdsMgConnect(U8(full_path("head")), NULL, NULL, &manager));

    EVENTUALLY(AdsMgGetUserNames(manager, NULL, INTO(users)) == AE_SUCCESS && count == 3);
    CHECK_TEXT("anna", users[0].aucAuthUserName);
    CHECK_TEXT("till", users[0].aucApplicationID);
    CHECK_TEXT("ADSSYS", users[1].aucAuthUserName);
    CHECK_TEXT("", users[2].aucAuthUserName);
    UNSIGNED16 annas_number = users[0].usConnNumber, admins_number = users[1].usConnNumber;
    OK(AdsMgGetUserNames(manager, U8(full_path("head/secrets.adt")), INTO(users)));
    CHECK(count == 1 && users[0].usConnNumber == admins_number);

    OK(AdsMgGetOpenTables(manager, NULL, 0, INTO(tables)));
    CHECK_NUMBER(2, count);
    CHECK_CONTAINS(tables[1].aucTableName, "secrets.adt");
    CHECK_NUMBER(ADS_MGMT_PROPRIETARY_LOCKING, tables[1].usLockType);
    OK(AdsMgGetOpenTables(manager, NULL, annas_number, INTO(tables)));
    CHECK_NUMBER(1, count);
    OK(AdsMgGetOpenTables(manager, U8("nobody"), 0, INTO(tables)));
    CHECK_NUMBER(0, count);
    ADS_MGMT_INDEX_INFO indexes[ROOM];
    OK(AdsMgGetOpenIndexes(manager, items_path, NULL, 0, INTO(indexes)));
    CHECK_NUMBER(1, count);
    CHECK_CONTAINS(indexes[0].aucIndexName, "items.adi");
    OK(AdsMgGetUserNames(manager, U8(full_path("head/items.adi")), INTO(users)));
    CHECK_NUMBER(2, count);

    ADS_MGMT_RECORD_INFO records[ROOM];
    OK(AdsMgGetLocks(manager, items_path, NULL, 0, INTO(records)));
    CHECK(count == 2 && records[0].ulRecordNumber == 1 && records[1].ulRecordNumber == 3);
    OK(AdsMgGetLocks(manager, items_path, NULL, admins_number, INTO(records)));
    CHECK_NUMBER(0, count);
    CHECK_NUMBER(ADS_MGMT_RECORD_LOCK, lock_on(manager, 3));
    CHECK_TEXT("anna", users[0].aucAuthUserName);
    CHECK_NUMBER(ADS_MGMT_NO_LOCK, lock_on(manager, 2));
    CHECK_TEXT("", users[0].aucAuthUserName);
    CHECK_TEXT("1 3", answer(admin, "*", "sp_mgGetAllLocks('items')"));
    CHECK_TEXT("anna|Record Lock", answer(admin, "DictionaryUser, LockType", "sp_mgGetLockOwner('items', 1)"));
    CHECK_TEXT("No Lock", answer(admin, "LockType", "sp_mgGetLockOwner('items', 2)"));
    SQL_FAILS(7041, try_sql(admin, "EXECUTE PROCEDURE sp_mgGetLockOwner('itmes', 1)"));
    SQL_FAILS(7041, try_sql(admin, "EXECUTE PROCEDURE sp_mgGetTableUsers('itmes')"));
    CHECK_TEXT("2", answer(admin, "COUNT(*)", "sp_mgGetTableUsers('items')"));
    CHECK_TEXT("1", answer(admin, "COUNT(*)", "sp_mgGetAllIndexes()"));

    ADS_MGMT_ACTIVITY_INFO activity;
    OK(AdsMgGetActivityInfo(manager, INTO_ONE(activity)));
    CHECK(activity.stConnections.ulInUse == 3 && activity.stTables.ulInUse == 2 && activity.stLocks.ulInUse == 2);
    CHECK(activity.stWorkAreas.ulInUse == 3 && activity.stIndexes.ulInUse == 1 && activity.stUsers.ulInUse == 1);

    OK(AdsLockTable(items));
    CHECK_NUMBER(ADS_MGMT_FILE_LOCK, lock_on(manager, 0));
    OK(AdsMgGetLocks(manager, items_path, NULL, 0, INTO(records)));
    CHECK(count == 1 && records[0].ulRecordNumber == 0);
    OK(AdsDisconnect(anna));
    OK(AdsCloseTable(secrets));
    EVENTUALLY(lock_on(manager, 1) == ADS_MGMT_NO_LOCK);
    CHECK_TEXT("1|ADS", answer(admin, "COUNT(*), MAX(LockType)", "sp_mgGetAllTables()"));
    OK(AdsMgDumpInternalTables(admin));
    CHECK_CONTAINS(log_of("head"), "connections_listed");
    OK(AdsMgDisconnect(manager));
    FAILS(AE_INVALID_CONNECTION_HANDLE, AdsMgGetUserNames(manager, NULL, INTO(users)));
    FAILS(AE_INVALID_CONNECTION_HANDLE, AdsMgDisconnect(0));
}

static void structures_keep_to_the_callers_sizes(void) {
    make_head_office();
    ADSHANDLE first = connect_site("head");
    connect_site("head");
    connect_site("head");
    enum { SHORT = 52 };
    UNSIGNED8 *bytes = memset(allocate(1000), 0xEE, 1000);
    count = 2, size = SHORT;
    OK(AdsMgGetUserNames(first, NULL, (ADS_MGMT_USER_INFO *)bytes, &count, &size));
    CHECK(count == 2 && size == sizeof users[0] && bytes[SHORT + SHORT] == 0xEE);
    CHECK_TEXT((char *)bytes, bytes + SHORT);
    FAILS(AE_INVALID_POINTER, AdsMgGetUserNames(first, NULL, NULL, &count, &size));
    FAILS(AE_INVALID_POINTER, AdsMgGetLocks(first, NULL, NULL, 0, (ADS_MGMT_RECORD_INFO *)bytes, &count, &size));

    ADS_MGMT_INSTALL_INFO install;
    OK(AdsMgGetInstallInfo(first, INTO_ONE(install)));
    CHECK_CONTAINS(install.aucVersionStr, "Deuce ");
    CHECK_TEXT((char *)install.aucVersionStr, answer(first, "Version", "sp_mgGetInstallInfo()"));
    ADS_MGMT_CONFIG_PARAMS values;
    ADS_MGMT_CONFIG_MEMORY memory;
    UNSIGNED16 memory_size = sizeof memory;
    OK(AdsMgGetConfigInfo(first, INTO_ONE(values), &memory, &memory_size));
    CHECK(values.ulErrorLogMax == 1024 && memory.ulTotalConfigMem == 0 && size == sizeof values);
    CHECK_TEXT("Error Log Max|1024", answer(first, "*", "sp_mgGetConfigInfo()"));
    CHECK_TEXT("0", answer(first, "SUM(Memory)", "sp_mgGetConfigMemory()"));
    ADS_MGMT_COMM_STATS statistics = {.ulTotalPackets = 1};
    OK(AdsMgResetCommStats(first));
    OK(AdsMgGetCommStats(first, INTO_ONE(statistics)));
    CHECK_NUMBER(0, statistics.ulTotalPackets);
    CHECK_TEXT("0", answer(first, "TotalPackets", "sp_mgGetCommStats()"));
    UNSIGNED16 type;
    OK(AdsMgGetServerType(first, &type));
    CHECK_TEXT(format("%d", type), answer(first, "ServerTypeValue", "sp_mgGetServerType()"));
}

static void a_server_shows_each_client_what_its_rights_allow(void) {
    make_head_office();
    ADSHANDLE setup = connect_site("head"), manager;
    SQL(setup, "EXECUTE PROCEDURE sp_ModifyDatabase('VERIFY_ACCESS_RIGHTS', 'true')");
    OK(AdsDisconnect(setup));
    Server server = reserve_server();
    start_server(&server, "head", NULL);
    ADSHANDLE admin = connect_as(address_of(&server), "adssys", ""),
              anna = connect_as(address_of(&server), "anna", "word");
    open_table(admin, "secrets");
    open_table(admin, "items");
    OK(AdsMgConnect(U8(format("tcp://127.0.0.1:%d/", server.port)), NULL, NULL, &manager));

    OK(AdsMgGetOpenTables(admin, NULL, 0, INTO(tables)));
    CHECK_NUMBER(2, count);
    OK(AdsMgGetOpenTables(anna, NULL, 0, INTO(tables)));
    CHECK_NUMBER(1, count);
    CHECK_CONTAINS(tables[0].aucTableName, "items.adt");
    OK(AdsMgGetOpenTables(manager, NULL, 0, INTO(tables)));
    CHECK_NUMBER(0, count);
    OK(AdsMgGetUserNames(manager, NULL, INTO(users)));
    CHECK_NUMBER(3, count);
    CHECK_TEXT("127.0.0.1", users[0].aucUserName);
    CHECK_TEXT("", users[0].aucAuthUserName);
    FAILS(AE_NOT_ADMINISTRATOR, AdsMgDumpInternalTables(anna));
    SQL(anna, "EXECUTE PROCEDURE sp_GetRecordCRC('items', 1)");
    FAILS(7200, try_sql(anna, "EXECUTE PROCEDURE sp_GetTableSizeInfo('secrets')"));

    UNSIGNED16 type;
    OK(AdsMgGetServerType(manager, &type));
    CHECK(type != ADS_MGMT_LOCAL_SERVER);
    ADS_MGMT_THREAD_ACTIVITY threads[ROOM];
    OK(AdsMgGetWorkerThreadActivity(manager, INTO(threads)));
    CHECK(count >= 1 && threads[count - 1].usConnNumber == users[2].usConnNumber);
    ADS_MGMT_ACTIVITY_INFO before, after;
    OK(AdsMgGetActivityInfo(manager, INTO_ONE(before)));
    OK(AdsDisconnect(anna));
    EVENTUALLY(AdsMgGetActivityInfo(manager, INTO_ONE(after)) == AE_SUCCESS && after.stConnections.ulInUse == 2);
    CHECK(after.stConnections.ulMaxUsed == 3 && after.ulOperations > before.ulOperations);
    CHECK_CONTAINS(answer(admin, "Item, InUse, MaxUsed", "sp_mgGetUsageInfo()"), "Connections|2|3");
    CHECK_CONTAINS(answer(admin, "UpTime", "sp_mgGetActivityInfo()"), "0 Days 0 Hours");
    stop_server(&server);
}

static void an_administrator_ends_connections_to_its_own_dictionary(void) {
    make_head_office();
    ADSHANDLE setup = connect_site("head"), manager;
    SQL(setup, "EXECUTE PROCEDURE sp_ModifyDatabase('ADMIN_PASSWORD', 'secret')");
    OK(AdsDisconnect(setup));
    Server server = reserve_server();
    start_server(&server, "head", NULL);
    ADSHANDLE anna = connect_as(address_of(&server), "anna", "word"), items = open_table(anna, "items");
    ADSHANDLE other = connect_as(address_of(&server), "anna", "word"), admin;
    OK(AdsMgConnect(U8(address_of(&server)), U8("adssys"), U8("secret"), &admin));
    OK(AdsMgConnect(U8(format("tcp://127.0.0.1:%d/", server.port)), NULL, NULL, &manager));
    OK(AdsBeginTransaction(anna));
    update_row(items, "2", "name", "changed");
    OK(AdsMgGetUserNames(admin, NULL, INTO(users)));
    UNSIGNED16 annas_number = users[0].usConnNumber;

    FAILS(AE_NOT_ADMINISTRATOR, AdsMgKillUser(other, NULL, annas_number));
    SQL_FAILS(AE_NOT_ADMINISTRATOR, try_sql(other, "EXECUTE PROCEDURE sp_mgKillUser('*')"));
    FAILS(NO_SUCH_CONNECTION, AdsMgKillUser(manager, U8("127.0.0.1"), 0));
    FAILS(NO_SUCH_CONNECTION, AdsMgKillUser(admin, U8("elsewhere"), 0));
    SQL_FAILS(NO_SUCH_CONNECTION, try_sql(admin, "EXECUTE PROCEDURE sp_mgKillUser('anna')"));
    CHECK_CONTAINS(last_error(), "not by its user");
    FAILS(AE_INVALID_OPTION, AdsMgKillUser(admin, NULL, 0));
    FAILS(AE_NOT_IMPLEMENTED, AdsMgKillUser90(admin, U8("*"), 0, ADS_DONT_KILL_APPID, "till", 5));
    SQL(anna, "SELECT * FROM items");

    OK(AdsMgKillUser(admin, NULL, annas_number));
    CHECK(AdsCommitTransaction(anna) != AE_SUCCESS);
    ADSHANDLE again = open_table(other, "items");
    OK(AdsLockRecord(again, 2));
    CHECK_TEXT("1|item 1 2|item 2 3|item 3", rows_in(again));
    CHECK_CONTAINS(log_of("head"), "connection_ended");
    SQL(admin, "EXECUTE PROCEDURE sp_mgKillUser('127.0.0.1')");
    CHECK(try_sql(other, "SELECT * FROM items") != AE_SUCCESS);
    CHECK_TEXT("2", answer(admin, "COUNT(*)", "sp_mgGetConnectedUsers()"));
    stop_server(&server);
}

static void a_table_and_a_record_are_measured(void) {
    ADSHANDLE connection = connect_folder("."), notes = make_table(connection, "notes", "id,Integer;text,Memo;");
    insert_row(notes, "1|first");
    insert_row(notes, "2|second");
    delete_row(notes, "1");
    const char *figures = "TableHeaderSize, RecordLength, RawRecordCount, DeletedRecordCount, MemoHeaderSize";
    CHECK_TEXT("800|18|2|1|1024", answer(connection, figures, "sp_GetTableSizeInfo('notes')"));
    UNSIGNED32 crc;
    OK(AdsGotoRecord(notes, 2));
    OK(AdsGetRecordCRC(notes, &crc, 0));
    CHECK_TEXT(format("%d|%u", (int)crc, (unsigned)crc), answer(connection, "*", "sp_GetRecordCRC('notes', 2)"));
    SQL_FAILS(AE_INVALID_RECORD_NUMBER, try_sql(connection, "EXECUTE PROCEDURE sp_GetRecordCRC('notes', 3)"));
}

RUN_CASES(CASE(a_table_and_a_record_are_measured), CASE(connections_tables_and_locks_are_listed),
          CASE(structures_keep_to_the_callers_sizes), CASE(a_server_shows_each_client_what_its_rights_allow),
          CASE(an_administrator_ends_connections_to_its_own_dictionary))
