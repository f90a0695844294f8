//! `deuce snapshot` and `deuce verify`: making a target equal to its source, and proving it.

use ace::replication::{Activity, Difference, DifferenceKind, Errand, Report, TableReport};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use crate::Outcome;
use crate::engine::Engine;
use crate::output::{counted, one_line, say, suggest, table};
use crate::steer::Chosen;

const STOPPED: &str = "No row differs, but the subscription is stopped; `deuce status` says why.";
const SNAPSHOT_EXAMPLES: &str = "\
Examples:
  deuce snapshot sales.add north
  deuce snapshot sales.add north --delete";
const VERIFY_EXAMPLES: &str = "\
Examples:
  deuce verify sales.add north
  deuce verify sales.add north --repair";

/// Give a subscription's target every row, while writers carry on
///
/// It creates the tables and indexes that the target lacks. If it is interrupted, the next delivery goes on with it.
#[derive(clap::Args)]
#[command(after_help = SNAPSHOT_EXAMPLES)]
pub struct Snapshot {
    #[command(flatten)]
    chosen: Chosen,
    /// Delete the rows that only the target has. A dictionary in MIRROR keeps them in its conflict log
    #[arg(long)]
    delete: bool,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

/// Compare a subscription's target with its source, while writers carry on
///
/// The exit status is 1 if any row is left different.
#[derive(clap::Args)]
#[command(after_help = VERIFY_EXAMPLES)]
pub struct Verify {
    #[command(flatten)]
    chosen: Chosen,
    /// Send the rows that differ, and clear needs_resync. A dictionary in MIRROR keeps the old ones in its conflict log
    #[arg(long)]
    repair: bool,
    /// Delete the rows that only the target has, even if other sources feed it too
    #[arg(long, requires = "repair")]
    delete: bool,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

/// The bar shows only on a terminal.
fn errand_with_bar(chosen: &Chosen) -> Outcome<Errand> {
    let style = ProgressStyle::with_template("{msg} {wide_bar} {human_pos}/{human_len} {eta}")?;
    let bar = ProgressBar::new(0).with_style(style).with_finish(ProgressFinish::AndClear);
    Ok(chosen.errand(&Engine::load()?)?.observed_by(Box::new(move |&Activity { table, stage, done, total }| {
        bar.set_message(format!("{stage} {}", one_line(table)));
        bar.set_length(total);
        bar.set_position(done);
        true
    })))
}

pub fn snapshot(options: Snapshot) -> Outcome {
    let report = errand_with_bar(&options.chosen)?.snapshot(options.delete)?;
    show(&report, options.json, false)
}

pub fn first_snapshot(chosen: &Chosen) -> Outcome {
    let mut report = errand_with_bar(chosen)?.snapshot(false)?;
    excuse_others_rows(&mut report);
    show(&report, false, false)
}

/// Where other sites write too, rows that only the target has are expected. Returns how many were taken out of the
/// report's differences.
fn excuse_others_rows(report: &mut Report) -> usize {
    let excuse = |table: &mut TableReport| {
        let is_deleted = |own: &Difference| own.kind == DifferenceKind::Extra && own.is_repaired;
        let count = if table.differences.iter().any(is_deleted) { 0 } else { table.extra.min(table.remaining) };
        table.differences.retain(|own| own.kind != DifferenceKind::Extra);
        table.remaining -= count;
        count as usize
    };
    report.tables.iter_mut().filter(|table| table.has_other_writers).map(excuse).sum()
}

pub fn first_verification(chosen: &Chosen) -> Outcome {
    let mut report = errand_with_bar(chosen)?.verify()?;
    if report.tables.is_empty() {
        return Err("nothing was verified, since the publication has no enabled article".into());
    }
    let others = excuse_others_rows(&mut report);
    if report.remaining() == 0 {
        let rows = report.tables.iter().map(|table| table.rows as usize).sum();
        let (rows, tables) = (counted(rows, "row"), counted(report.tables.len(), "table"));
        if others == 0 {
            say!("\nverified: the target equals the source, with {rows} in {tables}")?;
        } else {
            say!("\nverified: the target has all of the source, with {rows} in {tables}")?;
            say!("Other sites write to it too, and it has {} that this source lacks.", counted(others, "row"))?;
        }
        return if report.includes_backlog { Err(STOPPED.into()) } else { Ok(()) };
    }
    say!("\nnot verified: these rows differ")?;
    show(&report, false, true)?;
    let heading = match report.tables.iter().any(|table| table.has_other_writers) {
        true => "If they still differ once the other sites have delivered, let this source win:",
        false => "To send what differs, and delete what only the target has:",
    };
    let repair = ["verify", &chosen.dictionary, &chosen.subscription, "--repair"];
    suggest(heading, &repair)?;
    Err("the subscription stands, but its target differs from the source".into())
}

pub fn verify(options: Verify) -> Outcome {
    let mut errand = errand_with_bar(&options.chosen)?;
    let report = if options.repair { errand.repair(options.delete)? } else { errand.verify()? };
    drop(errand);
    show(&report, options.json, true)?;
    match report.remaining() {
        0 => Ok(()),
        1 => Err("1 row differs".into()),
        count => Err(format!("{count} rows differ").into()),
    }
}

fn show(report: &Report, as_json: bool, lists_repaired: bool) -> Outcome {
    if as_json {
        return Ok(say!("{}", serde_json::to_string(report)?)?);
    }
    let cells = report.tables.iter().map(|own| {
        let counts = [own.rows, own.missing, own.different, own.extra, own.remaining].map(|count| count.to_string());
        [own.table.clone()].into_iter().chain(counts).collect()
    });
    table(&["table", "rows", "missing", "different", "extra", "remaining"], &cells.collect::<Vec<_>>())?;
    for own in &report.tables {
        for difference in own.differences.iter().filter(|difference| lists_repaired || !difference.is_repaired) {
            let kind = match difference.kind {
                DifferenceKind::Missing => "missing at the target",
                DifferenceKind::Different => "different",
                DifferenceKind::Extra => "only at the target",
                DifferenceKind::NewerAtTarget => "written later at the target",
                DifferenceKind::Ambiguous => "several rows at the source",
            };
            let outcome = if difference.is_repaired { ", repaired" } else { "" };
            say!("{}", one_line(&format!("{}: {}: {kind}{outcome}", own.table, difference.identity)))?;
        }
    }
    if report.tables.iter().any(|own| own.has_other_writers && own.remaining > 0) {
        say!("Other sites write to the target too, so these may include their changes on the way to the source.")?;
    }
    if let Some(reason) = report.skipped_stay_because {
        say!("The skipped transactions stay, since {reason}. Replay or discard them with `deuce skipped`.")?;
    }
    match report.remaining() {
        _ if !report.includes_backlog => {}
        0 => say!("{STOPPED}")?,
        _ => say!("The subscription is stopped, so these include the changes that are still queued.")?,
    }
    Ok(())
}
