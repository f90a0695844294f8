//! The Windows packages, under Wine.

use std::collections::BTreeSet;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use super::wine::{Windows, tools, windows_path};
use super::{DEMO_VERDICT, PASCAL_PROGRAMS, assert_prints};
use crate::c_programs::{assert_all_pass, chosen_programs, failure_in};
use crate::exports::{known_functions, ordinals};
use crate::remote::programs::failure_on_server;
use crate::support::process::run;
use crate::support::{note_skip, root, shared};

const DLL_LIMIT_BYTES: u64 = 10_000_000;
/// Windows 7 has all of these.
const SYSTEM_DLLS: [&str; 9] =
    ["advapi32", "bcrypt", "crypt32", "kernel32", "msvcrt", "ntdll", "secur32", "userenv", "ws2_32"];
/// For the shell's line editor, and for unused code that only the DLL is rid of. Windows 7 has these too.
const PROGRAM_DLLS: [&str; 4] = ["gdi32", "ncrypt", "shell32", "user32"];
const ALWAYS_REMOTE: [&str; 4] = ["fields.c", "navigation.c", "sql_client.c", "savepoints.c"];
/// Together these take half of the suite's time under Wine, so each runs at one width unless all is asked for.
const SLOW_PROGRAMS: [(&str, u32); 6] = [
    ("view_model.c", 32),
    ("repair.c", 32),
    ("schema.c", 32),
    ("topologies.c", 64),
    ("ancestry.c", 64),
    ("rights.c", 64),
];

macro_rules! at_both_widths {
    ($($test:ident,)*) => {
        at_both_widths!(win32, 32, $($test)*);
        at_both_widths!(win64, 64, $($test)*);
    };
    ($module:ident, $width:literal, $($test:ident)*) => {
        mod $module {
            $(#[test]
            fn $test() {
                super::Windows::unpack($width).inspect(super::$test);
            })*
        }
    };
}

at_both_widths! {
    the_dll_is_small_and_needs_only_the_system,
    every_export_is_in_its_place_and_survives_null_arguments,
    the_c_programs_pass,
    programs_with_several_processes_pass_in_share_mode,
    a_program_bound_by_ordinal_passes,
    the_hosts_paths_code_pages_and_limits_are_respected,
    the_pascal_programs_pass,
    the_demo_runs,
}

#[test]
fn programs_pass_from_the_32_bit_dll_over_a_remote_connection() {
    let Some(windows) = Windows::unpack(32) else { return };
    let ((mut programs, case), support) = (chosen_programs(), windows.build_support());
    if !is_thorough("most programs") {
        programs.retain(|source| ALWAYS_REMOTE.iter().any(|name| source.ends_with(name)));
    }
    assert_all_pass(&programs, |source| {
        let program = windows.build(source, &support);
        failure_on_server(source, windows.deuce(), &windows.package.folder, windows_path, |folder| {
            let mut command = windows.command(&program, folder);
            command.args(&case);
            command
        })
    });
}

/// Whether to run what takes minutes under Wine, and is run on Linux anyway.
fn is_thorough(slow_part: &str) -> bool {
    let is_thorough = env::var_os("DEUCE_THOROUGH").is_some();
    if !is_thorough {
        note_skip(&format!("{slow_part} would need DEUCE_THOROUGH=1"));
    }
    is_thorough
}

fn abi_test(name: &str) -> PathBuf {
    root().join("abi-tests").join(name)
}

fn describe(windows: &Windows, file: &Path) -> String {
    run(windows.tool("objdump").arg("-p").arg(file))
}

/// In the form of `abi-tests/windows/loader.c`: name, ordinal, and bytes of arguments.
fn expected_exports(shared: &Path) -> Vec<[String; 3]> {
    let vendors = known_functions(shared).into_iter();
    let vendors = vendors.map(|row| ["name", "ordinal", "stdcall_bytes"].map(|column| row[column].clone()));
    let own = [("DeuceStartDaemon", 2000, 4), ("DeuceStopDaemon", 2001, 0)];
    vendors.chain(own.map(|(name, ordinal, bytes)| [name.into(), ordinal.to_string(), bytes.to_string()])).collect()
}

fn run_programs(windows: &Windows, sources: &[PathBuf], configure: impl Fn(&mut Command) -> &mut Command + Sync) {
    let support = windows.build_support();
    assert_all_pass(sources, |source| {
        let program = windows.build(source, &support);
        failure_in(source, |folder| {
            let mut command = windows.command(&program, folder);
            configure(&mut command);
            command
        })
    });
}

