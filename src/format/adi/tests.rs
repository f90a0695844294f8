use super::*;
use crate::codes::*;
use crate::format::MemoryFile;

fn spec(name: &str, key_length: usize) -> TagSpec {
    TagSpec { name: name.into(), expression: b"F1".to_vec(), key_length, ..TagSpec::default() }
}

fn new_index(page_size: usize) -> (MemoryFile, IndexFile) {
    let mut file = MemoryFile { name: "test.adi".into(), content: Vec::new() };
    let index = IndexFile::create(&mut file, page_size).unwrap();
    (file, index)
}

fn one_tag() -> MemoryFile {
    let (mut file, mut index) = new_index(512);
    index.add_tag(&mut file, spec("ind_code", 8)).unwrap();
    file
}

#[test]
fn a_new_file_has_the_vendors_bytes() {
    let mut expected = vec![0; 6 * 512];
    for (at, bytes) in [
        (0x000, "020000000000000001000000800060200004"),
        (0x012, "0002738c0529"),
        (0x1FA, "010000000100"),
        (0x400, "03000100ffffffffffffffffda01ffffffffffff20080806030000000078"),
        (0x5F8, "494e445f434f4445"),
        (0x600, "050000000000000000000000080060000004"),
        (0x7FA, "0100000003004631"),
        (0xA00, "03000000ffffffffffffffffe801ffff00000f0f10040403"),
    ] {
        hex::decode_to_slice(bytes, &mut expected[at..at + bytes.len() / 2]).unwrap();
    }
    assert_eq!(hex::encode(one_tag().content), hex::encode(expected));
}

#[test]
fn options_and_texts_are_stored() {
    let (mut file, mut index) = new_index(512);
    let spec = TagSpec { condition: b"F2>1".to_vec(), unique: true, descending: true, custom: true, ..spec("A", 9) };
    index.add_tag(&mut file, spec.clone()).unwrap();
    assert_eq!(file.content[0x60E], 0x6D);
    assert_eq!(&file.content[0x7F6..0x808], b"\x01\0\0\0\x05\0\0\0\x03\0F1\0F2>1\0");
    assert_eq!(IndexFile::read(&mut file).unwrap().tags[0].spec, spec);
}

#[test]
fn tags_come_and_go_in_creation_order() {
    for page_size in [512, 600, 1024, 5000, 8192] {
        let random = &mut fastrand::Rng::with_seed(page_size as u64);
        let (mut file, mut index) = new_index(page_size);
        for number in 0..256 {
            let name = format!("{}é{number}", random.alphabetic().to_string().repeat(random.usize(..120)));
            index.add_tag(&mut file, spec(&name, 4)).unwrap();
        }
        assert_eq!(index.add_tag(&mut file, spec("more", 4)).unwrap_err().code, AE_TOO_MANY_TAGS);
        while !index.tags.is_empty() {
            if index.tags.len() % 32 == 0 {
                assert_eq!(IndexFile::read(&mut file).unwrap().tags, index.tags);
                directory(page_size).verify(&mut file, &mut |_, _| Ok(())).unwrap();
            }
            let name = index.tags[random.usize(..index.tags.len())].spec.name.to_ascii_lowercase();
            index.drop_tag(&mut file, &name).unwrap();
        }
        assert_eq!(IndexFile::read(&mut file).unwrap().tags, []);
        assert_eq!((file.content.len() % page_size, u32_at(&file.content, 4)), (0, 0));
    }
}

#[test]
fn page_sizes_and_format_levels_follow_the_keys() {
    let lengths = [1, 158, 159, 329, 330, 670, 671, 1353, 1354, 4082];
    assert_eq!(lengths.map(page_size_for), [512, 512, 1024, 1024, 2048, 2048, 4096, 4096, 8192, 8192]);
    for (page_size, key_length, level) in [(512, 240, 1), (512, 241, 4), (513, 240, 2), (8192, 4082, 4)] {
        let (mut file, mut index) = new_index(page_size);
        index.add_tag(&mut file, spec("A", key_length)).unwrap();
        index.add_tag(&mut file, spec("B", 1)).unwrap();
        assert_eq!(u32_at(&file.content, 8), level);
    }
}

