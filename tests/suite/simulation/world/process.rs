//! A process, and the system as it sees it.

use std::ffi::OsString;
use std::io;
use std::path::{Component, Path, PathBuf};
use std::time::Duration;

use ace::os::{Access, File, Listener, Os, Safeguard, Stat, Stream, Thread};

use super::files::{self, Operation};
use super::scheduler::{self, Event, NEVER, Task};
use super::{Machine, World, network, with};

/// The start of 2026.
const EPOCH_US: i64 = 1_767_225_600_000_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Process(pub(super) usize);

pub struct State {
    pub name: String,
    /// The director has none.
    pub machine: Option<Machine>,
    pub is_alive: bool,
}

impl World {
    pub(super) fn wall_clock_us(&self, machine: Machine) -> i64 {
        EPOCH_US + self.now_us as i64 + self.machines[machine.0].clock_offset_us
    }
}

impl Process {
    pub(super) fn new(machine: Machine, name: &str) -> Self {
        with(|world| {
            let name = format!("{}/{name}", world.machines[machine.0].name);
            world.processes.push(State { name, machine: Some(machine), is_alive: true });
            Self(world.processes.len() - 1)
        })
    }

    pub fn machine(self) -> Option<Machine> {
        with(|world| world.processes[self.0].machine)
    }

    pub fn is_alive(self) -> bool {
        with(|world| world.processes[self.0].is_alive)
    }

    pub fn await_end(self) {
        while self.is_alive() {
            scheduler::wait(Event::Exited(self), NEVER);
        }
    }

    pub fn kill(self) {
        with(|world| {
            let state = &mut world.processes[self.0];
            let (true, Some(machine)) = (std::mem::take(&mut state.is_alive), state.machine) else { return };
            world.tell(2, format_args!("{} ends", world.processes[self.0].name));
            world.release_locks(machine, |lock| lock.process == self);
            world.close_sockets_of(self);
            world.scheduler.doom(self);
        });
    }

    /// The start of every call, where the turn may pass to another thread, and the process may die.
    pub(super) fn enter(self) -> io::Result<Machine> {
        let entered = with(|world| {
            let state = &world.processes[self.0];
            let machine = state.machine.filter(|_| state.is_alive && !std::thread::panicking())?;
            let pause_us = if world.machines[machine.0].is_apart { None } else { world.take_call(self) };
            Some((machine, pause_us.map(|pause_us| world.now_us + pause_us)))
        });
        let (machine, until_us) = entered.ok_or(io::ErrorKind::BrokenPipe)?;
        until_us.inspect(|until_us| scheduler::wait(Event::Nothing, *until_us));
        Ok(machine)
    }

    pub(super) fn call<T>(self, work: impl FnOnce(&mut World, Machine) -> io::Result<T>) -> io::Result<T> {
        let machine = self.enter()?;
        with(|world| work(world, machine))
    }
}

/// The current folder is the root, and there are no links.
fn absolute(path: &Path) -> String {
    let mut name = String::with_capacity(32);
    for part in path.components() {
        match part {
            Component::Normal(part) => name.extend(["/", &part.to_string_lossy()]),
            Component::ParentDir => name.truncate(name.rfind('/').unwrap_or(0)),
            _ => {}
        }
    }
    name
}

impl Os for Process {
    fn open(&self, path: &Path, access: Access) -> io::Result<Box<dyn File>> {
        files::open(*self, absolute(path), access)
    }

    fn stat(&self, path: &Path) -> io::Result<Stat> {
        self.call(|world, machine| world.machines[machine.0].disk.stat(&absolute(path)))
    }

    fn rename(&self, from: &Path, to: &Path) -> io::Result<()> {
        let (from, to) = (absolute(from), absolute(to));
        self.call(|world, machine| {
            world.attempt(*self, machine, Operation::Write, &from, format_args!("rename to {to}"))?;
            world.machines[machine.0].disk.rename(&from, Some(&to))
        })
    }

    fn remove(&self, path: &Path) -> io::Result<()> {
        let path = absolute(path);
        self.call(|world, machine| {
            world.machines[machine.0].disk.stat(&path)?;
            world.attempt(*self, machine, Operation::Write, &path, format_args!("remove"))?;
            world.machines[machine.0].disk.rename(&path, None)
        })
    }

    fn list(&self, folder: &Path) -> io::Result<Vec<OsString>> {
        self.call(|world, machine| {
            let mut names: Vec<_> =
                world.machines[machine.0].disk.list(&absolute(folder)).map(OsString::from).collect();
            world.random.shuffle(&mut names);
            Ok(names)
        })
    }

    fn sync_folder(&self, folder: &Path) -> io::Result<()> {
        let folder = absolute(folder);
        self.call(|world, machine| {
            world.attempt(*self, machine, Operation::Sync, &folder, format_args!("sync"))?;
            world.machines[machine.0].disk.sync_folder(&folder);
            Ok(())
        })
    }

    fn canonical(&self, path: &Path) -> io::Result<PathBuf> {
        let path = absolute(path);
        self.call(|world, machine| world.machines[machine.0].disk.stat(&path))?;
        Ok(if path.is_empty() { "/".into() } else { path.into() })
    }

    fn is_on_network(&self, _: &Path) -> bool {
        false
    }

    fn now_us(&self) -> i64 {
        self.call(|world, machine| Ok(world.wall_clock_us(machine))).unwrap_or(EPOCH_US)
    }

    fn utc_offset_s(&self) -> i32 {
        0
    }

    fn elapsed(&self) -> Duration {
        let _ = self.enter();
        super::now()
    }

    fn sleep(&self, time: Duration) {
        if self.enter().is_ok() {
            scheduler::sleep(time);
        }
    }

    fn boot_id(&self) -> Option<u64> {
        self.call(|world, machine| Ok(world.machines[machine.0].boot)).ok()
    }

    fn fill_random(&self, bytes: &mut [u8]) -> io::Result<()> {
        self.enter().map(|_| with(|world| world.random.fill(bytes)))
    }

    fn connect(&self, host: &str, port: u16, timeout: Duration) -> io::Result<Box<dyn Stream>> {
        network::connect(*self, host, port, timeout)
    }

    fn listen(&self, _: &str, port: u16) -> io::Result<Box<dyn Listener>> {
        network::listen(*self, port)
    }

    fn spawn(&self, _: &str, work: Box<dyn FnOnce() + Send>) -> io::Result<Box<dyn Thread>> {
        self.enter()?;
        Ok(Box::new(Spawned(*self, scheduler::spawn(*self, work))))
    }

    fn omits(&self, safeguard: Safeguard) -> bool {
        safeguard == Safeguard::SlowLogin || with(|world| world.options.omitted) == Some(safeguard)
    }
}

struct Spawned(Process, Task);

impl Thread for Spawned {
    fn is_finished(&self) -> bool {
        with(|world| world.scheduler.has_ended(self.1))
    }

    fn join(self: Box<Self>) {
        while self.0.enter().is_ok() && !self.is_finished() {
            scheduler::wait(Event::Ended(self.1), NEVER);
        }
    }
}
