/* Views, procedures, functions, triggers and indexes through the AdsDD* functions, and the properties of them all. */
#include "support_properties.h"

#define ORDERS U8("orders")
#define AUDIT "INSERT INTO audit SELECT id FROM __new;"

static void set_up(void) {
    head = make_site("head");
    SQL(head,
        "CREATE TABLE orders (id INTEGER, region CHAR(4), notes MEMO); CREATE TABLE audit (id INTEGER);"
        "CREATE UNIQUE INDEX by_id ON orders (id); INSERT INTO orders VALUES (1, 'west', 'first')");
}

static WCHAR *wide(const char *text) {
    WCHAR *units = allocate(2 * strlen(text) + 2);
    for (size_t at = 0; text[at]; at++) units[at] = (unsigned char)text[at];
    return units;
}

static UNSIGNED32 set_table(UNSIGNED16 property, void *value, UNSIGNED16 size) {
    return AdsDDSetTableProperty(head, ORDERS, property, value, size, ADS_VALIDATE_RETURN_ERROR, NULL);
}

static UNSIGNED32 add_trigger(const char *name, UNSIGNED32 event, UNSIGNED32 container, const char *code) {
    return AdsDDCreateTrigger(head, U8(name), ORDERS, ADS_TRIGTYPE_AFTER, event, container, U8(code), U8("fire"), 7,
                              U8("why"), ADS_TRIGOPTIONS_DEFAULT);
}

static void database(void) {
    set_up();
    CHECK_NUMBER(0, GET_SHORT(AdsDDGetDatabaseProperty, ADS_DD_VERSION_MAJOR));
    OK(AdsDDSetDatabaseProperty(head, ADS_DD_VERSION_MAJOR, FLAG_VALUE(300)));
    SQL(head, "EXECUTE PROCEDURE sp_ModifyDatabase('VERSION_MINOR', '7')");
    OK(AdsDDSetDatabaseProperty(head, ADS_DD_USER_DEFINED_PROP, "a\0\xFF", 3));
    head = connect_site("head");
    CHECK_NUMBER(300, GET_SHORT(AdsDDGetDatabaseProperty, ADS_DD_VERSION_MAJOR));
    CHECK_NUMBER(7, GET_SHORT(AdsDDGetDatabaseProperty, ADS_DD_VERSION_MINOR));
    OK(GET(100, AdsDDGetDatabaseProperty, ADS_DD_USER_DEFINED_PROP));
    CHECK(length == 3 && memcmp(buffer.text, "a\0\xFF", 3) == 0);
    OK(AdsDDSetDatabaseProperty(head, ADS_DD_VERSION_MAJOR, NULL, 0));
    CHECK_NUMBER(0, GET_SHORT(AdsDDGetDatabaseProperty, ADS_DD_VERSION_MAJOR));
    SQL_FAILS(AE_INVALID_PROPERTY, try_sql(head, "EXECUTE PROCEDURE sp_ModifyDatabase('VERSION_MINOR', '70000')"));
    FAILS(AE_INVALID_PROPERTY_LENGTH, GET(100, AdsDDGetDatabaseProperty, ADS_DD_QUERY_VIA_ROOT));
    CHECK_NUMBER(4, length);

    OK(AdsDDSetDatabaseProperty(head, ADS_DD_ENCRYPT_NEW_TABLE, FLAG_VALUE(0)));
    FAILS(AE_NOT_IMPLEMENTED, AdsDDSetDatabaseProperty(head, ADS_DD_ENCRYPT_NEW_TABLE, FLAG_VALUE(1)));
    CHECK_NUMBER(0, GET_SHORT(AdsDDGetDatabaseProperty, ADS_DD_ENCRYPT_NEW_TABLE));
    NOT_SET(AdsDDGetDatabaseProperty, ADS_DD_FTS_NOISE);

    make_folder("head/tables");
    OK(AdsDDSetDatabaseProperty(head, ADS_DD_DEFAULT_TABLE_PATH, TEXT_VALUE(".\\tables")));
    CHECK_CONTAINS(GET_TEXT(AdsDDGetDatabaseProperty, ADS_DD_TEMP_TABLE_PATH), "tables");
    CHECK(strchr("/\\", buffer.text[length - 2]));
    SQL(head, "CREATE TABLE one (id INTEGER PRIMARY KEY); INSERT INTO one VALUES (1)");
    OK(AdsCloseTable(make_table(head, "two", "id,Integer")));
    CHECK(file_exists("head/tables/one.adi") && file_exists("head/tables/two.adt") && !file_exists("head/one.adt"));

    ADSHANDLE other;
    OK(AdsDDSetDatabaseProperty(head, ADS_DD_ADMIN_PASSWORD, TEXT_VALUE("master")));
    FAILS(7078, AdsDDOpen(U8(dictionary_of("head")), U8("wrong"), &other));
    OK(AdsDDOpen(U8(dictionary_of("head")), U8("master"), &other));
    OK(AdsDDCreatePackage(other, U8("tools"), NULL));
}

