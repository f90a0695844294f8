/* What recovery may and may not write. A copy of a folder that is in use stands for a power cut. */
#include "support_replication.h"

#ifndef _WIN32
#include <sys/stat.h>
#include <unistd.h>
#endif

static void replace_in_file(const char *path, const char *old, const char *replacement) {
    Bytes content = read_file(path);
    size_t at = 0, length = strlen(old);
    for (; memcmp(content.data + at, old, length) != 0; at++) CHECK(at + length < content.length);
    memcpy(content.data + at, replacement, length);
    write_file(path, content);
}

static void another_programs_edit_of_an_appended_row_stands(void) {
    Head head = make_head(ITEM_FIELDS);
    insert_items(head.items, 1, 60);
    for (int id = 10; id <= 60; id += 25) {
        const char *site = format("crashed%d", id);
        copy_folder("head", site);
        replace_in_file(format("%s/items.adt", site), format("item %d", id), "changed");
        CHECK_CONTAINS(rows_at(site, "items"), format(" %d|changed", id));
        CHECK_CONTAINS(log_of(site), "recovery_skipped_file");
    }
}

static void a_copy_that_is_put_back_beside_a_later_control_file_is_replayed(void) {
    Head head = make_head(ITEM_FIELDS);
    insert_row(head.items, "1|applied");
    copy_folder("head", "copy");
    insert_row(head.items, "2|journalled");
    write_file("copy/shop.journal", read_file("head/shop.journal"));
    insert_row(head.items, "3|later");
    write_file("copy/shop.control", read_file("head/shop.control"));
    close_head(head);
    for (const char **name = names_in("copy"); *name; name++)
        write_file(format("head/%s", *name), read_file(format("copy/%s", *name)));
    CHECK_ITEMS("head", "1|applied 2|journalled");
}

static void another_programs_edit_in_the_last_block_stands(void) {
    Head head = make_head(ITEM_FIELDS);
    insert_items(head.items, 1, 2);
    close_head(head);
    update_row(open_head().items, "2", "name", "ours");
    copy_folder("head", "crashed");
    replace_in_file("crashed/items.adt", "ours", "mine");
    CHECK_ITEMS("crashed", "1|item 1 2|mine");
}

static void another_programs_zero_stands(void) {
    Head head = make_head("id,Integer;count,Integer;");
    insert_row(head.items, "1|1633837924");
    copy_folder("head", "crashed");
    replace_in_file("crashed/items.adt", "dcba", "\0\0\0\0");
    CHECK_ITEMS("crashed", "1|0");
}

static void a_copy_leaves_the_originals_table_in_another_folder_alone(void) {
    const char *durabilities[] = {"full", "normal"};
    for (size_t i = 0; i < COUNT(durabilities); i++) {
        const char *site = durabilities[i], *data = format("%s-data", site), *copy = format("%s-copy", site);
        const char *file = format("%s/items.adt", data);
        set_variable("DEUCE_DURABILITY", site);
        make_folder(data);
        ADSHANDLE connection = connect_folder(data);
        make_table(connection, "items", ITEM_FIELDS);
        OK(AdsDisconnect(connection));
        connection = make_site(site);
        OK(AdsDDAddTable(connection, U8("items"), U8(full_path(file)), ADS_ADT, ADS_ANSI, U8(""), U8("")));
        SQL(connection, "EXECUTE PROCEDURE sp_CreatePublication('stock')");
        publish(connection, "items", "id");
        ADSHANDLE items = open_table(connection, "items");
        insert_items(items, 1, 2);
        update_row(items, "2", "name", "passing");
        copy_folder(site, copy);
        /* Back to a state that the copy's journal knows. */
        update_row(items, "2", "name", "item 2");
        OK(AdsDisconnect(connection));

        Bytes before = read_file(file);
        OK(AdsDisconnect(connect_site(copy)));
        CHECK(same_bytes(before, read_file(file)));
        CHECK_CONTAINS(log_of(copy), "no longer belongs");
    }
}

#ifdef _WIN32
#define UNIX_CASES
#else
#define QUEUE "head/shop.replq"
#define NOBODY 65534

/* Root may write any file. It need not be able to run `deuce` as another user, so the count is read as root. */
static void be_ordinary(int is_ordinary) {
    if (getuid() == 0) CHECK(seteuid(0) == 0 && chmod(".", 0777) == 0 && seteuid(is_ordinary ? NOBODY : 0) == 0);
}

static long long failures_at(const char *site) {
    be_ordinary(0);
    long long count = status_number(site, NULL, "repl_enqueue_failures");
    be_ordinary(1);
    return count;
}

static void writes_go_on_with_a_queue_of_mode(mode_t mode) {
    be_ordinary(1);
    Head first = make_pair(ITEM_FIELDS);
    insert_row(first.items, "1|a");
    CHECK(chmod(QUEUE, mode) == 0);
    Head second = open_head();
    insert_items(second.items, 2, 4);
    close_head(second);
    close_head(first);
    CHECK_ITEMS("head", "1|a 2|item 2 3|item 3 4|item 4");
    CHECK(chmod(QUEUE, 0644) == 0);
    /* One that cannot even be read was not synced either. */
    CHECK_NUMBER(mode ? 3 : 4, failures_at("head"));
    DRAIN_FAILS(open_head());
    CHECK_CONTAINS(last_error(), "changes are missing from the queue");
    CHECK_ITEMS("branch", "1|a");
}

static void writes_go_on_with_a_read_only_queue(void) { writes_go_on_with_a_queue_of_mode(0444); }
static void writes_go_on_with_an_unreadable_queue(void) { writes_go_on_with_a_queue_of_mode(0); }

static void recovery_goes_on_with_a_read_only_queue(void) {
    be_ordinary(1);
    Head head = make_pair(ITEM_FIELDS);
    insert_row(head.items, "1|a");
    Bytes early = read_file(QUEUE);
    insert_row(head.items, "2|b");
    copy_folder("head", "whole");
    copy_folder("head", "short");
    write_file("short/shop.replq", early);
    CHECK(chmod("whole/shop.replq", 0444) == 0 && chmod("short/shop.replq", 0444) == 0);
    CHECK_ITEMS("whole", "1|a 2|b");
    CHECK_ITEMS("short", "1|a 2|b");
    CHECK_NUMBER(0, failures_at("whole"));
    CHECK_NUMBER(1, failures_at("short"));
    CHECK_CONTAINS(log_of("short"), "repl_gap");
}

#define UNIX_CASES                                                                          \
    CASE(writes_go_on_with_a_read_only_queue), CASE(writes_go_on_with_an_unreadable_queue), \
        CASE(recovery_goes_on_with_a_read_only_queue),
#endif

RUN_CASES(UNIX_CASES CASE(another_programs_edit_of_an_appended_row_stands),
          CASE(another_programs_edit_in_the_last_block_stands), CASE(another_programs_zero_stands),
          CASE(a_copy_leaves_the_originals_table_in_another_folder_alone),
          CASE(a_copy_that_is_put_back_beside_a_later_control_file_is_replayed))
