//! The real engine on simulated machines, struck by faults and held against a model. See `docs/testing.md`.
//!
//! `DEUCE_SEEDS=FROM..TO` runs other seeds, and `DEUCE_SEEDS=N` replays one and tells its story.

mod cluster;
mod model;
mod rare;
mod rework;
mod scenarios;
mod tables;
mod world;
mod writer;

use std::collections::BTreeMap;
use std::env;
use std::ops::Range;

use ace::os::Safeguard;
use world::{Options, Outcome};

const FIXED_SEEDS: Range<u64> = 0..360;
const FAILURE_LIMIT: usize = 20;
/// Within which the lack of a safeguard must show.
const PROOF_SEEDS: Range<u64> = 0..30_000;

fn run(options: Options) -> Outcome {
    world::run(options, scenarios::ALL[options.seed as usize % scenarios::ALL.len()])
}

fn chosen_seeds() -> Option<Range<u64>> {
    let text = env::var("DEUCE_SEEDS").ok()?;
    let number = |text: &str| text.parse::<u64>().expect("DEUCE_SEEDS is N or FROM..TO");
    Some(text.split_once("..").map_or_else(|| number(&text)..number(&text) + 1, |(from, to)| number(from)..number(to)))
}

#[test]
fn seeds_keep_every_promise() {
    let seeds = chosen_seeds().unwrap_or(FIXED_SEEDS);
    let detail = env::var("DEUCE_SEED_DETAIL").map_or(1, |text| text.parse().expect("DEUCE_SEED_DETAIL is 1, 2 or 3"));
    let verbosity = if seeds.end - seeds.start == 1 { detail } else { 0 };
    let (mut failures, mut totals) = (0, BTreeMap::<_, u64>::new());
    for seed in seeds.clone() {
        let Outcome { verdict, counts, .. } = run(Options { seed, verbosity, omitted: None });
        counts.into_iter().for_each(|(what, count)| *totals.entry(what).or_default() += count);
        if let Err(text) = verdict {
            println!("DEUCE_SEEDS={seed} fails in {text}");
            failures += 1;
            assert!(failures < FAILURE_LIMIT, "gave up at seed {seed}");
        }
    }
    println!("seeds {seeds:?}: {totals:#?}");
    assert_eq!(failures, 0, "seeds failed");
}

#[test]
fn a_seed_repeats_exactly() {
    for seed in 0..30 {
        let options = Options { seed, ..Options::default() };
        assert_eq!(run(options), run(options), "seed {seed}");
    }
}

/// Passes at the first seed that breaks one of the `promises` without the safeguard, and none with it.
fn assert_caught(safeguard: Safeguard, promises: &[&str]) {
    // The other scenarios wait long for a subscription that a missing safeguard has wedged.
    for seed in PROOF_SEEDS.step_by(scenarios::ALL.len()) {
        let options = Options { seed, ..Options::default() };
        if let Err(text) = run(Options { omitted: Some(safeguard), ..options }).verdict
            && promises.iter().any(|promise| text.contains(promise))
        {
            println!("without {safeguard:?}, seed {seed} fails in {text}");
            return assert_eq!(run(options).verdict, Ok(()));
        }
    }
    panic!("no seed noticed that {safeguard:?} was left out");
}

#[test]
fn a_journal_that_is_not_synced_is_caught() {
    assert_caught(Safeguard::JournalSync, &["S2", "S4"]);
}

#[test]
fn a_journal_whose_crc_is_not_checked_is_caught() {
    assert_caught(Safeguard::JournalCrc, &["S2"]);
}

#[test]
fn a_position_stored_after_its_rows_is_caught() {
    assert_caught(Safeguard::AtomicPosition, &["R4", "R6"]);
}

#[test]
fn a_position_taken_on_trust_is_caught() {
    assert_caught(Safeguard::AncestryCheck, &["R5", "R6"]);
}
