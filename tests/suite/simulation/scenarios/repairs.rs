//! Snapshots, verifications and repairs of one target, made under writes and faults, after damage and restores.

use std::cell::Cell;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use ace::error::Result;
use ace::os::Os;
use ace::replication::{Errand, Report, Status};
use ace::session::Tables;
use ace::storage::{Durability, Settings};

use crate::simulation::cluster::{Blow, Cluster, Site, await_condition, must, random_settings, run_on};
use crate::simulation::tables::{ABSENT, IDS, KEY_COUNT, Key, PUBLISHED, Rows, Table, Version};
use crate::simulation::world::{self, Disk, Machine, number, one_in, require};
use crate::simulation::writer::Workload;

pub const NO_DOUBTS: &[bool; KEY_COUNT] = &[false; KEY_COUNT];

/// With synced writes, so that no row is in doubt.
pub fn durable_site(name: &'static str, is_source: bool) -> Site {
    let settings = Settings { durability: Some(Durability::Full), ..random_settings() };
    Site { name, machine: Machine::new(name, Disk::default()), settings: settings.into(), is_source }
}

pub fn errand(site: &Site, os: &Arc<dyn Os>, target: &str) -> Result<Errand> {
    let mut session = site.connect(os)?;
    let connector = session.connector().clone();
    Errand::begin(session.site()?, &connector, target)
}

/// Inserts, changes or deletes one row, in the open transaction or else on its own.
pub fn change_row(session: &mut ace::session::Session, key: Key, after: Version, new_key: Key) -> Result<()> {
    let mut table = Table::open(session, key.table())?;
    let cursor = table.info.cursor;
    let mut change = || {
        if table.seek(session, key)? == ABSENT {
            if !table.is_unique {
                return Ok(());
            }
            session.append(cursor, &mut table.row)?;
            let after = if after == ABSENT { Version::with_memo(1, 0) } else { after };
            let memos = table.fill(key, ABSENT, after)?;
            return session.write(cursor, &mut table.row, &memos);
        }
        table.edit(session)?;
        if after == ABSENT {
            return session.delete(cursor, &mut table.row);
        }
        let before = table.version();
        let memos =
            table.fill(new_key, before, if one_in(2) { Version { noted: before.noted, ..after } } else { after })?;
        session.write(cursor, &mut table.row, &memos)
    };
    change().and(session.close_table(cursor))
}

/// Waits until each subscription of the site has caught up, or is stopped and stays so.
pub fn await_rest(site: &Site) -> Status {
    let site = site.clone();
    run_on(site.machine, "operator", move |os| {
        let mut session = must("connecting", site.connect(&os));
        let mut status = || must("asking for the status", session.site().and_then(|site| site.status()));
        await_condition("a subscription neither catches up nor stops", || {
            let Status { lsn, subscriptions, .. } = status();
            let mut running = subscriptions.into_iter().filter(|own| !["needs_resync", "blocked"].contains(&own.state));
            running.find(|own| own.state != "active" || own.last_lsn != lsn).map(|own| format!("{own:?}"))
        });
        status()
    })
}

/// Once the faults are over, an operator's command succeeds, though a link that was stalled may yet cost a try.
pub fn insist(site: &Site, target: &'static str, work: fn(&mut Errand) -> Result<Report>) -> Report {
    let (site, mut report) = (site.clone(), None);
    run_on(site.machine, "operator", move |os| {
        await_condition("an operator's command keeps failing", || {
            errand(&site, &os, target)
                .and_then(|mut errand| work(&mut errand))
                .map(|own| report = Some(own))
                .err()
                .map(|error| error.message)
        });
        report.unwrap()
    })
}

