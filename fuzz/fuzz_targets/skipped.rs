//! The file of a skipped transaction, which is listed and replayed.
#![no_main]

use ace::error::Result;
use crc32c::crc32c;
use deuce_fuzz::machine::Machine;
use deuce_fuzz::sample::{SKIPPING_SITES, SOURCE, connect, errand};
use deuce_fuzz::{number_at, plant, reseal};

const START_BYTES: usize = 32;
const PREFIX_BYTES: usize = 8;

fn file() -> (&'static String, &'static Vec<u8>) {
    SKIPPING_SITES.iter().find(|(name, _)| name.contains(".skipped.")).unwrap()
}

fn reseal_pieces(file: &mut [u8]) -> Option<()> {
    let mut rest = file.get_mut(START_BYTES..)?;
    loop {
        let (piece, later) = rest.split_at_mut_checked(PREFIX_BYTES + number_at(rest, 0, 4)?)?;
        reseal(piece, 4, crc32c(&piece[PREFIX_BYTES..]));
        rest = later;
    }
}

fn seed() -> Vec<u8> {
    let mut content = file().1.clone();
    reseal_pieces(&mut content);
    assert!(content == *file().1, "the layout of a skipped transaction has changed");
    replay(&content).unwrap();
    content
}

fn replay(content: &[u8]) -> Result<()> {
    let machine = Machine::with(&SKIPPING_SITES);
    machine.put(file().0, content);
    let mut source = connect(&machine, SOURCE)?;
    source.site()?.skipped("branch")?.iter().try_for_each(|skipped| errand(&mut source)?.replay(skipped.lsn))
}

libfuzzer_sys::fuzz_target!(init: plant("skipped", [seed()]), |input: &[u8]| {
    let mut content = input.to_vec();
    reseal_pieces(&mut content);
    let _ = replay(&content);
});
