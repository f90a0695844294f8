//! Checks one table with its memo file and indexes.

use std::path::Path;

use ace::codes::{
    AE_CORRUPT_INDEX, AE_INDEX_COLLATION_MISMATCH, AE_NO_MEMO_FILE, AE_RECORD_ENCRYPTED, AE_TABLE_ENCRYPTED,
    AE_UNRECOGNIZED_VERSION, DEUCE_DAMAGED_INDEX, DEUCE_DAMAGED_NTX, DEUCE_NO_SUCH_FILE, DEUCE_NOT_A_DBF,
    DEUCE_OPEN_MODE_CONFLICT, DEUCE_RECOVERY_FAILED, DEUCE_UNKNOWN_FIELD_TYPE,
};
use ace::error::{Error, Result};
use ace::storage::{AutoIncRange, CursorId, Database, ENCRYPTED_RECORD, OpenOptions, OrderInfo};

use super::report::{Kind, Report};
use crate::free_tables::FreeTable;
use crate::identity::Structure;
use crate::output::first_of;

const SHOWN_COLUMNS: usize = 12;
const DECRYPT: &str = "decrypt the table with the vendor's tools, since Deuce reads no encrypted data";
const REINDEX: &str = "reindex the table with the vendor's tools, or with AdsReindex after the swap";

pub struct Subject<'a> {
    pub table: &'a FreeTable,
    pub primary_key: Option<String>,
    /// Its article has an identity.
    pub is_published: bool,
    /// Rows of other sites have numbers outside it.
    pub auto_inc_range: AutoIncRange,
}

impl<'a> Subject<'a> {
    pub fn free(table: &'a FreeTable) -> Self {
        Self { table, primary_key: None, is_published: false, auto_inc_range: AutoIncRange::WHOLE }
    }
}

pub fn examine(database: &mut Database, subject: &Subject, report: &mut Report) {
    let FreeTable { path, how, .. } = subject.table;
    report.tables += 1;
    let examined = database.open(path, OpenOptions { read_only: true, ..*how }).and_then(|id| {
        let examined = examine_open(database, id, subject, report);
        database.close(id).and(examined)
    });
    if let Err(error) = examined {
        report_error(path, &error, report);
    }
}

/// For what kept a file from being read at all.
pub fn report_error(file: &Path, error: &Error, report: &mut Report) {
    let (kind, advice) = match error.code {
        AE_TABLE_ENCRYPTED | AE_RECORD_ENCRYPTED => (Kind::Encrypted, DECRYPT),
        AE_NO_MEMO_FILE | DEUCE_NO_SUCH_FILE => (Kind::Unreadable, "put that file back"),
        DEUCE_OPEN_MODE_CONFLICT => (Kind::Unreadable, "close the program that has it, or check a copy"),
        DEUCE_RECOVERY_FAILED => (Kind::Unreadable, "run `deuce check`, which completes what a crash left"),
        DEUCE_NOT_A_DBF | DEUCE_UNKNOWN_FIELD_TYPE | AE_UNRECOGNIZED_VERSION => {
            (Kind::Unreadable, "copy its rows into an ordinary ADT or DBF with the program that made it")
        }
        AE_CORRUPT_INDEX | DEUCE_DAMAGED_INDEX | DEUCE_DAMAGED_NTX => {
            (Kind::Damaged, "move that index file away, and create its tags again")
        }
        _ if error.is_from_system => (Kind::Unreadable, "run `deuce doctor` as a user who may read the file"),
        _ => (Kind::Damaged, "restore it from a backup, or move it away if it is no table"),
    };
    report.add(kind, file, error, advice);
}

fn examine_open(database: &mut Database, id: CursorId, subject: &Subject, report: &mut Report) -> Result<()> {
    let FreeTable { name, path, how, index_files } = subject.table;
    for file in index_files.iter().filter(|file| !file.exists()) {
        report.add(
            Kind::Unreadable,
            file,
            format_args!("this index of {name} is missing"),
            "put it back, or create it again",
        );
    }
    database.open_listed_indexes(id, index_files)?;
    let tags = database.unmaintainable_tags(id)?;
    tags.iter().for_each(|(order, error)| report_tag(order, error, report));

    let mut findings = database.check_table(path, *how, index_files, subject.auto_inc_range);
    findings.retain(|finding| !tags.iter().any(|(_, error)| finding.problem.ends_with(&error.message)));
    // Encrypted records give no keys, so their indexes would seem damaged too.
    if let Some(first) = findings.iter().find(|finding| finding.problem.ends_with(ENCRYPTED_RECORD)) {
        report.add(Kind::Encrypted, path, &first.problem, DECRYPT);
    } else {
        for finding in findings {
            let advice = "mend it with the vendor's tools, or with `deuce check --repair`, which keeps a copy";
            report.add(Kind::Damaged, &finding.file, finding.problem, advice);
        }
    }

    let (layout, orders) = (database.layout(id)?.clone(), database.orders(id)?);
    let structure = Structure { layout, orders, primary_key: subject.primary_key.clone() };
    if !subject.is_published && structure.key().is_none() {
        let advice = match &structure.fit_columns()[..] {
            [] => "to replicate it, add an AutoInc column".to_owned(),
            columns => format!(
                "to replicate it, give `deuce publish` --whole-rows, or --identity {name}=COLUMN,... out of {}",
                first_of(columns, SHOWN_COLUMNS)
            ),
        };
        report.add(Kind::NoIdentity, path, "no unique index or AutoInc column tells its rows apart", advice);
    }
    Ok(())
}

fn report_tag(order: &OrderInfo, error: &Error, report: &mut Report) {
    let (kind, advice) = match error.code {
        _ if order.is_full_text => {
            (Kind::FullTextIndex, "delete the tag with AdsDeleteIndex; Deuce has no full-text search")
        }
        AE_INDEX_COLLATION_MISMATCH => (
            Kind::ForeignCollation,
            "after the swap, open the table exclusively and call AdsReindex. That changes the order of national \
             letters; docs/indexes.md says how to choose a language",
        ),
        AE_CORRUPT_INDEX | DEUCE_DAMAGED_INDEX | DEUCE_DAMAGED_NTX => (Kind::Damaged, REINDEX),
        _ => (Kind::UnsupportedIndex, "delete the tag, or create it again as docs/indexes.md allows"),
    };
    report.add(kind, &order.path, format_args!("{error}, so its table is read-only"), advice);
}
