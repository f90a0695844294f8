use super::*;
use crate::format::MemoryFile;

fn table(definition: &str) -> (Layout, MemoryFile) {
    let layout = Layout::parse(definition, CodePage::WESTERN).unwrap();
    let file = MemoryFile { name: "shop.adt".into(), content: create(&layout).unwrap() };
    (layout, file)
}

fn read(file: &mut MemoryFile) -> Result<Header> {
    Header::read(file, CodePage::WESTERN, Some(TableFormat::Adt))
}

#[test]
fn a_new_table_has_the_documented_bytes() {
    let (layout, mut file) = table("Id,AutoInc;Pricé,Money;Note,Memo,compressed");
    let mut expected = vec![0; 1000];
    let parts: [(usize, &[u8]); 12] = [
        (0x000, b"Advantage Table"),
        (0x014, &[1]),
        (0x020, &[0xE8, 3, 0, 0, 33]),
        (0x050, &[1]),
        (0x058, &[0x13]),
        (0x164, &[4, 0, 3, 0]),
        (400, b"Id"),
        (529, &[15, 0, 5, 0, 0, 0, 4]),
        (600, b"Pric\xe9"),
        (729, &[18, 0, 9, 0, 0, 0, 8, 0, 0, 0, 4]),
        (800, b"Note"),
        (929, &[5, 0, 17, 0, 0, 0, 16, 0, 0, 0, 0, 0x10]),
    ];
    parts.into_iter().for_each(|(offset, bytes)| put(&mut expected, offset, bytes));
    assert_eq!(file.content, expected);
    assert_eq!(create_with_first_auto_inc(&layout, 67).unwrap()[0x050], 67);
    assert_eq!(table("a,RowVersion;b,ModTime").1.content[0x050..=0x058], [0, 0, 0, 0, 0, 0, 0, 0, 0x70]);

    let header = read(&mut file).unwrap();
    assert_eq!(
        header,
        Header { first_record: 1000, layout, binding: None, has_memo: true, memo_format: MemoFormat::Adm, dbf: None }
    );
    assert_eq!((header.slot_offset(1), header.slot_offset(u32::MAX)), (1000, 1000 + 33 * 4_294_967_294));
}

#[test]
fn counters_change_only_their_own_bytes() {
    let mut file = MemoryFile { content: vec![0xAA; 400], ..Default::default() };
    let counters = Counters { slots: 3, free_head: 1, free_count: 2, next_auto_inc: 4, last_row_version: 1 << 32 };
    write_counters(&mut file, &counters).unwrap();
    let mut expected = vec![0xAA; 400];
    for (offset, number) in [(0x018, 3), (0x028, 1), (0x030, 2), (0x050, 4), (0x168, 0), (0x16C, 1)] {
        put(&mut expected, offset, &[number, 0, 0, 0]);
    }
    assert_eq!(file.content, expected);
    assert_eq!(read_counters(&mut file), Ok(counters));
}

#[test]
fn the_prefix_holds_status_and_link() {
    let mut record = [0, 0, 0, 0, 0, 3];
    assert!(!is_deleted(&record));
    mark_deleted(&mut record, 2);
    assert_eq!(record, [5, 2, 0, 0, 0, 3]);
    assert_eq!((is_deleted(&record), is_encrypted(&record), free_link(&record)), (true, false, 2));
    mark_live(&mut record);
    assert_eq!(record, [4, 0, 0, 0, 0, 3]);
    assert!(is_encrypted(&[6]));
}

#[test]
fn freeing_a_bound_table_restores_its_bytes() {
    let (_, mut file) = table("a,L");
    let free = file.content.clone();
    for dictionary in ["é.add", "Ж.add", "Ã©.add", &"x".repeat(259), ".\\shop.add"] {
        let binding = Binding { dictionary: dictionary.into(), object_id: 7 };
        write_binding(&mut file, Some(&binding)).unwrap();
        assert_eq!(read(&mut file).unwrap().binding, Some(binding));
    }
    assert_eq!((file.content[0x014], &file.content[0x05C..0x067], file.content[0x160]), (2, &b".\\shop.add\0"[..], 7));
    write_binding(&mut file, None).unwrap();
    let too_long = Binding { dictionary: "x".repeat(260), object_id: 7 };
    assert_eq!(write_binding(&mut file, Some(&too_long)).unwrap_err().code, 5020);
    assert_eq!(file.content, free);
}

#[test]
fn encrypted_and_damaged_tables_are_refused_by_name() {
    let encrypted = [(0x014, 3), (0x04C, 2), (0x058, 0x14), (0x058, 0x18), (0x170, 1)].map(|change| (change, 5098));
    let damaged = [(0, b'a'), (0x014, 9), (0x020, 0), (0x024, 5), (0x166, 2), (531, 4), (535, 2)].map(|it| (it, 7016));
    for ((offset, byte), code) in [&encrypted[..], &damaged, &[((529, 9), 7123)]].concat() {
        let (_, mut file) = table("a,L");
        file.content[offset] = byte;
        let error = read(&mut file).unwrap_err();
        assert_eq!((error.code, error.message.contains("shop.adt")), (code, true), "{error}");
    }
    let (_, mut file) = table("a,L");
    while file.content.pop().is_some() {
        assert_eq!(read(&mut file).unwrap_err().code, 7016);
    }
}

#[test]
fn random_damage_gives_an_error_or_a_usable_layout() {
    let mut rng = fastrand::Rng::with_seed(1);
    let (_, sound) = table("a,N,8,2;b,NVarChar,3;c,Memo;d,Money");
    let mut refused = 0;
    for _ in 0..20_000 {
        let mut file = sound.clone();
        for _ in 0..rng.usize(1..8) {
            file.content[rng.usize(..1200)] = if rng.bool() { rng.u8(..30) } else { rng.u8(..) };
        }
        match read(&mut file) {
            Ok(Header { layout, .. }) => {
                assert_eq!(layout.blank_record().len(), layout.fields.last().unwrap().range().end);
            }
            Err(_) => refused += 1,
        }
    }
    assert!((1000..19_000).contains(&refused), "{refused}");
}
