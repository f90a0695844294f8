//! `deuce init`

use std::borrow::Cow;
use std::path::{Path, PathBuf};

use ace::dictionary::same_name;
use ace::error::Error;
use ace::format::TableFormat;
use ace::os::paths::{folder_of, has_extension};
use ace::session::Session;
use ace::storage::OpenOptions;

use crate::engine::{Engine, dictionary_path, new_password};
use crate::output::say;
use crate::{Outcome, wrong_usage};

const EXAMPLES: &str = "\
Examples:
  deuce init /srv/office/sales.add --add-tables
  deuce init /srv/branch/sales.add --add-tables --user replicator
  deuce init /srv/shop/stock.add --add-tables --oem --index parts=partno.ntx";

/// Create a data dictionary
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Options {
    #[arg(value_name = "PATH.add", value_parser = dictionary_path)]
    path: String,
    /// Add the .adt and .dbf tables of its folder. From then on they open only through the dictionary
    #[arg(long)]
    add_tables: bool,
    /// Your programs open the .dbf tables as ADS_OEM
    #[arg(long, requires = "add_tables")]
    oem: bool,
    /// Your programs open the .dbf tables as ADS_ANSI
    #[arg(long, requires = "add_tables", conflicts_with = "oem")]
    ansi: bool,
    /// An index file that the table does not open by itself, such as an NTX. May be repeated
    #[arg(long, value_name = "TABLE=FILE", requires = "add_tables", value_parser = table_and_file)]
    index: Vec<(String, String)>,
    /// Create this user, with a password from DEUCE_PASSWORD or a prompt
    #[arg(long, value_name = "NAME")]
    user: Option<String>,
    /// A note to keep in the dictionary
    #[arg(long, value_name = "TEXT", default_value = "", hide_default_value = true)]
    description: String,
}

pub fn run(options: Options) -> Outcome {
    let engine = Engine::load()?;
    let files = if options.add_tables { table_files(&engine, &options)? } else { Vec::new() };
    let user = options.user.as_deref().map(|name| new_password(name).map(|password| (name, password))).transpose()?;
    let (os, settings) = (engine.os.clone(), engine.settings.clone());
    let mut session =
        Session::create_dictionary(os, settings, engine.connector(), &options.path, &options.description)?;
    let site = session.site()?;
    say!("created {}", site.path().display())?;
    if let Some((name, password)) = user {
        site.change(|dictionary| dictionary.create_user(&*engine.os, "", name, &password, ""))?;
        say!("created the user {name}")?;
    }
    let mut failures = 0;
    for file in &files {
        let name = stem_of(file);
        let listed = options.index.iter().filter(|(table, _)| same_name(table, &name));
        let indexes: Vec<_> = listed.map(|(_, index)| index.as_str()).collect();
        let format = indexes.iter().any(|index| has_extension(index.as_ref(), "ntx")).then_some(TableFormat::Ntx);
        let how = OpenOptions { oem: options.oem && has_extension(file, "dbf"), format, ..OpenOptions::default() };
        match site.add_table(&name, &file.to_string_lossy(), how, &indexes, "") {
            Ok(()) => say!("added the table {name}")?,
            Err(error) => {
                failures += 1;
                say!("left out {}: error {}: {error}", file.display(), error.code)?;
            }
        }
    }
    match failures {
        0 => Ok(()),
        _ => Err(format!("{failures} of {} tables could not be added", files.len()).into()),
    }
}

fn table_and_file(text: &str) -> Result<(String, String), &'static str> {
    text.split_once('=').map(|(table, file)| (table.into(), file.into())).ok_or("write it as in parts=partno.ntx")
}

fn stem_of(file: &Path) -> Cow<'_, str> {
    file.file_stem().unwrap_or_default().to_string_lossy()
}

/// Refuses what would leave a guess about them in the dictionary, before it exists.
fn table_files(engine: &Engine, options: &Options) -> Outcome<Vec<PathBuf>> {
    let dictionary = engine.locate(&options.path);
    let folder = folder_of(&dictionary);
    let names = engine.os.list(folder);
    let names = names.map_err(|cause| Error::file(ace::codes::DEUCE_CANNOT_READ, "list", folder, &cause))?;
    let with_extension = |extensions: &[&str]| {
        let is_wanted = |name: &PathBuf| extensions.iter().any(|extension| has_extension(name, extension));
        let mut files: Vec<_> = names.iter().map(PathBuf::from).filter(is_wanted).collect();
        files.sort();
        files
    };
    if !options.oem && !options.ansi && !with_extension(&["dbf"]).is_empty() {
        return Err(wrong_usage("the folder has DBF tables: say with --oem or --ansi how your programs open them"));
    }
    let tables = with_extension(&["adt", "dbf"]);
    if tables.is_empty() {
        say!("warning: {} has no table to add", folder.display())?;
    }
    let is_table = |name: &str| tables.iter().any(|file| same_name(&stem_of(file), name));
    if let Some((table, _)) = options.index.iter().find(|(table, _)| !is_table(table)) {
        return Err(wrong_usage(&format!("--index names the table {table}, which the folder does not have")));
    }
    for file in with_extension(&["ntx", "idx"]) {
        let name = file.to_string_lossy();
        if !options.index.iter().any(|(_, index)| same_name(index, &name)) {
            say!("warning: no --index names {name}, so replicated changes will leave it stale")?;
        }
    }
    Ok(tables)
}
