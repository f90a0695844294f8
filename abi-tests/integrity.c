/* Referential integrity within one dictionary. */
#include "support_integrity.h"

static UNSIGNED32 try_delete(ADSHANDLE table, const char *id) {
    go_to_row(table, id);
    UNSIGNED32 code = AdsDeleteRecord(table);
    return code ? code : AdsWriteRecord(table);
}

static UNSIGNED32 try_update(ADSHANDLE table, const char *id, const char *field, const char *value) {
    go_to_row(table, id);
    set_text(table, field, value);
    return AdsWriteRecord(table);
}

static void a_child_needs_its_parent(void) {
    ADSHANDLE connection = make_firm(RESTRICT, RESTRICT), clerks = open_table(connection, "clerks");
    for (int in_transaction = 0; in_transaction < 2; in_transaction++) {
        if (in_transaction) OK(AdsBeginTransaction(connection));
        begin_row(clerks, "30|3");
        FAILS(NO_PARENT, AdsWriteRecord(clerks));
        CHECK_CONTAINS(last_error(), "no row of \"offices\" has the key 3");
        OK(AdsSetNull(clerks, U8("office")));
        OK(AdsWriteRecord(clerks));
        FAILS(NO_PARENT, try_update(clerks, "30", "office", "4"));
        set_text(clerks, "office", "2");
        OK(AdsWriteRecord(clerks));
        SQL_FAILS(NO_PARENT, try_sql(connection, "INSERT INTO clerks VALUES (31, 1), (32, 9)"));
        if (in_transaction) OK(AdsCommitTransaction(connection));
        CHECK_ROWS("clerks", CLERKS " 30|2");
        delete_row(clerks, "30");
    }
    SQL(connection, "BEGIN TRAN; INSERT INTO offices VALUES (3, 'east'); INSERT INTO clerks VALUES (30, 3); COMMIT");
    CHECK_SOUND("head");
}

static void restrict_keeps_a_parent_that_has_children(void) {
    ADSHANDLE connection = make_firm(RESTRICT, RESTRICT), offices = open_table(connection, "offices");
    FAILS(AE_RI_RESTRICT, try_delete(offices, "1"));
    FAILS(AE_RI_RESTRICT, try_update(offices, "1", "id", "5"));
    OK(AdsCancelUpdate(offices));
    SQL_FAILS(AE_RI_RESTRICT, try_sql(connection, "DELETE FROM offices"));
    SQL_FAILS(AE_RI_RESTRICT, try_sql(connection, "UPDATE clerks SET id = 12 WHERE id = 11"));
    CHECK_UNCHANGED();
    update_row(offices, "1", "name", "polar");
    SQL(connection, "DELETE FROM tasks WHERE clerk = 20; DELETE FROM clerks WHERE id = 20");
    delete_row(offices, "2");
    CHECK_ROWS("offices", "1|polar");
}

static void a_cascade_reaches_every_generation(void) {
    ADSHANDLE connection = make_firm(CASCADE, CASCADE), offices = open_table(connection, "offices");
    OK(AdsBeginTransaction(connection));
    delete_row(offices, "1");
    CHECK_TEXT("200|20|post", rows_in(query(connection, "SELECT * FROM tasks")));
    CHECK_UNCHANGED();
    OK(AdsRollbackTransaction(connection));
    CHECK_UNCHANGED();

    update_row(offices, "1", "id", "7");
    SQL(connection, "UPDATE clerks SET id = id + 50 WHERE office = 7");
    CHECK_ROWS("clerks", "20|2 60|7 61|7");
    CHECK_ROWS("tasks", "100|60|file 110|61|call 200|20|post");
    delete_row(offices, "7");
    CHECK_ROWS("tasks", "200|20|post");
    SQL(connection, "DELETE FROM offices");
    CHECK_ROWS("tasks", "");
    CHECK_SOUND("head");
}

