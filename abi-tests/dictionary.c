/* The AdsDD* functions: dictionaries, tables, users, searches and the replication objects. */
#include "support_properties.h"

#define FIELDS "Id,Integer;Region,Character,4;Notes,Memo"

static void set_up(void) {
    head = make_site("head");
    OK(AdsCloseTable(make_table(head, "orders", FIELDS)));
}

static UNSIGNED32 log_in(const char *user, const char *password) {
    return AdsConnect60(U8(dictionary_of("head")), ADS_LOCAL_SERVER, U8(user), U8(password), ADS_DEFAULT, &head);
}

static void creating(void) {
    ADSHANDLE other;
    FAILS(AE_NOT_IMPLEMENTED, AdsDDCreate(U8("one.add"), 1, NULL, &head));
    FAILS(AE_INVALID_POINTER, AdsDDCreate(U8("one.add"), 0, NULL, NULL));
    OK(AdsDDCreate(U8("one.add"), 0, U8("caf\xE9"), &head));
    FAILS(AE_DICTIONARY_ALREADY_EXISTS, AdsDDCreate(U8("ONE.add"), 0, NULL, &other));
    CHECK_TEXT("caf\xE9", GET_TEXT(AdsDDGetDatabaseProperty, ADS_DD_COMMENT));
    OK(AdsDDClose(head));
    FAILS(AE_INVALID_CONNECTION_HANDLE, AdsDDCreatePublication(head, U8("sales"), NULL, 0));

    make_folder("head");
    const char *source = format("Data Source=%s;ServerType=LOCAL", dictionary_of("head"));
    FAILS(AE_NOT_IMPLEMENTED, AdsDDCreate101(U8(format("%s;EncryptDictionary=TRUE", source)), NULL, &head));
    OK(AdsDDCreate101(U8(format("%s;Password=master;Description='a;b'", source)), NULL, &head));
    CHECK_TEXT("a;b", GET_TEXT(AdsDDGetDatabaseProperty, ADS_DD_COMMENT));
    OK(AdsDDCreatePublication(head, U8("sales"), NULL, 0));
    FAILS(7078, log_in("adssys", ""));
    OK(log_in("adssys", "master"));
}

static void property_buffers(void) {
    set_up();
    FAILS(AE_PROPERTY_NOT_SET, GET(100, AdsDDGetTableProperty, U8("orders"), ADS_DD_COMMENT));
    CHECK_NUMBER(0, length);
    OK(AdsDDSetDatabaseProperty(head, ADS_DD_COMMENT, "four and no terminator", 4));
    FAILS(AE_INSUFFICIENT_BUFFER, GET(4, AdsDDGetDatabaseProperty, ADS_DD_COMMENT));
    CHECK_NUMBER(5, length);
    memset(&buffer, '#', sizeof buffer);
    OK(GET(5, AdsDDGetDatabaseProperty, ADS_DD_COMMENT));
    CHECK(length == 5 && memcmp(buffer.text, "four\0#", 6) == 0);
    length = 0;
    FAILS(AE_INSUFFICIENT_BUFFER, AdsDDGetDatabaseProperty(head, ADS_DD_COMMENT, NULL, &length));
    CHECK_NUMBER(5, length);
    FAILS(AE_INVALID_POINTER, AdsDDGetDatabaseProperty(head, ADS_DD_COMMENT, NULL, &length));
    FAILS(AE_INVALID_POINTER, AdsDDGetDatabaseProperty(head, ADS_DD_COMMENT, &buffer, NULL));
    OK(AdsDDSetDatabaseProperty(head, ADS_DD_COMMENT, NULL, 0));
    FAILS(AE_PROPERTY_NOT_SET, GET(100, AdsDDGetDatabaseProperty, ADS_DD_COMMENT));

    FAILS(AE_INVALID_PROPERTY_LENGTH, GET(1, AdsDDGetDatabaseProperty, ADS_DD_LOG_IN_REQUIRED));
    FAILS(AE_INVALID_PROPERTY_LENGTH, GET(4, AdsDDGetDatabaseProperty, ADS_DD_LOG_IN_REQUIRED));
    FAILS(AE_INVALID_PROPERTY_LENGTH, AdsDDSetDatabaseProperty(head, ADS_DD_LOG_IN_REQUIRED, &buffer, 1));
    FAILS(AE_INVALID_PROPERTY_LENGTH, AdsDDSetDatabaseProperty(head, ADS_DD_LOG_IN_REQUIRED, NULL, 2));
    CHECK_NUMBER(0, GET_SHORT(AdsDDGetDatabaseProperty, ADS_DD_LOG_IN_REQUIRED));
    FAILS(AE_INVALID_PROPERTY_ID, GET(100, AdsDDGetDatabaseProperty, 9999));
    FAILS(AE_INVALID_PROPERTY_ID, GET(100, AdsDDGetDatabaseProperty, ADS_DD_TABLE_PATH));
    FAILS(AE_INVALID_PROPERTY_ID, GET(100, AdsDDGetDatabaseProperty, ADS_DD_ADMIN_PASSWORD));
    FAILS(AE_NOT_IMPLEMENTED, AdsDDSetDatabaseProperty(head, ADS_DD_ENCRYPT_INDEXES, FLAG_VALUE(1)));
}

