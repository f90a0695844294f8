//! `deuce status --watch`

use std::process::Command;

use serde_json::Value;

use super::Desk;
use crate::support::process::{Process, run};
use crate::support::{PATIENCE, deuce_path, wait_until};

const WATCH: &str = "status sales/sales.add --watch --interval 0.1";

fn subscribed() -> Desk {
    let desk = Desk::with_tables("CREATE TABLE parts (id AutoInc, n Integer)");
    desk.run("publish sales");
    desk.run("init branch/sales.add");
    desk.run("subscribe sales/sales.add ../branch/sales.add");
    desk
}

#[test]
fn a_file_gets_one_report_after_another_until_a_signal() {
    let desk = subscribed();
    desk.fail(2, "status sales/sales.add --watch --interval 0");
    let (text, json) = (Process::start(&mut desk.deuce(WATCH)), Process::start(desk.deuce(WATCH).arg("--json")));
    let has_pending = |count: u64| {
        let output = json.output();
        let whole_lines = output.split_inclusive('\n').filter(|line| line.ends_with('\n'));
        let mut reports = whole_lines.map(|line| serde_json::from_str::<Value>(line).unwrap());
        reports.any(|report| report["time"].is_string() && report["subscriptions"][0]["pending"] == count)
    };
    wait_until("both have reported", || has_pending(0) && text.output().contains("replica"));
    desk.sql("sales/sales.add", "INSERT INTO parts (n) VALUES (1)");
    let shows_backlog = |line: &str| line.split_whitespace().take(4).eq(["replica", "active", "0", "1"]);
    wait_until("both show the backlog", || has_pending(1) && text.output().lines().any(shows_backlog));

    run(Command::new("kill").arg(text.id().to_string()));
    let output = text.finish(PATIENCE).unwrap();
    assert!(output.matches("lag_seconds").count() > 1 && !output.contains('\x1b'), "{output}");
}

#[test]
fn a_terminal_is_redrawn() {
    let desk = subscribed();
    let line = format!("stty rows 24 cols 100; exec '{}' {WATCH}", deuce_path().display());
    let mut command = Command::new("script");
    command.current_dir(&desk.0).env("TERM", "xterm").env("SHELL", "/bin/sh").env_remove("NO_COLOR");
    // The end of `script` hangs the terminal up, which ends the watch.
    let terminal = Process::start(command.args(["--quiet", "--flush", "--command", &line, "/dev/null"]));
    let erases_a_line = |output: &str| output.contains("\x1b[2K");
    wait_until("the report is drawn over", || {
        let output = terminal.output();
        output.matches("lag_seconds").count() > 1 && erases_a_line(&output)
    });
}
