/* Rights on columns, the permission levels of a table, and code that runs with its definer's rights. */
#include "support_rights.h"

#define STAFF "1|ann|secret-a|memo-a 2|bob|secret-c|memo-b 3|cy|secret-b|NULL"
#define BLANKED "1|ann|NULL|NULL 2|bob|NULL|NULL 3|cy|NULL|NULL"

static ADSHANDLE administrator, clerk;

/* The clerk may read `id` and `name`, and neither `pay` nor the memo `file`. */
static void make_staff(void) {
    administrator = make_site("head");
    SQL(administrator,
        "CREATE TABLE staff (id INTEGER, name CHAR(10), pay CHAR(10) DEFAULT 'usual', file MEMO);"
        "INSERT INTO staff VALUES (1, 'ann', 'secret-a', 'memo-a'), (2, 'bob', 'secret-c', 'memo-b'),"
        "(3, 'cy', 'secret-b', NULL);"
        "CREATE INDEX by_pay ON staff (pay); CREATE UNIQUE INDEX by_both ON staff (name, pay);"
        "CREATE INDEX by_id ON staff (id)");
    add_user(administrator, "clerk");
    SQL(administrator, "GRANT SELECT (id, name) ON staff TO clerk");
    verify_rights(administrator);
    clerk = connect_as("head", "clerk");
}

static void set_level(UNSIGNED16 level) {
    OK(AdsDDSetTableProperty(administrator, U8("staff"), ADS_DD_TABLE_PERMISSION_LEVEL, &level, 2, 0, NULL));
}

static ADSHANDLE index_of(ADSHANDLE table, const char *tag) {
    ADSHANDLE index = 0;
    OK(AdsGetIndexHandle(table, U8(tag), &index));
    return index;
}

static int holds_secret(const UNSIGNED8 *bytes, size_t length) {
    for (size_t at = 0; at + 6 <= length; at++)
        if (memcmp(bytes + at, "secret", 6) == 0 || memcmp(bytes + at, "memo-", 5) == 0) return 1;
    return 0;
}

static void check_image_is_blank(ADSHANDLE table) {
    UNSIGNED8 image[200];
    UNSIGNED32 length = sizeof image;
    OK(AdsGetRecord(table, image, &length));
    CHECK(!holds_secret(image, length));
}

static void a_hidden_column_reads_as_null_everywhere(void) {
    make_staff();
    ADSHANDLE staff = open_table(clerk, "staff");
    CHECK_TEXT(BLANKED, rows_in(staff));
    OK(AdsGotoRecord(staff, 1));
    check_image_is_blank(staff);
    OK(AdsLockRecord(staff, 0));
    check_image_is_blank(staff);
    OK(AdsUnlockRecord(staff, 0));
    OK(AdsRefreshRecord(staff));
    check_image_is_blank(staff);
    UNSIGNED32 length = 1;
    OK(AdsGetMemoLength(staff, U8("file"), &length));
    CHECK_NUMBER(0, length);
    UNSIGNED16 is_true = 1;
    OK(AdsEvalLogicalExpr(staff, U8("pay = 'secret'"), &is_true));
    CHECK(!is_true);

    OK(AdsCopyTable(staff, ADS_IGNOREFILTERS, U8("copy.adt")));
    Bytes copy = read_file("head/copy.adt");
    CHECK(!holds_secret(copy.data, copy.length));

    CHECK_TEXT(BLANKED, rows_of(clerk, "SELECT * FROM staff"));
    CHECK_TEXT(BLANKED, rows_of(clerk, "SELECT {static} * FROM staff"));
    CHECK_TEXT("NULL|0", rows_of(clerk, "SELECT MAX(pay), COUNT(file) FROM staff"));
    CHECK_TEXT("NULL", rows_of(clerk, "SELECT DISTINCT UPPER(p) FROM (SELECT pay p FROM staff) s"));
    CHECK_TEXT("3|NULL", rows_of(clerk, "SELECT COUNT(*), pay FROM staff GROUP BY pay"));
    CHECK_NUMBER(1, get_number(query(clerk, "SELECT TOP 1 id FROM staff ORDER BY pay DESC, id"), "id"));

    UNSIGNED8 bits = 0;
    OK(AdsGetColumnPermissions(staff, 2, &bits));
    CHECK_NUMBER(ADS_PERMISSION_READ, bits);
    OK(AdsGetColumnPermissions(query(clerk, "SELECT pay, id FROM staff"), 1, &bits));
    CHECK_NUMBER(0, bits);
    OK(AdsGetColumnPermissions(open_table(administrator, "staff"), 3, &bits));
    CHECK_NUMBER(ADS_PERMISSION_READ | ADS_PERMISSION_UPDATE | ADS_PERMISSION_INSERT, bits);
    FAILS(AE_INVALID_FIELDNUMBER, AdsGetColumnPermissions(staff, 5, &bits));
}

