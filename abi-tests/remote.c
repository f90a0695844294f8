/* A program as a client of `deuce serve`: addresses, ads.ini, logins, reading ahead, and the death of either end. */
#include "support_replication.h"

static void write_text(const char *path, const char *text) { write_file(path, (Bytes){U8(text), strlen(text)}); }

static int exists(const char *path) {
    FILE *file = fopen(path, "rb");
    return file && fclose(file) == 0;
}

/* The library reads ads.ini once, so this comes before the first call. */
static void use_ini(const char *text) {
    write_text("ads.ini", text);
    set_variable("ADSINI_PATH", full_path("."));
}

/* Serves the site `data`, with 30 items, also as the share `sales`. `settings` are lines of [server]. */
static void serve(Server *server, const char *settings) {
    make_shop("data", ITEM_FIELDS);
    ADSHANDLE local = connect_site("data");
    insert_items(open_table(local, "items"), 1, 30);
    OK(AdsDisconnect(local));
    write_text("serve.ini", format("[shares]\nsales = data\n[server]\n%s\n", settings));
    start_server(server, "data", ARGUMENTS("--config", "serve.ini"));
}

static UNSIGNED32 try_connect(const char *path, const char *user, const char *password, ADSHANDLE *connection) {
    return AdsConnect60(U8(path), ADS_LOCAL_SERVER | ADS_REMOTE_SERVER, U8(user), U8(password), 0, connection);
}

/* The library says that it is remote only if it is. */
static ADSHANDLE connect_to(const char *path) {
    ADSHANDLE connection = 0;
    UNSIGNED16 type = 0;
    OK(try_connect(path, "", "", &connection));
    OK(AdsGetConnectionType(connection, &type));
    CHECK_NUMBER(ADS_REMOTE_SERVER, type);
    return connection;
}

static const char *full_name(ADSHANDLE table) {
    UNSIGNED16 length = 500;
    char *name = allocate(length);
    OK(AdsGetTableFilename(table, ADS_FULLPATHNAME, U8(name), &length));
    for (char *letter = name; *letter; letter++)
        if (*letter == '\\') *letter = '/';
    return name;
}

static void every_form_of_address_leads_to_the_same_files(void) {
    Server server = reserve_server();
    serve(&server, "");
    const char *share = format("\\\\127.0.0.1:%d\\SALES", server.port);
    CHECK_NUMBER(30, count_records(open_table(connect_to(address_of(&server)), "items")));
    CHECK_NUMBER(30, count_records(open_table(connect_to(format("%s\\Shop.add", share)), "items")));

    make_folder("data/free");
    ADSHANDLE folder = connect_to(format("%s\\free", share)), found = 0;
    ADSHANDLE table = make_table(folder, format("%s\\free\\notes.adt", share), ITEM_FIELDS);
    insert_row(table, "1|one");
    CHECK(exists("data/free/notes.adt"));
    CHECK_TEXT(format("//127.0.0.1:%d/sales/free/notes.adt", server.port), full_name(table));
    CHECK_TEXT("1|one", rows_in(query(folder, format("SELECT * FROM \"%s\\free\\notes\"", share))));
    OK(AdsFindConnection25(U8(format("%s\\FREE", share)), &found));
    CHECK(found == folder);
    const char *name = full_name(table);
    OK(AdsDisconnect(0));

    UNSIGNED16 answer = 0;
    CHECK_TEXT("1|one", rows_in(open_table(0, name)));
    OK(AdsCheckExistence(0, U8(name), &answer));
    CHECK(answer);
    OK(AdsIsServerLoaded(U8(share), &answer));
    CHECK_NUMBER(ADS_REMOTE_SERVER, answer);
    OK(AdsDDCreate(U8(format("%s\\free\\new.add", share)), 0, U8(""), &found));
    CHECK(exists("data/free/new.add"));
    CHECK_CONTAINS(output_of(DEUCE("sql", address_of(&server), "-c", "SELECT SUM(id) FROM items")), "465");
    FAILS(AE_INVALID_PATH, try_connect(format("%s\\absent", share), "", "", &found));
    FAILS(7077, try_connect(format("%s\\absent.add", share), "", "", &found));
    stop_server(&server);
    FAILS(6420, try_connect(share, "", "", &found));
    FAILS(AE_NO_DRIVE_CONNECTION, AdsIsServerLoaded(U8(share), &answer));
}

