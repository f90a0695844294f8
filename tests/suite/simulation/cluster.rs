//! What scenarios are made of: sites on machines, programs that are restarted when they die, and faults.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use ace::error::{Error, Result};
use ace::format::TableFormat::{Adt, Cdx, Ntx, Vfp};
use ace::net::{Daemon, connector};
use ace::os::Os;
use ace::replication::Status;
use ace::session::config::{DaemonConfig, ListenAddress, ServerConfig};
use ace::session::{Session, Tables};
use ace::storage::{Durability, QueueFailure, Settings};

use super::tables::{KEY_COUNT, PUBLISHED, Rows, TABLES, create_site, read_rows};
use super::world::{self, Disk, INJECTED, LinkFault, Machine, Process, Trouble, number, one_in, pick, require};

const PORT: u16 = 6262;
/// In the refusals of a store that trusts only its journal, until all its programs have ended.
const NEEDS_RESTART: &str = "failed to sync; close every program";

pub fn is_injected(error: &Error) -> bool {
    [INJECTED, NEEDS_RESTART, "the queue cannot be synced"].iter().any(|text| error.message.contains(text))
}

/// A queue whose sync failed, as `status` counts, may have lost sectors by the next power cut.
pub fn is_counted_damage(status: &Status, text: &str) -> bool {
    let is_damage = text.contains("the queue") && text.contains("is damaged at byte");
    status.repl_enqueue_failures > 0 && (is_damage || (text.starts_with("LSNs") && text.ends_with("are missing")))
}

/// For what no fault can excuse.
pub fn must<T>(what: &str, result: Result<T>) -> T {
    result.unwrap_or_else(|error| world::fail(format_args!("{what} failed with error {}: {error}", error.code)))
}

/// Small limits, so that a few commits reach each of them.
pub fn random_settings() -> Settings {
    Settings {
        durability: pick(&[None, None, None, Some(Durability::Full), Some(Durability::Normal)]),
        on_queue_failure: pick(&[QueueFailure::Mark, QueueFailure::Fail]),
        share_mode: one_in(10).then_some(true),
        cache_bytes: pick(&[16 << 10, 1 << 20]),
        retention: pick(&[Duration::ZERO, Duration::MAX]),
        queue_segment_bytes: pick(&[1, 2000, 6000, 6000, 1 << 20]),
        checkpoint_bytes: pick(&[1, 4000, 16_000, 40_000, 1 << 20]),
        ..Settings::default()
    }
}

/// A dictionary in a folder of its own.
#[derive(Clone)]
pub struct Site {
    pub name: &'static str,
    pub machine: Machine,
    pub settings: Arc<Settings>,
    pub is_source: bool,
}

/// A site as its recovery would find it.
pub struct Sight {
    pub rows: Rows,
    pub status: Status,
}

thread_local! {
    static TEMPLATES: RefCell<BTreeMap<String, Disk>> = const { RefCell::new(BTreeMap::new()) };
}

impl Site {
    /// Puts empty tables on the machine, with a subscription for each of the `targets`, named after it.
    pub fn install(&self, targets: &[&Site]) {
        self.install_with(targets, "");
    }

    /// Like `install`, with further statements.
    pub fn install_with(&self, targets: &[&Site], statements: &str) {
        let mut script = "EXECUTE PROCEDURE sp_CreatePublication('all');".to_owned();
        for table in PUBLISHED {
            script += &format!("EXECUTE PROCEDURE sp_CreateArticle('all', '{table}', '{table}', 'id');");
        }
        for target in targets {
            let address = self.address_of(target);
            script += &format!("EXECUTE PROCEDURE sp_CreateSubscription('{}', 'all', '{address}');", target.name);
        }
        script += statements;
        // Building a site takes longer than a run, so it is done once, in a world of its own.
        let (add, folder, is_source) = (self.add(), &self.folder(), self.is_source);
        let publishes = is_source || !targets.is_empty();
        // A source needs a unique index, which the older kinds of DBF lack.
        let formats: &[_] = if is_source { &[Adt, Adt, Adt, Vfp] } else { &[Adt, Adt, Adt, Adt, Adt, Vfp, Cdx, Ntx] };
        let format = pick(formats);
        world::count(if format == Adt { "site of ADTs" } else { "site of DBFs" });
        let recipe = format!("{add} {is_source} {format:?} {script}");
        let build = || {
            world::build_disk(folder, ace::format::fingerprint(recipe.as_bytes()), move |os| {
                let mut session = must("creating a site", create_site(os, &add, is_source, format));
                if publishes {
                    must("subscribing", session.execute(&script, &[]));
                }
            })
        };
        TEMPLATES.with_borrow_mut(|templates| {
            self.machine.restore(templates.entry(recipe.clone()).or_insert_with(build), folder, true);
        });
    }

