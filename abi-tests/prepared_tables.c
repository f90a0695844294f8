/* Between two executions a prepared statement is in nobody's way, and misses nothing that is done to its table. */
#include "support_dbf.h"

static ADSHANDLE own, other, statement;
static UNSIGNED16 table_type;
static const char *table_file, *index_file;

static ADSHANDLE prepare(ADSHANDLE connection, const char *text) {
    ADSHANDLE prepared = 0;
    OK(AdsCreateSQLStatement(connection, &prepared));
    OK(AdsStmtSetTableType(prepared, table_type));
    OK(AdsPrepareSQL(prepared, U8(text)));
    return prepared;
}

static void run_as_other(const char *text) {
    ADSHANDLE prepared = prepare(other, text), cursor = 0;
    OK(AdsExecuteSQL(prepared, &cursor));
    OK(AdsCloseSQLStatement(prepared));
}

/* The second execution finds the table as the first has left it. */
static const char *answer(void) {
    const char *rows[2];
    for (size_t i = 0; i < COUNT(rows); i++) {
        ADSHANDLE cursor = 0;
        OK(AdsExecuteSQL(statement, &cursor));
        rows[i] = rows_in(cursor);
        OK(AdsCloseTable(cursor));
    }
    CHECK_TEXT(rows[0], rows[1]);
    return rows[0];
}

#define MAKE_ITEMS "CREATE TABLE items (id NUMERIC(5,0), name CHAR(10)); CREATE INDEX id ON items (id);"

static void start(UNSIGNED16 type) {
    const char *folder = type == ADS_ADT ? "adt" : "dbf";
    set_variable("DEUCE_FOREIGN_WRITERS", "no");
    make_folder(folder);
    own = connect_folder(folder), other = connect_folder(folder), table_type = type;
    table_file = type == ADS_ADT ? "adt/items.adt" : "dbf/items.dbf";
    index_file = type == ADS_ADT ? "adt/items.adi" : "dbf/items.cdx";
    run_as_other(MAKE_ITEMS "INSERT INTO items VALUES (1, 'apple'), (2, 'pear')");
    statement = prepare(own, "SELECT * FROM items WHERE id = 2");
    CHECK_TEXT("2|pear", answer());
}

#define FOR_BOTH_TYPES for (UNSIGNED16 type = ADS_CDX; type <= ADS_ADT && (start(type), 1); type++)

static void the_table_is_open_just_as_long_as_the_cursor(void) {
    FOR_BOTH_TYPES {
        ADSHANDLE cursor = 0, table = 0;
        OK(AdsExecuteSQL(statement, &cursor));
        CHECK(try_open_as(other, "items", type, ADS_EXCLUSIVE, &table) != AE_SUCCESS);
        OK(AdsCloseTable(cursor));
        table = open_as(other, "items", type, ADS_EXCLUSIVE);
        FAILS(7200, AdsExecuteSQL(statement, &cursor));
        OK(AdsCloseTable(table));
        CHECK_TEXT("2|pear", answer());
        OK(AdsCloseTable(open_as(own, "items", type, ADS_EXCLUSIVE)));
    }
}

static void it_sees_new_rows_fields_and_files(void) {
    FOR_BOTH_TYPES {
        Bytes table = read_file(table_file), index = read_file(index_file);
        run_as_other("UPDATE items SET name = 'plum' WHERE id = 2");
        CHECK_TEXT("2|plum", answer());
        run_as_other("ALTER TABLE items DROP COLUMN name");
        CHECK_TEXT("2", answer());
        run_as_other("DROP TABLE items;" MAKE_ITEMS "INSERT INTO items VALUES (2, 'fig')");
        CHECK_TEXT("2|fig", answer());
        write_file(table_file, table);
        write_file(index_file, index);
        CHECK_TEXT("2|pear", answer());
    }
}

