//! Holds what a program asks of the library against what Deuce's has.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use ace::os::{Os, read_file};

use super::exports::{self, Support};
use super::imports::{Import, Imports};
use super::report::{Kind, ProgramSummary, Report};
use crate::output::first_of;

const FILE_LIMIT_BYTES: u64 = 512 << 20;
/// Of the texts that name no export of ours. Delphi's components have many such properties.
const SHOWN_NAMES: usize = 50;
const IF_CALLED: &str = "find out whether the program calls it; if it does, that part cannot work with Deuce";

type Exports = BTreeMap<&'static str, Support>;

pub fn examine(os: &dyn Os, file: &Path, report: &mut Report) {
    let bytes = read_file(os, file, FILE_LIMIT_BYTES).map_err(|error| error.message);
    let unknown = |cause| format!("it is not a Windows or Linux program: {cause}");
    let imports = match bytes.and_then(|bytes| Imports::read(&bytes).map_err(unknown)) {
        Ok(imports) => imports,
        Err(cause) => return report.add(Kind::Unreadable, file, cause, "give the .exe or .dll that calls the library"),
    };
    if let Some(cause) = &imports.obstacle {
        let advice = "if it is packed or protected, give the file as it was before that";
        report.add(Kind::Unreadable, file, format_args!("not all of its imports can be read: {cause}"), advice);
    }

    let exports: Exports = exports::all().collect();
    let names: BTreeSet<_> =
        imports.linked.iter().filter_map(|import| resolve(import, &exports, file, report)).collect();
    for name in &names {
        match exports[name] {
            Support::Done | Support::Partial => {}
            Support::Unwritten => report.add(
                Kind::UnwrittenExport,
                file,
                format_args!("it imports {name}, which returns 5042"),
                IF_CALLED,
            ),
            Support::Refused(why) => {
                report.add(Kind::RefusedExport, file, format_args!("it imports {name}, which returns {why}"), IF_CALLED)
            }
        }
    }
    examine_texts(&imports, &names, &exports, file, report);

    let partial = names.into_iter().filter(|name| exports[name] == Support::Partial).collect();
    let (file, library) = (file.display().to_string(), imports.library);
    report.programs.push(ProgramSummary { file, library, imports: imports.linked.len(), partial });
}

/// The export that is meant. An import that the loader would not find is reported.
fn resolve(import: &Import, exports: &Exports, file: &Path, report: &mut Report) -> Option<&'static str> {
    let find = |name: &str| exports.get_key_value(name).map(|(name, _)| *name);
    let (shown, exact, meant) = match import {
        Import::Name(name) => (name.clone(), find(name), find(undecorated(name))),
        Import::Ordinal(ordinal) => {
            let name = exports::ordinals().find(|(own, _)| own == ordinal).and_then(|(_, name)| find(name));
            (format!("the ordinal {ordinal}"), name, name)
        }
    };
    if exact.is_none() {
        let advice = match meant {
            Some(name) => format!("link it with the package's .lib, since the export is named plain {name}"),
            None => "build it without that function; as it is, it needs the vendor's library".to_owned(),
        };
        let problem = format!("it imports {shown}, which Deuce lacks, so it fails when that is loaded");
        report.add(Kind::AbsentExport, file, problem, advice);
    }
    meant
}

/// `_AdsSeek@24` and C++'s `?AdsSeek@@YG…` both mean `AdsSeek`.
fn undecorated(name: &str) -> &str {
    name.trim_start_matches(['_', '?']).split('@').next().unwrap_or_default()
}

fn examine_texts(imports: &Imports, imported: &BTreeSet<&str>, exports: &Exports, file: &Path, report: &mut Report) {
    let is_linked = |name: &String| imported.contains(&**name) || imports.linked.contains(&Import::Name(name.clone()));
    let (known, unknown): (Vec<_>, Vec<_>) = imports
        .mentioned
        .iter()
        .filter(|name| !is_linked(name))
        .cloned()
        .partition(|name| exports.contains_key(&**name));
    for name in &known {
        let code = match exports[&**name] {
            Support::Done | Support::Partial => continue,
            Support::Unwritten => "5042",
            Support::Refused(why) => why,
        };
        report.add(Kind::MayUse, file, format_args!("it may use {name}, which returns {code}"), IF_CALLED);
    }
    if !unknown.is_empty() {
        let problem =
            format!("it may use these names, which Deuce does not export: {}", first_of(&unknown, SHOWN_NAMES));
        let advice = "look for functions of the vendor's among them; the rest are the program's own words";
        report.add(Kind::MayUse, file, problem, advice);
    }
    if imports.linked.is_empty() && known.is_empty() {
        let advice = "if it is packed, give the file as it was before that; if a DLL or BPL makes the calls, give that";
        report.add(Kind::NotChecked, file, "it names no function of the library", advice);
    }
}
