/* Connections, moves, seeks on each kind of tag, edits, locks between connections, and transactions. */
#include "support.h"

static ADSHANDLE connection, table;

static void add(ADSHANDLE to, int id, const char *name, const char *date) {
    OK(AdsAppendRecord(to));
    OK(AdsSetLong(to, U8("id"), id));
    OK(AdsSetDouble(to, U8("amount"), id / 4.0));
    OK(AdsSetMilliseconds(to, U8("at"), id * 60000));
    OK(AdsSetLogical(to, U8("big"), id > 25));
    set_text(to, "name", name);
    set_text(to, "city", name);
    set_text(to, "born", date);
    set_text(to, "seen", format("%s 3:25pm", date));
}

/* Record n is the nth line here. */
static void start_with(UNSIGNED32 sharing) {
    connection = connect_folder(".");
    table = make_table(connection, "people",
                       "id,Integer;name,Character,8;city,CICharacter,8;amount,Numeric,8,2;born,Date;at,Time;"
                       "seen,TimeStamp;big,Logical");
    add(table, 30, "Cole", "03/01/1990");
    add(table, 10, "Adams", "01/01/1990");
    add(table, 40, "Baker", "04/01/1990");
    add(table, 20, "Baker", "02/01/1990");
    OK(AdsCloseTable(table));
    OK(try_open_table(connection, "people", sharing, &table));
}

static void start(void) { start_with(ADS_SHARED); }
static ADSHANDLE elsewhere(void) { return open_table(connect_folder("."), "people"); }
static int id(void) { return get_number(table, "id"); }

static int flag(UNSIGNED32(ENTRYPOINT *ask)(ADSHANDLE, UNSIGNED16 *), ADSHANDLE handle) {
    UNSIGNED16 answer = 99;
    OK(ask(handle, &answer));
    return answer;
}

static UNSIGNED32 record_number(void) {
    UNSIGNED32 number = 99;
    OK(AdsGetRecordNum(table, ADS_IGNOREFILTERS, &number));
    return number;
}

static const char *ids_in(ADSHANDLE order) {
    const char *ids = "";
    OK(AdsGotoTop(order));
    while (!at_eof(table)) {
        ids = format("%s%d ", ids, id());
        OK(AdsSkip(order, 1));
    }
    return ids;
}

static ADSHANDLE tag(const char *name, const char *key, const char *condition, UNSIGNED32 options) {
    ADSHANDLE index = 0;
    OK(AdsCreateIndex(table, NULL, U8(name), U8(key), U8(condition), NULL, options, &index));
    return index;
}

/* The id that a seek lands on: negated if the key was not found, and 0 at EOF. */
static int seek(ADSHANDLE index, const void *key, size_t length, UNSIGNED16 type, UNSIGNED16 mode) {
    UNSIGNED16 found = 99;
    OK(mode ? AdsSeek(index, U8(key), length, type, mode, &found) : AdsSeekLast(index, U8(key), length, type, &found));
    CHECK_NUMBER(found, flag(AdsIsFound, table));
    return at_eof(table) ? found : found ? id() : -id();
}
enum { LAST = 0 };
#define SEEK_TEXT(index, text, mode) seek(index, text, strlen(text), ADS_STRINGKEY, mode)
#define SEEK_NUMBER(index, number, mode) seek(index, &(double){number}, sizeof(double), ADS_DOUBLEKEY, mode)

static void moves_stop_at_both_ends(void) {
    start();
    CHECK_NUMBER(30, id());
    OK(AdsSkip(table, -1));
    CHECK(flag(AdsAtBOF, table) && !at_eof(table) && record_number() == 0);
    OK(AdsSkip(table, 2));
    CHECK_NUMBER(10, id());
    OK(AdsSkip(table, 100));
    CHECK(!flag(AdsAtBOF, table) && at_eof(table) && record_number() == 5);
    OK(AdsSkip(table, -1));
    CHECK_NUMBER(20, id());
    OK(AdsGotoRecord(table, 0));
    CHECK(flag(AdsAtBOF, table) && at_eof(table) && record_number() == 0);

    OK(AdsGotoRecord(table, 2));
    OK(AdsDeleteRecord(table));
    CHECK(flag(AdsIsRecordDeleted, table));
    OK(AdsSkip(table, 1));
    CHECK_NUMBER(40, id());
    FAILS(AE_INVALID_RECORD_NUMBER, AdsGotoRecord(table, 2));
    CHECK_TEXT("30 40 20 ", ids_in(table));
    /* The number of EOF is no record's, although a deleted one leaves the count lower. */
    CHECK(count_records(table) == 3 && record_number() == 5);

    table = make_table(connection, "empty", "id,Integer");
    CHECK(flag(AdsAtBOF, table) && at_eof(table));
}

