use super::*;

#[test]
fn circles_are_damage() {
    let link = |file: &mut MemoryFile, page: usize, at: usize, to: u32| {
        file.content[page * 512 + at..][..4].copy_from_slice(&to.to_le_bytes());
    };
    let (sound, tree) = loaded(300);
    let (mut file, mut walker) = (sound.clone(), Walker::default());
    link(&mut file, 8, 8, 6);
    link(&mut file, 6, 4, 8);
    for step in [Tree::next, Tree::previous] {
        tree.seek(&mut file, &mut walker, &150_u64.to_be_bytes(), 0).unwrap();
        let error = (0..300).find_map(|_| step(&tree, &mut file, &mut walker).err());
        assert_eq!(error.unwrap().code, DEUCE_DAMAGED_INDEX);
    }
    assert_eq!(tree.count(&mut file).unwrap_err().code, DEUCE_DAMAGED_INDEX);

    let mut file = sound;
    file.content.resize(10 * 512, 0);
    link(&mut file, 3, 4, 9);
    link(&mut file, 9, 4, 9);
    assert_eq!(tree.verify(&mut file, &mut |_, _| Ok(())).unwrap_err().code, DEUCE_DAMAGED_INDEX);
    assert_eq!(tree.insert_all(&mut file, &sorted(8, &numbered(301..900))).unwrap_err().code, DEUCE_DAMAGED_INDEX);

    let (mut file, tree) = loaded(10_000);
    let branch = levels(&mut file, &tree)[1][0];
    page_of(&mut file, &tree, branch)[24..28].copy_from_slice(&branch.to_be_bytes());
    assert!(tree.first(&mut file, &mut walker).unwrap_err().message.contains("deeper"));
    assert!(tree.insert(&mut file, &[0; 8], 1).unwrap_err().message.contains("deeper"));
}

fn damage(random: &mut Rng, file: &mut MemoryFile) {
    let pages = file.content.len() / 512;
    let start = random.usize(3..pages) * 512;
    match random.u8(..6) {
        0 => file.content[start + random.usize(..512)] = random.u8(..),
        1 => file.content[start + random.usize(..48)] ^= 1 << random.u8(..8),
        2 => file.content[start + 4 * random.usize(..3)..][..4]
            .copy_from_slice(&random.u32(..pages as u32).to_le_bytes()),
        3 => file.content.copy_within(start..start + 512, random.usize(3..pages) * 512),
        4 => random.fork().fill(&mut file.content[start + random.usize(12..40)..start + 512]),
        // The low byte of a child's page, if this is a branch.
        _ => file.content[start + 11 + 38 * random.usize(1..8)] = random.usize(..pages + 2) as u8,
    }
}

#[test]
fn damage_is_an_error_and_never_a_panic() {
    let random = &mut Rng::with_seed(7);
    let (mut sound, tree) = new_tree(512, 30, b' ');
    let all: Vec<Entry> = (0..700).map(|_| random_entry(random, &tree)).collect::<BTreeSet<_>>().into_iter().collect();
    tree.insert_all(&mut sound, &sorted(30, &all)).unwrap();
    let (removed, present) = all.split_at(100);
    removed.iter().for_each(|(key, record)| tree.remove(&mut sound, key, *record).unwrap());
    assert_eq!(levels(&mut sound, &tree).len(), 3);
    let mut noticed = 0;
    for _ in 0..1500 {
        let file = &mut sound.clone();
        (0..random.u8(1..4)).for_each(|_| damage(random, file));
        if random.u8(..20) == 0 {
            file.content.truncate(random.usize(..file.content.len()));
        }
        let mut outcomes = vec![tree.verify(file, &mut |_, _| Ok(())), tree.count(file).map(drop)];
        noticed += usize::from(outcomes[0].is_err());
        outcomes.extend([true, false].map(|is_forward| walk(file, &tree, is_forward).map(drop)));
        for (key, record) in &present[random.usize(..present.len() - 40)..][..40] {
            let (new, mut walker) = (random_entry(random, &tree), Walker::default());
            outcomes.push(tree.seek(file, &mut walker, &new.0, new.1).map(drop));
            outcomes.push(tree.previous(file, &mut walker).map(drop));
            outcomes.push(tree.remove(file, key, *record));
            if random.u8(..4) == 0 {
                outcomes.push(tree.insert(file, &new.0, new.1));
            }
        }
        let batch: BTreeSet<Entry> = (0..150).map(|index| (random_entry(random, &tree).0, 5000 + index)).collect();
        outcomes.push(tree.insert_all(file, &sorted(30, &batch)));
        for error in outcomes.into_iter().filter_map(Result::err) {
            assert_eq!(error.code, DEUCE_DAMAGED_INDEX, "{error}");
        }
    }
    assert!(noticed > 1200, "{noticed}");
}

