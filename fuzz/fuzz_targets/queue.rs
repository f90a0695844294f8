//! A `.replq`, which is reported on, checked, appended to and delivered.
#![no_main]

use crc32c::{crc32c, crc32c_append};
use deuce_fuzz::machine::Machine;
use deuce_fuzz::sample::SITES;
use deuce_fuzz::{exercise, number_at, plant, reseal};

const CRC_AT: usize = 24;
const HEADER_BYTES: usize = 28;

fn reseal_frames(mut queue: &mut [u8]) -> Option<()> {
    loop {
        let (frame, rest) = queue.split_at_mut_checked(HEADER_BYTES + number_at(queue, 6, 2)?)?;
        let crc = crc32c_append(crc32c(&frame[..CRC_AT]), &frame[HEADER_BYTES..]);
        reseal(frame, CRC_AT, crc);
        queue = rest;
    }
}

fn seed() -> Vec<u8> {
    let mut queue = SITES["source.replq"].clone();
    reseal_frames(&mut queue);
    assert!(queue == SITES["source.replq"], "the queue's layout has changed");
    queue
}

libfuzzer_sys::fuzz_target!(init: plant("queue", [seed()]), |input: &[u8]| {
    let (machine, mut queue) = (Machine::with(&SITES), input.to_vec());
    reseal_frames(&mut queue);
    machine.put("source.replq", &queue);
    let _ = exercise::source(&machine);
});
