/*
 * Random moves, seeks, scopes, filters and writes on each type of table, held against a plain model.
 *
 * VIEW_SEEDS=FROM..TO runs other seeds. A failure prints its seed and the latest steps.
 */
#include "support_model.h"

#define DBF_FIELDS "name,Character,3;qty,Numeric,4,0;price,Numeric,6,1;born,Date;flag,Logical"
static const TableType TYPES[] = {
    {"adt", "name,Character,3;qty,Integer;price,Numeric,6,1;born,Date;flag,Logical", ADS_ADT, .has_nulls = 1},
    {"cdx", DBF_FIELDS, ADS_CDX, .keeps_deleted = 1},
    {"idx", DBF_FIELDS, ADS_CDX, .keeps_deleted = 1, .has_single_orders = 1},
    {"ntx", DBF_FIELDS, ADS_NTX, .keeps_deleted = 1, .has_single_orders = 1},
    {"vfp", "name,Character,3,NULL;qty,Integer,NULL;price,Numeric,6,1,NULL;born,Date,NULL;flag,Logical,NULL", ADS_VFP,
     .has_nulls = 1, .keeps_deleted = 1},
};

enum { SEED_COUNT = 6, STEP_COUNT = 1500, FIRST_ROWS = 40, MANY_ROWS = 400 };

/* ---- The library ---- */

static int flag(UNSIGNED32(ENTRYPOINT *ask)(ADSHANDLE, UNSIGNED16 *), ADSHANDLE handle) {
    UNSIGNED16 answer = 99;
    DO(ask(handle, &answer));
    return answer;
}

static int counted(UNSIGNED32(ENTRYPOINT *ask)(ADSHANDLE, UNSIGNED16, UNSIGNED32 *), ADSHANDLE handle,
                   UNSIGNED16 option) {
    UNSIGNED32 answer = 0, code = ask(handle, option, &answer);
    if (code == AE_NOT_FOUND) return -1;
    DO(code);
    return (int)answer;
}

static void check_position(void) {
    EXPECT(model.at_bof, flag(AdsAtBOF, model.table));
    EXPECT(model.at_eof, flag(AdsAtEOF, model.table));
    if (!model.number) return;
    EXPECT(model.number, counted(AdsGetRecordNum, model.table, ADS_IGNOREFILTERS));
    Value qty = model.current.fields[QTY];
    EXPECT(is_none(qty) ? 0 : qty.parts[0], get_number(model.table, "qty"));
}

typedef struct {
    UNSIGNED8 *bytes;
    UNSIGNED16 length, type;
} Key;

static Key key_for(Subject subject, Value value) {
    if (is_text(subject)) return (Key){U8(text_of(value)), (UNSIGNED16)value.length, ADS_STRINGKEY};
    if (subject == FLAG) return (Key){U8(value.parts[0] ? "T" : "F"), 1, ADS_STRINGKEY};
    double *number = allocate(sizeof *number);
    *number = subject == PRICE ? value.parts[0] / 10.0 : value.parts[0] + (subject == BORN ? JANUARY_0 : 0);
    return (Key){U8(number), sizeof *number, ADS_DOUBLEKEY};
}

static void set_random(ADSHANDLE table, Row *row, Subject field) {
    Value value = random_value(field);
    UNSIGNED8 *name = U8(SUBJECTS[field]);
    if (model.type->has_nulls && !below(10)) {
        value = (Value){1, {NONE}};
        DO(AdsSetNull(table, name));
    } else if (field == NAME) {
        value = padded(value);
        DO(AdsSetString(table, name, U8(text_of(value)), NAME_WIDTH));
    } else if (field == BORN)
        DO(AdsSetJulian(table, name, JANUARY_0 + value.parts[0]));
    else if (field == FLAG)
        DO(AdsSetLogical(table, name, (UNSIGNED16)value.parts[0]));
    else
        DO(AdsSetDouble(table, name, value.parts[0] / (field == PRICE ? 10.0 : 1.0)));
    row->fields[field] = value;
}

