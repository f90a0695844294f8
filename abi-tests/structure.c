/* Zap, pack, reindex and restructure of one table, free or in a dictionary. */
#include "support_structure.h"

#define FIELDS "id,Integer;name,Character,20;note,Memo;serial,AutoInc"
#define ROWS "1|pear|first|1 3|apple|third|3 4|fig|NULL|4"

static const char *const FILES[] = {"shop/items.adt", "shop/items.adm", "shop/items.adi"};

/* Record 2 is deleted, and had the largest memo. */
static ADSHANDLE stock(ADSHANDLE connection) {
    ADSHANDLE items = make_table(connection, "items", FIELDS);
    insert_row(items, "1|pear|first");
    insert_row(items, format("2|plum|%05000d", 2));
    insert_row(items, "3|apple|third");
    insert_row(items, "4|fig");
    delete_row(items, "2");
    OK(AdsCloseTable(items));
    make_index(connection, "items", "by_id", "id", ADS_UNIQUE);
    make_index(connection, "items", "by_name", "UPPER(name)", 0);
    return connection;
}

static ADSHANDLE free_shop(void) {
    make_folder("shop");
    return stock(connect_folder("shop"));
}

static ADSHANDLE index_of(ADSHANDLE table, const char *tag) {
    ADSHANDLE index = 0;
    OK(AdsGetIndexHandle(table, U8(tag), &index));
    return index;
}

static const char *ids_along(ADSHANDLE table, ADSHANDLE index) {
    const char *ids = "";
    for (OK(AdsGotoTop(index)); !at_eof(table); OK(AdsSkip(index, 1))) ids = format("%s%s", ids, get_text(table, "id"));
    return ids;
}

static void check_shop(ADSHANDLE connection, const char *rows) {
    ADSHANDLE items = open_table(connection, "items");
    CHECK_TEXT(rows, rows_in(items));
    OK(AdsCloseTable(items));
    output_of(DEUCE("check", "shop/items.adt"));
    CHECK(!has_staged_files("shop"));
}

static void zap_empties_every_file_and_numbers_from_one(void) {
    ADSHANDLE connection = free_shop(), items = seize_items(connection), by_name = index_of(items, "by_name");
    insert_row(items, "5|lime");
    OK(AdsZapTable(items));
    CHECK(at_eof(items));
    CHECK_NUMBER(0, count_records(items));
    CHECK_NUMBER(400 + 4 * 200, read_file(FILES[0]).length);
    CHECK_NUMBER(1024, read_file(FILES[1]).length);
    insert_row(items, "1|new|memo");
    CHECK_TEXT("1", ids_along(items, by_name));
    FAILS(7028, try_open_table(connect_folder("shop"), "items", ADS_SHARED, &by_name));
    OK(AdsCloseTable(items));
    check_shop(connection, "1|new|memo|1");
}

static void pack_closes_the_gaps_and_keeps_counting(void) {
    ADSHANDLE connection = free_shop(), items = seize_items(connection), by_name = index_of(items, "by_name"),
              extra = 0;
    OK(AdsCreateIndex61(items, U8("extra"), U8("late"), U8("id"), U8("id > 1"), U8(""), ADS_COMPOUND | ADS_DESCENDING,
                        0, &extra));
    insert_row(items, "5|gone");
    delete_row(items, "5");
    CHECK(read_file(FILES[1]).length > 5000);
    FAILS(AE_INVALID_OPTION, AdsPackTable120(items, 0, 1));
    FAILS(AE_INVALID_MEMO_BLOCK_SIZE, AdsPackTable120(items, 3, 0));
    OK(AdsPackTable120(items, 64, 0));
    UNSIGNED16 block_size = 0;
    OK(AdsGetMemoBlockSize(items, &block_size));
    CHECK_NUMBER(64, block_size);
    CHECK(read_file(FILES[1]).length < 1024 + 2 * 64);
    CHECK_TEXT("first", get_text(items, "note"));
    OK(AdsGotoRecord(items, 2));
    CHECK_TEXT("third", get_text(items, "note"));
    CHECK_TEXT("341", ids_along(items, by_name));
    CHECK_TEXT("43", ids_along(items, extra));
    insert_row(items, "6|kiwi|sixth");
    OK(AdsPackTable(items));
    OK(AdsCloseTable(items));
    check_shop(connection, ROWS " 6|kiwi|sixth|6");
}

