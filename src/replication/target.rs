//! Where a subscription's stream goes.

use std::collections::VecDeque;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use super::catalog::{DatabaseAddress, Subscription};
use super::{Arbiter, Receiver, Reply, Request, Site};
use crate::codes::DEUCE_REPLICATION_FAILED;
use crate::dictionary::slow_down_guess;
use crate::error::{Error, Result};
use crate::os::Os;
use crate::storage::Settings;

/// Replies come in the order of their requests.
pub trait Target: Send {
    fn send(&mut self, request: Request) -> Result<()>;
    /// `None` when no reply came within `wait`.
    fn receive(&mut self, wait: Duration) -> Result<Option<Reply>>;
}

pub trait Connector: Send + Sync {
    /// Reaches the subscription's target, and logs in. `source` is the subscription's own dictionary.
    fn connect(&self, source: &Path, subscription: &Subscription) -> Result<Box<dyn Target>>;
    /// False if this process has no driver for the target. It then leaves the subscription to one that has.
    fn serves(&self, subscription: &Subscription) -> bool {
        !DatabaseAddress::is_named_by(&subscription.target_uri)
    }
    /// Removes from another database all that the subscription made there but the rows, and names it.
    fn tear_down(&self, _source: &Path, _: &Subscription) -> Result<Vec<String>> {
        Err(needs_program())
    }
}

/// What a driver needs to reach another database.
pub struct DatabaseLogin<'a> {
    pub os: &'a Arc<dyn Os>,
    /// The subscription's own dictionary.
    pub source: &'a Path,
    /// Its id is 0 in a trial connection.
    pub subscription: &'a Subscription,
    /// Any path in it is absolute, and within the caller's reach.
    pub address: DatabaseAddress,
    pub password: &'a str,
}

/// The program has them, and the library does not.
pub trait Drivers: Send + Sync {
    fn connect(&self, login: &DatabaseLogin) -> Result<Box<dyn Target>>;
    fn tear_down(&self, login: &DatabaseLogin) -> Result<Vec<String>>;
}

#[cold]
pub fn needs_program() -> Error {
    let text = "the library alone cannot reach another database; that needs `deuce serve` or `deuce drain`";
    Error::new(DEUCE_REPLICATION_FAILED, text)
}

/// A dictionary that this process opens itself.
pub struct LocalTarget {
    receiver: Receiver,
    replies: VecDeque<Reply>,
}

impl LocalTarget {
    pub fn open(
        os: Arc<dyn Os>,
        settings: Arc<Settings>,
        add: &Path,
        user: &str,
        password: &str,
        arbiter: Box<dyn Arbiter>,
    ) -> Result<Self> {
        let mut site = Site::open(os.clone(), settings, add)?;
        let user = Some(user).filter(|user| !user.is_empty());
        let user =
            site.dictionary()?.log_in(user, user.map(|_| password)).inspect_err(|it| slow_down_guess(&*os, it))?;
        Ok(Self { receiver: Receiver::new(site, &user, arbiter), replies: VecDeque::new() })
    }
}

impl Target for LocalTarget {
    fn send(&mut self, request: Request) -> Result<()> {
        self.replies.extend(self.receiver.handle(request));
        Ok(())
    }

    fn receive(&mut self, _: Duration) -> Result<Option<Reply>> {
        self.receiver.close_idle_tables();
        Ok(self.replies.pop_front())
    }
}
