//! Statements and record writes whose triggers keep balances, and a target whose CONFLICT trigger keeps count.
//!
//! At every instant and at both sites, each balance is the sum of its moves. At the target, each of its own marks is
//! either still on its account or in exactly one clash.

use std::cell::Cell;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use ace::error::Result;
use ace::os::Os;
use ace::session::{Session, Tables};
use ace::storage::{Durability, OpenOptions, QueueFailure, Row, Settings};
use ace::value::Value;

use crate::simulation::cluster::{
    Cluster, Site, await_condition, is_counted_damage, is_injected, must, random_settings,
};
use crate::simulation::world::{self, Disk, Machine, number, one_in, require};

const OVERDRAWN: &str = "overdrawn";
const TABLES: &str = "
    CREATE TABLE accounts (id INTEGER PRIMARY KEY, balance INTEGER, marks INTEGER);
    CREATE TABLE moves (id AUTOINC PRIMARY KEY, account INTEGER, amount INTEGER);
    INSERT INTO accounts VALUES (0, 0, 0), (1, 0, 0);
    CREATE TRIGGER book ON moves AFTER INSERT BEGIN
        UPDATE accounts SET balance = balance + __new.amount WHERE id = __new.account;
        INSERT INTO __error SELECT 9000, 'overdrawn' FROM accounts WHERE id = __new.account AND balance < 0;
    END;";
const AT_SOURCE: &str = "
    EXECUTE PROCEDURE sp_CreateArticle('all', 'accounts', 'accounts', 'id');
    EXECUTE PROCEDURE sp_CreateArticle('all', 'moves', 'moves', 'id')";
const AT_TARGET: &str = "
    CREATE TABLE marked (account INTEGER);
    CREATE TABLE clashes (marks INTEGER);
    CREATE TRIGGER mark ON accounts AFTER UPDATE BEGIN INSERT INTO marked VALUES (__new.id); END;
    CREATE TRIGGER clash ON accounts CONFLICT UPDATE BEGIN
        INSERT INTO clashes VALUES (__old.marks);
        UPDATE accounts SET balance = __new.balance, marks = 0 WHERE id = __old.id;
    END";

#[derive(Clone, Default)]
struct Tally {
    steps_left: Rc<Cell<usize>>,
    /// Moves whose writer was told that they are stored.
    acknowledged: Rc<Cell<i128>>,
}

pub fn run() {
    let settings =
        || Settings { durability: Some(Durability::Full), on_queue_failure: QueueFailure::Fail, ..random_settings() };
    let site = |name, machine| Site { name, machine, settings: settings().into(), is_source: true };
    let head = site("head", Machine::new("head", Disk::default()));
    let is_alone = one_in(3);
    let branch = match is_alone {
        true => Site { name: "branch", ..head.clone() },
        false => site("branch", Machine::new("branch", Disk::default())),
    };
    head.install_with(&[&branch], &format!("{TABLES}{AT_SOURCE}"));
    branch.install_with(&[], &format!("{TABLES}{AT_TARGET}"));
    let (mut cluster, tally) = (Cluster::default(), Tally::default());
    tally.steps_left.set(number(6..20));
    cluster.add_daemon(&[&head], false);
    if !is_alone {
        cluster.add_daemon(&[&branch], true);
    }
    for (name, site) in [("writer0", &head), ("writer1", &head), ("writer2", &branch)] {
        let (own, tally) = (site.clone(), tally.clone());
        cluster.add_service(site.machine, name, move |os| tally.work(&own, &os));
    }
    while tally.steps_left.get() > 0 {
        let victim = cluster.await_victim(&[4, 20, 100]);
        if one_in(8) {
            tally.audit(&head);
            tally.audit(&branch);
        } else {
            cluster.strike(victim);
        }
    }
    cluster.heal();
    await_condition("the writers never end", || cluster.is_running("writer").then(String::new));
    await_condition("R4: the target never catches up", || {
        let (sent, status) =
            (tally.audit(&head), head.machine.imagine(false, |os| head.connect(&os)?.site()?.status()));
        let status = must("reading the status", status);
        let is_excused = status.repl_enqueue_failures > 0 && status.subscriptions[0].last_error.is_some();
        (!is_excused && tally.audit(&branch) != sent).then(|| format!("{status:?}"))
    });
}

