//! Building our dictionary in memory from the vendor's, checked against the tables on the disk.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::inventory::Inventory;
use super::place::{Pair, Place};
use super::record::BoundTable;
use super::tables::Structures;
use super::{access, dump, objects, vendor};
use crate::codes::AE_INVALID_DICTIONARY_FILE;
use crate::dictionary::Dictionary;
use crate::error::{Error, Result};
use crate::format::Binding;
use crate::storage::Database;

const SECOND_WAY: &str = "`deuce import --from-catalog` does not read these files: see docs/migrating.md";

#[derive(Default)]
pub struct ImportOptions {
    /// The folder of a dump, which is read in place of the dictionary's files.
    pub catalog: Option<PathBuf>,
    /// Whether DBF tables are in the OEM code page, which a dump does not say.
    pub is_oem: Option<bool>,
    /// A subscription with undelivered rows is stopped, and does not refuse the import.
    pub force: bool,
}

#[derive(Default, Serialize, Deserialize)]
pub struct ImportReport {
    /// What could not be carried over. Until it is entered again, it lets nobody in.
    pub to_enter: Vec<String>,
    /// What will not work as it did.
    pub warnings: Vec<String>,
}

pub struct Plan {
    pub dictionary: Dictionary,
    pub report: ImportReport,
    pub originally_bound: Vec<BoundTable>,
    /// For the tables that are not bound as they must be.
    pub bindings: Vec<(PathBuf, Binding)>,
    /// The subscriptions whose targets lack changes.
    pub behind: Vec<u64>,
}

/// A plan in the making.
pub struct Planner<'a> {
    pub place: &'a Place,
    pub options: &'a ImportOptions,
    pub inventory: &'a Inventory,
    pub inspector: Database,
    pub structures: Structures,
    pub plan: Plan,
}

/// The error for a dictionary that contradicts itself or its tables.
pub fn contradiction(text: String) -> Error {
    Error::new(AE_INVALID_DICTIONARY_FILE, text)
}

impl Plan {
    pub fn make(place: &Place, [add, am]: &Pair<Vec<u8>>, options: &ImportOptions) -> Result<Self> {
        let make = || {
            let mut inspector = place.inspector()?;
            let inventory = match &options.catalog {
                Some(folder) => dump::read(&mut inspector, folder)?,
                None => vendor::read(add, am, place.settings.ansi)
                    .map_err(|error| contradiction(format!("{error}. {SECOND_WAY}")))?,
            };
            let plan = Self {
                dictionary: Dictionary::new(""),
                report: ImportReport { to_enter: Vec::new(), warnings: inventory.warnings.clone() },
                originally_bound: Vec::new(),
                bindings: Vec::new(),
                behind: Vec::new(),
            };
            Planner { place, options, inventory: &inventory, inspector, structures: Structures::new(), plan }.complete()
        };
        make().map_err(|error: Error| error.within(format_args!("{} cannot be imported", place.add.display())))
    }
}

impl Planner<'_> {
    fn complete(mut self) -> Result<Plan> {
        self.add_tables()?;
        self.add_relations()?;
        objects::add(self.inventory, &mut self.plan)?;
        self.add_replication()?;
        access::add(&*self.place.os, self.inventory, &mut self.plan)?;
        // So that a dry run meets the limits too.
        self.plan.dictionary.encode()?;
        Ok(self.plan)
    }
}