static void without_a_dictionary(void) {
    head = connect_folder(".");
    FAILS(AE_INVALID_DICTIONARY_HANDLE, AdsDDCreatePublication(head, U8("sales"), NULL, 0));
    CHECK_CONTAINS(last_error(), "no DD");
    FAILS(AE_INVALID_DICTIONARY_HANDLE, AdsDDSetPublicationProperty(head, U8("sales"), ADS_DD_COMMENT, NULL, 0));
    FAILS(AE_INVALID_DICTIONARY_HANDLE, AdsDDDeleteSubscription(head, U8("out")));
    FAILS(AE_INVALID_CONNECTION_HANDLE, GET(100, AdsDDGetPublicationProperty, U8("sales"), ADS_DD_COMMENT));
    CHECK_CONTAINS(last_error(), "no DD");
}

static void tables(void) {
    ADSHANDLE table, index;
    set_up();
    ADSHANDLE folder = connect_folder("head");
    OK(AdsCloseTable(make_table(folder, "items", FIELDS)));
    make_index(folder, "items", "BY_ID", "Id", ADS_COMPOUND | ADS_UNIQUE);
    OK(try_open_table(folder, "items", ADS_EXCLUSIVE, &table));
    OK(AdsCreateIndex(table, U8("extra.adi"), U8("BY_REGION"), U8("Region"), NULL, NULL, ADS_COMPOUND, &index));
    OK(AdsCloseTable(table));
    FAILS(AE_INVALID_TABLETYPE, AdsDDAddTable(head, NULL, U8("items.adt"), 99, ADS_ANSI, NULL, NULL));
    FAILS(AE_INVALID_OBJECT_NAME, AdsDDAddTable(head, U8("ORDERS"), U8("items.adt"), ADS_ADT, ADS_ANSI, NULL, NULL));
    CHECK(AdsDDAddTable90(head, NULL, U8("absent.adt"), ADS_ADT, ADS_ANSI, NULL, NULL, NULL) != AE_SUCCESS);
    OK(AdsDDAddTable90(head, NULL, U8("items.adt"), ADS_ADT, ADS_ANSI, NULL, U8("stock"), NULL));
    CHECK(try_open_table(folder, "items", ADS_DEFAULT, &table) != AE_SUCCESS);
    CHECK_TEXT("orders items ", found(ADS_DD_TABLE_OBJECT, NULL));
    CHECK_TEXT("Id Region Notes ", found(ADS_DD_FIELD_OBJECT, "items"));
    CHECK_TEXT("BY_ID ", found(ADS_DD_INDEX_OBJECT, "items"));
    CHECK(AdsDDAddIndexFile(head, U8("items"), U8("absent.adi"), NULL) != AE_SUCCESS);
    OK(AdsDDAddIndexFile(head, U8("items"), U8("extra.adi"), U8("second")));
    FAILS(AE_INDEX_ALREADY_OPEN, AdsDDAddIndexFile(head, U8("items"), U8("EXTRA.adi"), NULL));
    CHECK_TEXT("BY_ID BY_REGION ", found(ADS_DD_INDEX_OBJECT, "items"));
    CHECK_TEXT("items.adi extra.adi ", found(ADS_DD_INDEX_FILE_OBJECT, "items"));

    UNSIGNED8 *items = U8("ITEMS");
    CHECK_TEXT("stock", GET_TEXT(AdsDDGetTableProperty, items, ADS_DD_COMMENT));
    CHECK(
        same_bytes(read_file("head/items.adt"), read_file(GET_TEXT(AdsDDGetTableProperty, items, ADS_DD_TABLE_PATH))));
    CHECK_NUMBER(ADS_ADT, GET_SHORT(AdsDDGetTableProperty, items, ADS_DD_TABLE_TYPE));
    CHECK_NUMBER(3, GET_SHORT(AdsDDGetTableProperty, items, ADS_DD_TABLE_FIELD_COUNT));
    UNSIGNED16 key = ADS_DD_TABLE_PRIMARY_KEY;
    FAILS(AE_INVALID_OBJECT_NAME, AdsDDSetTableProperty(head, items, key, TEXT_VALUE("absent"), 0, NULL));
    FAILS(AE_INVALID_PROPERTY, AdsDDSetTableProperty(head, items, key, TEXT_VALUE("by_region"), 0, NULL));
    FAILS(AE_PROPERTY_NOT_SET, GET(100, AdsDDGetTableProperty, items, key));
    OK(AdsDDSetTableProperty(head, items, key, TEXT_VALUE("by_id"), 0, NULL));
    CHECK_TEXT("BY_ID", GET_TEXT(AdsDDGetTableProperty, items, key));

    OK(AdsDDCreatePublication(head, U8("sales"), NULL, 0));
    OK(AdsDDCreateArticle(head, U8("sales"), items, NULL, NULL, ADS_IDENTIFY_BY_PRIMARY));
    FAILS(AE_DD_REQUEST_NOT_COMPLETED, AdsDDRemoveTable(head, items, 1));
    CHECK_CONTAINS(last_error(), "published");
    OK(AdsDDDeleteArticle(head, U8("sales"), items));
    OK(AdsDDRemoveTable(head, items, 0));
    OK(try_open_table(folder, "items", ADS_DEFAULT, &table));
    OK(AdsDDRemoveTable(head, U8("orders"), 1));
    CHECK(!fopen("head/orders.adt", "rb") && !fopen("head/orders.adm", "rb"));
    FAILS(AE_INVALID_OBJECT_NAME, AdsDDRemoveTable(head, U8("orders"), 0));
    CHECK_TEXT("", found(ADS_DD_TABLE_OBJECT, NULL));
}

