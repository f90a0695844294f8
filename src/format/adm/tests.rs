use fastrand::Rng;
use miniz_oxide::deflate::compress_to_vec_zlib;

use super::*;
use crate::format::MemoryFile;

const NULL: MemoRef = MemoRef { block: 0, stored_length: 0, length: 0 };

#[derive(Clone)]
struct Memos {
    file: MemoryFile,
    format: MemoFile,
}

impl Memos {
    fn new(generation: u8, block_size: u32) -> Self {
        let mut content = create(block_size).unwrap();
        if generation > 0 {
            content.resize(4096, 0);
            content[0x00A] = generation;
            put(&mut content, 0, &4096u32.div_ceil(block_size).to_be_bytes());
            // 1 to 25, then 29, 33, 38, 44, 50 and so on, 15 percent apart.
            for class in 0..128 {
                let least = if class < 25 { class + 1 } else { (25.0 * 1.15f64.powi(class - 24)).round() as i32 };
                put(&mut content, 0x400 + class as usize * 8, &least.to_le_bytes());
            }
        }
        if generation == 2 {
            (0..32).for_each(|index| content[0x800 + index * 8] = index as u8 + 1);
        }
        let mut file = MemoryFile { name: "shop.adm".into(), content };
        Self { format: MemoFile::open(&mut file).unwrap(), file }
    }

    fn store(&mut self, old: MemoRef, content: &[u8]) -> MemoRef {
        self.format.store(&mut self.file, old, content).unwrap()
    }

    fn add(&mut self, blocks: u32) -> MemoRef {
        self.store(NULL, &vec![b'x'; (blocks * self.format.block_size) as usize])
    }

    fn free(&mut self, old: MemoRef) {
        assert_eq!(self.store(old, b""), NULL);
    }

    fn read(&mut self, memo: MemoRef) -> Result<Vec<u8>, u32> {
        self.format.read(&mut self.file, memo).map_err(|error| error.code)
    }

    fn check(&mut self, live: impl IntoIterator<Item = MemoRef>) -> Vec<(u32, String)> {
        self.format.check(&mut self.file, &mut live.into_iter().zip(1..).collect::<Vec<_>>()).unwrap()
    }

    fn end(&self) -> u32 {
        u32::from_be_bytes(array_at(&self.file.content, 0))
    }

    fn words<const COUNT: usize>(&self, offset: usize) -> [u32; COUNT] {
        std::array::from_fn(|index| u32_at(&self.file.content, offset + index * 4))
    }

    fn put_words(&mut self, offset: usize, words: &[u32]) {
        put(&mut self.file.content, offset, &words.iter().flat_map(|word| word.to_le_bytes()).collect::<Vec<_>>());
    }

    /// Replaces random values of the model, with sizes from a few bytes to many blocks.
    fn churn(&mut self, rng: &mut Rng, model: &mut [(MemoRef, Vec<u8>)], steps: usize) {
        for _ in 0..steps {
            let (memo, content) = &mut model[rng.usize(..model.len())];
            let limit = rng.choice([0, 2, 8, 40, 120]).unwrap() * self.format.block_size as usize;
            content.resize(rng.usize(..=limit), 0);
            rng.fill(content);
            *memo = self.store(*memo, content);
        }
    }

    fn assert_holds(&mut self, model: &[(MemoRef, Vec<u8>)]) {
        assert_eq!(self.check(model.iter().map(|entry| entry.0)), []);
        assert!(model.iter().all(|(memo, content)| self.read(*memo).as_ref() == Ok(content)));
    }
}

#[test]
fn a_first_value_lies_where_the_vendor_puts_it() {
    let mut memos = Memos::new(0, 8);
    assert_eq!(memos.file.content, [&[0, 0, 0, 0x80, 0, 0, 0, 8][..], &[0; 1016]].concat());
    let memo = memos.store(NULL, &[b'v'; 83]);
    let mut field = [0xAA; 9];
    memo.write(&mut field);
    assert_eq!((field, MemoRef::read(&field)), ([0x80, 0, 0, 0, 0x53, 0, 0, 0, 0], memo));
    assert_eq!((memos.end(), &memos.file.content[0x400..]), (139, &[b'v'; 83][..]));
    assert_eq!(memos.store(memo, &[b'w'; 88]).block, 128);
    assert_eq!(create(0).unwrap()[..8], [0, 0, 0, 4, 0, 0, 1, 0]);
    assert_eq!([7, 1025].map(|size| create(size).unwrap_err().code), [5058; 2]);
}

#[test]
fn fragments_join_and_give_their_front() {
    let mut memos = Memos::new(0, 8);
    let [first, second, third, last] = [2, 3, 4, 1].map(|blocks| memos.add(blocks));
    memos.free(third);
    memos.free(first);
    assert_eq!((memos.file.content[8], memos.words(0x010)), (2, [2, 128, 4, 133]));
    memos.free(second);
    assert_eq!(memos.add(5).block, 128);
    assert_eq!((memos.file.content[8], memos.words(0x010)), (1, [4, 133]));
    assert_eq!((memos.store(last, &[1; 80]).block, memos.end()), (133, 143));
}

