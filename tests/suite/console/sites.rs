//! An office and a branch in one folder, and daemons with consoles for them.

use std::fs;
use std::net::Ipv4Addr;
use std::path::PathBuf;
use std::process::Command;

use tempfile::TempDir;

use super::client::Client;
use super::{BRANCH, OFFICE};
use crate::support::process::{Process, run};
use crate::support::stores::deuce_with_drivers;
use crate::support::{PATIENCE, poll};

pub struct Sites(TempDir);

pub struct Daemon {
    pub process: Process,
    /// It is not logged in.
    pub client: Client,
}

impl Sites {
    /// The office has `orders`, with one row, and the branch is empty.
    pub fn new() -> Self {
        let sites = Self(TempDir::new().unwrap());
        for add in [OFFICE, BRANCH] {
            fs::create_dir(sites.path(add).parent().unwrap()).unwrap();
            sites.run(&["init", add]);
        }
        sites.sql(
            OFFICE,
            "CREATE TABLE orders (id Integer PRIMARY KEY, item Char(40), note Memo);
             INSERT INTO orders VALUES (1, 'first', NULL)",
        );
        sites
    }

    /// The branch has the office's rows, through the subscription `north`.
    pub fn subscribed() -> Self {
        let sites = Self::new();
        sites.run(&["publish", OFFICE]);
        sites.run(&["subscribe", OFFICE, "../branch/sales.add", "--name", "north", "--no-verify"]);
        sites
    }

    /// The next change of `north` will fail, since both sites have inserted order 2.
    pub fn clash(&self) {
        self.sql(BRANCH, "INSERT INTO orders VALUES (2, 'theirs', 'kept here')");
        self.sql(OFFICE, "INSERT INTO orders VALUES (2, 'ours', 'sent')");
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn deuce(&self, arguments: &[&str]) -> Command {
        let mut command = deuce_with_drivers();
        command.current_dir(&self.0).args(arguments);
        command
    }

    #[track_caller]
    pub fn run(&self, arguments: &[&str]) -> String {
        run(&mut self.deuce(arguments))
    }

    #[track_caller]
    pub fn sql(&self, add: &str, script: &str) -> String {
        self.run(&["sql", add, "--user", "adssys", "-c", script])
    }

    /// It has both sites within its data root, and sends for the office.
    pub fn serve(&self, more: &[&str]) -> Daemon {
        let usual = ["--data", ".", "--listen", "127.0.0.1:0", "--replicate", OFFICE, "--console", "127.0.0.1:0"];
        self.serve_only(&[&usual, more].concat())
    }

    pub fn serve_only(&self, options: &[&str]) -> Daemon {
        let mut process = Process::start(self.deuce(&["serve"]).args(options));
        let port = poll(PATIENCE, || {
            assert!(process.status().is_none(), "{}", process.errors());
            let output = process.output();
            output.split_once("console on ")?.1.split_once('\n')?.0.rsplit(':').next()?.parse::<u16>().ok()
        });
        let client =
            Client { address: (Ipv4Addr::LOCALHOST, port.unwrap()).into(), authority: None, token: String::new() };
        Daemon { process, client }
    }
}

impl Daemon {
    #[track_caller]
    pub fn administrator(&self, dictionary: &str) -> Client {
        self.client.log_in(dictionary, "adssys", "")
    }
}
