/* Merging, column lists, and transactions that are skipped. */
#include "support_replication.h"

#define MEMO_FIELDS ITEM_FIELDS "note,Memo;"

static void set_article(Head head, const char *property, const char *value) {
    SQL(head.connection, "EXECUTE PROCEDURE sp_ModifyArticleProperty('stock', 'items', '%s', '%s')", property, value);
}

static ADSHANDLE branch_items(void) { return open_table(connect_site("branch"), "items"); }

static void insert_merge_overwrites_the_row_that_is_there(void) {
    Head head = make_pair(MEMO_FIELDS);
    insert_row(branch_items(), "1|local|old note");
    insert_row(head.items, "1|a|NULL");
    DRAIN_FAILS(head);
    set_article(head, "INSERT_MERGE", "true");
    DRAIN(head);
    CHECK_ITEMS("branch", "1|a|NULL");
    CHECK_CONTAINS(conflicts_of("branch"), "old note");
}

static void update_merge_inserts_the_row_with_its_unchanged_memo(void) {
    Head head = make_pair(MEMO_FIELDS);
    set_article(head, "UPDATE_MERGE", "true");
    insert_row(head.items, "1|a|kept");
    DRAIN(head);
    delete_row(branch_items(), "1");
    update_row(head.items, "1", "name", "b");
    DRAIN(head);
    CHECK_ITEMS("branch", "1|b|kept");
}

static void update_merge_does_not_insert_a_row_that_was_queued_without_its_memo(void) {
    Head head = make_pair(MEMO_FIELDS);
    insert_row(head.items, "1|a|kept");
    DRAIN(head);
    delete_row(branch_items(), "1");
    update_row(head.items, "1", "name", "b");
    set_article(head, "UPDATE_MERGE", "true");
    DRAIN_FAILS(head);
    CHECK_CONTAINS(last_error(), "note");
    CHECK_ITEMS("branch", "");
}

static void column_lists_choose_what_travels(void) {
    Head head = make_pair("id,Integer;secret,Memo;name,Character,8;note,Memo;");
    set_article(head, "INCLUDE_COLUMNS", "ID; note");
    insert_row(head.items, "1|hidden|a|first");
    DRAIN(head);
    set_article(head, "EXCLUDE_COLUMNS", "secret");
    insert_row(head.items, "2|hidden|b|second");
    update_row(head.items, "1", "secret", "changed");
    update_row(head.items, "1", "note", "again");
    DRAIN(head);
    CHECK_ITEMS("branch", "1|NULL|NULL|again 2|NULL|b|second");
    set_article(head, "EXCLUDE_COLUMNS", "");
    update_row(head.items, "2", "secret", "shown");
    DRAIN(head);
    CHECK_ITEMS("branch", "1|NULL|NULL|again 2|shown|b|second");
}

/* The second transaction clashes with the branch's own row 3. */
static Head pair_with_a_clash(ADSHANDLE *items) {
    Head head = make_pair(MEMO_FIELDS);
    *items = branch_items();
    insert_row(*items, "3|local|NULL");
    insert_row(head.items, "1|a|NULL");
    OK(AdsBeginTransaction(head.connection));
    insert_row(head.items, "2|b|with a memo");
    insert_row(head.items, "3|private|NULL");
    OK(AdsCommitTransaction(head.connection));
    insert_row(head.items, "4|d|NULL");
    return head;
}

static void a_skipped_transaction_is_kept_listed_and_replayed_once(void) {
    ADSHANDLE items = 0;
    Head head = pair_with_a_clash(&items);
    CHECK_NUMBER(1, STEER("retry").status);
    CHECK(!strstr(log_of("head"), "private"));
    CHECK_CONTAINS(output_of(STEER("skip")), "LSN 3");
    output_of(STEER("retry"));
    CHECK_ITEMS("branch", "1|a|NULL 3|local|NULL 4|d|NULL");
    CHECK_CONTAINS(STEER("skip").errors, "nothing to skip");
    CHECK_CONTAINS(output_of(STEER("skipped", "--json")), "\"lsn\":3");

    CHECK_CONTAINS(STEER("skipped", "--replay").errors, "still kept");
    delete_row(items, "3");
    copy_folder("head", "unreplayed");
    output_of(STEER("skipped", "--replay", "3"));
    CHECK_ITEMS("branch", rows_at("head", "items"));
    CHECK_TEXT("[]", format("%.2s", output_of(STEER("skipped", "--json"))));

    /* As if the command had died before it removed the file. */
    for (const char **name = names_in("unreplayed"); *name; name++)
        if (strstr(*name, "skipped")) write_file(format("head/%s", *name), read_file(format("unreplayed/%s", *name)));
    CHECK_CONTAINS(output_of(STEER("skipped", "--replay")), "LSN 3");
    delete_row(head.items, "2");
    DRAIN(head);
    CHECK_ITEMS("branch", rows_at("head", "items"));
}

