//! An article's table at the source, read as its rows would travel.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};
use xxhash_rust::xxh3::xxh3_64;

use super::projection::Projection;
use crate::dictionary::same_name;
use crate::error::Result;
use crate::expr::{Filter, KeyMaker};
use crate::format::Layout;
use crate::replication::Site;
use crate::replication::catalog::{Article, OnConflict, Subscription};
use crate::replication::columns::Columns;
use crate::replication::lineage::{Lineage, Version};
use crate::replication::queue::{Action, Memo, put_memo};
use crate::replication::register::{RowKey, row_key};
use crate::replication::routing::RowFilter;
use crate::replication::sink::ValueHasher;
use crate::replication::stream::{OWN_TAG_PREFIX, Plan, RowItem, Structure, identity_text};
use crate::replication::survey::RowHasher;
use crate::storage::{CursorId, Database, MemoEdit, Move, OrderDefinition, Row};

type KeyOf = Box<dyn Fn(&[u8]) -> RowKey>;

pub struct SourceTable {
    cursor: CursorId,
    layout: Arc<Layout>,
    pub projection: Projection,
    filter: RowFilter,
    memo_fields: Vec<usize>,
    /// Under `LATEST_WINS`.
    key_of: Option<KeyOf>,
    row: Row,
    memos: Vec<u8>,
}

impl SourceTable {
    pub fn over(site: &mut Site, cursor: CursorId, article: &Article, subscription: &Subscription) -> Result<Self> {
        let layout = site.database.facts(cursor)?.layout;
        let is_sent_memo =
            |field: &usize| layout.fields[*field].kind.is_memo() && article.sends_column(&layout.fields[*field].name);
        let mut key_of = None;
        if subscription.on_conflict == OnConflict::LatestWins {
            site.provide_register()?;
            key_of =
                row_key(site.view()?.table(&article.source_table)?, &layout)?.map(|key_of| Box::new(key_of) as KeyOf);
        }
        Ok(Self {
            cursor,
            projection: Projection::new(&layout, article, subscription),
            filter: RowFilter::new(article, &layout),
            memo_fields: (0..layout.fields.len()).filter(is_sent_memo).collect(),
            key_of,
            layout,
            row: Row::default(),
            memos: Vec::new(),
        })
    }

    /// The indexes that can be built from the columns that travel.
    pub fn structure(&self, site: &mut Site, table: &str) -> Result<Structure> {
        let (entry, sent) = (site.dictionary()?.require_table(table)?, &self.projection.plan.layout);
        let can_be_built = |order: &OrderDefinition| {
            let is_possible = KeyMaker::compile(&order.expression, sent).is_ok()
                && (order.condition.is_empty() || Filter::compile(&order.condition, sent).is_ok());
            is_possible && !order.custom && !order.tag.starts_with(OWN_TAG_PREFIX)
        };
        let mut orders: Vec<_> =
            site.database.orders(self.cursor)?.into_iter().map(|order| order.definition).filter(can_be_built).collect();
        // Whoever loads the rows decides on their indexes.
        orders.retain(|_| !self.projection.plan.is_delete_only);
        orders.dedup_by(|one, other| same_name(&one.tag, &other.tag));
        let memo_block_size = site.database.facts(self.cursor)?.memo_block_size;
        let code_page_mark = site.database.code_page_mark(self.cursor)?;
        Ok(Structure { oem: entry.oem, memo_block_size, code_page_mark, orders, primary_key: entry.primary_key })
    }

    /// Rows that are inserted later come through the queue.
    pub fn last_number(&mut self, database: &mut Database) -> Result<u32> {
        database.go(self.cursor, None, Move::Bottom, &mut self.row).map(|()| self.row.number)
    }

    /// Reads a record. False if it is deleted, or the filter leaves it out.
    pub fn read(&mut self, database: &mut Database, number: u32) -> Result<bool> {
        if !database.fetch(self.cursor, number, &mut self.row)? || !self.filter.passes(&self.row.record)? {
            return Ok(false);
        }
        self.memos.clear();
        for &field in self.memo_fields.iter().filter(|field| !self.layout.is_null(&self.row.record, **field)) {
            let content = &database.read_memo(self.cursor, field, &self.row)?;
            put_memo(Memo { field, replaces: None, content }, &mut self.memos)?;
        }
        Ok(true)
    }

