//! What each mode leaves at a dictionary.

use std::thread::sleep;
use std::time::Duration;

use super::{ITEMS, OPEN, Pair};
use crate::support::server::Server;
use crate::support::{check, copy_files, status};

const ADS_CDX: u16 = 2;

#[test]
fn a_history_keeps_every_version_of_one_batch_and_logs_each_change() {
    let pair = Pair::new("HISTORY");
    let server = Server::start(&pair.folder.path().join("target"));
    pair.set("TARGET", &server.target("shop.add"));
    pair.deliver(
        "BEGIN TRANSACTION;
         INSERT INTO items VALUES (1, 'first', 1.5, 'it''s \"kept\"'); UPDATE items SET name = 'second';
         COMMIT;
         UPDATE items SET id = 2; INSERT INTO items (id, name) VALUES (1, 'again'); DELETE FROM items WHERE id = 1;
         EXECUTE PROCEDURE sp_ZapTable('items')",
    );
    let ones = ["1|first|I|closed", "1|second|U|closed", "1|second|D|closed", "1|again|I|closed", "1|again|D|open"];
    assert_eq!(pair.versions(), [&ones[..], &["2|second|U|closed", "2|second|D|open"]].concat());
    let versions = pair.target.rows("SELECT [_version] FROM items_history ORDER BY 1");
    assert_eq!(versions, ["1000", "2000", "3000", "3001", "4000", "5000", "6000"]);
    assert_eq!(pair.target.row("SELECT note FROM items_history WHERE [_version] = 3001"), "it's \"kept\"");

    let log =
        pair.target.rows("SELECT lsn, tx_id, table_name, operation, [identity] FROM replication_log ORDER BY sequence");
    let one = r#"{"id":1}"#;
    let changes =
        ["1|1|items|I", "2|1|items|U", "3|0|items|U", "4|0|items|I", "5|0|items|D"].map(|row| format!("{row}|{one}"));
    // A statement is a transaction, or a single row.
    let without_id =
        |rows: &[String]| rows.iter().map(|row| row.split('|').skip(2).collect::<String>()).collect::<Vec<_>>();
    assert_eq!((&log[..2], without_id(&log[..5])), (&changes[..2], without_id(&changes)));
    assert!(log[5].ends_with("|items|Z|NULL") && log.len() == 6, "{log:?}");
    let images = pair.target.row("SELECT [before], [after] FROM replication_log WHERE lsn = 2");
    let image = |name| format!(r#"{{"id":1,"name":"{name}","price":"1.50","note":"it's \"kept\""}}"#);
    assert_eq!(images, format!("{}|{}", image("first"), image("second")));
    pair.run("verify");
    check(&pair.folder.path().join("target/shop.add"));
}

#[test]
fn a_log_that_cannot_be_written_fails_the_batch_and_nothing_is_doubled() {
    let pair = Pair::new("HISTORY");
    pair.deliver("INSERT INTO items (id, name) VALUES (1, 'one')");
    pair.target.run("CREATE UNIQUE INDEX one_each ON replication_log (operation)");
    let cause = pair.is_stopped_by("UPDATE items SET name = 'uno'; INSERT INTO items (id, name) VALUES (2, 'two')");
    assert!(cause.contains("LSN 3") && cause.contains("id = 2") && cause.contains("the log"), "{cause}");
    assert_eq!(pair.versions(), ["1|one|I|closed", "1|uno|U|open"]);
    assert_eq!(status(&pair.path)["subscriptions"][0]["state"], "blocked");

    pair.run("skip");
    pair.deliver("DELETE FROM items WHERE id = 1");
    pair.target.run("DROP INDEX replication_log.one_each");
    pair.run("skipped --replay 3");
    assert_eq!(pair.versions(), ["1|one|I|closed", "1|uno|U|closed", "1|uno|D|open", "2|two|I|open"]);
    assert_eq!(pair.target.rows("SELECT lsn FROM replication_log ORDER BY sequence"), ["1", "2", "4", "3"]);
    pair.run("verify");
}

#[test]
fn a_snapshot_opens_versions_and_a_repair_adds_to_the_past() {
    let rows = "INSERT INTO items VALUES (1, 'one', 1, 'memo'); INSERT INTO items (id, name) VALUES (2, 'two')";
    let pair = Pair::with("HISTORY", |source| source.run(&format!("{ITEMS}; {rows}")));
    assert!(pair.fail("verify").contains("id = 2"));
    pair.run("snapshot");
    pair.run("snapshot");
    assert_eq!(pair.versions(), ["1|one|I|open", "2|two|I|open"]);

    pair.target
        .run("UPDATE items_history SET note = 'forged' WHERE id = 1; UPDATE items_history SET id = 3 WHERE id = 2");
    let report: serde_json::Value = {
        let output = pair.command("verify --json").output().unwrap();
        serde_json::from_slice(&output.stdout).unwrap()
    };
    assert_eq!(["missing", "different", "extra"].map(|kind| report["tables"][0][kind].as_u64()), [Some(1); 3]);
    pair.run("verify --repair");
    assert_eq!(pair.versions(), ["1|one|I|closed", "1|one|U|open", "2|two|I|open", "3|two|I|closed", "3|two|D|open"]);
    pair.run("verify");
}

#[test]
fn a_restructure_loses_no_value_of_the_past() {
    let pair = Pair::new("HISTORY");
    pair.deliver(
        "INSERT INTO items VALUES (1, '77', 1.5, 'memo');
         ALTER TABLE items ADD COLUMN stock SHORT; UPDATE items SET stock = 5;
         ALTER TABLE items ALTER COLUMN stock amount INTEGER; UPDATE items SET amount = 100000;
         ALTER TABLE items DROP COLUMN price;
         ALTER TABLE items ALTER COLUMN name name INTEGER",
    );
    assert_eq!(
        pair.target
            .rows("SELECT name_until_7, name, price_until_6, amount, note FROM items_history ORDER BY [_version]"),
        [
            "77|NULL|1.50|NULL|memo",
            "77|NULL|1.50|5|memo",
            "77|NULL|1.50|100000|memo",
            "77|NULL|NULL|100000|memo",
            "NULL|77|NULL|100000|memo"
        ]
    );
    let renamed = pair.target.row("SELECT [after] FROM replication_log WHERE operation = 'S' AND lsn = 4");
    let renamed: serde_json::Value = serde_json::from_str(&renamed).unwrap();
    assert_eq!(renamed["columns"][4], serde_json::json!({ "name": "amount", "type": "Integer", "was": "stock" }));
    pair.run("verify");
}

#[test]
fn a_dbf_has_a_history_and_its_new_column_starts_blank() {
    let pair =
        Pair::with("HISTORY", |source| source.create_table_of_type("items", ADS_CDX, "id,N,5,0;name,C,10;note,M", &[]));
    pair.deliver("INSERT INTO items VALUES (99999, 'one', 'memo'); ALTER TABLE items ADD COLUMN colour CHAR(5)");
    assert_eq!(
        pair.target.rows("SELECT id, colour, note FROM items_history ORDER BY [_version]"),
        ["99999|NULL|memo", "99999||memo"]
    );
    pair.run("verify");
}

#[test]
fn retention_removes_closed_versions_and_log_rows_and_no_open_one() {
    let pair = Pair::new("HISTORY");
    pair.deliver("INSERT INTO items (id, name) VALUES (1, 'old'); UPDATE items SET name = 'new'");
    pair.set("HISTORY_RETENTION", "1 hour");
    pair.source.execute("sp_ProcessReplicationQueues()");
    assert_eq!((pair.versions().len(), pair.target.row("SELECT COUNT(*) FROM replication_log")), (2, "2".into()));
    pair.set("HISTORY_RETENTION", "1 second");
    sleep(Duration::from_millis(1100));
    pair.source.execute("sp_ProcessReplicationQueues()");
    assert_eq!(pair.versions(), ["1|new|U|open"]);
    assert_eq!(pair.target.row("SELECT COUNT(*) FROM replication_log"), "0");
    pair.set("MODE", "LOG_ONLY");
    pair.run("verify");
}

#[test]
fn log_only_touches_no_table_and_verify_finds_a_gap_in_its_log() {
    let pair = Pair::with("LOG_ONLY", |source| source.run(&format!("{ITEMS}; INSERT INTO items (id) VALUES (1)")));
    pair.run("snapshot");
    pair.deliver("UPDATE items SET note = 'a'; UPDATE items SET note = 'b'; ALTER TABLE items DROP COLUMN price");
    assert_eq!(pair.target.rows("SELECT Name FROM system.tables"), ["replication_log"]);
    let log = pair
        .target
        .rows("SELECT operation, IIF(tx_id IS NULL, 'snapshot', 'change') FROM replication_log ORDER BY sequence");
    assert_eq!(log, ["I|snapshot", "U|change", "U|change", "S|change"]);
    assert!(pair.target.row("SELECT [before] FROM replication_log WHERE sequence = 3").contains(r#""note":"a""#));
    pair.run("verify");
    pair.target.run("DELETE FROM replication_log WHERE sequence = 2");
    assert!(pair.fail("verify").contains("sequence = 2"));
    pair.run("verify --repair");
    pair.run("verify");
}

#[test]
fn coalesce_merges_the_net_change_and_follows_identities() {
    let pair = Pair::with("COALESCE", |source| {
        source.run(&format!(
            "{ITEMS}; CREATE UNIQUE INDEX by_name ON items (name); INSERT INTO items VALUES (1, 'a', 1, 'memo')"
        ))
    });
    pair.run("snapshot");
    assert!(
        pair.target.rows("SELECT Name FROM system.indexes").iter().any(|name| name.eq_ignore_ascii_case("by_name"))
    );
    pair.target.run("INSERT INTO items (id, name) VALUES (3, 'stale')");
    pair.deliver(
        "UPDATE items SET id = 2; INSERT INTO items (id, name) VALUES (3, 'b');
         INSERT INTO items (id, name) VALUES (4, 'gone'); DELETE FROM items WHERE id = 4",
    );
    assert_eq!(pair.target.rows("SELECT id, name, note FROM items ORDER BY id"), ["2|a|memo", "3|b|NULL"]);

    // The net change alone would break the unique index.
    pair.deliver(
        "BEGIN TRANSACTION; UPDATE items SET name = 'x' WHERE id = 2; UPDATE items SET name = 'a' WHERE id = 3;
         UPDATE items SET name = 'b' WHERE id = 2; COMMIT",
    );
    pair.target.run("DELETE FROM items");
    pair.deliver("UPDATE items SET price = 9 WHERE id = 2; DELETE FROM items WHERE id = 3");
    assert_eq!(pair.target.rows("SELECT * FROM items"), ["2|b|9.00|memo"]);

    assert!(pair.is_stopped_by("ALTER TABLE items DROP COLUMN price").contains("REPLICATE_SCHEMA"));
    pair.set("REPLICATE_SCHEMA", "on");
    pair.deliver("UPDATE items SET name = 'b'");
    pair.run("verify");
    assert_eq!(pair.target.rows("SELECT * FROM items"), ["2|b|memo"]);
}

#[test]
fn a_zap_closes_only_the_rows_within_the_filter() {
    let pair = Pair::new("HISTORY");
    pair.deliver("INSERT INTO items (id, price) VALUES (1, 1); INSERT INTO items (id, price) VALUES (2, 20)");
    pair.source.execute("sp_ModifyArticleProperty('stock', 'items', 'FILTER', 'price > 10')");
    pair.deliver("EXECUTE PROCEDURE sp_ZapTable('items')");
    assert_eq!(
        pair.target.rows(&format!("SELECT id, [_is_deleted] FROM items_history WHERE {OPEN} ORDER BY id")),
        ["1|false", "2|true"]
    );
}

#[test]
fn an_ignored_zap_closes_nothing_and_is_logged() {
    let pair = Pair::new("HISTORY");
    pair.set("ON_ZAP", "IGNORE");
    pair.deliver("INSERT INTO items (id, name) VALUES (1, 'one'); EXECUTE PROCEDURE sp_ZapTable('items')");
    assert_eq!(pair.versions(), ["1|one|I|open"]);
    assert_eq!(pair.target.rows("SELECT operation FROM replication_log ORDER BY sequence"), ["I", "Z"]);
}

#[test]
fn a_column_that_comes_and_goes_within_the_backlog_keeps_its_values() {
    let pair = Pair::new("HISTORY");
    pair.deliver(
        "INSERT INTO items (id) VALUES (1); ALTER TABLE items ADD COLUMN brief SHORT; UPDATE items SET brief = 5;
         ALTER TABLE items DROP COLUMN brief",
    );
    assert_eq!(pair.target.rows("SELECT brief_until_4 FROM items_history ORDER BY [_version]"), ["NULL", "5", "NULL"]);
}

#[test]
fn versions_go_on_rising_after_the_source_is_restored() {
    let mut pair = Pair::new("HISTORY");
    let (live, backup) = (pair.folder.path().join("source"), pair.folder.path().join("backup"));
    pair.deliver("INSERT INTO items (id, name) VALUES (1, 'kept')");
    pair.while_closed(|| copy_files(&live, &backup));
    pair.deliver(
        "UPDATE items SET name = 'a'; UPDATE items SET name = 'b'; INSERT INTO items (id, name) VALUES (2, 'lost')",
    );
    pair.while_closed(|| copy_files(&backup, &live));
    pair.is_stopped_by("UPDATE items SET price = 1");
    assert_eq!(status(&pair.path)["subscriptions"][0]["state"], "needs_resync");
    pair.run("snapshot");
    pair.deliver("INSERT INTO items (id, name) VALUES (3, 'new')");
    let order = pair.target.rows("SELECT name, [_operation] FROM items_history ORDER BY [_version], id");
    assert_eq!(order, ["kept|I", "a|U", "b|U", "lost|I", "kept|U", "lost|D", "new|I"]);
    pair.run("verify");
}
