//! `deuce pause`, `resume`, `retry`, `drain`, `skip`, `skipped` and `teardown`: steering subscriptions.

use ace::replication::{self, Errand};

use crate::Outcome;
use crate::engine::{Engine, dictionary_path};
use crate::output::{one_line, say, table};

const SKIPPED_EXAMPLES: &str = "\
Examples:
  deuce skipped sales.add north
  deuce skipped sales.add north --replay 1207
  deuce skipped sales.add north --discard 1207";
const DRAIN_EXAMPLES: &str = "\
Examples:
  deuce drain sales.add
  deuce drain sales.add north";
const TEARDOWN_EXAMPLES: &str = "\
Examples:
  deuce teardown sales.add warehouse";

#[derive(clap::Args)]
pub struct Chosen {
    /// The source's .add file
    #[arg(value_parser = dictionary_path)]
    pub dictionary: String,
    /// Its name, as `deuce status` lists it
    pub subscription: String,
}

impl Chosen {
    pub fn errand(&self, engine: &Engine) -> Outcome<Errand> {
        Ok(Errand::begin(&mut engine.site(&self.dictionary)?, &engine.connector(), &self.subscription)?)
    }
}

/// List the transactions that a subscription has skipped, or replay or discard them
#[derive(clap::Args)]
#[command(after_help = SKIPPED_EXAMPLES)]
pub struct Skipped {
    #[command(flatten)]
    chosen: Chosen,
    /// Apply this one to the target now, or all that are not superseded. It writes old values over whatever came since
    #[arg(long, value_name = "LSN", group = "work")]
    replay: Option<Option<u64>>,
    /// Give this one up for good
    #[arg(long, value_name = "LSN", group = "work")]
    discard: Option<u64>,
    /// Print a JSON array
    #[arg(long, group = "work")]
    json: bool,
}

/// Deliver the backlog of every subscription once, and end
///
/// A daemon that has a subscription is asked to do so. The exit status is 1 if any has stopped.
#[derive(clap::Args)]
#[command(after_help = DRAIN_EXAMPLES)]
pub struct Drain {
    /// The source's .add file
    #[arg(value_parser = dictionary_path)]
    dictionary: String,
    /// Only this one
    subscription: Option<String>,
}

/// Remove what a subscription made in another database, apart from the tables with your rows, and drop it
///
/// Changes that it has not delivered are given up.
#[derive(clap::Args)]
#[command(after_help = TEARDOWN_EXAMPLES)]
pub struct Teardown {
    #[command(flatten)]
    chosen: Chosen,
}

pub fn set_paused(chosen: Chosen, is_paused: bool) -> Outcome {
    Engine::load()?.site(&chosen.dictionary)?.set_paused(&chosen.subscription, is_paused)?;
    Ok(say!("{} {}", if is_paused { "paused" } else { "resumed" }, one_line(&chosen.subscription))?)
}

pub fn retry(chosen: Chosen) -> Outcome {
    let engine = Engine::load()?;
    replication::retry(&mut engine.site(&chosen.dictionary)?, &engine.connector(), &chosen.subscription)?;
    Ok(say!("{} has delivered its backlog", one_line(&chosen.subscription))?)
}

pub fn drain(Drain { dictionary, subscription }: Drain) -> Outcome {
    if let Some(subscription) = subscription {
        return retry(Chosen { dictionary, subscription });
    }
    let engine = Engine::load()?;
    let mut site = engine.site(&dictionary)?;
    replication::process_queues(&mut site, &engine.connector())?;
    for own in &site.catalog()?.subscriptions {
        match own.require_running() {
            Ok(_) => say!("{} has delivered its backlog", one_line(&own.name))?,
            Err(stopped) => say!("{}", one_line(&stopped.message))?,
        }
    }
    Ok(())
}

pub fn tear_down(Teardown { chosen }: Teardown) -> Outcome {
    let (removed, pending) = chosen.errand(&Engine::load()?)?.tear_down()?;
    for removed in removed {
        say!("removed {}", one_line(&removed))?;
    }
    if pending > 0 {
        say!("gave up {pending} undelivered {}", if pending == 1 { "change" } else { "changes" })?;
    }
    Ok(say!("dropped {}", one_line(&chosen.subscription))?)
}

pub fn skip(chosen: Chosen) -> Outcome {
    let skipped = chosen.errand(&Engine::load()?)?.skip()?;
    Ok(say!("skipped and kept the transaction that ends at LSN {}: {}", skipped.lsn, one_line(&skipped.cause))?)
}

pub fn skipped(options: Skipped) -> Outcome {
    let (engine, Chosen { dictionary, subscription }) = (Engine::load()?, &options.chosen);
    let mut site = engine.site(dictionary)?;
    let all = site.skipped(subscription)?;
    let named = options.discard.or(options.replay.flatten());
    if let Some(lsn) = named.filter(|lsn| all.iter().all(|skipped| skipped.lsn != *lsn)) {
        return Err(format!("no skipped transaction of {subscription} ends at LSN {lsn}").into());
    }
    if let Some(lsn) = options.discard {
        site.discard_skipped(subscription, lsn)?;
        return Ok(say!("discarded LSN {lsn}")?);
    }
    if options.replay.is_some() {
        let mut errand = options.chosen.errand(&engine)?;
        let has_replayable = all.iter().any(|skipped| !skipped.is_superseded);
        let is_wanted = |own: &&replication::Skipped| match named {
            Some(lsn) => lsn == own.lsn,
            // If all are superseded, the refusal of the first says so.
            None => !own.is_superseded || !has_replayable,
        };
        for lsn in all.iter().filter(is_wanted).map(|skipped| skipped.lsn) {
            errand.replay(lsn).map_err(|error| error.within(format_args!("LSN {lsn} is still kept")))?;
            say!("replayed LSN {lsn}")?;
        }
        return Ok(());
    }
    if options.json {
        return Ok(say!("{}", serde_json::to_string(&all)?)?);
    }
    let cells = |own: replication::Skipped| {
        let state = if own.is_superseded { "superseded" } else { "replayable" };
        vec![own.lsn.to_string(), own.time, state.to_owned(), own.cause]
    };
    Ok(table(&["lsn", "time", "state", "cause"], &all.into_iter().map(cells).collect::<Vec<_>>())?)
}
