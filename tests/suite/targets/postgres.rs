//! The connection to PostgreSQL: logins, TLS, durability, and servers that fail.

use std::io::{Read, Write};
use std::net::TcpListener;
use std::path::Path;
use std::{fs, thread};

use super::shop::{Shop, value};
use crate::support::process::{run, run_failing};
use crate::support::stores::{Database, Engine, PASSWORD};
use crate::support::wait_until;

const PARTS: &str = "CREATE TABLE parts (id Integer PRIMARY KEY, note Memo); INSERT INTO parts VALUES (1, 'a')";
/// Its defaults tell in what kind of session a row came.
const WITNESS: &str = "
    CREATE FUNCTION is_secure() RETURNS boolean LANGUAGE sql AS 'SELECT ssl FROM pg_stat_ssl WHERE pid = pg_backend_pid()';
    CREATE TABLE parts (id integer, note text, secure boolean DEFAULT is_secure(),
                        durability text DEFAULT current_setting('synchronous_commit'))";

#[test]
fn tls_trusts_only_whom_the_address_names() {
    let Some(database) = Database::create(Engine::Postgres) else { return };
    database.query(WITNESS);
    let shop = Shop::published(PARTS);
    let certificates = Path::new(&value(&database, "SHOW data_directory")).join("..");
    let file = |name: &str| certificates.join(name).display().to_string();
    let pinned = |name: &str| format!("fingerprint=sha256:{}", fs::read_to_string(file(name)).unwrap());
    let subscribe = |options: &str| shop.subscribe(&format!("{}?{options}", database.address()));
    for (options, refusal) in [
        (format!("ca={}", file("other-ca.pem")), "issuer is unknown"),
        (pinned("misnamed.sha256"), "does not have the fingerprint"),
        ("sslmode=verify-full".into(), "trusted"),
        ("sslmode=require".into(), "sslmode is disable or verify-full"),
        ("sslmode=disable&tls=true".into(), "for TLS, and for none"),
    ] {
        let failure = run_failing(&mut subscribe(&options));
        assert!(failure.contains(refusal), "{failure}");
    }
    shop.sql("UPDATE parts SET note = REPEAT('b', 300000)");
    run(&mut subscribe(&format!("sslmode=verify-full&sslrootcert={}", file("ca.pem"))));
    assert_eq!(value(&database, "SELECT length(note) FROM parts WHERE secure"), "300000");
    run(&mut shop.deuce("teardown", &["replica"]));
    run(&mut subscribe(&pinned("server.sha256")));
    shop.deliver_and_verify();
}

#[test]
fn the_servers_own_settings_change_neither_values_nor_durability() {
    let Some(database) = Database::create(Engine::Postgres) else { return };
    database.query(&format!("{WITNESS}; CREATE TABLE kinds (id bigint, day date, part double precision, raw bytea)"));
    let name = value(&database, "SELECT current_database()");
    for setting in
        ["synchronous_commit = off", "DateStyle = German", "extra_float_digits = -9", "bytea_output = escape"]
    {
        database.query(&format!("ALTER DATABASE {name} SET {setting}"));
    }
    let shop = Shop::published(&format!(
        "{PARTS}; CREATE TABLE kinds (id AutoInc, day Date, part Double, raw Raw(2));
         INSERT INTO kinds (day, part, raw) VALUES ('2020-02-03', 0.123456789012345, x'5c00')"
    ));
    run(&mut shop.subscribe(&database.address()));
    shop.deliver_and_verify();
    assert_eq!(value(&database, "SELECT durability FROM parts WHERE NOT secure"), "on");
    assert_eq!(value(&database, "SELECT count(*) FROM pg_indexes WHERE tablename = 'parts'"), "1");
}

#[test]
fn a_failed_login_names_its_cause_and_creates_nothing() {
    let Some(database) = Database::create(Engine::Postgres) else { return };
    let (shop, address) = (Shop::published(PARTS), database.address());
    let failure = run_failing(shop.subscribe(&address).env("DEUCE_PASSWORD", "not the one"));
    assert!(failure.contains("error 7078") && !failure.contains("not the one"), "{failure}");
    assert!(run_failing(shop.subscribe(&address).env_remove("DEUCE_PASSWORD")).contains("asks for a password"));
    assert!(failure.contains("comes from DEUCE_PASSWORD"), "{failure}");
    assert!(run_failing(&mut shop.deuce("subscribe", &[&address])).contains("needs a user name; give --user"));
    assert!(run_failing(&mut shop.subscribe(&format!("{address}x"))).contains("does not exist"));
    assert!(shop.status().is_null());
}

