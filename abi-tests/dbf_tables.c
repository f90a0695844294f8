/* DBF and Visual FoxPro tables: their bytes, deleted records, transactions, rewriting, and what is refused. */
#include "support_dbf.h"

#define NOTED_FIELDS "id,Numeric,4;name,Character,6;note,Memo"

static void check_records(const char *expected, size_t length) {
    Bytes file = read_file("items.dbf");
    CHECK(same_bytes((Bytes){U8(expected), length},
                     (Bytes){file.data + first_record_in(file), file.length - first_record_in(file)}));
}
#define CHECK_RECORDS(literal) check_records(literal, sizeof(literal) - 1)

static void patch_file(const char *path, size_t offset, unsigned char byte) {
    Bytes file = read_file(path);
    file.data[offset] = byte;
    write_file(path, file);
}

static int is_empty(ADSHANDLE table, const char *field) {
    UNSIGNED16 empty = 0;
    OK(AdsIsEmpty(table, U8(field), &empty));
    return empty != 0;
}

static void records_are_those_of_dbase(void) {
    ADSHANDLE items = make_items(connect_folder("."), ADS_NTX, "n,Numeric,5,2;c,Char,3;d,Date;l,Logical;m,Memo");
    insert_row(items, "99.99|ab|02/29/2024|T|text");
    insert_row(items, "-0.5|*|*|*|*");
    CHECK(is_null(items, "c") && is_empty(items, "d") && is_empty(items, "m") && !is_empty(items, "n"));
    FAILS(AE_DATA_TOO_LONG, AdsSetDouble(items, U8("n"), -10));
    CHECK_RECORDS(" 99.99ab 20240229T         1 -0.50                      \x1A");
    Bytes table = read_file("items.dbf"), memos = read_file("items.dbt");
    CHECK(table.data[0] == 0x83 && table.data[4] == 2 && table.data[2] != 0 && table.data[32] == 'N');
    CHECK(memos.data[0] == 2 && memcmp(memos.data + 512, "text\x1A\x1A", 6) == 0);
}

static void foxpro_tells_null_from_blank(void) {
    const char *fields = "id,AutoInc,10,5;v,VarChar,4,NULL;i,Integer,NULL;d,Date;m,Memo,NULL";
    ADSHANDLE items = make_items(connect_folder("."), ADS_VFP, fields);
    insert_row(items, "*|ab|NULL|*|NULL");
    CHECK(is_null(items, "i") && is_null(items, "m") && !is_null(items, "d") && is_empty(items, "d"));
    insert_row(items, "*|abcd|-2147483648|*|x");
    FAILS(AE_NOT_VFP_NULLABLE_FIELD, AdsSetNull(items, U8("d")));
    CHECK_RECORDS(" \x0A\0\0\0ab \2\0\0\0\0        \0\0\0\0\x0D \x0F\0\0\0abcd\0\0\0\x80        \x08\0\0\0\0\x1A");
    OK(AdsSetNull(items, U8("v")));
    OK(AdsSetNull(items, U8("m")));
    OK(AdsGotoTop(items));
    OK(AdsSetEmpty(items, U8("i")));
    OK(AdsSetEmpty(items, U8("m")));
    CHECK(!is_null(items, "i") && !is_null(items, "m") && is_empty(items, "i"));
    CHECK_TEXT("ab", get_text(items, "v"));
    OK(AdsSkip(items, 1));
    CHECK(is_null(items, "v") && is_null(items, "m") && get_number(items, "i") == INT32_MIN);
    CHECK_NUMBER(0x32, read_file("items.dbf").data[0]);
}

static void every_type_keeps_its_value(void) {
    const char *common = "a,Integer;b,Double,2;c,LongInt;d,NChar,3;e,NVarChar,3;f,NMemo;g,GUID;";
    const char *values = "-7|1.25|-9000000000|abc|ab|wide|00112233-4455-6677-8899-aabbccddeeff|";
    const char *own_fields[] = {"h,ShortDate", "h,Money;i,TimeStamp;j,VarBinaryFox,3"};
    const char *own_values[] = {"12/31/1999", "12.3456|01/02/2003 04:05:06 AM|xy"};
    ADSHANDLE connection = connect_folder(".");
    for (size_t i = 0; i < 2; i++) {
        ADSHANDLE items = make_items(connection, i ? ADS_VFP : ADS_CDX, format("%s%s", common, own_fields[i]));
        insert_row(items, format("%s%s", values, own_values[i]));
        OK(AdsCloseTable(items));
        items = open_as(connection, "items", ADS_CDX, ADS_SHARED);
        UNSIGNED16 type = 0;
        OK(AdsGetFieldType(items, U8("h"), &type));
        CHECK_NUMBER(i ? ADS_MONEY : ADS_COMPACTDATE, type);
        CHECK_TEXT(format("%s%s", values, own_values[i]), rows_in(items));
        OK(AdsCloseTable(items));
    }
}

