//! Writers at one source, whose rows go to one or two targets, directly or one through the other.

use std::time::Duration;

use ace::replication::{Status, SubscriptionStatus};
use ace::session::Tables;
use ace::storage::Durability;

use crate::simulation::cluster::{
    Blow, Cluster, Sight, Site, await_condition, is_counted_damage, must, random_settings, run_on,
};
use crate::simulation::model::Knowledge;
use crate::simulation::tables::{ABSENT, IDS, KEY_COUNT, Key, Rows, Table, Version};
use crate::simulation::world::{self, Disk, Machine, number, one_in, pick, require};
use crate::simulation::writer::Workload;

const NAMES: [&str; 3] = ["head", "branch", "depot"];
const SOURCE: usize = 0;
/// Of a row that a user of a target has put in the way.
const FOREIGN: Version = Version { stamp: u16::MAX, noted: 0 };

struct Member {
    site: Site,
    /// The place of the site that sends to it.
    feeder: Option<usize>,
    backup: Option<(Disk, Knowledge)>,
    was_restored: bool,
    /// A fault may have cost it commits that were made with normal durability.
    may_have_lost: bool,
    has_foreign_rows: bool,
}

struct Scene {
    members: Vec<Member>,
    cluster: Cluster,
    work: Workload,
}

pub fn run() {
    let mut scene = Scene::new();
    let (has_restores, has_conflicts) = (one_in(3), one_in(8));
    let (mut last_rounds, restored) = (number(..4), number(..6));
    while last_rounds > 0 || scene.work.steps_left.get() > 0 {
        last_rounds -= usize::from(scene.work.steps_left.get() == 0);
        let victim = scene.cluster.await_victim(&[4, 20, 100, 200]);
        let place = if one_in(4) { number(..scene.members.len()) } else { restored % scene.members.len() };
        match number(..12) {
            0 => scene.audit(),
            1..5 if has_restores => scene.back_up_or_restore(place),
            5 | 6 if has_conflicts => scene.put_row_in_the_way(),
            _ => scene.strike(victim),
        }
        if one_in(3) {
            scene.cluster.calm_disks();
        }
    }
    scene.heal();
    scene.require_convergence();
}

impl Scene {
    fn new() -> Self {
        let mut members: Vec<Member> = Vec::new();
        for (place, name) in NAMES.into_iter().enumerate().take(pick(&[2, 2, 2, 3])) {
            let feeder = (place != SOURCE).then(|| number(..place));
            let site = match feeder.filter(|_| one_in(4)) {
                Some(feeder) => Site { name, is_source: false, ..members[feeder].site.clone() },
                None => {
                    let (machine, settings) = (Machine::new(name, Disk::default()), random_settings().into());
                    Site { name, machine, settings, is_source: place == SOURCE }
                }
            };
            let (was_restored, may_have_lost, has_foreign_rows) = (false, false, false);
            members.push(Member { site, feeder, backup: None, was_restored, may_have_lost, has_foreign_rows });
        }
        let mut cluster = Cluster::default();
        for (place, Member { site, .. }) in members.iter().enumerate() {
            let sites = |is_wanted: &dyn Fn(&Member) -> bool| -> Vec<&Site> {
                members.iter().filter(|member| is_wanted(member)).map(|member| &member.site).collect()
            };
            site.install(&sites(&|member| member.feeder == Some(place)));
            let neighbours = sites(&|member| member.site.machine == site.machine);
            if neighbours[0].name == site.name {
                cluster.add_daemon(&neighbours, place != SOURCE);
            }
        }
        let source = &members[SOURCE].site;
        if one_in(8) {
            cluster.add_daemon(&[source], false);
        }
        let work = Workload::random(source, number(6..32));
        for number in 0..number(1..=3) {
            let work = work.clone();
            cluster.add_service(source.machine, &format!("writer{number}"), move |os| work.run(os));
        }
        Self { members, cluster, work }
    }

    fn strike(&mut self, victim: (Machine, Option<world::Process>)) {
        let (blow, source) = (self.cluster.strike(victim), &mut self.members[SOURCE]);
        if blow == Blow::PowerCut(source.site.machine) {
            self.work.model.borrow_mut().cut_power();
        }
        // Recovery cannot tell these from a power cut.
        let is_like_power_cut = match blow {
            Blow::Kill(machine) | Blow::PowerCut(machine) | Blow::DiskTrouble(machine) => {
                machine == source.site.machine
            }
            Blow::Other => false,
        };
        source.may_have_lost |= is_like_power_cut && source.site.settings.durability == Some(Durability::Normal);
    }

