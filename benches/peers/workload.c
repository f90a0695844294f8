/* Times one phase on the engine that it is linked with, and prints `phase operations_a_second checksum`.
 *
 *     PROGRAM PLACE VARIANT ROWS SECONDS PHASE
 *
 * A phase runs until its time is up, but always finishes a fixed start, which the checksum covers. So every correct
 * engine gives the same checksum. `load` and `create_index` leave the table on which the phases after them work. */
#include "workload.h"

#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum {
    WRITES_CHECKED = 200,
    SEEKS_CHECKED = 1000,
    QUERIES_CHECKED = 20,
    WRITE_LIMIT = 100000,
    ROWS_A_TRANSACTION = 100,
    ROWS_A_LOAD = 5000,
    WRITERS = 8,
    RENAMED_FROM = 4000000,
};

static const char *place, *variant, *phase;
static int32_t row_count;
static double duration_s, started_s;

void require(int holds, const char *what) {
    if (holds) return;
    fprintf(stderr, "%s on %s: failed: %s\n", phase, variant, what);
    exit(1);
}

static double now_s(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static double elapsed_s(void) { return now_s() - started_s; }

/* Reads the clock once in `stride` operations. */
static int goes_on(int64_t done, int64_t least, int stride) {
    return done < least || done % stride || elapsed_s() < duration_s;
}

static void report(int64_t operations, double took_s, int64_t checksum) {
    printf("%s %.1f %lld\n", phase, (double)operations / took_s, (long long)checksum);
}

static int64_t scramble(int64_t number) { return (number * 48271 % MODULUS) * (number * 16807 % MODULUS) % MODULUS; }

static void make_name(char *name, int32_t number) {
    int64_t letters = scramble(number);
    for (int i = 0; i < 6; i++, letters /= 26) name[i] = (char)((i ? 'a' : 'A') + letters % 26);
    snprintf(name + 6, 9, " %07u", (unsigned)number % 10000000);
}

static Row make_row(int32_t id) {
    int64_t bits = scramble(id + 7);
    Row row = {.id = id, .cents = (int32_t)(bits / 50 % 1000000), .julian = (int32_t)(2451545 + bits % 9000)};
    make_name(row.name, id);
    make_name(row.renamed, id + RENAMED_FROM);
    snprintf(row.city, sizeof row.city, "%02u City", (unsigned)bits % 50);
    return row;
}

/* Every id once in `row_count` turns, in scattered order. */
static int32_t scattered_id(int64_t turn) { return (int32_t)((turn + 1) * 15485863 % row_count + 1); }
static int32_t early_id(int64_t turn) { return (int32_t)turn + 1; }
static int32_t later_id(int64_t turn) { return row_count + early_id(turn); }

/* Made before the clock starts. */
static const Row *make_rows(int32_t (*id_at)(int64_t)) {
    static Row rows[WRITE_LIMIT];
    for (int turn = 0; turn < WRITE_LIMIT; turn++) rows[turn] = make_row(id_at(turn));
    return rows;
}

/* Finds the first rows through both indexes. */
static int64_t check_table(const char *table, int64_t count, const Row *rows, int is_renamed) {
    int64_t checksum = 0;
    open_table(table, 0);
    require(count_rows() == count, "the table has as many rows as were written");
    for (const Row *row = rows; row < rows + WRITES_CHECKED; row++) {
        int64_t found = seek_id(row->id);
        require(seek_name(is_renamed ? row->renamed : row->name) == found, "both indexes lead to one row");
        /* In a table this large, a new name is also the first name of another row. */
        if (count < RENAMED_FROM)
            require(seek_name(is_renamed ? row->name : row->renamed) == NOT_FOUND, "the other name is in no index");
        checksum = fold(checksum, found);
    }
    close_table();
    return checksum;
}

static void create_indexed(const char *table) {
    create_table(table);
    open_table(table, 1);
    create_indexes();
    close_table();
}

/* Closing is timed too, since an engine may leave work until then. */
static void time_appends(const char *table, int64_t count_before, const Row *rows, int batch) {
    int done = 0;
    open_table(table, 0);
    for (started_s = now_s(); done < WRITE_LIMIT && goes_on(done, WRITES_CHECKED, 1);) {
        if (batch > 1) begin();
        for (int i = 0; i < batch; i++) append_row(&rows[done++]);
        if (batch > 1) commit();
    }
    close_table();
    double took_s = elapsed_s();
    report(done, took_s, check_table(table, count_before + done, rows, 0));
}

static void append_to_new_table(int batch) {
    create_indexed(phase);
    time_appends(phase, 0, make_rows(early_id), batch);
}

static void append(void) { append_to_new_table(1); }
static void append_tx(void) { append_to_new_table(ROWS_A_TRANSACTION); }
static void append_to_loaded(void) { time_appends("cust", row_count, make_rows(later_id), 1); }

typedef struct {
    atomic_int ready, taken, done, is_over;
} Tally;

static void write_beside_others(Tally *tally, const Row *rows) {
    engine_connect(place, variant);
    open_table(phase, 0);
    for (tally->ready++; tally->ready <= WRITERS;) usleep(1000);
    for (int turn; !tally->is_over && (turn = tally->taken++) < WRITE_LIMIT; tally->done++) append_row(&rows[turn]);
    close_table();
    engine_disconnect();
    _exit(0);
}

static void eight_writers(void) {
    const Row *rows = make_rows(early_id);
    Tally *tally = mmap(NULL, sizeof *tally, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    require(tally != MAP_FAILED, "mmap");
    create_indexed(phase);
    engine_disconnect();
    for (int i = 0; i < WRITERS; i++) {
        pid_t child = fork();
        require(child >= 0, "fork");
        if (child == 0) write_beside_others(tally, rows);
    }
    while (tally->ready < WRITERS) usleep(1000);
    started_s = now_s();
    for (tally->ready++; tally->done < WRITE_LIMIT && goes_on(tally->done, WRITES_CHECKED, 1);) usleep(10000);
    /* Counted now, so that a writer who sleeps before its last try costs nothing. */
    int done = tally->done;
    double took_s = elapsed_s();
    tally->is_over = 1;
    for (int status = 0; wait(&status) > 0;) require(status == 0, "every writer ends well");
    engine_connect(place, variant);
    report(done, took_s, check_table(phase, tally->done, rows, 0));
}

static void load(void) {
    create_table("cust");
    open_table("cust", 1);
    started_s = now_s();
    for (int32_t done = 0; done < row_count; commit()) {
        begin();
        for (int i = 0; i < ROWS_A_LOAD && done < row_count; i++) {
            Row row = make_row(++done);
            append_row(&row);
        }
    }
    int64_t count = count_rows();
    close_table();
    report(row_count, elapsed_s(), count);
}

static void create_index(void) {
    open_table("cust", 1);
    started_s = now_s();
    create_indexes();
    close_table();
    double took_s = elapsed_s();
    report(row_count, took_s, check_table("cust", row_count, make_rows(early_id), 0));
}

static void time_passes(Pass (*run)(int), int is_by_name) {
    int64_t passes = 0, checksum = 0;
    open_table("cust", 0);
    for (started_s = now_s(); goes_on(passes, 1, 1); passes++) {
        Pass pass = run(is_by_name);
        require(pass.rows == row_count && (!passes || pass.checksum == checksum), "every pass reads the same rows");
        checksum = pass.checksum;
    }
    report(passes * row_count, elapsed_s(), checksum);
    close_table();
}

static Pass group_rows(int is_by_name) {
    (void)is_by_name;
    return (Pass){row_count, query_groups() % MODULUS};
}

static void scan(void) { time_passes(scan_rows, 0); }
static void index_scan(void) { time_passes(scan_rows, 1); }
static void sql_group_by(void) { time_passes(group_rows, 0); }

static void time_lookups(int64_t (*find)(int32_t), int checked) {
    int64_t done = 0, checksum = 0;
    open_table("cust", 0);
    for (started_s = now_s(); goes_on(done, checked, 256); done++) {
        int64_t found = find(scattered_id(done));
        require(found != NOT_FOUND, "every id is found");
        if (done < checked) checksum = fold(checksum, found);
    }
    report(done, elapsed_s(), checksum);
    close_table();
}

static void seek(void) { time_lookups(seek_id, SEEKS_CHECKED); }
static void sql_point(void) { time_lookups(query_id, QUERIES_CHECKED); }

static void update(void) {
    const Row *rows = make_rows(scattered_id);
    int done = 0;
    open_table("cust", 0);
    for (started_s = now_s(); done < WRITE_LIMIT && done < row_count && goes_on(done, WRITES_CHECKED, 1); done++)
        rename_row(&rows[done]);
    close_table();
    double took_s = elapsed_s();
    report(done, took_s, check_table("cust", row_count, rows, 1));
}

#define PHASE(name) \
    { #name, name }

int main(int count, char **arguments) {
    static const struct {
        const char *name;
        void (*run)(void);
    } phases[] = {PHASE(append),       PHASE(append_tx),    PHASE(eight_writers), PHASE(load),
                  PHASE(create_index), PHASE(scan),         PHASE(index_scan),    PHASE(seek),
                  PHASE(sql_point),    PHASE(sql_group_by), PHASE(update),        PHASE(append_to_loaded)};
    for (size_t i = 0; count == 6 && i < sizeof phases / sizeof *phases; i++) {
        if (strcmp(phases[i].name, arguments[5]) != 0) continue;
        place = arguments[1], variant = arguments[2], phase = arguments[5];
        row_count = (int32_t)strtol(arguments[3], NULL, 10), duration_s = strtod(arguments[4], NULL);
        require(row_count >= SEEKS_CHECKED, "ROWS is 1000 or more");
        engine_connect(place, variant);
        phases[i].run();
        engine_disconnect();
        return 0;
    }
    fprintf(stderr, "usage: %s PLACE VARIANT ROWS SECONDS PHASE\n", arguments[0]);
    return 2;
}
