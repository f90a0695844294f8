//! Four writers and both daemons are killed at random. `writer.c` describes the work and its acknowledgements.
//!
//! `CRASH_SEED` chooses another sequence of kills; the timing of the processes differs in every run anyway.

#[cfg(target_os = "linux")]
mod removal;
pub mod workload;

use std::time::Duration;
use std::{env, thread};

use fastrand::Rng;
use tempfile::TempDir;
use workload::{Variables, Writers, assert_converges, expected_row, make_head, make_site, number, serve};

use crate::support::compiler::Compiler;
use crate::support::library::{Connection, Row, Table};

const KILLS: usize = 200;
const WRITERS: usize = 4;

/// Reads some rows through each index while others write and die. No row may be half written.
fn browse(table: &Table) {
    for order in table.orders() {
        for _ in table.backwards(order.handle).take(50) {
            let fixed: Row = (0..3).map(|field| table.cell(field)).collect();
            assert_eq!(fixed, expected_row(number(&fixed[0]), number(&fixed[1]))[..3]);
        }
    }
}

fn survive_kills(mode: Variables) {
    let seed = env::var("CRASH_SEED").map_or(1, |seed| seed.parse().unwrap());
    let (mut random, compiler) = (Rng::with_seed(seed), Compiler::with_our_header().and_support());
    let mut folder = TempDir::new().unwrap();
    folder.disable_cleanup(true);
    println!("the sites are in {}", folder.path().display());
    let [head, branch] = ["head", "branch"].map(|site| folder.path().join(site).join("shop.add"));

    drop(make_site(&branch));
    let target = serve(&branch, false, mode);
    drop(make_head(&head, &target.target("shop.add")));
    let mut daemons = [serve(&head, true, mode), target];
    let mut writers = Writers::start(&compiler, folder.path(), WRITERS, seed, mode);

    // For the first half this process keeps the tables open, so that recovery must work beside it.
    let mut reader = Some(Connection::open(&head));
    for kill in 0..KILLS {
        thread::sleep(Duration::from_millis(random.u64(10..120)));
        let victim = random.usize(..WRITERS + daemons.len());
        let everyone = kill % 25 == 24;
        let is_victim = |index: &usize| everyone || *index == victim;
        (0..WRITERS).filter(is_victim).for_each(|index| writers.kill(index));
        for (_, daemon) in (WRITERS..).zip(&mut daemons).filter(|(index, _)| is_victim(index)) {
            daemon.kill_and_restart();
        }
        (0..WRITERS).filter(is_victim).for_each(|index| writers.replace(index));
        reader.take_if(|_| kill == KILLS / 2);
        reader.iter().for_each(|reader| browse(&reader.table("orders")));
    }
    assert!(Connection::open(&branch).table("orders").count() > 0, "nothing was delivered between the kills");

    let (source, acknowledged) = writers.finish(&head);
    assert!(acknowledged > KILLS, "the writers hardly ran");
    assert_converges(&head, &branch, &mut daemons, &source);
    drop(daemons);
    folder.disable_cleanup(false);
}

#[test]
fn source_and_target_end_equal_after_200_kills() {
    survive_kills(&[]);
}

#[test]
fn source_and_target_end_equal_after_200_kills_in_share_mode() {
    survive_kills(&[("DEUCE_SHARE_MODE", "yes")]);
}
