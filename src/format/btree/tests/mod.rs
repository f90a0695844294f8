mod damage;

use std::collections::BTreeSet;

use fastrand::Rng;

use super::*;
use crate::codes::{DEUCE_DAMAGED_INDEX, DEUCE_INTERNAL};
use crate::format::MemoryFile;
use crate::format::adi::{IndexFile, TagSpec};
use crate::format::integers::{array_at, u16_at};

type Entry = (Vec<u8>, u32);

fn new_tree(page_size: usize, key_length: usize, pad: u8) -> (MemoryFile, Tree) {
    let mut file = MemoryFile { name: "test.adi".into(), content: Vec::new() };
    let spec = TagSpec { name: "T".into(), expression: b"F1".to_vec(), key_length, pad, ..TagSpec::default() };
    let tree = IndexFile::create(&mut file, page_size).unwrap().add_tag(&mut file, spec).unwrap().tree;
    (file, tree)
}

fn sorted<'a>(key_length: usize, entries: impl IntoIterator<Item = &'a Entry>) -> Entries {
    let mut list = Entries::new(key_length);
    entries.into_iter().for_each(|(key, record)| list.push(key, *record));
    list.sort();
    list
}

fn numbered(numbers: impl Iterator<Item = u32>) -> Vec<Entry> {
    numbers.map(|number| (u64::from(number).to_be_bytes().to_vec(), number)).collect()
}

fn loaded(count: u32) -> (MemoryFile, Tree) {
    let (mut file, tree) = new_tree(512, 8, 0);
    tree.insert_all(&mut file, &sorted(8, &numbered(1..=count))).unwrap();
    (file, tree)
}

fn page_of<'file>(file: &'file mut MemoryFile, tree: &Tree, page: u32) -> &'file mut [u8] {
    &mut file.content[page as usize * tree.page_size..][..tree.page_size]
}

/// The pages of each level, from the root down.
fn levels(file: &mut MemoryFile, tree: &Tree) -> Vec<Vec<u32>> {
    let mut levels = vec![vec![tree.root(file).unwrap()]];
    loop {
        let mut children = Vec::new();
        for &page in levels.last().unwrap() {
            let bytes = page_of(file, tree, page);
            if bytes[0] & 2 != 0 {
                return levels;
            }
            let entries = bytes[12..].chunks_exact(tree.key_length + 8).take(u16_at(bytes, 2).into());
            children.extend(entries.map(|entry| u32::from_be_bytes(*entry.last_chunk().unwrap())));
        }
        levels.push(children);
    }
}

fn walk(file: &mut MemoryFile, tree: &Tree, is_forward: bool) -> Result<Vec<Entry>> {
    let (mut walker, mut seen) = (Walker::default(), Vec::new());
    let mut is_on_entry = if is_forward { tree.first(file, &mut walker) } else { tree.last(file, &mut walker) }?;
    while is_on_entry {
        seen.push((walker.key().to_vec(), walker.record()));
        assert!(seen.len() <= file.content.len(), "the walk does not end");
        is_on_entry = if is_forward { tree.next(file, &mut walker) } else { tree.previous(file, &mut walker) }?;
    }
    Ok(seen)
}

/// The format's rules for the body of a leaf, applied in the plainest way.
fn plain_leaf_body(tree: &Tree, entries: &[Entry], [record_bits, shared_bits, _, entry_bytes]: [u8; 4]) -> Vec<u8> {
    let (mut front, mut back, mut previous) = (Vec::new(), Vec::new(), Vec::new());
    for (key, record) in entries {
        let mut key = key.clone();
        while key.pop_if(|byte| *byte == tree.pad).is_some() {}
        let shared = key.iter().zip(&previous).take_while(|(left, right)| left == right).count();
        let padded = (tree.key_length - key.len()) as u64;
        let packed = u64::from(*record) + ((shared as u64) << record_bits) + (padded << (record_bits + shared_bits));
        front.extend(&packed.to_le_bytes()[..entry_bytes.into()]);
        back.splice(..0, key[shared..].iter().copied());
        previous = key;
    }
    front.resize(tree.page_size - 24 - back.len(), 0);
    [front, back].concat()
}