static void reindex_repairs_a_stale_index_and_changes_its_pages(void) {
    ADSHANDLE connection = free_shop(), items = open_table(connection, "items");
    Bytes stale = read_file(FILES[2]);
    insert_row(items, "5|banana");
    OK(AdsDisconnect(connection));
    write_file(FILES[2], stale);
    CHECK_NUMBER(1, DEUCE("check", FILES[0]).status);
    Bytes table = read_file(FILES[0]);

    items = seize_items(connection = connect_folder("shop"));
    ADSHANDLE by_name = index_of(items, "by_name");
    FAILS(AE_INVALID_OPTION, AdsReindex61(items, 100));
    OK(AdsReindex(items));
    CHECK_TEXT("3541", ids_along(items, by_name));
    OK(AdsReindex61(items, 2048));
    CHECK_NUMBER(2048, read_file(FILES[2]).data[0x12] | read_file(FILES[2]).data[0x13] << 8);
    CHECK_TEXT("3541", ids_along(items, by_name));
    CHECK(same_bytes(table, read_file(FILES[0])));
    OK(AdsCloseTable(items));
    check_shop(connection, ROWS " 5|banana|NULL|5");
}

static void each_needs_the_table_alone_and_no_transaction(void) {
    UNSIGNED32(ENTRYPOINT *const calls[])(ADSHANDLE) = {AdsZapTable, AdsPackTable, AdsReindex};
    ADSHANDLE connection = free_shop();
    for (size_t i = 0; i < COUNT(calls); i++) {
        ADSHANDLE items = open_table(connection, "items");
        FAILS(AE_TABLE_NOT_EXCLUSIVE, calls[i](items));
        FAILS(7028, restructure(connection, "more,Integer", "", ""));
        OK(AdsCloseTable(items));
        OK(try_open_table(connection, "items", ADS_EXCLUSIVE | ADS_READONLY, &items));
        FAILS(AE_TABLE_READONLY, calls[i](items));
        OK(AdsCloseTable(items));
        OK(AdsBeginTransaction(connection));
        FAILS(AE_ILLEGAL_COMMAND_DURING_TRANS, restructure(connection, "more,Integer", "", ""));
        FAILS(AE_ILLEGAL_COMMAND_DURING_TRANS, calls[i](items = seize_items(connection)));
        OK(AdsRollbackTransaction(connection));
        OK(AdsCloseTable(items));
    }
    check_shop(connection, ROWS);
}

static void restructure_adds_drops_renames_widens_and_moves(void) {
    ADSHANDLE connection = free_shop();
    OK(restructure(connection, "price,Numeric,8,2,(2); last,Logical", "serial",
                   "name,[full name],Char,300,(9);id,LongInt"));
    CHECK_TEXT("id price note last full name", fields_of(connection));
    check_shop(connection, "1|NULL|first|NULL|pear 3|NULL|third|NULL|apple 4|NULL|NULL|NULL|fig");
    ADSHANDLE items = open_table(connection, "items");
    insert_row(items, "2|1.50|*|*|banana");
    CHECK_TEXT("3241", ids_along(items, index_of(items, "by_name")));
    begin_row(items, "2");
    FAILS(7057, AdsWriteRecord(items));
}

static void restructure_converts_values_and_makes_or_removes_the_memo_file(void) {
    ADSHANDLE connection = free_shop();
    OK(restructure(connection, "", "", "note,note,VarChar,10;serial,serial,Char,4"));
    check_shop(connection, ROWS);
    for (const char **name = names_in("shop"); *name; name++) CHECK(!strstr(*name, ".adm"));
    OK(AdsRestructureTable120(connection, U8("items"), NULL, ADS_ADT, ADS_ANSI, 0, 0, NULL, NULL,
                              U8("note,note,NMemo;serial,serial,AutoInc"), NULL, 32, 0));
    ADSHANDLE items = open_table(connection, "items");
    insert_row(items, "7|lime|seventh");
    OK(AdsCloseTable(items));
    check_shop(connection, ROWS " 7|lime|seventh|5");
    OK(restructure(connection, "fresh,AutoInc,100", "serial;note", ""));
    check_shop(connection, "1|pear|100 3|apple|101 4|fig|102 7|lime|103");
}

static void a_restructure_that_would_lose_something_changes_nothing(void) {
    static const struct {
        const char *add, *delete, *change;
        UNSIGNED32 code;
        const char *text;
    } refused[] = {
        {"", "", "name,name,Char,4", AE_RESTRUCTURE_FAILED, "record 3: field name"},
        {"", "", "note,note,Char,2", AE_RESTRUCTURE_FAILED, "field note"},
        {"", "", "note,note,Integer", AE_RESTRUCTURE_FAILED, "not a number"},
        {"", "", "id,id,Logical", AE_RESTRUCTURE_FAILED, "field id"},
        {"", "name", "", AE_RESTRUCTURE_FAILED, "tag BY_NAME: it needs the column name"},
        {"", "nothing", "", AE_INVALID_FIELDNAME, "nothing"},
        {"", "note", "note,other,Memo", AE_INVALID_FIELDDEF, "twice"},
        {"NAME,Integer", "", "", AE_INVALID_FIELDDEF, "NAME"},
        {"second,AutoInc", "", "", AE_INVALID_FIELDDEF, "second"},
        {"more,Integer,(0)", "", "", AE_INVALID_FIELDDEF, "position"},
        {"", "", "name", AE_INVALID_FIELDDEF, ""},
        {"", "id;name;note;serial", "", AE_INVALID_FIELDDEF, "at least one"},
    };
    ADSHANDLE connection = free_shop();
    Bytes before[] = {read_file(FILES[0]), read_file(FILES[1]), read_file(FILES[2])};
    for (size_t i = 0; i < COUNT(refused); i++) {
        FAILS(refused[i].code, restructure(connection, refused[i].add, refused[i].delete, refused[i].change));
        CHECK_CONTAINS(last_error(), refused[i].text);
        for (size_t file = 0; file < COUNT(FILES); file++) CHECK(same_bytes(before[file], read_file(FILES[file])));
        CHECK(!has_staged_files("shop"));
    }
    make_index(connection, "items", "own", "id", ADS_CUSTOM);
    FAILS(AE_RESTRUCTURE_FAILED, restructure(connection, "more,Integer", "", ""));
    CHECK_CONTAINS(last_error(), "custom");
    check_shop(connection, ROWS);
}

