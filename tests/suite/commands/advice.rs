//! What the subcommands say and refuse when a subscription is in trouble.

use std::fs;
use std::net::SocketAddr;

use super::{Desk, PASSWORD, assert_has};
use crate::support::process::Process;
use crate::support::server::reserve_port;
use crate::support::{copy_files, status, wait_until};

const SOURCE: &str = "sales/sales.add";
const BRANCH: &str = "branch/sales.add";
const STATUS: &str = "status sales/sales.add";
const SKIPPED: &str = "skipped sales/sales.add replica";
const SUBSCRIBE: &str = "subscribe sales/sales.add ../branch/sales.add";

fn published(script: &str, options: &str) -> Desk {
    let desk = Desk::with_tables(script);
    desk.run(&format!("publish sales {options}"));
    desk.run("init branch/sales.add");
    desk
}

fn subscribed() -> Desk {
    let desk = published("CREATE TABLE parts (n Integer); INSERT INTO parts VALUES (1)", "--whole-rows");
    desk.run(SUBSCRIBE);
    desk
}

#[test]
fn a_copy_is_not_led_to_take_the_target_from_its_original() {
    let desk = subscribed();
    fs::create_dir(desk.path("trial")).unwrap();
    copy_files(&desk.path("sales"), &desk.path("trial"));
    let status = desk.run("status trial/sales.add");
    assert!(status.contains("sp_DropSubscription") && !status.contains("--repair"), "{status}");
    assert_has(&desk.run("verify trial/sales.add replica"), &["No row differs, but the subscription is stopped"]);

    desk.sql("trial/sales.add", "DELETE FROM parts; CREATE TABLE late (id AutoInc)");
    assert!(!desk.run("publish trial").contains("snapshot"));
    for line in ["subscribe trial/sales.add ../branch/sales.add", "teardown trial/sales.add replica"] {
        assert_has(&desk.fail(1, line), &["this dictionary is a copy", "sp_DropSubscription"]);
    }
    desk.sql(SOURCE, "INSERT INTO parts VALUES (2)");
    desk.run("drain sales/sales.add");
    assert_eq!(desk.sql("branch/sales.add", "SELECT n FROM parts ORDER BY 1"), "1 2");
}

#[test]
fn a_disabled_publication_does_not_pass_for_a_current_target() {
    let desk = subscribed();
    desk.sql(SOURCE, "EXECUTE PROCEDURE sp_ModifyPublicationProperty('tables', 'ENABLED', 'false')");
    for line in ["status sales/sales.add", "status sales/sales.add --json"] {
        assert_has(&desk.run(line), &["is disabled, so no change is queued"]);
    }
}

#[test]
fn status_names_each_other_reason_that_changes_are_not_queued() {
    let desk = subscribed();
    let call = |call: &str| desk.sql(SOURCE, &format!("EXECUTE PROCEDURE sp_{call}"));
    call("ModifyArticleProperty('tables', 'parts', 'ENABLED', 'false')");
    assert_has(&desk.run(STATUS), &["the disabled article \"parts\" are not queued"]);
    assert_has(&desk.fail(1, SUBSCRIBE), &["nothing was verified"]);
    call("DropArticle('tables', 'parts')");
    assert_has(&desk.run(STATUS), &["has no article"]);
    call("ModifySubscriptionProperty('replica', 'RULES', 'VENDOR')");
    call("ModifySubscriptionProperty('replica', 'ENABLED', 'false')");
    assert_has(&desk.run(STATUS), &["disabled under the vendor's rules"]);
}

#[test]
fn a_new_table_is_not_published_into_the_target_of_a_renamed_one() {
    let desk = subscribed();
    desk.sql(SOURCE, "EXECUTE PROCEDURE sp_RenameDDObject('parts', 'old', 1, 0); CREATE TABLE parts (n Integer)");
    let publish = "publish sales/sales.add --whole-rows";
    let call = "sp_ModifyArticleProperty('tables', 'old', 'TARGET', 'old')";
    assert_has(&desk.fail(1, publish), &["old already fills the table parts", call]);
    desk.sql(SOURCE, &format!("EXECUTE PROCEDURE {call}"));
    desk.run(publish);
}

