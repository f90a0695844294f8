//! Making and changing tables. The versions of NAME's rows lie in NAME__rows, and NAME is a view of the newest.

use std::mem;

use ace::codes::DEUCE_REPLICATION_FAILED;
use ace::error::Result;
use ace::fail;
use ace::replication::sink::{Change, StoredColumn, Table};
use ace::value::Value;

use super::block::{Block, DELETED, KEY, MARK, MARKER, OWN_COLUMNS, SUBKEY, Shape, VERSION};
use super::types::{Type, quote_name, quote_text};
use super::{ClickHouse, number, text};

pub const ROWS: &str = "__rows";
/// These two exist while a table is rebuilt.
const NEXT: &str = "__deuce_next";
const PAST: &str = "__deuce_past";
const BLOCK_BYTES: usize = 8 << 20;

#[derive(PartialEq)]
pub struct Marker {
    pub subscription: u64,
    pub version: u64,
    pub mark: u64,
}

impl ClickHouse {
    /// Quoted, and with its database.
    pub(super) fn path(&self, table: &str, suffix: &str) -> String {
        format!("{}.{}", quote_name(&self.database), quote_name(&format!("{table}{suffix}")))
    }

    /// Also mends what a creation or a rebuilding left when it was cut short, and a view that a user's ALTER outdated.
    pub(super) fn find_table(&self, table: &str) -> Result<Option<Vec<StoredColumn>>> {
        if let Some(suffix) = [ROWS, NEXT, PAST].iter().find(|&suffix| table.ends_with(suffix)) {
            fail!(DEUCE_REPLICATION_FAILED, "in ClickHouse no table's name may end in {suffix}, as {table} does");
        }
        let names = ["", ROWS, NEXT, PAST].map(|suffix| format!("{table}{suffix}"));
        let found = self.client.query(
            &format!(
                "SELECT name, position(create_table_query, '{DELETED}') > 0 FROM system.tables \
                 WHERE database = {} AND name IN ({})",
                quote_text(&self.database),
                names.each_ref().map(|name| quote_text(name)).join(", ")
            ),
            [Type::TEXT, Type::FLAG],
        )?;
        if let Some([name, _]) = found.iter().find(|[_, is_ours]| *is_ours == Value::Logical(false)) {
            fail!(DEUCE_REPLICATION_FAILED, "ClickHouse has a table {name} that Deuce did not make; rename or drop it");
        }
        let [has_view, has_rows, has_next, has_past] = names.map(|name| found.iter().any(|row| text(&row[0]) == name));
        if has_past && !has_rows {
            self.client.run(format!("RENAME TABLE {} TO {}", self.path(table, PAST), self.path(table, ROWS)))?;
        } else if !has_rows {
            return Ok(None);
        }
        if has_past || has_next {
            self.drop_table(table, NEXT)?;
            self.drop_table(table, PAST)?;
        }
        let stored = self.stored(table)?.0;
        if !has_view {
            self.create_view(table)?;
        } else if !shows(&self.columns_in(table, "")?.0, &stored) {
            self.drop_table(table, "")?;
            self.create_view(table)?;
        }
        Ok(Some(stored))
    }

    /// The columns without ours, and the signature.
    fn stored(&self, table: &str) -> Result<(Vec<StoredColumn>, String)> {
        self.columns_in(table, ROWS)
    }

    fn columns_in(&self, table: &str, suffix: &str) -> Result<(Vec<StoredColumn>, String)> {
        let (database, name) = (quote_text(&self.database), quote_text(&format!("{table}{suffix}")));
        let select =
            format!("SELECT name, type, comment FROM system.columns WHERE database = {database} AND table = {name}");
        let (mut columns, mut signature) = (Vec::new(), String::new());
        for [name, type_name, comment] in
            self.client.query(&select, [Type::TEXT; 3])?.iter().map(|it| it.each_ref().map(text))
        {
            if name == KEY {
                signature = comment;
            } else if OWN_COLUMNS.iter().all(|own| own.0 != name) {
                columns.push(StoredColumn { name, type_name });
            }
        }
        Ok((columns, signature))
    }

    /// With the stored types, which may be ahead of the rows that are still queued, or behind them.
    pub(super) fn stored_shape(&mut self, table: &Table) -> Result<Shape> {
        if !self.columns.contains_key(&table.name) {
            let columns = self.stored(&table.name)?.0;
            self.columns.insert(table.name.clone(), columns);
        }
        let mut shape = Shape::of(table);
        for (name, kind) in &mut shape.columns {
            let stored = self.columns[&table.name].iter().find(|stored| stored.name == *name);
            let Some(StoredColumn { type_name, .. }) = stored.filter(|it| it.type_name != kind.name()) else {
                continue;
            };
            let Some(stored) = Type::parse(type_name).filter(|stored| stored.is_nullable == kind.is_nullable) else {
                fail!(
                    DEUCE_REPLICATION_FAILED,
                    "column {name} of {} is {type_name}; make it {}",
                    table.name,
                    kind.name()
                );
            };
            *kind = stored;
        }
        Ok(shape)
    }

