/* The apply thread, which exists only once the host asks for it. */
#include "support_replication.h"

/* Long enough for a daemon that should not exist to show itself. */
enum { QUIET_MS = 600 };

static int has_error(const char *subscription) {
    const char *error = status_text("head", subscription, "last_error");
    return *error && strcmp(error, "null") != 0;
}

static Head make_networked_pair(const Server *server) {
    make_shop("branch", ITEM_FIELDS);
    Head head = make_head(ITEM_FIELDS);
    subscribe(head.connection, "branch", address_of(server));
    return head;
}

static void no_thread_exists_until_the_host_starts_the_daemon(void) {
    CHECK_NUMBER(1, count_threads());
    Server server = reserve_server();
    Head head = make_networked_pair(&server);
    start_server(&server, "branch", NULL);
    insert_row(head.items, "1|a");
    DRAIN(head);
    insert_row(head.items, "2|b");
    CHECK_NUMBER(1, count_threads());
    sleep_ms(QUIET_MS);
    CHECK_NUMBER(1, count_threads());
    CHECK_ITEMS("branch", "1|a");

    CHECK_CONTAINS(output_of(DEUCE("status", dictionary_of("head"))), "no daemon");
    OK(DeuceStartDaemon(NULL));
    CHECK(count_threads() > 1);
    ITEMS_BECOME("branch", "1|a 2|b");
    insert_row(head.items, "3|c");
    ITEMS_BECOME("branch", "1|a 2|b 3|c");

    OK(DeuceStopDaemon());
    insert_row(head.items, "4|d");
    sleep_ms(QUIET_MS);
    CHECK_NUMBER(1, count_threads());
    CHECK_ITEMS("branch", "1|a 2|b 3|c");
    OK(DeuceStartDaemon(NULL));
    ITEMS_BECOME("branch", "1|a 2|b 3|c 4|d");
    OK(DeuceStopDaemon());
    stop_server(&server);
}

static void the_daemon_serves_what_is_made_after_it_started(void) {
    OK(DeuceStartDaemon(NULL));
    Head head = make_pair(ITEM_FIELDS);
    insert_row(head.items, "1|a");
    ITEMS_BECOME("branch", "1|a");
    OK(DeuceStopDaemon());
}

static void a_configured_daemon_wakes_for_another_process(void) {
    if (is_second_process()) {
        Head head = make_pair(ITEM_FIELDS);
        insert_row(head.items, "1|a");
        return;
    }
    run_second_process(__func__);
    char *settings = format("[replication]\ndictionaries=%s\n", dictionary_of("head"));
    write_file("daemon.ini", (Bytes){U8(settings), strlen(settings)});
    OK(DeuceStartDaemon(U8(full_path("daemon.ini"))));
    ITEMS_BECOME("branch", "1|a");
    OK(DeuceStopDaemon());

    Server source = reserve_server();
    start_server(&source, "head", ARGUMENTS("--replicate", dictionary_of("head")));
    Head head = open_head();
    insert_row(head.items, "2|b");
    ITEMS_BECOME("branch", "1|a 2|b");
    insert_row(head.items, "3|c");
    ITEMS_BECOME("branch", "1|a 2|b 3|c");
    stop_server(&source);
}

static void an_unreachable_target_is_retried_and_delays_no_other(void) {
    Server server = reserve_server();
    Head head = make_networked_pair(&server);
    make_shop("depot", ITEM_FIELDS);
    subscribe(head.connection, "depot", dictionary_of("depot"));
    OK(DeuceStartDaemon(NULL));
    insert_row(head.items, "1|a");
    ITEMS_BECOME("depot", "1|a");
    EVENTUALLY(has_error("branch"));
    CHECK_PENDING(1);

    start_server(&server, "branch", NULL);
    ITEMS_BECOME("branch", "1|a");
    EVENTUALLY(!has_error("branch"));
    stop_server(&server);
    insert_row(head.items, "2|b");
    ITEMS_BECOME("depot", "1|a 2|b");
    EVENTUALLY(has_error("branch"));

    start_server(&server, "branch", NULL);
    ITEMS_BECOME("branch", "1|a 2|b");
    EVENTUALLY(status_number("head", "branch", "pending") == 0);
    CHECK_STATE("active");
    OK(DeuceStopDaemon());
    stop_server(&server);
}

