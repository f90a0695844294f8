//! The planner at a sink without transactions, which keeps what it was given when it dies or refuses a write.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use ace::error::{Error, Result};
use ace::os::RealOs;
use ace::replication::catalog::Subscription;
use ace::replication::sink::{
    Change, Column, Condition, Role, Row, Sink, SinkTarget, StoredColumn, Table, Visitor, Write,
};
use ace::replication::{Connector, Errand, Site, Target, retry};
use ace::value::Value;
use fastrand::Rng;
use parking_lot::Mutex;

use super::{Pair, workload};
use crate::support::copy_files;

type Connect = Box<dyn Fn(&Path) -> Box<dyn Target> + Send + Sync>;

/// Reaches one target, whatever the address.
pub struct Fixed(Connect);

impl Fixed {
    pub fn connector(connect: impl Fn(&Path) -> Box<dyn Target> + Send + Sync + 'static) -> Arc<dyn Connector> {
        Arc::new(Self(Box::new(connect)))
    }
}

impl Connector for Fixed {
    fn connect(&self, source: &Path, _: &Subscription) -> Result<Box<dyn Target>> {
        Ok(self.0(source.parent().unwrap()))
    }

    fn serves(&self, _: &Subscription) -> bool {
        true
    }

    fn tear_down(&self, _: &Path, _: &Subscription) -> Result<Vec<String>> {
        unreachable!()
    }
}

fn open(source: &Path) -> Site {
    Site::open(RealOs::shared(), Arc::default(), source).unwrap()
}

pub fn deliver_by(source: &Path, connector: &Arc<dyn Connector>, subscription: &str) -> Result<()> {
    retry(&mut open(source), connector, subscription)
}

type Cells = BTreeMap<String, Value>;

#[derive(Default)]
struct Stored {
    columns: Vec<StoredColumn>,
    rows: BTreeMap<String, Cells>,
    mark: u64,
}

#[derive(Default)]
struct Disk {
    record: Option<String>,
    tables: BTreeMap<String, Stored>,
    /// Decides which calls fail.
    faults: Option<Rng>,
    failed: usize,
    is_down: bool,
    dies_after_write: bool,
    /// The most text that one write has held.
    peak_bytes: usize,
}

#[derive(Clone, Default)]
struct Memory(Arc<Mutex<Disk>>);

impl Memory {
    fn connector(&self) -> Arc<dyn Connector> {
        let memory = self.clone();
        Fixed::connector(move |folder| {
            memory.0.lock().is_down = false;
            Box::new(SinkTarget::new(RealOs::shared(), folder, Box::new(memory.clone())))
        })
    }

    /// A refusal makes the planner halve the batch, and so cut it elsewhere.
    fn may_fail(&self) -> Result<()> {
        let disk = &mut *self.0.lock();
        let Some(fault @ 0..2) = disk.faults.as_mut().map(|random| random.u8(..16)) else { return Ok(()) };
        (disk.is_down, disk.failed) = (fault == 0, disk.failed + 1);
        Err(Error::new(1, "the sink failed"))
    }

    fn show(&self, table: &Table, columns: &[usize], wanted: impl Fn(&Cells) -> bool, visit: Visitor) -> Result<()> {
        let disk = self.0.lock();
        let mut rows = disk.tables[&table.name].rows.values().filter(|cells| wanted(cells));
        rows.try_for_each(|cells| visit(pick(table, cells, columns)))
    }

    fn rows(&self) -> BTreeMap<String, Vec<Cells>> {
        let alike = |cells: &Cells| cells.clone().into_iter().filter(|(name, _)| name != "subscription").collect();
        self.0
            .lock()
            .tables
            .iter()
            .map(|(name, table)| (name.clone(), table.rows.values().map(alike).collect()))
            .collect()
    }
}

fn pick(table: &Table, cells: &Cells, columns: &[usize]) -> Row {
    columns.iter().map(|at| cells.get(&table.columns[*at].name).cloned().unwrap_or(Value::Null)).collect()
}

fn meets(table: &Table, cells: &Cells, conditions: &[Condition]) -> bool {
    conditions.iter().all(|condition| match condition {
        Condition::Equal(at, value) => pick(table, cells, &[*at])[0] == *value,
        Condition::Below(..) => unreachable!("nothing expires"),
    })
}

