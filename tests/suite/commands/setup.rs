//! `deuce init`, `publish` on a folder, and the verification of `subscribe`.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use super::{Desk, assert_has};
use crate::support::library::Connection;
use crate::support::process::{Process, run};
use crate::support::{PATIENCE, entries_of, wait_until};

const TWO_TABLES: &str = "CREATE TABLE alpha (id AutoInc, n Integer); INSERT INTO alpha (n) VALUES (7);
    CREATE TABLE omega (id AutoInc)";

#[test]
fn a_folder_that_cannot_be_published_stays_as_it_was() {
    let Some(desk) = Desk::with("adt-vendor-samples") else { return };
    let before = desk.files();
    assert_has(&desk.fail(1, "publish sales"), &["no key: clients, customers,", "industry: IND_CODE, IND_NAME"]);
    assert_has(&desk.fail(1, "publish sales --whole-rows --identity venues=none"), &["no column \"none\""]);
    assert_has(&desk.fail(1, "publish sales country countyr"), &["no table named \"countyr\""]);
    assert_has(&desk.fail(2, "publish slaes"), &["slaes is no folder"]);
    desk.fail(1, "publish sales/sales.add");
    assert!(desk.files() == before);

    desk.edit("sales/venues.adt", |table| table[0x58] |= 4);
    let before = desk.files();
    assert_has(&desk.fail(1, "publish sales --whole-rows"), &["venues.adt is encrypted", "deuce doctor"]);
    assert!(desk.files() == before);
}

#[test]
fn a_table_in_use_frees_those_that_had_joined() {
    let desk = Desk::with_tables(TWO_TABLES);
    let (names, alpha) = (entries_of(&desk.path("sales")), fs::read(desk.path("sales/alpha.adt")).unwrap());
    let connection = Connection::open(&desk.path("sales"));
    connection.table("omega");
    assert_has(&desk.fail(1, "publish sales"), &["nothing is published", "omega.adt is in use"]);
    drop(connection);
    assert_eq!(entries_of(&desk.path("sales")), names);
    assert!(fs::read(desk.path("sales/alpha.adt")).unwrap() == alpha);
    assert_has(&desk.run("publish sales"), &["sales/sales.add is the new dictionary", "subscribe sales/sales.add"]);
}

#[test]
fn a_free_table_joins_a_dictionary_that_exists_only_by_name() {
    let desk = Desk::with_tables(TWO_TABLES);
    fs::rename(desk.path("sales"), desk.path("v1.2")).unwrap();
    let published = || desk.sql("v1.2/v1.2.add", "SELECT Name FROM system.publicationarticles ORDER BY 1");
    desk.run("publish v1.2 ALPHA");
    let again = desk.deuce("publish v1.2").output().unwrap();
    assert!(again.status.success());
    assert_has(&String::from_utf8(again.stderr).unwrap(), &["only if you name them: omega"]);
    assert_eq!((published(), desk.sql("v1.2", "SELECT COUNT(*) FROM omega")), ("alpha".into(), "0".into()));
    desk.run("publish v1.2 omega");
    assert_eq!(published(), "alpha omega");

    desk.run("init v1.2/second.add");
    assert_has(&desk.fail(2, "publish v1.2"), &["several dictionaries"]);
}

#[test]
fn a_dbf_is_published_only_with_its_code_page() {
    let Some(desk) = Desk::with("dbf-ntx") else { return };
    assert_has(&desk.fail(2, "publish sales --whole-rows"), &["--oem or --ansi"]);
    let output = desk.run("publish sales --whole-rows --oem --index test10k=10kdate.ntx");
    assert!(output.contains("no --index names 10kSalary.ntx") && !output.contains("10kDate"), "{output}");
    assert_eq!(desk.sql("sales/sales.add", "SELECT COUNT(*) FROM system.indexfiles"), "1");
}

#[test]
fn options_for_a_table_that_has_joined_are_not_ignored() {
    let Some(desk) = Desk::with("dbf-ntx") else { return };
    let publish = "publish sales --whole-rows --oem --index test10k=10kdate.ntx";
    desk.run(publish);
    desk.run(publish);
    assert_has(&desk.fail(1, &format!("{publish} --index test10k=10kSalary.ntx")), &["sp_AddIndexFileToDatabase"]);
    assert_has(&desk.fail(1, "publish sales --ansi"), &["already, as OEM"]);
}

#[test]
fn a_taken_article_name_is_refused_before_a_table_joins() {
    let desk = Desk::with_tables(TWO_TABLES);
    desk.run("publish sales alpha");
    desk.sql("sales/sales.add", "EXECUTE PROCEDURE sp_CreateArticle('tables', 'omega', 'alpha', 'other', 'id')");
    assert_has(&desk.fail(1, "publish sales omega"), &["the article omega is of another table"]);
    assert_eq!(desk.sql("sales", "SELECT COUNT(*) FROM omega"), "0");
}

