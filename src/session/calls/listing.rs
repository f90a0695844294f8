//! Listing the objects of a dictionary.

use serde::{Deserialize, Serialize};

use super::Reply;
use crate::dictionary::{Dictionary, kind, same_name};
use crate::error::Result;
use crate::session::Session;

/// What a search of the dictionary lists. A name that a variant holds is the parent's.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Listing {
    /// All objects of these kinds.
    Kinds(Vec<String>),
    Fields(String),
    Indexes(String),
    IndexFiles(String),
    Articles(String),
    /// Of one group, or all when its name is empty.
    Users(String),
    /// Of one table, or all when its name is empty. A qualified name is `table::trigger`.
    Triggers {
        table: String,
        qualified: bool,
    },
}

impl Listing {
    pub fn of(kinds: &[&str]) -> Self {
        Self::Kinds(kinds.iter().map(|&kind| kind.to_owned()).collect())
    }
}

impl Session {
    pub(super) fn list_call(&mut self, listing: Listing) -> Result<Reply> {
        let site = self.site()?;
        let dictionary = site.dictionary()?;
        let mut describe = |table: &str| dictionary.require_table(table).and_then(|_| site.describe_table(table));
        Ok(Reply::Names(match &listing {
            Listing::Kinds(kinds) => {
                let objects = kinds.iter().flat_map(|kind| dictionary.objects_of(kind));
                objects.map(|object| object.name.clone()).collect()
            }
            Listing::Fields(table) => describe(table)?.0.fields.iter().map(|field| field.name.clone()).collect(),
            Listing::Indexes(table) => describe(table)?.1.into_iter().map(|order| order.definition.tag).collect(),
            Listing::IndexFiles(table) => {
                let mut files: Vec<_> = describe(table)?.1.into_iter().map(|order| order.path).collect();
                files.dedup();
                files.iter().filter_map(|path| Some(path.file_name()?.to_string_lossy().into_owned())).collect()
            }
            Listing::Articles(publication) => children(&dictionary, kind::ARTICLE, kind::PUBLICATION, publication)?,
            Listing::Users(group) if group.is_empty() => dictionary.users(),
            Listing::Users(group) => children(&dictionary, kind::MEMBER, kind::GROUP, group)?,
            Listing::Triggers { table, qualified } => {
                let triggers = dictionary.objects_of(kind::TRIGGER);
                let own = triggers.filter(|trigger| table.is_empty() || same_name(&trigger.text("table"), table));
                own.map(|trigger| if *qualified { trigger.name.clone() } else { trigger.text("name") }).collect()
            }
        }))
    }
}

/// The objects whose key names `parent`.
fn children(dictionary: &Dictionary, kind: &str, parent_kind: &str, parent: &str) -> Result<Vec<String>> {
    dictionary.require(parent_kind, parent)?;
    let own = dictionary.objects_of(kind).filter(|object| same_name(&object.key, parent));
    Ok(own.map(|object| object.name.clone()).collect())
}
