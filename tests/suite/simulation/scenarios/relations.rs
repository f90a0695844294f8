//! Writers who race to give parents children and to take the parents away, and a target with the same rules.
//!
//! At every instant and at both sites, no child is without its parent. The target, where nothing cascades, ends with
//! the source's rows.

use std::cell::Cell;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use ace::codes::{
    AE_INVALID_RECORD_NUMBER, AE_LOCK_FAILED, AE_RI_CASCADE, DEUCE_CASCADE_BLOCKED, DEUCE_DUPLICATE_KEY,
    DEUCE_NO_PARENT,
};
use ace::error::Result;
use ace::os::Os;
use ace::session::{Session, Tables};
use ace::storage::{Durability, Move, OpenOptions, QueueFailure, Row, Settings};
use ace::value::Value;

use crate::simulation::cluster::{
    Cluster, Site, await_condition, is_counted_damage, is_injected, must, random_settings,
};
use crate::simulation::world::{self, Disk, Machine, number, one_in, require};

const TABLES: &str = "
    CREATE TABLE offices (id INTEGER PRIMARY KEY);
    CREATE TABLE clerks (id AUTOINC PRIMARY KEY, office INTEGER);
    CREATE TABLE tasks (id AUTOINC PRIMARY KEY, clerk INTEGER);
    CREATE INDEX up ON clerks (office);
    CREATE INDEX up ON tasks (clerk);
    INSERT INTO offices VALUES (0), (1);
    EXECUTE PROCEDURE sp_CreateReferentialIntegrity('staff', 'offices', 'clerks', 'up', 1, 1, NULL, NULL, NULL);
    EXECUTE PROCEDURE sp_CreateReferentialIntegrity('work', 'clerks', 'tasks', 'up', 1, 3, NULL, NULL, NULL);";
const AT_SOURCE: &str = "
    EXECUTE PROCEDURE sp_CreateArticle('all', 'offices', 'offices', 'id');
    EXECUTE PROCEDURE sp_CreateArticle('all', 'clerks', 'clerks', 'id');
    EXECUTE PROCEDURE sp_CreateArticle('all', 'tasks', 'tasks', 'id')";
const ORPHANS: &str = "
    SELECT id FROM clerks WHERE office NOT IN (SELECT id + 0 FROM offices)
    UNION ALL SELECT id FROM tasks WHERE clerk IS NOT NULL AND clerk NOT IN (SELECT id + 0 FROM clerks)";
const REFUSALS: [u32; 6] = [
    DEUCE_NO_PARENT,
    AE_RI_CASCADE,
    DEUCE_CASCADE_BLOCKED,
    AE_LOCK_FAILED,
    DEUCE_DUPLICATE_KEY,
    AE_INVALID_RECORD_NUMBER,
];

pub fn run() {
    let settings =
        || Settings { durability: Some(Durability::Full), on_queue_failure: QueueFailure::Fail, ..random_settings() };
    let site = |name| Site {
        name,
        machine: Machine::new(name, Disk::default()),
        settings: settings().into(),
        is_source: true,
    };
    let (head, branch) = (site("head"), site("branch"));
    head.install_with(&[&branch], &format!("{TABLES}{AT_SOURCE}"));
    branch.install_with(&[], TABLES);
    let (mut cluster, steps_left) = (Cluster::default(), Rc::new(Cell::new(number(8..24))));
    cluster.add_daemon(&[&head], false);
    cluster.add_daemon(&[&branch], true);
    for name in ["writer0", "writer1", "writer2"] {
        let (own, steps_left) = (head.clone(), steps_left.clone());
        cluster.add_service(head.machine, name, move |os| work(&own, &os, &steps_left));
    }
    while steps_left.get() > 0 {
        let victim = cluster.await_victim(&[4, 20, 100]);
        if one_in(8) {
            audit(&head);
            audit(&branch);
        } else {
            cluster.strike(victim);
        }
    }
    cluster.heal();
    await_condition("the writers never end", || cluster.is_running("writer").then(String::new));
    await_condition("R4: the target never catches up", || {
        let (sent, status) = (audit(&head), head.machine.imagine(false, |os| head.connect(&os)?.site()?.status()));
        let status = must("reading the status", status);
        let is_excused = status.repl_enqueue_failures > 0 && status.subscriptions[0].last_error.is_some();
        (!is_excused && audit(&branch) != sent).then(|| format!("{status:?}"))
    });
}

fn work(site: &Site, os: &Arc<dyn Os>, steps_left: &Cell<usize>) {
    let mut session = None;
    while let Some(left) = steps_left.get().checked_sub(1) {
        steps_left.set(left);
        let outcome = session.take().map_or_else(|| site.connect(os), Ok).and_then(|mut own| {
            step(&mut own, os)?;
            session = Some(own);
            Ok(())
        });
        if let Err(error) = outcome {
            world::tell(format_args!("error {}: {error}", error.code));
            let has = |code: &u32| error.code == *code || error.message.contains(&format!("NativeError = {code};"));
            require!(REFUSALS.iter().any(has) || is_injected(&error), "a writer got error {}: {error}", error.code);
        }
        os.sleep(world::time_below(Duration::from_millis(100)));
    }
}

/// A transaction stays open for a while, so that others commit between its write and its commit.
fn step(session: &mut Session, os: &Arc<dyn Os>) -> Result<()> {
    let (office, is_transaction) = (number(..3), one_in(2));
    if is_transaction {
        session.begin()?;
    }
    let mut run = |text: String| session.execute(&text, &[]).map(drop);
    match number(..7) {
        0 => run(format!("INSERT INTO offices VALUES ({office})"))?,
        1 => run(format!("UPDATE offices SET id = {} WHERE id = {office}", (office + 1) % 3))?,
        2 => run("INSERT INTO tasks (clerk) SELECT id FROM clerks".to_owned())?,
        3 => {
            let (table, row) = (session.open_table("offices", OpenOptions::default())?, &mut Row::default());
            session.go(table.cursor, None, Move::Top, row)?;
            if row.number != 0 {
                session.delete(table.cursor, row)?;
            }
        }
        _ => run(format!("INSERT INTO clerks (office) VALUES ({office})"))?,
    }
    if is_transaction {
        os.sleep(world::time_below(Duration::from_millis(400)));
        session.commit().inspect_err(|error| {
            REFUSALS[..2].contains(&error.code).then(|| world::count("commit that an integrity rule refused"));
        })?;
    }
    Ok(())
}

/// Returns all rows.
fn audit(site: &Site) -> Vec<Vec<Value>> {
    let look = |os| -> Result<_> {
        let session = &mut site.connect(&os)?;
        let (mut findings, status) = (session.site()?.check()?, session.site()?.status()?);
        findings.retain(|finding| !is_counted_damage(&status, &finding.problem));
        require!(findings.is_empty(), "S2: {} is not sound: {findings:?}", site.name);
        let mut rows = |query: &str| session.execute(query, &[]).map(|it| it.map(|it| it.rows).unwrap_or_default());
        let orphans = rows(ORPHANS)?;
        require!(orphans.is_empty(), "S2: {} has the orphans {orphans:?}", site.name);
        let tables = ["offices", "clerks", "tasks"].map(|table| rows(&format!("SELECT * FROM {table} ORDER BY id")));
        Ok(tables.into_iter().collect::<Result<Vec<_>>>()?.concat())
    };
    must("S2: reading the rows", site.machine.imagine(!one_in(4), look))
}
