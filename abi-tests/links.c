/* Links from the dictionary "branch" to the dictionary "head". */
#include "support_integrity.h"
#include "support_rights.h"

#define HEAD_PATH "../head/shop.add"

static UNSIGNED32 make_link(ADSHANDLE connection, const char *name, const char *user, const char *password,
                            int options) {
    return AdsDDCreateLink(connection, U8(name), U8(HEAD_PATH), U8(user), U8(password), (UNSIGNED32)options);
}

static int active_links(ADSHANDLE connection) {
    UNSIGNED16 count = 99;
    OK(AdsGetNumActiveLinks(connection, &count));
    return count;
}

static const char *link_text(ADSHANDLE connection, UNSIGNED16 property) {
    UNSIGNED16 length = 500;
    char *text = allocate(length);
    OK(AdsDDGetLinkProperty(connection, U8("hq"), property, text, &length));
    return text;
}

static void restrict_to_clerk(ADSHANDLE connection) {
    SQL(connection,
        "EXECUTE PROCEDURE sp_CreateUser('clerk', 'sesame-77', NULL);"
        "EXECUTE PROCEDURE sp_ModifyDatabase('LOG_IN_REQUIRED', 'TRUE');"
        "EXECUTE PROCEDURE sp_ModifyDatabase('VERIFY_ACCESS_RIGHTS', 'TRUE')");
}

static ADSHANDLE connect_clerk(void) {
    ADSHANDLE connection = 0;
    OK(AdsConnect60(U8(dictionary_of("branch")), ADS_LOCAL_SERVER, U8("clerk"), U8("sesame-77"), 0, &connection));
    return connection;
}

static void a_linked_table_is_read_and_written_under_its_own_rules(void) {
    ADSHANDLE head = make_firm(CASCADE, CASCADE), branch = make_site("branch"), table = 0;
    SQL(head,
        "CREATE TABLE audit (id AUTOINC, clerk INTEGER);"
        "CREATE TRIGGER note ON clerks AFTER INSERT BEGIN INSERT INTO audit (clerk) SELECT id FROM __new; END");
    SQL(branch, "CREATE TABLE audit (id INTEGER); INSERT INTO audit VALUES (20)");
    OK(make_link(branch, "hq", "adssys", "", ADS_DEFAULT));
    CHECK_TEXT("20|south", rows_of(branch,
                                   "SELECT a.id, o.name FROM audit a JOIN hq.clerks ON clerks.id = a.id "
                                   "JOIN HQ.offices o ON o.id = clerks.office"));
    SQL(branch, "INSERT INTO hq.clerks (id) VALUES (21); DELETE FROM hq.offices WHERE id = 1");
    SQL_FAILS(NO_PARENT, try_sql(branch, "UPDATE hq.clerks SET office = 9"));
    ADSHANDLE clerks = open_table(branch, "hq::clerks");
    insert_row(clerks, "22");
    delete_row(clerks, "20");
    CHECK_ROWS("clerks", "21|2 22|2");
    CHECK_ROWS("tasks", "");
    CHECK_ROWS("audit", "1|21 2|22");
    CHECK_TEXT("20", rows_of(branch, "SELECT * FROM audit"));

    SQL(branch, "CREATE VIEW staff AS SELECT id FROM hq.clerks WHERE id > 21");
    update_row(open_table(branch, "staff"), "22", "id", "23");
    CHECK_ROWS("clerks", "21|2 23|2");

    ADSHANDLE index = 0;
    FAILS(AE_TABLE_NOT_SHARED, try_open_table(branch, "hq::tasks", ADS_EXCLUSIVE, &table));
    FAILS(AE_PERMISSION_DENIED,
          AdsCreateIndex61(clerks, U8(""), U8("x"), U8("id"), NULL, NULL, ADS_COMPOUND, 0, &index));
    FAILS(AE_INVALID_OBJECT_NAME, try_open_table(branch, "hq::absent", ADS_SHARED, &table));
    SQL_FAILS(AE_INVALID_OBJECT_NAME, try_sql(branch, "SELECT * FROM nowhere.clerks"));
    SQL_FAILS(AE_NOT_IMPLEMENTED, try_sql(branch, "DROP TABLE hq.tasks"));
    SQL_FAILS(AE_NOT_IMPLEMENTED, try_sql(branch, "DROP INDEX [hq::tasks].up"));
    CHECK_SOUND("head");
}

