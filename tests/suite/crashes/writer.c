/*
 * Writes to the site "head" until it is killed:  writer NUMBER SEED
 *
 * It announces each commit on one line before it writes anything, and prints "done" when the call has returned.
 * A line is a list of steps, "TABLE ID VALUE" each. In `orders` and `lines`, where the writer owns the ids from
 * NUMBER * 1,000,000, the row takes that value, and 0 deletes it. In `accounts`, which all writers share, the
 * value is added to the row's. WRITER_PAUSE_MS sets the longest pause between commits.
 */
#include "support.h"

enum { ORDERS, LINES, ACCOUNTS, TABLES };
enum { IDS_EACH = 1000000, LIVE_LIMIT = 64, STEP_LIMIT = 8, ACCOUNT_COUNT = 3, NOTE_REPEATS = 500 };
/* The account that auto-commit writes add 1 to. Transactions use the others. */
enum { TALLY = 1 };

static const char *const NAMES[TABLES] = {"orders", "lines", "accounts"};

typedef struct {
    int table, id, value, is_new;
} Step;

static ADSHANDLE connection, tables[TABLES], by_id[TABLES];
static int live[ACCOUNTS][LIVE_LIMIT], live_count[ACCOUNTS], next_id;
static uint64_t state;

static int below(int limit) {
    state = state * 6364136223846793005ULL + 1442695040888963407ULL;
    return (int)((state >> 33) % (uint64_t)limit);
}

static Step plan_insert(int table) {
    Step step = {table, next_id++, 1 + below(1000000), 1};
    live[table][live_count[table] < LIVE_LIMIT ? live_count[table]++ : below(LIVE_LIMIT)] = step.id;
    return step;
}

static Step plan_change(int table) {
    int choice = below(3);
    if (choice == 0 || live_count[table] == 0) return plan_insert(table);
    int *id = &live[table][below(live_count[table])];
    Step step = {table, *id, choice == 1 ? 1 + below(1000000) : 0, 0};
    if (!step.value) *id = live[table][--live_count[table]];
    return step;
}

/* Keep in step with `expected_row` in mod.rs. */
static void fill(ADSHANDLE table, int value) {
    static char note[NOTE_REPEATS * 16];
    char name[16];
    size_t length = (size_t)sprintf(name, "n%d;", value),
           repeats = (size_t)(value % 10 ? value % 4 : value % NOTE_REPEATS);
    for (size_t i = 0; i < repeats; i++) memcpy(note + i * length, name, length);
    OK(AdsSetLong(table, U8("amount"), value));
    OK(AdsSetString(table, U8("name"), U8(name), length));
    OK(repeats ? AdsSetString(table, U8("note"), U8(note), repeats * length) : AdsSetNull(table, U8("note")));
}

static void perform(Step step) {
    ADSHANDLE table = tables[step.table];
    if (step.is_new) {
        OK(AdsAppendRecord(table));
        OK(AdsSetLong(table, U8("id"), step.id));
    } else {
        double key = step.id;
        UNSIGNED16 found = 0;
        OK(AdsSeek(by_id[step.table], U8(&key), sizeof key, ADS_DOUBLEKEY, ADS_HARDSEEK, &found));
        if (!found) FAIL("%s has no row %d", NAMES[step.table], step.id);
    }
    if (step.table == ACCOUNTS) {
        UNSIGNED32 code;
        while ((code = AdsLockRecord(table, 0)) == AE_LOCK_FAILED) sleep_ms(1);
        OK(code);
        step.value += get_number(table, "amount");
    }
    if (step.value)
        fill(table, step.value);
    else
        OK(AdsDeleteRecord(table));
    OK(AdsWriteRecord(table));
}

static void commit(const Step *steps, int count) {
    for (int i = 0; i < count; i++) printf("%s %d %d ", NAMES[steps[i].table], steps[i].id, steps[i].value);
    putchar('\n');
    fflush(stdout);
    if (count > 1) OK(AdsBeginTransaction(connection));
    for (int i = 0; i < count; i++) perform(steps[i]);
    if (count > 1) OK(AdsCommitTransaction(connection));
    puts("done");
    fflush(stdout);
    if (steps[count - 1].table == ACCOUNTS) OK(AdsUnlockTable(tables[ACCOUNTS]));
}

static void commit_transaction(void) {
    Step steps[STEP_LIMIT];
    int count = 0;
    for (int left = 1 + below(STEP_LIMIT - 3); left > 0; left--) steps[count++] = plan_change(below(ACCOUNTS));
    /* The new row shows whether a transaction that was cut short took place. */
    steps[count++] = plan_insert(ORDERS);
    steps[count++] = (Step){ACCOUNTS, TALLY + 1 + below(ACCOUNT_COUNT - 1), 1 + below(100), 0};
    commit(steps, count);
}

static void roll_back_an_insert(void) {
    OK(AdsBeginTransaction(connection));
    perform((Step){below(ACCOUNTS), next_id++, 1 + below(1000000), 1});
    OK(AdsRollbackTransaction(connection));
}

int main(int argc, char **argv) {
    CHECK(argc == 3);
    next_id = (int)strtol(argv[1], NULL, 10) * IDS_EACH;
    state = strtoull(argv[2], NULL, 10);
    const char *pause = getenv("WRITER_PAUSE_MS");
    int pause_ms = pause ? (int)strtol(pause, NULL, 10) : 0;
    connection = connect_site("head");
    for (int table = 0; table < TABLES; table++) {
        tables[table] = open_table(connection, NAMES[table]);
        OK(AdsGetIndexHandle(tables[table], U8("id"), &by_id[table]));
    }
    for (;;) {
        if (pause_ms) sleep_ms(below(pause_ms));
        int choice = below(10);
        if (choice < 4) {
            commit_transaction();
        } else if (choice == 4) {
            roll_back_an_insert();
        } else {
            Step step = choice == 5 ? (Step){ACCOUNTS, TALLY, 1, 0} : plan_change(below(ACCOUNTS));
            commit(&step, 1);
        }
    }
}