static void at_level_2_it_cannot_be_searched(void) {
    make_staff();
    ADSHANDLE staff = open_table(clerk, "staff"), by_pay = index_of(staff, "by_pay");
    UNSIGNED8 key[100];
    UNSIGNED16 found = 0, length = sizeof key;
    FAILS(7087, AdsSetFilter(staff, U8("id > 0 .AND. staff->PAY > 's'")));
    FAILS(7087, AdsSetAOF(staff, U8("pay = 'secret-a'"), ADS_RESOLVE_IMMEDIATE));
    FAILS(7087, AdsSetScope(by_pay, ADS_TOP, U8("secret-b"), 8, ADS_STRINGKEY));
    FAILS(7087, AdsSeek(by_pay, U8("secret-b"), 8, ADS_STRINGKEY, ADS_HARDSEEK, &found));
    FAILS(7087, AdsGotoTop(by_pay));
    FAILS(7087, AdsGotoTop(index_of(staff, "by_both")));
    OK(AdsGotoTop(index_of(staff, "by_id")));
    FAILS(7087, AdsExtractKey(by_pay, key, &length));
    OK(AdsSetFilter(staff, U8("name = 'bob'")));
    CHECK_TEXT("2|bob|NULL|NULL", rows_in(staff));
    FAILS(7087, AdsSetFilter(query(clerk, "SELECT pay AS name FROM staff"), U8("name > 's'")));

    const char *searches[] = {
        "SELECT id FROM staff WHERE pay > 's'",
        "SELECT a.id FROM staff a JOIN staff b ON a.name < b.pay",
        "SELECT name FROM staff GROUP BY name HAVING MAX(pay) > 's'",
        "SELECT * FROM (SELECT id, pay p FROM staff) s WHERE p > 's'",
        "SELECT id FROM staff WHERE 'secret-a' IN (SELECT pay FROM staff)",
    };
    for (size_t number = 0; number < COUNT(searches); number++) SQL_FAILS(5171, try_sql(clerk, searches[number]));

    /* Nor through its index file, opened beside another table. */
    SQL(clerk, "CREATE TABLE own (id INTEGER, name CHAR(10), pay CHAR(10), file MEMO)");
    ADSHANDLE indexes[4];
    length = COUNT(indexes);
    FAILS(AE_PERMISSION_DENIED, AdsOpenIndex(open_table(clerk, "own"), U8("staff.adi"), indexes, &length));
}

