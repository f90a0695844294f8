//! What an operator can ask about subscriptions and their queue.

use std::collections::BTreeMap;

use serde::Serialize;

use super::Site;
use super::catalog::{Catalog, Mode, Subscription};
use super::ledger::Head;
use super::queue::{Locked, Next, Reader, Row, Shape};
use super::records::{Applied, Counts, Progress, State};
use super::routing::articles_for;
use super::send::{GAP, charge_of};
use super::site::cap::{self, Usage};
use crate::error::{Error, Result};
use crate::storage::Settings;

#[derive(Clone, Debug, Serialize)]
pub struct Status {
    pub repl_enqueue_failures: u64,
    /// The end of the history.
    pub lsn: u64,
    /// The ids of the key in force, and of others that files still need. "none" stands for no encryption.
    pub queue_keys: Vec<String>,
    pub subscriptions: Vec<SubscriptionStatus>,
    pub readers: Vec<super::ReaderStatus>,
    pub restored: Option<super::Restored>,
    #[serde(skip)]
    pub site: u64,
    #[serde(skip)]
    pub queue_bytes: u64,
}

/// What a target knows of a subscription that feeds it.
#[derive(Clone, Copy, Debug)]
pub struct Incoming {
    pub subscription: u64,
    pub source_site: u64,
    /// In the source's history.
    pub last_lsn: u64,
    pub counts: Counts,
}

#[derive(Clone, Debug, Serialize)]
pub struct SubscriptionStatus {
    pub name: String,
    pub state: &'static str,
    pub mode: Mode,
    /// 0 for ever.
    pub history_retention_s: u64,
    pub last_lsn: u64,
    /// Rows that are not yet confirmed, and the age of the oldest.
    pub pending: u64,
    pub lag_seconds: f64,
    pub last_error: Option<String>,
    /// A daemon or a command is at work on it.
    pub has_sender: bool,
    /// A daemon serves it, though a command may have it for the moment.
    pub has_daemon: bool,
    /// Skipped transactions that can be replayed, and those that a later snapshot or repair has superseded.
    pub skipped: usize,
    pub superseded: usize,
    /// Of the queue, which cannot be pruned because of it.
    pub held_bytes: u64,
    pub warning: Option<String>,
    #[serde(flatten)]
    pub counts: Counts,
    /// Changes were lost, so it needs a resync, or will when it comes to their place. `state` may not show that.
    #[serde(skip)]
    pub has_gap: bool,
    /// This dictionary is a copy, so a snapshot or repair would take the target from the original.
    #[serde(skip)]
    pub belongs_to_original: bool,
    /// 0 before first contact.
    #[serde(skip)]
    pub target_site: u64,
    /// A snapshot or repair is unfinished, also behind a pause.
    #[serde(skip)]
    pub is_seeding: bool,
}

/// A row write that some subscription is waiting for.
#[derive(Clone, Debug, Serialize)]
pub struct QueueEntry {
    pub lsn: u64,
    pub transaction: u64,
    pub operation: &'static str,
    pub table: String,
    pub identity: BTreeMap<String, Option<String>>,
    pub subscriptions: Vec<String>,
}

struct Backlog<'c> {
    subscription: &'c Subscription,
    progress: Progress,
    pending: u64,
    oldest_us: Option<i64>,
    /// Why the queue cannot be read to its end from here.
    obstacle: Option<(State, String)>,
    /// Why some rows cannot be decrypted. All of those count as pending.
    missing_key: Option<Error>,
    is_scanned: bool,
}

/// Takes a row, its shape, and the backlogs that it is part of.
type Visit<'v> = &'v mut dyn FnMut(&Row, &Shape, &[&Backlog]) -> Result<()>;

fn describe(error: &Error) -> String {
    format!("error {}: {error}", error.code)
}

/// Changes that are not queued leave figures that would pass for those of a current target.
fn why_unfed(catalog: &Catalog, subscription: &Subscription) -> Option<String> {
    let publication = catalog.publication(&subscription.publication)?;
    let (name, mut articles) = (&publication.name, catalog.articles_of(&publication.name).peekable());
    Some(if !publication.enabled {
        format!("publication \"{name}\" is disabled, so no change is queued")
    } else if subscription.is_muted() {
        "it is disabled under the vendor's rules, so no change is queued; verify after you enable it".into()
    } else if articles.peek().is_none() {
        format!("publication \"{name}\" has no article, so no change is queued")
    } else {
        format!("the changes of the disabled article \"{}\" are not queued", articles.find(|own| !own.enabled)?.name)
    })
}

