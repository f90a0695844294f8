//! A script, run by the administrator of a dictionary.
#![no_main]

use ace::net::connector;
use ace::replication::Site;
use ace::session::Session;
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

libfuzzer_sys::fuzz_target!(init: plant("sql", CALLS.map(|call| format!("EXECUTE PROCEDURE {call};"))), |input: &[u8]| {
    let text = String::from_utf8_lossy(input);
    if ace::sql::parse(&text).is_ok() {
        let machine = Machine::with(&SITES);
        let connector = connector(machine.clone(), settings());
        let mut session = Session::connect(machine.clone(), settings(), connector, SOURCE, Some("adssys"), Some("")).unwrap();
        let _ = session.execute(&text, &[Value::Text("id > 2".into()), Value::Integer(1)]);
        Site::open(machine, settings(), SOURCE.as_ref()).unwrap().status().unwrap();
    }
});
