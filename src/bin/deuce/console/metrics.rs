//! `/metrics`, in the text format of Prometheus. It needs no login, so it has names and figures only.

use std::fmt::Write;

use hyper::StatusCode;

use super::reply::{Response, response};
use super::sample::{Sample, Standing, View};

const MEDIA_TYPE: &str = "text/plain; version=0.0.4; charset=utf-8";
const STATES: [&str; 8] =
    ["provisioned", "seeding", "seeded", "active", "blocked", "needs_resync", "paused", "disabled"];

/// A name without `deuce_`, its help, and how to read it. A name that ends in `_total` is a counter's.
type Family<Of> = (&'static str, &'static str, fn(&Of) -> f64);

const OF_DICTIONARIES: [Family<Sample>; 4] = [
    ("repl_enqueue_failures_total", "Writes that the queue could not take.", |own| own.enqueue_failures as f64),
    ("repl_queue_bytes", "Size of the queue's files.", |own| own.queue_bytes as f64),
    ("repl_conflicts_total", "Rows in the conflict log of this target.", |own| own.conflicts as f64),
    ("sample_timestamp_seconds", "When the dictionary was last read.", |own| {
        own.time.unwrap_or_default().as_second() as f64
    }),
];

const OF_SUBSCRIPTIONS: [Family<Standing>; 10] = [
    ("repl_backlog_rows", "Changes that the target has not confirmed.", |own| own.status.pending as f64),
    ("repl_lag_seconds", "Age of the oldest of those changes.", |own| own.status.lag_seconds),
    ("repl_held_bytes", "Size of the queue that cannot be pruned because of it.", |own| own.status.held_bytes as f64),
    ("repl_apply_errors_total", "Failures to apply a change, without retries that fail alike.", |own| {
        own.apply_errors as f64
    }),
    ("repl_skipped_transactions", "Skipped transactions that wait for a replay or a repair.", |own| {
        own.status.skipped as f64
    }),
    ("repl_superseded_transactions", "Those that a later snapshot or repair has superseded.", |own| {
        own.status.superseded as f64
    }),
    ("repl_disabled_articles", "Articles whose changes are not queued for it.", |own| own.disabled_articles as f64),
    ("repl_has_sender", "1 if a daemon or a command is at work on it.", |own| own.status.has_sender.into()),
    ("repl_has_error", "1 if its last attempt failed.", |own| own.status.last_error.is_some().into()),
    ("repl_has_gap", "1 if it needs a resync, or will at a gap in its backlog.", |own| own.status.has_gap.into()),
];

#[derive(Default)]
struct Page {
    text: String,
    family: &'static str,
}

impl Page {
    fn begin(&mut self, family: &'static str, help: &str) {
        let kind = if family.ends_with("_total") { "counter" } else { "gauge" };
        let _ = writeln!(self.text, "# HELP deuce_{family} {help}\n# TYPE deuce_{family} {kind}");
        self.family = family;
    }

    fn put(&mut self, labels: &str, value: impl Into<f64>) {
        let _ = writeln!(self.text, "deuce_{}{{{labels}}} {}", self.family, value.into());
    }
}

fn label(name: &str, value: &str) -> String {
    format!("{name}=\"{}\"", value.replace('\\', r"\\").replace('"', "\\\"").replace('\n', r"\n"))
}

pub fn report(views: &[View]) -> Response {
    let dictionaries: Vec<_> = views.iter().map(|view| (label("dictionary", &view.name), view)).collect();
    let mut subscriptions = Vec::new();
    for (labels, view) in &dictionaries {
        let labelled = |own: &Standing| format!("{labels},{}", label("subscription", &own.status.name));
        subscriptions.extend(view.sample.subscriptions.iter().map(|own| (labelled(own), *view, own)));
    }
    let mut page = Page::default();
    page.begin("build_info", "The release of the program.");
    page.put(&label("version", env!("CARGO_PKG_VERSION")), 1);
    page.begin("dictionary_up", "0 if it cannot be read, or its other figures are stale.");
    dictionaries.iter().for_each(|(labels, view)| page.put(labels, view.problem.is_none()));
    for (family, help, read) in OF_DICTIONARIES {
        page.begin(family, help);
        let known = dictionaries.iter().filter(|(_, view)| view.sample.time.is_some());
        known.for_each(|(labels, view)| page.put(labels, read(&view.sample)));
    }
    page.begin("repl_healthy", "0 if it makes /health fail.");
    subscriptions
        .iter()
        .for_each(|(labels, view, own)| page.put(labels, view.problem.is_none() && own.illness.is_none()));
    for (family, help, read) in OF_SUBSCRIPTIONS {
        page.begin(family, help);
        subscriptions.iter().for_each(|(labels, _, own)| page.put(labels, read(own)));
    }
    page.begin("repl_state", "1 for the state that it is in.");
    for (labels, _, own) in &subscriptions {
        STATES
            .iter()
            .for_each(|state| page.put(&format!("{labels},{}", label("state", state)), own.status.state == *state));
    }
    page.begin("repl_rows_applied_total", "Rows that the target has applied.");
    for (labels, _, Standing { status, .. }) in &subscriptions {
        let counts = status.counts;
        for (operation, count) in [("insert", counts.inserts), ("update", counts.updates), ("delete", counts.deletes)] {
            page.put(&format!("{labels},{}", label("operation", operation)), count as f64);
        }
    }
    response(StatusCode::OK, MEDIA_TYPE, page.text)
}
