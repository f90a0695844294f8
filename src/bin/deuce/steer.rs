//! `deuce pause`, `resume`, `retry`, `skip` and `skipped`: steering one subscription.

use ace::replication::{self, Errand};

use crate::Outcome;
use crate::engine::{Engine, dictionary_path};
use crate::output::{one_line, say, table};

#[derive(clap::Args)]
pub struct Chosen {
    /// The source's .add file
    #[arg(value_parser = dictionary_path)]
    dictionary: String,
    subscription: String,
}

impl Chosen {
    pub fn errand(&self, engine: &Engine) -> Outcome<Errand> {
        Ok(Errand::begin(&mut engine.site(&self.dictionary)?, &engine.connector(), &self.subscription)?)
    }
}

/// List the transactions that a subscription has skipped, or replay or discard them
#[derive(clap::Args)]
pub struct Skipped {
    #[command(flatten)]
    chosen: Chosen,
    /// Apply this one to the target now, or all in their order
    #[arg(long, value_name = "LSN", group = "work")]
    replay: Option<Option<u64>>,
    /// Give this one up for good
    #[arg(long, value_name = "LSN", group = "work")]
    discard: Option<u64>,
    /// Print a JSON array
    #[arg(long, group = "work")]
    json: bool,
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
        for lsn in all.iter().map(|skipped| skipped.lsn).filter(|lsn| named.is_none_or(|named| named == *lsn)) {
            errand.replay(lsn).map_err(|error| error.within(format_args!("LSN {lsn} is still kept")))?;
            say!("replayed LSN {lsn}")?;
        }
        return Ok(());
    }
    if options.json {
        return Ok(say!("{}", serde_json::to_string(&all)?)?);
    }
    let rows: Vec<_> =
        all.into_iter().map(|skipped| vec![skipped.lsn.to_string(), skipped.time, skipped.cause]).collect();
    Ok(table(&["lsn", "time", "cause"], &rows)?)
}
