/* DBF tables in a dictionary, as sources and as targets. */
#include "support_dbf.h"

#define FIELDS "id,Numeric,5;name,Character,8;born,Date;note,Memo"

static void make_shop_of(const char *site, UNSIGNED16 type, const char *fields) {
    ADSHANDLE connection = make_site(site);
    if (fields) OK(try_create_items(connection, type, fields));
    OK(AdsDisconnect(connection));
}

static Head link_sites(const char *from, const char *to) {
    ADSHANDLE connection = connect_site(from);
    SQL(connection, "EXECUTE PROCEDURE sp_CreatePublication('stock')");
    publish(connection, "items", "id");
    subscribe(connection, "branch", dictionary_of(to));
    return (Head){connection, open_table(connection, "items")};
}

static const char *live_rows_at(const char *site) {
    ADSHANDLE connection = connect_site(site);
    const char *rows = live_rows_in(open_table(connection, "items"));
    OK(AdsDisconnect(connection));
    return rows;
}

static void a_marker_keeps_free_connections_out(void) {
    make_shop_of("head", ADS_NTX, FIELDS);
    ADSHANDLE folder = connect_folder("head"), dictionary = connect_site("head"), items = 0;
    FAILS(AE_CANNOT_OPEN_DATABASE_TABLE, try_open_as(folder, "items", ADS_NTX, 0, &items));
    CHECK_CONTAINS(last_error(), "shop.add");
    FAILS(AE_CANNOT_OPEN_DATABASE_TABLE, try_create_items(folder, ADS_CDX, FIELDS));
    FAILS(7200, try_sql(folder, "CREATE TABLE [other.adm] (note MEMO)"));
    CHECK_CONTAINS(last_error(), "another kind of file");
    UNSIGNED16 type = 0;
    items = open_as(dictionary, "items", ADS_DEFAULT, 0);
    OK(AdsGetTableType(items, &type));
    CHECK_NUMBER(ADS_NTX, type);
    insert_row(items, "1|a|*|one");
    OK(AdsCloseTable(items));
    output_of(DEUCE("backup", dictionary_of("head"), "backup"));
    CHECK(same_bytes(read_file("head/items.dbf.bound"), read_file("backup/items.dbf.bound")));

    OK(AdsDDRemoveTable(dictionary, U8("items"), 0));
    items = open_as(folder, "items", ADS_NTX, 0);
    CHECK_TEXT("1|a|NULL|one", rows_in(items));
    FAILS(7028, AdsDDAddTable(dictionary, U8("items"), U8("items"), ADS_NTX, ADS_ANSI, NULL, NULL));
    OK(AdsCloseTable(items));
    OK(AdsDDAddTable(dictionary, U8("items"), U8("items"), ADS_NTX, ADS_ANSI, NULL, NULL));
    FAILS(AE_CANNOT_OPEN_DATABASE_TABLE, try_open_as(folder, "items", ADS_NTX, 0, &items));
    OK(AdsDDRemoveTable(dictionary, U8("items"), 1));
    for (const char **name = names_in("head"); *name; name++) CHECK(!strstr(*name, "items"));
}

static void a_free_connection_cannot_undo_the_marker(void) {
    make_shop_of("head", ADS_CDX, FIELDS);
    ADSHANDLE folder = connect_folder("head");
    FAILS(AE_CANNOT_OPEN_DATABASE_TABLE, AdsDeleteFile(folder, U8("items.dbf.bound")));
    write_file("head/items.dbf.bound", (Bytes){read_file("head/items.dbf.bound").data, 5});
    CHECK(try_create_items(folder, ADS_CDX, FIELDS) != AE_SUCCESS);
    CHECK_CONTAINS(last_error(), "items.dbf.bound is damaged");
    CHECK(AdsDeleteFile(folder, U8("items.fpt")) != AE_SUCCESS);
    CHECK_CONTAINS(last_error(), "items.dbf.bound is damaged");
}