/* ---- Moves ---- */

static void go_to_end(Order *order) {
    int to_top = below(2);
    tell("%s of %s", to_top ? "top" : "bottom", name_of(order));
    DO(to_top ? AdsGotoTop(order->handle) : AdsGotoBottom(order->handle));
    const List *list = listed(order, ADS_RESPECTFILTERS);
    arrive(number_at(list, to_top ? 0 : list->count - 1), 1, 1);
}

static void step(const Order *order, const List *list, int way, int by_key) {
    if (!model.number && (way > 0) != model.at_bof) return arrive(0, way<0, way> 0);
    int at = way > 0 ? 0 : list->count - 1;
    for (; model.number && number_at(list, at); at += way) {
        int other = list->numbers[at];
        int place = by_key ? against_key(order, &model.rows[other], value_in(&model.current, order->subject))
                           : against_row(order, other, &model.current, model.number);
        if (place * way > 0) break;
    }
    arrive(number_at(list, at), way<0, way> 0);
}

/* Whether a skip back in a DBF starts so far down that it gives BOF. */
static int is_stranded(const Order *order) {
    if (!model.type->keeps_deleted || !order->tag || !model.number) return 0;
    const List *list = listed(order, ADS_IGNOREFILTERS);
    int before = 0, has_later = 0;
    for (int at = 0; at < list->count; at++) {
        int place = against_row(order, list->numbers[at], &model.current, model.number);
        if (place < 0) before = list->numbers[at];
        has_later |= place > 0;
    }
    if (before && against_key(order, &model.rows[before], order->bottom) > 0) return 1;
    return order->needs_flag && model.current.fields[FLAG].parts[0] != 1 && !order->is_descending && !has_later;
}

static void skip(Order *order) {
    int way = below(2) ? 1 : -1, count = below(3) ? 1 : 1 + below(12), by_key = order->tag && !below(6);
    tell("skip %d %s in %s from %d", way * count, by_key ? "keys" : "records", name_of(order), model.number);
    DO((by_key ? AdsSkipUnique : AdsSkip)(order->handle, way * count));
    if (way < 0 && !by_key && is_stranded(order)) return arrive(0, 1, 0);
    const List *list = listed(order, ADS_RESPECTFILTERS);
    while (count--) step(order, list, way, by_key);
}

static void read_again(Order *order) {
    tell("skip 0");
    DO(AdsSkip(order->handle, 0));
    if (model.rows[model.number].exists) model.current = model.rows[model.number];
}

static int random_record(void) {
    static const Order TABLE = {0};
    const List *list = listed(&TABLE, ADS_IGNOREFILTERS);
    return list->count && below(20) ? list->numbers[below(list->count)] : 0;
}

static void go_to_record(Order *order) {
    (void)order;
    int number = random_record();
    tell("go to %d", number);
    DO(AdsGotoRecord(model.table, number));
    arrive(number, 1, 1);
}

static void seek(Order *order) {
    enum { LAST = 0 };
    static const UNSIGNED16 MODES[] = {ADS_HARDSEEK, ADS_SOFTSEEK, ADS_SEEKGT, LAST};
    if (!order->tag) return;
    UNSIGNED16 mode = MODES[below(COUNT(MODES))], found = 99;
    Value value = random_value(order->subject);
    Key key = key_for(order->subject, value);
    tell("seek %s in %s, mode %d", literal(order->subject, value), order->tag, mode);
    DO(mode == LAST ? AdsSeekLast(order->handle, key.bytes, key.length, key.type, &found)
                    : AdsSeek(order->handle, key.bytes, key.length, key.type, mode, &found));
    const List *list = listed(order, ADS_RESPECTFILTERS);
    int at = 0, passes_matches = mode == LAST || mode == ADS_SEEKGT;
    while (at < list->count && against_key(order, &model.rows[list->numbers[at]], value) < passes_matches) at++;
    int number = number_at(list, at - (mode == LAST));
    int is_match = number && (mode == ADS_SEEKGT || against_key(order, &model.rows[number], value) == 0);
    arrive(is_match || mode == ADS_SOFTSEEK ? number : 0, 0, 1);
    EXPECT(is_match, found);
    EXPECT(is_match, flag(AdsIsFound, model.table));
}

