// The parts that views are made of.

import { h } from "./dom.js";
import { moment } from "./format.js";
import { mark } from "./marks.js";

/** @import { Attributes, Child } from "./dom.js" */

/**
 * @param {string} label
 * @param {(event: Event) => unknown} onclick
 * @param {Attributes} [attributes]
 */
export const button = (label, onclick, attributes) =>
  h("button", { type: "button", "data-key": label, onclick, ...attributes }, label);

/** @param {Child[]} buttons */
export const buttonRow = (...buttons) => h("div", { class: "buttons" }, ...buttons);

/**
 * @param {Child} title
 * @param {Child} summary
 * @param {Child[]} controls
 */
export const heading = (title, summary, ...controls) =>
  h("div", { class: "heading" }, h("div", {}, h("h1", {}, title), h("p", {}, summary)), buttonRow(...controls));

/**
 * @param {{title: string, aside?: Child, key?: string}} head A title that changes needs a key that does not.
 * @param {Child[]} content
 */
export const card = ({ title, aside, key = title }, ...content) =>
  h(
    "section",
    { class: "card", "data-key": key, "aria-label": title },
    h("header", {}, h("h2", {}, title), aside),
    ...content,
  );

/**
 * @param {import("./marks.js").Tone} tone
 * @param {string} title
 * @param {Child[]} content
 */
export const callout = (tone, title, ...content) =>
  h("div", { class: `callout ${tone}` }, mark(tone), h("div", {}, h("strong", {}, title), ...content));

/**
 * @param {string} title
 * @param {Child} explanation
 * @param {Child} [action]
 */
export const empty = (title, explanation, action) =>
  h("div", { class: "empty", "data-key": "empty" }, h("strong", {}, title), h("p", {}, explanation), action);

/** @param {Child[]} content */
export const note = (...content) => h("p", { class: "note" }, ...content);

/** @param {string} text */
export const code = (text) => h("code", {}, text);

/** @param {string} when */
export const time = (when) => h("time", { datetime: when, title: when }, moment(when));

/** @param {[label: string, value: Child][]} pairs */
export const facts = (pairs, style = "facts") =>
  h(
    "dl",
    { class: style },
    pairs.map(([label, value]) => value && h("div", { "data-key": label }, h("dt", {}, label), h("dd", {}, value))),
  );

/**
 * On a narrow screen each row becomes a block, with its columns' titles as labels.
 * @template Row
 * @param {Row[]} rows
 * @param {(row: Row) => string | number} keyOf
 * @param {[title: string, cell: (row: Row) => Child, style?: string][]} columns
 */
export function table(rows, keyOf, columns) {
  const titles = columns.map(([title, , style]) => h("th", { scope: "col", class: style }, title));
  /** @param {Row} row */
  const cells = (row) =>
    columns.map(([title, cell, style]) => h("td", { class: style, "data-label": title }, h("div", {}, cell(row))));
  const body = rows.map((row) => h("tr", { "data-key": keyOf(row) }, cells(row)));
  return h("table", { class: "list" }, h("thead", {}, h("tr", {}, titles)), h("tbody", {}, body));
}

/**
 * @template T
 * @param {import("./live.js").Fetched<T>} fetched
 * @param {(value: T) => Child} show
 * @returns {Child}
 */
export function loaded({ value, error }, show) {
  if (value) return show(value);
  return h("div", { class: "body", "data-key": "waiting" }, error ? callout("bad", error) : note("Loading…"));
}

/**
 * A card that needs no title.
 * @param {Child[]} content
 */
export const panel = (...content) => h("div", { class: "card", "data-key": "panel" }, ...content);
