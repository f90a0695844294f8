/* Users, groups and logins, and how rights are granted, inherited and asked for. */
#include "support_rights.h"

enum { WRITE = ADS_PERMISSION_UPDATE | ADS_PERMISSION_INSERT | ADS_PERMISSION_DELETE };

static ADSHANDLE administrator;

static void make_office(void) {
    make_shop("head", ITEM_FIELDS);
    administrator = connect_site("head");
    OK(AdsDDCreateUserGroup(administrator, U8("office"), U8("upstairs")));
    OK(AdsDDCreateUser(administrator, U8("office"), U8("ann"), NULL, NULL));
    add_user(administrator, "bob");
}

static const char *user_text(ADSHANDLE connection, const char *user, UNSIGNED16 property) {
    char text[200];
    UNSIGNED16 length = sizeof text;
    OK(AdsDDGetUserProperty(connection, U8(user), property, text, &length));
    return format("%s", text);
}

static UNSIGNED32 asked(const char *grantee, UNSIGNED16 type, const char *name, int inherited, UNSIGNED32 question) {
    OK(AdsDDGetPermissions(administrator, U8(grantee), type, U8(name), U8("items"), (UNSIGNED16)inherited, &question));
    return question;
}

#define OWN(grantee) asked(grantee, ADS_DD_TABLE_OBJECT, "items", 0, 0)
#define EFFECTIVE(grantee) asked(grantee, ADS_DD_TABLE_OBJECT, "items", 1, 0)
#define GRANT(by, grantee, bits) AdsDDGrantPermission(by, ADS_DD_TABLE_OBJECT, U8("items"), NULL, U8(grantee), bits)
#define REVOKE(by, grantee, bits) AdsDDRevokePermission(by, ADS_DD_TABLE_OBJECT, U8("items"), NULL, U8(grantee), bits)

static void groups_have_members_and_properties(void) {
    make_office();
    CHECK_TEXT("DB:Public;office", user_text(administrator, "ANN", ADS_DD_USER_GROUP_MEMBERSHIP));
    FAILS(AE_ALREADY_MEMBER_OF_GROUP, AdsDDAddUserToGroup(administrator, U8("Office"), U8("ann")));
    FAILS(AE_NOT_MEMBER_OF_GROUP, AdsDDRemoveUserFromGroup(administrator, U8("office"), U8("bob")));
    FAILS(AE_INVALID_OBJECT_NAME, AdsDDAddUserToGroup(administrator, U8("nowhere"), U8("bob")));
    FAILS(AE_INVALID_OBJECT_NAME, AdsDDCreateUserGroup(administrator, U8("bob"), NULL));
    FAILS(AE_INVALID_OBJECT_NAME, AdsDDCreateUserGroup(administrator, U8("db:admin"), NULL));
    FAILS(AE_ILLEGAL_USER_OPERATION, AdsDDDeleteUserGroup(administrator, U8("DB:Backup")));
    FAILS(AE_ILLEGAL_USER_OPERATION, AdsDDRemoveUserFromGroup(administrator, U8("DB:Public"), U8("bob")));

    char value[20];
    UNSIGNED16 length = sizeof value;
    OK(AdsDDGetUserGroupProperty(administrator, U8("office"), ADS_DD_COMMENT, value, &length));
    CHECK_TEXT("upstairs", value);
    OK(AdsDDSetUserGroupProperty(administrator, U8("office"), ADS_DD_USER_DEFINED_PROP, "a\0b", 3));
    length = sizeof value;
    OK(AdsDDGetUserGroupProperty(administrator, U8("office"), ADS_DD_USER_DEFINED_PROP, value, &length));
    CHECK(length == 3 && memcmp(value, "a\0b", 3) == 0);

    /* A new group of the same name inherits nothing. */
    OK(GRANT(administrator, "office", ADS_PERMISSION_READ));
    OK(AdsDDDeleteUserGroup(administrator, U8("office")));
    OK(AdsDDCreateUserGroup(administrator, U8("office"), NULL));
    CHECK_NUMBER(0, OWN("office"));
    CHECK_TEXT("DB:Public", user_text(administrator, "ann", ADS_DD_USER_GROUP_MEMBERSHIP));
}

