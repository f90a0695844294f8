/* The built-in procedures, in their short forms and the vendor's, and the statement calls that reach them. */
#include "support.h"

#define FIELDS "Id,Integer;Region,Character,4;Notes,Memo;Version,RowVersion;Changed,ModTime"

static ADSHANDLE head;

static UNSIGNED32 call(const char *text) { return try_sql(head, format("EXECUTE PROCEDURE %s", text)); }

static void set_up(void) {
    head = make_site("head");
    OK(AdsCloseTable(make_table(head, "orders", FIELDS)));
    OK(call("sp_CreatePublication('sales')"));
}

static void make_branch(void) {
    ADSHANDLE branch = make_site("branch");
    OK(AdsCloseTable(make_table(branch, "orders", FIELDS)));
    SQL(branch, "EXECUTE PROCEDURE sp_CreateUser('courier', 'hunter2', NULL)");
    OK(AdsDisconnect(branch));
}

static void add_order(SIGNED32 id) {
    ADSHANDLE orders = open_table(head, "orders");
    OK(AdsAppendRecord(orders));
    OK(AdsSetLong(orders, U8("Id"), id));
    OK(AdsCloseTable(orders));
}

static UNSIGNED32 orders_at_branch(void) {
    ADSHANDLE branch = connect_site("branch");
    UNSIGNED32 count = count_records(open_table(branch, "orders"));
    OK(AdsDisconnect(branch));
    return count;
}

static ADSHANDLE entries(const char *arguments) {
    return query(head, format("EXECUTE PROCEDURE sp_GetReplicationEntryDetails(%s)", arguments));
}

static const char *detail(const char *name, const char *column) {
    ADSHANDLE rows = entries(format("NULL, '%s'", name));
    CHECK_NUMBER(1, count_records(rows));
    return get_text(rows, column);
}

static int holds(Bytes bytes, const char *text) {
    for (size_t at = 0; at + strlen(text) <= bytes.length; at++)
        if (memcmp(bytes.data + at, text, strlen(text)) == 0) return 1;
    return 0;
}

