//! Which rows go to which subscription, and as what.

use std::sync::Arc;

use super::catalog::{Article, Catalog, DatabaseAddress, Mode, OnConflict, Rules, Subscription};
use super::queue::{Action, Route, Row, Shape};
use crate::dictionary::same_name;
use crate::error::Result;
use crate::expr::{Dialect, Filter};
use crate::format::Layout;

/// An article's filter, compiled.
pub struct RowFilter {
    filter: Result<Option<Filter>>,
    rules: Rules,
    /// Under `DELETE_ONLY`, the identity's columns.
    identity: Option<(Arc<Layout>, Vec<usize>)>,
}

impl RowFilter {
    /// A filter that does not compile fails each time that it is asked.
    pub fn new(article: &Article, layout: &Arc<Layout>) -> Self {
        let dialect = Dialect { is_exact: true, ..Dialect::default() };
        let text = Some(&article.filter).filter(|text| !text.trim().is_empty());
        let identity =
            || (layout.clone(), article.sent_identity().iter().filter_map(|name| layout.find(name)).collect());
        Self {
            filter: text.map(|text| Filter::compile_in(&dialect, text, layout)).transpose(),
            rules: article.rules,
            identity: (!article.events.is_all()).then(identity),
        }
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
        if let Some((layout, identity)) = &self.identity {
            let is_kept = |column: &usize| {
                layout.is_same_in(before, after, *column)
                    || layout.get(before, *column).is_ok_and(|old| layout.get(after, *column) == Ok(old))
            };
            return Ok((was_in && !(is_in && identity.iter().all(is_kept))).then_some(Action::Delete));
        }
        Ok(match (was_in, is_in) {
            (false, true) => Some(Action::Insert),
            (true, true) => Some(Action::Update),
            (true, false) => Some(Action::Delete),
            (false, false) => None,
        })
    }

    /// Decides now what capture had to leave open.
    #[inline]
    pub fn settle(&self, queued: Action, row: &Row) -> Result<Option<Action>> {
        if queued != Action::Open {
            return Ok(Some(queued));
        }
        let place = format_args!("LSN {}, table \"{}\" (change the article's FILTER to go on)", row.lsn, row.table);
        self.decide(row.before, row.after).map_err(|error| error.within(place))
    }
}

impl Article {
    /// Rows keep the `EVENTS` under which they were queued, since those of `DELETE_ONLY` have nothing else to send.
    pub(super) fn as_captured(&self, route: &Route) -> Self {
        Self { events: route.events, ..self.clone() }
    }
}

/// A row was captured for the articles of its time. It goes where those that still exist now say.
pub fn article_for<'c>(catalog: &'c Catalog, subscription: &Subscription, route: &Route) -> Option<&'c Article> {
    let article = catalog.articles.iter().find(|article| article.id == route.article)?;
    let is_own = same_name(&article.publication, &subscription.publication);
    (is_own && !route.muted.contains(&subscription.id)).then_some(article)
}

/// Its target stores whole rows, so an update must bring the memos that it did not change.
pub fn wants_whole_rows(subscription: &Subscription) -> bool {
    subscription.mode != Mode::Mirror || DatabaseAddress::is_named_by(&subscription.target_uri)
}

/// Its target logs each row as it was.
pub fn wants_former_memos(subscription: &Subscription) -> bool {
    subscription.mode.writes_log()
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