static void tables_and_indexes(void) {
    UNSIGNED8 *by_id = U8("BY_ID"), *extra = U8("extra.adi");
    set_up();
    NOT_SET(AdsDDGetTableProperty, ORDERS, ADS_DD_TABLE_DEFAULT_INDEX);
    FAILS(AE_INVALID_OBJECT_NAME, set_table(ADS_DD_TABLE_DEFAULT_INDEX, TEXT_VALUE("none")));
    OK(set_table(ADS_DD_TABLE_DEFAULT_INDEX, TEXT_VALUE("by_id")));
    OK(set_table(ADS_DD_TABLE_PRIMARY_KEY, TEXT_VALUE("by_id")));
    CHECK_TEXT("BY_ID", GET_TEXT(AdsDDGetTableProperty, ORDERS, ADS_DD_TABLE_DEFAULT_INDEX));
    FAILS(AE_INVALID_PROPERTY, set_table(ADS_DD_TABLE_CACHING, FLAG_VALUE(3)));
    OK(set_table(ADS_DD_TABLE_CACHING, FLAG_VALUE(ADS_TABLE_CACHE_READS)));
    CHECK_NUMBER(ADS_TABLE_CACHE_READS, GET_SHORT(AdsDDGetTableProperty, ORDERS, ADS_DD_TABLE_CACHING));
    FAILS(AE_NOT_IMPLEMENTED, set_table(ADS_DD_TABLE_TXN_FREE, FLAG_VALUE(1)));
    FAILS(AE_INVALID_PROPERTY_ID, set_table(ADS_DD_TABLE_PATH, TEXT_VALUE("other.adt")));

    OK(AdsDDSetIndexProperty(head, ORDERS, by_id, ADS_DD_COMMENT, TEXT_VALUE("the key")));
    CHECK_TEXT("the key", GET_TEXT(AdsDDGetIndexProperty, ORDERS, by_id, ADS_DD_COMMENT));
    CHECK_TEXT("id", GET_TEXT(AdsDDGetIndexProperty, ORDERS, by_id, ADS_DD_INDEX_EXPRESSION));
    CHECK_TEXT("orders.adi", GET_TEXT(AdsDDGetIndexProperty, ORDERS, by_id, ADS_DD_INDEX_FILE_NAME));
    CHECK_NUMBER(ADS_UNIQUE | ADS_COMPOUND, GET_LONG(AdsDDGetIndexProperty, ORDERS, by_id, ADS_DD_INDEX_OPTIONS));
    CHECK_NUMBER(8, GET_SHORT(AdsDDGetIndexProperty, ORDERS, by_id, ADS_DD_INDEX_KEY_LENGTH));
    CHECK_NUMBER(ADS_NUMERIC, GET_SHORT(AdsDDGetIndexProperty, ORDERS, by_id, ADS_DD_INDEX_KEY_TYPE));
    NOT_SET(AdsDDGetIndexProperty, ORDERS, by_id, ADS_DD_INDEX_CONDITION);
    FAILS(AE_INVALID_OBJECT_NAME, GET(100, AdsDDGetIndexProperty, ORDERS, U8("none"), ADS_DD_COMMENT));

    SQL(head, "CREATE INDEX by_region ON orders (region) IN FILE extra PAGESIZE 1024");
    CHECK_NUMBER(1024, GET_LONG(AdsDDGetIndexFileProperty, ORDERS, extra, ADS_DD_INDEX_FILE_PAGESIZE));
    CHECK_CONTAINS(GET_TEXT(AdsDDGetIndexFileProperty, ORDERS, extra, ADS_DD_INDEX_FILE_PATH), "extra.adi");
    ADSHANDLE open = open_table(connect_site("head"), "orders");
    FAILS(AE_TABLE_NOT_EXCLUSIVE, AdsDDRemoveIndexFile(head, ORDERS, extra, 1));
    CHECK(AdsDDDeleteIndex(head, ORDERS, by_id) != AE_SUCCESS);
    OK(AdsCloseTable(open));
    OK(AdsDDRemoveIndexFile(head, ORDERS, extra, 0));
    CHECK_TEXT("orders.adi ", found(ADS_DD_INDEX_FILE_OBJECT, "orders"));
    SQL(head, "EXECUTE PROCEDURE sp_AddIndexFileToDatabase('orders', 'extra.adi', NULL)");
    CHECK_TEXT("BY_ID BY_REGION ", found(ADS_DD_INDEX_OBJECT, "orders"));
    SQL(head, "EXECUTE PROCEDURE sp_RemoveIndexFile('orders', 'EXTRA.adi', TRUE)");
    CHECK(!file_exists("head/extra.adi"));
    FAILS(AE_AUTOOPEN_INDEX, AdsDDRemoveIndexFile(head, ORDERS, U8("orders.adi"), 0));

    /* A later index of the name inherits nothing. */
    OK(AdsDDDeleteIndex(head, ORDERS, by_id));
    FAILS(AE_INVALID_OBJECT_NAME, AdsDDDeleteIndex(head, ORDERS, by_id));
    SQL(head, "CREATE INDEX by_id ON orders (region)");
    NOT_SET(AdsDDGetIndexProperty, ORDERS, by_id, ADS_DD_COMMENT);
    NOT_SET(AdsDDGetTableProperty, ORDERS, ADS_DD_TABLE_PRIMARY_KEY);
    NOT_SET(AdsDDGetTableProperty, ORDERS, ADS_DD_TABLE_DEFAULT_INDEX);
    OK(AdsDDRemoveIndexFile(head, ORDERS, U8("orders.adi"), 1));
    SQL(head, "INSERT INTO orders (id) VALUES (2)");
    CHECK_TEXT("", found(ADS_DD_INDEX_OBJECT, "orders"));
    output_of(DEUCE("check", dictionary_of("head")));
}