impl Sink for Memory {
    fn ping(&mut self) -> Result<()> {
        if self.0.lock().is_down { Err(Error::new(1, "the sink is down")) } else { Ok(()) }
    }

    fn begin(&mut self, _: u64) -> Result<Option<String>> {
        self.ping().map(|()| self.0.lock().record.clone())
    }

    fn records(&mut self) -> Result<Vec<String>> {
        Ok(self.0.lock().record.iter().cloned().collect())
    }

    fn commit(&mut self, record: &str) -> Result<()> {
        self.may_fail()?;
        self.0.lock().record = Some(record.into());
        self.may_fail()
    }

    fn rollback(&mut self) -> Result<()> {
        Ok(())
    }

    fn describe(&mut self, table: &str) -> Result<Option<Vec<StoredColumn>>> {
        Ok(self.0.lock().tables.get(table).map(|table| table.columns.clone()))
    }

    fn type_name(&self, column: &Column) -> String {
        format!("{:?}", column.kind)
    }

    fn create(&mut self, table: &Table) -> Result<()> {
        assert!(self.0.lock().tables.insert(table.name.clone(), Stored::default()).is_none());
        let columns = table
            .columns
            .iter()
            .map(|own| StoredColumn { name: own.name.clone(), type_name: self.type_name(own) })
            .collect();
        self.0.lock().tables.get_mut(&table.name).unwrap().columns = columns;
        self.may_fail()
    }

    fn alter(&mut self, table: &Table, changes: &[Change]) -> Result<()> {
        for change in changes {
            let mut disk = self.0.lock();
            let Stored { columns, rows, .. } = disk.tables.get_mut(&table.name).unwrap();
            let place = |name: &String| columns.iter().position(|own| own.name == *name).unwrap();
            match change {
                Change::Add(new) => {
                    columns.push(StoredColumn { name: new.name.clone(), type_name: self.type_name(new) })
                }
                Change::Drop(name) => {
                    columns.remove(place(name));
                    rows.values_mut().for_each(|cells| drop(cells.remove(name)));
                }
                Change::Rename { from, to } => {
                    let at = place(from);
                    columns[at].name.clone_from(to);
                    for cells in rows.values_mut() {
                        let value = cells.remove(from);
                        cells.extend(value.map(|value| (to.clone(), value)));
                    }
                }
                Change::Retype(new) => {
                    let at = place(&new.name);
                    columns[at].type_name = self.type_name(new);
                }
            }
            drop(disk);
            self.may_fail()?;
        }
        Ok(())
    }

    fn fetch(&mut self, table: &Table, columns: &[usize], sought: &[Row], visit: Visitor) -> Result<()> {
        self.show(table, columns, |cells| sought.contains(&pick(table, cells, &table.lookup)), visit)
    }

    fn scan(&mut self, table: &Table, columns: &[usize], conditions: &[Condition], visit: Visitor) -> Result<()> {
        self.show(table, columns, |cells| meets(table, cells, conditions), visit)
    }

    fn write(&mut self, table: &Table, write: &Write) -> Result<()> {
        self.may_fail()?;
        let mut disk = self.0.lock();
        let texts = write.inserts.iter().chain(&write.updates).flatten();
        disk.peak_bytes =
            disk.peak_bytes.max(texts.map(|value| if let Value::Text(text) = value { text.len() } else { 0 }).sum());
        let stored = disk.tables.get_mut(&table.name).unwrap();
        write.deletes.iter().for_each(|key| assert!(stored.rows.remove(&format!("{key:?}")).is_some()));
        for (rows, is_update) in [(&write.inserts, false), (&write.updates, true)] {
            for row in rows {
                let named = table.columns.iter().map(|column| column.name.clone()).zip(row.iter().cloned());
                let cells: Cells = named.filter(|(_, value)| *value != Value::Null).collect();
                let replaced = stored.rows.insert(format!("{:?}", pick(table, &cells, &table.key)), cells);
                assert!(replaced.is_some() == is_update || table.role == Role::Log, "{row:?}");
            }
        }
        stored.mark = stored.mark.max(write.mark);
        if std::mem::take(&mut disk.dies_after_write) {
            disk.is_down = true;
            return Err(Error::new(1, "the sink died"));
        }
        drop(disk);
        self.may_fail()
    }