static void a_cascade_that_cannot_finish_leaves_nothing(void) {
    ADSHANDLE connection = make_firm(CASCADE, RESTRICT), offices = open_table(connection, "offices");
    SQL(connection, "DELETE FROM tasks WHERE id = 100");
    OK(AdsBeginTransaction(connection));
    update_row(offices, "2", "name", "kept");
    FAILS(AE_RI_RESTRICT, try_delete(offices, "1"));
    OK(AdsCommitTransaction(connection));
    FAILS(AE_RI_RESTRICT, try_delete(offices, "1"));

    ADSHANDLE others = open_table(connect_site("head"), "clerks"), own = open_table(connection, "clerks");
    OK(AdsLockRecord(others, 2));
    FAILS(CHILD_IS_LOCKED, try_update(offices, "1", "id", "5"));
    OK(AdsUnlockRecord(others, 2));
    go_to_row(own, "11");
    set_text(own, "office", "2");
    FAILS(CHILD_IS_LOCKED, AdsWriteRecord(offices));
    CHECK_ROWS("offices", "1|north 2|kept");
    CHECK_ROWS("clerks", CLERKS);

    /* The connection's own lock is no obstacle, and stays. */
    OK(AdsCancelUpdate(own));
    OK(AdsLockRecord(own, 2));
    OK(AdsWriteRecord(offices));
    CHECK_ROWS("clerks", "10|5 11|5 20|2");
    FAILS(AE_LOCK_FAILED, AdsLockRecord(others, 2));
    OK(AdsLockRecord(others, 1));
    CHECK_SOUND("head");
}

static void children_get_null_or_their_default(void) {
    ADSHANDLE connection = make_firm(ADS_DD_RI_SETDEFAULT, ADS_DD_RI_SETNULL);
    SQL(connection, "DELETE FROM offices WHERE id = 1; UPDATE clerks SET id = 12 WHERE id = 11");
    CHECK_ROWS("clerks", "10|2 12|2 20|2");
    CHECK_ROWS("tasks", "100|10|file 110|NULL|call 200|20|post");
    SQL_FAILS(AE_RI_CASCADE, try_sql(connection, "DELETE FROM offices WHERE id = 2"));
    SQL(connection,
        "DELETE FROM tasks WHERE id = 110; ALTER TABLE tasks ALTER clerk clerk INTEGER CONSTRAINT NOT NULL");
    SQL_FAILS(AE_RI_CASCADE, try_sql(connection, "DELETE FROM clerks WHERE id = 10"));
    CHECK_CONTAINS(last_error(), "cannot be NULL");
    CHECK_ROWS("clerks", "10|2 12|2 20|2");
}

static void a_table_can_be_its_own_parent(void) {
    ADSHANDLE connection = make_site("head");
    SQL(connection, "CREATE TABLE parts (id INTEGER PRIMARY KEY, whole INTEGER); CREATE INDEX up ON parts (whole)");
    OK(relate(connection, "parts", "parts", CASCADE, CASCADE));
    ADSHANDLE parts = open_table(connection, "parts");
    insert_row(parts, "1|1");
    SQL(connection, "INSERT INTO parts VALUES (2, 1), (3, NULL), (4, 3); UPDATE parts SET whole = 4 WHERE id = 3");
    update_row(parts, "1", "id", "9");
    CHECK_TEXT("9", get_text(parts, "whole"));
    delete_row(parts, "3");
    SQL(connection, "UPDATE parts SET id = id + 10; UPDATE parts SET id = id - 10");
    CHECK_ROWS("parts", "2|9 9|9");

    SQL(connection,
        "DECLARE n INTEGER; n = 100; BEGIN TRAN; INSERT INTO parts VALUES (n, NULL);"
        "WHILE n < 100 + 4097 DO n = n + 1; INSERT INTO parts VALUES (n, n - 1); END WHILE; COMMIT");
    SQL_FAILS(AE_RI_CASCADE, try_sql(connection, "DELETE FROM parts WHERE id = 100"));
    CHECK_CONTAINS(last_error(), "4096 generations");
    CHECK_NUMBER(4100, count_records(parts));
    SQL(connection, "DELETE FROM parts WHERE id = 101");
    CHECK_ROWS("parts", "2|9 9|9 100|NULL");
    SQL(connection, "DELETE FROM parts");
    CHECK_ROWS("parts", "");
    CHECK_SOUND("head");
}