static void users(void) {
    set_up();
    ADSHANDLE administrator = head;
    OK(AdsDDCreateUser(head, NULL, U8("Clerk"), U8("first"), U8("at the till")));
    OK(AdsDDCreateUser(head, NULL, U8("guest"), NULL, NULL));
    FAILS(AE_INVALID_OBJECT_NAME, AdsDDCreateUser(head, NULL, U8("CLERK"), NULL, NULL));
    FAILS(AE_INVALID_OBJECT_NAME, AdsDDCreateUser(head, U8("no group"), U8("third"), NULL, NULL));
    CHECK_TEXT("ADSSYS Clerk guest ", found(ADS_DD_USER_OBJECT, NULL));
    FAILS(AE_INVALID_PROPERTY_ID, GET(100, AdsDDGetUserProperty, U8("clerk"), ADS_DD_USER_PASSWORD));
    OK(AdsDDSetUserProperty(head, U8("clerk"), ADS_DD_USER_PASSWORD, TEXT_VALUE("second")));
    FAILS(7078, log_in("clerk", "first"));
    OK(log_in("clerk", "second"));
    OK(AdsDDSetUserProperty(head, U8("clerk"), ADS_DD_COMMENT, TEXT_VALUE("anyone may, so far")));

    OK(AdsDDSetDatabaseProperty(administrator, ADS_DD_ADMIN_PASSWORD, TEXT_VALUE("master")));
    CHECK_TEXT("anyone may, so far", GET_TEXT(AdsDDGetUserProperty, U8("clerk"), ADS_DD_COMMENT));
    FAILS(AE_NOT_ADMINISTRATOR, GET(100, AdsDDGetUserProperty, U8("guest"), ADS_DD_COMMENT));
    FAILS(AE_NOT_ADMINISTRATOR, AdsDDDeleteUser(head, U8("guest")));
    FAILS(AE_NOT_ADMINISTRATOR, AdsDDRemoveTable(head, U8("orders"), 1));
    FAILS(AE_NOT_ADMINISTRATOR, AdsDDAddIndexFile(head, U8("orders"), U8("x.adi"), NULL));
    FAILS(AE_NOT_ADMINISTRATOR, AdsDDSetDatabaseProperty(head, ADS_DD_ADMIN_PASSWORD, NULL, 0));
    FAILS(7078, AdsDDSetUserProperty(head, U8("wrong"), ADS_DD_CURRENT_USER_PASSWORD, TEXT_VALUE("third")));
    OK(AdsDDSetUserProperty(head, U8("second"), ADS_DD_CURRENT_USER_PASSWORD, TEXT_VALUE("third")));
    OK(log_in("clerk", "third"));

    OK(log_in(NULL, NULL));
    OK(AdsDDSetDatabaseProperty(administrator, ADS_DD_LOG_IN_REQUIRED, FLAG_VALUE(1)));
    CHECK_NUMBER(1, GET_SHORT(AdsDDGetDatabaseProperty, ADS_DD_LOG_IN_REQUIRED));
    FAILS(7078, log_in(NULL, NULL));
    OK(log_in("guest", NULL));
    OK(AdsDDDeleteUser(administrator, U8("guest")));
    FAILS(7078, log_in("guest", NULL));
    FAILS(AE_ILLEGAL_USER_OPERATION, AdsDDDeleteUser(administrator, U8("adssys")));
}