#[test]
fn each_way_out_of_a_shared_identity_works() {
    let script = "CREATE TABLE items (n Integer, line Integer); INSERT INTO items VALUES (1, 1), (1, 2);
        CREATE TABLE junk (n Integer); INSERT INTO junk VALUES (1), (1);
        CREATE TABLE twins (n Integer); INSERT INTO twins VALUES (1), (1)";
    let desk = published(script, "--identity items=n --whole-rows");
    let delete_twin = "DELETE FROM twins WHERE ROWID = (SELECT MAX(ROWID) FROM twins WHERE n = 1)";
    for (advice, cure) in [
        (
            "('tables', 'items', 'IDENTITY', ",
            "EXECUTE PROCEDURE sp_ModifyArticleProperty('tables', 'items', 'IDENTITY', 'n,line')",
        ),
        ("sp_DropArticle('tables', 'junk')", "EXECUTE PROCEDURE sp_DropArticle('tables', 'junk')"),
        ("ROWID", delete_twin),
    ] {
        assert_has(&desk.fail(1, SUBSCRIBE), &[advice]);
        assert_has(&desk.run("status sales/sales.add"), &[advice, "no daemon is delivering it"]);
        desk.sql(SOURCE, cure);
    }
    assert_has(&desk.run(SUBSCRIBE), &["verified: the target equals the source, with 3 rows in 2 tables"]);

    desk.sql(SOURCE, "INSERT INTO twins VALUES (1)");
    desk.fail(1, "drain sales/sales.add");
    assert_has(&desk.fail(1, "verify sales/sales.add replica --repair"), &["ROWID"]);
    desk.sql(SOURCE, delete_twin);
    desk.run("verify sales/sales.add replica --repair");
    assert_eq!(desk.sql("branch/sales.add", "SELECT n FROM twins"), "1");
}

fn with_keyed_table() -> Desk {
    published(
        "CREATE TABLE parts (id Integer PRIMARY KEY, note Char(9)); INSERT INTO parts VALUES (1, 'a')",
        "--whole-rows",
    )
}

/// Both sides insert the row, and the source's insert is skipped. Returns its LSN.
fn skip_insert(desk: &Desk, id: u32, theirs: &str) -> u64 {
    desk.sql(BRANCH, &format!("INSERT INTO parts VALUES ({id}, '{theirs}')"));
    desk.sql(SOURCE, &format!("INSERT INTO parts VALUES ({id}, 'ours')"));
    desk.run("skip sales/sales.add replica");
    status(&desk.path(SOURCE))["lsn"].as_u64().unwrap()
}

#[test]
fn a_later_repair_or_snapshot_supersedes_what_was_skipped() {
    let desk = with_keyed_table();
    desk.run(SUBSCRIBE);
    let repair = "verify sales/sales.add replica --repair";
    // The last repair finds nothing to do.
    for (id, theirs, cure) in
        [(2, "theirs", repair), (3, "theirs", "snapshot sales/sales.add replica"), (4, "ours", repair)]
    {
        let lsn = skip_insert(&desk, id, theirs);
        assert_has(&desk.run(STATUS), &["1 skipped transaction may be missing"]);
        desk.run(cure);
        desk.sql(SOURCE, &format!("DELETE FROM parts WHERE id = {id}"));
        desk.run("drain sales/sales.add");
        for replay in [format!("{SKIPPED} --replay {lsn}"), format!("{SKIPPED} --replay")] {
            assert_has(&desk.fail(1, &replay), &["is still kept", "has superseded it"]);
        }
        let status = desk.run(STATUS);
        assert!(status.contains("superseded") && !status.contains("missing"), "{status}");
        assert_eq!(desk.sql(BRANCH, "SELECT id FROM parts"), "1");
    }

    let lsn = skip_insert(&desk, 5, "theirs");
    let list = desk.run(SKIPPED);
    assert_eq!((list.matches("superseded").count(), list.matches("replayable").count()), (3, 1), "{list}");
    desk.sql(BRANCH, "DELETE FROM parts WHERE id = 5");
    assert_eq!(desk.run(&format!("{SKIPPED} --replay")).trim(), format!("replayed LSN {lsn}"));
    desk.run("verify sales/sales.add replica");
    desk.run(&format!("{SKIPPED} --discard 1"));
    assert_eq!(status(&desk.path(SOURCE))["subscriptions"][0]["superseded"], 2);
}