fn the_dll_is_small_and_needs_only_the_system(windows: &Windows) {
    assert!(fs::metadata(windows.dll()).unwrap().len() < DLL_LIMIT_BYTES);
    let description = describe(windows, &windows.dll());
    let exported = description.split_once("[Ordinal/Name Pointer] Table\n").unwrap().1.lines();
    let exported = exported.map_while(|line| Some(line.split_once("] ")?.1.to_owned()));
    assert_eq!(exported.collect::<BTreeSet<_>>(), ordinals().into_keys().collect());
    for (description, also) in
        [(description, &[][..]), (describe(windows, &windows.package.file("deuce.exe")), &PROGRAM_DLLS)]
    {
        let description = description.to_lowercase();
        let needed = description.lines().filter_map(|line| line.strip_prefix("\tdll name: ")?.strip_suffix(".dll"));
        let needed: BTreeSet<_> = needed.filter(|name| !also.contains(name)).collect();
        assert!(needed.contains("kernel32") && needed.is_subset(&SYSTEM_DLLS.into()), "{needed:?}");
    }
}

fn every_export_is_in_its_place_and_survives_null_arguments(windows: &Windows) {
    let Some(shared) = shared() else { return };
    let (exports, folder) = (expected_exports(&shared), windows.package.new_folder("work"));
    fs::write(folder.join("list"), exports.iter().map(|export| export.join(" ") + "\n").collect::<String>()).unwrap();
    let loader = windows.build(&abi_test("windows/loader.c"), &[]);
    let output = run(windows.command(&loader, &folder).arg(windows.dll().file_name().unwrap()).arg("list"));
    assert_eq!(output, format!("{} exports called\r\n", ordinals().len()).repeat(2));
}

fn the_c_programs_pass(windows: &Windows) {
    let (mut programs, case) = chosen_programs();
    let is_thorough = is_thorough("limits:connections, and the slow programs of the other width,");
    let is_for_other_width =
        |source: &Path| SLOW_PROGRAMS.iter().any(|&(name, width)| source.ends_with(name) && width != windows.width);
    programs.retain(|source| is_thorough || !is_for_other_width(source));
    // Wine searches all of a file's locks for each new one, and its other programs wait meanwhile.
    let left_out = if is_thorough { "" } else { "connections" };
    run_programs(windows, &programs, |command| command.args(&case).env("CASES_LEFT_OUT", left_out));
}

fn programs_with_several_processes_pass_in_share_mode(windows: &Windows) {
    run_programs(windows, &["isolation.c", "daemon.c"].map(abi_test), |command| command.env("DEUCE_SHARE_MODE", "yes"));
}

/// The import library is made as the vendor's is, with no names in it.
fn a_program_bound_by_ordinal_passes(windows: &Windows) {
    let Some(shared) = shared() else { return };
    let lines = expected_exports(&shared).into_iter().map(|[name, ordinal, bytes]| match windows.width {
        32 => format!("{name}@{bytes} @{ordinal} NONAME\n"),
        _ => format!("{name} @{ordinal} NONAME\n"),
    });
    let (dll, list) = (format!("ace{}.dll", windows.width), windows.package.file("ordinals.def"));
    fs::write(&list, format!("LIBRARY {dll}\nEXPORTS\n{}", lines.collect::<String>())).unwrap();
    let import_library = windows.dll().with_extension("lib");
    fs::remove_file(&import_library).unwrap();
    run(windows.tool("dlltool").arg("-d").arg(list).arg("-l").arg(import_library));
    run_programs(windows, &[abi_test("fields.c")], |command| command);
    let imports = describe(windows, &windows.package.file("fields.exe"));
    let imports = imports.split_once(&format!("DLL Name: {dll}")).unwrap().1.split_once("\n\n").unwrap().0;
    assert!(imports.contains("<none>") && !imports.contains("Ads"), "{imports}");
}

fn the_hosts_paths_code_pages_and_limits_are_respected(windows: &Windows) {
    // Wine takes its code pages from the locale's name alone.
    let locales = windows.package.new_folder("locales");
    symlink("/usr/lib/locale/C.utf8", locales.join("ru_RU.UTF-8")).unwrap();
    let program = [abi_test("windows/host.c")];
    run_programs(windows, &program, |command| {
        command.env("LOCPATH", &locales).env("LC_ALL", "ru_RU.UTF-8").env("TZ", "Asia/Tokyo")
    });
}

fn the_pascal_programs_pass(windows: &Windows) {
    let (pascal, width) = (tools().join("pascal"), windows.width);
    for (name, verdict) in PASCAL_PROGRAMS {
        let mut compiler = Command::new(pascal.join(format!("fpc{width}")));
        compiler.args(["-n", "-Cs1048576", &format!("-Twin{width}"), &format!("-Fu{}/win{width}", pascal.display())]);
        let program = windows.package.build_pascal(&mut compiler, &format!("{name}.exe"));
        assert_prints(&mut windows.command(&program, &windows.package.new_folder(&format!("{name}-work"))), verdict);
    }
}

fn the_demo_runs(windows: &Windows) {
    assert_prints(windows.deuce().arg("demo"), DEMO_VERDICT);
}