static void rights_are_inherited_unless_that_is_revoked(void) {
    make_office();
    verify_rights(administrator);
    ADSHANDLE ann = connect_as("head", "ann"), anonymous = connect_as("head", ""), table = 0;
    OK(GRANT(administrator, "office", ADS_PERMISSION_UPDATE));
    SQL(administrator, "GRANT SELECT ON items TO DB:Public");
    CHECK_NUMBER(ADS_PERMISSION_INHERIT, OWN("ann"));
    CHECK_NUMBER(ADS_PERMISSION_INHERIT | ADS_PERMISSION_READ | ADS_PERMISSION_UPDATE, EFFECTIVE("ann"));
    CHECK_NUMBER(ADS_PERMISSION_INHERIT | ADS_PERMISSION_READ, EFFECTIVE("bob"));
    CHECK_NUMBER(ADS_PERMISSION_READ | ADS_PERMISSION_UPDATE, asked("ann", ADS_DD_COLUMN_OBJECT, "name", 1, 0));
    UNSIGNED32 bits = 0;
    OK(AdsDDVerifyUserRights(ann, U8("items"), &bits));
    CHECK_NUMBER(ADS_PERMISSION_READ | ADS_PERMISSION_UPDATE, bits);
    SQL(ann, "SELECT * FROM items");
    FAILS(7079, try_open_table(anonymous, "items", ADS_SHARED, &table));

    OK(REVOKE(administrator, "ann", ADS_PERMISSION_INHERIT));
    CHECK_NUMBER(0, EFFECTIVE("ann"));
    SQL_FAILS(7079, try_sql(ann, "SELECT * FROM items"));
    OK(AdsDDSetObjectAccessRights(administrator, U8("items"), U8("ann"), U8("WI")));
    CHECK_NUMBER(ADS_PERMISSION_INHERIT | WRITE, OWN("ann"));
    OK(AdsDDSetObjectAccessRights(administrator, U8("items"), U8("ann"), U8("R")));
    CHECK_NUMBER(ADS_PERMISSION_READ, EFFECTIVE("ann"));

    /* A user who is deleted while connected has nothing left. */
    OK(AdsDDDeleteUser(administrator, U8("ann")));
    SQL_FAILS(7079, try_sql(ann, "SELECT * FROM items"));
}

static void only_what_is_held_with_grant_is_passed_on(void) {
    make_office();
    verify_rights(administrator);
    ADSHANDLE ann = connect_as("head", "ann");
    SQL(administrator, "GRANT UPDATE ON items TO ann; GRANT SELECT, DELETE ON items TO ann WITH GRANT");
    CHECK_NUMBER(ADS_PERMISSION_READ | ADS_PERMISSION_DELETE,
                 asked("ann", ADS_DD_TABLE_OBJECT, "items", 0, ADS_GET_PERMISSIONS_WITH_GRANT));
    FAILS(AE_PERMISSION_DENIED, GRANT(ann, "bob", ADS_PERMISSION_UPDATE));
    FAILS(AE_PERMISSION_DENIED, REVOKE(ann, "bob", ADS_PERMISSION_INHERIT));
    /* A statement is whole or absent. */
    SQL_FAILS(5054, try_sql(ann, "GRANT SELECT, UPDATE ON items TO bob"));
    CHECK_NUMBER(ADS_PERMISSION_INHERIT, OWN("bob"));
    OK(GRANT(ann, "bob", ADS_PERMISSION_ALL));
    CHECK_NUMBER(ADS_PERMISSION_INHERIT | ADS_PERMISSION_READ | ADS_PERMISSION_DELETE, OWN("bob"));

    /* A grant on the table would bring back the column. */
    SQL(administrator, "REVOKE SELECT (name) ON items FROM ann; REVOKE GRANT OPTION FOR DELETE ON items FROM ann");
    FAILS(AE_PERMISSION_DENIED, GRANT(ann, "ann", ADS_PERMISSION_READ));
    FAILS(AE_PERMISSION_DENIED, GRANT(ann, "office", ADS_PERMISSION_DELETE));
    SQL(ann, "GRANT SELECT (id) ON items TO office; DELETE FROM items");

    CALL(administrator, "sp_ModifyPermission(%d, '', NULL, 'bob', %d, TRUE)", ADS_DD_VIEW_OBJECT,
         ADS_PERMISSION_CREATE);
    CHECK(asked("bob", ADS_DD_VIEW_OBJECT, "", 0, ADS_GET_PERMISSIONS_CREATE) & ADS_PERMISSION_CREATE);
    CHECK_NUMBER(0, asked("bob", ADS_DD_VIEW_OBJECT, "", 0, ADS_GET_PERMISSIONS_CREATE_WITH_GRANT));
}

