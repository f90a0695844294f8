/* The properties of fields, a table's validation, and the rows that break a new rule. */
#include "support_integrity.h"

#define ROWS "1|bolt|5|first 2|NULL|50|second 3|gear|500|NULL"

static ADSHANDLE make_stock(void) {
    ADSHANDLE connection = make_site("head");
    SQL(connection,
        "CREATE TABLE items (id AUTOINC, name CHAR(8), stock INTEGER, note MEMO);"
        "INSERT INTO items (name, stock, note) VALUES ('bolt', 5, 'first'), (NULL, 50, 'second'), ('gear', 500, NULL)");
    return connection;
}

static UNSIGNED16 size_of(const char *text) { return text ? (UNSIGNED16)(strlen(text) + 1) : 0; }

static UNSIGNED32 set_stock(ADSHANDLE connection, int property, const char *text, int option, const char *fail_table) {
    return AdsDDSetFieldProperty(connection, U8("items"), U8("STOCK"), (UNSIGNED16)property, (void *)text,
                                 size_of(text), (UNSIGNED16)option, U8(fail_table));
}

static UNSIGNED32 set_items(ADSHANDLE connection, int property, const char *text, int option) {
    return AdsDDSetTableProperty(connection, U8("items"), (UNSIGNED16)property, (void *)text, size_of(text),
                                 (UNSIGNED16)option, NULL);
}

static UNSIGNED32 get_field(ADSHANDLE connection, const char *field, int property, void *value, UNSIGNED16 length) {
    return AdsDDGetFieldProperty(connection, U8("items"), U8(field), (UNSIGNED16)property, value, &length);
}

static const char *stock_text(ADSHANDLE connection, int property) {
    char *text = allocate(100);
    OK(get_field(connection, "stock", property, text, 100));
    return text;
}

static int name_number(ADSHANDLE connection, int property) {
    UNSIGNED16 number = 99;
    OK(get_field(connection, "name", property, &number, sizeof number));
    return number;
}

static const char *free_rows(const char *table) {
    ADSHANDLE folder = connect_folder("head");
    const char *rows = rows_in(open_table(folder, table));
    OK(AdsDisconnect(folder));
    return rows;
}

static void field_properties_are_kept_and_bind_open_tables(void) {
    ADSHANDLE connection = make_stock(), items = open_table(connect_site("head"), "items");
    char unset[20];
    FAILS(AE_PROPERTY_NOT_SET, get_field(connection, "stock", ADS_DD_FIELD_MAX_VALUE, unset, sizeof unset));
    FAILS(AE_INVALID_OBJECT_NAME, get_field(connection, "absent", ADS_DD_COMMENT, unset, sizeof unset));
    const struct {
        int property;
        const char *text;
    } given[] = {{ADS_DD_FIELD_DEFAULT_VALUE, "7"}, {ADS_DD_FIELD_MIN_VALUE, "1"},
                 {ADS_DD_FIELD_MAX_VALUE, "100"},   {ADS_DD_FIELD_VALIDATION_MSG, "Count again"},
                 {ADS_DD_COMMENT, "On the shelf"},  {ADS_DD_USER_DEFINED_PROP, "mine"}};
    for (size_t i = 0; i < COUNT(given); i++) OK(set_stock(connection, given[i].property, given[i].text, 0, NULL));
    for (size_t i = 0; i < COUNT(given); i++) CHECK_TEXT(given[i].text, stock_text(connection, given[i].property));
    FAILS(AE_INVALID_CONSTRAINT, set_stock(connection, ADS_DD_FIELD_MIN_VALUE, "many", ADS_NO_VALIDATE, NULL));
    FAILS(AE_INVALID_OPTION, set_stock(connection, ADS_DD_FIELD_MIN_VALUE, "2", 9, NULL));
    FAILS(AE_INVALID_PROPERTY_ID, set_stock(connection, ADS_DD_FIELD_TYPE, "2", ADS_NO_VALIDATE, NULL));

    begin_row(items, "*|nut|101");
    FAILS(AE_MAX_CONSTRAINT_VIOLATION, AdsWriteRecord(items));
    CHECK_CONTAINS(last_error(), "Count again");
    OK(set_stock(connection, ADS_DD_FIELD_MAX_VALUE, NULL, ADS_VALIDATE_RETURN_ERROR, NULL));
    OK(AdsWriteRecord(items));
    insert_row(items, "*|cog");
    CHECK_NUMBER(7, get_number(items, "stock"));

    CHECK_NUMBER(ADS_STRING, name_number(connection, ADS_DD_FIELD_TYPE));
    CHECK_NUMBER(8, name_number(connection, ADS_DD_FIELD_LENGTH));
    CHECK_NUMBER(0, name_number(connection, ADS_DD_FIELD_DECIMAL));
    CHECK_NUMBER(2, name_number(connection, ADS_DD_FIELD_NUM));
    CHECK_NUMBER(1, name_number(connection, ADS_DD_FIELD_CAN_NULL));
    UNSIGNED16 no = 0;
    OK(AdsDDSetFieldProperty(connection, U8("items"), U8("name"), ADS_DD_FIELD_CAN_NULL, &no, sizeof no, 0, NULL));
    CHECK_NUMBER(0, name_number(connection, ADS_DD_FIELD_CAN_NULL));
    SQL_FAILS(AE_COLUMN_CANNOT_BE_NULL, try_sql(connection, "UPDATE items SET name = NULL"));
}

