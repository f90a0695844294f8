//! What a line of the feed holds.

use std::fs;

use serde_json::{Value as Json, json};

use super::{Shop, assert_has, lsns};
use crate::support::process::{run, run_failing};

const UNAVAILABLE: &str = "__debezium_unavailable_value";

fn outline(events: &[Json]) -> Vec<Json> {
    events.iter().map(|event| json!([event["op"], event["before"], event["after"]])).collect()
}

#[test]
fn each_committed_write_is_one_line_with_its_commit() {
    let (shop, start_us) = (Shop::new(), jiff::Timestamp::now().as_microsecond());
    assert!(shop.changes(&[]).is_empty());
    shop.sql(
        "BEGIN TRANSACTION; INSERT INTO orders VALUES (9, 9, NULL); ROLLBACK;
         BEGIN TRANSACTION; INSERT INTO orders VALUES (1, 10, 'first'); UPDATE orders SET amount = 11; COMMIT;
         UPDATE orders SET id = 2, note = 'second'; DELETE FROM orders;",
    );
    let events = shop.changes(&[]);
    let row = |id: u32, amount: u32, note: &str| json!({ "id": id, "amount": amount, "note": note });
    let expected = [
        json!(["c", null, row(1, 10, "first")]),
        json!(["u", row(1, 10, UNAVAILABLE), row(1, 11, UNAVAILABLE)]),
        json!(["u", row(1, 11, UNAVAILABLE), row(2, 11, "second")]),
        json!(["d", row(2, 11, UNAVAILABLE), null]),
    ];
    assert_eq!(outline(&events), expected);
    assert_eq!(lsns(&events), [1, 2, 3, 4]);
    assert_eq!(events[2]["key"], json!({ "id": 1 }));
    let sources: Vec<_> = events.iter().map(|event| &event["source"]).collect();
    for key in ["txId", "ts_us", "position"] {
        assert!(sources[0][key] == sources[1][key] && sources[1][key] != sources[2][key], "{key}");
    }
    let time_ms = |at: &Json| at["ts_ms"].as_i64().unwrap();
    assert!(start_us / 1000 <= time_ms(sources[0]) && time_ms(sources[3]) <= time_ms(&events[3]));
    assert_eq!(["db", "table", "user"].map(|key| &sources[0][key]), ["shop", "orders", "ADSSYS"]);

    assert_eq!(lsns(&shop.changes(&["--from", "2"])), [2, 3, 4]);
    assert_eq!(lsns(&shop.changes(&["--after", sources[0]["position"].as_str().unwrap()])), [3, 4]);
    assert!(shop.changes(&["--from", "5"]).is_empty());
    assert_has(&run_failing(&mut shop.command("changes", &["--from", "6"])), "the history ends at 4");
}

#[test]
fn values_lose_nothing() {
    let shop = Shop::new();
    shop.sql(
        r#"CREATE TABLE kinds ([größe] LongInt, price Money, share Double, flag Logical, born Date, seen TimeStamp,
             alarm Time, name NVarChar(20), blank VarChar(5), bytes VarBinary(4), picture Blob, code GUID);
           EXECUTE PROCEDURE sp_CreateArticle('stock', 'kinds', 'kinds', 'größe');
           INSERT INTO kinds VALUES (9007199254740993, 922337203685.5807, 1e-300, TRUE, '0001-01-01',
             '9999-12-31 23:59:59.999', '00:00:00.001', 'a"\ 日本' + Char(10), '', x'00ff', x'0a22',
             '01020304-0506-0708-090a-0b0c0d0e0f10');
           INSERT INTO kinds ([größe]) VALUES (1);"#,
    );
    let events = shop.changes(&[]);
    let expected = json!({
        "größe": 9_007_199_254_740_993_u64, "price": "922337203685.5807", "share": 1e-300, "flag": true,
        "born": "0001-01-01", "seen": "9999-12-31 23:59:59.999", "alarm": "00:00:00.001", "name": "a\"\\ 日本\n",
        "blank": "", "bytes": "00ff", "picture": "0a22", "code": "01020304-0506-0708-090a-0b0c0d0e0f10",
    });
    assert_eq!(events[0]["after"], expected);
    assert_eq!(events[1]["after"].as_object().unwrap().values().filter(|value| value.is_null()).count(), 11);
}