static void views(void) {
    UNSIGNED8 *west = U8("west");
    set_up();
    CHECK(AdsDDAddView(head, west, NULL, U8("SELECT missing FROM orders")) != AE_SUCCESS);
    CHECK(AdsDDAddView(head, west, NULL, U8("SELECT id FROM orders; DROP TABLE audit")) != AE_SUCCESS);
    FAILS(AE_INVALID_OBJECT_NAME, AdsDDAddView(head, U8("audit"), NULL, U8("SELECT id FROM orders")));
    OK(AdsDDAddView100(head, west, U8("why"), wide("SELECT id FROM orders")));
    CHECK_TEXT("1", value_of("SELECT * FROM west"));
    CHECK_TEXT("why", GET_TEXT(AdsDDGetViewProperty, west, ADS_DD_COMMENT));
    CHECK_NUMBER(22, GET_SHORT(AdsDDGetViewProperty, west, ADS_DD_VIEW_STMT_LEN));
    OK(GET(100, AdsDDGetViewProperty, west, ADS_DD_VIEW_STMT_W));
    CHECK(length == 44 && memcmp(buffer.wide, wide("SELECT id FROM orders"), 44) == 0);

    CHECK(AdsDDSetViewProperty(head, west, ADS_DD_VIEW_STMT, TEXT_VALUE("DELETE FROM orders")) != AE_SUCCESS);
    OK(AdsDDSetViewProperty(head, west, ADS_DD_VIEW_STMT, TEXT_VALUE("SELECT region FROM orders")));
    CHECK_TEXT("west", value_of("SELECT * FROM west"));
    SQL(head,
        "EXECUTE PROCEDURE sp_CreateView('other', NULL, 'SELECT * FROM west');"
        "EXECUTE PROCEDURE sp_ModifyViewProperty('west', 'VIEW_STMT', 'SELECT * FROM other')");
    FAILS(7200, try_sql(head, "SELECT * FROM west"));
    OK(AdsDDRemoveView(head, west));
    FAILS(AE_INVALID_OBJECT_NAME, AdsDDRemoveView(head, ORDERS));
    CHECK_TEXT("other ", found(ADS_DD_VIEW_OBJECT, NULL));
}

