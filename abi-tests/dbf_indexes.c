/* The CDX, IDX and NTX indexes of DBF tables, and custom indexes. */
#include "support_replication.h"

#define FIELDS "name,Character,12;amount,Numeric,8,2;born,Date"

static ADSHANDLE create_as(UNSIGNED16 type, const char *fields) {
    ADSHANDLE table;
    OK(AdsCreateTable(connect_folder("."), U8("t"), NULL, type, ADS_ANSI, ADS_COMPATIBLE_LOCKING, ADS_IGNORERIGHTS, 0,
                      U8(fields), &table));
    return table;
}

static ADSHANDLE open_as(UNSIGNED16 type, UNSIGNED32 options) {
    ADSHANDLE table;
    OK(AdsOpenTable(connect_folder("."), U8("t"), NULL, type, ADS_ANSI, ADS_COMPATIBLE_LOCKING, ADS_IGNORERIGHTS,
                    options, &table));
    return table;
}

static ADSHANDLE reopen(ADSHANDLE table, UNSIGNED16 type, UNSIGNED32 options) {
    OK(AdsCloseTable(table));
    return open_as(type, options);
}

static UNSIGNED32 add(ADSHANDLE table, const char *name, double amount) {
    OK(AdsAppendRecord(table));
    set_text(table, "name", name);
    OK(AdsSetDouble(table, U8("amount"), amount));
    return AdsWriteRecord(table);
}

static ADSHANDLE sample(UNSIGNED16 type) {
    ADSHANDLE table = create_as(type, FIELDS);
    OK(add(table, "pear", 2.5));
    OK(add(table, "apple", -10));
    OK(add(table, "pear", -2.25));
    OK(add(table, "fig", 100));
    return table;
}

static void rename_record(ADSHANDLE table, UNSIGNED32 record, const char *name) {
    OK(AdsGotoRecord(table, record));
    set_text(table, "name", name);
    OK(AdsWriteRecord(table));
}

static ADSHANDLE index_on(ADSHANDLE source, const char *file, const char *tag, const char *key, const char *condition,
                          UNSIGNED32 options) {
    ADSHANDLE index;
    OK(AdsCreateIndex(source, U8(file), U8(tag), U8(key), U8(condition), NULL, options, &index));
    return index;
}

static ADSHANDLE tag_of(ADSHANDLE table, const char *tag) {
    ADSHANDLE index;
    OK(AdsGetIndexHandle(table, U8(tag), &index));
    return index;
}

static UNSIGNED32 open_index(ADSHANDLE table, const char *file, ADSHANDLE *index) {
    UNSIGNED16 count = 1;
    return AdsOpenIndex(table, U8(file), index, &count);
}

static UNSIGNED32 record_of(ADSHANDLE table) {
    UNSIGNED32 record;
    OK(AdsGetRecordNum(table, ADS_IGNOREFILTERS, &record));
    return record;
}

/* The record numbers, run together. */
static const char *order_of(ADSHANDLE table, ADSHANDLE index) {
    const char *text = "";
    for (OK(AdsGotoTop(index)); !at_eof(table); OK(AdsSkip(index, 1)))
        text = format("%s%u", text, (unsigned)record_of(table));
    return text;
}

static UNSIGNED32 seek(ADSHANDLE table, ADSHANDLE index, const void *key, size_t length, UNSIGNED16 type) {
    UNSIGNED16 found;
    OK(AdsSeek(index, U8(key), (UNSIGNED16)length, type, ADS_HARDSEEK, &found));
    return found ? record_of(table) : 0;
}

static int exists(const char *path) {
    FILE *file = fopen(path, "rb");
    return file && fclose(file) == 0;
}

