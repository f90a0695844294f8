/* Triggers under replication, and with the locks and open edits of a program that writes records. */
#include "support_replication.h"

#define FIELDS "id,Integer;name,Character,20;stock,Integer;note,Memo"

/* The larger stock wins, and both rows are logged. docs/topologies.md shows the same. */
static const char RESOLVE[] =
    "CREATE TABLE clashes (id INTEGER, ours INTEGER, theirs INTEGER, note MEMO);"
    "CREATE TRIGGER larger_wins ON items CONFLICT UPDATE BEGIN"
    "  INSERT INTO clashes VALUES (__old.id, __old.stock, __new.stock, __new.note);"
    "  IF __new.stock > __old.stock THEN"
    "    UPDATE items SET name = __new.name, stock = __new.stock, note = __new.note WHERE id = __old.id;"
    "  END IF;"
    "END";

static const char *rows_of(ADSHANDLE connection, const char *table) {
    ADSHANDLE opened = open_table(connection, table);
    const char *rows = rows_in(opened);
    OK(AdsCloseTable(opened));
    return rows;
}

/* Both sites have three items, and the branch has changed the first two. */
static ADSHANDLE diverge(Head head) {
    ADSHANDLE branch = connect_site("branch");
    SQL(head.connection, "INSERT INTO items (id, name, stock) VALUES (1, 'bolt', 0), (2, 'nut', 0), (3, 'gear', 0)");
    DRAIN(head);
    SQL(branch, "UPDATE items SET stock = 9 WHERE id = 1; UPDATE items SET stock = 1 WHERE id = 2");
    SQL(branch, "%s", RESOLVE);
    return branch;
}

static void a_conflict_trigger_picks_the_winner_over_tcp(void) {
    make_shop("branch", FIELDS);
    Head head = make_head(FIELDS);
    Server server = reserve_server();
    start_server(&server, "branch", NULL);
    subscribe(head.connection, "branch", address_of(&server));
    ADSHANDLE branch = diverge(head);
    SQL(branch, "CREATE TRIGGER never ON items BEFORE UPDATE BEGIN INSERT INTO __error VALUES (1, 'fired'); END");

    SQL(head.connection, "UPDATE items SET stock = 5, note = 'counted'");
    DRAIN(head);
    CHECK_ITEMS("branch", "1|bolt|9|NULL 2|nut|5|counted 3|gear|5|counted");
    CHECK_TEXT("1|9|5|counted 2|1|5|counted", rows_of(branch, "clashes"));
    CHECK_NUMBER(2, occurrences(conflicts_of("branch"), "\"outcome\":\"trigger\""));
    CHECK_PENDING(0);
    stop_server(&server);
    CHECK_SOUND("branch");
}

static void a_failed_conflict_trigger_stops_the_subscription(void) {
    Head head = make_pair(FIELDS);
    ADSHANDLE branch = diverge(head);
    SQL(branch,
        "CREATE TRIGGER keep ON items CONFLICT DELETE BEGIN"
        "  INSERT INTO clashes (id, ours) SELECT id, stock FROM __old;"
        "  INSERT INTO __error VALUES (4711, 'still in stock');"
        "END");
    SQL(head.connection, "DELETE FROM items WHERE id <> 2");
    DRAIN_FAILS(head);
    CHECK_STATE("blocked");
    CHECK_CONTAINS(status_text("head", "branch", "last_error"), "still in stock");
    CHECK_TEXT("", rows_of(branch, "clashes"));

    SQL(branch,
        "ALTER TRIGGER keep ON items CONFLICT DELETE BEGIN"
        "  INSERT INTO clashes (id, ours) SELECT id, stock FROM __old;"
        "END");
    DRAIN(head);
    CHECK_ITEMS("branch", "1|bolt|9|NULL 2|nut|1|NULL");
    CHECK_TEXT("1|9|NULL|NULL", rows_of(branch, "clashes"));
}

