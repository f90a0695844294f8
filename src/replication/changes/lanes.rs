//! What the feed shows of a queued row: as much as its articles would send, and once however many they are.

use rustc_hash::FxHashMap;
use serde::Serialize;

use crate::dictionary::same_name;
use crate::error::Result;
use crate::replication::RowJson;
use crate::replication::catalog::Catalog;
use crate::replication::ledger::Position;
use crate::replication::queue::{Action, Route, Row, Shape};
use crate::replication::routing::RowFilter;
use crate::replication::stream::RowItem;
use crate::replication::structure::{Notice, type_of};

pub struct Change<'a> {
    pub lsn: u64,
    /// The LSN of its transaction's first row, or 0 for an auto-commit row.
    pub transaction: u64,
    pub commit: Position,
    pub time_us: i64,
    pub origin_site: u64,
    /// Empty for nobody.
    pub user: &'a str,
    pub table: &'a str,
    pub content: Content<'a>,
}

pub enum Content<'a> {
    /// Each is JSON. An insert has no `before`, and a delete no `after`.
    Row { identity: &'a str, before: Option<&'a str>, after: Option<&'a str> },
    /// Of the rows that pass the filter, if there is one.
    Zap { filter: Option<String> },
    /// The columns that the table has now.
    Alter { columns: Vec<ChangedColumn<'a>> },
}

#[derive(Serialize)]
pub struct ChangedColumn<'a> {
    pub name: &'a str,
    #[serde(rename = "type")]
    pub kind: String,
    /// Its name before. `None` for a new column.
    pub was: Option<String>,
}

struct Lane {
    filter: RowFilter,
    identity: Vec<usize>,
    /// For each column.
    is_sent: Vec<bool>,
}

struct Table {
    json: RowJson,
    /// For each route.
    lanes: Vec<Option<Lane>>,
}

#[derive(Default)]
pub struct Lanes {
    pub publication: Option<String>,
    placeholder: &'static str,
    /// By shape.
    tables: FxHashMap<u64, Table>,
    identity: String,
    before: String,
    after: String,
}

impl Lanes {
    pub fn new(publication: Option<String>, placeholder: &'static str) -> Self {
        Self { publication, placeholder, ..Self::default() }
    }

    pub fn forget(&mut self) {
        self.tables.clear();
    }

    /// `None` if no article that concerns the feed has the row. `site` is this one.
    pub fn change_of<'a>(
        &'a mut self,
        catalog: &Catalog,
        row: &Row<'a>,
        shape: &'a Shape,
        site: u64,
        (commit, time_us): (Position, i64),
    ) -> Result<Option<Change<'a>>> {
        if row.action() == Action::Alter {
            // A lane goes by the names that the columns had at its LSN.
            self.forget();
        }
        let Self { publication, placeholder, tables, identity, before, after } = self;
        let lay = || Table::lay(catalog, publication.as_deref(), row.lsn, shape, placeholder);
        let Table { json, lanes } = tables.entry(row.shape).or_insert_with(lay);
        let mut taken = Vec::new();
        for (route, (lane, action)) in lanes.iter().zip(row.actions).enumerate() {
            let (Some(lane), Some(action)) = (lane, Action::from_byte(*action)) else { continue };
            taken.extend(lane.filter.settle(action, row)?.map(|action| (route, lane, action)));
        }
        // A tombstone changed nothing here.
        let Some(&(_, first, action)) = taken.first().filter(|_| !row.lineage.is_tombstone) else { return Ok(None) };
        let action = if taken.iter().all(|(.., other)| *other == action) { action } else { row.action() };
        let shown = (0..shape.layout.fields.len()).filter(|at| taken.iter().any(|(_, lane, _)| lane.is_sent[*at]));
        let item = RowItem::of(row, action, 0);
        let content = if action.is_structural() {
            structural(row, shape, taken.iter().map(|(route, ..)| *route), shown)?
        } else {
            [&mut *identity, &mut *before, &mut *after].into_iter().for_each(String::clear);
            json.show_only(shown);
            json.put_columns(if item.before.is_empty() { item.after } else { item.before }, &first.identity, identity);
            json.put_before(&item, before);
            json.put_after(&item, after);
            let (before, after) =
                ((!item.before.is_empty()).then_some(&**before), (!item.after.is_empty()).then_some(&**after));
            Content::Row { identity, before, after }
        };
        let Row { lsn, transaction, user, table, .. } = *row;
        Ok(Some(Change {
            lsn,
            transaction,
            commit,
            time_us,
            origin_site: item.origin_site(site),
            user,
            table,
            content,
        }))
    }
}

impl Table {
    fn lay(catalog: &Catalog, publication: Option<&str>, lsn: u64, shape: &Shape, placeholder: &'static str) -> Self {
        let layout = &shape.layout;
        let lane_of = |route: &Route| {
            let article = catalog.articles.iter().find(|article| article.id == route.article)?;
            let article = Some(article).filter(|it| publication.is_none_or(|own| same_name(own, &it.publication)))?;
            let (article, _) = article.as_captured(route).as_of(lsn, layout);
            Some(Lane {
                filter: RowFilter::new(&article, layout),
                identity: article.sent_identity().iter().filter_map(|name| layout.find(name)).collect(),
                is_sent: layout.fields.iter().map(|field| article.sends_column(&field.name)).collect(),
            })
        };
        Self {
            json: RowJson::new(layout).with_placeholder(placeholder),
            lanes: shape.routes.iter().map(lane_of).collect(),
        }
    }
}

fn structural<'a>(
    row: &Row,
    shape: &'a Shape,
    routes: impl Iterator<Item = usize>,
    shown: impl Iterator<Item = usize>,
) -> Result<Content<'a>> {
    Ok(match Notice::decode(row.memos, row.lsn)? {
        Notice::Zap { filters } => {
            let own = routes.map(|route| filters.get(route).filter(|it| !it.is_empty()).map(|it| format!("({it})")));
            Content::Zap { filter: own.collect::<Option<Vec<_>>>().map(|all| all.join(" .OR. ")) }
        }
        Notice::Alter { old, origins } => {
            let column = |at: usize| {
                let field = &shape.layout.fields[at];
                let was = origins.get(at).and_then(|origin| Some(old.fields.get((*origin)?)?.name.clone()));
                ChangedColumn { name: &field.name, kind: type_of(field), was }
            };
            Content::Alter { columns: shown.map(column).collect() }
        }
    })
}