static void two_tables_can_be_parents_of_each_other(void) {
    ADSHANDLE connection = make_site("head");
    SQL(connection,
        "CREATE TABLE hens (id AUTOINC PRIMARY KEY, egg INTEGER); CREATE INDEX up ON hens (egg);"
        "CREATE TABLE eggs (id INTEGER PRIMARY KEY, hen INTEGER); CREATE INDEX up ON eggs (hen)");
    OK(relate(connection, "hens", "eggs", CASCADE, CASCADE));
    OK(relate(connection, "eggs", "hens", CASCADE, CASCADE));
    SQL(connection,
        "INSERT INTO hens (egg) VALUES (NULL), (NULL); INSERT INTO eggs VALUES (7, 1), (8, 2); UPDATE hens SET egg = "
        "id + 6;"
        "UPDATE eggs SET id = 9 WHERE id = 8; DELETE FROM hens WHERE id = 1");
    CHECK_ROWS("hens", "2|9");
    CHECK_ROWS("eggs", "9|2");
}

static void keys_of_several_columns_match_as_their_tags_do(void) {
    ADSHANDLE connection = make_site("head");
    SQL(connection,
        "CREATE TABLE bins (shelf INTEGER, code CICHAR(4), PRIMARY KEY (code, shelf));"
        "CREATE TABLE lots (id INTEGER, bin CICHAR(4), level INTEGER); CREATE INDEX up ON lots (bin DESC, level DESC)");
    OK(relate(connection, "bins", "lots", CASCADE, RESTRICT));
    SQL(connection, "INSERT INTO bins VALUES (1, 'ab'); INSERT INTO lots VALUES (1, 'AB', 1), (2, 'zz', NULL)");
    SQL_FAILS(NO_PARENT, try_sql(connection, "INSERT INTO lots VALUES (3, 'ab', 2)"));
    SQL(connection, "UPDATE bins SET code = 'aB'");
    CHECK_ROWS("lots", "1|AB|1 2|zz|NULL");
    SQL(connection, "UPDATE bins SET shelf = 3");
    CHECK_ROWS("lots", "1|aB|3 2|zz|NULL");
}

static void a_deleted_record_of_a_foxpro_table_does_not_count(void) {
    ADSHANDLE connection = make_site("head"), statement = 0, cursor = 0, clerks = 0;
    OK(AdsCreateSQLStatement(connection, &statement));
    OK(AdsStmtSetTableType(statement, ADS_VFP));
    OK(AdsExecuteSQLDirect(
        statement,
        U8("CREATE TABLE offices (id CHAR(3) PRIMARY KEY); CREATE TABLE clerks (id INTEGER, office CHAR(3) NULL);"
           "CREATE INDEX up ON clerks (office); INSERT INTO offices VALUES ('a'), ('b');"
           "INSERT INTO clerks VALUES (1, 'a'), (2, 'b'), (3, NULL)"),
        &cursor));
    OK(relate(connection, "offices", "clerks", CASCADE, CASCADE));
    SQL(connection, "UPDATE offices SET id = 'c' WHERE id = 'b'; DELETE FROM offices WHERE id = 'a'");
    CHECK_TEXT("2|c 3|NULL", rows_in(query(connection, "SELECT id, office FROM clerks WHERE NOT DELETED()")));
    SQL_FAILS(NO_PARENT, try_sql(connection, "INSERT INTO clerks VALUES (4, 'a')"));
    OK(AdsOpenTable(connection, U8("clerks"), NULL, ADS_DEFAULT, ADS_ANSI, ADS_PROPRIETARY_LOCKING, ADS_IGNORERIGHTS,
                    ADS_SHARED, &clerks));
    OK(AdsGotoRecord(clerks, 1));
    UNSIGNED32 code = AdsRecallRecord(clerks);
    FAILS(NO_PARENT, code ? code : AdsWriteRecord(clerks));
    OK(AdsCancelUpdate(clerks));
    CHECK_SOUND("head");
}

