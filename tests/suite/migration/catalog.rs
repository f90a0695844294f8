//! The second way in. A dictionary of ours stands in for the old server, and runs the script that we ship.

use std::fs;
use std::path::Path;

use super::{Shop, assert_has, assert_same_files};
use crate::support::process::run;
use crate::support::{check, root};

/// All but the paths of index files, which are absolute.
const CATALOG: [&str; 17] = [
    "dictionary",
    "tables",
    "columns",
    "indexes",
    "views",
    "triggers",
    "storedprocedures",
    "packages",
    "functions",
    "relations",
    "links",
    "users",
    "usergroups",
    "usergroupmembers",
    "permissions",
    "publicationarticles",
    "subscriptions",
];

fn catalog_of(shop: &Shop) -> Vec<String> {
    let script = CATALOG.map(|table| format!("SELECT * FROM system.{table}\nGO\n")).concat();
    let mut rows: Vec<_> = run(&mut shop.sql_command("adssys", &script)).lines().map(str::to_owned).collect();
    rows.sort();
    rows
}

/// With the catalog of the dictionary that it was dumped from. Its `.add` is encrypted.
fn dumped() -> (Shop, Vec<String>) {
    let old = Shop::imported();
    old.sql(
        "EXECUTE PROCEDURE sp_AddUserToGroup('anna', 'clerks'); EXECUTE PROCEDURE sp_CreateUser('ben', 'x', 'Stock'); \
         EXECUTE PROCEDURE sp_AddUserToGroup('ben', 'DB:Backup'); GRANT SELECT, INSERT ON orders TO clerks; \
         GRANT SELECT (id) ON customers TO anna; GRANT EXECUTE ON twice TO ben WITH GRANT; \
         GRANT SELECT ON buyers TO [DB:Public]; GRANT CREATE VIEW TO ben; REVOKE INHERIT ON notes FROM anna; \
         DROP TRIGGER idle",
    );
    let catalog = catalog_of(&old);
    run(old.command("sql --user adssys -f").arg(root().join("packaging/dump-catalog.sql")));
    let mut files = Shop::new().files();
    files.extend(old.files().into_iter().filter(|(name, _)| name.to_string_lossy().starts_with("deuce_dump_")));
    let shop = Shop::of(&files);
    shop.patch("shop.add", 0x58, &[0x17]);
    shop.patch("shop.add", 2200, &[0xA7; 4000]);
    (shop, catalog)
}

#[test]
fn a_dump_brings_rights_and_memberships_and_can_be_undone() {
    let (shop, catalog) = dumped();
    let before = shop.files();
    assert_has(&shop.fail("import"), &["encrypted", "--from-catalog"]);
    assert_has(&shop.fail("import --from-catalog"), &["\"notes\"", "--oem or --ansi"]);
    fs::rename(shop.path("deuce_dump_end.adt"), shop.path("end")).unwrap();
    assert_has(&shop.fail("import --from-catalog --ansi"), &["script did not finish"]);
    fs::rename(shop.path("end"), shop.path("deuce_dump_end.adt")).unwrap();
    assert_same_files(&shop.files(), &before);

    let report = shop.run("import --from-catalog . --ansi");
    assert_has(&report, &["the password of user \"ben\"", "audit.dll", "legacy.aep"]);
    assert!(!report.contains("left out") && !report.contains("the rights of"), "{report}");
    assert_has(&shop.sql_fails("ben", "SELECT 1 FROM buyers"), &["7078"]);
    shop.run("password");
    shop.run("password anna");
    let found = catalog_of(&shop);
    let differing: Vec<_> =
        found.iter().chain(&catalog).filter(|it| found.contains(it) != catalog.contains(it)).collect();
    assert!(differing.is_empty() && found.len() > 100, "{differing:#?}");
    assert_eq!(shop.sql_as("anna", "INSERT INTO orders VALUES (1, 1, 1); SELECT id FROM customers"), "1");
    shop.sql_fails("anna", "DELETE FROM orders");
    check(&shop.path("shop.add"));

    shop.run("leave");
    let after = shop.files();
    assert!(["shop.add", "shop.am", "customers.adt"].map(Path::new).iter().all(|file| after[*file] == before[*file]));
}
