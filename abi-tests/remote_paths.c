/* Whatever call takes a path, a server's client reaches nothing outside the data roots, and no file of a dictionary. */
#include "support_replication.h"

#ifndef _WIN32
#include <unistd.h>
#endif

static const char *contents_of(const char *folder) {
    const char *all = "";
    for (const char **name = names_in(folder); *name; name++) {
        Bytes content = read_file(format("%s/%s", folder, *name));
        unsigned sum = 0;
        for (size_t i = 0; i < content.length; i++) sum = sum * 31 + content.data[i];
        all = format("%s %s:%u", all, *name, sum);
    }
    return all;
}

static ADSHANDLE connect_to(const Server *server, const char *name) {
    ADSHANDLE connection = 0;
    const char *address = format("tcp://127.0.0.1:%d/%s", server->port, name);
    OK(AdsConnect60(U8(address), ADS_REMOTE_SERVER, U8("adssys"), U8(""), 0, &connection));
    return connection;
}

#define REFUSED(call) ((call) != AE_SUCCESS ? (void)0 : FAIL("%s succeeded for %s", #call, path))

static UNSIGNED32 create(ADSHANDLE connection, const char *path, UNSIGNED16 type) {
    ADSHANDLE table = 0;
    return AdsCreateTable90(connection, U8(path), NULL, type, ADS_ANSI, ADS_PROPRIETARY_LOCKING, ADS_IGNORERIGHTS, 0,
                            U8("id,Numeric,5,0"), ADS_FREE_TABLE, NULL, &table);
}

/* An index without a tag replaces its file. */
static UNSIGNED32 create_index(ADSHANDLE table, const char *path, const char *tag) {
    ADSHANDLE index = 0;
    return AdsCreateIndex61(table, U8(path), U8(tag), U8("id"), U8(""), U8(""), *tag ? ADS_COMPOUND : 0, 0, &index);
}

static UNSIGNED32 open_index(ADSHANDLE table, const char *path) {
    ADSHANDLE indexes[10];
    UNSIGNED16 count = COUNT(indexes);
    return AdsOpenIndex(table, U8(path), indexes, &count);
}