static void a_transaction_writes_to_one_dictionary_and_is_captured_there(void) {
    Head head = make_pair(ITEM_FIELDS);
    ADSHANDLE own = make_site("own");
    SQL(own, "CREATE TABLE notes (id INTEGER)");
    SQL(own, "EXECUTE PROCEDURE sp_CreateLink('hq', '" HEAD_PATH "', TRUE, FALSE, FALSE, 'adssys', NULL)");
    SQL(own, "BEGIN TRAN; INSERT INTO hq.items VALUES (1, 'lost'); ROLLBACK");
    SQL(own,
        "BEGIN TRAN; INSERT INTO hq.items VALUES (2, 'kept'); SAVEPOINT s; INSERT INTO hq.items VALUES (3, 'undone');"
        "ROLLBACK TO SAVEPOINT s");
    SQL_FAILS(AE_ILLEGAL_COMMAND_DURING_TRANS, try_sql(own, "INSERT INTO notes VALUES (1)"));
    CHECK_ITEMS("head", "");
    OK(AdsDDDropLink(own, U8("hq"), 0));
    OK(AdsCommitTransaction(own));
    SQL(own, "BEGIN TRAN; INSERT INTO notes SELECT id FROM hq.items");
    SQL_FAILS(AE_ILLEGAL_COMMAND_DURING_TRANS, try_sql(own, "DELETE FROM hq.items"));
    OK(AdsCommitTransaction(own));
    DRAIN(head);
    CHECK_ITEMS("branch", "2|kept");
    CHECK_TEXT("2", rows_at("own", "notes"));
}

static void the_rights_of_both_dictionaries_count(void) {
    ADSHANDLE head = make_firm(CASCADE, CASCADE), branch = make_site("branch"), table = 0;
    restrict_to_clerk(head);
    restrict_to_clerk(branch);
    SQL(head, "GRANT SELECT (id) ON offices TO clerk; GRANT SELECT, UPDATE ON clerks TO clerk");
    FAILS(AE_LINK_ACTIVATION_FAILED, make_link(branch, "guess", "clerk", "wrong", ADS_DEFAULT));
    OK(make_link(branch, "hq", "clerk", "sesame-77", ADS_LINK_GLOBAL));
    for (const char **name = names_in("branch"); *name; name++) {
        if (!strstr(*name, ".am") && !strstr(*name, ".journal")) continue;
        Bytes file = read_file(format("branch/%s", *name));
        for (size_t at = 0; at + 9 <= file.length; at++) CHECK(memcmp(file.data + at, "sesame-77", 9) != 0);
    }

    /* The administrator here is only a clerk there. */
    CHECK_TEXT("1|NULL 2|NULL", rows_in(open_table(branch, "hq::offices")));
    CHECK_TEXT("1|NULL 2|NULL", rows_of(branch, "SELECT id + 0, name FROM hq.offices"));
    FAILS(7200, try_sql(branch, "SELECT * FROM hq.tasks"));
    FAILS(7200, try_sql(branch, "DELETE FROM hq.clerks"));
    CHECK(try_open_table(branch, "hq::tasks", ADS_SHARED, &table) != AE_SUCCESS);
    FAILS(7087, AdsAppendRecord(open_table(branch, "hq::clerks")));
    FAILS(7087, AdsDeleteRecord(query(branch, "SELECT * FROM hq.clerks")));
    CHECK_UNCHANGED();
    SQL(branch, "UPDATE hq.clerks SET office = 2");

    ADSHANDLE clerk = connect_clerk();
    FAILS(AE_NOT_ADMINISTRATOR, AdsDisableRI(clerk));
    SQL_FAILS(AE_PERMISSION_DENIED, try_sql(clerk, "SELECT * FROM hq.clerks"));
    FAILS(AE_PERMISSION_DENIED, try_open_table(clerk, "hq::clerks", ADS_SHARED, &table));
    FAILS(AE_PERMISSION_DENIED, make_link(clerk, "mine", "", "", ADS_LINK_GLOBAL));
    FAILS(AE_PERMISSION_DENIED, AdsDDModifyLink(clerk, U8("hq"), U8(HEAD_PATH), U8("adssys"), U8(""), ADS_DEFAULT));
    FAILS(AE_PERMISSION_DENIED, AdsDDDropLink(clerk, U8("hq"), 1));
    SQL(branch, "CREATE VIEW staff AS SELECT id FROM hq.clerks WHERE id < 20; GRANT SELECT ON staff TO clerk");
    ADSHANDLE staff = open_table(clerk, "staff");
    CHECK_TEXT("10 11", rows_in(staff));
    OK(AdsGotoTop(staff));
    CHECK(AdsSetLong(staff, U8("id"), 12) != AE_SUCCESS || AdsWriteRecord(staff) != AE_SUCCESS);
    SQL_FAILS(AE_PERMISSION_DENIED,
              try_sql(clerk, "IF EXISTS (SELECT * FROM staff) THEN SELECT * FROM hq.clerks; END"));
    SQL(branch, "GRANT ACCESS ON hq TO clerk");
    CHECK_TEXT("10|2 11|2 20|2", rows_of(clerk, "SELECT * FROM hq.clerks"));

    /* A connection that has logged in does not keep a login which the link has lost. */
    SQL(branch, "EXECUTE PROCEDURE sp_ModifyLink('hq', '" HEAD_PATH "', FALSE, FALSE, 'clerk', 'outdated')");
    SQL_FAILS(AE_LINK_ACTIVATION_FAILED, try_sql(clerk, "SELECT * FROM hq.clerks"));
}