static void memos_grow_shrink_and_hold_any_byte(void) {
    static const UNSIGNED16 types[] = {ADS_NTX, ADS_CDX, ADS_VFP};
    static const UNSIGNED32 lengths[] = {56, 57, 511, 512, 70000, 3, 0, 600};
    unsigned char *content = allocate(70001);
    for (size_t i = 0; i <= 70000; i++) content[i] = (unsigned char)(i * 7 + 0x13);
    ADSHANDLE connection = connect_folder(".");
    for (size_t t = 0; t < COUNT(types); t++) {
        ADSHANDLE items = make_items(connection, types[t], "note,Memo;data,Binary;other,Memo");
        insert_row(items, "first|*|neighbour");
        for (size_t i = 0; i < COUNT(lengths); i++) {
            OK(AdsSetBinary(items, U8("note"), ADS_BINARY, lengths[i], 0, content, lengths[i]));
            OK(AdsSetBinary(items, U8("data"), ADS_BINARY, lengths[i], 0, content + 1, lengths[i]));
            OK(AdsGotoTop(items));
            CHECK(same_bytes((Bytes){content, lengths[i]}, get_binary(items, "note")));
            CHECK(same_bytes((Bytes){content + 1, lengths[i]}, get_binary(items, "data")));
            CHECK_TEXT("neighbour", get_text(items, "other"));
        }
        OK(AdsCloseTable(items));
        output_of(DEUCE("check", "."));
    }
}

static void deleted_records_stay_until_a_pack(void) {
    ADSHANDLE connection = connect_folder("."), items = make_items(connection, ADS_CDX, NOTED_FIELDS);
    for (int id = 1; id <= 4; id++) insert_row(items, format("%d|x|n%d", id, id));
    delete_row(items, "1");
    delete_row(items, "3");
    OK(AdsGotoRecord(items, 2));
    OK(AdsDeleteRecord(items));
    OK(AdsCancelUpdate(items));
    CHECK_TEXT("1|x|n1 2|x|n2 3|x|n3 4|x|n4", rows_in(items));
    OK(AdsShowDeleted(0));
    CHECK_TEXT("2|x|n2 4|x|n4", rows_in(items));
    UNSIGNED32 visible = 0;
    OK(AdsGetRecordCount(items, ADS_RESPECTFILTERS, &visible));
    CHECK(visible == 2 && count_records(items) == 4);
    recall_record(items, 3);
    FAILS(AE_TABLE_NOT_EXCLUSIVE, AdsRecallAllRecords(items));
    OK(AdsCloseTable(items));

    items = open_as(connection, "items", ADS_CDX, ADS_EXCLUSIVE);
    OK(AdsPackTable(items));
    CHECK_RECORDS("    2x              8    3x              9    4x             10\x1A");
    delete_row(items, "4");
    OK(AdsRecallAllRecords(items));
    CHECK_TEXT("2|x|n2 3|x|n3 4|x|n4", rows_in(items));
    OK(AdsZapTable(items));
    CHECK_RECORDS("\x1A");
    CHECK_NUMBER(512, read_file("items.fpt").length);
    insert_row(items, "5|y|n5");
    CHECK_TEXT("5|y|n5", rows_in(items));
}

static void a_restructure_keeps_nulls_and_deleted_records(void) {
    ADSHANDLE connection = connect_folder(".");
    ADSHANDLE items = make_items(connection, ADS_VFP, "id,Integer;v,VarChar,3,NULL;m,Memo,NULL");
    insert_row(items, "1|NULL|one");
    insert_row(items, "2|ab|NULL");
    delete_row(items, "2");
    OK(AdsCloseTable(items));
    FAILS(AE_RESTRUCTURE_FAILED,
          AdsRestructureTable(connection, U8("items"), NULL, ADS_VFP, ADS_ANSI, 0, 0, NULL, NULL, U8("v,v,VarChar,9")));
    OK(AdsRestructureTable(connection, U8("items"), NULL, ADS_VFP, ADS_ANSI, 0, 0, U8("n,Integer,NULL,(2)"), NULL,
                           U8("v,w,VarChar,9,NULL")));
    items = open_as(connection, "items", ADS_VFP, ADS_SHARED);
    CHECK_TEXT("1|0|NULL|one 2|0|ab|NULL", rows_in(items));
    CHECK_TEXT("1|0|NULL|one", live_rows_in(items));
}

