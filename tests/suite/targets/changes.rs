//! Changes of identities, zaps, and changes of columns.

use std::collections::BTreeMap;

use serde_json::json;

use super::link::{Link, Mode, OPEN, lines};
use super::reading::{Column, Shown};

const PARTS: [Column; 3] = [("code", Shown::Text), ("size", Shown::Number), ("name", Shown::Text)];

pub fn rows_are_followed_through_identity_changes_and_zap(link: &Link) {
    link.publish("parts", "code Char(8), size Integer, name Memo", "code;size");
    link.start();
    link.write(
        "BEGIN TRANSACTION;
         INSERT INTO parts VALUES ('a', 1, 'first'), ('A', 1, 'upper'), ('a', NULL, 'sizeless'), ('gone', 1, 'brief');
         UPDATE parts SET name = 'second' WHERE code = 'a' AND size = 1;
         DELETE FROM parts WHERE code = 'gone';
         COMMIT WORK;
         BEGIN TRANSACTION; DELETE FROM parts; ROLLBACK WORK;",
    );
    link.drain();
    // Two rows swap their identities, and a third takes one that was deleted.
    link.write(
        "BEGIN TRANSACTION;
         UPDATE parts SET code = 'o''x' WHERE code = 'a' AND size = 1;
         UPDATE parts SET code = 'a' WHERE code = 'A';
         UPDATE parts SET code = 'A' WHERE code = 'o''x';
         COMMIT WORK;
         UPDATE parts SET name = 'still' WHERE size IS NULL;
         INSERT INTO parts VALUES ('gone', 1, 'back');",
    );
    link.drain();
    assert_eq!(lines(link.state("parts", &PARTS)), ["A|1|second", "a|-|still", "a|1|upper", "gone|1|back"]);

    link.write(
        "INSERT INTO parts VALUES ('late', 1, 'zapped');
         EXECUTE PROCEDURE sp_ZapTable('parts');
         INSERT INTO parts VALUES ('a', 1, 'anew');",
    );
    link.drain();
    assert_eq!(lines(link.state("parts", &PARTS)), ["a|1|anew"]);
    if link.mode.writes_log() {
        let log = link.log();
        assert_eq!(log.iter().map(|row| &*row.operation).collect::<String>(), "IIIIUDUUUUIIZI");
        assert_eq!(log[4].identity, json!({"code": "a", "size": 1}));
        assert_eq!([&log[4].before["name"], &log[4].after["name"]], ["first", "second"]);
    }
    if link.mode == Mode::History {
        assert_eq!(
            versions(link, "parts", &PARTS[..2], "name"),
            [
                "A|1: I upper, D, U second, D",
                "a|-: I sizeless, U still, D",
                "a|1: I first, U second, D, U upper, D, I anew",
                "gone|1: I brief, D, I back, D",
                "late|1: I zapped, D",
                "o'x|1: U second, D",
            ]
        );
    }
}

/// Each identity with its versions in order. Fails if two tie, if they leave a gap, or unless just the last is open.
pub fn versions(link: &Link, table: &str, identity: &[Column], shown: &str) -> Vec<String> {
    let own = [
        ("_version", Shown::Number),
        ("_valid_from", Shown::Time),
        ("_valid_to", Shown::Time),
        ("_operation", Shown::Text),
        ("_is_deleted", Shown::Logical),
        (shown, Shown::Text),
    ];
    let mut pasts: BTreeMap<String, BTreeMap<u64, Vec<String>>> = BTreeMap::new();
    for mut row in link.target.read(&format!("{table}_history"), &[&own, identity].concat()) {
        let identity = lines(vec![row.split_off(own.len())]).remove(0);
        let row: Vec<_> = row.into_iter().map(|cell| cell.unwrap_or("-".into())).collect();
        let tied = pasts.entry(identity.clone()).or_default().insert(row[0].parse().unwrap(), row);
        assert!(tied.is_none(), "two versions of {identity} tie");
    }
    let describe = |(identity, past): (String, BTreeMap<u64, Vec<String>>)| {
        let ends = past.values().skip(1).map(|next| &*next[1]).chain([OPEN]);
        let versions = past.values().zip(ends).map(|(version, end)| {
            assert!(version[2] == end && version[1] <= version[2], "{identity}: {past:?}");
            assert_eq!(version[4], (version[3] == "D").to_string(), "{identity}: {past:?}");
            if version[3] == "D" { "D".into() } else { format!("{} {}", version[3], version[5]) }
        });
        format!("{identity}: {}", versions.collect::<Vec<_>>().join(", "))
    };
    pasts.into_iter().map(describe).collect()
}

pub fn columns_are_added_renamed_widened_and_dropped(link: &Link) {
    link.publish("parts", "id Short, name Char(4), price Numeric(6,2), made Date, spare Integer", "id");
    link.start();
    link.write("INSERT INTO parts VALUES (1, 'bolt', 0.25, '1899-12-30', 7), (2, 'nut', -0.1, NULL, 8)");
    link.drain();
    link.write(
        "ALTER TABLE parts ADD COLUMN note Memo;
         INSERT INTO parts VALUES (3, 'pin', 1, NULL, 9, 'added');
         ALTER TABLE parts ALTER COLUMN name title Char(20) DROP COLUMN spare;
         ALTER TABLE parts ALTER COLUMN id id Integer ALTER COLUMN price price Numeric(20,4) ALTER COLUMN made made TimeStamp;
         INSERT INTO parts VALUES (70000, 'a longer title', 123456789012.0625, '2024-02-29 13:05:00.250', NULL);
         UPDATE parts SET note = 'found' WHERE id = 2;",
    );
    link.drain();
    if link.mode.writes_log() {
        assert_eq!(link.logged(), "IISISSIU");
    }
    if link.mode == Mode::LogOnly {
        // A log keeps each change in the columns of its time.
        link.write("UPDATE parts SET price = price");
        link.drain();
    }
    let columns = [
        ("id", Shown::Number),
        ("title", Shown::Text),
        ("price", Shown::Number),
        ("made", Shown::Time),
        ("note", Shown::Text),
    ];
    assert_eq!(
        lines(link.state("parts", &columns)),
        [
            "1|bolt|0.25|1899-12-30 00:00:00.000|-",
            "2|nut|-0.1|-|found",
            "3|pin|1|-|added",
            "70000|a longer title|123456789012.0625|2024-02-29 13:05:00.250|-",
        ]
    );
    link.verify();
}
