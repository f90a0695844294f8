//! Catalog, capture, queue and apply.
//!
//! A [`Site`] is one connection to a dictionary. Its commits put rows in the queue; a [`Sender`] reads them
//! for one subscription, and streams them to a [`Target`]; there a [`Receiver`] commits them with its position.

mod apply;
mod capture;
pub mod catalog;
mod ledger;
mod queue;
mod send;
mod site;
mod status;
mod stream;
mod structure;
mod target;

pub use apply::Receiver;
pub use ledger::{Counts, Position};
pub use send::{Sender, Step, process_queues};
pub use site::Site;
pub use status::{QueueEntry, Status, SubscriptionStatus};
pub use stream::{Reply, Request};
pub use target::{Connector, LocalTarget, Target};
