/*
 * What the programs in this folder share. They use only the built library and the `deuce` program.
 *
 * A program is a list of cases. Each case runs in a process and an empty folder of its own, so it may
 * set DEUCE_* variables, need not clean up, and ends at its first failed check.
 *
 *   PROGRAM          runs every case, each in a new folder of its name
 *   PROGRAM CASE     runs one case in the current folder
 *
 * DEUCE_PROGRAM gives the path of `deuce`, and TEST_CERTIFICATES the folder that network.c describes.
 * CASES_LEFT_OUT may name cases, parted by commas, that a run of every case passes over.
 * Text that a helper returns lasts until the case ends.
 */
#ifndef SUPPORT_H
#define SUPPORT_H

#ifdef _WIN32
#include <winsock2.h> /* must precede the windows.h that ace.h includes */
#endif

#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define ACE_UNPUBLISHED
#include "ace.h"

#ifdef REFERENCE_HEADER
UNSIGNED32 ENTRYPOINT DeuceStartDaemon(UNSIGNED8 *iniPathOrNull);
UNSIGNED32 ENTRYPOINT DeuceStopDaemon(void);
#endif

#define U8(text) ((UNSIGNED8 *)(text))
#define COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define PRINTF(pattern, first) __attribute__((format(gnu_printf, pattern, first)))
#ifdef __clang__
#undef PRINTF
#define PRINTF(pattern, first) __attribute__((format(printf, pattern, first)))
#endif

/* ---- Cases and checks (support.c) ---- */

typedef struct {
    const char *name;
    void (*run)(void);
} Case;

