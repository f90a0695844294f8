//! One site with writers and no daemon, struck again and again, most often while it recovers from the last blow.

use crate::simulation::cluster::{Blow, Cluster, Site, await_condition, must, random_settings, run_on};
use crate::simulation::world::{self, Disk, Machine, number, one_in};
use crate::simulation::writer::Workload;

pub fn run() {
    let machine = Machine::new("head", Disk::default());
    let site = Site { name: "head", machine, settings: random_settings().into(), is_source: true };
    site.install(&[]);
    let (mut cluster, work) = (Cluster::default(), Workload::random(&site, number(10..30)));
    for number in 0..number(1..=2) {
        let work = work.clone();
        cluster.add_service(machine, &format!("writer{number}"), move |os| work.run(os));
    }
    let audit = |is_power_cut| {
        let doubtful = work.model.borrow().doubtful(is_power_cut);
        let rows = site.look(is_power_cut, &doubtful).rows;
        work.model.borrow().require_latest(&rows, &doubtful);
    };
    let has_only_power_cuts = one_in(3);
    while work.steps_left.get() > 0 {
        let victim = cluster.await_victim(&[4, 20, 20, 60]);
        let blow = if has_only_power_cuts {
            world::count("power cut");
            machine.cut_power();
            Blow::PowerCut(machine)
        } else {
            cluster.strike(victim)
        };
        if blow == Blow::PowerCut(machine) {
            work.model.borrow_mut().cut_power();
        }
        if one_in(10) {
            audit(!one_in(3));
        }
    }
    cluster.heal();
    await_condition("the writers never end", || cluster.is_running("writer").then(String::new));
    let own = work.clone();
    must("a write after the faults", run_on(machine, "last", move |os| own.write_once_more(&os)));
    audit(true);
}
