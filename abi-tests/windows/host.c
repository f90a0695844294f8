/*
 * What is special about a Windows host.
 *
 * It needs a Russian locale, a time zone other than UTC, and a network drive N: that is also \\server\share.
 */
#include "support_replication.h"

/* One word in code pages 1251 and 866, and in UTF-16. */
#define DEPOT_ANSI "\xD1\xEA\xEB\xE0\xE4"
#define DEPOT_OEM "\x91\xAA\xAB\xA0\xA4"
#define DEPOT_WIDE L"\x0421\x043A\x043B\x0430\x0434"

static void paths_are_in_the_ansi_code_page(void) {
    CHECK_NUMBER(1251, GetACP());
    make_shop(DEPOT_ANSI, ITEM_FIELDS);
    CHECK(GetFileAttributesW(DEPOT_WIDE L"\\shop.add") != INVALID_FILE_ATTRIBUTES);
    char name[MAX_PATH];
    UNSIGNED16 length = sizeof name;
    OK(AdsGetTableFilename(open_table(connect_site(DEPOT_ANSI), "items"), ADS_FULLPATHNAME, U8(name), &length));
    CHECK_TEXT(full_path(DEPOT_ANSI "\\items.adt"), name);
}

static void the_time_is_the_local_one(void) {
    ADSHANDLE statement = 0, cursor = 0;
    SYSTEMTIME before, after, universal;
    GetLocalTime(&before);
    GetSystemTime(&universal);
    CHECK(before.wHour != universal.wHour);
    OK(AdsCreateSQLStatement(connect_folder("."), &statement));
    OK(AdsExecuteSQLDirect(statement, U8("SELECT HOUR(NOW()) AS hours FROM system.iota"), &cursor));
    GetLocalTime(&after);
    SIGNED32 hour = -1;
    OK(AdsGetLong(cursor, U8("hours"), &hour));
    CHECK(hour == before.wHour || hour == after.wHour);
}

static void text_is_in_the_code_pages_of_the_process(void) {
    ADSHANDLE table = 0;
    OK(AdsCreateTable(connect_folder("."), U8("items"), NULL, ADS_ADT, ADS_OEM, ADS_PROPRIETARY_LOCKING,
                      ADS_IGNORERIGHTS, 0, U8("narrow,Character,5;wide,NChar,5;"), &table));
    insert_row(table, DEPOT_ANSI "|" DEPOT_ANSI);
    WCHAR text[8];
    UNSIGNED32 length = COUNT(text);
    OK(AdsGetStringW(table, U8("wide"), text, &length, ADS_TRIM));
    CHECK(wcscmp(text, DEPOT_WIDE) == 0);
    OK(AdsCloseTable(table));
    Bytes file = read_file("items.adt");
    CHECK(memcmp(file.data + file.length - strlen(DEPOT_OEM) - 2 * wcslen(DEPOT_WIDE), DEPOT_OEM, 5) == 0);
}

static UNSIGNED32 try_connect(const char *path, ADSHANDLE *connection) {
    return AdsConnect60(U8(path), ADS_LOCAL_SERVER, U8("adssys"), U8(""), ADS_DEFAULT, connection);
}

/* A connection that is kept from share mode stands for a program on the file server. */
static void share_mode_is_asked_for_through(const char *root) {
    const char *folder = format("%lu-%lld", GetCurrentProcessId(), (long long)now_ms());
    make_folder(format("N:\\%s", folder));
    CHECK(SetCurrentDirectoryA(format("N:\\%s", folder)));
    const char *path = format("%s\\%s\\head\\shop.add", root, folder);
    ADSHANDLE remote = 0;

    set_variable("DEUCE_SHARE_MODE", "no");
    Head local = make_pair(ITEM_FIELDS);
    set_variable("DEUCE_SHARE_MODE", NULL);
    CHECK(try_connect(path, &remote) != AE_SUCCESS);
    CHECK_CONTAINS(last_error(), "share_mode");
    close_head(local);

    OK(try_connect(path, &remote));
    local = open_head();
    insert_row(open_table(remote, "items"), "1|remote");
    insert_row(local.items, "2|local");
    DRAIN(local);
    CHECK_ITEMS("branch", "1|remote 2|local");
}