#define CASE(function) \
    { #function, function }
#define RUN_CASES(...)                                     \
    int main(int argc, char **argv) {                      \
        static const Case cases[] = {__VA_ARGS__};         \
        return run_cases(argc, argv, cases, COUNT(cases)); \
    }
int run_cases(int argc, char **argv, const Case *cases, size_t count);

/* Runs a case again in another process and the same folder, where is_second_process() is true, and waits for it. */
void run_second_process(const char *name);
int is_second_process(void);

#define HERE __FILE__, __LINE__
#define FAIL(...) fail_at(HERE, __VA_ARGS__)
#define CHECK(condition) ((condition) ? (void)0 : FAIL("%s is false", #condition))
#define CHECK_NUMBER(expected, actual) check_number(HERE, #actual, (long long)(expected), (long long)(actual))
#define CHECK_TEXT(expected, actual) check_text(HERE, #actual, expected, (const char *)(actual))
#define CHECK_CONTAINS(text, part) check_contains(HERE, #text, (const char *)(text), part)
#define OK(call) check_code(HERE, #call, AE_SUCCESS, call)
#define FAILS(code, call) check_code(HERE, #call, code, call)
/* A statement fails with 7200, and carries its own code in the text. */
#define SQL_FAILS(native, call) \
    (FAILS(7200, call), CHECK_CONTAINS(last_error(), format("NativeError = %d;", (int)(native))))

enum { PATIENCE_MS = 60000, POLL_MS = 20 };
#define EVENTUALLY(condition)                                                        \
    for (int64_t deadline = now_ms() + PATIENCE_MS; !(condition); sleep_ms(POLL_MS)) \
        if (now_ms() > deadline) FAIL("%s never became true", #condition)

_Noreturn void fail_at(const char *file, int line, const char *pattern, ...) PRINTF(3, 4);
void check_number(const char *file, int line, const char *what, long long expected, long long actual);
void check_text(const char *file, int line, const char *what, const char *expected, const char *actual);
void check_contains(const char *file, int line, const char *what, const char *text, const char *part);
void check_code(const char *file, int line, const char *call, UNSIGNED32 expected, UNSIGNED32 actual);

/* Zeroed, and never freed. */
void *allocate(size_t size);
char *format(const char *pattern, ...) PRINTF(1, 2);
const char *last_error(void);

/* ---- Files (support.c) ---- */

typedef struct {
    unsigned char *data; /* followed by a NUL */
    size_t length;
} Bytes;

Bytes read_file(const char *path);
void write_file(const char *path, Bytes content);
int same_bytes(Bytes left, Bytes right);
/* Ends with NULL. */
const char **names_in(const char *path);
void copy_folder(const char *from, const char *to);
void remove_folder(const char *path);

/* ---- Sites, tables and SQL (support_ace.c) ---- */

/* A site is a folder that holds the dictionary shop.add. This is the full path of that file. */
const char *dictionary_of(const char *site);
ADSHANDLE make_site(const char *site);
ADSHANDLE connect_site(const char *site);
ADSHANDLE connect_folder(const char *folder);

/* Returns the new table, opened shared. On a dictionary connection it belongs to the dictionary. */
ADSHANDLE make_table(ADSHANDLE connection, const char *name, const char *fields);
ADSHANDLE open_table(ADSHANDLE connection, const char *name);
UNSIGNED32 try_open_table(ADSHANDLE connection, const char *name, UNSIGNED32 options, ADSHANDLE *table);
/* Adds a tag to the structural index of a table that nobody has open. */
void make_index(ADSHANDLE connection, const char *table, const char *tag, const char *key, UNSIGNED32 options);

void set_text(ADSHANDLE table, const char *field, const char *text);
/* As AdsGetField gives it, trimmed on both sides. `field` may be an ADSFIELD. */
const char *get_text(ADSHANDLE table, const char *field);
SIGNED32 get_number(ADSHANDLE table, const char *field);
Bytes get_binary(ADSHANDLE table, const char *field);
int is_null(ADSHANDLE table, const char *field);
int at_eof(ADSHANDLE table);
UNSIGNED32 count_records(ADSHANDLE table);

/* Runs one statement and discards its cursor. `try_sql` leaves a failure in last_error(). */
UNSIGNED32 try_sql(ADSHANDLE connection, const char *text);
#define SQL(connection, ...) OK(try_sql(connection, format(__VA_ARGS__)))
/* Runs one statement and returns its cursor. */
ADSHANDLE query(ADSHANDLE connection, const char *text);

/* ---- The `deuce` program (support_deuce.c) ---- */

typedef struct {
    int status;
    const char *output;
    const char *errors;
} Run;

#define ARGUMENTS(...) ((const char *const[]){__VA_ARGS__, NULL})
#define DEUCE(...) run_deuce(ARGUMENTS(__VA_ARGS__))
Run run_deuce(const char *const *arguments);
/* The output of a run that must succeed. */
const char *output_of(Run run);

/* From `deuce status --json`, without quotes: a key of a subscription, or of the whole if that is NULL. */
const char *status_text(const char *site, const char *subscription, const char *key);
long long status_number(const char *site, const char *subscription, const char *key);

typedef struct {
    int port;
    intptr_t reservation;
    intptr_t process;
} Server;

/* Holds a loopback port, which refuses connections until the server starts and again once it stops. */
Server reserve_server(void);
/* Runs `deuce serve --data FOLDER` with further `options`, which may be NULL, and waits until it listens. */
void start_server(Server *server, const char *folder, const char *const *options);
void stop_server(Server *server);
/* The address of the dictionary of the site that the server was started on. */
const char *address_of(const Server *server);

/* ---- The operating system (support_posix.c, support_win32.c) ---- */

int64_t now_ms(void);
void sleep_ms(int duration_ms);
/* A NULL value removes it. */
void set_variable(const char *name, const char *value);
const char *full_path(const char *relative);
const char *own_path(void);
int is_folder(const char *path);
void make_folder(const char *path);
void remove_empty_folder(const char *path);

int count_threads(void);
intptr_t start_thread(void (*run)(void *), void *argument);
void join_thread(intptr_t thread);

/* A NULL folder, output or errors is inherited. The child does not outlive this process. */
intptr_t start_process(const char *const *command, const char *folder, const char *output, const char *errors);
/* The exit status, or 128 and the signal. */
int wait_process(intptr_t process);
/* Asks for a clean stop where the system has a way to, and returns the exit status. */
int stop_process(intptr_t process);
/* Ends it at once, wherever it is. */
void kill_process(intptr_t process);

/* Binds the server's port, or a free one if that is 0, without listening. */
void hold_port(Server *server);
/* Lets another process listen on the held port. */
void share_port(Server *server);
int port_is_open(int port);

#endif
