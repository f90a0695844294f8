// The conflict log of this dictionary, as a target.

import { route } from "./api.js";
import { disclosure } from "./disclosure.js";
import { plural, words } from "./format.js";
import { every, fetched } from "./live.js";
import { pageQuery, pager } from "./places.js";
import { rowTable, sourceSides } from "./rows.js";
import { code, empty, heading, loaded, note, panel, table, time } from "./widgets.js";

/** @param {Conflict} conflict */
const keyOf = (conflict) => `${conflict.time} ${conflict.table} ${conflict.identity}`;

/** @param {Conflict} conflict */
function rowOf(conflict) {
  const found = { title: "Here, at that time", row: conflict.target, absence: "There was no such row" };
  const sides = [...sourceSides(conflict.source_before, conflict.source), found];
  return disclosure(keyOf(conflict), code(conflict.identity), () => rowTable(sides));
}

/** @param {Page<Conflict>} page */
function entries(page) {
  const readable = page.entries.filter((entry) => !entry.omitted_bytes);
  const omitted = page.entries.length - readable.length;
  const list = table(readable, keyOf, [
    ["Time", (entry) => time(entry.time), "tight"],
    ["Subscription", (entry) => entry.subscription, "eighth"],
    ["Reason", (entry) => words(entry.reason), "tight"],
    ["Outcome", (entry) => words(entry.outcome), "tight"],
    ["Table", (entry) => entry.table, "eighth"],
    ["Row", rowOf, "whole"],
  ]);
  const elsewhere = "A conflict is logged where the change arrives. For those of a target, log in to its dictionary.";
  return [
    page.entries.length || page.next ? list : empty("No conflicts here", elsewhere),
    omitted > 0 && note(`Too large to show: ${plural(omitted, "conflict")} of this page. The log's file has them.`),
    pager("before", page),
  ];
}

/** @param {Status} status */
export const conflictsView = ({ dictionary, conflicts }) => [
  heading("Conflicts", `Rows of ${dictionary} that replication overwrote, deleted or kept, newest first.`),
  panel(loaded(fetched(route("conflicts") + pageQuery("before"), conflicts, every(10)), entries)),
];