static void every_format_orders_seeks_and_follows_writes(void) {
    const UNSIGNED16 types[] = {ADS_CDX, ADS_VFP, ADS_NTX};
    for (size_t i = 0; i < COUNT(types); i++) {
        ADSHANDLE table = sample(types[i]), names, amounts, dates;
        index_on(table, "names", NULL, "UPPER(name)", NULL, 0);
        index_on(table, "amounts", NULL, "amount", "name <> 'fig'", ADS_DESCENDING);
        index_on(table, "dates", NULL, "born", NULL, 0);
        CHECK(exists(types[i] == ADS_NTX ? "names.ntx" : "names.idx"));
        table = reopen(table, types[i], ADS_SHARED);
        OK(open_index(table, "names", &names));
        OK(open_index(table, "amounts", &amounts));
        OK(open_index(table, "dates", &dates));
        CHECK_TEXT("2413", order_of(table, names));
        CHECK_TEXT("132", order_of(table, amounts));
        double amount = -2.25, day = 2451545;
        CHECK_NUMBER(3, seek(table, amounts, &amount, sizeof amount, ADS_DOUBLEKEY));
        CHECK_NUMBER(1, seek(table, names, "PE", 2, ADS_STRINGKEY));

        OK(AdsSetJulian(table, U8("born"), (SIGNED32)day));
        OK(AdsDeleteRecord(table));
        rename_record(table, 4, "quince");
        OK(add(table, "banana", 0));
        CHECK_TEXT("25134", order_of(table, names));
        CHECK_TEXT("41532", order_of(table, amounts));
        CHECK_TEXT("23451", order_of(table, dates));
        CHECK_NUMBER(1, seek(table, dates, &day, sizeof day, ADS_DOUBLEKEY));

        table = reopen(table, types[i], ADS_EXCLUSIVE);
        OK(open_index(table, "names", &names));
        OK(AdsPackTable(table));
        CHECK_TEXT("1423", order_of(table, names));
        OK(AdsCloseTable(table));
    }
}

static void a_structural_index_comes_and_goes_with_its_tags(void) {
    ADSHANDLE table = sample(ADS_CDX), index;
    index_on(table, NULL, "name", "name", NULL, ADS_COMPOUND);
    index_on(table, NULL, "amount", "amount", NULL, ADS_COMPOUND);
    index = index_on(table, "t", "name", "name", NULL, ADS_COMPOUND | ADS_DESCENDING);
    UNSIGNED16 is_descending;
    OK(AdsIsIndexDescending(index, &is_descending));
    CHECK(is_descending);
    FAILS(AE_INVALID_INDEX_ORDER_NAME,
          AdsCreateIndex(table, NULL, U8("eleven_long"), U8("name"), NULL, NULL, 0, &index));
    FAILS(AE_INDEX_EXISTS, AdsCreateIndex(table, U8("t.dbf"), NULL, U8("name"), NULL, NULL, 0, &index));
    table = reopen(table, ADS_CDX, ADS_SHARED);
    CHECK_NUMBER(1, read_file("t.dbf").data[28]);
    CHECK_TEXT("3142", order_of(table, tag_of(table, "name")));

    ADSHANDLE other = open_as(ADS_CDX, ADS_SHARED);
    OK(AdsDeleteIndex(tag_of(table, "name")));
    FAILS(AE_INDEX_SHARED, AdsDeleteIndex(tag_of(table, "amount")));
    OK(add(other, "lime", 3));
    OK(AdsCloseTable(other));
    CHECK_TEXT("23154", order_of(table, tag_of(table, "amount")));
    OK(AdsDeleteIndex(tag_of(table, "amount")));
    OK(AdsCloseTable(table));
    CHECK(!exists("t.cdx"));
    CHECK_NUMBER(0, read_file("t.dbf").data[28]);
}

static void a_unique_index_leaves_duplicates_out(void) {
    ADSHANDLE table = reopen(sample(ADS_CDX), ADS_CDX, ADS_SHARED);
    ADSHANDLE index = index_on(table, NULL, "name", "name", NULL, ADS_UNIQUE);
    CHECK_TEXT("241", order_of(table, index));
    OK(AdsBeginTransaction(0));
    OK(add(table, "fig", 1));
    OK(add(table, "date", 1));
    OK(add(table, "date", 1));
    CHECK_TEXT("2641", order_of(table, index));
    OK(AdsCommitTransaction(0));
    CHECK_TEXT("2641", order_of(table, index));
    rename_record(table, 1, "apple");
    CHECK_TEXT("264", order_of(table, index));
    rename_record(table, 3, "plum");
    CHECK_TEXT("2643", order_of(table, index));
    output_of(DEUCE("check", "t.dbf"));
}

