//! `deuce doctor --program`, on programs that real linkers made.

use std::fs;
use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};

use super::Desk;
use super::doctor::examine;
use crate::support::compiler::Compiler;
use crate::support::note_absent;
use crate::support::process::run;

/// For each width, the prefix of MinGW's tools and LLVM's name of the machine.
const WIDTHS: [(u32, &str, &str); 2] = [(32, "i686", "i386"), (64, "x86_64", "i386:x86-64")];
/// The ordinals are the vendor's.
const IMPORTS: &str = "EXPORTS
    AdsGotoTop
    AdsCreateFTSIndex
    AdsEncryptTable
    AdsSetCollationLang
    AdsGetRecordPointer
    AdsMemLwr @443 NONAME
    AdsUnheardOf @1999 NONAME
    _AdsSeek@24";
const CALLS: &str = r#"
    int AdsGotoTop(), AdsCreateFTSIndex(), AdsEncryptTable(), AdsSetCollationLang(), AdsGetRecordPointer();
    int AdsMemLwr(), AdsUnheardOf();
    #ifdef _WIN64
    int decorated() __asm__("_AdsSeek@24");
    #else
    int decorated() __asm__("__AdsSeek@24");
    #endif
    int main(void) {
        return AdsGotoTop() + AdsCreateFTSIndex() + AdsEncryptTable() + AdsSetCollationLang() + AdsGetRecordPointer() +
               AdsMemLwr() + AdsUnheardOf() + decorated();
    }"#;

/// Each kind, with the word after "it imports" or "it may use".
fn found(report: &Value) -> Vec<String> {
    let describe = |finding: &Value| {
        let problem = finding["problem"].as_str().unwrap();
        let subject = problem.trim_start_matches("it imports ").trim_start_matches("it may use ");
        format!("{} {}", finding["kind"].as_str().unwrap(), subject.split(',').next().unwrap())
    };
    let mut found: Vec<_> = report["findings"].as_array().unwrap().iter().map(describe).collect();
    found.sort();
    found
}

fn desk_with_mingw() -> Option<Desk> {
    let tools = ["i686-w64-mingw32-gcc", "x86_64-w64-mingw32-gcc", "llvm-dlltool"];
    let absent = tools.into_iter().find(|tool| Command::new(tool).output().is_err());
    absent.inspect(|tool| note_absent(tool)).is_none().then(Desk::new)
}

impl Desk {
    fn tool(&self, program: impl AsRef<Path>, line: &str) {
        run(Command::new(program.as_ref()).current_dir(&self.0).args(line.split(' ')));
    }
}

#[test]
fn imports_are_found_by_name_and_ordinal_at_both_widths_and_when_delayed() {
    let Some(desk) = desk_with_mingw() else { return };
    let libraries = run(Command::new("rustc").args(["--print", "target-libdir"]));
    let lld = Path::new(libraries.trim()).with_file_name("bin/rust-lld");
    fs::write(desk.path("ace.def"), IMPORTS).unwrap();
    fs::write(desk.path("app.c"), CALLS).unwrap();
    // These programs never run, so they need no real start-up code.
    let helper =
        "void __main(void) {} void *__stdcall __delayLoadHelper2(void *descriptor, void *slot) { return slot; }";
    fs::write(desk.path("helper.c"), helper).unwrap();
    let expected = [
        "absent_export AdsGetRecordPointer",
        "absent_export _AdsSeek@24",
        "absent_export the ordinal 1999",
        "refused_export AdsSetCollationLang",
        "unwritten_export AdsCreateFTSIndex",
        "unwritten_export AdsEncryptTable",
        "unwritten_export AdsMemLwr",
    ];
    for (width, processor, machine) in WIDTHS {
        let (gcc, library) = (format!("{processor}-w64-mingw32-gcc"), format!("ACE{width}.DLL"));
        desk.tool("llvm-dlltool", &format!("-m {machine} -D {library} -d ace.def -l ace.lib"));
        desk.tool(&gcc, "-c app.c helper.c");
        desk.tool(&gcc, "-s app.o ace.lib -o app.exe");
        desk.tool(&gcc, "-s -shared app.o ace.lib -o app.dll");
        let options = format!("/safeseh:no /entry:main /subsystem:console /delayload:{library} /out:delayed.exe");
        desk.tool(&lld, &format!("-flavor link app.o helper.o ace.lib {options}"));
        for file in ["app.exe", "app.dll", "delayed.exe"] {
            let report = examine(&desk, &format!("--program {file}"));
            assert_eq!(found(&report), expected, "{file} at {width} bits");
            let program = &report["programs"][0];
            assert_eq!((&program["library"], &program["imports"]), (&json!(library.to_lowercase()), &json!(8)));
        }
    }

    // Whatever is cut off or overwritten, there is a report.
    let (whole, mut random) = (fs::read(desk.path("delayed.exe")).unwrap(), fastrand::Rng::with_seed(1));
    let mut arguments = String::from("sales");
    for number in 0..200 {
        let mut bytes = whole.clone();
        (0..40).for_each(|_| bytes[random.usize(..whole.len())] = random.u8(..));
        bytes.truncate(random.usize(..2 * whole.len()));
        fs::write(desk.path(format!("{number}.exe")), bytes).unwrap();
        arguments += &format!(" --program {number}.exe");
    }
    assert!(found(&examine(&desk, &arguments)).iter().any(|finding| finding.starts_with("unreadable")));
}

#[test]
fn names_for_get_proc_address_are_a_warning() {
    let Some(desk) = desk_with_mingw() else { return };
    let source = r#"const void *names[] = {"AdsSeek", "AdsMemLwr", L"AdsVerifyRI", "AdsOpenFileRaw", "TAdsMemCompare"};
        int main(void) { return 0; }"#;
    fs::write(desk.path("app.c"), source).unwrap();
    fs::write(desk.path("plain.c"), "int main(void) { return 0; }").unwrap();
    desk.tool("i686-w64-mingw32-gcc", "app.c -o app.exe");
    desk.tool("i686-w64-mingw32-gcc", "plain.c -o plain.exe");
    let report = examine(&desk, "--program app.exe");
    assert_eq!(found(&report), ["may_use AdsMemLwr", "may_use AdsVerifyRI", "may_use these names"]);
    assert!(report["faults"] == 0 && report.to_string().contains("does not export: AdsOpenFileRaw\""), "{report:#}");
    assert_eq!(found(&examine(&desk, "--program plain.exe")), ["not_checked it names no function of the library"]);
}

#[test]
fn a_linux_program_is_read_too() {
    let (desk, compiler) = (Desk::new(), Compiler::with_our_header());
    let source = "#include \"ace.h\"\nint main(void) { return AdsGotoTop(0) + AdsVerifyRI(0, 0); }";
    fs::write(desk.path("app.c"), source).unwrap();
    fs::write(desk.path("app"), compiler.build(&desk.path("app.c")).bytes()).unwrap();
    let report = examine(&desk, "--program app");
    assert_eq!(found(&report), ["unwritten_export AdsVerifyRI"]);
    assert!(report["programs"][0]["library"] == "libace.so" && report["programs"][0]["imports"] == 2, "{report:#}");
}
