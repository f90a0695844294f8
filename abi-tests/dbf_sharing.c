/* A free DBF that another xBase program has open too. The cases play that program, with plain writes and locks. */
#include "support_dbf.h"

#define FIELDS "id,Numeric,4;name,Character,5"
enum { RECORD_LENGTH = 10, FIRST_RECORD = 32 + 2 * 32 + 2 };

static void write_as_other(size_t offset, const char *bytes) {
    FILE *file = fopen("items.dbf", "r+b");
    CHECK(file && fseek(file, (long)offset, SEEK_SET) == 0 && fputs(bytes, file) >= 0 && fclose(file) == 0);
}

static size_t offset_of(size_t record) { return FIRST_RECORD + (record - 1) * RECORD_LENGTH; }

static void the_others_writes_are_seen_and_kept(void) {
    ADSHANDLE connection = connect_folder("."), items = make_items(connection, ADS_CDX, FIELDS);
    insert_row(items, "1|a");
    insert_row(items, "2|b");
    CHECK_TEXT("1|a 2|b", rows_in(items));
    write_as_other(offset_of(2), "    2other");
    /* Its count in the header may come later. */
    write_as_other(offset_of(3), "    3added\x1A");
    CHECK_TEXT("1|a 2|other 3|added", rows_in(items));

    OK(AdsBeginTransaction(connection));
    update_row(items, "1", "name", "ours");
    insert_row(items, "4|ours");
    CHECK_NUMBER(offset_of(5) + 1, read_file("items.dbf").length);
    write_as_other(offset_of(5), "    5added\x1A");
    OK(AdsCommitTransaction(connection));
    CHECK_TEXT("1|ours 2|other 3|added 4|ours 5|added", live_rows_in(items));
    CHECK_NUMBER(5, read_file("items.dbf").data[4]);
}

static int finds(ADSHANDLE index, const char *key) {
    UNSIGNED16 found = 0;
    OK(AdsSeek(index, U8(key), (UNSIGNED16)strlen(key), ADS_STRINGKEY, ADS_HARDSEEK, &found));
    return found;
}

static void the_others_keys_and_records_are_seen_at_the_next_move(void) {
    make_folder("later");
    ADSHANDLE later = make_items(connect_folder("later"), ADS_CDX, ITEM_FIELDS), by_name = 0;
    OK(AdsCreateIndex61(later, U8(""), U8("name"), U8("name"), U8(""), U8(""), ADS_COMPOUND, 0, &by_name));
    insert_items(later, 1, 3);
    write_file("items.dbf", read_file("later/items.dbf"));
    write_file("items.cdx", read_file("later/items.cdx"));
    ADSHANDLE table = open_as(connect_folder("."), "items", ADS_CDX, ADS_SHARED);
    OK(AdsGetIndexHandle(table, U8("name"), &by_name));
    CHECK(finds(by_name, "item 3") && finds(by_name, "item 1"));

    update_row(later, "2", "name", "pear");
    insert_row(later, "4|plum");
    write_file("items.dbf", read_file("later/items.dbf"));
    write_file("items.cdx", read_file("later/items.cdx"));
    OK(AdsSkip(table, 1));
    CHECK_TEXT("pear", get_text(table, "name"));
    CHECK(finds(by_name, "pear") && !finds(by_name, "item 2") && finds(by_name, "plum"));
}

static void what_follows_the_end_mark_is_no_record(void) {
    ADSHANDLE items = make_items(connect_folder("."), ADS_NTX, FIELDS);
    write_as_other(offset_of(1), "\x1A   1stale    2stale");
    CHECK_NUMBER(0, count_records(items));
    insert_row(items, "7|new");
    CHECK_TEXT("7|new", rows_in(items));
}

