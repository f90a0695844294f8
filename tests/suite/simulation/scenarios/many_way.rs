//! Three sites that all write the same few rows under `LATEST_WINS`, with skewed clocks and broken links.

use std::cell::Cell;
use std::rc::Rc;
use std::time::Duration;

use ace::error::Result;
use ace::session::{Session, Tables};

use super::repairs::{NO_DOUBTS, await_rest, change_row, durable_site, errand, insist};
use crate::simulation::cluster::{Cluster, Site, await_condition, must, run_on};
use crate::simulation::tables::{ABSENT, Key, PUBLISHED, Version};
use crate::simulation::world::{self, number, one_in, pick, require};

const NAMES: [&str; 3] = ["north", "south", "west"];
/// For each site, those that it sends to.
const MESH: [&[usize]; 3] = [&[1, 2], &[0, 2], &[0, 1]];
const CHAIN: [&[usize]; 3] = [&[1], &[0, 2], &[1]];
const RING: [&[usize]; 3] = [&[1], &[2], &[0]];

pub fn run() {
    let (sites, links) = (NAMES.map(|name| durable_site(name, true)), pick(&[MESH, MESH, CHAIN, RING]));
    let (mut cluster, stamps) = (Cluster::default(), Rc::new(Cell::new(1)));
    let (ids, longest_pause) = (pick(&[1, 2, 5]), Duration::from_millis(pick(&[1, 20, 500])));
    for (site, targets) in sites.iter().zip(links) {
        let policy = |target: &usize| {
            format!(
                "EXECUTE PROCEDURE sp_ModifySubscriptionProperty('{}', 'ON_CONFLICT', 'LATEST_WINS');",
                NAMES[*target]
            )
        };
        site.install_with(
            &targets.iter().map(|target| &sites[*target]).collect::<Vec<_>>(),
            &targets.iter().map(policy).collect::<String>(),
        );
        site.machine.move_clock(pick(&[-1, 0, 1]) * (1000 << number(..36)));
        cluster.add_daemon(&[site], true);
        let (own, stamps, steps_left) = (site.clone(), stamps.clone(), Rc::new(Cell::new(number(1..12))));
        cluster.add_service(site.machine, "writer", move |os| {
            let mut session = None;
            while let Some(left) = steps_left.get().checked_sub(1) {
                steps_left.set(left);
                // Locks, unique keys and faults all make writes fail. Whatever did commit must reach every site.
                session = session.map_or_else(|| own.connect(&os), Ok).and_then(|own| write(own, ids, &stamps)).ok();
                os.sleep(world::time_below(longest_pause));
            }
        });
    }
    for _ in 0..number(..10) {
        let (victim, place) = (cluster.await_victim(&[4, 20, 100, 200]), number(..NAMES.len()));
        if one_in(8) {
            let (site, target) = (sites[place].clone(), NAMES[pick(links[place])]);
            site.machine.start("operator", move |os| {
                let made = errand(&site, &os, target).and_then(|mut errand| errand.snapshot(false));
                made.into_iter().for_each(|_| world::count("snapshot among writing sites"));
            });
        } else {
            cluster.strike(victim);
        }
        if one_in(2) {
            cluster.calm_disks();
        }
    }
    cluster.heal();
    await_condition("the writers never end", || cluster.is_running("writer").then(String::new));
    settle(&sites, links);
    require_equal(&sites);

    // A site that has seen every write makes the latest one, however far its clock is behind.
    let (site, key, version) = (pick(&sites), Key::new(0, 1), Version::with_memo(u16::MAX, 0));
    must(
        "a write after the faults",
        run_on(site.machine, "last", move |os| change_row(&mut site.connect(&os)?, key, version, key)),
    );
    settle(&sites, links);
    require_equal(&sites);
    require!(sites[0].look(false, NO_DOUBTS).rows[key].stamp == version.stamp, "the last write lost");
    world::count("converged three ways");
}

fn write(mut session: Session, ids: usize, stamps: &Cell<u16>) -> Result<Session> {
    let is_transaction = one_in(3);
    if is_transaction {
        session.begin()?;
    }
    for _ in 0..if is_transaction { number(1..4) } else { 1 } {
        let table = number(..PUBLISHED.len());
        let [key, other] = [(); 2].map(|()| Key::new(table, number(1..=ids)));
        stamps.set(stamps.get() + 1);
        let after = if one_in(3) { ABSENT } else { Version::with_memo(stamps.get(), number(..200) >> number(..8)) };
        change_row(&mut session, key, after, if one_in(5) { other } else { key })?;
    }
    if is_transaction {
        session.commit()?;
    }
    Ok(session)
}

/// Waits until nothing is pending anywhere. A queue that failed has lost changes, and then every link is repaired.
fn settle(sites: &[Site; 3], links: [&[usize]; 3]) {
    let (mut last_lsns, mut is_repaired) = (Vec::new(), false);
    await_condition("R6: the sites never come to rest", || {
        let statuses = sites.each_ref().map(await_rest);
        let stopped = statuses
            .iter()
            .flat_map(|status| &status.subscriptions)
            .find(|own| own.state != "active" || own.pending > 0);
        let has_failed = statuses.iter().any(|status| status.repl_enqueue_failures > 0);
        if let Some(own) = stopped.filter(|own| own.state == "needs_resync") {
            require!(has_failed, "R5, R7: it stopped for no reason: {own:?}");
        }
        let lsns: Vec<_> = statuses.iter().map(|status| status.lsn).collect();
        if has_failed && !std::mem::replace(&mut is_repaired, true) {
            world::count("repair of all links");
            repair_all(sites, links);
            return Some("repaired".into());
        }
        let is_still = std::mem::replace(&mut last_lsns, lsns.clone()) == lsns;
        stopped.map(|own| format!("{own:?}")).or((!is_still).then(|| "still moving".into()))
    });
}

/// As `docs/topologies.md` says: first spread the latest rows, and then delete those that are left over.
fn repair_all(sites: &[Site; 3], links: [&[usize]; 3]) {
    for deletes in [false, false, true, true] {
        for (site, targets) in sites.iter().zip(links) {
            for target in targets {
                insist(
                    site,
                    NAMES[*target],
                    if deletes { |errand| errand.repair(true) } else { |errand| errand.repair(false) },
                );
            }
        }
    }
}

fn require_equal(sites: &[Site; 3]) {
    let rows = sites.each_ref().map(|site| site.look(false, NO_DOUBTS).rows);
    for (name, other) in NAMES.iter().zip(&rows).skip(1) {
        let differences = rows[0].differences(other, Key::is_published);
        require!(differences.is_empty(), "LATEST_WINS: (row, at north, at {name}): {differences:?}");
    }
}
