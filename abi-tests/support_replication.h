/*
 * A head office that replicates to a branch, and a short way to write and compare rows.
 *
 * A row is written as its fields in order, "1|apple|NULL", and a table as its rows in order of their
 * first field, with spaces between.
 */
#ifndef SUPPORT_REPLICATION_H
#define SUPPORT_REPLICATION_H

#include "support.h"

#define ITEM_FIELDS "id,Integer;name,Character,20;"

/* The site "head" with its table `items` open. */
typedef struct {
    ADSHANDLE connection;
    ADSHANDLE items;
} Head;

/* Makes a site with the table `items`, and closes it. */
void make_shop(const char *site, const char *fields);
/* Makes "head" with the publication `stock`, whose article `items` is identified by `id`. */
Head make_head(const char *fields);
/* Makes "head" and "branch" alike, joined by the subscription `branch`, whose target is a path. */
Head make_pair(const char *fields);
Head open_head(void);
void close_head(Head head);

void publish(ADSHANDLE connection, const char *table, const char *identity);
void subscribe(ADSHANDLE connection, const char *name, const char *target);
/* Sets a property of the subscription `branch`. */
void set_subscription(Head head, const char *property, const char *value);

#define DRAIN_STATEMENT "EXECUTE PROCEDURE sp_ProcessReplicationQueues()"
#define DRAIN(head) OK(try_sql((head).connection, DRAIN_STATEMENT))
#define DRAIN_FAILS(head) FAILS(7200, try_sql((head).connection, DRAIN_STATEMENT))
#define CHECK_STATE(expected) CHECK_TEXT(expected, status_text("head", "branch", "state"))
#define CHECK_PENDING(expected) CHECK_NUMBER(expected, status_number("head", "branch", "pending"))
#define CHECK_SOUND(site) output_of(DEUCE("check", dictionary_of(site)))

/* Appends a row without writing it. A field given as "*" is left alone. */
void begin_row(ADSHANDLE table, const char *row);
void insert_row(ADSHANDLE table, const char *row);
/* Inserts "N|item N" for each N from `first` to `last`. */
void insert_items(ADSHANDLE table, int first, int last);
/* These find the row by its first field. */
void go_to_row(ADSHANDLE table, const char *id);
void update_row(ADSHANDLE table, const char *id, const char *field, const char *value);
void delete_row(ADSHANDLE table, const char *id);

const char *rows_in(ADSHANDLE table);
/* As a new connection to the site sees them. */
const char *rows_at(const char *site, const char *table);
#define CHECK_ITEMS(site, expected) CHECK_TEXT(expected, rows_at(site, "items"))
#define ITEMS_BECOME(site, expected) EVENTUALLY(strcmp(rows_at(site, "items"), expected) == 0)

/* Runs a subcommand of `deuce` on the head's subscription `branch`. */
#define STEER(...) run_on_branch(ARGUMENTS(__VA_ARGS__))
Run run_on_branch(const char *const *arguments);
/* How often the part occurs in the text. */
int occurrences(const char *text, const char *part);
/* All that the site's conflict log holds, which may be nothing. */
const char *conflicts_of(const char *site);

/* All that the site's error log holds. */
const char *log_of(const char *site);
/* Puts a copy of the folder `backup` in place of a site that nobody has open. */
void restore_site(const char *site, const char *backup);

#endif
