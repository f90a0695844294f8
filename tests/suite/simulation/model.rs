//! What one site's commits may have been: a plain list, or several where the fate of a commit is unknown.
//!
//! Each attempt to commit splits every history in two, one with it and one without. Whatever is then learnt,
//! from an answer or from a row that someone reads, strikes histories out. If none is left, a promise was broken.

use super::tables::{ABSENT, KEY_COUNT, Key, Rows, Version};
use super::world::{self, require};

#[derive(Clone, Copy, Debug)]
pub struct Write {
    pub key: Key,
    pub before: Version,
    pub after: Version,
}

#[derive(Clone, Debug, Default)]
pub struct Transaction {
    pub writes: Vec<Write>,
    /// How many records it puts in the queue.
    pub published_count: u64,
    /// Whether it was promised to survive a power cut.
    pub is_durable: bool,
}

impl Transaction {
    fn changes_rows(&self) -> bool {
        self.writes.iter().any(|write| {
            let own = || self.writes.iter().filter(|other| other.key == write.key);
            own().next().map(|first| first.before) != own().next_back().map(|last| last.after)
        })
    }
}

#[derive(Clone)]
struct History {
    /// Places among the attempts.
    commits: Vec<usize>,
    latest: Rows,
}

/// All that goes back with a site that is restored.
#[derive(Clone)]
pub struct Knowledge {
    histories: Vec<History>,
    /// The attempts before this one are applied, if they ever will be.
    acknowledged: usize,
    /// For each row, its last attempt, if no sync was promised for that one.
    unsynced: [Option<usize>; KEY_COUNT],
    /// Rows that a power cut may have torn, of which nothing is expected any more.
    spoiled: [bool; KEY_COUNT],
}

pub struct Model {
    attempts: Vec<Transaction>,
    known: Knowledge,
    /// Histories that a restore has left behind, which a target may still hold.
    abandoned: Vec<History>,
    stamps: u16,
}

impl Model {
    pub fn new() -> Self {
        let histories = vec![History { commits: Vec::new(), latest: Rows::default() }];
        let known = Knowledge { histories, acknowledged: 0, unsynced: [None; KEY_COUNT], spoiled: [false; KEY_COUNT] };
        Self { attempts: Vec::new(), known, abandoned: Vec::new(), stamps: 0 }
    }

    /// A number that no other write has.
    pub fn new_stamp(&mut self) -> u16 {
        self.stamps += 1;
        self.stamps
    }

    pub fn attempt_count(&self) -> usize {
        self.attempts.len()
    }

    /// Called under the commit lock, so that attempts come in the order of their commits.
    pub fn attempt(&mut self, transaction: Transaction) -> usize {
        let number = self.attempts.len();
        world::tell(format_args!("attempt {number}: {transaction:?}"));
        let extend = |history: &History| {
            let mut latest = history.latest;
            let fits = |write: &Write| std::mem::replace(&mut latest[write.key], write.after) == write.before;
            let is_possible = transaction.writes.iter().all(fits);
            is_possible.then(|| History { commits: [&history.commits[..], &[number]].concat(), latest })
        };
        let extended: Vec<_> = self.known.histories.iter().filter_map(extend).collect();
        self.known.histories.extend(extended);
        for write in transaction.writes.iter().filter(|_| !transaction.is_durable) {
            self.known.unsynced[write.key.0] = Some(number);
        }
        self.attempts.push(transaction);
        number
    }

    pub fn acknowledge(&mut self, number: usize) {
        world::tell(format_args!("attempt {number} succeeded"));
        self.known.histories.retain(|history| history.commits.contains(&number));
        let transaction = &self.attempts[number];
        require!(!self.known.histories.is_empty(), "S3: a commit replaced rows that it never saw: {transaction:?}");
        // One that deletes all it inserted commits nothing, and so waits for no earlier commit.
        if transaction.changes_rows() {
            self.known.acknowledged = self.known.acknowledged.max(number + 1);
        }
        for write in transaction.writes.iter().filter(|_| transaction.is_durable) {
            self.known.unsynced[write.key.0].take_if(|last| *last < number);
        }
    }

