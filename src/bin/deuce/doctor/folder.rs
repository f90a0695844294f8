//! Finds the dictionaries and tables of a folder, and the files that belong to neither.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use ace::os::paths::{folder_of, has_extension, resolve, sibling};
use ace::os::{Access, DiskFile};
use ace::storage::{Database, read_binding};

use super::dictionary;
use super::report::{Kind, Report};
use super::table::{self, Subject};
use crate::engine::Engine;
use crate::free_tables::{Openings, files_in, has_any_extension};
use crate::{Outcome, wrong_usage};

const ADT_SIGNATURE: &[u8] = b"Advantage Table";
/// The files that open with the one of the same stem, by their extensions.
const COMPANIONS: [(&[&str], &str); 3] =
    [(&["adi", "adm"], "adt"), (&["cdx", "fpt", "dbt"], "dbf"), (&["am", "ai"], "add")];
const INDEX_EXTENSIONS: [&str; 4] = ["adi", "cdx", "ntx", "idx"];

/// The tables and index files that have been looked at.
pub type Seen = BTreeSet<PathBuf>;

pub fn examine(engine: &Engine, folder: &Path, openings: &Openings, report: &mut Report) -> Outcome {
    if folder.is_file() {
        return Err(wrong_usage(&format!(
            "{} is a file; give its folder, or put --program before it",
            folder.display()
        )));
    }
    let (files, mut seen) = (files_in(engine, folder)?, Seen::new());
    let mut tables = openings.tables_among(engine, &files)?;
    let dictionaries: Vec<_> = files.iter().filter(|file| has_extension(file, "add")).collect();
    if tables.is_empty() && dictionaries.is_empty() {
        let advice = "give the folder that holds the .adt, .dbf or .add files; subfolders are not searched";
        report.add(Kind::Unreadable, folder, "it has no table and no dictionary", advice);
    }
    for add in &dictionaries {
        dictionary::examine(engine, &resolve(&*engine.os, folder, &add.to_string_lossy()), &mut seen, report);
    }

    tables.retain(|table| !seen.contains(&table.path));
    seen.extend(tables.iter().flat_map(|table| table.index_files.iter().cloned()));
    match Database::for_folder(engine.os.clone(), engine.settings.clone(), folder) {
        Err(error) => table::report_error(folder, &error, report),
        Ok(mut database) => {
            for free in &tables {
                note_absent_owner(engine, &free.path, &dictionaries, report);
                table::examine(&mut database, &Subject::free(free), report);
            }
        }
    }
    files.iter().filter(|file| !seen.contains(*file)).for_each(|file| note_stray(engine, file, report));
    note_subfolders(engine, folder, &seen, report)
}

fn note_subfolders(engine: &Engine, folder: &Path, seen: &Seen, report: &mut Report) -> Outcome {
    let subfolders: BTreeSet<_> = engine.os.list(folder)?.iter().map(|name| folder.join(name)).collect();
    for subfolder in subfolders.iter().filter(|path| path.is_dir()) {
        let files = files_in(engine, &resolve(&*engine.os, folder, &subfolder.to_string_lossy())).unwrap_or_default();
        if files.iter().any(|file| has_any_extension(file, &["adt", "dbf", "add"]) && !seen.contains(file)) {
            let advice = "if programs use them, run `deuce doctor` on that folder too";
            report.add(Kind::NotChecked, subfolder, "it has tables or dictionaries that were not checked", advice);
        }
    }
    Ok(())
}

fn note_absent_owner(engine: &Engine, table: &Path, dictionaries: &[&PathBuf], report: &mut Report) {
    let Ok(Some(binding)) = read_binding(&*engine.os, table) else { return };
    if !dictionaries.contains(&&resolve(&*engine.os, folder_of(table), &binding.dictionary)) {
        let problem =
            format!("it opens only through the dictionary {}, which is not in this folder", binding.dictionary);
        let advice =
            "run `deuce doctor` on that dictionary's folder too; if it is gone, AdsDDFreeTable frees the table";
        report.add(Kind::NotChecked, table, problem, advice);
    }
}

fn note_stray(engine: &Engine, file: &Path, report: &mut Report) {
    let owner = COMPANIONS.iter().find(|(extensions, _)| has_any_extension(file, extensions));
    let owner = owner.map(|(_, extension)| sibling(&*engine.os, file, extension));
    if owner.as_ref().is_some_and(|owner| owner.exists()) {
        return;
    }
    if has_any_extension(file, &INDEX_EXTENSIONS) {
        let name = file.file_name().unwrap_or_default().display();
        let advice = format!("if programs open it, give --index TABLE={name}, here and to `deuce publish`");
        report.add(Kind::NotChecked, file, "no table opens this index by itself, so it was not checked", advice);
    } else if let Some(owner) = owner {
        let problem = format!("it belongs with {}, which is missing", owner.display());
        report.add(Kind::NotChecked, file, problem, "put that file back, or move this one away");
    } else if is_unusual_table(engine, file) {
        let advice = "if programs open it, run `deuce check` on a copy; `deuce publish` adds only .adt and .dbf files";
        report.add(Kind::NotChecked, file, "it is an ADT table under another extension, so it was not checked", advice);
    }
}

/// A copy such as `orders.adt.before-repair-1` does not count.
fn is_unusual_table(engine: &Engine, file: &Path) -> bool {
    let name = file.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    let is_usual = name.split('.').skip(1).any(|part| ["adt", "add", "dbf"].contains(&part));
    let mut start = [0; ADT_SIGNATURE.len()];
    let mut read = || DiskFile::open(&*engine.os, file, Access::Read)?.read_at(0, &mut start);
    !is_usual && file.is_file() && read().is_ok() && start == ADT_SIGNATURE
}