static void transactions_are_isolated_and_leave_blank_deleted_records(void) {
    const char *settings[] = {"yes", "no"};
    for (size_t i = 0; i < COUNT(settings); i++) {
        set_variable("DEUCE_FOREIGN_WRITERS", settings[i]);
        ADSHANDLE ours = connect_folder("."), theirs = connect_folder(".");
        ADSHANDLE items = make_items(ours, ADS_CDX, NOTED_FIELDS), other = open_as(theirs, "items", ADS_CDX, 0);
        insert_row(items, "1|a|one");
        OK(AdsBeginTransaction(ours));
        insert_row(items, "2|b|two");
        update_row(items, "1", "note", "changed");
        CHECK_TEXT("1|a|changed 2|b|two", rows_in(items));
        insert_row(other, "3|c|three");
        CHECK_NUMBER(3, number_of_record(other));
        CHECK_TEXT("1|a|one 3|c|three", live_rows_in(other));
        OK(AdsGotoRecord(other, 2));
        FAILS(AE_LOCK_FAILED, AdsRecallRecord(other));
        OK(AdsCommitTransaction(ours));
        CHECK_TEXT("1|a|changed 2|b|two 3|c|three", live_rows_in(other));

        OK(AdsBeginTransaction(ours));
        insert_row(items, "4|d|four");
        insert_row(other, "5|e|five");
        delete_row(items, "1");
        OK(AdsRollbackTransaction(ours));
        CHECK_TEXT("NULL|NULL|NULL 1|a|changed 2|b|two 3|c|three 5|e|five", rows_in(items));
        CHECK_TEXT("1|a|changed 2|b|two 3|c|three 5|e|five", live_rows_in(items));
        OK(AdsDisconnect(ours));
        OK(AdsDisconnect(theirs));
        output_of(DEUCE("check", "."));
    }
}

static void what_cannot_be_understood_is_refused(void) {
    ADSHANDLE connection = connect_folder("."), items = 0;
    const char *wrong[] = {"a_long_name,Date", "a b,Date", "a,Money", "a,CICharacter,3", "a,Date,NULL", "a,Time"};
    for (size_t i = 0; i < COUNT(wrong); i++)
        FAILS(AE_INVALID_FIELDDEF, try_create_items(connection, ADS_CDX, wrong[i]));
    items = make_items(connection, ADS_CDX, NOTED_FIELDS);
    insert_row(items, "1|a|one");
    OK(AdsCloseTable(items));
    Bytes good = read_file("items.dbf");
    const struct {
        size_t offset;
        unsigned char byte;
        UNSIGNED32 code;
    } damages[] = {{0, 0x04, 7014}, {0, 0xF6, AE_TABLE_ENCRYPTED},
                   {4, 9, 7016},    {first_record_in(good), 'E', AE_TABLE_ENCRYPTED},
                   {10, 99, 7016},  {32 + 11, '@', 7123}};
    for (size_t i = 0; i < COUNT(damages); i++) {
        patch_file("items.dbf", damages[i].offset, damages[i].byte);
        FAILS(damages[i].code, try_open_as(connection, "items", ADS_CDX, 0, &items));
        CHECK_CONTAINS(last_error(), "items.dbf");
        write_file("items.dbf", good);
    }
    FAILS(7016, try_open_as(connection, "items.dbf", ADS_ADT, 0, &items));

    write_file("items.cdx", (Bytes){allocate(3072), 3072});
    if (try_open_as(connection, "items", ADS_CDX, 0, &items) == AE_SUCCESS) {
        CHECK(AdsAppendRecord(items) != AE_SUCCESS);
        CHECK_CONTAINS(last_error(), "items.cdx");
    }
    CHECK(same_bytes(good, read_file("items.dbf")));
}

static void check_finds_a_lost_memo_and_repair_clears_it(void) {
    ADSHANDLE connection = connect_folder("."), items = make_items(connection, ADS_CDX, NOTED_FIELDS);
    insert_row(items, "1|a|one");
    insert_row(items, "2|b|two");
    OK(AdsDisconnect(connection));
    write_file("items.fpt", (Bytes){read_file("items.fpt").data, 512 + 64});
    Run check = DEUCE("check", ".");
    CHECK_NUMBER(1, check.status);
    CHECK_CONTAINS(format("%s%s", check.output, check.errors), "record 2");
    DEUCE("check", ".", "--repair");
    output_of(DEUCE("check", "."));
    CHECK_TEXT("1|a|one 2|b|NULL", rows_in(open_as(connect_folder("."), "items", ADS_CDX, 0)));
}