/* The branch is a copy, since only then can a server pass a login on. */
static void a_link_can_pass_on_the_login_of_its_user(void) {
    ADSHANDLE head = make_firm(CASCADE, CASCADE);
    restrict_to_clerk(head);
    OK(AdsDisconnect(head));
    copy_folder("head", "branch");
    head = connect_site("head");
    SQL(head, "GRANT SELECT ON offices TO clerk");
    ADSHANDLE clerk = connect_clerk();
    OK(make_link(clerk, "hq", "adssys", "", ADS_LINK_AUTH_ACTIVE_USER));
    CHECK_TEXT(OFFICES, rows_of(clerk, "SELECT * FROM hq.offices"));
    FAILS(7200, try_sql(clerk, "SELECT * FROM hq.clerks"));
    SQL(head, "EXECUTE PROCEDURE sp_ModifyUserProperty('clerk', 'USER_PASSWORD', 'another')");
    SQL_FAILS(AE_LINK_ACTIVATION_FAILED, try_sql(clerk, "SELECT * FROM \"" HEAD_PATH "\".offices"));
}

static void links_are_listed_described_and_dropped(void) {
    make_firm(CASCADE, CASCADE);
    ADSHANDLE branch = make_site("branch");
    SQL(branch, "CREATE TABLE notes (id INTEGER)");
    FAILS(AE_INVALID_DICTIONARY_HANDLE, make_link(connect_folder("branch"), "hq", "", "", ADS_DEFAULT));
    FAILS(AE_INVALID_OBJECT_NAME, make_link(branch, "notes", "", "", ADS_LINK_GLOBAL));
    FAILS(AE_INVALID_OBJECT_NAME, make_link(branch, "a::b", "", "", ADS_DEFAULT));
    FAILS(AE_INVALID_OPTION, make_link(branch, "hq", "", "", 0x100));
    FAILS(AE_INVALID_PATH, AdsDDCreateLink(branch, U8("hq"), U8("../head"), NULL, NULL, ADS_DEFAULT));
    FAILS(AE_LINK_ACTIVATION_FAILED, AdsDDCreateLink(branch, U8("hq"), U8("absent.add"), NULL, NULL, ADS_DEFAULT));
    FAILS(AE_INVALID_OBJECT_NAME, AdsDDModifyLink(branch, U8("hq"), U8(HEAD_PATH), NULL, NULL, ADS_DEFAULT));
    OK(make_link(branch, "hq", "adssys", "", ADS_LINK_GLOBAL));
    FAILS(AE_INVALID_OBJECT_NAME, make_link(branch, "HQ", "", "", ADS_DEFAULT));
    CHECK_TEXT("adssys", link_text(branch, ADS_DD_LINK_USERNAME));
    CHECK(strncmp(link_text(branch, ADS_DD_LINK_RELATIVE_PATH), "..", 2) == 0);
    CHECK(!strstr(link_text(branch, ADS_DD_LINK_PATH), ".."));
    CHECK_CONTAINS(rows_of(branch, "EXECUTE PROCEDURE sp_GetLinks()"), "hq|");
    UNSIGNED32 options = 0;
    UNSIGNED16 length = sizeof options;
    OK(AdsDDModifyLink(branch, U8("hq"), U8(dictionary_of("head")), NULL, NULL, ADS_LINK_PATH_IS_STATIC));
    OK(AdsDDGetLinkProperty(branch, U8("hq"), ADS_DD_LINK_OPTIONS, &options, &length));
    CHECK_NUMBER(ADS_LINK_GLOBAL | ADS_LINK_PATH_IS_STATIC, options);

    CHECK_NUMBER(0, active_links(branch));
    ADSHANDLE offices = open_table(branch, "hq::offices");
    CHECK_TEXT(CLERKS, rows_of(branch, "SELECT * FROM \"" HEAD_PATH "\".clerks"));
    CHECK_NUMBER(2, active_links(branch));
    UNSIGNED8 info[600];
    const char *starts[] = {"hq;;", ";ADSSYS;"};
    for (UNSIGNED16 number = 1; number <= 2; number++) {
        length = sizeof info;
        OK(AdsGetActiveLinkInfo(branch, number, info, &length));
        CHECK_TEXT(format("%s%s", starts[number - 1], link_text(branch, ADS_DD_LINK_PATH)), info);
    }
    FAILS(AE_INVALID_LINK_NUMBER, AdsGetActiveLinkInfo(branch, 3, info, &length));
    SQL(branch, "EXECUTE PROCEDURE sp_DropLink('hq', TRUE)");
    OK(AdsDDDropLink(branch, info + strlen(starts[1]), 0));
    FAILS(AE_INVALID_OBJECT_NAME, AdsDDDropLink(branch, U8("hq"), 0));
    CHECK_NUMBER(0, active_links(branch));
    CHECK_TEXT(OFFICES, rows_in(offices));
    OK(AdsCloseTable(offices));

    OK(make_link(branch, "own", "", "", ADS_DEFAULT));
    const char *found = "";
    ADSHANDLE search = 0;
    UNSIGNED8 link[20];
    UNSIGNED16 link_length = sizeof link;
    length = sizeof info;
    UNSIGNED32 code = AdsFindFirstTable62(branch, U8(""), link, &link_length, info, &length, &search);
    for (; code == AE_SUCCESS; code = AdsFindNextTable62(branch, search, link, &link_length, info, &length)) {
        found = format("%s %s.%s", found, link, info);
        link_length = sizeof link, length = sizeof info;
    }
    CHECK_TEXT(" .notes own.offices own.clerks own.tasks", found);

    for (int count = 1; count < 31; count++) OK(make_link(branch, format("l%d", count), "", "", ADS_DEFAULT));
    FAILS(AE_LINK_ACTIVATION_FAILED, make_link(branch, "more", "", "", ADS_DEFAULT));
    CHECK_TEXT(OFFICES, rows_in(open_table(branch, "l30::offices")));
}

RUN_CASES(CASE(a_linked_table_is_read_and_written_under_its_own_rules),
          CASE(a_transaction_writes_to_one_dictionary_and_is_captured_there),
          CASE(the_rights_of_both_dictionaries_count), CASE(a_link_can_pass_on_the_login_of_its_user),
          CASE(links_are_listed_described_and_dropped))
