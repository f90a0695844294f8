//! Several articles of one subscription that fill one table.

use super::Pair;

const ROWS: &str = "SELECT id, name FROM items ORDER BY id";

/// Each of two tables has a row.
fn two_tables() -> Pair {
    let create = |table| {
        format!(
            "CREATE TABLE {table} (id INTEGER, name CHAR(9), note CHAR(9)); CREATE UNIQUE INDEX name ON {table} (name)"
        )
    };
    let pair = Pair::with("MIRROR", |source| source.run(&format!("{}; {}", create("items"), create("others"))));
    pair.source.run(
        "EXECUTE PROCEDURE sp_CreateArticle('stock', 'others', 'others', 'items', 'id');
         INSERT INTO items VALUES (1, 'one', 'first'); INSERT INTO others VALUES (2, 'two', 'second')",
    );
    pair.run("snapshot");
    pair
}

#[test]
fn a_row_that_passes_between_filters_is_updated() {
    for (on_conflict, left_out) in [("OVERWRITE", ""), ("LATEST_WINS", ""), ("LATEST_WINS", "note")] {
        let pair = Pair::new("MIRROR");
        pair.set("ON_CONFLICT", on_conflict);
        pair.source.run(&format!(
            "EXECUTE PROCEDURE sp_ModifyArticleProperty('stock', 'items', 'FILTER', 'price = 1');
             EXECUTE PROCEDURE sp_CreateArticle('stock', 'later', 'items', 'items', 'id', 'price = 2');
             EXECUTE PROCEDURE sp_ModifyArticleProperty('stock', 'later', 'EXCLUDE_COLUMNS', '{left_out}');
             INSERT INTO items (id, name, price) VALUES (1, 'one', 1), (2, 'two', 2)"
        ));
        pair.run("snapshot");
        pair.target.run("ALTER TABLE items ADD COLUMN own INTEGER");
        if on_conflict == "OVERWRITE" {
            pair.target.run("UPDATE items SET own = 7");
        }
        pair.deliver("UPDATE items SET price = 3 - price");
        assert_eq!(pair.target.rows(ROWS), ["1|one", "2|two"], "{on_conflict}");
        let kept = if on_conflict == "OVERWRITE" { "2" } else { "0" };
        assert_eq!(pair.target.row("SELECT COUNT(own) FROM items"), kept);
        pair.run("verify");
    }
}

#[test]
fn a_repair_deletes_no_row_for_a_key_that_another_table_has_too() {
    let pair = two_tables();
    pair.target.run("CREATE UNIQUE INDEX name ON items (name)");
    assert!(pair.is_stopped_by("INSERT INTO others (id, name) VALUES (3, 'one')").contains("already has the key"));
    assert!(pair.fail("verify --repair").contains("already has the key"));
    assert_eq!(pair.target.rows(ROWS), ["1|one", "2|two"]);
}

#[test]
fn a_disabled_article_keeps_its_rows() {
    let pair = two_tables();
    pair.source.execute("sp_ModifyArticleProperty('stock', 'others', 'ENABLED', 'false')");
    assert!(pair.fail("verify --repair --delete").contains("1 row differs"));
    assert_eq!(pair.target.rows(ROWS), ["1|one", "2|two"]);
}

#[test]
fn a_column_that_one_table_drops_stays_for_the_other() {
    let pair = two_tables();
    pair.set("REPLICATE_SCHEMA", "on");
    pair.deliver("ALTER TABLE items DROP COLUMN note");
    assert_eq!(pair.target.row("SELECT note FROM items WHERE id = 2"), "second");
    pair.run("verify");
}

#[test]
fn no_row_is_deleted_where_articles_of_one_table_have_different_identities() {
    let pair = Pair::new("MIRROR");
    pair.source.run(
        "EXECUTE PROCEDURE sp_ModifyArticleProperty('stock', 'items', 'FILTER', 'id = 1');
         EXECUTE PROCEDURE sp_CreateArticle('stock', 'named', 'items', 'items', 'name', 'id = 2');
         INSERT INTO items (id, name) VALUES (1, 'one'), (2, 'two')",
    );
    pair.run("snapshot");
    assert!(pair.fail("verify --repair --delete").contains("2 rows differ"));
    assert_eq!(pair.target.rows("SELECT id FROM items ORDER BY id"), ["1", "2"]);
}