static void a_hosted_daemon_logs_a_dictionary_that_it_cannot_serve(void) {
    const char *settings = "[replication]\ndictionaries = absent.add\nlog = logs/daemon.log\n";
    make_folder("logs");
    write_file("daemon.ini", (Bytes){U8(settings), strlen(settings)});
    OK(DeuceStartDaemon(U8(full_path("daemon.ini"))));
    EVENTUALLY(strstr(log_of("logs"), "dictionary_not_served"));
    CHECK_CONTAINS(log_of("logs"), "absent.add");
    OK(DeuceStopDaemon());
}

static void the_library_leaves_another_database_to_the_program(void) {
    const char *settings = "[replication]\nlog = logs/daemon.log\n";
    make_folder("logs");
    write_file("daemon.ini", (Bytes){U8(settings), strlen(settings)});
    OK(DeuceStartDaemon(U8(full_path("daemon.ini"))));
    Head head = make_pair(ITEM_FIELDS);
    subscribe(head.connection, "lake", "duckdb://lake.duckdb");
    insert_row(head.items, "1|a");
    ITEMS_BECOME("branch", "1|a");
    EVENTUALLY(strstr(log_of("logs"), "subscription_not_served"));
    CHECK_CONTAINS(log_of("logs"), "`deuce serve` or `deuce drain`");

    SQL_FAILS(7600, try_sql(head.connection, DRAIN_STATEMENT));
    SQL_FAILS(7600, try_sql(head.connection, "EXECUTE PROCEDURE sp_TestReplicationConnection('duckdb://lake.duckdb')"));
    CHECK_TEXT("provisioned", status_text("head", "lake", "state"));
    CHECK_TEXT("false", status_text("head", "lake", "has_sender"));
    CHECK_NUMBER(1, status_number("head", "lake", "pending"));
    CHECK(!has_error("lake"));
    OK(DeuceStopDaemon());
}

static void a_clash_is_retried_until_it_is_gone(void) {
    Head head = make_pair(ITEM_FIELDS);
    ADSHANDLE items = open_table(connect_site("branch"), "items");
    insert_row(items, "1|local");
    OK(DeuceStartDaemon(NULL));
    insert_items(head.items, 1, 2);
    EVENTUALLY(strcmp(status_text("head", "branch", "state"), "blocked") == 0);
    delete_row(items, "1");
    ITEMS_BECOME("branch", "1|item 1 2|item 2");
    EVENTUALLY(strcmp(status_text("head", "branch", "state"), "active") == 0);
    OK(DeuceStopDaemon());
}

static void the_applier_respects_locks_and_lets_idle_tables_go(void) {
    Head head = make_pair(ITEM_FIELDS);
    insert_items(head.items, 1, 2);
    DRAIN(head);
    ADSHANDLE branch = connect_site("branch"), items = open_table(branch, "items");
    go_to_row(items, "2");
    OK(AdsLockRecord(items, 0));
    OK(AdsBeginTransaction(head.connection));
    update_row(head.items, "1", "name", "a");
    update_row(head.items, "2", "name", "b");
    OK(AdsCommitTransaction(head.connection));
    OK(DeuceStartDaemon(NULL));
    sleep_ms(QUIET_MS);
    CHECK_ITEMS("branch", "1|item 1 2|item 2");
    go_to_row(items, "1");
    EVENTUALLY(AdsLockRecord(items, 0) == AE_SUCCESS);

    OK(AdsCloseTable(items));
    ITEMS_BECOME("branch", "1|a 2|b");
    EVENTUALLY(try_open_table(branch, "items", ADS_EXCLUSIVE, &items) == AE_SUCCESS);
    OK(DeuceStopDaemon());
}

