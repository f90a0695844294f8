//! The tables of a folder, and how they join a dictionary.

use std::path::{Path, PathBuf};

use ace::codes::DEUCE_CANNOT_READ;
use ace::dictionary::{TableEntry, same_name};
use ace::error::{Error, Result};
use ace::format::TableFormat;
use ace::os::paths::{folder_of, has_extension, resolve};
use ace::os::remove_if_present;
use ace::replication::Site;
use ace::storage::OpenOptions;

use crate::engine::Engine;
use crate::output::{one_line, say};
use crate::{Outcome, wrong_usage};

/// Of the files that a dictionary has before anything is published.
const NEW_DICTIONARY_EXTENSIONS: [&str; 6] = ["add", "am", "replq", "errors.log", "journal", "control"];

/// What programs know about free tables, and their files do not say.
#[derive(clap::Args)]
pub struct Openings {
    /// Your programs open the .dbf tables as ADS_OEM
    #[arg(long)]
    oem: bool,
    /// Your programs open the .dbf tables as ADS_ANSI
    #[arg(long, conflicts_with = "oem")]
    ansi: bool,
    /// An index file that the table does not open by itself, such as an NTX. May be repeated
    #[arg(long, value_name = "TABLE=FILE", value_parser = table_and_file)]
    index: Vec<(String, String)>,
}

pub struct FreeTable {
    pub name: String,
    pub path: PathBuf,
    pub how: OpenOptions,
    pub index_files: Vec<PathBuf>,
}

fn table_and_file(text: &str) -> Result<(String, String), &'static str> {
    text.split_once('=').map(|(table, file)| (table.into(), file.into())).ok_or("write it as in parts=partno.ntx")
}

/// In order of name.
pub fn files_in(engine: &Engine, folder: &Path) -> Result<Vec<PathBuf>> {
    let names = engine.os.list(folder).map_err(|cause| Error::file(DEUCE_CANNOT_READ, "list", folder, &cause))?;
    let mut files: Vec<_> = names.iter().map(|name| folder.join(name)).filter(|path| !path.is_dir()).collect();
    files.sort();
    Ok(files)
}

pub fn has_any_extension(path: &Path, extensions: &[&str]) -> bool {
    extensions.iter().any(|extension| has_extension(path, extension))
}

impl Openings {
    pub fn is_given(&self) -> bool {
        self.oem || self.ansi || !self.index.is_empty()
    }

    /// The .adt and .dbf files among those of one folder.
    pub fn tables_among(&self, engine: &Engine, files: &[PathBuf]) -> Outcome<Vec<FreeTable>> {
        let table = |path: &PathBuf| {
            let name = path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
            let listed = self.index.iter().filter(|(table, _)| same_name(table, &name));
            let locate = |file: &str| resolve(&*engine.os, folder_of(path), file);
            let index_files: Vec<_> = listed.map(|(_, file)| locate(file)).collect();
            let format = index_files.iter().any(|file| has_extension(file, "ntx")).then_some(TableFormat::Ntx);
            let how = OpenOptions { oem: self.oem && has_extension(path, "dbf"), format, ..OpenOptions::default() };
            FreeTable { name, path: path.clone(), how, index_files }
        };
        let tables: Vec<_> = files.iter().filter(|file| has_any_extension(file, &["adt", "dbf"])).map(table).collect();
        match self.index.iter().find(|(name, _)| !tables.iter().any(|table| same_name(&table.name, name))) {
            Some((name, _)) => {
                Err(wrong_usage(&format!("--index names the table {name}, which the folder does not have")))
            }
            None => Ok(tables),
        }
    }

    /// These options count only when a table joins. For one that has, they must not pass as if they had been heeded.
    pub fn require_as_listed(
        &self,
        engine: &Engine,
        table: &FreeTable,
        (folder, entry): (&Path, &TableEntry),
        is_chosen: bool,
    ) -> Outcome {
        let (name, locate) = (&entry.name, |file: &String| resolve(&*engine.os, folder, file));
        let listed: Vec<_> = entry.index_files.iter().map(locate).collect();
        if let Some(file) = table.index_files.iter().find(|file| !listed.contains(file)) {
            let file = file.display();
            return Err(format!(
                "{name} is in the dictionary already, without {file}; sp_AddIndexFileToDatabase adds that"
            )
            .into());
        }
        if is_chosen && (self.oem || self.ansi) && has_extension(&table.path, "dbf") && self.oem != entry.oem {
            let set = if entry.oem { "OEM" } else { "ANSI" };
            return Err(format!(
                "{name} is in the dictionary already, as {set}; name the other tables, or remove it and add it again"
            )
            .into());
        }
        Ok(())
    }

    /// Refuses what would leave a guess in the dictionary, and warns of the index files that it would not know.
    pub fn vet(&self, joining: &[FreeTable], files: &[PathBuf]) -> Outcome {
        if !self.oem && !self.ansi && joining.iter().any(|table| has_extension(&table.path, "dbf")) {
            return Err(wrong_usage("the folder has DBF tables: say with --oem or --ansi how your programs open them"));
        }
        let is_listed = |file: &PathBuf| joining.iter().any(|table| table.index_files.contains(file));
        for file in files.iter().filter(|file| has_any_extension(file, &["ntx", "idx"]) && !is_listed(file)) {
            let name = one_line(&file.file_name().unwrap_or_default().to_string_lossy());
            say!("warning: no --index names {name}, so replicated changes will leave it stale")?;
        }
        Ok(())
    }
}

impl FreeTable {
    pub fn join(&self, site: &mut Site) -> Result<()> {
        let index_files: Vec<_> = self.index_files.iter().map(|file| file.to_string_lossy()).collect();
        let index_files: Vec<_> = index_files.iter().map(|file| &**file).collect();
        site.add_table(&self.name, &self.path.to_string_lossy(), self.how, &index_files, "")
    }
}

/// Puts all of the tables into the dictionary, or none. If there is no `site` it is created, and a failure removes it.
pub fn join_all(engine: &Engine, add: &Path, site: Option<Site>, tables: &[FreeTable]) -> Outcome<Site> {
    let own_files = NEW_DICTIONARY_EXTENSIONS.iter().map(|extension| add.with_extension(extension));
    let new_files: Vec<_> = own_files.filter(|file| site.is_none() && !file.exists()).collect();
    let mut site = site.map_or_else(|| Site::create(engine.os.clone(), engine.settings.clone(), add, ""), Ok)?;
    let failure = tables.iter().enumerate().find_map(|(count, table)| Some((count, table.join(&mut site).err()?)));
    let Some((joined, error)) = failure else { return Ok(site) };

    let undone = tables[..joined].iter().try_for_each(|table| site.remove_table(&table.name, false));
    drop(site);
    let undone = undone.and_then(|()| new_files.iter().try_for_each(|file| remove_if_present(&*engine.os, file)));
    Err(match undone {
        Ok(()) => error.within("nothing is published").into(),
        Err(cause) => {
            format!("nothing is published: {error}; {} could not be put as it was: {cause}", add.display()).into()
        }
    })
}
