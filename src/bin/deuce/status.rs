//! `deuce status`: where each subscription stands.

use std::io::{self, Write};
use std::sync::atomic::Ordering;
use std::thread;
use std::time::{Duration, Instant};

use ace::codes::AE_RESTRUCTURE_FAILED;
use ace::replication::catalog::Mode;
use ace::replication::{Site, Status, SubscriptionStatus};
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressFinish, ProgressStyle};

use crate::Outcome;
use crate::engine::{Engine, dictionary_path, stop_on_signal};
use crate::output::{counted, one_line, say, write_table};

const SIGNAL_POLL: Duration = Duration::from_millis(50);
pub const CURE_FOR_COPY: &str = "drop it here with sp_DropSubscription. A snapshot or repair takes the target from the \
                                 original, so make one only if that is out of use for good";
const EXAMPLES: &str = "\
Examples:
  deuce status sales.add
  deuce status sales.add --watch
  deuce status sales.add --watch --interval 10 --json >> status.log";

/// Show the state, position and backlog of each subscription
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Options {
    /// The source's .add file
    #[arg(value_parser = dictionary_path)]
    dictionary: String,
    /// Print one JSON object, or with --watch one a line
    #[arg(long)]
    json: bool,
    /// Go on until Ctrl-C. A terminal is redrawn, and a file or pipe gets one report after another
    #[arg(long)]
    watch: bool,
    /// Between two reports, from 0.1 to 86400
    #[arg(long, value_name = "SECONDS", default_value = "1", requires = "watch", value_parser = interval)]
    interval: Duration,
}

fn interval(text: &str) -> Result<Duration, &'static str> {
    let seconds = text.parse().ok().filter(|seconds| (0.1..=86_400.0).contains(seconds));
    seconds.map(Duration::from_secs_f64).ok_or("it is a number of seconds from 0.1 to 86400")
}

pub fn run(options: Options) -> Outcome {
    let mut site = Engine::load()?.site(&options.dictionary)?;
    match (options.watch, options.json) {
        (true, _) => watch(&mut site, &options),
        (false, true) => Ok(say!("{}", serde_json::to_string(&site.status()?)?)?),
        (false, false) => Ok(describe(&mut io::stdout(), &site.status()?)?),
    }
}

fn watch(site: &mut Site, options: &Options) -> Outcome {
    let is_stopping = stop_on_signal()?;
    // A bar that is all message redraws in place, also in the old console of Windows. Off a terminal it is hidden.
    let screen = ProgressBar::with_draw_target(None, ProgressDrawTarget::stdout());
    let screen = screen.with_style(ProgressStyle::with_template("{msg}")?).with_finish(ProgressFinish::Abandon);
    while !is_stopping.load(Ordering::SeqCst) {
        site.check_in_place()?;
        let (status, time) = (site.status()?, format!("{:.0}", jiff::Timestamp::now()));
        if options.json {
            let mut object = serde_json::to_value(&status)?;
            object["time"] = time.into();
            say!("{object}")?;
        } else {
            let mut text = Vec::new();
            describe(&mut text, &status)?;
            let text = format!("{time}  {}\n{}", one_line(&options.dictionary), String::from_utf8_lossy(&text));
            if screen.is_hidden() { say!("{text}")? } else { screen.set_message(text) }
        }
        let due = Instant::now() + options.interval;
        while Instant::now() < due && !is_stopping.load(Ordering::SeqCst) {
            thread::sleep(SIGNAL_POLL);
        }
    }
    Ok(())
}

fn describe(out: &mut impl Write, status: &Status) -> io::Result<()> {
    if let Some(restored) = &status.restored {
        writeln!(out, "{}", one_line(&restored.to_string()))?;
    }
    if status.subscriptions.is_empty() {
        writeln!(out, "There are no subscriptions.")?;
    } else {
        let heading = ["subscription", "state", "last_lsn", "pending", "lag_seconds", "inserts", "updates", "deletes"];
        write_table(out, &heading, &status.subscriptions.iter().map(cells).collect::<Vec<_>>())?;
    }
    for subscription in &status.subscriptions {
        for remark in remarks(subscription) {
            writeln!(out, "{}: {}", one_line(&subscription.name), one_line(&remark))?;
        }
    }
    for reader in &status.readers {
        let (name, running) = (one_line(&reader.name), if reader.is_running { "running" } else { "not running" });
        writeln!(out, "reader {name}: at LSN {}, {} behind, {running}", reader.last_lsn, reader.behind)?;
        reader.warning.iter().try_for_each(|warning| writeln!(out, "reader {name}: {warning}"))?;
    }
    if status.queue_keys != ["none"] {
        writeln!(out, "queue_keys: {}", status.queue_keys.join(", "))?;
    }
    writeln!(out, "repl_enqueue_failures: {}", status.repl_enqueue_failures)
}

fn remarks(own: &SubscriptionStatus) -> impl Iterator<Item = String> {
    let idle = (!own.has_sender && !own.has_daemon).then(|| "no daemon is delivering it".to_owned());
    let kept = |count, remark| (count > 0).then(|| format!("{}{remark}", counted(count, "skipped transaction")));
    let skipped = match own.mode {
        Mode::LogOnly => kept(own.skipped, " may be missing at the target; see `deuce skipped`"),
        _ => kept(own.skipped, " may be missing at the target; see `deuce skipped`, or repair"),
    };
    let superseded = match own.mode {
        Mode::History => kept(own.superseded, ", superseded by a later snapshot or repair, will never be in the log"),
        _ => kept(own.superseded, ", superseded by a later snapshot or repair, can be discarded"),
    };
    let cure = cure(own).map(str::to_owned);
    [idle, own.last_error.clone(), own.warning.clone(), cure, skipped, superseded].into_iter().flatten()
}

fn cure(subscription: &SubscriptionStatus) -> Option<&'static str> {
    let is_about_columns = |error: &String| error.starts_with(&format!("error {AE_RESTRUCTURE_FAILED}:"));
    match subscription.state {
        _ if subscription.belongs_to_original => Some(CURE_FOR_COPY),
        // A repair would stop at the same place, and the error names the steps.
        "blocked" if subscription.last_error.as_ref().is_some_and(is_about_columns) => None,
        "blocked" => Some("mend that and run `deuce retry`, or let the source win with `deuce verify --repair`"),
        "needs_resync" => {
            Some("unless this dictionary is a trial copy, `deuce verify --repair` makes the target equal to it again")
        }
        _ => None,
    }
}

fn cells(own: &SubscriptionStatus) -> Vec<String> {
    let mut cells = vec![own.name.clone(), own.state.to_owned(), own.last_lsn.to_string(), own.pending.to_string()];
    cells.push(format!("{:.1}", own.lag_seconds));
    cells.extend([own.counts.inserts, own.counts.updates, own.counts.deletes].map(|count| count.to_string()));
    cells
}
