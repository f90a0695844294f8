//! A `.cdx`, `.idx` or `.ntx`, read as each of them, walked and changed.
#![no_main]

use ace::error::Result;
use ace::format::index::{Format, IndexFile, TagSpec, Tree, Walker};
use ace::format::{MemoryFile, TableFormat};
use deuce_fuzz::plant;

fn sample(format: Format) -> Vec<u8> {
    let mut file = MemoryFile::default();
    let spec = TagSpec { name: "A".into(), expression: b"a".to_vec(), key_length: 90, pad: b' ', ..TagSpec::default() };
    let tree = IndexFile::create(&mut file, format, 0).unwrap().add_tag(&mut file, spec).unwrap().tree;
    (1..80).for_each(|record| tree.insert(&mut file, &[b'a' + record as u8 % 26; 90], record).unwrap());
    file.content
}

fn walk(file: &mut MemoryFile, tree: Tree) -> Result<()> {
    let mut walker = Walker::default();
    tree.first(file, &mut walker)?;
    while tree.next(file, &mut walker)? {}
    while tree.previous(file, &mut walker)? {}
    tree.seek(file, &mut walker, &vec![b'm'; tree.key_length], 1).map(drop)
}

fn change(file: &mut MemoryFile, tree: Tree) -> Result<()> {
    let mut walker = Walker::default();
    for record in 1000..1020 {
        if tree.first(file, &mut walker)? {
            tree.remove(file, walker.key(), walker.record())?;
        }
        tree.insert(file, &vec![b'x'; tree.key_length], record)?;
    }
    Ok(())
}

libfuzzer_sys::fuzz_target!(init: plant("dbf_index", [Format::Cdx, Format::Idx, Format::Ntx].map(sample)), |input: &[u8]| {
    for table in [TableFormat::Cdx, TableFormat::Vfp, TableFormat::Ntx] {
        let file = &mut MemoryFile { name: "a".into(), content: input.to_vec() };
        for tag in IndexFile::read(file, table).into_iter().flat_map(|index| index.tags).take(4) {
            let _ = tag.tree.verify(file, &mut |_, _| Ok(()));
            let _ = [tag.tree, tag.tree.in_foreign_order()].map(|tree| walk(file, tree));
            let _ = change(file, tag.tree);
        }
    }
});
