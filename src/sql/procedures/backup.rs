//! The vendor's backup procedures. A failure is an error, so their result lists only what was left out.

use std::path::{Path, PathBuf};

use wildmatch::WildMatch;

use super::Body::Statement;
use super::Procedure;
use crate::codes::{
    AE_CANNOT_OPEN_DATABASE_TABLE, AE_INVALID_OPTION, AE_INVALID_PATH, AE_NOT_ADMINISTRATOR, AE_NOT_IMPLEMENTED,
    DEUCE_CANNOT_READ, DEUCE_NO_SUCH_FILE,
};
use crate::dictionary::{ADMINISTRATOR, BACKUP_GROUP, Dictionary, refuse_blank_login, same_name, slow_down_guess};
use crate::error::{Error, Result};
use crate::fail;
use crate::format::Layout;
use crate::os::paths::{has_extension, resolve_given};
use crate::replication::{BackedUp, back_up_free, restore, restore_free};
use crate::sql::ResultSet;
use crate::sql::arguments::Arguments;
use crate::sql::script::Execution;
use crate::storage::{read_binding, refuse_own_file};
use crate::value::Value;

pub(super) const PROCEDURES: &[Procedure] = &[
    ("sp_BackupDatabase", &[2], Statement(back_up_database)),
    ("sp_RestoreDatabase", &[4], Statement(restore_database)),
    ("sp_BackupFreeTables", &[5], Statement(back_up_free_tables)),
    ("sp_RestoreFreeTables", &[4], Statement(restore_free_tables)),
];

const COLUMNS: &str = "Severity,Integer;Error Code,Integer;Error Message,Memo;Table Name,Memo;Additional Info,Memo;\
    Source File,Char,32;Source Line,Integer";
const WARNING: i64 = 1;
/// They ask for what is so anyway: nothing is overwritten or logged, and a file shows its own type.
const ALWAYS_MET: [&str; 3] = ["DontOverwrite", "NoWarnings", "TableTypeMap"];
const VENDOR_OPTIONS: [&str; 10] = [
    "Include",
    "Exclude",
    "User",
    "ArchiveFile",
    "ArchiveFileCompressed",
    "ForceArchiveExtract",
    "MetaOnly",
    "PrepareDiff",
    "Diff",
    "DDPassword",
];

/// Each with its value, which may be empty.
struct Options<'t>(Vec<(&'t str, &'t str)>);

impl<'t> Options<'t> {
    fn parse(text: &'t str, supported: &[&str]) -> Result<Self> {
        let items = text.split(';').map(str::trim).filter(|item| !item.is_empty());
        let options: Vec<_> = items.map(|item| item.split_once('=').unwrap_or((item, ""))).collect();
        for name in options.iter().map(|(name, _)| name.trim()) {
            let known = |names: &[&'static str]| names.iter().copied().find(|known| same_name(known, name));
            match known(&VENDOR_OPTIONS) {
                Some(name) if supported.contains(&name) => {}
                Some(name) => fail!(AE_NOT_IMPLEMENTED, "the option {name} is not implemented here"),
                None if known(&ALWAYS_MET).is_some() => {}
                // It is not quoted, since it may be a password in the wrong place.
                None => fail!(AE_INVALID_OPTION, "one of the options is unknown"),
            }
        }
        Ok(Self(options))
    }

    fn get(&self, name: &str) -> Option<&'t str> {
        self.0.iter().find(|(own, _)| same_name(own.trim(), name)).map(|(_, value)| value.trim())
    }
}

fn require_backup_right(dictionary: &Dictionary, user: &str) -> Result<()> {
    if !dictionary.is_member(user, BACKUP_GROUP) && dictionary.require_administrator(user).is_err() {
        fail!(AE_NOT_ADMINISTRATOR, "only an administrator or a member of {BACKUP_GROUP} may back up and restore");
    }
    Ok(())
}

/// A connection to a folder needs no right.
fn authorize(execution: &mut Execution) -> Result<()> {
    execution.require_no_unit("")?;
    execution.host.administration()?;
    let user = execution.host.acting_user().to_owned();
    execution.host.dictionary_site().map_or(Ok(()), |site| require_backup_right(&*site.dictionary()?, &user))
}

fn path_at(execution: &Execution, arguments: Arguments, index: usize) -> Result<PathBuf> {
    match arguments.name(index)? {
        "" => fail!(AE_INVALID_PATH, "the path in argument {} is empty", index + 1),
        given => Ok(resolve_given(&**execution.host.os(), execution.host.folder(), given)),
    }
}

/// Its name must not be one that a dictionary or a journal may come to need.
fn new_folder(execution: &Execution, folder: PathBuf) -> Result<PathBuf> {
    let os = &**execution.host.os();
    let mut missing = folder.ancestors().take_while(|path| os.stat(path).is_err());
    missing.try_for_each(|path| refuse_own_file(os, path))?;
    Ok(folder)
}