#[test]
fn a_row_shows_once_and_only_what_its_articles_send() {
    let shop = Shop::new();
    shop.set_article("EXCLUDE_COLUMNS", "note");
    shop.call("sp_CreatePublication('large')");
    shop.call("sp_CreateArticle('large', 'orders', 'orders', 'orders', 'id', 'amount > 100')");
    shop.sql("INSERT INTO orders VALUES (1, 10, 'secret'); UPDATE orders SET amount = 200");
    let (small, large) = (json!({ "id": 1, "amount": 10 }), json!({ "id": 1, "amount": 200, "note": "secret" }));
    let was = json!({ "id": 1, "amount": 10, "note": "secret" });
    assert_eq!(outline(&shop.changes(&[])), [json!(["c", null, small]), json!(["u", was, large])]);
    assert_eq!(outline(&shop.changes(&["--publication", "LARGE"])), [json!(["c", null, large])]);
    assert!(!run(&mut shop.command("changes", &["--publication", "stock"])).contains("note"));
    assert_has(&run_failing(&mut shop.command("changes", &["--publication", "none"])), "none");
}

#[test]
fn a_zap_and_a_restructure_keep_their_place() {
    let shop = Shop::new();
    shop.sql(
        "INSERT INTO orders VALUES (1, 10, NULL); EXECUTE PROCEDURE sp_ZapTable('orders');
         ALTER TABLE orders ALTER COLUMN amount total Integer ADD COLUMN city Char(8) DROP COLUMN note;
         INSERT INTO orders VALUES (2, 20, 'Bern');",
    );
    let events = shop.changes(&[]);
    let expected = [
        json!(["c", null, { "id": 1, "amount": 10, "note": null }]),
        json!(["t", null, null]),
        json!(["m", null, null]),
        json!(["c", null, { "id": 2, "total": 20, "city": "Bern" }]),
    ];
    assert_eq!(outline(&events), expected);
    let columns = events[2]["message"]["columns"].as_array().unwrap();
    let names: Vec<_> = columns.iter().map(|column| json!([column["name"], column["was"]])).collect();
    assert_eq!(names, [json!(["id", "id"]), json!(["total", "amount"]), json!(["city", null])]);
}

#[test]
fn a_forwarded_change_keeps_its_origin_and_names_the_login_that_brought_it() {
    let shop = Shop::new();
    let branch = shop.folder.path().join("branch/shop.add");
    shop.make_dictionary(&branch);
    let publish = "EXECUTE PROCEDURE sp_CreateUser('courier', 'horse', '');
         EXECUTE PROCEDURE sp_CreatePublication('on'); EXECUTE PROCEDURE sp_CreateArticle('on', 'orders', 'orders', 'id');
         INSERT INTO orders VALUES (7, 0, NULL)";
    run(&mut shop.script_at(&branch, publish));
    shop.call("sp_CreateSubscription('branch', 'stock', '../branch/shop.add', 'courier', 'horse')");
    shop.insert(1..=1);
    run(&mut shop.command("drain", &[]));
    let (first, there) = (shop.changes(&[]), super::lines_of(&run(&mut shop.command_at(&branch, "changes", &[]))));
    assert_eq!(there[1]["source"]["origin"], first[0]["source"]["origin"]);
    assert_ne!(there[0]["source"]["origin"], first[0]["source"]["origin"]);
    assert_eq!(there[1]["source"]["user"], "courier");
}

#[test]
fn an_encrypted_queue_needs_its_key() {
    let shop = Shop::with(&[("DEUCE_QUEUE_KEY", &"5a".repeat(32))]);
    shop.insert(1..=2);
    assert_eq!(shop.changes(&[])[1]["source"]["user"], "ADSSYS");
    assert!(!String::from_utf8_lossy(&fs::read(shop.path.with_extension("replq")).unwrap()).contains("ADSSYS"));
    assert_has(&run_failing(shop.command("changes", &["--reader", "r"]).env_remove("DEUCE_QUEUE_KEY")), "error 5217");
    assert_eq!(lsns(&shop.changes(&["--reader", "r"])), [1, 2]);
}

#[test]
fn an_audit_log_makes_the_queue_hold_every_memo() {
    let shop = Shop::new();
    shop.call("sp_CreateSubscription('audit', 'stock', '../audit/shop.add')");
    shop.call("sp_ModifySubscriptionProperty('audit', 'MODE', 'LOG_ONLY')");
    shop.sql(
        "INSERT INTO orders VALUES (1, 0, 'first'); UPDATE orders SET amount = 1;
         BEGIN TRANSACTION; UPDATE orders SET note = 'second'; UPDATE orders SET note = 'third'; COMMIT;
         DELETE FROM orders",
    );
    let notes: Vec<_> = shop.changes(&[]).iter().map(|it| json!([it["before"]["note"], it["after"]["note"]])).collect();
    let expected =
        json!([[null, "first"], ["first", "first"], ["first", "second"], ["second", "third"], ["third", null]]);
    assert_eq!(json!(notes), expected);
}