fn assert_holds(file: &mut MemoryFile, tree: &Tree, model: &BTreeSet<Entry>) {
    let expected: Vec<Entry> = model.iter().cloned().collect();
    let mut verified = Vec::new();
    let mut note = |key: &[u8], record| {
        verified.push((key.to_vec(), record));
        Ok(())
    };
    tree.verify(file, &mut note).unwrap();
    assert!(verified == expected);
    assert!(walk(file, tree, true).unwrap() == expected);
    assert!(walk(file, tree, false).unwrap().iter().eq(expected.iter().rev()));
    assert_eq!(tree.count(file).unwrap() as usize, expected.len());

    let levels = levels(file, tree);
    let mut rest = &expected[..];
    for &page in levels.last().unwrap() {
        let bytes = page_of(file, tree, page);
        let entries = rest.split_off(..u16_at(bytes, 2).into()).unwrap();
        assert!(bytes[24..] == plain_leaf_body(tree, entries, array_at(bytes, 20)), "page {page}");
    }
    let (mut free, mut pages) = (tree.first_free_page(file).unwrap(), levels.concat().len());
    while free != 0 {
        let bytes = page_of(file, tree, free);
        assert!(bytes[8..].iter().all(|&byte| byte == 0));
        (free, pages) = (u32_at(bytes, 4), pages + 1);
    }
    assert_eq!(file.content.len(), (levels[0][0] as usize + pages) * tree.page_size, "a page is lost");
}

/// Keys with long common starts, repeats, pad bytes inside and at the end, and bytes below the pad.
fn random_entry(random: &mut Rng, tree: &Tree) -> Entry {
    let mut key = vec![tree.pad; tree.key_length];
    let length = if random.bool() { tree.key_length } else { random.usize(..=tree.key_length) };
    let start = if random.bool() { 0 } else { length.saturating_sub(3) };
    key[..start].fill(b'k');
    key[start..length].fill_with(|| [0, 1, b' ', b' ', b'a', 0xFF][random.usize(..6)]);
    let record_bits = if random.u8(..40) == 0 { random.u32(1..=32) } else { 11 };
    (key, random.u32(..) >> (32 - record_bits))
}

fn assert_seeks(random: &mut Rng, file: &mut MemoryFile, tree: &Tree, model: &BTreeSet<Entry>, target: &Entry) {
    let mut walker = Walker::default();
    let seen = |walker: &Walker, is_on_entry: bool| is_on_entry.then(|| (walker.key().to_vec(), walker.record()));
    let mut expected = model.range(target..).next();
    let mut is_on_entry = tree.seek(file, &mut walker, &target.0, target.1).unwrap();
    assert_eq!(seen(&walker, is_on_entry).as_ref(), expected);
    for _ in 0..4 {
        let Some(current) = expected else { break };
        (is_on_entry, expected) = if random.bool() {
            (tree.next(file, &mut walker).unwrap(), model.range(current..).nth(1))
        } else {
            (tree.previous(file, &mut walker).unwrap(), model.range(..current).next_back())
        };
        assert_eq!(seen(&walker, is_on_entry).as_ref(), expected);
    }
}

/// Grows a tree to `size` and empties it, twice. Returns the most levels that it had.
fn run_model(seed: u64, page_size: usize, key_length: usize, pad: u8, size: usize) -> usize {
    let random = &mut Rng::with_seed(seed);
    let (mut file, tree) = new_tree(page_size, key_length, pad);
    let (file, mut model, mut most_levels) = (&mut file, BTreeSet::new(), 0);
    for is_growing in [true, false, true, false] {
        let mut steps = 0;
        while if is_growing { model.len() < size } else { !model.is_empty() } {
            let entry = random_entry(random, &tree);
            assert_seeks(random, file, &tree, &model, &entry);
            if is_growing && random.usize(..size / 8) == 0 {
                let count = if random.bool() { random.usize(..20) } else { random.usize(..size / 4) };
                let batch = (0..count).map(|_| random_entry(random, &tree));
                let batch: Vec<Entry> = batch.filter(|entry| model.insert(entry.clone())).collect();
                tree.insert_all(file, &sorted(key_length, &batch)).unwrap();
            } else if (random.u8(..5) > 0) == is_growing {
                if model.insert(entry.clone()) {
                    tree.insert(file, &entry.0, entry.1).unwrap();
                }
            } else if let Some(present) = model.range(&entry..).next().or(model.first()).cloned() {
                assert_seeks(random, file, &tree, &model, &present);
                tree.remove(file, &present.0, present.1).unwrap();
                model.remove(&present);
            }
            steps += 1;
            if steps % (size / 4) == 0 {
                assert_holds(file, &tree, &model);
            }
        }
        assert_holds(file, &tree, &model);
        most_levels = most_levels.max(levels(file, &tree).len());
    }
    assert_eq!(levels(file, &tree).len(), 1);
    most_levels
}