static void foxpro_has_candidate_keys_and_nulls(void) {
    ADSHANDLE table = create_as(ADS_VFP, "name,Character,12,NULL;amount,Integer,NULL");
    table = reopen(table, ADS_VFP, ADS_SHARED);
    ADSHANDLE names = index_on(table, NULL, "name", "UPPER(name)", NULL, ADS_CANDIDATE);
    ADSHANDLE amounts = index_on(table, NULL, "amount", "amount", NULL, 0);
    UNSIGNED16 flag, length;
    OK(AdsIsIndexNullable(amounts, &flag));
    OK(AdsGetKeyLength(amounts, &length));
    CHECK(flag && length == 5);
    OK(add(table, "\xE9t\xE9", 7));
    for (int attempt = 0; attempt < 2; attempt++) {
        OK(AdsBeginTransaction(0));
        OK(add(table, "undone", 1));
        OK(AdsRollbackTransaction(0));
    }
    OK(add(table, "b", -7));
    CHECK_TEXT("41", order_of(table, names));
    CHECK_NUMBER(1, seek(table, names, "\xC9T\xC9", 3, ADS_STRINGKEY));
    OK(AdsSetNull(table, U8("amount")));
    OK(AdsWriteRecord(table));
    OK(AdsGotoTop(amounts));
    CHECK_NUMBER(1, record_of(table));
    double amount = -7;
    CHECK_NUMBER(4, seek(table, amounts, &amount, sizeof amount, ADS_DOUBLEKEY));
    OK(AdsSetNull(table, U8("name")));
    FAILS(AE_KEY_CANNOT_BE_NULL, AdsWriteRecord(table));
    OK(AdsCancelUpdate(table));
    FAILS(7057, add(table, "B", 1));
    OK(AdsCancelUpdate(table));
    output_of(DEUCE("check", "t.dbf"));
}

static void a_custom_index_holds_the_records_that_it_is_given(void) {
    const UNSIGNED16 types[] = {ADS_CDX, ADS_ADT};
    for (size_t i = 0; i < COUNT(types); i++) {
        ADSHANDLE table = sample(types[i]), index = index_on(table, NULL, "some", "name", NULL, ADS_CUSTOM);
        for (UNSIGNED32 record = 1; record <= 3; record++) {
            OK(AdsGotoRecord(table, record));
            OK(AdsAddCustomKey(index));
        }
        FAILS(7037, AdsAddCustomKey(index));
        OK(AdsDeleteCustomKey(index));
        OK(AdsDeleteCustomKey(index));
        CHECK_TEXT("21", order_of(table, index));
        FAILS(AE_NO_CURRENT_RECORD, AdsAddCustomKey(index));
        rename_record(table, 2, "quince");
        rename_record(table, 4, "kiwi");
        FAILS(AE_INVALID_INDEX_TYPE, AdsAddCustomKey(index_on(table, NULL, "all", "name", NULL, 0)));
        table = reopen(table, types[i], ADS_SHARED);
        CHECK_TEXT("12", order_of(table, tag_of(table, "some")));
        OK(AdsCloseTable(table));
    }
}

static void a_subindex_takes_the_records_of_another(void) {
    ADSHANDLE table = sample(ADS_CDX), names = index_on(table, NULL, "name", "name", NULL, 0), part;
    OK(AdsGotoTop(names));
    OK(AdsCreateIndex(names, NULL, U8("part"), U8("-amount"), NULL, U8("name < 'p'"), ADS_COMPOUND, &part));
    CHECK_TEXT("42", order_of(table, part));
    OK(AdsGotoRecord(table, 1));
    OK(AdsSetDouble(table, U8("amount"), 5));
    CHECK_TEXT("412", order_of(table, part));
    OK(AdsReindex(table));
    CHECK_TEXT("4132", order_of(table, part));
}

static void a_condition_may_use_the_mark_and_the_number(void) {
    ADSHANDLE table = sample(ADS_CDX);
    ADSHANDLE index = index_on(table, NULL, "live", "name + STR(9 - RECNO(), 1)", "!DELETED() .AND. RECNO() != 2", 0);
    CHECK_TEXT("431", order_of(table, index));
    OK(AdsGotoRecord(table, 4));
    OK(AdsDeleteRecord(table));
    OK(add(table, "pear", 0));
    CHECK_TEXT("531", order_of(table, index));
}