impl Backlog<'_> {
    fn into_status(self, now_us: i64, has_sender: bool, held_bytes: u64, settings: &Settings) -> SubscriptionStatus {
        let unread = self.missing_key.map(|error| format!("pending may be too high, because of {}", describe(&error)));
        let Self { subscription, progress, pending, .. } = self;
        let belongs_to_original = progress.belongs_to_original();
        let is_gap_ahead = matches!(self.obstacle, Some((State::NeedsResync, _))) && progress.state != State::Seeding;
        let (mut state, mut last_error) =
            (progress.state, progress.last_error.map(|fault| describe(&fault.to_error())));
        if let Some((ahead, cause)) = self.obstacle.filter(|_| ![State::NeedsResync, State::Seeding].contains(&state)) {
            state = if pending == 0 { ahead } else { state };
            last_error.get_or_insert(cause);
        }
        SubscriptionStatus {
            name: subscription.name.clone(),
            state: match state {
                _ if !subscription.enabled => "disabled",
                _ if subscription.paused => "paused",
                State::Provisioned => "provisioned",
                State::Seeding => "seeding",
                State::Seeded => "seeded",
                State::Active => "active",
                State::Blocked => "blocked",
                State::NeedsResync => "needs_resync",
            },
            mode: subscription.mode,
            history_retention_s: subscription.history_retention_s,
            last_lsn: progress.confirmed.lsn,
            pending,
            lag_seconds: self
                .oldest_us
                .map_or(0.0, |oldest| (now_us.saturating_sub(oldest).max(0) / 1000) as f64 / 1000.0),
            last_error,
            has_sender,
            has_daemon: false,
            skipped: 0,
            superseded: 0,
            held_bytes,
            warning: cap::warning(held_bytes, settings).or(unread),
            counts: progress.counts,
            has_gap: is_gap_ahead || state == State::NeedsResync,
            belongs_to_original,
            target_site: progress.target_site,
            is_seeding: state == State::Seeding,
        }
    }
}

impl Site {
    /// Reads the backlog once, so it takes as long as that is large.
    pub fn status(&mut self) -> Result<Status> {
        let catalog = self.catalog()?;
        let (head, backlogs) = self.survey(&catalog, &catalog.subscriptions, &mut |_, _, _| Ok(()))?;
        let (now_us, usage) = (self.os().now_us(), Usage::of(self.segments(), &head)?);
        let (readers, names) = (self.readers(&head, &usage)?, self.names_in_folder()?);
        let status_of = |backlog: Backlog| {
            let held_bytes = usage.held_bytes(&head, &backlog.progress);
            let id = backlog.subscription.id;
            let [has_sender, has_daemon] = [id, charge_of(id)].map(|claim| self.store().is_claimed(claim) == Ok(true));
            let (skipped, superseded) = self.skipped_counts(&names, id);
            let unfed = why_unfed(&catalog, backlog.subscription);
            let status = backlog.into_status(now_us, has_sender, held_bytes, self.store().settings());
            SubscriptionStatus { warning: status.warning.or(unfed), has_daemon, skipped, superseded, ..status }
        };
        Ok(Status {
            repl_enqueue_failures: head.failures,
            lsn: head.latest.lsn,
            queue_keys: self.keys_in_use(&head)?,
            subscriptions: backlogs.into_iter().map(status_of).collect(),
            readers,
            restored: self.restored(),
            site: head.site,
            queue_bytes: usage.after(&head, 0),
        })
    }

    pub fn incoming(&mut self) -> Result<Vec<Incoming>> {
        let records = self.read_ledger(|am, head| head.all::<Applied>(am))?.into_iter();
        let incoming = records.map(|(_, subscription, Applied { source, position, counts, .. })| Incoming {
            subscription,
            source_site: source,
            last_lsn: position.unwrap_or_default().lsn,
            counts,
        });
        Ok(incoming.collect())
    }

    /// Goes through the pending rows in order, until `each` returns false. Damage is an error.
    pub fn pending(&mut self, mut each: impl FnMut(QueueEntry) -> bool) -> Result<()> {
        let (catalog, mut wants_more) = (self.catalog()?, true);
        let (_, backlogs) = self.survey(&catalog, &catalog.subscriptions, &mut |row, _, waiting| {
            wants_more = wants_more
                && each(QueueEntry {
                    lsn: row.lsn,
                    transaction: row.transaction,
                    operation: row.action().name(),
                    table: row.table.to_owned(),
                    identity: row.identity().map(|(name, value)| (name.to_owned(), value.map(str::to_owned))).collect(),
                    subscriptions: waiting.iter().map(|backlog| backlog.subscription.name.clone()).collect(),
                });
            Ok(())
        })?;
        require_keys(&backlogs)?;
        let damage =
            backlogs.into_iter().filter_map(|backlog| backlog.obstacle).find(|(state, _)| *state == State::Blocked);
        damage.map_or(Ok(()), |(_, cause)| Err(Error::new(crate::codes::DEUCE_REPLICATION_INCONSISTENT, cause)))
    }

