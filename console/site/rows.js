// Rows of users' tables, side by side. NULL, an empty text and a value that is not there each look different.

import { h } from "./dom.js";

/** @typedef {{title: string, row: Row | null, absence?: string}} Side */

/** The server cuts a longer value. */
const LETTERS_MAX = 1000;

/**
 * Columns match in any letter case.
 * @param {Row | null} row
 * @param {string} column
 */
function valueIn(row, column) {
  if (row && Object.hasOwn(row, column)) return row[column];
  return Object.entries(row ?? {}).find(([name]) => name.toLowerCase() === column.toLowerCase())?.[1];
}

/** @param {string | null | undefined} value */
function shown(value) {
  if (value === undefined) return h("span", { class: "absent", title: "This row carries no such value" }, "–");
  if (value === null) return h("span", { class: "null" }, "NULL");
  if (value === "") return h("span", { class: "absent" }, "empty");
  const isCut = value.length > LETTERS_MAX && value.endsWith("…");
  return [h("code", { class: "value" }, value), isCut && h("small", {}, " The rest is neither shown nor compared.")];
}

/** @param {Row} identity */
export const identityText = (identity) =>
  Object.entries(identity)
    .map(([name, value]) => `${name} = ${value === "" ? "''" : (value ?? "NULL")}`)
    .join(", ");

/**
 * The images that a change has.
 * @param {Row | null} before
 * @param {Row | null} after
 * @returns {Side[]}
 */
export const sourceSides = (before, after) =>
  [
    { title: after ? "Source, before" : "Source, deleted row", row: before },
    { title: before ? "Source, after" : "Source, new row", row: after },
  ].filter(({ row }) => row);

/**
 * Marks each column whose values are not all the same.
 * @param {Side[]} sides
 * @param {{columns?: string[], identity?: Row}} layout
 */
export function rowTable(sides, { columns = [], identity = {} } = {}) {
  const names = [...columns, ...sides.flatMap(({ row }) => Object.keys(row ?? {}))];
  const distinct = new Map(names.map((name) => [name.toLowerCase(), name]));
  const rows = [...distinct.values()].map((name, index) => {
    const differs = new Set(sides.map(({ row }) => valueIn(row, name)).filter((own) => own !== undefined)).size > 1;
    const cells = sides.map(({ row, absence }) =>
      row
        ? h("td", {}, shown(valueIn(row, name)))
        : index === 0 && h("td", { class: "missing absent", rowspan: distinct.size }, absence),
    );
    const tags = [
      valueIn(identity, name) !== undefined && h("small", {}, "identity"),
      differs && h("small", { class: "unequal" }, "≠ differs"),
    ];
    return h("tr", { class: differs && "differs" }, h("th", { scope: "row" }, name, tags), cells);
  });
  const titles = ["Column", ...sides.map(({ title }) => title)].map((title) => h("th", { scope: "col" }, title));
  return h("table", { class: "rows" }, h("thead", {}, h("tr", {}, titles)), h("tbody", {}, rows));
}
