//! Putting the vendor's dictionary back.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::import::record_of;
use super::place::{Place, State};
use super::record::{BoundTable, Departure, Record, queue_files, remove_drafts};
use super::schema::Schema;
use crate::codes::{AE_DD_REQUEST_NOT_COMPLETED, AE_SUBSCRIPTION_QUEUE_NOT_EMPTY, DEUCE_CANNOT_CREATE};
use crate::error::{Error, Result};
use crate::fail;
use crate::os::paths::with_suffix;
use crate::os::{Access, Os, replace_file, sync_folder_of};
use crate::replication::Site;
use crate::replication::records::{self, Progress};
use crate::storage::{Database, Settings};

pub struct Left {
    /// Made since the import, and unknown to the vendor's dictionary.
    pub changes: Vec<String>,
    pub warnings: Vec<String>,
    /// Where our dictionary and queue are kept, unless they held nothing new.
    pub folder: Option<PathBuf>,
    /// The vendor's dictionary was in place already.
    pub was_done: bool,
}

impl Left {
    fn new(place: &Place, departure: Option<Departure>, was_done: bool) -> Self {
        let Departure { changes, warnings, folder, .. } = departure.unwrap_or_default();
        Self { changes, warnings, folder: folder.map(|name| place.folder().join(name)), was_done }
    }
}

/// What [`leave`] would list. Others may be connected meanwhile. `add` is a canonical path.
pub fn plan_leave(os: Arc<dyn Os>, settings: Arc<Settings>, add: &Path) -> Result<Left> {
    let place = Place::new(os.clone(), settings.clone(), add);
    let state = place.state()?;
    let record = match state {
        State::Deuce => Some(take_stock(&place, &mut Site::open(os, settings, add)?, true)?),
        _ => Record::read(&place)?,
    };
    Ok(Left::new(&place, record.and_then(|record| record.departure), state == State::Vendor))
}

/// `force` accepts undelivered changes and tables that have moved. It can be run again after a crash at any point.
pub fn leave(os: Arc<dyn Os>, settings: Arc<Settings>, add: &Path, force: bool) -> Result<Left> {
    let place = Place::new(os.clone(), settings.clone(), add);
    let state = place.state()?;
    let departure = if state == State::Deuce {
        let mut site = Site::open(os, settings, add)?;
        site.store().close_gate()?;
        let departure = depart(&place, &mut site, force);
        site.store().open_gate();
        departure?
    } else {
        place.alone(|database| {
            let record = match place.state()? {
                State::Vendor => Record::read(&place)?,
                State::Unfinished => Some(Record::require(&place)?),
                State::Deuce => fail!(crate::codes::AE_CONCURRENT_PROBLEM, "{} was imported meanwhile", add.display()),
            };
            record.as_ref().map_or_else(|| remove_drafts(&place), |record| record.give_back(&place, database))?;
            remove_journal(database, &place);
            Ok(record.and_then(|record| record.departure))
        })?
    };
    Ok(Left::new(&place, departure, state == State::Vendor))
}

fn depart(place: &Place, site: &mut Site, force: bool) -> Result<Option<Departure>> {
    place.require_idle()?;
    site.database.flush()?;
    let mut record = take_stock(place, site, force)?;
    record.originals(place)?;
    record.seize_tables(place, &mut site.database, |_, _| Ok(()))?;
    site.count_past_rows_of_all_tables()?;
    site.database.flush()?;
    if let Some(departure) = &mut record.departure
        && !(departure.changes.is_empty() && queue_files(place)?.is_empty())
    {
        departure.folder = Some(keep_dictionary(place, departure)?);
    }
    record.write(place)?;
    let unfinished = |error: Error| error.within("the way back is unfinished; run `deuce leave` again");
    record.give_back(place, &mut site.database).map_err(unfinished)?;
    remove_journal(&site.database, place);
    Ok(record.departure)
}

/// They are empty by now, and do no harm if they stay.
fn remove_journal(database: &Database, place: &Place) {
    for extension in ["journal", "control"] {
        let _ = database.store.os().remove(&place.add.with_extension(extension));
    }
}

