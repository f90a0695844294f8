//! An outline of a dictionary and its tables, by which a later one shows what has changed.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use serde_json::json;

use super::place::Place;
use crate::dictionary::{Dictionary, Object, TableEntry, kind};
use crate::error::Result;
use crate::format::fingerprint;
use crate::storage::{Database, OpenOptions};

/// Keys and database properties that change without anyone asking.
const BOOKKEEPING: [&str; 5] = ["last_lsn", "deuce_structure", "versioned_by", "deuce_last_object_id", "deuce_format"];

/// For each object, a fingerprint of each of its properties.
#[derive(Default, Serialize, Deserialize)]
pub struct Schema(BTreeMap<String, BTreeMap<String, u64>>);

fn label(object: &Object) -> String {
    let Object { name, key, .. } = object;
    match object.kind.as_str() {
        kind::ARTICLE => format!("article \"{name}\" of publication \"{key}\""),
        kind::DATABASE_PROPERTY => format!("database property \"{name}\""),
        kind::FIELD_PROPERTY => format!("properties of column \"{key}\" of table \"{name}\""),
        kind::INDEX_FILE => format!("index file \"{key}\" of table \"{name}\""),
        kind::MEMBER => format!("membership of \"{name}\" in \"{key}\""),
        kind::PERMISSION => format!("rights of \"{key}\" on {} \"{name}\"", object.text("obj_type").to_lowercase()),
        kind::PROCEDURE => format!("procedure \"{name}\""),
        kind::RELATION => format!("integrity rule \"{name}\""),
        other => format!("{} \"{name}\"", other.to_lowercase()),
    }
}

impl Schema {
    pub fn of(place: &Place, database: &mut Database, dictionary: &Dictionary) -> Self {
        let mut schema = Self::default();
        for object in dictionary.objects().iter().filter(|object| !BOOKKEEPING.contains(&object.name.as_str())) {
            let mut properties = object.data.clone();
            properties.insert(if object.kind == kind::TABLE { "path" } else { "owner" }.into(), json!(object.key));
            schema.add(label(object), properties.into());
        }
        for table in dictionary.tables() {
            if let Err(error) = schema.add_structure(place, database, &table) {
                schema.add(format!("a fault in table \"{}\": {error}", table.name), json!({}));
            }
        }
        schema
    }

    fn add(&mut self, label: String, properties: serde_json::Value) {
        let own = self.0.entry(label).or_default();
        for (key, value) in properties.as_object().into_iter().flatten() {
            if !BOOKKEEPING.contains(&key.as_str()) {
                // Several objects can share a label, as the rights on a table and on its columns do.
                let sum = own.entry(key.clone()).or_default();
                *sum = sum.wrapping_add(fingerprint(value.to_string().as_bytes()));
            }
        }
    }

    fn add_structure(&mut self, place: &Place, database: &mut Database, table: &TableEntry) -> Result<()> {
        let options = table.options(OpenOptions { read_only: true, ..OpenOptions::default() });
        let cursor = database.open(&place.locate(&table.path), options)?;
        let index_files: Vec<_> = table.index_files.iter().map(|file| place.locate(file)).collect();
        let described = database.open_listed_indexes(cursor, &index_files);
        let described = described.and_then(|()| Ok((database.facts(cursor)?.layout, database.orders(cursor)?)));
        let (layout, orders) = database.close(cursor).and(described)?;
        for (position, field) in layout.fields.iter().enumerate() {
            let (kind, size, decimals) = (field.kind.code(), field.size, field.decimals);
            let properties = json!({ "position": position, "type": kind, "size": size, "decimals": decimals });
            self.add(format!("column \"{}\" of table \"{}\"", field.name, table.name), properties);
        }
        for order in orders.into_iter().map(|order| order.definition) {
            self.add(format!("index \"{}\" of table \"{}\"", order.tag, table.name), json!(order));
        }
        Ok(())
    }

    pub fn changes_since(&self, earlier: &Self) -> Vec<String> {
        let labels: BTreeSet<_> = self.0.keys().chain(earlier.0.keys()).collect();
        let describe = |label: &String| match (earlier.0.get(label), self.0.get(label)) {
            (None, _) => Some(format!("added {label}")),
            (_, None) => Some(format!("removed {label}")),
            (Some(old), Some(new)) => {
                let keys = old.keys().chain(new.keys().filter(|key| !old.contains_key(*key)));
                let keys: Vec<_> = keys.filter(|key| old.get(*key) != new.get(*key)).map(String::as_str).collect();
                (!keys.is_empty()).then(|| format!("changed {label}: {}", keys.join(", ")))
            }
        };
        labels.into_iter().filter_map(describe).collect()
    }
}