    fn back_up_or_restore(&mut self, place: usize) {
        let (member, mut model) = (&mut self.members[place], self.work.model.borrow_mut());
        let Some((disk, knowledge)) = member.backup.take() else {
            world::tell(format_args!("backing up {}", member.site.name));
            member.backup = Some((member.site.machine.disk(), model.back_up()));
            return;
        };
        member.site.restore(&disk);
        member.was_restored = true;
        if place == SOURCE {
            model.restore(knowledge);
        }
        // Their programs were killed with it.
        let source = &mut self.members[SOURCE];
        source.may_have_lost |= source.site.settings.durability == Some(Durability::Normal);
    }

    /// At the last site, from which nothing is passed on. The source's next insert of that id must wait.
    fn put_row_in_the_way(&mut self) {
        let member = self.members.last_mut().unwrap();
        let (site, key) = (member.site.clone(), Key::new(0, number(1..=IDS) >> number(..2) | 1));
        member.has_foreign_rows = true;
        site.machine.start("intruder", move |os| {
            let insert = || {
                let mut session = site.connect(&os)?;
                let mut table = Table::open(&mut session, 0)?;
                if !table.is_unique {
                    return Ok(false);
                }
                session.begin()?;
                session.append(table.info.cursor, &mut table.row)?;
                table.fill(key, ABSENT, FOREIGN)?;
                session.write(table.info.cursor, &mut table.row, &[])?;
                site.commit_fully(&mut session).map(|()| true)
            };
            if insert() == Ok(true) {
                world::count("row in the way");
            }
        });
    }

    fn look(&self, place: usize, is_power_cut: bool) -> Sight {
        let doubtful =
            if place == SOURCE { self.work.model.borrow().doubtful(is_power_cut) } else { [false; KEY_COUNT] };
        let mut sight = self.members[place].site.look(is_power_cut, &doubtful);
        (0..KEY_COUNT).map(Key).for_each(|key| _ = (sight.rows[key] == FOREIGN).then(|| sight.rows[key] = ABSENT));
        sight
    }

    /// Whether the source's LSNs still count its published writes.
    fn is_unbroken(&self, source: &Sight) -> bool {
        source.status.repl_enqueue_failures == 0
            && !self.members[SOURCE].may_have_lost
            && self.members.iter().all(|member| !member.was_restored)
    }

    /// Holds every site against the model, as a crash at this instant would leave it.
    fn audit(&mut self) {
        world::count("audit");
        let is_power_cut = !one_in(3);
        let source = self.look(SOURCE, is_power_cut);
        self.require_source(&source, is_power_cut);
        for place in 1..self.members.len() {
            let rows = self.look(place, !one_in(3)).rows;
            self.require_target(place, &rows, &source);
        }
    }

    fn require_source(&self, source: &Sight, is_power_cut: bool) {
        let (model, settings) = (self.work.model.borrow(), &self.members[SOURCE].site.settings);
        let counts = model.require_latest(&source.rows, &model.doubtful(is_power_cut));
        let is_cold = is_power_cut || settings.share_mode.is_some();
        if self.is_unbroken(source) && !(is_cold && settings.durability == Some(Durability::Normal)) {
            let lsn = source.status.lsn;
            require!(counts.contains(&lsn), "R1, R2: the source is at LSN {lsn}, and its writes number {counts:?}");
        }
    }

    fn require_target(&self, place: usize, rows: &Rows, source: &Sight) {
        let direct = source.status.subscriptions.iter().find(|own| own.name == NAMES[place]);
        let confirmed_lsn = direct.filter(|_| self.is_unbroken(source)).map_or(0, |own| own.last_lsn);
        self.work.model.borrow_mut().require_prefix(rows, confirmed_lsn);
    }