static void at_level_1_it_can_be_searched_but_not_read(void) {
    make_staff();
    set_level(ADS_DD_TABLE_PERMISSION_LEVEL_1);
    ADSHANDLE staff = open_table(clerk, "staff"), by_pay = index_of(staff, "by_pay");
    UNSIGNED8 key[100];
    UNSIGNED16 found = 0, length = sizeof key;
    OK(AdsSeek(by_pay, U8("secret-b"), 8, ADS_STRINGKEY, ADS_HARDSEEK, &found));
    CHECK(found && get_number(staff, "id") == 3 && is_null(staff, "pay"));
    FAILS(7087, AdsExtractKey(by_pay, key, &length));
    /* A move in the order starts from the row's true key. */
    OK(AdsGotoRecord(staff, 3));
    OK(AdsSkip(by_pay, 1));
    CHECK_NUMBER(2, get_number(staff, "id"));
    OK(AdsSetFilter(staff, U8("pay = 'secret-a'")));
    CHECK_TEXT("1|ann|NULL|NULL", rows_in(staff));
    CHECK_TEXT("2|NULL", rows_of(clerk, "SELECT id, pay FROM staff WHERE pay = 'secret-c'"));
    CHECK_TEXT("2|NULL", rows_of(clerk, "SELECT {static} id, pay FROM staff WHERE pay = 'secret-c'"));
}

static void at_level_3_only_sql_reaches_the_table(void) {
    make_staff();
    set_level(ADS_DD_TABLE_PERMISSION_LEVEL_3);
    ADSHANDLE staff = 0;
    FAILS(7087, try_open_table(clerk, "staff", ADS_SHARED, &staff));
    SQL_FAILS(5171, try_sql(clerk, "SELECT * FROM staff"));
    SQL_FAILS(5171, try_sql(clerk, "SELECT id FROM staff ORDER BY pay"));
    CHECK_TEXT("1|ann 2|bob 3|cy", rows_of(clerk, "SELECT id, name FROM staff"));
    CHECK_TEXT(STAFF, rows_in(open_table(administrator, "staff")));
}

static void a_write_keeps_what_the_user_cannot_see(void) {
    make_staff();
    SQL(administrator, "GRANT UPDATE (name), INSERT (id, name) ON staff TO clerk");
    ADSHANDLE staff = open_table(clerk, "staff");
    update_row(staff, "1", "name", "anne");
    check_image_is_blank(staff);
    insert_row(staff, "4|dee");
    const char *written = "1|anne|secret-a|memo-a 2|bob|secret-c|memo-b 3|cy|secret-b|NULL 4|dee|usual|NULL";
    CHECK_TEXT(written, rows_at("head", "staff"));

    const char *closed[] = {"pay", "file", "id"};
    for (size_t number = 0; number < COUNT(closed); number++) {
        go_to_row(staff, "2");
        set_text(staff, closed[number], "9");
        FAILS(7087, AdsWriteRecord(staff));
        CHECK_CONTAINS(last_error(), closed[number]);
        OK(AdsCancelUpdate(staff));
        check_image_is_blank(staff);
    }
    begin_row(staff, "5|eve|more");
    FAILS(7087, AdsWriteRecord(staff));
    OK(AdsCancelUpdate(staff));
    SQL_FAILS(5171, try_sql(clerk, "UPDATE staff SET pay = 'more'"));
    SQL_FAILS(5171, try_sql(clerk, "INSERT INTO staff (id, pay) VALUES (5, 'more')"));
    /* The NULL that a hidden column reads as is never stored in the place of a value. */
    SQL_FAILS(5171, try_sql(clerk, "UPDATE staff SET name = pay"));
    CHECK_TEXT(written, rows_at("head", "staff"));

    /* The text of a failure quotes no hidden value. */
    SQL(administrator, "UPDATE staff SET pay = 'secret-c' WHERE id = 3");
    go_to_row(staff, "3");
    set_text(staff, "name", "bob");
    FAILS(7057, AdsWriteRecord(staff));
    CHECK(!strstr(last_error(), "secret"));
    OK(AdsCancelUpdate(staff));
    SQL_FAILS(7057, try_sql(clerk, "UPDATE staff SET name = 'bob' WHERE id = 3"));
    CHECK(!strstr(last_error(), "secret"));

    /* A column may be writable and not readable. */
    SQL(administrator, "GRANT UPDATE ON staff TO clerk");
    update_row(staff, "1", "pay", "blind");
    CHECK_TEXT("1|anne|blind|memo-a", rows_of(administrator, "SELECT * FROM staff WHERE id = 1"));

    /* Blanks that were handed out stay out of the table, though the column is no longer hidden at the write. */
    go_to_row(staff, "2");
    set_text(staff, "name", "bobby");
    set_database_flag(administrator, ADS_DD_VERIFY_ACCESS_RIGHTS, 0);
    OK(AdsWriteRecord(staff));
    CHECK_TEXT("2|bobby|secret-c|memo-b", rows_of(administrator, "SELECT * FROM staff WHERE id = 2"));
}