static void locate(Order *order) {
    (void)order;
    const Filter *wanted = random_filter(1, flag(AdsGetExact22, model.table));
    int way = below(2) ? 1 : -1;
    const List *list = listed(&model.orders[0], ADS_RESPECTFILTERS);
    tell("locate %s, way %d", wanted->text, way);
    UNSIGNED16 found = 99;
    DO(AdsLocate(model.table, U8(wanted->text), way > 0, &found));
    for (int at = way > 0 ? 0 : list->count - 1;; at += way) {
        if (number_at(list, at) && !passes(wanted, &model.rows[list->numbers[at]])) continue;
        arrive(number_at(list, at), way < 0 || !list->count, way > 0 || !list->count);
        EXPECT(model.number != 0, found);
        if (!found || below(2)) return;
        check_position();
        DO(AdsContinue(model.table, &found));
    }
}

static void go_to_fraction(Order *order) {
    const List *list = listed(order, ADS_RESPECTSCOPES);
    if (!order->tag || list->count < 2) return;
    int at = below(list->count);
    double fraction = (double)at / (list->count - 1), reported = -1;
    tell("go to %g of %s", fraction, order->tag);
    DO(AdsSetRelKeyPos(order->handle, fraction));
    int target = list->numbers[at];
    list = listed(order, ADS_RESPECTFILTERS);
    for (at = 0; at < list->count - 1 && against_row(order, list->numbers[at], &model.rows[target], target) < 0;) at++;
    arrive(number_at(list, at), 1, 1);
    DO(AdsGetRelKeyPos(order->handle, &reported));
    if (model.number == target) EXPECT(1, reported > fraction - 1e-9 && reported < fraction + 1e-9);
}

/* ---- Questions ---- */

static void count(Order *order) {
    UNSIGNED16 option = (UNSIGNED16)(ADS_RESPECTFILTERS + below(3));
    tell("count %s, option %d, on %d", name_of(order), option, model.number);
    const List *list = listed(order, option);
    EXPECT(list->count, counted(AdsGetRecordCount, order->handle, option));
    int position = model.at_bof ? 0 : model.at_eof ? list->count + 1 : -1;
    for (int at = 0; at < list->count; at++)
        if (list->numbers[at] == model.number) position = at + 1;
    if (order->tag)
        EXPECT(position, counted(AdsGetKeyNum, order->handle, option));
    else if (option == ADS_RESPECTFILTERS)
        EXPECT(position, counted(AdsGetRecordNum, model.table, option));
}

static void ask_if_visible(Order *order) {
    if (!model.number) return;
    tell("is %d visible in %s", model.number, name_of(order));
    int is_visible = counts(order, ADS_RESPECTFILTERS, model.number, &model.current);
    EXPECT(is_visible && model.rows[model.number].exists, flag(AdsIsRecordVisible, order->handle));
}

static void compare_bookmarks(Order *order) {
    UNSIGNED8 marks[2][64];
    int numbers[2];
    for (int at = 0; at < 2; at++) {
        go_to_record(order);
        UNSIGNED32 length = sizeof marks[at];
        DO(AdsGetBookmark60(order->handle, marks[at], &length));
        numbers[at] = model.number;
    }
    if (!numbers[0] || !numbers[1]) return;
    tell("compare bookmarks in %s", name_of(order));
    SIGNED32 result = 99;
    DO(AdsCompareBookmarks(marks[0], marks[1], &result));
    int place = against_row(order, numbers[0], &model.rows[numbers[1]], numbers[1]);
    EXPECT((place > 0) - (place < 0), result);
    DO(AdsGotoBookmark60(model.table, marks[0]));
    arrive(numbers[0], 0, 0);
}