fn result(execution: &Execution, rows: Vec<Vec<Value>>) -> Result<Option<ResultSet>> {
    Ok(Some(ResultSet { layout: Layout::parse(COLUMNS, execution.code_page())?.into(), rows }))
}

fn back_up_database(execution: &mut Execution, arguments: Arguments) -> Result<Option<ResultSet>> {
    execution.host.administration()?.context()?;
    authorize(execution)?;
    Options::parse(arguments.text(1)?, &[])?;
    let folder = new_folder(execution, path_at(execution, arguments, 0)?)?;
    execution.host.administration()?.context()?.editor.site.back_up(&folder)?;
    result(execution, Vec::new())
}

fn restore_database(execution: &mut Execution, arguments: Arguments) -> Result<Option<ResultSet>> {
    authorize(execution)?;
    let user = Options::parse(arguments.text(3)?, &["User"])?.get("User").unwrap_or(ADMINISTRATOR);
    let (os, settings) = (execution.host.os().clone(), execution.host.settings().clone());
    refuse_blank_login(&*os, user.is_empty() || arguments.text(1)?.is_empty(), "restore a dictionary")?;
    let backup = BackedUp::find(&*os, &path_at(execution, arguments, 0)?)?;
    let user = backup.dictionary.authenticate(Some(user), Some(arguments.text(1)?));
    require_backup_right(&backup.dictionary, &user.inspect_err(|failure| slow_down_guess(&*os, failure))?)?;
    let folder = new_folder(execution, backup.folder_for(&path_at(execution, arguments, 2)?)?)?;
    restore(os, settings, &backup.folder, &folder)?;
    result(execution, Vec::new())
}

/// A mask that leaves the extension open takes only the usual ones, and not every memo and index for a table.
fn is_chosen(file: &Path, masks: &str, options: &Options) -> bool {
    let name = file.file_name().unwrap_or_default().to_string_lossy();
    let matches = |mask: &str| {
        let names_extension = mask.rsplit_once('.').is_some_and(|(_, extension)| !extension.contains(['*', '?']));
        let is_table = names_extension || has_extension(file, "adt") || has_extension(file, "dbf");
        is_table && WildMatch::new_case_insensitive(mask).matches(&name)
    };
    let is_listed = |option| options.get(option).map(|list| list.split(',').any(|own| same_name(own.trim(), &name)));
    masks.split(';').map(str::trim).any(matches)
        && is_listed("Include") != Some(false)
        && is_listed("Exclude") != Some(true)
}

/// The last argument is for encrypted tables, which are refused whatever it says.
fn back_up_free_tables(execution: &mut Execution, arguments: Arguments) -> Result<Option<ResultSet>> {
    authorize(execution)?;
    let (masks, options) = (arguments.name(1)?, Options::parse(arguments.text(3)?, &["Include", "Exclude"])?);
    let (os, source) = (execution.host.os().clone(), path_at(execution, arguments, 0)?);
    let mut names = os.list(&source).map_err(|cause| Error::file(DEUCE_CANNOT_READ, "list", &source, &cause))?;
    names.sort();
    let (mut tables, mut rows) = (Vec::new(), Vec::new());
    for table in names.iter().map(|name| source.join(name)).filter(|file| is_chosen(file, masks, &options)) {
        refuse_own_file(&*os, &table)?;
        if read_binding(&*os, &table)?.is_none() {
            tables.push(table);
            continue;
        }
        let numbers = [WARNING, AE_CANNOT_OPEN_DATABASE_TABLE.into()].map(Value::Integer);
        let name = table.file_name().unwrap_or_default().to_string_lossy();
        let texts = ["it belongs to a dictionary, and is left out", &name].map(|text| Value::Text(text.to_owned()));
        rows.push([&numbers[..], &texts, &[Value::Null, Value::Null, Value::Null]].concat());
    }
    if tables.is_empty() {
        fail!(DEUCE_NO_SUCH_FILE, "no free table in {} matches \"{masks}\"", source.display());
    }
    let folder = new_folder(execution, path_at(execution, arguments, 2)?)?;
    back_up_free(os, execution.host.settings().clone(), &source, &tables, &folder)?;
    result(execution, rows)
}

fn restore_free_tables(execution: &mut Execution, arguments: Arguments) -> Result<Option<ResultSet>> {
    authorize(execution)?;
    Options::parse(arguments.text(2)?, &[])?;
    let folder = new_folder(execution, path_at(execution, arguments, 1)?)?;
    restore_free(&**execution.host.os(), &path_at(execution, arguments, 0)?, &folder)?;
    result(execution, Vec::new())
}
