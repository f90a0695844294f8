//! A source's `.add`, and its `.am` with the ledger.
#![no_main]

use crc32c::crc32c;
use deuce_fuzz::machine::Machine;
use deuce_fuzz::sample::{SITES, SOURCE, connect};
use deuce_fuzz::{SEPARATOR, exercise, number_at, parts, plant, reseal};

const HEAD: std::ops::Range<usize> = 512..684;
const FIRST_RECORD: usize = 1024;
const RECORD_BYTES: usize = 2048;

fn reseal_ledger(am: &mut [u8]) -> Option<()> {
    let crc = crc32c(&am.get(..FIRST_RECORD)?[HEAD]);
    reseal(am, HEAD.end, crc);
    let capacity = number_at(am, HEAD.start + 16, 4)?;
    for record in am[FIRST_RECORD..].chunks_exact_mut(RECORD_BYTES).take(capacity) {
        let crc = crc32c(record.get(4..16 + number_at(record, 6, 2)?)?);
        reseal(record, 0, crc);
    }
    Some(())
}

fn seed() -> Vec<u8> {
    let mut am = SITES["source.am"].clone();
    reseal_ledger(&mut am);
    assert!(am == SITES["source.am"], "the ledger's layout has changed");
    [&SITES["source.add"][..], &am].join(SEPARATOR)
}

libfuzzer_sys::fuzz_target!(init: plant("dictionary", [seed()]), |input: &[u8]| {
    let (machine, mut parts) = (Machine::with(&SITES), parts(input));
    machine.put("source.add", parts.next().unwrap_or_default());
    let mut am = parts.next().unwrap_or_default().to_vec();
    reseal_ledger(&mut am);
    machine.put("source.am", &am);
    let _ = exercise::source(&machine);
    if let Ok(mut session) = connect(&machine, SOURCE) {
        let _ = session.site().and_then(|site| site.change(|dictionary| dictionary.set_comment("changed")));
    }
});
