//! What an import carries over, and what it keeps closed.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use super::writer::object;
use super::{Shop, assert_has, assert_same_files, change};
use crate::support::library::Connection;
use crate::support::process::{run, run_failing};
use crate::support::{check, deuce, status};

#[test]
fn a_dry_run_reports_all_and_writes_nothing() {
    let shop = Shop::with(|objects| {
        change(objects, 1, |database| database.short(9, 5));
        change(objects, 40, |function| function.text(6, "RETURN n *;"));
    });
    let before = shop.files();
    assert_has(&shop.sql_fails("adssys", "SELECT 1 FROM customers"), &["5155", "run `deuce import`"]);
    let report = shop.run("import --dry-run");
    assert_same_files(&shop.files(), &before);
    let expected = [
        "3 tables, 1 view, 2 procedures, 1 function, 3 triggers, 1 integrity rule, 1 link, 1 user, 1 group",
        "the password of ADSSYS",
        "the password of user \"anna\"",
        "the groups of user \"anna\"",
        "the rights of group \"clerks\" on table \"orders\"",
        "the password of link \"archive\"",
        "the password of subscription \"north\"",
        "procedure \"legacy\" is in the library legacy.aep",
        "trigger \"audited\" on table \"notes\" is in the library audit.dll",
        "function \"maths.thrice\" fails when it is used",
        "Database objects have properties of unknown meaning, left out: slots {9}",
    ];
    assert_has(&report, &expected);
    assert_has(&shop.run("import"), &expected);
    assert_has(&shop.run("import"), &["was imported before", expected[1]]);
}

#[test]
fn an_integrity_rule_that_cannot_be_enforced_is_reported() {
    assert!(!Shop::new().run("import --dry-run").contains("read-only"));
    let shop = Shop::with(|objects| {
        change(objects, 26, |_| object(26, 20, "Key", "BUYER").info(24).text(0, "customer;id").long(2, 2));
    });
    shop.patch("orders.adt", 0x14, &[1]);
    let header = fs::read(shop.path("orders.adt")).unwrap()[0x5C..0x164].to_vec();
    shop.patch("orders.adt", 0x5C, &[0; 0x108]);
    let script = "DROP INDEX orders.buyer; CREATE INDEX buyer ON orders (customer, id)";
    run(deuce().current_dir(shop.path("")).args(["sql", ".", "-c", script]));
    shop.patch("orders.adt", 0x14, &[2]);
    shop.patch("orders.adt", 0x5C, &header);
    assert_has(&shop.run("import"), &["read-only while they have the integrity rule \"bought\"", "as many fields"]);
    shop.run("password");
    let insert = "INSERT INTO customers VALUES (2, 'Bea')";
    assert_has(&shop.sql_fails("adssys", insert), &["\"bought\""]);
    shop.sql(&format!("EXECUTE PROCEDURE sp_DropReferentialIntegrity('bought'); {insert}"));
}

#[test]
fn nobody_gets_in_until_passwords_and_rights_are_entered() {
    let shop = Shop::new();
    shop.run("import");
    assert_has(&run_failing(shop.command("sql -c").arg("SELECT 1 FROM customers")), &["7078"]);
    for user in ["adssys", "anna"] {
        let mut blank = shop.sql_command(user, "SELECT 1 FROM customers");
        assert_has(&run_failing(blank.env("DEUCE_PASSWORD", "")), &["7078", "deuce password"]);
    }
    shop.run("password");
    shop.run("password anna");
    assert_has(&shop.fail("password anna"), &["has a password already"]);
    shop.run("password anna --replace");
    assert_has(&shop.sql_fails("anna", "SELECT name FROM customers"), &["customers"]);
    shop.sql("GRANT SELECT ON customers TO clerks; EXECUTE PROCEDURE sp_AddUserToGroup('anna', 'clerks')");
    assert_eq!(shop.sql_as("anna", "SELECT name FROM customers"), "\"Ada\"");
}

#[test]
fn a_dictionary_that_was_open_stays_open_to_read_but_not_to_change() {
    let shop = Shop::with(|objects| change(objects, 1, |database| database.bytes(4, b"\x13\x37").flag(5)));
    assert_has(&shop.run("import"), &["no login is required", "rights are not verified"]);
    assert_has(&run(shop.command("sql -c").arg("SELECT name FROM customers")), &["Ada"]);
    run_failing(shop.command("sql -c").arg("DROP VIEW buyers"));
}

#[test]
fn the_originals_are_kept_and_a_table_that_is_bound_already_is_not_written() {
    let shop = Shop::new();
    fs::set_permissions(shop.path("shop.add"), fs::Permissions::from_mode(0o660)).unwrap();
    let before = shop.files();
    shop.run("import");
    let after = shop.files();
    for (kept, original) in [("shop.add.before-import", "shop.add"), ("shop.am.before-import", "shop.am")] {
        assert!(after[Path::new(kept)] == before[Path::new(original)]);
    }
    let changed: Vec<_> = before.keys().filter(|name| before[*name] != after[*name]).collect();
    assert_eq!(changed, ["orders.adt", "shop.add", "shop.am"].map(Path::new));
    assert_eq!(fs::metadata(shop.path("shop.add")).unwrap().permissions().mode() & 0o777, 0o660);
    check(&shop.path("shop.add"));
    for (folder, table) in [("", "orders"), ("old", "notes")] {
        let mut free = deuce();
        free.arg("sql").arg(shop.path(folder)).args(["--table-type", if folder.is_empty() { "adt" } else { "cdx" }]);
        assert_has(&run_failing(free.arg("-c").arg(format!("SELECT * FROM {table}"))), &["shop.add"]);
    }
}

