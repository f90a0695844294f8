/* Filters, optimised filters, searches and expressions. view_model.c holds what they show against a model. */
#include "support_views.h"

static ADSHANDLE connection, table;
static UNSIGNED8 text[100];
static UNSIGNED16 length;

static void start(void) { table = make_people(connection = connect_folder(".")); }
static const char *ids(void) { return ids_seen(table, table); }
static UNSIGNED16 *room(void) { return length = sizeof text, &length; }
static void set_aof(const char *filter, UNSIGNED16 type) {
    OK(AdsSetAOF(table, U8(filter), ADS_RESOLVE_DYNAMIC | type));
}

static void a_filter_is_kept_until_another_replaces_it(void) {
    start();
    FAILS(AE_NO_FILTER, AdsGetFilter(table, text, room()));
    CHECK_NUMBER(0, length);
    OK(AdsSetFilter(table, U8("city = 'oslo'")));
    CHECK(get_number(table, "id") == 1 && !asked(AdsIsRecordVisible, table));
    FAILS(3111, AdsSetFilter(table, U8("nosuch = 1")));
    CHECK_CONTAINS(last_error(), "nosuch");
    FAILS(AE_INVALID_EXPRESSION, AdsSetFilter(table, U8("")));
    OK(AdsGetFilter(table, text, room()));
    CHECK_TEXT("city = 'oslo'", text);
    CHECK_TEXT("25", ids());
    FAILS(AE_NO_CURRENT_RECORD, AdsIsRecordVisible(table, &length));

    OK(AdsSetFilter100(table, (WCHAR[]){'i', 'd', '>', '3', 0}, ADS_ENCODE_UTF16));
    CHECK_TEXT("45", ids());
    FAILS(AE_INVALID_OPTION, AdsSetFilter100(table, "id>1", ADS_ENCODE_UTF8 | ADS_ENCODE_UTF16));
    OK(AdsSetFilter(table, U8("born > CTOD('01/04/1990')")));
    CHECK_TEXT("5", ids());

    OK(AdsGotoRecord(table, 1));
    OK(AdsSetFilter(table, U8("10 / (id - 2) > 0")));
    FAILS(4120, AdsSkip(table, 1));
    CHECK_NUMBER(1, get_number(table, "id"));
}

static void a_pending_edit_is_judged_but_not_written(void) {
    start();
    OK(AdsSetFilter(table, U8("id < 3")));
    OK(AdsSetLong(table, U8("id"), 9));
    CHECK(!asked(AdsIsRecordVisible, table) && count_seen(table) == 2);
    OK(AdsCancelUpdate(table));
    OK(AdsAppendRecord(table));
    OK(AdsSetLong(table, U8("id"), 0));
    CHECK_NUMBER(3, count_seen(table));
    OK(AdsCancelUpdate(table));
    CHECK_TEXT("12", ids());
}

static void exactness_belongs_to_process_connection_and_table(void) {
    start();
    OK(AdsSetFilter(table, U8("name = 'Ba'")));
    CHECK_TEXT("345", ids());
    OK(AdsSetExact22(table, 1));
    CHECK(asked(AdsGetExact22, table) && !asked(AdsGetExact22, connection));
    CHECK_TEXT("345", ids());
    OK(AdsSetExact(1));
    CHECK_TEXT("5", ids());
    OK(AdsSetExact22(connection, 0));
    OK(AdsGetExact(&length));
    CHECK(length && !asked(AdsGetExact22, table));
    CHECK_TEXT("345", ids());

    OK(AdsClearFilter(table));
    set_aof("name = 'Ba'", 0);
    OK(AdsSetExact(1));
    CHECK_TEXT("345", ids());
    OK(AdsRefreshAOF(table));
    CHECK_TEXT("5", ids());
}

static void check_level(const char *filter, int level, const char *rest, const char *shown) {
    UNSIGNED16 evaluated = 0, reported = 0;
    OK(AdsEvalAOF(table, U8(filter), &evaluated));
    set_aof(filter, 0);
    OK(AdsGetAOFOptLevel(table, &reported, text, room()));
    CHECK_TEXT(format("%s: %d %d %s, %s", filter, level, level, rest, shown),
               format("%s: %d %d %s, %s", filter, evaluated, reported, (char *)text, ids()));
}

