/* Copying and converting tables, and the callbacks that follow long work. */
#include "support_replication.h"

#define NOTED_FIELDS "id,AutoInc;name,Character,8;note,Memo;"

static ADSHANDLE open_as(ADSHANDLE connection, const char *name, UNSIGNED16 type) {
    ADSHANDLE table = 0;
    OK(AdsOpenTable(connection, U8(name), NULL, type, ADS_ANSI, ADS_PROPRIETARY_LOCKING, ADS_IGNORERIGHTS, ADS_SHARED,
                    &table));
    return table;
}

/* In the order of the file. */
static const char *column(ADSHANDLE table, const char *field) {
    const char *values = "";
    for (OK(AdsGotoTop(table)); !at_eof(table); OK(AdsSkip(table, 1)))
        values = format("%s%s;", values, get_text(table, field));
    return values;
}

static ADSHANDLE make_fruit(ADSHANDLE connection) {
    OK(AdsCloseTable(make_table(connection, "fruit", NOTED_FIELDS)));
    make_index(connection, "fruit", "name", "name", 0);
    ADSHANDLE fruit = open_table(connection, "fruit");
    const char *rows[] = {"*|pear|ripe", "*|fig|NULL", "*|apple|red", "*|lime|sour", "*|plum|gone"};
    for (size_t row = 0; row < COUNT(rows); row++) insert_row(fruit, rows[row]);
    OK(AdsDeleteRecord(fruit));
    return fruit;
}

static void a_copy_follows_order_scope_and_filter_and_keeps_its_numbers(void) {
    ADSHANDLE site = make_site("head"), folder = connect_folder("head"), fruit = make_fruit(site), by_name = 0;
    OK(AdsGetIndexHandle(fruit, U8("name"), &by_name));
    OK(AdsSetScope(by_name, ADS_TOP, U8("f"), 1, ADS_STRINGKEY));
    OK(AdsSetFilter(fruit, U8("RECNO() <> 4 AND DATE() > STOD('20000101')")));
    OK(AdsGotoRecord(fruit, 2));
    OK(AdsCopyTable(by_name, ADS_IGNOREFILTERS, U8("all")));
    OK(AdsCopyTable(by_name, ADS_RESPECTSCOPES, U8("scoped")));
    OK(AdsCopyTable(by_name, ADS_RESPECTFILTERS, U8("filtered")));
    OK(AdsCopyTableStructure(fruit, U8("empty")));
    CHECK_TEXT("fig", get_text(fruit, "name"));
    CHECK_TEXT("fig;lime;pear;", column(open_table(folder, "scoped"), "name"));
    CHECK_TEXT("fig;pear;", column(open_table(folder, "filtered"), "name"));
    ADSHANDLE all = open_table(folder, "all"), empty = open_table(folder, "empty");
    insert_row(all, "*|new|NULL");
    insert_row(empty, "*|new|NULL");
    CHECK_TEXT("3;2;4;1;6;", column(all, "id"));
    CHECK_TEXT("1|pear|ripe 2|fig|NULL 3|apple|red 4|lime|sour 6|new|NULL", rows_in(all));
    CHECK_TEXT("1|new|NULL", rows_in(empty));

    ADSHANDLE clone = 0;
    OK(AdsCloneTable(fruit, &clone));
    CHECK_TEXT("pear;fig;apple;", column(clone, "name"));
}

static void a_copy_never_harms_its_source_or_a_dictionary(void) {
    ADSHANDLE connection = connect_folder("."), fruit = make_fruit(connection);
    make_shop("head", ITEM_FIELDS);
    FAILS(AE_SAME_TABLE, AdsCopyTable(fruit, ADS_IGNOREFILTERS, U8("FRUIT.bak")));
    FAILS(AE_SAME_TABLE, AdsCopyTableContents(fruit, open_table(connect_folder("."), "fruit"), ADS_IGNOREFILTERS));
    FAILS(AE_CANNOT_OPEN_DATABASE_TABLE, AdsCopyTable(fruit, ADS_IGNOREFILTERS, U8("head/items")));
    FAILS(AE_INVALID_TABLETYPE, AdsConvertTable(fruit, ADS_IGNOREFILTERS, U8("other"), 9));
    OK(AdsBeginTransaction(connection));
    FAILS(AE_ILLEGAL_COMMAND_DURING_TRANS, AdsCopyTable(fruit, ADS_IGNOREFILTERS, U8("other")));
    OK(AdsRollbackTransaction(connection));
    CHECK_TEXT("ripe;;red;sour;", column(fruit, "note"));
}

