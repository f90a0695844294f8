//! The greeting: proving that the target's position lies in this site's history.
//!
//! | The target has | It starts at |
//! | --- | --- |
//! | a position | that position, if the queue holds it |
//! | none, and is the site that answered before | the subscription's start: it was restored to before its first row |
//! | none, at a new address | the last confirmed position, or where it was copied from this site if that is later |
//! | none, and is another site at the old address | nowhere: it was replaced |

use super::Sender;
use super::feed::Feed;
use super::link::{Link, Phase, Stop};
use crate::error::Result;
use crate::format::fingerprint;
use crate::replication::catalog::Subscription;
use crate::replication::ledger::{Head, Position, Progress, State};
use crate::replication::queue::Reader;
use crate::replication::stream::{Hello, Welcome, malformed};
use crate::replication::{Reply, Request};

pub const GAP: &str =
    "changes are missing from the queue, because it failed, was deleted or lost writes in a power cut";

fn address_of(subscription: &Subscription) -> u64 {
    fingerprint(subscription.target_uri.as_bytes())
}

impl Sender {
    pub(super) fn greet(&mut self, link: &mut Link, subscription: &Subscription) -> Result<()> {
        let (head, all) = self.site.read_ledger(|am, head| Ok((head, head.all::<Progress>(am)?)))?;
        let others =
            all.into_iter().map(|(.., other)| other).filter(|other| other.target_address != address_of(subscription));
        let other_targets =
            others.map(|other| other.target_site).filter(|site| ![0, self.progress.target_site].contains(site));
        let hello = Hello {
            subscription: self.id,
            site: head.site,
            is_moved: head.is_moved,
            other_targets: other_targets.collect(),
            claim: self.token,
        };
        (link.phase, link.unconfirmed) = (Phase::Greeting, 0);
        link.send(Request::Hello(hello))
    }

    pub(super) fn meet(&mut self, link: &mut Link, reply: Reply, subscription: &Subscription) -> Result<(), Stop> {
        let head = self.site.head()?;
        match reply {
            Reply::Welcome(welcome) => {
                let reader = self.resume(&head, &welcome, subscription)?;
                link.phase = Phase::Streaming(Box::new(Feed::new(reader, welcome.site)));
                Ok(())
            }
            Reply::Original => {
                link.phase = Phase::Idle;
                Ok(self.site.take_new_id(head.site, self.id)?)
            }
            Reply::Mirror => {
                Err(Stop::NeedsResync("the target is this dictionary itself, which may be a copy of the source".into()))
            }
            Reply::Refused(fault) => Err(fault.to_error().within("the target refused").into()),
            _ => Err(malformed("greeting").into()),
        }
    }

    fn resume(&mut self, head: &Head, welcome: &Welcome, subscription: &Subscription) -> Result<Reader, Stop> {
        let address = address_of(subscription);
        let Progress { start, confirmed, target_site, target_address, .. } = self.progress;
        let reader = match welcome.applied.position {
            Some(position) => self.prove(head, position)?,
            None if target_site == welcome.site => self.prove(head, start)?,
            None if target_address == address => {
                return Err(Stop::NeedsResync(
                    "the target was replaced by a dictionary that has never had this subscription".into(),
                ));
            }
            None => {
                let reader =
                    self.at_fork(head, welcome, subscription)?.map_or_else(|| self.prove(head, confirmed), Ok)?;
                self.progress.start = reader.position();
                reader
            }
        };
        let progress = &mut self.progress;
        (progress.confirmed, progress.counts) = (reader.position(), welcome.applied.counts);
        (progress.target_site, progress.target_address) = (welcome.site, address);
        if progress.state != State::Blocked {
            (progress.state, progress.last_error) = (State::Active, None);
        }
        // Before any row travels: a rewound position must hold pruning back, and the start must not be forgotten.
        if self.progress != self.saved {
            self.save()?;
        }
        if head.is_moved {
            self.site.edit_ledger(0, |_, head| Ok(std::mem::take(&mut head.is_moved)))?;
        }
        Ok(reader)
    }

    /// A copy of this site has every row up to its fork, in the tables of the same names.
    fn at_fork(&mut self, head: &Head, welcome: &Welcome, subscription: &Subscription) -> Result<Option<Reader>, Stop> {
        let catalog = self.site.catalog()?;
        let keeps_names = catalog
            .articles_of(&subscription.publication)
            .all(|own| crate::dictionary::same_name(&own.source_table, &own.target_table));
        match welcome.fork.filter(|fork| keeps_names && fork.lsn > self.progress.confirmed.lsn) {
            Some(fork) => Reader::at(self.site.segments(), head, fork).map_err(Stop::Blocked),
            None => Ok(None),
        }
    }

    fn prove(&mut self, head: &Head, position: Position) -> Result<Reader, Stop> {
        if let Some(reader) = Reader::at(self.site.segments(), head, position).map_err(Stop::Blocked)? {
            return Ok(reader);
        }
        let (lsn, confirmed) = (position.lsn, self.progress.confirmed);
        Err(Stop::NeedsResync(if position == confirmed {
            GAP.to_owned()
        } else if lsn < confirmed.lsn {
            format!("the target is back at LSN {lsn}, to which the queue no longer reaches; it may have been restored")
        } else {
            format!(
                "the target is at LSN {lsn} of a history that this queue does not hold; the source was restored or cloned, or lost its queue"
            )
        }))
    }
}
