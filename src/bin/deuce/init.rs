//! `deuce init`

use std::env;
use std::path::{Path, PathBuf};

use ace::error::Error;
use ace::os::paths::{folder_of, has_extension};
use ace::session::Session;
use ace::storage::OpenOptions;
use zeroize::Zeroizing;

use crate::engine::{Engine, dictionary_path, password};
use crate::output::say;
use crate::{Outcome, wrong_usage};

const EXAMPLES: &str = "\
Examples:
  deuce init /srv/office/sales.add --add-tables
  deuce init /srv/branch/sales.add --add-tables --user replicator";

/// Create a data dictionary
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Options {
    #[arg(value_name = "PATH.add", value_parser = dictionary_path)]
    path: String,
    /// Add the .adt and .dbf tables of its folder. From then on they open only through the dictionary
    #[arg(long)]
    add_tables: bool,
    /// Those tables store their text in the OEM code page
    #[arg(long, requires = "add_tables")]
    oem: bool,
    /// Create this user, with a password from DEUCE_PASSWORD or a prompt
    #[arg(long, value_name = "NAME")]
    user: Option<String>,
    /// A note to keep in the dictionary
    #[arg(long, value_name = "TEXT", default_value = "", hide_default_value = true)]
    description: String,
}

pub fn run(options: Options) -> Outcome {
    let engine = Engine::load()?;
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
    let files = if options.add_tables { table_files(&engine, folder_of(site.path()))? } else { Vec::new() };
    let mut failures = 0;
    for file in &files {
        let name = file.file_stem().unwrap_or_default().to_string_lossy();
        match site.add_table(
            &name,
            &file.to_string_lossy(),
            OpenOptions { oem: options.oem, ..OpenOptions::default() },
            &[],
            "",
        ) {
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

fn new_password(user: &str) -> Outcome<Zeroizing<String>> {
    let ask = |prompt: &str| password(prompt)?.ok_or_else(|| wrong_usage("--user needs DEUCE_PASSWORD, or a terminal"));
    let first = ask(&format!("Password for {user}: "))?;
    if env::var_os("DEUCE_PASSWORD").is_none() && ask("The same again: ")? != first {
        return Err("the two passwords differ".into());
    }
    Ok(first)
}

fn table_files(engine: &Engine, folder: &Path) -> Outcome<Vec<PathBuf>> {
    let names = engine.os.list(folder);
    let names = names.map_err(|cause| Error::file(ace::codes::DEUCE_CANNOT_READ, "list", folder, &cause))?;
    let is_table = |name: &PathBuf| has_extension(name, "adt") || has_extension(name, "dbf");
    let mut files: Vec<_> = names.into_iter().map(PathBuf::from).filter(is_table).collect();
    files.sort();
    Ok(files)
}