    fn purge(&mut self, _: &Table, _: &[Condition]) -> Result<()> {
        unreachable!("nothing expires")
    }

    fn has_transactions(&self) -> bool {
        false
    }

    fn last_mark(&mut self, table: &Table) -> Result<u64> {
        Ok(self.0.lock().tables[&table.name].mark)
    }

    fn teardown(&mut self, _: u64) -> Result<()> {
        unreachable!()
    }
}

fn assert_agrees(pair: &Pair, sink: &Memory) {
    let report = Errand::begin(&mut open(&pair.path), &sink.connector(), "branch").unwrap().verify().unwrap();
    assert!(report.remaining() == 0 && !report.includes_backlog, "{report:?}");
}

#[test]
fn a_sink_that_fails_at_any_point_ends_like_one_that_never_does() {
    const RESTRUCTURES: [&str; 4] = [
        "ADD COLUMN extra SHORT",
        "ALTER COLUMN extra more INTEGER",
        "ALTER COLUMN more more CHAR(9)",
        "DROP COLUMN more",
    ];
    for (seed, mode) in (0..).zip(["MIRROR", "COALESCE", "HISTORY", "LOG_ONLY", "HISTORY"]) {
        let (pair, random) = (Pair::new(mode), &mut Rng::with_seed(seed));
        pair.set("REPLICATE_SCHEMA", "on");
        pair.source.run(&format!(
            "EXECUTE PROCEDURE sp_CreateSubscription('steady', 'stock', '../target/other.add');
             EXECUTE PROCEDURE sp_ModifySubscriptionProperty('steady', 'MODE', '{mode}');
             EXECUTE PROCEDURE sp_ModifySubscriptionProperty('steady', 'REPLICATE_SCHEMA', 'on')"
        ));
        let (steady, shaky) = (Memory::default(), Memory::default());
        shaky.0.lock().faults = Some(random.fork());
        for step in 0..100 {
            workload::commit(&pair.source, random);
            if step % 25 == 10 {
                pair.source.run(&format!("ALTER TABLE items {}", RESTRUCTURES[step / 25]));
                pair.source.run(["UPDATE items SET extra = id", "UPDATE items SET price = 1"][usize::from(step > 25)]);
            }
            if random.u8(..3) == 0
                && let Err(error) = deliver_by(&pair.path, &shaky.connector(), "branch")
            {
                assert!(
                    error.message.contains("the sink") || error.message.contains("another connection"),
                    "seed {seed}: {error}"
                );
            }
        }
        shaky.0.lock().faults = None;
        assert!(shaky.0.lock().failed > 5, "seed {seed}");
        assert_agrees(&pair, &shaky);
        deliver_by(&pair.path, &steady.connector(), "steady").unwrap();
        let (found, expected) = (shaky.rows(), steady.rows());
        assert!(found.keys().eq(expected.keys()), "seed {seed}");
        for (found, expected) in found.values().zip(expected.values()) {
            found.iter().zip(expected).for_each(|(row, expected)| assert_eq!(row, expected, "seed {seed}"));
            assert_eq!(found.len(), expected.len(), "seed {seed}");
        }
    }
}

#[test]
fn a_source_restored_to_before_a_half_written_batch_is_noticed() {
    for writes_before_resync in [true, false] {
        let (mut pair, sink) = (Pair::new("COALESCE"), Memory::default());
        let (live, backup) = (pair.folder.path().join("source"), pair.folder.path().join("backup"));
        let deliver = |pair: &Pair, ids: &[u32]| {
            ids.iter().for_each(|id| pair.source.run(&format!("INSERT INTO items (id) VALUES ({id})")));
            deliver_by(&pair.path, &sink.connector(), "branch")
        };
        deliver(&pair, &[1]).unwrap();
        pair.while_closed(|| copy_files(&live, &backup));
        sink.0.lock().dies_after_write = true;
        deliver(&pair, &[2, 3, 4]).unwrap_err();
        pair.while_closed(|| copy_files(&backup, &live));

        let cause = deliver(&pair, if writes_before_resync { &[5] } else { &[] }).unwrap_err().message;
        assert!(cause.contains("restored"), "{cause}");
        Errand::begin(&mut open(&pair.path), &sink.connector(), "branch").unwrap().snapshot(false).unwrap();
        deliver(&pair, &[6]).unwrap();
        assert_eq!(sink.rows()["items"].len(), 2 + usize::from(writes_before_resync));
        assert_agrees(&pair, &sink);
    }
}

