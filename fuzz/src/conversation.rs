//! What the sample's source and target say to each other while the backlog is delivered.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use ace::error::Result;
use ace::replication::catalog::Subscription;
use ace::replication::{Connector, LocalTarget, Reply, Request, Target};
use ace::sql::change::ConflictTriggers;
use parking_lot::Mutex;

use crate::exercise::send;
use crate::machine::{Machine, settings};
use crate::sample::{SITES, TARGET};

#[derive(Clone, Default)]
pub struct Conversation {
    pub requests: Vec<Vec<u8>>,
    pub replies: Vec<Vec<u8>>,
}

impl Conversation {
    pub fn record() -> Self {
        let (machine, heard) = (Machine::with(&SITES), Arc::<Mutex<Self>>::default());
        send(&machine, Arc::new(Tap(machine.clone(), heard.clone()))).unwrap();
        let conversation = heard.lock().clone();
        assert!(conversation.replies.iter().any(|reply| matches!(Reply::decode(reply), Ok(Reply::Confirmed(_)))));
        conversation
    }
}

struct Tap<T>(T, Arc<Mutex<Conversation>>);

impl Connector for Tap<Arc<Machine>> {
    fn connect(&self, _: &Path, _: &Subscription) -> Result<Box<dyn Target>> {
        let target =
            LocalTarget::open(self.0.clone(), settings(), Path::new(TARGET), "", "", ConflictTriggers::boxed(""))?;
        Ok(Box::new(Tap(target, self.1.clone())))
    }
}

impl Target for Tap<LocalTarget> {
    fn send(&mut self, request: Request) -> Result<()> {
        request.encode(self.1.lock().requests.push_mut(Vec::new()));
        self.0.send(request)
    }

    fn receive(&mut self, wait: Duration) -> Result<Option<Reply>> {
        Ok(self.0.receive(wait)?.inspect(|reply| reply.encode(self.1.lock().replies.push_mut(Vec::new()))))
    }
}
