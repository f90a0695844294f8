//! Machines, processes, disks and a network that exist only in one thread's memory, driven by one seed.
//!
//! 1. Every thread of every process is a coroutine, and they change turns only inside calls to `Os`.
//! 2. Time is a counter. All chance comes from the seed, so a run repeats exactly.
//! 3. A dead process's calls fail and change nothing, so its destructors do no harm.
//!
//! This folder knows nothing of tables or replication. Its functions work only inside [`run`].

mod content;
mod disk;
mod files;
mod network;
mod process;
mod scheduler;

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::fmt::Arguments;
use std::ops::RangeBounds;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use ace::os::{Os, Safeguard};
pub use disk::Disk;
use fastrand::Rng;
pub use files::{INJECTED, Trouble};
pub use network::{LinkFault, disturb_link};
pub use process::Process;
pub use scheduler::{await_disk_changes, sleep};

/// What is the same for the whole of a run.
#[derive(Clone, Copy, Default)]
pub struct Options {
    pub seed: u64,
    pub omitted: Option<Safeguard>,
    /// 1 prints the story of the run, and 2 each change to a disk too.
    pub verbosity: u8,
}

#[derive(Debug, PartialEq, Eq)]
pub struct Outcome {
    pub verdict: Result<(), String>,
    /// Of every turn and every byte written.
    pub digest: u64,
    /// How often each thing passed to [`count`] happened.
    pub counts: BTreeMap<&'static str, u64>,
}

struct World {
    options: Options,
    random: Rng,
    now_us: u64,
    digest: u64,
    counts: BTreeMap<&'static str, u64>,
    machines: Vec<MachineState>,
    processes: Vec<process::State>,
    scheduler: scheduler::Scheduler,
    network: network::Network,
    /// Numbers handles and files.
    last_id: u64,
}

struct MachineState {
    name: String,
    disk: Disk,
    boot: u64,
    clock_offset_us: i64,
    trouble: Trouble,
    locks: Vec<files::Lock>,
    /// Its calls take no time and never give up their turn.
    is_apart: bool,
}

thread_local! {
    static WORLD: RefCell<Option<World>> = const { RefCell::new(None) };
}

fn with<T>(work: impl FnOnce(&mut World) -> T) -> T {
    WORLD.with_borrow_mut(|world| work(world.as_mut().expect("a simulation is running")))
}

/// Runs `director` until it returns or anything fails, and then ends every process.
pub fn run(options: Options, director: impl FnOnce() + 'static) -> Outcome {
    let mut random = Rng::with_seed(options.seed);
    WORLD.set(Some(World {
        options,
        scheduler: scheduler::Scheduler::new(&mut random),
        network: network::Network::new(&mut random),
        last_id: random.u64(..1 << 40),
        random,
        now_us: 1_000_000,
        digest: 0,
        counts: BTreeMap::new(),
        machines: Vec::new(),
        processes: vec![process::State { name: "director".into(), machine: None, is_alive: true }],
    }));
    let verdict = scheduler::run(Box::new(director));
    let World { digest, counts, .. } = WORLD.take().expect("a simulation was running");
    Outcome { verdict, digest, counts }
}

/// The disk that `work` leaves in a new folder. It runs in a world of its own, so it changes nothing in this one.
pub fn build_disk(folder: &str, seed: u64, work: impl FnOnce(Arc<dyn Os>) + 'static) -> Disk {
    let (outer, empty, built) = (WORLD.take(), Disk::with_folder(folder), Rc::new(Cell::new(None)));
    let own = built.clone();
    let outcome = scheduler::nest(|| {
        run(Options { seed, ..Options::default() }, move || {
            let machine = Machine::new("builder", empty);
            machine.start("setup", work).await_end();
            own.set(Some(machine.disk()));
        })
    });
    WORLD.set(outer);
    built.take().unwrap_or_else(|| fail(format_args!("{:?}", outcome.verdict)))
}

/// Ends the run as failed, without the noise of a panic.
pub fn fail(text: Arguments) -> ! {
    std::panic::resume_unwind(Box::new(text.to_string()))
}

/// Ends the run unless the condition holds.
macro_rules! require {
    ($condition:expr, $($text:tt)+) => {
        if !$condition {
            $crate::simulation::world::fail(format_args!($($text)+))
        }
    };
}
pub(crate) use require;

impl World {
    fn new_id(&mut self) -> u64 {
        self.last_id += 1;
        self.last_id
    }

    fn absorb(&mut self, value: u64) {
        self.digest = (self.digest.rotate_left(5) ^ value).wrapping_mul(0x517c_c1b7_2722_0a95);
    }

