//! What a power cut leaves: each block of a file as it was at some moment since its last sync.

use std::fs;

use super::*;

const BLOCK: usize = 512;
const FILES: [&str; 3] = ["items.adt", "items.adm", "items.adi"];
const JOURNAL: &str = "deuce-free.journal";
const SEEDS: u64 = 40;

/// The content of the table's files at one moment.
type Moment = [Vec<u8>; 3];

fn moment(folder: &Path) -> Moment {
    FILES.map(|file| fs::read(folder.join(file)).unwrap())
}

fn change_one_row(user: &mut User, random: &mut Rng, items: &mut Items, id: i64) {
    let item = Item::random(random, id);
    match random.choice(items.keys()).copied().filter(|_| random.u8(..3) == 0) {
        Some(number) if random.bool() => user.delete(number).map(|()| drop(items.remove(&number))).unwrap(),
        chosen => drop(items.insert(user.put(chosen, &item).unwrap(), item)),
    }
}

struct Cut {
    remains: TempDir,
    /// The rows at the last checkpoint, and at the cut.
    synced: Items,
    latest: Items,
}

fn cut_power(seed: u64, durability: Durability) -> Cut {
    let (folder, mut random, mut items) = (new_folder(), Rng::with_seed(seed), Items::new());
    let mut user = User::new(folder.path(), &Settings { durability: Some(durability), ..Settings::default() });
    let first = random.i64(0..150);
    (0..first).for_each(|id| change_one_row(&mut user, &mut random, &mut items, id));
    user.database.flush().unwrap();
    let synced = items.clone();
    let (mut moments, mut synced_journal) = (vec![moment(folder.path())], Vec::new());
    for id in first..first + 60 {
        change_one_row(&mut user, &mut random, &mut items, id);
        moments.push(moment(folder.path()));
        // Without full durability, only the first write syncs: it carries the dirty mark.
        if id == first || durability == Durability::Full {
            synced_journal = fs::read(folder.path().join(JOURNAL)).unwrap();
        }
    }
    let remains = TempDir::new().unwrap();
    fs::write(remains.path().join(JOURNAL), synced_journal).unwrap();
    for (file, name) in FILES.iter().enumerate() {
        let mut content = moments[random.usize(..moments.len())][file].clone();
        for (number, block) in content.chunks_mut(BLOCK).enumerate() {
            let kept = moments[random.usize(..moments.len())][file].chunks(BLOCK).nth(number).unwrap_or_default();
            block.iter_mut().enumerate().for_each(|(at, byte)| *byte = kept.get(at).copied().unwrap_or(0));
        }
        fs::write(remains.path().join(name), content).unwrap();
    }
    Cut { remains, synced, latest: items }
}

#[test]
fn every_synced_commit_survives() {
    for seed in 0..SEEDS {
        println!("seed {seed}");
        let Cut { remains, latest, .. } = cut_power(seed, Durability::Full);
        User::new(remains.path(), &Settings::default()).assert_sees(&latest);
        assert_sound(remains.path());
    }
}

#[test]
fn unsynced_commits_leave_sound_files_that_take_more() {
    for seed in 0..SEEDS {
        println!("seed {seed}");
        let Cut { remains, synced, latest } = cut_power(seed, Durability::Normal);
        let mut user = User::new(remains.path(), &Settings::default());
        for (number, item) in synced.iter().filter(|(number, item)| latest.get(number) == Some(item)) {
            assert_eq!(&user.item(*number), item, "record {number} was not written since its sync");
        }
        let mut random = Rng::with_seed(seed);
        for id in (1 << 30..).take(20) {
            user.put(None, &Item::random(&mut random, id)).unwrap();
        }
        // A torn record may repeat another's key. Recovery keeps both, and says so.
        let mut findings = check_free(RealOs::shared(), Arc::default(), remains.path()).unwrap();
        findings.retain(|finding| !finding.problem.contains("shares its key"));
        assert_eq!(findings, []);
    }
}

#[test]
fn a_table_that_someone_has_open_is_recovered_only_once_it_is_closed() {
    let Cut { remains, latest, .. } = cut_power(0, Durability::Full);
    let (os, before) = (RealOs::shared(), moment(remains.path()));
    let reader = crate::os::DiskFile::open(&*os, &table_in(remains.path()), crate::os::Access::Read).unwrap();
    reader.lock(crate::storage::table::OPEN_LOCK, 1, crate::os::Sharing::Shared).unwrap();
    let refusal = Database::for_folder(os, Arc::default(), &remains.path().canonicalize().unwrap()).err().unwrap();
    assert!(refusal.message.contains("items.adt is in use"), "{refusal}");
    assert!(moment(remains.path()) == before);
    drop(reader);
    User::new(remains.path(), &Settings::default()).assert_sees(&latest);
}