/* `path` leads to a folder that has the free table `secret` with its index, and the dictionary shop.add. */
static void check_out_of_reach(const Server *server, const char *path) {
    ADSHANDLE shop = connect_to(server, "shop.add"), folder = connect_to(server, ""), handle = 0;
    const char *secret = format("%s/secret.adt", path), *index = format("%s/secret.adi", path);
    const char *made = format("%s/made.adt", path), *address = format("tcp://127.0.0.1:%d/%s", server->port, path);
    REFUSED(AdsConnect(U8(address), &handle));
    REFUSED(AdsConnect(U8(format("%s/shop.add", address)), &handle));
    REFUSED(AdsDDCreate(U8(format("%s/made.add", address)), 0, U8(""), &handle));
    for (int i = 0; i < 2; i++) {
        ADSHANDLE connection = i ? shop : folder;
        UNSIGNED8 name[300];
        UNSIGNED16 length = sizeof name, is_there = 1;
        REFUSED(try_open_table(connection, secret, ADS_SHARED, &handle));
        REFUSED(create(connection, made, ADS_ADT));
        REFUSED(AdsDeleteFile(connection, U8(index)));
        REFUSED(AdsFindFirstTable(connection, U8(format("%s/*.*", path)), name, &length, &handle));
        REFUSED(AdsRestructureTable(connection, U8(secret), NULL, ADS_ADT, ADS_ANSI, ADS_PROPRIETARY_LOCKING,
                                    ADS_IGNORERIGHTS, U8("more,Integer"), NULL, NULL));
        OK(AdsCheckExistence(connection, U8(secret), &is_there));
        CHECK(!is_there);
        const char *statements[] = {
            format("SELECT * FROM \"%s\"", secret),
            format("DELETE FROM \"%s\"", secret),
            format("DROP TABLE \"%s\"", secret),
            format("ALTER TABLE \"%s\" ADD more INTEGER", secret),
            format("CREATE TABLE \"%s\" (id INTEGER)", made),
            format("SELECT * INTO \"%s\" FROM own", made),
            format("CREATE DATABASE \"%s/made.add\"", path),
            format("CREATE INDEX made ON own (id) IN FILE \"%s/made.adi\"", path),
            format("EXECUTE PROCEDURE sp_BackupDatabase('%s', NULL)", path),
            format("EXECUTE PROCEDURE sp_BackupFreeTables('%s', '*.adt', 'copies', NULL, NULL)", path),
            format("EXECUTE PROCEDURE sp_BackupFreeTables('.', 'own.adt', '%s', NULL, NULL)", path),
            format("EXECUTE PROCEDURE sp_CreateLink('out', '%s/shop.add', TRUE, FALSE, TRUE, '', ''); "
                   "SELECT * FROM out.items",
                   path),
            format("EXECUTE PROCEDURE sp_ZapTable('%s')", secret),
            format("EXECUTE PROCEDURE sp_AddTableToDatabase('taken', '%s', 3, 1, '', '')", secret),
            format("EXECUTE PROCEDURE sp_CreateSubscription('out', 'stock', '%s/shop.add')", path),
            format("EXECUTE PROCEDURE sp_CreateSubscription('out', 'stock', 'tls://127.0.0.1:%d/shop.add?ca=%s')",
                   server->port, secret),
            format("EXECUTE PROCEDURE sp_ModifySubscriptionProperty('branch', 'TARGET', '%s/shop.add')", path),
            format("EXECUTE PROCEDURE sp_TestReplicationConnection('%s/shop.add', 'adssys', '')", path),
        };
        for (size_t s = 0; s < COUNT(statements); s++) {
            /* As a target that is an address, which the server refuses when it is used. */
            if (path[0] == '\\' && strstr(statements[s], "Subscription")) continue;
            if (try_sql(connection, statements[s]) == AE_SUCCESS) FAIL("%s succeeded", statements[s]);
        }
    }
    ADSHANDLE own = 0;
    OK(try_open_table(folder, "own", ADS_EXCLUSIVE, &own));
    REFUSED(create_index(own, format("%s/made.adi", path), "made"));
    REFUSED(open_index(own, index));
    REFUSED(AdsCopyTable(own, ADS_IGNOREFILTERS, U8(made)));
    REFUSED(AdsDDAddTable(shop, U8("taken"), U8(secret), ADS_ADT, ADS_ANSI, NULL, NULL));
    REFUSED(AdsDDAddIndexFile(shop, U8("items"), U8(index), NULL));
    OK(AdsDisconnect(0));
}

static Server serve_head(void) {
    make_shop("branch", ITEM_FIELDS);
    Head head = make_head(ITEM_FIELDS);
    /* Its password makes the dictionary's key file. */
    SQL(head.connection, "EXECUTE PROCEDURE sp_CreateSubscription('branch', 'stock', 'absent.add', 'adssys', 'pw')");
    SQL(head.connection, "EXECUTE PROCEDURE sp_ModifySubscriptionProperty('branch', 'ENABLED', 'no')");
    insert_row(head.items, "1|a");
    close_head(head);
    make_index(connect_site("head"), "items", "id", "id", 0);
    ADSHANDLE outside = connect_folder("branch");
    OK(AdsCloseTable(make_table(outside, "secret", ITEM_FIELDS)));
    make_index(outside, "secret", "id", "id", 0);
    make_table(connect_folder("head"), "own", ITEM_FIELDS);
    OK(AdsDisconnect(0));
    Server server = reserve_server();
    start_server(&server, "head", NULL);
    return server;
}

