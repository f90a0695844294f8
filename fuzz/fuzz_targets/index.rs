//! An `.adi`, beside its sound table.
#![no_main]

use deuce_fuzz::exercise::free_table_with;
use deuce_fuzz::plant;
use deuce_fuzz::sample::LONG;

libfuzzer_sys::fuzz_target!(init: plant("index", [&LONG["items.adi"]]), |input: &[u8]| {
    free_table_with(&LONG, "items.adi", input);
});
