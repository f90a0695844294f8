//! A user's program: it reads and writes at random, and tells the model all that it does and sees.

use std::cell::{Cell, RefCell};
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use ace::codes::{AE_INVALID_RECORD_NUMBER, AE_LOCK_FAILED, DEUCE_DUPLICATE_KEY};
use ace::error::{Error, Result};
use ace::format::Layout;
use ace::os::Os;
use ace::replication::process_queues;
use ace::session::{Session, Tables};
use ace::storage::store::{Draft, Store};
use ace::storage::{Changes, Database, Durability, Overseer, QueueFailure, Referee};

use super::cluster::{Site, is_injected};
use super::model::{Model, Transaction, Write};
use super::tables::{ABSENT, IDS, Key, TABLES, Table, Version};
use super::world::{self, number, one_in, require};

/// What the writers of one site share.
#[derive(Clone)]
pub struct Workload {
    pub site: Site,
    pub model: Rc<RefCell<Model>>,
    pub steps_left: Rc<Cell<usize>>,
    ids: usize,
    longest_memo: usize,
    longest_pause: Duration,
}

impl Workload {
    pub fn random(site: &Site, steps: usize) -> Self {
        // The larger memos span frames of the queue, and chunks of the journal.
        let longest_memo = match number(..400) {
            0 => 3 << 20,
            1..8 => 200_000,
            8..100 => 5000,
            _ => 400,
        };
        Self {
            site: site.clone(),
            model: Rc::new(RefCell::new(Model::new())),
            steps_left: Rc::new(Cell::new(steps)),
            ids: world::pick(&[2, 6, IDS, IDS]),
            longest_memo,
            longest_pause: Duration::from_millis(world::pick(&[1, 20, 200, 1000])),
        }
    }

    /// The main function of a writer. It ends when no steps are left.
    pub fn run(&self, os: Arc<dyn Os>) {
        let mut writer = None;
        while let Some(left) = self.steps_left.get().checked_sub(1) {
            self.steps_left.set(left);
            let mut step = || match &mut writer {
                Some(writer) => Writer::step(writer),
                none => none.insert(Writer::connect(&os, self)?).step(),
            };
            let outcome = step().inspect_err(require_expected);
            if let (Err(error), QueueFailure::Mark) = (&outcome, self.site.settings.on_queue_failure) {
                require!(!error.message.contains(".replq"), "R7: a failure of the queue reached a writer: {error}");
            }
            if one_in(if outcome.is_ok() { 16 } else { 4 }) {
                writer = None;
            }
            os.sleep(world::time_below(self.longest_pause));
        }
    }

    /// Once the faults are over, a transaction on every table must go through.
    pub fn write_once_more(&self, os: &Arc<dyn Os>) -> Result<()> {
        let mut writer = Writer::connect(os, self)?;
        writer.session.begin()?;
        for table in 0..TABLES.len() {
            writer.change_row(table, false)?;
        }
        writer.commit()
    }
}

/// Other writers and the faults explain some errors. Nothing explains the rest.
fn require_expected(error: &Error) {
    world::tell(format_args!("error {}: {error}", error.code));
    let is_contention = [AE_LOCK_FAILED, AE_INVALID_RECORD_NUMBER, DEUCE_DUPLICATE_KEY].contains(&error.code);
    require!(is_contention || is_injected(error), "a writer got error {}: {error}", error.code);
}

struct Writer<'w> {
    work: &'w Workload,
    session: Session,
    tables: [Option<Table>; TABLES.len()],
    /// The open transaction, or the one write that is being made.
    transaction: Transaction,
}

impl<'w> Writer<'w> {
    fn connect(os: &Arc<dyn Os>, work: &'w Workload) -> Result<Self> {
        Ok(Self { work, session: work.site.connect(os)?, tables: Default::default(), transaction: Default::default() })
    }

