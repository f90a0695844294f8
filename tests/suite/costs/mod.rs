//! What an operation costs in system calls and allocations. Unlike its time, that is the same in every build and under
//! any load. The programs here mark what is counted as `counted.h` describes, and run under `strace`.

mod delivery;
mod reads;
mod writes;

use std::collections::BTreeMap;
use std::fs;
use std::process::Command;

use tempfile::{NamedTempFile, TempDir};

use crate::support::compiler::{Compiler, Program};
use crate::support::process::run;
use crate::support::root;

/// Per operation.
#[derive(Debug, Default)]
pub struct Cost {
    pub allocations: f64,
    /// By name.
    pub calls: BTreeMap<String, f64>,
}

impl Cost {
    pub fn system_calls(&self) -> f64 {
        self.calls.values().sum()
    }

    pub fn calls_of(&self, names: &[&str]) -> f64 {
        names.iter().filter_map(|name| self.calls.get(*name)).sum()
    }
}

/// Of the counted stretches of one case, by name.
pub struct Costs(pub BTreeMap<String, Cost>);

impl Costs {
    /// Runs one case of a program in an empty folder.
    pub fn of(program: &Program, case: &str, variables: &[(&str, &str)]) -> Self {
        let (folder, trace) = (TempDir::new().unwrap(), NamedTempFile::new().unwrap());
        let plain = program.command(folder.path());
        let mut traced = Command::new("strace");
        traced.args(["-f", "-qq", "-s", "96", "-e", "signal=none", "-o"]).arg(trace.path());
        traced.arg(plain.get_program()).arg(case).current_dir(&folder);
        traced.envs(plain.get_envs().filter_map(|(name, value)| Some((name, value?))));
        run(traced.envs(variables.iter().copied()));
        let costs = Self::in_trace(&fs::read_to_string(trace).unwrap());
        costs.0.iter().for_each(|(name, cost)| println!("{case}, {name}: {cost:?}"));
        costs
    }

    fn in_trace(trace: &str) -> Self {
        let (mut costs, mut calls) = (BTreeMap::new(), BTreeMap::<String, f64>::new());
        // Each line starts with a process id. A call that another thread interrupts ends on a line that starts with `<`.
        let started = trace.lines().filter_map(|line| line.split_once(' ')?.1.trim_start().split_once('('));
        for (call, arguments) in started.filter(|(call, _)| !call.starts_with('<')) {
            let mark = arguments.strip_prefix("-1, \"@").and_then(|text| text.split('"').next());
            match mark.map(|text| text.split(' ').collect::<Vec<_>>()).as_deref() {
                Some(["start"]) => calls.clear(),
                Some(["stop", name, operations, allocations]) => {
                    let each = |total: f64| total / operations.parse::<f64>().unwrap();
                    let calls = calls.iter().map(|(call, count)| (call.clone(), each(*count))).collect();
                    costs.insert((*name).to_owned(), Cost { allocations: each(allocations.parse().unwrap()), calls });
                }
                _ => *calls.entry(call.to_owned()).or_default() += 1.0,
            }
        }
        Self(costs)
    }

    #[track_caller]
    pub fn get(&self, name: &str) -> &Cost {
        self.0.get(name).unwrap_or_else(|| panic!("{name} was not counted"))
    }

    #[track_caller]
    pub fn assert_at_most(&self, name: &str, system_calls: f64, allocations: f64) {
        let cost = self.get(name);
        assert!(
            cost.system_calls() <= system_calls && cost.allocations <= allocations,
            "{name} may make {system_calls} system calls and {allocations} allocations, but has {cost:?}"
        );
    }
}

/// `file` is in this folder. The compiler must have the support files.
pub fn build<'c>(compiler: &'c Compiler, file: &str) -> Program<'c> {
    compiler.build(&root().join("tests/suite/costs").join(file))
}
