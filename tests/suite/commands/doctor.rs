//! `deuce doctor` on folders.

use std::fs;
use std::path::Path;

use serde_json::Value;

use super::{Desk, assert_has};
use crate::support::{entries_of, shared};

/// The report, from a run that must leave `sales` as it was, and end with 1 exactly if there is a fault.
#[track_caller]
pub fn examine(desk: &Desk, arguments: &str) -> Value {
    let state = || (desk.files(), fs::metadata(desk.path("sales")).unwrap().modified().unwrap());
    let before = state();
    let output = desk.deuce(&format!("doctor --json {arguments}")).output().unwrap();
    assert!(state() == before, "the folder was changed");
    let report: Value = serde_json::from_slice(&output.stdout).unwrap_or_else(|_| panic!("{output:?}"));
    let findings = report["findings"].as_array().unwrap();
    assert!(findings.iter().all(|finding| !finding["advice"].as_str().unwrap().is_empty()));
    let faults = findings.iter().filter(|finding| finding["severity"] == "fault").count();
    assert_eq!((&report["faults"], output.status.code()), (&faults.into(), Some(i32::from(faults > 0))), "{report:#}");
    report
}

/// The kind and the file of each finding of this severity, in order and without repeats.
fn found(report: &Value, severity: &str) -> Vec<String> {
    let findings = report["findings"].as_array().unwrap().iter().filter(|finding| finding["severity"] == severity);
    let name =
        |finding: &Value| Path::new(finding["file"].as_str().unwrap()).file_name().unwrap().display().to_string();
    let mut found: Vec<_> = findings.map(|it| format!("{} {}", it["kind"].as_str().unwrap(), name(it))).collect();
    found.sort();
    found.dedup();
    found
}

#[test]
fn the_corpus_has_no_fault_and_the_samples_lack_seven_keys() {
    let Some(shared) = shared() else { return };
    for set in
        entries_of(&shared.join("corpus")).iter().filter(|set| set.is_dir() && !set.ends_with("openads-dictionary"))
    {
        let report = examine(&Desk::with(set.file_name().unwrap().to_str().unwrap()).unwrap(), "sales");
        assert!(report["faults"] == 0 && report["tables"] != 0, "{report:#}");
    }
    let desk = Desk::with("adt-vendor-samples").unwrap();
    let keyless = ["clients", "customers", "holdings", "industry", "nextcust", "nextitem", "offices"];
    assert_eq!(found(&examine(&desk, "sales"), "warning"), keyless.map(|name| format!("no_identity {name}.adt")));
    assert_has(
        &desk.run("doctor sales"),
        &["--identity industry=COLUMN", "15 tables and 0 programs: 0 faults, 7 warnings"],
    );

    desk.run("publish sales --whole-rows");
    let report = examine(&desk, "sales");
    assert!(report["warnings"] == 0 && report["tables"] == 15, "{report:#}");
}

#[test]
fn each_obstacle_in_the_files_is_named() {
    let Some(desk) = Desk::with("adt-vendor-samples") else { return };
    let word = |table: &[u8], at: usize| u32::from_le_bytes(table[at..at + 4].try_into().unwrap()) as usize;
    let record = |table: &[u8], number: usize| word(table, 0x20) + (number - 1) * word(table, 0x24);
    // The header of the first tag of these files.
    const TAG: usize = 0x600;
    desk.edit("sales/offices.adt", |table| table[0x58] |= 4);
    for file in ["sales/customer.adt", "sales/clients.adt"] {
        desk.edit(file, |table| {
            let status = record(table, 2);
            table[status] |= 2;
        });
    }
    desk.edit("sales/country.adi", |index| index[0x14] = 1);
    desk.edit("sales/vendors.adi", |index| (index[TAG + 0x0E], index[TAG + 0x19]) = (index[TAG + 0x0E] | 0x10, 1));
    desk.edit("sales/venues.adi", |index| index[TAG + 0x200..][..4].copy_from_slice(b"Z()\0"));
    desk.edit("sales/items.adt", |table| table.truncate(table.len() / 2));
    desk.edit("sales/master.adt", |table| {
        let symbol = record(table, 55) + 5;
        table[symbol] = b'~';
    });
    fs::remove_file(desk.path("sales/events.adm")).unwrap();
    fs::rename(desk.path("sales/custoly.adt"), desk.path("sales/custoly.dat")).unwrap();
    fs::write(desk.path("sales/letter.dbf"), "Dear Sir or Madam, this is no table.\n".repeat(9)).unwrap();
    fs::write(desk.path("sales/empty.add"), "").unwrap();

    let report = examine(&desk, "sales");
    let faults = [
        "damaged empty.add",
        "damaged items.adt",
        "damaged master.adi",
        "encrypted clients.adt",
        "encrypted customer.adt",
        "encrypted offices.adt",
        "foreign_collation country.adi",
        "full_text_index vendors.adi",
        "unreadable events.adt",
        "unreadable letter.dbf",
        "unsupported_index venues.adi",
    ];
    assert_eq!(found(&report, "fault"), faults, "{report:#}");
    let mut strays = found(&report, "warning");
    strays.retain(|warning| !warning.starts_with("no_identity"));
    assert_eq!(strays, ["adi", "adm", "dat"].map(|extension| format!("not_checked custoly.{extension}")));
    assert_has(&desk.fail(1, "doctor sales"), &["To do: decrypt the table", "call AdsReindex"]);
}