static void a_parent_cannot_go_while_another_process_gives_it_a_child(void) {
    if (is_second_process()) {
        SQL(connect_site("head"), "%s", (const char *)read_file("statement").data);
        return;
    }
    ADSHANDLE connection = make_firm(CASCADE, CASCADE);
    const char *orders[][2] = {{"INSERT INTO clerks VALUES (12, 1)", "DELETE FROM offices WHERE id = 1"},
                               {"DELETE FROM offices WHERE id = 2", "INSERT INTO clerks VALUES (21, 2)"}};
    for (int round = 0; round < 2; round++) {
        SQL(connection, "BEGIN TRAN; %s", orders[round][0]);
        write_file("statement", (Bytes){U8(orders[round][1]), strlen(orders[round][1])});
        run_second_process(__func__);
        FAILS(round == 0 ? NO_PARENT : AE_RI_CASCADE, AdsCommitTransaction(connection));
    }
    CHECK_ROWS("offices", "2|south");
    CHECK_ROWS("clerks", "20|2 21|2");
    CHECK_SOUND("head");
}

enum { ROUNDS = 150 };

static void hire(void *first) {
    ADSHANDLE connection = connect_site("head"), clerks = open_table(connection, "clerks");
    for (int round = 0; round < ROUNDS; round++) {
        begin_row(clerks, format("%d|3", *(int *)first + round));
        UNSIGNED32 code = AdsWriteRecord(clerks);
        if (code) FAILS(NO_PARENT, code);
        if (code) OK(AdsCancelUpdate(clerks));
    }
    OK(AdsDisconnect(connection));
}

static void racing_writers_leave_no_orphan(void) {
    ADSHANDLE connection = make_firm(CASCADE, CASCADE), offices = open_table(connection, "offices");
    int firsts[] = {1000, 2000};
    intptr_t threads[] = {start_thread(hire, &firsts[0]), start_thread(hire, &firsts[1])};
    for (int round = 0; round < ROUNDS / 3; round++) {
        insert_row(offices, "3|east");
        for (UNSIGNED32 code; (code = try_delete(offices, "3"));)
            CHECK(code == AE_RI_CASCADE || code == CHILD_IS_LOCKED);
        CHECK_TEXT("0", rows_in(query(connection, "SELECT COUNT(*) FROM clerks WHERE office = 3")));
    }
    for (size_t i = 0; i < COUNT(threads); i++) join_thread(threads[i]);
    CHECK_UNCHANGED();
    CHECK_SOUND("head");
}