/* ---- Changes of the view ---- */

static void set_scope(Order *order) {
    if (!order->tag) return;
    int is_top = below(2);
    Value *end = is_top ? &order->top : &order->bottom, value = below(2) ? random_value(order->subject) : (Value){0};
    tell("%s scope of %s: %s", is_top ? "top" : "bottom", order->tag,
         value.length ? literal(order->subject, value) : "none");
    Key key = key_for(order->subject, value);
    if (value.length)
        DO(AdsSetScope(order->handle, is_top ? ADS_TOP : ADS_BOTTOM, key.bytes, key.length, key.type));
    else
        EXPECT(end->length ? AE_SUCCESS : AE_NO_SCOPE, AdsClearScope(order->handle, is_top ? ADS_TOP : ADS_BOTTOM));
    *end = value;
}

static void turn_round(Order *order) {
    if (!order->tag) return;
    tell("turn %s round", order->tag);
    DO(AdsSetIndexDirection(order->handle, 1));
    order->is_descending = !order->is_descending;
}

static const Filter *new_filter(void) {
    int is_exact = !below(3);
    DO(AdsSetExact22(model.table, (UNSIGNED16)is_exact));
    const Filter *filter = random_filter(2, is_exact);
    tell("with %s%s", filter->text, is_exact ? ", exactly," : "");
    return filter;
}

static void set_filter(Order *order) {
    (void)order;
    const Filter *filter = below(3) ? NULL : new_filter();
    tell(filter ? "set the filter" : "clear the filter");
    if (filter)
        DO(AdsSetFilter(model.table, U8(filter->text)));
    else
        EXPECT(model.filter ? AE_SUCCESS : AE_NO_FILTER, AdsClearFilter(model.table));
    model.filter = filter;
}

static void fix_membership(void) {
    for (int number = 1; number < ROW_LIMIT; number++)
        model.membership[number] =
            (signed char)(model.rows[number].exists && in_aof(number, &model.rows[number]) ? 1 : -1);
}

static void set_aof(Order *order) {
    static const UNSIGNED16 KINDS[] = {ADS_DYNAMIC_AOF, ADS_DYNAMIC_AOF, ADS_KEYSET_AOF, ADS_FIXED_AOF};
    (void)order;
    const Filter *aof = below(3) ? new_filter() : NULL;
    model.aof_type = KINDS[below(COUNT(KINDS))];
    tell(aof ? "set the AOF, type %d" : "clear the AOF", model.aof_type);
    if (aof)
        DO(AdsSetAOF(model.table, U8(aof->text), ADS_RESOLVE_IMMEDIATE | model.aof_type));
    else
        EXPECT(model.aof ? AE_SUCCESS : AE_NO_FILTER, AdsClearAOF(model.table));
    model.aof = aof;
    memset(model.membership, 0, sizeof model.membership);
    if (model.aof_type != ADS_DYNAMIC_AOF) fix_membership();
}

static void customize_aof(Order *order) {
    (void)order;
    UNSIGNED32 number = random_record();
    if (!model.aof || !number) return;
    UNSIGNED16 how = (UNSIGNED16)(ADS_AOF_ADD_RECORD + below(3)), is_in = 99;
    tell("customise %d, option %d", (int)number, how);
    DO(AdsIsRecordInAOF(model.table, number, &is_in));
    EXPECT(in_aof((int)number, &model.rows[number]), is_in);
    DO(AdsCustomizeAOF(model.table, 1, &number, how));
    if (model.aof_type != ADS_FIXED_AOF) fix_membership();
    model.aof_type = ADS_FIXED_AOF;
    model.membership[number] =
        (signed char)(how == ADS_AOF_ADD_RECORD || (how == ADS_AOF_TOGGLE_RECORD && !is_in) ? 1 : -1);
}

static void show_deleted(Order *order) {
    (void)order;
    model.hides_deleted = below(2);
    tell("%s deleted records", model.hides_deleted ? "hide" : "show");
    DO(AdsShowDeleted(!model.hides_deleted));
}

