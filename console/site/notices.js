// What came of an action. A failure stays until it is dismissed.

import { h } from "./dom.js";
import { mark } from "./marks.js";
import { button } from "./widgets.js";

const SHOWN_MS = 5000;

/**
 * @param {"busy" | "good" | "bad"} tone
 * @param {string} text
 */
export function notify(tone, text) {
  const dismiss = button("Dismiss", () => notice.remove(), { class: "quiet" });
  const notice = h("div", { class: `notice ${tone}` }, mark(tone), h("p", {}, text), dismiss);
  document.getElementById("notices")?.replaceChildren(notice);
  if (tone === "good") setTimeout(() => notice.remove(), SHOWN_MS);
}

export const clearNotices = () => document.getElementById("notices")?.replaceChildren();