    pub fn refuse(&mut self, number: usize) {
        self.known.histories.retain(|history| !history.commits.contains(&number));
        require!(!self.known.histories.is_empty(), "S3: attempt {number} failed, and yet its rows were seen");
    }

    /// A flush that began after `count` attempts has returned.
    pub fn flushed(&mut self, count: usize) {
        self.known.unsynced.iter_mut().for_each(|last| _ = last.take_if(|last| *last < count));
    }

    pub fn cut_power(&mut self) {
        self.known.spoiled = self.doubtful(true);
    }

    /// The rows that may hold anything, now or after a power cut now.
    pub fn doubtful(&self, is_power_cut: bool) -> [bool; KEY_COUNT] {
        std::array::from_fn(|key| self.known.spoiled[key] || (is_power_cut && self.known.unsynced[key].is_some()))
    }

    pub fn back_up(&self) -> Knowledge {
        self.known.clone()
    }

    pub fn restore(&mut self, backup: Knowledge) {
        self.abandoned.extend(std::mem::replace(&mut self.known, backup).histories);
    }

    /// Taken before a read, and passed to [`Model::saw`] after it.
    pub fn acknowledged(&self) -> usize {
        self.known.acknowledged
    }

    /// A read gives what some commit wrote, and nothing older than what was acknowledged before it began.
    pub fn saw(&mut self, key: Key, version: Version, acknowledged: usize) {
        self.known.histories.retain(|history| {
            let mut held = ABSENT;
            for &number in &history.commits {
                if number >= acknowledged && held == version {
                    break;
                }
                let last = self.attempts[number].writes.iter().rfind(|write| write.key == key);
                held = last.map_or(held, |write| write.after);
            }
            held == version
        });
        require!(
            !self.known.histories.is_empty(),
            "S3: {key:?} was read as {version:?}, which is stale or uncommitted"
        );
    }

    /// Requires `rows` to be the outcome of all commits. Returns how many records the queue may have had by then.
    pub fn require_latest(&self, rows: &Rows, doubtful: &[bool; KEY_COUNT]) -> Vec<u64> {
        let differences = |history: &History| rows.differences(&history.latest, |key| !doubtful[key.0]);
        let fitting = self.known.histories.iter().filter(|history| differences(history).is_empty());
        let published = |history: &History| history.commits.iter().map(|own| self.attempts[*own].published_count).sum();
        let counts: Vec<u64> = fitting.map(published).collect();
        require!(
            !counts.is_empty(),
            "S2, S4: the rows are not those of the commits; (row, found, expected) in the nearest history: {:?}",
            self.known.histories.iter().map(differences).min_by_key(Vec::len).unwrap_or_default()
        );
        counts
    }

    /// Requires a target's `rows` to be the outcome of the first so many commits, with at least `least_count`
    /// records among them. From then on those commits must last.
    pub fn require_prefix(&mut self, rows: &Rows, least_count: u64) {
        let attempts = &self.attempts;
        let nearest = |history: &History| {
            let (mut held, mut count, mut nearest) = (Rows::default(), 0, None::<Vec<_>>);
            for transaction in
                [&Transaction::default()].into_iter().chain(history.commits.iter().map(|own| &attempts[*own]))
            {
                transaction.writes.iter().for_each(|write| held[write.key] = write.after);
                count += transaction.published_count;
                let differences = rows.differences(&held, Key::is_published);
                if count >= least_count && nearest.as_ref().is_none_or(|best| differences.len() < best.len()) {
                    nearest = Some(differences);
                }
            }
            nearest
        };
        let fits = |history: &History| nearest(history).is_some_and(|differences| differences.is_empty());
        if self.abandoned.iter().any(fits) {
            return;
        }
        let fitting: Vec<_> = self.known.histories.iter().filter(|history| fits(history)).cloned().collect();
        require!(
            !fitting.is_empty(),
            "R2 to R5: a target holds no prefix of the source's commits that reaches LSN {least_count}; \
             (row, found, expected) in the nearest: {:?}",
            self.known.histories.iter().filter_map(nearest).min_by_key(Vec::len)
        );
        self.known.histories = fitting;
    }
}
