//! Open files: their locks and mappings, and the ways in which a disk refuses work.

use std::fmt::Arguments;
use std::io;
use std::ops::Range;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use ace::os::{Access, File, SharedWords, Sharing, Stat};

use super::content::SECTOR;
use super::disk::Node;
use super::scheduler::{self, Event, NEVER};
use super::{Machine, Process, World, with};

/// In the text of every failure that a [`Trouble`] causes.
pub const INJECTED: &str = "simulated";

/// How a machine's disk misbehaves. The rates are in hundredths.
#[derive(Clone, Copy, Debug, Default)]
pub struct Trouble {
    pub reads: u8,
    pub writes: u8,
    pub syncs: u8,
    /// Files can be neither made nor grown.
    pub is_full: bool,
    /// Only the files with this in their paths suffer.
    pub only: &'static str,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Operation {
    Read,
    Write,
    Grow,
    Sync,
}

pub struct Lock {
    pub process: Process,
    handle: u64,
    node: usize,
    range: Range<u64>,
    sharing: Sharing,
}

impl World {
    /// Decides whether the disk fails this operation.
    pub(super) fn attempt(
        &mut self,
        process: Process,
        machine: Machine,
        operation: Operation,
        path: &str,
        what: Arguments,
    ) -> io::Result<()> {
        let (trouble, is_apart) = (self.machines[machine.0].trouble, self.machines[machine.0].is_apart);
        let (rate, failure) = match operation {
            Operation::Grow if trouble.is_full => (100, "full disk"),
            Operation::Read => (trouble.reads, "failed read"),
            Operation::Write | Operation::Grow => (trouble.writes, "failed write"),
            Operation::Sync => (trouble.syncs, "failed sync"),
        };
        if operation != Operation::Read {
            self.tell(2 + u8::from(is_apart), format_args!("  {path}: {what}"));
            if !is_apart {
                self.scheduler.note_disk_change(process, &mut self.random);
            }
        }
        if rate == 0 || !path.contains(trouble.only) || self.random.u8(..100) >= rate {
            return Ok(());
        }
        self.tell(1, format_args!("[{failure}] {path}: {what}"));
        *self.counts.entry(failure).or_default() += 1;
        Err(io::Error::other(format!("{INJECTED} {failure}")))
    }

    pub(super) fn release_locks(&mut self, machine: Machine, is_released: impl Fn(&Lock) -> bool) -> usize {
        let count = self.machines[machine.0].locks.extract_if(.., |lock| is_released(lock)).count();
        if count > 0 {
            self.scheduler.notify(Event::Unlocked(machine), 0);
        }
        count
    }
}

struct Handle {
    id: u64,
    process: Process,
    machine: Machine,
    node: usize,
    path: String,
    access: Access,
}

pub fn open(process: Process, path: String, access: Access) -> io::Result<Box<dyn File>> {
    let (id, machine, node) = process.call(|world, machine| {
        let (id, now_us) = (world.new_id(), world.wall_clock_us(machine));
        let node = match world.machines[machine.0].disk.find(&path) {
            Err(_) if matches!(access, Access::Create | Access::CreatePrivate) => {
                world.attempt(process, machine, Operation::Grow, &path, format_args!("create"))?;
                world.machines[machine.0].disk.create(&path, id, now_us)?
            }
            found => world.attempt(process, machine, Operation::Read, &path, format_args!("open")).and(found)?,
        };
        Ok((id, machine, node))
    })?;
    Ok(Box::new(Handle { id, process, machine, node, path, access }))
}

impl Handle {
    fn node<'w>(&self, world: &'w mut World) -> &'w mut Node {
        &mut world.machines[self.machine.0].disk.nodes[self.node]
    }

    fn attempt(&self, world: &mut World, operation: Operation, what: Arguments) -> io::Result<()> {
        world.attempt(self.process, self.machine, operation, &self.path, what)
    }

    /// For a change that leaves the file at least `end` bytes long.
    fn attempt_change(&self, world: &mut World, end: usize, what: Arguments) -> io::Result<()> {
        assert!(self.access != Access::Read, "{} was opened only for reading", self.path);
        self.node(world).modified_us = world.wall_clock_us(self.machine);
        let is_growing = end.div_ceil(SECTOR) > self.node(world).content.size().div_ceil(SECTOR);
        self.attempt(world, if is_growing { Operation::Grow } else { Operation::Write }, what)
    }
}

impl File for Handle {
    fn read_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<usize> {
        self.process.call(|world, _| {
            self.attempt(world, Operation::Read, format_args!("read at {offset}"))?;
            Ok(self.node(world).read(offset as usize, buffer))
        })
    }