static void a_rule_guards_its_tables_and_keys(void) {
    ADSHANDLE connection = make_firm(CASCADE, CASCADE), tasks = 0, index = 0;
    const char *refused[] = {
        "DROP TABLE offices",
        "DROP INDEX offices.pk",
        "DROP INDEX clerks.up",
        "ALTER TABLE offices ADD extra DATE DROP PRIMARY KEY",
        "ALTER TABLE clerks DROP office",
        "ALTER TABLE tasks ALTER clerk clerk SHORT",
        "EXECUTE PROCEDURE sp_ZapTable('offices')",
        "EXECUTE PROCEDURE sp_ModifyTableProperty('offices', 'TABLE_PRIMARY_KEY', NULL, NULL, NULL)"};
    for (size_t i = 0; i < COUNT(refused); i++) SQL_FAILS(AE_RI_RULE_EXISTS, try_sql(connection, refused[i]));
    CHECK_UNCHANGED();

    /* A table that is open only for a rule gives way. */
    ADSHANDLE offices = open_table(connection, "offices");
    delete_row(offices, "1");
    OK(try_open_table(connection, "tasks", ADS_EXCLUSIVE, &tasks));
    FAILS(AE_RI_RULE_EXISTS, AdsZapTable(tasks));
    FAILS(AE_RI_RULE_EXISTS,
          AdsCreateIndex61(tasks, U8(""), U8("up"), U8("id"), U8(""), U8(""), ADS_COMPOUND, 0, &index));
    OK(AdsCreateIndex61(tasks, U8(""), U8("up"), U8("clerk"), U8(""), U8(""), ADS_COMPOUND, 0, &index));
    OK(AdsPackTable(tasks));
    SQL(connection, "UPDATE clerks SET id = 21");
    CHECK_TEXT("200|21|post", rows_in(tasks));
    OK(AdsCloseTable(tasks));
    SQL(connection, "ALTER TABLE tasks ALTER clerk owner INTEGER POSITION 3; UPDATE clerks SET id = 22");
    CHECK_ROWS("tasks", "200|post|22");
    delete_row(offices, "2");
    OK(AdsCloseTable(offices));

    ADSHANDLE other = connect_site("head");
    SQL(other, "DROP TABLE tasks; EXECUTE PROCEDURE sp_DropReferentialIntegrity('clerks'); DROP TABLE offices");
    SQL(connection, "INSERT INTO clerks VALUES (1, 99)");
    CHECK_SOUND("head");
}

static void a_connection_can_suspend_the_rules_for_itself(void) {
    ADSHANDLE connection = make_firm(CASCADE, CASCADE);
    OK(AdsDisableRI(connection));
    SQL(connection, "DELETE FROM offices WHERE id = 1; INSERT INTO clerks VALUES (30, 3)");
    SQL_FAILS(NO_PARENT, try_sql(connect_site("head"), "INSERT INTO clerks VALUES (31, 3)"));
    OK(AdsEnableRI(connection));
    SQL_FAILS(NO_PARENT, try_sql(connection, "INSERT INTO clerks VALUES (31, 3)"));
    CHECK_ROWS("clerks", CLERKS " 30|3");
    CHECK_CONTAINS(DEUCE("check", dictionary_of("head")).output, "3 rows lack a parent");
}

static void triggers_and_cascades_stand_or_fall_together(void) {
    ADSHANDLE connection = make_firm(CASCADE, CASCADE), offices = open_table(connection, "offices");
    SQL(connection,
        "CREATE TRIGGER unfired ON clerks BEFORE DELETE BEGIN INSERT INTO __error VALUES (4712, 'fired'); END;"
        "CREATE TRIGGER last ON offices AFTER DELETE BEGIN"
        "  IF NOT EXISTS (SELECT * FROM tasks) THEN INSERT INTO __error VALUES (4711, 'no work left'); END IF;"
        "END");
    delete_row(offices, "2");
    FAILS(4711, try_delete(offices, "1"));
    CHECK_ROWS("clerks", "10|1 11|1");
    CHECK_ROWS("tasks", "100|10|file 110|11|call");
}

static const char *rule_text(ADSHANDLE connection, UNSIGNED16 property) {
    UNSIGNED16 length = 100;
    UNSIGNED8 *text = allocate(length);
    OK(AdsDDGetRefIntegrityProperty(connection, U8("STAFF"), property, text, &length));
    return (const char *)text;
}

