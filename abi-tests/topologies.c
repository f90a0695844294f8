/* Pairs, chains, rings, hubs and meshes, and what each policy makes of a conflict. */
#include "support_replication.h"

#define FIELDS ITEM_FIELDS "note,Memo;"

enum { A, B, C, D, SITE_LIMIT };
static const char *const names[SITE_LIMIT] = {"a", "b", "c", "d"};
static ADSHANDLE connections[SITE_LIMIT], items[SITE_LIMIT];
static int site_count;

static void set_link(const char *link, const char *property, const char *value) {
    SQL(connections[link[0] - 'a'], "EXECUTE PROCEDURE sp_ModifySubscriptionProperty('%c', '%s', '%s')", link[1],
        property, value);
}

/* Each pair of letters in `links`, as in "ab ba", is a subscription from the first site to the second. */
static void make_sites(int count, const char *links, const char *policy) {
    site_count = count;
    for (int site = 0; site < count; site++) {
        make_shop(names[site], FIELDS);
        connections[site] = connect_site(names[site]);
        items[site] = open_table(connections[site], "items");
        SQL(connections[site], "EXECUTE PROCEDURE sp_CreatePublication('stock')");
        publish(connections[site], "items", "id");
    }
    for (size_t at = 0; at < strlen(links); at += 3) {
        const char *target = names[links[at + 1] - 'a'];
        subscribe(connections[links[at] - 'a'], target, dictionary_of(target));
        set_link(links + at, "ON_CONFLICT", policy);
    }
}

static void drain(int site) { OK(try_sql(connections[site], DRAIN_STATEMENT)); }

static void check_all_become(const char *rows) {
    for (int round = 0; round <= site_count; round++)
        for (int site = 0; site < site_count; site++) drain(site);
    for (int site = 0; site < site_count; site++) {
        CHECK_TEXT(rows, rows_in(items[site]));
        CHECK_CONTAINS(output_of(DEUCE("queue", dictionary_of(names[site]))), "0 pending");
    }
}

static void check_each_site_reaches_all(int count, const char *links) {
    make_sites(count, links, "OVERWRITE");
    const char *rows = "";
    for (int site = 0; site < count; site++) {
        insert_row(items[site], format("%d|new|NULL", site + 1));
        insert_row(items[site], format("%d|gone|NULL", site + 11));
        update_row(items[site], format("%d", site + 1), "note", names[site]);
        delete_row(items[site], format("%d", site + 11));
        rows = format("%s%s%d|new|%s", rows, site ? " " : "", site + 1, names[site]);
    }
    check_all_become(rows);
    for (int site = 0; site < count; site++) CHECK_TEXT("", conflicts_of(names[site]));
}

static void a_pair_sends_nothing_back(void) { check_each_site_reaches_all(2, "ab ba"); }
static void a_chain_passes_changes_on(void) { check_each_site_reaches_all(3, "ab ba bc cb"); }
static void a_ring_stops_before_the_origin(void) { check_each_site_reaches_all(3, "ab bc ca"); }
static void a_hub_joins_its_spokes(void) { check_each_site_reaches_all(4, "ab ba ac ca ad da"); }
static void in_a_mesh_each_change_applies_once(void) { check_each_site_reaches_all(3, "ab ac ba bc ca cb"); }

static void a_change_that_takes_two_long_paths_applies_once(void) {
    make_sites(4, "ab ac bd cd", "OVERWRITE");
    insert_row(items[A], "1|first|NULL");
    update_row(items[A], "1", "name", "second");
    check_all_become("1|second|NULL");
    CHECK_NUMBER(1, status_number("b", "d", "inserts") + status_number("c", "d", "inserts"));
    CHECK_NUMBER(1, status_number("b", "d", "updates") + status_number("c", "d", "updates"));
}