    pub fn folder(&self) -> String {
        format!("/{}", self.name)
    }

    pub fn add(&self) -> String {
        format!("/{}/shop.add", self.name)
    }

    fn address_of(&self, target: &Site) -> String {
        match target.machine == self.machine {
            true => target.add(),
            false => format!("tcp://{}:{PORT}{}", target.machine.name(), target.add()),
        }
    }

    pub fn connect(&self, os: &Arc<dyn Os>) -> Result<Session> {
        let connector = connector(os.clone(), self.settings.clone());
        Session::connect(os.clone(), self.settings.clone(), connector, &self.add(), None, None)
    }

    /// Commits the session's transaction with full durability, whatever the settings say.
    pub fn commit_fully(&self, session: &mut Session) -> Result<()> {
        let (database, overseer) = session.site()?.tables();
        database.commit(Some(Durability::Full), overseer).and(session.rollback())
    }

    /// Recovers a copy of the site as a crash would leave it now, requires its files to be sound, and reads it.
    pub fn look(&self, is_power_cut: bool, doubtful: &[bool; KEY_COUNT]) -> Sight {
        world::tell(format_args!(
            "looking at {}, as after a {}",
            self.name,
            if is_power_cut { "power cut" } else { "kill" }
        ));
        let look = |os| -> Result<Sight> {
            let mut session = self.connect(&os)?;
            let rows = read_rows(&mut session, if self.is_source { TABLES.len() } else { PUBLISHED.len() }, doubtful)?;
            let (mut findings, status) = (session.site()?.check()?, session.site()?.status()?);
            findings.retain(|finding| !is_counted_damage(&status, &finding.problem));
            // A torn record may repeat the key of one that is only partly deleted.
            findings.retain(|finding| !(doubtful.contains(&true) && finding.problem.contains("shares its key")));
            require!(findings.is_empty(), "S2: {} is not sound: {findings:?}", self.name);
            Ok(Sight { rows, status })
        };
        must(&format!("S2: reading {}", self.name), self.machine.imagine(is_power_cut, look))
    }

    /// Puts the folder back as it was, with all programs of its machine ended.
    pub fn restore(&self, backup: &Disk) {
        world::count(if self.is_source { "restored source" } else { "restored target" });
        self.machine.kill_all();
        self.machine.restore(backup, &self.folder(), one_in(3));
    }
}

struct Service {
    machine: Machine,
    name: String,
    main: Rc<dyn Fn(Arc<dyn Os>)>,
    process: Option<Process>,
}

/// What [`Cluster::strike`] did.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Blow {
    Kill(Machine),
    PowerCut(Machine),
    DiskTrouble(Machine),
    Other,
}

#[derive(Default)]
pub struct Cluster {
    services: Vec<Service>,
    /// The machines on which a sync may have failed.
    unsynced: Vec<Machine>,
    is_healed: Rc<Cell<bool>>,
}

impl Cluster {
    pub fn add_service(&mut self, machine: Machine, name: &str, main: impl Fn(Arc<dyn Os>) + 'static) {
        self.services.push(Service { machine, name: name.into(), main: Rc::new(main), process: None });
    }

    /// A daemon for these sites of one machine. Until the cluster is healed it may also be stopped in good order.
    pub fn add_daemon(&mut self, sites: &[&Site], listens: bool) {
        let server = ServerConfig {
            listen: listens.then(|| ListenAddress { host: "0.0.0.0".into(), port: PORT }),
            data_roots: vec!["/".into()],
            allow_plaintext: true,
            allow_anonymous_from: vec!["192.0.2.0/24".parse().unwrap()],
            ..ServerConfig::default()
        };
        let dictionaries = sites.iter().map(|site| site.add().into()).collect();
        let config = DaemonConfig { dictionaries, server, ..DaemonConfig::default() };
        let (settings, is_healed) = (sites[0].settings.clone(), self.is_healed.clone());
        self.add_service(sites[0].machine, "daemon", move |os| {
            loop {
                let report = Arc::new(|event: &str, text: &str| world::tell(format_args!("{event}: {text}")));
                let started = Daemon::start_reporting(os.clone(), settings.clone(), config.clone(), report, None);
                let daemon = must("starting a daemon", started);
                os.sleep(if is_healed.get() || !one_in(5) {
                    Duration::MAX
                } else {
                    world::time_below(Duration::from_secs(3))
                });
                daemon.stop();
                world::count("stopped daemon");
                os.sleep(world::time_below(Duration::from_secs(1)));
            }
        });
    }

