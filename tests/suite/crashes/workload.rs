//! Sites for `writer.c`, its processes, and the proof that a site holds what they were promised.

use std::collections::BTreeMap;
use std::path::Path;
use std::thread;
use std::time::Duration;

use crate::support::compiler::Compiler;
use crate::support::library::{Cell, Connection, Row};
use crate::support::process::Process;
use crate::support::server::Server;
use crate::support::{PATIENCE, check, poll, root, status, wait_until};

const TABLES: [&str; 3] = ["orders", "lines", "accounts"];
const IDS_EACH: i32 = 1_000_000;
const ACCOUNT_COUNT: i32 = 3;
const TALLY: i32 = 1;
const OPENING_AMOUNT: i32 = 1;
/// Small, so that kills also land in checkpoints, in the sealing of segments and in pruning.
pub const SETTINGS: [(&str, &str); 3] =
    [("DEUCE_CHECKPOINT_KB", "512"), ("DEUCE_QUEUE_SEGMENT_KB", "256"), ("DEUCE_RETENTION_HOURS", "0")];

/// The amount of each row, by id and table.
pub type Amounts = BTreeMap<(i32, &'static str), i32>;
type Commit = Vec<((i32, &'static str), i32)>;

pub fn expected_row(id: i32, amount: i32) -> Row {
    let name = format!("n{amount};");
    let repeats = if amount % 10 == 0 { amount % 500 } else { amount % 4 };
    let note = if repeats == 0 { Cell::Null } else { Cell::Text(name.repeat(repeats as usize).into()) };
    vec![Cell::Integer(id), Cell::Integer(amount), Cell::Text(name.into()), note]
}

pub fn number(cell: &Cell) -> i32 {
    let Cell::Integer(number) = cell else { panic!("{cell:?} is no number") };
    *number
}

pub fn make_site(dictionary: &Path) -> Connection {
    let connection = Connection::create_dictionary(dictionary);
    for table in TABLES {
        let indexes = [("id", "id", true), ("name", "UPPER(name)", false)];
        connection.create_table(table, "id,Integer;amount,Integer;name,Character,16;note,Memo;", &indexes);
    }
    connection
}

/// Reads a whole site, in which each row must be intact and present once.
pub fn amounts_at(connection: &Connection) -> Amounts {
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
pub fn assert_same(found: &Amounts, expected: &Amounts, what: &str) {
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

/// Publishes every table under the subscription `branch`, and opens the accounts that the writers share.
pub fn make_head(dictionary: &Path, target: &str) -> Connection {
    let connection = make_site(dictionary);
    connection.replicate(&TABLES.map(|table| (table, "id")), target);
    let accounts = connection.table("accounts");
    for id in 1..=ACCOUNT_COUNT {
        accounts.append(&expected_row(id, OPENING_AMOUNT));
        accounts.write();
    }
    connection
}

pub type Variables<'a> = &'a [(&'a str, &'a str)];

pub fn serve(dictionary: &Path, replicate: bool, variables: Variables) -> Server {
    Server::start_with(dictionary.parent().unwrap(), |command| {
        command.envs(SETTINGS).envs(variables.iter().copied());
        if replicate { command.arg("--replicate").arg(dictionary) } else { command }
    })
}

/// Processes that write to the site `head`.
pub struct Writers<'a> {
    launch: Box<dyn Fn(usize) -> Process + 'a>,
    /// Each with its place in `outputs`.
    pub running: Vec<(usize, Process)>,
    outputs: Vec<String>,
}

impl<'a> Writers<'a> {
    /// Returns once one of them has committed.
    pub fn start(compiler: &'a Compiler, folder: &'a Path, count: usize, seed: u64, variables: Variables<'a>) -> Self {
        let program = compiler.build(&root().join("tests/suite/crashes/writer.c"));
        let launch = Box::new(move |place: usize| {
            let mut command = program.command(folder);
            command
                .arg((place + 1).to_string())
                .arg(fastrand::Rng::with_seed(seed << 32 | place as u64).u64(..).to_string());
            Process::start(command.envs(SETTINGS).envs(variables.iter().copied()))
        });
        let running: Vec<_> = (0..count).map(|place| (place, launch(place))).collect();
        wait_until("a writer has committed", || running.iter().any(|(_, writer)| writer.output().contains("done")));
        Self { launch, running, outputs: vec![String::new(); count] }
    }

    /// It must still be running.
    pub fn kill(&mut self, index: usize) {
        let (place, writer) = &mut self.running[index];
        assert!(writer.status().is_none(), "a writer ended by itself: {}", writer.errors());
        writer.kill();
        self.outputs[*place] = writer.output();
    }

    /// Starts another in the place of one that was killed.
    pub fn replace(&mut self, index: usize) {
        self.running[index] = (self.outputs.len(), (self.launch)(self.outputs.len()));
        self.outputs.push(String::new());
    }

    /// Kills them all. Returns the source's rows, which their commits must explain, and the number of those commits.
    pub fn finish(mut self, head: &Path) -> (Amounts, usize) {
        (0..self.running.len()).for_each(|index| self.kill(index));
        let source = amounts_at(&Connection::open(head));
        let (writers, acknowledged) = (self.outputs.len(), assert_explained(&source, &self.outputs));
        println!("{writers} writers had {acknowledged} commits acknowledged, and left {} rows", source.len());
        (source, acknowledged)
    }
}

pub fn assert_converges(head: &Path, branch: &Path, daemons: &mut [Server], source: &Amounts) {
    let drained = poll(PATIENCE, || {
        daemons.iter_mut().for_each(Server::assert_running);
        thread::sleep(Duration::from_millis(200));
        (status(head)["subscriptions"][0]["pending"] == 0).then(|| status(head))
    });
    let drained = drained.unwrap_or_else(|| panic!("the queue is not drained: {}", status(head)));
    assert_eq!(drained["repl_enqueue_failures"], 0);
    assert_eq!(drained["subscriptions"][0]["state"], "active");
    assert_same(&amounts_at(&Connection::open(branch)), source, "the target differs from the source");
    check(head);
    check(branch);
}
