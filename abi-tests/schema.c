/* Columns that are added, widened, renamed or dropped while entries wait. */
#include "support_structure.h"

#define FIELDS "id,Integer;name,Character,8;old,Integer"

static Head alter(Head head, const char *add, const char *delete, const char *change) {
    OK(AdsCloseTable(head.items));
    OK(restructure(head.connection, add, delete, change));
    return (Head){head.connection, open_table(head.connection, "items")};
}

static void alter_at(const char *site, const char *add, const char *delete, const char *change) {
    ADSHANDLE connection = connect_site(site);
    OK(restructure(connection, add, delete, change));
    OK(AdsDisconnect(connection));
}

static void check_fields(const char *site, const char *expected) {
    ADSHANDLE connection = connect_site(site);
    CHECK_TEXT(expected, fields_of(connection));
    OK(AdsDisconnect(connection));
}

static void check_blocked(Head head, const char *text) {
    DRAIN_FAILS(head);
    CHECK_STATE("blocked");
    CHECK_CONTAINS(status_text("head", "branch", "last_error"), text);
}

/* A row before each of four changes, of which one renames the identity, and a row after them. */
static Head change_everything(Head head) {
    insert_row(head.items, "1|one|10");
    head = alter(head, "note,Memo", "", "");
    insert_row(head.items, "2|two|20|memo");
    head = alter(head, "", "", "name,name,Character,30");
    insert_row(head.items, "3|longer than eight|30");
    head = alter(head, "", "", "id,code,Integer");
    update_row(head.items, "1", "note", "late");
    head = alter(head, "", "old", "");
    insert_row(head.items, "4|four");
    return head;
}
#define CHANGED "1|one|late 2|two|memo 3|longer than eight|NULL 4|four|NULL"

static void changes_are_carried_over_in_their_place(void) {
    Head head = change_everything(make_pair(FIELDS));
    CHECK_PENDING(9);
    CHECK_CONTAINS(output_of(DEUCE("queue", dictionary_of("head"))), "2  alter  items");
    set_subscription(head, "REPLICATE_SCHEMA", "on");
    DRAIN(head);
    check_fields("branch", "code name note");
    CHECK_ITEMS("branch", CHANGED);
    CHECK_PENDING(0);
    CHECK_SOUND("head");
    CHECK_SOUND("branch");
}

static void a_snapshot_creates_one_table_while_its_backlog_changes_another(void) {
    Head head = make_pair(FIELDS);
    set_subscription(head, "REPLICATE_SCHEMA", "on");
    OK(AdsCloseTable(make_table(head.connection, "extras", ITEM_FIELDS)));
    publish(head.connection, "extras", "id");
    insert_row(open_table(head.connection, "extras"), "1|new");
    change_everything(head);
    output_of(STEER("snapshot"));
    CHECK_STATE("active");
    CHECK_ITEMS("branch", CHANGED);
    CHECK_TEXT("1|new", rows_at("branch", "extras"));
}

static void each_change_blocks_until_the_target_has_it(void) {
    Head head = change_everything(make_pair(FIELDS));
    check_blocked(head, "add column \\\"note\\\" as Memo");
    CHECK_NUMBER(1, status_number("head", "branch", "last_lsn"));
    CHECK_ITEMS("branch", "1|one|10");
    alter_at("branch", "note,Memo", "", "");
    check_blocked(head, "change column \\\"name\\\" to Character,30");
    alter_at("branch", "", "", "name,name,Character,40");
    check_blocked(head, "rename column \\\"id\\\" to \\\"code\\\"");
    alter_at("branch", "", "", "id,code,Integer");
    check_blocked(head, "drop column \\\"old\\\"");
    CHECK_NUMBER(7, status_number("head", "branch", "last_lsn"));
    alter_at("branch", "", "old", "");
    DRAIN(head);
    CHECK_STATE("active");
    CHECK_ITEMS("branch", CHANGED);
}

static void a_target_that_was_changed_early_takes_the_older_rows(void) {
    Head head = change_everything(make_pair(FIELDS));
    alter_at("branch", "note,Memo", "old", "id,code,Integer;name,name,Character,30");
    DRAIN(head);
    CHECK_ITEMS("branch", CHANGED);
}