    pub(super) fn create_table(&self, table: &Table) -> Result<()> {
        self.drop_table(&table.name, "")?;
        self.create_rows(&self.path(&table.name, ROWS), &Shape::of(table))?;
        self.create_view(&table.name)
    }

    fn create_rows(&self, path: &str, shape: &Shape) -> Result<()> {
        let theirs = shape.columns.iter().map(|(name, kind)| format!("{} {}", quote_name(name), kind.name()));
        let mut own = OWN_COLUMNS.map(|(name, kind)| format!("{name} {kind}"));
        own[0] += &format!(" COMMENT {}", quote_text(&shape.signature()));
        self.client.run(format!(
            "CREATE TABLE {path} ({}) ENGINE = ReplacingMergeTree({VERSION}) ORDER BY ({KEY}, {SUBKEY}){}",
            theirs.chain(own).collect::<Vec<_>>().join(", "),
            self.table_settings
        ))
    }

    fn create_view(&self, table: &str) -> Result<()> {
        let shown = |column: &StoredColumn| match quote_name(&column.name) {
            name if is_shown_as_text(column) => format!("toString({name}) AS {name}"),
            name => name,
        };
        let columns = self.stored(table)?.0.iter().map(shown).collect::<Vec<_>>().join(", ");
        let (view, rows) = (self.path(table, ""), self.path(table, ROWS));
        self.client.run(format!("CREATE VIEW {view} AS SELECT {columns} FROM {rows} FINAL WHERE {DELETED} = 0"))
    }

    pub(super) fn drop_table(&self, table: &str, suffix: &str) -> Result<()> {
        self.client.run(format!("DROP TABLE IF EXISTS {}", self.path(table, suffix)))
    }

    pub(super) fn alter_table(&self, table: &Table, changes: &[Change]) -> Result<()> {
        let addition = |change: &Change| match change {
            Change::Add(column) => Some(format!("ADD COLUMN {} {}", quote_name(&column.name), Type::of(column).name())),
            _ => None,
        };
        let Some(additions) = changes.iter().map(addition).collect::<Option<Vec<_>>>() else {
            return self.rebuild(table, changes);
        };
        self.drop_table(&table.name, "")?;
        let outcome = self.client.run(format!("ALTER TABLE {} {}", self.path(&table.name, ROWS), additions.join(", ")));
        outcome.and(self.create_view(&table.name))
    }

    /// The stored keys are of no use once the article has another identity.
    pub(super) fn follow_identity(&self, table: &Table) -> Result<()> {
        match self.stored(&table.name)?.1 {
            signature if signature == Shape::of(table).signature() => Ok(()),
            signature if serde_json::from_str::<serde_json::Value>(&signature).is_ok_and(|it| it["fmt"] == 1) => {
                self.rebuild(table, &[])
            }
            _ => fail!(DEUCE_REPLICATION_FAILED, "{}{ROWS} was not made by this version of Deuce", table.name),
        }
    }

    /// Copies the rows through this process, which alone can make their keys. An old server could neither rename a
    /// column nor convert a decimal.
    fn rebuild(&self, table: &Table, changes: &[Change]) -> Result<()> {
        let old = self.known_columns(&table.name)?;
        let (shape, origins) = reshape(&old, table, changes)?;
        let [rows, next, past] = [ROWS, NEXT, PAST].map(|suffix| self.path(&table.name, suffix));
        self.drop_table(&table.name, NEXT)?;
        self.create_rows(&next, &shape)?;

        let names: String = old.iter().map(|(name, _)| quote_name(name) + ", ").collect();
        let types: Vec<_> = old.iter().map(|it| it.1).chain([Type::NUMBER]).collect();
        let (mut block, mut count) = (Block::new(&shape), 0);
        let markers = self.markers(&table.name)?;
        for &Marker { subscription, version, mark } in &markers {
            block.add_marker(subscription, version, mark)?;
        }
        self.client.stream(
            &format!("SELECT {names}{VERSION} FROM {rows} FINAL WHERE {DELETED} = 0"),
            &types,
            &mut |row| {
                if block.size() >= BLOCK_BYTES {
                    self.client.run(mem::replace(&mut block, Block::new(&shape)).into_insert(&next))?;
                }
                count += 1;
                block.add_row(|at| origins[at].map_or(&Value::Null, |from| &row[from]), number(&row[old.len()]), false)
            },
        )?;
        self.client.run(block.into_insert(&next))?;
        if self.count(&format!("{next} FINAL WHERE {DELETED} = 0"))? != count {
            self.drop_table(&table.name, NEXT)?;
            fail!(DEUCE_REPLICATION_FAILED, "several rows of {} would share one identity", table.name);
        }

        self.drop_table(&table.name, "")?;
        self.client.run(format!("RENAME TABLE {rows} TO {past}"))?;
        // Another subscription may feed the table. Its writes now fail, so any that the copy lacks show here.
        let is_whole = self.markers_in(&past)? == markers;
        self.client.run(format!("RENAME TABLE {} TO {rows}", if is_whole { &next } else { &past }))?;
        if !is_whole {
            self.find_table(&table.name)?;
            fail!(
                DEUCE_REPLICATION_FAILED,
                "{} was written while it was rebuilt; pause its other subscriptions",
                table.name
            );
        }
        self.create_view(&table.name)?;
        self.drop_table(&table.name, PAST)
    }

