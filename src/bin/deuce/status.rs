//! `deuce status`: where each subscription stands.

use ace::replication::SubscriptionStatus;

use crate::Outcome;
use crate::engine::{Engine, dictionary_path};
use crate::output::{one_line, say, table};

/// Show the state, position and backlog of each subscription
#[derive(clap::Args)]
pub struct Options {
    /// The source's .add file
    #[arg(value_parser = dictionary_path)]
    dictionary: String,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

pub fn run(options: Options) -> Outcome {
    let status = Engine::load()?.site(&options.dictionary)?.status()?;
    if options.json {
        return Ok(say!("{}", serde_json::to_string(&status)?)?);
    }
    if let Some(restored) = &status.restored {
        say!("{}", one_line(&restored.to_string()))?;
    }
    if status.subscriptions.is_empty() {
        say!("There are no subscriptions.")?;
    } else {
        let heading = ["subscription", "state", "last_lsn", "pending", "lag_seconds", "inserts", "updates", "deletes"];
        table(&heading, &status.subscriptions.iter().map(cells).collect::<Vec<_>>())?;
    }
    for subscription in &status.subscriptions {
        if !subscription.has_sender && subscription.pending > 0 {
            say!("{}: no daemon is delivering it", one_line(&subscription.name))?;
        }
        for remark in subscription.last_error.iter().chain(&subscription.warning) {
            say!("{}: {}", one_line(&subscription.name), one_line(remark))?;
        }
    }
    if status.queue_keys != ["none"] {
        say!("queue_keys: {}", status.queue_keys.join(", "))?;
    }
    Ok(say!("repl_enqueue_failures: {}", status.repl_enqueue_failures)?)
}

fn cells(own: &SubscriptionStatus) -> Vec<String> {
    let mut cells = vec![own.name.clone(), own.state.to_owned(), own.last_lsn.to_string(), own.pending.to_string()];
    cells.push(format!("{:.1}", own.lag_seconds));
    cells.extend([own.counts.inserts, own.counts.updates, own.counts.deletes].map(|count| count.to_string()));
    cells
}
