//! Rebuilding a damaged table at an operator's request, with a copy to go back to.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde_json::json;

use super::marker::marker_path;
use super::mirror::{copy_file, files_of};
use super::rebuild::{BeforeLoss, Description, rebuild};
use super::{AutoIncRange, Database, ErrorLog, OpenOptions, Seized, Settings, read_binding, tables_at};
use crate::error::Result;
use crate::os::paths::{folder_of, has_extension, with_suffix};
use crate::os::{Access, DiskFile, Os, remove_if_present, sync_folder_of};

/// What became of one table that had a fault.
pub struct Repair {
    pub table: PathBuf,
    /// Of its files as they were.
    pub copies: Vec<PathBuf>,
    pub outcome: Result<Vec<String>>,
    /// Records or memos may be gone.
    pub has_lost_data: bool,
}

impl Repair {
    /// `before_loss` is called once, before the first record or memo is given up.
    pub fn of(
        os: &dyn Os,
        table: &Path,
        seized: Result<Seized>,
        description: &Description,
        index_files: &[PathBuf],
        before_loss: BeforeLoss,
    ) -> Self {
        let (mut copies, mut has_lost_data) = (Vec::new(), false);
        let outcome = seized.and_then(|_seized| {
            let mut files = files_of(os, table, index_files);
            copies = keep_copies(os, &files)?;
            let is_memo = |file: &Path| ["adm", "fpt", "dbt"].into_iter().any(|it| has_extension(file, it));
            files.retain(|file| file != table && !is_memo(file) && *file != marker_path(os, table));
            rebuild(os, table, description, &files, &mut || {
                if !has_lost_data {
                    before_loss()?;
                    has_lost_data = true;
                }
                Ok(())
            })
        });
        Self { table: table.to_owned(), copies, outcome, has_lost_data }
    }

    pub fn record_in(&self, log: &ErrorLog) {
        let (file, copies) = (&self.table, &self.copies);
        match &self.outcome {
            Ok(repairs) => log.record("table_repaired", json!({ "file": file, "copies": copies, "repairs": repairs })),
            Err(error) => log.record("table_not_repaired", json!({ "file": file, "cause": error.message })),
        }
    }
}

/// Each copy stands beside its original, with the first number that no earlier repair has used.
fn keep_copies(os: &dyn Os, files: &[PathBuf]) -> Result<Vec<PathBuf>> {
    let numbered = |number: u32| files.iter().map(move |file| with_suffix(file, &format!(".before-repair-{number}")));
    let number = (1..).find(|number| numbered(*number).all(|copy| os.stat(&copy).is_err())).unwrap_or_default();
    let copies: Vec<_> = numbered(number).collect();
    let copied = files.iter().zip(&copies).try_for_each(|(file, copy)| {
        let original = DiskFile::open(os, file, Access::Read)?;
        copy_file(os, &original, original.size()?, copy)?.sync()?;
        sync_folder_of(os, copy)
    });
    if copied.is_err() {
        copies.iter().for_each(|copy| drop(remove_if_present(os, copy)));
    }
    copied.map(|()| copies)
}

/// Repairs a free table, or those of a folder. Sound tables, and those of a dictionary, are left alone.
pub fn repair_free(os: Arc<dyn Os>, settings: Arc<Settings>, path: &Path) -> Result<Vec<Repair>> {
    let tables = tables_at(&*os, path)?;
    let Some(first) = tables.first() else { return Ok(Vec::new()) };
    let mut database = Database::for_folder(os.clone(), settings.clone(), folder_of(first))?;
    let (mut repairs, range) = (Vec::new(), AutoIncRange::WHOLE);
    for table in tables.iter().filter(|table| matches!(read_binding(&*os, table), Ok(None))) {
        if !database.check_table(table, OpenOptions::default(), &[], range).is_empty() {
            let description = &Description::for_repair(settings.ansi, None, range);
            let repair = Repair::of(&*os, table, database.seize(table), description, &[], &mut || Ok(()));
            repair.record_in(database.store.log());
            repairs.push(repair);
        }
    }
    Ok(repairs)
}
