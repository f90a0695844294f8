//! `sp_DeleteReplicationEntry` in a process that is killed at each change that it makes to a file.

use std::os::unix::process::ExitStatusExt;
use std::path::Path;

use tempfile::TempDir;

use crate::support::compiler::Compiler;
use crate::support::library::Connection;
use crate::support::process::{Process, run};
use crate::support::{PATIENCE, check, deuce, entries_of, poll, root};

const SIGKILL: i32 = 9;
const TABLE: &str = "CREATE TABLE items (id INTEGER)";

/// The rows 2 and 3 are one transaction, which waits with the others.
fn make_sites(head: &Path, branch: &Path) {
    Connection::create_dictionary(branch).run(TABLE);
    let source = Connection::create_dictionary(head);
    source.run(TABLE);
    source.replicate(&[("items", "id")], branch.to_str().unwrap());
    source.execute("sp_ProcessReplicationQueues()");
    source.execute("sp_ModifySubscriptionProperty('branch', 'PAUSED', 'true')");
    source.run("INSERT INTO items VALUES (1); INSERT INTO items VALUES (2), (3); INSERT INTO items VALUES (4)");
}

#[test]
fn a_killed_removal_leaves_the_transaction_queued_or_kept_for_replay() {
    let compiler = Compiler::with_our_header();
    let killer = compiler.build_preload(&root().join("tests/suite/crashes/killer.c"));
    let mut outcomes = [0; 2];
    for kill_at in 0.. {
        let folders = [(); 2].map(|()| TempDir::new().unwrap());
        let [head, branch] = folders.each_ref().map(|folder| folder.path().join("shop.add"));
        make_sites(&head, &branch);
        let mut command = deuce();
        command.arg("sql").arg(&head).args(["-c", "EXECUTE PROCEDURE sp_DeleteReplicationEntry('branch', 3)"]);
        let mut removal = Process::start(command.env("LD_PRELOAD", &killer).env("KILL_AT", kill_at.to_string()));
        let status = poll(PATIENCE, || removal.status()).unwrap();
        if status.success() {
            break;
        }
        assert_eq!(status.signal(), Some(SIGKILL), "{}", removal.errors());
        println!("killed at change {kill_at}");

        let source = Connection::open(&head);
        let queued = source.rows("SELECT EntryID FROM __branch").join(" ");
        let is_removed = queued == "1 4";
        assert!(is_removed || queued == "1 2 3 4", "{queued}");
        outcomes[usize::from(is_removed)] += 1;
        let skipped = |options: &[&str]| run(deuce().arg("skipped").arg(&head).arg("branch").args(options));
        assert_eq!(skipped(&[]).contains("a user removed entry 3"), is_removed);

        let delivered = || Connection::open(&branch).rows("SELECT id FROM items ORDER BY id").join(" ");
        source.execute("sp_ModifySubscriptionProperty('branch', 'PAUSED', 'false')");
        source.execute("sp_ProcessReplicationQueues()");
        assert_eq!(delivered(), queued);
        if is_removed {
            skipped(&["--replay"]);
        }
        assert_eq!(delivered(), "1 2 3 4");
        let mut left = entries_of(folders[0].path());
        left.retain(|file| file.to_string_lossy().contains(".skipped."));
        assert!(left.is_empty(), "{left:?}");
        check(&head);
    }
    assert!(outcomes.iter().all(|count| *count > 2), "{outcomes:?}");
}
