//! Sessions on a server, seen from the wire. `abi-tests/remote.c` sees them as a program does.
#![allow(unsafe_code)]

pub mod programs;
mod relay;

use std::net::TcpStream;
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use ace::format::TableFormat;
use ace::net::{AnySession, RemoteSession};
use ace::os::RealOs;
use ace::session::config::ClientConfig;
use ace::session::{ResultCursor, Results, Session, StatementOptions, Statements, Tables, Views};
use ace::storage::{Condition, MemoEdit, Move, OpenOptions, Row, ScopeEnd, SeekKey, SeekMode, Settings};
use ace::value::Value;
use relay::{Answers, Frame, REPLY, REQUEST, Relay, read_frame, write_frame};
use tempfile::TempDir;

use crate::support::exports::EXPORTS;
use crate::support::library::{ADS_ADT, ADS_CDX, Cell, Connection, c_text, call, get, last_error, yes};
use crate::support::server::Server;
use crate::support::{PATIENCE, check, wait_until};

const ROW_COUNT: usize = 500;
const WORKING: u8 = 9;

/// With the free table `items`, of the given type.
fn serve(table_type: u16) -> (Server, TempDir) {
    let folder = TempDir::new().unwrap();
    let local = Connection::open(folder.path());
    local.create_table_of_type("items", table_type, "id,Integer;note,Memo;open,Logical", &[("id", "id", false)]);
    let table = local.table_of_type("items", table_type);
    local.begin();
    for id in 1..=ROW_COUNT {
        call!(AdsAppendRecord(table.handle));
        table.set(0, &Cell::Integer(id as i32));
    }
    local.commit();
    (Server::start(folder.path()), folder)
}

fn connect(address: &str, timeout: Duration) -> AnySession {
    let os = RealOs::shared();
    let mut to = ClientConfig::default().destination_of(&*os, address).unwrap().unwrap();
    to.timeout = timeout;
    RemoteSession::connect(os, &Settings::default(), &to, "", "").unwrap().into()
}

fn count_in(folder: &Path) -> usize {
    Connection::open(folder).table("items").count() as usize
}

#[test]
fn a_move_is_at_most_one_round_trip_and_a_scan_reads_ahead() {
    for table_type in [ADS_ADT, ADS_CDX] {
        let (server, _folder) = serve(table_type);
        let relay = Relay::to(server.address());
        let connection = Connection::open(Path::new(&relay.address("")));
        let table = connection.table_of_type("items", table_type);
        let order = table.orders()[0].handle;
        for handle in [table.handle, order] {
            assert_eq!(relay.round_trips(|| call!(AdsGotoBottom(handle))), 1);
            assert_eq!(relay.round_trips(|| call!(AdsSkip(handle, -200))), 1);
            assert_eq!(relay.round_trips(|| call!(AdsSkip(handle, -3))), 0);
            assert_eq!(relay.round_trips(|| call!(AdsSkip(handle, 1))), 1);
            assert_eq!(relay.round_trips(|| assert_eq!(table.cell(0), Cell::Integer(298))), 0);
            assert_eq!(relay.round_trips(|| call!(AdsGotoTop(handle))), 1);
        }
        assert_eq!(relay.round_trips(|| table.go_to(7)), 1);
        assert_eq!(relay.round_trips(|| assert!(yes(get!(AdsSeek(order, c_text!("42"), 2, 2, 2))))), 1);

        // The first record and the end take a trip each.
        let scan = || assert!(table.forwards(order).eq(1..=ROW_COUNT as u32));
        assert!(relay.round_trips(scan) <= 2 + ROW_COUNT / 10, "a fast scan may only fetch more at a time");
        call!(AdsCacheRecords(table.handle, 10));
        assert_eq!(relay.round_trips(scan), 2 + ROW_COUNT / 10);
        call!(AdsCacheRecords(table.handle, 100));
        assert_eq!(relay.round_trips(scan), 2 + ROW_COUNT / 100);
        assert_eq!(relay.round_trips(|| assert!(table.backwards(order).eq((1..=ROW_COUNT as u32).rev()))), 7);
        call!(AdsCacheRecords(table.handle, 0));
        assert_eq!(relay.round_trips(scan), 1 + ROW_COUNT);

        let statement = get!(AdsCreateSQLStatement(connection.0));
        call!(AdsStmtSetTableType(statement, table_type));
        let cursor = get!(AdsExecuteSQLDirect(statement, c_text!("SELECT DISTINCT id FROM items")));
        assert_eq!(relay.round_trips(|| (0..ROW_COUNT).for_each(|_| call!(AdsSkip(cursor, 1)))), 2);
        assert!(yes(get!(AdsAtEOF(cursor))));
    }
}