static void a_table_of_the_same_stem_leaves_the_memos_alone(void) {
    make_shop_of("head", ADS_CDX, FIELDS);
    ADSHANDLE folder = connect_folder("head"), other = 0;
    insert_row(open_table(connect_site("head"), "items"), "1|a|*|one");
    CHECK(AdsCreateTable(folder, U8("items.tmp"), NULL, ADS_CDX, ADS_ANSI, 0, 0, 0, U8(FIELDS), &other) != AE_SUCCESS);
    CHECK_CONTAINS(last_error(), "items.fpt");
    OK(AdsCreateTable(folder, U8("items.tmp"), NULL, ADS_CDX, ADS_ANSI, 0, 0, 0, U8("id,Numeric,5"), &other));
    OK(AdsDeleteTable(other));
    write_file("head/items.bak", read_file("head/items.dbf"));
    other = open_as(folder, "items.bak", ADS_CDX, ADS_SHARED);
    CHECK_TEXT("1|a|NULL|one", rows_in(other));
    FAILS(AE_TABLE_READONLY, AdsAppendRecord(other));
    CHECK_ITEMS("head", "1|a|NULL|one");
}

static void delete_and_recall_replicate_between_any_formats(void) {
    static const UNSIGNED16 pairs[][2] = {{ADS_CDX, ADS_NTX}, {ADS_NTX, ADS_ADT}};
    for (size_t i = 0; i < COUNT(pairs); i++) {
        const char *from = format("from%d", (int)i), *to = format("to%d", (int)i);
        make_shop_of(from, pairs[i][0], FIELDS);
        make_shop_of(to, pairs[i][1], FIELDS);
        Head head = link_sites(from, to);
        insert_row(head.items, "1|a|01/02/2003|one");
        insert_row(head.items, "2|b|*|two");
        delete_row(head.items, "1");
        DRAIN(head);
        CHECK_TEXT("2|b|NULL|two", live_rows_at(to));
        /* What happens to a deleted record arrives with its recall. */
        update_row(head.items, "1", "name", "renamed");
        OK(AdsBeginTransaction(head.connection));
        recall_record(head.items, 1);
        update_row(head.items, "2", "note", "NULL");
        OK(AdsCommitTransaction(head.connection));
        DRAIN(head);
        CHECK_TEXT("1|renamed|01/02/2003|one 2|b|NULL|NULL", live_rows_at(to));
        CHECK_TEXT("1|renamed|01/02/2003|one 2|b|NULL|NULL", rows_at(to, "items"));
        delete_row(head.items, "2");
        DRAIN(head);
        output_of(DEUCE("verify", dictionary_of(from), "branch"));
        CHECK_SOUND(from);
        CHECK_SOUND(to);
    }
}

static void an_adt_feeds_a_dbf(void) {
    make_shop_of("head", ADS_ADT, "id,Integer;name,Character,12;born,Date;note,Memo");
    make_shop_of("branch", ADS_CDX, FIELDS);
    Head head = link_sites("head", "branch");
    insert_row(head.items, "1|NULL|01/02/2003|one");
    insert_row(head.items, "2|b|NULL|NULL");
    delete_row(head.items, "1");
    insert_row(head.items, "1|again|NULL|NULL");
    DRAIN(head);
    CHECK_ITEMS("branch", "1|again|NULL|NULL 2|b|NULL|NULL");
    output_of(STEER("verify"));
    insert_row(head.items, "3|far too long|NULL|NULL");
    DRAIN_FAILS(head);
    CHECK_STATE("blocked");
}

static void a_snapshot_makes_a_foxpro_table_and_nulls_travel(void) {
    make_shop_of("head", ADS_VFP, "id,Integer;secret,VarChar,5,NULL;v,VarChar,3,NULL;n,Integer,NULL;m,Memo,NULL");
    make_shop_of("branch", ADS_VFP, NULL);
    Head head = link_sites("head", "branch");
    SQL(head.connection, "EXECUTE PROCEDURE sp_ModifyArticleProperty('stock', 'items', 'EXCLUDE_COLUMNS', 'secret')");
    insert_row(head.items, "1|x|NULL|0|NULL");
    insert_row(head.items, "2|NULL|abc|NULL|two");
    insert_row(head.items, "3|x|*|*|*");
    delete_row(head.items, "3");
    output_of(STEER("snapshot"));
    CHECK_TEXT("1|NULL|0|NULL 2|abc|NULL|two", live_rows_at("branch"));
    CHECK_NUMBER(0x32, read_file("branch/items.dbf").data[0]);
    /* Only bits change. */
    update_row(head.items, "1", "n", "NULL");
    update_row(head.items, "1", "v", "");
    update_row(head.items, "1", "m", "");
    update_row(head.items, "2", "n", "0");
    update_row(head.items, "2", "m", "NULL");
    DRAIN(head);
    CHECK_TEXT("1||NULL| 2|abc|0|NULL", live_rows_at("branch"));
    output_of(STEER("verify"));
}

