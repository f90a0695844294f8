//! A `.add` and `.am` in the vendor's format, as `deuce import` reads them.
#![no_main]

#[path = "../../tests/suite/migration/writer.rs"]
mod writer;

use ace::replication::migration::count_vendor_tables;
use deuce_fuzz::{SEPARATOR, parts, plant};

fn seed() -> Vec<u8> {
    let (add, am) = writer::encode(&writer::shop());
    assert_eq!(count_vendor_tables(&add, &am), Ok(4));
    [add, am].join(SEPARATOR)
}

libfuzzer_sys::fuzz_target!(init: plant("vendor_dictionary", [seed()]), |input: &[u8]| {
    let mut parts = parts(input);
    let _ = count_vendor_tables(parts.next().unwrap_or_default(), parts.next().unwrap_or_default());
});