static void replace_in(const char *path, const char *old, const char *new) {
    Bytes file = read_file(path);
    size_t length = strlen(old), count = 0;
    for (size_t at = 0; at + length <= file.length; at++)
        if (memcmp(file.data + at, old, length) == 0 && ++count) memcpy(file.data + at, new, length);
    CHECK(count > 0);
    write_file(path, file);
}

/* An accented letter sorts among the others in a national order, and after them all in ours. */
static void a_national_order_is_walked_and_never_written(void) {
    ADSHANDLE table = create_as(ADS_NTX, FIELDS), index;
    OK(AdsBeginTransaction(0));
    for (int i = 0; i < 5000; i++) OK(add(table, format("k%04dx", i), 0));
    OK(AdsCommitTransaction(0));
    index_on(table, "names", NULL, "name", NULL, 0);
    OK(AdsCloseTable(table));
    /* Beyond the keys that opening looks at, and then among them. */
    const char *const keys[] = {"k4500x", "k0010x"};
    for (size_t i = 0; i < COUNT(keys); i++) {
        replace_in("t.dbf", keys[i], format("\xE9%s", keys[i] + 1));
        replace_in("names.ntx", keys[i], format("\xE9%s", keys[i] + 1));
        table = open_as(ADS_NTX, ADS_EXCLUSIVE);
        OK(open_index(table, "names", &index));
        Bytes before = read_file("names.ntx");
        UNSIGNED32 code = AdsAppendRecord(table);
        FAILS(AE_INDEX_COLLATION_MISMATCH, code ? code : AdsWriteRecord(table));
        CHECK_CONTAINS(last_error(), "AdsReindex");
        if (code == AE_SUCCESS) OK(AdsCancelUpdate(table));
        CHECK(same_bytes(before, read_file("names.ntx")));
        OK(AdsGotoRecord(table, 4500));
        OK(AdsSkip(index, 2));
        CHECK_NUMBER(i == 0 ? 4502 : 4503, record_of(table));
        OK(AdsReindex(table));
        OK(AdsGotoBottom(index));
        CHECK_NUMBER(4501, record_of(table));
        rename_record(table, 1, "a");
        OK(AdsCloseTable(table));
    }
}

static void a_national_cdx_is_walked_and_not_searched(void) {
    ADSHANDLE table = sample(ADS_CDX);
    index_on(table, NULL, "name", "name", NULL, 0);
    OK(AdsCloseTable(table));
    replace_in("t.dbf", "fig", "\xE9ig");
    replace_in("t.cdx", "fig", "\xE9ig");
    table = open_as(ADS_CDX, ADS_SHARED);
    ADSHANDLE index = tag_of(table, "name");
    CHECK_TEXT("2413", order_of(table, index));
    OK(AdsGotoRecord(table, 1));
    OK(AdsSkip(index, -1));
    CHECK_NUMBER(4, record_of(table));
    UNSIGNED16 found;
    FAILS(AE_INDEX_COLLATION_MISMATCH, AdsSeek(index, U8("pear"), 4, ADS_STRINGKEY, ADS_HARDSEEK, &found));
    FAILS(AE_INDEX_COLLATION_MISMATCH, AdsAppendRecord(table));
    Bytes before = read_file("t.cdx");
    table = reopen(table, ADS_CDX, ADS_EXCLUSIVE);
    FAILS(AE_INDEX_COLLATION_MISMATCH, AdsPackTable(table));
    FAILS(AE_INDEX_COLLATION_MISMATCH, AdsZapTable(table));
    OK(AdsCloseTable(table));
    CHECK_NUMBER(1, DEUCE("check", ".", "--repair").status);
    CHECK(same_bytes(before, read_file("t.cdx")));
}