pub fn run() {
    let (source, target) = (durable_site("head", true), durable_site("branch", false));
    source.install(&[&target]);
    target.install(&[]);
    let (mut cluster, work) = (Cluster::default(), Workload::random(&source, number(10..50)));
    cluster.add_daemon(&[&source], false);
    cluster.add_daemon(&[&target], true);
    for number in 0..number(1..=2) {
        let work = work.clone();
        cluster.add_service(source.machine, &format!("writer{number}"), move |os| work.run(os));
    }
    // Until something has made the two differ, no comparison may say that they do.
    let (does_harm, is_harmed) = (!one_in(3), Rc::new(Cell::new(false)));
    let (mut backup, mut was_edited) = (None, false);
    for _ in 0..number(2..14) {
        let victim = cluster.await_victim(&[4, 20, 100, 200]);
        match number(..10) {
            0..4 => start_errand(&source, is_harmed.clone()),
            4 | 5 if does_harm => {
                (was_edited, _) = (true, is_harmed.replace(true));
                start_intruder(&target);
            }
            6 if does_harm => match backup.take() {
                None => backup = Some(target.machine.disk()),
                Some(disk) => target.restore(&disk),
            },
            _ => {
                if cluster.strike(victim) == Blow::PowerCut(source.machine) {
                    work.model.borrow_mut().cut_power();
                }
            }
        }
        if one_in(2) {
            cluster.calm_disks();
        }
    }
    cluster.heal();
    await_condition("the writers never end", || cluster.is_running("writer").then(String::new));
    world::sleep(Duration::from_secs(2));

    // Only a fresh greeting shows a target that was restored while nothing was sent.
    let found = insist(&source, "branch", Errand::verify);
    let differences =
        || target.look(false, NO_DOUBTS).rows.differences(&source.look(false, NO_DOUBTS).rows, Key::is_published);
    let is_active = await_rest(&source).subscriptions[0].state == "active";
    let before = match was_edited {
        true => edited_rows(&target).differences(&source.look(false, NO_DOUBTS).rows, Key::is_published),
        false => differences(),
    };
    if !found.includes_backlog && is_active {
        require!(
            found.remaining() == before.len() as u64,
            "a verification found {found:?}, and the rows differ in {before:?}"
        );
    }
    require!(!is_active || was_edited || before.is_empty(), "R5: it is active, yet the rows differ in {before:?}");
    if !is_active || !before.is_empty() {
        world::count("repair after the faults");
        require!(
            insist(&source, "branch", |errand| errand.repair(false)).remaining() == 0,
            "a repair left differences"
        );
    }
    let last = work.clone();
    must("a write after the faults", run_on(source.machine, "last", move |os| last.write_once_more(&os)));
    let status = await_rest(&source);
    require!(status.subscriptions[0].state == "active", "it stopped after its repair: {status:?}");
    require!(differences().is_empty(), "the rows differ after a repair: {:?}", differences());
}

/// An update sends only the columns that it changed, so the intruder's others stay beside them.
fn edited_rows(target: &Site) -> Rows {
    let read = |os| -> Result<Rows> {
        let (mut session, mut rows) = (target.connect(&os)?, Rows::default());
        for number in 0..PUBLISHED.len() {
            Table::open(&mut session, number)?.scan(&mut session, None, |table, session| {
                let key = table.key().expect("everyone writes known ids");
                require!(rows[key] == ABSENT, "R4: {key:?} is there twice");
                rows[key] = table.mixed_version(session)?;
                Ok(())
            })?;
        }
        Ok(rows)
    };
    must("reading the edited target", target.machine.imagine(false, read))
}

/// It may fail for as many reasons as there are faults.
fn start_errand(source: &Site, is_harmed: Rc<Cell<bool>>) {
    let site = source.clone();
    source.machine.start("operator", move |os| {
        let Ok(mut errand) = errand(&site, &os, "branch") else { return };
        match number(..3) {
            0 => drop(errand.snapshot(true).inspect(|_| world::count("snapshot"))),
            1 => drop(errand.repair(false).inspect(|_| world::count("repair"))),
            _ => {
                if let Ok(report) = errand.verify() {
                    world::count("verification");
                    require!(
                        report.remaining() == 0 || report.includes_backlog || is_harmed.get(),
                        "a false alarm: {report:?}"
                    );
                }
            }
        }
    });
}

fn start_intruder(target: &Site) {
    let (site, key) = (target.clone(), Key::new(0, number(1..=IDS)));
    let after = if one_in(3) { ABSENT } else { Version::with_memo(u16::MAX, number(..50)) };
    target.machine.start("intruder", move |os| {
        let changed = site.connect(&os).and_then(|mut session| change_row(&mut session, key, after, key));
        changed.into_iter().for_each(|()| world::count("row changed at the target"));
    });
}
