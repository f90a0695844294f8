/* A subscription's queue as a table, the vendor's procedures on its entries, and the error log as a table. */
#include "support_replication.h"

enum { DUPLICATE_KEY = 7057, REPLICATION_FAILED = 7600 };

#define ENTRIES "SELECT EntryID, TxnID, TableName, RecordNumber, UpdateType FROM __branch"
#define CHECK_ROWS(expected, connection, text) CHECK_TEXT(expected, rows_in(query(connection, text)))

static UNSIGNED32 delete_entry(Head head, int entry) {
    return try_sql(head.connection, format("EXECUTE PROCEDURE sp_DeleteReplicationEntry('branch', %d)", entry));
}

static void insert_together(Head head, int first, int last) {
    OK(AdsBeginTransaction(head.connection));
    insert_items(head.items, first, last);
    OK(AdsCommitTransaction(head.connection));
}

static void the_queue_has_a_row_for_each_pending_change(void) {
    Head head = make_pair(ITEM_FIELDS);
    insert_items(head.items, 1, 1);
    CHECK_ROWS("1|NULL|items|1|1", head.connection, ENTRIES);
    DRAIN(head);
    insert_together(head, 2, 3);
    update_row(head.items, "3", "name", "three");
    delete_row(head.items, "1");
    CHECK_ROWS("2|2|items|2|1 3|2|items|3|1 4|NULL|items|3|2 5|NULL|items|1|3", head.connection, ENTRIES);
    CHECK_ROWS("4", head.connection,
               "SELECT COUNT(*) FROM __BRANCH WHERE ABS(TIMESTAMPDIFF(SQL_TSI_MINUTE, UpdateTime, NOW())) < 10");

    ADSHANDLE queue = open_table(head.connection, "__branch");
    CHECK_NUMBER(4, count_records(queue));
    OK(AdsGotoBottom(queue));
    CHECK_NUMBER(5, get_number(queue, "EntryID"));
    CHECK(is_null(queue, "ErrorCode") && is_null(queue, "ErrorInfo") && is_null(queue, "ErrorInfo2"));
    FAILS(AE_TABLE_READONLY, AdsDeleteRecord(queue));
    OK(AdsCloseTable(queue));
    SQL_FAILS(AE_TABLE_READONLY, try_sql(head.connection, "DELETE FROM __branch"));
    CHECK_CONTAINS(last_error(), "sp_DeleteReplicationEntry");
    FAILS(7041, try_open_table(head.connection, "__other", ADS_SHARED, &queue));

    CHECK_ROWS("branch|active|4", head.connection, "SELECT Name, State, Pending FROM system.replicationstatus");
    DRAIN(head);
    CHECK_ROWS("", head.connection, ENTRIES);
}

static void a_long_queue_goes_to_a_file(void) {
    Head head = make_pair(ITEM_FIELDS);
    insert_together(head, 1, 5000);
    CHECK_ROWS("5000|12502500|1", head.connection, "SELECT COUNT(*), SUM(RecordNumber), MAX(TxnID) FROM __branch");
}