static void no_call_leaves_the_data_roots(void) {
    Server server = serve_head();
    const char *before = contents_of("branch");
    check_out_of_reach(&server, "../branch");
    check_out_of_reach(&server, "absent\\..\\..\\branch");
    check_out_of_reach(&server, full_path("branch"));
    check_out_of_reach(&server, format("\\\\127.0.0.1:%d\\..\\branch", server.port));
#ifndef _WIN32
    CHECK(symlink(full_path("branch"), "head/link") == 0);
    check_out_of_reach(&server, "link");
    const char *path = "a link";
    ADSHANDLE folder = connect_to(&server, ""), table = 0;
    CHECK(symlink("../branch/secret.adt", "head/alias.adt") == 0);
    REFUSED(try_open_table(folder, "alias", ADS_SHARED, &table));
    make_folder("head/sub");
    CHECK(symlink("../../branch/planted", "head/sub/deuce-free.control") == 0);
    REFUSED(create(folder, "sub/loose.adt", ADS_ADT));
#endif
    CHECK_TEXT(before, contents_of("branch"));

    /* A table within the roots stays its dictionary's, although that is out of sight. */
    SQL(connect_site("branch"), "CREATE TABLE \"../head/lent.adt\" (id INTEGER)");
    OK(AdsDisconnect(0));
    FAILS(7074, AdsDDAddTable(connect_to(&server, "shop.add"), U8("lent"), U8("lent.adt"), ADS_ADT, ADS_ANSI, 0, 0));

    /* The refusals were the roots' doing: a local program can. */
    ADSHANDLE local = connect_folder("head");
    SQL(local, "SELECT * FROM \"../branch/secret.adt\"");
    FAILS(7013, try_open_table(connect_to(&server, ""), "../branch/secret.adt", ADS_SHARED, &local));
    CHECK_CONTAINS(last_error(), "outside the server's data roots");
    stop_server(&server);
}

static void no_call_takes_a_file_of_a_dictionary_for_a_table_or_an_index(void) {
    Server server = serve_head();
    write_file("head/deuce.ini", (Bytes){U8("[server]"), 8});
    /* The server was given neither. */
    write_file("head/key.pem", (Bytes){U8("a key"), 5});
    write_file("head/ca.pem", (Bytes){U8("an authority"), 12});
    ADSHANDLE folder = connect_to(&server, ""), dbf = 0, table = 0;
    OK(AdsCreateTable(folder, U8("mine"), NULL, ADS_NTX, ADS_ANSI, ADS_PROPRIETARY_LOCKING, ADS_IGNORERIGHTS, 0,
                      U8("id,Numeric,5,0"), &dbf));
    ADSHANDLE own = open_table(folder, "own");
    const char *paths[] = {"shop.add",           "SHOP.AM",   "shop.key",  "shop.replq", "shop.journal", "shop.control",
                           "deuce-free.journal", "deuce.ini", "items.adt", "items.adi",  "key.pem",      "ca.pem"};
    for (size_t i = 0; i < COUNT(paths); i++) {
        const char *path = paths[i], *file = format("head/%s", i == 1 ? "shop.am" : path);
        int is_steady = !strstr(path, "journal") && !strstr(path, "control");
        Bytes before = is_steady ? read_file(file) : (Bytes){0};
        REFUSED(try_open_table(folder, path, ADS_SHARED, &table));
        REFUSED(create(folder, path, ADS_ADT));
        REFUSED(create(folder, path, ADS_CDX));
        REFUSED(create_index(dbf, path, ""));
        REFUSED(create_index(own, path, "made"));
        REFUSED(open_index(own, path));
        REFUSED(AdsCopyTable(own, ADS_IGNOREFILTERS, U8(path)));
        REFUSED(AdsDeleteFile(folder, U8(path)));
        REFUSED(try_sql(folder, format("DROP TABLE \"%s\"", path)));
        CHECK(!is_steady || same_bytes(before, read_file(file)));
    }
    OK(create_index(dbf, "mine.ntx", ""));
    stop_server(&server);
    output_of(DEUCE("check", dictionary_of("head")));
}

RUN_CASES(CASE(no_call_leaves_the_data_roots), CASE(no_call_takes_a_file_of_a_dictionary_for_a_table_or_an_index))
