//! Frames from a peer. Each part of the input is a kind and a payload; requests go to a real target, whose tables
//! must be sound whatever it is sent.
#![no_main]

use std::path::Path;

use ace::replication::{Receiver, Request, Site};
use ace::sql::change::ConflictTriggers;
use deuce_fuzz::conversation::Conversation;
use deuce_fuzz::frame::{self, FRAME_LIMIT_BYTES, HEADER_LENGTH, Kind};
use deuce_fuzz::machine::{Machine, settings};
use deuce_fuzz::messages::{Challenge, Greeting, Message, Proof, Refusal, Welcome};
use deuce_fuzz::sample::{SITES, TARGET};
use deuce_fuzz::{SEPARATOR, parts, plant};

const KINDS: [Kind; 6] = [Kind::Request, Kind::Greeting, Kind::Challenge, Kind::Proof, Kind::Welcome, Kind::Refusal];

fn seeds() -> [Vec<u8>; 2] {
    let requests: Vec<_> =
        Conversation::record().requests.iter().map(|request| [&[0], &request[..]].concat()).collect();
    let (stream, dictionary, user) = ("replication".into(), "target.add".into(), "adssys".into());
    let login = [
        Greeting { version: 1, stream, dictionary, user, nonce: [1; 16], places: Vec::new(), program: String::new() }
            .encode(),
        Challenge { salt: vec![2; 16], iterations: 4096, nonce: [3; 16] }.encode(),
        Proof { proof: [4; 32] }.encode(),
        Welcome { signature: [5; 32] }.encode(),
        Refusal::of(&ace::error::Error::new(7078, "no")).encode(),
    ];
    let login: Vec<_> = (1..).zip(login).map(|(kind, payload)| [vec![kind], payload].concat()).collect();
    [requests.join(SEPARATOR), login.join(SEPARATOR)]
}

libfuzzer_sys::fuzz_target!(init: plant("wire", seeds()), |input: &[u8]| {
    let _ = frame::measure(input, FRAME_LIMIT_BYTES);
    let machine = Machine::with(&SITES);
    let open = || Site::open(machine.clone(), settings(), Path::new(TARGET)).unwrap();
    let (mut receiver, mut sealed) = (Receiver::new(open(), "", ConflictTriggers::boxed("")), Vec::new());
    for (kind, payload) in parts(input).filter_map(<[u8]>::split_first) {
        let kind = KINDS[usize::from(*kind) % KINDS.len()];
        frame::encode(kind, &mut sealed, |out| out.extend(payload)).unwrap();
        assert_eq!(frame::measure(&sealed, FRAME_LIMIT_BYTES), Ok(Some((kind, HEADER_LENGTH + payload.len()))));
        let _ = match kind {
            Kind::Greeting => Greeting::accept(kind, payload).map(drop),
            Kind::Challenge => Challenge::decode(kind, payload).map(drop),
            Kind::Proof => Proof::decode(kind, payload).map(drop),
            Kind::Welcome => Welcome::decode(kind, payload).map(drop),
            Kind::Refusal => Refusal::decode(kind, payload).and_then(|refusal| Err(refusal.into_error())),
            _ => Request::decode(payload).map(|request| drop(receiver.handle(request))),
        };
    }
    assert_eq!(open().check(), Ok(Vec::new()));
});
