//! What ClickHouse needs beyond the other targets, since it has no transactions.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{Shutdown, SocketAddr, TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::thread;

use super::kills::{ORDERS, Workload};
use super::lifecycle::{PARTS, publish_parts};
use super::link::{Link, Mode, lines};
use super::reading::{Reader, Shown};
use crate::support::library::{Cell, Connection};
use crate::support::process::{run, run_failing};
use crate::support::stores::{Database, Engine, PASSWORD};

fn on_both_servers(modes: &[Mode], test: impl Fn(&Link, &Database)) {
    for engine in [Engine::OldClickHouse, Engine::NewClickHouse] {
        let databases: Vec<_> = modes.iter().map_while(|_| Database::create(engine)).collect();
        for (database, &mode) in databases.into_iter().zip(modes) {
            eprintln!("{engine:?} in {mode:?}");
            let link = Link::new(Some(database), mode);
            let Reader::Database(database) = &link.target else { unreachable!() };
            test(&link, database);
        }
    }
}

#[derive(Clone, Copy)]
enum Outage {
    /// It begins with an INSERT, after so many others. The server gets that one without its last `missing` bytes.
    Comes {
        after: u32,
        missing: usize,
    },
    Lasts,
    Never,
}

/// Stands before the server on loopback, and returns its own address.
fn relay(server: SocketAddr, outage: Arc<Mutex<Outage>>) -> SocketAddr {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap();
    thread::spawn(move || {
        for client in listener.incoming().map(Result::unwrap) {
            let outage = outage.clone();
            thread::spawn(move || carry(&client, server, &outage));
        }
    });
    address
}

/// One request, after which the server is asked to close the connection.
fn carry(mut client: &TcpStream, server: SocketAddr, outage: &Mutex<Outage>) -> io::Result<()> {
    let mut reader = BufReader::new(client);
    let head: Vec<_> = (&mut reader).lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
    let length = head.iter().find_map(|line| line.to_lowercase().strip_prefix("content-length: ")?.parse().ok());
    let mut body = vec![0; length.ok_or(io::ErrorKind::UnexpectedEof)?];
    reader.read_exact(&mut body)?;
    let mut outage = outage.lock().unwrap();
    match *outage {
        Outage::Lasts => return Ok(()),
        Outage::Comes { after: 0, missing } if body.starts_with(b"INSERT") => {
            body.truncate(body.len() - missing);
            *outage = Outage::Lasts;
        }
        Outage::Comes { after, missing } if body.starts_with(b"INSERT") => {
            *outage = Outage::Comes { after: after - 1, missing };
        }
        _ => {}
    }
    let (mut server, mut answer) = (TcpStream::connect(server)?, Vec::new());
    server.write_all(&[head.join("\r\n").as_bytes(), b"\r\nConnection: close\r\n\r\n", &body].concat())?;
    if matches!(*outage, Outage::Lasts) {
        server.shutdown(Shutdown::Write)?;
        return server.read_to_end(&mut answer).map(drop);
    }
    server.read_to_end(&mut answer)?;
    client.write_all(&answer)
}

#[test]
fn a_half_written_batch_is_replayed_with_other_boundaries() {
    on_both_servers(&[Mode::Mirror, Mode::History], |link, database| {
        let (mut workload, outage) = (Workload::publish(link), Arc::new(Mutex::new(Outage::Never)));
        link.subscribe();
        let address = database.address();
        let server = address.split('/').nth(2).unwrap();
        link.set("TARGET", &address.replace(server, &relay(server.parse().unwrap(), outage.clone()).to_string()));
        workload.add_round(link);
        link.drain();

        let latest_round = |table| link.state(table, &ORDERS[1..2]).pop();
        // How far the batch may reach, the two tables, the log if there is one, and the position.
        for (after, missing) in (0..4 + u32::from(link.mode.writes_log())).flat_map(|after| [(after, 8), (after, 0)]) {
            workload.add_round(link);
            *outage.lock().unwrap() = Outage::Comes { after, missing };
            run_failing(&mut link.deuce("drain"));
            if after <= 1 {
                let is_half_written = (after, missing) == (1, 0);
                assert_eq!(latest_round("orders") != latest_round("totals"), is_half_written);
            }
        }
        *outage.lock().unwrap() = Outage::Never;
        workload.add_round(link);
        link.drain();
        workload.assert_delivered_once(link);
    });
}

#[test]
fn tables_are_rebuilt_for_another_identity_and_mended_when_that_is_cut_short() {
    on_both_servers(&[Mode::Mirror], |link, database| {
        link.subscribe();
        link.publish("parts", "id Integer, name Char(8)", "id");
        link.write("INSERT INTO parts VALUES (1, 'bolt'), (2, 'bolt'), (3, 'pin'); DELETE FROM parts WHERE id = 3");
        link.drain();
        let identify_by = |column: &str| {
            link.write(&format!(
                "EXECUTE PROCEDURE sp_ModifyArticleProperty('stock', 'parts', 'IDENTITY', '{column}')"
            ));
        };
        identify_by("name");
        link.write("UPDATE parts SET name = 'nut' WHERE id = 2");
        assert!(run_failing(&mut link.deuce("drain")).contains("several rows of parts would share one identity"));
        assert_eq!(lines(link.state("parts", &PARTS)), ["1|bolt", "2|bolt"]);
        identify_by("id");
        link.drain();

        database.query("DROP TABLE parts");
        database.query("CREATE TABLE parts__deuce_next AS parts__rows");
        database.query("RENAME TABLE parts__rows TO parts__deuce_past");
        identify_by("name");
        link.write("UPDATE parts SET id = 9 WHERE name = 'nut'");
        link.drain();
        assert_eq!(lines(link.state("parts", &PARTS)), ["1|bolt", "9|nut"]);
        assert_eq!(link.target.names(), ["deuce_positions", "parts", "parts__rows"]);
    });
}

