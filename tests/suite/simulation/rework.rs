//! Zap, pack, reindex, restructure and rename, held at each change to the disk against a kill and a power cut.

use std::cell::{Cell, OnceCell};
use std::path::PathBuf;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use ace::error::Result;
use ace::format::{FieldLists, Layout};
use ace::net::connector;
use ace::os::Os;
use ace::session::{NewTable, Session, Tables};
use ace::storage::{MemoEdit, Move, OpenOptions, OrderDefinition, Row, Settings, check_free};
use ace::value::Value;

use super::cluster::{is_injected, must, run_on};
use super::world::{self, Disk, Machine, Options, Trouble, pick, require};

const SEEDS: u64 = 30;
const FOLDER: &str = "/shop";
const DICTIONARY: &str = "/shop/shop.add";
const STEPS: usize = 5;

/// All that a step may change.
#[derive(Debug, PartialEq)]
struct Sight {
    file: PathBuf,
    layout: Arc<Layout>,
    /// Record number, first field and memos.
    rows: Vec<(u32, Value, Vec<Vec<u8>>)>,
    page_sizes: Vec<usize>,
    lsn: u64,
}

fn connect(os: &Arc<dyn Os>, path: &str) -> Result<Session> {
    let settings = Arc::new(Settings::default());
    Session::connect(os.clone(), settings.clone(), connector(os.clone(), settings), path, None, None)
}

/// Leaves the writes in the journal, since the session stays open.
fn stock(os: &Arc<dyn Os>, path: &str) -> Result<Session> {
    let settings = Arc::new(Settings::default());
    let mut session = match path {
        DICTIONARY => {
            Session::create_dictionary(os.clone(), settings.clone(), connector(os.clone(), settings), path, "")?
        }
        _ => connect(os, path)?,
    };
    let fields = "id,Integer;name,Character,30;note,Memo".into();
    let table = session.create_table(&NewTable { file: "items".into(), fields, ..NewTable::default() })?;
    for (file, field) in [("", "id"), (if path == DICTIONARY { "extra" } else { "" }, "name")] {
        let definition = OrderDefinition { tag: field.into(), expression: field.into(), ..Default::default() };
        session.create_order(table.cursor, file, &definition, 0)?;
    }
    if path == DICTIONARY {
        let publish = "EXECUTE PROCEDURE sp_CreatePublication('all');
                       EXECUTE PROCEDURE sp_CreateArticle('all', 'items', 'items', 'id')";
        session.execute(publish, &[])?;
    }
    let row = &mut Row::default();
    session.begin()?;
    for id in 0..40 {
        session.append(table.cursor, row)?;
        table.layout.set(&mut row.record, 0, &Value::Integer(id))?;
        table.layout.set(&mut row.record, 1, &Value::Text(format!("item {id}")))?;
        session.write(table.cursor, row, &[MemoEdit { field: 2, content: vec![id as u8; id as usize * 9] }])?;
        if id % 3 == 0 {
            session.delete(table.cursor, row)?;
        }
    }
    session.commit()?;
    session.close_table(table.cursor).map(|()| session)
}

fn take_step(session: &mut Session, step: usize) -> Result<()> {
    let lists = |add: &str, delete: &str, change: &str| FieldLists {
        add: add.into(),
        delete: delete.into(),
        change: change.into(),
    };
    match step {
        0 => session.execute("EXECUTE PROCEDURE sp_PackTable('items', 32)", &[]).map(drop),
        1 => session.execute("EXECUTE PROCEDURE sp_Reindex('items', 1024)", &[]).map(drop),
        2 => session.restructure(
            "items",
            OpenOptions::default(),
            &lists("more,Memo,(2)", "", "id,code,LongInt;name,name,Char,90"),
            0,
        ),
        3 => session.restructure("items", OpenOptions::default(), &lists("", "note;more", ""), 0),
        _ => session.execute("EXECUTE PROCEDURE sp_ZapTable('items')", &[]).map(drop),
    }
}

fn look(os: Arc<dyn Os>, path: &str) -> Result<Sight> {
    let mut session = connect(&os, path)?;
    let name = if path == DICTIONARY { session.site()?.dictionary()?.tables()[0].name.clone() } else { "items".into() };
    let (table, row, mut rows) = (session.open_table(&name, OpenOptions::default())?, &mut Row::default(), Vec::new());
    session.go(table.cursor, None, Move::Top, row)?;
    while row.number != 0 {
        let memos = (0..table.layout.fields.len()).filter(|field| table.layout.fields[*field].kind.is_memo());
        let memos = memos.map(|field| session.read_memo(table.cursor, field, row)).collect::<Result<_>>()?;
        rows.push((row.number, table.layout.get(&row.record, 0)?, memos));
        session.go(table.cursor, None, Move::Skip(1), row)?;
    }
    let page_sizes = session.orders(table.cursor)?.iter().map(|order| order.page_size).collect();
    let (findings, lsn) = match path {
        DICTIONARY => (session.site()?.check()?, session.site()?.status()?.lsn),
        _ => (check_free(os, Arc::default(), FOLDER.as_ref())?, 0),
    };
    require!(findings.is_empty(), "S2: the files are not sound: {findings:?}");
    Ok(Sight { file: table.path, layout: table.layout, rows, page_sizes, lsn })
}

