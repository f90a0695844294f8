//! What is published, and where it goes.

mod address;
mod articles;
mod connection;
mod database;
mod editor;
mod events;
mod mode;
mod objects;
mod publications;
mod seal;
mod subscriptions;
#[cfg(test)]
mod tests;

pub use address::{DEFAULT_PORT, ServerPlace, TargetAddress, Trust};
pub use articles::{NewArticle, unfit_for_identity};
pub use database::{DatabaseAddress, DatabaseServer};
pub use editor::Editor;
pub use events::Events;
pub use mode::Mode;
pub use objects::{Article, OnConflict, OnZap, Publication, Removed, Rules, Stored, Subscription};
pub use seal::{Secret, link_password, password, seal, seal_link_password};
pub use subscriptions::NewSubscription;

use crate::dictionary::{Dictionary, same_name};
use crate::error::Result;

/// The replication objects of a dictionary, in the order of their creation.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Catalog {
    pub publications: Vec<Publication>,
    pub articles: Vec<Article>,
    pub subscriptions: Vec<Subscription>,
}

impl Catalog {
    pub fn read(dictionary: &Dictionary) -> Result<Self> {
        Ok(Self {
            publications: objects::read_all(dictionary)?,
            articles: objects::read_all(dictionary)?,
            subscriptions: objects::read_all(dictionary)?,
        })
    }

    pub fn publication(&self, name: &str) -> Option<&Publication> {
        self.publications.iter().find(|publication| same_name(&publication.name, name))
    }

    pub fn subscription(&self, name: &str) -> Option<&Subscription> {
        self.subscriptions.iter().find(|subscription| same_name(&subscription.name, name))
    }

    pub fn articles_of(&self, publication: &str) -> impl Iterator<Item = &Article> {
        self.articles.iter().filter(move |article| same_name(&article.publication, publication))
    }

    /// The identity under which a `LATEST_WINS` subscription sends the table.
    pub fn versioned_identity(&self, table: &str) -> Option<Vec<String>> {
        let wins_latest = |publication: &Publication| {
            let own = |subscription: &&Subscription| same_name(&subscription.publication, &publication.name);
            self.subscriptions.iter().filter(own).any(|own| own.on_conflict == OnConflict::LatestWins)
        };
        self.live_articles(table)
            .into_iter()
            .find(|(publication, _)| wins_latest(publication))
            .map(|(_, own)| own.sent_identity())
    }

    /// The table's enabled articles in enabled publications.
    pub fn live_articles(&self, table: &str) -> Vec<(&Publication, &Article)> {
        let articles =
            self.articles.iter().filter(|article| article.enabled && same_name(&article.source_table, table));
        let pairs = articles.filter_map(|article| Some((self.publication(&article.publication)?, article)));
        pairs.filter(|(publication, _)| publication.enabled).collect()
    }
}