static void an_autoinc_value_is_in_the_header_at_once(void) {
    ADSHANDLE items = make_items(connect_folder("."), ADS_VFP, "id,AutoInc");
    OK(AdsAppendRecord(items));
    CHECK_NUMBER(2, read_file("items.dbf").data[32 + 19]);
    write_as_other(32 + 19, "\x09");
    OK(AdsAppendRecord(items));
    CHECK_TEXT("1 9", rows_in(items));
}

/* A copy of a folder that is in use stands for a power cut. */
static void recovery_keeps_a_value_that_another_program_put_back(void) {
    make_folder("live");
    ADSHANDLE connection = connect_folder("live"), items = make_items(connection, ADS_CDX, FIELDS);
    insert_row(items, "1|free");
    Bytes before = read_file("live/items.dbf");
    const UNSIGNED32 modes[] = {ADS_SHARED, ADS_EXCLUSIVE};
    for (size_t i = 0; i < COUNT(modes); i++) {
        OK(AdsCloseTable(items));
        items = open_as(connection, "items", ADS_CDX, modes[i]);
        OK(AdsBeginTransaction(connection));
        update_row(items, "1", "name", "busy");
        OK(AdsCommitTransaction(connection));
        const char *cut = format("cut%d", (int)i);
        copy_folder("live", cut);
        write_file(format("%s/items.dbf", cut), before);
        CHECK_TEXT("1|free", rows_in(open_as(connect_folder(cut), "items", ADS_CDX, ADS_SHARED)));
        update_row(items, "1", "name", "free");
    }
}

#ifdef _WIN32
#define UNIX_CASES
#else
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

static int open_as_other(const char *path) {
    int file = open(path, O_RDWR);
    CHECK(file >= 0);
    return file;
}

static int set_lock(int file, short type, off_t start, off_t length) {
    struct flock range = {.l_type = type, .l_whence = SEEK_SET, .l_start = start, .l_len = length};
    return fcntl(file, F_SETLK, &range) == 0;
}

static int can_lock(int file, off_t start, off_t length) {
    return set_lock(file, F_WRLCK, start, length) && set_lock(file, F_UNLCK, start, length);
}

static void locks_are_those_of_clipper_and_foxpro(void) {
    static const struct {
        UNSIGNED16 type;
        const char *flags;
        off_t record_2, record_3, table, table_length;
    } schemes[] = {
        {ADS_NTX, "", 1000000002, 1000000003, 1000000001, 1000000000},
        {ADS_CDX, "\x01", 0x7FFFFFFC, 0x7FFFFFFB, 0x77FFFFFF, 0x07FFFFFF},
        {ADS_CDX, "", 0x40000000 + FIRST_RECORD + 10, 0x40000000 + FIRST_RECORD + 20, 0x40000001, 0x3FFFFFFD},
    };
    ADSHANDLE connection = connect_folder(".");
    for (size_t i = 0; i < COUNT(schemes); i++) {
        OK(try_create_items(connection, schemes[i].type, FIELDS));
        write_as_other(28, schemes[i].flags);
        ADSHANDLE items = open_as(connection, "items", schemes[i].type, ADS_SHARED);
        for (int id = 1; id <= 3; id++) insert_row(items, format("%d|x", id));
        int other = open_as_other("items.dbf");
        OK(AdsLockRecord(items, 2));
        CHECK(!can_lock(other, schemes[i].record_2, 1) && can_lock(other, schemes[i].record_3, 1));
        CHECK(!can_lock(other, schemes[i].table, schemes[i].table_length));
        OK(AdsUnlockRecord(items, 2));
        OK(AdsLockTable(items));
        CHECK(!can_lock(other, schemes[i].record_3, 1));
        OK(AdsUnlockTable(items));

        CHECK(set_lock(other, F_WRLCK, schemes[i].record_3, 1));
        OK(AdsGotoRecord(items, 3));
        FAILS(AE_LOCK_FAILED, AdsDeleteRecord(items));
        FAILS(AE_LOCK_FAILED, AdsLockTable(items));
        update_row(items, "2", "name", "free");
        CHECK(set_lock(other, F_WRLCK, schemes[i].table, schemes[i].table_length));
        begin_row(items, "4|x");
        FAILS(AE_LOCK_FAILED, AdsWriteRecord(items));
        CHECK(close(other) == 0);
        OK(AdsWriteRecord(items));
        OK(AdsCloseTable(items));
    }
}

