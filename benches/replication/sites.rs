//! A source and its targets in a temporary folder, with the server of the targets.

use std::net::SocketAddr;
use std::path::PathBuf;
use std::process::Command;

use tempfile::TempDir;

use crate::support::library::Connection;
use crate::support::process::Process;
use crate::support::server::Server;
use crate::support::{deuce, status, wait_until};
use crate::table;
use crate::writer::{Work, Writer};

pub struct Sites {
    pub head: PathBuf,
    pub branches: Vec<PathBuf>,
    pub server: Server,
    _folder: TempDir,
}

pub fn durable(command: &mut Command) -> &mut Command {
    command.env_remove("DEUCE_DURABILITY")
}

impl Sites {
    pub fn new(branch_count: usize) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let (head, data) = (folder.path().join("head/shop.add"), folder.path().join("branches"));
        let branches: Vec<_> = (0..branch_count).map(|number| data.join(format!("{number}/shop.add"))).collect();
        branches.iter().chain([&head]).for_each(|dictionary| table::create(dictionary));
        Self { head, branches, server: Server::start_with(&data, durable), _folder: folder }
    }

    pub fn publish(&self) {
        self.publish_through(self.server.address());
    }

    /// The subscriptions are `branch0`, `branch1` and so on.
    pub fn publish_through(&self, server: SocketAddr) {
        let connection = Connection::open(&self.head);
        connection.execute("sp_CreatePublication('stock')");
        connection.execute(&format!("sp_CreateArticle('stock', '{0}', '{0}', 'ID')", table::NAME));
        for number in 0..self.branches.len() {
            let target = format!("tcp://{server}/{number}/shop.add");
            connection.execute(&format!("sp_CreateSubscription('branch{number}', 'stock', '{target}', 'adssys', '')"));
        }
    }

    pub fn fill(&self, rows: u32, rows_each: u32) {
        Writer::start(&self.head, Work::Fill { rows, rows_each }).finish();
    }

    pub fn start_daemon(&self) -> Process {
        Process::start(durable(deuce().arg("serve").arg("--replicate").arg(&self.head)))
    }

    pub fn await_delivery(&self) {
        let is_done = |own: &serde_json::Value| own["state"] == "active" && own["pending"] == 0;
        wait_until("all is delivered", || status(&self.head)["subscriptions"].as_array().unwrap().iter().all(is_done));
    }

    pub fn verify(&self, rows: u32) {
        self.branches.iter().for_each(|branch| table::verify(branch, rows));
    }
}
