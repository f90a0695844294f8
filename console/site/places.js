// Addresses within the console, such as #/queue?name=north&after=50.

import { h } from "./dom.js";
import { buttonRow } from "./widgets.js";

/**
 * @param {string} view
 * @param {Record<string, string>} [parameters]
 */
export const address = (view, parameters) => `#/${view}${parameters ? `?${new URLSearchParams(parameters)}` : ""}`;

export function here() {
  const [, view = "", query] = /^#\/([a-z]*)\??(.*)$/.exec(location.hash) ?? [];
  return { view, parameters: new URLSearchParams(query) };
}

/**
 * @param {string} text
 * @param {string} view
 * @param {Record<string, string>} [parameters]
 */
export const link = (text, view, parameters) => h("a", { href: address(view, parameters) }, text);

/** @param {string} name */
export const subscriptionLink = (name) => link(name, "subscription", { name });

/**
 * The query that asks the API for the page that the address names.
 * @param {"after" | "before"} cursor
 */
export function pageQuery(cursor) {
  const value = here().parameters.get(cursor);
  return value ? `?${new URLSearchParams({ [cursor]: value })}` : "";
}

/**
 * @param {"after" | "before"} cursor
 * @param {Page<unknown>} page
 * @param {Record<string, string>} [kept]
 */
export function pager(cursor, { next }, kept) {
  const { view, parameters } = here();
  const [first, further] = cursor === "after" ? ["← Oldest", "Later →"] : ["← Newest", "Older →"];
  const links = [
    parameters.has(cursor) && link(first, view, kept),
    next !== null && link(further, view, { ...kept, [cursor]: String(next) }),
  ];
  return links.some(Boolean) && h("nav", { class: "body pager", "aria-label": "Pages" }, buttonRow(links));
}