#[test]
fn a_password_is_normalised_and_its_md5_goes_only_through_tls() {
    const LIGATURE: &str = "\u{fb01}sh";
    let Some(database) = Database::create(Engine::Postgres) else { return };
    database.query(&format!(
        "CREATE USER modern SUPERUSER PASSWORD '{LIGATURE}';
         SET password_encryption = md5; CREATE USER elder SUPERUSER PASSWORD '{LIGATURE}'"
    ));
    let (shop, plain) = (Shop::published(PARTS), database.address());
    let secure = format!("{plain}?ca={}/../ca.pem", value(&database, "SHOW data_directory"));
    let subscribe = |address: &str, user: &str| {
        let mut command = shop.deuce("subscribe", &[address, "--user", user, "--name", user]);
        command.env("DEUCE_PASSWORD", LIGATURE);
        command
    };
    assert!(run_failing(&mut subscribe(&plain, "elder")).contains("sent only through TLS"));
    run(&mut subscribe(&secure, "elder"));
    assert!(run_failing(&mut subscribe(&plain, "modern")).contains("elder already sends"));
    run(&mut shop.deuce("teardown", &["elder"]));
    run(&mut subscribe(&plain, "modern"));
    assert_eq!(value(&database, "SELECT note FROM parts"), "a");
}

#[test]
fn a_server_that_is_not_what_it_should_be_gets_no_password() {
    let shop = Shop::published(PARTS);
    let cases: [(&str, &[u8], &str); 7] = [
        ("", b"R\0\0\0\x08\0\0\0\x03", "sent only through TLS"),
        ("", b"R\0\0\0\x0c\0\0\0\x05salt", "sent only through TLS"),
        ("", b"R\0\0\0\x08\0\0\0\x07", "use scram-sha-256"),
        ("", b"R\0\0\0\x17\0\0\0\x0aSCRAM-SHA-256\0\0R\0\0\0\x16\0\0\0\x0br=x,s=QUJD,i=1", "for 1 iterations"),
        ("", b"HTTP/1.1 400 Bad Request\r\n\r\n", "not PostgreSQL's protocol"),
        ("", b"R\0\0\0\x08\0", "closed the connection"),
        ("?tls=true", b"N", "does not offer"),
    ];
    for (options, answer, refusal) in cases {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let address = format!("postgresql://{}/shop{options}", listener.local_addr().unwrap());
        let server = thread::spawn(move || {
            let (mut stream, mut heard) = (listener.accept().unwrap().0, Vec::new());
            stream.write_all(answer).and_then(|()| stream.shutdown(std::net::Shutdown::Write)).unwrap();
            stream.read_to_end(&mut heard).map(|_| String::from_utf8_lossy(&heard).into_owned()).unwrap()
        });
        let failure = run_failing(&mut shop.subscribe(&address));
        assert!(failure.contains(refusal), "{failure}");
        assert!(!server.join().unwrap().contains(PASSWORD));
    }
}

#[test]
fn a_daemon_outlives_its_session_and_a_trigger_cannot_swallow_a_row() {
    let Some(database) = Database::create(Engine::Postgres) else { return };
    let shop = Shop::published(PARTS);
    run(&mut shop.subscribe(&database.address()));
    let _daemon = shop.daemon();
    let await_rows =
        |count: &str| wait_until("the rows arrive", || value(&database, "SELECT count(*) FROM parts") == count);
    shop.sql("INSERT INTO parts VALUES (2, 'b')");
    await_rows("2");
    let ours = "FROM pg_stat_activity WHERE application_name = 'deuce' AND datname = current_database()";
    assert_eq!(value(&database, &format!("SELECT bool_and(pg_terminate_backend(pid)) {ours}")), "t");
    shop.sql("INSERT INTO parts VALUES (3, 'c')");
    await_rows("3");

    database.query(
        "CREATE FUNCTION swallow() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NULL; END';
         CREATE TRIGGER swallow BEFORE INSERT ON parts FOR EACH ROW EXECUTE FUNCTION swallow()",
    );
    shop.sql("INSERT INTO parts VALUES (4, 'd')");
    wait_until("delivery stops", || shop.status()["state"] == "blocked");
    database.query("DROP TRIGGER swallow ON parts");
    await_rows("4");
}
