// What is wrong with a subscription, and what to do about it.

import { h } from "./dom.js";
import { count } from "./format.js";
import { staleness } from "./live.js";
import { badge } from "./marks.js";
import { address } from "./places.js";
import { verdictOf } from "./verdicts.js";
import { callout, code } from "./widgets.js";

/**
 * @param {Subscription} own
 * @param {import("./dom.js").Child} [further]
 */
export function diagnosis(own, further) {
  const { tone, word } = verdictOf(own);
  const element = callout(
    tone,
    `${own.name}: ${staleness() ? "when last heard of" : word.toLowerCase()}`,
    h("p", {}, own.why),
    own.last_error && !own.why.includes(own.last_error) && h("p", {}, code(own.last_error)),
    h("p", {}, own.advice, " ", further),
  );
  element.dataset.key = own.name;
  return element;
}

/**
 * What a subscription that is current may still hide.
 * @param {Subscription} own
 */
export function remarks({ name, skipped, warning }) {
  /**
   * @param {string} view
   * @param {string} word
   */
  const remark = (view, word) =>
    h("a", { class: "remark", href: address(view, { name }) }, badge({ tone: "warn", word }));
  return h(
    "span",
    { class: "remarks" },
    skipped > 0 && remark("skipped", `${count(skipped)} skipped`),
    warning && remark("subscription", "Warning"),
  );
}
