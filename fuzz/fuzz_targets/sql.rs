//! A script, run by the administrator of a dictionary.
#![no_main]

use ace::net::connector;
use ace::replication::Site;
use ace::session::{Session, StatementOptions, Statements};
use ace::sql::syntax;
use ace::storage::Progress;
use ace::value::Value;
use deuce_fuzz::machine::{Machine, settings};
use deuce_fuzz::plant;
use deuce_fuzz::sample::{SITES, SOURCE};

const CALLS: [&str; 12] = [
    "sp_CreatePublication('more', 'it''s', 0) -- the vendor's form",
    "sp_CreateArticle('stock', 'again', [items], \"items\", 'id;name', 'amount > 1.5')",
    "sp_CreateSubscription('far', 'stock', 'tls://host:6262/a.add?ca=b', 'user', ?)",
    "sp_ModifyPublicationProperty('stock', 'ENABLED', FALSE) /* off */",
    "sp_ModifyArticleProperty('stock', 'items', 'FILTER', :filter)",
    r"sp_ModifySubscriptionProperty('branch', 'TARGET', '\\host:1\share\a.add')",
    "sp_GetReplicationEntryDetails(NULL, NULL)",
    "sp_GetReplicationEntryDetails('branch', 1, -2e3, x'00')",
    "sp_DeleteReplicationEntry('SUBSCRIPTION', 'branch')",
    "sp_DropArticle('stock', 'items'); EXECUTE PROCEDURE sp_DropSubscription('branch')",
    "sp_TestReplicationConnection('branch')",
    "sp_ProcessReplicationQueues()",
];

const SCRIPTS: [&str; 9] = [
    "SELECT TOP 2 START AT 1 DISTINCT a.id, UPPER(b.name) n FROM items a LEFT JOIN items b ON a.id < b.id ORDER BY 2",
    "SELECT name, SUM(amount * 2 + 1) FROM items WHERE name LIKE 'a_%' ESCAPE '!' GROUP BY name HAVING COUNT(*) > 0",
    "SELECT CASE WHEN id IN (SELECT 1 UNION ALL SELECT 2) THEN {d '2024-02-29'} END, CAST(? AS SQL_CHAR(9)) FROM items",
    "INSERT INTO items (id, name) VALUES (7, 'x'), (8, DEFAULT); UPDATE items SET amount = -id; DELETE FROM items",
    "MERGE items t ON t.id = 1 WHEN MATCHED THEN UPDATE SET name = 'm' WHEN NOT MATCHED THEN INSERT (id) VALUES (1)",
    "CREATE TABLE #t (a Integer PRIMARY KEY, b Char(3)); ALTER TABLE #t ADD c Memo; CREATE INDEX i ON #t (b DESC)",
    "DECLARE c CURSOR AS SELECT * FROM items; OPEN c; WHILE FETCH c DO IF c.id > 1 THEN LEAVE; END IF; END WHILE;",
    "CREATE FUNCTION f(n Integer) RETURNS Integer BEGIN TRY RAISE e(n, 'x'); CATCH ALL RETURN 1; END; END; SELECT f(1)",
    "CREATE TRIGGER t ON items AFTER UPDATE BEGIN EXECUTE IMMEDIATE 'SELECT 1'; END; UPDATE items SET id = id",
];
/// A script may loop for ever.
const POLL_LIMIT: u32 = 200;

fn seeds() -> impl Iterator<Item = String> {
    CALLS.iter().map(|call| format!("EXECUTE PROCEDURE {call};")).chain(SCRIPTS.map(str::to_owned))
}

libfuzzer_sys::fuzz_target!(init: plant("sql", seeds()), |input: &[u8]| {
    let text = String::from_utf8_lossy(input);
    let script = match syntax::parse(&text) {
        Ok(script) => script,
        Err(error) => return assert!(error.message.starts_with("line "), "{error}"),
    };
    assert!(script.statements.iter().all(|statement| text.get(statement.span.clone()).is_some()));
    let machine = Machine::with(&SITES);
    let connector = connector(machine.clone(), settings());
    let mut session = Session::connect(machine.clone(), settings(), connector, SOURCE, Some("adssys"), Some("")).unwrap();
    let mut poll_count = 0;
    session.watch(&Progress::new(move |_| {
        poll_count += 1;
        poll_count < POLL_LIMIT
    }));
    let parameters = [Value::Text("id > 2".into()), Value::Integer(1)];
    let _ = session.prepare(&text).and_then(|it| session.execute_prepared(it.id, &parameters, &StatementOptions::default()));
    drop(session);
    Site::open(machine, settings(), SOURCE.as_ref()).unwrap().status().unwrap();
});
