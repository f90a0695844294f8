//! A published table, with its articles compiled.

use std::sync::Arc;

use crate::codes::DEUCE_REPLICATION_INCONSISTENT;
use crate::dictionary::same_name;
use crate::error::{Error, Result};
use crate::format::{Layout, fingerprint};
use crate::replication::catalog::{Article, Catalog, Publication};
use crate::replication::queue::{Action, Route, Shape};
use crate::replication::routing::{RowFilter, wants_former_memos, wants_whole_rows};
use crate::replication::site::Listed;
use crate::storage::Change;

pub struct Published {
    pub name: String,
    pub layout: Arc<Layout>,
    pub shape_id: u64,
    pub shape_json: Vec<u8>,
    /// For each route.
    pub filters: Vec<RowFilter>,
    pub identity: Vec<usize>,
    pub memo_fields: Vec<usize>,
    /// A target may have to insert a row that is updated, so its unchanged memos travel too.
    pub sends_whole_rows: bool,
    pub sends_former_memos: bool,
    /// For a row that only `DELETE_ONLY` articles take.
    pub narrow: Option<Box<Narrow>>,
}

/// The same table with nothing but the identities of those articles.
pub struct Narrow {
    pub table: Published,
    pub columns: Vec<usize>,
    /// For each route.
    is_delete_only: Vec<bool>,
}

impl Narrow {
    pub fn suits(&self, actions: &[u8]) -> bool {
        let mut routes = actions.iter().zip(&self.is_delete_only);
        routes.all(|(action, is_delete_only)| *action == 0 || (*is_delete_only && *action == Action::Delete as u8))
    }
}

impl Published {
    pub fn compile(catalog: &Catalog, table: &Listed, layout: &Arc<Layout>) -> Result<Self> {
        let articles = catalog.live_articles(&table.entry.name);
        let mut whole = Self::over(catalog, table, &articles, layout)?;
        let narrowing = || articles.iter().map(|(_, article)| article).filter(|article| !article.events.is_all());
        if let Some(first) = narrowing().next() {
            let is_sent = |column: &usize| narrowing().any(|own| own.sends_column(&layout.fields[*column].name));
            let columns: Vec<_> = (0..layout.fields.len()).filter(is_sent).collect();
            let mut table = Self::over(catalog, table, &articles, &layout.select(&columns).into())?;
            table.identity = first.identity.iter().filter_map(|column| table.layout.find(column)).collect();
            let is_delete_only = articles.iter().map(|(_, article)| !article.events.is_all()).collect();
            whole.narrow = Some(Box::new(Narrow { table, columns, is_delete_only }));
        }
        Ok(whole)
    }

    fn over(
        catalog: &Catalog,
        table: &Listed,
        articles: &[(&Publication, &Article)],
        layout: &Arc<Layout>,
    ) -> Result<Self> {
        let (mut routes, mut subscriptions) = (Vec::new(), Vec::new());
        for (publication, article) in articles {
            let own = catalog.subscriptions.iter().filter(|own| same_name(&own.publication, &publication.name));
            subscriptions.extend(own.clone().filter(|_| article.events.is_all()));
            let muted = own.filter(|own| own.is_muted()).map(|own| own.id).collect();
            routes.push(Route { article: article.id, muted, events: article.events });
        }
        let shape_json = serde_json::to_vec(&Shape { layout: layout.clone(), routes })
            .map_err(|cause| Error::new(DEUCE_REPLICATION_INCONSISTENT, cause.to_string()))?;
        let identity = articles.first().into_iter().flat_map(|(_, article)| &article.identity);
        Ok(Self {
            name: table.entry.name.clone(),
            shape_id: fingerprint(&shape_json),
            shape_json,
            filters: articles.iter().map(|(_, article)| RowFilter::new(article, layout)).collect(),
            identity: identity.filter_map(|column| layout.find(column)).collect(),
            memo_fields: (0..layout.fields.len()).filter(|field| layout.fields[*field].kind.is_memo()).collect(),
            sends_whole_rows: !table.versioned_by.is_empty()
                || articles.iter().any(|(_, own)| own.update_merge)
                || subscriptions.iter().copied().any(wants_whole_rows),
            sends_former_memos: subscriptions.into_iter().any(wants_former_memos),
            layout: layout.clone(),
            narrow: None,
        })
    }

    /// A filter that fails concerns only its own article's subscriptions, so it is left to their senders.
    pub fn decide(&self, change: &Change, actions: &mut Vec<u8>) {
        let decide = |filter: &RowFilter| filter.decide(&change.before, &change.after).unwrap_or(Some(Action::Open));
        actions.clear();
        actions.extend(self.filters.iter().map(|filter| decide(filter).map_or(0, |action| action as u8)));
    }
}
