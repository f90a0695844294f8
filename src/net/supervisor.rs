//! Keeps one thread at work on each subscription of each served dictionary.

use std::collections::{BTreeMap, BTreeSet};
use std::mem;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use super::context::Context;
use crate::codes::AE_MAX_THREADS_EXCEEDED;
use crate::error::{Error, Result};
use crate::os::Thread;
use crate::os::paths::resolve;
use crate::replication::{Connector, Sender, Site, Step, needs_program};

const LOOK_INTERVAL: Duration = Duration::from_millis(200);
/// For a dictionary that cannot be opened, and for a subscription that cannot be claimed.
const RETRY_INTERVAL: Duration = Duration::from_secs(1);
/// For a subscription that a command or another daemon has.
const TAKEOVER_INTERVAL: Duration = Duration::from_millis(50);
const DICTIONARY_LIMIT: usize = 1024;
const SUBSCRIPTION_LIMIT: usize = 1024;

pub struct Supervisor {
    context: Arc<Context>,
    connector: Arc<dyn Connector>,
    dictionaries: BTreeMap<PathBuf, Watched>,
}

#[derive(Default)]
struct Watched {
    site: Option<Site>,
    /// By the subscription's id.
    senders: BTreeMap<u64, Box<dyn Thread>>,
    /// Those that were reported as needing the program.
    unserved: BTreeSet<u64>,
    /// Those of which `site` has taken charge.
    charges: BTreeSet<u64>,
    retry_at: Duration,
    complaint: Complaint,
}

/// Reports a lasting failure once, and not at each retry.
#[derive(Default)]
struct Complaint(Option<Error>);

impl Complaint {
    fn raise(&mut self, context: &Context, event: &str, add: &Path, error: Error) {
        if self.0.as_ref() != Some(&error) {
            (context.report)(event, &format!("{}: error {}: {error}", add.display(), error.code));
            self.0 = Some(error);
        }
    }
}

impl Supervisor {
    pub fn new(context: Arc<Context>, connector: Arc<dyn Connector>) -> Self {
        Self { context, connector, dictionaries: BTreeMap::new() }
    }

    /// Returns after a stop, when every sender has ended.
    pub fn run(mut self) {
        while !self.context.stop.is_requested() {
            self.step();
            self.context.stop.sleep(&*self.context.os, LOOK_INTERVAL);
        }
        self.dictionaries.into_values().flat_map(|watched| watched.senders.into_values()).for_each(Thread::join);
    }

    fn step(&mut self) {
        let context = &self.context;
        let arrivals = mem::take(&mut *context.arrivals.lock());
        for add in arrivals {
            let add = add.to_str().map_or(add.clone(), |given| resolve(&*context.os, Path::new(""), given));
            if self.dictionaries.len() < DICTIONARY_LIMIT {
                self.dictionaries.entry(add).or_insert_with_key(|add| {
                    context.served.lock().push(add.clone());
                    Watched::default()
                });
            } else if !self.dictionaries.contains_key(&add) {
                let text = format!("{}: a daemon serves at most {DICTIONARY_LIMIT} dictionaries", add.display());
                (context.report)("dictionary_not_served", &text);
            }
        }
        let running: usize = self.dictionaries.values().map(|watched| watched.senders.len()).sum();
        let mut room = SUBSCRIPTION_LIMIT.saturating_sub(running);
        for (add, watched) in &mut self.dictionaries {
            watched.senders.extract_if(.., |_, thread| thread.is_finished()).for_each(|(_, thread)| thread.join());
            if context.os.elapsed() < watched.retry_at || context.stop.is_requested() {
                continue;
            }
            match watched.look(context, &self.connector, add, &mut room) {
                Ok(()) => watched.complaint = Complaint::default(),
                Err(error) => {
                    watched.complaint.raise(context, "dictionary_not_served", add, error);
                    watched.site = None;
                    watched.retry_at = context.os.elapsed() + RETRY_INTERVAL;
                }
            }
        }
    }
}

impl Watched {
    fn look(
        &mut self,
        context: &Arc<Context>,
        connector: &Arc<dyn Connector>,
        add: &Path,
        room: &mut usize,
    ) -> Result<()> {
        self.site.take_if(|site| site.check_in_place().is_err());
        let site = match &mut self.site {
            Some(site) => site,
            none => {
                self.charges.clear();
                none.insert(Site::open(context.os.clone(), context.settings.clone(), add)?)
            }
        };
        for subscription in &site.catalog()?.subscriptions {
            let id = subscription.id;
            // Only `status` goes by it, so a failure must not hold up delivery.
            if !self.charges.contains(&id) && connector.serves(subscription) && site.take_charge(id) == Ok(true) {
                self.charges.insert(id);
            }
            if self.senders.contains_key(&id) {
                continue;
            }
            if !connector.serves(subscription) {
                if self.unserved.insert(id) {
                    let text = format!("{}: \"{}\": {}", add.display(), subscription.name, needs_program());
                    (context.report)("subscription_not_served", &text);
                }
                continue;
            }
            *room = room.checked_sub(1).ok_or_else(|| {
                Error::new(
                    AE_MAX_THREADS_EXCEEDED,
                    format!("a daemon serves at most {SUBSCRIPTION_LIMIT} subscriptions"),
                )
            })?;
            let (own_context, connector, add) = (context.clone(), connector.clone(), add.to_owned());
            let name = subscription.name.clone();
            let work = move || send(&own_context, &connector, &add, id, &name);
            self.senders.insert(id, context.spawn("deuce-sender", work)?);
        }
        Ok(())
    }
}

/// Works on one subscription until it is dropped. While another applier has it, waits to take over.
fn send(context: &Context, connector: &Arc<dyn Connector>, add: &Path, id: u64, name: &str) {
    let mut complaint = Complaint::default();
    while !context.stop.is_requested() {
        match Sender::claim(context.os.clone(), context.settings.clone(), add, id, connector.clone()) {
            Ok(Some(mut sender)) => {
                let stop = context.stop.clone();
                sender.observe(Box::new(move |_| !stop.is_requested()));
                while !context.stop.is_requested() && matches!(sender.step(), Step::Continue) {
                    match sender.last_error().map(|error| error.within(format_args!("subscription {name:?}"))) {
                        Some(error) => complaint.raise(context, "subscription_failing", add, error),
                        None => complaint = Complaint::default(),
                    }
                }
                return;
            }
            Ok(None) if await_release(context, add, id).is_ok() => continue,
            Ok(None) => {}
            Err(error) => complaint.raise(context, "subscription_not_served", add, error),
        }
        context.stop.sleep(&*context.os, RETRY_INTERVAL);
    }
}

/// Gives up after a while, since the dictionary may have been replaced.
fn await_release(context: &Context, add: &Path, id: u64) -> Result<()> {
    let site = Site::open(context.os.clone(), context.settings.clone(), add)?;
    let deadline = context.os.elapsed() + RETRY_INTERVAL;
    loop {
        context.stop.sleep(&*context.os, TAKEOVER_INTERVAL);
        if context.stop.is_requested() || context.os.elapsed() >= deadline || !site.is_taken(id)? {
            return Ok(());
        }
    }
}
