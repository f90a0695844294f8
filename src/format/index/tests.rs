use std::collections::BTreeSet;

use super::*;
use crate::format::MemoryFile;
use crate::format::btree::Entries;

type Model = BTreeSet<(Vec<u8>, u32)>;

const FORMATS: [(TableFormat, bool); 3] =
    [(TableFormat::Cdx, true), (TableFormat::Cdx, false), (TableFormat::Ntx, false)];

fn spec(name: &str, key_length: usize) -> TagSpec {
    TagSpec { name: name.into(), expression: b"name".to_vec(), key_length, pad: b' ', ..TagSpec::default() }
}

fn file_with((table, is_compound): (TableFormat, bool), spec: TagSpec) -> (MemoryFile, Tree) {
    let mut file = MemoryFile { name: "folder/by_name.x".into(), content: Vec::new() };
    let tag =
        IndexFile::create(&mut file, Format::of(table, is_compound), 0).unwrap().add_tag(&mut file, spec).unwrap();
    (file, tag.tree)
}

fn random_entry(random: &mut fastrand::Rng, key_length: usize) -> (Vec<u8>, u32) {
    let mut key: Vec<u8> = (0..random.usize(..=key_length.min(4))).map(|_| random.u8(b'a'..b'e')).collect();
    key.resize(key_length, b' ');
    (key, random.u32(1..70_000))
}

fn walked(tree: &Tree, file: &mut MemoryFile, is_forward: bool) -> Result<Vec<(Vec<u8>, u32)>> {
    let (mut walker, mut entries) = (Walker::default(), Vec::new());
    let mut is_on_entry = if is_forward { tree.first(file, &mut walker) } else { tree.last(file, &mut walker) }?;
    while is_on_entry {
        entries.push((walker.key().to_vec(), walker.record()));
        is_on_entry = if is_forward { tree.next(file, &mut walker) } else { tree.previous(file, &mut walker) }?;
    }
    Ok(entries)
}

fn assert_holds(tree: &Tree, file: &mut MemoryFile, model: &Model) {
    tree.verify(file, &mut |_, _| Ok(())).unwrap();
    assert!(walked(tree, file, true).unwrap().iter().eq(model));
    assert!(walked(tree, file, false).unwrap().iter().eq(model.iter().rev()));
    assert_eq!(tree.count(file).unwrap() as usize, model.len());
}

fn filled(
    format: (TableFormat, bool),
    spec: TagSpec,
    random: &mut fastrand::Rng,
    count: usize,
) -> (MemoryFile, Tree, Model) {
    let model: Model = (0..count).map(|_| random_entry(random, spec.key_length)).collect();
    let mut entries = Entries::new(spec.key_length);
    model.iter().for_each(|(key, record)| entries.push(key, *record));
    let (mut file, tree) = file_with(format, spec);
    tree.insert_all(&mut file, &entries).unwrap();
    (file, tree, model)
}

#[test]
fn random_changes_agree_with_a_model_and_reuse_their_pages() {
    let cases = FORMATS.into_iter().flat_map(|format| [1, 8, 60, 240].map(|length| (format, length)));
    for (seed, (format, key_length)) in cases.enumerate() {
        let mut random = fastrand::Rng::with_seed(seed as u64);
        let spec = TagSpec { descending: seed % 2 == 0, ..spec("A", key_length) };
        let (mut file, tree, mut model) = filled(format, spec, &mut random, 37 * seed);
        let mut sizes = Vec::new();
        for _ in 0..3 {
            assert_holds(&tree, &mut file, &model);
            while model.len() < 700 {
                let (entry, mut walker) = (random_entry(&mut random, key_length), Walker::default());
                let is_found = tree.seek(&mut file, &mut walker, &entry.0, entry.1).unwrap();
                let found = is_found.then(|| (walker.key().to_vec(), walker.record()));
                assert_eq!(found.as_ref(), model.range(entry.clone()..).next());
                if model.insert(entry.clone()) {
                    tree.insert(&mut file, &entry.0, entry.1).unwrap();
                }
            }
            let mut entries: Vec<_> = model.iter().cloned().collect();
            random.shuffle(&mut entries);
            for entry in entries {
                if model.len() % 100 == 0 {
                    assert_holds(&tree, &mut file, &model);
                }
                tree.remove(&mut file, &entry.0, entry.1).unwrap();
                assert!(model.remove(&entry) && !tree.contains(&mut file, &entry.0, entry.1).unwrap());
            }
            sizes.push(file.content.len());
        }
        assert!(sizes[2] < 2 * sizes[0], "{format:?} grew: {sizes:?}");
    }
}

