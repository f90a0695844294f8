//! Four writers and both daemons are killed at random. `writer.c` describes the work and its acknowledgements.
//!
//! `CRASH_SEED` chooses another sequence of kills; the timing of the processes differs in every run anyway.

use std::collections::BTreeMap;
use std::path::Path;
use std::process::Command;
use std::time::Duration;
use std::{env, thread};

use fastrand::Rng;
use tempfile::TempDir;

use crate::support::compiler::Compiler;
use crate::support::library::{Cell, Connection, Row, Table};
use crate::support::process::Process;
use crate::support::server::Server;
use crate::support::{PATIENCE, check, poll, root, status, wait_until};

const KILLS: usize = 200;
const WRITERS: usize = 4;
const TABLES: [&str; 3] = ["orders", "lines", "accounts"];
const IDS_EACH: i32 = 1_000_000;
const ACCOUNT_COUNT: i32 = 3;
const TALLY: i32 = 1;
const OPENING_AMOUNT: i32 = 1;
/// Small, so that kills also land in checkpoints, in the sealing of segments and in pruning.
const SETTINGS: [(&str, &str); 3] =
    [("DEUCE_CHECKPOINT_KB", "512"), ("DEUCE_QUEUE_SEGMENT_KB", "256"), ("DEUCE_RETENTION_HOURS", "0")];

