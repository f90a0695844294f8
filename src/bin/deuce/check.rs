//! `deuce check`: tables against their indexes and memos, and the queue against its checksums.

use ace::os::paths::has_extension;
use ace::storage::{Repair, check_free, repair_free};

use crate::Outcome;
use crate::engine::Engine;
use crate::output::{one_line, say};

/// Check tables against their indexes and memos, and a dictionary's queue
#[derive(clap::Args)]
pub struct Options {
    /// A dictionary, a free table, or a folder of free tables
    path: String,
    /// First rebuild the indexes and free lists of each table that has a fault, after copying its files
    #[arg(long)]
    repair: bool,
}

pub fn run(options: Options) -> Outcome {
    let engine = Engine::load()?;
    let path = engine.locate(&options.path);
    let is_dictionary = has_extension(&path, "add");
    if options.repair {
        let repairs = match is_dictionary {
            true => engine.site(&options.path)?.repair()?,
            false => repair_free(engine.os.clone(), engine.settings.clone(), &path)?,
        };
        repairs.iter().try_for_each(report)?;
    }
    let findings = match is_dictionary {
        true => engine.site(&options.path)?.check()?,
        false => check_free(engine.os, engine.settings, &path)?,
    };
    findings.iter().try_for_each(|finding| say!("{}", one_line(&finding.to_string())))?;
    match findings.len() {
        0 => Ok(say!("No faults in {}", path.display())?),
        1 => Err("1 fault was found".into()),
        count => Err(format!("{count} faults were found").into()),
    }
}

fn report(repair: &Repair) -> Outcome {
    let copies = repair.copies.iter().map(|copy| format!("copied to {}", copy.display()));
    let done = repair.outcome.clone().unwrap_or_else(|error| vec![format!("not repaired: {error}")]);
    let loss = repair.has_lost_data.then(|| "records or memos may be lost, so it may differ from its replicas".into());
    for line in copies.chain(done).chain(loss) {
        say!("{}", one_line(&format!("{}: {line}", repair.table.display())))?;
    }
    Ok(())
}