static void text_keys_match_as_prefixes(void) {
    start_with(ADS_EXCLUSIVE);
    ADSHANDLE name = tag("name", "name", "", 0), upper = tag("upper", "UPPER(name)", "", 0);
    CHECK_TEXT("10 40 20 30 ", ids_in(name));
    CHECK_NUMBER(40, SEEK_TEXT(name, "Ba", ADS_HARDSEEK));
    CHECK_NUMBER(20, SEEK_TEXT(name, "Ba", LAST));
    CHECK_NUMBER(30, SEEK_TEXT(name, "Baker", ADS_SEEKGT));
    CHECK_NUMBER(0, SEEK_TEXT(name, "Cole", ADS_SEEKGT));
    CHECK_NUMBER(0, SEEK_TEXT(name, "Ba ", ADS_HARDSEEK));
    CHECK_NUMBER(-30, SEEK_TEXT(name, "Bz", ADS_SOFTSEEK));
    CHECK_NUMBER(0, SEEK_TEXT(name, "Bz", LAST));
    CHECK_NUMBER(10, SEEK_TEXT(name, "", ADS_HARDSEEK));
    CHECK_NUMBER(30, SEEK_TEXT(name, "", LAST));
    CHECK_NUMBER(30, seek(name, "Cole", 4, ADS_RAWKEY, ADS_HARDSEEK));
    CHECK_NUMBER(30, seek(name, (WCHAR[]){'C', 'o'}, 4, ADS_WSTRINGKEY, ADS_HARDSEEK));
    CHECK_NUMBER(30, SEEK_TEXT(upper, "COLE", ADS_HARDSEEK));
    CHECK_NUMBER(0, SEEK_TEXT(upper, "Cole", ADS_HARDSEEK));
    CHECK_NUMBER(30, SEEK_TEXT(tag("city", "city", "", 0), "cOLE", ADS_HARDSEEK));
    OK(AdsSkip(table, 1));
    CHECK(!flag(AdsIsFound, table));

    ADSHANDLE both = tag("both", "name;id", "", 0);
    CHECK_TEXT("10 20 40 30 ", ids_in(both));
    CHECK_NUMBER(20, SEEK_TEXT(both, "Baker", ADS_HARDSEEK));
    CHECK_NUMBER(40, SEEK_TEXT(tag("joined", "name+DTOS(born)", "", 0), "Baker   199004", ADS_HARDSEEK));
}

static void other_keys_are_converted(void) {
    start_with(ADS_EXCLUSIVE);
    ADSHANDLE by_id = tag("id", "id", "", ADS_UNIQUE), amount = tag("amount", "amount", "", 0);
    ADSHANDLE born = tag("born", "born", "", 0), at = tag("at", "at", "", 0);
    CHECK_NUMBER(20, SEEK_NUMBER(by_id, 20, ADS_HARDSEEK));
    CHECK_NUMBER(20, SEEK_TEXT(by_id, " 20", ADS_HARDSEEK));
    CHECK_NUMBER(-30, SEEK_NUMBER(by_id, 21, ADS_SOFTSEEK));
    CHECK_NUMBER(0, SEEK_NUMBER(by_id, 20.5, ADS_HARDSEEK));
    CHECK_NUMBER(30, SEEK_NUMBER(amount, 7.5, ADS_HARDSEEK));
    CHECK_NUMBER(10, SEEK_TEXT(amount, "2.5", ADS_HARDSEEK));
    CHECK_NUMBER(20, SEEK_TEXT(born, "2/1/1990", ADS_HARDSEEK));
    CHECK_NUMBER(10, SEEK_NUMBER(born, 2447893, ADS_HARDSEEK));
    CHECK_NUMBER(40, SEEK_TEXT(at, "12:40 am", ADS_HARDSEEK));
    CHECK_NUMBER(30, SEEK_NUMBER(at, 1800000, ADS_HARDSEEK));
    CHECK_NUMBER(40, SEEK_TEXT(tag("seen", "seen", "", 0), "4/1/1990 15:25", ADS_HARDSEEK));
    CHECK_NUMBER(30, SEEK_TEXT(tag("big", "big", "", 0), "T", ADS_HARDSEEK));
    CHECK_NUMBER(20, SEEK_NUMBER(tag("twice", "id*2", "", 0), 40, ADS_HARDSEEK));
    CHECK(flag(AdsGetKeyType, by_id) == ADS_NUMERIC && flag(AdsGetKeyType, born) == ADS_DATE);

    ADSHANDLE down = tag("down", "id", "", ADS_DESCENDING), some = tag("some", "id", "big", 0);
    CHECK_TEXT("40 30 20 10 ", ids_in(down));
    CHECK_NUMBER(-20, SEEK_NUMBER(down, 25, ADS_SOFTSEEK));
    CHECK_TEXT("30 40 ", ids_in(some));
    CHECK_NUMBER(2, count_records(some));
    CHECK_NUMBER(0, SEEK_NUMBER(some, 10, ADS_HARDSEEK));
}