static void a_network_drive_asks_for_share_mode(void) { share_mode_is_asked_for_through("N:"); }

static void a_unc_path_asks_for_share_mode(void) { share_mode_is_asked_for_through("\\\\server\\share"); }

/* The slots are a hole in the file, so they take no room. */
static void give_empty_slots(const char *path, uint32_t count) {
    enum { SLOTS_AT = 0x18, FIRST_RECORD_AT = 0x20, RECORD_LENGTH_AT = 0x24 };
    Bytes table = read_file(path);
    uint32_t first = 0, length = 0;
    memcpy(&first, table.data + FIRST_RECORD_AT, sizeof first);
    memcpy(&length, table.data + RECORD_LENGTH_AT, sizeof length);
    memcpy(table.data + SLOTS_AT, &count, sizeof count);
    write_file(path, table);
    HANDLE file = CreateFileA(path, GENERIC_WRITE, 0, NULL, OPEN_EXISTING, 0, NULL);
    LARGE_INTEGER size = {.QuadPart = first + (int64_t)count * length};
    CHECK(size.HighPart > 0 && SetFilePointerEx(file, size, NULL, FILE_BEGIN) && SetEndOfFile(file));
    CloseHandle(file);
}

static void a_table_grows_beyond_four_gigabytes(void) {
    enum { SLOTS = 100000 };
    ADSHANDLE connection = connect_folder(".");
    make_table(connection, "items", "id,Integer;name,Character,20;padding,Character,50000;");
    OK(AdsDisconnect(connection));
    give_empty_slots("items.adt", SLOTS);
    connection = connect_folder(".");
    insert_row(open_table(connection, "items"), "7|far");
    OK(AdsDisconnect(connection));

    ADSHANDLE table = open_table(connect_folder("."), "items");
    OK(AdsGotoRecord(table, SLOTS + 1));
    CHECK_TEXT("far", get_text(table, "name"));
}

static int used_address_space_mb(void) {
    MEMORY_BASIC_INFORMATION region;
    uint64_t used = 0;
    for (char *at = NULL; VirtualQuery(at, &region, sizeof region); at += region.RegionSize)
        if (region.State != MEM_FREE) used += region.RegionSize;
    return (int)(used >> 20);
}

static void a_busy_host_keeps_its_address_space(void) {
    enum { CONNECTIONS = 20, ROWS = 2000, LIMIT_MB = 128 };
    int before_mb = used_address_space_mb();
    Head head = make_pair("id,Integer;name,Character,20000;");
    OK(DeuceStartDaemon(NULL));
    for (int i = 0; i < CONNECTIONS; i++) open_head();
    for (int first = 1; first < ROWS; first += 100) {
        OK(AdsBeginTransaction(head.connection));
        insert_items(head.items, first, first + 99);
        OK(AdsCommitTransaction(head.connection));
    }
    ADSHANDLE received = open_table(connect_site("branch"), "items");
    EVENTUALLY(count_records(received) == ROWS);
    int used_mb = used_address_space_mb() - before_mb;
    printf("%d MB of address space\n", used_mb);
    CHECK(used_mb < LIMIT_MB);
}

RUN_CASES(CASE(paths_are_in_the_ansi_code_page), CASE(text_is_in_the_code_pages_of_the_process),
          CASE(the_time_is_the_local_one), CASE(a_network_drive_asks_for_share_mode),
          CASE(a_unc_path_asks_for_share_mode), CASE(a_table_grows_beyond_four_gigabytes),
          CASE(a_busy_host_keeps_its_address_space))