static void short_forms(void) {
    set_up();
    OK(call("SP_CREATEPUBLICATION('spare', 'it''s spare')"));
    OK(call("sp_CreateArticle('SALES', 'four', 'ORDERS', 'id')"));
    OK(call("sp_CreateArticle('sales', 'five', 'orders', 'copy', ' region , id;ID;')"));
    OK(call("sp_CreateArticle('spare', 'six', 'orders', NULL, 'id', 'id > 5')"));
    OK(call("sp_CreateSubscription('out', 'sales', '../branch/shop.add')"));
    CHECK_NUMBER(6, count_records(entries("")));
    CHECK_NUMBER(3, count_records(entries("'article'")));
    CHECK_NUMBER(0, count_records(entries("'PUBLICATION', 'four'")));
    CHECK_TEXT("ARTICLE", detail("four", "kind"));
    CHECK_TEXT("sales", detail("four", "parent"));
    CHECK_TEXT("T", detail("four", "enabled"));
    CHECK_CONTAINS(detail("spare", "extra"), "\"comment\":\"it's spare\"");
    CHECK_CONTAINS(detail("four", "extra"), "\"target_table\":\"orders\"");
    CHECK_CONTAINS(detail("five", "extra"), "\"identity_cols\":[\"Region\",\"Id\"]");
    CHECK_CONTAINS(detail("five", "extra"), "\"target_table\":\"copy\"");
    CHECK_CONTAINS(detail("six", "extra"), "\"filter\":\"id > 5\"");
    CHECK_CONTAINS(detail("out", "extra"), "\"rules\":\"DEUCE\"");

    static const char *const flags[] = {"'False'", "'YES'", "'no'", "'on'", "'Off'", "'1'", "0", "TRUE"};
    for (size_t index = 0; index < COUNT(flags); index++) {
        OK(call(format("sp_ModifyPublicationProperty('sales', 'enabled', %s)", flags[index])));
        CHECK_TEXT(index % 2 ? "T" : "F", detail("sales", "enabled"));
    }
    OK(call("sp_ModifyArticleProperty('spare', 'six', 'FILTER', NULL)"));
    OK(call("sp_ModifyArticleProperty('spare', 'six', 'IDENTITY', 'region')"));
    OK(call("sp_ModifyArticleProperty('spare', 'six', 'TARGET', 'archive')"));
    OK(call("sp_ModifyArticleProperty('spare', 'six', 'ENABLED', 'no')"));
    CHECK_TEXT("F", detail("six", "enabled"));
    CHECK_CONTAINS(detail("six", "extra"), "\"filter\":\"\",\"identity_cols\":[\"Region\"]");
    CHECK_CONTAINS(detail("six", "extra"), "\"target_table\":\"archive\"");
    OK(call("sp_ModifySubscriptionProperty('out', 'TARGET', '../other/shop.add')"));
    OK(call("sp_ModifySubscriptionProperty('out', 'USER', 'courier')"));
    OK(call("sp_ModifySubscriptionProperty('out', 'ENABLED', 'off')"));
    CHECK_TEXT("F", detail("out", "enabled"));
    CHECK_CONTAINS(detail("out", "extra"), "\"target_uri\":\"../other/shop.add\",\"user\":\"courier\"");

    OK(call("sp_CreateArticle('spare', 'five', 'orders', 'id')"));
    SQL_FAILS(5132, call("sp_DeleteReplicationEntry('ARTICLE', 'five')"));
    OK(call("sp_DeleteReplicationEntry('publication', 'spare')"));
    OK(call("sp_DeleteReplicationEntry('ARTICLE', 'five')"));
    OK(call("sp_DeleteReplicationEntry('SUBSCRIPTION', 'out')"));
    CHECK_NUMBER(2, count_records(entries("")));
    OK(call("sp_DropArticle('sales', 'four')"));
    OK(call("sp_DropPublication('sales')"));
    CHECK(at_eof(entries("")));
}

static void vendor_forms(void) {
    set_up();
    OK(call("sp_CreatePublication('all', 'every column', 0)"));
    OK(call("sp_CreateArticle('all', 'orders', 'ignored', NULL, 2)"));
    CHECK_CONTAINS(detail("orders", "extra"), "\"identity_cols\":[\"Id\",\"Region\"]");
    CHECK_CONTAINS(detail("orders", "extra"), "\"rules\":\"VENDOR\"");
    OK(call("sp_DropArticle('all', 'orders')"));
    OK(call("sp_CreateArticle('all', 'orders', 'id', 'region = [SE]', NULL)"));
    OK(call("sp_ModifyArticleProperty('all', 'orders', 'IDENT_COLUMNS', 'region')"));
    CHECK_CONTAINS(detail("orders", "extra"), "\"filter\":\"region = [SE]\",\"identity_cols\":[\"Region\"]");
    OK(call("sp_DropArticle('all', 'orders')"));

    make_index(head, "orders", "by_region", "Region", ADS_COMPOUND | ADS_UNIQUE);
    OK(call("sp_ModifyTableProperty('orders', 'Table_Primary_Key', 'by_region', 'APPEND_FAIL', 'ordersfail')"));
    OK(call("sp_CreateArticle('all', 'orders', 'id', '', 1)"));
    CHECK_CONTAINS(detail("orders", "extra"), "\"identity_cols\":[\"Region\",\"Id\"]");

    OK(call(
        "sp_CreateSubscription('nine', 'all', '\\\\localhost:6263\\data\\b.add', 'u', '', 'q.adt', FALSE, 'c9', 0)"));
    OK(call("sp_CreateSubscription('ten', 'all', 'b.add', NULL, NULL, 'q2.adt', NULL, 0, 'c10', 1)"));
    CHECK_CONTAINS(detail("nine", "extra"), "\"comment\":\"c9\"");
    CHECK_CONTAINS(detail("ten", "extra"), "\"comment\":\"c10\"");
    CHECK_CONTAINS(detail("ten", "extra"), "\"rules\":\"VENDOR\"");
    OK(call("sp_ModifySubscriptionProperty('ten', 'PUBLICATION', 'SALES')"));
    OK(call("sp_ModifySubscriptionProperty('ten', 'TARGET_USERNAME', 'courier')"));
    OK(call("sp_ModifySubscriptionProperty('ten', 'REPLICATION_QUEUE', 'q3.adt')"));
    OK(call("sp_ModifySubscriptionProperty('ten', 'OPTIONS', '0')"));
    CHECK_TEXT("sales", detail("ten", "parent"));
    CHECK_CONTAINS(detail("ten", "extra"), "\"options\":0,\"paused\":false,\"queue_name\":\"q3.adt\"");
    OK(call("sp_ModifyPublicationProperty('all', 'USER_DEFINED_PROP', x'00FF')"));
    CHECK_CONTAINS(detail("all", "extra"), "\"user_defined\":\"00ff\"");

    OK(call("sp_ModifySubscriptionProperty('ten', 'FORWARD', 'False')"));
    OK(call("sp_ModifySubscriptionProperty('ten', 'CONNECTION_STRING', '')"));
    OK(call("sp_ModifyArticleProperty('all', 'orders', 'UPDATE_MERGE', 'False')"));
    OK(call("sp_ModifyArticleProperty('all', 'orders', 'INCLUDE_COLUMNS', NULL)"));
    OK(call("sp_DropSubscription('nine')"));
    CHECK_NUMBER(1, count_records(entries("'SUBSCRIPTION'")));
}

