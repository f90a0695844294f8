// The error log.

import { route } from "./api.js";
import { h } from "./dom.js";
import { every, fetched } from "./live.js";
import { pageQuery, pager, subscriptionLink } from "./places.js";
import { code, empty, heading, loaded, panel, table, time } from "./widgets.js";

const SHOWN_APART = ["format", "time", "event", "subscription", "cause"];

/** @param {object} object */
const membersOf = (object) =>
  Object.entries(object)
    .filter(([name, value]) => !SHOWN_APART.includes(name) && value !== null && !Array.isArray(value))
    .toSorted(([a], [b]) => Number(b === "table") - Number(a === "table"))
    .map(([name, value]) => `${name}: ${typeof value === "object" ? JSON.stringify(value) : value}`)
    .join(" · ");

/**
 * Each item of a list, such as the tables of a snapshot, gets a line of its own.
 * @param {LogEntry} entry
 */
function details(entry) {
  const items = Object.values(entry).filter(Array.isArray).flat();
  const lines = [entry, ...items].map((item) => (item instanceof Object ? membersOf(item) : String(item)));
  return [entry.cause && h("p", {}, entry.cause), lines.map((line) => line && h("p", {}, h("small", {}, line)))];
}

/** @param {Page<LogEntry>} page */
function entries(page) {
  const list = table(page.entries, (entry) => `${entry.time} ${entry.event}`, [
    ["Time", (entry) => entry.time && time(entry.time), "tight"],
    ["Event", (entry) => entry.event && code(entry.event), "tight"],
    ["Subscription", (entry) => entry.subscription && subscriptionLink(entry.subscription), "eighth"],
    ["Details", details, "whole"],
  ]);
  const none = empty("The log is empty", "Failures, skips, snapshots and repairs are written here as they happen.");
  return [page.entries.length || page.next ? list : none, pager("before", page)];
}

/** @param {Status} status */
export const errorsView = ({ dictionary }) => [
  heading("Error log", `Failures and other events of ${dictionary}, newest first.`),
  panel(loaded(fetched(route("errors") + pageQuery("before"), every(3)), entries)),
];