static void a_senseless_grant_is_refused(void) {
    make_office();
    const struct {
        int code;
        const char *statement;
    } refused[] = {
        {5132, "GRANT SELECT ON nothing TO ann"},
        {5132, "GRANT SELECT ON items TO nobody"},
        {5132, "GRANT SELECT (nothing) ON items TO ann"},
        {5158, "GRANT EXECUTE ON items TO ann"},
        {5158, "GRANT INHERIT ON items TO office"},
        {5158, "GRANT INHERIT ON items TO ann WITH GRANT"},
        {5158, "GRANT CREATE TABLE, SELECT ON items TO ann"},
        {5158, "GRANT SELECT TO ann"},
        {2115, "GRANT DELETE (id) ON items TO ann"},
        {2115, "REVOKE SELECT ON items TO ann"},
    };
    for (size_t number = 0; number < COUNT(refused); number++)
        SQL_FAILS(refused[number].code, try_sql(administrator, refused[number].statement));
    FAILS(AE_INVALID_OBJECT_PERMISSION, GRANT(administrator, "ann", ADS_PERMISSION_WITH_GRANT));
    FAILS(AE_INVALID_OBJECT_PERMISSION, GRANT(administrator, "ann", 0x4000));
    FAILS(AE_INVALID_OBJECT_PERMISSION, AdsDDSetObjectAccessRights(administrator, U8("items"), U8("ann"), U8("RZ")));
    FAILS(AE_INVALID_OBJECT_TYPE, AdsDDGrantPermission(administrator, 99, U8("items"), NULL, U8("ann"), 1));
    CHECK_NUMBER(ADS_PERMISSION_INHERIT, OWN("ann"));
}

static void no_grant_leads_to_an_administrators_powers(void) {
    make_office();
    verify_rights(administrator);
    SQL(administrator,
        "GRANT CREATE USER TO ann; GRANT ALL ON bob TO ann; GRANT ALL ON adssys TO ann;"
        "GRANT ALL ON \"DB:Admin\" TO ann; GRANT ALTER DATABASE TO ann");
    OK(AdsDDAddUserToGroup(administrator, U8("DB:Admin"), U8("bob")));
    ADSHANDLE ann = connect_as("head", "ann"), bob = connect_as("head", "bob");
    FAILS(AE_NOT_ADMINISTRATOR, AdsDDAddUserToGroup(ann, U8("DB:Admin"), U8("ann")));
    FAILS(AE_NOT_ADMINISTRATOR, AdsDDCreateUser(ann, U8("DB:Admin"), U8("eve"), NULL, NULL));
    FAILS(AE_NOT_ADMINISTRATOR, AdsDDSetUserProperty(ann, U8("bob"), ADS_DD_USER_PASSWORD, "x", 2));
    FAILS(AE_NOT_ADMINISTRATOR, AdsDDSetDatabaseProperty(ann, ADS_DD_ADMIN_PASSWORD, "x", 2));
    FAILS(AE_NOT_ADMINISTRATOR, AdsDDDeleteUser(ann, U8("bob")));

    SQL(bob, "INSERT INTO items VALUES (1, 'a'); GRANT SELECT ON items TO ann");
    FAILS(AE_ILLEGAL_USER_OPERATION, AdsDDSetDatabaseProperty(bob, ADS_DD_ADMIN_PASSWORD, "x", 2));
    OK(AdsDDRemoveUserFromGroup(administrator, U8("DB:Admin"), U8("bob")));
    SQL_FAILS(7079, try_sql(bob, "SELECT * FROM items"));
}

static void without_verification_only_definitions_are_guarded(void) {
    make_office();
    set_database_flag(administrator, ADS_DD_LOG_IN_REQUIRED, 1);
    ADSHANDLE ann = connect_as("head", "ann");
    SQL(ann, "INSERT INTO items VALUES (1, 'a'); SELECT * FROM items; EXECUTE PROCEDURE sp_PackTable('items')");
    SQL_FAILS(5161, try_sql(ann, "ALTER TABLE items ADD COLUMN more INTEGER"));
    SQL(administrator, "GRANT ALTER ON items TO office");
    SQL(ann, "ALTER TABLE items ADD COLUMN more INTEGER");
}