#[test]
fn an_interrupt_does_not_leave_half_of_the_tables_bound() {
    for line in ["publish sales", "init sales/sales.add --add-tables"] {
        let desk = Desk::with_tables("CREATE TABLE model (id AutoInc)");
        for number in 1..60 {
            fs::copy(desk.path("sales/model.adt"), desk.path(format!("sales/t{number}.adt"))).unwrap();
        }
        let command = Process::start(&mut desk.deuce(line));
        wait_until("the dictionary exists", || desk.path("sales/sales.add").exists());
        // If it has ended by now, its id is still ours, since nobody has waited for it.
        run(std::process::Command::new("kill").args(["-INT", &command.id().to_string()]));
        command.finish(PATIENCE).unwrap();
        assert_eq!(desk.sql("sales/sales.add", "SELECT COUNT(*) FROM system.tables"), "60");
    }
}

#[test]
fn init_refuses_before_it_writes_and_keeps_a_certificate() {
    let desk = Desk::new();
    desk.fail(2, "init branch/a.add --tls example.com");
    desk.fail(2, "init branch/a.add --user u --tls example.com/a.add");
    desk.fail(2, "init branch/a.add --oem");
    desk.fail(1, "init branch/a.add --user adssys --tls example.com");
    let blank = desk.deuce("init branch/a.add --user u --tls example.com").env("DEUCE_PASSWORD", "").output().unwrap();
    assert_eq!(blank.status.code(), Some(2));
    assert!(!desk.path("branch").exists());

    let fingerprint =
        |output: &str| output.split_once("?fingerprint=").unwrap().1.split('"').next().unwrap().to_owned();
    let first = desk.run("init branch/a.add --user u --tls example.com:7000");
    assert_has(&first, &["--listen 0.0.0.0:7000", "tls://example.com:7000/a.add?fingerprint=sha256:"]);
    assert_eq!(fs::metadata(desk.path("branch/key.pem")).unwrap().permissions().mode() & 0o077, 0);
    assert_eq!(fingerprint(&desk.run("init branch/b.add --user u --tls example.com")), fingerprint(&first));
    assert_has(&desk.fail(1, "init branch/b.add"), &["already exists"]);

    fs::remove_file(desk.path("branch/key.pem")).unwrap();
    assert_has(&desk.fail(1, "init branch/c.add --user u --tls example.com"), &["cert.pem exists"]);
    assert!(!desk.path("branch/c.add").exists());
}

#[test]
fn subscribing_fails_until_the_target_equals_the_source() {
    let desk =
        Desk::with_tables("CREATE TABLE twins (n Integer); INSERT INTO twins VALUES (1); INSERT INTO twins VALUES (1)");
    desk.run("publish sales --whole-rows");
    desk.run("init branch/sales.add");
    desk.sql("branch/sales.add", "CREATE TABLE twins (n Integer); INSERT INTO twins VALUES (9)");
    let subscribe = "subscribe sales/sales.add ../branch/sales.add";
    assert_has(&desk.fail(1, subscribe), &["have the identity n = 1", "run the same command again"]);

    desk.sql("sales/sales.add", "DELETE FROM twins; INSERT INTO twins VALUES (1)");
    assert_has(&desk.fail(1, subscribe), &["not verified", "n = 9: only at the target", "replica --repair"]);
    assert!(!run(desk.deuce(subscribe).arg("--no-verify")).contains("verified"));
    desk.run("verify sales/sales.add replica --repair");
    assert_has(&desk.run(subscribe), &["verified: the target equals the source, with 1 row in 1 table"]);

    desk.sql("sales/sales.add", "CREATE TABLE late (id AutoInc)");
    assert_has(&desk.run("publish sales"), &["snapshot sales/sales.add replica"]);
}

#[test]
fn bash_completes_subcommands_and_options() {
    let desk = Desk::new();
    fs::write(desk.path("script"), desk.run("completions bash")).unwrap();
    let complete = |words: &str| {
        let script = format!(
            "source ./script; COMP_WORDS=(deuce {words}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))
             _deuce deuce ${{COMP_WORDS[-1]}} ${{COMP_WORDS[-2]}}; echo ${{COMPREPLY[@]}}"
        );
        run(std::process::Command::new("bash").current_dir(&desk.0).args(["-c", &script]))
    };
    assert_eq!((complete("doc"), complete("status --wa")), ("doctor\n".into(), "--watch\n".into()));
    for shell in ["zsh", "fish", "powershell"] {
        assert_has(&desk.run(&format!("completions {shell}")), &["whole-rows"]);
    }
}
