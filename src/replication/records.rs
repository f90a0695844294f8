//! The records of the ledger: what each end of a subscription remembers.

use serde::{Deserialize, Serialize};

use super::catalog::Mode;
use super::ledger::{Position, Record};
use super::stream::Turn;
use crate::codes::DEUCE_REPLICATION_INCONSISTENT;
use crate::error::Error;

/// Even when every byte needs an escape of two, the text fits its record.
const FAULT_LIMIT_BYTES: usize = 560;
pub const INHERITED: &str = "this dictionary is a copy, and the subscription belongs to its original";

/// Rows applied at the target.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Counts {
    pub inserts: u64,
    pub updates: u64,
    pub deletes: u64,
}

/// The target's record. It decides where a subscription resumes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Applied {
    /// `None` until the first commit.
    pub position: Option<Position>,
    pub counts: Counts,
    /// The site that sends it.
    pub source: u64,
    /// Names the last snapshot or repair, whose rows are in no queue. 0 for none.
    pub epoch: u64,
    /// That snapshot or repair is unfinished, so rows may be missing or stale.
    pub is_seeding: bool,
    /// The skipped transaction that was replayed last.
    pub replayed: u64,
    /// That of the last batch that moved the position.
    pub mode: Mode,
    #[serde(skip_serializing_if = "Tally::is_unused")]
    pub tally: Tally,
}

/// What a planner counts on from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Tally {
    /// The number of the last log row. `None` until the log has been looked for.
    pub logged: Option<u64>,
    /// What that was when the last snapshot began.
    pub log_start: u64,
    /// Log rows may have expired.
    pub is_trimmed: bool,
    /// Keeps versions rising after the source has been restored to an earlier LSN.
    pub lsn_offset: u64,
    /// The mark of LSN 0.
    pub mark_base: u64,
    /// A sink without transactions may have rows up to here, beyond its position.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub written_to: Option<Position>,
}

impl Tally {
    fn is_unused(&self) -> bool {
        *self == Self::default()
    }
}

impl Applied {
    /// The record after a batch, apart from what its rows add.
    pub fn after(self, turn: Option<Turn>, reached: Position, mode: Mode) -> Self {
        let moved = Self { position: Some(reached), mode, ..self };
        match turn {
            None => moved,
            Some(Turn::Stay) => self,
            Some(Turn::Replay(replayed)) => Self { replayed, ..self },
            Some(Turn::Seed(epoch) | Turn::Reseed(epoch)) => Self { epoch, is_seeding: true, ..moved },
            Some(Turn::Seeded) => Self { is_seeding: false, ..moved },
        }
    }

    /// Whether it has had any row or snapshot.
    pub fn has_begun(&self) -> bool {
        self.counts != Counts::default() || self.epoch != 0
    }
}

impl Record for Applied {
    const KIND: u8 = 2;
}

/// Pausing and disabling are flags in the catalog, on top of this.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum State {
    #[default]
    Provisioned,
    Seeding,
    Seeded,
    Active,
    Blocked,
    NeedsResync,
}

/// An error, as records and messages hold it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Fault {
    code: u32,
    message: String,
}

impl Fault {
    pub fn of(error: &Error) -> Self {
        let message = error.message.replace(char::is_control, " ");
        if message.len() <= FAULT_LIMIT_BYTES {
            return Self { code: error.code, message };
        }
        // The place comes first and the cause last, so it is the middle that goes.
        let start = &message[..message.floor_char_boundary(FAULT_LIMIT_BYTES / 2)];
        let end = &message[message.ceil_char_boundary(message.len() - FAULT_LIMIT_BYTES / 2 + 3)..];
        Self { code: error.code, message: format!("{start}...{end}") }
    }

    /// Of the row that failed, with which the text then starts.
    pub fn lsn(&self) -> Option<u64> {
        self.message.strip_prefix("LSN ")?.split_once(',')?.0.parse().ok()
    }

    /// No peer or file can make a failure read as success.
    pub fn to_error(&self) -> Error {
        Error::new(if self.code == 0 { DEUCE_REPLICATION_INCONSISTENT } else { self.code }, &self.message)
    }
}

/// What a snapshot or repair does with rows that only the target has.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Extras {
    #[default]
    Keep,
    /// Unless they may have come from another source.
    DeleteIfAlone,
    Delete,
}

/// An unfinished snapshot or repair. Any sender carries it on.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Seed {
    pub extras: Extras,
    /// The backlog cannot be delivered, so the stream starts at the end of the queue. That loses its deletes, so it
    /// takes a user who has agreed to have extras deleted.
    pub drops_backlog: bool,
    pub epoch: u64,
    /// The target has stored the epoch.
    pub has_begun: bool,
}

impl Seed {
    /// The target has finished it, or moved on to another, so this record may have come back with a backup.
    pub fn is_spent(&self, applied: &Applied) -> bool {
        if applied.epoch == self.epoch { !applied.is_seeding } else { self.has_begun }
    }
}

/// A stretch of the queue that is not sent: a target at `from` goes on at `to`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Leap {
    pub from: Position,
    pub to: Position,
}

/// Where the dictionary was when its `home` was recorded.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Whereabouts {
    pub path: String,
}

impl Record for Whereabouts {
    const KIND: u8 = 3;
}

/// The source's record.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Progress {
    pub state: State,
    /// The end of the history when the subscription was made.
    pub created: Position,
    /// Where its target began, and so begins again if it has lost its position.
    pub start: Position,
    /// It may trail the target, and governs pruning.
    pub confirmed: Position,
    pub counts: Counts,
    /// The site that last answered, and the fingerprint of the address at which it did. 0 before first contact.
    pub target_site: u64,
    pub target_address: u64,
    /// The head's `home` when the subscription was made. A copy of the dictionary has another.
    pub home: u64,
    pub last_error: Option<Fault>,
    /// These two are as the target must have them.
    pub epoch: u64,
    pub replayed: u64,
    pub seed: Option<Seed>,
    pub leap: Option<Leap>,
    /// The last removal that was held against the target's position.
    pub settled: u64,
    /// Requests to deliver at once, and the last of them that the sender has dealt with.
    pub asked: u64,
    pub answered: u64,
}

impl Record for Progress {
    const KIND: u8 = 1;
}

impl Progress {
    pub fn start_seeding(&mut self, extras: Extras, epoch: u64) {
        let drops_backlog = self.state == State::NeedsResync || self.seed.is_some_and(|seed| seed.drops_backlog);
        self.seed = Some(Seed { extras, drops_backlog, epoch, has_begun: false });
        (self.state, self.last_error) = (State::Seeding, None);
    }

    pub fn belongs_to_original(&self) -> bool {
        self.state == State::NeedsResync && self.last_error.as_ref().is_some_and(|fault| fault.message == INHERITED)
    }

    pub fn stop_for_resync(&mut self, cause: &str) {
        (self.state, self.seed) = (State::NeedsResync, None);
        self.last_error = Some(Fault::of(&Error::new(DEUCE_REPLICATION_INCONSISTENT, cause)));
    }
}