static void ads_ini_gives_a_host_its_port_trust_and_login(void) {
    const char *certificates = getenv("TEST_CERTIFICATES"), *ca = format("%s/ca.pem", certificates);
    const char *pin = (const char *)read_file(format("%s/server.sha256", certificates)).data;
    Server server = reserve_server();
    use_ini(
        format("[office]\nLAN_IP=127.0.0.1\nLAN_PORT=%d\nfingerprint=sha256:%s\nuser=clerk\npassword=a;b\n"
               "[DRIVES]\nQ=\\\\office\\sales\n[REMOTE_PATHS]\nR:\\old\\data=\\\\office\\sales\n",
               server.port, pin));
    serve(&server, format("cert = %s/server.pem\nkey = %s/server.key", certificates, certificates));
    ADSHANDLE local = connect_site("data"), connection = 0;
    OK(AdsDDCreateUser(local, NULL, U8("clerk"), U8("a;b"), NULL));

    const char *paths[] = {"\\\\office\\sales\\shop.add", "Q:\\shop.add", "tls://office/shop.add",
                           "r:\\OLD\\data\\shop.add"};
    for (size_t i = 0; i < COUNT(paths); i++) {
        connection = connect_to(paths[i]);
        CHECK_TEXT("clerk", rows_in(query(connection, "SELECT USER() FROM system.iota")));
    }
    CHECK_TEXT("R:/old/data/items.adt", full_name(open_table(connection, "items")));
    SQL(connect_to("Q:\\"), "CREATE TABLE \"Q:\\made\" (id INTEGER)");
    CHECK(exists("data/made.adt"));
    OK(AdsDDCreate(U8("Q:\\branch.add"), 0, U8(""), &connection));
    connection = connect_to("Q:\\shop.add");
    SQL(connection,
        "EXECUTE PROCEDURE sp_TestReplicationConnection('Q:\\branch.add');"
        "EXECUTE PROCEDURE sp_CreatePublication('all');"
        "EXECUTE PROCEDURE sp_CreateSubscription('branch', 'all', 'Q:\\branch.add')");
    CHECK_TEXT("0|NULL", rows_in(query(connection, "EXECUTE PROCEDURE sp_TestReplicationConnection('branch')")));

    const char *tls = format("tls://127.0.0.1:%d/shop.add", server.port), *trusted = format("%s?ca=%s", tls, ca);
    FAILS(6328, try_connect(address_of(&server), "clerk", "a;b", &connection));
    FAILS(7172, try_connect(tls, "clerk", "a;b", &connection));
    FAILS(7078, try_connect(trusted, "clerk", "wrong", &connection));
    FAILS(7078, try_connect(trusted, "nobody", "", &connection));
    OK(try_connect(trusted, "clerk", "a;b", &connection));
    OK(AdsConnect101(U8(format("Data Source=%s;CommType=TLS;TLSCertificate=%s", address_of(&server), ca)), NULL,
                     &connection));
    stop_server(&server);
}

static void a_misspelt_key_does_not_turn_tls_off(void) {
    ADSHANDLE connection = 0;
    use_ini(format("[office]\nLAN_IP=127.0.0.1\nLAN_PORT=%d\nfingerprnt=sha256:00\n", reserve_server().port));
    CHECK(try_connect("\\\\office\\shop.add", "", "", &connection) != 0);
    CHECK_CONTAINS(last_error(), "line 4: fingerprnt is unknown; is it meant to be fingerprint?");
}