#[test]
fn a_seek_passes_a_removed_key_that_a_branch_still_holds() {
    let (mut file, tree) = loaded(300);
    let (root, mut walker) = (page_of(&mut file, &tree, 5).to_vec(), Walker::default());
    let (key, record) = order::split_flat(&root[12..24]);
    tree.remove(&mut file, key, record).unwrap();
    page_of(&mut file, &tree, 5).copy_from_slice(&root);
    assert!(tree.seek(&mut file, &mut walker, key, 0).unwrap());
    assert_eq!(walker.record(), record + 1);
    assert_eq!(tree.verify(&mut file, &mut |_, _| Ok(())).unwrap_err().code, DEUCE_DAMAGED_INDEX);
}

/// Answers some reads from another version of the file, as when a writer is at work.
struct Shifting {
    versions: [MemoryFile; 2],
    random: Rng,
}

impl Source for Shifting {
    fn name(&self) -> String {
        self.versions[0].name()
    }

    fn size(&mut self) -> Result<u64> {
        self.versions[0].size()
    }

    fn bytes(&mut self, offset: u64, length: usize) -> Result<&[u8]> {
        self.versions[usize::from(self.random.u8(..8) == 0)].bytes(offset, length)
    }
}

impl Sink for Shifting {
    fn write(&mut self, offset: u64, bytes: &[u8]) -> Result<()> {
        self.versions.iter_mut().try_for_each(|version| version.write(offset, bytes))
    }
}

#[test]
fn a_file_that_changes_between_reads_is_never_a_panic() {
    let random = &mut Rng::with_seed(11);
    let (empty, tree) = new_tree(512, 30, b' ');
    let mut errors = 0;
    for _ in 0..100 {
        let lists = [(); 3].map(|()| (0..500).map(|_| random_entry(random, &tree)).collect::<BTreeSet<_>>());
        let mut versions = [empty.clone(), empty.clone()];
        for (version, list) in versions.iter_mut().zip(&lists) {
            tree.insert_all(version, &sorted(30, list)).unwrap();
            version.content.resize(100 * 512, 0);
        }
        let (file, walker) = (&mut Shifting { versions, random: random.fork() }, &mut Walker::default());
        let mut outcomes = vec![tree.count(file).map(drop), tree.verify(file, &mut |_, _| Ok(()))];
        for (key, record) in lists[0].iter().step_by(5) {
            outcomes.push(tree.seek(file, walker, key, *record).map(drop));
            let step = if random.bool() { Tree::next } else { Tree::previous };
            outcomes.push((0..30).try_for_each(|_| step(&tree, file, walker).map(drop)));
            outcomes.push(tree.remove(file, key, *record));
        }
        outcomes.push(tree.insert_all(file, &sorted(30, &lists[2])));
        for error in outcomes.into_iter().filter_map(Result::err) {
            assert_eq!(error.code, DEUCE_DAMAGED_INDEX, "{error}");
            errors += 1;
        }
    }
    assert!(errors > 100);
}