static void publications_and_articles(void) {
    static WCHAR filter[] = {'I', 'd', '>', '1', 0};
    UNSIGNED8 *sales = U8("sales"), *orders = U8("orders");
    set_up();
    OK(AdsDDCreatePublication(head, sales, U8("first"), ADS_DEFAULT));
    FAILS(AE_INVALID_OBJECT_NAME, AdsDDCreatePublication(head, U8("SALES"), NULL, 0));
    FAILS(AE_INVALID_POINTER, AdsDDCreatePublication(head, NULL, NULL, 0));
    CHECK_TEXT("first", GET_TEXT(AdsDDGetPublicationProperty, sales, ADS_DD_COMMENT));
    CHECK_NUMBER(0, GET_LONG(AdsDDGetPublicationProperty, sales, ADS_DD_PUBLICATION_OPTIONS));
    OK(AdsDDSetPublicationProperty(head, sales, ADS_DD_USER_DEFINED_PROP, "\0\xFF\0", 3));
    OK(GET(100, AdsDDGetPublicationProperty, sales, ADS_DD_USER_DEFINED_PROP));
    CHECK(length == 3 && memcmp(buffer.text, "\0\xFF\0", 3) == 0);

    FAILS(AE_INVALID_REPLICATION_IDENT, AdsDDCreateArticle(head, sales, orders, U8("Notes"), NULL, 0));
    FAILS(AE_INVALID_OBJECT_NAME, AdsDDCreateArticle(head, sales, U8("absent"), U8("Id"), NULL, 0));
    CHECK(AdsDDCreateArticle(head, sales, orders, U8("Id"), U8("Id >"), 0) != AE_SUCCESS);
    CHECK_TEXT("", found(ADS_DD_ARTICLE_OBJECT, "sales"));
    OK(AdsDDCreateArticle100(head, sales, orders, NULL, filter, ADS_IDENTIFY_BY_ALL));
    CHECK_TEXT("sales ", found(ADS_DD_PUBLICATION_OBJECT, NULL));
    CHECK_TEXT("orders ", found(ADS_DD_ARTICLE_OBJECT, "sales"));
    CHECK_TEXT("Id;Region", GET_TEXT(AdsDDGetArticleProperty, sales, orders, ADS_DD_ARTICLE_ID_COLUMNS));
    CHECK_TEXT("Id>1", GET_TEXT(AdsDDGetArticleProperty, sales, orders, ADS_DD_ARTICLE_FILTER));
    filter[3] = '2';
    OK(AdsDDSetArticleProperty(head, sales, orders, ADS_DD_ARTICLE_FILTER_W, filter, sizeof filter));
    OK(GET(100, AdsDDGetArticleProperty, sales, orders, ADS_DD_ARTICLE_FILTER_W));
    CHECK(length == sizeof filter && memcmp(buffer.wide, filter, sizeof filter) == 0);
    OK(AdsDDSetArticleProperty(head, sales, orders, ADS_DD_ARTICLE_ID_COLUMNS, TEXT_VALUE("region,id")));
    CHECK_TEXT("Region;Id", GET_TEXT(AdsDDGetArticleProperty, sales, orders, ADS_DD_ARTICLE_ID_COLUMNS));

    OK(AdsDDSetArticleProperty(head, sales, orders, ADS_DD_ARTICLE_INSERT_MERGE, FLAG_VALUE(1)));
    CHECK_NUMBER(1, GET_SHORT(AdsDDGetArticleProperty, sales, orders, ADS_DD_ARTICLE_INSERT_MERGE));
    OK(AdsDDSetArticleProperty(head, sales, orders, ADS_DD_ARTICLE_INSERT_MERGE, FLAG_VALUE(0)));
    CHECK_NUMBER(0, GET_SHORT(AdsDDGetArticleProperty, sales, orders, ADS_DD_ARTICLE_INSERT_MERGE));
    FAILS(AE_PROPERTY_NOT_SET, GET(100, AdsDDGetArticleProperty, sales, orders, ADS_DD_ARTICLE_INCLUDE_COLUMNS));
    OK(AdsDDDeletePublication(head, sales));
    OK(AdsDDCreatePublication(head, sales, NULL, 0));
    FAILS(AE_INVALID_OBJECT_NAME, AdsDDDeleteArticle(head, sales, orders));
}

