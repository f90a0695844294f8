/*
 * Marks the stretches of a program whose costs mod.rs reports. Include it in one file only: it replaces malloc.
 *
 *   start_counting();  ...do something 1000 times...  stop_counting("seek", 1000);
 *
 * Allocations are those of all threads of this process. System calls include those of its children.
 */
#ifndef COUNTED_H
#define COUNTED_H

#include <errno.h>
#include <stdatomic.h>
#include <unistd.h>

#include "support.h"

void *system_malloc(size_t size) __asm__("__libc_malloc");
void *system_calloc(size_t count, size_t size) __asm__("__libc_calloc");
void *system_realloc(void *block, size_t size) __asm__("__libc_realloc");
void *system_memalign(size_t alignment, size_t size) __asm__("__libc_memalign");

static atomic_long allocation_count;

void *malloc(size_t size) {
    allocation_count++;
    return system_malloc(size);
}

void *calloc(size_t nmemb, size_t size) {
    allocation_count++;
    return system_calloc(nmemb, size);
}

void *realloc(void *ptr, size_t size) {
    allocation_count++;
    return system_realloc(ptr, size);
}

int posix_memalign(void **memptr, size_t alignment, size_t size) {
    allocation_count++;
    *memptr = system_memalign(alignment, size);
    return *memptr ? 0 : ENOMEM;
}

/* A mark is a system call that does nothing but show its text in the trace. */
static inline void mark_trace(const char *text) { CHECK(write(-1, text, strlen(text)) < 0); }

static inline void start_counting(void) {
    free(allocate(1)); /* The first allocation of a process makes system calls. */
    mark_trace("@start");
    allocation_count = 0;
}

/* `name` is one word, and is used once in a case. */
static inline void stop_counting(const char *name, int operations) {
    long allocations = allocation_count;
    char text[96];
    snprintf(text, sizeof text, "@stop %s %d %ld", name, operations, allocations);
    mark_trace(text);
}

#endif
