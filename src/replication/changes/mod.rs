//! The queue as a feed of changes, for a program that is no target.
//!
//! 1. It gives only what is durable, in commit order, and fails where the queue lacks a change.
//! 2. A named reader's position is the end of a transaction that was given whole, and moves only when it is saved.

mod bookmark;
mod lanes;

use std::sync::Arc;
use std::time::Duration;

use bookmark::Name;
pub use bookmark::ReaderStatus;
pub(super) use bookmark::{Bookmark, release_bookmarks};
use lanes::Lanes;
pub use lanes::{Change, ChangedColumn, Content};

use super::Site;
use super::catalog::Catalog;
use super::ledger::{Head, Position};
use super::queue::{Next, Reader};
use crate::codes::DEUCE_REPLICATION_INCONSISTENT;
use crate::error::{Error, Result};
use crate::fail;

#[derive(Clone, Copy)]
pub enum Start {
    /// With the change that has this LSN.
    From(u64),
    /// After this commit, which must be in the history.
    After(Position),
}

#[derive(Default)]
pub struct FeedOptions<'a> {
    /// By default where the named reader stands, or else the oldest change that is kept.
    pub start: Option<Start>,
    pub reader: Option<&'a str>,
    pub publication: Option<&'a str>,
    /// Stands for a memo that the queue does not hold.
    pub placeholder: &'static str,
}

pub struct ChangeFeed {
    site: Site,
    name: Option<Name>,
    /// How far it reads until the next wait, and the count of commits before that was seen.
    head: Head,
    signal: u64,
    catalog: Arc<Catalog>,
    reader: Reader,
    /// A row's time comes with its commit, so this one runs ahead, and no transaction is held in memory.
    ahead: Reader,
    first_lsn: u64,
    given: Position,
    lanes: Lanes,
}

impl ChangeFeed {
    pub fn open(mut site: Site, options: &FeedOptions) -> Result<Self> {
        let (signal, head, catalog) = look(&mut site)?;
        let publication = options.publication.map(|name| catalog.require_publication(name)).transpose()?;
        let mut publication = publication.map(|own| own.name.clone());
        let mut name = options.reader.map(|name| Name::claim(&mut site, name)).transpose()?;
        let kept = match &name {
            Some(name) if options.start.is_none() => name.resume(&mut site, &mut publication)?,
            Some(name) if publication.is_none() => {
                publication = name.stored(&mut site)?.and_then(|own| own.publication);
                None
            }
            _ => None,
        };
        publication.iter().try_for_each(|name| catalog.require_publication(name).map(drop))?;
        let (given, first_lsn) = match options.start.or(kept.map(Start::After)) {
            Some(Start::After(position)) => (position, 0),
            Some(Start::From(lsn)) => (position_before(&site, &head, lsn.max(1))?, lsn),
            None => (position_before(&site, &head, site.segments().sizes(&head)?[0].0 + 1)?, 0),
        };
        let open = || Reader::at(site.segments(), &head, given)?.ok_or_else(|| unproved(&site, &head, given));
        let (reader, ahead) = (open()?, open()?);
        // At once, so that the queue is kept while the first output waits for its consumer.
        name.iter_mut().try_for_each(|name| name.save(&mut site, given, publication.as_deref()))?;
        let lanes = Lanes::new(publication, options.placeholder);
        Ok(Self { site, name, head, signal, catalog, reader, ahead, first_lsn, given, lanes })
    }

    /// Gives `each` the changes of the next transaction. False if there is none until the next wait.
    pub fn read<E: From<Error>>(&mut self, mut each: impl FnMut(&Change) -> Result<(), E>) -> Result<bool, E> {
        let stamp = loop {
            match self.ahead.next(&self.head)? {
                Next::Row(..) => {}
                Next::Commit(stamp) => break Some(stamp),
                Next::Abort => break None,
                Next::End => return Ok(false),
                Next::Gap => return Err(self.gap().into()),
            }
        };
        let commit = stamp.map(|stamp| (self.ahead.position(), stamp.time_us));
        loop {
            match self.reader.next(&self.head)? {
                Next::Row(row, shape) => {
                    let Some(commit) = commit.filter(|_| row.lsn >= self.first_lsn) else { continue };
                    if let Some(change) = self.lanes.change_of(&self.catalog, &row, shape, self.head.site, commit)? {
                        each(&change)?;
                    }
                }
                Next::Commit(_) | Next::Abort => break,
                Next::End | Next::Gap => return Err(self.gap().into()),
            }
        }
        self.given = self.reader.position();
        Ok(true)
    }

