//! An `.adm`, beside its sound table.
#![no_main]

use deuce_fuzz::exercise::free_table_with;
use deuce_fuzz::plant;
use deuce_fuzz::sample::WIDE;

libfuzzer_sys::fuzz_target!(init: plant("memo", [&WIDE["items.adm"]]), |input: &[u8]| {
    free_table_with(&WIDE, "items.adm", input);
});
