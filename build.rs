//! Makes the C header and the table of exports from the source, and gives the library its name and ordinals.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

const PROLOGUE: &str = include_str!("include/prologue.h.in");
const EXPORT_MARK: &str = "extern \"system\" fn ";
/// Those of the drivers' interface have a header of their own, dbcapi.h.
const DRIVER_PREFIX: &str = "ads_";
const EXPORT_PREFIXES: [&str; 3] = ["Ads", "Deuce", DRIVER_PREFIX];

/// Rust's names for the types in signatures, and the vendor's.
const C_TYPES: [(&str, &str); 10] = [
    ("u8", "UNSIGNED8"),
    ("u16", "UNSIGNED16"),
    ("u32", "UNSIGNED32"),
    ("u64", "UNSIGNED64"),
    ("i16", "SIGNED16"),
    ("i32", "SIGNED32"),
    ("i64", "SIGNED64"),
    ("f64", "DOUBLE"),
    ("AdsHandle", "ADSHANDLE"),
    ("WideChar", "WCHAR"),
];

struct Export {
    parameters: String,
    status: &'static str,
    limits: String,
}

fn main() {
    for watched in ["ace.def", "src/abi", "src/codes.rs"] {
        println!("cargo:rerun-if-changed={watched}");
    }
    let out = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets OUT_DIR"));
    let mut exports = BTreeMap::new();
    for file in files_under(Path::new("src/abi")) {
        let source = read(&file);
        exports.extend(written_exports(&source).chain(missing_exports(&source)));
    }
    write(&out.join("ace.h"), &header(&exports, &out));
    write(&out.join("exports.md"), &status_table(&exports));
    write(&out.join("code_names.rs"), &code_names());
    name_library(&out);
}

fn read(path: impl AsRef<Path>) -> String {
    let path = path.as_ref();
    let text = fs::read_to_string(path).unwrap_or_else(|cause| panic!("cannot read {}: {cause}", path.display()));
    text.replace("\r\n", "\n")
}

fn write(path: &Path, text: &str) {
    fs::write(path, text).unwrap_or_else(|cause| panic!("cannot write {}: {cause}", path.display()));
}

fn files_under(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).expect("the source folder can be listed");
    let mut paths: Vec<_> = entries.map(|entry| entry.expect("the source folder can be listed").path()).collect();
    paths.sort();
    let files = paths.into_iter().flat_map(|path| if path.is_dir() { files_under(&path) } else { vec![path] });
    files.filter(|path| path.extension().is_some_and(|extension| extension == "rs")).collect()
}

/// Splits `Name(parameters)…`, if it is an export's.
fn signature(text: &str) -> Option<(String, String)> {
    let (name, rest) = text.split_once('(').filter(|_| EXPORT_PREFIXES.iter().any(|it| text.starts_with(it)))?;
    let words = rest.split_once(')')?.0.split_whitespace().map(|word| word.trim_start_matches('_'));
    Some((name.to_owned(), words.collect::<Vec<_>>().join(" ")))
}

/// An export is partial when its comment ends with a `Partial:` paragraph, and refused with a `Refused:` one.
fn written_exports(source: &str) -> impl Iterator<Item = (String, Export)> {
    source.match_indices(EXPORT_MARK).filter_map(|(at, _)| {
        let (name, parameters) = signature(&source[at + EXPORT_MARK.len()..])?;
        let item = source[..at].rsplit("\n\n").next()?;
        let comment: Vec<_> = item.lines().filter_map(|line| line.strip_prefix("/// ")).collect();
        let comment = comment.join(" ");
        let marked = |(mark, status)| Some((status, comment.split_once(mark)?.1.to_owned()));
        let found = [("Partial: ", "partial"), ("Refused: ", "refused")].into_iter().find_map(marked);
        let (status, limits) = found.unwrap_or(("done", String::new()));
        Some((name, Export { parameters, status, limits }))
    })
}

fn missing_exports(source: &str) -> impl Iterator<Item = (String, Export)> {
    let list = source.split_once("\nmissing! {").map_or("", |(_, list)| list);
    let signatures = list.lines().filter_map(|line| signature(line.trim()));
    signatures.map(|(name, parameters)| (name, Export { parameters, status: "missing", limits: String::new() }))
}

fn with_c_types(source: &str) -> String {
    let pieces = source.split_inclusive(|letter: char| !letter.is_alphanumeric() && letter != '_');
    let renamed = pieces.map(|piece| {
        let word = piece.trim_end_matches(|letter: char| !letter.is_alphanumeric() && letter != '_');
        let known = C_TYPES.iter().find(|(rust, _)| *rust == word);
        known.map_or(piece.to_owned(), |(rust, c)| piece.replacen(rust, c, 1))
    });
    // The vendor's header has no `const`, and programs assign these functions to pointers typed after it.
    renamed.collect::<String>().replace("*const ", "*mut ")
}

fn vendor_codes() -> String {
    read("src/codes.rs").lines().filter(|line| line.starts_with("pub const AE_")).collect::<Vec<_>>().join("\n")
}

