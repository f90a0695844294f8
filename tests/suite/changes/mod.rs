//! `deuce changes`, `DELETE_ONLY` articles, and the addresses of other databases.

mod addresses;
mod delete_only;
mod duckdb;
mod envelope;
mod readers;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value as Json;
use tempfile::TempDir;

use crate::support::deuce;
use crate::support::process::run;

/// A dictionary whose table `orders` is in the publication `stock`.
struct Shop {
    folder: TempDir,
    path: PathBuf,
    /// For every command.
    variables: Vec<(&'static str, String)>,
}

const ORDERS: &str = "CREATE TABLE orders (id Integer, amount Integer, note Memo)";

fn lines_of(output: &str) -> Vec<Json> {
    output.lines().map(|line| serde_json::from_str(line).unwrap_or_else(|error| panic!("{error}: {line}"))).collect()
}

fn lsns(events: &[Json]) -> Vec<u64> {
    events.iter().map(|event| event["source"]["lsn"].as_u64().unwrap()).collect()
}

#[track_caller]
fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "no {part:?} in: {text}");
}

impl Shop {
    fn new() -> Self {
        Self::with(&[])
    }

    fn with(variables: &[(&'static str, &str)]) -> Self {
        let folder = TempDir::new().unwrap();
        let variables = variables.iter().map(|(name, value)| (*name, (*value).to_owned())).collect();
        let shop = Self { path: folder.path().join("head/shop.add"), folder, variables };
        shop.make_dictionary(&shop.path);
        shop.call(
            "sp_CreatePublication('stock'); EXECUTE PROCEDURE sp_CreateArticle('stock', 'orders', 'orders', 'id')",
        );
        shop
    }

    fn make_dictionary(&self, path: &Path) {
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        run(deuce().arg("init").arg(path));
        run(&mut self.script_at(path, ORDERS));
    }

    fn command_at(&self, path: &Path, name: &str, options: &[&str]) -> Command {
        let mut command = deuce();
        command.envs(self.variables.clone()).arg(name).arg(path).args(options);
        command
    }

    fn command(&self, name: &str, options: &[&str]) -> Command {
        self.command_at(&self.path, name, options)
    }

    fn script_at(&self, path: &Path, script: &str) -> Command {
        let mut command = self.command_at(path, "sql", &["--user", "adssys", "--format", "csv", "-c", script]);
        command.env("DEUCE_PASSWORD", "");
        command
    }

    #[track_caller]
    fn sql(&self, script: &str) -> String {
        run(&mut self.script_at(&self.path, script))
    }

    #[track_caller]
    fn call(&self, procedure: &str) {
        self.sql(&format!("EXECUTE PROCEDURE {procedure}"));
    }

    #[track_caller]
    fn set_article(&self, property: &str, value: &str) {
        self.call(&format!("sp_ModifyArticleProperty('stock', 'orders', '{property}', '{value}')"));
    }

    /// Each is a commit, with a note of 2 KB.
    fn insert(&self, ids: impl Iterator<Item = u32>) {
        self.sql(
            &ids.map(|id| format!("INSERT INTO orders (id, amount, note) VALUES ({id}, 0, Repeat('n', 2048));"))
                .collect::<String>(),
        );
    }

    #[track_caller]
    fn changes(&self, options: &[&str]) -> Vec<Json> {
        lines_of(&run(&mut self.command("changes", options)))
    }

    fn status(&self) -> Json {
        lines_of(&run(&mut self.command("status", &["--json"]))).remove(0)
    }
}