#[test]
fn a_comparison_that_leaves_doubt_supersedes_nothing() {
    let desk = with_keyed_table();
    desk.run(SUBSCRIBE);
    skip_insert(&desk, 2, "theirs");
    let (repair, snapshot) = ("verify sales/sales.add replica --repair", "snapshot sales/sales.add replica");
    let enable = |object: &str, flag: bool| {
        desk.sql(SOURCE, &format!("EXECUTE PROCEDURE sp_Modify{object}, 'ENABLED', '{flag}')"));
    };
    let (publication, article) = ("PublicationProperty('tables'", "ArticleProperty('tables', 'parts'");
    enable(publication, false);
    for command in ["verify sales/sales.add replica", repair, snapshot] {
        assert_has(&desk.fail(1, command), &["publication \"tables\" is disabled"]);
    }
    enable(publication, true);
    enable(article, false);
    for command in [repair, snapshot] {
        assert_has(&desk.run(command), &["stay, since a disabled article was not compared"]);
    }
    enable(article, true);
    desk.sql(BRANCH, "INSERT INTO parts VALUES (3, 'extra')");
    assert_has(&desk.run(snapshot), &["stay, since rows still differ"]);
    assert_has(&desk.run(STATUS), &["1 skipped transaction may be missing"]);
    desk.run(repair);
    assert_has(&desk.run(STATUS), &["superseded"]);
}

#[test]
fn no_repair_is_advised_for_a_change_of_columns() {
    let desk = subscribed();
    desk.sql(SOURCE, "ALTER TABLE parts ADD COLUMN note Memo");
    desk.fail(1, "drain sales/sales.add");
    let status = desk.run(STATUS);
    assert!(status.contains("add column \"note\"") && !status.contains("--repair"), "{status}");
}

#[test]
fn a_backup_is_not_checked_as_a_folder_of_tables() {
    let desk = subscribed();
    desk.run("backup sales/sales.add kept");
    assert_has(&desk.fail(1, "check kept"), &["is a backup", "deuce restore"]);
    fs::create_dir(desk.path("cut")).unwrap();
    fs::write(desk.path("cut/deuce-incomplete"), "").unwrap();
    assert_has(&desk.fail(1, "check cut"), &["is an unfinished backup or restore"]);
}

#[test]
fn rows_of_another_source_pass_the_first_verification_and_missing_ones_do_not() {
    let desk = with_keyed_table();
    desk.run(SUBSCRIBE);
    fs::create_dir(desk.path("east")).unwrap();
    desk.sql("east", "CREATE TABLE parts (id Integer PRIMARY KEY, note Char(9)); INSERT INTO parts VALUES (2, 'b')");
    desk.run("publish east");
    let subscribe = "subscribe east/east.add ../branch/sales.add";
    let output = desk.run(subscribe);
    assert_has(&output, &["verified: the target has all of the source", "1 row that this source lacks", "Next"]);
    assert!(!output.contains("not verified") && !output.contains("only at the target"), "{output}");

    // The target's later write wins, so the snapshot leaves the row different.
    desk.sql(
        "east/east.add",
        "EXECUTE PROCEDURE sp_ModifySubscriptionProperty('replica', 'ON_CONFLICT', 'LATEST_WINS')",
    );
    desk.sql("east/east.add", "UPDATE parts SET note = 'c'");
    desk.run("drain east/east.add");
    desk.sql(BRANCH, "UPDATE parts SET note = 'later' WHERE id = 2");
    let output = desk.fail(1, subscribe);
    assert!(output.contains("not verified") && output.contains("id = 2") && !output.contains("Next"), "{output}");
}

#[test]
fn status_tells_a_daemon_that_lends_its_subscription_from_none() {
    let desk = subscribed();
    assert_has(&desk.run(STATUS), &["active", "no daemon is delivering it"]);
    let mut daemon = Process::start(&mut desk.deuce("serve --replicate sales/sales.add"));
    wait_until("the daemon has it", || status(&desk.path(SOURCE))["subscriptions"][0]["has_daemon"] == true);
    for _ in 0..3 {
        desk.run("snapshot sales/sales.add replica");
        assert!(!desk.run(STATUS).contains("no daemon"));
    }
    desk.sql(SOURCE, "INSERT INTO parts VALUES (2)");
    wait_until("it is taken back", || desk.sql(BRANCH, "SELECT COUNT(*) FROM parts") == "2");
    daemon.kill();
    wait_until("its end shows", || desk.run(STATUS).contains("no daemon is delivering it"));
}