/// cbindgen sees neither `extern "system"` nor what macros make, so it reads a plain copy of the interface.
fn header(exports: &BTreeMap<String, Export>, out: &Path) -> String {
    let constants: String = files_under(Path::new("src/abi/constants")).iter().map(read).collect();
    let (texts, numbers): (Vec<_>, Vec<_>) =
        constants.lines().filter(|line| line.starts_with("pub const ")).partition(|line| line.contains(": &str"));
    let types = read("src/abi/types.rs").replace("\"system\"", "\"C\"").replace(", packed", "");
    let is_in_prologue = |line: &&str| C_TYPES.iter().any(|(rust, _)| line.starts_with(&format!("pub type {rust} ")));
    let types: Vec<_> = types.lines().filter(|line| !is_in_prologue(line) && !line.starts_with("//")).collect();
    let functions = exports.iter().filter(|(name, _)| !name.starts_with(DRIVER_PREFIX)).map(|(name, export)| {
        format!("#[unsafe(no_mangle)] pub extern \"C\" fn {name}({}) -> u32 {{}}\n", export.parameters)
    });
    let interface = with_c_types(&(types.join("\n") + &functions.collect::<String>()));
    let copy = out.join("interface.rs");
    write(&copy, &(interface + &numbers.join("\n") + &vendor_codes()));

    let text_defines = texts.iter().map(|line| {
        line.replace("pub const", "#define").replace(": &str =", "").trim_end_matches(';').to_owned() + "\n"
    });
    let mut config = cbindgen::Config {
        language: cbindgen::Language::C,
        style: cbindgen::Style::Type,
        header: Some(format!("{}\n{}", PROLOGUE.replace("\r\n", "\n"), text_defines.collect::<String>())),
        trailer: Some("#pragma pack(pop)\n\n#endif\n".into()),
        no_includes: true,
        cpp_compat: true,
        ..Default::default()
    };
    config.function.args = cbindgen::Layout::Horizontal;
    let structures = types.iter().filter_map(|line| line.strip_prefix("pub struct ")?.strip_suffix(" {"));
    config.export.include = structures.map(str::to_owned).collect();
    let bindings = cbindgen::Builder::new().with_config(config).with_src(copy).generate();
    let mut bytes = Vec::new();
    bindings.expect("cbindgen can read the exports").write(&mut bytes);

    // cbindgen has no place for a calling convention between the return type and the name.
    String::from_utf8_lossy(&bytes)
        .replace("\nUNSIGNED32 Ads", "\nUNSIGNED32 ENTRYPOINT Ads")
        .replace("\nUNSIGNED32 Deuce", "\nUNSIGNED32 ENTRYPOINT Deuce")
        .replace("typedef UNSIGNED32 (*", "typedef UNSIGNED32 (ENTRYPOINT *")
        .replace("\n\n#define ", "\n#define ")
}

fn status_table(exports: &BTreeMap<String, Export>) -> String {
    let rows = exports.iter().map(|(name, export)| format!("| `{name}` | {} | {} |\n", export.status, export.limits));
    "| Export | Status | Limits |\n| --- | --- | --- |\n".to_owned() + &rows.collect::<String>()
}

/// Each error code with the words of its name, for `AdsGetErrorString`.
fn code_names() -> String {
    let source = read("src/codes.rs");
    let rows = source.lines().filter_map(|line| {
        let (name, code) = line.strip_prefix("pub const ")?.strip_suffix(';')?.split_once(": u32 = ")?;
        Some(format!("({code}, {:?}),\n", name.split_once('_')?.1.replace('_', " ").to_lowercase()))
    });
    format!("&[\n{}]", rows.collect::<String>())
}

fn name_library(out: &Path) {
    let target = |key| env::var(format!("CARGO_CFG_TARGET_{key}")).unwrap_or_default();
    match target("OS").as_str() {
        "windows" => {
            let list = out.join("ace.def");
            write(&list, &format!("LIBRARY ace{}.dll\n{}", target("POINTER_WIDTH"), read("ace.def")));
            let flag = if target("ENV") == "msvc" { "/DEF:" } else { "" };
            println!("cargo:rustc-cdylib-link-arg={flag}{}", list.display());
        }
        "linux" => {
            // Like the pinned DLL, it stays loaded: a daemon thread may be running its code.
            println!("cargo:rustc-cdylib-link-arg=-Wl,-soname,libace.so,-z,nodelete");
            define_symbol_version(out);
        }
        _ => {}
    }
}

/// Programs linked with the vendor's library ask for the version `ADS_ACE`, and glibc warns when it is absent.
/// Unversioned symbols satisfy them once it exists. Only LLD takes a second version script beside rustc's own.
fn define_symbol_version(out: &Path) {
    let rustc =
        Command::new(env::var_os("RUSTC").expect("cargo sets RUSTC")).args(["--print", "target-libdir"]).output();
    let libraries = String::from_utf8(rustc.expect("rustc runs").stdout).expect("its path is UTF-8");
    let linkers = Path::new(libraries.trim()).with_file_name("bin/gcc-ld");
    if !linkers.join("ld.lld").exists() {
        return println!("cargo:warning=this Rust has no LLD, so libace.so lacks the symbol version ADS_ACE");
    }
    let script = out.join("version.map");
    write(&script, "ADS_ACE { };\n");
    println!("cargo:rustc-cdylib-link-arg=-B{}", linkers.display());
    println!("cargo:rustc-cdylib-link-arg=-fuse-ld=lld");
    println!("cargo:rustc-cdylib-link-arg=-Wl,--version-script={}", script.display());
}
