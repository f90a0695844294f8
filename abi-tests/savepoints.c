/* Savepoints, alone and in nested transactions. */
#include "support_replication.h"

#define MEMO_FIELDS ITEM_FIELDS "note,Memo;"
#define SAVE(connection, name) OK(AdsCreateSavepoint(connection, U8(name), ADS_DEFAULT))
#define UNDO(connection, name) AdsRollbackTransaction80(connection, U8(name), ADS_DEFAULT)

static void what_is_taken_back_reaches_neither_the_table_nor_the_branch(void) {
    Head head = make_pair(MEMO_FIELDS);
    insert_row(head.items, "1|a|old");
    insert_row(head.items, "2|b|NULL");
    OK(AdsBeginTransaction(head.connection));
    update_row(head.items, "1", "note", "kept");
    begin_row(head.items, "3|pending|NULL");
    SAVE(head.connection, "Middle");
    for (int round = 0; round < 2; round++) {
        update_row(head.items, "1", "note", "lost");
        delete_row(head.items, "2");
        delete_row(head.items, "3");
        insert_row(head.items, "4|d|lost");
        begin_row(head.items, "5|e|NULL");
        OK(UNDO(head.connection, "MIDDLE"));
        CHECK(at_eof(head.items));
        CHECK_TEXT("1|a|kept 2|b|NULL 3|pending|NULL", rows_in(head.items));
        CHECK_NUMBER(3, count_records(head.items));
    }
    CHECK_ITEMS("head", "1|a|old 2|b|NULL");
    OK(AdsCommitTransaction(head.connection));
    DRAIN(head);
    CHECK_ITEMS("branch", "1|a|kept 2|b|NULL 3|pending|NULL");
    CHECK_NUMBER(0, status_number("head", "branch", "deletes"));
    CHECK_SOUND("head");
}

static void a_savepoint_belongs_to_its_level(void) {
    ADSHANDLE connection = connect_folder("."), items = make_table(connection, "items", ITEM_FIELDS);
    FAILS(AE_TRANS_OUT_OF_SEQUENCE, AdsCreateSavepoint(connection, U8("outer"), ADS_DEFAULT));
    FAILS(AE_TRANS_OUT_OF_SEQUENCE, UNDO(connection, "outer"));
    OK(AdsBeginTransaction(connection));
    FAILS(AE_INVALID_OPTION, AdsCreateSavepoint(connection, U8(""), ADS_DEFAULT));
    SAVE(connection, "outer");
    insert_row(items, "1|a");
    SAVE(connection, "outer");
    SAVE(connection, "later");
    OK(AdsBeginTransaction(connection));
    SAVE(connection, "inner");
    insert_row(items, "2|b");
    FAILS(7129, UNDO(connection, "outer"));
    OK(AdsCommitTransaction(connection));
    FAILS(7129, UNDO(connection, "inner"));
    CHECK_TEXT("1|a 2|b", rows_in(items));
    OK(UNDO(connection, "outer"));
    FAILS(7129, UNDO(connection, "later"));
    CHECK_TEXT("1|a", rows_in(items));
    OK(UNDO(connection, NULL));
    CHECK_TEXT("", rows_in(items));
    OK(AdsBeginTransaction(connection));
    FAILS(7129, UNDO(connection, "outer"));
}

static void a_table_that_was_closed_or_in_another_folder_is_taken_back_too(void) {
    make_folder("other");
    ADSHANDLE connection = connect_folder("."), items = make_table(connection, "items", ITEM_FIELDS);
    OK(AdsCloseTable(make_table(connection, "other/far", ITEM_FIELDS)));
    OK(AdsBeginTransaction(connection));
    SAVE(connection, "start");
    ADSHANDLE distant = open_table(connection, "other/far");
    insert_row(distant, "1|lost");
    OK(AdsCloseTable(distant));
    OK(UNDO(connection, "start"));
    insert_row(items, "2|kept");
    OK(AdsCommitTransaction(connection));
    CHECK_TEXT("", rows_in(open_table(connection, "other/far")));
    CHECK_TEXT("2|kept", rows_in(open_table(connect_folder("."), "items")));
}

static void a_dbf_gets_no_record_for_what_is_taken_back(void) {
    ADSHANDLE connection = connect_folder("."), items = 0;
    const UNSIGNED16 lock_types[] = {ADS_PROPRIETARY_LOCKING, ADS_COMPATIBLE_LOCKING};
    for (size_t at = 0; at < COUNT(lock_types); at++) {
        OK(AdsCreateTable(connection, U8("items"), NULL, ADS_CDX, ADS_ANSI, lock_types[at], 0, 0, U8(MEMO_FIELDS),
                          &items));
        OK(AdsCloseTable(items));
        OK(AdsOpenTable(connection, U8("items"), NULL, ADS_CDX, ADS_ANSI, lock_types[at], 0, ADS_SHARED, &items));
        OK(AdsBeginTransaction(connection));
        insert_row(items, "1|a|kept");
        SAVE(connection, "one");
        OK(AdsDeleteRecord(items));
        insert_row(items, "2|b|lost");
        insert_row(items, "3|c|lost");
        OK(UNDO(connection, "one"));
        insert_row(items, "4|d|new");
        OK(AdsCommitTransaction(connection));
        OK(AdsShowDeleted(0));
        CHECK_TEXT("1|a|kept 4|d|new", rows_in(items));
        OK(AdsGotoRecord(items, 2));
        CHECK_NUMBER(4, get_number(items, "id"));
        OK(AdsCloseTable(items));
    }
}