    fn write_at(&self, offset: u64, bytes: &[u8]) -> io::Result<()> {
        self.process.call(|world, _| {
            let (start, end) = (offset as usize, offset as usize + bytes.len());
            let outcome = self.attempt_change(world, end, format_args!("write {start}..{end}"));
            // A write that fails may have stored some of its sectors.
            let end = if outcome.is_ok() { end } else { start.max(world.random.usize(start..=end) / SECTOR * SECTOR) };
            world.absorb(offset ^ u64::from(crc32c::crc32c(&bytes[..bytes.len().min(4 * SECTOR)])) << 32);
            self.node(world).write(start, &bytes[..end - start]);
            outcome
        })
    }

    fn stat(&self) -> io::Result<Stat> {
        self.process.call(|world, _| Ok(self.node(world).stat()))
    }

    fn set_size(&self, size: u64) -> io::Result<()> {
        self.process.call(|world, _| {
            self.attempt_change(world, size as usize, format_args!("resize to {size}"))?;
            self.node(world).content.set_size(size as usize);
            Ok(())
        })
    }

    fn sync(&self) -> io::Result<()> {
        let (moment, until_us) = self.process.call(|world, machine| {
            let until_us = world.now_us + (world.random.u64(..8000) >> world.random.u8(..6));
            Ok((self.node(world).content.moment(), (!world.machines[machine.0].is_apart).then_some(until_us)))
        })?;
        until_us.inspect(|until_us| scheduler::wait(Event::Nothing, *until_us));
        with(|world| {
            let (outcome, mut random) =
                (self.attempt(world, Operation::Sync, format_args!("sync")), world.random.fork());
            self.node(world).content.sync(moment, || outcome.is_err() && random.bool());
            outcome
        })
    }

    fn try_lock(&self, offset: u64, length: u64, sharing: Sharing) -> io::Result<bool> {
        self.process.call(|world, machine| {
            let (locks, range) = (&mut world.machines[machine.0].locks, offset..offset + length);
            let mut is_free = true;
            for lock in &*locks {
                if lock.node == self.node && lock.range.start < range.end && range.start < lock.range.end {
                    assert!(
                        lock.handle != self.id,
                        "{} was locked twice at {offset}, which Windows refuses",
                        self.path
                    );
                    is_free &= lock.sharing == Sharing::Shared && sharing == Sharing::Shared;
                }
            }
            locks.extend(is_free.then_some(Lock {
                process: self.process,
                handle: self.id,
                node: self.node,
                range,
                sharing,
            }));
            Ok(is_free)
        })
    }

    fn lock(&self, offset: u64, length: u64, sharing: Sharing) -> io::Result<()> {
        while !self.try_lock(offset, length, sharing)? {
            scheduler::wait(Event::Unlocked(self.machine), NEVER);
        }
        Ok(())
    }

    fn unlock(&self, offset: u64, length: u64) -> io::Result<()> {
        self.process.call(|world, machine| {
            let is_it = |lock: &Lock| lock.handle == self.id && lock.range == (offset..offset + length);
            assert!(world.release_locks(machine, is_it) == 1, "{} has no lock to release at {offset}", self.path);
            Ok(())
        })
    }

    fn map(&self, count: usize) -> io::Result<Box<dyn SharedWords>> {
        let words = self.process.call(|world, _| Ok(self.node(world).map(count)))?;
        let event = Event::Word(self.machine, self.node as u64);
        Ok(Box::new(Mapping { process: self.process, event, words, orphaned: OnceLock::new() }))
    }
}

impl Drop for Handle {
    fn drop(&mut self) {
        with(|world| world.release_locks(self.machine, |lock| lock.handle == self.id));
    }
}

struct Mapping {
    process: Process,
    event: Event,
    words: Arc<[AtomicU64]>,
    /// What the destructors of a dead process get instead.
    orphaned: OnceLock<Vec<AtomicU64>>,
}

impl SharedWords for Mapping {
    fn words(&self) -> &[AtomicU64] {
        match self.process.enter() {
            Ok(_) => &self.words,
            Err(_) => self.orphaned.get_or_init(|| self.words.iter().map(|word| word.load(Relaxed).into()).collect()),
        }
    }

    fn wait(&self, index: usize, seen: u64, timeout: Duration) {
        if self.process.enter().is_ok() && self.words[index].load(Relaxed) == seen {
            scheduler::wait(self.event, scheduler::deadline_us(timeout));
        }
    }

    fn wake(&self, _: usize) {
        if self.process.enter().is_ok() {
            with(|world| world.scheduler.notify(self.event, 0));
        }
    }
}
