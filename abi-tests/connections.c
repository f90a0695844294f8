/* Which tables a connection may open, and transactions over several of them. */
#include "support.h"

#define FIELDS "id,Integer;note,Memo"

static void add(ADSHANDLE table, int id) {
    OK(AdsAppendRecord(table));
    OK(AdsSetLong(table, U8("id"), id));
    OK(AdsWriteRecord(table));
}

static UNSIGNED32 try_create(ADSHANDLE connection, const char *file, const char *name, const char *fields,
                             UNSIGNED32 options, ADSHANDLE *table) {
    return AdsCreateTable71(connection, U8(file), U8(name), ADS_ADT, ADS_ANSI, ADS_PROPRIETARY_LOCKING,
                            ADS_IGNORERIGHTS, 0, U8(fields), options, table);
}

static void paths_open_in_any_case_and_with_either_slash(void) {
    make_folder("Data");
    make_folder("Data/Old");
    ADSHANDLE connection = connect_folder("Data"), table;
    add(make_table(connection, "old\\Items", FIELDS), 1);
    CHECK_NUMBER(1, count_records(open_table(connection, "OLD/items.ADT")));
    CHECK_NUMBER(1, count_records(open_table(connect_folder("."), "data\\old\\..\\old\\ITEMS")));
    CHECK(read_file("Data/Old/Items.adm").length > 0);
    FAILS(7041, try_open_table(connection, "absent", ADS_SHARED, &table));
    CHECK_CONTAINS(last_error(), "absent.adt");
    CHECK(names_in("Data")[1] == NULL);
}

static void a_dictionary_keeps_its_tables(void) {
    ADSHANDLE head = make_site("head"), branch = make_site("branch"), folder = connect_folder("head"), table;
    OK(try_create(head, "stock", "items", FIELDS, ADS_DEFAULT, &table));
    add(table, 1);
    OK(AdsCloseTable(table));
    Bytes before = read_file("head/stock.adt");
    FAILS(AE_CANNOT_OPEN_DATABASE_TABLE, try_open_table(folder, "stock", ADS_SHARED, &table));
    CHECK_CONTAINS(last_error(), "stock.adt");
    FAILS(AE_CANNOT_OPEN_DATABASE_TABLE, try_open_table(branch, "../head/stock", ADS_SHARED, &table));
    FAILS(AE_CANNOT_OPEN_DATABASE_TABLE, try_create(folder, "stock", NULL, FIELDS, ADS_DEFAULT, &table));
    FAILS(AE_CANNOT_OPEN_DATABASE_TABLE, try_create(head, "stock", NULL, FIELDS, ADS_FREE_TABLE, &table));
    FAILS(AE_DD_REQUEST_NOT_COMPLETED, try_create(head, "stock", "other", FIELDS, ADS_DEFAULT, &table));
    FAILS(AE_CANNOT_OPEN_DATABASE_TABLE, try_create(branch, "../head/stock", NULL, FIELDS, ADS_DEFAULT, &table));
    write_file("stray.adt", before);
    FAILS(AE_CANNOT_OPEN_DATABASE_TABLE, try_create(branch, "../stray", NULL, FIELDS, ADS_DEFAULT, &table));
    CHECK(same_bytes(before, read_file("head/stock.adt")));

    char alias[20];
    UNSIGNED16 length = sizeof alias;
    OK(AdsGetTableAlias(open_table(head, full_path("head/STOCK.adt")), U8(alias), &length));
    CHECK_TEXT("items", alias);
}

static void a_dictionary_connection_has_free_tables_too(void) {
    ADSHANDLE head = make_site("head"), table;
    OK(try_create(head, "loose", NULL, FIELDS, ADS_FREE_TABLE, &table));
    OK(AdsCloseTable(table));
    add(open_table(head, "loose"), 1);
    CHECK_NUMBER(1, count_records(open_table(connect_folder("head"), "loose")));
    FAILS(AE_INVALID_OBJECT_NAME, AdsDDRemoveTable(head, U8("loose"), 1));
}

static void a_new_table_replaces_a_free_one_that_nobody_has_open(void) {
    ADSHANDLE connection = connect_folder("."), table = make_table(connection, "items", FIELDS), other;
    add(table, 1);
    CHECK(try_create(connect_folder("."), "items", NULL, FIELDS, ADS_DEFAULT, &other) != AE_SUCCESS);
    OK(AdsCloseTable(table));
    CHECK(try_create(connection, "items", NULL, "id,Colour", ADS_DEFAULT, &other) != AE_SUCCESS);
    CHECK_NUMBER(1, count_records(table = open_table(connection, "items")));
    OK(AdsCloseTable(table));
    CHECK_NUMBER(0, count_records(make_table(connection, "ITEMS", FIELDS)));
}

