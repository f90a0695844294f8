//! The hook for CONFLICT triggers. No export reaches it yet, so the target here is made in Rust.

use std::collections::VecDeque;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use ace::error::Result;
use ace::os::RealOs;
use ace::replication::catalog::Subscription;
use ace::replication::{Arbiter, Conflict, Connector, Receiver, Reply, Request, Site, Target, Verdict, process_queues};

use crate::support::library::{Cell, Connection};

struct KeepsTheLarger;

impl Arbiter for KeepsTheLarger {
    fn decide(&mut self, conflict: &Conflict) -> Result<Option<Verdict>> {
        let coming = conflict.source_layout.get(conflict.after, 1)?.to_integer()?;
        Ok((conflict.target_layout.get(conflict.target, 1)?.to_integer()? > coming).then_some(Verdict::KeepTarget))
    }
}

struct Judged(Receiver, VecDeque<Reply>);

impl Target for Judged {
    fn send(&mut self, request: Request) -> Result<()> {
        self.1.extend(self.0.handle(request));
        Ok(())
    }

    fn receive(&mut self, _: Duration) -> Result<Option<Reply>> {
        Ok(self.1.pop_front())
    }
}

impl Connector for KeepsTheLarger {
    fn connect(&self, _: &Path, subscription: &Subscription) -> Result<Box<dyn Target>> {
        let mut receiver = Receiver::new(open(subscription.target_uri.as_ref()));
        receiver.set_arbiter(Box::new(Self));
        Ok(Box::new(Judged(receiver, VecDeque::new())))
    }
}

fn open(dictionary: &Path) -> Site {
    Site::open(RealOs::shared(), Arc::default(), &dictionary.canonicalize().unwrap()).unwrap()
}

#[test]
fn its_verdict_comes_before_the_policy() {
    let folder = tempfile::tempdir().unwrap();
    let paths = ["head", "branch"].map(|site| folder.path().join(site).join("shop.add"));
    let [head, branch] = paths.each_ref().map(|path| Connection::create_dictionary(path));
    let row = |id, amount| vec![Cell::Integer(id), Cell::Integer(amount)];
    for (site, amounts) in [(&head, [0, 0]), (&branch, [9, 1])] {
        site.create_table("stock", "id,Integer;amount,Integer;", &[]);
        let table = site.table("stock");
        for (id, amount) in (1..).zip(amounts) {
            table.append(&row(id, amount));
            table.write();
        }
    }
    head.replicate(&[("stock", "id")], paths[1].to_str().unwrap());
    let table = head.table("stock");
    for number in [1, 2] {
        table.go_to(number);
        table.set(1, &Cell::Integer(5));
        table.write();
    }
    process_queues(&mut open(&paths[0]), &(Arc::new(KeepsTheLarger) as Arc<dyn Connector>)).unwrap();
    assert_eq!(branch.table("stock").sorted_rows(), [row(1, 9), row(2, 5)]);
}
