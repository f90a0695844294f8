/* Runs the `deuce` program and reads what it prints. */
#include "support.h"

enum { ARGUMENT_LIMIT = 32 };

static intptr_t start_deuce(const char *const *arguments, const char *const *more, const char *output,
                            const char *errors) {
    const char *command[ARGUMENT_LIMIT + 1] = {getenv("DEUCE_PROGRAM")};
    if (!command[0]) FAIL("set DEUCE_PROGRAM to the full path of deuce");
    size_t count = 1;
    for (; *arguments && count < ARGUMENT_LIMIT; arguments++) command[count++] = *arguments;
    for (; more && *more && count < ARGUMENT_LIMIT; more++) command[count++] = *more;
    CHECK(count < ARGUMENT_LIMIT);
    return start_process(command, NULL, output, errors);
}

Run run_deuce(const char *const *arguments) {
    int status = wait_process(start_deuce(arguments, NULL, "deuce.out", "deuce.err"));
    return (Run){status, (const char *)read_file("deuce.out").data, (const char *)read_file("deuce.err").data};
}

const char *output_of(Run run) {
    if (run.status != 0) FAIL("deuce ended with status %d: %s%s", run.status, run.output, run.errors);
    return run.output;
}

static const char *skip_separators(const char *json) { return json + strspn(json, " \t\r\n,:"); }

static const char *end_of_value(const char *json) {
    if (*json == '"') {
        for (json++; *json != '"'; json += *json == '\\' ? 2 : 1) CHECK(*json);
        return json + 1;
    }
    if (*json != '{' && *json != '[') return json + strcspn(json, " \t\r\n,}]");
    for (json = skip_separators(json + 1); *json != '}' && *json != ']'; json = skip_separators(end_of_value(json)))
        CHECK(*json);
    return json + 1;
}

static const char *next_value(const char *json) { return skip_separators(end_of_value(json)); }

static const char *value_text(const char *json) {
    int quoted = *json == '"';
    return format("%.*s", (int)(end_of_value(json) - json) - 2 * quoted, json + quoted);
}

static const char *member(const char *object, const char *key) {
    for (const char *name = skip_separators(object + 1); *name == '"'; name = next_value(next_value(name)))
        if (strcmp(value_text(name), key) == 0) return next_value(name);
    FAIL("there is no key %s in %s", key, object);
}

const char *status_text(const char *site, const char *subscription, const char *key) {
    const char *status = skip_separators(output_of(DEUCE("status", dictionary_of(site), "--json")));
    if (!subscription) return value_text(member(status, key));
    const char *each = skip_separators(member(status, "subscriptions") + 1);
    for (; *each == '{'; each = next_value(each))
        if (strcmp(value_text(member(each, "name")), subscription) == 0) return value_text(member(each, key));
    FAIL("there is no subscription %s in %s", subscription, status);
}

long long status_number(const char *site, const char *subscription, const char *key) {
    const char *text = status_text(site, subscription, key);
    char *end = NULL;
    long long number = strtoll(text, &end, 10);
    if (end == text || *end) FAIL("%s is %s, which is no integer", key, text);
    return number;
}

Server reserve_server(void) {
    Server server = {0};
    hold_port(&server);
    return server;
}

void start_server(Server *server, const char *folder, const char *const *options) {
    const char *listen = format("127.0.0.1:%d", server->port), *log = format("serve-%d.log", server->port);
    share_port(server);
    server->process =
        start_deuce(ARGUMENTS("serve", "--data", full_path(folder), "--listen", listen), options, log, log);
    for (int64_t deadline = now_ms() + PATIENCE_MS; !port_is_open(server->port); sleep_ms(POLL_MS))
        if (now_ms() > deadline) FAIL("deuce serve does not listen: %s", (const char *)read_file(log).data);
}

void stop_server(Server *server) {
    CHECK_NUMBER(0, stop_process(server->process));
    hold_port(server);
}

const char *address_of(const Server *server) { return format("tcp://127.0.0.1:%d/shop.add", server->port); }