static void forwarding_can_be_turned_off_and_under_vendor_rules_on(void) {
    make_sites(4, "ab bc bd", "OVERWRITE");
    set_link("bc", "FORWARD", "false");
    set_link("bd", "RULES", "VENDOR");
    insert_row(items[A], "1|a|NULL");
    drain(A);
    drain(B);
    set_link("bd", "FORWARD", "true");
    insert_row(items[A], "2|a|NULL");
    insert_row(items[B], "3|b|NULL");
    drain(A);
    drain(B);
    CHECK_TEXT("3|b|NULL", rows_in(items[C]));
    CHECK_TEXT("2|a|NULL 3|b|NULL", rows_in(items[D]));
}

static void two_sites_made_by_copying_write_both_ways(void) {
    make_sites(1, "", "");
    insert_row(items[A], "1|old|NULL");
    OK(AdsDisconnect(connections[A]));
    copy_folder("a", "b");
    for (site_count = 0; site_count < 2; site_count++) {
        connections[site_count] = connect_site(names[site_count]);
        items[site_count] = open_table(connections[site_count], "items");
        subscribe(connections[site_count], names[1 - site_count], dictionary_of(names[1 - site_count]));
        insert_row(items[site_count], format("%d|new|NULL", site_count + 2));
    }
    drain(B);
    check_all_become("1|old|NULL 2|new|NULL 3|new|NULL");
}

/* Both sites change row 1, the target last. */
static void cross_updates(const char *links, const char *policy, const char *field) {
    make_sites(2, links, policy);
    insert_row(items[A], "1|old|old");
    drain(A);
    update_row(items[A], "1", field, "source");
    sleep_ms(POLL_MS);
    update_row(items[B], "1", field, "target");
}

static void overwrite_applies_the_change_and_keeps_both_rows(void) {
    cross_updates("ab", "OVERWRITE", "note");
    check_all_become("1|old|source");
    CHECK_CONTAINS(conflicts_of("b"), "\"note\":\"source\"");
    CHECK_CONTAINS(conflicts_of("b"), "\"note\":\"target\"");
    CHECK_NUMBER(1, occurrences(conflicts_of("b"), "\n"));
}

static void stop_blocks_until_the_target_is_put_back(void) {
    cross_updates("ab", "STOP", "name");
    FAILS(7200, try_sql(connections[A], DRAIN_STATEMENT));
    CHECK_CONTAINS(last_error(), "conflict");
    CHECK_TEXT("1|target|old", rows_in(items[B]));
    update_row(items[B], "1", "name", "old");
    check_all_become("1|source|old");
}

static void keep_target_leaves_its_rows_and_logs_each_change_that_it_did_not_apply(void) {
    cross_updates("ab", "KEEP_TARGET", "name");
    insert_row(items[B], "2|target|NULL");
    insert_row(items[A], "2|source|NULL");
    insert_row(items[A], "3|source|NULL");
    delete_row(items[A], "1");
    drain(A);
    CHECK_TEXT("1|target|old 2|target|NULL 3|source|NULL", rows_in(items[B]));
    CHECK_NUMBER(3, occurrences(conflicts_of("b"), "kept_target"));
}

static void latest_wins_takes_the_later_update_whole(void) {
    cross_updates("ab ba", "LATEST_WINS", "name");
    update_row(items[A], "1", "note", "lost");
    sleep_ms(POLL_MS);
    update_row(items[B], "1", "name", "last");
    check_all_become("1|last|old");
    CHECK_CONTAINS(conflicts_of("a"), "source_is_later");
    CHECK_CONTAINS(conflicts_of("b"), "target_is_later");
}

static void latest_wins_settles_inserts_deletes_and_changes_of_identity(void) {
    make_sites(3, "ab ba bc cb", "LATEST_WINS");
    for (int id = 1; id <= 4; id++) insert_row(items[A], format("%d|old|memo %d", id, id));
    check_all_become("1|old|memo 1 2|old|memo 2 3|old|memo 3 4|old|memo 4");
    CHECK_TEXT("", conflicts_of("c"));
    insert_row(items[A], "9|early|NULL");
    delete_row(items[A], "1");
    update_row(items[A], "2", "name", "early");
    update_row(items[A], "3", "id", "33");
    delete_row(items[B], "4");
    sleep_ms(POLL_MS);
    insert_row(items[C], "9|late|NULL");
    update_row(items[C], "1", "name", "late");
    delete_row(items[C], "2");
    update_row(items[C], "3", "name", "late");
    update_row(items[C], "4", "name", "between");
    sleep_ms(POLL_MS);
    /* This finds no row at b, and must still reach c. */
    delete_row(items[A], "4");
    check_all_become("1|late|memo 1 3|late|memo 3 9|late|NULL 33|old|memo 3");
}

