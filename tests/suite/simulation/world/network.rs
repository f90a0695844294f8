//! TCP between machines: bytes arrive late and in pieces, and connections stall, break and corrupt.

use std::collections::VecDeque;
use std::io::{self, ErrorKind, Read, Write};
use std::net::SocketAddr;
use std::time::Duration;

use ace::os::{Listener, Stream};
use fastrand::Rng;

use super::scheduler::{self, Event, NEVER};
use super::{Machine, Process, World, with};

/// What a connection holds before its writer must wait.
const WINDOW_BYTES: usize = 64 << 10;

/// One end of a connection. Ends `2n` and `2n + 1` are each other's.
struct End {
    machine: Machine,
    /// Absent once it is closed.
    owner: Option<Process>,
    /// With the time at which each piece arrives. An empty one is the end of the stream.
    incoming: VecDeque<(u64, Vec<u8>)>,
    stalled_until_us: u64,
    reset_at_us: u64,
    /// What happens to the next bytes that it writes.
    fault: Option<LinkFault>,
}

struct Port {
    machine: Machine,
    number: u16,
    owner: Process,
    callers: VecDeque<usize>,
}

pub struct Network {
    ends: Vec<End>,
    ports: Vec<Port>,
    longest_delay_us: u64,
}

#[derive(Clone, Copy, Debug)]
pub enum LinkFault {
    /// Only some of the bytes arrive, and each end learns of it in its own time.
    Cut,
    /// Some of the bytes arrive at once, and the rest after this long.
    Stall(Duration),
    FlipBit,
}

/// Has the fault strike the next write to one of the open connections, if there are any.
pub fn disturb_link(fault: LinkFault) {
    with(|world| {
        let open: Vec<_> = world.network.ends.iter_mut().filter(|end| end.owner.is_some()).collect();
        world.random.choice(open).into_iter().for_each(|end| end.fault = Some(fault));
    });
}

/// When an end finds out that its peer is gone. Rarely, only the program's own timeouts tell it.
fn time_of_reset(now_us: u64, random: &mut Rng) -> u64 {
    if random.u8(..40) == 0 { NEVER } else { now_us + (random.u64(..4_000_000) >> random.u8(..12)) }
}

impl Network {
    pub fn new(random: &mut Rng) -> Self {
        Self { ends: Vec::new(), ports: Vec::new(), longest_delay_us: 100 << random.u8(..9) }
    }

    /// Its peers are told nothing.
    pub fn lose_machine(&mut self, machine: Machine, now_us: u64, random: &mut Rng) {
        for index in 0..self.ends.len() {
            if self.ends[index].machine == machine && self.ends[index].owner.take().is_some() {
                let peer = &mut self.ends[index ^ 1];
                peer.reset_at_us = peer.reset_at_us.min(time_of_reset(now_us, random));
            }
        }
    }
}

impl World {
    fn deliver(&mut self, to: usize, bytes: &[u8]) {
        let end = &mut self.network.ends[to];
        let at_us = (self.now_us + self.random.u64(..self.network.longest_delay_us)).max(end.stalled_until_us);
        end.incoming.push_back((at_us, bytes.to_vec()));
        self.scheduler.notify(Event::Socket(to), at_us);
    }

    /// Returns how many of the bytes were taken.
    fn send(&mut self, from: usize, bytes: &[u8]) -> usize {
        let (to, fault) = (from ^ 1, self.network.ends[from].fault.take());
        let is_short = fault.is_some() || self.random.u8(..8) == 0;
        let mut piece = bytes[..if is_short { self.random.usize(1..=bytes.len()) } else { bytes.len() }].to_vec();
        if let Some(LinkFault::FlipBit) = fault {
            *self.random.choice(&mut piece).unwrap() ^= 1 << self.random.u8(..8);
        }
        self.deliver(to, &piece);
        let name = match fault {
            None => return piece.len(),
            Some(LinkFault::FlipBit) => "flipped bit",
            Some(LinkFault::Stall(time)) => {
                self.network.ends[to].stalled_until_us = self.now_us + time.as_micros() as u64;
                "stalled link"
            }
            Some(LinkFault::Cut) => {
                for end in &mut self.network.ends[from & !1..][..2] {
                    end.stalled_until_us = NEVER;
                    end.reset_at_us = end.reset_at_us.min(time_of_reset(self.now_us, &mut self.random));
                }
                "cut link"
            }
        };
        self.tell(1, format_args!("[{name}]"));
        *self.counts.entry(name).or_default() += 1;
        piece.len()
    }

    fn close(&mut self, end: usize) {
        if self.network.ends[end].owner.take().is_some() {
            self.deliver(end ^ 1, &[]);
        }
    }

    pub(super) fn close_sockets_of(&mut self, process: Process) {
        self.network.ports.retain(|port| port.owner != process);
        for end in 0..self.network.ends.len() {
            if self.network.ends[end].owner == Some(process) {
                self.close(end);
            }
        }
    }
}

fn address(machine: Machine, port: u16) -> SocketAddr {
    ([192, 0, 2, machine.0 as u8 + 1], port).into()
}

