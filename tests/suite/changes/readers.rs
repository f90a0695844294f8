//! Positions in the feed: named readers, pruning, gaps and restores.

use std::fs::{self, File};
use std::process::Command;

use serde_json::json;

use super::{Shop, assert_has, lines_of, lsns};
use crate::support::process::{Process, run, run_failing};
use crate::support::{PATIENCE, copy_files, entries_of, wait_until};

const SMALL_QUEUE: [(&str, &str); 2] = [("DEUCE_QUEUE_SEGMENT_KB", "16"), ("DEUCE_RETENTION_HOURS", "0")];
const READER: [&str; 2] = ["--reader", "search"];

fn sealed_count(shop: &Shop) -> usize {
    entries_of(shop.path.parent().unwrap()).iter().filter(|path| path.to_string_lossy().contains(".replq.")).count()
}

#[test]
fn a_reader_holds_the_queue_until_it_has_read_or_is_dropped() {
    let shop = Shop::with(&SMALL_QUEUE);
    assert!(shop.changes(&READER).is_empty());
    shop.insert(1..=40);
    let reader = &shop.status()["readers"][0];
    assert_eq!(json!([reader["name"], reader["last_lsn"], reader["behind"]]), json!(["search", 0, 40]));
    assert!(reader["held_bytes"].as_u64().unwrap() > 40 * 2048 && sealed_count(&shop) > 2);
    assert_has(&run(&mut shop.command("status", &[])), "reader search: at LSN 0, 40 behind, not running");

    assert_eq!(lsns(&shop.changes(&READER)), Vec::from_iter(1..=40));
    assert_eq!(sealed_count(&shop), 0);
    assert!(shop.changes(&["--reader", "SEARCH"]).is_empty());
    assert_has(&run_failing(&mut shop.command("changes", &["--from", "1"])), "they were pruned");
    let other = ["--reader", "search", "--publication", "stock"];
    assert_has(&run_failing(&mut shop.command("changes", &other)), "follows every publication");

    shop.insert(41..=80);
    assert!(sealed_count(&shop) > 2);
    run(&mut shop.command("changes", &["--drop-reader", "search"]));
    assert_eq!((sealed_count(&shop), &shop.status()["readers"]), (0, &json!([])));
    assert_has(&run_failing(&mut shop.command("changes", &["--drop-reader", "search"])), "there is no reader");
}

#[test]
fn a_reader_that_is_given_a_place_keeps_its_publication() {
    let shop = Shop::new();
    shop.insert(1..=2);
    shop.changes(&["--reader", "search", "--publication", "stock"]);
    assert_eq!(lsns(&shop.changes(&["--reader", "search", "--from", "2"])), [2]);
    assert_eq!(shop.status()["readers"][0]["publication"], "stock");
}

#[test]
fn output_that_fails_leaves_the_position() {
    let shop = Shop::new();
    shop.insert(1..=3);
    let full = File::options().write(true).open("/dev/full").unwrap();
    assert_eq!(shop.command("changes", &READER).stdout(full).output().unwrap().status.code(), Some(1));
    assert_eq!(lsns(&shop.changes(&READER)), [1, 2, 3]);
}

#[test]
fn a_follower_that_is_killed_misses_nothing_and_one_that_is_stopped_repeats_nothing() {
    let shop = Shop::with(&SMALL_QUEUE);
    let follow = || Process::start(&mut shop.command("changes", &["--reader", "search", "--follow"]));
    let await_lsn = |process: &Process, lsn: u32| {
        wait_until("the change is printed", || process.output().contains(&format!("\"lsn\":{lsn},")));
    };
    let mut first = follow();
    wait_until("the reader runs", || shop.status()["readers"][0]["is_running"] == true);
    assert_has(&run_failing(&mut shop.command("changes", &READER)), "another process is reading");
    shop.insert(1..=30);
    await_lsn(&first, 30);
    first.kill();

    shop.insert(31..=60);
    let second = follow();
    await_lsn(&second, 60);
    run(Command::new("kill").arg(second.id().to_string()));
    let resumed = lsns(&lines_of(&second.finish(PATIENCE).unwrap()));
    assert!(resumed[0] <= 31);
    assert_eq!(resumed, Vec::from_iter(resumed[0]..=60));
    assert!(shop.changes(&READER).is_empty());
}

#[test]
fn a_gap_is_an_error_that_names_where_to_go_on() {
    let shop = Shop::with(&SMALL_QUEUE[..1]);
    shop.insert(1..=30);
    let entries = entries_of(shop.path.parent().unwrap());
    let sealed: Vec<_> = entries.iter().filter(|path| path.to_string_lossy().contains(".replq.")).collect();
    let start = |index: usize| u64::from_str_radix(sealed[index].extension().unwrap().to_str().unwrap(), 16).unwrap();
    fs::remove_file(sealed[1]).unwrap();

    let output = shop.command("changes", &READER).output().unwrap();
    assert_eq!(output.status.code(), Some(1));
    assert_eq!(lsns(&lines_of(&String::from_utf8_lossy(&output.stdout))), Vec::from_iter(1..=start(1)));
    let gap = format!("lacks the changes from LSN {} to {}", start(1) + 1, start(2));
    assert_has(&String::from_utf8_lossy(&output.stderr), &gap);
    assert_has(&run_failing(&mut shop.command("changes", &READER)), &gap);
    let next = start(2) + 1;
    assert_eq!(lsns(&shop.changes(&["--reader", "search", "--from", &next.to_string()])), Vec::from_iter(next..=30));
}

#[test]
fn a_restored_source_is_noticed_though_it_has_written_past_the_position() {
    let shop = Shop::new();
    let (head, backup) = (shop.path.parent().unwrap(), shop.folder.path().join("backup"));
    shop.insert(1..=2);
    let early = shop.changes(&READER).remove(1);
    run(shop.command("backup", &[]).arg(&backup));
    shop.insert(3..=4);
    let late = shop.changes(&READER).remove(1);
    fs::remove_dir_all(head).unwrap();
    run(shop.command_at(&backup, "restore", &[]).arg(head));
    shop.insert(11..=15);

    let after = |event: &serde_json::Value| {
        shop.command("changes", &["--reader", "search", "--after", event["source"]["position"].as_str().unwrap()])
    };
    assert_has(&run_failing(&mut shop.command("changes", &READER)), "was restored or copied");
    assert_has(&run_failing(&mut after(&late)), "is not in this dictionary's history");
    assert_eq!(lines_of(&run(&mut after(&early)))[0]["after"]["id"], 11);
    assert!(shop.changes(&READER).is_empty());
}

#[test]
fn the_queue_is_not_kept_for_a_reader_in_a_copy_or_past_the_cap() {
    let shop = Shop::with(&[("DEUCE_QUEUE_CAP_MB", "1"), ("DEUCE_RETENTION_HOURS", "0")]);
    shop.changes(&READER);
    shop.insert(1..=1);
    let copy = shop.folder.path().join("copy");
    copy_files(shop.path.parent().unwrap(), &copy);
    assert_eq!(crate::support::status(&copy.join("shop.add"))["readers"][0]["held_bytes"], 0);
    assert_ne!(shop.status()["readers"][0]["held_bytes"], 0);

    shop.sql(&"INSERT INTO orders VALUES (0, 0, Repeat('n', 50000));".repeat(30));
    assert_has(shop.status()["readers"][0]["warning"].as_str().unwrap(), "the queue is not kept for it, since");
    assert_has(&run_failing(&mut shop.command("changes", &READER)), "they were pruned");
}
