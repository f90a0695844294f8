/* Preloaded into a program, it kills it before its KILL_AT'th change to a file, counted from 0. */
#define _GNU_SOURCE /* NOLINT(bugprone-reserved-identifier) */
#include <dlfcn.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/types.h>

static void count_change(void) {
    static long count;
    const char *limit = getenv("KILL_AT");
    if (limit && count++ == strtol(limit, NULL, 10)) raise(SIGKILL);
}

#define COUNTED(result, name, parameters, ...)                              \
    result name parameters {                                                \
        count_change();                                                     \
        return ((__typeof__(&(name)))dlsym(RTLD_NEXT, #name))(__VA_ARGS__); \
    }

COUNTED(ssize_t, pwrite64, (int file, const void *bytes, size_t length, off64_t offset), file, bytes, length, offset)
COUNTED(int, ftruncate64, (int file, off64_t size), file, size)
COUNTED(int, fsync, (int file), file)
COUNTED(int, fdatasync, (int file), file)
COUNTED(int, rename, (const char *from, const char *to), from, to)
COUNTED(int, unlink, (const char *path), path)