static void a_new_rule_is_held_against_tags_and_rows(void) {
    ADSHANDLE connection = make_empty_firm("head");
    fill_firm(connection);
    SQL(connection,
        "INSERT INTO clerks VALUES (90, 9), (91, NULL); CREATE TABLE loose (id SHORT); CREATE INDEX up ON loose (id)");
    FAILS(AE_INVALID_OBJECT_ID, relate(connection, "loose", "clerks", CASCADE, CASCADE));
    FAILS(AE_INVALID_OBJECT_NAME, relate(connection, "absent", "clerks", CASCADE, CASCADE));
    FAILS(AE_INVALID_OBJECT_NAME, relate(connection, "clerks", "offices", CASCADE, CASCADE));
    FAILS(AE_INVALID_OPTION, relate(connection, "offices", "clerks", 5, CASCADE));
    FAILS(AE_RI_FAILED, relate(connection, "offices", "loose", CASCADE, CASCADE));
    CHECK_CONTAINS(last_error(), "same type");
    FAILS(AE_RI_FAILED, relate(connection, "offices", "clerks", CASCADE, CASCADE));
    CHECK_CONTAINS(last_error(), "record 4");
    ADSHANDLE in_use = open_table(connect_site("head"), "tasks");
    FAILS(7028, relate(connection, "clerks", "tasks", CASCADE, CASCADE));
    OK(AdsCloseTable(in_use));

    OK(AdsDDCreateRefIntegrity62(connection, U8("staff"), U8("strays"), U8("OFFICES"), U8("PK"), U8("clerks"), U8("up"),
                                 CASCADE, RESTRICT, U8("No such office"), U8("Still staffed")));
    CHECK_ROWS("clerks", CLERKS " 91|NULL");
    CHECK_TEXT("90|9", rows_in(open_table(connect_folder("head"), "strays")));
    CHECK_TEXT("offices", rule_text(connection, ADS_DD_RI_PRIMARY_TABLE));
    CHECK_TEXT("clerks", rule_text(connection, ADS_DD_RI_FOREIGN_TABLE));
    CHECK_TEXT("PK", rule_text(connection, ADS_DD_RI_PRIMARY_INDEX));
    CHECK_TEXT("UP", rule_text(connection, ADS_DD_RI_FOREIGN_INDEX));
    CHECK_NUMBER(CASCADE, *rule_text(connection, ADS_DD_RI_UPDATERULE));
    CHECK_NUMBER(RESTRICT, *rule_text(connection, ADS_DD_RI_DELETERULE));
    CHECK_TEXT("Still staffed", rule_text(connection, ADS_DD_RI_CASCADE_ERROR));
    SQL_FAILS(NO_PARENT, try_sql(connection, "INSERT INTO clerks VALUES (90, 9)"));
    CHECK_CONTAINS(last_error(), "No such office");
    SQL_FAILS(AE_RI_RESTRICT, try_sql(connection, "DELETE FROM offices"));
    CHECK_CONTAINS(last_error(), "Still staffed");

    OK(AdsDDRemoveRefIntegrity(connection, U8("staff")));
    FAILS(AE_INVALID_OBJECT_NAME, AdsDDRemoveRefIntegrity(connection, U8("staff")));
    /* The rows of a parent are never set aside. */
    SQL(connection,
        "INSERT INTO clerks VALUES (90, 9);"
        "EXECUTE PROCEDURE sp_CreateReferentialIntegrity('work', 'clerks', 'tasks', 'up', 1, 1, NULL, NULL, NULL)");
    SQL_FAILS(AE_RI_FAILED, try_sql(connection,
                                    "EXECUTE PROCEDURE sp_CreateReferentialIntegrity71("
                                    "'staff', 'offices', 'clerks', 'up', 1, 1, 'more', '', '', 'pk')"));
}

RUN_CASES(CASE(a_child_needs_its_parent), CASE(restrict_keeps_a_parent_that_has_children),
          CASE(a_cascade_reaches_every_generation), CASE(a_cascade_that_cannot_finish_leaves_nothing),
          CASE(children_get_null_or_their_default), CASE(a_table_can_be_its_own_parent),
          CASE(two_tables_can_be_parents_of_each_other), CASE(keys_of_several_columns_match_as_their_tags_do),
          CASE(a_deleted_record_of_a_foxpro_table_does_not_count),
          CASE(a_parent_cannot_go_while_another_process_gives_it_a_child), CASE(racing_writers_leave_no_orphan),
          CASE(a_rule_guards_its_tables_and_keys), CASE(a_connection_can_suspend_the_rules_for_itself),
          CASE(triggers_and_cascades_stand_or_fall_together), CASE(a_new_rule_is_held_against_tags_and_rows))