    /// The row that was read, with all of the table's columns.
    pub fn item(&self, plan: u16, lsn: u64, lineage: Lineage) -> RowItem<'_> {
        RowItem {
            action: Action::Open,
            plan,
            lsn,
            before: &[],
            after: &self.row.record,
            path: &[],
            lineage,
            memos: &self.memos,
            former_memos: &[],
        }
    }

    pub fn size(&self) -> usize {
        self.row.record.len() + self.memos.len()
    }

    pub fn key(&self) -> Option<RowKey> {
        self.key_of.as_ref().map(|key_of| key_of(&self.row.record))
    }

    pub fn identity_text(&self) -> String {
        let columns = self.projection.plan.identity.iter().filter_map(|name| self.layout.find(name));
        identity_text(&self.layout, &self.row.record, columns)
    }

    /// The two hashes of the row that was read.
    pub fn hashes(&self, hasher: &mut SourceHasher) -> Result<(u64, u64)> {
        self.projection
            .with(self.item(0, 0, Lineage::default()), |item| Ok((hasher.id(item.after), hasher.sum(&item)?)))
    }
}

/// A row that nobody has written under `LATEST_WINS` still needs a version, to be passed on.
pub fn version_to_send(stored: Version, site: u64) -> Version {
    if stored == Version::default() { Version { clock: Version::UNWRITTEN, site } } else { stored }
}

/// How the target hashes its rows.
pub struct Hashing {
    pub layout: Arc<Layout>,
    pub seed: u64,
    pub hashes_values: bool,
}

impl Hashing {
    pub fn hasher(&self, source: &SourceTable) -> Result<SourceHasher> {
        let plan = &source.projection.plan;
        // A sink has no layout of its own, and the one that it names is that of a single article.
        let layout = if self.hashes_values { &plan.layout } else { &self.layout };
        SourceHasher::new(plan, layout, self.seed, self.hashes_values)
    }
}

/// Hashes rows that travel as the target would hold them. One that it could not hold matches none of its own.
pub struct SourceHasher {
    columns: Columns,
    hasher: RowHasher,
    blank: Vec<u8>,
    record: Vec<u8>,
    memos: Vec<MemoEdit>,
    /// In the place of all that, for a sink.
    by_value: Option<ValueHasher>,
}

impl SourceHasher {
    fn new(plan: &Plan, target: &Arc<Layout>, seed: u64, hashes_values: bool) -> Result<Self> {
        target.validate()?;
        let (columns, blank) = (Columns::new(plan, target)?, target.blank_record());
        let by_value = hashes_values.then(|| ValueHasher::new(plan, seed)).transpose()?;
        Ok(Self {
            by_value,
            hasher: RowHasher::new(&columns, seed),
            columns,
            record: blank.clone(),
            blank,
            memos: Vec::new(),
        })
    }

    fn id(&mut self, image: &[u8]) -> u64 {
        if let Some(hasher) = &self.by_value {
            return hasher.id(image);
        }
        match self.columns.carry_identity(image, &mut self.record) {
            Ok(()) => self.hasher.id(&self.record),
            Err(_) => xxh3_64(image),
        }
    }

    fn sum(&mut self, item: &RowItem) -> Result<u64> {
        if let Some(hasher) = &self.by_value {
            return Ok(hasher.sum(item.after, item.memos));
        }
        self.record.clone_from(&self.blank);
        if self.columns.carry_whole(item.after, item.memos, &mut self.record, &mut self.memos).is_err() {
            return Ok(u64::MAX);
        }
        let memos = &mut self.memos;
        let content = |field| {
            Ok(memos
                .iter_mut()
                .find(|memo| memo.field == field)
                .map(|memo| std::mem::take(&mut memo.content))
                .unwrap_or_default())
        };
        self.hasher.sum(&self.record, content)
    }
}

/// The identities that came or went while two sites were being compared. The stream itself settles those.
#[derive(Default)]
pub struct Watch {
    pub moved: FxHashSet<u64>,
    /// By the article's id.
    hashers: FxHashMap<u64, SourceHasher>,
}

impl Watch {
    pub fn add(&mut self, article: u64, hasher: SourceHasher) {
        self.hashers.insert(article, hasher);
    }

    /// A change that does not travel reached the target by itself, at a time that the stream does not tell.
    pub fn see(&mut self, article: u64, projection: &Projection, item: RowItem, travels: bool) -> Result<()> {
        let Some(hasher) = self.hashers.get_mut(&article) else { return Ok(()) };
        projection.with(item, |item| {
            let length = hasher.columns.source.record_length;
            let [old, new] = [item.before, item.after].map(|image| (image.len() == length).then(|| hasher.id(image)));
            if old != new || !travels {
                self.moved.extend(old.into_iter().chain(new));
            }
            Ok(())
        })
    }
}