static void procedures_and_functions(void) {
    UNSIGNED8 *twice = U8("twice"), *outside = U8("outside"), *script = U8("INSERT INTO __output VALUES (_n * 2);");
    set_up();
    FAILS(AE_INVALID_OPTION, AdsDDAddProcedure(head, twice, script, NULL, 3, NULL, NULL, NULL));
    CHECK(AdsDDAddProcedure(head, twice, U8("INSERT ("), NULL, ADS_SCRIPT_PROC, NULL, NULL, NULL) != AE_SUCCESS);
    CHECK(AdsDDAddProcedure(head, twice, script, NULL, ADS_SCRIPT_PROC, U8("n,Nothing"), NULL, NULL) != AE_SUCCESS);
    OK(AdsDDAddProcedure(head, twice, script, NULL, ADS_SCRIPT_PROC, U8("n,Integer"), U8("sum,N,5,0"), U8("why")));
    CHECK_TEXT("42", value_of("EXECUTE PROCEDURE twice(21)"));
    CHECK_TEXT("n,INTEGER;", GET_TEXT(AdsDDGetProcedureProperty, twice, ADS_DD_PROC_INPUT));
    CHECK_TEXT("sum,NUMERIC,5,0;", GET_TEXT(AdsDDGetProcedureProperty, twice, ADS_DD_PROC_OUTPUT));
    CHECK_TEXT((char *)script, GET_TEXT(AdsDDGetProcedureProperty, twice, ADS_DD_PROC_SCRIPT));
    CHECK_NUMBER(ADS_SCRIPT_PROC, GET_LONG(AdsDDGetProcedureProperty, twice, ADS_DD_PROC_INVOKE_OPTION));
    NOT_SET(AdsDDGetProcedureProperty, twice, ADS_DD_PROC_DLL_NAME);
    FAILS(AE_INVALID_PROPERTY, AdsDDSetProcedureProperty(head, twice, ADS_DD_PROC_DLL_NAME, TEXT_VALUE("a.aep")));
    OK(AdsDDSetProcedureProperty(head, twice, ADS_DD_PROC_SCRIPT, TEXT_VALUE("INSERT INTO __output VALUES (_m);")));
    SQL(head, "EXECUTE PROCEDURE sp_ModifyProcedureProperty('twice', 'PROC_INPUT', 'm,ShortInt')");
    CHECK_TEXT("21", value_of("EXECUTE PROCEDURE twice(21)"));

    OK(AdsDDAddProcedure100(head, outside, wide("Shop.Rules"), U8("Run"), ADS_COMSTORED_PROC, NULL, NULL, NULL));
    CHECK_TEXT("Run", GET_TEXT(AdsDDGetProcedureProperty, outside, ADS_DD_PROC_DLL_FUNCTION_NAME));
    CHECK_NUMBER(ADS_COMSTORED_PROC, GET_LONG(AdsDDGetProcedureProperty, outside, ADS_DD_PROC_INVOKE_OPTION));
    NOT_SET(AdsDDGetProcedureProperty, outside, ADS_DD_PROC_SCRIPT);
    SQL_FAILS(AE_NOT_IMPLEMENTED, try_sql(head, "EXECUTE PROCEDURE outside()"));
    CHECK_CONTAINS(last_error(), "Shop.Rules");
    OK(AdsDDRemoveProcedure(head, twice));
    CHECK_TEXT("outside ", found(ADS_DD_PROCEDURE_OBJECT, NULL));

    UNSIGNED8 *half = U8(":sums::half"), *integer = U8("INTEGER"), *body = U8("RETURN n / 2;");
    FAILS(AE_INVALID_OBJECT_NAME, AdsDDCreateFunction(head, half, integer, 1, U8("n INTEGER"), body, NULL));
    OK(AdsDDCreatePackage(head, U8("sums"), U8("why")));
    OK(AdsDDCreateFunction(head, half, integer, 1, U8("n INTEGER"), body, NULL));
    OK(AdsDDCreateFunction(head, U8("one"), integer, 0, NULL, U8("RETURN 1;"), NULL));
    CHECK_TEXT("5", value_of("SELECT sums.half(8) + one() FROM system.iota"));
    CHECK_TEXT("half ", found(ADS_DD_FUNCTION_OBJECT, "sums"));
    CHECK_TEXT("one ", found(ADS_DD_FUNCTION_OBJECT, NULL));
    CHECK_TEXT("why", GET_TEXT(AdsDDGetObjectProperty, ADS_DD_PACKAGE_OBJECT, NULL, U8("sums"), ADS_DD_COMMENT));
    OK(AdsDDSetObjectProperty(head, ADS_DD_FUNCTION_OBJECT, U8("sums"), U8("half"), ADS_DD_COMMENT, TEXT_VALUE("x")));
    CHECK_TEXT("x", GET_TEXT(AdsDDGetObjectProperty, ADS_DD_FUNCTION_OBJECT, NULL, half, ADS_DD_COMMENT));
    OK(AdsDDDropPackage(head, U8("sums")));
    FAILS(AE_INVALID_OBJECT_NAME, AdsDDDropFunction(head, half));
    OK(AdsDDDropFunction(head, U8("one")));
}

