/* The queue file, byte for byte, and what happens when it fails. */
#include "support_replication.h"

#define QUEUE "head/shop.replq"

enum { HEADER_BYTES = 28, CHECKED_HEADER_BYTES = 24, MAGIC = 0x52504C51, NULL_LENGTH = 0xFFFF, ENTRY_LIMIT = 64 };
enum { ROW_INSERT = 1, ROW_UPDATE, ROW_DELETE, TX_BEGIN, TX_COMMIT, TX_ABORT };
enum { HAS_BEFORE = 0x01, HAS_AFTER = 0x02, CONTINUED = 0x80 };

/* Bit by bit, with the reflected Castagnoli polynomial. */
static uint32_t crc32c(uint32_t previous, const unsigned char *data, size_t length) {
    uint32_t crc = ~previous;
    for (size_t i = 0; i < length; i++) {
        crc ^= data[i];
        for (int bit = 0; bit < 8; bit++) crc = crc >> 1 ^ (crc & 1 ? 0x82F63B78 : 0);
    }
    return ~crc;
}

static Bytes take(Bytes *rest, size_t length) {
    CHECK(length <= rest->length);
    Bytes taken = {rest->data, length};
    *rest = (Bytes){rest->data + length, rest->length - length};
    return taken;
}

static uint64_t take_number(Bytes *rest, size_t width) {
    Bytes bytes = take(rest, width);
    uint64_t number = 0;
    while (width--) number = number << 8 | bytes.data[width];
    return number;
}

static const char *take_text(Bytes *rest) {
    size_t length = take_number(rest, 2);
    return length == NULL_LENGTH ? "NULL" : format("%.*s", (int)length, (const char *)take(rest, length).data);
}

typedef struct {
    size_t offset;
    int frames, type, flags;
    uint64_t lsn, transaction;
    Bytes payload;
} Entry;

/* Reads one frame and those that continue it. */
static Entry take_entry(Bytes *rest) {
    Entry entry = {.payload = {allocate(rest->length), 0}};
    for (int flags = CONTINUED; flags & CONTINUED; entry.frames++) {
        const unsigned char *header = rest->data;
        CHECK_NUMBER(MAGIC, take_number(rest, 4));
        int type = (int)take_number(rest, 1);
        flags = (int)take_number(rest, 1);
        size_t length = take_number(rest, 2);
        uint64_t lsn = take_number(rest, 8), transaction = take_number(rest, 8), crc = take_number(rest, 4);
        Bytes payload = take(rest, length);
        CHECK_NUMBER(crc32c(crc32c(0, header, CHECKED_HEADER_BYTES), payload.data, length), crc);
        if (!entry.frames) entry = (Entry){0, 0, type, flags, lsn, transaction, entry.payload};
        CHECK(type == entry.type && transaction == entry.transaction);
        memcpy(entry.payload.data + entry.payload.length, payload.data, length);
        entry.payload.length += length;
    }
    return entry;
}

/* Checks every frame, and returns the entries of types 1 to 6, whose types must be as `expected` spells them. */
static Entry *read_queue(const char *expected) {
    CHECK_NUMBER(0xE3069283, crc32c(0, U8("123456789"), 9));
    Bytes file = read_file(QUEUE), rest = file;
    Entry *entries = allocate(ENTRY_LIMIT * sizeof *entries);
    char types[ENTRY_LIMIT + 1] = "";
    uint64_t last_row_lsn = 0;
    for (size_t count = 0; rest.length;) {
        size_t offset = file.length - rest.length;
        Entry entry = take_entry(&rest);
        entry.offset = offset;
        CHECK(entry.type >= ROW_INSERT && count < ENTRY_LIMIT);
        if (entry.type > TX_ABORT) continue;
        CHECK(!count || entry.lsn >= entries[count - 1].lsn);
        if (entry.type <= ROW_DELETE) {
            CHECK(entry.lsn > last_row_lsn);
            last_row_lsn = entry.lsn;
        }
        types[count] = " IUD()!"[entry.type];
        entries[count++] = entry;
    }
    CHECK_TEXT(expected, types);
    return entries;
}

static Bytes record_of(ADSHANDLE table) {
    UNSIGNED32 length = 0;
    OK(AdsGetRecordLength(table, &length));
    unsigned char *record = allocate(length);
    OK(AdsGetRecord(table, record, &length));
    return (Bytes){record, length};
}

