/* Cases, checks and files. */
#include "support.h"

#include <dirent.h>
#include <stdarg.h>

enum { FOLDER_LIMIT = 1024 };

static int is_left_out(const char *name) {
    const char *names = getenv("CASES_LEFT_OUT");
    return names && strstr(format(",%s,", names), format(",%s,", name));
}

static int run_case(const char *name) {
    /* The DLLs of a Windows process did not start, so none of the case has run. Wine gives this now and then. */
    const int not_loaded = (int)0xC0000142;
    for (int tries = 1;; tries++) {
        int status = wait_process(start_process(ARGUMENTS(own_path(), name), name, NULL, NULL));
        if (status != not_loaded || tries == 2) return status;
        printf("%s: the system could not load the program; trying once more\n", name);
    }
}

int run_cases(int argc, char **argv, const Case *cases, size_t count) {
    if (argc > 1) {
        for (size_t i = 0; i < count; i++) {
            if (strcmp(cases[i].name, argv[1]) != 0) continue;
            cases[i].run();
            return 0;
        }
        FAIL("there is no case %s", argv[1]);
    }
    int failures = 0;
    for (size_t i = 0; i < count; i++) {
        const char *name = cases[i].name;
        if (is_left_out(name)) continue;
        int64_t started_ms = now_ms();
        make_folder(name);
        int status = run_case(name);
        const char *verdict = status ? format("FAILED with status %d", status) : "ok";
        printf("%s: %s (%d ms)\n", name, verdict, (int)(now_ms() - started_ms));
        fflush(stdout);
        failures += status != 0;
    }
    return failures != 0;
}

int is_second_process(void) { return getenv("SECOND_PROCESS") != NULL; }

void run_second_process(const char *name) {
    set_variable("SECOND_PROCESS", "yes");
    CHECK_NUMBER(0, wait_process(start_process(ARGUMENTS(own_path(), name), NULL, NULL, NULL)));
    set_variable("SECOND_PROCESS", NULL);
}

void fail_at(const char *file, int line, const char *pattern, ...) {
    va_list arguments;
    va_start(arguments, pattern);
    fprintf(stderr, "%s:%d: ", file, line);
    vfprintf(stderr, pattern, arguments);
    fputc('\n', stderr);
    va_end(arguments);
    exit(1);
}

void check_number(const char *file, int line, const char *what, long long expected, long long actual) {
    if (expected != actual) fail_at(file, line, "%s is %lld, not %lld", what, actual, expected);
}

void check_text(const char *file, int line, const char *what, const char *expected, const char *actual) {
    if (strcmp(expected, actual) != 0) fail_at(file, line, "%s is \"%s\", not \"%s\"", what, actual, expected);
}

void check_contains(const char *file, int line, const char *what, const char *text, const char *part) {
    if (!strstr(text, part)) fail_at(file, line, "%s is \"%s\", which lacks \"%s\"", what, text, part);
}

void check_code(const char *file, int line, const char *call, UNSIGNED32 expected, UNSIGNED32 actual) {
    if (expected == actual) return;
    fail_at(file, line, "%s gave %u, not %u: %s", call, (unsigned)actual, (unsigned)expected, last_error());
}

void *allocate(size_t size) {
    void *memory = calloc(size ? size : 1, 1);
    if (!memory) FAIL("out of memory");
    return memory;
}

char *format(const char *pattern, ...) {
    va_list arguments;
    va_start(arguments, pattern);
    size_t size = (size_t)vsnprintf(NULL, 0, pattern, arguments) + 1;
    va_end(arguments);
    char *text = allocate(size);
    va_start(arguments, pattern);
    vsnprintf(text, size, pattern, arguments);
    va_end(arguments);
    return text;
}

Bytes read_file(const char *path) {
    FILE *file = fopen(path, "rb");
    if (!file) FAIL("cannot read %s", path);
    CHECK(fseek(file, 0, SEEK_END) == 0);
    size_t length = (size_t)ftell(file);
    CHECK(fseek(file, 0, SEEK_SET) == 0);
    Bytes content = {allocate(length + 1), length};
    CHECK(fread(content.data, 1, length, file) == length);
    fclose(file);
    return content;
}

void write_file(const char *path, Bytes content) {
    FILE *file = fopen(path, "wb");
    if (!file) FAIL("cannot write %s", path);
    CHECK(fwrite(content.data, 1, content.length, file) == content.length);
    CHECK(fclose(file) == 0);
}

int same_bytes(Bytes left, Bytes right) {
    return left.length == right.length && memcmp(left.data, right.data, left.length) == 0;
}

const char **names_in(const char *path) {
    DIR *folder = opendir(path);
    if (!folder) FAIL("cannot list %s", path);
    const char **names = allocate((FOLDER_LIMIT + 1) * sizeof *names);
    size_t count = 0;
    for (const struct dirent *entry; (entry = readdir(folder));) {
        CHECK(count < FOLDER_LIMIT);
        if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0)
            names[count++] = format("%s", entry->d_name);
    }
    closedir(folder);
    return names;
}

void copy_folder(const char *from, const char *to) {
    make_folder(to);
    for (const char **name = names_in(from); *name; name++) {
        const char *original = format("%s/%s", from, *name), *copy = format("%s/%s", to, *name);
        if (is_folder(original))
            copy_folder(original, copy);
        else
            write_file(copy, read_file(original));
    }
}

void remove_folder(const char *path) {
    for (const char **name = names_in(path); *name; name++) {
        const char *inner = format("%s/%s", path, *name);
        if (is_folder(inner))
            remove_folder(inner);
        else if (remove(inner) != 0)
            FAIL("cannot remove %s", inner);
    }
    remove_empty_folder(path);
}
