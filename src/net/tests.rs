use std::io::{self, Read, Write};
use std::net::SocketAddr;
use std::time::Duration;

use super::frame::{self, Kind};
use super::messages::{Greeting, Message, Refusal};
use super::stop::Stop;
use super::wire::Wire;
use crate::os::{RealOs, Stream};

/// Hands over its bytes in random pieces with timeouts between them, then ends. It takes nothing.
struct Stuttering(io::Cursor<Vec<u8>>, fastrand::Rng);

impl Read for Stuttering {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.1.usize(1..40);
        if self.1.bool() { Err(io::ErrorKind::TimedOut.into()) } else { self.0.read(&mut buffer[..count]) }
    }
}

impl Write for Stuttering {
    fn write(&mut self, _: &[u8]) -> io::Result<usize> {
        Err(io::ErrorKind::TimedOut.into())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Stream for Stuttering {
    fn set_read_timeout(&mut self, _: Duration) -> io::Result<()> {
        Ok(())
    }

    fn set_write_timeout(&mut self, _: Duration) -> io::Result<()> {
        Ok(())
    }

    fn peer(&self) -> io::Result<SocketAddr> {
        Err(io::ErrorKind::NotConnected.into())
    }
}

fn wire(bytes: Vec<u8>, stop: Stop, patience: Duration) -> Wire {
    let stream = Stuttering(io::Cursor::new(bytes), fastrand::Rng::with_seed(3));
    Wire::new(RealOs::shared(), Box::new(stream), stop, patience)
}

fn framed(payload: &[u8]) -> Vec<u8> {
    let mut bytes = Vec::new();
    frame::encode(Kind::Request, &mut bytes, |out| out.extend(payload)).unwrap();
    bytes
}

#[test]
fn frames_survive_timeouts_in_their_middle() {
    let mut random = fastrand::Rng::with_seed(7);
    let payloads: Vec<Vec<u8>> = (0..200).map(|_| (0..random.usize(..100)).map(|_| random.u8(..)).collect()).collect();
    let mut wire = wire(payloads.iter().flat_map(|payload| framed(payload)).collect(), Stop::default(), Duration::ZERO);
    let mut received = Vec::new();
    let end = loop {
        match wire.receive(Duration::ZERO) {
            Ok(frame) => received.extend(frame.map(|(_, payload)| payload.to_vec())),
            Err(error) => break error,
        }
    };
    assert_eq!((received, end.code), (payloads, 6624));
}

#[test]
fn no_flipped_bit_passes() {
    let good = framed(b"some payload");
    assert_eq!(frame::measure(&good, 100).unwrap(), Some((Kind::Request, 21)));
    for bit in 0..good.len() * 8 {
        let mut bytes = [&good[..], &[0; 100]].concat();
        bytes[bit / 8] ^= 1 << (bit % 8);
        assert!(frame::measure(&bytes, 100).is_err(), "bit {bit}");
    }
}

#[test]
fn a_send_that_nobody_takes_ends_by_patience_or_by_a_stop() {
    let error = wire(Vec::new(), Stop::default(), Duration::from_millis(5)).send(Kind::Request, |_| {}).unwrap_err();
    assert_eq!(error.code, 6610);
    let stop = Stop::default();
    stop.request();
    let error = wire(Vec::new(), stop, Duration::from_hours(1)).send(Kind::Request, |_| {}).unwrap_err();
    assert_eq!(error.message, "the daemon is stopping");
}

#[test]
fn a_later_version_is_named_whatever_else_its_greeting_holds() {
    let error = Greeting::accept(Kind::Greeting, br#"{"version":2,"user":[]}"#).err().unwrap();
    assert!(error.code == 6316 && error.message.contains("version 2"), "{error}");
}

#[test]
fn a_refusal_cannot_claim_success_or_forge_a_line() {
    let error = Refusal::decode(Kind::Refusal, br#"{"code":0,"message":"a\nb"}"#).unwrap().into_error();
    assert_eq!((error.code, error.message.as_str()), (7149, "the server refused: a b"));
}