/* A copy of a folder that is in use stands for a power cut. */
static void recovery_keeps_a_record_whose_key_only_other_programs_can_make(void) {
    make_folder("live");
    ADSHANDLE connection = connect_folder("live"), table;
    OK(AdsCreateTable(connection, U8("t"), NULL, ADS_CDX, ADS_ANSI, 0, 0, 0, U8(FIELDS), &table));
    for (int i = 1; i <= 99; i++) OK(add(table, "x", i + 0.5));
    index_on(table, NULL, "amount", "amount", NULL, 0);
    index_on(table, NULL, "name", "name", NULL, 0);
    OK(AdsDisconnect(connection));
    replace_in("live/t.dbf", " 50.50", " 50,50");
    OK(AdsOpenTable(connect_folder("live"), U8("t"), NULL, ADS_CDX, ADS_ANSI, 0, 0, ADS_SHARED, &table));
    rename_record(table, 1, "first");
    copy_folder("live", "cut");
    OK(AdsOpenTable(connect_folder("cut"), U8("t"), NULL, ADS_CDX, ADS_ANSI, 0, 0, ADS_SHARED, &table));
    CHECK_CONTAINS(log_of("cut"), "record 50 was left");
    CHECK(same_bytes(read_file("live/t.dbf"), read_file("cut/t.dbf")));
    CHECK(same_bytes(read_file("live/t.cdx"), read_file("cut/t.cdx")));
}

static unsigned counter_of(const char *path) {
    const unsigned char *header = read_file(path).data;
    return (unsigned)header[8] << 24 | (unsigned)header[9] << 16 | (unsigned)header[10] << 8 | header[11];
}

static void another_process_sees_each_change(void) {
    if (is_second_process()) {
        ADSHANDLE table = open_as(ADS_CDX, ADS_SHARED);
        OK(add(table, "banana", 0));
        OK(AdsCloseTable(table));
        return;
    }
    ADSHANDLE table = reopen(sample(ADS_CDX), ADS_CDX, ADS_SHARED);
    ADSHANDLE index = index_on(table, NULL, "name", "name", NULL, 0);
    unsigned before = counter_of("t.cdx");
    OK(AdsGotoTop(index));
    run_second_process("another_process_sees_each_change");
    CHECK_NUMBER(before + 1, counter_of("t.cdx"));
    OK(AdsSkip(index, 1));
    CHECK_NUMBER(5, record_of(table));
}

static void a_full_text_index_is_listed_apart_and_forbids_writes(void) {
    ADSHANDLE table = sample(ADS_CDX), words, handles[2];
    index_on(table, NULL, "words", "name", NULL, 0);
    index_on(table, NULL, "amount", "amount", NULL, 0);
    OK(AdsCloseTable(table));
    Bytes file = read_file("t.cdx");
    file.data[1536 + 14] |= 0x10;
    write_file("t.cdx", file);

    table = open_as(ADS_CDX, ADS_SHARED);
    UNSIGNED16 count, flag;
    OK(AdsGetNumIndexes(table, &count));
    CHECK_NUMBER(1, count);
    count = COUNT(handles);
    OK(AdsGetFTSIndexes(table, handles, &count));
    words = tag_of(table, "words");
    OK(AdsIsIndexFTS(words, &flag));
    CHECK(count == 1 && handles[0] == words && flag);
    UNSIGNED8 buffer[32], *field, *noise;
    UNSIGNED32 length = sizeof buffer, longest;
    OK(AdsGetFTSIndexInfo(words, buffer, &length, &field, NULL, &longest, NULL, &noise, NULL, NULL, NULL, NULL, NULL));
    CHECK_TEXT("name", field);
    CHECK(longest == 12 && *noise == 0);
    FAILS(AE_INVALID_INDEX_TYPE, AdsAppendRecord(table));
    CHECK_CONTAINS(last_error(), "full-text");
    OK(AdsDeleteIndex(words));
    FAILS(AE_NOT_IMPLEMENTED, AdsCreateFTSIndex(table, NULL, U8("words"), U8("name"), 0, 3, 12, 1, NULL, 1, NULL, 1,
                                                NULL, 1, NULL, NULL, NULL, 0));
    CHECK_CONTAINS(last_error(), "full-text");
    OK(add(table, "lime", 1));
}

