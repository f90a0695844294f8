//! A sink as a subscription's target. It joins the batches of a backlog, since most sinks take long over a transaction.

use std::collections::VecDeque;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use super::{Planner, Record, Sink};
use crate::error::Result;
use crate::os::Os;
use crate::replication::records::Fault;
use crate::replication::stream::Welcome;
use crate::replication::{Reply, Request, Target};
use crate::storage::Spool;

/// A smaller batch is the end of a backlog.
const SMALL_BATCH_BYTES: usize = 32 << 10;
const JOINED_LIMIT_BYTES: u64 = 6 << 20;
/// For the next batch of a backlog.
const PATIENCE: Duration = Duration::from_millis(50);

pub struct SinkTarget {
    os: Arc<dyn Os>,
    sink: Box<dyn Sink>,
    /// Stays empty, and knows the folder.
    spool: Spool,
    /// Absent before a greeting, and after a stop.
    planner: Option<Planner>,
    /// The batches that are not yet stored, and when the last of them came.
    waiting: usize,
    last_batch_at: Duration,
    replies: VecDeque<Reply>,
}

impl SinkTarget {
    /// What does not fit in memory goes to nameless files in `spill_folder`.
    pub fn new(os: Arc<dyn Os>, spill_folder: &Path, sink: Box<dyn Sink>) -> Self {
        let spool = Spool::in_folder(os.clone(), spill_folder.to_owned());
        Self { os, sink, spool, planner: None, waiting: 0, last_batch_at: Duration::ZERO, replies: VecDeque::new() }
    }

    fn store(&mut self) -> Result<()> {
        let (count @ 1.., Some(planner)) = (std::mem::take(&mut self.waiting), &mut self.planner) else {
            return Ok(());
        };
        match planner.store(&mut *self.sink) {
            Ok(reply) => self.replies.extend(std::iter::repeat_n(reply, count)),
            Err(reply) => self.stop(*reply)?,
        }
        Ok(())
    }

    /// An outage says nothing about the data, so it is an error and no reply.
    fn stop(&mut self, reply: Reply) -> Result<()> {
        (self.planner, self.waiting) = (None, 0);
        self.sink.ping()?;
        self.replies.push_back(reply);
        Ok(())
    }
}

impl Target for SinkTarget {
    fn send(&mut self, request: Request) -> Result<()> {
        let batch_bytes = if let Request::Items(items, Some(_)) = &request { Some(items.len()) } else { None };
        if batch_bytes.is_none() {
            self.store()?;
        }
        if request == Request::Ping {
            self.sink.ping()?;
        }
        match (request, &mut self.planner) {
            (Request::Hello(hello), planner) => {
                *planner = None;
                let reply = match Planner::greet(self.os.clone(), &mut *self.sink, hello, self.spool.another()) {
                    Ok(greeted) => {
                        let (Record { site, applied, .. }, mode) =
                            (greeted.record.clone(), planner.insert(greeted).mode());
                        Reply::Welcome(Welcome { site, applied, fork: None, mode })
                    }
                    Err(error) => Reply::Refused(Fault::of(&error)),
                };
                self.replies.push_back(reply);
            }
            (Request::Ping, None) => self.replies.push_back(Reply::Alive),
            (_, None) => {}
            (request, Some(planner)) => match (planner.handle(&mut *self.sink, request), batch_bytes) {
                (Err(reply), _) => self.stop(*reply)?,
                (Ok(reply), None) => self.replies.extend(reply),
                (Ok(_), Some(bytes)) => {
                    (self.waiting, self.last_batch_at) = (self.waiting + 1, self.os.elapsed());
                    if bytes < SMALL_BATCH_BYTES || planner.has_turn() || planner.waiting_bytes() >= JOINED_LIMIT_BYTES
                    {
                        self.store()?;
                    }
                }
            },
        }
        Ok(())
    }

    fn receive(&mut self, wait: Duration) -> Result<Option<Reply>> {
        if self.replies.is_empty() && (!wait.is_zero() || self.os.elapsed() - self.last_batch_at >= PATIENCE) {
            self.store()?;
            self.sink.idle();
        }
        Ok(self.replies.pop_front())
    }
}