static void so_does_one_to_a_dbf(void) {
    administrator = make_site("head");
    ADSHANDLE items =
        make_items(administrator, ADS_VFP, "id,Integer;name,Character,9;pay,Character,9,NULL;file,Memo,NULL;");
    insert_row(items, "1|ann|secret-a|memo-a");
    insert_row(items, "2|bob|NULL|NULL");
    add_user(administrator, "clerk");
    SQL(administrator, "GRANT SELECT (id, name), UPDATE (name), DELETE ON items TO clerk");
    verify_rights(administrator);
    ADSHANDLE own = open_as(connect_as("head", "clerk"), "items", ADS_DEFAULT, ADS_SHARED);
    CHECK_TEXT("1|ann|NULL|NULL 2|bob|NULL|NULL", rows_in(own));
    update_row(own, "1", "name", "anne");
    update_row(own, "2", "name", "bobby");
    delete_row(own, "1");
    recall_record(own, 1);
    CHECK_TEXT("1|anne|secret-a|memo-a 2|bobby|NULL|NULL", rows_in(items));
}

static void a_change_of_rights_reaches_what_is_open(void) {
    make_staff();
    ADSHANDLE staff = open_table(clerk, "staff"), statement = 0, cursor = 0;
    OK(AdsCreateSQLStatement(clerk, &statement));
    OK(AdsPrepareSQL(statement, U8("SELECT {static} * FROM staff")));
    const char *steps[][2] = {{"GRANT SELECT ON staff TO clerk", STAFF},
                              {"REVOKE SELECT (pay, file) ON staff FROM clerk", BLANKED}};
    for (size_t step = 0; step < COUNT(steps); step++) {
        SQL(administrator, "%s", steps[step][0]);
        CHECK_TEXT(steps[step][1], rows_in(staff));
        OK(AdsExecuteSQL(statement, &cursor));
        CHECK_TEXT(steps[step][1], rows_in(cursor));
        OK(AdsCloseTable(cursor));
    }
    SQL(administrator, "REVOKE SELECT ON staff FROM clerk");
    FAILS(7079, AdsGotoTop(staff));
    SQL_FAILS(7079, AdsExecuteSQL(statement, &cursor));
    OK(AdsCloseTable(staff));

    /* A right follows its column's new name. */
    SQL(administrator,
        "GRANT SELECT ON staff TO clerk; REVOKE SELECT (pay, file) ON staff FROM clerk;"
        "ALTER TABLE staff ALTER COLUMN pay wage CHAR(10)");
    CHECK_TEXT(BLANKED, rows_of(clerk, "SELECT * FROM staff"));
}

static void so_does_the_loss_of_a_link(void) {
    make_staff();
    make_shop("branch", ITEM_FIELDS);
    add_visitor("branch");
    CALL(administrator, "sp_CreateLink('other', '../branch/shop.add', TRUE, FALSE, FALSE, 'visitor', 'key')");
    SQL(administrator, "GRANT ACCESS ON other TO clerk; INSERT INTO other.items VALUES (1, 'a')");
    ADSHANDLE items = query(clerk, "SELECT * FROM other.items");
    CHECK_TEXT("1|a", rows_in(items));
    SQL(administrator, "REVOKE ACCESS ON other FROM clerk");
    FAILS(AE_PERMISSION_DENIED, AdsGotoTop(items));
}

