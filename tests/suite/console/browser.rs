//! The console's pages in headless Chromium. The steps are in `console/test/journey.js`.

use std::env;
use std::path::PathBuf;
use std::process::Command;

use serde_json::json;

use super::sites::{Daemon, Sites};
use super::{BRANCH, OFFICE};
use crate::support::process::Process;
use crate::support::server::reserve_port;
use crate::support::{PATIENCE, check, deuce_path, note_absent, root};

const ANY_PORT: &str = "127.0.0.1:0";
const TABLE: &str = "<script>alert(1)</script>";
const PASSWORD: &str = "a secret of the browser test";

fn on_path(program: &str) -> Option<PathBuf> {
    env::split_paths(&env::var_os("PATH")?).map(|folder| folder.join(program)).find(|path| path.is_file())
}

/// No file can have the table's name, so it gets that by a renaming that keeps the file's.
fn prepare(sites: &Sites, dictionary: &str) {
    let script = format!(
        "CREATE TABLE items (id Integer PRIMARY KEY, \"<img src=x>\" VarChar(60), note VarChar(20), price Integer);
         EXECUTE PROCEDURE sp_RenameDDObject('items', '{TABLE}', 1, 1);
         EXECUTE PROCEDURE sp_ModifyDatabase('ADMIN_PASSWORD', '{PASSWORD}')"
    );
    sites.sql(dictionary, &script);
}

#[test]
fn an_operator_sets_up_replication_and_mends_a_clash_in_chromium() {
    let pages = root().join("console");
    let (Some(node), Some(chromium)) = (on_path("node"), on_path("chromium")) else {
        return note_absent("node or chromium");
    };
    if !pages.join("node_modules/playwright-core").is_dir() {
        return note_absent("playwright-core, which `npm --prefix console ci` installs,");
    }
    let sites = Sites::new();
    prepare(&sites, OFFICE);
    prepare(&sites, BRANCH);
    let (_reservation, listener) = reserve_port();
    let receiver = sites.serve_only(&["--data", "branch", "--listen", &listener.to_string(), "--console", ANY_PORT]);
    let sender = sites.serve_only(&["--replicate", OFFICE, "--console", ANY_PORT]);
    let site = |dictionary, daemon: &Daemon| json!({"dictionary": sites.path(dictionary), "console": format!("http://{}", daemon.client.address)});
    let stage = json!({
        "chromium": chromium,
        "deuce": deuce_path(),
        "table": TABLE,
        "target": format!("tcp://{listener}/sales.add"),
        "office": site(OFFICE, &sender),
        "branch": site(BRANCH, &receiver),
    });

    let mut journey = Command::new(node);
    journey.arg(pages.join("test/journey.js")).arg(stage.to_string());
    journey.env("DEUCE_PASSWORD", PASSWORD);
    let output = Process::start(&mut journey).finish(PATIENCE * 4).unwrap_or_else(|failure| panic!("{failure}"));
    print!("{output}");
    assert!(output.ends_with("finished\n"));
    check(&sites.path(OFFICE));
    check(&sites.path(BRANCH));
}