static void an_exclusive_opening_is_respected_both_ways(void) {
    ADSHANDLE connection = connect_folder("."), items = make_items(connection, ADS_CDX, FIELDS);
    int other = open_as_other("items.dbf");
    CHECK(flock(other, LOCK_EX | LOCK_NB) != 0 && flock(other, LOCK_SH | LOCK_NB) == 0);
    OK(AdsCloseTable(items));
    FAILS(7028, try_open_as(connection, "items", ADS_CDX, ADS_EXCLUSIVE, &items));
    FAILS(7028, try_create_items(connection, ADS_CDX, FIELDS));
    CHECK(flock(other, LOCK_EX | LOCK_NB) == 0);
    FAILS(7028, try_open_as(connection, "items", ADS_CDX, ADS_SHARED, &items));
    CHECK(flock(other, LOCK_UN) == 0);
    open_as(connection, "items", ADS_CDX, ADS_EXCLUSIVE);
    CHECK(flock(other, LOCK_SH | LOCK_NB) != 0);
}

static void append_with_memo(void *table) { insert_row(*(ADSHANDLE *)table, "1|note"); }

static void a_commit_waits_for_the_header_and_the_memo_file(void) {
    ADSHANDLE items = make_items(connect_folder("."), ADS_NTX, "id,Numeric,4;note,Memo");
    const char *paths[] = {"items.dbf", "items.dbt"};
    const off_t bytes[] = {1000000000, 0};
    for (size_t i = 0; i < COUNT(paths); i++) {
        int other = open_as_other(paths[i]);
        off_t size = lseek(other, 0, SEEK_END);
        CHECK(set_lock(other, F_WRLCK, bytes[i], 1));
        intptr_t writer = start_thread(append_with_memo, &items);
        sleep_ms(100);
        CHECK(lseek(other, 0, SEEK_END) == size && set_lock(other, F_UNLCK, bytes[i], 1));
        join_thread(writer);
        CHECK(lseek(other, 0, SEEK_END) > size && can_lock(other, bytes[i], 1) && close(other) == 0);
    }
}

enum { ROUNDS = 150 };

static void rewrite_the_outer_records(void *handles) {
    ADSHANDLE connection = ((ADSHANDLE *)handles)[0], items = ((ADSHANDLE *)handles)[1];
    for (int round = 1; round <= ROUNDS; round++) {
        OK(AdsBeginTransaction(connection));
        update_row(items, "1", "name", format("%d", round));
        update_row(items, "3", "name", format("%d", round));
        OK(AdsCommitTransaction(connection));
    }
}

static void a_commit_spares_the_record_between_two_of_its_own(void) {
    ADSHANDLE handles[2] = {connect_folder(".")};
    handles[1] = make_items(handles[0], ADS_CDX, FIELDS);
    for (int id = 1; id <= 3; id++) insert_row(handles[1], format("%d|0", id));
    int other = open_as_other("items.dbf");
    intptr_t writer = start_thread(rewrite_the_outer_records, handles);
    char ours[6] = "", theirs[6] = "0    ", found[6] = "";
    for (unsigned count = 1; strtol(ours, NULL, 10) < ROUNDS; count++) {
        CHECK(pread(other, found, 5, (off_t)offset_of(2) + 5) == 5);
        CHECK_TEXT(theirs, found);
        CHECK(snprintf(theirs, sizeof theirs, "%5u", count % 100000) == 5);
        CHECK(pwrite(other, theirs, 5, (off_t)offset_of(2) + 5) == 5);
        sleep_ms(1);
        CHECK(pread(other, ours, 5, (off_t)offset_of(3) + 5) == 5);
    }
    join_thread(writer);
}

