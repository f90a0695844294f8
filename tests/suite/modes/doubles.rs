//! A source without a unique index, which has two rows of one identity for a while.

use super::{ITEMS, OPEN, Pair};

const TWO_ROWS: &str = "INSERT INTO items (id, name) VALUES (1, 'one'); INSERT INTO items (id, name) VALUES (2, 'two')";

/// With the query for the rows that it holds.
fn with_two_rows(mode: &str, rows: &str) -> (Pair, String) {
    let pair = Pair::new(mode);
    pair.deliver(TWO_ROWS);
    (pair, format!("SELECT id, name FROM {rows} ORDER BY id"))
}

fn history() -> (Pair, String) {
    with_two_rows("HISTORY", &format!("items_history WHERE {OPEN} AND [_is_deleted] = FALSE"))
}

fn pairs() -> [(Pair, String); 2] {
    [with_two_rows("COALESCE", "items"), history()]
}

#[test]
fn an_update_that_would_merge_two_rows_stops_until_a_repair() {
    for (pair, rows) in pairs() {
        let cause = pair.is_stopped_by("UPDATE items SET id = id + 1");
        assert!(cause.contains("an identity that another row has"), "{cause}");
        assert_eq!(pair.target.rows(&rows), ["1|one", "2|two"]);
        pair.run("verify --repair");
        assert_eq!(pair.target.rows(&rows), ["2|one", "3|two"]);
    }
}

#[test]
fn a_second_row_of_one_identity_stops_a_history_until_the_first_is_gone_and_a_repair() {
    let (pair, rows) = history();
    let cause = pair.is_stopped_by("INSERT INTO items (id, name) VALUES (1, 'uno')");
    assert!(cause.contains("the insert finds a row with this identity"), "{cause}");
    pair.is_stopped_by("DELETE FROM items WHERE name = 'one'");
    assert_eq!(pair.target.rows(&rows), ["1|one", "2|two"]);
    pair.run("verify --repair");
    assert_eq!(pair.target.rows(&rows), ["1|uno", "2|two"]);
}

#[test]
fn a_row_that_the_target_lacks_cannot_take_the_identity_of_another() {
    let pair = Pair::with("COALESCE", |source| source.run(&format!("{ITEMS}; {TWO_ROWS}")));
    pair.deliver("UPDATE items SET name = 'uno' WHERE id = 1");
    let cause = pair.is_stopped_by("UPDATE items SET id = 1 WHERE id = 2");
    assert!(cause.contains("an identity that another row has"), "{cause}");
    assert_eq!(pair.target.rows("SELECT id, name FROM items"), ["1|uno"]);
}

#[test]
fn under_insert_merge_a_row_that_leaves_after_its_successor_came_does_not_take_that_along() {
    for (pair, rows) in pairs() {
        pair.source.execute("sp_ModifyArticleProperty('stock', 'items', 'INSERT_MERGE', 'true')");
        pair.deliver(
            "BEGIN TRANSACTION;
             INSERT INTO items (id, name) VALUES (1, 'uno'); DELETE FROM items WHERE name = 'one';
             INSERT INTO items (id, name) VALUES (2, 'dos'); UPDATE items SET id = 9 WHERE name = 'two';
             COMMIT",
        );
        assert_eq!(pair.target.rows(&rows), ["1|uno", "2|dos", "9|two"]);
        pair.run("verify");
    }
}
