//! A target's replies, given to a real sender.
#![no_main]

use std::collections::VecDeque;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use ace::error::Result;
use ace::replication::catalog::Subscription;
use ace::replication::{Connector, Reply, Request, Target};
use deuce_fuzz::conversation::Conversation;
use deuce_fuzz::machine::Machine;
use deuce_fuzz::sample::SITES;
use deuce_fuzz::{SEPARATOR, exercise, parts, plant};

/// An empty reply is a silence.
#[derive(Clone)]
struct Script(VecDeque<Vec<u8>>);

impl Connector for Script {
    fn connect(&self, _: &Path, _: &Subscription) -> Result<Box<dyn Target>> {
        Ok(Box::new(self.clone()))
    }
}

impl Target for Script {
    fn send(&mut self, _: Request) -> Result<()> {
        Ok(())
    }

    fn receive(&mut self, _: Duration) -> Result<Option<Reply>> {
        self.0.pop_front().filter(|reply| !reply.is_empty()).map(|reply| Reply::decode(&reply)).transpose()
    }
}

fn seeds() -> impl Iterator<Item = Vec<u8>> {
    let replies = Conversation::record().replies;
    let stopped = r#"{"stopped":{"applied":{},"fault":{"code":7137,"message":"no row"},
        "culprit":{"lsn":2,"table":"items","identity":"id = 2"}}}"#;
    let endings = [stopped, r#""mirror""#, r#""original""#, r#""alive""#, r#"{"refused":{"code":1,"message":""}}"#];
    endings.into_iter().map(move |ending| [replies.join(SEPARATOR), ending.into()].join(SEPARATOR))
}

libfuzzer_sys::fuzz_target!(init: plant("replies", seeds()), |input: &[u8]| {
    let script = Script(parts(input).map(<[u8]>::to_vec).collect());
    exercise::send(&Machine::with(&SITES), Arc::new(script)).unwrap();
});
