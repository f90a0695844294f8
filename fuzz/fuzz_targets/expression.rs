//! An expression, as a filter and as a key, and the record on which it runs.
#![no_main]

use std::sync::{Arc, LazyLock};

use ace::expr::{Dialect, Filter, KeyMaker, from_stored, to_stored};
use ace::format::Layout;
use ace::value::{CodePage, Value};
use deuce_fuzz::sample::{FIELDS, WIDE};
use deuce_fuzz::{SEPARATOR, parts, plant};

static LAYOUT: LazyLock<Arc<Layout>> = LazyLock::new(|| Layout::parse(FIELDS, CodePage::WESTERN).unwrap().into());

const SEEDS: &str = include_str!("expressions.txt");

fn seeds() -> impl Iterator<Item = Vec<u8>> {
    let table = &WIDE["items.adt"];
    SEEDS.lines().map(|text| [text.as_bytes(), &table[table.len() - LAYOUT.record_length..]].join(SEPARATOR))
}

libfuzzer_sys::fuzz_target!(init: plant("expression", seeds()), |input: &[u8]| {
    let mut parts = parts(input);
    let source = parts.next().unwrap_or_default();
    let text = String::from_utf8_lossy(source);
    let mut record = parts.next().unwrap_or_default().to_vec();
    record.resize(LAYOUT.record_length, b' ');
    let records = [record, LAYOUT.blank_record()];
    let _ = (from_stored(source, &LAYOUT), to_stored(&text, &LAYOUT), Layout::parse(&text, CodePage::WESTERN));
    let dialect = Dialect { date_format: Some("MM/DD/CCYY".into()), ..Dialect::default() };
    for text in [&text, &*format!("EMPTY({text})")] {
        if let Ok(filter) = Filter::compile_in(&dialect, text, &LAYOUT) {
            records.iter().for_each(|record| drop(filter.passes(record)));
        }
    }
    if let Ok(maker) = KeyMaker::compile(&text, &LAYOUT) {
        let mut key = Vec::new();
        for record in &records {
            assert!(maker.key(record, &mut key).is_err() || key.len() == maker.key_length());
        }
        let _ = maker.seek_prefix(&[Value::Text("12".into()), Value::Double(1e300)], &mut key);
    }
});