static void logins_can_be_disabled(void) {
    make_office();
    verify_rights(administrator);
    ADSHANDLE ann = connect_as("head", "ann"), refused = 0;
    CALL(administrator, "sp_ModifyUserProperty('bob', 'LOGINS_DISABLED', 'TRUE')");
    FAILS(7113, try_connect_as("head", "bob", "", &refused));
    FAILS(7078, try_connect_as("head", "bob", "wrong", &refused));
    SQL_FAILS(5176,
              try_sql(administrator, "EXECUTE PROCEDURE sp_ModifyUserProperty('adssys', 'LOGINS_DISABLED', 'TRUE')"));
    set_database_flag(administrator, ADS_DD_LOGINS_DISABLED, 1);
    OK(AdsDDSetDatabaseProperty(administrator, ADS_DD_LOGINS_DISABLED_ERRSTR, "back at noon", 13));
    FAILS(7109, try_connect_as("head", "ann", "", &refused));
    CHECK_CONTAINS(last_error(), "back at noon");
    OK(AdsDisconnect(connect_site("head")));
    set_database_flag(administrator, ADS_DD_LOGINS_DISABLED, 0);

    FAILS(AE_PERMISSION_DENIED, AdsDDSetUserProperty(ann, U8("ann"), ADS_DD_USER_PASSWORD, "new", 4));
    SQL_FAILS(7078, try_sql(ann, "EXECUTE PROCEDURE sp_ChangeCurrentUserPassword('wrong', 'new')"));
    CALL(ann, "sp_ChangeCurrentUserPassword('', 'new')");
    FAILS(7078, try_connect_as("head", "ann", "", &refused));
    CALL(administrator, "sp_ModifyUserProperty('ann', 'REQUIRE_OLD_PASSWORD', 'FALSE')");
    OK(AdsDDSetUserProperty(ann, U8("ann"), ADS_DD_USER_PASSWORD, NULL, 0));
    OK(AdsDisconnect(connect_as("head", "ann")));
}

static void a_connection_gains_nothing_from_a_later_holder_of_its_name(void) {
    make_office();
    verify_rights(administrator);
    const char *const successions[] = {
        "sp_DropUser('cy'); EXECUTE PROCEDURE sp_CreateUser('cy', NULL, NULL)",
        "sp_RenameDDObject('cy', 'old', 8, 0); EXECUTE PROCEDURE sp_RenameDDObject('bob', 'cy', 8, 0)",
        "sp_DropUser('cy'); EXECUTE PROCEDURE sp_CreateGroup('cy', NULL)",
    };
    add_user(administrator, "cy");
    SQL(administrator, "GRANT SELECT ON items TO cy");
    for (size_t number = 0; number < COUNT(successions); number++) {
        ADSHANDLE former = connect_as("head", "cy"), items = open_table(former, "items");
        CALL(administrator, "%s; GRANT ALL ON items TO cy", successions[number]);
        FAILS(7078, AdsGotoTop(items));
        SQL_FAILS(7078, try_sql(former, "DELETE FROM items"));
        CHECK_CONTAINS(last_error(), "connect again");
        OK(AdsDisconnect(former));
    }

    ADSHANDLE ann = connect_as("head", "ann");
    CALL(administrator, "sp_RenameDDObject('ann', 'anne', 8, 0); GRANT SELECT ON items TO anne");
    CALL(administrator, "sp_RenameDDObject('anne', 'ann', 8, 0)");
    SQL(ann, "SELECT * FROM items");
}

static void nor_does_the_code_that_a_dropped_user_wrote(void) {
    make_office();
    verify_rights(administrator);
    SQL(administrator, "CREATE TABLE log (id INTEGER); GRANT CREATE VIEW, CREATE PROCEDURE TO ann");
    SQL(administrator, "GRANT ALL ON items TO ann; GRANT ALL ON log TO ann");
    SQL(connect_as("head", "ann"),
        "CREATE VIEW shown AS SELECT * FROM items; CREATE PROCEDURE sweep() BEGIN DELETE FROM items; END;"
        "CREATE TRIGGER noted ON log AFTER INSERT BEGIN DELETE FROM items; END;");
    const char *const uses[] = {"SELECT * FROM shown", "EXECUTE PROCEDURE sweep()", "INSERT INTO log VALUES (1)"};
    for (size_t number = 0; number < COUNT(uses); number++) OK(try_sql(administrator, uses[number]));
    OK(AdsDDDeleteUser(administrator, U8("ann")));
    OK(AdsDDCreateUser(administrator, U8("DB:Admin"), U8("ann"), NULL, NULL));
    for (size_t number = 0; number < COUNT(uses); number++) {
        FAILS(7200, try_sql(administrator, uses[number]));
        CHECK_CONTAINS(last_error(), "the dropped user \"ann\"");
    }
    SQL(administrator, "DROP VIEW shown; CREATE VIEW shown AS SELECT * FROM items; SELECT * FROM shown");
}

RUN_CASES(CASE(groups_have_members_and_properties), CASE(rights_are_inherited_unless_that_is_revoked),
          CASE(only_what_is_held_with_grant_is_passed_on), CASE(a_senseless_grant_is_refused),
          CASE(no_grant_leads_to_an_administrators_powers), CASE(without_verification_only_definitions_are_guarded),
          CASE(logins_can_be_disabled), CASE(a_connection_gains_nothing_from_a_later_holder_of_its_name),
          CASE(nor_does_the_code_that_a_dropped_user_wrote))
