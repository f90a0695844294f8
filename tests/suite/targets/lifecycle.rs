//! A subscription from its snapshot to its teardown.

use std::fs;
use std::thread::sleep;
use std::time::Duration;

use serde_json::Value;

use super::changes::versions;
use super::link::{LOG, Link, Mode, lines};
use super::reading::{Column, Shown};
use crate::support::process::{run, run_failing};
use crate::support::{copy_files, wait_until};

pub const PARTS: [Column; 2] = [("id", Shown::Number), ("name", Shown::Text)];

pub fn publish_parts(link: &Link) {
    link.publish("parts", "id Integer, name Memo", "id");
    link.write("INSERT INTO parts VALUES (1, 'bolt'), (2, 'nut'), (3, 'pin')");
}

/// Behind the subscription's back, row 1 gets another name and row 2 vanishes.
fn plant_differences(link: &Link) {
    let table = if link.mode == Mode::History { "parts_history" } else { "parts" };
    if !link.target.is_clickhouse() {
        link.target.query(&format!("UPDATE {table} SET name = 'forged' WHERE id = 1"));
        link.target.query(&format!("DELETE FROM {table} WHERE id = 2"));
        return;
    }
    let history =
        if link.mode == Mode::History { ", _valid_from, _valid_to, _operation, _version, _is_deleted" } else { "" };
    let (rows, kept) = (format!("{table}__rows"), format!("id, _deuce_key, _deuce_subkey{history}"));
    link.target.query(&format!(
        "INSERT INTO {rows} (name, _deuce_deleted, _deuce_version, {kept})
         SELECT 'forged', assumeNotNull(id) = 2, _deuce_version + 1, {kept} FROM {rows} FINAL WHERE id IN (1, 2)"
    ));
}

pub fn a_snapshot_is_verified_and_repaired(link: &Link) {
    publish_parts(link);
    link.subscribe();
    run(&mut link.deuce("snapshot"));
    link.write("UPDATE parts SET name = 'peg' WHERE id = 3");
    link.drain();
    assert_eq!(lines(link.state("parts", &PARTS)), ["1|bolt", "2|nut", "3|peg"]);
    if link.mode == Mode::LogOnly {
        link.verify();
        link.target.query(&match link.target.is_clickhouse() {
            true => format!(
                "INSERT INTO {LOG}__rows (_deuce_key, _deuce_subkey, _deuce_version, _deuce_deleted)
                 SELECT _deuce_key, _deuce_subkey, _deuce_version + 1, 1 FROM {LOG}__rows WHERE sequence = 2"
            ),
            false => format!("DELETE FROM {LOG} WHERE sequence = 2"),
        });
        assert!(run_failing(&mut link.deuce("verify")).contains("log"));
        return;
    }

    plant_differences(link);
    let failure = run_failing(link.deuce("verify").arg("--json"));
    let report: Value = serde_json::from_str(failure.lines().nth(1).unwrap()).unwrap();
    assert_eq!(["different", "missing", "extra"].map(|kind| &report["tables"][0][kind]), [1, 1, 0], "{report}");
    assert_eq!(lines(link.state("parts", &PARTS)), ["1|forged", "3|peg"]);
    run(link.deuce("verify").arg("--repair"));
    link.assert_agrees("parts", &PARTS);
    link.verify();
}

pub fn articles_that_share_a_table_spare_each_others_rows(link: &Link) {
    if link.mode == Mode::LogOnly {
        return;
    }
    link.publish("parts", "id Integer, name Memo, grade Integer", "id");
    link.write(
        "INSERT INTO parts VALUES (1, 'bolt', 0), (2, 'nut', 0), (3, 'pin', 1);
         EXECUTE PROCEDURE sp_ModifyArticleProperty('stock', 'parts', 'FILTER', 'grade = 0');
         EXECUTE PROCEDURE sp_CreateArticle('stock', 'graded', 'parts', 'parts', 'id', 'grade = 1')",
    );
    link.subscribe();
    run(&mut link.deuce("snapshot"));
    // Each row passes to the other article.
    link.write("UPDATE parts SET grade = 1 - grade");
    link.drain();
    link.verify();
    link.write(
        "EXECUTE PROCEDURE sp_ModifyPublicationProperty('stock', 'ENABLED', 'false'); DELETE FROM parts WHERE id = 2;
         EXECUTE PROCEDURE sp_ModifyPublicationProperty('stock', 'ENABLED', 'true')",
    );
    run(link.deuce("verify").args(["--repair", "--delete"]));
    assert_eq!(lines(link.state("parts", &PARTS)), ["1|bolt", "3|pin"]);
}

