//! `deuce serve` as a child process.

use std::net::{Ipv4Addr, SocketAddr, TcpStream};
use std::path::Path;
use std::process::Command;

use socket2::{Domain, Socket, Type};

use super::process::Process;
use super::{deuce, wait_until};

/// A free loopback port. The socket is bound but does not listen, so a server can listen there and nobody else is
/// given the port while the server is down.
pub fn reserve_port() -> (Socket, SocketAddr) {
    let reservation = Socket::new(Domain::IPV4, Type::STREAM, None).unwrap();
    reservation.bind(&SocketAddr::from((Ipv4Addr::LOCALHOST, 0)).into()).unwrap();
    reservation.set_reuse_address(true).unwrap();
    let address = reservation.local_addr().unwrap().as_socket().unwrap();
    (reservation, address)
}

/// A server on a free loopback port, killed when dropped.
pub struct Server {
    pub process: Process,
    address: SocketAddr,
    command: Command,
    _reservation: Socket,
}

impl Server {
    pub fn start(data: &Path) -> Self {
        Self::start_with(data, |command| command)
    }

    /// `configure` adds options and variables.
    pub fn start_with(data: &Path, configure: impl FnOnce(&mut Command) -> &mut Command) -> Self {
        Self::start_program(deuce(), data, configure)
    }

    /// `command` starts some build of the program.
    pub fn start_program(
        mut command: Command,
        data: &Path,
        configure: impl FnOnce(&mut Command) -> &mut Command,
    ) -> Self {
        let (reservation, address) = reserve_port();
        configure(command.arg("serve").arg("--data").arg(data).arg("--listen").arg(address.to_string()));
        let mut server = Self { process: Process::start(&mut command), address, command, _reservation: reservation };
        wait_until("deuce serve listens", || {
            server.assert_running();
            TcpStream::connect(address).is_ok()
        });
        server
    }

    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// The address by which a subscription reaches a dictionary in the data folder.
    pub fn target(&self, dictionary: &str) -> String {
        format!("tcp://{}/{dictionary}", self.address)
    }

    #[track_caller]
    pub fn assert_running(&mut self) {
        if let Some(status) = self.process.status() {
            panic!("deuce serve ended by itself, {status}: {}", self.process.errors());
        }
    }

    /// Sends SIGKILL and starts the server again on its port, without waiting for it to listen.
    pub fn kill_and_restart(&mut self) {
        self.assert_running();
        self.process.kill();
        self.process = Process::start(&mut self.command);
    }
}