fn take_stock(place: &Place, site: &mut Site, force: bool) -> Result<Record> {
    let view = site.view()?;
    let mut record = record_of(place, &view.dictionary)?;
    let mut warnings = undelivered(site)?;
    if let Some(first) = warnings.first().filter(|_| !force) {
        fail!(AE_SUBSCRIPTION_QUEUE_NOT_EMPTY, "{first}; deliver them first, or use --force");
    }
    let imported: Vec<_> = record.tables.iter().map(|table| place.locate(&table.path)).collect();
    for (table, path) in record.tables.iter().zip(&imported) {
        let listed = format!("the vendor's dictionary lists {}", path.display());
        match view.tables.iter().find(|now| now.entry.object_id == table.object_id && now.path != *path) {
            // The vendor's engine would miss its rows, and may make an empty table in their place.
            Some(now) => {
                let moved = format!("{listed}, but table \"{}\" is now in {}", now.entry.name, now.path.display());
                if !force {
                    fail!(AE_DD_REQUEST_NOT_COMPLETED, "{moved}; rename or move it back first, or use --force");
                }
                warnings.push(moved);
            }
            None if !place.exists(path) => warnings.push(format!("{listed}, which is gone")),
            None => {}
        }
    }
    let added = view.tables.iter().filter(|table| !imported.contains(&table.path)).map(|table| &table.entry);
    let added_tables =
        added.map(|it| BoundTable { path: it.path.clone(), object_id: it.object_id, binding: Vec::new() }).collect();
    let changes = Schema::of(place, &mut site.database, &view.dictionary).changes_since(&record.schema);
    record.departure = Some(Departure { changes, warnings, added_tables, folder: None });
    Ok(record)
}

fn undelivered(site: &mut Site) -> Result<Vec<String>> {
    let (status, catalog) = (site.status()?, site.catalog()?);
    let records = site.read_ledger(|am, head| head.all::<Progress>(am))?;
    let mut found = Vec::new();
    for (own, subscription) in status.subscriptions.iter().zip(&catalog.subscriptions) {
        let progress = records.iter().find(|(_, id, _)| *id == subscription.id).map(|(.., progress)| progress);
        // One that an import stopped has missed nothing more if nothing was written since.
        let is_stopped = progress.is_some_and(|own| own.state == records::State::NeedsResync && status.lsn > 0);
        let is_seeding = progress.is_some_and(|own| own.seed.is_some());
        let is_behind_a_gap = own.last_error.is_some() && own.last_lsn < status.lsn;
        if own.pending > 0 {
            found.push(format!("subscription \"{}\" has {} changes that are not delivered", own.name, own.pending));
        } else if is_stopped || is_seeding || is_behind_a_gap {
            found.push(format!("subscription \"{}\" is {}, so its target may lack changes", own.name, own.state));
        }
    }
    Ok(found)
}

/// Copies our dictionary to a new folder, under names that nothing opens, and returns the folder's name.
fn keep_dictionary(place: &Place, departure: &Departure) -> Result<String> {
    let mut folders = (1..).map(|number| place.add.with_extension(format!("left-{number}")));
    let folder = folders.find(|folder| !place.exists(folder)).unwrap_or_default();
    place.os.create_folder(&folder).map_err(|cause| Error::file(DEUCE_CANNOT_CREATE, "create", &folder, &cause))?;
    sync_folder_of(&*place.os, &folder)?;
    let write = |name: &Path, bytes: &[u8]| replace_file(&*place.os, &folder.join(name), Access::CreatePrivate, bytes);
    for (file, bytes) in [&place.add, &place.am].into_iter().zip(place.read()?) {
        write(&with_suffix(file.file_name().unwrap_or_default().as_ref(), ".left"), &bytes)?;
    }
    let lines: String = departure.warnings.iter().chain(&departure.changes).flat_map(|line| [line, "\n"]).collect();
    write("changes.txt".as_ref(), lines.as_bytes())?;
    Ok(folder.file_name().unwrap_or_default().to_string_lossy().into_owned())
}
