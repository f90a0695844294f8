// The transactions that a subscription went on without.

import { askToDiscard, askToReplay } from "./actions.js";
import { route } from "./api.js";
import { chooser, chosen } from "./chooser.js";
import { count } from "./format.js";
import { fetched } from "./live.js";
import { link, pageQuery, pager } from "./places.js";
import { button, buttonRow, code, empty, heading, loaded, note, panel, table, time } from "./widgets.js";

const TITLE = "Skipped transactions";
const SUMMARY = "A target lacks these changes until they are replayed, or a later repair or snapshot supersedes them.";

/** @param {Subscription} own */
const kept = ({ skipped, superseded }) => skipped + superseded;

const none = () => empty("Nothing is skipped", "A transaction that you skip at a blocked subscription is kept here.");

/**
 * @param {Subscription} own
 * @param {Page<Skipped>} page
 */
function entries(own, page) {
  /** @param {Skipped} entry */
  const controls = (entry) =>
    buttonRow(
      !entry.is_superseded && button("Replay…", () => askToReplay(own, entry)),
      button("Discard…", () => askToDiscard(own, entry)),
    );
  const list = table(page.entries, (entry) => entry.lsn, [
    ["Ends at LSN", (entry) => String(entry.lsn), "tight"],
    ["Skipped", (entry) => time(entry.time), "tight"],
    ["State", (entry) => (entry.is_superseded ? "Superseded" : "Replayable"), "tight"],
    ["Cause", (entry) => code(entry.cause), "whole"],
    ["Actions", controls, "tight"],
  ]);
  return [page.entries.length ? list : none(), pager("after", page, { name: own.name })];
}

/** @param {Status} status */
export function skippedView({ subscriptions }) {
  const waiting = subscriptions.some(({ skipped }) => skipped);
  const own = chosen(subscriptions, (other) => (waiting ? other.skipped : other.superseded));
  if (!own) return [heading(TITLE, SUMMARY), panel(none())];
  const page = fetched(route("subscriptions", own.name, "skipped") + pageQuery("after"), own.skipped, own.superseded);
  const others = subscriptions
    .filter((other) => other !== own && kept(other))
    .map((other) => [" ", link(`${other.name} (${count(kept(other))})`, "skipped", { name: other.name })]);
  return [
    heading(TITLE, SUMMARY, chooser(subscriptions, own)),
    panel(loaded(page, (value) => entries(own, value))),
    others.length > 0 && note("Others have skipped transactions:", others),
  ];
}
