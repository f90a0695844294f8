//! A socket to a database server, in plaintext or through TLS. No wait on it is without end.

use std::io::{self, Read, Write};
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use ace::codes::{DEUCE_CONNECTION_LOST, DEUCE_REPLY_TIMED_OUT, DEUCE_SERVER_UNREACHABLE};
use ace::error::{Error, Result};
use ace::net::{tls_client, tls_failure};
use ace::os::{Os, Stream};
use ace::replication::catalog::Trust;
use rustls::Connection;

/// For the connection, and for each step of a login.
const CONNECT_PATIENCE: Duration = Duration::from_secs(10);
/// A server's machine that is silent for so long is gone, whatever the server was doing.
const KEEP_ALIVE: Duration = Duration::from_secs(30);

pub struct Channel {
    stream: Box<dyn Stream>,
    tls: Option<Box<Connection>>,
}

/// The error for a read or write of a channel.
pub fn lost(cause: io::Error) -> Error {
    let (code, text) = match cause.kind() {
        _ if let Some(tls) = cause.get_ref().and_then(|inner| inner.downcast_ref::<rustls::Error>()) => {
            return tls_failure(tls.clone());
        }
        io::ErrorKind::TimedOut => (DEUCE_REPLY_TIMED_OUT, "the server did not answer in time".into()),
        io::ErrorKind::UnexpectedEof => (DEUCE_CONNECTION_LOST, "the server closed the connection".into()),
        _ => (DEUCE_CONNECTION_LOST, format!("the connection was lost: {cause}")),
    };
    Error { is_from_system: true, ..Error::new(code, text) }
}

impl Channel {
    pub fn connect(os: &dyn Os, host: &str, port: u16) -> Result<Self> {
        let mut stream = os.connect(host, port, CONNECT_PATIENCE).map_err(|cause| Error {
            is_from_system: true,
            ..Error::new(DEUCE_SERVER_UNREACHABLE, format!("cannot reach {host} on port {port}: {cause}"))
        })?;
        stream.keep_alive(KEEP_ALIVE).map_err(lost)?;
        let mut channel = Self { stream, tls: None };
        channel.set_patience(CONNECT_PATIENCE)?;
        Ok(channel)
    }

    /// How long the server may take no byte, or send none.
    pub fn set_patience(&mut self, patience: Duration) -> Result<()> {
        self.stream.set_read_timeout(patience).and_then(|()| self.stream.set_write_timeout(patience)).map_err(lost)
    }

    /// The path of a CA file starts from `folder`.
    pub fn secure(&mut self, os: &Arc<dyn Os>, folder: &Path, host: &str, trust: &Trust) -> Result<()> {
        let mut tls = tls_client(os, folder, host, trust)?;
        while tls.is_handshaking() {
            tls.complete_io(&mut self.stream).map_err(lost)?;
        }
        self.tls = Some(Box::new(tls));
        Ok(())
    }
}

impl Read for Channel {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match self.tls.as_deref_mut() {
            Some(Connection::Client(tls)) => rustls::Stream::new(tls, &mut self.stream).read(buffer),
            _ => self.stream.read(buffer),
        }
    }
}

impl Write for Channel {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let Some(tls) = &mut self.tls else { return self.stream.write(bytes) };
        let taken = tls.writer().write(bytes)?;
        while tls.wants_write() {
            tls.write_tls(&mut self.stream)?;
        }
        Ok(taken)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.stream.flush()
    }
}