/* ---- Writes ---- */

/* Appends a record, or changes, deletes or recalls the one that `table` is on. Returns its number. */
static int write_through(ADSHANDLE table, int number) {
    int is_own = table == model.table, deletes = number && !below(3);
    Row row = number ? model.rows[number] : (Row){.exists = 1};
    tell("%s %s %d", is_own ? "we" : "others", deletes ? "delete or recall" : number ? "change" : "append", number);
    if (!number) DO(AdsAppendRecord(table));
    for (int field = 0, sure = below(FIELD_COUNT); field < FIELD_COUNT && !deletes; field++)
        if (!number || field == sure || below(2)) set_random(table, &row, field);
    if (deletes) {
        DO(row.is_deleted ? AdsRecallRecord(table) : AdsDeleteRecord(table));
        row.is_deleted = !row.is_deleted, row.exists = model.type->keeps_deleted;
    }
    DO(AdsWriteRecord(table));
    if (!number) {
        number = counted(AdsGetRecordNum, table, ADS_IGNOREFILTERS);
        EXPECT(1, number < ROW_LIMIT && !model.rows[number].exists);
    }
    model.rows[number] = row;
    if (is_own && model.in_transaction)
        model.is_locked[number] = 1;
    else
        model.committed[number] = row;
    if (is_own && model.aof_type == ADS_KEYSET_AOF && row.exists) model.membership[number] = 0;
    return number;
}

static void write_own(Order *order) {
    (void)order;
    arrive(write_through(model.table, model.rows[model.number].exists && below(4) ? model.number : 0), 0, 0);
}

static void write_elsewhere(Order *order) {
    (void)order;
    int number = below(4) ? random_record() : 0;
    if (below(3) == 0 && model.rows[model.number].exists) number = model.number;
    if (model.is_locked[number] || (!number && model.in_transaction)) return;
    DO(AdsGotoRecord(model.other_table, number));
    write_through(model.other_table, number);
}

/* An append that was rolled back may leave a deleted record in a DBF. It gets values, so that the model knows them. */
static void adopt_leftovers(void) {
    for (int number = counted(AdsGetRecordCount, model.table, ADS_IGNOREFILTERS); number > 0; number--) {
        if (model.rows[number].exists) continue;
        Row row = {.exists = 1, .is_deleted = 1};
        DO(AdsGotoRecord(model.other_table, number));
        EXPECT(1, flag(AdsIsRecordDeleted, model.other_table));
        for (int field = 0; field < FIELD_COUNT; field++) set_random(model.other_table, &row, field);
        DO(AdsWriteRecord(model.other_table));
        model.rows[number] = model.committed[number] = row;
    }
}

static void begin_or_end(Order *order) {
    int rolls_back = model.in_transaction && below(2);
    tell(rolls_back ? "roll back" : model.in_transaction ? "commit" : "begin");
    DO((rolls_back             ? AdsRollbackTransaction
        : model.in_transaction ? AdsCommitTransaction
                               : AdsBeginTransaction)(model.connection));
    model.in_transaction = !model.in_transaction;
    memcpy(rolls_back ? model.rows : model.committed, rolls_back ? model.committed : model.rows, sizeof model.rows);
    memset(model.is_locked, 0, sizeof model.is_locked);
    if (rolls_back && model.type->keeps_deleted) adopt_leftovers();
    if (rolls_back) go_to_end(order);
}

/* ---- The run ---- */

static const struct {
    int weight;
    void (*take)(Order *);
} STEPS[] = {{8, go_to_end},    {36, skip},          {3, read_again},      {4, go_to_record},   {12, seek},
             {2, locate},       {3, go_to_fraction}, {10, count},          {4, ask_if_visible}, {2, compare_bookmarks},
             {8, set_scope},    {1, turn_round},     {4, set_filter},      {5, set_aof},        {1, customize_aof},
             {1, show_deleted}, {10, write_own},     {6, write_elsewhere}, {2, begin_or_end}};