#[test]
fn rules_and_routines_work() {
    let shop = Shop::imported();
    assert_eq!(shop.sql("INSERT INTO orders (id, customer) VALUES (1, 1); SELECT amount FROM orders"), "7");
    assert_eq!(shop.sql("SELECT TRIM(note) FROM notes"), "\"1\"");
    assert_eq!(shop.sql("SELECT name, maths.thrice(id) FROM buyers"), "\"Ada\",3");
    assert_eq!(shop.sql("EXECUTE PROCEDURE twice(21)"), "42");
    for (statement, cause) in [
        ("INSERT INTO customers (id) VALUES (2)", "a name is needed"),
        ("INSERT INTO orders VALUES (2, 1, 101)", "maximum"),
        ("INSERT INTO orders VALUES (13, 1, 1)", "unlucky"),
        ("INSERT INTO orders VALUES (2, 9, 1)", "bought"),
        ("EXECUTE PROCEDURE legacy()", "legacy.aep"),
        ("DELETE FROM notes", "audited"),
    ] {
        assert_has(&shop.sql_fails("adssys", statement), &[cause]);
    }
    assert_eq!(shop.sql("DELETE FROM customers; SELECT COUNT(*) FROM orders"), "0");
    let described = "SELECT Version_Major, Version_Minor, d.Comment, t.Comment, Table_Primary_Key \
        FROM system.dictionary d, system.tables t WHERE t.Name = 'customers'";
    assert_eq!(shop.sql(described), r#"3,14,"A shop","Who buys","PK""#);
}

#[test]
fn a_subscription_delivers_by_the_vendors_rules_once_it_has_its_password() {
    let shop = Shop::imported();
    let north = Connection::create_dictionary(&shop.path("../north/shop.add"));
    north.create_table("customers", "id,Integer;name,Char,20", &[]);
    north.execute("sp_CreateUser('sender', 'word', '')");
    // The update finds no row there, and is sent as a merge. The filter keeps the insert back.
    shop.sql("UPDATE customers SET name = 'Bea'; INSERT INTO customers VALUES (100, 'Cy')");
    assert_has(&shop.sql_fails("adssys", "EXECUTE PROCEDURE sp_ProcessReplicationQueues()"), &["login failed"]);
    assert_has(&shop.sql_fails("adssys", "EXECUTE PROCEDURE sp_DropSubscription('north')"), &["5195"]);
    shop.sql(
        "EXECUTE PROCEDURE sp_ModifySubscriptionProperty('north', 'PASSWORD', 'word'); \
         EXECUTE PROCEDURE sp_ProcessReplicationQueues()",
    );
    assert_eq!(north.table("customers").count(), 1);
    assert_eq!(status(&shop.path("shop.add"))["subscriptions"][0]["state"], "active");
}

#[test]
fn a_queue_with_rows_or_that_cannot_be_read_refuses_unless_forced() {
    let fill = |shop: &Shop| shop.patch("queue.adt", 600, &[4]);
    let lose = |shop: &Shop| fs::remove_file(shop.path("queue.adt")).unwrap();
    for (spoil, cause) in [(&fill as &dyn Fn(&Shop), "holds 1 undelivered rows"), (&lose, "may hold undelivered")] {
        let shop = Shop::new();
        spoil(&shop);
        let before = shop.files();
        assert_has(&shop.fail("import"), &["5195", "\"north\"", cause, "--force"]);
        assert_same_files(&shop.files(), &before);
        assert_has(&shop.run("import --force"), &["needs_resync", cause]);
        assert_eq!(status(&shop.path("shop.add"))["subscriptions"][0]["state"], "needs_resync");
        shop.run("import --undo");
        assert!(before.iter().all(|(name, bytes)| fs::read(shop.path(name)).unwrap() == *bytes));
    }
}

#[test]
fn the_doctor_names_the_import_and_the_code_in_libraries_and_writes_nothing() {
    let shop = Shop::with(|objects| change(objects, 40, |function| function.text(6, "RETURN n *;")));
    let examine = || {
        let before = shop.files();
        let report = run_failing(deuce().arg("doctor").arg(shop.path("")));
        assert_same_files(&shop.files(), &before);
        let code =
            ["procedure \"legacy\" is in legacy.aep", "audited\" is in audit.dll", "thrice\" fails when it is used"];
        assert_has(&report, &code);
        assert_has(&report, &["old/notes.dbf"]);
        report
    };
    assert_has(&examine(), &["run `deuce import`", "4 faults"]);
    shop.run("import");
    assert_has(&examine(), &["3 faults"]);

    let refused = Shop::new();
    refused.patch("orders.adt", 0x58, &[4]);
    assert_has(&run_failing(deuce().arg("doctor").arg(refused.path(""))), &["needs an import", "To do: decrypt"]);
}
