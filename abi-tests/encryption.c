/* Queue encryption. Each connection, and each run of `deuce`, takes the keys that are set when it starts. */
#include "support_replication.h"

#define KEY "a1a2a3a4a5a6a7a8a9aaabacadaeafb0b1b2b3b4b5b6b7b8b9babbbcbdbebfc0"
#define OTHER_KEY "d1d2d3d4d5d6d7d8d9dadbdcdddedfe0e1e2e3e4e5e6e7e8e9eaebecedeeeff0"
#define QUEUE "head/shop.replq"
#define REKEY(option) DEUCE("rekey", dictionary_of("head"), option)

static void use_keys(const char *keys) { set_variable("DEUCE_QUEUE_KEY", keys); }
static void write_text(const char *path, const char *text) { write_file(path, (Bytes){U8(text), strlen(text)}); }

/* Whether a file of the head office that has `part` in its name holds the text. */
static int is_readable(const char *part, const char *text) {
    for (const char **name = names_in("head"); *name; name++) {
        Bytes file = strstr(*name, part) ? read_file(format("head/%s", *name)) : (Bytes){NULL, 0};
        for (size_t at = 0; at + strlen(text) <= file.length; at++)
            if (memcmp(file.data + at, text, strlen(text)) == 0) return 1;
    }
    return 0;
}

static int keys_in_use(void) {
    int count = 1;
    for (const char *at = strstr(output_of(DEUCE("status", dictionary_of("head"))), "queue_keys:"); at && *at != '\n';
         at++)
        count += *at == ',';
    return count;
}

static void check_write_refused(Head head, const char *cause) {
    begin_row(head.items, "99|refused");
    FAILS(AE_CRYPTO_ERROR, AdsWriteRecord(head.items));
    CHECK_CONTAINS(last_error(), cause);
    CHECK(!strstr(last_error(), "a3a4a5") && !strstr(last_error(), "d3d4d5"));
    OK(AdsCancelUpdate(head.items));
}

static void rows_travel_but_cannot_be_read_in_the_queue_or_its_journalled_copy(void) {
    Head head = make_pair("id,Integer;name,Character,40000;");
    close_head(head);
    use_keys(KEY);
    head = open_head();
    insert_row(head.items, "1|first secret");
    OK(AdsBeginTransaction(head.connection));
    insert_row(head.items, "2|second secret");
    update_row(head.items, "2", "name", "last");
    delete_row(head.items, "1");
    OK(AdsCommitTransaction(head.connection));
    CHECK(!is_readable(".replq", "secret") && !is_readable(".replq", "items"));
    /* Only the queue ever had this value. */
    CHECK(!is_readable(".journal", "second secret"));
    CHECK_PENDING(4);
    CHECK_SOUND("head");

    copy_folder("head", "crashed");
    Bytes queue = read_file(QUEUE);
    write_file("crashed/shop.replq", (Bytes){queue.data, 100});
    use_keys(NULL);
    CHECK_ITEMS("crashed", "2|last");
    CHECK(same_bytes(queue, read_file("crashed/shop.replq")));
    DRAIN(head);
    CHECK_ITEMS("branch", "2|last");
}

static void a_wrong_or_missing_key_is_an_error_and_loses_nothing(void) {
    use_keys(KEY);
    Head keyed = make_pair(ITEM_FIELDS);
    insert_items(keyed.items, 1, 2);
    const char *keys[] = {NULL, OTHER_KEY, KEY "0"}, *causes[] = {"set queue_key_file", "is not in", "64 hexadecimal"};
    for (size_t i = 0; i < COUNT(keys); i++) {
        use_keys(keys[i]);
        Head head = open_head();
        check_write_refused(head, causes[i]);
        DRAIN_FAILS(head);
        CHECK_CONTAINS(last_error(), causes[i]);
        CHECK_STATE("blocked");
        CHECK_PENDING(2);
        CHECK_NUMBER(1, DEUCE("queue", dictionary_of("head")).status);
        CHECK_NUMBER(1, REKEY("--off").status);
        close_head(head);
    }
    CHECK(!is_readable("shop", "a3a4a5") && !is_readable("shop", "d3d4d5"));
    insert_items(keyed.items, 3, 3);
    use_keys(KEY);
    DRAIN(open_head());
    CHECK_ITEMS("branch", "1|item 1 2|item 2 3|item 3");
    CHECK_NUMBER(0, status_number("head", NULL, "repl_enqueue_failures"));
}

static void recovery_without_the_key_cuts_nothing(void) {
    use_keys(KEY);
    set_variable("DEUCE_DURABILITY", "normal");
    Head head = make_pair(ITEM_FIELDS);
    insert_items(head.items, 1, 3);
    copy_folder("head", "crashed");
    close_head(head);
    restore_site("head", "crashed");
    use_keys(NULL);
    CHECK_PENDING(3);
    CHECK_CONTAINS(log_of("head"), "repl_gap");
    use_keys(KEY);
    CHECK_CONTAINS(output_of(DEUCE("queue", dictionary_of("head"), "--json")), "\"lsn\":3");
}

