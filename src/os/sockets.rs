//! TCP on the real machine.
//!
//! Sockets never block, and waits are polls. The system's own timeouts last at least a clock tick, and
//! on Windows they leave a socket unfit for further use.

use std::io::{self, Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream, ToSocketAddrs};
use std::time::{Duration, Instant};

use socket2::{SockRef, TcpKeepalive};

use super::{Listener, Stream, platform};

/// Until the owner sets another.
const FIRST_TIMEOUT: Duration = Duration::from_secs(60);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Readiness {
    /// For a listener: a client is waiting.
    Read,
    Write,
}

struct Socket {
    stream: TcpStream,
    read_timeout: Duration,
    write_timeout: Duration,
}

/// A name's addresses share the time.
pub fn connect(host: &str, port: u16, timeout: Duration) -> io::Result<Box<dyn Stream>> {
    let addresses: Vec<_> = (host, port).to_socket_addrs()?.collect();
    let deadline = Instant::now() + timeout;
    let mut failure = io::Error::new(io::ErrorKind::NotFound, "the name has no address");
    for (index, address) in addresses.iter().enumerate() {
        let share = deadline.saturating_duration_since(Instant::now()) / (addresses.len() - index) as u32;
        match TcpStream::connect_timeout(address, share.max(Duration::from_millis(1))) {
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
    stream.set_nonblocking(true)?;
    stream.set_nodelay(true)?;
    Ok(Box::new(Socket { stream, read_timeout: FIRST_TIMEOUT, write_timeout: FIRST_TIMEOUT }))
}

impl Socket {
    fn when_ready(
        &self,
        readiness: Readiness,
        timeout: Duration,
        mut transfer: impl FnMut(&TcpStream) -> io::Result<usize>,
    ) -> io::Result<usize> {
        let started = Instant::now();
        loop {
            match transfer(&self.stream) {
                Err(cause) if cause.kind() == io::ErrorKind::WouldBlock => {}
                outcome => return outcome,
            }
            match timeout.checked_sub(started.elapsed()).filter(|left| !left.is_zero()) {
                Some(left) => platform::await_socket(&self.stream, readiness, left),
                None => return Err(io::ErrorKind::TimedOut.into()),
            }
        }
    }
}

impl Read for Socket {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.when_ready(Readiness::Read, self.read_timeout, |mut stream| stream.read(buffer))
    }
}

impl Write for Socket {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.when_ready(Readiness::Write, self.write_timeout, |mut stream| stream.write(bytes))
    }

    fn flush(&mut self) -> io::Result<()> {
        self.stream.flush()
    }
}

impl Stream for Socket {
    fn set_read_timeout(&mut self, timeout: Duration) -> io::Result<()> {
        self.read_timeout = timeout;
        Ok(())
    }

    fn set_write_timeout(&mut self, timeout: Duration) -> io::Result<()> {
        self.write_timeout = timeout;
        Ok(())
    }

    fn peer(&self) -> io::Result<SocketAddr> {
        self.stream.peer_addr()
    }

    /// Systems give up after 9 or 10 probes.
    fn keep_alive(&mut self, limit: Duration) -> io::Result<()> {
        let (socket, part) = (SockRef::from(&self.stream), |parts: u32| (limit / parts).max(Duration::from_secs(1)));
        #[cfg(target_os = "linux")]
        socket.set_tcp_user_timeout(Some(limit))?;
        socket.set_tcp_keepalive(&TcpKeepalive::new().with_time(part(2)).with_interval(part(20)))
    }
}

impl Listener for TcpListener {
    fn accept(&mut self, timeout: Duration) -> io::Result<Option<Box<dyn Stream>>> {
        platform::await_socket(self, Readiness::Read, timeout);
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