    /// The rows that wait for one subscription. 0 if there is none of that name.
    pub(super) fn subscription_backlog(&mut self, name: &str) -> Result<u64> {
        let catalog = self.catalog()?;
        let Ok(subscription) = catalog.require_subscription(name) else { return Ok(0) };
        let (_, backlogs) = self.survey(&catalog, std::slice::from_ref(subscription), &mut |_, _, _| Ok(()))?;
        Ok(backlogs.iter().map(|own| own.pending).sum())
    }

    /// The rows that wait to be delivered under an article.
    pub(super) fn article_backlog(&mut self, article: u64) -> Result<u64> {
        let (catalog, mut count) = (self.catalog()?, 0);
        let (_, backlogs) = self.survey(&catalog, &catalog.subscriptions, &mut |row, shape, waiting| {
            let has_it = |own: &&Backlog| {
                articles_for(&catalog, own.subscription, own.progress.target_site, row, shape)
                    .any(|own| own.id == article)
            };
            count += u64::from(waiting.iter().any(has_it));
            Ok(())
        })?;
        require_keys(&backlogs).map(|()| count)
    }

    fn survey<'c>(
        &mut self,
        catalog: &Catalog,
        subscriptions: &'c [Subscription],
        visit: Visit,
    ) -> Result<(Head, Vec<Backlog<'c>>)> {
        let (head, records) = self.read_ledger(|am, head| Ok((head, head.all::<Progress>(am)?)))?;
        let backlog_of = |subscription: &'c Subscription| {
            let recorded =
                records.iter().find(|(_, id, _)| *id == subscription.id).map(|(.., progress)| progress.clone());
            let is_scanned = recorded.as_ref().is_none_or(|own| own.confirmed == head.latest);
            Backlog {
                subscription,
                progress: recorded.unwrap_or_default(),
                pending: 0,
                oldest_us: None,
                obstacle: None,
                missing_key: None,
                is_scanned,
            }
        };
        let mut backlogs: Vec<_> = subscriptions.iter().map(backlog_of).collect();
        while let Some(start) =
            backlogs.iter().filter(|own| !own.is_scanned).map(|own| own.progress.confirmed).min_by_key(|at| at.lsn)
        {
            let mut reached = start.lsn;
            let mut scan = || -> Result<bool> {
                let Some(mut reader) = Reader::at(self.segments(), &head, start)? else { return Ok(false) };
                loop {
                    let next = match reader.skim(&head)? {
                        Ok(next) => next,
                        Err(Locked(lsn, error)) => {
                            count_locked_row(&mut backlogs, lsn, error);
                            continue;
                        }
                    };
                    match next {
                        Next::Row(row, shape) => count_row(catalog, &mut backlogs, &row, shape, visit)?,
                        Next::Commit(stamp) => {
                            reached = reader.position().lsn;
                            backlogs
                                .iter_mut()
                                .filter(|own| own.pending > 0)
                                .for_each(|own| _ = own.oldest_us.get_or_insert(stamp.time_us));
                        }
                        Next::Abort => {}
                        Next::End => return Ok(true),
                        Next::Gap => return Ok(false),
                    }
                }
            };
            let obstacle = match scan() {
                Ok(true) => None,
                Ok(false) => Some((State::NeedsResync, GAP.to_owned())),
                Err(error) => Some((State::Blocked, describe(&error))),
            };
            for own in backlogs.iter_mut().filter(|own| !own.is_scanned && own.progress.confirmed.lsn <= reached) {
                // What a sender confirmed and pruned during the scan is no gap.
                let now = self.read_ledger(|am, head| head.find::<Progress>(am, own.subscription.id))?;
                let is_passed = now.is_some_and(|(_, now)| now.confirmed.lsn > reached);
                (own.is_scanned, own.obstacle) = (true, obstacle.clone().filter(|_| !is_passed));
            }
        }
        Ok((head, backlogs))
    }
}

fn require_keys(backlogs: &[Backlog]) -> Result<()> {
    backlogs.iter().find_map(|own| own.missing_key.clone()).map_or(Ok(()), Err)
}

fn count_locked_row(backlogs: &mut [Backlog], lsn: u64, error: &Error) {
    for own in backlogs.iter_mut().filter(|own| !own.is_scanned && own.progress.confirmed.lsn < lsn) {
        own.pending += 1;
        own.missing_key.get_or_insert_with(|| error.clone());
    }
}

fn count_row(catalog: &Catalog, backlogs: &mut [Backlog], row: &Row, shape: &Shape, visit: Visit) -> Result<()> {
    let mut waiting = Vec::new();
    for own in backlogs.iter_mut().filter(|own| !own.is_scanned && own.progress.confirmed.lsn < row.lsn) {
        if articles_for(catalog, own.subscription, own.progress.target_site, row, shape).next().is_some() {
            own.pending += 1;
            waiting.push(&*own);
        }
    }
    if waiting.is_empty() { Ok(()) } else { visit(row, shape, &waiting) }
}
