//! A program creates a dictionary, or none, and then creates, indexes, fills and drops tables, while it is struck.

use std::cell::{Cell, RefCell};
use std::collections::BTreeSet;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use ace::codes::{DEUCE_CANNOT_OPEN_DICTIONARY, DEUCE_NO_SUCH_FILE};
use ace::error::Result;
use ace::net::connector;
use ace::os::Os;
use ace::session::{NewTable, Session, Tables};
use ace::storage::{CursorId, Durability, MemoEdit, OpenOptions, OrderDefinition, Row, Settings, check_free};

use crate::simulation::cluster::{Cluster, Site, await_condition, is_injected, must, random_settings, run_on};
use crate::simulation::world::{self, Disk, Machine, number, one_in, pick, require};

const NAMES: [&str; 2] = ["first", "second"];
const TAGS: [&str; 2] = ["ID", "NAME"];

/// What there is to know of a table that exists.
#[derive(Clone, Debug, Default, PartialEq)]
struct Facts {
    tags: BTreeSet<String>,
    rows: u32,
}

#[derive(Clone)]
struct Scene {
    site: Site,
    has_dictionary: bool,
    /// For each table: what its last acknowledged change made of it, and what any later attempt would have.
    possible: Rc<RefCell<[Vec<Option<Facts>>; NAMES.len()]>>,
    steps_left: Rc<Cell<usize>>,
}

pub fn run() {
    let settings = Arc::new(Settings { durability: Some(Durability::Full), ..random_settings() });
    let machine = Machine::new("shop", Disk::with_folder("/shop"));
    let scene = Scene {
        site: Site { name: "shop", machine, settings, is_source: true },
        has_dictionary: number(..3) > 0,
        possible: Rc::new(RefCell::new(NAMES.map(|_| vec![None]))),
        steps_left: Rc::new(Cell::new(number(4..20))),
    };
    let (mut cluster, own) = (Cluster::default(), scene.clone());
    cluster.add_service(machine, "program", move |os| own.work(&os));
    if one_in(2) {
        let own = scene.clone();
        cluster.add_service(machine, "bystander", move |os| {
            loop {
                let session = own.connect(&os);
                os.sleep(if session.is_ok() { Duration::MAX } else { Duration::from_millis(20) });
            }
        });
    }
    while scene.steps_left.get() > 0 {
        let victim = cluster.await_victim(&[4, 10, 40]);
        if one_in(4) {
            scene.audit();
        } else {
            cluster.strike(victim);
        }
    }
    cluster.heal();
    await_condition("the program never ends", || cluster.is_running("program").then(String::new));
    let own = scene.clone();
    let last_steps = move |os| (0..NAMES.len()).try_for_each(|table| own.step(&mut own.connect_or_create(&os)?, table));
    must("a change after the faults", run_on(machine, "last", last_steps));
    scene.audit();
}

impl Scene {
    fn connect(&self, os: &Arc<dyn Os>) -> Result<Session> {
        let (settings, path) =
            (&self.site.settings, if self.has_dictionary { self.site.add() } else { self.site.folder() });
        Session::connect(os.clone(), settings.clone(), connector(os.clone(), settings.clone()), &path, None, None)
    }

    fn connect_or_create(&self, os: &Arc<dyn Os>) -> Result<Session> {
        match self.connect(os) {
            Err(error) if error.code == DEUCE_CANNOT_OPEN_DICTIONARY => {
                let (settings, add) = (&self.site.settings, self.site.add());
                Session::create_dictionary(
                    os.clone(),
                    settings.clone(),
                    connector(os.clone(), settings.clone()),
                    &add,
                    "",
                )
            }
            connected => connected,
        }
    }

    fn work(&self, os: &Arc<dyn Os>) {
        while let Some(left) = self.steps_left.get().checked_sub(1) {
            self.steps_left.set(left);
            let outcome = self.connect_or_create(os).and_then(|mut session| {
                (0..=number(..3)).try_for_each(|_| self.step(&mut session, number(..NAMES.len())))
            });
            if let Err(error) = outcome {
                world::tell(format_args!("error {}: {error}", error.code));
                require!(is_injected(&error), "the program got error {}: {error}", error.code);
            }
        }
    }