    fn tell(&self, verbosity: u8, text: Arguments) {
        if self.options.verbosity >= verbosity {
            println!(
                "{:>11.6} {:<14} {text}",
                self.now_us as f64 / 1e6,
                self.processes[self.scheduler.process().0].name
            );
        }
    }
}

/// Adds a line to the story of the run.
pub fn tell(text: Arguments) {
    with(|world| world.tell(1, text));
}

/// Notes that something worth covering has happened.
pub fn count(what: &'static str) {
    with(|world| {
        world.tell(1, format_args!("[{what}]"));
        *world.counts.entry(what).or_default() += 1;
    });
}

pub fn now() -> Duration {
    with(|world| Duration::from_micros(world.now_us))
}

pub fn number(range: impl RangeBounds<usize>) -> usize {
    with(|world| world.random.usize(range))
}

pub fn one_in(times: usize) -> bool {
    number(..times) == 0
}

pub fn pick<T: Clone>(choices: &[T]) -> T {
    choices[number(..choices.len())].clone()
}

/// A time below `limit`, as likely to be short as long by order of magnitude.
pub fn time_below(limit: Duration) -> Duration {
    Duration::from_micros((number(..limit.as_micros() as usize) >> number(..8)) as u64)
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Machine(usize);

impl Machine {
    /// `name` is also its host name.
    pub fn new(name: &str, disk: Disk) -> Self {
        with(|world| {
            let boot = world.random.u64(..);
            world.machines.push(MachineState {
                name: name.into(),
                disk,
                boot,
                clock_offset_us: 0,
                trouble: Trouble::default(),
                locks: Vec::new(),
                is_apart: false,
            });
            Self(world.machines.len() - 1)
        })
    }

    pub fn name(self) -> String {
        with(|world| world.machines[self.0].name.clone())
    }

    /// Starts a process, which ends with `main`.
    pub fn start(self, name: &str, main: impl FnOnce(Arc<dyn Os>) + 'static) -> Process {
        let process = Process::new(self, name);
        scheduler::spawn(
            process,
            Box::new(move || {
                main(Arc::new(process));
                process.kill();
            }),
        );
        process
    }

    pub fn kill_all(self) {
        let count = with(|world| world.processes.len());
        (0..count).map(Process).filter(|process| process.machine() == Some(self)).for_each(Process::kill);
    }

    /// The machine is back at once, with no process.
    pub fn cut_power(self) {
        with(|world| world.network.lose_machine(self, world.now_us, &mut world.random));
        self.kill_all();
        with(|world| {
            let machine = &mut world.machines[self.0];
            machine.disk.cut_power(&mut world.random);
            machine.boot = world.random.u64(..);
        });
    }

    /// Its files at this instant, as programs see them.
    pub fn disk(self) -> Disk {
        with(|world| world.machines[self.0].disk.snapshot())
    }

    pub fn list(self, folder: &str) -> Vec<String> {
        with(|world| world.machines[self.0].disk.list(folder).map(String::from).collect())
    }

    /// Replaces one folder with that of `backup`. Nothing may have its files open. Restoring a whole volume
    /// gives the files back their identities, and copying them does not.
    pub fn restore(self, backup: &Disk, folder: &str, keeps_identities: bool) {
        with(|world| {
            let mut identity = |old| {
                world.last_id += 1;
                if keeps_identities { old } else { world.last_id }
            };
            world.machines[self.0].disk.restore(backup, folder, &mut identity);
        });
    }

    pub fn set_trouble(self, trouble: Trouble) {
        with(|world| world.machines[self.0].trouble = trouble);
    }

    pub fn move_clock(self, by_us: i64) {
        with(|world| world.machines[self.0].clock_offset_us += by_us);
    }

    /// Runs `work` on what this machine would be if all its processes died now, or if its power went.
    /// The machine itself is not touched, and nothing else moves meanwhile.
    pub fn imagine<T>(self, is_power_cut: bool, work: impl FnOnce(Arc<dyn Os>) -> T) -> T {
        let twin = Self::new(&format!("{}'", self.name()), self.disk());
        with(|world| {
            let boot = world.machines[self.0].boot;
            let twin = &mut world.machines[twin.0];
            twin.is_apart = true;
            if is_power_cut { twin.disk.cut_power(&mut world.random) } else { twin.boot = boot }
        });
        let process = Process::new(twin, "probe");
        let outcome = work(Arc::new(process));
        process.kill();
        with(|world| world.machines[twin.0].disk = Disk::default());
        outcome
    }
}