#[test]
fn the_view_follows_columns_that_a_user_changes() {
    on_both_servers(&[Mode::Mirror], |link, database| {
        link.subscribe();
        link.set("REPLICATE_SCHEMA", "false");
        publish_parts(link);
        link.write("ALTER TABLE parts ADD COLUMN note Char(10) ADD COLUMN stock Short");
        link.write("UPDATE parts SET note = 'new', stock = 7 WHERE id = 1");
        let advice = run_failing(&mut link.deuce("drain"));
        assert!(advice.contains(r#""note" as Nullable(String), add column "stock" as Nullable(Int16)"#), "{advice}");
        database.query("ALTER TABLE parts__rows ADD COLUMN note Nullable(String), ADD COLUMN stock Nullable(Int16)");
        run(&mut link.deuce("retry"));
        assert_eq!(lines(database.query("SELECT note FROM parts WHERE id = 1")), ["new"]);

        database.query("ALTER TABLE parts__rows MODIFY COLUMN stock Nullable(Int32)");
        link.write("ALTER TABLE parts ALTER COLUMN stock stock Integer; UPDATE parts SET stock = 70000 WHERE id = 1");
        link.drain();
        assert_eq!(lines(database.query("SELECT toString(stock) FROM parts WHERE id = 1")), ["70000"]);
    });
}

#[test]
fn odd_widths_and_days_before_our_era_arrive() {
    on_both_servers(&[Mode::Mirror], |link, _| {
        // With our five columns, a block then starts with a tab, a line feed, a space or a semicolon.
        let widths = [4, 5, 27, 54];
        link.subscribe();
        for width in widths {
            let columns: String = (2..width).map(|at| format!(", c{at} Short")).collect();
            link.publish(&format!("t{width}"), &format!("id Integer, day Date{columns}"), "id");
            let source = Connection::open(&link.source);
            let table = source.table(&format!("t{width}"));
            table.append(&[Cell::Integer(width), Cell::Date(1)]);
            table.write();
        }
        link.drain();
        for width in widths {
            let state = link.state(&format!("t{width}"), &[("id", Shown::Number), ("day", Shown::Text)]);
            assert_eq!(lines(state), [format!("{width}|-4713-11-25")]);
        }
        link.verify();
    });
}

#[test]
fn rows_are_fitted_to_a_table_that_was_made_with_wider_types() {
    on_both_servers(&[Mode::Coalesce], |link, _| {
        link.subscribe();
        link.publish("wide", "id Integer, name Numeric(20,4)", "id");
        link.publish_as("narrow", "wide", "id Short, name Numeric(6,2)", "id");
        link.write("INSERT INTO wide VALUES (1, 0.0625), (2, 2), (70000, 3)");
        link.drain();
        link.write("INSERT INTO narrow VALUES (2, -0.25), (3, 1); DELETE FROM narrow WHERE id = 3");
        link.drain();
        let state = link.state("wide", &[("id", Shown::Number), ("name", Shown::Number)]);
        assert_eq!(lines(state), ["1|0.0625", "2|-0.25", "70000|3"]);
    });
}

#[test]
fn refusals_name_their_cause_and_lose_nothing() {
    on_both_servers(&[Mode::Mirror], |link, database| {
        link.subscribe();
        publish_parts(link);
        let assert_refused = |cause: &str| {
            let failure = run_failing(&mut link.deuce("drain"));
            assert!(failure.contains(cause) && !failure.contains("guessed"), "{failure}");
        };
        link.set("TARGET", &format!("{}x", database.address()));
        assert_refused("x; create it first");
        link.set("TARGET", &database.address());
        link.set("PASSWORD", "guessed");
        assert_refused("password");
        link.set("PASSWORD", PASSWORD);
        database.query("CREATE TABLE parts (id Int32) ENGINE = Memory");
        assert_refused("'parts' that Deuce did not make");
        database.query("RENAME TABLE parts TO mine");
        let send_to = |table: &str| {
            link.write(&format!("EXECUTE PROCEDURE sp_ModifyArticleProperty('stock', 'parts', 'TARGET', '{table}')"));
        };
        send_to("parts__rows");
        assert_refused("may end in __rows");
        send_to("parts");

        // A proxy is not taken from the environment.
        let proxy = TcpListener::bind("127.0.0.1:0").unwrap();
        let address = format!("http://{}", proxy.local_addr().unwrap());
        drop(proxy);
        run(link.deuce("drain").env("ALL_PROXY", address).env_remove("NO_PROXY").env_remove("no_proxy"));
        link.assert_agrees("parts", &PARTS);
    });
}

#[test]
fn tls_trusts_only_whom_the_address_names() {
    let Some(database) = Database::create(Engine::OldClickHouse) else { return };
    let [trusted, other] = ["ca.pem", "other-ca.pem"].map(|authority| database.clickhouse_over_tls(authority));
    let link = Link::new(Some(database), Mode::Mirror);
    link.subscribe();
    publish_parts(&link);
    link.set("TARGET", &other);
    assert!(run_failing(&mut link.deuce("drain")).contains("certificate is not trusted"));
    assert!(link.target.names().is_empty());
    link.set("TARGET", &trusted);
    link.drain();
    link.assert_agrees("parts", &PARTS);
}