static void index_handles_last_as_long_as_their_indexes(void) {
    ADSHANDLE handles[4], extra = 0, found = 0;
    UNSIGNED16 count = COUNT(handles), length = 32;
    UNSIGNED8 text[32];
    start_with(ADS_EXCLUSIVE);
    ADSHANDLE by_id = tag("by_id", "id", "", ADS_UNIQUE), name = tag("name", "name", "", 0);
    OK(AdsCreateIndex(table, U8("extra"), NULL, U8("born"), NULL, NULL, 0, &extra));
    OK(AdsGetAllIndexes(table, handles, &count));
    CHECK(count == 3 && handles[0] == by_id && handles[1] == name && handles[2] == extra);
    OK(AdsGetIndexHandle(table, U8("BY_ID"), &found));
    CHECK(found == by_id && flag(AdsIsIndexUnique, by_id) && !flag(AdsIsIndexDescending, by_id));
    OK(AdsGetIndexFilename(extra, ADS_BASENAMEANDEXT, text, &length));
    CHECK_TEXT("extra.adi", text);
    OK(AdsGetIndexExpr(extra, text, &length));
    CHECK_TEXT("born", text);

    FAILS(AE_INDEX_ALREADY_OPEN, AdsOpenIndex(table, U8("extra.adi"), handles, &count));
    CHECK(count == 1 && handles[0] == extra);
    FAILS(AE_AUTOOPEN_INDEX, AdsCloseIndex(by_id));
    OK(AdsCloseAllIndexes(table));
    FAILS(AE_INVALID_INDEX_HANDLE, AdsCloseIndex(extra));
    OK(AdsOpenIndex(table, U8("extra"), handles, &count));
    CHECK_TEXT("10 20 30 40 ", ids_in(handles[0]));
    OK(AdsDeleteIndex(name));
    FAILS(AE_INVALID_HANDLE, AdsGotoTop(name));
    FAILS(AE_INVALID_INDEX_ORDER_NAME, AdsGetIndexHandle(table, U8("name"), &found));
    CHECK(flag(AdsGetNumIndexes, table) == 2 && flag(AdsGetIndexOrderByHandle, handles[0]) == 2);
}

static void an_edit_waits_for_a_move(void) {
    start();
    ADSHANDLE other = elsewhere();
    OK(AdsSetLong(table, U8("id"), 31));
    FAILS(AE_PENDING_UPDATE, AdsRefreshRecord(table));
    OK(AdsRefreshRecord(other));
    CHECK_NUMBER(30, get_number(other, "id"));
    OK(AdsSkip(table, 0));
    OK(AdsRefreshRecord(other));
    CHECK_NUMBER(31, get_number(other, "id"));

    /* The first change reads the record again, so the other's write is not undone. */
    set_text(other, "name", "Coles");
    OK(AdsWriteRecord(other));
    OK(AdsSetLong(table, U8("id"), 32));
    CHECK_TEXT("Coles", get_text(table, "name"));
    OK(AdsCancelUpdate(table));
    CHECK_NUMBER(31, id());
    FAILS(AE_NO_PENDING_UPDATE, AdsCancelUpdate(table));

    add(table, 50, "Dunn", "05/01/1990");
    CHECK(count_records(table) == 5 && record_number() == 5 && count_records(table) == 5);
    OK(AdsCancelUpdate(table));
    add(table, 55, "Dunn", "05/01/1990");
    OK(AdsDeleteRecord(table));
    add(table, 60, "Eve", "06/01/1990");
    OK(AdsDisconnect(connection));
    table = other;
    CHECK_TEXT("31 10 40 20 60 ", ids_in(table));
}