static void a_name_that_passes_to_another_column_keeps_values_apart(void) {
    Head head = make_pair(FIELDS);
    make_shop("early", "id,Integer;old,Character,8;name,Integer");
    subscribe(head.connection, "early", dictionary_of("early"));
    set_subscription(head, "REPLICATE_SCHEMA", "on");
    insert_row(head.items, "1|one|10");
    OK(AdsCloseTable(head.items));
    FAILS(AE_RESTRUCTURE_FAILED, restructure(head.connection, "", "old", "name,old,Character,8"));
    CHECK_CONTAINS(last_error(), "second step");
    OK(restructure(head.connection, "", "old", ""));
    OK(restructure(head.connection, "", "", "name,old,Character,8"));
    alter_at("early", "", "name", "");
    insert_row(open_table(head.connection, "items"), "2|two");
    DRAIN(head);
    check_fields("branch", "id old");
    CHECK_ITEMS("branch", "1|one 2|two");
    CHECK_ITEMS("early", "1|one 2|two");
}

static void an_article_keeps_what_it_needs_and_follows_names(void) {
    Head head = make_pair(FIELDS ";secret,Integer");
    set_subscription(head, "REPLICATE_SCHEMA", "on");
    SQL(head.connection, "EXECUTE PROCEDURE sp_ModifyArticleProperty('stock', 'items', 'FILTER', 'old > 5')");
    SQL(head.connection, "EXECUTE PROCEDURE sp_ModifyArticleProperty('stock', 'items', 'EXCLUDE_COLUMNS', 'secret')");
    insert_row(head.items, "1|in|10|7");
    OK(AdsCloseTable(head.items));
    const char *refused[][3] = {
        {"id", "", "identity"}, {"old", "", "filter"}, {"", "id,id,Memo", "identity"}, {"", "old,old,Date", "filter"}};
    for (size_t i = 0; i < COUNT(refused); i++) {
        FAILS(AE_RESTRUCTURE_FAILED, restructure(head.connection, "", refused[i][0], refused[i][1]));
        CHECK_CONTAINS(last_error(), refused[i][2]);
    }
    CHECK_PENDING(1);
    OK(restructure(head.connection, "", "", "old,size,Integer;secret,hidden,Integer"));
    head.items = open_table(head.connection, "items");
    insert_row(head.items, "2|out|3|7");
    insert_row(head.items, "3|in|30|7");
    head = alter(head, "", "hidden", "");
    DRAIN(head);
    check_fields("branch", "id name size secret");
    CHECK_ITEMS("branch", "1|in|10|NULL 3|in|30|NULL");
}

static void a_target_that_cannot_be_changed_yet_blocks_and_loses_nothing(void) {
    Head head = make_pair(FIELDS);
    set_subscription(head, "REPLICATE_SCHEMA", "on");
    ADSHANDLE branch = connect_site("branch"), items = open_table(branch, "items");
    insert_row(items, "9|its own");
    head = alter(head, "", "", "name,name,Integer");
    check_blocked(head, "in use");
    OK(AdsCloseTable(items));
    check_blocked(head, "is not a number");
    CHECK_ITEMS("branch", "9|its own|NULL");
    update_row(items = open_table(branch, "items"), "9", "name", "99");
    OK(AdsCloseTable(items));
    DRAIN(head);
    head = alter(head, "serial,AutoInc", "", "");
    check_blocked(head, "AutoInc column \\\"serial\\\"");
    CHECK_ITEMS("branch", "9|99|NULL");
}

static void a_change_travels_round_a_ring_once(void) {
    Head head = make_pair(FIELDS);
    make_shop("far", FIELDS);
    set_subscription(head, "REPLICATE_SCHEMA", "on");
    ADSHANDLE branch = pass_on("branch", "far"), distant = pass_on("far", "head");
    SQL(branch, "EXECUTE PROCEDURE sp_ModifySubscriptionProperty('far', 'REPLICATE_SCHEMA', 'on')");
    ADSHANDLE items = open_table(distant, "items");
    insert_row(items, "9|crossing|90");
    OK(AdsCloseTable(items));
    head = alter(head, "", "old", "name,label,Character,8");
    insert_row(head.items, "1|one");
    for (int round = 0; round < 2; round++) {
        DRAIN(head);
        SQL(branch, DRAIN_STATEMENT);
        SQL(distant, DRAIN_STATEMENT);
    }
    const char *sites[] = {"head", "branch", "far"};
    for (size_t i = 0; i < COUNT(sites); i++) {
        check_fields(sites[i], "id label");
        CHECK_ITEMS(sites[i], "1|one 9|crossing");
        CHECK_NUMBER(3, status_number(sites[i], NULL, "lsn"));
    }
}

