//! The programs in `examples/` build and do what they say.

use tempfile::TempDir;

use crate::support::compiler::Compiler;
use crate::support::process::run;
use crate::support::server::reserve_port;
use crate::support::{check, deuce_path, root};

#[test]
fn replicate_carries_rows_through_an_outage() {
    let (compiler, folder) = (Compiler::with_our_header(), TempDir::new().unwrap());
    let (_reservation, address) = reserve_port();
    let program = compiler.build(&root().join("examples/replicate.c"));
    let output = run(program.command(folder.path()).arg(deuce_path()).arg(address.to_string()));
    for line in [
        "running: 100 rows at the head office, 100 at the branch",
        "branch stopped: 150 rows at the head office, 100 at the branch",
        "branch restarted: 150 rows at the head office, 150 at the branch",
    ] {
        assert!(output.contains(line), "{output}");
    }
    check(&folder.path().join("branch/shop.add"));
}