static void a_view_shows_its_own_columns_and_rows_only(void) {
    make_staff();
    SQL(administrator,
        "REVOKE ALL ON staff FROM clerk; CREATE VIEW few AS SELECT id, name FROM staff WHERE id < 3;"
        "CREATE VIEW fewer AS SELECT * FROM few WHERE id < 2;"
        "GRANT SELECT, UPDATE ON few TO clerk; GRANT SELECT ON fewer TO clerk");
    CHECK_TEXT("1|ann", rows_of(clerk, "SELECT * FROM fewer"));
    ADSHANDLE few = query(clerk, "SELECT * FROM few");
    CHECK_TEXT("1|ann 2|bob", rows_in(few));
    OK(AdsGotoTop(few));
    check_image_is_blank(few);
    FAILS(7087, AdsSetFilter(few, U8("pay > 's'")));
    OK(AdsGotoRecord(few, 3));
    CHECK(at_eof(few));
    update_row(few, "2", "name", "bobby");
    CHECK_TEXT("2|bobby|secret-c|memo-b", rows_of(administrator, "SELECT * FROM staff WHERE id = 2"));
    SQL(administrator, "REVOKE SELECT ON few FROM clerk");
    FAILS(7079, AdsGotoTop(few));
}

static void code_runs_with_its_definers_rights(void) {
    make_staff();
    SQL(administrator,
        "CREATE TABLE log (name CHAR(10));"
        "CREATE TRIGGER noted ON staff AFTER UPDATE BEGIN INSERT INTO log SELECT name FROM __new; END;"
        "CREATE PROCEDURE top_pay(pay CHAR(10) OUTPUT) BEGIN "
        "INSERT INTO __output SELECT MAX(s.pay) FROM staff s; END;"
        "CREATE PROCEDURE failing() BEGIN RAISE stop(1, 'stop'); END;"
        "CREATE FUNCTION pay_of(n INTEGER) RETURNS CHAR(10) BEGIN "
        "RETURN (SELECT pay FROM staff WHERE id = n); END;"
        "CREATE VIEW pays AS SELECT pay_of(1) p FROM system.iota;"
        "GRANT EXECUTE ON top_pay TO clerk; GRANT EXECUTE ON failing TO clerk;"
        "GRANT SELECT ON pays TO clerk; GRANT UPDATE (name) ON staff TO clerk;"
        "GRANT CREATE VIEW, CREATE PROCEDURE TO clerk");
    CHECK_TEXT("secret-c", rows_of(clerk, "EXECUTE PROCEDURE top_pay()"));
    CHECK_TEXT("secret-a", rows_of(clerk, "SELECT * FROM pays"));
    update_row(open_table(clerk, "staff"), "1", "name", "anne");
    CHECK_TEXT("anne", rows_at("head", "log"));
    /* The caller's own rights come back, also after a failure. */
    SQL_FAILS(7079, try_sql(clerk, "TRY EXECUTE PROCEDURE failing(); CATCH ALL END TRY; SELECT * FROM log"));

    /* What the clerk writes can do no more than the clerk, whoever runs it. */
    SQL(clerk,
        "CREATE VIEW own AS SELECT * FROM staff WHERE id = 1;"
        "CREATE PROCEDURE sweep() BEGIN DELETE FROM log; END;"
        "CREATE PROCEDURE rise() BEGIN EXECUTE PROCEDURE sp_AddUserToGroup('clerk', 'DB:Admin'); END;");
    CHECK_TEXT("1|anne|NULL|NULL", rows_of(clerk, "SELECT * FROM own"));
    CHECK_TEXT("1|anne|NULL|NULL", rows_of(administrator, "SELECT * FROM own"));
    SQL_FAILS(7087, try_sql(clerk, "EXECUTE PROCEDURE sweep()"));
    SQL_FAILS(5161, try_sql(administrator, "EXECUTE PROCEDURE rise()"));
    SQL(administrator, "GRANT ALTER ON top_pay TO clerk");
    SQL(clerk, "ALTER PROCEDURE top_pay() BEGIN DELETE FROM log; END");
    SQL_FAILS(7087, try_sql(clerk, "EXECUTE PROCEDURE top_pay()"));
}