    fn heal(&mut self) {
        self.cluster.heal();
        let member = self.members.last().unwrap();
        if member.has_foreign_rows {
            world::sleep(world::time_below(Duration::from_secs(30)) + Duration::from_secs(1));
            let site = member.site.clone();
            must(
                "removing the rows in the way",
                run_on(site.machine, "operator", move |os| {
                    let mut session = site.connect(&os)?;
                    Table::open(&mut session, 0)?.scan(&mut session, None, |table, session| match table.version() {
                        FOREIGN => {
                            session.begin()?;
                            session.delete(table.info.cursor, &mut table.row)?;
                            site.commit_fully(session)
                        }
                        _ => Ok(()),
                    })
                }),
            );
        }
        await_condition("the writers never end", || self.cluster.is_running("writer").then(String::new));
        let work = self.work.clone();
        must("a write after the faults", run_on(work.site.machine, "last", move |os| work.write_once_more(&os)));
        // That write may stop short of a chain's last link, whose sender then needs a ping to notice a restore.
        if self.members.iter().any(|member| member.was_restored && member.feeder.is_some_and(|place| place != SOURCE)) {
            world::sleep(Duration::from_secs(90));
        }
    }

    /// Waits until the subscriptions of a site have caught up, or stopped for good.
    fn await_rest(&self, place: usize) -> Status {
        let site = self.members[place].site.clone();
        run_on(site.machine, "operator", move |os| {
            let mut session = must("connecting", site.connect(&os));
            let mut status = || must("asking for the status", session.site().and_then(|site| site.status()));
            await_condition("R6: a subscription neither catches up nor asks for a resync", || {
                let status = status();
                let mut busy = status.subscriptions.iter().filter(|own| !has_stopped(&status, own));
                busy.find(|own| own.state != "active" || own.last_lsn != status.lsn).map(|own| format!("{own:?}"))
            });
            status()
        })
    }

    fn require_convergence(&mut self) {
        let is_feeder = |place| self.members.iter().any(|member| member.feeder == Some(place));
        let statuses: Vec<_> =
            (0..self.members.len()).map(|place| is_feeder(place).then(|| self.await_rest(place))).collect();
        let mut sights: Vec<_> = (0..self.members.len()).map(|place| self.look(place, false)).collect();
        for (sight, status) in sights.iter_mut().zip(statuses) {
            status.into_iter().for_each(|status| sight.status = status);
        }
        self.require_source(&sights[SOURCE], false);
        for (place, member) in self.members.iter().enumerate() {
            let Some(feeder) = member.feeder else { continue };
            self.require_target(place, &sights[place].rows, &sights[SOURCE]);
            let (from, own) = (&self.members[feeder], subscription(&sights[feeder].status.subscriptions, place));
            if has_stopped(&sights[feeder].status, own) {
                world::count("needs resync");
                let is_out_of_reach = member.was_restored && from.site.settings.retention.is_zero();
                let has_gap = from.may_have_lost || sights[feeder].status.repl_enqueue_failures > 0;
                require!(
                    from.was_restored || has_gap || is_out_of_reach,
                    "R4, R5, R7: it stopped for no reason: {own:?}"
                );
                continue;
            }
            world::count("converged");
            let spoiled = self.work.model.borrow().doubtful(false);
            let counts = |key: Key| key.is_published() && (feeder != SOURCE || !spoiled[key.0]);
            let differences = sights[place].rows.differences(&sights[feeder].rows, counts);
            require!(
                differences.is_empty(),
                "R4, R5: {own:?}, yet (row, at the target, at its source): {differences:?}"
            );
            let applied = own.counts.inserts + own.counts.updates + own.counts.deletes;
            require!(
                applied == own.last_lsn || !self.is_unbroken(&sights[SOURCE]),
                "R4: rows were not applied once each: {own:?}"
            );
        }
        self.require_pruning(&sights[SOURCE]);
    }

    /// The queue is pruned with a delay, and only as far as every subscription has come. A crash can leave the
    /// current segment under its sealed name.
    fn require_pruning(&self, source: &Sight) {
        let site = &self.members[SOURCE].site;
        if site.settings.retention.is_zero() && source.status.subscriptions.iter().all(|own| own.state == "active") {
            await_condition("R8: delivered segments are kept", || {
                site.machine.list(&site.folder()).into_iter().filter(|name| name.contains(".replq.0")).nth(1)
            });
        }
    }
}

fn has_stopped(status: &Status, own: &SubscriptionStatus) -> bool {
    let is_at_damage = own.last_error.as_ref().is_some_and(|text| is_counted_damage(status, text));
    own.state == "needs_resync" || (own.state == "blocked" && is_at_damage)
}

fn subscription(all: &[SubscriptionStatus], target: usize) -> &SubscriptionStatus {
    all.iter().find(|own| own.name == NAMES[target]).expect("every target has a subscription")
}
