/* sp_BackupDatabase, sp_RestoreDatabase, and their forms for free tables. */
#include "support_replication.h"

enum { CANNOT_READ = 7010, CANNOT_CREATE = 7040, NO_SUCH_FILE = 7041, WRONG_DICTIONARY = 7074, LOGIN_FAILED = 7078 };

#define TRY_CALL(connection, ...) try_sql(connection, format("EXECUTE PROCEDURE %s", format(__VA_ARGS__)))

static ADSHANDLE log_in(const char *site, const char *user, const char *password) {
    ADSHANDLE connection;
    OK(AdsConnect60(U8(dictionary_of(site)), ADS_LOCAL_SERVER, U8(user), U8(password), 0, &connection));
    return connection;
}

static void a_dictionary_is_backed_up_and_restored_by_those_who_may(void) {
    Head head = make_head(ITEM_FIELDS);
    insert_items(head.items, 1, 2);
    OK(TRY_CALL(head.connection, "sp_CreateUser('anna', 'a', '')"));
    OK(TRY_CALL(head.connection, "sp_CreateUser('ben', 'b', '')"));
    OK(TRY_CALL(head.connection, "sp_AddUserToGroup('ben', 'DB:Backup')"));
    OK(TRY_CALL(head.connection, "sp_ModifyDatabase('ADMIN_PASSWORD', 'secret')"));
    ADSHANDLE anna = log_in("head", "anna", "a"), ben = log_in("head", "ben", "b"), folder = connect_folder(".");
    OK(AdsBeginTransaction(head.connection));
    insert_items(head.items, 3, 3);

    SQL_FAILS(AE_NOT_ADMINISTRATOR, TRY_CALL(anna, "sp_BackupDatabase('../monday', NULL)"));
    SQL_FAILS(AE_INVALID_DICTIONARY_HANDLE, TRY_CALL(folder, "sp_BackupDatabase('monday', NULL)"));
    SQL_FAILS(AE_NOT_IMPLEMENTED, TRY_CALL(ben, "sp_BackupDatabase('../monday', 'Diff')"));
    SQL_FAILS(AE_INVALID_OPTION, TRY_CALL(ben, "sp_BackupDatabase('../monday', 'Quickly')"));
    CHECK(!is_folder("monday"));
    CHECK_NUMBER(
        0, count_records(query(ben, format("EXECUTE PROCEDURE sp_BackupDatabase('%s', '')", full_path("monday")))));
    SQL_FAILS(CANNOT_CREATE, TRY_CALL(ben, "sp_BackupDatabase('../monday', NULL)"));
    OK(AdsCommitTransaction(head.connection));

    /* No way around the password leads to the rows of the backup. */
    SQL_FAILS(LOGIN_FAILED, TRY_CALL(folder, "sp_RestoreDatabase('monday/shop.add', 'guess', 'copy/shop.add', NULL)"));
    SQL_FAILS(AE_NOT_ADMINISTRATOR,
              TRY_CALL(folder, "sp_RestoreDatabase('monday/shop.add', 'a', 'copy/shop.add', 'User=anna')"));
    SQL_FAILS(AE_INVALID_PATH, TRY_CALL(folder, "sp_RestoreFreeTables('monday', 'copy', NULL, NULL)"));
    ADSHANDLE taker = make_site("taker"), created;
    FAILS(WRONG_DICTIONARY,
          AdsDDAddTable(taker, U8("items"), U8(full_path("monday/items.adt")), ADS_ADT, ADS_ANSI, NULL, NULL));
    FAILS(WRONG_DICTIONARY, AdsDDCreate(U8(full_path("monday/shop.add")), 0, NULL, &created));
    SQL_FAILS(AE_INVALID_PATH,
              TRY_CALL(folder, "sp_RestoreDatabase('monday/shop.add', 'secret', 'copy/other.add', NULL)"));
    SQL_FAILS(CANNOT_CREATE,
              TRY_CALL(folder, "sp_RestoreDatabase('monday/shop.add', 'secret', 'head/shop.add', NULL)"));
    CHECK(!is_folder("copy"));

    OK(TRY_CALL(folder, "sp_RestoreDatabase('monday/SHOP.add', 'b', 'copy/shop.add', 'User=ben; DontOverwrite')"));
    CHECK_TEXT("1|item 1 2|item 2", rows_in(open_table(log_in("copy", "adssys", "secret"), "items")));
    CHECK_SOUND("copy");
}