fn numbers(session: &mut Session, query: &str) -> Result<Vec<i128>> {
    let rows = session.execute(query, &[])?.map(|result| result.rows).unwrap_or_default();
    Ok(rows.iter().flatten().map(|value| value.to_integer().unwrap_or(0)).collect())
}

impl Tally {
    fn work(&self, site: &Site, os: &Arc<dyn Os>) {
        let mut session = None;
        while let Some(left) = self.steps_left.get().checked_sub(1) {
            self.steps_left.set(left);
            let outcome = session.take().map_or_else(|| site.connect(os), Ok).and_then(|mut own| {
                self.step(site, &mut own)?;
                session = Some(own);
                Ok(())
            });
            if let Err(error) = outcome {
                world::tell(format_args!("error {}: {error}", error.code));
                let is_expected = [OVERDRAWN, "locked by another user"].iter().any(|text| error.message.contains(text));
                require!(is_expected || is_injected(&error), "a writer got error {}: {error}", error.code);
            }
            os.sleep(world::time_below(Duration::from_millis(300)));
        }
    }

    fn step(&self, site: &Site, session: &mut Session) -> Result<()> {
        let (account, amount) = (number(..2) as i64, number(..12) as i64 - 3);
        if site.name == "branch" {
            return session
                .execute("UPDATE accounts SET marks = marks + 1 WHERE id = ?", &[Value::Integer(account)])
                .map(drop);
        }
        let count = if one_in(2) {
            let values = [account, amount, 1 - account, amount - 4].map(Value::Integer);
            session.execute("INSERT INTO moves (account, amount) VALUES (?, ?), (?, ?)", &values).map(|_| 2)?
        } else {
            let (table, row) = (session.open_table("moves", OpenOptions::default())?, &mut Row::default());
            session.append(table.cursor, row)?;
            table.layout.set(&mut row.record, 1, &Value::Integer(account))?;
            table.layout.set(&mut row.record, 2, &Value::Integer(amount))?;
            session.write(table.cursor, row, &[]).map(|()| 1)?
        };
        world::count("write with a trigger");
        self.acknowledged.set(self.acknowledged.get() + count);
        Ok(())
    }

    /// Returns the number of moves, and the balances.
    fn audit(&self, site: &Site) -> Vec<i128> {
        let look = |os| -> Result<_> {
            let session = &mut site.connect(&os)?;
            let (mut findings, status) = (session.site()?.check()?, session.site()?.status()?);
            findings.retain(|finding| !is_counted_damage(&status, &finding.problem));
            require!(findings.is_empty(), "S2: {} is not sound: {findings:?}", site.name);
            let balances = numbers(session, "SELECT balance FROM accounts")?;
            let sums = numbers(session, "SELECT (SELECT SUM(amount) FROM moves WHERE account = a.id) FROM accounts a")?;
            require!(
                balances == sums && balances.iter().all(|it| *it >= 0),
                "S2: {} has {balances:?} for {sums:?}",
                site.name
            );
            let count = numbers(session, "SELECT COUNT(*) FROM moves")?;
            if site.name == "head" {
                require!(count[0] >= self.acknowledged.get(), "S4: only {count:?} moves are left");
            } else {
                let all =
                    "SELECT COUNT(*), (SELECT SUM(marks) FROM accounts), (SELECT SUM(marks) FROM clashes) FROM marked";
                let marks = numbers(session, all)?;
                require!(marks[0] == marks[1] + marks[2], "R4: the marks made, kept and logged are {marks:?}");
                (marks[2] > 0).then(|| world::count("conflict trigger"));
            }
            Ok([count, balances].concat())
        };
        must("S2: reading the balances", site.machine.imagine(!one_in(4), look))
    }
}