static void a_change_of_type_may_not_break_a_unique_tag(void) {
    make_folder("shop");
    ADSHANDLE connection = connect_folder("shop"), items = make_table(connection, "items", "code,Char,5");
    insert_row(items, "a");
    insert_row(items, "A");
    OK(AdsCloseTable(items));
    make_index(connection, "items", "code", "code", ADS_UNIQUE);
    FAILS(AE_RESTRUCTURE_FAILED, restructure(connection, "", "", "code,code,CIChar,5"));
    CHECK_CONTAINS(last_error(), "unique");
    check_shop(connection, "A a");
}

static void a_dictionary_table_stays_bound_with_all_its_index_files(void) {
    ADSHANDLE connection = stock(make_site("shop")), items = seize_items(connection), extra = 0;
    OK(AdsCreateIndex61(items, U8("extra"), U8("serial"), U8("serial"), U8(""), U8(""), ADS_COMPOUND, 0, &extra));
    OK(AdsCloseTable(items));
    OK(AdsRestructureTable90(connection, U8("items"), NULL, ADS_DEFAULT, ADS_ANSI, 0, 0, U8("first,Integer,(1)"), NULL,
                             NULL, NULL));
    items = open_table(connection, "items");
    CHECK_TEXT("134", ids_along(items, index_of(items, "serial")));
    CHECK_SOUND("shop");
    FAILS(AE_CANNOT_OPEN_DATABASE_TABLE, restructure(connect_folder("shop"), "", "first", ""));

    OK(AdsCloseTable(items));
    SQL(connection, "EXECUTE PROCEDURE sp_ModifyDatabase('ADMIN_PASSWORD', 'secret')");
    ADSHANDLE guest = 0;
    OK(AdsConnect60(U8(dictionary_of("shop")), ADS_LOCAL_SERVER, NULL, NULL, 0, &guest));
    FAILS(5161, restructure(guest, "", "first", ""));
    SQL_FAILS(5161, try_sql(guest, "EXECUTE PROCEDURE sp_Reindex('items', 1024)"));
    SQL(guest, "EXECUTE PROCEDURE sp_Reindex('items', 0)");
}

static void the_procedures_work_with_and_without_a_dictionary(void) {
    ADSHANDLE connection = free_shop();
    SQL(connection, "EXECUTE PROCEDURE sp_PackTable('items.adt', 16); EXECUTE PROCEDURE sp_Reindex('items', 1024)");
    CHECK(read_file(FILES[1]).length < 1100);
    check_shop(connection, ROWS);
    SQL_FAILS(7041, try_sql(connection, "EXECUTE PROCEDURE sp_ZapTable('nothing')"));
    SQL(connection, "EXECUTE PROCEDURE sp_ZapTable('items')");
    check_shop(connection, "");

    connection = stock(make_site("head"));
    SQL(connection, "EXECUTE PROCEDURE sp_PackTable('items')");
    CHECK_ITEMS("head", ROWS);
    SQL(connection, "EXECUTE PROCEDURE sp_ZapTable('items')");
    CHECK_ITEMS("head", "");
    CHECK_SOUND("head");
}

RUN_CASES(CASE(zap_empties_every_file_and_numbers_from_one), CASE(pack_closes_the_gaps_and_keeps_counting),
          CASE(reindex_repairs_a_stale_index_and_changes_its_pages),
          CASE(each_needs_the_table_alone_and_no_transaction), CASE(restructure_adds_drops_renames_widens_and_moves),
          CASE(restructure_converts_values_and_makes_or_removes_the_memo_file),
          CASE(a_restructure_that_would_lose_something_changes_nothing),
          CASE(a_change_of_type_may_not_break_a_unique_tag),
          CASE(a_dictionary_table_stays_bound_with_all_its_index_files),
          CASE(the_procedures_work_with_and_without_a_dictionary))