static void a_target_replaced_under_its_server_is_opened_again(void) {
    Server server = reserve_server();
    Head head = make_networked_pair(&server);
    insert_row(head.items, "1|a");
    copy_folder("branch", "backup");
    start_server(&server, "branch", NULL);
    OK(DeuceStartDaemon(NULL));
    insert_row(head.items, "2|b");
    ITEMS_BECOME("branch", "1|a 2|b");
    sleep_ms(2 * QUIET_MS);
    for (const char **name = names_in("branch"); *name; name++) {
        const char *path = format("branch/%s", *name);
        CHECK(rename(path, format("old-%s", *name)) == 0);
    }
    for (const char **name = names_in("backup"); *name; name++)
        write_file(format("branch/%s", *name), read_file(format("backup/%s", *name)));
    insert_row(head.items, "3|c");
    ITEMS_BECOME("branch", "1|a 2|b 3|c");
    OK(DeuceStopDaemon());
    stop_server(&server);
}

static void two_daemons_deliver_whole_transactions_once(void) {
    enum { TRANSACTIONS = 60, ROWS_EACH = 25 };
    Server server = reserve_server(), source = reserve_server();
    Head head = make_networked_pair(&server);
    start_server(&server, "branch", NULL);
    start_server(&source, "head", ARGUMENTS("--replicate", dictionary_of("head")));
    OK(DeuceStartDaemon(NULL));
    ADSHANDLE items = open_table(connect_site("branch"), "items");
    for (int done = 0; done < TRANSACTIONS * ROWS_EACH; done += ROWS_EACH) {
        OK(AdsBeginTransaction(head.connection));
        insert_items(head.items, done + 1, done + ROWS_EACH);
        OK(AdsCommitTransaction(head.connection));
        for (int64_t until = now_ms() + 5; now_ms() < until;) CHECK_NUMBER(0, count_records(items) % ROWS_EACH);
    }
    EVENTUALLY(status_number("head", "branch", "pending") == 0);
    CHECK_ITEMS("branch", rows_at("head", "items"));
    CHECK_NUMBER(TRANSACTIONS * ROWS_EACH, status_number("head", "branch", "inserts"));
    CHECK(!strstr(log_of("head"), "repl_apply_error"));
    OK(DeuceStopDaemon());
    stop_server(&source);
    stop_server(&server);
}

static void a_sender_logs_in_again_when_its_user_is_replaced(void) {
    Head head = make_pair(ITEM_FIELDS);
    ADSHANDLE branch = connect_site("branch");
    OK(AdsDDCreateUser(branch, NULL, U8("courier"), NULL, NULL));
    set_subscription(head, "USER", "courier");
    OK(DeuceStartDaemon(NULL));
    insert_row(head.items, "1|a");
    ITEMS_BECOME("branch", "1|a");
    OK(AdsDDDeleteUser(branch, U8("courier")));
    OK(AdsDDCreateUser(branch, NULL, U8("courier"), NULL, NULL));
    insert_row(head.items, "2|b");
    ITEMS_BECOME("branch", "1|a 2|b");
    OK(DeuceStopDaemon());
}

RUN_CASES(CASE(a_hosted_daemon_logs_a_dictionary_that_it_cannot_serve),
          CASE(the_library_leaves_another_database_to_the_program),
          CASE(no_thread_exists_until_the_host_starts_the_daemon),
          CASE(the_daemon_serves_what_is_made_after_it_started), CASE(a_configured_daemon_wakes_for_another_process),
          CASE(an_unreachable_target_is_retried_and_delays_no_other), CASE(a_clash_is_retried_until_it_is_gone),
          CASE(the_applier_respects_locks_and_lets_idle_tables_go), CASE(two_daemons_deliver_whole_transactions_once),
          CASE(a_target_replaced_under_its_server_is_opened_again),
          CASE(a_sender_logs_in_again_when_its_user_is_replaced))
