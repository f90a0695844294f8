//! `deuce check`: tables against their indexes and memos, and the queue against its checksums.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use ace::os::paths::{folder_of, has_extension, resolve};
use ace::replication::Site;
use ace::storage::{BACKUP_MANIFEST, BACKUP_MARKER, Finding, Repair, check_free, read_binding, repair_free, tables_at};

use crate::Outcome;
use crate::engine::{Engine, local_path};
use crate::output::{one_line, say};

const EXAMPLES: &str = "\
Examples:
  deuce check sales.add
  deuce check /srv/data/orders.adt --repair";

/// Check tables against their indexes and memos, and a dictionary's queue
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Options {
    /// A dictionary, a free table, or a folder, with the dictionary of its tables if that is in it
    #[arg(value_parser = local_path)]
    path: String,
    /// First rebuild the indexes and free lists of each table that has a fault, after copying its files
    #[arg(long)]
    repair: bool,
}

pub fn run(options: Options) -> Outcome {
    let engine = Engine::load()?;
    let path = engine.locate(&options.path);
    refuse_backup(&path)?;
    let findings = match has_extension(&path, "add") {
        true => check_dictionary(&mut engine.site(&options.path)?, options.repair)?,
        false => check_tables(&engine, &path, options.repair)?,
    };
    findings.iter().try_for_each(|finding| say!("{}", one_line(&finding.to_string())))?;
    match findings.len() {
        0 => Ok(say!("No faults in {}", path.display())?),
        1 => Err("1 fault was found".into()),
        count => Err(format!("{count} faults were found").into()),
    }
}

fn refuse_backup(folder: &Path) -> Outcome {
    let kind = match (folder.join(BACKUP_MARKER).exists(), folder.join(BACKUP_MANIFEST).exists()) {
        (true, _) => "an unfinished backup or restore; delete it, and start that again",
        (_, true) => "a backup; `deuce restore` tests its checksums, and what it restores can be checked",
        _ => return Ok(()),
    };
    Err(format!("{} is {kind}", folder.display()).into())
}

fn check_dictionary(site: &mut Site, repairs: bool) -> Outcome<Vec<Finding>> {
    if repairs {
        site.repair()?.iter().try_for_each(report)?;
    }
    Ok(site.check()?)
}

/// A free table, or a folder with the dictionaries in it that its tables belong to.
fn check_tables(engine: &Engine, path: &Path, repairs: bool) -> Outcome<Vec<Finding>> {
    let (os, settings) = (&engine.os, &engine.settings);
    let owner_of = |table: &PathBuf| {
        let binding = read_binding(&**os, table).ok()??;
        Some(resolve(&**os, folder_of(table), &binding.dictionary)).filter(|add| folder_of(add) == path && add.exists())
    };
    let owners: BTreeSet<_> = tables_at(&**os, path)?.iter().filter_map(owner_of).collect();
    let (mut findings, mut checked) = (Vec::new(), BTreeSet::new());
    for add in owners {
        match engine.site_at(&add) {
            Ok(mut site) => {
                findings.extend(check_dictionary(&mut site, repairs)?);
                checked.extend(site.table_files()?);
            }
            Err(error) => findings.push(Finding::new(&add, error)),
        }
    }
    if repairs {
        repair_free(os.clone(), settings.clone(), path)?.iter().try_for_each(report)?;
    }
    let others = check_free(os.clone(), settings.clone(), path)?;
    findings.extend(others.into_iter().filter(|finding| !checked.contains(&finding.file)));
    Ok(findings)
}

fn report(repair: &Repair) -> Outcome {
    let copies = repair.copies.iter().map(|copy| format!("copied to {}", copy.display()));
    let done = repair.outcome.clone().unwrap_or_else(|error| vec![format!("not repaired: {error}")]);
    let loss = repair.has_lost_data.then(|| "records or memos may be lost, so it may differ from its replicas".into());
    for line in copies.chain(done).chain(loss) {
        say!("{}", one_line(&format!("{}: {line}", repair.table.display())))?;
    }
    Ok(())
}