/* The library calls these two in place of the C library's, which lets a case die at a chosen point of a commit. */
static int dies_at_sync;
static off_t fatal_size;

int fdatasync(int file) {
    if (dies_at_sync) _exit(0);
    return (int)syscall(SYS_fdatasync, file);
}

ssize_t pwrite64(int file, const void *bytes, size_t count, off_t offset) {
    ssize_t written = syscall(SYS_pwrite64, file, bytes, count, offset);
    struct stat table;
    if (fatal_size && stat("items.dbf", &table) == 0 && table.st_size >= fatal_size) _exit(0);
    return written;
}

static void a_dead_writers_commit_is_finished_unless_another_wrote_since(void) {
    ADSHANDLE connection = connect_folder(".");
    if (is_second_process()) {
        ADSHANDLE items = open_as(connection, "items", ADS_CDX, ADS_SHARED);
        OK(AdsBeginTransaction(connection));
        const char *name = format("%.4sx", get_text(items, "name"));
        update_row(items, "1", "name", name);
        update_row(items, "3", "name", name);
        dies_at_sync = 1;
        FAIL("the commit gave %d", (int)AdsCommitTransaction(connection));
    }
    ADSHANDLE items = make_items(connection, ADS_CDX, FIELDS);
    for (int id = 1; id <= 3; id++) insert_row(items, format("%d|a", id));
    run_second_process(__func__);
    OK(AdsLockRecord(items, 1));
    CHECK_TEXT("1|ax 2|a 3|ax", rows_in(items));
    OK(AdsUnlockRecord(items, 1));

    run_second_process(__func__);
    write_as_other(offset_of(1), "    1other");
    OK(AdsLockRecord(items, 1));
    CHECK_TEXT("1|other 2|a 3|ax", rows_in(items));
    CHECK_CONTAINS(log_of("."), "recovery_skipped_file");
}

static void a_dead_writers_append_is_undone_unless_another_appended_since(void) {
    ADSHANDLE connection = connect_folder(".");
    if (is_second_process()) {
        ADSHANDLE items = open_as(connection, "items", ADS_CDX, ADS_SHARED);
        fatal_size = (off_t)read_file("items.dbf").length + RECORD_LENGTH;
        insert_row(items, "9|lost");
        FAIL("the append was completed");
    }
    ADSHANDLE items = make_items(connection, ADS_CDX, FIELDS);
    insert_row(items, "1|a");
    run_second_process(__func__);
    insert_row(items, "2|b");
    CHECK_NUMBER(offset_of(3) + 1, read_file("items.dbf").length);

    run_second_process(__func__);
    write_as_other(offset_of(4), "    4other\x1A");
    write_as_other(4, "\x04");
    insert_row(items, "5|c");
    CHECK_TEXT("1|a 2|b 4|other 5|c", live_rows_in(items));
}

#define UNIX_CASES                                                                                  \
    CASE(locks_are_those_of_clipper_and_foxpro), CASE(an_exclusive_opening_is_respected_both_ways), \
        CASE(a_commit_waits_for_the_header_and_the_memo_file),                                      \
        CASE(a_commit_spares_the_record_between_two_of_its_own),                                    \
        CASE(a_dead_writers_commit_is_finished_unless_another_wrote_since),                         \
        CASE(a_dead_writers_append_is_undone_unless_another_appended_since),
#endif

RUN_CASES(UNIX_CASES CASE(the_others_writes_are_seen_and_kept),
          CASE(the_others_keys_and_records_are_seen_at_the_next_move), CASE(what_follows_the_end_mark_is_no_record),
          CASE(an_autoinc_value_is_in_the_header_at_once), CASE(recovery_keeps_a_value_that_another_program_put_back))