static void records_read_ahead_are_dropped_by_a_refresh_a_lock_or_a_write(void) {
    Server server = reserve_server();
    serve(&server, "");
    ADSHANDLE remote = connect_to(address_of(&server)), other = connect_site("data");
    ADSHANDLE table = open_table(remote, "items"), beside = open_table(remote, "items");
    enum { NOTHING, REFRESH, LOCK, WRITE_BESIDE, STATEMENT, NO_CACHE, STEP_COUNT };
    for (int step = 0; step < STEP_COUNT; step++) {
        if (step == NO_CACHE) OK(AdsCacheRecords(table, 0));
        OK(AdsGotoTop(table));
        OK(AdsSkip(table, 1));
        SQL(other, "UPDATE items SET name = 'step %d' WHERE id = 3", step);
        if (step == REFRESH) OK(AdsRefreshRecord(table));
        if (step == LOCK) OK(AdsLockRecord(table, 20));
        if (step == WRITE_BESIDE) update_row(beside, "1", "name", "changed");
        if (step == STATEMENT) SQL(remote, "DELETE FROM items WHERE id = 30");
        OK(AdsSkip(table, 1));
        CHECK_TEXT(step == NOTHING ? "item 3" : format("step %d", step), get_text(table, "name"));
    }

    /* An edit starts from the stored record, however old the one on show is. */
    OK(AdsCacheRecords(table, 100));
    OK(AdsSkip(table, 1));
    SQL(other, "UPDATE items SET name = 'newer' WHERE id = 5");
    OK(AdsSkip(table, 1));
    set_text(table, "id", "500");
    OK(AdsWriteRecord(table));
    CHECK_TEXT("500|newer", rows_in(query(other, "SELECT * FROM items WHERE id > 30")));
    stop_server(&server);
}

static void a_long_scan_that_pauses_is_again_at_most_ten_records_behind(void) {
    enum { ROWS = 1000, PAUSE_AT = 300, BEHIND = 11 };
    Server server = reserve_server();
    serve(&server, "");
    ADSHANDLE other = connect_site("data");
    OK(AdsBeginTransaction(other));
    insert_items(open_table(other, "items"), 31, ROWS);
    OK(AdsCommitTransaction(other));
    ADSHANDLE table = open_table(connect_to(address_of(&server)), "items");
    for (int id = 1; id <= ROWS; id++) {
        CHECK_NUMBER(id, get_number(table, "id"));
        if (id == PAUSE_AT) SQL(other, "UPDATE items SET name = 'newer' WHERE id > %d", PAUSE_AT), sleep_ms(60);
        if (id >= PAUSE_AT + BEHIND) CHECK_TEXT("newer", get_text(table, "name"));
        OK(AdsSkip(table, 1));
    }
    CHECK(at_eof(table));
    stop_server(&server);
}

static void the_server_delivers_the_changes_of_its_clients(void) {
    Server server = reserve_server();
    close_head(make_pair(ITEM_FIELDS));
    start_server(&server, "head", NULL);
    insert_row(open_table(connect_to(address_of(&server)), "items"), "1|a");
    EVENTUALLY(strcmp(rows_at("branch", "items"), "1|a") == 0);
    stop_server(&server);
}

static void a_memo_larger_than_a_frame_crosses_both_ways(void) {
    Server server = reserve_server();
    serve(&server, "");
    ADSHANDLE table = make_table(connect_to(address_of(&server)), "scans", "page,Binary");
    Bytes page = {allocate(5000001), 5000001};
    for (size_t i = 0; i < page.length; i++) page.data[i] = (unsigned char)(i % 251);
    OK(AdsAppendRecord(table));
    OK(AdsSetBinary(table, U8("page"), ADS_BINARY, page.length, 0, page.data, page.length));
    OK(AdsGotoTop(table));
    CHECK(same_bytes(page, get_binary(table, "page")));
    CHECK(same_bytes(page, get_binary(open_table(connect_site("data"), "scans"), "page")));
    stop_server(&server);
}

/* Returns the table, with record 1 changed in a transaction, and record 2 locked. */
static ADSHANDLE hold_locks(ADSHANDLE connection) {
    ADSHANDLE table = open_table(connection, "items");
    OK(AdsLockRecord(table, 2));
    OK(AdsBeginTransaction(connection));
    update_row(table, "1", "name", "uncommitted");
    return table;
}

static void check_all_is_freed(void) {
    ADSHANDLE table = open_table(connect_site("data"), "items");
    EVENTUALLY(AdsLockTable(table) == AE_SUCCESS);
    OK(AdsGotoTop(table));
    CHECK_TEXT("item 1", get_text(table, "name"));
}