fn imagine(machine: Machine, path: &str, is_power_cut: bool) -> Sight {
    must("S2: reading the table", machine.imagine(is_power_cut, |os| look(os, path)))
}

/// What each number of steps leaves when nothing goes wrong.
fn states(path: &'static str) -> Vec<Sight> {
    run_on(Machine::new("calm", Disk::with_folder(FOLDER)), "model", move |os| {
        let mut session = must("stocking", stock(&os, path));
        let mut states = vec![must("reading", look(os.clone(), path))];
        for step in 0..STEPS {
            must("a step", take_step(&mut session, step));
            states.push(must("reading", look(os.clone(), path)));
        }
        require!(states.windows(2).all(|pair| pair[0] != pair[1]), "a step changed nothing");
        states
    })
}

/// Ends with a real kill, power cut or failing disk, and then watches the recovery as closely as the work.
fn scenario() {
    let path = pick(&[FOLDER, DICTIONARY]);
    let (states, machine) = (states(path), Machine::new("shop", Disk::with_folder(FOLDER)));
    let done = Rc::new(Cell::new(None));
    let own = done.clone();
    let worker = machine.start("worker", move |os| {
        let mut session = must("stocking", stock(&os, path));
        for step in 0..=STEPS {
            own.set(Some(step));
            match (step < STEPS).then(|| take_step(&mut session, step)) {
                Some(Err(error)) if is_injected(&error) => return,
                outcome => must("a step", outcome.transpose().map(drop)),
            }
        }
    });
    let audit = || {
        let Some(done) = done.get() else { return };
        for is_power_cut in [false, true] {
            let sight = imagine(machine, path, is_power_cut);
            require!(states[done..].iter().take(2).any(|state| *state == sight), "S2: after step {done}: {sight:?}");
            world::count(if sight == states[done] { "old table" } else { "new table" });
        }
    };
    let watch = |process: world::Process, limit: usize| {
        let mut audits = 0;
        while process.is_alive() && audits < limit {
            world::await_disk_changes(0, Duration::from_secs(1));
            audits += usize::from(done.get().is_some());
            audit();
        }
    };
    watch(worker, world::number(..150).max(1));
    match world::number(..4) {
        0 => worker.kill(),
        1 => machine.cut_power(),
        2 => machine.set_trouble(Trouble { is_full: true, ..Trouble::default() }),
        _ => machine.set_trouble(Trouble { writes: 10, ..Trouble::default() }),
    }
    watch(worker, usize::MAX);
    machine.set_trouble(Trouble::default());
    let openers =
        ["first", "second"].map(|name| machine.start(name, move |os| drop(must("S2: recovering", look(os, path)))));
    openers.into_iter().for_each(|opener| watch(opener, usize::MAX));
    let files = machine.list(FOLDER);
    require!(files.iter().all(|name| !name.ends_with(".rework")), "staged files are left: {files:?}");
}

#[test]
fn a_rewritten_table_is_old_or_new_at_every_instant() {
    let (mut old, mut new) = (0, 0);
    for seed in 0..SEEDS {
        let outcome = world::run(Options { seed, ..Options::default() }, scenario);
        assert_eq!(outcome.verdict, Ok(()), "seed {seed}");
        old += outcome.counts.get("old table").unwrap_or(&0);
        new += outcome.counts.get("new table").unwrap_or(&0);
    }
    println!("{old} crashes left the old table, and {new} the new");
    assert!(old > 100 && new > 100);
}

#[test]
fn a_renamed_table_is_whole_at_every_instant() {
    let outcome = world::run(Options::default(), || {
        let machine = Machine::new("shop", Disk::with_folder(FOLDER));
        let before = Rc::new(OnceCell::new());
        let own = before.clone();
        let worker = machine.start("worker", move |os| {
            let mut session = must("stocking", stock(&os, DICTIONARY));
            own.set(must("reading", look(os.clone(), DICTIONARY))).unwrap();
            must("renaming", session.execute("EXECUTE PROCEDURE sp_RenameDDObject('items', 'goods', 1, 0)", &[]));
        });
        while worker.is_alive() {
            world::await_disk_changes(0, Duration::from_secs(1));
            let Some(before) = before.get() else { continue };
            for is_power_cut in [false, true] {
                let sight = imagine(machine, DICTIONARY, is_power_cut);
                world::count(if sight.file == before.file { "old table" } else { "new table" });
                require!(Sight { file: before.file.clone(), ..sight } == *before, "S2: the table changed");
            }
        }
    });
    assert_eq!(outcome.verdict, Ok(()));
    println!("{:?}", outcome.counts);
    assert!(["old table", "new table"].iter().all(|state| outcome.counts.get(state) > Some(&4)));
}