#[test]
fn a_tree_behaves_like_an_ordered_set() {
    for (seed, (page_size, key_length, pad, size, least_levels)) in (1..).zip([
        (512, 1, 0, 1500, 2),
        (512, 8, 0, 5000, 3),
        (512, 7, b' ', 5000, 3),
        (512, 40, b' ', 2000, 4),
        (512, 158, b' ', 500, 5),
        (512, 242, b' ', 300, 6),
        (700, 20, b' ', 2500, 3),
        (1024, 300, 0, 400, 4),
        (3000, 600, b' ', 400, 3),
        (8192, 12, 0, 3000, 2),
        (8192, 4082, b' ', 100, 4),
    ]) {
        let levels = run_model(seed, page_size, key_length, pad, size);
        assert!(levels >= least_levels, "keys of {key_length} on pages of {page_size} made {levels} levels");
    }
}

#[test]
fn a_leaf_has_the_bytes_of_the_vendors_sample() {
    let values = [(1, 3579.0), (2, 3710.0), (3, 3720.0), (6, 3573.0), (7, 4810.0), (4, 7000.0), (5, 8000.0)];
    let (mut file, tree) = new_tree(512, 8, 0);
    let key = |value: f64| (value.to_bits() | 1 << 63).to_be_bytes();
    for (record, value) in values {
        tree.insert(&mut file, &key(value), record).unwrap();
    }
    let page = page_of(&mut file, &tree, 5);
    let front = "03000700ffffffffffffffffc501ffff00000f0f10040403060050010052020051030051070051040051050051";
    assert_eq!(hex::encode(&page[..45]), front);
    assert_eq!(page[45..498], [0; 453]);
    assert_eq!(hex::encode(&page[498..]), "bf40bb58b2caad10acfcf6c0abea");
}

#[test]
fn widths_follow_the_key_length_and_the_record_number() {
    for (key_length, record, header) in [
        (1, 1, "ff3f000001010e010102"),
        (7, 1, "ffff0300070712030303"),
        (8, 65_535, "ffff00000f0f10040403"),
        (8, 65_536, "ffffff000f0f18040404"),
        (8, u32::MAX, "ffffffff0f0f20040405"),
        (7, u32::MAX, "ffffffff070722030305"),
        (300, 1, "ff3f0000ff010e090904"),
    ] {
        let (mut file, tree) = new_tree(1024, key_length, 0);
        tree.insert(&mut file, &vec![1; key_length], 1).unwrap();
        tree.insert(&mut file, &vec![2; key_length], record).unwrap();
        assert_eq!(hex::encode(&page_of(&mut file, &tree, 3)[14..24]), header);
        assert_eq!(walk(&mut file, &tree, true).unwrap()[1].1, record);
    }
}

#[test]
fn ascending_keys_fill_their_pages_however_they_arrive() {
    let entries = numbered(1..=70_000);
    for batch_length in [1, 5, 1000, 70_000] {
        let (mut file, tree) = new_tree(512, 8, 0);
        for batch in entries.chunks(batch_length) {
            tree.insert_all(&mut file, &sorted(8, batch)).unwrap();
        }
        assert_holds(&mut file, &tree, &entries.iter().cloned().collect());
        let levels = levels(&mut file, &tree);
        assert_eq!((levels.len(), levels[0][0]), (3, 5));
        for &page in levels[1].iter().rev().skip(1) {
            assert_eq!(u16_at(page_of(&mut file, &tree, page), 2), 31);
        }
        // Only the page before the first 17-bit record number closes early.
        let roomy = levels[2].iter().rev().skip(1).filter(|&&page| u16_at(page_of(&mut file, &tree, page), 12) > 6);
        assert!(roomy.count() <= 1);
    }
}

#[test]
fn the_longest_keys_stay_shallow_in_either_direction() {
    for is_ascending in [true, false] {
        let (mut file, tree) = new_tree(512, 242, 0);
        for number in 0..1000_u16 {
            let number = if is_ascending { number } else { 1000 - number };
            tree.insert(&mut file, &number.to_be_bytes().repeat(121), 1).unwrap();
        }
        assert!(levels(&mut file, &tree).len() <= 12);
    }
}