static void take_a_step(Order *order) {
    int total = 0, at = 0;
    for (size_t each = 0; each < COUNT(STEPS); each++) total += STEPS[each].weight;
    for (int lot = below(total); lot >= STEPS[at].weight; at++) lot -= STEPS[at].weight;
    STEPS[at].take(order);
    check_position();
}

static const char *file_of(const Order *order) { return model.type->has_single_orders ? order->tag : ""; }

static ADSHANDLE open_with_orders(ADSHANDLE connection) {
    ADSHANDLE table = 0, index = 0;
    DO(AdsOpenTable(connection, U8("items"), NULL, model.type->type, ADS_ANSI, ADS_PROPRIETARY_LOCKING,
                    ADS_IGNORERIGHTS, ADS_SHARED, &table));
    for (size_t at = 1; at < COUNT(ORDERS) && model.type->has_single_orders; at++)
        DO(AdsOpenIndex(table, U8(ORDERS[at].tag), &index, &(UNSIGNED16){1}));
    return table;
}

static void make_items(void) {
    ADSHANDLE table = 0, index = 0;
    DO(AdsCreateTable(model.connection, U8("items"), NULL, model.type->type, ADS_ANSI, ADS_PROPRIETARY_LOCKING,
                      ADS_IGNORERIGHTS, 0, U8(model.type->fields), &table));
    for (int left = model.seed % 6 == 5 ? MANY_ROWS : below(FIRST_ROWS); left > 0; left--) write_through(table, 0);
    for (const Order *order = &ORDERS[1]; order < ORDERS + COUNT(ORDERS); order++) {
        UNSIGNED32 options =
            (model.type->has_single_orders ? 0 : ADS_COMPOUND) | (order->is_descending ? ADS_DESCENDING : 0);
        const char *tag = model.type->has_single_orders ? "" : order->tag;
        DO(AdsCreateIndex61(table, U8(file_of(order)), U8(tag), U8(SUBJECTS[order->subject]),
                            U8(order->needs_flag ? "flag" : ""), NULL, options, 512, &index));
    }
    DO(AdsCloseTable(table));
}

static void run_seed(const TableType *type, int seed) {
    const char *folder = format("%s%d", type->name, seed);
    make_folder(folder);
    memset(&model, 0, sizeof model);
    model.type = type, model.seed = seed, model.connection = connect_folder(folder), random_state = (uint64_t)seed;
    DO(AdsShowDeleted(1));
    make_items();
    ADSHANDLE other = connect_folder(folder);
    model.table = open_with_orders(model.connection), model.other_table = open_with_orders(other);
    memcpy(model.orders, ORDERS, sizeof ORDERS);
    model.orders[0].handle = model.table;
    for (size_t at = 1; at < COUNT(ORDERS); at++)
        DO(AdsGetIndexHandle(model.table, U8(ORDERS[at].tag), &model.orders[at].handle));
    Order *order = model.orders;
    go_to_end(order);
    for (int left = STEP_COUNT; left > 0; left--) {
        if (!below(12)) order = &model.orders[below(4) ? below(COUNT(ORDERS)) : 0];
        take_a_step(order);
    }
    DO(AdsDisconnect(model.connection));
    DO(AdsDisconnect(other));
    remove_folder(folder);
}

static void every_type_agrees_with_the_model(void) {
    const char *range = getenv("VIEW_SEEDS");
    char *rest = NULL;
    long from = range ? strtol(range, &rest, 10) : 0;
    long to = !range ? SEED_COUNT : strncmp(rest, "..", 2) == 0 ? strtol(rest + 2, NULL, 10) : from + 1;
    set_variable("DEUCE_DURABILITY", "normal");
    for (long seed = from; seed < to; seed++)
        for (size_t type = 0; type < COUNT(TYPES); type++) run_seed(&TYPES[type], (int)seed);
}

RUN_CASES(CASE(every_type_agrees_with_the_model))