    fn known_columns(&self, table: &str) -> Result<Vec<(String, Type)>> {
        let known = |StoredColumn { name, type_name }| match Type::parse(&type_name) {
            Some(kind) => Ok((name, kind)),
            None => {
                fail!(DEUCE_REPLICATION_FAILED, "{table} cannot be rebuilt with its column {name} of type {type_name}")
            }
        };
        self.stored(table)?.0.into_iter().map(known).collect()
    }

    pub(super) fn count(&self, from: &str) -> Result<u64> {
        Ok(self
            .client
            .query(&format!("SELECT count() FROM {from}"), [Type::NUMBER])?
            .first()
            .map_or(0, |it| number(&it[0])))
    }

    pub(super) fn markers(&self, table: &str) -> Result<Vec<Marker>> {
        self.markers_in(&self.path(table, ROWS))
    }

    fn markers_in(&self, path: &str) -> Result<Vec<Marker>> {
        let select = format!(
            "SELECT {KEY}, max({VERSION}), argMax({MARK}, {VERSION}) FROM {path} WHERE {KEY} > '\\x{MARKER:X}' \
             GROUP BY {KEY} ORDER BY {KEY}"
        );
        let marker = |[key, version, mark]: &[Value; 3]| {
            let Value::Bytes(key) = key else { return None };
            Some(Marker {
                subscription: u64::from_be_bytes(*key.last_chunk()?),
                version: number(version),
                mark: number(mark),
            })
        };
        Ok(self.client.query(&select, [Type::BYTES, Type::NUMBER, Type::NUMBER])?.iter().filter_map(marker).collect())
    }
}

fn is_shown_as_text(column: &StoredColumn) -> bool {
    column.type_name.contains("FixedString")
}

/// A view keeps the names and types that its table had when it was made.
fn shows(view: &[StoredColumn], stored: &[StoredColumn]) -> bool {
    let is_shown = |column: &StoredColumn| {
        view.iter()
            .any(|own| own.name == column.name && (own.type_name == column.type_name || is_shown_as_text(column)))
    };
    view.len() == stored.len() && stored.iter().all(is_shown)
}

/// The shape after the changes, and for each of its columns the old one that fills it.
fn reshape(old: &[(String, Type)], table: &Table, changes: &[Change]) -> Result<(Shape, Vec<Option<usize>>)> {
    let mut columns: Vec<_> = old.iter().cloned().zip((0..).map(Some)).collect();
    let place =
        |columns: &[((String, Type), Option<usize>)], name: &str| match columns.iter().position(|it| it.0.0 == name) {
            Some(place) => Ok(place),
            None => fail!(DEUCE_REPLICATION_FAILED, "{} has no column {name}", table.name),
        };
    for change in changes {
        match change {
            Change::Add(column) => columns.push(((column.name.clone(), Type::of(column)), None)),
            Change::Drop(name) => drop(columns.remove(place(&columns, name)?)),
            Change::Rename { from, to } => place(&columns, from).map(|at| columns[at].0.0.clone_from(to))?,
            Change::Retype(column) => place(&columns, &column.name).map(|at| columns[at].0.1 = Type::of(column))?,
        }
    }
    let mut keys = Shape::of(table).keys;
    for column in keys.iter_mut().flatten() {
        *column = place(&columns, &table.columns[*column].name)?;
    }
    let (columns, origins) = columns.into_iter().unzip();
    Ok((Shape { columns, keys }, origins))
}
