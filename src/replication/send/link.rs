//! A sender's connection to its target, and the replies that it is owed.

use std::sync::Arc;
use std::time::Duration;

use super::feed::Feed;
use crate::codes::DEUCE_REPLY_TIMED_OUT;
use crate::error::{Error, Result};
use crate::fail;
use crate::os::Os;
use crate::replication::catalog::Subscription;
use crate::replication::records::Applied;
use crate::replication::stream::{Culprit, Question};
use crate::replication::{Reply, Request, Target};

/// Batches that may be unconfirmed at once.
const WINDOW: usize = 8;
/// Well within the time for which a server lets a client be silent.
const PING_INTERVAL: Duration = Duration::from_secs(10);
const PING_PATIENCE: Duration = Duration::from_secs(60);
/// A batch may hold a very large transaction, or need an index built.
const BATCH_PATIENCE: Duration = Duration::from_secs(600);

pub enum Phase {
    /// Logged in, with no stream.
    Idle,
    /// Replies to an earlier stream may come before the answer.
    Greeting,
    Streaming(Box<Feed>),
    /// Nothing more can be read. Once all that was sent is confirmed, the subscription stops for this reason.
    Ending(Stop),
}

/// Why a stream cannot go on.
pub enum Stop {
    /// It says nothing about the data, so the state stays as it is.
    Unreachable(Error),
    /// The queue or a table of the source cannot be read.
    Unreadable(Error),
    /// The target cannot apply a batch.
    Rejected(Error, Option<Box<Culprit>>),
    NeedsResync(String),
    /// Nothing is wrong, but the stream must start again.
    Interrupted,
}

impl From<Error> for Stop {
    fn from(error: Error) -> Self {
        Self::Unreachable(error)
    }
}

pub struct Link {
    os: Arc<dyn Os>,
    target: Box<dyn Target>,
    /// The address and login with which it was made.
    login: [String; 4],
    pub phase: Phase,
    /// Its streams only compare or replay, and leave the position alone.
    pub is_apart: bool,
    /// The target's record, as last heard.
    pub applied: Applied,
    pub unconfirmed: usize,
    pub is_asking: bool,
    pub answer: Option<Reply>,
    is_pinged: bool,
    /// When anything was last sent or heard, and when the last batch was sent.
    active_at: Duration,
    pub batch_at: Duration,
}

fn login_of(subscription: &Subscription) -> [&String; 4] {
    [&subscription.target_uri, &subscription.connection_string, &subscription.user, &subscription.sealed_password]
}

impl Link {
    pub fn new(os: Arc<dyn Os>, target: Box<dyn Target>, subscription: &Subscription) -> Self {
        Self {
            target,
            login: login_of(subscription).map(String::clone),
            phase: Phase::Idle,
            is_apart: false,
            applied: Applied::default(),
            unconfirmed: 0,
            is_asking: false,
            answer: None,
            is_pinged: false,
            active_at: os.elapsed(),
            batch_at: os.elapsed(),
            os,
        }
    }

    pub fn is_for(&self, subscription: &Subscription) -> bool {
        self.login.each_ref() == login_of(subscription)
    }

    pub fn has_room(&self) -> bool {
        self.unconfirmed < WINDOW
    }

    pub fn is_owed(&self) -> bool {
        self.unconfirmed > 0 || self.is_asking || matches!(self.phase, Phase::Greeting)
    }

    pub fn feed(&mut self) -> Result<&mut Feed, Stop> {
        if let Phase::Streaming(feed) = &mut self.phase { Ok(feed) } else { Err(Stop::Interrupted) }
    }

    pub fn send(&mut self, request: Request) -> Result<()> {
        let is_batch = matches!(request, Request::Items(_, Some(_)));
        self.is_asking |= matches!(&request, Request::Question(question) if !matches!(question, Question::Provide { .. } | Question::Survey(_)));
        self.target.send(request)?;
        self.active_at = self.os.elapsed();
        if is_batch {
            (self.unconfirmed, self.batch_at) = (self.unconfirmed + 1, self.active_at);
        }
        Ok(())
    }

    /// Sends what the feed has ready.
    pub fn send_ready(&mut self) -> Result<(), Stop> {
        Ok(self.feed()?.take_requests().into_iter().try_for_each(|request| self.send(request))?)
    }

    /// Also keeps an idle connection alive, and notices a dead one.
    pub fn receive(&mut self, wait: Duration) -> Result<Option<Reply>> {
        let reply = self.target.receive(wait)?;
        let silence = self.os.elapsed() - self.active_at;
        if reply.is_some() {
            (self.active_at, self.is_pinged) = (self.os.elapsed(), false);
        } else if self.is_owed() || self.is_pinged {
            let is_surveyed = matches!(&self.phase, Phase::Streaming(feed) if feed.watch.is_some());
            if silence >= if self.is_owed() || is_surveyed { BATCH_PATIENCE } else { PING_PATIENCE } {
                fail!(DEUCE_REPLY_TIMED_OUT, "the target has not answered for {} s", silence.as_secs());
            }
        } else if silence >= PING_INTERVAL {
            self.is_pinged = true;
            self.send(Request::Ping)?;
        }
        Ok(reply)
    }
}
