//! Work for the engine. Any call may fail, and none may panic, hang or take memory without bound.

use std::path::Path;
use std::sync::Arc;

use ace::error::Result;
use ace::net::connector;
use ace::replication::{Connector, Sender, Site};
use ace::session::{Session, TableInfo, Tables};
use ace::storage::{Move, OpenOptions, OrderId, Row, SeekKey, SeekMode, check_free, repair_free};
use ace::value::Value;

use crate::machine::{FOLDER, Image, Machine, settings};
use crate::sample::{SOURCE, connect, delete, put};

/// More than any input has records, so a longer walk is going in circles.
const STEP_LIMIT: usize = 100_000;
const SENDER_STEPS: usize = 8;

/// Reads, writes and repairs the free table `items`, with one of its files replaced. A repair that succeeds must
/// leave no fault but duplicate keys, which are the user's to settle.
pub fn free_table_with(image: &Image, file: &str, content: &[u8]) {
    let (machine, folder) = (Machine::with(image), Path::new(FOLDER));
    machine.put(file, content);
    let mut session = connect(&machine, FOLDER).unwrap();
    let _ = items(&mut session);
    drop(session);
    if repair_free(machine.clone(), settings(), folder).unwrap().iter().any(|repair| repair.outcome.is_ok()) {
        let findings = check_free(machine, settings(), folder).unwrap();
        assert!(findings.iter().all(|finding| finding.problem.contains("shares its key")), "{findings:?}");
    }
}

pub fn items(session: &mut Session) -> Result<()> {
    let table = session.open_table("items", OpenOptions::default())?;
    let _ = walk(session, &table, None, Move::Top, 1);
    for order in session.orders(table.cursor)? {
        let _ = walk(session, &table, Some(order.id), Move::Top, 1);
        let _ = walk(session, &table, Some(order.id), Move::Bottom, -1);
        let _ = session.count(table.cursor, Some(order.id));
        for key in [SeekKey::Raw(b"8"), SeekKey::Values(&[Value::Integer(5)])] {
            for mode in [SeekMode::Soft, SeekMode::Last] {
                let _ = session.seek(table.cursor, order.id, key, mode, &mut Row::default());
            }
        }
    }
    let _ = put(session, &table, None, 101);
    let _ = put(session, &table, Some(1), 102);
    let _ = delete(session, &table, 4);
    session.begin()?;
    let _ = (110..114).try_for_each(|id| put(session, &table, None, id));
    let _ = (5..9).try_for_each(|record| delete(session, &table, record));
    session.commit()
}

fn walk(session: &mut Session, table: &TableInfo, order: Option<OrderId>, start: Move, step: i32) -> Result<()> {
    let row = &mut Row::default();
    session.go(table.cursor, order, start, row)?;
    for _ in 0..STEP_LIMIT {
        if row.at_eof || row.at_bof {
            return Ok(());
        }
        for (index, field) in table.layout.fields.iter().enumerate().filter(|_| order.is_none()) {
            let value = match field.kind.is_memo() {
                true => {
                    session.read_memo(table.cursor, index, row).and_then(|bytes| table.layout.memo_value(index, &bytes))
                }
                false => table.layout.get(&row.record, index),
            };
            let _ = value.map(|value| drop(value.to_text()));
        }
        session.go(table.cursor, order, Move::Skip(step), row)?;
    }
    panic!("a walk does not end");
}

/// Reports on the source, writes to it, and delivers its backlog.
pub fn source(machine: &Arc<Machine>) -> Result<()> {
    let mut session = connect(machine, SOURCE)?;
    let _ = session.site()?.status();
    let _ = session.site()?.check();
    let _ = session.open_table("items", OpenOptions::default()).and_then(|table| put(&mut session, &table, None, 101));
    send(machine, connector(machine.clone(), settings()))
}

pub fn send(machine: &Arc<Machine>, connector: Arc<dyn Connector>) -> Result<()> {
    let mut site = Site::open(machine.clone(), settings(), Path::new(SOURCE))?;
    for subscription in site.catalog()?.subscriptions.iter().take(2) {
        let sender = Sender::claim(machine.clone(), settings(), site.path(), subscription.id, connector.clone())?;
        sender.into_iter().for_each(|mut sender| (0..SENDER_STEPS).for_each(|_| _ = sender.step()));
    }
    site.status().map(drop)
}
