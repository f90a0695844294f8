//! Catalog, capture, queue and apply.
//!
//! A [`Site`] is one connection to a dictionary. Its commits put rows in the queue; a [`Sender`] reads them
//! for one subscription, and streams them to a [`Target`]; there a [`Receiver`] commits them with its position.

mod apply;
mod backlog;
mod backup;
mod capture;
pub mod catalog;
mod changes;
mod columns;
mod conflicts;
mod ledger;
mod lineage;
pub mod migration;
mod queue;
mod records;
mod register;
mod routing;
mod row_json;
mod send;
pub mod sink;
mod site;
mod status;
mod stream;
mod structure;
mod survey;
mod target;
mod versioned_json;

pub use apply::{Arbiter, Conflict, Receiver};
pub use backlog::{EntryDetails, Waiting};
pub use backup::{BackedUp, Backup, Restored, back_up_free, restore, restore_free};
pub use changes::{Change, ChangeFeed, ChangedColumn, Content, FeedOptions, ReaderStatus, Start};
pub use conflicts::{abridge, conflict_log};
pub use ledger::Position;
pub use records::{Counts, Extras};
pub use row_json::RowJson;
pub use send::{
    Activity, Blocker, Errand, Observer, QueuedChange, Report, Sender, Skipped, Step, TableReport, process_queues,
    retry,
};
pub use site::{KnownAccess, Move, NewKey, Site, WriteRules, free_table, refuse_neighbours_file};
pub use status::{Incoming, QueueEntry, Status, SubscriptionStatus};
pub use stream::{Difference, DifferenceKind, Found, Reply, Request};
pub use target::{Connector, DatabaseLogin, Drivers, LocalTarget, Target, needs_program};