static void refusals_change_nothing(void) {
    static const struct {
        int code;
        const char *call, *cause;
    } refusals[] = {
        {5132, "sp_CreatePublication('SALES')", "already"},
        {5132, "sp_CreatePublication('')", "0 characters"},
        {5019, "sp_CreatePublication('p', '', 4)", "option"},
        {2109, "sp_CreatePublication(7)", "argument 1"},
        {5154, "sp_CreatePublication()", "arguments"},
        {5132, "sp_DropPublication('sales')", "in use"},
        {5132, "sp_DropPublication('absent')", "absent"},
        {5132, "sp_CreateArticle('absent', 'b', 'orders', 'id')", "absent"},
        {5132, "sp_CreateArticle('sales', 'A', 'orders', 'id')", "already"},
        {5132, "sp_CreateArticle('sales', 'b', 'outside', 'id')", "outside"},
        {5192, "sp_CreateArticle('sales', 'b', 'orders', ' ; ')", "empty"},
        {5192, "sp_CreateArticle('sales', 'b', 'orders', 'id;absent')", "absent"},
        {5192, "sp_CreateArticle('sales', 'b', 'orders', 'notes')", "memo"},
        {5192, "sp_CreateArticle('sales', 'b', 'orders', 'version')", "Version"},
        {5192, "sp_CreateArticle('sales', 'orders', NULL, NULL, 0)", "empty"},
        {5192, "sp_CreateArticle('sales', 'orders', NULL, NULL, 1)", "primary key"},
        {5019, "sp_CreateArticle('sales', 'orders', 'id', NULL, 4)", "option"},
        {5132, "sp_DropArticle('sales', 'absent')", "absent"},
        {5192, "sp_ModifyArticleProperty('sales', 'a', 'IDENTITY', '')", "empty"},
        {2109, "sp_ModifyArticleProperty('sales', 'a', 'ENABLED', 'hunter2')", "true or false"},
        {5127, "sp_ModifyArticleProperty('sales', 'a', 'RULES', 'mine')", "DEUCE or VENDOR"},
        {5032, "sp_ModifyArticleProperty('sales', 'a', 'INCLUDE_COLUMNS', 'id;absent')", "absent"},
        {5192, "sp_ModifyArticleProperty('sales', 'a', 'EXCLUDE_COLUMNS', 'id')", "cannot be left out"},
        {5127, "sp_ModifySubscriptionProperty('out', 'ON_CONFLICT', 'mine')", "LATEST_WINS"},
        {5132, "sp_CreateSubscription('OUT', 'sales', 'b.add', 'u', 'hunter2')", "already"},
        {5132, "sp_CreateSubscription('s', 'absent', 'b.add', 'u', 'hunter2')", "absent"},
        {6097, "sp_CreateSubscription('s', 'sales', 'tcp://u:hunter2@localhost/b.add')", "separately"},
        {6097, "sp_CreateSubscription('s', 'sales', 'localhost:6262/b.add')", "tcp://"},
        {6097, "sp_CreateSubscription('s', 'sales', 'SHOP.add', 'u', 'hunter2')", "itself"},
        {5154, "sp_CreateSubscription('s', 'sales', 'b.add', 'u', 'hunter2', 'q')", "not 6"},
        {5042, "sp_CreateSubscription('s', 'sales', 'b.add', 'u', 'hunter2', 'q', 0, '', 2)", "AIS_TARGET"},
        {5019, "sp_ModifySubscriptionProperty('out', 'CONNECTION_STRING', 'Password=hunter2;Epoch=1')", "Epoch"},
        {5126, "sp_ModifySubscriptionProperty('out', 'hunter2', 'PASSWORD')", "TARGET, USER"},
        {6097, "sp_ModifySubscriptionProperty('out', 'TARGET', NULL)", ".add"},
        {5042, "sp_ModifySubscriptionProperty('out', 'TLS', 'True')", "tls://"},
        {5042, "sp_ModifySubscriptionProperty('out', 'IPX', 'True')", "IPX"},
        {5132, "sp_DropSubscription('absent')", "absent"},
        {5136, "sp_DeleteReplicationEntry('TABLE', 'orders')", "ARTICLE"},
        {7600, "sp_DeleteReplicationEntry('out', 12)", "paused"},
        {7600, "sp_GetReplicationEntryDetails('out', 12, TRUE, TRUE)", "paused"},
        {5019, "sp_ProcessReplicationQueues(3)", "1 or 2"},
        {6097, "sp_TestReplicationConnection('absent')", "no subscription"},
        {5042, "sp_ModifyDatabase('ENCRYPT_INDEXES', 'True')", "turned off"},
        {5132, "sp_CreateUser('adssys', 'hunter2', NULL)", "already"},
        {5042, "sp_PackTableOnline('orders')", "sp_PackTableOnline"},
        {5132, "absent()", "absent"},
        {5042, "sp_CreatePublication('p'); DEBUG BEGIN", "DEBUG"},
        {2113, "sp_CreatePublication('p'); EXECUTE PROCEDURE sp_CreateUser('u', 'hunter2", "column"},
        {2141, "sp_CreatePublication('p'); EXECUTE PROCEDURE sp_DropPublication(:name)", ":name"},
    };
    set_up();
    OK(AdsCloseTable(make_table(connect_folder("head"), "outside", FIELDS)));
    OK(call("sp_CreateArticle('sales', 'a', 'orders', 'id')"));
    OK(call("sp_CreateSubscription('out', 'sales', 'b.add')"));
    Bytes add = read_file("head/shop.add"), am = read_file("head/shop.am");
    for (size_t index = 0; index < COUNT(refusals); index++) {
        SQL_FAILS(refusals[index].code, call(refusals[index].call));
        CHECK_CONTAINS(last_error(), "State = ");
        CHECK_CONTAINS(last_error(), refusals[index].cause);
        CHECK(!strstr(last_error(), "hunter2"));
    }
    FAILS(7200, call("sp_CreateArticle('sales', 'b', 'orders', '', 'id', 'absent > 1')"));
    CHECK_CONTAINS(last_error(), "filter");
    FAILS(7200, call("sp_ModifyArticleProperty('sales', 'a', 'FILTER', 'id >')"));
    SQL_FAILS(5132, call(format("sp_CreatePublication('%0201d')", 0)));
    CHECK(same_bytes(add, read_file("head/shop.add")) && same_bytes(am, read_file("head/shop.am")));
    CHECK(!fopen("head/shop.key", "rb"));
}

