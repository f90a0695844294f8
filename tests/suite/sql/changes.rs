//! Statements that change rows and definitions, scripts and triggers.

mod definitions;
mod rows;
mod scripts;
mod triggers;

use super::support::Database;

const ADS_CDX: u16 = 2;
const ADS_VFP: u16 = 4;

/// With `items`, whose ids are unique: `1|bolt|10`, `2|nut|20` and `3|gear|30`.
fn shop() -> Database {
    let database = Database::with_dictionary();
    database.run(
        "CREATE TABLE items (id INTEGER PRIMARY KEY, name CHAR(8), stock INTEGER);
         INSERT INTO items VALUES (1, 'bolt', 10), (2, 'nut', 20), (3, 'gear', 30)",
    );
    database
}

fn items(database: &Database) -> String {
    database.rows("SELECT * FROM items ORDER BY id").join(" ")
}

const UNCHANGED: &str = "1|bolt|10 2|nut|20 3|gear|30";