#define CHECK_WITHHELD(part) (CHECK_CONTAINS(last_error(), part), CHECK(!strstr(last_error(), "secret")))

static void no_error_quotes_what_the_user_may_not_read(void) {
    make_staff();
    SQL(administrator,
        "CREATE TABLE teams (id INTEGER PRIMARY KEY); CREATE TABLE seats (team INTEGER, code CHAR(10));"
        "CREATE INDEX up ON seats (team); CREATE UNIQUE INDEX once ON seats (team, code);"
        "CREATE TABLE codes (code CHAR(10) PRIMARY KEY); CREATE TABLE log (id INTEGER);"
        "INSERT INTO teams VALUES (1), (2); INSERT INTO seats VALUES (1, 'secret-x'), (2, 'secret-x');"
        "INSERT INTO codes VALUES ('secret-a');"
        "CREATE PROCEDURE issue() BEGIN INSERT INTO codes SELECT MIN(pay) FROM staff; END;"
        "CREATE TRIGGER noted ON log AFTER INSERT BEGIN INSERT INTO seats VALUES (2, 'secret-x'); END;"
        "GRANT ALL ON teams TO clerk; GRANT ALL ON log TO clerk; GRANT EXECUTE ON issue TO clerk;"
        "GRANT UPDATE (name), ALTER ON staff TO clerk; GRANT CREATE PROCEDURE TO clerk");
    CALL(administrator, "sp_ModifyFieldProperty('seats', 'team', 'FIELD_DEFAULT_VALUE', '2', 'NO_VALIDATE', NULL)");
    OK(AdsDDCreateRefIntegrity62(administrator, U8("seated"), NULL, U8("teams"), NULL, U8("seats"), U8("up"),
                                 ADS_DD_RI_CASCADE, ADS_DD_RI_SETDEFAULT, NULL, U8("ask the office")));

    /* A cascade, a procedure and a trigger all reach tables on which the clerk has no right. */
    SQL_FAILS(AE_RI_CASCADE, try_sql(clerk, "DELETE FROM teams WHERE id = 1"));
    CHECK_WITHHELD("ask the office");
    ADSHANDLE teams = open_table(clerk, "teams");
    go_to_row(teams, "1");
    FAILS(AE_RI_CASCADE, AdsDeleteRecord(teams));
    CHECK_WITHHELD("(withheld)");
    SQL_FAILS(7057, try_sql(clerk, "EXECUTE PROCEDURE issue()"));
    CHECK_WITHHELD("(withheld)");
    FAILS(7200, try_sql(clerk, "INSERT INTO log VALUES (1)"));
    CHECK_WITHHELD("(withheld)");
    SQL(clerk, "CREATE PROCEDURE disband() BEGIN DELETE FROM teams WHERE id = 1; END");
    SQL_FAILS(AE_RI_CASCADE, try_sql(administrator, "EXECUTE PROCEDURE disband()"));
    CHECK_WITHHELD("withheld from user \"clerk\"");

    /* Two transactions take one key, which only the second commit finds. */
    SQL(administrator, "UPDATE staff SET pay = 'secret-c' WHERE id = 3");
    SQL(clerk, "BEGIN TRANSACTION; UPDATE staff SET name = 'dee' WHERE id = 2");
    SQL(administrator, "UPDATE staff SET name = 'dee' WHERE id = 3");
    FAILS(7057, AdsCommitTransaction(clerk));
    CHECK_WITHHELD("(withheld)");

    /* A new index and a new rule speak of the rows that are there. */
    FAILS(7200, try_sql(clerk, "CREATE UNIQUE INDEX single ON staff (pay)"));
    CHECK_WITHHELD("shares its key");
    FAILS(7200, try_sql(clerk, "ALTER TABLE staff ALTER COLUMN pay pay CHAR(10) CONSTRAINT MAXIMUM 'a'"));
    CHECK_WITHHELD("(withheld)");
    FAILS(
        7200,
        try_sql(clerk, "EXECUTE PROCEDURE sp_ModifyFieldProperty('staff', 'pay', 'FIELD_MAX_VALUE', 'a', NULL, NULL)"));
    CHECK_WITHHELD("(withheld)");

    SQL(administrator, "GRANT SELECT ON seats TO clerk");
    FAILS(AE_RI_CASCADE, AdsDeleteRecord(teams));
    CHECK_CONTAINS(last_error(), "secret-x");
}