static void without_a_dictionary(void) {
    head = connect_folder(".");
    SQL_FAILS(5125, call("sp_CreatePublication('sales')"));
    CHECK_CONTAINS(last_error(), "Error 7200:");
    CHECK_CONTAINS(last_error(), "no DD");
}

static void bound_arguments(void) {
    ADSHANDLE statement, cursor = 1;
    UNSIGNED16 count;
    set_up();
    OK(AdsCreateSQLStatement(head, &statement));
    FAILS(AE_NOT_PREPARED, AdsExecuteSQL(statement, &cursor));
    OK(AdsPrepareSQL(statement, U8("EXECUTE PROCEDURE sp_CreateArticle(:pub, :table, ?, ?, :last) -- :no ?")));
    OK(AdsGetNumParams(statement, &count));
    CHECK_NUMBER(5, count);
    set_text(statement, "PUB", "sales   ");
    set_text(statement, "table", "orders");
    OK(AdsSetEmpty(statement, ADSFIELD(4)));
    OK(AdsSetLong(statement, U8("last"), 0));
    SQL_FAILS(2141, AdsExecuteSQL(statement, &cursor));
    OK(AdsSetString(statement, ADSFIELD(3), U8("id"), 2));
    FAILS(AE_INVALID_SQL_PARAM_NAME, AdsSetLong(statement, U8("no"), 0));
    FAILS(AE_INVALID_SQL_PARAM_NUMBER, AdsSetLong(statement, ADSFIELD(6), 0));
    OK(AdsExecuteSQL(statement, &cursor));
    CHECK_NUMBER(0, cursor);
    CHECK_CONTAINS(detail("orders", "extra"), "VENDOR");

    /* The values carry over from left to right, and a string in last place makes it the short form. */
    OK(AdsPrepareSQL(statement, U8("EXECUTE PROCEDURE sp_CreateArticle(?, :name, :source, ?, :identity)")));
    set_text(statement, "name", "short");
    set_text(statement, "source", "orders");
    set_text(statement, "identity", "id");
    OK(AdsExecuteSQL(statement, NULL));
    CHECK_CONTAINS(detail("short", "extra"), "DEUCE");
    OK(AdsClearSQLParams(statement));
    SQL_FAILS(2141, AdsExecuteSQL(statement, NULL));

    OK(AdsPrepareSQL(statement, U8("EXECUTE PROCEDURE sp_CreatePublication(:p);"
                                   "EXECUTE PROCEDURE sp_GetReplicationEntryDetails('PUBLICATION', :p);")));
    set_text(statement, "p", "'); --");
    OK(AdsExecuteSQL(statement, &cursor));
    CHECK_TEXT("'); --", get_text(cursor, "name"));
    CHECK(is_null(cursor, "parent"));
    FAILS(AE_CURSOR_NOT_CLOSED, AdsExecuteSQL(statement, NULL));
    OK(AdsCloseSQLStatement(statement));
    CHECK(AdsGotoTop(cursor) != AE_SUCCESS);
    FAILS(AE_INVALID_SQLSTATEMENT_HANDLE, AdsExecuteSQL(statement, NULL));
}

