//! Which rows go to which subscription, and as what.

use std::sync::Arc;

use super::catalog::{Article, Catalog, OnConflict, Rules, Subscription};
use super::queue::{Action, Route, Row, Shape};
use crate::dictionary::same_name;
use crate::error::Result;
use crate::expr::{Dialect, Filter};
use crate::format::Layout;

/// An article's filter, compiled.
pub struct RowFilter {
    filter: Result<Option<Filter>>,
    rules: Rules,
}

impl RowFilter {
    /// A filter that does not compile fails each time that it is asked.
    pub fn new(article: &Article, layout: &Arc<Layout>) -> Self {
        let dialect = Dialect { is_exact: true, ..Dialect::default() };
        let text = Some(&article.filter).filter(|text| !text.trim().is_empty());
        Self { filter: text.map(|text| Filter::compile_in(&dialect, text, layout)).transpose(), rules: article.rules }
    }

    pub fn check(&self) -> Result<()> {
        self.filter.as_ref().map(drop).map_err(Clone::clone)
    }

    /// An absent image does not pass.
    pub fn passes(&self, image: &[u8]) -> Result<bool> {
        match &self.filter {
            _ if image.is_empty() => Ok(false),
            Ok(filter) => filter.as_ref().map_or(Ok(true), |filter| filter.passes(image)),
            Err(error) => Err(error.clone()),
        }
    }

    pub fn decide(&self, before: &[u8], after: &[u8]) -> Result<Option<Action>> {
        let was_in = self.passes(before)?;
        let is_update = !before.is_empty() && !after.is_empty();
        let is_in = if is_update && self.rules == Rules::Vendor { was_in } else { self.passes(after)? };
        Ok(match (was_in, is_in) {
            (false, true) => Some(Action::Insert),
            (true, true) => Some(Action::Update),
            (true, false) => Some(Action::Delete),
            (false, false) => None,
        })
    }
}

/// A row was captured for the articles of its time. It goes where those that still exist now say.
pub fn article_for<'c>(catalog: &'c Catalog, subscription: &Subscription, route: &Route) -> Option<&'c Article> {
    let article = catalog.articles.iter().find(|article| article.id == route.article)?;
    let is_own = same_name(&article.publication, &subscription.publication);
    (is_own && !route.muted.contains(&subscription.id)).then_some(article)
}

/// A change never returns to a site that it has passed.
pub fn may_travel(row: &Row, subscription: &Subscription, target_site: u64) -> bool {
    let is_wanted = !row.lineage.is_tombstone || subscription.on_conflict == OnConflict::LatestWins;
    is_wanted && (row.path.is_empty() || (subscription.forwards() && !row.has_passed(target_site)))
}

/// The articles under which the row goes to the subscription's target.
pub fn articles_for<'c>(
    catalog: &'c Catalog,
    subscription: &Subscription,
    target_site: u64,
    row: &Row,
    shape: &Shape,
) -> impl Iterator<Item = &'c Article> {
    let may_travel = may_travel(row, subscription, target_site) && !subscription.has_removed(row.lsn);
    let routes = shape.routes.iter().zip(row.actions).filter(move |(_, action)| may_travel && **action != 0);
    routes.filter_map(|(route, _)| article_for(catalog, subscription, route))
}