static void contents_go_by_name_and_replicate_up_to_a_value_that_does_not_fit(void) {
    Head head = make_pair("id,Integer;extra,Date;note,Character,4;name,Memo;");
    ADSHANDLE fruit = make_fruit(connect_folder("."));
    insert_row(fruit, "*|melon|too long");
    FAILS(AE_DATA_TRUNCATED, AdsCopyTableContents(fruit, head.items, ADS_IGNOREFILTERS));
    CHECK_CONTAINS(last_error(), "record 5: field note");
    DRAIN(head);
    CHECK_ITEMS("branch", "1|NULL|ripe|pear 2|NULL|NULL|fig 3|NULL|red|apple 4|NULL|sour|lime");
}

static void a_cursor_is_copied_as_an_adt(void) {
    Head head = make_head(ITEM_FIELDS);
    ADSHANDLE cursor = query(head.connection, "EXECUTE PROCEDURE sp_GetReplicationEntryDetails()");
    OK(AdsCopyTable(cursor, ADS_RESPECTFILTERS, U8("details")));
    CHECK_TEXT("stock;items;", column(open_table(connect_folder("head"), "details"), "name"));
}

static void values_survive_a_conversion_to_each_format_and_back(void) {
    const char *fields =
        "id,AutoInc;name,CICharacter,6;a long name,VarChar,9;small,Short;whole,Integer;big,LongInt;real,Double,3;"
        "cash,Money;amount,Numeric,7,2;flag,Logical;day,Date;clock,Time;stamp,TimeStamp;guid,GUID;wide,NChar,3;note,"
        "Memo";
    const char *row =
        "*|caf\xE9|text|-32767|-2147483647|-9223372036854775807|-1.125|-922337203685477.5807|-123.45|T|"
        "02/29/2000|11:59:58 PM|02/29/2000 01:02:03 AM|00112233-4455-6677-8899-aabbccddeeff|\xFC|memo";
    ADSHANDLE connection = connect_folder("."), original = make_table(connection, "original", fields);
    insert_row(original, row);
    const UNSIGNED16 types[] = {ADS_NTX, ADS_CDX, ADS_VFP, ADS_ADT};
    for (size_t at = 0; at < COUNT(types); at++) {
        const char *name = format("as%d", types[at]), *again = format("again%d", types[at]);
        OK(AdsConvertTable(original, ADS_IGNOREFILTERS, U8(name), types[at]));
        ADSHANDLE converted = open_as(connection, name, types[at]);
        CHECK_TEXT("text", get_text(converted, types[at] == ADS_ADT ? "a long name" : "FIELD3"));
        UNSIGNED16 type = 0;
        OK(AdsGetFieldType(converted, U8("whole"), &type));
        CHECK_NUMBER(at < 2 ? ADS_NUMERIC : ADS_INTEGER, type);
        OK(AdsConvertTable(converted, ADS_IGNOREFILTERS, U8(again), ADS_ADT));
        ADSHANDLE back = make_table(connection, format("back%d", types[at]), fields);
        OK(AdsCopyTableContents(open_table(connection, again), back, ADS_IGNOREFILTERS));
        set_text(back, "a long name", "text");
        OK(AdsWriteRecord(back));
        CHECK_TEXT(rows_in(original), rows_in(back));
    }
}

static void deleted_records_of_a_dbf_are_copied_while_they_are_shown(void) {
    ADSHANDLE connection = connect_folder(".");
    OK(AdsConvertTable(make_fruit(connection), ADS_IGNOREFILTERS, U8("fruit"), ADS_CDX));
    ADSHANDLE fruit = open_as(connection, "fruit", ADS_CDX);
    OK(AdsDeleteRecord(fruit));
    OK(AdsCopyTable(fruit, ADS_IGNOREFILTERS, U8("shown")));
    OK(AdsConvertTable(fruit, ADS_IGNOREFILTERS, U8("shown"), ADS_ADT));
    OK(AdsShowDeleted(0));
    OK(AdsCopyTable(fruit, ADS_IGNOREFILTERS, U8("hidden")));
    OK(AdsShowDeleted(1));
    ADSHANDLE shown = open_as(connection, "shown", ADS_CDX);
    CHECK_TEXT("ripe;;red;sour;", column(shown, "note"));
    OK(AdsSetFilter(shown, U8("DELETED()")));
    CHECK_TEXT("pear;", column(shown, "name"));
    CHECK_TEXT("fig;apple;lime;", column(open_as(connection, "hidden", ADS_CDX), "name"));
    CHECK_TEXT("fig;apple;lime;", column(open_table(connection, "shown"), "name"));
}