    fn step(&mut self) -> Result<()> {
        let table = number(..TABLES.len());
        let outcome = match number(..40) {
            0 => self.flush(),
            1 => self.scan(table),
            2 => self.tables[table].take().map_or(Ok(()), |table| self.session.close_table(table.info.cursor)),
            3 => self.session.site()?.change(|dictionary| dictionary.set_comment(&"x".repeat(number(..600)))),
            4 => self.drain(),
            5..22 => self.change_row(table, one_in(8)),
            _ => self.transact(),
        };
        self.transaction = Transaction::default();
        if self.session.transaction_depth() > 0 {
            self.session.rollback()?;
        }
        for table in self.tables.iter_mut().flatten().filter(|_| outcome.is_err()) {
            self.session.cancel(table.info.cursor, &mut table.row).inspect_err(require_expected).ok();
        }
        outcome
    }

    fn flush(&mut self) -> Result<()> {
        let count = self.work.model.borrow().attempt_count();
        self.session.site()?.tables().0.flush()?;
        self.work.model.borrow_mut().flushed(count);
        Ok(())
    }

    /// It may fail for as many reasons as a subscription may. The end of the run shows whether they were good.
    fn drain(&mut self) -> Result<()> {
        let connector = self.session.connector().clone();
        let outcome = process_queues(self.session.site()?, &connector);
        world::tell(format_args!("drained: {outcome:?}"));
        Ok(())
    }

    fn table(&mut self, number: usize) -> Result<(&mut Table, &mut Session)> {
        let table = match &mut self.tables[number] {
            Some(table) => table,
            none => none.insert(Table::open(&mut self.session, number)?),
        };
        Ok((table, &mut self.session))
    }

    fn scan(&mut self, number: usize) -> Result<()> {
        let model = &self.work.model;
        let (table, session) = self.table(number)?;
        let (acknowledged, doubtful) = (model.borrow().acknowledged(), model.borrow().doubtful(false));
        table.scan(session, Some(world::pick(&table.orders)), |table, _| {
            let key = table.key().filter(|key| !doubtful[key.0]);
            key.inspect(|key| model.borrow_mut().saw(*key, table.version(), acknowledged));
            Ok(())
        })
    }

    fn transact(&mut self) -> Result<()> {
        self.session.begin()?;
        for _ in 0..=number(..12) >> number(..3) {
            self.change_row(number(..TABLES.len()), one_in(8))?;
        }
        if one_in(10) { self.session.rollback() } else { self.commit() }
    }

    fn commit(&mut self) -> Result<()> {
        self.store(|database, overseer| database.commit(None, overseer)).inspect(|()| world::count("transaction"))?;
        // The session has yet to hear that its transaction is over.
        self.session.rollback()
    }

    fn random_key(&self, table: usize) -> Option<Key> {
        Some(Key::new(table, number(1..=self.work.ids))).filter(|key| !self.work.model.borrow().doubtful(false)[key.0])
    }

    /// What the open transaction has made of the row.
    fn own_version(&self, key: Key) -> Option<Version> {
        self.transaction.writes.iter().rfind(|write| write.key == key).map(|write| write.after)
    }

    fn read(&mut self, key: Key) -> Result<Version> {
        let acknowledged = self.work.model.borrow().acknowledged();
        let (table, session) = self.table(key.table())?;
        let version = table.seek(session, key)?;
        world::tell(format_args!("read {key:?} as {version:?} in record {}", table.row.number));
        match self.own_version(key) {
            // Another writer may have committed the id that this one has inserted. Then this commit will fail.
            Some(own) if own == version => {}
            Some(own) => {
                let is_inserted =
                    self.transaction.writes.iter().any(|write| write.key == key && write.before == ABSENT);
                require!(is_inserted, "S3: a transaction wrote {own:?} to {key:?}, and read {version:?}");
                return Err(Error::new(DEUCE_DUPLICATE_KEY, "another writer has inserted the row too"));
            }
            None => self.work.model.borrow_mut().saw(key, version, acknowledged),
        }
        Ok(version)
    }

