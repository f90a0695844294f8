// The change that blocks a subscription, beside the target's row, and the ways on.

import { askToRepair, askToSkip, retry } from "./actions.js";
import { route } from "./api.js";
import { h } from "./dom.js";
import { capital, plural } from "./format.js";
import { fetched, reload } from "./live.js";
import { identityText, rowTable, sourceSides } from "./rows.js";
import { button, callout, card, code, facts, loaded, note, time } from "./widgets.js";

/** @param {Blocking} blocking */
function targetSides({ target: { rows, unavailable } }) {
  if (!rows.length) return [{ title: "Target", row: null, absence: unavailable ? "Unknown" : "It has no such row" }];
  return rows.map((row, index) => ({ title: rows.length > 1 ? `Target, row ${index + 1}` : "Target", row }));
}

/** @param {Blocking} blocking */
function evidence(blocking) {
  const { change, target, row_count, lsn } = blocking;
  const sources = sourceSides(change.before, change.after);
  return [
    facts([
      ["Change", capital(change.operation)],
      ["Table", change.table],
      ["Row", Object.keys(change.identity).length > 0 && code(identityText(change.identity))],
      ["Committed", time(blocking.time)],
      ["Transaction", `${plural(row_count, "row")}, ending at LSN ${lsn}`],
    ]),
    sources.length > 0 && rowTable([...sources, ...targetSides(blocking)], change),
    sources.length > 0 && target.unavailable && callout("warn", "The target's row cannot be read", target.unavailable),
  ];
}

/**
 * @param {Subscription} own
 * @param {Blocking} blocking
 * @param {boolean} isBusy
 */
function remedies(own, blocking, isBusy) {
  /** @type {[action: string, label: string, act: () => void, effect: string][]} */
  const ways = [
    ["retry", "Retry now", () => retry(own), "Once you have mended the cause at the target. Nothing is lost."],
    ["repair", "Repair…", () => askToRepair(own), "Make all of the target's rows equal to the source's."],
    ["skip", "Skip…", () => askToSkip(own, blocking), "Go on without this transaction. It is kept for a replay."],
  ];
  const allowed = ways.filter(([action]) => own.actions.includes(action));
  const items = allowed.map(([action, label, act, effect]) =>
    h("div", { "data-key": action }, button(label, act, { disabled: isBusy }), note(effect)),
  );
  return items.length > 0 && h("div", { class: "remedies" }, items);
}

/**
 * @param {Subscription} own
 * @param {Job} [job] Its latest.
 */
export function blockingCard(own, job) {
  const title = "The blocking change";
  if (!own.may_read_rows) return card({ title }, note("You lack the right to read this subscription's rows."));
  // Each reading connects to the target, so it is repeated only when something has happened.
  /** @type {import("./live.js").Fetched<{blocking: Blocking | null}>} */
  const answer = fetched(route("subscriptions", own.name, "blocking"), own.last_lsn, own.last_error, job?.finished_at);
  const content = loaded(answer.isFresh ? answer : { isFresh: false }, ({ blocking }) =>
    blocking
      ? h("div", { class: "body" }, evidence(blocking), remedies(own, blocking, job?.state === "running"))
      : note("No change is at fault now."),
  );
  return card({ title, aside: button("Read again", reload) }, content);
}