    /// Starts each service that is not running, after a moment.
    pub fn revive(&mut self) {
        for service in self.services.iter_mut().filter(|service| !service.process.is_some_and(Process::is_alive)) {
            let (main, delay) = (service.main.clone(), world::time_below(Duration::from_millis(pick(&[2, 2, 300]))));
            service.process = Some(service.machine.start(&service.name, move |os| {
                os.sleep(delay);
                main(os);
            }));
        }
    }

    pub fn is_running(&self, name: &str) -> bool {
        self.services
            .iter()
            .any(|service| service.name.starts_with(name) && service.process.is_some_and(Process::is_alive))
    }

    /// Lets the disks change up to one of so many times, and returns a program that is in the middle of something.
    /// A short wait finds it recovering.
    pub fn await_victim(&mut self, patience: &[usize]) -> (Machine, Option<Process>) {
        self.revive();
        let victim = world::await_disk_changes(number(..pick(patience)), Duration::from_secs(1));
        (
            victim.and_then(Process::machine).unwrap_or_else(|| self.services[number(..self.services.len())].machine),
            victim,
        )
    }

    /// One fault. Trouble with a disk lasts until the next strike on its machine, or until it is calmed.
    pub fn strike(&mut self, (machine, victim): (Machine, Option<Process>)) -> Blow {
        machine.set_trouble(Trouble::default());
        match (number(..16), victim) {
            (0..4, Some(victim)) => {
                world::count("killed process");
                victim.kill();
                Blow::Kill(machine)
            }
            (0..5, _) => {
                world::count("killed machine");
                machine.kill_all();
                Blow::Kill(machine)
            }
            (5..9, _) => {
                world::tell(format_args!("power cut at {}", machine.name()));
                world::count("power cut");
                machine.cut_power();
                Blow::PowerCut(machine)
            }
            (9..13, _) => {
                let trouble = random_trouble();
                world::tell(format_args!("{}: {trouble:?}", machine.name()));
                self.unsynced.extend((trouble.syncs > 0).then_some(machine));
                machine.set_trouble(trouble);
                Blow::DiskTrouble(machine)
            }
            (13, _) => {
                world::count("clock jump");
                machine.move_clock(pick(&[-1, 1]) * (1_000_000 << number(..26)));
                Blow::Other
            }
            _ => {
                let stall = LinkFault::Stall(world::time_below(Duration::from_secs(20)));
                world::disturb_link(pick(&[LinkFault::Cut, LinkFault::Cut, stall, LinkFault::FlipBit]));
                Blow::Other
            }
        }
    }

    pub fn calm_disks(&self) {
        self.services.iter().for_each(|service| service.machine.set_trouble(Trouble::default()));
    }

    /// Ends the faults. Programs are restarted only where a failed sync calls for it.
    pub fn heal(&mut self) {
        world::tell(format_args!("healing"));
        self.is_healed.set(true);
        self.calm_disks();
        self.unsynced.drain(..).for_each(Machine::kill_all);
        self.revive();
    }
}

fn random_trouble() -> Trouble {
    let (rate, calm) =
        (pick(&[3, 10, 40, 100]), Trouble { only: pick(&["", "", "", ".replq", ".journal"]), ..Trouble::default() });
    match number(..6) {
        0 => Trouble { reads: rate, ..calm },
        1 => Trouble { writes: rate, ..calm },
        2 | 3 => Trouble { syncs: rate, ..calm },
        4 => Trouble { is_full: true, ..calm },
        _ => Trouble { reads: rate / 2, writes: rate, syncs: rate, ..calm },
    }
}

/// Waits in ever longer steps, for longer than any timeout of the engine.
pub fn await_condition(what: &str, mut obstacle: impl FnMut() -> Option<String>) {
    let (deadline, mut pause) = (world::now() + Duration::from_secs(1500), Duration::from_millis(200));
    while let Some(obstacle) = obstacle() {
        require!(world::now() < deadline, "{what}: {obstacle}");
        world::sleep(pause);
        pause += pause / 2;
    }
}

/// Runs `work` in a new process of the machine, and waits for it.
pub fn run_on<T: 'static>(machine: Machine, name: &str, work: impl FnOnce(Arc<dyn Os>) -> T + 'static) -> T {
    let outcome = Rc::new(Cell::new(None));
    let own = outcome.clone();
    machine.start(name, move |os| own.set(Some(work(os)))).await_end();
    outcome.take().expect("nothing kills the process")
}
