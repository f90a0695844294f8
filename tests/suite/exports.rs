//! Holds the header, the export list, the library's symbols and their documentation against the vendor's tables.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::Path;
use std::process::Command;
use std::{env, fs};

use tempfile::TempDir;

use crate::support::compiler::Compiler;
use crate::support::process::run;
use crate::support::{library_path, root, shared};

const FIRST_OWN_ORDINAL: u32 = 2000;

fn read(path: impl AsRef<Path>) -> String {
    fs::read_to_string(root().join(path)).unwrap().replace("\r\n", "\n")
}

fn rows(shared: &Path, table: &str) -> Vec<HashMap<String, String>> {
    let text = read(shared.join("abi").join(table));
    let mut lines = text.lines().map(|line| line.split('\t').map(str::to_owned));
    let columns = lines.next().unwrap();
    lines.map(|cells| columns.clone().zip(cells).collect()).collect()
}

pub fn known_functions(shared: &Path) -> Vec<HashMap<String, String>> {
    let mut functions = rows(shared, "functions.tsv");
    functions.retain(|row| row["name"].to_lowercase().starts_with("ads") && row["params"] != "?");
    functions
}

pub fn ordinals() -> BTreeMap<String, u32> {
    let list = read("ace.def");
    let entries = list.lines().skip(1).map(|line| line.split_once(" @").unwrap());
    entries.map(|(name, ordinal)| (name.to_owned(), ordinal.parse().unwrap())).collect()
}

fn assert_current(file: &str, expected: &str) {
    if env::var_os("DEUCE_REFRESH").is_some() {
        fs::write(root().join(file), expected).unwrap();
    }
    assert!(read(file) == expected, "{file} is out of date: run `DEUCE_REFRESH=1 cargo test --test suite exports`");
}

const HEADER: &str = include_str!(concat!(env!("OUT_DIR"), "/ace.h"));

#[test]
fn the_header_is_current() {
    assert_current("include/ace.h", HEADER);
}

#[test]
fn the_compatibility_page_is_current() {
    let table = include_str!(concat!(env!("OUT_DIR"), "/exports.md"));
    let page = read("docs/compatibility.md");
    let (prose, _) = page.split_once(table.lines().next().unwrap()).unwrap();
    assert_current("docs/compatibility.md", &format!("{prose}{table}"));
}

#[test]
fn ordinals_are_the_vendors() {
    let Some(shared) = shared() else { return };
    let (own, vendors): (BTreeMap<_, _>, _) = ordinals().into_iter().partition(|(name, _)| name.starts_with("Deuce"));
    let expected =
        known_functions(&shared).into_iter().map(|row| (row["name"].clone(), row["ordinal"].parse().unwrap()));
    assert_eq!(vendors, expected.collect());
    assert_eq!(own.values().filter(|&&ordinal| ordinal >= FIRST_OWN_ORDINAL).collect::<BTreeSet<_>>().len(), own.len());
}

#[cfg(target_os = "linux")]
#[test]
fn the_library_exports_what_is_listed_and_nothing_else() {
    let symbols = run(Command::new("nm").args(["-D", "--defined-only", "-j"]).arg(library_path()));
    let (built, listed): (BTreeSet<_>, BTreeSet<_>) =
        (symbols.lines().map(str::to_owned).collect(), ordinals().into_keys().collect());
    let odd: Vec<_> = built.symmetric_difference(&listed).collect();
    assert!(odd.is_empty(), "in only one of ace.def and the library: {odd:?}");
}

/// Such a program names a version of the library and of each symbol.
#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
#[test]
fn a_program_linked_with_the_vendors_library_loads_ours_in_silence() {
    let folder = TempDir::new().unwrap();
    let (at, soname) = (|name: &str| folder.path().join(name), "libace.so.12.00");
    fs::write(at("versions"), "ADS_ACE { global: Ads*; };").unwrap();
    fs::write(at("library.c"), "int AdsSetEpoch(short epoch) { return 1; }").unwrap();
    fs::write(at("program.c"), "int AdsSetEpoch(short); int main(void) { return AdsSetEpoch(1950); }").unwrap();
    let compile = |options: &[&str]| run(Command::new("cc").current_dir(&folder).args(options));
    compile(&["-shared", &format!("-Wl,--version-script=versions,-soname,{soname}"), "library.c", "-o", soname]);
    compile(&["program.c", soname, "-o", "program"]);
    fs::remove_file(at(soname)).unwrap();
    std::os::unix::fs::symlink(library_path(), at(soname)).unwrap();
    let outcome = Command::new(at("program")).env("LD_LIBRARY_PATH", folder.path()).output().unwrap();
    assert!(outcome.status.success() && outcome.stderr.is_empty(), "{outcome:?}");
}

