//! Publications, articles and subscriptions, and their form in the dictionary.

use ring::digest::{SHA256, digest};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value as Json};

use super::{Mode, Secret};
use crate::codes::{AE_DATABASE_REQUIRES_NEW_CLIENT, DEUCE_REPLICATION_INCONSISTENT};
use crate::dictionary::{Dictionary, Object, kind, same_name};
use crate::error::{Error, Result};
use crate::fail;
use crate::replication::structure::Renaming;

const FORMAT: &str = "fmt";
const FORMAT_VERSION: u64 = 2;

/// Whose behaviour an object has, where the vendor's differs from ours.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "UPPERCASE")]
pub enum Rules {
    #[default]
    Deuce,
    Vendor,
}

/// What a target does with a change to a row that it has changed too.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum OnConflict {
    #[default]
    Overwrite,
    Stop,
    KeepTarget,
    LatestWins,
}

/// What a zap of the source's table does to the target's rows within the article's filter.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "UPPERCASE")]
pub enum OnZap {
    /// It deletes them, but stops if others may feed the table.
    #[default]
    Check,
    Delete,
    Ignore,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Publication {
    /// Random, and never changed. The same holds for articles and subscriptions.
    pub id: u64,
    #[serde(skip)]
    pub name: String,
    pub comment: String,
    pub enabled: bool,
    pub options: u32,
    /// The application's own bytes.
    #[serde(with = "hex")]
    pub user_defined: Vec<u8>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Article {
    pub id: u64,
    /// Unique within its publication.
    #[serde(skip)]
    pub name: String,
    #[serde(skip)]
    pub publication: String,
    pub source_table: String,
    /// Never empty.
    pub target_table: String,
    #[serde(rename = "identity_cols")]
    pub identity: Vec<String>,
    /// Empty for none.
    pub filter: String,
    /// At most one of the two lists has names.
    pub include_columns: Vec<String>,
    pub exclude_columns: Vec<String>,
    pub insert_merge: bool,
    pub update_merge: bool,
    pub events: super::Events,
    /// What restructures did to the names of the columns, oldest first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub history: Vec<Renaming>,
    pub enabled: bool,
    pub rules: Rules,
    pub comment: String,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Subscription {
    pub id: u64,
    #[serde(skip)]
    pub name: String,
    #[serde(skip)]
    pub publication: String,
    pub target_uri: String,
    /// Empty for an anonymous login.
    pub user: String,
    /// Empty for a blank password.
    #[serde(rename = "sealed")]
    pub sealed_password: String,
    /// Stands in for the sealed one in a trial connection. It is never stored.
    #[serde(skip)]
    pub trial_password: Secret,
    /// Its target could learn a password and was not named by an administrator, so it gets none from `deuce.ini`.
    /// A key that is left out stays as it was stored, so once set it is only ever turned off.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub own_password_only: Option<bool>,
    pub enabled: bool,
    pub paused: bool,
    /// Whether changes that came from other sites are passed on. When unset, they are under Deuce's rules.
    pub forward: Option<bool>,
    pub on_conflict: OnConflict,
    pub on_zap: OnZap,
    pub mode: Mode,
    /// How long closed versions and log rows are kept. 0 for ever.
    pub history_retention_s: u64,
    /// The target changes its columns when the source does.
    pub replicate_schema: bool,
    /// Without its password, which is sealed.
    pub connection_string: String,
    /// It was created with `?snapshot=true`.
    pub snapshot: bool,
    pub rules: Rules,
    pub last_lsn: u64,
    pub comment: String,
    pub options: u32,
    /// The name that a vendor's call gave. It is only read back: all subscriptions share one queue.
    pub queue_name: String,
    #[serde(with = "hex")]
    pub user_defined: Vec<u8>,
    /// In the order of their LSNs.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub removed: Vec<Removed>,
}

/// A queued transaction that a user took out of one subscription.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Removed {
    /// Counts the subscription's removals, from 1.
    pub serial: u64,
    /// The LSNs of its rows.
    pub first: u64,
    pub last: u64,
}

impl Subscription {
    pub fn has_removed(&self, lsn: u64) -> bool {
        self.removed.get(self.removed.partition_point(|own| own.last < lsn)).is_some_and(|own| own.first <= lsn)
    }
}

/// What the three kinds have in common.
pub trait Stored: Serialize + DeserializeOwned {
    const KIND: &str;

    fn name(&self) -> &str;
    /// Empty for a publication itself.
    fn publication(&self) -> &str;
    /// Takes what the record holds outside its JSON.
    fn complete(&mut self, object: &Object);

    /// The oldest format whose readers do with it what was asked.
    fn format(&self) -> u64 {
        1
    }

    fn is_stored_in(&self, object: &Object) -> bool {
        object.is(Self::KIND, self.name())
            && (Self::KIND != kind::ARTICLE || same_name(&object.key, self.publication()))
    }

    /// Adds or updates the object, with no checks. JSON keys that we do not know stay.
    fn store(&self, dictionary: &mut Dictionary) {
        let object =
            dictionary.find_or_add(|object| self.is_stored_in(object), Object::new(Self::KIND, self.name(), ""));
        object.key = self.publication().to_owned();
        object.data.insert(FORMAT.to_owned(), self.format().into());
        object.data.extend(self.to_json());
    }

    fn to_json(&self) -> Map<String, Json> {
        match serde_json::to_value(self) {
            Ok(Json::Object(keys)) => keys,
            _ => Map::new(),
        }
    }
}

pub(super) fn read_all<T: Stored>(dictionary: &Dictionary) -> Result<Vec<T>> {
    let read_named = |object: &Object| {
        read(object).map_err(|error| error.within(format_args!("{} \"{}\"", T::KIND.to_lowercase(), object.name)))
    };
    dictionary.objects_of(T::KIND).map(read_named).collect()
}

fn read<T: Stored>(object: &Object) -> Result<T> {
    if let Some(format) = object.data.get(FORMAT).and_then(Json::as_u64).filter(|format| *format > FORMAT_VERSION) {
        fail!(AE_DATABASE_REQUIRES_NEW_CLIENT, "it is in format {format}, which needs a newer Deuce");
    }
    let mut data = object.data.clone();
    data.entry("enabled").or_insert(true.into());
    data.entry("id").or_insert_with(|| id_from_names(object).into());
    let mut read: T = serde_json::from_value(Json::Object(data))
        .map_err(|cause| Error::new(DEUCE_REPLICATION_INCONSISTENT, format!("its data is damaged: {cause}")))?;
    read.complete(object);
    Ok(read)
}

/// For an object that another program wrote without an id. Every reader must find the same one.
fn id_from_names(object: &Object) -> u64 {
    let hash = digest(&SHA256, [&*object.kind, &object.key, &object.name].join("\0").as_bytes());
    u64::from_le_bytes(std::array::from_fn(|index| hash.as_ref()[index])).max(1)
}

impl Stored for Publication {
    const KIND: &str = kind::PUBLICATION;

    fn name(&self) -> &str {
        &self.name
    }

    fn publication(&self) -> &str {
        ""
    }

    fn complete(&mut self, object: &Object) {
        self.name.clone_from(&object.name);
    }
}

impl Stored for Article {
    const KIND: &str = kind::ARTICLE;

    fn name(&self) -> &str {
        &self.name
    }

    fn publication(&self) -> &str {
        &self.publication
    }

    fn complete(&mut self, object: &Object) {
        self.name.clone_from(&object.name);
        self.publication.clone_from(&object.key);
        if self.target_table.is_empty() {
            self.target_table.clone_from(&self.source_table);
        }
    }
}

impl Stored for Subscription {
    const KIND: &str = kind::SUBSCRIPTION;

    fn format(&self) -> u64 {
        if self.mode == Mode::Mirror { 1 } else { 2 }
    }

    fn name(&self) -> &str {
        &self.name
    }

    fn publication(&self) -> &str {
        &self.publication
    }

    fn complete(&mut self, object: &Object) {
        self.name.clone_from(&object.name);
        self.publication.clone_from(&object.key);
    }
}