static void triggers(void) {
    UNSIGNED8 *name = U8("orders::log");
    set_up();
    FAILS(AE_INVALID_OPTION, add_trigger("log", 9, ADS_TRIG_SCRIPT, AUDIT));
    FAILS(AE_INVALID_OPTION, add_trigger("log", ADS_TRIGEVENT_INSERT, 9, AUDIT));
    CHECK(add_trigger("log", ADS_TRIGEVENT_INSERT, ADS_TRIG_SCRIPT, "INSERT (") != AE_SUCCESS);
    OK(add_trigger("log", ADS_TRIGEVENT_INSERT, ADS_TRIG_SCRIPT, AUDIT));
    CHECK_TEXT("orders::log ", found(ADS_DD_QUALIFIED_TRIGGER_OBJ, NULL));
    CHECK_TEXT(AUDIT, GET_TEXT(AdsDDGetTriggerProperty, name, ADS_DD_TRIG_CONTAINER));
    CHECK_TEXT("orders", GET_TEXT(AdsDDGetTriggerProperty, U8("log"), ADS_DD_TRIG_TABLENAME));
    CHECK_NUMBER(7, GET_LONG(AdsDDGetTriggerProperty, name, ADS_DD_TRIG_PRIORITY));
    CHECK_NUMBER(ADS_TRIGTYPE_AFTER, GET_LONG(AdsDDGetTriggerProperty, name, ADS_DD_TRIG_TRIGGER_TYPE));
    SQL(head, "INSERT INTO orders (id) VALUES (2)");

    OK(AdsDDDisableTriggers(head, U8("log"), ORDERS, 0));
    CHECK_NUMBER(1, GET_SHORT(AdsDDGetTriggerProperty, name, ADS_DD_TRIGGERS_DISABLED));
    SQL(head, "INSERT INTO orders (id) VALUES (4)");
    OK(AdsDDEnableTriggers(head, U8("log"), ORDERS, 0));
    OK(AdsDDSetTriggerProperty(head, name, ADS_DD_TRIG_EVENT_TYPE, LONG_VALUE(ADS_TRIGEVENT_UPDATE)));
    SQL(head, "INSERT INTO orders (id) VALUES (8); UPDATE orders SET id = 16 WHERE id = 8");
    CHECK_TEXT("18", value_of("SELECT SUM(id) FROM audit"));
    CHECK_TEXT("why", GET_TEXT(AdsDDGetTriggerProperty, name, ADS_DD_COMMENT));
    CHECK_NUMBER(32, GET_LONG(AdsDDGetTableProperty, ORDERS, ADS_DD_TABLE_TRIGGER_TYPES));
    OK(AdsDDRemoveTrigger(head, name));

    /* One in a library fails the writes that it is for, and no others. */
    OK(add_trigger("outside", ADS_TRIGEVENT_UPDATE, ADS_TRIG_WIN32DLL, "rules.dll"));
    CHECK_TEXT("fire", GET_TEXT(AdsDDGetTriggerProperty, U8("outside"), ADS_DD_TRIG_FUNCTION_NAME));
    SQL(head, "INSERT INTO orders (id) VALUES (32)");
    SQL_FAILS(AE_TRIGGER_FAILED, try_sql(head, "UPDATE orders SET id = 0 WHERE id = 1"));
    CHECK_CONTAINS(last_error(), "rules.dll");
    ADSHANDLE orders = open_table(head, "orders");
    set_text(orders, "id", "0");
    FAILS(AE_TRIGGER_FAILED, AdsWriteRecord(orders));
    OK(AdsCancelUpdate(orders));
    SQL(head, "CREATE TRIGGER assembled ON orders BEFORE DELETE FUNCTION f IN ASSEMBLY [Shop.Rules]");
    CHECK_NUMBER(ADS_TRIG_COM, GET_LONG(AdsDDGetTriggerProperty, U8("assembled"), ADS_DD_TRIG_CONTAINER_TYPE));
    FAILS(AE_TRIGGER_FAILED, AdsDeleteRecord(orders));
    CHECK_TEXT("55", value_of("SELECT SUM(id) FROM orders"));
}

