#include "support_replication.h"

void make_shop(const char *site, const char *fields) {
    ADSHANDLE connection = make_site(site);
    OK(AdsCloseTable(make_table(connection, "items", fields)));
    OK(AdsDisconnect(connection));
}

Head make_head(const char *fields) {
    make_shop("head", fields);
    Head head = open_head();
    SQL(head.connection, "EXECUTE PROCEDURE sp_CreatePublication('stock')");
    publish(head.connection, "items", "id");
    return head;
}

Head make_pair(const char *fields) {
    make_shop("branch", fields);
    Head head = make_head(fields);
    subscribe(head.connection, "branch", dictionary_of("branch"));
    return head;
}

Head open_head(void) {
    ADSHANDLE connection = connect_site("head");
    return (Head){connection, open_table(connection, "items")};
}

void close_head(Head head) { OK(AdsDisconnect(head.connection)); }

void publish(ADSHANDLE connection, const char *table, const char *identity) {
    SQL(connection, "EXECUTE PROCEDURE sp_CreateArticle('stock', '%s', '%s', '%s')", table, table, identity);
}

void subscribe(ADSHANDLE connection, const char *name, const char *target) {
    SQL(connection, "EXECUTE PROCEDURE sp_CreateSubscription('%s', 'stock', '%s', 'adssys', '')", name, target);
}

void set_subscription(Head head, const char *property, const char *value) {
    SQL(head.connection, "EXECUTE PROCEDURE sp_ModifySubscriptionProperty('branch', '%s', '%s')", property, value);
}

static const char *field_number(size_t number) { return (const char *)ADSFIELD(number); }

static void set_value(ADSHANDLE table, const char *field, const char *value) {
    if (strcmp(value, "NULL") == 0)
        OK(AdsSetNull(table, U8(field)));
    else if (strcmp(value, "*") != 0)
        set_text(table, field, value);
}

static const char *value_of(ADSHANDLE table, size_t number) {
    return is_null(table, field_number(number)) ? "NULL" : get_text(table, field_number(number));
}

void begin_row(ADSHANDLE table, const char *row) {
    OK(AdsAppendRecord(table));
    for (size_t number = 1;; number++) {
        size_t length = strcspn(row, "|");
        set_value(table, field_number(number), format("%.*s", (int)length, row));
        if (!row[length]) return;
        row += length + 1;
    }
}

void insert_row(ADSHANDLE table, const char *row) {
    begin_row(table, row);
    OK(AdsWriteRecord(table));
}

void insert_items(ADSHANDLE table, int first, int last) {
    for (int id = first; id <= last; id++) insert_row(table, format("%d|item %d", id, id));
}

void go_to_row(ADSHANDLE table, const char *id) {
    OK(AdsGotoTop(table));
    while (!at_eof(table) && strcmp(value_of(table, 1), id) != 0) OK(AdsSkip(table, 1));
    if (at_eof(table)) FAIL("there is no row %s in %s", id, rows_in(table));
}

void update_row(ADSHANDLE table, const char *id, const char *field, const char *value) {
    go_to_row(table, id);
    set_value(table, field, value);
    OK(AdsWriteRecord(table));
}

void delete_row(ADSHANDLE table, const char *id) {
    go_to_row(table, id);
    OK(AdsDeleteRecord(table));
    OK(AdsWriteRecord(table));
}

static int compare_rows(const void *left, const void *right) {
    const char *first = *(const char *const *)left, *second = *(const char *const *)right;
    long difference = strtol(first, NULL, 10) - strtol(second, NULL, 10);
    return difference ? (difference > 0) - (difference < 0) : strcmp(first, second);
}

const char *rows_in(ADSHANDLE table) {
    enum { ROW_LIMIT = 8192 };
    UNSIGNED16 fields = 0;
    OK(AdsGetNumFields(table, &fields));
    const char *rows[ROW_LIMIT];
    size_t count = 0, length = 0;
    for (OK(AdsGotoTop(table)); !at_eof(table); OK(AdsSkip(table, 1))) {
        const char *row = value_of(table, 1);
        for (size_t number = 2; number <= fields; number++) row = format("%s|%s", row, value_of(table, number));
        CHECK(count < ROW_LIMIT);
        rows[count++] = row;
        length += strlen(row) + 1;
    }
    qsort(rows, count, sizeof *rows, compare_rows);
    char *text = allocate(length), *end = text;
    for (size_t i = 0; i < count; i++) end += sprintf(end, i ? " %s" : "%s", rows[i]);
    return text;
}

const char *rows_at(const char *site, const char *table) {
    ADSHANDLE connection = connect_site(site);
    const char *rows = rows_in(open_table(connection, table));
    OK(AdsDisconnect(connection));
    return rows;
}

const char *log_of(const char *site) {
    const char *text = "";
    for (const char **name = names_in(site); *name; name++)
        if (strstr(*name, "log"))
            text = format("%s%s", text, (const char *)read_file(format("%s/%s", site, *name)).data);
    return text;
}

Run run_on_branch(const char *const *arguments) {
    const char *command[8] = {arguments[0], dictionary_of("head"), "branch"};
    for (size_t i = 1; arguments[i]; i++) {
        CHECK(i + 3 < COUNT(command));
        command[i + 2] = arguments[i];
    }
    return run_deuce(command);
}

int occurrences(const char *text, const char *part) {
    int count = 0;
    for (; (text = strstr(text, part)); text++) count++;
    return count;
}

const char *conflicts_of(const char *site) {
    for (const char **name = names_in(site); *name; name++)
        if (strcmp(*name, "shop.conflicts.log") == 0) return (const char *)read_file(format("%s/%s", site, *name)).data;
    return "";
}

void restore_site(const char *site, const char *backup) {
    /* The old files are kept, or the system may give one's id to its replacement, which then passes for the same. */
    static int count;
    CHECK(rename(site, format("%s-replaced-%d", site, ++count)) == 0);
    copy_folder(backup, site);
}