static void a_failed_write_stays_pending(void) {
    start_with(ADS_EXCLUSIVE);
    tag("id", "id", "", ADS_UNIQUE);
    add(table, 10, "Twin", "01/01/2000");
    FAILS(7057, AdsGotoTop(table));
    CHECK_TEXT("Twin", get_text(table, "name"));
    OK(AdsSetLong(table, U8("id"), 11));
    add(table, 20, "Twin", "01/01/2000");
    FAILS(7057, AdsCloseTable(table));
    FAILS(AE_INVALID_TABLE_HANDLE, AdsCloseTable(table));
    table = open_table(connection, "people");
    CHECK_TEXT("30 10 40 20 11 ", ids_in(table));
}

static void locks_hold_between_connections(void) {
    UNSIGNED32 locks[4];
    UNSIGNED16 count = COUNT(locks), is_locked = 0;
    start();
    ADSHANDLE other = elsewhere();
    OK(AdsSetLong(table, U8("id"), 31));
    FAILS(AE_LOCK_FAILED, AdsSetLong(other, U8("id"), 32));
    FAILS(AE_LOCK_FAILED, AdsDeleteRecord(other));
    OK(AdsWriteRecord(table));
    OK(AdsLockRecord(other, 0));
    CHECK_NUMBER(31, get_number(other, "id"));

    /* An explicit lock outlasts a write. Unlocking writes. */
    OK(AdsLockRecord(other, 3));
    OK(AdsSetLong(other, U8("id"), 32));
    OK(AdsWriteRecord(other));
    FAILS(AE_LOCK_FAILED, AdsLockRecord(table, 1));
    FAILS(AE_LOCK_FAILED, AdsLockTable(table));
    OK(AdsGetAllLocks(other, locks, &count));
    CHECK(count == 2 && locks[0] == 1 && locks[1] == 3);
    OK(AdsSetLong(other, U8("id"), 33));
    OK(AdsUnlockRecord(other, 0));
    OK(AdsIsRecordLocked(other, 0, &is_locked));
    CHECK(!is_locked);
    FAILS(AE_RECORD_NOT_LOCKED, AdsUnlockRecord(other, 1));
    OK(AdsUnlockTable(other));

    OK(AdsLockTable(table));
    CHECK(flag(AdsIsTableLocked, table) && !flag(AdsIsTableLocked, other));
    FAILS(AE_LOCK_FAILED, AdsLockRecord(other, 2));
    OK(AdsGotoTop(table));
    CHECK_NUMBER(33, id());
    OK(AdsCloseTable(table));
    OK(AdsLockRecord(other, 2));
}

static void a_rollback_drops_edits_and_reads_again(void) {
    start();
    ADSHANDLE other = elsewhere(), second = open_table(connection, "people");
    FAILS(AE_TRANS_OUT_OF_SEQUENCE, AdsCommitTransaction(connection));
    OK(AdsSetLong(table, U8("id"), 31));
    OK(AdsBeginTransaction(connection));
    OK(AdsSetLong(table, U8("id"), 32));
    OK(AdsWriteRecord(table));
    FAILS(AE_LOCK_FAILED, AdsLockRecord(other, 1));
    OK(AdsSetLong(table, U8("id"), 33));
    add(second, 50, "Dunn", "05/01/1990");
    OK(AdsWriteRecord(second));
    OK(AdsRollbackTransaction(connection));
    CHECK(id() == 31 && at_eof(second));
    OK(AdsLockRecord(other, 1));
    CHECK_TEXT("31 10 40 20 ", ids_in(table));

    OK(AdsBeginTransaction(0));
    OK(AdsBeginTransaction(connection));
    add(table, 60, "Eve", "06/01/1990");
    OK(AdsCommitTransaction(connection));
    CHECK(flag(AdsInTransaction, connection) && count_records(other) == 4);
    add(table, 70, "Fay", "07/01/1990");
    OK(AdsCommitTransaction(0));
    CHECK(!flag(AdsInTransaction, 0) && count_records(other) == 6);

    OK(AdsBeginTransaction(connection));
    add(table, 80, "Gus", "08/01/1990");
    OK(AdsDisconnect(connection));
    CHECK_NUMBER(6, count_records(other));
}