static void it_is_turned_on_changed_and_turned_off_over_a_backlog(void) {
    set_variable("DEUCE_RETENTION_HOURS", "0");
    Head keyless = make_pair(ITEM_FIELDS);
    insert_row(keyless.items, "1|before");

    write_text("queue.keys", KEY "\n");
    write_text("ads.ini", "[SETTINGS]\nqueue_key_file = queue.keys\n");
    set_variable("ADSINI_PATH", full_path("."));
    Head head = open_head();
    insert_row(head.items, "2|secret one");
    check_write_refused(keyless, "set queue_key_file");

    write_text("queue.keys", "# new\r\n" OTHER_KEY "\r\n" KEY "\r\n");
    insert_row(head.items, "3|secret two");
    CHECK_NUMBER(2, keys_in_use());
    output_of(REKEY(NULL));
    insert_row(head.items, "4|secret three");
    CHECK_NUMBER(3, keys_in_use());

    output_of(REKEY("--off"));
    insert_row(head.items, "5|after");
    insert_row(keyless.items, "6|too");
    CHECK(is_readable(".replq", "before") && is_readable(".replq", "after") && !is_readable(".replq", "secret"));
    DRAIN(head);
    CHECK_ITEMS("branch", "1|before 2|secret one 3|secret two 4|secret three 5|after 6|too");
    CHECK_NUMBER(1, keys_in_use());
    output_of(REKEY(NULL));
    check_write_refused(keyless, "set queue_key_file");
}

static void a_running_daemon_follows_changes_of_key(void) {
    use_keys(KEY "," OTHER_KEY);
    Head head = make_pair(ITEM_FIELDS);
    OK(DeuceStartDaemon(NULL));
    insert_row(head.items, "1|a");
    output_of(REKEY("--off"));
    ITEMS_BECOME("branch", "1|a");
    use_keys(OTHER_KEY);
    output_of(REKEY(NULL));
    insert_row(head.items, "2|b");
    ITEMS_BECOME("branch", "1|a 2|b");
    OK(DeuceStopDaemon());
}

static void a_key_that_cannot_be_read_never_means_plaintext(void) {
    close_head(make_pair(ITEM_FIELDS));
    set_variable("DEUCE_QUEUE_KEY_FILE", "absent.keys");
    check_write_refused(open_head(), "absent.keys");
    CHECK_PENDING(0);
    set_variable("DEUCE_QUEUE_KEY_FILE", NULL);
    set_variable("ADSINI_PATH", full_path("."));
    const char *mistakes[] = {"queue_key", "queue_key_file"};
    for (size_t i = 0; i < COUNT(mistakes); i++) {
        write_text("ads.ini", format("[SETTINGS]\n%s = " KEY "\n", mistakes[i]));
        Run status = DEUCE("status", dictionary_of("head"));
        CHECK(status.status == 1 && strstr(status.errors, "line 2") && !strstr(status.errors, "a3a4a5"));
    }
}

static void a_lost_key_is_given_up_only_when_asked(void) {
    use_keys(KEY);
    Head head = make_pair(ITEM_FIELDS);
    insert_row(head.items, "1|a");
    close_head(head);
    use_keys(OTHER_KEY);
    CHECK_NUMBER(1, REKEY(NULL).status);
    output_of(REKEY("--key-is-lost"));
    CHECK_STATE("needs_resync");
    head = open_head();
    output_of(DEUCE("snapshot", dictionary_of("head"), "branch"));
    insert_row(head.items, "2|b");
    DRAIN(head);
    CHECK_ITEMS("branch", "1|a 2|b");
}

static void a_skipped_transaction_is_sealed_too(void) {
    use_keys(KEY);
    Head head = make_pair(ITEM_FIELDS);
    ADSHANDLE theirs = open_table(connect_site("branch"), "items");
    insert_row(theirs, "1|theirs");
    insert_row(head.items, "1|secret");
    DRAIN_FAILS(head);
    output_of(DEUCE("skip", dictionary_of("head"), "branch"));
    CHECK(is_readable(".skipped.", "DeuceSkipped") && !is_readable(".skipped.", "secret"));

    delete_row(theirs, "1");
    use_keys(OTHER_KEY);
    CHECK_CONTAINS(DEUCE("skipped", dictionary_of("head"), "branch", "--replay").errors, "is not in DEUCE_QUEUE_KEY");
    use_keys(KEY);
    output_of(DEUCE("skipped", dictionary_of("head"), "branch", "--replay"));
    CHECK_ITEMS("branch", "1|secret");
}

RUN_CASES(CASE(rows_travel_but_cannot_be_read_in_the_queue_or_its_journalled_copy),
          CASE(a_wrong_or_missing_key_is_an_error_and_loses_nothing), CASE(recovery_without_the_key_cuts_nothing),
          CASE(it_is_turned_on_changed_and_turned_off_over_a_backlog), CASE(a_running_daemon_follows_changes_of_key),
          CASE(a_key_that_cannot_be_read_never_means_plaintext), CASE(a_lost_key_is_given_up_only_when_asked),
          CASE(a_skipped_transaction_is_sealed_too))