static void free_tables_are_backed_up_and_restored(void) {
    make_shop("data", ITEM_FIELDS);
    ADSHANDLE folder = connect_folder("data"), notes = make_table(folder, "notes", "id,Integer;text,Memo;"), parts;
    insert_row(notes, "1|a memo");
    OK(AdsCloseTable(notes));
    make_index(folder, "notes", "id", "id", ADS_COMPOUND);
    OK(AdsCloseTable(make_table(folder, "scratch", ITEM_FIELDS)));
    OK(AdsCreateTable(folder, U8("parts"), NULL, ADS_CDX, ADS_ANSI, ADS_COMPATIBLE_LOCKING, ADS_IGNORERIGHTS, 0,
                      U8("id,N,4;"), &parts));
    OK(AdsCloseTable(parts));
    insert_row(open_table(folder, "notes"), "2|another");

    SQL_FAILS(NO_SUCH_FILE, TRY_CALL(folder, "sp_BackupFreeTables('.', '*.dat', '../monday', NULL, NULL)"));
    ADSHANDLE left_out =
        query(folder, "EXECUTE PROCEDURE sp_BackupFreeTables('.', '*.*', '../monday', 'exclude=scratch.adt', NULL)");
    CHECK_NUMBER(1, count_records(left_out));
    CHECK_TEXT("items.adt", get_text(left_out, "Table Name"));
    OK(TRY_CALL(folder, "sp_RestoreFreeTables('../monday', '../copy', NULL, NULL)"));
    int file_count = 0;
    for (const char **name = names_in("copy"); *name; name++) file_count++;
    CHECK_NUMBER(4, file_count);
    output_of(DEUCE("check", "copy"));
    CHECK_TEXT("1|a memo 2|another", rows_in(open_table(connect_folder("copy"), "notes")));

    Bytes table = read_file("monday/parts.dbf");
    table.data[1] ^= 1;
    write_file("monday/parts.dbf", table);
    SQL_FAILS(CANNOT_READ, TRY_CALL(folder, "sp_RestoreFreeTables('../monday', '../second', NULL, NULL)"));
}

static void a_servers_client_stays_inside_the_data_root(void) {
    make_shop("head", ITEM_FIELDS);
    Server server = reserve_server();
    start_server(&server, "head", NULL);
    ADSHANDLE client;
    OK(AdsConnect60(U8(address_of(&server)), ADS_REMOTE_SERVER, U8("adssys"), U8(""), 0, &client));
    FAILS(7200, TRY_CALL(client, "sp_BackupDatabase('../outside', NULL)"));
    FAILS(7200, TRY_CALL(client, "sp_BackupDatabase('shop.replq', NULL)"));
    CHECK(!is_folder("outside") && !is_folder("head/shop.replq"));
    OK(TRY_CALL(client, "sp_BackupDatabase('backups/monday', NULL)"));
    FAILS(7200, TRY_CALL(client, "sp_RestoreDatabase('backups/monday/shop.add', '', '../outside/shop.add', NULL)"));
    CHECK(!is_folder("outside"));
    OK(TRY_CALL(client, "sp_RestoreDatabase('backups/monday/shop.add', '', 'trial/shop.add', NULL)"));
    CHECK_SOUND("head/trial");
    stop_server(&server);
}

RUN_CASES(CASE(a_dictionary_is_backed_up_and_restored_by_those_who_may), CASE(free_tables_are_backed_up_and_restored),
          CASE(a_servers_client_stays_inside_the_data_root))
