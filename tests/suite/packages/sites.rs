//! Windows programs at one site, and another program or a service at work with them.

use std::fs;
use std::net::TcpStream;
use std::path::{Path, PathBuf};

use super::wine::{Windows, windows_path};
use crate::console::client::Client;
use crate::support::library::{Cell, Connection};
use crate::support::process::{Process, run};
use crate::support::server::{Server, reserve_port};
use crate::support::{PATIENCE, check, root, wait_until};

const ROWS_EACH: i32 = 150;

fn build_writer(windows: &Windows) -> PathBuf {
    windows.build(&root().join("abi-tests/windows/writer.c"), &windows.build_support())
}

fn rows_at(folder: &Path, site: &str) -> Vec<Vec<Cell>> {
    Connection::open(&folder.join(site).join("shop.add")).table("items").sorted_rows()
}

fn two_widths_replicate_to_linux(share_mode: &str) {
    let Some((narrow, wide)) = Windows::unpack(32).and_then(|narrow| Some((narrow, Windows::unpack(64)?))) else {
        return;
    };
    let (folder, writers) = (narrow.package.new_folder("work"), [build_writer(&narrow), build_writer(&wide)]);
    let writer = |index: usize| {
        let mut command = narrow.command_on(None, &writers[index], &folder);
        command.env("DEUCE_SHARE_MODE", share_mode);
        command
    };
    run(writer(0).arg("make"));
    let file = |name| narrow.package.file(name);
    let server = Server::start_with(&folder.join("branch"), |command| {
        command.arg("--cert").arg(file("server.pem")).arg("--key").arg(file("server.key"))
    });
    let target = format!("tls://{}/shop.add?ca={}", server.address(), windows_path(&file("ca.pem")));
    run(writer(1).args(["subscribe", &target]));

    let start =
        |index, first: i32| Process::start(writer(index).arg("write").args([first, ROWS_EACH].map(|n| n.to_string())));
    let mut running = [start(0, 1), start(1, 1 + ROWS_EACH)];
    let row = |id, name: String| vec![Cell::Integer(id), Cell::Text(name.into())];
    let items = (1..=2 * ROWS_EACH).map(|id| row(id, format!("item {id}")));
    let expected: Vec<_> = [row(0, (2 * ROWS_EACH).to_string())].into_iter().chain(items).collect();
    wait_until("the branch has every row", || {
        running.iter_mut().any(|writer| writer.status().is_some()) || rows_at(&folder, "branch") == expected
    });
    fs::create_dir(folder.join("delivered")).unwrap();
    assert_eq!(running.map(|writer| writer.finish(PATIENCE).err()), [None, None]);
    for site in ["head", "branch"] {
        assert_eq!(rows_at(&folder, site), expected);
        check(&folder.join(site).join("shop.add"));
    }
}

#[test]
fn two_widths_share_a_mapped_dictionary_and_replicate_to_linux_over_tls() {
    two_widths_replicate_to_linux("no");
}

#[test]
fn two_widths_share_a_dictionary_in_share_mode_and_replicate_to_linux_over_tls() {
    two_widths_replicate_to_linux("yes");
}

#[test]
fn the_service_serves_with_its_console_between_install_and_uninstall() {
    let Some(windows) = Windows::unpack(64) else { return };
    let (folder, name) = (windows.package.new_folder("with space"), format!("deuce{}", std::process::id()));
    let service = |arguments: &[&str]| {
        Process::start(windows.deuce().args(["service", "--name", &name]).args(arguments)).finish(PATIENCE)
    };
    let install = |settings: &str| {
        fs::write(folder.join("deuce.ini"), settings).unwrap();
        service(&["install", "--config", r"with space\deuce.ini"])
    };
    let writer = build_writer(&windows);
    run(windows.command(&writer, &folder).arg("make"));
    let ((reservation, address), (console_reservation, console)) = (reserve_port(), reserve_port());
    run(windows.command(&writer, &folder).args(["subscribe", &format!("tcp://{address}/shop.add")]));
    // Wine ends its services with its last program.
    let _keeper = Process::start(windows.command(&writer, &folder).arg("idle"));

    let settings = format!(
        "[console]\nlisten = {console}\n[replication]\ndictionaries = head/shop.add\n\
         [server]\ndata = branch\nlisten = {address}\n"
    );
    assert!(install("").unwrap_err().contains("nothing to serve"));
    assert!(install(&format!("{settings}cert = absent.pem\nkey = absent.pem\n")).unwrap_err().contains("absent.pem"));
    drop((reservation, console_reservation));
    install(&settings).unwrap();
    wait_until("the service has delivered the row", || {
        let status = run(windows.deuce().args(["status", "--json", r"with space\head\shop.add"]));
        serde_json::from_str::<serde_json::Value>(&status).unwrap()["subscriptions"][0]["pending"] == 0
    });
    let visitor = Client { address: console, authority: None, token: String::new() };
    visitor.until("/health", |health| health["healthy"] == true && health["subscriptions"] == 1);
    let operator = visitor.log_in("head/shop.add", "adssys", "");
    operator.until("/api/subscriptions", |all| all["subscriptions"][0]["verdict"] == "current");
    service(&["uninstall"]).unwrap();
    assert!(TcpStream::connect(address).is_err());
    assert!(service(&["uninstall"]).unwrap_err().contains("cannot find the service"));
    assert_eq!(rows_at(&folder, "branch"), [[Cell::Integer(0), Cell::Text("0".into())]]);
}
