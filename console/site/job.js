// A subscription's latest job: its progress, and then its result.

import { perform } from "./actions.js";
import { route } from "./api.js";
import { h } from "./dom.js";
import { capital, count, moment, plural } from "./format.js";
import { edit, every, fetched, live } from "./live.js";
import { link } from "./places.js";
import { button, callout, card, code, loaded, note, table } from "./widgets.js";

/** @import { Child } from "./dom.js" */

const LISTED_MAX = 200;

/** @type {Record<string, string>} */
const DIFFERENCES = {
  missing: "Missing at the target",
  different: "Different",
  extra: "Only at the target",
  newer_at_target: "Written later at the target",
  ambiguous: "Several rows at the source",
};

/**
 * By the time of their start, since a daemon that restarts gives the ids out again.
 * @type {Set<string>}
 */
const dismissed = new Set();

/** @param {Child[]} content */
const body = (...content) => h("div", { class: "body", role: "status" }, ...content);

/** @param {string} name */
export function latestJob(name) {
  /** @type {Job[]} */
  const jobs = fetched(route("jobs"), every(1)).value?.jobs ?? [];
  return jobs.find(({ subscription }) => subscription === name);
}

/** @param {Job} job */
function progressOf({ progress }) {
  if (!progress?.total) return h("div", { class: "body" }, "Working…", h("progress", { "aria-label": "Progress" }));
  const { stage, done, total } = progress;
  const bar = h("progress", { "aria-label": "Progress", value: done, max: total });
  return h(
    "div",
    { class: "body" },
    `${capital(`${stage} ${progress.table}`.trim())}: ${count(done)} of ${count(total)}`,
    bar,
  );
}

/** @param {Comparison} report */
function conclusion({ tables, includes_backlog, skipped_stay_because }) {
  /** @param {(own: Comparison["tables"][0]) => number} figure */
  const sum = (figure) => tables.reduce((total, own) => total + figure(own), 0);
  const remaining = sum((own) => own.remaining);
  const mended = sum((own) => own.missing + own.different + own.extra) - remaining;
  const done = mended > 0 && h("p", {}, `${plural(mended, "row")} ${mended === 1 ? "was" : "were"} put right.`);
  const kept = !!skipped_stay_because && h("p", {}, `The skipped transactions stay, since ${skipped_stay_because}.`);
  if (!tables.length) return callout("warn", "Nothing was compared, since the publication has no enabled article");
  if (!remaining) return callout("good", "No row differs", done, kept);
  return callout(
    "warn",
    `${plural(remaining, "row")} ${remaining === 1 ? "differs" : "differ"}`,
    done,
    includes_backlog && h("p", {}, "The subscription is stopped, so these include the changes that are still queued."),
    kept,
    tables.some((own) => own.has_other_writers && own.remaining) &&
      h("p", {}, "Other sites write to the target too, so these may include their changes on the way here."),
  );
}

/** @param {Comparison} report */
function comparison(report) {
  const differences = report.tables.flatMap((own) => own.differences.map((row) => ({ ...row, table: own.table })));
  const listed = differences.toSorted((a, b) => Number(a.is_repaired) - Number(b.is_repaired)).slice(0, LISTED_MAX);
  return [
    body(conclusion(report)),
    table(report.tables, (own) => own.table, [
      ["Table", (own) => own.table, "whole"],
      ["Rows", (own) => count(own.rows), "number"],
      ["Missing", (own) => count(own.missing), "number"],
      ["Different", (own) => count(own.different), "number"],
      ["Only at the target", (own) => count(own.extra), "number"],
      ["Still differing", (own) => count(own.remaining), "number"],
    ]),
    listed.length > 0 &&
      h(
        "details",
        { class: "differences", open: listed.length <= 10 },
        h("summary", {}, listed.length < LISTED_MAX ? "The rows" : `The first ${LISTED_MAX} rows`),
        table(listed, (own) => `${own.table} ${own.identity}`, [
          ["Table", (own) => own.table],
          ["Row", (own) => code(own.identity)],
          ["Difference", (own) => DIFFERENCES[own.kind] ?? own.kind],
          ["Repaired", (own) => (own.is_repaired ? "Yes" : "No"), "tight"],
        ]),
      ),
  ];
}

/** @param {Job} job */
function outcomeOf(job) {
  const { id, kind, state, subscription } = job;
  if (state === "running") return progressOf(job);
  if (state === "failed") return body(callout("bad", "It failed", job.error && code(job.error.message)));
  if (state === "cancelled") {
    const goesOn =
      ["snapshot", "repair"].includes(kind) && "The daemon carries it on, unless the subscription is paused.";
    return body(callout("idle", "It was cancelled", goesOn));
  }
  if (kind === "retry") return body(callout("good", "The backlog was delivered"));
  if (kind === "replay") return body(callout("good", "The transaction was applied"));
  if (kind === "skip") {
    const kept = link("It is kept.", "skipped", { name: subscription });
    return body(
      callout("warn", "The transaction was skipped", h("p", {}, kept, " Verify shows what the target lacks.")),
    );
  }
  return loaded(fetched(route("jobs", id)), ({ result }) => (result ? comparison(result) : note("It is done.")));
}

/** @param {Job} job */
export function jobCard(job) {
  if (dismissed.has(job.started_at)) return null;
  const cancel = () => perform(() => edit("POST", route("jobs", job.id, "cancel")));
  const dismiss = () => {
    dismissed.add(job.started_at);
    live.redraw();
  };
  const when = job.finished_at ? `ended ${moment(job.finished_at)}` : `began ${moment(job.started_at)}`;
  const control = job.state === "running" ? job.can_cancel && button("Cancel", cancel) : button("Dismiss", dismiss);
  const aside = h("div", { class: "buttons" }, h("small", {}, `By ${job.user}, ${when}`), control);
  return card({ title: capital(job.kind), aside }, outcomeOf(job));
}
