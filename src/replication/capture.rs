//! Turning the row writes of a commit into queue entries.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::catalog::{Catalog, Rules};
use super::ledger::{Head, Position};
use super::queue::{Action, Kind, Memo, Route, Row, Shape, Stamp, Writer, put_identity, put_memo};
use super::site::View;
use crate::codes::{AE_DATA_TOO_LONG, DEUCE_REPLICATION_INCONSISTENT};
use crate::dictionary::same_name;
use crate::error::{Error, Result};
use crate::expr::{Dialect, Filter};
use crate::fail;
use crate::format::{Layout, fingerprint};
use crate::storage::store::Draft;
use crate::storage::{Change, Changes};

/// For the memos of one row together.
pub const ROW_LIMIT_BYTES: usize = 1 << 30;

/// A published table, with its articles compiled.
struct Published {
    name: String,
    layout: Arc<Layout>,
    shape_id: u64,
    shape_json: Vec<u8>,
    /// For each route.
    filters: Vec<(Option<Filter>, Rules)>,
    identity: Vec<usize>,
    memo_fields: Vec<usize>,
}

impl Published {
    fn compile(catalog: &Catalog, name: &str, layout: &Arc<Layout>) -> Result<Self> {
        let articles = catalog.live_articles(name);
        let (mut routes, mut filters) = (Vec::new(), Vec::new());
        for (publication, article) in &articles {
            let own = catalog.subscriptions.iter().filter(|own| same_name(&own.publication, &publication.name));
            let muted = own.filter(|own| !own.enabled && own.rules == Rules::Vendor).map(|own| own.id).collect();
            routes.push(Route { article: article.id, muted });
            let dialect = Dialect { is_exact: true, ..Dialect::default() };
            let text = Some(&article.filter).filter(|text| !text.trim().is_empty());
            filters.push((text.map(|text| Filter::compile_in(&dialect, text, layout)).transpose()?, article.rules));
        }
        let shape_json = serde_json::to_vec(&Shape { layout: layout.clone(), routes })
            .map_err(|cause| Error::new(DEUCE_REPLICATION_INCONSISTENT, cause.to_string()))?;
        let identity = articles.first().into_iter().flat_map(|(_, article)| &article.identity);
        Ok(Self {
            name: name.to_owned(),
            shape_id: fingerprint(&shape_json),
            shape_json,
            filters,
            identity: identity.filter_map(|column| layout.find(column)).collect(),
            memo_fields: (0..layout.fields.len()).filter(|field| layout.fields[*field].kind.is_memo()).collect(),
            layout: layout.clone(),
        })
    }

    fn decide(&self, change: &Change, actions: &mut Vec<u8>) -> Result<()> {
        actions.clear();
        for (filter, rules) in &self.filters {
            let passes = |image: &[u8]| {
                Ok::<_, Error>(!image.is_empty() && filter.as_ref().map_or(Ok(true), |own| own.passes(image))?)
            };
            let was_in = passes(&change.before)?;
            let is_update = !change.before.is_empty() && !change.after.is_empty();
            let is_in = if is_update && *rules == Rules::Vendor { was_in } else { passes(&change.after)? };
            actions.push(match (was_in, is_in) {
                (false, true) => Action::Insert as u8,
                (true, true) => Action::Update as u8,
                (true, false) => Action::Delete as u8,
                (false, false) => 0,
            });
        }
        Ok(())
    }
}

/// One connection's means of capture, kept from commit to commit.
#[derive(Default)]
pub struct Capture {
    pub writer: Writer,
    /// The sites that applied rows have passed. A change's note is its place here, counted from 1.
    pub paths: Vec<Vec<u8>>,
    published: FxHashMap<PathBuf, Arc<Published>>,
    change: Change,
    actions: Vec<u8>,
    identity: Vec<u8>,
    memos: Vec<u8>,
}

impl Capture {
    pub fn forget_catalog(&mut self) {
        self.published.clear();
    }

    fn published(&mut self, view: &View, path: &Path, layout: &Arc<Layout>) -> Result<Option<Arc<Published>>> {
        let Some(table) = view.table_at(path).filter(|table| table.is_published) else { return Ok(None) };
        if let Some(known) = self.published.get(path).filter(|known| Arc::ptr_eq(&known.layout, layout)) {
            return Ok(Some(known.clone()));
        }
        let compiled = Arc::new(Published::compile(&view.catalog, &table.entry.name, layout)?);
        self.published.insert(path.to_owned(), compiled.clone());
        Ok(Some(compiled))
    }

    /// Writes the entries, and moves the head past them. The writer has begun.
    pub fn enqueue(
        &mut self,
        draft: &mut Draft,
        view: &View,
        changes: &Changes,
        stamp: Stamp,
        head: &mut Head,
    ) -> Result<()> {
        let mut tables = FxHashMap::default();
        for (index, path, layout) in changes.tables() {
            tables.extend(self.published(view, path, layout)?.map(|published| (index, published)));
        }
        let first_lsn = head.latest.lsn + 1;
        let transaction = if changes.is_explicit { first_lsn } else { 0 };
        let mut lsn = head.latest.lsn;
        for index in 0..changes.count() {
            let Some(table) = tables.get(&changes.table_of(index)) else { continue };
            changes.read(index, &mut self.change)?;
            table.decide(&self.change, &mut self.actions)?;
            if self.actions.iter().all(|action| *action == 0) {
                continue;
            }
            lsn += 1;
            self.writer.shape(table.shape_id, &table.shape_json, lsn)?;
            if changes.is_explicit && lsn == first_lsn {
                self.writer.boundary(Kind::Begin, lsn, transaction, None)?;
            }
            self.gather_memos(draft, changes, table)?;
            let Change { before, after, note, .. } = &self.change;
            self.identity.clear();
            put_identity(
                &table.layout,
                if before.is_empty() { after } else { before },
                &table.identity,
                &mut self.identity,
            );
            let row = Row {
                lsn,
                transaction,
                table: &table.name,
                identity: &self.identity,
                before,
                after,
                shape: table.shape_id,
                actions: &self.actions,
                path: (*note as usize)
                    .checked_sub(1)
                    .and_then(|index| self.paths.get(index))
                    .map_or(&[], Vec::as_slice),
                memos: &self.memos,
            };
            self.writer.row(&row, (!changes.is_explicit).then_some(stamp))?;
        }
        self.memos = Vec::new();
        if lsn >= first_lsn {
            if changes.is_explicit {
                self.writer.boundary(Kind::Commit, lsn, transaction, Some(stamp))?;
            }
            head.end = self.writer.finish(draft)?;
            head.latest = Position { lsn, nonce: stamp.nonce };
            head.tail = head.latest;
        }
        Ok(())
    }

    fn gather_memos(&mut self, draft: &mut Draft, changes: &Changes, table: &Published) -> Result<()> {
        self.memos.clear();
        let Change { before, after, .. } = &self.change;
        let is_inserted = self.actions.contains(&(Action::Insert as u8));
        for &field in table.memo_fields.iter().filter(|_| !after.is_empty()) {
            let range = table.layout.fields[field].range();
            let is_changed = !before.is_empty() && before[range.clone()] != after[range];
            if is_changed || (is_inserted && !table.layout.is_null(after, field)) {
                let content = &changes.memo(draft, &self.change, field)?;
                if self.memos.len() + content.len() > ROW_LIMIT_BYTES {
                    fail!(AE_DATA_TOO_LONG, "the memos of one published row may have {ROW_LIMIT_BYTES} bytes together");
                }
                put_memo(Memo { field, is_changed, content }, &mut self.memos)?;
            }
        }
        Ok(())
    }
}