#[test]
fn a_full_fragment_list_stays_within_the_header() {
    let mut memos = Memos::new(0, 8);
    let all: Vec<_> = (0..400).map(|_| memos.add(1)).collect();
    all.iter().skip(1).step_by(2).for_each(|&memo| memos.free(memo));
    assert_eq!(memos.file.content[8], 126);
    memos.assert_holds(&all.into_iter().step_by(2).map(|memo| (memo, vec![b'x'; 8])).collect::<Vec<_>>());
}

#[test]
fn impossible_fragments_are_not_used() {
    for entries in [[4, 100, 1, 135], [4, 136, 1, 130], [4, 130, 4, 132], [u32::MAX, 130, 1, 128], [0, 128, 4, 130]] {
        let mut memos = Memos::new(0, 8);
        memos.add(10);
        memos.file.content[8] = 2;
        memos.put_words(0x010, &entries);
        assert_eq!((memos.add(1).block, memos.file.content[8]), (138, 0), "{entries:?}");
    }
}

#[test]
fn a_class_reserves_its_greatest_size_and_chains_its_runs() {
    const HEAD: usize = 0x400 + 24 * 8 + 4;
    let mut memos = Memos::new(1, 8);
    let [first, second, third] = [25, 26, 24].map(|blocks| memos.add(blocks));
    assert_eq!([first.block, second.block, third.block, memos.end()], [512, 540, 568, 592]);
    memos.free(first);
    memos.free(second);
    assert_eq!((memos.words(HEAD), memos.words(540 * 8), memos.words(512 * 8)), ([540], [28, 512], [28, 0]));
    assert_eq!([28, 25, 25].map(|blocks| memos.add(blocks).block), [540, 512, 592]);
    memos.put_words(HEAD, &[512]);
    assert_eq!(memos.add(25).block, 620, "a live value is not a free run");
}

#[test]
fn a_slab_fills_is_unlisted_and_is_listed_again() {
    const HEAD: usize = 0x800 + 31 * 8 + 4;
    let mut memos = Memos::new(2, 256);
    let first = memos.add(32);
    assert_eq!((first.block, memos.end(), memos.file.content.len(), memos.words(HEAD)), (129, 257, 256 * 256, [128]));
    assert_eq!(memos.file.content[128 * 256..][..10], [0xFB, 3, 1, 32, 0, 0, 0, 0, 1, 0]);
    let [second, third] = [32; 2].map(|blocks| memos.add(blocks));
    assert_eq!((second.block, third.block, memos.words(HEAD)), (161, 193, [0]));
    assert_eq!(memos.add(32).block, 385);
    memos.free(second);
    assert_eq!(memos.file.content[128 * 256..][..10], [0xFB, 3, 2, 32, 0x80, 1, 0, 0, 0b101, 0]);
    assert_eq!((memos.add(32).block, memos.words(HEAD)), (161, [384]));
    memos.file.content[384 * 256 + 8] = 0;
    assert_eq!(memos.add(32).block, 641, "a bitmap that disagrees with its count is not trusted");
    assert_eq!(memos.file.content[0x00D], 6);
}

#[test]
fn values_appended_by_openads_are_kept() {
    for generation in 0..=2 {
        let mut memos = Memos::new(generation, 256);
        let start = memos.end();
        let [first, second] = [0, 40].map(|at| MemoRef { block: start + at, stored_length: 10_240, length: 10_240 });
        memos.file.content.extend([b'o'; 20_480]);
        memos.put_words(20, &[start + 80]);
        memos.free(first);
        assert!(memos.add(43).block >= start + 80);
        memos.assert_holds(&[(second, vec![b'o'; 10_240])]);
    }
    let mut memos = Memos::new(0, 256);
    put(&mut memos.file.content, 0, &[0, 0, 0x37, 0xA0]);
    assert_eq!(memos.add(1).block, 0x37A0);
}

#[test]
fn compressed_values_are_read_up_to_their_stated_length() {
    let (mut memos, content) = (Memos::new(0, 8), b"again ".repeat(500));
    let stored = memos.store(NULL, &compress_to_vec_zlib(&content, 6));
    let field = [128, stored.length, 0, 3000].map(u32::to_le_bytes);
    let memo = MemoRef::read(field.as_flattened());
    assert_eq!(memos.read(memo), Ok(content));
    for (length, code) in [(2999, 7072), (3001, 7072), (u32::MAX, 5003)] {
        assert_eq!(memos.read(MemoRef { length, ..memo }), Err(code));
    }
    let mut field = [0xAA; 16];
    memos.store(memo, b"plain").write(&mut field);
    assert_eq!(field, [128, 0, 0, 0, 5, 0, 0, 0, 0, 0, 0, 0, 5, 0, 0, 0]);
}

