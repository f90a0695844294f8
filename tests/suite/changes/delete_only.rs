//! Articles with `EVENTS = DELETE_ONLY`.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::json;

use super::{Shop, assert_has};
use crate::support::process::{run, run_failing};

/// The branch has loaded the orders with these ids by itself.
fn branch_of(shop: &Shop, ids: &[u32]) -> PathBuf {
    let branch = shop.folder.path().join("branch/shop.add");
    shop.make_dictionary(&branch);
    let rows: String = ids.iter().map(|id| format!("INSERT INTO orders VALUES ({id}, -1, NULL);")).collect();
    run(&mut shop.script_at(&branch, &rows));
    shop.call("sp_CreateSubscription('branch', 'stock', '../branch/shop.add', 'adssys', '')");
    branch
}

fn answer_at(shop: &Shop, branch: &Path, query: &str) -> String {
    run(&mut shop.script_at(branch, query)).lines().skip(1).collect::<Vec<_>>().join(" ")
}

fn rows_at(shop: &Shop, branch: &Path) -> String {
    answer_at(shop, branch, "SELECT id, amount FROM orders ORDER BY id")
}

#[test]
fn only_the_identities_that_leave_are_queued_and_delivered() {
    let shop = Shop::new();
    shop.sql("ALTER TABLE orders ADD COLUMN city Char(2000)");
    shop.set_article("EVENTS", "delete_only");
    shop.set_article("FILTER", "amount < 100");
    let branch = branch_of(&shop, &[1, 2, 3, 5]);
    let size = || fs::metadata(shop.path.with_extension("replq")).unwrap().len();
    let size_before = size();
    shop.insert(1..=5);
    shop.sql("UPDATE orders SET city = 'Winterthur', amount = 7");
    assert_eq!(size(), size_before);

    // Order 4 was never loaded.
    shop.sql(
        "DELETE FROM orders WHERE id IN (1, 4); UPDATE orders SET id = 20 WHERE id = 2;
         UPDATE orders SET amount = 500 WHERE id = 3",
    );
    assert!(size() < size_before + 2000);
    let events: Vec<_> = shop.changes(&["--from", "2"]).iter().map(|it| json!([it["op"], it["before"]])).collect();
    assert_eq!(events, [1, 4, 2, 3].map(|id| json!(["d", { "id": id }])));
    // What is queued goes as it was queued.
    shop.set_article("EVENTS", "ALL");
    run(&mut shop.command("drain", &[]));
    assert_eq!(rows_at(&shop, &branch), "5,-1");
}

#[test]
fn another_article_of_the_table_still_gets_every_change() {
    let shop = Shop::new();
    shop.set_article("EVENTS", "DELETE_ONLY");
    shop.call("sp_CreatePublication('all'); EXECUTE PROCEDURE sp_CreateArticle('all', 'orders', 'orders', 'id')");
    let branch = branch_of(&shop, &[1, 2]);
    shop.insert(1..=3);
    shop.sql("UPDATE orders SET id = 10 WHERE id = 1; ALTER TABLE orders ADD COLUMN city Char(8)");
    let operations = |publication| -> String {
        shop.changes(&["--publication", publication]).iter().map(|event| event["op"].as_str().unwrap()).collect()
    };
    assert_eq!([operations("all"), operations("stock")], ["cccum", "dm"]);
    run(&mut shop.command("drain", &["branch"]));
    assert_eq!(rows_at(&shop, &branch), "2,-1");
    shop.call("sp_ZapTable('orders'); EXECUTE PROCEDURE sp_ProcessReplicationQueues()");
    assert_eq!(rows_at(&shop, &branch), "");
}

#[test]
fn a_comparison_finds_only_rows_that_should_have_gone() {
    let shop = Shop::new();
    shop.set_article("EVENTS", "DELETE_ONLY");
    shop.insert(1..=3);
    let branch = branch_of(&shop, &[1, 9]);
    assert_has(&run_failing(&mut shop.command("verify", &["branch"])), "1 row differs");
    run(&mut shop.command("snapshot", &["branch"]));
    assert_eq!(rows_at(&shop, &branch), "1,-1 9,-1");
    run(&mut shop.command("verify", &["branch", "--repair"]));
    assert_eq!(rows_at(&shop, &branch), "1,-1");
    run(&mut shop.script_at(&branch, "DELETE FROM orders"));
    run(&mut shop.command("snapshot", &["branch"]));
    assert_eq!(rows_at(&shop, &branch), "");

    let wrong = "EXECUTE PROCEDURE sp_ModifyArticleProperty('stock', 'orders', 'EVENTS', 'INSERT_ONLY')";
    assert_has(&run_failing(&mut shop.script_at(&shop.path, wrong)), "EVENTS is ALL or DELETE_ONLY");
}

#[test]
fn every_mode_takes_the_identity_alone() {
    let log = "SELECT operation, [identity], [before] FROM replication_log";
    let logged = r#""D","{""id"":1}","{""id"":1}" "D","{""id"":3}","{""id"":3}""#;
    for (mode, query, expected) in [
        ("COALESCE", "SELECT id, amount FROM orders", "2,-1"),
        ("HISTORY", "SELECT id, _is_deleted FROM orders_history ORDER BY id", "1,true 3,true"),
        ("LOG_ONLY", log, logged),
    ] {
        let shop = Shop::new();
        shop.set_article("EVENTS", "DELETE_ONLY");
        let branch = branch_of(&shop, &[1, 2]);
        shop.call(&format!("sp_ModifySubscriptionProperty('branch', 'MODE', '{mode}')"));
        shop.insert(1..=3);
        shop.sql("DELETE FROM orders WHERE id <> 2");
        run(&mut shop.command("drain", &[]));
        assert_eq!(answer_at(&shop, &branch, query), expected, "{mode}");
        if mode != "LOG_ONLY" {
            run(&mut shop.command("verify", &["branch"]));
        }
    }
}
