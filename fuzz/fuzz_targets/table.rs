//! An `.adt`, beside its sound memo file and index.
#![no_main]

use deuce_fuzz::exercise::free_table_with;
use deuce_fuzz::plant;
use deuce_fuzz::sample::WIDE;

libfuzzer_sys::fuzz_target!(init: plant("table", [&WIDE["items.adt"]]), |input: &[u8]| {
    free_table_with(&WIDE, "items.adt", input);
});
