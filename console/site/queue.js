// The changes that a subscription is waiting for.

import { route } from "./api.js";
import { chooser, chosen } from "./chooser.js";
import { disclosure } from "./disclosure.js";
import { h } from "./dom.js";
import { capital, plural } from "./format.js";
import { fetched } from "./live.js";
import { badge } from "./marks.js";
import { link, pageQuery, pager, subscriptionLink } from "./places.js";
import { identityText, rowTable, sourceSides } from "./rows.js";
import { verdictOf } from "./verdicts.js";
import { card, code, empty, heading, loaded, panel, table, time } from "./widgets.js";

const SUMMARY = "The changes that a target has not yet confirmed, oldest first.";

/** @param {Change} change */
function rowOf(change) {
  const sides = sourceSides(change.before, change.after);
  if (!sides.length) return "The whole table";
  const key = String(change.lsn);
  return disclosure(key, code(identityText(change.identity)), () => rowTable(sides, change));
}

/**
 * @param {Subscription} own
 * @param {Page<Change>} page
 */
function entries(own, page) {
  const list = table(page.entries, (change) => change.lsn, [
    ["LSN", (change) => String(change.lsn), "tight"],
    ["Committed", (change) => time(change.time), "tight"],
    ["Change", (change) => capital(change.operation), "tight"],
    ["Table", (change) => change.table, "fifth"],
    ["Row", rowOf, "whole"],
  ]);
  const none = own.pending
    ? empty("No more changes", "Those of this page were delivered, or cannot be read.")
    : empty("Nothing is waiting", "Changes to published tables show here until the target confirms them.");
  return [page.entries.length ? list : none, pager("after", page, { name: own.name })];
}

/** @param {Status} status */
export function queueView({ subscriptions }) {
  const own = chosen(subscriptions, ({ pending }) => pending);
  if (!own) {
    const reason = "Changes wait here only for a subscription, and there is none to show.";
    return [
      heading("Queue", SUMMARY),
      panel(empty("Nothing is waiting", reason, link("Set up replication →", "setup"))),
    ];
  }
  const page = fetched(route("subscriptions", own.name, "queue") + pageQuery("after"), own.pending, own.last_lsn);
  const aside = h("div", { class: "buttons" }, subscriptionLink(own.name), badge(verdictOf(own)));
  return [
    heading("Queue", SUMMARY, chooser(subscriptions, own)),
    card(
      { title: `${plural(own.pending, "row")} waiting`, aside, key: "queue" },
      loaded(page, (value) => entries(own, value)),
    ),
  ];
}
