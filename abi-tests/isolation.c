/* Read committed, locks and rollback, across connections, threads and processes. */
#include "support_replication.h"

#define COMMITTED "1|a|one 2|b|two"
#define CHANGED "3|c|three 5|a|changed"

static Head make_stock(void) {
    make_shop("head", ITEM_FIELDS "note,Memo;");
    make_index(connect_site("head"), "items", "id", "id", ADS_UNIQUE);
    Head head = open_head();
    insert_row(head.items, "1|a|one");
    insert_row(head.items, "2|b|two");
    return head;
}

static void change_in_a_transaction(Head head) {
    OK(AdsBeginTransaction(head.connection));
    insert_row(head.items, "3|c|three");
    update_row(head.items, "1", "note", "changed");
    update_row(head.items, "1", "id", "5");
    delete_row(head.items, "2");
}

/* The table must show `rows`, and its index the keys `keys`, both by a walk and by seeks. */
static void check_view(Head head, const char *rows, const char *keys) {
    CHECK_TEXT(rows, rows_in(head.items));
    CHECK_NUMBER(strlen(keys), count_records(head.items));
    ADSHANDLE index = 0;
    OK(AdsGetIndexHandle(head.items, U8("id"), &index));
    const char *walked = "";
    for (OK(AdsGotoTop(index)); !at_eof(head.items); OK(AdsSkip(index, 1)))
        walked = format("%s%s", walked, get_text(head.items, "id"));
    CHECK_TEXT(keys, walked);
    for (int id = 1; id <= 9; id++) {
        double key = id;
        UNSIGNED16 found = 0;
        OK(AdsSeek(index, U8(&key), sizeof key, ADS_DOUBLEKEY, ADS_HARDSEEK, &found));
        CHECK_NUMBER(strchr(keys, '0' + id) != NULL, found != 0);
    }
}

static void others_see_a_transaction_only_after_its_commit(void) {
    Head head = make_stock(), other = open_head();
    change_in_a_transaction(head);
    check_view(head, CHANGED, "35");
    check_view(other, COMMITTED, "12");
    OK(AdsCommitTransaction(head.connection));
    check_view(other, CHANGED, "35");
    CHECK_SOUND("head");
}

static void a_rollback_restores_rows_keys_and_memos(void) {
    Head head = make_stock(), other = open_head();
    change_in_a_transaction(head);
    OK(AdsRollbackTransaction(head.connection));
    check_view(head, COMMITTED, "12");
    check_view(other, COMMITTED, "12");
    change_in_a_transaction(other);
    OK(AdsCommitTransaction(other.connection));
    check_view(head, CHANGED, "35");
    CHECK_SOUND("head");
}

static void a_disconnect_rolls_back(void) {
    Head head = make_stock(), other = open_head();
    change_in_a_transaction(head);
    close_head(head);
    check_view(other, COMMITTED, "12");
    update_row(other.items, "1", "name", "free again");
    CHECK_SOUND("head");
}

static void check_row_is_locked(ADSHANDLE table, const char *id) {
    go_to_row(table, id);
    FAILS(AE_LOCK_FAILED, AdsSetString(table, U8("name"), U8("x"), 1));
    FAILS(AE_LOCK_FAILED, AdsLockRecord(table, 0));
    FAILS(AE_LOCK_FAILED, AdsLockTable(table));
}

static void another_process_sees_neither_rows_nor_a_way_past_the_locks(void) {
    if (is_second_process()) {
        Head other = open_head();
        check_view(other, COMMITTED, "12");
        check_row_is_locked(other.items, "1");
        check_row_is_locked(other.items, "2");
        insert_row(other.items, "7|g|seven");
        return;
    }
    Head head = make_stock();
    change_in_a_transaction(head);
    run_second_process(__func__);
    check_view(head, CHANGED " 7|g|seven", "357");
    OK(AdsCommitTransaction(head.connection));
    check_view(open_head(), CHANGED " 7|g|seven", "357");
    CHECK_SOUND("head");
}

static void the_transaction_of_a_process_that_dies_is_absent(void) {
    if (is_second_process()) {
        change_in_a_transaction(open_head());
        _Exit(0);
    }
    Head head = make_stock();
    run_second_process(__func__);
    check_view(head, COMMITTED, "12");
    change_in_a_transaction(head);
    OK(AdsCommitTransaction(head.connection));
    check_view(head, CHANGED, "35");
    CHECK_SOUND("head");
}