static void subscriptions(void) {
    UNSIGNED8 *sales = U8("sales"), *out = U8("out"), *target = U8("\\\\localhost\\data\\b.add"), *queue = U8("q.adt");
    set_up();
    OK(AdsDDCreatePublication(head, sales, NULL, 0));
    FAILS(AE_NOT_IMPLEMENTED,
          AdsDDCreateSubscription(head, out, sales, target, NULL, NULL, queue, 0, NULL, ADS_SUBSCR_AIS_TARGET));
    CHECK_TEXT("", found(ADS_DD_SUBSCRIPTION_OBJECT, NULL));
    OK(AdsBeginTransaction(head));
    OK(AdsDDCreateSubscription(head, out, sales, target, U8("courier"), U8("hunter2"), queue, 0, U8("north"),
                               ADS_SUBSCR_QUEUE_IS_STATIC));
    OK(AdsRollbackTransaction(head));
    OK(log_in(NULL, NULL));
    CHECK_TEXT("out ", found(ADS_DD_SUBSCRIPTION_OBJECT, NULL));
    CHECK_TEXT("sales", GET_TEXT(AdsDDGetSubscriptionProperty, out, ADS_DD_SUBSCR_PUBLICATION_NAME));
    CHECK_TEXT((const char *)target, GET_TEXT(AdsDDGetSubscriptionProperty, out, ADS_DD_SUBSCR_TARGET));
    CHECK_TEXT("courier", GET_TEXT(AdsDDGetSubscriptionProperty, out, ADS_DD_SUBSCR_USERNAME));
    CHECK_TEXT("q.adt", GET_TEXT(AdsDDGetSubscriptionProperty, out, ADS_DD_SUBSCR_QUEUE_NAME));
    CHECK_TEXT("north", GET_TEXT(AdsDDGetSubscriptionProperty, out, ADS_DD_COMMENT));
    CHECK_NUMBER(ADS_SUBSCR_QUEUE_IS_STATIC, GET_LONG(AdsDDGetSubscriptionProperty, out, ADS_DD_SUBSCR_OPTIONS));
    CHECK_NUMBER(0, GET_SHORT(AdsDDGetSubscriptionProperty, out, ADS_DD_SUBSCR_FORWARD));
    FAILS(AE_INVALID_PROPERTY_ID, GET(100, AdsDDGetSubscriptionProperty, out, ADS_DD_SUBSCR_PASSWORD));
    FAILS(AE_PROPERTY_NOT_SET, GET(100, AdsDDGetSubscriptionProperty, out, ADS_DD_SUBSCR_CONNECTION_STR));
    for (UNSIGNED16 flag = 0; flag < 2; flag++) {
        OK(AdsDDSetSubscriptionProperty(head, out, ADS_DD_SUBSCR_ENABLED, FLAG_VALUE(flag)));
        OK(AdsDDSetSubscriptionProperty(head, out, ADS_DD_SUBSCR_PAUSED, FLAG_VALUE(!flag)));
        CHECK_NUMBER(flag, GET_SHORT(AdsDDGetSubscriptionProperty, out, ADS_DD_SUBSCR_ENABLED));
        CHECK_NUMBER(!flag, GET_SHORT(AdsDDGetSubscriptionProperty, out, ADS_DD_SUBSCR_PAUSED));
    }
    CHECK_NUMBER(0, GET_SHORT(AdsDDGetSubscriptionProperty, out, ADS_DD_SUBSCR_COMM_TLS));
    OK(AdsDDSetSubscriptionProperty(head, out, ADS_DD_SUBSCR_TARGET, TEXT_VALUE("tls://localhost/b.add")));
    CHECK_NUMBER(1, GET_SHORT(AdsDDGetSubscriptionProperty, out, ADS_DD_SUBSCR_COMM_TLS));
    FAILS(AE_INVALID_OBJECT_NAME, AdsDDDeletePublication(head, sales));
    OK(AdsDDDeleteSubscription(head, out));
    FAILS(AE_INVALID_OBJECT_NAME, AdsDDDeleteSubscription(head, out));
    OK(AdsDDDeletePublication(head, sales));
}