#[test]
fn a_mirror_stops_at_the_row_that_does_not_fit_after_all_before_it() {
    let (pair, sink) = (Pair::new("MIRROR"), Memory::default());
    let deliver = |sql: &str| {
        pair.source.run(sql);
        deliver_by(&pair.path, &sink.connector(), "branch").map_err(|error| (error.code, error.message))
    };
    let set_rows =
        |edit: &dyn Fn(&mut BTreeMap<String, Cells>)| edit(&mut sink.0.lock().tables.get_mut("items").unwrap().rows);
    deliver("INSERT INTO items (id, name) VALUES (1, 'one'); INSERT INTO items (id) VALUES (2)").unwrap();
    let both = sink.0.lock().tables["items"].rows.clone();
    set_rows(&|rows| drop(rows.pop_first()));
    let (code, cause) =
        deliver("DELETE FROM items WHERE id = 2; UPDATE items SET name = 'uno'; INSERT INTO items (id) VALUES (2)")
            .unwrap_err();
    assert!(code == 7137 && cause.contains("LSN 4") && cause.contains("id = 1"), "{cause}");
    assert_eq!(sink.rows()["items"], []);

    set_rows(&|rows| rows.clone_from(&both));
    let (_, cause) = deliver("SELECT 1 FROM system.iota").unwrap_err();
    assert!(cause.contains("LSN 5") && cause.contains("finds a row with this identity"), "{cause}");
    pair.source.execute("sp_ModifyArticleProperty('stock', 'items', 'INSERT_MERGE', 'true')");
    assert_agrees(&pair, &sink);

    pair.set("ON_CONFLICT", "STOP");
    deliver("UPDATE items SET price = 1").unwrap();
    set_rows(&|rows| rows.values_mut().for_each(|cells| drop(cells.remove("price"))));
    assert!(deliver("UPDATE items SET price = 2").unwrap_err().1.contains("conflict"));
    pair.set("ON_CONFLICT", "KEEP_TARGET");
    assert!(deliver("SELECT 1 FROM system.iota").unwrap_err().1.contains("set ON_CONFLICT"));
}

#[test]
fn large_rows_are_fetched_and_written_a_few_at_a_time() {
    let (pair, sink) = (Pair::new("HISTORY"), Memory::default());
    let statement = pair.source.statement();
    statement.prepare("INSERT INTO items (id, note) VALUES (?, ?)");
    for id in 0..24 {
        statement.bind_integer(0, id);
        statement.bind_text(1, &"x".repeat(1 << 20));
        statement.execute().unwrap();
    }
    drop(statement);
    pair.source.execute("sp_ZapTable('items')");
    assert_agrees(&pair, &sink);
    let disk = sink.0.lock();
    assert_eq!(disk.tables["items_history"].rows.values().filter(|cells| cells.contains_key("note")).count(), 24);
    assert_eq!(disk.tables["items_history"].rows.len(), 48);
    assert!(disk.peak_bytes < 18 << 20, "{}", disk.peak_bytes);
}

#[test]
fn a_version_is_not_closed_without_a_column_that_the_article_has_left_out_since() {
    let (pair, sink) = (Pair::new("HISTORY"), Memory::default());
    pair.source.run("INSERT INTO items (id, price) VALUES (1, 5)");
    assert_agrees(&pair, &sink);
    let before = sink.rows();
    pair.source.execute("sp_ModifyArticleProperty('stock', 'items', 'EVENTS', 'DELETE_ONLY')");
    pair.source.run("DELETE FROM items");
    let error = deliver_by(&pair.path, &sink.connector(), "branch").unwrap_err();
    assert!(error.message.contains("would lose its values"), "{error}");
    assert_eq!(sink.rows(), before);
}

