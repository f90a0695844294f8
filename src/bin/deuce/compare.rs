//! `deuce snapshot` and `deuce verify`: making a target equal to its source, and proving it.

use ace::replication::{Activity, DifferenceKind, Errand, Report};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use crate::Outcome;
use crate::engine::Engine;
use crate::output::{one_line, say, table};
use crate::steer::Chosen;

/// Give a subscription's target every row, while writers carry on
///
/// It creates the tables and indexes that the target lacks. If it is interrupted, the next delivery goes on with it.
#[derive(clap::Args)]
pub struct Snapshot {
    #[command(flatten)]
    chosen: Chosen,
    /// Delete the rows that only the target has. They are kept in its conflict log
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
pub struct Verify {
    #[command(flatten)]
    chosen: Chosen,
    /// Send the rows that differ, and clear needs_resync. What it replaces is kept in the target's conflict log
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
    if report.includes_backlog && report.remaining() > 0 {
        say!("The subscription is stopped, so these include the changes that are still queued.")?;
    }
    Ok(())
}