static void searches(void) {
    ADSHANDLE search;
    UNSIGNED8 *name = U8(buffer.text);
    set_up();
    OK(AdsCloseTable(make_table(head, "customers", FIELDS)));
    OK(AdsDDCreatePublication(head, U8("sales"), NULL, 0));
    CHECK_TEXT("", found(ADS_DD_PACKAGE_OBJECT, NULL));
    CHECK_TEXT("orders customers ", found(ADS_DD_VIEW_OR_TABLE_OBJECT, NULL));
    length = 7;
    FAILS(AE_INVALID_OBJECT_TYPE, AdsDDFindFirstObject(head, 99, NULL, name, &length, &search));
    FAILS(AE_INVALID_OBJECT_NAME, AdsDDFindFirstObject(head, ADS_DD_FIELD_OBJECT, U8("no"), name, &length, &search));
    FAILS(AE_INVALID_OBJECT_NAME, AdsDDFindFirstObject(head, ADS_DD_ARTICLE_OBJECT, U8("no"), name, &length, &search));
    OK(AdsDDFindFirstObject(head, ADS_DD_TABLE_OBJECT, NULL, name, &length, &search));
    /* A name that does not fit is offered again. */
    FAILS(AE_INSUFFICIENT_BUFFER, AdsDDFindNextObject(head, search, name, &length));
    OK(AdsDDFindNextObject(head, search, name, &length));
    CHECK_TEXT("customers", name);
    OK(AdsDDFindClose(head, search));
    FAILS(AE_INVALID_FIND_HANDLE, AdsDDFindNextObject(head, search, name, &length));
    FAILS(AE_INVALID_FIND_HANDLE, AdsDDFindClose(head, head));
}

RUN_CASES(CASE(creating), CASE(property_buffers), CASE(without_a_dictionary), CASE(tables), CASE(users),
          CASE(publications_and_articles), CASE(subscriptions), CASE(searches))