static void handle_0_finds_or_makes_a_connection(void) {
    ADSHANDLE owner = 0, found = 0;
    make_folder("sub");
    FAILS(AE_NO_CONNECTION, AdsFindConnection(U8(full_path("sub")), &found));
    OK(AdsSetDefault(U8(full_path("sub"))));
    table = make_table(0, "notes", "id,Integer");
    OK(AdsClearDefault());
    OK(AdsGetTableConnection(table, &owner));
    OK(AdsFindConnection25(U8(full_path("sub")), &found));
    CHECK(found == owner && flag(AdsGetHandleType, owner) == ADS_CONNECTION);
    CHECK_NUMBER(ADS_REMOTE_SERVER, flag(AdsGetConnectionType, owner));
    OK(AdsGetTableHandle(U8(full_path("SUB\\Notes.ADT")), &found));
    CHECK(found == table);
    OK(AdsGetTableConnection(open_table(0, "sub/notes"), &found));
    CHECK(found == owner);
    OK(AdsAppendRecord(table));
    OK(AdsApplicationExit());
    FAILS(AE_INVALID_CONNECTION_HANDLE, AdsDisconnect(owner));
    CHECK_NUMBER(1, count_records(open_table(0, "sub/notes")));
}

static void a_connection_string_sets_the_defaults(void) {
    ADSHANDLE options = 0;
    UNSIGNED8 name[16];
    UNSIGNED32 length = sizeof name;
    start();
    const char *text = "Data Source='%s'; ServerType=LOCAL; DateFormat=DD.MM.YYYY; ReadOnly=TRUE; TrimTrailingSpaces=1";
    OK(AdsConnect101(U8(format(text, full_path("."))), &options, &connection));
    CHECK_TEXT("LOCAL", get_text(options, "ServerType"));
    FAILS(AE_TABLE_READONLY, AdsAppendRecord(options));
    OK(AdsOpenTable101(connection, U8("people"), &table));
    CHECK_TEXT("01.03.1990", get_text(table, "born"));
    OK(AdsGetString(table, U8("name"), name, &length, ADS_NONE));
    CHECK_TEXT("Cole", name);
    FAILS(AE_TABLE_READONLY, AdsSetLong(table, U8("id"), 1));
}

enum { THREAD_COUNT = 4, ROUNDS = 100 };

static void count_up(void *shared) {
    ADSHANDLE own = shared ? connection : connect_folder(".");
    for (int round = 0; round < ROUNDS; round++) {
        ADSHANDLE counter = open_table(own, "people");
        EVENTUALLY(AdsLockRecord(counter, 0) == AE_SUCCESS);
        OK(AdsSetLong(counter, U8("id"), get_number(counter, "id") + 1));
        OK(AdsCloseTable(counter));
    }
}

static void threads_use_their_own_connections_or_share_one(void) {
    intptr_t threads[THREAD_COUNT];
    start();
    for (int i = 0; i < THREAD_COUNT; i++) threads[i] = start_thread(count_up, i % 2 ? &connection : NULL);
    for (int i = 0; i < THREAD_COUNT; i++) join_thread(threads[i]);
    OK(AdsRefreshRecord(table));
    CHECK_NUMBER(30 + THREAD_COUNT * ROUNDS, id());
}

RUN_CASES(CASE(moves_stop_at_both_ends), CASE(text_keys_match_as_prefixes), CASE(other_keys_are_converted),
          CASE(index_handles_last_as_long_as_their_indexes), CASE(an_edit_waits_for_a_move),
          CASE(a_failed_write_stays_pending), CASE(locks_hold_between_connections),
          CASE(a_rollback_drops_edits_and_reads_again), CASE(handle_0_finds_or_makes_a_connection),
          CASE(a_connection_string_sets_the_defaults), CASE(threads_use_their_own_connections_or_share_one))