static void the_level_says_what_indexes_serve(void) {
    start();
    FAILS(AE_NO_FILTER, AdsGetAOFOptLevel(table, &length, NULL, NULL));
    check_level("id > 1 .AND. id < 4", ADS_OPTIMIZED_FULL, "", "23");
    check_level("id = 1 OR name = 'Bak'", ADS_OPTIMIZED_FULL, "", "134");
    check_level("INLIST(id, 2, 5)", ADS_OPTIMIZED_FULL, "", "25");
    check_level("id = 2.5", ADS_OPTIMIZED_FULL, "", "");
    check_level("city = 'rome'", ADS_OPTIMIZED_FULL, "", "13");
    check_level("name == 'Ba    '", ADS_OPTIMIZED_FULL, "", "5");
    check_level("RECNO() = 4 .AND. born < DATE()", ADS_OPTIMIZED_NONE, "RECNO() = 4 .AND. born < DATE()", "4");
    check_level(".F.", ADS_OPTIMIZED_FULL, "", "");
    check_level("id > 1 .AND. amount < 4", ADS_OPTIMIZED_PART, "amount < 4", "23");
    check_level("id = 1 .OR. amount > 6", ADS_OPTIMIZED_NONE, "id = 1 .OR. amount > 6", "15");
    check_level("'k' $ name", ADS_OPTIMIZED_NONE, "'k' $ name", "34");
    check_level("COLLATE(name, 'ads_default_ci') = 'cole'", ADS_OPTIMIZED_NONE,
                "COLLATE(name, 'ads_default_ci') = 'cole'", "1");
    FAILS(AE_INVALID_OPTION, AdsSetAOF(table, U8("id = 1"), ADS_FIXED_AOF));

    set_aof("name > '\xE9'", 0);
    UNSIGNED32 units = sizeof text;
    OK(AdsGetAOF100(table, ADS_ENCODE_UTF8, text, &units));
    CHECK_TEXT("name > '\xC3\xA9'", text);
    WCHAR wide[11];
    units = COUNT(wide);
    OK(AdsGetAOF100(table, ADS_ENCODE_UTF16, wide, &units));
    CHECK(units == 10 && wide[8] == 0xE9);
}

/* The term that fails on record 2 shows whether that record is read. */
static void an_index_spares_the_records_that_it_rules_out(void) {
    start();
    set_aof("10 / (id - 2) > 0 .AND. id >= 3", 0);
    CHECK_TEXT("345", ids());
    CHECK_TEXT("534", ids_seen(table, order_of(table, "name")));
    CHECK_NUMBER(3, count_seen(table));
    set_aof("10 / (id - 2) > 0 .AND. id + 0 >= 3", 0);
    FAILS(4120, AdsGotoTop(table));
}

static void an_aof_is_customised_set_aside_and_renewed(void) {
    start();
    FAILS(AE_NO_FILTER, AdsCustomizeAOF(table, 1, (UNSIGNED32[]){1}, ADS_AOF_ADD_RECORD));
    set_aof(".F.", 0);
    OK(AdsCustomizeAOF(table, 2, (UNSIGNED32[]){4, 2}, ADS_AOF_ADD_RECORD));
    FAILS(AE_INVALID_RECORD_NUMBER, AdsCustomizeAOF(table, 2, (UNSIGNED32[]){1, 6}, ADS_AOF_ADD_RECORD));
    CHECK_TEXT("24", ids());
    OK(AdsDeactivateAOF(table));
    CHECK_TEXT("12345", ids());
    OK(AdsActivateAOF(table));
    CHECK_TEXT("24", ids());
    OK(AdsRefreshAOF(table));
    CHECK_TEXT("", ids());

    /* What no index resolves is checked as records are read, also one that was added. */
    set_aof("amount > 4", 0);
    OK(AdsCustomizeAOF(table, 2, (UNSIGNED32[]){1, 5}, ADS_AOF_TOGGLE_RECORD));
    CHECK_TEXT("4", ids());

    OK(AdsCloseTable(table));
    OK(try_open_table(connection, "people", ADS_EXCLUSIVE, &table));
    OK(AdsDeleteRecord(table));
    set_aof("id = 3", ADS_FIXED_AOF);
    OK(AdsPackTable(table));
    CHECK_TEXT("3", ids());
    set_aof("id = 4", 0);
    CHECK_TEXT("4", ids());
    OK(AdsDeleteIndex(order_of(table, "id")));
    OK(AdsDeleteIndex(order_of(table, "down")));
    CHECK_TEXT("4", ids());
}

static void a_dbf_has_blanks_and_joined_keys(void) {
    ADSHANDLE index = 0;
    connection = connect_folder(".");
    OK(AdsCreateTable(connection, U8("people"), NULL, ADS_CDX, ADS_ANSI, ADS_COMPATIBLE_LOCKING, ADS_IGNORERIGHTS, 0,
                      U8("id,Numeric,2,0;name,Character,4;city,Character,4;amount,Numeric,7,2;born,Date"), &table));
    add_person(table, 1, "Cole", "Rome");
    add_person(table, 2, "Co", " \t");
    add_person(table, 3, "Dean", "Oslo");
    OK(AdsSetEmpty(table, U8("born")));
    OK(AdsSetDouble(table, U8("amount"), 0));
    OK(AdsCreateIndex(table, NULL, U8("joined"), U8("UPPER(name+city)"), NULL, NULL, ADS_COMPOUND, &index));
    OK(AdsCreateIndex(table, NULL, U8("first"), U8("LEFT(name,1)"), NULL, NULL, ADS_COMPOUND | ADS_UNIQUE, &index));
    OK(AdsCreateIndex(table, NULL, U8("dated"), U8("id"), U8("!EMPTY(born)"), NULL, ADS_COMPOUND, &index));
    CHECK_TEXT("12", ids_seen(table, index));
    check_level("UPPER(name) = 'CO'", ADS_OPTIMIZED_FULL, "", "12");
    check_level("UPPER(name) == 'COLE'", ADS_OPTIMIZED_FULL, "", "1");
    check_level("UPPER(name) <= 'COLEA'", ADS_OPTIMIZED_FULL, "", "12");
    check_level("LEFT(name,1) = 'C'", ADS_OPTIMIZED_NONE, "LEFT(name,1) = 'C'", "12");
    check_level("EMPTY(city)", ADS_OPTIMIZED_NONE, "EMPTY(city)", "2");
    check_level("EMPTY(amount) .AND. EMPTY(id = 1)", ADS_OPTIMIZED_NONE, "EMPTY(amount) .AND. EMPTY(id = 1)", "3");
}

