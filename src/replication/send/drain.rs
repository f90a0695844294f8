//! Delivering every subscription's backlog once, on the caller's thread.

use std::sync::Arc;
use std::time::Duration;

use super::Sender;
use crate::error::{Error, Result};
use crate::replication::catalog::Subscription;
use crate::replication::records::Progress;
use crate::replication::{Connector, Site, needs_program};

const POLL_TIME: Duration = Duration::from_millis(10);

/// One subscription that stops does not keep the others from being drained. The error is the first one's.
pub fn process_queues(site: &mut Site, connector: &Arc<dyn Connector>) -> Result<()> {
    let catalog = site.catalog()?;
    let drain_named = |own: &Subscription| {
        let drained = drain(site, connector, own).or_else(|error| if own.enabled { Err(error) } else { Ok(()) });
        drained.map_err(|error| error.within(format_args!("subscription \"{}\"", own.name)))
    };
    // A disabled one is visited too, since it may let the queue go.
    let running = catalog.subscriptions.iter().filter(|own| !own.paused);
    let errors: Vec<_> = running.map(drain_named).filter_map(Result::err).collect();
    match &errors[..] {
        [] => Ok(()),
        [only] => Err(only.clone()),
        [first, others @ ..] => Err(Error::new(first.code, format!("{first}; {} more stopped too", others.len()))),
    }
}

/// Delivers one subscription's backlog now, without waiting for its backoff.
pub fn retry(site: &mut Site, connector: &Arc<dyn Connector>, name: &str) -> Result<()> {
    let catalog = site.catalog()?;
    drain(site, connector, catalog.require_subscription(name)?.require_running()?)?;
    // A pause or a drop ends the delivery with no error.
    site.catalog()?.require_subscription(name)?.require_running().map(drop)
}

fn drain(site: &mut Site, connector: &Arc<dyn Connector>, subscription: &Subscription) -> Result<()> {
    let (id, mut asked) = (subscription.id, None);
    loop {
        if !site.store().is_claimed(id)? {
            if !connector.serves(subscription) {
                return Err(needs_program());
            }
            let (os, settings) = (site.os().clone(), site.store().settings().clone());
            if let Some(mut sender) = Sender::claim(os, settings, site.path(), id, connector.clone())? {
                return sender.drain();
            }
        }
        // A daemon has the subscription, so it is asked to do the same.
        let number = match asked {
            Some(number) => number,
            None => *asked.insert(ask(site, id)?),
        };
        match site.read_ledger(|am, head| head.find::<Progress>(am, id))? {
            Some((_, progress)) if progress.answered >= number => {
                return progress.last_error.map_or(Ok(()), |fault| Err(fault.to_error()));
            }
            Some(_) => site.os().sleep(POLL_TIME),
            None => return Ok(()),
        }
    }
}

fn ask(site: &mut Site, id: u64) -> Result<u64> {
    site.edit_ledger(0, |am, head| {
        let Some((slot, mut progress)) = head.find::<Progress>(am, id)? else { return Ok(0) };
        progress.asked += 1;
        head.revision += 1;
        slot.write(am, id, &progress).map(|()| progress.asked)
    })
}
