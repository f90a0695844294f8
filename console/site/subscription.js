// One subscription's page.

import { askForSnapshot, askToRepair, pause, resume, retry, testConnection, verify } from "./actions.js";
import { route } from "./api.js";
import { blockingCard } from "./blocking.js";
import { charts } from "./chart.js";
import { h } from "./dom.js";
import { bytes, count, duration, plural } from "./format.js";
import { jobCard, latestJob } from "./job.js";
import { every, fetched } from "./live.js";
import { badge } from "./marks.js";
import { here, link } from "./places.js";
import { diagnosis, remarks } from "./trouble.js";
import { verdictOf } from "./verdicts.js";
import { button, callout, card, code, empty, facts, heading, loaded, panel } from "./widgets.js";

/** @type {[action: string, label: string, act: (own: Subscription) => unknown, isJob?: true][]} */
const CONTROLS = [
  ["pause", "Pause", pause],
  ["resume", "Resume", resume],
  ["retry", "Retry", retry, true],
  ["test", "Test connection", testConnection],
  ["verify", "Verify", verify, true],
  ["repair", "Repair…", askToRepair, true],
  ["snapshot", "Snapshot…", askForSnapshot, true],
];

const STILL_BLOCKS = "A row that exists already, or is missing, blocks unless its article merges.";
/** @type {Record<string, string>} */
const POLICIES = {
  OVERWRITE: `An update or delete wins over a change made at the target. ${STILL_BLOCKS}`,
  STOP: `An update or delete of a row that was changed at the target blocks. ${STILL_BLOCKS}`,
  KEEP_TARGET: "A change that clashes with the target's row is left out, unless its article merges.",
  LATEST_WINS: "The later write wins, with its whole row.",
};

/**
 * Only a mirror looks for conflicts.
 * @param {Subscription} own
 */
const policy = ({ mode, on_conflict }) => mode === "MIRROR" && `${on_conflict}: ${POLICIES[on_conflict]}`;

/** @param {Subscription} own */
function activity(own) {
  const history = fetched(route("subscriptions", own.name, "history"), every(3));
  return card(
    { title: "Activity", aside: h("small", { class: "legend" }, "Stopped") },
    facts(
      [
        ["Backlog", link(plural(own.pending, "row"), "queue", { name: own.name })],
        ["Lag", duration(own.lag_seconds)],
        ["Queue held back", bytes(own.held_bytes)],
        ["Inserts applied", count(own.inserts)],
        ["Updates applied", count(own.updates)],
        ["Deletes applied", count(own.deletes)],
      ],
      "figures",
    ),
    loaded(history, ({ points }) => charts(points)),
  );
}

/** @param {Subscription} own */
function settings(own) {
  const list = facts([
    ["Publication", link(own.publication, "setup")],
    ["Target", code(own.target)],
    ["User at the target", own.user],
    ["Mode", own.mode],
    ["On conflict", policy(own)],
    ["State", code(own.state)],
    ["Confirmed up to", `LSN ${own.last_lsn}`],
  ]);
  return card({ title: "Details" }, h("div", { class: "body" }, list));
}

/** @param {Status} status */
export function subscriptionView(status) {
  const name = here().parameters.get("name") ?? "";
  const own = status.subscriptions.find((candidate) => candidate.name.toLowerCase() === name.toLowerCase());
  if (!own) {
    const cause = `${name} was dropped, or you have no right to see it.`;
    return panel(empty("No such subscription", cause, link("Go to the overview →", "")));
  }
  const job = latestJob(own.name);
  const controls = CONTROLS.filter(([action]) => own.actions.includes(action)).map(([, label, act, isJob]) =>
    button(label, () => act(own), { disabled: isJob && job?.state === "running" }),
  );
  return [
    heading([own.name, badge(verdictOf(own)), remarks(own)], [own.publication, " → ", code(own.target)], controls),
    own.verdict !== "current" && own.reason !== "catching_up" && diagnosis(own),
    own.warning && callout("warn", own.warning),
    job && jobCard(job),
    own.reason === "blocked" && blockingCard(own, job),
    activity(own),
    settings(own),
  ];
}