static void it_maintains_an_index_that_was_made_meanwhile(void) {
    FOR_BOTH_TYPES {
        ADSHANDLE insert = prepare(own, "INSERT INTO items VALUES (2, 'lime')"), none = 0, index = 0;
        OK(AdsExecuteSQL(insert, &none));
        ADSHANDLE table = open_as(other, "items", type, ADS_SHARED);
        OK(AdsCreateIndex61(table, U8(""), U8("name"), U8("name"), U8(""), U8(""), ADS_COMPOUND, 0, &index));
        OK(AdsCloseTable(table));
        /* A first opener starts the count of index changes again. */
        OK(AdsCloseTable(open_as(other, "items", type, ADS_SHARED)));
        OK(AdsExecuteSQL(insert, &none));
        CHECK_TEXT("2|lime 2|lime 2|pear", answer());
        output_of(DEUCE("check", table_file));
    }
}

static void it_is_refused_once_a_dictionary_has_the_table(void) {
    ADSHANDLE site = make_site("head"), cursor = 0;
    FOR_BOTH_TYPES {
        OK(AdsDDAddTable(site, U8(format("items%d", type)), U8(full_path(table_file)), type, ADS_ANSI, NULL, NULL));
        SQL_FAILS(AE_CANNOT_OPEN_DATABASE_TABLE, AdsExecuteSQL(statement, &cursor));
    }
}

#define CONTROL "dbf/deuce-free.control"
enum { MAGIC_WORD = 0, TAKEOVERS_WORD = 19, FIRST_SLOT_WORD = 64, SLOT_WORDS = 8, SLOT_COUNT = 4096 };

static UNSIGNED64 control_word(long index) {
    UNSIGNED64 word = 0;
    FILE *file = fopen(CONTROL, "rb");
    CHECK(file && fseek(file, index * 8, SEEK_SET) == 0 && fread(&word, 8, 1, file) == 1 && fclose(file) == 0);
    return word;
}

static void set_control_word(long index, UNSIGNED64 word) {
    FILE *file = fopen(CONTROL, "r+b");
    CHECK(file && fseek(file, index * 8, SEEK_SET) == 0 && fwrite(&word, 8, 1, file) == 1 && fclose(file) == 0);
}

/* A program of control version 1 counts no takeovers. It refuses a later version, so it can only have come first. */
static void it_is_refused_beside_programs_that_count_no_takeovers(void) {
    ADSHANDLE site = make_site("head"), cursor = 0;
    start(ADS_CDX);
    CHECK(control_word(MAGIC_WORD) >> 56 == 2);
    set_control_word(MAGIC_WORD, control_word(MAGIC_WORD) - (1ULL << 56));
    CHECK_TEXT("2|pear", answer());
    UNSIGNED64 takeovers = control_word(TAKEOVERS_WORD);
    OK(AdsDDAddTable(site, U8("items"), U8(full_path(table_file)), ADS_CDX, ADS_ANSI, NULL, NULL));
    set_control_word(TAKEOVERS_WORD, takeovers);
    SQL_FAILS(AE_CANNOT_OPEN_DATABASE_TABLE, AdsExecuteSQL(statement, &cursor));
}

static void it_sees_changes_in_a_folder_whose_slots_all_have_names(void) {
    start(ADS_CDX);
    for (long slot = 0; slot < SLOT_COUNT; slot++) {
        set_control_word(FIRST_SLOT_WORD + (slot * SLOT_WORDS), (UNSIGNED64)slot + 1);
    }
    UNSIGNED64 takeovers = control_word(TAKEOVERS_WORD);
    ADSHANDLE table = open_as(other, "items", ADS_CDX, ADS_SHARED);
    CHECK(control_word(TAKEOVERS_WORD) == takeovers + 1);
    CHECK_TEXT("2|pear", answer());
    run_as_other("UPDATE items SET name = 'plum' WHERE id = 2");
    CHECK_TEXT("2|plum", answer());
    OK(AdsCloseTable(table));
}

RUN_CASES(CASE(the_table_is_open_just_as_long_as_the_cursor), CASE(it_sees_new_rows_fields_and_files),
          CASE(it_maintains_an_index_that_was_made_meanwhile), CASE(it_is_refused_once_a_dictionary_has_the_table),
          CASE(it_is_refused_beside_programs_that_count_no_takeovers),
          CASE(it_sees_changes_in_a_folder_whose_slots_all_have_names))