static void a_daemon_carries_a_change_over_the_network(void) {
    make_shop("branch", FIELDS);
    Head head = make_head(FIELDS);
    Server target = reserve_server(), source = reserve_server();
    start_server(&target, "branch", NULL);
    subscribe(head.connection, "branch", address_of(&target));
    set_subscription(head, "REPLICATE_SCHEMA", "on");
    start_server(&source, "head", ARGUMENTS("--replicate", dictionary_of("head")));
    head = change_everything(head);
    EVENTUALLY(status_number("head", "branch", "pending") == 0);
    CHECK_ITEMS("branch", CHANGED);
    OK(AdsCloseTable(head.items));
    SQL(head.connection, "EXECUTE PROCEDURE sp_ZapTable('items')");
    ITEMS_BECOME("branch", "");
    stop_server(&source);
    stop_server(&target);
}

enum { MANY = 1000, KILLS = 12 };

/* The other process widens `name` by one again and again, so its length counts the restructures. */
static void a_killed_restructure_is_whole_and_queued_or_neither(void) {
    while (is_second_process()) {
        ADSHANDLE connection = connect_site("head"), items = open_table(connection, "items");
        UNSIGNED32 length = 0;
        OK(AdsGetFieldLength(items, U8("name"), &length));
        OK(AdsCloseTable(items));
        OK(restructure(connection, "", "", format("name,name,Character,%u", (unsigned)length + 1)));
        OK(AdsDisconnect(connection));
    }
    Head head = make_pair("id,Integer;name,Character,20;note,Memo");
    set_subscription(head, "REPLICATE_SCHEMA", "on");
    OK(AdsBeginTransaction(head.connection));
    for (int id = 1; id <= MANY; id++) insert_row(head.items, format("%d|item %d|memo %d", id, id, id));
    OK(AdsCommitTransaction(head.connection));
    const char *rows = rows_in(head.items);
    OK(AdsCloseTable(head.items));
    make_index(head.connection, "items", "name", "name", ADS_UNIQUE);
    for (int kill = 0; kill < KILLS; kill++) {
        set_variable("SECOND_PROCESS", "yes");
        intptr_t process = start_process(ARGUMENTS(own_path(), __func__), NULL, NULL, NULL);
        set_variable("SECOND_PROCESS", NULL);
        /* Every second kill aims at the time after the commit, when the table has lost its signature. */
        int64_t deadline = now_ms() + PATIENCE_MS;
        while (kill % 2 ? !is_sealed("head/items.adt") : !has_staged_files("head")) CHECK(now_ms() < deadline);
        sleep_ms(kill / 4);
        kill_process(process);
        ADSHANDLE items = open_table(head.connection, "items");
        UNSIGNED32 length = 0;
        OK(AdsGetFieldLength(items, U8("name"), &length));
        CHECK_PENDING(MANY + length - 20);
        CHECK_TEXT(rows, rows_in(items));
        OK(AdsCloseTable(items));
        CHECK(!has_staged_files("head"));
        CHECK_SOUND("head");
    }
    CHECK(status_number("head", "branch", "pending") >= MANY + KILLS / 2);
    DRAIN(head);
    CHECK_ITEMS("branch", rows);
}

RUN_CASES(CASE(changes_are_carried_over_in_their_place), CASE(each_change_blocks_until_the_target_has_it),
          CASE(a_snapshot_creates_one_table_while_its_backlog_changes_another),
          CASE(a_target_that_was_changed_early_takes_the_older_rows),
          CASE(a_name_that_passes_to_another_column_keeps_values_apart),
          CASE(an_article_keeps_what_it_needs_and_follows_names),
          CASE(a_target_that_cannot_be_changed_yet_blocks_and_loses_nothing), CASE(a_change_travels_round_a_ring_once),
          CASE(a_daemon_carries_a_change_over_the_network), CASE(a_killed_restructure_is_whole_and_queued_or_neither))
