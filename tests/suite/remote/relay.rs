//! Stands between one client and a server on loopback, keeps what the client sends, and can withhold the answers.

use std::io::{self, Read, Write};
use std::net::{Shutdown, SocketAddr, TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::thread;

pub const REQUEST: u8 = 6;
pub const REPLY: u8 = 7;

pub type Frame = (u8, Vec<u8>);

/// Written from `docs/protocol.md`.
pub fn read_frame(stream: &mut TcpStream) -> io::Result<Frame> {
    let mut header = [0; 9];
    stream.read_exact(&mut header)?;
    let mut payload = vec![0; u32::from_le_bytes(header[1..5].try_into().unwrap()) as usize];
    stream.read_exact(&mut payload)?;
    Ok((header[0], payload))
}

pub fn write_frame(stream: &mut TcpStream, (kind, payload): &Frame) -> io::Result<()> {
    let start = [&[*kind], &(payload.len() as u32).to_le_bytes()[..]].concat();
    let crc = crc32c::crc32c_append(crc32c::crc32c(&start), payload);
    stream.write_all(&[&start, &crc.to_le_bytes()[..], payload].concat())
}

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Answers {
    #[default]
    Pass,
    Vanish,
    /// The connection is cut when the next reply comes.
    Cut,
}

#[derive(Default)]
struct State {
    sent: Vec<Frame>,
    answers: Answers,
}

pub struct Relay {
    address: SocketAddr,
    state: Arc<Mutex<State>>,
}

impl Relay {
    pub fn to(server: SocketAddr) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let relay = Self { address: listener.local_addr().unwrap(), state: Arc::default() };
        let state = relay.state.clone();
        thread::spawn(move || {
            let (client, server) = (listener.accept().unwrap().0, TcpStream::connect(server).unwrap());
            let carry = |from: &TcpStream, to: &TcpStream, passes: &(dyn Fn(&Frame) -> Option<bool> + Sync)| {
                let (mut from, mut to) = (from.try_clone().unwrap(), to.try_clone().unwrap());
                to.set_nodelay(true).unwrap();
                while let Ok(frame) = read_frame(&mut from)
                    && passes(&frame).is_some_and(|passes| !passes || write_frame(&mut to, &frame).is_ok())
                {
                }
                let _ = to.shutdown(Shutdown::Both);
            };
            thread::scope(|scope| {
                scope.spawn(|| {
                    carry(&client, &server, &|frame| {
                        state.lock().unwrap().sent.push(frame.clone());
                        Some(true)
                    })
                });
                carry(&server, &client, &|frame| match state.lock().unwrap().answers {
                    Answers::Cut if frame.0 == REPLY => None,
                    answers => Some(answers != Answers::Vanish),
                });
            });
        });
        relay
    }

    pub fn address(&self, name: &str) -> String {
        format!("tcp://{}/{name}", self.address)
    }

    pub fn set(&self, answers: Answers) {
        self.state.lock().unwrap().answers = answers;
    }

    pub fn sent(&self) -> Vec<Frame> {
        self.state.lock().unwrap().sent.clone()
    }

    pub fn round_trips(&self, work: impl FnOnce()) -> usize {
        let count = || self.state.lock().unwrap().sent.iter().filter(|frame| frame.0 == REQUEST).count();
        let before = count();
        work();
        count() - before
    }
}
