//! A journal, recovered after a power cut that lost every write to the files that it names.
#![no_main]

use std::sync::Arc;

use ace::session::Tables;
use ace::storage::{Durability, OpenOptions, Settings};
use crc32c::{crc32c, crc32c_append};
use deuce_fuzz::machine::{Machine, settings};
use deuce_fuzz::sample::{SITES, SOURCE, connect, connect_with, delete, put};
use deuce_fuzz::{exercise, number_at, plant, reseal};

const BLOCK: usize = 512;
const HEADER_CRC_AT: usize = 40;
const CHUNK_HEADER: usize = 36;

fn reseal_chunks(journal: &mut [u8]) -> Option<()> {
    let (header, mut chunks) = journal.split_at_mut_checked(BLOCK)?;
    let crc = crc32c(&header[..HEADER_CRC_AT]);
    reseal(header, HEADER_CRC_AT, crc);
    let mut chain = 0;
    loop {
        let (chunk, rest) = chunks.split_at_mut_checked(CHUNK_HEADER + number_at(chunks, 4, 4)?)?;
        let crc = crc32c_append(chain, &chunk[4..]);
        reseal(chunk, 0, crc);
        (chunks, chain) = (rest, if chunk[32] & 1 == 0 { crc } else { 0 });
    }
}

fn seed(durability: Durability) -> Vec<u8> {
    let machine = Machine::with(&SITES);
    let settings = Arc::new(Settings { durability: Some(durability), ..Settings::clone(&settings()) });
    let mut session = connect_with(&machine, settings, SOURCE).unwrap();
    let table = session.open_table("items", OpenOptions::default()).unwrap();
    put(&mut session, &table, None, 9).unwrap();
    delete(&mut session, &table, 1).unwrap();
    let mut journal = machine.image().remove("source.journal").unwrap();
    journal.truncate(journal.iter().rposition(|byte| *byte != 0).unwrap() + BLOCK);
    let written = journal.clone();
    reseal_chunks(&mut journal);
    assert!(journal == written, "the journal's layout has changed");
    journal
}

libfuzzer_sys::fuzz_target!(init: plant("journal", [Durability::Full, Durability::Normal].map(seed)), |input: &[u8]| {
    let (machine, mut journal) = (Machine::with(&SITES), input.to_vec());
    reseal_chunks(&mut journal);
    machine.put("source.journal", &journal);
    let _ = connect(&machine, SOURCE).and_then(|mut session| exercise::items(&mut session));
});