#[test]
fn reading_ahead_gives_the_records_that_a_local_session_gives() {
    for table_type in [ADS_ADT, ADS_CDX] {
        let (server, folder) = serve(table_type);
        let (os, settings) = (RealOs::shared(), Arc::new(Settings::default()));
        let connector = ace::net::connector(os.clone(), settings.clone());
        let local = Session::connect(os, settings, connector, folder.path().to_str().unwrap(), None, None).unwrap();
        let mut sides = [connect(&server.target(""), PATIENCE), AnySession::Local(local)].map(|mut session| {
            let options = OpenOptions { format: TableFormat::from_code(table_type.into()), ..OpenOptions::default() };
            let table = session.open_table("items", options).unwrap();
            let order = session.orders(table.cursor).unwrap()[0].id;
            (Row { record: table.layout.blank_record(), ..Row::default() }, session, table, order)
        });
        let (mut random, mut is_ordered) = (fastrand::Rng::with_seed(3), true);
        for step in 0..3000 {
            let (choice, number) = (random.u8(..40), random.u32(..40));
            is_ordered ^= random.u8(..10) == 0;
            for (side, (row, session, table, order)) in sides.iter_mut().enumerate() {
                let (cursor, walked, value) =
                    (table.cursor, is_ordered.then_some(*order), [Value::Integer(number.into())]);
                let filter = Condition { text: format!("id > {number} .AND. id < 70"), dialect: Default::default() };
                match choice {
                    0 => session.go(cursor, walked, Move::Top, row),
                    1 => session.go(cursor, walked, Move::Record(number), row),
                    2 => session.set_filter(cursor, (number < 30).then_some(&filter)),
                    3 => session.set_scope(
                        cursor,
                        *order,
                        ScopeEnd::Top,
                        (number < 9).then_some(SeekKey::Values(&value)),
                    ),
                    4 => session.reverse_order(cursor, *order, number < 9),
                    // The remote side moves the record in its order, and makes duplicate keys.
                    5 if row.number != 0 && side == 0 => session.edit(cursor, row).and_then(|()| {
                        table.layout.set(&mut row.record, 0, &value[0])?;
                        session.write(cursor, row, &[])
                    }),
                    5 if row.number != 0 => session.go(cursor, walked, Move::Skip(0), row),
                    5..12 => session.go(cursor, walked, Move::Skip(number as i32 % 9 - 4), row),
                    _ => session.go(cursor, walked, Move::Skip(if step % 60 < 35 { 1 } else { -1 }), row),
                }
                .unwrap();
            }
            let [remote, local] = sides.each_ref().map(|(row, ..)| (row.number, row.at_bof, row.at_eof, &row.record));
            assert_eq!(remote, local, "step {step}");
        }
    }
}

#[test]
fn a_commit_whose_answer_is_lost_says_that_its_outcome_is_unknown() {
    let (server, folder) = serve(ADS_ADT);
    for (is_commit_cut, words, count) in [(false, "is rolled back", ROW_COUNT), (true, "is unknown", ROW_COUNT + 1)] {
        let relay = Relay::to(server.address());
        let connection = Connection::open(Path::new(&relay.address("")));
        let table = connection.table("items");
        connection.begin();
        call!(AdsAppendRecord(table.handle));
        if is_commit_cut {
            table.write();
        }
        relay.set(Answers::Cut);
        assert_eq!(unsafe { (EXPORTS.AdsCommitTransaction)(connection.0) }, 6624);
        assert!(last_error().contains(words), "{}", last_error());
        assert_eq!(count_in(folder.path()), count);
    }
}

#[test]
fn a_silent_server_is_an_error_and_its_client_lets_go() {
    let (server, folder) = serve(ADS_ADT);
    let relay = Relay::to(server.address());
    let mut session = connect(&relay.address(""), Duration::from_secs(2));
    let cursor = session.open_table("items", Default::default()).unwrap().cursor;
    session.lock_table(cursor).unwrap();
    relay.set(Answers::Vanish);
    let started = Instant::now();
    let error = session.count(cursor, None).unwrap_err();
    assert!(error.code == 6610 && error.message.contains("silent for 2 s"), "{error}");
    assert!((Duration::from_secs(2)..Duration::from_secs(20)).contains(&started.elapsed()));
    assert_eq!(session.count(cursor, None).unwrap_err(), error);
    let local = Connection::open(folder.path());
    let table = local.table("items");
    wait_until("the lock is freed", || unsafe { (EXPORTS.AdsLockRecord)(table.handle, 1) } == 0);
}

