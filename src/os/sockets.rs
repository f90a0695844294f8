//! TCP on the real machine.

use std::io::{self, Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream, ToSocketAddrs};
use std::time::Duration;

use super::{Listener, Stream, platform};

/// The system takes a timeout of zero to mean "for ever".
const SHORTEST_TIMEOUT: Duration = Duration::from_micros(1);

struct Socket(TcpStream);

pub fn connect(host: &str, port: u16, timeout: Duration) -> io::Result<Box<dyn Stream>> {
    let mut failure = io::Error::new(io::ErrorKind::NotFound, "the name has no address");
    for address in (host, port).to_socket_addrs()? {
        match TcpStream::connect_timeout(&address, timeout) {
            Ok(stream) => return wrap(stream),
            Err(cause) => failure = cause,
        }
    }
    Err(failure)
}

pub fn listen(host: &str, port: u16) -> io::Result<Box<dyn Listener>> {
    let listener = TcpListener::bind((host, port))?;
    listener.set_nonblocking(true)?;
    Ok(Box::new(listener))
}

fn wrap(stream: TcpStream) -> io::Result<Box<dyn Stream>> {
    stream.set_nonblocking(false)?;
    stream.set_nodelay(true)?;
    Ok(Box::new(Socket(stream)))
}

/// Unix reports a socket's timeout as `WouldBlock`.
fn name_timeout(cause: io::Error) -> io::Error {
    match cause.kind() {
        io::ErrorKind::WouldBlock => io::ErrorKind::TimedOut.into(),
        _ => cause,
    }
}

impl Read for Socket {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer).map_err(name_timeout)
    }
}

impl Write for Socket {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.write(bytes).map_err(name_timeout)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}

impl Stream for Socket {
    fn set_read_timeout(&mut self, timeout: Duration) -> io::Result<()> {
        self.0.set_read_timeout(Some(timeout.max(SHORTEST_TIMEOUT)))
    }

    fn set_write_timeout(&mut self, timeout: Duration) -> io::Result<()> {
        self.0.set_write_timeout(Some(timeout.max(SHORTEST_TIMEOUT)))
    }

    fn peer(&self) -> io::Result<SocketAddr> {
        self.0.peer_addr()
    }
}

impl Listener for TcpListener {
    fn accept(&mut self, timeout: Duration) -> io::Result<Option<Box<dyn Stream>>> {
        platform::await_client(self, timeout);
        match TcpListener::accept(self) {
            Ok((stream, _)) => wrap(stream).map(Some),
            Err(cause) if cause.kind() == io::ErrorKind::WouldBlock => Ok(None),
            Err(cause) => Err(cause),
        }
    }

    fn address(&self) -> io::Result<SocketAddr> {
        self.local_addr()
    }
}
