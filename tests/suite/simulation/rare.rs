//! Situations that one seed in many thousands reaches, steered into directly. A seed cannot be kept for them, since
//! any change to the engine gives it another story.

use std::time::Duration;

use ace::replication::process_queues;
use ace::session::Tables;
use ace::storage::{Durability, QueueFailure, Settings};

use super::cluster::{Cluster, Site, must, run_on};
use super::scenarios::repairs::{NO_DOUBTS, await_rest, change_row, errand, insist};
use super::tables::{ABSENT, IDS, KEY_COUNT, Key, Table, Version};
use super::world::{self, Disk, Machine, Options, Trouble, number, require};

fn assert_holds(seeds: u64, director: fn()) {
    for seed in 0..seeds {
        assert_eq!(world::run(Options { seed, ..Options::default() }, director).verdict, Ok(()), "seed {seed}");
    }
}

fn site(name: &'static str, settings: Settings) -> Site {
    let settings = Settings { durability: settings.durability.or(Some(Durability::Full)), ..settings }.into();
    Site { name, machine: Machine::new(name, Disk::default()), settings, is_source: true }
}

fn write(site: &Site, key: Key, version: Version) {
    let own = site.clone();
    must("a write", run_on(site.machine, "writer", move |os| change_row(&mut own.connect(&os)?, key, version, key)));
}

#[test]
fn after_a_repair_a_slow_clock_wins_over_a_delete_that_the_queue_lost() {
    assert_holds(3, || {
        let settings = Settings { on_queue_failure: QueueFailure::Mark, ..Settings::default() };
        let [north, south] = ["north", "south"].map(|name| site(name, settings.clone()));
        let mut cluster = Cluster::default();
        for (from, to) in [(&north, &south), (&south, &north)] {
            let name = to.name;
            let policy =
                format!("EXECUTE PROCEDURE sp_ModifySubscriptionProperty('{name}', 'ON_CONFLICT', 'LATEST_WINS')");
            from.install_with(&[to], &policy);
            cluster.add_daemon(&[from], true);
        }
        south.machine.move_clock(-3_600_000_000);
        cluster.heal();
        await_rest(&north);

        let (key, last) = (Key::new(0, 1), Version::with_memo(3, 0));
        north.machine.set_trouble(Trouble { writes: 100, only: ".replq", ..Trouble::default() });
        write(&north, key, Version::with_memo(2, 0));
        write(&north, key, ABSENT);
        cluster.calm_disks();
        require!(await_rest(&north).repl_enqueue_failures > 0, "the queue did not fail");
        insist(&north, "south", |errand| errand.repair(false));

        write(&south, key, last);
        for site in [&south, &north, &south] {
            await_rest(site);
            require!(site.look(false, NO_DOUBTS).rows[key] == last, "the last write lost at {}", site.name);
        }
    });
}

/// In share mode the control file can fail like any other, also around the sync that undoes a commit's growth.
#[test]
fn failed_writes_alone_never_call_for_a_restart() {
    assert_holds(60, || {
        let shop = site("shop", Settings { share_mode: Some(true), ..Settings::default() });
        shop.install(&[]);
        run_on(shop.machine, "writer", move |os| {
            let mut session = must("connecting", shop.connect(&os));
            let cursor = must("opening", Table::open(&mut session, 0)).info.cursor;
            shop.machine.set_trouble(Trouble { writes: 12, ..Trouble::default() });
            for stamp in 2..60 {
                let key = Key::new(0, usize::from(stamp) % IDS + 1);
                let _ = change_row(&mut session, key, Version::with_memo(stamp, 20 * usize::from(stamp)), key);
            }
            shop.machine.set_trouble(Trouble::default());
            must("a checkpoint after the faults", session.flush(cursor));
        });
    });
}

/// The sync that fails also covers a commit that is applied already, and the recovered one stands behind that.
#[test]
fn recovery_writes_again_all_that_a_failed_sync_may_have_lost() {
    assert_holds(100, || {
        let shop = site("shop", Settings { durability: Some(Durability::Normal), ..Settings::default() });
        shop.install(&[]);
        let (machine, own, patience) = (shop.machine, shop.clone(), Duration::from_secs(5));
        machine.start("writer", move |os| {
            let mut session = must("connecting", own.connect(&os));
            for id in 1..=2 {
                must(
                    "a write",
                    change_row(&mut session, Key::new(0, id), Version::with_memo(2, 2000), Key::new(0, id)),
                );
            }
            os.sleep(Duration::from_secs(2));
            must("beginning", session.begin());
            must("a write", change_row(&mut session, Key::new(2, 1), Version::with_memo(3, 0), Key::new(2, 1)));
            let _ = own.commit_fully(&mut session);
        });
        world::sleep(Duration::from_secs(1));
        machine.set_trouble(Trouble { syncs: 100, only: ".journal", ..Trouble::default() });
        world::await_disk_changes(number(..6), patience);
        machine.kill_all();
        machine.set_trouble(Trouble::default());
        let own = shop.clone();
        machine.start("recoverer", move |os| drop(own.connect(&os)));
        world::await_disk_changes(number(..16), patience);
        machine.cut_power();
        shop.look(false, &[true; KEY_COUNT]);
    });
}

#[test]
fn a_failed_sync_of_the_queue_is_counted_although_a_power_cut_follows() {
    assert_holds(3, || {
        let shop = site("shop", Settings { durability: Some(Durability::Normal), ..Settings::default() });
        shop.install(&[]);
        run_on(shop.machine, "writer", move |os| {
            let (mut session, key) = (must("connecting", shop.connect(&os)), Key::new(0, 1));
            must("a write", change_row(&mut session, key, Version::with_memo(2, 0), key));
            shop.machine.set_trouble(Trouble { syncs: 100, only: ".replq", ..Trouble::default() });
            must("a checkpoint", session.site().and_then(|site| site.tables().0.flush()));
            shop.machine.set_trouble(Trouble::default());
            must("a write", change_row(&mut session, key, Version::with_memo(3, 0), key));
            require!(shop.look(true, &[true; KEY_COUNT]).status.repl_enqueue_failures == 1, "it was not counted");
        });
    });
}

#[test]
fn a_snapshot_answers_a_drain_that_was_asked_for_just_before_it() {
    assert_holds(3, || {
        let head = site("head", Settings::default());
        let branch = Site { is_source: false, name: "branch", ..head.clone() };
        head.install(&[&branch]);
        branch.install(&[]);
        run_on(head.machine, "operator", move |os| {
            let (mut errand, own) = (must("borrowing", errand(&head, &os, "branch")), head.clone());
            let asker = head.machine.start("asker", move |os| {
                let mut session = must("connecting", own.connect(&os));
                let connector = session.connector().clone();
                must("a drain", session.site().and_then(|site| process_queues(site, &connector)));
            });
            os.sleep(Duration::from_secs(1));
            must("a snapshot", errand.snapshot(false));
            os.sleep(Duration::from_secs(1));
            require!(!asker.is_alive(), "the drain still waits");
        });
    });
}