    /// Waits for a commit, for `time` at most, and then takes in all that there are.
    pub fn wait(&mut self, time: Duration) -> Result<()> {
        self.site.store().await_signal(self.signal, time)?;
        self.site.check_in_place()?;
        let (signal, head, catalog) = look(&mut self.site)?;
        if !Arc::ptr_eq(&catalog, &self.catalog) {
            self.lanes.forget();
        }
        (self.signal, self.head, self.catalog) = (signal, head, catalog);
        Ok(())
    }

    /// Whether a named reader has been given more than it has saved.
    pub fn is_unsaved(&self) -> bool {
        self.name.as_ref().is_some_and(|name| name.saved != Some(self.given))
    }

    /// The caller has made sure of all that it was given.
    pub fn save(&mut self) -> Result<()> {
        let Some(name) = &mut self.name else { return Ok(()) };
        self.site.check_in_place()?;
        name.save(&mut self.site, self.given, self.lanes.publication.as_deref())?;
        self.site.prune_or_log();
        Ok(())
    }

    fn gap(&self) -> Error {
        missing(&self.site, &self.head, self.given.lsn + 1)
    }
}

fn look(site: &mut Site) -> Result<(u64, Head, Arc<Catalog>)> {
    let (signal, head) = (site.store().signal_count()?, site.head()?);
    if head.is_unsynced {
        site.store().make_durable()?;
    }
    // After the head, so that it has every article for which the head counts a row.
    Ok((signal, head, site.catalog()?))
}

/// The end of the last commit before the change `lsn`.
fn position_before(site: &Site, head: &Head, lsn: u64) -> Result<Position> {
    if lsn - 1 == head.latest.lsn {
        return Ok(head.latest);
    }
    if lsn > head.latest.lsn {
        fail!(DEUCE_REPLICATION_INCONSISTENT, "there is no LSN {lsn}: the history ends at {}", head.latest.lsn);
    }
    let start = site.segments().sizes(head)?.into_iter().rfind(|(start, _)| *start < lsn);
    let reader = start.map_or(Ok(None), |(start, _)| Reader::at_segment(site.segments(), head, start))?;
    let mut reader = reader.ok_or_else(|| missing(site, head, lsn))?;
    loop {
        let position = reader.position();
        if matches!(reader.skim(head)?, Ok(Next::End | Next::Gap)) {
            return Err(missing(site, head, lsn));
        }
        if reader.position().lsn >= lsn {
            return Ok(position);
        }
    }
}

#[cold]
fn missing(site: &Site, head: &Head, lsn: u64) -> Error {
    let starts = site.segments().sizes(head).unwrap_or_default();
    let next = starts.iter().map(|(start, _)| *start).find(|start| *start >= lsn).unwrap_or(head.latest.lsn);
    let cause = match starts.first() {
        Some((first, _)) if *first >= lsn => "they were pruned, or their file was deleted",
        _ => "the queue failed, was deleted or lost writes in a power cut",
    };
    let text = format!(
        "the queue lacks the changes from LSN {lsn} to {next}: {cause}; load the tables anew, and go on from LSN {}",
        next + 1
    );
    Error::new(DEUCE_REPLICATION_INCONSISTENT, text)
}

#[cold]
fn unproved(site: &Site, head: &Head, position: Position) -> Error {
    let lsn = position.lsn;
    if lsn < head.latest.lsn && position_before(site, head, lsn + 1).is_err() {
        return missing(site, head, lsn + 1);
    }
    let text = format!(
        "the position at LSN {lsn} is not in this dictionary's history; it was restored or replaced, or lost its queue"
    );
    Error::new(DEUCE_REPLICATION_INCONSISTENT, text)
}
