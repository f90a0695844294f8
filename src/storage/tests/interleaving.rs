//! Transactions that overlap.

use std::collections::BTreeSet;
use std::thread;

use super::*;

const SEEDS: usize = 9;
const LOCK_FAILED: u32 = 5035;
const DUPLICATE_KEY: u32 = 7057;

/// What a transaction has written. `None` is a delete.
type Writes = BTreeMap<u32, Option<Item>>;

fn merged(committed: &Items, writes: &Writes) -> Items {
    let kept = committed
        .iter()
        .filter(|(number, _)| !writes.contains_key(number))
        .map(|(number, item)| (*number, item.clone()));
    kept.chain(writes.iter().filter_map(|(number, item)| Some((*number, item.clone()?)))).collect()
}

fn has_duplicates(items: &Items) -> bool {
    items.values().map(|item| item.id).collect::<BTreeSet<_>>().len() < items.len()
}

fn interleave(seed: u64, settings: &Settings) {
    let (folder, mut random, mut committed) = (new_folder(), Rng::with_seed(seed), Items::new());
    let mut users: Vec<_> = (0..3).map(|_| (User::new(folder.path(), settings), Writes::new())).collect();
    // Records that a transaction keeps locked although its write was refused.
    let mut tried = vec![BTreeSet::new(); users.len()];
    // Ids that a transaction wrote and then replaced. A target would repeat those writes, so they must be free too.
    let mut passing = vec![BTreeSet::new(); users.len()];
    for _ in 0..1200 {
        let turn = random.usize(..users.len());
        let seen = merged(&committed, &users[turn].1);
        let chosen = random.choice(seen.keys()).copied().filter(|_| random.bool());
        let is_locked =
            chosen.is_some_and(|number| (0..users.len()).any(|other| other != turn && tried[other].contains(&number)));
        let (user, writes) = &mut users[turn];
        match random.u8(..40) {
            0..4 if !user.database.in_transaction => user.database.begin(),
            0..2 => {
                let mut others = committed.iter().filter(|(number, _)| !writes.contains_key(number));
                let is_clash = has_duplicates(&seen) || others.any(|(_, item)| passing[turn].contains(&item.id));
                let outcome = user.database.commit(None, &mut Unwatched);
                assert_eq!(outcome.map_err(|error| error.code), if is_clash { Err(DUPLICATE_KEY) } else { Ok(()) });
                if !is_clash {
                    committed = seen;
                }
                writes.clear();
            }
            2 => {
                user.database.rollback();
                writes.clear();
            }
            4 => user.assert_sees(&seen),
            5 if random.u8(..4) == 0 => {
                *user = User::new(folder.path(), settings);
                writes.clear();
            }
            action => {
                let id = random.i64(0..500);
                let item = Some(Item::random(&mut random, id)).filter(|_| chosen.is_none() || action % 2 == 0);
                let keeps_id = chosen.is_some_and(|number| seen[&number].id == id);
                let is_taken = item.is_some() && !keeps_id && seen.values().any(|other| other.id == id);
                let outcome = match &item {
                    Some(item) => user.put(chosen, item),
                    None => chosen.map_or(Ok(0), |number| user.delete(number).map(|()| number)),
                };
                let refusal = is_locked.then_some(LOCK_FAILED).or(is_taken.then_some(DUPLICATE_KEY));
                assert_eq!(outcome.as_ref().err().map(|error| error.code), refusal, "{outcome:?}");
                tried[turn].extend(chosen.filter(|_| !is_locked));
                if let Ok(number) = outcome {
                    assert!(chosen.is_some() || !seen.contains_key(&number), "an append took record {number}");
                    passing[turn].extend(writes.insert(number, item).flatten().map(|replaced| replaced.id));
                }
            }
        }
        if !user.database.in_transaction {
            committed = merged(&committed, &std::mem::take(writes));
            tried[turn].clear();
            passing[turn].clear();
        }
    }
    drop(users);
    User::new(folder.path(), settings).assert_sees(&committed);
    assert_sound(folder.path());
}

/// The defaults, tight limits, and share mode.
fn variants() -> [Settings; 3] {
    let tight = Settings { cache_bytes: 0, checkpoint_bytes: 64 << 10, ..Settings::default() };
    [Settings::default(), tight, Settings { share_mode: Some(true), ..Settings::default() }]
}

#[test]
fn each_user_sees_the_commits_and_its_own_writes() {
    for (seed, settings) in variants().iter().cycle().take(SEEDS).enumerate() {
        println!("seed {seed}");
        interleave(seed as u64, settings);
    }
}

#[test]
fn threads_that_commit_together_lose_nothing() {
    const THREADS: i64 = 4;
    for settings in variants() {
        let folder = new_folder();
        let work = |thread: i64| {
            let (mut user, mut random) = (User::new(folder.path(), &settings), Rng::with_seed(thread as u64));
            let mut own = Items::new();
            for round in 0..150 {
                let is_explicit = random.bool();
                if is_explicit {
                    user.database.begin();
                }
                for step in 0..3 {
                    let item = Item::random(&mut random, (round * 3 + step) * THREADS + thread);
                    match random.choice(own.keys()).copied().filter(|_| random.bool()) {
                        Some(number) if step == 0 => {
                            assert_eq!(user.delete(number).map(|()| own.remove(&number).is_some()), Ok(true))
                        }
                        chosen => drop(own.insert(user.put(chosen, &item).unwrap(), item)),
                    }
                }
                if is_explicit {
                    user.database.commit(None, &mut Unwatched).unwrap();
                }
                if let Some((number, item)) = random.choice(&own) {
                    assert_eq!(&user.item(*number), item);
                }
            }
            own
        };
        let all: Items = thread::scope(|scope| {
            let threads: Vec<_> = (0..THREADS).map(|thread| scope.spawn(move || work(thread))).collect();
            threads.into_iter().flat_map(|thread| thread.join().unwrap()).collect()
        });
        User::new(folder.path(), &settings).assert_sees(&all);
        assert_sound(folder.path());
    }
}

#[test]
fn a_transaction_too_large_for_memory_and_for_single_locks_commits() {
    let (folder, mut random, mut items) = (new_folder(), Rng::with_seed(1), Items::new());
    let [mut writer, mut reader] = [(); 2].map(|()| User::new(folder.path(), &Settings::default()));
    writer.database.escalation_threshold = 64;
    for round in 0..2 {
        let before = items.clone();
        writer.database.begin();
        for id in 1..=3000 {
            let item = Item { note: vec![id as u8; 7000 + round], ..Item::random(&mut random, id) };
            let number = writer.put(before.contains_key(&(id as u32)).then_some(id as u32), &item).unwrap();
            items.insert(number, item);
        }
        writer.assert_sees(&items);
        reader.assert_sees(&before);
        writer.database.commit(None, &mut Unwatched).unwrap();
        reader.assert_sees(&items);
    }
    assert_eq!(reader.delete(1), Ok(()));
    assert_sound(folder.path());
}
