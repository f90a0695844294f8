/* The cap on what a forgotten subscription may hold back. No daemon runs here. */
#include "support_replication.h"

#define WIDE_FIELDS "id,Integer;name,Character,10000;"
enum { ROWS_IN_A_MB = 104, MB = 1 << 20 };

static size_t queue_bytes(void) {
    size_t total = 0;
    for (const char **name = names_in("head"); *name; name++)
        if (strstr(*name, ".replq")) total += read_file(format("head/%s", *name)).length;
    return total;
}

static void there_is_no_cap_unless_one_is_set(void) {
    set_variable("DEUCE_QUEUE_SEGMENT_KB", "64");
    Head head = make_pair(WIDE_FIELDS);
    insert_items(head.items, 1, 2 * ROWS_IN_A_MB);
    CHECK_PENDING(2 * ROWS_IN_A_MB);
    CHECK_NUMBER(queue_bytes(), status_number("head", "branch", "held_bytes"));
    CHECK_TEXT("null", status_text("head", "branch", "warning"));
    DRAIN(head);
    CHECK_NUMBER(0, status_number("head", "branch", "held_bytes"));
}

static void a_forgotten_subscription_is_warned_of_then_stopped_and_pruned(void) {
    set_variable("DEUCE_QUEUE_CAP_MB", "1");
    Head head = make_pair(WIDE_FIELDS);
    make_shop("depot", WIDE_FIELDS);
    subscribe(head.connection, "depot", dictionary_of("depot"));
    set_subscription(head, "PAUSED", "true");
    insert_items(head.items, 1, 40);
    CHECK_TEXT("null", status_text("head", "branch", "warning"));
    CHECK(!strstr(log_of("head"), "repl_queue_near_cap"));

    DRAIN(head);
    insert_items(head.items, 41, 70);
    CHECK_CONTAINS(status_text("head", "branch", "warning"), "MB of the queue");
    CHECK_CONTAINS(output_of(DEUCE("status", dictionary_of("head"))), "branch: it holds back 0.7 MB");
    CHECK_CONTAINS(log_of("head"), "repl_queue_near_cap");
    CHECK(!strstr(log_of("head"), "depot") && !strstr(log_of("head"), "repl_needs_resync"));

    int last = 70;
    for (; last < 3 * ROWS_IN_A_MB; last += 30) {
        DRAIN(head);
        insert_items(head.items, last + 1, last + 30);
    }
    DRAIN(head);
    CHECK(queue_bytes() < MB + MB / 2);
    CHECK_CONTAINS(log_of("head"), "repl_needs_resync");
    CHECK_TEXT("active", status_text("head", "depot", "state"));
    CHECK_TEXT(rows_at("head", "items"), rows_at("depot", "items"));
    set_subscription(head, "PAUSED", "false");
    CHECK_STATE("needs_resync");
    CHECK_CONTAINS(status_text("head", "branch", "last_error"), "MB of the queue");
    CHECK_NUMBER(0, status_number("head", NULL, "repl_enqueue_failures"));

    output_of(DEUCE("snapshot", dictionary_of("head"), "branch"));
    insert_items(head.items, last + 1, last + 30);
    DRAIN(head);
    CHECK_TEXT(rows_at("head", "items"), rows_at("branch", "items"));
}

RUN_CASES(CASE(there_is_no_cap_unless_one_is_set), CASE(a_forgotten_subscription_is_warned_of_then_stopped_and_pruned))