/// The amount of each row, by id and table.
type Amounts = BTreeMap<(i32, &'static str), i32>;
type Commit = Vec<((i32, &'static str), i32)>;

fn expected_row(id: i32, amount: i32) -> Row {
    let name = format!("n{amount};");
    let repeats = if amount % 10 == 0 { amount % 500 } else { amount % 4 };
    let note = if repeats == 0 { Cell::Null } else { Cell::Text(name.repeat(repeats as usize).into()) };
    vec![Cell::Integer(id), Cell::Integer(amount), Cell::Text(name.into()), note]
}

fn number(cell: &Cell) -> i32 {
    let Cell::Integer(number) = cell else { panic!("{cell:?} is no number") };
    *number
}

fn make_site(dictionary: &Path) -> Connection {
    let connection = Connection::create_dictionary(dictionary);
    for table in TABLES {
        let indexes = [("id", "id", true), ("name", "UPPER(name)", false)];
        connection.create_table(table, "id,Integer;amount,Integer;name,Character,16;note,Memo;", &indexes);
    }
    connection
}

/// Reads a whole site, in which each row must be intact and present once.
fn amounts_at(connection: &Connection) -> Amounts {
    let mut amounts = Amounts::new();
    for name in TABLES {
        for row in connection.table(name).rows().into_values() {
            let (id, amount) = (number(&row[0]), number(&row[1]));
            assert_eq!(row, expected_row(id, amount), "in {name}");
            assert!(amounts.insert((id, name), amount).is_none(), "{name} has row {id} twice");
        }
    }
    amounts
}

/// Reads some rows through each index while others write and die. No row may be half written.
fn browse(table: &Table) {
    for order in table.orders() {
        for _ in table.backwards(order.handle).take(50) {
            let fixed: Row = (0..3).map(|field| table.cell(field)).collect();
            assert_eq!(fixed, expected_row(number(&fixed[0]), number(&fixed[1]))[..3]);
        }
    }
}

fn parse_commit(line: &str) -> Commit {
    let words: Vec<_> = line.split_whitespace().collect();
    let table = |name: &str| TABLES.into_iter().find(|&table| table == name).unwrap();
    words.chunks(3).map(|step| ((step[1].parse().unwrap(), table(step[0])), step[2].parse().unwrap())).collect()
}

/// A writer's acknowledged commits, and the one it was killed in.
fn parse_output(output: &str) -> (Vec<Commit>, Option<Commit>) {
    let lines: Vec<_> = output.split_inclusive('\n').filter(|line| line.ends_with('\n')).collect();
    let (acknowledged, rest) = lines.as_chunks::<2>();
    assert!(acknowledged.iter().all(|[_, answer]| *answer == "done\n"));
    (acknowledged.iter().map(|[line, _]| parse_commit(line)).collect(), rest.first().map(|line| parse_commit(line)))
}

fn apply(amounts: &mut Amounts, commit: &Commit) {
    for &(row, value) in commit {
        match (row.1, value) {
            ("accounts", _) => *amounts.get_mut(&row).unwrap() += value,
            (_, 0) => assert!(amounts.remove(&row).is_some()),
            _ => drop(amounts.insert(row, value)),
        }
    }
}

#[track_caller]
fn assert_same(found: &Amounts, expected: &Amounts, what: &str) {
    let differing = found.keys().chain(expected.keys()).filter(|row| found.get(row) != expected.get(row));
    let shown: Vec<_> = differing.take(10).map(|row| (row, found.get(row), expected.get(row))).collect();
    assert!(shown.is_empty(), "{what}; as (row, found, expected): {shown:?}");
}

/// The source must hold the acknowledged commits, and each unacknowledged one whole or not at all. `outputs` is in
/// order of the writers' numbers, from 1. Returns how many commits were acknowledged.
fn assert_explained(found: &Amounts, outputs: &[String]) -> usize {
    let mut expected: Amounts = (1..=ACCOUNT_COUNT).map(|id| ((id, "accounts"), OPENING_AMOUNT)).collect();
    let (tally, mut doubtful_tallies, mut count) = ((TALLY, "accounts"), 0, 0);
    for (writer, output) in (1..).zip(outputs) {
        let (acknowledged, doubtful) = parse_output(output);
        count += acknowledged.len();
        acknowledged.iter().for_each(|commit| apply(&mut expected, commit));
        let own_rows = (writer * IDS_EACH, "")..((writer + 1) * IDS_EACH, "");
        match doubtful {
            Some(commit) if commit[0].0 == tally => doubtful_tallies += 1,
            Some(commit) if !found.range(own_rows.clone()).eq(expected.range(own_rows)) => {
                apply(&mut expected, &commit)
            }
            _ => {}
        }
    }
    let unexplained = found[&tally] - expected[&tally];
    assert!((0..=doubtful_tallies).contains(&unexplained), "the tally is off by {unexplained}");
    expected.insert(tally, found[&tally]);
    assert_same(found, &expected, "the source differs from what was acknowledged");
    count
}

/// Kills a writer, which must still be running, and returns its output.
fn end_writer(writer: &mut Process) -> String {
    assert!(writer.status().is_none(), "a writer ended by itself: {}", writer.errors());
    writer.kill();
    writer.output()
}

fn survive_kills(mode: &[(&str, &str)]) {
    let mut random = Rng::with_seed(env::var("CRASH_SEED").map_or(1, |seed| seed.parse().unwrap()));
    let compiler = Compiler::with_our_header().and_support();
    let program = compiler.build(&root().join("tests/suite/crashes/writer.c"));
    let mut folder = TempDir::new().unwrap();
    folder.disable_cleanup(true);
    println!("the sites are in {}", folder.path().display());
    let [head, branch] = ["head", "branch"].map(|site| folder.path().join(site).join("shop.add"));
    let configure = |command: &mut Command| {
        command.envs(SETTINGS).envs(mode.iter().copied());
    };
    let serve = |dictionary: &Path, replicate: bool| {
        Server::start_with(dictionary.parent().unwrap(), |command| {
            configure(command);
            if replicate { command.arg("--replicate").arg(dictionary) } else { command }
        })
    };

    drop(make_site(&branch));
    let target = serve(&branch, false);
    let connection = make_site(&head);
    connection.replicate(&TABLES.map(|table| (table, "id")), &target.target("shop.add"));
    let accounts = connection.table("accounts");
    for id in 1..=ACCOUNT_COUNT {
        accounts.append(&expected_row(id, OPENING_AMOUNT));
        accounts.write();
    }
    drop(connection);
    let mut daemons = [serve(&head, true), target];

    let mut outputs = Vec::new();
    let start_writer = |outputs: &mut Vec<String>, seed: u64| {
        outputs.push(String::new());
        let mut command = program.command(folder.path());
        configure(command.args([outputs.len().to_string(), seed.to_string()]));
        (outputs.len() - 1, Process::start(&mut command))
    };
    let mut writers: Vec<_> = (0..WRITERS).map(|_| start_writer(&mut outputs, random.u64(..))).collect();
    wait_until("a writer has committed", || writers.iter().any(|(_, writer)| writer.output().contains("done")));

    // For the first half this process keeps the tables open, so that recovery must work beside it.
    let mut reader = Some(Connection::open(&head));
    for kill in 0..KILLS {
        thread::sleep(Duration::from_millis(random.u64(10..120)));
        let victim = random.usize(..WRITERS + daemons.len());
        let everyone = kill % 25 == 24;
        let is_victim = |index: usize| everyone || index == victim;
        for (_, (number, writer)) in writers.iter_mut().enumerate().filter(|(index, _)| is_victim(*index)) {
            outputs[*number] = end_writer(writer);
        }
        for (_, daemon) in (WRITERS..).zip(&mut daemons).filter(|(index, _)| is_victim(*index)) {
            daemon.kill_and_restart();
        }
        for (_, writer) in writers.iter_mut().enumerate().filter(|(index, _)| is_victim(*index)) {
            *writer = start_writer(&mut outputs, random.u64(..));
        }
        reader.take_if(|_| kill == KILLS / 2);
        reader.iter().for_each(|reader| browse(&reader.table("orders")));
    }
    writers.iter_mut().for_each(|(number, writer)| outputs[*number] = end_writer(writer));
    assert!(Connection::open(&branch).table("orders").count() > 0, "nothing was delivered between the kills");

    let source = amounts_at(&Connection::open(&head));
    let acknowledged = assert_explained(&source, &outputs);
    println!("{} writers had {acknowledged} commits acknowledged, and left {} rows", outputs.len(), source.len());
    assert!(acknowledged > KILLS, "the writers hardly ran");
    let drained = poll(PATIENCE, || {
        daemons.iter_mut().for_each(Server::assert_running);
        thread::sleep(Duration::from_millis(200));
        (status(&head)["subscriptions"][0]["pending"] == 0).then(|| status(&head))
    });
    let drained = drained.unwrap_or_else(|| panic!("the queue is not drained: {}", status(&head)));
    assert_eq!(drained["repl_enqueue_failures"], 0);
    assert_eq!(drained["subscriptions"][0]["state"], "active");
    assert_same(&amounts_at(&Connection::open(&branch)), &source, "the target differs from the source");
    check(&head);
    check(&branch);
    drop(daemons);
    folder.disable_cleanup(false);
}

#[test]
fn source_and_target_end_equal_after_200_kills() {
    survive_kills(&[]);
}

#[test]
fn source_and_target_end_equal_after_200_kills_in_share_mode() {
    survive_kills(&[("DEUCE_SHARE_MODE", "yes")]);
}