static void rows_that_break_a_new_rule_are_refused_or_set_aside(void) {
    ADSHANDLE connection = make_stock();
    FAILS(AE_CONSTRAINT_VALIDATION_ERROR,
          set_stock(connection, ADS_DD_FIELD_MAX_VALUE, "10", ADS_VALIDATE_RETURN_ERROR, NULL));
    CHECK_CONTAINS(last_error(), "record 2");
    SQL(connection, "CREATE TABLE bound (id INTEGER); CREATE TABLE unlike (id INTEGER) AS FREE TABLE");
    const char *unfit[] = {"bound", "items", "unlike", "absent/folder/fails"};
    for (size_t i = 0; i < COUNT(unfit); i++)
        CHECK(set_stock(connection, ADS_DD_FIELD_MAX_VALUE, "10", ADS_VALIDATE_APPEND_FAIL, unfit[i]) != AE_SUCCESS);
    CHECK(set_stock(connection, ADS_DD_FIELD_MAX_VALUE, "10", ADS_VALIDATE_WRITE_FAIL, "bound") != AE_SUCCESS);
    OK(AdsBeginTransaction(connection));
    FAILS(AE_ILLEGAL_COMMAND_DURING_TRANS,
          set_stock(connection, ADS_DD_FIELD_MAX_VALUE, "10", ADS_VALIDATE_NO_SAVE, NULL));
    OK(AdsRollbackTransaction(connection));
    SQL(connection, "UPDATE items SET stock = stock");
    CHECK_ROWS("items", ROWS);

    OK(set_stock(connection, ADS_DD_FIELD_MAX_VALUE, "100", ADS_VALIDATE_APPEND_FAIL, NULL));
    SQL(connection,
        "EXECUTE PROCEDURE sp_ModifyFieldProperty('items', 'name', 'FIELD_CAN_BE_NULL', 'False', 'APPEND_FAIL', NULL)");
    CHECK_TEXT("2|NULL|50|second 3|gear|500|NULL", free_rows("savefail"));
    CHECK_ROWS("items", "1|bolt|5|first");
    SQL(connection, "INSERT INTO items (name, stock) VALUES ('nut', 8), ('cog', 9)");
    OK(set_stock(connection, ADS_DD_FIELD_MIN_VALUE, "6", ADS_VALIDATE_WRITE_FAIL, "savefail.adt"));
    OK(set_stock(connection, ADS_DD_FIELD_MAX_VALUE, "8", ADS_VALIDATE_NO_SAVE, NULL));
    CHECK_TEXT("1|bolt|5|first", free_rows("savefail"));
    CHECK_ROWS("items", "4|nut|8|NULL");
    CHECK_SOUND("head");
}

