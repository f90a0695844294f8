/* What the table workload asks of an engine. One table is open at a time, and any failure ends the process. */
#ifndef WORKLOAD_H
#define WORKLOAD_H

#include <stdint.h>

enum { NAME_LENGTH = 14, MODULUS = 2147483647, NOT_FOUND = -1 };
#define NOTE "account in order"

typedef struct {
    int32_t id, cents, julian;
    char name[NAME_LENGTH + 1], renamed[NAME_LENGTH + 1], city[8];
} Row;

typedef struct {
    int64_t rows, checksum;
} Pass;

void engine_connect(const char *place, const char *variant);
void engine_disconnect(void);
/* Leaves it closed. */
void create_table(const char *table);
/* Only an exclusive table takes `create_indexes`. */
void open_table(const char *table, int is_exclusive);
void close_table(void);
void create_indexes(void);
int64_t count_rows(void);
void begin(void);
void commit(void);
void append_row(const Row *row);
void rename_row(const Row *row);
Pass scan_rows(int is_by_name);
/* These three give the `digest` of the row that they find. */
int64_t seek_id(int32_t id);
int64_t seek_name(const char *name);
int64_t query_id(int32_t id);
/* The sum of each group's `group_digest`. */
int64_t query_groups(void);

void require(int holds, const char *what);

static inline int64_t first_bytes(const unsigned char *text) {
    return text[0] | text[1] << 8 | text[2] << 16 | (int64_t)text[3] << 24;
}

static inline int64_t in_cents(double amount) { return (int64_t)(amount * 200 + 1) / 2; }

static inline int64_t digest(int32_t id, const unsigned char *name, double amount) {
    return id + first_bytes(name) + in_cents(amount);
}

static inline int64_t group_digest(const unsigned char *city, int64_t count, double amount) {
    return first_bytes(city) * count + in_cents(amount);
}

static inline int64_t fold(int64_t checksum, int64_t value) { return (checksum * 31 + value) % MODULUS; }

#endif
