//! An `.fpt` or `.dbt`, read as both, checked and changed. What is stored must read the same.
#![no_main]

use ace::error::Result;
use ace::format::dbf::memo::reference_to;
use ace::format::{Layout, MemoFile, MemoFormat, MemoryFile, TableFormat};
use ace::value::{CodePage, Field};
use deuce_fuzz::plant;

const FORMATS: [MemoFormat; 2] = [MemoFormat::Fpt, MemoFormat::Dbt];
const BLOCKS: u32 = 24;

fn fields() -> Vec<Field> {
    Layout::parse_with_first_auto_inc("m,Memo;b,Binary", CodePage::WESTERN, TableFormat::Cdx).unwrap().0.fields
}

fn sample(format: MemoFormat) -> Vec<u8> {
    let mut file = MemoryFile { name: String::new(), content: format.create(0).unwrap() };
    let memo = MemoFile::open(&mut file, format).unwrap();
    for field in fields() {
        memo.store(&mut file, reference_to(0), &field, &[b'x'; 100]).unwrap();
    }
    file.content
}

fn exercise(file: &mut MemoryFile, format: MemoFormat) -> Result<()> {
    let memo = MemoFile::open(file, format)?;
    let mut live: Vec<_> = (1..BLOCKS).map(|block| (reference_to(block), block)).collect();
    memo.check(file, &mut live)?;
    for ((old, _), field) in live.into_iter().zip(fields().iter().cycle()) {
        let mut content = memo.read(file, old).unwrap_or_default();
        content.truncate(1000);
        content.push(b'y');
        let stored = memo.store(file, old, field, &content)?;
        assert_eq!(memo.read(file, stored), Ok(content));
    }
    Ok(())
}

libfuzzer_sys::fuzz_target!(init: plant("dbf_memo", FORMATS.map(sample)), |input: &[u8]| {
    for format in FORMATS {
        let _ = exercise(&mut MemoryFile { name: "a".into(), content: input.to_vec() }, format);
    }
});
