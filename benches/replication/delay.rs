//! A proxy on loopback that makes a server seem far away.

use std::io::{Read, Write};
use std::net::{Shutdown, SocketAddr, TcpListener, TcpStream};
use std::sync::mpsc;
use std::thread;
use std::time::{Duration, Instant};

const PIECE_BYTES: usize = 256 << 10;

/// Returns where it listens.
pub fn start_proxy(server: SocketAddr, round_trip: Duration) -> SocketAddr {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap();
    thread::spawn(move || {
        for client in listener.incoming().flatten() {
            let server = TcpStream::connect(server).unwrap();
            carry(client.try_clone().unwrap(), server.try_clone().unwrap(), round_trip / 2);
            carry(server, client, round_trip / 2);
        }
    });
    address
}

fn carry(mut from: TcpStream, mut to: TcpStream, delay: Duration) {
    to.set_nodelay(true).unwrap();
    let (line, arrivals) = mpsc::channel();
    thread::spawn(move || {
        let mut buffer = vec![0; PIECE_BYTES];
        while let Ok(count @ 1..) = from.read(&mut buffer)
            && line.send((Instant::now() + delay, buffer[..count].to_vec())).is_ok()
        {}
    });
    thread::spawn(move || {
        let _ = arrivals.iter().try_for_each(|(due, piece)| {
            thread::sleep(due.saturating_duration_since(Instant::now()));
            to.write_all(&piece)
        });
        let _ = to.shutdown(Shutdown::Both);
    });
}
