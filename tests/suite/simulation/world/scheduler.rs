//! Whose turn it is, and the passing of time.

use std::cell::{Cell, RefCell};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Duration;

use corosensei::stack::DefaultStack;
use corosensei::{Coroutine, CoroutineResult, Yielder};
use fastrand::Rng;

use super::{Machine, Process, World, fail, with};

pub const NEVER: u64 = u64::MAX;
const STACK_BYTES: usize = 1 << 20;
const CALL_US: u64 = 2;
/// Far beyond what any run needs, so that a busy loop fails instead of hanging.
const CALL_LIMIT: u64 = 20_000_000;
const DIRECTOR: Task = Task(0);

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Task(usize);

/// What a task may wait for. It must look again when it is woken.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Event {
    Nothing,
    Unlocked(Machine),
    Word(Machine, u64),
    Socket(usize),
    Caller(Machine),
    Ended(Task),
    Exited(Process),
}

struct State {
    task: Task,
    process: Process,
    /// Absent while it runs.
    coroutine: Option<Coroutine<(), (), ()>>,
    awaited: Event,
    wake_us: u64,
}

/// Gives the director its turn in the middle of some process's work.
#[derive(Clone, Copy)]
enum Fuse {
    Unlit,
    DiskChanges(usize),
    Calls(Process, usize),
    Burnt(Process),
}

pub struct Scheduler {
    tasks: Vec<State>,
    task_count: usize,
    running: (Task, Process),
    longest_turn_calls: usize,
    calls_left: usize,
    calls: u64,
    fuse: Fuse,
}

thread_local! {
    static YIELDER: Cell<*const Yielder<(), ()>> = const { Cell::new(std::ptr::null()) };
    static STACKS: RefCell<Vec<DefaultStack>> = const { RefCell::new(Vec::new()) };
}

impl Scheduler {
    pub fn new(random: &mut Rng) -> Self {
        Self {
            tasks: Vec::new(),
            task_count: 0,
            running: (DIRECTOR, Process(0)),
            longest_turn_calls: 4 << random.usize(..8),
            calls_left: 0,
            calls: 0,
            fuse: Fuse::Unlit,
        }
    }

    pub fn process(&self) -> Process {
        self.running.1
    }

    pub fn has_ended(&self, task: Task) -> bool {
        self.tasks.iter().all(|state| state.task != task)
    }

    pub fn notify(&mut self, event: Event, at_us: u64) {
        for state in self.tasks.iter_mut().filter(|state| state.awaited == event) {
            state.wake_us = state.wake_us.min(at_us);
        }
    }

    /// Its tasks are unwound at their next turn.
    pub fn doom(&mut self, process: Process) {
        self.tasks.iter_mut().filter(|state| state.process == process).for_each(|state| state.wake_us = 0);
        self.notify(Event::Exited(process), 0);
    }

    pub fn note_disk_change(&mut self, process: Process, random: &mut Rng) {
        self.fuse = match self.fuse {
            Fuse::DiskChanges(0) => Fuse::Calls(process, random.usize(..32) >> random.usize(..5)),
            Fuse::DiskChanges(left) => Fuse::DiskChanges(left - 1),
            other => other,
        };
    }

    fn state(&mut self, task: Task) -> &mut State {
        self.tasks.iter_mut().find(|state| state.task == task).expect("the task has not ended")
    }
}

impl World {
    /// Counts a call. Returns for how long its process must now give up its turn, if at all.
    pub(super) fn take_call(&mut self, process: Process) -> Option<u64> {
        let scheduler = &mut self.scheduler;
        self.now_us += CALL_US;
        scheduler.calls += 1;
        if scheduler.calls > CALL_LIMIT {
            fail(format_args!("{} is in a busy loop", self.processes[process.0].name));
        }
        if let Fuse::Calls(own, left) = scheduler.fuse
            && own == process
        {
            scheduler.fuse = left.checked_sub(1).map_or(Fuse::Burnt(process), |left| Fuse::Calls(own, left));
            if left == 0 {
                return Some(0);
            }
        }
        if scheduler.calls_left > 0 {
            scheduler.calls_left -= 1;
            return None;
        }
        // Now and then a thread is kept off its processor for long.
        let is_stalled = self.random.usize(..20_000) < scheduler.longest_turn_calls;
        Some(if is_stalled { self.random.u64(..400_000) >> self.random.usize(..8) } else { 0 })
    }

