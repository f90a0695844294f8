//! The properties, a change of mode, rights, and a target that knows no modes.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use ace::error::Result;
use ace::replication::{Reply, Request, Target};
use parking_lot::Mutex;
use serde_json::json;

use super::replay::{Fixed, deliver_by};
use super::{ITEMS, Pair};
use crate::support::status;

#[test]
fn bad_values_are_refused_and_good_ones_are_shown() {
    let pair = Pair::new("history");
    let refuse = |property: &str, value: &str| {
        let call = format!("EXECUTE PROCEDURE sp_ModifySubscriptionProperty('branch', '{property}', '{value}')");
        assert!(pair.source.try_rows(&call).unwrap_err().text.contains(property), "{value}");
    };
    refuse("MODE", "SCD2");
    for bad in ["30", "-1 days", "3 weeks", "0 days", "36501 days", "99999999999999999999 days"] {
        refuse("HISTORY_RETENTION", bad);
    }
    refuse("ON_CONFLICT", "LATEST_WINS");
    pair.set("HISTORY_RETENTION", "90 Days");
    assert_eq!(
        pair.source.row("SELECT Mode, History_Retention_Seconds FROM system.replicationstatus"),
        "HISTORY|7776000"
    );
    assert_eq!(status(&pair.path)["subscriptions"][0]["mode"], "HISTORY");
}

#[test]
fn a_change_of_mode_waits_for_a_snapshot_and_keeps_the_backlog_with_its_memos() {
    let pair = Pair::new("MIRROR");
    pair.target.run(ITEMS);
    pair.deliver("INSERT INTO items VALUES (1, 'one', 1, 'memo'); INSERT INTO items (id, name) VALUES (2, 'two')");
    // Queued for a mirror, and so without its memo.
    pair.source.run("UPDATE items SET name = 'uno' WHERE id = 1");
    pair.set("MODE", "COALESCE");
    pair.deliver("UPDATE items SET price = 2 WHERE id = 2");
    assert_eq!(pair.target.row("SELECT name, note FROM items WHERE id = 1"), "uno|memo");

    pair.set("MODE", "HISTORY");
    let cause =
        pair.is_stopped_by("UPDATE items SET name = 'dos' WHERE id = 2; UPDATE items SET name = 'due' WHERE id = 2");
    assert!(cause.contains("make a snapshot"), "{cause}");
    pair.run("snapshot");
    assert_eq!(pair.versions(), ["1|uno|I|open", "2|dos|U|closed", "2|due|U|open"]);

    pair.set("MODE", "MIRROR");
    assert!(pair.is_stopped_by("DELETE FROM items WHERE id = 1").contains("make a snapshot"));
    pair.run("verify --repair");
    assert_eq!(pair.target.rows("SELECT id, name FROM items"), ["2|due"]);
}

#[test]
fn the_subscriptions_user_needs_rights_on_the_history_and_the_log() {
    let pair = Pair::new("HISTORY");
    pair.deliver("INSERT INTO items (id, name) VALUES (1, 'one')");
    pair.target.run(
        "EXECUTE PROCEDURE sp_ModifyDatabase('VERIFY_ACCESS_RIGHTS', 'TRUE');
         EXECUTE PROCEDURE sp_CreateUser('clerk', '', NULL); GRANT SELECT ON items_history TO clerk;
         GRANT SELECT ON replication_log TO clerk",
    );
    pair.set("USER", "clerk");
    pair.source.run("UPDATE items SET name = 'uno'");
    for right in ["UPDATE ON items_history", "INSERT ON items_history", "INSERT ON replication_log"] {
        let cause = pair.is_stopped_by("SELECT 1 FROM system.iota");
        assert!(right.split(" ON ").all(|word| cause.contains(word)), "{right}: {cause}");
        assert_eq!(pair.versions(), ["1|one|I|open"]);
        pair.target.run(&format!("GRANT {right} TO clerk"));
    }
    pair.run("verify");
    assert_eq!(pair.versions(), ["1|one|I|closed", "1|uno|U|open"]);
}

/// Greets as the release before modes does, and keeps what it is sent.
struct Older(Arc<Mutex<Vec<Request>>>, Option<Reply>);

impl Target for Older {
    fn send(&mut self, request: Request) -> Result<()> {
        let welcome = json!({ "welcome": { "site": 7, "applied": { "position": null, "source": 1 }, "fork": null } });
        self.1 =
            matches!(request, Request::Hello(_)).then(|| Reply::decode(welcome.to_string().as_bytes())).transpose()?;
        self.0.lock().push(request);
        Ok(())
    }

    fn receive(&mut self, _: Duration) -> Result<Option<Reply>> {
        Ok(self.1.take())
    }
}

#[test]
fn a_target_that_knows_no_modes_is_sent_no_row() {
    let (pair, heard) = (Pair::new("HISTORY"), Arc::new(Mutex::new(Vec::new())));
    pair.source.run("INSERT INTO items (id) VALUES (1)");
    let kept = heard.clone();
    let connector = Fixed::connector(move |_: &Path| Box::new(Older(kept.clone(), None)));
    let error = deliver_by(&pair.path, &connector, "branch").unwrap_err();
    assert!(error.message.contains("does not know MODE HISTORY"), "{error}");
    assert!(matches!(heard.lock()[..], [Request::Hello(_)]));
}

#[test]
fn a_verification_adds_no_column_to_a_history() {
    let pair = Pair::new("HISTORY");
    pair.deliver("INSERT INTO items (id) VALUES (1)");
    assert!(pair.is_stopped_by("ALTER TABLE items ADD COLUMN serial AUTOINC").contains("AutoInc"));
    assert!(pair.fail("verify").contains("serial"));
    assert!(pair.fail("drain").contains("AutoInc"));
    pair.target.run("ALTER TABLE items_history ADD COLUMN serial LongInt");
    assert!(pair.fail("drain").contains("repair the subscription"));
    pair.run("verify --repair");
    assert_eq!(pair.target.rows("SELECT serial FROM items_history ORDER BY [_version] DESC")[0], "1");
}

#[test]
fn a_snapshot_of_a_log_leaves_a_skipped_transaction_to_be_replayed() {
    let pair = Pair::new("LOG_ONLY");
    pair.deliver("INSERT INTO items (id) VALUES (1)");
    pair.set("PAUSED", "true");
    pair.source.run("DELETE FROM items; EXECUTE PROCEDURE sp_DeleteReplicationEntry('branch', 2)");
    pair.set("PAUSED", "false");
    assert!(pair.run("snapshot").contains("only a replay puts them in the log"));
    pair.run("skipped --replay");
    assert_eq!(pair.target.rows("SELECT operation FROM replication_log ORDER BY sequence"), ["I", "D"]);
}