static UNSIGNED32 set_aside(ADSHANDLE connection, const char *table, const char *maximum, const char *how) {
    const char *call = "EXECUTE PROCEDURE sp_ModifyFieldProperty";
    return try_sql(connection,
                   format("%s('%s', 'id', 'FIELD_MAX_VALUE', '%s', '%s', NULL)", call, table, maximum, how));
}

static void a_fail_table_is_as_private_as_its_rows(void) {
    make_staff();
    SQL(administrator, "CREATE TABLE own (id INTEGER); INSERT INTO own VALUES (5), (6); GRANT ALL ON own TO clerk");
    OK(set_aside(administrator, "staff", "2", "APPEND_FAIL"));
    OK(set_aside(administrator, "staff", "1", "APPEND_FAIL"));
    CHECK_TEXT("2|secret-c 3|secret-b", rows_of(administrator, "SELECT id, pay FROM savefail"));
    ADSHANDLE table = 0;
    FAILS(7079, try_open_table(clerk, "savefail", ADS_SHARED, &table));
    FAILS(AE_CANNOT_OPEN_DATABASE_TABLE, try_open_table(connect_folder("head"), "savefail", ADS_SHARED, &table));
    SQL_FAILS(AE_PERMISSION_DENIED, set_aside(clerk, "own", "5", "WRITE_FAIL"));
    SQL_FAILS(AE_CANNOT_OPEN_DATABASE_TABLE, set_aside(clerk, "own", "5", "APPEND_FAIL"));

    /* Its maker has every right on it. */
    SQL(administrator, "DROP TABLE savefail");
    OK(set_aside(clerk, "own", "5", "WRITE_FAIL"));
    OK(set_aside(clerk, "own", "4", "WRITE_FAIL"));
    CHECK_TEXT("5", rows_of(clerk, "SELECT * FROM savefail"));

    /* A free table that lay in wait is taken in before it gets a row. */
    SQL(clerk, "DROP TABLE savefail; CREATE TABLE savefail (id INTEGER, name CHAR(10), pay CHAR(10), file MEMO)");
    OK(set_aside(administrator, "staff", "0", "APPEND_FAIL"));
    SQL_FAILS(7079, try_sql(clerk, "SELECT * FROM savefail"));
    CHECK_SOUND("head");
}

RUN_CASES(CASE(a_hidden_column_reads_as_null_everywhere), CASE(at_level_2_it_cannot_be_searched),
          CASE(at_level_1_it_can_be_searched_but_not_read), CASE(at_level_3_only_sql_reaches_the_table),
          CASE(a_write_keeps_what_the_user_cannot_see), CASE(so_does_one_to_a_dbf),
          CASE(a_change_of_rights_reaches_what_is_open), CASE(so_does_the_loss_of_a_link),
          CASE(a_view_shows_its_own_columns_and_rows_only), CASE(code_runs_with_its_definers_rights),
          CASE(no_error_quotes_what_the_user_may_not_read), CASE(a_fail_table_is_as_private_as_its_rows))