static void rows_that_are_set_aside_leave_the_target_too(void) {
    Head head = make_pair(ITEM_FIELDS);
    insert_items(head.items, 1, 3);
    OK(AdsCloseTable(head.items));
    OK(set_items(head.connection, ADS_DD_TABLE_VALIDATION_EXPR, "id <> 2", ADS_VALIDATE_WRITE_FAIL));
    DRAIN(head);
    CHECK_ITEMS("branch", "1|item 1 3|item 3");
    CHECK_TEXT("2|item 2", free_rows("savefail"));
}

static void the_rows_of_a_parent_are_never_set_aside(void) {
    SQL_FAILS(
        AE_CONSTRAINT_VALIDATION_ERROR,
        try_sql(make_firm(CASCADE, CASCADE),
                "EXECUTE PROCEDURE sp_ModifyFieldProperty('offices', 'id', 'FIELD_MIN_VALUE', 2, 'NO_SAVE', NULL)"));
    CHECK_UNCHANGED();
}

static void a_validation_binds_every_write_and_follows_its_columns(void) {
    ADSHANDLE connection = make_stock();
    FAILS(AE_INVALID_CONSTRAINT, set_items(connection, ADS_DD_TABLE_VALIDATION_EXPR, "absent > 1", ADS_NO_VALIDATE));
    FAILS(AE_INVALID_CONSTRAINT, set_items(connection, ADS_DD_TABLE_VALIDATION_EXPR, "stock + 1", ADS_NO_VALIDATE));
    FAILS(AE_CONSTRAINT_VALIDATION_ERROR,
          set_items(connection, ADS_DD_TABLE_VALIDATION_EXPR, "stock < 100", ADS_VALIDATE_RETURN_ERROR));
    OK(set_items(connection, ADS_DD_TABLE_VALIDATION_MSG, "Too few", ADS_NO_VALIDATE));
    OK(set_items(connection, ADS_DD_TABLE_VALIDATION_EXPR, "stock > id", ADS_VALIDATE_RETURN_ERROR));
    ADSHANDLE items = open_table(connection, "items");
    begin_row(items, "*|nut|4");
    FAILS(AE_RECORD_CONSTRAINT_VIOLATION, AdsWriteRecord(items));
    CHECK_CONTAINS(last_error(), "Too few");
    OK(AdsCancelUpdate(items));
    OK(AdsCloseTable(items));
    SQL_FAILS(AE_RESTRUCTURE_FAILED, try_sql(connection, "ALTER TABLE items DROP stock"));
    SQL(connection, "ALTER TABLE items ALTER stock held INTEGER");
    SQL_FAILS(AE_RECORD_CONSTRAINT_VIOLATION, try_sql(connection, "UPDATE items SET held = 2"));
    CHECK_ROWS("items", ROWS);
    char text[40];
    UNSIGNED16 length = sizeof text;
    OK(AdsDDGetTableProperty(connection, U8("items"), ADS_DD_TABLE_VALIDATION_EXPR, text, &length));
    CHECK_CONTAINS(text, "held");
    OK(set_items(connection, ADS_DD_TABLE_VALIDATION_EXPR, NULL, ADS_NO_VALIDATE));
    SQL(connection, "UPDATE items SET held = 2");
}

RUN_CASES(CASE(field_properties_are_kept_and_bind_open_tables),
          CASE(rows_that_break_a_new_rule_are_refused_or_set_aside), CASE(rows_that_are_set_aside_leave_the_target_too),
          CASE(the_rows_of_a_parent_are_never_set_aside), CASE(a_validation_binds_every_write_and_follows_its_columns))
