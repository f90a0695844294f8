//! The target's end of a subscription.
//!
//! 1. A batch is received whole before any lock is taken.
//! 2. Its rows and its position are one commit, which fails if the stored position is not the expected one.
//! 3. When a row cannot be applied, the source transactions before its own are committed, and no more.
//! 4. A row that is overwritten, deleted or left out, other than as the source did to the same row, is logged.
//! 5. Integrity rules never cascade here. They are checked at the end of each source transaction.

mod batch;
mod finder;
mod haste;
mod inquiry;
mod latest;
mod planned;
mod resolve;
mod rights;
mod site_sink;
mod structure;
mod table;

use std::time::Duration;

use batch::{Setback, Stream};
pub(super) use batch::{admit_plan, culprit, keep_items, read_item};
use planned::Planned;
pub use resolve::{Arbiter, Conflict};

use super::catalog::Mode;
use super::lineage::COUNTER_LIMIT;
use super::records::{Applied, Fault};
use super::site::Site;
use super::stream::{Hello, Reply, Request, Welcome};
use crate::codes::DEUCE_INTERNAL;
use crate::error::{Error, Result};
use crate::storage::Spool;

const IDLE_TIME: Duration = Duration::from_millis(500);
const ESCALATION_THRESHOLD: usize = 256;

pub struct Receiver {
    site: Site,
    /// Absent before a greeting, and after a stop.
    stream: Option<Stream>,
    /// In its place, in the modes other than `MIRROR`.
    planned: Option<Planned>,
    /// The items of the batch that is arriving.
    spool: Spool,
    arbiter: Box<dyn Arbiter>,
}

impl Receiver {
    /// The caller has logged the sender in, as `user`.
    pub fn new(mut site: Site, user: &str, arbiter: Box<dyn Arbiter>) -> Self {
        site.bind_to_user(user);
        site.sender = user.into();
        site.credit_to(user);
        site.database.escalation_threshold = ESCALATION_THRESHOLD;
        Self { spool: Spool::new(site.store()), site, stream: None, planned: None, arbiter }
    }

    pub fn handle(&mut self, request: Request) -> Option<Reply> {
        let refuse = |error: Error| Reply::Refused(Fault::of(&error));
        if matches!(request, Request::Ping | Request::Hello(_) | Request::Items(_, Some(_)))
            && let Err(error) = self.site.check_in_place()
        {
            self.end_stream();
            return Some(refuse(error));
        }
        if let Some(planned) = self.planned.as_mut().filter(|_| !matches!(request, Request::Hello(_))) {
            return planned.handle(&mut self.site, &mut *self.arbiter, request).unwrap_or_else(|stop| {
                self.planned = None;
                Some(*stop)
            });
        }
        let (site, spool) = (&mut self.site, &mut self.spool);
        let outcome: Result<_, Box<Setback>> = match (request, &mut self.stream) {
            (Request::Ping, _) => return Some(Reply::Alive),
            (Request::Hello(hello), _) => return Some(self.greet(hello).unwrap_or_else(refuse)),
            (_, None) => return None,
            (Request::Discard, _) => {
                spool.clear();
                return None;
            }
            (Request::Turn(turn), Some(stream)) => {
                stream.turn = Some(turn);
                return None;
            }
            (Request::Plan(plan), Some(stream)) => stream.learn(plan).map(|()| None).map_err(Into::into),
            (Request::Question(question), Some(stream)) => stream.answer(site, question).map_err(Into::into),
            (Request::Items(items, reached), Some(stream)) => {
                stream.take(site, spool, &items, reached, &mut *self.arbiter)
            }
        };
        self.close_idle_tables();
        outcome.unwrap_or_else(|setback| {
            let applied = self.end_stream().unwrap_or_default();
            Some(Reply::Stopped { applied, fault: Fault::of(&setback.error), culprit: setback.culprit })
        })
    }

    /// Closes its tables, so that others can have them exclusively.
    pub fn rest(&mut self) {
        self.stream.iter_mut().for_each(|stream| stream.close_tables(&mut self.site, Duration::ZERO));
    }

    pub fn close_idle_tables(&mut self) {
        self.stream.iter_mut().for_each(|stream| stream.close_tables(&mut self.site, IDLE_TIME));
    }

    fn end_stream(&mut self) -> Option<Applied> {
        self.spool.clear();
        self.planned = None;
        let mut stream = self.stream.take()?;
        stream.inquiry = None;
        stream.close_tables(&mut self.site, Duration::ZERO);
        Some(stream.applied)
    }

    fn greet(&mut self, hello: Hello) -> Result<Reply> {
        self.end_stream();
        let (site, id) = (&mut self.site, hello.subscription);
        if site.store().is_claimed(hello.claim)? {
            return Ok(Reply::Mirror);
        }
        site.require_any_of_sender(None)?;
        let (head, is_known) = site.read_ledger(|am, head| Ok((head, head.find::<Applied>(am, id)?.is_some())))?;
        if head.site == hello.site && hello.is_moved && !head.is_moved {
            return Ok(Reply::Original);
        }
        if head.site == hello.site || (head.is_moved && !is_known && hello.other_targets.contains(&head.site)) {
            site.take_new_id(head.site, id)?;
        }
        site.provide_register()?;
        // Under the lock, which also waits for a commit that an earlier connection left behind.
        let (head, slot, applied) = site.edit_ledger(usize::from(!is_known), |am, head| {
            (head.is_moved, head.clock) = (false, head.clock.max(hello.clock.min(COUNTER_LIMIT)));
            let known = head.find::<Applied>(am, id)?;
            let slot = known.map(|(slot, _)| slot).or(head.free_slots(am)?.first().copied());
            let slot = slot.ok_or_else(|| Error::new(DEUCE_INTERNAL, "there is no room for a position"))?;
            let applied = Applied { source: hello.site, ..known.map(|(_, applied)| applied).unwrap_or_default() };
            if known != Some((slot, applied)) {
                slot.write(am, id, &applied)?;
            }
            Ok((*head, slot, applied))
        })?;
        site.store().make_durable()?;
        let fork = (head.fork_site == hello.site).then_some(head.fork);
        let mode = hello.mode;
        if mode != Mode::Mirror {
            let applied = self.planned.insert(Planned::greet(site, &mut *self.arbiter, hello, slot)?).applied();
            return Ok(Reply::Welcome(Welcome { site: head.site, applied, fork, mode }));
        }
        let incoming = site.read_ledger(|am, head| head.all::<Applied>(am))?;
        let stream = self.stream.insert(Stream::new(hello, slot, applied));
        stream.has_other_sources = incoming.iter().any(|(.., other)| other.source != applied.source);
        Ok(Reply::Welcome(Welcome { site: head.site, applied, fork, mode }))
    }
}