static void needed_rights(void) {
    set_up();
    OK(AdsDDAddView(head, U8("west"), NULL, U8("SELECT id FROM orders")));
    OK(add_trigger("log", ADS_TRIGEVENT_INSERT, ADS_TRIG_SCRIPT, AUDIT));
    OK(AdsDDCreateUser(head, NULL, U8("clerk"), NULL, NULL));
    SQL(head,
        "GRANT SELECT ON west TO clerk; GRANT ALTER ON audit TO clerk;"
        "EXECUTE PROCEDURE sp_ModifyDatabase('LOG_IN_REQUIRED', 'True');"
        "EXECUTE PROCEDURE sp_ModifyDatabase('VERIFY_ACCESS_RIGHTS', 'True')");
    OK(AdsConnect60(U8(dictionary_of("head")), ADS_LOCAL_SERVER, U8("clerk"), NULL, ADS_DEFAULT, &head));
    CHECK_TEXT("audit west ", found(ADS_DD_VIEW_OR_TABLE_OBJECT, NULL));
    CHECK_TEXT("", found(ADS_DD_TRIGGER_OBJECT, NULL));
    FAILS(AE_PERMISSION_DENIED, GET(100, AdsDDGetViewProperty, U8("west"), ADS_DD_VIEW_STMT));
    FAILS(AE_PERMISSION_DENIED, GET(100, AdsDDGetTableProperty, ORDERS, ADS_DD_TABLE_PATH));
    FAILS(AE_PERMISSION_DENIED, GET(100, AdsDDGetIndexProperty, ORDERS, U8("by_id"), ADS_DD_INDEX_EXPRESSION));
    FAILS(AE_PERMISSION_DENIED, GET(100, AdsDDGetTriggerProperty, U8("log"), ADS_DD_TRIG_CONTAINER));
    UNSIGNED32 refused[] = {
        AdsDDSetDatabaseProperty(head, ADS_DD_COMMENT, TEXT_VALUE("x")),
        AdsDDSetViewProperty(head, U8("west"), ADS_DD_VIEW_STMT, TEXT_VALUE("SELECT * FROM orders")),
        AdsDDSetTriggerProperty(head, U8("log"), ADS_DD_TRIG_PRIORITY, LONG_VALUE(1)),
        set_table(ADS_DD_COMMENT, TEXT_VALUE("x")),
        AdsDDAddView(head, U8("mine"), NULL, U8("SELECT * FROM west")),
        AdsDDAddProcedure(head, U8("mine"), U8(""), NULL, ADS_SCRIPT_PROC, NULL, NULL, NULL),
        AdsDDCreatePackage(head, U8("mine"), NULL),
        AdsDDRemoveView(head, U8("west")),
        AdsDDRemoveTable(head, U8("audit"), 0),
        AdsDDRemoveTrigger(head, U8("log")),
        AdsDDDisableTriggers(head, ORDERS, NULL, 0),
        AdsDDDeleteIndex(head, ORDERS, U8("by_id")),
        AdsDDAddIndexFile(head, U8("audit"), U8("orders.adi"), NULL),
        AdsDDRemoveIndexFile(head, ORDERS, U8("orders.adi"), 1),
        AdsDDRenameObject(head, ORDERS, U8("mine"), ADS_DD_TABLE_OBJECT, 0),
        AdsDDMoveObjectFile(head, ADS_DD_TABLE_OBJECT, ORDERS, U8("."), NULL, NULL, 0),
    };
    for (size_t at = 0; at < COUNT(refused); at++)
        if (refused[at] != AE_PERMISSION_DENIED) FAIL("call %d gave %d", (int)at, (int)refused[at]);
    OK(AdsDDRenameObject(head, U8("audit"), U8("mine"), ADS_DD_TABLE_OBJECT, 0));
    OK(AdsDDSetTableProperty(head, U8("mine"), ADS_DD_COMMENT, TEXT_VALUE("still mine"), 0, NULL));
}

