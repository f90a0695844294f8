//! Checks a dictionary, the vendor's or ours, with its tables.

use std::path::Path;
use std::sync::Arc;

use ace::codes::DEUCE_RECOVERY_FAILED;
use ace::dictionary::{Container, Dictionary, FILE_LIMIT_BYTES, Object, VENDOR_SIGNATURE, kind, same_name};
use ace::error::Result;
use ace::os::paths::{folder_of, resolve, sibling};
use ace::os::read_file;
use ace::replication::catalog::Catalog;
use ace::replication::migration::{ImportOptions, plan_import};
use ace::sql::script::check_stored;
use ace::storage::store::Store;
use ace::storage::{AutoIncRange, Database, OpenOptions, read_binding};

use super::folder::Seen;
use super::report::{Kind, Report};
use super::table::{self, Subject};
use crate::engine::Engine;
use crate::free_tables::FreeTable;

pub fn examine(engine: &Engine, add: &Path, seen: &mut Seen, report: &mut Report) {
    match examine_or_fail(engine, add, seen, report) {
        Ok(()) => {}
        Err(error) if error.is_from_system || error.code == DEUCE_RECOVERY_FAILED => {
            table::report_error(add, &error, report)
        }
        Err(error) => {
            report.add(Kind::Damaged, add, error, "unless that names a cure, restore the .add and .am from a backup")
        }
    }
}

fn examine_or_fail(engine: &Engine, add: &Path, seen: &mut Seen, report: &mut Report) -> Result<()> {
    let store = Store::attach(engine.os.clone(), engine.settings.clone(), &add.with_extension(""))?;
    let Some((dictionary, is_ours)) = read(engine, add, report)? else { return Ok(()) };
    let (mut database, catalog) = (Database::new(store), Catalog::read(&dictionary)?);
    let auto_inc_range = AutoIncRange::parse(&dictionary.auto_inc_range())?;
    let locate = |given: &String| resolve(&*engine.os, folder_of(add), given);
    for entry in dictionary.tables() {
        let (path, index_files) = (locate(&entry.path), entry.index_files.iter().map(locate).collect());
        let table =
            FreeTable { name: entry.name.clone(), path, how: entry.options(OpenOptions::default()), index_files };
        let is_published = catalog.articles.iter().any(|article| same_name(&article.source_table, &entry.name));
        let is_made_on_opening = dictionary.is_auto_created(&entry.name) && dictionary.structure(&entry.name).is_some();
        if is_ours {
            examine_binding(engine, add, &table, entry.object_id, report);
        }
        if table.path.exists() || !is_made_on_opening {
            let subject = Subject { table: &table, primary_key: entry.primary_key, is_published, auto_inc_range };
            table::examine(&mut database, &subject, report);
        }
        if let Some(rule) = dictionary.unenforced_rule(&table.name) {
            let problem = format!("table \"{}\" is read-only, because Deuce does not enforce {rule}", table.name);
            report.add(Kind::UnsupportedObject, add, problem, "drop that, and create it again in SQL");
        }
        seen.extend(table.index_files.into_iter().chain([table.path]));
    }
    dictionary.objects().iter().for_each(|object| examine_code(add, object, report));
    Ok(())
}

/// A table that is bound to nothing, or to a dictionary that is gone, is bound anew when it is opened.
fn examine_binding(engine: &Engine, add: &Path, table: &FreeTable, object_id: u32, report: &mut Report) {
    let Ok(Some(binding)) = read_binding(&*engine.os, &table.path) else { return };
    let owner = resolve(&*engine.os, folder_of(&table.path), &binding.dictionary);
    let cause = match owner == add {
        true if binding.object_id != object_id => "it is not the file that was added".to_owned(),
        false if owner.exists() => format!("it belongs to {}", owner.display()),
        _ => return,
    };
    let problem = format!("{} cannot open it as \"{}\", because {cause}", add.display(), table.name);
    report.add(Kind::Unreadable, &table.path, problem, "remove the table from that dictionary, and add the right file");
}

/// With whether it is ours. Of the vendor's, what an import would make, and `None` if that would refuse.
fn read(engine: &Engine, add: &Path, report: &mut Report) -> Result<Option<(Arc<Dictionary>, bool)>> {
    let bytes_of = |path: &Path| read_file(&*engine.os, path, FILE_LIMIT_BYTES);
    let (name, bytes) = (add.display().to_string(), bytes_of(add)?);
    if !bytes.starts_with(VENDOR_SIGNATURE) {
        Dictionary::recognize(&name, &bytes)?;
        let dictionary = Dictionary::decode(&name, &bytes, &bytes_of(&sibling(&*engine.os, add, "am"))?)?;
        return Ok(Some((dictionary.into(), true)));
    }
    let plan = plan_import(engine.os.clone(), engine.settings.clone(), add, &ImportOptions::default());
    let (problem, advice) = match &plan {
        Ok(_) => ("Deuce opens only after an import".to_owned(), "run `deuce import` on it, first with --dry-run"),
        Err(error) => (
            format!("needs an import, and its triggers and procedures were not checked: {error}"),
            "mend that as docs/migrating.md says, and run `deuce doctor` again",
        ),
    };
    report.add(Kind::NeedsImport, add, format_args!("it is a dictionary of the vendor's, which {problem}"), advice);
    Ok(plan.ok().map(|plan| (plan.dictionary, false)))
}

fn examine_code(add: &Path, object: &Object, report: &mut Report) {
    let (name, library) = (&object.name, object.text("container"));
    let noun = if object.kind == kind::PROCEDURE { "procedure".to_owned() } else { object.kind.to_lowercase() };
    let effect = match object.kind.as_str() {
        kind::PROCEDURE if !library.is_empty() => Some("calling it fails"),
        kind::TRIGGER if object.container_type() != Container::Script && object.is_enabled_trigger() => {
            Some("a write that fires it fails")
        }
        _ => None,
    };
    if let Some(effect) = effect {
        let problem = format!("{noun} \"{name}\" is in {library}, and Deuce runs no DLL or COM object, so {effect}");
        report.add(Kind::LibraryCode, add, problem, "write it in SQL, or drop it");
    } else if let Err(error) = check_stored(object) {
        let problem = format!("{noun} \"{name}\" fails when it is used: {error}");
        report.add(Kind::UnsupportedObject, add, problem, "rewrite it in the SQL of docs/sql.md, or drop it");
    }
}