    fn next_task(&mut self) -> Option<(Task, Coroutine<(), (), ()>, bool)> {
        let scheduler = &mut self.scheduler;
        let task = if matches!(scheduler.fuse, Fuse::Burnt(_)) {
            DIRECTOR
        } else {
            let first_us = scheduler.tasks.iter().map(|state| state.wake_us).min().filter(|at| *at != NEVER)?;
            self.now_us = self.now_us.max(first_us);
            let mut ready = scheduler.tasks.iter().filter(|state| state.wake_us <= self.now_us);
            ready.nth(self.random.usize(..ready.clone().count()))?.task
        };
        scheduler.calls_left = self.random.usize(..scheduler.longest_turn_calls);
        let state = scheduler.state(task);
        let (process, coroutine) = (state.process, state.coroutine.take()?);
        scheduler.running = (task, process);
        self.absorb(self.now_us ^ (task.0 as u64) << 48);
        Some((task, coroutine, self.processes[process.0].is_alive))
    }
}

pub fn spawn(process: Process, work: Box<dyn FnOnce()>) -> Task {
    let stack = STACKS.with_borrow_mut(Vec::pop).unwrap_or_else(|| DefaultStack::new(STACK_BYTES).unwrap());
    let coroutine = Some(Coroutine::with_stack(stack, move |yielder: &Yielder<(), ()>, ()| {
        YIELDER.set(yielder);
        work();
    }));
    with(|World { scheduler, .. }| {
        let task = Task(scheduler.task_count);
        scheduler.task_count += 1;
        scheduler.tasks.push(State { task, process, coroutine, awaited: Event::Nothing, wake_us: 0 });
        task
    })
}

/// Gives up the turn until the event or the time comes. A task that is killed meanwhile unwinds from here.
pub fn wait(event: Event, until_us: u64) {
    with(|World { scheduler, .. }| {
        let state = scheduler.state(scheduler.running.0);
        (state.awaited, state.wake_us) = (event, until_us);
    });
    let yielder = YIELDER.get();
    // SAFETY: each coroutine sets the pointer whenever it gets its turn, and its yielder lives on its own stack.
    #[allow(unsafe_code)]
    unsafe { &*yielder }.suspend(());
    YIELDER.set(yielder);
}

/// For running another world from within a task of this one.
pub fn nest<T>(work: impl FnOnce() -> T) -> T {
    let (yielder, outcome) = (YIELDER.get(), work());
    YIELDER.set(yielder);
    outcome
}

pub fn deadline_us(time: Duration) -> u64 {
    with(|world| world.now_us.saturating_add(time.as_nanos().div_ceil(1000).try_into().unwrap_or(NEVER)))
}

pub fn sleep(time: Duration) {
    wait(Event::Nothing, deadline_us(time));
}

/// For the director. Returns a few calls after the disks have changed so often, with the process that is then
/// in the middle of its work; or else after `timeout`.
pub fn await_disk_changes(changes: usize, timeout: Duration) -> Option<Process> {
    with(|world| world.scheduler.fuse = Fuse::DiskChanges(changes));
    sleep(timeout);
    match with(|world| std::mem::replace(&mut world.scheduler.fuse, Fuse::Unlit)) {
        Fuse::Burnt(process) => Some(process),
        _ => None,
    }
}

fn retire(mut coroutine: Coroutine<(), (), ()>) {
    coroutine.force_unwind();
    STACKS.with_borrow_mut(|stacks| stacks.push(coroutine.into_stack()));
}

fn take_turns() {
    while let Some((task, mut coroutine, is_alive)) = with(World::next_task) {
        if is_alive && coroutine.resume(()) == CoroutineResult::Yield(()) {
            with(|world| world.scheduler.state(task).coroutine = Some(coroutine));
            continue;
        }
        retire(coroutine);
        with(|World { scheduler, .. }| {
            scheduler.tasks.retain(|state| state.task != task);
            scheduler.notify(Event::Ended(task), 0);
        });
        if task == DIRECTOR {
            return;
        }
    }
    fail(format_args!("every thread waits for another"));
}

pub fn run(director: Box<dyn FnOnce()>) -> Result<(), String> {
    spawn(Process(0), director);
    let verdict = catch_unwind(AssertUnwindSafe(take_turns)).map_err(|payload| {
        let text = payload.downcast_ref::<String>().map(String::as_str).or(payload.downcast_ref::<&str>().copied());
        let name = with(|world| world.processes[world.scheduler.process().0].name.clone());
        format!("{name}: {}", text.unwrap_or("a panic"))
    });
    let tasks = with(|world| {
        world.processes.iter_mut().for_each(|process| process.is_alive = false);
        std::mem::take(&mut world.scheduler.tasks)
    });
    tasks.into_iter().filter_map(|state| state.coroutine).for_each(retire);
    verdict
}