static void ignored_failures_are_logged_and_kept_one_after_another(void) {
    ADSHANDLE items = 0;
    Head head = pair_with_a_clash(&items);
    insert_row(items, "4|local|NULL");
    update_row(head.items, "2", "name", "finds no row");
    insert_row(head.items, "5|e|NULL");
    set_subscription(head, "OPTIONS", "12");
    DRAIN(head);
    CHECK_ITEMS("branch", "1|a|NULL 3|local|NULL 4|local|NULL 5|e|NULL");
    CHECK_CONTAINS(log_of("head"), "private");
    CHECK_NUMBER(3, occurrences(output_of(STEER("skipped", "--json")), "\"lsn\""));
    output_of(STEER("skipped", "--discard", "4"));
    CHECK_NUMBER(1, STEER("skipped", "--discard", "4").status);
    delete_row(items, "3");
    output_of(STEER("skipped", "--replay"));
    CHECK_ITEMS("branch", "1|a|NULL 2|finds no row|with a memo 3|private|NULL 4|local|NULL 5|e|NULL");
}

static void ignoring_failures_does_not_skip_a_value_that_does_not_fit(void) {
    make_shop("branch", "id,Integer;name,Character,2;");
    Head head = make_head(ITEM_FIELDS);
    subscribe(head.connection, "branch", dictionary_of("branch"));
    set_subscription(head, "OPTIONS", "4");
    insert_row(head.items, "1|too long");
    DRAIN_FAILS(head);
    CHECK_STATE("blocked");
}

static void pause_and_resume_from_the_command_line(void) {
    Head head = make_pair(ITEM_FIELDS);
    output_of(STEER("pause"));
    insert_row(head.items, "1|a");
    DRAIN(head);
    CHECK_STATE("paused");
    CHECK_CONTAINS(STEER("retry").errors, "paused");
    CHECK_CONTAINS(STEER("snapshot").errors, "paused");
    CHECK_ITEMS("branch", "");
    output_of(STEER("resume"));
    output_of(STEER("retry"));
    CHECK_ITEMS("branch", "1|a");
    CHECK_NUMBER(1, DEUCE("pause", dictionary_of("head"), "absent").status);
}

static void a_target_restored_to_before_a_replay_is_stopped(void) {
    ADSHANDLE items = 0;
    Head head = pair_with_a_clash(&items);
    output_of(STEER("skip"));
    DRAIN(head);
    delete_row(items, "3");
    ADSHANDLE branch = 0;
    OK(AdsGetTableConnection(items, &branch));
    OK(AdsDisconnect(branch));
    copy_folder("branch", "backup");
    output_of(STEER("skipped", "--replay"));
    DRAIN(head);
    restore_site("branch", "backup");
    DRAIN_FAILS(head);
    CHECK_STATE("needs_resync");
}

RUN_CASES(CASE(a_target_restored_to_before_a_replay_is_stopped), CASE(insert_merge_overwrites_the_row_that_is_there),
          CASE(update_merge_inserts_the_row_with_its_unchanged_memo),
          CASE(update_merge_does_not_insert_a_row_that_was_queued_without_its_memo),
          CASE(column_lists_choose_what_travels), CASE(a_skipped_transaction_is_kept_listed_and_replayed_once),
          CASE(ignored_failures_are_logged_and_kept_one_after_another),
          CASE(ignoring_failures_does_not_skip_a_value_that_does_not_fit), CASE(pause_and_resume_from_the_command_line))