    /// Inserts a row that is absent. Deletes one that is there, or updates it, and perhaps its id or its memo.
    fn change_row(&mut self, table_number: usize, may_change_id: bool) -> Result<()> {
        let (Some(mut key), other_key) = (self.random_key(table_number), self.random_key(table_number)) else {
            return Ok(());
        };
        let mut before = self.read(key)?;
        let stamp = self.work.model.borrow_mut().new_stamp();
        let length = if one_in(4) { 0 } else { number(..self.work.longest_memo) >> number(..8) };
        let mut after = Version::with_memo(stamp, length);
        let (table, session) = self.table(table_number)?;
        if before == ABSENT {
            session.append(table.info.cursor, &mut table.row)?;
        } else {
            table.edit(session)?;
            // The record may have changed before it was locked.
            (key, before) = (table.key().expect("only the writers' rows are sought"), table.version());
            table.require_memo(session, before)?;
            match number(..8) {
                0 | 1 => after = ABSENT,
                2..5 => after.noted = before.noted,
                _ => {}
            }
        }
        let new_key = other_key.filter(|_| before != ABSENT && after != ABSENT && may_change_id).unwrap_or(key);
        let memos = if after == ABSENT { None } else { Some(table.fill(new_key, before, after)?) };
        let (cursor, mut row) = (table.info.cursor, table.row.clone());

        world::tell(format_args!("changes record {} to {new_key:?} {after:?}", row.number));
        self.transaction.published_count += u64::from(key.is_published());
        if new_key != key {
            self.transaction.writes.push(Write { key, before: std::mem::replace(&mut before, ABSENT), after: ABSENT });
        }
        self.transaction.writes.push(Write { key: new_key, before, after });
        self.store(|database, overseer| match &memos {
            Some(memos) => database.write(cursor, &mut row, memos, overseer),
            None => database.delete(cursor, &mut row, overseer),
        })
    }

    /// Runs a call that may commit, and tells the model what came of it.
    fn store(&mut self, call: impl FnOnce(&mut Database, &mut dyn Overseer) -> Result<()>) -> Result<()> {
        let is_full_by_default = self.session.transaction_depth() > 0 || self.transaction.published_count > 0;
        let durability = self.session.settings().durability;
        self.transaction.is_durable = durability.map_or(is_full_by_default, |own| own == Durability::Full);
        let (database, overseer) = self.session.site()?.tables();
        let mut witness = Witness { overseer, model: &self.work.model, transaction: &self.transaction, attempt: None };
        let outcome = call(database, &mut witness);
        match (witness.attempt, &outcome) {
            (Some(attempt), Ok(())) => self.work.model.borrow_mut().acknowledge(attempt),
            (Some(_), Err(error)) if error.message.contains("may still take effect") => world::count("unsure commit"),
            (Some(attempt), Err(_)) => self.work.model.borrow_mut().refuse(attempt),
            (None, _) => {}
        }
        outcome
    }
}

/// Stands before the dictionary in a commit, only to learn its place in the order of commits.
struct Witness<'a> {
    overseer: &'a mut dyn Overseer,
    model: &'a RefCell<Model>,
    transaction: &'a Transaction,
    attempt: Option<usize>,
}

impl Overseer for Witness<'_> {
    fn capture(&mut self, draft: &mut Draft, changes: &Changes, durability: Durability) -> Result<()> {
        self.attempt = Some(self.model.borrow_mut().attempt(self.transaction.clone()));
        self.overseer.capture(draft, changes, durability)
    }

    fn check_record(&mut self, store: &mut Store, table: &Path, layout: &Arc<Layout>, record: &[u8]) -> Result<()> {
        self.overseer.check_record(store, table, layout, record)
    }

    fn referee(&mut self) -> Option<&mut dyn Referee> {
        self.overseer.referee()
    }

    fn prepare(&mut self, draft: &mut Draft) -> Result<()> {
        self.overseer.prepare(draft)
    }

    fn index_files(&self, table: &Path) -> &[PathBuf] {
        self.overseer.index_files(table)
    }

    fn list_index_file(&mut self, draft: &mut Draft, table: &Path, file: &Path) -> Result<()> {
        self.overseer.list_index_file(draft, table, file)
    }

    fn is_captured(&self, table: &Path) -> bool {
        self.overseer.is_captured(table)
    }

    fn has_work(&self) -> bool {
        self.overseer.has_work()
    }

    fn begin_capture(&mut self, draft: &mut Draft, writes_captured_table: bool) -> Result<bool> {
        self.overseer.begin_capture(draft, writes_captured_table)
    }

    fn committed(&mut self, store: &Store) {
        self.overseer.committed(store);
    }
}