#[test]
fn a_refused_tag_changes_nothing() {
    let mut file = one_tag();
    let mut index = IndexFile::read(&mut file).unwrap();
    for (spec, code) in [
        (spec("A", 243), 5188),
        (spec("A", 0), AE_INVALID_KEY_LENGTH),
        (spec("Ind_Code ", 8), AE_INVALID_INDEX_ORDER_NAME),
        (spec(" ", 8), AE_INVALID_INDEX_ORDER_NAME),
        (spec("a;b", 8), AE_INVALID_INDEX_ORDER_NAME),
        (spec("ж", 8), AE_INVALID_INDEX_ORDER_NAME),
        (spec(&"A".repeat(129), 8), AE_INVALID_INDEX_ORDER_NAME),
        (TagSpec { condition: vec![b'1'; 509], ..spec("A", 8) }, AE_INVALID_EXPRESSION),
    ] {
        assert_eq!(index.add_tag(&mut file, spec).unwrap_err().code, code);
    }
    assert_eq!(index.drop_tag(&mut file, "A").unwrap_err().code, AE_INVALID_INDEX_ORDER_NAME);
    assert_eq!(IndexFile::create(&mut file, 511).unwrap_err().code, AE_INVALID_OPTION);
    assert_eq!(IndexFile::create(&mut file, 512).unwrap_err().code, DEUCE_INTERNAL);
    assert!(file.content == one_tag().content);
}

fn read_patched(patches: &[(u64, &[u8])]) -> Result<IndexFile> {
    let mut file = one_tag();
    patches.iter().for_each(|(at, bytes)| file.write(*at, bytes).unwrap());
    IndexFile::read(&mut file)
}

#[test]
fn foreign_files_are_recognised() {
    assert_eq!(read_patched(&[]).unwrap().collation, Collation::ByteOrder);
    let old = read_patched(&[(0x12, &[0; 6])]).unwrap();
    assert_eq!((old.page_size, old.collation), (512, Collation::Unstated));
    assert_eq!(read_patched(&[(0x14, &[0x29, 0xC4, 0xF6, 0x1E])]).unwrap().collation, Collation::Foreign(0x1EF6_C429));
    assert_eq!(read_patched(&[(0x0E, &[0x70]), (0x18, &[0, 2])]).unwrap_err().code, AE_TABLE_ENCRYPTED);
    assert_eq!(read_patched(&[(0x08, &[8])]).unwrap_err().code, AE_UNRECOGNIZED_VERSION);
    for patch in [(0x0C, &[10, 0][..]), (0x12, &[1, 0]), (0x60C, &[243, 0]), (0x7FE, &[1, 2]), (0x418, &[200])] {
        assert_eq!(read_patched(&[patch]).unwrap_err().code, DEUCE_DAMAGED_INDEX);
    }
}

#[test]
fn foreign_tags_are_recognised() {
    for (patch, cause, walkable) in [
        ((0x618, &[0, 1][..]), "full-text", false),
        ((0x618, &[0, 8]), "bitmap", false),
        ((0x618, &[1]), "unknown flags", false),
        ((0x634, b"GERMAN_VFP_CI_AS_1252"), "GERMAN_VFP_CI_AS_1252", true),
        ((0x65C, b"en_US"), "Unicode", true),
    ] {
        let tag = read_patched(&[(0x60E, &[0x70]), patch]).unwrap().tags.remove(0);
        assert!(tag.unsupported.unwrap().contains(cause));
        assert_eq!((tag.walkable, tag.tree.count(&mut one_tag()).is_ok()), (walkable, walkable));
    }
}

#[test]
fn damaged_headers_never_panic() {
    let (random, sound) = (&mut fastrand::Rng::with_seed(5), one_tag());
    for _ in 0..20_000 {
        let mut file = sound.clone();
        for _ in 0..random.u8(1..4) {
            let offset = if random.bool() { random.usize(..32) } else { random.usize(500..512) };
            file.content[512 * random.usize(..6) + offset] = random.u8(..);
        }
        let counted = IndexFile::read(&mut file)
            .and_then(|index| index.tags.iter().try_for_each(|tag| tag.tree.count(&mut file).map(drop)));
        assert!(counted.err().is_none_or(|error| error.message.contains("test.adi")));
    }
}