static void a_killed_client_is_rolled_back_even_in_a_statement(void) {
    if (is_second_process()) {
        ADSHANDLE connection = connect_to(getenv("ADDRESS"));
        hold_locks(connection);
        write_text("ready", "");
        SQL(connection, "DECLARE i INTEGER; WHILE TRUE DO i = 1; END WHILE;");
    }
    Server server = reserve_server();
    serve(&server, "");
    set_variable("ADDRESS", address_of(&server));
    set_variable("SECOND_PROCESS", "yes");
    intptr_t client = start_process(ARGUMENTS(own_path(), __func__), NULL, NULL, NULL);
    EVENTUALLY(exists("ready"));
    FAILS(AE_LOCK_FAILED, AdsLockRecord(open_table(connect_to(address_of(&server)), "items"), 2));
    sleep_ms(200);
    kill_process(client);
    check_all_is_freed();
    stop_server(&server);
}

static void a_client_that_is_silent_in_a_transaction_is_rolled_back_and_an_idle_one_stays(void) {
    Server server = reserve_server();
    serve(&server, "transaction_timeout_seconds = 2\nidle_timeout_seconds = 2");
    ADSHANDLE idle = open_table(connect_to(address_of(&server)), "items"), silent = connect_to(address_of(&server));
    hold_locks(silent);
    check_all_is_freed();
    sleep_ms(200);
    FAILS(7024, AdsCommitTransaction(silent));
    CHECK_CONTAINS(last_error(), "the transaction is rolled back");
    CHECK_NUMBER(30, count_records(idle));
    stop_server(&server);
}

static void a_lost_server_is_an_error_until_the_disconnect(void) {
    Server server = reserve_server();
    serve(&server, "");
    ADSHANDLE connection = connect_to(address_of(&server)), table = hold_locks(connection);
    UNSIGNED16 is_alive = 0;
    OK(AdsIsConnectionAlive(connection, &is_alive));
    CHECK(is_alive);
    kill_process(server.process);
    FAILS(6624, AdsGotoBottom(table));
    /* A commit must not pass for one without a transaction, however often it is tried. */
    for (int i = 0; i < 2; i++) FAILS(6624, AdsCommitTransaction(connection));
    CHECK_CONTAINS(last_error(), "the transaction is rolled back");
    OK(AdsIsConnectionAlive(connection, &is_alive));
    CHECK(!is_alive);
    OK(AdsCloseTable(table));
    OK(AdsDisconnect(connection));
    check_all_is_freed();
}

static int call_count;

static UNSIGNED32 WINAPI cancel_at_second_call(UNSIGNED16 percent, SIGNED64 id) {
    (void)percent, (void)id;
    return ++call_count >= 2;
}

static void a_long_statement_is_no_silence_and_can_be_stopped(void) {
    use_ini("[127.0.0.1]\ntimeout_seconds = 2\n");
    Server server = reserve_server();
    serve(&server, "");
    const char *endless = "DECLARE i INTEGER; WHILE TRUE DO i = 1; END WHILE;";
    ADSHANDLE connection = connect_to(address_of(&server)), statement = 0, cursor = 0;
    OK(AdsCreateSQLStatement(connection, &statement));
    OK(AdsSetSQLTimeout(statement, 3));
    int64_t started_ms = now_ms();
    SQL_FAILS(7209, AdsExecuteSQLDirect(statement, U8(endless), &cursor));
    CHECK(now_ms() - started_ms >= 2900);

    OK(AdsRegisterCallbackFunction101(cancel_at_second_call, 0));
    SQL_FAILS(7209, try_sql(connection, endless));
    CHECK_NUMBER(2, call_count);
    CHECK_NUMBER(30, count_records(query(connection, "SELECT * FROM items")));
    stop_server(&server);
}

RUN_CASES(CASE(every_form_of_address_leads_to_the_same_files), CASE(ads_ini_gives_a_host_its_port_trust_and_login),
          CASE(a_misspelt_key_does_not_turn_tls_off), CASE(a_long_scan_that_pauses_is_again_at_most_ten_records_behind),
          CASE(records_read_ahead_are_dropped_by_a_refresh_a_lock_or_a_write),
          CASE(the_server_delivers_the_changes_of_its_clients), CASE(a_memo_larger_than_a_frame_crosses_both_ways),
          CASE(a_killed_client_is_rolled_back_even_in_a_statement),
          CASE(a_client_that_is_silent_in_a_transaction_is_rolled_back_and_an_idle_one_stays),
          CASE(a_lost_server_is_an_error_until_the_disconnect), CASE(a_long_statement_is_no_silence_and_can_be_stopped))