#[test]
fn an_ntx_is_checked_once_its_table_is_named() {
    let Some(desk) = Desk::with("dbf-ntx") else { return };
    // One key is no longer the date of its record.
    desk.edit("sales/10kDate.ntx", |index| {
        let date = 1024 + index[1024..].windows(8).position(|key| key.iter().all(u8::is_ascii_digit)).unwrap();
        index[date] = b'0';
    });
    assert!(found(&examine(&desk, "sales"), "warning").contains(&"not_checked 10kDate.ntx".into()));
    let report = examine(&desk, "sales --oem --index test10k=10kdate.ntx --index test10k=10kSalary.ntx");
    let faults = found(&report, "fault");
    assert!(faults.len() == 1 && faults[0].ends_with(" 10kDate.ntx"), "{report:#}");
    assert_eq!(found(&report, "warning"), ["no_identity TEST10K.DBF"]);
}

#[test]
fn what_a_dictionary_allows_is_no_fault() {
    let desk = Desk::new();
    desk.run("init sales/sales.add");
    desk.sql(
        "sales/sales.add",
        "CREATE TABLE shared (id AutoInc); INSERT INTO shared VALUES (500);
         EXECUTE PROCEDURE sp_ModifyDatabase('AUTOINC_RANGE', '1-100');
         CREATE TABLE scratch (id AutoInc); CREATE TABLE lost (id AutoInc);
         EXECUTE PROCEDURE sp_ModifyTableProperty('scratch', 'TABLE_AUTO_CREATE', 'TRUE', NULL, NULL)",
    );
    for table in ["sales/scratch.adt", "sales/lost.adt"] {
        fs::remove_file(desk.path(table)).unwrap();
    }
    assert_eq!(found(&examine(&desk, "sales"), "fault"), ["unreadable lost.adt"]);
}

#[test]
fn a_wrong_folder_does_not_pass_in_silence() {
    let desk = Desk::new();
    assert_eq!(found(&examine(&desk, "sales"), "fault"), ["unreadable sales"]);
    assert_has(&desk.fail(1, "doctor nowhere"), &["cannot list"]);
    desk.fail(2, "doctor");
    fs::write(desk.path("app.exe"), "MZ").unwrap();
    assert_has(&desk.fail(2, "doctor app.exe"), &["--program"]);
    assert_eq!(
        found(&examine(&desk, "--program app.exe --program gone.exe"), "fault"),
        ["unreadable app.exe", "unreadable gone.exe"]
    );
}

#[test]
fn a_table_that_its_dictionary_cannot_open_is_a_fault() {
    let desk = Desk::with_tables("CREATE TABLE alpha (id AutoInc); CREATE TABLE omega (id AutoInc)");
    desk.run("publish sales");
    fs::copy(desk.path("sales/alpha.adt"), desk.path("sales/omega.adt")).unwrap();
    assert_eq!(found(&examine(&desk, "sales"), "fault"), ["unreadable omega.adt"]);
    for extension in ["add", "am"] {
        fs::copy(desk.path(format!("sales/sales.{extension}")), desk.path(format!("sales/twin.{extension}"))).unwrap();
    }
    assert_eq!(found(&examine(&desk, "sales"), "fault"), ["unreadable alpha.adt", "unreadable omega.adt"]);
}

#[test]
fn the_summary_owns_up_to_tables_in_a_subfolder() {
    let desk = Desk::with_tables("CREATE TABLE alpha (id AutoInc)");
    fs::create_dir(desk.path("sales/1998")).unwrap();
    assert!(!desk.run("doctor sales").contains("not checked"));
    desk.sql("sales/1998", "CREATE TABLE omega (id AutoInc)");
    assert_has(&desk.run("doctor sales"), &["1998", "see the 1 warning about what was not checked"]);
}