static void auto_inc_starts_where_it_is_told(void) {
    ADSHANDLE connections[] = {connect_folder("."), make_site("head")};
    for (size_t i = 0; i < COUNT(connections); i++) {
        ADSHANDLE table = make_table(connections[i], "items", "id,Integer;serial,AutoInc,100");
        add(table, 1);
        CHECK_NUMBER(100, get_number(table, "serial"));
    }
}

static void a_transaction_writes_to_one_journal(void) {
    make_folder("other");
    ADSHANDLE head = make_site("head"), bound = make_table(head, "items", FIELDS);
    OK(AdsCloseTable(make_table(connect_folder("other"), "loose", FIELDS)));
    OK(AdsBeginTransaction(head));
    ADSHANDLE loose = open_table(head, "../other/loose");
    add(loose, 1);
    FAILS(AE_ILLEGAL_COMMAND_DURING_TRANS, AdsAppendRecord(bound));
    CHECK_CONTAINS(last_error(), "items.adt");
    OK(AdsRollbackTransaction(head));
    CHECK_NUMBER(0, count_records(loose));

    add(loose, 2);
    OK(AdsBeginTransaction(head));
    add(bound, 3);
    FAILS(AE_ILLEGAL_COMMAND_DURING_TRANS, AdsSetLong(loose, U8("id"), 4));
    FAILS(AE_ILLEGAL_COMMAND_DURING_TRANS, AdsDeleteRecord(loose));
    OK(AdsCommitTransaction(head));
    CHECK(count_records(bound) == 1 && get_number(loose, "id") == 2);
}

static void only_the_outermost_commit_stores(void) {
    make_folder("other");
    ADSHANDLE connection = connect_folder("."), table = make_table(connection, "other/items", FIELDS);
    ADSHANDLE watcher = open_table(connect_folder("other"), "items");
    OK(AdsBeginTransaction(connection));
    OK(AdsBeginTransaction(connection));
    add(table, 1);
    OK(AdsCloseTable(table));
    OK(AdsCommitTransaction(connection));
    CHECK_NUMBER(0, count_records(watcher));
    OK(AdsCommitTransaction(connection));
    CHECK_NUMBER(1, count_records(watcher));

    OK(AdsBeginTransaction(connection));
    OK(AdsBeginTransaction(connection));
    add(open_table(connection, "other/items"), 2);
    OK(AdsRollbackTransaction(connection));
    FAILS(AE_TRANS_OUT_OF_SEQUENCE, AdsCommitTransaction(connection));
    CHECK_NUMBER(1, count_records(watcher));
}

static void a_table_filled_in_a_transaction_can_be_opened_again_and_shared(void) {
    ADSHANDLE connection = connect_folder("."), other = connect_folder("."), table, theirs;
    OK(AdsBeginTransaction(connection));
    OK(try_create(connection, "items", NULL, FIELDS, ADS_DEFAULT, &table));
    add(table, 1);
    OK(AdsCloseTable(table));
    table = open_table(connection, "items");
    CHECK_NUMBER(1, count_records(open_table(connection, "items")));
    OK(AdsLockRecord(table, 1));
    CHECK(try_open_table(other, "items", ADS_SHARED, &theirs) != AE_SUCCESS);
    OK(AdsCommitTransaction(connection));
    theirs = open_table(other, "items");
    FAILS(AE_LOCK_FAILED, AdsLockRecord(theirs, 1));
    add(theirs, 2);
    OK(AdsLockRecord(theirs, 2));
    FAILS(AE_LOCK_FAILED, AdsLockRecord(table, 2));
}

RUN_CASES(CASE(paths_open_in_any_case_and_with_either_slash), CASE(a_dictionary_keeps_its_tables),
          CASE(a_dictionary_connection_has_free_tables_too), CASE(a_new_table_replaces_a_free_one_that_nobody_has_open),
          CASE(auto_inc_starts_where_it_is_told), CASE(a_transaction_writes_to_one_journal),
          CASE(only_the_outermost_commit_stores), CASE(a_table_filled_in_a_transaction_can_be_opened_again_and_shared))