#[test]
fn the_pascal_unit_declares_our_own_exports() {
    let unit = read("include/deuce.pas");
    let declared = unit.split("DeuceLibrary name '").skip(1).map(|rest| rest.split_once('\'').unwrap().0.to_owned());
    let own = ordinals().into_keys().filter(|name| name.starts_with("Deuce"));
    assert_eq!(declared.collect::<BTreeSet<_>>(), own.collect());
}

/// The header is made from the Rust signatures, so this also proves the size of every stdcall frame.
#[test]
fn signatures_numbers_and_structures_are_the_vendors() {
    let Some(shared) = shared() else { return };
    let mut claims = Vec::new();
    for row in known_functions(&shared) {
        let types = row["params"].split(';').map(|one| one.rsplit_once(' ').map_or("void", |(kind, _)| kind));
        let pointer = format!("{} (ENTRYPOINT *)({})", row["returns"], types.collect::<Vec<_>>().join(", "));
        claims.push(format!("_Generic({}, {pointer}: 1, default: 0)", row["name"]));
    }
    let published = |table| rows(&shared, table).into_iter().filter(|row| row["published"] == "y");
    claims.extend(published("errors.tsv").map(|row| format!("{} == {}", row["name"], row["code"])));
    claims.extend(published("constants.tsv").map(|row| match (&row["name"], &row["value"]) {
        (name, text) if text.starts_with('"') => format!("!__builtin_strcmp({name}, {text})"),
        (name, number) => format!("{name} == {number}"),
    }));
    let of_drivers = rows(&shared, "constants.tsv").into_iter().filter(|row| row["group"].starts_with("dbcapi"));
    claims.extend(of_drivers.map(|row| format!("{} == {}", row["name"], row["value"])));
    let of_drivers = rows(&shared, "structs.tsv").into_iter().filter(|row| row["struct"].starts_with("a_ads"));
    for row in published("structs.tsv").chain(of_drivers) {
        let at_width = |column| &row[&format!("{column}_{}", usize::BITS)];
        claims.push(format!("offsetof({}, {}) == {}", row["struct"], row["field"], at_width("offset")));
        claims.push(format!("sizeof({}) == {}", row["struct"], at_width("struct_size")));
    }
    let asserts: String = claims.iter().map(|claim| format!("_Static_assert({claim}, {claim:?});\n")).collect();
    let folder = TempDir::new().unwrap();
    let source = folder.path().join("claims.c");
    fs::write(&source, format!("#include <stddef.h>\n{HEADER}{}{asserts}", read("include/dbcapi.h"))).unwrap();
    run(Command::new("cc").args(["-fsyntax-only", "-Wall", "-Werror"]).arg(source));
}

#[test]
fn every_export_survives_null_arguments_and_a_missing_one_names_itself() {
    let page = include_str!(concat!(env!("OUT_DIR"), "/exports.md"));
    let prototypes = HEADER.lines().filter_map(|line| line.strip_prefix("UNSIGNED32 ENTRYPOINT Ads")?.split_once('('));
    let calls = prototypes.map(|(name, parameters)| {
        let zeros = vec!["0"; if parameters == "void);" { 0 } else { parameters.split(',').count() }].join(", ");
        let is_missing = u8::from(page.contains(&format!("| `Ads{name}` | missing |")));
        format!("check(Ads{name}({zeros}), \"Ads{name} \", {is_missing});\n")
    });
    let program = r#"#include <stdio.h>
        #include <string.h>
        #include "ace.h"
        static void check(UNSIGNED32 code, const char *name, int is_missing) {
            char text[ADS_MAX_ERROR_LEN];
            UNSIGNED16 length = sizeof text;
            UNSIGNED32 last;
            AdsGetLastError(&last, (UNSIGNED8 *)text, &length);
            if (code == 7000 || (is_missing && (code != 5042 || last != 5042 || !strstr(text, name))))
                printf("%s%u %s\n", name, code, text);
        }
        int main(void) { CALLS return 0; }"#;
    let folder = TempDir::new().unwrap();
    let source = folder.path().join("nulls.c");
    fs::write(&source, program.replace("CALLS", &calls.collect::<String>())).unwrap();
    assert_eq!(run(&mut Compiler::with_our_header().build(&source).command(folder.path())), "");
}

#[test]
fn no_export_that_a_client_calls_is_missing() {
    const CLIENTS: [&str; 6] = ["harbour", "delphi_tdataset", "xsharp", "python_adsdb", "dotnet", "odbc"];
    let Some(shared) = shared() else { return };
    let (page, mut functions) = (include_str!(concat!(env!("OUT_DIR"), "/exports.md")), known_functions(&shared));
    functions.retain(|row| CLIENTS.iter().any(|client| row[*client] == "y"));
    assert!(functions.len() > 350, "only {} exports were looked at", functions.len());
    let names = functions.iter().map(|row| &row["name"]);
    let missing: Vec<_> = names.filter(|name| page.contains(&format!("| `{name}` | missing |"))).collect();
    assert!(missing.is_empty(), "{missing:?}");
}