struct Recorder {
    file: MemoryFile,
    pages: Vec<u64>,
}

impl Source for Recorder {
    fn name(&self) -> String {
        self.file.name()
    }

    fn size(&mut self) -> Result<u64> {
        self.file.size()
    }

    fn bytes(&mut self, offset: u64, length: usize) -> Result<&[u8]> {
        self.file.bytes(offset, length)
    }
}

impl Sink for Recorder {
    fn write(&mut self, offset: u64, bytes: &[u8]) -> Result<()> {
        assert!(self.file.bytes(offset, bytes.len()).ok() != Some(bytes), "a write changes nothing");
        self.pages.push(offset / 512);
        self.file.write(offset, bytes)
    }
}

#[test]
fn only_changed_pages_are_written() {
    let (file, tree) = loaded(10_000);
    let mut sink = Recorder { file, pages: Vec::new() };
    tree.remove(&mut sink, &50_u64.to_be_bytes(), 50).unwrap();
    tree.insert(&mut sink, &50_u64.to_be_bytes(), 50).unwrap();
    assert_eq!(sink.pages, [6, 6]);
    let batch: Vec<Entry> = numbered(1..=10_000).into_iter().map(|(key, _)| (key, 0)).collect();
    tree.insert_all(&mut sink, &sorted(8, &batch)).unwrap();
    assert_eq!(tree.count(&mut sink).unwrap(), 20_000);
}

#[test]
fn a_walker_steps_back_from_either_end() {
    let (mut file, tree) = loaded(300);
    let (file, walker) = (&mut file, &mut Walker::default());
    assert!(!tree.next(file, walker).unwrap() && !tree.previous(file, walker).unwrap());
    assert!(!tree.seek(file, walker, &[0xFF; 8], 0).unwrap() && !tree.next(file, walker).unwrap());
    assert!(tree.previous(file, walker).unwrap() && walker.record() == 300);
    assert!(tree.first(file, walker).unwrap() && !tree.previous(file, walker).unwrap());
    assert!(tree.next(file, walker).unwrap() && walker.record() == 1);
}

#[test]
fn wrong_requests_change_nothing() {
    let (mut file, tree) = loaded(300);
    let before = file.content.clone();
    let key = 7_u64.to_be_bytes();
    let error = tree.remove(&mut file, &key, 8).unwrap_err();
    assert_eq!(error.code, DEUCE_DAMAGED_INDEX);
    assert!(error.message.starts_with("test.adi is damaged at page 6: it lacks a key"), "{error}");
    assert_eq!(tree.insert(&mut file, &key, 7).unwrap_err().code, DEUCE_DAMAGED_INDEX);
    assert_eq!(tree.insert_all(&mut file, &sorted(8, &numbered(1..50))).unwrap_err().code, DEUCE_DAMAGED_INDEX);
    assert_eq!(tree.insert(&mut file, b"short", 7).unwrap_err().code, AE_INVALID_KEY_LENGTH);
    assert_eq!(tree.seek(&mut file, &mut Walker::default(), b"short", 7).unwrap_err().code, AE_INVALID_KEY_LENGTH);
    let mut entries = Entries::new(8);
    entries.push(&key, 901);
    entries.push(&key, 900);
    assert_eq!(tree.insert_all(&mut file, &entries).unwrap_err().code, DEUCE_INTERNAL);
    entries.sort();
    entries.push(b"short", 902);
    assert_eq!(tree.insert_all(&mut file, &entries).unwrap_err().code, AE_INVALID_KEY_LENGTH);
    assert!(file.content == before);
}

#[test]
fn entries_sort_like_tuples() {
    let random = &mut Rng::with_seed(3);
    for key_length in [1, 8, 12, 13, 20, 24, 100] {
        let tree = Tree::of_tag(512, 3, key_length, b' ');
        let mut expected: Vec<Entry> = (0..3000).map(|_| random_entry(random, &tree)).collect();
        expected.extend_from_within(..10);
        let list = sorted(key_length, &expected);
        expected.sort();
        assert!(list.iter().eq(expected.iter().map(|(key, record)| (&key[..], *record))));
        assert_eq!(list.first_duplicate(), (1..list.len()).find(|&index| expected[index - 1].0 == expected[index].0));
    }
    assert_eq!(sorted(8, &numbered(1..100)).first_duplicate(), None);
}