static void check_row(Entry entry, const char *identity, const Bytes *before, const Bytes *after) {
    Bytes rest = entry.payload;
    CHECK_NUMBER((before ? HAS_BEFORE : 0) | (after ? HAS_AFTER : 0), entry.flags & (HAS_BEFORE | HAS_AFTER));
    CHECK_TEXT("items", take_text(&rest));
    CHECK_NUMBER(1, take_number(&rest, 2));
    CHECK_TEXT("id", take_text(&rest));
    CHECK_TEXT(identity, take_text(&rest));
    if (before) CHECK(same_bytes(*before, take(&rest, take_number(&rest, 4))));
    if (after) CHECK(same_bytes(*after, take(&rest, take_number(&rest, 4))));
}

static void rows_are_framed_as_specified(void) {
    Head head = make_pair("id,Character,3;count,Integer;");
    insert_row(head.items, "abc|258");
    Bytes inserted = record_of(head.items);
    CHECK(same_bytes((Bytes){U8("\4\0\0\0\0abc\2\1\0\0"), 12}, inserted));
    update_row(head.items, "abc", "id", "xyz");
    Bytes updated = record_of(head.items);
    delete_row(head.items, "xyz");
    insert_row(head.items, "NULL|1");
    Bytes nameless = record_of(head.items);

    const Entry *entries = read_queue("IUDI");
    check_row(entries[0], "abc", NULL, &inserted);
    check_row(entries[1], "abc", &inserted, &updated);
    check_row(entries[2], "xyz", &updated, NULL);
    check_row(entries[3], "NULL", NULL, &nameless);
    for (int i = 0; i < 4; i++) CHECK_NUMBER(0, entries[i].transaction);
    DRAIN(head);
    CHECK(status_number("head", "branch", "last_lsn") >= (long long)entries[3].lsn);
}

static void a_transaction_is_contiguous_and_placed_at_its_commit(void) {
    Head head = make_pair(ITEM_FIELDS), second = open_head();
    OK(AdsBeginTransaction(head.connection));
    insert_items(head.items, 1, 1);
    insert_items(second.items, 2, 2);
    OK(AdsBeginTransaction(second.connection));
    update_row(second.items, "2", "name", "changed");
    update_row(head.items, "1", "name", "changed");
    OK(AdsCommitTransaction(second.connection));
    delete_row(head.items, "1");
    OK(AdsCommitTransaction(head.connection));

    const Entry *entries = read_queue("I(U)(IUD)");
    CHECK(entries[1].transaction && entries[4].transaction && entries[1].transaction != entries[4].transaction);
    for (int i = 1; i < 9; i++) CHECK_NUMBER(entries[i < 4 ? 1 : 4].transaction, entries[i].transaction);
}

static void lsns_rise_across_processes(void) {
    if (is_second_process()) {
        insert_items(open_head().items, 2, 2);
        return;
    }
    Head head = make_pair(ITEM_FIELDS);
    insert_items(head.items, 1, 1);
    run_second_process(__func__);
    insert_items(head.items, 3, 3);
    close_head(head);
    insert_items(open_head().items, 4, 4);
    read_queue("IIII");
}

static void a_large_row_continues_in_further_frames(void) {
    Head head = make_pair("id,Character,3;wide,Character,40000;");
    insert_row(head.items, "abc|first");
    Bytes before = record_of(head.items);
    OK(AdsSetString(head.items, U8("wide"), U8("second"), 6));
    OK(AdsWriteRecord(head.items));
    Bytes after = record_of(head.items);
    const Entry *entries = read_queue("IU");
    CHECK(entries[1].frames > 1);
    check_row(entries[1], "abc", &before, &after);
}

static void a_torn_tail_is_cut_off(void) {
    Head head = make_pair(ITEM_FIELDS);
    insert_items(head.items, 1, 2);
    size_t last = read_queue("II")[1].offset, torn = HEADER_BYTES + 5;
    close_head(head);
    Bytes whole = read_file(QUEUE), longer = {allocate(whole.length + torn), whole.length + torn};
    memcpy(longer.data, whole.data, whole.length);
    memcpy(longer.data + whole.length, whole.data + last, torn);
    write_file(QUEUE, longer);

    head = open_head();
    insert_items(head.items, 3, 3);
    read_queue("III");
    DRAIN(head);
    CHECK_ITEMS("branch", "1|item 1 2|item 2 3|item 3");
    CHECK_NUMBER(0, status_number("head", NULL, "repl_enqueue_failures"));
}

