//! Each folder of `src/` uses only the layers below it, and `unsafe` stays in `os/` and `abi/`.

use std::fs;
use std::path::{Path, PathBuf};

use proc_macro2::{Delimiter, TokenStream, TokenTree};

use crate::support::{entries_of, root};

/// From the bottom. The program in `bin/` is a crate of its own, above them all.
const LAYERS: [&str; 13] = [
    "codes",
    "error",
    "os",
    "value",
    "format",
    "expr",
    "storage",
    "dictionary",
    "replication",
    "sql",
    "session",
    "net",
    "abi",
];
const MAY_BE_UNSAFE: [&str; 2] = ["os", "abi"];

/// Words and punctuation, without comments or literals. Braces stay, as `{` and `}`.
fn flatten(stream: TokenStream, words: &mut Vec<String>) {
    for token in stream {
        match token {
            TokenTree::Group(group) => {
                let (open, close) = if group.delimiter() == Delimiter::Brace { ("{", "}") } else { ("(", ")") };
                words.push(open.into());
                flatten(group.stream(), words);
                words.push(close.into());
            }
            TokenTree::Literal(_) => {}
            word => words.push(word.to_string()),
        }
    }
}

/// The first name of each path in `a::b` or `{a::b, c::{d, e}}`.
fn heads<'a>(path: &[&'a str]) -> Vec<&'a str> {
    if path[0] != "{" {
        return vec![path[0]];
    }
    let (mut found, mut depth) = (Vec::new(), 0);
    for (index, &word) in path.iter().enumerate() {
        depth += i32::from(word == "{") - i32::from(word == "}");
        match (depth, word) {
            (0, _) => break,
            (1, "{" | ",") => found.extend(heads(&path[index + 1..])),
            _ => {}
        }
    }
    found
}

/// What breaks the rules in one file, whose path is relative to `src/`.
fn violations(file: &Path, source: &str) -> Vec<String> {
    let module = file.with_extension("");
    let module: Vec<_> = module.iter().map(|part| part.to_str().unwrap()).filter(|&part| part != "mod").collect();
    let mut words = Vec::new();
    flatten(source.parse().unwrap(), &mut words);
    let words: Vec<_> = words.iter().map(String::as_str).collect();

    let layer = module[0];
    let mut found = Vec::new();
    if words.contains(&"unsafe") && !MAY_BE_UNSAFE.contains(&layer) {
        found.push("has unsafe code".to_string());
    }
    match LAYERS.iter().position(|&known| known == layer) {
        None if layer == "bin" || layer == "lib" => {}
        None => found.push("is in no layer".into()),
        Some(rank) => {
            let ways_to_the_root = [vec!["crate", ":", ":"], ["super", ":", ":"].repeat(module.len())];
            let paths = (0..words.len()).flat_map(|start| {
                let rest = &words[start..];
                ways_to_the_root.iter().filter_map(|way| rest.strip_prefix(way.as_slice()))
            });
            let upward = paths.flat_map(heads).filter(|head| *head == "*" || LAYERS[rank + 1..].contains(head));
            found.extend(upward.map(|head| format!("uses {head}")));
        }
    }
    found
}

fn rust_files(folder: &Path) -> Vec<PathBuf> {
    let files =
        entries_of(folder).into_iter().flat_map(|path| if path.is_dir() { rust_files(&path) } else { vec![path] });
    files.filter(|path| path.extension() == Some("rs".as_ref())).collect()
}

#[test]
fn the_source_keeps_to_its_layers() {
    let source = root().join("src");
    let files = rust_files(&source);
    assert!(files.len() > LAYERS.len());
    let mut found = Vec::new();
    for path in &files {
        let file = path.strip_prefix(&source).unwrap();
        let faults = violations(file, &fs::read_to_string(path).unwrap());
        found.extend(faults.iter().map(|fault| format!("src/{} {fault}", file.display())));
    }
    assert!(found.is_empty(), "{}", found.join("\n"));
}

#[test]
fn each_way_to_break_the_rules_is_caught() {
    let cases: [(&str, &str, &[&str]); 10] = [
        ("storage/a.rs", "use crate::sql::Lexer;", &["uses sql"]),
        ("storage/a.rs", "use crate::{\n os::{net, Os},\n net::{a, b},\n abi,\n};", &["uses net", "uses abi"]),
        ("storage/a.rs", "use {std::fs, crate::{{session}}};", &["uses session"]),
        ("storage/a.rs", "fn a() { assert!(crate\n::dictionary::b()) }", &["uses dictionary"]),
        ("storage/a.rs", "use crate::*;", &["uses *"]),
        ("storage/mod.rs", "use super::sql;", &["uses sql"]),
        ("storage/a/b.rs", "use super::super::super::net;", &["uses net"]),
        ("storage/a.rs", "fn a() { unsafe { b() } }", &["has unsafe code"]),
        ("bin/deuce/a.rs", "unsafe impl Send for A {}", &["has unsafe code"]),
        ("helpers/mod.rs", "", &["is in no layer"]),
    ];
    for (file, source, expected) in cases {
        assert_eq!(violations(Path::new(file), source), expected, "{source}");
    }
}

#[test]
fn what_keeps_the_rules_is_let_through() {
    let source = r#"
        //! Not unsafe, and called by [`crate::sql`].
        use crate::{format::{net, sql}, storage::Table};
        use super::session;
        pub(crate) const TEXT: &str = "crate::abi unsafe";"#;
    assert_eq!(violations(Path::new("storage/a.rs"), source), [""; 0]);
    assert_eq!(violations(Path::new("abi/a.rs"), "unsafe fn a() { crate::net::b() }"), [""; 0]);
}