    /// Opens the table if it exists, and requires it to be in one of its possible states.
    fn open(&self, session: &mut Session, table: usize) -> Result<Option<(CursorId, Facts)>> {
        let is_listed = !self.has_dictionary || session.site()?.dictionary()?.table(NAMES[table]).is_some();
        let options = OpenOptions { exclusive: true, ..OpenOptions::default() };
        let found = match is_listed.then(|| session.open_table(NAMES[table], options)) {
            None => None,
            Some(Err(error)) if !self.has_dictionary && error.code == DEUCE_NO_SUCH_FILE => None,
            Some(opened) => {
                let cursor = opened?.cursor;
                let tags = session.orders(cursor)?.into_iter().map(|order| order.definition.tag).collect();
                Some((cursor, Facts { tags, rows: session.count(cursor, None)? }))
            }
        };
        self.require_possible(table, found.as_ref().map(|(_, facts)| facts.clone()));
        Ok(found)
    }

    fn require_possible(&self, table: usize, found: Option<Facts>) {
        let possible = &self.possible.borrow()[table];
        require!(possible.contains(&found), "S2, S4: table {} is {found:?}, and not one of {possible:?}", NAMES[table]);
    }

    fn attempt<T>(&self, table: usize, outcome: Option<Facts>, change: impl FnOnce() -> Result<T>) -> Result<T> {
        world::tell(format_args!("making {} {outcome:?}", NAMES[table]));
        self.possible.borrow_mut()[table].push(outcome.clone());
        let result = change()?;
        world::count("definition");
        self.possible.borrow_mut()[table] = vec![outcome];
        Ok(result)
    }

    fn step(&self, session: &mut Session, table: usize) -> Result<()> {
        let name = NAMES[table];
        let Some((cursor, mut facts)) = self.open(session, table)? else {
            let fields = "id,AutoInc;name,Character,30;note,Memo".into();
            let new = NewTable { file: name.into(), fields, ..NewTable::default() };
            let cursor = self.attempt(table, Some(Facts::default()), || session.create_table(&new))?.cursor;
            return session.close_table(cursor);
        };
        let tag = pick(&TAGS);
        match number(..8) {
            0 if self.has_dictionary => {
                session.close_table(cursor)?;
                return self.attempt(table, None, || session.site()?.remove_table(name, true));
            }
            0..4 if facts.tags.remove(tag) => {
                let order = session.orders(cursor)?.into_iter().find(|order| order.definition.tag == tag);
                self.attempt(table, Some(facts), || session.delete_order(cursor, order.unwrap().id))?;
            }
            0..4 => {
                facts.tags.insert(tag.into());
                let (expression, unique) = (tag.into(), tag == TAGS[0]);
                let definition = OrderDefinition { tag: tag.into(), expression, unique, ..Default::default() };
                self.attempt(table, Some(facts), || session.create_order(cursor, "", &definition, 0))?;
            }
            _ => {
                let (mut row, memo) = (Row::default(), MemoEdit { field: 2, content: vec![b'm'; number(..2000)] });
                session.append(cursor, &mut row)?;
                facts.rows += 1;
                self.attempt(table, Some(facts), || session.write(cursor, &mut row, &[memo]))?;
            }
        }
        session.close_table(cursor)
    }

    fn audit(&self) {
        let look = |os: Arc<dyn Os>| {
            let mut session = match self.connect(&os) {
                Err(error) if error.code == DEUCE_CANNOT_OPEN_DICTIONARY => {
                    (0..NAMES.len()).for_each(|table| self.require_possible(table, None));
                    return Ok(Vec::new());
                }
                connected => connected?,
            };
            for table in 0..NAMES.len() {
                self.open(&mut session, table)?.map_or(Ok(()), |(cursor, _)| session.close_table(cursor))?;
            }
            match self.has_dictionary {
                true => session.site()?.check(),
                false => check_free(os, self.site.settings.clone(), self.site.folder().as_ref()),
            }
        };
        let findings = must("S2: reading the tables", self.site.machine.imagine(!one_in(4), look));
        require!(findings.is_empty(), "S2: the tables are not sound: {findings:?}");
    }
}