pub fn a_table_that_was_dropped_blocks_until_a_snapshot(link: &Link) {
    if link.mode == Mode::LogOnly || link.engine().is_none() {
        return;
    }
    publish_parts(link);
    link.subscribe();
    run(&mut link.deuce("snapshot"));
    let table = if link.mode == Mode::History { "parts_history" } else { "parts" };
    link.target.query(&format!("DROP TABLE {table}{}", if link.target.is_clickhouse() { "__rows" } else { "" }));
    link.write("INSERT INTO parts VALUES (4, 'peg')");
    for command in ["drain", "verify"] {
        let failure = run_failing(&mut link.deuce(command));
        assert!(failure.contains(&format!("no longer has table \"{table}\"")), "{failure}");
    }
    assert_eq!(link.status()["state"], "blocked");
    run(&mut link.deuce("snapshot"));
    assert_eq!(lines(link.state("parts", &PARTS)), ["1|bolt", "2|nut", "3|pin", "4|peg"]);
}

pub fn a_restored_source_needs_a_resync(link: &Link) {
    publish_parts(link);
    link.subscribe();
    run(&mut link.deuce("snapshot"));
    let (head, backup) = (link.source.parent().unwrap(), link.folder.path().join("backup"));
    copy_files(head, &backup);
    link.write(
        "UPDATE parts SET name = 'lost'; UPDATE parts SET name = 'lost again'; INSERT INTO parts VALUES (4, 'lost')",
    );
    link.drain();
    fs::remove_dir_all(head).unwrap();
    copy_files(&backup, head);

    link.write("UPDATE parts SET name = 'restored' WHERE id = 1");
    run_failing(&mut link.deuce("drain"));
    assert_eq!(link.status()["state"], "needs_resync");
    assert_eq!(lines(link.state("parts", &PARTS)), ["1|lost again", "2|lost again", "3|lost again", "4|lost"]);

    // The LSNs from here on are ones that the target has seen before.
    run(&mut link.deuce("snapshot"));
    link.write("UPDATE parts SET name = 'later' WHERE id = 2");
    link.drain();
    let mut state = lines(link.state("parts", &PARTS));
    // A log tells what happened, and nobody deleted that row.
    state.retain(|row| link.mode != Mode::LogOnly || row != "4|lost");
    assert_eq!(state, ["1|restored", "2|later", "3|pin"]);
    if link.mode == Mode::History {
        assert_eq!(versions(link, "parts", &PARTS[..1], "name")[1], "2: I nut, U lost, U lost again, U nut, U later");
    }
}

pub fn only_the_past_expires(link: &Link) {
    if !link.mode.writes_log() {
        return;
    }
    link.subscribe();
    publish_parts(link);
    link.drain();
    link.write("UPDATE parts SET name = 'screw' WHERE id = 1");
    link.set("HISTORY_RETENTION", "1 day");
    link.drain();
    assert_eq!(link.logged(), "IIIU");

    link.set("HISTORY_RETENTION", "1 second");
    sleep(Duration::from_millis(1100));
    link.write("INSERT INTO parts VALUES (4, 'new')");
    link.drain();
    // The last row may have expired too. ClickHouse removes the others in the background.
    wait_until("the log has lost its past", || ["I", ""].contains(&&*link.logged()));
    if link.mode == Mode::History {
        assert_eq!(versions(link, "parts", &PARTS[..1], "name"), ["1: U screw", "2: I nut", "3: I pin", "4: I new"]);
    }
}

pub fn teardown_leaves_the_data_for_a_second_setup(link: &Link) {
    publish_parts(link);
    link.subscribe();
    for _ in 0..1 + u32::from(link.mode != Mode::LogOnly) {
        run(&mut link.deuce("snapshot"));
    }
    link.write("UPDATE parts SET name = 'screw' WHERE id = 1");
    link.drain();
    if link.engine().is_some() {
        run(&mut link.deuce("teardown"));
    } else {
        link.write("EXECUTE PROCEDURE sp_DropSubscription('out')");
    }
    assert_eq!(link.status(), Value::Null);
    let mut names = link.target.names();
    names.retain(|name| !(link.target.is_clickhouse() && name.ends_with("__rows")));
    let expected: &[&str] = match link.mode {
        Mode::Mirror | Mode::Coalesce => &["parts"],
        Mode::History => &["parts_history", LOG],
        Mode::LogOnly => &[LOG],
    };
    assert_eq!(names, expected);
    assert_eq!(lines(link.state("parts", &PARTS)), ["1|screw", "2|nut", "3|pin"]);

    link.subscribe();
    link.write("UPDATE parts SET name = 'washer' WHERE id = 2");
    link.drain();
    match link.mode {
        Mode::History => {
            let expected = ["1: I bolt, U screw", "2: I nut, U washer", "3: I pin"];
            assert_eq!(versions(link, "parts", &PARTS[..1], "name"), expected);
        }
        Mode::LogOnly => assert_eq!(link.log().len(), 5),
        _ => link.assert_agrees("parts", &PARTS),
    }
}