static void verify_does_not_mistake_the_targets_own_changes_on_their_way(void) {
    make_sites(2, "ab ba", "OVERWRITE");
    insert_row(items[A], "1|old|NULL");
    check_all_become("1|old|NULL");
    update_row(items[B], "1", "name", "on its way");
    insert_row(items[B], "2|on its way|NULL");
    output_of(DEUCE("verify", dictionary_of("a"), "b"));
    output_of(DEUCE("snapshot", dictionary_of("a"), "b", "--delete"));
    check_all_become("1|on its way|NULL 2|on its way|NULL");
}

static void under_latest_wins_repairs_both_ways_merge_a_restored_site(void) {
    make_sites(2, "ab ba", "LATEST_WINS");
    insert_row(items[A], "1|old|NULL");
    check_all_become("1|old|NULL");
    OK(AdsDisconnect(connections[A]));
    copy_folder("a", "backup");
    connections[A] = connect_site("a");
    update_row(open_table(connections[A], "items"), "1", "name", "after the backup");
    insert_row(items[B], "3|the other site's|NULL");
    drain(A);
    drain(B);
    OK(AdsDisconnect(connections[A]));
    restore_site("a", "backup");
    connections[A] = connect_site("a");
    items[A] = open_table(connections[A], "items");
    insert_row(items[A], "2|after the restore|NULL");

    CHECK_CONTAINS(DEUCE("verify", dictionary_of("a"), "b", "--repair").output, "written later at the target");
    output_of(DEUCE("verify", dictionary_of("b"), "a", "--repair"));
    check_all_become("1|after the backup|NULL 2|after the restore|NULL 3|the other site's|NULL");
}

static void reopen_a(void) {
    connections[A] = connect_site("a");
    items[A] = open_table(connections[A], "items");
}

static void lose_the_queue_of_a(void) {
    OK(AdsDisconnect(connections[A]));
    CHECK(remove("a/shop.replq") == 0);
    reopen_a();
}

static void repair_link(const char *link) {
    output_of(DEUCE("verify", dictionary_of(names[link[0] - 'a']), names[link[1] - 'a'], "--repair"));
}

static void after_a_restore_a_change_that_takes_two_paths_applies_once(void) {
    make_sites(4, "ab ac bd cd", "OVERWRITE");
    insert_row(items[A], "1|old|NULL");
    check_all_become("1|old|NULL");
    OK(AdsDisconnect(connections[A]));
    copy_folder("a", "backup");
    /* Each opening is a run of its own, and the site's LSNs after the restore overlap both. */
    for (int run = 0; run < 2; run++) {
        reopen_a();
        update_row(items[A], "1", "name", "lost");
        update_row(items[A], "1", "name", "old");
        check_all_become("1|old|NULL");
        OK(AdsDisconnect(connections[A]));
    }
    restore_site("a", "backup");
    reopen_a();
    repair_link("ab");
    repair_link("ac");
    for (int step = 1; step <= 6; step++) update_row(items[A], "1", "name", format("step %d", step));
    check_all_become("1|step 6|NULL");
    CHECK_NUMBER(4 + 6, status_number("b", "d", "updates") + status_number("c", "d", "updates"));
}

static void a_repair_in_a_ring_keeps_a_row_that_is_on_its_way_round(void) {
    make_sites(3, "ab bc ca", "OVERWRITE");
    check_all_become("");
    insert_row(items[B], "1|on its way|NULL");
    CHECK_CONTAINS(DEUCE("verify", dictionary_of("a"), "b", "--repair").output, "on the way");
    check_all_become("1|on its way|NULL");
}