static void utilities(void) {
    SIGNED16 order;
    UNSIGNED32 size = 10;
    head = connect_folder(".");
    OK(AdsMemCompare90(head, U8("ab"), 2, U8("ab  "), 4, ADS_ANSI, 0, &order));
    CHECK_NUMBER(0, order);
    OK(AdsMemCompare90(head, U8("B"), 1, U8("a"), 1, ADS_ANSI, 0, &order));
    CHECK_NUMBER(-1, order);
    OK(AdsMemICompare90(head, U8("B"), 1, U8("a"), 1, ADS_ANSI, 0, &order));
    CHECK_NUMBER(1, order);
    OK(AdsConvertCodePageToUnicode(head, 1252, U8("a\x80"), -1, buffer.wide, &size));
    CHECK(size == 2 && buffer.wide[1] == 0x20AC);
    char bytes[10];
    FAILS(AE_INSUFFICIENT_BUFFER, AdsConvertUnicodeToCodePage(head, 65001, buffer.wide, 2, U8(bytes), &size));
    OK(AdsConvertUnicodeToCodePage(head, 65001, buffer.wide, 2, U8(bytes), &size));
    CHECK_TEXT("a\xE2\x82\xAC", bytes);
    FAILS(AE_UNICODE_CONVERSION, AdsConvertUnicodeToCodePage(head, 437, buffer.wide, -1, U8(bytes), &size));
    length = sizeof buffer;
    OK(AdsExtractPathPart(ADS_BASENAME, U8("c:\\data\\orders.adt"), U8(buffer.text), &length));
    CHECK_TEXT("orders", buffer.text);
    OK(AdsSetProperty90(head, 1, 1));
    FAILS(AE_NOT_IMPLEMENTED, AdsSetProperty(head, 3, 0));
}

RUN_CASES(CASE(database), CASE(tables_and_indexes), CASE(views), CASE(procedures_and_functions), CASE(triggers),
          CASE(needed_rights), CASE(utilities))