#[test]
fn a_refused_store_changes_nothing() {
    for (generation, offset, word) in [(0, 0, u32::MAX), (1, 0x408, 0), (2, 0x400, 9)] {
        let mut memos = Memos::new(generation, 8);
        let old = memos.add(50);
        memos.put_words(offset, &[word]);
        let before = memos.file.content.clone();
        assert_eq!(memos.format.store(&mut memos.file, old, &[1; 900]).unwrap_err().code, 7072);
        assert_eq!(memos.file.content, before);
    }
    let mut memos = Memos::new(0, 8);
    assert_eq!(memos.format.store(&mut memos.file, NULL, &vec![0; MEMO_LIMIT + 1]).unwrap_err().code, 5003);
}

#[test]
fn check_names_the_record_of_each_fault() {
    for (generation, blocks) in [(0, 3), (1, 3), (2, 3), (2, 40)] {
        let mut memos = Memos::new(generation, 8);
        let [kept, freed] = [blocks; 2].map(|blocks| memos.add(blocks));
        memos.free(freed);
        let [header, inner, beyond] =
            [1, kept.block + 1, u32::MAX].map(|block| MemoRef { block, stored_length: 8, ..kept });
        let faults = memos.check([header, kept, inner, freed, beyond, NULL]);
        let expected = [(1, "file's data"), (3, "of record 2"), (4, "free space"), (5, "file's data")];
        assert_eq!(faults.len(), expected.len(), "{faults:?}");
        for ((record, fault), (expected_record, ending)) in faults.iter().zip(expected) {
            assert!(*record == expected_record && fault.ends_with(ending), "{faults:?}");
        }
        assert_eq!([memos.read(header), memos.read(beyond)], [Err(7072), Err(7072)]);
    }
}

#[test]
fn random_updates_match_a_model_and_the_file_stops_growing() {
    for (generation, block_size) in (0..=2).flat_map(|generation| [8, 20, 256].map(|size| (generation, size))) {
        let (mut memos, mut rng) = (Memos::new(generation, block_size), Rng::with_seed(block_size.into()));
        let mut model = vec![(NULL, Vec::new()); 150];
        let ends = [(); 20].map(|()| {
            memos.churn(&mut rng, &mut model, 1500);
            memos.assert_holds(&model);
            memos.end()
        });
        assert!(ends[19] < ends[4] / 2 * 3, "generation {generation}: {ends:?}");
    }
}

#[test]
fn forgetting_free_space_makes_a_stale_header_safe() {
    for (generation, seed) in (0..=2).flat_map(|generation| (0..10).map(move |seed| (generation, seed))) {
        let (mut memos, mut rng) = (Memos::new(generation, 8), Rng::with_seed(seed));
        let mut model = vec![(NULL, Vec::new()); 60];
        memos.churn(&mut rng, &mut model, 100);
        let stale = memos.file.content.clone();
        memos.churn(&mut rng, &mut model, 200);
        // The power cut loses the writes to the header, and to every older slab's header.
        put(&mut memos.file.content, 0, &stale[..if generation == 0 { 1024 } else { 4096 }]);
        for offset in (4096..stale.len().saturating_sub(24)).step_by(1024).filter(|_| generation == 2) {
            if stale[offset] == 0xFB && stale[offset + 3] <= 32 && stale[offset + 7] == 0 {
                put(&mut memos.file.content, offset, &stale[offset..offset + 24]);
            }
        }
        memos.format.forget_free_space(&mut memos.file).unwrap();
        assert!(memos.end() as usize * 8 >= memos.file.content.len());
        for _ in 0..20 {
            memos.assert_holds(&model);
            memos.churn(&mut rng, &mut model, 30);
        }
    }
}

#[test]
fn a_randomly_damaged_file_refuses_or_returns_what_it_was_given() {
    let (mut rng, mut stored) = (Rng::with_seed(1), 0);
    for generation in 0..=2 {
        let (mut sound, mut model) = (Memos::new(generation, 8), vec![(NULL, Vec::new()); 20]);
        sound.churn(&mut rng, &mut model, 100);
        for _ in 0..1500 {
            let mut file = sound.file.clone();
            for _ in 0..rng.usize(1..6) {
                let limit = rng.choice([64, 0x900, file.content.len()]).unwrap().min(file.content.len());
                file.content[rng.usize(..limit)] = if rng.bool() { rng.u8(..4) } else { rng.u8(..) };
            }
            file.content.truncate(rng.usize(..file.content.len() * 8));
            let Ok(format) = MemoFile::open(&mut file) else { continue };
            let mut memos = Memos { file, format };
            if rng.u8(..8) == 0 {
                format.forget_free_space(&mut memos.file).unwrap();
            }
            for (old, _) in &model[..8] {
                let old = if rng.u8(..8) == 0 { MemoRef { block: rng.u32(..) >> rng.u32(..32), ..*old } } else { *old };
                let content = vec![rng.u8(..); rng.usize(..600)];
                if let Ok(memo) = format.store(&mut memos.file, old, &content) {
                    assert_eq!(memos.read(memo), Ok(content));
                    stored += 1;
                }
            }
            assert!(memos.check(model.iter().map(|entry| entry.0)).iter().all(|(record, _)| *record <= 20));
        }
    }
    assert!(stored > 10_000, "{stored}");
}