static void statement_calls(void) {
    const char *text = "?EXECUTE PROCEDURE sp_GetReplicationEntryDetails()";
    WCHAR wide[64] = {0};
    ADSHANDLE statement, cursor;
    set_up();
    OK(AdsCreateSQLStatement(head, &statement));
    OK(AdsStmtSetTableType(statement, ADS_ADT));
    OK(AdsStmtSetTableCharType(statement, ADS_ANSI));
    OK(AdsStmtSetTableLockType(statement, ADS_PROPRIETARY_LOCKING));
    OK(AdsStmtSetTableRights(statement, ADS_IGNORERIGHTS));
    OK(AdsStmtSetTableReadOnly(statement, ADS_CURSOR_READONLY));
    FAILS(AE_INVALID_TABLETYPE, AdsStmtSetTableType(statement, 99));
    FAILS(AE_INVALID_POINTER, AdsExecuteSQLDirect(statement, NULL, &cursor));
    FAILS(AE_INVALID_SQLSTATEMENT_HANDLE, AdsExecuteSQLDirect(head, U8(text + 1), &cursor));
    /* UTF-16 in each byte order, with its mark. */
    for (int shift = 0; shift <= 8; shift += 8) {
        for (size_t index = 0; text[index]; index++) wide[index] = (WCHAR)(text[index] << shift);
        wide[0] = shift ? 0xFFFE : 0xFEFF;
        OK(AdsExecuteSQLDirectW(statement, wide, &cursor));
        CHECK_TEXT("sales", get_text(cursor, "name"));
        OK(AdsCloseTable(cursor));
    }
    OK(AdsExecuteSQLDirect(statement, U8(format("\xEF\xBB\xBF%s", text + 1)), NULL));
    OK(AdsPrepareSQLW(statement, wide));
    SQL_FAILS(5042, AdsPrepareSQL(statement, U8("DEBUG BEGIN")));
    FAILS(AE_NOT_PREPARED, AdsExecuteSQL(statement, &cursor));

    SQL_FAILS(5132, call("sp_CreatePublication('one'); EXECUTE PROCEDURE sp_CreatePublication('one')"));
    CHECK_CONTAINS(last_error(), "statement 2");
    CHECK_TEXT("PUBLICATION", detail("one", "kind"));
}

