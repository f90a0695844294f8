// A <details> whose content is built only while it is open, since a page of wide rows is redrawn every second.

import { h } from "./dom.js";
import { live } from "./live.js";

/** @type {Set<string>} */
const opened = new Set();

/**
 * @param {string} key
 * @param {import("./dom.js").Child} summary
 * @param {() => Node} content
 */
export function disclosure(key, summary, content) {
  /** @param {Event} event */
  const ontoggle = ({ target }) => {
    // Building an open one raises this event too, and a redraw for that would never end.
    if (!(target instanceof HTMLDetailsElement && target.isConnected) || target.open === opened.has(key)) return;
    if (target.open) opened.add(key);
    else opened.delete(key);
    live.redraw();
  };
  return h("details", { open: opened.has(key), ontoggle }, h("summary", {}, summary), opened.has(key) && content());
}
