//! Work is done only as the operator saw and confirmed it, and is reported as it went.

use std::fs;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use ace::error::Result;
use ace::os::RealOs;
use ace::replication::catalog::Subscription;
use ace::replication::{Connector, Errand, Reply, Request, Site, Target};
use serde_json::json;

use super::sites::Sites;
use super::{BRANCH, NORTH, OFFICE};
use crate::support::process::run_failing;
use crate::support::{PATIENCE, copy_files};

fn office_of(sites: &Sites) -> Site {
    Site::open(RealOs::shared(), Arc::default(), &sites.path(OFFICE).canonicalize().unwrap()).unwrap()
}

fn errand_at(sites: &Sites) -> Errand {
    let connector = ace::net::connector(RealOs::shared(), Arc::default());
    Errand::begin_within(PATIENCE, &mut office_of(sites), &connector, "north").unwrap()
}

#[test]
fn a_confirmation_does_not_hold_for_another_target_or_a_namesake() {
    let sites = Sites::subscribed();
    sites.run(&["init", "branch/other.add"]);
    let daemon = sites.serve(&[]);
    let office = daemon.administrator(OFFICE);
    let seen = json!({ "confirm": true, "revision": office.north_is("current")["revision"] });
    office.result("repair", seen.clone());

    // The job has been accepted, and waits for this command.
    let command = errand_at(&sites);
    let job = office.post(&format!("{NORTH}/snapshot"), seen.clone()).expect(202);
    sites.sql(OFFICE, "EXECUTE PROCEDURE sp_ModifySubscriptionProperty('north', 'TARGET', '../branch/other.add')");
    drop(command);
    let job = office.end_of(&job);
    assert!(job["error"]["message"].as_str().is_some_and(|text| text.contains("nothing was done")), "{job}");
    assert!(office.post(&format!("{NORTH}/repair"), seen.clone()).refusal(409).contains("nothing was done"));

    sites.sql(
        OFFICE,
        "EXECUTE PROCEDURE sp_DropSubscription('north');
         EXECUTE PROCEDURE sp_CreateSubscription('north', 'tables', '../branch/sales.add')",
    );
    assert!(office.delete(NORTH, seen).refusal(409).contains("nothing was done"));
    office.delete(NORTH, json!({ "confirm": true, "revision": 1 })).refusal(400);
    assert!(sites.run(&["status", OFFICE]).contains("north"));
}

#[test]
fn a_copy_writes_to_the_target_of_its_original_only_when_told_to_take_it_over() {
    let sites = Sites::subscribed();
    sites.clash();
    sites.run(&["skip", OFFICE, "north"]);
    fs::create_dir(sites.path("trial")).unwrap();
    copy_files(&sites.path("office"), &sites.path("trial"));
    let daemon = sites.serve_only(&["--replicate", "trial/sales.add", "--console", "127.0.0.1:0"]);
    let trial = daemon.administrator("sales.add");
    let north = trial.north_is("needs_resync");
    assert!(north["is_copy"] == true && north["advice"].as_str().unwrap().contains("so drop"), "{north}");
    let confirmed = json!({ "confirm": true });
    for (work, body) in [("repair", confirmed.clone()), ("snapshot", confirmed), ("skipped/1/replay", json!({}))] {
        assert!(trial.post(&format!("{NORTH}/{work}"), body).refusal(428).contains("take_over"));
    }
    assert!(sites.sql(BRANCH, "SELECT item FROM orders").contains("theirs"));
    trial.result("repair", json!({ "confirm": true, "take_over": true }));
    assert!(!sites.sql(BRANCH, "SELECT item FROM orders").contains("theirs"));
    assert_eq!(trial.north_is("current")["is_copy"], false);
}

#[test]
fn a_delivery_that_a_pause_cuts_short_is_not_reported_as_done() {
    let sites = Sites::subscribed();
    sites.sql(OFFICE, "INSERT INTO orders (id) VALUES (2)");
    let mut office = office_of(&sites);
    let mut errand = errand_at(&sites).observed_by(Box::new(move |_| office.set_paused("north", true).is_ok()));
    assert!(errand.deliver().unwrap_err().message.contains("changed meanwhile"));
    drop(errand);

    struct Pausing;
    impl Connector for Pausing {
        fn connect(&self, source: &Path, own: &Subscription) -> Result<Box<dyn Target>> {
            Site::open(RealOs::shared(), Arc::default(), source)?.set_paused(&own.name, true)?;
            Silent(0).connect(source, own)
        }
    }
    sites.run(&["resume", OFFICE, "north"]);
    let retried = ace::replication::retry(&mut office_of(&sites), &(Arc::new(Pausing) as _), "north");
    assert!(retried.unwrap_err().message.contains("is paused"));
}

/// A target that takes the login, and never answers. It counts the waits for it.
struct Silent(u32);

impl Connector for Silent {
    fn connect(&self, _: &Path, _: &Subscription) -> Result<Box<dyn Target>> {
        Ok(Box::new(Self(0)))
    }
}

impl Target for Silent {
    fn send(&mut self, _: Request) -> Result<()> {
        Ok(())
    }

    fn receive(&mut self, _: Duration) -> Result<Option<Reply>> {
        self.0 += 1;
        assert!(self.0 < 100, "the wait goes on");
        Ok(None)
    }
}

#[test]
fn the_wait_for_a_silent_target_can_be_given_up() {
    let sites = Sites::subscribed();
    sites.clash();
    run_failing(&mut sites.deuce(&["drain", OFFICE]));
    let (mut office, silent): (_, Arc<dyn Connector>) = (office_of(&sites), Arc::new(Silent(0)));
    let blocker = office.blocker("north").unwrap().unwrap();
    let mut errand = Errand::begin(&mut office, &silent, "north").unwrap().observed_by(Box::new(|_| false));
    for error in [errand.rows_at_target(&blocker).err(), errand.verify().err()] {
        assert!(error.unwrap().message.contains("cancelled"));
    }
}