static void passwords_and_delivery(void) {
    set_up();
    make_branch();
    OK(call("sp_TestReplicationConnection('../branch/shop.add')"));
    OK(call("sp_TestReplicationConnection('../branch/shop.add', 'courier', 'hunter2')"));
    SQL_FAILS(7078, call("sp_TestReplicationConnection('../branch/shop.add', 'courier', 'hunter3')"));
    CHECK(!strstr(last_error(), "hunter"));
    Server stopped = reserve_server();
    SQL_FAILS(6420, call(format("sp_TestReplicationConnection('%s')", address_of(&stopped))));
    CHECK(!fopen("head/shop.key", "rb"));

    OK(call("sp_CreateArticle('sales', 'a', 'orders', 'id')"));
    OK(call("sp_CreateSubscription('out', 'sales', '../branch/shop.add', 'courier', 'hunter3')"));
    ADSHANDLE result = query(head, "EXECUTE PROCEDURE sp_TestReplicationConnection('out')");
    CHECK_NUMBER(7078, get_number(result, "ReturnCode"));
    CHECK_CONTAINS(get_text(result, "ErrorMessage"), "login");
    add_order(1);
    FAILS(7200, call("sp_ProcessReplicationQueues()"));
    OK(call("sp_ModifySubscriptionProperty('out', 'PASSWORD', 'hunter2')"));
    CHECK_NUMBER(0, get_number(query(head, "EXECUTE PROCEDURE sp_TestReplicationConnection('out')"), "ReturnCode"));
    OK(call("sp_ProcessReplicationQueues()"));
    CHECK_NUMBER(1, orders_at_branch());
    CHECK(!strstr(detail("out", "extra"), "hunter") && !strstr(detail("out", "extra"), "\"last_lsn\":0"));
    CHECK(!holds(read_file("head/shop.am"), "hunter") && !holds(read_file("branch/shop.am"), "hunter"));

    OK(call("sp_ModifySubscriptionProperty('out', 'PAUSED', 'True')"));
    add_order(2);
    OK(call("sp_ProcessReplicationQueues(1)"));
    CHECK_NUMBER(1, orders_at_branch());
    OK(call("sp_ModifySubscriptionProperty('out', 'PAUSED', 'False')"));
    OK(call("sp_ProcessReplicationQueues(2)"));
    CHECK_NUMBER(2, orders_at_branch());
}