#[test]
fn the_server_refuses_a_record_that_no_client_would_make() {
    let (server, folder) = serve(ADS_ADT);
    let mut session = connect(&server.target(""), PATIENCE);
    let table = session.open_table("items", Default::default()).unwrap();
    let (cursor, mut row) = (table.cursor, Row { record: table.layout.blank_record(), ..Row::default() });
    assert_eq!(session.go(cursor, None, Move::Top, &mut Row::default()).unwrap_err().code, 5073);
    session.go(cursor, None, Move::Top, &mut row).unwrap();
    session.edit(cursor, &mut row).unwrap();
    let mut odd = row.clone();
    odd.record[2] = 0xFF;
    assert!(session.write(cursor, &mut odd, &[]).is_err());

    // The edit decides which record is written, whatever the row says.
    table.layout.set(&mut row.record, 0, &Value::Integer(-1)).unwrap();
    (row.number, row.is_new) = (9, true);
    session.write(cursor, &mut row, &[]).unwrap();
    assert_eq!((row.number, count_in(folder.path())), (1, ROW_COUNT));
}

/// The frames of a session that uses every kind of argument.
fn record_session(server: &Server) -> Vec<Frame> {
    let relay = Relay::to(server.address());
    let mut session = connect(&relay.address(""), PATIENCE);
    let table = session.open_table("items", Default::default()).unwrap();
    let (cursor, row) = (table.cursor, &mut Row { record: table.layout.blank_record(), ..Row::default() });
    let order = session.orders(cursor).unwrap()[0].id;
    session.set_filter(cursor, Some(&Condition { text: "id > 3".into(), dialect: Default::default() })).unwrap();
    session.set_scope(cursor, order, ScopeEnd::Top, Some(SeekKey::Values(&[Value::Integer(5)]))).unwrap();
    session.seek(cursor, order, SeekKey::Raw(&[0x80]), SeekMode::Soft, row).unwrap();
    session.go_to_fraction(cursor, order, 0.5, row).unwrap();
    session.go(cursor, Some(order), Move::Skip(1), row).unwrap();
    session.key_of(cursor, order, row).unwrap();
    session.edit(cursor, row).unwrap();
    session.write(cursor, row, &[MemoEdit { field: 1, content: b"text".to_vec() }]).unwrap();
    session.read_memo(cursor, 1, row).unwrap();
    let id = session.prepare("SELECT DISTINCT id FROM items WHERE id < ?").unwrap().id;
    let outcome = session.execute_prepared(id, &[Value::Integer(9)], &StatementOptions::default()).unwrap();
    let Some(ResultCursor::Static(result)) = outcome.cursor else { panic!("the cursor is live") };
    session.read_result(result.id, 2, &mut Vec::new()).unwrap();
    session.close_table(cursor).unwrap();
    relay.sent()
}

#[test]
fn damaged_requests_end_at_most_their_own_connection() {
    let (mut server, folder) = serve(ADS_ADT);
    let (frames, mut bystander) = (record_session(&server), connect(&server.target(""), PATIENCE));
    let cursor = bystander.open_table("items", Default::default()).unwrap().cursor;
    let (mut random, mut refusal_count) = (fastrand::Rng::with_seed(8), 0);
    for _ in 0..300 {
        let mut frames = frames.clone();
        let victim = random.usize(1..frames.len());
        let payload = &mut frames[victim].1;
        // Most of the time the name of the operation is spared.
        let at = random.usize(payload.len().min(20) - 1..payload.len());
        match random.u8(..4) {
            0 => payload.truncate(at),
            1 => payload[at..].iter_mut().take(4).for_each(|byte| *byte = 0xFF),
            _ => payload[at] = random.u8(..),
        }
        let mut stream = TcpStream::connect(server.address()).unwrap();
        stream.set_read_timeout(Some(PATIENCE)).unwrap();
        for frame in &frames {
            write_frame(&mut stream, frame).unwrap();
            let (kind, answer) =
                std::iter::repeat_with(|| read_frame(&mut stream).unwrap()).find(|it| it.0 != WORKING).unwrap();
            if frame.0 == REQUEST && kind != REPLY {
                let refusal = String::from_utf8_lossy(&answer);
                assert!(refusal.contains("7149"), "{refusal}");
                refusal_count += 1;
                break;
            }
        }
    }
    assert!((30..270).contains(&refusal_count), "{refusal_count}");
    server.assert_running();
    assert_eq!(bystander.count(cursor, None).unwrap() as usize, ROW_COUNT);
    check(folder.path());
}