static void a_cursor_is_filtered_and_searched(void) {
    connection = make_site("head");
    SQL(connection, "EXECUTE PROCEDURE sp_CreatePublication('a'); EXECUTE PROCEDURE sp_CreatePublication('b');");
    table = query(connection, "EXECUTE PROCEDURE sp_GetReplicationEntryDetails()");
    OK(AdsSetFilter(table, U8(".F.")));
    OK(AdsGotoTop(table));
    CHECK(at_eof(table) && count_seen(table) == 0 && count_records(table) == 2);
    OK(AdsClearFilter(table));
    set_aof("kind = 'PUB'", 0);
    OK(AdsLocate(table, U8("enabled"), 0, &length));
    CHECK_TEXT("b", get_text(table, "name"));
    CHECK_NUMBER(2, count_seen(table));
}

static void a_search_needs_a_logical_expression(void) {
    start();
    FAILS(AE_INVALID_CONTINUE, AdsContinue(table, &length));
    FAILS(3511, AdsLocate(table, U8("nosuch"), 1, &length));
    FAILS(AE_INVALID_EXPRESSION, AdsLocate(table, U8("id"), 1, &length));
    OK(AdsLocate(table, U8("name = 'Baker'"), 0, &length));
    CHECK(length && asked(AdsIsFound, table) && get_number(table, "id") == 4);
    CHECK(asked(AdsContinue, table) && !asked(AdsContinue, table) && asked(AdsAtBOF, table));
}

static void expressions_are_tested_and_evaluated(void) {
    start();
    UNSIGNED16 answer = 99;
    UNSIGNED32 code = 0;
    OK(AdsIsExprValid(table, U8("id + nosuch"), &answer));
    OK(AdsGetLastError(&code, text, room()));
    CHECK(answer == 0 && code == 3411);
    OK(AdsIsExprValid(table, U8("name;id"), &answer));
    CHECK_NUMBER(1, answer);
    OK(AdsIsIndexExprValid(table, U8("NULL"), &answer));
    CHECK_NUMBER(0, answer);
    FAILS(AE_INVALID_TABLE_HANDLE, AdsIsExprValid(connection, U8("id"), &answer));

    OK(AdsEvalTestExpr(table, U8("born"), &answer));
    CHECK_NUMBER(ADS_NUMERIC, answer);
    OK(AdsEvalTestExpr(table, U8("TRIM(name)"), &answer));
    CHECK_NUMBER(ADS_STRING, answer);
    double number = 0;
    OK(AdsEvalNumericExpr(table, U8("amount * 2"), &number));
    CHECK(number == 2.5);
    OK(AdsEvalNumericExpr(table, U8("born"), &number));
    CHECK(number == 2447893);
    OK(AdsEvalLogicalExprW(table, (WCHAR[]){'i', 'd', '=', '1', 0}, &answer));
    CHECK_NUMBER(1, answer);
    OK(AdsEvalStringExpr(table, U8("UPPER(name) + 'x'"), text, room()));
    CHECK_TEXT("COLE  x", text);
    OK(AdsEvalStringExpr(table, U8("born"), text, room()));
    CHECK(length == 8 && memcmp(text, "\xC1\x42\xAD\x0A\x80\0\0\0", 8) == 0);
    FAILS(AE_INVALID_EXPRESSION, AdsEvalLogicalExpr(table, U8("id"), &answer));
    FAILS(4520, AdsEvalNumericExpr(table, U8("1 / (id - 1)"), &number));
    OK(AdsGotoEOF(table));
    FAILS(AE_NO_CURRENT_RECORD, AdsEvalLogicalExpr(table, U8(".T."), &answer));

    OK(AdsExpressionLongToShort(table, U8("UPPER(name);id"), text, room()));
    CHECK_TEXT("UPPER(F2);F1", text);
    OK(AdsExpressionShortToLong(table, U8("F5>F5"), text, room()));
    CHECK_TEXT("born>born", text);
}

RUN_CASES(CASE(a_filter_is_kept_until_another_replaces_it), CASE(a_pending_edit_is_judged_but_not_written),
          CASE(exactness_belongs_to_process_connection_and_table), CASE(the_level_says_what_indexes_serve),
          CASE(an_index_spares_the_records_that_it_rules_out), CASE(an_aof_is_customised_set_aside_and_renewed),
          CASE(a_dbf_has_blanks_and_joined_keys), CASE(a_cursor_is_filtered_and_searched),
          CASE(a_search_needs_a_logical_expression), CASE(expressions_are_tested_and_evaluated))
