/* Finding, cloning and deleting tables, and the places in which they are sought. */
#include "support_replication.h"

static UNSIGNED8 name[ADS_MAX_PATH];
static UNSIGNED16 length;

static UNSIGNED16 *room(void) {
    length = sizeof name;
    return &length;
}

static const char *found(ADSHANDLE connection, const char *mask) {
    const char *names = "";
    ADSHANDLE search = 1;
    UNSIGNED32 code = AdsFindFirstTable(connection, U8(mask), name, room(), &search);
    for (; !code; code = AdsFindNextTable(connection, search, name, room())) names = format("%s%s;", names, name);
    CHECK_NUMBER(AE_NO_FILE_FOUND, code);
    OK(AdsFindClose(connection, search));
    return names;
}

static void tables_are_found_by_mask_or_in_the_dictionary(void) {
    ADSHANDLE site = make_site("head"), search = 0;
    make_table(site, "Orders", ITEM_FIELDS "note,Memo");
    make_table(site, "items", ITEM_FIELDS);
    make_folder("head/folder.adt");
    CHECK_TEXT("Orders;items;", found(site, NULL));
    CHECK_TEXT("items.adt;Orders.adt;", found(site, "*.ADT"));
    CHECK_TEXT("Orders.adm;Orders.adt;", found(0, "HEAD\\or*.ad?"));
    CHECK_TEXT("", found(site, "absent/*.*"));

    UNSIGNED8 link[8] = "x";
    UNSIGNED16 link_length = sizeof link;
    OK(AdsFindFirstTable62(site, U8(""), link, &link_length, name, room(), &search));
    CHECK_TEXT("", link);
    length = 2;
    FAILS(AE_INSUFFICIENT_BUFFER, AdsFindNextTable62(site, search, link, &link_length, name, &length));
    OK(AdsFindNextTable62(site, search, link, &link_length, name, &length));
    CHECK_TEXT("items", name);
    OK(AdsFindClose(site, search));
    FAILS(AE_INVALID_FIND_HANDLE, AdsFindClose(site, search));
}

static void only_a_free_table_that_nobody_uses_is_deleted(void) {
    ADSHANDLE site = make_site("head"), own = connect_folder("."), bound = make_table(site, "bound", ITEM_FIELDS);
    FAILS(AE_CANNOT_OPEN_DATABASE_TABLE, AdsDeleteTable(bound));
    OK(AdsCloseTable(bound));
    FAILS(AE_CANNOT_OPEN_DATABASE_TABLE, AdsDeleteFile(own, U8("head/bound.adt")));
    const char *const kept[] = {"shop.journal", "shop.am", "shop.replq.0000000000000001", "bound.adt.rework.0"};
    for (size_t i = 0; i < COUNT(kept); i++) FAILS(7013, AdsDeleteFile(own, U8(format("head/%s", kept[i]))));

    OK(AdsCloseTable(make_table(own, "items", ITEM_FIELDS "note,Memo")));
    make_index(own, "items", "id", "id", 0);
    ADSHANDLE other = open_table(connect_folder("."), "items");
    insert_row(other, "1|a|note");
    FAILS(7028, AdsDeleteTable(open_table(own, "items")));
    FAILS(7028, AdsDeleteFile(own, U8("items.adi")));
    CHECK_TEXT("items.adi;items.adm;items.adt;", found(own, "items.*"));
    OK(AdsCloseTable(other));
    OK(AdsDeleteFile(0, U8("ITEMS.ADI")));
    FAILS(7041, AdsDeleteFile(own, U8("items.adi")));
    OK(AdsDeleteTable(open_table(own, "items")));
    CHECK_TEXT("", found(own, "items.*"));
}

static void a_clone_starts_where_its_original_is(void) {
    ADSHANDLE connection = connect_folder("."), clone = 0, index = 0, exclusive = 0;
    OK(AdsCloseTable(make_table(connection, "items", ITEM_FIELDS)));
    OK(try_open_table(connection, "items", ADS_EXCLUSIVE, &exclusive));
    OK(AdsCreateIndex61(exclusive, U8("extra"), U8("name"), U8("name"), NULL, NULL, ADS_COMPOUND, 0, &index));
    FAILS(AE_TABLE_NOT_SHARED, AdsCloneTable(exclusive, &clone));
    OK(AdsCloseTable(exclusive));
    ADSHANDLE items = open_table(connection, "items");
    length = 1;
    OK(AdsOpenIndex(items, U8("extra"), &index, &length));
    insert_items(items, 1, 3);
    OK(AdsGotoRecord(items, 2));
    OK(AdsCloneTable(items, &clone));
    OK(AdsGotoTop(items));
    OK(AdsCloseTable(items));
    CHECK_NUMBER(2, get_number(clone, "id"));
    OK(AdsGetIndexHandle(clone, U8("name"), &index));
}