static void dropping_with_a_backlog(void) {
    set_up();
    OK(AdsCloseTable(make_table(head, "quiet", FIELDS)));
    OK(call("sp_CreatePublication('other')"));
    OK(call("sp_CreateArticle('sales', 'orders', 'id', NULL, 0)"));
    OK(call("sp_CreateArticle('sales', 'quiet', 'id', NULL, 0)"));
    OK(call("sp_CreateArticle('other', 'orders', 'id', NULL, 0)"));
    OK(call("sp_CreateSubscription('out', 'sales', 'b.add', NULL, NULL, 'q.adt', FALSE, NULL, 0)"));
    add_order(1);
    SQL_FAILS(5195, call("sp_DropSubscription('out')"));
    SQL_FAILS(5195, call("sp_DropArticle('sales', 'orders')"));
    SQL_FAILS(5195, call("sp_ModifySubscriptionProperty('out', 'PUBLICATION', 'other')"));
    OK(call("sp_DropArticle('sales', 'quiet')"));
    OK(call("sp_DropArticle('other', 'orders')"));
    OK(call("sp_ModifySubscriptionProperty('out', 'RULES', 'deuce')"));
    OK(call("sp_ModifyArticleProperty('sales', 'orders', 'RULES', 'DEUCE')"));
    OK(call("sp_DropArticle('sales', 'orders')"));
    OK(call("sp_DropSubscription('out')"));
    CHECK_NUMBER(2, count_records(entries("")));
}

static void setting_a_site_up(void) {
    ADSHANDLE administrator;
    UNSIGNED8 *path = U8(dictionary_of("head"));
    set_up();
    OK(AdsCloseTable(make_table(connect_folder("head"), "items", FIELDS)));
    OK(call("sp_AddTableToDatabase('stock', '.\\ITEMS.adt', 3, 1, '', 'what we have')"));
    CHECK_NUMBER(0, count_records(open_table(head, "stock")));
    OK(call("sp_CreateUser('clerk', 'first', 'at the till')"));
    OK(call("sp_ModifyUserProperty('CLERK', 'USER_PASSWORD', 'second')"));
    OK(call("sp_ModifyDatabase('ADMIN_PASSWORD', 'master')"));
    OK(AdsConnect60(path, ADS_LOCAL_SERVER, U8("AdsSys"), U8("master"), ADS_DEFAULT, &administrator));
    SQL(administrator, "EXECUTE PROCEDURE sp_ModifyDatabase('LOG_IN_REQUIRED', 'True')");
    FAILS(7078, AdsConnect60(path, ADS_LOCAL_SERVER, NULL, NULL, ADS_DEFAULT, &head));
    FAILS(7078, AdsConnect60(path, ADS_LOCAL_SERVER, U8("clerk"), U8("first"), ADS_DEFAULT, &head));
    OK(AdsConnect60(path, ADS_LOCAL_SERVER, U8("clerk"), U8("second"), ADS_DEFAULT, &head));
    SQL_FAILS(5161, call("sp_DropPublication('sales')"));
    SQL_FAILS(5161, call("sp_CreateArticle('sales', 'a', 'orders', 'id')"));
    SQL_FAILS(5161, call("sp_ModifyUserProperty('adssys', 'USER_PASSWORD', '')"));
    SQL_FAILS(5161, call("sp_TestReplicationConnection('b.add')"));
    CHECK_NUMBER(1, count_records(entries("")));
}

RUN_CASES(CASE(short_forms), CASE(vendor_forms), CASE(refusals_change_nothing), CASE(without_a_dictionary),
          CASE(bound_arguments), CASE(statement_calls), CASE(passwords_and_delivery), CASE(dropping_with_a_backlog),
          CASE(setting_a_site_up))
