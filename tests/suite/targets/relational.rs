//! What PostgreSQL and DuckDB must both do with odd values, and with tables that a user made.

use super::shop::{Shop, value};
use crate::support::process::{run, run_failing};
use crate::support::stores::{Database, Engine};

fn databases() -> impl Iterator<Item = Database> {
    [Engine::Postgres, Engine::DuckDb].into_iter().filter_map(Database::create)
}

#[test]
fn odd_identities_and_long_names_stay_apart() {
    let [one, other] = ["1", "2"].map(|end| "long".repeat(20) + end);
    for database in databases() {
        let shop = Shop::new(&format!(
            "CREATE TABLE odd (code NVarChar(9), part Integer, {one} Integer, {other} Integer, day Date, moment TimeStamp);
             INSERT INTO odd (code, part) VALUES ('a', 1); INSERT INTO odd (code, part) VALUES ('A', 1);
             INSERT INTO odd (code, part) VALUES ('a ', 1); INSERT INTO odd (code, part) VALUES ('a', NULL);
             INSERT INTO odd (code, part) VALUES (NULL, 1); INSERT INTO odd (code, part) VALUES (NULL, NULL);
             INSERT INTO odd (code, part) VALUES ('a' + CHAR(0), 1); INSERT INTO odd (code, part) VALUES ('a␀', 1);
             INSERT INTO odd (code, part) VALUES ('a␛␀', 1); INSERT INTO odd (code, part) VALUES ('NULL', 1)"
        ));
        run(&mut shop.deuce("publish", &["--identity", "odd=code,part"]));
        run(&mut shop.subscribe(&database.address()));
        shop.sql(&format!("UPDATE odd SET {one} = 1, {other} = 2; DELETE FROM odd WHERE code IS NULL AND part = 1"));
        shop.deliver_and_verify();
        assert_eq!(value(&database, "SELECT count(DISTINCT code) FROM odd"), "7");
        let stored = if database.engine == Engine::Postgres { "'a␀'" } else { "'a' || chr(0)" };
        let rows = database.query(&format!("SELECT * FROM odd WHERE code = {stored}"));
        assert_eq!(rows.concat()[1..4], ["1", "1", "2"].map(|it| Some(it.to_owned())));
    }
}

/// SQL makes none of these values, so they are put in the file.
#[test]
fn days_before_the_year_one_and_doubles_that_are_no_numbers_arrive() {
    for database in databases() {
        let shop = Shop::published(
            "CREATE TABLE odd (id AutoInc, day Date, moment TimeStamp, up Double, down Double, none Double);
             INSERT INTO odd (up) VALUES (0)",
        );
        let path = shop.0.path().join("odd.adt");
        let doubles = [f64::INFINITY, f64::NEG_INFINITY, f64::NAN].map(f64::to_le_bytes);
        let tail = [[1, 1_721_425, 86_399_999].map(u32::to_le_bytes).as_flattened(), doubles.as_flattened()].concat();
        let bytes = std::fs::read(&path).unwrap();
        std::fs::write(&path, [&bytes[..bytes.len() - tail.len()], &tail].concat()).unwrap();
        run(&mut shop.subscribe(&database.address()));
        shop.deliver_and_verify();
        let query = "SELECT count(*) FROM odd WHERE DATE '0001-01-01' - day = 1721425 AND up = 'Infinity'
                     AND moment + INTERVAL '1 millisecond' = '0001-01-01' AND down = '-Infinity' AND \"none\" = 'NaN'";
        assert_eq!(value(&database, query), "1");
    }
}

#[test]
fn a_table_that_a_user_made_gets_exact_values_or_none() {
    for database in databases() {
        let shop = Shop::published(
            "CREATE TABLE parts (id AutoInc, name Char(20), price Double); INSERT INTO parts (name, price) VALUES ('a', 1.25)",
        );
        database.query("CREATE TABLE parts (own integer DEFAULT 7, id integer, name varchar(9), price real)");
        assert!(run_failing(&mut shop.subscribe(&database.address())).contains("which may change values"));
        database.query("ALTER TABLE parts ALTER price TYPE numeric(6,2)");
        run(&mut shop.subscribe(&database.address()));
        database.query("UPDATE parts SET own = own + 1");
        shop.sql("UPDATE parts SET price = 2.5");
        shop.deliver_and_verify();
        assert_eq!(value(&database, "SELECT own || ' ' || price FROM parts"), "8 2.50");

        shop.sql("UPDATE parts SET price = 2.125");
        assert!(run_failing(&mut shop.deuce("drain", &[])).contains("has more than 2 decimals"));
        assert_eq!(shop.status()["state"], "blocked");
        database.query("ALTER TABLE parts ALTER price TYPE numeric(9,3)");
        shop.deliver_and_verify();
        assert_eq!(value(&database, "SELECT price FROM parts"), "2.125");
    }
}

#[test]
fn a_column_is_cast_only_if_no_value_changes() {
    for database in databases() {
        let shop = Shop::published(
            "CREATE TABLE parts (id AutoInc, amount Integer, flag Logical); INSERT INTO parts (amount, flag) VALUES (5, TRUE)",
        );
        run(&mut shop.subscribe(&database.address()));
        shop.sql(
            "EXECUTE PROCEDURE sp_ModifySubscriptionProperty('replica', 'REPLICATE_SCHEMA', 'true');
             ALTER TABLE parts ALTER COLUMN amount amount Char(12)",
        );
        shop.deliver_and_verify();
        assert_eq!(value(&database, "SELECT length(amount) FROM parts"), "1");
        shop.sql("ALTER TABLE parts ALTER COLUMN flag flag Char(5)");
        assert!(run_failing(&mut shop.deuce("drain", &[])).contains("a cast would change values of column \"flag\""));
        database.query("ALTER TABLE parts ALTER flag TYPE text");
        run(&mut shop.deuce("verify", &["replica", "--repair"]));
        assert_eq!(value(&database, "SELECT flag FROM parts"), "T");
    }
}

#[test]
fn what_the_source_cannot_hold_is_a_difference_and_is_repaired() {
    for database in databases() {
        let shop = Shop::published(
            "CREATE TABLE parts (id AutoInc, moment TimeStamp); INSERT INTO parts (moment) VALUES ('2020-01-01 00:00:00')",
        );
        run(&mut shop.subscribe(&format!("{}?schema=Odd \"one\"", database.address())));
        for planted in ["2020-01-01 00:00:00.000001", "infinity"] {
            database.query(&format!("UPDATE \"Odd \"\"one\"\"\".parts SET moment = '{planted}'"));
            assert!(run_failing(&mut shop.deuce("verify", &["replica"])).contains("id = 1: different"));
            run(&mut shop.deuce("verify", &["replica", "--repair"]));
        }
        shop.deliver_and_verify();
    }
}