#[test]
fn other_settings_are_named_and_make_no_twin() {
    let desk = subscribed();
    desk.sql(BRANCH, &format!("EXECUTE PROCEDURE sp_CreateUser('courier', '{PASSWORD}', '')"));
    let with_user = &format!("{SUBSCRIBE} --user courier");
    let output = desk.fail(1, with_user);
    assert!(output.contains("change its USER") && !output.contains("another --name"), "{output}");
    for target in ["../branch/sales.add", "../sales/../BRANCH/sales.add"] {
        let twin = format!("subscribe sales/sales.add {target} --user courier --name second --mode coalesce");
        assert_has(&desk.fail(1, &twin), &["replica already sends", "'USER', 'courier'"]);
    }
    assert_has(&desk.fail(1, &format!("{SUBSCRIBE} --mode history")), &["change its MODE", "another --name"]);
    assert_eq!(desk.sql(SOURCE, "SELECT COUNT(*) FROM system.subscriptions"), "1");

    desk.sql(SOURCE, output.split('"').find(|part| part.starts_with("EXECUTE")).unwrap());
    assert_has(&desk.run(with_user), &["stored the new password", "verified"]);
    desk.run(&format!("{SUBSCRIBE} --mode history --name past"));
}

#[test]
fn a_published_folder_is_checked_through_its_dictionary() {
    let desk = with_keyed_table();
    desk.sql("sales", "CREATE TABLE free (id Integer PRIMARY KEY); INSERT INTO free VALUES (1)");
    assert_has(&desk.run("check sales"), &["No faults"]);
    let indexes = ["sales/parts.adi", "sales/free.adi"].map(|file| (file, fs::read(desk.path(file)).unwrap()));
    desk.sql(SOURCE, "INSERT INTO parts VALUES (2, 'b')");
    desk.sql("sales", "INSERT INTO free VALUES (2)");
    indexes.iter().for_each(|(file, stale)| fs::write(desk.path(file), stale).unwrap());
    assert_has(&desk.fail(1, "check sales"), &["parts.adi", "free.adi", "2 faults"]);
    assert_has(&desk.run("check sales --repair"), &["No faults"]);

    // The dictionary does not list this one.
    fs::copy(desk.path("sales/parts.adt"), desk.path("sales/stray.adt")).unwrap();
    assert_has(&desk.fail(1, "check sales"), &["stray.adt: not checked", "/sales/sales.add", "1 fault"]);
}

#[test]
fn each_slip_of_a_first_setup_names_its_cure() {
    let desk = Desk::with_tables("CREATE TABLE parts (id AutoInc)");
    assert_has(&desk.fail(1, SUBSCRIBE), &["7077", "`deuce publish FOLDER`"]);
    desk.run("publish sales");
    assert_has(&desk.fail(1, SUBSCRIBE), &["7077", "`deuce init` makes a target"]);
    let init = "init branch/sales.add --user courier --tls localhost";
    desk.run(init);
    assert_has(&desk.fail(1, init), &["already exists", "Go on with `deuce serve`"]);

    let [(_held, server), (_also_held, console)] = [reserve_port(), reserve_port()];
    let subscribe = |scheme: &str, place: SocketAddr| {
        let trust = if scheme == "tls" { format!("?fingerprint=sha256:{}", "0".repeat(64)) } else { String::new() };
        desk.fail(1, &format!("subscribe sales/sales.add {scheme}://{place}/sales.add{trust} --user courier"))
    };
    assert_has(&subscribe("tls", server), &["6420", "start `deuce serve"]);
    for (options, cure) in
        [("", "with --cert and --key"), (" --cert branch/cert.pem --key branch/key.pem", "prints its own")]
    {
        let serve =
            |listen: &str, console: &str| format!("serve --data branch --listen {listen} --console {console}{options}");
        let (listen, web) = (&server.to_string(), &console.to_string());
        let mut daemon = Process::start(&mut desk.deuce(&serve(listen, web)));
        wait_until("it listens", || daemon.output().contains("listening on"));
        assert_has(&subscribe("tls", server), &[cure]);
        assert_has(&subscribe("tcp", console), &["perhaps the console"]);
        if options.is_empty() {
            assert_has(&subscribe("tls", console), &["perhaps the console"]);
        }
        assert_has(&desk.fail(1, &serve(listen, "127.0.0.1:0")), &["another port with --listen"]);
        assert_has(&desk.fail(1, &serve("127.0.0.1:0", web)), &["another port with --console"]);
        daemon.kill();
    }

    desk.run(SUBSCRIBE);
    desk.sql(SOURCE, "CREATE TABLE late (id AutoInc, n Integer)");
    desk.run("publish sales");
    desk.sql(SOURCE, "INSERT INTO late (n) VALUES (1)");
    assert_has(&desk.fail(1, "drain sales/sales.add"), &["5132", "the target has no table", "`deuce snapshot`"]);
    desk.run("snapshot sales/sales.add replica");
    assert_eq!(desk.sql(BRANCH, "SELECT n FROM late"), "1");
}