static void damage_before_the_tail_is_named_and_nothing_is_cut(void) {
    Head head = make_pair(ITEM_FIELDS);
    insert_items(head.items, 1, 3);
    size_t offset = read_queue("III")[1].offset;
    close_head(head);
    Bytes damaged = read_file(QUEUE);
    damaged.data[offset + HEADER_BYTES + 3] ^= 1;
    write_file(QUEUE, damaged);

    head = open_head();
    DRAIN_FAILS(head);
    CHECK_CONTAINS(last_error(), format("%u", (unsigned)offset));
    CHECK(!strstr(rows_at("branch", "items"), "item 2") && !strstr(rows_at("branch", "items"), "item 3"));
    Run check = DEUCE("check", dictionary_of("head"));
    CHECK_NUMBER(1, check.status);
    CHECK_CONTAINS(format("%s%s", check.output, check.errors), format("%u", (unsigned)offset));
    CHECK(same_bytes(damaged, read_file(QUEUE)));
}

/* Row 1 is delivered and row 2 waits when a folder takes the queue's place. */
static Head head_with_a_failing_queue(void) {
    Head head = make_pair(ITEM_FIELDS);
    insert_row(head.items, "1|a");
    DRAIN(head);
    insert_row(head.items, "2|b");
    close_head(head);
    CHECK(rename(QUEUE, "aside") == 0);
    make_folder(QUEUE);
    return open_head();
}

static Head mend_queue(Head head) {
    close_head(head);
    remove_empty_folder(QUEUE);
    CHECK(rename("aside", QUEUE) == 0);
    return open_head();
}

static void a_failing_queue_leaves_the_write_standing_counted_and_marked(void) {
    Head head = head_with_a_failing_queue();
    insert_row(head.items, "3|c");
    CHECK_ITEMS("head", "1|a 2|b 3|c");
    CHECK_NUMBER(1, status_number("head", NULL, "repl_enqueue_failures"));
    CHECK_CONTAINS(log_of("head"), "shop.replq");

    head = mend_queue(head);
    insert_row(head.items, "4|d");
    DRAIN_FAILS(head);
    CHECK_STATE("needs_resync");
    CHECK_ITEMS("branch", "1|a 2|b");
    CHECK_ITEMS("head", "1|a 2|b 3|c 4|d");
    CHECK_NUMBER(1, status_number("head", NULL, "repl_enqueue_failures"));

    make_shop("depot", ITEM_FIELDS);
    subscribe(head.connection, "depot", dictionary_of("depot"));
    insert_row(head.items, "5|e");
    DRAIN_FAILS(head);
    CHECK_ITEMS("depot", "5|e");
}

static void a_failing_queue_refuses_the_write_when_asked_to(void) {
    set_variable("DEUCE_ON_QUEUE_FAILURE", "fail");
    Head head = head_with_a_failing_queue();
    begin_row(head.items, "3|c");
    CHECK(AdsWriteRecord(head.items) != AE_SUCCESS);
    CHECK_CONTAINS(last_error(), "shop.replq");
    OK(AdsCancelUpdate(head.items));

    head = mend_queue(head);
    insert_row(head.items, "4|d");
    DRAIN(head);
    CHECK_ITEMS("head", "1|a 2|b 4|d");
    CHECK_ITEMS("branch", "1|a 2|b 4|d");
    CHECK_SOUND("head");
}

static void a_deleted_queue_stops_delivery(void) {
    Head head = make_pair(ITEM_FIELDS);
    insert_row(head.items, "1|a");
    DRAIN(head);
    insert_row(head.items, "2|b");
    close_head(head);
    CHECK(remove(QUEUE) == 0);
    head = open_head();
    insert_row(head.items, "3|c");
    DRAIN_FAILS(head);
    CHECK_STATE("needs_resync");
    CHECK_ITEMS("branch", "1|a");
}

RUN_CASES(CASE(rows_are_framed_as_specified), CASE(a_transaction_is_contiguous_and_placed_at_its_commit),
          CASE(lsns_rise_across_processes), CASE(a_large_row_continues_in_further_frames), CASE(a_torn_tail_is_cut_off),
          CASE(damage_before_the_tail_is_named_and_nothing_is_cut),
          CASE(a_failing_queue_leaves_the_write_standing_counted_and_marked),
          CASE(a_failing_queue_refuses_the_write_when_asked_to), CASE(a_deleted_queue_stops_delivery))
