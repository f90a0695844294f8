//! Zaps and changes of columns, as the queue and the stream carry them.
//!
//! 1. Each is one entry with an LSN of its own, in the commit that seals the table. It travels as a row without images.
//! 2. An article remembers the names that its columns had, so that older rows are read and placed by today's.
//! 3. A target compares a change with the table that it has, so one that was changed by hand, or early, passes.

mod history;
mod needs;
mod source;

use std::sync::Arc;

pub use history::{Place, Renaming, has, locate, with_names};
pub use needs::{Needs, holds, type_of};
use serde::{Deserialize, Serialize};
pub use source::alter_dictionary;

use super::catalog::{Article, Catalog, OnZap, Subscription};
use super::queue::Action;
use crate::codes::DEUCE_REPLICATION_INCONSISTENT;
use crate::dictionary::same_name;
use crate::error::{Error, Result};
use crate::format::{Alteration, Layout};
use crate::value::Field;

/// What a queue entry holds in place of memos. The shape of an alteration has its new layout.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Notice {
    /// The filter that each route had.
    Zap {
        filters: Vec<String>,
    },
    Alter {
        old: Arc<Layout>,
        origins: Vec<Option<usize>>,
    },
}

/// What a zap's item in the stream holds in place of memos.
#[derive(Serialize, Deserialize)]
pub struct Zap {
    pub filter: String,
    /// Another article of the source goes to the same table.
    pub is_shared: bool,
    pub deletes_if_shared: bool,
    /// It deletes nothing, and travels for the log's sake.
    #[serde(default)]
    pub is_ignored: bool,
}

/// Likewise for an alteration. It covers the columns that travel.
#[derive(Serialize, Deserialize)]
pub struct Alter {
    /// For each column of the plan, what it was before, unless it is new.
    pub former: Vec<Option<Field>>,
    pub dropped: Vec<String>,
    /// The same, with their types.
    #[serde(default)]
    pub dropped_fields: Vec<Field>,
    /// The target may change its table.
    pub is_carried: bool,
}

fn encode(value: &impl Serialize) -> Result<Vec<u8>> {
    serde_json::to_vec(value).map_err(|cause| Error::new(DEUCE_REPLICATION_INCONSISTENT, cause.to_string()))
}

#[cold]
fn damaged(lsn: u64) -> Error {
    Error::new(DEUCE_REPLICATION_INCONSISTENT, format!("the queue's entry {lsn} is malformed"))
}

/// The entry as one article sends it.
pub struct Addressee<'a> {
    pub catalog: &'a Catalog,
    pub subscription: &'a Subscription,
    pub article: &'a Article,
    /// The article's place among the routes.
    pub route: usize,
}

impl Notice {
    /// A zap of the rows that pass `within`, which is empty for all.
    pub fn zap(catalog: &Catalog, table: &str, within: &str) -> Self {
        let both = |own: &str| match (own, within) {
            ("", only) | (only, "") => only.to_owned(),
            _ => format!("({own}) .AND. ({within})"),
        };
        Self::Zap {
            filters: catalog.live_articles(table).iter().map(|(_, article)| both(article.filter.trim())).collect(),
        }
    }

    pub fn of(alteration: &Alteration) -> Self {
        Self::Alter { old: alteration.old.clone(), origins: alteration.origins.clone() }
    }

    /// The action's byte comes first, so that an entry is known without reading the rest.
    pub fn encode(&self) -> Result<Vec<u8>> {
        let action = if matches!(self, Self::Zap { .. }) { Action::Zap } else { Action::Alter };
        Ok([vec![action as u8], encode(self)?].concat())
    }

    pub fn decode(bytes: &[u8], lsn: u64) -> Result<Self> {
        serde_json::from_slice(bytes.get(1..).unwrap_or_default()).map_err(|_| damaged(lsn))
    }

    /// What the stream carries for the entry at `lsn`, or `None` if nothing.
    pub fn translate(bytes: &[u8], lsn: u64, layout: &Arc<Layout>, to: Addressee) -> Result<Option<Vec<u8>>> {
        let Addressee { catalog, subscription, article, route } = to;
        let (is_ignored, deletes_if_shared) =
            (subscription.on_zap == OnZap::Ignore, subscription.on_zap == OnZap::Delete);
        match Self::decode(bytes, lsn)? {
            Self::Zap { .. } if is_ignored && !subscription.mode.writes_log() => Ok(None),
            Self::Zap { filters } => {
                let is_shared = catalog.shares_target(subscription, article);
                let filter = filters.into_iter().nth(route).ok_or_else(|| damaged(lsn))?;
                encode(&Zap { filter, is_shared, deletes_if_shared, is_ignored }).map(Some)
            }
            Self::Alter { old, origins } => {
                let (before, after) = (article.as_of(lsn - 1, &old).0, article.as_of(lsn, layout).0);
                let sent = layout.fields.iter().zip(&origins).filter(|(field, _)| after.sends_column(&field.name));
                let gone = old.fields.iter().enumerate().filter(|(index, _)| !origins.contains(&Some(*index)));
                // Another table that fills the same target may still have the column.
                let is_shared = catalog
                    .articles_into(&article.publication, &article.target_table)
                    .any(|other| !same_name(&other.source_table, &article.source_table));
                let dropped_fields: Vec<_> =
                    gone.map(|(_, it)| it.clone()).filter(|it| !is_shared && before.sends_column(&it.name)).collect();
                encode(&Alter {
                    former: sent.map(|(_, origin)| old.fields.get((*origin)?).cloned()).collect(),
                    dropped: dropped_fields.iter().map(|field| field.name.clone()).collect(),
                    dropped_fields,
                    is_carried: subscription.replicate_schema,
                })
                .map(Some)
            }
        }
    }
}
