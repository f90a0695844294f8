//! A sender's connection to its target, and the replies that it is owed.

use std::sync::Arc;
use std::time::Duration;

use super::feed::Feed;
use super::joiner::Joiner;
use crate::codes::DEUCE_REPLY_TIMED_OUT;
use crate::error::{Error, Result};
use crate::fail;
use crate::os::Os;
use crate::replication::catalog::{Mode, Subscription};
use crate::replication::records::Applied;
use crate::replication::stream::{Culprit, Hello, Question};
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
    /// The mode and retention period with which it greets.
    terms: (Mode, u64),
    pub phase: Phase,
    /// Its streams only compare or replay, and leave the position alone.
    pub is_apart: bool,
    /// The target's record, as last heard.
    pub applied: Applied,
    /// Batches that are joined count as one, from the first of them.
    pub unconfirmed: usize,
    joiner: Joiner,
    /// A table's rows are being sent, so more follows even at the end of the queue.
    pub is_copying: bool,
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
            terms: (subscription.mode, subscription.history_retention_s),
            phase: Phase::Idle,
            is_apart: false,
            applied: Applied::default(),
            unconfirmed: 0,
            joiner: Joiner::default(),
            is_copying: false,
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
            && self.terms == (subscription.mode, subscription.history_retention_s)
    }

    pub fn has_room(&self) -> bool {
        self.unconfirmed < WINDOW || self.joiner.is_open()
    }

    pub fn is_owed(&self) -> bool {
        self.unconfirmed > 0 || self.is_asking || matches!(self.phase, Phase::Greeting)
    }

    pub fn feed(&mut self) -> Result<&mut Feed, Stop> {
        if let Phase::Streaming(feed) = &mut self.phase { Ok(feed) } else { Err(Stop::Interrupted) }
    }

    /// Starts the stream afresh. The target drops what it has not been told to commit.
    pub fn greet(&mut self, hello: Hello) -> Result<()> {
        (self.phase, self.unconfirmed, self.is_asking, self.answer) = (Phase::Greeting, 0, false, None);
        (self.joiner, self.is_copying) = (Joiner::default(), false);
        self.send(Request::Hello(hello))
    }

    pub fn send(&mut self, request: Request) -> Result<()> {
        self.pass(request, false)
    }

    fn pass(&mut self, request: Request, more_follows: bool) -> Result<()> {
        let is_new_batch = matches!(request, Request::Items(_, Some(_))) && !self.joiner.is_open();
        self.is_asking |= matches!(&request, Request::Question(question) if !matches!(question, Question::Provide { .. } | Question::Survey(_)));
        let requests = self.joiner.pass(request, more_follows, self.os.elapsed());
        requests.into_iter().flatten().try_for_each(|request| self.transmit(request))?;
        if is_new_batch {
            (self.unconfirmed, self.batch_at) = (self.unconfirmed + 1, self.active_at);
        }
        Ok(())
    }

    fn transmit(&mut self, request: Request) -> Result<()> {
        self.target.send(request).map(|()| self.active_at = self.os.elapsed())
    }

    fn end_run(&mut self) -> Result<()> {
        self.joiner.end().map_or(Ok(()), |request| self.transmit(request))
    }

    /// Sends what the feed has ready. `has_backlog` if it has more to read.
    pub fn send_ready(&mut self, has_backlog: bool) -> Result<(), Stop> {
        let more_follows = has_backlog || self.is_copying;
        self.feed()?.take_requests().into_iter().try_for_each(|request| self.pass(request, more_follows))?;
        Ok(if more_follows { Ok(()) } else { self.end_run() }?)
    }

    /// Also keeps an idle connection alive, and notices a dead one.
    pub fn receive(&mut self, wait: Duration) -> Result<Option<Reply>> {
        if !wait.is_zero() || self.joiner.is_overdue(self.os.elapsed()) {
            self.end_run()?;
        }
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
