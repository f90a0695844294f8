//! `deuce publish` and `deuce subscribe`.

use std::fs;

use serde_json::Value;
use tempfile::TempDir;

use super::shop::{Shop, value};
use crate::support::process::{run, run_failing};
use crate::support::stores::{Database, Engine, PASSWORD};
use crate::support::{copy_files, deuce, entries_of, root, shared};

#[test]
fn the_manual_takes_the_vendors_samples_to_postgresql_in_three_commands() {
    let Some((shared, database)) = shared().zip(Database::create(Engine::Postgres)) else { return };
    let (samples, folder) = (shared.join("corpus/adt-vendor-samples"), TempDir::new().unwrap());
    copy_files(&samples, folder.path());
    let manual = fs::read_to_string(root().join("docs/targets.md")).unwrap();
    let block = manual.split("```").nth(1).unwrap().replace("postgresql://localhost/shop", &database.address());
    let commands: Vec<_> = block.lines().skip(1).collect();
    assert_eq!(commands.len(), 3);
    for line in commands.into_iter().chain(["deuce verify samples.add replica"]) {
        let arguments = line.strip_prefix("deuce ").unwrap().split(' ');
        run(deuce().current_dir(&folder).env("DEUCE_PASSWORD", PASSWORD).args(arguments));
    }

    let mut compared = 0;
    for file in entries_of(&samples).iter().filter(|file| file.extension() == Some("json".as_ref())) {
        let expected: Value = serde_json::from_slice(&fs::read(file).unwrap()).unwrap();
        let table = expected["table"].as_str().unwrap().strip_suffix(".adt").unwrap();
        let stored = value(&database, &format!("SELECT json_agg(own) FROM {table} AS own"));
        let stored: Vec<Value> = serde_json::from_str(&stored).unwrap();
        let rows: Vec<_> = expected["rows"].as_array().unwrap().iter().filter(|row| row["deleted"] == false).collect();
        assert_eq!(stored.len(), rows.len(), "{table}");
        for (index, field) in expected["fields"].as_array().unwrap().iter().enumerate() {
            let (name, kind) = (field["name"].as_str().unwrap(), field["type"].as_str().unwrap());
            if ["Character", "Double", "CurDouble", "Integer", "ShortInt", "AutoInc", "Date"].contains(&kind) {
                let found = sorted(stored.iter().map(|row| &row[name]));
                assert_eq!(found, sorted(rows.iter().map(|row| &row["values"][index])), "{table}.{name}");
                compared += 1;
            }
        }
    }
    assert!(compared > 80, "{compared}");
}

fn sorted<'v>(values: impl Iterator<Item = &'v Value>) -> Vec<String> {
    let mut texts: Vec<_> = values.map(|value| value.as_f64().map_or(value.to_string(), |it| it.to_string())).collect();
    texts.sort();
    texts
}

#[test]
fn identities_come_from_keys_and_a_table_without_one_stops_it_all() {
    let shop = Shop::new(
        "CREATE TABLE keyed (serial AutoInc, a Integer, b Integer, c Integer, PRIMARY KEY (a, b));
         CREATE UNIQUE INDEX short ON keyed (c);
         CREATE TABLE indexed (serial AutoInc, code Char(5)); CREATE UNIQUE INDEX by_code ON indexed (code);
         CREATE TABLE counted (serial AutoInc, code Char(5)); CREATE INDEX by_code ON counted (code);
         CREATE TABLE loose (x Integer, y Integer, note Memo)",
    );
    assert!(run_failing(&mut shop.deuce("publish", &[])).contains("have no key: loose;"));
    assert!(run_failing(&mut shop.deuce("publish", &["--identity", "loose=note"])).contains("no column \"note\""));
    assert!(run_failing(&mut shop.deuce("subscribe", &["other.add"])).contains("has no publication"));

    let listed = run(&mut shop.deuce("publish", &["--identity", "loose=Y"]));
    let lines: Vec<_> = listed
        .lines()
        .skip(2)
        .take_while(|line| !line.is_empty())
        .map(|line| line.split_whitespace().collect::<Vec<_>>().join(" "))
        .collect();
    let expected =
        ["counted serial AutoInc", "indexed code index by_code", "keyed a, b index pk_keyed", "loose y --identity"];
    assert_eq!(lines.join("\n").to_lowercase(), expected.join("\n").to_lowercase());
    assert_eq!(run(&mut shop.deuce("publish", &[])).matches("published before").count(), 4);
    assert!(run_failing(&mut shop.deuce("publish", &["--identity", "loose=x"])).contains("is published by y"));
}

#[test]
fn a_dictionary_is_subscribed_once_however_often_it_is_asked() {
    let shop = Shop::published("CREATE TABLE parts (id Integer); INSERT INTO parts VALUES (41)");
    let branch = TempDir::new().unwrap();
    let target = branch.path().join("branch.add").display().to_string();
    run_failing(&mut shop.deuce("subscribe", &[&target]));
    assert!(shop.status().is_null());

    run(deuce().args(["init", &target]));
    run(&mut shop.deuce("subscribe", &[&target]));
    let again = run(&mut shop.deuce("subscribe", &[&target]));
    assert!(again.contains("subscribed already") && again.contains("not used without --user"), "{again}");
    assert!(run_failing(&mut shop.deuce("subscribe", &[&target, "--mode", "history"])).contains("other settings"));
    assert_eq!(
        run(deuce().args(["sql", &target, "--format", "csv", "-c", "SELECT * FROM parts"])).trim().lines().count(),
        2
    );
    shop.deliver_and_verify();
}

#[test]
fn subscribing_again_takes_a_password_only_if_it_works() {
    for database in [Engine::Postgres, Engine::OldClickHouse].into_iter().filter_map(Database::create) {
        let (shop, address) = (Shop::published("CREATE TABLE parts (id Integer)"), database.address());
        run(&mut shop.subscribe(&address));
        let failure = run_failing(shop.subscribe(&address).env("DEUCE_PASSWORD", "mistyped"));
        assert!(failure.contains("comes from DEUCE_PASSWORD"), "{failure}");
        assert_eq!(shop.status()["state"], "active");
        run(shop.subscribe(&address).env_remove("DEUCE_PASSWORD"));

        shop.sql("EXECUTE PROCEDURE sp_ModifySubscriptionProperty('replica', 'PASSWORD', 'outdated')");
        run_failing(shop.subscribe(&address).env_remove("DEUCE_PASSWORD"));
        assert_eq!(shop.status()["state"], "active");
        assert!(run(&mut shop.subscribe(&address)).contains("stored the new password"));
        assert!(!run(&mut shop.subscribe(&address)).contains("stored the new password"));
        shop.sql("INSERT INTO parts VALUES (1)");
        shop.deliver_and_verify();
    }
}