static void segments_and_key_columns_are_named(void) {
    ADSHANDLE table = sample(ADS_ADT), index = index_on(table, NULL, "both", "name;amount", NULL, ADS_UNIQUE);
    UNSIGNED8 text[32];
    UNSIGNED16 number, length = sizeof text;
    OK(AdsGetNumSegments(index, &number));
    CHECK_NUMBER(2, number);
    OK(AdsGetSegmentOffset(index, 2, &number));
    CHECK_NUMBER(12, number);
    OK(AdsGetSegmentFieldname(index, 2, text, &length));
    CHECK_TEXT("amount", text);
    FAILS(AE_INVALID_OPTION, AdsGetSegmentOffset(index, 3, &number));
    length = sizeof text;
    OK(AdsGetKeyColumn(table, text, &length));
    CHECK_TEXT("name;amount", text);
    OK(AdsIsIndexPrimaryKey(index, &number));
    CHECK(!number);
}

static void a_killed_writer_leaves_the_index_whole(void) {
    if (is_second_process()) {
        ADSHANDLE table = open_as(ADS_CDX, ADS_SHARED);
        for (int i = 0;; i++) {
            OK(add(table, format("n%d", i * 7919 % 1000), i % 100));
            rename_record(table, record_of(table) / 2, format("r%d", i % 1000));
        }
    }
    ADSHANDLE table = reopen(sample(ADS_CDX), ADS_CDX, ADS_SHARED);
    index_on(table, NULL, "name", "PADR(name, 100)", NULL, 0);
    index_on(table, NULL, "amount", "amount", NULL, 0);
    set_variable("SECOND_PROCESS", "yes");
    for (int round = 0; round < 4; round++) {
        UNSIGNED32 wanted = count_records(table) + 20;
        intptr_t writer = start_process(ARGUMENTS(own_path(), __func__), NULL, NULL, NULL);
        EVENTUALLY(count_records(table) > wanted);
        kill_process(writer);
        OK(add(table, "after", 1));
        output_of(DEUCE("check", "t.dbf"));
    }
}

static void a_damaged_index_is_found_and_rebuilt(void) {
    ADSHANDLE table = sample(ADS_CDX);
    index_on(table, NULL, "name", "name", NULL, ADS_UNIQUE);
    OK(AdsCloseTable(table));
    replace_in("t.cdx", "fig", "gum");
    FAILS(AE_CORRUPT_INDEX, AdsAppendRecord(table = open_as(ADS_CDX, ADS_SHARED)));
    OK(AdsCloseTable(table));
    CHECK_NUMBER(1, DEUCE("check", "t.dbf").status);
    DEUCE("check", "t.dbf", "--repair");
    output_of(DEUCE("check", "t.dbf"));
    table = open_as(ADS_CDX, ADS_SHARED);
    OK(add(table, "banana", 0));
    CHECK_TEXT("2541", order_of(table, tag_of(table, "name")));
}

static void a_target_is_given_an_index_on_its_identity(void) {
    const UNSIGNED16 types[] = {ADS_CDX, ADS_NTX};
    for (size_t i = 0; i < COUNT(types); i++) {
        const char *sites[] = {format("from%d", (int)i), format("to%d", (int)i)};
        ADSHANDLE tables[2], connections[2];
        for (size_t site = 0; site < 2; site++) {
            connections[site] = make_site(sites[site]);
            OK(AdsCreateTable(connections[site], U8("items"), NULL, types[i], ADS_ANSI, ADS_COMPATIBLE_LOCKING,
                              ADS_IGNORERIGHTS, 0, U8(FIELDS), &tables[site]));
            OK(AdsCloseTable(tables[site]));
        }
        SQL(connections[0], "EXECUTE PROCEDURE sp_CreatePublication('stock')");
        publish(connections[0], "items", "name;amount");
        subscribe(connections[0], "branch", dictionary_of(sites[1]));
        OK(AdsOpenTable(connections[0], U8("items"), NULL, ADS_DEFAULT, 0, 0, 0, ADS_SHARED, &tables[0]));
        OK(add(tables[0], "pear", 1.25));
        OK(add(tables[0], "pear", 1.3));
        rename_record(tables[0], 2, "fig");
        SQL(connections[0], DRAIN_STATEMENT);
        OK(AdsOpenTable(connections[1], U8("items"), NULL, ADS_DEFAULT, 0, 0, 0, ADS_SHARED, &tables[1]));
        CHECK_TEXT("21", order_of(tables[1], tag_of(tables[1], "DEUCE_ID_0")));
        CHECK_SOUND(sites[1]);
    }
}