pub fn connect(process: Process, host: &str, port: u16, timeout: Duration) -> io::Result<Box<dyn Stream>> {
    let delay_us = process.call(|world, _| Ok(world.random.u64(..world.network.longest_delay_us)))?;
    scheduler::sleep(timeout.min(Duration::from_micros(delay_us)));
    let end = process.call(|World { network, machines, scheduler, .. }, machine| {
        let is_it = |own: &&mut Port| own.number == port && machines[own.machine.0].name == host;
        let port = network.ports.iter_mut().find(is_it).ok_or(ErrorKind::ConnectionRefused)?;
        let end = network.ends.len();
        network.ends.extend([(machine, process), (port.machine, port.owner)].map(|(machine, owner)| End {
            machine,
            owner: Some(owner),
            incoming: VecDeque::new(),
            stalled_until_us: 0,
            reset_at_us: NEVER,
            fault: None,
        }));
        port.callers.push_back(end + 1);
        scheduler.notify(Event::Caller(port.machine), 0);
        Ok(end)
    })?;
    Ok(Socket::boxed(process, end))
}

pub fn listen(process: Process, number: u16) -> io::Result<Box<dyn Listener>> {
    let machine = process.call(|World { network, .. }, machine| {
        if network.ports.iter().any(|port| (port.machine, port.number) == (machine, number)) {
            return Err(ErrorKind::AddrInUse.into());
        }
        network.ports.push(Port { machine, number, owner: process, callers: VecDeque::new() });
        Ok(machine)
    })?;
    Ok(Box::new(Listening { process, machine, number }))
}

struct Listening {
    process: Process,
    machine: Machine,
    number: u16,
}

impl Listening {
    fn is(&self, port: &Port) -> bool {
        (port.owner, port.number) == (self.process, self.number)
    }
}

impl Listener for Listening {
    fn accept(&mut self, timeout: Duration) -> io::Result<Option<Box<dyn Stream>>> {
        let next = |world: &mut World| world.network.ports.iter_mut().find(|port| self.is(port))?.callers.pop_front();
        let caller = self.process.call(|world, _| Ok(next(world)))?.or_else(|| {
            scheduler::wait(Event::Caller(self.machine), scheduler::deadline_us(timeout));
            with(next)
        });
        Ok(caller.map(|end| Socket::boxed(self.process, end)))
    }

    fn address(&self) -> io::Result<SocketAddr> {
        Ok(address(self.machine, self.number))
    }
}

impl Drop for Listening {
    fn drop(&mut self) {
        with(|world| {
            let ports: Vec<_> = world.network.ports.extract_if(.., |port| self.is(port)).collect();
            ports.into_iter().flat_map(|port| port.callers).for_each(|end| world.close(end));
        });
    }
}

struct Socket {
    process: Process,
    end: usize,
    read_timeout: Duration,
    write_timeout: Duration,
}

impl Socket {
    fn boxed(process: Process, end: usize) -> Box<dyn Stream> {
        Box::new(Self { process, end, read_timeout: Duration::MAX, write_timeout: Duration::MAX })
    }

    /// Repeats `attempt` until it moves bytes. Until then it says when to look again.
    fn transfer(
        &self,
        timeout: Duration,
        mut attempt: impl FnMut(&mut World) -> Result<usize, u64>,
    ) -> io::Result<usize> {
        self.process.enter()?;
        let deadline_us = scheduler::deadline_us(timeout);
        loop {
            let (now_us, reset_at_us) = with(|world| (world.now_us, world.network.ends[self.end].reset_at_us));
            if now_us >= reset_at_us {
                return Err(ErrorKind::ConnectionReset.into());
            }
            match with(&mut attempt) {
                Ok(count) => return Ok(count),
                Err(_) if now_us >= deadline_us => return Err(ErrorKind::TimedOut.into()),
                Err(next_us) => scheduler::wait(Event::Socket(self.end), next_us.min(deadline_us).min(reset_at_us)),
            }
        }
    }
}

impl Read for Socket {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.transfer(self.read_timeout, |world| {
            let incoming = &mut world.network.ends[self.end].incoming;
            let (at_us, piece) = incoming.front_mut().ok_or(NEVER)?;
            if *at_us > world.now_us {
                return Err(*at_us);
            }
            let count = piece.len().min(buffer.len());
            buffer[..count].copy_from_slice(piece.drain(..count).as_slice());
            if count > 0 && piece.is_empty() {
                incoming.pop_front();
            }
            Ok(count)
        })
    }
}

impl Write for Socket {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.transfer(self.write_timeout, |world| {
            let peer = &world.network.ends[self.end ^ 1];
            let held: usize = peer.incoming.iter().map(|(_, piece)| piece.len()).sum();
            match bytes.len().min(WINDOW_BYTES.saturating_sub(held)) {
                _ if bytes.is_empty() || peer.owner.is_none() => Ok(bytes.len()),
                0 => Err(world.now_us + 10_000),
                count => Ok(world.send(self.end, &bytes[..count])),
            }
        })
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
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
        Ok(address(with(|world| world.network.ends[self.end ^ 1].machine), 49_152))
    }
}

impl Drop for Socket {
    fn drop(&mut self) {
        with(|world| world.close(self.end));
    }
}