#[test]
fn a_change_that_would_take_two_writes_to_one_table_is_refused_whole() {
    let (pair, sink) = (Pair::new("MIRROR"), Memory::default());
    let exclude = |columns| {
        pair.source.execute(&format!("sp_ModifyArticleProperty('stock', 'high', 'EXCLUDE_COLUMNS', '{columns}')"))
    };
    for (article, filter) in [("low", "price < 10"), ("high", "price >= 10")] {
        pair.source.execute(&format!("sp_CreateArticle('stock', '{article}', 'items', 'both', 'id', '{filter}')"));
    }
    exclude("name");
    pair.source.run("INSERT INTO items (id, price) VALUES (1, 1), (2, 20)");
    assert_agrees(&pair, &sink);
    let before = sink.rows();
    pair.source.run("UPDATE items SET price = 10 WHERE id = 1");
    let error = deliver_by(&pair.path, &sink.connector(), "branch").unwrap_err();
    assert!(error.message.contains("two articles bring this change"), "{error}");
    assert_eq!(sink.rows(), before);
    exclude("");
    assert_agrees(&pair, &sink);
}

#[test]
fn a_change_stays_in_one_write_when_another_table_makes_way() {
    let (pair, sink) = (Pair::new("MIRROR"), Memory::default());
    // Between the delete and the insert in `both` comes an article whose table has just had rows of another shape.
    pair.source.run(
        "CREATE TABLE others (id INTEGER);
         EXECUTE PROCEDURE sp_CreateArticle('stock', 'low', 'items', 'both', 'id', 'price < 10');
         EXECUTE PROCEDURE sp_CreateArticle('stock', 'middle', 'items', 'mixed', 'id');
         EXECUTE PROCEDURE sp_CreateArticle('stock', 'top', 'items', 'both', 'id', 'price >= 10');
         EXECUTE PROCEDURE sp_ModifyArticleProperty('stock', 'top', 'UPDATE_MERGE', 'true');
         EXECUTE PROCEDURE sp_CreateArticle('stock', 'others', 'others', 'mixed', 'id');
         INSERT INTO items (id, price) VALUES (1, 1)",
    );
    assert_agrees(&pair, &sink);
    sink.0.lock().faults = Some(Rng::with_seed(1));
    for turn in 2..40 {
        pair.source.run(&format!("INSERT INTO others VALUES ({turn}); UPDATE items SET price = 11 - price"));
        let errors = std::iter::from_fn(|| deliver_by(&pair.path, &sink.connector(), "branch").err());
        errors.for_each(|error| {
            assert!(error.message.contains("the sink") || error.message.contains("another connection"), "{error}")
        });
        assert_eq!(sink.rows()["both"].len(), 1, "turn {turn}");
    }
    assert!(sink.0.lock().failed > 20);
}

#[test]
fn one_table_takes_one_identity_at_a_time() {
    let (pair, sink) = (Pair::new("COALESCE"), Memory::default());
    pair.source.run(
        "CREATE TABLE others (id INTEGER, name CHAR(10));
         EXECUTE PROCEDURE sp_CreateArticle('stock', 'others', 'others', 'items', 'name');
         INSERT INTO items (id) VALUES (1); INSERT INTO others VALUES (2, 'two')",
    );
    let error = deliver_by(&pair.path, &sink.connector(), "branch").unwrap_err();
    assert!(error.code == 5192 && error.message.contains("under another identity"), "{error}");
    assert_eq!(sink.rows()["items"].len(), 1);
}

#[test]
fn a_restructure_that_changes_values_blocks_until_a_repair() {
    for change in ["code code Raw(4)", "label label Char(9)", "name name Memo"] {
        let create = "CREATE TABLE items (id INTEGER, code Raw(2), label VarChar(9), name Char(9))";
        let (pair, sink) = (Pair::with("MIRROR", |source| source.run(create)), Memory::default());
        pair.set("REPLICATE_SCHEMA", "on");
        pair.source.run("INSERT INTO items VALUES (1, x'0102', 'a  ', '')");
        assert_agrees(&pair, &sink);
        pair.source.run(&format!("ALTER TABLE items ALTER COLUMN {change}"));
        let error = deliver_by(&pair.path, &sink.connector(), "branch").unwrap_err();
        assert!(error.message.contains("values that are in no queue"), "{change}: {error}");
        let report = Errand::begin(&mut open(&pair.path), &sink.connector(), "branch").unwrap().repair(false).unwrap();
        assert_eq!(report.tables[0].different, 1, "{change}");
        assert_agrees(&pair, &sink);
    }
}
