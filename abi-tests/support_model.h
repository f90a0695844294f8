/* A plain model of one open table: its rows, orders, scopes and filters, and the record that it is on. */
#ifndef SUPPORT_MODEL_H
#define SUPPORT_MODEL_H

#include <stdarg.h>

#include "support_filters.h"

typedef struct {
    const char *name;
    const char *fields;
    UNSIGNED16 type;
    int has_nulls;
    /* A deleted record stays, can be recalled, and is shown unless AdsShowDeleted hides it. */
    int keeps_deleted;
    /* Each order is a file of its own. */
    int has_single_orders;
} TableType;

enum { ROW_LIMIT = 1024 };

typedef struct {
    const char *tag;
    Subject subject;
    int is_descending, needs_flag;
    ADSHANDLE handle;
    /* An end without a length is open. */
    Value top, bottom;
} Order;

/* The first is the table's own order. */
static const Order ORDERS[] = {
    {.tag = NULL},
    {.tag = "flagged", .subject = QTY, .needs_flag = 1},
    {.tag = "name", .subject = NAME},
    {.tag = "upper", .subject = UPPER_NAME, .is_descending = 1},
    {.tag = "qty", .subject = QTY, .is_descending = 1},
    {.tag = "price", .subject = PRICE},
    {.tag = "born", .subject = BORN},
    {.tag = "flag", .subject = FLAG},
    {.tag = "both", .subject = NAME_AND_DAY},
};

static struct {
    const TableType *type;
    int seed;
    ADSHANDLE connection, table, other_table;
    Order orders[COUNT(ORDERS)];
    /* By record number: as this connection sees them, and as a rollback would leave them. */
    Row rows[ROW_LIMIT], committed[ROW_LIMIT];
    int in_transaction, hides_deleted;
    char is_locked[ROW_LIMIT];

    const Filter *filter, *aof;
    UNSIGNED16 aof_type;
    /* Where the AOF's filter does not decide: 1 for a member, and -1 for any other record. */
    signed char membership[ROW_LIMIT];

    /* The current record, as it was read. */
    int number, at_bof, at_eof;
    Row current;
} model;

enum { STORY_LENGTH = 24, LINE_LIMIT = 400 };
static char story[STORY_LENGTH][LINE_LIMIT];
static int line_count;

static inline void PRINTF(1, 2) tell(const char *pattern, ...) {
    va_list arguments;
    va_start(arguments, pattern);
    vsnprintf(story[line_count++ % STORY_LENGTH], LINE_LIMIT, pattern, arguments);
    va_end(arguments);
}

static inline void expect_at(const char *file, int line, const char *what, long long expected, long long actual) {
    if (expected == actual) return;
    const char *error = last_error();
    for (int at = line_count < STORY_LENGTH ? 0 : line_count - STORY_LENGTH; at < line_count; at++)
        fprintf(stderr, "%s\n", story[at % STORY_LENGTH]);
    fail_at(file, line, "%s, seed %d: %s is %lld, not %lld (filter %s, AOF %s) %s", model.type->name, model.seed, what,
            actual, expected, model.filter ? model.filter->text : "none", model.aof ? model.aof->text : "none", error);
}
#define EXPECT(expected, actual) expect_at(HERE, #actual, expected, actual)
#define DO(call) EXPECT(AE_SUCCESS, call)

static inline const char *name_of(const Order *order) { return order->tag ? order->tag : "the table"; }
static inline int direction(const Order *order) { return order->is_descending ? -1 : 1; }

/* Negative if the row comes before all keys that start so. */
static inline int against_key(const Order *order, const Row *row, Value key) {
    return direction(order) * compare(value_in(row, order->subject), key);
}

static inline int against_row(const Order *order, int number, const Row *other, int other_number) {
    int by_key = order->tag ? against_key(order, &model.rows[number], value_in(other, order->subject)) : 0;
    return by_key ? by_key : direction(order) * (number - other_number);
}

static inline int in_aof(int number, const Row *row) {
    return model.aof && model.membership[number] ? model.membership[number] > 0 : passes(model.aof, row);
}

static inline int counts(const Order *order, UNSIGNED16 option, int number, const Row *row) {
    if (!row->exists || (order->needs_flag && row->fields[FLAG].parts[0] != 1)) return 0;
    if (option == ADS_IGNOREFILTERS) return 1;
    if (order->tag && (against_key(order, row, order->top) < 0 || against_key(order, row, order->bottom) > 0)) return 0;
    if (option == ADS_RESPECTSCOPES) return 1;
    return !(row->is_deleted && model.hides_deleted) && passes(model.filter, row) && in_aof(number, row);
}

typedef struct {
    int count, numbers[ROW_LIMIT];
} List;

static const Order *sorting_by;

static inline int by_order(const void *left, const void *right) {
    int other = *(const int *)right;
    return against_row(sorting_by, *(const int *)left, &model.rows[other], other);
}

/* It lasts until the next call. */
static inline const List *listed(const Order *order, UNSIGNED16 option) {
    static List list;
    list.count = 0;
    for (int number = 1; number < ROW_LIMIT; number++)
        if (counts(order, option, number, &model.rows[number])) list.numbers[list.count++] = number;
    sorting_by = order;
    qsort(list.numbers, list.count, sizeof list.numbers[0], by_order);
    return &list;
}

static inline int number_at(const List *list, int at) { return at >= 0 && at < list->count ? list->numbers[at] : 0; }

/* The ends count only without a record. */
static inline void arrive(int number, int at_bof, int at_eof) {
    model.number = number, model.current = model.rows[number];
    model.at_bof = !number && at_bof, model.at_eof = !number && at_eof;
}

#endif