static void the_failing_entry_shows_its_error_and_can_be_deleted(void) {
    Head head = make_pair(ITEM_FIELDS);
    insert_row(open_table(connect_site("branch"), "items"), "2|local");
    insert_together(head, 1, 2);
    insert_items(head.items, 3, 3);
    DRAIN_FAILS(head);
    CHECK_ROWS("1|NULL|NULL 2|7057|id = 2 3|NULL|NULL", head.connection,
               "SELECT EntryID, ErrorCode, ErrorInfo2 FROM __branch");
    CHECK_CONTAINS(get_text(query(head.connection, "SELECT * FROM __branch WHERE EntryID = 2"), "ErrorInfo"), "items");

    ADSHANDLE errors = query(head.connection, "EXECUTE PROCEDURE sp_mgGetErrorLog(1)");
    CHECK_NUMBER(1, count_records(errors));
    CHECK_NUMBER(REPLICATION_FAILED, get_number(errors, "Err_Class"));
    CHECK_NUMBER(DUPLICATE_KEY, get_number(errors, "Error_Code"));
    CHECK_CONTAINS(get_text(errors, "More_Info"), "\"subscription\":\"branch\"");

    SQL_FAILS(REPLICATION_FAILED, delete_entry(head, 2));
    CHECK_CONTAINS(last_error(), "paused");
    set_subscription(head, "PAUSED", "true");
    SQL_FAILS(AE_NOT_FOUND, delete_entry(head, 4));
    OK(delete_entry(head, 2));
    SQL_FAILS(AE_NOT_FOUND, delete_entry(head, 1));
    CHECK_ROWS("3|NULL", head.connection, "SELECT EntryID, ErrorCode FROM __branch");
    set_subscription(head, "PAUSED", "false");
    CHECK_STATE("active");
    DRAIN(head);
    CHECK_ITEMS("branch", "2|local 3|item 3");
    CHECK_ROWS("1|7057 2|0", head.connection, "SELECT Error_Number, Error_Code FROM ads_err WHERE Err_Class = 7600");
    CHECK_NUMBER(2, count_records(open_table(head.connection, "ads_err")));
}

static void a_deleted_transaction_is_kept_and_concerns_one_subscription(void) {
    Head head = make_pair(ITEM_FIELDS);
    make_shop("depot", ITEM_FIELDS);
    subscribe(head.connection, "depot", dictionary_of("depot"));
    DRAIN(head);
    copy_folder("branch", "backup");
    set_subscription(head, "PAUSED", "true");
    insert_items(head.items, 1, 1);
    insert_together(head, 2, 4);
    insert_items(head.items, 5, 6);
    OK(delete_entry(head, 6));
    OK(delete_entry(head, 3));
    close_head(head);

    head = open_head();
    CHECK_PENDING(2);
    CHECK_ROWS("6", head.connection, "SELECT COUNT(*) FROM __depot");
    CHECK_NUMBER(2, occurrences(log_of("head"), "repl_skipped"));
    CHECK_CONTAINS(output_of(STEER("skipped")), "a user removed entry 3");
    set_subscription(head, "PAUSED", "false");
    DRAIN(head);
    CHECK_ITEMS("branch", "1|item 1 5|item 5");
    CHECK_ITEMS("depot", rows_at("head", "items"));
    CHECK_NUMBER(6, status_number("head", "branch", "last_lsn"));

    restore_site("branch", "backup");
    DRAIN(head);
    CHECK_ITEMS("branch", "1|item 1 5|item 5");
    output_of(STEER("skipped", "--replay"));
    CHECK_ITEMS("branch", rows_at("head", "items"));
}

static void an_entry_is_deleted_beside_a_daemon(void) {
    Head head = make_pair(ITEM_FIELDS);
    OK(DeuceStartDaemon(NULL));
    insert_row(head.items, "1|a");
    ITEMS_BECOME("branch", "1|a");
    set_subscription(head, "PAUSED", "true");
    insert_items(head.items, 2, 4);
    OK(delete_entry(head, 3));
    set_subscription(head, "PAUSED", "false");
    ITEMS_BECOME("branch", "1|a 2|item 2 4|item 4");
    OK(DeuceStopDaemon());
}

/* The source's record is put back, as if it had not heard the target's confirmation. */
static void what_the_target_has_is_never_offered_for_replay(void) {
    Head head = make_pair(ITEM_FIELDS);
    DRAIN(head);
    insert_items(head.items, 1, 1);
    close_head(head);
    copy_folder("head", "backup");
    head = open_head();
    DRAIN(head);
    close_head(head);
    restore_site("head", "backup");

    head = open_head();
    set_subscription(head, "PAUSED", "true");
    CHECK_PENDING(1);
    SQL_FAILS(AE_NOT_FOUND, delete_entry(head, 1));
    CHECK_CONTAINS(last_error(), "reached the target");
    set_subscription(head, "TARGET", dictionary_of("away"));
    OK(delete_entry(head, 1));
    set_subscription(head, "TARGET", dictionary_of("branch"));
    CHECK_CONTAINS(STEER("skipped", "--replay").errors, "before it was removed");
    set_subscription(head, "PAUSED", "false");
    DRAIN(head);
    CHECK_CONTAINS(log_of("head"), "repl_removed_too_late");
    CHECK_NUMBER(0, occurrences(output_of(STEER("skipped")), "removed"));
    CHECK_ITEMS("branch", "1|item 1");
}

