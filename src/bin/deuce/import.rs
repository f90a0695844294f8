//! `deuce import`

use ace::dictionary::{Dictionary, Object, kind};
use ace::replication::migration::{ImportOptions, Imported, import, plan_import};
use ace::sql::script::check_stored;

use crate::Outcome;
use crate::engine::{Engine, dictionary_path};
use crate::output::{list, say};

const EXAMPLES: &str = "\
Stop the Advantage server and every program first. If it is interrupted, run it again.

Examples:
  deuce import sales.add --dry-run
  deuce import sales.add
  deuce import sales.add --from-catalog /srv/dump --ansi
  deuce import sales.add --undo";

const COUNTED: [(&str, &str); 12] = [
    (kind::TABLE, "tables"),
    (kind::VIEW, "views"),
    (kind::PROCEDURE, "procedures"),
    (kind::FUNCTION, "functions"),
    (kind::TRIGGER, "triggers"),
    (kind::RELATION, "integrity rules"),
    (kind::LINK, "links"),
    (kind::USER, "users"),
    (kind::GROUP, "groups"),
    (kind::PUBLICATION, "publications"),
    (kind::ARTICLE, "articles"),
    (kind::SUBSCRIPTION, "subscriptions"),
];

/// Convert a dictionary of Advantage Database Server, keeping its files for the way back
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Options {
    /// The vendor's .add file
    #[arg(value_parser = dictionary_path)]
    dictionary: String,
    /// Check everything and print the report, but write nothing
    #[arg(long)]
    dry_run: bool,
    /// Import although a queue holds undelivered rows. Its subscription then needs a snapshot
    #[arg(long)]
    force: bool,
    /// Read the tables that dump-catalog.sql wrote, in this folder or beside the dictionary, instead of the .add
    #[arg(long, value_name = "FOLDER", num_args = 0..=1)]
    from_catalog: Option<Option<String>>,
    /// Your programs open the .dbf tables as ADS_OEM
    #[arg(long, requires = "from_catalog")]
    oem: bool,
    /// Your programs open the .dbf tables as ADS_ANSI
    #[arg(long, requires = "from_catalog", conflicts_with = "oem")]
    ansi: bool,
    /// Put the vendor's dictionary back, as `deuce leave` does
    #[arg(long, conflicts_with = "from_catalog")]
    undo: bool,
}

pub fn run(options: Options) -> Outcome {
    let Options { dictionary, dry_run, force, .. } = options;
    if options.undo {
        return crate::leave::run(crate::leave::Options { dictionary, dry_run, force });
    }
    let engine = Engine::load()?;
    let add = engine.locate(&dictionary);
    let beside = || ace::os::paths::folder_of(&add).to_owned();
    let catalog = options.from_catalog.map(|folder| folder.map_or_else(beside, |folder| engine.locate(&folder)));
    let how = ImportOptions { catalog, is_oem: (options.oem || options.ansi).then_some(options.oem), force };
    let work = if dry_run { plan_import } else { import };
    let Imported { dictionary: imported, mut report, was_done } = work(engine.os, engine.settings, &add, &how)?;

    match (was_done, dry_run) {
        (true, _) => say!("{} was imported before. This was the report.", add.display())?,
        (_, true) => say!("{} can be imported, with {}. Nothing was written.", add.display(), counts(&imported))?,
        _ => say!("Imported {}, with {}.\n`deuce leave` undoes it.", add.display(), counts(&imported))?,
    }
    list("Enter these again. Until then they let nobody in:", &report.to_enter)?;
    say!("\nStart with `deuce password {dictionary}`, which sets that of ADSSYS.")?;
    report.warnings.extend(imported.objects().iter().filter_map(fault_in));
    Ok(list("Take note:", &report.warnings)?)
}

fn counts(dictionary: &Dictionary) -> String {
    let counts = COUNTED.map(|(kind, plural)| (dictionary.objects_of(kind).count(), plural));
    let present = counts.iter().filter(|(count, plural)| *count > 0 || *plural == "tables");
    let name = |count, plural: &'static str| if count == 1 { &plural[..plural.len() - 1] } else { plural };
    present.map(|(count, plural)| format!("{count} {}", name(*count, plural))).collect::<Vec<_>>().join(", ")
}

fn fault_in(object: &Object) -> Option<String> {
    let noun = if object.kind == kind::PROCEDURE { "procedure".to_owned() } else { object.kind.to_lowercase() };
    check_stored(object).err().map(|error| format!("{noun} \"{}\" fails when it is used: {error}", object.name))
}
