//! The expression compiler against the vendor's files and its list of functions.

use std::fs;
use std::path::Path;
use std::sync::Arc;

use ace::expr::{Dialect, Filter, KeyMaker, Surroundings, from_stored, to_stored};
use ace::format::adi::IndexFile;
use ace::format::{Header, Layout, MemoryFile};
use ace::os::RealOs;
use ace::value::CodePage;

use crate::support::{entries_of, shared};

fn load(path: &Path) -> MemoryFile {
    MemoryFile { name: path.display().to_string(), content: fs::read(path).unwrap() }
}

#[test]
fn every_key_in_the_vendors_indexes_is_rebuilt_from_its_record() {
    let Some(shared) = shared() else { return };
    let mut key_count = 0;
    for path in entries_of(&shared.join("corpus/adt-vendor-samples")) {
        if path.extension().is_none_or(|extension| extension != "adi") {
            continue;
        }
        let (mut table, mut index) = (load(&path.with_extension("adt")), load(&path));
        let header = Header::read(&mut table, CodePage::WESTERN, None).unwrap();
        let layout = Arc::new(header.layout.clone());
        for tag in IndexFile::read(&mut index).unwrap().tags {
            let text = from_stored(&tag.spec.expression, &layout).unwrap();
            assert_eq!(to_stored(&text, &layout).unwrap(), tag.spec.expression);
            let maker = KeyMaker::compile(&text, &layout).unwrap();
            assert_eq!((maker.key_length(), maker.pad()), (tag.spec.key_length, tag.spec.pad), "{text}");
            let mut key = Vec::new();
            let mut compare = |expected: &[u8], number| {
                maker.key(&table.content[header.slot_offset(number) as usize..][..layout.record_length], &mut key)?;
                assert_eq!(key, expected, "{text} of record {number} in {}", table.name);
                key_count += 1;
                Ok(())
            };
            tag.tree.verify(&mut index, &mut compare).unwrap();
        }
    }
    assert!(key_count > 1_000, "only {key_count} keys were compared");
}

#[test]
fn each_listed_function_takes_the_listed_number_of_arguments() {
    let Some(shared) = shared() else { return };
    let layout = Arc::new(Layout::parse("name,Character,4", CodePage::WESTERN).unwrap());
    let surroundings = Some(Surroundings(RealOs::shared()));
    let dialect = Dialect { date_format: Some("DD.MM.YY".into()), surroundings, ..Dialect::default() };
    let mut function_count = 0;
    let list = fs::read_to_string(shared.join("abi/sql-functions.tsv")).unwrap();
    for line in list.lines() {
        let [name, "expression", _, least, most, ..] = Vec::from_iter(line.split('\t'))[..] else { continue };
        for count in 0..10 {
            let call = format!("{name}({})", vec!["1"; count].join(","));
            let code = Filter::compile_in(&dialect, &call, &layout).err().map(|error| error.code);
            let is_allowed = (least.parse().unwrap()..=most.parse().unwrap_or(usize::MAX)).contains(&count);
            assert_ne!(code, Some(3107), "{name} is unknown");
            assert_eq!(code != Some(3102), is_allowed, "{name} with {count}");
        }
        function_count += 1;
    }
    assert_eq!(function_count, 83);
}