/* Each transaction moves one unit between the first two records, and appends a record that says so. */
static void transfer_until_killed(void) {
    ADSHANDLE connection = connect_folder("."), items = open_as(connection, "items", ADS_CDX, ADS_SHARED);
    for (;;) {
        OK(AdsBeginTransaction(connection));
        SIGNED32 moved = 0;
        for (UNSIGNED32 record = 1; record <= 2; record++) {
            OK(AdsGotoRecord(items, record));
            moved = abs(get_number(items, "id")) + 1;
            OK(AdsSetLong(items, U8("id"), record == 1 ? moved : -moved));
            set_text(items, "note", format("%0*d", (int)(moved % 200), (int)moved));
        }
        insert_row(items, format("%d|moved|%d", (int)moved, (int)moved));
        OK(AdsCommitTransaction(connection));
    }
}

static SIGNED32 transfers_in(ADSHANDLE items) {
    OK(AdsGotoRecord(items, 1));
    return get_number(items, "id");
}

static void a_killed_writer_leaves_whole_transactions(void) {
    if (is_second_process()) transfer_until_killed();
    ADSHANDLE connection = connect_folder("."), items = make_items(connection, ADS_CDX, "id,N,9;name,C,6;note,Memo");
    insert_row(items, "0|from|0");
    insert_row(items, "0|to|0");
    set_variable("SECOND_PROCESS", "yes");
    OK(AdsShowDeleted(0));
    for (int round = 0; round < 12; round++) {
        set_variable("DEUCE_DURABILITY", round % 3 ? "normal" : "full");
        SIGNED32 before = transfers_in(items);
        intptr_t writer = start_process(ARGUMENTS(own_path(), __func__), NULL, NULL, NULL);
        EVENTUALLY(transfers_in(items) > before);
        /* Every other time, nobody is left to notice the death. */
        if (round % 2) OK(AdsDisconnect(connection));
        kill_process(writer);
        if (round % 2) items = open_as(connection = connect_folder("."), "items", ADS_CDX, ADS_SHARED);
        OK(AdsLockTable(items));
        SIGNED32 moved = transfers_in(items);
        CHECK_NUMBER(moved, strtol(get_text(items, "note"), NULL, 10));
        OK(AdsSkip(items, 1));
        CHECK_NUMBER(-moved, get_number(items, "id"));
        for (SIGNED32 id = 1; id <= moved; id++) {
            OK(AdsSkip(items, 1));
            CHECK(get_number(items, "id") == id && strtol(get_text(items, "note"), NULL, 10) == id);
        }
        OK(AdsSkip(items, 1));
        CHECK(at_eof(items));
        OK(AdsUnlockTable(items));
    }
    output_of(DEUCE("check", "."));
}

/* A copy of a folder that is in use stands for a power cut, in which the table's own writes were lost. */
static void a_commit_is_replayed_after_a_power_cut(void) {
    set_variable("DEUCE_FOREIGN_WRITERS", "no");
    make_folder("live");
    ADSHANDLE connection = connect_folder("live"), items = make_items(connection, ADS_NTX, NOTED_FIELDS);
    Bytes table = read_file("live/items.dbf"), memos = read_file("live/items.dbt");
    OK(AdsBeginTransaction(connection));
    for (int id = 1; id <= 3; id++) insert_row(items, format("%d|x|n%d", id, id));
    delete_row(items, "2");
    OK(AdsCommitTransaction(connection));
    copy_folder("live", "cut");
    write_file("cut/items.dbf", table);
    write_file("cut/items.dbt", memos);
    CHECK_TEXT("1|x|n1 3|x|n3", live_rows_in(open_as(connect_folder("cut"), "items", ADS_NTX, 0)));
    CHECK(same_bytes(read_file("live/items.dbf"), read_file("cut/items.dbf")));
}

RUN_CASES(CASE(records_are_those_of_dbase), CASE(foxpro_tells_null_from_blank), CASE(every_type_keeps_its_value),
          CASE(memos_grow_shrink_and_hold_any_byte), CASE(deleted_records_stay_until_a_pack),
          CASE(a_restructure_keeps_nulls_and_deleted_records),
          CASE(transactions_are_isolated_and_leave_blank_deleted_records), CASE(what_cannot_be_understood_is_refused),
          CASE(check_finds_a_lost_memo_and_repair_clears_it), CASE(a_killed_writer_leaves_whole_transactions),
          CASE(a_commit_is_replayed_after_a_power_cut))