static void two_transactions_cannot_both_commit_one_unique_key(void) {
    Head head = make_stock(), other = open_head();
    OK(AdsBeginTransaction(head.connection));
    OK(AdsBeginTransaction(other.connection));
    insert_row(head.items, "3|c|first");
    insert_row(other.items, "4|d|second");
    begin_row(other.items, "3|c|second");
    UNSIGNED32 code = AdsWriteRecord(other.items);
    OK(AdsCommitTransaction(head.connection));
    FAILS(7057, code ? code : AdsCommitTransaction(other.connection));
    close_head(other);
    check_view(head, COMMITTED " 3|c|first", "123");
    CHECK_SOUND("head");
}

enum { THREADS = 4, ACCOUNTS = 3, TRANSFERS = 150 };

static int add_to_account(ADSHANDLE table, UNSIGNED32 record, SIGNED32 amount) {
    UNSIGNED32 code = AdsLockRecord(table, record);
    if (code == AE_LOCK_FAILED) return 0;
    OK(code);
    OK(AdsGotoRecord(table, record));
    SIGNED32 balance = get_number(table, "balance") + amount;
    OK(AdsSetLong(table, U8("balance"), balance));
    OK(AdsSetLong(table, U8("mirror"), -balance));
    OK(AdsWriteRecord(table));
    return 1;
}

/* Every third transfer is of a million, and is rolled back: no thread may ever see such a balance. */
static void transfer(void *totals) {
    Head head = open_head();
    for (UNSIGNED32 done = 0, turn = 0; done < TRANSFERS; turn++) {
        UNSIGNED32 from = turn % ACCOUNTS, to = (turn + 1) % ACCOUNTS;
        SIGNED32 amount = done % 3 == 2 ? 1000000 : 1 + (SIGNED32)from;
        OK(AdsBeginTransaction(head.connection));
        int locked = add_to_account(head.items, from + 1, -amount) && add_to_account(head.items, to + 1, amount);
        if (locked && amount < 1000000) {
            OK(AdsCommitTransaction(head.connection));
            ((int *)totals)[from] -= amount;
            ((int *)totals)[to] += amount;
        } else {
            OK(AdsRollbackTransaction(head.connection));
        }
        UNSIGNED32 unlocked = AdsUnlockTable(head.items);
        if (locked || unlocked != AE_TABLE_NOT_LOCKED) OK(unlocked);
        if (!locked) sleep_ms(1);
        done += locked;
        for (OK(AdsGotoTop(head.items)); !at_eof(head.items); OK(AdsSkip(head.items, 1))) {
            CHECK(labs(get_number(head.items, "balance")) < 500000);
            CHECK_NUMBER(-get_number(head.items, "balance"), get_number(head.items, "mirror"));
        }
    }
    close_head(head);
}

static void threads_lose_no_update_and_see_no_uncommitted_one(void) {
    Head head = make_pair("id,Integer;balance,Integer;mirror,Integer;");
    for (int id = 1; id <= ACCOUNTS; id++) insert_row(head.items, format("%d|0|0", id));
    int totals[THREADS][ACCOUNTS] = {{0}};
    intptr_t threads[THREADS];
    for (int i = 0; i < THREADS; i++) threads[i] = start_thread(transfer, totals[i]);
    for (int i = 0; i < THREADS; i++) join_thread(threads[i]);
    for (int account = 0; account < ACCOUNTS; account++) {
        int expected = 0;
        for (int i = 0; i < THREADS; i++) expected += totals[i][account];
        OK(AdsGotoRecord(head.items, account + 1));
        CHECK_NUMBER(expected, get_number(head.items, "balance"));
    }
    DRAIN(head);
    CHECK_ITEMS("branch", rows_at("head", "items"));
    CHECK_NUMBER(THREADS * (TRANSFERS / 3 * 2) * 2, status_number("head", "branch", "updates"));
}

static void threads_lose_no_update_in_share_mode(void) {
    set_variable("DEUCE_SHARE_MODE", "yes");
    threads_lose_no_update_and_see_no_uncommitted_one();
}

RUN_CASES(CASE(others_see_a_transaction_only_after_its_commit), CASE(a_rollback_restores_rows_keys_and_memos),
          CASE(a_disconnect_rolls_back), CASE(another_process_sees_neither_rows_nor_a_way_past_the_locks),
          CASE(the_transaction_of_a_process_that_dies_is_absent),
          CASE(two_transactions_cannot_both_commit_one_unique_key),
          CASE(threads_lose_no_update_and_see_no_uncommitted_one), CASE(threads_lose_no_update_in_share_mode))