static void a_deleted_record_does_not_hold_its_key_against_the_source(void) {
    make_shop_of("head", ADS_ADT, FIELDS);
    make_shop_of("branch", ADS_VFP, FIELDS);
    ADSHANDLE connection = connect_site("head");
    make_index(connection, "items", "name", "name", ADS_UNIQUE);
    Head head = link_sites("head", "branch");
    insert_row(head.items, "1|a|NULL|NULL");
    insert_row(head.items, "2|b|NULL|NULL");
    output_of(STEER("snapshot"));
    delete_row(head.items, "1");
    update_row(head.items, "2", "name", "a");
    DRAIN(head);
    CHECK(strncmp(live_rows_at("branch"), "2|a|", 4) == 0);
    ADSHANDLE index = 0;
    OK(AdsGetIndexHandle(open_table(connect_site("branch"), "items"), U8("name"), &index));
}

static void init_takes_clipper_tables_with_their_indexes(void) {
    enum { CODE_PAGE_AT = 29, RUSSIAN_DOS = 0x65 };
    make_folder("head");
    ADSHANDLE folder = connect_folder("head"), items = make_items(folder, ADS_NTX, "id,Numeric,5;name,Character,8");
    ADSHANDLE index = 0;
    OK(AdsCreateIndex(items, U8("byname"), NULL, U8("name"), NULL, NULL, 0, &index));
    OK(AdsCreateIndex(items, U8("work"), NULL, U8("id"), NULL, NULL, 0, &index));
    insert_row(items, "1|M\x81ller");
    OK(AdsDisconnect(folder));
    Bytes file = read_file("head/items.dbf");
    file.data[CODE_PAGE_AT] = RUSSIAN_DOS;
    write_file("head/items.dbf", file);

    CHECK_CONTAINS(DEUCE("init", "head/shop.add", "--add-tables").errors, "--oem or --ansi");
    CHECK_NUMBER(2, DEUCE("init", "head/shop.add", "--add-tables", "--oem", "--index", "itmes=byname.ntx").status);
    const char *output = output_of(DEUCE("init", "head/shop.add", "--add-tables", "--oem", "--index=items=byname.ntx"));
    CHECK(strstr(output, "work.ntx") && !strstr(output, "byname.ntx"));
    make_shop_of("branch", ADS_NTX, NULL);
    Head head = link_sites("head", "branch");
    output_of(STEER("snapshot"));
    CHECK_TEXT("1|M\xFCller", live_rows_at("branch"));
    CHECK(read_file("branch/byname.ntx").length > 0);
    OK(AdsCopyTable(head.items, ADS_IGNOREFILTERS, U8("copy")));
    CHECK_NUMBER(RUSSIAN_DOS, read_file("head/copy.dbf").data[CODE_PAGE_AT]);
    CHECK_NUMBER(RUSSIAN_DOS, read_file("branch/items.dbf").data[CODE_PAGE_AT]);
}

RUN_CASES(CASE(a_marker_keeps_free_connections_out), CASE(delete_and_recall_replicate_between_any_formats),
          CASE(a_free_connection_cannot_undo_the_marker), CASE(a_table_of_the_same_stem_leaves_the_memos_alone),
          CASE(an_adt_feeds_a_dbf), CASE(a_snapshot_makes_a_foxpro_table_and_nulls_travel),
          CASE(a_deleted_record_does_not_hold_its_key_against_the_source),
          CASE(init_takes_clipper_tables_with_their_indexes))