static void under_latest_wins_a_repair_beats_an_earlier_change_that_is_on_its_way(void) {
    make_sites(2, "ab ba", "LATEST_WINS");
    insert_row(items[A], "1|old|NULL");
    check_all_become("1|old|NULL");
    update_row(items[B], "1", "name", "first");
    sleep_ms(POLL_MS);
    update_row(items[A], "1", "name", "later");
    lose_the_queue_of_a();
    repair_link("ab");
    check_all_become("1|later|NULL");
}

static void under_latest_wins_a_delete_that_the_queue_lost_beats_an_earlier_insert(void) {
    make_sites(3, "ab ba bc cb", "LATEST_WINS");
    check_all_become("");
    insert_row(items[C], "1|first|NULL");
    sleep_ms(POLL_MS);
    insert_row(items[A], "1|later|NULL");
    delete_row(items[A], "1");
    lose_the_queue_of_a();
    repair_link("ab");
    check_all_become("");
    CHECK_CONTAINS(conflicts_of("c"), "\"name\":\"first\"");
}

static void under_latest_wins_a_repair_of_the_way_back_brings_a_lost_delete(void) {
    make_sites(2, "ab ba", "LATEST_WINS");
    insert_row(items[A], "1|gone|NULL");
    check_all_become("1|gone|NULL");
    delete_row(items[A], "1");
    lose_the_queue_of_a();
    CHECK_CONTAINS(DEUCE("verify", dictionary_of("a"), "b", "--repair").output, "extra");
    CHECK_CONTAINS(DEUCE("verify", dictionary_of("b"), "a", "--repair").output, "at the target");
    check_all_become("");
}

static void verify_reports_a_row_whose_way_back_is_blocked(void) {
    make_sites(2, "ab ba", "OVERWRITE");
    insert_row(items[A], "1|a|NULL");
    insert_row(items[B], "1|b|NULL");
    for (int site = A; site <= B; site++) FAILS(7200, try_sql(connections[site], DRAIN_STATEMENT));
    CHECK_CONTAINS(DEUCE("verify", dictionary_of("a"), "b").output, "id = 1: different");
}

static void a_repair_does_not_block_a_site_that_had_the_changes_by_another_path(void) {
    make_sites(3, "ab ac bc", "OVERWRITE");
    insert_row(items[A], "1|gone|NULL");
    check_all_become("1|gone|NULL");
    set_link("ab", "PAUSED", "true");
    delete_row(items[A], "1");
    insert_row(items[A], "2|new|NULL");
    drain(A);
    lose_the_queue_of_a();
    set_link("ab", "PAUSED", "false");
    repair_link("ab");
    check_all_become("2|new|NULL");
}

RUN_CASES(CASE(a_repair_in_a_ring_keeps_a_row_that_is_on_its_way_round),
          CASE(under_latest_wins_a_repair_beats_an_earlier_change_that_is_on_its_way),
          CASE(under_latest_wins_a_delete_that_the_queue_lost_beats_an_earlier_insert),
          CASE(under_latest_wins_a_repair_of_the_way_back_brings_a_lost_delete),
          CASE(after_a_restore_a_change_that_takes_two_paths_applies_once),
          CASE(verify_reports_a_row_whose_way_back_is_blocked),
          CASE(a_repair_does_not_block_a_site_that_had_the_changes_by_another_path), CASE(a_pair_sends_nothing_back),
          CASE(a_chain_passes_changes_on), CASE(a_ring_stops_before_the_origin), CASE(a_hub_joins_its_spokes),
          CASE(in_a_mesh_each_change_applies_once), CASE(a_change_that_takes_two_long_paths_applies_once),
          CASE(forwarding_can_be_turned_off_and_under_vendor_rules_on), CASE(two_sites_made_by_copying_write_both_ways),
          CASE(overwrite_applies_the_change_and_keeps_both_rows), CASE(stop_blocks_until_the_target_is_put_back),
          CASE(keep_target_leaves_its_rows_and_logs_each_change_that_it_did_not_apply),
          CASE(latest_wins_takes_the_later_update_whole),
          CASE(latest_wins_settles_inserts_deletes_and_changes_of_identity),
          CASE(verify_does_not_mistake_the_targets_own_changes_on_their_way),
          CASE(under_latest_wins_repairs_both_ways_merge_a_restored_site))