static struct {
    int calls, last_percent, cancels;
    SIGNED64 id;
    UNSIGNED32 inner_code;
} heard;

static UNSIGNED32 ENTRYPOINT hear_wide(UNSIGNED16 percent, SIGNED64 id) {
    heard.calls++;
    heard.last_percent = percent;
    heard.id = id;
    heard.inner_code = AdsWriteAllRecords();
    return (UNSIGNED32)heard.cancels;
}

static UNSIGNED32 ENTRYPOINT hear(UNSIGNED16 percent, UNSIGNED32 id) { return hear_wide(percent, id); }
static UNSIGNED32 ENTRYPOINT hear_progress(UNSIGNED16 percent) { return hear_wide(percent, -1); }

static UNSIGNED32 index_names(ADSHANDLE table) {
    ADSHANDLE index = 0;
    return AdsCreateIndex61(table, U8(""), U8("upper"), U8("UPPER(name)"), NULL, NULL, ADS_COMPOUND, 0, &index);
}

static void reindex_unheard(void *table) { OK(AdsReindex(*(ADSHANDLE *)table)); }

static void a_callback_hears_of_long_work_and_can_cancel_it(void) {
    ADSHANDLE connection = connect_folder("."), fruit = make_fruit(connection), other = 0;
    OK(AdsCloseTable(fruit));
    OK(try_open_table(connection, "fruit", ADS_EXCLUSIVE, &fruit));
    OK(AdsRegisterCallbackFunction101(hear_wide, 1LL << 40));
    heard.cancels = 1;
    FAILS(7089, index_names(fruit));
    FAILS(AE_INVALID_INDEX_ORDER_NAME, AdsGetIndexHandle(fruit, U8("upper"), &other));
    FAILS(7089, AdsPackTable(fruit));
    FAILS(7090, AdsCopyTable(fruit, ADS_IGNOREFILTERS, U8("copy")));
    FAILS(7041, try_open_table(connection, "copy", ADS_SHARED, &other));
    CHECK(heard.calls == 3 && heard.last_percent < 100 && heard.id == 1LL << 40 && heard.inner_code == 6619);
    join_thread(start_thread(reindex_unheard, &fruit));
    CHECK_TEXT("pear;fig;apple;lime;", column(fruit, "name"));

    heard.cancels = 0;
    OK(AdsRegisterCallbackFunction(hear, 7));
    OK(AdsRegisterProgressCallback(hear_progress));
    OK(index_names(fruit));
    CHECK(heard.last_percent == 100 && heard.id == 7);
    OK(AdsClearCallbackFunction());
    OK(AdsRegisterProgressCallback(hear_progress));
    OK(AdsReindex(fruit));
    CHECK(heard.last_percent == 100 && heard.id == -1);
    OK(AdsClearProgressCallback());
    heard.calls = 0;
    OK(AdsReindex(fruit));
    CHECK_NUMBER(0, heard.calls);
}

static void a_copy_spans_batches(void) {
    ADSHANDLE connection = connect_folder("."), items = make_table(connection, "items", ITEM_FIELDS);
    OK(AdsBeginTransaction(connection));
    insert_items(items, 1, 4100);
    OK(AdsCommitTransaction(connection));
    OK(AdsConvertTable(items, ADS_IGNOREFILTERS, U8("copy"), ADS_VFP));
    ADSHANDLE copy = open_as(connection, "copy", ADS_VFP);
    for (int id = 1; id <= 4100; id++, OK(AdsSkip(copy, 1))) CHECK_NUMBER(id, get_number(copy, "id"));
    CHECK(at_eof(copy));
}

RUN_CASES(CASE(a_copy_follows_order_scope_and_filter_and_keeps_its_numbers),
          CASE(a_copy_never_harms_its_source_or_a_dictionary),
          CASE(contents_go_by_name_and_replicate_up_to_a_value_that_does_not_fit), CASE(a_cursor_is_copied_as_an_adt),
          CASE(values_survive_a_conversion_to_each_format_and_back),
          CASE(deleted_records_of_a_dbf_are_copied_while_they_are_shown),
          CASE(a_callback_hears_of_long_work_and_can_cancel_it), CASE(a_copy_spans_batches))