/* xBase programs often fill a blank deleted record instead of appending. */
static void an_append_spares_a_record_that_was_taken_back_and_recalled(void) {
    ADSHANDLE connection = connect_folder("."), items = 0;
    OK(AdsCreateTable(connection, U8("items"), NULL, ADS_CDX, ADS_ANSI, 0, 0, 0, U8(MEMO_FIELDS), &items));
    OK(AdsCloseTable(items));
    OK(AdsOpenTable(connection, U8("items"), NULL, ADS_CDX, ADS_ANSI, 0, 0, ADS_SHARED, &items));
    OK(AdsBeginTransaction(connection));
    SAVE(connection, "one");
    insert_row(items, "1|a|lost");
    OK(UNDO(connection, "one"));
    OK(AdsGotoRecord(items, 1));
    OK(AdsRecallRecord(items));
    set_text(items, "id", "2");
    set_text(items, "name", "b");
    insert_row(items, "3|c|new");
    OK(AdsCommitTransaction(connection));
    CHECK_TEXT("2|b|NULL 3|c|new", rows_in(items));
}

enum { ID_COUNT = 12, MARK_COUNT = 4, STEP_COUNT = 1500 };

/* The version of each id, or 0 if it has no row. */
typedef struct {
    int versions[ID_COUNT];
} Model;

static void check_model(ADSHANDLE items, ADSHANDLE by_id, const Model *model) {
    UNSIGNED32 count = 0;
    OK(AdsGotoTop(by_id));
    for (int id = 0; id < ID_COUNT; id++) {
        if (!model->versions[id]) continue;
        CHECK_NUMBER(id, get_number(items, "id"));
        CHECK_TEXT(format("%d", model->versions[id]), get_text(items, "note"));
        OK(AdsSkip(by_id, 1));
        count++;
    }
    CHECK(at_eof(items));
    CHECK_NUMBER(count, count_records(items));
}

static void random_writes_and_returns_match_a_model(void) {
    set_variable("DEUCE_DURABILITY", "normal");
    ADSHANDLE connection = make_site("head"), by_id = 0;
    OK(AdsCloseTable(make_table(connection, "items", MEMO_FIELDS)));
    make_index(connection, "items", "id", "id", ADS_UNIQUE);
    ADSHANDLE items = open_table(connection, "items");
    OK(AdsGetIndexHandle(items, U8("id"), &by_id));
    Model model = {{0}}, marks[MARK_COUNT];
    int mark_count = 0;
    uint32_t state = 7;
    OK(AdsBeginTransaction(connection));
    for (int step = 1; step <= STEP_COUNT; step++) {
        state = state * 1664525 + 1013904223;
        int action = (int)(state >> 16) % 20, id = (int)(state >> 8 & 0xFF) % ID_COUNT;
        if (action == 0) {
            OK(AdsCommitTransaction(connection));
            OK(AdsBeginTransaction(connection));
            mark_count = 0;
        } else if (action < 4 && mark_count < MARK_COUNT) {
            marks[mark_count] = model;
            SAVE(connection, format("%d", mark_count));
            mark_count++;
        } else if (action < 7 && mark_count > 0) {
            mark_count = id % mark_count + 1;
            model = marks[mark_count - 1];
            OK(UNDO(connection, format("%d", mark_count - 1)));
        } else if (!model.versions[id]) {
            model.versions[id] = step;
            insert_row(items, format("%d|x|%d", id, step));
        } else if (action % 2) {
            model.versions[id] = step;
            update_row(items, format("%d", id), "note", format("%d", step));
        } else {
            delete_row(items, format("%d", id));
            model.versions[id] = 0;
        }
        check_model(items, by_id, &model);
    }
    OK(AdsCommitTransaction(connection));
    check_model(items, by_id, &model);
    CHECK_SOUND("head");
}

RUN_CASES(CASE(what_is_taken_back_reaches_neither_the_table_nor_the_branch), CASE(a_savepoint_belongs_to_its_level),
          CASE(a_table_that_was_closed_or_in_another_folder_is_taken_back_too),
          CASE(a_dbf_gets_no_record_for_what_is_taken_back), CASE(random_writes_and_returns_match_a_model),
          CASE(an_append_spares_a_record_that_was_taken_back_and_recalled))
