//! Which of a row's routes concern a subscription.

use crate::dictionary::same_name;
use crate::replication::catalog::{Article, Catalog, Rules, Subscription};
use crate::replication::queue::{Action, Route, Row, Shape};

/// A row was captured for the articles of its time. It goes where those that still exist now say.
pub fn article_for<'c>(catalog: &'c Catalog, subscription: &Subscription, route: &Route) -> Option<&'c Article> {
    let article = catalog.articles.iter().find(|article| article.id == route.article)?;
    (same_name(&article.publication, &subscription.publication) && !route.muted.contains(&subscription.id))
        .then_some(article)
}

/// A change never returns to a site that it has passed. Under the vendor's rules it is not passed on at all.
pub fn may_travel(row: &Row, subscription: &Subscription, target_site: u64) -> bool {
    row.path.is_empty() || (subscription.rules == Rules::Deuce && !row.has_passed(target_site))
}

/// The articles under which the row goes to the subscription's target.
pub fn articles_for<'c>(
    catalog: &'c Catalog,
    subscription: &Subscription,
    target_site: u64,
    row: &Row,
    shape: &Shape,
) -> impl Iterator<Item = &'c Article> {
    let may_travel = may_travel(row, subscription, target_site);
    let routes = shape
        .routes
        .iter()
        .zip(row.actions)
        .filter(move |(_, action)| may_travel && Action::from_byte(**action).is_some());
    routes.filter_map(|(route, _)| article_for(catalog, subscription, route))
}