static void an_index_file_of_a_dictionary_has_one_table(void) {
    ADSHANDLE site = make_site("head"), one, two, index;
    OK(AdsCreateTable(site, U8("one"), NULL, ADS_CDX, ADS_ANSI, 0, 0, 0, U8(FIELDS), &one));
    OK(AdsCreateTable(site, U8("two"), NULL, ADS_CDX, ADS_ANSI, 0, 0, 0, U8(FIELDS), &two));
    OK(add(one, "pear", 1));
    index_on(one, "names", NULL, "name", NULL, 0);
    OK(AdsCloseTable(one));
    FAILS(AE_INDEX_EXISTS, AdsCreateIndex(two, U8("names"), NULL, U8("name"), NULL, NULL, 0, &index));
    FAILS(AE_INDEX_EXISTS, AdsCreateIndex(two, U8("one"), U8("name"), U8("name"), NULL, NULL, 0, &index));
    one = open_table(site, "one");
    CHECK_TEXT("1", order_of(one, tag_of(one, "names")));
    OK(AdsDeleteIndex(tag_of(one, "names")));
    OK(AdsCloseTable(one));
    index_on(two, "names", NULL, "name", NULL, 0);
    OK(AdsCloseTable(two));
    OK(add(open_table(site, "one"), "fig", 2));
    CHECK_SOUND("head");
}

static void a_dictionary_trusts_no_index_that_missed_appends(void) {
    ADSHANDLE table = sample(ADS_NTX), site = make_site("head"), index;
    index_on(table, "names", NULL, "name", NULL, 0);
    table = reopen(table, ADS_NTX, ADS_EXCLUSIVE);
    Bytes stale = read_file("names.ntx");
    OK(add(table, "plum", 0));
    OK(open_index(table, "names", &index));
    OK(add(table, "kiwi", 0));
    OK(AdsCloseTable(table));
    FAILS(AE_CORRUPT_INDEX, AdsDDAddTable(site, U8("t"), U8("../t.dbf"), ADS_NTX, ADS_ANSI, U8("names.ntx"), NULL));
    OK(open_index(table = open_as(ADS_NTX, ADS_EXCLUSIVE), "names", &index));
    OK(AdsReindex(table));
    OK(AdsCloseTable(table));
    OK(AdsDDAddTable(site, U8("t"), U8("../t.dbf"), ADS_NTX, ADS_ANSI, U8("names.ntx"), NULL));

    write_file("names.ntx", stale);
    OK(try_open_table(site, "t", ADS_EXCLUSIVE, &table));
    FAILS(AE_CORRUPT_INDEX, AdsAppendRecord(table));
    OK(AdsReindex(table));
    OK(add(table, "lime", 0));
}

RUN_CASES(CASE(an_index_file_of_a_dictionary_has_one_table), CASE(a_dictionary_trusts_no_index_that_missed_appends),
          CASE(recovery_keeps_a_record_whose_key_only_other_programs_can_make),
          CASE(a_killed_writer_leaves_the_index_whole), CASE(a_damaged_index_is_found_and_rebuilt),
          CASE(a_target_is_given_an_index_on_its_identity), CASE(every_format_orders_seeks_and_follows_writes),
          CASE(a_structural_index_comes_and_goes_with_its_tags), CASE(a_unique_index_leaves_duplicates_out),
          CASE(foxpro_has_candidate_keys_and_nulls), CASE(a_custom_index_holds_the_records_that_it_is_given),
          CASE(a_subindex_takes_the_records_of_another), CASE(a_condition_may_use_the_mark_and_the_number),
          CASE(a_national_order_is_walked_and_never_written), CASE(a_national_cdx_is_walked_and_not_searched),
          CASE(another_process_sees_each_change), CASE(a_full_text_index_is_listed_apart_and_forbids_writes),
          CASE(segments_and_key_columns_are_named))