#[test]
fn headers_read_back() {
    let conditional = TagSpec { condition: b"age > 3".to_vec(), descending: true, ..spec("BY_NAME", 9) };
    for (format, spec) in [
        ((TableFormat::Cdx, true), TagSpec { custom: true, partial: true, ..conditional.clone() }),
        ((TableFormat::Vfp, true), TagSpec { unique: true, nullable: true, ..conditional.clone() }),
        ((TableFormat::Cdx, false), TagSpec { skips_duplicates: true, ..conditional.clone() }),
        ((TableFormat::Ntx, false), TagSpec { skips_duplicates: true, decimals: 2, pad: 0, ..conditional.clone() }),
    ] {
        let read = IndexFile::read(&mut file_with(format, spec.clone()).0, format.0).unwrap();
        assert_eq!((read.format, &read.tags[0].spec), (Format::of(format.0, format.1), &spec));
    }
}

#[test]
fn a_cdx_keeps_its_tags_in_the_order_of_their_making() {
    let mut file = MemoryFile::default();
    let mut index = IndexFile::create(&mut file, Format::Cdx, 0).unwrap();
    let mut names: Vec<_> = (0..256).map(|number| format!("T{}", number * 7919 % 1000)).collect();
    names.iter().for_each(|name| drop(index.add_tag(&mut file, spec(name, 4)).unwrap()));
    assert_eq!(index.add_tag(&mut file, spec("MORE", 4)).unwrap_err().code, 5046);
    index.drop_tag(&mut file, &names.remove(100).to_lowercase()).unwrap();
    assert_eq!(index.add_tag(&mut file, spec("ELEVEN_LONG", 4)).unwrap_err().code, 5016);
    assert_eq!(index.add_tag(&mut file, spec("WIDE", 241)).unwrap_err().code, 5031);
    assert!(IndexFile::read(&mut file, TableFormat::Cdx).unwrap().tags.iter().map(|tag| &tag.spec.name).eq(&names));
}

#[test]
fn equal_keys_of_an_ntx_are_found_in_any_order() {
    let (mut file, tree) = file_with((TableFormat::Ntx, false), spec("A", 100));
    let mut records: Vec<u32> = (1..=300).collect();
    fastrand::Rng::with_seed(1).shuffle(&mut records);
    let mut entries = Entries::new(100);
    records.iter().for_each(|record| entries.push(&[b'k'; 100], *record));
    tree.insert_all(&mut file, &entries).unwrap();
    let mut model: Model = entries.iter().map(|(key, record)| (key.to_vec(), record)).collect();
    while let Some((key, record)) = model.pop_first() {
        tree.remove(&mut file, &key, record).unwrap();
        assert_holds(&tree, &mut file, &model);
    }
}

#[test]
fn damage_never_panics_or_loops() {
    let mut random = fastrand::Rng::with_seed(7);
    for format in FORMATS {
        let (sound, _, model) = filled(format, spec("A", 60), &mut random, 300);
        let mut refusals = 0;
        for _ in 0..1000 {
            let mut file = sound.clone();
            for _ in 0..3 {
                let at = random.usize(..file.content.len() / 512) * 512 + random.usize(..48);
                file.content[at] = random.u8(..) & [0xFF, 0x0C][random.usize(..2)];
            }
            let mut exercise = || {
                for Tag { tree, .. } in IndexFile::read(&mut file, format.0)?.tags {
                    walked(&tree.in_foreign_order(), &mut file, random.bool())?;
                    for (key, record) in model.iter().skip(random.usize(..280)).take(20) {
                        tree.remove(&mut file, key, *record)?;
                        tree.insert(&mut file, key, record + 100_000)?;
                    }
                    tree.verify(&mut file, &mut |_, _| Ok(()))?;
                }
                Result::<()>::Ok(())
            };
            refusals += usize::from(exercise().is_err());
        }
        assert!(refusals > 300, "{format:?}: {refusals}");
    }
}
