/* Random values, rows and filters, and what a filter makes of a row. */
#ifndef SUPPORT_FILTERS_H
#define SUPPORT_FILTERS_H

#include "support.h"

/* ---- Values ---- */

/* A value is a run of numbers that compare as it does: the letters of a text, or else one number. */
enum { NAME_WIDTH = 3, VALUE_LIMIT = NAME_WIDTH + 8, NONE = -1000, JANUARY_0 = 2458849 /* of 2020 */ };
typedef struct {
    int length, parts[VALUE_LIMIT];
} Value;

/* What a filter compares, or an order sorts by. The first FIELD_COUNT are fields. */
typedef enum { NAME, QTY, PRICE, BORN, FLAG, FIELD_COUNT, UPPER_NAME = FIELD_COUNT, NAME_AND_DAY } Subject;
static const char *const SUBJECTS[] = {"name", "qty", "price", "born", "flag", "UPPER(name)", "name+DTOS(born)"};

typedef struct {
    int exists, is_deleted;
    Value fields[FIELD_COUNT];
} Row;

static uint64_t random_state;

static inline int below(int limit) {
    random_state = random_state * 6364136223846793005ULL + 1442695040888963407ULL;
    return (int)((random_state >> 33) % (unsigned)limit);
}

static inline int is_text(Subject subject) { return subject == NAME || subject >= UPPER_NAME; }
static inline int is_none(Value value) { return value.length > 0 && value.parts[0] == NONE; }

static inline Value text_value(const char *text) {
    Value value = {0};
    while (text[value.length]) value.parts[value.length] = (unsigned char)text[value.length], value.length++;
    return value;
}

static inline const char *text_of(Value value) {
    char *text = allocate(VALUE_LIMIT + 1);
    for (int at = 0; at < value.length; at++) text[at] = (char)value.parts[at];
    return text;
}

static inline Value padded(Value value) {
    while (value.length < NAME_WIDTH) value.parts[value.length++] = ' ';
    return value;
}

/* A price is in tenths, and a date a day of January 2020. */
static inline Value random_value(Subject subject) {
    static const int LOWEST[] = {[QTY] = -5, [PRICE] = -12, [BORN] = 1}, CHOICES[] = {0, 25, 40, 9, 2};
    if (!is_text(subject)) return (Value){1, {(subject == FLAG ? 0 : LOWEST[subject]) + below(CHOICES[subject])}};
    Value value = {1 + below(NAME_WIDTH), {0}};
    for (int at = 0; at < value.length; at++)
        value.parts[at] = (unsigned char)(subject == UPPER_NAME ? "ABCA" : "abAc")[below(4)];
    if (subject != NAME_AND_DAY || below(2)) return value;
    return text_value(format("%s2020010%d", text_of(padded(value)), 1 + below(9)));
}

static inline Value value_in(const Row *row, Subject subject) {
    Value value = row->fields[is_text(subject) ? NAME : subject];
    if (subject == NAME_AND_DAY) {
        if (is_none(value) || is_none(row->fields[BORN])) return (Value){1, {NONE}};
        for (const char *digit = "2020010"; *digit; digit++) value.parts[value.length++] = (unsigned char)*digit;
        value.parts[value.length++] = '0' + row->fields[BORN].parts[0];
    }
    for (int at = 0; subject == UPPER_NAME && at < value.length; at++)
        if (value.parts[at] >= 'a') value.parts[at] -= 'a' - 'A';
    return value;
}

/* Only as far as the shorter one reaches. */
static inline int compare(Value left, Value right) {
    for (int at = 0; at < left.length && at < right.length; at++)
        if (left.parts[at] != right.parts[at]) return left.parts[at] < right.parts[at] ? -1 : 1;
    return 0;
}

/* ---- Filters ---- */

typedef enum { EQUAL, UNEQUAL, LESS, AT_MOST, GREATER, AT_LEAST, IS_NULL, AND, OR, NOT } Operator;
typedef enum { NO, UNKNOWN, YES } Truth;

typedef struct Filter {
    Operator operation;
    Subject subject;
    Value constant;
    int is_exact;
    const struct Filter *left, *right;
    const char *text;
} Filter;

static inline const char *literal(Subject subject, Value value) {
    if (is_text(subject)) return format("'%s'", text_of(value));
    if (subject == BORN) return format("STOD('2020010%d')", value.parts[0]);
    if (subject == FLAG) return value.parts[0] ? ".T." : ".F.";
    return format("%g", value.parts[0] / (subject == PRICE ? 10.0 : 1.0));
}

static inline const Filter *random_filter(int depth, int is_exact) {
    static const char *const SIGNS[] = {"=", "<>", "<", "<=", ">", ">="}, *const MIRRORED[] = {"=",  "<>", ">",
                                                                                               ">=", "<",  "<="};
    Filter *filter = allocate(sizeof *filter);
    if (depth > 0 && below(2)) {
        *filter = (Filter){.operation = AND + below(3), .left = random_filter(depth - 1, is_exact)};
        filter->right = random_filter(depth - 1, is_exact);
        const char *left = filter->left->text, *word = filter->operation == AND ? "AND" : "OR";
        filter->text = filter->operation == NOT ? format("!(%s)", left)
                                                : format("(%s) .%s. (%s)", left, word, filter->right->text);
        return filter;
    }
    Subject subject = below(NAME_AND_DAY);
    *filter = (Filter){.operation = below(IS_NULL + 1), .subject = subject, .is_exact = is_exact};
    filter->constant = random_value(subject);
    const char *name = SUBJECTS[subject], *constant = literal(subject, filter->constant);
    if (filter->operation == IS_NULL)
        filter->text = format("ISNULL(%s)", name);
    else if (subject == FLAG && filter->operation == EQUAL)
        filter->text = filter->constant.parts[0] ? "flag" : "!flag";
    else if (is_text(subject) || below(4))
        filter->text = format("%s %s %s", name, SIGNS[filter->operation], constant);
    else
        filter->text = format("%s %s %s", constant, MIRRORED[filter->operation], name);
    return filter;
}

static inline Truth truth_of(const Filter *filter, const Row *row) {
    if (filter->operation >= AND) {
        Truth left = truth_of(filter->left, row), right = truth_of(filter->right, row);
        if (filter->operation == NOT) return YES - left;
        return (filter->operation == AND) == (left < right) ? left : right;
    }
    Value value = value_in(row, filter->subject);
    if (filter->operation == IS_NULL) return is_none(value) ? YES : NO;
    if (is_none(value)) return UNKNOWN;
    int order =
        compare(value, is_text(filter->subject) && filter->is_exact ? padded(filter->constant) : filter->constant);
    int holds[] = {order == 0, order != 0, (order < 0), order <= 0, (order > 0), order >= 0};
    return holds[filter->operation] ? YES : NO;
}

static inline int passes(const Filter *filter, const Row *row) { return !filter || truth_of(filter, row) == YES; }

#endif