static ADSHANDLE details(Head head, int entry, const char *flags) {
    const char *call = "EXECUTE PROCEDURE sp_GetReplicationEntryDetails";
    return query(head.connection, format("%s('branch', %d, %s)", call, entry, flags));
}

static const char *rows_named_by(Head head, ADSHANDLE entry, const char *field) {
    return rows_in(query(head.connection, format("SELECT * FROM %s", get_text(entry, field))));
}

static void the_details_of_an_entry_are_sql_that_the_target_can_run(void) {
    Head head = make_pair("id,Integer;name,Character,20;note,Memo;born,Date;");
    insert_row(head.items, "1|it's|long|01/31/2024");
    update_row(head.items, "1", "id", "7");
    delete_row(head.items, "7");
    SQL_FAILS(REPLICATION_FAILED,
              try_sql(head.connection, "EXECUTE PROCEDURE sp_GetReplicationEntryDetails('branch', 1, FALSE, FALSE)"));
    set_subscription(head, "PAUSED", "true");
    ADSHANDLE branch = connect_site("branch");

    ADSHANDLE insert = details(head, 1, "FALSE, FALSE");
    CHECK_NUMBER(1, get_number(insert, "EntryID"));
    CHECK_TEXT("1|it's|long|01/31/2024", rows_named_by(head, insert, "ValuesTempTableName"));
    CHECK_TEXT("", rows_named_by(head, insert, "IdentityTempTableName"));
    OK(try_sql(branch, get_text(insert, "InsertStmt")));
    OK(try_sql(branch, get_text(insert, "MergeStmt")));
    CHECK_ITEMS("branch", "1|it's|long|01/31/2024");

    ADSHANDLE update = details(head, 2, "FALSE, FALSE");
    CHECK_TEXT("7|it's|01/31/2024", rows_named_by(head, update, "ValuesTempTableName"));
    CHECK_TEXT("1", rows_named_by(head, update, "IdentityTempTableName"));
    CHECK_TEXT("SELECT * FROM \"items\" WHERE \"id\" = 7", get_text(update, "SourceSelectStmt"));
    CHECK_NUMBER(1, count_records(query(branch, get_text(update, "TargetSelectStmt"))));
    OK(try_sql(branch, get_text(update, "UpdateStmt")));
    CHECK_ITEMS("branch", "7|it's|long|01/31/2024");
    CHECK_TEXT("UPDATE \"items\" SET \"id\" = :v1, \"name\" = :v2, \"born\" = :v3 WHERE \"id\" = :i1",
               get_text(details(head, 2, "TRUE, TRUE"), "UpdateStmt"));

    ADSHANDLE removal = details(head, 3, "FALSE, FALSE");
    CHECK_TEXT("", rows_named_by(head, removal, "ValuesTempTableName"));
    CHECK(is_null(removal, "InsertStmt") && is_null(removal, "UpdateStmt") && is_null(removal, "MergeStmt"));
    OK(try_sql(branch, get_text(removal, "DeleteStmt")));
    CHECK_ITEMS("branch", "");
}

RUN_CASES(CASE(the_queue_has_a_row_for_each_pending_change), CASE(a_long_queue_goes_to_a_file),
          CASE(the_failing_entry_shows_its_error_and_can_be_deleted),
          CASE(a_deleted_transaction_is_kept_and_concerns_one_subscription), CASE(an_entry_is_deleted_beside_a_daemon),
          CASE(what_the_target_has_is_never_offered_for_replay),
          CASE(the_details_of_an_entry_are_sql_that_the_target_can_run))
