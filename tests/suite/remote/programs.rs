//! The programs of `abi-tests/`, unchanged, with their folder mapped to a server.

use std::fs;
use std::path::Path;
use std::process::Command;

use tempfile::TempDir;

use crate::c_programs::{assert_all_pass, chosen_programs, failure_in};
use crate::support::compiler::Compiler;
use crate::support::process::Process;
use crate::support::server::Server;
use crate::support::{PATIENCE, deuce, note_skip};

const OWN_SETTINGS: &str = "it sets the engine's settings in its own process, and a server has its own";
const OWN_SERVER: &str = "it starts servers and connects to them itself";
const OWN_DAEMON: &str = "it hosts a daemon for the dictionaries that its own process has opened";
const OWN_ACCOUNT: &str = "it changes the account under which its own process opens files";
const OWN_DEATH: &str = "it makes its own process die inside a commit, and the server does the committing";
const KILLED: &str = "it counts on a killed writer's call ending at once, and a server finishes the one that it has";
const NO_TABLE: &str = "it takes long, and tests the library's handles, which no server sees";

/// A program, its cases (none for all of them), and why they are not run over a remote connection.
const LEFT_OUT: &[(&str, &[&str], &str)] = &[
    (
        "ancestry",
        &[
            "the_queue_is_pruned_up_to_the_slowest_subscription",
            "writers_prune_when_there_is_no_subscription",
            "an_idle_subscription_does_not_hold_the_queue_and_outlives_pruning",
            "a_subscription_disabled_under_vendor_rules_does_not_hold_the_queue",
            "a_target_restored_within_the_retention_catches_up",
            "a_target_restored_beyond_the_queue_is_stopped",
        ],
        OWN_SETTINGS,
    ),
    ("bad_input", &["stale_and_invented_handles"], NO_TABLE),
    ("daemon", &[], OWN_DAEMON),
    ("dbf_indexes", &["a_killed_writer_leaves_the_index_whole"], KILLED),
    (
        "dbf_sharing",
        &[
            "a_dead_writers_commit_is_finished_unless_another_wrote_since",
            "a_dead_writers_append_is_undone_unless_another_appended_since",
        ],
        OWN_DEATH,
    ),
    ("dbf_tables", &["a_killed_writer_leaves_whole_transactions"], KILLED),
    ("dbf_tables", &["a_commit_is_replayed_after_a_power_cut"], OWN_SETTINGS),
    ("encryption", &[], OWN_SETTINGS),
    ("isolation", &["threads_lose_no_update_in_share_mode"], OWN_SETTINGS),
    ("limits", &["handles", "connections"], NO_TABLE),
    ("links", &["a_link_can_pass_on_the_login_of_its_user"], "a server never learns a password to pass on"),
    ("queue", &["a_failing_queue_refuses_the_write_when_asked_to"], OWN_SETTINGS),
    ("queue_cap", &["a_forgotten_subscription_is_warned_of_then_stopped_and_pruned"], OWN_SETTINGS),
    ("queue_table", &["an_entry_is_deleted_beside_a_daemon"], OWN_DAEMON),
    (
        "recovery",
        &[
            "writes_go_on_with_a_read_only_queue",
            "writes_go_on_with_an_unreadable_queue",
            "recovery_goes_on_with_a_read_only_queue",
        ],
        OWN_ACCOUNT,
    ),
    ("remote", &[], OWN_SERVER),
    ("remote_paths", &[], OWN_SERVER),
    ("repair", &["a_new_subscription_may_ask_for_a_snapshot_which_the_daemon_makes"], OWN_DAEMON),
    ("schema", &["a_killed_restructure_is_whole_and_queued_or_neither"], KILLED),
];
/// It expects each skip to show others' latest changes.
const WITHOUT_READING_AHEAD: &str = "view_model";

/// As [`failure_in`], with all that lies in the program's folder reached through the server that `deuce` starts.
/// `spell` gives a path as the two see it.
pub fn failure_on_server(
    source: &Path,
    deuce: Command,
    other_root: &Path,
    spell: impl Fn(&Path) -> String,
    command: impl FnOnce(&Path) -> Command,
) -> Option<String> {
    let left_out = LEFT_OUT.iter().filter(|(program, ..)| source.file_stem() == Some(program.as_ref()));
    let mut cases_left_out = Vec::new();
    for (program, cases, reason) in left_out {
        note_skip(&format!("{program} {}: {reason}", cases.join(", ")));
        if cases.is_empty() {
            return None;
        }
        cases_left_out.extend_from_slice(cases);
    }
    // The programs count what waits in the queue, so nothing may deliver it unasked.
    let (own, mut server) = (TempDir::new().unwrap(), None);
    let config = own.path().join("deuce.ini");
    fs::write(&config, "[server]\nreplicate_for_clients = no\n").unwrap();
    failure_in(source, |folder| {
        let options = ["--data", &spell(other_root), "--config", &spell(&config)];
        let server = server.insert(Server::start_program(deuce, spell(folder).as_ref(), |serve| serve.args(options)));
        let mut command = command(folder);
        command.env("DEUCE_REMOTE_PATH", format!("{}={}", spell(folder), server.target("")));
        if source.file_stem() == Some(WITHOUT_READING_AHEAD.as_ref()) {
            fs::write(own.path().join("ads.ini"), "[127.0.0.1]\ncache_records = 0\n").unwrap();
            command.env("ADSPATH", spell(own.path()));
        }
        command.env("CASES_LEFT_OUT", cases_left_out.join(","));
        command
    })
}

#[test]
fn pass_over_a_remote_connection() {
    let ((programs, case), compiler) = (chosen_programs(), Compiler::with_our_header().and_support());
    assert_all_pass(&programs, |source| {
        let spell = |path: &Path| path.display().to_string();
        failure_on_server(source, deuce(), compiler.folder(), spell, |folder| {
            let mut command = compiler.build(source).command(folder);
            command.args(&case);
            command
        })
    });
}

/// Otherwise the test above could pass on local connections.
#[test]
fn fail_when_their_server_is_absent() {
    let (compiler, folder) = (Compiler::with_our_header().and_support(), TempDir::new().unwrap());
    let (_reservation, address) = crate::support::server::reserve_port();
    let mut command = compiler.build(&crate::support::root().join("abi-tests/fields.c")).command(folder.path());
    command.env("DEUCE_REMOTE_PATH", format!("{}=tcp://{address}/", folder.path().display()));
    let failure = Process::start(&mut command).finish(PATIENCE).unwrap_err();
    assert!(failure.contains("gave 6420") && !failure.contains(": ok"), "{failure}");
}