static void the_search_path_counts_while_rights_are_checked(void) {
    make_folder("first");
    make_folder("second");
    ADSHANDLE connection = connect_folder("."), table = 0;
    insert_row(make_table(connection, "second/items", ITEM_FIELDS), "1|a");
    OK(AdsSetSearchPath(U8("first; second")));
    OK(AdsGetSearchPath(name, room()));
    CHECK_TEXT("first; second", name);
    FAILS(7041, AdsOpenTable(connection, U8("items"), NULL, ADS_ADT, ADS_ANSI, 0, ADS_CHECKRIGHTS, 0, &table));
    FAILS(AE_INVALID_OPTION, AdsSetRightsChecking(3));
    OK(AdsSetRightsChecking(ADS_RESPECT_RIGHTS_CHECKING));
    FAILS(7041, try_open_table(connection, "items", ADS_SHARED, &table));
    OK(AdsOpenTable(connection, U8("items"), NULL, ADS_ADT, ADS_ANSI, 0, ADS_CHECKRIGHTS, 0, &table));
    CHECK_TEXT("1|a", rows_in(table));
    OK(AdsCreateTable(connection, U8("new"), NULL, ADS_ADT, ADS_ANSI, 0, ADS_CHECKRIGHTS, 0, U8(ITEM_FIELDS), &table));
    CHECK_TEXT("new.adt;", found(connection, "first/*.adt"));
}

/* In UTF-16 with its mark, as Notepad saves "Unicode". */
static void save_ini(const char *text) {
    Bytes wide = {allocate(2 * strlen(text) + 2), 2 * strlen(text) + 2};
    wide.data[0] = 0xFF;
    wide.data[1] = 0xFE;
    for (size_t at = 0; text[at]; at++) wide.data[2 * at + 2] = (unsigned char)text[at];
    write_file("ADS.INI", wide);
    set_variable("ADSINI_PATH", full_path("."));
}

static void ads_ini_maps_drives_and_gives_the_server_type(void) {
    make_folder("data");
    save_ini(format("[Settings]\r\nads_server_type=1 ; local\r\n[drives]\r\nq:=\"%s\"\r\n", full_path("data")));
    ADSHANDLE connection = 0;
    UNSIGNED16 type = 0;
    OK(AdsIsServerLoaded(U8("Q:"), &type));
    CHECK_NUMBER(ADS_LOCAL_SERVER, type);
    FAILS(AE_NO_DRIVE_CONNECTION, AdsIsServerLoaded(U8("Q:\\absent"), &type));
    CHECK_NUMBER(0, type);
    OK(AdsConnect101(U8("data\tsource = 'q:\\'\r\nTrimTrailingSpaces=Yes\r\n"), NULL, &connection));
    insert_row(make_table(connection, "Q:\\items", ITEM_FIELDS), "1|a");
    CHECK_TEXT("1|a", rows_in(open_table(connect_folder("."), "data/items")));

    OK(AdsDisableLocalConnections());
    FAILS(AE_LOCAL_CONN_DISABLED, AdsConnect(U8("Q:\\"), &connection));
    OK(AdsSetServerType(ADS_LOCAL_SERVER | ADS_REMOTE_SERVER));
    OK(AdsConnect(U8("Q:\\"), &connection));
    OK(AdsGetConnectionType(connection, &type));
    CHECK_NUMBER(ADS_REMOTE_SERVER, type);
}

RUN_CASES(CASE(tables_are_found_by_mask_or_in_the_dictionary), CASE(only_a_free_table_that_nobody_uses_is_deleted),
          CASE(a_clone_starts_where_its_original_is), CASE(the_search_path_counts_while_rights_are_checked),
          CASE(ads_ini_maps_drives_and_gives_the_server_type))
