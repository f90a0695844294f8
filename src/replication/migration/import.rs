//! Putting our dictionary in the place of the vendor's.

use std::path::Path;
use std::sync::Arc;

use serde_json::json;

use super::place::{Pair, Place, State};
use super::plan::{ImportOptions, ImportReport, Plan};
use super::record::{Record, VERSION};
use super::schema::Schema;
use crate::codes::{AE_DD_REQUEST_NOT_COMPLETED, AE_INVALID_DICTIONARY_FILE};
use crate::dictionary::{Dictionary, Object, kind};
use crate::error::Result;
use crate::fail;
use crate::format::{MemoryFile, fingerprint};
use crate::os::{Os, random_id};
use crate::replication::Site;
use crate::replication::catalog::Catalog;
use crate::replication::ledger::{Head, RECORD_LIMIT};
use crate::replication::records::Progress;
use crate::replication::site::new_head;
use crate::storage::{Database, Settings};

/// A database property, which ties the dictionary to the record of its import.
const IMPORT_ID: &str = "deuce_import";

pub struct Imported {
    pub dictionary: Arc<Dictionary>,
    pub report: ImportReport,
    /// An earlier run did the work.
    pub was_done: bool,
}

/// What [`import`] would do. It writes nothing. `add` is a canonical path.
pub fn plan_import(os: Arc<dyn Os>, settings: Arc<Settings>, add: &Path, options: &ImportOptions) -> Result<Imported> {
    let place = Place::new(os, settings, add);
    match place.state()? {
        State::Vendor => {
            let Plan { dictionary, report, .. } = Plan::make(&place, &place.read()?, options)?;
            Ok(Imported { dictionary: dictionary.into(), report, was_done: false })
        }
        _ => {
            let [add, am] = place.read()?;
            let dictionary = Dictionary::decode(&place.add.display().to_string(), &add, &am)?;
            Ok(Imported {
                report: record_of(&place, &dictionary)?.report,
                dictionary: dictionary.into(),
                was_done: true,
            })
        }
    }
}

/// It can be run again after a crash at any point.
pub fn import(os: Arc<dyn Os>, settings: Arc<Settings>, add: &Path, options: &ImportOptions) -> Result<Imported> {
    let place = Place::new(os.clone(), settings.clone(), add);
    let state = place.state()?;
    if state == State::Vendor {
        // A refusal at this point leaves no file behind.
        place.require_idle()?;
        Plan::make(&place, &place.read()?, options)?;
    }
    if state != State::Deuce {
        place.alone(|database| convert(&place, database, options))?;
    }
    // The first opening notes where the dictionary is at home, by which a copy of it is known.
    let mut site = Site::open(os, settings, add)?;
    let dictionary = site.dictionary()?;
    let report = record_of(&place, &dictionary)?.report;
    if state != State::Deuce {
        site.log().record("dictionary_imported", json!({ "from_catalog": options.catalog.is_some() }));
    }
    Ok(Imported { dictionary, report, was_done: state == State::Deuce })
}

pub(super) fn record_of(place: &Place, dictionary: &Dictionary) -> Result<Record> {
    let add = place.add.display();
    let Some(id) = dictionary.find(kind::DATABASE_PROPERTY, IMPORT_ID).map(|property| property.text("value")) else {
        fail!(AE_INVALID_DICTIONARY_FILE, "{add} is a dictionary of Deuce or OpenADS, and never was the vendor's");
    };
    let record = Record::require(place)?;
    if record.id.to_string() != id {
        fail!(AE_INVALID_DICTIONARY_FILE, "the record of an import beside {add} is that of another dictionary");
    }
    Ok(record)
}

fn convert(place: &Place, database: &mut Database, options: &ImportOptions) -> Result<()> {
    match place.state()? {
        State::Deuce => return Ok(()),
        State::Unfinished => Record::require(place)?.give_back(place, database)?,
        State::Vendor => Record::read(place)?.map_or(Ok(()), |record| record.give_back(place, database))?,
    }
    let originals = place.read()?;
    let mut plan = Plan::make(place, &originals, options)?;
    let id = random_id(&*place.os)?;
    let property = Object::new(kind::DATABASE_PROPERTY, IMPORT_ID, "");
    plan.dictionary.find_or_add(|_| false, property).set_text("value", &id.to_string());
    let content = encode(place, &plan, database.store.loss()?)?;
    let record = Record {
        version: VERSION,
        id,
        fingerprints: originals.each_ref().map(|bytes| fingerprint(bytes)),
        schema: Schema::of(place, &mut place.inspector()?, &plan.dictionary),
        tables: plan.originally_bound,
        report: plan.report,
        departure: None,
    };
    record.seize_tables(place, database, |_, _| Ok(()))?;
    record.keep(place, &originals)?;

    let mut replace = || {
        place.begin()?;
        plan.bindings.iter().try_for_each(|(table, binding)| place.seize(database, table)?.bind(Some(binding)))?;
        place.finish(&content)
    };
    replace().map_err(|error| match record.give_back(place, database) {
        Ok(()) => error.within("the import was undone"),
        Err(_) => error.within("the import is unfinished; run it again, or undo it with `deuce leave`"),
    })
}

/// With its ledger, so that a subscription which has lost changes is stopped from the first instant.
fn encode(place: &Place, plan: &Plan, loss_seen: u64) -> Result<Pair<Vec<u8>>> {
    let subscriptions = Catalog::read(&plan.dictionary)?.subscriptions;
    // One record more, for the dictionary's whereabouts.
    let capacity = (subscriptions.len() as u32 + 1).next_power_of_two();
    if capacity > RECORD_LIMIT {
        fail!(AE_DD_REQUEST_NOT_COMPLETED, "a dictionary may be the source or target of {RECORD_LIMIT} subscriptions");
    }
    let home = place.os.stat(&place.add).map_or(0, |stat| stat.identity.max(1));
    let head = Head { capacity, loss_seen, home, ..new_head(&*place.os)? };
    let (add, content) = plan.dictionary.encode_after(head.reserved_bytes())?;
    let mut am = MemoryFile { name: String::new(), content };
    head.write(&mut am)?;
    for (subscription, slot) in subscriptions.iter().zip(head.slots()) {
        let start = head.latest;
        let mut progress = Progress { created: start, start, confirmed: start, home, ..Progress::default() };
        if plan.behind.contains(&subscription.id) {
            progress.stop_for_resync("the vendor's queue was not known to be empty when the dictionary was imported");
        }
        slot.write(&mut am, subscription.id, &progress)?;
    }
    Ok([add, am.content])
}
