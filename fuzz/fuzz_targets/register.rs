//! The `.register` of a target under `LATEST_WINS`, to which a backlog is then delivered.
#![no_main]

use ace::net::connector;
use deuce_fuzz::machine::{Machine, settings};
use deuce_fuzz::sample::VERSIONED_SITES;
use deuce_fuzz::{exercise, plant};

libfuzzer_sys::fuzz_target!(init: plant("register", [&VERSIONED_SITES["target.register"]]), |input: &[u8]| {
    let machine = Machine::with(&VERSIONED_SITES);
    machine.put("target.register", input);
    let _ = exercise::send(&machine, connector(machine.clone(), settings()));
});