static void what_a_conflict_trigger_writes_is_not_sent_back(void) {
    Head head = make_pair(FIELDS);
    ADSHANDLE branch = diverge(head);
    SQL(branch, "EXECUTE PROCEDURE sp_CreatePublication('stock')");
    publish(branch, "items", "id");
    subscribe(branch, "head", dictionary_of("head"));
    SQL(head.connection, "UPDATE items SET stock = 5 WHERE id = 2");
    DRAIN(head);
    update_row(head.items, "2", "stock", "6");
    SQL(branch, DRAIN_STATEMENT);
    CHECK_ITEMS("head", "1|bolt|0|NULL 2|nut|6|NULL 3|gear|0|NULL");
    CHECK_TEXT("", conflicts_of("head"));
}

static void what_other_triggers_write_is_replicated(void) {
    const char *shout =
        "CREATE TRIGGER shout ON items AFTER INSERT BEGIN"
        "  UPDATE items SET name = TRIM(name) + '!' WHERE id = __new.id;"
        "END";
    Head head = make_pair(ITEM_FIELDS);
    SQL(head.connection, "%s", shout);
    SQL(connect_site("branch"), "%s", shout);
    insert_row(head.items, "1|bolt");
    CHECK_TEXT("bolt!", get_text(head.items, "name"));
    DRAIN(head);
    CHECK_ITEMS("branch", "1|bolt!");
}

static const char GUARD[] =
    "CREATE TRIGGER guard%s ON items AFTER %s BEGIN"
    "  UPDATE items SET note = 'seen' WHERE id = __new.id;"
    "  IF __new.stock < 0 THEN INSERT INTO __error VALUES (4711, 'overdrawn'); END IF;"
    "END";

static void a_refused_edit_stays_open_and_locked(void) {
    if (is_second_process()) {
        ADSHANDLE connection = connect_site("head");
        SQL(connection, GUARD, "1", "INSERT");
        SQL(connection, GUARD, "2", "UPDATE");
        return;
    }
    make_shop("head", FIELDS);
    Head head = open_head(), other = open_head();
    run_second_process("a_refused_edit_stays_open_and_locked");

    begin_row(head.items, "1|bolt|-1");
    FAILS(4711, AdsWriteRecord(head.items));
    CHECK_CONTAINS(last_error(), "overdrawn");
    insert_row(other.items, "2|nut|2");
    set_text(head.items, "stock", "1");
    OK(AdsWriteRecord(head.items));
    CHECK_TEXT("seen", get_text(head.items, "note"));

    set_text(head.items, "stock", "-1");
    FAILS(4711, AdsWriteRecord(head.items));
    go_to_row(other.items, "1");
    FAILS(AE_LOCK_FAILED, AdsLockRecord(other.items, 0));
    set_text(head.items, "stock", "3");
    OK(AdsWriteRecord(head.items));
    OK(AdsLockRecord(other.items, 0));
    CHECK_ITEMS("head", "1|bolt|3|seen 2|nut|2|seen");
    CHECK_SOUND("head");
}

static void a_trigger_works_under_the_locks_of_its_writer(void) {
    make_shop("head", FIELDS);
    Head head = open_head();
    insert_row(head.items, "1|bolt|1");
    SQL(head.connection, GUARD, "", "UPDATE");

    ADSHANDLE other = open_head().items;
    OK(AdsLockRecord(head.items, 0));
    update_row(head.items, "1", "note", "locked");
    FAILS(AE_LOCK_FAILED, AdsLockRecord(other, 1));
    OK(AdsLockTable(head.items));
    update_row(head.items, "1", "note", "all locked");
    FAILS(AE_LOCK_FAILED, AdsLockRecord(other, 1));
    CHECK_ITEMS("head", "1|bolt|1|seen");
    OK(AdsCloseTable(other));
    OK(AdsCloseTable(head.items));

    OK(try_open_table(head.connection, "items", ADS_EXCLUSIVE, &head.items));
    update_row(head.items, "1", "note", "exclusive");
    CHECK_TEXT("seen", get_text(head.items, "note"));
    CHECK(try_open_table(connect_site("head"), "items", ADS_SHARED, &other) != AE_SUCCESS);
    OK(AdsPackTable(head.items));
}

RUN_CASES(CASE(a_conflict_trigger_picks_the_winner_over_tcp), CASE(a_failed_conflict_trigger_stops_the_subscription),
          CASE(what_a_conflict_trigger_writes_is_not_sent_back), CASE(what_other_triggers_write_is_replicated),
          CASE(a_refused_edit_stays_open_and_locked), CASE(a_trigger_works_under_the_locks_of_its_writer))
